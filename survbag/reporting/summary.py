"""Plain-text summaries in the manner of R."""

from collections.abc import Mapping

import pandas as pd

MOST_ROWS = 25


class Summary(str):
    """Text that shows as itself at a prompt and in a notebook."""

    def __repr__(self) -> str:
        return str(self)


def summarise(
    title: str, facts: Mapping[str, object], tables: Mapping[str, pd.DataFrame | pd.Series | str]
) -> Summary:
    """Lay out a title, one fact a line, and headed tables cut to their first rows."""
    width = max(map(len, facts), default=0) + 1
    lines = [f"{label + ':':<{width}} {fact}" for label, fact in facts.items()]
    sections = [f"{heading}:\n{_table(table)}" for heading, table in tables.items()]
    return Summary("\n\n".join([title, "\n".join(lines), *sections]))


def _table(table: pd.DataFrame | pd.Series | str) -> str:
    if isinstance(table, str):
        return table
    text = table.head(MOST_ROWS).to_string(float_format=lambda value: f"{value:.4g}")
    hidden = len(table) - MOST_ROWS
    return text if hidden <= 0 else f"{text}\n... and {hidden} more"
