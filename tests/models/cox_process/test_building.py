import datetime

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hypothesis import given, settings
from hypothesis import strategies as st

import shapezoo as sz
from shapezoo.data import InputError
from shapezoo.models.cox_process import build

TREES, SQUARE = sz.data.load_points("redwood"), ((0, 1), (0, 1))
MIDDLES = np.linspace(0.025, 0.975, 20)
RASTER = xr.DataArray(MIDDLES[:, None] + 0 * MIDDLES, {"y": MIDDLES, "x": MIDDLES}, ("y", "x"))
DAYS = pd.Series(pd.date_range("2020-01-01", "2021-12-31"), name="date")


def counts(model):
    return model.rvs_to_values[model["counts"]].data


def log_density(model):
    """At one state that means the same in any units: the start, with a field added."""
    point = model.initial_point()
    point["modes"] = np.random.default_rng(0).standard_normal(point["modes"].shape)
    return model.compile_logp(mode="FAST_COMPILE")(point)


@settings(max_examples=3, deadline=None, derandomize=True, database=None)
@given(st.integers(-9, 12), st.floats(-1e3, 1e3), st.integers(1, 2))
def test_units_origin_and_order_do_not_matter(power, shift, dimension):
    points = TREES.values[:, :dimension]
    moved = 3 * 10.0**power * (np.random.default_rng(1).permutation(points) + shift)
    first, second = build(points), build(moved)
    np.testing.assert_array_equal(counts(first), counts(second))
    assert log_density(first) == pytest.approx(log_density(second), abs=1e-3)


def test_counts_are_a_histogram():
    expected = np.histogram2d(*TREES.values.T, (7, 5), SQUARE)[0]
    np.testing.assert_array_equal(counts(build(TREES, SQUARE, cells=(7, 5))), expected.ravel())


@pytest.mark.parametrize(
    ("window", "area", "holds"),
    [
        ((0, 1, 0, 0.5), 0.5, lambda x, y: y <= 0.5),
        ([(0, 0), (1, 0), (0, 0.9)], 0.45, lambda x, y: x + y / 0.9 <= 1),
        (
            [[(0, 0), (1, 0), (1, 1), (0, 1)], [(0.2, 0.2), (0.8, 0.2), (0.2, 0.7)]],
            0.85,
            lambda x, y: (x <= 0.2) | (y <= 0.2) | ((x - 0.2) / 0.6 + (y - 0.2) / 0.5 >= 1),
        ),
        (RASTER[::-1] > 0.3, 0.7, lambda x, y: y >= 0.3),
    ],
    ids=["rectangle", "polygon", "hole", "mask"],
)
def test_windows(window, area, holds):
    model = build(TREES, window, drop_outside=True)
    assert model["exposure"].data.sum() == pytest.approx(area, rel=0.005)
    assert counts(model).sum() == holds(TREES["x"], TREES["y"]).sum()
    with pytest.raises(InputError, match=r"outside the window, the first at x 0\..*drop-outside"):
        build(TREES, window)


def test_points_on_the_boundary_are_counted():
    corners = [(0, 0), (1, 0), (0.3, 1)]
    assert counts(build([*corners, (0.65, 0.5), (0.5, 0)], corners)).sum() == 5
    model = build([0, 1, 3, 4, 4], [(3, 4), (0, 1)], cells=4)
    assert (counts(model).tolist(), model["exposure"].data.tolist()) == ([2, 3], [1, 1])


@pytest.mark.parametrize(
    ("times", "window"),
    [
        (DAYS, None),
        (DAYS.dt.date.tolist(), ("2020-01-01", datetime.date(2021, 12, 31))),
        (np.arange(1700, 2001).repeat(2), None),
        (pd.date_range("2015-01-01", periods=60, freq="MS").repeat(3), None),
    ],
    ids=["days", "days in a window", "years", "months"],
)
def test_rounding_makes_no_pattern(times, window):
    model = build(times, window)
    rates = counts(model) / model["exposure"].data
    np.testing.assert_allclose(rates, rates[0], rtol=1e-4)


def test_degrees_become_kilometres():
    places = pd.DataFrame({"lat": 59.5 + TREES["y"], "lon": 10 + 2 * TREES["x"]})
    model = build(places, ((10, 12), (59.5, 60.5)))
    sphere = 6371**2 * np.radians(2) * np.diff(np.sin(np.radians([59.5, 60.5])))
    assert model["exposure"].data.sum() == pytest.approx(sphere.item(), rel=1e-4)
    assert model["window"].data.shape == (256, 256)


def test_every_form_of_a_covariate_gives_one_design():
    table = RASTER.to_dataframe("height").reset_index().sample(frac=1, random_state=0)
    forms = [
        {"height": lambda x, y: y},
        {"height": RASTER},
        RASTER.to_dataset(name="height"),
        table,
    ]
    for covariates in forms:
        design = build(TREES, SQUARE, covariates, cells=4)["design"].data
        np.testing.assert_allclose(design[:, 0], np.tile([-3, -1, 1, 3], 4) / 5**0.5, atol=0.03)


def test_categories_and_dated_covariates():
    covariates = {"weekend": lambda dates: dates.day_of_week > 4, "day": DAYS.index.to_series(DAYS)}
    model = build(DAYS[:28], covariates=covariates)
    assert model.coords["covariate"] == ("weekend[True]", "day")
    weekend, day = model["design"].data.T
    np.testing.assert_allclose(weekend + 2 / 7, DAYS[:28].dt.day_of_week > 4, atol=1e-12)
    np.testing.assert_allclose(np.diff(day), 1 / np.arange(28).std())


@pytest.mark.parametrize(
    ("points", "options", "message"),
    [
        ([], {}, "no points"),
        ("trees.csv", {}, "read_points"),
        ([1.0, np.nan, 3.0], {}, "row 2.*drop-missing"),
        ([1.0, np.inf], {}, "infinite"),
        (["2020-01-01", "2020-02-01"], {}, "string values"),
        (np.ones((2, 9)), {}, "one or two columns"),
        ([3.0, 3.0], {}, "same time.*window"),
        ([1, 2], {"window": (5, 0)}, "below its upper"),
        ([1, 2], {"window": [(0, 3), (2, 4)]}, "overlap"),
        ([1, 2], {"window": (0, 1, 2)}, r"\(start, end\)"),
        ([1, 2], {"window": (5, 9), "drop_outside": True}, "units"),
        (DAYS, {"window": (2020, 2022)}, "must be dates"),
        (TREES, {"window": (0, 1)}, "xmin"),
        (TREES, {"window": [(0, 0), (1, 1), (2, 2)]}, "no area"),
        (TREES, {"window": np.ones((9, 9), bool)}, "DataArray"),
        (TREES, {"window": RASTER}, "booleans"),
        (TREES, {"cells": 1000}, "limit"),
        (TREES, {"cells": 2.5}, "whole number"),
        (TREES, {"smoothness": 0}, "smoothness"),
        (TREES, {"threshold": -1}, "threshold"),
        (TREES, {"covariates": {"z": RASTER[:10]}}, "'z' has no value at x"),
        (TREES, {"covariates": {"z": RASTER.where(RASTER < 0.5)}}, "'z' has no value"),
        (TREES, {"covariates": {"z": RASTER.values}}, "coordinates place it"),
        (TREES, {"covariates": {"z": lambda x, y: 0.1}}, "same in every cell"),
        (TREES, {"covariates": pd.DataFrame({"z": MIDDLES})}, "points' columns"),
    ],
)
def test_refusals_name_the_cause(points, options, message):
    with pytest.raises(InputError, match=message):
        build(points, **options)
