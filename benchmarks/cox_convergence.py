"""Do the defaults converge? On the bundled points, and on simulated ones made to be awkward."""

import sys
import time
import warnings
from typing import Any

import numpy as np

import shapezoo as sz
from shapezoo.models import cox_process

from .table import Table

SQUARE = ((0, 1), (0, 1))


def point_sets() -> dict[str, tuple[Any, Any]]:
    """Points and windows."""
    rng = np.random.default_rng(0)
    town = [rng.normal(0.5, 0.03, (6000, 2)), rng.normal(0.3, 0.06, (1500, 2)), rng.random((50, 2))]
    bursts = [rng.normal(0.7, 0.01, 800_000), rng.normal(0.3, 0.04, 200_000), rng.random(100)]
    return {
        "coal": (sz.data.load_points("coal"), None),
        "steady on a map": (rng.random((500, 2)), SQUARE),
        "three events": ([0.1, 0.15, 0.7], (0, 1)),
        "30 addresses": (rng.random((30, 2)).repeat(rng.integers(1, 100, 30), axis=0), SQUARE),
        "two bursts": (np.concatenate(bursts), (0, 1)),
        "town and country": (np.vstack(town), SQUARE),
        "redwood": (sz.data.load_points("redwood"), SQUARE),
        "bei": (sz.data.load_points("bei"), ((0, 1000), (0, 500))),
    }


def main(names: list[str]) -> None:
    sets = point_sets()
    table = Table("Points", "Number", "Cells", "Converged", "Draws", "R-hat", "Least ESS", "CPU s")
    for name in names or sets:
        started, model = time.process_time(), cox_process.build(*sets[name])
        with warnings.catch_warnings(action="ignore"):
            idata = sz.sample(model, cores=1, random_seed=1, progressbar=False)
        seconds, verdict = time.process_time() - started, sz.diagnose(idata)
        table.row(
            name,
            f"{len(sets[name][0]):,}",
            f"{len(model.coords['cell']):,}",
            "yes" if verdict.converged else "no",
            f"{idata['posterior'].sizes['draw']:,}",
            f"{verdict.max_rhat:.3f}",
            f"{verdict.min_ess:,.0f}",
            f"{seconds:.0f}",
        )


if __name__ == "__main__":
    main(sys.argv[1:])
