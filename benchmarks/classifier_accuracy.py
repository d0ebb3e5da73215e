"""Held-out log loss and accuracy, against scikit-learn on the same folds; and a source of noise."""

import warnings

import numpy as np
from sklearn.gaussian_process import GaussianProcessClassifier
from sklearn.gaussian_process.kernels import RBF, ConstantKernel
from sklearn.metrics import log_loss
from sklearn.model_selection import GridSearchCV
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import shapezoo as sz
from shapezoo.models import gp_classifier
from shapezoo.models.gp_classifier.sources import Source, tables_of

from .classifier_sets import Cases, real_cases
from .table import Table

FOLDS, DRAWS = 3, 300


def laplace(fitted: Cases, held_out: Cases) -> np.ndarray:
    """scikit-learn's classifier, with its amplitude and lengthscale optimised."""
    train, test = (np.hstack([*tables_of(part.features).values()]) for part in (fitted, held_out))
    scaler = StandardScaler().fit(train)
    peer = GaussianProcessClassifier(ConstantKernel() * RBF(train.shape[1] ** 0.5))
    with warnings.catch_warnings(action="ignore"):
        return peer.fit(scaler.transform(train), fitted.labels).predict_proba(
            scaler.transform(test)
        )


def support_vectors(fitted: Cases, held_out: Cases) -> np.ndarray:
    """An SVM on the sum of the sources' kernels, with its cost chosen by cross-validation."""
    tables, new = tables_of(fitted.features), tables_of(held_out.features)
    sources = [Source.learn(name, "rbf", table, True) for name, table in tables.items()]
    search = GridSearchCV(SVC(kernel="precomputed"), {"C": np.logspace(-2, 2, 9)})
    search.fit(sum(source.kernel for source in sources), fitted.labels)
    return search.predict(sum(s.kernel_at(s.encode(new[s.name]))[0] for s in sources))


def main() -> None:
    table = Table("Cases", "Log loss", "scikit-learn's", "Accuracy", "scikit-learn's", "SVM's")
    for name in ("pima", "breast_cancer", "digit_views"):
        cases = real_cases(name)
        ours = gp_classifier.cross_validate(*cases, folds=FOLDS, draws=DRAWS)
        theirs, right = np.empty(ours.probabilities.shape), 0
        for fold in range(FOLDS):
            fitted, held_out = cases.take(ours.fold != fold), cases.take(ours.fold == fold)
            theirs[ours.fold == fold] = laplace(fitted, held_out)
            right += (support_vectors(fitted, held_out) == held_out.labels).sum()
        accuracies = ours.accuracy, np.mean(theirs.argmax(1) == ours.truth), right / len(theirs)
        losses = ours.log_loss, log_loss(ours.truth, theirs)
        table.row(name, *(f"{x:.4f}" for x in losses), *(f"{x:.1%}" for x in accuracies))

    print()
    views, digits = real_cases("digit_views", 62)
    views["noise"] = np.random.default_rng(0).normal(size=(62, 100))
    idata = sz.sample(gp_classifier.build(views, digits), random_seed=1, progressbar=False)
    weights = gp_classifier.source_weights(idata)
    shares = (weights.sum("class") / weights.sum(("class", "source"))).mean(("chain", "draw"))
    Table(*shares["source"].values).row(*(f"{share:.1%}" for share in shares.values))


if __name__ == "__main__":
    main()
