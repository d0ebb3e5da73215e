"""Do 90% warp intervals cover the truth on simulated curves, whatever the sampling density?"""

import warnings
from typing import Any

import numpy as np

import shapezoo as sz
from shapezoo.models import curve_registration

from .curve_sets import (
    CHECKED_TIMES,
    Shape,
    simulate,
    six_oscillations,
    two_oscillations,
    two_peaks,
)
from .table import Table

SEEDS = range(4)


def study(shapes: list[Shape], warp: str = "template", **settings: Any) -> np.ndarray:
    """Over all fits: the warps' coverage, width and error; the template's coverage; convergence."""
    found = []
    for index, shape in enumerate(shapes):
        for seed in SEEDS:
            curves, truth, true_template = simulate(shape, 100 * index + seed, **settings)
            model = curve_registration.build(curves, warp=warp)
            idata = sz.sample(model, random_seed=seed, progressbar=False)
            warps = curve_registration.warps(idata, CHECKED_TIMES, draws=500).values
            lower, upper = np.quantile(warps, [0.05, 0.95], axis=(0, 1))
            error = np.sqrt(np.mean((warps.mean(axis=(0, 1)) - truth) ** 2))
            covered = np.mean((lower <= truth) & (truth <= upper))
            template = curve_registration.template(idata, CHECKED_TIMES, draws=500).values
            below, above = np.quantile(template, [0.05, 0.95], axis=(0, 1))
            inside = np.mean((below <= true_template) & (true_template <= above))
            converged = sz.diagnose(idata).converged
            found.append([covered, np.mean(upper - lower), error, inside, converged])
    return np.mean(found, axis=0)


def main() -> None:
    warnings.simplefilter("ignore", sz.inference.ConvergenceWarning)
    table = Table(
        "Curves", "a", "Noise", "Amplitude", "Coverage", "Width", "Error", "Template", "Converged"
    )

    def row(
        name: str, shapes: list[Shape], a: float, noise: float, amplitude: float, **more: Any
    ) -> float:
        covered, width, error, inside, converged = study(
            shapes, concentration=a, noise=noise, amplitude=amplitude, **more
        )
        figures = (
            f"{covered:.2f}",
            f"{width:.4f}",
            f"{error:.4f}",
            f"{inside:.2f}",
            f"{converged:.0%}",
        )
        table.row(name, a, noise, amplitude, *figures)
        return width

    plain = [two_peaks, two_oscillations]
    for noise, amplitude in [(0.1, 0.0), (0.1, 0.15), (0.01, 0.15)]:
        for a in (6, 50):
            row("two features", plain, a, noise, amplitude)
    for a in (6, 50):
        row("six oscillations", [six_oscillations], a, 0.1, 0.15)
    row('two features, `warp="data"`', plain, 6, 0.1, 0.15, warp="data")
    sparse, dense = (row(f"{n} points", plain, 25, 0.1, 0.15, points=n) for n in (100, 400))
    print(f"\nInterval width changes by {dense / sparse - 1:+.1%} from 100 to 400 points.")


if __name__ == "__main__":
    main()
