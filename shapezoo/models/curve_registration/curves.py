"""The user's curves, from xarray, pandas or NumPy, checked and in one form."""

import re
from dataclasses import dataclass, replace
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
import xarray as xr

from ...data import InputError
from ...data.errors import check_size, listing, option, quote
from ...geometry.compiled import Floats
from ...geometry.smoothing import smooth_curves

MOST_CURVES = 20_000
FEWEST_POINTS = 4
_WITH_UNIT = re.compile(r"(.+?) *\((.+)\)")


@dataclass(frozen=True)
class Curves:
    """Each curve's measured times and values, in the user's units, without missing values."""

    names: list[Any]
    times: list[Floats]
    values: list[Floats]
    value_label: str
    time_label: str
    covariates: dict[str, list[Any]]

    @property
    def span(self) -> tuple[float, float]:
        return min(time[0] for time in self.times), max(time[-1] for time in self.times)

    @property
    def unit_times(self) -> list[Floats]:
        start, end = self.span
        return [(time - start) / (end - start) for time in self.times]

    def smoothed(self, width: float | Literal["auto"], derivative: int) -> tuple[Self, float]:
        """The smoothed ``derivative`` of each curve, and the width used, in time units."""
        start, end = self.span
        values, used = smooth_curves(
            self.unit_times,
            self.values,
            None if width == "auto" else width / (end - start),
            derivative,
        )
        values = [value / (end - start) ** derivative for value in values]
        return replace(self, values=values, value_label=self._label(derivative)), used * (
            end - start
        )

    def _label(self, derivative: int) -> str:
        if not derivative:
            return self.value_label
        word, power = ("velocity", "") if derivative == 1 else ("acceleration", "²")
        value, time = map(_WITH_UNIT.fullmatch, (self.value_label, self.time_label))
        if value and time:
            return f"{value[1]} {word} ({value[2]}/{time[2]}{power})"
        return word if self.value_label == "value" else f"{word} of {self.value_label}"


def _numbers(values: Any, what: str) -> Floats:
    try:
        return np.ma.filled(np.ma.asarray(values, dtype=float), np.nan)
    except (TypeError, ValueError) as error:
        raise InputError(f"{what} must be numbers: {error}") from None


def _as_array(curves: Any) -> xr.DataArray:
    if isinstance(curves, pd.DataFrame):
        if any(dtype.kind not in "fiu" for dtype in curves.dtypes):
            raise InputError("a DataFrame of curves holds only numbers, one curve in each row")
        values = curves.to_numpy(float, na_value=np.nan)
        coords = {"curve": curves.index.to_numpy(), "time": curves.columns.to_numpy()}
        label = curves.columns.name or "time"
        return xr.DataArray(values, coords, ("curve", "time"), attrs={"time_label": label})
    if isinstance(curves, pd.Series):
        return xr.DataArray(curves.rename_axis("time"))
    if isinstance(curves, xr.DataArray):
        return curves
    if isinstance(curves, list | tuple) and all(np.ndim(row) == 1 for row in curves):
        padded = np.full((len(curves), max(map(len, curves), default=0)), np.nan)
        for padded_row, row in zip(padded, curves, strict=True):
            padded_row[: len(row)] = _numbers(row, "curves")
        curves = padded
    return xr.DataArray(_numbers(curves, "curves"))


def _time_axis(time: Any, shape: tuple[int, ...], label: str) -> tuple[Floats, str]:
    """Times as numbers of shape (curve, time), and their label."""
    if isinstance(time, list | tuple) and time and np.ndim(time[0]) == 1:
        time = _as_array(time)
    time = np.asarray(time)
    if time.dtype.kind == "M":
        origin = np.nanmin(time)
        time, label = time - origin, f"days since {np.datetime_as_string(origin, unit='auto')}"
    if time.dtype.kind == "m":
        time, label = time / np.timedelta64(1, "D"), "days" if label == "time" else label
    time = _numbers(time, "times (arrays are (curve, time): is this one transposed?)")
    if time.shape not in (shape, shape[1:]):
        hint = ": is the array transposed?" if time.shape == shape[:1] else ""
        raise InputError(
            f"time has shape {time.shape}, but the curves have (curve, time) = {shape}{hint}"
        )
    return np.broadcast_to(time, shape), label


def _measured(name: Any, time: Floats, values: Floats) -> tuple[Floats, Floats]:
    present = ~np.isnan(values)
    order = np.argsort(time[present], kind="stable")
    time, values = time[present][order], values[present][order]
    where = f"curve {quote(str(name))}"
    if not (np.isfinite(values).all() and np.isfinite(time).all()):
        raise InputError(f"{where} has an infinite value, or a value without a finite time")
    if len(time) < FEWEST_POINTS:
        raise InputError(f"{where} has {len(time)} values; registration needs {FEWEST_POINTS}")
    if len(repeated := time[1:][np.diff(time) == 0]):
        raise InputError(f"{where} has two values at time {repeated[0]:g}")
    return time, values


def _plain(values: np.ndarray) -> list[Any]:
    """Labels that JSON and netCDF can hold."""
    return values.tolist() if values.dtype.kind in "biuf" else [str(value) for value in values]


def as_curves(curves: Any, time: Any = None) -> Curves:
    array = _as_array(curves)
    if array.ndim == 1:
        array = array.expand_dims("curve")
    if array.ndim != 2 or not array.size:
        raise InputError(f"curves must have shape (curve, time), not {array.shape}")
    if array.dims[0] == "time" or array.dims[1] == "curve":
        array = array.T
    if len(array) > MOST_CURVES:
        raise InputError(f"{len(array):,} curves are over the limit of {MOST_CURVES:,}")
    check_size("curves", array.size, "the curves and their times")
    curve_dim, time_dim = array.dims
    if time is None:
        time = array[time_dim] if time_dim in array.coords else np.linspace(0, 1, array.shape[1])
    label = array.attrs.get("time_label", time_dim if time_dim in array.coords else "time")
    time, label = _time_axis(time, array.shape, str(label))

    names = _plain(array[curve_dim].values)
    if len(repeated := pd.Index(names)[pd.Index(names).duplicated()]):
        raise InputError(f"two curves are named {quote(str(repeated[0]))}")
    rows = zip(names, time, _numbers(array.values, "curves"), strict=True)
    times, values = map(list, zip(*(_measured(*row) for row in rows), strict=True))
    covariates = {
        str(name): _plain(coordinate.values)
        for name, coordinate in array.coords.items()
        if coordinate.dims == (curve_dim,) and name != curve_dim
    }
    return Curves(names, times, values, str(array.name or "value"), label, covariates)


def shared_time(curves: Any, time: Any) -> Any:
    """The time axis that was given for the curves, if any."""
    if time is not None or not isinstance(curves, xr.DataArray | pd.DataFrame):
        return time
    array = _as_array(curves)
    return array.coords.get("time", array.coords.get(array.dims[-1]))


def with_reference(curves: Curves, reference: Any, time: Any) -> tuple[Curves, int | None]:
    """The position of the reference among the curves, which a new curve joins as the last.

    ``time`` is the axis on which a reference given as bare values was measured.
    """
    names = curves.names
    if np.ndim(reference) > 0:
        labelled = isinstance(reference, pd.Series) or len(getattr(reference, "indexes", ())) > 0
        new = as_curves(reference, None if labelled else time)
        if len(new.names) != 1 or "reference" in names:
            raise InputError("reference must be one curve, and no other may be named 'reference'")
        return replace(
            curves,
            names=[*map(str, names), "reference"],
            times=curves.times + new.times,
            values=curves.values + new.values,
            covariates={name: [*values, None] for name, values in curves.covariates.items()},
        ), len(names)
    if len(names) < 2:
        raise InputError("registration needs at least two curves")
    if reference is None:
        return curves, 0 if len(names) == 2 else None
    if reference in names:
        return curves, names.index(reference)
    if isinstance(reference, int | np.integer) and -len(names) <= reference < len(names):
        return curves, int(reference) % len(names)
    raise InputError(
        f"{option('reference')} names no curve: {quote(str(reference))} is not among "
        f"{listing([str(name) for name in names])}"
    )
