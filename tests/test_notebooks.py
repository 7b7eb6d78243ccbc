from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

NOTEBOOKS = sorted((Path(__file__).parents[1] / "notebooks").glob("*.ipynb"))
FIGURE = "application/vnd.plotly.v1+json"


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_a_notebook_is_committed_without_outputs(path):
    assert not any(cell.get("outputs") for cell in nbformat.read(path, 4).cells)


@pytest.mark.integration
def test_the_notebooks_run_and_show_their_figures_and_summaries(tmp_path):
    # One kernel imports the libraries once. Each notebook starts with no names but its own.
    cells = []
    for path in NOTEBOOKS:
        cells += [nbformat.v4.new_code_cell("%reset -f"), *nbformat.read(path, 4).cells]
    for number, cell in enumerate(cells):
        cell.id = str(number)
    notebook = nbformat.v4.new_notebook(cells=cells)
    NotebookClient(notebook, resources={"metadata": {"path": tmp_path}}).execute()

    for cell in (cell for cell in notebook.cells if cell.cell_type == "code"):
        shown = {kind: v for out in cell.outputs for kind, v in out.get("data", {}).items()}
        assert (FIGURE in shown) == ("visualize_" in cell.source)
        if cell.source.endswith("\nmodel"):
            assert "in 2,000 posts" in shown["text/html"]
    assert {path.name for path in tmp_path.iterdir()} == {
        "report.html",
        "brief.md",
        "comparison.html",
    }
