"""What the classifier takes, refuses and predicts."""

import numpy as np
import pandas as pd
import pymc as pm
import pytest
import xarray as xr
from matplotlib.figure import Figure
from sklearn.base import clone
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import shapezoo as sz
from shapezoo.data import InputError
from shapezoo.models import gp_classifier as classifier
from shapezoo.models.gp_classifier.validation import assign_folds

pytestmark = pytest.mark.filterwarnings("ignore::shapezoo.inference.ConvergenceWarning")
PIMA, DIABETES = (part[:60] for part in sz.data.load_features("pima"))
RNG = np.random.default_rng(0)
KINDS = np.arange(45) % 3
SOURCES = {
    "signal": RNG.normal(size=(45, 2)) + 2.5 * np.eye(3)[KINDS, :2],
    "noise": RNG.normal(size=(45, 30)),
}


def fit(*arguments, draws=150, **options):
    model = classifier.build(*arguments, **options)
    return sz.sample(
        model, draws=draws, tune=80, chains=2, cores=1, random_seed=1, progressbar=False
    )


@pytest.fixture(scope="module")
def three():
    return fit(SOURCES, [("kind", kind) for kind in KINDS], draws=300)


@pytest.mark.parametrize(
    ("features", "labels", "options"),
    [
        (PIMA, DIABETES, {"kernel": "matern"}),
        (PIMA[["glu", "bmi"]], DIABETES, {"ard": True}),
        (SOURCES, KINDS, {"kernel": {"signal": "rbf", "noise": "linear"}}),
    ],
)
def test_predicting_the_fitted_cases_gives_their_posterior(features, labels, options):
    idata = fit(features, labels, draws=20, **options)
    latent = idata["posterior"]["latent"].values
    latent = np.stack([0 * latent, latent], axis=2) if latent.ndim == 3 else latent
    expected = (np.exp(latent) / np.exp(latent).sum(axis=2, keepdims=True)).mT
    np.testing.assert_allclose(
        classifier.predict(idata, features), expected.mean((0, 1)), atol=3e-3
    )
    draws = classifier.predict(idata, features, average=False)
    assert draws.dims == ("chain", "draw", "observation", "class")
    np.testing.assert_allclose(draws, expected, atol=0.03)


def test_a_prediction_is_the_posterior_of_a_case_without_a_label():
    """Far from the data it must fall back on the prior, which needs the right variance."""
    idata = fit(PIMA[["glu"]], DIABETES)
    posterior, level = idata["posterior"], idata["constant_data"]["level"].values[0]
    far = classifier.predict(idata, {"features": pd.DataFrame({"glu": [1e6]})}, average=False)
    odds = np.log(far[..., 0, 1] / far[..., 0, 0]) - level
    assert 1 < (odds / posterior["amplitude"]).var() < 2.2
    assert classifier.predict(idata, pd.DataFrame({"glu": [70, 190]})).values.argmax(
        1
    ).tolist() == [0, 1]


def test_units_and_the_order_of_columns_do_not_matter():
    changed = (PIMA * 10.0 ** np.arange(7) + 5).iloc[:, ::-1]
    first, second = (fit(table, DIABETES, draws=10) for table in (PIMA, changed))
    found = classifier.predict(second, changed[:9].iloc[:, ::-1])
    np.testing.assert_allclose(found, classifier.predict(first, PIMA[:9]), atol=1e-4)
    np.testing.assert_allclose(found[3:4], classifier.predict(second, changed[3:4]))


def test_a_source_of_noise_gets_little_weight(three, tmp_path):
    three.to_netcdf(tmp_path / "fit.nc")
    weights = classifier.source_weights(xr.load_datatree(tmp_path / "fit.nc"))
    assert weights.dims == ("chain", "draw", "class", "source")
    assert weights["class"].values.tolist() == [("kind", 0), ("kind", 1), ("kind", 2)]
    signal, noise = np.median(weights, axis=(0, 1)).T
    assert noise.mean() < 0.3 * signal.mean()


def test_a_precomputed_kernel_gives_what_its_features_give():
    centred = SOURCES["signal"] - SOURCES["signal"][:30].mean(axis=0)
    gram = centred @ centred.T
    direct = fit(centred[:30], KINDS[:30], kernel="linear", standardise=False, draws=20)
    given = fit(gram[:30, :30], KINDS[:30], kernel="precomputed", draws=20)
    given["posterior"] = direct["posterior"]
    new = np.column_stack([gram[30:, :30], np.diag(gram)[30:]])
    expected = classifier.predict(direct, centred[30:])
    np.testing.assert_allclose(classifier.predict(given, new), expected, atol=1e-6)


def test_a_pymc_kernel_is_learnt_and_predicts_as_the_built_in_one():
    table = PIMA[["glu", "bmi"]]
    built_in = fit(table, DIABETES, draws=300)
    values = built_in["constant_data"]["features_0"].values
    squares = ((values[:, None] - values) ** 2).sum(axis=2)
    length = pm.LogNormal.dist(0.5 * np.log(np.median(squares[squares > 0])), 1)
    model = classifier.build(table, DIABETES, kernel=pm.gp.cov.ExpQuad(2, length))
    idata = sz.sample(model, draws=300, chains=2, cores=1, random_seed=1, progressbar=False)
    assert "kernel_1" in idata["posterior"]
    found = classifier.predict(idata, table + 3, model=model, draws=100)
    np.testing.assert_allclose(found, classifier.predict(built_in, table + 3), atol=0.05)
    with pytest.raises(InputError, match="model="):
        classifier.predict(idata, table)


@pytest.mark.parametrize("labels", [["a"] * 5 + ["b"] * 6 + ["lone"], ["a"] * 11 + ["lone"]])
def test_awkward_tables_work(labels):
    table = pd.DataFrame({"x": np.arange(12) // 4, "same": 7.0, "word": list("uuuvvvwwwuuu")})
    table["when"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(table["x"], "D")
    idata = fit(table, labels, draws=30)
    with pytest.warns(UserWarning, match="'word'.*never 'new'"):
        found = classifier.predict(idata, table.assign(word="new", same=1e9))
    np.testing.assert_allclose(found.sum("class"), 1)
    assert found["class"].values.tolist() == sorted(set(labels))
    assert "Constant, and so unused: 'same'" in " ".join(classifier.SPEC.findings(idata))


def test_a_kernel_of_rank_zero_works():
    idata = fit({"flat": np.ones((45, 45))}, KINDS, kernel="precomputed", draws=100)
    np.testing.assert_allclose(classifier.predict(idata, np.ones((1, 45))), 1 / 3, atol=0.05)


@pytest.mark.parametrize(
    ("features", "labels", "options", "message"),
    [
        (PIMA.assign(bp=PIMA["bp"].mask(PIMA.index == 5)), DIABETES, {}, "'bp'.*missing.*'5'"),
        (PIMA, DIABETES.mask(PIMA.index == 5), {}, "missing in column 'type'"),
        (PIMA, DIABETES.replace("Yes", "No"), {}, "column 'type' hold one class only"),
        (PIMA, DIABETES[1:], {}, "60 rows, but there are 59"),
        (PIMA, DIABETES.rename(index=str), {}, "reset the index"),
        (PIMA.reset_index(drop=True), DIABETES.reset_index(drop=True)[::-1], {}, "sort both"),
        (PIMA.assign(type=DIABETES), DIABETES, {}, "also among the features"),
        (PIMA.assign(bp=["n/a", *PIMA["bp"][1:]]), DIABETES, {}, "'bp'.*not a number"),
        (PIMA, np.arange(60), {}, "60 classes"),
        (PIMA, DIABETES, {"kernel": "cubic"}, "must be one of"),
        (PIMA, DIABETES, {"kernel": "precomputed"}, "square"),
        (1 - np.eye(60), DIABETES, {"kernel": "precomputed"}, "distance matrix"),
        (SOURCES, KINDS, {"ard": True}, "two classes and one table"),
        (np.zeros((20_000, 1)), np.arange(20_000) % 2, {}, "GB"),
    ],
)
def test_bad_input_gets_a_message_that_names_the_cause(features, labels, options, message):
    with pytest.raises(InputError, match=message):
        classifier.build(features, labels, **options)


def test_labels_follow_their_rows_names():
    model = classifier.build(PIMA, DIABETES.sample(frac=1, random_state=0))
    np.testing.assert_array_equal(model.rvs_to_values[model["labels"]].data, DIABETES == "Yes")


def test_an_array_meets_shuffled_labels_by_position():
    labels = DIABETES.reset_index(drop=True).sample(frac=1, random_state=0)
    model = classifier.build(PIMA.to_numpy(), labels)
    np.testing.assert_array_equal(model.rvs_to_values[model["labels"]].data, labels == "Yes")


def test_new_columns_are_checked(three):
    with pytest.raises(InputError, match="'signal' lacks '1' and was not fitted with 'z'"):
        classifier.predict(
            three, SOURCES | {"signal": pd.DataFrame(SOURCES["signal"], columns=["0", "z"])}
        )
    with pytest.raises(InputError, match="fitted sources"):
        classifier.predict(three, SOURCES["signal"])


@pytest.mark.parametrize("seed", range(5))
def test_folds_are_stratified_and_keep_groups_whole(seed):
    rng = np.random.default_rng(seed)
    codes, groups = rng.choice(3, 80, p=[0.6, 0.3, 0.1]), rng.permutation(80) % 17
    counts = pd.crosstab(assign_folds(codes, np.arange(80), 5, seed), codes)
    assert len(counts) == 5
    assert (counts.max() - counts.min()).max() <= 1
    folds = pd.Series(assign_folds(codes, groups, 5, seed))
    assert folds.nunique() == 5
    assert folds.groupby(groups).nunique().max() == 1


def test_cross_validation_scores_held_out_cases_only():
    from sklearn import metrics

    found = classifier.cross_validate(SOURCES, KINDS, folds=3, draws=60)
    chances = found.probabilities.values
    assert found.log_loss == pytest.approx(metrics.log_loss(KINDS, chances))
    assert found.accuracy == metrics.accuracy_score(KINDS, chances.argmax(1)) > 0.7
    np.testing.assert_array_equal(
        found.confusion, metrics.confusion_matrix(KINDS, chances.argmax(1))
    )
    assert found.calibration["count"].sum() == 3 * 45
    gram = SOURCES["noise"] @ SOURCES["noise"].T
    assert (
        classifier.cross_validate(gram, KINDS, kernel="precomputed", folds=2, draws=60).log_loss > 1
    )


def test_the_estimator_works_in_a_pipeline():
    estimator = classifier.GPClassifier(
        sources={"signal": [0, 1], "noise": slice(2, None)}, draws=40, chains=1, random_state=0
    )
    pipeline, table = (
        make_pipeline(StandardScaler(), clone(estimator)),
        np.hstack([*SOURCES.values()]),
    )
    assert cross_val_score(pipeline, table, np.array(list("cab"))[KINDS], cv=2).mean() > 0.7


def test_the_surface_shades_each_class_where_its_cases_are(three):
    ax = classifier.plot_surface(three, Figure().add_subplot(), columns=("0", "1"))
    [image], (left, right, bottom, top) = ax.images, ax.images[0].get_extent()
    for cases in ax.collections:
        x, y = (cases.get_offsets().mean(axis=0) - [left, bottom]) / [right - left, top - bottom]
        shade, color = (
            1 - image.get_array()[int(45 * y), int(45 * x)],
            1 - cases.get_facecolor()[0, :3],
        )
        np.testing.assert_allclose(shade / shade.sum(), color / color.sum(), atol=1e-6)
