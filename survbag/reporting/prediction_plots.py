"""Plots of what a fitted model predicts."""

from itertools import compress
from typing import Any

import numpy as np
import pandas as pd

from survbag.reporting.axes import (
    Axes,
    axes,
    caption,
    cause_name,
    is_continuous,
    label_places,
    plain,
    rug,
    time_label,
)
from survbag.survival.curves import thin

MOST_LABELLED, MOST_TICKS = 10, 500
BESIDE: dict[str, Any] = {"frameon": False, "loc": "upper left", "bbox_to_anchor": (1, 1)}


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
        # Dashes let a curve show through its twin.
        for line in compress(lines, curves.duplicated()):
            line.set_dashes([3, 3])
        labels = [plain(str(row)) for row in curves.index]
        ax.legend(lines, labels, title=title, frameon=False)
    ax.set_xlabel(time_label(time_unit))
    ax.set_ylabel(plain(label))
    ax.set_xlim(left=0)
    ax.set_ylim(0, 1.02)
    return ax


def plot_incidence(
    curves: pd.DataFrame, time_unit: str | None, ax: Axes | None, cause: str | None
) -> Axes:
    """Draw rising curves, on a scale that suits a rare cause."""
    label = f"Predicted incidence of {cause_name(cause)}" if cause else "Predicted incidence"
    label = "Mean predicted incidence" if curves.index.name == "Cause" and not cause else label
    ax = plot_survival(curves, time_unit, ax, label)
    ax.set_ylim(0, min(1.02, 1.1 * ax.dataLim.ymax) if ax.dataLim.ymax > 0 else 1.02)
    return ax


def plot_partial_dependence(
    table: pd.DataFrame, seen: pd.Series | np.ndarray, ax: Axes | None, cause: str | None
) -> Axes:
    """Draw mean predictions: lines with a rug of the values `seen`, or points for levels."""
    ax = axes(ax)
    if is_continuous(table.index):
        ordered = table.sort_index()
        lines = ax.plot(ordered.index.to_numpy(float), ordered.to_numpy())
        numbers = pd.to_numeric(pd.Series(seen), errors="coerce").dropna().to_numpy(float)
        rug(ax, np.sort(numbers)[thin(np.arange(len(numbers)), MOST_TICKS)])
        caption(ax, "Ticks mark the rows' own values")
    else:
        lines = ax.plot(table.to_numpy(), "o")
        label_places(ax, table.index)
    ax.set_xlabel(plain(str(table.index.name)))
    if table.columns.name != "time":
        label = f"Mean risk score for {cause_name(cause)}" if cause else "Mean risk score"
    else:
        label = f"Mean predicted {f'incidence of {cause_name(cause)}' if cause else 'survival'}"
        if len(lines) == 1:
            label += f" at time {table.columns[0]:g}"
        else:
            ax.legend(lines, [f"{time:g}" for time in table.columns], title="Time", **BESIDE)
    ax.set_ylabel(plain(label))
    return ax


def plot_bands(
    curves: pd.DataFrame, bounds: np.ndarray, meaning: str, time_unit: str | None, ax: Axes | None
) -> Axes:
    """Draw a table of rows x times, shaded between `bounds` of shape (n_rows, n_times, 2)."""
    ax = plot_survival(curves, time_unit, ax)
    for line, (lower, upper) in zip(ax.lines[-len(curves) :], bounds.swapaxes(1, 2), strict=True):
        color = line.get_color()
        ax.fill_between(curves.columns, lower, upper, step="post", color=color, alpha=0.15, lw=0)
    if legend := ax.get_legend():
        legend.set(loc=BESIDE["loc"], bbox_to_anchor=BESIDE["bbox_to_anchor"])
    caption(ax, f"Bands are {meaning}, time by time")
    return ax
