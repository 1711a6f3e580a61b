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
from survbag.estimators.hazard_dsa import HazardDSA
from survbag.estimators.survival_dsa import SurvivalDSA
from survbag.estimators.trees import BaggedSurvivalTrees
from survbag.inputs.arguments import check_jobs, read_seed
from survbag.inputs.messages import show
from survbag.inputs.sample import Sample
from survbag.inputs.splits import Split
from survbag.reporting.importance import blend_importance
from survbag.reporting.summary import Summary, summarise
from survbag.resampling.folds import automatic_splits
from survbag.survival.curves import thin
from survbag.survival.horizon import automatic_horizon
from survbag.survival.predictor import Mixture
from survbag.validation.fits import name_models, predictor_of, read_models, seeded
from survbag.validation.stack_losses import IntegratedBrier, Loss, WindowedBrier
from survbag.validation.stacking import Stacking

GRID_SIZE = 50
DEFAULTS = {
    "hazard": HazardDSA(),
    "dsa": SurvivalDSA(),
    "trees": BaggedSurvivalTrees(),
    "cox": Cox(),
}


@dataclass(repr=False, eq=False)
class SurvivalStack(SurvivalEstimator):
    """A weighted average of several models' survival curves, weighted by cross-validation.

    The weights are non-negative and sum to 1. They minimise the out-of-fold integrated Brier
    score, with a pull towards equality that fades as the evidence grows. Every model is then
    fitted to all the rows. The risk score is the blend's probability of an event, averaged over
    quantiles of the training data's event times.

    With competing risks the incidences are blended, and the score is added up over the causes.
    With delayed entry or (start, stop] rows, it is that of short windows. `SurvivalDSA` is left
    out for all of these.

    Parameters
    ----------
    estimators : dict or list of (name, estimator) pairs, optional
        Estimators of survbag or scikit-survival, or pipelines and searches that end in one. By
        default `HazardDSA`, `SurvivalDSA`, `BaggedSurvivalTrees` and `Cox`, untuned.
    cv : "auto", int, splitter, fold labels or list of (train, validation) rows
        As for `SurvivalDSA`. A D/S/A model with the same `cv` is fitted only once, on these folds.
    censoring : str or censoring model, default="adaptive"
        The model behind the Brier score's weights. The estimators keep their own. Within the
        short windows, censoring is made up for by Kaplan-Meier.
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
    _outcomes = ("entry", "causes")
    _splits_causes = False
    estimators: Any = None
    _: KW_ONLY
    cv: Any = "auto"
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

    def importance(self, *, cause: Any = None) -> pd.DataFrame:
        """Average, by `weights_`, each variable's share of each survbag model's importance.

        The models' own shares follow the first column. Other packages' models are left out;
        `permutation_importance` measures the blend as a whole. With competing risks, `cause`
        ranks the variables for that cause's hazard.
        """
        check_is_fitted(self)
        ours = {n: m for n, m in self.estimators_.items() if isinstance(m, SurvivalEstimator)}
        if not ours:
            raise ValueError("No model of this stack ranks variables: use permutation_importance.")
        options = {} if cause is None else {"cause": cause}
        tables = {name: model.importance(**options) for name, model in ours.items()}
        return blend_importance(self.design_, tables, self.weights_[list(ours)].tolist())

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
        given = read_models("estimators", self._members(sample)[0], sample)
        if "importance" in given:
            raise ValueError('estimators cannot have the name "importance": rename that model.')
        models = {name: seeded(model, int(rng.integers(2**31))) for name, model in given.items()}
        folds = automatic_splits(self.cv, sample, sample.outcome.cause, rng)
        censoring = censoring_model(self.censoring)
        return models, folds, censoring, censoring.bind(sample)

    def _fit(self, sample: Sample, plan: tuple) -> None:
        models, folds, censoring, bound = plan
        deaths = sample.weight * sample.outcome.event
        splits = [split for split in folds if deaths[split[0]].any()] or folds
        # An outer fold may have no event.
        knots = self.times_ if len(self.times_) else np.array([self.last_time_])
        horizon = automatic_horizon(sample.outcome, sample.weight)
        self.facts_["Folds"] = str(len(splits))
        loss = self._loss(sample, knots[knots <= max(horizon, knots[0])], censoring, bound)
        shared = [
            _is_plain(sample)
            and isinstance(model, HazardDSA | SurvivalDSA)
            and model._shares_folds(self.cv)
            and len(splits) == len(folds)
            for model in models.values()
        ]
        stacking = Stacking(sample, [*models.values()], splits, loss, shared)
        fits, weights, risks = stacking.run(self.n_jobs)
        self.predictor_ = Mixture([*map(predictor_of, fits)], weights, thin(knots, GRID_SIZE))
        self.estimators_ = dict(zip(models, fits, strict=True))
        self.cv_risk_ = pd.Series(risks, pd.Index(list(models), name="model"))
        # The blend steps wherever a model does, and trees with a prior step between event times.
        steps = [getattr(fit, "times_", self.times_) for fit in fits]
        self.times_ = thin(np.concatenate(steps), MOST_TIMES)
        if skipped := len(folds) - len(splits):
            self.facts_["Folds left out"] = f"{skipped} with no event to learn from"
        if left_out := self._members(sample)[1]:
            reason = "which can fit only one right-censored time"
            self.facts_["Models left out"] = f"{show(left_out)}, {reason}"

    def _members(self, sample: Sample) -> tuple[dict[str, Any], list[str]]:
        """Give the models that can take the outcome, and the others' names."""
        named = name_models("estimators", DEFAULTS if self.estimators is None else self.estimators)
        plain = _is_plain(sample)
        # Other packages' models stay, to be refused; so do ours, if none would be left.
        kept = {name: m for name, m in named.items() if plain or getattr(m, "_outcomes", True)}
        return kept or named, [name for name in named if name not in kept]

    def _loss(
        self, sample: Sample, times: np.ndarray, censoring: CensoringModel, bound: BoundCensoring
    ) -> Loss:
        """Choose the score over these event times, and describe it."""
        summed = ", added up over the causes" * bool(sample.outcome.causes)
        if sample.outcome.entry is not None:
            windows = WindowedBrier.of(sample, times)
            edges = windows.edges
            span = f"from time {edges[0]:.4g} to {edges[-1]:.4g}"
            self.facts_["Brier score"] = f"in {len(edges) - 1} windows {span}{summed}"
            return windows
        G = bound.fit(sample.weight)
        warn_once(G.notes, stacklevel=4)
        self.facts_["Brier score"] = f"from time {times[0]:.4g} to {times[-1]:.4g}{summed}"
        self.facts_["Censoring model"] = censoring.describe_fit(G)
        if G.notes:
            self.facts_["Censoring notes"] = describe_notes(G.notes)
        return IntegratedBrier(sample, thin(times, GRID_SIZE), G)

    def _check_state(self) -> None:
        super()._check_state()
        require(list(self.weights_.index) == list(self.estimators_), "a stack's weights")


def _is_plain(sample: Sample) -> bool:
    return sample.outcome.entry is None and not sample.outcome.causes
