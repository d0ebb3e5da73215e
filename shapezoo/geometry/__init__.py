"""The mathematics under the models, and the classical estimators. Nothing here imports PyMC."""

from .superimposition import Procrustes, procrustes, slide
from .thin_plate import thin_plate_spline

__all__ = ["Procrustes", "procrustes", "slide", "thin_plate_spline"]
