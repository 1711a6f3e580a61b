"""What a comparison keeps, and how its methods read a model, a time and a cause."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from survbag.inputs.arguments import check_choice, read_times
from survbag.inputs.messages import show
from survbag.inputs.status import find_cause
from survbag.metrics.scorer import Scorer
from survbag.reporting.axes import of_cause, time_label, time_name
from survbag.validation.cohort import Cohort
from survbag.validation.predictions import Predictions
from survbag.validation.tables import stack_causes


class Scored(NamedTuple):
    """What is kept of one cause."""

    scorer: Scorer
    predictions: Mapping[str, Predictions]
    prediction_error: pd.DataFrame


@dataclass(frozen=True, repr=False, eq=False)
class HeldOut:
    """Each model's predictions for the scored rows."""

    times: np.ndarray
    _scored: Mapping[int, Scored]  # by the cause's code
    _cohort: Cohort

    @property
    def _causes(self) -> tuple[str, ...]:
        return self._cohort.sample.outcome.causes

    def _list_predictions(self) -> pd.DataFrame:
        cohort, n_times = self._cohort, len(self.times)
        table, source = cohort.sample.table, cohort.sample.rows[cohort.rows]
        # The patients that a count made of one row have one prediction in a fold.
        once = np.unique(source * (cohort.fold.max() + 1) + cohort.fold, return_index=True)[1]
        each = np.tile(once, n_times)

        def of_model(name: str, held: Predictions) -> pd.DataFrame:
            columns = {
                "model": name,
                "time": self.times.repeat(len(once)),
                "row": source[each],
                "fold": cohort.fold[each] + 1,
                "risk": 1 - held.survival[:, once].ravel(),
                "score": held.risk[each],
            }
            return pd.DataFrame(columns)

        by_cause = {
            code: pd.concat([of_model(*pair) for pair in scored.predictions.items()])
            for code, scored in self._scored.items()
        }
        listed = stack_causes(by_cause, self._causes)
        return listed.set_axis(table.index[listed["row"].to_numpy()])

    def _code(self, cause: Any) -> int:
        first = next(iter(self._scored))
        if cause is None and len(self._scored) == 1:
            return first
        if (code := find_cause(self._causes, cause)) not in self._scored:
            raise ValueError(
                f"Only the cause {show([self._causes[first - 1]])} was scored. For the others, "
                "leave cause= out of compare or validate."
            )
        return code

    def _of(self, cause: Any) -> Scored:
        return self._scored[self._code(cause)]

    def _rows_of(self, table: pd.DataFrame, code: int) -> pd.DataFrame:
        return table[table["cause"] == self._causes[code - 1]] if self._causes else table

    def _at(self, time: Any, cause: Any) -> tuple[Scorer, float, dict[str, np.ndarray]]:
        """Give the scorer, the time, and each model's chances of escaping the cause until then."""
        index, (scorer, predictions, _) = self._position(time), self._of(cause)
        chances = {name: held.survival[index] for name, held in predictions.items()}
        return scorer, self.times[index], chances

    def _name(self, model: str | None, argument: str = "model") -> str:
        names = tuple(next(iter(self._scored.values())).predictions)
        return names[0] if model is None else check_choice(argument, model, names)

    def _position(self, time: Any) -> int:
        if time is None:
            return len(self.times) - 1
        asked = read_times(time, self._cohort.sample.time_unit)
        distance = np.abs(self.times - asked[0])
        # The tolerance accepts a time copied from the printed table.
        if len(asked) != 1 or distance.min() > 1e-5 * asked[0]:
            scored = ", ".join(f"{at:g}" for at in self.times)
            raise ValueError(
                f"time must be one of {scored}. For others, pass times= to compare or validate."
            )
        return int(distance.argmin())

    def _naming(self, cause: Any, preposition: str) -> str:
        return of_cause(preposition, self._causes, self._code(cause))

    def _risk_label(self, time: Any, cause: Any) -> str:
        when = time_name(self.times[self._position(time)], self._cohort.sample.time_unit)
        return f"risk{self._naming(cause, 'of')} by {when}"

    @property
    def _time_label(self) -> str:
        return time_label(self._cohort.sample.time_unit)
