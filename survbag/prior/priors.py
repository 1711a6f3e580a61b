"""The prior of the proper Bayesian bootstrap: a distribution of covariates and times."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from survbag.inputs.arguments import check_choice
from survbag.inputs.design import Design
from survbag.inputs.labelled import read_new_survival
from survbag.inputs.messages import show
from survbag.inputs.outcome import Outcome
from survbag.inputs.sample import Sample
from survbag.prior.baseline import fit_baseline
from survbag.prior.cox_score import cox_score
from survbag.prior.draws import ColumnDraws, read_source
from survbag.prior.drift import invert
from survbag.prior.linear_scores import exponential_score, known_score, read_coef
from survbag.prior.risk_score import RiskScore
from survbag.survival.cox.partial_likelihood import relative_risk

Draws = tuple[np.ndarray, Outcome]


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
        A shrunken Cox model with a smoothed, nonparametric baseline, whose effects may bend,
        multiply and change over follow-up; or an exponential regression.
    coef : dict, optional
        Known log hazard ratios, by column as R names them (``"age"``, ``"sexM"``). Other
        columns have no effect, and only the baseline is learnt. With competing risks, a dict of
        such dicts by cause; the effects on a cause that is left out are learnt.
    cohort : DataFrame or (X, y), optional
        An earlier cohort to learn from, in place of the training rows. It is not saved with
        the model.
    """

    columns: str | Mapping[str, Any] = "observed"
    times: str = "nonparametric"
    coef: Mapping[Any, Any] | None = None
    cohort: Any = None


@dataclass(frozen=True)
class RegressionPrior:
    """A fitted `Prior`. The baseline cumulative hazard is linear between its knots."""

    columns: ColumnDraws
    score: RiskScore
    scores: np.ndarray  # of the rows that it was learnt from
    knot_times: np.ndarray
    knot_hazards: np.ndarray

    def draw(self, n_rows: int, rng: np.random.Generator) -> Draws:
        """Draw rows that are at risk from the start, and censored at the last knot."""
        values, copied = self.columns.draw(n_rows, rng)
        ends = np.interp(self.score.drift.times, self.knot_times, self.knot_hazards)
        if copied is None or len(ends):
            ratios = self.score.ratios(values)
        else:
            ratios = relative_risk(self.scores[copied, None])
        hazard = invert(ratios, ends, rng.standard_exponential(n_rows))
        time = np.interp(hazard, self.knot_hazards, self.knot_times)
        return values, Outcome(time, hazard < self.knot_hazards[-1])


@dataclass(frozen=True)
class FunctionPrior:
    """The user's own generator of synthetic rows."""

    function: Callable[[int, np.random.Generator], Any]
    design: Design
    last_time: float = np.inf
    first_entry: float | None = None  # if the sample's rows enter late
    saw_outcomes = keeps_columns = is_default = False

    def fit(self, sample: Sample) -> Self:
        """Learn when follow-up starts and ends."""
        outcome = sample.outcome[sample.weight > 0]
        first_entry = None if outcome.entry is None else float(outcome.entry.min())
        return replace(self, last_time=float(outcome.time.max()), first_entry=first_entry)

    def draw(self, n_rows: int, rng: np.random.Generator) -> Draws:
        """Draw rows, which are at risk only while the sample is followed."""
        rows = _read_rows("What the prior returns", self.function(n_rows, rng), self.design)
        if len(rows) != n_rows:
            raise ValueError(f"The prior was asked for {n_rows} rows, and returned {len(rows)}.")
        drawn = rows.outcome
        # In the model of one cause, another ends a row as censoring would.
        if self.design.cause is None and (~drawn.event & (drawn.time < self.last_time)).any():
            raise ValueError(
                "The prior returned a row censored before the data's last time. Give every "
                "synthetic row its event time."
            )
        time, event = np.minimum(drawn.time, self.last_time), drawn.until(self.last_time).event
        values = np.array(rows.values, order="C")
        if self.first_entry is not None:
            entry = drawn.start.clip(self.first_entry, self.last_time)
            return values, Outcome(np.maximum(time, entry), event & (time > entry), entry)
        if drawn.entry is not None:
            raise ValueError(
                "The prior returned rows that enter late, but the data have none. Follow every "
                "synthetic row from time 0."
            )
        return values, Outcome(time, event)


FittedPrior = RegressionPrior | FunctionPrior


@dataclass(frozen=True)
class CheckedPrior:
    """A `Prior`, read against a design. `given` is None for the observed or uniform columns."""

    uniform: bool
    given: dict[int, Any] | None
    times: str
    coef: list[float] | None
    cohort: Sample | None

    @property
    def saw_outcomes(self) -> bool:
        """Whether it learns from the training rows."""
        return self.cohort is None

    @property
    def keeps_columns(self) -> bool:
        """Whether its covariates are those of real patients."""
        return not self.uniform and self.given is None

    @property
    def is_default(self) -> bool:
        """Whether it is all learnt from the training rows, by the shrunken Cox model."""
        learnt = self.times == "nonparametric" and self.coef is None and self.saw_outcomes
        return learnt and self.keeps_columns

    def fit(self, sample: Sample) -> RegressionPrior:
        """Learn what is left open from the cohort, or else from `sample`."""
        present = sample if sample.weight.all() else sample.take(np.flatnonzero(sample.weight))
        source = present if self.cohort is None else self.cohort
        if self.coef is not None:
            score = known_score(source, self.coef)
        else:
            score = (exponential_score if self.times == "exponential" else cox_score)(source)
        scores = score(source.values)
        knots = fit_baseline(source, relative_risk(scores), present.outcome, self.times)
        columns = ColumnDraws.of(source, self.uniform, self.given or {})
        return RegressionPrior(columns, score, scores, *knots)


DEFAULT_PRIOR = CheckedPrior(False, None, "nonparametric", None, None)


def read_prior(prior: Any, design: Design) -> CheckedPrior | FunctionPrior:
    """Check the ``prior`` argument."""
    if callable(prior):
        return FunctionPrior(prior, design)
    prior = Prior() if prior is None else prior
    if not isinstance(prior, Prior):
        raise TypeError(f"prior must be a survbag.Prior or a function; got {show([prior])}.")
    times = check_choice("The prior's times", prior.times, ("nonparametric", "exponential"))
    cohort = (
        None if prior.cohort is None else _read_rows("The prior's cohort", prior.cohort, design)
    )
    if cohort is not None and not cohort.n_events:
        kind = "" if design.cause is None else f" of cause {design.cause!r}"
        raise ValueError(f"The prior's cohort has no events{kind}. Check how its status is coded.")
    coef, given = read_coef(design, prior.coef), None
    if isinstance(prior.columns, Mapping):
        given = dict(read_source(design, *entry) for entry in prior.columns.items())
    else:
        check_choice("The prior's columns", prior.columns, ("observed", "uniform"))
    return CheckedPrior(prior.columns == "uniform", given, times, coef, cohort)


def _read_rows(name: str, rows: Any, design: Design) -> Sample:
    if not isinstance(rows, tuple | list) and design.response is None:
        raise TypeError(f"{name} must be a pair (X, y), as the model is not fitted by formula.")
    return read_new_survival(design, *(rows if isinstance(rows, tuple | list) else (rows,)))
