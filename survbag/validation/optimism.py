"""How much a model's scores on its own rows flatter it."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from survbag.metrics.scorer import Scorer
from survbag.survival.risk_sets import ratio
from survbag.validation.chances import observed_chances

METRICS = ("concordance", "uno_concordance", "auc", "brier", "gain", "calibration_slope")
# The share of subjects that a bootstrap draws.
SEEN = 1 - np.exp(-1)


@dataclass(frozen=True)
class Judge:
    """Scores predictions for a sample's rows at one time."""

    scorer: Scorer
    time: float
    marginal: float  # the chance of not having had the cause, without covariates

    @classmethod
    def of(cls, scorer: Scorer, time: float) -> Self:
        """Judge against the scored rows' own curve."""
        chances = observed_chances(scorer.outcome, scorer.weight, np.array([time]))
        return cls(scorer.for_values()[0], time, float(chances[scorer.cause - 1, 0]))

    def score(self, risk: np.ndarray, survival: np.ndarray, drawn: np.ndarray | None) -> np.ndarray:
        """Give a row of `METRICS` for all rows; then for the bootstrap, and for those left out."""
        rows = self.scorer.rows
        every = np.arange(len(rows))
        parts = [every]
        if drawn is not None:
            parts += [every.repeat(drawn[rows]), every[drawn[rows] == 0]]
        return np.array([self._on(part, risk[rows[part]], survival[rows[part]]) for part in parts])

    def uninformed(self, survival: np.ndarray) -> np.ndarray:
        """Give the scores that these predictions would have if they were shuffled."""
        scorer, marginal = self.scorer, self.marginal
        excess = np.average((survival[scorer.rows] - marginal) ** 2, weights=scorer.weight)
        null = marginal * (1 - marginal)
        return np.array([0.5, 0.5, 0.5, null + excess, -excess / (null or np.nan), 0.0])

    def _on(self, part: np.ndarray, risk: np.ndarray, survival: np.ndarray) -> list[float]:
        scorer, at = self.scorer.take(part), self.time
        if not len(part):
            return [np.nan] * len(METRICS)
        brier = scorer.brier(survival, at)
        null = scorer.brier(np.full(len(part), self.marginal), at)
        ranks = scorer.harrell(risk), scorer.uno(risk, at), scorer.auc(-survival, at)
        scores = *ranks, brier, (null - brier) / null, scorer.slope(survival, at)
        return [score.value for score in scores]


def correct(apparent: np.ndarray, refits: np.ndarray, uninformed: np.ndarray) -> pd.DataFrame:
    """Apply Efron and Tibshirani's .632+ rule, given scores of shape (n_refits, 3, n_metrics).

    Harrell's rule tests each refit on all the rows, most of which it has seen, so it lets a model
    that memorises keep most of its optimism. It is given only for comparison.
    """
    on_all, on_own, unseen = refits.swapaxes(0, 1)
    out_of_bag, better = _typical(unseen), np.where(np.array(METRICS) == "brier", -1, 1)
    room = (better * (apparent - uninformed)).clip(0)
    lost = (better * (apparent - out_of_bag)).clip(0, room)
    overfit = (1 - SEEN) * ratio(lost, room)
    optimism = SEEN * (apparent - out_of_bag + better * lost * overfit / (1 - overfit))
    table = {
        "apparent": apparent,
        "optimism": optimism,
        "corrected": apparent - optimism,
        "harrell": apparent - _typical(on_own - on_all),
        "out_of_bag": out_of_bag,
    }
    return pd.DataFrame(table, pd.Index(METRICS, name="metric"))


def _typical(scores: np.ndarray) -> np.ndarray:
    """Average the scores that are defined; but a refit that is nearly flat has any slope."""
    table = pd.DataFrame(scores, columns=METRICS)
    return np.where(table.columns == "calibration_slope", table.median(), table.mean())
