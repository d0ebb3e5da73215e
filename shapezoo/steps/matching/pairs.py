"""The density of a pair's residual: Gaussian with the noise as its sd, unless the pair is loose."""

import math
from typing import NamedTuple

from ...geometry.compiled import Floats, kernel
from .state import NOISE, Problem

LOG_TAU = math.log(2 * math.pi)


class Density(NamedTuple):
    """At distance r, the sum over tight and loose of ``exp(peak - decay r^2)``."""

    peak: float
    decay: float
    loose_peak: float
    loose_decay: float


@kernel
def density_in(problem: Problem, pose: Floats) -> Density:
    half, share, log_sd = (
        0.5 * problem.dimension,
        problem.loose_share,
        math.log(problem.loose_noise),
    )
    peak = math.log1p(-share) - half * (LOG_TAU + 2 * pose[NOISE])
    loose_peak = math.log(share) - half * (LOG_TAU + 2 * log_sd)
    return Density(peak, 0.5 * math.exp(-2 * pose[NOISE]), loose_peak, 0.5 / problem.loose_noise**2)


@kernel
def log_terms(density: Density, squares: float) -> tuple[float, float]:
    return (
        density.peak - density.decay * squares,
        density.loose_peak - density.loose_decay * squares,
    )


@kernel
def log_density(density: Density, squares: float) -> float:
    tight, loose = log_terms(density, squares)
    gap = abs(tight - loose)
    return max(tight, loose) + (math.log1p(math.exp(-gap)) if gap < 36 else 0.0)


@kernel
def squared_distance(moved: Floats, observed: Floats, i: int, j: int) -> float:
    x, y = moved[i, 0] - observed[0, j], moved[i, 1] - observed[1, j]
    z = moved[i, 2] - observed[2, j]
    return x * x + y * y + z * z
