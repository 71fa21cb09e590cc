"""The grey-box study's notebook on a reader's table."""

import re
from contextlib import nullcontext

import jupytext
import numpy as np
import pandas as pd
import pytest

from greygrove.compendium import ledger, own, page
from greygrove.studies.experiments import NOTEBOOKS, defaults_of


def test_the_papers_claims_get_verdicts_on_a_readers_table(tmp_path, monkeypatch):
    hours = np.random.default_rng(0).uniform(0, 10, 60).round(1)
    table = {"hours": hours, "club": ["art", "chess", None] * 20, "passed": hours > 5}
    pd.DataFrame(table).to_excel(tmp_path / "school.xlsx", index=False)
    said, studies = [], []

    def two_folds(study):
        studies.append(study)
        return pd.concat(study.compute(**cell) for cell in study.cells[:2])

    monkeypatch.setattr(own, "own_results", two_folds)
    monkeypatch.setattr(page, "display", lambda data, **_: said.extend(data.values()))
    monkeypatch.setattr(page, "figure", lambda name, caption, alt: said.extend([caption, alt]))
    path = NOTEBOOKS / "education.py"
    names = defaults_of(path) | {"data": str(tmp_path / "school.xlsx"), "target": "passed"}
    for cell in jupytext.read(path).cells:
        if cell.cell_type == "markdown":
            said.append(cell.source)
        elif "parameters" not in cell.metadata.get("tags", []):
            exec(cell.source, names)
    page.plt.close("all")

    assert len(studies[0].cells) == 30
    text = "\n".join(said)
    assert not re.search(
        "Education|Students|child|school(?!.xlsx)|Portuguese|Australian|paper's Figure", text
    )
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
