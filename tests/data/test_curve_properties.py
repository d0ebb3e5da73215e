"""Any curves survive each layout, and no damage to a file escapes as another exception."""

import gzip
from contextlib import suppress

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from shapezoo.data import InputError

SEEDED = settings(
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=20,
    # Each example overwrites the fixture's one file.
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
FLOATS = st.floats(allow_nan=False, allow_infinity=False)
NAMES = st.text('abé01,;"= ', min_size=1, max_size=6).map(str.strip).filter(bool)
VALID = [
    b"Title\nage;a;b\n1;1,5;2\n1,5;;3\n2;4;5\n",
    b'"",id,sex,p1,p2,p3\n1,001,f,1.5,2,3\n2,002,m,NA,5,6\n',
    b"id,date,y\na,30/01/2020,1\na,31/01/2020,2\nb,30/01/2020,3\nb,01/02/2020,4\n",
]


@st.composite
def frames(draw):
    """Curves in rows, each with a value at its first time."""
    names = draw(st.lists(NAMES, min_size=1, max_size=4, unique=True))
    times = draw(st.lists(st.floats(-1e6, 1e6), min_size=2, max_size=5, unique=True))
    values = [[draw(FLOATS)] + [draw(FLOATS | st.just(np.nan)) for _ in times[1:]] for _ in names]
    return pd.DataFrame(values, pd.Index(names, name="id"), pd.Index(times, name="time"))


@pytest.mark.parametrize("layout", ["columns", "rows", "long"])
@SEEDED
@given(frame=frames(), separator=st.sampled_from([",", ";", "\t"]))
def test_round_trip_is_exact(read, layout, frame, separator):
    table = {"columns": frame.T, "rows": frame, "long": frame.stack().rename("y")}[layout]
    curves = read(table.to_csv(sep=separator, decimal="," if separator == ";" else "."))
    expected = frame.sort_index(axis=1)
    assert curves.curve.values.tolist() == expected.index.tolist()
    assert_array_equal(curves.time, expected.columns)
    assert_array_equal(curves, expected)


def check_error_or_sound_result(read, content, name="curves.csv"):
    with suppress(InputError):
        curves = read(content, name)
        assert curves.size > 0
        assert not np.isinf(curves).any()
        assert (np.diff(curves.time) > 0).all()
        assert curves.indexes["curve"].is_unique


@pytest.mark.filterwarnings("ignore:.*left out")
@pytest.mark.parametrize("content", VALID, ids=["columns", "rows", "long"])
def test_damaged_files(read, content):
    rng = np.random.default_rng(1)
    for end in range(0, len(content), 2):
        check_error_or_sound_result(read, content[:end])
    for _ in range(25):
        damaged = bytearray(content)
        for place in rng.integers(len(content), size=2):
            damaged[place] = rng.choice(list(b'\n\r\t ,;".-/e09x\xff'))
        check_error_or_sound_result(read, bytes(damaged))


def test_damaged_gzip_files(read):
    content = gzip.compress(VALID[0], mtime=0)
    for place in range(len(content)):
        check_error_or_sound_result(read, content[:place], "a.gz")
        check_error_or_sound_result(read, content[:place] + b"\xaa" + content[place + 1 :], "a.gz")
