"""The stack with competing risks, delayed entry and (start, stop] rows."""

from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sksurv.linear_model import CoxPHSurvivalAnalysis

import survbag as sb

CAUSES = "Surv(time, factor(cause)) ~ x"
LATE = "Surv(entry, time, factor(cause)) ~ x"
EPISODES = "Surv(entry, time, status) ~ x"


def simulate(n_rows):
    rng = np.random.default_rng(0)
    x = rng.normal(size=n_rows)
    ends = rng.exponential([4 + 0 * x, 2 * np.exp(-x), 2 * np.exp(x)])
    data = pd.DataFrame({"x": x, "time": ends.min(axis=0), "cause": ends.argmin(axis=0)})
    return data.assign(entry=rng.uniform(-1, 0.5, n_rows).clip(0))


def visits(n_subjects, effect):
    """A marker that is drawn anew at each visit, and acts until the next."""
    rng = np.random.default_rng(0)
    x = rng.normal(size=(n_subjects, 6))
    wait = rng.exponential(5 * np.exp(-effect * x))
    died = wait < 1
    subject, visit = np.nonzero(died.cumsum(axis=1) - died == 0)
    seen = subject, visit
    columns = {"time": visit + wait[seen].clip(max=1), "status": died[seen], "x": x[seen]}
    return pd.DataFrame({"id": subject, "entry": visit} | columns)


def stack(**options):
    models = {"cox": sb.Cox(0), "km": sb.KaplanMeier()}
    return sb.SurvivalStack(models, random_state=0, n_jobs=1, **options)


@pytest.mark.parametrize("formula", [CAUSES, LATE])
def test_incidences_are_the_blend_and_sum_to_one_with_survival(formula, tmp_path):
    data, times = simulate(600).query("entry < time"), [1, 0.2]
    fit = stack().fit(formula, data)
    assert fit.weights_["cox"] > 0.8
    incidences = [fit.predict_incidence(data, times, cause=cause) for cause in (1, 2)]
    assert_allclose(sum(incidences) + fit.predict_survival(data, times), 1)
    own = {n: m.predict_incidence(data, times, cause=2) for n, m in fit.estimators_.items()}
    assert_allclose(incidences[1], sum(fit.weights_[name] * own[name] for name in own))
    assert fit.score(data, cause=1) > 0.7
    assert fit.importance(cause=1).index[0] == "x"
    fit.save(tmp_path / "stack.survbag")
    loaded = sb.load(tmp_path / "stack.survbag")
    assert_allclose(loaded.predict_incidence(data, times, cause=2), incidences[1])


def test_cv_risk_adds_up_the_causes_brier_scores():
    data, folds = simulate(60), np.arange(60) % 3
    data = data.assign(
        time=data["time"].clip(upper=0.6), cause=data["cause"] * (data["time"] < 0.6)
    )
    times, y = np.sort(data["time"][data["cause"] > 0]), sb.Surv(data.time, data.cause, censored=0)
    fits, total = [sb.Cox(0).fit(CAUSES, data[folds != fold]) for fold in range(3)], 0
    for cause in (1, 2):
        tables = [fits[k].predict_incidence(data[folds == k], times, cause=cause) for k in range(3)]
        total += sb.metrics.integrated_brier_score(
            y, pd.concat(tables).sort_index(), times, cause=cause
        )
    assert stack(cv=folds, censoring="km").fit(CAUSES, data).cv_risk_["cox"] == pytest.approx(total)


def test_windows_score_the_current_row_against_the_subjects_fate():
    data = visits(24, effect=1)
    fold = data["id"] % 2
    fit = stack(cv=fold).fit(EPISODES, data, groups="id")
    end = float(fit.facts_["Brier score"].split()[-1])
    edges = np.append(0, np.sort(data["time"][data["status"] & (data["time"] < end + 1e-3)]))
    edges = edges[np.linspace(0, len(edges) - 1, 11).round().astype(int)]
    models = [sb.Cox(0).fit(EPISODES, data[fold != k], groups="id") for k in (0, 1)]
    fate, errors = data.groupby("id")["time"].transform("max"), []
    # Nobody is censored before the last visit ends, so all weights are 1.
    for start, stop in pairwise(edges):
        for k, model in enumerate(models):
            rows = data[(data["entry"] <= start) & (start < data["time"]) & (fold == k)]
            survival = model.predict_survival(rows, [stop], given=start, extend=True)
            errors += [*((fate[rows.index] > stop) - survival.iloc[:, 0]) ** 2]
    assert fit.cv_risk_["cox"] == pytest.approx(np.mean(errors))


def test_a_marker_that_changes_earns_its_model_the_weight():
    fit = stack().fit(EPISODES, visits(400, effect=1), groups="id")
    assert fit.weights_["cox"] > 0.8


def test_survival_dsa_is_left_out_and_other_packages_are_refused():
    data = simulate(60)
    fit = sb.SurvivalStack({"dsa": sb.SurvivalDSA(), "cox": sb.Cox()}).fit(CAUSES, data)
    assert list(fit.estimators_) == ["cox"]
    assert "Models left out: 'dsa'" in fit.summary()
    with pytest.raises(ValueError, match="HazardDSA"):
        sb.SurvivalStack({"dsa": sb.SurvivalDSA()}).fit(LATE, data.query("entry < time"))
    with pytest.raises(ValueError, match="cannot use competing risks"):
        sb.SurvivalStack({"theirs": CoxPHSurvivalAnalysis()}).fit(CAUSES, data)


def test_with_nobody_seen_through_a_window_the_weights_are_equal():
    data = pd.DataFrame({"entry": [0, 2, 2], "time": [1, 3, 3], "status": [0, 1, 1], "x": 0})
    assert_allclose(stack().fit(EPISODES, data).weights_, 0.5)
