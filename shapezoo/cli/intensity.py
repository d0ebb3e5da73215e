"""``shapezoo intensity``."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from .running import DEFAULT_RUN, Run, blaming, fit

_READING = Parameter(group="Reading")
_SEVERAL = Parameter(consume_multiple=True)


def intensity(
    file: Path,
    /,
    *,
    window: Annotated[tuple[str, ...], _SEVERAL] = (),
    boundary: Path | None = None,
    covariates: Path | None = None,
    cells: Annotated[tuple[int, ...], _SEVERAL] = (),
    smoothness: float = 1.5,
    threshold: float | None = None,
    drop_outside: bool = False,
    drop_missing: bool = False,
    time: Annotated[str | None, _READING] = None,
    x: Annotated[str | None, _READING] = None,
    y: Annotated[str | None, _READING] = None,
    count: Annotated[str | None, _READING] = None,
    run: Run = DEFAULT_RUN,
) -> int:
    """Find how the rate of events changes over time, or their density over a map.

    Parameters
    ----------
    file
        A table with a row for each event: its time or date, or its x and y.
    window
        Where events were looked for: START END (several pairs leave gaps), or XMIN XMAX YMIN YMAX.
        By default, just around the events.
    boundary
        Instead, a table of a polygon's corners, in order.
    covariates
        A table with the events' coordinate columns, and a column for each covariate.
    cells
        The grid's cells along the longer axis, or along each. By default they follow the data.
    smoothness
        Of the Matérn field: 0.5 is rough, 2.5 smooth.
    threshold
        The intensity whose exceedance is reported. By default, the average.
    drop_outside
        Leave out events outside the window.
    drop_missing
        Leave out events that lack a coordinate.
    time
        The column of times or dates.
    x
        The column of first coordinates.
    y
        The column of second coordinates.
    count
        A column that says how many events each row stands for.
    """
    from ..data import InputError, read_points
    from ..data.points import read_covariate_grid

    if window and boundary:
        raise InputError("give --window or --boundary, not both")
    points = read_points(file, time=time, x=x, y=y, count=count, allow_missing=drop_missing)
    outline = read_points(boundary, x=x, y=y) if boundary else None
    measured = read_covariate_grid(covariates, list(points.columns)) if covariates else None
    from ..models import cox_process

    with blaming(file):
        model = cox_process.build(
            points,
            window or outline,
            measured,
            cells=cells[0] if len(cells) == 1 else cells or None,
            smoothness=smoothness,
            threshold=threshold,
            drop_outside=drop_outside,
            drop_missing=drop_missing,
        )
    return fit(model, f"the intensity on {len(model.coords['cell']):,} cells", run)
