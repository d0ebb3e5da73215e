"""What the report and the command say about a registration."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
import xarray as xr

from ...geometry.compiled import Floats
from ...inference import ModelSpec
from ...plotting import Exhibit, new_figure
from .plots import plot_predictive, plot_registration, plot_template, plot_warps
from .results import Registration, identified
from .stored import FORMAT_VERSION, NAME

SUMMARY_DRAWS = 250  # of each chain
TABLE_TIMES = 101


def _interval(draws: Floats) -> dict[str, Floats]:
    # NaN wherever some draw lies outside the measurements.
    lower, upper = np.quantile(draws, [0.025, 0.975], axis=0)
    return {"mean": draws.mean(axis=0), "lower_95": lower, "upper_95": upper}


def _in_words(draws: Floats) -> str:
    mean, lower, upper = _interval(draws).values()
    return f"{mean:.3g} (95% interval {lower:.3g} to {upper:.3g})"


def _lags(fit: Registration) -> Floats:
    """Each curve's lag behind the template, averaged over time: (draw, curve)."""
    time = fit.grid(4 * fit.settings.segments + 1)[1::2]
    blocks = [fit.warps(time, block).mean(axis=2) for block in fit.blocks(time)]
    return np.hstack(blocks) - time.mean()


def _share_explained(fit: Registration) -> float:
    """How much of the variance between curves, level apart, registration removes."""
    time = fit.grid()
    before = fit.align(np.tile(time, (len(fit.everyone), 1)))
    after = fit.align(fit.mean_warps(time))

    def variance(curves: Floats) -> float:
        departures = np.ma.masked_invalid(curves)
        departures = departures - departures.mean(axis=0)
        return departures.var(axis=1).mean()

    return 1 - variance(after) / variance(before) if variance(before) > 0 else 0.0


def _binding_floor(fit: Registration) -> float | None:
    if fit.settings.warp == "data":
        return None
    floor = fit.draws("noise_floor")[0]
    return floor if np.median(fit.draws("noise")) < floor else None


def findings(idata: xr.DataTree) -> list[str]:
    fit = Registration(idata, SUMMARY_DRAWS)
    curves, settings = fit.curves, fit.settings
    reference = settings.reference
    target = "a template learnt from all of them"
    if reference is not None:
        target = f"the one named {curves.names[reference]}"
    said = [f"{len(curves.names):,} curves were registered to {target}."]
    if (share := _share_explained(Registration(idata, 25))) >= 0.005:
        said.append(f"Timing explains {share:.0%} of the variance between them, level apart.")
    else:
        said.append("Timing explains none of the variance between them, level apart.")
    lags = _lags(fit)
    order = [curve for curve in lags.mean(axis=0).argsort() if curve != reference]
    ends = {"earliest": order[0], "latest": order[-1]} if len(order) > 1 else {"other": order[0]}
    said += [
        f"The {word} curve is {curves.names[curve]}: its average lag in {curves.time_label} is "
        f"{_in_words(lags[:, curve])}."
        for word, curve in ends.items()
    ]
    if "concentration" in idata["posterior"]:
        said.append(
            f"The warps' concentration is {_in_words(fit.draws('concentration'))}; "
            "1 is very loose timing and 100 very stiff."
        )
    if gapped := len({curve for curve, _, _ in curves.gaps}):
        said.append(f"Long runs of missing values were not bridged, in {gapped:,} of the curves.")
    if (floor := _binding_floor(fit)) is not None:
        said.append(
            f"The curves agree more closely than the cells can resolve, so the noise was held at "
            f"its floor of {floor:.2g}, and the intervals are on the cautious side."
        )
    if settings.needed_resolution > 1.5 * settings.resolution:
        said.append(
            f"Caution: the finest features need about {settings.needed_resolution} cells, but "
            f"{settings.resolution} were used, so they may stay out of line."
        )
    if settings.warp == "data":
        said.append("Caution: with the data warped, as in the paper, intervals are too narrow.")
    return said


def figures(idata: xr.DataTree) -> Iterator[Exhibit]:
    figure, axes = new_figure(1, 2, sharey=True)
    plot_registration(idata, axes)
    caption = "The curves before and after registration. Blue curves run early and red ones late."
    yield Exhibit("registration", caption, figure)

    figure, axes = new_figure(1, 2)
    plot_warps(idata, axes[0])
    plot_warps(idata, axes[1], lag=True)
    caption = (
        "Each curve's timing, with pointwise 95% bands. Above the dashed line, a curve reaches "
        "that stage later than the template does."
    )
    yield Exhibit("warps", caption, figure)

    figure, axes = new_figure(1, 2)
    plot_template(idata, axes[0])
    plot_template(idata, axes[1], srvf=True)
    caption = (
        "The template over the aligned curves. Averaging without registration blurs features that "
        "come at different times."
    )
    yield Exhibit("template", caption, figure)


def predictive_check(idata: xr.DataTree) -> Exhibit | None:
    if "srvf" not in idata["posterior_predictive"]:
        return None
    figure, axes = new_figure(1, 2)
    plot_predictive(idata, axes)
    caption = (
        "The curves' square-root velocities, cell by cell, against replicates from the model. "
        "About nine points in ten should lie in the band. Real curves have fewer values near zero "
        "than Gaussian replicates, because the square root is steep there."
    )
    return Exhibit("predictive_check", caption, figure)


def tables(idata: xr.DataTree) -> dict[str, pd.DataFrame]:
    fit = Registration(idata, SUMMARY_DRAWS)
    time = fit.times(None)
    time = time if len(time) <= 2 * TABLE_TIMES else fit.grid(TABLE_TIMES)
    names = np.array(fit.curves.names)
    parts: dict[str, list[pd.DataFrame]] = {"warps": [], "aligned": []}
    for block in fit.blocks(time):
        keys = {"curve": names[block].repeat(len(time)), "time": np.tile(time, len(block))}
        draws = fit.warps(time, block)
        parts["warps"].append(pd.DataFrame(keys | _interval(draws.reshape(len(draws), -1))))
        draws = fit.align(draws, block)
        parts["aligned"].append(pd.DataFrame(keys | _interval(draws.reshape(len(draws), -1))))
    srvf = {f"srvf_{key}": value for key, value in _interval(fit.template_srvf(time)).items()}
    lags = {f"lag_{key}": value for key, value in _interval(_lags(fit)).items()}
    return {name: pd.concat(frames, ignore_index=True) for name, frames in parts.items()} | {
        "template": pd.DataFrame({"time": time} | _interval(fit.template(time)) | srvf),
        "curves": pd.DataFrame({"curve": names} | fit.curves.covariates | lags),
    }


def methods(idata: xr.DataTree) -> str:
    fit = Registration(idata, 1)
    settings, posterior = fit.settings, idata["posterior"]
    said = []
    if fit.curves.smoothing_width is not None:
        differentiated = ("", " and differentiated", " and differentiated twice")
        said.append(
            f"The curves were smoothed by penalised splines (bandwidth "
            f"{fit.curves.smoothing_width:.3g}){differentiated[settings.derivative]}; the "
            "uncertainty of that step is not carried forward."
        )
    said.append(
        "Curves were registered with the Bayesian model of Cheng, Dryden and Huang (2016), on "
        f"their square-root velocity functions (Srivastava et al. 2011) in up to "
        f"{settings.resolution} cells. Warps were piecewise linear, with {settings.segments} "
        "Dirichlet increments."
    )
    if "concentration" in posterior:
        said.append("Their concentration was estimated.")
    elif "concentration" in fit.idata["constant_data"]:
        fixed = fit.draws("concentration")[0]
        said.append(f"Their concentration, stated for ten segments, was fixed at {fixed:g}.")
    if settings.warp == "template":
        said.append(
            "Unlike the paper, the model warps the template rather than the data, and keeps the "
            f"noise above the cells' own error ({fit.draws('noise_floor')[0]:.2g})."
        )
    if settings.reference is None:
        said.append(
            "The template's square-root velocity was a cubic spline, and the curves' levels were "
            "Gaussian. In each draw, the warps were centred so that their mean is the identity."
        )
    elif fit.reference_is_template:
        said.append(f"The curve {fit.curves.names[settings.reference]} served as the template.")
    else:
        said.append(
            f"As the reference, {fit.curves.names[settings.reference]}, has gaps, a template was "
            "learnt from all curves, and the warps were restated in the reference's time."
        )
    return " ".join(said)


SPEC = ModelSpec(
    name=NAME,
    version=FORMAT_VERSION,
    title="Curve registration",
    unidentified=("increments", "template"),
    identified=identified,
    findings=findings,
    figures=figures,
    predictive_check=predictive_check,
    tables=tables,
    methods=methods,
    references=(
        "Cheng, W., Dryden, I. L. and Huang, X. (2016). Bayesian registration of functions and "
        "curves. Bayesian Analysis 11, 447-475.",
        "Srivastava, A., Wu, W., Kurtek, S., Klassen, E. and Marron, J. S. (2011). Registration of "
        "functional data using Fisher-Rao metric. arXiv:1103.3817.",
    ),
    advice=(
        "Some curves can probably be aligned in several ways. Try a fixed, higher concentration "
        "such as 25, smoothing, a lower resolution, or registering unlike groups apart."
    ),
)
