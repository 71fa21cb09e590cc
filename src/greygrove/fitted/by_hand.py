"""All that a person needs to work out a row without a computer, and one row worked out."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from greygrove._display import effect_texts
from greygrove.columns import Column
from greygrove.fitted import printing
from greygrove.fitted.form import Form
from greygrove.fitted.segments import MIN_GROUP
from greygrove.lines import Term, breakpoints_of
from greygrove.rules import FALSE, cell_text, level_text

BLANKS = (
    'A condition on a blank cell is true if it ends in "(or missing)", false if it ends in '
    '"(not missing)", and otherwise undecided. A level that training never saw makes it undecided, '
    'whatever its ending. Only "is missing" and "is not missing" always have an answer.'
)
_TWO_CONDITIONS = (
    'A rule with "and" is false if either part is false, and otherwise undecided if either is.'
)
_LINES = (
    "Begin with the start, which is the total before any line, and go down the list. A line such "
    'as "age from 20 to 40" is a slope: it adds nothing up to 20, its full number from 40 on, and '
    "in proportion between. Any other line is a step, and adds its number if it is true. An "
    "indented line counts only if the row reaches the step that it hangs from, and meets what "
    'stands before its colon: "if so" means that this step is true.'
)
_BLANKS_IN_LINES = (
    'For a blank cell, take the answer or the value under "if blank". Do the same for a level '
    'that training never saw, except that it is not "missing".'
)


class Manual(NamedTuple):
    """The ``rules`` with their ``instructions``; the ``steps`` of one row, and its ``result``."""

    kind: str
    instructions: list[str]
    rules: pd.DataFrame
    features: pd.DataFrame
    steps: pd.DataFrame
    result: str


def manual(form: Form) -> Manual:
    row = made_up_row(form, form.tests)
    values, rules = row[None], printing.for_reading(form)
    first = rules.iloc[0, 0]
    steps = {
        rules.columns[0]: [first, *printing.labels(form), "total"],
        "the row has": ["", *(_cells(term, row) for term in form.terms), ""],
        "so it is": ["", *(term.answer(row) for term in form.terms), ""],
    }
    parts = np.concatenate([[form.intercept], *form.contributions(values), form.total(values)])
    parts = parts.reshape(len(parts), -1)
    for name, adds in zip([f"[{o}]" for o in form.class_names] or ["adds"], parts.T, strict=True):
        steps[name] = effect_texts(adds, sign=True, scale=form.scale)
    (predicted,) = form.predict(values)
    result = f"So the {form.kind} gives {_output_text(form, predicted)}."
    table = features(form, form.tests)
    return Manual(form.kind, instructions(form), rules, table, pd.DataFrame(steps), result)


def columns_in(tests: Sequence[Any]) -> list[Column]:
    return list(dict.fromkeys(test.column for test in tests))


def made_up_row(form: Form, tests: Sequence[Any]) -> np.ndarray:
    """Each column's rounded median or commonest level, and a blank where training had some."""
    row, gappy = np.zeros(len(form.schema.columns)), []
    for column in columns_in(tests):
        marginal = form.marginals.get(column.name)
        if column.has_levels:
            named = _nameable(form, column, tests)
            shares = dict(zip(marginal.levels, marginal.shares, strict=False)) if marginal else {}
            level = max(named, key=lambda level: shares.get(level, 0), default=None)
            row[column.position] = np.nan if level is None else column.levels.index(level)
        elif marginal and marginal.quantiles:
            row[column.position] = marginal.typical(column)
        elif cuts := breakpoints_of(test for test in tests if test.column == column):
            row[column.position] = cuts[len(cuts) // 2]
        if marginal and marginal.has_blanks:
            gappy.append(column.position)
    if len(columns_in(tests)) > 1:
        row[gappy[-1:]] = np.nan  # blanks are where readers go wrong
    return row


def _output_text(form: Form, output: np.ndarray) -> str:
    """One row's output, with what it is."""
    scale = form.scale if form.link.is_linear else None
    texts = effect_texts(output, scale=1 if form.link.total_is_log_odds else scale)
    if output.ndim:
        pairs = zip(texts, form.target.classes, strict=True)
        return "the probabilities " + ", ".join(f"{text} for {name!r}" for text, name in pairs)
    return f"{texts[0]} as {form.target.text}"


def instructions(form: Form) -> list[str]:
    """How to add up a row, what to do with a blank, and what the total means."""
    adding = (
        "Begin with the intercept, which is the total before any rule. Each rule is true, false or "
        "undecided for a row: add its number for that answer."
    )
    if not form.weights[:, FALSE].any():
        adding += " A false rule adds nothing."
    if form.link.is_multiclass:
        adding += " The numbers beside a rule are for true."
    has_pairs = any(len(term.columns) > 1 for term in form.terms)
    blanks = f"{BLANKS} {_TWO_CONDITIONS}" if has_pairs else BLANKS
    subject, formula = form.target.text, form.link.formula
    if form.link.is_multiclass:
        meaning = (
            "Keep a total for each class, from the column with its name. The highest total wins, "
            f"and a class's probability is {formula}."
        )
    elif form.link.is_linear:
        meaning = f"The total is {subject}."
        if form.target.output == "probability":
            meaning += " As a plain sum, it can pass 0 or 1."
    else:
        meaning = f"Then {subject} is {formula}."
        if form.target.takes_labels:
            first, second = form.target.classes
            meaning += f" A total above 0 means {second!r}, else {first!r}."
    return [_LINES, _BLANKS_IN_LINES, meaning] if form.is_outline else [adding, blanks, meaning]


def features(form: Form, tests: Sequence[Any]) -> pd.DataFrame:
    """What each feature holds. A reader needs the levels to know a new one, and their order."""

    def holding(column: Column) -> str:
        named = _nameable(form, column, tests)
        levels = ", ".join(map(level_text, named))
        if column.pooled:
            return "A level. Any that no rule names is none of the named ones, and never new."
        if n_rare := len(column.levels) - len(named):
            levels += f"; or one of {n_rare:,} that training saw, and this page does not name"
        return {
            "numeric": "A number",
            "date": "A date or time. A date alone means its midnight.",
            "utc": "A time in UTC. A date alone means its midnight.",
            "ordered": f"From low to high: {levels}",
        }.get(column.kind, f"One of: {levels}" if named else "A level")

    rows = [(column.name, holding(column)) for column in columns_in(tests)]
    return pd.DataFrame(rows, columns=["feature", "holds"])


def _nameable(form: Form, column: Column, tests: Sequence[Any]) -> list[Any]:
    """The levels that the rules print or many rows share. A rare one may be a person."""
    if column.kind != "categorical":
        return list(column.levels)
    asked = (test for test in tests if test.column == column and test.codes)
    named = {level for test in asked for level in test.shown_levels()[1]}
    if marginal := form.marginals.get(column.name):
        counts = zip(marginal.levels, np.multiply(marginal.shares, marginal.rows), strict=False)
        named.update(level for level, count in counts if round(count) >= MIN_GROUP)
    return [level for level in column.levels if level in named]


def _cells(term: Term, row: np.ndarray) -> str:
    columns = dict.fromkeys(test.column for test in term.conditions)
    return "; ".join(cell_text(column, row[column.position]) for column in columns)
