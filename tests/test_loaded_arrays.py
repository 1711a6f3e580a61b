"""A file whose arrays do not fit together is refused."""

from operator import attrgetter
from types import SimpleNamespace

import numpy as np
import pytest

import survbag as sb
from survbag.trees.records import Nodes
from tests.fixtures.make_models import FOLDER, make_data

FORMULA = "Surv(time, status) ~ age + stage"


def put(array, position, value):
    array = array.copy()
    array[position] = value
    return array


def first_leaf(forest):
    return np.flatnonzero(forest.column == -1)[0]


TREES, DSA = "BaggedSurvivalTrees predictor_.trees", "SurvivalDSA polynomial_"
PRIOR = "BaggedSurvivalTrees predictor_.prior"
FAULTS = [
    (TREES, "child", lambda a, f: put(a, 0, len(a) - 1), "tree's child"),
    (TREES, "child", lambda a, f: put(a, 0, 2**63 - 1), "tree's child"),
    (TREES, "child", lambda a, f: put(a, 0, 0), "tree's child"),
    (TREES, "child", lambda a, f: put(a, f.roots[1], -f.roots[1]), "tree's child"),
    (TREES, "child", lambda a, f: put(a, first_leaf(f), -1), "leaf's jumps"),
    (TREES, "child", lambda a, f: a.astype(float), "Nodes.child"),
    (TREES, "n_jumps", lambda a, f: put(a, first_leaf(f), len(f.jump_step) + 1), "leaf's jumps"),
    (TREES, "jump_step", lambda a, f: put(a, 0, len(f.times) + 1), "leaf's jumps"),
    (TREES, "column", lambda a, f: put(a, 0, len(f.is_factor)), "tree's column"),
    (TREES, "column", lambda a, f: put(a, 0, -2), "tree's column"),
    (TREES, "roots", lambda a, f: put(a, -1, len(f.nodes.column)), "tree's root"),
    (TREES, "roots", lambda a, f: a[:0], "Trees.roots"),
    (TREES, "is_factor", lambda a, f: put(a, 0, True), "forest's factors"),
    (TREES, "is_factor", lambda a, f: a[1:], "forest's factors"),
    (TREES, "left_levels", lambda a, f: a[:, :0], "Nodes.left_levels"),
    (TREES, "jump_size", lambda a, f: a[1:], "Nodes.jump_size"),
    (TREES, "jump_slope", lambda a, f: f.nodes.jump_size[1:], "Nodes.jump_slope"),
    (TREES, "times", lambda a, f: a[::-1], "order of times"),
    (PRIOR, "weight", lambda w, p: 1.5, "prior's weight"),
    (f"{PRIOR}.score.terms", "curved", lambda a, t: put(a, 0, 99), "prior's terms"),
    (f"{PRIOR}.score.terms", "pairs", lambda a, t: put(a, 0, -1), "prior's terms"),
    (f"{PRIOR}.score.terms", "references", lambda a, t: a + 99, "prior's terms"),
    (f"{PRIOR}.score", "coef", lambda a, s: a[1:], "RiskScore.coef"),
    (DSA, "terms", lambda a, p: put(a, 1, len(p.columns.feature)), "polynomial's term"),
    (DSA, "terms", lambda a, p: put(a, 1, [-1, 0]), "polynomial's term"),
    (DSA, "coef", lambda a, p: a[:, 1:], "Polynomial.coef"),
    (f"{DSA}.columns", "feature", lambda a, c: a + 100, "polynomial's column"),
    (f"{DSA}.columns", "scale", lambda a, c: a[:1], "Basis.scale"),
    ("DSAClassifier polynomial_", "coef", lambda a, p: a[:1], "Polynomial.coef"),
    ("SurvivalDSA predictor_.calibration", "slopes", lambda a, c: a[1:], "ScoreCurves.slopes"),
    ("Cox predictor_", "coef", lambda a, m: a[1:], "ProportionalHazards.coef"),
    ("KaplanMeier predictor_.curve", "values", lambda a, c: a[1:], "Curve.values"),
    ("Cox design_.atoms", "levels", lambda d, _: {"stage": (*"abcdefgh", *d["stage"])}, "levels"),
    ("Cox design_", "column_feature", lambda a, d: a + 1, "design's columns"),
]


@pytest.mark.parametrize(("where", "field", "change", "message"), FAULTS)
def test_arrays_that_do_not_fit_together(tmp_path, where, field, change, message):
    name, attribute = where.split()
    model = sb.load(FOLDER / f"{name}.survbag")
    part = attrgetter(attribute)(model)
    if name == "BaggedSurvivalTrees" and field in Nodes._fields:
        view = SimpleNamespace(**vars(part), **part.nodes._asdict())
        field, new = "nodes", part.nodes._replace(**{field: change(getattr(view, field), view)})
    else:
        new = change(getattr(part, field), part)
    object.__setattr__(part, field, new)
    model.save(tmp_path / "model")
    with pytest.raises(ValueError, match=f"truncated or damaged.*{message}"):
        sb.load(tmp_path / "model")


def test_a_stacks_members_are_checked(tmp_path):
    def refused(stack, message):
        stack.save(tmp_path / "model")
        with pytest.raises(ValueError, match=f"truncated or damaged.*{message}"):
            sb.load(tmp_path / "model")

    stack = sb.load(FOLDER / "SurvivalStack.survbag")
    stack.estimators_["cox"] = sb.Cox().fit(FORMULA, make_data())
    refused(stack, "Scaling.center")
    del stack.estimators_["cox"]
    refused(stack, "stack's weights")
    stack.estimators_["trees"].predictor_.trees.nodes.child[0] = 0
    refused(stack, "tree's child")
