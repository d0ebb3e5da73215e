"""Exact draws of an ordered matching in a given pose, by forward filtering and backward sampling.

A matching has the product of its pairs' odds, times g = exp(-run_cost) for each run of successive
pairs. With ``ending[i, j]`` the total of those whose last pair is (i, j), and ``within[i, j]`` g
times the total of all that lie in the rows up to i and the columns up to j,

    ending[i, j] = odds[i, j] (g + within[i - 1, j - 1] + (1 - g) ending[i - 1, j - 1]).

The tables hold ``g + within``, over a band of columns for each row, after one leading cell.
"""

import math

from numpy.random import Generator

from ...geometry.compiled import Integers, kernel
from .pairs import density_in, log_density, log_terms, squared_distance
from .state import MOST_LOG_ODDS, NEGLIGIBLE, Problem, Scratch, State

FIRST, END, OFFSET, PINNED = 0, 1, 2, 3  # the rows of ``Scratch.limits``; its column 0 is the start
HUGE, MOST_ODDS = 1e100, math.exp(MOST_LOG_ODDS)


@kernel
def pin_band(
    known: Integers, matching: Integers, band: Integers, keeps_strays: bool, limits: Integers
) -> int:
    """Narrow the band around the pairs that must stay: the known, and perhaps those outside it.

    Returns the number of the latter.
    """
    rows, strays, least = len(known), 0, 0
    for i in range(rows):
        j = matching[i]
        is_stray = known[i] < 0 and j >= 0 and not band[0, i] <= j < band[1, i]
        strays += is_stray
        pin = limits[PINNED, i + 1] = j if is_stray and keeps_strays else known[i]
        limits[FIRST, i + 1] = pin if pin >= 0 else max(band[0, i], least)
        limits[END, i + 1] = pin + 1 if pin >= 0 else max(band[1, i], least)
        least = max(least, pin + 1)
    most = 2**30
    for row in range(rows, 0, -1):
        if limits[PINNED, row] >= 0:
            most = limits[PINNED, row]
        else:
            limits[FIRST, row] = min(limits[FIRST, row], most)
            limits[END, row] = min(limits[END, row], most)
    return strays


@kernel
def filter_forward(problem: Problem, state: State, bonus: float, scratch: Scratch) -> float:
    """Fill the tables over the band of :func:`pin_band`. Returns the log of their total."""
    ending, within, limits = scratch.cells[0], scratch.cells[1], scratch.limits
    moved, observed, affinity = state.moved, problem.observed, problem.affinity
    density = density_in(problem, state.pose)
    opening, log_total = math.exp(-problem.run_cost), problem.run_cost
    limits[FIRST, 0] = limits[END, 0] = limits[OFFSET, 0] = 0
    ending[0], within[0], last = 0.0, opening, 0
    for i in range(len(moved)):
        first, end, is_pinned = limits[FIRST, i + 1], limits[END, i + 1], limits[PINNED, i + 1] >= 0
        above = limits[OFFSET, i] - limits[FIRST, i]  # plus j: the cell (i - 1, j - 1)
        cell = limits[OFFSET, i + 1] = last + 1
        shrink = 1.0
        if not 1 / HUGE < within[last] < HUGE:
            shrink = 1 / within[last]
            log_total -= math.log(shrink)
        kept, gathered = 0.0 if is_pinned else shrink, 0.0
        ending[cell], within[cell] = 0.0, kept * within[min(above + first, last)]
        for j in range(first, end):
            cell += 1
            weight = odds = 0.0
            for term in log_terms(density, squared_distance(moved, observed, i, j)):
                if term + affinity[i, j] + bonus > NEGLIGIBLE:
                    odds += math.exp(term + affinity[i, j] + bonus)
            if odds > 0 or is_pinned:
                weight = within[min(above + j, last)]
                if above + j <= last:
                    weight += (1 - opening) * ending[above + j]
                weight *= shrink if is_pinned else shrink * min(odds, MOST_ODDS)
            gathered += opening * weight
            ending[cell], within[cell] = weight, gathered + kept * within[min(above + j + 1, last)]
        last = cell
    return log_total + math.log(within[last])


@kernel
def sample_backward(run_cost: float, matching: Integers, scratch: Scratch, rng: Generator) -> None:
    """Draw a matching from the tables of :func:`filter_forward`."""
    ending, within, limits = scratch.cells[0], scratch.cells[1], scratch.limits
    opening, bound, in_run = math.exp(-run_cost), 2**30, False
    for row in range(len(matching), 0, -1):
        first, end = limits[FIRST, row], limits[END, row]
        origin, j = limits[OFFSET, row] + 1 - first, min(bound, end) - 1
        left = rng.random()
        matching[row - 1] = -1
        if limits[PINNED, row] >= 0:
            matching[row - 1] = first
        elif j >= first:
            joining = (1 - opening) * ending[origin + j] if in_run and bound <= end else 0.0
            left = left * (within[origin + j] + joining) - joining - opening * ending[origin + j]
            while left >= 0 and j > first:
                j -= 1
                left -= opening * ending[origin + j]
            if left < 0:
                matching[row - 1] = j
        in_run = matching[row - 1] >= 0
        if in_run:
            bound = matching[row - 1]


@kernel
def log_weights(problem: Problem, state: State, bonus: float) -> tuple[float, float]:
    """Of the state's matching: the weight in the tables, and the posterior's given the pose."""
    moved, observed, affinity = state.moved, problem.observed, problem.affinity
    density = density_in(problem, state.pose)
    in_tables, exact, known = 0.0, 0.0, problem.known
    runs, count, previous = 0, 0, -1
    for i, j in enumerate(state.matching):
        if j >= 0:
            odds = affinity[i, j] + log_density(density, squared_distance(moved, observed, i, j))
            exact += odds
            if known[i] < 0:
                in_tables += min(odds + bonus, MOST_LOG_ODDS)
            runs, count = runs + (previous < 0 or j != previous + 1), count + 1
        previous = j
    cost = problem.run_cost * runs
    return in_tables - cost, exact - cost + problem.log_prior[count]


@kernel
def log_shortfall(problem: Problem, state: State, bonus: float, pinned: Integers) -> float:
    """The second of :func:`log_weights` less the first, but for the pinned pairs; and quicker."""
    moved, observed, affinity = state.moved, problem.observed, problem.affinity
    density, count, total = density_in(problem, state.pose), 0, 0.0
    for i, j in enumerate(state.matching):
        count += j >= 0
        if j >= 0 and pinned[i] < 0:
            excess = affinity[i, j] + bonus - MOST_LOG_ODDS
            if excess + max(density.peak, density.loose_peak) + 1 > 0:
                total += max(
                    excess + log_density(density, squared_distance(moved, observed, i, j)), 0.0
                )
    return total + problem.log_prior[count] - bonus * count
