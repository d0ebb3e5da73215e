"""Molecules and other sets of points: reading them, and writing them superposed."""

from .examples import MOLECULES, load_molecule, molecule_path
from .reading import read_molecule

__all__ = ["MOLECULES", "load_molecule", "molecule_path", "read_molecule"]
