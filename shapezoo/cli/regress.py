"""``shapezoo regress``."""

import warnings
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

from .running import DEFAULT_RUN, Run, blaming, fit, say

_READING = Parameter(group="Reading")


def regress(
    file: Path,
    /,
    *,
    formula: str = "1",
    scale: bool = False,
    group: str | None = None,
    noise: Literal["factor", "iid"] = "factor",
    factors: int | None = None,
    student_t: bool = False,
    slide: Annotated[bool, Parameter(negative="--no-slide")] = True,
    drop_missing: bool = False,
    covariates: Annotated[Path | None, _READING] = None,
    join: Annotated[Literal["name", "order"], _READING] = "name",
    exclude: Annotated[tuple[str, ...], _READING, Parameter(consume_multiple=True)] = (),
    missing: Annotated[float, _READING, Parameter(allow_leading_hyphen=True)] = -1,
    id: Annotated[str | None, _READING] = None,
    landmark: Annotated[str | None, _READING] = None,
    dimensions: Annotated[Literal[2, 3] | None, _READING] = None,
    run: Run = DEFAULT_RUN,
) -> int:
    """Find how landmarks change with covariates such as age, sex or size.

    Parameters
    ----------
    file
        A table, a TPS, NTS, Morphologika or 3D Slicer file, or a folder of them.
    formula
        Such as "age + sex" or "log(centroid_size)". By default, only the mean.
    scale
        Analyse shape without size. By default, size and shape are analysed together.
    group
        The covariate that names each specimen's individual, species or site.
    noise
        "iid" is the paper's independent noise, whose intervals are too narrow on real shapes.
    factors
        The number of latent factors in the residuals. By default it follows the data.
    student_t
        Let outlying specimens count for less.
    slide
        Slide the semilandmarks of any curves first.
    drop_missing
        Leave out specimens that lack a covariate in use.
    covariates
        A table with a row for each specimen.
    join
        Match its rows to the specimens by name, or take them in order.
    exclude
        Names of specimens to leave out.
    missing
        A landmark with this number in every coordinate is missing; nan keeps all numbers.
    id
        A table's column of specimen names.
    landmark
        A table's column of landmark names.
    dimensions
        For an NTS file or a wide table that does not say.
    """
    from ..data import read_landmarks

    layout = {"id": id, "landmark": landmark}
    with warnings.catch_warnings(record=True, action="always", category=UserWarning) as caught:
        landmarks = read_landmarks(
            file, covariates, join=join, exclude=exclude, missing=missing, dimensions=dimensions,
            **layout,
        )  # fmt: skip
    # Reports get passed on, so they name files without their folders.
    notes = [str(warning.message) for warning in caught]
    for path in filter(None, (file, covariates)):
        notes = [note.replace(str(path), path.name) for note in notes]
    for note in notes:
        say(f"Warning: {note}")
    from ..models import shape_regression

    with blaming(file):
        model = shape_regression.build(
            landmarks.assign_attrs(excluded=list(exclude), notes=notes),
            formula,
            scale=scale,
            group=group,
            noise=noise,
            factors=factors,
            student_t=student_t,
            slide=slide,
            drop_missing=drop_missing,
        )
    subject = "shape" if scale else "size and shape"
    return fit(model, f"the {subject} of {len(model.coords['specimen']):,} specimens", run)
