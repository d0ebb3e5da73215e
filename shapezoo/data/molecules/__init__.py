"""Molecules and other sets of points: reading them, and writing them superposed."""

from .alignment import write_alignment
from .examples import MOLECULES, load_molecule, molecule_path
from .pymol_script import write_pymol_script
from .reading import read_molecule
from .superposed import write_superposed

__all__ = [
    "MOLECULES",
    "load_molecule",
    "molecule_path",
    "read_molecule",
    "write_alignment",
    "write_pymol_script",
    "write_superposed",
]
