import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import KFold

import survbag as sb
from survbag.inputs.labelled import read_survival

FORMULA = "Surv(time, status) ~ ."


def cohort(n=200, seed=0, censoring=3.0):
    rng = np.random.default_rng(seed)
    data = pd.DataFrame(
        {
            "age": rng.normal(60, 10, n),
            "dose": rng.uniform(0, 2, n),
            "noise": rng.normal(size=n),
            "smoker": rng.integers(2, size=n),
            "stage": rng.choice(["I", "II", "III"], n),
        }
    )
    log_time = (60 - data.age) / 20 + (data.dose - 1) ** 2 - (data.stage == "III")
    time, dropout = np.exp(log_time + rng.normal(0, 0.4, n)), censoring * rng.exponential(size=n)
    return data.assign(time=np.minimum(time, dropout), status=time <= dropout)


def small(**options):
    return sb.SurvivalDSA(**{"maxsize": 5, "n_estimators": 12, "random_state": 0} | options)


def evaluate(coef, data):
    columns = pd.get_dummies(data, prefix_sep="").astype(float)
    terms = coef.drop("(Intercept)").items()
    return coef["(Intercept)"] + sum(c * columns.eval(t.replace("^", "**")) for t, c in terms)


@pytest.mark.parametrize("bootstrap", [None, "efron"])
@pytest.mark.parametrize("loss", ["doubly_robust", "ipcw"])
@pytest.mark.parametrize(
    ("target", "transform"), [("time", abs), ("log", np.log), ("log1p", np.log1p)]
)
def test_without_censoring_the_fit_is_the_complete_data_fit(target, transform, loss, bootstrap):
    data = cohort(censoring=np.inf)
    fit = small(
        target=target, loss=loss, bootstrap=bootstrap, horizon=None, basis="polynomial"
    ).fit(FORMULA, data)
    complete = sb.DSARegressor(5, bootstrap=bootstrap, n_estimators=12, random_state=0)
    complete.fit(data.drop(columns=["time", "status"]), transform(data.time))
    assert fit.horizon_ == np.inf
    pd.testing.assert_series_equal(fit.coef_, complete.coef_, rtol=1e-9)
    pd.testing.assert_frame_equal(fit.cv_risk_, complete.cv_risk_, rtol=1e-9)


@pytest.mark.parametrize("bootstrap", ["efron", "rubin", "proper"])
def test_one_seed_gives_one_result_on_any_number_of_workers(bootstrap):
    data = cohort()
    one, two = (
        small(bootstrap=bootstrap, n_estimators=45, n_jobs=n).fit(FORMULA, data) for n in (1, 2)
    )
    assert one.coef_.equals(two.coef_)
    assert one.cv_risk_.equals(two.cv_risk_)
    assert not one.coef_.equals(small(bootstrap=bootstrap, random_state=1).fit(FORMULA, data).coef_)
    assert one.score(cohort(seed=1)) > 0.75


def test_the_equation_is_in_the_users_units():
    data = cohort()
    fit = small(basis="polynomial").fit(FORMULA, data)
    assert np.allclose(evaluate(fit.coef_, data), fit.predict_response(data))
    assert np.array_equal(fit.predict(data), -fit.predict_response(data))


@pytest.mark.parametrize(("basis", "unit"), [("polynomial", -1e-9), ("spline", 1e-9)])
def test_origins_and_units_change_no_prediction(basis, unit):
    data = cohort()
    moved = data.assign(age=data.age * 365 + 1e7, dose=data.dose * unit, smoker=data.smoker + 1)
    moved["time"] *= 12
    first, second = (small(basis=basis).fit(FORMULA, rows) for rows in (data, moved))
    assert np.allclose(12 * first.predict_time(data), second.predict_time(moved), rtol=1e-7)


def test_predictions_stay_within_the_range_and_the_horizon():
    data = cohort()
    fit = small().fit(FORMULA, data)
    far, edge = data.assign(age=-1e6), data.assign(age=data.age.min())
    assert np.array_equal(fit.predict(far), fit.predict(edge))
    free = small(extrapolate=True, maxsumofpow=1).fit(FORMULA, data)
    assert (free.predict_time(far) == fit.horizon_).all()
    assert f"horizon {fit.horizon_:.4g}" in fit.summary()


def test_zero_times_count_as_half_the_smallest():
    data = cohort(censoring=np.inf)
    data.loc[:2, "time"] = 0
    fit = small(target="log", horizon=None, maxsize=0, bootstrap=None).fit(FORMULA, data)
    replaced = data.time.replace(0, data.time[3:].min() / 2)
    assert fit.coef_.item() == pytest.approx(np.log(replaced).mean())
    assert "3 zero times" in fit.summary()


@pytest.mark.parametrize("screening", ["t", "pca"])
def test_nothing_is_learnt_from_validation_rows(screening):
    """A row's loss must not depend on the other validation rows."""
    data, train = cohort(), np.arange(150)
    data.loc[::7, "dose"] = np.nan
    spoilt = data.copy()
    spoilt.loc[151:, ["age", "time"]] *= 5
    model = small(cv=[(train, [150])], screening=screening, n_screened=3, target="log")
    risks = [model.fit(FORMULA, frame).cv_risk_ for frame in (data, spoilt)]
    pd.testing.assert_frame_equal(*risks, rtol=1e-10)


def test_wide_data_are_screened_and_noise_shows_no_skill():
    rng = np.random.default_rng(0)
    relative = []
    for seed in range(8):
        X, y = rng.normal(size=(80, 600)), sb.Surv(rng.exponential(size=80), rng.random(80) < 0.7)
        fit = small(random_state=seed).fit(X, y)
        relative.append(fit.cv_results_.query("size > 0")["risk"] / fit.cv_risk_.loc[0, 1])
    # Any one risk is noisy, but on average no model may beat the intercept.
    assert np.mean(relative, axis=0).min() > 0.99
    time = np.exp(X[:, 7] - X[:, 300] + rng.normal(0, 0.3, 80))
    fit = small().fit(X, sb.Surv(time, rng.random(80) < 0.9))
    assert set(fit.importance().index[:2]) == {"x8", "x301"}


def test_cross_validation_chooses_the_number_screened_and_whether_to_bag():
    fit = small(n_screened=[1, 4], bootstrap=["efron", None], selection="best", target="log")
    results = fit.fit(FORMULA, cohort()).cv_results_
    assert set(results["bootstrap"]) == {"efron", "none"}
    assert results["weight"].idxmax() == results["risk"].idxmin()
    assert fit.best_params_["n_screened"] == 4
    alone = small(n_screened=4, bootstrap=None, target="log").fit(FORMULA, cohort())
    unbagged = results.query("bootstrap == 'none' and n_screened == 4")
    assert np.allclose(unbagged["risk"], alone.cv_risk_.to_numpy().T.ravel())


def test_own_weights_replace_the_censoring_model():
    data = cohort()
    y = sb.Surv(data.time, data.status)
    options = {"bootstrap": None, "maxsize": 2, "force": ["age", "dose"], "target": "log"}
    modelled = small(loss="ipcw", horizon=None, **options).fit(FORMULA, data)
    given = small(**options).fit(FORMULA, data, censoring_weights=sb.ipcw(y))
    root = np.sqrt(sb.ipcw(y))
    columns = np.column_stack([root, root * data.age, root * data.dose])
    expected = np.linalg.lstsq(columns, root * np.log(data.time))[0]
    assert np.allclose(modelled.coef_, expected)
    assert np.allclose(given.coef_, expected)


def test_caps_hold_the_weights():
    data = cohort(censoring=1)
    for cap, options in [(2, {"max_weight": 2}), (3, {"max_weight_share": 0.015})]:
        fit = small(loss="ipcw", horizon=None, bootstrap=None, **options).fit(FORMULA, data)
        assert fit.censoring_diagnostics_.weights.max() == pytest.approx(cap)


def test_the_censoring_model_is_refitted_on_each_resample():
    class Counting(sb.KaplanMeierCensoring):
        def bind(self, sample):
            self.bound, self.fits = super().bind(sample), []
            return self

        def fit(self, weights):
            self.fits.append(weights)
            return self.bound.fit(weights)

    for refit, expected in [(True, 6 * 13), (False, 6)]:
        model = Counting()
        small(censoring=model, refit_censoring=refit).fit(FORMULA, cohort())
        assert len(model.fits) == expected


def test_resamples_and_folds_without_events_are_counted():
    data = cohort(30).assign(status=np.arange(30) == 4)
    fit = small(loss="ipcw", horizon=None).fit(FORMULA, data)
    assert "no event in a resample" in fit.summary()
    assert (
        "no event in a fold's training rows, so they were fitted unweighted (1 fit)"
        in fit.summary()
    )
    assert np.isfinite(fit.predict_survival(data, [1, 2])).all(axis=None)


def test_an_outer_fold_without_events_predicts_survival():
    data = cohort(40)
    sample = read_survival(FORMULA, data).take(np.flatnonzero(~data.status))
    assert (small()._learn(sample).predict_survival(data, [1, 9], extend=True) == 1).all(axis=None)


def test_curves_are_calibrated_on_new_rows():
    fit = small(n_estimators=25).fit(FORMULA, cohort(1500))
    new = cohort(8000, seed=1, censoring=np.inf)
    predicted = fit.predict_survival(new, [1.0])[1.0]
    fifths = pd.qcut(predicted, 5)
    gaps = ((new.time > 1) - predicted).groupby(fifths, observed=True).mean()
    assert gaps.abs().max() < 0.07


@pytest.mark.parametrize("screening", ["auto", "pca"])
def test_importance_curves_are_mean_predictions(screening):
    data = cohort()
    fit = small(maxsumofpow=3, screening=screening, force=["dose"]).fit(FORMULA, data)

    def mean(**values):
        return fit.predict_response(data.assign(**values)).mean()

    for name, values in {"age": [45, 70], "dose": [0.3, 1.9], "stage": ["I", "III"]}.items():
        curve = fit.importance_curve(name, values[1:], reference=values[0])
        assert curve.item() == pytest.approx(mean(**{name: values[1]}) - mean(**{name: values[0]}))
    table = fit.importance()
    by_row = np.array([fit.predict_response(data.assign(age=age)) for age in data.age])
    heights = by_row.mean(axis=1)
    assert table.loc["age", "importance"] == pytest.approx(by_row.var(axis=0).mean() ** 0.5)
    assert table.loc["age", "slope"] == pytest.approx(np.polyfit(data.age, heights, 1)[0])
    assert table.loc["age", "lower"] < table.loc["age", "importance"] < table.loc["age", "upper"]
    assert table["importance"].is_monotonic_decreasing
    assert sorted(table.index) == ["age", "dose", "noise", "smoker", "stage"]


def test_plots_draw_the_fits_numbers():
    import matplotlib.pyplot as plt

    fit = small(cv=KFold(3)).fit(FORMULA, cohort())
    assert np.array_equal(fit.plot_cv_risk().lines[1].get_ydata(), fit.cv_risk_[2])
    panel = fit.plot_importance_curves(["stage", "age"]).axes[1]
    assert np.array_equal(panel.lines[1].get_ydata(), fit.importance_curve("age"))
    assert fit.plot_stability().patches[0].get_width() == fit.stability()["splits"].iloc[0]
    plt.close("all")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"maxsize": -1}, "maxsize must be at least 0"),
        ({"maxsize": 10**6}, "maxsize must be at most 100"),
        ({"maxorderint": 0}, "maxorderint"),
        ({"maxsumofpow": 1.5}, "maxsumofpow must be a whole number"),
        ({"n_estimators": 0}, "n_estimators"),
        ({"bootstrap": "bayes"}, "bootstrap must be one of"),
        ({"cv": 1}, "cv must be at least 2"),
        ({"horizon": -1}, "horizon"),
        ({"target": "sqrt"}, "target must be one of"),
        ({"loss": "l2"}, "loss must be one of"),
        ({"max_weight": 0.5}, "max_weight"),
        ({"force": ["weight"]}, "force names 'weight'"),
        ({"force": ["stage", "age"], "maxsize": 2}, "force has 3 terms"),
        ({"screening": ["age", "weight"]}, "screening ranks 'weight'"),
        ({"screening": None, "n_screened": 2}, "n_screened needs a screening method"),
    ],
)
def test_bad_settings_name_their_cause(options, message):
    with pytest.raises(ValueError, match=message):
        small(**options).fit(FORMULA, cohort())


@pytest.mark.parametrize("settings", [{}, {"bootstrap": None}, {"target": "log", "loss": "ipcw"}])
def test_each_patients_curve_is_near_the_true_one(settings):
    truth = sb.datasets.simulate_survival(1700, baseline="weibull", random_state=2)
    train, new = truth.data[:1500], truth.data[1500:]
    times = train["time"].quantile([0.2, 0.4, 0.6]).to_numpy()
    fit = sb.SurvivalDSA(n_estimators=10, random_state=0, **settings).fit(FORMULA, train)
    true = truth.survival(new, times)
    errors = fit.predict_survival(new, times).to_numpy() - true
    assert true.std(axis=0).min() > 0.15
    assert np.sqrt(np.mean(errors**2)) < 0.05


def test_a_blend_weighs_models_by_the_root_of_their_likelihood():
    data = sb.datasets.simulate_survival(120, random_state=0).data
    table = (
        sb.SurvivalDSA(basis="polynomial", n_estimators=5, random_state=0)
        .fit(FORMULA, data)
        .cv_results_
    )
    used = table[table["weight"] > 0]
    expected = (used["risk"] / used["risk"].min()) ** (-120 / 4)
    assert 10 < len(used) < len(table)
    assert np.allclose(used["weight"], expected / expected.sum())
