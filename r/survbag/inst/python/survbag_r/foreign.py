"""R's own models, such as coxph, as estimators that `compare` and `validate` can drive."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NoReturn

import numpy as np

from survbag.estimators.base import SurvivalEstimator
from survbag.inputs.sample import Sample
from survbag.parallel import on_calling_thread
from survbag.survival.predictor import Predictor


@dataclass
class RPredictor(Predictor):
    """Asks R's `predict(rows, times, cause)` for risks. Rows count from 1, in R's own data."""

    predict: Callable
    causes: tuple[str, ...]
    cause: Any  # the only one that is scored, or None
    horizon: float = np.nan  # the last time that was asked for

    def inputs(self, sample: Sample, rows: np.ndarray) -> np.ndarray:
        """Name the rows, since R has the columns."""
        return sample.rows[rows] + 1.0

    def features(self) -> np.ndarray:
        """Read none."""
        return np.empty(0, np.intp)

    def n_causes(self) -> int:
        """Count the kinds of event."""
        return len(self.causes) or 1

    def risk(self, values: np.ndarray, n_jobs: int | None = None) -> np.ndarray:
        """Rank by the risk at the horizon, as R's models share no other score."""
        return self.cause_risk(values, 1)

    def cause_risk(self, values: np.ndarray, code: int, n_jobs: int | None = None) -> np.ndarray:
        """Rank by one cause's risk at the horizon."""
        return self._ask(values, np.array([self.horizon]), code)[:, 0]

    def curves(
        self, values: np.ndarray, times: np.ndarray, n_jobs: int | None = None
    ) -> np.ndarray:
        """Predict survival from one kind of event."""
        return 1 - self._ask(values, times, 1)

    def states(
        self,
        values: np.ndarray,
        times: np.ndarray,
        codes: Sequence[int],
        given: np.ndarray | None = None,
        n_jobs: int | None = None,
    ) -> np.ndarray:
        """Predict survival, or each cause's incidence."""
        self.horizon = times[-1]
        if not self.causes:
            return super().states(values, times, codes, given, n_jobs)
        if given is not None:
            raise ValueError("With competing risks, given= is only for survbag's own models.")
        risks = np.array([self._ask(values, times, code) for code in codes])
        if self.cause is None and risks.any() and (risks == risks[0]).all():
            raise ValueError(
                "predictRisk() gives the same risks for every cause, so the model is for only one "
                "of them. Say which, with cause=."
            )
        return risks

    def _ask(self, rows: np.ndarray, times: np.ndarray, code: int) -> np.ndarray:
        cause = self.causes[code - 1] if self.causes else None
        return on_calling_thread(lambda: np.array(self.predict(rows, times, cause)))


@dataclass(repr=False, eq=False)
class RModel(SurvivalEstimator):
    """`learn(rows, seed)` fits in R, and gives the function that an `RPredictor` asks."""

    _specials: ClassVar = ("strata", "offset")
    _outcomes: ClassVar = ("entry", "causes")
    _splits_causes: ClassVar = False
    learn: Callable
    cause: Any = None
    na_action: str = "omit"
    random_state: int | None = None

    def importance(self) -> NoReturn:
        """Refuse."""
        raise NotImplementedError

    def _plan(self, sample: Sample) -> None:
        if not sample.weights.are_equal:
            raise ValueError("Other packages' models cannot be refitted with weights.")

    def _fit(self, sample: Sample, plan: Any) -> None:
        predict = on_calling_thread(lambda: self.learn(sample.rows + 1.0, self.random_state))
        self.predictor_ = RPredictor(predict, sample.outcome.causes, self.cause)


def already_fitted(predict: Callable, formula: str, cohort: Any, cause: Any) -> RModel:
    """Wrap a model that R has fitted. The cohort only tells it how the outcome is written."""
    model = RModel(lambda rows, seed: predict, cause).fit(formula, cohort)
    # Otherwise the cohort would seem to be its training data.
    model.facts_["Rows"] = "unknown"
    return model
