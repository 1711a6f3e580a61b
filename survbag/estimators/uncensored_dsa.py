"""D/S/A regression for Gaussian, binomial and multinomial outcomes."""

import warnings
from typing import Any, Self, cast

import numpy as np
import pandas as pd
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.utils.validation import check_is_fitted

from survbag.consistency import require
from survbag.dsa.losses.families import Family
from survbag.dsa.losses.response import CompleteLoss
from survbag.dsa.predictor import Regression
from survbag.dsa.procedure import Plan, fit_dsa
from survbag.dsa.regression import RegressionProblem
from survbag.estimators.dsa_base import DSAEstimator
from survbag.estimators.estimator import outcome_or_data
from survbag.explaining.equation import regression_equation
from survbag.inputs.arguments import check_integer
from survbag.inputs.dsa_arguments import read_split_weights
from survbag.inputs.labelled import read_classification, read_new_response, read_regression
from survbag.inputs.messages import show
from survbag.inputs.sample import Sample
from survbag.reporting.dsa_summary import describe_procedure
from survbag.reporting.summary import Summary


class UncensoredDSA(DSAEstimator):
    """What `DSARegressor` and `DSAClassifier` share."""

    def fit(
        self,
        X: Any,
        y: Any = None,
        sample_weight: Any = None,
        *,
        groups: Any = None,
        counts: Any = None,
        data: Any = None,
        split_weights: Any = None,
    ) -> Self:
        """Fit the model, as ``fit(formula, data)`` or ``fit(X, y)``.

        Parameters
        ----------
        X, y, sample_weight, groups, counts, data
            As for `Cox.fit`. The formula's right side, or `X`, holds the candidates.
        split_weights : array of shape (n_splits + 1, n_rows), optional
            Weights on the loss for each split and then the final fit, such as inverse
            probabilities that you estimated from each split's training rows.
        """
        y = outcome_or_data(y, data)
        sample = self._reader(X, y, sample_weight, groups, self.na_action, counts)
        if isinstance(X, str) and not sample.design.columns and self.maxsize != 0:
            warnings.warn(
                "The formula lists no candidates, so the model is a constant. To search every "
                "column, which ~ 1 means in R's DSA, write ~ . instead.",
                stacklevel=2,
            )
        return self._learn(sample, split_weights=split_weights)

    def predict_response(self, X: Any) -> np.ndarray:
        """Evaluate the polynomial: the mean, the logit, or each later class's logit."""
        values = self._response(X)
        return values[0] if len(values) == 1 else values.T

    def equation(self, *, digits: int = 7) -> Summary:
        """Write out all that is needed to compute a prediction, as lines that R can also run."""
        polynomial, classes = self.polynomial_, getattr(self, "levels_", None)
        digits = check_integer("digits", digits, low=1, high=17)
        return regression_equation(type(self).__name__, polynomial, self.design_, classes, digits)

    def _plan(self, sample: Sample, split_weights: Any = None) -> Plan:
        def make_loss(n_splits: int) -> CompleteLoss:
            weights = read_split_weights("split_weights", split_weights, n_splits, sample)
            return CompleteLoss(np.array(sample.y, order="C"), weights)

        return self._plan_search(
            sample, Family(sample.y.shape[1]), sample.y.argmax(axis=1), make_loss, split_weights
        )

    def _fit(self, sample: Sample, plan: Plan) -> None:
        family = cast(RegressionProblem, plan.problem).family
        self.search_, byproducts = fit_dsa(plan)
        self.predictor_ = Regression(byproducts.polynomial)
        residuals = sample.y - family.mean(self.predictor_.response(sample.values)).T
        residuals = sample.as_given(residuals)
        self.residuals_ = residuals[:, -1].copy() if family.n_outputs == 1 else residuals
        if sample.classes is not None:
            self.levels_ = sample.classes
            first, *later = sample.classes.tolist()
            self.facts_["Log odds"] = f"of {show(later)} against {first!r}"
        self.facts_["Risk"] = family.loss_name
        self.facts_ |= describe_procedure(plan, self.search_, len(byproducts.polynomial.terms) - 1)


class DSARegressor(RegressorMixin, UncensoredDSA):
    """Predict a numeric outcome by a polynomial that D/S/A and cross-validation choose.

    The parameters are those of `SurvivalDSA` that do not concern censoring. By default the fit is
    unbagged, with ``basis="polynomial"`` and ``maxsize=10``.

    Attributes
    ----------
    residuals_ : ndarray of shape (n_rows,)
    """

    _reader = staticmethod(read_regression)

    def predict(self, X: Any) -> np.ndarray:
        """Predict the outcome's mean."""
        return self.predict_response(X)

    def score(
        self, X: Any, y: Any = None, sample_weight: Any = None, *, counts: Any = None
    ) -> float:
        """Measure R squared; after a formula, `X` may hold the outcome too."""
        from sklearn.metrics import r2_score

        check_is_fitted(self)
        reader, response = read_new_response(self.design_, X, y, self.na_action)
        reader.repeat(counts)
        observed = response.numbers(reader.rows, reader.kept.index)
        weight = reader.weights(sample_weight)
        return float(r2_score(observed, self.predict(reader.kept), sample_weight=weight))


class DSAClassifier(ClassifierMixin, UncensoredDSA):
    """Predict a class by polynomial logits that D/S/A and cross-validation choose.

    The outcome is a class, or counts as in ``"cbind(successes, failures) ~ ."``. Models are
    fitted by maximum likelihood, and ranked by the squared error of their probabilities with
    two classes, and by log-likelihood with more. The parameters are those of `DSARegressor`.

    Attributes
    ----------
    classes_ : ndarray
        Sorted, as scikit-learn requires: the order of `predict_proba`'s columns.
    levels_ : ndarray
        The classes in the order of a formula's factor, and otherwise sorted. Each logit compares
        a later one with the first, and `residuals_` is in this order.
    residuals_ : ndarray of shape (n_rows,) or (n_rows, n_classes)
        Observed less predicted proportions.
    """

    _reader = staticmethod(read_classification)
    levels_: np.ndarray

    @property
    def classes_(self) -> np.ndarray:
        """The classes, sorted."""
        return np.sort(self.levels_)

    def predict_proba(self, X: Any) -> np.ndarray:
        """Predict the probability of each of `classes_`."""
        values = self._response(X)
        return Family(len(self.levels_)).mean(values)[self.levels_.argsort()].T

    def predict(self, X: Any) -> np.ndarray:
        """Predict the likeliest class."""
        likeliest = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likeliest]

    def score(
        self, X: Any, y: Any = None, sample_weight: Any = None, *, counts: Any = None
    ) -> float:
        """Measure the share of rows, or of trials, classed rightly; `X` as for `DSARegressor`."""
        check_is_fitted(self)
        reader, response = read_new_response(self.design_, X, y, self.na_action)
        reader.repeat(counts)
        classes, tallies = response.classes(reader.rows, reader.kept.index)
        if set(classes).isdisjoint(self.classes_):
            raise ValueError(f"y has {show(classes)}, but the classes are {show(self.classes_)}.")
        right = self.predict(reader.kept)[:, None] == classes
        weighted = reader.weights(sample_weight)[:, None] * tallies
        return float(weighted[right].sum() / weighted.sum())

    def _check_state(self) -> None:
        super()._check_state()
        require(len(self.levels_) > 1, "the classes")

    def _label_outputs(self, table: pd.DataFrame) -> pd.Series | pd.DataFrame:
        if len(self.classes_) == 2:
            return super()._label_outputs(table)
        return table.set_axis(self.levels_[1:], axis="columns")
