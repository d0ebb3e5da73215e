"""Writes the structure behind a molecule, moved and marked with match probabilities."""

import json
import os
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import ArrayLike

from ..errors import InputError
from .reading import select
from .selection import Request, with_ending


def write_superposed(
    molecule: xr.DataArray,
    source_path: str | os.PathLike[str],
    target_stem: str | os.PathLike[str],
    matrix: ArrayLike,
    translation: ArrayLike,
    values: ArrayLike,
) -> Path:
    """Write the whole model or record that `molecule` came from, as `x @ matrix.T + translation`.

    Parameters
    ----------
    molecule
        What `read_molecule` gave for `source_path`, or some of its points.
    target_stem
        The path less its suffix: .pdb (or .cif where PDB has no room), .sdf or .csv.
    values
        A match probability for each point, in the order of `molecule`. It becomes the B-factor of
        the point's atom (of its whole residue, for a C-alpha), or else the atom property or column
        `match_probability`. All other atoms have 0.

    Returns
    -------
    Path
        The file written.
    """
    source, target_stem = Path(source_path), Path(target_stem)
    if "request" not in molecule.attrs:
        raise ValueError("molecule must come from read_molecule or load_molecule, with its attrs")
    positions = molecule.transpose("point", "coordinate").to_numpy()
    count, dimension = positions.shape
    linear = _checked("matrix", matrix, (dimension, dimension))
    shift = _checked("translation", translation, (dimension,))
    given = _checked("values", values, (count,))

    found = select(source, Request(**json.loads(molecule.attrs["request"])))
    places = pd.Index(found.labels).get_indexer(molecule.get_index("point"))
    if (places < 0).any() or not np.array_equal(found.positions[places], positions):
        raise InputError(f"{source}: does not hold the molecule's points; has it changed since?")
    twin = with_ending(target_stem, source.suffix.lower())
    if twin.exists() and twin.samefile(source):
        raise InputError(f"{source}: the result would replace it; write to another name or folder")
    by_point = np.zeros(len(found.labels))
    by_point[places] = given
    return found.write(target_stem, lambda points: points @ linear.T + shift, by_point)


def _checked(name: str, numbers: ArrayLike, shape: tuple[int, ...]) -> np.ndarray:
    array = np.asarray(numbers, dtype=float)
    if array.shape != shape:
        raise ValueError(f"{name} must have shape {shape}, not {array.shape}")
    if not np.isfinite(array).all():
        raise ValueError(f"{name} must be finite")
    return array
