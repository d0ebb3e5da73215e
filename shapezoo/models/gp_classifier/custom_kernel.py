"""A user's ``pm.gp.cov`` kernel: declaring its parameters, and evaluating it at new cases."""

from collections.abc import Callable
from typing import Any

import pymc as pm
import pytensor
from pymc.logprob.abstract import MeasurableOp
from pytensor.graph.replace import graph_replace
from pytensor.graph.traversal import ancestors
from pytensor.tensor import TensorVariable

from ...data import InputError
from ...geometry.compiled import Floats
from ...inference import Priors
from ...steps.graph import UNCOMPILED, parameters

INPUTS = "kernel_inputs"


def _random_among(outputs: list[TensorVariable]) -> list[TensorVariable]:
    return [v for v in ancestors(outputs) if v.owner and isinstance(v.owner.op, MeasurableOp)]


def declared_kernel(kernel: Any, values: Floats, prior: Priors) -> TensorVariable:
    """The kernel's matrix, with each ``pm.X.dist(...)`` in it made a variable of the model."""
    if (wanted := getattr(kernel, "input_dim", values.shape[1])) != values.shape[1]:
        raise InputError(
            f"the kernel has input_dim={wanted}, but the features make {values.shape[1]} columns, "
            "counting one for each level of a text column"
        )
    model, matrix = pm.modelcontext(None), kernel(pytensor.shared(values, name=INPUTS))
    variables = {}
    for number, default in enumerate(_random_among([matrix]), 1):
        if _random_among(parameters(default)):
            raise InputError("the priors in a kernel must have fixed parameters")
        name = default.name or f"kernel_{number}"
        if name in ("amplitude", "latent", "labels", "level", *model.named_vars):
            raise InputError(f"the model has its own variable {name!r}: rename the kernel's")
        dims = tuple(f"{name}_dim_{axis}" for axis in range(default.ndim))
        for dim, length in zip(dims, default.shape.eval(mode=UNCOMPILED), strict=True):
            model.add_coord(dim, range(length))
        variables[default] = prior.declare(name, default, dims)
    return graph_replace(matrix, variables) if variables else matrix


def covariance_function(model: pm.Model | None) -> tuple[list[str], Callable[..., Floats]]:
    """The names of the latent covariance's parameters, and it as a function of cases and them."""
    if model is None or "latent" not in model.named_vars:
        raise InputError(
            "this fit has a pm.gp.cov kernel, so pass the model that it is of as model="
        )
    covariance = parameters(model["latent"])[1]
    parts = set(ancestors([covariance], blockers=model.basic_RVs))
    variables = [rv for rv in model.basic_RVs if rv in parts]
    if not (inputs := [part for part in parts if part.name == INPUTS]):
        raise InputError("model= is not the model of this fit: it has no pm.gp.cov kernel")
    fresh = {part: part.type() for part in inputs + variables}
    function = pytensor.function(
        [*fresh.values()], graph_replace(covariance, fresh), mode=UNCOMPILED
    )
    return [rv.name for rv in variables], function
