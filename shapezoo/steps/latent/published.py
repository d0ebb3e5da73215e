"""The four schemes that Filippone, Zhong and Girolami (2013) compare.

Each moves the latent vector by elliptical slice sampling, and the parameters by a random walk.
They differ in what is held fixed meanwhile.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.linalg import solve_triangular

from ...geometry.compiled import Floats
from ..elliptical import slice_ellipse
from .chains import Chain
from .labels import Logistic
from .prior import Gaussian
from .sites import laplace
from .transport import Frame

SLICES = 10  # for each move of the parameters, which costs far more
TARGET = 0.25


class Factored(NamedTuple):
    log_prior: float
    mean: Floats
    root: Floats

    @classmethod
    def of(cls, prior: Gaussian) -> "Factored | None":
        try:
            root = np.linalg.cholesky(prior.covariance)
        except np.linalg.LinAlgError:
            return None
        finite = math.isfinite(prior.log_prior + root.sum())
        return cls(prior.log_prior, prior.mean, root) if finite else None

    def whitened(self, latent: Floats) -> Floats:
        departure = (latent - self.mean)[..., None]
        return solve_triangular(self.root, departure, lower=True, check_finite=False)[..., 0]

    def log_density(self, latent: Floats) -> float:
        """Of the parameters and the latent vector."""
        white = self.whitened(latent)
        volumes = np.broadcast_to(np.diagonal(self.root, axis1=-2, axis2=-1), white.shape)
        return self.log_prior - 0.5 * np.vdot(white, white) - np.log(volumes).sum()


class Published(Chain):
    sufficient_step = ancillary_step = 0.3

    def move_to(self, parameters: Floats, latent: Floats) -> bool:
        if (factored := Factored.of(self.prior.at(parameters))) is not None:
            self.factored, self.parameters, self.latent = factored, parameters, latent
        return factored is not None

    def walk(self, step: float) -> Floats:
        return self.parameters + step * self.rng.standard_normal(len(self.parameters))

    def move_parameters(self) -> None:
        raise NotImplementedError

    def sweep(self) -> None:
        mean, root = self.factored.mean, self.factored.root
        departure = self.latent - mean
        for noise in self.rng.standard_normal((SLICES, *departure.shape)):
            departure = slice_ellipse(
                departure,
                np.matvec(root, noise),
                lambda moved: self.likelihood.log_density(mean + moved),
                self.rng,
            )
        self.latent = mean + departure
        self.move_parameters()
        self.sweeps += 1

    def sufficient(self) -> None:
        parameters, log_ratio = self.walk(self.sufficient_step), -math.inf
        if new := Factored.of(self.prior.at(parameters)):
            log_ratio = new.log_density(self.latent) - self.factored.log_density(self.latent)
        accepted, self.sufficient_step = self.decide(log_ratio, self.sufficient_step, TARGET)
        if accepted and new:
            self.factored, self.parameters = new, parameters

    def ancillary(self) -> None:
        parameters, log_ratio, old = self.walk(self.ancillary_step), -math.inf, self.factored
        if new := Factored.of(self.prior.at(parameters)):
            latent = new.mean + np.matvec(new.root, old.whitened(self.latent))
            log_ratio = new.log_prior + self.likelihood.log_density(latent)
            log_ratio -= old.log_prior + self.likelihood.log_density(self.latent)
        accepted, self.ancillary_step = self.decide(log_ratio, self.ancillary_step, TARGET)
        if accepted and new:
            self.factored, self.parameters, self.latent = new, parameters, latent


class Sufficient(Published):
    """SA holds the latent vector fixed, which pins the parameters down."""

    def move_parameters(self) -> None:
        self.sufficient()


class Ancillary(Published):
    """AA holds it fixed as whitened by its prior."""

    def move_parameters(self) -> None:
        self.ancillary()


class Interweaving(Published):
    """ASIS makes both moves (Yu and Meng 2011)."""

    def move_parameters(self) -> None:
        self.sufficient()
        self.ancillary()


class Joint(Published):
    """KHR proposes a new one too, from Laplace's approximation (Knorr-Held and Rue 2002)."""

    likelihood: Logistic
    step_size = 0.3

    def _frame(self, parameters: Floats) -> Frame:
        prior = self.prior.at(parameters)
        return Frame(prior, laplace(prior, self.likelihood), self.likelihood)

    def move_to(self, parameters: Floats, latent: Floats) -> bool:
        if allowed := super().move_to(parameters, latent):
            self.frame = self._frame(parameters)
        return allowed and self.frame.is_valid

    def move_parameters(self) -> None:
        new, log_ratio = self._frame(self.walk(self.step_size)), -math.inf
        if new.is_valid:
            misfit = new.centre + new.departure(self.rng.standard_normal((2, len(self.latent))))
            log_ratio = new.log_weight(misfit)
            log_ratio -= self.frame.log_weight(self.frame.misfit(self.latent))
        accepted, step = self.decide(log_ratio, self.step_size, TARGET)
        # A poor approximation causes rejections at any step size, which must not shrink it away.
        self.step_size = max(step, 0.1)
        if accepted:
            self.frame, self.parameters, self.latent = new, new.parameters, new.latent(misfit)
            self.factored = Factored(0.0, new.mean, new.prior_factor)


SCHEMES = {"SA": Sufficient, "AA": Ancillary, "ASIS": Interweaving, "KHR": Joint}
