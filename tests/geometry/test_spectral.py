import numpy as np
import pymc as pm
import pytest

from shapezoo.geometry.spectral import matern_basis
from shapezoo.geometry.windows import centres


@pytest.mark.parametrize(
    ("shape", "smoothness", "kernel"),
    [((200,), 1.5, pm.gp.cov.Matern32), ((60, 40), 2.5, pm.gp.cov.Matern52)],
)
def test_the_field_has_the_matern_covariance(shape, smoothness, kernel):
    """Up to a constant, which the intercept supplies."""
    basis = matern_basis(shape, [30 / cells for cells in shape], smoothness)
    places = centres([np.linspace(0, 30, cells + 1) for cells in shape]).reshape(-1, len(shape))
    source = np.eye(1, len(places), np.argmin(np.abs(places - 12).sum(axis=1)))[0]
    found = basis.synthesise(basis.sds(1.5, 2.0) ** 2 * basis.analyse(source))
    exact = 1.5**2 * kernel(len(shape), 2.0)(places, places[source > 0])[:, 0]
    assert np.ptp(found - exact.eval(mode="FAST_COMPILE")) < 0.01
