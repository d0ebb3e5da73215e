"""Efficiency: the least bulk ESS of the identified quantities per CPU second, on one thread."""

import math
import time
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import nutpie
import pymc as pm
import xarray as xr
from threadpoolctl import threadpool_limits

import shapezoo as sz
from shapezoo.inference.diagnosis import identified_draws

SEEDS = (1, 2, 3)


class Efficiency(NamedTuple):
    ess_per_second: float
    max_rhat: float

    @classmethod
    def of(cls, idata: xr.DataTree, seconds: float) -> "Efficiency":
        diagnosis = sz.diagnose(idata)
        return cls(diagnosis.table["ess_bulk"].min() / seconds, diagnosis.max_rhat)

    @property
    def earned(self) -> float:
        """A run that did not converge has no efficiency."""
        return self.ess_per_second if self.max_rhat <= 1.01 else 0.0


def run_tuned(
    model: pm.Model, seed: int, draws: int, **options: Any
) -> tuple[xr.DataTree, Efficiency]:
    """PyMC's sampling time covers the mode search, warm-up and draws, but not compilation."""
    clocks = []

    def read_clocks(trace: Any, draw: Any) -> None:
        if draw.draw_idx % 100 == 0:
            clocks.append((time.process_time(), time.perf_counter()))

    run = {"cores": 1, "random_seed": seed, "progressbar": False, "callback": read_clocks}
    with threadpool_limits(1):
        idata = sz.sample(model, draws=draws, **run, **options)
    cpu, wall = np.subtract(clocks[-1], clocks[0])
    return idata, Efficiency.of(idata, idata["posterior"].attrs["sampling_time"] * cpu / wall)


Run = tuple[xr.DataTree, Efficiency]
Form = tuple[Any, Callable[[xr.Dataset], xr.Dataset]]
"""A model compiled for nutpie, and how to turn its draws into the variables of shapezoo's."""


class Comparison(NamedTuple):
    ours: float
    theirs: float
    difference: float
    converged: bool

    def cells(self) -> tuple[str, ...]:
        theirs = f"{self.theirs:,.{2 * (self.theirs < 10)}f}" + " (unconverged)" * (
            not self.converged
        )
        return (
            f"{self.ours:,.0f}",
            theirs,
            f"{self.ours / self.theirs:.0f}",
            f"{self.difference:.1f}",
        )


def largest_difference(
    first: xr.DataTree, second: xr.DataTree, names: list[str] | None = None
) -> float:
    """Between posterior means, in Monte Carlo standard errors; by default of all in ``second``."""
    means, errors, names = [], [], names or list(identified_draws(second))
    for idata in (first, second):
        draws = identified_draws(idata)[names]
        table = sz.diagnose(idata).table.sort_values("position")
        ess = np.concatenate([table["ess_bulk"][table["variable"] == name] for name in draws])
        flat = np.hstack(
            [values.values.reshape(math.prod(values.shape[:2]), -1) for values in draws.values()]
        )
        means.append(flat.mean(axis=0))
        errors.append(flat.var(axis=0) / ess)
    return float(np.max(np.abs(means[0] - means[1]) / np.sqrt(sum(errors))))


def run_nutpie(form: Form, like: xr.DataTree, seed: int, length: dict[str, int]) -> Run:
    started = time.process_time()
    with threadpool_limits(1):
        trace = nutpie.sample(form[0], cores=1, seed=seed, progress_bar=False, **length)
    seconds = time.process_time() - started
    groups = {name: like[name].dataset for name in ("constant_data", "observed_data")}
    idata = xr.DataTree.from_dict(groups | {"posterior": form[1](trace["posterior"].dataset)})
    return idata, Efficiency.of(idata, seconds)


def against_nutpie(
    ours: list[Run], forms: list[Form], draws: int, tune: int = 400, chains: int = 4
) -> Comparison:
    """Median efficiencies over the seeds, and the largest difference where nutpie converged.

    The first seed picks the best of the forms. If nutpie never converges, it is credited with its
    effective draws all the same.
    """
    like, length = ours[0][0], {"draws": draws, "tune": tune, "chains": chains}
    pilots = [run_nutpie(form, like, SEEDS[0], length) for form in forms]
    best = np.argmax([efficiency.ess_per_second for _, efficiency in pilots])
    theirs = [pilots[best], *(run_nutpie(forms[best], like, seed, length) for seed in SEEDS[1:])]
    converged = [index for index, (_, efficiency) in enumerate(theirs) if efficiency.earned]
    counted = converged or range(len(SEEDS))
    return Comparison(
        np.median([efficiency.earned for _, efficiency in ours]),
        np.median([theirs[index][1].ess_per_second for index in counted]),
        max(largest_difference(ours[index][0], theirs[index][0]) for index in counted),
        bool(converged),
    )
