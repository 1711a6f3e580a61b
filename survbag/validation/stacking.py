"""Weighing several models by their out-of-fold curves, and fitting each to all the rows."""

from contextlib import closing
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np

from survbag.censoring.base import CensoringSurvival
from survbag.inputs.sample import Sample
from survbag.inputs.splits import Split
from survbag.metrics.scorer import Scorer
from survbag.parallel import spread
from survbag.validation.blending import blend_weights, error_products
from survbag.validation.fits import fit_on, predictor_of


@dataclass(frozen=True)
class Stacking:
    """The models, the folds, and the times at which their curves are scored."""

    sample: Sample
    models: list[Any]
    splits: list[Split]
    times: np.ndarray

    def run(self, G: CensoringSurvival, n_jobs: int | None) -> tuple[list, np.ndarray, np.ndarray]:
        """Give each model's fit, weight and integrated Brier score."""
        sample, n_models = self.sample, len(self.models)
        scorer, products = Scorer.of(sample.outcome, sample.weight, G), []
        tasks = list(product([*range(len(self.splits)), None], range(n_models)))
        with closing(
            spread(Stacking._fit, self, tasks, n_jobs=n_jobs, label="Stacking")
        ) as results:
            for _, rows in self.splits:
                curves = np.array([next(results) for _ in range(n_models)])
                products.append(
                    error_products(scorer.take(rows).status(self.times), curves, self.times)
                )
            fits = list(results)
        rows, joined = np.concatenate([rows for _, rows in self.splits]), np.concatenate(products)
        weights = blend_weights(joined, sample.weight[rows], sample.subject[rows])
        return fits, weights, joined.sum(axis=0).diagonal() / sample.weight[rows].sum()

    def _fit(self, task: tuple[int | None, int]) -> Any:
        """Give a model's curves for a fold's validation rows; with no fold, its fit to all rows."""
        fold, model = task[0], self.models[task[1]]
        if fold is None:
            return fit_on(model, self.sample)
        train, rows = self.splits[fold]
        predictor = predictor_of(fit_on(model, self.sample.take(train)))
        return predictor.curves(self.sample.values[rows], self.times).T
