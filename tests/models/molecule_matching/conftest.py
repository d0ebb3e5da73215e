import numpy as np
import pytensor
import pytest

import shapezoo as sz
from shapezoo.models import molecule_matching


@pytest.fixture(scope="session")
def match():
    """Build and sample, without compiling PyMC's own graphs, which run only a few times here."""

    def run(a, b, *, draws=200, **options):
        model = molecule_matching.build(a, b, **options)
        settings = {"draws": draws, "chains": 2, "cores": 1, "random_seed": 1, "progressbar": False}
        with pytensor.config.change_flags(mode="FAST_COMPILE"), np.errstate(divide="ignore"):
            return sz.sample(model, **settings)

    return run
