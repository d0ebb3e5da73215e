"""Labels of any hashable kind, and their classes."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from ...data import InputError
from ...data.errors import listing
from ...geometry.compiled import Integers
from .encoding import UNNAMED
from .sources import in_order

MOST_CLASSES = 50


def as_series(values: Any, rows: pd.Index, what: str) -> pd.Series:
    """One value for each of the features' rows, none missing."""
    if isinstance(values, dict):
        values = pd.Series(values)
    if isinstance(values, xr.DataArray):
        values = values.to_pandas()
    if isinstance(values, pd.DataFrame) and values.shape[1] == 1:
        values = values.iloc[:, 0]
    if isinstance(values, np.ndarray) and values.shape[1:] == (1,):
        values = values[:, 0]
    if isinstance(values, str | pd.DataFrame) or not np.iterable(values):
        raise InputError(f"{what} must hold one value for each row of the features")
    series = (
        values
        if isinstance(values, pd.Series)
        else pd.Series(list(values), dtype=object).rename_axis(UNNAMED)
    )
    if len(series) != len(rows):
        raise InputError(f"the features have {len(rows)} rows, but there are {len(series)} {what}")
    series = in_order(series, rows, f"the {what}").astype(object)
    if not all(isinstance(value, Hashable) for value in series):
        raise InputError(f"{what} must be single values, such as names or numbers")
    if (missing := series.isna() | series.eq("")).any():
        named = "" if series.name is None else f" in column {series.name!r}"
        raise InputError(f"{what} are missing{named}, in row {listing(series.index[missing])}")
    return series


def _plain(label: Any) -> Any:
    return label.item() if isinstance(label, np.number | np.bool_ | np.str_) else label


def classes_of(labels: pd.Series, given: Sequence[Hashable] | None) -> tuple[list[Any], Integers]:
    """The classes, sorted if they can be, and each label's position among them."""
    classes = list(dict.fromkeys(map(_plain, labels if given is None else given)))
    if given is None:
        try:
            classes.sort()
        except TypeError:
            classes.sort(key=repr)
    named = "" if labels.name is None else f" in column {labels.name!r}"
    if len(classes) < 2:
        raise InputError(f"the labels{named} hold one class only, {listing(classes)}")
    if len(classes) > MOST_CLASSES:
        raise InputError(
            f"the labels{named} hold {len(classes):,} classes, over the limit of {MOST_CLASSES}; "
            "are they measurements or names?"
        )
    position = {label: index for index, label in enumerate(classes)}
    if unknown := [label for label in dict.fromkeys(labels) if label not in position]:
        raise InputError(f"classes lacks the labels {listing(unknown)}")
    return classes, np.array([position[label] for label in labels])


def names_of(classes: list[Any]) -> list[str]:
    names = [str(label) for label in classes]
    return names if len(set(names)) == len(names) else [repr(label) for label in classes]


def storable(label: Any) -> Any:
    """As JSON can hold it. Any other kind of label comes back from a result as its text."""
    if isinstance(label, tuple):
        return [storable(_plain(part)) for part in label]
    return label if type(label) in (str, int, float, bool) else str(label)


def restored(label: Any) -> Any:
    return tuple(map(restored, label)) if isinstance(label, list) else label
