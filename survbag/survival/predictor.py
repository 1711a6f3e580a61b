"""What a fitted model needs in order to predict, and the simplest such models."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import compress
from typing import ClassVar

import numpy as np

from survbag.consistency import check_arrays, check_times, require
from survbag.inputs.design import Design
from survbag.inputs.sample import Sample
from survbag.survival.curves import ROUNDING, Curve, crossings, median, steps_taken

# A rise of the cumulative hazard that nobody survives: exp(-750) is 0.
CERTAIN = 750.0
# Rows that are each given a time of their own need the square of their number in memory.
GIVENS_AT_ONCE = 512


class Predictor(ABC):
    """Predicts from the features of a design. Its fields are all its state, and are what is saved.

    `kind` names it in a file. Each record in it checks its own arrays on loading, in `check`.
    """

    kind: ClassVar[str]
    # Whether it only looks up one of a few curves, by its `features`.
    is_table: ClassVar[bool] = False

    @abstractmethod
    def risk(self, values: np.ndarray, n_jobs: int | None = None) -> np.ndarray:
        """Score each row: higher means an earlier event."""

    @abstractmethod
    def curves(
        self, values: np.ndarray, times: np.ndarray, n_jobs: int | None = None
    ) -> np.ndarray:
        """Predict survival at ascending times, in shape (n_rows, n_times)."""

    def survival(
        self, values: np.ndarray, times: np.ndarray, n_jobs: int | None = None
    ) -> np.ndarray:
        """Predict survival at times in any order."""
        ascending, position = np.unique(times, return_inverse=True)
        curves = self.curves(values, ascending, n_jobs)
        return curves if np.array_equal(ascending, times) else curves[:, position]

    def cumulative_hazard(
        self, values: np.ndarray, times: np.ndarray, n_jobs: int | None = None
    ) -> np.ndarray:
        """Give minus the log of `curves`, but finite: it rises by `CERTAIN` where they are 0."""
        curves = self.curves(values, times, n_jobs)
        if curves.all():
            return -np.log(curves)
        return CERTAIN * (curves == 0).cumsum(axis=1) - np.log(np.where(curves > 0, curves, 1))

    def summed_jumps(
        self, values: np.ndarray, times: np.ndarray, n_jobs: int | None = None
    ) -> np.ndarray:
        """Give the cumulative hazard of a product integral, in which a certain event is 1."""
        return self.cumulative_hazard(values, times, n_jobs)

    def n_causes(self) -> int:
        """Count the kinds of event."""
        return 1

    def states(
        self,
        values: np.ndarray,
        times: np.ndarray,
        codes: Sequence[int],
        given: np.ndarray | None = None,
        n_jobs: int | None = None,
    ) -> np.ndarray:
        """Predict the chances of states at ascending times, in shape (n_codes, n_rows, n_times).

        Code 0 is freedom from events, and another is having had that cause. Each row may be known
        to be free of events at a time that is `given`.
        """
        if given is None:
            free = self.curves(values, times, n_jobs)
        else:
            free = np.empty((len(values), len(times)))
            for start in range(0, len(values), GIVENS_AT_ONCE):
                rows = slice(start, start + GIVENS_AT_ONCE)
                since = hazards_since(
                    self.cumulative_hazard, values[rows], times, given[rows], n_jobs
                )
                free[rows] = np.exp(-since)
        return (
            np.array([1 - free if code else free for code in codes]) if any(codes) else free[None]
        )

    def incidence(
        self, values: np.ndarray, times: np.ndarray, n_jobs: int | None = None
    ) -> np.ndarray:
        """Predict each cause's incidence at ascending times: (n_causes, n_rows, n_times)."""
        return self.states(values, times, range(1, self.n_causes() + 1), None, n_jobs)

    def cause_risk(self, values: np.ndarray, code: int, n_jobs: int | None = None) -> np.ndarray:
        """Score each row for one cause: higher means a greater incidence."""
        return self.risk(values, n_jobs)

    def features(self) -> np.ndarray | None:
        """List the features that are read, or None for all. The others' values may be anything."""
        return None

    def inputs(self, sample: Sample, rows: np.ndarray) -> np.ndarray:
        """Give the `values` by which to predict for some rows of a sample."""
        return sample.values[rows]

    def steps(self) -> np.ndarray:
        """List every time at which a curve may step, if the model keeps them all."""
        return np.empty(0)

    def medians(
        self, values: np.ndarray, times: np.ndarray, n_jobs: int | None = None
    ) -> np.ndarray:
        """Find each row's median among ascending `times`, and then among any `steps` between."""
        curves, steps = self.curves(values, times, n_jobs), self.steps()
        medians = median(times, curves)
        if len(steps) > len(times):
            edges = np.r_[0, steps_taken(steps, times), len(steps)]
            reached, left = crossings(curves)
            for first in np.unique(reached[reached < len(times)]):
                rows = reached == first
                near = steps[edges[first] : edges[left[rows].max() + 1]]
                medians[rows] = median(near, self.curves(values[rows], near, n_jobs))
        return medians


def hazards_since(
    hazard: Callable[[np.ndarray, np.ndarray, int | None], np.ndarray],
    values: np.ndarray,
    times: np.ndarray,
    given: np.ndarray | None,
    n_jobs: int | None,
) -> np.ndarray:
    """Count each row's cumulative `hazard` from its `given` time."""
    if given is None:
        return hazard(values, times, n_jobs)
    grid = np.union1d(times, given)
    table = hazard(values, grid, n_jobs)
    start = table[np.arange(len(table)), grid.searchsorted(given), None]
    return (table[:, grid.searchsorted(times)] - start).clip(0)


def minus_log_survival(hazard: Curve) -> Curve:
    """Turn Nelson and Aalen's sum into minus the log of Kaplan and Meier's product, but finite."""
    escaping = 1 - np.diff(hazard.values, prepend=0)
    rises = np.where(escaping > ROUNDING, -np.log(escaping.clip(ROUNDING)), CERTAIN)
    return Curve(hazard.times, rises.cumsum(), 0.0)


def shared_features(members: Iterable[Predictor]) -> np.ndarray | None:
    """List the features that any of the `members` reads, or None for all."""
    union = np.empty(0, np.intp)
    for member in members:
        if (features := member.features()) is None:
            return None
        union = np.union1d(union, features)
    return union


@dataclass(frozen=True)
class OneCurve(Predictor):
    """The same curve for every row."""

    kind = "one curve"
    is_table = True
    curve: Curve
    # Nelson and Aalen's, which goes on after the curve has reached 0.
    hazard: Curve | None = None

    def risk(self, values: np.ndarray, n_jobs: int | None = None) -> np.ndarray:
        """Give every row 0."""
        return np.zeros(len(values))

    def curves(
        self, values: np.ndarray, times: np.ndarray, n_jobs: int | None = None
    ) -> np.ndarray:
        """Repeat the curve."""
        return np.tile(self.curve.at(times), (len(values), 1))

    def cumulative_hazard(
        self, values: np.ndarray, times: np.ndarray, n_jobs: int | None = None
    ) -> np.ndarray:
        """Go on past a time at which all who were at risk died."""
        if self.hazard is None:
            return super().cumulative_hazard(values, times)
        return np.tile(minus_log_survival(self.hazard).at(times), (len(values), 1))

    def summed_jumps(
        self, values: np.ndarray, times: np.ndarray, n_jobs: int | None = None
    ) -> np.ndarray:
        """Repeat the hazard."""
        if self.hazard is None:
            return super().summed_jumps(values, times)
        return np.tile(self.hazard.at(times), (len(values), 1))

    def features(self) -> np.ndarray:
        """Read nothing."""
        return np.empty(0, np.intp)

    def steps(self) -> np.ndarray:
        """List the curve's steps."""
        return self.curve.times


@dataclass(frozen=True)
class Mixture(Predictor):
    """A weighted average of curves."""

    kind = "mixture"
    members: list[Predictor]
    weights: np.ndarray
    risk_times: np.ndarray

    def risk(self, values: np.ndarray, n_jobs: int | None = None) -> np.ndarray:
        """Average the chance of an event over `risk_times`."""
        return 1 - self.curves(values, self.risk_times, n_jobs).mean(axis=1)

    def curves(
        self, values: np.ndarray, times: np.ndarray, n_jobs: int | None = None
    ) -> np.ndarray:
        """Average the members' curves."""
        return self.states(values, times, [0], None, n_jobs)[0]

    def n_causes(self) -> int:
        """Count the members' causes."""
        return self.members[0].n_causes()

    def states(
        self,
        values: np.ndarray,
        times: np.ndarray,
        codes: Sequence[int],
        given: np.ndarray | None = None,
        n_jobs: int | None = None,
    ) -> np.ndarray:
        """Average the members' chances; from a `given` time, by how many each leaves until then."""
        members = list(compress(self.members, self.weights > 0))
        weights = self.weights[self.weights > 0, None]
        if given is not None:
            left = weights * [_survival_at(member, values, given, n_jobs) for member in members]
            weights = np.where(left.any(axis=0), left, weights)
        blend, total = np.zeros((len(codes), len(values), len(times))), 0.0
        for member, weight in zip(members, weights[..., None], strict=True):
            blend += weight * member.states(values, times, codes, given, n_jobs)
            total = total + weight
        # The total is rounded as the blend is, so survival is exactly 1 before the first event.
        return blend / total

    def cause_risk(self, values: np.ndarray, code: int, n_jobs: int | None = None) -> np.ndarray:
        """Average the members' scores, which are mean incidences."""
        if self.n_causes() == 1:
            return self.risk(values, n_jobs)
        pairs = compress(zip(self.members, self.weights, strict=True), self.weights > 0)
        return np.sum([w * member.cause_risk(values, code, n_jobs) for member, w in pairs], axis=0)

    def features(self) -> np.ndarray | None:
        """Read what the members of positive weight read."""
        return shared_features(compress(self.members, self.weights > 0))

    def check(self, design: Design) -> None:
        """Check a loaded record."""
        check_arrays(self, "weights", np.float64, len(self.members))
        check_times(self, "risk_times")
        require((self.weights > 0).any() and len(self.risk_times), "a stack's weights")


def _survival_at(
    predictor: Predictor, values: np.ndarray, times: np.ndarray, n_jobs: int | None
) -> np.ndarray:
    """Predict each row's survival at its own time."""
    out = np.empty(len(values))
    for start in range(0, len(values), GIVENS_AT_ONCE):
        rows = slice(start, start + GIVENS_AT_ONCE)
        distinct, own = np.unique_inverse(times[rows])
        out[rows] = predictor.curves(values[rows], distinct, n_jobs)[np.arange(len(own)), own]
    return out
