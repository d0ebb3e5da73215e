import hashlib
import os
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]

# Numba notices an edit to a cached kernel's own file, but not to the files that it calls into.
_sources = [path.read_bytes() for path in sorted((ROOT / "shapezoo").rglob("*.py"))]
_kernels = b"".join(text for text in _sources if b"@kernel" in text or b"QUARTIC = " in text)
os.environ["NUMBA_CACHE_DIR"] = str(ROOT / ".numba_cache" / hashlib.sha1(_kernels).hexdigest())
os.environ["MPLBACKEND"] = "agg"


@pytest.fixture(scope="session")
def hips():
    import shapezoo as sz

    return sz.data.load_curves("gait_hip")[:6]


@pytest.fixture(scope="session")
def hip_fit(hips):
    import shapezoo as sz
    from shapezoo.models import curve_registration

    return sz.sample(curve_registration.build(hips), random_seed=1, cores=1, progressbar=False)


@pytest.fixture(scope="session")
def assert_same_posterior():
    """Compare the means and spreads of two runs within their Monte Carlo errors."""
    import arviz as az
    import numpy as np

    from shapezoo.inference.diagnosis import identified_draws

    def check(first, second, names):
        runs = [identified_draws(idata)[names] for idata in (first, second)]
        for method, statistic in (("mean", "mean"), ("sd", "std")):
            found = [getattr(run, statistic)(("chain", "draw")) for run in runs]
            errors = [az.mcse(run, method=method) for run in runs]
            for name in names:
                error = np.hypot(errors[0][name], errors[1][name])
                assert abs((found[0][name] - found[1][name]) / error).max() < 4.5, (name, method)

    return check
