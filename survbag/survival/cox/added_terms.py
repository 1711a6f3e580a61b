"""The terms that Cox's model adds to R's columns: reference levels, and missingness."""

from collections import Counter
from dataclasses import dataclass
from itertools import product

import numpy as np

from survbag.consistency import ANY, check_arrays, require, within
from survbag.inputs.design import Design, Product

# A sum of the design's columns, each with its multiplier.
Recipe = dict[int, int]


@dataclass(frozen=True)
class AddedTerms:
    """Their part of the log hazard ratio. A missing value counts as the term's mean."""

    # Whether the terms begin with those of `reference_levels`.
    references: bool
    incomplete: np.ndarray  # the features that have an indicator of being missing
    center: np.ndarray  # (n_terms,)
    coef: np.ndarray  # (n_terms,)

    def risk(self, design: Design, values: np.ndarray, matrix: np.ndarray) -> np.ndarray:
        """Add up the terms, given the features and the columns that they expand to."""
        recipes = reference_levels(design) if self.references else []
        terms = compute_terms(recipes, self.incomplete, values, matrix) - self.center
        return np.where(np.isnan(terms), 0, terms) @ self.coef

    def check(self, design: Design) -> None:
        """Check a loaded record."""
        check_arrays(self, "incomplete", np.signedinteger, ANY)
        require(within(self.incomplete, len(design.features)), "an indicator of missingness")
        n_references = len(reference_levels(design)) if self.references else 0
        check_arrays(self, "center coef", np.float64, n_references + len(self.incomplete))


def compute_terms(
    recipes: list[Recipe], incomplete: np.ndarray, values: np.ndarray, matrix: np.ndarray
) -> np.ndarray:
    """Compute the reference levels' columns, up to a constant, and then the indicators."""
    sums = (matrix[:, list(recipe)] @ np.fromiter(recipe.values(), float) for recipe in recipes)
    return np.column_stack([*sums, np.isnan(values[:, incomplete]).astype(float)])


def incomplete_features(design: Design, missing: np.ndarray) -> np.ndarray:
    """Choose a feature for each variable that is sometimes `missing`, unless others tell as much.

    A product is missing where its factors are, and the formula may have its own is.na().
    """
    features, n_main = np.flatnonzero(missing), _n_main(design)
    if not len(features):
        return features
    features = features[design.is_covariate(features)]
    features = features[np.unique(design.feature_variable[features], return_index=True)[1]]
    written = set(design.variables)

    def is_new(feature: int) -> bool:
        parts = design.products[feature - n_main] if feature >= n_main else ()
        is_implied = parts and all(atom < n_main for atom, _ in parts)
        return not is_implied and indicator_name(design, feature) not in written

    return np.array([feature for feature in features.tolist() if is_new(feature)], np.int64)


def indicator_name(design: Design, feature: int) -> str:
    """Name the indicator as a formula would."""
    return f"is.na({design.variables[design.feature_variable[feature]]})"


def reference_levels(design: Design) -> list[Recipe]:
    """Write the columns that R's coding leaves out, in terms of those that it keeps.

    With them a penalty treats all levels alike. A factor of two levels needs none of its own.
    """
    if not design.atoms.levels:
        return []
    starts = design.column_feature.searchsorted(np.arange(len(design.features) + 1)).tolist()
    factors = np.flatnonzero((design.n_levels > 2) & ~design.is_stratum).tolist()
    recipes = [dict.fromkeys(range(starts[factor], starts[factor + 1]), -1) for factor in factors]
    return recipes + (_in_products(design, starts) if design.products else [])


def _in_products(design: Design, starts: list[int]) -> list[Recipe]:
    atoms, n_main = design.atoms, _n_main(design)
    known: dict[frozenset, Recipe] = {frozenset(): {}}
    for atom, n_levels in enumerate(design.n_levels[:n_main].tolist()):
        for column, level in enumerate(range(1, n_levels) or [-1], starts[atom]):
            known[frozenset([(atom, level)])] = {column: 1}
    for feature, parts in enumerate(design.products, n_main):
        known[frozenset(parts)] = {starts[feature]: 1}

    def choices(atom: int, level: int) -> Product:
        n_levels = len(atoms.levels[atoms.names[atom]]) if level >= 0 else 0
        return tuple((atom, each) for each in range(n_levels) or [-1])

    def express(parts: frozenset) -> Recipe | None:
        """Take a first level to be the rest of the product, less the other levels."""
        if parts in known:
            return known[parts]
        for atom in sorted(atom for atom, level in parts if level == 0):
            rest = parts - {(atom, 0)}
            found = [express(rest), *(express(rest | {part}) for part in choices(atom, 0)[1:])]
            if None not in found:
                total = Counter(found[0])
                for other in found[1:]:
                    total.subtract(other)
                return known.setdefault(parts, dict(total))
        return None

    families = dict.fromkeys(tuple(choices(*part) for part in parts) for parts in design.products)
    wanted = [frozenset(parts) for family in families for parts in product(*family)]
    left_out = [parts for parts in wanted if parts not in known]
    return [recipe for recipe in map(express, left_out) if recipe is not None]


def _n_main(design: Design) -> int:
    return len(design.features) - len(design.products)
