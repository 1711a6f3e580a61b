"""The whole procedure: cross-validate, choose, and bag on all rows."""

from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from survbag.consistency import require
from survbag.dsa.bagging import fill_bag
from survbag.dsa.effects import Effects
from survbag.dsa.fold import Fold, Problem
from survbag.dsa.importance import measure_importance
from survbag.dsa.polynomial import Polynomial
from survbag.dsa.searches import SeededSplit
from survbag.dsa.selection import (
    best_model,
    cross_validate,
    model_weights,
    risk_by_model,
    risk_by_order,
)
from survbag.dsa.stability import selection_frequencies
from survbag.inputs.design import Design
from survbag.inputs.splits import Split


@dataclass(frozen=True)
class DSAFit:
    """What a fitted estimator reports."""

    best: dict[str, str | int | None]  # the settings of the lowest risk among the full searches
    by_size: dict[int, Polynomial]  # the best search's model of each size
    risk_by_order: pd.DataFrame
    risk_by_model: pd.DataFrame
    importance: pd.DataFrame
    effects: Effects
    stability: dict[str, pd.DataFrame]

    def check(self, design: Design) -> None:
        """Check a loaded record."""
        risk, tables = self.risk_by_order, self.stability
        require(self.best["order"] in risk and set(self.by_size) <= set(risk.index), "the risks")
        require(all("resamples" in tables[by] for by in ("variable", "term")), "the stability")
        require("importance" in self.importance, "the importance")


@dataclass(frozen=True)
class Byproducts:
    """The final polynomial, and what an estimator may use while fitting but must not keep."""

    polynomial: Polynomial
    fold: Fold  # the final fit's
    # The final blend's standardised out-of-fold predictions, where `validated`.
    scores: np.ndarray  # (n_rows,)
    validated: np.ndarray  # (n_rows,)
    notes: Counter[str]  # the censoring model's, and those on rows with no observed time
    # If there are few folds, each with the final blend's outputs for its validation rows.
    held_out: list[tuple[Fold, np.ndarray]]


class Plan(NamedTuple):
    """A problem, with the training and validation rows of each repeat's folds in turn."""

    problem: Problem
    pairs: list[Split]
    n_repeats: int
    seed: np.random.SeedSequence
    n_jobs: int | None


def fit_dsa(plan: Plan) -> tuple[DSAFit, Byproducts]:
    """Carry out the plan."""
    problem, pairs, n_repeats, seed, n_jobs = plan
    grid, everything = problem.grid, np.arange(len(problem.sample))
    final_seed, *seeds = seed.spawn(1 + len(pairs))
    splits = [SeededSplit(i, *pair, seeds[i]) for i, pair in enumerate(pairs)]
    final = SeededSplit(-1, everything, everything[:0], final_seed)
    validation, fold = cross_validate(problem, splits, final, n_jobs)
    risk = validation.risk()
    weights, best = model_weights(problem, validation, fold), best_model(grid, risk)
    by_repeat = [best_model(grid, validation.risk(i, n_repeats)) for i in range(n_repeats)]

    needed = {*np.flatnonzero(weights.any(axis=1)).tolist(), best[0], *dict(by_repeat)}
    bag = fill_bag(fold, sorted(needed), n_jobs)

    by_resample = bag.by_resample(weights)
    coef = np.array([own.sum(axis=0) / own.shape[0] for own in by_resample])
    average = Polynomial(bag.columns, bag.terms, coef)
    polynomial = average.pruned()
    by_resample = [own[:, average.terms_in_use()] for own in by_resample]
    shares = fold.period_shares
    importance, effects = measure_importance(
        polynomial, by_resample, problem.sample, shares, n_jobs
    )
    by_size = dict(zip(grid.sizes.tolist(), bag.by_size(best[0], len(grid.sizes)), strict=True))
    leader = grid.searches[best[0]]
    settings = {name: getattr(leader, name) for name in ("bootstrap", "n_screened", "order")}
    fit = DSAFit(
        settings | {"size": int(grid.sizes[best[1]])},
        by_size,
        risk_by_order(grid, risk),
        risk_by_model(grid, risk, weights),
        importance,
        effects,
        selection_frequencies(bag, problem.sample.design, best, by_repeat, shares is not None),
    )
    scores = np.zeros(len(problem.sample))
    scores[validation.validated] = np.tensordot(weights, validation.scores)
    held_out = [(each, np.tensordot(weights, values)) for each, values in validation.last]
    return fit, Byproducts(
        polynomial, fold, scores, validation.validated, validation.notes + bag.notes, held_out
    )
