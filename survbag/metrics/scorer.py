"""Every metric, written once, on rows that may come from several folds."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from survbag.censoring.base import CensoringSurvival
from survbag.metrics.brier import death_weights, step_shares, survivor_weights
from survbag.metrics.estimate import Estimate
from survbag.metrics.pairs import Pairs
from survbag.metrics.slope import calibration_slope
from survbag.survival.curves import steps_taken, thin
from survbag.survival.risk_sets import RiskSets, hazard

# When G depends on covariates, Uno's concordance reads the partners' G at this many times.
MOST_PARTNER_TIMES = 200


@dataclass(frozen=True)
class Scorer:
    """The outcomes against which predictions are scored.

    Predictions from different folds are never ranked or regressed against each other, since
    each fold's model leans away from the rows that it did not see.

    Attributes
    ----------
    time, event, weight, fold : ndarray of shape (n_rows,)
    rows : ndarray of shape (n_rows,)
        The rows' positions in the sample to which `G` is bound.
    G : CensoringSurvival
    """

    time: np.ndarray
    event: np.ndarray
    weight: np.ndarray
    fold: np.ndarray
    rows: np.ndarray
    G: CensoringSurvival

    def harrell(self, risk: np.ndarray) -> Estimate:
        """Find the concordant share of the comparable pairs."""
        pairs = Pairs.of(self.time, self.event, risk, self.fold)
        concordant, comparable = pairs.count(self.weight * self.event, self.weight)
        return concordant / comparable

    def uno(self, risk: np.ndarray, horizon: float) -> Estimate:
        """Weigh the pairs up to `horizon` by one over each member's G before the case's time."""
        pairs = Pairs.of(self.time, self.event, risk, self.fold)
        cases = self.dead(horizon)
        if self._shares_censoring:
            concordant, comparable = pairs.count(cases * self._death_weights, self.weight)
            return concordant / comparable
        starts = thin(self.time[cases > 0], MOST_PARTNER_TIMES)
        block = steps_taken(starts, self.time) - 1
        concordant = comparable = Estimate.total(np.zeros(len(cases)))
        for index, start in enumerate(starts):
            partners = self.weight / self.G.before(self.rows, np.array([[start]]))[:, 0]
            counts = pairs.count(cases * (block == index), partners)
            concordant, comparable = concordant + counts[0], comparable + counts[1]
        return concordant / comparable

    def auc(self, risk: np.ndarray, at: float) -> Estimate:
        """Find how often a row dead by `at` has a higher risk than one alive then."""
        dead = self.dead(at)
        pairs = Pairs.of(np.zeros(len(dead)), dead > 0, risk, self.fold)
        concordant, comparable = pairs.count(dead, self.alive(at))
        return concordant / comparable

    def brier(self, survival: np.ndarray, at: float) -> Estimate:
        """Find the mean squared error of the predicted survival to `at`."""
        errors = self.total(at, if_dead=survival**2, if_alive=(1 - survival) ** 2)
        return errors / Estimate.total(self.weight)

    def integrated_brier(
        self, survival: np.ndarray, grid: np.ndarray
    ) -> tuple[Estimate, np.ndarray]:
        """Average the Brier score over `grid`, and list it there. `survival` has a row a time."""
        shares = step_shares(grid)
        dead, alive = np.zeros((2, len(self.time)))
        dead_sums, alive_sums = np.zeros((2, len(grid)))
        for step, (predicted, at) in enumerate(zip(survival, grid, strict=True)):
            if_dead, if_alive = self.dead(at) * predicted**2, self.alive(at) * (1 - predicted) ** 2
            dead += shares[step] * if_dead
            alive += shares[step] * if_alive
            dead_sums[step], alive_sums[step] = if_dead.sum(), if_alive.sum()
        errors = Estimate.total(dead + alive) + self._through_G(dead, shares * alive_sums, grid)
        return errors / Estimate.total(self.weight), (dead_sums + alive_sums) / self.weight.sum()

    def observed_expected(self, survival: np.ndarray, at: float) -> Estimate:
        """Divide the deaths by `at`, censoring made up for, by the number predicted."""
        return self.total(at, 1.0, 0.0) / Estimate.total(self.weight * (1 - survival))

    def slope(self, survival: np.ndarray, at: float) -> Estimate:
        """Regress the deaths up to `at` on the predicted log cumulative hazard."""
        died = self.event & (self.time <= at)
        return calibration_slope(self.time, died, survival, self.weight, self.fold)

    def total(
        self, at: float, if_dead: np.ndarray | float, if_alive: np.ndarray | float
    ) -> Estimate:
        """Add up, as if nobody were censored, a value that depends on the status at `at`."""
        dead, alive = self.dead(at) * if_dead, self.alive(at) * if_alive
        return Estimate.total(dead + alive) + self._through_G(dead, [alive.sum()], [at])

    def dead(self, at: float) -> np.ndarray:
        """Weigh the rows known to have died by `at`."""
        return self.weight * self._death_weights * (self.time <= at)

    def alive(self, at: float) -> np.ndarray:
        """Weigh the rows known to have outlived `at`."""
        # A row of weight 0 must not decide when follow-up closes.
        time = self.time * (self.weight > 0)
        weights = survivor_weights(self.G, self.rows, time, self.event, np.array([at]))
        return self.weight * weights[:, 0]

    def comparable_pairs(self) -> np.ndarray:
        """Count the comparable pairs of each fold."""
        pairs = Pairs.of(self.time, self.event, self.time, self.fold)
        return np.bincount(self.fold, self.event * pairs.followed(self.weight > 0)).astype(int)

    def _through_G(self, dead: np.ndarray, alive_sums: ArrayLike, times: ArrayLike) -> Estimate:
        """Find each row's effect on a total through a Kaplan-Meier G of these rows.

        A censored row hands its weight to those who stay. Ignoring that widens intervals. The
        same term stands in for censoring models with covariates.
        """
        sets = self._risk_sets
        staying, censoring_hazard = self._censoring
        later_deaths = np.append(sets.at_risk(dead)[1:], 0.0)
        reached = steps_taken(sets.times, np.asarray(times))
        later_alive = np.bincount(reached, alive_sums, len(staying) + 1)[:0:-1].cumsum()[::-1]
        handed_on = hazard(later_deaths + later_alive, staying)
        taken = handed_on * censoring_hazard
        taken_before = (taken.cumsum() - taken)[sets.rank]
        if_censored = (handed_on - taken)[sets.rank]
        return Estimate(0.0, self.weight * (~self.event * if_censored - taken_before))

    @cached_property
    def _death_weights(self) -> np.ndarray:
        return death_weights(self.G, self.rows, self.time, self.event)

    @cached_property
    def _risk_sets(self) -> RiskSets:
        return RiskSets.of(self.time, self.event)

    @cached_property
    def _censoring(self) -> tuple[np.ndarray, np.ndarray]:
        """The weight followed past each time, and the hazard of censoring then."""
        staying = np.append(self._risk_sets.at_risk(self.weight)[1:], 0.0)
        censored = self._risk_sets.leaving(self.weight * ~self.event)
        return staying, hazard(censored, staying + censored)

    @property
    def _shares_censoring(self) -> bool:
        """Whether one G serves all rows: it then gives one row of values for a common grid."""
        return len(self.G.before(self.rows, np.zeros((1, 1)))) == 1


def check_followed(times: np.ndarray, time: np.ndarray, event: np.ndarray, name: str) -> None:
    """Refuse times at which nobody's survival could have been seen."""
    last = time.max()
    if times.max() > last and not event[time == last].all():
        raise ValueError(
            f"{name} reaches {times.max():g}, but follow-up ends at {last:g}, "
            "so survival is unknown there. Choose earlier times."
        )
