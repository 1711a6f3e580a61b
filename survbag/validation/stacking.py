"""Weighing several models by their out-of-fold curves, and fitting each to all the rows."""

from contextlib import closing
from dataclasses import dataclass
from itertools import product
from typing import Any, cast

import numpy as np

from survbag.inputs.sample import Sample
from survbag.inputs.splits import Split
from survbag.parallel import spread
from survbag.validation.blending import blend_weights
from survbag.validation.fits import fit_held_out, fit_on, predictor_of
from survbag.validation.stack_losses import IntegratedBrier, Loss


@dataclass(frozen=True)
class Stacking:
    """The models, the folds, and the loss by which their predictions are scored."""

    sample: Sample
    models: list[Any]
    splits: list[Split]
    loss: Loss
    # The models whose own cross-validation predicts the rows, so that they are fitted only once.
    validate_themselves: list[bool]

    def run(self, n_jobs: int | None) -> tuple[list, np.ndarray, np.ndarray]:
        """Give each model's fit, weight and loss."""
        sample, own, products = self.sample, self.validate_themselves, []
        # These few fits are long, and spread their own work.
        whole = {
            i: self._fit_held_out(self.models[i], n_jobs) for i in np.flatnonzero(own).tolist()
        }
        others = [i for i in range(len(own)) if not own[i]]
        tasks = list(product([*range(len(self.splits)), None], others))
        with closing(
            spread(Stacking._fit, self, tasks, n_jobs=n_jobs, label="Stacking")
        ) as results:
            for _, rows in self.splits:
                curves = [
                    whole[i][1][..., rows] if own[i] else next(results) for i in range(len(own))
                ]
                products.append(self.loss.products(np.array(curves), rows))
            fits = [whole[i][0] if own[i] else next(results) for i in range(len(own))]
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

    def _fit_held_out(self, model: Any, n_jobs: int | None) -> tuple[Any, np.ndarray]:
        times = cast(IntegratedBrier, self.loss).times
        fit, curves = fit_held_out(model, self.sample, self.splits, times, n_jobs)
        return fit, curves.T[None]
