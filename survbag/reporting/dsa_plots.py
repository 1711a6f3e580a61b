"""Plots of a D/S/A fit: its risks, importance curves and selection stability."""

import numpy as np
import pandas as pd

from survbag.inputs.arguments import check_integer
from survbag.reporting.axes import Axes, Figure, axes, plain

PANELS_ACROSS = 3


def plot_risk(risk: pd.DataFrame, ax: Axes | None) -> Axes:
    """Draw a line for each order, and ring the lowest risk."""
    ax = axes(ax)
    for order, line in risk.items():
        ax.plot(line.index, line, marker="o", markersize=4, label=f"Order {order}")
    size, order = risk.stack().idxmin()
    ax.plot(size, risk.loc[size, order], "ko", markersize=11, fillstyle="none", label="Lowest")
    ax.xaxis.get_major_locator().set_params(integer=True)  # type: ignore[call-arg]
    ax.set(xlabel="Number of terms", ylabel="Cross-validated risk")
    ax.legend(frameon=False)
    return ax


def plot_curves(curves: list[pd.Series | pd.DataFrame]) -> Figure:
    """Draw one panel for each curve, on a shared vertical scale."""
    import matplotlib.pyplot as plt

    if not curves:
        raise ValueError("variables is empty: name at least one.")
    across = min(len(curves), PANELS_ACROSS)
    down = -(-len(curves) // across)
    size = (0.8 + 2.6 * across, 0.4 + 2.3 * down)
    figure, grid = plt.subplots(
        down, across, figsize=size, sharey=True, squeeze=False, layout="constrained"
    )
    for ax, curve in zip(grid.flat, curves, strict=False):
        numeric = pd.api.types.is_numeric_dtype(curve.index)
        x = curve.index if numeric else np.arange(len(curve))
        ax.axhline(0, color="0.7", linewidth=0.8)
        for label, line in pd.DataFrame(curve).items():
            ax.plot(x, line, "-" if numeric else "o", label=plain(label))
        if not numeric:
            ax.set_xticks(x, [plain(level) for level in curve.index], rotation=30 * (len(x) > 3))
            ax.set_xlim(-0.5, len(x) - 0.5)
        ax.set_xlabel(plain(curve.index.name))
        ax.spines[["top", "right"]].set_visible(False)
    for ax in grid.flat[len(curves) :]:
        ax.set_visible(False)
    if curves[0].ndim == 2:
        grid[0, 0].legend(frameon=False)
    figure.supylabel("Change in mean prediction", fontsize="medium")
    return figure


def plot_stability(table: pd.DataFrame, top: int, ax: Axes | None) -> Axes:
    """Draw the two selection frequencies of the first `top` rows."""
    shown = table.head(check_integer("top", top, low=1))
    ax = axes(ax, size=(5.5, 1.4 + 0.28 * len(shown)))
    position = np.arange(len(shown))
    ax.barh(position - 0.2, shown["splits"], 0.4, label="Over repeated splits")
    ax.barh(position + 0.2, shown["resamples"], 0.4, label="Over resamples")
    ax.set_yticks(position, [plain(name) for name in shown.index])
    ax.set(xlim=(0, 1), ylim=(max(len(shown), 1) - 0.4, -0.6), xlabel="Share chosen")
    ax.legend(frameon=False, ncols=2, loc="lower center", bbox_to_anchor=(0.5, 1))
    return ax
