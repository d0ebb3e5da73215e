"""Square-root velocity functions: q = f' / sqrt(|f'|), so that f' = q |q|."""

import numpy as np

from .compiled import Floats


def signed_root(change: Floats) -> Floats:
    return np.sign(change) * np.sqrt(np.abs(change))
