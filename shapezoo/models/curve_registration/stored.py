"""What a result carries besides its draws: written by ``build``, read by everything after."""

from dataclasses import asdict, dataclass
from typing import Literal

import numpy as np
import pymc as pm
import xarray as xr

from ...inference import Priors
from ...inference.spec import options_of, write_record
from .curves import Curves

NAME, FORMAT_VERSION = "curve_registration", 1
_LABELS = ("names", "value_label", "time_label", "covariates")


@dataclass(frozen=True)
class Settings:
    warp: Literal["template", "data"]
    reference: int | None
    """The position among all the curves of the one that serves as the template."""
    resolution: int
    needed_resolution: int
    variation: float
    derivative: int
    smoothing_width: float | None

    @property
    def segments(self) -> int:
        return self.resolution // 2


def store(curves: Curves, settings: Settings, priors: Priors) -> None:
    """Add the registered curves and the settings to the current model."""
    pm.Data("points", np.array([len(time) for time in curves.times]))
    pm.Data("point_time", np.concatenate(curves.times), dims="point")
    pm.Data("point_value", np.concatenate(curves.values), dims="point")
    labels = {name: getattr(curves, name) for name in _LABELS}
    write_record(NAME, FORMAT_VERSION, {"settings": asdict(settings), "labels": labels}, priors)


def load(idata: xr.DataTree) -> tuple[Curves, Settings]:
    options, data = options_of(idata, NAME), idata["constant_data"].dataset
    splits = data["points"].values.cumsum()[:-1]
    times, values = (np.split(data[name].values, splits) for name in ("point_time", "point_value"))
    return Curves(times=times, values=values, **options["labels"]), Settings(**options["settings"])
