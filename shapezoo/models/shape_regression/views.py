"""What the plots share: the direction of view, and the forms along one covariate."""

from typing import Any, Literal, NamedTuple, cast

import numpy as np

from ...data import InputError
from ...data.errors import listing
from ...geometry.alignment import best_rotations
from ...geometry.compiled import Floats
from ...plotting import axes_or_new, literal
from ...plotting.shapes import configuration
from .fit import Fit

View = Literal["xy", "xz", "yz", "3d"] | None
MOST_LEVELS = 6
COMMON_POSE = 0.9  # the mean cosine between the specimens' axes and their average
VISIBLE_CHANGE = 0.06  # of the form's extent


def upright(fit: Fit) -> Floats:
    """The turn from the model's frame to the specimens' usual pose, if they share one."""
    shapes = fit.filled[:: -(-len(fit.filled) // 500)]
    usual = best_rotations(fit.reference, shapes - shapes.mean(axis=1, keepdims=True)).mean(axis=0)
    identity = np.eye(len(usual))
    shared = np.linalg.svd(usual, compute_uv=False).min() > COMMON_POSE
    return best_rotations(identity, usual) if shared else identity


def main_views(fit: Fit) -> list[View]:
    """The plane in which the form is widest and, in three dimensions, a second along its length."""
    if len(names := fit.specimens.axes) == 2:
        return ["xy"]
    longest, *others = np.argsort(-(fit.reference @ upright(fit)).std(axis=0))
    return [cast(View, "".join(sorted(names[longest] + names[other]))) for other in others]


class Canvas:
    """Axes with equal scales, and the projection onto them."""

    def __init__(self, fit: Fit, ax: Any, view: View) -> None:
        names = fit.specimens.axes
        view = view or ("3d" if getattr(ax, "name", "") == "3d" else "xy")
        allowed = ["xy", "xz", "yz", "3d"][: 3 * len(names) - 5]
        if view not in allowed:
            raise InputError(f"view must be one of {listing(allowed)}, not {view!r}")
        self.ax = axes_or_new(ax, subplot_kw={"projection": "3d" if view == "3d" else None})
        if (view == "3d") != (self.ax.name == "3d"):
            raise InputError(
                "view='3d' goes with axes that have projection='3d', and no other does"
            )
        self.shown = [0, 1, 2] if view == "3d" else [names.index(name) for name in view]
        self.turn, self.edges = upright(fit), fit.specimens.edges
        unit = "centroid sizes" if fit.settings.scale else "data units"
        for drawn, axis in zip("xyz", self.shown, strict=False):
            self.ax.set(**{f"{drawn}label": f"{names[axis]} ({unit})"})

    def seen(self, shapes: Floats) -> Floats:
        return shapes @ self.turn[:, self.shown]

    def draw(self, shape: Floats, color: Any, label: str | None = None) -> None:
        configuration(self.ax, self.seen(shape), self.edges, color, label and literal(label))

    def finish(self, title: str, magnify: float = 1) -> Any:
        title += f", magnified {magnify:g} times" if magnify != 1 else ""
        self.ax.set_title(literal(title), loc="left", fontsize="medium")
        self.ax.set_aspect("equal", adjustable="datalim")
        if (labelled := self.ax.get_legend_handles_labels())[0]:
            self.ax.legend(*labelled, frameon=False, fontsize="small", markerscale=2)
        return self.ax


class Series(NamedTuple):
    """Mean forms at some values of one covariate, averaged over the others."""

    covariate: str
    labels: list[str]
    forms: Floats
    """(draw, value, landmark, coordinate)"""

    @classmethod
    def of(cls, fit: Fit, covariate: str | None, values: Any) -> "Series":
        design = fit.design
        if covariate is None and not design.variables:
            return cls("mean form", [""], fit.forms(design.matrix[:1]))
        if (covariate := covariate or design.variables[0]) not in design.variables:
            raise InputError(f"the formula uses {listing(design.variables)}, not {covariate!r}")
        column = design.covariates[covariate]
        if values is None and covariate in design.levels:
            values = sorted(column.value_counts().index[:MOST_LEVELS])
        elif values is None:
            values = np.unique(np.quantile(column, [0.05, 0.5, 0.95], method="nearest"))
        values = np.atleast_1d(np.asarray(values, float if column.dtype.kind == "f" else str))
        labels = [value if isinstance(value, str) else f"{value:.4g}" for value in values.tolist()]
        return cls(covariate, labels, fit.forms(design.averaged(covariate, values)))

    def ends(self) -> "Series":
        if len(self.labels) < 2:
            raise InputError("this plot needs a covariate, at two values or more")
        return Series(self.covariate, self.labels[:: len(self.labels) - 1], self.forms[:, [0, -1]])

    @property
    def title(self) -> str:
        return f"{self.covariate}: {self.labels[0]} to {self.labels[-1]}"


def magnification(shape: Floats, change: Floats, asked: float | None) -> float:
    """The round factor that makes a change visible, unless one was asked for."""
    if asked is not None:
        return asked
    largest = np.linalg.norm(change, axis=-1).max() / np.ptp(shape, axis=0).max()
    return max(
        factor for factor in (1, 2, 3, 5, 10) if factor == 1 or factor * largest <= VISIBLE_CHANGE
    )
