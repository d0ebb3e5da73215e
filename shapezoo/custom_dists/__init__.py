"""PyMC distributions, their transforms and Ops."""

from .dirichlet_increments import DirichletIncrements
from .matrix_fisher import MatrixFisher
from .posed_landmarks import PosedLandmarks
from .warped_srvf import WarpedData, WarpedTemplate

__all__ = ["DirichletIncrements", "MatrixFisher", "PosedLandmarks", "WarpedData", "WarpedTemplate"]
