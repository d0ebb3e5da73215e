"""The Cox process's sampler, against things that share no code with it."""

import arviz as az
import numpy as np
import pymc as pm
import pytest
from scipy import stats

import shapezoo as sz
from shapezoo.geometry.spectral import matern_basis
from shapezoo.models import cox_process
from shapezoo.steps import CoxStep, TunedStep
from shapezoo.steps.cox import curvature
from shapezoo.steps.cox.chain import Chain
from shapezoo.steps.cox.metric import Metric
from shapezoo.steps.cox.target import Gradient, Problem, Target
from shapezoo.steps.graph import ModelGraph
from shapezoo.steps.positive import PositivePrior

TRIANGLE = [(0, 0), (1.5, 0), (0, 1.2)]


def small_model(**priors):
    trees = sz.data.load_points("redwood")
    covariates = {"x": lambda x, y: x, "wave": lambda x, y: np.sin(7 * y)}
    return cox_process.build(trees, TRIANGLE, covariates, cells=7, drop_outside=True, priors=priors)


def started(model):
    step = TunedStep(model.free_RVs, model=model).methods[0]
    step.setup_chain(np.random.default_rng(0), 10, 1)
    return step, step.step(model.initial_point())[0]


@pytest.mark.parametrize(
    "model",
    [
        small_model,
        lambda: small_model(
            amplitude=pm.InverseGamma.dist(3, 2),
            lengthscale=pm.HalfNormal.dist(0.3),
            effects=pm.MvNormal.dist([1.0, 0.0], [[1.0, 0.5], [0.5, 2.0]]),
        ),
        lambda: pm.do(small_model(), {"amplitude": 0.7, "intercept": 4.0}),
    ],
    ids=["default", "replaced priors", "fixed"],
)
def test_the_target_is_the_models_density(model):
    model, rng = model(), np.random.default_rng(1)
    step, point = started(model)
    target, logp = step.chain.target, model.compile_logp(mode="FAST_COMPILE")
    gaps, on_modes = [], np.arange(len(step.chain.position)) >= step.ends[-1]
    for _ in range(3):
        position = step.chain.position + 0.3 * rng.standard_normal(step.chain.position.shape)
        state = target.state(position)
        parts = zip(step.vars, np.split(state, step.ends), strict=True)
        at = {value.name: part.reshape(point[value.name].shape) for value, part in parts}
        jacobian = np.log((target.state(position + on_modes) - state)[on_modes]).sum()
        density, gradient = target.log_density, Gradient(target)(position)
        gaps.append(density(position) - jacobian - logp(at))
        nudges = 1e-6 * np.eye(len(position))[:12]
        numeric = [(density(position + h) - density(position - h)) / 2e-6 for h in nudges]
        np.testing.assert_allclose(gradient[:12], numeric, rtol=1e-5, atol=1e-5)
        np.testing.assert_allclose(Gradient(target, np.float32)(position), gradient, atol=1e-2)
    assert np.ptp(gaps) < 1e-6


@pytest.mark.parametrize(
    ("name", "prior", "owned"),
    [
        ("amplitude", pm.Uniform.dist(0, 2), {"lengthscale_log__", "intercept", "effects"}),
        ("effects", pm.Laplace.dist(0, 1), {"amplitude_log__", "lengthscale_log__", "intercept"}),
        ("modes", pm.Normal.dist(0, 2), None),
    ],
)
def test_it_claims_only_priors_that_it_knows(name, prior, owned):
    model = small_model(**{name: prior})
    steps = CoxStep.claim(ModelGraph(model, model.free_RVs, model.initial_point()), 1)
    claimed = [{value.name for value in step.vars} for step in steps]
    assert claimed == ([owned | {"modes"}] if owned else [])


@pytest.fixture
def problem(monkeypatch):
    """Tiny, yet with dense, diagonal and crowded parts, and a cell outside the window."""
    monkeypatch.setattr(curvature, "MOST_DENSE", 3)
    offset = np.log([1, 1, 8, 1, 0.3, 1, 1, 10, 1, 1, 1, 1])
    offset[0] = -np.inf
    return Problem(
        basis=matern_basis((4, 3), (0.25, 0.25), 1.5),
        counts=np.exp(offset).round(),
        offset=offset,
        design=np.vstack([np.ones(12), np.linspace(-1, 1, 12)]),
        linear_mean=np.array([0.0, 0.0]),
        linear_precision=4 * np.eye(2),
        kernel=np.zeros(2),
        free=np.arange(2),
        kernel_priors=(PositivePrior(-0.5 * 6.25, -3.125), PositivePrior(-1.2 * 6.25, -3.125)),
    )


def from_prior(problem, rng):
    normal = rng.standard_normal(4 + len(problem.basis.weights))
    return np.r_[[-0.5, -1.2] + 0.4 * normal[:2], 0.5 * normal[2:4], normal[4:]]


def test_velocities_have_the_density_that_the_energy_gives(problem):
    rng = np.random.default_rng(2)
    metric = Metric(problem, np.array([from_prior(problem, rng) for _ in range(5)]))
    assert len(metric.curvature.crowded)
    assert metric.curvature.diagonal.any()
    covariance = np.array([metric.solve(row) for row in np.eye(len(metric.centre))])
    velocities = np.array([metric.draw(rng) for _ in range(4000)])
    whitened = np.linalg.solve(np.linalg.cholesky(covariance), velocities.T)
    assert metric.energy(velocities[0]) == pytest.approx(0.5 * whitened[:, 0] @ whitened[:, 0])
    assert np.abs(np.cov(whitened) - np.eye(len(whitened))).max() < 6 / np.sqrt(4000)


def test_trajectories_keep_the_joint_distribution(problem):
    """A state from the prior, moved given counts drawn from it, is still from the prior."""
    rng, moved, distances = np.random.default_rng(3), [], []
    with np.errstate(all="ignore"):
        for _ in range(700):
            state = from_prior(problem, rng)
            counts = rng.poisson(np.exp(problem.predictor(state) + problem.offset))
            given = problem._replace(counts=counts)
            chain = Chain(given, np.zeros(len(state)), 0)  # the metric must not see the state
            chain.place(given, state)
            chain.step = 0.7  # long enough that the accept step matters
            for _ in range(4):
                chain.move(rng)
            moved.append(chain.state)
            distances.append(np.abs(chain.state - state)[:2])
    moved = np.array(moved)
    assert len(chain.metric.curvature.crowded)
    assert (np.median(distances, axis=0) > 0.1).all()
    standard = np.column_stack(
        [(moved[:, :2] - [-0.5, -1.2]) / 0.4, 2 * moved[:, 2:4], moved[:, 4:]]
    )
    assert stats.kstest(standard, "norm").pvalue.min() > 0.01 / standard.shape[1]
    assert stats.kstest((standard**2).sum(axis=1), stats.chi2(standard.shape[1]).cdf).pvalue > 1e-3


def test_it_agrees_with_importance_sampling_from_the_prior():
    """All the way through PyMC, on data few enough for the prior to serve as a proposal."""
    times = [0.02, 0.05, 0.07, 0.1, 0.12, 0.2, 0.3, 0.9]
    model = cox_process.build(times, (0, 1), cells=6, priors={"intercept": pm.Normal.dist(2, 1)})
    options = {"chains": 1, "random_seed": 1, "quiet": True, "compute_convergence_checks": False}
    posterior = pm.sample(2000, model=model, **options)["posterior"]

    rng, size, basis = np.random.default_rng(4), 200_000, matern_basis([6], [1 / 6], 1.5)
    prior = {
        "intercept": rng.normal(2, 1, size),
        "amplitude": rng.exponential(1, size),
        "lengthscale": rng.lognormal(np.log(0.15), 1, size),
    }
    sds = basis.sds(prior["amplitude"][:, None], prior["lengthscale"][:, None])
    log_rate = prior["intercept"][:, None] + rng.normal(0, sds) @ basis.first.T
    weights = np.exp(log_rate @ [5, 2, 0, 0, 0, 1] - np.exp(log_rate).sum(axis=1) / 6)
    weights /= weights.sum()
    for name, values in prior.items():
        mean = weights @ values
        error = np.hypot(az.mcse(posterior[name].values), np.linalg.norm(weights * (values - mean)))
        assert abs(posterior[name].mean() - mean) < 4 * error, name


def test_scaling_the_modes_can_be_undone(problem):
    state = from_prior(problem, np.random.default_rng(5))
    target = Target(problem, Metric(problem, state[None]).sites)
    assert not np.allclose(target.position(state), state)
    np.testing.assert_allclose(target.state(target.position(state)), state)
