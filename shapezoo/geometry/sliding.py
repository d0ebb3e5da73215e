"""Semilandmarks slid along their curves to the least bending energy (Bookstein, 1997)."""

from itertools import groupby, pairwise

import numpy as np
from numpy.typing import NDArray

from .alignment import Array, observed_mean
from .thin_plate import bending_energy, pairwise_distances

# Nothing pins the sample as a whole to its place on a curve, so endless rounds would let it creep.
ROUNDS = 3
MOST_STEPS, SHORTEST_STEP = 40, 1e-3  # in spacings of the digitised points
# Of a curve's usual spacing. A landmark clicked again as a curve's end lands a pixel or two off.
NEAR = 0.2
BATCH_CELLS = 2**21

Indices = NDArray[np.intp]


def slid(values: Array, curves: NDArray[np.str_], reflect: bool = False) -> Array:
    """``values`` (specimen, landmark, coordinate) with the points that ``curves`` names slid."""
    seen = np.isfinite(values).all(axis=2)
    known = seen.any(axis=0)
    paths = [np.flatnonzero(curves == name) for name in np.unique(curves) if name]
    patterns, pattern_of = np.unique(seen, axis=0, return_inverse=True)
    mean, current, twins = np.full(values.shape[1:], np.nan), values.copy(), None
    for _ in range(ROUNDS):
        mean[known] = observed_mean(current[:, known], reflect)
        twins = _twins(mean, paths) if twins is None else twins
        for pattern, is_seen in enumerate(patterns):
            if not (runs := _runs(paths, is_seen, twins.any(axis=1))):
                continue
            # Twins would make the energy singular, so the first stands for them all.
            knots = np.flatnonzero(is_seen & ~np.tril(twins & is_seen).any(axis=1))
            energy = np.zeros(twins.shape)
            energy[np.ix_(knots, knots)] = bending_energy(mean[knots])
            group = np.flatnonzero(pattern_of == pattern)
            size = max(1, BATCH_CELLS // energy.size)
            for batch in np.split(group, range(size, len(group), size)):
                moved = _relaxed(np.where(is_seen[:, None], values[batch], 0), runs, energy)
                current[batch] = np.where(is_seen[:, None], moved, values[batch])
    return current


def _twins(mean: Array, paths: list[Indices]) -> NDArray[np.bool_]:
    """Which pairs of landmarks are one point, digitised twice."""
    distances = pairwise_distances(mean, mean)
    reach = np.full(len(mean), 1e-9)
    for path in paths:
        gaps = distances[path[:-1], path[1:]]
        if (gaps := gaps[gaps > 0]).size:
            reach[path] = NEAR * np.median(gaps)
    twins = distances <= np.maximum.outer(reach, reach)
    for path in paths:  # close neighbours on one curve are only densely sampled
        twins[path[:-1], path[1:]] = twins[path[1:], path[:-1]] = False
    return (twins | (distances <= 1e-9)) & ~np.eye(len(mean), dtype=bool)


def _runs(
    paths: list[Indices], is_seen: NDArray[np.bool_], is_twin: NDArray[np.bool_]
) -> list[Indices]:
    """Stretches of curve whose ends stay put. A gap ends one, as the curve is unknown there."""
    runs = []
    for path in paths:
        for is_there, landmarks in groupby(path, lambda landmark: is_seen[landmark]):
            stretch = np.array(list(landmarks))
            stops = np.unique([0, *np.flatnonzero(is_twin[stretch]), len(stretch) - 1])
            runs += [stretch[a : b + 1] for a, b in pairwise(stops) if is_there and b - a > 1]
    return runs


def _relaxed(shapes: Array, runs: list[Indices], energy: Array) -> Array:
    """Gauss-Newton steps along each specimen's own polylines, halved where they do not help.

    A point's place is a fractional index into the runs, laid end to end.
    """
    sizes = np.array([len(run) for run in runs])
    first, last = (
        np.repeat(end, sizes - 2) for end in (sizes.cumsum() - sizes, sizes.cumsum() - 1)
    )
    free, track = np.concatenate([run[1:-1] for run in runs]), shapes[:, np.concatenate(runs)]
    start = np.setdiff1d(np.arange(sizes.sum()), [first, last]).astype(float)
    places, shapes = np.tile(start, (len(shapes), 1)), shapes.copy()
    stiffness, centres = energy[np.ix_(free, free)], track.mean(axis=1, keepdims=True)

    def at(rows: Indices, places: Array) -> Array:
        places = places.clip(first, last)
        below = np.minimum(places.astype(int), last - 1)
        left, right = track[rows[:, None], below], track[rows[:, None], below + 1]
        return left + (places - below)[..., None] * (right - left)

    rows, trust = np.arange(len(shapes)), np.ones((len(shapes), 1))
    for _ in range(MOST_STEPS):
        # A chord for a tangent steps over the polyline's kinks; it shortens with the steps.
        here, half = places[rows], trust[rows] / 2
        tangents = (at(rows, here + half) - at(rows, here - half)) / (2 * half[..., None])
        forces = energy[free] @ (shapes[rows] - centres[rows])
        hessians = stiffness * (tangents @ tangents.mT)
        diagonals = np.einsum("ijj->ij", hessians)
        diagonals += 1e-10 * diagonals.max(axis=1, keepdims=True) + np.finfo(float).tiny
        steps = -np.linalg.solve(hessians, (tangents * forces).sum(axis=2, keepdims=True))[..., 0]
        steps *= trust[rows]
        proposed = np.sort((here + steps).clip(first, last), axis=1)  # points keep their order
        moves = at(rows, proposed) - shapes[rows][:, free]
        is_better = np.einsum("ijm,ijm->i", moves, 2 * forces + stiffness @ moves) < 0
        better = rows[is_better]
        places[better] = proposed[is_better]
        shapes[better[:, None], free] += moves[is_better]
        trust[rows[~is_better]] /= 2
        rows = rows[np.abs(steps).max(axis=1) > SHORTEST_STEP]
        if not len(rows):
            break
    return shapes
