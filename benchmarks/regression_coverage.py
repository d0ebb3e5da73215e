"""Are the intervals honest: for a covariate of pure noise on real shapes, and at high noise?

A further argument is a folder that holds the London faces and the thylacine skulls.
"""

import sys
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np
from scipy import stats

import shapezoo as sz
from shapezoo.geometry.alignment import best_rotations
from shapezoo.inference.sampling import short_chain
from shapezoo.models import shape_regression

from .landmark_sets import Study, posed, real_sets
from .table import Table

REPLICATIONS, DRAWS = 100, 300
NOISE_LEVELS = (0.1, 0.3, 0.5)  # a coordinate's sd, over the root mean square landmark radius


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


def high_noise(level: float, seed: int) -> list[list[float]]:
    """For the model and for least squares: the errors in size and growth, and the coverage.

    The truth is 6 landmarks in three dimensions, which grow by a fifth for each unit of x.
    """
    rng, specimens = np.random.default_rng(seed), 100
    mean = np.random.default_rng(0).normal(size=(6, 3)) * [1.5, 1, 0.8]
    mean -= mean.mean(axis=0)
    mean /= np.linalg.norm(mean) / 6**0.5
    x = rng.uniform(-1, 1, specimens)
    forms = mean * (1 + 0.2 * x)[:, None, None] + rng.normal(0, level, (specimens, 6, 3))
    landmarks = posed(forms, rng)

    idata = short_chain(shape_regression.build(landmarks, "x", {"x": x}, noise="iid"), 1000, seed)
    ours = shape_regression.coefficients(idata).values[0]
    aligned = sz.geometry.procrustes(landmarks, scale=False).aligned.values.reshape(specimens, -1)
    design = np.column_stack([np.ones(specimens), x])
    estimates = np.linalg.lstsq(design, aligned)[0]
    covariance = np.cov((aligned - design @ estimates).T, ddof=2)
    law = stats.matrix_normal(
        estimates, np.linalg.inv(design.T @ design), covariance + 1e-12 * np.eye(18)
    )
    theirs = law.rvs(1000, random_state=rng).reshape(1000, 2, 6, 3)

    found = []
    for draws in (ours, theirs):
        truth = mean @ best_rotations(mean, draws[:, 0].mean(axis=0))
        size, growth = (np.tensordot(draws, truth) / 6).T
        errors = size.mean() - 1, growth.mean() / 0.2 - 1
        found.append([*errors, covers(size, 1), covers(draws[:, 0], truth).mean()])
    return found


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
        print()
        headers = "Bias of size", "Bias of growth", "Size covered", "Coordinates covered"
        table = Table("Noise", "Method", *headers)
        for level in NOISE_LEVELS:
            methods = "shapezoo", "Procrustes, least squares"
            for method, row in zip(methods, averaged(high_noise, level), strict=True):
                biases, shares = (f"{x:+.1%}" for x in row[:2]), (f"{x:.2f}" for x in row[2:])
                table.row(level, method, *biases, *shares)


if __name__ == "__main__":
    main()
