"""What every estimator promises."""

import copy
import pickle
from functools import cache

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sksurv import metrics

import survbag as sb
from tests.fixtures.make_models import MODELS, SURVIVAL, make_data, predictions

DATA = make_data().set_axis(range(1000, 920, -1))
X = DATA[["age", "size", "stage"]]
NUMBERS = X.assign(stage=X["stage"].str.len()).fillna(1.0).to_numpy()
TIMES = np.array([0.5, 1.0, 2.0, 4.0])

every = pytest.mark.parametrize("name", MODELS)
every_survival = pytest.mark.parametrize("name", [n for n in MODELS if MODELS[n][1] == SURVIVAL])


def new(name):
    return MODELS[name][0]()


def formula(name):
    return f"{MODELS[name][1]} ~ age + size + stage"


def outcome(name, data=DATA):
    left = MODELS[name][1]
    return sb.Surv(data["time"], data["status"]) if left == SURVIVAL else data[left].to_numpy()


@cache
def fitted(name):
    return new(name).fit(formula(name), DATA)


def assert_same(one, other, rows=X):
    assert_array_equal(predictions(one, rows), predictions(other, rows))


def test_no_estimator_is_left_out():
    public = (getattr(sb, name) for name in sb.__all__)
    # A recalibrated model is made from another, and has tests of its own.
    assert {kind.__name__ for kind in public if hasattr(kind, "save")} == {*MODELS, "Recalibrated"}


@every
def test_a_clone_is_unfitted_and_fits_the_same(name):
    twin = clone(fitted(name))
    assert set(vars(twin)) == set(twin.get_params(deep=False))
    assert repr(twin) == repr(new(name))
    assert twin.fit(formula(name), data=DATA) is twin
    assert_same(twin, fitted(name))


@every
def test_formula_equals_arrays(name):
    assert_same(new(name).fit(X, outcome(name)), fitted(name))
    frame = pd.DataFrame(NUMBERS, columns=X.columns)
    by_frame, by_array = (new(name).fit(rows, outcome(name)) for rows in (frame, NUMBERS))
    assert_array_equal(predictions(by_frame, frame), predictions(by_array, NUMBERS))
    assert by_array.n_features_in_ == 3
    assert list(by_frame.feature_names_in_) == list(X.columns)
    assert not hasattr(by_array, "feature_names_in_")


@every
def test_a_second_fit_forgets_the_first(name):
    model = new(name).fit(NUMBERS[:50, :2], outcome(name, DATA[:50])).fit(formula(name), DATA)
    assert_same(model, fitted(name))
    assert model.summary() == fitted(name).summary()


@every
def test_rows_are_predicted_alone_and_columns_found_by_name(name):
    together = predictions(fitted(name), X)
    assert np.isfinite(together).all()
    assert_allclose(predictions(fitted(name), DATA.iloc[[7], ::-1]), together[[7]])
    if name != "KaplanMeier":  # which uses no column
        used = fitted(name).importance().index[0]
        with pytest.raises(ValueError, match=used):
            fitted(name).predict(X.drop(columns=used))


@every
def test_importance_is_by_variable_and_sorted(name):
    table = fitted(name).importance()
    assert sorted(table.index) == ["age", "size", "stage"]
    assert table.columns[0] == "importance"
    assert table["importance"].is_monotonic_decreasing


@every
def test_pipeline_and_grid_search(name):
    y, scaled = outcome(name), StandardScaler().fit_transform(NUMBERS)
    pipeline = make_pipeline(StandardScaler(), new(name))
    grid = {f"{name.lower()}__na_action": ["omit"]}
    search = GridSearchCV(pipeline, grid, cv=2, error_score="raise").fit(NUMBERS, y)
    assert np.isfinite(search.best_score_)
    assert_array_equal(search.predict(NUMBERS), new(name).fit(scaled, y).predict(scaled))


@every
def test_sample_weight(name):
    ones = new(name).fit(X, outcome(name), sample_weight=np.ones(len(X)))
    assert_same(ones, fitted(name))
    data = DATA.assign(weight=1.0 + 3 * (DATA["time"] > 2))
    by_name = new(name).fit(formula(name), data, sample_weight="weight")
    assert_same(by_name, new(name).fit(X, outcome(name), sample_weight=data["weight"]))
    assert not np.allclose(predictions(by_name, X), predictions(ones, X))
    with pytest.raises(ValueError, match="sample_weight"):
        new(name).fit(X, outcome(name), sample_weight=-data["weight"])


@every
def test_nothing_is_learnt_from_rows_of_no_weight(name):
    weight = (np.arange(len(DATA)) % 8 > 0).astype(float)
    shift = 50 * (weight == 0)
    moved = DATA.assign(**{column: DATA[column] + shift for column in ["age", "time", "marker"]})
    one, other = (new(name).fit(formula(name), data, weight) for data in (DATA, moved))
    assert_allclose(predictions(one, X), predictions(other, X), atol=1e-9)


@pytest.mark.parametrize("name", [name for name in MODELS if name not in ("Cox", "KaplanMeier")])
def test_one_seed_gives_one_result_on_any_workers(name):
    one, two = (new(name).set_params(n_jobs=n).fit(formula(name), DATA) for n in (1, 2))
    assert_same(one, two)


@every
def test_pickle(name):
    assert_same(pickle.loads(pickle.dumps(fitted(name))), fitted(name))


@every
def test_save_and_load(name, tmp_path):
    fitted(name).save(tmp_path / "model")
    loaded = sb.load(tmp_path / "model")
    assert_same(loaded, fitted(name))
    assert loaded.summary() == fitted(name).summary()
    pd.testing.assert_frame_equal(loaded.importance(), fitted(name).importance())
    assert_same(clone(loaded).fit(formula(name), DATA), fitted(name))


@every
def test_a_file_holds_no_covariates_but_their_extremes(name, tmp_path):
    fitted(name).save(tmp_path / "model")
    content = (tmp_path / "model").read_bytes()
    for column in ["age", "size"]:
        inner = np.sort(X[column].dropna())[1:-1]
        assert not [x for x in inner if x.tobytes() in content or str(x).encode() in content]


@every
def test_unfitted_errors(name, tmp_path):
    model = new(name)
    calls = [model.summary, model.importance, lambda: model.save(tmp_path / "model")]
    calls.append(lambda: model.score(X, outcome(name)))
    methods = [getattr(model, method) for method in dir(model) if method.startswith("predict")]
    for call in calls + [lambda method=method: method(X) for method in methods]:
        with pytest.raises(NotFittedError):
            call()


@every
def test_inputs_are_left_as_they_were(name):
    inputs = [np.where(NUMBERS == 1, np.nan, NUMBERS), outcome(name), np.linspace(1, 2, 80), DATA]
    given = copy.deepcopy(inputs)
    model = new(name)
    arguments = repr(model.get_params())
    predictions(model.fit(*given[:3]), given[0])
    predictions(model.fit(formula(name), given[3]), given[3])
    for after, before in zip(given[:3], inputs, strict=False):
        assert_array_equal(after, before)
    pd.testing.assert_frame_equal(given[3], DATA)
    assert repr(model.get_params()) == arguments


@every_survival
def test_curves_are_survival_curves_in_every_form(name):
    model, times = fitted(name), np.r_[0, TIMES, 1e6]
    table = model.predict_survival(X, times[::-1], extend=True)
    assert table.index.equals(X.index)
    curves = table.to_numpy()[:, ::-1]
    assert (np.diff(curves, prepend=1, append=0) <= 1e-12).all()
    assert_allclose([curve(times) for curve in model.predict_survival_function(X)], curves)
    assert_allclose(np.exp(-model.predict_cumulative_hazard(X, times, extend=True)), curves)


@every_survival
def test_a_higher_risk_means_an_earlier_event(name):
    model = fitted(name)
    if name == "KaplanMeier":
        assert model.score(DATA) == 0.5
    else:
        assert model.score(DATA) > 0.65
        assert np.corrcoef(model.predict(X), model.predict_time(X))[0, 1] < -0.7


@every_survival
def test_scikit_survivals_scorers(name):
    y = outcome(name)
    model = new(name).fit(NUMBERS, y)
    test, test_y = NUMBERS[y["time"] < 10], y[y["time"] < 10]
    risk, curves = model.predict(test), model.predict_survival(test, TIMES).to_numpy()
    cases = [
        (
            metrics.as_concordance_index_ipcw_scorer(new(name), tau=4),
            metrics.concordance_index_ipcw(y, test_y, risk, tau=4)[0],
        ),
        (
            metrics.as_cumulative_dynamic_auc_scorer(new(name), TIMES),
            metrics.cumulative_dynamic_auc(y, test_y, risk, TIMES)[1],
        ),
        (
            metrics.as_integrated_brier_score_scorer(new(name), TIMES),
            -metrics.integrated_brier_score(y, test_y, curves, TIMES),
        ),
    ]
    for scorer, expected in cases:
        assert scorer.fit(NUMBERS, y).score(test, test_y) == pytest.approx(expected)


def bad_arguments(name):
    return [(name, argument) for argument in new(name).get_params(deep=False)]


@pytest.mark.parametrize(
    ("name", "argument"), [case for name in MODELS for case in bad_arguments(name)]
)
def test_every_argument_is_checked_before_any_work(name, argument, monkeypatch):
    def work(*_):
        raise AssertionError("work began")

    model = copy.deepcopy(fitted(name)).set_params(**{argument: 1j})
    for kind in MODELS:
        monkeypatch.setattr(getattr(sb, kind), "_fit", work)
    calls = [lambda: model.fit(formula(name), DATA)]
    if MODELS[name][1] == SURVIVAL and argument != "na_action":
        both = {"first": sb.Cox(), "second": model}
        calls.append(lambda: sb.compare(both, formula(name), DATA))
        calls.append(lambda: sb.SurvivalStack(both).fit(formula(name), DATA))
    for call in calls:
        with pytest.raises((TypeError, ValueError), match=argument):
            call()
    model.set_params(**fitted(name).get_params(deep=False))
    assert_same(model, fitted(name))
