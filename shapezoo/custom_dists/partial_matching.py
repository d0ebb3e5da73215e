"""A distribution over the one-to-one partial matchings of two lists of points."""

from collections.abc import Iterable
from typing import Any

import numba
import numpy as np
import pytensor.tensor as pt
from pymc.distributions.distribution import Discrete
from pymc.distributions.shape_utils import rv_size_is_none
from pymc.logprob.abstract import _logprob
from pytensor.graph import Apply
from pytensor.link.numba.dispatch.basic import numba_njit
from pytensor.link.numba.dispatch.random import numba_core_rv_funcify
from pytensor.tensor import TensorVariable
from pytensor.tensor.random.op import RandomVariable

from ..geometry.matchings import UNMATCHED, Matchings

MOST_COLUMNS = 32_000  # draws are stored in 16 bits


class PartialMatchingRV(RandomVariable):
    name = "partial_matching"
    signature = "(k)->(m)"
    dtype = "int16"
    _print_name = ("PartialMatching", r"\operatorname{PartialMatching}")
    __props__ = (*RandomVariable.__props__, "matchings")

    def __init__(self, matchings: Matchings, **props: Any) -> None:
        self.matchings = matchings
        super().__init__(**props)

    def _supp_shape_from_params(self, dist_params: Any, param_shapes: Any = None) -> tuple[int]:
        return (self.matchings.rows,)

    def rng_fn(self, rng: np.random.Generator, count_logits: np.ndarray, size: Any) -> np.ndarray:
        batch = count_logits.shape[:-1] if size is None else tuple(size)
        logits = np.broadcast_to(count_logits, (*batch, count_logits.shape[-1]))
        draws = [self.matchings.draw(logits[index], rng) for index in np.ndindex(batch)]
        return np.array(draws, self.dtype).reshape(*batch, self.matchings.rows)


@numba_core_rv_funcify.register(PartialMatchingRV)
def _compile_draw(op: PartialMatchingRV, node: Apply) -> Any:
    def draw_in_python(seed: int, count_logits: np.ndarray) -> np.ndarray:
        return op.rng_fn(np.random.default_rng(seed), count_logits, None)

    @numba_njit
    def draw(rng: Any, count_logits: Any) -> Any:
        seed = int(rng.random() * 2**53)
        with numba.objmode(matching="int16[::1]"):
            matching = draw_in_python(seed, count_logits)
        return matching  # noqa: RET504 (the block must assign it)

    return draw, None


class PartialMatching(Discrete):
    """An index vector: entry i is the column that row i matches, or -1. No column is used twice.

    The number of pairs has the distribution ``softmax(count_logits)``. Given that number, all
    matchings are equally likely, unless they are ordered and have a cost for gaps.

    Parameters
    ----------
    rows, columns : int
        The lengths of the two lists.
    count_logits : tensor_like, (min(rows, columns) + 1,), optional
        Log probabilities, up to a constant, of 0, 1, ... pairs. By default they are equal.
    ordered : bool
        Keep the order of both lists, as in an alignment of sequences.
    gap_cost : float
        An ordered matching has weight ``exp(-gap_cost)`` for each gap between its pairs.
    known : pairs (row, column)
        These are in every matching. Numbers of pairs that they rule out get probability 0.

    Examples
    --------
    >>> with pm.Model():
    ...     matching = PartialMatching("matching", 4, 5, ordered=True)
    """

    rv_type = PartialMatchingRV

    @classmethod
    def rv_op(
        cls, count_logits: Any, matchings: Matchings, rng: Any = None, **kwargs: Any
    ) -> TensorVariable:
        rng = pt.random.shared_rng(seed=None) if rng is None else rng
        return PartialMatchingRV(matchings)(count_logits, rng=rng, return_next_rng=True, **kwargs)[
            1
        ]

    @classmethod
    def dist(
        cls,
        rows: int,
        columns: int,
        count_logits: Any = None,
        *,
        ordered: bool = False,
        gap_cost: float = 0.0,
        known: Iterable[tuple[int, int]] = (),
        **kwargs: Any,
    ) -> TensorVariable:
        if min(rows, columns) < 1 or columns > MOST_COLUMNS:
            raise ValueError(f"rows must be at least 1, and columns from 1 to {MOST_COLUMNS:,}")
        if gap_cost and not ordered:
            raise ValueError("only an ordered matching has gaps")
        pairs = tuple(sorted((int(row), int(column)) for row, column in known))
        matchings = Matchings(int(rows), int(columns), bool(ordered), float(gap_cost), pairs)
        counts = min(rows, columns) + 1
        logits = pt.as_tensor(np.zeros(counts) if count_logits is None else count_logits)
        if logits.ndim != 1 or logits.type.shape[0] not in (None, counts):
            raise ValueError(f"count_logits must be a vector of length {counts}")
        return super().dist([logits.astype("float64"), matchings], **kwargs)

    def support_point(rv: Any, size: Any, count_logits: Any) -> TensorVariable:
        matchings = rv.owner.op.matchings
        possible = np.isfinite(matchings.log_sizes)
        # Every part of a valid matching that keeps the known pairs is valid too.
        fullest = matchings.draw_of_size(np.flatnonzero(possible)[-1], np.random.default_rng(0))
        free = (fullest >= 0) & (matchings.least < 0)
        needed_from = np.where(free, len(matchings.known) + free.cumsum(), 0)
        count = pt.argmax(pt.switch(possible, count_logits.ravel(), -np.inf))
        matching = pt.switch(needed_from <= count, fullest, UNMATCHED)
        return matching if rv_size_is_none(size) else pt.full((*size, matchings.rows), matching)


def partners(matching: Any, columns: Any) -> TensorVariable:
    """The row that matches each of the columns, or -1."""
    places = pt.clip(matching.astype("int64"), -1, columns)
    return pt.full((columns + 1,), -1, "int64")[places].set(pt.arange(matching.shape[0]))[:-1]


@_logprob.register(PartialMatchingRV)
def _logp(
    op: PartialMatchingRV, values: Any, rng: Any, size: Any, count_logits: Any, **kwargs: Any
) -> TensorVariable:
    matchings, possible = op.matchings, np.isfinite(op.matchings.log_sizes)
    logits = pt.switch(possible, count_logits.ravel(), -np.inf)
    by_count = logits - pt.logsumexp(logits) - np.where(possible, matchings.log_sizes, 0.0)

    def of_one(value: TensorVariable) -> TensorVariable:
        matched, taken = value >= 0, partners(value, matchings.columns) >= 0
        count = taken.sum()
        valid = (value >= UNMATCHED) & (pt.eq(value, matchings.least) | (matchings.least < 0))
        log_probability = by_count[count]
        if matchings.ordered:  # the kth matched row must have the kth matched column
            ranks = taken.astype("int64").cumsum()[pt.clip(value, 0, matchings.columns - 1)]
            valid &= ~matched | pt.eq(ranks, matched.astype("int64").cumsum())
            joined = matched[:-1] & pt.eq(value[1:], value[:-1] + 1)
            log_probability -= matchings.gap_cost * pt.maximum(count - 1 - joined.sum(), 0)
        # A column that is used twice, or does not exist, leaves the two counts unequal.
        return pt.switch(valid.all() & pt.eq(count, matched.sum()), log_probability, -np.inf)

    value = pt.as_tensor(values[0]).astype("int64")
    return of_one(value) if value.ndim == 1 else pt.vectorize(of_one, "(m)->()")(value)
