"""Gaussian stand-ins for the logistic likelihood. They shape proposals, and never the answer."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.linalg.blas import dtrsv
from scipy.linalg.lapack import dtrtri
from scipy.special import expit, log_ndtr

from ...geometry.compiled import Floats
from .labels import Logistic
from .prior import Gaussian, cholesky

PROBIT_SCALE = 1.7  # the logistic curve is within 0.01 of the normal one with this sd
LEAST_INFORMATION = 1e-4  # of a site, over the prior's
DAMPING, MOST_ROUNDS, TOLERANCE = 0.7, 60, 0.005
FURTHEST = 3.0  # in sds of the parameters: sites are not extrapolated further


class Sites(NamedTuple):
    """Observation i says that ``root[i] * (latent[i] - mean[i])`` is Normal(target[i], 1)."""

    root: Floats
    target: Floats

    def factor(self, covariance: Floats) -> Floats | None:
        """The Cholesky factor of the targets' marginal covariance."""
        marginal = covariance * self.root
        marginal *= self.root[:, None]
        np.einsum("ii->i", marginal)[:] += 1
        return cholesky(marginal)

    @classmethod
    def of(cls, precision: Floats, pull: Floats, prior: Gaussian) -> "Sites":
        root = np.sqrt(precision + LEAST_INFORMATION / np.diagonal(prior.covariance))
        return cls(root, pull / root)


def solve(factor: Floats, vector: Floats) -> Floats:
    return dtrsv(factor, dtrsv(factor, vector, lower=1), lower=1, trans=1, overwrite_x=1)


def propagated(prior: Gaussian, likelihood: Logistic, sites: Sites | None) -> Sites:
    """By parallel expectation propagation, for the closest probit model."""
    signs = likelihood.signs
    if sites is None:
        precision = 1 / (5 + 3 * np.diagonal(prior.covariance))
        sites = Sites.of(precision, 0.5 * signs * np.sqrt(precision), prior)
    for _ in range(MOST_ROUNDS):
        if (factor := sites.factor(prior.covariance)) is None:
            break
        residuals = solve(factor, sites.target)
        inverse = dtrtri(factor, lower=1, overwrite_c=1)[0]
        kept = np.einsum("ij,ij->j", inverse, inverse)
        # Each latent value's distribution given all the other sites.
        variance = np.maximum(1 / kept - 1, 0) / sites.root**2
        mean = (sites.target - residuals / kept) / sites.root
        spread = np.sqrt(variance + PROBIT_SCALE**2)
        margin = signs * (mean + prior.mean) / spread
        hazard = np.exp(-0.5 * margin**2 - log_ndtr(margin)) / math.sqrt(2 * np.pi)
        slope, bend = signs * hazard / spread, hazard * (margin + hazard) / spread**2
        shrunk = 1 - variance * bend
        new = np.array([bend, slope + mean * bend]) / shrunk
        old = np.array([sites.root, sites.target]) * sites.root
        old[0] = np.maximum(old[0] - LEAST_INFORMATION / np.diagonal(prior.covariance), 0)
        precision, pull = DAMPING * new + (1 - DAMPING) * old
        last, sites = sites, Sites.of(precision, pull, prior)
        if np.abs(sites.target - last.target).max() < TOLERANCE:
            break
    return sites


def laplace(prior: Gaussian, likelihood: Logistic) -> Sites:
    """The quadratic expansion at the mode. The search always starts at the prior mean."""
    departure = np.zeros(len(likelihood.signs))
    for _ in range(MOST_ROUNDS):
        latent = prior.mean + departure
        precision = expit(latent) * expit(-latent)
        sites = Sites.of(precision, precision * departure + likelihood.gradient(latent), prior)
        if (factor := sites.factor(prior.covariance)) is None:
            break
        last, departure = departure, (sites.target - solve(factor, sites.target)) / sites.root
        if np.abs(departure - last).max() < 1e-2:
            break
    return sites


class SiteMap(NamedTuple):
    """Sites that follow the parameters: their log roots and targets are linear in them.

    Fixed sites would do for noisy labels. When classes barely overlap, the latent values grow with
    the amplitude, and the sites must widen to match.
    """

    centre: Floats
    whiten: Floats
    level: Floats  # (2, observation)
    slopes: Floats  # (2, observation, parameter)

    @classmethod
    def fitted(
        cls, centre: Floats, root: Floats, sites_at: Callable[[Floats], Sites], middle: Sites
    ) -> "SiteMap":
        """From the sites at ``centre``, and at one step along each column of ``root``."""
        found = np.array([middle, *(sites_at(centre + column) for column in root.T)])
        found[:, 0] = np.log(found[:, 0])
        slopes = np.ascontiguousarray(np.moveaxis(found[1:] - found[0], 0, -1))
        return cls(centre, np.linalg.inv(root), found[0], slopes)

    def at(self, parameters: Floats) -> Sites:
        steps = (self.whiten @ (parameters - self.centre)).clip(-FURTHEST, FURTHEST)
        log_root, target = self.level + self.slopes @ steps
        return Sites(np.exp(log_root), target)
