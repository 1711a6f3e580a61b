"""Rewrite the options in the R package's help pages from the Python docstrings.

    python r/write_help.py

A page marks each list with ``% options of NAME`` and ``% end of options``.
"""

import inspect
import re
import textwrap
from operator import attrgetter
from pathlib import Path
from typing import Any

import survbag

PAGES = Path(__file__).parent / "survbag" / "man"
MARKED = re.compile(r"^(% options of ([\w.]+)([^\n]*)\n).*?^(% end of options)$", re.M | re.S)
PARAMETERS = re.compile(r"^Parameters\n-+\n(.*?)(?:\n\n|\Z)", re.M | re.S)
# R's functions have arguments of their own for these.
NOT_OPTIONS = {"self", "X", "y", "data", "sample_weight", "counts", "groups", "model", "models"}
# Where a docstring sends the reader for the parameters that it does not repeat.
SEE_ALSO = {
    "DSARegressor": ["SurvivalDSA"],
    "DSAClassifier": ["SurvivalDSA"],
    "censoring_diagnostics": ["ipcw"],
}
IN_R = {
    "None": "NULL",
    "True": "TRUE",
    "False": "FALSE",
    "DataFrame": "data frame",
    "dict": "named list",
    "list of str": "character vector",
    "str": "string",
    "float": "number",
    "int": "whole number",
    "bool": "logical",
    "array": "vector",
    "sequence": "vector",
}
R_NAMES = {
    "SurvivalDSA": "survival_dsa",
    "HazardDSA": "hazard_dsa",
    "BaggedSurvivalTrees": "bagged_survival_trees",
    "Cox": "ridge_cox",
    "Prior": "survival_prior",
    "Prior()": "survival_prior()",
    "compare": "compare_models",
    "sample_weight": "weights",
}


def documented(name: str) -> dict[str, tuple[str, str]]:
    """Give the type and the description of each parameter in a docstring."""
    found: dict[str, tuple[str, str]] = {}
    for source in [*SEE_ALSO.get(name, ()), name]:
        section = PARAMETERS.search(inspect.getdoc(attrgetter(source)(survbag)) or "")
        for head, text in re.findall(r"^(\S.*)((?:\n +.*)*)", section[1] if section else "", re.M):
            names, _, kind = head.partition(" : ")
            found |= dict.fromkeys(names.split(", "), (kind, " ".join(text.split())))
    return found


def spell(value: Any) -> str:
    """Write a default as R does."""
    if isinstance(value, tuple):
        return f"c({', '.join(map(spell, value))})"
    return f'"{value}"' if isinstance(value, str) else IN_R.get(str(value), str(value))


def as_rd(text: str, words: dict[str, str]) -> str:
    """Translate a docstring's words and markup."""

    def code(match: re.Match) -> str:
        inside = re.sub(r"^\[(.*)\]$", r"c(\1)", match[1])
        return rf"\code{{{R_NAMES.get(inside, inside)}}}"

    text = re.sub(rf"\b({'|'.join(words)})\b", lambda match: words[match[1]], text)
    return re.sub(r"`+([^`]+)`+", code, re.sub(r"([%{}\\])", r"\\\1", text))


def options(name: str, left_out: list[str]) -> str:
    """List the options of a Python function or class as an Rd description."""
    described, items = documented(name), []
    prose = {word: IN_R[word] for word in ("None", "True", "False", "DataFrame", "dict")}
    for option, parameter in inspect.signature(attrgetter(name)(survbag)).parameters.items():
        if option in NOT_OPTIONS or option in left_out:
            continue
        kind, text = described.get(option, ("", ""))
        kind = re.sub(r", (optional|default=.*)$|[{}]", "", kind)
        default = "" if parameter.default is parameter.empty else f" = {spell(parameter.default)}"
        kind = f"({as_rd(kind, IN_R)}) " if kind else ""
        item = rf"\item{{\code{{{option}{default}}}}}{{{kind}{as_rd(text, prose)}".strip() + "}"
        items.append(textwrap.fill(item, 100, subsequent_indent="  ", break_on_hyphens=False))
    return "\n".join([r"\describe{", *items, "}\n"])


def rewritten(page: str) -> str:
    """Fill in a page's lists. Words after the name, as in ``but formula``, are left out."""
    return MARKED.sub(lambda m: m[1] + options(m[2], m[3].split()) + m[4], page)


if __name__ == "__main__":
    for path in PAGES.glob("*.Rd"):
        path.write_text(rewritten(path.read_text("utf-8")), "utf-8")
