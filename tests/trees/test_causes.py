"""A forest for each competing cause, against known incidences."""

import numpy as np
import pandas as pd
import pytest

import survbag as sb

Trees = sb.BaggedSurvivalTrees
FORMULA = 'Surv(time, outcome, censored = "alive") ~ x'
NEW = pd.DataFrame({"x": [0, 1]})


def rates(x):
    return np.column_stack([0.1 * np.exp(x), 0.2 * np.exp(-x)])


def patients(n_rows, rng, end=8):
    x = rng.integers(2, size=n_rows)
    waits = rng.exponential(1 / rates(x))
    outcome = np.where(
        waits.min(axis=1) > end, "alive", np.array(["relapse", "death"])[waits.argmin(axis=1)]
    )
    return pd.DataFrame({"x": x, "time": waits.min(axis=1).clip(max=end), "outcome": outcome})


def assert_incidences(fit, atol):
    own = rates(NEW["x"])
    total = own.sum(axis=1, keepdims=True)
    found = np.hstack([fit.predict_incidence(NEW, 4, cause=c) for c in ("relapse", "death")])
    assert np.allclose(found, own / total * -np.expm1(-4 * total), atol=atol)
    assert np.allclose(found.sum(axis=1, keepdims=True) + fit.predict_survival(NEW, 4), 1)


@pytest.mark.parametrize(
    "model",
    [
        *(Trees(10, bootstrap=kind) for kind in ("proper", "efron", "rubin", None)),
        Trees(10, prior_weight="cv"),
        Trees(10, exact_prior=False),
        Trees.ballante2023(n_estimators=10),
    ],
    ids=repr,
)
def test_every_bootstrap_finds_the_incidences_and_takes_a_rare_cause(model):
    data = patients(3000, np.random.default_rng(0))
    assert_incidences(model.set_params(random_state=0).fit(FORMULA, data), 0.03)
    few = data[:200].assign(outcome=["stroke", *data["outcome"][1:200]])
    assert model.fit(FORMULA, few).predict_incidence(NEW, 7, cause="stroke").max(axis=None) < 0.02
    # As in a fold that has lost the cause's only event.
    model.fit(FORMULA, few, sample_weight=np.arange(200) > 0)
    assert (model.predict_incidence(NEW, 7, cause="stroke") == 0).all(axis=None)


EARLIER = patients(4000, np.random.default_rng(1))
PRIORS = {
    "cohort": sb.Prior(cohort=EARLIER),
    "function": lambda n_rows, rng: patients(n_rows, rng, np.inf),
}


@pytest.mark.parametrize("name", PRIORS)
def test_an_outside_prior_informs_each_cause_of_its_own_effects(name):
    data = patients(300, np.random.default_rng(0)).assign(x=np.arange(300) % 2)
    model = Trees(20, prior=PRIORS[name], prior_weight=0.95, random_state=0)
    assert_incidences(model.fit(FORMULA, data), 0.04)


def test_a_cohort_of_arrays_is_read_by_its_labels():
    def arrays(rows, order):
        causes = pd.Categorical(rows["outcome"], ["alive", *order])
        return rows[["x"]], sb.Surv(rows["time"], causes, censored="alive")

    model = Trees(
        5, prior=sb.Prior(cohort=arrays(EARLIER, ["relapse", "death"])), prior_weight=0.99
    )
    assert_incidences(model.fit(*arrays(EARLIER[:60], ["death", "relapse"])), 0.03)


def test_known_effects_are_given_by_cause(tmp_path):
    model = Trees(5, prior=sb.Prior(coef={"death": {"x": 2}}), prior_weight=0.99, random_state=0)
    model.fit(FORMULA, EARLIER).save(tmp_path / "model")
    for cause, effect in {"death": 2, "relapse": 1}.items():
        hazards = sb.load(tmp_path / "model").cause_models_[cause].predict_cumulative_hazard(NEW, 2)
        assert np.diff(np.log(hazards), axis=0) == pytest.approx(effect, abs=0.2)


@pytest.mark.parametrize(
    ("prior", "message"),
    [
        (sb.Prior(coef={"x": 1}), "dict by cause"),
        (sb.Prior(coef={"deaths": {"x": 1}}), "dict by cause.*deaths"),
        (sb.Prior(coef={"alive": {"x": 1}}), "dict by cause.*alive"),
        (sb.Prior(cohort=EARLIER[EARLIER["outcome"] != "death"]), "no events of cause 'death'"),
    ],
)
def test_a_prior_that_does_not_fit_the_causes_is_refused(prior, message):
    with pytest.raises(ValueError, match=message):
        Trees(prior=prior).fit(FORMULA, EARLIER[:100])


@pytest.mark.parametrize("status", ["status", "factor(status)"])
def test_numbered_causes_take_a_cohort_too(status):
    rows = EARLIER.assign(status=EARLIER["outcome"].map({"alive": 0, "relapse": 1, "death": 2}))
    formula = f"Surv(time, {status}{', censored = 0' * (status == 'status')}) ~ x"
    prior = sb.Prior(cohort=rows, coef={1: {"x": 1}, 2: {"x": -1}})
    fit = Trees(5, prior=prior, prior_weight=0.99).fit(formula, rows[:60])
    assert np.allclose(fit.predict_incidence(NEW, 4, cause=2).T, [0.466, 0.160], atol=0.03)
