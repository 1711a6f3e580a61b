"""The result of `compare` and of `validate`: its tables, its printed forms and its plots."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from survbag.inputs.arguments import check_choice, check_integer
from survbag.reporting import validation_plots as plots
from survbag.reporting.axes import Axes, of_cause
from survbag.reporting.summary import Summary, summarise, tabulate
from survbag.validation import layout
from survbag.validation.decisions import (
    TREAT_ALL,
    TREAT_NONE,
    decision_curves,
    decision_table,
    read_thresholds,
)
from survbag.validation.held_out import HeldOut
from survbag.validation.risk_groups import calibration_table, group_curves, smooth_table
from survbag.validation.subgroups import read_subgroups, score_subgroups
from survbag.validation.tables import METRICS

TITLE = "Comparison of survival models"
MOST_GROUPS = 50
LINE_WIDTH = 100


@dataclass(frozen=True, repr=False, eq=False)
class Comparison(HeldOut):
    """Held-out scores of several models, with 95% intervals. Made by `compare` or `validate`.

    It prints the main metrics at the last of `times`; `summary` has them all.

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
    _facts: Mapping[str, object]
    _baseline: str
    _subgroups: pd.DataFrame | None

    @cached_property
    def predictions(self) -> pd.DataFrame:
        """Each row's held-out predictions, under the data's own index.

        Columns model, time, row (its position, from 0), fold, risk (the chance of the event by
        that time) and score (what concordance ranks); with competing risks, cause too. Repeated
        cross-validation lists a row once for each repeat.
        """
        return self._list_predictions()

    def summary(self, reference: str | None = None, *, cause: Any = None) -> Summary:
        """Lay out the scores, and the differences from `reference`: by default the first model."""
        reference, tables = self._name(reference, "reference"), {}
        for code in self._scored if cause is None else [self._code(cause)]:
            which, scores, paired = self._parts(code, reference)
            tables[f"Scores{which}"] = layout.by_metric(scores)
            if len(paired):
                tables[f"Differences from {reference}{which}"] = layout.by_metric(paired)
            tables |= self._subgroup_section(code, which)
        return self._lay_out(tables, {})

    def subgroups(self, by: Any = None) -> pd.DataFrame:
        """Score each subgroup or centre by the predictions already made, with no refitting.

        Parameters
        ----------
        by : array or column name, optional
            A label for each row of the scored data; by default, the `by` of the call.

        Returns
        -------
        DataFrame
            As `scores`, with the columns subgroup, rows and events, and no integrated metric.
        """
        if by is not None:
            members = read_subgroups(by, self._cohort)
            return score_subgroups(members, self._cohort, self._scored, self.times)
        if self._subgroups is None:
            raise ValueError('Name the subgroups, as in result.subgroups(by="centre").')
        return self._subgroups.copy()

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
        scorer, at, chances = self._at(time, cause)
        n_groups = check_integer("n_groups", n_groups, low=1, high=MOST_GROUPS)
        tables = {
            name: calibration_table(scorer, self._cohort.subject, survival, at, n_groups)
            for name, survival in chances.items()
        }
        return pd.concat(tables, names=["model", "group"]).reset_index()

    def calibration_curve(self, time: Any = None, *, cause: Any = None) -> pd.DataFrame:
        """Tabulate the smooth calibration curve, from the 1st to the 99th percentile of risk.

        Returns
        -------
        DataFrame
            Columns model, predicted, observed, lower and upper (pointwise 95% limits), and share:
            that of the rows whose risk is nearest to this one, which makes a histogram.
        """
        scorer, at, chances = self._at(time, cause)
        intervals = self._cohort.intervals(scorer.cause)
        tables = {name: smooth_table(scorer, intervals, each, at) for name, each in chances.items()}
        return pd.concat(tables, names=["model"]).reset_index("model").reset_index(drop=True)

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
            Columns group (1 has the lowest risk), time, survival, lower and upper (pointwise 95%
            limits), at_risk and censored. With competing risks, the cause's incidence takes the
            place of survival.
        """
        n_groups = check_integer("n_groups", n_groups, low=1, high=MOST_GROUPS)
        scorer, predictions, _ = self._of(cause)
        risk = predictions[self._name(model)].risk
        return group_curves(scorer, self._cohort.subject, risk, n_groups)

    def net_benefit(
        self, time: Any = None, thresholds: Any = None, *, cause: Any = None
    ) -> pd.DataFrame:
        """Tabulate the net benefit of treating those whose risk by `time` reaches a threshold.

        Returns
        -------
        DataFrame
            Indexed by `thresholds`, by default each percent; a column a model, and "Treat all".
        """
        scorer, at, chances = self._at(time, cause)
        return decision_curves(scorer, chances, at, read_thresholds(thresholds))

    def decisions(
        self, thresholds: Any, time: Any = None, reference: str = TREAT_NONE, *, cause: Any = None
    ) -> pd.DataFrame:
        """Tabulate the net benefit at chosen thresholds, with 95% intervals.

        Parameters
        ----------
        thresholds : number or sequence
            Risks by `time` at which one would treat.
        time : float, optional
        reference : str, default="Treat none"
            Subtract the net benefit of this model, or of "Treat all".
        cause : label, optional

        Returns
        -------
        DataFrame
            Columns model ("Treat all" is one), threshold, treated (the share who are), estimate,
            se, lower and upper.
        """
        scorer, at, chances = self._at(time, cause)
        intervals = self._cohort.intervals(scorer.cause)
        thresholds = read_thresholds(thresholds)
        return decision_table(scorer, intervals, chances, at, thresholds, reference)

    def plot_calibration(
        self, time: Any = None, n_groups: int = 5, ax: Axes | None = None, *, cause: Any = None
    ) -> Axes:
        """Plot `calibration`, with 95% intervals of the observed risks."""
        table = self.calibration(time, n_groups, cause=cause)
        return plots.plot_calibration(table, self._risk_label(time, cause), ax)

    def plot_calibration_curve(
        self,
        time: Any = None,
        model: str | None = None,
        ax: Axes | None = None,
        *,
        cause: Any = None,
    ) -> Axes:
        """Plot `calibration_curve` for one model or all, with ICI, E50, E90 and the histogram."""
        table, at = self.calibration_curve(time, cause=cause), self.times[self._position(time)]
        if model is not None:
            table = table[table["model"] == self._name(model)]
        scores = self._rows_of(self.scores, self._code(cause))
        errors = scores[scores["time"] == at].pivot(index="model", columns="metric")["estimate"]
        return plots.plot_calibration_curve(table, errors, self._risk_label(time, cause), ax)

    def plot_subgroups(
        self,
        by: Any = None,
        metric: str = "auc",
        time: Any = None,
        ax: Axes | None = None,
        *,
        cause: Any = None,
    ) -> Axes:
        """Draw a forest plot of one metric of `subgroups`, above its value in all the rows."""
        code, at = self._code(cause), self.times[self._position(time)]
        table = self._rows_of(self.subgroups(by), code)
        check_choice("metric", metric, tuple(table["metric"].unique()))
        at = self.times[-1] if metric == "uno_concordance" else at
        overall = layout.select(self._rows_of(self.scores, code), [metric], at)
        label = METRICS[metric][0].format(at) + self._naming(cause, "for")
        ideal = 1.0 if metric in ("calibration_slope", "observed_expected") else None
        return plots.plot_subgroups(layout.select(table, [metric], at), overall, label, ideal, ax)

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
        """Plot `risk_groups`, with 95% bands, censoring marks and the numbers at risk."""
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
        table = self.net_benefit(time, cause=cause)
        treat_all = table.pop(TREAT_ALL).to_numpy()
        return plots.plot_decision_curves(table, treat_all, self._risk_label(time, cause), ax)

    def __repr__(self) -> str:
        return str(self._overview())

    def _repr_html_(self) -> str:
        return self._overview()._repr_html_()

    def _overview(self) -> Summary:
        reference, at, tables = self._name(None), self.times[-1], {}
        for code in self._scored:
            which, scores, paired = self._parts(code, reference)
            models = scores[scores["model"].isin(list(self._scored[code].predictions))]
            for heading, metrics in layout.OVERVIEW.items():
                shown = scores if "brier" in metrics else models
                tables[heading + which] = layout.by_model(shown, metrics, at)
            if len(paired):
                heading = f"Differences from {reference}{which}"
                tables[heading] = layout.by_model(paired, layout.PAIRED, at)
            tables |= self._subgroup_section(code, which)
        earlier = ", ".join(f"{each:g}" for each in self.times[:-1])
        more = f"summary() has every metric{f', also at {earlier}' * bool(earlier)}"
        return self._lay_out(tables, {"More": more})

    def _parts(self, code: int, reference: str) -> tuple[str, pd.DataFrame, pd.DataFrame]:
        """Give the words that name a cause, its scores, and its differences from `reference`."""
        paired = self._rows_of(self.differences, code)
        paired = paired[(paired["reference"] == reference) & (paired["model"] != self._baseline)]
        return of_cause("for", self._causes, code), self._rows_of(self.scores, code), paired

    def _subgroup_section(self, code: int, which: str) -> dict[str, pd.DataFrame]:
        if self._subgroups is None:
            return {}
        table, labels = self._rows_of(self._subgroups, code), ("subgroup", "model")
        shown = layout.by_model(table, layout.BY_SUBGROUP, self.times[-1], labels)
        return {f"Subgroups{which}": shown}

    def _lay_out(self, tables: Mapping[str, pd.DataFrame], facts: Mapping[str, str]) -> Summary:
        sections = {
            f"{heading} (95% interval)": tabulate(table, line_width=LINE_WIDTH)
            for heading, table in tables.items()
        }
        return summarise(TITLE, {**self._facts, **facts}, sections)
