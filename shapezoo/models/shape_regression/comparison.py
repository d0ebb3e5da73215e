"""Which of several fits to the same specimens predicts best."""

import warnings
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from arviz_stats import loo
from scipy.sparse.linalg import eigsh

from ...data import InputError
from ...data.errors import listing, quote
from ...geometry.compiled import Floats
from ...inference import Priors
from ...inference.sampling import short_chain
from .densities import isotropic_log_density, log_densities
from .fit import Fit
from .model import assemble
from .pilot import REFERENCE_SIZE

PARETO_LIMIT = 0.7
LOO_DRAWS, COVARIANCE_DRAWS = 250, 50  # of each chain
FOLD_DRAWS = 200


def _factor_covariance(fit: Fit, between: bool) -> Floats:
    """The posterior mean of the factors' covariance (value, value)."""
    count = len(fit.noise_variance)
    draws = np.unique(np.linspace(0, count - 1, 4 * COVARIANCE_DRAWS).astype(int))
    loadings = fit.loadings(draws)
    if between:
        loadings *= np.hypot(1, fit.draws("group_factor_sd")[draws, :, None, None])
    flat = loadings.reshape(-1, fit.reference.size)
    return flat.T @ flat / len(draws)


def _log_densities(fit: Fit, observed: Floats, rows: Floats, *, new: bool) -> Floats:
    """Of specimens at rows of the design, in the data's units.

    For ``new`` ones, of new groups, the distribution has the posterior predictive's mean and
    covariance. Averaging densities over draws instead would be biased, as in hundreds of
    dimensions one draw dominates. Otherwise the parameters are at their posterior means.
    """
    settings, (_, _, dimension) = fit.settings, observed.shape
    covariance = np.diag(fit.noise_variance.mean(axis=0).repeat(dimension))
    if fit.factors:
        common = _factor_covariance(fit, settings.group is not None)
        if not new:
            squares, modes = eigsh(common, fit.factors, v0=np.diag(common))
            common = (modes * squares) @ modes.T
        covariance += common
    if settings.group:
        tangent = np.eye(len(covariance)) - fit.space.normals.T @ fit.space.normals
        covariance += (fit.draws("group_sd") ** 2).mean() * tangent
    draws = fit.draws("coefficients")
    centred = draws - draws.mean(axis=0)
    uncertainty = np.tensordot(centred, centred, ((0, 2), (0, 2))) / len(draws)
    total = sum(variances.sum(axis=1).mean() for variances in fit.variances.values())
    inflation = 1 + new * np.vecdot(rows @ uncertainty, rows) * fit.heaviness / total

    means, seen = fit.reference + fit.shaped(rows @ draws.mean(axis=0)), ~np.isnan(observed[..., 0])
    unit = np.full(len(observed), fit.unit)
    if settings.scale:
        centred = observed - np.nanmean(observed, axis=1, keepdims=True)
        unit = np.sqrt(np.nansum(centred**2, axis=(1, 2))) / REFERENCE_SIZE
    scaled = observed / unit[:, None, None]
    found = log_densities(scaled, means, covariance, inflation, settings.scale, settings.student_t)
    return found - dimension * (seen.sum(axis=1) - 1) * np.log(unit)


def _parameter_count(fit: Fit) -> int:
    directions, factors = fit.space.size, fit.factors
    noise = len(fit.reference) + factors * directions - factors * (factors - 1) // 2
    return fit.constant("design").shape[1] * directions + (noise if factors else 1)


def _aic(fit: Fit) -> float:
    """NaN with groups, whose specimens are not independent."""
    if fit.settings.group:
        return np.nan
    found = _log_densities(fit, fit.specimens.values, fit.constant("design"), new=False)
    return 2 * (_parameter_count(fit) - found.sum())


def _has_exact_likelihood(fit: Fit) -> bool:
    settings = fit.settings
    extras = fit.factors, settings.group, settings.scale, settings.student_t
    return not any(extras) and "rotation" not in settings.replaced_priors


def pointwise_log_likelihood(fit: Fit) -> xr.DataArray:
    """(chain, draw, specimen), for the paper's model, in the data's units."""
    shapes, precision = fit.shaped(fit.draws("coefficients")), fit.draws("precision") / fit.unit**2
    found = []
    for observed, row in zip(fit.specimens.values, fit.constant("design"), strict=True):
        means = fit.unit * (fit.reference + np.tensordot(row, shapes, (0, 1)))
        found.append(isotropic_log_density(observed, means, precision))
    return fit.labelled(np.transpose(found), specimen=fit.specimens.names)


def _leave_one_out(fit: Fit) -> Floats | None:
    """By Pareto-smoothed importance sampling; None where that is unreliable."""
    groups = {
        "posterior": fit.idata["posterior"].dataset[["coefficients"]],
        "log_likelihood": pointwise_log_likelihood(fit).to_dataset(name="landmarks"),
    }
    with warnings.catch_warnings(action="ignore"):
        found = loo(xr.DataTree.from_dict(groups), pointwise=True)
    return found.elpd_i.values if (found.pareto_k <= PARETO_LIMIT).all() else None


def _cross_validated(fit: Fit, fold_of: np.ndarray, priors: Any, seed: int) -> Floats:
    specimens, design = fit.specimens, fit.constant("design")
    settings = replace(fit.settings, factors=fit.factors or None)
    found = np.empty(len(design))
    for fold in np.unique(fold_of):
        out = fold_of == fold
        try:
            model = assemble(
                specimens.take(~out), design[~out], fit.design.columns, settings, Priors(priors)
            )
        except ValueError as error:
            raise InputError(f"a fold leaves too few data, so try more folds: {error}") from None
        refit = Fit(short_chain(model, FOLD_DRAWS, seed + fold))
        found[out] = _log_densities(refit, specimens.values[out], design[out], new=True)
    return found


def _units(fits: dict[str, Fit]) -> np.ndarray:
    """For each specimen, the number of what is left out with it: its group, or only itself."""
    (first, one), *others = fits.items()
    for name, fit in others:
        same = np.array_equal(fit.specimens.values, one.specimens.values, equal_nan=True)
        if not same or fit.settings.scale != one.settings.scale:
            raise InputError(
                f"{quote(str(first))} and {quote(str(name))} cannot be compared: they need the "
                "same specimens in the same order, and the same scale="
            )
    groupings = {
        tuple(pd.factorize(fit.specimens.covariates[fit.settings.group])[0])
        for fit in fits.values()
        if fit.settings.group
    }
    if len(groupings) > 1:
        raise InputError("fits with different groups cannot be compared")
    return np.array(groupings.pop()) if groupings else np.arange(len(one.specimens.values))


def compare(
    results: Mapping[str, xr.DataTree],
    *,
    folds: int = 10,
    priors: Mapping[str, Any] | None = None,
    random_seed: int = 0,
) -> pd.DataFrame:
    """Rank fits to the same specimens by how well they predict new ones, best first.

    Poses are integrated out. All fits are scored by one method: importance-sampled leave-one-out
    if it is exact and reliable for all, or else K-fold, which refits and leaves out whole groups.

    Parameters
    ----------
    results : dict
        From names to results.
    folds : int
        For K-fold.
    priors : dict, optional
        From the name of each result that was built with ``priors=`` to those priors, for refitting.

    Returns
    -------
    pandas.DataFrame
        With columns elpd (the expected log predictive density; higher is better), elpd_diff from
        the best and its standard error dse, aic (lower is better) and method.
    """
    if not isinstance(results, Mapping) or not results:
        raise InputError("compare needs a dict from names to results")
    if folds < 2:
        raise InputError(f"folds must be at least 2, not {folds}")
    fits = {name: Fit(idata, LOO_DRAWS) for name, idata in results.items()}
    units, priors = _units(fits), priors or {}
    scores: dict[str, Floats] = {}
    if all(map(_has_exact_likelihood, fits.values())):
        for name, fit in fits.items():
            if (found := _leave_one_out(fit)) is None:
                break
            scores[name] = found
    method = "leave-one-out"
    if len(scores) < len(fits):
        for name, fit in fits.items():
            if set(replaced := fit.settings.replaced_priors) != set(priors.get(name, ())):
                raise InputError(
                    f"K-fold refits {quote(str(name))}, so it needs the priors that it was built "
                    f"with ({listing(replaced) or 'none'}): pass priors={{name: those}}"
                )
        fold_of = (np.random.default_rng(random_seed).permutation(units.max() + 1) % folds)[units]
        method = f"{fold_of.max() + 1}-fold"
        for name, fit in fits.items():
            scores[name] = _cross_validated(fit, fold_of, priors.get(name), random_seed)
    by_unit = pd.DataFrame(scores).groupby(units).sum()
    shortfalls = by_unit.sub(by_unit[by_unit.sum().idxmax()], axis=0)
    table = {
        "elpd": by_unit.sum(),
        "elpd_diff": shortfalls.sum(),
        "dse": shortfalls.std() * len(by_unit) ** 0.5,
        "aic": {name: _aic(fit) for name, fit in fits.items()},
        "method": method,
    }
    return pd.DataFrame(table).sort_values("elpd", ascending=False).rename_axis("model")
