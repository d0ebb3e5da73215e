"""A PyMOL script that shows two superposed files, coloured by match probability."""

import os
from pathlib import Path

from ..errors import InputError
from .text import write_text

# Python, not PyMOL's own commands: only a string literal keeps any file name from being parsed.
# PyMOL reserves the word "fixed", so that molecule is called "reference".
SCRIPT = """\
# Match probability from 0 (white) to 1: blue for the reference, red for the moved molecule.
python
import os
from pymol import cmd

def show_matches(name, file, colour, by_atom):
    with open(os.path.join(os.path.dirname(__script__), file), "rb") as stream:
        cmd.load_raw(stream.read(), file.rpartition(".")[2], name)
    if by_atom:
        cmd.alter(name, "b = by_atom[rank]", space={{"by_atom": by_atom}})
    cmd.spectrum("b", "white " + colour, name, minimum=0, maximum=1)

show_matches("reference", {fixed!a}, "blue", {fixed_values})
show_matches("moved", {moved!a}, "red", {moved_values})
python end
hide everything, reference or moved
show cartoon, (reference or moved) and polymer
show sticks, (reference or moved) and not (polymer or solvent)
show nb_spheres, (reference or moved) and not solvent
orient reference or moved
"""


def write_pymol_script(
    path: str | os.PathLike[str],
    fixed_file: str | os.PathLike[str],
    moved_file: str | os.PathLike[str],
) -> None:
    """Write a .pml script for two paths that `write_superposed` returned.

    It finds them relative to itself, so the folder can be moved. PyMOL does not read tables.
    """
    fields: dict[str, object] = {}
    for role, file in (("fixed", Path(fixed_file)), ("moved", Path(moved_file))):
        if file.suffix not in {".pdb", ".cif", ".sdf"}:
            raise InputError(f"{file}: a PyMOL script needs a .pdb, .cif or .sdf file")
        fields[role] = Path(os.path.relpath(file, Path(path).parent)).as_posix()
        fields[f"{role}_values"] = _atom_values(file) if file.suffix == ".sdf" else None
    write_text(path, SCRIPT.format(**fields))


def _atom_values(file: Path) -> list[float]:
    """An SDF file has no B-factors, and PyMOL skips its atom properties."""
    from .compounds import read_probabilities

    return read_probabilities(file)
