"""The terms that are no covariates: strata(), offset() and cluster()."""

from collections.abc import Collection, Sequence

from survbag.inputs.design import Design
from survbag.inputs.formula.algebra import Atom, Term
from survbag.inputs.formula.grammar import Node
from survbag.inputs.messages import shorten

SPECIALS = ("strata", "offset", "cluster")
NOTHING = Node("number", 1.0, (), "1")


def is_call(node: Node, function: str) -> bool:
    """Tell whether `node` is a call of `function`."""
    return node.kind == "call" and node.value == function


def take_cluster(right: Node) -> tuple[Node, str | None]:
    """Remove cluster(id) from a formula's right side, and give the column that it names."""
    found = [term for term in _summands(right) if is_call(term, "cluster")]
    if not found:
        return right, None
    if len({term.text for term in found}) > 1 or [a.kind for a in found[0].args] != ["name"]:
        raise ValueError(
            f"Cannot use {shorten(found[-1].text)}: a formula takes one cluster(), of one column's "
            "name. Make the subjects a column of the data."
        )
    return _without(right, found[0].text), found[0].args[0].value


def special_columns(right: Node) -> list[str]:
    """List the columns that are strata or offsets as they stand, which `.` must leave out."""
    calls = (term for term in _summands(right) if term.kind == "call" and term.value in SPECIALS)
    return [arg.value for call in calls for arg in call.args if arg.kind == "name"]


def find_special(function: str, atoms: Sequence[Atom], interactions: list[Term]) -> list[int]:
    """Find the atoms that call `function`, which must be terms of their own."""
    found = [i for i, atom in enumerate(atoms) if type(atom) is Node and is_call(atom, function)]
    if found and any(atom in found for term in interactions for atom in term):
        remedy = "strata(a, b)" if function == "strata" else "offset(a * b)"
        raise ValueError(f"{function}() cannot be part of an interaction; write {remedy}.")
    return found


def refuse_specials(design: Design, model: str, taken: Collection[str] = ()) -> None:
    """Refuse strata() and offset(), unless they are `taken` by the `model`."""
    if design.is_stratum.any() and "strata" not in taken:
        raise ValueError(
            f"{model} cannot use {design.features[design.is_stratum.argmax()]}: only Cox and "
            "KaplanMeier have a baseline for each stratum. Write the plain column instead."
        )
    if design.offsets and "offset" not in taken:
        raise ValueError(
            f"{model} cannot use {design.features[design.offsets[0]]}: only Cox can fix a "
            "coefficient at 1. Use Cox, or remove offset() to make it an ordinary covariate."
        )


def _is_sum(node: Node) -> bool:
    return node.kind == "group" or (node.kind == "chain" and node.value[0] in ("+", "-"))


def _summands(node: Node) -> list[Node]:
    if not _is_sum(node):
        return [node]
    signs = ("+", *(node.value or ()))
    added = (arg for sign, arg in zip(signs, node.args, strict=True) if sign == "+")
    return [term for arg in added for term in _summands(arg)]


def _without(node: Node, text: str) -> Node:
    if not _is_sum(node):
        return NOTHING if node.text == text else node
    return node._replace(args=tuple(_without(arg, text) for arg in node.args))
