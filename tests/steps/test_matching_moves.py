"""The matching samplers against enumeration."""

import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
import pytest

import shapezoo as sz
from benchmarks.matching_exact import VARIANTS, all_matchings, compare
from shapezoo.custom_dists import PartialMatching


@pytest.mark.parametrize("name", [name for name in VARIANTS if not VARIANTS[name].general])
def test_the_tuned_step(name):
    largest, in_standard_errors = compare(VARIANTS[name], draws=24_000, power=12)
    assert in_standard_errors < 5
    assert largest < 0.04


@pytest.mark.parametrize("ordered", [False, True])
def test_the_general_step_in_a_model_of_the_users_own(ordered):
    gains = np.pad(np.random.default_rng(0).normal(size=(4, 5)), ((0, 0), (0, 1)))
    with pm.Model(), pytensor.config.change_flags(mode="FAST_COMPILE"):
        matching = PartialMatching("matching", 4, 5, ordered=ordered, gap_cost=0.5 * ordered)
        pm.Potential("gain", pt.as_tensor(gains)[np.arange(4), matching].sum())
        [(method, _)] = pm.sampling.mcmc.assign_step_methods(pm.modelcontext(None))[1].items()
        assert method is sz.steps.MatchingMetropolis
        step = method([matching])
    matchings, exact = all_matchings(4, 5, ordered, 0.5 * ordered, (), np.ones(5))
    exact *= np.exp(gains[np.arange(4), matchings].sum(axis=1))
    # The graph's value is looked up, since running it 100,000 times would take a minute.
    logs = {tuple(one): step.logp(one.astype(np.int16)) for one in matchings}
    step.logp = lambda matching: logs.get(tuple(matching), -np.inf)
    step.setup_chain(np.random.default_rng(1), 1, 1)
    point, draws = {"matching": np.full(4, -1)}, np.empty((4000, 4))
    for draw in draws:
        point, _ = step.step(point)
        draw[:] = point["matching"]
    expected = np.tensordot(exact / exact.sum(), matchings[..., None] == np.arange(-1, 5), 1)
    batches = (draws[..., None] == np.arange(-1, 5)).reshape(40, -1, 4, 6).mean(axis=1)
    errors = np.maximum(batches.std(axis=0) / 40**0.5, np.sqrt(expected / len(draws)))
    assert (np.abs(batches.mean(axis=0) - expected) < 4.5 * errors).all()
