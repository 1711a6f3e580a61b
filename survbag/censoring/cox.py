"""Censoring by proportional hazards, with the coefficients from R's survival package."""

import re
from collections import Counter
from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from survbag.censoring import bridge
from survbag.censoring.base import FLOOR, CensoringModel, CensoringSurvival, check_floor
from survbag.censoring.covariates import Covariates, on_covariates
from survbag.censoring.entry import refuse_entry
from survbag.censoring.episodes import Episodes, read_history
from survbag.censoring.kaplan_meier import BoundKaplanMeier
from survbag.inputs.arguments import check_automatic
from survbag.inputs.sample import Sample
from survbag.inputs.scaling import Scaling
from survbag.inputs.table import read_table
from survbag.survival.curves import steps_taken
from survbag.survival.risk_sets import RiskSets

MOST_COLUMNS = 500
CENSORED_PER_COLUMN = 5
# As a prior, this gives the log hazard ratios of independent columns a joint deviation of 0.5.
PENALTY_PER_COLUMN = 4.0
# exp(-50) is 0 for every purpose, and sums of such hazards stay accurate.
CERTAIN = 50.0
COLUMN_NUMBERS = re.compile(r" before variable [\d, ]+")
NOT_SAVED = "not saved"


@dataclass(repr=False, eq=False)
class CoxCensoring(CensoringModel):
    """Estimate censoring by a Cox model, fitted in R's survival package.

    Deaths come before tied censorings, tied censorings follow Breslow's rule, and G is the
    exponential of minus Breslow's cumulative hazard.

    Parameters
    ----------
    formula : str, optional
        The covariates, as in ``"~ age + log(bili) + strata(centre)"``; they may be any columns
        of the data. By default, those of the outcome's model. At most 500 columns.
    penalty : float or "auto", default="auto"
        The `theta` of R's ``ridge``, on standardised columns. "auto" is 0 in a fit with at
        least 5 censored rows for each column, and otherwise 4 times the number of columns.
    history : DataFrame, optional
        Time-dependent covariates: for each subject, (start, stop] rows that run unbroken from
        0 to the observed time. `formula` looks here first, then in the data. A subject's last
        values are carried forward. The table is not written to saved models.
    id : str, default="id"
        The column of `history`, and the column or index of the data, that names the subject.
    start, stop : str, default="start", "stop"
        The columns of `history` that bound each row, in the outcome's time unit.
    floor : float, default=0.01
        The least value of G.
    """

    formula: str | None = None
    _: KW_ONLY
    penalty: float | str = "auto"
    history: Any = None
    id: str = "id"
    start: str = "start"
    stop: str = "stop"
    floor: float = FLOOR

    def describe(self) -> str:
        """Name the model for a summary."""
        kind = "Cox" if self.history is None else "time-dependent Cox"
        return f"{kind} (R's survival) {on_covariates(self.formula)}"

    def for_storage(self) -> Self:
        """Copy the settings, without the patients' histories."""
        if self.history is None:
            return self
        return type(self)(**{**self.get_params(), "history": NOT_SAVED})

    def bind(self, sample: Sample) -> "BoundCox":
        """Encode the covariates and order the follow-up, once for all fits."""
        refuse_entry(sample.outcome, "CoxCensoring")
        penalty = check_automatic("penalty", self.penalty, low=0)
        floor = check_floor(self.floor)
        episodes, covariates = self._follow_up(sample)
        covariates.check_width(MOST_COLUMNS, "CoxCensoring")
        bridge.require("survival")
        sets = RiskSets(episodes.outcome, covariates.stratum)
        return BoundCox(
            episodes, sets, covariates, penalty, floor, BoundKaplanMeier(sample.outcome)
        )

    def _follow_up(self, sample: Sample) -> tuple[Episodes, Covariates]:
        if self.history is None:
            episodes = Episodes.of(sample.outcome, np.arange(len(sample)), sample.outcome.time)
            return episodes, Covariates.read(self.formula, sample, strata=True)
        if isinstance(self.history, str):
            raise ValueError(
                "history must be a DataFrame. Saved models leave it out: to fit one again, "
                "pass it with set_params(censoring__history=...)."
            )
        if self.formula is None:
            raise ValueError('With a history, name the covariates: CoxCensoring("~ cd4", ...).')
        history = read_table(self.history, "history").frame()
        episodes, data = read_history(history, sample, self.id, self.start, self.stop)
        return episodes, Covariates.read(self.formula, sample, strata=True, data=data)


@dataclass(frozen=True)
class CoxSurvival(CensoringSurvival):
    """The baseline cumulative hazard before each of the `sets`, and each episode's risk."""

    episodes: Episodes
    sets: RiskSets
    stratum: np.ndarray | None
    baseline: np.ndarray
    risk: np.ndarray

    def unfloored(self, rows: np.ndarray, times: np.ndarray) -> np.ndarray:
        """Add up each row's hazard along its own history."""
        episodes, sets = self.episodes, self.sets
        ticks = episodes.ticks_before(times)
        current, earlier = np.asarray(rows)[:, None], 0.0
        if episodes.outcome.entry is not None:
            starts, hazards = self._episode_starts
            current = steps_taken(starts, current * episodes.span + ticks) - 1
            earlier = hazards[current]
        now = self.baseline[
            sets.after(ticks, None if self.stratum is None else self.stratum[current])
        ]
        return np.exp((self.baseline[sets.first[current]] - now) * self.risk[current] - earlier)

    @cached_property
    def _episode_starts(self) -> tuple[np.ndarray, np.ndarray]:
        """Each episode's start, as a sorted key, and the hazard that its row has met by then."""
        episodes, sets = self.episodes, self.sets
        met = self.risk * (self.baseline[sets.last + 1] - self.baseline[sets.first])
        total = np.append(0.0, np.minimum(met, CERTAIN).cumsum()[:-1])
        first = episodes.row.searchsorted(episodes.row)
        return episodes.row * episodes.span + episodes.outcome.entry, total - total[first]


@dataclass(frozen=True)
class BoundCox:
    """A sample ready for R; `penalty` is None for the automatic rule."""

    episodes: Episodes
    sets: RiskSets
    covariates: Covariates
    penalty: float | None
    floor: float
    fallback: BoundKaplanMeier

    def fit(self, weights: np.ndarray) -> CensoringSurvival:
        """Take the coefficients from R, and sum the baseline hazard here, off R's thread."""
        outcome, stratum = self.episodes.outcome, self.covariates.stratum
        weight = weights[self.episodes.row]
        n_censored = weight @ outcome.event
        if n_censored == 0:
            return self.fallback.fit(weights)
        used = weight.nonzero()[0]
        notes: Counter[str] = Counter()
        score = np.zeros(len(weight))
        if self.covariates.names:
            penalty = self._penalty(n_censored, notes)
            x = self.covariates.filled(weight)
            # Any origin among the data serves, and keeps large values from losing digits.
            x = Scaling.learn(x, weight).standardise(x) if penalty else x - x[used[0]]
            table = np.zeros((5 + x.shape[1], len(x)))
            for place, column in enumerate(
                (outcome.entry, outcome.time, outcome.event, weight, stratum)
            ):
                table[place] = 0 if column is None else column
            table[5:] = x.T
            settings = (outcome.entry is not None, penalty, stratum is not None)
            reply = bridge.call("cox", table.take(used, axis=1), settings)
            if reply.error or not np.isfinite(reply.numbers).all():
                reason = reply.error or "its coefficients were not finite"
                return self.fallback.fit(weights, f"Kaplan-Meier replaced coxph, as {reason}")
            # R's column numbers mean nothing to users, and would split one count into many.
            notes.update(f"coxph warned: {COLUMN_NUMBERS.sub('', note)}" for note in reply.notes)
            score = x @ reply.numbers
        score -= weight @ score / weight.sum()
        risk = np.exp(np.minimum(np.maximum(score, -CERTAIN), CERTAIN))
        baseline = np.append(0.0, self.sets.hazard(weight, risk).cumsum())
        return CoxSurvival(self.floor, notes, self.episodes, self.sets, stratum, baseline, risk)

    def _penalty(self, n_censored: float, notes: Counter[str]) -> float:
        if self.penalty is not None:
            return self.penalty
        enough = len(self.covariates.names)
        if n_censored >= CENSORED_PER_COLUMN * enough:
            return 0.0
        notes[f"coxph had a ridge penalty: under {CENSORED_PER_COLUMN} censored rows a column"] = 1
        return PENALTY_PER_COLUMN * enough
