"""Refitting a procedure on bootstraps."""

import joblib
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from sklearn.model_selection import GridSearchCV, KFold
from sksurv.linear_model import CoxPHSurvivalAnalysis
from sksurv.tree import SurvivalTree

import survbag as sb
from survbag.inputs.labelled import read_survival
from survbag.resampling.subjects import draw_subjects, repeat_subjects
from survbag.validation.optimism import correct
from tests.reference import public_data

FORMULA = "Surv(time, status) ~ x0 + x1 + x2"


def simulate(seed, n_rows, effect=1.0):
    rng = np.random.default_rng(seed)
    data = pd.DataFrame(rng.normal(size=(n_rows, 3))).add_prefix("x")
    death = rng.exponential(5 * np.exp(-effect * (0.8 * data["x0"] - 0.5 * data["x1"])))
    censoring = rng.exponential(15, n_rows)
    return data.assign(time=np.minimum(death, censoring), status=death <= censoring)


def run(model, data=None, formula=FORMULA, **options):
    settings = {"time": 3, "n_refits": 6, "censoring": "km", "random_state": 0, "n_jobs": 1}
    return sb.instability(model, formula, DATA if data is None else data, **settings | options)


DATA = simulate(0, 150).set_axis(range(1000, 1150))


def test_the_spread_is_that_of_a_binomial_share():
    data = DATA.assign(status=True)
    result = run(sb.KaplanMeier(), data, n_refits=300)
    share = (data["time"] <= 3).mean()
    error = np.sqrt(share * (1 - share) / len(data))
    risk, lower, upper, mape = result.predictions.iloc[0]
    assert risk == pytest.approx(share)
    assert_allclose([upper - lower, mape], [3.92 * error, 0.8 * error], rtol=0.12)


def test_a_group_is_drawn_whole_and_a_count_one_by_one():
    def spread(data, **options):
        result = run(sb.KaplanMeier(), data, n_refits=100, **options)
        assert result.predictions.index.equals(data.index)
        return result.refits().iloc[0].std()

    data = DATA.assign(id=np.arange(150), n=4)
    alike = pd.concat([data.assign(x0=data["x0"] + k) for k in range(4)])
    assert spread(alike, groups="id") == pytest.approx(spread(data))
    assert spread(data, counts="n") == pytest.approx(spread(data) / 2, rel=0.25)


@pytest.mark.parametrize("n_copies", [1, 2])
def test_each_draw_counts_and_a_subjects_draws_are_one_group(n_copies):
    sample = read_survival(FORMULA, pd.concat([DATA] * n_copies))
    resample = repeat_subjects(sample, draw_subjects(sample, np.random.default_rng(0)))
    assert resample.weight.sum() == pytest.approx(len(DATA))
    assert len(set(resample.independent)) == len(DATA)
    pairs = set(zip(resample.groups, resample.outcome.time, strict=True))
    assert len(pairs) == len(set(resample.groups)) == len(set(resample.outcome.time)) < 110


@pytest.mark.parametrize("cv", [3, KFold(3, shuffle=True, random_state=0)])
def test_another_packages_search_is_not_validated_on_copies(cv):
    seen = []

    def shared(estimator, X, y):
        seen.append(np.isin(y["time"], estimator.unique_times_).sum())
        return 0.0

    search = GridSearchCV(SurvivalTree(), {"max_depth": [1]}, cv=cv, scoring=shared)
    run(search, n_refits=2)
    assert seen == [0] * 9


def test_fold_labels_follow_their_rows():
    stack = sb.SurvivalStack({"cox": sb.Cox(), "km": sb.KaplanMeier()}, cv=np.arange(150) % 3)
    assert run(stack, n_refits=2).model.weights_["cox"] > 0.5


def test_another_packages_cox_model_gives_the_same():
    ours, theirs = (run(model) for model in (sb.Cox(0), CoxPHSurvivalAnalysis(ties="efron")))
    assert_allclose(ours.predictions, theirs.predictions, atol=0.01)
    assert_allclose(ours.scores["corrected"], theirs.scores["corrected"], atol=0.002)


def test_workers_change_nothing():
    one = run(sb.BaggedSurvivalTrees(10))
    with joblib.parallel_config("threading"):
        two = run(sb.BaggedSurvivalTrees(10), n_jobs=2)
    assert_frame_equal(one.refits(), two.refits(), check_exact=True)
    assert_frame_equal(one.scores, two.scores, check_exact=True)


def test_tables_describe_the_refits():
    result = run(sb.Cox(), new=DATA.iloc[[5, 2], :3], n_refits=39)
    table, refits = result.predictions, result.refits()
    assert_allclose(table["risk"], result.model.predict_incidence(DATA, 3)[3])
    assert_allclose(table["mape"], refits.sub(table["risk"], axis=0).abs().mean(axis=1))
    assert_allclose(table[["lower", "upper"]], refits.agg(["min", "max"], axis=1), rtol=1e-6)
    assert_frame_equal(result.new_predictions, table.iloc[[5, 2]])
    changed = (refits >= 0.4).ne(table["risk"] >= 0.4, axis=0).mean(axis=1)
    assert_allclose(result.classification(0.4)["changed"], changed)
    assert result.scores["apparent"][0] == pytest.approx(result.model.score(DATA))
    assert run(sb.Cox(), new=DATA[:0]).new_predictions.empty
    assert "<table" in result._repr_html_()
    assert len(repr(result).splitlines()) < 25


def test_mclernons_corrected_concordances():
    data = public_data("rotterdam")
    years = data["rtime"].where(data["recur"] == 1, data["dtime"]) / 365.25
    data = data.assign(
        years=years.clip(upper=5),
        event=(data["recur"] + data["death"] > 0) & (years <= 5),
        **{name: data[name].clip(upper=data[name].quantile(0.99)) for name in ("nodes", "pgr")},
    )
    basic = "Surv(years, event) ~ size + I(grade == 3) + rcs(nodes, c(0, 1, 9))"
    for formula, published in [(basic, 0.678), (f"{basic} + rcs(pgr, c(0, 41, 486))", 0.684)]:
        scores = run(sb.Cox(0), data, formula, time=5, n_refits=40).scores.iloc[0]
        # Forty refits leave an error of 0.0013; and R's own bootstrap gives 0.002 over the paper.
        assert scores["corrected"] == pytest.approx(published, abs=0.004)


def test_the_632_rule_by_hand():
    apparent = np.array([0.9, 0.7, 0.7, 0.1, 0.5, 1.0])
    unseen = np.array([0.7, 0.4, 0.8, 0.2, 0.5, 0.5])
    uninformed = np.array([0.5, 0.5, 0.5, 0.3, 0.0, 0.0])
    table = correct(apparent, np.array([[apparent - 0.1, apparent, unseen]]), uninformed)
    halfway = 0.632 / (1 - 0.368 / 2)
    beyond = 0.368 * 0.7 + 0.632 * 0.4 - 0.368 * 0.2
    expected = [0.9 - 0.2 * halfway, beyond, 0.7632, 0.1 + 0.1 * halfway, 0.5, 1 - 0.5 * halfway]
    assert_allclose(table["corrected"], expected, atol=1e-4)
    assert_allclose(table["harrell"], apparent - 0.1)


def test_plots_draw_their_tables():
    result = run(sb.Cox(0))
    curves = result.calibration_curves()
    own = sb.validate(result.model, DATA, times=3, censoring="km").calibration_curve()
    columns = ["predicted", "observed"]
    assert_allclose(curves.query("refit == 0")[columns], own[columns])
    assert len(result.plot_calibration().lines) == 1 + 7
    assert_allclose(result.plot_mape().lines[0].get_ydata(), result.predictions["mape"])
    changed = result.classification(0.4)["changed"]
    assert_allclose(result.plot_classification(0.4).lines[0].get_ydata(), changed)
    points = result.plot_predictions().lines[0].get_ydata()
    assert_allclose(np.sort(points), np.sort(result.refits(), axis=None))
    flat = run(sb.KaplanMeier())
    for plot in (flat.plot_calibration, flat.plot_predictions, flat.plot_mape):
        plot()
    plt.close("all")


def test_a_model_that_memorises_noise_scores_as_noise():
    trees = sb.BaggedSurvivalTrees(20, bootstrap="efron", min_samples_leaf=3)
    scores = run(trees, simulate(1, 800, effect=0), n_refits=10).scores.set_index("metric")
    concordance = scores.loc["concordance"]
    assert concordance["harrell"] > 0.62
    assert concordance["corrected"] == pytest.approx(0.5, abs=0.05)
    assert scores.loc["gain", "corrected"] < 0


def test_causes_with_late_entry_weights_and_a_given_time():
    data = DATA.assign(
        end=DATA["status"] * (1 + np.arange(150) % 2),
        entry=(np.arange(150) % 3 * 0.4).clip(max=DATA["time"] / 2),
        w=np.arange(150) % 4,
    )
    formula = "Surv(entry, time, factor(end)) ~ x0 + x1"
    result = run(sb.Cox(), data, formula, cause=2, given=1, sample_weight="w")
    expected = sb.Cox().fit(formula, data, "w").predict_incidence(data, 3, 2, given=1)
    assert_allclose(result.predictions["risk"], expected[3])
    assert np.isfinite(result.scores["corrected"]).all()
    with pytest.raises(ValueError, match="give cause="):
        run(sb.Cox(), data, formula)


def test_start_stop_rows_have_intervals_but_no_scores():
    data, half = DATA.assign(start=0.0, id=np.arange(150)), DATA["time"] / 2
    rows = pd.concat([data.assign(time=half, status=False, x2=0.0), data.assign(start=half)])
    result = run(sb.Cox(), rows, "Surv(start, time, status) ~ x0 + x2", groups="id")
    assert "150 subjects" in repr(result)
    assert (result.predictions["mape"] > 0).all()
    with pytest.raises(ValueError, match="landmarks"):
        _ = result.scores


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"time": [1, 2]}, "time must be one time"),
        ({"time": 1e-9}, "Nobody has the event"),
        ({"given": 4}, "after given"),
        ({"n_refits": 1}, "n_refits"),
        ({"groups": np.zeros(150)}, "at least 2 subjects"),
        ({"new": DATA[["x0"]]}, "x1"),
    ],
)
def test_bad_arguments_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        run(sb.Cox(), **options)


def test_a_fit_brings_its_formula():
    fit = sb.Cox().fit(FORMULA, DATA)
    result = sb.instability(fit, DATA, time=3, n_refits=6, censoring="km", random_state=0)
    assert_frame_equal(result.refits(), run(fit).refits())
    assert_frame_equal(result.scores, run(fit).scores)
