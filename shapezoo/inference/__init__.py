"""Sampling and diagnosis for any PyMC model. Nothing here knows a model by name."""

from .diagnosis import ConvergenceWarning, Diagnosis, diagnose
from .priors import Priors
from .sampling import sample
from .spec import ModelSpec

__all__ = ["ConvergenceWarning", "Diagnosis", "ModelSpec", "Priors", "diagnose", "sample"]
