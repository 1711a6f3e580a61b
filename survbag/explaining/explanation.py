"""Predictions, split among the variables."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from survbag.inputs.arguments import check_integer
from survbag.inputs.messages import show
from survbag.reporting.axes import Axes
from survbag.reporting.explanation_plots import plot_contributions, plot_waterfall
from survbag.reporting.summary import MOST_ROWS, Summary, summarise, tabulate

ROWS_SHOWN = 6
# Sampling errors below this share of the largest contribution are rounding.
ROUNDING = 1e-12


@dataclass(frozen=True, eq=False, repr=False)
class Explanation:
    """Shapley values. In each row, `reference` plus the `contributions` is the `prediction`.

    Attributes
    ----------
    contributions : DataFrame
        A row for each patient, and a column for each variable.
    reference : float
        The prediction for the typical patient, or its mean over the background rows.
    prediction : Series
    standard_error : DataFrame
        Of each contribution, from the sampling of orders alone; 0 where it is exact.
    quantity : str
        What was predicted.
    """

    contributions: pd.DataFrame
    reference: float
    prediction: pd.Series
    standard_error: pd.DataFrame
    quantity: str
    _against: str
    # The patients' own values, as given, and which of those columns each variable reads.
    _data: pd.DataFrame
    _inputs: list[list[str]]

    def to_frame(self) -> pd.DataFrame:
        """Put the contributions between the columns "(reference)" and "(prediction)"."""
        return self._table(self.contributions)

    def summary(self) -> Summary:
        """Describe what is explained, and the largest contributions of the first patients."""
        largest = self.contributions.abs().mean().sort_values(ascending=False, kind="stable")
        used = largest.index[largest > 0]
        error = np.nan_to_num(self.standard_error).max(initial=0)
        is_exact = error <= ROUNDING * largest.max()
        facts = {
            "Quantity": self.quantity,
            "Reference": self._against,
            "Shapley values": f"sampled, with standard errors up to {error:.2g}"
            if error and not is_exact
            else "exact",
        }
        shown = self.contributions[used[:MOST_ROWS]]
        if len(rest := used[MOST_ROWS:]):
            shown = shown.assign(**{f"({len(rest)} others)": self.contributions[rest].sum(axis=1)})
        heading = "Contributions"
        if len(shown) > ROWS_SHOWN:
            heading += f", in the first {ROWS_SHOWN} of {len(shown)} rows"
        table = tabulate(self._table(shown).head(ROWS_SHOWN).T.round(4) + 0.0, digits=7)
        return summarise("Explanation of predictions", facts, {heading: table})

    def plot(self, row: Any = None, top: int = 10, ax: Axes | None = None) -> Axes:
        """Draw one patient's steps from the reference, or a point for each of several patients.

        Parameters
        ----------
        row : label, optional
            The patient, by the data's index. It is not needed if there is only one.
        top : int, default=10
            The number of variables to show. A patient's others are added up.
        ax : Axes, optional
        """
        top, index = check_integer("top", top, low=1), self.contributions.index
        if row is None and len(index) > 1:
            amounts = self._amounts()
            return plot_contributions(self.contributions, amounts, self.quantity, top, ax)
        found = [0] if row is None else np.flatnonzero([label == row for label in index]).tolist()
        if len(found) != 1:
            raise ValueError(f"row must label exactly one of the rows {show(index)}; got {row!r}.")
        if np.isnan(self.prediction.iloc[found[0]]):
            raise ValueError("This row has no prediction, as the time is past follow-up.")
        steps = self.contributions.iloc[found[0]].set_axis(self._labels(found[0]))
        return plot_waterfall(steps, self.reference, self._against, self.quantity, top, ax)

    def __repr__(self) -> str:
        return str(self.summary())

    def _repr_html_(self) -> str:
        return self.summary()._repr_html_()

    def _table(self, contributions: pd.DataFrame) -> pd.DataFrame:
        table = contributions.copy()
        table.insert(0, "(reference)", self.reference)
        return table.assign(**{"(prediction)": self.prediction.to_numpy()})

    def _labels(self, position: int) -> list[str]:
        """Name each variable with this patient's values."""
        given, labels = self._data.iloc[[position]].astype(object).iloc[0].to_dict(), []
        for variable, inputs in zip(self.contributions, self._inputs, strict=True):
            values = ", ".join(_shown(given[name]) for name in inputs)
            label = f"{variable} = {values}" if inputs == [variable] else f"{variable} at {values}"
            labels.append(label if inputs else variable)
        return labels

    def _amounts(self) -> dict[str, pd.Series]:
        """Give the values of the variables that read one numeric column."""
        numeric = set(self._data.select_dtypes(["number", "bool"], exclude="timedelta"))
        pairs = zip(self.contributions, self._inputs, strict=True)
        return {v: self._data[own[0]] for v, own in pairs if len(own) == 1 and own[0] in numeric}


def _shown(value: Any) -> str:
    if pd.isna(value):
        return "NA"
    if isinstance(value, float):
        return f"{value:.4g}" if abs(value) < 1000 else f"{value:.0f}"
    return str(value)
