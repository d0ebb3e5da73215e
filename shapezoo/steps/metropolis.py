"""The accept step and the step-size rule that all kernels share."""

import math

from numpy.random import Generator

from ..geometry.compiled import kernel


@kernel
def accepts(log_ratio: float, rng: Generator) -> bool:
    """Decide a Metropolis-Hastings proposal. A NaN ratio is a rejection."""
    return -rng.standard_exponential() < log_ratio


@kernel
def adapted(step: float, log_ratio: float, target: float, gain: float) -> float:
    """Move a step size towards the one with acceptance rate ``target``."""
    acceptance = math.exp(min(log_ratio, 0.0)) if log_ratio > -50 else 0.0
    return step * math.exp(gain * (acceptance - target))
