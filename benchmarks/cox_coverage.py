"""Do 90% intervals hold the truth? On simulated patterns that owe nothing to the model's basis."""

import sys
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from scipy.spatial.distance import cdist
from threadpoolctl import threadpool_limits

from shapezoo.geometry.windows import Polygons, centres
from shapezoo.inference.sampling import short_chain
from shapezoo.models import cox_process
from shapezoo.models.cox_process.fit import Fit

from .table import Table

PIXELS = {1: 2048, 2: 64}  # of the true intensity, along each axis of the unit interval or square
DRAWS, SLOPE = 300, 0.7
L_SHAPE = np.array([(0, 0), (1, 0), (1, 0.45), (0.55, 0.55), (0.45, 1), (0, 1)], float)


def pixels(dimension: int) -> np.ndarray:
    return centres([np.linspace(0, 1, PIXELS[dimension] + 1)] * dimension).reshape(-1, dimension)


@cache
def matern_root(dimension: int, length: float, rough: bool) -> np.ndarray:
    distance = cdist(pixels(dimension), pixels(dimension)) / length
    covariance = np.exp(-distance) if rough else (1 + 3**0.5 * distance) / np.exp(3**0.5 * distance)
    return np.linalg.cholesky(covariance + 1e-8 * np.eye(len(distance)))


def matern(length: float, rough: bool = False) -> Callable[..., np.ndarray]:
    return lambda at, rng: matern_root(at.shape[1], length, rough) @ rng.standard_normal(len(at))


def clusters(at: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A Thomas process, over a faint background."""
    parents = rng.uniform(-0.1, 1.1, (25, 2))
    return np.log(0.02 + np.exp(-0.5 * cdist(at, parents, "sqeuclidean") / 0.04**2).sum(axis=1))


def ridges(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    return np.sin(9 * x + 4 * y) + y


class Scenario(NamedTuple):
    dimension: int
    events: int
    shape: Callable[..., np.ndarray]
    """The log intensity at pixels, up to a constant."""
    patterns: int
    length: float | None = None
    """If the field is the model's own: Matérn 3/2, here with an sd of 1."""
    with_covariate: bool = False


SCENARIOS = {
    "1D Matérn 3/2": Scenario(1, 200, matern(0.1), 40, 0.1),
    "1D Matérn 3/2, many events": Scenario(1, 10_000, matern(0.1), 20, 0.1),
    "1D trend and cycle": Scenario(1, 500, lambda t, _: (2 * t + np.sin(25 * t) / 2)[:, 0], 20),
    "1D step": Scenario(1, 200, lambda t, _: np.where(t[:, 0] < 0.35, 1.2, 0), 20),
    "1D constant": Scenario(1, 200, lambda t, _: np.zeros(len(t)), 20),
    "2D Matérn 3/2": Scenario(2, 500, matern(0.12), 20, 0.12),
    "2D Matérn 3/2, long": Scenario(2, 2000, matern(0.5), 20, 0.5),
    "2D Matérn 1/2": Scenario(2, 1000, matern(0.12, rough=True), 10),
    "2D Thomas clusters": Scenario(2, 500, clusters, 10),
    "2D polygon, covariate": Scenario(2, 700, matern(0.12), 30, 0.12, with_covariate=True),
}


def simulate_and_fit(scenario: Scenario, seed: int) -> dict[str, Any]:
    """For each kind of quantity, the share of intervals that hold the truth."""
    rng, at = np.random.default_rng(seed), pixels(scenario.dimension)
    side = PIXELS[scenario.dimension]
    truth = np.exp(scenario.shape(at, rng))
    window, covariates = [(0, 1)] * scenario.dimension, None
    if scenario.with_covariate:
        truth, window, covariates = truth * np.exp(SLOPE * ridges(*at.T)), L_SHAPE, {"z": ridges}
    truth *= scenario.events / truth.mean()
    points = at.repeat(rng.poisson(truth / len(at)), axis=0)
    points += rng.uniform(-0.5, 0.5, points.shape) / side
    if scenario.with_covariate:
        points = points[Polygons([L_SHAPE]).contains(points)]
    idata = short_chain(cox_process.build(points, window, covariates), DRAWS, seed)

    fit = Fit(idata)
    parts = np.moveaxis(side * centres(fit.grid.edges(fine=True)), -1, 0).astype(int)
    fine = truth.reshape([side] * scenario.dimension)[*parts.clip(max=side - 1)]
    in_cells, weights = (fit.grid.by_cell(each)[fit.cells] for each in (fine, fit.window))
    true = np.average(in_cells, axis=1, weights=weights)

    def held(draws: np.ndarray, value: Any) -> np.ndarray:
        lower, upper = np.quantile(draws, [0.05, 0.95], axis=0)
        return (lower <= value) & (value <= upper)

    middles = fit.grid.centres[fit.cells]
    cells, edge = held(fit.intensity, true), (np.abs(middles - 0.5) > 0.45).any(axis=1)
    strips = fit.exposure[:, None] * (np.floor(5 * middles[:, :1]) == np.arange(5))
    found = {"Cells": cells.mean(), "Edge cells": cells[edge].mean()}
    found["Fifths"] = held(fit.intensity @ strips, true @ strips).mean()
    if scenario.length:
        found["Amplitude"] = held(fit.draws("amplitude"), 1.0)
        found["Length"] = held(fit.draws("lengthscale"), scenario.length)
    if scenario.with_covariate:
        found["Slope"] = held(fit.draws("effects")[:, 0] / fit.settings.units[0], SLOPE)
    return found


def main(names: list[str]) -> None:
    columns = ("Cells", "Edge cells", "Fifths", "Amplitude", "Length", "Slope")
    table = Table("Truth", "Events", "Patterns", *columns)
    for name in names or SCENARIOS:
        scenario = SCENARIOS[name]
        runs = [simulate_and_fit(scenario, seed) for seed in range(scenario.patterns)]
        means = {key: f"{np.mean([run[key] for run in runs]):.2f}" for key in runs[0]}
        table.row(name, f"{scenario.events:,}", len(runs), *(means.get(c, "") for c in columns))


if __name__ == "__main__":
    with threadpool_limits(1):
        main(sys.argv[1:])
