import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import survbag as sb
from survbag.inputs.labelled import read_survival

FORMULA = "Surv(time, status) ~ ."


def cohort(n_rows, dependence, seed=0, n_columns=4):
    rng = np.random.default_rng(seed)
    data = pd.DataFrame(rng.normal(size=(n_rows, n_columns))).add_prefix("x")
    death = rng.exponential(1 / (0.15 * np.exp(data.x0)))
    end = rng.exponential(5 * np.exp(dependence * data.x0))
    return data.assign(time=np.minimum(death, end), status=death <= end), death


def fit_G(data, **options):
    sample = read_survival(FORMULA, data, **options)
    return sb.AdaptiveCensoring().bind(sample).fit(sample.weight)


def test_independent_censoring_seldom_leaves_kaplan_meier():
    choices = [fit_G(cohort(200, 0, seed)[0]).choice for seed in range(200)]
    assert sum("Cox" in choice for choice in choices) <= 6
    data, _ = cohort(200, 0)
    assert_array_equal(sb.ipcw(FORMULA, data, censoring="adaptive"), sb.ipcw(FORMULA, data))


def test_modest_dependence_is_noticed_even_among_a_thousand_columns():
    assert all("on 'x0'" in fit_G(cohort(300, 0.6, seed)[0]).choice for seed in range(10))
    G = fit_G(cohort(300, 1.0, n_columns=1000)[0])
    assert G.choice.endswith("on 'x0'")
    assert np.log(G.cox.risk).std() > 0.6


def test_one_closing_date_is_no_dependence():
    data, death = cohort(2000, 0)
    assert "Kaplan" in fit_G(data.assign(time=np.minimum(death, 5), status=death < 5)).choice


def test_g_is_near_the_truth_on_tied_times():
    data, death = cohort(20_000, 0)
    stays = 0.8 ** np.exp(0.5 * data.x1.to_numpy())
    end = np.random.default_rng(1).geometric(1 - stays)
    G = fit_G(data.assign(time=np.minimum(np.ceil(death), end), status=np.ceil(death) <= end))
    found = G.before(np.arange(500), np.array([[2.0, 4.0]]))
    assert np.abs(found - stays[:500, None] ** [1, 3]).mean() < 0.02


def test_weights_keep_their_total_and_stay_bounded_when_entry_decides_follow_up():
    data, death = cohort(900, 0)
    data["year"] = np.arange(900) % 3
    end = 2 + 2 * data.year + np.random.default_rng(1).random(900)
    data = data.assign(time=np.minimum(death, end), status=death <= end)
    weights, plain = (
        sb.ipcw(FORMULA, data, censoring=name, horizon=5.5) for name in ("adaptive", "km")
    )
    assert_allclose(weights.sum(), 900, rtol=0.03)
    assert 1.05 < weights.max() / plain.max() <= 1 + 900**0.5 / 4


def test_compare_recovers_the_uncensored_scores():
    covered = []
    for seed in range(3):
        data, death = cohort(4000, 1.2, seed)
        results = (
            sb.compare(sb.Cox(), FORMULA, rows, times=[4], repeats=1, random_state=0)
            for rows in (data, data.assign(time=death, status=True))
        )
        seen, whole = (r.scores.query("model == 'Cox'").set_index("metric") for r in results)
        inside = whole["estimate"].between(seen["lower"], seen["upper"])
        covered.append(inside[["auc", "gain", "observed_expected"]])
    assert np.all(covered)


@pytest.mark.parametrize(
    ("dependence", "text"), [(0, "Kaplan-Meier, as"), (1.2, "shrunken Cox, as")]
)
def test_summaries_say_which_model_was_chosen(dependence, text):
    data, _ = cohort(300, dependence)
    assert text in sb.SurvivalDSA(3, n_estimators=2, random_state=0).fit(FORMULA, data).summary()
    assert text in sb.compare(sb.Cox(), FORMULA, data, repeats=1).summary()
