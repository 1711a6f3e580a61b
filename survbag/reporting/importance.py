"""The table of variables' importance, and its plot."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from survbag.inputs.arguments import check_integer
from survbag.inputs.design import Design
from survbag.reporting.axes import Axes, axes, caption, plain


class Measure(NamedTuple):
    """What an importance is, and what its `lower` and `upper` ends hold."""

    name: str
    spread: str = ""


BLENDED = Measure("Share of the importance, averaged over the models")
OF_CAUSES = Measure("Share of the importance, averaged over the causes")
PERMUTED = Measure("Loss of concordance when shuffled", "all the shuffles")


def plot_importance(table: pd.DataFrame, measure: Measure, top: int, ax: Axes | None) -> Axes:
    """Plot the `top` rows of a `ranking`, with their spread where it has one."""
    shown = table.nlargest(check_integer("top", top, low=1), "importance")
    ax = axes(ax, size=(5.5, 1.4 + 0.25 * len(shown)))
    position = np.arange(len(shown))
    ax.axvline(0, color="0.6", linewidth=0.8)
    if "lower" in shown:
        ax.hlines(position, shown["lower"], shown["upper"], color="C0", linewidth=1.5, alpha=0.6)
        caption(ax, f"Lines hold {measure.spread}")
    ax.plot(shown["importance"], position, "o", color="C0", markersize=5)
    ax.set_yticks(position, [plain(name) for name in shown.index])
    ax.set_ylim(max(len(shown), 1) - 0.4, -0.6)
    ax.grid(axis="y", color="0.92")
    ax.set_axisbelow(True)
    ax.set_xlabel(plain(measure.name))
    return ax


def ranking(design: Design, figures: np.ndarray) -> pd.DataFrame:
    """Sort the variables by `figures`: their importance, then perhaps its lower and upper ends."""
    table = pd.DataFrame(figures, pd.Index(design.variables, name="variable"))
    table.columns = ["importance", "lower", "upper"][: table.shape[1]]
    return table.sort_values("importance", ascending=False, kind="stable")


def blend_importance(
    design: Design, tables: Mapping[str, pd.DataFrame], weights: Sequence[float]
) -> pd.DataFrame:
    """Average each variable's share of several rankings; their own shares follow that column."""
    own = {name: table["importance"].clip(lower=0) for name, table in tables.items()}
    shares = pd.DataFrame(own, pd.Index(design.variables, name="variable"))
    shares = (shares / shares.sum()).fillna(0.0)
    blended = shares @ np.array(weights)
    shares = shares.rename(columns={"importance": "importance.1"})
    shares.insert(0, "importance", blended / (blended.sum() or 1.0))
    return shares.sort_values("importance", ascending=False, kind="stable")
