"""A fit needs only the columns that it uses."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import survbag as sb
from survbag.survival.predictor import Mixture

FORMULA = "Surv(time, status) ~ ."
OUTCOME = ["time", "status"]


def trees(seed=0):
    options = {"bootstrap": "efron", "min_samples_leaf": 30, "max_features": 40}
    return sb.BaggedSurvivalTrees(n_estimators=2, random_state=seed, n_jobs=1, **options)


def used(fit):
    column = fit.predictor_.trees.nodes.column
    return [fit.design_.features[each] for each in np.unique(column[column >= 0])]


@pytest.fixture(scope="module")
def data():
    rng = np.random.default_rng(0)
    x = pd.DataFrame(rng.normal(size=(150, 40))).add_prefix("x")
    return x.assign(
        site=rng.choice(["a", "b"], 150), time=rng.exponential(np.exp(-2 * x.x1)), status=1
    )


@pytest.fixture(scope="module")
def fit(data):
    return trees().fit(FORMULA, data)


def test_the_used_columns_give_the_predictions_of_all(fit, data):
    few, every = data[used(fit) + OUTCOME], fit.design_.encode(data)
    assert few.shape[1] < 10
    assert_array_equal(fit.predict(few), fit.predictor_.risk(every))
    assert_array_equal(fit.predict_survival(few), fit.predictor_.curves(every, fit.times_))
    assert fit.score(few) == fit.score(data) > 0.7
    assert_array_equal(fit.predict(data.assign(site="unseen")), fit.predict(few))


def test_inspection_needs_no_more(fit, data):
    few = data[used(fit) + OUTCOME]
    importance = fit.permutation_importance(few, random_state=0)
    assert importance.index[0] == "x1"
    assert (importance.drop(used(fit)) == 0).all(axis=None)
    assert_array_equal(fit.partial_dependence(few, "x1"), fit.partial_dependence(data, "x1"))
    assert fit.partial_dependence(data, "site")["risk"].nunique() == 1
    assert len(fit.plot_survival(few[:2]).lines) == 2


@pytest.mark.parametrize("method", ["predict", "score", "permutation_importance"])
def test_a_used_column_is_still_needed(fit, data, method):
    with pytest.raises(ValueError, match="no column 'x1'"):
        getattr(fit, method)(data.drop(columns="x1"))


def test_an_array_s_columns_go_by_name_only_if_all_the_names_are_its_own(data):
    X = data.filter(like="x")
    fit = trees().fit(X.to_numpy(), sb.Surv(data.time, data.status))
    expected = fit.predict(X.to_numpy())
    # These are named from x0, and so are matched by position.
    assert_array_equal(fit.predict(X), expected)
    assert_array_equal(fit.predict(X.set_axis(fit.design_.inputs, axis=1)[used(fit)]), expected)
    with pytest.raises(ValueError, match="expecting 40 features"):
        fit.predict(X.to_numpy()[:, :39])


def test_a_mixture_needs_what_its_weighted_members_need(fit, data):
    fits = [fit, *(model.fit(FORMULA, data) for model in (trees(1), sb.KaplanMeier(), sb.Cox()))]
    mixture = Mixture([each.predictor_ for each in fits], np.array([1, 1, 1, 0]), fit.times_)
    assert {fit.design_.features[i] for i in mixture.features()} == {*used(fit), *used(fits[1])}
    assert replace(mixture, weights=np.ones(4)).features() is None


def test_an_exact_prior_needs_every_column(data):
    fit = sb.BaggedSurvivalTrees(n_estimators=2, n_jobs=1).fit(FORMULA, data)
    with pytest.raises(ValueError, match="no column 'x7'"):
        fit.predict(data.drop(columns="x7"))
