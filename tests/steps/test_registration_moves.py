"""Joint-distribution tests: parameters drawn from the prior are an exact posterior draw for the
data simulated from them, so a correct move leaves the law of any statistic unchanged."""

import numpy as np
import pytest

from shapezoo.geometry.splines import cell_design, running_sums
from shapezoo.steps.positive import PositivePrior, Variance
from shapezoo.steps.registration import concentration, hamiltonian, lattice, single_knot, sweep
from shapezoo.steps.registration.cells import lay_out, misfit
from shapezoo.steps.registration.state import Plan, State, initial_tuning, weights_of

CURVES, SEGMENTS, RESOLUTION, REPLICATES, MOVES = 3, 4, 6, 4000, 12
# Cells straddle knots; the second curve starts late, and the third has a gap.
EDGES = [[0, 0.13, 0.3, 0.42, 0.66, 0.8, 1], [0.35, 0.55, 0.7, 0.93], [0, 0.2, 0.4], [0.7, 0.85, 1]]
CURVE = np.repeat([0, 1, 2, 2], [len(edges) - 1 for edges in EDGES])
START, END = (np.concatenate([edges[part] for edges in EDGES]) for part in np.s_[:-1, 1:])
FLOOR = 0.33
GRID = np.linspace(0, 1, SEGMENTS + 1)
SUMS = running_sums(RESOLUTION)[1:]
TEMPLATE_MEAN = np.linspace(-1, 1, RESOLUTION + 3)
PRECISION = np.linalg.inv(SUMS @ SUMS.T)
PLAN = Plan(
    True,
    True,
    True,
    False,
    PRECISION,
    PRECISION @ SUMS @ TEMPLATE_MEAN,
    PositivePrior(-1 / 0.3**2, -0.5 / 0.3**2),
    Variance(FLOOR**2 / RESOLUTION, 1 / RESOLUTION, 2.0),
    PositivePrior(0.3 / 0.5**2, -0.5 / 0.5**2),
)


def cell_means(knots, template):
    start, end = (
        np.array([np.interp(time, GRID, knots[:, c]) for time, c in zip(edge, CURVE, strict=True)])
        for edge in (START, END)
    )
    return cell_design(start, end, RESOLUTION) @ template


@pytest.fixture(scope="module")
def joint_draws():
    rng, draws = np.random.default_rng(0), []
    for _ in range(REPLICATES):
        log_noise, log_concentration = rng.normal([-1, 0.3], [0.3, 0.5])
        rises = rng.dirichlet([np.exp(log_concentration) * 10 / SEGMENTS] * SEGMENTS, CURVES)
        knots = np.vstack([np.zeros(CURVES), rises.cumsum(axis=1).T[:-1], np.ones(CURVES)])
        template = rng.normal(TEMPLATE_MEAN)
        data = rng.normal(
            cell_means(knots, template), max(np.exp(log_noise), FLOOR) / np.sqrt(RESOLUTION)
        )
        sizes = {"curves": CURVES, "segments": SEGMENTS, "resolution": RESOLUTION}
        cells = lay_out(CURVE, START, END, data, **sizes)
        scalars = np.full(1, log_noise), np.full(1, log_concentration)
        state = State(knots.copy(), SUMS @ template, np.zeros((RESOLUTION, 5)), *scalars)
        sweep.aim_at_template(cells, PLAN, state)
        draws.append((cells, state))
    return draws


def statistics(cells, state):
    knots, weights = state.knots[1:-1], weights_of(PLAN, state)
    logs = np.log(np.diff(state.knots, axis=0))
    scalars = np.concatenate([state.log_scale + 1, state.log_concentration - 0.3])
    template = np.linalg.solve(SUMS, state.template) - TEMPLATE_MEAN
    offsets = knots - GRID[1:-1, None]
    return np.concatenate(
        [
            offsets.ravel(),
            offsets.ravel() ** 2,
            offsets.mean(axis=1) ** 2,
            [logs.sum(), weights.alpha * (offsets**2).sum(), (template**2).sum()],
            template,
            scalars,
            scalars**2,
            weights.precision * misfit(cells, state.pieces, state.knots),
        ]
    )


def hamiltonian_move(cells, state, tuning, rng):
    weights = weights_of(PLAN, state)
    hamiltonian.move_warps(cells, state.pieces, state.knots, weights, tuning, 0.0, rng)


def lattice_move(cells, state, tuning, rng):
    weights, everyone = weights_of(PLAN, state), np.arange(CURVES)
    lattice.jump_warps(cells, state.pieces, state.knots, weights, tuning, everyone, 0.0, rng)


def single_knot_move(cells, state, tuning, rng):
    single_knot.slide_knots(cells, state.pieces, state.knots, weights_of(PLAN, state), rng)


def template_and_bend(cells, state, tuning, rng):
    for _ in range(4):
        sweep.update_template(cells, PLAN, state, weights_of(PLAN, state), tuning, 0.0, rng)


def stretch(cells, state, tuning, rng):
    squares = misfit(cells, state.pieces, state.knots).sum()
    precision, prior = weights_of(PLAN, state).precision, PLAN.concentration_prior
    concentration.stretch_warps(cells, state, squares, precision, prior, tuning, 0.0, rng)


def whole_sweep(cells, state, tuning, rng):
    sweep.advance(cells, PLAN, state, tuning, False, 2, sweep.room_for(state, 1), rng)


def largest_drift(move, joint_draws):
    """The largest z-score of a statistic's mean change, and the share of warps that moved."""
    rng, tuning = np.random.default_rng(1), initial_tuning(SEGMENTS, CURVES)
    tuning.curvature[0], tuning.common_centre[:] = 3.0, 0.02
    changes, moved = [], []
    for cells, start in joint_draws:
        state = State(*map(np.copy, start))
        for _ in range(MOVES):
            move(cells, state, tuning, rng)
        changes.append(statistics(cells, state) - statistics(cells, start))
        moved.append((state.knots != start.knots).any())
    errors = np.std(changes, axis=0) / np.sqrt(len(changes))
    return np.abs(np.mean(changes, axis=0) / (errors + 1e-12)).max(), np.mean(moved)


@pytest.mark.parametrize(
    "move",
    [hamiltonian_move, lattice_move, single_knot_move, template_and_bend, stretch, whole_sweep],
)
def test_a_move_keeps_the_joint_distribution(move, joint_draws):
    drift, moved = largest_drift(move, joint_draws)
    assert moved > 0.8
    assert drift < 4.2


def test_the_check_catches_a_dropped_jacobian(joint_draws):
    def wrong(cells, state, tuning, rng):
        weights = weights_of(PLAN, state)
        weights = weights._replace(alpha=weights.alpha - 1)
        single_knot.slide_knots(cells, state.pieces, state.knots, weights, rng)

    assert largest_drift(wrong, joint_draws[:1000])[0] > 6


def test_the_force_is_the_gradient(joint_draws):
    cells, state = joint_draws[0]
    weights = weights_of(PLAN, state)

    def log_density(knots):
        prior = (weights.alpha - 1) * np.log(np.diff(knots, axis=0)).sum()
        return prior - 0.5 * weights.precision * misfit(cells, state.pieces, knots).sum()

    fit = hamiltonian.fit_cells(cells, state.pieces, state.knots)
    force = hamiltonian.knot_force(cells, fit, state.knots, weights)
    for k, curve in np.ndindex(SEGMENTS - 1, CURVES):
        nudge = np.zeros_like(state.knots)
        nudge[k + 1, curve] = 1e-6
        slope = (log_density(state.knots + nudge) - log_density(state.knots - nudge)) / 2e-6
        assert force[k + 1, curve] == pytest.approx(slope, rel=1e-5, abs=1e-5)
