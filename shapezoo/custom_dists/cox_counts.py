"""The likelihood of a log-Gaussian Cox process: Poisson counts in the cells of a grid."""

from typing import Any, NamedTuple

import pytensor.tensor as pt
from pymc.distributions.distribution import Discrete
from pytensor.tensor import TensorVariable

from ..geometry.spectral import Basis
from .unbatched import UnbatchedRV

LARGEST_LOG_MEAN = 40.0  # NumPy cannot draw a Poisson count much beyond this


class Terms(NamedTuple):
    """The parameters of :class:`CoxCounts` besides its basis, as tensors or as their values."""

    cells: Any  # (cell,): each observed cell's place in the flattened grid
    exposure: Any  # (cell,): its length or area inside the window
    design: Any  # (cell, covariate)
    intercept: Any  # ()
    effects: Any  # (covariate,)
    amplitude: Any  # ()
    lengthscale: Any  # ()
    modes: Any  # (mode,): the field's coefficients, relative to their prior sds


def unpack(parameters: Any) -> tuple[Terms, Basis]:
    count = len(Terms._fields)
    return Terms(*parameters[:count]), Basis(*parameters[count:])


def log_intensity(terms: Terms, basis: Basis) -> Any:
    """In each observed cell."""
    field = basis.synthesise(basis.sds(terms.amplitude, terms.lengthscale) * terms.modes)
    return terms.intercept + (terms.design * terms.effects).sum(axis=1) + field[terms.cells]


def _log_mean(parameters: Any) -> TensorVariable:
    terms, basis = unpack(parameters)
    return pt.log(terms.exposure) + log_intensity(terms, basis)


class CoxCountsRV(UnbatchedRV):
    name = "cox_counts"
    extended_signature = (
        "[rng],[size],(n),(n),(n,p),(),(p),(),(),(m),(a,b),(c,d),(m),(m),(),()->[rng],(n)"
    )
    _print_name = ("CoxCounts", r"\operatorname{CoxCounts}")

    @staticmethod
    def draw(rng: Any, *parameters: Any) -> tuple[Any, TensorVariable]:
        mean = pt.exp(pt.minimum(_log_mean(parameters), LARGEST_LOG_MEAN))
        return pt.random.poisson(mean, rng=rng, return_next_rng=True)


class CoxCounts(Discrete):
    """Counts (cell,) whose log intensity is a linear model plus a Matérn field.

    It takes a :class:`Terms` and a :class:`Basis`, and has a log probability for each cell.
    """

    rv_type = CoxCountsRV
    rv_op = CoxCountsRV.rv_op

    @classmethod
    def dist(cls, terms: Terms, basis: Basis, **kwargs: Any) -> TensorVariable:
        return super().dist([*terms, *basis], **kwargs)

    def support_point(rv: Any, size: Any, *parameters: Any) -> TensorVariable:
        return pt.floor(pt.exp(_log_mean(parameters)))

    def logp(value: Any, *parameters: Any) -> TensorVariable:
        log_mean = _log_mean(parameters)
        return value * log_mean - pt.exp(log_mean) - pt.gammaln(value + 1)
