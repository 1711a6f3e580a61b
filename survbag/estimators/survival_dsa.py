"""Cross-validated bagged D/S/A regression for censored times."""

import warnings
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, Self, cast

import numpy as np
from sklearn.utils.validation import check_is_fitted

from survbag.censoring.diagnostics import CensoringDiagnostics, diagnose
from survbag.censoring.kaplan_meier import KaplanMeierCensoring
from survbag.censoring.models import censoring_model, describe_notes, warn_once
from survbag.censoring.weights import Cap
from survbag.dsa.calibration import ScoreCurves
from survbag.dsa.losses.censored import CensoredLoss, CensoredResponse
from survbag.dsa.losses.families import Family
from survbag.dsa.losses.targets import LABELS
from survbag.dsa.predictor import CalibratedRegression
from survbag.dsa.procedure import Byproducts, Plan, fit_dsa
from survbag.dsa.regression import RegressionFold
from survbag.dsa.searches import EMPTY
from survbag.estimators.base import SurvivalEstimator
from survbag.estimators.dsa_base import DSAEstimator
from survbag.estimators.dsa_settings import refits_censoring
from survbag.estimators.estimator import outcome_or_data
from survbag.inputs.arguments import check_choice, read_horizon
from survbag.inputs.dsa_arguments import read_split_weights
from survbag.inputs.labelled import read_survival
from survbag.inputs.outcome import Outcome
from survbag.inputs.sample import Sample
from survbag.reporting.axes import Figure
from survbag.reporting.censoring_plot import plot_censoring
from survbag.reporting.dsa_summary import describe_procedure

LOSSES = {"doubly_robust": "doubly robust", "ipcw": "inverse probability of censoring weighted"}


@dataclass(repr=False, eq=False)
class SurvivalDSA(DSAEstimator, SurvivalEstimator):
    """Predict a censored time by an equation: cross-validated bagged D/S/A regression.

    Searches run on resamples, their polynomials are averaged, and cross-validation outside the
    bagging chooses among sizes and orders (Sinisi, Neugebauer and van der Laan 2005). The
    defaults add to the paper; `sinisi2005` gives its own settings.

    Parameters
    ----------
    maxsize : "auto" or int
        The most terms in a resample's model, forced ones included. "auto" allows 10 to 20
        besides those, growing with the number of events.
    basis : {"spline", "polynomial"}
        Terms are products of lines, hinges and indicators of missingness; or of powers.
    maxorderint : int
        The most distinct columns in a term. Each order up to this is tried.
    maxsumofpow : int
        The most factors in a term, repeats included. At 1, every term is a straight line.
    force : list of str, optional
        Candidates or their products that every model keeps, as in ``["age", "age*sex"]``.
    deletion, substitution : bool
        Whether to try these moves.
    screening : {"auto", "t", "pca", None}, list of str or dict
        How to rank columns inside each fold: by marginal t-statistics ("auto" does so when
        there are more columns than rows), as principal components, or by your own list of
        names, best first, or ranks by name.
    n_screened : int or list of int, optional
        How many ranked columns to keep, by default 30; with your own ranks, the cut-off.
        Cross-validation chooses from a list.
    bootstrap : {"efron", "rubin", "proper", None} or list of them
        None is one unbagged fit. Cross-validation chooses from a list.
    n_estimators : "auto" or int
        The number of resamples. "auto" is 100, with 40 in each fold. If each must read the rows
        anew, as polynomials do, these fall from 800 rows, to a fifth at 4,000.
    max_features : "auto", int or None
        Besides the full searches, bag searches without interactions that see only this many
        random columns a resample, which suits many weak predictors. None leaves them out.
    prior, prior_weight, resample_size
        For the proper bootstrap, as in `BaggedSurvivalTrees`.
    cv : "auto", int, splitter, fold labels, or list of (train, validation) rows
        A number gives folds stratified by status, and grouped by any `groups`. "auto" draws
        five; a blend of bagged models uses as many as it takes to validate on 5,000 events.
    nsplits : int
        How many times to repeat the cross-validation.
    selection : {"auto", "best", "blend"}
        Take the model of lowest risk, or average models with weights that fall with their
        risk. "auto" blends bagged models, and takes the best unbagged one.
    target : {"time", "log", "log1p"}
        Predict the mean of T, log(T) or log(T + 1), with T restricted to the horizon.
    horizon : "auto", number or None
        "auto" is the latest time that 20% of the rows reach or, if later, 30% of the events.
    loss : {"doubly_robust", "ipcw"}
        The paper's "ipcw" weights the observed rows; "doubly_robust" uses censored rows too.
    censoring : {"adaptive", "km", "cox", "hare", "auto"} or censoring model
        "adaptive" is Kaplan-Meier, or ridge Cox if censoring depends on the covariates.
    refit_censoring : "auto" or bool
        Whether to refit the censoring model on every resample. "auto" does so under "ipcw".
    max_weight, max_weight_share : float, optional
        A cap on inverse censoring weights, and one as a share of the training rows.
    center : bool
        Whether to centre columns before multiplying them, so that origins do not matter.
    extrapolate : bool
        Whether predictions may use values outside a column's training range.
    na_action : {"fail", "omit"}
        What to do with rows whose outcome is missing.
    random_state : int, optional
    n_jobs : int, optional
        By default all cores. It does not change the result.

    Attributes
    ----------
    residuals_ : ndarray of shape (n_rows,)
        The training response less its prediction. Under "ipcw", NaN for unobserved rows.
    rss_ : float
        Their weighted sum of squares.
    censoring_diagnostics_ : CensoringDiagnostics or None
        None with your own censoring weights.
    """

    _reader = staticmethod(read_survival)

    maxsize: int | str = "auto"
    _: KW_ONLY
    basis: str = "spline"
    bootstrap: Any = "efron"
    n_estimators: int | str = "auto"
    prior: Any = None
    prior_weight: float | str = "auto"
    resample_size: int | None = None
    target: str = "time"
    horizon: float | str | None = "auto"
    loss: str = "doubly_robust"
    censoring: Any = "adaptive"
    refit_censoring: bool | str = "auto"
    max_weight: float | None = None
    max_weight_share: float | None = None

    predictor_: CalibratedRegression = field(init=False)
    rss_: float = field(init=False)
    censoring_diagnostics_: CensoringDiagnostics | None = field(init=False)

    @classmethod
    def sinisi2005(cls, **overrides: Any) -> Self:
        """Make the estimator of the paper's DLBCL analysis, its five folds of adjacent rows too.

        With ``bootstrap=None`` it gives Table 5, and otherwise Table 6 up to resampling error.
        Keywords override the paper's settings.
        """
        from sklearn.model_selection import KFold

        paper: dict[str, Any] = {
            "basis": "polynomial",
            "maxsize": 10,
            "maxorderint": 3,
            "maxsumofpow": 3,
            "n_estimators": 100,
            "max_features": None,
            "cv": KFold(5),
            "selection": "best",
            "target": "log1p",
            "horizon": None,
            "loss": "ipcw",
            "censoring": KaplanMeierCensoring(ties="sinisi"),
            "refit_censoring": False,
            "max_weight": 5,
            "center": False,
            "extrapolate": True,
        }
        return cls(**(paper | overrides))

    def fit(
        self,
        X: Any,
        y: Any = None,
        sample_weight: Any = None,
        *,
        groups: Any = None,
        counts: Any = None,
        data: Any = None,
        censoring_weights: Any = None,
    ) -> Self:
        """Fit the model, as ``fit(formula, data)`` or ``fit(X, y)``.

        Parameters
        ----------
        X, y, sample_weight, groups, counts, data
            As for `Cox.fit`. The formula's right side, or `X`, holds the candidates.
        censoring_weights : array of shape (n_rows,) or (n_splits + 1, n_rows), optional
            Your own weights, in place of a censoring model's: for all fits, or for each split
            and then the final fit. The loss is then "ipcw", and "auto" sets no horizon.
            Weights by split keep all five folds of ``cv="auto"``.
        """
        y = outcome_or_data(y, data)
        sample = read_survival(X, y, sample_weight, groups, self.na_action, counts)
        # Not in the plan: a fold may lack the first event or the last row by chance.
        _check_horizon(read_horizon(self.horizon), sample.outcome)
        return self._learn(sample, censoring_weights=censoring_weights)

    @property
    def horizon_(self) -> float:
        """The horizon; infinite if there is none."""
        return self.predictor_.target.horizon

    def predict_response(self, X: Any) -> np.ndarray:
        """Evaluate the polynomial: the predicted mean of the target. `predict` is its negative."""
        return self._response(X)[0]

    def predict_time(self, X: Any) -> np.ndarray:
        """Predict a time from 0 to the horizon: the restricted mean, or for logs geometric mean."""
        check_is_fitted(self)
        return self.predictor_.target.time(self.predict_response(X))

    def plot_censoring(self) -> Figure:
        """Draw G over time beside a histogram of the censoring weights."""
        check_is_fitted(self)
        if self.censoring_diagnostics_ is None:
            raise ValueError("This fit had censoring_weights, and so no censoring model to draw.")
        return plot_censoring(self.censoring_diagnostics_, self.time_unit_)

    def _quantity(self) -> str:
        label = LABELS[self.predictor_.target.kind].format("survival time")
        return label + f" up to {self.horizon_:.3g}" * bool(np.isfinite(self.horizon_))

    def _plan(self, sample: Sample, censoring_weights: Any = None) -> Plan:
        model = censoring_model(self.censoring) if censoring_weights is None else None
        loss = check_choice("loss", self.loss, LOSSES) if model else "ipcw"
        horizon = read_horizon(self.horizon) or (None if model else np.inf)

        def make_loss(n_splits: int) -> CensoredLoss:
            return CensoredLoss(
                sample,
                check_choice("target", self.target, LABELS),
                horizon,
                model.bind(sample)
                if model
                else read_split_weights("censoring_weights", censoring_weights, n_splits, sample),
                loss == "doubly_robust",
                refits_censoring(self.get_params(deep=False)),
                Cap.read(self.max_weight, self.max_weight_share),
            )

        return self._plan_search(
            sample, Family(1), sample.outcome.event, make_loss, censoring_weights
        )

    def _fit(self, sample: Sample, plan: Plan) -> Byproducts:
        self.search_, byproducts = fit_dsa(plan)
        polynomial = byproducts.polynomial
        response = cast(CensoredResponse, cast(RegressionFold, byproducts.fold).response)
        fitted = polynomial.values(sample.values)[0]
        curves = ScoreCurves.learn(sample, byproducts, response.target, fitted)
        self.predictor_ = CalibratedRegression(polynomial, response.target, curves)
        residuals = response.y[:, 0] - fitted
        self.residuals_ = sample.as_given(np.where(response.weight > 0, residuals, np.nan))
        self.rss_ = float(sample.weights.given * response.weight @ residuals**2)

        self.facts_["Target"] = response.target.describe(sample.outcome.time)
        model = None if response.G is None else censoring_model(self.censoring)
        self.facts_["Loss"] = LOSSES[self.loss if model else "ipcw"]
        self.facts_["Censoring model"] = (
            model.describe_fit(response.G) if model else "the user's own weights"
        )
        self.censoring_diagnostics_ = None
        if response.G is not None:
            self.censoring_diagnostics_ = diagnose(response.G, sample, self.horizon_, response.cap)
            self.facts_ |= self.censoring_diagnostics_.facts()
        if notes := byproducts.notes:
            self.facts_["Fallbacks"] = describe_notes(notes)
        self.facts_ |= describe_procedure(plan, self.search_, len(polynomial.terms) - 1)
        warn_once({note: n for note, n in notes.items() if note not in EMPTY}, stacklevel=5)
        return byproducts

    def _held_out(self, sample: Sample, byproducts: Byproducts, times: np.ndarray) -> np.ndarray:
        return ScoreCurves.held_out(sample, byproducts, self.predictor_.target, times)


def _check_horizon(horizon: float | None, outcome: Outcome) -> None:
    """Catch a horizon outside the follow-up, as one in the wrong unit is."""
    if horizon is None:
        return
    time, event = outcome.time, outcome.event
    first, last = time[event].min(), time.max()
    if horizon <= first:
        raise ValueError(
            f"No event precedes horizon={horizon:g}: the first is at {first:g}. Give the horizon "
            "in the unit of the times."
        )
    if last < horizon < np.inf and not event[time == last].all():
        warnings.warn(
            f"Follow-up ends at {last:g}, so the mean up to horizon={horizon:g} is unknown. "
            "Choose an earlier horizon.",
            stacklevel=3,
        )
