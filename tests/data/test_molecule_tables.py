import numpy as np
import pandas as pd
import pytest

from shapezoo.data import InputError
from shapezoo.data.molecules import read_molecule, write_superposed

SPOTS = "spot,x,y\na,1.5,2\nb,3,4\nc,5,7\n"
COMPOUNDS = """mol,name,atom,x,y,z,charge
10,first,C.3,0,0,0,0.1
10,first,O.2,1,0,1,-0.1
20,second,C.ar,0,1,2,0.25
20,second,H,3,4,5,-0.5
20,second,Cl,6,7,9,0.25
"""


@pytest.fixture
def read(tmp_path):
    def read(text, **options):
        (tmp_path / "points.csv").write_bytes(text.encode())
        return read_molecule(tmp_path / "points.csv", **options)

    return read


@pytest.mark.parametrize(
    "text",
    [
        SPOTS,
        "My gel\r\n\r\nSpot ID;X (px);Y (px)\r\na;1,5;2\r\n;;\r\nb;3;4\r\nc;5;7\r\n",
        "pos_y\tarea\tpos_x\tlabel\tz\n2\t9\t1.5\ta\t\n4\t9\t3\tb\t\n7\t9\t5\tc\t\n",
    ],
)
def test_points_in_the_plane(read, text):
    spots = read(text)
    assert spots.values.tolist() == [[1.5, 2], [3, 4], [5, 7]]
    assert spots.point.values.tolist() == ["a", "b", "c"]
    assert spots.coordinate.values.tolist() == ["x", "y"]
    assert (spots.level, spots.unit, spots.selection) == ("point", "", "")
    assert "kind" not in spots.coords


def test_a_workbook_reads_like_text(read, tmp_path):
    expected = read(COMPOUNDS, record=2)
    pd.read_csv(tmp_path / "points.csv").to_excel(tmp_path / "points.xlsx", index=False)
    assert read_molecule(tmp_path / "points.xlsx", record=2).identical(expected)


@pytest.mark.parametrize("record", ["Second", 20, 2])
def test_a_molecule_is_chosen_by_name_key_or_number(read, record):
    molecule = read(COMPOUNDS, record=record)
    assert molecule.values.tolist() == [[0, 1, 2], [6, 7, 9]]
    assert molecule.point.values.tolist() == ["C1", "Cl3"]
    assert molecule.kind.values.tolist() == ["C", "Cl"]
    assert (molecule.level, molecule.selection) == ("atom", "Used record 2 of 2 ('second').")


def test_labels_that_start_again_tell_sets_apart_under_any_header(read):
    rows = [
        f"{who},{n},{n + shift},{n * n}\n" for who, shift in (("p", 0), ("q", 5)) for n in (1, 2, 3)
    ]
    assert read("patient,spot,x,y\n" + "".join(rows), record="q")[:, 0].values.tolist() == [6, 7, 8]


def test_keys_saved_as_floats_are_found_by_their_number(read):
    assert read("frame,x,y\n0.0,1,2\n0.0,3,4\n1.0,5,6\n1.0,7,8\n", record=1)[0, 0] == 5


def test_the_atom_name_ca_is_not_calcium(read):
    molecule = read("atom,x,y,z\nN,0,0,0\nCA,1,0,1\nC,2,1,0\n")
    assert molecule.point.values.tolist() == ["N", "CA", "C"]
    assert "kind" not in molecule.coords
    assert read("element,x,y\nN,0,0\nCA,1,0\n").kind.values.tolist() == ["N", "Ca"]


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("1,2\n3,4\n5,6\n", {}, "expected a header with columns x, y"),
        ("x_a,x_b,y\n1,2,3\n", {}, "'x_a', 'x_b' may each be x"),
        (SPOTS.replace("3,4", "3,"), {}, "line 3, column 3 .*coordinate is missing"),
        (SPOTS.replace("3,4", "3,four"), {}, "'four' is not a finite number"),
        (SPOTS, {"atoms": "heavy"}, "needs a column of elements"),
        ("element,x,y\nC,0,0\nQq,1,1\n", {}, "line 3.*'Qq' is not an element"),
        (COMPOUNDS, {"record": "third"}, "has 'first', 'second'"),
        (COMPOUNDS.replace("10,first,O", ",first,O"), {}, "line 3.*must name its molecule"),
        (COMPOUNDS.replace("20,second,H", "2O,second,H"), {}, "line 5.*no other row .* '2O'"),
    ],
)
def test_errors_name_the_cause(read, text, options, message):
    with pytest.raises(InputError, match=message):
        read(text, **options)


def test_the_molecules_rows_are_written_with_their_other_columns(read, tmp_path):
    molecule = read(COMPOUNDS.replace("second", "=A1"), record=2)
    shear = [[1, 1, 0], [0, 1, 0], [0, 0, 2]]
    path = write_superposed(
        molecule, tmp_path / "points.csv", tmp_path / "b", shear, [0.5, 0, 0], [0.25, 1]
    )
    back = pd.read_csv(path)
    np.testing.assert_allclose(back[["x", "y", "z"]], [[1.5, 1, 4], [7.5, 4, 10], [13.5, 7, 18]])
    assert back.match_probability.tolist() == [0.25, 0, 1]
    assert back.charge.tolist() == [0.25, -0.5, 0.25]
    assert set(back["name"]) == {"'=A1"}
