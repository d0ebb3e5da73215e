"""Square-root velocity functions: q = f' / sqrt(|f'|), so that f' = q |q|."""

import numpy as np
from scipy.special import erf

from .compiled import Floats


def signed_root(change: Floats) -> Floats:
    return np.sign(change) * np.sqrt(np.abs(change))


def mean_velocity(srvf: Floats, noise: Floats) -> Floats:
    """The mean of q |q| for Gaussian q with mean ``srvf`` and standard deviation ``noise``."""
    standardised = srvf / (np.sqrt(2) * noise)
    bump = np.sqrt(2 / np.pi) * srvf * noise * np.exp(-(standardised**2))
    return (srvf**2 + noise**2) * erf(standardised) + bump
