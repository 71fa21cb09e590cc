"""Records, through the command and the page, on a small notebook of their own."""

import gzip
from contextlib import nullcontext
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

pytest.importorskip("jupytext")

import greygrove as gg
from greygrove.cli.main import main
from greygrove.compendium import BuildOptions, page, results
from greygrove.studies import Study, experiments, grid, load_experiment, records
from greygrove.studies.experiments import declared_studies, load_study
from greygrove.studies.records import RESULTS, Record, RecordMismatchError, difference
from greygrove.studies.runner import NotComputedError

NOTEBOOK = """
# %% tags=["parameters"]
offset = 1

# %% tags=["experiment", "sums"]
import builtins, os
from greygrove.compendium.results import results_of
from greygrove.studies import Method, Study, grid

def start(x):
    builtins.calls.append(f"start {x}")
    shared = max(x, -offset)
    return shared

def double(x):
    builtins.calls.append(f"double {x}")
    if os.environ.get("INTERRUPT") == str(x):
        raise KeyboardInterrupt
    wrong = str(x) in os.environ.get("WRONG_CELLS", "012345")
    return {"value": 2 * x + wrong * float(os.environ.get("LIBRARY_ERROR", 0))}

def square(x):
    builtins.calls.append(f"square {x}")
    return [{"value": x**2, "seconds": len(builtins.calls)}] if x else []

METHODS = {"double": double, "square": Method(square, cells=grid(x=[0, 3]))}
study = Study("toy", start, grid(x=range(6)), methods=METHODS)

# %% tags=["experiment"]
rows = results_of(study)
"""


class Book:
    def __init__(self, folder):
        self.folder, self.notebook, self.calls, self.said = folder, folder / "toy.py", [], []
        self.notebook.write_text(NOTEBOOK)

    def edit(self, old, new):
        assert old in self.notebook.read_text()
        self.notebook.write_text(self.notebook.read_text().replace(old, new))

    def record(self, *arguments):
        self.calls.clear()
        return main(["record", *arguments, "--jobs", "1", "--out", str(self.folder / "out")])

    def verify(self):
        return self.record("--verify", "--seconds", "0")

    def show(self, **how):
        self.calls.clear()
        return results.results_of(load_study("toy"), **how)

    def ran(self, function):
        return [int(call.split()[1]) for call in self.calls if call.startswith(function)]


@pytest.fixture
def book(tmp_path, monkeypatch):
    book = Book(tmp_path)
    monkeypatch.setattr("builtins.calls", book.calls, raising=False)
    monkeypatch.setattr(experiments, "NOTEBOOKS", tmp_path)
    monkeypatch.setattr(records, "RESULTS", tmp_path / "records")
    monkeypatch.setattr(results, "RESULTS", tmp_path / "records")
    monkeypatch.setattr(BuildOptions, "current", lambda: BuildOptions(str(tmp_path), jobs=1))
    monkeypatch.setattr(page, "say", lambda text, **fact: book.said.append(text))
    assert book.record("sums") == 0
    (tmp_path / "out" / "cells").rename(tmp_path / "forgotten")
    return book


def values(rows):
    return rows.groupby("method")["value"].agg(list).to_dict()


def test_a_cell_is_set_up_once_and_a_record_serves_without_computing(book):
    assert (book.ran("start"), book.ran("square")) == ([0, 1, 2, 3, 4, 5], [0, 3])
    assert values(book.show()) == {"double": [0, 2, 4, 6, 8, 10], "square": [9]}
    assert book.show(seconds=True)["seconds"].between(0, 60).all()
    assert book.calls == []


def test_renaming_a_local_variable_recomputes_only_a_sample(book):
    book.edit("shared", "kept")
    assert book.verify() == 0
    assert len(book.ran("double")) == len(book.ran("square")) == 1
    book.show()
    assert book.calls == []


def test_a_changed_method_reruns_alone(book):
    book.edit("x**2", "x**3")
    assert book.record("toy") == 0
    assert book.calls == ["start 0", "square 0", "start 3", "square 3"]
    assert values(book.show()) == {"double": [0, 2, 4, 6, 8, 10], "square": [27]}


def test_a_new_method_runs_alone_and_a_removed_one_is_not_shown(book):
    book.edit('"double": double', '"negative": lambda x: {"value": -x}')
    assert book.record("toy") == 0
    assert book.ran("square") == []
    book.edit(', "square": Method(square, cells=grid(x=[0, 3]))', "")
    assert values(book.show()) == {"negative": [0, -1, -2, -3, -4, -5]}


def test_some_cells_of_one_method_rerun_and_an_interrupted_run_resumes(book, monkeypatch, capsys):
    monkeypatch.setenv("LIBRARY_ERROR", "1")
    monkeypatch.setenv("INTERRUPT", "5")
    arguments = ["toy", "--method", "double", "--where", "x >= 3"]
    assert book.record(*arguments) == 130
    assert "Traceback" not in capsys.readouterr().err
    monkeypatch.delenv("INTERRUPT")
    assert book.record(*arguments) == 0
    assert book.calls == ["start 5", "double 5"]
    assert values(book.show()) == {"double": [0, 2, 4, 7, 9, 11], "square": [9]}


def test_old_and_new_code_never_share_a_method(book, capsys):
    book.edit("2 * x", "3 * x")
    assert book.record("toy", "--where", "x < 2") == 0
    assert "not complete" in capsys.readouterr().out
    assert book.record("toy") == 0
    assert book.ran("double") == [2, 3, 4, 5]
    assert values(book.show())["double"] == [0, 3, 6, 9, 12, 15]


def test_a_readers_edit_is_computed_and_neither_accepted_nor_recorded(book, capsys):
    book.edit("2 * x", "2 * x + 1")
    assert book.verify() == 1
    assert "greygrove record toy --method double" in capsys.readouterr().out
    assert values(book.show()) == {"double": [1, 3, 5, 7, 9, 11], "square": [9]}
    assert book.ran("square") == []
    assert "under a core-minute" in capsys.readouterr().err
    assert values(Record.load("toy", records.RESULTS).rows)["double"][0] == 0


@pytest.mark.parametrize("edit", [("offset = 1", "offset = 2"), ("range(6)", "range(5)"), None])
def test_other_parameters_cells_or_data_are_recomputed_though_the_rows_agree(
    book, monkeypatch, edit
):
    if edit:
        book.edit(*edit)
    else:
        first, *others = records.CARDS
        checksums = dict.fromkeys(first.checksums, "0")
        monkeypatch.setattr(records, "CARDS", [replace(first, checksums=checksums), *others])
    assert book.verify() == 1
    book.show()
    assert book.ran("double")[:5] == [0, 1, 2, 3, 4]


def test_a_change_in_the_library_fails_the_sample_and_the_live_cell(book, monkeypatch):
    assert book.verify() == 0
    monkeypatch.setenv("LIBRARY_ERROR", "0.001")
    assert book.verify() == 1
    with pytest.raises(RecordMismatchError, match="value is 2 there"):
        book.show(live=load_study("toy").only("double").compute(x=1))


@pytest.mark.parametrize(
    ("platform", "unsteady", "cells", "error", "agrees"),
    [
        ("Other", "x >= 0", "0", "0.03", True),
        ("Other", "x >= 0", "012345", "0.03", True),
        ("Other", "x >= 0", "012345", "0.5", False),
        ("Other", "x > 0", "0", "0.03", False),
        (None, "x >= 0", "0", "0.03", False),
    ],
)
def test_another_processor_excuses_only_few_or_small_moves_of_unsteady_rows(
    book, monkeypatch, platform, unsteady, cells, error, agrees
):
    book.edit("methods=METHODS", f"methods=METHODS, unsteady={unsteady!r}")
    monkeypatch.setenv("LIBRARY_ERROR", error)
    monkeypatch.setenv("WRONG_CELLS", cells)
    if platform:
        monkeypatch.setattr(records, "_platform", lambda: platform)
    assert (book.record("--verify") == 0) == agrees
    with nullcontext() if agrees else pytest.raises(RecordMismatchError):
        book.show(live=load_study("toy").only("double").compute(x=0))
    options = BuildOptions(str(book.folder / "full"), full=True, jobs=1)
    monkeypatch.setattr(BuildOptions, "current", lambda: options)
    book.show()
    with nullcontext() if agrees else pytest.raises(RecordMismatchError):
        results.compare_full_build(options, ["toy"])


def test_the_code_draws_the_sample_and_time_enlarges_it(book, monkeypatch):
    kept, drawn = Record.load("toy", records.RESULTS), []
    kept.index[["setup_seconds", "seconds"]] = 0.0
    for code in "aabcdefg":
        monkeypatch.setattr(records, "source_digest", lambda code=code: code)
        book.calls.clear()
        assert records.verify(load_study("toy"), kept, 100).cells == 6
        drawn.append(tuple(book.ran("start")))
    assert drawn[0] == drawn[1]
    assert len(set(drawn)) > 4


def test_a_method_that_cannot_run_is_named_and_its_edit_is_not_accepted(book, capsys):
    book.edit("Method(square,", "Method(square, libraries=['R:nosuchpackage'],")
    assert book.verify() == 0
    assert "Not run: square. It needs R:nosuchpackage" in capsys.readouterr().out
    book.edit("x**2", "x * x")
    assert book.verify() == 1


def test_loading_never_computes(book):
    assert len(load_experiment("toy").rows) == 7
    book.calls.clear()
    with pytest.raises(NotComputedError, match="Run its notebook first"):
        load_experiment("toy", offset=2)
    assert book.calls == []


def test_a_full_build_ends_with_a_verdict(book, monkeypatch, capsys):
    for error, folder in (("0", "same"), ("0.5", "other")):
        options = BuildOptions(str(book.folder / folder), full=True, jobs=1)
        monkeypatch.setattr(BuildOptions, "current", lambda options=options: options)
        monkeypatch.setenv("LIBRARY_ERROR", error)
        book.show()
    monkeypatch.setattr("greygrove.compendium.build.build", lambda *_, **__: print("Building"))
    assert main(["build", "--full", "--out", str(book.folder / "same")]) == 0
    book.edit("Method(square,", "Method(square, libraries=['no-such-peer'],")
    capsys.readouterr()
    assert main(["build", "--full", "--out", options.out]) == 1
    out, err = capsys.readouterr()
    before, after = out.split("Building")
    assert "no-such-peer to be installed" in before
    assert "the largest difference is 0.5" in after
    assert "disagrees with toy" in err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "Name a study"),
        (["tyo"], "Unknown study 'tyo'"),
        (["toy", "--method", "cube"], "It has: double, square"),
        (["toy", "--where", "y == 1"], "no query on x"),
        (["toy", "--where", "x"], "no query on x"),
        (["toy", "--where", "x > 9"], "No cell"),
        (["--verify", "--method", "double"], "its own sample"),
    ],
)
def test_bad_commands_are_refused(book, capsys, arguments, message):
    assert book.record(*arguments) == 1
    assert message in capsys.readouterr().err
    assert book.calls == []


def test_rows_that_were_edited_by_hand_are_refused(book):
    path = records.RESULTS / "toy.csv.gz"
    path.write_bytes(gzip.compress(gzip.decompress(path.read_bytes()).replace(b"10", b"11")))
    with pytest.raises(RecordMismatchError, match="changed after"):
        book.show()


ROWS = pd.DataFrame({"model": ["tree", "net", "net"], "auc": [0.8, 0.7, 0.9], "seconds": 1.0})


@pytest.mark.parametrize(("row", "inside", "outside"), [(0, 9e-7, 2e-6), (1, 0.0019, 0.0021)])
def test_both_sides_of_each_tolerance(row, inside, outside):
    def fault(change):
        moved = ROWS.assign(auc=ROWS["auc"] + change * (ROWS.index == row), seconds=9.0)
        return difference(ROWS, moved, "model == 'net'").fault

    assert fault(inside) is None
    assert fault(outside).startswith("auc is")


@pytest.mark.parametrize(
    "rows",
    [
        ROWS[1:],
        ROWS.drop(columns="auc"),
        ROWS.assign(size=5),
        ROWS.assign(auc=np.nan),
        ROWS.replace("tree", "bush"),
        ROWS.assign(auc=[0.8, 0.63, 0.9]),  # seven points, which a mean hides
        ROWS.assign(auc=[0.8, 0.9, 0.7]),  # two models' scores, swapped
    ],
)
def test_other_rows_columns_text_or_scores_differ(rows):
    assert difference(ROWS, rows, "model == 'net'").fault


def test_the_cost_of_an_untimed_cell_follows_the_size_of_its_task():
    study = Study("s", dict, grid(task=["diabetes", "madelon"]))
    index = pd.DataFrame([(*study.keys[0], 1, "run", 2.0, 1.0)], columns=Record("s").index.columns)
    small, large = Record("s", index=index).costs(study.keys).values()
    assert small == 3
    assert 10 < large < 30
    assert np.isnan(list(Record("s").costs(study.keys).values())).all()


def test_the_cost_of_an_untimed_cell_follows_its_data_set():
    study = Study("s", dict, grid(fold=[0, 1], data=["small", "large"]))
    timed = [(*study.keys[0], 1, "run", 0, 1.0), (*study.keys[1], 1, "run", 0, 9.0)]
    record = Record("s", index=pd.DataFrame(timed, columns=Record("s").index.columns))
    assert list(record.costs(study.keys).values()) == pytest.approx([1, 9, 1, 9])


@pytest.mark.parametrize("name", declared_studies())
def test_each_record_is_whole_and_its_notebooks(name):
    study, record = load_study(name), Record.load(name)
    assert not record.redefined(study), f"Run: greygrove record {name}"
    assert not record.edited(study), f"Run: greygrove record --verify {name}"
    assert record.index["rows"].sum() == len(record.rows)


@pytest.mark.parametrize(
    ("method", "classifier"),
    [("scorecard", gg.GroveClassifier), ("committee", gg.CommitteeClassifier)],
)
def test_a_classifier_with_every_fiftieth_answer_turned_round_fails(
    monkeypatch, method, classifier
):
    study, right = load_study("few_labels"), classifier.predict_proba
    cell = {"labels": 100, "split": 0, "task": "blood-transfusion-service-center"}

    def wrong(model, X):
        probabilities = right(model, X)
        probabilities[::50] = 1 - probabilities[::50]
        return probabilities

    monkeypatch.setattr(page, "say", lambda text, **fact: None)
    monkeypatch.setattr(Record, "is_from_other_processor", lambda *_: False)
    results.results_of(study, live=study.only(method).compute(**cell))
    monkeypatch.setattr(classifier, "predict_proba", wrong)
    with pytest.raises(RecordMismatchError, match="does not match the live cell"):
        results.results_of(study, live=study.only(method).compute(**cell))


def test_a_group_names_every_study_of_its_chapters():
    declared = declared_studies()
    group = {name for name, (_, groups) in declared.items() if "greybox" in groups}
    domains = {"education", "finance", "medicine"}
    assert group == {n for n, (path, _) in declared.items() if path.stem in domains}


def test_each_record_has_a_study():
    assert {path.name.split(".")[0] for path in RESULTS.iterdir()} == set(declared_studies())


def test_an_unknown_notebook_or_parameter_is_refused():
    with pytest.raises(ValueError, match="no parameter 'sed'"):
        load_experiment("finance", sed=1)
    with pytest.raises(ValueError, match=r"no notebook 'banking'.*finance"):
        load_experiment("banking")
