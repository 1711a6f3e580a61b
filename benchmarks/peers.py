"""Other packages' learners as survival estimators that `compare` can score."""

from dataclasses import dataclass

import lightgbm
import numpy as np
from sklearn.base import BaseEstimator
from sklearn.model_selection import StratifiedKFold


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
