"""The prior of the proper Bayesian bootstrap: a distribution of covariates and times."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from survbag.inputs.arguments import check_choice
from survbag.inputs.design import Design
from survbag.inputs.messages import show
from survbag.inputs.sample import Sample
from survbag.prior.baseline import fit_baseline
from survbag.prior.cox_score import cox_score
from survbag.prior.draws import ColumnDraws
from survbag.prior.linear_scores import exponential_score, known_score
from survbag.prior.risk_score import RiskScore
from survbag.survival.cox.partial_likelihood import relative_risk
from survbag.survival.risk_sets import row_unit

MOST_FITTED_ROWS = 50_000

Draws = tuple[np.ndarray, np.ndarray, np.ndarray]  # values, times and events


@dataclass(frozen=True, eq=False)
class Prior:
    """What patients are expected to look like. Whatever is not given is learnt from training rows.

    Parameters
    ----------
    columns : {"observed", "uniform"} or dict
        The covariates: those of a random observed row, or each drawn alone, numbers uniformly
        on their range and factors by their frequencies. A dict maps some variables to a
        scipy.stats distribution or to a list of values to draw from; the rest are observed.
    times : {"nonparametric", "exponential"}
        A shrunken Cox model with curved effects and a smoothed, nonparametric baseline, or an
        exponential regression.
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
    scores: np.ndarray  # of the rows that it was learnt from
    knot_times: np.ndarray
    knot_hazards: np.ndarray
    saw_outcomes: bool

    def draw(self, n_rows: int, rng: np.random.Generator) -> Draws:
        """Draw rows, censored at the last knot."""
        values, copied = self.columns.draw(n_rows, rng)
        scores = self.score(values) if copied is None else self.scores[copied]
        hazard = rng.standard_exponential(n_rows) / relative_risk(scores)
        time = np.interp(hazard, self.knot_hazards, self.knot_times)
        return values, time, hazard < self.knot_hazards[-1]


@dataclass(frozen=True)
class FunctionPrior:
    """The user's own generator of synthetic rows."""

    function: Callable[[int, np.random.Generator], Any]
    design: Design
    last_time: float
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
        return np.array(rows.values, order="C"), time, event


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
    scores = score(source.values)
    knots = fit_baseline(source, relative_risk(scores), last_time, prior.times)
    columns = ColumnDraws.of(prior.columns, source)
    return RegressionPrior(columns, score, scores, *knots, prior.cohort is None)


def is_default(prior: Any) -> bool:
    """Tell whether the prior is all learnt from the training rows, by the shrunken Cox model."""
    if not isinstance(prior, Prior):
        return prior is None
    learnt = prior.times == "nonparametric" and prior.coef is None and prior.cohort is None
    return learnt and keeps_columns(prior)


def keeps_columns(prior: Any) -> bool:
    """Tell whether the prior's covariates are those of real patients."""
    return prior is None or (isinstance(prior, Prior) and prior.columns == "observed")


def _read_rows(name: str, rows: Any, design: Design) -> Sample:
    if not isinstance(rows, tuple | list) and design.response is None:
        raise TypeError(f"{name} must be a pair (X, y), as the model is not fitted by formula.")
    return design.encode_survival(*(rows if isinstance(rows, tuple | list) else (rows,)))
