import re

import numpy as np
import pandas as pd
import pytest

from greygrove.compendium import own, page
from greygrove.compendium.own import own_results, own_table
from greygrove.studies import Study, grid


@pytest.fixture
def said(monkeypatch):
    texts = []
    monkeypatch.setattr(page, "display", lambda data, **_: texts.extend(data.values()))
    return texts


def houses(folder, n_rows=60, **columns):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "id": range(n_rows),
            "owner": [f"Owner {row}" for row in range(n_rows)],
            "area": np.where(np.arange(n_rows) % 9, rng.integers(30, 200, n_rows), np.nan),
            "town": np.resize(["Aston", "Bury", "Crewe"], n_rows),
            "built": pd.date_range("2001-01-13", periods=n_rows),
            "sold": np.resize(["no", "yes"], n_rows),
            "2024": rng.normal(size=n_rows).round(3),
        }
    )
    table.assign(**columns).to_csv(folder / "houses.csv", index=False)
    return str(folder / "houses.csv")


def test_without_a_file_there_is_no_table(said):
    assert own_table("", "", {}) is None
    assert said == []


def test_a_file_is_read_as_the_commands_read_it(tmp_path, said):
    table = own_table(houses(tmp_path), 2024, '{"drop": "sold"}', "")
    assert list(table.X) == ["area", "town", "built"]
    assert [dtype.kind for dtype in table.X.dtypes] == ["f", "O", "M"]
    assert table.y.name == "2024"
    assert "houses.csv: 60 rows, 3 features" in said[0]
    assert said[0].count("looks like an identifier") == 2
    split = table.split(0)
    assert (len(split.X), len(split.X_test)) == (48, 12)
    assert split.X.index.intersection(split.X_test.index).empty


def test_classes_are_kept_or_one_of_them_is_the_number(tmp_path, said):
    file = houses(tmp_path)
    assert own_table(file, "sold", {}, "").y[:2].tolist() == [0, 1]
    assert "probability of &#x27;yes&#x27;" in said[0]
    assert own_table(file, "town", {}, "bury").y[:3].tolist() == [0, 1, 0]
    assert own_table(file, "town", {}).y[:2].tolist() == ["Aston", "Bury"]


@pytest.mark.parametrize(("limit", "is_sample"), [(52, True), (53, False)])
def test_rows_that_are_left_out_are_told(tmp_path, said, monkeypatch, limit, is_sample):
    monkeypatch.setattr(own, "MAX_ROWS", limit)
    table = own_table(houses(tmp_path), "area", {}, "")
    assert len(table.y) == limit
    assert table.X.index.equals(table.y.index)
    assert "blank in 7 rows" in said[0]
    assert ("random sample" in said[0]) == is_sample


@pytest.mark.parametrize(
    ("given", "columns", "reason"),
    [
        ({"data": "nowhere.csv"}, {}, "There is no file nowhere.csv."),
        ({"data": ""}, {}, "Give both"),
        ({"target": ""}, {}, "Give both"),
        ({"target": "<b>"}, {}, "There is no column '<b>'"),
        ({"target": "town"}, {}, "Pick one with the parameter target_class."),
        ({"reading": {"dorp": "id"}}, {}, "There is no reading option 'dorp'"),
        ({"reading": {"drop": "area,town,built,sold"}}, {}, "has 0 features"),
        ({}, {"2024": 1}, "only one class"),
        ({}, {"2024": [1, 2, 3, 4] + [0] * 56}, "the same in all but 4 of its rows"),
        ({"reading": {"drop": "town,built,sold"}}, {"area": 1}, "Every feature is constant"),
        ({}, {"n_rows": 39}, "39 rows have a target"),
        ({}, {"n_rows": 40, "area": np.inf}, "'area'"),
        ({}, {"rooms": 1}, "has 5 features, and 1 to 4 are taken"),
    ],
)
def test_bad_input_is_refused_with_its_cause(tmp_path, monkeypatch, given, columns, reason):
    monkeypatch.setattr(own, "MAX_COLUMNS", 4)
    parameters = {"data": houses(tmp_path, **columns), "target": "2024", "reading": {}}
    with pytest.raises(own.TableError, match=re.escape(reason)):
        own_table(**parameters | given, target_class="")


def test_a_study_says_its_cost_and_computes_no_cell_twice(tmp_path, said, monkeypatch):
    for name, value in own.BuildOptions(str(tmp_path), jobs=1).environment().items():
        monkeypatch.setenv(name, value)
    log = str(tmp_path / "log")

    def square(x):
        with open(f"{log}.txt", "a") as file:  # noqa: PTH123
            file.write(str(x))
        return {"square": x * x}

    assert own_results(Study("squares", square, grid(x=range(3)))).square.tolist() == [0, 1, 4]
    assert said == ["The study has 3 cells, which take under a core-minute."]
    assert (tmp_path / "log.txt").read_text() == "012"
