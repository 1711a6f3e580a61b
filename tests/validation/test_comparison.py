import pickle

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sksurv.nonparametric import kaplan_meier_estimator

import survbag as sb
from survbag.reporting.importance import Measure, plot_importance

FORMULA = "Surv(time, status) ~ ."
ODD_NAME = r"_<b>$\cox$</b>"


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


@pytest.fixture(scope="module")
def result(make_cohort):
    models = {ODD_NAME: sb.Cox(), "plain": sb.Cox(0)}
    return sb.compare(models, FORMULA, make_cohort(), times=[5, 20], random_state=0)


@pytest.fixture(scope="module")
def external(make_cohort):
    """A comparison on a test set, that set, and the predicted risks by time 10."""
    train, test = make_cohort(), make_cohort(seed=1)
    risk = 1 - sb.Cox().fit(FORMULA, train).predict_survival(test, [10]).to_numpy()[:, 0]
    return sb.compare(sb.Cox(), FORMULA, train, test=test, times=10), test, risk


def test_text_shows_scores_and_differences(result):
    row = result.scores.iloc[0]
    assert f"{row.estimate:.3f} ({row.lower:.3f}, {row.upper:.3f})" in repr(result)
    assert "15 folds, which score 90 rows 3 times each" in repr(result)
    assert f"Differences from {ODD_NAME}" in repr(result)
    assert "Differences from plain" in result.summary("plain")
    assert repr(pickle.loads(pickle.dumps(result))) == repr(result)


def test_html_escapes_names(result):
    html = result._repr_html_()
    assert html.count("<table") == 5
    assert html.count(r"&lt;b&gt;$\cox$") == 4
    assert ODD_NAME not in html + result.summary()._repr_html_()


def test_groups_have_their_own_kaplan_meier_estimates(external):
    comparison, test, risk = external
    calibration, curves = comparison.calibration(n_groups=3), comparison.risk_groups()
    for group, rows in enumerate(np.split(np.argsort(risk), 3)):
        time, event = test["time"].to_numpy()[rows], test["status"].to_numpy()[rows] == 1
        steps, survival = kaplan_meier_estimator(event, time)
        assert_allclose(calibration["predicted"][group], risk[rows].mean())
        assert_allclose(calibration["observed"][group], 1 - survival[steps <= 10][-1])
        curve = curves[curves["group"] == group + 1]
        assert_allclose(curve["survival"], survival)
        assert curve["at_risk"].tolist() == [(time >= step).sum() for step in steps]


def test_net_benefit_without_censoring_is_a_count(make_cohort):
    train, test = make_cohort(), make_cohort(seed=1).assign(status=1)
    risk = 1 - sb.Cox().fit(FORMULA, train).predict_survival(test, [10]).to_numpy()
    benefit = sb.compare(sb.Cox(), FORMULA, train, test=test, times=10).net_benefit()["Cox"]
    p, dead = benefit.index.to_numpy(), (test[["time"]] <= 10).to_numpy()
    assert_allclose(benefit, ((risk >= p) * np.where(dead, 1, -p / (1 - p))).mean(0), atol=1e-12)


def test_repeats_count_each_row_once_at_risk(result, make_cohort):
    ax = result.plot_risk_groups()
    counts = [text for text in ax.texts if text.get_text().isdigit()]
    for tick in ax.get_xticks():
        total = sum(int(text.get_text()) for text in counts if text.xy[0] == tick)
        assert total == (make_cohort()["time"] >= tick).sum()


def test_plots_draw_their_tables_under_the_names_given(result):
    calibration = result.calibration(5).query("model == 'plain'")
    for ax, expected in [
        (result.plot_calibration(5), calibration["observed"]),
        (result.plot_prediction_error(), result.prediction_error["plain"]),
        (result.plot_decision_curves(5), result.net_benefit(5)["plain"]),
    ]:
        ax.figure.canvas.draw()
        lines, labels = ax.get_legend_handles_labels()
        assert "cox" in labels[0]
        assert_allclose(lines[labels.index("plain")].get_ydata(), expected)


def test_importance_plot_shows_the_largest_with_their_spread():
    table = pd.DataFrame(
        {"importance": [3, 2, 1], "lower": [2, 0, 0], "upper": [4, 5, 2]}, [ODD_NAME, "b", "c"]
    )
    ax = plt.subplots()[1]
    assert plot_importance(table, Measure("Loss", "the range"), top=2, ax=ax) is ax
    ax.figure.canvas.draw()
    assert ax.get_yticklabels()[1].get_text() == "b"
    assert [bar[:, 0].tolist() for bar in ax.collections[0].get_segments()] == [[2, 4], [0, 5]]


def test_unknown_times_and_models_are_named(result):
    with pytest.raises(ValueError, match="one of 5, 20"):
        result.plot_calibration(6)
    with pytest.raises(ValueError, match=r"model must be one of .*'plain'"):
        result.risk_groups("forest")
