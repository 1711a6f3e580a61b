"""The hazard that all leaves share, of which a leaf takes a multiple where it has too few rows."""

import numpy as np

from survbag.inputs.sample import Sample
from survbag.prior.priors import DEFAULT_PRIOR, FittedPrior, RegressionPrior
from survbag.survival.curves import Curve
from survbag.survival.risk_sets import RiskSets


def pooled_hazard(sample: Sample, times: np.ndarray, default: FittedPrior | None) -> np.ndarray:
    """Give a cumulative hazard by step, under which the rows expect as many events as they had.

    Where rows enter late, Nelson and Aalen's would follow whoever happens to enter first. Its shape
    is then that of the `default` prior's baseline, which is fitted if it is not at hand.
    """
    outcome = sample.outcome
    if outcome.entry is None:
        sets = RiskSets(outcome)
        return np.append(0, Curve(sets.times, sets.hazard(sample.weight).cumsum(), 0.0).at(times))
    prior = default if isinstance(default, RegressionPrior) else DEFAULT_PRIOR.fit(sample)
    at_entry, at_exit, at_times = (
        np.interp(each, prior.knot_times, prior.knot_hazards)
        for each in (outcome.entry, outcome.time, times)
    )
    scale = sample.n_events / (sample.weight @ (at_exit - at_entry) or 1.0)
    return np.maximum.accumulate(np.append(0, scale * at_times))
