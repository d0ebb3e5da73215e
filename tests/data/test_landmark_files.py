import gzip
import json
import warnings

import numpy as np
import pandas as pd
import pytest
import xarray as xr

from shapezoo.data import (
    InputError,
    errors,
    example_path,
    load_curves,
    load_landmarks,
    read_landmarks,
)

NAMES = ["ann", "bob", "cy"]
POINTS = np.arange(24).reshape(3, 4, 2) * 1.25 - 3.5
SOLID = np.arange(12).reshape(4, 3) + 0.5


def lines(points, mark=" "):
    return "".join(mark.join(map(str, row)) + "\n" for row in points)


def long_frame():
    rows = [(name, j + 1, *POINTS[i, j]) for i, name in enumerate(NAMES) for j in range(4)]
    return pd.DataFrame(rows, columns=["specimen", "landmark", "x", "y"])


def wide(pattern="{axis}{j}"):
    headers = [pattern.format(axis=axis, j=j) for j in range(1, 5) for axis in "xy"]
    return pd.DataFrame(POINTS.reshape(3, 8), NAMES, headers).to_csv(index_label="id")


def each(template):
    return "".join(template.format(n=n, p=lines(p)) for n, p in zip(NAMES, POINTS, strict=True))


def markups(points, labels="1234", **settings):
    listed = [{"label": n, "position": list(p)} for n, p in zip(labels, points, strict=True)]
    return json.dumps({"markups": [{"type": "Fiducial", "controlPoints": listed, **settings}]})


def fcsv(points, system):
    rows = [f"n{j},{x},{y},{z},0,0,0,1,1,1,0,F-{j},,,2,0\n" for j, (x, y, z) in enumerate(points)]
    return f"# Markups fiducial file version = 5.2\n# CoordinateSystem = {system}\n" + "".join(rows)


LONG, TPS = long_frame().to_csv(index=False), each("LM=4\n{p}ID={n}\n")
NTS = '" a comment\n1 3L 8 0 DIM=2\nann bob cy\n' + lines(POINTS.reshape(3, 8))
MORPHOLOGIKA = (
    "[Individuals]\n3\n[landmarks]\n4\n[dimensions]\n2\n[names]\nann\nbob\ncy\n[rawpoints]\n"
    + each("'#{n}\n{p}\n")
)
FILES = {
    "long.csv": LONG,
    "from_r.csv": long_frame().to_csv(index_label="X"),
    "shuffled.csv": long_frame().sort_values("landmark", ascending=False, kind="stable").to_csv(),
    "european.csv": "Skulls\n\n" + long_frame().to_csv(sep=";", decimal=",", index=False),
    "headers.txt": LONG.replace("specimen,landmark,x,y", "Skull,LM,X (mm),Y (mm)"),
    "unnumbered.csv": long_frame().drop(columns="landmark").to_csv(index=False),
    "floats.csv": long_frame().astype({"landmark": float}).to_csv(index=False),
    "wide.csv": wide(),
    "geomorph.csv": wide("X{j}.{axis}"),
    "a.tps": TPS,
    "windows.TPS": "\ufeff" + TPS.lower().replace(".", ",").replace("\n", " \r\n"),
    "tps.txt": each("lm=4\t{n}\n{p}\n").replace("\n", "\r"),
    "images.tps": each("LM=4\n{p}IMAGE=C:\\my skulls\\{n}.JPG\n"),
    "a.nts": NTS,
    "begin.nts": "1 3B 8 0\n" + each("{n}\n{p}"),
    "end.dta": "1 3E 8L 1 9999 Dim=2\na b c d e f g h\n" + each("{p}{n}\n"),
    "morphologika.txt": MORPHOLOGIKA,
    "bare.txt": MORPHOLOGIKA.replace("'#bob\n", ""),
}


@pytest.fixture
def write(tmp_path):
    def write(name, content):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return write


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", FILES)
def test_every_format_gives_the_same(write, name):
    found = read_landmarks(write(name, FILES[name]))
    assert found.dims == ("specimen", "landmark", "coordinate")
    assert found["specimen"].values.tolist() == NAMES
    assert found["landmark"].values.tolist() == [1, 2, 3, 4] or name == "geomorph.csv"
    assert set(found.coords) <= {*found.dims, "image"}
    np.testing.assert_array_equal(found, POINTS)


def test_workbook_and_gzip(write, tmp_path):
    long_frame().to_excel(tmp_path / "a.xlsx", index=False)
    for path in (tmp_path / "a.xlsx", write("a.tps.gz", gzip.compress(TPS.encode()))):
        np.testing.assert_array_equal(read_landmarks(path), POINTS)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", LONG.replace("bob,2,9.0,10.25\n", ""), "has 3 landmarks, but 'ann' has 4"),
        ("a.csv", LONG.replace("bob,2", "bob,3"), "has the landmark '3' 2 times"),
        ("a.csv", LONG.replace("bob,2", "bob,7"), "'7' where others have '2'"),
        ("a.tps", TPS.replace("9.0 10.25\n", ""), "has 3 points where the LM= on line 7"),
        ("a.tps", TPS.replace("9.0 10.25", "9.0"), "has the line '9.0'"),
        ("a.tps", TPS.replace("ID=bob", "ID=bob\nSCALE=2"), "has a SCALE, but 'ann' has no SCALE"),
        ("a.tps", TPS.replace("ID=bob", "ID=bob\nSCALE=0"), "not a positive number"),
        ("a.tps", TPS.replace("ID=bob", "CURVES=1\nID=bob"), "has 0 curves"),
        ("a.nts", NTS.replace("10.25", "inf"), "'inf' in place of a number"),
        ("a.txt", MORPHOLOGIKA.replace("9.0 10.25\n", ""), "has 3 landmarks in 2D"),
    ],
)
def test_a_faulty_specimen_is_named_and_can_be_excluded(write, name, content, message):
    path = write(name, content)
    with pytest.raises(InputError, match=f"specimen 'bob' .*{message}.*--exclude"):
        read_landmarks(path)
    np.testing.assert_array_equal(read_landmarks(path, exclude=["bob"]), POINTS[::2])


def test_excluded_rows_are_not_read(write):
    path = write("a.csv", LONG.replace("10.25", "broken"))
    with pytest.raises(InputError, match="line 7, column 4"):
        read_landmarks(path)
    assert len(read_landmarks(path, exclude="bob")) == 2


@pytest.mark.parametrize(
    ("name", "content", "options", "message"),
    [
        ("a.tps", TPS, {"exclude": ["al"]}, "names 'al', but the specimens are 'ann'"),
        ("a.tps", TPS, {"exclude": NAMES}, "leaves no specimens"),
        ("a.tps", TPS, {"id": "x"}, "does not apply"),
        ("a.tps", TPS, {"dimensions": 3}, "is in 2D"),
        ("a.tps", TPS[5:], {}, "before the first LM="),
        ("a.csv", wide().replace("y3", "u3"), {}, "'3' has no column for y"),
        ("a.csv", wide().replace("bob", "ann") + "di" + ",1" * 8, {}, "rename one"),
        ("a.csv", wide("V{j}{axis}").replace("x", "1").replace("y,", "2,"), {}, "--dimensions"),
        ("a.csv", "id,age\nann,3\n", {}, "found no coordinates"),
        ("a.nts", "1 2 12 0\n" + lines(POINTS.reshape(2, 12)), {}, "2D or 3D"),
        ("a.nts", NTS.replace("3L", "999999999999L"), {}, "header promises"),
        ("a.txt", MORPHOLOGIKA + "[wireframe]\n1 5", {}, "from 1 to 4"),
        ("a.json", '{"markups": 3}', {}, "not a 3D Slicer"),
        ("a.fcsv", fcsv(SOLID, "IJK"), {}, "not RAS or LPS"),
    ],
)
def test_refusals(write, name, content, options, message):
    with pytest.raises(InputError, match=message):
        read_landmarks(write(name, content), **options)


def test_dimensions_settle_a_bare_matrix(write):
    matrix = POINTS.reshape(2, 12)
    table = pd.DataFrame(matrix).add_prefix("V").to_csv(index=False)
    for path in (write("a.nts", "1 2 12 0\n" + lines(matrix)), write("a.csv", table)):
        np.testing.assert_array_equal(read_landmarks(path, dimensions=3), matrix.reshape(2, 4, 3))


def test_size_limit(write, monkeypatch):
    monkeypatch.setattr(errors, "MAX_CELLS", 20)
    with pytest.raises(InputError, match="over the limit"):
        read_landmarks(write("a.tps", TPS))


def test_tps_curves_scale_and_missing_survive_netcdf(write, tmp_path):
    record = "LM=2\n-1 4\n{}\nCURVES=1\nPOINTS=3\n0 0\n1 2\n3 3\nIMAGE={}.tif\nID=0\nSCALE=0.5\n"
    path = write("a.tps", record.format("-1 -1", "a") + record.format("2 2", "b"))
    with pytest.warns(UserWarning, match="IDs repeat|coded -1 are read as missing: 1, in 'a'"):
        found = read_landmarks(path)
    np.testing.assert_array_equal(found[:, :2], [[[-0.5, 2], [np.nan] * 2], [[-0.5, 2], [1, 1]]])
    assert found["curve"].values.tolist() == ["", "", "1", "1", "1"]
    assert found["image"].values.tolist() == ["a.tif", "b.tif"]
    found.to_netcdf(tmp_path / "a.nc")
    xr.testing.assert_identical(xr.load_dataarray(tmp_path / "a.nc"), found)
    with pytest.warns(UserWarning, match="IDs repeat"):
        assert read_landmarks(path, missing=None).notnull().all()


def test_half_a_landmark_is_missing(write):
    with pytest.warns(UserWarning, match="lack a coordinate .* in 'bob'"):
        found = read_landmarks(write("a.nts", NTS.replace("8 0", "8 1 99").replace("10.25", "99")))
    assert np.argwhere(found.isnull().values).tolist() == [[1, 1, 0], [1, 1, 1]]


def test_a_long_table_keeps_curves_and_covariates(write):
    frame = long_frame().assign(curve=["", "jaw", "jaw", "jaw"] * 3, note=list("abcdefghijkl"))
    frame = frame.assign(sex=np.repeat(["f", "NA", "m"], 4), age=[3, None, None, None] + [None] * 8)
    with pytest.warns(UserWarning, match="left out 'note'"):
        found = read_landmarks(write("a.csv", frame.to_csv()))
    assert found["curve"].values.tolist() == ["", "jaw", "jaw", "jaw"]
    assert found["sex"].values.tolist() == ["f", "", "m"]
    np.testing.assert_array_equal(found["age"], [3, np.nan, np.nan])


def test_morphologika_extras(write):
    extras = "[labels]\nage\tbirth place\n[labelvalues]\n1\tNew York\nNA\tRome\n2.5\t\n"
    found = read_landmarks(
        write("a.txt", MORPHOLOGIKA + extras + "[groups]\nf 1 m 2\n[wireframe]\n1 2\n2 4")
    )
    np.testing.assert_array_equal(found["age"], [1, np.nan, 2.5])
    assert found["birth place"].values.tolist() == ["New York", "Rome", ""]
    assert found["group"].values.tolist() == ["f", "m", "m"]
    assert found.attrs["wireframe"].tolist() == [0, 1, 1, 3]


def test_a_folder_of_slicer_files(write, tmp_path):
    ras = SOLID * [-1, -1, 1]
    write("s1.fcsv", fcsv(ras, 0))
    write("s2.fcsv", fcsv(SOLID, "LPS").replace("F-3,,,2", "F-3,,,3"))
    write("s3.mrk.json", markups(ras * 1000, coordinateSystem="RAS", coordinateUnits="um"))
    write("s10.mrk.json", markups(SOLID).replace('"4",', '"4", "positionStatus": "missing",'))
    write("s11.mrk.json", "{")
    write("notes.doc", "")
    ages = write("ages.csv", "file,age\ns10.mrk.json,10\ns1.fcsv,1\ns2.fcsv,2\ns3.mrk.json,3\n")
    with pytest.warns(UserWarning, match="left out 'notes.doc'$"):
        found = read_landmarks(tmp_path, ages, exclude=["s11"])
    expected = np.tile(SOLID, (4, 1, 1))
    expected[[1, 3], 3] = np.nan
    np.testing.assert_allclose(found, expected)
    assert found["age"].to_series().to_dict() == {"s1": 1, "s2": 2, "s3": 3, "s10": 10}


def test_named_landmarks_are_matched_by_name(write, tmp_path):
    write("a.json", markups(SOLID, "wxyz"))
    write("b.json", markups(SOLID[::-1], "zyxw"))
    np.testing.assert_array_equal(read_landmarks(tmp_path).sel(landmark=list("wxyz")), [SOLID] * 2)


def test_a_folder_of_tables(write, tmp_path):
    for name, points in zip(NAMES, POINTS, strict=True):
        write(f"{name}.csv", "x,y\n" + lines(points, ","))
    xr.testing.assert_identical(read_landmarks(tmp_path), read_landmarks(write("a.tps", TPS)))


INFO = pd.DataFrame({"id": ["cy", "ANN", "bob"], "age": [3, 1, None], "sex": [None, "f", "m"]})


@pytest.mark.parametrize("form", ["file", "column", "index"])
def test_covariates_join_by_name(write, form):
    given = {"file": write("i.csv", INFO.to_csv()), "column": INFO, "index": INFO.set_index("id")}
    found = read_landmarks(write("a.tps", TPS), given[form])
    np.testing.assert_array_equal(found["age"], [1, np.nan, 3])
    assert found["sex"].values.tolist() == ["f", "m", ""]


def test_unmatched_names_are_shown_and_order_is_offered(write):
    path, info = write("a.tps", TPS), INFO.assign(id=["X1", "X2", "X3"])
    with pytest.raises(InputError, match=r"'ann', 'bob', 'cy'.*'X1', 'X2', 'X3'.*--join order"):
        read_landmarks(path, info)
    assert read_landmarks(path, info, join="order", exclude=["ann"])["id"].values.tolist() == [
        "X2",
        "X3",
    ]
    with pytest.raises(InputError, match="2 rows for 3 specimens"):
        read_landmarks(path, info[:2], join="order")


@pytest.mark.parametrize("header", ["id", "skull"])
def test_row_numbers_do_not_pass_for_names(write, header):
    path = write("a.tps", each("LM=4\n{p}"))
    with pytest.raises(InputError, match="no row names the specimens '1'"):
        read_landmarks(path, write("i.csv", f",{header},litter\n1,c,2\n2,a,3\n3,b,1\n"))


def test_spare_repeated_and_mistyped_covariates_are_reported(write):
    path = write("a.tps", TPS)
    with pytest.warns(UserWarning, match="left out 'di'"):
        read_landmarks(path, write("i.csv", "id,age\nann,1\nbob,2\ncy,3\ndi,4\n"))
    with pytest.warns(UserWarning, match="line 4.*'3o' is not plainly a number"):
        read_landmarks(path, write("i.csv", "id,age\nann,1\nbob,2\ncy,3o\n"))
    with pytest.raises(InputError, match="'cy' has 2 rows"):
        read_landmarks(path, write("i.csv", "id,age\nann,1\nbob,2\ncy,3\ncy,4\n"))


DAMAGED = {
    name: FILES[name] for name in ("long.csv", "wide.csv", "a.tps", "a.nts", "morphologika.txt")
}
DAMAGED |= {"a.fcsv": fcsv(SOLID, "LPS"), "a.json": markups(SOLID)}


@pytest.mark.parametrize("name", DAMAGED)
def test_damage_gives_a_message_or_touches_one_landmark(write, name):
    content, rng = DAMAGED[name].encode(), np.random.default_rng(0)
    # Without signs, since an fcsv file whose coordinate system is lost is rightly taken for RAS.
    right = np.abs(read_landmarks(write(name, content)).values)
    known = {tuple(point) for point in right.reshape(-1, right.shape[2])}
    junk = [b"", b"", b"\n", b" ", b",", b"=", b"[", b'"', b"-", b"x", b"\xff", b"9" * 12, b"e999"]
    for trial in range(40 if name.endswith("csv") else 120):
        at = rng.integers(len(content))
        rest = junk[rng.integers(len(junk))] + content[at + 1 :] if trial % 3 else b""
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            try:
                found = read_landmarks(write(name, content[:at] + rest)).values
            except InputError:
                continue
        points = np.abs(found[~np.isnan(found).all(axis=2)])
        assert sum(tuple(point) not in known for point in points) <= 1, content[:at] + rest


@pytest.mark.parametrize(
    ("name", "shape", "covariates"),
    [("rats", (144, 8, 2), {"rat", "age_days"}), ("brains", (58, 24, 3), {"sex", "age", "handed"})],
)
def test_bundled_landmarks(name, shape, covariates):
    found, path = load_landmarks(name), example_path(name)
    assert (found.shape, set(found.coords) - set(found.dims)) == (shape, covariates)
    assert path.name in path.with_name("README.md").read_text(encoding="utf-8")
    with pytest.raises(InputError, match="no bundled set of curves"):
        load_curves(name)
