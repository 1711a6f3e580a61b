"""A variable's hazard ratio, over its range and over time."""

import numpy as np
import pandas as pd

from survbag.reporting.axes import Axes, Figure, plain


def plot_hazard_ratios(
    over_range: pd.DataFrame, over_time: pd.DataFrame, reference: str, time_unit: str | None
) -> Figure:
    """Draw two tables of hazard ratios against `reference`, side by side."""
    import matplotlib.pyplot as plt
    from matplotlib.ticker import LogLocator, NullFormatter

    figure, (left, right) = plt.subplots(1, 2, figsize=(9, 3.8), sharey=True, layout="constrained")
    _draw_range(over_range, left)
    _draw_time(over_time, right)
    right.set_xlabel(f"Time ({time_unit})" if time_unit else "Time")
    left.set(yscale="log", ylabel=f"Hazard ratio against {plain(reference)}")
    low, high = left.get_ylim()
    steps = (1, 2, 5) if high > 4 * low else (1, 1.25, 1.5, 2, 3, 4, 5, 6, 7, 8, 9)
    left.yaxis.set_major_locator(LogLocator(subs=steps if high < 1000 * low else (1,)))
    left.yaxis.set_major_formatter("{x:g}")
    left.yaxis.set_minor_formatter(NullFormatter())
    for ax in (left, right):
        ax.axhline(1, color="0.7", linewidth=0.8, zorder=0)
        ax.spines[["top", "right"]].set_visible(False)
    if over_range["lower"].notna().any():
        figure.supxlabel("Bands and bars hold 95% of the resamples.", fontsize="small", color="0.4")
    return figure


def _draw_range(table: pd.DataFrame, ax: Axes) -> None:
    from matplotlib import colormaps

    periods = table.groupby(level=[1, 2])
    for k, ((start, stop), rows) in enumerate(periods):
        values = rows.index.get_level_values(0)
        color = colormaps["viridis"](0.85 * k / max(len(periods) - 1, 1))
        label = f"Time {start:.3g} to {stop:.3g}"
        if pd.api.types.is_numeric_dtype(values) and len(values) > 2:
            ax.plot(values, rows["hazard_ratio"], label=label, color=color)
            ax.fill_between(
                values, rows["lower"], rows["upper"], alpha=0.15, linewidth=0, color=color
            )
            continue
        places = np.arange(len(values))
        x = places + 0.5 * ((k + 0.5) / len(periods) - 0.5)
        ax.plot(x, rows["hazard_ratio"], "o", label=label, color=color)
        ax.vlines(x, rows["lower"], rows["upper"], color=color)
        ax.set_xticks(places, [*map(_label, values)], rotation=30 * (len(values) > 4))
        ax.set_xlim(-0.5, len(values) - 0.5)
    ax.set_xlabel(plain(table.index.names[0]))
    ax.legend(frameon=False, fontsize="small")


def _draw_time(table: pd.DataFrame, ax: Axes) -> None:
    for value, rows in table.groupby(level=0, sort=False):
        edges = np.ravel([rows.index.get_level_values(end) for end in (1, 2)], order="F")
        ratio, lower, upper = rows.to_numpy().repeat(2, axis=0).T
        (line,) = ax.plot(edges, ratio, label=f"{plain(table.index.names[0])} = {_label(value)}")
        ax.fill_between(edges, lower, upper, color=line.get_color(), alpha=0.15, linewidth=0)
    ax.legend(frameon=False, fontsize="small")


def _label(value: object) -> str:
    return f"{value:.4g}" if isinstance(value, float) else plain(value)
