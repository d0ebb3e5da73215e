"""How much of the variation in form each term accounts for."""

from itertools import combinations

import numpy as np
import pandas as pd
import xarray as xr

from ...geometry.compiled import Floats
from .fit import Fit
from .pilot import REFERENCE_SIZE

MOST_CONTRASTED_LEVELS = 30


def _squared_size(rows: Floats, gram: Floats, scatter: Floats) -> tuple[Floats, float]:
    """Draws of the summed squares of ``rows @ coefficients``, and the tail probability of zero.

    Uncertainty in many coordinates adds to any squared length twice over: once in the posterior
    mean, as it does in least squares, and once in the draws around it. Both are taken off.
    """
    weights = (rows.T @ rows).ravel()
    squares, departures = gram @ weights, scatter @ weights
    beyond = (departures >= squares.mean() - departures.mean()).sum()
    return squares - 2 * departures.mean(), (beyond + 1) / (len(squares) + 1)


def _summary(name: str, squares: Floats, root: bool) -> dict[str, float]:
    found = np.maximum([squares.mean(), *np.quantile(squares, [0.025, 0.975])], 0)
    found = np.sqrt(found) / REFERENCE_SIZE if root else found
    return dict(zip((name, f"{name}_lower_95", f"{name}_upper_95"), found, strict=True))


def effects(idata: xr.DataTree) -> pd.DataFrame:
    """The counterpart of a Procrustes ANOVA, with 95% intervals.

    There is a row for each term, given the terms before it; for the groups, if any, and the
    residual; and for each contrast of two levels of a factor, other covariates being equal.

    share
        Of the variance between specimens.
    distance
        A term's root mean square displacement, or the distance between two levels' mean forms, as
        a fraction of centroid size. With ``scale=True`` it is the Procrustes distance.
    p_zero
        The posterior probability of lying further from the estimate than no effect at all does.
        Like a p-value, it is small only if there is an effect.
    """
    return effects_of(Fit(idata))


def effects_of(fit: Fit) -> pd.DataFrame:
    design, draws = fit.design, fit.draws("coefficients")
    centred = draws - draws.mean(axis=0)
    gram, scatter = ((part @ part.mT).reshape(len(draws), -1) for part in (draws, centred))
    identity = np.eye(len(design.columns))
    sizes = {
        ("term", term): _squared_size(identity[columns], gram, scatter)
        for term, columns in design.terms.items()
    }
    for kind, variances in fit.variances.items():
        name = fit.settings.group if kind == "group" else kind
        sizes[kind, str(name)] = variances.sum(axis=1), np.nan
    total = sum(np.maximum(squares, 0) for squares, _ in sizes.values())
    for name, levels in design.levels.items():
        if len(levels) <= MOST_CONTRASTED_LEVELS:
            labels = [f"{level:g}" if isinstance(level, float) else level for level in levels]
            rows = zip(labels, design.averaged(name, levels), strict=True)
            for (first, low), (second, high) in combinations(rows, 2):
                key = "contrast", f"{name}: {second} against {first}"
                sizes[key] = _squared_size((high - low)[None], gram, scatter)
    records = [
        {"effect": name, "kind": kind}
        | _summary("share", squares / total * (np.nan if kind == "contrast" else 1), root=False)
        | _summary("distance", squares, root=True)
        | {"p_zero": tail}
        for (kind, name), (squares, tail) in sizes.items()
    ]
    return pd.DataFrame(records).set_index("effect")
