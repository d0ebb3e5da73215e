"""Elliptical slice sampling (Murray, Adams and MacKay 2010), for any Gaussian variable."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pymc as pm
from numpy.random import Generator
from pymc.step_methods.compound import BlockedStep, StepMethodState
from pymc.util import get_value_vars_from_user_vars
from pytensor.tensor import TensorVariable
from pytensor.tensor.random.basic import MvNormalRV, NormalRV

from ..geometry.compiled import Floats
from .graph import Point, log_density_given, parameters

LEAST_ARC = 1e-12


def slice_ellipse(
    position: Floats, prior_draw: Floats, log_likelihood: Callable[[Floats], float], rng: Generator
) -> Floats:
    """Leave invariant a centred Gaussian prior times the likelihood, given a draw of the prior."""
    height = log_likelihood(position) - rng.standard_exponential()
    angle = rng.uniform(0, 2 * np.pi)
    low, high = angle - 2 * np.pi, angle
    while high - low > LEAST_ARC:
        proposal = position * math.cos(angle) + prior_draw * math.sin(angle)
        if log_likelihood(proposal) > height:
            return proposal
        low, high = (angle, high) if angle < 0 else (low, angle)
        angle = rng.uniform(low, high)
    return position


class EllipticalSlice(BlockedStep):
    """Samples a ``pm.Normal`` or ``pm.MvNormal`` variable, without gradients or tuning.

    Its mean and covariance may depend on other variables. It suits strong prior correlation and a
    weak likelihood. Of several ``vars``, each gets a step of its own.

    Examples
    --------
    >>> with pm.Model():
    ...     f = pm.MvNormal("f", 0, covariance)
    ...     pm.Poisson("counts", pm.math.exp(f), observed=counts)
    ...     idata = pm.sample(step=EllipticalSlice([f]))
    """

    name = "elliptical_slice"
    default_blocked = False
    _state_class = StepMethodState

    def __init__(
        self, vars: Sequence[TensorVariable], *, model: pm.Model | None = None, **pymc_options: Any
    ) -> None:
        model = pm.modelcontext(model)
        self.stats_dtypes: list[dict[str, type]] = [{}]
        self.vars = get_value_vars_from_user_vars(vars, model)
        rv = model.values_to_rvs[self.vars[0]]
        gaussian = isinstance(rv.owner.op, NormalRV | MvNormalRV)
        if len(self.vars) > 1 or not gaussian or model.rvs_to_transforms[rv] is not None:
            raise ValueError(
                f"EllipticalSlice takes one pm.Normal or pm.MvNormal without a transform, not {rv}"
            )
        self.rng, self._joint = np.random.default_rng(), isinstance(rv.owner.op, MvNormalRV)
        options = {"inputs": model.value_vars, "on_unused_input": "ignore"}
        self._prior = model.compile_fn(model.replace_rvs_by_values(parameters(rv)), **options)
        self._log_likelihood = model.compile_fn(log_density_given(model, [rv], [rv]), **options)
        self._spread = self._root = np.empty(0)

    def step(self, point: Point) -> tuple[Point, list[dict[str, Any]]]:
        name, (mean, spread) = self.vars[0].name, self._prior(point)
        if not np.array_equal(spread, self._spread):
            self._spread = spread.copy()
            self._root = np.linalg.cholesky(spread) if self._joint else self._spread
        noise = self.rng.standard_normal(point[name].shape)
        draw = np.matvec(self._root, noise) if self._joint else self._root * noise

        def log_likelihood(departure: Floats) -> float:
            return self._log_likelihood({**point, name: np.asarray(mean + departure)})

        departure = slice_ellipse(point[name] - mean, draw, log_likelihood, self.rng)
        return {**point, name: np.asarray(mean + departure)}, [{}]
