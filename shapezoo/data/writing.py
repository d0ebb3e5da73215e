"""Writing files whole, and tidy CSV tables that are safe to open in a spreadsheet."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from .spellings import NUMBER

SIGNIFICANT_DIGITS = 7


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """A path to write to, which takes the place of `path` only once the writing has succeeded."""
    partial = Path(path).with_name(f".{Path(path).name}.{os.getpid()}")
    try:
        yield partial
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_table(frame: pd.DataFrame, path: str | os.PathLike[str]) -> None:
    """Write `frame` as UTF-8 CSV, without its index.

    Text that a spreadsheet would run as a formula gets a leading apostrophe. Floats keep seven
    significant digits, or more where times would otherwise be rounded together.
    """
    names = _as_inert_text(pd.Series([str(name) for name in frame.columns]))
    columns = [pa.array(_prepared(column), from_pandas=True) for _, column in frame.items()]
    with replacing(path) as partial, partial.open("wb") as file:
        pyarrow.csv.write_csv(pa.Table.from_arrays(columns, names=names.tolist()), file)


def _prepared(column: pd.Series) -> pd.Series | np.ndarray:
    column = column.infer_objects()
    if pd.api.types.is_float_dtype(column):
        return _rounded(column.to_numpy(dtype=float, na_value=np.nan))
    if pd.api.types.is_integer_dtype(column):
        return column
    return _as_inert_text(column)


def _as_inert_text(column: pd.Series) -> pd.Series:
    text = column.astype("str")
    is_negative_number = text.str.startswith("-") & text.str.fullmatch(NUMBER)
    return text.mask(text.str.match(r"\s*[-=+@]|[\t\r]") & ~is_negative_number, "'" + text)


def _rounded(values: np.ndarray) -> np.ndarray:
    """Round, but never left of the decimal point, and never so that an axis loses a value."""
    finite = values[np.isfinite(values)]
    if not len(finite):
        return values
    with np.errstate(all="ignore"):
        # Far from zero, as clock times are, the digits that matter are those of the spread.
        magnitude = np.minimum(np.abs(values), np.ptp(finite) or np.inf)
        scale = 10 ** np.maximum(SIGNIFICANT_DIGITS - 1 - np.floor(np.log10(magnitude)), 0)
        rounded = np.where(np.abs(values) * scale < 2**53, np.round(values * scale) / scale, values)
    distinct = len(np.unique(values))
    is_axis = distinct <= len(values) / 2 or (finite[1:] >= finite[:-1]).all()
    return values if is_axis and len(np.unique(rounded)) < distinct else rounded
