"""The grammar of R formulas: text in, a tree of nodes out. Nothing is ever run."""

import re
from functools import cache, lru_cache
from typing import Any, NamedTuple

from survbag.inputs.messages import shorten

MOST_CHARACTERS = 1_000_000
MOST_DEPTH = 40

NAME = r"(?:[^\W\d]|\.(?![0-9]))[\w.]*"
# Operators of one precedence make one flat node, so a long sum is not a deep tree.
GRAMMAR = rf"""
formula: [either] "~" either
?either: both (OR both)* -> chain
?both: negation (AND negation)* -> chain
?negation: comparison | NOT negation -> unary
?comparison: sum (COMPARE sum)? -> chain
?sum: product ((PLUS | MINUS) product)* -> chain
?product: special (TIMES special)* -> chain
?special: range (SPECIAL range)* -> chain
?range: signed (COLON signed)* -> chain
?signed: power | (PLUS | MINUS) signed -> unary
?power: atom (POWER signed)? -> chain
?atom: NUMBER -> number
    | STRING -> string
    | (NAME | QUOTED) -> name
    | "(" either ")" -> group
    | (NAME "::")? NAME "(" (argument ("," argument)*)? ")" -> call
?argument: either | NAME "=" either -> keyword
OR: "|"
AND: "&"
NOT: "!"
COMPARE: "==" | "!=" | "<=" | ">=" | "<" | ">"
PLUS: "+"
MINUS: "-"
TIMES: "*" | "/"
SPECIAL: "%in%" | "%%" | "%/%"
COLON: ":"
POWER: "^" | "**"
NUMBER: /(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?L?/
STRING: /"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'/s
QUOTED: /`(?!\s*`)(?:[^`\\]|\\.)+`/s
NAME: /{NAME}/
%ignore /\s+/
"""
CONSTANTS = {"TRUE": 1.0, "FALSE": 0.0, "NA": float("nan"), "Inf": float("inf")}
# R's T and F are TRUE and FALSE only as these arguments: elsewhere they may name a column.
FLAGS = {"raw", "intercept", "center", "scale", "na.rm"}
FLAGS |= {"right", "include.lowest", "ordered_result", "labels"}
UNSPACED = {"^", ":", "/", "%%", "%/%"}


class Node(NamedTuple):
    """A piece of a formula.

    Attributes
    ----------
    kind : {"name", "dot", "number", "string", "group", "call", "keyword", "unary", "chain"}
    value : the name, number, string, function or operator; a chain's operators
    args : tuple of Node
    text : str
        As R prints it. Parsing it gives the node again.
    depth : int
    """

    kind: str
    value: Any
    args: tuple["Node", ...]
    text: str
    depth: int = 0

    @property
    def label(self) -> str:
        """What messages call the node."""
        return self.value if self.kind == "name" else shorten(self.text)

    def names(self) -> list[str]:
        """List the columns that the node mentions."""
        if self.kind == "name":
            return [self.value]
        return [name for arg in self.args for name in arg.names()]


def _branch(kind: str, value: Any, args: list[Node], text: str) -> Node:
    depth = 1 + max((arg.depth for arg in args), default=0)
    if depth > MOST_DEPTH:
        raise ValueError(f"The formula is nested too deeply; the limit is {MOST_DEPTH} levels.")
    return Node(kind, value, tuple(args), text, depth)


def _unquote(token: str) -> str:
    return re.sub(r"\\([\\`'\"])", r"\1", token[1:-1])


def _quote(text: str, mark: str) -> str:
    return mark + text.replace("\\", "\\\\").replace(mark, "\\" + mark) + mark


class _Builder:
    """Make the node of each grammar rule from its parts."""

    def formula(self, parts: list) -> tuple[Node | None, Node]:
        return parts[0], parts[1]

    def number(self, parts: list) -> Node:
        return Node("number", float(parts[0].rstrip("L")), (), str(parts[0]))

    def string(self, parts: list) -> Node:
        value = _unquote(parts[0])
        return Node("string", value, (), _quote(value, '"'))

    def name(self, parts: list) -> Node:
        token = str(parts[0])
        if token == ".":
            return Node("dot", None, (), token)
        if token in CONSTANTS:
            return Node("number", CONSTANTS[token], (), token)
        name = _unquote(token).strip() if token[0] == "`" else token
        is_plain = re.fullmatch(NAME, name) and name not in (".", *CONSTANTS)
        return Node("name", name, (), name if is_plain else _quote(name, "`"))

    def group(self, parts: list) -> Node:
        return _branch("group", None, parts, f"({parts[0].text})")

    def call(self, parts: list) -> Node:
        *package, function = (str(part) for part in parts if isinstance(part, str))
        args = [part for part in parts if isinstance(part, Node)]
        # R keeps the prefix in a column's name; but Surv is one outcome however it is written.
        name = function if package == ["survival"] else "::".join([*package, function])
        return _branch("call", function, args, f"{name}({', '.join(a.text for a in args)})")

    def keyword(self, parts: list) -> Node:
        name, value = str(parts[0]), parts[1]
        if name in FLAGS and value.text in ("T", "F"):
            value = Node("number", float(value.text == "T"), (), value.text)
        return _branch("keyword", name, [value], f"{name} = {value.text}")

    def unary(self, parts: list) -> Node:
        return _branch("unary", str(parts[0]), parts[1:], f"{parts[0]}{parts[1].text}")

    def chain(self, parts: list) -> Node:
        if len(parts) == 1:
            return parts[0]
        operators = tuple("^" if token == "**" else str(token) for token in parts[1::2])
        first, *rest = args = parts[::2]
        text = first.text + "".join(
            (operator if operator in UNSPACED else f" {operator} ") + arg.text
            for operator, arg in zip(operators, rest, strict=True)
        )
        return _branch("chain", operators, args, text)


@cache
def _parser() -> Any:
    from lark import Lark

    return Lark(GRAMMAR, start="formula", parser="lalr", transformer=_Builder())


@lru_cache(maxsize=256)
def parse_formula(formula: str) -> tuple[Node | None, Node]:
    """Split a formula into its left side, if it has one, and its right side."""
    from lark import UnexpectedInput

    if len(formula) > MOST_CHARACTERS:
        raise ValueError(f"The formula is too long; the limit is {MOST_CHARACTERS} characters.")
    if "~" not in formula:
        raise ValueError(
            f"{shorten(formula)!r} is not a formula: it needs a ~, as in 'Surv(time, status) ~ .'."
        )
    try:
        return _parser().parse(formula)
    except UnexpectedInput as error:
        if getattr(getattr(error, "token", None), "type", None) == "$END":
            problem = "it ends too soon. Look for an open bracket or a last operator"
        else:
            start = error.pos_in_stream or 0
            problem = (
                f"it goes wrong at character {start + 1}, {formula[start : start + 20]!r}. "
                "Write names with spaces, symbols or a leading digit between backticks"
            )
            if formula[start : start + 1] == "$":
                problem += ", and a column as age, not df$age"
        raise ValueError(f"Cannot read the formula {shorten(formula)!r}: {problem}.") from None


def parse_expression(text: str) -> Node:
    """Parse the `text` of a node."""
    return parse_formula(f"~{text}")[1]


def match_arguments(call: Node, names: tuple[str, ...], required: int) -> dict[str, Node]:
    """Match a call's arguments to `names` as R does: by keyword, then by position."""
    keywords = [arg for arg in call.args if arg.kind == "keyword"]
    matched = {arg.value: arg.args[0] for arg in keywords if arg.value in names}
    free = (name for name in names if name not in matched)
    matched |= dict(zip(free, (arg for arg in call.args if arg.kind != "keyword"), strict=False))
    if len(matched) < len(call.args) or not matched.keys() >= set(names[:required]):
        raise ValueError(
            f"Cannot read {shorten(call.text)}: the form is {call.value}({', '.join(names)})."
        )
    return matched
