import gzip

import gemmi
import numpy as np
import pytest

from shapezoo.data import InputError
from shapezoo.data.molecules import read_molecule, write_superposed

TURN = np.array([[0.0, -1, 0], [1, 0, 0], [0, 0, 1]])


def atom(name, residue, chain, place, x, *, alt=" ", het=False, element=None, serial=1):
    number, code = (place[:-1], place[-1]) if isinstance(place, str) else (place, " ")
    return (
        f"{'HETATM' if het else 'ATOM':6}{serial:5}  {name:3}{alt}{residue:>3} {chain}{number:>4}"
        f"{code}   {x:8.3f}{x * x / 50:8.3f}{x % 3:8.3f}  1.00 30.00{element or name[0]:>12}  \n"
    )


ENTRY = "".join(
    [
        "HEADER    TEST\n",
        "CRYST1   50.000   60.000   70.000  90.00  90.00  90.00 P 21 21 21    4\n",
        atom("P", "DA", "D", 1, 30),
        atom("C4'", "DA", "D", 1, 31),
        "TER\n",
        atom("CA", "MSE", "A", -1, 1, het=True),
        atom("N", "LEU", "A", 12, 2),
        atom("CA", "LEU", "A", 12, 3, alt="A"),
        atom("CA", "LEU", "A", 12, 4, alt="B"),
        atom("HA", "LEU", "A", 12, 5),
        atom("CA", "HSD", "A", "12B", 6),
        "ANISOU    1  CA  HSD A  12B    2000   3000   4000    100    200    300       C\n",
        atom("CA", "SER", "A", 13, 7, alt="A"),
        atom("CA", "PRO", "A", 13, 8, alt="B"),
        *(atom(name, "Q9Q", "A", 14, x, het=True) for name, x in (("N", 9), ("CA", 10), ("C", 11))),
        atom("CA", "GLY", "A", 15, 12),
        "TER\n",
        atom("CA", "ALA", "B", 1, 13),
        atom("CA", "TRP", "B", 2, 14),
        "TER\n",
        atom("CA", "CA", "A", 101, 15, het=True, element="CA"),
        atom("CA", "GLU", "A", 102, 16, het=True),
        atom("C7", "LIG", "A", 103, 17, het=True, serial=50),
        atom("O1", "LIG", "A", 103, 18, het=True, serial=51),
        atom("H1", "LIG", "A", 103, 19, het=True),
        atom("C7", "LIG", "B", 104, 20, het=True),
        atom("O", "HOH", "A", 201, 21, het=True),
        "CONECT   50   51\nCONECT   51   50\nEND\n",
    ]
)
ENSEMBLE = "".join(
    f"MODEL     {n:4}\n{atom('CA', 'ALA', 'A', 1, n)}{atom('CA', 'GLY', 'A', 2, n + 4)}ENDMDL\n"
    for n in (1, 2, 3)
)


def as_cif(text):
    structure = gemmi.read_pdb_string(text)
    structure.setup_entities()
    return structure.make_mmcif_document().as_string()


@pytest.fixture
def saved(tmp_path):
    def saved(text=ENTRY, name="entry.pdb"):
        content = text.encode()
        (tmp_path / name).write_bytes(gzip.compress(content) if name.endswith("gz") else content)
        return tmp_path / name

    return saved


def xs(molecule):
    return molecule.sel(coordinate="x").values.tolist()


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("entry.pdb", ENTRY),
        ("entry.PDB", "\ufeff" + ENTRY.replace("\n", "\r\n").replace("TEST", "Å")),
        ("entry.ent.gz", ENTRY.replace("\n", "\r")),
        ("entry.cif.gz", as_cif(ENTRY)),
    ],
    ids=["plain", "windows", "gzip", "mmcif"],
)
def test_default_is_the_trace_of_the_first_protein_chain(saved, name, text):
    trace = read_molecule(saved(text, name))
    assert trace.dims == ("point", "coordinate")
    assert " ".join(trace.point.values) == "A:MSE-1 A:LEU12 A:HSD12B A:SER13 A:Q9Q14 A:GLY15"
    assert "".join(trace.kind.values) == "MLHSXG"
    assert xs(trace) == [1, 3, 6, 7, 10, 12]
    assert (trace.level, trace.unit, trace.attrs["name"]) == ("residue", "Å", "entry A")
    assert "chain 'A' of 'D', 'A', 'B'" in trace.selection
    assert all(isinstance(value, str) for value in trace.attrs.values())


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"chain": "b"}, [13, 14]),
        ({"chain": "D"}, [30, 31]),
        ({"residues": "-1-12"}, [1, 3, 6]),
        ({"residues": "12B - 13, 15"}, [6, 7, 12]),
        ({"residues": "12", "atoms": "heavy"}, [2, 3, 6]),
        ({"residues": "12", "atoms": "all"}, [2, 3, 5, 6]),
        ({"atoms": "n, c"}, [2, 9, 11]),
        ({"ligand": "lig"}, [17, 18]),
        ({"ligand": "LIG", "chain": "B"}, [20]),
        ({"ligand": "B:LIG104"}, [20]),
    ],
)
def test_options_select(saved, options, expected):
    assert xs(read_molecule(saved(), **options)) == expected


def test_atoms_have_the_files_names_and_elements(saved):
    ligand = read_molecule(saved(), ligand="LIG")
    assert (ligand.point.values.tolist(), ligand.level) == (["C7", "O1"], "atom")
    assert read_molecule(saved(), ligand="CA").kind.item() == "Ca"
    assert read_molecule(saved(), atoms="heavy").point[1] == "A:LEU12:N"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"chain": "Z"}, "'Z', but the file has 'D', 'A', 'B'"),
        ({"residues": "50-60"}, "run from -1 to 15"),
        ({"residues": "ten"}, "not a range like 10-120"),
        ({"ligand": "ATP"}, "has 'A:LIG103', 'A:CA101'"),
        ({"record": 2}, "the file has '1'"),
        ({"atoms": "CZ"}, "any of 'CA', 'N'"),
        ({"ligand": "CA", "atoms": "CA"}, "no C-alpha"),
        ({"ligand": "LIG", "residues": "103"}, "applies to a chain"),
    ],
)
def test_a_wrong_option_is_told_what_the_file_has(saved, options, message):
    with pytest.raises(InputError, match=message):
        read_molecule(saved(), **options)


def test_a_model_is_chosen_by_number(saved):
    second = read_molecule(saved(ENSEMBLE), record=2)
    assert (xs(second), second.selection) == ([2, 6], "Used model 2 of 3.")


def test_legacy_columns_and_names_set_flush_left(saved):
    lines = [atom("CA", "ALA", " ", n, n)[:72] + f"1ABC{100 + n:4}\n" for n in (1, 2)]
    lines.append(atom("CA", "CA", " ", 3, 3)[:72] + "1ABC 103\n")
    path = saved("".join(lines).replace(" CA  ALA", "CA   ALA"))
    assert read_molecule(path).point.values.tolist() == ["ALA1", "ALA2"]
    assert read_molecule(path, atoms="heavy").kind.values.tolist() == ["C", "C"]


def test_unnamed_chains_are_numbered_and_never_merged(saved):
    chains = ["".join(atom("CA", "ALA", " ", n, n + shift) for n in (1, 2)) for shift in (0, 9)]
    assert xs(read_molecule(saved("TER\n".join(chains)), chain="2")) == [10, 11]
    with pytest.raises(InputError, match="'ALA1' occurs 2 times"):
        read_molecule(saved("".join(chains)))


def test_a_lone_ligand_keeps_atoms_that_share_a_name(saved):
    molecule = read_molecule(saved("".join(atom("C", "UNL", " ", 1, x, het=True) for x in (1, 2))))
    assert (molecule.point.values.tolist(), molecule.selection) == (["C1", "C2"], "")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (ENTRY.replace("  30.000", "  3O.000"), "line 3: columns 31 to 54"),
        (ENTRY[: ENTRY.index("ANISOU")], "line 11: the file is cut short"),
        (ENSEMBLE[: ENSEMBLE.rindex("30.00")], "line 11: the atom record is cut short"),
        ("<html>Not found</html>", "has no atoms"),
        ("\n", "is empty"),
    ],
    ids=["letter", "whole line", "within a line", "web page", "empty"],
)
def test_damage_is_named(saved, text, message):
    with pytest.raises(InputError, match=message):
        read_molecule(saved(text))


def atoms_in(path):
    structure = gemmi.read_structure(str(path), merge_chain_parts=False)
    return structure, [site.atom for site in structure[0].all()]


@pytest.mark.parametrize(("shift", "suffix"), [(5, ".pdb"), (-2000, ".cif")])
def test_the_whole_model_is_moved_and_marked(saved, tmp_path, shift, suffix):
    source, values = saved(), [0.1, 0.2, 0.3, 0.4, 0.5, 0.6]
    trace = read_molecule(source)
    path = write_superposed(trace, source, tmp_path / "a.v2", TURN, [shift, 0, 1], values)
    assert path.name == "a.v2" + suffix
    (_, before), (structure, after) = atoms_in(source), atoms_in(path)
    expected = np.array([a.pos.tolist() for a in before]) @ TURN.T + [shift, 0, 1]
    np.testing.assert_allclose([a.pos.tolist() for a in after], expected, atol=1e-3)
    marks = [0, 0, 0.1, *[0.2] * 4, 0.3, 0.4, 0.4, *[0.5] * 3, 0.6, *[0] * 9]
    np.testing.assert_allclose([a.b_iso for a in after], marks, atol=1e-6)
    assert any(a.aniso.nonzero() for a in before)
    assert not any(a.aniso.nonzero() for a in after)
    assert not structure.cell.is_crystal()
    assert "P 21" not in path.read_text()
    assert read_molecule(path).point.equals(trace.point)


def test_a_ligand_marks_its_own_atoms_and_keeps_its_bonds(saved, tmp_path):
    reordered = read_molecule(saved(), ligand="LIG")[::-1]
    path = write_superposed(reordered, saved(), tmp_path / "a", TURN, [0, 0, 0], [0.25, 0.5])
    structure, atoms = atoms_in(path)
    assert {a.serial: a.b_iso for a in atoms if a.b_iso} == {50: 0.5, 51: 0.25}
    assert structure.conect_map == {50: [51], 51: [50]}


def test_only_the_chosen_model_is_written_and_long_names_need_mmcif(saved, tmp_path):
    structure = gemmi.read_pdb_string(ENSEMBLE)
    structure.rename_chain("A", "Axp")
    source = saved(structure.make_mmcif_document().as_string(), "big.cif")
    third = read_molecule(source, record=3)
    path = write_superposed(third, source, tmp_path / "a", np.eye(3), np.zeros(3), [1, 1])
    back = read_molecule(path)
    assert (path.suffix, back.selection) == (".cif", "")
    assert back.equals(third)


def test_writing_refuses_what_does_not_fit_the_source(saved, tmp_path):
    source = saved(ENSEMBLE)
    trace, move = read_molecule(source), (TURN, [0, 0, 0])
    with pytest.raises(ValueError, match=r"values must have shape \(2,\)"):
        write_superposed(trace, source, tmp_path / "a", *move, [1])
    with pytest.raises(InputError, match="would replace it"):
        write_superposed(trace, source, tmp_path / "entry", *move, [1, 1])
    with pytest.raises(InputError, match="has it changed"):
        write_superposed(
            trace, saved(ENSEMBLE.replace("5.000", "5.500")), tmp_path / "a", *move, [1, 1]
        )
    assert list(tmp_path.iterdir()) == [source]
