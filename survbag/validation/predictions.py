"""Each model's predictions for the rows that it was not fitted on."""

from collections.abc import Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass
from itertools import islice, product
from typing import Any

import numpy as np

from survbag.inputs.sample import Sample
from survbag.inputs.splits import Split
from survbag.metrics.arguments import read_risk, read_survival_table
from survbag.parallel import spread
from survbag.survival.risk_sets import kaplan_meier
from survbag.validation.fits import fit_on, naming, predictor_of, seeded

GRID_STEPS = 100


@dataclass(frozen=True)
class Predictions:
    """Predictions for validation rows, one fold after another."""

    risk: np.ndarray  # (n_rows,)
    survival: np.ndarray  # (n_times, n_rows) at the times to score, and then on the grid


@dataclass(frozen=True)
class Trial:
    """What all models share: the folds, a seed for each fold, and the times to score at.

    Splits hold rows of `training` and of `testing`, which under cross-validation are one sample.
    """

    training: Sample
    testing: Sample
    splits: list[Split]
    seeds: np.ndarray
    times: np.ndarray

    @property
    def grid(self) -> np.ndarray:
        """The times over which Brier scores are integrated."""
        return np.linspace(0, self.times[-1], GRID_STEPS + 1)

    @property
    def _all_times(self) -> np.ndarray:
        return np.append(self.times, self.grid)

    def baseline(self) -> Predictions:
        """Predict by the Kaplan-Meier curve of each fold's training rows."""
        return self._join(map(self._kaplan_meier, range(len(self.splits))))

    def run(self, models: Mapping[str, Any], n_jobs: int | None) -> Iterator[Predictions]:
        """Yield the predictions of one model after another."""
        # Neighbouring tasks fit the same model, so that no worker waits for a slower one.
        tasks = list(product(models, range(len(self.splits))))
        if len(self.splits) == 1:
            # Outside a parallel loop, each model can use all the cores itself.
            folds = (_predict((self, models), task) for task in tasks)
        else:
            folds = spread(_predict, (self, models), tasks, n_jobs=n_jobs, label="Comparing")
        with closing(folds):
            for _ in models:
                yield self._join(islice(folds, len(self.splits)))

    def trains_on_events(self, fold: int) -> bool:
        """Tell whether the fold's training rows hold anything to learn from."""
        rows = self.splits[fold][0]
        return bool(self.training.weight[rows] @ self.training.outcome.event[rows] > 0)

    def predict(self, model: Any, fold: int) -> Predictions:
        """Fit `model` on a fold's training rows, and predict for its validation rows."""
        if not self.trains_on_events(fold):
            return self._kaplan_meier(fold)
        training_rows, rows = self.splits[fold]
        fitted = fit_on(seeded(model, int(self.seeds[fold])), self.training.take(training_rows))
        predictor, values = predictor_of(fitted), self.testing.values[rows]
        n_jobs = getattr(fitted, "n_jobs", None)
        survival = predictor.survival(values, self._all_times, n_jobs)
        return Predictions(
            read_risk(predictor.risk(values, n_jobs), len(rows))[:, 0],
            read_survival_table(survival, len(rows), len(self._all_times)).T,
        )

    def _kaplan_meier(self, fold: int) -> Predictions:
        training_rows, rows = self.splits[fold]
        outcome, weight = self.training.outcome[training_rows], self.training.weight[training_rows]
        curve = kaplan_meier(outcome, weight).at(self._all_times)
        shape = len(self._all_times), len(rows)
        return Predictions(np.zeros(len(rows)), np.broadcast_to(curve[:, None], shape))

    def _join(self, folds: Iterator[Predictions]) -> Predictions:
        edges = np.cumsum([0, *(len(rows) for _, rows in self.splits)])
        joined = Predictions(np.empty(edges[-1]), np.empty((len(self._all_times), edges[-1])))
        for start, stop, fold in zip(edges, edges[1:], folds, strict=False):
            joined.risk[start:stop], joined.survival[:, start:stop] = fold.risk, fold.survival
        return joined


def _predict(shared: tuple[Trial, Mapping[str, Any]], task: tuple[str, int]) -> Predictions:
    (trial, models), (name, fold) = shared, task
    with naming(f"model {name!r} in fold {fold + 1} of {len(trial.splits)}"):
        return trial.predict(models[name], fold)
