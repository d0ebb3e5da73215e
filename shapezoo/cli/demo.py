"""``shapezoo demo``."""

from typing import Literal

from .running import DEFAULT_RUN, Run, fit


def demo(
    model: Literal["curve_registration"] = "curve_registration", /, *, run: Run = DEFAULT_RUN
) -> int:
    """Fit a model to its bundled data.

    Parameters
    ----------
    model
        The model to show.
    """
    from ..data import load_curves
    from ..models import curve_registration

    built = curve_registration.build(load_curves("growth_girls"), derivative=1)
    return fit(built, "the growth velocities of 54 girls of the Berkeley study", run)
