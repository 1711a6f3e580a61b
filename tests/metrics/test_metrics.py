import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import survbag as sb
from survbag.inputs.outcome import Outcome
from survbag.metrics.scorer import Scorer
from tests.reference import from_r

REFERENCE = from_r("metrics")
TIMES = np.array(REFERENCE["times"])
TIED = REFERENCE["tied"]
metrics = sb.metrics


def load(case):
    data = pd.DataFrame(REFERENCE[case]["data"])
    return data, sb.Surv(data["time"], data["status"]), np.exp(-np.outer(np.exp(data.x), TIMES / 7))


def all_metrics(y, survival, times, **options):
    risk = -survival[:, -1]
    return np.hstack(
        [
            metrics.concordance(y, risk, **options),
            metrics.uno_concordance(y, risk, **options),
            metrics.time_dependent_auc(y, 1 - survival, times, **options),
            metrics.brier_score(y, survival, times, **options),
            metrics.integrated_brier_score(y, survival, times, **options),
            metrics.observed_expected(y, survival, times, **options),
            metrics.calibration_slope(y, survival, times, **options),
        ]
    )


def test_concordances_equal_survival_on_tied_data():
    data, y, _ = load("tied")
    assert_allclose(metrics.concordance(y, data.x), TIED["harrell"]["value"], rtol=1e-12)
    weighted = metrics.concordance(y, data.x, sample_weight=data.weight)
    assert_allclose(weighted, TIED["harrell_weighted"]["value"], rtol=1e-12)
    assert_allclose(metrics.uno_concordance(y, data.x), TIED["uno"]["value"], rtol=1e-12)
    assert_allclose(metrics.uno_concordance(y, data.x, 7), TIED["uno_to_7"]["value"], rtol=1e-12)


@pytest.mark.parametrize("case", ["tied", "untied"])
def test_brier_and_auc_equal_risk_regression(case):
    _, y, survival = load(case)
    expected = REFERENCE[case]["score"]
    assert_allclose(metrics.brier_score(y, survival, TIMES), expected["brier"], rtol=1e-12)
    assert_allclose(metrics.time_dependent_auc(y, 1 - survival, TIMES), expected["auc"], rtol=1e-12)


def test_brier_and_its_integral_equal_pec_in_any_order_of_times():
    _, y, survival = load("tied")
    order = [2, 0, 3, 1]
    shuffled = y, survival[:, order], TIMES[order]
    assert_allclose(metrics.brier_score(*shuffled), np.take(TIED["pec_brier"], order), rtol=1e-12)
    assert_allclose(metrics.integrated_brier_score(*shuffled), TIED["pec_integrated"], rtol=1e-12)


def test_calibration_equals_coxph_and_survfit():
    _, y, survival = load("tied")
    assert_allclose(metrics.calibration_slope(y, survival, TIMES), TIED["slope"]["value"], 1e-7)
    assert_allclose(metrics.observed_expected(y, survival, TIMES), TIED["observed_expected"], 1e-12)


@pytest.mark.r
def test_cox_censoring_equals_risk_regression_and_pec():
    data, y, survival = load("untied")
    expected = REFERENCE["untied"]
    options = {"censoring": "cox", "covariates": data[["x", "z"]]}
    brier = metrics.brier_score(y, survival, TIMES, **options)
    assert_allclose(brier, expected["cox_score"]["brier"], rtol=1e-6)
    auc = metrics.time_dependent_auc(y, data.x, TIMES, **options)
    assert_allclose(auc, expected["cox_score"]["auc"], rtol=1e-6)
    uno = metrics.uno_concordance(y, data.x, 7, **options)
    assert_allclose(uno, expected["cox_uno_to_7"], rtol=1e-6)


@pytest.mark.r
@pytest.mark.parametrize("censoring", ["cox", "hare"])
def test_covariate_censoring_can_be_learnt_from_other_rows(censoring):
    data, _, survival = load("untied")
    # These times start at 0.5, and hare diverges on a hazard of 0 before that.
    X, y = data[["x", "z"]], sb.Surv(data["time"] - 0.5, data["status"])
    whole = metrics.brier_score(y, survival, TIMES, censoring=censoring, covariates=X)
    halves = [
        metrics.brier_score(
            y[half], survival[half], TIMES, censoring=censoring, covariates=X[half], train=(X, y)
        )
        for half in (slice(60), slice(60, None))
    ]
    assert_allclose(np.mean(halves, axis=0), whole, rtol=1e-5)


def test_weights_and_brier_score_worked_by_hand():
    time, event = np.array([1.0, 2, 2, 3, 4]), np.array([1, 1, 0, 1, 0], dtype=bool)
    weights = Scorer.of(Outcome(time, event), np.ones(5)).status([1.0, 2.5]).weight
    assert_allclose(weights, [[1, 1, 1, 1, 1], [1, 1, 0, 1.5, 1.5]])
    assert_allclose(metrics.brier_score(sb.Surv(time, event), np.full(5, 0.5), 2.5), [0.25])


def test_a_test_time_past_the_training_times_is_no_error():
    train, test = sb.Surv([1, 2, 4], [1, 0, 1]), sb.Surv([1, 3.5, 9], [1, 0, 1])
    assert_allclose(metrics.brier_score(test, np.full(3, 0.5), [3], train=train), [5 / 12])


def test_rows_censored_when_follow_up_closes_have_survived():
    y = sb.Surv([1, 2, 5, 5, 5], [1, 0, 1, 0, 0])
    survival = np.array([0.2, 0.5, 0.4, 0.9, 0.7])
    expected = (0.2**2 + (0.4**2 + 0.1**2 + 0.3**2) * 4 / 3) / 5
    assert_allclose(metrics.brier_score(y, survival, 5), [expected])
    assert metrics.time_dependent_auc(y, 1 - survival, 5) == 1


def test_near_ties_are_ties():
    # Tied, the death at 0.1 + 0.2 is comparable with the row censored at 0.3.
    assert metrics.concordance(sb.Surv([0.3, 0.1 + 0.2, 1], [0, 1, 1]), [3, 2, 1]) == 0.5


@pytest.mark.parametrize("seed", range(5))
def test_whole_weights_equal_repeated_rows(seed):
    rng = np.random.default_rng(seed)
    y = sb.Surv(rng.integers(0, 7, 40), rng.random(40) < 0.6)
    times, weight = [0, 2, 4], rng.integers(0, 4, 40)
    survival = rng.integers(0, 6, (40, 3)) / 5
    rows = np.repeat(np.arange(40), weight)
    weighted = all_metrics(y, survival, times, sample_weight=weight)
    assert np.isfinite(weighted).sum() > 12
    assert_allclose(weighted, all_metrics(y[rows], survival[rows], times), rtol=1e-7)


def test_undefined_scores_are_nan():
    y = sb.Surv([1, 2, 3], [0, 0, 1])
    assert np.isnan(metrics.concordance(y, [1, 2, 3]))
    assert np.isnan(metrics.time_dependent_auc(y, [1, 2, 3], [0.5, 4])).all()
    deaths = sb.Surv([1, 2, 3], [1, 1, 1])
    assert np.isnan(metrics.calibration_slope(deaths, [0.5, 0.5, 0.5], 3))
    assert np.isnan(metrics.calibration_slope(deaths, [0.1, 0.5, 0.9], 3))
    assert np.isnan(metrics.observed_expected(deaths, [1, 1, 1], 3))


@pytest.mark.parametrize(
    ("survival", "times", "options", "message"),
    [
        (np.full((2, 3), 0.5), [1, 2], {}, r"shape \(2, 3\).*\(3, 2\)"),
        ([0.5, np.nan, 0.5], 1, {}, "survival has 1 missing"),
        ([0.5, 2.5, 0.5], 1, {}, "must hold probabilities"),
        ([0.5, 0.5, 0.5], 4, {}, "follow-up ends at 3"),
        ([0.5, 0.5, 0.5], 1, {"sample_weight": [1, -1, 1]}, "sample_weight"),
    ],
)
def test_bad_arguments_are_named(survival, times, options, message):
    with pytest.raises(ValueError, match=message):
        metrics.brier_score(sb.Surv([1, 2, 3], [1, 1, 0]), survival, times, **options)


def test_no_events_is_an_error():
    y = sb.Surv([1, 2], [False, False])
    with pytest.raises(ValueError, match="no events"):
        metrics.concordance(y, [1, 2])
    with pytest.raises(ValueError, match="no events"):
        metrics.brier_score(y, [0.5, 0.5], 1)


def test_an_integral_needs_two_times():
    with pytest.raises(ValueError, match="at least 2 different times"):
        metrics.integrated_brier_score(sb.Surv([1, 2], [1, 1]), [0.5, 0.5], 1)


def test_predictions_labelled_for_other_times_or_rows_are_refused():
    y = pd.DataFrame({"time": [1, 2, 3, 4], "status": [1, 1, 0, 1]})
    survival = sb.KaplanMeier().fit("Surv(time, status) ~ 1", y).predict_survival(y, [1, 2])
    assert_allclose(sb.metrics.brier_score(y, survival, [1, 2]), [3 / 16, 1 / 4])
    unlabelled = pd.DataFrame(survival.to_numpy())
    assert_allclose(sb.metrics.brier_score(y, unlabelled, [1, 2]), [3 / 16, 1 / 4])
    with pytest.raises(ValueError, match="for the times 1, 2, but times is 2, 1"):
        sb.metrics.brier_score(y, survival, [2, 1])
    with pytest.raises(ValueError, match="different orders"):
        sb.metrics.concordance(y, (-y.time).sort_values())
