"""What a result tells beyond its scores: predictions, subgroups, calibration and decisions."""

import pickle
from dataclasses import replace

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from scipy.special import stdtrit
from sklearn.model_selection import LeaveOneGroupOut
from sksurv.nonparametric import kaplan_meier_estimator

import survbag as sb
from benchmarks.validation_coverage import Scenario, study
from survbag.inputs.outcome import Outcome
from survbag.metrics.scorer import Scorer
from tests.validation.test_compare_outcomes import CAUSES, LATE_CAUSES, PLAIN, TEST, TRAIN

FIT = sb.Cox(0).fit(PLAIN, TRAIN)
ODD = "<i>$a$</i>"
COHORT = TEST.assign(centre=np.array([ODD, "b", None])[TEST.index % 3]).rename("p{}".format)


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


@pytest.fixture(scope="module")
def result():
    return sb.validate(FIT, COHORT, times=[3, 6], by="centre", censoring="km")


def test_predictions_are_held_out_and_keep_the_users_index():
    data = COHORT.assign(time=COHORT["time"].mask(TEST.index.to_numpy() % 10 == 0))
    options = {"times": [3, 6], "cv": 2, "repeats": 2, "na_action": "omit", "random_state": 0}
    listed = sb.compare(sb.Cox(0), CAUSES, data, **options).predictions
    assert listed.index.equals(data.index[listed["row"]])
    assert set(listed.index.value_counts()) == {2 * 2 * 2}
    for (cause, _), part in listed.query("time == 3").groupby(["cause", "fold"]):
        fit = sb.Cox(0).fit(CAUSES, data.dropna(subset="time").drop(part.index))
        assert_allclose(part["risk"], fit.predict_incidence(data.loc[part.index], 3, cause)[3])
        assert_allclose(part["score"], fit.predict(data.loc[part.index], cause=cause))


@pytest.mark.parametrize("formula", [PLAIN, LATE_CAUSES])
def test_a_subgroup_scores_as_a_cohort_of_its_own(formula):
    fit, options = sb.Cox().fit(formula, TRAIN), {"times": 6, "given": 1, "sample_weight": "w"}
    cohort = COHORT.assign(w=1 + TEST.index % 2)
    table = sb.validate(fit, cohort, **options).subgroups("centre")
    assert table["subgroup"].unique().tolist() == [ODD, "b", "(missing)"]
    alone = sb.validate(fit, cohort.query("centre == 'b'"), **options).scores
    alone = alone[(alone["model"] == "Cox") & ~alone["metric"].str.startswith("integrated")]
    found = table.query("subgroup == 'b'")[list(alone)]
    assert_frame_equal(found.reset_index(drop=True), alone.reset_index(drop=True))


def test_a_centre_left_out_is_an_external_cohort():
    data = COHORT.fillna({"centre": "c"})
    options = {"groups": "centre", "by": "centre", "cv": LeaveOneGroupOut(), "times": 6}
    table = sb.compare(sb.Cox(0), PLAIN, data, **options).subgroups().query("subgroup == 'c'")
    fit = sb.Cox(0).fit(PLAIN, data.query("centre != 'c'"))
    alone = sb.validate(fit, data.query("centre == 'c'"), times=6).scores
    both = table.merge(alone, on=["model", "metric"])
    assert len(both) == 10
    assert_allclose(both[["estimate_x", "se_x"]], both[["estimate_y", "se_y"]], rtol=1e-6)


def test_subgroups_that_cannot_be_scored_are_missing(result):
    label = np.select([COHORT["time"] > 4, COHORT["end"] == "alive"], ["long", "no event"], "dead")
    label[0] = "alone"
    table = result.subgroups(label).query("metric == 'observed_expected'")
    table = table.set_index(["subgroup", "time"])
    assert np.isnan(table.at[("no event", 6), "estimate"])
    assert table.at[("no event", 3), "estimate"] == 0
    assert table.loc[[("no event", 3), ("alone", 3)], "upper"].isna().all()
    assert np.isfinite(table.at[("long", 6), "upper"])


@pytest.mark.parametrize("late", [False, True])
def test_the_curves_influences_are_its_derivatives(late):
    rng = np.random.default_rng(0)
    time, weight, fold = rng.exponential(size=60), rng.uniform(1, 2, 60), np.arange(60) % 2
    outcome = Outcome(time, rng.random(60) < 0.7, time * rng.random(60) ** 3 if late else None)
    survival = rng.uniform(0.1, 0.9, 60)

    def parameters(weight):
        return replace(Scorer.of(outcome, weight), fold=fold).calibration(survival, 1).parameters

    for row in range(0, 60, 7):
        moved = parameters(weight * (1 + 1e-6 * (np.arange(60) == row)))
        for before, after in zip(parameters(weight), moved, strict=True):
            assert_allclose((after.value - before.value) / 1e-6, before.influence[row], atol=1e-4)


def test_two_distinct_risks_give_a_curve_through_their_observed_risks():
    high = COHORT["x"] > 0
    result = sb.validate(np.where(high, 0.5, 0.2), PLAIN, COHORT, times=6)
    curve = result.calibration_curve().iloc[[0, -1]]
    assert_allclose(curve["observed"], result.calibration()["observed"], atol=0.02)
    assert_allclose(curve["share"], [1 - high.mean(), high.mean()])


def test_intervals_cover_even_when_the_model_is_perfect():
    covered = study(Scenario(200), 30)
    assert covered["ICI, right equation"] >= 0.9
    assert covered.min() >= 0.8
    assert covered.mean() >= 0.92


def test_few_events_widen_the_limits_however_many_rows_there_are():
    few = COHORT.assign(end=COHORT["end"].where(np.arange(len(COHORT)) < 4, "alive"))
    n_events = (few["end"] != "alive").sum()
    row = sb.validate(FIT, few).scores.query("metric == 'gain'").iloc[0]
    assert_allclose((row["upper"] - row["estimate"]) / row["se"], stdtrit(n_events - 1, 0.975))


def test_net_benefit_is_by_the_kaplan_meier_curve_of_the_treated(result):
    risk, table = 1 - FIT.predict_survival(COHORT, 6)[6], result.decisions([0.5, 0.3])
    assert table["model"].tolist() == ["Cox"] * 2 + ["Treat all"] * 2
    for row in table.itertuples():
        treated = COHORT[(risk >= row.threshold) | (row.model == "Treat all")]
        steps, free = kaplan_meier_estimator(treated["end"] != "alive", treated["time"])
        share, free = len(treated) / len(COHORT), free[steps <= 6][-1]
        benefit = share * (1 - free - free * row.threshold / (1 - row.threshold))
        assert_allclose([row.treated, row.estimate], [share, benefit])
    wide = result.net_benefit(thresholds=[0.3, 0.5])
    over_all = result.decisions([0.3, 0.5], reference="Treat all")
    assert_allclose(over_all["estimate"], wide["Cox"] - wide["Treat all"])
    with pytest.raises(ValueError, match=r"such as 0\.2 for 20%"):
        result.decisions(20)


def test_risk_groups_have_greenwoods_bands_and_count_the_censored(result):
    curve = result.risk_groups(n_groups=1)
    event = COHORT["end"] != "alive"
    *_, limits = kaplan_meier_estimator(event, COHORT["time"], conf_type="log-log")
    enough = (curve["at_risk"] > 30) & (curve["survival"] < 0.9)
    assert_allclose(curve[["lower", "upper"]][enough], limits.T[enough], atol=0.005)
    assert curve["censored"].sum() == (~event).sum()


def test_five_models_print_on_a_screen():
    risk = 1 - FIT.predict_survival(COHORT, [3, 6])
    models = {f"Model no. {k}": risk ** (1 + k / 10) for k in range(5)}
    lines = repr(sb.validate(models | {"Model no. 0": FIT}, COHORT)).split("\n")
    assert len(lines) <= 40
    assert max(map(len, lines)) <= 100


def test_labels_stay_text_and_plots_draw_their_tables(result):
    assert "&lt;i&gt;$a$" in result._repr_html_()
    assert ODD not in result._repr_html_()
    assert repr(pickle.loads(pickle.dumps(result))) == repr(result)
    ax = result.plot_subgroups(metric="brier", time=3)
    ax.figure.canvas.draw()
    expected = pd.concat([result.subgroups(), result.scores])
    expected = expected.query("model == 'Cox' and metric == 'brier' and time == 3")
    assert_allclose(ax.lines[0].get_xdata(), expected["estimate"])
    ax = result.plot_calibration_curve(3)
    (line,), (label,) = ax.get_legend_handles_labels()
    assert_allclose(line.get_ydata(), result.calibration_curve(3)["observed"])
    ici = result.scores.query("metric == 'ici' and time == 3")["estimate"].iloc[0]
    assert f"ICI {ici:.3f}" in label
