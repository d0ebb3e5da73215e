import subprocess
import sys

import pandas as pd
import pytest

from shapezoo.data import InputError
from shapezoo.data.molecules import MOLECULES, load_molecule, molecule_path


@pytest.mark.parametrize(
    ("name", "shape", "unit"),
    [
        ("2gtl_A", (147, 3), "Å"),
        ("2gtl_B", (145, 3), "Å"),
        ("2gtl_C", (149, 3), "Å"),
        ("2GTL_D", (140, 3), "Å"),
        ("cortisol", (26, 3), "Å"),
        ("gel_2", (10, 2), ""),
    ],
)
def test_bundled_molecules_load(name, shape, unit):
    molecule = load_molecule(name)
    assert (molecule.shape, molecule.unit) == (shape, unit)


def test_names_follow_the_file():
    table = pd.read_csv(molecule_path("steroid_1"))
    assert list(MOLECULES[4:-2]) == table["name"].unique().tolist()
    assert load_molecule("steroid_7").identical(load_molecule("cortisol"))
    with pytest.raises(InputError, match="steroid_1 to steroid_31"):
        load_molecule("steroid_32")


def test_the_parsers_load_only_when_needed():
    code = "import sys, shapezoo.data.molecules; print({'gemmi', 'rdkit'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
