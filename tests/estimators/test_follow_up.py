"""Nothing is predicted past the end of follow-up, and medians are R's."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import survbag as sb

FORMULA = "Surv(time, status) ~ x"
QUICK = {"n_estimators": 3, "random_state": 0, "n_jobs": 1}
MODELS = {
    "km": sb.KaplanMeier(),
    "cox": sb.Cox(),
    "trees": sb.BaggedSurvivalTrees(**QUICK),
    "dsa": sb.SurvivalDSA(maxsize=2, cv=2, **QUICK),
    "hazard": sb.HazardDSA(maxsize=2, cv=2, **QUICK),
    "stack": sb.SurvivalStack({"km": sb.KaplanMeier(), "cox": sb.Cox()}, cv=2, random_state=0),
}


def cohort(end=5, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=120)
    death = rng.exponential(10 * np.exp(-0.7 * x))
    return pd.DataFrame({"x": x, "time": death.clip(max=end), "status": death < end})


def kaplan_meier(time, status):
    return sb.KaplanMeier().fit(np.zeros((len(time), 1)), sb.Surv(time, status))


def late(predict, *arguments, **options):
    """Predict with and without `extend`, and require one warning, which points at the caller."""
    with pytest.warns(UserWarning, match="ends at 5, .*extend=True") as caught:
        unknown = predict(*arguments, **options)
    assert [warning.filename for warning in caught] == [__file__]
    return np.asarray(unknown), np.asarray(predict(*arguments, **options, extend=True))


@pytest.mark.parametrize("name", MODELS)
def test_predictions_end_with_follow_up(name):
    data, times = cohort(), [1826, 5, 5 + 1e-12]
    fit, new = MODELS[name].fit(FORMULA, data), data[:3]
    for unknown, carried in (
        late(fit.predict_survival, new, times),
        late(fit.predict_cumulative_hazard, new, times),
        late(fit.partial_dependence, new, "x", values=[0, 1], times=times),
    ):
        assert np.isnan(unknown[:, 0]).all()
        assert_array_equal(unknown[:, 1:], carried[:, 1:])
        assert_allclose(carried[:, 0], carried[:, 1])
    unknown, carried = late(fit.predict_restricted_mean, new, 10)
    last = fit.predict_survival(new, 5).to_numpy()[:, 0]
    assert np.isnan(unknown).all()
    assert_allclose(carried, fit.predict_restricted_mean(new) + 5 * last)
    assert_allclose([curve(10) for curve in fit.predict_survival_function(new)], last)


def test_bands_end_with_follow_up():
    fit = MODELS["trees"].fit(FORMULA, cohort())
    unknown, carried = late(fit.predict_survival_band, cohort()[:1], [5, 6])
    assert_array_equal(unknown, [carried[0], [np.nan] * 3])
    assert np.isfinite(carried).all()


def test_a_curve_that_has_reached_0_stays_there():
    fit, row = kaplan_meier([1, 2, 3], [1, 0, 1]), np.zeros((1, 1))
    assert fit.predict_survival(row, 100).iloc[0, 0] == 0
    assert fit.predict_restricted_mean(row, 100) == pytest.approx(1 + 2 * 2 / 3)


def test_a_test_set_is_scored_only_as_far_as_the_training_rows_were_followed():
    train, test = cohort(), cohort(end=30, seed=1)
    assert sb.compare(sb.Cox(), FORMULA, train, test=test).times[-1] == 5
    with pytest.raises(ValueError, match="training data's follow-up ends at 5"):
        sb.compare(sb.Cox(), FORMULA, train, test=test, times=[10])


def test_a_fold_may_end_before_the_scored_times():
    data = cohort()
    data.loc[data["time"].idxmax(), "time"] = 6
    result = sb.compare(sb.Cox(), FORMULA, data, times=[5.5], repeats=1, random_state=0)
    assert np.isfinite(result.prediction_error).all(axis=None)


# From summary(survfit(Surv(1:4, status) ~ 1))$table["median"].
@pytest.mark.parametrize(
    ("status", "median"),
    [([1, 1, 1, 1], 2.5), ([1, 1, 0, 1], 3), ([1, 1, 0, 0], 2), ([1, 0, 0, 0], np.inf)],
)
def test_the_median_is_that_of_survfit(status, median):
    assert kaplan_meier([1, 2, 3, 4], status).predict_median(np.zeros((1, 1))) == [median]


def test_the_median_of_many_deaths_is_exact():
    time = np.arange(1.0, 5001)
    assert kaplan_meier(time, time > 0).predict_median(np.zeros((1, 1))) == [2500.5]
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"x": rng.normal(size=3000), "arm": np.arange(3000) % 2, "status": 1})
    data["time"] = rng.exponential(np.exp(data.x + data.arm))
    by_arm = sb.KaplanMeier().fit("Surv(time, status) ~ strata(arm)", data)
    assert_allclose(by_arm.predict_median(data[:2]), data.groupby("arm").time.median())
    for right in ("x", "x + strata(arm)"):
        cox = sb.Cox(0).fit(f"Surv(time, status) ~ {right}", data)
        fallen = cox.predict_survival(data[:20], np.sort(data.time), extend=True) <= 0.5
        assert_array_equal(cox.predict_median(data[:20]), fallen.idxmax(axis=1))
