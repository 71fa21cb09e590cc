import unicodedata
from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import softmax
from sklearn.tree import DecisionTreeClassifier

import greygrove as gg
from greygrove.fitted.form import Form
from greygrove.rules import Condition, Rule

SETTINGS = [{"method": "boosting"}, {}, {"max_conditions": 2}]
SHARING = ("sqlite", "duckdb", "postgres")
METHODS = ["refined", "boosting"]
HOURS = pd.date_range("2024-11-02 20:00", periods=12, freq="h", tz="America/New_York")
START = pd.Timestamp("2024-02-29 23:59:59.9")
COLUMNS = {
    "case, accents and spaces": ["a", "A", "a ", " a", "ä", "", "ß", "ss", "🙂", "🙃"],
    "escapes": [
        "it's",
        "\\",
        "\\'",
        "a\\nb",
        "a\nb",
        '"',
        "`",
        "50%",
        "?",
        "${x}",
        "{x}",
        "x'); DROP TABLE t; --",
    ],
    "digits as text": ["1", "01", "1.0", "1e0"],
    "letters that LOWER treats differently": ["İzmir", "ΟΔΟΣ", "Köln", "Straße", "Москва"],
    "letters that LOWER merges": ["İzmir", "izmir"],
    "booleans": [False, True],
    "codes": pd.Categorical([-3, 1, 20]),
    "long codes": pd.Categorical([2**60, 2**60 + 1]),
    "fractional codes": pd.Categorical([0.1, 0.25, 2.0]),
    "float32": np.float32(0.1) + np.arange(8, dtype="float32") * np.spacing(np.float32(0.1)),
    "neighbouring doubles": 1 + np.arange(8) * 2.0**-50,
    "tiny and huge": [-1e200, -1e-200, 1e-200, 1e200],
    "days": list(pd.date_range("2024-02-26", periods=6).date),
    "days of other centuries": list(
        np.array(["1492-10-12", "1969-12-31", "2500-01-01"], "M8[D]").astype(object)
    ),
    "times": HOURS.tz_localize(None).unique(),
    "tenths of a second": START + pd.to_timedelta(np.arange(6) * 100, "ms"),
    "times across a change of clocks": HOURS,
}


def dialects_of(database):
    """Its own, and none where the SQL without a dialect is to work."""
    return [database.dialect, None] if database.dialect in SHARING else [database.dialect]


def only(database, *dialects):
    if database.dialect not in dialects:
        pytest.skip(f"is about {', '.join(dialects)}")


def assert_same(database, model, X, expected=None, *stored_as, **options):
    expected = model.predict(X) if expected is None else expected
    is_zoned = any(getattr(dtype, "tz", None) for dtype in X.dtypes)
    for dialect in [database.dialect] if is_zoned else dialects_of(database):
        sql = model.to_sql(dialect=dialect, **options)
        found = np.array(database.evaluate(sql, X, *stored_as), float)
        assert_allclose(found, expected, atol=1e-9, err_msg=sql[:2000])


def one_output_each(values, method="refined"):
    """A table of these values and a gap, and a grove that tells the values apart."""
    X = pd.DataFrame({"v": values})
    y = np.arange(len(X)) * (-1.0) ** np.arange(len(X))
    grove = gg.GroveRegressor(100, method=method, min_samples_leaf=1)
    grove.fit(pd.concat([X] * 3), np.tile(y, 3))
    assert len(set(grove.predict(X).round(6))) == len(X)
    return (X.astype(object) if X["v"].dtype == bool else X).reindex(range(len(X) + 1)), grove


def with_cuts(X, cuts):
    """A grove with one rule for each cut of the only column."""
    grove = gg.GroveRegressor(1).fit(X, np.arange(len(X)))
    rules = [Rule((Condition(grove.schema_.columns[0], "<", float(cut)),)) for cut in cuts]
    weights = np.random.default_rng(0).normal(size=(len(rules), 3))
    grove.form_ = Form(grove.schema_, np.array(0.5), rules, weights, np.ones(len(rules)))
    return grove


@pytest.mark.parametrize("settings", SETTINGS, ids=str)
def test_gaps_and_new_levels(database, mixed, strangers, settings):
    assert_same(database, gg.GroveRegressor(20, **settings).fit(*mixed), strangers)


@cache
def of_kind(kind, method):
    """Fitted once for all databases."""
    return one_output_each(COLUMNS[kind], method)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("kind", COLUMNS)
def test_each_kind_of_column(database, kind, method):
    X, grove = of_kind(kind, method)
    assert_same(database, grove, X)


@pytest.mark.parametrize("name", ["select", 'a"b', "a`b", "a\\", "it's", "a.b", "Größe (m²)", "x"])
def test_an_awkward_name(database, name):
    X = pd.DataFrame({name: np.arange(40)})
    grove = gg.GroveRegressor(2).fit(X, X[name])
    if database.dialect == "clickhouse" and "\\" in name:
        with pytest.raises(ValueError, match="Rename"):
            grove.to_sql(dialect="clickhouse")
    else:
        assert_same(database, grove, X)


def test_both_unicode_spellings_of_a_level(database):
    _, grove = one_output_each(["Bonn", "Köln", "Zürich"])
    spelled = [unicodedata.normalize(form, "Köln") for form in ("NFC", "NFD")]
    assert_same(database, grove, pd.DataFrame({"v": [*spelled, "Bonn"]}))


@pytest.mark.filterwarnings("ignore:.*most frequent")
def test_levels_too_many_to_name(database):
    X = pd.DataFrame({"v": [f"town {i}" for i in range(300)] * 3})
    grove = gg.GroveRegressor(3).fit(X, np.random.default_rng(0).normal(size=len(X)))
    assert_same(database, grove, pd.DataFrame({"v": [*X["v"][:300], "new", None]}))


@pytest.mark.parametrize("n_classes", [2, 3])
def test_a_scorecard(database, mixed, strangers, n_classes):
    card = gg.GroveClassifier().fit(mixed[0], pd.qcut(mixed[1], n_classes, labels=False))
    scores = card.decision_function(strangers)
    first = -scores if n_classes == 2 else scores[:, 0]
    assert_same(database, card, strangers, first, target_class=0)


@pytest.mark.parametrize("link", ["identity", "logit", "log", "softmax"])
def test_an_outline(database, mixed, strangers, link):
    X, y = mixed
    y = softmax(np.outer(y - y.mean(), [-1, 0, 1]), axis=1)
    outline = gg.OutlineRegressor(6, link=link, exclude=["1 x"])
    outline.fit(X, y if link == "softmax" else y[:, 0])
    found = database.evaluate(outline.to_sql(dialect=database.dialect, target_class=1), strangers)
    expected = outline.predict(strangers)
    assert_allclose(np.array(found, float), expected[:, 1] if link == "softmax" else expected)


@pytest.mark.parametrize("kind", ["days", "times", "times across a change of clocks"])
def test_a_slope_on_dates(database, kind):
    X = pd.DataFrame({"v": COLUMNS[kind]})
    outline = gg.OutlineRegressor(1, min_samples_leaf=1).fit(X, np.arange(len(X)))
    X = X.reindex(range(len(X) + 1))
    found = database.evaluate(outline.to_sql(dialect=database.dialect), X)
    assert_allclose(np.array(found, float), outline.predict(X), atol=1e-9)
    with pytest.raises(ValueError, match="Name your database"):
        outline.to_sql()


@pytest.mark.parametrize("depth", [1, 5])
def test_a_tree_of_numbers(database, mixed, strangers, depth):
    tree = gg.surrogate_trees(mixed[1], mixed[0], depths=[depth]).tree(depth)
    assert_same(database, tree, strangers)


def test_a_tree_of_classes(database):
    X = pd.DataFrame({"v": [0.1, 0.2, 0.3]})
    classes = ["it's", "a\\b", "Köln"]
    tree = gg.read_tree(DecisionTreeClassifier(random_state=0).fit(X, classes), X)
    assert database.evaluate(tree.to_sql(dialect=database.dialect), X) == classes


@pytest.mark.parametrize("n_rules", [0, 63, 64, 1100])
def test_any_number_of_rules(database, n_rules):
    X = pd.DataFrame({"v": np.linspace(0, 1100, 40)})
    grove = with_cuts(X, range(n_rules))
    assert_allclose(database.evaluate(grove.to_sql(dialect=database.dialect), X), grove.predict(X))


@pytest.mark.filterwarnings("ignore:Column 'v'")
@pytest.mark.parametrize("start", [2**53 - 20, 17 * 10**17, -(17 * 10**17)])
def test_integers_that_floats_round(database, start):
    X = pd.DataFrame({"v": start + np.r_[:40, 100:700:7]})
    assert_same(database, with_cuts(X, X["v"][::9]), X)


def test_a_microsecond_before_the_cut(database):
    noon = pd.Timestamp("2024-03-01 12:00", tz="UTC")
    times = (noon + pd.to_timedelta(np.arange(-20, 20), "us")).as_unit("us")
    for X in (pd.DataFrame({"v": times}), pd.DataFrame({"v": times.tz_localize(None)})):
        assert_same(database, with_cuts(X, [noon.timestamp()]), X)


def test_nan_is_missing_where_a_database_can_hold_it(database):
    only(database, "duckdb", "postgres", "spark", "clickhouse")
    X, grove = one_output_each([1.5, 2.5])
    double = "FLOAT8" if database.dialect == "postgres" else "DOUBLE"
    row = f"SELECT CAST('NaN' AS {double}) AS v"
    for dialect in dialects_of(database):
        sql = f"(SELECT {grove.to_sql(dialect=dialect)} FROM ({row}) AS t)"
        assert database.evaluate(sql, X[:1]) == pytest.approx(grove.predict(X)[-1:])


@pytest.mark.parametrize("dtype", ["float32", "float16"])
def test_a_narrow_float_exactly_on_a_cut(database, dtype):
    """As it is, as its decimal, and widened. Some of these round down, and some up."""
    shown = pd.DataFrame({"v": np.arange(1, 14) / 10})
    narrow = shown.astype(dtype)
    grove = with_cuts(narrow, [*shown["v"], *np.nextafter(shown["v"], np.inf)])
    expected = grove.predict(narrow)
    assert len(set(expected)) == len(shown)
    for X in (narrow.astype("float32"), shown, narrow.astype(float)):
        assert_same(database, grove, X, expected)


def test_levels_in_another_case_or_between_spaces(database):
    levels = ["Bonn", "Köln", "ÉVRY", "Москва"]
    _, grove = one_output_each(levels)
    writings = (str.lower, str.upper, str.title, " {} ".format, "{}s".format)
    X = pd.DataFrame({"v": [*(write(level) for write in writings for level in levels), "Koln"]})
    assert len(set(grove.predict(X))) == len(levels) + 1
    assert_same(database, grove, X)


@pytest.mark.parametrize(
    ("levels", "collation", "merges"),
    [
        (["Bonn", "Ulm"], "NOCASE", False),
        (["Bonn", "BONN"], "NOCASE", True),
        (["Bonn", "Ulm"], "NOACCENT", True),
    ],
)
def test_the_collation_of_a_column_does_not_count(database, levels, collation, merges):
    only(database, "duckdb", *(["sqlite"] if collation == "NOCASE" else []))
    X, (_, grove) = pd.DataFrame({"v": ["Bonn", "BONN", "Bönn", "Ulm"]}), one_output_each(levels)
    own, shared = (
        database.evaluate(grove.to_sql(dialect=dialect), X, f"TEXT COLLATE {collation}")
        for dialect in dialects_of(database)
    )
    assert_allclose(own, grove.predict(X))
    assert shared == ([None] * len(X) if merges and database.dialect == "duckdb" else own)


def test_an_enum(database):
    only(database, "duckdb", "postgres")
    X, grove = one_output_each(["Köln", "Bonn"])
    database.cursor.execute("CREATE TYPE town AS ENUM ('Köln', 'Bonn')")
    assert_same(database, grove, X, None, "town")


def test_a_database_whose_encoding_lacks_the_second_spelling(postgres_in_win1252):
    _, grove = one_output_each(["Köln", "Bonn"])
    X = pd.DataFrame({"v": ["Köln", "KÖLN", "Bonn", "Koln"]})
    found = postgres_in_win1252.evaluate(grove.to_sql(dialect="postgres"), X)
    assert_allclose(found, grove.predict(X))


@pytest.mark.parametrize(
    "values", [[-3.5, 0, 5, 40, 100], pd.Categorical([1, 20]), [False, True]], ids=str
)
def test_a_csv_file_that_was_imported_as_text(database, values):
    only(database, "sqlite")
    X, grove = one_output_each(values)
    texts = pd.DataFrame({"v": [*map(str, values), ""]})
    assert_same(database, grove, texts, grove.predict(X), "TEXT")


def test_times_as_iso_text_of_any_length(database):
    only(database, "sqlite")
    texts = ["2024-03-10", "2024-03-10T00:00", "2024-03-10T09:59:59.9", "2024-03-10 10:00"]
    texts += ["2024-03-10T10:00:00.000", "2024-03-10T10:00:00.5", "2024-03-10 23:00:00", ""]
    X = pd.DataFrame({"v": pd.to_datetime(texts, format="ISO8601")})
    grove = with_cuts(X, [time.timestamp() for time in X["v"].dropna()])
    assert_same(database, grove, pd.DataFrame({"v": texts}), grove.predict(X), "TEXT")


def test_times_that_gained_or_lost_their_zone_get_no_answer(database):
    only(database, *SHARING)
    zoned = pd.DataFrame({"v": HOURS[:4]}).reindex(range(5))
    naive = zoned.assign(v=zoned["v"].dt.tz_localize(None))
    cases = [(zoned, naive, database.dialect)] + [(naive, zoned, d) for d in dialects_of(database)]
    for trained, given, dialect in cases:
        grove = with_cuts(trained, [HOURS[2].timestamp()])
        with pytest.raises(ValueError, match="time zone"):
            grove.predict(given)
        *found, blank = database.evaluate(grove.to_sql(dialect=dialect), given)
        assert found == [None] * 4
        assert blank == pytest.approx(grove.predict(given[4:])[0])


@pytest.mark.parametrize("reach", [699, 701, 5000])
def test_a_total_beyond_the_range_of_exp(database, reach):
    X = pd.DataFrame({"v": np.linspace(0, 1, 40)})
    outline = gg.OutlineRegressor(1, link="logit").fit(X, 0.1 + 0.8 * X["v"])
    for sign in (1, -1):
        weights = outline.form_.weights / np.abs(outline.form_.weights).max() * reach * sign
        outline.form_ = replace(outline.form_, intercept=np.array(0.0), weights=weights)
        assert_same(database, outline, X)
        assert ("700e0" in outline.to_sql()) == (reach > 700)


def test_an_absent_column_gives_no_number(database):
    X, grove = one_output_each([1.5, 2.5])
    for dialect in dialects_of(database):
        sql, others = grove.to_sql(dialect=dialect), X.add_prefix("other ")
        if database.dialect == "sqlite" and dialect is None:
            assert database.evaluate(sql, others) == [None] * len(X)
        else:
            with pytest.raises(Exception, match=r"(?i)column|identifier"):
                database.evaluate(sql, others)


@pytest.mark.parametrize("kind", ["booleans", "digits as text", "float32", "days"])
def test_without_a_dialect_it_fails_where_a_quoted_name_is_text(database, kind):
    only(database, "mysql", "spark")
    X, grove = one_output_each(COLUMNS[kind])
    with pytest.raises(Exception, match=r"(?i)syntax|unsupported"):
        database.evaluate(grove.to_sql(), X)


@pytest.mark.parametrize(
    ("X", "dialect", "message"),
    [
        ({"v": HOURS.repeat(4)}, None, "'v'. Name your database"),
        ({"v": range(40), "V": 0}, "duckdb", r"\['v', 'V'\] for one"),
        ({"a`b": range(40)}, "bigquery", "cannot quote"),
        ({"${a}": range(40)}, "spark", "cannot quote"),
        ({"v": range(40)}, "tableau", "duckdb.*not 'tableau'"),
    ],
)
def test_sql_that_could_be_wrong_is_refused(X, dialect, message):
    X = pd.DataFrame(X)
    grove = gg.GroveRegressor(1).fit(X, np.arange(len(X)))
    with pytest.raises(ValueError, match=message):
        grove.to_sql(dialect=dialect)


@pytest.mark.parametrize("dialect", ["tsql", "oracle", "snowflake", "bigquery", "spark", "mysql"])
def test_another_parser_finds_the_names_and_the_levels(dialect):
    sqlglot = pytest.importorskip("sqlglot")
    X = pd.DataFrame({"age": range(12), "Town [1]": ["it's", "東京"] * 6, "seen": HOURS})
    grove = gg.GroveRegressor(1).fit(X, range(12))
    age, town, seen = grove.schema_.columns
    tests = Condition(age, "<", 3), Condition(town, "in", codes=(0,)), Condition(seen, "<", 1e9)
    grove.form_ = Form(grove.schema_, np.array(0.5), [Rule(tests)], np.ones((1, 3)), np.ones(1))
    # sqlglot does not know the suffix of Oracle's doubles.
    sql = grove.to_sql(dialect=dialect.upper()).replace("e0d", "e0")
    tree = sqlglot.parse_one(sql, read=dialect)
    names = {column.name for column in tree.find_all(sqlglot.exp.Column) if column.this.quoted}
    stored = {"AGE", "SEEN"} if dialect in ("oracle", "snowflake") else {"age", "seen"}
    assert names == {"Town [1]", *stored}
    kind = sqlglot.exp.National if dialect == "tsql" else sqlglot.exp.Literal
    assert {"it's", "東京"} <= {literal.name for literal in tree.find_all(kind)}
