"""Each layout gives the same labelled array, and a doubt is an error that names its option."""

import numpy as np
import pytest
import xarray as xr
from numpy.testing import assert_array_equal

from shapezoo.data import InputError

VALUES = [[10, 11, 13], [20, np.nan, 25]]


@pytest.mark.parametrize(
    ("text", "names", "times", "label"),
    [
        ("age,girl01,girl02\n1,10,20\n2,11,\n3,13,25", "girl01 girl02", [1, 2, 3], "age"),
        ("Time (s),rep.1,rep.2\n4,13,25\n0,10,20\n2,11,", "rep.1 rep.2", [0, 2, 4], "Time (s)"),
        ("dose,rep1,rep2\n1,10,20\n2,11,\n3,13,25", "rep1 rep2", [1, 2, 3], "dose"),
        ("phase,s1,s2\n0,10,20\n0.5,11,\n1,13,25", "s1 s2", [0, 0.5, 1], "phase"),
        ("age,002,001\n1,10,20\n2,11,\n3,13,25", "002 001", [1, 2, 3], "age"),
        ("time,day1,day2\n1,10,20\n2,11,\n3,13,25", "day1 day2", [1, 2, 3], "time"),
        ("time,depth,age\n1,10,20\n2,11,\n3,13,25", "depth age", [1, 2, 3], "time"),
        ("a,b,t\n10,20,1\n11,,2\n13,25,3", "a b", [1, 2, 3], "t"),
        ('"",a,b\n1,10,20\n1.5,11,\n2,13,25', "a b", [1, 1.5, 2], "time"),
        ("id,p1,p2,p3\n002,10,11,13\n001,20,,25", "002 001", [1, 2, 3], "time"),
        ("id,p1,p10,P2\n1,10,13,11\n2,20,25,", "1 2", [1, 2, 10], "time"),
        ("boy,age_1,age_1.5,age_2\n7,10,11,13\n8,20,,25", "7 8", [1, 1.5, 2], "age"),
        ("who,-1,0,.5\nNA,10,11,13\nnull,20,,25", "NA null", [-1, 0, 0.5], "time"),
        ("id,t-2,t-1,t0\na,10,11,13\nb,20,,25", "a b", [-2, -1, 0], "t"),
        ("id,day-1,day-2,day-3\na,10,11,13\nb,20,,25", "a b", [1, 2, 3], "day"),
        ("id,400nm,410nm,420nm\na,10,11,13\nb,20,,25", "a b", [400, 410, 420], "time"),
        ("age,1,2,3\ngirl01,10,11,13\ngirl02,20,,25", "girl01 girl02", [1, 2, 3], "age"),
        ("id,age,y\nb,3,13\na,1,20\nb,1,10\nb,2,11\na,3,25", "b a", [1, 2, 3], "age"),
        ("y,t,Patient ID\n10,1,1\n11,2,1\n13,3,1\n20,1,01\n25,3,01", "1 01", [1, 2, 3], "t"),
    ],
)
def test_layout_is_recognised(read, text, names, times, label):
    curves = read(text)
    assert curves.dims == ("curve", "time")
    assert curves.dtype == curves.time.dtype == np.float64
    assert_array_equal(curves, VALUES)
    assert curves.curve.values.tolist() == names.split()
    assert curves.time.values.tolist() == times
    assert curves.attrs == {"time_label": label}


@pytest.mark.parametrize(
    "text",
    [
        "k,v1,v2,v3\n1,4,5,6\n2,7,8,9",
        '"",V1,V2,V3\n1,4,5,6\n2,7,8,9',
        "year,1,2,3\n2001,4,5,6\n2002,7,8,9",
        "date,h1,h2,h3\n2020-01-01,4,5,6\n2020-01-02,7,8,9",
    ],
)
def test_doubtful_orientation_is_settled_by_an_option(read, text):
    with pytest.raises(InputError, match=r"cannot tell.*--time \(time=\).*--id \(id=\)"):
        read(text)
    first = text.partition(",")[0].strip('"') or "1"
    assert_array_equal(read(text, id=first), [[4, 5, 6], [7, 8, 9]])
    assert_array_equal(read(text, time=first), [[4, 7], [5, 8], [6, 9]])


@pytest.mark.parametrize(
    "text",
    [
        "age,p1,p2\n31,4,5\n25,7,8\n40,1,2",
        '"",age,p1,p2\n1001,31,4,5\n1002,25,7,8\n1007,40,1,2',
        "sample,time,ch1,ch2\n1,0,4,5\n2,0.1,7,8\n3,0.2,1,2",
        "boy,phase,angle\n1,0,4\n1,1,5\n2,0,6\n2,1,7",
    ],
)
def test_doubtful_key_columns_are_not_guessed(read, text):
    with pytest.raises(InputError, match="cannot tell"):
        read(text)


def test_options_name_the_columns_of_a_long_table_in_any_case(read):
    text = "boy,phase,hip,knee\n1,0,4,14\n1,1,5,15\n2,0,6,16\n2,1,7,17"
    with pytest.raises(InputError, match=r"'hip', 'knee'.*--value"):
        read(text, id="boy", time="phase")
    curves = read(text, id="BOY", time="Phase", value="Knee")
    assert curves.name == "knee"
    assert_array_equal(curves, [[14, 15], [16, 17]])
    assert set(curves.coords) == {"curve", "time"}


def test_value_chooses_among_series_of_headers(read):
    text = "id,hip_1,knee_1,hip_2,knee_2\na,1,2,3,4\nb,5,6,7,8"
    with pytest.raises(InputError, match=r"'hip', 'knee'.*--value"):
        read(text)
    curves = read(text, value="KNEE")
    assert curves.name == "knee"
    assert_array_equal(curves, [[2, 4], [6, 8]])


def test_times_that_differ_by_curve_are_united(read):
    curves = read("id,time,y\na,0,1\na,2,2\nb,1,3\nb,2.5,4")
    assert curves.time.values.tolist() == [0, 1, 2, 2.5]
    assert_array_equal(curves, [[1, np.nan, 2, np.nan], [np.nan, 3, np.nan, 4]])


def test_covariates_become_coordinates_that_netcdf_stores(read, tmp_path):
    curves = read(
        "id,case,time,curve,kg/m,zip,p1,p2\na,0,9,left,1.5,01234,1,2\nb,1,3,Zoë,,20000,3,4",
        id="id",
    )
    assert curves.case.values.tolist() == [0, 1]
    assert curves.time_.values.tolist() == [9, 3]
    assert curves.curve_.values.tolist() == ["left", "Zoë"]
    assert curves.zip.values.tolist() == ["01234", "20000"]
    assert_array_equal(curves.kg_m, [1.5, np.nan])
    curves.to_netcdf(tmp_path / "curves.nc", engine="h5netcdf")
    xr.testing.assert_identical(xr.load_dataarray(tmp_path / "curves.nc"), curves)


def test_long_covariates_are_the_columns_constant_within_each_curve(read):
    curves = read("id,sex,age,time,y\na,f,30,0,1\na,,30,1,2\nb,m,41,0,3\nb,m,41,1,4")
    assert curves.name == "y"
    assert curves.sex.values.tolist() == ["f", "m"]
    assert curves.age.values.tolist() == [30, 41]


@pytest.mark.parametrize(
    ("text", "options", "unused"),
    [
        ("id,time,y,note\na,0,1,ok\na,1,2,late", {}, "note"),
        ("time,y,note\n0,1,ok\n1,2,ok", {}, "note"),
        ("frame,time,y\n1,0,1\n2,1,2", {}, "frame"),
        ("sample,time,y\n1,0,1\n2,1,2", {"time": "time"}, "sample"),
    ],
)
def test_unused_columns_are_named_in_a_warning(read, text, options, unused):
    with pytest.warns(UserWarning, match=f"left out '{unused}'"):
        assert_array_equal(read(text, **options), [[1, 2]])


@pytest.mark.parametrize(
    "dates",
    [
        ("2020-01-31", "2020-02-02"),
        ("2020-01-31 00:00:00", "2020-02-02T01:00:00+01:00"),
        ("31.01.2020", "02.02.2020"),
        ("1/31/2020", "2/2/2020"),
        ("1/31/2020 12:00 AM", "2/2/2020 12:00 AM"),
        ("31-Jan-20", "2-Feb-20"),
        ("January 31 2020", "February 2 2020"),
        ("20200131", "20200202"),
    ],
)
@pytest.mark.parametrize(
    "form", ["date,a\n{},5\n{},6", "id,{},{}\na,5,6", "id,date,y\na,{},5\na,{},6"]
)
def test_dates_become_days(read, form, dates):
    curves = read(form.format(*dates))
    assert curves.time.values.tolist() == [0, 2]
    assert curves.time_label == "days since 2020-01-31"
    assert_array_equal(curves, [[5, 6]])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("date,a\n01/02/2020,1\n03/02/2020,2", "line 2, column 1.*2020-02-01 or 2020-01-02"),
        ("date,a\n2020-02-28,1\n2020-02-30,2", "line 3, column 1.*'2020-02-30' is not a date"),
        ("time,a\n0,1\n1,2\n1.0,3", "line 4, column 1.*also on line 3"),
        ("time,a\n0,1\n,2", "line 3, column 1.*time is missing"),
        ("time,a,b\n0,1,2\n1,2,tall", r"line 3, column 3 \('b'\): 'tall' is not a finite"),
        ("time,a,b\n0,1,2 kg\n1,2,3 kg", "line 2, column 3.*'2 kg'"),
        ("time,a\n0,1\n1,inf", "line 3, column 2.*'inf'"),
        ("time,a\n0,1\n1,1e999", "line 3, column 2.*'1e999'"),
        ("time,a,a\n0,1,2", "line 1, column 3.*column 2 has the same name"),
        ("time,a,b\n0,1,\n1,2,NA", "column 3.*no values"),
        ("id,p1,p2\na,1,2\nb,,", "line 3, column 1.*no values"),
        ("id,p1,p2,p3\na,1,2,3\na,3,4,5", "line 3, column 1.*'a' is also on line 2"),
        ("id,p1,p01\na,1,2", "column 3.*same time as 'p1'"),
        ("id,p1,q2,p3\na,1,2,3", "column 3.*among the times"),
        ("id,time,y\na,0,1\na,1,2\na,1,3", "line 4, column 2.*'a' already.*line 3"),
        ("id,time,y\na,0,1\na,1,2\n,2,3\na,3,4", "line 4, column 1.*name is missing"),
        ("id,age,depth,y\na,0,1,1\na,1,2,2", "'age', 'depth' is the time with --time"),
        ("p1,p2\n1,2\n3,4", "no column holds times or names"),
        ("0,1.5,2\n1,2.5,3", "line 1: this looks like data"),
        ("girl01,76,80\ngirl02,74,78", "line 1: this looks like data"),
    ],
)
def test_faults_name_the_file_place_and_cause(read, text, message):
    with pytest.raises(InputError, match=f"curves.csv, .*{message}"):
        read(text)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"time": "when"}, "names 'when', but the columns are 'time', 'a'"),
        ({"value": "a"}, "does not apply"),
        ({"id": "time", "time": "time"}, "name one column"),
    ],
)
def test_options_are_never_ignored(read, options, message):
    with pytest.raises(InputError, match=message):
        read("time,a\n0,1\n1,2", **options)


def test_a_small_file_cannot_ask_for_a_huge_array(read):
    rows = (f"{row // 2},{row},1" for row in range(10_002))
    with pytest.raises(InputError, match=r"5,001 curves at 10,002 distinct times.*limit"):
        read("id,time,y\n" + "\n".join(rows))
