"""A move that bends template time for all curves together, with the template integrated out.

The data hardly notice such a bend, but a Gibbs sampler crosses it slowly: the template pins the
warps and the warps pin the template.
"""

import math

import numpy as np
from numpy.random import Generator

from ...geometry.compiled import Floats, kernel
from ..metropolis import accepts, adapted
from .cells import Cells, copy_into, log_increments, total
from .state import Plan, Tuning, Weights
from .template import Gaussian, template_given

ACCEPTANCE = 0.4


@kernel
def _sine(mode: int, k: int, segments: int) -> float:
    return math.sin(math.pi * (mode + 1) * k / segments)


@kernel
def _offsets(knots: Floats, modes: int) -> Floats:
    """The sine coefficients of the mean warp's departure from the identity."""
    segments, offsets = len(knots) - 1, np.zeros(modes)
    for k in range(1, segments):
        departure = total(knots[k]) / knots.shape[1] - k / segments
        for mode in range(modes):
            offsets[mode] += 2 / segments * departure * _sine(mode, k, segments)
    return offsets


@kernel
def _bend(knots: Floats, amplitudes: Floats) -> float:
    """Apply the map from x - v(x) / 2 to x + v(x) / 2, whose inverse is the same map for -v.

    Returns the log Jacobian, or NaN if the map is not increasing.
    """
    segments = len(knots) - 1
    before, after = np.zeros(segments + 1), np.zeros(segments + 1)
    slope, log_slope = np.empty(segments), np.empty(segments)
    for k in range(1, segments + 1):
        shift = 0.0
        for mode in range(len(amplitudes) if k < segments else 0):
            shift += 0.5 * amplitudes[mode] * _sine(mode, k, segments)
        before[k], after[k] = k / segments - shift, k / segments + shift
        slope[k - 1] = (after[k] - after[k - 1]) / (before[k] - before[k - 1])
        if not slope[k - 1] > 0:
            return math.nan
        log_slope[k - 1] = math.log(slope[k - 1])
    log_jacobian = 0.0
    for curve in range(knots.shape[1]):
        piece = 0
        for k in range(1, segments):
            while knots[k, curve] > before[piece + 1]:
                piece += 1
            knots[k, curve] = after[piece] + slope[piece] * (knots[k, curve] - before[piece])
            log_jacobian += log_slope[piece]
    return log_jacobian


@kernel
def bend_all(
    cells: Cells,
    knots: Floats,
    given: Gaussian,
    weights: Weights,
    plan: Plan,
    tuning: Tuning,
    gain: float,
    rng: Generator,
) -> Gaussian:
    """Leave invariant the warps' conditional with the template integrated out.

    The bend is an autoregressive proposal for the mean warp, around where warm-up found it and at
    the scale that the prior gives it. Returns the template's conditional at the new warps.
    """
    segments, curves = knots.shape[0] - 1, knots.shape[1]
    centre, step = tuning.common_centre, tuning.common_step[0]
    offsets, amplitudes = _offsets(knots, len(centre)), np.empty(len(centre))
    width = math.sqrt(2 * step * (2 - step) / (curves * (weights.alpha * segments + 1))) / math.pi
    log_ratio = 0.0
    for mode in range(len(centre)):
        shock = rng.standard_normal()
        amplitudes[mode] = step * (centre[mode] - offsets[mode]) + width / (mode + 1) * shock
        log_ratio += 0.5 * shock**2
    moved = knots.copy()
    log_ratio += _bend(moved, amplitudes)
    moved_offsets = _offsets(moved, len(centre))
    for mode in range(len(centre)):
        back = amplitudes[mode] + step * (centre[mode] - moved_offsets[mode])
        log_ratio -= 0.5 * (back * (mode + 1) / width) ** 2
    moved_given = template_given(cells, moved, cells.target, weights.precision, plan)
    log_ratio += moved_given.log_evidence - given.log_evidence
    log_ratio += (weights.alpha - 1) * (total(log_increments(moved)) - total(log_increments(knots)))
    if gain > 0:
        tuning.common_step[0] = min(adapted(step, log_ratio, ACCEPTANCE, 3 * gain), 1.0)
        for mode in range(len(centre)):
            centre[mode] += 0.5 * gain * (offsets[mode] - centre[mode])
    if not accepts(log_ratio, rng):
        return given
    copy_into(knots, moved)
    return moved_given
