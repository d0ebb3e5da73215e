"""The log-Gaussian Cox process: the intensity of events in time, or of points on a map."""

from .model import build
from .plots import plot_effects, plot_exceedance, plot_intensity, plot_predictive, plot_uncertainty
from .results import effects, exceedance, intensity, predicted_count
from .summary import SPEC

__all__ = [
    "SPEC",
    "build",
    "effects",
    "exceedance",
    "intensity",
    "plot_effects",
    "plot_exceedance",
    "plot_intensity",
    "plot_predictive",
    "plot_uncertainty",
    "predicted_count",
]
