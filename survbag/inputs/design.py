"""How columns of data become a model's features, and features become R's dummy columns."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from survbag.consistency import check_arrays, require, within
from survbag.inputs.formula.atoms import Atoms
from survbag.inputs.table import Table, read_table

# One product's parts: an atom, and the level that it must have (-1 for a number).
Product = tuple[tuple[int, int], ...]


@dataclass(frozen=True, eq=False)
class Design:
    """The coding of the covariates, decided once on the training data.

    A *variable* is a term of the formula. A main effect is one *feature*, with a factor held as
    level codes; an interaction, or a basis such as ns(age, 3), has one numeric feature for each of
    its columns. *Columns* are those of R's model.matrix, without the intercept.

    Attributes
    ----------
    inputs : tuple of str
        The columns of the data that are read.
    named : bool
        Whether they came with names.
    atoms : Atoms
        The columns and expressions that the terms are made of. Main effects come first.
    products : tuple
        How to compute each interaction feature from the atoms.
    features, variables, columns : list of str
    n_levels, feature_variable : ndarray of int of shape (n_features,)
        A numeric feature has 0 levels.
    is_stratum : ndarray of bool of shape (n_features,)
    column_feature, column_variable : ndarray of int of shape (n_columns,)
    response : str or None
        The formula's left side.
    event_code : int or None
        The status that meant an event: 1, or 2 in R's 1/2 coding.
    status_labels : dict
        In place of `event_code`, each label's cause from 1, or 0 if it meant censored.
    causes : tuple of str
        The labels of competing causes; none if there is one kind of event.
    offsets : tuple of int
        The features that are written offset(x).
    cluster : str or None
        The column that cluster() names.
    subject : str or None
        The column that told whose rows were whose, as `groups` or in cluster().
    cause, among : str or None, and tuple of str
        In the model of one competing cause, its label and those of all the causes.
    typical : ndarray of shape (n_features,) or None
        The features of a typical patient, with whom `explain` compares others.
    complete : ndarray of bool of shape (n_features,) or None
        The features that varied in the training rows, and were never missing there.
    """

    inputs: tuple[str, ...]
    named: bool
    atoms: Atoms
    products: tuple[Product, ...]
    features: list[str]
    n_levels: np.ndarray
    is_stratum: np.ndarray
    variables: list[str]
    feature_variable: np.ndarray
    columns: list[str]
    column_feature: np.ndarray
    column_variable: np.ndarray
    response: str | None = None
    event_code: int | None = None
    offsets: tuple[int, ...] = ()
    cluster: str | None = None
    status_labels: dict[str, int] = field(default_factory=dict)
    causes: tuple[str, ...] = ()
    subject: str | None = None
    cause: str | None = None
    among: tuple[str, ...] = ()
    typical: np.ndarray | None = None
    complete: np.ndarray | None = None

    def of_cause(self, code: int) -> Self:
        """Read one cause as the event, and the others as censoring."""
        labels = {label: int(each == code) for label, each in self.status_labels.items()}
        return replace(
            self, causes=(), status_labels=labels, cause=self.causes[code - 1], among=self.causes
        )

    def is_covariate(self, features: np.ndarray) -> np.ndarray:
        """Mark the `features` that are neither strata nor offsets."""
        special = self.is_stratum.copy()
        special[list(self.offsets)] = True
        return ~special[features]

    def without_strata(self) -> tuple[Self, np.ndarray]:
        """Drop the columns of strata, which may be thousands; give the positions of the others."""
        kept = (~self.is_stratum[self.column_feature]).nonzero()[0]
        if len(kept) == len(self.columns):
            return self, kept
        return replace(
            self,
            columns=[self.columns[column] for column in kept.tolist()],
            column_feature=self.column_feature[kept],
            column_variable=self.column_variable[kept],
        ), kept

    def levels(self, feature: int) -> tuple[str, ...]:
        """List a feature's levels, the reference first; none if it is numeric."""
        return self.atoms.levels[self.atoms.names[feature]] if self.n_levels[feature] else ()

    def spline_variables(self) -> list[int]:
        """List the variables that are a basis such as ns(age, 3), or an interaction with one."""
        names, bases = self.variables, self.atoms.suffixes
        return sorted({i for text in bases for i, name in enumerate(names) if text in name})

    def encode(self, X: Any, features: np.ndarray | None = None) -> np.ndarray:
        """Compute the features of new rows.

        Given the positions of some `features`, only the columns that those need are looked for and
        checked, and the other features are NaN.
        """
        if features is None:
            return self.combine(self.atoms.read(self.align(read_table(X))))
        wanted = self._atoms_of(features)
        table = self.align(read_table(X), in_part=True)
        values = self.combine(self.atoms.read(table, wanted))
        if self.products:
            values[:, np.setdiff1d(np.arange(len(self.features)), features)] = np.nan
        return values

    def inputs_of(self, features: np.ndarray) -> list[str]:
        """List the columns of the data that these features are computed from."""
        return self.atoms.inputs(np.flatnonzero(self._atoms_of(features)).tolist())

    def inputs_by_variable(self) -> list[list[str]]:
        """List the columns of the data that each variable is computed from."""
        n_main = len(self.features) - len(self.products)
        firsts = np.unique(self.feature_variable, return_index=True)[1].tolist()
        parts = (
            [(first, -1)] if first < n_main else self.products[first - n_main] for first in firsts
        )
        return [self.atoms.inputs([atom for atom, _ in own]) for own in parts]

    def _atoms_of(self, features: np.ndarray) -> np.ndarray:
        features, n_main = np.asarray(features, dtype=int), len(self.features) - len(self.products)
        wanted = np.zeros(len(self.atoms.names), dtype=bool)
        wanted[features[features < n_main]] = True
        products = (self.products[feature - n_main] for feature in features[features >= n_main])
        wanted[[atom for product in products for atom, _ in product]] = True
        return wanted

    def align(self, table: Table, in_part: bool = False) -> Table:
        """Name new columns by position where either they or the training ones had no names.

        An array's columns go by x1, x2, ... too: all of them, or `in_part` some and nothing else.
        """
        if (table.is_frame and self.named) or not self.inputs:
            return table
        if table.is_frame and all(map(table.__contains__, self.inputs)):
            return table
        if in_part and table.is_frame and set(table.names) <= set(self.inputs):
            return table
        if len(table.names) != len(self.inputs):
            raise ValueError(
                f"X has {len(table.names)} features, but survbag is expecting "
                f"{len(self.inputs)} features as input."
            )
        return Table(table.source, self.inputs)

    def combine(self, atoms: np.ndarray) -> np.ndarray:
        """Compute the features from the atoms' values."""
        if not self.products:
            return atoms
        n_main = len(self.features) - len(self.products)
        values = np.ones((len(atoms), len(self.features)))
        values[:, :n_main] = atoms[:, :n_main]
        for feature, product in enumerate(self.products, n_main):
            for atom, level in product:
                part = atoms[:, atom]
                values[:, feature] *= part if level < 0 else _indicate(part, level)
        return values

    def expand(self, values: np.ndarray) -> np.ndarray:
        """Dummy-code the factors. Without any, `values` itself is returned."""
        if not self.n_levels.any():
            return values
        feature = self.column_feature
        matrix = values.take(feature, axis=1)
        if len(dummies := np.flatnonzero(self.n_levels[feature])):
            level = dummies - np.searchsorted(feature, feature[dummies]) + 1
            matrix[:, dummies] = _indicate(matrix[:, dummies], level)
        return matrix

    def check(self, design: "Design") -> None:
        """Check that a loaded design gives a value for each feature, and no unknown level."""
        atoms, n_features = self.atoms, len(self.features)
        n_main = n_features - len(self.products) if self.products else len(atoms.names)
        n_levels = [len(atoms.levels.get(name, ())) for name in atoms.names[:n_main]]
        check_arrays(self, "n_levels feature_variable", np.signedinteger, n_features)
        check_arrays(self, "column_feature column_variable", np.signedinteger, len(self.columns))
        require(self.n_levels.tolist() == n_levels + [0] * len(self.products), "a factor's levels")
        require(
            within(self.column_feature, n_features)
            and within(self.column_variable, len(self.variables))
            and all(0 <= atom < len(atoms.names) for parts in self.products for atom, _ in parts),
            "a design's columns",
        )
        check_arrays(self, "is_stratum", np.bool_, n_features)
        require(within(np.array(self.offsets), n_features), "a design's offsets")
        require(within(self.feature_variable, len(self.variables)), "a design's variables")
        require(within(np.array(atoms.computed), len(atoms.names)), "a design's expressions")
        codes = np.array([*self.status_labels.values()], dtype=int)
        require(within(codes, max(len(self.causes), 1) + 1), "the codes of a status")
        if self.complete is not None:
            check_arrays(self, "complete", np.bool_, n_features)
        if self.typical is not None:
            check_arrays(self, "typical", np.float64, n_features)
            known = (self.n_levels > 0) & ~np.isnan(self.typical)
            require(within(self.typical[known], self.n_levels[known]), "a typical level")
            require(not np.isinf(self.typical).any(), "a typical value")
        if atoms.computed:
            self.encode(np.empty((0, len(self.inputs))))


def _indicate(codes: np.ndarray, level: int | np.ndarray) -> np.ndarray:
    return np.where(np.isnan(codes), np.nan, codes == level)
