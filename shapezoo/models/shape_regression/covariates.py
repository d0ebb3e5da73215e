"""The specimens' covariates: their types, and joining the user's table to the landmarks."""

from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from ...data import InputError
from ...data.errors import listing, option, quote
from ...data.landmarks.columns import name_columns
from ...data.times import dates_as_days

SIZE = "centroid_size"


def is_numeric(column: pd.Series) -> bool:
    return column.dtype.kind == "f"


def label(value: Any) -> str:
    return f"{value:.15g}" if isinstance(value, float) else str(value)


def as_table(covariates: Any) -> pd.DataFrame:
    """Columns of floats, of text, or of ordered text; NaN where missing. Scalars are repeated."""
    if isinstance(covariates, xr.Dataset):
        covariates = covariates.to_dataframe()
    try:
        if isinstance(covariates, dict) and not any(map(np.ndim, covariates.values())):
            covariates = [covariates]
        table = pd.DataFrame(covariates).rename(columns=str).infer_objects()
    except (TypeError, ValueError) as error:
        raise InputError(f"covariates must be a table or a dict of columns: {error}") from None
    if table.columns.has_duplicates:
        repeated = table.columns[table.columns.duplicated()]
        raise InputError(f"there are several covariates named {quote(repeated[0])}")
    for name, column in dates_as_days(table).items():
        if column.dtype == "category":
            table[name] = column.cat.rename_categories(label)
        elif column.dtype.kind in "biuf":
            table[name] = column.astype(float)
        else:
            table[name] = column.astype("str").mask(column.eq(""))
    return table


def _key(table: pd.DataFrame, names: pd.Index) -> str | None:
    """The column that names the specimens. Numbers could do so by chance, so they need a header."""
    if "specimen" in table:
        return "specimen"
    headers = table.columns.tolist()
    headed = [headers[at] for at in name_columns(headers, list(range(len(headers))))]
    candidates = headed if names.str.isdecimal().all() else headers
    return next((name for name in candidates if names.isin(table[name].map(label)).any()), None)


def covariates_of(array: xr.DataArray, given: Any) -> pd.DataFrame:
    """The array's own covariates and the given ones, which replace any of the same name."""
    names = pd.Index(array["specimen"].values.tolist(), name="specimen")
    own = {
        name: column.to_index().values
        for name, column in array.coords.items()
        if column.dims == ("specimen",) and name != "specimen"
    }
    table = as_table(pd.DataFrame(own, index=names))
    if given is None:
        return table
    extra = as_table(given)
    if (key := _key(extra, names)) and (key == "specimen" or extra[key].is_unique):
        extra = extra.set_index(key, drop=key == "specimen")
    elif extra.index.name != "specimen" and extra.index.dtype.kind in "iu":
        if len(extra) != len(names):
            raise InputError(f"there are {len(names)} specimens but {len(extra)} covariate rows")
        extra = extra.set_axis(names)
    extra = extra.set_axis(pd.Index([label(name) for name in extra.index]))
    if extra.index.has_duplicates or not names.isin(extra.index).all():
        raise InputError(
            f"the covariates need one row for each specimen, but are named {listing(extra.index)} "
            f"and lack {listing(names.difference(extra.index, sort=False)) or 'none'}; to join by "
            "row order, pass them without those names"
        )
    return table.drop(columns=extra.columns, errors="ignore").join(extra.loc[names])


def usable(covariates: pd.DataFrame, needed: list[str], drop_missing: bool) -> np.ndarray:
    """Which specimens have all the covariates that are needed."""
    if absent := [name for name in needed if name not in covariates and name != SIZE]:
        known = ", ".join(map(quote, dict.fromkeys([*covariates.columns[:40], SIZE])))
        raise InputError(f"there is no covariate {quote(absent[0])}; there are {known}")
    missing = covariates[[name for name in dict.fromkeys(needed) if name in covariates]].isna()
    if missing.any(axis=None) and not drop_missing:
        name = missing.any().idxmax()
        raise InputError(
            f"{name} is missing for {listing(missing.index[missing[name]])}: fill it in, or leave "
            f"such specimens out with {option('drop_missing')}"
        )
    return ~missing.any(axis=1).to_numpy()
