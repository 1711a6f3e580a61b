"""Survival curves with the spread of their resamples."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from survbag.reporting.prediction_plots import plot_survival

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def plot_bands(
    curves: pd.DataFrame, bounds: np.ndarray, time_unit: str | None, ax: "Axes | None" = None
) -> "Axes":
    """Draw a table of rows x times, shaded between `bounds` of shape (n_rows, n_times, 2)."""
    ax = plot_survival(curves, time_unit, ax)
    for line, (lower, upper) in zip(ax.lines[-len(curves) :], bounds.swapaxes(1, 2), strict=True):
        color = line.get_color()
        ax.fill_between(curves.columns, lower, upper, step="post", color=color, alpha=0.15, lw=0)
    return ax
