"""The prior of the proper Bayesian bootstrap: where synthetic rows come from."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from survbag.inputs.arguments import check_choice
from survbag.inputs.design import Design
from survbag.inputs.messages import show
from survbag.inputs.sample import Sample
from survbag.resampling.columns import ColumnDraws
from survbag.resampling.regressions import cox_score, exponential_score, known_score
from survbag.resampling.risk_score import RiskScore
from survbag.survival.partial_likelihood import LARGEST_LOG_RISK
from survbag.survival.risk_sets import RiskSets, row_unit

MOST_FITTED_ROWS = 50_000

# Values, times, events, and which of the sample's rows of positive weight the values copy, if any.
Draws = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray | None]


@dataclass(frozen=True, eq=False)
class Prior:
    """What synthetic patients look like. Whatever is not given is learnt from training rows.

    Parameters
    ----------
    columns : {"observed", "uniform"} or dict
        The covariates: those of a random observed row, or each drawn alone, numbers uniformly
        on their range and factors by their frequencies. A dict maps some variables to a
        scipy.stats distribution or to a list of values to draw from; the rest are observed.
    times : {"nonparametric", "exponential"}
        A shrunken Cox model with a continuous, nonparametric baseline, or an exponential
        regression.
    coef : dict, optional
        Known log hazard ratios, by column as R names them (``"age"``, ``"sexM"``). Other
        columns have no effect, and only the baseline is learnt.
    cohort : DataFrame or (X, y), optional
        An earlier cohort to learn from, in place of the training rows. It is not saved with
        the model.
    """

    columns: str | Mapping[str, Any] = "observed"
    times: str = "nonparametric"
    coef: Mapping[str, float] | None = None
    cohort: Any = None


@dataclass(frozen=True)
class RegressionPrior:
    """A fitted `Prior`. The baseline cumulative hazard is linear between its knots."""

    columns: ColumnDraws
    score: RiskScore
    ratios: np.ndarray  # of the rows that it was learnt from
    knot_times: np.ndarray
    knot_hazards: np.ndarray
    saw_outcomes: bool

    def draw(self, n_rows: int, rng: np.random.Generator) -> Draws:
        """Draw rows, censored at the last knot."""
        values, copied = self.columns.draw(n_rows, rng)
        ratio = _ratio(self.score, values) if copied is None else self.ratios[copied]
        hazard = rng.standard_exponential(n_rows) / ratio
        time = np.interp(hazard, self.knot_hazards, self.knot_times)
        return values, time, hazard < self.knot_hazards[-1], copied if self.saw_outcomes else None


@dataclass(frozen=True)
class FunctionPrior:
    """The user's own generator of synthetic rows."""

    function: Callable[[int, np.random.Generator], Any]
    design: Design
    last_time: float
    score = None
    saw_outcomes = False

    def draw(self, n_rows: int, rng: np.random.Generator) -> Draws:
        """Draw rows, censored at the sample's last time."""
        rows = _read_rows("What the prior returns", self.function(n_rows, rng), self.design)
        if len(rows) != n_rows:
            raise ValueError(f"The prior was asked for {n_rows} rows, and returned {len(rows)}.")
        if (~rows.event & (rows.time < self.last_time)).any():
            raise ValueError(
                "The prior returned a row censored before the data's last time. Give every "
                "synthetic row its event time."
            )
        time = np.minimum(rows.time, self.last_time)
        event = rows.event & (rows.time <= self.last_time)
        return np.array(rows.values, order="C"), time, event, None


FittedPrior = RegressionPrior | FunctionPrior


def fit_prior(prior: Any, sample: Sample) -> FittedPrior:
    """Learn what `prior` leaves open from its cohort, or else from `sample`."""
    last_time = float(sample.time[sample.weight > 0].max())
    if callable(prior):
        return FunctionPrior(prior, sample.design, last_time)
    prior = Prior() if prior is None else prior
    if not isinstance(prior, Prior):
        raise TypeError(f"prior must be a survbag.Prior or a function; got {show([prior])}.")
    check_choice("The prior's times", prior.times, ("nonparametric", "exponential"))
    if prior.cohort is not None:
        source = _read_rows("The prior's cohort", prior.cohort, sample.design)
        if not source.event.any():
            raise ValueError("The prior's cohort has no events. Check how its status is coded.")
    else:
        source = sample if sample.weight.all() else sample.take(np.flatnonzero(sample.weight))
        source = replace(source, weight=source.weight / row_unit(source.weight))

    stride = -(-len(source) // MOST_FITTED_ROWS)
    fitted_on = source if stride == 1 else source.take(np.argsort(source.event)[::stride])
    if prior.coef is not None:
        score = known_score(fitted_on, prior.coef)
    else:
        score = (exponential_score if prior.times == "exponential" else cox_score)(fitted_on)
    ratios = _ratio(score, source.values)
    knots = _baseline(source, ratios, last_time, prior.times)
    return RegressionPrior(
        ColumnDraws.of(prior.columns, source), score, ratios, *knots, prior.cohort is None
    )


def is_default(prior: Any) -> bool:
    """Tell whether the prior's times all come from the shrunken model of the training rows."""
    if not isinstance(prior, Prior):
        return prior is None
    return prior.times == "nonparametric" and prior.coef is None and prior.cohort is None


def _read_rows(name: str, rows: Any, design: Design) -> Sample:
    if not isinstance(rows, tuple | list) and design.response is None:
        raise TypeError(f"{name} must be a pair (X, y), as the model is not fitted by formula.")
    return design.encode_survival(*(rows if isinstance(rows, tuple | list) else (rows,)))


def _ratio(score: RiskScore, values: np.ndarray) -> np.ndarray:
    return np.exp(score(values).clip(-LARGEST_LOG_RISK, LARGEST_LOG_RISK))


def _baseline(
    source: Sample, ratio: np.ndarray, last_time: float, kind: str
) -> tuple[np.ndarray, np.ndarray]:
    """Find the knots of the baseline cumulative hazard, from time 0 to `last_time`."""
    weight = source.weight
    rate = weight @ source.event / ((weight * ratio) @ source.time or np.inf)
    times, hazards = np.zeros(1), np.zeros(1)
    if kind == "nonparametric" and source.event.any():
        sets = RiskSets.of(source.time, source.event)
        deaths = sets.deaths(weight)
        deaths, at_risk = deaths[deaths > 0], sets.at_risk(weight * ratio)[deaths > 0]
        breslow = np.cumsum(deaths / at_risk)
        # The line passes half a death below each corner of the steps: through the middle of a
        # single death's step, but near the top of many tied deaths'.
        hazards = np.concatenate([[0], breslow - np.minimum(deaths, 1) / at_risk / 2, breslow[-1:]])
        times = np.concatenate([[0], np.unique(source.time[source.event]), sets.times[-1:]])
    if times[-1] == last_time:
        return times, hazards
    # Beyond the source's follow-up the hazard is its mean rate.
    last_hazard = np.interp(last_time, times, hazards) + rate * max(last_time - times[-1], 0)
    before = times <= last_time
    return np.append(times[before], last_time), np.append(hazards[before], last_hazard)
