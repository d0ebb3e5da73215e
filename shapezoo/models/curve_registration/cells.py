"""What the likelihood sees of the curves: their SRVFs on a few cells, and their levels.

Neighbouring points of a densely sampled curve say the same thing twice. Cutting every curve into a
number of cells set by its features keeps the answer from depending on the sampling density.
"""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.fft import dct

from ...data import InputError
from ...geometry.compiled import Floats, Integers
from ...geometry.srvf import signed_root
from .curves import Curves

LEAST_RESOLUTION, MOST_RESOLUTION = 20, 120
RESOLVED_SHARES, CELLS_PER_CYCLE = np.array([0.7, 0.9]), np.array([6, 4])
WIDEST_CELL = 3.0  # relative to the other curves' cells at that time
TURNING_ERROR = 0.3  # relative to the SRVF's jump between the cells around a turn
LEAST_NOISE = 0.01


class Cells(NamedTuple):
    """All curves' cells, curve after curve, with edges at measured times in [0, 1]."""

    curve: Integers
    start: Floats
    end: Floats
    srvf: Floats
    """The signed root of the curve's change over the cell, in units of ``variation``."""
    variation: float
    """How far a curve moves up and down in all, on average, in the user's units."""

    def turning_error(self, resolution: int) -> float:
        """The least noise that the model may assume.

        Where a curve turns, its SRVF has a cusp that neither cells nor splines can follow. A model
        that took that error for signal would be overconfident on clean curves, and multimodal.
        """
        turns = (self.srvf[1:] * self.srvf[:-1] < 0) & (self.curve[1:] == self.curve[:-1])
        jumps = np.sqrt(resolution * np.sum(np.diff(self.srvf)[turns] ** 2) / len(self.srvf))
        return max(TURNING_ERROR * float(jumps), LEAST_NOISE)

    def cover(self, curve: int, resolution: int) -> bool:
        """Whether this curve's cells leave less than one cell's width unseen."""
        return bool((self.end - self.start)[self.curve == curve].sum() > 1 - 1 / resolution)

    def without(self, curve: int) -> "Cells":
        kept = self.curve != curve
        renumbered = self.curve[kept] - (self.curve[kept] > curve)
        return Cells(renumbered, self.start[kept], self.end[kept], self.srvf[kept], self.variation)


def needed_resolution(curves: Curves) -> int:
    """The fewest cells, in tens, that give six a cycle to 70% of the variance and four to 90%.

    Variance is taken about each curve's straight line, and without the white noise that fills the
    highest frequencies.
    """
    points = min(int(np.median([len(time) for time in curves.times])), 2048)
    if points <= LEAST_RESOLUTION:
        return LEAST_RESOLUTION
    grid, power = np.linspace(0, 1, points), np.zeros(points)
    for time, values in zip(curves.unit_times, curves.values, strict=True):
        line = np.polynomial.Polynomial.fit(time, values, 1)
        power += dct(np.interp(grid, time, values - line(time)), norm="ortho") ** 2
    noise = power[-points // 4 :].mean()
    clear = power > noise * (1 + 5 * math.sqrt(2 / len(curves.times)))
    signal = np.cumsum(np.where(clear, power - noise, 0.0))
    if signal[-1] <= 1e-20 * sum(values @ values for values in curves.values):
        return LEAST_RESOLUTION
    cycles = np.searchsorted(signal, RESOLVED_SHARES * signal[-1]) / 2
    return max(10 * math.ceil((CELLS_PER_CYCLE * cycles).max() / 10), LEAST_RESOLUTION)


def supported_resolution(curves: Curves) -> int:
    """The most cells that the measurements can fill, in tens."""
    density = np.median([(len(time) - 1) / np.ptp(time) for time in curves.unit_times])
    return int(np.clip(10 * round(density / 10), LEAST_RESOLUTION, MOST_RESOLUTION))


def _nearest(time: Floats, grid: Floats) -> Integers:
    # The nudge settles ties the same way whatever the unit of time.
    return np.unique(np.searchsorted((time[1:] + time[:-1]) / 2, grid - 1e-9))


def cut_cells(curves: Curves, resolution: int) -> tuple[Cells, Curves]:
    """The cells, and the curves with a note of the gaps that no cell spans."""
    grid = np.linspace(0, 1, resolution + 1)
    middles = (grid[1:] + grid[:-1]) / 2
    parts, widths = [], []
    for index, (time, values) in enumerate(zip(curves.unit_times, curves.values, strict=True)):
        chosen = _nearest(time, grid)
        if len(chosen) < 2:
            chosen = np.array([0, len(time) - 1])
        edges = time[chosen]
        parts.append(
            (np.full(len(edges) - 1, index), edges[:-1], edges[1:], np.diff(values[chosen]))
        )
        widths.append(np.diff(edges)[np.searchsorted(edges[1:-1], middles)])
    curve, start, end, change = map(np.concatenate, zip(*parts, strict=True))
    # A curve may have turned several times within a long run of missing values.
    usual = np.interp((start + end) / 2, middles, np.quantile(widths, 0.5, axis=0, method="lower"))
    kept = end - start <= WIDEST_CELL * np.maximum(usual, 1 / resolution) + 1e-9
    first, last = curves.span
    limits = first + (last - first) * np.array([start[~kept], end[~kept]])
    curves = replace(curves, gaps=list(zip(curve[~kept].tolist(), *limits.tolist(), strict=True)))
    curve, start, end, change = curve[kept], start[kept], end[kept], change[kept]
    variation = float(np.abs(change).sum() / (end - start).sum())
    if variation <= 1e-12 * max(np.abs(values).max() for values in curves.values):
        raise InputError("every curve is constant, so there is nothing to register")
    return Cells(curve, start, end, signed_root(change / variation), variation), curves


def curve_levels(curves: Curves) -> Floats:
    """Each curve's average over all time; in its gaps it is taken to run parallel to the others."""
    start, end = curves.span
    grid = start + (end - start) * (np.arange(500) + 0.5) / 500
    values = np.array([curves.at(curve, grid) for curve in range(len(curves.names))])
    seen = ~np.isnan(values)
    values, levels = np.nan_to_num(values), np.array([values.mean() for values in curves.values])
    # Alternate between the two effects of the additive fit, level + profile.
    for _ in range(1 if seen.all() else 20):
        profile = ((values - levels[:, None]) * seen).sum(axis=0) / seen.sum(axis=0).clip(1)
        profile -= profile.mean()
        fitted = ((values - profile) * seen).sum(axis=1) / seen.sum(axis=1).clip(1)
        levels = np.where(seen.any(axis=1), fitted, levels)
    return levels
