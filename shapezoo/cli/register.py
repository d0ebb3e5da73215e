"""``shapezoo register``."""

from pathlib import Path
from typing import Any, Literal

from .running import DEFAULT_RUN, Run, blaming, fit


def _number_or_text(text: str | None) -> Any:
    try:
        return text and float(text)
    except ValueError:
        return text


def register(
    file: Path,
    /,
    *,
    value: str | None = None,
    id: str | None = None,
    time: str | None = None,
    reference: str | None = None,
    concentration: float | None = None,
    resolution: int | None = None,
    warp: Literal["template", "data"] = "template",
    smooth: str | None = None,
    derivative: int = 0,
    run: Run = DEFAULT_RUN,
) -> int:
    """Register curves: find the typical curve and each one's timing.

    Parameters
    ----------
    file
        A table with curves in columns, in rows, or long.
    value
        The column that holds the values, if there are several.
    id
        The column that names the curves.
    time
        The column that holds the times.
    reference
        Register to the curve of this name instead of learning a template.
    concentration
        How stiff the warps are: 1 is loose and 100 stiff. By default it is learnt.
    resolution
        The number of cells that a curve is cut into. By default it follows the finest features.
    warp
        What gets warped; "data" is the paper's likelihood.
    smooth
        Smooth first, over this width in time units, or "auto".
    derivative
        Register the velocity (1) or the acceleration (2) of the smoothed curves.
    """
    from ..data import read_curves

    curves = read_curves(file, value=value, id=id, time=time)
    from ..models import curve_registration

    with blaming(file):
        model = curve_registration.build(
            curves,
            reference=reference,
            concentration=concentration,
            resolution=resolution,
            warp=warp,
            smooth=_number_or_text(smooth),
            derivative=derivative,
        )
    return fit(model, f"{len(curves):,} curves from {file}", run)
