"""Checks that a loaded model's arrays fit together, since kernels index them unchecked."""

from typing import Any

import numpy as np

from survbag.dsa.basis import Basis
from survbag.dsa.calibration import Link, ScoreCurves
from survbag.dsa.importance import Effect, Effects
from survbag.dsa.polynomial import Polynomial
from survbag.dsa.search.terms import NO_COLUMN
from survbag.inputs.design import Design
from survbag.inputs.formula.atoms import Atoms
from survbag.inputs.scaling import Scaling
from survbag.prior.exact import ExactPrior
from survbag.prior.regressors import Regressors
from survbag.prior.risk_score import RiskScore
from survbag.survival.cox.ridge import CoxFit
from survbag.survival.curves import Curve
from survbag.trees.forest import Forest
from survbag.trees.growing import LEAF

ANY = -1  # in a shape


def check_state(model: Any, parts: list[Any]) -> None:
    """Raise a ValueError unless the records and estimators in a model's state agree with it."""
    design = model.design_
    _require(isinstance(design, Design) and isinstance(design.atoms, Atoms), "a design")
    _check_design(design)
    n_columns, n_outputs = len(design.columns), max(len(getattr(model, "classes_", ())) - 1, 1)
    if hasattr(model, "times_"):
        _check_times(model, "times_")
    if hasattr(model, "estimators_"):
        _require(list(model.weights_.index) == list(model.estimators_), "a stack's weights")
    for part in parts:
        match part:
            case Forest():
                _check_forest(part, design.n_levels)
            case ExactPrior():
                _arrays(part, "event_hazards", np.float64, ANY)
                _require(0 <= part.weight <= 1, "a prior's weight")
            case RiskScore():
                n_terms = part.terms.features().shape[1]
                _arrays(part, "mean variance coef coef_variance", np.float64, n_terms)
            case Regressors():
                _check_terms(part, design)
            case Basis():
                _check_columns(part, n_columns)
            case Polynomial():
                _check_polynomial(part, n_outputs)
            case Effect():
                _arrays(part, "nodes", np.float64, ANY)
                _arrays(part, "heights", np.float64, n_outputs, len(part.nodes))
            case Effects():
                _arrays(part, "low high", np.float64, len(design.features))
            case Link():
                _arrays(part, "means log_risks", np.float64, max(len(part.means), 2))
            case ScoreCurves():
                _arrays(part, "slopes", np.float64, len(part.baselines))
            case Curve():
                _check_times(part, "times")
                _arrays(part, "values", np.float64, len(part.times))
            case CoxFit():
                _arrays(part, "coef", np.float64, n_columns)
            case Scaling():
                _arrays(part, "center scale low high", np.float64, n_columns)
                _arrays(part, "binary constant", np.bool_, n_columns)
            case _ if hasattr(part, "design_"):
                _require(np.array_equal(part.design_.n_levels, design.n_levels), "a member model")


def _check_design(design: Design) -> None:
    """Check that encoding gives a value for each feature, and only codes under `n_levels`."""
    atoms, n_features = design.atoms, len(design.features)
    n_main = n_features - len(design.products) if design.products else len(atoms.names)
    n_levels = [len(atoms.levels.get(name, ())) for name in atoms.names[:n_main]]
    _arrays(design, "n_levels feature_variable", np.signedinteger, n_features)
    _arrays(design, "column_feature column_variable", np.signedinteger, len(design.columns))
    _require(design.n_levels.tolist() == n_levels + [0] * len(design.products), "a factor's levels")
    _require(
        _within(design.column_feature, n_features)
        and _within(design.column_variable, len(design.variables))
        and all(0 <= atom < len(atoms.names) for parts in design.products for atom, _ in parts),
        "a design's columns",
    )


def _check_forest(forest: Forest, n_levels: np.ndarray) -> None:
    n_nodes, n_jumps = len(forest.column), len(forest.jump_step)
    _check_times(forest, "times")
    _arrays(forest, "roots", np.signedinteger, max(len(forest.roots), 1))
    _arrays(forest, "column child n_jumps", np.signedinteger, n_nodes)
    _arrays(forest, "value", np.float64, n_nodes)
    _arrays(forest, "missing_left", np.bool_, n_nodes)
    _arrays(forest, "left_levels", np.uint8, n_nodes, -(-n_levels.max(initial=0) // 8))
    _arrays(forest, "jump_step", np.uint32, n_jumps)
    _arrays(forest, "jump_size", np.float64, n_jumps)
    _arrays(forest, "is_factor", np.bool_, ANY)
    is_factor = (n_levels > 0).tolist()
    _require(forest.is_factor.tolist() == is_factor, "a forest's factors")

    leaf = forest.column == LEAF
    splits, first_jump = np.flatnonzero(~leaf), forest.child[leaf].astype(np.int64)
    _require(_within(forest.roots, n_nodes), "a tree's root")
    _require(_within(forest.column[splits], len(is_factor)), "a tree's column")
    # Both children come after their parent, so every descent ends.
    _require(_within(forest.child[splits], n_nodes - 1 - splits, low=1), "a tree's child")
    _require(
        _within(first_jump, n_jumps + 1)
        and _within(forest.n_jumps[leaf], n_jumps + 1 - first_jump)
        and _within(forest.jump_step, len(forest.times) + 1),
        "a leaf's jumps",
    )


def _check_terms(terms: Regressors, design: Design) -> None:
    _arrays(terms, "references incomplete curved", np.signedinteger, ANY)
    _arrays(terms, "pairs", np.signedinteger, 2, ANY)
    _require(
        np.array_equal(terms.design.n_levels, design.n_levels)
        and np.array_equal(terms.design.column_feature, design.column_feature)
        and _within(np.append(terms.references, terms.incomplete), len(design.features))
        and _within(np.append(terms.curved, terms.pairs), len(design.columns)),
        "a prior's terms",
    )


def _check_columns(columns: Basis, n_columns: int) -> None:
    _arrays(columns, "source", np.signedinteger, ANY)
    _arrays(columns, "fill low high shift scale", np.float64, len(columns.source))
    if columns.rotation is not None:
        _arrays(columns, "rotation", np.float64, len(columns.source), ANY)
    _require(_within(columns.source, n_columns), "a polynomial's column")


def _check_polynomial(polynomial: Polynomial, n_outputs: int) -> None:
    columns, terms = polynomial.columns, polynomial.terms
    _arrays(polynomial, "terms", np.signedinteger, ANY, ANY)
    _arrays(polynomial, "coef", np.float64, n_outputs, len(terms))
    n_variables = len(columns.source) if columns.rotation is None else columns.rotation.shape[1]
    padding = terms == NO_COLUMN
    _require(
        _within(terms[~padding], n_variables) and (padding[:, :-1] <= padding[:, 1:]).all(),
        "a polynomial's term",
    )


def _check_times(part: Any, name: str) -> None:
    _arrays(part, name, np.float64, ANY)
    _require((np.diff(getattr(part, name)) >= 0).all(), "the order of times")


def _arrays(part: Any, names: str, dtype: type, *shape: int) -> None:
    """Check the type and shape of the fields that `names` lists."""
    for name in names.split():
        array = getattr(part, name)
        _require(
            isinstance(array, np.ndarray)
            and np.issubdtype(array.dtype, dtype)
            and array.ndim == len(shape)
            and all(wanted in (ANY, n) for wanted, n in zip(shape, array.shape, strict=True)),
            f"the type or shape of {type(part).__name__}.{name}",
        )


def _within(indices: np.ndarray, stop: Any, low: int = 0) -> bool:
    return bool(((indices >= low) & (indices < stop)).all())


def _require(holds: object, what: str) -> None:
    if not holds:
        raise ValueError(f"{what} cannot be right")
