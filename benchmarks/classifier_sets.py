"""The tables that the classifier's benchmarks use, each shuffled once."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.datasets import load_breast_cancer

import shapezoo as sz


class Cases(NamedTuple):
    features: Any
    labels: pd.Series

    def take(self, rows: Any) -> "Cases":
        if isinstance(self.features, dict):
            chosen = {name: table.iloc[rows] for name, table in self.features.items()}
            return Cases(chosen, self.labels.iloc[rows])
        return Cases(self.features.iloc[rows], self.labels.iloc[rows])


def real_cases(name: str, count: int | None = None) -> Cases:
    """Of "pima", "digit_views" or "breast_cancer", which scikit-learn carries."""
    if name == "breast_cancer":
        cases = Cases(*load_breast_cancer(return_X_y=True, as_frame=True))
    else:
        cases = Cases(*sz.data.load_features(name))
    return cases.take(np.random.default_rng(0).permutation(len(cases.labels))[:count])
