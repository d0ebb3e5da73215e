"""The density of a specimen's landmarks with its pose integrated out."""

import math

import numpy as np
from scipy.linalg import helmert, solve_triangular
from scipy.special import gammaln

from ...geometry.alignment import best_rotations
from ...geometry.compiled import Floats, kernel
from ...geometry.matrix_fisher import log_normaliser_and_mean
from ...geometry.tangent_space import pose_generators

NEWTON_STEPS = 6
BLOCK = 500  # specimens at a time
ROTATION_VOLUME = {2: 2 * np.pi, 3: 8 * np.pi**2}


@kernel
def _log_normalisers(parameters: Floats) -> Floats:
    found = np.zeros(len(parameters))
    for index in range(len(parameters)):
        found[index] = log_normaliser_and_mean(parameters[index])[0]
    return found


def isotropic_log_density(observed: Floats, means: Floats, precision: Floats) -> Floats:
    """Exactly, for one specimen (k, m) under independent noise, at each draw of its mean."""
    seen = ~np.isnan(observed[:, 0])
    data, means = observed[seen] - observed[seen].mean(axis=0), means[:, seen]
    means = means - means.mean(axis=1, keepdims=True)
    squares = (data**2).sum() + (means**2).sum(axis=(1, 2))
    number = data.size - data.shape[1]
    gaussian = 0.5 * (number * np.log(precision / (2 * np.pi)) - precision * squares)
    return gaussian + _log_normalisers(precision[:, None, None] * (means.mT @ data))


def _radial(squares: Floats, number: int, freedom: float | None) -> tuple[Floats, Floats, Floats]:
    """A standard Gaussian's or Student-t's log density at a squared length s.

    Also the w and b for which its derivatives in s are -w / 2 and b / 4.
    """
    if freedom is None:
        ones = np.ones_like(squares)
        return -0.5 * (squares + number * math.log(2 * np.pi)), ones, 0 * ones
    half = 0.5 * (freedom + number)
    constant = gammaln(half) - gammaln(freedom / 2) - 0.5 * number * math.log(freedom * np.pi)
    weight = 2 * half / (freedom + squares)
    return constant - half * np.log1p(squares / freedom), weight, weight**2 / half


def _over_poses(
    data: Floats, means: Floats, whiten: Floats, spread: Floats, scale: bool, freedom: float | None
) -> Floats:
    """Laplace's method over each rotation, and log scale, of centred data (n, k, m)."""
    dimension, number = data.shape[2], len(whiten)
    generators = pose_generators(dimension, scale)
    pairs = generators[:, None] @ generators
    pairs = 0.5 * (pairs + pairs.swapaxes(0, 1))
    enlarges = np.trace(generators, axis1=1, axis2=2) / dimension
    posed, log_gain = data @ best_rotations(data, means), np.zeros(len(data))
    if scale:
        log_gain = 0.5 * np.log((means**2).sum(axis=(1, 2)) / (data**2).sum(axis=(1, 2)))
        posed *= np.exp(log_gain)[:, None, None]
    for step in range(NEWTON_STEPS + 1):
        residuals = (posed - means).reshape(len(data), -1) @ whiten.T / spread[:, None]
        slopes = (posed[:, None] @ generators).reshape(-1, whiten.shape[1]) @ whiten.T
        slopes = slopes.reshape(len(data), -1, number) / spread[:, None, None]
        log_density, weight, bend = _radial((residuals**2).sum(axis=1), number, freedom)
        pull = np.matvec(slopes, residuals)
        pressure = posed.mT @ (residuals @ whiten / spread[:, None]).reshape(data.shape)
        certain = weight[:, None, None] * (slopes @ slopes.mT)
        hessian = certain + np.einsum("n,nij,abij->nab", weight, pressure, pairs)
        hessian -= bend[:, None, None] * pull[:, :, None] * pull[:, None]
        # Far from the model, as for a gross outlier, the exact curvature need not be positive.
        hessian = np.where(np.linalg.eigvalsh(hessian)[:, :1, None] > 0, hessian, certain)
        if step < NEWTON_STEPS:
            gradient = number * enlarges - weight[:, None] * pull
            move = np.linalg.solve(hessian, gradient[..., None])[..., 0].clip(-0.5, 0.5)
            turn = 0.5 * np.tensordot(move * (1 - enlarges), generators, 1)
            cayley = np.linalg.solve(np.eye(dimension) - turn, np.eye(dimension) + turn)
            posed = posed @ cayley * np.exp(move @ enlarges)[:, None, None]
            log_gain += move @ enlarges
    volume = -0.5 * np.linalg.slogdet(hessian / (2 * np.pi))[1] - np.log(ROTATION_VOLUME[dimension])
    scale_prior = -0.5 * scale * (log_gain**2 + math.log(2 * np.pi))
    return log_density + number * (log_gain - np.log(spread)) + volume + scale_prior


def log_densities(
    observed: Floats,
    means: Floats,
    covariance: Floats,
    inflation: Floats,
    scale: bool,
    freedom: float | None,
) -> Floats:
    """For specimens (n, k, m) whose residuals have ``inflation`` (n,) times one covariance.

    With ``freedom`` they are Student-t, and with ``scale`` each has a standard log-normal scale.
    Translations and missing landmarks are integrated out exactly.
    """
    found, dimension = np.empty(len(observed)), observed.shape[2]
    patterns, pattern_of = np.unique(~np.isnan(observed[..., 0]), axis=0, return_inverse=True)
    for index, seen in enumerate(patterns):
        contrasts, values = np.kron(helmert(seen.sum()), np.eye(dimension)), seen.repeat(dimension)
        root = np.linalg.cholesky(contrasts @ covariance[values][:, values] @ contrasts.T)
        whiten = solve_triangular(root, contrasts, lower=True)
        alike = np.flatnonzero(pattern_of == index)
        for block in np.array_split(alike, -(-len(alike) // BLOCK)):
            data, mean = (part[block][:, seen] for part in (observed, means))
            data, mean = (part - part.mean(axis=1, keepdims=True) for part in (data, mean))
            found[block] = _over_poses(data, mean, whiten, inflation[block] ** 0.5, scale, freedom)
        found[alike] -= np.log(np.diag(root)).sum()
    return found
