"""The samplers of latent Gaussian models, against importance sampling and closed forms."""

import arviz as az
import numpy as np
import pymc as pm
import pytest
from scipy.special import log_expit, log_softmax

import shapezoo as sz
from shapezoo.models import gp_classifier

pytestmark = pytest.mark.filterwarnings("ignore::shapezoo.inference.ConvergenceWarning")
RUN = {"chains": 2, "cores": 1, "random_seed": 1, "progressbar": False}
X = np.array([-1.6, -1.0, -0.7, -0.1, 0.2, 0.8, 1.1, 1.7])
LABELS, THREE = np.array([0, 0, 0, 1, 0, 1, 1, 1]), np.array([0, 0, 1, 1, 1, 2])
SOURCES = {"one": X[:6], "other": np.array([1.0, -1, 0.3, 2, -0.5, 0])}
PRIOR_DRAWS = 200_000


def weighted_prior(model, covariances, parameters, log_likelihood):
    """Draws from the prior, with the weights that make them the posterior."""
    level, rng = model["level"].data, np.random.default_rng(1)
    noise = rng.standard_normal(covariances.shape[:-1])
    latent = level + np.matvec(np.linalg.cholesky(covariances), noise)
    weights = np.exp(log_likelihood(latent))
    return parameters | {"latent": latent}, weights / weights.sum()


def two_classes(latent):
    return log_expit((2 * LABELS[: latent.shape[1]] - 1) * latent).sum(axis=1)


@pytest.fixture(scope="module")
def binary():
    model, rng = gp_classifier.build(X, LABELS), np.random.default_rng(0)
    amplitude, lengthscale = rng.lognormal(0.5, 1.25, PRIOR_DRAWS), rng.lognormal(size=PRIOR_DRAWS)
    squares = np.subtract.outer(X, X) ** 2
    squares /= np.median(squares[squares > 0])
    shapes = np.exp(-0.5 * squares / lengthscale[:, None, None] ** 2) + 1 + 1e-6 * np.eye(8)
    parameters = {"amplitude": amplitude, "lengthscale": lengthscale}
    covariances = amplitude[:, None, None] ** 2 * shapes
    return model, weighted_prior(model, covariances, parameters, two_classes)


def mixture(labels, weights, **options):
    model = gp_classifier.build(SOURCES, labels, kernel="linear", **options)
    scaled = np.array([(x - x.mean()) / x.std() for x in SOURCES.values()])
    covariances = np.einsum("...s,si,sj->...ij", weights, scaled, scaled) + 1 + 1e-4 * np.eye(6)

    def three_classes(latent):
        return log_softmax(latent, axis=1)[:, THREE, np.arange(6)].sum(axis=1)

    likelihood = three_classes if weights.ndim == 3 else two_classes
    return model, weighted_prior(model, covariances, {"weights": weights}, likelihood)


@pytest.fixture(scope="module")
def multiclass():
    weights = np.random.default_rng(0).lognormal(1.5 - np.log(2), 2, (PRIOR_DRAWS, 3, 2))
    return mixture(THREE, weights)


def assert_matches(idata, reference):
    draws, weights = reference
    for name, values in draws.items():
        squash = np.arcsinh if name == "latent" else np.log
        for power in (1, 2):
            ours, theirs = squash(idata["posterior"][name]) ** power, squash(values) ** power
            expected = np.tensordot(weights, theirs, 1)
            variance = np.tensordot(weights**2, (theirs - expected) ** 2, 1)
            error = np.sqrt(az.mcse(ours.to_dataset())[name].values ** 2 + variance)
            assert (np.abs(ours.mean(("chain", "draw")).values - expected) < 4.2 * error).all(), (
                name
            )


@pytest.mark.parametrize("step", [None, "AA", "ASIS", "KHR"])
def test_two_classes(binary, step):
    assert_matches(sz.sample(binary[0], draws=2500, tune=200, step=step, **RUN), binary[1])


def test_sufficient_augmentation_on_cases_few_enough_for_it_to_mix():
    weights = np.random.default_rng(0).gamma(3, 1, (PRIOR_DRAWS, 2))
    model, reference = mixture(LABELS[:6], weights, priors={"weights": pm.Gamma.dist(3, 1)})
    assert_matches(sz.sample(model, draws=1500, tune=200, step="SA", **RUN), reference)
    assert_matches(sz.sample(model, draws=3000, **RUN), reference)


def test_three_classes(multiclass):
    assert_matches(sz.sample(multiclass[0], draws=5000, **RUN), multiclass[1])


def test_a_changed_multiclass_model_is_still_sampled_rightly(multiclass, caplog):
    with multiclass[0].copy() as model:
        pm.Potential("pull", -0.5 * (pm.math.log(model["weights"]) ** 2).sum())
    draws, weights = multiclass[1]
    weights = weights * np.exp(-0.5 * (np.log(draws["weights"]) ** 2).sum(axis=(1, 2)))
    idata = sz.sample(model, draws=1200, tune=200, **RUN)
    assert "ASIS" in caplog.text
    assert_matches(idata, (draws, weights / weights.sum()))


def test_another_link_is_not_mistaken_for_the_logistic():
    from shapezoo.custom_dists.tuned import tuned
    from shapezoo.steps.graph import ModelGraph
    from shapezoo.steps.latent.labels import classifications

    for link, count in ((pm.math.sigmoid, 1), (pm.math.invprobit, 0)):
        with pm.Model() as model:
            latent = model.register_rv(tuned(pm.MvNormal.dist(np.zeros(8), np.eye(8))), "latent")
            pm.Bernoulli("labels", link(latent), observed=LABELS)
        point = {"latent": np.zeros(8)}
        assert len(classifications(ModelGraph(model, [latent], point))) == count


def test_elliptical_slice_sampling_gives_the_conjugate_posterior():
    covariance, observed = np.exp(-np.abs(np.subtract.outer(X, X))), np.sin(2 * X)
    with pm.Model() as model:
        level = pm.Normal("level", 1, 0.7)
        values = pm.MvNormal("values", level * np.ones(8), covariance)
        pm.Normal("observed", values, 0.8, observed=observed)
        step = sz.steps.EllipticalSlice([level, values])
    posterior = sz.sample(model, draws=4000, tune=100, step=step, **RUN)["posterior"].dataset
    prior = np.pad(covariance, (1, 0)) + 0.7**2
    gain = prior[:, 1:] @ np.linalg.inv(prior[1:, 1:] + 0.8**2 * np.eye(8))
    moments = {"mean": 1 + gain @ (observed - 1), "sd": np.diag(prior - gain @ prior[1:]) ** 0.5}
    for method, expected in moments.items():
        found = getattr(posterior, "std" if method == "sd" else method)(("chain", "draw"))
        found, errors = (
            np.r_[x["level"], x["values"]] for x in (found, az.mcse(posterior, method=method))
        )
        assert (np.abs(found - expected) < 4 * errors).all()


def test_elliptical_slice_sampling_refuses_other_variables():
    with pm.Model(), pytest.raises(ValueError, match="Normal"):
        sz.steps.EllipticalSlice([pm.Gamma("positive", 1, 1)])
