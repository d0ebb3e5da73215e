"""What proposals need to know of the priors, and the bands that ordered draws keep to."""

import numpy as np
from scipy.special import softmax

from ...geometry.compiled import Floats, Integers
from .state import PosePrior, Problem


def scalar_summaries(prior: PosePrior) -> tuple[Floats, Floats]:
    """The mean and sd of each scalar under its prior, by quadrature on ever closer grids."""
    linear, quadratic, weight, rate = prior.scalars.T
    mean, sd = np.zeros(len(linear)), np.full(len(linear), 10.0)
    for _ in range(6):
        x = mean + np.maximum(sd, 1e-9) * np.linspace(-8, 8, 201)[:, None]
        shares = softmax(
            (linear + quadratic * x) * x + weight * np.exp(np.minimum(rate * x, 600)), 0
        )
        mean = (shares * x).sum(axis=0)
        sd = np.maximum(np.sqrt((shares * (x - mean) ** 2).sum(axis=0)), 0.02 * sd)
    return mean, sd


def count_bonuses(problem: Problem) -> Floats:
    """The prior's log odds for one more pair, at each number of them; the spike at 0 left out."""
    counts = np.flatnonzero(np.isfinite(problem.log_prior[1:])) + 1
    if len(counts) < 2:
        return np.zeros(len(problem.log_prior))
    slopes = np.gradient(problem.log_prior[counts], counts)
    everywhere = np.arange(len(problem.log_prior))
    # Outside the prior's support, push back into it.
    push = np.clip(0.5 * (np.clip(everywhere, counts[0], counts[-1]) - everywhere), -5, 5)
    return np.clip(np.interp(everywhere, counts, slopes) + push, -40, 10)


def band_around(matchings: Integers, columns: int, margin: int) -> Integers:
    """For each row, the columns that these matchings pass through or leave open, and a margin."""
    rows = np.arange(matchings.shape[1])
    matchings = matchings[(matchings >= 0).any(axis=1)]
    if not len(matchings):
        return np.zeros((2, len(rows)), np.int64)
    before = np.maximum.accumulate(matchings, axis=1)
    after = np.minimum.accumulate(np.where(matchings < 0, columns, matchings)[:, ::-1], 1)[:, ::-1]
    # Past either end of a matching, follow its diagonal.
    leading, trailing = (before < 0).sum(1, keepdims=True), (after == columns).sum(1, keepdims=True)
    low = np.where(before < 0, after - (leading - rows), before)
    high = np.where(after == columns, before + rows - (len(rows) - 1 - trailing), after)
    low, high = np.where(after == columns, high - 2, low), np.where(before < 0, low + 2, high)
    first = np.minimum.accumulate(low.min(axis=0)[::-1])[::-1] - margin
    end = np.maximum.accumulate(high.max(axis=0)) + margin + 1
    return np.clip([first, end], 0, columns)
