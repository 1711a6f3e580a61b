"""Each model's predictions for the rows that it was not fitted on."""

from collections.abc import Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice, product
from typing import Any, NamedTuple

import numpy as np

from survbag.inputs.followup import without_zero_entry
from survbag.inputs.outcome import Outcome
from survbag.inputs.sample import Sample
from survbag.inputs.splits import Split
from survbag.metrics.arguments import read_risk, read_survival_table
from survbag.parallel import spread
from survbag.survival.predictor import Predictor
from survbag.validation.chances import observed_chances, predicted_chances
from survbag.validation.fits import fit_on, naming, predictor_of, seeded

GRID_STEPS = 100


@dataclass(frozen=True)
class Predictions:
    """Predictions of one cause for validation rows, one fold after another."""

    risk: np.ndarray  # (n_rows,)
    # The chance of not having had the cause, at the times to score and then on the grid,
    # which a table of risks lacks.
    survival: np.ndarray  # (n_times, n_rows)


ByCause = dict[int, Predictions]


class Entrant(NamedTuple):
    """A model to be fitted, with the rows as its own formula reads them."""

    model: Any
    training: Sample
    testing: Sample


def from_time(sample: Sample, given: float | None) -> Sample:
    """Let the rows that have entered by `given` be at risk from the start."""
    outcome = sample.outcome
    if given is None or outcome.entry is None:
        return sample
    outcome = replace(outcome, entry=outcome.entry * (outcome.entry > given))
    return replace(sample, y=without_zero_entry(outcome))


@dataclass(frozen=True)
class Trial:
    """What all models share: the folds, a seed for each fold, and the times to score at.

    Splits hold rows of `training` and of `testing`, which under cross-validation are one sample.
    Models that come fitted have no `training`.
    """

    training: Sample | None
    testing: Sample
    splits: list[Split]
    seeds: np.ndarray
    times: np.ndarray
    causes: list[int]  # the codes of those to score
    given: float | None  # the time that every scored row outlived, if predictions may know it

    @cached_property
    def rows(self) -> np.ndarray:
        """The validation rows, one fold after another."""
        return np.concatenate([held_out for _, held_out in self.splits])

    @cached_property
    def outcome(self) -> Outcome:
        """The outcomes of `rows`."""
        return from_time(self.testing, self.given).outcome[self.rows]

    @cached_property
    def grid(self) -> np.ndarray:
        """The times over which Brier scores are integrated."""
        start = max(self.given or 0.0, self.outcome.start.min())
        return np.linspace(start, self.times[-1], GRID_STEPS + 1)

    @property
    def _all_times(self) -> np.ndarray:
        return np.append(self.times, self.grid)

    def baseline(self) -> ByCause:
        """Predict with no covariate: by each fold's training rows, or a test set by itself."""
        if self.testing is not self.training:
            return marginal(self.testing, self.rows, len(self.rows), self._all_times, self.given)
        return self._join(self._marginal(self.testing, fold) for fold in range(len(self.splits)))

    def run(self, models: Mapping[str, Entrant], n_jobs: int | None) -> Iterator[ByCause]:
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

    def predict(self, entrant: Entrant, fold: int) -> ByCause:
        """Fit a model on a fold's training rows, and predict for its validation rows."""
        training = entrant.training.take(self.splits[fold][0])
        if not training.weight @ training.outcome.event > 0:
            return self._marginal(entrant.training, fold)
        fitted = fit_on(seeded(entrant.model, int(self.seeds[fold])), training)
        values = predictor_of(fitted).inputs(entrant.testing, self.splits[fold][1])
        return self.ask(predictor_of(fitted), values, getattr(fitted, "n_jobs", None))

    def ask(self, predictor: Predictor, values: np.ndarray, n_jobs: int | None) -> ByCause:
        """Have a fitted model predict, and check what it gives."""
        chances = predicted_chances(predictor, values, self._all_times, self.given, n_jobs)

        def of_cause(code: int) -> Predictions:
            risk = predictor.cause_risk(values, code, n_jobs)
            table = read_survival_table(chances[code - 1].T, len(values), len(self._all_times))
            return Predictions(read_risk(risk, len(values))[:, 0], table.T)

        return {code: of_cause(code) for code in self.causes}

    def _marginal(self, training: Sample, fold: int) -> ByCause:
        rows, held_out = self.splits[fold]
        return marginal(training, rows, len(held_out), self._all_times, self.given)

    def _join(self, folds: Iterator[ByCause]) -> ByCause:
        edges = np.cumsum([0, *(len(rows) for _, rows in self.splits)])
        shape = len(self._all_times), edges[-1]
        joined = {code: Predictions(np.empty(edges[-1]), np.empty(shape)) for code in self.causes}
        for start, stop, fold in zip(edges, edges[1:], folds, strict=False):
            for code in self.causes:
                part = fold[code]
                joined[code].risk[start:stop] = part.risk
                joined[code].survival[:, start:stop] = part.survival
        return joined


def marginal(
    sample: Sample, rows: np.ndarray, n_rows: int, times: np.ndarray, given: float | None = None
) -> ByCause:
    """Predict the observed curves of some `rows` of a sample, for each of `n_rows`."""
    outcome, weight = sample.outcome[rows], sample.weight[rows]
    if given is not None:
        weight = weight * (outcome.time > given)
    curves = observed_chances(outcome, weight, times)
    tables = np.broadcast_to(curves[..., None], (*curves.shape, n_rows))
    return {code: Predictions(np.zeros(n_rows), table) for code, table in enumerate(tables, 1)}


def _predict(shared: tuple[Trial, Mapping[str, Entrant]], task: tuple[str, int]) -> ByCause:
    (trial, models), (name, fold) = shared, task
    with naming(f"model {name!r} in fold {fold + 1} of {len(trial.splits)}"):
        return trial.predict(models[name], fold)
