import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sksurv.ensemble import GradientBoostingSurvivalAnalysis, RandomSurvivalForest
from sksurv.linear_model import CoxPHSurvivalAnalysis

import survbag as sb
from survbag.inputs.labelled import read_survival
from survbag.validation.fits import fit_on, predictor_of, seeded

FORMULA = "Surv(time, status) ~ age + noise + stage"
TIMES = np.array([0.5, 4, 10, 1e6])


def risk_of(fitted, sample):
    return predictor_of(fitted).risk(sample.values)


def survival_of(fitted, sample, times):
    return predictor_of(fitted).survival(sample.values, times)


def dummies(data, fill):
    return pd.get_dummies(data[["age", "noise", "stage"]], drop_first=True).fillna(fill) * 1.0


def test_foreign_models_get_dummies_filled_from_their_training_rows(make_cohort):
    data = make_cohort(700)
    sample = read_survival(FORMULA, data)
    train, test = sample.take(np.arange(60)), sample.take(np.arange(60, 700))
    X = dummies(data, data["noise"][:60].mean())
    direct = CoxPHSurvivalAnalysis().fit(X[:60], train.outcome.as_surv())
    fitted = fit_on(CoxPHSurvivalAnalysis(), train)
    assert_allclose(risk_of(fitted, test), direct.predict(X[60:]))
    expected = [[1, S(4), S(10), S.y[-1]] for S in direct.predict_survival_function(X[60:])]
    assert_allclose(survival_of(fitted, test, TIMES), expected)


def test_a_level_absent_from_the_training_rows_is_no_error(make_cohort):
    data = make_cohort()
    sample, rows = read_survival(FORMULA, data), np.flatnonzero(data["stage"] != "III")
    fitted = fit_on(CoxPHSurvivalAnalysis(), sample.take(rows))
    X = dummies(data, data["noise"][rows].mean()).drop(columns="stage_III")
    direct = CoxPHSurvivalAnalysis().fit(X.iloc[rows], sample.outcome.as_surv()[rows])
    assert_allclose(risk_of(fitted, sample), direct.predict(X))


def test_pipelines_keep_their_own_imputers_and_encoders(make_cohort):
    data = make_cohort()
    sample = read_survival(FORMULA, data)
    imputer = SimpleImputer(strategy="constant", fill_value=9)
    columns = make_column_transformer(
        (imputer, ["age", "noise"]), (OneHotEncoder(drop="first"), ["stage"])
    )
    X = dummies(data, 9)
    expected = CoxPHSurvivalAnalysis().fit(X, sample.outcome.as_surv()).predict(X)
    for first in (imputer, columns):
        fitted = fit_on(make_pipeline(first, CoxPHSurvivalAnalysis()), sample)
        assert_allclose(risk_of(fitted, sample), expected)


def test_our_model_inside_a_search_gets_factors_weights_and_groups(make_cohort):
    sample = read_survival(FORMULA, make_cohort(), np.arange(90) % 3 + 1, np.arange(90) // 2)
    search = GridSearchCV(sb.Cox(), {"penalty": [2.0]}, cv=GroupKFold(2))
    searched, direct = fit_on(search, sample), fit_on(sb.Cox(2.0), sample)
    assert_allclose(survival_of(searched, sample, TIMES), survival_of(direct, sample, TIMES))


def test_seeds_reach_nested_estimators():
    pipeline = make_pipeline(StandardScaler(), RandomSurvivalForest())
    assert seeded(GridSearchCV(pipeline, {}), 5).estimator[-1].random_state == 5
    assert pipeline[-1].random_state is None


def test_scikit_survivals_models_can_be_compared(make_cohort):
    pipeline = make_pipeline(StandardScaler(), CoxPHSurvivalAnalysis())
    models = {
        "forest": RandomSurvivalForest(25, min_samples_leaf=10),
        "boosting": GradientBoostingSurvivalAnalysis(n_estimators=40, max_depth=1),
        "cox": GridSearchCV(pipeline, {"coxphsurvivalanalysis__alpha": [1, 10]}, cv=2),
    }
    data = make_cohort(150)
    times = [0.5, data["time"].max()]
    result = sb.compare(models, FORMULA, data, cv=2, repeats=1, times=times, random_state=0)
    scores = result.scores.pivot_table("estimate", "model", "metric").drop("Kaplan-Meier")
    assert (scores["concordance"] > 0.65).all()
    assert (result.prediction_error.iloc[0] == 0).all()


def test_a_model_without_curves_is_refused(make_cohort):
    with pytest.raises(TypeError, match="'scaler' has no predict method"):
        sb.compare({"scaler": make_pipeline(StandardScaler())}, FORMULA, make_cohort())
