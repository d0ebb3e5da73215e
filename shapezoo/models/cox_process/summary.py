"""What the report and the command say about a Cox process."""

from collections.abc import Callable, Iterator

import numpy as np
import pandas as pd
import xarray as xr

from ...data.errors import option
from ...geometry.compiled import Floats
from ...inference import ModelSpec
from ...plotting import Exhibit, new_figure
from . import plots
from .fit import Fit, identified
from .results import effects
from .stored import FORMAT_VERSION, NAME

SURE = 0.95


def _number(value: float) -> str:
    return f"{value:,.0f}" if 100 <= value < 1e9 else f"{value:.3g}"


def _interval(draws: Floats, unit: str = "") -> str:
    lower, median, upper = map(_number, np.quantile(draws, [0.025, 0.5, 0.975]))
    return f"{median}{unit} (95% interval {lower} to {upper})"


def _extent(fit: Fit) -> str:
    filled = zip(fit.grid.axes, fit.grid.edges(fine=True), np.nonzero(fit.window), strict=True)
    spans = []
    for axis, edges, at in filled:
        # The end of a whole day is the start of the next, which is not in the window.
        ends = edges[[at.min(), at.max() + 1]] + np.array([0.5, -0.5]) * axis.whole_days
        first, last = (axis.in_words(end, 8 * (edges[1] - edges[0])) for end in ends)
        spans.append(f"{axis.name} {first} to {last}")
    return " and ".join(spans)


def findings(idata: xr.DataTree) -> list[str]:
    fit = plots.as_fit(idata)
    grid, chance = fit.grid, fit.exceedance()
    said = [
        f"The window, within {_extent(fit)}, holds {fit.counts.sum():,} of the events: on average "
        f"{_number(fit.average)} {fit.unit}."
    ]
    level = f"{_number(fit.threshold)} {fit.unit}" if fit.settings.threshold else "that average"
    above, below = (np.average(p >= SURE, weights=fit.exposure) for p in (chance, 1 - chance))
    if above or below:
        said.append(
            f"With probability {SURE:.0%} or more, the intensity is above {level} in "
            f"{100 * above:.3g}% of the window, and below it in {100 * below:.3g}%."
        )
    else:
        said.append(f"Nowhere is the intensity clearly above or below {level}.")
    peak = int(fit.intensity.mean(axis=0).argmax())
    if varies := fit.exceedance(fit.average)[peak] >= SURE:
        place = grid.place_in_words(grid.centres[fit.cells[peak]])
        height = _interval(fit.intensity[:, peak], f" {fit.unit}")
        said.append(f"It is highest near {place}, at {height}.")
    for name, row in effects(idata).iterrows():
        change = f"An increase of {_number(row['step'])} (one sd) in {name}"
        if isinstance(row["baseline"], str):
            change = f"Against {row['baseline']}, {name}"
        ratios = [_number(row[f"ratio{end}"]) for end in ("", "_lower_95", "_upper_95")]
        said.append(
            "{} multiplies the intensity by {} (95% interval {} to {}).".format(change, *ratios)
        )
    lengths = fit.draws("lengthscale")
    said.append(
        f"{'Beyond the covariates, the' if fit.covariates else 'The'} log intensity varies with an "
        f"sd of {_interval(fit.draws('amplitude'))}, over a lengthscale of "
        f"{_interval(lengths, fit.length_unit)}."
    )
    if varies and np.median(lengths) < 0.75 * grid.sides.max():
        said.append(
            f"Caution: that is less than a cell's width, {_number(grid.sides.max())}"
            f"{fit.length_unit}. The cells' averages stand, but the sd and the lengthscale are "
            f"poorly known; unless the coordinates are rounded, raise {option('cells')} from "
            f"{max(grid.shape)} to see the detail."
        )
    return said + fit.settings.notes


def figures(idata: xr.DataTree) -> Iterator[Exhibit]:
    fit = plots.as_fit(idata)
    sides = fit.grid.sides * fit.grid.shape
    in_time = len(sides) == 1
    height = 3.2 if in_time else float(np.clip(0.7 + 4.8 * sides[1] / sides[0], 2.4, 5.2))
    shown = (
        "with pointwise bands. Ticks are events" if in_time else "on a log scale. Dots are events"
    )
    pictures: dict[str, tuple[Callable[..., object], str]] = {
        "intensity": (plots.plot_intensity, f"The posterior mean of the intensity, {shown}."),
        "exceedance": (
            plots.plot_exceedance,
            f"The probability that the intensity is above {_number(fit.threshold)} {fit.unit}"
            f"{'' if fit.settings.threshold else ', its average'}, for each cell on its own.",
        ),
        "uncertainty": (
            plots.plot_uncertainty,
            "The uncertainty of the intensity: 0.2 means about 20% either way.",
        ),
    }
    for name, (plot, caption) in pictures.items():
        figure, ax = new_figure(height=height)
        plot(fit, ax)
        yield Exhibit(name, caption, figure)
    if fit.covariates:
        figure, ax = new_figure(height=1.2 + 0.3 * len(fit.covariates))
        plots.plot_effects(idata, ax)
        yield Exhibit("effects", "The covariates' effects, with 95% intervals.", figure)


def predictive_check(idata: xr.DataTree) -> Exhibit:
    figure, axes = new_figure(1, 2)
    plots.plot_predictive(Fit(idata, plots.REPLICATES), axes)
    caption = (
        "The data against replicates from the fitted intensity. On the right, data to the left of "
        "the replicates cluster more tightly than the grid shows; data to the right keep their "
        "distance, which no Cox process does."
    )
    return Exhibit("predictive_check", caption, figure)


def tables(idata: xr.DataTree) -> dict[str, pd.DataFrame]:
    fit = Fit(idata)
    places = zip(fit.grid.axes, fit.grid.centres[fit.cells].T, strict=True)
    lower, median, upper = np.quantile(fit.intensity, [0.025, 0.5, 0.975], axis=0)
    cells = pd.DataFrame({axis.name: axis.labels(along) for axis, along in places}).assign(
        exposure=fit.exposure,
        count=fit.counts,
        mean=fit.intensity.mean(axis=0),
        median=median,
        lower_95=lower,
        upper_95=upper,
        exceedance=fit.exceedance(),
    )
    return {"intensity": cells, "effects": effects(idata).reset_index()}


def methods(idata: xr.DataTree) -> str:
    fit = Fit(idata, 1)
    shape, sides = map(str, fit.grid.shape), map(_number, fit.grid.sides)
    linear = ", linear effects of the covariates (numbers scaled to unit sd),"
    return (
        "The events were modelled as a log-Gaussian Cox process (Møller, Syversveen and "
        f"Waagepetersen 1998), constant within each of {' by '.join(shape)} cells of size "
        f"{' by '.join(sides)}{fit.length_unit}. The log intensity was an intercept"
        f"{linear * bool(fit.covariates)} and a Matérn field of smoothness "
        f"{fit.settings.smoothness:g}, expanded in cosines up to the grid's resolution (Solin and "
        "Särkkä 2020). The field's sd (amplitude) and lengthscale were inferred with it."
    )


SPEC = ModelSpec(
    name=NAME,
    version=FORMAT_VERSION,
    title="Cox process",
    unidentified=("modes",),
    identified=identified,
    findings=findings,
    figures=figures,
    predictive_check=predictive_check,
    tables=tables,
    methods=methods,
    references=(
        "Møller, J., Syversveen, A. R. and Waagepetersen, R. P. (1998). Log Gaussian Cox "
        "processes. Scandinavian Journal of Statistics 25, 451-482.",
        "Solin, A. and Särkkä, S. (2020). Hilbert space methods for reduced-rank Gaussian process "
        "regression. Statistics and Computing 30, 419-446.",
    ),
    advice=(
        f"If much of the window was never searched, give the true {option('window')}. If many "
        f"points share a position, try fewer {option('cells')}."
    ),
)
