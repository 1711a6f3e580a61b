import numpy as np
import pytest
from numpy.testing import assert_allclose

from survbag.inputs.outcome import Outcome
from survbag.inputs.weights import Weights
from survbag.survival.cox.linear_algebra import inverse_root, ridge_evidence
from survbag.survival.cox.partial_likelihood import PartialLikelihood, proportional_curves
from survbag.survival.cox.ridge import fit_cox
from survbag.survival.cox.sweep import make_sweep
from survbag.survival.cox.univariate import fit_each_column
from tests.reference import from_r

R = from_r("cox")


def simulate(seed, n_rows, n_columns, effect=1.0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, n_columns))
    coef = effect * rng.normal(size=n_columns) / np.sqrt(max(n_columns, 1))
    time = np.floor(8 * rng.exponential(np.exp(-X @ coef)))
    return X, time, rng.random(n_rows) < 0.7, np.ones(n_rows)


def sweep_of(time, event, weight):
    return make_sweep(Outcome(time, event), Weights(weight))


def cox(X, time, event, weight, penalty=None):
    return fit_cox(X, sweep_of(time, event, weight), penalty)


def each_column(X, *outcome):
    return fit_each_column(X, sweep_of(*outcome), n_jobs=1)


def survival(fit, log_risk, times):
    return proportional_curves(fit.likelihood.baseline(), log_risk, times)


def efron_by_definition(X, time, event, weight, coef):
    risk, value = weight * np.exp(X @ coef), (weight * event) @ X @ coef
    for now in np.unique(time[event]):
        dying = event & (time == now)
        for gone in np.arange(dying.sum()) / dying.sum():
            remaining = risk[time >= now].sum() - gone * risk[dying].sum()
            value -= weight[dying].mean() * np.log(remaining)
    return value


def slope(function, point):
    shifts = 1e-5 * np.eye(len(point))
    return np.array(
        [(function(point + shift) - function(point - shift)) / 2e-5 for shift in shifts]
    )


@pytest.mark.parametrize("seed", range(5))
def test_likelihood_and_derivatives_follow_the_definition(seed):
    X, time, event, _ = simulate(seed, 40, 3)
    rng = np.random.default_rng(seed)
    weight, coef = Weights(rng.dirichlet(np.ones(40))).values, rng.normal(size=3)
    sets = sweep_of(time, event, weight)

    def at(coef):
        return PartialLikelihood(sets, X[sets.order], coef)

    assert_allclose(at(coef).value, efron_by_definition(X, time, event, weight, coef))
    assert_allclose(at(coef).score(), slope(lambda b: at(b).value, coef), atol=1e-6)
    assert_allclose(at(coef).information(), -slope(lambda b: at(b).score(), coef), atol=1e-6)


@pytest.mark.parametrize("ties", ["efron", "breslow"])
@pytest.mark.parametrize("seed", range(6))
def test_entry_times_strata_and_offsets_follow_the_definition(seed, ties):
    X, time, event, _ = simulate(seed, 50, 2)
    rng = np.random.default_rng(seed)
    entry, stratum = time - rng.integers(1, 6, 50), rng.choice([0, 1, 3], 50)
    weight, offset, coef = (
        Weights(rng.dirichlet(np.ones(50))).values,
        rng.normal(size=50),
        rng.normal(size=2),
    )
    sweep = make_sweep(Outcome(time, event, entry), Weights(weight), stratum, offset, ties)
    risk, value, residuals = weight * np.exp(X @ coef + offset), 0.0, np.zeros((50, 2))
    for group, now in set(zip(stratum[event], time[event], strict=True)):
        at_risk = (stratum == group) & (entry < now) & (now <= time)
        dying = at_risk & event & (time == now)
        for gone in np.arange(dying.sum()) / dying.sum() * (ties == "efron"):
            share = risk * at_risk * (1 - gone * dying)
            value += (weight * dying) @ (X @ coef + offset - np.log(share.sum())) / dying.sum()
            surprise = (weight * dying - weight @ dying * share / share.sum()) / dying.sum()
            residuals += surprise[:, None] * (X - share @ X / share.sum())

    def at(coef):
        return PartialLikelihood(sweep, X[sweep.order], coef)

    assert_allclose(at(coef).value, value)
    assert_allclose(at(coef).score_residuals(), residuals[sweep.order], atol=1e-9)
    assert_allclose(at(coef).score(), slope(lambda b: at(b).value, coef), atol=1e-6)
    assert_allclose(at(coef).information(), -slope(lambda b: at(b).score(), coef), atol=1e-6)


def test_three_rows_by_hand():
    # With r = exp(coef) the likelihood is r / ((2r + 1)(r + 1)), which peaks at 1 / sqrt(2).
    X = np.array([[1.0], [0.0], [1.0]])
    fit = cox(X, np.array([1.0, 2.0, 3.0]), np.array([True, True, False]), np.ones(3), 0)
    r = 2**-0.5
    assert_allclose(fit.coef, np.log(r))
    hazards = [0, 1 / (2 * r + 1), 1 / (r + 1), 0]
    assert_allclose(fit.likelihood.baseline().at(np.array([0.5, 1, 2, 9])), np.cumsum(hazards))


def test_ridge_equals_r():
    data = {name: np.array(column) for name, column in R["data"].items()}
    X = np.column_stack([data["karno"], data["age"]])
    X = (X - X.mean(axis=0)) / X.std(axis=0, ddof=1)
    fit = cox(X, data["time"].astype(float), data["status"] == 1, np.ones(len(X)), 25)
    assert_allclose(fit.coef, R["ridge_25"], rtol=1e-7)


@pytest.mark.parametrize("penalty", [None, 3.0])
def test_wide_fit_is_the_optimum_among_all_columns(penalty):
    data = simulate(1, 25, 60, effect=3)
    fit = cox(*data, penalty)
    score = slope(lambda coef: efron_by_definition(*data, coef), fit.coef)
    assert abs(score).max() > 0.1
    assert_allclose(score, fit.penalty * fit.coef, atol=1e-6)


def test_weights_are_relative():
    X, time, event, _ = simulate(3, 50, 3)
    weight = np.random.default_rng(3).dirichlet(np.ones(50))
    assert_allclose(cox(X, time, event, weight).coef, cox(X, time, event, 77 * weight).coef)


@pytest.mark.parametrize("shape", [(50, 5), (200, 20), (60, 600)])
def test_noise_is_shrunk_away(shape):
    fits = [cox(*simulate(seed, *shape, effect=0)) for seed in range(100)]
    # About half of all samples of noise show no more than their expected spread of scores.
    assert np.mean([fit.degrees_of_freedom < 0.01 for fit in fits]) > 0.4
    assert np.mean([fit.coef @ fit.coef for fit in fits]) < 0.03


def test_signal_is_kept():
    data = simulate(4, 2000, 5)
    assert_allclose(cox(*data).coef, cox(*data, 0).coef, atol=0.02)


@pytest.mark.parametrize("penalty", [None, 0, 1])
@pytest.mark.parametrize("n_columns", [0, 2, 50])
def test_without_information_the_baseline_is_nelson_aalen(n_columns, penalty):
    X, time, weight = np.zeros((3, n_columns)), np.array([1.0, 2.0, 3.0]), np.ones(3)
    fit = cox(X, time, np.array([True, False, True]), weight, penalty)
    assert_allclose(fit.coef, np.zeros(n_columns))
    assert_allclose(survival(fit, np.zeros(1), time), np.exp([[-1 / 3, -1 / 3, -4 / 3]]))
    eventless = cox(X + np.eye(3, n_columns), time, np.zeros(3, bool), weight, penalty)
    assert_allclose(survival(eventless, X @ eventless.coef, time), 1)


def test_duplicated_columns_share_a_coefficient():
    X, *outcome = simulate(5, 80, 2)
    single, doubled = cox(X, *outcome, 0), cox(X[:, [0, 0, 1]], *outcome, 0)
    assert doubled.converged
    assert_allclose(doubled.coef, single.coef[[0, 0, 1]] * [0.5, 0.5, 1])


@pytest.mark.parametrize("n_rows", [6, 200, 5000])
@pytest.mark.parametrize("binary", [False, True])
def test_separation_is_noticed_and_gives_finite_curves(n_rows, binary):
    time = np.arange(n_rows, dtype=float)
    x = time < n_rows / 2 if binary else -time
    data = ((x - x.mean()) / x.std())[:, None], time, np.ones(n_rows, bool), np.ones(n_rows)
    fit = cox(*data, 0)
    assert not fit.converged
    assert np.isfinite(survival(fit, data[0][::50] @ fit.coef, time[::50])).all()


def test_each_column_equals_its_own_fit():
    X, time, event, _ = simulate(6, 90, 150, effect=0)
    rng = np.random.default_rng(6)
    X[:, :30] -= np.log1p(time)[:, None] * np.linspace(0, 4, 30)
    X[:, 30:60] = np.exp(3 * X[:, :30] / X[:, :30].std(axis=0))
    X[:, 60:90] = X[:, 60:90] > 0.8
    X[:, 90:120] = X[:, 90:120] * np.logspace(-12, 12, 30) + np.logspace(-9, 15, 30)
    weight = rng.uniform(0.1, 2, 90)
    coef, error = each_column(X, time, event, weight)
    sets = sweep_of(time, event, weight)
    for j, x in enumerate(X.T):
        z = ((x - np.median(x)) / x.std())[:, None]
        alone = cox(z, time, event, weight, 0).coef
        information = PartialLikelihood(sets, z[sets.order], alone).information()
        assert_allclose(coef[j] * x.std(), alone[0], rtol=1e-6, atol=1e-9)
        assert_allclose(error[j] * x.std(), information[0, 0] ** -0.5, rtol=1e-6)


def test_a_wild_value_in_a_survivor_leaves_the_fit_of_the_others():
    X, time, event, weight = simulate(7, 100, 1, effect=0)
    X[:, 0] += np.log1p(time)
    event[0], time[0], X[0] = False, 4, 1e6
    with_it = each_column(X, time, event, weight)
    assert_allclose(with_it, each_column(X[1:], time[1:], event[1:], weight[1:]))


def test_columns_without_a_finite_estimate():
    time = np.arange(300.0)
    event = time > 0
    nearly = -time
    nearly[[5, 6]] = nearly[[6, 5]]
    X = np.column_stack([time * 0, time == 0, -time, time > 100, nearly])
    coef, error = each_column(X, time, event, np.ones(300))
    assert_allclose(coef, [np.nan, np.nan, np.inf, -np.inf, np.inf])
    assert_allclose(error, [np.nan, np.nan, np.inf, np.inf, np.inf])


@pytest.mark.parametrize("n_rows", [0, 3, 40])
def test_the_evidence_for_a_penalty_follows_the_definition(n_rows):
    rng = np.random.default_rng(n_rows)
    X, penalties = rng.normal(size=(n_rows, 6)), np.array([0.01, 1, 300])
    curvature, score = X.T @ X, rng.normal(size=n_rows) @ X
    expected = [
        score @ np.linalg.solve(curvature + penalty * np.eye(6), score)
        - np.linalg.slogdet(curvature / penalty + np.eye(6))[1]
        for penalty in penalties
    ]
    assert_allclose(ridge_evidence(curvature, score, penalties), expected, atol=1e-9)


@pytest.mark.parametrize("seed", range(10))
def test_a_root_gives_the_pseudo_inverse_with_or_without_collinear_columns(seed):
    X = np.random.default_rng(seed).normal(size=(30, 4))
    for columns in (X, np.column_stack([X, X @ [1, 2, 0, 0]])):
        root = inverse_root(columns.T @ columns)
        assert root.shape[1] == 4
        assert_allclose(root @ root.T, np.linalg.pinv(columns.T @ columns, 1e-10), atol=1e-12)


def test_the_curvature_is_reused_only_while_it_is_near_the_information():
    X, *outcome = simulate(0, 5000, 3)
    sweep = sweep_of(*outcome)
    start = PartialLikelihood(sweep, X[sweep.order], np.array([1.0, 0, 0]))
    known = start.curvature()
    assert (start.moved_to(start.coef + 5e-4).curvature() == known).all()
    for shift in (1e-3, 1e-2, 1e-1):
        moved = start.moved_to(start.coef + shift)
        assert_allclose(moved.curvature().diagonal(), moved.information().diagonal(), rtol=2e-3)
