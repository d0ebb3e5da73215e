"""Scaled modified Bessel functions for compiled code, which cannot cache calls into SciPy."""

import math

from .compiled import kernel

_ASYMPTOTIC_FROM = 20.0


@kernel
def scaled_bessel(x: float) -> tuple[float, float]:
    """exp(-x) I0(x) and exp(-x) I1(x), for x >= 0, to about 1e-15."""
    term = first = 1.0
    i0 = i1 = 1.0
    if x < _ASYMPTOTIC_FROM:
        for k in range(1, 60):
            term *= (0.5 * x / k) ** 2
            i0, i1 = i0 + term, i1 + term / (k + 1)
            if term < 1e-17 * i0:
                break
        return i0 * math.exp(-x), 0.5 * x * i1 * math.exp(-x)
    for k in range(1, 40):
        term *= (2 * k - 1) ** 2 / (8 * k * x)
        first *= ((2 * k - 1) ** 2 - 4) / (8 * k * x)
        i0, i1 = i0 + term, i1 + first
        if term < 1e-17:
            break
    return i0 / math.sqrt(2 * math.pi * x), i1 / math.sqrt(2 * math.pi * x)
