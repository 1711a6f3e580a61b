"""From held-out predictions to tidy tables of scores and of paired differences."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import permutations

import numpy as np
import pandas as pd

from survbag.metrics.calibration import ERRORS, UNDEFINED, CalibrationCurve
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
    "ici": ("ICI at {:g}", "distance"),
    "e50": ("E50 at {:g}", "distance"),
    "e90": ("E90 at {:g}", "distance"),
}
# These are best at 1, so a difference in them favours neither model.
UNPAIRED = ("calibration_slope", "observed_expected")

Scores = dict[tuple[str, float], Estimate]


@dataclass(frozen=True)
class Scorecard:
    """All that is kept of one model."""

    # By metric and time. Harrell's concordance, which has no horizon, is at infinity.
    scores: Scores
    curves: dict[float, CalibrationCurve | None]  # by time
    prediction_error: np.ndarray  # (n_grid,) the Brier score over the grid, or NaN
    predictions: Predictions  # at the chosen times only


def score_model(
    scorer: Scorer,
    predictions: Predictions,
    times: np.ndarray,
    grid: np.ndarray,
    baseline: Scorecard | None,
) -> Scorecard:
    """Score predictions made at `times` and then, if at all, on `grid`.

    Gains are over `baseline`.
    """
    at_times, on_grid = np.split(predictions.survival, [len(times)])
    horizon = times[-1]
    errors = np.full(len(grid), np.nan)
    scores: Scores = {}
    curves = {}

    def gain(key: tuple[str, float]) -> Estimate:
        reference = (scores if baseline is None else baseline.scores)[key]
        return (reference - scores[key]) / reference

    scores["concordance", np.inf] = scorer.harrell(predictions.risk)
    scores["uno_concordance", horizon] = scorer.uno(predictions.risk, horizon)
    if len(on_grid):
        scores["integrated_brier", horizon], errors = scorer.integrated_brier(on_grid, grid)
        scores["integrated_gain", horizon] = gain(("integrated_brier", horizon))
    for survival, at in zip(at_times, times, strict=True):
        scores["auc", at] = scorer.auc(-survival, at)
        scores["brier", at] = scorer.brier(survival, at)
        scores["gain", at] = gain(("brier", at))
        scores["calibration_slope", at] = scorer.slope(survival, at)
        scores["observed_expected", at] = scorer.observed_expected(survival, at)
        curves[at] = scorer.calibration(survival, at)
    return Scorecard(scores, curves, errors, Predictions(predictions.risk, at_times.copy()))


def score_table(cards: Mapping[str, Scorecard], intervals: Intervals) -> pd.DataFrame:
    """List every model's scores."""
    return pd.DataFrame(
        {"model": name, "metric": metric, "time": at} | described
        for name, card in cards.items()
        for metric, at, described in _describe(card, intervals)
    )


def _describe(card: Scorecard, intervals: Intervals) -> Iterator[tuple[str, float, dict]]:
    for (metric, at), score in card.scores.items():
        yield metric, at, intervals.describe(score, METRICS[metric][1])
    for at, curve in card.curves.items():
        errors = curve.describe_errors(intervals) if curve else [UNDEFINED] * len(ERRORS)
        for metric, described in zip(ERRORS, errors, strict=True):
            yield metric, at, described


def stack_causes(tables: Mapping[int, pd.DataFrame], labels: tuple[str, ...]) -> pd.DataFrame:
    """Stack the causes' tables, with a first column that tells them apart."""
    if not labels:
        return tables[1]
    parts = [table.assign(cause=labels[code - 1]) for code, table in tables.items()]
    return pd.concat(parts, ignore_index=True)[["cause", *next(iter(tables.values()))]]


def difference_table(cards: Mapping[str, Scorecard], intervals: Intervals) -> pd.DataFrame:
    """List each model's scores minus each other model's, paired by subject."""
    rows = [
        {"model": name, "reference": reference, "metric": metric, "time": at}
        | intervals.describe(score - cards[reference].scores[metric, at])
        for name, reference in permutations(cards, 2)
        for (metric, at), score in cards[name].scores.items()
        if metric not in UNPAIRED and (metric, at) in cards[reference].scores
    ]
    columns = ["model", "reference", "metric", "time", "estimate", "se", "lower", "upper"]
    return pd.DataFrame(rows, columns=columns)
