"""`compare` with competing risks, delayed entry and (start, stop] rows."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sksurv.linear_model import CoxPHSurvivalAnalysis

import survbag as sb

CAUSES = 'Surv(time, end, censored = "alive") ~ x + z'
LATE_CAUSES = 'Surv(entry, time, end, censored = "alive") ~ x + z'
LATE = 'Surv(entry, time, end != "alive") ~ x + z'
PLAIN = 'Surv(time, end != "alive") ~ x + z'
OPTIONS = {"times": [6], "censoring": "km", "n_jobs": 1, "random_state": 1}


def make_cohort(n, seed):
    rng = np.random.default_rng(seed)
    x, z = rng.normal(size=(2, n))
    ends = np.ceil(4 * rng.exponential([20 + 0 * x, 12 * np.exp(-x), 15 * np.exp(-z)])) / 4
    end, time = np.array(["alive", "relapse", "death"])[ends.argmin(axis=0)], ends.min(axis=0)
    entry = rng.uniform(-2, 4, n).clip(0)
    return pd.DataFrame({"x": x, "z": z, "entry": entry, "time": time, "end": end})[entry < time]


TRAIN, TEST = make_cohort(300, 0), make_cohort(300, 1)


@pytest.fixture(scope="module")
def both():
    models = {"cox": sb.Cox(), "plain": sb.Cox(0)}
    return sb.compare(models, CAUSES, TRAIN, repeats=1, **OPTIONS)


def estimates(result, model):
    return result.scores[result.scores["model"] == model].set_index("metric")["estimate"]


@pytest.mark.parametrize("given", [None, 2])
@pytest.mark.parametrize("formula", [CAUSES, LATE_CAUSES, LATE, PLAIN])
def test_scores_are_the_metrics_of_the_models_own_predictions(formula, given):
    cause = "relapse" if "censored" in formula else None
    result = sb.compare(sb.Cox(), formula, TRAIN, test=TEST, cause=cause, given=given, **OPTIONS)
    grid, new = result.prediction_error.index.to_numpy(), TEST[TEST["time"] > (given or 0)]
    assert grid[0] == (given or 0)
    entry = new["entry"] if "entry" in formula else None
    if cause:
        y = sb.Surv(new["time"], new["end"], entry, censored="alive")
    else:
        y = sb.Surv(new["time"], new["end"] != "alive", entry)

    def predict(model, data=TRAIN):
        fit = model.fit(formula, data)
        alive = fit.predict_survival(new, grid[0]).to_numpy()
        if not cause:
            return fit.predict_survival(new, grid).to_numpy() / alive
        incidence = fit.predict_incidence(new, grid, cause=cause).to_numpy()
        return (incidence - incidence[:, :1]) / alive

    table, metrics = predict(sb.Cox()), sb.metrics
    last, integral = table[:, -1], metrics.integrated_brier_score(y, table, grid, cause=cause)
    own_curve = predict(sb.KaplanMeier(), TEST)
    marginal = metrics.integrated_brier_score(y, own_curve, grid, cause=cause)
    expected = {
        "integrated_brier": integral,
        "integrated_gain": 1 - integral / marginal,
        "auc": metrics.time_dependent_auc(y, last if cause else -last, 6, cause=cause)[0],
        "calibration_slope": metrics.calibration_slope(y, last, 6, cause=cause)[0],
        "ici": metrics.ici(y, last, 6, cause=cause)[0],
        "observed_expected": metrics.observed_expected(y, last, 6, cause=cause)[0],
    }
    found = estimates(result, "Cox")
    assert_allclose(found[list(expected)], list(expected.values()), rtol=1e-7)
    assert found[["concordance", "uno_concordance"]].min() > 0.6


def test_without_a_cause_each_is_scored_and_named(both):
    models = {"cox": sb.Cox(), "plain": sb.Cox(0)}
    one = sb.compare(models, CAUSES, TRAIN, repeats=1, cause="relapse", **OPTIONS)
    for table in ("scores", "differences"):
        relapse = getattr(both, table).query("cause == 'relapse'").reset_index(drop=True)
        pd.testing.assert_frame_equal(relapse, getattr(one, table))
    pd.testing.assert_frame_equal(both.prediction_error["relapse"], one.prediction_error)
    pd.testing.assert_frame_equal(both.calibration(cause="relapse"), one.calibration())
    assert list(one.prediction_error) == ["cox", "plain", "Aalen-Johansen"]
    assert all(f"Accuracy for {cause}" in repr(both) for cause in ("death", "relapse"))
    assert "for death" not in both.summary(cause="relapse")
    with pytest.raises(ValueError, match="Only the cause 'relapse' was scored"):
        one.calibration(cause="death")


def test_folds_are_stratified_by_cause(both):
    assert all(np.ptp(both.folds[cause, "events"]) <= 1 for cause in ("death", "relapse"))


@pytest.mark.parametrize(
    "plot", ["calibration", "prediction_error", "risk_groups", "decision_curves"]
)
def test_plots_need_the_cause_and_name_it(both, plot):
    with pytest.raises(ValueError, match="give cause="):
        getattr(both, f"plot_{plot}")()
    ax = getattr(both, f"plot_{plot}")(cause="death")
    assert " death" in ax.get_xlabel() + ax.get_ylabel()
    plt.close("all")


def test_one_group_has_the_incidence_and_the_numbers_at_risk_of_all():
    result = sb.compare(sb.Cox(), LATE_CAUSES, TRAIN, test=TEST, cause="death", **OPTIONS)
    curve = result.risk_groups(n_groups=1)
    marginal = sb.KaplanMeier().fit(LATE_CAUSES, TEST)
    incidence = marginal.predict_incidence(TEST[:1], [*curve["time"], 6], cause="death").iloc[0]
    assert_allclose(curve["incidence"], incidence.iloc[:-1], atol=1e-12)
    assert_allclose(result.calibration(n_groups=1)["observed"], incidence.iloc[-1])
    at_risk = [((TEST["entry"] < at) & (TEST["time"] >= at)).sum() for at in curve["time"]]
    assert curve["at_risk"].tolist()[1:] == at_risk[1:]


def test_given_mends_a_death_in_a_risk_set_of_one():
    data = TRAIN.assign(entry=TRAIN["entry"] + 1, time=TRAIN["time"] + 1)
    data.iloc[0] = [0, 0, 0, 0.5, "death"]
    models = {"cox": sb.Cox(), "km": sb.KaplanMeier()}
    with pytest.warns(UserWarning, match="given="):
        sb.compare(models, LATE, data, repeats=1, **OPTIONS)
    result = sb.compare(models, LATE, data, repeats=1, given=1, **OPTIONS)
    assert estimates(result, "cox")["gain"] > 0.1
    assert estimates(result, "km")["gain"] == pytest.approx(0, abs=1e-12)


def test_a_cause_with_one_event_is_scored():
    data = TRAIN.assign(end=np.where(np.arange(len(TRAIN)) == 3, "rare", TRAIN["end"]))
    result = sb.compare(sb.Cox(), CAUSES, data, repeats=1, **OPTIONS)
    assert "No event to train on for rare: 1 of 5 folds" in repr(result)
    assert result.scores.query("metric == 'brier'")["estimate"].notna().all()


def test_a_pipeline_that_ends_in_our_model_takes_these_outcomes():
    models = {"piped": make_pipeline(StandardScaler(), sb.Cox(0)), "plain": sb.Cox(0)}
    result = sb.compare(models, LATE_CAUSES, TRAIN, test=TEST, cause="relapse", **OPTIONS)
    assert_allclose(estimates(result, "piped"), estimates(result, "plain"), rtol=1e-6)


@pytest.mark.parametrize(
    ("model", "formula", "options", "message"),
    [
        (CoxPHSurvivalAnalysis(), CAUSES, {}, "CoxPHSurvivalAnalysis, cannot use competing risks"),
        (CoxPHSurvivalAnalysis(), LATE, {}, "cannot use delayed entry"),
        (sb.SurvivalDSA(), CAUSES, {}, "HazardDSA"),
        (sb.Cox(), CAUSES, {"cause": "cure"}, "cause must be one of"),
        (sb.Cox(), PLAIN, {"cause": "death"}, "needs competing risks"),
        (sb.Cox(), LATE, {"given": 6}, "must be after given"),
        (sb.Cox(), LATE, {"given": 600}, "no scored row has an event after"),
        (sb.Cox(), LATE, {"given": [1, 2]}, "given must be one time"),
        (sb.Cox(), LATE, {"given": -1}, "given"),
    ],
)
def test_what_cannot_be_scored_is_refused(model, formula, options, message):
    with pytest.raises(ValueError, match=message):
        sb.compare(model, formula, TRAIN, **OPTIONS | options)


def test_episodes_are_not_scored_as_patients():
    data = TRAIN.assign(id=range(len(TRAIN)))
    middle = (data["entry"] + data["time"]) / 2
    rows = pd.concat([data.assign(time=middle, end="alive"), data.assign(entry=middle, x=0.0)])
    for train, test in ((rows, None), (data, rows)):
        with pytest.raises(ValueError, match=r"look into the future.*sb\.landmarks"):
            sb.compare(sb.Cox(), LATE, train, test=test, groups="id", **OPTIONS)


def test_metrics_need_the_cause_and_its_incidence():
    y = sb.Surv(TEST["time"], TEST["end"], censored="alive")
    survival = sb.Cox().fit(CAUSES, TRAIN).predict_survival(TEST, [6])
    for metric in (sb.metrics.concordance, sb.metrics.uno_concordance):
        with pytest.raises(ValueError, match="give cause="):
            metric(y, TEST["x"])
    for metric in (
        sb.metrics.brier_score,
        sb.metrics.time_dependent_auc,
        sb.metrics.calibration_slope,
    ):
        with pytest.raises(ValueError, match="give cause="):
            metric(y, 1 - survival, [6])
        with pytest.raises(ValueError, match="predict_incidence"):
            metric(y, survival, [6], cause="death")


def test_a_fit_brings_its_subjects():
    whole = TRAIN.assign(id=range(len(TRAIN)))
    middle = (whole["entry"] + whole["time"]) / 2
    rows = pd.concat([whole.assign(time=middle, end="alive", z=0), whole.assign(entry=middle)])
    fit = sb.Cox().fit(LATE, rows, groups="id")
    with pytest.raises(ValueError, match="look into the future"):
        sb.compare(fit, rows, **OPTIONS)
    assert f"of {len(whole)} subjects" in repr(sb.instability(fit, rows, time=6, n_refits=2))


def test_a_fit_brings_its_groups_unless_the_cohort_is_one_of_them():
    data = TRAIN.assign(centre=np.arange(len(TRAIN)) % 20)
    fit = sb.Cox().fit(PLAIN, data, groups="centre")
    models = {"x": (sb.Cox(), PLAIN), "fit": fit}
    stated = sb.compare(models, data, groups="centre", repeats=1, **OPTIONS)
    assert sb.compare(models, data, repeats=1, **OPTIONS).scores.equals(stated.scores)
    assert "of 20 subjects" in repr(sb.instability(fit, data, time=6, n_refits=2))
    assert "20 groups" in repr(sb.validate(fit, data))
    assert fit.score(data.assign(centre=data["centre"].mask(data["x"] > 1))) == fit.score(data)
    one = TEST.assign(centre=99)
    assert sb.validate(fit, one).scores.equals(sb.validate(fit, TEST).scores)
    assert fit.recalibrate(one, slope=True).slopes_.equals(
        fit.recalibrate(TEST, slope=True).slopes_
    )


def test_a_models_own_formula_may_leave_out_the_outcome():
    models = {"short": (sb.Cox(), " ~ x"), "whole": (sb.Cox(), CAUSES.removesuffix(" + z"))}
    result = sb.compare(models, CAUSES, TRAIN, repeats=1, **OPTIONS)
    assert estimates(result, "short").equals(estimates(result, "whole"))
