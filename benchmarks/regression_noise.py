"""Bias and coverage at high noise, on simulated data, against Procrustes and least squares."""

import numpy as np

import shapezoo as sz
from shapezoo.geometry.alignment import best_rotations
from shapezoo.inference.sampling import short_chain
from shapezoo.models import shape_regression

from .landmark_sets import posed
from .regression_coverage import REPLICATIONS, covers
from .table import Table

NOISE_LEVELS = (0.1, 0.3, 0.5)  # a coordinate's sd, over the root mean square landmark radius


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
    # Gaussian draws with the estimates' usual covariance, from the residuals' own.
    root = np.linalg.cholesky(np.linalg.inv(design.T @ design) / (specimens - 2))
    errors = root @ rng.normal(size=(1000, 2, specimens)) @ (aligned - design @ estimates)
    theirs = (estimates + errors).reshape(1000, 2, 6, 3)

    found = []
    for draws in (ours, theirs):
        truth = mean @ best_rotations(mean, draws[:, 0].mean(axis=0))
        size, growth = (np.tensordot(draws, truth) / 6).T
        errors = size.mean() - 1, growth.mean() / 0.2 - 1
        found.append([*errors, covers(size, 1), covers(draws[:, 0], truth).mean()])
    return found


def main() -> None:
    headers = "Bias of size", "Bias of growth", "Size covered", "Coordinates covered"
    table = Table("Noise", "Method", *headers)
    for level in NOISE_LEVELS:
        methods = "shapezoo", "Procrustes, least squares"
        found = np.mean([high_noise(level, seed) for seed in range(REPLICATIONS)], axis=0)
        for method, row in zip(methods, found, strict=True):
            biases, shares = (f"{x:+.1%}" for x in row[:2]), (f"{x:.2f}" for x in row[2:])
            table.row(level, method, *biases, *shares)


if __name__ == "__main__":
    main()
