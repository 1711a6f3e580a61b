"""Cross-validation outside the bagging, and the choice of models by their risks."""

from collections import Counter
from dataclasses import dataclass
from typing import Any, cast

import numpy as np
import pandas as pd

from survbag.dsa.fold import Fold, Problem, learn_fold
from survbag.dsa.grid import Grid
from survbag.dsa.link import Link, mean_targets
from survbag.dsa.losses.censored import CensoredResponse
from survbag.dsa.regression import RegressionFold, RegressionProblem
from survbag.dsa.searches import Searches, SeededSplit, Task
from survbag.inputs.sample import Sample
from survbag.parallel import spread
from survbag.survival.cox.partial_likelihood import PartialLikelihood, ascend
from survbag.survival.cox.sweep import make_sweep

# Each fold holds a copy of the columns, so repeated splits are taken a few at a time.
FOLDS_AT_ONCE = 10
# Validation rows share training rows, so their likelihood overstates the evidence.
TEMPERING = 0.5
# Curves need a score that ranks well, not one that follows the mean where it levels off. So beside
# the partial likelihood, the squared error counts only enough to keep that mean near the truth.
ERROR_SHARE = 0.2
# One link serves all models. This one is nearly straight unless events are rare.
STRAIGHT_SHARE = 0.25
NEGLIGIBLE = 0.01


@dataclass(frozen=True)
class Validation:
    """How each search's model of each size did on held-out rows."""

    # NaN for a split whose validation rows have no weight.
    risks: np.ndarray  # (n_splits, n_searches, n_sizes)
    # Standardised out-of-fold predictions, averaged over repeats.
    scores: np.ndarray  # (n_searches, n_sizes, n_validated)
    validated: np.ndarray  # (n_rows,)
    notes: Counter[str]
    # The folds that were taken last, each with its predictions by search, size, output and row.
    last: list[tuple[Fold, np.ndarray]]

    def risk(self, repeat: int = 0, n_repeats: int = 1) -> np.ndarray:
        """Average the risks over the splits of one repeat; by default over all."""
        return np.nanmean(np.split(self.risks, n_repeats)[repeat], axis=0)


def cross_validate(
    problem: Problem, splits: list[SeededSplit], final: SeededSplit, n_jobs: int | None
) -> tuple[Validation, Fold]:
    """Bag every search in every split, and judge the averages on the validation rows.

    The `final` fold is learnt beside the last of them.
    """
    sample, grid = problem.sample, problem.grid
    shape = (len(grid.searches), grid.n_free + 1)
    risks = np.full((len(splits), *shape), np.nan)
    validated = np.bincount(np.concatenate([each.validation for each in splits]), None, len(sample))
    rows = np.flatnonzero(validated)
    scores = np.zeros((*shape, len(rows)))
    notes: Counter[str] = Counter()
    for first in range(0, len(splits), FOLDS_AT_ONCE):
        some = splits[first : first + FOLDS_AT_ONCE]
        learnt = [final] * (first + len(some) == len(splits)) + some
        folds = list(spread(learn_fold, problem, learnt, n_jobs=n_jobs, label="Preparing folds"))
        whole, folds = folds[0], folds[-len(some) :]
        label = f"Cross-validating, folds {first + 1}-{first + len(some)} of {len(splits)}"
        predictions = _predict_validation([fold.searches for fold in folds], notes, n_jobs, label)
        for fold, values in zip(folds, predictions, strict=True):
            if sample.weight[own := fold.split.validation].any():
                risks[fold.split.number] = fold.risks(values, sample)
            mean, deviation = fold.moments()
            scores[..., rows.searchsorted(own)] += (values[:, :, -1] - mean) / deviation
            notes += fold.notes
    if np.isnan(risks).all():
        raise ValueError("No split of cv has a validation row of positive sample_weight.")
    last = [*zip(folds, predictions, strict=True)]
    return Validation(risks, scores / validated[rows], validated > 0, notes, last), whole


def _predict_validation(
    folds: list[Searches], notes: Counter[str], n_jobs: int | None, label: str
) -> list[np.ndarray]:
    """Give each fold's bagged predictions by search, size, output and validation row."""
    plans = folds[0].grid.searches
    tasks = [task for i, fold in enumerate(folds) for task in fold.tasks(i, [*range(len(plans))])]
    totals: list[Any] = [0] * len(folds)
    for task, (values, new_notes) in zip(
        tasks, spread(_totals, folds, tasks, n_jobs=n_jobs, label=label), strict=True
    ):
        totals[task.fold] += values
        notes += new_notes
    counts = np.array([folds[0].n_resamples(plan) for plan in plans])
    return [fold.predictions((own.T / counts).T) for fold, own in zip(folds, totals, strict=True)]


def _totals(folds: list[Searches], task: Task) -> tuple[np.ndarray, Counter[str]]:
    notes: Counter[str] = Counter()
    return folds[task.fold].totals(task, notes), notes


def best_model(grid: Grid, risk: np.ndarray, among: np.ndarray | None = None) -> tuple[int, int]:
    """Find the search and free size of lowest risk; by default among the main searches.

    Risks equal but for rounding go to the smaller size, then to the earlier search.
    """
    among = grid.main if among is None else among
    risk = np.where(among[:, None], risk, np.inf)
    tied = risk <= risk.min() + 1e-11 * abs(risk[among, 0]).max()
    size, search = np.argwhere(tied.T)[0]
    return int(search), int(size)


def model_weights(problem: Problem, validation: Validation, final: Fold) -> np.ndarray:
    """Share the final model out over searches and sizes: to the best, or smoothly by risk.

    The lowest risk is a noisy choice. The blend weights each model of the winning bootstrap by
    its tempered validation likelihood, which also settles on the best as rows grow.
    """
    grid, risk = problem.grid, validation.risk()
    weights = np.zeros_like(risk)
    best = best_model(grid, risk, np.ones(len(risk), dtype=bool))
    bootstrap = grid.searches[best[0]].bootstrap
    if not (bootstrap is not None if grid.blend is None else grid.blend):
        weights[best] = 1
        return weights
    rivals = [plan.bootstrap == bootstrap for plan in grid.searches]
    evidence, validated = (
        problem.log_evidence(risk[rivals], validation.validated),
        validation.validated,
    )
    if grid.spline and isinstance(getattr(final, "response", None), CensoredResponse):
        ranking = _partial_likelihoods(problem.sample, validation, final, best)[rivals]
        independent = cast(RegressionProblem, problem).n_subjects(validated)
        independent /= problem.sample.weight @ validated
        evidence = ERROR_SHARE * evidence + independent * ranking
    weights[rivals] = np.exp(TEMPERING * (evidence - evidence.max()))
    weights[weights < NEGLIGIBLE] = 0
    return weights / weights.sum()


def risk_by_order(grid: Grid, risk: np.ndarray) -> pd.DataFrame:
    """Tabulate size against order, at the best bootstrap and number of screened columns."""
    leader = grid.searches[best_model(grid, risk)[0]]
    columns = {
        plan.order: risk[i]
        for i, plan in enumerate(grid.searches)
        if plan._replace(order=leader.order) == leader
    }
    table = pd.DataFrame(columns, grid.sizes).reindex(range(grid.sizes[-1] + 1))
    return table.rename_axis(index="size", columns="order")


def risk_by_model(grid: Grid, risk: np.ndarray, weights: np.ndarray) -> pd.DataFrame:
    """List every model's settings, risk and share of the final model."""
    rows = [(*plan, size) for plan in grid.searches for size in grid.sizes]
    table = pd.DataFrame(rows, columns=[*grid.searches[0]._fields, "size"])
    table["bootstrap"] = table["bootstrap"].fillna("none")
    return table.assign(risk=risk.ravel(), weight=weights.ravel())


def _partial_likelihoods(
    sample: Sample, validation: Validation, final: Fold, best: tuple[int, int]
) -> np.ndarray:
    """Fit a Cox model to each model's linked out-of-fold predictions; no slope is negative."""
    rows, response = np.flatnonzero(validation.validated), cast(RegressionFold, final).response
    sweep = make_sweep(sample.outcome[rows], sample.weights[rows])
    mean, deviation = final.moments()
    target, last = cast(CensoredResponse, response).target, sample.outcome.time.max()
    link = Link.of(mean_targets(validation.scores[best], sweep, target, last), STRAIGHT_SHARE)

    def newton(fit: PartialLikelihood, _: int) -> tuple[np.ndarray, np.ndarray, float]:
        gradient = fit.score() - fit.coef
        return np.maximum(gradient / (fit.information()[0] + 1), -fit.coef), gradient, 1.0

    values, slope = np.empty(validation.scores.shape[:2]), np.ones(1)
    for model in np.ndindex(values.shape):
        x = link.at(mean + deviation * validation.scores[model][sweep.order, None])
        # Neighbouring sizes have nearly the same slope.
        start = PartialLikelihood(sweep, x - link.at(np.array(mean)), slope)
        fit = ascend(start, newton, most_steps=20, tolerance=0.01)
        values[model], slope = fit.value, fit.coef
    return values
