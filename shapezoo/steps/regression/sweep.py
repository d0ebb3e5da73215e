"""The order of the moves in one sweep."""

import numpy as np
from numpy.random import Generator

from ...geometry.compiled import Floats, kernel
from ...geometry.small_matrices import cross, product
from .bases import remix
from .factors import centred_loadings, standardised, update_factor_sds, update_scores
from .noise import value_precisions
from .poses import update_poses
from .rows import Evidence, update_rows
from .state import Owned, Priors, Scratch, State, Study


@kernel
def update_regression(
    study: Study, priors: Priors, owned: Owned, state: State, scratch: Scratch, rng: Generator
) -> None:
    """The second half of a sweep. It leaves the residuals stale, as the first draws them anew."""
    precisions, residuals = value_precisions(study, state), scratch.residuals
    loadings = change = residuals
    if owned.factors:
        loadings = centred_loadings(study, state, precisions)
        change = update_scores(study, state, loadings, precisions, residuals, rng)
    regressors = standardised(study, state, np.zeros(state.between.shape))
    evidence = Evidence(cross(regressors, regressors), cross(regressors, residuals), precisions)
    if owned.factors:
        explained = product(cross(regressors, change), loadings)
        for row in range(len(explained)):
            for value in range(len(precisions)):
                evidence.pull[row, value] -= explained[row, value]
    start = 0 if owned.coefficients else study.columns
    stop = len(state.rows) if owned.factors else study.columns
    update_rows(study, state, start, stop, (evidence,), rng)
    if owned.factors:
        update_factor_sds(study, priors.factor_sd, state, evidence, rng)
        remix(study, priors, owned, state, state.between, rng)


@kernel
def advance(
    study: Study, priors: Priors, owned: Owned, state: State, scratch: Scratch, buffer: Floats,
    sweeps: int, draws: Floats, rng: Generator,
) -> None:  # fmt: skip
    """Fill each row of ``draws`` with the state's ``buffer`` after that many more sweeps."""
    for draw in range(len(draws)):
        for _ in range(sweeps):
            update_poses(study, priors, owned, state, scratch, rng)
            update_regression(study, priors, owned, state, scratch, rng)
        for index in range(len(buffer)):
            draws[draw, index] = buffer[index]
