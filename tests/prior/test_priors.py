from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats

import survbag as sb
from survbag.datasets import simulate_survival
from survbag.inputs.labelled import read_survival
from survbag.inputs.outcome import Outcome
from survbag.inputs.weights import Weights
from survbag.prior.linear_scores import fit_exponential
from survbag.prior.priors import read_prior
from survbag.survival.risk_sets import kaplan_meier
from tests.reference import from_r

R = from_r("trees")
FORMULA = "Surv(time, status) ~ ."
DATA = simulate_survival(200, n_columns=2, random_state=0).data.assign(
    site=np.resize(list("aabc"), 200), flag=np.arange(200) % 5 == 0
)
SAMPLE = read_survival(FORMULA, DATA)


def fit_prior(prior, sample):
    return read_prior(prior, sample.design).fit(sample)


def draw(prior, sample=SAMPLE, n_rows=20_000):
    values, outcome = fit_prior(prior, sample).draw(n_rows, np.random.default_rng(0))
    return values, outcome.time, outcome.event


def test_exponential_regression_is_that_of_survreg():
    data = pd.DataFrame(R["data"])
    time, status, weight = (data[name].to_numpy() for name in ("time", "status", "weight"))
    outcome = Outcome(time, status), Weights(weight)
    coef = fit_exponential(data[["arm", "x"]].to_numpy(), *outcome, penalty=0)
    assert np.allclose(coef, R["exponential"], atol=1e-6)


def test_a_wide_exponential_prior_maximises_the_penalised_likelihood():
    sample = read_survival(FORMULA, simulate_survival(15, n_columns=25, random_state=1).data)
    X = stats.zscore(sample.values)

    def loss(coef):
        log_rate = coef[0] + X @ coef[1:]
        return (
            np.exp(log_rate) @ sample.outcome.time
            - log_rate @ sample.outcome.event
            + coef[1:] @ coef[1:] / 2
        )

    best = optimize.minimize(loss, np.r_[-4, np.zeros(25)]).x
    prior = fit_prior(sb.Prior(times="exponential"), sample)
    rates = np.exp(prior.score(sample.values)) * prior.knot_hazards[-1] / prior.knot_times[-1]
    assert np.allclose(np.log(rates), best[0] + X @ best[1:], atol=1e-3)


def test_uniform_columns_span_their_range_and_factors_keep_their_frequencies():
    values, time, event = draw(sb.Prior(columns="uniform", times="exponential"))
    assert (
        stats.kstest(values[:, 0], "uniform", (DATA["x1"].min(), np.ptp(DATA["x1"]))).pvalue > 0.01
    )
    assert np.allclose(np.bincount(values[:, 2].astype(int)) / 20_000, [0.5, 0.25, 0.25], atol=0.01)
    assert values[:, 3].mean() == pytest.approx(0.2, abs=0.01)
    assert time.max() == DATA["time"].max()
    assert (event == (time < time.max())).all()


def test_given_columns_and_coefficients_come_back_from_the_draws():
    columns = {"x1": stats.norm(0.1, 0.2), "site": ["a", "c"]}
    values, time, event = draw(sb.Prior(columns, coef={"x1": -1.5, "sitec": 0.7}))
    assert stats.kstest(values[:, 0], stats.norm(0.1, 0.2).cdf).pvalue > 0.01
    assert set(values[:, 2]) == {0, 2}
    X = np.column_stack([values[:, :2], values[:, 2] == 2])
    assert np.allclose(
        sb.Cox(penalty=0).fit(X, sb.Surv(time, event)).coef_, [-1.5, 0, 0.7], atol=0.1
    )


@pytest.mark.parametrize("grain", [1e-6, 20])
def test_nonparametric_times_follow_the_observed_curve(grain):
    data = simulate_survival(500, "null", random_state=3).data
    sample = read_survival(FORMULA, data.assign(time=data["time"] // grain * grain))
    _, time, event = draw(sb.Prior(coef={}), sample)
    observed = kaplan_meier(sample.outcome, sample.weight)
    drawn = kaplan_meier(Outcome(time, event), np.ones(len(time)))
    assert np.allclose(drawn.at(observed.times), observed.values, atol=0.015)


def test_the_default_score_finds_slopes_and_products_and_shrinks_noise(monkeypatch):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1000, 4))
    truth = X[:, 0] + 0.7 * X[:, 1] * X[:, 2]
    y = sb.Surv(rng.exponential(np.exp(-truth)), np.ones(1000))
    X = 10 * X + 50
    assert np.std(fit_prior(None, read_survival(X, y)).score(X) - truth) < 0.25
    assert np.std(fit_prior(None, read_survival(X, rng.permutation(y))).score(X)) < 0.1
    monkeypatch.setattr("survbag.prior.cox_score.MOST_FITTED_ROWS", 500)
    assert np.std(fit_prior(None, read_survival(X, y)).score(X) - truth) < 0.35


def test_rows_of_no_weight_teach_the_prior_nothing():
    weighted = read_survival(FORMULA, DATA, np.arange(200) < 100)
    assert all(map(np.array_equal, draw(None, weighted), draw(None, SAMPLE.take(np.arange(100)))))


@pytest.mark.parametrize("times", ["nonparametric", "exponential"])
@pytest.mark.parametrize("stretch", [0.1, 10])
def test_a_cohort_stands_in_for_the_training_rows(times, stretch):
    prior = sb.Prior(times=times, cohort=DATA.assign(time=DATA["time"] * stretch))
    reversed_outcome = read_survival(FORMULA, DATA.assign(time=DATA["time"].to_numpy()[::-1]))
    _, time, event = draw(prior)
    assert (time == draw(prior, reversed_outcome)[1]).all()
    assert time.max() <= DATA["time"].max()
    assert (time[~event] == DATA["time"].max()).all()
    early = DATA["time"].max() / 20
    assert ((time < early).mean() > (draw(sb.Prior(times=times))[1] < early).mean()) == (
        stretch < 1
    )


def test_a_function_replaces_the_prior():
    def opposite(n_rows, rng):
        rows = DATA.sample(n_rows, replace=True, random_state=rng)
        return rows.assign(time=rng.exponential(20 * np.exp(6 * rows["x1"])), status=1)

    _, time, event = draw(opposite, n_rows=500)
    assert set(time[~event]) == {DATA["time"].max()}
    model = sb.BaggedSurvivalTrees(20, prior=opposite, prior_weight=0.9, random_state=0)
    assert stats.spearmanr(model.fit(FORMULA, DATA).predict(DATA), DATA["x1"]).statistic < -0.9


@pytest.mark.parametrize(
    ("prior", "message"),
    [
        ("uniform", "must be a survbag.Prior"),
        (sb.Prior(columns="normal"), "columns must be one of"),
        (sb.Prior(times="weibull"), "times must be one of"),
        (sb.Prior(columns={"age": [1]}), "'age'"),
        (sb.Prior(columns={"site": ["z"]}), "'z'"),
        (sb.Prior(columns={"site": stats.norm()}), "list of values"),
        (sb.Prior(coef={"site": 1}), "siteb"),
        (sb.Prior(coef={"x1": np.nan}), "finite"),
        (sb.Prior(coef=[1, 2]), "dict"),
        (sb.Prior(cohort=DATA.assign(status=0)), "no events"),
        (lambda n_rows, rng: DATA[:3], "asked for 200 rows"),
        (lambda n_rows, rng: DATA, "censored before"),
    ],
)
def test_bad_priors_are_named(prior, message):
    with pytest.raises((ValueError, TypeError), match=message):
        draw(prior, n_rows=200)


def exponential_sample(log_ratio, X, rng):
    return read_survival(X, sb.Surv(rng.exponential(np.exp(-log_ratio)), np.ones(len(X))))


@pytest.mark.parametrize(
    ("shape", "signal"),
    [
        ((400, 30), lambda X: X[:, 7] * X[:, 21]),
        ((400, 5), lambda X: np.abs(X[:, 0]) + np.sign(X[:, 1]) / 2),
        ((150, 600), lambda X: X[:, 3] - X[:, 500]),
        ((600, 150), lambda X: 0.7 * X[:, 7] * X[:, 121]),
        ((600, 3000), lambda X: X[:, 2207] * X[:, 2521]),
        ((600, 150), lambda X: np.abs(X[:, 140])),
        ((3000, 60), lambda X: 0.4 * np.abs(X[:, ::3]).sum(axis=1)),
    ],
    ids=[
        "one product of many",
        "bend and step",
        "two columns of wide data",
        "a product in 150 columns",
        "a product among more than are tried",
        "a bend in 150 columns",
        "twenty bends",
    ],
)
def test_the_default_score_finds_a_few_strong_terms(shape, signal):
    rng = np.random.default_rng(0)
    X, new = rng.normal(size=(2, *shape))
    score = fit_prior(None, exponential_sample(signal(X), X, rng)).score
    assert np.var(score(new) - signal(new)) < 0.25 * np.var(signal(new))


@pytest.mark.parametrize("other", ["x0", "flag", "site"])
def test_the_default_score_finds_a_product_with_a_binary_column(other):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(800, 50))).add_prefix("x")
    X = X.assign(arm=rng.choice([-1, 1], 800), flag=rng.choice([-1, 1], 800))
    X["site"] = rng.choice([*"abc"], 800)
    signal = 0.6 * X["arm"] * X.assign(site=2 * (X["site"] == "a") - 2 / 3)[other]
    sample = exponential_sample(signal, X, rng)
    assert np.var(fit_prior(None, sample).score(sample.values) - signal) < 0.15 * np.var(signal)


def test_shapes_add_no_noise_where_columns_far_outnumber_events():
    rng = np.random.default_rng(0)
    for _ in range(5):
        hidden = rng.normal(size=(60, 1))
        X = np.exp((hidden + rng.normal(size=(60, 500))) / 2)
        score = fit_prior(None, exponential_sample(hidden[:, 0], X, rng)).score
        assert (score.terms(X)[:, 500:] @ score.coef[500:]).std() < 0.01


def test_the_score_credits_each_feature_with_the_variance_that_it_adds():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(5000, 4))
    score = fit_prior(None, exponential_sample(X[:, 0] + 0.7 * X[:, 1] * X[:, 2], X, rng)).score
    assert np.allclose(score.by_feature(), [1, 0.7**2 / 2, 0.7**2 / 2, 0], atol=0.1)


def test_the_baseline_is_nearer_a_true_weibull_than_kaplan_meier_is():
    rng, times, errors = np.random.default_rng(0), np.linspace(0.05, 1.5, 30), np.zeros(2)
    for _ in range(100):
        sample = read_survival(np.zeros((30, 1)), sb.Surv(rng.weibull(1.5, 30), np.ones(30)))
        prior = fit_prior(sb.Prior(coef={}), sample)
        smooth = np.exp(-np.interp(times, prior.knot_times, prior.knot_hazards))
        steps = kaplan_meier(sample.outcome, sample.weight).at(times)
        errors += np.mean((np.array([smooth, steps]) - np.exp(-(times**1.5))) ** 2, axis=1)
    assert errors[0] < 0.8 * errors[1]


@pytest.mark.parametrize("spoil", [lambda x: np.r_[876.5, x[1:]], lambda x: np.exp(2.5 * x)])
def test_an_outlier_or_a_skew_does_not_hide_an_effect(spoil):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(100, 3))
    spoilt = np.column_stack([spoil(X[:, 0]), X[:, 1:]])
    score = fit_prior(None, exponential_sample(X[:, 0], spoilt, rng)).score
    assert np.corrcoef(score(spoilt), X[:, 0])[0, 1] > 0.8


def test_the_reference_level_does_not_matter():
    data = DATA.assign(site=DATA["site"].mask(DATA.index % 17 == 0))
    scores = []
    for levels in ("abc", "cab"):
        sample = read_survival(FORMULA, data.assign(site=pd.Categorical(data["site"], [*levels])))
        scores.append(fit_prior(None, sample).score(sample.values))
    assert np.allclose(*scores)


@pytest.mark.parametrize(("shape", "holes"), [((100, 3), 0), ((1500, 3), 0), ((1000, 40), 0.02)])
def test_being_missing_can_be_the_signal(shape, holes):
    rng = np.random.default_rng(0)
    X, missing = rng.normal(size=shape), np.arange(shape[0]) < 30
    X[:, 1:][rng.random(X[:, 1:].shape) < holes] = np.nan
    X[missing, 0] = np.nan
    scores = fit_prior(None, exponential_sample(2.0 * missing, X, rng)).score(X)
    assert scores[missing].mean() - scores[~missing].mean() == pytest.approx(2, abs=0.5)


def test_repeated_rows_of_a_subject_are_no_new_evidence():
    data = simulate_survival(60, strength=0.5, censored=0, random_state=0).data
    once = read_survival(FORMULA, data)
    repeated = read_survival(FORMULA, pd.concat([data] * 5), groups=np.tile(np.arange(60), 5))
    single, grouped, ungrouped = (
        fit_prior(None, sample).score(once.values)
        for sample in (
            once,
            repeated,
            replace(repeated, groups=None, weights=Weights(np.ones(300))),
        )
    )
    assert np.std(grouped - single) < 0.05
    assert np.std(ungrouped - single) > 0.2


def test_a_few_large_groups_of_independent_rows_keep_their_evidence():
    data = simulate_survival(400, random_state=0).data
    plain = read_survival(FORMULA, data)
    by_centre = read_survival(FORMULA, data, groups=np.arange(400) % 8)
    scores = [fit_prior(None, sample).score(plain.values) for sample in (plain, by_centre)]
    assert np.allclose(*scores, atol=0.1)


def test_known_effects_hold_beyond_the_training_values():
    sample = read_survival(FORMULA, DATA[["time", "status", "x1"]].assign(treated=0))
    scores = fit_prior(sb.Prior(coef={"x1": 1, "treated": -2}), sample).score
    assert np.allclose(np.diff(scores(np.array([[0.0, 0], [10, 0], [10, 1]]))), [10, -2])
