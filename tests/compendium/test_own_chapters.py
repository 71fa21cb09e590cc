"""The four chapters that take a reader's table."""

import re
from contextlib import nullcontext

import jupytext
import numpy as np
import pandas as pd
import pytest

from greygrove.compendium import ledger, own, page
from greygrove.studies.experiments import NOTEBOOKS, defaults_of

BOOKS_DATA = r"(?i)boston|\btracts?\b|german|(?<!#fig-)education|students|school|child|portug"
PUBLISHED = r"Published: [^.]*\d|, published|paper's Figure"


@pytest.fixture
def run_on_a_table(tmp_path, monkeypatch):
    """Runs a chapter on a workbook, and gives its variables and all that it says."""
    hours = np.random.default_rng(0).uniform(0, 10, 60).round(1)
    table = {"hours": hours, "club": ["art", "chess", None] * 20, "passed": hours > 5}
    pd.DataFrame(table).to_excel(tmp_path / "own.xlsx", index=False)
    said = []

    def two_cells(study):
        said.append(f"The study has {len(study.cells)} cells.")
        return pd.concat(study.compute(**cell) for cell in study.cells[:2])

    monkeypatch.setattr(own, "own_results", two_cells)
    monkeypatch.setattr(page, "display", lambda data, **_: said.extend(data.values()))
    monkeypatch.setattr(page, "figure", lambda name, caption, alt: said.extend([caption, alt]))

    def run(name, **changes):
        path = NOTEBOOKS / f"{name}.py"
        names = defaults_of(path) | changes
        names |= {"data": str(tmp_path / "own.xlsx"), "target": "passed"}
        for cell in jupytext.read(path).cells:
            if cell.cell_type == "markdown":
                said.append(cell.source)
            elif "parameters" not in cell.metadata.get("tags", []):
                exec(cell.source, names)
        page.plt.close("all")
        return names, "\n".join(said)

    return run


@pytest.mark.parametrize(
    ("name", "claim"),
    [
        ("tree_and_forest", "The forest predicts better than the tree"),
        ("tradeoff", "No other rules reach a higher upsilon than boosting's"),
        ("representative_trees", "and explains less than a grove"),
    ],
)
def test_the_talks_claims_get_verdicts_on_a_readers_table(run_on_a_table, name, claim):
    _, text = run_on_a_table(name, n_trees=24)
    assert re.findall(f"{BOOKS_DATA}|{PUBLISHED}", text) == []
    assert re.search(rf"{claim}\*\*\n>\n> \*\*(Reproduced|Inconclusive|Does not hold)", text)


def test_the_papers_claims_get_verdicts_on_a_readers_table(run_on_a_table):
    names, text = run_on_a_table("education")
    assert "The study has 30 cells." in text
    assert re.findall(f"{BOOKS_DATA}|{PUBLISHED}", text) == []
    assert "| A grey box is better than its white box in most cases | <span" in text
    assert f"**{ledger.REPRODUCED}**" in text
    assert names["outlines"].auc.min() > 0.9


@pytest.mark.parametrize(("largest", "is_taken"), [(9, False), (10, True)])
def test_a_class_must_fill_the_folds(tmp_path, monkeypatch, largest, is_taken):
    said = []
    monkeypatch.setattr(page, "display", lambda data, **_: said.extend(data.values()))
    grades = [*"abcde" * 9, *"a" * (largest - 9)]
    table = pd.DataFrame({"hours": np.arange(len(grades)) % 7, "grade": grades})
    table.to_csv(tmp_path / "school.csv", index=False)
    with nullcontext() if is_taken else pytest.raises(own.TableError, match="most frequent has 9"):
        own.own_table(str(tmp_path / "school.csv"), "grade", {})
    assert bool(said) == is_taken
