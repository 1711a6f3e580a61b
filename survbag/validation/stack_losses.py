"""What the stack's weights minimise: a Brier score, added up over the causes."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Protocol, Self

import numpy as np

from survbag.censoring.base import CensoringSurvival
from survbag.inputs.outcome import Outcome
from survbag.inputs.sample import Sample
from survbag.metrics.brier import Status
from survbag.metrics.scorer import Scorer
from survbag.survival.curves import thin
from survbag.survival.predictor import Predictor
from survbag.validation.blending import error_products
from survbag.validation.chances import predicted_chances

# Longer windows miss more entries and changes of covariates; shorter ones make a noisier score.
N_WINDOWS = 10


class Loss(Protocol):
    """A loss that is quadratic in the blend's weights."""

    def predict(self, predictor: Predictor, rows: np.ndarray) -> np.ndarray:
        """Give what is scored, in shape (n_causes, n_times, n_rows)."""

    def products(self, chances: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """Turn each model's `predict`, along the first axis, into `error_products`."""


@dataclass(frozen=True)
class IntegratedBrier:
    """The score of whole curves, for rows that are followed from the start."""

    sample: Sample
    times: np.ndarray
    G: CensoringSurvival

    def predict(self, predictor: Predictor, rows: np.ndarray) -> np.ndarray:
        """Predict at `times`."""
        return predicted_chances(predictor, self.sample.values[rows], self.times)

    def products(self, chances: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """Integrate over `times`."""
        scorer = Scorer.of(self.sample.outcome, self.sample.weight, self.G).take(rows)
        statuses = _by_cause(scorer, self.times)
        parts = zip(statuses, chances.swapaxes(0, 1), strict=True)
        return np.sum([error_products(*part, self.times) for part in parts], axis=0)


@dataclass(frozen=True)
class WindowedBrier:
    """The score of the chances in short windows, for those at risk when each window opens.

    A prediction uses the row that is current then, and is scored against what befell the subject.
    So it sees nothing of the future, and needs no model of who enters when.
    """

    sample: Sample
    edges: np.ndarray  # (n_windows + 1,)
    status: Status  # (n_causes, n_windows, n_rows)

    @classmethod
    def of(cls, sample: Sample, event_times: np.ndarray) -> Self:
        """Cut follow-up into windows that share the `event_times` about equally."""
        outcome, weight = sample.outcome, sample.weight
        edges = thin(np.append(outcome.start[weight > 0].min(), event_times), N_WINDOWS + 1)
        shape = len(outcome.causes) or 1, len(edges) - 1, len(outcome)
        status, fate = Status(np.ones(shape, bool), np.zeros(shape)), _fates(sample)
        for window, (start, stop) in enumerate(pairwise(edges)):
            if (rows := _at_risk(outcome, start) & (weight > 0)).any():
                scorer = Scorer.of(fate[rows], weight[rows])
                for cause, own in enumerate(_by_cause(scorer, stop)):
                    status.alive[cause, window, rows], status.weight[cause, window, rows] = own
        # The loss is then a mean over the rows in all windows.
        scale = weight.sum() / (status.weight[0].sum() or 1)
        return cls(sample, edges, Status(status.alive, status.weight * scale))

    def predict(self, predictor: Predictor, rows: np.ndarray) -> np.ndarray:
        """Predict to the end of each window from its start."""
        chances = np.ones((*self.status.alive.shape[:2], len(rows)))
        for window, (start, stop) in enumerate(pairwise(self.edges)):
            if (scored := self.status.weight[0, window, rows] > 0).any():
                values = self.sample.values[rows[scored]]
                own = predicted_chances(predictor, values, np.array([stop]), start)
                chances[:, window, scored] = own[:, 0]
        return chances

    def products(self, chances: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """Add up over the causes and the windows."""
        errors = Status(*(part[..., rows] for part in self.status)).residuals(chances)
        return np.einsum("akwr,bkwr->rab", errors, errors)


def _by_cause(scorer: Scorer, times: np.ndarray) -> Iterator[Status]:
    for code in range(1, max(len(scorer.outcome.causes), 1) + 1):
        yield replace(scorer, cause=code).status(times)


def _at_risk(outcome: Outcome, time: float) -> np.ndarray:
    return (outcome.start <= time) & (time < outcome.time)


def _fates(sample: Sample) -> Outcome:
    """Give each row the end of its subject's follow-up."""
    outcome = replace(sample.outcome, entry=None)
    if not sample.has_episodes:
        return outcome
    order = np.lexsort((outcome.time, sample.subject))
    return outcome[order[sample.subject[order].searchsorted(sample.subject, "right") - 1]]
