import numpy as np
import pandas as pd
import pytest

from shapezoo.data import InputError, load_points, read_points
from shapezoo.data.points import read_covariate_grid

TIMES, PAIRS = [[1.5], [2.25], [7.0]], [[1.0, 5.0], [2.0, 25.0], [7.0, 3.0]]


@pytest.fixture
def read(tmp_path):
    def read(content, **options):
        (tmp_path / "points.csv").write_text(content, encoding="utf-8", newline="")
        return read_points(tmp_path / "points.csv", **options)

    return read


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("onset\n1.5\n2.25\n7\n", TIMES),
        ("\ufeffevent time\r\n1,5\r\n2,25\r\n7\r\n", TIMES),
        ("Storms, by year\n\ntime\n1.5\n2.25\n7", TIMES),
        ("1.5\n2.25\n7\n", TIMES),
        (",onset\n0,1.5\n1,2.25\n2,7\n", TIMES),
        ('"onset"\n"1" 1.5\n"2" 2.25\n"3" 7\n', TIMES),
        ("onset,\n1.5,\n2.25,\n7,\n", TIMES),
        ("id;Time (s);size\n4;1,5;3\n9;2,25;1\n5;7;2\n", TIMES),
        ("x,y\n1,5\n2,25\n7,3\n", PAIRS),
        ("1.0 5.0\n2.0 25.0\n7.0 3.0\n", PAIRS),
        ("Y_coord\tyear\tX_coord\n5\t1\t1\n25\t1\t2\n3\t2\t7\n", PAIRS),
        ("decimalLatitude,decimalLongitude\n5,1\n25,2\n3,7\n", PAIRS),
    ],
)
def test_layouts(read, content, expected):
    assert read(content).values.tolist() == expected


def test_a_workbook_with_one_column(tmp_path):
    pd.DataFrame(TIMES, columns=["onset"]).to_excel(tmp_path / "a.xlsx", index=False)
    assert read_points(tmp_path / "a.xlsx").values.tolist() == TIMES


@pytest.mark.parametrize(
    "content",
    [
        "date\n2020-03-14 06:30\n2021-01-02 00:00\n",
        "when\n14/03/2020 06:30\n02/01/2021 00:00\n",
        "ward,onset date\nA,2020-03-14T07:30+01:00\nB,2021-01-02T00:00Z\n",
    ],
)
def test_dates(read, content):
    found = read(content).iloc[:, 0]
    assert found.tolist() == [pd.Timestamp("2020-03-14 06:30"), pd.Timestamp("2021-01-02")]


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("", {}, "is empty"),
        ("time\n", {}, "no rows"),
        ("1,5\n2,25\n", {}, "no header"),
        ("0\n1.5\n2.5\n", {}, "no header"),
        ("time\nabout 3\n4\n5\n", {}, "line 2: has no numbers"),
        ("time\n#DIV/0!\n4\n5\n", {}, "line 2: has no numbers"),
        ("x,y\n1.5,2\n3.5,\n", {}, "line 3, column 2.*missing.*--drop-missing"),
        ("a,b\n3.5,2\n1.5,7\n", {}, "cannot tell.*--time"),
        ("date\n01/02/2020\n03/04/2020\n", {}, "may be 2020-"),
        ("year,cases\n2001,3\n2002,0\n", {}, "'cases'.*--count"),
        ("year,cases\n2001,3\n2002,0.5\n", {"count": "cases"}, "line 3.*not a count"),
        ("year,cases\n2001,3\n2002,1e9\n", {"count": "cases"}, "limit"),
        ("a,b\n3.5,2\n", {"x": "a"}, "both"),
        ("a,b\n3.5,2\n", {"x": "a", "y": "A"}, "one column"),
    ],
)
def test_refusals_name_the_cause(read, content, options, message):
    with pytest.raises(InputError, match=message):
        read(content, **options)


def test_options(read):
    table = "year,cases,depth\n2001,2,5.5\n2002,0,1.5\n2003,1,\n"
    assert read(table, count="cases")["year"].tolist() == [2001, 2001, 2003]
    pairs = read(table, x="depth", y="1", allow_missing=True)
    np.testing.assert_array_equal(pairs, [[5.5, 2001], [1.5, 2002], [np.nan, 2003]])
    assert "'cases'" in pairs.attrs["notes"][0]
    assert read("date\n2020-01-05\nNA\n", allow_missing=True)["date"].isna().tolist() == [0, 1]
    assert "not as events: 1" in read("time\n1\n\n3\n").attrs["notes"][0]


def test_a_grid_of_covariates(tmp_path):
    (tmp_path / "grid.csv").write_text("soil,Y,X,height\nclay,0,1,3.5\nNA,1,1,\n")
    found = read_covariate_grid(tmp_path / "grid.csv", ["x", "y"])
    assert found.iloc[0].tolist() == [1, 0, "clay", 3.5]
    assert found.iloc[1].isna().tolist() == [False, False, True, True]
    with pytest.raises(InputError, match="no column 'east'"):
        read_covariate_grid(tmp_path / "grid.csv", ["east", "y"])


def test_the_bundled_sets():
    shapes = {name: load_points(name).shape for name in ("coal", "redwood", "bei")}
    assert shapes == {"coal": (191, 1), "redwood": (195, 2), "bei": (3604, 2)}
