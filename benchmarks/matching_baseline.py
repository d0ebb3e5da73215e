"""The sampler of Green and Mardia (2006), compiled, on the same posterior as the tuned step.

A move picks a source point. If it has no partner, it is offered a random unmatched one; otherwise
its pair is deleted, or switched to such a point. After so many moves, the pose and the noise get
the tuned step's own exact update. The ``guided`` variant goes beyond the paper: it offers only
partners that keep the order.
"""

import math

import numba
import numpy as np

from shapezoo.steps.matching.pairs import density_in, log_density, squared_distance
from shapezoo.steps.matching.pose import move, update_pose
from shapezoo.steps.matching.state import NOISE


@numba.njit(inline="always")
def _open_columns(matching, i, columns):
    """The first and the past-the-end column that keep the order."""
    before, after = i - 1, i + 1
    while before >= 0 and matching[before] < 0:
        before -= 1
    while after < len(matching) and matching[after] < 0:
        after += 1
    first = matching[before] + 1 if before >= 0 else 0
    return first, matching[after] if after < len(matching) else columns


@numba.njit(inline="always")
def _runs_added(matching, i, j):
    joins_before = i > 0 and j > 0 and matching[i - 1] == j - 1
    return 1 - joins_before - (i + 1 < len(matching) and matching[i + 1] == j + 1)


@numba.njit(error_model="numpy")
def run(problem, prior, state, guided, moves, draws, rng):
    """Draws of an ordered matching and of the log noise."""
    matching, moved, observed = state.matching, state.moved, problem.observed
    affinity, log_prior, cost = problem.affinity, problem.log_prior, problem.run_cost
    rows, columns = affinity.shape
    matchings, noises = np.empty((draws, rows), np.int16), np.empty(draws)
    free = np.zeros(columns + 1, np.int64)
    unused = [j for j in range(columns) if j not in matching]
    free[: len(unused)], count = np.array(unused), columns - len(unused)
    move(problem.source, prior.strains, state)
    for draw in range(draws):
        density = density_in(problem, state.pose)
        for _ in range(moves):
            i = int(rng.random() * rows)
            first, end = _open_columns(matching, i, columns)
            old, choices = matching[i], end - first if guided else columns - count
            place = int(rng.random() * choices)
            new = first + place if guided else free[place]
            if old >= 0 and rng.random() < 0.5:
                new, choices = -1, choices + (not guided)
            elif not choices or not first <= new < end or new == old:
                continue
            change = int(new >= 0) - int(old >= 0)
            log_ratio = log_prior[count + change] - log_prior[count]
            log_ratio += change * math.log(0.5 * choices)
            for sign, j in ((-1, old), (1, new)):
                if j >= 0:
                    squares = squared_distance(moved, observed, i, j)
                    odds = affinity[i, j] + log_density(density, squares)
                    log_ratio += sign * (odds - cost * _runs_added(matching, i, j))
            if -rng.standard_exponential() < log_ratio:
                if not guided and new < 0:
                    free[columns - count] = old
                elif not guided:
                    free[place] = old if old >= 0 else free[columns - count - 1]
                matching[i], count = new, count + change
        update_pose(problem, prior, state, rng)
        noises[draw] = state.pose[NOISE]
        for i in range(rows):
            matchings[draw, i] = matching[i]
    return matchings, noises
