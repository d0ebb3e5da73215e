"""PyMC distributions, their transforms and Ops."""

from .dirichlet_increments import DirichletIncrements
from .warped_srvf import WarpedData, WarpedTemplate

__all__ = ["DirichletIncrements", "WarpedData", "WarpedTemplate"]
