"""The arithmetic that stands in the notebooks."""

import threading
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from greygrove.studies import Method, Study, grid, load_experiment

pytest.importorskip("jupytext")


@pytest.fixture(scope="module")
def rivals():
    return load_experiment("rivals")


def test_ratios_are_taken_split_by_split_and_averaged_geometrically():
    chapter = load_experiment("better_groves")
    cells = grid(method=[chapter.BASELINE, "ours"], task=["a", "b"], repeat=[0], size=[8])
    ratios = chapter.with_ratios(pd.DataFrame(cells).assign(upsilon_test=[0.6, 0.9, 0.9, 0.9]))
    assert_allclose(chapter.geometric_means(ratios)[8], [1, 0.5])


def test_partial_dependence_of_a_product():
    dependence = load_experiment("usual_tools").dependence
    X = pd.DataFrame({"a": [3, 1, 3], "b": [0, 0, 0]})
    found = dependence(lambda rows: rows.eval("a * b").to_numpy(), X, ["a"], X.assign(b=[1, 2, 6]))
    assert_allclose(found, [9, 3, 9])


@pytest.mark.parametrize("size", [1, 2, 3])
def test_the_exact_optimum_equals_trying_each_fit(size):
    rng = np.random.default_rng(size)
    X, y = rng.integers(5, size=(40, 3)), rng.normal(size=40)
    tests = [x < cut for x in X.T for cut in range(1, 5)]
    designs = (np.column_stack([np.ones(40), *chosen]) for chosen in combinations(tests, size))
    least = min(np.var(y - design @ np.linalg.lstsq(design, y)[0]) for design in designs)
    best_possible = load_experiment("better_groves").best_possible
    assert best_possible(X, y, size, min_leaf=1) == pytest.approx(1 - least / y.var())


def test_banks_outline_lacks_the_duration_at_any_share_of_labels():
    finance = load_experiment("finance", ratios=[0.2])
    cells = finance.without_leak.plan["taught outline"].cells
    assert {cell["ratio"] for cell in cells} == {0.2}
    assert {cell["data"] for cell in cells} == {"Bank without duration"}


def test_a_curve_is_read_between_its_points_and_an_outline_pays_for_all_that_it_prints(rivals):
    points = {"conditions": [2, 26], "upsilon_test": [0.6, 0.9], "numbers": [6, 12]}
    rows = pd.DataFrame(points).assign(task="a", learner="forest")
    rows = pd.concat([rows.assign(method="MARS"), rows.assign(method="outline", printed=[12, 48])])
    left = np.exp(rivals.log_unexplained(rows)).droplevel(["task", "learner"])
    assert_allclose(left.loc["lines", 8], [0.2, 0.2])  # 9 is midway between 3 and 27
    assert_allclose(left.loc["numbers", 12], [0.1, 0.4])


def test_a_rival_entered_as_a_readers_explainer_gets_its_recorded_row(rivals, tmp_path):
    table = rivals.compare(rivals.rivals.cart, jobs=1, folder=tmp_path)
    assert set(table.index) == {"yours", *rivals.METHODS}
    shares = table.select_dtypes("number")
    assert_allclose(shares.loc["yours"], shares.loc["CART"], rtol=0.05)
    assert shares.loc["outline"].lt(shares.loc["yours"]).all()


def test_an_explainer_is_compared_on_a_readers_table(rivals, tmp_path, monkeypatch):
    def blind(problem, y):
        assert np.isnan(problem.y_test).all()
        assert problem.is_probability
        assert list(problem.X) == ["age", "town"]
        yield from rivals.rivals.cart(problem, y)

    absent = Method(rivals.outlines, libraries=["a-package-that-is-not-installed"])
    monkeypatch.setitem(rivals.METHODS, "outline", absent)
    monkeypatch.setitem(rivals.METHODS, "MARS", absent)
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"age": rng.normal(50, 9, 200), "town": rng.choice(["a", "b"], 200)})
    y = np.where(X["age"] + rng.normal(0, 5, 200) > 50, "ill", "well")
    X = X.assign(id=[f"p{n}" for n in range(200)]).set_axis([7] * 200)
    with pytest.warns(UserWarning, match="is left out|an identifier"):
        table = rivals.compare(blind, X, y, jobs=1, folder=tmp_path)
    assert set(table.index) == {"yours", "CART", "linear", "published grove"}
    assert table.loc["CART", "yours over this, 8 lines"] == "1.00 (1.00 to 1.00)"
    assert table["8 lines"].between(0.001, 0.5).all()


@pytest.mark.parametrize(
    ("n_rows", "y", "words"),
    [
        (100, None, "both X and y"),
        (50, np.arange(50), "100 or more"),
        (100, np.arange(101), "100 rows and y 101"),
        (120, ["a", "b", "c"] * 40, "two classes"),
        (120, [1, 2, None] * 40, "no blank"),
        (120, [1] * 120, "single value"),
    ],
)
@pytest.mark.filterwarnings("ignore:MARS is left out")
def test_a_bad_table_for_the_comparison_is_refused(rivals, tmp_path, n_rows, y, words):
    X = np.random.default_rng(0).normal(size=(n_rows, 2))
    with pytest.raises(ValueError, match=words):
        rivals.compare(rivals.rivals.cart, X, y, jobs=1, folder=tmp_path)


@pytest.mark.parametrize(
    ("explainer", "words"),
    [
        (lambda problem, y: [{"size": 1}], "yields Parts"),
        (lambda problem, y: None, "yields Parts"),
        (lambda problem, y: [(1, 1, 2, y)], "then those of problem.X_test"),
    ],
)
def test_an_explainer_of_another_form_is_refused(rivals, tmp_path, explainer, words):
    with pytest.raises((TypeError, ValueError), match=words):
        rivals.compare(explainer, jobs=1, folder=tmp_path)


def test_recorded_rivals_are_not_set_beside_other_splits():
    chapter = load_experiment("rivals", seed=1)
    with pytest.raises(ValueError, match="default seed"):
        chapter.compare(chapter.rivals.cart)


def test_a_study_may_use_a_loaded_chapter_in_jupyter(rivals, tmp_path, monkeypatch):
    monkeypatch.setattr("builtins.input", threading.Lock().acquire)  # as unfit for a pickle
    study = Study("s", lambda x: {"rows": x * rivals.MAX_ROWS}, grid(x=[2]))
    assert study.run(jobs=2, folder=tmp_path)["rows"].tolist() == [8000]
