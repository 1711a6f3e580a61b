"""Limits on the columns whose few wild values would otherwise flatten their slope."""

import numpy as np

from survbag.inputs.design import Design
from survbag.inputs.scaling import Scaling, without_long_tails

FAR = 5  # standard deviations from the mean, which 1 normal value in 1.7 million passes


def find_limits(
    design: Design, matrix: np.ndarray, weight: np.ndarray, scaling: Scaling
) -> np.ndarray | None:
    """Give the least and greatest value that each column may take; None if all are free.

    `scaling` is that of `matrix`. Terms may follow the design's columns in both, and are free.
    """
    reach = np.maximum(scaling.high - scaling.center, scaling.center - scaling.low)
    far = np.flatnonzero((reach > FAR * scaling.scale) & ~scaling.binary & ~scaling.constant)
    if len(far):
        far = far[far < len(design.columns)]
        far = far[np.isin(design.column_feature[far], _lone_numbers(design))]
    if not len(far):
        return None
    held = without_long_tails(matrix[:, far][weight > 0])
    low, high = np.nanmin(held, axis=0), np.nanmax(held, axis=0)
    limits = np.outer([-np.inf, np.inf], np.ones(matrix.shape[1]))
    limits[0, far] = np.where(low > scaling.low[far], low, -np.inf)
    limits[1, far] = np.where(high < scaling.high[far], high, np.inf)
    return limits if np.isfinite(limits).any() else None


def _lone_numbers(design: Design) -> list[int]:
    """List the features that are the data's own numbers, and in no other term of the formula."""
    atoms, n_main = design.atoms, len(design.features) - len(design.products)
    shaped = {*atoms.computed, *(atom for product in design.products for atom, _ in product)}
    taken = set(atoms.inputs(shaped))
    return [
        feature
        for feature, name in enumerate(atoms.names[:n_main])
        if feature not in shaped and name not in taken and name not in atoms.levels
    ]
