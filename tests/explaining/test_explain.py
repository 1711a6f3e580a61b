"""Shapley values, against their definition."""

from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import NotFittedError

import survbag as sb
from survbag.explaining import games
from tests.explaining.cases import CASES, CAUSES, DATA, NEW, ONE, PLAIN, fitted

# In these each variable is one column of the data, so that brute force can use `predict` itself.
COLUMNS = {
    name: PLAIN.split(" + ") for name in CASES if CASES[name][1:] in [(ONE, PLAIN), (CAUSES, PLAIN)]
}
COLUMNS["cox with strata"] = ["age", "marker", "stage", "centre", "male"]
COLUMNS["cox of causes"] = ["age", "stage", "centre"]
COLUMNS["curves"] = ["age", "centre", "male"]


def predicted(fit, rows, time, cause):
    if time is None:
        return fit.predict(rows, cause=cause)
    if cause is None:
        return 1 - fit.predict_survival(rows, time).to_numpy()[:, 0]
    return fit.predict_incidence(rows, time, cause).to_numpy()[:, 0]


def brute_force(predict, patients, background, columns):
    """Average each column's step over every order and every background row."""
    n = len(columns)
    pairs = [
        (i, j, k) for i in range(len(patients)) for j in range(len(background)) for k in range(2**n)
    ]
    i, j, k = np.transpose(pairs)
    own, other = patients.iloc[i].reset_index(), background.iloc[j].reset_index()
    mixed = pd.DataFrame({c: own[c].where(k >> b & 1 > 0, other[c]) for b, c in enumerate(columns)})
    worth = predict(mixed).reshape(len(patients), len(background), -1).mean(axis=1)
    values, orders = np.zeros((len(patients), n)), list(permutations(range(n)))
    for order in orders:
        coalition = 0
        for player in order:
            values[:, player] += worth[:, coalition + 2**player] - worth[:, coalition]
            coalition += 2**player
    return values / len(orders)


@pytest.mark.parametrize("time", [None, 3])
@pytest.mark.parametrize("name", COLUMNS)
def test_equal_to_brute_force(name, time):
    fit, background = fitted(name), DATA[9:11]
    for cause in [None, "relapse"] if "causes" in name else [None]:
        result = fit.explain(NEW, time, cause=cause, background=background)
        expected = brute_force(
            lambda rows, cause=cause: predicted(fit, rows, time, cause),
            NEW,
            background,
            COLUMNS[name],
        )
        assert np.abs(expected).max() > 0.01
        assert_allclose(result.contributions, expected, atol=1e-10)
        assert_allclose(result.prediction, predicted(fit, NEW, time, cause))
        assert result.reference == pytest.approx(predicted(fit, background, time, cause).mean())
        assert not result.standard_error.any(axis=None)


@pytest.mark.parametrize("name", ["cox of causes", "hazard of causes", "trees", "stack"])
def test_chances_from_a_given_time_equal_brute_force(name):
    fit, cause = fitted(name), "relapse" if "causes" in name else None
    expected = brute_force(
        lambda rows: fit.predict_incidence(rows, 3, cause, given=1).to_numpy()[:, 0],
        NEW,
        DATA[9:10],
        COLUMNS[name],
    )
    result = fit.explain(NEW, 3, cause=cause, given=1, background=DATA[9:10])
    assert_allclose(result.contributions, expected, atol=1e-10)
    assert "given none by 1" in result.quantity
    for time in (None, 1):
        with pytest.raises(ValueError, match="later time"):
            fit.explain(NEW, time, given=1)


@pytest.mark.parametrize("name", [n for n in CASES if CASES[n][1] in (ONE, CAUSES)])
def test_a_loaded_model_adds_up_from_its_typical_patient(name, tmp_path):
    fitted(name).save(tmp_path / "model")
    table = sb.load(tmp_path / "model").explain(NEW, 3).to_frame()
    assert table.columns[1:-1].tolist() == fitted(name).design_.variables
    assert_allclose(
        table.iloc[:, :-1].sum(axis=1), predicted(fitted(name), NEW, 3, None), atol=1e-12
    )


def test_the_typical_patient_has_the_medians_and_the_commonest_levels():
    data = DATA.dropna()[:100]
    fit = sb.Cox(1).fit(f"{ONE} ~ ns(age, 3) * male + log(marker) * stage + centre", data)
    typical = {name: data[name].mode()[0] for name in ("male", "stage", "centre")}
    typical |= {"age": data["age"].median(), "marker": np.exp(np.log(data["marker"]).median())}
    result = fit.explain(typical, 3)
    assert_allclose(result.contributions, 0, atol=1e-12)
    assert result.reference == pytest.approx(result.prediction[0])


@pytest.mark.parametrize("name", ["cox", "dsa of logs", "hazard of causes", "trees", "stack"])
def test_sampled_values_add_up_repeat_and_lie_within_their_errors(name, monkeypatch):
    fit = fitted(name)
    exact = fit.explain(NEW, 3).contributions
    for owner, limit in ((games, "CHEAP"), (games, "COSTLY"), (games.Game, "power")):
        monkeypatch.setattr(owner, limit, 1)
    result, again, other = (fit.explain(NEW, 3, n_orders=200, random_state=k) for k in (0, 0, 1))
    assert_allclose(result.contributions.sum(axis=1), exact.sum(axis=1), atol=1e-12)
    assert_array_equal(result.contributions, again.contributions)
    assert not result.contributions.equals(other.contributions)
    assert "sampled" in result.summary()
    z = ((result.contributions - exact) / result.standard_error)[result.standard_error > 1e-9]
    assert 0.1 < np.nanmean(z**2) < 4
    alone = fit.explain(NEW[3:4], 3, n_orders=200).contributions
    assert_allclose(alone, result.contributions[3:4], atol=1e-12)


def test_wide_data():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(60, 2000))
    X[:, 5] = 1
    fit = sb.Cox(1000).fit(X, sb.Surv(rng.exponential(np.exp(-X[:, 0])), np.ones(60)))
    score = fit.explain(X[:3], background=X[3:9])
    assert_allclose(score.contributions, (X[:3] - X[3:9].mean(axis=0)) * fit.coef_.to_numpy())
    assert "exact" in score.summary()
    chance = fit.explain(X[:3], 0.5)
    assert_allclose(chance.contributions.sum(axis=1) + chance.reference, chance.prediction)
    assert not chance.contributions["x6"].any()
    assert chance.standard_error.max(axis=None) < 0.01 * chance.contributions.max(axis=None)


def test_unused_variables_get_nothing_and_need_not_be_given():
    fit = sb.SurvivalDSA(1, force=["age"], bootstrap=None).fit(f"{ONE} ~ {PLAIN}", DATA)
    result = fit.explain(NEW[["age"]], 3)
    assert result.contributions.any().tolist() == [True, False, False, False]
    assert not sb.KaplanMeier().fit(f"{ONE} ~ 1", DATA).explain(NEW, 3).contributions.size


def test_past_follow_up():
    fit = fitted("cox")
    with pytest.warns(UserWarning, match="Follow-up"):
        assert fit.explain(NEW, 1826).contributions.isna().all(axis=None)
    last = fit.explain(NEW, fit.last_time_).contributions
    assert_allclose(fit.explain(NEW, 1826, extend=True).contributions, last)


def test_bad_arguments():
    fit = fitted("cox")
    for options in ({"time": [1, 2]}, {"time": -1}, {"n_orders": 1}, {"cause": "death"}):
        with pytest.raises(ValueError, match=next(iter(options))):
            fit.explain(NEW, **options)
    with pytest.raises(ValueError, match="marker"):
        fit.explain(NEW, background=DATA[["age"]])
    with pytest.raises(ValueError, match="background has no rows"):
        fit.explain(NEW, background=DATA[:0])
    with pytest.raises(ValueError, match="row must label"):
        fit.explain(NEW).plot(row=99)
    with pytest.raises(NotFittedError):
        sb.Cox().explain(NEW)


def test_an_old_file_asks_for_background_rows():
    fit, rows = sb.load("tests/fixtures/format_1/Cox.survbag"), DATA[:4].assign(size=2.0)
    with pytest.raises(ValueError, match="background="):
        fit.explain(rows)
    result = fit.explain(rows, background=rows)
    assert_allclose(result.contributions.sum(axis=1) + result.reference, fit.predict(rows))


def test_the_waterfall_runs_from_the_reference_to_the_prediction():
    result = fitted("cox with strata").explain(NEW, 3)
    ax = result.plot(row=3, top=1)
    labels = [label.get_text() for label in ax.get_yticklabels()]
    assert labels[1] in ("ns(age, 3) at 130", "offset(log(marker)/2) at 1000")
    assert labels[2].endswith("more")
    assert ax.patches[0].get_x() == result.reference
    end = ax.patches[-1].get_x() + ax.patches[-1].get_width()
    assert end == pytest.approx(result.prediction[3])
    assert ax.get_xlabel() == "Chance of an event by time 3"
    points = result.plot(top=1).collections[0].get_offsets()[:, 0]
    assert_allclose(points, result.contributions[result.contributions.abs().mean().idxmax()])


@pytest.mark.parametrize(("special", "most"), [("", 16), ("+ strata(a) + strata(b)", 10)])
def test_how_far_values_are_exact(special, most):
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.normal(size=(240, 17))).add_prefix("x")
    data = data.assign(time=DATA["time"], status=DATA["status"], a=DATA["male"], b=DATA["centre"])
    for n, is_exact in ((most, True), (most + 1, False)):
        fit = sb.Cox(1).fit(f"{ONE} ~ {' + '.join(data.columns[:n])} {special}", data)
        assert ("exact" in fit.explain(data[:4], 3).summary()) == is_exact
        one, other = (fit.explain(data[:4], random_state=k).contributions for k in (0, 1))
        assert_allclose(one, other, atol=1e-12)
