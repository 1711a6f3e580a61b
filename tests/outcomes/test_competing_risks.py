"""What every estimator promises under competing risks, delayed entry and (start, stop] rows."""

import pickle
from functools import cache

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.model_selection import cross_val_score

import survbag as sb
from survbag.inputs.labelled import read_survival
from survbag.survival import competing
from survbag.survival.horizon import automatic_horizon
from survbag.validation.fits import fit_on
from tests.fixtures.make_models import MODELS

FORMULA = 'Surv(entry, time, outcome, censored = "alive") ~ a + b + noise'
CAUSES = ("death", "relapse")
TIMES = np.array([0, 0.1, 0.5, 1, 2])

every = pytest.mark.parametrize(
    "name", [name for name in MODELS if "causes" in getattr(sb, name)._outcomes]
)


def rates(data):
    return np.array([0.5 * np.exp(data["a"]), 0.3 * np.exp(data["b"])])


def simulate(n_rows, seed=0):
    """Make `a` raise the hazard of death and `b` that of relapse; half of the rows enter late."""
    rng = np.random.default_rng(seed)
    data = pd.DataFrame(rng.normal(size=(n_rows, 3)), columns=["a", "b", "noise"])
    entry = rng.uniform(0, 1, n_rows) * (rng.random(n_rows) < 0.5)
    waits = np.vstack([rng.exponential(1 / rates(data)), entry + rng.uniform(0.5, 5, n_rows)])
    outcome = np.array([*CAUSES, "alive"])[waits.argmin(axis=0)]
    return data.assign(entry=entry, time=waits.min(axis=0), outcome=outcome).query("entry < time")


DATA = simulate(300)


def new(name):
    return MODELS[name][0]()


@cache
def fitted(name):
    return new(name).fit(FORMULA, DATA)


def states(model, rows, times, **options):
    tables = [model.predict_incidence(rows, times, k, **options) for k in model.design_.causes]
    return np.array([model.predict_survival(rows, times, **options), *tables])


def assert_probabilities(table):
    assert ((table >= 0) & (table <= 1)).all()
    assert_allclose(table.sum(axis=0), 1, atol=1e-12)
    assert (np.diff(table[1:]) > -1e-12).all()


@every
@pytest.mark.parametrize("given", [None, 0.3])
def test_chances_sum_to_one_for_any_row_and_ignore_the_other_times(name, given):
    rows = pd.concat(
        [DATA[:5], DATA[:5].assign(a=[1e9, -1e9, 50, 9, np.nan], b=[1e9, -1e9, 0, 9, 0])]
    )
    times = np.union1d(TIMES, np.linspace(0, 20, 300))
    table = states(fitted(name), rows, times, given=given, extend=True)
    assert_probabilities(table)
    assert (table[0][:, times <= (given or 0)] == 1).all()
    few = states(fitted(name), rows[:5], TIMES[::-1], given=given)
    assert_allclose(few, table[:, :5, times.searchsorted(TIMES[::-1])], atol=1e-12)


@every
def test_given_divides_by_survival_and_may_differ_by_row(name):
    model, rows = fitted(name), DATA[:4]
    given = model.times_[[5, 5, 20, 60]]
    then = np.array([states(model, rows[i : i + 1], given[i])[:, 0] for i in range(4)]).swapaxes(
        0, 1
    )
    later = states(model, rows, [1.5, 2])
    expected = np.array([later[0], *(later - then)[1:]]) / then[0]
    assert_allclose(states(model, rows, [1.5, 2], given=given), expected, atol=1e-4)


@every
def test_scores_and_importance_are_by_cause(name):
    model, test = fitted(name), simulate(300, seed=1)
    if name == "KaplanMeier":
        assert model.score(test, cause="death") == 0.5
        return
    for cause, variable in zip(CAUSES, "ab", strict=True):
        assert model.score(test, cause=cause) > 0.65
        assert model.importance(cause=cause).index[0] == variable
        shuffled = model.permutation_importance(test, n_repeats=1, random_state=0, cause=cause)
        assert shuffled.index[0] == variable
    assert model.importance().index[-1] == "noise"
    # Those who die of a high `a` cannot relapse.
    for times in (None, 2):
        means = model.partial_dependence(test, "a", values=[-1, 1.5], times=times, cause="relapse")
        assert means.iloc[0, 0] > means.iloc[1, 0]


@every
def test_saving(name, tmp_path):
    model = fitted(name)
    model.save(tmp_path / "model")
    for twin in (sb.load(tmp_path / "model"), pickle.loads(pickle.dumps(model))):
        assert_array_equal(states(twin, DATA, TIMES), states(model, DATA, TIMES))
        assert twin.summary() == model.summary()
        assert twin.score(DATA, cause=2) == model.score(DATA, cause="relapse")
        for cause, member in getattr(twin, "cause_models_", {}).items():
            assert member.score(DATA) == model.cause_models_[cause].score(DATA)


@every
@pytest.mark.parametrize("n_events", [0, 1])
def test_a_rare_cause_stays_rare(name, n_events):
    data = DATA[:100].assign(outcome=lambda rows: rows.outcome.mask(rows.index == 3, "rare"))
    sample = read_survival(FORMULA, data)
    rows = np.flatnonzero((data.outcome != "rare") | bool(n_events))
    table = states(fit_on(new(name), sample.take(rows)), data, TIMES)
    assert_probabilities(table)
    assert table[2].max() <= 0.1 * n_events


@every
@pytest.mark.parametrize("status", ['outcome, censored = "alive"', 'outcome == "death"'])
def test_splitting_rows_changes_no_fit(name, status):
    whole = DATA[:100].assign(id=range(100))
    cut = whole[::3][["entry", "time"]].mean(axis=1)
    first = whole.assign(time=cut.combine_first(whole.time))
    first.loc[cut.index, "outcome"] = "alive"
    split = pd.concat([first, whole[::3].assign(entry=cut)])
    formula = f"Surv(entry, time, {status}) ~ a + scale(b)"
    one, other = (new(name).fit(formula, data, groups="id") for data in (whole, split))
    assert_array_equal(states(one, whole, TIMES), states(other, whole, TIMES))
    assert one.summary() == other.summary()


def test_cox_recovers_the_true_incidences():
    rows = DATA[:50]
    total = rates(rows).sum(axis=0)[:, None]
    truth = rates(rows)[..., None] / total * -np.expm1(-total * TIMES)
    model = sb.Cox().fit(FORMULA, simulate(8000))
    assert np.abs(states(model, rows, TIMES)[1:] - truth).mean() < 0.005


@pytest.mark.parametrize("model", [sb.Cox(), sb.Cox(0), sb.KaplanMeier()], ids=repr)
def test_many_event_times_share_steps_at_little_cost(model, monkeypatch):
    data, times = simulate(9000), np.linspace(0, 5, 40)
    model.fit(FORMULA, data)
    shared, n_knots = states(model, DATA[:20], times), len(model.predictor_.knots)
    for limit in ("MOST_KNOTS", "MOST_JUMPS"):
        monkeypatch.setattr(competing, limit, 10_000)
    error = np.abs(states(model.fit(FORMULA, data), DATA[:20], times) - shared).max()
    assert error == 0 if isinstance(model, sb.KaplanMeier) else error < 1e-4 and n_knots <= 4000


@pytest.mark.parametrize("right", ["1", "strata(arm)"])
def test_given_rescues_a_curve_that_an_early_death_took_to_zero(right):
    data = pd.DataFrame(
        {"entry": [0, 2, 2, 2, 2], "time": [1, 3, 4, 5, 6], "code": [1, 1, 2, 0, 1]}
    )
    data, fits = data.assign(arm="a", w=[0.1, 0.7, 0.7, 0.7, 0.7]), []
    for status in ("code > 0", "factor(code)"):
        with pytest.warns(UserWarning, match=r"all 1 at risk.* at time 1 .* given="):
            fits.append(sb.KaplanMeier().fit(f"Surv(entry, time, {status}) ~ {right}", data, "w"))
        assert "Early risk set" in fits[-1].summary()
        assert fits[-1].predict_survival(data, 1).iloc[0, 0] == 0
        curve = fits[-1].predict_survival(data, [1, 3, 4, 6], given=2).iloc[0]
        assert_allclose(curve, [1, 0.75, 0.5, 0])
    assert_allclose(fits[1].predict_incidence(data, [3, 6], 1, given=2).iloc[0], [0.25, 0.75])


@pytest.mark.parametrize(
    "name", [name for name in MODELS if hasattr(getattr(sb, name), "predict_incidence")]
)
def test_given_and_incidence_with_one_kind_of_event(name):
    model = new(name).fit('Surv(time, outcome != "alive") ~ a + b', DATA[:80])
    curves = model.predict_survival(DATA[:5], [0.5, 1, 2])
    assert_allclose(
        model.predict_survival(DATA[:5], [0.5, 1, 2], given=0.5), curves.div(curves[0.5], axis=0)
    )
    assert_allclose(model.predict_incidence(DATA[:5], [0.5, 1, 2]), 1 - curves)


def test_what_belongs_to_one_cause_says_so():
    model = fitted("Cox")
    with pytest.raises(AttributeError, match=r"cause_models_\['death'\]\.coef_"):
        _ = model.coef_
    ratios = model.hazard_ratios(cause="relapse")["hazard_ratio"]
    assert_allclose(ratios, np.exp(model.cause_models_["relapse"].coef_))
    with pytest.raises(ValueError, match="give cause="):
        model.hazard_ratios()
    with pytest.raises(ValueError, match="belongs to one"):
        sb.BaggedSurvivalTrees(2).fit(FORMULA, DATA).predict_survival_band(DATA, cause="death")
    with pytest.raises(ValueError, match="give cause=, one of 'death', 'relapse'"):
        model.predict_incidence(DATA, 1)
    with pytest.raises(ValueError, match="one time, or one for each"):
        model.predict_survival(DATA, 1, given=[0, 1])
    with pytest.warns(UserWarning, match="later predictions are NaN"):
        assert model.predict_incidence(DATA[:1], 99, "death").isna().all(axis=None)
    assert "Hazard of relapse" in model.summary()
    assert "overstates" in model.summary(cause="relapse")


def test_plots_name_the_cause():
    model = fitted("Cox")

    def ax():
        return Figure().subplots()

    legend = model.plot_incidence(DATA, ax=ax()).get_legend()
    assert tuple(text.get_text() for text in legend.get_texts()) == CAUSES
    assert "relapse" in model.plot_incidence(DATA[:3], "relapse", ax()).get_ylabel()
    drawn = model.plot_partial_dependence(DATA[:20], "a", ax(), times=1, cause="death")
    assert "incidence of death" in drawn.get_ylabel()
    assert model.plot_importance(ax=ax(), cause="relapse").get_yticklabels()[0].get_text() == "b"


def test_scikit_learn_keeps_entry_and_causes():
    y = sb.Surv(DATA.time, DATA.outcome, entry=DATA.entry, censored="alive")
    X = DATA[["a", "b", "noise"]]
    assert_array_equal(
        sb.Cox().fit(X, y).predict(X, cause=1), sb.Cox().fit(FORMULA, DATA).predict(X, cause=1)
    )
    assert cross_val_score(sb.Cox(), X, y, cv=2, error_score="raise").min() > 0.6


@pytest.mark.parametrize("penalty", [0, 1, "auto"])
@pytest.mark.parametrize("strata", ["", " + strata(a > 0)"])
def test_cox_gives_a_declared_cause_without_events_no_chance(penalty, strata):
    data = DATA.assign(
        end=pd.Categorical(DATA.outcome, ["alive", "never", *CAUSES]), w=DATA.index + 1.5
    )
    model = sb.Cox(penalty).fit(
        "Surv(entry, time, end) ~ b + noise" + strata, data, "w", groups=data.index
    )
    assert not model.predict_incidence(data, TIMES, "never").any(axis=None)
    assert "never (0)" in model.summary()


def test_a_late_entrant_of_huge_risk_leaves_no_trace_in_earlier_risk_sets():
    # Its death is certain under any large slope, so it only takes itself out of the likelihood.
    wild = pd.DataFrame({"a": [60.0], "entry": 1.0, "time": 1 + 1e-6, "outcome": "death"})
    formula = 'Surv(entry, time, outcome == "death") ~ a'
    fits = (sb.Cox(0).fit(formula, data) for data in (pd.concat([DATA, wild]), DATA))
    assert_allclose(*(fit.coef_ for fit in fits), rtol=1e-6)


def test_the_horizon_depends_on_exits_alone():
    late = read_survival(FORMULA, DATA.assign(entry=DATA.time * 0.9))
    horizon = automatic_horizon(late.outcome, late.weight)
    assert horizon == np.sort(DATA.time)[-(len(DATA) // 5 + 1)]
