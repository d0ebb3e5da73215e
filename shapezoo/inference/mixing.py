"""Rank-normalised R-hat and effective sample sizes (Vehtari et al. 2021), for many quantities.

The definitions are ArviZ's, and the tests hold the numbers to it. A fit has thousands of
quantities, on which ArviZ takes longer than the sampler; here each is sorted once, and
autocorrelations are summed only as far as they are needed.
"""

import math

import numpy as np
from scipy.special import ndtri

from ..geometry.compiled import Floats, Integers, kernel

BLOCK = 256  # quantities sorted at a time, to bound memory


@kernel
def _centre_chains(series: Floats, chains: int) -> tuple[float, float]:
    """Subtract each chain's mean. Returns the within-chain variance and the pooled estimate."""
    length = len(series) // chains
    within = means = squared_means = 0.0
    for chain in range(chains):
        part, mean = series[chain * length : (chain + 1) * length], 0.0
        for value in part:
            mean += value
        mean /= length
        for index in range(length):
            part[index] -= mean
            within += part[index] ** 2
        means, squared_means = means + mean, squared_means + mean**2
    within /= chains * (length - 1)
    between = max(squared_means - means**2 / chains, 0.0) / (chains - 1)
    return within, within * (length - 1) / length + between


@kernel
def _autocorrelation(centred: Floats, chains: int, lag: int, within: float, pooled: float) -> float:
    length, products = len(centred) // chains, 0.0
    for chain in range(chains):
        early = centred[chain * length : (chain + 1) * length - lag]
        late = centred[chain * length + lag : (chain + 1) * length]
        products += np.dot(early, late)
    return 1 - (within - products / len(centred)) / pooled


@kernel
def _effective_size(centred: Floats, chains: int, within: float, pooled: float) -> float:
    """By Geyer's initial monotone sequence."""
    size = len(centred)
    if pooled < 1e-15:
        return size
    even, odd = 1.0, _autocorrelation(centred, chains, 1, within, pooled)
    lag, pair, time = 1, math.inf, -1.0
    while lag < size // chains - 3 and even + odd > 0:
        pair = min(pair, even + odd)
        time += 2 * pair
        even = _autocorrelation(centred, chains, lag + 1, within, pooled)
        odd = _autocorrelation(centred, chains, lag + 2, within, pooled)
        lag += 2
    if even > 0 or even + odd >= 0:
        time += even
    return size / max(time, 1 / math.log10(size))


@kernel
def _normal_scores(values: Floats, order: Integers, scores: Floats, out: Floats) -> None:
    """Replace values by the scores of their ranks; ``scores`` has the half-ranks of ties too."""
    first = 0
    for last in range(len(order)):
        if last + 1 == len(order) or values[order[last + 1]] != values[order[last]]:
            for tied in range(first, last + 1):
                out[order[tied]] = scores[first + last]
            first = last + 1


@kernel
def _fold(values: Floats, order: Integers, distance: Floats, folded_order: Integers) -> None:
    """Distances from the median, and their order, by merging the two sorted halves."""
    size = len(order)
    low, high = size // 2 - 1, size // 2
    median = 0.5 * (values[order[low]] + values[order[high]])
    for index in range(size):
        distance[index] = abs(values[index] - median)
    for rank in range(size):
        if high == size or (low >= 0 and distance[order[low]] <= distance[order[high]]):
            folded_order[rank], low = order[low], low - 1
        else:
            folded_order[rank], high = order[high], high + 1


@kernel
def _measure(block: Floats, orders: Integers, chains: int, scores: Floats, out: Floats) -> None:
    size = block.shape[1]
    series, distance, folded = np.empty(size), np.empty(size), np.empty(size, np.int64)
    for row in range(len(block)):
        values, order = block[row], orders[row]
        _normal_scores(values, order, scores, series)
        within, pooled = _centre_chains(series, chains)
        rhat, bulk = math.sqrt(pooled / within), _effective_size(series, chains, within, pooled)
        _fold(values, order, distance, folded)
        _normal_scores(distance, folded, scores, series)
        within, pooled = _centre_chains(series, chains)
        if pooled > 1e-15:
            rhat = max(rhat, math.sqrt(pooled / within))
        tail = math.inf
        for probability in (0.05, 0.95):
            quantile = values[order[int(probability * (size - 1))]]
            for index in range(size):
                series[index] = values[index] <= quantile
            within, pooled = _centre_chains(series, chains)
            tail = min(tail, _effective_size(series, chains, within, pooled))
        out[row, 0], out[row, 1], out[row, 2] = rhat, bulk, tail


def mixing(draws: np.ndarray) -> Floats:
    """R-hat, bulk ESS and tail ESS of draws (chain, draw, quantity): shape (quantity, 3)."""
    chains, length, quantities = draws.shape
    half, out = length // 2, np.empty((quantities, 3))
    size = 2 * chains * half
    scores = ndtri((np.arange(2, 2 * size + 1) / 2 - 3 / 8) / (size + 1 / 4))
    for first in range(0, quantities, BLOCK):
        part = draws[..., first : first + BLOCK]
        halves = np.concatenate([part[:, :half], part[:, length - half :]]).reshape(size, -1)
        block = np.ascontiguousarray(halves.T, dtype=float)
        _measure(block, block.argsort(axis=1), 2 * chains, scores, out[first : first + BLOCK])
    return out
