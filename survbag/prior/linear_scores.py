"""Hazard ratios that are linear in the columns: the user's own, or an exponential regression's."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from survbag.inputs.arguments import check_number
from survbag.inputs.messages import show
from survbag.inputs.sample import Sample
from survbag.inputs.scaling import Scaling
from survbag.prior.exponential import fit_exponential
from survbag.prior.regressors import Regressors
from survbag.prior.risk_score import RiskScore
from survbag.survival.cox.linear_algebra import narrow


def known_score(sample: Sample, coef: Mapping[str, float]) -> RiskScore:
    """Use the given log hazard ratios; other columns have no effect."""
    design = sample.design
    if not hasattr(coef, "keys"):
        raise TypeError("The prior's coef must be a dict from columns to log hazard ratios.")
    coef = dict(coef)
    if unknown := sorted(set(coef) - set(design.columns), key=str):
        raise ValueError(
            f"The prior's coef names {show(unknown)}, but the model's columns are "
            f"{show(design.columns)}."
        )
    given = [check_number(f"coef[{name!r}]", coef.get(name, 0)) for name in design.columns]
    scaling = Scaling.learn(design.expand(sample.values), sample.weight)
    # What the user knows holds beyond the values that these rows happen to have.
    far = np.full(len(given), np.inf)
    unbounded = replace(scaling, low=-far, high=far, constant=np.zeros(len(given), bool))
    return _certain(Regressors(design, unbounded), scaling.scale * given, scaling.constant)


def exponential_score(sample: Sample) -> RiskScore:
    """Fit an exponential regression, with a standard normal prior on standardised effects."""
    matrix = sample.design.expand(sample.values)
    scaling = Scaling.learn(matrix, sample.weight)
    X, widen = narrow(scaling.standardise(matrix))
    coef = fit_exponential(X, sample.time, sample.event, sample.weight, penalty=1.0)
    return _certain(Regressors(sample.design, scaling), widen(coef), scaling.constant)


def _certain(terms: Regressors, coef: np.ndarray, constant: np.ndarray) -> RiskScore:
    zeros = np.zeros(len(coef))
    return RiskScore(terms, zeros, np.where(constant, 0.0, 1.0), coef, zeros)
