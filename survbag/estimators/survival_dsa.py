"""Cross-validated bagged D/S/A regression for censored times."""

import warnings
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from sklearn.model_selection import KFold
from sklearn.utils.validation import check_is_fitted

from survbag.censoring.diagnostics import diagnose
from survbag.censoring.kaplan_meier import KaplanMeierCensoring
from survbag.censoring.models import censoring_model, describe_notes, warn_once
from survbag.censoring.weights import read_horizon
from survbag.dsa.calibration import ScoreCurves
from survbag.dsa.fold import EMPTY
from survbag.dsa.losses.censored import CensoredLoss, CensoredResponse
from survbag.dsa.losses.families import Family
from survbag.dsa.losses.targets import LABELS
from survbag.estimators.base import SurvivalEstimator, outcome_or_data
from survbag.estimators.dsa_base import DSAEstimator
from survbag.inputs.arguments import check_choice, check_flag
from survbag.inputs.dsa_arguments import read_split_weights
from survbag.inputs.labelled import read_survival
from survbag.inputs.sample import Sample
from survbag.reporting.censoring_plot import plot_censoring

if TYPE_CHECKING:
    from matplotlib.figure import Figure

LOSSES = {"doubly_robust": "doubly robust", "ipcw": "inverse probability of censoring weighted"}


class SurvivalDSA(DSAEstimator, SurvivalEstimator):
    """Predict a censored time by a polynomial: cross-validated bagged D/S/A regression.

    Searches run on resamples, their polynomials are averaged, and cross-validation outside the
    bagging chooses among sizes and orders (Sinisi, Neugebauer and van der Laan 2005). The
    defaults add to the paper; `sinisi2005` gives its own settings.

    Parameters
    ----------
    maxsize : int
        The most terms in a resample's model, forced ones included.
    maxorderint : int
        The most distinct columns in a term. Each order up to this is tried.
    maxsumofpow : int
        The largest sum of a term's powers.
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
    n_estimators : int
        The number of resamples.
    max_features : "auto", int or None
        Besides the full searches, bag searches without interactions that see only this many
        random columns a resample, which suits many weak predictors. None leaves them out.
    prior, prior_weight, resample_size
        For the proper bootstrap, as in `BaggedSurvivalTrees`.
    cv : int, splitter, fold labels, or list of (train, validation) rows
        A number gives folds stratified by status, and grouped by any `groups`.
    nsplits : int
        How many times to repeat the cross-validation.
    selection : {"auto", "best", "blend"}
        Take the model of lowest risk, or average models with weights that fall with their
        risk. "auto" blends bagged models, and takes the best unbagged one.
    target : {"time", "log", "log1p"}
        Predict the mean of T, log(T) or log(T + 1), with T restricted to the horizon.
    horizon : "auto", number or None
        "auto" is the latest time to which a fifth of the rows are followed, or none if no row
        is censored.
    loss : {"doubly_robust", "ipcw"}
        The paper's "ipcw" weights the observed rows; "doubly_robust" uses censored rows too.
    censoring : {"km", "cox", "hare", "auto"} or censoring model
    refit_censoring : bool
        Whether to refit the censoring model on every resample.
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
    horizon_ : float
        Infinite if there is none.
    residuals_ : ndarray of shape (n_rows,)
        The training response less its prediction. Under "ipcw", NaN for unobserved rows.
    rss_ : float
        Their weighted sum of squares.
    censoring_diagnostics_ : CensoringDiagnostics or None
        None with your own censoring weights.
    """

    _reader = staticmethod(read_survival)

    def __init__(
        self,
        maxsize: int = 10,
        maxorderint: int = 2,
        maxsumofpow: int = 2,
        *,
        force: Any = None,
        deletion: bool = True,
        substitution: bool = True,
        screening: Any = "auto",
        n_screened: Any = None,
        bootstrap: Any = "efron",
        n_estimators: int = 100,
        max_features: int | str | None = "auto",
        prior: Any = None,
        prior_weight: float | str = "auto",
        resample_size: int | None = None,
        cv: Any = 5,
        nsplits: int = 1,
        selection: str = "auto",
        target: str = "time",
        horizon: float | str | None = "auto",
        loss: str = "doubly_robust",
        censoring: Any = "km",
        refit_censoring: bool = True,
        max_weight: float | None = None,
        max_weight_share: float | None = None,
        center: bool = True,
        extrapolate: bool = False,
        na_action: str = "fail",
        random_state: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self.maxsize = maxsize
        self.maxorderint = maxorderint
        self.maxsumofpow = maxsumofpow
        self.force = force
        self.deletion = deletion
        self.substitution = substitution
        self.screening = screening
        self.n_screened = n_screened
        self.bootstrap = bootstrap
        self.n_estimators = n_estimators
        self.max_features = max_features
        self.prior = prior
        self.prior_weight = prior_weight
        self.resample_size = resample_size
        self.cv = cv
        self.nsplits = nsplits
        self.selection = selection
        self.target = target
        self.horizon = horizon
        self.loss = loss
        self.censoring = censoring
        self.refit_censoring = refit_censoring
        self.max_weight = max_weight
        self.max_weight_share = max_weight_share
        self.center = center
        self.extrapolate = extrapolate
        self.na_action = na_action
        self.random_state = random_state
        self.n_jobs = n_jobs

    @classmethod
    def sinisi2005(cls, **overrides: Any) -> Self:
        """Make the estimator of the paper's DLBCL analysis, its five folds of adjacent rows too.

        With ``bootstrap=None`` it gives Table 5, and otherwise Table 6 up to resampling error.
        Keywords override the paper's settings.
        """
        paper: dict[str, Any] = {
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
        data: Any = None,
        censoring_weights: Any = None,
    ) -> Self:
        """Fit the model, as ``fit(formula, data)`` or ``fit(X, y)``.

        Parameters
        ----------
        X : str, DataFrame or array
            A formula whose right side lists the candidates, or the candidates themselves.
        y : DataFrame or outcome
            The data after a formula, and otherwise the outcome, as made by `Surv`.
        sample_weight : array or column name, optional
        groups : array or column name, optional
            Subjects, whose rows stay together in folds and resamples.
        data : DataFrame, optional
            Another name for `y` after a formula.
        censoring_weights : array of shape (n_rows,) or (n_splits + 1, n_rows), optional
            Your own weights, in place of a censoring model's: for all fits, or for each split
            and then the final fit. The loss is then "ipcw", and "auto" sets no horizon.
        """
        sample = read_survival(X, outcome_or_data(y, data), sample_weight, groups, self.na_action)
        # A fold, which comes as a Sample, may lack the first event or the last row by chance.
        if not isinstance(X, Sample):
            _check_horizon(self.horizon, sample)
        return self._learn(sample, censoring_weights=censoring_weights)

    def predict_response(self, X: Any) -> np.ndarray:
        """Evaluate the polynomial: the predicted mean of the target. `predict` is its negative."""
        return self._values(self._encode(X))[0]

    def predict_time(self, X: Any) -> np.ndarray:
        """Predict a time from 0 to the horizon: the restricted mean, or for logs geometric mean."""
        check_is_fitted(self)
        return self.target_.time(self.predict_response(X))

    def plot_censoring(self) -> "Figure":
        """Draw G over time beside a histogram of the censoring weights."""
        check_is_fitted(self)
        if self.censoring_diagnostics_ is None:
            raise ValueError("This fit had censoring_weights, and so no censoring model to draw.")
        return plot_censoring(self.censoring_diagnostics_)

    def _fit(self, sample: Sample, censoring_weights: Any = None) -> None:
        modelled = censoring_weights is None
        loss = check_choice("loss", self.loss, LOSSES) if modelled else "ipcw"
        model = censoring_model(self.censoring) if modelled else None
        automatic = isinstance(self.horizon, str) and self.horizon == "auto"

        def make_loss(n_splits: int) -> CensoredLoss:
            return CensoredLoss(
                sample,
                check_choice("target", self.target, LABELS),
                None if automatic and not modelled else self.horizon,
                model.bind(sample)
                if model
                else read_split_weights(
                    "censoring_weights", censoring_weights, n_splits, len(sample)
                ),
                loss == "doubly_robust",
                check_flag("refit_censoring", self.refit_censoring),
                self.max_weight,
                self.max_weight_share,
            )

        byproducts = self._search(sample, Family(1), sample.event, make_loss)
        fold, response = byproducts.fold, byproducts.fold.response
        assert isinstance(response, CensoredResponse)
        self.target_, self.horizon_ = response.target, response.target.horizon
        self.curves_ = ScoreCurves.learn(sample, byproducts, response.target)
        residuals = response.y[:, 0] - self._values(sample.values)[0]
        self.residuals_ = np.where(response.weight > 0, residuals, np.nan)
        self.rss_ = float(fold.weight @ residuals**2)

        facts = {"Target": response.target.describe(sample.time), "Loss": LOSSES[loss]}
        facts["Censoring model"] = model.describe() if model else "the user's own weights"
        self.censoring_diagnostics_ = None
        if response.G is not None:
            self.censoring_diagnostics_ = diagnose(response.G, sample, self.horizon_, response.cap)
            facts |= self.censoring_diagnostics_.facts()
        if notes := byproducts.notes:
            facts["Fallbacks"] = describe_notes(notes)
        self.procedure_ = facts | self.procedure_
        warn_once({note: n for note, n in notes.items() if note not in EMPTY}, stacklevel=5)

    def _risk(self, values: np.ndarray) -> np.ndarray:
        return -self._values(values)[0]

    def _survival(self, values: np.ndarray, times: np.ndarray) -> np.ndarray:
        return self.curves_.survival(self._values(values)[0], times)


def _check_horizon(given: Any, sample: Sample) -> None:
    """Catch a horizon outside the follow-up, as one in the wrong unit is."""
    if given is None or isinstance(given, str):
        return
    time, event = sample.time, sample.event
    horizon, first, last = (
        read_horizon(given, time, event, sample.weight),
        time[event].min(),
        time.max(),
    )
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
