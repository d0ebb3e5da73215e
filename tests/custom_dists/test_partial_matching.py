import itertools

import numpy as np
import pymc as pm
import pytensor.tensor as pt
import pytest
from scipy import stats
from scipy.spatial.transform import Rotation

from benchmarks.matching_exact import all_matchings
from shapezoo.custom_dists import (
    Background,
    MatchedLabels,
    MatchedPoints,
    PartialMatching,
    ProcrustesPoints,
)
from shapezoo.steps.graph import UNCOMPILED

BY_COUNT = np.array([0.3, 0.1, 0.2, 0.15, 0.25])
KINDS = [
    (False, 0.0, ()),
    (False, 0.0, ((1, 3), (2, 0))),
    (True, 0.0, ()),
    (True, 1.3, ()),
    (True, 1.3, ((1, 2),)),
    (True, 0.7, ((0, 1), (3, 4))),
]
FLAT = np.array([[0.0, 0.0], [1.0, 0.2], [0.3, 1.5]])
BACKGROUND = Background(
    np.array([[0.0, 1.0], [3.0, 0.0]]), np.array([[1.0, 0], [0.5, 2.0]]), 0.6, 0.8
)


def value_of(tensor):
    return tensor.eval(mode=UNCOMPILED)


@pytest.mark.parametrize(("ordered", "gap_cost", "known"), KINDS)
def test_density_and_draws_against_enumeration(ordered, gap_cost, known):
    options = {"ordered": ordered, "gap_cost": gap_cost, "known": known}
    prior = PartialMatching.dist(4, 5, np.log(BY_COUNT) + 7, **options)
    matchings, probabilities = all_matchings(4, 5, ordered, gap_cost, known, BY_COUNT)
    expected = dict(zip(map(tuple, matchings), probabilities, strict=True))

    vectors = list(itertools.product(range(-2, 6), repeat=4))
    found = np.exp(value_of(pm.logp(prior, np.array(vectors))))
    np.testing.assert_allclose(found, [expected.get(vector, 0.0) for vector in vectors], rtol=1e-10)
    assert tuple(value_of(pm.distributions.distribution.support_point(prior))) in expected

    many = PartialMatching.dist(4, 5, np.log(BY_COUNT), size=2500, **options)
    draws = pm.draw(many, random_seed=1, mode=UNCOMPILED)
    counts = (draws[:, None] == matchings).all(axis=2).sum(axis=0)
    assert counts.sum() == len(draws)
    assert stats.chisquare(counts, len(draws) * probabilities).pvalue > 1e-3


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"known": [(0, 1), (1, 1)]}, "at most once"),
        ({"known": [(0, 5)]}, "existing points"),
        ({"known": [(0, 2), (1, 1)], "ordered": True}, "keep the order"),
        ({"gap_cost": 1.0}, "only an ordered"),
        ({"count_logits": np.zeros(4)}, "length 5"),
    ],
)
def test_bad_parameters(options, message):
    with pytest.raises(ValueError, match=message):
        PartialMatching.dist(4, 5, **options)


def matched_points(matching):
    turn = np.array([[0.6, -0.8], [0.8, 0.6]])
    pose = turn, np.array([1.0, -2.0]), 1.5, np.array([0.1, -0.2])
    moved = 1.5 * FLAT @ (turn @ [[1.1, -0.2], [-0.2, 0.9]]).T + pose[1]
    return MatchedPoints.dist(
        np.array(matching), FLAT, 0.3, BACKGROUND, *pose, 4, (0.25, 1.2)
    ), moved


def background_density(points):
    centres, factor, follows, step = BACKGROUND
    density = np.mean(
        [stats.multivariate_normal(c, factor @ factor.T).pdf(points) for c in centres], 0
    )
    stepping = stats.norm.pdf(points[1:], points[:-1], step).prod(axis=1)
    return np.append(density[0], (1 - follows) * density[1:] + follows * stepping)


def test_the_density_of_matched_points():
    points, moved = matched_points([3, -1, 1])
    value = np.random.default_rng(0).normal(size=(4, 2))
    expected = background_density(value)
    tight, loose = (stats.norm.pdf(value[[3, 1]], moved[[0, 2]], sd).prod(1) for sd in (0.3, 1.2))
    expected[[3, 1]] = 0.75 * tight + 0.25 * loose
    np.testing.assert_allclose(value_of(pm.logp(points, value)), np.log(expected))


def test_draws_of_matched_points():
    points, moved = matched_points([-1, -1, 1])
    draws = pm.draw(points, 1000, random_seed=1, mode="FAST_COMPILE")[..., 0]

    def anywhere(x):
        return 0.5 * (stats.norm.cdf(x) + stats.norm.cdf(x, 3))

    uniforms = [anywhere(draws[:, 0])]
    uniforms.append(stats.norm.cdf(draws[:, 1:2], moved[2, 0], [0.3, 1.2]) @ [0.75, 0.25])
    for before, after in itertools.pairwise(draws.T[1:]):
        uniforms.append(0.4 * anywhere(after) + 0.6 * stats.norm.cdf(after, before, 0.8))
    assert min(stats.kstest(values, "uniform").pvalue for values in uniforms) > 1e-3


@pytest.mark.parametrize("mirrored", [False, True])
def test_the_quotient_density_uses_the_best_proper_rotation(mirrored):
    rng = np.random.default_rng(1)
    source = rng.normal(size=(5, 3))
    value = np.vstack(
        [source[:4] * [1, 1, -1 if mirrored else 1] + rng.normal(0, 0.2, (4, 3)), [9, 9, 9]]
    )
    background, matching = Background(np.zeros((1, 3)), 5 * np.eye(3)), pt.lvector()
    total = pm.logp(ProcrustesPoints.dist(matching, source, 0.4, background, 2.0, 5), value).sum()
    logp = pm.compile([matching], total, mode="FAST_COMPILE")
    _, distance = Rotation.align_vectors(*(x[:4] - x[:4].mean(axis=0) for x in (value, source)))
    alone = stats.norm.logpdf(value, 0, 5).sum(axis=1)
    fitted = -3 * np.log(2 * np.pi * 0.16) - distance**2 / 0.32 - 2.0
    assert logp([0, 1, 2, 3, -1]) == pytest.approx(fitted + alone[4])
    assert logp([-1] * 5) == pytest.approx(alone.sum())
    assert logp([0, 1, -1, -1, -1]) == -np.inf


def test_labels_follow_their_partners():
    table = np.array([[0.9, 0.1], [0.2, 0.8], [0.5, 0.5]])
    labels = MatchedLabels.dist(np.array([2, 0]), table, 3)
    np.testing.assert_allclose(np.exp(value_of(pm.logp(labels, [1, 1, 1]))), [0.8, 0.5, 0.1])
    shares = pm.draw(labels, 500, random_seed=1, mode="FAST_COMPILE").mean(axis=0)
    np.testing.assert_allclose(shares, [0.8, 0.5, 0.1], atol=4 * 0.5 / 500**0.5)
