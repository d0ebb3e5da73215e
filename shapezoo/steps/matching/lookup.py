"""What the search for like triangles needs: the source's triangles, and a grid of the observed."""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy.spatial import KDTree

from ...geometry.compiled import Floats, Integers, kernel

NEIGHBOURS = 40
CLOUD_PROBES, CHAIN_PROBES = 48, 100
MOST_GRID_CELLS = 2_000_000


class Targets(NamedTuple):
    """The observed points, with a grid that gives the nearest of them to any place."""

    points: Floats
    neighbours: Integers  # of each point, nearest first
    nearest: np.ndarray  # (x, y, z), or -1 where none is close
    corner: Floats
    cell: float


@kernel
def _fill_grid(targets: Targets, radius: int) -> None:
    nearest, points = targets.nearest, targets.points
    least = np.full(nearest.shape, np.float32(radius**2))
    for point in range(len(points)):
        x = (points[point, 0] - targets.corner[0]) / targets.cell - 0.5
        y = (points[point, 1] - targets.corner[1]) / targets.cell - 0.5
        z = (points[point, 2] - targets.corner[2]) / targets.cell - 0.5
        for i in range(max(int(x) - radius, 0), min(int(x) + radius + 1, nearest.shape[0])):
            for j in range(max(int(y) - radius, 0), min(int(y) + radius + 1, nearest.shape[1])):
                for k in range(max(int(z) - radius, 0), min(int(z) + radius + 1, nearest.shape[2])):
                    squares = (i - x) ** 2 + (j - y) ** 2 + (k - z) ** 2
                    if squares < least[i, j, k]:
                        least[i, j, k], nearest[i, j, k] = squares, point


def lay_grid(points: Floats, spacing: float, dimension: int) -> Targets:
    extent, cell = np.ptp(points, axis=0), spacing / 3
    margin = np.where(np.arange(3) < dimension, 4.5, 0.5)
    while np.prod(extent / cell + 2 * margin + 1) > MOST_GRID_CELLS:
        cell *= 1.2
    nearest = np.full((extent / cell + 2 * margin + 1).astype(int), -1, np.int16)
    neighbours = KDTree(points).query(points, range(1, min(NEIGHBOURS + 1, len(points)) + 1))[1]
    targets = Targets(points, neighbours, nearest, points.min(axis=0) - margin * cell, cell)
    _fill_grid(targets, 5)
    return targets


def draw_triangles(
    source: Floats, count: int, ordered: bool, known: Integers, span: int, rng: Generator
) -> tuple[Integers, Integers]:
    """Corners (triangle, 3), and for each triangle the points around it that score its poses.

    In a cloud, two corners are among the ``span`` nearest neighbours of the first.
    """
    size = len(source)
    if ordered:
        spans = np.minimum(np.exp(rng.uniform(2, 3.8, count)).astype(int), size - 1)
        first = rng.integers(0, size - spans)
        middle = np.maximum(spans * rng.uniform(0.3, 0.7, count), 1).astype(int)
        probes = min(size, CHAIN_PROBES)
        start = np.clip(first + (spans - probes) // 2, 0, size - probes)
        return np.column_stack([first, first + middle, first + spans]), start[:, None] + range(
            probes
        )
    first = np.resize(rng.permutation(size), count)
    if len(anchors := np.flatnonzero(known >= 0)):
        first[::2] = rng.choice(anchors, len(first[::2]))
    around = KDTree(source).query(source[first], range(1, min(CLOUD_PROBES, size) + 1))[1]
    # Of a few tries, the largest triangle, which fixes the pose best.
    tries = rng.integers(min(1, size - 1), min(span + 1, size), (count, 3, 2))
    others = np.take_along_axis(around[:, None], tries, axis=2)
    sides = source[others] - source[first, None, None]
    largest = (np.cross(sides[:, :, 0], sides[:, :, 1]) ** 2).sum(axis=2).argmax(axis=1)
    return np.column_stack([first, others[np.arange(count), largest]]), around
