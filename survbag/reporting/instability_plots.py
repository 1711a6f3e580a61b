"""Riley and Collins's plots of how far refits stray from the original model."""

from typing import Any

import numpy as np
import pandas as pd

from survbag.reporting.axes import Axes, axes, plain
from survbag.reporting.validation_plots import COLOURS, REFERENCE

SQUARE = 4.6, 4.6
# More points than these only blacken the page.
MOST_PATIENTS, MOST_REFITS = 1000, 200
N_BINS = 20


def plot_predictions(
    table: pd.DataFrame, refits: np.ndarray, level: float, risk: str, ax: Axes | None = None
) -> Axes:
    """Scatter `refits` against the "risk", with the mean "lower" and "upper" of like patients."""
    ax, shown = axes(ax, SQUARE), _evenly(table)
    y = refits[shown, :MOST_REFITS]
    x = table["risk"].to_numpy()[shown].repeat(y.shape[1])
    ax.plot(x, y.ravel(), ".", ms=2, mew=0, color="0.35", alpha=_alpha(x.size), rasterized=True)
    ax.axline((0, 0), slope=1, color="black", linewidth=1, label="No change")
    # By rank alone the long tail of risks would be one bin.
    place = table["risk"].rank(pct=True) + table["risk"] / (table["risk"].max() or 1)
    means = table.groupby(np.ceil(place * N_BINS / 2).to_numpy()).mean()
    style: dict[str, Any] = {"color": COLOURS[1], "linestyle": "--", "marker": "."}
    ax.plot(means["risk"], means["lower"], label=f"Range of {level:.0%} of refits", **style)
    ax.plot(means["risk"], means["upper"], **style)
    top = np.clip(1.05 * table[["risk", "upper"]].max(axis=None), 0.01, 1)
    ax.set(xlim=(0, top), ylim=(0, top), aspect="equal")
    ax.set(xlabel=plain(f"Original {risk}"), ylabel=plain(f"Refitted {risk}"))
    ax.legend(frameon=False, loc="upper left")
    return ax


def plot_calibration(table: pd.DataFrame, risk: str, ax: Axes | None = None) -> Axes:
    """Draw "observed" against "predicted" for each "refit", of which 0 is the original."""
    ax = axes(ax, SQUARE)
    ax.axline((0, 0), slope=1, linestyle=":", label="Perfect", **REFERENCE)
    for refit, rows in table[table["refit"] <= MOST_REFITS].groupby("refit"):
        style: dict[str, Any] = {"color": COLOURS[0], "linewidth": 0.6, "alpha": 0.25}
        if refit == 0:
            style = {"color": "black", "linewidth": 1.6, "zorder": 3}
        label = {0: "Original", 1: "Refits"}.get(refit)
        ax.plot(rows["predicted"], rows["observed"], label=label, **style)
    top = np.clip(1.05 * np.nanmax(table[["predicted", "observed"]]), 0.01, 1)
    ax.set(xlim=(0, top), ylim=(0, top), aspect="equal")
    ax.set(xlabel=plain(f"Predicted {risk}"), ylabel=plain(f"Observed {risk}, in training rows"))
    ax.legend(frameon=False, loc="upper left")
    return ax


def plot_mape(table: pd.DataFrame, risk: str, ax: Axes | None = None) -> Axes:
    """Scatter "mape" against "risk"."""
    ax = _scatter(table, "mape", risk, ax)
    ax.set(ylabel="Mean absolute difference of refits", ylim=(0, 1.05 * table["mape"].max() or 1))
    return ax


def plot_classification(
    table: pd.DataFrame, threshold: float, risk: str, ax: Axes | None = None
) -> Axes:
    """Scatter "changed" against "risk"."""
    ax = _scatter(table, "changed", risk, ax)
    ax.axvline(threshold, linestyle=":", label=f"Threshold {threshold:g}", **REFERENCE)
    ax.set(ylabel="Share of refits that classify otherwise", ylim=(0, 1))
    ax.set_xlim(right=max(ax.get_xlim()[1], min(1, 1.05 * threshold)))
    ax.legend(frameon=False, loc="upper right")
    return ax


def _scatter(table: pd.DataFrame, column: str, risk: str, ax: Axes | None) -> Axes:
    ax = axes(ax)
    style: dict[str, Any] = {"ms": 6, "mew": 0, "alpha": _alpha(len(table)), "clip_on": False}
    many = len(table) > MOST_PATIENTS
    ax.plot(table["risk"], table[column], ".", color=COLOURS[0], rasterized=many, **style)
    top = np.clip(1.05 * table["risk"].max(), 0.01, 1)
    ax.set(xlabel=plain(f"Original {risk}"), xlim=(0, top))
    return ax


def _evenly(table: pd.DataFrame) -> np.ndarray:
    """Choose rows from the lowest risk to the highest."""
    ranks = np.linspace(0, len(table) - 1, min(len(table), MOST_PATIENTS)).round().astype(int)
    return table["risk"].to_numpy().argsort(kind="stable")[ranks]


def _alpha(n_points: int) -> float:
    return float(np.clip(20 / np.sqrt(n_points), 0.05, 0.8))
