"""Gaussian process classification: calibrated probabilities, and which source matters."""

from typing import Any

from .model import build
from .plots import plot_confusion, plot_lengthscales, plot_reliability, plot_surface, plot_weights
from .results import predict, source_weights
from .summary import SPEC, attach
from .validation import CrossValidation, cross_validate

__all__ = [
    "SPEC",
    "CrossValidation",
    "attach",
    "build",
    "cross_validate",
    "plot_confusion",
    "plot_lengthscales",
    "plot_reliability",
    "plot_surface",
    "plot_weights",
    "predict",
    "source_weights",
]


def __getattr__(name: str) -> Any:
    """``GPClassifier`` is loaded on first use, as it needs scikit-learn."""
    if name != "GPClassifier":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from .estimator import GPClassifier

    return GPClassifier
