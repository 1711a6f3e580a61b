"""Every metric, written once, on rows that may come from several folds."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from survbag.censoring.base import CensoringSurvival
from survbag.censoring.kaplan_meier import BoundKaplanMeier
from survbag.inputs.outcome import Outcome
from survbag.metrics.brier import Status, step_shares
from survbag.metrics.estimate import Estimate
from survbag.metrics.pairs import Pairs
from survbag.metrics.slope import calibration_slope
from survbag.survival.curves import steps_taken, thin
from survbag.survival.risk_sets import RiskSets, ratio

# When G depends on covariates, Uno's concordance reads the partners' G at this many times.
MOST_PARTNER_TIMES = 200


@dataclass(frozen=True)
class Scorer:
    """The outcomes against which predictions are scored.

    Predictions from different folds are never ranked or regressed against each other, since
    each fold's model leans away from the rows that it did not see.
    """

    outcome: Outcome
    weight: np.ndarray  # (n_rows,)
    fold: np.ndarray  # (n_rows,)
    rows: np.ndarray  # (n_rows,) the rows' positions in the sample to which `G` is bound
    G: CensoringSurvival
    grouped: bool = False  # whether intervals will add up the influences of a subject's rows

    @classmethod
    def of(cls, outcome: Outcome, weight: np.ndarray, G: CensoringSurvival | None = None) -> Self:
        """Score rows of one fold, by default with their own Kaplan-Meier estimate of G."""
        rows = np.arange(len(weight))
        return cls(outcome, weight, 0 * rows, rows, G or BoundKaplanMeier(outcome).fit(weight))

    def take(self, rows: np.ndarray) -> Self:
        """Score only some of the rows."""
        return type(self)(
            self.outcome[rows],
            self.weight[rows],
            self.fold[rows],
            self.rows[rows],
            self.G,
            self.grouped,
        )

    def status(self, times: Any) -> Status:
        """Weigh the rows at one time, or at several in shape (n_times, n_rows).

        A row that has died by t weighs 1 / G(T-), one followed past t weighs 1 / G(t), and one
        censored by t weighs 0. Where follow-up closes at t, those censored then survived it.
        """
        at = np.asarray(times, dtype=float)[..., None]
        past = np.where(at == self._closing, at, np.nextafter(at, np.inf))
        alive = (self.outcome.time > at) | ~self.outcome.event
        G = self.G.before(self.rows, past.reshape(1, -1)).T.reshape(*at.shape[:-1], -1)
        weight = np.where(alive, (self.outcome.time >= past) / G, self._death_weights)
        return Status(alive, weight * self.weight)

    def harrell(self, risk: np.ndarray) -> Estimate:
        """Find the concordant share of the comparable pairs."""
        pairs = Pairs.of(self.outcome, risk, self.fold)
        return self._share(*pairs.count(self.weight * self.outcome.event, self.weight))

    def uno(self, risk: np.ndarray, horizon: float) -> Estimate:
        """Weigh the pairs up to `horizon` by one over each member's G before the case's time."""
        pairs = Pairs.of(self.outcome, risk, self.fold)
        cases = self.status(horizon).cases
        if self._shares_censoring:
            return self._share(*pairs.count(cases * self._death_weights, self.weight))
        starts = thin(self.outcome.time[cases > 0], MOST_PARTNER_TIMES)
        block = steps_taken(starts, self.outcome.time) - 1
        concordant = comparable = Estimate.total(np.zeros(len(cases)))
        for index, start in enumerate(starts):
            partners = self.weight / self.G.before(self.rows, np.array([[start]]))[:, 0]
            counts = pairs.count(cases * (block == index), partners)
            concordant, comparable = concordant + counts[0], comparable + counts[1]
        return self._share(concordant, comparable)

    def auc(self, risk: np.ndarray, at: float) -> Estimate:
        """Find how often a row dead by `at` has a higher risk than one alive then."""
        status = self.status(at)
        pairs = Pairs.of(Outcome(np.zeros(len(risk)), ~status.alive), risk, self.fold)
        return self._share(*pairs.count(status.cases, status.controls))

    def brier(self, survival: np.ndarray, at: float) -> Estimate:
        """Find the mean squared error of the predicted survival to `at`."""
        return self.integrated_brier(survival[None], np.array([at]))[0]

    def integrated_brier(
        self, survival: np.ndarray, grid: np.ndarray
    ) -> tuple[Estimate, np.ndarray]:
        """Average the Brier score over `grid`, and list it there. `survival` has a row a time."""
        shares = step_shares(grid)
        errors, alive = np.zeros((2, len(self.weight)))
        sums, alive_sums = np.zeros((2, len(grid)))
        for step, (predicted, at) in enumerate(zip(survival, grid, strict=True)):
            status = self.status(at)
            squares = status.residuals(predicted) ** 2
            if_alive = squares * status.alive
            errors += shares[step] * squares
            alive += shares[step] * if_alive
            sums[step], alive_sums[step] = squares.sum(), if_alive.sum()
        total = Estimate.total(errors) + self._through_G(errors - alive, shares * alive_sums, grid)
        return total / Estimate.total(self.weight), sums / self.weight.sum()

    def observed_expected(self, survival: np.ndarray, at: float) -> Estimate:
        """Divide the deaths by `at`, censoring made up for, by the number predicted."""
        return self.deaths(at) / Estimate.total(self.weight * (1 - survival))

    def slope(self, survival: np.ndarray, at: float) -> Estimate:
        """Regress the deaths up to `at` on the predicted log cumulative hazard."""
        return calibration_slope(self.outcome.until(at), survival, self.weight, self.fold)

    def deaths(self, at: float) -> Estimate:
        """Add up the deaths by `at`, as if nobody were censored."""
        dead = self.status(at).cases
        return Estimate.total(dead) + self._through_G(dead, [0.0], [at])

    def comparable_pairs(self) -> np.ndarray:
        """Count the comparable pairs of each fold."""
        pairs = Pairs.of(self.outcome, self.outcome.time, self.fold)
        return np.bincount(self.fold, self.outcome.event * pairs.followed(self.weight > 0)).astype(
            int
        )

    def _share(self, concordant: Estimate, comparable: Estimate) -> Estimate:
        """Divide counts of pairs within folds, so that each fold's own error counts once.

        A pair is in the influence of both its rows. A subject that fills its fold, as a centre
        does when it is left out, would have all its pairs twice; so half of each fold's total is
        taken back from its rows, by weight.
        """
        share = concordant / comparable
        if not self.grouped:
            return share
        excess = ratio(np.bincount(self.fold, share.influence), np.bincount(self.fold, self.weight))
        return Estimate(share.value, share.influence - self.weight * excess[self.fold] / 2)

    def _through_G(self, dead: np.ndarray, alive_sums: ArrayLike, times: ArrayLike) -> Estimate:
        """Find each row's effect on a total through a Kaplan-Meier G of these rows.

        A censored row hands its weight to those who stay. Ignoring that widens intervals. The
        same term stands in for censoring models with covariates.
        """
        sets, staying, censoring_hazard = self._censoring
        reached = steps_taken(sets.times, np.asarray(times))
        later_alive = np.bincount(reached, alive_sums, len(staying) + 1)[:0:-1].cumsum()[::-1]
        handed_on = ratio(sets.staying(dead) + later_alive, staying)
        taken = handed_on * censoring_hazard
        taken_before = (taken.cumsum() - taken)[sets.last]
        if_censored = (handed_on - taken)[sets.last]
        return Estimate(0.0, self.weight * (~self.outcome.event * if_censored - taken_before))

    @cached_property
    def _death_weights(self) -> np.ndarray:
        return self.outcome.event / self.G.before(self.rows, self.outcome.time[:, None])[:, 0]

    @cached_property
    def _censoring(self) -> tuple[RiskSets, np.ndarray, np.ndarray]:
        """The risk sets, the weight followed past each, and the hazard of censoring there."""
        sets = RiskSets(self.outcome)
        return sets, sets.staying(self.weight), sets.censoring_hazard(self.weight)

    @cached_property
    def _closing(self) -> float:
        return self.outcome.time[self.weight > 0].max(initial=0)

    @property
    def _shares_censoring(self) -> bool:
        """Whether one G serves all rows: it then gives one row of values for a common grid."""
        return len(self.G.before(self.rows, np.zeros((1, 1)))) == 1


def check_followed(times: np.ndarray, outcome: Outcome, whose: str = "") -> None:
    """Refuse times at which nobody's survival could have been seen."""
    last = outcome.time.max()
    if times.max() > last and not outcome.event[outcome.time == last].all():
        raise ValueError(
            f"times reaches {times.max():g}, but {whose}follow-up ends at {last:g}, "
            "so survival is unknown there. Choose earlier times."
        )
