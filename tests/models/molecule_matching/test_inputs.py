import numpy as np
import pandas as pd
import pymc as pm
import pytest

from shapezoo.custom_dists import PartialMatching
from shapezoo.data import InputError
from shapezoo.data.molecules import load_molecule
from shapezoo.models import molecule_matching

POINTS = np.random.default_rng(0).normal(size=(6, 3))


@pytest.mark.parametrize(
    ("a", "options", "message"),
    [
        ("a.pdb", {}, "read_molecule reads a file"),
        (POINTS[:2], {}, "has 2 points"),
        (POINTS[:, :2], {}, "2 coordinates, but b has 3"),
        (POINTS.T, {}, r"not \(3, 6\)"),
        (np.ones((5, 3)), {}, "all its points in one place"),
        (np.vstack([POINTS, [0, np.nan, 0]]), {}, "point 7 of a"),
        (1e200 * POINTS, {}, "unit nearer"),
        (np.zeros((5001, 3)), {}, "3 to 5,000"),
        ([["x", "y", "z"]] * 3, {}, "table of numbers"),
        (pd.DataFrame(POINTS, list("uvwxyu")), {}, "two points named 'u'"),
        (POINTS, {"overlap": 1.5}, "overlap"),
        (POINTS, {"related": 0}, "related"),
        (POINTS, {"conservation": 1}, "conservation"),
        (POINTS, {"gap_cost": 3}, "ordered matchings only"),
        (POINTS, {"transform": "bent"}, "'rigid', 'similarity' or 'affine'"),
        (POINTS, {"transform": "affine", "space": "quotient"}, "quotient model is rigid"),
        (POINTS, {"known": [(0, 9)]}, "names '9', but the points of b are"),
        (POINTS, {"known": [(0, 1), (2, 1)]}, "'1' of b two partners"),
        (POINTS, {"known": [(0, 1), (1, 0)], "ordered": True}, "cross"),
        (POINTS, {"priors": {"matching": PartialMatching.dist(6, 7)}}, r"dist\(len\(b\), len"),
        (POINTS, {"priors": {"matching": PartialMatching.dist(6, 6)}, "overlap": 0.5}, "not both"),
        (POINTS, {"known": [1, 2]}, "must be pairs"),
        (POINTS, {"priors": {"scale": pm.HalfNormal.dist()}}, "priors are matching, noise"),
    ],
)
def test_bad_input(a, options, message):
    with pytest.raises(InputError, match=message):
        molecule_matching.build(a, POINTS, **options)


def test_too_many_pairs_are_refused():
    many = np.random.default_rng(0).normal(size=(4000, 3))
    with pytest.raises(InputError, match="16,000,000 pairs"):
        molecule_matching.build(many, many)


def test_residues_do_not_match_atoms():
    with pytest.raises(InputError, match="has residues, but cortisol has atoms"):
        molecule_matching.build(load_molecule("2gtl_A"), load_molecule("cortisol"))


def test_a_table_gives_its_axes_labels_and_kinds():
    table = pd.DataFrame(POINTS[:, ::-1], list("uvwxyz"), list("ZYX")).assign(kind="C", mass=12)
    model = molecule_matching.build(table, table[:4])
    assert model.coords["point_a"] == tuple("uvwxyz")
    np.testing.assert_array_equal(model["source"].get_value(), POINTS[:4])
    assert "kinds" in model.named_vars


def test_only_proteins_are_ordered_by_default():
    def is_ordered(*names):
        model = molecule_matching.build(*map(load_molecule, names))
        return model["matching"].owner.op.matchings.ordered

    assert is_ordered("2gtl_A", "2gtl_B")
    assert not is_ordered("cortisol", "estrone")
