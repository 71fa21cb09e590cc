import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal, assert_series_equal
from scipy.special import expit
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import r2_score
from sklearn.tree import DecisionTreeClassifier

import greygrove as gg
from greygrove.fitted import audit as auditing


def people(n=400, seed=0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(n, 3)), columns=["debt", "age", "noise"])
    return X.assign(sex=rng.choice(["f", "m"], n))


def fair(X):
    return 2 * X["debt"] + X["age"]


def biased(X):
    return fair(X) + 0.6 * (X["sex"] == "f")


def audit(*arguments, **options):
    return gg.audit(*arguments, progress=False, **options)


X = people()
NUMBERS = X[["debt", "age", "noise"]]
COPY = gg.OutlineRegressor(4, exclude=["sex", "noise"]).fit(X, biased(X))
HALF = LinearRegression().fit(X[["debt"]], X["debt"])  # half of debt's effect, and no other
LABELS = np.where(fair(X) + people(seed=1)["noise"] > 0, "bad", "good")


def test_the_shares_are_those_of_the_formula():
    found = audit(HALF, biased, people(10_000)).features
    expected = np.array([[4, 1, 1], [1, 0, 1], [0, 0, 0], [0.09, 0, 0.09]]) / 5.09
    assert found.index.tolist() == X.columns.tolist()
    assert_allclose(found[["model", "copy", "missed"]], expected, rtol=0.05)


def test_a_planted_effect_is_found_and_none_raises_no_alarm():
    found = audit(COPY, biased, X, protected=["sex"])
    share = (X["sex"] == "f").mean()
    assert found.left_out == ["sex"]
    assert_allclose(found.groups["adds"], [0.6 * (1 - share), -0.6 * share], atol=0.015)
    assert_allclose(found.groups["model"], biased(X).groupby(X["sex"]).mean())
    assert_allclose(found.groups["copy"], pd.Series(COPY.predict(X)).groupby(X["sex"]).mean())
    assert "uses the protected column sex" in str(found)

    found = audit(COPY, fair, X, protected="sex")
    assert found.left_out == []
    assert not found.groups[["adds", "low", "high"]].any(axis=None)
    assert "does not use sex" in str(found)


def test_an_ignored_column_gets_exactly_zero_despite_rounding():
    rng = np.random.default_rng(0)
    found = audit(COPY, lambda X: fair(X) * (1 + 1e-15 * rng.random(len(X))), X)
    assert not found.features.loc[["noise", "sex"]].any(axis=None)
    assert not audit(COPY, COPY, X).features["missed"].any()


def test_the_intervals_cover():
    truth, covered = [1 / 5.09, 0.09 / 5.09, 0.3, 2.18 / 6.09], []
    for seed in range(100):
        rows = people(200, seed)
        y = biased(rows) + people(200, seed + 1000)["noise"]
        found = audit(HALF, biased, rows, y, protected="sex", random_state=seed)
        intervals = [*found.features.loc[["debt", "sex"]].iloc, found.groups.iloc[0], found.skill]
        covered.append([i["low"] <= t <= i["high"] for i, t in zip(intervals, truth, strict=True)])
    assert np.mean(covered, axis=0).min() >= 0.88
    assert np.mean(covered) <= 0.99


@pytest.mark.parametrize("as_function", [False, True])
def test_a_protected_column_that_the_model_never_receives(as_function):
    model = LinearRegression().fit(NUMBERS, fair(X))
    copy = gg.OutlineRegressor(2).fit(NUMBERS, fair(X))
    model = (lambda rows: rows.to_numpy(float) @ [2, 1, 0]) if as_function else model
    rows = X.assign(sex=np.where(X["debt"] > 0, "f", "m")).iloc[:, ::-1]
    found = audit(copy, model, rows, protected=["sex"])
    assert_allclose(found.groups["model"], fair(X).groupby(rows["sex"]).mean())
    assert not found.groups["adds"].any()
    apart = audit(copy, model, NUMBERS, protected={"sex": rows["sex"]})
    assert_frame_equal(apart.groups, found.groups)


def test_a_function_still_gets_a_column_that_the_copy_never_saw():
    assert audit(gg.OutlineRegressor(2).fit(NUMBERS, biased(X)), biased, X).left_out == ["sex"]


def test_numbers_are_banded_and_no_small_group_is_named():
    town = ["Bree"] * 371 + ["Dale"] * 10 + ["Erech"] * 9 + ["Fornost"] + [None] * 9
    rows = X.assign(town=town, one=["Ann"] * 9 + ["all"] * 391, twelve=X.index % 12)
    found = audit(COPY, fair, rows.assign(more=X.index % 13), protected=[*rows.columns[4:], "more"])
    sizes = found.groups["rows"]
    assert sizes["town"].to_dict() == {"Bree": 371, "Dale": 10, "(others)": 19}
    assert sizes["one"].to_dict() == {"all": 391}
    assert (len(sizes["twelve"]), len(sizes["more"]), sizes["more"].sum()) == (12, 4, 400)


@pytest.mark.parametrize("output", ["probability", "log_odds"])
def test_skill_and_decisions_of_a_classifier(output):
    model = LogisticRegression().fit(NUMBERS, LABELS)
    found = gg.outline(model, NUMBERS, sizes=1, target_class="bad", output=output, n_synthetic=0)
    theirs, ours = model.predict_proba(NUMBERS)[:, 0], found.grove(1).predict(X)
    ours = expit(ours) if output == "log_odds" else ours
    y = pd.Series(LABELS).mask(X.index >= 300)
    found = audit(found.grove(1), model, X, y, protected="sex", threshold=0.7)
    skills = [r2_score(LABELS[:300] == "bad", p[:300]) for p in (theirs, ours)]
    assert_allclose(found.skill[["model", "copy", "lost"]], [*skills, skills[0] - skills[1]])
    theirs, ours = theirs > 0.7, ours > 0.7
    shares = [theirs == ours, ~theirs, theirs & ~ours, ours & ~theirs]
    assert_allclose(found.decisions, np.mean(shares, axis=1))
    assert_allclose(found.groups["model_rate"], pd.Series(theirs).groupby(X["sex"]).mean())


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("kind", ["scorecard", "outline", "grey tree", "read tree"])
def test_every_copy_of_a_classifier(kind, n_classes):
    y = pd.qcut(fair(X), n_classes, labels=False)
    model, short = LogisticRegression().fit(NUMBERS, y), NUMBERS.assign(age=0.0)
    tree = DecisionTreeClassifier(max_depth=2, random_state=0)
    copy = {
        "scorecard": lambda: gg.GroveClassifier(3).fit(short, y),
        "outline": lambda: gg.OutlineClassifier(2).fit(short, y),
        "grey tree": lambda: gg.GreyBoxClassifier(model, tree, max_iter=0).fit(short, y),
        "read tree": lambda: gg.read_tree(tree.fit(short, y), short),
    }[kind]()
    found = audit(copy, model, X, y, protected="sex")
    assert "age" in found.left_out
    assert found.features["copy"].idxmax() == "debt"
    assert found.skill["low"] > 0
    assert found.decisions["agreement"] == pytest.approx(
        np.mean(copy.predict(NUMBERS) == model.predict(NUMBERS))
    )
    assert len(found.groups) == {2: 2, 3: 6}[n_classes]


def test_surrogate_and_representative_trees_and_an_array():
    rows = NUMBERS.to_numpy()
    model = LogisticRegression().fit(rows, LABELS)
    tree = gg.surrogate_trees(model, rows, sizes=1, target_class="bad").tree(1)
    found = audit(tree, model, rows, LABELS, protected=np.int64(1))
    assert found.left_out[0] == "x1"
    assert found.skill["copy"] == pytest.approx(r2_score(LABELS == "bad", tree.predict(rows)))
    forest = RandomForestRegressor(1, max_depth=2).fit(rows, fair(X))
    assert not audit(gg.representative_trees(forest, rows), forest, rows).features["missed"].any()


def assert_same(one, other):
    assert_frame_equal(one.features.sort_index(), other.features.sort_index())
    assert_frame_equal(one.groups, other.groups)
    assert_series_equal(one.skill, other.skill)
    assert_series_equal(one.decisions, other.decisions)


def test_whole_weights_are_repeated_rows_and_no_order_matters():
    weights, options = X.index % 3, {"protected": ["sex", "age"], "threshold": 0}
    rows = X.loc[X.index.repeat(weights)].sample(frac=1, random_state=0).iloc[:, ::-1]
    weighted = audit(COPY, biased, X, fair(X), sample_weight=weights, **options)
    assert_same(weighted, audit(COPY, biased, rows, fair(rows), **options))
    fractions = audit(COPY, biased, X, fair(X), sample_weight=weights / 7, **options)
    assert_allclose(fractions.skill[:3], weighted.skill[:3])
    assert_allclose(fractions.features["model"], weighted.features["model"], rtol=0.1)


@pytest.mark.parametrize("library", ["polars", "pyarrow"])
def test_the_model_gets_the_users_type_of_table(library):
    table = pa.Table.from_pandas(X)
    table = pytest.importorskip("polars").from_arrow(table) if library == "polars" else table
    options = {"y": fair(X), "protected": "sex", "threshold": 0}
    found = audit(COPY, lambda rows: biased(rows.to_pandas()), table, **options)
    assert_same(found, audit(COPY, biased, X, **options))


@pytest.mark.parametrize(("limit", "n_calls"), [(400, 6), (399, 8)])
def test_it_says_how_many_calls_it_makes(limit, n_calls, monkeypatch, capsys):
    monkeypatch.setattr(auditing, "SHUFFLED_ROWS", limit)
    calls = []
    found = gg.audit(COPY, lambda X: calls.append(1) or biased(X), X, protected="sex")
    assert len(calls) == found.n_calls == n_calls
    assert f"with {n_calls} calls to the model: 100%" in capsys.readouterr().err
    assert found.groups["rows"].sum() == 400


def test_of_a_vector_it_says_what_cannot_be_known():
    found = audit(COPY, biased(X), X, protected="sex")
    assert found.features.drop(columns="copy").isna().all(axis=None)
    assert found.groups["adds"].isna().all()
    assert_allclose(found.groups["model"], biased(X).groupby(X["sex"]).mean())
    assert "cannot show" in str(found)


def test_a_users_text_stays_text_in_the_page_and_the_figure():
    name = "<b>$x_$"
    found = audit(COPY, fair, X.assign(**{name: X["sex"]}), biased(X), protected=name)
    assert name not in found._repr_html_()
    figure = found.plot().figure
    figure.canvas.draw()
    assert len(figure.axes) == 4
    assert name in [label.get_text() for label in figure.axes[0].get_yticklabels()]
    plt.close(figure)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"protected": ["gender"]}, "no feature 'gender'"),
        ({"protected": {"gender": [1, 2]}}, "a value for each row"),
        ({"y": [1, 2]}, "400 rows"),
        ({"y": X.index % 2}, "The classes are"),
        ({"y": ["bad"] * 400}, "two different"),
        ({"threshold": 40}, "between 0 and 1"),
        ({"sample_weight": X["age"]}, "negative"),
        ({"sample_weight": X.index == 0}, "two rows"),
    ],
)
def test_bad_input(options, message):
    model = LogisticRegression().fit(NUMBERS, LABELS)
    with pytest.raises(ValueError, match=message):
        audit(model, model, X, **options)


def test_a_model_that_refuses_a_shuffled_row_is_told_which_column():
    rows = X.assign(age=X["debt"] + 1)
    with pytest.raises(ValueError, match="shuffled the column 'debt'"):
        audit(COPY, lambda X: fair(X).where(X["age"] > X["debt"]), rows)


def with_jobs(**options):
    jobs = np.random.default_rng(1).choice(["clerk", "cook", "nurse"], len(X))
    return pd.get_dummies(NUMBERS.assign(job=jobs), **options)


@pytest.mark.parametrize("dtype", [bool, int, float])
@pytest.mark.parametrize("drop_first", [False, True])
def test_one_hot_columns_are_shuffled_as_one(dtype, drop_first):
    rows, levels_on = with_jobs(dtype=dtype, drop_first=drop_first), set()

    def pay(rows):
        return 3.0 * rows["job_cook"] - rows["job_nurse"]

    def model(rows):
        levels_on.update(rows.filter(like="job_").sum(axis=1))
        return rows["debt"] + pay(rows)

    found = audit(HALF, model, rows, protected="job_nurse")
    job = f"job_{'cook' if drop_first else 'clerk'} to job_nurse"
    assert levels_on == ({0, 1} if drop_first else {1})
    assert found.features.index.tolist() == [*NUMBERS, job]
    assert (found.left_out, found.feature_of["job_cook"], found.n_calls) == ([job], job, 6)
    assert found.ranked_features(0).index.tolist() == [job]
    assert_allclose(found.features.loc[job, "model"], pay(rows).var() / model(rows).var(), 0.05)
    assert_allclose(found.groups["adds"].iloc[1], -1 - pay(rows).mean(), 0.05)


def test_flags_that_only_happen_to_be_apart_are_shuffled_alone():
    on = np.random.default_rng(0).random((len(X), 20)) < 0.02
    flags = NUMBERS.join(pd.DataFrame(on).add_prefix("has_"))
    rows = flags.assign(male=X["sex"] == "m", pregnant=(X["sex"] == "f") & (X["age"] < 0))
    found = audit(HALF, lambda rows: rows["debt"] + rows["pregnant"], rows, protected="male")
    assert found.features.index.tolist() == rows.columns.tolist()
    assert not found.groups["adds"].any()
