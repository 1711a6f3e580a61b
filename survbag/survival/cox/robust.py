"""The uncertainty of a Cox fit whose rows are weighted, or are not independent."""

import numpy as np

from survbag.inputs.sample import Sample
from survbag.survival.cox.partial_likelihood import PartialLikelihood
from survbag.survival.cox.sweep import Sweep


class Subjects:
    """Sums rows, which are in the `order` of a sweep, within each subject."""

    def __init__(self, subject: np.ndarray, order: np.ndarray) -> None:
        self.rows = subject[order].argsort(kind="stable")
        self.starts = np.unique(subject[order][self.rows], return_index=True)[1]

    def sum(self, values: np.ndarray) -> np.ndarray:
        """Give a row for each subject."""
        if len(self.starts) == len(values):
            return values
        return np.add.reduceat(values[self.rows], self.starts)


def subjects_for_sandwich(sample: Sample, sweep: Sweep) -> Subjects | None:
    """Give the subjects if groups or unequal weights make the information misstate the variance."""
    if sample.groups is None and not np.ptp(sample.weight[sample.weight > 0]):
        return None
    return Subjects(sample.independent, sweep.order)


def sandwich(
    likelihood: PartialLikelihood, covariance: np.ndarray, subjects: Subjects
) -> np.ndarray:
    """Estimate each coefficient's variance from the subjects' influences, as Lin and Wei do."""
    if len(subjects.starts) < 2:  # a lone subject's influence is 0, which would mean certainty
        return np.full(len(covariance), np.nan)
    return ((subjects.sum(likelihood.score_residuals()) @ covariance) ** 2).sum(axis=0)


def design_effect(null: PartialLikelihood, subjects: Subjects) -> float:
    """Say how many times more the score varies than if each unit of weight were a subject."""
    weight = null.sweep.weight
    scores = null.residuals()[:, None] * null.X
    scores -= np.outer(weight / weight.sum(), scores.sum(axis=0))
    independent = (scores**2).sum(axis=1) @ (1 / weight)
    return max(1.0, (subjects.sum(scores) ** 2).sum() / (independent or 1.0))
