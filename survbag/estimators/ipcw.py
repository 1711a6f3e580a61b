"""Censoring weights on their own, and their diagnostics."""

from typing import Any

import numpy as np

from survbag.censoring.diagnostics import CensoringDiagnostics, diagnose
from survbag.censoring.models import censoring_model, warn_once
from survbag.censoring.weights import read_horizon, weight_cap
from survbag.inputs.outcome import read_outcome
from survbag.inputs.sample import read_survival


class CensoringReport(CensoringDiagnostics):
    """Diagnostics that can plot themselves."""

    def plot(self) -> Any:
        """Draw G over time and the spread of the weights; return the matplotlib Figure."""
        from survbag.reporting.censoring_plot import plot_censoring

        return plot_censoring(self)


def ipcw(
    y: Any,
    X: Any = None,
    *,
    censoring: Any = "km",
    horizon: float | str | None = None,
    max_weight: float | None = None,
    max_weight_share: float | None = None,
    sample_weight: Any = None,
) -> np.ndarray:
    """Compute inverse probability of censoring weights."""
    return censoring_diagnostics(
        y,
        X,
        censoring=censoring,
        horizon=horizon,
        max_weight=max_weight,
        max_weight_share=max_weight_share,
        sample_weight=sample_weight,
    ).weights


def censoring_diagnostics(
    y: Any,
    X: Any = None,
    *,
    censoring: Any = "km",
    horizon: float | str | None = None,
    max_weight: float | None = None,
    max_weight_share: float | None = None,
    sample_weight: Any = None,
) -> CensoringReport:
    """Describe the censoring weights."""
    if isinstance(y, str):
        sample = read_survival(y, X, sample_weight)
    else:
        X = np.zeros((len(read_outcome(y)[0]), 1)) if X is None else X
        sample = read_survival(X, y, sample_weight)
    cap = weight_cap(max_weight, max_weight_share, len(sample))
    limit = read_horizon(horizon, sample.time, sample.event, sample.weight)
    G = censoring_model(censoring).bind(sample).fit(sample.weight)
    warn_once(G.notes)
    return CensoringReport(**vars(diagnose(G, sample, limit, cap)))
