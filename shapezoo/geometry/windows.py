"""Parts of a line or a plane: where points were looked for, or are to be counted.

Each kind has ``bounds`` (axis, 2); ``contains`` for points (point, axis), boundary included; and
``shares``, the part of each cell that it covers on a fine grid with the given edges.
"""

from collections.abc import Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .compiled import Floats

TOLERANCE = 1e-9  # of the window's size


def centres(edges: Sequence[Floats]) -> Floats:
    """The middle of every cell: (*cells, axis)."""
    middles = [0.5 * (along[1:] + along[:-1]) for along in edges]
    return np.stack(np.meshgrid(*middles, indexing="ij"), axis=-1)


class Boxes(NamedTuple):
    """Intervals or rectangles that do not overlap."""

    limits: Floats  # (box, axis, 2)

    @property
    def bounds(self) -> Floats:
        return np.column_stack([self.limits[..., 0].min(axis=0), self.limits[..., 1].max(axis=0)])

    def contains(self, points: Floats) -> NDArray[np.bool_]:
        slack, inside = TOLERANCE * np.ptp(self.bounds, axis=1), np.zeros(len(points), bool)
        for low, high in self.limits.mT:
            inside |= ((points >= low - slack) & (points <= high + slack)).all(axis=1)
        return inside

    def shares(self, edges: Sequence[Floats]) -> Floats:
        total = np.zeros([len(along) - 1 for along in edges])
        for box in self.limits:
            parts = [
                np.diff(e.clip(*ends)) / np.diff(e) for e, ends in zip(edges, box, strict=True)
            ]
            total += reduce(np.multiply.outer, parts)
        return total


class Polygons(NamedTuple):
    """What lies within an odd number of rings: so a ring inside another is a hole."""

    rings: list[Floats]  # each (vertex, 2)

    @property
    def bounds(self) -> Floats:
        vertices = np.vstack(self.rings)
        return np.column_stack([vertices.min(axis=0), vertices.max(axis=0)])

    def _within(self, points: Floats) -> NDArray[np.bool_]:
        from matplotlib.path import Path  # slow to import

        inside = np.zeros(len(points), bool)
        for ring in self.rings:
            inside ^= Path(ring).contains_points(points)
        return inside

    def contains(self, points: Floats) -> NDArray[np.bool_]:
        inside = self._within(points)
        # A point on the boundary has the inside just beside it, in some direction.
        for angle in np.linspace(0, 2 * np.pi, 32, endpoint=False):
            nudge = TOLERANCE * np.ptp(self.bounds, axis=1) * [np.cos(angle), np.sin(angle)]
            if not inside.all():
                inside[~inside] = self._within(points[~inside] + 100 * nudge)
        return inside

    def shares(self, edges: Sequence[Floats]) -> Floats:
        middles = centres(edges)
        return self._within(middles.reshape(-1, 2)).reshape(middles.shape[:-1]).astype(float)


class Mask(NamedTuple):
    """The true pixels of an image."""

    edges: list[Floats]  # for each axis, increasing
    pixels: NDArray[np.bool_]

    @property
    def bounds(self) -> Floats:
        filled = zip(self.edges, np.nonzero(self.pixels), strict=True)
        return np.array([(along[at.min()], along[at.max() + 1]) for along, at in filled])

    def _within(self, points: Floats) -> NDArray[np.bool_]:
        at = [np.searchsorted(along, points[..., axis]) for axis, along in enumerate(self.edges)]
        return np.pad(self.pixels, 1)[*at]

    def contains(self, points: Floats) -> NDArray[np.bool_]:
        slack = TOLERANCE * np.ptp(self.bounds, axis=1)
        corners = 2 * np.array(list(np.ndindex(*[2] * len(slack)))) - 1
        return np.logical_or.reduce([self._within(points + slack * corner) for corner in corners])

    def shares(self, edges: Sequence[Floats]) -> Floats:
        return self._within(centres(edges)).astype(float)


type Window = Boxes | Polygons | Mask
