import ast

import numpy as np
import pytest

from shapezoo.data import InputError
from shapezoo.data.molecules import (
    read_molecule,
    write_alignment,
    write_pymol_script,
    write_superposed,
)


@pytest.mark.parametrize(
    ("pairs", "rows"),
    [
        ([(1, 0), (2, 1), (4, 3)], ["MKLV-A-", "-KL-GAW"]),
        ([], ["MKLVA-----", "-----KLGAW"]),
        ([(0, 0), (4, 4)], ["MKLV---A", "K---LGAW"]),
    ],
)
def test_only_matched_residues_share_a_column(tmp_path, pairs, rows):
    path = tmp_path / "a.fasta"
    write_alignment(path, ["1abc A", "two\n>three"], ["MKLVA", np.array(list("KLGAW"))], pairs)
    assert path.read_text().splitlines() == [">1abc_A", rows[0], ">two_three", rows[1]]


@pytest.mark.parametrize(
    ("second", "pairs"),
    [("KL", [(0, 1), (1, 0)]), ("KL", [(0, 2)]), ("KL", [(-1, 0)]), (["C", "Cl"], [])],
)
def test_what_is_no_alignment_is_refused(tmp_path, second, pairs):
    with pytest.raises(ValueError, match="must"):
        write_alignment(tmp_path / "a.fasta", "ab", ["MK", second], pairs)


def loads(script):
    code = script.read_text().split("\npython\n")[1].split("\npython end\n")[0]
    calls = [node.value for node in ast.parse(code).body if isinstance(node, ast.Expr)]
    return [[ast.literal_eval(argument) for argument in call.args] for call in calls]


def test_the_script_holds_relative_names_as_text(tmp_path):
    odd = 'Zoë\'s, "final"; {2}\npython end\n.cif'
    write_pymol_script(tmp_path / "view.pml", tmp_path / "in" / "a.pdb", tmp_path / odd)
    assert [call[1] for call in loads(tmp_path / "view.pml")] == ["in/a.pdb", odd]


def test_the_script_carries_the_values_of_an_sdf_file(tmp_path):
    source = tmp_path / "a.xyz"
    source.write_text("3\n\nC 0 0 0\nH 1 0 0\nN 0 1 1\n")
    molecule = read_molecule(source)
    moved = write_superposed(molecule, source, tmp_path / "b", np.eye(3), [0, 0, 0], [0.5, 1])
    write_pymol_script(tmp_path / "view.pml", tmp_path / "a.pdb", moved)
    assert [call[3] for call in loads(tmp_path / "view.pml")] == [None, [0.5, 0, 1]]
    with pytest.raises(InputError, match="a PyMOL script needs"):
        write_pymol_script(tmp_path / "view.pml", moved, tmp_path / "gel.csv")
