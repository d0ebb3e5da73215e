"""Gaussian process classification with priors on the kernels, after Filippone et al. (2012)."""

import math
from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import pymc as pm
import pytensor
import pytensor.tensor as pt
from pytensor.tensor import TensorVariable
from scipy.spatial.distance import squareform

from ...custom_dists.tuned import tuned
from ...custom_dists.weighted_kernels import weighted_kernels
from ...data import InputError
from ...data.errors import listing, option
from ...geometry.covariance import correlation, squared_distances
from ...inference import Priors
from ...inference.spec import keep
from .classes import as_series, classes_of, names_of
from .custom_kernel import declared_kernel
from .sources import KINDS, Source, tables_of
from .stored import Training, store

# Both keep a covariance positive definite, whatever the features: the first is relative to the
# amplitude, and the second in log odds squared.
JITTER, NUGGET = 1e-6, 1e-4
LEVEL_VARIANCE = 1.0
MOST_KERNEL_VALUES, MOST_ARD_COLUMNS = 100_000_000, 100


def build(
    features: Any,
    labels: Any,
    *,
    kernel: Any = "rbf",
    ard: bool = False,
    standardise: bool = True,
    classes: Sequence[Hashable] | None = None,
    priors: Mapping[str, TensorVariable] | None = None,
) -> pm.Model:
    """Model class labels through latent Gaussian processes.

    For two classes and one table, the kernel's amplitude and lengthscale are learnt. Otherwise each
    class's covariance is a weighted sum of one fixed kernel for each source, and the weights are.

    Parameters
    ----------
    features : table or dict of tables, (observation, feature)
        A dict has a table for each source. Columns are numbers, dates or text.
    labels : (observation,)
        Anything hashable.
    kernel : "rbf", "matern", "linear", "precomputed", dict or pm.gp.cov object
        A dict gives one of the names for each source. With "precomputed", a source's table is its
        kernel matrix. A ``pm.gp.cov`` object, for two classes and one table, may have
        ``pm.X.dist(...)`` parameters, which are learnt.
    ard : bool
        Learn a lengthscale for each column, for two classes and one table.
    standardise : bool
        Give each numeric column unit variance. Turn it off if they share a unit, as voxels do.
    classes : sequence, optional
        In their order, including any without members. By default, the sorted labels.
    priors : dict, optional
        A ``pm.X.dist(...)`` for amplitude and lengthscale, or for weights.
    """
    tables = tables_of(features)
    rows = next(iter(tables.values())).index
    names, codes = classes_of(labels := as_series(labels, rows, "labels"), classes)
    if any(labels.eq(table.get(str(labels.name), np.nan)).all() for table in tables.values()):
        raise InputError(
            f"the labels, {labels.name!r}, are also among the features: drop them there"
        )
    _check_size(len(rows), max(len(tables), len(names) * (len(names) > 2)))
    kinds = kinds_of(kernel, list(tables))
    sources = [Source.learn(name, kinds[name], tables[name], standardise) for name in tables]
    training = Training(sources, names, bool(ard))
    if (ard or "custom" in kinds.values()) and not training.learns_kernel:
        raise InputError(
            f"{option('ard')} and pm.gp.cov kernels need two classes and one table, and ard the "
            "kernel rbf or matern; otherwise, pass precomputed kernels"
        )
    binary = len(names) == 2
    log_shares = np.log(np.bincount(codes, minlength=len(names)) + 1.0)
    level = np.diff(log_shares) if binary else log_shares[:, None] - log_shares.mean()
    dims = ("observation",) if binary else ("class", "observation")

    prior = Priors(priors)
    with pm.Model(coords={"observation": _row_names(rows), "class": names_of(names)}) as model:
        if training.learns_kernel:
            amplitude = prior.declare("amplitude", pm.LogNormal.dist(0.5, 1.25))
            similarity = _learnt_kernel(training, kernel, prior)
            diagonal = JITTER * pt.eye(similarity.shape[0])
            covariance = amplitude**2 * (similarity + LEVEL_VARIANCE + diagonal)
        else:
            model.add_coord("source", list(tables))
            default = pm.LogNormal.dist(1.5 - math.log(len(sources)), 2.0)
            weights = prior.declare("weights", default, (*dims[:-1], "source"))
            kernels = pytensor.shared(np.array([source.kernel for source in sources]), borrow=True)
            covariance = weighted_kernels(weights, kernels, LEVEL_VARIANCE, NUGGET)
        mean = keep("level", np.repeat(level, len(rows), axis=-1), *dims)
        # The Op itself, as pm.MvNormal would make the mean depend on the covariance, for its shape.
        gaussian = pt.random.shared_rng(seed=None).multivariate_normal(mean, covariance)[1]
        latent = model.register_rv(tuned(gaussian), "latent", dims=dims)
        likelihood = pm.Bernoulli if binary else pm.Categorical
        likelihood("labels", logit_p=latent.T, observed=codes, dims="observation")
        store(training, prior)
    return model


def _learnt_kernel(training: Training, kernel: Any, prior: Priors) -> TensorVariable:
    """Lengthscales are in units of the median distance between two cases."""
    [source], lengthscale = training.sources, pm.LogNormal.dist(0.0, 1.0)
    if source.kind == "custom":
        if training.ard:
            raise InputError("with a pm.gp.cov kernel, give ls a prior of one for each column")
        return declared_kernel(kernel, source.values, prior)
    if not training.ard:
        # Each pair is evaluated once, which halves the exponentials.
        pairs = np.r_[0, squareform(source.squares, checks=False)] / source.spacing**2
        position = pytensor.shared(squareform(np.arange(1, len(pairs))), borrow=True)
        squares = pytensor.shared(pairs) * prior.declare("lengthscale", lengthscale) ** -2
        return correlation(source.kind, squares, pt)[position]
    columns, owner = training.ard_columns
    if len(columns) > MOST_ARD_COLUMNS:
        raise InputError(f"{option('ard')} takes at most {MOST_ARD_COLUMNS} columns")
    pm.modelcontext(None).add_coord("column", columns)
    lengths = prior.declare("lengthscale", lengthscale, ("column",))[owner]
    scaled = pytensor.shared(source.values / source.spacing) / lengths
    return correlation(source.kind, squared_distances(scaled, scaled), pt)


def kinds_of(kernel: Any, sources: list[str]) -> dict[str, str]:
    if isinstance(kernel, pm.gp.cov.BaseCovariance):
        return dict.fromkeys(sources, "custom")
    given = kernel if isinstance(kernel, Mapping) else dict.fromkeys(sources, kernel)
    kinds = {str(name): kind for name, kind in given.items()}
    if set(kinds) != set(sources):
        raise InputError(f"kernel must name the sources {listing(sources)}, not {listing(kinds)}")
    if unknown := [
        kind for kind in kinds.values() if not (isinstance(kind, str) and kind in KINDS)
    ]:
        raise InputError(f"{option('kernel')} must be one of {listing(KINDS)}, not {unknown[0]!r}")
    return kinds


def _row_names(rows: pd.Index) -> list[Any]:
    if not rows.is_unique:
        return list(range(len(rows)))
    return rows.tolist() if rows.dtype.kind in "iu" else [str(name) for name in rows]


def _check_size(cases: int, matrices: int) -> None:
    if (values := cases**2 * matrices) > MOST_KERNEL_VALUES:
        raise InputError(
            f"{cases:,} cases would need about {80 * values / 1e9:.0f} GB; the limit for this many "
            f"sources and classes is {math.isqrt(MOST_KERNEL_VALUES // matrices):,}"
        )
