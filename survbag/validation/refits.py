"""A whole procedure, run again on bootstraps of its subjects."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone

from survbag.inputs.sample import Sample
from survbag.inputs.splits import Split
from survbag.metrics.arguments import read_risk, read_survival_table
from survbag.parallel import spread
from survbag.resampling.subjects import draw_subjects, repeat_subjects
from survbag.validation.chances import predicted_chances
from survbag.validation.fits import fit_on, naming, predictor_of, seeded
from survbag.validation.optimism import Judge


class Refit(NamedTuple):
    """All that is kept of a fit."""

    risk: np.ndarray  # (n_rows,) the chance of the cause, for the sample's rows and then new ones
    scores: np.ndarray | None  # as `Judge.score` gives them


@dataclass(frozen=True)
class Refitting:
    """What all the refits share."""

    model: Any
    sample: Sample
    values: np.ndarray  # the sample's rows, and then any new ones
    time: float
    cause: int
    given: float | None
    judge: Judge | None  # None if the rows cannot be scored
    # The user's own inner folds, as rows of the sample, by the name of their argument.
    folds: dict[str, list[Split]]

    def original(self, seed: int) -> tuple[Any, Refit]:
        """Fit to the sample as it is."""
        fitted = fit_on(seeded(self.model, seed), self.sample)
        return fitted, self._predict(fitted, None)

    def run(self, seeds: list[int], n_jobs: int | None) -> Iterator[Refit]:
        """Yield a refit for each seed, so that only the workers ever hold a model."""
        yield from spread(_refit, self, list(enumerate(seeds, 1)), n_jobs=n_jobs, label="Refitting")

    def refit(self, seed: int) -> Refit:
        """Fit to one bootstrap."""
        drawn = draw_subjects(self.sample, np.random.default_rng(seed))
        folds = {name: _follow(splits, drawn) for name, splits in self.folds.items()}
        model = seeded(clone(self.model).set_params(**folds), seed)
        return self._predict(fit_on(model, repeat_subjects(self.sample, drawn)), drawn)

    def _predict(self, fitted: Any, drawn: np.ndarray | None) -> Refit:
        predictor, n_jobs = predictor_of(fitted), getattr(fitted, "n_jobs", None)
        values, n_rows = self.values, len(self.sample)
        chances = predicted_chances(predictor, values, np.array([self.time]), self.given, n_jobs)
        survival = read_survival_table(chances[self.cause - 1].T, len(values), 1)[:, 0]
        if self.judge is None:
            return Refit(1 - survival, None)
        score = read_risk(predictor.cause_risk(values[:n_rows], self.cause, n_jobs), n_rows)[:, 0]
        return Refit(1 - survival, self.judge.score(score, survival[:n_rows], drawn))


def _refit(refitting: Refitting, task: tuple[int, int]) -> Refit:
    with naming(f"the refit on bootstrap {task[0]}"):
        return refitting.refit(task[1])


def _follow(splits: list[Split], drawn: np.ndarray) -> list[Split]:
    """Put each copy of a row in that row's folds, and drop any fold that was never drawn."""
    source = np.arange(len(drawn)).repeat(drawn)
    parts = ([np.flatnonzero(np.isin(source, rows)) for rows in split] for split in splits)
    return [(train, held_out) for train, held_out in parts if len(train) and len(held_out)]
