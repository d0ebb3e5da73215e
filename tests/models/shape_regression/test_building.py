"""What shape regression takes, refuses and draws."""

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import shapezoo as sz
from shapezoo.data import InputError
from shapezoo.models import shape_regression as regression
from shapezoo.models.shape_regression.design import Design

pytestmark = pytest.mark.filterwarnings("ignore::shapezoo.inference.ConvergenceWarning")
BRAINS = sz.data.load_landmarks("brains")
TABLE = pd.DataFrame({name: BRAINS[name].values for name in ("age", "sex", "handed")})


@pytest.fixture(scope="module")
def result():
    labelled = BRAINS.assign_coords(sex=("specimen", np.where(TABLE["sex"] == "m", "$x^$", "<b>")))
    model = regression.build(labelled, "bs(age, df=3) + sex")
    return sz.sample(model, draws=40, chains=2, cores=1, random_seed=1, progressbar=False)


@pytest.mark.parametrize(
    "formula",
    [
        "age + I(age**2) + I(age**3)",
        "shape ~ age * sex",
        "bs(age, df=4) + C(handed, Treatment('r'))",
        "np.log(age) + sqrt(`age in days`) + I(age > 30)",
        "poly(age, 2):sex",
        "cr(age, df=4) + C(sex, Sum)",
        "sin(2 * np.pi * age / 12) + I(age % 7) + scale(age) + log(scale)",
    ],
)
def test_a_design_is_orthonormal_and_the_same_for_the_same_covariates(formula):
    table = TABLE.assign(**{"age in days": 365 * TABLE["age"], "scale": np.arange(1.0, 59)})
    design = Design(formula, table)
    np.testing.assert_allclose(
        design.matrix.T @ design.matrix / 58, np.eye(len(design.columns)), atol=1e-9
    )
    np.testing.assert_allclose(design.at(table[5:8]), design.matrix[5:8], atol=1e-9)


@pytest.mark.parametrize(
    "term",
    [
        "I(open('{path}', 'w'))",
        "I(age.to_csv('{path}'))",
        "np.save('{path}', age)",
        "I([open('{path}', 'w') for _ in age])",
        "I(age + 9**9**9)",
        "I(`age` + `sex`age`handed` + open('{path}', 'w').fileno())",
        "I(age + log('`', open('{path}', 'w'), '`'))",
    ],
)
def test_a_formula_runs_no_code(term, tmp_path):
    with pytest.raises(InputError):
        regression.build(BRAINS, term.format(path=tmp_path / "made"))
    assert not list(tmp_path.iterdir())


def spoilt(index, value):
    values = BRAINS.copy()
    values[index] = value
    return values


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        ((BRAINS, "Age"), {}, "no covariate 'Age'; there are .*'age'.*'centroid_size'"),
        ((BRAINS, "age +"), {}, "cannot be used"),
        ((BRAINS, "age + age^2"), {}, "write a power as"),
        ((BRAINS, "age ~ sex"), {}, "landmarks are the response"),
        ((BRAINS, "C(age, levels=[30, 45])"), {}, "cannot be used"),
        ((BRAINS, "x", {"x": TABLE["age"].astype(str)}), {}, "look like numbers"),
        ((BRAINS, "sex"), {"group": "sex"}, "both the group"),
        ((BRAINS, "0 + sex"), {}, "intercept"),
        ((BRAINS, "age | sex"), {}, "group"),
        ((BRAINS, "age + I(2 * age)"), {}, "2 . age.* follows from"),
        ((BRAINS[BRAINS["sex"] == "m"], "age + sex"), {}, "'sex' has one level"),
        ((BRAINS, "log(age - 30)"), {}, "not a finite number for '2'"),
        ((BRAINS[:4], "age + I(age**2)"), {}, "at least 5 specimens"),
        ((BRAINS, "x", {"x": [np.nan, *range(57)]}), {}, "x is missing for '1'.*--drop-missing"),
        ((BRAINS, "x", {"x": range(57)}), {}, "58 specimens but 57"),
        ((BRAINS, "age", TABLE.rename(index="X{}".format)), {}, "'X0'.*lack '1'.*row order"),
        ((BRAINS.values[0],), {}, "must have shape"),
        ((spoilt((3, 0, 0), np.inf),), {}, "'4' has an infinite"),
        ((spoilt((3, slice(2, None)), np.nan),), {}, "pose of '4'.*--exclude"),
        ((spoilt((slice(None), 6), np.nan),), {}, "landmark '7' is missing"),
        ((BRAINS.values[..., :1] * [1, 2, 3],), {}, "on one line"),
        ((np.broadcast_to(1.0, (200_000, 100, 3)),), {}, "limit"),
        ((BRAINS,), {"group": "centroid_size"}, "one with several"),
        ((BRAINS,), {"factors": 60}, "at most 56"),
        ((BRAINS,), {"noise": "iid", "factors": 2}, "factors"),
        ((BRAINS,), {"student_t": 1}, "above 2"),
    ],
)
def test_bad_input_gets_a_message_that_names_the_cause(arguments, options, message):
    with pytest.raises(InputError, match=message):
        regression.build(*arguments, **options)


def test_covariates_join_by_name_in_any_order():
    named = TABLE.assign(specimen=np.arange(1, 59)).sample(frac=1, random_state=0)
    bare = BRAINS.drop_vars(list(TABLE))
    designs = [
        regression.build(*arguments)["design"].data
        for arguments in (
            (BRAINS, "age + sex"),
            (bare, "age + sex", named),
            (bare, "age + sex", named.set_index("specimen")),
            (bare, "age + sex", named.rename(columns={"specimen": "ID"})),
            (bare.values, "age + sex", TABLE),
        )
    ]
    np.testing.assert_allclose(designs, [designs[0]] * 5)


@pytest.mark.parametrize(
    ("new", "message"),
    [
        ({"age": 30}, "lack 'sex'"),
        ({"age": 30, "sex": "f"}, "never 'f'"),
        ({"age": "old", "sex": "<b>"}, "fitted as a number"),
        ({"age": [np.nan], "sex": ["<b>"]}, "not a finite number"),
        ({"age": 300, "sex": "<b>"}, "bounds"),
    ],
)
def test_new_covariates_are_checked(result, new, message):
    with pytest.raises(InputError, match=message):
        regression.predict(result, new)


@pytest.mark.parametrize("view", ["xz", "3d"])
@pytest.mark.parametrize("name", ["shapes", "displacements", "grid", "mode"])
def test_plots_draw_in_a_plane_and_in_space(result, name, view):
    ax = Figure().add_subplot(projection="3d" if view == "3d" else None)
    options = {} if name == "mode" else {"covariate": "sex"}
    assert getattr(regression, f"plot_{name}")(result, ax, view=view, **options) is ax
    ax.figure.draw_without_rendering()
    width = np.ptp(regression.predict(result, draws=1).values[0, 0, 0], axis=0)
    assert width.min() < np.ptp(ax.get_xlim()) < 3 * width.max()


def test_an_ellipse_holds_95_percent_of_its_draws():
    from matplotlib.path import Path

    from shapezoo.plotting.shapes import ellipses

    draws = np.random.default_rng(0).multivariate_normal([3, 1], [[4, 1.5], [1.5, 1]], (4000, 1))
    ax = Figure().add_subplot()
    ellipses(ax, draws, "k")
    inside = Path(ax.collections[0].get_segments()[0]).contains_points(draws[:, 0])
    assert inside.mean() == pytest.approx(0.95, abs=0.015)


def test_the_report_names_outliers_mirror_images_and_what_was_dropped(tmp_path):
    landmarks = sz.data.load_landmarks("rats")[::4].copy()
    landmarks[3, :, 0] *= -1
    landmarks[7, :2] = landmarks.values[7, [5, 4]]
    age = landmarks["age_days"].values.copy()
    age[1] = np.nan
    model = regression.build(landmarks, "age", {"age": age}, drop_missing=True)
    idata = sz.sample(model, draws=20, chains=2, cores=1, random_seed=1, progressbar=False)
    page = sz.report(idata, tmp_path / "report.html").read_text(encoding="utf-8")
    for sentence in ("can align: 13.", "other specimens: 29.", "missing covariate: 5."):
        assert sentence in page


def test_each_type_of_covariate_keeps_its_meaning(tmp_path):
    order = ["young", "middle", "old"]
    covariates = {
        "stage": pd.Categorical(np.array(order)[np.arange(58) % 3], [*order, "unseen"]),
        "born": pd.Timestamp("2000-01-01") - pd.to_timedelta(365 * TABLE["age"], "D"),
        "rare": np.arange(58) < 2,
        "dose (mg)": 2020101 + np.arange(58) // 20,
    }
    model = regression.build(BRAINS, "stage + born + rare + C(`dose (mg)`)", covariates, factors=1)
    assert len(model.coords["column"]) == 7
    idata = sz.sample(model, draws=10, chains=2, cores=1, random_seed=1, progressbar=False)
    contrasts = regression.effects(idata).query("kind == 'contrast'").index
    for name in ("stage: old against young", "rare: 1 against 0", "2020103 against 2020102"):
        assert contrasts.str.endswith(name).any()
    assert "young to old" in regression.plot_grid(idata, Figure().add_subplot()).get_title("left")
    regression.plot_displacements(idata, Figure().add_subplot(), covariate="rare")
    new = {name: values[0] for name, values in covariates.items()}
    np.testing.assert_allclose(regression.predict(idata, new), regression.predict(idata)[:, :, :1])
    with pytest.raises(InputError, match="was never"):
        regression.predict(idata, new | {"dose (mg)": 2.5})


def test_uneven_noise_is_not_taken_for_factors():
    from benchmarks.landmark_sets import simulate

    landmarks, formula, _ = simulate(3000, 40, seed=0)
    assert 10 <= len(regression.build(landmarks, formula).coords["factor"]) <= 13
