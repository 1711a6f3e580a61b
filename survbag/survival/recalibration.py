"""Another model's hazard ratios, with a baseline and a slope from a new cohort.

The new hazard is ``baseline(t) * (old hazard of the row in t's period) ** slope``. Under
proportional hazards the periods cancel, which leaves Cox's model on the old linear predictor.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from survbag.consistency import check_arrays, check_times, require
from survbag.inputs.design import Design
from survbag.inputs.sample import Sample
from survbag.inputs.weights import Weights
from survbag.survival.competing import CompetingRisks
from survbag.survival.cox.partial_likelihood import relative_risk
from survbag.survival.cox.ridge import fit_cox, standard_errors
from survbag.survival.cox.robust import subjects_for_sandwich
from survbag.survival.cox.sweep import make_sweep
from survbag.survival.curves import Curve, steps_taken
from survbag.survival.predictor import Predictor
from survbag.survival.risk_sets import RiskSets
from survbag.survival.strata import Strata, find_strata

# Enough to follow curves that cross, and few enough that each rests on many events.
N_PERIODS = 10
# Each period gains this share of a row's mean hazard, as trees can leave a period with none.
SPREAD = 0.01
# Stands for a hazard of exactly 0, which one event in the new cohort would refute for ever.
LEAST_HAZARD = 1e-4
# A blend's incidences are turned into hazards in so many steps a period.
SUBSTEPS = 4


@dataclass(frozen=True)
class RecalibratedHazard(Predictor):
    """The hazard of one kind of event."""

    kind = "recalibrated"
    source: Predictor
    code: int  # the source's cause, or 0 if it has only one
    ends: np.ndarray  # (n_periods,) in the source's follow-up; here the last period never ends
    centres: np.ndarray  # (n_periods,) the cohort's mean log hazards by the source
    shares: np.ndarray  # (n_periods,) of the cohort's events
    slope: float
    baseline: Curve  # of all strata together
    strata: Strata | None = None

    def risk(self, values: np.ndarray, n_jobs: int | None = None) -> np.ndarray:
        """Average the log hazard ratio over the cohort's events, and add any stratum's excess."""
        log_ratio = (self._log_ratios(values, n_jobs) * self.shares).sum(axis=1)
        return log_ratio if self.strata is None else log_ratio + self.strata.risk(values)

    def curves(
        self, values: np.ndarray, times: np.ndarray, n_jobs: int | None = None
    ) -> np.ndarray:
        """Exponentiate the hazard."""
        return np.exp(-self.cumulative_hazard(values, times, n_jobs))

    def cumulative_hazard(
        self, values: np.ndarray, times: np.ndarray, n_jobs: int | None = None
    ) -> np.ndarray:
        """Scale each period's part of the baseline."""
        ratios, cuts = relative_risk(self._log_ratios(values, n_jobs)), self.ends[:-1]
        starts = np.pad(self._baselines(values, cuts), ((0, 0), (1, 0)))
        before = np.pad((ratios[:, :-1] * np.diff(starts)).cumsum(axis=1), ((0, 0), (1, 0)))
        period = steps_taken(cuts, times, before=True)
        since = self._baselines(values, times) - starts[:, period]
        return before[:, period] + ratios[:, period] * since

    def features(self) -> np.ndarray | None:
        """Read what the source reads."""
        return self.source.features()

    def steps(self) -> np.ndarray:
        """List the baseline's steps."""
        return self.baseline.times

    def check(self, design: Design) -> None:
        """Check a loaded record."""
        check_times(self, "ends")
        check_arrays(self, "centres shares", np.float64, len(self.ends))
        n_causes = self.source.n_causes()
        require(self.code in (range(1, n_causes + 1) if n_causes > 1 else [0]), "a cause")
        require(len(self.ends) and np.isfinite(self.slope), "a recalibration")

    def _log_ratios(self, values: np.ndarray, n_jobs: int | None) -> np.ndarray:
        old = _log_hazards(self.source, self.code, values, self.ends, n_jobs)
        return self.slope * (old - self.centres)

    def _baselines(self, values: np.ndarray, times: np.ndarray) -> np.ndarray:
        if self.strata is None:
            return self.baseline.at(times)[None]
        return self.strata.at(values, times, self.baseline)


class Update(NamedTuple):
    """A recalibrated hazard, and what is reported of it."""

    hazard: RecalibratedHazard
    standard_error: float  # of the slope; NaN if none was estimated
    converged: bool


def period_ends(event_times: np.ndarray, last_time: float) -> np.ndarray:
    """Cut a model's follow-up into periods with equal numbers of its event times."""
    cuts = event_times[len(event_times) * np.arange(1, N_PERIODS) // N_PERIODS]
    return np.unique(np.append(cuts, last_time))


def recalibrate(
    source: Predictor,
    code: int,
    ends: np.ndarray,
    sample: Sample,
    fit_slope: bool,
    n_jobs: int | None = None,
) -> Update:
    """Update the hazard of the cause with this `code`, which is the only event in `sample`."""
    if isinstance(source, CompetingRisks):
        source = source.members[code - 1]
    code = code if source.n_causes() > 1 else 0
    old = _log_hazards(source, code, sample.values, ends, n_jobs)
    centres = np.average(old, axis=0, weights=sample.weight)
    row, period, outcome = sample.outcome.by_period(ends[:-1])
    stratum = find_strata(sample) if getattr(source, "strata", None) else None
    layer = period if stratum is None else stratum[row] * len(ends) + period
    # The source's own ratios are an offset, so the coefficient is the slope's excess over 1.
    x, weight = (old - centres)[row, period], sample.weight[row]
    slope, error, converged = 1.0, np.nan, True
    shares, curves = np.full(len(ends), 1 / len(ends)), []
    if sample.n_events > 0:
        sweep = make_sweep(outcome, Weights(weight), layer, x)
        varies = fit_slope and _varies(x[sweep.order], layer[sweep.order])
        fit = fit_cox(x[:, None][:, : int(varies)], sweep, 0.0)
        if varies:
            subjects = subjects_for_sandwich(sample, sweep._replace(order=row[sweep.order]))
            slope, converged = 1 + float(fit.coef[0]), fit.converged
            error = float(standard_errors(fit.likelihood, 0.0, subjects)[0])
        shares = np.bincount(period, weight * outcome.event, len(ends)) / sample.n_events
        owner, times, steps = sweep.stratum // len(ends), sweep.times, fit.likelihood.hazard
    else:
        owner, times, steps = np.empty((3, 0))
    for each in range(1 if stratum is None else stratum.max() + 1):
        own = np.flatnonzero(owner == each)[::-1]
        curves.append(Curve(times[own], steps[own].cumsum(), 0.0))
    hazard = RecalibratedHazard(source, code, ends, centres, shares, slope, curves[0])
    if stratum is not None:
        sets, risk = RiskSets(outcome, period), relative_risk(slope * (old - centres) @ shares)
        pooled = Curve(sets.times, sets.hazard(weight, relative_risk(slope * x)).cumsum(), 0.0)
        strata = Strata.learn(sample, stratum, curves, risk)
        hazard = replace(hazard, baseline=pooled.steps(), strata=strata)
    return Update(hazard, error, converged)


def _varies(x: np.ndarray, layer: np.ndarray) -> bool:
    """Tell whether rows that share a baseline differ by more than rounding."""
    _, first, own = np.unique(layer, return_index=True, return_inverse=True)
    return bool(np.abs(x - x[first][own]).max() > 1e-9)


def _log_hazards(
    source: Predictor, code: int, values: np.ndarray, ends: np.ndarray, n_jobs: int | None
) -> np.ndarray:
    """Give the log of each row's hazard in each period, in shape (n_rows, n_periods)."""
    if code:
        hazards = _cause_hazards(source, code, values, ends, n_jobs)
    else:
        hazards = np.diff(source.cumulative_hazard(values, ends, n_jobs), prepend=0).clip(0)
    hazards += SPREAD * hazards.mean(axis=1, keepdims=True)
    return np.log(np.where(hazards > 0, hazards, LEAST_HAZARD))


def _cause_hazards(
    source: Predictor, code: int, values: np.ndarray, ends: np.ndarray, n_jobs: int | None
) -> np.ndarray:
    """Divide each short step's hazard among the causes, as they divide those who leave in it."""
    grid = np.linspace(np.append(0, ends[:-1]), ends, SUBSTEPS + 1)[1:].T.ravel()
    free, incidence = source.states(values, grid, [0, code], None, n_jobs)
    lost, taken = -np.diff(free, prepend=1), np.diff(incidence, prepend=0)
    total = -np.diff(np.log(free.clip(np.finfo(float).eps)), prepend=0)
    steps = total * np.divide(taken, lost, out=np.zeros_like(lost), where=lost > 0).clip(0, 1)
    return steps.reshape(len(values), len(ends), SUBSTEPS).sum(axis=2)
