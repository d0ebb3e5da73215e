"""Piecewise-linear warps of [0, 1], given by their increments over equal segments.

``increments`` have shape (draw, curve, segment). With ``inverse``, they describe the inverses of
the warps that are wanted.
"""

import numpy as np

from .compiled import Floats, Integers, kernel

MEAN_NODES = 2048


@kernel
def _corners(increments: Floats, inverse: bool, x: Floats, y: Floats) -> None:
    even, uneven = (y, x) if inverse else (x, y)
    even[0] = uneven[0] = 0.0
    for segment in range(len(increments)):
        even[segment + 1] = (segment + 1) / len(increments)
        uneven[segment + 1] = uneven[segment] + increments[segment]
    uneven[-1] = 1.0


@kernel
def _interpolate(x: Floats, y: Floats, points: Floats, out: Floats) -> None:
    """``np.interp`` for points that are mostly in order."""
    piece = 0
    for index in range(len(points)):
        while piece > 0 and points[index] < x[piece]:
            piece -= 1
        while piece < len(x) - 2 and points[index] > x[piece + 1]:
            piece += 1
        share = (points[index] - x[piece]) / max(x[piece + 1] - x[piece], 1e-300)
        out[index] = y[piece] + min(share, 1.0) * (y[piece + 1] - y[piece])


@kernel
def evaluate_warps(increments: Floats, curves: Integers, inverse: bool, points: Floats) -> Floats:
    """The chosen curves' warps at each draw's ``points`` (draw, point): (draw, curve, point)."""
    draws, _, segments = increments.shape
    out = np.empty((draws, len(curves), points.shape[1]))
    x, y = np.empty(segments + 1), np.empty(segments + 1)
    for draw in range(draws):
        for row, curve in enumerate(curves):
            _corners(increments[draw, curve], inverse, x, y)
            _interpolate(x, y, points[draw], out[draw, row])
    return out


@kernel
def invert_mean_warp(increments: Floats, inverse: bool, points: Floats) -> Floats:
    """Where each draw's mean warp reaches ``points``: shape (draw, point).

    Evaluating the warps there centres them: their mean becomes the identity.
    """
    draws, curves, segments = increments.shape
    out = np.empty((draws, len(points)))
    x, y = np.empty(segments + 1), np.empty(segments + 1)
    nodes = np.empty(MEAN_NODES + 1)
    for node in range(MEAN_NODES + 1):
        nodes[node] = node / MEAN_NODES
    for draw in range(draws):
        # A warp is a sum of ramps, one at each corner, so the mean costs corners plus nodes.
        bends = np.zeros(MEAN_NODES + 2)
        for curve in range(curves):
            _corners(increments[draw, curve], inverse, x, y)
            slope = 0.0
            for corner in range(segments):
                bend = (y[corner + 1] - y[corner]) / max(x[corner + 1] - x[corner], 1e-9) - slope
                node = min(int(x[corner] * MEAN_NODES), MEAN_NODES)
                past = x[corner] * MEAN_NODES - node
                bends[node] += bend * (1 - past)
                bends[node + 1] += bend * past
                slope += bend
        mean, slope = np.zeros(MEAN_NODES + 1), 0.0
        for node in range(MEAN_NODES):
            slope += bends[node]
            mean[node + 1] = mean[node] + slope / (curves * MEAN_NODES)
        mean[-1] = 1.0
        _interpolate(mean, nodes, points, out[draw])
    return out
