"""Other packages' learners as survival estimators that `compare` can score."""

from dataclasses import dataclass

import lightgbm
import numpy as np
import xgboost
from sklearn.base import BaseEstimator
from sklearn.decomposition import PCA
from sklearn.model_selection import GridSearchCV, StratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sksurv.ensemble import RandomSurvivalForest
from sksurv.linear_model import CoxPHSurvivalAnalysis
from sksurv.linear_model.coxph import BreslowEstimator

ADDITIVE_COX = """function(X, time, event) {
  data <- data.frame(X, time = time)
  curved <- apply(X, 2, function(x) length(unique(x))) >= 10
  curved <- curved & 8 * sum(curved) < nrow(X)  # or else there are too few rows for splines
  data$Z <- cbind(X[, !curved, drop = FALSE])
  terms <- c(sprintf("s(X%d, bs = 'cs', k = 5)", which(curved)), if (!all(curved)) "Z")
  names(data)[seq_len(ncol(X))] <- paste0("X", seq_len(ncol(X)))
  fit <- suppressWarnings(mgcv::gam(
    reformulate(terms, "time"), family = mgcv::cox.ph(), data = data, weights = event,
    paraPen = if (sum(!curved) > 1) list(Z = list(diag(ncol(data$Z))))
  ))
  function(X) {
    new <- setNames(data.frame(X), paste0("X", seq_len(ncol(X))))
    new$Z <- X[, !curved, drop = FALSE]
    as.numeric(predict(fit, new))
  }
}"""


@dataclass(frozen=True)
class Curve:
    """Survival `y` at the times `x`, with a constant hazard between them."""

    x: np.ndarray
    y: np.ndarray

    def __call__(self, times):
        return np.exp(np.interp(times, self.x, np.log(np.maximum(self.y, 1e-300))))


class PoissonLightGBM(BaseEstimator):
    """Boosted piecewise exponential hazards, with the period as a column.

    The log hazard is the mean of `n_fits` fits, each stopped early on its own fold of patients.
    """

    def __init__(self, n_periods=8, n_fits=5, random_state=None):
        self.n_periods = n_periods
        self.n_fits = n_fits
        self.random_state = random_state

    def fit(self, X, y):
        event, time = (y[name] for name in y.dtype.names)
        cuts = np.quantile(time[event], np.arange(1, self.n_periods) / self.n_periods)
        self.edges_ = np.unique([0, *cuts, time.max()])
        exposure = np.clip(time[:, None] - self.edges_[:-1], 0, np.diff(self.edges_))
        died = event[:, None] & (time[:, None] <= self.edges_[1:]) & (exposure > 0)
        self.rates_ = np.maximum(died.sum(axis=0), 0.5) / exposure.sum(axis=0)
        X = np.asarray(X, dtype=float)

        def periods(patients):
            row, period = np.nonzero(exposure[patients])
            row = patients[row]
            offset = np.log(exposure[row, period] * self.rates_[period])
            return lightgbm.Dataset(np.c_[X[row], period], died[row, period], init_score=offset)

        settings = {
            "objective": "poisson",
            "learning_rate": 0.05,
            "num_leaves": 8,
            "min_data_in_leaf": 50,
            "lambda_l2": 10,
            "feature_fraction": 0.5,
            "bagging_fraction": 0.7,
            "bagging_freq": 1,
            "num_threads": 1,  # `compare` runs the folds at once
            "seed": self.random_state,
            "verbose": -1,
        }
        folds = StratifiedKFold(self.n_fits, shuffle=True, random_state=self.random_state)
        self.boosters_ = [
            lightgbm.train(
                settings,
                periods(train),
                num_boost_round=2000,
                valid_sets=[periods(held_out)],
                callbacks=[lightgbm.early_stopping(50, verbose=False)],
            )
            for train, held_out in folds.split(X, event)
        ]
        return self

    def _survival(self, X):
        n_rows, n_periods = len(X), len(self.rates_)
        rows = np.repeat(np.asarray(X, dtype=float), n_periods, axis=0)
        rows = np.c_[rows, np.tile(np.arange(n_periods), n_rows)]
        scores = [fit.predict(rows, raw_score=True, num_threads=1) for fit in self.boosters_]
        hazard = self.rates_ * np.exp(np.mean(scores, axis=0)).reshape(n_rows, n_periods)
        return np.exp(-np.c_[np.zeros(n_rows), np.cumsum(hazard * np.diff(self.edges_), axis=1)])

    def predict(self, X):
        """Give the probability of an event, averaged over the ends of the periods."""
        return 1 - self._survival(X)[:, 1:].mean(axis=1)

    def predict_survival_function(self, X):
        return [Curve(self.edges_, survival) for survival in self._survival(X)]


class ProportionalPeer(BaseEstimator):
    """A learner of the log hazard ratio, with Breslow's baseline."""

    def fit(self, X, y):
        event, time = (y[name] for name in y.dtype.names)
        self._learn(np.asarray(X, dtype=float), time, event)
        self.baseline_ = BreslowEstimator().fit(self.predict(X), event, time)
        return self

    def predict_survival_function(self, X):
        return self.baseline_.get_survival_function(self.predict(X))


class CoxXGBoost(ProportionalPeer):
    """The mean of five boosted Cox models, each stopped early on its own fold of patients."""

    def __init__(self, random_state=None):
        self.random_state = random_state

    def _learn(self, X, time, event):
        def rows(some):
            # Its sign marks censoring, so no time may be 0.
            return xgboost.DMatrix(X[some], (time[some] + 1) * (2 * event[some] - 1), nthread=1)

        settings = {"objective": "survival:cox", "eta": 0.05, "max_depth": 3, "subsample": 0.7}
        settings |= {"colsample_bytree": 0.5, "lambda": 10, "nthread": 1, "seed": self.random_state}
        folds = StratifiedKFold(5, shuffle=True, random_state=self.random_state)
        self.boosters_ = [
            xgboost.train(
                settings,
                rows(train),
                num_boost_round=2000,
                evals=[(rows(held_out), "held_out")],
                callbacks=[xgboost.callback.EarlyStopping(50, save_best=True)],
                verbose_eval=False,
            )
            for train, held_out in folds.split(X, event)
        ]

    def predict(self, X):
        rows = xgboost.DMatrix(np.asarray(X, dtype=float), nthread=1)
        return np.mean([fit.predict(rows, output_margin=True) for fit in self.boosters_], axis=0)


class AdditiveCox(ProportionalPeer):
    """R's mgcv: a shrinking spline for each column of ten values or more, ridge for the rest."""

    def _learn(self, X, time, event):
        from rpy2 import robjects

        self.scaler_ = StandardScaler().fit(X)
        outcome = (robjects.FloatVector(part.astype(float)) for part in (time, event))
        self.predict_ = robjects.r(ADDITIVE_COX)(self._matrix(X), *outcome)

    def _matrix(self, X):
        from rpy2 import robjects

        X = self.scaler_.transform(np.asarray(X, dtype=float))
        return robjects.r["matrix"](robjects.FloatVector(X.ravel(order="F")), len(X))

    def predict(self, X):
        return np.array(self.predict_(self._matrix(X)))


def tuned_ridge(wide):
    # A full rotation leaves ridge regression as it is, and makes it feasible on wide data.
    ridge = make_pipeline(StandardScaler(), PCA(), CoxPHSurvivalAnalysis(ties="efron"))
    # On wide data, light penalties overflow scikit-survival's baseline hazard.
    penalties = np.logspace(0, 5, 6) * (100 if wide else 1)
    return GridSearchCV(ridge, {"coxphsurvivalanalysis__alpha": penalties}, cv=3)


def forest():
    return RandomSurvivalForest(min_samples_leaf=15)
