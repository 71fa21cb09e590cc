import re

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

import greygrove as gg

pytestmark = pytest.mark.filterwarnings("error")


def shops(seed, n=600):
    rng = np.random.default_rng(seed)
    shop = rng.choice(["a", "b", "c"], n, p=[0.6, 0.38, 0.02])
    return pd.DataFrame({"x": rng.normal(size=n), "z": rng.normal(size=n), "shop": shop})


def model(X):
    return 3 * np.sign(X["x"]) + 2 * ((X["shop"] == "b") & (X["z"] > 0.5))


@pytest.fixture(scope="module")
def grove():
    return gg.explain(model, shops(0), sizes=1, n_synthetic=0).grove(1)


def test_each_segment_has_its_own_figures(grove):
    X = shops(1)
    table = gg.check(grove, model, X, by="shop")
    assert table.index.tolist() == ["all", "shop = a", "shop = b", "shop = c"]
    assert table["small"].tolist() == [False, False, False, True]
    for (_, row), rows in zip(
        table.iterrows(), [X, *dict(list(X.groupby("shop"))).values()], strict=True
    ):
        theirs, ours = model(rows), grove.predict(rows)
        assert row["rows"] == len(rows)
        assert row["low"] <= row["upsilon"] == pytest.approx(gg.upsilon(theirs, ours))
        assert row["bias_low"] <= row["bias"] == pytest.approx((ours - theirs).mean())


@pytest.mark.parametrize("n", [300, 3000])
def test_an_interval_is_as_wide_as_the_standard_error_says(grove, n):
    X = shops(1, n)
    row = gg.check(grove, model, X, by=[]).loc["all"]
    error = (grove.predict(X) - model(X)).sem()
    assert row["bias_high"] - row["bias_low"] == pytest.approx(2 * 1.96 * error, rel=0.15)


@pytest.mark.parametrize(("rows", "small"), [(29, True), (30, False)])
def test_a_small_segment_is_marked(grove, rows, small):
    table = gg.check(grove, model, shops(1), by=np.arange(600) < rows)
    assert table.loc["True", "small"] == small


@pytest.mark.parametrize(("values", "segments"), [(12, 12), (13, 4)])
def test_many_numbers_are_cut_at_their_quartiles(grove, values, segments):
    table = gg.check(grove, model, shops(1).assign(month=np.arange(600) % values), by="month")
    assert (len(table), table["rows"].sum()) == (1 + segments, 1200)


def test_it_finds_what_the_rules_miss(grove):
    worst = gg.check(grove, model, shops(1)).iloc[1]
    assert "shop = b" in worst.name
    assert "z >= 0." in worst.name
    assert worst["bias"] < -1.4


def test_a_perfect_copy_has_no_worst_segment(grove):
    assert gg.check(grove, grove, shops(1)).index.tolist() == ["all"]


def test_every_form_agrees_with_itself(form, mixed):
    assert gg.check(form, form, mixed[0], by="grade")["upsilon"].tolist() == pytest.approx([1] * 4)


@pytest.mark.parametrize("output", ["probability", "log_odds"])
@pytest.mark.parametrize("target", ["bad", "good"])
def test_the_model_is_asked_what_the_rules_explain(output, target):
    X = shops(0)[["x", "z"]]
    box = LogisticRegression().fit(X, np.where(X["x"] + X["z"] > 0, "bad", "good"))
    found = gg.explain(box, X, sizes=4, target_class=target, output=output, n_synthetic=0)
    saved = gg.from_json(found.grove(4).to_json())
    row = gg.check(saved, box, X, threshold=0.2).loc["all"]
    cut = 0.2 if output == "probability" else np.log(0.25)
    theirs = box.predict_proba(X)[:, list(box.classes_).index(target)] > 0.2
    assert row["upsilon"] == pytest.approx(found.tradeoff["upsilon"][0])
    assert row["agreement"] == pytest.approx(np.mean((saved.predict(X) > cut) == theirs))


def test_against_labels_agreement_is_accuracy():
    X = shops(0)
    y = np.where(X["x"] + X["z"] > 0, "bad", "good")
    card = gg.GroveClassifier(2).fit(X, y)
    assert gg.check(card, y, X).loc["all", "agreement"] == pytest.approx(card.score(X, y))


@pytest.mark.parametrize("saved", [False, True])
def test_drift_and_new_levels_are_reported(grove, saved):
    grove = gg.from_json(grove.to_json()) if saved else grove
    X = shops(1).assign(x=lambda X: X["x"] + 1)
    X.loc[:2, "shop"] = "d"
    with pytest.warns(UserWarning, match="drifted.*'x'|never saw.*'d'"):
        found = gg.check(grove, model, X).attrs
    assert list(found["drift"]) == ["x"]
    # A file names no level of a column that it does not read.
    assert found["new_levels"] == ({} if saved else {"shop": ["d"]})


def test_the_cost_of_an_edit(grove):
    X, new = shops(1), grove.with_rule("shop = b and z > 0.5", 2)
    cost = gg.edit_cost(grove, new, model, X)
    before, after = (gg.upsilon(model(X), g.predict(X)) for g in (grove, new))
    assert cost[["before", "after"]].tolist() == pytest.approx([before, after])
    assert cost["low"] < cost["cost"] == pytest.approx(before - after)
    assert cost["high"] < 0


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda g, X: gg.check(g, model, X, by="nope"), "by must be"),
        (lambda g, X: gg.check(g, model, X, by=[1, 2]), "by must be"),
        (lambda g, X: gg.check(g, [1, 2], X), "600 rows"),
        (lambda g, X: gg.check(g, model, X.drop(columns="x")), r"\['x'\] are missing"),
        (lambda g, X: gg.check(g, model, X, threshold="high"), "threshold"),
        (lambda g, X: gg.check(model, g, X), "not a fitted grove"),
    ],
)
def test_bad_input_says_why(grove, call, message):
    with pytest.raises(ValueError, match=message):
        call(grove, shops(1))


@pytest.mark.parametrize("scale", [1e-3, 1, 1e5])
def test_the_cuts_of_segments_and_groups_are_round(scale):
    X = pd.DataFrame({"x": scale * np.random.default_rng(0).lognormal(size=5000)})
    grove = gg.GroveRegressor(1).fit(X, X["x"])
    quartiles = gg.check(grove, X["x"], X, by="x")["rows"][1:]
    assert quartiles.cumsum().to_numpy() / 5000 == pytest.approx([0.25, 0.5, 0.75, 1], abs=0.02)
    worst = gg.check(grove, X["x"], X).index[1:]
    groups = gg.audit(grove, X["x"], X, protected="x").groups.index.unique("group")
    table = re.search(r'id="checks".*?</table>', grove.report(None, X["x"], X), re.DOTALL)[0]
    on_page = re.findall(r'scope="row">([^<]*)', table)
    for names in (quartiles.index, worst, groups, on_page):
        cuts = [float(cut) for cut in re.findall(r"\d[\d.e-]*", " ".join(names))]
        assert cuts
        assert cuts == [float(f"{cut:.2g}") for cut in cuts]
