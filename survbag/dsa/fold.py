"""What is learnt once from one set of training rows, before their resamples are searched."""

from abc import ABC, abstractmethod
from collections import Counter
from dataclasses import dataclass, replace

import numpy as np

from survbag.dsa.basis import Basis
from survbag.dsa.grid import Grid
from survbag.dsa.searches import Searches, SeededSplit
from survbag.inputs.sample import Sample
from survbag.inputs.weights import Weights
from survbag.resampling.bootstraps import Bootstrap, make_bootstrap


@dataclass(frozen=True)
class Problem(ABC):
    """What to fit."""

    sample: Sample
    grid: Grid

    @abstractmethod
    def learn(self, split: SeededSplit) -> "Fold":
        """Learn all that a split's resamples share from its training rows."""

    @abstractmethod
    def log_evidence(self, risk: np.ndarray, validated: np.ndarray) -> np.ndarray:
        """Turn risks on the `validated` rows, by search and size, into log evidence."""

    def training_weights(self, split: SeededSplit) -> Weights:
        """Give weight to the training rows alone."""
        weights = self.sample.weights.only(split.train)
        if not weights.values.any():
            raise ValueError("A split of cv has no training row of positive sample_weight.")
        return weights

    def bootstraps(self, split: SeededSplit) -> dict[str | None, Bootstrap]:
        """Prepare each bootstrap that the searches use."""
        kinds = dict.fromkeys(plan.bootstrap for plan in self.grid.searches)
        # Only a prior reads the columns, and a copy of them is large.
        whole = (
            self.sample
            if "proper" in kinds
            else replace(self.sample, values=self.sample.values[:, :0])
        )
        training = whole.take(split.train)
        return {kind: make_bootstrap(kind, training, self.grid.proper) for kind in kinds}


@dataclass(frozen=True)
class Fold(ABC):
    """A split's searches, and the means to judge them."""

    columns: Basis  # of the searches' terms, with a column for each hinge
    searches: Searches
    notes: Counter[str]

    @property
    def split(self) -> SeededSplit:
        """The training and validation rows."""
        return self.searches.split

    @property
    def period_shares(self) -> np.ndarray | None:
        """If the outputs are periods of follow-up, the weight of each in an average over time."""
        return None

    @abstractmethod
    def risks(self, values: np.ndarray, sample: Sample) -> np.ndarray:
        """Judge predictions of shape (n_searches, n_sizes, n_outputs, n_validation_rows)."""

    def moments(self) -> tuple[float, float]:
        """Give the origin and the unit in which folds' predictions can be compared."""
        return 0.0, 1.0


def learn_fold(problem: Problem, split: SeededSplit) -> Fold:
    """Learn a fold, as a task for any worker."""
    return problem.learn(split)
