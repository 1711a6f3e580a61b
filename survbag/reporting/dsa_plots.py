"""Plots of a D/S/A fit: its risks, importance curves and selection stability."""

import numpy as np
import pandas as pd

from survbag.inputs.arguments import check_integer
from survbag.reporting.axes import (
    DECILES,
    Axes,
    Figure,
    axes,
    dodge,
    footnote,
    is_continuous,
    label_places,
    legend_above,
    plain,
    rug,
)

PANELS_ACROSS = 3


def plot_risk(risk: pd.DataFrame, ax: Axes | None) -> Axes:
    """Draw a line for each order, and ring the lowest risk."""
    ax = axes(ax)
    for order, line in risk.items():
        ax.plot(line.index, line, marker="o", markersize=4, label=f"Order {order}")
    size, order = risk.stack().idxmin()
    ax.plot(size, risk.loc[size, order], "ko", markersize=11, fillstyle="none", label="Lowest")
    ax.xaxis.get_major_locator().set_params(integer=True)  # type: ignore[call-arg]
    ax.set(xlabel="Number of terms", ylabel="Cross-validated risk (mean loss)")
    ax.legend(frameon=False)
    return ax


def plot_curves(
    curves: list[pd.Series | pd.DataFrame], deciles: list[np.ndarray | None], quantity: str
) -> Figure:
    """Draw one panel for each curve, on a shared vertical scale."""
    import matplotlib.pyplot as plt

    if not curves:
        raise ValueError("variables is empty: name at least one.")
    across = min(len(curves), PANELS_ACROSS)
    down = -(-len(curves) // across)
    size = (0.8 + 2.6 * across, 0.7 + 2.3 * down)
    figure, grid = plt.subplots(
        down, across, figsize=size, sharey=True, squeeze=False, layout="constrained"
    )
    for ax, curve, ticks in zip(grid.flat, curves, deciles, strict=False):
        lines, joined = pd.DataFrame(curve), is_continuous(curve.index)
        ax.axhline(0, color="0.7", linewidth=0.8)
        for k, (label, line) in enumerate(lines.items()):
            x = curve.index if joined else np.arange(len(curve)) + dodge(k, lines.shape[1])
            ax.plot(x, line, "-" if joined else "o", label=plain(label))
        if not joined:
            label_places(ax, curve.index)
        if ticks is not None:
            rug(ax, ticks)
        ax.set_xlabel(plain(curve.index.name))
        ax.spines[["top", "right"]].set_visible(False)
    for ax in grid.flat[len(curves) :]:
        ax.set_visible(False)
    if curves[0].ndim == 2:
        legend_above(grid[0, 0])
    figure.supylabel(f"Change in mean {quantity}", fontsize="medium")
    if any(ticks is not None for ticks in deciles):
        footnote(figure, DECILES)
    return figure


def plot_stability(table: pd.DataFrame, top: int, ax: Axes | None) -> Axes:
    """Draw the first `top` rows' two selection frequencies, or one if they agree."""
    shown = table.head(check_integer("top", top, low=1))
    ax = axes(ax, size=(5.5, 1.4 + 0.28 * len(shown)))
    position = np.arange(len(shown))
    if np.allclose(table["splits"], table["resamples"]):
        ax.barh(position, shown["resamples"], 0.6, label="Over resamples")
    else:
        ax.barh(position - 0.2, shown["resamples"], 0.4, label="Over resamples")
        ax.barh(position + 0.2, shown["splits"], 0.4, label="Over repeated splits")
    ax.set_yticks(position, [plain(name) for name in shown.index])
    ax.set(xlim=(0, 1), ylim=(max(len(shown), 1) - 0.4, -0.6), xlabel="Share chosen")
    legend_above(ax)
    return ax
