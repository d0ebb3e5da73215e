"""The accept step and the step-size rule that all kernels share."""

import math

from numpy.random import Generator

from ..geometry.compiled import kernel


@kernel
def accepts(log_ratio: float, rng: Generator) -> bool:
    """Decide a Metropolis-Hastings proposal. A NaN ratio is a rejection."""
    return -rng.standard_exponential() < log_ratio


def acceptance(log_ratio: float) -> float:
    """The probability of accepting. A NaN ratio gives 0."""
    return math.exp(min(log_ratio, 0.0)) if log_ratio > -50 else 0.0


_compiled_acceptance = kernel(acceptance)


@kernel
def adapted(step: float, log_ratio: float, target: float, gain: float) -> float:
    """Move a step size towards the one with acceptance rate ``target``."""
    return step * math.exp(gain * (_compiled_acceptance(log_ratio) - target))
