import json
from pathlib import Path

import numpy as np
import pytest
import xarray as xr
from scipy import stats
from scipy.linalg import orthogonal_procrustes

from shapezoo.data import load_landmarks
from shapezoo.geometry import procrustes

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
