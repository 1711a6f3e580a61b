"""What all estimators share."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, ClassVar, Self, cast

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from survbag.inputs.arguments import check_choice, check_jobs
from survbag.inputs.design import Design
from survbag.inputs.formula.specials import refuse_specials
from survbag.inputs.outcome import Outcome
from survbag.inputs.ranges import ranges
from survbag.inputs.sample import Sample
from survbag.parallel import one_blas_thread
from survbag.reporting.axes import Axes
from survbag.reporting.importance import BLENDED, Measure, plot_importance
from survbag.reporting.summary import describe_status, describe_weights
from survbag.storage import Saveable
from survbag.storage.state import Sometimes
from survbag.validation.fits import FOR_ANY_OUTCOME
from survbag.validation.missing import warn_of_lost


def outcome_or_data(y: Any, data: Any) -> Any:
    """Take the second argument of a fit, which after a formula may be given as ``data=``."""
    if y is not None and data is not None:
        raise TypeError("Give the data once: either as the second argument or as data=.")
    return data if y is None else y


class Estimator(Saveable, BaseEstimator, ABC):
    """A model that remembers how its training data were coded.

    A fit's whole state is the annotated attributes that end in "_", and those are what is saved.
    """

    # Which of strata() and offset() the model has a meaning for.
    _specials: ClassVar[tuple[str, ...]] = ()
    # Which of "entry" and "causes" it can fit.
    _outcomes: ClassVar[tuple[str, ...]] = ()
    # What `importance` measures.
    _measure: ClassVar[Measure] = BLENDED
    na_action: str
    n_jobs: int | None = None
    design_: Design
    facts_: dict[str, str]
    time_unit_: str | None
    feature_names_in_: Sometimes[np.ndarray]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.target_tags.required = True
        return tags

    @property
    def _repr_html_(self) -> Callable[[], str]:
        """Show a fit as its summary, and a model that is not fitted as scikit-learn does."""
        diagram = super()._repr_html_
        return cast(Any, self).summary()._repr_html_ if "facts_" in vars(self) else diagram

    def _repr_mimebundle_(self, **options: Any) -> dict[str, str]:
        shown = {"text/plain": repr(self)}
        if draw := getattr(self, "_repr_html_", None):
            shown["text/html"] = draw()
        return shown

    @property
    def n_features_in_(self) -> int:
        """The number of the data's columns that are read."""
        return len(self.design_.inputs)

    @property
    def feature_importances_(self) -> np.ndarray:
        """The `importance` of each column that is read, in order, for scikit-learn's selectors."""
        importance = self.importance()["importance"]
        if set(self.design_.variables) != set(self.design_.inputs):
            raise AttributeError("The formula's terms are not plain columns: use importance().")
        return importance[list(self.design_.inputs)].to_numpy(copy=True)

    def _plan(self, sample: Sample) -> Any:
        """Check every argument against the data, and do no work."""

    @abstractmethod
    def _fit(self, sample: Sample, plan: Any) -> Any: ...

    def _learn(self, sample: Sample, **options: Any) -> Self:
        """Replace any earlier fit; `options` go to `_plan`."""
        return self._follow(sample, self._prepare(sample, **options))

    def _prepare(self, sample: Sample, **options: Any) -> Any:
        """Refuse what the model cannot fit, and make its plan."""
        self._check_arguments_present()
        refuse_specials(sample.design, type(self).__name__, self._specials)
        sample.refuse_outcomes(type(self).__name__, self._outcomes, FOR_ANY_OUTCOME)
        return self._plan(sample, **options)

    def _follow(self, sample: Sample, plan: Any) -> Self:
        with self._fitting(sample):
            self._fitter(sample)(sample, plan)
        return self

    @contextmanager
    def _fitting(self, sample: Sample) -> Iterator[None]:
        self._forget()
        try:
            self._remember(sample)
            with one_blas_thread():
                yield
        except BaseException:
            # Half of a new fit beside half of an old one would predict nonsense.
            self._forget()
            raise

    def _fitter(self, sample: Sample) -> Callable[[Sample, Any], None]:
        return self._fit

    @abstractmethod
    def importance(self) -> pd.DataFrame:
        """Rank the variables, the most important first."""

    def plot_importance(self, top: int = 20, ax: Axes | None = None, **options: Any) -> Axes:
        """Draw the `top` rows of `importance`, which takes the `options`, such as `cause`."""
        table = self.importance(**options)
        return plot_importance(table, self._measure_of(options.get("cause")), top, ax)

    def _measure_of(self, cause: Any) -> Measure:
        return self._measure

    def _forget(self) -> None:
        for name in [name for name in vars(self) if name.endswith("_")]:
            delattr(self, name)

    def _remember(self, sample: Sample) -> None:
        n_missing = ranges(sample.values)[2]
        complete = np.zeros(len(n_missing), bool)
        complete[sample.varying] = n_missing[sample.varying] == 0
        design = self.design_ = replace(sample.design, complete=complete)
        # As in scikit-learn, a frame's columns have names only if they are labelled by strings.
        labels = getattr(sample.table.source, "columns", ())
        if design.named and any(isinstance(label, str) for label in labels):
            self.feature_names_in_ = np.array(design.inputs, dtype=object)
        self.time_unit_ = sample.time_unit
        facts: dict[str, object] = {"Rows": len(sample)}
        if isinstance(sample.y, Outcome):
            facts["Events"] = int(sample.outcome.event.sum())
            facts |= describe_status(sample)
        if sample.n_dropped:
            facts["Rows dropped"] = f"{sample.n_dropped} with a missing outcome"
        facts |= describe_weights(sample)
        facts["Variables"] = len(design.variables)
        if n_missing.any():
            n_variables = len(np.unique(design.feature_variable[n_missing > 0]))
            facts["Missing values"] = f"{n_missing.sum():.0f} in {n_variables} of the variables"
        if sample.time_unit:
            facts["Time unit"] = sample.time_unit
        self.facts_ = {label: str(fact) for label, fact in facts.items()}

    def _check_state(self) -> None:
        check_jobs(self.n_jobs)
        check_choice("na_action", self.na_action, ("fail", "omit"))

    def _facts(self) -> dict[str, object]:
        check_is_fitted(self)
        return dict(self.facts_)

    def _features(self) -> np.ndarray | None:
        """List the features that new rows must supply, or None for all."""
        check_is_fitted(self)
        return cast(Any, self).predictor_.features()

    def _encode(self, X: Any) -> np.ndarray:
        features = self._features()
        values = self.design_.encode(X, features)
        warn_of_lost(self.design_, values, features)
        return values
