import datetime as dt
import math
import warnings
from contextlib import nullcontext
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from greygrove import GroveRegressor, OutlineRegressor, from_json
from greygrove.columns import MAX_LEVELS, UNSEEN, Column, Schema
from greygrove.rules import TRUE, UNDECIDED, Condition


def test_kinds(mixed):
    columns = Schema.of(mixed[0]).columns
    kinds = ["numeric", "categorical", "ordered", "categorical", "date", "numeric"]
    assert [column.kind for column in columns] == kinds
    assert columns[2].levels == ("low", "unused", "mid", "high")


@pytest.mark.parametrize("dtype", ["Int64", "Float32", "float64[pyarrow]", object])
def test_any_numeric_dtype_with_gaps(dtype):
    X = pd.DataFrame({"x": pd.array([1, None, 3], dtype=dtype)})
    assert_array_equal(Schema.of(X).encode(X).ravel(), [1, np.nan, 3])


@pytest.mark.parametrize("dtype", [None, "string", "category", object])
def test_any_text_dtype_with_gaps(dtype):
    X = pd.DataFrame({"x": pd.Series(["b", None, "a"], dtype=dtype)})
    assert_array_equal(Schema.of(X).encode(X).ravel(), [1, np.nan, 0])


def test_a_list_of_mixed_rows_keeps_its_numbers():
    assert [c.kind for c in Schema.of([[1.5, "a"], [2, "b"]]).columns] == ["numeric", "categorical"]


def test_levels_match_by_value_whatever_their_type_or_order():
    schema = Schema.of(pd.DataFrame({"x": pd.Categorical([0, 1])}))
    for values in ([1.0, 0.0], pd.Categorical([1, 0], [1, 0]), [True, False]):
        assert_array_equal(schema.encode(pd.DataFrame({"x": values})).ravel(), [1, 0])


def test_a_far_date_is_a_date():
    X = pd.DataFrame({"until": [dt.date(9999, 12, 31), None]})
    assert_array_equal(Schema.of(X).encode(X).ravel(), [253_402_214_400, np.nan])


def test_a_moment_is_the_same_in_any_time_zone():
    moments = pd.Series(pd.to_datetime(["2020-06-01 12:00"], utc=True), name="t")
    schema = Schema.of(moments.to_frame())
    assert schema.encode(moments.dt.tz_convert("+09:00").to_frame()) == 1591012800


@pytest.mark.parametrize("names", [["b", "b"], ["a", "c"]])
def test_other_columns_are_refused_by_name(names):
    schema = Schema.of(pd.DataFrame([[1, 2]], columns=["a", "b"]))
    with pytest.raises(ValueError, match=rf"\['a', 'b'\]. Got \['{names[0]}', '{names[1]}'\]"):
        schema.encode(pd.DataFrame([[1, 2]], columns=names))


def test_text_in_a_numeric_column_is_refused_by_name():
    with pytest.raises(ValueError, match="'x' held numbers"):
        Schema.of(pd.DataFrame({"x": [1.0]})).encode(pd.DataFrame({"x": ["one"]}))


def test_repeated_names_are_refused():
    with pytest.raises(ValueError, match=r"repeat: \['a'\]"):
        Schema.of(pd.DataFrame([[1, 2]], columns=["a", "a"]))


@pytest.mark.parametrize("method", ["boosting", "refined"])
def test_an_identifier_gets_a_warning_and_no_rule(method):
    X = pd.DataFrame({"name": [f"p{i}" for i in range(3000)], "x": np.arange(3000) % 7})
    with pytest.warns(UserWarning, match="'name' looks like an identifier"):
        grove = GroveRegressor(method=method).fit(X, X["x"] + np.sin(np.arange(3000)))
    assert set(grove.rules_["feature"]) == {"x"}


@pytest.mark.filterwarnings("ignore:.*looks like an identifier")
@pytest.mark.parametrize(
    ("name", "count", "dtype", "is_used"),
    [
        ("Patient ID", 21, int, False),
        ("loanId", 200, int, False),
        ("Patient ID", 20, int, True),
        ("Patient ID", 200, float, True),
        ("PAID", 200, int, True),
    ],
)
def test_a_numeric_identifier_gets_no_rule_unless_asked_for(name, count, dtype, is_used):
    X = pd.DataFrame({name: (np.arange(200) % count).astype(dtype), "x": np.arange(200) % 3})
    grove = GroveRegressor(2).fit(X, X[name] + X["x"])
    assert (name in set(grove.rules_["feature"])) == is_used


@pytest.mark.parametrize("method", ["boosting", "refined"])
def test_rules_name_only_the_frequent_levels_of_very_many(method):
    rng = np.random.default_rng(0)
    codes = rng.integers(2000, size=12_000)
    X = pd.DataFrame({"zip": codes.astype(str)})
    with pytest.warns(UserWarning, match="most frequent"):
        grove = GroveRegressor(2, method=method).fit(X, codes % 2)
    assert 0 < grove.rules_["levels"].map(len).max() <= MAX_LEVELS
    rare = X[~X["zip"].isin(grove.schema_.columns[0].levels)].head(1)
    assert grove.predict(pd.DataFrame({"zip": ["never seen"]})) == grove.predict(rare)


def test_numbered_columns_are_matched_by_their_numbers():
    X = pd.DataFrame([[1.0, 2.0]])
    assert Schema.of(X).encode(X[[1, 0]]).tolist() == [[1, 2]]
    assert Schema.of(X[[1, 0]]).encode(X).tolist() == [[2, 1]]


def test_an_array_is_matched_by_position():
    X = pd.DataFrame({"b": [1], "a": [2]})
    assert Schema.of(X).encode([[1, 2]]).tolist() == [[1, 2]]
    assert Schema.of(X.to_numpy()).encode(X).tolist() == [[1, 2]]


def test_a_dict_is_a_row_in_any_order():
    schema = Schema.of(pd.DataFrame({"a": [1], "b": [2]}))
    assert schema.encode(schema.one_row({"b": 5, "a": 4})).tolist() == [[4, 5]]


@pytest.mark.parametrize("dtype", [object, "str", "category", "datetime64[s]"])
def test_a_column_that_was_empty_may_be_filled_later(dtype):
    later = pd.DataFrame({"a": [1, 2, 3], "b": pd.Series([None, None, "2024-01-01"], dtype=dtype)})
    assert Schema.of(later[:2]).encode(later).shape == (3, 2)


def test_dates_in_a_numeric_column_are_refused_by_name():
    with pytest.raises(ValueError, match="'x' held numbers"):
        Schema.of(pd.DataFrame({"x": [1.0]})).encode(pd.DataFrame({"x": [pd.Timestamp("2020")]}))


COMPOSED, DECOMPOSED = "Besan\u00e7on", "Besanc\u0327on"


@pytest.mark.parametrize(("then", "now"), [(COMPOSED, DECOMPOSED), (DECOMPOSED, COMPOSED)])
def test_names_and_levels_match_in_either_unicode_spelling(then, now):
    grove = GroveRegressor(1).fit(pd.DataFrame({then: [then, "Lyon"] * 20}), [7, 1] * 20)
    assert then in grove.schema_.columns[0].levels
    for fitted in (grove, from_json(grove.to_json())):
        assert fitted.predict(pd.DataFrame({now: [now, "Lyon"]})) == pytest.approx([7, 1])


def test_two_spellings_in_training_stay_two_levels_with_a_warning():
    X = pd.DataFrame({"town": [COMPOSED, DECOMPOSED]})
    with pytest.warns(UserWarning, match="'town' has two Unicode spellings"):
        assert Schema.of(X).encode(X).ravel().tolist() == [1, 0]


def warned(action):
    with warnings.catch_warnings(record=True, action="always") as caught:
        action()
    return " ".join(str(warning.message) for warning in caught)


@pytest.mark.parametrize(
    ("later", "is_odd"),
    [
        (["ja", "nee"], True),
        ([1, None, 0], True),
        (["On "], False),
        (["dimmed"], False),
        (["dimmed", "dimmed", "on"], False),
        ([None, None], False),
    ],
)
def test_a_column_of_only_new_levels_gets_a_warning(later, is_odd):
    schema = Schema.of(pd.DataFrame({"lamp": ["on", "off"]}))
    assert ("'lamp'" in warned(lambda: schema.encode(pd.DataFrame({"lamp": later})))) == is_odd


@pytest.mark.filterwarnings("ignore:.*most frequent")
@pytest.mark.parametrize("n_new", [20, 21])
def test_a_pooled_column_may_hold_a_few_rare_levels(n_new):
    schema = Schema.of(pd.DataFrame({"zip": [f"z{i}" for i in range(300)] * 3}))
    later = pd.DataFrame({"zip": [f"new{i}" for i in range(n_new)]})
    assert ("'zip'" in warned(lambda: schema.encode(later))) == (n_new > 20)


START = 1_700_000_000 * 10**9


@pytest.mark.parametrize(
    ("values", "collapse"),
    [
        ([2**53 - 1, 2**53], False),
        ([2**53, 2**53 + 1], True),
        ([-START, -START - 1], True),
        ([START, START + 10**6], False),
        (pd.array([START, None, START + 1], "Int64"), True),
        ([Decimal("0.1"), Decimal("0.10000000000000000001")], True),
        ([Decimal("0.1"), Decimal("0.2")], False),
        (pd.to_datetime([START, START + 1]), True),
        (pd.to_datetime([START, START + 1400]), True),
        (pd.to_datetime([START, START + 1000]), False),
        (pd.to_datetime([START, START + 5 * 10**9 + 1]), False),
    ],
)
def test_values_that_floats_cannot_separate_get_a_warning(values, collapse):
    assert ("'x'" in warned(lambda: Schema.of(pd.DataFrame({"x": values})))) == collapse


@pytest.mark.parametrize("dtype", ["float32", "float16", "Float32", "float32[pyarrow]"])
def test_narrow_floats_are_the_decimals_that_they_show(dtype):
    shown = np.arange(420) % 21 / 10
    X = pd.DataFrame({"x": pd.Series(shown).astype(dtype)})
    schema, wide = Schema.of(X), pd.DataFrame({"x": shown})
    for rows in (X, X.astype(float), wide):
        assert_array_equal(schema.encode(rows).ravel(), shown)
    assert_array_equal(Schema.of(wide).encode(X).ravel(), shown)


def test_print_predict_pandas_and_typed_rules_agree_on_float32():
    X = pd.DataFrame({"x": (np.arange(420) % 21 / 10).astype("float32")})
    outline = OutlineRegressor(1).fit(X, X["x"] > 1.35)
    assert_array_equal(outline.predict(X) > 0.5, X["x"] >= outline.rules_["cut"].item())
    added = outline.with_rule("x >= 0.7", 1).predict(X) - outline.predict(X)
    assert_array_equal(added > 0.5, X["x"] >= 0.7)
    assert outline.predict(outline.counterfactual(X.iloc[[0]], threshold=0.5).row) > 0.5


@pytest.mark.parametrize("cut", [0.1, 0.15, 0.7, 1.3, -1.3, 2.0, 1e39, math.nextafter(0.1, 1)])
def test_a_cut_for_doubles_parts_widened_floats_alike(cut):
    x = pd.Series(np.arange(-20, 21) / 10, dtype="float32")
    (column,) = Schema.of(x.to_frame()).columns
    for doubles in (x.astype(float), column.encode(x)):
        assert_array_equal(doubles >= column.cut_for_doubles(cut), column.encode(x) >= cut)
    assert column.stored(np.array([math.nextafter(1.3, 2)])) == 1.3


def test_columns_of_earlier_releases_are_read_as_they_were():
    assert Column(0, "x", "numeric").encode(pd.Series([1.3], dtype="float32")) < 1.3
    assert Column(0, "x", "categorical", ("yes",)).encode(pd.Series(["Yes", "yes"]))[0] == UNSEEN
    assert Column(0, "x", "utc").encode(pd.Series([pd.Timestamp("1970")])) == 0


@pytest.mark.parametrize("dtype", [object, "string"])
@pytest.mark.parametrize("blank", ["", " ", "\N{NO-BREAK SPACE}"])
def test_numbers_that_blanks_made_text_are_numbers(dtype, blank):
    X = pd.DataFrame({"fee": pd.Series(["29.85", blank, " 7", None, "-1e3"], dtype=dtype)})
    assert_array_equal(Schema.of(X).encode(X).ravel(), [29.85, np.nan, 7, np.nan, -1000])


@pytest.mark.parametrize(
    "codes",
    [["10", "20"], ["01067", " ", "80331"], ["1.1", "1.10", ""], pd.Categorical(["1", " ", "2"])],
)
def test_codes_stay_levels(codes):
    assert Schema.of(pd.DataFrame({"code": codes})).columns[0].kind == "categorical"


@pytest.mark.parametrize(
    ("n_numbers", "words", "is_refused"),
    [(21, "?", True), (20, "?", False), (21, "abc", True), (21, "abcd", False)],
)
def test_a_few_words_among_many_numbers_are_refused(n_numbers, words, is_refused):
    X = pd.DataFrame({"fee": [*map(str, range(n_numbers)), *words] * 3})
    with pytest.raises(ValueError, match=r"'fee'.*to_numeric") if is_refused else nullcontext():
        assert Schema.of(X).columns[0].has_levels


@pytest.mark.filterwarnings("ignore:.*looks like an identifier")
@pytest.mark.parametrize(
    ("name", "cells", "kind"),
    [
        ("fee", [f"{i}.637" for i in range(21)], "numeric"),
        ("fee", [f"{i}.637" for i in range(21)] * 9, "numeric"),
        ("dose", [f"{i}.5" for i in range(20)], "categorical"),
        ("section", [f"1.{i}" for i in range(30)] * 9, "categorical"),
        ("postcode", [f"{10115 + i}.0" for i in range(30)] * 9, "categorical"),
        ("account", [f"{10115 + i}" for i in range(30)], "identifier"),
        ("PatientID", [" ", *map(str, range(30))], "identifier"),
    ],
)
def test_many_decimals_as_text_are_numbers_and_codes_are_not(name, cells, kind):
    assert Schema.of(pd.DataFrame({name: cells})).columns[0].kind == kind


def test_a_grade_that_training_lacks_keeps_its_place():
    grades = pd.CategoricalDtype(list("ABCDEFG"), ordered=True)
    X = pd.DataFrame({"grade": pd.Series(list("BBBCCDF") * 40, dtype=grades)})
    outline = OutlineRegressor(4, monotone={"grade": 1}).fit(X, X["grade"].cat.codes)
    found = outline.predict(pd.DataFrame({"grade": list("ABCDEFG")}))
    assert (np.diff(found) > -1e-9).all()
    assert found[[0, -1]] == pytest.approx(found[[1, -2]])


def test_case_and_spaces_matter_only_where_training_tells_levels_apart_by_them():
    later = pd.DataFrame({"x": ["YES", " yes ", "No", "no"]})
    assert Schema.of(pd.DataFrame({"x": ["no", "yes"]})).encode(later).ravel().tolist() == [
        1,
        1,
        0,
        0,
    ]
    exact = Schema.of(pd.DataFrame({"x": ["No", "no", "yes"]}))
    assert exact.encode(later).ravel().tolist() == [UNSEEN, UNSEEN, 0, 1]


@pytest.mark.parametrize("dtype", [None, object, str])
def test_times_that_lost_or_gained_a_zone_are_refused(dtype):
    naive = pd.Series(pd.to_datetime(["2020-06-01 12:00", "2020-06-02 00:00"]), name="t")
    zoned = naive.dt.tz_localize("-05:00")
    for then, now in ((zoned, naive), (naive, zoned)):
        schema = Schema.of(then.to_frame())
        same = schema.encode(then.astype(dtype or then.dtype).to_frame())
        assert_array_equal(same, schema.encode(then.to_frame()))
        with pytest.raises(ValueError, match=r"'t' had (a|no) time zone"):
            schema.encode(now.astype(dtype or now.dtype).to_frame())
        assert np.isnan(schema.encode(now.where(now.isna()).to_frame())).all()


def test_a_table_is_put_in_the_order_of_training():
    X = pd.DataFrame({"a": [1], "b": [2], "c": [3]})
    schema = Schema.of(X)
    assert list(schema.in_order(X.assign(d=4)[["d", "c", "a", "b"]])) == ["a", "b", "c", "d"]
    assert list(schema.in_order(X[["c", "a"]])) == ["a", "c"]
    assert Schema.of(X.to_numpy()).in_order(X) is X


@pytest.mark.parametrize("pool", [False, True])
def test_a_schema_is_cut_down_to_the_levels_that_tests_need(pool):
    X = pd.DataFrame({"unread": list("pqrs"), "gaps": [*"uvw", None], "town": list("abcd")})
    X["grade"] = pd.Categorical(list("ABCD"), ordered=True)
    schema = Schema.of(X)
    _, gaps, town, grade = schema.columns
    most = Condition(town, "in", codes=(0, 1, 3), if_missing=True)
    tests = [most, most.negated(), Condition(gaps, "is missing"), Condition(grade, "<", 1.5)]
    small, moved = schema.cut_down(tests, pool=pool)
    assert ["".join(c.levels) for c in small.columns] == ["", "", "c" if pool else "abcd", "ABCD"]
    assert moved[most].negated() == moved[most.negated()]
    for test in tests:
        assert str(moved[test]) == str(test)
        assert_array_equal(moved[test].truth(small.encode(X)), test.truth(schema.encode(X)))
    assert moved[most].truth(small.encode(X[:1].assign(town="new"))) == (
        TRUE if pool else UNDECIDED
    )
