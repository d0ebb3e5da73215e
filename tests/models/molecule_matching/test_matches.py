"""Right answers, on sets whose matches are known."""

import logging

import numpy as np
import pandas as pd
import pymc as pm
import pytensor
import pytest
from matplotlib import pyplot as plt
from scipy.spatial.transform import Rotation

import shapezoo as sz
from benchmarks.matching_modes import seeds_in_main_mode, symmetric_sets
from benchmarks.matching_runs import Chains
from benchmarks.matching_sets import cloud, gels, planted
from shapezoo.data import InputError
from shapezoo.data.molecules import load_molecule
from shapezoo.models import molecule_matching as matching

pytestmark = pytest.mark.filterwarnings("ignore::shapezoo.inference.ConvergenceWarning")


def probabilities(a, b, seeds=range(2), draws=300, **options):
    chains = Chains(matching.build(a, b, **options))
    return chains.probabilities(chains.matchings(seeds, draws))


@pytest.fixture(scope="module")
def globins(match):
    return match(load_molecule("2gtl_A"), load_molecule("2gtl_B"))


def test_every_seed_finds_a_planted_match():
    assert seeds_in_main_mode(*planted(0)) == 20


def test_globins_score_as_in_tm_align(globins):
    # TM-align gives 0.885 and 0.896, with 141 pairs closer than 5 angstroms.
    scores = matching.scores(globins).to_dataframe().mean()
    assert scores["tm_score_a"] == pytest.approx(0.885, abs=0.01)
    assert scores["tm_score_b"] == pytest.approx(0.896, abs=0.01)
    pairs = matching.best_match(globins)
    assert list(pairs) == ["point_a", "point_b", "probability"]
    assert 138 <= len(pairs) <= 144
    # The histidine that binds the haem's iron.
    assert pairs.set_index("point_a").loc["A:HIS101", "point_b"] == "B:HIS96"
    assert matching.evidence_of_match(globins) == 1


def test_superposing_reaches_the_rmsd(globins):
    a, pairs = load_molecule("2gtl_A"), matching.best_match(globins)
    placed = matching.superpose(globins)
    gaps = placed["points"].sel(point_b=list(pairs["point_b"])).values
    gaps = gaps - a.sel(point=list(pairs["point_a"])).values
    rmsd = np.sqrt((gaps**2).sum(axis=1).mean())
    assert rmsd == pytest.approx(matching.scores(globins)["rmsd"].values.mean(), rel=0.08)
    assert np.linalg.det(placed["matrix"]) == pytest.approx(1)


@pytest.mark.parametrize("threshold", [0.0, 0.1, 0.9])
def test_the_best_match_is_one_to_one(globins, threshold):
    pairs = matching.best_match(globins, threshold)
    assert pairs["point_a"].is_unique
    assert pairs["point_b"].is_unique
    assert (pairs["probability"] > threshold).all()


def test_one_shared_helix_is_no_shared_fold():
    a, b = load_molecule("2gtl_A"), load_molecule("2gtl_B")
    # b is a mirror image, which no rotation matches, but for one helix copied from a.
    b = b.copy(data=-b.values)
    b.values[60:85] = a.values[60:85] - a.values[72] + b.values[72]
    assert probabilities(a, b, draws=50).sum() == 0
    assert probabilities(a, b, draws=50, overlap=0.2).diagonal()[60:85].min() > 0.9


def test_a_shared_domain_is_found_within_longer_chains():
    first, second = load_molecule("2gtl_A").values, load_molecule("2gtl_C").values
    b = np.vstack([second, 40 - first])
    a = np.vstack([first[::-1] + 60, first])
    a, b = (
        load_molecule("2gtl_A").isel(point=[0] * len(x)).drop_vars(["point", "kind"]).copy(data=x)
        for x in (a, b)
    )
    assert probabilities(a, b, draws=50)[len(first) :, : len(second)].sum() > 135


@pytest.mark.parametrize("space", ["ambient", "quotient"])
def test_swapping_the_sets_transposes_the_answer(match, space):
    a, b = load_molecule("cortisol"), load_molecule("testosterone")
    there, back = match(a, b, space=space), match(b, a, space=space)
    found = matching.match_probabilities(there)
    np.testing.assert_array_equal(found, matching.match_probabilities(back).T)
    assert found.dims == ("point_a", "point_b")
    assert (found > 0.9).sum() >= 17  # the four rings
    matrices = [matching.superpose(result)["matrix"].values for result in (there, back)]
    np.testing.assert_allclose(matrices[0] @ matrices[1], np.eye(3), atol=1e-9)


def test_units_pose_and_order_do_not_matter():
    a, b, _ = planted(1, (15, 20), 10)
    order = np.random.default_rng(0).permutation(len(b))
    elsewhere = Rotation.random(rng=0).apply(b[order]) + 1e4
    first = probabilities(a, b, draws=2000, related=1)
    second = probabilities(1e-9 * a, 1e-9 * elsewhere, draws=2000, related=1)
    assert first.max() > 0.9
    np.testing.assert_allclose(second, first[:, order], atol=0.07)


def test_equal_poses_get_equal_weights(match):
    points, order = symmetric_sets()["benzene"]
    noisy = points + np.random.default_rng(0).normal(0, 0.05, points.shape)
    idata = match(points, noisy, draws=1500)
    weights = matching.poses(idata)["weight"]
    assert len(weights) == order
    np.testing.assert_allclose(weights, 1 / order, atol=5 * (1 / order / 3000) ** 0.5)
    assert matching.best_match(idata).empty
    assert len(matching.best_match(idata, pose=order)) == 6


def test_unrelated_clouds_have_no_pose(match):
    rng = np.random.default_rng(0)
    idata = match(cloud(40, rng), cloud(63, rng), related=1e-6)
    assert matching.evidence_of_match(idata) < 0.01
    assert matching.poses(idata).empty
    assert "show no match" in matching.SPEC.findings(idata)[0]
    assert matching.SPEC.tables(idata)["transform"].empty
    assert next(matching.SPEC.figures(idata)).name == "probabilities"
    with pytest.raises(InputError, match="related=1"):
        matching.superpose(idata)


def test_gels_with_decoys_need_the_affine_model(match):
    a, b, truth = gels(0, decoys=10)
    idata = match(a, b, transform="affine")
    assert matching.match_probabilities(idata).values[truth].min() > 0.5
    assert np.abs(matching.superpose(idata)["points"].values - a)[:10].max() < 8
    assert probabilities(a, b)[truth].mean() < 0.5


@pytest.mark.parametrize("transform", ["similarity", "affine"])
def test_a_change_of_scale(transform):
    a, b, truth = planted(2, (25, 30), 20, noise=0.2)
    assert probabilities(a, b / 300, range(1), transform=transform)[truth].mean() > 0.9


def test_kinds_and_known_pairs_break_a_symmetry():
    ring = pd.DataFrame(symmetric_sets()["benzene"][0], list("uvwxyz"), list("xyz"))
    found = probabilities(ring, ring, known={"u": "w", "v": "x"})
    assert found[0, 2] == found[1, 3] == 1
    assert np.roll(found, -2, axis=1).diagonal().min() > 0.95
    ring["kind"] = list("NOCCCC")
    assert probabilities(ring, ring).diagonal().min() > 0.9


def test_points_on_a_line():
    line = np.outer(np.cumsum([0, 1, 2.5, 1.2, 4, 1.7, 3]), [1, 2, 2])
    assert probabilities(line, line[:, ::-1] + 5).diagonal().min() > 0.95


def test_a_potential_on_the_matching_goes_to_the_general_step(caplog):
    a, b, truth = planted(3, (8, 9), 8, noise=0.05)
    (row, column), *others = np.argwhere(truth)
    with matching.build(a, b) as model, pytensor.config.change_flags(mode="FAST_COMPILE"):
        pm.Potential("veto", -100.0 * pm.math.eq(model["matching"][row], column))
        with caplog.at_level(logging.WARNING, "shapezoo"):
            [step] = sz.steps.TunedStep([model["matching"]]).methods
        point = model.initial_point()
    assert "general sampler for matching" in caplog.text
    step.setup_chain(np.random.default_rng(0), 10, 1)
    for _ in range(15):
        point, _ = step.step(point)
    assert point["matching"][row] != column
    assert all(point["matching"][i] == j for i, j in others)


def test_the_sweep_shows_the_pull_of_the_overlap(match):
    a, b, _ = planted(0)
    idata = match(a, b, draws=100)
    with pytensor.config.change_flags(mode="FAST_COMPILE"):
        sweep = matching.overlap_sensitivity(
            idata, [0.3, 0.95], draws=100, chains=2, cores=1, random_seed=1
        )
    learnt, low, high = sweep["match_count"]
    assert low < learnt < high
    assert sweep["kept"][0] == 1
    assert matching.plot_sensitivity(sweep).lines
    plt.close("all")
    with pytest.raises(InputError, match="must replace what it did"):
        matching.overlap_sensitivity(idata, priors={"noise": pm.HalfNormal.dist()})


def test_plots_make_their_own_axes(globins):
    assert matching.plot_overlay(globins).name == "3d"
    assert matching.plot_probabilities(globins).images[0].get_array().max() == 1
    assert "2gtl_B" in matching.plot_confidence(globins, of="b").get_xlabel()
    assert len(matching.plot_scores(globins)) == 2
    with pytest.raises(ValueError, match="projection='3d'"):
        matching.plot_overlay(globins, plt.subplots()[1])
    plt.close("all")
