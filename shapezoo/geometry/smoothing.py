"""Penalised-spline smoothing and differentiation of many curves, with one shared bandwidth."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.linalg import eigh

from .compiled import Floats
from .splines import uniform_basis

DEGREE = 5
MOST_INTERVALS = 120
WIDTHS = np.geomspace(0.002, 0.3, 61)
# Plain cross-validation tends to undersmooth; Kim and Gu (2004) count each parameter 1.4 times.
PARAMETER_COST = 1.4
_MIDDLE_WIDTH = 0.02


class _Group(NamedTuple):
    """Curves measured at the same times, in a basis that makes fit and roughness diagonal."""

    members: list[int]
    time: Floats
    modes: Floats  # (basis, mode)
    seen: Floats  # (mode,): mean square at the measured times
    projection: Floats  # (mode, curve)
    squares: float

    def gain(self, width: float, order: int) -> Floats:
        return 1 / (self.seen + (width / _MIDDLE_WIDTH) ** (2 * order) * (1 - self.seen))


def _cross_validation_score(groups: list[_Group], width: float, order: int) -> float:
    squares = parameters = points = 0.0
    for group in groups:
        gain = group.gain(width, order)
        explained = (2 * gain - gain**2 * group.seen) @ (group.projection**2).sum(axis=1)
        squares += group.squares - len(group.time) * float(explained)
        parameters += len(group.members) * float(gain @ group.seen)
        points += len(group.members) * len(group.time)
    left = points - PARAMETER_COST * parameters
    return squares / left**2 if left > 0 else np.inf


def smooth_curves(
    times: Sequence[Floats], values: Sequence[Floats], width: float | None, derivative: int = 0
) -> tuple[list[Floats], float]:
    """Each curve's smoothed ``derivative`` at its own times, in [0, 1]; and the width used.

    The fit minimises the mean squared residual plus ``width ** (2 m)`` times the integral of the
    squared m-th derivative, with m = ``derivative`` + 2. So ``width`` acts as a kernel's bandwidth,
    whatever the density of the points. None chooses it by generalised cross-validation.
    """
    order = derivative + 2
    intervals = min(2 * max(map(len, times)), MOST_INTERVALS)
    nodes = (np.arange(4 * intervals) + 0.5) / (4 * intervals)
    bending = uniform_basis(nodes, intervals, DEGREE, order)
    roughness = _MIDDLE_WIDTH ** (2 * order) * bending.T @ bending / len(nodes)

    by_times = defaultdict(list)
    for index, time in enumerate(times):
        by_times[time.tobytes()].append(index)
    groups = []
    for members in by_times.values():
        time = times[members[0]]
        basis = uniform_basis(time, intervals, DEGREE)
        fit = basis.T @ basis / len(time)
        seen, modes = eigh(fit, fit + roughness)
        centred = np.stack([values[index] - values[index].mean() for index in members], axis=1)
        projection = modes.T @ (basis.T @ centred) / len(time)
        groups.append(_Group(members, time, modes, seen.clip(0, 1), projection, (centred**2).sum()))
    if width is None:
        # The widest wins a tie, as when curves are too short for any width to be scored.
        width = min(WIDTHS[::-1], key=lambda width: _cross_validation_score(groups, width, order))

    smoothed = list(values)
    for group in groups:
        coefficients = group.modes @ (group.gain(width, order)[:, None] * group.projection)
        fitted = uniform_basis(group.time, intervals, DEGREE, derivative) @ coefficients
        for index, curve in zip(group.members, fitted.T, strict=True):
            smoothed[index] = curve if derivative else curve + values[index].mean()
    return smoothed, float(width)
