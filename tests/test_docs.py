"""The manual's code runs, and so do the vignettes."""

import re
from pathlib import Path

import jupytext
import matplotlib.pyplot as plt
import pytest

from docs.render_vignettes import PAGES, VIGNETTES, execute, source_blocks

ROOT = Path(__file__).parents[1]


def blocks(page):
    return re.findall(r"^```python\n(.*?)^```$", page.read_text("utf-8"), re.M | re.S)


def case(path):
    needs_r = re.search(r"<!-- needs R -->|It needs R\.|%load_ext rpy2", path.read_text("utf-8"))
    return pytest.param(path, id=path.name, marks=[pytest.mark.r] if needs_r else [])


MANUAL = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
SCRIPTS = sorted(VIGNETTES.glob("*.py"))


@pytest.mark.parametrize("page", [case(page) for page in MANUAL if blocks(page)])
def test_a_pages_code_runs(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    namespace = {"__name__": "__main__"}
    for block in blocks(page):
        exec(compile(block, page.name, "exec"), namespace)
        plt.close("all")


@pytest.mark.parametrize("script", [case(script) for script in SCRIPTS])
def test_a_vignette_runs_as_a_notebook(script, monkeypatch):
    monkeypatch.setenv("SURVBAG_VIGNETTE_SIZE", "small")
    notebook = execute(script)
    assert any(cell.get("outputs") for cell in notebook.cells)


@pytest.mark.parametrize("script", SCRIPTS, ids=lambda script: script.name)
def test_a_vignettes_page_shows_its_current_code(script):
    page = (PAGES / f"{script.stem}.md").read_text("utf-8")
    assert [block for block in source_blocks(jupytext.read(script)) if block not in page] == []
