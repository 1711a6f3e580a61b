"""Writing a benchmark's page."""

from pathlib import Path

RESULTS = Path(__file__).parents[1] / "docs" / "results"


def markdown(table, number_format="g"):
    """Lay out a DataFrame, its index first."""
    table = table.reset_index()
    rows = [table.columns, ["---"] * table.shape[1], *table.itertuples(index=False)]
    cells = (
        [format(c, number_format if isinstance(c, float) else "") for c in row] for row in rows
    )
    return "\n".join(f"| {' | '.join(row)} |" for row in cells)


def write_page(name, text):
    (RESULTS / f"{name}.md").write_text(text, encoding="utf-8")
    print(text)
