"""The scored rows, with all that is needed to score them again, or some of them."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from survbag.censoring.base import CensoringModel
from survbag.inputs.sample import Sample
from survbag.metrics.intervals import Intervals
from survbag.metrics.scorer import Scorer
from survbag.validation.predictions import Trial, from_time


@dataclass(frozen=True)
class Cohort:
    """Rows of a sample, one fold after another, so that repeats list a row several times."""

    sample: Sample
    rows: np.ndarray  # (n_rows,)
    fold: np.ndarray  # (n_rows,)
    training_ratio: float  # as in Intervals
    censoring: CensoringModel

    @classmethod
    def of(cls, trial: Trial, censoring: CensoringModel) -> Self:
        """Take a trial's validation rows."""
        trained, held_out = np.array([list(map(len, split)) for split in trial.splits]).T
        fold = np.repeat(np.arange(len(held_out)), held_out)
        ratio = trained.sum() / held_out.sum() if len(held_out) > 1 else 0.0
        return cls(from_time(trial.testing, trial.given), trial.rows, fold, ratio, censoring)

    @property
    def subject(self) -> np.ndarray:
        """The code of each row's subject."""
        return self.sample.subject[self.rows]

    def take(self, members: np.ndarray) -> Self:
        """Make a cohort of some of the rows."""
        rows, fold = self.rows[members], np.unique_inverse(self.fold[members]).inverse_indices
        own, position = np.unique(rows, return_inverse=True)
        sample = self.sample.take(own)
        # Within one centre, the patients are the units.
        if not np.ptp(sample.subject):
            sample = replace(sample, groups=sample.weights.patient)
        # Rows that share one fold never trained the model that scored them.
        return type(self)(sample, position, fold, self.training_ratio * fold.any(), self.censoring)

    def scorer(self) -> Scorer:
        """Fit the censoring model to these rows."""
        sample, rows = self.sample, self.rows
        G = self.censoring.bind(sample).fit(sample.weights.only(np.unique(rows)).values)
        grouped = bool(np.bincount(sample.subject).max() > 1)
        return Scorer(sample.outcome[rows], sample.weight[rows], self.fold, rows, G, grouped)

    def intervals(self, cause: int) -> Intervals:
        """Group the rows by subject and fold, and count the subjects who had the `cause`."""
        cases = np.unique(self.subject[self.sample.outcome.cause[self.rows] == cause])
        intervals = Intervals.of(self.subject, self.fold, self.training_ratio)
        return replace(intervals, n_cases=len(cases))
