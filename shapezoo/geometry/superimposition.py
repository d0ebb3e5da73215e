"""Generalised Procrustes analysis of landmarks."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import xarray as xr

from .alignment import (
    MOST_ITERATIONS,
    TOLERANCE,
    Array,
    best_rotations,
    can_be_fitted,
    completed,
    fitted,
    observed_mean,
)
from .sliding import slid

__all__ = ["DIMS", "Procrustes", "best_rotations", "completed", "procrustes", "slide", "suspects"]

DIMS = ("specimen", "landmark", "coordinate")


@dataclass(frozen=True)
class Procrustes:
    """The result of :func:`procrustes`. Everything carries the input's labels."""

    mean: xr.DataArray
    """(landmark, coordinate), centred and on its principal axes; of unit size with ``scale``."""
    aligned: xr.DataArray
    """(specimen, landmark, coordinate), centred and rotated to the mean; likewise."""
    distances: xr.DataArray
    """(specimen,): the Riemannian shape distance to the mean, in radians."""
    centroid_size: xr.DataArray
    """(specimen,), in the input's units."""
    scores: xr.DataArray
    """(specimen, component): principal components of the partial tangent coordinates."""
    modes: xr.DataArray
    """(component, landmark, coordinate): the unit direction of each component."""
    percent_variance: xr.DataArray
    """(component,)"""


def _signs(columns: Array) -> Array:
    """Signs that make each column's skew positive or, without one, its first large entry."""
    skew, size = (columns**3).sum(axis=0), np.abs(columns).max(axis=0)
    first = columns[(np.abs(columns) > 0.499 * size).argmax(axis=0), np.arange(len(size))]
    return np.where(np.where(np.abs(skew) > 1e-6 * size**3, skew, first) < 0, -1.0, 1.0)


def _principal_axes(mean: Array, reflect: bool) -> Array:
    """A pose for the mean that depends on neither the specimens' order nor their poses."""
    axes = np.linalg.eigh(mean.T @ mean)[1][:, ::-1]
    axes = axes * _signs(mean @ axes)
    if not reflect:
        axes[:, -1] *= np.sign(np.linalg.det(axes))
    return axes


def _mean_shape(shapes: Array, scale: bool, reflect: bool) -> Array:
    mean = shapes[0]
    for _ in range(MOST_ITERATIONS):
        aligned, previous = shapes @ best_rotations(shapes, mean, reflect), mean
        if scale:  # the full Procrustes mean weights each shape by the cosine of its distance
            mean = np.tensordot(np.tensordot(aligned, mean), aligned, 1)
            mean /= np.linalg.norm(mean)
        else:
            mean = aligned.mean(axis=0)
        if np.linalg.norm(mean - previous) <= TOLERANCE * np.linalg.norm(mean):
            return mean @ _principal_axes(mean, reflect)
    raise ValueError("the Procrustes mean did not settle: the specimens have no shape in common")


def _principal_components(tangents: Array) -> tuple[Array, Array]:
    """The directions (value, component) and sums of squares of all components that vary."""
    wide = tangents.shape[1] > len(tangents)
    squares, vectors = np.linalg.eigh(tangents @ tangents.T if wide else tangents.T @ tangents)
    kept = np.flatnonzero(squares > 1e-12 * squares[-1])[::-1]
    squares, vectors = squares[kept], vectors[:, kept]
    vectors = tangents.T @ vectors / np.sqrt(squares) if wide else vectors
    return vectors * _signs(vectors), squares


def _as_landmarks(landmarks: Any, allow_missing: bool = False) -> xr.DataArray:
    array = landmarks if isinstance(landmarks, xr.DataArray) else xr.DataArray(landmarks)
    if set(array.dims) == set(DIMS):
        array = array.transpose(*DIMS)
    if array.ndim != 3 or len(array) < 2 or array.shape[1] < 3 or array.shape[2] not in (2, 3):
        raise ValueError(
            "landmarks must have shape (specimen, landmark, coordinate), with at least 2 "
            f"specimens, at least 3 landmarks, and 2 or 3 coordinates; not {array.shape}"
        )
    array = array.rename(
        {old: new for old, new in zip(array.dims, DIMS, strict=True) if old != new}
    )
    values = np.asarray(array, float)
    faults = {
        "has an infinite coordinate" if allow_missing else "has a missing or infinite coordinate": (
            np.isinf(values) if allow_missing else ~np.isfinite(values)
        ).any(axis=(1, 2)),
        "has all its landmarks at one point": (values == values[:, :1]).all(axis=(1, 2)),
    }
    for fault, faulty in faults.items():
        if faulty.any():
            raise ValueError(f"specimen {array['specimen'].values[faulty][0]} {fault}")
    return array.copy(data=values)


def _slid(array: xr.DataArray, reflect: bool) -> xr.DataArray:
    if "curve" not in array.coords or array["curve"].dims != ("landmark",):
        return array
    curves = array["curve"].to_series().fillna("").to_numpy(dtype=str)
    return array.copy(data=slid(array.values, curves, reflect)) if any(curves) else array


def slide(landmarks: Any, reflect: bool = False) -> xr.DataArray:
    """Slide semilandmarks along their curves, to the least bending energy from the mean shape.

    The coordinate ``curve`` names each landmark's curve, with "" for a fixed one. Each specimen
    stays in its own frame and units, and each point on the specimen's own polyline. The ends of
    curves, points beside a missing one and duplicates of other landmarks do not move.
    """
    return _slid(_as_landmarks(landmarks, allow_missing=True), reflect)


class Suspects(NamedTuple):
    """Labels of the specimens to check, the worst first."""

    outliers: list[Any]
    mirrored: list[Any]


def suspects(landmarks: Any) -> Suspects:
    """Find gross outliers and likely mirror images. Landmarks may be missing.

    A mirror image comes over twice as close to the mean when reflected. An outlier's distance to
    the mean, after any such reflection, is over 2.5 times the median and 6 robust standard
    deviations above it.
    """
    array = _as_landmarks(landmarks, allow_missing=True)
    labels, seen = array["specimen"].values, np.isfinite(array.values).all(axis=2)
    usable = can_be_fitted(array.values, seen)  # of the others, nothing can be said
    if not usable.any():
        return Suspects([], [])
    values = completed(array.values[usable][:, seen[usable].any(axis=0)], reflect=True)
    mean, everywhere = observed_mean(values, reflect=True), np.ones(values.shape[:2], bool)
    mirror = mean * np.where(np.arange(mean.shape[1]), 1, -1)
    direct, reflected = (
        np.linalg.norm(fitted(values, target, everywhere) - target, axis=(1, 2)) + 1e-6  # rounding
        for target in (mean, mirror)
    )
    if (reflected < direct).mean() > 0.5:  # the majority's handedness is the right one
        direct, reflected = reflected, direct
    is_mirrored = 2 * reflected < direct
    distances = np.where(is_mirrored, reflected, direct)
    median = np.median(distances)
    limit = max(2.5 * median, median + 6 * 1.4826 * np.median(np.abs(distances - median)))
    order = np.argsort(-direct)
    labels = labels[usable][order]
    return Suspects(labels[distances[order] > limit].tolist(), labels[is_mirrored[order]].tolist())


def procrustes(
    landmarks: Any, scale: bool = True, reflect: bool = False, slide: bool = True
) -> Procrustes:
    """Superimpose landmark configurations by least squares, and find their main variations.

    Parameters
    ----------
    landmarks : DataArray or array, (specimen, landmark, coordinate)
        In two or three dimensions, without missing values.
    scale : bool
        Remove size too, giving the full Procrustes mean. Without it, size and shape are analysed
        together, in the input's units.
    reflect : bool
        Take mirror images for the same shape.
    slide : bool
        First slide any semilandmarks, as :func:`slide` does.
    """
    array = _as_landmarks(landmarks)
    array = _slid(array, reflect) if slide else array
    shapes = array.values - array.values.mean(axis=1, keepdims=True)
    sizes = np.linalg.norm(shapes, axis=(1, 2))
    shapes = shapes / sizes[:, None, None] if scale else shapes
    mean = _mean_shape(shapes, scale, reflect)
    aligned = shapes @ best_rotations(shapes, mean, reflect)

    flat, pole = aligned.reshape(len(aligned), -1), mean.ravel() / np.linalg.norm(mean)
    chords = np.linalg.norm(flat / np.linalg.norm(flat, axis=1, keepdims=True) - pole, axis=1)
    tangents = flat - np.outer(flat @ pole, pole) if scale else flat
    tangents = tangents - tangents.mean(axis=0)
    directions, squares = _principal_components(tangents)

    def labelled(values: Array, *dims: str) -> xr.DataArray:
        coords = {
            name: c for name, c in array.coords.items() if c.dims and set(c.dims) <= set(dims)
        }
        found = xr.DataArray(values, coords, dims)
        if "component" in dims:
            return found.assign_coords(component=np.arange(1, len(squares) + 1))
        return found

    return Procrustes(
        mean=labelled(mean, *DIMS[1:]),
        aligned=labelled(aligned, *DIMS),
        distances=labelled(2 * np.arcsin(chords / 2), "specimen"),
        centroid_size=labelled(sizes, "specimen"),
        scores=labelled(tangents @ directions, "specimen", "component"),
        modes=labelled(directions.T.reshape(-1, *mean.shape), "component", *DIMS[1:]),
        percent_variance=labelled(100 * squares / squares.sum(), "component"),
    )
