"""How much the answer owes to the prior on the overlap."""

import warnings
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from pytensor.tensor import TensorVariable

from ...data import InputError
from ...inference import ConvergenceWarning, diagnose, sample
from .fit import Fit
from .model import build
from .results import best_pairs

OVERLAPS = (0.1, 0.3, 0.5, 0.7, 0.9)


def overlap_sensitivity(
    idata: xr.DataTree,
    overlaps: Iterable[float] = OVERLAPS,
    *,
    priors: Mapping[str, TensorVariable] | None = None,
    **sample_options: Any,
) -> pd.DataFrame:
    """Fit again with the overlap fixed at each value. The first row is the result as it is.

    The columns are ``overlap`` (NaN where learnt), ``evidence``, ``match_count`` with its 95%
    interval, the number of ``pairs`` in ``best_match``, the share of the first row's pairs that are
    ``kept``, and ``converged``. A model that was built with ``priors`` needs them again.
    ``sample_options`` go to ``sz.sample``.
    """
    first = Fit(idata)
    a, b, settings = first.a, first.b, first.settings
    if "matching" in settings.replaced_priors:
        raise InputError("the model has no overlap to vary: priors['matching'] replaced it")
    if set(priors or ()) != set(settings.replaced_priors):
        replaced = ", ".join(settings.replaced_priors) or "none"
        raise InputError(f"priors= must replace what it did for this result: {replaced}")
    options: dict[str, Any] = {
        name: getattr(settings, name)
        for name in ("ordered", "space", "transform", "related", "conservation")
    }
    options["gap_cost"] = settings.gap_cost if settings.ordered else None
    options["known"] = [(a.labels[i], b.labels[j]) for i, j in settings.known]
    models = [build(a, b, overlap=overlap, priors=priors, **options) for overlap in overlaps]
    original = set(zip(*best_pairs(first.probabilities()), strict=True))

    def row(result: xr.DataTree) -> dict[str, Any]:
        fit = Fit(result)
        pairs = set(zip(*best_pairs(fit.probabilities()), strict=True))
        lower, upper = np.quantile(fit.counts, [0.025, 0.975])
        return {
            "overlap": fit.settings.overlap or np.nan,
            "evidence": (fit.counts > 0).mean(),
            "match_count": fit.counts.mean(),
            "lower_95": lower,
            "upper_95": upper,
            "pairs": len(pairs),
            "kept": len(pairs & original) / len(original) if original else np.nan,
            "converged": diagnose(result).converged,
        }

    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        rows = [row(sample(model, **{"progressbar": False} | sample_options)) for model in models]
    return pd.DataFrame([row(idata), *rows])
