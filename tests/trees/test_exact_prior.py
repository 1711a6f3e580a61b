"""The prior mixed in by its curves, and the choice of its weight."""

import numpy as np
import pandas as pd
import pytest

import survbag as sb
from benchmarks.patient_coverage import band_study
from survbag.datasets import simulate_survival
from survbag.inputs.labelled import read_survival
from survbag.prior.priors import read_prior

FORMULA = "Surv(time, status) ~ ."
Trees = sb.BaggedSurvivalTrees
DATA = simulate_survival(60, random_state=0).data


def test_curves_mix_the_priors_with_those_of_trees_on_the_data():
    settings = {"min_samples_leaf": 4, "random_state": 0}
    fit = Trees(prior=sb.Prior(coef={"x1": 0.8}, times="exponential"), prior_weight=0.6, **settings)
    times = fit.fit(FORMULA, DATA).times_
    plain = Trees(prior_weight=0, **settings).fit(FORMULA, DATA).predict_survival(DATA, times)
    ratio = np.exp(0.8 * DATA["x1"].to_numpy())
    rate = ratio * DATA["status"].sum() / (ratio @ DATA["time"])
    expected = 0.6 * np.exp(-np.outer(rate, times)) + 0.4 * plain
    assert np.allclose(fit.predict_survival(DATA, times), expected)


def test_the_mixture_is_what_many_synthetic_rows_approach():
    data = simulate_survival(400, strength=0, censored=0, random_state=1).data
    data = data[["time", "status"]].assign(arm=np.arange(400) % 2)
    times = data["time"].quantile([0.2, 0.5, 0.8])

    def curves(weight, exact):
        model = Trees(20, prior=sb.Prior(coef={"arm": 2}), prior_weight=weight, exact_prior=exact)
        model.set_params(resample_size=20_000, random_state=0).fit(FORMULA, data)
        return model.predict_survival(data[:2], times).to_numpy()

    assert np.allclose(curves(0.6, True), curves(0.6, False), atol=0.015)
    assert np.abs(curves(0.6, True) - curves(0, True)).min() > 0.03


def test_the_priors_risk_is_its_chance_of_an_event_by_a_random_event_time():
    more, less = (
        Trees(prior_weight=weight, min_samples_leaf=4, random_state=0).fit(FORMULA, DATA)
        for weight in (0.75, 0.5)
    )
    sample = read_survival(FORMULA, DATA)
    prior = read_prior(None, sample.design).fit(sample)
    baseline = np.interp(
        sample.outcome.time[sample.outcome.event], prior.knot_times, prior.knot_hazards
    )
    own = 1 - np.exp(-np.outer(np.exp(prior.score(sample.values)), baseline)).mean(axis=1)
    assert np.allclose(2 * more.predict(DATA) - less.predict(DATA), own, atol=0.01)


def test_equal_rows_tie_exactly():
    fit = Trees(5, random_state=0).fit(FORMULA, DATA)
    assert (fit.predict(pd.concat([DATA[:7]] * 301)).reshape(301, 7) == fit.predict(DATA[:7])).all()


def test_the_weight_falls_where_the_prior_misses_the_signal():
    rng = np.random.default_rng(0)
    X = rng.integers(2, size=(400, 4)) * 2 - 1

    def weight(log_ratio, **settings):
        y = sb.Surv(rng.exponential(np.exp(-log_ratio)), np.ones(400))
        return Trees(random_state=0, **settings).fit(X, y).prior_weight_

    assert weight(X[:, :3].prod(axis=1)) < 0.2
    assert weight(X[:, 0] + X[:, 1]) > 0.6
    assert weight(X[:, :3].prod(axis=1), prior_weight=0.7) == 0.7


def test_the_weight_of_a_users_prior_follows_its_worth():
    truth = simulate_survival(150, random_state=5)
    coef = pd.Series(truth.coef, truth.data.columns[2:])
    right, wrong = (
        Trees(prior=sb.Prior(coef=sign * coef), random_state=0).fit(FORMULA, truth.data)
        for sign in (1, -1)
    )
    assert right.prior_weight_ > 0.6
    assert wrong.prior_weight_ < 0.05


def test_the_weight_stays_if_no_row_is_left_out():
    data = simulate_survival(100, random_state=0).data
    assert Trees(3, resample_size=10_000, random_state=0).fit(FORMULA, data).prior_weight_ == 0.8


@pytest.mark.parametrize("n_rows", [30, 100])
def test_bands_hold_the_prediction_and_cover_about_their_level(n_rows):
    covered = []
    for seed in range(30):
        signal = ("null", "linear", "nonlinear")[seed % 3]
        truth = simulate_survival(n_rows + 20, signal, strength=0.7, random_state=seed)
        train, new = truth.data[:n_rows], truth.data[n_rows:]
        times = train["time"].quantile([0.2, 0.5, 0.8])
        band = Trees(random_state=0).fit(FORMULA, train).predict_survival_band(new, times)
        assert band["survival"].between(band["lower"], band["upper"]).all()
        true = truth.survival(new, times).ravel()
        covered.append(np.mean((band["lower"] <= true) & (true <= band["upper"])))
    assert 0.8 < np.mean(covered) < 0.97


def test_bands_cover_the_highest_risks_under_strong_effects():
    for shape, n_rows in [("line", 400), ("product", 100)]:
        found = band_study(Trees(50), shape, "strong", n_rows, 8)
        assert found["highest tenth"] > 85
        assert found["width"] < (22 if n_rows == 400 else 40)


def test_discrete_times_give_kaplan_meiers_steps():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(2000, 2)), sb.Surv(rng.geometric(0.3, 2000), np.ones(2000))
    times = [0.99, 1, 1.99, 2, 3]
    curves = Trees(20, random_state=0).fit(X, y).predict_survival(X, times).mean()
    assert np.allclose(curves, (y["time"][:, None] > times).mean(axis=0), atol=0.025)


@pytest.mark.parametrize("grain", [1e-6, 20])
def test_bands_fall_with_time(grain):
    data = DATA.assign(time=np.ceil(DATA["time"] / grain) * grain)
    band = Trees(random_state=0).fit(FORMULA, data).predict_survival_band(DATA[:5])
    assert (band.groupby(level=0).diff().dropna() < 1e-9).all(axis=None)


def test_no_rows_give_an_empty_band():
    assert Trees(5).fit(FORMULA, DATA).predict_survival_band(DATA[:0]).empty


def closing_cohort(seed, yearly=False):
    """Give 500 rows that are all followed to time 5, and their hazards."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(500, 4))
    rate = 0.1 * np.exp(0.7 * X[:, 0] - 0.5 * X[:, 1])
    death = rng.exponential(1 / rate)
    death = np.ceil(death) if yearly else death
    return X, sb.Surv(np.minimum(death, 5), death <= 5), rate


@pytest.mark.parametrize(("yearly", "time"), [(False, 4.9), (True, 4)])
def test_rows_censored_on_one_closing_date_count_as_alive(yearly, time):
    errors = []
    for seed in range(8):
        fit = Trees(random_state=0).fit(*closing_cohort(seed, yearly)[:2])
        new, _, rate = closing_cohort(seed + 100)
        errors.append(fit.predict_survival(new, time).to_numpy()[:, 0] - np.exp(-rate * time))
    assert np.sqrt(np.mean(np.square(errors))) < 0.05


def test_a_closing_date_leaves_the_cross_validated_brier_score_as_it_is():
    X, y, _ = closing_cohort(0)
    later = sb.Surv(y["time"] + 1e-4 * ~y["event"] * np.linspace(1, 2, 500), y["event"])
    scores = [Trees(10, prior_weight="cv", random_state=0).fit(X, o).cv_brier_ for o in (y, later)]
    assert np.allclose(*scores, rtol=0.01)


def test_the_weight_moves_as_far_as_the_evidence_warrants():
    def weights(n_rows):
        """The trees see a product of three indicators, which the prior has no term for."""
        found = []
        for seed in range(12):
            rng = np.random.default_rng(seed)
            X = rng.integers(2, size=(n_rows, 3)) * 2 - 1
            y = sb.Surv(rng.exponential(np.exp(-0.4 * X.prod(axis=1))), np.ones(n_rows))
            found.append(Trees(100, random_state=0).fit(X, y).prior_weight_)
        return np.mean(found)

    assert 0.5 < weights(70) < 0.79
    # A tenth of WEIGHT_SD would give 0.70 here, and ten times it 0.02.
    assert 0.1 < weights(400) < 0.3
