"""A cross-validated blend of survival models."""

from collections.abc import Mapping
from contextlib import closing
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from survbag.censoring.base import CensoringSurvival
from survbag.censoring.models import censoring_model, describe_notes, warn_once
from survbag.censoring.weights import read_horizon
from survbag.estimators.base import MOST_TIMES, SurvivalEstimator
from survbag.estimators.cox import Cox
from survbag.estimators.survival_dsa import SurvivalDSA
from survbag.estimators.trees import BaggedSurvivalTrees
from survbag.inputs.arguments import check_jobs, read_seed
from survbag.inputs.sample import Sample
from survbag.inputs.splits import Split
from survbag.inputs.table import Table
from survbag.metrics.brier import brier_weights, outlives, step_shares
from survbag.parallel import spread
from survbag.reporting.summary import Summary, summarise
from survbag.resampling.folds import make_splits
from survbag.survival.curves import thin
from survbag.validation.blending import blend_weights, error_products
from survbag.validation.fits import check_estimator, fit_on, seeded, survival_of

GRID_SIZE = 50
MOST_MODELS = 100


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
    censoring : str or censoring model, default="km"
        The model behind the Brier score's weights. The estimators keep their own.
    random_state : int, optional
        Seeds the folds, and every estimator that has no seed.
    n_jobs : int, optional
        The number of workers; all cores by default.
    na_action : {"fail", "omit"}, default="fail"
        What to do with rows whose outcome is missing.

    Attributes
    ----------
    weights_ : Series
        Each model's weight.
    cv_risk_ : Series
        Each model's out-of-fold integrated Brier score.
    estimators_ : dict
        The models, fitted to all the rows.
    """

    def __init__(
        self,
        estimators: Any = None,
        *,
        cv: Any = 5,
        censoring: Any = "km",
        random_state: Any = None,
        n_jobs: int | None = None,
        na_action: str = "fail",
    ) -> None:
        self.estimators = estimators
        self.cv = cv
        self.censoring = censoring
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.na_action = na_action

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
        facts = self._facts() | self._stack_facts
        table = pd.DataFrame({"weight": self.weights_, "integrated Brier score": self.cv_risk_})
        return summarise("Stack of survival models", facts, {"Models, out of fold": table})

    def _fit(self, sample: Sample) -> None:
        check_jobs(self.n_jobs)
        rng = np.random.default_rng(read_seed(self.random_state))
        models = {
            name: seeded(model, int(rng.integers(2**31)))
            for name, model in _read_estimators(self.estimators).items()
        }
        folds = make_splits(self.cv, sample.event, sample.groups, rng)
        deaths = sample.weight * sample.event
        splits = [split for split in folds if deaths[split[0]].any()] or folds
        censoring = censoring_model(self.censoring)
        G = censoring.bind(sample).fit(sample.weight)
        warn_once(G.notes)
        # An outer fold may have no event.
        knots = self.times_ if len(self.times_) else np.array([self.last_time_])
        horizon = read_horizon("auto", sample.time, sample.event, sample.weight)
        times = thin(knots[knots <= max(horizon, knots[0])], GRID_SIZE)

        job = _Job(sample, list(models.values()), splits, times)
        tasks = [(m, fold) for fold in [*range(len(splits)), None] for m in range(len(models))]
        with closing(spread(_fit_one, job, tasks, n_jobs=self.n_jobs, label="Stacking")) as results:
            products = np.concatenate(
                [_products(job, G, rows, [next(results) for _ in models]) for _, rows in splits]
            )
            self.estimators_ = dict(zip(models, results, strict=True))

        rows = np.concatenate([rows for _, rows in splits])
        weight, subject = (
            sample.weight[rows],
            rows if sample.groups is None else sample.groups[rows],
        )
        names = pd.Index(list(models), name="model")
        self.weights_ = pd.Series(blend_weights(products, weight, subject), names, name="weight")
        self.cv_risk_ = pd.Series(np.average(products, 0, weight).diagonal().copy(), names)
        self._risk_times = thin(knots, GRID_SIZE)
        # The blend steps wherever a model does, and trees with a prior step between event times.
        steps = [getattr(model, "times_", self.times_) for model in self.estimators_.values()]
        self.times_ = thin(np.concatenate(steps), MOST_TIMES)
        self._stack_facts: dict[str, object] = {
            "Folds": len(splits),
            "Brier score": f"from time {times[0]:.4g} to {times[-1]:.4g}",
            "Censoring model": censoring.describe(),
        }
        if skipped := len(folds) - len(splits):
            self._stack_facts["Folds left out"] = f"{skipped} with no event to learn from"
        if G.notes:
            self._stack_facts["Censoring notes"] = describe_notes(G.notes)

    def _risk(self, values: np.ndarray) -> np.ndarray:
        return 1 - self._survival(values, self._risk_times).mean(axis=1)

    def _survival(self, values: np.ndarray, times: np.ndarray) -> np.ndarray:
        n_rows, table = len(values), Table(values)
        rows = Sample(
            self.design_, values, np.empty(n_rows), np.ones(n_rows), None, table, np.arange(n_rows)
        )
        blend, total = np.zeros((len(values), len(times))), 0.0
        for name, weight in self.weights_[self.weights_ > 0].items():
            blend += weight * survival_of(self.estimators_[name], rows, times)
            total += weight
        # The total is rounded as the blend is, so survival is exactly 1 before the first event.
        return blend / total


@dataclass(frozen=True)
class _Job:
    sample: Sample
    models: list[Any]
    splits: list[Split]
    times: np.ndarray


def _fit_one(job: _Job, task: tuple[int, int | None]) -> Any:
    """Return a model's curves for a fold's validation rows; with no fold, its fit to all rows."""
    model, fold = task
    if fold is None:
        return fit_on(job.models[model], job.sample)
    train, validation = map(job.sample.take, job.splits[fold])
    return survival_of(fit_on(job.models[model], train), validation, job.times)


def _products(
    job: _Job, G: CensoringSurvival, rows: np.ndarray, curves: list[np.ndarray]
) -> np.ndarray:
    time, event, times = job.sample.time, job.sample.event, job.times
    shares = step_shares(times) if len(times) > 1 else 1.0
    weights = brier_weights(G, rows, time[rows], event[rows], times) * shares
    return error_products(np.array(curves), outlives(time[rows], event[rows], times), weights)


def _read_estimators(estimators: Any) -> dict[str, Any]:
    if estimators is None:
        return {"dsa": SurvivalDSA(), "trees": BaggedSurvivalTrees(), "cox": Cox()}
    pairs = list(estimators.items()) if isinstance(estimators, Mapping) else estimators
    if not isinstance(pairs, list | tuple) or not all(
        isinstance(pair, list | tuple) and len(pair) == 2 and isinstance(pair[0], str)
        for pair in pairs
    ):
        raise TypeError(
            'estimators must name each model, as {"cox": Cox()} or [("cox", Cox())], '
            f"not {estimators!r}."
        )
    models = dict(pairs)
    if not 1 <= len(pairs) <= MOST_MODELS:
        raise ValueError(f"estimators must hold from 1 to {MOST_MODELS} models, not {len(pairs)}.")
    if len(models) < len(pairs) or "importance" in models:
        raise ValueError('estimators must have different names, and none can be "importance".')
    for name, model in models.items():
        check_estimator(name, model)
    return models
