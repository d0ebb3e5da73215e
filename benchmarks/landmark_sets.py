"""The landmark studies that the benchmarks use: bundled, simulated, and other people's files."""

import warnings
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import xarray as xr
from scipy.stats import special_ortho_group

import shapezoo as sz


class Study(NamedTuple):
    landmarks: xr.DataArray
    formula: str
    options: dict[str, Any]


def real_sets(arguments: list[str]) -> dict[str, Study]:
    """The bundled sets and, from a folder if one is named, the London faces and the thylacines."""
    rats, brains = (sz.data.load_landmarks(name) for name in ("rats", "brains"))
    sets = {
        "rats": Study(rats, "age_days + I(age_days**2) + I(age_days**3)", {}),
        "brains": Study(brains, "age + sex", {}),
    }
    for folder in map(Path, arguments):
        with warnings.catch_warnings(action="ignore"):
            read = sz.data.read_landmarks
            faces = read(folder / "LondonSet.tps", folder / "LondonSet_info.csv", join="order")
            skulls = read(folder / "Thylacine2020_NeuroGM.txt")
        sets["London faces"] = Study(faces, "face_age + face_sex", {"drop_missing": True})
        sets["thylacines"] = Study(skulls, "log(centroid_size)", {"group": "Species"})
    return sets


def posed(forms: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Each form, turned and moved at random."""
    count, _, dimension = forms.shape
    turns = special_ortho_group.rvs(dimension, count, random_state=rng)
    return forms @ turns + rng.normal(0, 5 * forms.std(), (count, 1, dimension))


def simulate(specimens: int, landmarks: int, seed: int) -> Study:
    """Forms in three dimensions, with effects of age and sex, and ten factors of falling size."""
    rng = np.random.default_rng(seed)
    mean = rng.normal(size=(landmarks, 3)) * [30, 20, 12]
    age, male = rng.uniform(5, 80, specimens), rng.random(specimens) < 0.5
    scores = rng.normal(size=(specimens, 10)) / np.arange(1, 11)
    regressors = np.column_stack([age / 40, 0.5 * male, scores])
    forms = mean + np.tensordot(regressors, rng.normal(size=(12, landmarks, 3)), 1)
    forms += rng.normal(size=forms.shape) * rng.uniform(0.2, 0.5, (landmarks, 1))
    coords = {"age": ("specimen", age), "sex": ("specimen", np.where(male, "m", "f"))}
    array = xr.DataArray(posed(forms, rng), coords, ("specimen", "landmark", "coordinate"))
    return Study(array, "age + sex", {})
