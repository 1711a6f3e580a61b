"""The result of `compare`: its tables, its printed forms and its plots."""

from collections.abc import Mapping
from dataclasses import dataclass
from html import escape
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from survbag.inputs.arguments import check_choice, check_integer, read_times
from survbag.inputs.messages import show
from survbag.inputs.status import find_cause
from survbag.metrics.scorer import Scorer
from survbag.reporting import validation_plots as plots
from survbag.reporting.axes import Axes
from survbag.reporting.summary import Summary, summarise
from survbag.validation.predictions import Predictions
from survbag.validation.risk_groups import calibration_table, group_curves, net_benefit
from survbag.validation.tables import METRICS

TITLE = "Comparison of survival models"
THRESHOLDS = np.arange(100) / 100
MOST_GROUPS = 50


class Scored(NamedTuple):
    """What is kept of one cause."""

    scorer: Scorer
    predictions: Mapping[str, Predictions]
    prediction_error: pd.DataFrame


@dataclass(frozen=True, repr=False, eq=False)
class Comparison:
    """Held-out scores of several models, with 95% intervals. Made by `survbag.compare`.

    With competing risks, the methods take `cause`, which is needed if several were scored.
    `prediction_error` and `folds` then have the cause as the first level of their columns.

    Attributes
    ----------
    scores : DataFrame
        Columns model, metric, time, estimate, se, lower and upper; with competing risks, cause too.
    differences : DataFrame
        The same for each model minus each other one, which is in the column reference.
    prediction_error : DataFrame
        The Brier score up to the last of `times`, indexed by time, one column a model.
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
    _scored: Mapping[int, Scored]  # by the cause's code
    _causes: tuple[str, ...]
    _baseline: str
    _subject: np.ndarray
    _time_unit: str | None

    def summary(self, reference: str | None = None, *, cause: Any = None) -> Summary:
        """Lay out the scores, and the differences from `reference`: by default the first model."""
        tables = self._tables(reference, cause)
        texts = {heading: table.to_string(line_width=100) for heading, table in tables.items()}
        return summarise(TITLE, self._facts, texts)

    def calibration(
        self, time: Any = None, n_groups: int = 5, *, cause: Any = None
    ) -> pd.DataFrame:
        """Tabulate predicted and observed risk in groups of predicted risk.

        Parameters
        ----------
        time : float, optional
            One of `times`; by default the last.
        n_groups : int
        cause : label, optional

        Returns
        -------
        DataFrame
            Columns model, group, rows, predicted, observed (by Kaplan-Meier or Aalen-Johansen),
            lower and upper.
        """
        index, (scorer, predictions, _) = self._position(time), self._of(cause)
        n_groups = check_integer("n_groups", n_groups, low=1, high=MOST_GROUPS)
        tables = {
            name: calibration_table(
                scorer, self._subject, held_out.survival[index], self.times[index], n_groups
            ).rename(index=lambda group: group + 1)
            for name, held_out in predictions.items()
        }
        return pd.concat(tables, names=["model", "group"]).reset_index()

    def risk_groups(
        self, model: str | None = None, n_groups: int = 3, *, cause: Any = None
    ) -> pd.DataFrame:
        """Tabulate observed curves in groups of held-out risk score.

        Parameters
        ----------
        model : str, optional
            By default the first.
        n_groups : int
        cause : label, optional

        Returns
        -------
        DataFrame
            Columns group (1 has the lowest risk), time, survival and at_risk. With competing
            risks, the cause's incidence takes the place of survival.
        """
        n_groups = check_integer("n_groups", n_groups, low=1, high=MOST_GROUPS)
        scorer, predictions, _ = self._of(cause)
        return group_curves(scorer, predictions[self._name(model)].risk, n_groups)

    def net_benefit(self, time: Any = None, *, cause: Any = None) -> pd.DataFrame:
        """Tabulate the net benefit of treating those whose risk by `time` reaches a threshold.

        Returns
        -------
        DataFrame
            Indexed by threshold, one column a model.
        """
        index, (scorer, predictions, _) = self._position(time), self._of(cause)
        benefits = {
            name: net_benefit(scorer, 1 - held.survival[index], self.times[index], THRESHOLDS)
            for name, held in predictions.items()
        }
        return pd.DataFrame(benefits, pd.Index(THRESHOLDS, name="threshold"))

    def plot_calibration(
        self, time: Any = None, n_groups: int = 5, ax: Axes | None = None, *, cause: Any = None
    ) -> Axes:
        """Plot `calibration`, with 95% intervals of the observed risks."""
        table = self.calibration(time, n_groups, cause=cause)
        return plots.plot_calibration(table, self._risk_label(time, cause), ax)

    def plot_prediction_error(self, ax: Axes | None = None, *, cause: Any = None) -> Axes:
        """Plot `prediction_error`."""
        labels = self._time_label, f"Brier score{self._naming(cause, 'for')}"
        return plots.plot_prediction_error(
            self._of(cause).prediction_error, self._baseline, labels, ax
        )

    def plot_risk_groups(
        self,
        model: str | None = None,
        n_groups: int = 3,
        ax: Axes | None = None,
        *,
        cause: Any = None,
    ) -> Axes:
        """Plot `risk_groups`, with the numbers at risk."""
        table = self.risk_groups(model, n_groups, cause=cause)
        curve = f"Incidence{self._naming(cause, 'of')}" if self._causes else "Survival"
        start = self.prediction_error.index[0]
        return plots.plot_risk_groups(
            table, self._name(model), (self._time_label, curve), start, ax
        )

    def plot_decision_curves(
        self, time: Any = None, ax: Axes | None = None, *, cause: Any = None
    ) -> Axes:
        """Plot `net_benefit`, beside treating everybody and nobody."""
        at, certain = self.times[self._position(time)], np.ones(len(self._subject))
        treat_all = net_benefit(self._of(cause).scorer, certain, at, THRESHOLDS)
        table = self.net_benefit(time, cause=cause)
        return plots.plot_decision_curves(table, treat_all, self._risk_label(time, cause), ax)

    def __repr__(self) -> str:
        return str(self.summary())

    def _repr_html_(self) -> str:
        facts = "<br>".join(escape(f"{label}: {fact}") for label, fact in self._facts.items())
        tables = "".join(
            f"<p><b>{escape(heading)}</b></p>{table.to_html(border=0)}"
            for heading, table in self._tables(None, None).items()
        )
        # The classes keep notebooks from reading dollar signs in names as mathematics.
        opening = '<div class="tex2jax_ignore mathjax_ignore">'
        return f"{opening}<p><b>{TITLE}</b><br>{facts}</p>{tables}</div>"

    def _tables(self, reference: str | None, cause: Any) -> dict[str, pd.DataFrame]:
        reference, tables = self._name(reference, "reference"), {}
        for code in self._scored if cause is None else [self._code(cause)]:
            scores, paired, of_cause = self.scores, self.differences, ""
            if self._causes:
                label = self._causes[code - 1]
                scores, paired = (table[table["cause"] == label] for table in (scores, paired))
                of_cause = f" for cause {label}"
            tables[f"Scores{of_cause} (95% interval)"] = _wide(scores)
            paired = paired[
                (paired["reference"] == reference) & (paired["model"] != self._baseline)
            ]
            if len(paired):
                tables[f"Differences from {reference}{of_cause} (95% interval)"] = _wide(paired)
        return tables

    def _code(self, cause: Any) -> int:
        first = next(iter(self._scored))
        if cause is None and len(self._scored) == 1:
            return first
        if (code := find_cause(self._causes, cause)) not in self._scored:
            raise ValueError(
                f"Only the cause {show([self._causes[first - 1]])} was scored. For the others, "
                "leave cause= out of compare."
            )
        return code

    def _of(self, cause: Any) -> Scored:
        return self._scored[self._code(cause)]

    def _naming(self, cause: Any, preposition: str) -> str:
        return f" {preposition} cause {self._causes[self._code(cause) - 1]}" if self._causes else ""

    def _name(self, model: str | None, argument: str = "model") -> str:
        names = tuple(next(iter(self._scored.values())).predictions)
        if model is None:
            return names[0]
        check_choice(argument, model, names)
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

    def _risk_label(self, time: Any, cause: Any) -> str:
        at = self.times[self._position(time)]
        when = f"{at:g} {self._time_unit}" if self._time_unit else f"time {at:g}"
        return f"risk{self._naming(cause, 'of')} by {when}"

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
