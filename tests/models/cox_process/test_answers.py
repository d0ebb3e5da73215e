import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

import shapezoo as sz
from shapezoo.data import InputError
from shapezoo.models import cox_process as cox

pytestmark = pytest.mark.filterwarnings("ignore::shapezoo.inference.ConvergenceWarning")
RUN = {"draws": 150, "tune": 100, "chains": 2, "cores": 1, "random_seed": 1, "progressbar": False}
TRIANGLE = [(0, 0), (400, 0), (0, 200)]


def stripes(x, y):
    return 10 * np.sin(y / 12)


def truth(x, y):
    return 0.02 * np.exp(0.06 * stripes(x, y) + 1.5 * np.exp(-(((x - 100) / 60) ** 2)))


@pytest.fixture(scope="module")
def simulated():
    rng = np.random.default_rng(0)
    x, y = rng.uniform(0, [400, 200], (rng.poisson(0.2 * 400 * 200), 2)).T
    trees = pd.DataFrame({"east": x, "north": y})[rng.uniform(0, 0.2, len(x)) < truth(x, y)]
    model = cox.build(trees, TRIANGLE, {"$wet$": stripes}, cells=28, drop_outside=True)
    return trees, sz.sample(model, **RUN)


def test_the_intensity_is_recovered(simulated):
    found = cox.intensity(simulated[1])
    assert found.dims == ("chain", "draw", "east", "north")
    assert found.sel(east=390, north=190, method="nearest").isnull().all()
    true, mean = truth(found["east"], found["north"]), found.mean(("chain", "draw"))
    assert abs(np.log(mean / true)).mean() < 0.15
    below = (found < true).mean(("chain", "draw"))
    assert ((below > 0.05) & (below < 0.95)).sum() / mean.count() > 0.8


def test_the_effect_is_in_the_covariates_units(simulated):
    effect = cox.effects(simulated[1]).loc["$wet$"]
    assert 0.04 < effect["slope_lower_95"] < 0.06 < effect["slope_upper_95"] < 0.08
    assert effect["ratio"] == pytest.approx(np.exp(effect["slope"] * effect["step"]), rel=0.01)


def test_counts_in_regions(simulated):
    trees, idata = simulated
    whole = cox.predicted_count(idata)
    left, right = (cox.predicted_count(idata, (x, (0, 200))) for x in ((0, 93), (93, 400)))
    np.testing.assert_allclose(left["expected"] + right["expected"], whole["expected"])
    assert right.attrs["size"] == pytest.approx(307**2 / 4, rel=0.01)
    seen = len(trees.query("east < 93 and east / 400 + north / 200 < 1"))
    assert abs(left["expected"].mean() - seen) < 2 * seen**0.5
    # The uncertainty of a total is Poisson's; a prediction has that twice over.
    for name, times in (("expected", 1), ("predicted", 2)):
        assert whole[name].var() / whole[name].mean() == pytest.approx(times, rel=0.3)
    with pytest.warns(UserWarning, match="beyond the window"):
        cox.predicted_count(idata, (0, 900, 0, 200))
    with pytest.raises(InputError, match="outside the window"):
        cox.predicted_count(idata, (350, 400, 150, 200))


def test_exceedance(simulated):
    chance = cox.exceedance(simulated[1], 0.05)
    assert chance.sel(east=100, north=20, method="nearest") > 0.99
    assert chance.sel(east=250, north=55, method="nearest") < 0.01


def test_plots_and_findings(simulated):
    idata = simulated[1]
    for plot in (cox.plot_intensity, cox.plot_uncertainty, cox.plot_exceedance):
        assert plot(idata).get_xlabel() == "east"
    assert cox.plot_effects(idata).get_yticklabels()[0].get_text() == r"\$wet\$"
    observed, replicates = (ax := cox.plot_predictive(idata)[1]).lines[1], ax.collections[0]
    medians = [line[48, 0] for line in replicates.get_segments()]
    assert observed.get_xdata()[48] == pytest.approx(np.mean(medians), rel=0.1)
    plt.close("all")
    said = " ".join(cox.SPEC.findings(idata))
    for phrase in ("east 0 to", "in $wet$ multiplies", "Left out as outside the window"):
        assert phrase in said


def test_a_steady_rate_shows_no_pattern_in_any_units():
    nanoseconds = 1e20 * np.random.default_rng(1).random(400)
    idata = sz.sample(cox.build(nanoseconds, (0, 1e20)), **RUN)
    assert "Nowhere" in " ".join(cox.SPEC.findings(idata))
    np.testing.assert_allclose(cox.intensity(idata).mean(("chain", "draw")), 4e-18, rtol=0.2)
    assert sz.diagnose(idata).max_rhat < 1.1
