"""Efficiency: the least bulk ESS of the identified quantities per CPU second, on one thread."""

import time
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import nutpie
import pymc as pm
import xarray as xr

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


def run_tuned(model: pm.Model, seed: int, draws: int) -> tuple[xr.DataTree, Efficiency]:
    """PyMC's sampling time covers the mode search, warm-up and draws, but not compilation."""
    idata = sz.sample(model, draws=draws, cores=1, random_seed=seed, progressbar=False)
    return idata, Efficiency.of(idata, idata["posterior"].attrs["sampling_time"])


Run = tuple[xr.DataTree, Efficiency]
Form = tuple[Any, Callable[[xr.Dataset], xr.Dataset]]
"""A model compiled for nutpie, and how to turn its draws into the variables of shapezoo's."""


class Comparison(NamedTuple):
    ours: float
    theirs: float
    difference: float

    def cells(self) -> tuple[str, ...]:
        ratio = self.ours / self.theirs
        return f"{self.ours:,.0f}", f"{self.theirs:,.0f}", f"{ratio:.0f}", f"{self.difference:.1f}"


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
            [values.values.reshape(4 * values.sizes["draw"], -1) for values in draws.values()]
        )
        means.append(flat.mean(axis=0))
        errors.append(flat.var(axis=0) / ess)
    return float(np.max(np.abs(means[0] - means[1]) / np.sqrt(sum(errors))))


def run_nutpie(form: Form, like: xr.DataTree, seed: int, draws: int) -> Run:
    started = time.process_time()
    trace = nutpie.sample(
        form[0], draws=draws, tune=400, chains=4, cores=1, seed=seed, progress_bar=False
    )
    seconds = time.process_time() - started
    groups = {name: like[name].dataset for name in ("constant_data", "observed_data")}
    idata = xr.DataTree.from_dict(groups | {"posterior": form[1](trace["posterior"].dataset)})
    return idata, Efficiency.of(idata, seconds)


def against_nutpie(ours: list[Run], forms: list[Form], draws: int) -> Comparison:
    """Median efficiencies over the seeds, and the largest difference where nutpie converged.

    The first seed picks the best of the forms.
    """
    like = ours[0][0]
    pilots = [run_nutpie(form, like, SEEDS[0], draws) for form in forms]
    best = np.argmax([efficiency.ess_per_second for _, efficiency in pilots])
    theirs = [pilots[best], *(run_nutpie(forms[best], like, seed, draws) for seed in SEEDS[1:])]
    converged = [index for index, (_, efficiency) in enumerate(theirs) if efficiency.earned]
    return Comparison(
        np.median([efficiency.earned for _, efficiency in ours]),
        np.median([theirs[index][1].earned for index in converged] or [np.nan]),
        max((largest_difference(ours[i][0], theirs[i][0]) for i in converged), default=np.nan),
    )
