"""Do the defaults converge on real landmarks, and ignore pose, order and units?

A further argument is a folder that holds the London faces and the thylacine skulls.
"""

import sys
import time

import numpy as np

import shapezoo as sz
from shapezoo.models import shape_regression

from .efficiency import SEEDS, largest_difference
from .landmark_sets import Study, posed, real_sets
from .table import Table


def fit(study: Study, seed: int):
    model = shape_regression.build(study.landmarks, study.formula, **study.options)
    return sz.sample(model, random_seed=seed, progressbar=False)


def disturbed(study: Study) -> Study:
    """The specimens turned, moved, shuffled and in other units."""
    rng, landmarks = np.random.default_rng(0), study.landmarks
    changed = landmarks.copy(data=1e-3 * posed(landmarks.values, rng))
    return study._replace(landmarks=changed[rng.permutation(len(changed))])


def main() -> None:
    headers = "Factors", "Converged", "Worst R-hat", "Least ESS", "Seconds", "Change, disturbed"
    table = Table("Landmarks", *headers)
    for name, study in real_sets(sys.argv[1:]).items():
        other, verdicts, seconds = fit(disturbed(study), 0), [], []
        for seed in SEEDS:
            started = time.perf_counter()
            idata = fit(study, seed)
            seconds.append(time.perf_counter() - started)
            verdicts.append(sz.diagnose(idata))
        table.row(
            name,
            idata["posterior"].sizes["factor"],
            f"{sum(verdict.converged for verdict in verdicts)} of {len(SEEDS)}",
            f"{max(verdict.max_rhat for verdict in verdicts):.3f}",
            f"{min(verdict.min_ess for verdict in verdicts):,.0f}",
            f"{np.median(seconds):.0f}",
            f"{largest_difference(idata, other, ['effect', 'precision']):.1f}",
        )


if __name__ == "__main__":
    main()
