"""What holds for every kind of column, list, link and edit."""

import operator
import pickle
import re
from functools import cache

import numpy as np
import pandas as pd
import pytest
from hypothesis import Phase, given, seed, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit
from sklearn.base import clone

import greygrove as gg

N = 150
GRADES = ["low", "mid", "high", "top"]
COLUMNS = {
    "number": lambda rng: rng.normal(size=N).round(2),
    "narrow": lambda rng: (rng.integers(5, 30, N) / 10).astype("float32"),
    "count": lambda rng: rng.poisson(3, N),
    "flag": lambda rng: rng.random(N) < 0.4,
    "word": lambda rng: rng.choice(list("abcde"), N),
    "grade": lambda rng: pd.Categorical(rng.choice(GRADES, N), GRADES, ordered=True),
    "day": lambda rng: pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 400, N), "D"),
}
KINDS = {
    "grove": (gg.GroveRegressor(4, max_conditions=2), np.asarray),
    "scorecard": (gg.GroveClassifier(4), lambda y: y > np.median(y)),
    "identity": (gg.OutlineRegressor(5), np.asarray),
    "logit": (gg.OutlineRegressor(5, link="logit"), expit),
    "log": (gg.OutlineRegressor(5, link="log"), lambda y: np.exp(y / 2)),
    "classifier": (gg.OutlineClassifier(5), lambda y: y > np.median(y)),
}
EDITS = {
    "none": lambda fit, X, y: fit,
    "without": lambda fit, X, y: fit.without(fit.n_rules_ - 1),
    "with_rule": lambda fit, X, y: fit.with_rule(fit.rules_["rule"][0], 0.5),
    "rounded": lambda fit, X, y: fit.rounded(cut_digits=2),
    "refit": lambda fit, X, y: fit.refit(X[::2], y[::2]),
}
SIGNS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
few = settings(max_examples=12, phases=[Phase.generate])  # shrinking a table takes minutes
same_problems = seed(0)  # so that each is fitted once


def problems(kinds=tuple(KINDS)):
    """A fitted list with its rows and outputs."""
    names = st.permutations(list(COLUMNS)).map(lambda names: tuple(names[:3]))
    return st.builds(fitted, st.integers(0, 1000), names, st.booleans(), st.sampled_from(kinds))


@cache
def fitted(table_seed, names, has_blanks, kind):
    rng = np.random.default_rng(table_seed)
    X = pd.DataFrame({name: COLUMNS[name](rng) for name in names})
    a, b, c = (X[name].astype("category").cat.codes.rank(pct=True) for name in names)
    y = (3 * a - 2 + np.where(b > 0.5, 2 * c, -c) + rng.normal(0, 0.1, N)).to_numpy()
    if has_blanks:
        X = with_blanks(X, rng)
    template, output = KINDS[kind]
    return clone(template).fit(X, output(y)), X, output(y)


def with_blanks(X, rng):
    return X.mask(rng.random(X.shape) < 0.1)


def hard_rows(fit, X):
    """With blanks, a new level, and values that lie exactly on each printed cut and knot."""
    tables = [X[:30], with_blanks(X[30:70], np.random.default_rng(0))]
    if "word" in X:
        tables.append(X[:10].assign(word="new"))
    for text in fit.rules_["rule"]:
        for name, value in re.findall(r"(number|narrow|day) (?:[<>]=?|from) ([-\d.]+)", text):
            cells = pd.Series(value, X.index[:5]).astype(X[name].dtype)
            tables.append(X[:5].assign(**{name: cells}))
    return pd.concat(tables, ignore_index=True)


def total_of(fit, X):
    return fit.contributions(X).sum(axis=1).to_numpy() + fit.intercept_


def as_number(name, value):
    if name == "day":
        return pd.Timestamp(value).timestamp()
    return GRADES.index(value) if name == "grade" else float(str(value))


def share_by_hand(test, blank, row):
    """From the printed words alone, with each value as pandas shows it."""
    name, sign, rest = (f"{test} ").split(" ", 2)
    x, rest = row[name], rest.strip()
    if sign == "is":
        return pd.isna(x) == (rest == "missing")
    if sign == "from":
        knots = [as_number(name, knot) for knot in rest.split(" to ")]
        return np.interp(as_number(name, blank[3:] if pd.isna(x) else x), knots, [0, 1])
    if pd.isna(x) or x == "new":
        return blank == "yes"
    if sign in SIGNS:
        return SIGNS[sign](as_number(name, x), as_number(name, rest))
    return (str(x) in rest.removeprefix("in ").strip("{}").split(", ")) == (sign in ("=", "in"))


def unwrapped(text):
    """The printed lines, with the rest of a long label moved back up."""
    lines = []
    for line in text.splitlines():
        if line.startswith(" ") and "  " not in line.strip():
            lines[-1] = re.sub(r"(?<=\S)(?=  )", f" {line.strip()}", lines[-1], count=1)
        else:
            lines.append(line)
    return lines


def total_by_hand(text, row):
    _, start, *lines = unwrapped(text)
    total, reached, answers = float(start.split()[1]), {-1: True}, {}
    for line in lines:
        if len(cells := re.split(r"\s{2,}", line.strip())) < 3:
            continue  # a footnote
        depth = (len(line) - len(line.lstrip())) // 4
        branch, _, test = cells[0].rpartition(": ")
        is_met = answers[depth - 1] if branch == "if so" else True
        if branch not in ("", "if so"):
            step, or_blank, _ = branch.removeprefix("if ").partition(" or blank")
            is_met = share_by_hand(step, "yes" if or_blank else "no", row)
        reached[depth] = reached[depth - 1] and is_met
        answers[depth] = share_by_hand(test, cells[2], row)
        total += reached[depth] * answers[depth] * float(cells[1].split()[-1])
    return total


@settings(few, max_examples=25)
@given(problem=problems(), edit=st.sampled_from(list(EDITS)))
def test_print_predict_file_card_and_sql_agree_on_every_row(database, problem, edit):
    fit, X, y = problem
    fit = EDITS[edit](fit, X, y)
    rows = hard_rows(fit, X)
    total, score = total_of(fit, rows), getattr(fit, "decision_function", fit.predict)(rows)
    linked = total if hasattr(fit, "classes_") else fit.form_.link.inverse(total)
    assert_allclose(score, linked, atol=1e-12)
    for stored in (gg.from_json(fit.to_json()), pickle.loads(pickle.dumps(fit))):
        assert_array_equal(total_of(stored, rows), total)
        assert str(stored) == str(fit)
    found = database.evaluate(fit.to_sql(dialect=database.dialect), rows)
    # A database reads a float32 as its binary value, which shows along a slope.
    assert_allclose(np.array(found, float), score, atol=1e-5 if "narrow from" in str(fit) else 1e-9)
    card = fit.points()
    found = database.evaluate(card.to_sql(dialect=database.dialect), rows)
    assert_array_equal(found, card.score(rows))
    if fit.form_.is_outline:
        text = str(fit)
        cells = [{name: rows[name].iloc[i] for name in rows} for i in range(len(rows))]
        assert_allclose([total_by_hand(text, row) for row in cells], total, atol=1e-9)


@few
@same_problems
@given(problems())
def test_a_rule_taken_out_and_given_back_is_the_same_rule(problem):
    fit, X, _ = problem
    rows, last = hard_rows(fit, X), fit.n_rules_ - 1
    again = fit.without(last).with_rule(fit.rules_["rule"][last], 1)
    assert again.rules_["rule"].tolist() == fit.rules_["rule"].tolist()
    old, new = (one.form_.terms[last].share(one.form_.encode(rows)) for one in (fit, again))
    assert_array_equal(new, old)


@few
@given(problems(["grove", "identity", "logit", "log"]))
def test_a_refit_on_the_same_rows_is_no_worse(problem):
    fit, X, y = problem
    # An outline's rounding may cost a thousandth of its error.
    assert 1 - fit.refit(X, y).score(X, y) <= (1 - fit.score(X, y)) * 1.01 + 1e-9


@few
@same_problems
@given(problems())
def test_whole_weights_are_repeated_rows_in_a_refit_and_a_check(problem):
    fit, X, y = problem
    times = np.random.default_rng(0).integers(0, 4, N)
    rows = np.repeat(np.arange(N), times)
    weighted, repeated = fit.refit(X, y, sample_weight=times), fit.refit(X.iloc[rows], y[rows])
    assert_allclose(total_of(weighted, X), total_of(repeated, X), atol=1e-6)
    one, other = gg.check(fit, y, X, sample_weight=times), gg.check(fit, y[rows], X.iloc[rows])
    pd.testing.assert_frame_equal(one, other, atol=1e-9)


@few
@same_problems
@given(problems())
def test_the_order_of_rows_and_columns_changes_no_check(problem):
    fit, X, y = problem
    one, other = gg.check(fit, y, X), gg.check(fit, y[::-1], X.iloc[::-1, ::-1])
    pd.testing.assert_frame_equal(one, other, atol=1e-9)


@pytest.mark.usefixtures("one_resample")
@pytest.mark.filterwarnings("ignore:Column 'patient'")
@few
@same_problems
@given(problems())
def test_what_is_handed_on_holds_no_row(problem):
    fit, X, y = problem
    rng = np.random.default_rng(0)
    X = X.assign(patient=[f"Person {i % 60}" for i in range(N)], income=rng.lognormal(10, 1, N))
    fit = clone(fit).fit(X, y).without("patient")
    handed = [fit.to_json().encode(), fit.to_csv().encode(), pickle.dumps(fit)]
    handed += [pickle.dumps(fit.points()), fit.report(None, y, X).encode()]
    for content in handed:
        assert b"Person" not in content
        for income in X["income"]:
            assert repr(income)[:10].encode() not in content
            assert np.float64(income).tobytes() not in content
            assert np.float64(income).tobytes()[::-1] not in content
