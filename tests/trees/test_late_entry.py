"""Trees whose rows enter late, against brute force, R and known curves."""

import numpy as np
import pandas as pd
import pytest

import survbag as sb
from survbag.inputs.labelled import read_survival
from survbag.resampling.bootstraps import Proper, make_bootstrap
from survbag.trees.life_table import LifeTable
from survbag.trees.records import LEAF
from tests.trees.test_splits import R, candidates, chi_squared, leaves_below, one_tree, random_data

FORMULA = "Surv(entry, time, status) ~ ."
Trees = sb.BaggedSurvivalTrees
SETTINGS = {
    "default": {},
    "drawn": {"exact_prior": False, "prior_weight": 0.25},
    "efron": {"bootstrap": "efron"},
    "rubin": {"bootstrap": "rubin"},
}


def expected_deaths(entry, time, event, weight):
    expected = np.zeros(len(time))
    for at in np.unique(time[event]):
        at_risk = (entry < at) & (at <= time)
        expected += at_risk * (weight @ (event & (time == at))) / (weight @ at_risk)
    return expected


def topped_up_hazard(entry, time, event, weight, trees):
    times, pooled = trees.times, np.diff(trees.pooled)
    at_risk = (entry < times[:, None]) & (times[:, None] <= time)
    ratio = (1 + weight @ event) / (1 + pooled @ at_risk @ weight)
    real, waiting = at_risk @ weight, (entry >= times[:, None]) @ weight
    added = np.minimum(5 - real, waiting).clip(0)
    deaths = (event & (time == times[:, None])) @ weight + added * ratio * pooled
    with np.errstate(invalid="ignore"):
        return (deaths / (real + added)).cumsum()


@pytest.mark.parametrize("seed", range(9))
def test_every_node_holds_the_best_split_and_every_leaf_its_hazard(seed):
    X, time, event, rng = random_data(seed, n=90)
    time = time + 1
    entry = np.floor(time * rng.uniform(-0.3, 1, len(X)).clip(0) * 4) / 4
    weight = rng.exponential(size=len(X))
    weight *= weight.sum() / (weight**2).sum()
    model = one_tree(6).fit(X, sb.Surv(time, event, entry=entry), weight)
    trees, values = model.predictor_.trees, X.to_numpy()
    leaf_of, curves = trees.leaves(values)[0], model.predictor_.curves(values, trees.times)
    assert len(trees.nodes.column) > 5
    for node in range(len(trees.nodes.column)):
        rows = np.isin(leaf_of, leaves_below(trees, node))
        own = entry[rows], time[rows], event[rows], weight[rows]
        sums, gain = (*own[2:], expected_deaths(*own)), 0.0
        if trees.nodes.column[node] == LEAF:
            seen = trees.times <= time[rows].max()
            hazard = topped_up_hazard(*own, trees)[seen]
            assert np.allclose(-np.log(curves[rows][:, seen]), hazard, atol=1e-10)
        else:
            left = np.isin(leaf_of[rows], leaves_below(trees, node + trees.nodes.child[node]))
            gain = chi_squared(left, *sums)
        gains = [
            chi_squared(left, *sums)
            for column in values[rows].T
            for left in candidates(column, False)
            if min(own[3][left].sum(), own[3][~left].sum()) >= 6
        ]
        assert gain == pytest.approx(max(gains, default=0), abs=1e-8)


def test_leaves_have_survfits_hazards_and_splits_coxphs_residuals():
    data = pd.DataFrame(R["data"]).assign(entry=R["late"]["entry"])
    model = one_tree(5).fit("Surv(entry, time, status) ~ arm", data)
    for arm, wanted in enumerate(R["late"]["hazard_by_arm"]):
        rows = data[data["arm"] == arm]
        # No risk set is topped up before fewer than five are left.
        last = max(t for t in range(1, 99) if ((rows["entry"] < t) & (t <= rows["time"])).sum() > 4)
        hazard = model.predict_cumulative_hazard(rows[:1], R["times"][: last + 1])
        assert last > 5
        assert np.allclose(hazard, wanted[: last + 1], atol=1e-12, rtol=0)
    residuals, left = np.array(R["late"]["residuals"]), data["arm"] == 0
    expected = data["status"] - residuals
    variance = expected[left].sum() * expected[~left].sum() / expected.sum()
    effect = model.predictor_.trees.nodes.effect[0]
    assert effect == pytest.approx(residuals[left].sum() / (variance + 1))


def cohort(seed, scale, n_rows=1500):
    """Give rows whose entry depends on x0, and their survival to two times."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(4 * n_rows, 3))).add_prefix("x")
    ratio = np.exp(0.7 * X["x0"] - 0.5 * X["x1"]).to_numpy()
    exposure, lean = rng.exponential(size=len(X)) / ratio, np.exp(0.4 * X["x0"])
    if scale == "age":
        death, entry = 50 + np.log1p(exposure / 0.05) / 0.09, 50 + 35 * rng.beta(lean, 1 / lean)
        times = np.array([65, 80])
        hazards = 0.05 * np.expm1(0.09 * (times - 50))
    else:
        death, entry, times = 10 * exposure, rng.uniform(0, 4, len(X)) / lean, np.array([2, 6])
        hazards = times / 10
    end = entry + rng.uniform(3, 10, len(X))
    data = X.assign(entry=entry, time=np.minimum(death, end), status=death <= end)
    truth = pd.DataFrame(np.exp(-np.outer(ratio, hazards)), columns=times)
    return data[death > entry][:n_rows], X[-300:], truth[-300:]


@pytest.mark.parametrize("scale", ["time", "age"])
@pytest.mark.parametrize("name", SETTINGS)
def test_curves_risks_and_importance_follow_the_truth(name, scale):
    data, new, truth = cohort(0, scale)
    fit = Trees(40, max_features=2, random_state=0, **SETTINGS[name]).fit(FORMULA, data)
    errors = fit.predict_survival(new, truth.columns).to_numpy() - truth.to_numpy()
    assert np.sqrt(np.mean(errors**2)) < (0.05 if name == "default" else 0.1)
    assert np.abs(errors.mean(axis=0)).max() < 0.04
    assert np.corrcoef(fit.predict(new), truth.iloc[:, 1])[0, 1] < -0.9
    assert fit.importance()["importance"]["x2"] < 0.02


@pytest.mark.parametrize("bootstrap", ["proper", "efron"])
def test_a_variable_that_only_tells_when_rows_enter_has_no_importance(bootstrap):
    data = cohort(1, "age")[0].assign(born=lambda rows: rows["entry"])
    fit = Trees(40, bootstrap=bootstrap, random_state=0).fit(FORMULA, data)
    assert fit.importance()["importance"]["born"] < 0.03


@pytest.mark.parametrize("settings", [*SETTINGS.values(), {"bootstrap": None}])
def test_a_lone_early_death_ruins_no_curve(settings):
    rng = np.random.default_rng(0)
    entry = np.append(0, rng.uniform(1, 2, 499))
    time = np.append(0.1, entry[1:] + rng.exponential(10, 499))
    y = sb.Surv(time, np.ones(500), entry=entry)
    with pytest.warns(UserWarning, match="before others entered"):
        fit = Trees(20, random_state=0, **settings).fit(np.zeros((500, 1)), y)
    found = fit.predict_survival([[0]], [0.7, 1, 8]).to_numpy()[0]
    assert found[0] > found[1]
    # Nelson and Aalen's estimate would take 63% off.
    assert np.all(found / np.exp([-0.07, -0.1, -0.8]) > 0.75)
    assert found[2] < 0.5


@pytest.mark.parametrize("name", SETTINGS)
def test_curves_and_bands_start_at_the_first_entry_and_survive_saving(name, tmp_path):
    data, new, _ = cohort(0, "age", 200)
    fit = Trees(20, random_state=0, **SETTINGS[name]).fit(FORMULA, data)
    times = np.r_[0, 30, data["entry"].min(), np.linspace(55, 85, 7)]
    curves = fit.predict_survival(new, times)
    assert (curves.iloc[:, :3] == 1).all(axis=None)
    assert (curves.diff(axis=1).iloc[:, 1:] <= 0).all(axis=None)
    band = fit.predict_survival_band(new[:20], times)
    assert band["survival"].between(band["lower"] - 1e-12, band["upper"] + 1e-12).all()
    trees = fit.predictor_.trees
    leaves, slots = fit.predictor_.leaves(new.to_numpy()), trees.slots(times)
    assert np.allclose(*(t.survival(leaves, slots, 10) for t in (trees, trees.merged(slots))))
    fit.save(tmp_path / "model")
    assert sb.load(tmp_path / "model").predict_survival(new, times).equals(curves)


def test_the_out_of_bag_score_is_that_of_new_rows():
    fit = Trees(60, bootstrap="efron", oob_score=True, random_state=0)
    fit.fit(FORMULA, cohort(0, "age")[0])
    assert fit.oob_score_ == pytest.approx(fit.score(cohort(1, "age")[0]), abs=0.03)


def visits(seed, log_ratio, n_subjects=500):
    """Give (start, stop] rows whose three covariates, each -1 or 1, are drawn anew each year."""
    rng = np.random.default_rng(seed)
    rows = pd.DataFrame(rng.choice([-1, 1], (6 * n_subjects, 3)), columns=list("abc"))
    wait = rng.exponential(5 / np.exp(log_ratio(rows)))
    rows = rows.assign(id=rows.index // 6, entry=rows.index % 6, status=wait < 1)
    rows["time"] = rows["entry"] + wait.clip(max=1)
    return rows[rows.groupby("id")["status"].cumsum() == rows["status"]]


def fit_visits(model, rows):
    return model.fit("Surv(entry, time, status) ~ a + b + c", rows, groups="id")


@pytest.mark.parametrize("name", SETTINGS)
def test_a_covariate_that_changes_has_its_effect_while_in_force(name):
    model = Trees(20, max_features=None, random_state=0, **SETTINGS[name])
    fit = fit_visits(model, visits(0, lambda x: 0.7 * x["a"], 2000))
    new = pd.DataFrame(np.indices((2, 2, 2)).reshape(3, 8).T * 2 - 1, columns=list("abc"))
    curves = fit.predict_survival(new, [1, 3]).groupby(new["a"]).mean()
    assert np.allclose(curves, np.exp(-np.outer(np.exp([-0.7, 0.7]), [0.2, 0.6])), atol=0.03)


@pytest.mark.parametrize("weight", ["auto", "cv"])
def test_the_priors_weight_follows_its_worth_on_such_rows(weight):
    model = Trees(40, prior_weight=weight, random_state=0)
    assert fit_visits(model, visits(0, lambda x: x.prod(axis=1))).prior_weight_ < 0.3
    assert fit_visits(model, visits(0, lambda x: (x["a"] + x["b"]) / 2)).prior_weight_ > 0.6


def test_a_life_table_scores_whole_periods_as_brier_did_and_cut_rows_alike():
    time = np.repeat(np.arange(1.0, 4), [4, 3, 3])
    whole = pd.DataFrame({"entry": 0.0, "time": time, "status": np.arange(10) < 8, "x": 0.0})
    cut = pd.concat([whole.assign(time=time - 0.5, status=False), whole.assign(entry=time - 0.5)])
    # The predicted risks by period are 0.5, 0.4 and 0.
    wanted = 10 * 0.5**2 + (3 * 0.6**2 + 3 * 0.4**2) + 1
    for rows in (whole, cut):
        sample = read_survival(FORMULA, rows.reset_index(drop=True))
        table = LifeTable.of(sample)
        errors = table.residuals(np.array([[0.5], [0.3], [0.3]]))
        assert table.times.tolist() == [1, 2, 3]
        assert (errors**2).sum() - table.excess == pytest.approx(wanted)


def test_a_synthetic_row_weighs_as_one_subject_however_many_rows_those_have():
    rows = visits(0, lambda x: 0 * x["a"])
    sample = read_survival("Surv(entry, time, status) ~ a + b + c", rows, groups="id")
    bootstrap = make_bootstrap("proper", sample, Proper.read(sample.design, weight=0.3))
    drawn = bootstrap.draw(bootstrap.batches(1, np.random.SeedSequence(0))[0])
    real, synthetic = drawn.weights[0] @ (sample.outcome.start == 0), drawn.synthetic.weights.sum()
    assert synthetic / (real + synthetic) == pytest.approx(0.3, abs=0.06)


@pytest.mark.parametrize("drawn_entry", ["copied", "birth"])
def test_a_functions_rows_are_at_risk_from_their_entry_and_the_datas_first(drawn_entry):
    rng = np.random.default_rng(0)
    entry = rng.uniform(10, 20, 600)
    data = pd.DataFrame({"entry": entry, "time": entry + rng.exponential(10, 600), "status": 1})

    def generate(n_rows, rng):
        start = rng.choice(entry, n_rows) * (drawn_entry == "copied")
        time = start + rng.exponential(10, n_rows)
        return pd.DataFrame({"entry": start, "time": time, "status": 1, "x": 0.0})

    model = Trees(20, prior=generate, prior_weight=0.7, random_state=0)
    found = model.fit(FORMULA, data.assign(x=0.0)).predict_survival(data.assign(x=0.0)[:1], [9, 20])
    assert np.allclose(found, [1, np.exp(-1)], atol=0.06)


def test_a_function_cannot_bring_late_rows_to_data_without():
    def generate(n_rows, rng):
        return np.zeros((n_rows, 1)), sb.Surv([9] * n_rows, [1] * n_rows, entry=[1] * n_rows)

    with pytest.raises(ValueError, match="enter late"):
        Trees(prior=generate).fit(np.arange(9.0)[:, None], sb.Surv(range(1, 10), [1] * 9))
