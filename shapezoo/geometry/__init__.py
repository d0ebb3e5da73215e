"""The mathematics under the models, and the classical estimators. Nothing here imports PyMC."""

from .superimposition import Procrustes, procrustes

__all__ = ["Procrustes", "procrustes"]
