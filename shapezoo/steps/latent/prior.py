"""The latent vector's prior as a function of its parameters, compiled from the model's graph."""

import math
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
from pytensor.graph.replace import graph_replace
from pytensor.graph.traversal import ancestors
from pytensor.tensor import TensorVariable
from scipy.linalg.lapack import dpotrf

from ...geometry.compiled import Floats
from ..graph import ModelGraph, log_density_given, parameters


def cholesky(matrix: Floats) -> Floats | None:
    """The lower factor in Fortran order, made in place; None if there is none."""
    columns = matrix if matrix.flags.f_contiguous else matrix.T
    factor, failure = dpotrf(columns, lower=True, overwrite_a=True)
    return None if failure or not math.isfinite(factor[-1, -1]) else factor


class Gaussian(NamedTuple):
    parameters: Floats
    log_prior: float
    """Of the parameters."""
    mean: Floats
    covariance: Floats


class LatentPrior:
    """The parameters are all the continuous variables that the mean and covariance are made of.

    They are joined into one vector, on PyMC's transformed scale. Any prior, Potential or further
    likelihood of theirs counts.
    """

    def __init__(self, graph: ModelGraph, latent: TensorVariable) -> None:
        model, parents = graph.model, graph.random_parents(parameters(latent))
        self.variables = [rv for rv in model.free_RVs if rv in parents and "float" in rv.dtype]
        self.values = [model.rvs_to_values[rv] for rv in self.variables]
        self.shapes = [graph.point[value.name].shape for value in self.values]
        self.size = sum(map(math.prod, self.shapes))
        log_prior = log_density_given(model, self.variables, [latent])
        outputs = [log_prior, *model.replace_rvs_by_values(parameters(latent))]
        vector = pt.dvector("parameters")
        parts = [part[0] for part in self.split(vector[None])]
        outputs = graph_replace(outputs, dict(zip(self.values, parts, strict=True)), strict=False)
        used = set(ancestors(outputs))
        self.others = [value for value in model.value_vars if value in used]
        self._graph = [vector, *self.others], outputs
        self.given: list[Any] = []
        """The current values of ``others``."""

    @cached_property
    def _evaluate(self) -> Any:
        # With fast-math, fresh and cached code round differently, and a seed gives two results.
        with pytensor.config.change_flags(numba__fastmath=False):
            return pm.compile(*self._graph, on_unused_input="ignore", trust_input=True)

    def __getstate__(self) -> dict[str, Any]:
        """Another process compiles anew, as unpickling would do so with fast-math."""
        return {name: value for name, value in vars(self).items() if name != "_evaluate"}

    def split(self, vectors: Any) -> list[Any]:
        """Each variable's part of (draw, parameter)."""
        sizes = [math.prod(shape) for shape in self.shapes]
        return [
            vectors[:, end - size : end].reshape((-1, *shape))
            for shape, size, end in zip(self.shapes, sizes, np.cumsum(sizes).tolist(), strict=True)
        ]

    def at(self, vector: Floats) -> Gaussian:
        log_prior, mean, covariance = self._evaluate(vector, *self.given)
        return Gaussian(vector, float(log_prior), mean, covariance)
