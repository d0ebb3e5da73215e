"""Pictures of a classifier."""

from typing import Any

import numpy as np
import pymc as pm
import xarray as xr
from matplotlib.colors import to_rgb

from ...data import InputError
from ...data.errors import listing
from ...geometry.compiled import Floats
from ...inference.spec import draws_of
from ...plotting import INK, MUTED, axes_or_new, literal, ramp
from .classes import names_of
from .results import average_probabilities, for_prediction, source_weights
from .stored import Training, load
from .validation import CrossValidation

GRID, SURFACE_DRAWS = 45, 10  # the latter of each chain


def _intervals(ax: Any, draws: Floats, rows: np.ndarray, color: Any, label: str | None) -> None:
    """The median and the central 50% and 95% of each column of ``draws``."""
    lowest, low, median, high, highest = np.quantile(draws, [0.025, 0.25, 0.5, 0.75, 0.975], axis=0)
    ax.hlines(rows, lowest, highest, color=color, linewidth=0.8)
    ax.hlines(rows, low, high, color=color, linewidth=2.5)
    ax.plot(median, rows, "o", color=color, markersize=5, label=label)


def _rows(ax: Any, names: Any, xlabel: str) -> Any:
    ax.set_yticks(range(len(names)), [literal(name) for name in names])
    ax.set(xscale="log", xlabel=xlabel, ylim=(len(names) - 0.5, -0.5))
    return ax


def plot_weights(idata: xr.DataTree, ax: Any = None) -> Any:
    """Each source's weight for each class: the median, and 50% and 95% intervals."""
    ax, weights = axes_or_new(ax), source_weights(idata)
    names = names_of(load(idata).classes)
    draws, rows = weights.values.reshape(-1, *weights.shape[2:]), np.arange(weights.shape[3])
    if len(names) == 2:
        _intervals(ax, draws[:, 0], rows, INK, None)
    else:
        for index, color in enumerate(ramp(len(names))):
            shift = 0.7 * ((index + 0.5) / len(names) - 0.5)
            _intervals(ax, draws[:, index], rows + shift, color, literal(names[index]))
        _legend(ax, len(names))
    return _rows(ax, weights["source"].values, "weight (variance of the log odds)")


def plot_lengthscales(idata: xr.DataTree, ax: Any = None) -> Any:
    """With ``ard=True``, each column's lengthscale. A short one means that the column matters."""
    if not load(idata).ard:
        raise InputError("only a fit with ard=True has a lengthscale for each column")
    ax, lengths = axes_or_new(ax), draws_of(idata, "lengthscale")
    draws = lengths.values.reshape(-1, lengths.shape[-1])
    order = np.median(draws, axis=0).argsort()
    _intervals(ax, draws[:, order], np.arange(len(order)), INK, None)
    return _rows(ax, lengths["column"].values[order], "lengthscale (median distances)")


def _legend(ax: Any, classes: int) -> None:
    look = {"frameon": False, "fontsize": "small", "ncols": 1 + classes // 16}
    ax.legend(title="class", loc="upper left", bbox_to_anchor=(1, 1), **look)


def _plane(training: Training, columns: tuple[str, str] | None) -> tuple[Floats, Floats, list[str]]:
    """Two directions among all the encoded features, how to state positions, and axis labels."""
    values = np.hstack([source.values for source in training.sources])
    known: dict[str, tuple[int, float, float]] = {}
    start = 0
    for source in training.sources:
        if (encoding := source.encoding) is None:
            raise InputError("a precomputed kernel has no features to draw a surface over")
        for at, name in enumerate(encoding.numeric):
            if encoding.gain[at]:
                known.setdefault(name, (start + at, encoding.centre[at], 1 / encoding.gain[at]))
        start += source.values.shape[1]
    if columns is None and values.shape[1] == len(known) == 2:
        columns = (*known,)[0], (*known,)[1]
    if columns is None:
        if len(directions := np.linalg.svd(values, full_matrices=False)[2][:2]) < 2:
            raise InputError("a surface needs two features or more")
        return directions, np.array([[0, 0], [1, 1]]), [f"principal component {n}" for n in (1, 2)]
    if len(columns) != 2 or any(str(name) not in known for name in columns):
        raise InputError(f"columns must be two of the numeric, varying {listing(known)}")
    positions, *statement = zip(*(known[str(name)] for name in columns), strict=True)
    directions = (np.arange(values.shape[1]) == np.array(positions)[:, None]).astype(float)
    return directions, np.array(statement), [literal(name) for name in columns]


def plot_surface(
    idata: xr.DataTree,
    ax: Any = None,
    *,
    columns: tuple[str, str] | None = None,
    model: pm.Model | None = None,
) -> Any:
    """The class probabilities over two columns, the others at their means, under the fitted cases.

    By default the plane is that of the only two columns, or of the first two principal components.
    """
    ax, training = axes_or_new(ax), load(idata)
    directions, (centre, unit), labels = _plane(training, columns)
    cases = np.hstack([source.values for source in training.sources]) @ directions.T
    margin = 0.08 * np.ptp(cases, axis=0) + 1e-9
    ticks = np.linspace(cases.min(axis=0) - margin, cases.max(axis=0) + margin, GRID)
    grid = np.stack(np.meshgrid(*ticks.T), axis=-1).reshape(-1, 2)
    splits = np.cumsum([source.values.shape[1] for source in training.sources])[:-1]
    few = for_prediction(idata, SURFACE_DRAWS)
    blocks = np.array_split(grid, -(-grid.size * directions.shape[1] // 40_000_000))
    chances = np.vstack([
        average_probabilities(few, training, np.hsplit(block @ directions, splits), model)
        for block in blocks
    ]).reshape(GRID, GRID, -1)  # fmt: skip

    names, (x, y) = names_of(training.classes), (centre + unit * ticks).T
    colors = np.array([to_rgb(color) for color in ramp(len(names))])
    certainty = (chances.max(axis=-1, keepdims=True) * len(names) - 1) / (len(names) - 1)
    shades = 1 - 0.5 * certainty * (1 - colors[chances.argmax(axis=-1)])
    extent = x[0], x[-1], y[0], y[-1]
    ax.imshow(shades, extent=extent, origin="lower", aspect="auto", interpolation="bilinear")
    if len(names) == 2:
        drawn = ax.contour(x, y, chances[..., 1], [0.1, 0.5, 0.9], colors=INK, linewidths=0.6)
        ax.clabel(drawn, fontsize="x-small")
    truth = idata["observed_data"].dataset["labels"].values
    look = {"s": min(18, 300 / len(cases) ** 0.5), "edgecolors": "white", "linewidths": 0.3}
    for index, name in enumerate(names):
        points = centre + unit * cases[truth == index]
        ax.scatter(*points.T, color=colors[index], label=literal(name), **look)
    _legend(ax, len(names))
    ax.set(xlabel=labels[0], ylabel=labels[1])
    return ax


def plot_reliability(validation: CrossValidation, ax: Any = None) -> Any:
    """How often a class was true against its predicted probability, with 95% intervals."""
    ax, table = axes_or_new(ax), validation.calibration
    ax.plot([0, 1], [0, 1], color=MUTED, linestyle="--", linewidth=0.8)
    ax.vlines(table["predicted"], table["lower_95"], table["upper_95"], color=INK, linewidth=0.8)
    ax.plot(table["predicted"], table["observed"], "o", color=INK, markersize=4)
    ax.set(xlabel="predicted probability", ylabel="share that was true", aspect="equal")
    return ax


def plot_confusion(validation: CrossValidation, ax: Any = None) -> Any:
    """The number of cases of each true class that were given each most probable class."""
    ax, table = axes_or_new(ax), validation.confusion
    counts, names = table.to_numpy(), [literal(name) for name in table.index]
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    ax.imshow(shares, cmap="Blues", vmin=0, vmax=1.6)
    for row, column in np.argwhere(counts):
        size = min(10, 110 / len(names))
        ax.text(column, row, counts[row, column], ha="center", va="center", fontsize=size)
    ax.set_xticks(range(len(names)), names, rotation=90 * (sum(map(len, names)) > 30))
    ax.set_yticks(range(len(names)), names)
    ax.set(xlabel="most probable class", ylabel="true class")
    return ax
