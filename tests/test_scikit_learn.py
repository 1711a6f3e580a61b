"""scikit-learn's own checks, and the tools of its that read a fit's attributes."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.feature_selection import RFE, SelectFromModel
from sklearn.metrics import get_scorer, log_loss, roc_auc_score
from sklearn.utils.estimator_checks import estimator_checks_generator

import survbag as sb


class FromNumbers:
    """The checks know only numeric outcomes: take those for times of death."""

    def fit(self, X, y, sample_weight=None):
        return super().fit(X, as_deaths(y), sample_weight)

    def score(self, X, y, sample_weight=None):
        return super().score(X, as_deaths(y), sample_weight)


class KaplanMeier(FromNumbers, sb.KaplanMeier): ...


class Cox(FromNumbers, sb.Cox): ...


class Trees(FromNumbers, sb.BaggedSurvivalTrees): ...


class SurvivalDSA(FromNumbers, sb.SurvivalDSA): ...


class HazardDSA(FromNumbers, sb.HazardDSA): ...


class Stack(FromNumbers, sb.SurvivalStack): ...


def as_deaths(y):
    if y is None:
        return None
    time = np.abs(np.asarray(y).real.astype(float))
    return sb.Surv(time, np.ones(len(time)))


SEARCH = {"maxsize": 2, "cv": 2, "n_jobs": 1}
ESTIMATORS = [
    sb.DSARegressor(**SEARCH),
    sb.DSAClassifier(**SEARCH),
    KaplanMeier(),
    Cox(),
    Trees(n_estimators=2, n_jobs=1),
    SurvivalDSA(n_estimators=2, **SEARCH),
    HazardDSA(n_estimators=2, **SEARCH),
    Stack({"cox": sb.Cox()}, cv=2, n_jobs=1),
]
EXPECTED_FAILURES = {
    "check_estimators_empty_data_messages": "no covariates is the null model, as ~ 1 is in R",
    "check_supervised_y_2d": "a table of one column is a plain outcome, and needs no warning",
    "check_sample_weight_equivalence_on_dense_data": "weights are relative; counts= repeats rows",
}


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=lambda each: type(each).__name__)
def test_scikit_learns_checks(estimator):
    failures = {}
    for instance, check in estimator_checks_generator(estimator, legacy=True):
        name = check.func.__name__
        # The array API is for estimators that say they take other arrays than numpy's.
        if name in EXPECTED_FAILURES or name == "check_array_api_input":
            continue
        try:
            check(instance)
        except Exception as error:
            failures[name] = repr(error)
    assert failures == {}


@pytest.fixture
def data():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(200, 3)), columns=list("abc"))
    return X, 5 * X.a + 4 * X.b + rng.normal(size=200)


@pytest.mark.parametrize("levels", [["well", "ill"], ["well", "dead", "ill"]])
def test_scorers_read_a_formulas_factor_rightly(data, levels):
    X, y = data
    state = pd.qcut(y + 5 * X.c, len(levels), labels=levels)
    fit = sb.DSAClassifier(2, random_state=0).fit("state ~ a + b", X.assign(state=state))
    chances = pd.DataFrame(fit.predict_proba(X), columns=fit.classes_)
    assert fit.classes_.tolist() == sorted(levels)
    assert (chances.idxmax(axis=1) == fit.predict(X)).all()
    assert log_loss(state, chances) < 0.9 * np.log(len(levels))
    if len(levels) == 2:
        area = roc_auc_score(state == "ill", chances["ill"])
        assert get_scorer("roc_auc")(fit, X, state) == pytest.approx(area)
        assert area > 0.8
        assert_allclose(fit.predict_response(X), np.log(chances["ill"] / chances["well"]))


def test_selectors_keep_the_columns_that_matter(data):
    X, y = data
    deaths = sb.Surv(np.exp(y / 5), np.ones(200))
    for model, outcome in [
        (sb.DSARegressor(2), y),
        (sb.DSAClassifier(2), y > 0),
        (sb.SurvivalDSA(2, n_estimators=3), deaths),
        (sb.BaggedSurvivalTrees(10), deaths),
    ]:
        model.set_params(random_state=0, n_jobs=1)
        selector = SelectFromModel(model, threshold="0.5*mean").fit(X, outcome)
        assert selector.get_feature_names_out().tolist() == ["a", "b"]
    assert RFE(sb.DSARegressor(2), n_features_to_select=2).fit(X, y).support_.tolist() == [1, 1, 0]
