import numpy as np
import pandas as pd
import pytest

import greygrove as gg
from greygrove.files import greybox_file, learning
from greygrove.greybox import teaching

PEOPLE = pd.DataFrame({"age": np.tile([20, 30, 60, 70], 30), "town": np.tile(["a", "b", None], 40)})
TRUTH = pd.Series(np.where(PEOPLE["age"] > 45, "old", "young"))


@pytest.fixture
def learn(tmp_path, monkeypatch):
    monkeypatch.setattr("greygrove.greybox.validation.FOLDS", 2)
    monkeypatch.setattr("greygrove.synthetic.AUTO_ROWS", 200)
    monkeypatch.setattr(learning, "_MAX_REPEATS", 1)
    monkeypatch.setattr(learning, "FULL_TEACHER_ROWS", 0)

    def learn(labels, X=PEOPLE, size=1, **options):
        X.assign(label=pd.Series(labels)).to_csv(tmp_path / "t.csv", index=False)
        return greybox_file(tmp_path / "t.csv", target="label", size=size, **options)

    return learn


@pytest.mark.parametrize(("limit", "rounds"), [(119, 1), (120, 10)])
def test_either_teacher_finds_a_plain_boundary(learn, monkeypatch, limit, rounds):
    monkeypatch.setattr(learning, "FULL_TEACHER_ROWS", limit)
    found = learn(TRUTH[:60])
    assert found.predictions["label"].tolist() == TRUTH[60:].tolist()
    assert found.grey_box.max_iter == rounds


@pytest.mark.parametrize(("limit", "trees"), [(59, 25), (60, 100)])
def test_a_committee_teaches_the_outline(learn, monkeypatch, limit, trees):
    monkeypatch.setattr(learning, "FULL_TEACHER_ROWS", limit)
    found = learn(TRUTH[:60], method="outline")
    assert found.predictions["label"].tolist() == TRUTH[60:].tolist()
    assert found.scores["model"].iloc[2] == "black box (committee)"
    assert (found.grey_box.n_iter_, found.grey_box.black_box_.n_estimators) == (0, trees)
    assert "A black box learnt from 60 rows with a label. This list" in found.report()


@pytest.mark.parametrize(("size", "untaught"), [(None, "auto"), (8, 8)])
def test_without_a_size_the_outline_without_a_teacher_chooses_its_own(
    learn, monkeypatch, size, untaught
):
    sizes = []

    def watched(learner, *rows):
        sizes.append(learner.size)
        return teaching.fit_on_labelled(learner, *rows)

    monkeypatch.setattr("greygrove.greybox.validation.fit_on_labelled", watched)
    found = learn(TRUTH[:60], size=size, method="outline")
    assert (sizes, found.scorecard.size) == ([untaught] * 2, 8)
    assert found.scores["accuracy"][0] == 1
    assert ("by cross-validation" in found.description) == (size is None)


def test_blank_rows_change_neither_the_folds_nor_the_score_of_the_labels_alone(learn, monkeypatch):
    monkeypatch.setattr(learning, "_MAX_REPEATS", 2)
    rng = np.random.default_rng(0)
    X, labels = pd.DataFrame({"x": rng.normal(size=140).round(2)}), rng.choice(["a", "b"], 40)
    few, many = (learn(labels, X[:rows]).validation for rows in (50, 140))
    np.testing.assert_array_equal(few.probabilities["white box"], many.probabilities["white box"])
    np.testing.assert_array_equal(few.truth, many.truth)
    first, second = np.sort(few.probabilities["white box"][:, 0].reshape(2, 40))
    assert not np.array_equal(first, second)


@pytest.mark.parametrize("method", ["refined", "outline"])
def test_the_weights_speak_for_the_class_of_interest(learn, method):
    usual, turned = (learn(TRUTH[:60], target_class=c, method=method) for c in (None, "OLD"))
    saved = gg.from_json(turned.scorecard.to_json())
    assert saved.classes_.tolist() == ["young", "old"]
    assert "of 'old'" in str(saved)
    expected = usual.scorecard.predict_proba(PEOPLE)[:, ::-1]
    np.testing.assert_allclose(saved.predict_proba(PEOPLE), expected)
    assert turned.predictions["label"].tolist() == TRUTH[60:].tolist()
    assert "100% of the rows of 'old'" in turned.validation.headline


@pytest.mark.parametrize(("sign", "is_learnt"), [(1, True), (-1, False)])
def test_one_class_against_the_rest_with_a_monotone_effect(learn, sign, is_learnt):
    labels = PEOPLE["age"].map({20: "c", 30: "b", 60: "a", 70: "a"})[:60]
    card = learn(labels, target_class="a", monotone={"AGE": sign}).scorecard
    assert card.classes_.tolist() == ["not a", "a"]
    assert card.get_params()["monotone"] == {"age": sign}
    young, old = card.predict_proba(pd.DataFrame({"age": [20, 70], "town": "a"}))[:, 1]
    assert (old > young) == is_learnt


@pytest.mark.parametrize(
    ("labels", "unlabeled", "classes"),
    [
        ([0, 1] * 10 + [-1] * 100, "auto", ["0", "1"]),
        ([-1, 0, 1] * 20, "auto", ["-1", "0", "1"]),
        ([-1, 0, 1] * 40, "-1", ["0", "1"]),
        ([-1, 0, 1] * 40, "blank", ["-1", "0", "1"]),
    ],
)
def test_minus_one_is_read_as_in_the_library(learn, labels, unlabeled, classes):
    found = learn(labels, unlabeled=unlabeled)
    assert found.scorecard.classes_.tolist() == classes
    assert ("-1 marks" in found.description) == ("-1" not in classes)


def test_minus_one_that_could_be_either_is_refused(learn):
    with pytest.raises(ValueError, match=r"--unlabeled=-1 .* --unlabeled=blank"):
        learn([-1, 0, 1] * 40)
