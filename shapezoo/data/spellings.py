"""How people write numbers, missing values and dates in a cell."""

import numpy as np
import pandas as pd

MISSING = (
    *("", "na", "n/a", "n.a.", "#n/a", "<na>", "nan", "null", "none", "missing"),
    *(".", "?", "-", "--", "\N{EN DASH}", "\N{EM DASH}"),
)
NUMBER = r"[-+]?(?:[0-9]+[.,]?[0-9]*|[.,][0-9]+)(?:[eE][-+]?[0-9]+)?"
_SPACES = "[ \N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}]"
_MONTH = "(?i:(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6})"
DATE = (
    rf"(?:[0-9]{{4}}-[0-9]{{2}}|{_MONTH}[-. ]+[0-9]{{4}}"
    rf"|(?:[0-9]{{1,4}}|{_MONTH})[-/. ]+(?:[0-9]{{1,2}}|{_MONTH})[-/., ]+[0-9]{{1,4}})"
    r"(?:[T ][0-9]{1,2}:.*)?"
)
_DAY_FORMATS = (
    *("%d %m %Y", "%m %d %Y", "%Y %m %d", "%d %m %y", "%m %d %y", "%y %m %d"),
    *("%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y", "%d %b %y", "%b %Y", "%B %Y"),
)
_CLOCK_FORMATS = ("", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p")


def is_missing(words: pd.Series) -> np.ndarray:
    return words.str.lower().isin(MISSING).to_numpy()


def without_thousands(words: pd.Series) -> pd.Series:
    """Remove separators that cannot be decimal marks, as in 1,440.5, 1.440,5 and 1 440."""
    for mark, decimal in ((",", r"\.[0-9]+"), (r"\.", ",[0-9]+"), (_SPACES, "([.,][0-9]+)?")):
        is_grouped = words.str.fullmatch(f"[-+]?[1-9][0-9]{{0,2}}({mark}[0-9]{{3}})+{decimal}")
        if is_grouped.any():
            words = words.mask(is_grouped, words.str.replace(mark, "", regex=True))
    return words


def parse_numbers(words: pd.Series) -> np.ndarray:
    """Each word as a finite float, with a decimal point or comma; NaN where it is not one."""
    words = words.str.replace("\N{MINUS SIGN}", "-")
    plain = words.where(words.str.fullmatch(NUMBER)).str.replace(",", ".")
    numbers = plain.astype("float64[pyarrow]").to_numpy(dtype=float, na_value=np.nan)
    return np.where(np.isfinite(numbers), numbers, np.nan)


def may_be_thousands(words: pd.Series, numbers: np.ndarray, usual_mark: str) -> np.ndarray:
    """Which words, like 1,234, may hold a thousands separator for all that the others show."""
    grouped = words.str.fullmatch("[^0-9]?[1-9][0-9]{0,2}[.,][0-9]{3}").to_numpy()
    holds = {mark: words.str.contains(mark, regex=False).to_numpy() for mark in ".,"}
    proven = [mark for mark in ".," if (holds[mark] & ~grouped & ~np.isnan(numbers)).any()]
    decimal = np.any([holds[mark] for mark in proven or [usual_mark]], axis=0)
    return grouped & ~decimal & ~np.isnan(numbers)


def date_readings(words: pd.Series) -> list[pd.Series]:
    """The different ways to read most of `words` as dates of one format; NaT where that fails."""
    iso = _to_dates(words.where(words.str.match("[0-9]{4}")), "ISO8601")
    if iso.notna().all():
        return [iso]
    spaced = words.where(words.str.fullmatch(DATE)).str.replace(r"[-/., ]+", " ", regex=True)
    formats = [day + clock for day in _DAY_FORMATS for clock in _CLOCK_FORMATS]
    # Only formats that fit a sample are tried on the whole column.
    sample = spaced.dropna().head(20)
    readings = [iso] + [
        _to_dates(spaced, form) for form in formats if _to_dates(sample, form).notna().any()
    ]
    most = max(reading.count() for reading in readings)
    best: list[pd.Series] = []
    for reading in readings:
        if reading.count() == most and not any(reading.compare(seen).empty for seen in best):
            best.append(reading)
    return best


def _to_dates(words: pd.Series, form: str) -> pd.Series:
    return pd.to_datetime(words, format=form, errors="coerce", utc=True)
