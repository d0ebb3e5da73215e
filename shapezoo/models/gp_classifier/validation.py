"""Cross-validation: how well the classifier does on cases that it has not seen."""

import warnings
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from scipy.stats import beta

from ...data import InputError
from ...geometry.compiled import Integers
from ...inference.sampling import short_chain
from .classes import as_series, classes_of
from .model import build, kinds_of
from .results import predict
from .sources import by_case, tables_of

CALIBRATION_BINS = 10


@dataclass(frozen=True)
class CrossValidation:
    """Held-out probabilities, and their scores. ``str`` gives those in words."""

    probabilities: xr.DataArray
    """(observation, class)"""
    truth: Integers
    """Each observation's position among the classes."""
    fold: Integers

    @property
    def confusion(self) -> pd.DataFrame:
        """Counts, with a row for each true class and a column for each most probable one."""
        classes = self.probabilities.indexes["class"]
        counts = np.zeros((len(classes), len(classes)), int)
        np.add.at(counts, (self.truth, self.probabilities.values.argmax(axis=1)), 1)
        return pd.DataFrame(counts, classes.rename("true"), classes.rename("predicted"))

    @property
    def accuracy(self) -> float:
        return float(np.trace(self.confusion) / len(self.truth))

    @property
    def balanced_accuracy(self) -> float:
        """The mean over classes of the share of their members that is found."""
        counts = self.confusion.to_numpy()
        members = counts.sum(axis=1)
        return float((np.diagonal(counts)[members > 0] / members[members > 0]).mean())

    @property
    def log_loss(self) -> float:
        chances = self.probabilities.values[np.arange(len(self.truth)), self.truth]
        return float(-np.log(chances).mean())

    @property
    def calibration(self) -> pd.DataFrame:
        """For bins of probability: its mean, and how often the class was true, with a 95% interval.

        Of two classes it counts the second; of more, each.
        """
        predicted = self.probabilities.values
        happened = self.truth[:, None] == np.arange(predicted.shape[1])
        shown = slice(1, None) if predicted.shape[1] == 2 else slice(None)
        pairs = pd.DataFrame({"predicted": predicted[:, shown].ravel()})
        pairs["observed"] = happened[:, shown].ravel()
        bins = pairs.groupby(
            (pairs["predicted"] * CALIBRATION_BINS).clip(0, CALIBRATION_BINS - 1) // 1
        )
        table = bins.mean().assign(count=bins.size()).reset_index(drop=True)
        hits = table["observed"] * table["count"]
        lower, upper = beta.interval(0.95, hits + 0.5, table["count"] - hits + 0.5)
        return table.assign(
            lower_95=lower * (hits > 0), upper_95=np.maximum(upper, table["observed"])
        )

    def __str__(self) -> str:
        right = self.accuracy * len(self.truth)
        low, high = beta.interval(0.95, right + 0.5, len(self.truth) - right + 0.5)
        return (
            f"In {self.fold.max() + 1}-fold cross-validation, the accuracy is {self.accuracy:.1%} "
            f"(95% interval {low:.0%} to {high:.0%}), the balanced accuracy "
            f"{self.balanced_accuracy:.1%} and the log loss {self.log_loss:.3f}."
        )


def assign_folds(codes: Integers, units: Integers, folds: int, seed: int) -> Integers:
    """Keep each unit's cases together, and each class as evenly spread as that allows."""
    counts = np.zeros((units.max() + 1, codes.max() + 1))
    np.add.at(counts, (units, codes), 1)
    shares = counts / np.maximum(counts.sum(axis=0), 1)
    order = np.random.default_rng(seed).permutation(len(counts))
    filled, fold_of = np.zeros((folds, counts.shape[1])), np.zeros(len(counts), np.int64)
    for unit in order[np.argsort(-shares[order].max(axis=1), kind="stable")]:
        crowding = (filled @ shares[unit]).round(12)
        fold_of[unit] = np.lexsort((filled.sum(axis=1), crowding))[0]
        filled[fold_of[unit]] += shares[unit]
    return fold_of[units]


def cross_validate(
    features: Any,
    labels: Any,
    *,
    folds: int = 5,
    groups: Any = None,
    draws: int = 500,
    random_seed: int | None = 0,
    classes: Sequence[Hashable] | None = None,
    **options: Any,
) -> CrossValidation:
    """Predict each case from a fit to the other folds, which also learns its own scaling.

    Parameters
    ----------
    features, labels, classes, **options
        As for ``build``.
    folds : int
        They are stratified by class. As many as there are cases gives leave-one-out.
    groups : (observation,), optional
        Cases of one group, such as the scans of one subject, stay in one fold.
    draws : int
        Each fold runs one chain of this length, which is not diagnosed.
    """
    tables = tables_of(features)
    rows, kinds = (
        next(iter(tables.values())).index,
        kinds_of(options.get("kernel", "rbf"), [*tables]),
    )
    labels = as_series(labels, rows, "labels")
    classes, codes = classes_of(labels, classes)
    build(tables, labels, classes=classes, **options)  # so that errors name the user's own rows
    units = np.arange(len(rows))
    if groups is not None:
        units = pd.factorize(as_series(groups, rows, "groups"))[0]
    if not 2 <= folds <= units.max() + 1:
        what = "cases" if groups is None else "groups"
        raise InputError(f"folds must be from 2 to the {units.max() + 1} {what}, not {folds}")

    def part(chosen: np.ndarray, fitted: np.ndarray) -> dict[str, Any]:
        found = {name: table[chosen] for name, table in tables.items()}
        for name in (name for name in tables if kinds[name] == "precomputed"):
            matrix = by_case(tables[name], [str(case) for case in rows]).to_numpy(float)
            own = [] if chosen is fitted else [np.diagonal(matrix)[chosen]]
            found[name] = pd.DataFrame(
                np.column_stack([matrix[chosen][:, fitted], *own]), rows[chosen]
            )
        return found

    random_seed = (
        int(np.random.default_rng().integers(2**30)) if random_seed is None else random_seed
    )
    fold_of, values = assign_folds(codes, units, folds, random_seed), []
    for fold in range(folds):
        fitted = fold_of != fold
        model = build(part(fitted, fitted), labels[fitted], classes=classes, **options)
        idata = short_chain(model, draws, random_seed + fold)
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # of unseen levels
            values.append(predict(idata, part(~fitted, fitted), model=model))
    order = np.argsort(np.argsort(fold_of, kind="stable"))
    return CrossValidation(xr.concat(values, "observation")[order], codes, fold_of)
