"""Score statistics of new terms, against a fit's weighted errors.

The errors' own squares give the variances, so a score does not rest on their being constant.
"""

import numpy as np

from survbag.compiled import vector_kernel
from survbag.dsa.search.terms import NO_COLUMN
from survbag.dsa.splines.table import SHIFT, Table
from survbag.survival.risk_sets import ratio


def score_products(
    table: Table, bases: np.ndarray, lines: np.ndarray, errors: np.ndarray
) -> np.ndarray:
    """Score each base times each line, both centred."""
    pull, noise = np.zeros((2, len(bases), len(lines)))
    origin, center = table.origins(bases), table.origins(lines)
    for rows in table.chunks(len(bases) + len(lines)):
        first, second = table.values(bases, rows, origin, errors), table.values(lines, rows, center)
        pull += first @ second.T
        noise += np.square(first, out=first) @ np.square(second, out=second).T
    return ratio(pull**2, noise)


def score_bends(
    table: Table, parents: np.ndarray, errors: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Give one factor of a parent another shape, and score each such term beside its parent."""
    n_shapes = table.shapes.shape[1]
    line, own = np.divmod(parents, n_shapes)
    possible = ~np.isnan(table.shapes[line, :, SHIFT]) & (np.arange(n_shapes) != own[..., None])
    # A forced power stays as it is.
    alone = (line[:, :, None] == line[:, None]).sum(axis=2) == 1
    parent, factor, shape = np.nonzero(possible & (alone & (parents != NO_COLUMN))[..., None])
    bends = parents[parent]
    bends[np.arange(len(bends)), factor] = line[parent, factor] * n_shapes + shape

    terms = np.concatenate([parents, bends])
    partner = np.append(np.arange(len(parents)), parent)
    sums, origin = np.zeros((6, len(terms))), table.origins(terms)
    for rows in table.chunks(len(terms)):
        values = table.values(terms, rows, origin)
        _add_moments(values, partner, table.weight[rows], errors[rows], sums)
    total, shared, pull, noise_total, noise_shared, noise = sums
    # What is scored is the term less `level`, and less `slope` times its parent.
    mean = total / (table.weight.sum() or 1)
    shared -= mean * total[partner]
    slope = ratio(shared, shared[partner])
    level = mean - slope * mean[partner]
    pull -= level * errors.sum() + slope * pull[partner]
    left = noise - slope * (2 * noise_shared - slope * noise[partner])
    left -= level * (2 * (noise_total - slope * noise_total[partner]) - level * (errors @ errors))
    return bends, ratio(pull**2, left * (left > 1e-9 * noise))[len(parents) :]


@vector_kernel
def _add_moments(
    values: np.ndarray,
    partner: np.ndarray,
    weight: np.ndarray,
    errors: np.ndarray,
    sums: np.ndarray,
) -> None:
    for t in range(len(values)):
        own, other = values[t], values[partner[t]]
        total = shared = pull = noise_total = noise_shared = noise = 0.0
        for i in range(len(errors)):
            part = own[i] * errors[i]
            total += own[i] * weight[i]
            shared += own[i] * weight[i] * other[i]
            pull += part
            noise_total += part * errors[i]
            noise_shared += part * errors[i] * other[i]
            noise += part * part
        for row, value in enumerate((total, shared, pull, noise_total, noise_shared, noise)):
            sums[row, t] += value
