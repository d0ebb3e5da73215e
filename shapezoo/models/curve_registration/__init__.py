"""Curve registration: the typical curve, each individual's timing, and how sure both are."""

from .model import build
from .plots import plot_registration, plot_template, plot_warps
from .results import aligned, template, warps
from .summary import SPEC

__all__ = [
    "SPEC",
    "aligned",
    "build",
    "plot_registration",
    "plot_template",
    "plot_warps",
    "template",
    "warps",
]
