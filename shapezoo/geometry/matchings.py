"""The set of partial matchings between two lists of points: counting them, and drawing from them.

A matching is an index vector: entry i is the column that row i matches, or -1.
"""

import functools
import itertools
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import gammaln, logsumexp, xlog1py

from .compiled import Floats, Integers

UNMATCHED = -1


def log_choose(n: Integers | int, k: Integers | int) -> Floats:
    return gammaln(n + 1.0) - gammaln(k + 1.0) - gammaln(n - k + 1.0)


def _pick(log_weights: Floats, rng: np.random.Generator) -> int:
    return int(np.argmax(log_weights + rng.gumbel(size=len(log_weights))))


def _log_convolve(first: Floats, second: Floats) -> Floats:
    short, long = sorted((first, second), key=len)
    total = np.full(len(short) + len(long) - 1, -np.inf)
    for shift, term in enumerate(short):
        total[shift : shift + len(long)] = np.logaddexp(total[shift:][: len(long)], term + long)
    return total


def _compose(total: int, parts: int, rng: np.random.Generator) -> Integers:
    """A uniform way to write ``total`` as an ordered sum of ``parts`` numbers from 0 up."""
    bars = np.sort(rng.choice(total + parts - 1, parts - 1, replace=False))
    return np.diff(bars, prepend=-1, append=total + parts - 1) - 1


class _Stretch(NamedTuple):
    """The free points of two chains between two known pairs, or up to an end of the chains.

    With l pairs in it, l + 1 slots can take unmatched points. The slot at a chain's end is always
    open. Any other is closed with weight 1 - g, or open, and perhaps still empty, with weight g:
    so a gap has weight g, and no gap weight 1.
    """

    first_row: int
    first_column: int
    rows: int
    columns: int
    at_start: bool
    at_end: bool
    gap_cost: float

    def log_ways(self, pairs: int) -> Floats:
        """The weight of the matchings with this many pairs, by the number of inner slots opened."""
        ends = self.at_start + self.at_end
        inner = pairs + 1 - ends
        if inner < 0:
            return np.zeros(1)
        opened = np.arange(inner + 1)
        ways = log_choose(inner, opened) - self.gap_cost * opened
        ways += xlog1py(inner - opened, -np.exp(-self.gap_cost))
        for spare in (self.rows - pairs, self.columns - pairs):
            if spare:
                ways += log_choose(spare + opened + ends - 1, spare)
        return ways

    def log_sizes(self) -> Floats:
        counts = range(min(self.rows, self.columns) + 1)
        return np.array([np.logaddexp.reduce(self.log_ways(pairs)) for pairs in counts])

    def fill(self, matching: Integers, pairs: int, rng: np.random.Generator) -> None:
        if not pairs:
            return
        inner = np.arange(self.at_start, pairs + 1 - self.at_end)
        opened = rng.choice(inner, _pick(self.log_ways(pairs), rng), replace=False)
        slots = [*opened, *[0] * self.at_start, *[pairs] * self.at_end]
        steps = np.zeros((2, pairs + 1), int)
        for skipped, length in zip(steps, (self.rows, self.columns), strict=True):
            if slots:
                skipped[slots] = _compose(length - pairs, len(slots), rng)
        rows, columns = steps.cumsum(axis=1)[:, :-1] + np.arange(pairs)
        matching[self.first_row + rows] = self.first_column + columns


@dataclass(frozen=True)
class Matchings:
    """The one-to-one partial matchings of ``rows`` to ``columns`` that hold the ``known`` pairs.

    Ordered matchings keep the order of both lists, and have weight ``exp(-gap_cost)`` for each
    place where two successive pairs are not neighbours in both. Unordered ones have weight 1.
    """

    rows: int
    columns: int
    ordered: bool = False
    gap_cost: float = 0.0
    known: tuple[tuple[int, int], ...] = ()
    """(row, column), by row."""

    def __post_init__(self) -> None:
        if not 0 <= self.gap_cost <= 100:
            raise ValueError(f"gap_cost must be from 0 to 100, not {self.gap_cost}")
        for side, length in enumerate((self.rows, self.columns)):
            used = [pair[side] for pair in self.known]
            if len(set(used)) < len(used) or not all(0 <= index < length for index in used):
                raise ValueError("known pairs must name existing points, each at most once")
            if (self.ordered or not side) and used != sorted(used):
                raise ValueError("known pairs must keep the order of both chains")

    @property
    def least(self) -> Integers:
        """The matching of the known pairs alone."""
        matching = np.full(self.rows, UNMATCHED)
        for row, column in self.known:
            matching[row] = column
        return matching

    @property
    def allowed(self) -> np.ndarray:
        """Which pairs (row, column) the known ones leave possible."""
        allowed = np.ones((self.rows, self.columns), bool)
        for row, column in self.known:
            allowed[row] = allowed[:, column] = False
            if self.ordered:
                allowed[:row, column:] = allowed[row:, :column] = False
            allowed[row, column] = True
        return allowed

    @functools.cached_property
    def _stretches(self) -> list[tuple[_Stretch, Floats]]:
        bounds = [(-1, -1), *self.known, (self.rows, self.columns)]
        stretches = [
            _Stretch(i + 1, j + 1, k - i - 1, m - j - 1, i < 0, k == self.rows, self.gap_cost)
            for (i, j), (k, m) in itertools.pairwise(bounds)
        ]
        return [(stretch, stretch.log_sizes()) for stretch in stretches]

    @functools.cached_property
    def _running_sizes(self) -> list[Floats]:
        """The log weight, by number of free pairs, of the first 0, 1, ... stretches."""
        sizes = (sizes for _, sizes in self._stretches)
        return list(itertools.accumulate(sizes, _log_convolve, initial=np.zeros(1)))

    @functools.cached_property
    def log_sizes(self) -> Floats:
        """The log total weight of the matchings with 0, 1, ... min(rows, columns) pairs."""
        known, sizes = len(self.known), np.full(min(self.rows, self.columns) + 1, -np.inf)
        if self.ordered:
            found = self._running_sizes[-1]
        else:
            pairs = np.arange(len(sizes) - known)
            found = log_choose(self.rows - known, pairs) + log_choose(self.columns - known, pairs)
            found += gammaln(pairs + 1)
        sizes[known : known + len(found)] = found
        return sizes

    def log_probabilities(self, count_logits: Floats) -> Floats:
        """The probability of one matching without gaps, for each number of pairs."""
        possible = np.isfinite(self.log_sizes)
        found = np.full(len(possible), -np.inf)
        logits = count_logits[possible]
        found[possible] = logits - logsumexp(logits) - self.log_sizes[possible]
        return found

    def draw(self, count_logits: Floats, rng: np.random.Generator) -> Integers:
        """Draw the number of pairs from ``count_logits``, then a matching by its weight."""
        possible = np.where(np.isfinite(self.log_sizes), count_logits, -np.inf)
        return self.draw_of_size(_pick(possible, rng), rng)

    def draw_of_size(self, count: int, rng: np.random.Generator) -> Integers:
        matching, pairs = self.least, count - len(self.known)
        if not self.ordered:
            rows = rng.choice(np.flatnonzero(matching < 0), pairs, replace=False)
            columns = np.setdiff1d(np.arange(self.columns), matching)
            matching[rows] = rng.choice(columns, pairs, replace=False)
            return matching
        for (stretch, sizes), before in zip(
            self._stretches[::-1], self._running_sizes[-2::-1], strict=True
        ):
            shares = np.arange(max(pairs - len(before) + 1, 0), min(pairs + 1, len(sizes)))
            share = int(shares[_pick(sizes[shares] + before[pairs - shares], rng)])
            stretch.fill(matching, share, rng)
            pairs -= share
        return matching
