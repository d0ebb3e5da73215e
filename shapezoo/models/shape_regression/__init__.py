"""Shape regression: how form changes with covariates, with the alignment's uncertainty included."""

from .anova import effects
from .comparison import compare
from .model import build
from .plots import (
    plot_displacements,
    plot_grid,
    plot_mode,
    plot_predictive,
    plot_scores,
    plot_shapes,
)
from .results import coefficients, imputed, lower_triangular, predict
from .summary import SPEC

__all__ = [
    "SPEC",
    "build",
    "coefficients",
    "compare",
    "effects",
    "imputed",
    "lower_triangular",
    "plot_displacements",
    "plot_grid",
    "plot_mode",
    "plot_predictive",
    "plot_scores",
    "plot_shapes",
    "predict",
]
