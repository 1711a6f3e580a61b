"""Competing risks and delayed entry, against survival and riskRegression."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import survbag as sb
from tests.reference import from_r, public_data

R = from_r("outcomes")
TIED, TIMES = pd.DataFrame(R["tied"]), R["times"]
NEW = TIED[:4]
MGUS = 'Surv(time, outcome, censored = "alive") ~ '

every_case = pytest.mark.parametrize(
    "case", R["cases"], ids=lambda c: "-".join(k for k in ("late", "weighted", "by_arm") if c[k])
)


def fit(model, case, status="factor(cause)", right="age + marker"):
    formula = f"Surv({'entry, ' * case['late']}time, {status}) ~ {right}"
    formula += " + strata(arm)" * case["by_arm"]
    return model.fit(formula, TIED, "weight" if case["weighted"] else None)


def states(model, rows, times, **options):
    """Stack survival and the incidences, as rows x times x states."""
    tables = [model.predict_incidence(rows, times, k, **options) for k in model.design_.causes]
    return np.dstack([model.predict_survival(rows, times, **options), *tables])


@every_case
def test_kaplan_meier_and_aalen_johansen_equal_survfit(case):
    one = fit(sb.KaplanMeier(), case, "cause > 0", "1")
    several = fit(sb.KaplanMeier(), case, right="1")
    assert_allclose(one.predict_survival(NEW, TIMES), case["kaplan_meier"])
    assert_allclose(states(several, NEW, TIMES), case["aalen_johansen"], atol=1e-10)
    later = np.array(case["given_2.2"])
    assert_allclose(states(several, NEW, TIMES[2:], given=2.2), later, atol=1e-10)
    assert_allclose(one.predict_survival(NEW, TIMES[2:], given=2.2), later[..., 0])


@every_case
def test_each_causes_cox_model_equals_coxph(case):
    models = fit(sb.Cox(0), case).cause_models_.values()
    assert_allclose([model.coef_ for model in models], case["coef"], rtol=1e-6)
    assert_allclose([model.standard_error_ for model in models], case["se"], rtol=1e-6)
    hazards = [model.predict_cumulative_hazard(NEW, range(1, 13)) for model in models]
    assert_allclose(hazards, case["hazards"], rtol=1e-6, atol=1e-12)


@every_case
def test_cox_incidences_equal_csc(case):
    model = fit(sb.Cox(0), case)
    incidence = states(model, NEW, TIMES).transpose(2, 0, 1)[1:]
    if not case["weighted"]:
        assert_allclose(
            [each.coef_ for each in model.cause_models_.values()], case["csc_coef"], 1e-6
        )
        assert_allclose(incidence, case["csc"], rtol=1e-6, atol=1e-12)
    # CSC takes no weights, so its rule is applied to coxph's hazards too.
    jumps = np.diff(case["hazards"], prepend=0)
    before = np.cumprod(np.c_[np.ones(4), 1 - jumps.sum(axis=0)], axis=1)[:, :-1]
    assert_allclose(incidence[..., -1], (before * jumps).sum(axis=2), rtol=1e-6)


@every_case
def test_with_a_penalty_efrons_steps_are_exponentiated(case):
    total = np.sum(case["hazards"], axis=0)
    shares = np.diff(case["hazards"], prepend=0) / np.diff(total, prepend=0).clip(1e-300)
    incidence = (shares * -np.diff(np.exp(-total), prepend=1)).cumsum(axis=2)
    table = states(fit(sb.Cox(1e-9), case), NEW, range(1, 13)).transpose(2, 0, 1)
    assert_allclose(table, [np.exp(-total), *incidence], rtol=1e-6)


def test_mgus2_equals_csc():
    data, expected = public_data("mgus2"), R["mgus2"]
    table = states(sb.Cox(0).fit(MGUS + "age + sex", data), data[:5], expected["times"])
    assert_allclose(table.transpose(2, 0, 1)[1:], expected["csc"], rtol=1e-6)


def test_episodes_equal_coxph_with_robust_errors(pbcseq):
    formula = "Surv(day, stop, status == 2) ~ age + log(bili) + albumin"
    model = sb.Cox(0).fit(formula, pbcseq, groups="id")
    assert_allclose(model.coef_, R["pbcseq"]["coef"], rtol=1e-6)
    assert_allclose(model.standard_error_, R["pbcseq"]["se"], rtol=1e-6)
    assert "312, in (start, stop] rows" in model.summary()
    with pytest.raises(ValueError, match=r"looks into the future.*landmarks"):
        model.score(pbcseq)


def test_ignoring_deaths_doubles_the_risk_of_progression_in_mgus2():
    everyone = public_data("mgus2")
    for data, expected in (
        (everyone, [0.210, 0.100]),
        (everyone.query("age >= 80"), [0.121, 0.042]),
    ):
        model = sb.KaplanMeier().fit(MGUS + "1", data)
        naive = 1 - model.cause_models_["progression"].predict_survival(data[:1], 240, extend=True)
        right = model.predict_incidence(data[:1], 240, "progression", extend=True)
        assert_allclose([naive.iloc[0, 0], right.iloc[0, 0]], expected, atol=5e-4)


def test_ignoring_entry_misleads_in_myeloma_and_flchain():
    data = public_data("myeloma")
    fits = (sb.KaplanMeier().fit(f"Surv({e}futime, death) ~ 1", data) for e in ("entry, ", ""))
    assert [each.predict_median(data[:1])[0] for each in fits] == [764, 1004]
    data = public_data("flchain").query("futime > 0")
    formulas = (f"Surv({e}age + futime / 365.25, death) ~ log(flc) + sex" for e in ("age, ", ""))
    coef = [sb.Cox(0).fit(formula, data).coef_.iloc[0] for formula in formulas]
    assert_allclose(coef, [0.91, 0.31], atol=0.005)
