"""Candidate poses, from triangles of source points that have a like triangle among the observed."""

import math
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy.spatial import KDTree

from ...geometry.compiled import Floats, Integers, kernel

Vector = tuple[float, float, float]

NEIGHBOURS, CORNER_NEIGHBOURS = 40, 20
CLOUD_PROBES, CHAIN_PROBES = 48, 100
MOST_GRID_CELLS = 2_000_000


class Targets(NamedTuple):
    """The observed points, with a grid that gives the nearest of them to any place."""

    points: Floats
    neighbours: Integers  # of each point, nearest first
    nearest: np.ndarray  # (x, y, z), or -1 where none is close
    corner: Floats
    cell: float


class Rules(NamedTuple):
    """When two triangles are alike, and how a pose is scored."""

    ordered: bool
    flat: bool
    least_scale: float
    most_scale: float
    tolerance: float  # of a side's length
    slack: float  # likewise, as a share of it; if positive, poses are affine
    reach: float  # a point this far from its nearest neighbour scores a half
    leverage: float
    apart: float  # poses closer than this are one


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
    source: Floats, count: int, ordered: bool, known: Integers, rng: Generator
) -> tuple[Integers, Integers]:
    """Corners (triangle, 3), and for each triangle the points around it that score its poses."""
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
    tries = rng.integers(min(1, size - 1), min(CORNER_NEIGHBOURS + 1, size), (count, 3, 2))
    others = np.take_along_axis(around[:, None], tries, axis=2)
    sides = source[others] - source[first, None, None]
    largest = (np.cross(sides[:, :, 0], sides[:, :, 1]) ** 2).sum(axis=2).argmax(axis=1)
    return np.column_stack([first, others[np.arange(count), largest]]), around


@kernel
def _between(points: Floats, start: int, end: int) -> Vector:
    x, y = points[end, 0] - points[start, 0], points[end, 1] - points[start, 1]
    return x, y, points[end, 2] - points[start, 2]


@kernel
def _length(v: Vector) -> float:
    return math.sqrt(v[0] * v[0] + v[1] * v[1] + v[2] * v[2])


@kernel
def _cross(u: Vector, v: Vector, factor: float) -> Vector:
    x, y = u[1] * v[2] - u[2] * v[1], u[2] * v[0] - u[0] * v[2]
    return factor * x, factor * y, factor * (u[0] * v[1] - u[1] * v[0])


@kernel
def _frame(u: Vector, v: Vector, affine: bool) -> tuple[Vector, Vector, Vector]:
    """Three axes that move with the triangle of sides u and v, and grow with it."""
    area = _length(_cross(u, v, 1.0))
    if affine:
        return u, v, _cross(u, v, 1 / math.sqrt(area))
    along = u[0] + v[0], u[1] + v[1], u[2] + v[2]
    if _length(along) ** 2 < _length(u) ** 2 + _length(v) ** 2:  # take the longer diagonal
        along = u[0] - v[0], u[1] - v[1], u[2] - v[2]
    return along, _cross(_cross(u, v, 1 / area), along, 1.0), _cross(u, v, _length(along) / area)


@kernel
def _score(pose: Floats, source: Floats, probes: Integers, targets: Targets, rules: Rules) -> float:
    nearest, points, corner, per_cell = (
        targets.nearest,
        targets.points,
        targets.corner,
        1 / targets.cell,
    )
    total, previous, sharpness = 0.0, -9, 1 / rules.reach**2
    for probe in probes:
        a, b, c = source[probe, 0], source[probe, 1], source[probe, 2]
        x = pose[0] * a + pose[1] * b + pose[2] * c + pose[9]
        y = pose[3] * a + pose[4] * b + pose[5] * c + pose[10]
        z = pose[6] * a + pose[7] * b + pose[8] * c + pose[11]
        i, j, k = (x - corner[0]) * per_cell, (y - corner[1]) * per_cell, (z - corner[2]) * per_cell
        if 0 <= i < nearest.shape[0] and 0 <= j < nearest.shape[1] and 0 <= k < nearest.shape[2]:
            point = nearest[int(i), int(j), int(k)]
            squares = (x - points[point, 0]) ** 2 + (y - points[point, 1]) ** 2
            squares += (z - points[point, 2]) ** 2
            counts = (point == previous + 1) if rules.ordered else (point != previous)
            total += (counts & (point >= 0)) / (1 + sharpness * squares)
            previous = point
    return total


@kernel
def _keep(pose: Floats, score: float, poses: Floats, scores: Floats, rules: Rules) -> float:
    """Put a pose in the place of its twin, or else of the worst. Returns the score now needed."""
    place = 0
    for other in range(len(scores)):
        distance = 0.0
        for index in range(12):
            distance += (rules.leverage if index < 9 else 1.0) * (
                poses[other, index] - pose[index]
            ) ** 2
        if distance < rules.apart**2:
            place = other
            break
        if scores[other] < scores[place]:
            place = other
    if score > scores[place]:
        scores[place] = score
        for index in range(12):
            poses[place, index] = pose[index]
    needed = math.inf
    for other in scores:
        needed = min(needed, other)
    return needed


@kernel
def best_poses(
    source: Floats,
    triangles: Integers,
    probes: Integers,
    known: Integers,
    targets: Targets,
    rules: Rules,
    poses: Floats,
    scores: Floats,
) -> None:
    """Fill ``poses`` with the best distinct maps: each a linear part by rows, then a shift."""
    points, neighbours, affine = targets.points, targets.neighbours, rules.slack > 0
    pose, lengths, needed = np.empty(12), np.empty(neighbours.shape[1]), 0.0
    choices = 1 if rules.ordered else len(lengths)
    for triangle in range(len(triangles)):
        a, b, c = triangles[triangle, 0], triangles[triangle, 1], triangles[triangle, 2]
        u, v = _between(source, a, b), _between(source, a, c)
        ab, ac, bc = _length(u), _length(v), _length(_between(source, b, c))
        e, f, g = _frame(u, v, affine)
        volume = _cross(e, f, 1.0)
        per_volume = 1 / (volume[0] * g[0] + volume[1] * g[1] + volume[2] * g[2])
        inverse = _cross(f, g, per_volume), _cross(g, e, per_volume), _cross(e, f, per_volume)
        for i in range(len(points) - (c - a) * rules.ordered):
            if known[a] >= 0 and known[a] != i:
                continue
            for slot in range(choices):
                k = i + c - a if rules.ordered else neighbours[i, slot]
                lengths[slot] = _length(_between(points, i, k))
            for first_slot in range(choices):
                j = i + b - a if rules.ordered else neighbours[i, first_slot]
                length = _length(_between(points, i, j)) if rules.ordered else lengths[first_slot]
                scale = min(max(length / ab, rules.least_scale), rules.most_scale)
                if abs(length - scale * ab) > rules.tolerance:
                    continue
                for slot in range(choices):
                    if abs(lengths[slot] - scale * ac) > rules.tolerance + rules.slack * scale * ac:
                        continue
                    k = i + c - a if rules.ordered else neighbours[i, slot]
                    error = abs(_length(_between(points, j, k)) - scale * bc)
                    if error > rules.tolerance + rules.slack * scale * bc:
                        continue
                    p, q, r = _frame(_between(points, i, j), _between(points, i, k), affine)
                    if rules.flat and r[2] * g[2] < 0:  # a mirror image
                        continue
                    # Frames grow with their triangles, which a rigid map must not.
                    gain = 1.0
                    if rules.least_scale == rules.most_scale and not affine:
                        gain = scale * _length(e) / _length(p)
                    for row in range(3):
                        shift = points[i, row] + points[j, row] + points[k, row]
                        for column in range(3):
                            entry = p[row] * inverse[0][column] + q[row] * inverse[1][column]
                            entry = pose[3 * row + column] = gain * (
                                entry + r[row] * inverse[2][column]
                            )
                            shift -= entry * (
                                source[a, column] + source[b, column] + source[c, column]
                            )
                        pose[9 + row] = shift / 3
                    score = _score(pose, source, probes[triangle], targets, rules)
                    if score > needed:
                        needed = _keep(pose, score, poses, scores, rules)
