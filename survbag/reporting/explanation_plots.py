"""Plots of how the variables add up to predictions."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from survbag.reporting.axes import Axes, axes, plain

RAISES, LOWERS = "#c44e52", "#4c72b0"
GOLDEN = (5**0.5 - 1) / 2


def plot_waterfall(
    steps: pd.Series, reference: float, against: str, quantity: str, top: int, ax: Axes | None
) -> Axes:
    """Draw a bar for each step, from the reference at the top to the patient at the bottom."""
    steps = steps[steps != 0].sort_values(key=np.abs, ascending=False, kind="stable")
    if len(steps) > top:
        rest = pd.Series({f"{len(steps) - top} more": steps.iloc[top:].sum()})
        steps = pd.concat([steps.iloc[:top], rest])
    ax = axes(ax, size=(6.5, 1.5 + 0.3 * len(steps)))
    ends, rows = reference + np.append(0, steps.cumsum()), np.arange(len(steps) + 2)
    ax.use_sticky_edges = False
    ax.barh(rows[1:-1], steps, 0.6, left=ends[:-1], color=np.where(steps > 0, RAISES, LOWERS))
    ax.vlines(ends, rows[:-1], rows[1:], color="0.6", linewidth=0.8, zorder=0)
    ax.plot(ends[[0, -1]], rows[[0, -1]], "o", color="0.2", markersize=5)
    places = np.r_[ends[0], np.maximum(ends[:-1], ends[1:]), ends[-1]]
    # Three digits of the largest step, and as many decimals for all.
    decimals = int(np.clip(2 - np.floor(np.log10(np.abs(steps).max() if len(steps) else 1)), 0, 6))
    texts = [f"{ends[0]:.{decimals}f}", *(f"{step:+.{decimals}f}" for step in steps)]
    for row, place, text in zip(rows, places, [*texts, f"{ends[-1]:.{decimals}f}"], strict=True):
        ax.annotate(text, (place, row), (5, 0), textcoords="offset points", va="center", size=9)
    names = [against.split(":")[0].capitalize(), *steps.index, "This patient"]
    ax.set_yticks(rows, [plain(name) for name in names])
    span = np.ptp(ends) or 1.0
    ax.set(xlim=(ends.min() - 0.05 * span, ends.max() + 0.2 * span), ylim=(rows[-1] + 0.6, -0.6))
    ax.set_xlabel(plain(quantity[0].upper() + quantity[1:]))
    return ax


def plot_contributions(
    contributions: pd.DataFrame,
    amounts: Mapping[str, pd.Series],
    quantity: str,
    top: int,
    ax: Axes | None,
) -> Axes:
    """Draw a point for each patient and variable, coloured by the rank of any numeric value."""
    from matplotlib import cm, colormaps

    names = contributions.abs().mean().dropna().nlargest(top).index
    ax = axes(ax, size=(6.5, 1.5 + 0.35 * len(names)))
    colors = colormaps["viridis"].with_extremes(bad="0.6")
    # Evenly scattered, and the same every time.
    offsets = 0.6 * (np.arange(len(contributions)) * GOLDEN % 1 - 0.5)
    ax.axvline(0, color="0.6", linewidth=0.8, zorder=0)
    for row, name in enumerate(names):
        ranks = amounts.get(name, contributions[name] * np.nan).astype(float).rank()
        shade = ((ranks - ranks.min()) / (ranks.max() - ranks.min())).to_numpy()
        ax.scatter(contributions[name], row + offsets, 10, colors(shade), linewidths=0)
    ax.set_yticks(range(len(names)), [plain(name) for name in names])
    ax.set_ylim(max(len(names), 1) - 0.4, -0.6)
    ax.set_xlabel(plain(f"Contribution to the {quantity}"))
    if any(name in amounts for name in names):
        bar = ax.figure.colorbar(cm.ScalarMappable(cmap=colors), ax=ax, aspect=30)
        bar.set_ticks([0, 1], labels=["Low", "High"])
        bar.set_label("Value (grey: a level, or missing)", labelpad=-16)
    return ax
