"""The sweep of shape regression leaves the joint distribution of parameters and data invariant."""

import numpy as np
import pymc as pm
import pytest
from scipy import stats
from scipy.linalg import helmert
from scipy.spatial.transform import Rotation

import shapezoo as sz
from shapezoo.custom_dists import MatrixFisher, PosedLandmarks
from shapezoo.custom_dists.posed_landmarks import Terms
from shapezoo.geometry.tangent_space import TangentSpace
from shapezoo.models import shape_regression
from shapezoo.steps.graph import parameters
from shapezoo.steps.regression.state import Priors

UNCOMPILED = {"mode": "FAST_COMPILE"}
EVERYTHING = {"scale": True, "group": "family", "student_t": 6.0, "factors": 2}


def small_model(dimension, gaps, **options):
    """Few data and much noise, so that every term of every conditional matters."""
    rng = np.random.default_rng(0)
    values = rng.normal(size=(5, dimension)) + rng.normal(0, 0.2, (7, 5, dimension))
    values[:, 0] += rng.normal(0, 0.5, (7, dimension))
    if gaps:
        values[0, 1] = values[3, 4] = np.nan
    priors = {
        "coefficients": pm.Normal.dist(0, np.array([[4.0], [7.0]])),
        "precision": pm.Gamma.dist(4, 300) if gaps else pm.LogNormal.dist(-4.5, 0.5),
        "rotation": MatrixFisher.dist(rng.normal(0, 3, (dimension, dimension))),
    }
    if options.get("scale"):
        priors["scale"] = pm.LogNormal.dist(0.1, 0.3)
    if options.get("factors"):
        priors["factor_sd"] = pm.LogNormal.dist(1.6, 0.5)
    if options.get("group"):
        priors["group_sd"] = pm.Gamma.dist(5, 1)
        if options.get("factors"):
            priors["group_factor_sd"] = pm.LogNormal.dist(-0.2, 0.5)
    covariates = {"x": rng.normal(size=7), "family": list("aaabbcb")}
    return shape_regression.build(values, "x", covariates, priors=priors, **options)


def joint_draws(model, count):
    """The landmarks and the terms, each with a leading axis of draws."""
    likelihood = model["landmarks"]
    drawn = pm.draw([likelihood, *parameters(likelihood)], count, random_seed=1, **UNCOMPILED)
    return drawn[0], Terms(*drawn[1:])


def log_likelihoods(landmarks, t):
    """Of each specimen's Helmertised landmarks, as a dense Gaussian."""
    found = []
    for i, observed in enumerate(landmarks):
        scores, change = t.scores[i] / np.sqrt(t.weight[i]), t.design[i] @ t.coefficients
        if len(t.group_effects):
            scores = scores + t.group_factor_sd * t.group_scores[t.group[i]]
            change = change + t.group_sd * t.group_effects[t.group[i]]
        change = change + (scores * t.factor_sd) @ t.loadings
        form = t.reference + TangentSpace(t.reflectors, t.mixers).expand(change).reshape(5, -1)
        size, seen = t.unit[i] * t.scale[i], t.present[i] > 0
        contrasts = helmert(seen.sum())
        variances = size**2 / (t.precision * t.weight[i] * t.landmark_precision[seen])
        residuals = contrasts @ (observed - size * form @ t.rotation[i])[seen]
        covariance = (contrasts * variances) @ contrasts.T
        squares = (residuals * np.linalg.solve(covariance, residuals)).sum()
        log_volume = residuals.shape[1] * np.linalg.slogdet(2 * np.pi * covariance)[1]
        found.append(-0.5 * (squares + log_volume))
    return np.array(found)


def natural(name, value):
    if name == "rotation" and value.shape[1] == 4:
        return Rotation.from_quat(value, scalar_first=True).as_matrix()
    if name == "rotation":
        return np.stack([value, value[:, ::-1] * [-1, 1]], axis=-1)
    return np.exp(value) if name in Priors._fields else value


def statistics(landmarks, terms, names):
    parts = [log_likelihoods(landmarks, terms)]
    for name in names:
        value = getattr(terms, name)
        value = np.log(value) if name in Priors._fields else value
        parts += [value, value**2, value.mean(), (value**2).mean()]
    if len(terms.loadings):
        parts += [terms.design.T @ terms.scores, (terms.coefficients @ terms.loadings.T) ** 2]
        parts += [(part @ part.T) ** 2 for part in (terms.scores.T, terms.loadings)]
        parts += [(terms.group_effects @ terms.loadings.T) ** 2]
    return np.concatenate([np.ravel(part) for part in [parts[0].sum(), *parts]])


def largest_drift(model, count, sweeps):
    """Of many statistics, in standard errors, when sweeps start from draws of the joint."""
    [step] = sz.steps.TunedStep(model.free_RVs, model=model).methods
    step.setup_chain(np.random.default_rng(2), 0, 1)
    rotation_prior = parameters(model["rotation"])[0].eval(**UNCOMPILED)
    changes, (observations, draws) = [], joint_draws(model, count)
    for landmarks, *values in zip(observations, *draws, strict=True):
        before = Terms(*values)
        step.load([landmarks, rotation_prior, *before], True, False)
        drawn = zip(step.names, step.advance(sweeps, False).values(), strict=True)
        after = before._replace(**{name: natural(name, value[-1]) for name, value in drawn})
        first, second = (statistics(landmarks, terms, step.names) for terms in (before, after))
        changes.append(second - first)
    # The small addition covers statistics that are constant but for rounding.
    return np.abs(np.mean(changes, axis=0) / (stats.sem(changes) + 1e-12)).max()


CASES = {
    "paper": (3, False, {"noise": "iid"}),
    "factors": (2, True, {"factors": 2}),
    "everything": (3, True, EVERYTHING),
}


@pytest.mark.parametrize(("dimension", "gaps", "options"), CASES.values(), ids=CASES)
def test_a_sweep_keeps_the_joint_distribution(dimension, gaps, options):
    assert largest_drift(small_model(dimension, gaps, **options), count=1000, sweeps=4) < 4.5


@pytest.mark.parametrize("dimension", [2, 3])
def test_the_log_density_is_that_of_the_helmertised_landmarks(dimension):
    landmarks, draws = joint_draws(small_model(dimension, True, **EVERYTHING), 2)
    terms, moved = Terms(*(value[0] for value in draws)), landmarks[1] + np.arange(7)[:, None, None]
    found = pm.logp(PosedLandmarks.dist(terms), moved).eval(**UNCOMPILED)
    np.testing.assert_allclose(found, log_likelihoods(landmarks[1], terms))


@pytest.mark.parametrize("scale", [False, True])
@pytest.mark.parametrize("shape", [(3, 2), (3, 3), (9, 2), (9, 3)])
def test_the_basis_spans_exactly_the_constrained_changes(shape, scale):
    reference = np.random.default_rng(0).normal(size=shape)
    reference -= reference.mean(axis=0)
    space, dimension = TangentSpace.at(reference, scale), shape[1]
    basis = space.expand(np.eye(space.size))
    assert space.size == reference.size - dimension * (dimension + 1) // 2 - scale
    whole = np.vstack([space.normals, basis])
    np.testing.assert_allclose(whole @ whole.T, np.eye(reference.size), atol=1e-12)
    np.testing.assert_allclose(space.reduce(basis), np.eye(space.size), atol=1e-12)
    products = reference.T @ basis.reshape(-1, *shape)
    np.testing.assert_allclose(products, products.mT, atol=1e-12)
    np.testing.assert_allclose(basis.reshape(-1, *shape).sum(axis=1), 0, atol=1e-12)
    assert (np.abs(np.trace(products, axis1=1, axis2=2)).max() < 1e-12) == scale
