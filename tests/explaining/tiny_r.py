"""Runs an equation's text for one patient, with R's meaning, and with no code of the package."""

import ast
import re

import numpy as np
import pandas as pd

TOKEN = re.compile(r'"(?:\\.|[^"\\])*"|`(?:\\.|[^`\\])*`|#.*|%in%|!=|[A-Za-z][\w.]*|[!&|^]')
WORDS = {"!": " not ", "&": " and ", "|": " or ", "^": "**", "%in%": " in ", "!=": "!="}


def is_na(x):
    return np.ndim(x) == 0 and bool(pd.isna(x))


def as_text(x):
    if isinstance(x, bool | np.bool_):
        return str(x).upper()
    return None if is_na(x) else x if isinstance(x, str) else f"{x:g}"


def compare(name, a, b):
    if name == "In":
        return as_text(a) in map(as_text, np.atleast_1d(b))
    if is_na(a) or is_na(b):
        return np.nan
    if isinstance(a, str) or isinstance(b, str):
        a, b = as_text(a), as_text(b)
    return {"Eq": a == b, "NotEq": a != b, "Gt": a > b, "GtE": a >= b, "Lt": a < b}[name]


def both(a, b):
    return False if a == 0 or b == 0 else np.nan if is_na(a) or is_na(b) else True


def combine(*items):
    is_text = any(isinstance(item, str) for item in items)
    return np.array(items, object) if is_text else np.hstack(items).astype(float)


def match(x, table, otherwise=np.nan):
    table = [as_text(item) for item in table]
    return table.index(as_text(x)) + 1 if as_text(x) in table else otherwise


def cut(x, breaks, labels, include_lowest, right):
    codes = range(len(breaks) - 1)
    code = pd.cut([x], breaks, right, codes, include_lowest=include_lowest)[0]
    return np.nan if is_na(code) else labels[code]


def if_else(test, yes, no):
    return (
        np.where(test, yes, no)
        if np.ndim(test)
        else np.nan
        if is_na(test)
        else [no, yes][bool(test)]
    )


BASE = {
    **{name: getattr(np, name) for name in ("exp", "log", "sqrt", "cumsum", "cumprod", "diff")},
    **{"pmin": np.minimum, "pmax": np.maximum, "is_na": is_na, "ifelse": if_else, "c": combine},
    **{"NA": np.nan, "Inf": np.inf, "TRUE": True, "FALSE": False, "match": match, "cut": cut},
    "paste": lambda *items, sep=" ": sep.join(as_text(item) or "NA" for item in items),
    "switch": lambda k, *items: items[k - 1],
    "findInterval": lambda x, v, all_inside: int(np.clip((v <= x).sum(), 1, len(v) - 1)),
    "compare": compare,
    "And": both,
    "Or": lambda a, b: 1 - both(1 - a, 1 - b),
}


class AsInR(ast.NodeTransformer):
    def visit_Compare(self, node):
        name = ast.Constant(type(node.ops[0]).__name__)
        return self.call("compare", name, node.left, node.comparators[0])

    def visit_BoolOp(self, node):
        return self.call(type(node.op).__name__, *node.values)

    def visit_Subscript(self, node):
        node.slice = ast.BinOp(node.slice, ast.Sub(), ast.Constant(1))
        return self.generic_visit(node)

    def call(self, name, *args):
        return ast.Call(ast.Name(name, ast.Load()), [*map(self.visit, args)], [])


def in_python(found):
    token = found[0]
    if token[0] == "`":
        return f"globals().get({ast.literal_eval(chr(34) * 3 + token[1:-1] + chr(34) * 3)!r})"
    return (
        ""
        if token[0] == "#"
        else token
        if token[0] == '"'
        else WORDS.get(token, token.replace(".", "_"))
    )


def compiled(text):
    """List each assignment's name, and its value as Python's code."""
    names, values = [], []
    # A dot in a name becomes an underscore; an exponent such as 1e-05 is left whole.
    for line in filter(str.strip, TOKEN.sub(in_python, text).split("\n")):
        if line.startswith(" "):
            values[-1] += line
        else:
            name, value = line.split(" <-", 1)
            names.append(name)
            values.append(re.sub(r"^ function\((.*?)\)", r"lambda \1:", value))
    trees = (AsInR().visit(ast.parse(value.strip(), mode="eval")) for value in values)
    codes = (compile(ast.fix_missing_locations(tree), "equation", "eval") for tree in trees)
    return list(zip(names, codes, strict=True))


def run(text, rows):
    """Give a table of every name that the text assigns a number to."""
    steps, results = compiled(text), []
    for row in rows.to_dict("records"):
        known = BASE | row
        for name, code in steps:
            known[name] = eval(code, known)
        results.append({name: known[name] for name, _ in steps if np.isscalar(known[name])})
    return pd.DataFrame(results, rows.index)
