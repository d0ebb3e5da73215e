"""Updates of what the specimens of a group share: an effect on form, and a part of the scores.

Each is updated twice, once with the rest fixed and once with its sum with the rest fixed. One of
the two mixes well, whether the groups differ much or little (Yu and Meng 2011).
"""

import numpy as np
from numpy.random import Generator
from scipy import sparse

from ...geometry.compiled import Floats, kernel
from ...geometry.small_matrices import whitener
from ..positive import PositivePrior, stretch, update_spread
from .bases import remix
from .noise import value_precisions
from .rows import Evidence, draw_change, update_rows
from .state import Owned, Priors, State, Study


@kernel
def _update_effects(
    study: Study, effects: Floats, sd: float, bends: Floats, pulls: Floats, rng: Generator
) -> Floats:
    changes = np.zeros(effects.shape)
    for group in range(len(effects)):
        change = draw_change(effects[group], sd, bends[group], pulls[group], study, rng)
        for value in range(len(change)):
            changes[group, value] = change[value]
    return changes


@kernel
def _update_spreads(
    values: Floats, sds: Floats, prior: PositivePrior, number: float, bends: Floats, pulls: Floats,
    rng: Generator,
) -> Floats:  # fmt: skip
    """Leave the sd of each row of ``values`` invariant: given them, then given their ratio to it.

    Returns the factor by which each row has grown, less one.
    """
    growth = np.zeros(len(sds))
    for row in range(len(sds)):
        sd = update_spread(sds[row], prior, number, np.dot(values[row], values[row]), rng)
        gain = stretch(sd, prior, pulls[row], bends[row], rng)
        sds[row], growth[row] = gain * sd, gain - 1
        for column in range(values.shape[1]):
            values[row, column] *= gain
    return growth


class GroupMoves:
    """The moves of one chain. They keep the residuals up to date."""

    def __init__(self, study: Study, priors: Priors, owned: Owned, state: State) -> None:
        self.study, self.priors, self.owned, self.state = study, priors, owned, state
        specimens = np.arange(len(study.group))
        shape = len(state.effects), len(specimens)
        self.members = sparse.csr_array((np.ones(len(specimens)), (study.group, specimens)), shape)

    def __call__(self, residuals: Floats, rng: Generator) -> None:
        study, state = self.study, self.state
        self.root, self.mass = np.sqrt(state.weight), self.members @ state.weight
        precisions = value_precisions(study, state)
        change = self._effects(self.members @ (residuals * self.root).T, precisions, rng)
        residuals -= change.T.take(study.group, axis=1) * self.root
        self._rows_against_effects(residuals, precisions, rng)
        if self.owned.factors:
            self._scores_against_effects(rng)
            self._scores_against_specimens(rng)
            # The groups' scores, instead of the specimens', take up changes of the coefficients.
            between = self._means(state.regressors)
            between[study.columns :] = state.between[study.columns :]
            remix(study, self.priors, self.owned, state, between, rng)
            state.between[study.columns :] = between[study.columns :]

    def _means(self, rows: Floats) -> Floats:
        return np.ascontiguousarray((self.members @ (rows * self.state.weight).T).T / self.mass)

    def _centred(self, rows: Floats, weights: Floats) -> Floats:
        shapes, weights = rows.reshape(-1, *self.study.reference.shape), weights / weights.sum()
        return (shapes - (weights @ shapes)[:, None]).reshape(rows.shape)

    def _effects(self, sums: Floats, precisions: Floats, rng: Generator) -> Floats:
        """Update the effects and their sd, from the groups' sums of residuals."""
        study, state = self.study, self.state
        bends, pulls = np.outer(self.mass, precisions), sums * precisions
        change = _update_effects(study, state.effects, state.group_sd[0], bends, pulls, rng)
        along = self._centred(state.effects, study.landmark_precision)
        pull, bend = np.vdot(along, pulls - bends * change), np.vdot(along, bends * along)
        number, prior = float(len(along) * study.directions), self.priors.group_sd
        growth = _update_spreads(
            state.effects.reshape(1, -1), state.group_sd, prior, number, np.array([bend]),
            np.array([pull]), rng,
        )  # fmt: skip
        return change + growth * along

    def _rows_against_effects(self, residuals: Floats, precisions: Floats, rng: Generator) -> None:
        """Update the rows with each group's mean form fixed."""
        study, state, sd = self.study, self.state, self.state.group_sd[0]
        means = self._means(state.regressors)
        within = (state.regressors - means.take(study.group, axis=1)) * self.root
        landmarks, dimension = study.reference.shape
        # The shifts that let the effects be updated as if they were not centred; see rows.py.
        shifts = rng.normal(0, sd / landmarks**0.5, (len(self.mass), dimension))
        effects = state.effects + np.tile(shifts, landmarks)
        sources = (
            Evidence(within @ within.T, within @ residuals.T, precisions),
            Evidence(means @ means.T, means @ effects, np.full(len(precisions), sd**-2)),
        )
        start = 0 if self.owned.coefficients else study.columns
        changes = update_rows(study, state, start, len(state.rows), sources, rng)
        residuals -= changes.T @ within
        state.effects[:] = self._centred(effects - means.T @ changes, np.ones(landmarks))

    def _scores_against_effects(self, rng: Generator) -> None:
        """Draw the groups' scores with every form fixed."""
        state, first = self.state, self.study.columns
        loadings, shared = state.rows[first:], state.between[first:]
        prior, scaled = state.between_sd[first:] ** -2, loadings / state.group_sd**2
        inverse = whitener(scaled @ loadings.T + np.diag(prior))
        pull = scaled @ state.effects.T - prior[:, None] * shared
        change = inverse.T @ (inverse @ pull + rng.standard_normal(pull.shape))
        shared += change
        state.regressors[first:] += change.take(self.study.group, axis=1)
        state.effects[:] -= change.T @ loadings

    def _scores_against_specimens(self, rng: Generator) -> None:
        """Update the groups' scores and their sds, with the specimens' total scores fixed."""
        state, first = self.state, self.study.columns
        shared, sds = state.between[first:], state.between_sd[first:]
        means, bend = self._means(state.regressors[first:]), self.mass + sds[:, None] ** -2
        shared[:] = self.mass * means / bend + rng.standard_normal(bend.shape) / np.sqrt(bend)
        bends, pulls = shared**2 @ self.mass, (shared * (means - shared)) @ self.mass
        prior = self.priors.group_factor_sd
        _update_spreads(shared, sds, prior, float(len(self.mass)), bends, pulls, rng)
