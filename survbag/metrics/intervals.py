"""Confidence intervals from subjects' influence, widened for the variability of training."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import expit, logit, stdtrit

from survbag.metrics.estimate import Estimate
from survbag.survival.risk_sets import ratio

LEVEL = 0.95


@dataclass(frozen=True)
class Intervals:
    """Which scored rows belong together. A visit is one subject's rows in one fold."""

    visit: np.ndarray  # (n_rows,) the visit of each scored row
    subject: np.ndarray  # (n_visits,) the subject of each visit
    # Training rows for each validation row; 0 when scored subjects never train a model.
    training_ratio: float
    # Subjects with the event. A variance is learnt from these, however many others there are.
    n_cases: float = np.inf

    @classmethod
    def of(cls, subject: np.ndarray, fold: np.ndarray, training_ratio: float) -> Self:
        """Group scored rows by subject and fold."""
        n_folds = fold.max() + 1
        keys, visit = np.unique_inverse(np.unique_inverse(subject)[1] * n_folds + fold)
        return cls(visit, keys // n_folds, training_ratio)

    def standard_error(self, estimate: Estimate) -> float:
        """Add the variance that comes from training to that from testing.

        Under cross-validation a subject also moves the others' scores, by training their
        models. That adds at most as much variance as its own scores show, and nothing for a
        model that is stable. How much a subject's score changes between repeats tells which;
        without repeats we take the most.
        """
        by_visit = np.bincount(self.visit, estimate.influence)
        by_subject, visits = np.bincount(self.subject, by_visit), np.bincount(self.subject)
        if len(visits) < 2:
            return np.nan
        testing = len(visits) * by_subject.var(ddof=1)
        training = testing if self.training_ratio > 0 else 0.0
        if visits.min() > 1:
            changes = by_visit - (by_subject / visits)[self.subject]
            between_repeats = (visits**2 / (visits - 1))[self.subject] @ changes**2
            training = min(training, self.training_ratio * between_repeats)
        return float(np.sqrt(testing + training))

    @property
    def multiplier(self) -> float:
        """How many standard errors a limit lies from its estimate."""
        return stdtrit(min(self.subject.max(), self.n_cases - 1), (1 + LEVEL) / 2)

    def spread(self, estimates: Sequence[Estimate]) -> np.ndarray:
        """Give a square root R of the estimates' covariance R'R."""
        errors = np.array([self.standard_error(each) for each in estimates])
        if np.isnan(errors).any():
            return np.outer(errors, errors) * np.nan
        sums = np.array([np.bincount(self.subject[self.visit], e.influence) for e in estimates])
        sums *= ratio(errors, np.linalg.norm(sums, axis=1))[:, None]
        variances, axes = np.linalg.eigh(sums @ sums.T)
        return (axes * np.sqrt(variances.clip(0))) @ axes.T

    def describe(self, estimate: Estimate, scale: str = "linear") -> dict[str, float]:
        """Give the estimate, its standard error, and limits that are symmetric on `scale`."""
        value, error = estimate.value, self.standard_error(estimate)
        margin = np.array([-1, 1]) * error * self.multiplier
        with np.errstate(over="ignore"):
            if scale == "share" and 0 < value < 1:
                lower, upper = expit(logit(value) + margin / (value * (1 - value)))
            elif scale == "ratio" and value > 0:
                lower, upper = value * np.exp(margin / value)
            else:
                lower, upper = value + margin
        return {"estimate": value, "se": error, "lower": lower, "upper": upper}
