"""One sweep of the registration sampler: which moves run, in what order and how often."""

import math
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from ...geometry.compiled import Floats, Integers, kernel
from ..positive import Residuals, update_scale
from .cells import Cells, copy_into, fit_cells, total
from .common_warp import bend_all
from .concentration import stretch_warps, update_concentration
from .hamiltonian import move_warps
from .lattice import jump_warps
from .single_knot import slide_knots
from .state import Plan, State, Tuning, Weights, weights_of
from .template import fill_pieces, overrelaxed_deviation, place_template, template_given

BEND_RATE = 0.25
SURVEY_PERIOD = 40  # in warm-up, every curve tries the lattice once in this many sweeps
LEAST_JUMP_RATE = 0.003
FLAT_SEGMENTS_BELOW = 2.5  # the Dirichlet parameter under which increments come close to zero


class Draws(NamedTuple):
    """Room for a batch of draws."""

    knots: Floats
    template: Floats
    log_scale: Floats
    log_concentration: Floats


@kernel
def aim_at_template(cells: Cells, plan: Plan, state: State) -> None:
    """Refresh what the warp moves read of the template."""
    if not plan.warps_data:
        fill_pieces(state.template, state.pieces)
        return
    pieces = np.empty((cells.resolution, 5))
    fill_pieces(state.template, pieces)
    for edge in range(len(cells.target)):
        within = edge % (cells.resolution + 1)
        if within > 0:
            rise = total(pieces[within - 1]) - pieces[within - 1, 0]
            cells.target[edge] = rise * math.sqrt(cells.resolution)


@kernel
def regression_on_template(cells: Cells, plan: Plan, state: State) -> tuple[Floats, Floats]:
    """The knots that warp the template, and the cell values that it then has to explain."""
    if not plan.warps_data:
        return state.knots, cells.target
    identity = np.empty(state.knots.shape)
    for k in range(len(identity)):
        for curve in range(identity.shape[1]):
            identity[k, curve] = k / (len(identity) - 1)
    return identity, fit_cells(cells, state.pieces, state.knots).value


@kernel
def update_template(
    cells: Cells,
    plan: Plan,
    state: State,
    weights: Weights,
    tuning: Tuning,
    gain: float,
    rng: Generator,
) -> None:
    """Leave invariant the joint conditional of the template and the warps.

    A bend carries the template's standardised deviation along, so it integrates the template out.
    """
    knots, response = regression_on_template(cells, plan, state)
    given = template_given(cells, knots, response, weights.precision, plan)
    deviation = overrelaxed_deviation(state.template, given, rng)
    if not plan.warps_data and rng.random() < BEND_RATE:
        given = bend_all(cells, state.knots, given, weights, plan, tuning, gain, rng)
    place_template(state.template, given, deviation)
    aim_at_template(cells, plan, state)


@kernel
def _choose_jumpers(plan: Plan, tuning: Tuning, warming_up: bool, rng: Generator) -> Integers:
    """A lattice draw costs tens of trajectories, so it goes to the curves with several modes."""
    curves = len(tuning.spread)
    # A learnt concentration mixes more slowly than any curve, so more jumps would be wasted.
    most = 0.4 if plan.learns_concentration else 1.0
    rate = np.empty(curves)
    for curve in range(curves):
        rate[curve] = most * min(0.45 * max(tuning.spread[curve] - 1.8, 0.0), 1.0)
    # Where some curves have several modes, others may have one that warm-up did not see.
    shared = LEAST_JUMP_RATE + 0.2 * total(rate) / curves + 0.1 / curves**2
    survey = warming_up and tuning.sweeps[0] % SURVEY_PERIOD == SURVEY_PERIOD // 2
    chosen, count = np.empty(curves, np.int64), 0
    for curve in range(curves):
        if survey or rng.random() < rate[curve] + shared:
            chosen[count] = curve
            count += 1
    return chosen[:count]


@kernel
def advance(
    cells: Cells,
    plan: Plan,
    state: State,
    tuning: Tuning,
    warming_up: bool,
    sweeps: int,
    draws: Draws,
    rng: Generator,
) -> None:
    """Fill ``draws``, ``sweeps`` sweeps apart. After warm-up, leaves the posterior invariant."""
    observations = total(cells.closes)
    for sweep in range(sweeps * len(draws.knots)):
        gain = 1 / math.sqrt(4 + 2 * tuning.sweeps[0]) if warming_up else 0.0
        weights = weights_of(plan, state)
        if plan.learns_template:
            update_template(cells, plan, state, weights, tuning, gain, rng)
        chosen = _choose_jumpers(plan, tuning, warming_up, rng)
        if len(chosen):
            memory = 0.25 if warming_up else 0.0
            jump_warps(cells, state.pieces, state.knots, weights, tuning, chosen, memory, rng)
        if weights.alpha < FLAT_SEGMENTS_BELOW:
            slide_knots(cells, state.pieces, state.knots, weights, rng)
        squares = total(move_warps(cells, state.pieces, state.knots, weights, tuning, gain, rng))
        if plan.learns_scale:
            residuals = Residuals(plan.scale_prior, plan.variance, observations, squares)
            state.log_scale[0] = update_scale(state.log_scale[0], residuals, rng)
        if plan.learns_concentration:
            precision, prior = weights_of(plan, state).precision, plan.concentration_prior
            stretch_warps(cells, state, squares, precision, prior, tuning, gain, rng)
            update_concentration(state, prior, rng)
        tuning.sweeps[0] += warming_up
        if (sweep + 1) % sweeps == 0:
            draw = sweep // sweeps
            copy_into(draws.knots[draw], state.knots)
            copy_into(draws.template[draw], state.template)
            draws.log_scale[draw] = state.log_scale[0]
            draws.log_concentration[draw] = state.log_concentration[0]


def room_for(state: State, count: int) -> Draws:
    return Draws(
        np.empty((count, *state.knots.shape)),
        np.empty((count, len(state.template))),
        np.empty(count),
        np.empty(count),
    )
