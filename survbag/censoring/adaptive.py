"""Kaplan-Meier unless censoring depends on the covariates, and then a shrunken Cox model."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.optimize import brentq

from survbag.censoring.adaptive_entry import BoundAdaptiveEntry
from survbag.censoring.base import BoundCensoring, CensoringModel, CensoringSurvival
from survbag.censoring.cox import CoxSurvival
from survbag.censoring.dependence import Suspects, most_ratio
from survbag.censoring.episodes import Episodes
from survbag.censoring.kaplan_meier import BoundKaplanMeier, SharedSurvival
from survbag.inputs.outcome import Outcome
from survbag.inputs.sample import Sample
from survbag.survival.curves import Curve, steps_taken, thin
from survbag.survival.risk_sets import RiskSets, ratio

N_BALANCED_TIMES = 30  # of each of two kinds
POWERS = 0.1, 10.0


@dataclass(repr=False, eq=False)
class AdaptiveCensoring(CensoringModel):
    """Estimate censoring by Kaplan-Meier, or by ridge Cox if the data show the need. Needs no R.

    Each column has a score test. If one is significant at 1%, after Bonferroni's correction, the
    model is Cox's on the 20 strongest, with a penalty chosen by marginal likelihood. Under
    delayed entry, the same is done for entering.

    Parameters
    ----------
    formula : str, optional
        The covariates, as in ``"~ age + log(bili)"``; they may be any columns of the data.
        By default, those of the outcome's model.
    """

    formula: str | None = None

    def describe(self) -> str:
        """Name the model for a summary."""
        return "adaptive"

    def bind(self, sample: Sample) -> BoundCensoring:
        """Encode the covariates and order the follow-up, once for all fits."""
        suspects, outcome = Suspects.read(self.formula, sample), sample.outcome
        if outcome.entry is not None:
            return BoundAdaptiveEntry(suspects)
        episodes = Episodes.of(outcome, np.arange(len(sample)), outcome.time)
        sets = RiskSets(episodes.outcome)
        return BoundAdaptive(suspects, episodes, sets, BoundKaplanMeier(outcome))


@dataclass(frozen=True)
class BalancedSurvival(CensoringSurvival):
    """Cox's G, held near Kaplan-Meier's, with its hazard scaled to keep the weights' total."""

    cox: CoxSurvival
    shared: SharedSurvival
    most_ratio: float
    power: Curve
    # Below 1 where no power is enough, as when all who remain are sure to stay.
    level: Curve

    def unfloored(self, rows: np.ndarray, times: np.ndarray) -> np.ndarray:
        """Read the estimate."""
        own = self.cox.unfloored(rows, times) ** self.power.at(times, before=True)
        own *= self.level.at(times, before=True)
        return np.maximum(own, self.shared.before(rows, times) / self.most_ratio)

    def balanced(self, outcome: Outcome, weights: np.ndarray) -> Self:
        """Find the power at which, as under Kaplan-Meier, the censored hand on all their weight.

        What the bound on G withholds from some rows so goes to those most like them.
        """
        rows = np.flatnonzero(weights)
        rows = rows[outcome.time[rows].argsort(kind="stable")]
        time, event, weights = outcome.time[rows], outcome.event[rows], weights[rows]
        ends = time[~event & (time < time[-1])]
        # Equal steps of time find the last censoring before each lull, which quantiles miss.
        lulls = steps_taken(ends, np.linspace(0, time[-1], N_BALANCED_TIMES))
        times = np.union1d(thin(ends, N_BALANCED_TIMES), ends[lulls[lulls > 0] - 1])
        steps, alive, start = [(1.0, 1.0)], weights.sum(), 0
        for at, end in zip(times, steps_taken(time, times), strict=True):
            dead = start + np.flatnonzero(event[start:end])
            alive -= self._total(rows[dead], time[dead, None], weights[dead])(*steps[-1])
            total = self._total(rows[end:], np.array([[np.nextafter(at, np.inf)]]), weights[end:])
            power, start = POWERS[int(total(POWERS[0]) < alive)], end
            if total(POWERS[0]) < alive < total(POWERS[1]):
                power = brentq(lambda p, f=total, a=alive: f(p) - a, *POWERS, rtol=1e-3)
            steps.append((power, total(power) / max(alive, total(power))))
        powers, levels = np.array(steps)[1:].T
        return replace(self, power=Curve(times, powers), level=Curve(times, levels))

    def for_resamples(self, bound: BoundCensoring) -> None:
        """Keep this estimate: another would cost a resample more than its search."""

    def _total(self, rows: np.ndarray, times: np.ndarray, weights: np.ndarray) -> Callable:
        """Add up the rows' inverse weights, as a function of the power and the level."""
        own = self.cox.unfloored(rows, times)
        least = self.shared.before(rows, times) / self.most_ratio
        return lambda power, level=1: (weights @ (1 / np.maximum(own**power * level, least)))[0]


@dataclass(frozen=True)
class ChosenKaplanMeier(SharedSurvival):
    """Kaplan-Meier's estimate, where the data showed no need for more."""

    bound: BoundKaplanMeier

    def for_resamples(self, bound: BoundCensoring) -> BoundCensoring:
        """Keep the choice, and refit the curve."""
        return self.bound


@dataclass(frozen=True)
class BoundAdaptive:
    """A sample ready for either model."""

    suspects: Suspects
    episodes: Episodes
    sets: RiskSets  # with censoring as the event
    kaplan_meier: BoundKaplanMeier

    def fit(self, weights: np.ndarray) -> CensoringSurvival:
        """Test for dependence, and fit the model that the test asks for."""
        shared = self.kaplan_meier.fit(weights)
        found = self.suspects.test(self.episodes.outcome, self.sets, weights)
        if not found.names:
            choice = "Kaplan-Meier, as censoring shows no dependence on the covariates"
            return ChosenKaplanMeier(
                shared.floor, shared.notes, shared.curve, True, self.kaplan_meier, choice=choice
            )
        risk, hazard = found.risk(), self.sets.hazard(weights)
        # Breslow's steps are lengthened, so that equal risks give Kaplan-Meier's curve on ties too.
        stretch = ratio(-np.log1p(-hazard.clip(max=1 - 1e-12)), hazard)
        baseline = np.append(0.0, (stretch * self.sets.hazard(weights, risk)).cumsum())
        cox = CoxSurvival(0.0, Counter(), self.episodes, self.sets, None, baseline, risk)
        choice = f"shrunken Cox, as censoring depends on {found.names}"
        bound, one = most_ratio(weights), Curve(np.empty(0), np.empty(0))
        G = BalancedSurvival(1e-12, Counter(), cox, shared, bound, one, one, choice=choice)
        return G.balanced(self.suspects.sample.outcome, weights)
