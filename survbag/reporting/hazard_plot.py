"""A variable's hazard ratio, over its range and over time."""

import numpy as np
import pandas as pd

from survbag.reporting.axes import (
    DECILES,
    Axes,
    Figure,
    dodge,
    footnote,
    is_continuous,
    label_places,
    legend_above,
    plain,
    rug,
    time_label,
    value_label,
)

# Periods often have nearly the same curve.
STYLES = "-", "--", ":", "-."


def plot_hazard_ratios(
    over_range: pd.DataFrame,
    over_time: pd.DataFrame,
    deciles: np.ndarray | None,
    reference: str,
    time_unit: str | None,
) -> Figure:
    """Draw two tables of hazard ratios against `reference`, side by side."""
    import matplotlib.pyplot as plt
    from matplotlib.ticker import LogLocator, NullFormatter

    figure, (left, right) = plt.subplots(1, 2, figsize=(9, 4.2), sharey=True, layout="constrained")
    _draw_range(over_range, left)
    _draw_time(over_time, right)
    right.set_xlabel(time_label(time_unit))
    against = f"{over_range.index.names[0]} = {reference}"
    left.set(yscale="log", ylabel=f"Hazard ratio against {plain(against)}")
    low, high = left.get_ylim()
    steps = (1, 2, 5) if high > 8 * low else (1, 1.25, 1.5, 2, 3, 4, 5, 6, 7, 8, 9)
    left.yaxis.set_major_locator(LogLocator(subs=steps if high < 1000 * low else (1,)))
    left.yaxis.set_major_formatter("{x:g}")
    left.yaxis.set_minor_formatter(NullFormatter())
    for ax in (left, right):
        ax.axhline(1, color="0.7", linewidth=0.8, zorder=0)
        ax.spines[["top", "right"]].set_visible(False)
    notes = ["Bands and bars hold 95% of the resamples."] * bool(over_range["lower"].notna().any())
    if deciles is not None:
        rug(left, deciles)
        notes.append(DECILES)
    footnote(figure, " ".join(notes))
    return figure


def _draw_range(table: pd.DataFrame, ax: Axes) -> None:
    from matplotlib import colormaps

    periods = [(f"Time {a:.3g} to {b:.3g}", rows) for (a, b), rows in table.groupby(level=[1, 2])]
    first, *later = (rows for _, rows in periods)
    if all(np.allclose(rows, first, equal_nan=True) for rows in later):
        periods = [("At all times", first)]
    for k, (label, rows) in enumerate(periods):
        values = rows.index.get_level_values(0)
        color = colormaps["viridis"](0.85 * k / max(len(periods) - 1, 1))
        if is_continuous(values):
            ax.plot(values, rows["hazard_ratio"], STYLES[k % 4], label=label, color=color)
            ax.fill_between(
                values, rows["lower"], rows["upper"], alpha=0.15, linewidth=0, color=color
            )
            continue
        x = np.arange(len(values)) + dodge(k, len(periods))
        ax.plot(x, rows["hazard_ratio"], "o", label=label, color=color)
        ax.vlines(x, rows["lower"], rows["upper"], color=color)
        label_places(ax, values)
    ax.set_xlabel(plain(table.index.names[0]))
    legend_above(ax)


def _draw_time(table: pd.DataFrame, ax: Axes) -> None:
    for value, rows in table.groupby(level=0, sort=False):
        edges = np.ravel([rows.index.get_level_values(end) for end in (1, 2)], order="F")
        ratio, lower, upper = rows.to_numpy().repeat(2, axis=0).T
        (line,) = ax.plot(
            edges, ratio, label=f"{plain(table.index.names[0])} = {value_label(value)}"
        )
        ax.fill_between(edges, lower, upper, color=line.get_color(), alpha=0.15, linewidth=0)
    legend_above(ax)
