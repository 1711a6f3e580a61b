"""The plot of variables' importance."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from survbag.inputs.arguments import check_integer
from survbag.reporting.axes import axes, plain

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def plot_importance(table: pd.DataFrame, top: int = 20, ax: "Axes | None" = None) -> "Axes":
    """Plot the most important variables, with their spread where the table has one.

    Parameters
    ----------
    table : DataFrame
        Indexed by variable, with the column "importance", and perhaps "lower" and "upper".
    top : int
        How many variables to show.
    ax : matplotlib Axes, optional
    """
    shown = table.nlargest(check_integer("top", top, low=1), "importance")
    ax = axes(ax, size=(5.5, 1.2 + 0.25 * len(shown)))
    position = np.arange(len(shown))
    ax.axvline(0, color="0.6", linewidth=0.8)
    if "lower" in shown:
        ax.hlines(position, shown["lower"], shown["upper"], color="C0", linewidth=1.5, alpha=0.6)
    ax.plot(shown["importance"], position, "o", color="C0", markersize=5)
    ax.set_yticks(position, [plain(name) for name in shown.index])
    ax.set_ylim(max(len(shown), 1) - 0.4, -0.6)
    ax.grid(axis="y", color="0.92")
    ax.set_axisbelow(True)
    ax.set_xlabel("Importance")
    return ax
