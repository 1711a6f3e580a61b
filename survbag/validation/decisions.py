"""The net benefit of treating those whose predicted risk reaches a threshold."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from survbag.inputs.arguments import check_choice, read_times
from survbag.metrics.estimate import Estimate
from survbag.metrics.intervals import Intervals
from survbag.metrics.scorer import Scorer

THRESHOLDS = np.arange(100) / 100
TREAT_ALL, TREAT_NONE = "Treat all", "Treat none"


def read_thresholds(thresholds: Any) -> np.ndarray:
    """Check the risks at which to treat, and sort them."""
    if thresholds is None:
        return THRESHOLDS
    values = np.unique(read_times(thresholds, name="thresholds"))
    if values[-1] >= 1:
        raise ValueError(
            f"thresholds must be risks below 1, such as 0.2 for 20%; got {values[-1]:g}."
        )
    return values


def net_benefits(
    scorer: Scorer, risk: np.ndarray, at: float, thresholds: np.ndarray
) -> Iterator[Estimate]:
    """Count the treated cases, less the treated controls at the odds of each threshold."""
    n_treated = None
    for threshold in thresholds:
        treated = risk >= threshold
        if n_treated != (n_treated := treated.sum()):
            cases, controls = scorer.positives(treated, at)
        yield cases - controls * (threshold / (1 - threshold))


def decision_curves(
    scorer: Scorer, chances: Mapping[str, np.ndarray], at: float, thresholds: np.ndarray
) -> pd.DataFrame:
    """Give the net benefit of each model, and of treating all, at each threshold."""
    scorer, order = scorer.for_values()
    curves = {
        name: [each.value for each in net_benefits(scorer, risk[order], at, thresholds)]
        for name, risk in _strategies(chances).items()
    }
    return pd.DataFrame(curves, pd.Index(thresholds, name="threshold"))


def decision_table(
    scorer: Scorer,
    intervals: Intervals,
    chances: Mapping[str, np.ndarray],
    at: float,
    thresholds: np.ndarray,
    reference: str,
) -> pd.DataFrame:
    """List each strategy's net benefit over that of `reference`, with paired intervals."""
    risks, rows, population = _strategies(chances), [], scorer.population(at)
    check_choice("reference", reference, (TREAT_NONE, *risks))
    theirs = risks.pop(reference, np.full(len(population), -1.0))
    for name, risk in risks.items():
        both = (net_benefits(scorer, each, at, thresholds) for each in (risk, theirs))
        for threshold, own, other in zip(thresholds, *both, strict=True):
            benefit = intervals.describe(own - other)
            share = population @ (risk >= threshold) / population.sum()
            rows.append({"model": name, "threshold": threshold, "treated": share} | benefit)
    return pd.DataFrame(rows)


def _strategies(chances: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    certain = np.ones(len(next(iter(chances.values()))))
    return {name: 1 - survival for name, survival in chances.items()} | {TREAT_ALL: certain}
