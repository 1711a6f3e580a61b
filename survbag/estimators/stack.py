"""A cross-validated blend of survival models."""

from dataclasses import KW_ONLY, dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from survbag.censoring.base import BoundCensoring, CensoringModel
from survbag.censoring.models import censoring_model, describe_notes, warn_once
from survbag.consistency import require
from survbag.estimators.base import MOST_TIMES, SurvivalEstimator
from survbag.estimators.cox import Cox
from survbag.estimators.survival_dsa import SurvivalDSA
from survbag.estimators.trees import BaggedSurvivalTrees
from survbag.inputs.arguments import check_jobs, read_seed
from survbag.inputs.sample import Sample
from survbag.inputs.splits import Split
from survbag.reporting.summary import Summary, summarise
from survbag.resampling.folds import splits_for
from survbag.survival.curves import thin
from survbag.survival.horizon import automatic_horizon
from survbag.survival.predictor import Mixture
from survbag.validation.fits import predictor_of, read_models, seeded
from survbag.validation.stacking import Stacking

GRID_SIZE = 50
DEFAULTS = {"dsa": SurvivalDSA(), "trees": BaggedSurvivalTrees(), "cox": Cox()}


@dataclass(repr=False, eq=False)
class SurvivalStack(SurvivalEstimator):
    """A weighted average of several models' survival curves, weighted by cross-validation.

    The weights are non-negative and sum to 1. They minimise the out-of-fold integrated Brier
    score, with a pull towards equality that fades as the evidence grows. Every model is then
    fitted to all the rows. The risk score is the blend's probability of an event, averaged over
    quantiles of the training data's event times.

    Parameters
    ----------
    estimators : dict or list of (name, estimator) pairs, optional
        Estimators of survbag or scikit-survival, or pipelines and searches that end in one. By
        default `SurvivalDSA`, `BaggedSurvivalTrees` and `Cox`, with their own defaults.
    cv : int, splitter, fold labels or list of (train, validation) rows, default=5
    censoring : str or censoring model, default="adaptive"
        The model behind the Brier score's weights. The estimators keep their own.
    random_state : int, optional
        Seeds the folds, and every estimator that has no seed.
    n_jobs : int, optional
        The number of workers; all cores by default.
    na_action : {"fail", "omit"}, default="fail"
        What to do with rows whose outcome is missing.

    Attributes
    ----------
    cv_risk_ : Series
        Each model's out-of-fold integrated Brier score.
    estimators_ : dict
        The models, fitted to all the rows.
    """

    _specials = ("strata", "offset")
    estimators: Any = None
    _: KW_ONLY
    cv: Any = 5
    censoring: Any = "adaptive"
    random_state: Any = None
    n_jobs: int | None = None
    na_action: str = "fail"

    predictor_: Mixture = field(init=False)
    estimators_: dict[str, SurvivalEstimator] = field(init=False)
    cv_risk_: pd.Series = field(init=False)

    @property
    def weights_(self) -> pd.Series:
        """Each model's weight."""
        return pd.Series(self.predictor_.weights, self.cv_risk_.index, name="weight")

    def importance(self) -> pd.DataFrame:
        """Average, by `weights_`, each variable's share of each survbag model's importance.

        The models' own shares follow the first column. Other packages' models are left out;
        `permutation_importance` measures the blend as a whole.
        """
        check_is_fitted(self)
        variables = pd.Index(self.design_.variables, name="variable")
        positive = {
            name: model.importance()["importance"].clip(lower=0)
            for name, model in self.estimators_.items()
            if isinstance(model, SurvivalEstimator)
        }
        if not positive:
            raise ValueError("No model of this stack ranks variables: use permutation_importance.")
        table = pd.DataFrame(positive, variables)
        table = (table / table.sum()).fillna(0.0)
        blended = table @ self.weights_[table.columns]
        table.insert(0, "importance", blended / (blended.sum() or 1.0))
        return table.sort_values("importance", ascending=False, kind="stable")

    def summary(self) -> Summary:
        """Describe the data, and each model's weight and cross-validated error."""
        facts = self._facts()
        table = pd.DataFrame({"weight": self.weights_, "integrated Brier score": self.cv_risk_})
        return summarise("Stack of survival models", facts, {"Models, out of fold": table})

    def _plan(
        self, sample: Sample
    ) -> tuple[dict[str, Any], list[Split], CensoringModel, BoundCensoring]:
        check_jobs(self.n_jobs)
        rng = np.random.default_rng(read_seed(self.random_state))
        given = read_models(
            "estimators", DEFAULTS if self.estimators is None else self.estimators, sample
        )
        if "importance" in given:
            raise ValueError('estimators cannot have the name "importance": rename that model.')
        models = {name: seeded(model, int(rng.integers(2**31))) for name, model in given.items()}
        folds = splits_for(self.cv, sample, sample.outcome.event, rng)
        censoring = censoring_model(self.censoring)
        return models, folds, censoring, censoring.bind(sample)

    def _fit(self, sample: Sample, plan: tuple) -> None:
        models, folds, censoring, bound = plan
        deaths = sample.weight * sample.outcome.event
        splits = [split for split in folds if deaths[split[0]].any()] or folds
        G = bound.fit(sample.weight)
        warn_once(G.notes)
        # An outer fold may have no event.
        knots = self.times_ if len(self.times_) else np.array([self.last_time_])
        horizon = automatic_horizon(sample.outcome, sample.weight)
        times = thin(knots[knots <= max(horizon, knots[0])], GRID_SIZE)
        fits, weights, risks = Stacking(sample, [*models.values()], splits, times).run(
            G, self.n_jobs
        )
        self.predictor_ = Mixture([*map(predictor_of, fits)], weights, thin(knots, GRID_SIZE))
        self.estimators_ = dict(zip(models, fits, strict=True))
        self.cv_risk_ = pd.Series(risks, pd.Index(list(models), name="model"))
        # The blend steps wherever a model does, and trees with a prior step between event times.
        steps = [getattr(fit, "times_", self.times_) for fit in fits]
        self.times_ = thin(np.concatenate(steps), MOST_TIMES)
        self.facts_["Folds"] = str(len(splits))
        self.facts_["Brier score"] = f"from time {times[0]:.4g} to {times[-1]:.4g}"
        self.facts_["Censoring model"] = censoring.describe_fit(G)
        if skipped := len(folds) - len(splits):
            self.facts_["Folds left out"] = f"{skipped} with no event to learn from"
        if G.notes:
            self.facts_["Censoring notes"] = describe_notes(G.notes)

    def _check_state(self) -> None:
        super()._check_state()
        require(list(self.weights_.index) == list(self.estimators_), "a stack's weights")
