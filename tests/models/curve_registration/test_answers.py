import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
import xarray as xr

import shapezoo as sz
from benchmarks.curve_sets import (
    CHECKED_TIMES,
    simulate,
    six_oscillations,
    two_oscillations,
    two_peaks,
)
from benchmarks.registration_convergence import peak_spreads
from shapezoo.data import InputError
from shapezoo.models import curve_registration as registration

DRAWS = ("chain", "draw")


def fit(*arguments, draws=None, **options):
    model = registration.build(*arguments, **options)
    return sz.sample(model, draws=draws, random_seed=1, cores=1, progressbar=False)


def warp_error(idata, truth):
    found = registration.warps(idata, CHECKED_TIMES, draws=100).mean(DRAWS).values
    return np.sqrt(np.mean((found - truth) ** 2))


def test_warps_are_labelled_increasing_and_centred(hip_fit, hips):
    warps = registration.warps(hip_fit, draws=30)
    assert warps.dims == ("chain", "draw", "curve", "time")
    assert warps.shape == (4, 30, 6, 20)
    assert list(warps.curve.values) == list(hips.curve.values)
    assert (warps.diff("time") > 0).all()
    assert abs(warps.mean("curve") - hips.time).max() < 2e-4
    assert abs(warps[..., [0, -1]] - hips.time[[0, -1]]).max() < 1e-12


def test_aligned_is_the_curve_at_its_warp(hip_fit, hips):
    time = [0.1, 0.5, 0.33]
    warps = registration.warps(hip_fit, time, draws=3)
    aligned = registration.aligned(hip_fit, time, draws=3)
    for name in hips.curve.values:
        expected = np.interp(warps.sel(curve=name), hips.time, hips.sel(curve=name))
        np.testing.assert_allclose(aligned.sel(curve=name), expected)


def test_the_template_carries_the_level_and_its_uncertainty(hip_fit, hips):
    average = registration.template(hip_fit, np.linspace(0.025, 0.975, 200)).mean("time")
    levels = hips.integrate("time") / 0.95
    standard_error = float(levels.std(ddof=1)) / np.sqrt(len(levels))
    assert abs(average.mean() - levels.mean()) < 0.2 * standard_error
    assert 1 < average.std() / standard_error < 1.6


def test_times_outside_the_data_and_foreign_results_are_refused(hip_fit):
    with pytest.raises(InputError, match="within"):
        registration.warps(hip_fit, [2.0])
    with pytest.raises(InputError, match="draws="):
        registration.warps(hip_fit, np.linspace(0.1, 0.9, 10**5))
    with pytest.raises(InputError, match="not a result"):
        registration.warps(xr.DataTree.from_dict({"posterior": hip_fit["posterior"].dataset}))


@pytest.mark.parametrize(("warp", "share_left"), [("template", 0.3), ("data", 0.4)])
def test_planted_warps_and_template_are_recovered_in_the_users_units(warp, share_left):
    curves, truth, _ = simulate(two_peaks, 0, concentration=15, noise=0.03, curves=15)
    idata = fit(50 * curves + 100, np.linspace(10, 30, 200), warp=warp)
    found = registration.warps(idata, 10 + 20 * CHECKED_TIMES).mean(DRAWS)
    assert np.std((found - 10) / 20 - truth) < share_left * np.std(truth - CHECKED_TIMES)
    time = np.linspace(10, 30, 401)
    template = registration.template(idata, time, draws=100).mean(DRAWS)
    aligned = registration.aligned(idata, time, draws=100).mean((*DRAWS, "curve"))
    assert abs(template - aligned).max() < 0.07 * 50
    srvf = registration.template(idata, time, srvf=True, draws=100).mean(DRAWS)
    rebuilt = (srvf * abs(srvf)).cumulative_integrate("time")
    assert float((rebuilt - template).std()) < 0.1 * float(template.std())


def test_noise_does_not_shrink_the_template():
    curves, _, _ = simulate(two_peaks, 1, concentration=50, noise=0.5, curves=60)
    template = registration.template(fit(curves), draws=100).mean(DRAWS)
    assert float(template.std()) == pytest.approx(two_peaks(template.time.values).std(), rel=0.1)


def test_gaps_and_times_that_differ_by_curve():
    curves, truth, _ = simulate(two_peaks, 2, concentration=15, noise=0.03, curves=12, points=400)
    curves[np.random.default_rng(0).random(curves.shape) < 0.85] = np.nan
    curves[0, :80] = curves[1, 330:] = curves[2, 150:250] = np.nan
    idata = fit(curves, np.linspace(0, 1, 400))
    assert sz.diagnose(idata).converged
    assert warp_error(idata, truth) < 0.4 * np.std(truth - CHECKED_TIMES)
    early = registration.aligned(idata, [0.02, 0.5], draws=5).sel(curve=0)
    assert early[..., 0].isnull().all()
    assert early[..., 1].notnull().all()
    assert registration.aligned(idata, [0.5], draws=5).sel(curve=2).isnull().all()


def test_six_oscillations_register():
    curves, truth, _ = simulate(six_oscillations, 0, concentration=6, noise=0.1, curves=12)
    idata = fit(curves)
    assert sz.diagnose(idata).converged
    assert warp_error(idata, truth) < 0.005


def test_noiseless_curves_converge_without_overconfidence():
    curves, truth, _ = simulate(two_oscillations, 1, concentration=6, noise=0.0, curves=20)
    idata = fit(curves)
    lower, upper = registration.warps(idata, CHECKED_TIMES).quantile([0.05, 0.95], DRAWS).values
    assert sz.diagnose(idata).converged
    assert np.mean((lower < truth) & (truth < upper)) > 0.85


def test_timing_is_uncertain_where_the_reference_has_a_gap():
    time, powers = np.linspace(0, 1, 60), np.linspace(0.8, 1.25, 6)
    curves = np.sin(9 * time ** powers[:, None])
    curves[0, :25] = np.nan
    idata = fit(curves, reference=0)
    assert sz.diagnose(idata).converged
    checked = np.array([0.2, 0.7])
    lower, upper = registration.warps(idata, checked)[:, :, 1:].quantile([0.01, 0.99], DRAWS).values
    truth = checked ** (0.8 / powers[1:, None])
    assert ((lower < truth) & (truth < upper)).all()
    assert ((upper - lower)[:, 0] > 1.5 * (upper - lower)[:, 1]).all()


def test_results_take_dates_when_the_curves_had_them(hips):
    dates = pd.date_range("2020-02-20", periods=20, tz="Europe/Oslo")
    idata = fit(pd.DataFrame(hips.values, columns=dates))
    by_date = registration.warps(idata, dates[3:5], draws=2)
    xr.testing.assert_identical(by_date, registration.warps(idata, [3, 4], draws=2))


def test_without_sampled_warps_the_template_itself_is_diagnosed(hip_fit):
    fixed = hip_fit.copy()
    fixed["posterior"] = hip_fit["posterior"].dataset.drop_vars("increments")
    variables = set(sz.diagnose(fixed).table["variable"])
    assert "template" in variables
    assert "warp" not in variables


def test_a_late_curve_has_a_warp_above_the_identity_and_the_reference_none():
    time = np.linspace(0, 1, 200)
    idata = fit([two_peaks(time), two_peaks(time**1.3)], time)
    warps = registration.warps(idata, [0.3, 0.7]).mean(DRAWS)
    np.testing.assert_allclose(warps[0], [0.3, 0.7])
    np.testing.assert_allclose(warps[1], np.array([0.3, 0.7]) ** (1 / 1.3), atol=0.01)
    np.testing.assert_allclose(registration.template(idata, draws=1)[0, 0], two_peaks(time))


@pytest.mark.parametrize("copies", [2, 4])
def test_exact_copies_get_the_identity(copies):
    curves = two_peaks(np.linspace(0, 1, 101)) + np.zeros((copies, 1))
    idata = fit(curves)
    assert warp_error(idata, CHECKED_TIMES) < 0.005


def test_the_girls_pubertal_peaks_come_together():
    idata = fit(sz.data.load_curves("growth_girls"), derivative=1)
    before, after = peak_spreads(idata)
    assert sz.diagnose(idata).converged
    assert before > 0.9
    assert after < 0.3


def test_plots_use_the_users_labels_and_axes(hip_fit):
    before, after = registration.plot_registration(hip_fit)
    assert before.get_ylabel() == "hip angle (degrees)"
    assert len(after.collections[0].get_segments()) == 6
    _, ax = plt.subplots()
    assert registration.plot_warps(hip_fit, ax, curves=["2", "5"]) is ax
    assert [text.get_text() for text in ax.get_legend().get_texts()] == ["2", "5"]
    assert registration.plot_template(hip_fit).get_xlabel() == "fraction of gait cycle"
    plt.close("all")
