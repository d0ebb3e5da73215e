"""The tuned steps against nutpie on the same model at a = 25: efficiency, and agreement.

Further arguments are curve files to add to the bundled sets.
"""

import sys
import time
from typing import Any

import numpy as np
import nutpie
import pymc as pm
import pytensor.tensor as pt
import xarray as xr

import shapezoo as sz
from shapezoo.geometry.splines import integral_pieces
from shapezoo.inference.diagnosis import identified_draws
from shapezoo.models import curve_registration
from shapezoo.models.curve_registration.templates import prior_covariance

from .curve_sets import real_sets
from .efficiency import SEEDS, Efficiency, run_tuned
from .table import Table

CONCENTRATION, DRAWS = 25.0, 2000


def by_hand(built: pm.Model, whitened: bool) -> pm.Model:
    """The same posterior, written for NUTS; faster under nutpie than ``build``'s own graph.

    Each edge is evaluated once, and all indices that can be are constants. The template is
    sampled directly, or ``whitened`` in its prior's eigenvectors.
    """
    curve, start, end = (built[f"cell_{name}"].get_value() for name in ("curve", "start", "end"))
    edges, index = np.unique(
        np.stack([np.tile(curve, 2), np.concatenate([start, end])]), axis=1, return_inverse=True
    )
    opening, closing = index.reshape(2, -1)
    segments, resolution = len(built.coords["segment"]), len(built.coords["basis"]) - 3
    segment = np.minimum(edges[1] * segments, segments - 1).astype(int)
    knot, remaining = edges[0].astype(int) * segments + segment, segment + 1 - edges[1] * segments
    variances, vectors = np.linalg.eigh(prior_covariance(resolution))
    colouring, pieces = vectors * np.sqrt(variances), integral_pieces(resolution)
    srvf, floor = built.rvs_to_values[built["srvf"]].data, built["noise_floor"].get_value()

    with pm.Model(
        coords={name: built.coords[name] for name in ("curve", "segment", "basis")}
    ) as model:
        alpha = np.full(segments, 10 * CONCENTRATION / segments)
        increments = pm.Dirichlet("increments", alpha, dims=("curve", "segment"))
        if whitened:
            white = pm.Normal("white", dims="basis")
            template = pm.Deterministic("template", colouring @ white, dims="basis")
        else:
            template = pm.Flat("template", dims="basis")
            pm.Potential("prior", -0.5 * ((np.linalg.inv(colouring) @ template) ** 2).sum())
        noise = pm.LogNormal("noise", -1, 1)
        warped = increments.cumsum(axis=1).ravel()[knot] - remaining * increments.ravel()[knot]
        interval = pt.clip(pt.floor(warped * resolution), 0, resolution - 1).astype("int64")
        integral = (pieces[:, 4] @ template)[interval]
        for power in (3, 2, 1, 0):
            integral *= warped * resolution - interval
            integral += (pieces[:, power] @ template)[interval]
        mean = (integral[closing] - integral[opening]) / pt.sqrt(warped[closing] - warped[opening])
        pm.Normal("srvf", mean, pt.maximum(noise, floor) / np.sqrt(resolution), observed=srvf)
        # The levels are independent of the rest. Leaving them out only helps nutpie.
    return model


def largest_difference(first: xr.DataTree, second: xr.DataTree) -> float:
    """Between posterior means, in Monte Carlo standard errors, over all identified quantities."""
    means, errors = [], []
    for idata in (first, second):
        draws = identified_draws(idata)[["warp", "template_srvf", "noise"]]
        table = sz.diagnose(idata).table.sort_values("position")
        ess = np.concatenate([table["ess_bulk"][table["variable"] == name] for name in draws])
        flat = np.hstack(
            [values.values.reshape(4 * values.sizes["draw"], -1) for values in draws.values()]
        )
        means.append(flat.mean(axis=0))
        errors.append(flat.var(axis=0) / ess)
    return float(np.max(np.abs(means[0] - means[1]) / np.sqrt(sum(errors))))


def run_nutpie(compiled: Any, data: xr.DataTree, seed: int) -> tuple[xr.DataTree, Efficiency]:
    started = time.process_time()
    trace = nutpie.sample(
        compiled, draws=DRAWS, tune=400, chains=4, cores=1, seed=seed, progress_bar=False
    )
    seconds = time.process_time() - started
    posterior = trace["posterior"].dataset[["increments", "template", "noise"]]
    idata = xr.DataTree.from_dict({"posterior": posterior, "constant_data": data.dataset})
    return idata, Efficiency.of(idata, seconds)


def compare(model: pm.Model) -> tuple[float, float, float]:
    """Median efficiencies over the seeds, and the largest difference where nutpie converged."""
    ours = [run_tuned(model, seed, DRAWS) for seed in SEEDS]
    data = ours[0][0]["constant_data"]
    forms = [nutpie.compile_pymc_model(by_hand(model, whitened)) for whitened in (False, True)]
    pilots = [run_nutpie(form, data, SEEDS[0]) for form in forms]
    best = np.argmax([efficiency.ess_per_second for _, efficiency in pilots])
    theirs = [pilots[best], *(run_nutpie(forms[best], data, seed) for seed in SEEDS[1:])]
    converged = [index for index, (_, efficiency) in enumerate(theirs) if efficiency.earned]
    return (
        np.median([efficiency.earned for _, efficiency in ours]),
        np.median([theirs[index][1].earned for index in converged] or [np.nan]),
        max((largest_difference(ours[i][0], theirs[i][0]) for i in converged), default=np.nan),
    )


def main() -> None:
    table = Table("Curves", "shapezoo", "nutpie", "Ratio", "Largest difference")
    for name, (curves, options) in real_sets(sys.argv[1:]).items():
        model = curve_registration.build(curves, concentration=CONCENTRATION, **options)
        ours, theirs, difference = compare(model)
        table.row(
            name, f"{ours:,.0f}", f"{theirs:,.0f}", f"{ours / theirs:.0f}", f"{difference:.1f}"
        )


if __name__ == "__main__":
    main()
