"""The result of `instability`: its tables, its summary and its plots."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from survbag.inputs.arguments import check_flag, check_number
from survbag.metrics.calibration import quantiles
from survbag.reporting import instability_plots as plots
from survbag.reporting.axes import Axes
from survbag.reporting.summary import Summary, summarise
from survbag.validation.optimism import Judge
from survbag.validation.risk_groups import curve_points
from survbag.validation.tables import METRICS

LEVEL = 0.95
ROWS_AT_ONCE = 10_000


@dataclass(frozen=True)
class Risks:
    """Some patients' risks, by the original fit and by each refit."""

    index: pd.Index
    original: np.ndarray  # (n_rows,)
    refits: np.ndarray  # (n_rows, n_refits) in single precision

    def table(self, level: float) -> pd.DataFrame:
        """Describe each row's refits."""
        tail, parts = (1 - level) / 2, [np.empty((0, 4))]
        for start in range(0, len(self.index), ROWS_AT_ONCE):
            rows = slice(start, start + ROWS_AT_ONCE)
            original, refits = self.original[rows], self.refits[rows].astype(float)
            # These quantiles hold a further refit with the chance `level`, however few there are.
            limits = np.quantile(refits, [tail, 1 - tail], axis=1, method="weibull")
            mape = np.abs(refits - original[:, None]).mean(axis=1)
            parts.append(np.column_stack([original, *limits, mape]))
        return pd.DataFrame(np.vstack(parts), self.index, ["risk", "lower", "upper", "mape"])


@dataclass(frozen=True, repr=False, eq=False)
class Instability:
    """How far a model would change with another sample. Made by `survbag.instability`.

    Risks are chances of the event, or of one cause, by `time`. Methods that take `new` describe
    the rows that were given as ``new=``, in place of the training rows.

    Attributes
    ----------
    predictions : DataFrame
        For each training row: the original fit's `risk`, the range of 95% of the refits (`lower`
        and `upper`), and their mean absolute difference from it (`mape`). The range shows the
        procedure's spread and not its bias, so it is no confidence interval for the true risk.
    new_predictions : DataFrame
        The same for the new rows.
    scores : DataFrame
        By metric: the `apparent` score, its `optimism`, and the score as `corrected` by the .632+
        rule; then as corrected by Harrell's (`harrell`), and the refits' own on the subjects that
        they missed (`out_of_bag`).
    model : estimator
        The original fit.
    time : float
    """

    model: Any
    time: float
    _facts: Mapping[str, object]
    _training: Risks
    _new: Risks | None
    _weight: np.ndarray  # (n_rows,) of the training rows, with their counts
    _scores: pd.DataFrame | None
    _judge: Judge | None
    _position: np.ndarray  # of each of the sample's rows among the training rows
    _label: str

    @property
    def predictions(self) -> pd.DataFrame:
        """Each training row's risk, interval and mean absolute difference."""
        return self.intervals()

    @property
    def new_predictions(self) -> pd.DataFrame:
        """Each new row's risk, interval and mean absolute difference."""
        return self.intervals(new=True)

    @property
    def scores(self) -> pd.DataFrame:
        """The scores, before and after correction for optimism."""
        self._check_scored()
        return pd.DataFrame(self._scores).reset_index()

    def intervals(self, level: float = LEVEL, *, new: bool = False) -> pd.DataFrame:
        """Tabulate `predictions` with the range of another share of the refits."""
        return self._risks(new).table(check_number("level", level, low=0, high=1))

    def refits(self, *, new: bool = False) -> pd.DataFrame:
        """Give every risk: a row for each patient, and a column for each refit."""
        risks = self._risks(new)
        columns = pd.RangeIndex(1, risks.refits.shape[1] + 1, name="refit")
        return pd.DataFrame(risks.refits, risks.index, columns, copy=True)

    def classification(self, threshold: float, *, new: bool = False) -> pd.DataFrame:
        """Give each `risk`, and the share of refits across `threshold` (`changed`)."""
        risks, threshold = self._risks(new), check_number("threshold", threshold, low=0, high=1)
        above = (risks.refits >= np.float32(threshold)).mean(axis=1)
        changed = np.where(risks.original >= threshold, 1 - above, above)
        return pd.DataFrame({"risk": risks.original, "changed": changed}, risks.index)

    def calibration_curves(self) -> pd.DataFrame:
        """Tabulate each fit's smooth calibration curve in the training rows.

        Returns
        -------
        DataFrame
            Columns refit (0 is the original), predicted and observed, from the 1st to the 99th
            percentile of that fit's risks. A fit that gives everybody one risk has no curve.
        """
        scorer, risks, tables = self._check_scored().scorer, self._training, {}
        rows, weight = self._position[scorer.rows], scorer.population(self.time)
        for refit, each in enumerate([risks.original, *risks.refits.T]):
            risk = each[rows].astype(float)
            points, curve = curve_points(risk, weight), scorer.calibration(1 - risk, self.time)
            observed = curve.observed(points) if curve else np.nan
            tables[refit] = pd.DataFrame({"predicted": points, "observed": observed})
        return pd.concat(tables, names=["refit"]).reset_index("refit").reset_index(drop=True)

    def summary(self) -> Summary:
        """Describe the spread of the predictions, and the corrected scores."""
        table, weight = self.predictions, self._weight
        rows = {
            "Mean absolute difference": table["mape"].to_numpy(),
            f"Width of {LEVEL:.0%} range": (table["upper"] - table["lower"]).to_numpy(),
        }
        spread = pd.DataFrame(
            [
                [np.average(v, weights=weight), *quantiles(v, weight, [0.5, 0.9])]
                for v in rows.values()
            ],
            [*rows],
            ["mean", "median", "90th percentile"],
        )
        tables = {"Refits' risks, over the patients (spread only, not bias)": spread}
        if self._scores is not None:
            shown = self._scores[["apparent", "optimism", "corrected"]]
            names = [METRICS[metric][0].format(self.time) for metric in shown.index]
            tables["Scores, corrected by the .632+ rule"] = shown.set_axis(names)
        tables = {name: (each.round(3) + 0.0).map("{:.3f}".format) for name, each in tables.items()}
        return summarise("Instability of a survival model", self._facts, tables)

    def plot_predictions(self, ax: Axes | None = None, *, new: bool = False) -> Axes:
        """Draw the refits' risks against the original's, with the range of 95% of them."""
        refits = self._risks(new).refits
        return plots.plot_predictions(self.intervals(new=new), refits, LEVEL, self._label, ax)

    def plot_calibration(self, ax: Axes | None = None) -> Axes:
        """Draw `calibration_curves`."""
        return plots.plot_calibration(self.calibration_curves(), self._label, ax)

    def plot_mape(self, ax: Axes | None = None, *, new: bool = False) -> Axes:
        """Draw each patient's mean absolute difference against the original risk."""
        return plots.plot_mape(self.intervals(new=new), self._label, ax)

    def plot_classification(
        self, threshold: float, ax: Axes | None = None, *, new: bool = False
    ) -> Axes:
        """Draw `classification` against the original risk."""
        table = self.classification(threshold, new=new)
        return plots.plot_classification(table, float(threshold), self._label, ax)

    def __repr__(self) -> str:
        return str(self.summary())

    def _repr_html_(self) -> str:
        return self.summary()._repr_html_()

    def _risks(self, new: bool) -> Risks:
        if not check_flag("new", new):
            return self._training
        if self._new is None:
            raise ValueError("The refits are not kept, so give new rows to instability, as new=.")
        return self._new

    def _check_scored(self) -> Judge:
        if self._judge is None:
            raise ValueError(
                "Scoring (start, stop] rows as if they were patients looks into the future. Make "
                "a table with survbag.landmarks, and give instability that."
            )
        return self._judge
