"""Plots of validated predictions. They draw the tables that a comparison gives."""

from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd

from survbag.reporting.axes import Axes, axes, plain

# Okabe and Ito's colours, which colour-blind readers can tell apart; dashes survive greyscale.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
DASHES = ("-", "--", "-.", (0, (5, 1, 1, 1, 1, 1)))
MARKERS = "os^Dv"
REFERENCE: dict[str, Any] = {"color": "0.5", "linewidth": 1.0, "zorder": 1}


def plot_calibration(table: pd.DataFrame, risk: str, ax: Axes | None = None) -> Axes:
    """Plot columns "observed", "lower" and "upper" against "predicted", for each "model"."""
    ax = axes(ax, size=(4.6, 4.6))
    ax.axline((0, 0), slope=1, linestyle=":", **REFERENCE)
    models = table.groupby("model", sort=False)
    for (name, rows), colour, marker in zip(models, cycle(COLOURS), cycle(MARKERS)):
        ax.vlines(rows["predicted"], rows["lower"], rows["upper"], colour, linewidth=1, alpha=0.5)
        style: dict[str, Any] = {"color": colour, "marker": marker, "ms": 4.5, "linewidth": 1.2}
        ax.plot(rows["predicted"], rows["observed"], label=plain(name), clip_on=False, **style)
    top = np.clip(1.08 * np.nanmax(table[["predicted", "observed", "upper"]]), 0.01, 1)
    ax.set(xlim=(0, top), ylim=(0, top), aspect="equal")
    ax.set(xlabel=plain(f"Predicted {risk}"), ylabel=plain(f"Observed {risk}"))
    _legend(ax, "Bars: 95% intervals", loc="upper left")
    return ax


def plot_calibration_curve(
    table: pd.DataFrame, errors: pd.DataFrame, risk: str, ax: Axes | None = None
) -> Axes:
    """Plot each "model"'s curve and band, above a histogram of its "share" of the rows."""
    ax = axes(ax, size=(5.2, 5.6))
    top = np.clip(1.05 * np.nanmax(table[["predicted", "observed", "upper"]]), 0.01, 1)
    floor = -0.14 * top
    ax.plot([0, top], [0, top], linestyle=":", **REFERENCE)
    ax.axhline(0, color="0.8", linewidth=0.8)
    models = table.groupby("model", sort=False)
    for (name, rows), colour, dashes in zip(models, cycle(COLOURS), cycle(DASHES)):
        x, own = rows["predicted"].to_numpy(), errors.loc[name]
        label = f"{name}: ICI {own['ici']:.3f}, E50 {own['e50']:.3f}, E90 {own['e90']:.3f}"
        ax.plot(x, rows["observed"], label=plain(label), color=colour, linestyle=dashes)
        ax.fill_between(x, rows["lower"], rows["upper"], color=colour, alpha=0.15, linewidth=0)
        width = max(np.ptp(x) / max(len(x) - 1, 1), top / 500)
        heights = -0.9 * floor * rows["share"] / rows["share"].max()
        ax.bar(x, heights, width, floor, color=colour, alpha=0.45, linewidth=0)
    ax.set(xlim=(0, top), ylim=(floor, top), aspect="equal")
    ax.set_yticks([tick for tick in ax.get_yticks() if 0 <= tick <= top * (1 + 1e-9)])
    ax.set(xlabel=plain(f"Predicted {risk}"), ylabel=plain(f"Observed {risk}"))
    note = "Bands: pointwise 95% intervals. Bars: patients"
    _legend(ax, note, loc="lower left", bbox_to_anchor=(0, 1), fontsize="small")
    return ax


def plot_subgroups(
    table: pd.DataFrame, overall: pd.DataFrame, label: str, ideal: float | None, ax: Axes | None
) -> Axes:
    """Plot each "model"'s "estimate" in each "subgroup", and below them the `overall` ones."""
    groups, names = table.drop_duplicates("subgroup"), table["model"].unique()
    height = min(1.6 + (len(groups) + 1) * (0.2 + 0.1 * len(names)), 60)
    ax = axes(ax, size=(6.0, height))
    lines = np.append(np.arange(len(groups)), len(groups) + 0.3)
    shifts = (np.arange(len(names)) - (len(names) - 1) / 2) * 0.7 / max(len(names), 3)
    for name, shift, colour, marker in zip(names, shifts, cycle(COLOURS), cycle(MARKERS)):
        rows = pd.concat([each[each["model"] == name] for each in (table, overall)])
        ax.hlines(lines + shift, rows["lower"], rows["upper"], colour, linewidth=1.2)
        ax.plot(rows["estimate"], lines + shift, marker, color=colour, ms=5, label=plain(name))
    if ideal is not None:
        ax.axvline(ideal, linestyle=":", **REFERENCE)
    ax.axhline(len(groups) - 0.35, color="0.8", linewidth=0.8)
    ticks = [plain(f"{row.subgroup} ({row.events}/{row.rows})") for row in groups.itertuples()]
    ax.set_yticks(lines, [*ticks, "All"])
    ax.set(xlabel=plain(label), ylabel="Subgroup (events/rows)", ylim=(lines[-1] + 0.6, -0.6))
    _legend(ax, "Bars: 95% intervals", loc="lower left", bbox_to_anchor=(0, 1), ncols=3)
    return ax


def plot_prediction_error(
    table: pd.DataFrame, baseline: str, labels: tuple[str, str], ax: Axes | None = None
) -> Axes:
    """Plot Brier scores indexed by time, one column a model, with `baseline` in grey."""
    ax = axes(ax)
    _draw_models(ax, table.drop(columns=baseline).dropna(axis=1))
    ax.plot(table[baseline], label=plain(baseline), **REFERENCE)
    ax.set(xlabel=labels[0], ylabel=plain(labels[1]), xlim=table.index[[0, -1]], ylim=(0, None))
    ax.legend(frameon=False)
    return ax


def plot_decision_curves(
    table: pd.DataFrame, treat_all: np.ndarray, risk: str, ax: Axes | None = None
) -> Axes:
    """Plot net benefits indexed by threshold, one column a model, beside the plain strategies."""
    ax = axes(ax)
    _draw_models(ax, table)
    ax.plot(table.index, treat_all, label="Treat all", **REFERENCE)
    ax.axhline(0, label="Treat none", linestyle=":", **REFERENCE)
    top = 1.05 * max(table.max(axis=None), treat_all[0], 0.01)
    # Past the first threshold at which no model helps, there is only noise to see.
    useless = np.append(table.index[(table <= 0).all(axis=1)], 1).min()
    ax.set(xlim=(0, np.clip(1.1 * useless, 0.05, table.index[-1])), ylim=(-0.15 * top, top))
    ax.set(xlabel=plain(f"Threshold {risk}"), ylabel="Net benefit")
    ax.legend(frameon=False, loc="upper right")
    return ax


def plot_risk_groups(
    table: pd.DataFrame, title: str, labels: tuple[str, str], start: float, ax: Axes | None = None
) -> Axes:
    """Plot "survival" or "incidence" from `start` for each "group", with "at_risk" beneath."""
    groups = [rows for _, rows in table.groupby("group")]
    ax = axes(ax, size=(6.0, 4.0 + 0.2 * len(groups)))
    last = table["time"].max()
    curve, first = ("survival", 1) if "survival" in table else ("incidence", 0)
    ax.set(xlabel=labels[0], ylabel=plain(labels[1]), xlim=(start, last or 1))
    ax.set_ylim(0, 1.02 * np.nanmax([first, table[curve].max(), table["upper"].max(), 0.01]))
    ticks = [tick for tick in ax.get_xticks() if start <= tick <= last]
    ax.set_xticks(ticks)
    _write_below(ax, "Number at risk", start, line=0, shift=-18, ha="right", fontweight="bold")
    styles = zip(groups, _group_names(len(groups)), cycle(COLOURS), cycle(DASHES))
    for line, (rows, name, colour, dashes) in enumerate(styles, start=1):
        time, values = np.append(0, rows["time"]), np.append(first, rows[curve])
        ax.step(time, values, where="post", label=name, color=colour, linestyle=dashes)
        band = rows["time"], rows["lower"], rows["upper"]
        ax.fill_between(*band, step="post", color=colour, alpha=0.15, linewidth=0)
        censored = rows[rows["censored"] > 0]
        ax.plot(censored["time"], censored[curve], "|", color=colour, ms=5, mew=0.6)
        _write_below(ax, name, start, line, shift=-18, ha="right", color=colour)
        # Those who enter at the start are counted there.
        sets = rows[(rows["time"] > start) | (rows["at_risk"] > 0)]
        at_risk = np.append(sets["at_risk"], 0)[np.searchsorted(sets["time"], ticks)]
        for tick, count in zip(ticks, at_risk, strict=True):
            _write_below(ax, str(count), tick, line, shift=0, ha="center")
    note = plain(f"Groups by {title}. Bands: pointwise 95% intervals. Marks: censored")
    _legend(ax, note, loc="lower left", bbox_to_anchor=(0, 1), ncols=3)
    return ax


def _legend(ax: Axes, note: str, **options: Any) -> None:
    ax.legend(frameon=False, title=note, title_fontsize="small", alignment="left", **options)


def _draw_models(ax: Axes, table: pd.DataFrame) -> None:
    for name, colour, dashes in zip(table, cycle(COLOURS), cycle(DASHES)):
        ax.plot(table[name], label=plain(name), color=colour, linestyle=dashes, linewidth=1.4)


def _group_names(n_groups: int) -> list[str]:
    if n_groups == 1:
        return ["All"]
    middle = ["Medium risk"] if n_groups == 3 else [f"Group {k}" for k in range(2, n_groups)]
    return ["Low risk", *middle, "High risk"]


def _write_below(ax: Axes, text: str, time: float, line: int, shift: int, **style: Any) -> None:
    ax.annotate(
        text,
        (time, 0),
        xytext=(shift, -46 - 13 * line),
        xycoords=("data", "axes fraction"),
        textcoords="offset points",
        annotation_clip=False,
        fontsize="small",
        **style,
    )
