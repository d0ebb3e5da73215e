import sys

import numpy as np
import pytest
from rdkit import Chem

from shapezoo.data import InputError
from shapezoo.data.molecules import read_molecule, write_superposed

ATOMS = [("C", 0, 0, 0.1), ("H", -0.5, 0.9, 0), ("O", 1.2, 0, 0.2), ("Cl", -0.9, -1.5, 0.4)]
HEAVY = np.array([position for element, *position in ATOMS if element != "H"])


def sdf(title="formyl chloride", scale=(1, 1, 1)):
    rows = "".join(
        "{:10.4f}{:10.4f}{:10.4f} {:3} 0  0\n".format(*np.multiply(position, scale), element)
        for element, *position in ATOMS
    )
    return (
        f"{title}\n\n\n  4  3  0  0  0  0  0  0  0  0999 V2000\n{rows}"
        "  1  2  1  0\n  1  3  2  0\n  1  4  1  0\nM  END\n> <batch>\n7\n\n$$$$\n"
    )


V3000 = Chem.MolToV3KMolBlock(Chem.MolFromMolBlock(sdf(), removeHs=False))
XYZ = "4\n\n" + "".join("{} {} {} {}\n".format(*row) for row in ATOMS)
MOL2 = """# a comment
@<TRIPOS>MOLECULE
formyl chloride
4 3
SMALL
NO_CHARGES

@<TRIPOS>ATOM
1 C7 0 0 0.1 C.2
2 H1 -0.5 0.9 0 H
3 OXT 1.2 0 0.2 O.2
4 CL -0.9 -1.5 0.4 Cl
@<TRIPOS>BOND
1 1 2 1
2 1 3 2
3 1 4 1
"""


@pytest.fixture
def read(tmp_path):
    def read(text, name="a.sdf", **options):
        (tmp_path / name).write_bytes(text.encode())
        return read_molecule(tmp_path / name, **options)

    return read


@pytest.mark.parametrize(
    ("name", "text", "labels"),
    [
        ("a.sdf", sdf(""), "C1 O3 Cl4"),
        ("a.SDF", sdf("Zoë").replace("\n", "\r\n") + "\r\n", "C1 O3 Cl4"),
        ("a.mol", V3000, "C1 O3 Cl4"),
        ("a.mol2", MOL2.rstrip(), "C7 OXT CL"),
        ("a.xyz", XYZ, "C1 O3 Cl4"),
        ("a.xyz", XYZ.replace("Cl", "CL").replace("O 1.2 0 0.2", "8\t12e-1 0 .2 9"), "C1 O3 Cl4"),
    ],
    ids=["untitled", "windows", "v3000", "mol2", "xyz", "extended xyz"],
)
def test_every_format_gives_the_heavy_atoms(read, name, text, labels):
    molecule = read(text, name)
    np.testing.assert_allclose(molecule, HEAVY)
    assert " ".join(molecule.point.values) == labels
    assert molecule.kind.values.tolist() == ["C", "O", "Cl"]
    assert (molecule.level, molecule.selection, molecule.caution) == ("atom", "", "")
    assert len(read(text, name, atoms="all")) == 4


def test_a_record_is_chosen_by_title_or_number(read):
    library = sdf("small") + sdf("large", scale=2)
    for record in ("LARGE", 2):
        molecule = read(library, record=record)
        np.testing.assert_allclose(molecule, 2 * HEAVY)
        assert molecule.selection == "Used record 2 of 2 ('large')."
    assert read(XYZ + XYZ.replace("1.2", "1.3"), "a.xyz", record=2)[1, 0] == 1.3
    assert read(MOL2 + MOL2.replace("1.2", "1.3"), "a.mol2", record=2)[1, 0] == 1.3
    with pytest.raises(InputError, match="the file has 'small', 'large'"):
        read(library, record=3)


def test_a_drawing_is_flagged_and_no_geometry_refused(read):
    with pytest.warns(UserWarning, match="2D drawing"):
        assert "2D drawing" in read(sdf(scale=(1, 1, 0)), atoms="all").caution
    with pytest.raises(InputError, match="no geometry"):
        read(sdf(scale=0))


@pytest.mark.parametrize(
    ("text", "name", "options", "message"),
    [
        (sdf()[:150], "a.sdf", {}, "record 1 is not a complete SDF molecule"),
        (MOL2[:-9], "a.mol2", {}, "not a complete MOL2"),
        (XYZ.replace("4\n", "5\n", 1), "a.xyz", {}, "line 1: the file ends before"),
        (XYZ.replace("1.2", "nan"), "a.xyz", {}, "not a complete XYZ"),
        (sdf(), "a.sdf", {"chain": "A"}, "PDB and mmCIF files only"),
        (sdf(), "a.sdf", {"atoms": "CA"}, "'heavy' or 'all'"),
        (sdf(), "a.doc", {}, "the name must end in"),
    ],
    ids=range(7),
)
def test_errors_name_the_cause(read, capfd, text, name, options, message):
    with pytest.raises(InputError, match=message):
        read(text, name, **options)
    assert not capfd.readouterr().err


def test_without_rdkit_the_message_names_the_extra(read, monkeypatch):
    monkeypatch.setitem(sys.modules, "rdkit", None)
    monkeypatch.delitem(sys.modules, "shapezoo.data.molecules.compounds", raising=False)
    with pytest.raises(InputError, match=r"needs RDKit: pip install 'shapezoo\[rdkit\]'"):
        read(sdf())


@pytest.mark.parametrize(
    ("name", "text"), [("a.sdf", sdf("other", 3) + sdf()), ("a.mol2", MOL2)], ids=["sdf", "mol2"]
)
def test_the_record_is_written_with_hydrogens_bonds_and_values(read, tmp_path, name, text):
    molecule, turn = read(text, name, record="formyl chloride"), np.eye(3)[[1, 2, 0]]
    path = write_superposed(
        molecule, tmp_path / name, tmp_path / "b", turn, [1, 2, 3], [0.2, 0.5, 1]
    )
    (back,) = Chem.SDMolSupplier(str(path), removeHs=False)
    expected = np.array([row[1:] for row in ATOMS]) @ turn.T + [1, 2, 3]
    np.testing.assert_allclose(back.GetConformer().GetPositions(), expected, atol=1e-4)
    assert [a.GetDoubleProp("match_probability") for a in back.GetAtoms()] == [0.2, 0, 0.5, 1]
    assert [bond.GetBondTypeAsDouble() for bond in back.GetBonds()] == [1, 2, 1]
    assert back.GetProp("_Name") == "formyl chloride"
    assert read_molecule(path).point.equals(molecule.point)
