"""``shapezoo demo``."""

from typing import Literal

from .running import DEFAULT_RUN, Run, fit


def demo(
    model: Literal["curve_registration", "shape_regression"] = "curve_registration",
    /,
    *,
    run: Run = DEFAULT_RUN,
) -> int:
    """Fit a model to its bundled data.

    Parameters
    ----------
    model
        The model to show.
    """
    from .. import data, models

    if model == "shape_regression":
        rats, formula = data.load_landmarks("rats"), "bs(log(age_days), df=3)"
        built = models.shape_regression.build(rats, formula, group="rat")
        return fit(built, "the skulls of 18 rats, each at 8 ages", run)
    built = models.curve_registration.build(data.load_curves("growth_girls"), derivative=1)
    return fit(built, "the growth velocities of 54 girls of the Berkeley study", run)
