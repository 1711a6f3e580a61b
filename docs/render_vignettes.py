"""Run vignettes at full size, and write them with their figures to docs/vignettes.

python docs/render_vignettes.py [name ...]
"""

import base64
import shutil
import sys
import tempfile
from pathlib import Path

import jupytext
from nbclient import NotebookClient

VIGNETTES = Path(__file__).parents[1] / "vignettes"
PAGES = Path(__file__).parent / "vignettes"


def execute(script):
    """Run a script as a notebook, in a copy of its folder."""
    notebook = jupytext.read(script)
    with tempfile.TemporaryDirectory() as folder:
        shutil.copytree(VIGNETTES, folder, dirs_exist_ok=True)
        return NotebookClient(notebook, resources={"metadata": {"path": folder}}).execute()


def source_blocks(notebook):
    """Give each cell as Markdown; a first cell that is only a note to the linter gives nothing."""
    for cell in notebook.cells:
        if cell.cell_type == "markdown":
            yield cell.source
        elif cell.source.startswith("# ruff:"):
            yield ""
        else:
            yield f"```{'r' if cell.source.startswith('%%R') else 'python'}\n{cell.source}\n```"


def render(script):
    notebook, blocks, n_figures = execute(script), [], 0
    for cell, source in zip(notebook.cells, source_blocks(notebook), strict=True):
        text, figures = "", []
        for output in cell.get("outputs", []):
            data = output.get("data", {})
            if "image/png" in data:
                n_figures += 1
                name = f"{script.stem}_{n_figures}.png"
                (PAGES / name).write_bytes(base64.b64decode(data["image/png"]))
                figures.append(f"![Figure {n_figures}]({name})")
            elif output.get("name") != "stderr":
                text += output.get("text", data.get("text/plain", ""))
        blocks += [source, f"```text\n{text.strip(chr(10))}\n```" if text else "", *figures]
    (PAGES / f"{script.stem}.md").write_text("\n\n".join(filter(None, blocks)) + "\n", "utf-8")


if __name__ == "__main__":
    PAGES.mkdir(exist_ok=True)
    for script in sorted(VIGNETTES.glob("*.py")):
        if script.stem in sys.argv[1:] or not sys.argv[1:]:
            render(script)
