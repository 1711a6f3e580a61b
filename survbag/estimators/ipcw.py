"""Censoring weights on their own, and their diagnostics."""

from collections import Counter
from typing import Any

import numpy as np

from survbag.censoring.diagnostics import CensoringDiagnostics, diagnose
from survbag.censoring.models import censoring_model, warn_once
from survbag.censoring.weights import Cap
from survbag.inputs.arguments import read_horizon
from survbag.inputs.followup import read_outcome
from survbag.inputs.formula.specials import refuse_specials
from survbag.inputs.labelled import read_survival
from survbag.inputs.r_objects import from_r
from survbag.inputs.sample import Sample
from survbag.reporting.axes import Figure
from survbag.reporting.censoring_plot import plot_censoring
from survbag.survival.horizon import resolve_horizon


class CensoringReport(CensoringDiagnostics):
    """Diagnostics that can plot themselves."""

    def plot(self) -> Figure:
        """Draw G over time beside a histogram of the weights."""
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
    counts: Any = None,
) -> np.ndarray:
    """Compute inverse probability of censoring weights: event / G(time- | covariates).

    Parameters
    ----------
    y : outcome or str
        As made by `Surv`; or a formula such as ``"Surv(time, status) ~ age + sex"``.
    X : DataFrame or array, optional
        The covariates; after a formula, the data.
    censoring : {"km", "adaptive", "cox", "hare", "auto"} or censoring model, default="km"
    horizon : float or "auto", optional
        A row followed to this time counts as fully observed there. "auto" is the latest time
        that 20% of the rows reach or, if later, 30% of the events.
    max_weight, max_weight_share : float, optional
        Caps on a weight: absolute, and as a share of the number of rows.
    sample_weight : array or column name, optional
        Relative weights for the fit of G. The result is not multiplied by them.
    counts : array or column name, optional
        How many patients each row stands for. The result is the weight of each one of them.

    Returns
    -------
    ndarray of shape (n_rows,)
        0 for rows censored before the horizon, and for those with a count of 0.

    Examples
    --------
    >>> ipcw(Surv([1, 2, 2, 3, 4], [1, 1, 0, 1, 0]))
    array([1. , 1. , 0. , 1.5, 0. ])
    """
    sample = _read(y, X, sample_weight, counts)
    report = _diagnose(sample, censoring, horizon, max_weight, max_weight_share)
    return sample.as_given(report.weights, absent=0)


def censoring_diagnostics(
    y: Any,
    X: Any = None,
    *,
    censoring: Any = "km",
    horizon: float | str | None = None,
    max_weight: float | None = None,
    max_weight_share: float | None = None,
    sample_weight: Any = None,
    counts: Any = None,
) -> CensoringReport:
    """Describe the weights of `ipcw`, which takes the same arguments.

    Returns
    -------
    CensoringReport
        With `weights`, `survival` (quantiles of G by time), `effective_size`, `n_capped`,
        `n_floored` and ``plot()``. It prints as a short summary. With `counts`, it describes
        the repeated rows.
    """
    sample = _read(y, X, sample_weight, counts)
    return _diagnose(sample, censoring, horizon, max_weight, max_weight_share)


def _read(y: Any, X: Any, sample_weight: Any, counts: Any) -> Sample:
    if isinstance(from_r(y), str):
        X, y = y, X
    elif X is None:
        X = np.empty((len(read_outcome(y)), 0))
    sample = read_survival(X, y, sample_weight, counts=counts)
    refuse_specials(sample.design, "The outcome's formula in ipcw")
    # Censoring is unseen after an event of any cause, so causes need no care.
    remedy = "A row's weight would also depend on its chance of entering; compare allows for that."
    sample.refuse_outcomes("A censoring weight", ["causes"], remedy)
    return sample


def _diagnose(
    sample: Sample, censoring: Any, horizon: Any, max_weight: Any, max_weight_share: Any
) -> CensoringReport:
    cap = Cap.read(max_weight, max_weight_share).among(len(sample))
    limit = resolve_horizon(read_horizon(horizon), sample.outcome, sample.weight)
    G = censoring_model(censoring).bind(sample).fit(sample.weight)
    report = CensoringReport(**vars(diagnose(G, sample, limit, cap)))
    floored = f"G was raised to its floor, {G.floor:.3g}, for {report.n_floored} of the weights"
    warn_once(G.notes + Counter({floored: min(report.n_floored, 1)}), stacklevel=4)
    return report
