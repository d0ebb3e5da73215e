"""A molecule from any format, as a labelled (point, coordinate) array."""

import json
import os
import re
import warnings
from pathlib import Path

import numpy as np
import xarray as xr

from ..errors import InputError, quote
from .selection import Request, Selection, unpacked

STRUCTURE_SUFFIX = r"\.(pdb[0-9]*|ent|cif|mmcif)"  # .pdb1 is a biological assembly
COMPOUND_SUFFIXES = (".sdf", ".sd", ".mol", ".mol2", ".xyz")
TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".dat", ".xlsx", ".xlsm")
FLAT = "All atoms have the same z, as in a 2D drawing, whose distances are not the molecule's."


def read_molecule(
    path: str | os.PathLike[str],
    chain: str | None = None,
    atoms: str | None = None,
    record: str | int | None = None,
    *,
    residues: str | None = None,
    ligand: str | None = None,
) -> xr.DataArray:
    """Read a protein chain, a small molecule or a table of points.

    Parameters
    ----------
    path
        PDB, mmCIF, SDF, MOL2, XYZ or a table with columns x, y and perhaps z; gzipped or not.
    chain
        The chain of a PDB or mmCIF file. By default the first protein chain.
    atoms
        "CA" (the default for proteins), "heavy" (for all else) or "all". In PDB and mmCIF also
        "backbone", or atom names such as "N,CA,C".
    record
        The model, or the molecule in a file of several, by name or number. By default the first.
    residues
        A range in the file's numbering, ends included: "10-120", or several: "10-40,52A-90".
    ligand
        A ligand in place of a chain: "HEM", or one copy of it: "B:HEM160".

    Returns
    -------
    xarray.DataArray
        Floats with dims (point, coordinate). `point` holds distinct labels, and `kind` the
        one-letter residue types or the elements, if the file has them. The attributes are text:
        `level` ("residue", "atom" or "point"), `unit`, `name`, `selection` (what was used, where
        there was a choice), `caution`, and `request` (the options, for `write_superposed`).

    Raises
    ------
    InputError
        With the file and the cause; for a wrong option, with what the file has.
    """
    path = Path(path)
    options = (chain, atoms, record, residues, ligand)
    request = Request(*("" if value is None else str(value).strip() for value in options))
    found = select(path, request)
    is_drawing = found.level == "atom" and _is_flat(found.positions)
    if is_drawing:
        warnings.warn(f"{path}: {FLAT}", stacklevel=2)
    molecule = xr.DataArray(
        found.positions,
        dims=("point", "coordinate"),
        coords={"point": found.labels, "coordinate": list("xyz"[: found.positions.shape[1]])},
        attrs={
            "level": found.level,
            "unit": "" if _suffix(path) in TABLE_SUFFIXES else "Å",
            "name": found.name,
            "selection": f"Used {'; '.join(found.choices)}." if found.choices else "",
            "caution": FLAT if is_drawing else "",
            "request": json.dumps(request._asdict()),
        },
    )
    return molecule if found.kinds is None else molecule.assign_coords(kind=("point", found.kinds))


def select(path: Path, request: Request) -> Selection:
    """The points that `request` names, with usable coordinates."""
    if path.is_dir():
        raise InputError(f"{path}: is a folder, not a molecule file")
    found = _select_by_format(path, request)
    is_finite = np.isfinite(found.positions).all(axis=1)
    if not is_finite.all():
        raise InputError(f"{path}: {quote(found.labels[is_finite.argmin()])} has no coordinates")
    if len(found.positions) > 1 and not np.ptp(found.positions, axis=0).any():
        raise InputError(f"{path}: has no geometry: all its points have the same coordinates")
    return found


def _select_by_format(path: Path, request: Request) -> Selection:
    # Imported here, so that gemmi and RDKit load only for a file that needs them.
    suffix = _suffix(path)
    if re.fullmatch(STRUCTURE_SUFFIX, suffix):
        from .chains import select_from_structure

        return select_from_structure(path, request)
    if suffix in TABLE_SUFFIXES:
        from .point_tables import select_from_table

        return select_from_table(path, request)
    if suffix not in COMPOUND_SUFFIXES:
        raise InputError(
            f"{path}: the name must end in .pdb, .ent, .cif, .sdf, .mol, .mol2, .xyz, .csv, .tsv, "
            ".txt or .xlsx, which gives the format"
        )
    try:
        from .compounds import select_compound
    except ModuleNotFoundError as error:
        raise InputError(
            f"{path}: reading {suffix} files needs RDKit: pip install 'shapezoo[rdkit]'"
        ) from error
    return select_compound(path, request)


def _suffix(path: Path) -> str:
    return unpacked(path).suffix.lower()


def _is_flat(positions: np.ndarray) -> bool:
    """Three atoms always lie in a plane, and a table without z does not claim to be 3D."""
    return len(positions) > 3 and positions.shape[1] == 3 and not np.ptp(positions[:, 2])
