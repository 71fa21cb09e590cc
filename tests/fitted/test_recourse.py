from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import greygrove as gg
from greygrove.fitted.recourse import MAX_CALLS, MAX_ROWS_PER_CALL


def card_for(values, is_good):
    X = pd.DataFrame({"unused": 0.25, "x": values})
    return gg.GroveClassifier(1).fit(X, is_good(X["x"])), X


def proposal(card, row, **options):
    found = card.counterfactual(row, **options)
    assert card.predict(found.row)[0] == found.decision != card.predict(pd.DataFrame([row]))[0]
    return found.changes["new"].item()


@pytest.mark.parametrize("dtype", [int, float, "Int64"])
@pytest.mark.parametrize("saved", [False, True])
def test_whole_numbers_stay_whole(dtype, saved):
    card, X = card_for(pd.array(range(100), dtype), lambda x: x >= 50)
    card = gg.from_json(card.to_json()) if saved else card
    assert [repr(proposal(card, X.iloc[i])) for i in (10, 70)] == ["50", "49"]


def test_other_numbers_are_short_and_just_past_the_cut():
    card, X = card_for(np.arange(100) + 0.125, lambda x: x >= 50)
    assert [proposal(card, X.iloc[i]) for i in (10, 70)] == [49.6, 49.59]


@pytest.mark.parametrize(("now", "shown"), [(10 / 3, "3.333"), (49.5999876543, "49.59999")])
def test_the_print_shortens_the_present_value_but_not_to_the_new_one(now, shown):
    card, _ = card_for(np.arange(100) + 0.125, lambda x: x >= 50)
    found = card.counterfactual({"unused": 0.25, "x": now})
    assert str(found).splitlines()[-1].split()[:3] == ["x", shown, "49.6"]
    assert found.changes["now"].item() == now


def test_a_gap_is_filled_with_an_ordinary_value():
    card, X = card_for([*range(200, 221), *[np.nan] * 20], pd.isna)
    assert proposal(card, X.iloc[-1]) == 210


def test_a_saved_grove_fills_a_gap_as_before_saving():
    card, X = card_for([*range(200, 221), *[np.nan] * 20], pd.isna)
    assert proposal(gg.from_json(card.to_json()), X.iloc[-1]) == 210


def test_a_file_without_marginals_asks_for_rows_to_fill_a_gap_from():
    card, X = card_for([*range(200, 221), *[np.nan] * 20], pd.isna)
    card.form_ = replace(card.form_, marginals={})
    with pytest.warns(UserWarning, match="reference"):
        card.counterfactual(X.iloc[-1])
    with pytest.raises(ValueError, match="reference"):
        card.counterfactual(X.iloc[-1], model=card)
    assert 200 <= proposal(card, X.iloc[-1], reference=X) <= 220


@pytest.mark.parametrize("zone", [None, "Asia/Tokyo"])
def test_days_stay_days_in_their_time_zone(zone):
    days = pd.date_range("2024-01-01", periods=40, tz=zone)
    card, X = card_for(days, lambda x: x >= days[20])
    assert [str(proposal(card, X.iloc[i])) for i in (0, 39)] == [str(days[20]), str(days[19])]


def test_the_row_keeps_its_own_columns_and_categories():
    card, X = card_for(pd.Categorical(["a", "b"] * 20), lambda x: x == "b")
    row = card.counterfactual(X[["x", "unused"]].head(1)).row
    assert row.to_dict("list") == {"x": ["b"], "unused": [0.25]}
    assert row["x"].dtype == X["x"].dtype
    assert proposal(card, {"x": "b"}) == "a"


def test_the_ends_of_a_long_column_are_known():
    card, X = card_for([*[0] * 20_000, *range(1, 9)], lambda x: x > 0)
    assert proposal(card, X.iloc[0]) == 1


def test_every_form_turns_its_own_decision(form, mixed):
    how = {} if hasattr(form, "classes_") else {"threshold": 5}
    person = mixed[0].iloc[[4]]
    found = form.counterfactual(person, **how)
    before, after = (form.predict(row)[0] for row in (person, found.row))
    assert (before > 5) != (after > 5) if how else before != after == found.decision
    assert found.row.dtypes.equals(person.dtypes)
    assert str(found).startswith("No model was asked.")


class Bank:
    """It accepts from an income of 60, or of 45 with a job. Two rules cannot say that."""

    classes_ = np.array(["accept", "decline"])

    def predict_proba(self, X):
        accept = np.asarray(X["income"]) >= np.where(np.asarray(X["job"]) == "yes", 45, 60)
        return np.column_stack([accept, ~accept]) * 1.0

    def predict(self, X):
        return self.classes_[self.predict_proba(X).argmax(axis=1)]


@pytest.fixture(scope="module")
def explained():
    X = pd.DataFrame({"income": np.arange(200) // 2, "job": ["no", "yes"] * 100})
    return X, gg.explain(Bank(), X, sizes=1, n_synthetic=0).grove(1)


def test_only_changes_that_the_model_confirms_are_returned(explained):
    X, grove = explained
    for place in (20, 21, 80, 100):
        found = grove.counterfactual(X.iloc[[place]], model=Bank())
        assert (found.confirmed, found.decision, len(found.changes)) == (True, "accept", 1)
        assert Bank().predict(found.row).tolist() == ["accept"]
        assert found.row["income"].isin(X["income"]).all()


@pytest.mark.parametrize("limits", [{"fixed": "income"}, {"directions": {"income": -1}}])
def test_limits_leave_another_feature_or_nothing(explained, limits):
    X, grove = explained
    found = grove.counterfactual(X.iloc[100], model=Bank(), **limits)
    assert found.changes[["feature", "new"]].to_numpy().tolist() == [["job", "yes"]]
    assert grove.counterfactual(X.iloc[20], model=Bank(), **limits) is None


def test_the_model_gets_the_users_type_of_table(explained):
    polars = pytest.importorskip("polars")
    X, grove = explained

    def model(rows):
        return rows.select(polars.col("income") < 60).to_numpy() * 1.0

    found = grove.counterfactual(polars.from_pandas(X.head(1)), model=model)
    assert found.changes["new"].item() >= 60


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"fixed": "nope"}, "no feature 'nope'"),
        ({"directions": {"job": 1}}, "no order"),
        ({"directions": {"income": "up"}}, "1, -1 or 0"),
        ({"model": [0.5]}, "model to call"),
        ({"model": Bank(), "target_class": "decline"}, "already"),
    ],
)
def test_bad_settings_say_why(explained, options, message):
    with pytest.raises(ValueError, match=message):
        explained[1].counterfactual(explained[0].head(1), **options)


@pytest.mark.parametrize("form", [lambda row: row, dict], ids=["series", "dict"])
@pytest.mark.parametrize(
    ("values", "kind"),
    [
        (pd.array([1, 2, None], "Int64"), "f"),
        (pd.array([True, False, None], "boolean"), "f"),
        (pd.Categorical(["a", "b", None]), "O"),
        (pd.to_datetime(["2020-01-01", "2021-01-01", None]), "M"),
        (pd.to_datetime(["2020-01-01", "2021-01-01", None], utc=True), "M"),
    ],
)
def test_a_gap_in_a_lone_row_reaches_the_model_in_its_columns_type(values, kind, form):
    X = pd.DataFrame({"x": np.arange(90), "other": values.take(np.arange(90) % 3), "word": "w"})
    kinds = set()

    def model(rows):
        kinds.add(rows["other"].dtype.kind)
        return rows["x"] >= 50.0

    card = gg.GroveClassifier(1).fit(X, X["x"] >= 50)
    found = card.counterfactual(form(X.iloc[2]), model=model)
    assert found.changes["new"].item() == 50
    assert kinds == {kind}


def test_a_gap_in_a_column_of_objects_stays_one_with_reference_rows():
    X = pd.DataFrame({"x": np.arange(90), "town": pd.Series(["a", "b", np.nan] * 30, dtype=object)})
    card = gg.GroveClassifier(1).fit(X, X["x"] >= 50)
    found = card.counterfactual(X.iloc[2], model=lambda rows: rows["x"] >= 50, reference=X)
    assert found.row.dtypes.equals(X.dtypes)


def test_a_model_that_needs_categories_is_told_how_to_get_them():
    X = pd.DataFrame({"x": np.arange(90), "town": pd.Categorical(["a", "b"] * 45)})
    card = gg.GroveClassifier(1).fit(X, X["x"] >= 50)

    def model(rows):
        return rows["x"] + 0 * rows["town"].cat.codes >= 50

    with pytest.raises(AttributeError, match=r"pass X.iloc\[\[i\]\] as the row, or reference=X"):
        card.counterfactual(X.iloc[2], model=model)
    assert card.counterfactual(X.iloc[[2]], model=model).confirmed
    assert card.counterfactual(X.iloc[2], model=model, reference=X).confirmed


@pytest.mark.parametrize("scale", [1, 1e-7], ids=["whole", "fractional"])
@pytest.mark.parametrize("asks", ["rules", "model", "model and rows"])
@pytest.mark.parametrize("start", [120_000, 20_000, 140_000])
def test_little_more_is_asked_than_is_needed(start, asks, scale):
    X = pd.DataFrame({"income": np.random.default_rng(0).lognormal(10.5, 0.7, 3000).round()})
    X, start, needed = X * scale, start * scale, 125_000.5 * scale
    outline = gg.OutlineRegressor(1).fit(X, X["income"].clip(upper=X["income"].quantile(0.999)))
    model = outline.predict if asks == "rules" else lambda rows: rows["income"]
    how = {"model": None if asks == "rules" else model, "reference": X if "rows" in asks else None}
    found = outline.counterfactual({"income": start}, threshold=needed, **how)
    new, output = found.row["income"].item(), np.asarray(model(found.row))[0]
    assert (output > needed) == (start < needed)
    if "rows" in asks:
        assert not X["income"].between(*sorted([new, needed]), inclusive="neither").any()
    else:
        assert abs(output - needed) < 0.02 * abs(needed - start)


def test_a_column_of_two_values_gets_the_other():
    card, X = card_for([36] * 70 + [60] * 30, lambda x: x > 40)
    for model in (None, card):
        assert [proposal(card, X.iloc[i], model=model) for i in (0, 99)] == [60, 36]


@pytest.mark.parametrize("how", [{}, {"dtype": float}, {"drop_first": True}, {"prefix": ["", ""]}])
@pytest.mark.parametrize("asks_model", [False, True])
def test_one_hot_columns_change_together(how, asks_model):
    rng = np.random.default_rng(0)
    raw = pd.DataFrame({"home": rng.choice([*"abcd"], 300), "job": rng.choice([*"xyz"], 300)})
    X = pd.get_dummies(raw, **how)
    possible, X = set(X.itertuples(index=False)), X.assign(noise=rng.random(300) < 0.5)

    def model(rows):
        return 1.0 * rows.iloc[:, 2] - rows.iloc[:, 1] + 0.1 * rows.iloc[:, 4]

    fitted = gg.GroveRegressor(2).fit(X, model(X))
    for grove in (fitted, gg.from_json(fitted.to_json())):
        for place in range(6):
            found = grove.counterfactual(
                X.iloc[[place]], model=model if asks_model else None, threshold=0.5, max_changes=1
            )
            assert tuple(found.row.iloc[0, :-1]) in possible
            assert found.row.dtypes.equals(X.dtypes)
    person = X[X.iloc[:, 1] == 1][:1]
    assert fitted.counterfactual(person, threshold=0.5, fixed=X.columns[1]) is None


def test_rare_flags_that_never_meet_are_not_one_feature():
    X = pd.DataFrame({"fraud": np.arange(200) < 10, "default": np.arange(200) >= 190})
    assert gg.GroveRegressor(1).fit(X, X["fraud"]).form_.one_hots == ()


@pytest.mark.parametrize(("threshold", "n_changes"), [(8.5, 9), (1e6, None)])
def test_the_calls_to_a_model_are_bounded(threshold, n_changes):
    X, calls = np.random.default_rng(0).integers(0, 5, (100, 120)) / 4, []

    def model(rows):
        calls.append(len(rows))
        return rows.sum(axis=1)

    grove = gg.GroveRegressor(2).fit(X, X.sum(axis=1))
    found = grove.counterfactual(np.zeros((1, 120)), model=model, threshold=threshold)
    assert (found and len(found.changes)) == n_changes
    assert len(calls) <= MAX_CALLS
    assert max(calls) <= MAX_ROWS_PER_CALL
