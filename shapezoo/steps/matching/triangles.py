"""Candidate poses, from triangles of source points that have a like triangle among the observed."""

import math
from typing import NamedTuple

import numpy as np

from ...geometry.compiled import Floats, Integers, kernel
from .lookup import Targets

Vector = tuple[float, float, float]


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
    pull: Floats  # the rotation's prior, as in the score; and the shift's:
    centre: Floats
    stiffness: float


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
def _improbability(pose: Floats, rules: Rules) -> float:
    """About how far the pose's prior lies below its peak, but never enough to hide a good fit."""
    along = size = pull = offset = 0.0
    for index in range(9):
        along += rules.pull[index] * pose[index]
        size, pull = size + pose[index] ** 2, pull + rules.pull[index] ** 2
    for axis in range(3):
        offset += (pose[9 + axis] - rules.centre[axis]) ** 2
    axes = 2 if rules.flat else 3
    turning = math.sqrt(axes * pull) - along * math.sqrt(axes / (size - rules.flat * pose[8] ** 2))
    return min(turning + rules.stiffness * offset, 2.0)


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
                        score -= _improbability(pose, rules)
                    if score > needed:
                        needed = _keep(pose, score, poses, scores, rules)
