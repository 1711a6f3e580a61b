"""Where to cut follow-up, so that effects can change there."""

import numpy as np

from survbag.prior.drift import CHANGING, by_period, derivatives
from survbag.survival.cox.sweep import Sweep

MOST_CUTS = 5
# The variance between periods of a changing effect, for each standard deviation of its line.
VARIANCE = 0.1
# A cut must raise the log evidence by this much, as it is the best of many and costs time.
PRICE = 2.0


def find_cuts(scores: np.ndarray, lines: np.ndarray, sweep: Sweep, least: int) -> np.ndarray:
    """Add cuts, one by one, while the effects of the `scores` or of the `lines` ask for them.

    Rows are in the order of `sweep`. There are at `least` so many cuts, if the times allow it.
    """
    if len(sweep.times) < 2:
        return np.empty(0)
    times, deaths, expected = by_period(scores, sweep)
    halfway = (deaths + expected) / 2
    parts = (derivatives(X, deaths, halfway) for X in (scores[:, None], lines))
    score, information = np.concatenate([*parts], axis=1)
    # Those are of the mean of the deaths and the expected, which lies half as far from the deaths.
    score, information = 2 * score, information + 1e-9
    chance = CHANGING / np.append(1, np.full(lines.shape[1], lines.shape[1]))

    def evidence(cuts: list[int]) -> float:
        sums = (np.add.reduceat(part, sorted([0, *cuts]), axis=1) for part in (score, information))
        return np.logaddexp(np.log1p(-chance), np.log(chance) + _log_ratio(*sums)).sum()

    cuts: list[int] = []
    while len(cuts) < min(MOST_CUTS, len(times)):
        trials = [[*cuts, cut] for cut in range(1, len(times) + 1) if cut not in cuts]
        best = max(trials, key=evidence)
        if len(cuts) >= least and evidence(best) < evidence(cuts) + PRICE:
            break
        cuts = best
    return times[np.array(sorted(cuts), int) - 1]


def _log_ratio(score: np.ndarray, information: np.ndarray) -> np.ndarray:
    """Weigh, for each line, effects that scatter about a mean against one constant effect."""

    def evidence(variance: float) -> np.ndarray:
        kept = 1 / (1 + variance * information)
        pull, precision = (kept * score).sum(axis=1), (kept * information).sum(axis=1)
        scatter = (score**2 * variance * kept + np.log(kept)).sum(axis=1)
        return (scatter + pull**2 / precision - np.log(precision)) / 2

    return evidence(VARIANCE) - evidence(0.0)
