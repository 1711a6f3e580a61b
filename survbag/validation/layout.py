"""Tidy tables of scores, laid out for reading."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from survbag.validation.tables import METRICS

# Three metrics with their intervals fill a line of a terminal.
OVERVIEW = {
    "Discrimination": ("concordance", "uno_concordance", "auc"),
    "Accuracy": ("brier", "gain", "integrated_gain"),
    "Calibration": ("calibration_slope", "observed_expected", "ici"),
}
PAIRED = ("concordance", "auc", "gain")
BY_SUBGROUP = ("auc", "calibration_slope", "observed_expected")


def by_metric(table: pd.DataFrame, labels: Sequence[str] = ("model",)) -> pd.DataFrame:
    """Turn a tidy table into text, a row for each metric and a column for each of `labels`."""
    cells: dict[str, dict[object, str]] = {}
    for row in table.itertuples():
        form = "z.4f" if "brier" in row.metric else "z.3f"
        limits = "" if np.isnan(row.lower) else f" ({row.lower:{form}}, {row.upper:{form}})"
        own = tuple(getattr(row, label) for label in labels)
        text = "NA" if np.isnan(row.estimate) else f"{row.estimate:{form}}{limits}"
        cells.setdefault(METRICS[row.metric][0].format(row.time), {})[own] = text
    columns = pd.MultiIndex.from_frame(table[list(labels)].drop_duplicates())
    texts = [[row.get(column, "NA") for column in columns] for row in cells.values()]
    names = columns if len(labels) > 1 else columns.get_level_values(0)
    return pd.DataFrame(texts, list(cells), names.set_names([None] * len(labels)))


def by_model(
    table: pd.DataFrame, metrics: Sequence[str], at: float, labels: Sequence[str] = ("model",)
) -> pd.DataFrame:
    """Lay out a few metrics at one time, with a column for each."""
    return by_metric(select(table, metrics, at), labels).T


def select(table: pd.DataFrame, metrics: Sequence[str], at: float) -> pd.DataFrame:
    """Keep these metrics at one time, in this order. Harrell's concordance has no time."""
    table = table[table["time"].isin([at, np.inf])]
    return pd.concat([table[table["metric"] == metric] for metric in metrics])
