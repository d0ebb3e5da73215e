"""From a table of features to standardised numbers, the same way for new rows as for the fitted."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from ...data import InputError
from ...data.errors import listing, quote
from ...data.times import dates_as_days
from ...geometry.compiled import Floats

MOST_LEVELS, FEWEST_NAMES = 1000, 10
UNNAMED = "position"
"""The name of an index that the user did not give."""


def as_frame(table: Any, source: str) -> pd.DataFrame:
    """With text for column names. An array of more than two axes gets one row of all the rest."""
    if isinstance(table, xr.DataArray):
        table = table.to_pandas() if table.ndim in (1, 2) else table.values
    if isinstance(table, np.ndarray) and table.ndim > 2:
        table = table.reshape(len(table), -1)
    try:
        frame = pd.DataFrame(table).infer_objects()
    except (TypeError, ValueError) as error:
        raise InputError(f"{source} must be a table with a row for each case: {error}") from None
    if not isinstance(table, pd.DataFrame | pd.Series):
        frame = frame.rename_axis(UNNAMED)
    frame = frame.set_axis(frame.columns.astype(str), axis=1)
    if 0 in frame.shape:
        raise InputError(f"{source} has no {'columns' if len(frame) else 'rows'}")
    if frame.columns.has_duplicates:
        repeated = frame.columns[frame.columns.duplicated()]
        raise InputError(f"{source} has several columns named {quote(repeated[0])}")
    return frame


def _refuse(faulty: np.ndarray, frame: pd.DataFrame, source: str, fault: str) -> None:
    if faulty.any():
        column = int(faulty.any(axis=0).argmax())
        raise InputError(
            f"column {quote(frame.columns[column])} of {source} {fault}, in row "
            f"{listing(frame.index[faulty[:, column]])}: fill it in, or drop the rows or the column"
        )


def finite_numbers(frame: pd.DataFrame, source: str) -> Floats:
    try:
        numbers = frame.to_numpy(float, na_value=np.nan)
    except (TypeError, ValueError):
        coerced = frame.apply(pd.to_numeric, errors="coerce")
        _refuse((coerced.isna() & frame.notna()).to_numpy(), frame, source, "is not a number")
        numbers = coerced.to_numpy(float, na_value=np.nan)
    _refuse(~np.isfinite(numbers), frame, source, "is missing or infinite")
    return numbers


def _is_text(column: pd.Series) -> bool:
    """Mostly numbers means numbers: one "n/a" must not make each value a category."""
    if column.dtype == "category":
        return True
    return bool(pd.to_numeric(column.dropna(), errors="coerce").notna().mean() < 0.5)


def _spelling(value: Any) -> str:
    """One for all the ways in which files and programs write a category."""
    word = str(value).strip().casefold()
    return {"true": "1", "false": "0"}.get(word, word.removesuffix(".0"))


@dataclass(frozen=True)
class Encoding:
    """Numeric columns come first, and then an indicator for each level of each text column."""

    columns: list[str]
    levels: dict[str, list[str]]
    centre: Floats
    gain: Floats
    """One over the sd, or zero for a constant column."""

    @classmethod
    def learn(cls, frame: pd.DataFrame, source: str, standardise: bool) -> "Encoding":
        frame = dates_as_days(frame)
        text = [str(name) for name, dtype in frame.dtypes.items() if dtype.kind not in "biuf"]
        text = [name for name in text if _is_text(frame[name])]
        levels = {name: sorted(set(map(_spelling, frame[name].dropna()))) for name in text}
        if unique := [name for name in text if len(levels[name]) == len(frame) >= FEWEST_NAMES]:
            raise InputError(
                f"column {quote(unique[0])} of {source} is text that differs in every row, so it "
                "says nothing about new cases: drop it, or make it numbers"
            )
        if many := [name for name in text if len(levels[name]) > MOST_LEVELS]:
            raise InputError(
                f"column {quote(many[0])} of {source} is text with over {MOST_LEVELS:,} different "
                "values: drop it, or make it numbers"
            )
        values = cls(frame.columns.tolist(), levels, np.zeros(1), np.ones(1)).encode(frame, source)
        spread, varies = values.std(axis=0), np.ptp(values, axis=0) > 1e-12 * np.abs(values[0])
        # Two levels then differ as much as two random values of a standardised number do.
        spread[len(frame.columns) - len(text) :] = 1.0
        gain = np.divide(1, spread if standardise else 1, np.zeros(len(spread)), where=varies)
        return cls(frame.columns.tolist(), levels, values.mean(axis=0), gain)

    @property
    def numeric(self) -> list[str]:
        return [name for name in self.columns if name not in self.levels]

    @property
    def owners(self) -> list[str]:
        """For each encoded column, the table's column that it comes from."""
        return self.numeric + [name for name, levels in self.levels.items() for _ in levels]

    def encode(self, frame: pd.DataFrame, source: str) -> Floats:
        unnamed = frame.columns.tolist() == [str(index) for index in range(len(self.columns))]
        frame = dates_as_days(frame.set_axis(self.columns, axis=1) if unnamed else frame)
        known = pd.Index(self.columns)
        differences = {
            "lacks": known.difference(frame.columns, sort=False),
            "was not fitted with": frame.columns.difference(known, sort=False),
        }
        if faults := [
            f"{what} {listing(names)}" for what, names in differences.items() if len(names)
        ]:
            hint = "; one case must be a table of one row" * (frame.shape[1] == 1 < len(known))
            raise InputError(f"the columns differ: {source} {' and '.join(faults)}{hint}")
        parts = [finite_numbers(frame[self.numeric], source)]
        for name, levels in self.levels.items():
            text = frame[name].astype("str")
            _refuse(
                (text.isna() | text.eq("")).to_numpy()[:, None], frame[[name]], source, "is missing"
            )
            text = text.map(_spelling)
            if len(new := text[~text.isin(levels)].unique()):
                warnings.warn(
                    f"Column {quote(name)} of {source} was never {listing(new)} in the fit, so "
                    "that counts as none of its levels.",
                    stacklevel=2,
                )
            parts.append(text.to_numpy(str)[:, None] == np.array(levels))
        values = np.hstack(parts, dtype=float)
        values -= self.centre
        values *= self.gain
        return values
