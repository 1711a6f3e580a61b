"""Hazard ratios that are linear in the columns: the user's own, or an exponential regression's."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from survbag.inputs.arguments import check_number
from survbag.inputs.design import Design
from survbag.inputs.messages import show
from survbag.inputs.outcome import Outcome
from survbag.inputs.sample import Sample
from survbag.inputs.scaling import Scaling
from survbag.inputs.text import label
from survbag.inputs.weights import Weights
from survbag.prior.regressors import Regressors
from survbag.prior.risk_score import RiskScore
from survbag.survival.cox.ridge import fit_cox
from survbag.survival.cox.sweep import make_sweep


def read_coef(design: Design, coef: Mapping[Any, Any] | None) -> list[float] | None:
    """List each column's log hazard ratio, 0 unless it is given; None if all are to be learnt."""
    if design.cause is not None and isinstance(coef, Mapping | pd.Series):
        coef = _of_cause(dict(coef), design)
    if coef is None:
        return None
    if not hasattr(coef, "keys"):
        raise TypeError("The prior's coef must be a dict from columns to log hazard ratios.")
    coef = dict(coef)
    if unknown := sorted(set(coef) - set(design.columns), key=str):
        raise ValueError(
            f"The prior's coef names {show(unknown)}, but the model's columns are "
            f"{show(design.columns)}."
        )
    return [check_number(f"coef[{name!r}]", coef.get(name, 0)) for name in design.columns]


def _of_cause(by_cause: dict[Any, Any], design: Design) -> Any:
    labelled = {label(key): coef for key, coef in by_cause.items()}
    if not all(key in design.among and hasattr(c, "keys") for key, c in labelled.items()):
        raise ValueError(
            "With competing risks a column has an effect on each cause, so the prior's coef must "
            f"be a dict by cause, as in {{{design.cause!r}: {{'age': 0.05}}}}. The causes are "
            f"{show(design.among)}; got the keys {show(list(by_cause))}."
        )
    return labelled.get(design.cause)


def known_score(sample: Sample, given: list[float]) -> RiskScore:
    """Use the given log hazard ratios."""
    design = sample.design
    scaling = Scaling.learn(design.expand(sample.values), sample.weight)
    # What the user knows holds beyond the values that these rows happen to have.
    far = np.full(len(given), np.inf)
    unbounded = replace(scaling, low=-far, high=far, constant=np.zeros(len(given), bool))
    return _certain(Regressors(design, unbounded), scaling.scale * given, 1.0 - scaling.constant)


def exponential_score(sample: Sample) -> RiskScore:
    """Fit an exponential regression, with a standard normal prior on standardised effects."""
    design = sample.design
    terms = Regressors.of(design, Scaling.learn(design.expand(sample.values), sample.weight))
    lines = terms.lines(sample.values)
    coef = fit_exponential(lines, sample.outcome, sample.weights, penalty=1.0)
    return _certain(terms, coef, np.average(lines**2, axis=0, weights=sample.weight))


def fit_exponential(
    X: np.ndarray, outcome: Outcome, weights: Weights, penalty: float
) -> np.ndarray:
    """With the rate profiled out, this is Cox's model of one risk set, offset by the log time."""
    followed = outcome.time - outcome.start
    if not weights.values @ followed:
        return np.zeros(X.shape[1])
    exposure = np.log(np.maximum(followed / followed.max(), 1e-30))
    at_once = Outcome(np.zeros(len(X)), outcome.event)
    return fit_cox(X, make_sweep(at_once, weights, offset=exposure, ties="breslow"), penalty).coef


def _certain(terms: Regressors, coef: np.ndarray, variance: np.ndarray) -> RiskScore:
    zeros = np.zeros(len(coef))
    return RiskScore(terms, zeros, variance, coef, zeros)
