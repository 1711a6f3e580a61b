"""The censoring model's estimate, and the weights that follow from it."""

from typing import Any

import numpy as np

from survbag.censoring.diagnostics import CensoringDiagnostics
from survbag.reporting.axes import Axes, Figure, time_label

LINE: dict[str, Any] = {"color": "0.3", "linestyle": "--", "linewidth": 1}


def plot_censoring(diagnostics: CensoringDiagnostics, time_unit: str | None = None) -> Figure:
    """Draw G over time, with its spread over rows, beside a histogram of the weights."""
    import matplotlib.pyplot as plt

    figure, (left, right) = plt.subplots(1, 2, figsize=(9, 3.6), layout="constrained")
    _plot_survival(diagnostics, left)
    _plot_weights(diagnostics, right)
    left.set_xlabel(time_label(time_unit))
    for ax in (left, right):
        ax.spines[["top", "right"]].set_visible(False)
    return figure


def _plot_survival(diagnostics: CensoringDiagnostics, ax: Axes) -> None:
    table = diagnostics.survival
    varies = (table["95%"] > table["5%"]).any()
    ax.step(table.index, table["50%"], where="pre", label="Median row" if varies else "All rows")
    for low, high, alpha in (("25%", "75%", 0.3), ("5%", "95%", 0.15)) if varies else ():
        band: dict[str, Any] = {"step": "pre", "color": "C0", "alpha": alpha, "linewidth": 0}
        ax.fill_between(
            table.index, table[low], table[high], label=f"{low} to {high} of rows", **band
        )
    if np.isfinite(diagnostics.horizon):
        ax.axvline(diagnostics.horizon, label="Horizon", **LINE)
    ax.set(ylabel="Probability of being uncensored", ylim=(0, 1.02))
    ax.legend(frameon=False, loc="lower left")


def _plot_weights(diagnostics: CensoringDiagnostics, ax: Axes) -> None:
    ax.hist(diagnostics.weights[diagnostics.weights > 0], bins=30)
    if diagnostics.n_capped:
        ax.axvline(diagnostics.cap, label=f"Cap ({diagnostics.n_capped} cut to it)", **LINE)
        ax.legend(frameon=False)
    ax.set(xlabel="Inverse censoring weight", ylabel="Fully observed rows")
    ax.set_title(f"Effective sample size {diagnostics.effective_size:.0f}", fontsize="medium")
