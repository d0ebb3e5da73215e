"""Predictions, coefficients and missing landmarks, in the user's units."""

from typing import Any

import numpy as np
import xarray as xr
from scipy.linalg import helmert

from ...data import InputError
from .fit import Fit
from .specimens import as_table

MOST_RESULT_VALUES = 250_000_000


def predict(
    idata: xr.DataTree,
    new_covariates: Any = None,
    *,
    draws: int | None = None,
    variation: bool = False,
    random_seed: int | None = 0,
) -> xr.DataArray:
    """The mean form at new covariates: (chain, draw, specimen, landmark, coordinate).

    Forms are centred and turned to the Procrustes mean. They are in the data's units or, with
    ``scale=True``, of a centroid size near 1. With ``group=``, they are those of an average group.

    Parameters
    ----------
    new_covariates : DataFrame or dict, optional
        A row for each prediction; by default, the specimens' own.
    draws : int, optional
        Use at most this many of each chain.
    variation : bool
        Draw new specimens, each of a new group, instead of their mean.
    """
    fit = Fit(idata, draws)
    table = fit.design.covariates if new_covariates is None else as_table(new_covariates)
    if not len(table):
        raise InputError("the new covariates have no rows")
    coefficients = fit.draws("coefficients")
    if (size := len(coefficients) * len(table) * fit.reference.size) > MOST_RESULT_VALUES:
        raise InputError(
            f"these predictions would need {8 * size / 1e9:.1f} GB: ask for fewer, or set draws="
        )
    forms = fit.forms(fit.design.at(table))
    if variation:
        rng = np.random.default_rng(random_seed)
        forms += fit.in_results(fit.deviations(slice(None), np.arange(len(table)), rng))
    found = fit.labelled_shapes(forms, specimen=table.index.to_numpy())
    used = [name for name in fit.design.variables if name not in found.dims]
    return found.assign_coords({name: ("specimen", table[name].tolist()) for name in used})


def coefficients(idata: xr.DataTree, *, draws: int | None = None) -> xr.DataArray:
    """Each landmark's movement for one unit of each of the formula's columns.

    The dims are (chain, draw, column, landmark, coordinate); frame and units are ``predict``'s.
    """
    fit = Fit(idata, draws)
    shapes = fit.shaped(fit.design.raw_coefficients(fit.draws("coefficients")))
    shapes[:, 0] += fit.reference
    return fit.labelled_shapes(fit.in_results(shapes), column=fit.design.columns)


def lower_triangular(idata: xr.DataTree, *, draws: int | None = None) -> xr.DataArray:
    """The paper's coefficients: Helmertised, and turned so that the intercept is lower triangular.

    The dims are (chain, draw, column, helmert, coordinate). The turn has determinant +1, so the
    last diagonal element may be negative. It is valid only under a uniform prior on rotations.
    """
    if "rotation" in Fit(idata, 1).settings.replaced_priors:
        raise InputError("with a prior on rotations, the coefficients cannot be turned afterwards")
    found = coefficients(idata, draws=draws)
    # SciPy's Helmert matrix is the negative of the one in Dryden and Mardia (2016).
    values = -helmert(found.sizes["landmark"]) @ found.values
    turn, triangle = np.linalg.qr(values[:, :, 0].mT)
    turn *= np.where(np.diagonal(triangle, axis1=-2, axis2=-1) < 0, -1, 1)[..., None, :]
    turn[..., -1] *= np.sign(np.linalg.det(turn))[..., None]
    found = found.isel(landmark=slice(1, None)).copy(data=values @ turn[:, :, None])
    return found.rename(landmark="helmert").assign_coords(helmert=np.arange(values.shape[3]) + 1)


def imputed(
    idata: xr.DataTree, *, draws: int | None = None, random_seed: int | None = 0
) -> xr.DataArray:
    """Where each missing landmark lies, in its specimen's own coordinates.

    The dims are (chain, draw, gap, coordinate), with coordinates specimen and landmark along gap.
    """
    fit = Fit(idata, draws)
    data = fit.specimens
    gap = np.cumsum(~data.present).reshape(data.present.shape) - 1
    specimen, landmark = np.nonzero(~data.present[:, data.copies])
    positions = np.empty((len(fit.noise_variance), 0, len(data.axes)))
    if len(specimen):
        mean, sd = fit.draws("missing_mean"), fit.draws("missing_sd")
        positions = np.random.default_rng(random_seed).normal(mean, sd[..., None])
        positions = positions[:, gap[specimen, data.copies[landmark]]]
    found = fit.labelled(positions, gap=np.arange(len(specimen)), coordinate=data.axes)
    return found.assign_coords(
        specimen=("gap", np.array(data.names)[specimen]),
        landmark=("gap", np.array(data.landmarks)[landmark]),
    )
