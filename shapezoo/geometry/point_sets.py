"""Unlabelled sets of points: their spacing, their density, and the linear maps between them."""

import math
from typing import NamedTuple

import numpy as np
from scipy.optimize import brentq
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist
from scipy.special import logsumexp

from .alignment import best_rotations
from .compiled import Floats, Integers

MOST_CENTRES, MOST_PROBES = 2000, 250
MOST_GAIN = 3.0  # so that a few outlying points do not set the kernels' width


class Mixture(NamedTuple):
    """Equally weighted Gaussians that share a covariance."""

    centres: Floats
    factor: Floats
    """The covariance's lower Cholesky factor."""


def neighbour_distances(points: Floats) -> Floats:
    """From each distinct point to the nearest other."""
    distinct = np.unique(points, axis=0)
    return KDTree(distinct).query(distinct, 2)[0][:, 1]


def spacing(*sets: Floats) -> float:
    """The median distance between nearest neighbours."""
    return float(np.median(np.concatenate([neighbour_distances(points) for points in sets])))


def radius(points: Floats) -> float:
    """The root mean square distance from the centroid."""
    return math.sqrt(points.var(axis=0).sum())


def evenness(points: Floats) -> float:
    """0 for independent points, and 1 if all are equally far from their nearest neighbours."""
    distances, by_chance = neighbour_distances(points), {2: 0.523, 3: 0.363}[points.shape[1]]
    return max(1 - distances.std() / distances.mean() / by_chance, 0.0)


def fit_mixture(points: Floats, blur: float, favour: float) -> Mixture:
    """A kernel estimate of the points' density, which keeps their mean and covariance (West 1993).

    The kernels are narrowed until a point's own raises its log density by ``favour`` on average; at
    0 the mixture is one Gaussian. ``blur``, their least sd, gives a flat set a thickness.
    """
    mean, covariance = points.mean(axis=0), np.cov(points.T)
    # An even sample by distance from the mean, which no rotation or reordering changes.
    by_distance = np.argsort(np.linalg.norm(points - mean, axis=1), kind="stable")
    kept = np.linspace(0, len(points) - 1, min(len(points), MOST_CENTRES)).round().astype(int)
    offsets = points[by_distance[kept]] - mean
    probes = np.arange(0, len(offsets), -(-len(offsets) // MOST_PROBES))

    def factor(shrinkage: float) -> Floats:
        return np.linalg.cholesky((1 - shrinkage**2) * covariance + blur**2 * np.eye(len(mean)))

    def excess(shrinkage: float) -> float:
        white = offsets @ np.linalg.inv(factor(shrinkage)).T
        logs = -0.5 * cdist(white[probes], shrinkage * white, "sqeuclidean")
        with_own = logsumexp(logs, axis=1) - math.log(len(white))
        logs[np.arange(len(probes)), probes] = -np.inf
        gains = with_own - logsumexp(logs, axis=1) + math.log(len(white) - 1)
        return np.minimum(gains, MOST_GAIN).mean() - favour

    if not favour:
        return Mixture(mean[None], factor(0.0))
    shrinkage = brentq(excess, 0.0, 1.0, xtol=1e-6) if excess(1.0) > 0 else 1.0
    return Mixture(mean + shrinkage * offsets, factor(shrinkage))


def strain_basis(dimension: int) -> Floats:
    """The symmetric matrices without trace, which change shape but not size: (component, m, m)."""
    unit = np.eye(dimension)
    shears = [
        np.outer(unit[i], unit[j]) + np.outer(unit[j], unit[i])
        for i in range(dimension)
        for j in range(i)
    ]
    stretches = [[1, -1]] if dimension == 2 else [[1, -1, 0], np.array([1, 1, -2]) / math.sqrt(3)]
    return np.array([*map(np.diag, stretches), *shears], dtype=float)


def rigid_freedom(dimension: int) -> int:
    """The number of parameters of a rotation and a translation."""
    return dimension * (dimension + 1) // 2


def log_pose_volume(points: Floats, translation_sd: float, blur: float) -> float:
    """The log volume of the rigid motions, measured by how far they move ``points``.

    Laplace's method integrates a Gaussian likelihood over a uniform rotation and a Gaussian
    translation to its maximum times ``(2 pi noise^2)^(q / 2)`` over this volume, for q parameters.
    """
    count, dimension = points.shape
    spreads = count * (np.linalg.eigvalsh(np.cov(points.T, bias=True)) + blur**2)
    inertia = [spreads.sum()] if dimension == 2 else spreads.sum() - spreads
    turns = 2 * math.pi if dimension == 2 else 8 * math.pi**2
    shifts = 0.5 * dimension * math.log(2 * math.pi * count * translation_sd**2)
    return math.log(turns) + 0.5 * float(np.log(inertia).sum()) + shifts


def fit_motions(points: Floats, targets: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """The rigid motions ``points @ R.T + t`` nearest to each of ``targets`` (fit, point, m)."""
    shares = weights[:, None] / np.maximum(weights.sum(axis=1), 1e-300)[:, None, None]
    start, end = shares @ points, shares @ targets
    turns = best_rotations(weights[..., None] * (points - start), targets - end)
    return turns.mT, (end - start @ turns)[:, 0]


def squared_gaps(points: Floats, targets: Floats, linear: Floats, shift: Floats) -> Floats:
    """(fit, point), after moving ``points`` by each map."""
    gaps = points @ linear.mT + shift[:, None] - targets
    return np.einsum("fpm,fpm->fp", gaps, gaps)


def tm_scores(points: Floats, targets: Floats, used: Floats, length: int) -> Floats:
    """The TM-score (Zhang and Skolnick 2004) of the ``used`` pairs, for points in angstroms.

    Reweighting the least-squares fit raises the score at every round.
    """
    scale, closeness = max(1.24 * np.cbrt(length - 15.0) - 1.8, 0.5), used
    for _ in range(3):
        squares = squared_gaps(points, targets, *fit_motions(points, targets, closeness**2))
        closeness = used / (1 + squares / scale**2)
    return closeness.sum(axis=1) / length


def group_nearby(features: Floats, reach: float, most: int) -> Integers:
    """Label the rows within ``reach`` of the densest place 0, then of the next 1, and so on.

    Labels are by the size of their groups. Rows left over after ``most`` groups get -1.
    """
    labels = np.full(len(features), -1)
    sample = np.random.default_rng(0).permutation(len(features))[:1000]
    near = cdist(features[sample], features[sample]) < reach
    for label in range(most):
        if not (free := labels[sample] < 0).any():
            break
        densest = np.where(free, near[:, free].sum(axis=1), 0).argmax()
        centre = features[sample[near[densest] & free]].mean(axis=0)
        labels[(labels < 0) & (np.linalg.norm(features - centre, axis=1) < reach)] = label
        labels[sample[densest]] = label
    by_size = np.argsort(-np.bincount(labels[labels >= 0]), kind="stable")
    return np.append(np.argsort(by_size), -1)[labels]
