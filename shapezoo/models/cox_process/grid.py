"""The cells in which points are counted, and the default window."""

import math
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from scipy.spatial import KDTree

from ...data import InputError
from ...data.errors import option
from ...geometry.compiled import Floats, Integers
from ...geometry.windows import Boxes, Window, centres
from .pattern import KM_PER_DEGREE, Axis

MOST_CELLS, MOST_ALONG = 32_768, 2048
# By dimension: points for each default cell, then the fewest and the most such cells.
DEFAULT_CELLS = {1: (4, 128, 512), 2: (2, 1024, 4096)}
PARTS = {1: 32, 2: 8}  # of a cell along each axis, to measure windows and average covariates
OFF_STEP = 0.15  # how far rounded values may stray from even steps, as the months' first days do


class Grid(NamedTuple):
    axes: list[Axis]
    lows: list[float]
    widths: list[float]
    shape: list[int]

    def edges(self, fine: bool = False) -> list[Floats]:
        parts = PARTS[len(self.axes)] if fine else 1
        return [
            low + width * np.arange(cells * parts + 1) / parts
            for low, width, cells in zip(self.lows, self.widths, self.shape, strict=True)
        ]

    @property
    def centres(self) -> Floats:
        """(cell, axis), for the flattened grid."""
        return centres(self.edges()).reshape(-1, len(self.axes))

    @property
    def scales(self) -> Floats:
        """The length of one unit of each axis. Degrees become kilometres, at the middle."""
        return _scales(self.axes, self.lows[-1] + self.widths[-1] * self.shape[-1] / 2)

    @property
    def sides(self) -> Floats:
        """A cell's."""
        return self.scales * self.widths

    @property
    def areas(self) -> Floats:
        if not self.axes[0].degrees:
            return np.full(math.prod(self.shape), math.prod(self.widths))
        narrowing = np.cos(np.radians(self.centres[:, 1])).clip(1e-6)
        return math.prod(self.widths) * KM_PER_DEGREE**2 * narrowing

    def by_cell(self, fine: np.ndarray) -> np.ndarray:
        """An array over the fine grid as (cell, part)."""
        parts = PARTS[len(self.axes)]
        if len(self.axes) == 1:
            return fine.reshape(-1, parts)
        blocks = fine.reshape(self.shape[0], parts, self.shape[1], parts)
        return blocks.swapaxes(1, 2).reshape(-1, parts**2)

    def tally(self, points: Floats, steps: Floats, cells: Integers) -> Integers:
        """The points in each of ``cells``. One on the window's edge goes to the nearest."""
        place = (points + OFF_STEP * steps - self.lows) / self.widths
        # The nudge keeps a point on a cell's edge in one cell, whatever the units.
        index = np.floor(place + 1e-7).astype(np.int64).clip(0, np.subtract(self.shape, 1))
        flat = np.ravel_multi_index(tuple(index.T), self.shape)
        if (stray := ~np.isin(flat, cells)).any():
            tree = KDTree(self.centres[cells] / self.widths)
            flat[stray] = cells[tree.query(points[stray] / self.widths)[1]]
        return np.bincount(flat, minlength=math.prod(self.shape))[cells]

    def place_in_words(self, place: Floats, finer: float = 1.0) -> str:
        return ", ".join(
            f"{axis.name} {axis.in_words(value, width / finer)}"
            for axis, value, width in zip(self.axes, place, self.widths, strict=True)
        )


def _scales(axes: list[Axis], latitude: float) -> Floats:
    if not axes[0].degrees:
        return np.ones(len(axes))
    return KM_PER_DEGREE * np.array([math.cos(math.radians(latitude)), 1.0])


def rounding_steps(points: Floats, axes: list[Axis]) -> Floats:
    """For each axis, the step to which the values were rounded, such as a year; else zero."""
    steps = np.array([float(axis.whole_days) for axis in axes])
    for at, values in enumerate(points.T):
        distinct = np.unique(values)
        if not 5 <= len(distinct) < len(values):
            continue
        gaps = np.diff(distinct)
        if gaps.min() < 1e-6 * gaps.sum():
            continue
        usual = gaps[gaps < 1.5 * gaps.min()].mean()
        step = gaps.sum() / np.round(gaps / usual).sum()
        multiples = (distinct - distinct[0]) / step
        if np.abs(multiples - multiples.round()).max() < OFF_STEP:
            steps[at] = step
    return steps


def window_around(points: Floats, steps: Floats, axes: list[Axis]) -> Boxes:
    """The points' range, widened by the mean gap between them: unbiased for uniform points."""
    low, high = points.min(axis=0), points.max(axis=0)
    for axis, flat in zip(axes, low == high, strict=True):
        if flat:
            raise InputError(f"every point has the same {axis.name}, so give a {option('window')}")
    margin = (high - low) / (len(points) - 1)
    # Rounded values stand for whole steps.
    whole = np.ceil(margin / np.where(steps, steps, 1) - 1e-6).clip(1)
    margin = np.where(steps, (whole - 0.5) * steps, margin)
    return Boxes(np.column_stack([low - margin, high + margin])[None])


def choose_grid(window: Window, axes: list[Axis], cells: Any, count: int, steps: Floats) -> Grid:
    """Nearly square cells over the window's bounds, unless ``cells`` gives each axis's number."""
    bounds, dimension = window.bounds, len(axes)
    spans = np.ptp(bounds, axis=1)
    sides = spans * _scales(axes, bounds[-1].mean())
    if cells is None:
        each, fewest, most = DEFAULT_CELLS[dimension]
        covered = window.shares([np.linspace(low, high, 65) for low, high in bounds]).mean()
        total = np.clip(count / each, fewest, most) / max(covered, 0.5)
        longest = sides.max() * (total / sides.prod()) ** (1 / dimension)
        wanted = min(longest, total, MOST_ALONG) * sides / sides.max()
    else:
        wanted = _asked(cells, sides)
    shape = np.round(wanted + 1e-6).clip(1)
    widths = spans / shape
    if cells is None:
        # Cells that held now two rounded values and now three would show as a false pattern.
        coarse = steps > widths / 50
        widths[coarse] = steps[coarse] * np.round(widths[coarse] / steps[coarse] + 1e-6).clip(1)
        shape = np.ceil(spans / widths - 1e-6)
    return Grid(axes, bounds[:, 0].tolist(), widths.tolist(), shape.astype(int).tolist())


def _asked(cells: Any, sides: Floats) -> Floats:
    numbers = list(cells) if np.iterable(cells) else [cells]
    whole = all(isinstance(number, Integral) and int(number) > 0 for number in numbers)
    if not whole or len(numbers) not in (1, len(sides)) or max(numbers) < 2:
        raise InputError(
            f"{option('cells')} must be a whole number above 1, or one for each axis, not {cells!r}"
        )
    wanted = np.array(numbers, float) * (sides / sides.max() if len(numbers) == 1 else 1)
    if wanted.max() > MOST_ALONG or wanted.round().prod() > MOST_CELLS:
        raise InputError(
            f"{option('cells')} is over the limit of {MOST_ALONG:,} along an axis and "
            f"{MOST_CELLS:,} in all"
        )
    return wanted
