"""From held-out predictions to tidy tables of scores and of paired differences."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import permutations

import numpy as np
import pandas as pd

from survbag.metrics.estimate import Estimate
from survbag.metrics.intervals import Intervals
from survbag.metrics.scorer import Scorer
from survbag.validation.predictions import Predictions

# Each metric's printed name, and the scale on which its interval is symmetric.
METRICS = {
    "concordance": ("Harrell's C", "share"),
    "uno_concordance": ("Uno's C to {:g}", "share"),
    "integrated_brier": ("Integrated Brier to {:g}", "share"),
    "integrated_gain": ("Integrated gain to {:g}", "linear"),
    "auc": ("AUC at {:g}", "share"),
    "brier": ("Brier at {:g}", "share"),
    "gain": ("Gain at {:g}", "linear"),
    "calibration_slope": ("Calibration slope at {:g}", "linear"),
    "observed_expected": ("Observed/expected at {:g}", "ratio"),
}
# These are best at 1, so a difference in them favours neither model.
UNPAIRED = ("calibration_slope", "observed_expected")

Scores = dict[tuple[str, float], Estimate]


@dataclass(frozen=True)
class Scorecard:
    """All that is kept of one model."""

    # By metric and time. Harrell's concordance, which has no horizon, is at infinity.
    scores: Scores
    prediction_error: np.ndarray  # (n_grid,) the Brier score over the grid
    predictions: Predictions  # at the chosen times only


def score_model(
    scorer: Scorer,
    predictions: Predictions,
    times: np.ndarray,
    grid: np.ndarray,
    baseline: Scorecard | None,
) -> Scorecard:
    """Score predictions made at `times` and then on `grid`. Gains are over `baseline`."""
    at_times, on_grid = np.split(predictions.survival, [len(times)])
    horizon = times[-1]
    integral, curve = scorer.integrated_brier(on_grid, grid)
    scores: Scores = {}

    def gain(key: tuple[str, float]) -> Estimate:
        reference = (scores if baseline is None else baseline.scores)[key]
        return (reference - scores[key]) / reference

    scores["concordance", np.inf] = scorer.harrell(predictions.risk)
    scores["uno_concordance", horizon] = scorer.uno(predictions.risk, horizon)
    scores["integrated_brier", horizon] = integral
    scores["integrated_gain", horizon] = gain(("integrated_brier", horizon))
    for survival, at in zip(at_times, times, strict=True):
        scores["auc", at] = scorer.auc(-survival, at)
        scores["brier", at] = scorer.brier(survival, at)
        scores["gain", at] = gain(("brier", at))
        scores["calibration_slope", at] = scorer.slope(survival, at)
        scores["observed_expected", at] = scorer.observed_expected(survival, at)
    return Scorecard(scores, curve, Predictions(predictions.risk, at_times.copy()))


def score_table(cards: Mapping[str, Scorecard], intervals: Intervals) -> pd.DataFrame:
    """List every model's scores."""
    return pd.DataFrame(
        {"model": name, "metric": metric, "time": at}
        | intervals.describe(score, METRICS[metric][1])
        for name, card in cards.items()
        for (metric, at), score in card.scores.items()
    )


def difference_table(cards: Mapping[str, Scorecard], intervals: Intervals) -> pd.DataFrame:
    """List each model's scores minus each other model's, paired by subject."""
    rows = [
        {"model": name, "reference": reference, "metric": metric, "time": at}
        | intervals.describe(score - cards[reference].scores[metric, at])
        for name, reference in permutations(cards, 2)
        for (metric, at), score in cards[name].scores.items()
        if metric not in UNPAIRED
    ]
    columns = ["model", "reference", "metric", "time", "estimate", "se", "lower", "upper"]
    return pd.DataFrame(rows, columns=columns)
