"""The book's notebooks, as someone meets them outside a build."""

import ast
import json
import os
import re
import subprocess
import sys
from importlib.resources import files

import jupytext
import pytest

from greygrove._paths import ROOT
from greygrove.compendium import edition
from greygrove.compendium.execution import notebooks_of
from greygrove.compendium.myst import LINK, sources_in

SOURCES = sources_in(ROOT / "book")
LAB_STYLE = (files("greygrove.compendium") / "lab" / "custom.css").read_text("utf-8")
PLAIN_IN_LAB = re.findall(r'href\*="(.+?)"', LAB_STYLE)
NOTEBOOKS = {path.stem: path for path in sorted(ROOT.glob("notebooks/*.py"))}


def test_every_notebook_has_a_place_in_the_book_or_is_a_commands_template():
    assert NOTEBOOKS.keys() - notebooks_of(ROOT).keys() == {"report_explain", "report_greybox"}


@pytest.mark.parametrize("name", NOTEBOOKS)
def test_a_notebook_needs_nothing_but_jupyter(name):
    path = NOTEBOOKS[name]
    notebook, text = jupytext.read(path), path.read_text(encoding="utf-8")
    assert notebook.metadata["kernelspec"]["name"] == "python3"
    assert any("parameters" in cell.metadata.get("tags", []) for cell in notebook.cells)
    assert all(cell.source for cell in notebook.cells)
    assert re.search(r"compendium import .*\bpage\b", text), "page names the version and commit"
    assert re.findall(r"\{(?:cite|numref|ref|admonition)\b|:::", text) == []
    targets = (link["target"] for link in LINK.finditer(text))
    cited = {target for target in targets if re.search(r"doi\.org|\.bib#", target)}
    assert cited <= set(SOURCES)
    for link in LINK.finditer(text):
        file, target = link["target"].partition("#")[0], link["target"]
        if re.fullmatch(r"[\w./]*(#[\w-]+)?", target) and target:
            arrives = (path.parent / file).is_file() and not re.search(r"\.bib|#term-", target)
            assert arrives or any(part in target for part in PLAIN_IN_LAB), target


@pytest.mark.parametrize("name", NOTEBOOKS)
def test_no_claim_is_decided_by_a_bare_comparison(name):
    """It would take a missing number for a failure."""
    nodes = ast.walk(ast.parse(NOTEBOOKS[name].read_text(encoding="utf-8")))
    checks = [node for node in nodes if isinstance(node, ast.keyword) and node.arg == "checks"]
    assert not [n for check in checks for n in ast.walk(check) if isinstance(n, ast.Compare)]


@pytest.mark.parametrize(
    "name", [n for n, p in NOTEBOOKS.items() if "own_table" in p.read_text("utf-8")]
)
def test_what_a_readers_table_cannot_change_is_true_of_any_table(name):
    for cell in jupytext.read(NOTEBOOKS[name]).cells:
        if cell.cell_type == "markdown":
            assert not re.search(r"(?i)boston|\btracts?\b|german|portug", cell.source)
        elif cell.source.startswith(("if own:", "if not own:")):
            (statement,) = ast.parse(cell.source).body  # the book keeps or drops the whole cell
            assert not statement.orelse


def by_hand(folder, name, *parameters):
    """What a notebook says after plain jupytext and papermill, with the data out of reach."""
    (folder / "blocked").touch()
    away = {"GREYGROVE_DATA": folder / "blocked" / "data", "XDG_CACHE_HOME": folder / "cache"}
    environment = os.environ | {key: str(path) for key, path in away.items()}
    (work := folder / "work").mkdir()
    for command in (
        ["jupytext", NOTEBOOKS[name], "-o", "in.ipynb"],
        ["papermill", "in.ipynb", "out.ipynb", *parameters],
    ):
        subprocess.run([sys.executable, "-m", *command], cwd=work, env=environment, check=True)
    assert sorted(path.name for path in work.iterdir()) == ["in.ipynb", "out.ipynb"]
    cells = json.loads((work / "out.ipynb").read_bytes())["cells"]
    outputs = (output.get("data", {}) for cell in cells for output in cell.get("outputs", []))
    return "\n".join("".join(data.get("text/markdown", "")) for data in outputs)


def test_changed_parameters_are_computed(tmp_path):
    said = by_hand(tmp_path, "tree_and_forest", "-p", "n_splits", "2", "-p", "n_trees", "5")
    assert "2 cells, computed for this page" in said
    assert "of 2 splits" in said
    assert f"ran with {edition(ROOT)}" in said


def test_changed_parameters_without_the_data_draw_no_conclusion(tmp_path):
    said = by_hand(tmp_path, "coimbra", "-p", "n_repeats", "10")
    assert "Could not download Breast cancer Coimbra" in said
    assert "GREYGROVE_DATA" in said
    assert "Published:" not in said


def test_a_readers_table_gets_the_verdict_and_no_word_of_boston(tmp_path):
    rows = (f"{n},{'ab'[n % 2]},{n % 7 or ''},{'yes' if n % 7 > 3 else 'no'}" for n in range(60))
    (tmp_path / "own.csv").write_text("\n".join(["id,town,rooms,2024", *rows]))
    parameters = {"data": "../own.csv", "target": "2024", "n_splits": "2", "n_trees": "5"}
    words = (word for pair in parameters.items() for word in ("-p", *pair))
    said = by_hand(tmp_path, "tree_and_forest", *words)
    assert "The study has 2 cells" in said
    assert "The forest predicts better than the tree" in said
    assert not re.search("Boston|tract|talk's split|Overturned", said)


def test_a_bad_table_fails_papermill_with_one_sentence(tmp_path, capfd):
    with pytest.raises(subprocess.CalledProcessError):
        by_hand(tmp_path, "tradeoff", "-p", "data", "nowhere.csv", "-p", "target", "price")
    assert capfd.readouterr().err.strip().endswith('":\nThere is no file nowhere.csv.')
