import arviz as az
import numpy as np
import pytest
import xarray as xr
from scipy.signal import lfilter

import shapezoo as sz
from shapezoo.inference.mixing import mixing

RNG = np.random.default_rng(0)


def result(**variables):
    return az.from_dict({"posterior": variables})


@pytest.mark.parametrize("length", [100, 333])
@pytest.mark.parametrize("kind", ["continuous", "tied", "apart"])
def test_the_measures_are_arvizs(kind, length):
    noise = np.random.default_rng(length).normal(size=(4, length, 5))
    correlations = [-0.6, 0.0, 0.5, 0.9, 0.995]
    draws = np.stack([lfilter([1], [1, -r], noise[..., i]) for i, r in enumerate(correlations)], -1)
    draws = {"continuous": draws, "tied": draws.round(), "apart": draws + np.c_[:4][..., None]}[
        kind
    ]
    data = xr.Dataset({"x": (("chain", "draw", "quantity"), draws)})
    found = mixing(draws)
    np.testing.assert_allclose(found[:, 0], az.rhat(data)["x"], rtol=1e-4)
    np.testing.assert_allclose(found[:, 1], az.ess(data, method="bulk")["x"], rtol=1e-6)
    tail = az.ess(data, method="tail", prob=(0.05, 0.95))["x"]
    # With an odd length, ArviZ takes its quantiles before dropping each chain's middle draw.
    np.testing.assert_allclose(found[:, 2], tail, rtol=0.15 if length % 2 else 1e-6)


def test_independent_draws_pass_even_in_their_thousands():
    diagnosis = sz.diagnose(result(x=RNG.normal(size=(4, 250, 5000))))
    assert diagnosis.max_rhat > 1.01
    assert diagnosis.table["ok"].mean() > 0.999
    assert (diagnosis.table["ok"] | (diagnosis.table["r_hat"] < 1.01)).all()


def test_one_shifted_element_is_named():
    draws = RNG.normal(size=(4, 1000, 50))
    draws[0, :, 17] += 0.6
    diagnosis = sz.diagnose(result(x=draws))
    assert not diagnosis.converged
    assert list(diagnosis.table.index[~diagnosis.table["ok"]]) == ["x[17]"]
    assert "x[17]" in str(diagnosis)


@pytest.mark.parametrize(
    ("values", "converged"),
    [
        (np.full((4, 500), 0.0), False),
        (np.full((4, 500), 3), True),
        (np.full((4, 500), True), True),
        (np.repeat([[1], [1], [2], [1]], 500, axis=1), False),
        (np.where(np.eye(2), 1.0, RNG.normal(size=(4, 500, 2, 2))), True),
        (np.where(np.eye(2), 0.37, RNG.normal(size=(4, 500, 2, 2))), False),
        (np.where(RNG.random((4, 500)) < 0.01, np.nan, RNG.normal(size=(4, 500))), False),
    ],
    ids=["stuck", "agreed", "boolean", "disagreed", "structural", "partly stuck", "nan"],
)
def test_variables_that_do_not_move(values, converged):
    assert sz.diagnose(result(x=RNG.normal(size=(4, 500)), y=values)).converged is converged


def test_many_divergences_fail():
    groups = {
        "posterior": {"x": RNG.normal(size=(4, 500))},
        "sample_stats": {"diverging": RNG.random((4, 500)) < 0.05},
    }
    diagnosis = sz.diagnose(az.from_dict(groups))
    assert not diagnosis.converged
    assert "diverged" in str(diagnosis)


def test_one_chain_earns_no_verdict():
    diagnosis = sz.diagnose(result(x=RNG.normal(size=(1, 4000))))
    assert diagnosis.table["ok"].all()
    assert not diagnosis.converged
