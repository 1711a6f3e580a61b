"""The result of `compare`: its tables, its printed forms and its plots."""

from collections.abc import Mapping
from dataclasses import dataclass
from html import escape
from typing import Any

import numpy as np
import pandas as pd

from survbag.inputs.arguments import check_choice, check_integer, read_times
from survbag.metrics.scorer import Scorer
from survbag.reporting import validation_plots as plots
from survbag.reporting.axes import Axes
from survbag.reporting.summary import Summary, summarise
from survbag.validation.predictions import Predictions
from survbag.validation.risk_groups import calibration_table, group_curves, net_benefit
from survbag.validation.tables import METRICS

BASELINE = "Kaplan-Meier"
TITLE = "Comparison of survival models"
THRESHOLDS = np.arange(100) / 100
MOST_GROUPS = 50


@dataclass(frozen=True, repr=False, eq=False)
class Comparison:
    """Held-out scores of several models, with 95% intervals. Made by `survbag.compare`.

    Attributes
    ----------
    scores : DataFrame
        Columns model, metric, time, estimate, se, lower and upper.
    differences : DataFrame
        The same for each model minus each other one, which is in the column reference.
    prediction_error : DataFrame
        The Brier score from 0 to the last of `times`, indexed by time, one column a model.
    folds : DataFrame
        Each fold's numbers of rows, events and comparable pairs.
    times : ndarray
        The times at which the models were scored.
    """

    scores: pd.DataFrame
    differences: pd.DataFrame
    prediction_error: pd.DataFrame
    folds: pd.DataFrame
    times: np.ndarray
    _facts: Mapping[str, object]
    _predictions: Mapping[str, Predictions]
    _scorer: Scorer
    _subject: np.ndarray
    _time_unit: str | None

    def summary(self, reference: str | None = None) -> Summary:
        """Lay out the scores, and the differences from `reference`: by default the first model."""
        tables = self._tables(reference)
        texts = {heading: table.to_string(line_width=100) for heading, table in tables.items()}
        return summarise(TITLE, self._facts, texts)

    def calibration(self, time: Any = None, n_groups: int = 5) -> pd.DataFrame:
        """Tabulate predicted and observed risk in groups of predicted risk.

        Parameters
        ----------
        time : float, optional
            One of `times`; by default the last.
        n_groups : int

        Returns
        -------
        DataFrame
            Columns model, group, rows, predicted, observed (by Kaplan-Meier), lower and upper.
        """
        index = self._position(time)
        n_groups = check_integer("n_groups", n_groups, low=1, high=MOST_GROUPS)
        tables = {
            name: calibration_table(
                self._scorer, self._subject, held_out.survival[index], self.times[index], n_groups
            ).rename(index=lambda group: group + 1)
            for name, held_out in self._predictions.items()
        }
        return pd.concat(tables, names=["model", "group"]).reset_index()

    def risk_groups(self, model: str | None = None, n_groups: int = 3) -> pd.DataFrame:
        """Tabulate Kaplan-Meier curves in groups of held-out risk score.

        Parameters
        ----------
        model : str, optional
            By default the first.
        n_groups : int

        Returns
        -------
        DataFrame
            Columns group (1 has the lowest risk), time, survival and at_risk.
        """
        n_groups = check_integer("n_groups", n_groups, low=1, high=MOST_GROUPS)
        return group_curves(self._scorer, self._predictions[self._name(model)].risk, n_groups)

    def net_benefit(self, time: Any = None) -> pd.DataFrame:
        """Tabulate the net benefit of treating those whose risk by `time` reaches a threshold.

        Returns
        -------
        DataFrame
            Indexed by threshold, one column a model.
        """
        index = self._position(time)
        benefits = {
            name: net_benefit(self._scorer, 1 - held.survival[index], self.times[index], THRESHOLDS)
            for name, held in self._predictions.items()
        }
        return pd.DataFrame(benefits, pd.Index(THRESHOLDS, name="threshold"))

    def plot_calibration(self, time: Any = None, n_groups: int = 5, ax: Axes | None = None) -> Axes:
        """Plot `calibration`, with 95% intervals of the observed risks."""
        return plots.plot_calibration(self.calibration(time, n_groups), self._when(time), ax)

    def plot_prediction_error(self, ax: Axes | None = None) -> Axes:
        """Plot `prediction_error`."""
        return plots.plot_prediction_error(self.prediction_error, BASELINE, self._time_label, ax)

    def plot_risk_groups(
        self, model: str | None = None, n_groups: int = 3, ax: Axes | None = None
    ) -> Axes:
        """Plot `risk_groups`, with the numbers at risk."""
        table = self.risk_groups(model, n_groups)
        return plots.plot_risk_groups(table, self._name(model), self._time_label, ax)

    def plot_decision_curves(self, time: Any = None, ax: Axes | None = None) -> Axes:
        """Plot `net_benefit`, beside treating everybody and nobody."""
        at, certain = self.times[self._position(time)], np.ones(len(self._subject))
        treat_all = net_benefit(self._scorer, certain, at, THRESHOLDS)
        return plots.plot_decision_curves(self.net_benefit(time), treat_all, self._when(time), ax)

    def __repr__(self) -> str:
        return str(self.summary())

    def _repr_html_(self) -> str:
        facts = "<br>".join(escape(f"{label}: {fact}") for label, fact in self._facts.items())
        tables = "".join(
            f"<p><b>{escape(heading)}</b></p>{table.to_html(border=0)}"
            for heading, table in self._tables(None).items()
        )
        # The classes keep notebooks from reading dollar signs in names as mathematics.
        opening = '<div class="tex2jax_ignore mathjax_ignore">'
        return f"{opening}<p><b>{TITLE}</b><br>{facts}</p>{tables}</div>"

    def _tables(self, reference: str | None) -> dict[str, pd.DataFrame]:
        reference = self._name(reference, "reference")
        tables = {"Scores (95% interval)": _wide(self.scores)}
        paired = self.differences[self.differences["reference"] == reference]
        paired = paired[paired["model"] != BASELINE]
        if len(paired):
            tables[f"Differences from {reference} (95% interval)"] = _wide(paired)
        return tables

    def _name(self, model: str | None, argument: str = "model") -> str:
        if model is None:
            return next(iter(self._predictions))
        check_choice(argument, model, tuple(self._predictions))
        return model

    def _position(self, time: Any) -> int:
        if time is None:
            return len(self.times) - 1
        asked = read_times(time, self._time_unit)
        distance = np.abs(self.times - asked[0])
        # The tolerance accepts a time copied from the printed table.
        if len(asked) != 1 or distance.min() > 1e-5 * asked[0]:
            scored = ", ".join(f"{at:g}" for at in self.times)
            raise ValueError(f"time must be one of {scored}. For others, pass times= to compare.")
        return int(distance.argmin())

    def _when(self, time: Any) -> str:
        at = self.times[self._position(time)]
        return f"{at:g} {self._time_unit}" if self._time_unit else f"time {at:g}"

    @property
    def _time_label(self) -> str:
        return f"Time ({self._time_unit})" if self._time_unit else "Time"


def _wide(table: pd.DataFrame) -> pd.DataFrame:
    """Turn a tidy table into text, one row a metric and one column a model."""
    cells: dict[str, dict[str, str]] = {}
    for row in table.itertuples():
        form = "z.4f" if "brier" in row.metric else "z.3f"
        text = f"{row.estimate:{form}} ({row.lower:{form}}, {row.upper:{form}})"
        label = METRICS[row.metric][0].format(row.time)
        cells.setdefault(row.model, {})[label] = "NA" if np.isnan(row.estimate) else text
    return pd.DataFrame(cells)
