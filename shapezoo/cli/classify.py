"""``shapezoo classify``."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from cyclopts import Parameter
from cyclopts.validators import Number

from .running import DEFAULT_RUN, Run, blaming, fit, say

if TYPE_CHECKING:
    import xarray as xr

_SEVERAL = Parameter(consume_multiple=True)


def classify(
    *files: Path,
    label: str,
    sources: Annotated[tuple[str, ...], _SEVERAL] = (),
    id: str | None = None,
    ignore: Annotated[tuple[str, ...], _SEVERAL] = (),
    categorical: Annotated[tuple[str, ...], _SEVERAL] = (),
    kernel: Literal["rbf", "matern", "linear"] = "rbf",
    ard: bool = False,
    standardise: Annotated[bool, Parameter(negative="--no-standardise")] = True,
    predict: Annotated[tuple[Path, ...], _SEVERAL] = (),
    cv: bool = False,
    folds: Annotated[int, Parameter(validator=Number(gte=2))] = 5,
    group: str | None = None,
    run: Run = DEFAULT_RUN,
) -> int:
    """Learn class probabilities from features, and which source of them matters.

    Parameters
    ----------
    files
        A table with a row for each case, or one such table for each source.
    label
        The column of the classes.
    sources
        Prefixes that split one table's columns into sources.
    id
        The column of the cases' names, if its header leaves a doubt.
    ignore
        Columns to leave out.
    categorical
        Columns of categories, although they hold numbers.
    kernel
        How the likeness of two cases is measured.
    ard
        Learn a lengthscale for each column; for two classes and one source.
    standardise
        Give each column unit variance. Turn it off if they share a unit, as voxels do.
    predict
        New cases to classify: a table for each of the files, matched by name or else in order.
    cv
        Also cross-validate.
    folds
        The number of folds for that.
    group
        The column of groups, such as subjects, that cross-validation keeps together.
    """
    from ..data import read_features

    layout: dict[str, Any] = {"sources": sources, "group": group, "id": id, "ignore": ignore}
    features, labels, groups = read_features(files, label, categorical=categorical, **layout)
    new = read_features(predict, label, like=features, **layout).features if predict else None
    from ..models import gp_classifier

    options: dict[str, Any] = {"kernel": kernel, "ard": ard, "standardise": standardise}
    with blaming(files[0]):
        model = gp_classifier.build(features, labels, **options)
    if new is not None:
        with blaming(predict[0]):  # now, not after sampling
            gp_classifier.results.check_new_features(features, new)
    validation = None
    if cv:
        say(f"Cross-validating, in {folds} folds.")
        with blaming(files[0]):
            validation = gp_classifier.cross_validate(
                features, labels, folds=folds, groups=groups, random_seed=run.seed or 0, **options
            )

    def extend(idata: "xr.DataTree") -> None:
        predictions = None if new is None else gp_classifier.predict(idata, new)
        gp_classifier.attach(idata, validation, predictions)

    return fit(model, f"{len(model.coords['observation']):,} cases", run, extend=extend)
