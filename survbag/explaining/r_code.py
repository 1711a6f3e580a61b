"""Numbers, names and sums as R writes them. Users' text is only ever quoted, or in a comment."""

import re
import textwrap
from collections.abc import Iterable, Sequence

import numpy as np

WIDTH, MOST_DIGITS = 96, 17
# A mean of 0 comes out as this share of its unit, or less.
ROUNDING = 1e-13
RESERVED = {"if", "else", "repeat", "while", "function", "for", "next", "break", "in"}
RESERVED |= {"TRUE", "FALSE", "NULL", "Inf", "NaN", "NA"}
RESERVED |= {f"NA_{kind}_" for kind in ("integer", "real", "character", "complex")}


def number(value: float, digits: int, unit: float = np.inf) -> str:
    """Keep `digits` of the value, or of a smaller `unit` in which it will be measured."""
    if not np.isfinite(value):
        return "NA" if np.isnan(value) else "Inf" if value > 0 else "-Inf"
    if abs(value) < ROUNDING * unit < np.inf:
        return "0"
    extra = int(np.log10(abs(value) / unit)) if abs(value) > unit > 0 else 0
    return f"{value:z.{min(digits + extra, MOST_DIGITS)}g}"


def vector(items: Iterable[str]) -> str:
    """Combine items, as c() does."""
    return f"c({', '.join(items)})"


def minus(text: str, amount: str) -> str:
    """Subtract a number that is already written."""
    if amount == "0":
        return text
    return f"{text} + {amount[1:]}" if amount[0] == "-" else f"{text} - {amount}"


def quoted(text: str, mark: str = '"') -> str:
    """Write a string or, between backticks, a name."""
    return mark + _printable(text.replace("\\", "\\\\").replace(mark, "\\" + mark)) + mark


def name(column: str) -> str:
    """Write a column's name."""
    is_plain = re.fullmatch(r"[A-Za-z][\w.]*", column, re.ASCII) and column not in RESERVED
    return column if is_plain else quoted(column, "`")


def comment(text: str) -> str:
    """Write a paragraph that R will skip."""
    lines = textwrap.wrap(_printable(text), WIDTH - 2, break_on_hyphens=False)
    return "\n".join(f"# {line}" for line in lines)


def assign(target: str, value: str, note: str = "") -> str:
    """Write an assignment on one line."""
    return f"{target} <- {value}" + (f"  # {_printable(note)}" if note else "")


def assign_numbers(target: str, value: str) -> str:
    """Write an assignment that holds no text, broken after commas."""
    text = assign(target, value).replace(" ", "\0").replace(",\0", ", ")
    lines = textwrap.wrap(
        text, WIDTH, subsequent_indent="  ", break_long_words=False, break_on_hyphens=False
    )
    return "\n".join(lines).replace("\0", " ")


def assign_sum(target: str, terms: Sequence[tuple[str, str, str]]) -> str:
    """Write a line for each term: its coefficient, what that multiplies, and a note."""
    lines = [" * ".join(filter(None, term[:2])) for term in terms] or ["0"]
    if len(lines) == 1:
        return assign(target, lines[0], terms[0][2] if terms else "")
    width = max(map(len, lines)) + 2
    lines = [f"  {line + ' +' * (i < len(lines)):<{width}}" for i, line in enumerate(lines, 1)]
    noted = (
        f"{line}  # {_printable(note)}" if note else line.rstrip()
        for line, (*_, note) in zip(lines, terms, strict=True)
    )
    return "\n".join([f"{target} <-", *noted])


def _printable(text: str) -> str:
    return "".join(char if char.isprintable() else _escaped(char) for char in text)


def _escaped(char: str) -> str:
    # Unlike \u, these are allowed between backticks too.
    return "".join(f"\\x{byte:02x}" for byte in char.encode(errors="surrogatepass"))
