"""The ways in which a user can describe a window or a region."""

from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from ...data import InputError
from ...geometry.windows import Boxes, Mask, Polygons, Window
from .pattern import Axis, axis_order, ordered_dims

FORMS = {
    1: "(start, end), a list of such pairs, or a DataArray of booleans",
    2: "((xmin, xmax), (ymin, ymax)), a polygon's corners, a list of polygons, or a DataArray of "
    "booleans",
}


def as_region(given: Any, axes: list[Axis], what: str) -> Window:
    if isinstance(given, xr.DataArray):
        return _mask(given, axes, what)
    if isinstance(given, pd.DataFrame):
        given = given[axis_order(given.columns, axes) or given.columns]
    shape = getattr(given, "__geo_interface__", {})
    if len(axes) == 2 and shape.get("type") in ("Polygon", "MultiPolygon"):
        parts = [shape["coordinates"]] if shape["type"] == "Polygon" else shape["coordinates"]
        return _polygons([ring for part in parts for ring in part], axes, what)
    array = np.array(given, dtype=object if isinstance(given, list | tuple) else None)
    if len(axes) == 1 and array.size and (array.shape[1:] == (2,) or array.ndim == 1):
        if array.size % 2 == 0:
            return _boxes(array.reshape(-1, 1, 2), axes, what)
    elif len(axes) == 2 and array.ndim and array.size:
        if array.shape in ((4,), (2, 2)) and np.ndim(array.flat[0]) == 0:
            return _boxes(array.reshape(1, 2, 2), axes, what)
        if np.ndim(array[0]):
            return _polygons(list(array) if np.ndim(array[0]) == 2 else [array], axes, what)
    raise _malformed(axes, what)


def _malformed(axes: list[Axis], what: str) -> InputError:
    return InputError(f"in {len(axes)}D, {what} must be {FORMS[len(axes)]}")


def _boxes(array: np.ndarray, axes: list[Axis], what: str) -> Boxes:
    along = [axis.numbers(array[:, at], what).reshape(-1, 2) for at, axis in enumerate(axes)]
    limits = np.stack(along, axis=1)
    if axes[0].whole_days:  # the last day belongs to the period
        limits[..., 1] += limits[..., 1] % 1 == 0
    if not (np.isfinite(limits).all() and (limits[..., 0] < limits[..., 1]).all()):
        form = "XMIN XMAX YMIN YMAX" if len(axes) == 2 else "START END"
        raise InputError(f"{what} must be finite, each lower limit below its upper one: {form}")
    limits = limits[np.argsort(limits[:, 0, 0])]
    if (limits[1:, 0, 0] < limits[:-1, 0, 1]).any():
        raise InputError(f"the periods of {what} overlap")
    return Boxes(limits)


def _polygons(rings: list[Any], axes: list[Axis], what: str) -> Polygons:
    try:
        rings = [np.array(ring, float) for ring in rings]
    except (TypeError, ValueError):
        raise _malformed(axes, what) from None
    for ring in rings:
        if ring.shape[1:] != (2,) or len(ring) < 3 or not np.isfinite(ring).all():
            raise _malformed(axes, what)
        if np.linalg.matrix_rank(ring - ring[0]) < 2:
            raise InputError(f"a polygon of {what} has no area")
    return Polygons(rings)


def _mask(image: xr.DataArray, axes: list[Axis], what: str) -> Mask:
    image = ordered_dims(image, axes, what)
    image, edges = image.sortby(list(image.dims)).fillna(0), []
    if not image.isin([0, 1]).all() or not image.any():
        raise InputError(f"the mask of {what} must hold only booleans, and some true ones")
    for dim, axis in zip(image.dims, axes, strict=True):
        middles = axis.numbers(image[dim].values, f"the coordinates of {what}")
        if len(middles) < 2 or not (np.diff(middles) > 0).all():
            raise InputError(f"the mask of {what} needs two or more distinct values of {dim}")
        middles = np.pad(middles + axis.whole_days / 2, 1, "reflect", reflect_type="odd")
        edges.append(0.5 * (middles[1:] + middles[:-1]))
    return Mask(edges, image.values.astype(bool))
