import pickle
import re
from html import unescape

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_iris
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.svm import SVC

import greygrove as gg

QUICK = {"sizes": (2, 4), "n_synthetic": 0}


@pytest.fixture
def people():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"my age": rng.integers(20, 70, 300), "town": rng.choice(list("abc"), 300)})
    return X.astype({"town": "category"}), (X["my age"] > 45) + 2.0 * (X["town"] == "b")


def uniform(seed, n=600):
    return np.random.default_rng(seed).random((n, 4))


def test_a_pipeline_is_explained_in_raw_columns_and_left_unchanged(people):
    X, y = people
    prepare = make_column_transformer((OneHotEncoder(), ["town"]), ("passthrough", ["my age"]))
    model = make_pipeline(prepare, LinearRegression()).fit(X, y)
    before = pickle.dumps(model)
    found = gg.explain(model, X[:200], X_test=X[200:], sizes=(2, 4))
    assert found.grove(2).rules_["rule"][0] == "town = b"
    assert list(found.tradeoff) == ["size", "rules", "conditions", "upsilon", "cor", "upsilon_test"]
    assert pickle.dumps(model) == before
    for rows, column in ((X[:200], "upsilon"), (X[200:], "upsilon_test")):
        expected = gg.upsilon(model.predict(rows), found.grove(4).predict(rows))
        assert found.tradeoff[column][1] == pytest.approx(expected)


@pytest.mark.parametrize("library", ["xgboost", "lightgbm"])
def test_boosting_libraries(people, library):
    X, y = people
    module = pytest.importorskip(library)
    if library == "xgboost":
        model = module.XGBClassifier(n_estimators=9, enable_categorical=True, n_jobs=1)
    else:
        model = module.LGBMClassifier(n_estimators=9, verbose=-1, n_jobs=1)
    found = gg.explain(model.fit(X, y > 1), X, sizes=[1], n_synthetic=200)
    assert found.grove(1).rules_["rule"].tolist() == ["town = b"]


@pytest.mark.parametrize(("method", "n_asked"), [("refined", 3), ("boosting", 2)])
def test_synthetic_rows_come_from_training_rows_in_the_users_dtypes(people, method, n_asked):
    X, asked = people[0], []

    def model(rows):
        asked.append(rows.copy())
        output = rows["my age"].to_numpy(float, copy=True)
        rows["my age"] = 0  # a careless function must not damage the user's table
        return output

    young, old = X[X["my age"] < 50], X[X["my age"] >= 50]
    grove = gg.explain(model, young, X_test=old, sizes=[4], method=method).grove(4)
    assert len(asked) == n_asked
    assert all(rows.dtypes.equals(X.dtypes) for rows in asked)
    assert all(rows["my age"].max() < 50 for rows in asked[2:])
    real_support = [(young["my age"] < cut).mean() for cut in grove.rules_["cut"]]
    assert_allclose(grove.rules_["support"], real_support)


@pytest.mark.parametrize("settings", [{"method": "boosting"}, {}, {"max_conditions": 2}], ids=str)
def test_leaf_sizes_count_real_rows(settings):
    found = gg.explain(
        lambda X: np.exp(20 * X[:, 0]), uniform(0, 60), sizes=[6], n_synthetic=2000, **settings
    )
    assert (found.grove(6).rules_["support"] * 60).round().between(10, 50).all()


@pytest.mark.parametrize("random_state", [0, None])
def test_numpys_global_state_is_untouched(random_state):
    before = pickle.dumps(np.random.get_state())  # noqa: NPY002
    gg.explain(lambda X: X[:, 0], uniform(0), sizes=[2], n_synthetic=99, random_state=random_state)
    assert pickle.dumps(np.random.get_state()) == before  # noqa: NPY002


def test_outputs_of_a_classifier():
    X, y = load_iris(return_X_y=True)
    model = LogisticRegression(max_iter=500).fit(X, np.array(["a", "b", "c"])[y])
    p = model.predict_proba(X)[:, 1]
    expected = {
        "probability": p,
        "log_odds": np.log(p / (1 - p)),
        "decision": model.decision_function(X)[:, 1],
    }
    for output, values in expected.items():
        found = gg.explain(model, X, target_class="b", output=output, **QUICK)
        assert found.grove(2).intercept_ == pytest.approx(values.mean())
    with pytest.raises(ValueError, match=r"one of \['a', 'b', 'c'\]"):
        gg.explain(model, X)


def test_errors_name_the_choices(people):
    X, y = people
    numeric = X[["my age"]]
    for model, rows, options, message in [
        (lambda X: np.where(X["town"] == "a", "B", "M"), X, {}, "'B', 'M'"),
        (SVC().fit(numeric, y > 1), numeric, {}, "output='decision'"),
        (LinearRegression().fit(numeric, y), numeric.assign(price=y), {}, r"\['price'\]"),
        (y, X, {"X_test": X}, "output_test"),
        (y, X, {"output_test": y}, "X_test"),
        (y, X, {"n_synthetic": 10}, "model to call"),
        (y[:9], X, {}, "300 rows"),
        (y, X, {"sizes": []}, "empty"),
    ]:
        with pytest.raises(ValueError, match=message):
            gg.explain(model, rows, **options)


def test_a_constant_model():
    with pytest.warns(UserWarning, match="upsilon is undefined"):
        found = gg.explain(lambda X: np.ones(len(X)), uniform(0), X_test=uniform(1))
    assert found.grove(8).rules_.empty
    assert "undefined" in found.summary()


def test_without_held_out_rows_there_is_no_advice():
    found = gg.explain(lambda X: X[:, 0], uniform(0), **QUICK)
    assert "in-sample" in repr(found)
    assert "help" not in repr(found)
    assert (found.advice, found.ceiling) == (None, None)
    assert (found.smallest_size(0.85), found.smallest_size(0.999)) == (2, None)


@pytest.mark.parametrize(
    ("model", "ceiling", "more", "two", "words"),
    [
        (lambda X: X.sum(axis=1), 1, True, None, "More rules would help"),
        (lambda X: (X[:, 0] < 0.5) ^ (X[:, 1] < 0.5), 0, False, True, "Two conditions a rule"),
        (
            lambda X: np.sin(1e4 * X.prod(axis=1) + 1e4 * X.sum(axis=1)),
            0,
            False,
            False,
            "No explanation this short",
        ),
        (lambda X: X[:, 0] < 0.5, 1, False, False, "Neither"),
    ],
)
def test_advice(model, ceiling, more, two, words):
    found = gg.explain(model, uniform(0, 1500), X_test=uniform(1, 1500), **QUICK)
    assert found.ceiling == pytest.approx(ceiling, abs=0.06)
    assert found.advice.more_rules_help == more
    assert two is None or found.advice.two_conditions_help == two
    assert words in found.summary()


def test_intervals_hold_the_estimate_and_narrow_with_more_rows():
    widths = []
    for n in (50, 5000):
        table = gg.explain(lambda X: X[:, 0], uniform(0), X_test=uniform(1, n), **QUICK).intervals(
            n_resamples=200
        )
        assert table["upsilon_test"].between(table["low"], table["high"]).all()
        widths.append((table["high"] - table["low"]).mean())
    assert 7 < widths[0] / widths[1] < 14


def test_a_real_rule_recurs_and_noise_does_not():
    def model(X):
        return 3 * (X[:, 2] < 0.3) + np.sin(1e5 * X.sum(axis=1))

    table = gg.explain(model, uniform(0), sizes=[4], n_synthetic=600).stability(4, n_resamples=12)
    assert table["rule"][0].startswith("x2")
    assert table["recurs"][0] == 1
    assert table["recurs"][1:].mean() < 0.5


def test_advice_does_not_credit_two_conditions_with_what_refining_gains():
    X = np.random.default_rng(0).integers(2, size=(600, 4))
    X[:, 1] |= X[:, 0] & X[:, 2]
    shared = {"X_test": X[400:], "method": "boosting", "shrinkage": 0.3, "sizes": 4}
    found = gg.explain(lambda X: X @ [1, -1, 1, 1], X[:400], **shared)
    assert found.advice.refining_helps
    assert not found.advice.two_conditions_help
    assert "refined method would help: 1.000" in found.summary()


def test_constant_held_out_rows_are_named_as_the_cause():
    X = np.arange(40).reshape(-1, 1)
    with pytest.warns(UserWarning, match="constant"):
        found = gg.explain(X[:, 0] // 20, X, X_test=X[:5], output_test=np.zeros(5), sizes=1)
    assert "constant on the held-out rows" in found.summary()


@pytest.mark.filterwarnings("error")
def test_no_figure_depends_on_the_scale_of_the_output():
    tiny, huge = (
        gg.explain(lambda X, s=s: s * X[:, 0] * X[:, 1], uniform(0), X_test=uniform(1), sizes=2)
        for s in (2.0**-700, 2.0**900)
    )
    assert huge.summary() == tiny.summary()
    assert huge.intervals(n_resamples=9).equals(tiny.intervals(n_resamples=9))


def test_outputs_near_the_largest_float_are_refused():
    with pytest.raises(ValueError, match=r"too large.*1e\+300"):
        gg.explain(lambda X: 1e308 * X[:, 0], uniform(0))


def test_an_explanation_is_indexed_by_size():
    found = gg.explain(np.arange(50) // 10, np.arange(50)[:, None], sizes=(4, 2))
    assert found.sizes == [2, 4]
    assert found[2] is found.grove(2)
    with pytest.raises(ValueError, match=r"Sizes: \[2, 4\]"):
        found[3]


def test_a_line_recurs_however_a_refit_nests_it():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.integers(0, 2, (400, 3)), columns=[*"abc"]).assign(z=rng.random(400))
    y = 5 * X["a"] * X["b"] + X["a"] + X["b"] + X["c"] + rng.normal(size=400) / 2
    found = gg.outline(y, X, sizes=6)
    table = found.stability(6, n_resamples=6).assign(feature=found[6].rules_["feature"])
    assert (table.groupby("feature")["recurs"].max()[[*"abc"]] == 1).all()
    assert (table.loc[table["feature"] == "z", "recurs"] < 1).all()


@pytest.mark.parametrize("explain", [gg.explain, gg.outline])
def test_what_is_taken_from_a_pickled_explanation_keeps_no_row(explain):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"x": rng.normal(size=200), "name": [f"Person-{i % 40}" for i in range(200)]})
    found = pickle.loads(pickle.dumps(explain(X["x"], X, sizes=2)))
    stored = pickle.dumps([found[2], found[2].points(), found.tradeoff, found.advice])
    assert b"Person-" not in stored
    assert not any(x.tobytes() in stored or x.byteswap().tobytes() in stored for x in X["x"].values)


def test_a_notebook_shows_each_finding_as_a_paragraph(people):
    X, y = people
    found = gg.explain(y[:200], X[:200], X_test=X[200:], output_test=y[200:], **QUICK)
    paragraphs = re.findall("<p>(.*?)</p>", found._repr_html_())
    assert list(map(unescape, paragraphs)) == found.summary().split("\n\n")[1].splitlines()
