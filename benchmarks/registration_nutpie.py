"""The tuned steps against nutpie on the same model at a = 25: efficiency, and agreement.

Further arguments are curve files to add to the bundled sets.
"""

import sys
from operator import itemgetter

import numpy as np
import nutpie
import pymc as pm
import pytensor.tensor as pt

from shapezoo.geometry.splines import integral_pieces
from shapezoo.models import curve_registration
from shapezoo.models.curve_registration.templates import prior_covariance

from .curve_sets import real_sets
from .efficiency import SEEDS, against_nutpie, run_tuned
from .table import Table

CONCENTRATION, DRAWS = 25.0, 2000
VARIABLES = ["increments", "template", "noise"]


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


def main() -> None:
    table = Table("Curves", "shapezoo", "nutpie", "Ratio", "Largest difference")
    for name, (curves, options) in real_sets(sys.argv[1:]).items():
        model = curve_registration.build(curves, concentration=CONCENTRATION, **options)
        ours = [run_tuned(model, seed, DRAWS) for seed in SEEDS]
        forms = [
            (nutpie.compile_pymc_model(by_hand(model, whitened)), itemgetter(VARIABLES))
            for whitened in (False, True)
        ]
        table.row(name, *against_nutpie(ours, forms, DRAWS).cells())


if __name__ == "__main__":
    main()
