"""PyMC step methods, each a thin class over a Numba kernel."""

from .dispatch import TunedStep, general_samplers_only
from .normal_mean import NormalMeanStep
from .registration.step import RegistrationStep
from .regression.step import RegressionStep

__all__ = [
    "NormalMeanStep",
    "RegistrationStep",
    "RegressionStep",
    "TunedStep",
    "general_samplers_only",
]
