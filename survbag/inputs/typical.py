"""A typical patient, who is made of summaries and so is nobody's row."""

import numpy as np

from survbag.inputs.columns import as_numbers
from survbag.inputs.formula.expressions import Evaluator
from survbag.inputs.formula.grammar import parse_expression
from survbag.inputs.formula.transforms import Call, learnt_columns
from survbag.inputs.ranges import ranges
from survbag.inputs.sample import Sample
from survbag.inputs.scaling import quantiles

# These give a median to within a percentile or so, at no cost that a large fit would notice.
MOST_ROWS = 5000


def typical_features(sample: Sample) -> np.ndarray:
    """Give each number its median, and each factor its commonest level.

    A spline is taken at the median of its variable, and an interaction at those of its parts.
    """
    design, atoms, rows = sample.design, sample.design.atoms, np.flatnonzero(sample.weight)
    if len(rows) > MOST_ROWS:
        rows = rows[np.linspace(0, len(rows) - 1, MOST_ROWS).astype(int)]
    values = sample.values if len(rows) == len(sample) else sample.values.take(rows, axis=0)
    typical = _medians(values)
    for feature in np.flatnonzero(design.n_levels):
        codes = values[~np.isnan(values[:, feature]), feature].astype(int)
        # A tie goes to the level that comes first in the rows, so that names do not matter.
        typical[feature] = codes[np.bincount(codes)[codes].argmax()] if len(codes) else np.nan
    n_main = len(design.features) - len(design.products)
    for text in atoms.suffixes:
        if text not in atoms.names[:n_main]:
            continue
        node, start = parse_expression(text), atoms.names.index(text)
        evaluator = Evaluator(sample.table.take(sample.rows[rows]), atoms.memory(), learning=False)
        x = as_numbers(evaluator.column(Call(node, np.asarray).args["x"]), text)
        columns = learnt_columns(node, _medians(x[:, None]), atoms.constants[text])[0]
        typical[start : start + len(columns)] = columns
    if not design.products:
        return typical
    # An interaction of a variable that has no term of its own keeps its columns' medians.
    parts = np.append(typical[:n_main], np.full(len(atoms.names) - n_main, np.nan))
    combined = design.combine(parts[None])[0]
    return np.where(np.isnan(combined), typical, combined)


def _medians(values: np.ndarray) -> np.ndarray:
    """Go midway between two values, unless a column has no others."""
    medians = quantiles(values, np.array([0.5]))[0]
    low, high, n_missing = ranges(values)
    seen = np.flatnonzero(n_missing < len(values))
    for j in seen[medians[seen] == low[seen] / 2 + high[seen] / 2]:
        if not ((values[:, j] > low[j]) & (values[:, j] < high[j])).any():
            medians[j] = low[j]
    return medians
