import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import FixedThresholdClassifier

import greygrove as gg
from greygrove.fitted.form import Form
from greygrove.fitted.reasons import shares


@pytest.fixture(scope="module")
def loans():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"income": rng.integers(10, 90, 400), "job": rng.choice(["no", "yes"], 400)})
    risk = (X["income"] < 30) * 1 + (X["income"] < 50) + 1.5 * (X["job"] == "no")
    return X, gg.GroveClassifier(3).fit(X, np.where(risk > 1.2, "decline", "accept"))


def test_shares_add_up_to_the_distance_from_the_reference(form, mixed, strangers):
    known = Form.of(form)
    fitted, values, base = (
        known.for_class(1),
        known.encode(strangers),
        known.encode(mixed[0]),
    )
    found = shares(fitted, known.columns, values, base).sum(axis=1)
    assert_allclose(found, fitted.total(values) - fitted.total(base).mean(), atol=1e-9)


def test_every_row_has_reasons_in_order_and_each_feature_once(form, strangers):
    how = {} if hasattr(form, "classes_") else {"threshold": 5}
    table = form.reasons(strangers[::-1], k=3, **how)
    assert table.index.equals(strangers.index[::-1])
    assert table["reason_1"].notna().all()
    assert (np.diff(table.filter(like="effect").fillna(0)) <= 0).all()
    features = table.filter(like="feature")
    assert features.nunique(axis=1).equals(features.count(axis=1))


def test_reasons_are_words_for_a_letter(loans):
    person = pd.DataFrame({"income": [12], "job": ["no"]})
    words = {"income": "Your income", "job": lambda value: "You have no job"}
    row = loans[1].reasons(person, k=3, words=words, reference="best").iloc[0]
    assert {row["reason_1"], row["reason_2"]} == {"Your income is low (12)", "You have no job"}
    assert pd.isna(row["reason_3"])
    assert (row["decision"], row["reference"]) == ("decline", "the best case for 'accept'")


def test_a_reference_is_stated_and_the_effects_are_against_it(loans):
    X, card = loans
    accepted, person = X[card.predict(X) == "accept"], pd.DataFrame({"income": [12], "job": "no"})
    row = card.reasons(person, reference=accepted).iloc[0]
    gap = card.decision_function(person)[0] - card.decision_function(accepted).mean()
    assert row["effect_1"] + row["effect_2"] == pytest.approx(gap)
    assert row["reference"] == f"the average of {len(accepted)} given rows"


def test_whom_the_model_declines_has_a_reason_or_a_flag(loans):
    X, card = loans
    table = card.reasons(X, model=["decline"] * len(X))
    assert table["disagrees"].tolist() == (card.predict(X) == "accept").tolist()
    assert (table["reason_1"].notna() | table["disagrees"]).all()
    assert table["reason_1"].hasnans


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"k": 0}, "k must"),
        ({"words": {"nope": "x"}}, "no feature"),
        ({"threshold": 2}, "0 and 1"),
        ({"reference": "worst"}, "'best'"),
    ],
)
def test_bad_settings_say_why(loans, options, message):
    with pytest.raises(ValueError, match=message):
        loans[1].reasons(loans[0], **options)


@pytest.mark.filterwarnings("error")
def test_an_infinite_value_can_be_a_reason():
    X = pd.DataFrame({"ratio": np.arange(60.0)})
    card = gg.GroveClassifier(1).fit(X, X["ratio"] >= 40)
    reasons = card.reasons(pd.DataFrame({"ratio": [np.inf]}), k=1, reference=X)
    assert reasons["reason_1"].tolist() == ["ratio is high (inf)"]


@pytest.mark.parametrize(
    ("value", "reason"),
    [
        (0.6369616873214543, "high (0.637)"),
        (0.63696, "high (0.63696)"),
        (123456.789, "high (123456.79)"),
        (0.499999987654, "low (0.49999999)"),
    ],
)
def test_a_long_number_is_shortened_but_stays_on_its_side_of_the_cut(value, reason):
    X = pd.DataFrame({"x": [0.4, 0.6] * 30})
    card = gg.GroveClassifier(1).fit(X, X["x"] > 0.5)
    assert card.reasons(pd.DataFrame({"x": [value]}))["reason_1"].item() == f"x is {reason}"


def test_by_default_rows_are_compared_with_typical_ones_and_not_with_a_rare_best_case():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"wealth": rng.lognormal(7, 1, 2000).round(), "late": rng.poisson(0.4, 2000)})
    X["job"] = rng.choice(["none", "some", None], 2000, p=[0.2, 0.7, 0.1])
    risk = 2 * X["late"] + (X["job"] == "none") - 20 * (X["wealth"] > 12_000) - X["wealth"] / 5000
    outline, declined = gg.OutlineRegressor(4).fit(X, risk), X[risk > 1.5]
    by_rows = outline.reasons(declined, threshold=1.5, reference=X)
    for one in (outline, gg.from_json(outline.to_json()), pickle.loads(pickle.dumps(outline))):
        table = one.reasons(declined, threshold=1.5)
        assert table["feature_1"].equals(by_rows["feature_1"])
        assert_allclose(table["effect_1"], by_rows["effect_1"], atol=0.1)
        assert set(table["reference"]) == {"the average training row"}
        assert table[:1].equals(one.reasons(declined[:1], threshold=1.5).astype(table.dtypes))
    best = outline.reasons(declined, threshold=1.5, reference="best")
    assert set(best["feature_1"]) == {"wealth"}


@pytest.mark.parametrize("reference", ["default", "best", "rows"])
@pytest.mark.parametrize(
    ("risk", "value", "reason"),
    [
        (lambda x: x >= 12, 14, "x is high (14)"),
        (lambda x: x < 88, 86, "x is low (86)"),
        (lambda x: (x >= 21) & (x < 60), 24, "x is 24"),
        (lambda x: (x < 21) | (x >= 60), 70, "x is high (70)"),
        (lambda x: (x < 21) | (x >= 60), 10, "x is low (10)"),
    ],
)
def test_a_word_agrees_with_the_shape_of_the_rules(risk, value, reason, reference):
    X = pd.DataFrame({"x": np.arange(100)})
    grove = gg.GroveRegressor(2).fit(X, risk(X["x"]))
    given = {"default": None, "best": "best", "rows": X}[reference]
    assert grove.reasons(X[value:][:1], threshold=0.5, reference=given)["reason_1"].item() == reason


@pytest.mark.parametrize("explain", [gg.explain, gg.outline])
@pytest.mark.parametrize("options", [{}, {"target_class": "bad"}, {"output": "log_odds"}])
@pytest.mark.parametrize(
    "rule", [{"threshold": 0.3}, {"threshold": -0.85, "response_method": "decision_function"}]
)
def test_what_is_taken_from_an_explanation_decides_at_the_models_threshold(explain, options, rule):
    X = pd.DataFrame({"x": np.arange(400) % 4})
    y = np.where(np.arange(400) // 4 < 20 + 15 * X["x"], "good", "bad")
    model = FixedThresholdClassifier(LogisticRegression(), **rule).fit(X, y)
    rules = explain(model, X, sizes=3, n_synthetic=0, **options)[3]
    assert model.predict(X[:4]).tolist() == ["bad", "good", "good", "good"]
    for one in (rules, gg.from_json(rules.to_json())):
        assert one.reasons(X[:4])["decision"].nunique() == 2
        assert one.reasons(X[:4])["decision"][1:].nunique() == 1
        assert one.counterfactual(X[:1]).row["x"].item() == 1
        assert one.counterfactual(X[3:4], model=model).row["x"].item() == 0
