"""The classifier as a scikit-learn estimator."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
import pandas as pd

from ...data import InputError
from ...data.errors import listing
from ...geometry.compiled import Floats
from ...inference import sample
from .model import build
from .results import predict

try:
    from sklearn.base import BaseEstimator, ClassifierMixin
    from sklearn.utils.multiclass import check_classification_targets
    from sklearn.utils.validation import check_is_fitted, column_or_1d
except ModuleNotFoundError:
    raise ImportError("GPClassifier needs scikit-learn: pip install 'shapezoo[sklearn]'") from None


class GPClassifier(ClassifierMixin, BaseEstimator):
    """``build``, ``sz.sample`` and ``predict``, for pipelines and model selection.

    Parameters
    ----------
    sources : dict, optional
        From each source's name to its columns: their names, their positions or a slice. The rest
        make the source "other".
    kernel, ard, standardise, priors
        As for ``build``.
    draws, chains, cores, random_state
        As for ``sz.sample``.

    Attributes
    ----------
    idata_, model_
        The result and its model.
    """

    def __init__(
        self,
        *,
        sources: Mapping[str, Any] | None = None,
        kernel: Any = "rbf",
        ard: bool = False,
        standardise: bool = True,
        priors: Mapping[str, Any] | None = None,
        draws: int | None = None,
        chains: int = 4,
        cores: int | None = None,
        random_state: Any = None,
    ) -> None:
        self.sources, self.kernel, self.ard, self.standardise = sources, kernel, ard, standardise
        self.priors, self.draws, self.chains, self.cores = priors, draws, chains, cores
        self.random_state = random_state

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = isinstance(self.kernel, str) and self.kernel == "precomputed"
        return tags

    def _features(self, X: Any) -> Any:
        if isinstance(X, Mapping):
            raise InputError("X must be one table; sources= says which columns make each source")
        table = pd.DataFrame(X.toarray() if hasattr(X, "toarray") else X).reset_index(drop=True)
        if self.sources is None:
            return table
        found = {}
        for name, columns in self.sources.items():
            chosen = columns if isinstance(columns, slice) else np.atleast_1d(columns)
            named = not isinstance(chosen, slice) and chosen.dtype.kind in "UO"
            try:
                found[name] = table.loc[:, chosen] if named else table.iloc[:, chosen]
            except (KeyError, IndexError):
                known = listing(table.columns)
                raise InputError(f"{name} names {columns!r}, but the columns are {known}") from None
        rest = table.drop(columns=[column for part in found.values() for column in part])
        return found | ({"other": rest} if rest.size and "other" not in found else {})

    def fit(self, X: Any, y: Any) -> Self:
        check_classification_targets(y := column_or_1d(y, warn=True))
        self.classes_ = np.unique(y)
        features, self.n_features_in_ = self._features(X), np.shape(X)[1]
        options = {name: getattr(self, name) for name in ("kernel", "ard", "standardise", "priors")}
        self.model_ = build(features, y, classes=self.classes_.tolist(), **options)
        seed = self.random_state
        self.idata_ = sample(
            self.model_,
            draws=self.draws,
            chains=self.chains,
            cores=self.cores,
            random_seed=seed.randint(2**31) if isinstance(seed, np.random.RandomState) else seed,
            progressbar=False,
        )
        return self

    def predict_proba(self, X: Any) -> Floats:
        check_is_fitted(self)
        return predict(self.idata_, self._features(X), model=self.model_).values

    def predict(self, X: Any) -> np.ndarray:
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]
