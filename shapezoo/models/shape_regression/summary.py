"""What the report and the command say about a shape regression."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from ...data.errors import option
from ...geometry.superimposition import suspects
from ...inference import ModelSpec
from ...plotting import Exhibit, new_figure
from . import plots
from .anova import effects_of
from .fit import Fit, identified
from .results import coefficients, imputed
from .stored import FORMAT_VERSION, NAME
from .views import main_views

MOST_NAMED, MOST_PLOTTED, MOST_CONTRASTS, MOST_SCORES = 20, 4, 6, 50
INTERVAL = ("mean", "lower_95", "upper_95")


def _names(names: list[Any]) -> str:
    more = f" and {len(names) - MOST_NAMED:,} more" if len(names) > MOST_NAMED else ""
    return ", ".join(map(str, names[:MOST_NAMED])) + more


def _in_words(row: pd.Series, name: str, form: str) -> str:
    mean, lower, upper = (f"{row[name + end]:{form}}" for end in ("", "_lower_95", "_upper_95"))
    return f"{mean} (95% interval {lower} to {upper})"


def _effect_in_words(name: object, row: pd.Series) -> str:
    share = f"{_in_words(row, 'share', '.1%')} of the variance"
    clear = "clear" if row["p_zero"] < 0.01 else "likely" if row["p_zero"] < 0.05 else "not shown"
    verdict = f"is {clear} (p_zero {'< 0.001' if row['p_zero'] < 1e-3 else f'{row.p_zero:.2g}'})."
    return {
        "term": f"{name} accounts for {share}. An effect {verdict}",
        "group": f"Differences between groups of {name} account for {share}.",
        "residual": f"That leaves {share} unexplained.",
        "contrast": f"For {name}, the distance in centroid sizes is "
        f"{_in_words(row, 'distance', '.3f')}. A difference {verdict}",
    }[row["kind"]]


def findings(idata: xr.DataTree) -> list[str]:
    fit = Fit(idata)
    data, settings = fit.specimens, fit.settings
    subject = "Shape, without size, was" if settings.scale else "Size and shape together were"
    said = [
        f"{subject} analysed, for {len(data.values):,} specimens with {len(data.landmarks):,} "
        f"landmarks in {len(data.axes)}D."
    ]
    table = effects_of(fit)
    contrast = table["kind"] == "contrast"
    shown = table[~contrast] if contrast.sum() > MOST_CONTRASTS else table
    said += [_effect_in_words(*row) for row in shown.iterrows() if len(table) > 1]
    if gaps := int((~data.present[:, data.copies]).sum()):
        incomplete = (~data.present).any(axis=1).sum()
        said.append(f"{gaps:,} missing landmarks were inferred, in {incomplete:,} specimens.")
    outliers, mirrored = suspects(data.labelled(data.values))
    way_on = f"Check them; {option('exclude')} leaves them out"
    notes = {
        "Left out as asked: {}.": settings.excluded,
        "Left out for a missing covariate: {}.": settings.dropped,
        "Caution: far from all other specimens: {}. "
        + way_on
        + (
            "." if settings.student_t else f", and {option('student_t')} lets them count for less."
        ): outliers,
        "Caution: probably mirror images, which no rotation can align: {}. "
        + way_on
        + ".": mirrored,
    }
    said += [sentence.format(_names(names)) for sentence, names in notes.items() if names]
    if settings.noise == "iid":
        said.append("Caution: with independent noise, intervals on real shapes are too narrow.")
    return said + [f"On reading: {note}" for note in settings.notes]


def figures(idata: xr.DataTree) -> Iterator[Exhibit]:
    fit = plots.as_fit(idata)
    views, variables = main_views(fit), fit.design.variables[:MOST_PLOTTED]
    for number, name in enumerate(variables or [None], 1):
        figure, axes = new_figure(1, len(views), height=4.4, squeeze=False)
        for view, ax in zip(views, axes[0], strict=True):
            plots.plot_shapes(fit, ax, covariate=name, view=view)
        along = f" at several values of {name}, averaged over any other covariates" if name else ""
        caption = f"The mean form{along}. Each landmark's ellipse is its 95% credible region."
        yield Exhibit(f"shapes_{number}", caption, figure)
        if name is None:
            continue
        figure, axes = new_figure(len(views), 2, squeeze=False)
        for view, (left, right) in zip(views, axes, strict=True):
            plots.plot_displacements(fit, left, covariate=name, view=view)
            plots.plot_grid(fit, right, covariate=name, view=view)
        caption = (
            f"The change with {name}, as arrows and as the bending of a square grid. An arrow is "
            "grey if its 95% region includes no movement."
        )
        yield Exhibit(f"change_{number}", caption, figure)

    if fit.superimposed[0].percent_variance.size > 1:
        figure, axes = new_figure(2, 2)
        plots.plot_scores(fit, axes[0, 0])
        other = fit.design.variables[1:2] or [fit.settings.group or "centroid_size"]
        plots.plot_scores(fit, axes[0, 1], covariate=other[0])
        for component, ax in enumerate(axes[1], 1):
            plots.plot_mode(fit, ax, component=component, view=views[0])
        caption = "The specimens' first two principal components after Procrustes alignment."
        yield Exhibit("components", caption, figure)


def predictive_check(idata: xr.DataTree) -> Exhibit:
    figure, axes = new_figure(1, 2)
    plots.plot_predictive(idata, axes)
    caption = (
        "The specimens' residuals against replicate studies from the model. Outliers show at the "
        "right of the first panel. In the second, a component above its replicates is a direction "
        "in which the intervals are too narrow."
    )
    return Exhibit("predictive_check", caption, figure)


def _summarised(draws: xr.DataArray, *keys: str) -> pd.DataFrame:
    flat = draws.values.reshape(draws.sizes["chain"] * draws.sizes["draw"], -1)
    labels = draws.isel(chain=0, draw=0).to_dataframe("value").reset_index()[list(keys)]
    found = flat.mean(axis=0), *np.quantile(flat, [0.025, 0.975], axis=0)
    return labels.assign(**dict(zip(INTERVAL, found, strict=True)))


def tables(idata: xr.DataTree) -> dict[str, pd.DataFrame]:
    fit = Fit(idata)
    data, (analysis, turn) = fit.specimens, fit.superimposed
    aligned = pd.DataFrame(
        (analysis.aligned.values @ turn).reshape(-1, len(data.axes)),
        pd.MultiIndex.from_product([data.names, data.landmarks], names=["specimen", "landmark"]),
        data.axes,
    ).assign(inferred=~data.present[:, data.copies].ravel())
    scores = pd.DataFrame(analysis.scores.values[:, :MOST_SCORES], data.covariates.index)
    scores = scores.rename(columns=lambda index: f"PC{index + 1}")
    scores.insert(0, "distance_to_mean", analysis.distances.values)
    given = data.covariates.rename(columns={name: f"{name}_given" for name in scores})
    raw, missing = (result(idata, draws=plots.PLOT_DRAWS) for result in (coefficients, imputed))
    return {
        "effects": effects_of(fit).reset_index(),
        "coefficients": _summarised(raw, "column", "landmark", "coordinate"),
        "aligned": aligned.reset_index(),
        "scores": given.join(scores).reset_index(),
        "imputed": _summarised(missing, "specimen", "landmark", "coordinate"),
    }


def methods(idata: xr.DataTree) -> str:
    fit = Fit(idata, 1)
    settings, repeats = fit.settings, len(fit.specimens.landmarks) - len(fit.reference)
    said = [
        "Semilandmarks were first slid along their curves to minimise bending energy (Bookstein "
        "1997); the uncertainty of that step is not carried forward." * settings.slid,
        f"{repeats} landmarks that repeat others were counted once." * (repeats > 0),
        f"{'Shape' if settings.scale else 'Size-and-shape'} was regressed on {settings.formula} "
        "with the Bayesian model of Dryden, Kim and Le (2019), in which each specimen's rotation"
        f"{' and scale are' if settings.scale else ' is'} unknown. Coefficients were constrained "
        "to neither move nor turn the Procrustes mean.",
        f"Residuals were the sum of {fit.factors} latent factors and independent noise, whose "
        "relative variance at each landmark was fixed at a Procrustes estimate."
        if fit.factors
        else "Residuals were independent, with one variance.",
        f"Each specimen's were Student-t, with {settings.student_t or 0:g} degrees of freedom."
        * bool(settings.student_t),
        f"Each {settings.group} had a random effect on form." * bool(settings.group),
        "Shares of variance are sequential, and corrected for the inflation that uncertainty "
        "causes. Lengths in the priors are hundredths of the mean's centroid size.",
    ]
    return " ".join(filter(None, said))


SPEC = ModelSpec(
    name=NAME,
    version=FORMAT_VERSION,
    title="Shape regression",
    unidentified=(
        *("coefficients", "loadings", "factor_sd", "scores"),
        *("group_effects", "group_scores", "group_factor_sd"),
    ),
    nuisance=("rotation", "scores", "scale", "weight", "group_effects", "group_scores"),
    identified=identified,
    findings=findings,
    figures=figures,
    predictive_check=predictive_check,
    tables=tables,
    methods=methods,
    references=(
        "Bookstein, F. L. (1997). Landmark methods for forms without landmarks: morphometrics of "
        "group differences in outline shape. Medical Image Analysis 1, 225-243.",
        "Dryden, I. L., Kim, K.-R. and Le, H. (2019). Bayesian linear size-and-shape regression "
        "with applications to face data. Sankhya A 81, 83-103.",
    ),
    advice=(
        "A specimen that is named here or as an outlier may be digitised wrongly: mend it, leave "
        f"it out, or try {option('student_t')}. Otherwise try fewer factors."
    ),
)
