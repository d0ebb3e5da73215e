import csv

import numpy as np
import pandas as pd
import pytest

from shapezoo.data import write_table


@pytest.fixture
def written(tmp_path):
    def written(columns):
        write_table(pd.DataFrame(columns), tmp_path / "table.csv")
        with open(tmp_path / "table.csv", encoding="utf-8", newline="") as file:
            return list(csv.reader(file))

    return written


@pytest.mark.parametrize("dtype", ["str", object, "category"])
def test_formulas_stay_text(written, dtype):
    formulas = ["=cmd()", "+x", "@x", "-x", "-1+2", " =1", "\tx"]
    harmless = ["-1.5", "001", "Zoë", 'a,"b"\nc', "a=b"]
    rows = written({"=name": pd.Series(formulas + harmless, dtype=dtype)})
    assert [row[0] for row in rows] == ["'=name", *("'" + text for text in formulas), *harmless]


def test_numbers_keep_seven_digits_and_missing_cells_are_empty(written):
    rows = written({"x": [-1 / 3, 2e-9 / 3, np.nan, 50], "n": [-1, 0, 2**60, 3], 7: [None, *"abc"]})
    assert rows == [
        ["x", "n", "7"],
        ["-0.3333333", "-1", ""],
        ["6.666667e-10", "0", "a"],
        ["", str(2**60), "b"],
        ["50", "3", "c"],
    ]


@pytest.mark.parametrize(
    "times",
    [
        [1.7e9 + 0.25, 1.7e9, 1.7e9 + 0.5],
        [0, 1.7e9, 1.7e9 + 0.001],
        [0, 86400.001, 86400.002] * 2,
        [1_700_000_001.0],
        [1e308, -1e308, 5e-324, np.inf],
    ],
)
def test_large_times_stay_apart(written, times):
    assert [float(row[0]) for row in written({"t": times})[1:]] == times


def test_a_table_without_rows_keeps_its_header(written):
    assert written({"curve": pd.Series(dtype="str"), "x": []}) == [["curve", "x"]]
