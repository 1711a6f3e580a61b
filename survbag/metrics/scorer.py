"""Every metric, written once, on rows that may come from several folds."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from survbag.censoring.base import CensoringSurvival
from survbag.censoring.kaplan_meier import BoundKaplanMeier
from survbag.inputs.outcome import Outcome
from survbag.metrics.brier import Status, step_shares
from survbag.metrics.calibration import CalibrationCurve, quantiles
from survbag.metrics.estimate import Estimate
from survbag.metrics.handover import Handover
from survbag.metrics.pairs import Pairs, never_after_another
from survbag.metrics.slope import calibration_slope
from survbag.metrics.subdistribution import Subdistribution
from survbag.survival.curves import steps_taken
from survbag.survival.risk_sets import ratio

# When G depends on covariates, Uno's concordance sweeps all the rows for each time at which it
# reads the partners' G. It reads so many values, or at enough times to stay within 0.001 of exact.
PARTNER_VALUES, LEAST_PARTNER_TIMES = 100_000, 50
VALUES_IN_CACHE = 10_000


@dataclass(frozen=True)
class Scorer:
    """The outcomes against which predictions of one cause are scored.

    A row is alive until it has that cause, so `survival` is 1 minus the cause's incidence.
    Predictions from different folds are never ranked or regressed against each other, since
    each fold's model leans away from the rows that it did not see.
    """

    outcome: Outcome
    weight: np.ndarray  # (n_rows,)
    fold: np.ndarray  # (n_rows,)
    rows: np.ndarray  # (n_rows,) the rows' positions in the sample to which `G` is bound
    G: CensoringSurvival
    grouped: bool = False  # whether intervals will add up the influences of a subject's rows
    cause: int = 1
    influences: bool = True  # if not, only the estimates' values mean anything, at half the cost

    @classmethod
    def of(cls, outcome: Outcome, weight: np.ndarray, G: CensoringSurvival | None = None) -> Self:
        """Score rows of one fold, by default with their own Kaplan-Meier estimate of G."""
        rows = np.arange(len(weight))
        return cls(outcome, weight, 0 * rows, rows, G or BoundKaplanMeier(outcome).fit(weight))

    def take(self, rows: np.ndarray) -> Self:
        """Score only some of the rows."""
        return replace(
            self,
            outcome=self.outcome[rows],
            weight=self.weight[rows],
            fold=self.fold[rows],
            rows=self.rows[rows],
        )

    def for_values(self) -> tuple[Self, np.ndarray]:
        """Prepare for many scores without intervals, and give the rows' new order.

        Rows in order of time are several times faster to look up in a curve.
        """
        order = self.outcome.time.argsort(kind="stable")
        return replace(self.take(order), influences=False), order

    def alone(self, rows: np.ndarray) -> Self:
        """Score some of the rows as one fold, with their own Kaplan-Meier estimate of G."""
        return replace(self.of(self.outcome[rows], self.weight[rows]), cause=self.cause)

    def status(self, times: Any) -> Status:
        """Weigh the rows at one time, or at several in shape (n_times, n_rows).

        A row with any event by t weighs 1 / G(T-), one at risk just after t weighs 1 / G(t), and
        the rest weigh 0. Where follow-up closes at t, those censored then survived it.
        """
        outcome, at = self.outcome, np.asarray(times, dtype=float)[..., None]
        past, ended = self._past(at), self._ended(at)
        in_view = outcome.time >= past
        if outcome.entry is not None:
            in_view &= outcome.entry < past
        G = self.G.before(self.rows, past.reshape(1, -1)).T.reshape(*at.shape[:-1], -1)
        weight = np.where(ended, self._event_weights, in_view / G)
        return Status(~(ended & self._case), weight * self.weight)

    def harrell(self, risk: np.ndarray) -> Estimate:
        """Find the concordant share of the comparable pairs."""
        counts = self._pairs(risk).count(self.weight * self._case, self.weight, self.influences)
        return self._share(counts, 0 * counts[0], 0 * counts[0], 0.0)

    def uno(self, risk: np.ndarray, horizon: float) -> Estimate:
        """Weigh the pairs up to `horizon` by one over each member's G.

        That is read before the case's time, or before a partner's earlier competing event.
        """
        outcome, cases = self.outcome, self.status(horizon).cases
        pairs = Pairs.of(Outcome(outcome.time, self._case, outcome.entry), risk, self.fold)
        counts = np.zeros((2, 2, len(cases)))
        for own, partners in self._pair_weights(cases):
            counts += pairs.count(own, partners, self.influences)
        at_own_time = 2 * counts[0]
        if (other := outcome.event & ~self._case).any():
            # Such a row enters as a partner at its event, and never leaves.
            since = np.where(other, outcome.time, -np.inf)
            after = Outcome(np.where(other, np.inf, outcome.time), self._case, since)
            partners = self.weight * other * self._event_weights
            more = Pairs.of(after, risk, self.fold).count(cases, partners, self.influences)
            counts, at_own_time = counts + more, at_own_time + more.sum(axis=0)
        return self._share(counts, at_own_time, 0 * at_own_time, 0.0)

    def auc(self, risk: np.ndarray, at: float) -> Estimate:
        """Find how often a row with the cause by `at` has a higher risk than one without."""
        status, ended = self.status(at), self._ended(at)
        pairs = Pairs.of(Outcome(np.zeros(len(risk)), ~status.alive), risk, self.fold)
        counts = pairs.count(status.cases, status.controls, self.influences)
        return self._share(counts, counts.sum(axis=0) * ended, counts[1] * ~ended, at)

    def brier(self, survival: np.ndarray, at: float) -> Estimate:
        """Find the mean squared error of the predicted survival to `at`."""
        return self.integrated_brier(survival[None], np.array([at]))[0]

    def integrated_brier(
        self, survival: np.ndarray, grid: np.ndarray
    ) -> tuple[Estimate, np.ndarray]:
        """Average the Brier score over `grid`, and list it there. `survival` has a row a time."""
        shares = step_shares(grid)
        errors, ended = np.zeros((2, len(self.weight)))
        sums, followed_sums = np.zeros((2, len(grid)))
        size = VALUES_IN_CACHE // len(errors) + 1
        for steps in (slice(start, start + size) for start in range(0, len(grid), size)):
            squares = self.status(grid[steps]).residuals(survival[steps]) ** 2
            if_ended = squares * self._ended(grid[steps, None])
            errors += np.einsum("t,tr->r", shares[steps], squares)
            ended += np.einsum("t,tr->r", shares[steps], if_ended)
            sums[steps], followed_sums[steps] = squares.sum(1), (squares - if_ended).sum(1)
        total = Estimate.total(errors) + self._through_G(ended, shares * followed_sums, grid)
        return total / Estimate.total(self.weight), sums / self.weight.sum()

    def observed_expected(self, survival: np.ndarray, at: float) -> Estimate:
        """Divide the cases by `at`, censoring made up for, by the number predicted."""
        return self.deaths(at) / self.expected(survival, at)

    def slope(self, survival: np.ndarray, at: float) -> Estimate:
        """Regress the cases up to `at` on the predicted log cumulative hazard."""
        return calibration_slope(self._sets(at, self.fold), survival, self.weight, self.fold)

    def calibration(self, survival: np.ndarray, at: float) -> CalibrationCurve | None:
        """Regress them on a spline of it; None if predictions do not vary within folds."""
        within = self._sets(at, self.fold)
        pooled = self._sets(at, 0 * self.fold) if self.fold.any() else within
        return CalibrationCurve.fit(within, pooled, survival, self.weight, self.population(at))

    def positives(self, treated: np.ndarray, at: float) -> tuple[Estimate, Estimate]:
        """Give the shares of all rows that are `treated` and have the cause by `at`, or do not.

        In place of one G for all, the treated have their own, as in Vickers's decision curves.
        """
        weight = self.weight * treated
        if not weight.any():
            return Estimate.total(weight), Estimate.total(weight)
        if self._shares_censoring and self.outcome.entry is None:
            G = self._kaplan_meier.fit(weight)
            cases = replace(self, weight=weight, G=G).deaths(at)
        else:
            cases = self._total(self.status(at).cases * treated, at)
        total = Estimate.total(self.weight)
        return cases / total, (self.expected(1.0 - treated, at) - cases) / total

    def population(self, at: float) -> np.ndarray:
        """Weigh the rows to stand for everybody at the start, which late entrants do not."""
        return self.weight if self.outcome.entry is None else self.status(at).weight

    def deaths(self, at: float) -> Estimate:
        """Add up the cases by `at`, as if everybody were followed from the start to then."""
        return self._total(self.status(at).cases, at)

    def expected(self, survival: np.ndarray, at: float) -> Estimate:
        """Add up the predicted risks. Those who enter late are survivors, and must be weighed."""
        if self.outcome.entry is None:
            return Estimate.total(self.weight * (1 - survival))
        return self._total(self.status(at).weight * (1 - survival), at)

    def comparable_pairs(self) -> np.ndarray:
        """Count the comparable pairs of each fold."""
        partners = self._pairs(self.outcome.time).followed(self.weight > 0)
        return np.bincount(self.fold, self._case * partners).astype(int)

    def _sets(self, at: float, fold: np.ndarray) -> Subdistribution:
        return Subdistribution(self.outcome, self.cause, at, self.weight, fold)

    def _pairs(self, risk: np.ndarray) -> Pairs:
        return Pairs.of(never_after_another(self.outcome, self.cause), risk, self.fold)

    def _pair_weights(self, cases: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yield weights for the cases and for their partners, at each time when G is read.

        A case takes the nearest such time, and Kaplan-Meier's G carries its partners from there.
        """
        if self._shares_censoring or not cases.any():
            yield cases * self._event_weights, self.weight
            return
        time, most = self.outcome.time, max(PARTNER_VALUES // len(cases), LEAST_PARTNER_TIMES)
        knots = np.unique(time[cases > 0])
        if len(knots) > most:
            knots = np.unique(quantiles(time, cases, (np.arange(most) + 0.5) / most))
        nearest = steps_taken((knots[1:] + knots[:-1]) / 2, time)
        shared = self._kaplan_meier.fit(self.weight)
        at_knot, at_own = (
            shared.before(self.rows, t[:, None])[:, 0] for t in (knots[nearest], time)
        )
        # Among some of the rows, Kaplan-Meier's curve may reach 0 before the others enter.
        carry = np.divide(at_knot, at_own, np.ones(len(time)), where=at_knot + at_own < np.inf)
        for index, knot in enumerate(knots):
            partners = self.weight / self.G.before(self.rows, np.array([[knot]]))[:, 0]
            yield cases * carry * (nearest == index), partners

    def _share(
        self, counts: np.ndarray, ended: np.ndarray, followed: np.ndarray, at: float
    ) -> Estimate:
        """Divide counts of pairs within folds, so that each fold's own error counts once.

        `ended` and `followed` are the terms that G divides, at a row's own time and after `at`.
        A pair is in the influence of both its rows. A subject that fills its fold, as a centre
        does when it is left out, would have all its pairs twice; so half of each fold's total is
        taken back from its rows, by weight.
        """
        concordant, comparable = (
            Estimate(float(own.sum()), own + other) for own, other in zip(*counts, strict=True)
        )
        share = concordant / comparable
        if self.grouped:
            total = np.bincount(self.fold, share.influence)
            excess = ratio(total, np.bincount(self.fold, self.weight))[self.fold]
            share = Estimate(share.value, share.influence - self.weight * excess / 2)
        if np.isnan(share.value) or not ended.any():
            return share
        change = np.array([1, -share.value]) / comparable.value
        return share + self._through_G(change @ ended, [change @ followed.sum(axis=1)], [at])

    def _total(self, terms: np.ndarray, at: float) -> Estimate:
        """Add up terms that hold the weights of `status`."""
        ended = self._ended(at)
        return Estimate.total(terms) + self._through_G(terms * ended, [terms @ ~ended], [at])

    def _through_G(self, ended: np.ndarray, followed: Any, times: Any) -> Estimate:
        if not self.influences:
            return Estimate(0.0, np.full(len(ended), np.nan))
        past = self._past(np.asarray(times, dtype=float))
        return Estimate(0.0, self._handover.influence(ended, np.asarray(followed), past))

    def _ended(self, at: Any) -> np.ndarray:
        return self.outcome.event & (self.outcome.time <= at)

    def _past(self, at: np.ndarray) -> np.ndarray:
        return np.where(at == self._closing, at, np.nextafter(at, np.inf))

    @cached_property
    def _case(self) -> np.ndarray:
        return self.outcome.cause == self.cause

    @cached_property
    def _event_weights(self) -> np.ndarray:
        return self.outcome.event / self.G.before(self.rows, self.outcome.time[:, None])[:, 0]

    @cached_property
    def _kaplan_meier(self) -> BoundKaplanMeier:
        return BoundKaplanMeier(self.outcome)

    @cached_property
    def _handover(self) -> Handover:
        return Handover(self.outcome, self.weight)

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


def check_in_view(times: np.ndarray, outcome: Outcome) -> None:
    """Refuse times at which, because of delayed entry, nobody stands for the living."""
    if outcome.entry is None:
        return
    for at in times[times < outcome.time.max()]:
        if not ((outcome.entry <= at) & (at < outcome.time)).any():
            raise ValueError(
                f"times holds {at:g}, when nobody is at risk: the next row enters at "
                f"{outcome.entry[outcome.entry > at].min():g}. Times are on the outcome's own "
                "scale, such as age, and are not counted from entry."
            )
