"""What the report and the command say about a matching."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
import xarray as xr

from ...inference import ModelSpec
from ...plotting import Exhibit, new_figure
from .fit import NOTABLE, Fit
from .inputs import Molecule
from .plots import plot_confidence, plot_overlay, plot_predictive, plot_probabilities, plot_scores
from .results import identified, pair_table, pose_table, scores
from .stored import FORMAT_VERSION, NAME

SUMMARY_DRAWS = 250  # of each chain
MOST_POSES_LISTED = 24
SHORT_CHAIN = 50


def _in_words(draws: np.ndarray, style: str, unit: str = "") -> str:
    middle, lower, upper = (format(q, style) for q in np.quantile(draws, [0.5, 0.025, 0.975]))
    return f"{middle}{unit}" + (f" (95% interval {lower} to {upper})" if lower != upper else "")


def _verdict(fit: Fit) -> str:
    both = " and ".join(f"{one.name} ({len(one):,} {one.noun})" for one in (fit.a, fit.b))
    if fit.settings.known or fit.settings.related == 1:
        return f"{both} were taken to be related."
    evidence = (fit.counts > 0).mean()
    verdicts = {0.95: "are related", 0.5: "are probably related", 0.15: "may be related"}
    verdict = next(
        (words for least, words in verdicts.items() if evidence >= least), "show no match"
    )
    figure = (
        "over 0.99" if evidence > 0.99 else "under 0.01" if evidence < 0.01 else f"{evidence:.2f}"
    )
    shared = (
        "they share a fold" if fit.folds and fit.settings.overlap is None else "any points match"
    )
    return (
        f"{both} {verdict}: the probability that {shared} is {figure}, from "
        f"{fit.settings.related:g} beforehand."
    )


def findings(idata: xr.DataTree) -> list[str]:
    fit = Fit(idata)
    said, unit = [_verdict(fit)], f" {fit.a.unit}".rstrip()
    if (fit.counts > 0).mean() >= 0.5:
        found = scores(idata, draws=SUMMARY_DRAWS)
        some = found["match_count"].values > 0
        drawn = {name: values.values[some] for name, values in found.items()}
        said.append(
            f"The number of pairs is {_in_words(drawn['match_count'], ',.0f')}, at an RMSD of "
            f"{_in_words(drawn['rmsd'], '.3g', unit)}. "
            f"{len(pair_table(fit)):,} are more probable than not."
        )
        if "tm_score_a" in drawn:
            said.append(
                f"The TM-score is {_in_words(drawn['tm_score_a'], '.2f')} by the length of "
                f"{fit.a.name}, and {_in_words(drawn['tm_score_b'], '.2f')} by that of "
                f"{fit.b.name}."
            )
        if "identity" in drawn:
            subject = "Sequence identity" if fit.proteins else "The share of pairs of one kind"
            said.append(f"{subject} is {_in_words(drawn['identity'], '.0%')}.")
    if fit.has_pose and (weights := np.bincount(fit.poses)[1:] / len(fit.poses))[0] < 0.9:
        notable = weights[weights >= min(NOTABLE, weights[0] / 4)]
        several = (
            f"There are {len(notable)} distinct poses, with weights from {notable[0]:.2f} down to "
            f"{notable[-1]:.2f}. The first has"
        )
        lone = f"The best pose has weight {weights[0]:.2f}, and"
        said.append(
            f"{several if len(notable) > 1 else lone} {len(pair_table(fit, 1)):,} probable pairs, "
            "which pose_pairs.csv or best_match(idata, pose=1) lists."
        )
    if fit.folds and fit.has_pose and min(len(fit.a), len(fit.b)) < SHORT_CHAIN:
        said.append("Caution: a chain this short may match by one helix, which says little.")
    for molecule in (fit.a, fit.b):
        notes = molecule.selection, molecule.caution and f"Caution: {molecule.caution}"
        said += [f"{molecule.name}: {note}" for note in notes if note]
    return said


def figures(idata: xr.DataTree) -> Iterator[Exhibit]:
    fit = Fit(idata)
    if fit.has_pose:
        figure, ax = new_figure(
            height=4.8, subplot_kw={"projection": "3d"} if fit.dimension == 3 else {}
        )
        plot_overlay(idata, ax)
        caption = (
            f"{fit.b.name} laid on {fit.a.name} in the most probable pose. Thin lines join the "
            f"probable pairs, and {fit.a.noun} without a partner are faint."
        )
        yield Exhibit("overlay", caption, figure)

    figure, ax = new_figure(height=4.8)
    plot_probabilities(idata, ax)
    yield Exhibit("probabilities", "The posterior probability of every pair.", figure)

    figure, axes = new_figure(2, 1, height=2.1)
    plot_confidence(idata, axes[0], of="a")
    plot_confidence(idata, axes[1], of="b")
    caption = (
        f"How sure each {fit.a.level}'s match is. Where the pale shade shows, it probably has a "
        "partner, but which one is in doubt."
    )
    yield Exhibit("confidence", caption, figure)

    figure, axes = new_figure(1, 2, height=2.8)
    plot_scores(idata, axes)
    yield Exhibit("scores", "The posteriors of the number of pairs and of their RMSD.", figure)


def predictive_check(idata: xr.DataTree) -> Exhibit | None:
    if "points" not in idata["posterior_predictive"]:
        return None
    figure, ax = new_figure()
    plot_predictive(idata, ax)
    caption = (
        "How close the two sets lie, in the data and in replicates from the model, with a line for "
        "each of some draws. The two bundles should overlap."
    )
    return Exhibit("predictive_check", caption, figure)


def _point_table(
    side: str, one: Molecule, other: Molecule, probabilities: np.ndarray
) -> pd.DataFrame:
    best = probabilities.max(axis=1)
    partners = pd.Series(np.array(other.labels, str)[probabilities.argmax(axis=1)]).where(best > 0)
    return pd.DataFrame(
        {
            "set": side,
            "point": np.array(one.labels, str),
            "kind": one.kinds,
            "match_probability": probabilities.sum(axis=1),
            "best_partner": partners,
            "partner_probability": best,
        }
    )


def _transform_table(fit: Fit, numbers: range) -> pd.DataFrame:
    axes = "xyz"[: fit.dimension]
    terms = " + ".join(f"times_{axis} * {axis}" for axis in axes)
    rows = [
        [pose, axis, *row, f"moves b onto a: new {axis} = {terms} + plus"]
        for pose in numbers
        for axis, row in zip(axes, np.column_stack(fit.map_onto_a(pose)), strict=True)
    ]
    names = ["pose", "coordinate", *(f"times_{axis}" for axis in axes), "plus", "convention"]
    return pd.DataFrame(rows, columns=names)


def tables(idata: xr.DataTree) -> dict[str, pd.DataFrame]:
    fit = Fit(idata)
    probabilities, numbers = (
        fit.probabilities(),
        range(1, min(int(fit.poses.max()), MOST_POSES_LISTED) + 1),
    )
    sides = ("a", fit.a, fit.b, probabilities), ("b", fit.b, fit.a, probabilities.T)
    pairs = pair_table(fit)
    by_pose = [pair_table(fit, pose).assign(pose=pose) for pose in numbers]
    drawn = scores(idata, draws=SUMMARY_DRAWS).to_dataframe()
    limits = {
        "mean": drawn.mean(),
        "lower_95": drawn.quantile(0.025),
        "upper_95": drawn.quantile(0.975),
    }
    return {
        "pairs": pairs,
        "points": pd.concat([_point_table(*side) for side in sides], ignore_index=True),
        "scores": pd.DataFrame(limits).rename_axis("score").reset_index(),
        "poses": pose_table(fit).reset_index(),
        "pose_pairs": pd.concat(by_pose or [pairs[:0].assign(pose=0)])[["pose", *pairs]],
        "transform": _transform_table(fit, numbers),
    }


def methods(idata: xr.DataTree) -> str:
    fit = Fit(idata, 1)
    settings, source, observed = fit.settings, fit.source, fit.observed
    motion = {"rigid": "a rigid motion", "similarity": "a similarity", "affine": "an affine map"}
    said = [
        f"The {observed.noun} of {observed.name} were modelled given those of {source.name}, after "
        f"Green and Mardia (2006): matched ones as Gaussian perturbations of their partners under "
        f"{motion[settings.transform]}, and the rest as draws from a background density."
    ]
    if settings.space == "quotient":
        said.append("The motion was fitted by least squares (Dryden et al. 2007; Schmidler 2007).")
    elif fit.folds:
        said.append("Some pairs could be loose, with a wider Gaussian.")
    if settings.ordered:
        said.append(f"Matchings kept the chains' order, at a cost of {settings.gap_cost:g} a gap.")
    if settings.overlap is not None:
        said.append(f"The expected overlap was fixed at {settings.overlap:g}.")
    if "kinds" in idata["observed_data"]:
        said.append(f"A partner kept its kind with probability {settings.conservation:g}.")
    if settings.known:
        said.append(f"The number of pairs fixed beforehand was {len(settings.known):,}.")
    return " ".join([*said, "Each chain searched for modes on its own."])


SPEC = ModelSpec(
    name=NAME,
    version=FORMAT_VERSION,
    title="Molecule matching",
    unidentified=("matching",),
    identified=identified,
    findings=findings,
    figures=figures,
    predictive_check=predictive_check,
    tables=tables,
    methods=methods,
    references=(
        "Dryden, I. L., Hirst, J. D. and Melville, J. L. (2007). Statistical analysis of unlabeled "
        "point sets: comparing molecules in chemoinformatics. Biometrics 63, 237-251.",
        "Green, P. J. and Mardia, K. V. (2006). Bayesian alignment using hierarchical models, with "
        "applications in protein bioinformatics. Biometrika 93, 235-254.",
        "Schmidler, S. C. (2007). Fast Bayesian shape matching using geometric algorithms. "
        "Bayesian Statistics 8, 471-490.",
        "Zhang, Y. and Skolnick, J. (2004). Scoring function for automated assessment of protein "
        "structure template quality. Proteins 57, 702-710.",
    ),
    advice=(
        "Several weak matches probably compete. Try fixing a few known pairs, or selecting just "
        "the domain or the atoms of interest."
    ),
)
