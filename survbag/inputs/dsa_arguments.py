"""The D/S/A arguments that refer to the data: forced terms, rankings, and weights by split."""

import re
from collections.abc import Callable, Mapping
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from survbag.inputs.arguments import check_number, read_weights
from survbag.inputs.design import Design
from survbag.inputs.formula.algebra import expand_terms
from survbag.inputs.formula.grammar import parse_expression, parse_formula
from survbag.inputs.messages import show
from survbag.inputs.r_objects import from_r
from survbag.inputs.sample import Sample

MOST_POWER = 10
MOST_FORCED = 100
# A * or a : between a product's factors: not one inside a call's brackets, nor that of splines::ns.
TIMES = re.compile(r"(?:\*|(?<!:):(?!:))(?![^(]*\))")


def read_forced(
    force: Any,
    design: Design,
    maxsize: int = MOST_FORCED,
    derive: Callable[[str], int | None] = lambda name: None,
) -> list[tuple[int, ...]]:
    """Turn names such as ``"age"``, ``"stage"`` or ``"W3*W46^2"`` into tuples of columns.

    A factor or spline stands for all its columns. Names may be listed, joined by ``+``, or
    written as a one-sided formula. `derive` may number a column that the design lacks.
    """
    if not (texts := forced_texts(force, design)):
        return []
    known = _columns_by_name(design)
    terms: list[tuple[int, ...]] = []
    for text in texts:
        factors = [known[text]] if text in known else _factors(text, known, derive)
        if np.prod([float(len(columns)) for columns in factors]) + len(terms) > MOST_FORCED:
            raise ValueError(f"force names more than the limit of {MOST_FORCED} terms.")
        terms += [tuple(sorted(columns)) for columns in product(*factors)]
    terms = list(dict.fromkeys(terms))
    if len(terms) > maxsize:
        raise ValueError(f"force has {len(terms)} terms, and maxsize={maxsize} counts them too.")
    return terms


def forced_texts(force: Any, design: Design) -> list[str]:
    """Split the argument `force` into the texts of its terms."""
    if not (entries := [] if force is None else _names("force", from_r(force))):
        return []
    known = _columns_by_name(design)
    return [term for entry in entries for term in _summands(entry, known, design)]


def read_ranks(ranking: Any, design: Design) -> np.ndarray:
    """Rank each column by a list of names, best first, or by a mapping from names to ranks.

    Columns that are not named get infinity.
    """
    if isinstance(ranking, pd.Series) and pd.api.types.is_numeric_dtype(ranking):
        ranking = ranking.to_dict()
    if not isinstance(ranking, Mapping):
        ranking = {name: i for i, name in enumerate(dict.fromkeys(_names("screening", ranking)), 1)}
    known, ranks = _columns_by_name(design), np.full(len(design.columns), np.inf)
    for name, rank in ranking.items():
        if name not in known:
            raise ValueError(f"screening ranks {name!r}, which is not among {show(known)}.")
        ranks[known[name]] = check_number(f"The rank of {name!r} in screening", rank)
    return ranks


def read_split_weights(name: str, weights: Any, n_splits: int, sample: Sample) -> np.ndarray:
    """Return a row of weights for each split, and a last for the final fit."""
    n_rows = sample.n_given
    if np.ndim(weights) < 2:
        row = sample.repeat(read_weights(name, weights, n_rows))
        return np.broadcast_to(row, (n_splits + 1, len(sample)))
    if np.shape(weights) != (n_splits + 1, n_rows):
        raise ValueError(
            f"{name} must have a row for each of the {n_splits} splits, a last for the final fit, "
            f"and {n_rows} columns; its shape is {np.shape(weights)}."
        )
    return sample.repeat(np.array([read_weights(name, row, n_rows) for row in np.asarray(weights)]))


def _names(argument: str, names: Any) -> list[str]:
    listed = [names] if isinstance(names, str) or not np.iterable(names) else list(names)
    if not all(isinstance(name, str) for name in listed):
        raise TypeError(
            f"{argument} must list names, as in ['age', 'sex']; an array's columns are named "
            f"x1, x2, ... Got {show(listed)}."
        )
    return listed


def _columns_by_name(design: Design) -> dict[str, list[int]]:
    known: dict[str, list[int]] = {name: [] for name in design.variables}
    for column, variable in enumerate(design.column_variable.tolist()):
        known[design.variables[variable]].append(column)
    return {name: [column] for column, name in enumerate(design.columns)} | known


def _summands(text: str, known: dict[str, list[int]], design: Design) -> list[str]:
    """Split a sum or a formula into terms. Only in a formula does ``a*b`` bring in a and b."""
    if text in known:
        return [text]
    if "~" in text:
        left, right = parse_formula(text)
        if left is not None:
            raise ValueError(f"The formula in force must have no left side: remove {left.label}.")
        atoms, terms = expand_terms(right, design.variables)
        names = [atom if isinstance(atom, str) else atom.text for atom in atoms]
        return [":".join(names[atom] for atom in term) for term in terms]
    if all("+" not in part or part.strip() in known for part in re.split(r"[*:^]", text)):
        return [text]
    node = parse_expression(text)
    is_sum = node.kind == "chain" and set(node.value) == {"+"}
    return [part.text for part in (node.args if is_sum else [node])]


def _factors(
    text: str, known: dict[str, list[int]], derive: Callable[[str], int | None]
) -> list[list[int]]:
    """Split a product into the columns that each factor may be."""
    factors = []
    for part in TIMES.split(text):
        name, power = part.strip(), 1
        if name not in known and (match := re.fullmatch(r"(?:I\()?(.+?)\^(\d{1,2})\)?", name)):
            name, power = match[1], int(match[2])
        name = name if name in known else _as_printed(name.strip("`"), known)
        if name not in known and (column := derive(name)) is not None:
            known[name] = [column]
        if name not in known:
            raise ValueError(
                f"force names {name!r}, which is not among the candidates {show(known)}. Add it "
                "to the formula's right side, and list terms as in ['age', 'age*sex', 'bmi^2']."
            )
        factors += [known[name]] * power
    if not 1 <= len(factors) <= MOST_POWER:
        raise ValueError(f"In force, the powers of {text!r} must sum to 1 to {MOST_POWER}.")
    return factors


def _as_printed(name: str, known: dict[str, list[int]]) -> str:
    """Find a call such as ns(age,3) however it is spaced, with or without its package."""

    def bare(text: str) -> str:
        return re.sub(r"\s|\w+::", "", text)

    return next((text for text in known if "(" in text and bare(text) == bare(name)), name)
