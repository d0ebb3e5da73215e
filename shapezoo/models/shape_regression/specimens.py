"""The specimens of a study, checked and labelled, from whatever the user passed."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from ...data import InputError
from ...data.errors import listing, option, quote
from ...geometry import Procrustes, procrustes
from ...geometry.alignment import can_be_fitted, completed
from ...geometry.compiled import Floats, Integers
from ...geometry.superimposition import DIMS

SIZE = "centroid_size"
MOST_VALUES = 30_000_000


@dataclass(frozen=True)
class Specimens:
    values: Floats
    """(specimen, landmark, coordinate), NaN where missing, without repeated landmarks."""
    covariates: pd.DataFrame
    """Floats or text, indexed by the specimens' names."""
    landmarks: list[str]
    """The names of all landmarks, repeats included."""
    copies: Integers
    """For each of those, its position in ``values``."""
    edges: Integers
    """(edge, 2): the wireframe and the curves, as positions in ``landmarks``."""

    @property
    def names(self) -> list[str]:
        return self.covariates.index.tolist()

    @property
    def present(self) -> np.ndarray:
        return ~np.isnan(self.values[..., 0])

    @property
    def distinct(self) -> list[str]:
        return [self.landmarks[first] for first in np.unique(self.copies, return_index=True)[1]]

    @property
    def axes(self) -> list[str]:
        return list("xyz"[: self.values.shape[2]])

    @cached_property
    def filled(self) -> Floats:
        return completed(self.values)

    def labelled(self, values: Floats) -> xr.DataArray:
        """``values``, shaped like the data, with every landmark and all labels."""
        coords = dict(zip(DIMS, (self.names, self.landmarks, self.axes), strict=True))
        return xr.DataArray(values[:, self.copies], coords, DIMS)

    def superimposed(self, scale: bool) -> Procrustes:
        return procrustes(self.filled, scale=scale)

    def take(self, kept: np.ndarray) -> "Specimens":
        return replace(self, values=self.values[kept], covariates=self.covariates[kept])


def as_table(covariates: Any) -> pd.DataFrame:
    """Columns of floats or of text, with NaN for a missing value. Scalars are repeated."""
    if isinstance(covariates, xr.Dataset):
        covariates = covariates.to_dataframe()
    try:
        if isinstance(covariates, dict) and not any(map(np.ndim, covariates.values())):
            covariates = [covariates]
        table = pd.DataFrame(covariates).rename(columns=str).infer_objects()
    except (TypeError, ValueError) as error:
        raise InputError(f"covariates must be a table or a dict of columns: {error}") from None
    if table.columns.has_duplicates:
        repeated = table.columns[table.columns.duplicated()]
        raise InputError(f"there are several covariates named {quote(repeated[0])}")
    for name, column in table.items():
        text = column.dtype.kind not in "iuf"
        table[name] = column.astype("str").mask(column.eq("")) if text else column.astype(float)
    return table


def as_array(landmarks: Any) -> xr.DataArray:
    """Landmarks with the usual dims, text labels, and whole landmarks missing."""
    try:
        array = landmarks if isinstance(landmarks, xr.DataArray) else xr.DataArray(landmarks)
        array = array.astype(float)
    except (TypeError, ValueError) as error:
        raise InputError(f"landmarks must be an array of numbers: {error}") from None
    array = array.transpose(*DIMS) if set(array.dims) == set(DIMS) else array
    if array.ndim != 3 or array.shape[1] < 3 or array.shape[2] not in (2, 3):
        raise InputError(
            "landmarks must have shape (specimen, landmark, coordinate), with at least 3 landmarks "
            f"and 2 or 3 coordinates, not {array.shape}; read_landmarks reads them from a table"
        )
    if array.size > MOST_VALUES:
        raise InputError(
            f"{array.size:,} coordinates would need about {200 * array.size / 1e9:.0f} GB; the "
            f"limit is {MOST_VALUES:,}"
        )
    array = array.rename({a: b for a, b in zip(array.dims, DIMS, strict=True) if a != b})
    for dim in DIMS[:2]:
        labels = array[dim].values if dim in array.coords else np.arange(array.sizes[dim]) + 1
        names = pd.Index([str(label) for label in labels])
        if names.has_duplicates:
            raise InputError(f"the name {quote(names[names.duplicated()][0])} is on several {dim}s")
        array = array.assign_coords({dim: names.tolist()})
    if (infinite := np.isinf(array.values).any(axis=(1, 2))).any():
        name = array["specimen"].values[infinite][0]
        raise InputError(f"specimen {quote(str(name))} has an infinite coordinate")
    return array.where(array.notnull().all("coordinate"))


def covariates_of(array: xr.DataArray, given: Any) -> pd.DataFrame:
    """The array's own covariates and the given ones, which replace any of the same name."""
    names = pd.Index(array["specimen"].values.tolist(), name="specimen")
    own = {
        name: column.values
        for name, column in array.coords.items()
        if column.dims == ("specimen",) and name != "specimen"
    }
    table = as_table(pd.DataFrame(own, index=names))
    if given is None:
        return table
    extra = as_table(given)
    if "specimen" in extra:
        extra = extra.set_axis(pd.DataFrame(given)["specimen"]).drop(columns="specimen")
    elif extra.index.name != "specimen" and extra.index.dtype.kind in "iu":
        if len(extra) != len(names):
            raise InputError(f"there are {len(names)} specimens but {len(extra)} covariate rows")
        extra = extra.set_axis(names)
    extra = extra.set_axis(extra.index.astype(str))
    if extra.index.has_duplicates or not names.isin(extra.index).all():
        raise InputError(
            f"the covariates need one row for each specimen, but are named {listing(extra.index)} "
            f"and lack {listing(names.difference(extra.index, sort=False)) or 'none'}; to join by "
            "row order, pass them with reset_index(drop=True)"
        )
    return table.drop(columns=extra.columns, errors="ignore").join(extra.loc[names])


def usable(covariates: pd.DataFrame, needed: list[str], drop_missing: bool) -> np.ndarray:
    """Which specimens have all the covariates that are needed."""
    if absent := [name for name in needed if name not in covariates and name != SIZE]:
        known = ", ".join(map(quote, dict.fromkeys([*covariates.columns[:40], SIZE])))
        raise InputError(f"there is no covariate {quote(absent[0])}; there are {known}")
    missing = covariates[[name for name in needed if name in covariates]].isna()
    if missing.any(axis=None) and not drop_missing:
        name = missing.any().idxmax()
        raise InputError(
            f"{name} is missing for {listing(missing.index[missing[name]])}: fill it in, or leave "
            f"such specimens out with {option('drop_missing')}"
        )
    return ~missing.any(axis=1).to_numpy()


def check_landmarks(array: xr.DataArray) -> None:
    values, seen = array.values, ~np.isnan(array.values[..., 0])
    if len(values) < 3:
        raise InputError(f"at least 3 specimens are needed, not {len(values)}")
    if (lost := ~can_be_fitted(values, seen)).any():
        raise InputError(
            f"too few distinct landmarks fix the pose of {listing(array['specimen'].values[lost])}"
            f": leave out with {option('exclude')}"
        )
    if (rare := seen.sum(axis=0) < 2).any():
        landmarks = listing(array["landmark"].values[rare])
        raise InputError(f"landmark {landmarks} is missing from all specimens, or all but one")


def _edges(array: xr.DataArray) -> Integers:
    edges = np.reshape(array.attrs.get("wireframe", []), (-1, 2)).astype(np.int64)
    if len(edges) and not 0 <= edges.min() <= edges.max() < array.shape[1]:
        edges = edges[:0]  # landmarks were selected after reading
    if "curve" in array.coords:
        curve = array["curve"].values
        starts = np.flatnonzero((curve[1:] == curve[:-1]) & (curve[1:] != ""))
        edges = np.vstack([edges, np.column_stack([starts, starts + 1])])
    return edges


def gather(array: xr.DataArray, covariates: pd.DataFrame) -> Specimens:
    """A landmark that repeats another in every specimen, as a curve's end may, counts once."""
    first: dict[bytes, int] = {}
    columns = array.values.transpose(1, 0, 2)
    copies = np.array([first.setdefault(column.tobytes(), len(first)) for column in columns])
    if len(first) < 3:
        raise InputError(f"at least 3 distinct landmarks are needed, not {len(first)}")
    values = array.values[:, np.unique(copies, return_index=True)[1]]
    landmarks = array["landmark"].values.tolist()
    specimens = Specimens(values, covariates.copy(), landmarks, copies, _edges(array))
    if SIZE not in covariates:
        whole = specimens.filled[:, copies]
        centred = whole - whole.mean(axis=1, keepdims=True)
        specimens.covariates[SIZE] = np.linalg.norm(centred, axis=(1, 2))
    return specimens
