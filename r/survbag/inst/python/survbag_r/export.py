"""A polynomial, as the lines of its equation and the checks that R/export.R puts before them."""

from typing import Any

from survbag.explaining.equation import Page
from survbag.inputs.formula.comparisons import written_values
from survbag.inputs.formula.grammar import parse_expression
from survbag.inputs.hints import UNKNOWN
from survbag.inputs.text import MISSING

EVERY_DIGIT = 17


def polynomial(model: Any) -> dict[str, Any]:
    """Write a D/S/A model's polynomial, and tell how each column that it reads is coded."""
    design, fitted = model.design_, model.polynomial_.pruned()
    atoms, page = design.atoms, Page(design, EVERY_DIGIT)
    outputs = [f"score_{k}" for k in range(len(fitted.coef))]
    page.scores([fitted], outputs, outputs)
    used = design._atoms_of(fitted.columns.feature).nonzero()[0].tolist()
    factors = [
        {"value": page.terms.atom(atom), "levels": list(atoms.levels[atoms.names[atom]])}
        for atom in used
        if atoms.names[atom] in atoms.levels
    ]
    readers: dict[str, list[int]] = {}
    for atom in used:
        for name in atoms.inputs([atom]):
            readers.setdefault(name, []).append(atom)
    return {
        "lines": page.arithmetic(),
        "outputs": outputs,
        "factors": factors,
        "columns": [_coding(atoms, name, own) for name, own in readers.items()],
        "unknown": f"^(?:{UNKNOWN.pattern})$",
    }


def _coding(atoms: Any, name: str, readers: list[int]) -> dict[str, Any]:
    """Tell whether a column is numbers and, if it may be text, which words mean missing."""
    texts = [atoms.names[atom] for atom in readers]
    levels = {level for text in texts for level in atoms.levels.get(text, ())}
    numbered = {text: own for text, own in atoms.numbered.items() if name in text}
    levels.update(*numbered.values(), atoms.compared.get(name, ()))
    nodes = [parse_expression(atoms.names[atom]) for atom in readers if atom in atoms.computed]
    written = [value for node in nodes for value in written_values(node, name)]
    is_compared = bool(written and atoms.compared.get(name))
    return {
        "name": name,
        "is_number": not (levels or written),
        "missing": sorted(MISSING - levels),
        "trusted": sorted({*levels, *written}) if is_compared else None,
    }
