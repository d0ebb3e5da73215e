"""Are the intervals honest on real shapes, for a covariate of pure noise?

A further argument is a folder that holds the London faces and the thylacine skulls.
"""

import sys
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np

import shapezoo as sz
from shapezoo.geometry.alignment import best_rotations
from shapezoo.inference.sampling import short_chain
from shapezoo.models import shape_regression

from .landmark_sets import Study, real_sets
from .table import Table

REPLICATIONS, DRAWS = 100, 300


def covers(draws: np.ndarray, truth: np.ndarray | float) -> np.ndarray:
    lower, upper = np.quantile(draws, [0.025, 0.975], axis=0)
    return (lower <= truth) & (truth <= upper)


def random_covariate(study: Study, noise: str, of_groups: bool, seed: int) -> list[float]:
    """Whether zero is covered along the first component and at each coordinate; and p_zero."""
    landmarks, formula, options = study
    units = landmarks[options["group"] if of_groups else "specimen"].values
    index = np.unique(units, return_inverse=True)[1]
    random = {"random": np.random.default_rng(seed).normal(size=len(units))[index]}
    model = shape_regression.build(landmarks, f"{formula} + random", random, noise=noise, **options)
    idata = short_chain(model, DRAWS, seed)
    slopes = shape_regression.coefficients(idata).sel(column="random").values[0]
    analysis = sz.geometry.procrustes(landmarks, scale=False)
    mode = analysis.modes.values[0] @ best_rotations(analysis.mean.values, model["reference"].data)
    tail = shape_regression.effects(idata)["p_zero"]["random"]
    return [covers(np.tensordot(slopes, mode), 0), covers(slopes, 0).mean(), tail < 0.05]


def main() -> None:
    def averaged(function, *arguments) -> np.ndarray:
        return np.mean(list(pool.map(partial(function, *arguments), range(REPLICATIONS))), axis=0)

    with ProcessPoolExecutor() as pool:
        table = Table("Landmarks", "Noise", "First component", "Coordinates", "p_zero below 0.05")
        for name, study in real_sets(sys.argv[1:]).items():
            cases = [(name, "factor", False), (name, "iid", False)]
            if "group" in study.options:
                cases.append((f"{name}, one value a group", "factor", True))
            for label, noise, of_groups in cases:
                found = averaged(random_covariate, study, noise, of_groups)
                table.row(label, noise, *(f"{share:.2f}" for share in found))


if __name__ == "__main__":
    main()
