"""Landmarks from a file or a folder, as a labelled (specimen, landmark, coordinate) array."""

import os
import unicodedata
from collections.abc import Iterable
from pathlib import Path
from typing import Literal

import xarray as xr

from ..errors import InputError, listing, option
from .assembly import assemble, with_covariates
from .covariates import Covariates, joined
from .formats import read_specimens
from .specimens import Options


def read_landmarks(
    path: str | os.PathLike[str],
    covariates: Covariates | None = None,
    *,
    join: Literal["name", "order"] = "name",
    exclude: Iterable[str] = (),
    missing: float | None = -1,
    id: str | None = None,
    landmark: str | None = None,
    dimensions: int | None = None,
) -> xr.DataArray:
    """Read landmarks from a table, a TPS, NTS, Morphologika or 3D Slicer file, or a folder of them.

    Parameters
    ----------
    covariates
        A table file or a DataFrame with a row for each specimen.
    join
        Match its rows to the specimens by name, or take them in order.
    exclude
        Names of specimens to leave out, before they are checked.
    missing
        A landmark with this number in every coordinate is missing. None keeps all numbers.
    id, landmark
        A table's columns of specimen and landmark names, where the headers leave a doubt.
    dimensions
        2 or 3, for an NTS file or a wide table that does not say.

    Returns
    -------
    xarray.DataArray
        Floats with dims (specimen, landmark, coordinate); a missing landmark is NaN throughout.
        Covariates and `image` are coordinates on `specimen`, and `curve` is one on `landmark`.
        `attrs["wireframe"]` is a flat array of pairs of landmark positions, counted from 0.

    Raises
    ------
    InputError
        With the file, the place and the cause.
    """
    if join not in ("name", "order"):
        raise InputError(f"{option('join')} must be name or order, not {join!r}")
    if dimensions not in (None, 2, 3):
        raise InputError(f"{option('dimensions')} must be 2 or 3, not {dimensions!r}")
    path, exclude = Path(path), [exclude] if isinstance(exclude, str) else exclude
    excluded = frozenset(unicodedata.normalize("NFC", str(name)) for name in exclude)
    besides = Path(covariates) if isinstance(covariates, str | os.PathLike) else None
    everyone = read_specimens(path, Options(excluded, id, landmark, dimensions), besides)
    names = [specimen.name for specimen in everyone]
    if unknown := sorted(excluded - set(names)):
        raise InputError(
            f"{path}: {option('exclude')} names {listing(unknown)}, "
            f"but the specimens are {listing(names)}"
        )
    kept = [specimen for specimen in everyone if specimen.name not in excluded]
    if not kept:
        raise InputError(f"{path}: {option('exclude')} leaves no specimens")
    landmarks = assemble(path, kept, missing)
    if dimensions not in (None, found := landmarks.sizes["coordinate"]):
        raise InputError(f"{path}: is in {found}D, but {option('dimensions')} is {dimensions}")
    if covariates is None:
        return landmarks
    return with_covariates(path, landmarks, joined(covariates, join, everyone, kept))
