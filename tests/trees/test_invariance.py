"""What says nothing about patients changes no prediction."""

import numpy as np
import pandas as pd
import pytest

import survbag as sb
from survbag.datasets import simulate_survival

FORMULA = "Surv(time, status) ~ ."
Trees = sb.BaggedSurvivalTrees
MODELS = {
    "default": Trees(30),
    "drawn": Trees(30, exact_prior=False),
    "uniform": Trees.ballante2023(n_estimators=30),
    "cv": Trees(5, prior_weight="cv", max_features=0.5),
    **{str(kind): Trees(30, bootstrap=kind) for kind in ("efron", "rubin", None)},
}
every_model = pytest.mark.parametrize("model", MODELS.values(), ids=MODELS)


def results(model, train, new, weight=None):
    fit = model.set_params(random_state=0).fit(FORMULA, train, weight)
    return np.column_stack([fit.predict(new), fit.predict_survival(new)])


@every_model
@pytest.mark.parametrize(("n_rows", "n_columns"), [(150, 5), (30, 25)])
def test_constant_and_empty_columns(model, n_rows, n_columns):
    data = simulate_survival(n_rows, "nonlinear", n_columns=n_columns, random_state=0).data
    blanks = pd.DataFrame(
        {f"blank{i}": (np.nan, 2.5)[i % 2] for i in range(8)} | {"text": "complete"}, data.index
    )
    blanks["declared"] = pd.Categorical(["b"] * n_rows, [*"abc"])
    wider = pd.concat([blanks, data], axis=1)
    later = wider.assign(blank0=7.0, blank1=np.nan, declared=None)
    assert np.allclose(results(model, wider, later), results(model, data, data), rtol=0, atol=1e-6)


@pytest.mark.parametrize("bootstrap", ["proper", "efron"])
def test_a_box_that_is_ticked_or_left_empty_is_no_constant(bootstrap):
    rng = np.random.default_rng(0)
    X = np.where(np.arange(400) % 2, 1, np.nan)[:, None]
    y = sb.Surv(rng.exponential(np.where(X[:, 0] == 1, 1, 4)), np.ones(400))
    curves = Trees(20, bootstrap=bootstrap, random_state=0).fit(X, y).predict_survival(X[:2], 1)
    assert np.allclose(curves.iloc[:, 0], np.exp([-0.25, -1]), atol=0.06)


@every_model
def test_the_order_and_names_of_levels(model):
    """Many small levels tie in small nodes, and no row with any weight has the first."""
    rng = np.random.default_rng(0)
    site, arm = rng.integers(12, size=120), rng.integers(2, size=120)
    data = simulate_survival(120, n_columns=2, censored=0.5, random_state=0).data
    data["time"] *= np.where(site == 1, 0.3, 1) * np.where(arm, 0.5, 1)

    def coded(names, order):
        sites = pd.Categorical(np.array(names)[site], order)
        sites[:5] = None
        rows = data.assign(site=sites, arm=np.array(names)[arm])
        return results(model, rows, rows, site > 0)

    plain = coded([*"abcdefghijkl"], [*"abcdefghijkl"])
    assert np.allclose(coded([*"lkjihgfedcba"], [*"dkbicgfehjal"]), plain, rtol=0, atol=1e-6)
