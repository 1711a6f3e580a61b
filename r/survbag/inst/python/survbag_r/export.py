"""A polynomial, laid out for R/export.R."""

from typing import Any

from survbag.inputs.formula.comparisons import written_values
from survbag.inputs.formula.grammar import parse_expression
from survbag.inputs.hints import UNKNOWN
from survbag.inputs.lines import IS_MISSING


def polynomial(model: Any) -> dict[str, Any]:
    """Lay out a D/S/A model's polynomial, and how each column that it reads is computed."""
    design, fitted = model.design_, model.polynomial_.pruned()
    atoms, columns = design.atoms, fitted.columns
    n_main = len(design.features) - len(design.products)

    def parts(feature: int, code: int) -> list[dict[str, Any]]:
        # A factor is missing where the indicator of any of its levels is.
        main = [(feature, max(code, 0) if design.n_levels[feature] else -1)]
        return [
            {
                "name": atoms.names[atom],
                "computed": bool(atom in atoms.computed),
                "levels": list(atoms.levels.get(atoms.names[atom], ())),
                "level": int(level) + 1,
                "learnt": _learnt(atoms, atom) if atom in atoms.computed else None,
            }
            for atom, level in (main if feature < n_main else design.products[feature - n_main])
        ]

    arrays = ("fill", "low", "high", "shift", "scale")
    return {
        "parts": [*map(parts, columns.feature, columns.level)],
        "is_missing": (columns.level == IS_MISSING).tolist(),
        "numbered": {text: list(levels) for text, levels in atoms.numbered.items()},
        "columns": {name: getattr(columns, name) for name in arrays},
        "rotation": columns.rotation,
        "terms": fitted.terms + 1.0,
        "coef": fitted.coef.T,
    }


def _learnt(atoms: Any, atom: int) -> dict[str, Any]:
    """Give what the calls and comparisons in an expression learnt from the training rows."""
    node = parse_expression(atoms.names[atom])
    return {
        "column": atoms.part(atom) + 1,
        "constants": {text: list(kept) for text, kept in atoms.constants.items()},
        "trusted": {
            text: [*levels, *written_values(node, text)]
            for text, levels in atoms.compared.items()
            if levels and written_values(node, text)
        },
        "unknown": f"^(?:{UNKNOWN.pattern})$",
    }
