"""Censoring by the user's own function or estimator, in R or Python."""

import zlib
from collections import Counter
from dataclasses import KW_ONLY, dataclass
from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.utils.validation import has_fit_parameter

from survbag.censoring import bridge
from survbag.censoring.base import FLOOR, CensoringModel, CensoringSurvival, check_floor
from survbag.censoring.covariates import Covariates, on_covariates
from survbag.censoring.entry import refuse_entry
from survbag.censoring.kaplan_meier import BoundKaplanMeier
from survbag.inputs.outcome import Outcome
from survbag.inputs.sample import Sample
from survbag.inputs.weights import rows_for
from survbag.parallel import on_calling_thread
from survbag.survival.curves import read_functions, steps_taken, thin

MOST_ROWS = 100_000
MOST_CELLS = 20_000_000


@dataclass(repr=False, eq=False)
class CustomCensoring(CensoringModel):
    """Estimate censoring by your own model. At most 100,000 rows.

    Parameters
    ----------
    model : estimator, function or str
        An estimator with ``fit(X, y)`` and ``predict_survival_function(X)``, as in survbag and
        scikit-survival: a clone is fitted with censoring as the event. Or a function, in
        Python, from rpy2, or as R source text, of ``(time, censored, x, weights, newx, times)``:
        it learns from the first four and returns P(censored after `times`), a row for each row
        of `newx`. `x` and `newx` are data frames, dummy-coded and with missing values filled.
        `model` is not written to saved models.
    formula : str, optional
        The covariates, as in ``"~ age + log(bili)"``; they may be any columns of the data.
        By default, those of the outcome's model.
    floor : float, default=0.01
        The least value of G.
    """

    model: Any
    formula: str | None = None
    _: KW_ONLY
    floor: float = FLOOR

    def describe(self) -> str:
        """Name the model for a summary."""
        kind = type(self.model).__name__ if hasattr(self.model, "fit") else "function"
        return f"the user's {kind} {on_covariates(self.formula)}"

    def for_storage(self) -> Self:
        """Copy the settings without the model, so that a saved file holds no code."""
        return type(self)(None, self.formula, floor=self.floor)

    def bind(self, sample: Sample) -> "BoundCustom":
        """Encode the covariates and choose the times, once for all fits."""
        refuse_entry(sample.outcome, "CustomCensoring")
        model = self.model
        if not (isinstance(model, str | bridge.Packed) or is_custom(model)):
            raise TypeError(
                "CustomCensoring needs a function, R source text, or an estimator with fit and "
                f"predict_survival_function, not {type(model).__name__}. Saved models leave it "
                "out: to fit one again, pass it with set_params(censoring__model=...)."
            )
        if len(sample) > MOST_ROWS:
            raise ValueError(
                f'CustomCensoring is limited to {MOST_ROWS:,} rows; use censoring="cox".'
            )
        if isinstance(model, str):
            bridge.require("base")
        return BoundCustom(
            model=bridge.serialise(model) if bridge.is_r_object(model) else model,
            outcome=sample.outcome.censoring(),
            covariates=Covariates.read(self.formula, sample),
            grid=thin(np.append(0.0, sample.outcome.time), MOST_CELLS // len(sample)),
            floor=check_floor(self.floor),
            fallback=BoundKaplanMeier(sample.outcome),
        )


def is_custom(model: Any) -> bool:
    """Tell whether `model` is a function or an estimator, and not a class."""
    return not isinstance(model, type) and (callable(model) or hasattr(model, "fit"))


@dataclass(frozen=True)
class TabulatedSurvival(CensoringSurvival):
    """For each row, G just before each time of `grid`, and then at the last of them."""

    grid: np.ndarray
    values: np.ndarray

    def unfloored(self, rows: np.ndarray, times: np.ndarray) -> np.ndarray:
        """Read G just before the next time of the grid: exact, if it steps only at those."""
        return self.values[np.asarray(rows)[:, None], steps_taken(self.grid, times, before=True)]


@dataclass(frozen=True)
class BoundCustom:
    """A sample with censoring as its event, and the user's model: text or bytes if in R."""

    model: Any
    outcome: Outcome
    covariates: Covariates
    grid: np.ndarray
    floor: float
    fallback: BoundKaplanMeier

    def fit(self, weights: np.ndarray) -> CensoringSurvival:
        """Run the model; with nobody censored G is 1, and the model is not called."""
        if not weights @ self.outcome.event:
            return self.fallback.fit(weights)
        x = self.covariates.filled(weights)
        times = np.append(np.nextafter(self.grid[1:], 0), self.grid[-1])
        notes: Counter[str] = Counter()
        if isinstance(self.model, str | bytes):
            survival, notes = self._run_in_r(x, weights, times)
        else:
            run = self._run_estimator if hasattr(self.model, "fit") else self._run_function
            # The user's code may call R itself, or be unsafe on threads.
            frame = pd.DataFrame(x, columns=self.covariates.names)
            survival = on_calling_thread(partial(run, frame, weights, times))
        survival = _checked(survival, (len(x), len(times)))
        values = np.hstack((np.ones((len(x), 1)), survival))
        return TabulatedSurvival(self.floor, notes, self.grid, values)

    def _run_in_r(
        self, x: np.ndarray, weights: np.ndarray, times: np.ndarray
    ) -> tuple[np.ndarray, Counter[str]]:
        table = np.vstack((self.outcome.time, self.outcome.event, weights, x.T))
        model = [self.model] if isinstance(self.model, str) else self.model
        # The resample seeds R, so that neither the order of the fits nor their process matters.
        settings = np.append(zlib.crc32(weights.tobytes()) >> 1, times)
        reply = bridge.call("custom", table, settings, model, self.covariates.names)
        if reply.error is not None:
            raise RuntimeError(f"The censoring model's R function stopped: {reply.error}")
        notes = Counter(f"the R function warned: {note}" for note in reply.notes)
        return reply.numbers[2:].reshape(reply.numbers[:2].astype(int)), notes

    def _run_function(self, x: pd.DataFrame, weights: np.ndarray, times: np.ndarray) -> Any:
        used = weights > 0
        censored = self.outcome.event[used].astype(float)
        survival = self.model(self.outcome.time[used], censored, x[used], weights[used], x, times)
        return np.array(survival, dtype=float)

    def _run_estimator(self, x: pd.DataFrame, weights: np.ndarray, times: np.ndarray) -> Any:
        model = clone(self.model, safe=False)
        y = self.outcome.as_surv()
        if has_fit_parameter(model, "sample_weight"):
            rows = weights.nonzero()[0]
            model.fit(x.iloc[rows], y[rows], sample_weight=weights[rows])
        else:
            rows = rows_for(weights, np.lexsort((self.outcome.time, self.outcome.event)), MOST_ROWS)
            model.fit(x.iloc[rows], y[rows])
        return read_functions(model.predict_survival_function(x), times)


def _checked(survival: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    if survival.shape != shape:
        raise ValueError(
            f"The censoring model gave an array of shape {survival.shape}; it must have a row "
            f"for each row of newx and a column for each of times: {shape}."
        )
    if not ((survival >= 0) & (survival <= 1 + 1e-9)).all():
        raise ValueError("The censoring model gave values that are missing or outside 0 to 1.")
    if (np.diff(survival) > 1e-9).any():
        raise ValueError(
            "The censoring model gave curves that rise; it must give P(censored after each time), "
            "not the distribution function."
        )
    return survival
