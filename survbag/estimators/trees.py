"""Bagged survival trees on Efron's, Rubin's or the proper Bayesian bootstrap."""

import math
from dataclasses import replace
from functools import partial
from numbers import Integral
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from survbag.estimators.base import MOST_TIMES, SurvivalEstimator
from survbag.inputs.arguments import (
    check_choice,
    check_flag,
    check_integer,
    check_jobs,
    check_number,
    read_seed,
)
from survbag.inputs.sample import Sample
from survbag.metrics.pairs import harrell
from survbag.prior.priors import Prior
from survbag.reporting.band_plot import plot_bands
from survbag.reporting.summary import Summary, summarise
from survbag.resampling.bootstraps import Bootstrap, make_bootstrap
from survbag.survival.curves import thin
from survbag.survival.risk_sets import row_unit
from survbag.trees.ensemble import ROWS_PER_BATCH, Growth, gain_shares, grow_forest
from survbag.trees.growing import LEAF
from survbag.trees.out_of_bag import out_of_bag_curves, out_of_bag_risk
from survbag.trees.prediction import predict_curves, predict_quantiles, predict_risk
from survbag.trees.tuning import brier_by_setting, reweigh

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_TREE_ROWS = 1_000_000_000
# Fewer events say too little about the best weight to move it.
LEAST_REVISING_EVENTS = 50
CV_WEIGHTS, CV_TREES = (0.0, 0.25, 0.5, 0.75, 0.9), 50


class BaggedSurvivalTrees(SurvivalEstimator):
    """An average of log-rank trees' Nelson-Aalen hazards, made for small samples.

    Under the proper Bayesian bootstrap, the model is a mixture of the data and a prior. By
    default the prior is a shrunken Cox model, which loses weight where the trees predict better.

    Parameters
    ----------
    n_estimators : int
        The number of trees.
    bootstrap : {"proper", "efron", "rubin", None}
        None grows one tree on the data as they are.
    prior : Prior or function, optional
        By default ``Prior()``. A function takes a number of rows and a numpy Generator, and
        returns a pair (X, y) or, after a formula, a data frame.
    prior_weight : float, "auto" or "cv"
        The prior's share of the mixture. "auto" is 1000 / (1000 + events), but at most 0.8, or
        0.25 for any prior but the default; from 50 events, an exact prior's weight is then
        revised by the trees' out-of-bag Brier score. "cv" chooses by the Brier score in 5-fold
        cross-validation, refitting the prior in each fold.
    resample_size : int, optional
        The number of draws in a proper resample; by default the number of subjects.
    exact_prior : bool
        Whether a `Prior` with observed columns is mixed in by its exact curves. Otherwise, and
        for all other priors, the trees grow on synthetic rows drawn from it.
    max_features : int, float, "auto", "sqrt", "log2" or None
        How many variables a node tries: a number, a share, or all for None. "auto" is "sqrt",
        or all for an unbagged tree.
    min_samples_leaf : float or "auto"
        A leaf's least weight, where a resample weighs as much as the data's rows. "auto" is
        rows / (2 sqrt(events)) and at least 3, or less where an exact prior has most of the weight.
    oob_score : bool
        Whether to measure the out-of-bag concordance. That needs rows that a tree has not
        seen, even through its prior: Efron's bootstrap, or an outside prior of fixed weight.
    na_action : {"fail", "omit"}
        What to do with rows whose outcome is missing.
    random_state : int, optional
    n_jobs : int, optional
        By default all cores. The result does not depend on it.

    Attributes
    ----------
    prior_weight_, min_samples_leaf_, max_features_ : number
        The values used.
    cv_brier_ : Series
        With ``prior_weight="cv"``, the integrated Brier score of each weight.
    oob_score_ : float
        With ``oob_score=True``, Harrell's concordance out of bag.
    times_ : ndarray
        Where curves step: at the event times and, with a prior, between them.
    """

    def __init__(
        self,
        n_estimators: int = 200,
        *,
        bootstrap: str | None = "proper",
        prior: Any = None,
        prior_weight: float | str = "auto",
        resample_size: int | None = None,
        exact_prior: bool = True,
        max_features: float | str | None = "auto",
        min_samples_leaf: float | str = "auto",
        oob_score: bool = False,
        na_action: str = "fail",
        random_state: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self.n_estimators = n_estimators
        self.bootstrap = bootstrap
        self.prior = prior
        self.prior_weight = prior_weight
        self.resample_size = resample_size
        self.exact_prior = exact_prior
        self.max_features = max_features
        self.min_samples_leaf = min_samples_leaf
        self.oob_score = oob_score
        self.na_action = na_action
        self.random_state = random_state
        self.n_jobs = n_jobs

    @classmethod
    def ballante2023(cls, **overrides: Any) -> Self:
        """Use the settings of Ballante (2023); keywords override them.

        The prior has uniform columns, an exponential regression and weight 0.25, and nodes try
        every variable. The source gives no number of trees or leaf size: these are 100 and 5.
        """
        settings: dict[str, Any] = {
            "n_estimators": 100,
            "prior": Prior(columns="uniform", times="exponential"),
            "prior_weight": 0.25,
            "exact_prior": False,
            "max_features": None,
            "min_samples_leaf": 5,
        }
        return cls(**settings | overrides)

    def importance(self) -> pd.DataFrame:
        """Divide the chi-squared statistics of the splits and an exact prior among the variables.

        Noise variables take a share too, the more so if they have many values;
        `permutation_importance` on new data has no such bias.

        Returns
        -------
        DataFrame
            By variable, the largest first: the share over all trees (`importance`), and the
            2.5th (`lower`) and 97.5th (`upper`) percentiles of single trees, on the same scale.
        """
        check_is_fitted(self)
        names = pd.Index(self.design_.variables, name="variable")
        table = pd.DataFrame(self.gains_, names, ["importance", "lower", "upper"])
        return table.sort_values("importance", ascending=False, kind="stable")

    def predict_survival_band(self, X: Any, times: Any = None, level: float = 0.9) -> pd.DataFrame:
        """Predict survival, with the range that holds the central `level` of the resamples.

        The band shows, time by time, how far single trees disagree, together with the uncertainty
        of an exact prior. It is not a confidence interval, and its coverage depends on the signal.

        Returns
        -------
        DataFrame
            ``survival``, ``lower`` and ``upper``, indexed by row of `X` and time.
        """
        curves = self.predict_survival(X, times)
        table = np.column_stack(
            [curves.to_numpy().ravel(), self._band(X, curves, level).reshape(-1, 2)]
        )
        index = pd.MultiIndex.from_product([curves.index.to_flat_index(), curves.columns])
        return pd.DataFrame(table, index, ["survival", "lower", "upper"])

    def plot_survival_band(self, X: Any, level: float = 0.9, ax: "Axes | None" = None) -> "Axes":
        """Draw `predict_survival_band` for a few rows."""
        check_is_fitted(self)
        curves = self.predict_survival(X, np.unique(np.r_[0.0, self.times_, self.last_time_]))
        return plot_bands(curves, self._band(X, curves, level), self.time_unit_, ax)

    def summary(self) -> Summary:
        """Describe the data, the ensemble and the most important variables."""
        facts = self._facts() | self.ensemble_facts_
        if "Missing values" in facts:
            facts["Missing values"] = f"{facts['Missing values']}; each split learns their side"
        tables: dict[str, Any] = {"Importance (share of the gain)": self.importance()}
        if hasattr(self, "cv_brier_"):
            tables["Cross-validated Brier score"] = self.cv_brier_
        return summarise("Bagged survival trees", facts, tables)

    def _fit(self, sample: Sample) -> None:
        most = min(100_000, MOST_TREE_ROWS // len(sample))
        n_trees = check_integer("n_estimators", self.n_estimators, low=1, high=most)
        check_flag("exact_prior", self.exact_prior)
        check_flag("oob_score", self.oob_score)
        check_jobs(self.n_jobs)
        sample = replace(sample, weight=sample.weight / row_unit(sample.weight))
        self.max_features_ = self._n_tried(sample.values.shape[1])
        seed, weight = read_seed(self.random_state), self.prior_weight
        if self.bootstrap == "proper" and isinstance(weight, str) and weight != "auto":
            check_choice("prior_weight, if not a number,", weight, ("auto", "cv"))
            self.cv_brier_ = self._cross_validate(sample, min(n_trees, CV_TREES), seed)
            weight = float(self.cv_brier_.idxmin())
        bootstrap = self._bootstrap(sample, weight)
        self.min_samples_leaf_ = self._least_weight(sample, bootstrap)
        revised = isinstance(weight, str) and bootstrap.mixes_prior
        revised &= sample.weight @ sample.event >= LEAST_REVISING_EVENTS
        if self.oob_score:
            _check_out_of_bag(bootstrap, tuned=revised or hasattr(self, "cv_brier_"))
        forest, gains, unseen = self._grow(sample, bootstrap, n_trees, seed)
        self.prior_weight_ = bootstrap.prior_weight
        if prior := forest.prior:
            if revised:
                trees = partial(out_of_bag_curves, forest, unseen, sample.values)
                prior = reweigh(prior, trees, sample)
            forest, gains = replace(forest, prior=prior), prior.mix_gains(gains)
            self.prior_weight_ = prior.weight
        self.forest_ = forest
        self.gains_ = gain_shares(gains, sample)
        if bootstrap.prior is not None and len(self.forest_.times) > len(self.times_):
            self.times_ = thin(self.forest_.times, MOST_TIMES)
        if self.oob_score:
            risk = out_of_bag_risk(forest, unseen, sample.values)
            counted = sample.weight * ~np.isnan(risk)
            self.oob_score_ = harrell(sample.time, sample.event, np.nan_to_num(risk), counted)
        self.ensemble_facts_ = self._describe(bootstrap)

    def _risk(self, values: np.ndarray) -> np.ndarray:
        return predict_risk(self.forest_, values, self.n_jobs)

    def _survival(self, values: np.ndarray, times: np.ndarray) -> np.ndarray:
        return predict_curves(self.forest_, values, times, self.n_jobs)

    def _band(self, X: Any, curves: pd.DataFrame, level: float) -> np.ndarray:
        tail = (1 - check_number("level", level, low=0, high=1)) / 2
        times, position = np.unique(curves.columns, return_inverse=True)
        shares = [tail, 1 - tail]
        return predict_quantiles(self.forest_, self._encode(X), times, shares, self.n_jobs)[
            :, position
        ]

    def _bootstrap(self, sample: Sample, prior_weight: float | str) -> Bootstrap:
        return make_bootstrap(
            self.bootstrap,
            sample,
            prior=self.prior,
            prior_weight=prior_weight,
            resample_size=self.resample_size,
            exact_prior=self.exact_prior,
            rows_per_batch=ROWS_PER_BATCH,
        )

    def _grow(
        self, sample: Sample, bootstrap: Bootstrap, n_trees: int, seed: np.random.SeedSequence
    ) -> Growth:
        limits = self.max_features_, self._least_weight(sample, bootstrap)
        return grow_forest(
            sample, bootstrap, bootstrap.batches(n_trees, seed), *limits, self.n_jobs
        )

    def _n_tried(self, n_features: int) -> int:
        asked = self.max_features
        if asked is None or (asked == "auto" and self.bootstrap is None):
            return n_features
        if isinstance(asked, str):
            check_choice("max_features, if not a number,", asked, ("auto", "sqrt", "log2"))
            count = math.log2(n_features or 1) if asked == "log2" else math.sqrt(n_features)
        elif not isinstance(asked, Integral) and 0 < check_number("max_features", asked) <= 1:
            count = asked * n_features
        else:
            count = check_integer("max_features", asked, low=1)
        return min(max(1, int(count)), n_features)

    def _least_weight(self, sample: Sample, bootstrap: Bootstrap) -> float:
        if not isinstance(self.min_samples_leaf, str):
            return check_number("min_samples_leaf", self.min_samples_leaf, low=1)
        check_choice("min_samples_leaf, if not a number,", self.min_samples_leaf, ("auto",))
        n_rows, n_events = sample.weight.sum(), max(1, sample.weight @ sample.event)
        # Beside a heavy prior, trees add most by following the data closely.
        fineness = min(1, 2 * (1 - bootstrap.prior_weight)) if bootstrap.mixes_prior else 1
        return max(3.0 * max(fineness, 0.5), fineness * n_rows / (2 * math.sqrt(n_events)))

    def _cross_validate(
        self, sample: Sample, n_trees: int, seed: np.random.SeedSequence
    ) -> pd.Series:
        def curves(
            weight: float, training: Sample, values: np.ndarray, times: np.ndarray
        ) -> np.ndarray:
            bootstrap = self._bootstrap(training, weight)
            forest = self._grow(training, bootstrap, n_trees, seed).forest
            return predict_curves(forest, values, times, self.n_jobs)

        errors = brier_by_setting(curves, CV_WEIGHTS, sample, np.random.default_rng(seed))
        return pd.Series(errors, pd.Index(CV_WEIGHTS, name="prior_weight"), name="brier")

    def _describe(self, bootstrap: Bootstrap) -> dict[str, object]:
        n_trees = len(self.forest_.roots)
        facts: dict[str, object] = {
            "Trees": f"{n_trees}, with {(self.forest_.column == LEAF).sum() / n_trees:.1f} leaves "
            "on average",
            "Bootstrap": bootstrap.kind or "none",
        }
        if bootstrap.kind == "proper":
            manner = ", by its exact curves" if bootstrap.mixes_prior else ""
            facts["Prior weight"] = f"{self.prior_weight_:.3g}{manner}"
        facts["Least leaf weight"] = f"{self.min_samples_leaf_:.3g}"
        facts["Tried at a node"] = self.max_features_
        if self.oob_score:
            facts["Out-of-bag concordance"] = f"{self.oob_score_:.3f}"
        return facts


def _check_out_of_bag(bootstrap: Bootstrap, tuned: bool) -> None:
    remedy = "bootstrap='efron'"
    if bootstrap.kind in ("rubin", None):
        reason = f"With bootstrap={bootstrap.kind!r} every tree sees every row"
    elif bootstrap.prior is not None and bootstrap.prior.saw_outcomes:
        reason = "A prior fitted to the training rows shows them all to every tree"
    elif tuned:
        reason, remedy = "The training rows chose the prior's weight", "a number as prior_weight"
    else:
        return
    raise ValueError(
        f"{reason}, so there is no honest oob_score. Use {remedy}, or cross-validate with "
        "survbag.compare."
    )
