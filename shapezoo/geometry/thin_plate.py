"""Thin-plate splines in two and three dimensions (Bookstein, 1989)."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from .alignment import Array

COINCIDENT = 1e-9  # of the configuration's extent


def pairwise_distances(points: Array, sources: Array) -> Array:
    return np.sqrt(sum((points[:, None, i] - sources[:, i]) ** 2 for i in range(points.shape[1])))


def _kernel(points: Array, sources: Array) -> Array:
    """The fundamental solution of the biharmonic equation, signed to make energies positive."""
    r = pairwise_distances(points, sources)
    return -r if points.shape[1] == 3 else r**2 * np.log(np.where(r > 0, r, 1))


def _first_twins(points: Array) -> np.ndarray:
    """For each point, the first one at the same place: itself, unless it is a duplicate."""
    distances = pairwise_distances(points, points)
    return (distances <= COINCIDENT * distances.max()).argmax(axis=1)


def _affine(points: Array) -> Array:
    return np.column_stack([np.ones(len(points)), points])


def bending_energy(source: Array) -> Array:
    """The matrix B for which tr(Y'BY) is the energy of the spline from distinct points to Y."""
    source = source - source.mean(axis=0)
    basis, singular, _ = np.linalg.svd(_affine(source / np.abs(source).max()))
    bends = basis[:, (singular > COINCIDENT * singular[0]).sum() :]  # flat shapes have one more
    return bends @ np.linalg.solve(bends.T @ _kernel(source, source) @ bends, bends.T)


def thin_plate_spline(source: ArrayLike, target: ArrayLike) -> Callable[[ArrayLike], Array]:
    """The least bent map that takes ``source`` to ``target``, both (landmark, coordinate).

    Source points that coincide go to the mean of their targets. The map takes points of any shape
    (..., coordinate).
    """
    source, target = np.asarray(source, float), np.asarray(target, float)
    if source.shape != target.shape or source.shape[1:] not in ((2,), (3,)):
        raise ValueError(
            "source and target must both have shape (landmark, 2) or (landmark, 3), "
            f"not {source.shape} and {target.shape}"
        )
    if not np.isfinite([source, target]).all() or not np.ptp(source, axis=0).any():
        raise ValueError("a thin-plate spline needs finite landmarks, not all at one point")
    twins = _first_twins(source)
    distinct = np.unique(twins)
    centre, extent = source.mean(axis=0), np.ptp(source, axis=0).max()
    knots = (source[distinct] - centre) / extent
    # Fitting displacements leaves alone any direction in which a flat source has no extent.
    shifts = (
        np.array([target[twins == first].mean(axis=0) for first in distinct]) - source[distinct]
    )
    weights = bending_energy(knots) @ shifts
    remainder = shifts - _kernel(knots, knots) @ weights
    linear = np.linalg.lstsq(_affine(knots), remainder, rcond=COINCIDENT)[0]

    def warp(points: ArrayLike) -> Array:
        points = np.asarray(points, float)
        flat = ((points - centre) / extent).reshape(-1, len(centre))
        return points + (_kernel(flat, knots) @ weights + _affine(flat) @ linear).reshape(
            points.shape
        )

    return warp
