import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import survbag as sb

FORMULA = "Surv(time, status) ~ dose + I(dose^2) + `$arm$` + noise"


@pytest.fixture(scope="module")
def data():
    rng = np.random.default_rng(0)
    dose, arm = rng.normal(size=200), rng.choice(["_a", "$b^$", "c"], 200)
    time = rng.exponential(np.exp(-dose - (arm == "c")))
    columns = {"dose": dose, "$arm$": arm, "noise": rng.normal(size=200)}
    return pd.DataFrame({"time": time, "status": rng.random(200) < 0.8, **columns})


@pytest.fixture(scope="module")
def cox(data):
    return sb.Cox().fit(FORMULA, data)


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


def test_predictions_by_hand():
    rows = pd.DataFrame({"x": [1.0, 2.0, 3.0]}, index=["a", "b", "c"])
    fit = sb.KaplanMeier().fit(rows, sb.Surv([5, 7, 9], [1, 1, 0]))
    curves = fit.predict_survival(rows, [100, 1, 7, 7], extend=True)
    assert (list(curves.index), list(curves.columns)) == (["a", "b", "c"], [100, 1, 7, 7])
    assert_allclose(curves.loc["b"], [1 / 3, 1, 1 / 3, 1 / 3])
    assert_allclose(fit.predict_cumulative_hazard(rows, [1, 5]).loc["a"], [0, np.log(1.5)])
    assert_allclose(
        fit.predict_survival_function(rows)[2]([0, 5, 6.9, 99]), [1, 2 / 3, 2 / 3, 1 / 3]
    )
    assert_allclose(fit.predict_cumulative_hazard_function(rows)[0]([0, 7]), [0, np.log(3)])
    assert_allclose(fit.predict_median(rows), 7)
    assert_allclose(fit.predict_restricted_mean(rows, 6), 5 + 2 / 3)
    assert_allclose(fit.predict_time(rows), 5 + 2 * 2 / 3 + 2 / 3)
    assert "Median survival: 7" in fit.summary()


def test_a_median_that_is_never_reached_is_infinite():
    fit = sb.KaplanMeier().fit(np.zeros((3, 1)), sb.Surv([1, 2, 3], [1, 0, 0]))
    assert fit.predict_median(np.zeros((1, 1))) == [np.inf]
    assert "not reached" in fit.summary()


def test_rows_in_blocks_give_the_same_times(cox, data, monkeypatch):
    at_once = cox.predict_time(data)
    monkeypatch.setattr("survbag.estimators.curves.ROWS_AT_ONCE", 7)
    assert_allclose(cox.predict_time(data), at_once)


def test_too_many_predicted_values_are_refused(cox, data):
    with pytest.raises(ValueError, match="over the limit"):
        cox.predict_survival(data, np.arange(3e6))


def test_summary_counts_what_was_dropped_and_missing(data):
    gaps = data.assign(
        time=data["time"].mask(data.index < 3), noise=data["noise"].mask(data.index < 8)
    )
    summary = " ".join(sb.Cox(na_action="omit").fit(FORMULA, gaps).summary().split())
    assert "Rows: 197" in summary
    assert "Rows dropped: 3" in summary
    assert "Missing values: 5 in 1 of" in summary


def test_score_counts_concordant_pairs(cox, data):
    time, risk = data["time"].to_numpy(), cox.predict(data)
    comparable = data["status"].to_numpy()[:, None] & (time[:, None] < time)
    assert cox.score(data) == pytest.approx((risk[:, None] > risk)[comparable].mean())


def test_permutation_importance_finds_the_signal(cox, data):
    table = cox.permutation_importance(data, random_state=0)
    assert list(table.index[:2]) == ["dose", "$arm$"]
    assert table.loc["dose", "lower"] > 0.1
    assert abs(table.loc["noise", "importance"]) < 0.01
    pd.testing.assert_frame_equal(table, cox.permutation_importance(data, random_state=0))


def test_partial_dependence_moves_every_term_of_the_variable(cox, data):
    risk = cox.partial_dependence(data, "dose", values=[0, 2])["risk"]
    assert risk[2] - risk[0] == pytest.approx(2 * cox.coef_["dose"] + 4 * cox.coef_["I(dose^2)"])
    by_arm = cox.partial_dependence(data, "$arm$", times=[1, 2])
    assert_allclose(
        by_arm.loc["c"], cox.predict_survival(data.assign(**{"$arm$": "c"}), [1, 2]).mean()
    )
    with pytest.raises(ValueError, match="'time' is not"):
        cox.partial_dependence(data, "time")


def test_partial_dependence_on_an_array(data):
    X = data[["dose", "noise"]].to_numpy()
    fit = sb.Cox().fit(X, sb.Surv(data["time"], data["status"]))
    risk = fit.partial_dependence(X, "x1")["risk"]
    assert_allclose(np.diff(risk) / np.diff(risk.index), fit.coef_["x1"])


def test_plots_show_the_predictions_and_any_text(cox, data):
    rows = data[:2].set_axis(["_first", "$x^$"])
    ax = cox.plot_survival(rows)
    ax.figure.canvas.draw()
    times, survival = ax.lines[1].get_data()
    assert_allclose(survival, cox.predict_survival(rows, times).iloc[1])
    assert len(ax.get_legend().get_texts()) == 2
    assert cox.plot_survival(data).get_legend() is None
    ax = cox.plot_partial_dependence(data, "$arm$", times=1)
    ax.figure.canvas.draw()
    assert_allclose(ax.lines[0].get_ydata(), cox.partial_dependence(data, "$arm$", times=1)[1.0])
    assert len(cox.plot_importance(top=2).get_yticklabels()) == 2
    assert len(cox.plot_permutation_importance(data, n_repeats=2).get_yticklabels()) == 4


def test_features_are_the_columns_read_and_have_names_only_from_strings(data, cox):
    assert (cox.n_features_in_, list(cox.feature_names_in_)) == (3, ["dose", "$arm$", "noise"])
    assert cox.feature_names_in_.dtype == object
    numbered = pd.DataFrame(data[["dose", "noise"]].to_numpy())
    fit = sb.Cox().fit(numbered, sb.Surv(data["time"], data["status"]))
    assert fit.n_features_in_ == 2
    assert not hasattr(fit, "feature_names_in_")
