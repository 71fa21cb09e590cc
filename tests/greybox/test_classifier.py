import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.datasets import make_classification
from sklearn.dummy import DummyClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.gaussian_process import GaussianProcessClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.semi_supervised import SelfTrainingClassifier
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

import greygrove as gg
from greygrove.greybox.teaching import is_labelled

X, TRUTH = make_classification(200, 5, n_informative=3, n_classes=3, class_sep=2, random_state=0)
Y = np.where(np.arange(200) < 45, TRUTH, -1)


def grey(**settings):
    return gg.GreyBoxClassifier(
        LogisticRegression(), DecisionTreeClassifier(random_state=0), **settings
    )


@pytest.mark.parametrize(
    "settings",
    [{"threshold": 0.8}, {"threshold": 0.7, "max_iter": 2}, {"threshold": 0}, {"k_best": 20}],
    ids=str,
)
def test_one_learner_on_both_sides_is_scikit_learns_self_training(settings):
    settings = {"max_iter": 40} | settings
    criterion = "k_best" if "k_best" in settings else "threshold"
    theirs = SelfTrainingClassifier(LogisticRegression(), criterion=criterion, **settings).fit(X, Y)
    ours = gg.GreyBoxClassifier(LogisticRegression(), LogisticRegression(), **settings).fit(X, Y)
    for name in ("transduction_", "labeled_iter_", "n_iter_", "termination_condition_"):
        assert_array_equal(getattr(ours, name), getattr(theirs, name))
    assert_allclose(ours.predict_proba(X), theirs.predict_proba(X))


def test_only_the_white_box_predicts_from_the_enlarged_set():
    model = grey(threshold=0.8).fit(X, Y)
    known = model.labeled_iter_ >= 0
    tree = DecisionTreeClassifier(random_state=0).fit(X[known], model.transduction_[known])
    model.black_box_ = None
    assert 45 < known.sum() < 200
    assert_array_equal(model.predict(X), tree.predict(X))


@pytest.mark.parametrize("gap", [None, np.nan, pd.NA, -1])
@pytest.mark.parametrize("wrap", [list, pd.Series, lambda y: np.array(y, dtype=object)])
def test_text_labels_with_any_kind_of_gap(gap, wrap):
    y = wrap([gap if label < 0 else "abc"[label] for label in Y])
    model, numeric = grey().fit(X, y), grey().fit(X, Y)
    assert model.classes_.tolist() == ["a", "b", "c"]
    assert_array_equal(model.labeled_iter_, numeric.labeled_iter_)
    assert model.score(X[::-1], y) == numeric.score(X[::-1][:45], Y[:45]) < 1


@pytest.mark.parametrize("dtype", ["Int64", "category", float])
def test_numeric_labels_with_gaps(dtype):
    y = pd.Series(Y, np.arange(200)[::-1]).mask(Y < 0).astype(dtype)
    assert_array_equal(grey().fit(X, y).predict(X), grey().fit(X, Y).predict(X))


def test_labels_coded_minus_one_and_one():
    y = np.where(TRUTH == 0, -1, 1)
    with pytest.raises(ValueError, match=r"only one class.*unlabeled=None"):
        grey().fit(X, y)
    assert grey(unlabeled=None).fit(X, y).classes_.tolist() == [-1, 1]


@pytest.mark.parametrize(
    ("y", "threshold", "reason"), [(TRUTH, 0.9, "all_labeled"), (Y, 1, "no_change")]
)
def test_with_nothing_to_add_it_is_supervised_learning(y, threshold, reason):
    model = grey(threshold=threshold).fit(X, y)
    plain = DecisionTreeClassifier(random_state=0).fit(X[y >= 0], y[y >= 0])
    assert model.termination_condition_ == reason
    assert_array_equal(model.predict(X), plain.predict(X))


@pytest.mark.parametrize("transfer", ["labels", "probabilities"])
def test_a_frame_reaches_pipelines_whole(transfer):
    frame = pd.DataFrame(
        {"noise": X[:, 0], "word": np.array(list("xyz"))[TRUTH]}, np.arange(200) * -2
    )
    by_name = make_pipeline(
        make_column_transformer((OneHotEncoder(), ["word"])), LogisticRegression()
    )
    model = gg.GreyBoxClassifier(
        by_name, by_name, threshold=0.5, transfer=transfer, n_synthetic=40, random_state=0
    )
    assert_array_equal(model.fit(frame, Y).predict(frame), TRUTH)
    assert model.feature_names_in_.tolist() == ["noise", "word"]


def test_probabilities_teach_from_every_row_and_true_labels_stay():
    model = grey(transfer="probabilities", n_synthetic=0).fit(X, Y)
    taught = model.predict_proba(X)  # a full tree keeps each row's lesson
    assert_allclose(taught[:45], np.eye(3)[Y[:45]])
    assert_allclose(taught[45:], model.black_box_.predict_proba(X[45:]), atol=1e-3)


def test_a_scorecard_distrusts_a_useless_teacher():
    def taught(black_box):
        settings = {"transfer": "probabilities", "n_synthetic": 300, "random_state": 0}
        return gg.GreyBoxClassifier(black_box, gg.GroveClassifier(), **settings).fit(X, Y)

    useless, good = taught(DummyClassifier()), taught(KNeighborsClassifier(3))
    assert useless.teacher_weight_ < 0.5 < good.teacher_weight_
    assert useless.score(X, TRUTH) > 0.6


def test_the_seed_reaches_unseeded_learners():
    model = gg.GreyBoxClassifier(gg.PaperLearner("RT"), gg.PaperLearner("RT"), random_state=3)
    assert_array_equal(model.fit(X, Y).predict(X), model.fit(X, Y).predict(X))
    assert model.black_box.random_state is None


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"white_box": KNeighborsClassifier(), "transfer": "probabilities"}, "sample_weight"),
        ({"black_box": SVC()}, "predict_proba"),
        ({"threshold": 95}, "from 0 to 1"),
        ({"transfer": "soft"}, "'labels', 'probabilities'"),
        ({"teacher_weight": 0.5}, "needs transfer"),
    ],
)
def test_bad_settings(settings, message):
    with pytest.raises(ValueError, match=message):
        grey().set_params(**settings).fit(X, Y)


@pytest.mark.parametrize("marker", ["-1", "-1.0", "nan", ""])
@pytest.mark.parametrize("form", [list, pd.Categorical, np.array])
def test_a_marker_written_as_text_among_words_is_no_class(marker, form):
    y = form(["no", "yes", marker])
    assert is_labelled(y).tolist() == [True, True, False]
    assert is_labelled(y, None).all()


@pytest.mark.parametrize("as_text", [False, True])
@pytest.mark.parametrize(
    ("labels", "as_number", "from_a_file"),
    [
        ([-1, -1, 0, 1, None], "class", "class"),
        ([-1, -1, -1, 0, 1, None], "refused", "refused"),
        ([-1, -1, -1, 1, None], "class", "class"),
        ([-1, -1, -1, 0, 1], "mark", "mark"),
        ([-1, -1, 0, 1], "mark", "refused"),
        ([-1, -1, -1, 1], "refused", "refused"),
    ],
)
def test_the_rule_for_minus_one(labels, as_number, from_a_file, as_text):
    y = [str(label) if as_text and label is not None else label for label in labels]
    if (expected := from_a_file if as_text else as_number) == "refused":
        with pytest.raises(ValueError, match=r"unlabeled=-1.*unlabeled=None"):
            is_labelled(y)
    else:
        assert is_labelled(y)[0] == (expected == "class")
    assert (is_labelled(y, None)[0], is_labelled(y, -1)[0]) == (True, False)


def test_a_class_minus_one_beside_blanks_is_learnt_and_scored():
    model = grey().fit(X, np.where(Y < 0, np.nan, Y - 1))
    assert model.classes_.tolist() == [-1, 0, 1]
    assert model.score(X, TRUTH - 1) == np.mean(model.predict(X) == TRUTH - 1) < 1


@pytest.mark.parametrize("transfer", ["labels", "probabilities"])
def test_a_frozen_teacher_is_read_by_its_own_classes_and_columns(transfer):
    rows = pd.DataFrame(X, columns=list("abcde"))
    teacher = LogisticRegression().fit(rows.iloc[TRUTH > 0, ::-1], TRUTH[TRUTH > 0])
    model = grey(transfer=transfer, threshold=0, n_synthetic=20, random_state=0)
    model.set_params(black_box=FrozenEstimator(teacher)).fit(rows, Y)
    expected = teacher.predict(rows.iloc[45:, ::-1])
    assert_array_equal(model.transduction_[45:], expected)
    assert_array_equal(model.predict(rows[45:]), expected)
    with pytest.raises(ValueError, match=r"classes \[1, 2\], but .* \[0, 1\]"):
        model.fit(rows, np.where(Y == 2, -1, Y))


def values_in(estimator, values):
    stored = pickle.dumps(estimator)
    return sum(value.tobytes() in stored for value in values.ravel())


@pytest.mark.parametrize("white_box", [DecisionTreeClassifier(max_depth=2), gg.PaperLearner("BN")])
def test_a_pickle_holds_no_row_and_no_label(white_box):
    model = grey().set_params(white_box=white_box).fit(X, Y)
    opened = pickle.loads(pickle.dumps(model))
    assert values_in(model, X) == 0
    assert hasattr(model, "transduction_")
    assert not hasattr(opened, "transduction_")
    assert_array_equal(opened.predict_proba(X), model.predict_proba(X))


@pytest.mark.parametrize(
    "black_box",
    [
        KNeighborsClassifier(),
        make_pipeline("passthrough", KNeighborsClassifier()),
        CalibratedClassifierCV(SVC(), cv=2),
        GaussianProcessClassifier(optimizer=None),
    ],
    ids=lambda learner: type(learner).__name__,
)
def test_a_pickle_leaves_out_a_black_box_that_keeps_rows(black_box):
    model = grey().set_params(black_box=black_box, max_iter=1).fit(X, Y)
    opened = pickle.loads(pickle.dumps(model))
    assert values_in(model.black_box_, X) > 0 == values_in(model, X)
    assert_array_equal(opened.predict(X), model.predict(X))
    with pytest.raises(ValueError, match="left out the black box"):
        opened.report(None, X)


def test_a_pickle_reports_on_given_rows_only():
    opened = pickle.loads(pickle.dumps(grey().fit(X, Y)))
    with pytest.raises(ValueError, match="Give the rows"):
        opened.report()
    assert "20 given rows" in opened.report(None, X[-20:], TRUTH[-20:])


@pytest.mark.parametrize(
    "learner",
    [
        *(gg.PaperLearner(name) for name in ("RT", "RF", "MLP", "SMO")),
        gg.PaperLearner("SMO", confidence="votes"),
        gg.CommitteeClassifier(n_estimators=5),
    ],
    ids=str,
)
def test_a_pickled_learner_holds_at_most_the_ends_and_middle_of_a_column(learner):
    rows = np.vstack([np.zeros(5), np.ones(5), np.random.default_rng(0).random((58, 5))])
    # Scaling to the range from 0 to 1 leaves these rows as they are.
    assert values_in(learner.fit(rows, TRUTH[:60]), rows[2:]) <= 5
