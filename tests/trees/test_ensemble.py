import pickle
from dataclasses import replace

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from scipy import stats

import survbag as sb
from survbag.datasets import simulate_survival
from survbag.inputs.labelled import read_survival
from survbag.resampling.bootstraps import Proper, make_bootstrap
from survbag.trees import out_of_bag
from survbag.trees.ensemble import ROWS_PER_BATCH, grow_forest

FORMULA = "Surv(time, status) ~ ."
Trees = sb.BaggedSurvivalTrees
DATA = simulate_survival(120, random_state=0).data


@pytest.fixture(scope="module")
def model():
    return Trees(random_state=0).fit(FORMULA, DATA)


@pytest.mark.parametrize("kind", ["efron", "rubin", "proper"])
def test_stumps_average_the_nelson_aalen_hazards_of_their_resamples(kind):
    fit = Trees(40, bootstrap=kind, min_samples_leaf=999, random_state=3)
    fit.set_params(exact_prior=kind != "proper").fit(FORMULA, DATA)
    sample, hazards = read_survival(FORMULA, DATA), []
    bootstrap = make_bootstrap(kind, sample, Proper.read(sample.design), ROWS_PER_BATCH)
    for batch in bootstrap.batches(40, np.random.SeedSequence(3)):
        for resample in bootstrap.draw(batch):
            time, event, weight = sample.outcome.time, sample.outcome.event, resample.weights
            if extra := resample.synthetic:
                time = np.r_[time, fit.times_[np.searchsorted(fit.times_, extra.outcome.time)]]
                event, weight = np.r_[event, extra.outcome.event], np.r_[weight, extra.weights]
            at_risk = (time >= fit.times_[:, None]) @ weight
            deaths = (time == fit.times_[:, None]) @ (weight * event)
            hazards.append(np.cumsum(deaths / np.where(at_risk > 0, at_risk, 1)))
    assert np.allclose(fit.predict_cumulative_hazard(DATA[:1]), np.mean(hazards, axis=0))
    band = fit.predict_survival_band(DATA[:1], level=0.8)[["lower", "upper"]]
    assert np.allclose(band.T, np.quantile(np.exp(-np.array(hazards)), [0.1, 0.9], axis=0))


def test_risk_is_the_chance_of_an_event_by_a_random_event_time():
    data = DATA[["time", "status"]].assign(high=DATA["x1"] > 0)
    risk = Trees(bootstrap=None).fit(FORMULA, data).predict(data)
    for rows in (data["high"], ~data["high"]):
        leaf = sb.KaplanMeier().fit(FORMULA, data[rows])
        survival = leaf.predict_survival(data[:1], data.query("status == 1")["time"])
        assert np.allclose(risk[rows], 1 - survival.mean(axis=None))


@pytest.mark.parametrize("make", [Trees, Trees.ballante2023])
def test_one_seed_gives_one_result_on_any_number_of_workers(make):
    one, two, other = (
        make(random_state=seed, n_jobs=n_jobs).fit(FORMULA, DATA).predict(DATA)
        for seed, n_jobs in [(1, 1), (1, 2), (2, 2)]
    )
    assert (one == two).all()
    assert (one != other).any()


def test_blocks_of_rows_change_no_prediction(model, monkeypatch):
    def predictions():
        return model.predict(DATA), model.predict_survival_band(DATA, [30, 5]).to_numpy()

    whole = predictions()
    monkeypatch.setattr("survbag.trees.forest.VALUES_PER_BLOCK", 1500)
    assert all(map(np.array_equal, whole, predictions()))


@pytest.mark.parametrize("times", [[], [0], [30, 5, 1e9], None])
def test_merged_jumps_change_no_curve(model, monkeypatch, times):
    asked = model.times_ if times is None else np.sort(np.array(times, float))
    trees = model.predictor_.trees
    merged = replace(model.predictor_, trees=trees.merged(trees.slots(asked)))

    def curves(forest, visits):
        monkeypatch.setattr("survbag.trees.flat.VISITS_TO_MERGE", visits)
        return forest.curves(model.design_.encode(DATA), asked, 1)

    plain = curves(model.predictor_, np.inf)
    assert np.allclose(curves(model.predictor_, 0), plain, atol=1e-14, rtol=0)
    assert np.allclose(curves(merged, np.inf), plain, atol=1e-14, rtol=0)


def test_out_of_bag_predictions_are_those_of_the_trees_that_left_a_row_out(monkeypatch):
    monkeypatch.setattr(out_of_bag, "VALUES_PER_BLOCK", 300)
    sample, times = read_survival(FORMULA, DATA), np.array([10.0, 40.0])
    bootstrap = make_bootstrap("efron", sample, Proper.read(sample.design), 500)
    batches = bootstrap.batches(6, np.random.SeedSequence(0))
    forest, _, unseen = grow_forest(sample, bootstrap, batches, 2, 5, 1)
    left_out = np.vstack([bootstrap.draw(batch).weights == 0 for batch in batches])
    risk = out_of_bag.out_of_bag_risk(forest, unseen, sample.values)
    curves = out_of_bag.out_of_bag_curves(forest, unseen, sample.values, np.arange(120), times)
    assert 0 < np.isnan(risk).sum() < 20
    for row, trees in enumerate(left_out.T):
        if not trees.any():
            assert np.isnan([risk[row], *curves[row]]).all()
            continue
        others, values = (
            replace(forest, trees=replace(forest.trees, roots=forest.trees.roots[trees])),
            sample.values[[row]],
        )
        assert np.allclose(risk[row], others.risk(values, 1))
        assert np.allclose(curves[row], others.curves(values, times, 1))


def test_units_and_origins_change_nothing(model):
    moved = DATA.assign(time=DATA["time"] * 64, x1=DATA["x1"] * 1e200, x2=5 * DATA["x2"] + 1000)
    fit = Trees(random_state=0).fit(FORMULA, moved)
    assert np.allclose(fit.predict(moved), model.predict(DATA))


def test_the_prior_brings_small_samples_closer_to_the_truth():
    distance = {"proper": 0.0, "efron": 0.0}
    for seed in range(10):
        truth = simulate_survival(150, random_state=seed)
        train, new = truth.data[:50], truth.data[50:]
        times = np.linspace(0, train["time"].quantile(0.8), 10)
        for kind in distance:
            fit = Trees(50, bootstrap=kind, random_state=0).fit(FORMULA, train)
            error = fit.predict_survival(new, times).to_numpy() - truth.survival(new, times)
            distance[kind] += np.mean(error**2)
    assert distance["proper"] < 0.8 * distance["efron"]


def test_importance_finds_the_variables_that_matter():
    data = simulate_survival(600, "nonlinear", strength=2, n_columns=7, random_state=1).data
    table = Trees(50, random_state=0).fit(FORMULA, data).importance()
    assert set(table.index[:4]) == {"x1", "x2", "x3", "x4"}
    assert table["importance"].sum() == pytest.approx(1)
    assert (table["lower"] < table["upper"])[:4].all()
    assert table["upper"][4:].max() < 0.02


def test_nodes_try_random_columns_evenly():
    data = DATA.assign(**{f"x{k}": DATA["x1"] for k in range(2, 6)})
    forest = (
        Trees(1000, bootstrap="efron", max_features=1, random_state=0)
        .fit(FORMULA, data)
        .predictor_.trees
    )
    assert (
        stats.chisquare(np.bincount(forest.nodes.column[forest.roots], minlength=5)).pvalue > 0.01
    )


@pytest.mark.parametrize("outside_prior", [False, True])
def test_out_of_bag_concordance_shows_no_skill_on_noise(outside_prior):
    noise = simulate_survival(800, "null", n_columns=20, random_state=2).data
    outside = {"prior": sb.Prior(cohort=noise[400:]), "prior_weight": 0.25}
    settings = outside if outside_prior else {"bootstrap": "efron"}
    fit = Trees(100, oob_score=True, random_state=0, **settings)
    assert fit.fit(FORMULA, noise[:400]).oob_score_ == pytest.approx(0.5, abs=0.05)
    assert fit.score(noise[:400]) > 0.7


def test_out_of_bag_concordance_is_near_that_on_new_rows():
    data = simulate_survival(1500, random_state=4).data
    fit = Trees(bootstrap="efron", oob_score=True, random_state=0).fit(FORMULA, data[:500])
    assert fit.oob_score_ == pytest.approx(fit.score(data[500:]), abs=0.04)


@pytest.mark.parametrize("exact", [False, True])
def test_cross_validation_trusts_a_right_prior_and_drops_a_wrong_one(exact):
    truth = simulate_survival(100, strength=1.5, random_state=5)
    coef = pd.Series(truth.coef, truth.data.columns[2:])
    right, wrong = (
        Trees(30, prior=sb.Prior(coef=sign * coef), prior_weight="cv", random_state=0)
        .set_params(exact_prior=exact)
        .fit(FORMULA, truth.data)
        for sign in (1, -1)
    )
    assert right.prior_weight_ >= 0.25
    assert wrong.prior_weight_ == 0
    assert "Cross-validated Brier score" in right.summary()


@pytest.mark.parametrize("make", [Trees, Trees.ballante2023])
@pytest.mark.parametrize(
    "change",
    [
        lambda d: d[:1].assign(status=1),
        lambda d: d.assign(status=d.index == 3),
        lambda d: d.assign(time=0.0),
        lambda d: d.assign(time=(d["time"] // 30)),
        lambda d: d[["time", "status"]].assign(same=1.0, unknown=np.nan),
        lambda d: d.assign(x1=d["x1"].mask(d["x2"] > 0), site=np.resize(["a", "b", None], len(d))),
        lambda d: simulate_survival(20, n_columns=300, random_state=0).data,
    ],
    ids=["one row", "one event", "all zero", "ties", "constant", "missing", "wide"],
)
def test_awkward_samples_give_proper_curves(make, change):
    data = change(DATA)
    curves = make(n_estimators=10, random_state=0).fit(FORMULA, data).predict_survival(data)
    assert ((curves > 0) & (curves <= 1)).all(axis=None)
    assert (np.diff(curves) <= 0).all()
    assert curves.iloc[:, -1].mean() < 1


@pytest.mark.parametrize("kind", ["efron", "proper"])
def test_a_fold_without_events_predicts_survival(kind):
    sample = read_survival(FORMULA, DATA)
    fit = Trees(5, bootstrap=kind)._learn(sample.take(np.flatnonzero(~sample.outcome.event)))
    assert (fit.predict_survival(DATA, [0, 50]) == 1).all(axis=None)


def test_a_saved_model_predicts_alike_without_its_cohort(tmp_path):
    fit = Trees(10, prior=sb.Prior(cohort=DATA[60:])).fit(FORMULA, DATA[:60])
    fit.save(tmp_path / "model")
    loaded = sb.load(tmp_path / "model")
    assert not isinstance(loaded.prior, sb.Prior)
    for copy in (loaded, pickle.loads(pickle.dumps(fit))):
        assert copy.predict_survival(DATA).equals(fit.predict_survival(DATA))
        assert copy.summary() == fit.summary()


def test_the_band_plot_shades_each_curve(model):
    ax = model.plot_survival_band(DATA[:3])
    assert len(ax.lines) == len(ax.collections) == 3
    plt.close(ax.figure)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"n_estimators": 10**6}, "n_estimators must be at most"),
        ({"bootstrap": "bayes"}, "bootstrap must be one of"),
        ({"max_features": 2.5}, "max_features"),
        ({"max_features": 0}, "max_features"),
        ({"min_samples_leaf": 0.1}, "min_samples_leaf"),
        ({"prior_weight": 1}, "prior_weight"),
        ({"prior_weight": "best"}, "'auto', 'cv'"),
        ({"resample_size": 10**9}, "resample_size"),
        ({"oob_score": True}, "no honest oob_score"),
        ({"oob_score": True, "prior": sb.Prior(cohort=DATA)}, "a number as prior_weight"),
        ({"oob_score": True, "bootstrap": "rubin"}, "every tree sees every row"),
    ],
)
def test_bad_settings_are_named(settings, message):
    with pytest.raises(ValueError, match=message):
        Trees(**settings).fit(FORMULA, DATA)


def test_too_many_levels_are_refused():
    data = simulate_survival(3000, random_state=0).data
    data["ward"] = pd.Categorical(np.arange(3000) % 300)
    with pytest.raises(ValueError, match=r"ward.*levels"):
        Trees(bootstrap="efron").fit(FORMULA, data)


@pytest.mark.parametrize(
    ("n_events", "n_trees", "n_tried"),
    [(100, 200, 3), (12_000, 200, 3), (48_000, 50, 5), (200_000, 30, 6)],
)
def test_many_events_get_fewer_trees_that_try_more_columns(n_events, n_trees, n_tried):
    rng = np.random.default_rng(0)
    n_rows = n_events + 5000
    y = sb.Surv(rng.exponential(size=n_rows), np.arange(n_rows) < n_events)
    plan = Trees()._plan(read_survival(rng.normal(size=(n_rows, 10)), y))
    assert (plan.n_trees, plan.n_tried) == (n_trees, n_tried)


def test_columns_are_binned_alike_together_and_in_tasks(model, monkeypatch):
    monkeypatch.setattr("survbag.trees.binning.VALUES_PER_TASK", 1)
    monkeypatch.setattr("survbag.trees.binning.LEAST_COLUMNS", 2)
    assert np.array_equal(
        Trees(random_state=0).fit(FORMULA, DATA).predict(DATA), model.predict(DATA)
    )
