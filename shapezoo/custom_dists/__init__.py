"""PyMC distributions, their transforms and Ops."""

from .dirichlet_increments import DirichletIncrements
from .matrix_fisher import MatrixFisher
from .warped_srvf import WarpedData, WarpedTemplate

__all__ = ["DirichletIncrements", "MatrixFisher", "WarpedData", "WarpedTemplate"]
