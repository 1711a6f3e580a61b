import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone

import survbag as sb
from survbag.inputs.labelled import read_survival

FORMULA = "Surv(time, status) ~ age + marker + centre"
R_COX = """function(time, censored, x, weights, newx, times) {
  fit <- survival::coxph(survival::Surv(time, censored) ~ ., x, weights = weights, model = TRUE)
  t(summary(survival::survfit(fit, newx), times = times, extend = TRUE)$surv)
}"""


def exponential(time, censored, x, weights, newx, times):
    rate = weights @ censored / (weights @ time)
    return np.tile(np.exp(-rate * times), (len(newx), 1))


def test_a_python_function_passed_straight(cohort, counts):
    rate = counts @ (1 - cohort.status) / (counts @ cohort.time)
    found = sb.ipcw(FORMULA, cohort, censoring=exponential, sample_weight=counts)
    assert_allclose(found, cohort.status * np.exp(rate * cohort.time))


def test_estimators_with_and_without_sample_weights(cohort, counts, censoring_reference):
    from sksurv.linear_model import CoxPHSurvivalAnalysis

    found = sb.ipcw(FORMULA, cohort, censoring=CoxPHSurvivalAnalysis())
    assert_allclose(found, censoring_reference["untied"]["cox"], rtol=1e-6)
    used = counts > 0
    found = sb.ipcw(FORMULA, cohort, censoring=sb.KaplanMeier(), sample_weight=counts)
    assert_allclose(found[used], sb.ipcw(FORMULA, cohort, sample_weight=counts)[used])


@pytest.mark.r
def test_r_source_and_rpy2_functions(cohort, censoring_reference):
    from rpy2 import rinterface

    expected = censoring_reference["untied"]["cox"]
    found = sb.ipcw(FORMULA, cohort, censoring=sb.CustomCensoring(R_COX))
    assert_allclose(found, expected, rtol=1e-8)
    sample = read_survival(FORMULA, cohort)
    bound = clone(sb.CustomCensoring(rinterface.evalr(R_COX))).bind(sample)
    assert b"rpy2" not in pickle.dumps(bound)
    G = bound.fit(sample.weight).before(np.arange(len(sample)), sample.outcome.time[:, None])
    assert_allclose(sample.outcome.event / G[:, 0], expected, rtol=1e-8)


@pytest.mark.r
def test_r_conditions_arrive_and_names_stay_text(cohort):
    name = 'âge"); stop("x'
    data = cohort[["time", "status"]].assign(**{name: cohort.age})

    def run(body):
        model = sb.CustomCensoring(f"function(time, censored, x, weights, newx, times) {{{body}}}")
        return sb.ipcw("Surv(time, status) ~ .", data, censoring=model)

    with pytest.warns(UserWarning, match="R function warned") as caught:
        assert_allclose(run("warning(names(x)); outer(x[, 1], times)^0 / 2"), 2 * data.status)
    assert name in str(caught[0].message)
    with pytest.raises(RuntimeError, match="stopped: no luck"):
        run("stop('no luck')")
    with pytest.raises(RuntimeError, match="unexpected"):
        run("1 +* 2")


@pytest.mark.parametrize(
    ("spoil", "message"),
    [(lambda G: G[0], "shape"), (lambda G: G * np.nan, "missing"), (lambda G: 1 - G, "rise")],
)
def test_wrong_results_are_refused(cohort, spoil, message):
    with pytest.raises(ValueError, match=message):
        sb.ipcw(FORMULA, cohort, censoring=lambda *data: spoil(exponential(*data)))


def test_floored_weights_are_counted_and_warned_of(cohort):
    model = sb.CustomCensoring(exponential, floor=0.6)
    free = sb.ipcw(FORMULA, cohort, censoring=exponential)
    with pytest.warns(UserWarning, match="floor"):
        report = sb.censoring_diagnostics(FORMULA, cohort, censoring=model)
    assert_allclose(report.weights, np.minimum(free, 1 / 0.6))
    assert report.n_floored == (free > 1 / 0.6).sum() > 0


def test_the_stored_copy_has_no_code(cohort):
    stored = sb.CustomCensoring(R_COX, "~ age").for_storage()
    assert stored.get_params() == {"model": None, "formula": "~ age", "floor": 0.01}
    with pytest.raises(TypeError, match="Saved models leave it out"):
        sb.ipcw(FORMULA, cohort, censoring=stored)


@pytest.mark.r
def test_an_r_function_takes_its_globals_to_another_process(cohort):
    from rpy2 import rinterface

    sb.ipcw(FORMULA, cohort, censoring="cox")  # starts R
    model = rinterface.evalr("""
        leaving_rate <- 0.1
        stays <- function(times) exp(-leaving_rate * times)
        function(time, censored, x, weights, newx, times) outer(rep(1, nrow(newx)), stays(times))
    """)
    sample = read_survival(FORMULA, cohort)
    bound = sb.CustomCensoring(model).bind(sample)
    # What a worker's own R would lack.
    rinterface.evalr("rm(leaving_rate, stays)")
    times = sample.outcome.time[:1, None]
    assert_allclose(bound.fit(sample.weight).before(np.arange(1), times), np.exp(-0.1 * times))
    assert not rinterface.evalr('exists("stays")')[0]
