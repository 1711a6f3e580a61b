"""Scores under competing risks and delayed entry, against R's."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import survbag as sb
from survbag.inputs.followup import read_outcome
from survbag.metrics.intervals import Intervals
from survbag.metrics.scorer import Scorer
from survbag.validation.chances import observed_chances
from tests.reference import from_r

REFERENCE = from_r("metrics_causes")
TIMES, TIED = np.array(REFERENCE["times"]), REFERENCE["tied"]
metrics = sb.metrics


def load(case, late=False):
    data = pd.DataFrame(REFERENCE[case]["data"])
    y = sb.Surv(data.time, data.cause, data.entry if late else None, censored=0)
    return data, y, 0.6 * (1 - np.exp(-np.outer(np.exp(data.x), TIMES / 7)))


@pytest.mark.parametrize("cause", [1, 2])
@pytest.mark.parametrize("key", ["score", "score_weighted"])
def test_brier_and_auc_equal_risk_regression(key, cause):
    data, y, incidence = load("tied")
    options = {"cause": cause, "sample_weight": data.weight if "weighted" in key else None}
    expected = TIED[key][cause - 1]
    assert_allclose(metrics.brier_score(y, incidence, TIMES, **options), expected["brier"], 1e-12)
    auc = metrics.time_dependent_auc(y, incidence, TIMES, **options)
    assert_allclose(auc, expected["auc"], 1e-12)
    integral = np.diff(TIMES) @ expected["brier"][:-1] / 5
    assert_allclose(metrics.integrated_brier_score(y, incidence, TIMES, **options), integral)


def test_standard_errors_are_close_to_risk_regression():
    data, y, incidence = load("untied")
    scorer, expected = Scorer.of(read_outcome(y), np.ones(len(y))), REFERENCE["untied"]["score"]
    error = Intervals.of(scorer.rows, scorer.fold, 0.0).standard_error
    brier = [error(score) for score in map(scorer.brier, 1 - incidence.T, TIMES)]
    assert_allclose(brier, expected["brier_se"], rtol=0.005)
    auc = [error(scorer.auc(data.x.to_numpy(), at)) for at in TIMES]
    # Ours come from the exact derivatives, as test_scorer shows; these differ from R's by 1.5%.
    assert_allclose(auc, expected["auc_se"], rtol=0.02)


@pytest.mark.r
def test_cox_censoring_equals_risk_regression():
    (data, y, incidence), expected = load("untied"), REFERENCE["untied"]["cox_score"]
    options = {"cause": 1, "censoring": "cox", "covariates": data[["x", "z"]]}
    assert_allclose(metrics.brier_score(y, incidence, TIMES, **options), expected["brier"], 1e-6)
    assert_allclose(metrics.time_dependent_auc(y, data.x, TIMES, **options), expected["auc"], 1e-6)


@pytest.mark.parametrize(
    ("case", "key"), [("untied", "uno"), ("apart", "uno"), ("apart", "uno_weighted")]
)
def test_unos_concordance_equals_pec(case, key):
    data, y, _ = load(case)
    weight = data.weight if "weighted" in key else None
    found = [metrics.uno_concordance(y, data.x, 7, cause=k, sample_weight=weight) for k in (1, 2)]
    assert_allclose(found, REFERENCE[case][key], rtol=1e-10)


def test_harrells_concordance_equals_survival():
    data, y, _ = load("tied")
    any_cause = sb.Surv(data.time, data.cause > 0, data.entry)
    for outcome, cause, expected in [
        (y, 1, TIED["harrell"][0]),
        (y, 2, TIED["harrell"][1]),
        (any_cause, None, TIED["harrell_late"]),
        (load("tied", late=True)[1], 1, TIED["harrell_late_cause"]),
    ]:
        found = metrics.concordance(outcome, data.x, cause=cause, sample_weight=data.weight)
        assert_allclose(found, expected["value"], rtol=1e-12)
    scorer = replace(Scorer.of(read_outcome(any_cause), np.ones(len(y))), fold=data.fold.to_numpy())
    score = scorer.harrell(data.x.to_numpy())
    expected = list(TIED["harrell_late_by_fold"].values())
    assert_allclose([score.value, np.linalg.norm(score.influence)], expected, rtol=1e-10)


@pytest.mark.parametrize("late", [False, True])
def test_observed_risks_equal_survfit(late):
    data, y, _ = load("tied", late)
    expected = np.transpose(TIED["observed_late" if late else "observed"])
    assert_allclose(1 - observed_chances(read_outcome(y), data.weight.to_numpy(), TIMES), expected)
    quarter, options = np.full((len(y), 4), 0.25), {"sample_weight": data.weight}
    found = [metrics.observed_expected(y, quarter, TIMES, cause=k, **options) for k in (1, 2, 3)]
    assert_allclose(found, 4 * expected)


def test_slopes_equal_fine_and_grays_and_coxs():
    data, y, incidence = load("tied")
    found = metrics.calibration_slope(y, incidence, TIMES, cause=1)
    assert_allclose(found, TIED["slope"]["value"], rtol=1e-7)
    slopes = map(Scorer.of(read_outcome(y), np.ones(len(y))).slope, 1 - incidence.T, TIMES)
    assert_allclose([np.linalg.norm(s.influence) for s in slopes], TIED["slope"]["se"], rtol=1e-6)
    late = sb.Surv(data.time, data.cause > 0, data.entry)
    found = metrics.calibration_slope(late, 1 - incidence, TIMES, sample_weight=data.weight)
    assert_allclose(found, TIED["slope_late"], rtol=1e-7)
