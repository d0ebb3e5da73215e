"""The one form in which the model holds the user's curves."""

import re
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np
from scipy.interpolate import CubicSpline

from ...geometry.compiled import Floats
from ...geometry.smoothing import smooth_curves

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
    origin: str | None = None
    """The date from which times count days, if they were given as dates."""
    smoothing_width: float | None = None
    gaps: list[tuple[int, float, float]] = field(default_factory=list)
    """The curve, start and end of each run of missing values too long to bridge."""

    @cached_property
    def span(self) -> tuple[float, float]:
        return min(time[0] for time in self.times), max(time[-1] for time in self.times)

    @property
    def unit_times(self) -> list[Floats]:
        start, end = self.span
        return [(time - start) / (end - start) for time in self.times]

    def at(self, curve: int | np.integer, time: Floats) -> Floats:
        """One curve between its measurements; NaN beyond them, and in its long gaps."""
        measured, values = self.times[curve], self.values[curve]
        slack = 1e-9 * (self.span[1] - self.span[0])
        known = (time >= measured[0] - slack) & (time <= measured[-1] + slack)
        for owner, start, end in self.gaps:
            if owner == curve:
                known &= (time <= start + slack) | (time >= end - slack)
        if self.smoothing_width is None:
            return np.where(known, np.interp(time, measured, values), np.nan)
        return np.where(known, CubicSpline(measured, values)(time), np.nan)

    def smoothed(self, width: float | Literal["auto"], derivative: int) -> Self:
        """The smoothed ``derivative`` of each curve; ``width`` is in time units."""
        length = self.span[1] - self.span[0]
        unit_width = None if width == "auto" else width / length
        values, used = smooth_curves(self.unit_times, self.values, unit_width, derivative)
        return replace(
            self,
            values=[value / length**derivative for value in values],
            value_label=self._label(derivative),
            smoothing_width=used * length,
        )

    def _label(self, derivative: int) -> str:
        if not derivative:
            return self.value_label
        word, power = ("velocity", "") if derivative == 1 else ("acceleration", "²")
        value, time = map(_WITH_UNIT.fullmatch, (self.value_label, self.time_label))
        if value and time:
            return f"{value[1]} {word} ({value[2]}/{time[2]}{power})"
        return word if self.value_label == "value" else f"{word} of {self.value_label}"
