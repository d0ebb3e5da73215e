"""The user's points as numbers, and the axes that turn numbers back into the user's terms."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from ...data import InputError
from ...data.errors import listing, option, quote
from ...data.points import LATITUDE, LONGITUDE, MAX_POINTS, is_named
from ...geometry.compiled import Floats

KM_PER_DEGREE = 111.195
DAY = pd.Timedelta(days=1)
# Results have dims and columns of these names beside the axes'.
RESERVED = ("chain", "draw", "count", "exposure", "mean", "median", "exceedance")


class Axis(NamedTuple):
    name: str
    origin: str | None = None
    """For dates: the day from whose start they are counted, in days."""
    whole_days: bool = False
    """The dates have no time of day, so each stands for its noon."""
    degrees: bool = False

    def numbers(self, values: Any, what: str) -> Floats:
        """``values`` on this axis; ``what`` names them in an error."""
        series = pd.Series(np.ravel(values) if np.ndim(values) != 1 else values).infer_objects()
        expected = "dates such as 2020-01-31" if self.origin else "numbers"
        error = InputError(f"{what} must be {expected}, like {self.name}, not {listing(series)}")
        if series.dtype.kind in ("biufcm" if self.origin else "bcmM"):
            raise error
        try:
            if self.origin is None:
                return np.asarray(series.astype(float), np.float64)
            dates = pd.to_datetime(series, utc=True, format="ISO8601")
        except (TypeError, ValueError):
            raise error from None
        return np.asarray((dates - pd.Timestamp(self.origin, tz="UTC")) / DAY, np.float64)

    def labels(self, numbers: Any) -> np.ndarray:
        """The inverse of :meth:`numbers`."""
        if self.origin is None:
            return np.asarray(numbers)
        return np.datetime64(self.origin) + np.round(numbers * 864e8).astype("timedelta64[us]")

    def in_words(self, number: float, within: float) -> str:
        """A place, with just enough digits to tell it from one that is ``within`` away."""
        if self.origin is None:
            decimals = max(0, -int(np.floor(np.log10(within))))
            return f"{round(number, decimals) + 0.0:.{decimals}f}"
        unit = "D" if within >= 1 or self.whole_days else "m" if within >= 1 / 1440 else "ms"
        return str(self.labels(np.float64(number)).astype(f"datetime64[{unit}]")).replace("T", " ")


class Pattern(NamedTuple):
    points: Floats  # (point, axis)
    axes: list[Axis]
    notes: list[str]


def as_pattern(points: Any, drop_missing: bool) -> Pattern:
    frame = _as_frame(points)
    notes = [str(note) for note in frame.attrs.get("notes", [])]
    if (missing := frame.isna().any(axis=1).to_numpy()).any():
        if not drop_missing:
            raise InputError(
                f"{missing.sum():,} of the points lack a coordinate, the first in row "
                f"{missing.argmax() + 1}; {option('drop_missing')} leaves them out"
            )
        notes.append(f"Left out for a missing coordinate: {missing.sum():,} of the points.")
        frame = frame[~missing].infer_objects()
    if frame.empty:
        raise InputError("there are no points")
    names = [f"{name}_" if name in RESERVED else name for name in map(str, frame.columns)]
    kinds = [pd.api.types.infer_dtype(column) for _, column in frame.items()]
    if kinds in (["datetime64"], ["datetime"], ["date"]):
        dates = pd.to_datetime(frame.iloc[:, 0], utc=True)
        axis = Axis(names[0], str(dates.min().date()), bool((dates == dates.dt.normalize()).all()))
        return Pattern(axis.numbers(dates, "points")[:, None] + axis.whole_days / 2, [axis], notes)
    for name, kind in zip(names, kinds, strict=True):
        if kind not in ("integer", "floating", "mixed-integer-float", "decimal"):
            raise InputError(
                f"the points' {quote(name)} holds {kind} values; give numbers, or one column of "
                "dates (sz.data.read_points and pd.to_datetime read text)"
            )
    values = frame.to_numpy(float)
    if not np.isfinite(values).all():
        raise InputError("the points have an infinite coordinate")
    if len(names) == 2 and is_named(names[0], LATITUDE) and is_named(names[1], LONGITUDE):
        names, values = names[::-1], values[:, ::-1]
    degrees = len(names) == 2 and is_named(names[0], LONGITUDE) and is_named(names[1], LATITUDE)
    degrees = degrees and bool((np.abs(values) <= [360, 90]).all())
    return Pattern(values, [Axis(name, degrees=degrees) for name in names], notes)


def _as_frame(points: Any) -> pd.DataFrame:
    if isinstance(points, xr.DataArray):
        points = points.to_pandas() if points.ndim in (1, 2) else points.values
    elif isinstance(points, xr.Dataset):
        points = points.to_dataframe()[list(points.data_vars)]
    if isinstance(points, str) or hasattr(points, "__fspath__"):
        raise InputError("points must be numbers or dates; read a file with sz.data.read_points")
    try:
        frame = pd.DataFrame(points)
    except (TypeError, ValueError):
        raise InputError("points must be a vector of times, or a table of x and y") from None
    if frame.empty:
        raise InputError("there are no points")
    if frame.shape[1] > 2:
        raise InputError(
            f"points must have one or two columns and a row for each event, but the columns are "
            f"{listing(frame.columns)}"
        )
    if len(frame) > MAX_POINTS:
        raise InputError(f"there are {len(frame):,} points, over the limit of {MAX_POINTS:,}")
    if frame.columns.is_unique and all(isinstance(name, str) and name for name in frame.columns):
        return frame
    return frame.set_axis(["time"] if frame.shape[1] == 1 else ["x", "y"], axis=1)


def axis_order(names: Any, axes: list[Axis]) -> list[Any] | None:
    """Which of ``names`` stands for each axis: the axis's own name, or else x and y, or time."""
    folded = {str(name).casefold(): name for name in names}
    for wanted in ([axis.name for axis in axes], ["time"] if len(axes) == 1 else ["x", "y"]):
        if all(name.casefold() in folded for name in wanted):
            return [folded[name.casefold()] for name in wanted]
    return None


def ordered_dims(array: xr.DataArray, axes: list[Axis], what: str) -> xr.DataArray:
    """An image with its dims in the order of the axes."""
    dims = list(array.dims) if array.ndim == len(axes) == 1 else axis_order(array.dims, axes)
    if dims is None or array.ndim != len(axes) or any(dim not in array.coords for dim in dims):
        raise InputError(
            f"{what} must have the dims {listing(axis.name for axis in axes)}, each with "
            f"coordinates, but has the coordinates {listing(array.coords) or 'none'}"
        )
    return array.transpose(*dims)
