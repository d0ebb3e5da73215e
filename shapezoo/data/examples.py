"""The bundled data sets. Their sources and terms are in bundled/README.md."""

from pathlib import Path
from typing import NamedTuple

import xarray as xr

from .curves import read_curves
from .errors import InputError, quote


class CurveSet(NamedTuple):
    file: str
    label: str
    time_label: str
    value: str | None = None


CURVE_SETS = {
    "growth_girls": CurveSet("growth_girls_height.csv.gz", "height (cm)", "age (years)"),
    "growth_boys": CurveSet("growth_boys_height.csv.gz", "height (cm)", "age (years)"),
    "pinch": CurveSet("pinch_raw.csv.gz", "force (N)", "time (s)"),
    "gait_hip": CurveSet("gait.csv.gz", "hip angle (degrees)", "fraction of gait cycle", "hip"),
    "gait_knee": CurveSet("gait.csv.gz", "knee angle (degrees)", "fraction of gait cycle", "knee"),
}


def example_path(name: str) -> Path:
    """The file behind a bundled set. The gait sets share one, with columns hip and knee."""
    if name not in CURVE_SETS:
        known = ", ".join(CURVE_SETS)
        raise InputError(f"there is no bundled data set {quote(str(name))}; choose from {known}")
    return Path(__file__).with_name("bundled") / CURVE_SETS[name].file


def load_curves(name: str) -> xr.DataArray:
    """A bundled set, with units: growth_girls, growth_boys, pinch, gait_hip or gait_knee."""
    path = example_path(name)
    example = CURVE_SETS[name]
    curves = read_curves(path, value=example.value)
    return curves.rename(example.label).assign_attrs(time_label=example.time_label)
