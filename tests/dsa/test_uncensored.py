import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, softmax
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import KFold

import survbag as sb
from survbag.resampling.folds import make_splits


def candidates(n=300, seed=0):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(rng.normal(size=(n, 4)), columns=list("abcd")), rng


def classes_from(logits, rng):
    return (softmax(logits, axis=1).cumsum(axis=1) < rng.random((len(logits), 1))).sum(axis=1)


def test_regression_finds_the_true_terms():
    X, rng = candidates()
    y = 2 * X.a + X.a * X.b + rng.normal(0, 0.1, len(X))
    fit = sb.DSARegressor(maxsize=4, center=False, random_state=0).fit(X, y)
    assert fit.coef_[["a", "a*b"]].to_numpy() == pytest.approx([2, 1], abs=0.03)
    assert np.allclose(fit.residuals_, y - fit.predict(X))
    path = sb.dsa_path(X, y, maxsize=4)
    for size, model in fit.best_models().items():
        assert set(model.terms) == set(path[size].terms)
        assert np.allclose(model.coef[path[size].coef.index], path[size].coef)
        assert model.cv_risk == fit.cv_risk_.loc[size, 2]


def test_a_variable_that_acts_only_through_a_product_is_important():
    X, _ = candidates()
    fit = sb.DSARegressor(1, force="a*b").fit(X, (X.a - X.a.mean()) * (X.b - X.b.mean()))
    expected = X.a.std(ddof=0) * X.b.std(ddof=0)
    assert fit.importance()["importance"].tolist() == pytest.approx([expected, expected, 0, 0])


def test_indicators_with_missing_values_are_not_multiplied_together():
    X, rng = candidates()
    gone = X.d > 0.5
    data = pd.DataFrame({"flag": (X.a > 0) * 1.0, "site": rng.choice(list("pqr"), len(X))}).mask(
        gone, axis=0
    )
    y = data.flag.fillna(0) + gone + rng.normal(0, 0.1, len(X))
    main_effects = {"flag", "siteq", "siter"}
    assert set(sb.DSARegressor(10, 1).fit(data, y).best_models()[10].terms) == main_effects
    assert set(sb.dsa_path(data, y)[-1].terms) == main_effects | {"flag*siteq", "flag*siter"}


def test_the_risk_of_a_given_model_with_weights_by_split():
    X, rng = candidates(90)
    y, weights = X.a + rng.normal(size=90), rng.uniform(size=(4, 90)).round()
    columns, risks = np.column_stack([X.a, X.b * X.c**2]), []
    for (train, test), w in zip(KFold(3).split(X), weights, strict=False):
        line = LinearRegression().fit(columns[train], y[train], w[train])
        risks.append(w[test] @ (y[test] - line.predict(columns[test])) ** 2 / len(test))
    model = sb.DSARegressor(cv=KFold(3), center=False, extrapolate=True)
    risk = model.cv_risk_of(["a", "b*c^2"], X, y, split_weights=weights)
    assert risk == pytest.approx(np.mean(risks))


def test_counts_equal_repeated_rows():
    X, rng = candidates(60)
    y, counts, fold = X.a**2 + rng.normal(size=60), rng.integers(4, size=60), np.arange(60) % 3
    weighted = sb.DSARegressor(4, cv=fold).fit(X, y, counts=counts)
    rows = np.repeat(np.arange(60), counts)
    repeated = sb.DSARegressor(4, cv=fold[rows])
    repeated.fit(X.to_numpy()[rows], y.to_numpy()[rows], counts=np.ones(len(rows)))
    assert np.allclose(weighted.cv_risk_, repeated.cv_risk_)
    assert np.allclose(weighted.coef_, repeated.coef_)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_classes_are_fitted_by_maximum_likelihood(n_classes):
    X, rng = candidates()
    logits = np.column_stack([0 * X.a, X.a - X.b, X.a * X.c])[:, :n_classes]
    y = np.array(["low", "mid", "top"])[classes_from(logits, rng)]
    fit = sb.DSAClassifier(3, force=["a", "b", "a*c"], center=False).fit(X, y)
    columns = np.column_stack([X.a, X.b, X.a * X.c])
    reference = LogisticRegression(C=1e12, tol=1e-10, max_iter=1000).fit(columns, y)
    assert np.allclose(fit.predict_proba(X), reference.predict_proba(columns), atol=1e-6)
    assert np.array_equal(fit.predict(X), reference.predict(columns))
    assert fit.coef_.shape == ((4,) if n_classes == 2 else (4, 2))
    assert fit.cv_risk_.loc[:2].isna().all(axis=None)


@pytest.mark.parametrize("bootstrap", [None, "efron"])
@pytest.mark.parametrize("n_classes", [2, 3])
def test_classification_finds_the_true_variables(n_classes, bootstrap):
    X, rng = candidates(500)
    y = classes_from(
        np.column_stack([0 * X.a, 2 * X.a + X.b - X.b**2, 2 * X.b])[:, :n_classes], rng
    )
    fit = sb.DSAClassifier(3, bootstrap=bootstrap, n_estimators=5, random_state=0).fit(X, y)
    assert set(fit.importance().index[:2]) == {"a", "b"}
    assert "b^2" in fit.terms_
    assert "b^2" in fit.summary()


def test_successes_and_failures_equal_one_row_a_trial():
    X, rng = candidates(60)
    data = X.assign(yes=rng.binomial(5, expit(X.a)), no=lambda frame: 5 - frame.yes)
    fold = np.arange(60) % 3
    counted = sb.DSAClassifier(3, cv=fold).fit("cbind(yes, no) ~ .", data)
    rows = np.repeat(np.arange(60), 5)
    trials = X.iloc[rows].assign(y=np.tile(np.arange(5), 60) < data.yes.to_numpy()[rows])
    single = sb.DSAClassifier(3, cv=fold[rows]).fit("y ~ .", trials)
    assert np.allclose(counted.predict_proba(X), single.predict_proba(X), atol=1e-6)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_separated_classes_give_finite_fits(n_classes):
    X, _ = candidates(80)
    y = pd.qcut(X.a, n_classes, labels=False)
    fit = sb.DSAClassifier(4, random_state=0).fit(X, y)
    assert np.isfinite(fit.cv_risk_).all(axis=None)
    assert fit.score(X, y) > 0.95


def test_forced_factors_keep_all_their_levels():
    X, rng = candidates()
    data = X.assign(site=rng.choice(["p", "q", "r"], len(X)), y=X.a + rng.normal(size=len(X)))
    fit = sb.DSARegressor(4, force="site", n_screened=1, random_state=0).fit("y ~ .", data)
    assert all({"siteq", "siter"} <= set(model.terms) for model in fit.best_models().values())
    assert fit.stability().loc["site"].tolist() == [1, 1]


def test_rank_cutoffs_are_chosen_by_cross_validation():
    X, rng = candidates()
    y = X.a + X.c + rng.normal(0, 0.3, len(X))
    ranks = {"b": 1, "a": 1, "c": 2.5}
    fit = sb.DSARegressor(3, screening=ranks, n_screened=[1, 3], random_state=0).fit(X, y)
    assert set(fit.cv_results_["n_screened"]) == {2, 3}
    assert fit.best_params_["n_screened"] == 3
    first = sb.DSARegressor(3, screening=["c", "b", "a"], n_screened=2, random_state=0).fit(X, y)
    assert first.importance().loc[["a", "d"], "importance"].tolist() == [0, 0]


def test_principal_components_are_those_of_the_standardised_columns():
    X, _rng = candidates()
    X["b"] += X.a
    fit = sb.DSARegressor(2, screening="pca", n_screened=2, random_state=0).fit(X, X.a + X.b)
    axes = np.linalg.eigh(X.corr())[1][:, :-3:-1]
    assert np.allclose(abs(fit.loadings_.to_numpy().T @ axes), np.eye(2))
    assert "PC1" in fit.terms_


def test_stability_over_repeated_splits_equals_rerunning():
    X, rng = candidates(60, seed=3)
    y = X.a + 0.25 * X.b + 0.2 * X.c + rng.normal(size=60)
    fit = sb.DSARegressor(4, nsplits=12, cv=3, random_state=0).fit(X, y)
    fold_rng = np.random.default_rng(np.random.SeedSequence(0).spawn(2)[0])
    pairs = make_splits(3, np.zeros(60), None, fold_rng, 12)
    reruns = [sb.DSARegressor(4, cv=pairs[i : i + 3]).fit(X, y).terms_ for i in range(0, 36, 3)]
    expected = pd.Series([term for terms in reruns for term in terms]).value_counts() / 12
    assert expected.between(0.01, 0.99).any()
    shares = fit.stability("term")["splits"]
    assert shares[shares > 0].to_dict() == pytest.approx(expected.to_dict())


def test_subjects_rows_stay_together():
    """Folds that split a subject's repeated rows mistake memorising for skill."""
    X, rng = candidates(25)
    rows = np.repeat(np.arange(25), 8)
    X, y = X.to_numpy()[rows], rng.normal(size=25)[rows]
    model = sb.DSARegressor(8, bootstrap="efron", n_estimators=10, random_state=0)
    leaky, grouped = (model.fit(X, y, groups=g).cv_risk_ for g in (np.arange(200), rows))
    assert model.fit(X, y).cv_risk_.equals(grouped)
    assert leaky.loc[8, 2] < 0.8 * leaky.loc[0, 2]
    assert grouped.loc[8, 2] > grouped.loc[0, 2]


def test_a_curve_has_one_reference():
    x = np.arange(20.0)
    with pytest.raises(ValueError, match="reference must be one value"):
        sb.DSARegressor(1).fit(x[:, None], x).importance_curve("x1", [1, 2], reference=[3, 4])
