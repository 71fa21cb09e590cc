from types import SimpleNamespace

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit, softmax
from sklearn.ensemble import RandomForestClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LinearRegression, LogisticRegression, RidgeClassifier
from sklearn.metrics import f1_score, make_scorer
from sklearn.model_selection import (
    FixedThresholdClassifier,
    GridSearchCV,
    TunedThresholdClassifierCV,
)
from sklearn.multiclass import OneVsRestClassifier
from sklearn.multioutput import MultiOutputClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import greygrove as gg
from greygrove.models import decision_threshold, observe

X = pd.DataFrame(np.random.default_rng(0).normal(size=(90, 2)), columns=["net pay", "age"])
SWAPPED = X[["age", "net pay"]]
PAY = X["net pay"].to_numpy()
TARGETS = {1: PAY, 2: np.digitize(PAY, [0]), 3: np.digitize(PAY, [-0.5, 0.5])}
QUIET_CATBOOST = {"verbose": 0, "thread_count": 1, "allow_writing_files": False}


def asked(model, rows=SWAPPED, target_class=None, output="probability"):
    return observe(model, rows, None, None, target_class, output).train


def wrapper(library, n_classes, **more):
    prefix, settings = {
        "lightgbm": ("LGBM", {"verbose": -1, "n_jobs": 1}),
        "xgboost": ("XGB", {"n_jobs": 1}),
        "catboost": ("CatBoost", QUIET_CATBOOST),
    }[library]
    name = prefix + ("Regressor" if n_classes == 1 else "Classifier")
    return getattr(pytest.importorskip(library), name)(n_estimators=4, **settings, **more)


def booster(library, n_classes):
    """A raw booster, and its raw scores for X."""
    module, y = pytest.importorskip(library), TARGETS[n_classes]
    classes = {"num_class": 3} if n_classes == 3 else {}
    if library == "lightgbm":
        settings = {"objective": ["l2", "binary", "softmax"][n_classes - 1], "verbose": -1}
        model = module.train(settings | classes | {"num_threads": 1}, module.Dataset(X, y), 4)
        return module.Booster(model_str=model.model_to_string()), model.predict(X, raw_score=True)
    if library == "xgboost":
        objective = ["reg:squarederror", "binary:logistic", "multi:softmax"][n_classes - 1]
        rows = module.DMatrix(X, y)
        model = module.train({"objective": objective, "nthread": 1} | classes, rows, 4)
        return model, model.predict(rows, output_margin=True)
    loss = ["RMSE", "Logloss", "MultiClass"][n_classes - 1]
    model = module.CatBoost({"loss_function": loss, "iterations": 4} | QUIET_CATBOOST).fit(X, y)
    return model, model.predict(X, prediction_type="RawFormulaVal")


libraries = pytest.mark.parametrize("library", ["lightgbm", "xgboost", "catboost"])
tasks = pytest.mark.parametrize("n_classes", [1, 2, 3])


@libraries
@tasks
@pytest.mark.parametrize(
    "around",
    [lambda model: model, make_pipeline, lambda model: GridSearchCV(model, {}, cv=2)],
    ids=["bare", "pipeline", "search"],
)
def test_a_wrapper_gets_its_columns_in_its_own_order(library, n_classes, around):
    model = around(wrapper(library, n_classes)).fit(X, TARGETS[n_classes])
    if n_classes == 1:
        assert_allclose(asked(model), model.predict(X))
        assert_allclose(asked(model.predict), model.predict(X))
    else:
        chance = model.predict_proba(X)[:, 0]
        assert_allclose(asked(model, target_class=0), chance)
        assert_allclose(expit(asked(model, target_class=0, output="log_odds")), chance)


@libraries
@tasks
def test_a_raw_booster_has_the_outputs_of_a_wrapper(library, n_classes):
    model, raw = booster(library, n_classes)
    if n_classes == 1:
        assert_allclose(asked(model), raw)
    elif n_classes == 2:
        assert_allclose(asked(model, target_class=0), expit(-raw), atol=1e-6)
        assert_allclose(asked(model, output="log_odds"), raw, atol=1e-5)
    else:
        assert_allclose(asked(model, target_class=2), softmax(raw, axis=1)[:, 2], atol=1e-6)
        assert_allclose(asked(model, target_class=2, output="decision"), raw[:, 2])
        with pytest.raises(ValueError, match=r"one of \[0, 1, 2\]"):
            asked(model)


def banded():
    """Rows with text in pandas, and the same with a categorical in polars."""
    pl = pytest.importorskip("polars")
    rows = X.assign(band=np.where(PAY > 0, "high", "low"))
    return rows, pl.DataFrame(rows.to_dict("list"), schema_overrides={"band": pl.Categorical})


def test_catboost_takes_the_categories_of_any_library():
    rows, table = banded()
    model = wrapper("catboost", 1, cat_features=["band"]).fit(rows, PAY)
    for given in (table, table.to_arrow()):
        assert_allclose(asked(model, given), model.predict(rows))


@pytest.mark.parametrize(
    "wrapped",
    [
        lambda model, rows: make_pipeline(model).fit(rows, TARGETS[2]),
        lambda model, rows: GridSearchCV(model, {"depth": [2]}, cv=2).fit(rows, TARGETS[2]),
        lambda model, rows: FrozenEstimator(make_pipeline(model).fit(rows, TARGETS[2])),
        lambda model, rows: model.fit(rows, TARGETS[2]).predict,
    ],
    ids=["pipeline", "search", "frozen", "method"],
)
def test_catboost_inside_another_model_takes_polars_categoricals(wrapped):
    rows, table = banded()
    model = wrapped(wrapper("catboost", 2, cat_features=("band",)), rows)
    assert_allclose(asked(model, table), asked(model, rows))


def test_catboost_learns_from_polars_categoricals_in_a_grey_box():
    box = wrapper("catboost", 2, cat_features=("band",))
    grey = gg.GreyBoxClassifier(box, box, max_iter=1, transfer="probabilities", n_synthetic=0)
    labels = np.where(np.arange(len(X)) < 50, TARGETS[2], -1)
    assert_allclose(*(grey.fit(rows, labels).predict_proba(rows) for rows in banded()))


def test_rules_are_on_the_column_that_the_model_reads():
    model = wrapper("lightgbm", 1).fit(X, PAY)
    found = gg.explain(model, SWAPPED, X_test=X, sizes=[2], n_synthetic=100)
    assert set(found.grove(2).rules_["feature"]) == {"net pay"}
    assert found.tradeoff["upsilon_test"].item() == pytest.approx(found.tradeoff["upsilon"].item())


def test_other_names_than_the_models_get_a_warning_unless_it_made_its_own_up():
    with pytest.warns(UserWarning, match="X has none of them"):
        asked(wrapper("lightgbm", 1).fit(X, PAY), X.add_prefix("my "))
    model = wrapper("lightgbm", 1).fit(X.to_numpy(), PAY)
    assert_allclose(asked(model, X), model.predict(X.to_numpy()))


@libraries
def test_a_target_among_a_boosters_columns_gets_a_warning(library):
    model, raw = booster(library, 1)
    with pytest.warns(UserWarning, match=r"not trained on \['target'\]"):
        assert_allclose(asked(model, SWAPPED.assign(target=PAY)), raw)


def test_the_names_that_a_users_own_class_keeps_are_its_own_business():
    model = SimpleNamespace(feature_names=["net pay"], predict=lambda rows: rows.iloc[:, 1])
    assert_array_equal(asked(model), PAY)


def test_a_function_gets_held_out_columns_in_the_order_of_the_training_rows():
    def first(rows):
        return rows.iloc[:, 0]

    assert_array_equal(observe(first, X, SWAPPED, None, None, "probability").test, PAY)
    with pytest.raises(ValueError, match="X_test must have the columns"):
        observe(first, X, X[["age"]], None, None, "probability")


def test_a_model_that_cannot_read_arrow_is_told_apart_from_us():
    with pytest.raises(AttributeError) as caught:
        asked(lambda rows: rows.iloc[:, 0], pa.table(X))
    assert "X.to_pandas()" in caught.value.__notes__[0]


@pytest.mark.parametrize(
    "make",
    [
        LinearRegression,
        RidgeClassifier,
        lambda: make_pipeline(StandardScaler(), RandomForestClassifier(2)),
        lambda: OneVsRestClassifier(LogisticRegression()),
        lambda: MultiOutputClassifier(LogisticRegression()),
        lambda: wrapper("xgboost", 2),
        lambda: wrapper("catboost", 2, loss_function="MultiLogloss"),
    ],
)
def test_several_outputs_are_refused(make):
    with pytest.raises(ValueError, match=r"2 outputs.*lambda X"):
        asked(make().fit(X, (X > 0).to_numpy(int)))


def test_scores_for_pairs_of_classes_are_refused():
    svm = SVC(decision_function_shape="ovo")
    search = GridSearchCV(make_pipeline(StandardScaler(), svm), {}, cv=2)
    for model in (svm, search):
        with pytest.raises(ValueError, match="pairs of classes"):
            asked(model.fit(X, TARGETS[3]), target_class=2, output="decision")
    # With two classes the one pair is the second class against the first.
    for model, y in ((svm, TARGETS[2]), (OneVsRestClassifier(svm), TARGETS[3])):
        scores = asked(model.fit(X, y), target_class=y.max(), output="decision")
        assert scores[y == y.max()].mean() > 0 > scores[y == 0].mean()


def test_raw_scores_are_not_taken_for_probabilities():
    model = wrapper("xgboost", 2, objective="binary:logitraw").fit(X, TARGETS[2])
    with pytest.raises(ValueError, match="not probabilities"):
        asked(model)


def test_a_search_that_kept_no_model_is_refused():
    with pytest.raises(ValueError, match="refit=True"):
        asked(GridSearchCV(LinearRegression(), {}, refit=False).fit(X, PAY))


@libraries
def test_a_boosted_grey_box_matches_columns_by_name(library):
    y = np.where(np.arange(90) < 70, TARGETS[3], -1)
    grey = gg.GreyBoxClassifier(wrapper(library, 3), wrapper(library, 3), max_iter=1).fit(X, y)
    assert_array_equal(grey.predict(SWAPPED.assign(other=0)), grey.white_box_.predict(X).ravel())


def test_xgboost_in_a_grey_box_is_told_how_to_number_its_classes():
    with pytest.raises(ValueError, match=r"pd\.factorize"):
        gg.GreyBoxClassifier(wrapper("xgboost", 2), gg.GroveClassifier()).fit(X, ["a", "b"] * 45)


@libraries
@pytest.mark.parametrize("n_classes", [2, 3])
def test_a_boosters_decision_is_its_raw_score_also_behind_a_pipeline(library, n_classes):
    inner = make_pipeline(StandardScaler(), wrapper(library, n_classes))
    model = GridSearchCV(inner, {}, cv=2).fit(X, TARGETS[n_classes])
    raw = np.column_stack([asked(model, X, k, "decision") for k in range(n_classes)])
    chances = expit(raw) if n_classes == 2 else softmax(raw, axis=1)
    assert_allclose(chances, model.predict_proba(X), atol=1e-6)


def test_a_booster_that_stopped_early_is_explained_at_its_best_round():
    model = wrapper("xgboost", 1, early_stopping_rounds=2)
    model.fit(X, PAY, eval_set=[(X, -PAY)], verbose=False)
    assert model.best_iteration + 1 < model.get_booster().num_boosted_rounds()
    assert_allclose(asked(model.get_booster()), model.predict(X))


@pytest.mark.parametrize(
    ("library", "setting"),
    [
        ("lightgbm", {"objective": "multiclassova"}),
        ("catboost", {"loss_function": "MultiClassOneVsAll"}),
    ],
)
def test_one_against_all_probabilities_become_shares(library, setting):
    model = wrapper(library, 3, **setting).fit(X, TARGETS[3])
    own = model.predict_proba(X)
    found = observe(model, X, None, None, None, "probability", every_class=True).train
    assert_allclose(found, own / own.sum(axis=1, keepdims=True), atol=1e-4)


@tasks
def test_a_sum_of_catboost_models(n_classes):
    model = wrapper("catboost", n_classes).fit(X, TARGETS[n_classes])
    mean = pytest.importorskip("catboost").sum_models([model, model], weights=[0.5, 0.5])
    label = None if n_classes == 1 else 1
    assert_allclose(asked(mean, target_class=label), asked(model, target_class=label))


def test_catboost_from_an_array_takes_numbered_columns_as_they_come():
    model = wrapper("catboost", 1).fit(X.to_numpy(), PAY)
    assert_allclose(asked(model, X.set_axis([1, 0], axis=1)), model.predict(X.to_numpy()))


def test_statsmodels_without_a_formula_gets_its_columns_in_its_own_order():
    results = type("Results", (SimpleNamespace,), {"__module__": "statsmodels.base.model"})
    fitted = SimpleNamespace(data=SimpleNamespace(orig_exog=X))
    assert_array_equal(asked(results(model=fitted, predict=lambda rows: rows.iloc[:, 0])), PAY)


@pytest.mark.parametrize(("name", "kept"), [("risk", "risk"), (None, None), (0, None)])
def test_a_vector_keeps_its_name(name, kept):
    assert observe(pd.Series(PAY, name=name), X, None, None, None, "probability").name == kept


@pytest.mark.parametrize(
    "model",
    [
        FixedThresholdClassifier(LogisticRegression(), threshold=0.2),
        FixedThresholdClassifier(LogisticRegression(), threshold=0.2, pos_label="bad"),
        FixedThresholdClassifier(RidgeClassifier(), threshold=0.4, pos_label="bad"),
        FixedThresholdClassifier(RidgeClassifier()),
        TunedThresholdClassifierCV(
            LogisticRegression(), scoring=make_scorer(f1_score, pos_label="bad"), cv=2, thresholds=4
        ),
        TunedThresholdClassifierCV(
            LogisticRegression(), response_method="decision_function", cv=2, thresholds=4
        ),
    ],
)
def test_a_classifiers_own_threshold_gives_its_decisions(model):
    search = GridSearchCV(make_pipeline(StandardScaler(), model), {}, cv=2)
    search.fit(X, np.where(PAY > 0.5, "bad", "good"))
    value, label, output = decision_threshold(FrozenEstimator(search))
    assert_array_equal(asked(search, X, label, output) >= value, search.predict(X) == label)


def test_other_models_have_no_threshold_unless_one_was_set():
    boosted = wrapper("catboost", 2).fit(X, TARGETS[2])
    for model in (LogisticRegression().fit(X, TARGETS[2]), boosted, np.sin, PAY, X["age"]):
        assert decision_threshold(model) is None
    boosted.set_probability_threshold(0.25)
    assert decision_threshold(boosted) == (0.25, 1, "probability")
