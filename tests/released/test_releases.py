"""What programs and files made with a release rely on. Each release's folder is frozen."""

import json
import pickle
import pkgutil
import runpy
import shutil
from pathlib import Path

import pandas as pd
import pytest
import sklearn
from numpy.testing import assert_allclose

import greygrove as gg

FOLDER = Path(__file__).parent
FREEZE = runpy.run_path(str(FOLDER / "freeze.py"))
FIRST, SECOND = FOLDER / "1.0.0", FOLDER / "1.1.0"
FIRST_ROWS, ROWS = pd.read_csv(FIRST / "rows.csv"), pd.read_parquet(SECOND / "rows.parquet")
INTERFACE = json.loads((SECOND / "interface.txt").read_text(encoding="utf-8"))
OUTPUTS = json.loads((SECOND / "outputs.txt").read_text(encoding="utf-8"))
# The changelog gives the upgrade step for each of these.
NEW_DEFAULTS = {
    "greygrove.files.greybox_file": {"*method", "*size"},
    "greygrove.files.explain_file": {"*method", "*sizes"},
    "greygrove.GroveRegressor.reasons": {"*reference"},
}


def unpickled(path):
    """The promise covers our classes, and some pickles also hold pandas' or scikit-learn's."""
    content = path.read_bytes()
    if b"pandas." in content and int(pd.__version__.split(".")[0]) < 3:
        pytest.skip("holds a table of pandas 3")
    if b"sklearn." in content and not sklearn.__version__.startswith("1.9"):
        pytest.skip("holds a learner of scikit-learn 1.9")
    return pickle.loads(content)


@pytest.mark.parametrize("name", INTERFACE["names"])
def test_a_documented_name_keeps_its_arguments_and_their_defaults(name):
    found, released = pkgutil.resolve_name(name), INTERFACE["names"][name]
    if released is None:  # a property, or a class that only we construct
        return
    now = FREEZE["arguments_of"](found)
    positional = [text for text in released if not text.startswith("*")]
    assert [text for text in now if not text.startswith("*")][: len(positional)] == positional
    changed = {text.partition("=")[0] for text in set(released) - set(now)}
    assert changed <= NEW_DEFAULTS.get(name, set())
    assert [text for text in set(now) - set(released) if "=" not in text] == []


@pytest.mark.parametrize("command", INTERFACE["commands"])
def test_a_command_keeps_its_documented_options(command):
    assert set(INTERFACE["commands"][command]) <= FREEZE["help_of"](command)


@pytest.mark.parametrize("name", ["explain", "greybox"])
@pytest.mark.parametrize("release", [FIRST, SECOND], ids=["1.0.0", "1.1.0"])
def test_the_notebook_of_a_report_still_runs(release, name, tmp_path):
    papermill = pytest.importorskip("papermill")
    for table in SECOND.glob("*.csv"):
        shutil.copy(table, tmp_path)
    done = papermill.execute_notebook(release / f"{name}.ipynb", None, cwd=tmp_path)
    assert any("image/png" in o.get("data", {}) for c in done.cells for o in c.get("outputs", []))


@pytest.mark.parametrize("name", FIRST_ROWS.columns[3:])
def test_a_pickle_of_the_first_release_predicts_as_it_did(name):
    model = unpickled(FIRST / f"{name}.pickle")
    assert str(model)
    found = FREEZE["output_of"](model, FIRST_ROWS.iloc[:, :3])
    assert_allclose(found if found.ndim == 1 else found[:, 0], FIRST_ROWS[name], atol=1e-12)


@pytest.mark.parametrize("name", OUTPUTS)
def test_a_pickle_gives_the_outputs_that_it_gave(name):
    model, X = unpickled(SECOND / f"{name}.pickle"), ROWS[OUTPUTS[name]["columns"]]
    assert str(model)
    for one in (model, pickle.loads(pickle.dumps(model))):
        assert_allclose(FREEZE["output_of"](one, X), OUTPUTS[name]["output"], atol=1e-12)


@pytest.mark.parametrize("name", sorted(path.stem for path in SECOND.glob("*.json")))
def test_a_saved_list_opens_whole_and_saves_again(name):
    saved, pickled = gg.from_json(SECOND / f"{name}.json"), unpickled(SECOND / f"{name}.pickle")
    X = ROWS[OUTPUTS[name]["columns"]]
    for one in (saved, gg.from_json(saved.to_json())):
        assert_allclose(FREEZE["output_of"](one, X), OUTPUTS[name]["output"], atol=1e-12)
        assert str(one) == str(pickled)
        assert one.rules_.drop(columns="rule").equals(pickled.rules_.drop(columns="rule"))
        assert one.form_.dropped == pickled.form_.dropped


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("log_odds_grove", "the log-odds of 'yes' = total"),
        ("logit_outline", "the probability of 'no' = 1 / (1 + exp(-total))"),
        ("scorecard", "the log-odds of 'yes' = total"),
    ],
)
def test_a_saved_list_knows_its_class_and_scale(name, text):
    assert text in str(gg.from_json(SECOND / f"{name}.json"))


@pytest.mark.parametrize(
    "path", [FIRST / "explanation", SECOND / "explanation", SECOND / "outline_explanation"]
)
def test_a_pickled_explanation_can_still_be_worked_with(path):
    found = unpickled(path.with_suffix(".pickle"))
    assert len(found.stability(2, n_resamples=2)) == 2
    assert "<html" in found.report(size=2)
