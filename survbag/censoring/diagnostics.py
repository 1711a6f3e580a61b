"""How far a censoring model's weights can be trusted."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from survbag.censoring.base import CensoringSurvival
from survbag.inputs.sample import Sample
from survbag.survival.curves import thin

MOST_TIMES = 100
MOST_ROWS = 500
QUANTILES = {"5%": 0.05, "25%": 0.25, "50%": 0.5, "75%": 0.75, "95%": 0.95}


@dataclass(frozen=True, repr=False)
class CensoringDiagnostics:
    """The censoring weights of a sample, and the estimate behind them.

    Attributes
    ----------
    weights : ndarray of shape (n_rows,)
        The weights, without sample weights; 0 for rows censored before the horizon.
    survival : DataFrame
        By time, quantiles over rows of G, the probability of being uncensored just before it.
    effective_size : float
        Kish's effective sample size: (sum of weights)^2 / sum of squared weights, with each
        row counted as the share of a patient that it is worth.
    n_capped, n_floored : int
        The number of weights cut to the cap, and of those for which G was raised to its floor.
    horizon, cap : float
        Infinite where none was set.
    """

    weights: np.ndarray
    survival: pd.DataFrame
    effective_size: float
    n_capped: int
    n_floored: int
    horizon: float
    cap: float

    def facts(self) -> dict[str, str]:
        """Give the lines for a summary."""
        observed = self.weights[self.weights > 0]
        low, median, high = np.quantile(observed, [0, 0.5, 1]) if len(observed) else (0, 0, 0)
        return {
            "Censoring weights": f"{low:.3g} to {high:.3g}, median {median:.3g}; "
            f"{self.n_capped} capped, {self.n_floored} with G at its floor",
            "Effective sample size": f"{self.effective_size:.1f} "
            f"from {len(observed)} fully observed rows",
        }

    def __repr__(self) -> str:
        return "\n".join(f"{label}: {fact}" for label, fact in self.facts().items())


def diagnose(
    G: CensoringSurvival, sample: Sample, horizon: float, cap: float
) -> CensoringDiagnostics:
    """Describe the weights that `G`, fitted to `sample`, gives to its rows."""
    restricted = sample.outcome.restricted(horizon)
    time, rows = restricted.time, np.flatnonzero(restricted.event)
    estimate = G.unfloored(rows, time[rows, None])[:, 0]
    uncapped = 1 / np.maximum(estimate, G.floor)
    weights = np.zeros(len(time))
    weights[rows] = np.minimum(uncapped, cap)
    counted = sample.weight[rows] > 0
    squares = sample.weight @ weights**2
    return CensoringDiagnostics(
        weights=weights,
        survival=_quantiles_over_time(G, sample),
        effective_size=float((sample.weight @ weights) ** 2 / squares) if squares else 0.0,
        n_capped=int(np.count_nonzero(uncapped[counted] > cap)),
        n_floored=int(np.count_nonzero(estimate[counted] < G.floor)),
        horizon=horizon,
        cap=cap,
    )


def _quantiles_over_time(G: CensoringSurvival, sample: Sample) -> pd.DataFrame:
    times = thin(np.append(0.0, sample.outcome.time), MOST_TIMES)
    rows = thin(np.flatnonzero(sample.weight), MOST_ROWS)
    quantiles = np.quantile(G.before(rows, times[None, :]), list(QUANTILES.values()), axis=0)
    return pd.DataFrame(quantiles.T, pd.Index(times, name="time"), list(QUANTILES))
