"""Bagged survival trees on Efron's, Rubin's or the proper Bayesian bootstrap."""

import math
from dataclasses import KW_ONLY, dataclass, field
from numbers import Integral
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from survbag.consistency import check_arrays
from survbag.estimators.base import MOST_TIMES, SurvivalEstimator
from survbag.inputs.arguments import (
    check_automatic,
    check_choice,
    check_flag,
    check_integer,
    check_jobs,
    check_number,
    read_seed,
)
from survbag.inputs.sample import Sample
from survbag.prior.priors import Prior
from survbag.reporting.axes import Axes
from survbag.reporting.importance import Measure, ranking
from survbag.reporting.prediction_plots import plot_bands
from survbag.reporting.summary import Summary, summarise
from survbag.resampling.bootstraps import KINDS, Proper
from survbag.storage.state import Sometimes
from survbag.survival.curves import thin
from survbag.trees.binning import MISSING
from survbag.trees.forest import Forest
from survbag.trees.procedure import CV_WEIGHTS, Settings, automatic_trees, fit_forest, greed
from survbag.trees.records import LEAF

MOST_TREE_ROWS = 1_000_000_000


@dataclass(repr=False, eq=False)
class BaggedSurvivalTrees(SurvivalEstimator):
    """An average of log-rank trees' Nelson-Aalen hazards, made for small samples.

    Under the proper Bayesian bootstrap, the model is a mixture of the data and a prior. By
    default the prior is a shrunken Cox model, which loses weight where the trees predict better.
    The trees can also split on that model's score.

    Parameters
    ----------
    n_estimators : int or "auto"
        The number of trees. "auto" is 200, falling to 30 from 12,000 to 80,000 events.
    bootstrap : {"proper", "efron", "rubin", None}
        None grows one tree on the data as they are. Only "proper" takes the next four arguments.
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
        rising to twice that from 12,000 to 96,000 events, or all for an unbagged tree. Constant
        and empty variables are never tried or counted.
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

    _measure = Measure("Share of the gain", "95% of the single trees")
    _outcomes = ("entry", "causes")

    n_estimators: int | str = "auto"
    _: KW_ONLY
    bootstrap: str | None = "proper"
    prior: Any = None
    prior_weight: float | str = "auto"
    resample_size: int | None = None
    exact_prior: bool = True
    max_features: float | str | None = "auto"
    min_samples_leaf: float | str = "auto"
    oob_score: bool = False
    na_action: str = "fail"
    random_state: Any = None
    n_jobs: int | None = None

    predictor_: Forest = field(init=False)
    gains_: np.ndarray = field(init=False)
    prior_weight_: float = field(init=False)
    min_samples_leaf_: float = field(init=False)
    max_features_: int = field(init=False)
    cv_brier_: Sometimes[pd.Series] = field(init=False)
    oob_score_: Sometimes[float] = field(init=False)

    @classmethod
    def ballante2023(cls, **overrides: Any) -> Self:
        """Use the settings of Ballante (2023); keywords override them.

        The prior has uniform columns, an exponential regression and weight 0.25, and nodes try
        every variable. The source gives no number of trees or leaf size: these are 100 and 5.
        Another `bootstrap` leaves the prior out.
        """
        settings: dict[str, Any] = {
            "n_estimators": 100,
            "max_features": None,
            "min_samples_leaf": 5,
        }
        if overrides.get("bootstrap", "proper") == "proper":
            prior = Prior(columns="uniform", times="exponential")
            settings |= {"prior": prior, "prior_weight": 0.25, "exact_prior": False}
        return cls(**settings | overrides)

    def importance(self) -> pd.DataFrame:
        """Divide what the splits and an exact prior explain among the variables.

        Each split is scored on rows that its tree left out, so noise gains nothing from having
        many values or levels. An unbagged tree leaves none out, and is scored on its own rows.

        Returns
        -------
        DataFrame
            By variable, the largest first: the share over all trees (`importance`), and the
            2.5th (`lower`) and 97.5th (`upper`) percentiles of single trees, on the same scale.
        """
        check_is_fitted(self)
        return ranking(self.design_, self.gains_)

    def predict_survival_band(
        self, X: Any, times: Any = None, level: float = 0.9, *, extend: bool = False
    ) -> pd.DataFrame:
        """Predict survival, with a band meant to hold the truth at each time with chance `level`.

        It allows for how far single trees disagree, for an exact prior's error, and for the pull
        of both towards the average. It is approximate: too wide where the prior's form is right,
        and too narrow where strong effects have a form that the data cannot yet show. Without an
        exact prior it is only the central range of single trees. `extend` is as in
        `predict_survival`.

        Returns
        -------
        DataFrame
            ``survival``, ``lower`` and ``upper``, indexed by row of `X` and time.
        """
        curves = self._explained(self._survival(X, times, extend))
        table = np.column_stack(
            [curves.to_numpy().ravel(), self._band(X, curves, level).reshape(-1, 2)]
        )
        table[np.isnan(table[:, 0])] = np.nan
        index = pd.MultiIndex.from_product([curves.index.to_flat_index(), curves.columns])
        return pd.DataFrame(table, index, ["survival", "lower", "upper"])

    def plot_survival_band(self, X: Any, level: float = 0.9, ax: Axes | None = None) -> Axes:
        """Draw `predict_survival_band` for a few rows."""
        check_is_fitted(self)
        curves = self.predict_survival(X, np.unique(np.r_[0.0, self.times_, self.last_time_]))
        bounds, has_prior = self._band(X, curves, level), self.predictor_.prior is not None
        meaning = (
            "approximate {:.4g}% intervals" if has_prior else "the central {:.4g}% of single trees"
        )
        return plot_bands(curves, bounds, meaning.format(100 * level), self.time_unit_, ax)

    def summary(self) -> Summary:
        """Describe the data, the ensemble and the most important variables."""
        facts = self._facts()
        if "Missing values" in facts:
            facts["Missing values"] = f"{facts['Missing values']}; each split learns their side"
        tables: dict[str, Any] = {"Importance (share of the gain)": self.importance()}
        if hasattr(self, "cv_brier_"):
            tables["Cross-validated Brier score"] = self.cv_brier_
        return summarise("Bagged survival trees", facts, tables)

    def _plan(self, sample: Sample) -> Settings:
        design, weight = sample.design, self.prior_weight
        if design.n_levels.max(initial=0) > MISSING:
            name = design.features[design.n_levels.argmax()]
            raise ValueError(
                f"{name!r} has more than {MISSING} levels, the limit for trees: merge some."
            )
        kind, by_cv = check_choice("bootstrap", self.bootstrap, KINDS), False
        if isinstance(weight, str):
            by_cv = check_choice("prior_weight, if not a number,", weight, ("auto", "cv")) == "cv"
            weight = "auto" if kind == "proper" else weight
        exact = check_flag("exact_prior", self.exact_prior)
        settings = Settings(
            self._n_trees(sample),
            kind,
            Proper.read(design, self.prior, weight, self.resample_size, exact, kinds=[kind]),
            by_cv,
            self._n_tried(sample),
            check_automatic("min_samples_leaf", self.min_samples_leaf, low=1),
            check_flag("oob_score", self.oob_score),
            read_seed(self.random_state),
            check_jobs(self.n_jobs),
        )
        if settings.oob_score:
            _check_out_of_bag(settings, sample)
        return settings

    def _fit(self, sample: Sample, plan: Settings) -> None:
        fit, facts = fit_forest(sample, plan), self.facts_
        self.predictor_, self.gains_, self.prior_weight_, self.min_samples_leaf_ = fit[:4]
        self.max_features_, trees = plan.n_tried, fit.forest.trees
        if len(trees.times) > len(self.times_):
            self.times_ = thin(trees.times, MOST_TIMES)
        n_leaves = (trees.nodes.column == LEAF).sum() / len(trees.roots)
        facts["Trees"] = f"{len(trees.roots)}, with {n_leaves:.1f} leaves on average"
        facts["Bootstrap"] = plan.bootstrap or "none"
        if plan.bootstrap == "proper":
            manner = ", by its exact curves" if fit.forest.prior else ""
            facts["Prior weight"] = f"{fit.prior_weight:.3g}{manner}"
        facts["Least leaf weight"] = f"{fit.least_weight:.3g}"
        facts["Tried at a node"] = str(plan.n_tried)
        if fit.cv_brier is not None:
            weights = pd.Index(CV_WEIGHTS, name="prior_weight")
            self.cv_brier_ = pd.Series(fit.cv_brier, weights, name="brier")
        if fit.oob_score is not None:
            self.oob_score_, facts["Out-of-bag concordance"] = fit.oob_score, f"{fit.oob_score:.3f}"

    def _check_state(self) -> None:
        super()._check_state()
        check_arrays(self, "gains_", np.float64, len(self.design_.variables), 3)

    def _band(self, X: Any, curves: pd.DataFrame, level: float) -> np.ndarray:
        tail = (1 - check_number("level", level, low=0, high=1)) / 2
        times, position = np.unique(curves.columns, return_inverse=True)
        return self.predictor_.band(self._encode(X), times, tail, self.n_jobs)[:, position]

    def _n_trees(self, sample: Sample) -> int:
        if isinstance(self.n_estimators, str):
            check_choice("n_estimators, if not a number,", self.n_estimators, ("auto",))
            return automatic_trees(sample)
        most = min(100_000, MOST_TREE_ROWS // len(sample))
        return check_integer("n_estimators", self.n_estimators, low=1, high=most)

    def _n_tried(self, sample: Sample) -> int:
        asked, n_features = self.max_features, len(sample.varying)
        if asked is None or (asked == "auto" and self.bootstrap is None):
            return n_features
        if isinstance(asked, str):
            check_choice("max_features, if not a number,", asked, ("auto", "sqrt", "log2"))
            count = math.log2(n_features or 1) if asked == "log2" else math.sqrt(n_features)
            count *= greed(sample) if asked == "auto" else 1
        elif not isinstance(asked, Integral) and 0 < check_number("max_features", asked) <= 1:
            count = asked * n_features
        else:
            count = check_integer("max_features", asked, low=1)
        return min(max(1, int(count)), n_features)


def _check_out_of_bag(settings: Settings, sample: Sample) -> None:
    kind, proper, remedy = settings.bootstrap, settings.proper, "bootstrap='efron'"
    if kind in ("rubin", None):
        reason = f"With bootstrap={kind!r} every tree sees every row"
    elif kind == "proper" and proper.weight != 0 and proper.prior.saw_outcomes:
        reason = "A prior fitted to the training rows shows them all to every tree"
    elif settings.cross_validate or settings.revises_weight(sample):
        reason, remedy = "The training rows chose the prior's weight", "a number as prior_weight"
    else:
        return
    raise ValueError(
        f"{reason}, so there is no honest oob_score. Use {remedy}, or cross-validate with "
        "survbag.compare."
    )
