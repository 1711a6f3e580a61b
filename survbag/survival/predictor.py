"""What a fitted model needs in order to predict, and the simplest such models."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from itertools import compress
from typing import ClassVar

import numpy as np

from survbag.consistency import check_arrays, check_times, require
from survbag.inputs.design import Design
from survbag.survival.curves import Curve, crossings, median, steps_taken


class Predictor(ABC):
    """Predicts from the features of a design. Its fields are all its state, and are what is saved.

    `kind` names it in a file. Each record in it checks its own arrays on loading, in `check`.
    """

    kind: ClassVar[str]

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

    def features(self) -> np.ndarray | None:
        """List the features that are read, or None for all. The others' values may be anything."""
        return None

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


@dataclass(frozen=True)
class OneCurve(Predictor):
    """The same curve for every row."""

    kind = "one curve"
    curve: Curve

    def risk(self, values: np.ndarray, n_jobs: int | None = None) -> np.ndarray:
        """Give every row 0."""
        return np.zeros(len(values))

    def curves(
        self, values: np.ndarray, times: np.ndarray, n_jobs: int | None = None
    ) -> np.ndarray:
        """Repeat the curve."""
        return np.tile(self.curve.at(times), (len(values), 1))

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
        blend, total = np.zeros((len(values), len(times))), 0.0
        for member, weight in zip(self.members, self.weights, strict=True):
            if weight > 0:
                blend += weight * member.curves(values, times, n_jobs)
                total += weight
        # The total is rounded as the blend is, so survival is exactly 1 before the first event.
        return blend / total

    def features(self) -> np.ndarray | None:
        """Read what the members of positive weight read."""
        union = np.empty(0, np.intp)
        for member in compress(self.members, self.weights > 0):
            if (features := member.features()) is None:
                return None
            union = np.union1d(union, features)
        return union

    def check(self, design: Design) -> None:
        """Check a loaded record."""
        check_arrays(self, "weights", np.float64, len(self.members))
        check_times(self, "risk_times")
        require((self.weights > 0).any() and len(self.risk_times), "a stack's weights")
