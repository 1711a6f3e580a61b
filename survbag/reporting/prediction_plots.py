"""Plots of what a fitted model predicts."""

import numpy as np
import pandas as pd

from survbag.reporting.axes import Axes, axes, plain

MOST_LABELLED = 10


def plot_survival(
    curves: pd.DataFrame,
    time_unit: str | None,
    ax: Axes | None = None,
    label: str = "Predicted survival",
) -> Axes:
    """Draw each row of a table of rows x ascending times; label the curves if they are few."""
    ax = axes(ax)
    few = len(curves) <= MOST_LABELLED
    style = {} if few else {"color": "C0", "alpha": max(0.05, 1.5 / np.sqrt(len(curves))), "lw": 1}
    lines = ax.step(curves.columns.to_numpy(), curves.to_numpy().T, where="post", **style)
    if few and len(curves) > 1:
        title = plain(str(curves.index.name or "Row"))
        ax.legend(lines, [plain(str(row)) for row in curves.index], title=title, frameon=False)
    ax.set_xlabel(f"Time ({time_unit})" if time_unit else "Time")
    ax.set_ylabel(plain(label))
    ax.set_xlim(left=0)
    ax.set_ylim(0, 1.02)
    return ax


def plot_incidence(
    curves: pd.DataFrame, time_unit: str | None, ax: Axes | None, cause: str | None
) -> Axes:
    """Draw rising curves, on a scale that suits a rare cause."""
    label = f"Predicted incidence of {cause}" if cause else "Predicted incidence"
    ax = plot_survival(curves, time_unit, ax, label)
    ax.set_ylim(0, min(1.02, 1.1 * ax.dataLim.ymax) if ax.dataLim.ymax > 0 else 1.02)
    return ax


def plot_partial_dependence(
    table: pd.DataFrame, ax: Axes | None = None, cause: str | None = None
) -> Axes:
    """Draw mean predictions: lines against a numeric variable, points against a factor."""
    ax = axes(ax)
    if pd.api.types.is_any_real_numeric_dtype(table.index):
        ordered = table.sort_index()
        lines = ax.plot(ordered.index.to_numpy(float), ordered.to_numpy(), marker=".")
    else:
        lines = ax.plot(table.to_numpy(), "o")
        ax.set_xticks(range(len(table)), [plain(str(level)) for level in table.index])
        ax.set_xlim(-0.5, len(table) - 0.5)
    ax.set_xlabel(plain(str(table.index.name)))
    if table.columns.name == "time":
        ax.set_ylabel(
            plain(f"Mean predicted incidence of {cause}" if cause else "Mean predicted survival")
        )
        ax.legend(lines, [f"{time:g}" for time in table.columns], title="Time", frameon=False)
    else:
        ax.set_ylabel(plain(f"Mean risk score for {cause}" if cause else "Mean risk score"))
    return ax


def plot_bands(
    curves: pd.DataFrame, bounds: np.ndarray, time_unit: str | None, ax: Axes | None = None
) -> Axes:
    """Draw a table of rows x times, shaded between `bounds` of shape (n_rows, n_times, 2)."""
    ax = plot_survival(curves, time_unit, ax)
    for line, (lower, upper) in zip(ax.lines[-len(curves) :], bounds.swapaxes(1, 2), strict=True):
        color = line.get_color()
        ax.fill_between(curves.columns, lower, upper, step="post", color=color, alpha=0.15, lw=0)
    return ax
