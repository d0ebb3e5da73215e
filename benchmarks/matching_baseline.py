"""The sampler of Green and Mardia (2006), compiled, on the same posterior as the tuned step.

A move picks a source point. It gets a random partner if it has none; otherwise its pair is deleted
or switched to a random partner. After so many moves, the pose and the noise get the tuned step's
own exact update. A move costs the same at any size, but for a look at the neighbouring pairs.
"""

import math

import numba
import numpy as np

from shapezoo.steps.matching.pairs import density_in, log_density, squared_distance
from shapezoo.steps.matching.pose import move, update_pose


@numba.njit(inline="always")
def _open_columns(matching, i, columns, ordered):
    """The columns that keep the order; proposing any others would only waste moves."""
    before, after = i - 1, i + 1
    while ordered and before >= 0 and matching[before] < 0:
        before -= 1
    while ordered and after < len(matching) and matching[after] < 0:
        after += 1
    first = matching[before] + 1 if ordered and before >= 0 else 0
    return first, matching[after] if ordered and after < len(matching) else columns


@numba.njit(inline="always")
def _runs_added(matching, i, j):
    joins_before = i > 0 and j > 0 and matching[i - 1] == j - 1
    return 1 - joins_before - (i + 1 < len(matching) and matching[i + 1] == j + 1)


@numba.njit(error_model="numpy")
def run(problem, prior, state, moves, sweeps, draws, rng):
    """Draws of the number of pairs and of the log noise, (draw, 2)."""
    matching, moved, observed = state.matching, state.moved, problem.observed
    affinity, log_prior, cost = problem.affinity, problem.log_prior, problem.run_cost
    rows, columns = affinity.shape
    taken, found, count = np.zeros(columns, np.bool_), np.empty((draws, 2)), (matching >= 0).sum()
    taken[matching[matching >= 0]] = True
    move(problem.source, prior.strains, state)
    for sweep in range(draws * sweeps):
        density = density_in(problem, state.pose)
        for _ in range(moves):
            i = int(rng.random() * rows)
            first, end = _open_columns(matching, i, columns, problem.ordered)
            old, new = matching[i], first + int(rng.random() * (end - first))
            if old >= 0 and rng.random() < 0.5:
                new = -1
            elif end == first or taken[new]:
                continue
            change = int(new >= 0) - int(old >= 0)
            log_ratio = log_prior[count + change] - log_prior[count]
            log_ratio += change * math.log(0.5 * (end - first))
            for sign, j in ((-1, old), (1, new)):
                if j >= 0:
                    odds = affinity[i, j] + log_density(
                        density, squared_distance(moved, observed, i, j)
                    )
                    log_ratio += sign * (odds - cost * _runs_added(matching, i, j))
            if -rng.standard_exponential() < log_ratio:
                if old >= 0:
                    taken[old] = False
                if new >= 0:
                    taken[new] = True
                matching[i], count = new, count + change
        update_pose(problem, prior, state, rng)
        found[sweep // sweeps, 0], found[sweep // sweeps, 1] = count, state.pose[12]
    return found
