"""Moves among unordered matchings, in a given pose."""

import math

from numpy.random import Generator

from ...geometry.compiled import Floats, kernel
from ..metropolis import accepts
from .pairs import Density, density_in, log_density, log_terms
from .state import MOST_LOG_ODDS, NEGLIGIBLE, Problem, Scratch, State, count_pairs

PLAUSIBLE = -7.0  # pairs with better log odds get most of the moves


@kernel
def _row_log_odds(
    moved: Floats, observed: Floats, affinity: Floats, i: int, density: Density, out: Floats
) -> None:
    x, y, z = moved[i, 0], moved[i, 1], moved[i, 2]
    for j in range(len(out)):
        out[j] = (observed[0, j] - x) ** 2 + (observed[1, j] - y) ** 2 + (observed[2, j] - z) ** 2
    if density.loose_peak == -math.inf:  # apart, so that this loop is vectorised
        for j in range(len(out)):
            out[j] = affinity[i, j] + log_terms(density, out[j])[0]
    else:
        for j in range(len(out)):
            out[j] = affinity[i, j] + log_density(density, out[j])


@kernel
def propose_unordered(
    problem: Problem, state: State, bonus: float, draws: bool, scratch: Scratch, rng: Generator
) -> float:
    """Let each source point in turn take a free partner, or none, by its odds.

    Returns the log probability of the matching: a new one if ``draws``, or else the state's.
    """
    observed, affinity, known = problem.observed, problem.affinity, problem.known
    matching, moved, odds, taken = state.matching, state.moved, scratch.row, scratch.partner
    sums, columns = scratch.cells[0], scratch.places
    density = density_in(problem, state.pose)
    for j in range(len(taken)):
        taken[j] = 0
    log_probability = 0.0
    for i in range(len(matching)):
        if known[i] >= 0:
            matching[i] = known[i]
            continue
        _row_log_odds(moved, observed, affinity, i, density, odds)
        total, found = 1.0, 0
        for j in range(len(odds)):
            if odds[j] + bonus > NEGLIGIBLE and not taken[j]:
                sums[found], columns[found] = total, j
                total, found = total + math.exp(min(odds[j] + bonus, MOST_LOG_ODDS)), found + 1
        if draws:
            chosen = total * rng.random()
            while found and sums[found - 1] > chosen:
                found -= 1
            matching[i] = columns[found - 1] if found else -1
        log_probability -= math.log(total)
        if matching[i] >= 0:
            log_probability += min(odds[matching[i]] + bonus, MOST_LOG_ODDS)
            taken[matching[i]] = 1
    return log_probability


@kernel
def local_moves(
    problem: Problem, state: State, bonus: float, scratch: Scratch, rng: Generator
) -> None:
    """Leave the conditional of the matching invariant, reversibly.

    Most moves pick a plausible pair, and delete it or else put it in, with its points' former
    partners then paired together (Zanella 2020). The rest add or delete any pair at all.
    """
    matching, partner, log_prior = state.matching, scratch.partner, problem.log_prior
    rows, columns = problem.affinity.shape
    odds, plausible, listed = scratch.cells[0], scratch.places, 0
    moved, observed, affinity, known = (
        state.moved,
        problem.observed,
        problem.affinity,
        problem.known,
    )
    density = density_in(problem, state.pose)
    least, count = PLAUSIBLE - bonus, count_pairs(matching)
    for j in range(columns):
        partner[j] = -1
    for i in range(rows):
        if matching[i] >= 0:
            partner[matching[i]] = i
        _row_log_odds(moved, observed, affinity, i, density, odds[i * columns :][:columns])
        for cell in range(i * columns, (i + 1) * columns):
            if odds[cell] > least:
                plausible[listed], listed = cell, listed + 1

    anywhere, log_columns = 2 + rows // 4, math.log(columns)
    for _ in range(2 * (listed + anywhere)):
        chosen = int(rng.random() * (listed + anywhere))
        is_listed = chosen < listed
        if is_listed:
            i = plausible[chosen] // columns
            j = plausible[chosen] - i * columns
        else:
            i = int(rng.random() * rows)
            j = matching[i] if matching[i] >= 0 else int(rng.random() * columns)
        old_j, old_i, pair = matching[i], partner[j], odds[i * columns + j]
        hastings = 0.0 if is_listed else log_columns
        if known[i] >= 0:
            continue
        if old_j == j:
            if accepts(log_prior[count - 1] - log_prior[count] - pair - hastings, rng):
                matching[i], partner[j], count = -1, -1, count - 1
        elif old_j < 0 and old_i < 0:
            if accepts(log_prior[count + 1] - log_prior[count] + pair + hastings, rng):
                matching[i], partner[j], count = j, i, count + 1
        elif is_listed:
            # The move back must be as likely, so every pair that comes or goes must be listed.
            log_ratio = weakest = pair
            if old_j >= 0:
                gone = odds[i * columns + old_j]
                log_ratio, weakest = log_ratio - gone, min(weakest, gone)
            if old_i >= 0:
                gone = odds[old_i * columns + j]
                log_ratio, weakest = log_ratio - gone, min(weakest, gone)
            if old_i >= 0 and old_j >= 0:
                joined = odds[old_i * columns + old_j]
                log_ratio, weakest = log_ratio + joined, min(weakest, joined)
            if weakest > least and accepts(log_ratio, rng):
                if old_j >= 0:
                    partner[old_j] = old_i
                if old_i >= 0:
                    matching[old_i] = old_j
                matching[i], partner[j] = j, i
