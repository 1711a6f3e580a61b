"""Learning a design from training data, with the names and order of R's model.matrix."""

import itertools
import math
from collections import Counter
from collections.abc import Sequence
from functools import cache

import numpy as np

from survbag.inputs import hints
from survbag.inputs.design import Design, Product
from survbag.inputs.formula.algebra import Atom, Term, expand_terms, first_levels
from survbag.inputs.formula.atoms import Atoms
from survbag.inputs.formula.grammar import Node
from survbag.inputs.formula.specials import find_special
from survbag.inputs.messages import shorten
from survbag.inputs.table import Table

MOST_ADDED_COLUMNS = 100_000
MOST_ADDED_CELLS = 250_000_000


def learn_design(
    table: Table,
    right: Node | None,
    dot: Sequence[str],
    whole: Table | None = None,
) -> tuple[Design, np.ndarray]:
    """Code a formula's right side, or without one the columns `dot`, and read the features.

    If rows were dropped from `table` for a missing outcome, `whole` still has them.
    """
    listed: Sequence[Atom] = dot
    interactions: list[Term] = []
    inputs, n_main = tuple(dot), len(dot)
    if right is not None and right.kind != "dot":
        listed, n_main, interactions = _used_atoms(table, right, dot)
        mentioned = ([atom] if isinstance(atom, str) else atom.names() for atom in listed)
        inputs = tuple(dict.fromkeys(itertools.chain.from_iterable(mentioned)))
    if whole is not None:
        hints.check_covariates_kept(inputs, table.empty(inputs), whole.empty(inputs))
    stratum, offsets = (find_special(name, listed, interactions) for name in ("strata", "offset"))

    atoms, values, widths = Atoms.learn(listed, table)
    n_plain = sum(widths[:n_main])
    main = list(atoms.names[:n_plain])
    if atoms.suffixes:
        main = [atoms.label(position) for position in range(n_plain)]
    products = _products(atoms, widths, n_main, interactions, len(table))
    flat = tuple(itertools.chain.from_iterable(products))
    features = main + [_product_name(atoms, product) for product in flat]
    n_levels = np.zeros(len(features), dtype=int)
    columns = features
    if atoms.levels:
        n_levels[:n_plain] = [len(atoms.levels.get(name, ())) for name in main]
        columns = [c for name in main for c in _dummy_names(atoms, name)] + features[n_plain:]
    names = [atom if isinstance(atom, str) else atom.text for atom in listed]
    variables = names[:n_main] + [":".join(names[atom] for atom in term) for term in interactions]
    feature_variable = np.repeat(
        np.arange(len(variables)), [*widths[:n_main], *map(len, products)] or 0
    )
    column_feature = np.repeat(np.arange(len(features)), np.where(n_levels, n_levels - 1, 1))
    is_stratum = np.zeros(len(features), dtype=bool)
    is_stratum[feature_variable.searchsorted(stratum)] = True
    design = Design(
        inputs=inputs,
        named=table.is_frame,
        atoms=atoms,
        products=flat,
        features=_distinct(features),
        n_levels=n_levels,
        is_stratum=is_stratum,
        variables=_distinct(variables),
        feature_variable=feature_variable,
        columns=_distinct(columns),
        column_feature=column_feature,
        column_variable=feature_variable[column_feature],
        offsets=tuple(feature_variable.searchsorted(offsets).tolist()),
    )
    return design, design.combine(values)


def _used_atoms(
    table: Table, right: Node, dot: Sequence[str]
) -> tuple[list[Atom], int, list[Term]]:
    """List the atoms left in the terms, main effects first; count those; list the interactions."""
    # A misspelt name after a minus sign would otherwise leave its column in the model.
    table.locate([name for name in right.names() if name not in table])
    atoms, terms = expand_terms(right, dot)
    used = dict.fromkeys(itertools.chain.from_iterable(terms))
    position = dict(zip(used, itertools.count()))
    interactions = [tuple(position[atom] for atom in term) for term in terms if len(term) > 1]
    return [atoms[atom] for atom in used], len(terms) - len(interactions), interactions


def _products(
    atoms: Atoms, widths: list[int], n_main: int, interactions: list[Term], n_rows: int
) -> list[list[Product]]:
    """List the columns of each interaction, with the first atom's column changing fastest."""
    if not interactions and not atoms.levels:
        return []
    starts = [0, *itertools.accumulate(widths)]
    names = (atoms.names[start] for start in starts[:-1])
    size = {i: len(atoms.levels[name]) for i, name in enumerate(names) if name in atoms.levels}

    @cache
    def parts(atom: int, first_level: int) -> list[tuple[int, int]]:
        if atom in size:
            return [(starts[atom], level) for level in range(first_level, size[atom])]
        return [(position, -1) for position in range(starts[atom], starts[atom + 1])]

    terms = [(atom,) for atom in range(n_main)] + interactions
    firsts = first_levels(terms, set(size))[n_main:] if interactions else []
    choices = [list(map(parts, term, row)) for term, row in zip(interactions, firsts, strict=True)]
    added = sum(math.prod(map(len, levels)) for levels in choices)
    added += sum(max(n_levels - 2, 0) for n_levels in size.values())
    if added > MOST_ADDED_COLUMNS or added * n_rows > MOST_ADDED_CELLS:
        raise ValueError(
            f"Factors and interactions add {shorten(str(added))} columns of {n_rows} rows; the "
            f"limit is {MOST_ADDED_COLUMNS} columns and {MOST_ADDED_CELLS} values. Merge levels "
            "or drop terms."
        )
    return [[pick[::-1] for pick in itertools.product(*term[::-1])] for term in choices]


def _dummy_names(atoms: Atoms, name: str) -> list[str]:
    return [name + level for level in atoms.levels[name][1:]] if name in atoms.levels else [name]


def _product_name(atoms: Atoms, product: Product) -> str:
    parts = ((atoms.label(atom), level) for atom, level in product)
    return ":".join(
        name if level < 0 else name + atoms.levels[name][level] for name, level in parts
    )


def _distinct(names: list[str]) -> list[str]:
    """Mark names that clash, as level 1 of a factor x1 does with a column x11."""
    if len(set(names)) == len(names):
        return names
    seen: Counter[str] = Counter()
    marked = []
    for name in names:
        seen[name] += 1
        marked.append(name if seen[name] == 1 else f"{name} ({seen[name]})")
    return marked
