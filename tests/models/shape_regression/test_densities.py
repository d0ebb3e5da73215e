"""Poses integrated out, against brute-force quadrature."""

import numpy as np
import pytest
from scipy import stats
from scipy.linalg import helmert
from scipy.special import logsumexp

from benchmarks.landmark_sets import posed
from shapezoo.models.shape_regression.densities import isotropic_log_density, log_densities


def on_a_grid(observed, mean, covariance, scale, freedom):
    seen = ~np.isnan(observed[:, 0])
    contrasts = np.kron(helmert(seen.sum()), np.eye(2))
    values, number = seen.repeat(2), len(contrasts)
    centre, spread = contrasts @ mean[seen].ravel(), covariance[values][:, values]
    spread = contrasts @ spread @ contrasts.T
    law = stats.multivariate_t(centre, spread, df=freedom or np.inf)
    angles = np.linspace(0, 2 * np.pi, 1500, endpoint=False)
    turns = np.moveaxis([[np.cos(angles), -np.sin(angles)], [np.sin(angles), np.cos(angles)]], 2, 0)
    turned = (observed[seen] @ turns).reshape(len(angles), -1) @ contrasts.T
    logs = np.linspace(-0.4, 0.4, 161) if scale else np.zeros(1)
    terms = [law.logpdf(turned * np.exp(-x)) - number * x for x in logs]
    prior = stats.norm.logpdf(logs) + np.log(0.005) if scale else logs
    return logsumexp(np.transpose(terms) + prior) - np.log(len(angles))


@pytest.mark.parametrize("freedom", [None, 5.0])
@pytest.mark.parametrize("scale", [False, True])
def test_laplaces_method_in_the_plane(scale, freedom):
    rng = np.random.default_rng(0)
    means, loadings = rng.normal(0, 10, (2, 12, 2)), rng.normal(0, 0.5, (24, 3))
    covariance = loadings @ loadings.T + np.diag(rng.uniform(0.05, 0.3, 12).repeat(2))
    residuals = rng.multivariate_normal(np.zeros(24), covariance, 2).reshape(2, 12, 2)
    observed, inflation = posed(means + residuals, rng), np.array([1, 1.4])
    observed[1, 3] = np.nan
    found = log_densities(observed, means, covariance, inflation, scale, freedom)
    expected = [
        on_a_grid(observed[i], means[i], inflation[i] * covariance, scale, freedom) for i in (0, 1)
    ]
    # Student-t tails in the pose are what Laplace's method misses.
    np.testing.assert_allclose(found, expected, atol=0.1 if freedom else 0.005)


def test_the_normaliser_integrates_rotations_exactly():
    rng = np.random.default_rng(0)
    mean = rng.normal(size=(5, 2))
    observed = posed(mean + rng.normal(size=(2, 5, 2)), rng)[0]
    found = isotropic_log_density(observed, mean[None], np.array([0.5]))
    assert found[0] == pytest.approx(on_a_grid(observed, mean, 2 * np.eye(10), False, None))


def test_the_two_methods_agree_in_three_dimensions():
    rng = np.random.default_rng(0)
    means = rng.normal(0, 10, (3, 7, 3))
    observed = posed(means + rng.normal(0, 0.5, means.shape), rng)
    found = log_densities(observed, means, np.eye(21) / 4, np.ones(3), False, None)
    exact = [isotropic_log_density(observed[i], means[[i]], np.array([4.0]))[0] for i in range(3)]
    np.testing.assert_allclose(found, exact, atol=0.002)
