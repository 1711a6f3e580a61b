"""One D/S/A search, with no cross-validation."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from survbag.dsa.search.rows import Path, search
from survbag.dsa.search.terms import NO_COLUMN, pack, term_name
from survbag.dsa.search.walk import Limits
from survbag.estimators.dsa_settings import check_search_memory, read_limits
from survbag.inputs.arguments import check_flag
from survbag.inputs.dsa_arguments import read_forced
from survbag.inputs.formula.specials import refuse_specials
from survbag.inputs.labelled import read_regression
from survbag.inputs.scaling import Scaling
from survbag.parallel import spread


@dataclass(frozen=True)
class PathModel:
    """The best model of one size.

    Attributes
    ----------
    terms : tuple of str
    coef : Series
        The intercept, then the terms.
    rss : float
        The weighted residual sum of squares.
    """

    terms: tuple[str, ...]
    coef: pd.Series
    rss: float


def dsa_path(
    X: Any,
    y: Any,
    sample_weight: Any = None,
    *,
    counts: Any = None,
    maxsize: int = 10,
    maxorderint: int = 2,
    maxsumofpow: int = 2,
    force: Any = None,
    deletion: bool = True,
    substitution: bool = True,
) -> list[PathModel]:
    """Find the best polynomial of each size by deletions, substitutions and additions.

    Columns are used raw: they are neither centred nor screened. Missing values take their
    column's mean.

    Parameters
    ----------
    X : str, DataFrame or array
        A formula such as ``"y ~ ."``, or the candidate columns.
    y : DataFrame or array
        The data after a formula, and otherwise the response.
    sample_weight : array or column name, optional
    counts : array or column name, optional
        How many patients each row stands for.
    maxsize : int
        The most terms in a model, the intercept aside.
    maxorderint : int
        The most distinct columns in a term.
    maxsumofpow : int
        The largest sum of a term's powers.
    force : list of str, optional
        Terms that every model keeps.
    deletion, substitution : bool
        Whether to try these moves.

    Returns
    -------
    list of PathModel
        By size, from the intercept and any forced terms. It ends early if the terms run out.
    """
    size, order, degree = read_limits(maxsize, maxorderint, maxsumofpow)
    sample = read_regression(X, y, sample_weight, counts=counts)
    refuse_specials(sample.design, "dsa_path")
    names, forced = sample.design.columns, read_forced(force, sample.design, size)
    check_search_memory(len(sample), len(names), size, order)
    moves = check_flag("deletion", deletion), check_flag("substitution", substitution)
    matrix = sample.design.expand(sample.values)
    scaling = Scaling.learn(matrix, sample.weight)
    # Scaling changes no model, and keeps high powers from overflowing.
    scaled = np.ascontiguousarray(scaling.fill(matrix) / scaling.scale)
    limits = Limits(size - len(forced), order, degree, *moves)
    indicates = np.where(scaling.binary, sample.design.column_feature, -1)
    data = scaled, sample.y.copy(), sample.weights.given, np.arange(len(names))
    # Off this thread, so that Ctrl-C need not wait for a long search.
    (path,) = spread(_search, data, [(indicates, pack(forced, degree), limits, None)], n_jobs=1)
    models = []
    for n_terms, terms, coef, rss in zip(*path, strict=True):
        terms = terms[:n_terms]
        labels = [term_name(term, names) for term in terms.tolist()]
        units = np.append(scaling.scale, 1.0)[np.where(terms == NO_COLUMN, len(names), terms)]
        coef = pd.Series(coef[0, :n_terms] / units.prod(axis=1), labels)
        models.append(PathModel(tuple(labels[1:]), coef, float(rss)))
    return models


def _search(data: tuple, rules: tuple) -> Path:
    return search(*data, *rules)
