import json
from pathlib import Path

import numpy as np
import pytest
import xarray as xr
from scipy import optimize, stats
from scipy.interpolate import RBFInterpolator
from scipy.linalg import orthogonal_procrustes

from shapezoo.data import load_landmarks
from shapezoo.geometry import procrustes, slide, sliding, thin_plate_spline
from shapezoo.geometry.superimposition import completed, suspects

REFERENCE = Path(__file__).with_name("reference")


def random_shapes(seed, dimension):
    rng = np.random.default_rng(seed)
    return rng.normal(size=(7, dimension)) + 0.2 * rng.normal(
        size=(rng.integers(5, 40), 7, dimension)
    )


@pytest.mark.parametrize("name", ["rats", "brains"])
@pytest.mark.parametrize(("run", "scale"), [("partial_tight", True), ("size_and_shape", False)])
def test_it_matches_r_shapes(name, run, scale):
    expected = json.loads((REFERENCE / f"procGPA_{name}.json").read_text())[run]
    found, mean = procrustes(load_landmarks(name), scale=scale), np.array(expected["mshape"])
    np.testing.assert_allclose(found.centroid_size, expected["size"], rtol=1e-9)
    np.testing.assert_allclose(found.distances, expected["rho"], atol=1e-6)
    turned = found.mean.values @ orthogonal_procrustes(found.mean.values, mean)[0]
    np.testing.assert_allclose(turned, mean, atol=1e-6 * np.linalg.norm(mean))
    percent = np.array(expected["percent"])
    np.testing.assert_allclose(found.percent_variance, percent[percent > 1e-6], atol=1e-4)


@pytest.mark.parametrize("reflect", [False, True])
@pytest.mark.parametrize("dimension", [2, 3])
@pytest.mark.parametrize("seed", range(4))
def test_pose_size_and_order_change_nothing(seed, dimension, reflect):
    shapes, rng = random_shapes(seed, dimension), np.random.default_rng(seed)
    group = stats.ortho_group if reflect else stats.special_ortho_group
    moved = shapes @ group.rvs(dimension, len(shapes), random_state=rng)
    moved = moved * rng.uniform(1, 900, (len(shapes), 1, 1)) + rng.normal(size=shapes[:, :1].shape)
    first, second = procrustes(shapes, reflect=reflect), procrustes(moved[::-1], reflect=reflect)
    np.testing.assert_allclose(second.mean, first.mean, atol=1e-8)
    for part in ("aligned", "distances", "scores"):
        np.testing.assert_allclose(getattr(second, part)[::-1], getattr(first, part), atol=1e-7)


def test_a_mirror_image_is_not_turned_over_unasked():
    shapes = random_shapes(0, 3)
    shapes[2, :, 0] *= -1

    def handedness(configurations):
        centred = configurations - configurations.mean(axis=1, keepdims=True)
        return np.sign(np.linalg.det(centred.mT @ centred[0]))

    assert handedness(shapes)[2] == -1
    np.testing.assert_array_equal(handedness(procrustes(shapes).aligned.values), handedness(shapes))
    assert (handedness(procrustes(shapes, reflect=True).aligned.values) == 1).all()


def test_scores_and_modes_rebuild_the_aligned_forms():
    found = procrustes(random_shapes(1, 3), scale=False)
    rebuilt = found.mean + xr.dot(found.scores, found.modes, dim="component")
    xr.testing.assert_allclose(rebuilt.transpose(*found.aligned.dims), found.aligned, atol=1e-8)


def test_labels_are_kept():
    coords = {
        "specimen": list("abcde"),
        "sex": ("specimen", list("ffmmf")),
        "coordinate": ["x", "y"],
    }
    given = xr.DataArray(random_shapes(0, 2)[:5], coords, ("specimen", "landmark", "coordinate"))
    found = procrustes(given.T)
    assert found.scores.sel(specimen="c")["sex"] == "m"
    assert list(found.mean["coordinate"].values) == ["x", "y"]


@pytest.mark.parametrize(("value", "message"), [(np.nan, "missing"), (1.0, "one point")])
def test_a_faulty_specimen_is_named(value, message):
    shapes = random_shapes(0, 2)
    shapes[3] = value
    with pytest.raises(ValueError, match=f"specimen 3 .*{message}"):
        procrustes(shapes)


def posed(shapes, seed=0):
    """Each shape turned, resized and moved; also a function that does the same to others."""
    rng, (count, _, dimension) = np.random.default_rng(seed), shapes.shape
    turns = stats.special_ortho_group.rvs(dimension, count, random_state=rng)
    turns, shifts = (
        turns * rng.uniform(1, 50, (count, 1, 1)),
        rng.normal(size=(count, 1, dimension)),
    )
    return shapes @ turns + shifts, lambda others: others @ turns + shifts


def with_gaps(shapes):
    """No specimen is complete."""
    shapes, rows = shapes.copy(), np.arange(len(shapes))
    shapes[rows, rows % shapes.shape[1]] = np.nan
    return shapes


@pytest.mark.parametrize("dimension", [2, 3])
def test_completed_restores_copies_of_one_shape(dimension):
    shapes, _ = posed(np.tile(random_shapes(0, dimension)[0], (9, 1, 1)))
    np.testing.assert_allclose(completed(with_gaps(shapes)), shapes, atol=1e-7)


@pytest.mark.parametrize("dimension", [2, 3])
def test_completed_ignores_order_and_pose(dimension):
    shapes = with_gaps(random_shapes(1, dimension))
    filled, (moved, move) = completed(shapes), posed(shapes)
    np.testing.assert_array_equal(filled[~np.isnan(shapes)], shapes[~np.isnan(shapes)])
    np.testing.assert_allclose(completed(moved[::-1])[::-1], move(filled), atol=1e-7)


@pytest.mark.parametrize(
    ("gaps", "message"),
    [
        ([np.s_[2, 1:]], "specimen 3 of .* too few"),
        ([np.s_[:, 4]], "landmark 5 is missing in every"),
        ([np.s_[:2, :3], np.s_[2:, 4:]], "groups that share under 2"),
    ],
)
def test_completed_says_why_it_cannot(gaps, message):
    shapes = random_shapes(0, 2)
    for gap in gaps:
        shapes[gap] = np.nan
    with pytest.raises(ValueError, match=message):
        completed(shapes)


@pytest.mark.parametrize("name", ["rats", "brains"])
def test_suspects(name):
    landmarks = load_landmarks(name)
    assert suspects(landmarks) == ([], [])
    values = with_gaps(landmarks.values)
    values[[0, 9], :, 0] *= -1
    values[20] = np.roll(values[20], 3, axis=0)
    values[4, 1:] = np.nan
    found = suspects(landmarks.copy(data=posed(values)[0]))
    assert (found.outliers, sorted(found.mirrored)) == (["21"], ["1", "10"])


@pytest.mark.parametrize(("dimension", "kernel"), [(2, "thin_plate_spline"), (3, "linear")])
def test_the_spline_matches_scipy_and_merges_duplicates(dimension, kernel):
    source, target, points = 1000 + 40 * random_shapes(0, dimension)[:3]
    expected = RBFInterpolator(source, target, kernel=kernel, degree=1)(points)
    twice = np.vstack([target[0] + 1, target[1:], target[0] - 1])
    warp = thin_plate_spline(np.vstack([source, source[0]]), twice)
    np.testing.assert_allclose(warp(points[None])[0], expected)


def arches(dimension, count=6, jitter=0.3, variation=0.03):
    """Three fixed landmarks, and a curve of 12 that starts on the first and ends on the second."""
    rng = np.random.default_rng(dimension)
    along = np.linspace(0, 1, 12) + np.pad(
        rng.uniform(-jitter, jitter, (count, 10)) / 11, [(0, 0), (1, 1)]
    )
    height = (0.4 + variation * rng.normal(size=(count, 1))) * np.sin(np.pi * along)
    curve = np.stack([along, height, 0.2 * along**2], axis=2)
    third = [0.4, -0.3, 0.5] + variation * rng.normal(size=(count, 1, 3))
    values = np.concatenate([curve[:, [0, -1]], third, curve], axis=1)[..., :dimension]
    coords = {
        "specimen": [f"s{i}" for i in range(count)],
        "curve": ("landmark", [""] * 3 + ["a"] * 12),
    }
    return xr.DataArray(values, coords, ("specimen", "landmark", "coordinate"))


@pytest.mark.parametrize("dimension", [2, 3])
def test_sliding_finds_the_minimum_that_a_general_optimiser_does(dimension, monkeypatch):
    monkeypatch.setattr(sliding, "ROUNDS", 1)
    given = arches(dimension)
    found, mean = slide(given).values, procrustes(given, slide=False).mean.values[2:]
    # Bookstein's matrix: a block of the inverse of the bordered kernel.
    r = np.linalg.norm(mean[:, None] - mean, axis=2)
    kernel, border = (
        -r if dimension == 3 else r**2 * np.log(r + np.eye(13)),
        np.c_[np.ones(13), mean],
    )
    matrix = np.linalg.inv(np.block([[kernel, border], [border.T, np.zeros((dimension + 1,) * 2)]]))

    def energy(points):
        return np.trace(points.T @ matrix[:13, :13] @ points)

    def energy_at(places, shape):
        curve = [np.interp([0, *places, 11], range(12), axis) for axis in shape[3:].T]
        return energy(np.vstack([shape[2], np.transpose(curve)]))

    for before, after in zip(given.values[:2], found, strict=False):
        best = optimize.minimize(energy_at, np.arange(1.0, 11), args=(before,)).fun
        assert 0.9 * best < energy(after[2:]) < 1.05 * best  # either can stop at a kink
        assert best < energy(before[2:]) / 5
        for axis in range(1, dimension):  # still on the specimen's own polyline
            on_line = np.interp(after[3:, 0], before[3:, 0], before[3:, axis])
            np.testing.assert_allclose(after[3:, axis], on_line, atol=1e-12)


def test_procrustes_slides_away_uneven_spacing():
    given = arches(2, variation=0)
    assert procrustes(given).distances.max() < procrustes(given, slide=False).distances.max() / 5
    plain = procrustes(given.drop_vars("curve")).distances
    xr.testing.assert_equal(plain, procrustes(given, slide=False).distances)


def test_sliding_ignores_order_and_pose_and_keeps_labels():
    given = arches(3)
    moved, move = posed(given.values)
    found = slide(given.copy(data=moved)[::-1])[::-1]
    xr.testing.assert_allclose(found, given.copy(data=move(slide(given).values)), atol=1e-3)


def test_what_stays_put():
    given = arches(2)
    given[:, 2] = given[:, 8] + 1e-3  # a landmark clicked again in the middle of the curve
    given[1, 0] = given[2, 11] = given[:, 1] = np.nan
    found = slide(given)
    xr.testing.assert_equal(found.isnull(), given.isnull())
    has_moved = (abs(found - given) > 0).any("coordinate").values
    sliders = [4, 5, 6, 7, 9, 10, 11, 12, 13]
    assert np.flatnonzero(has_moved[1]).tolist() == sliders
    assert np.flatnonzero(has_moved[2]).tolist() == [4, 5, 6, 7, 9, 13]
