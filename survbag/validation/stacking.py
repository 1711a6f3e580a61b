"""Weighing several models by their out-of-fold curves, and fitting each to all the rows."""

from contextlib import closing
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np

from survbag.inputs.sample import Sample
from survbag.inputs.splits import Split
from survbag.parallel import spread
from survbag.validation.blending import blend_weights
from survbag.validation.fits import fit_on, predictor_of
from survbag.validation.stack_losses import Loss


@dataclass(frozen=True)
class Stacking:
    """The models, the folds, and the loss by which their predictions are scored."""

    sample: Sample
    models: list[Any]
    splits: list[Split]
    loss: Loss

    def run(self, n_jobs: int | None) -> tuple[list, np.ndarray, np.ndarray]:
        """Give each model's fit, weight and loss."""
        sample, n_models, products = self.sample, len(self.models), []
        tasks = list(product([*range(len(self.splits)), None], range(n_models)))
        with closing(
            spread(Stacking._fit, self, tasks, n_jobs=n_jobs, label="Stacking")
        ) as results:
            for _, rows in self.splits:
                curves = np.array([next(results) for _ in range(n_models)])
                products.append(self.loss.products(curves, rows))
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
        return self.loss.predict(predictor, rows)
