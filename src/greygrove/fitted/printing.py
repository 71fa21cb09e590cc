"""A fitted list as a table to compute with, as CSV, and as a table to read."""

import json
import re
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from greygrove._display import INDENT, effect_texts, html_table, spreadsheet_csv, text_table
from greygrove.fitted.form import Form, term_texts
from greygrove.lines import Term
from greygrove.rules import FALSE, TRUE, UNDECIDED, Condition

_BRANCHES = {"true": TRUE, "false": FALSE, "missing": UNDECIDED}
_PARTS = ("feature", "operator", "cut", "levels", "other_levels")
# In characters: a set that is not repeated, and the widest that a rule is printed.
_LONG_SET, _WIDTH = 24, 64
_NEW_LEVELS = 'a test of levels gives its "if blank" answer to a level that training never saw'
_OWN_SET = re.compile(r" \{(?![^}]*\}( or blank)?: )")  # not that of the step above
_AFTER_A_LEVEL = re.compile(r'(?<=,) (?=(?:[^"]*"[^"]*")*[^"]*$)')  # outside quotes


def rule_table(form: Form) -> pd.DataFrame:
    """The table behind ``rules_``. ``parent`` counts lines from 1, and is 0 at the top level."""
    terms = form.terms
    table: dict[str, Any] = {"rule": pd.Series(term_texts(form), dtype=str)}
    if form.is_outline:
        parents = _parents(terms)
        table["parent"] = np.array([parent for parent, _ in parents], int)
        table["branch"] = [branch for _, branch in parents]
        part_names = [*_PARTS, "start", "end", "if_missing"]
    else:
        table["conditions"] = np.array([len(term.conditions) for term in terms], int)
        part_names = [*_PARTS, "if_missing"]
    table |= {name: weights for name, _, weights in _weight_columns(form)}
    table["support"] = form.support
    for place in range(max((len(term.conditions) for term in terms), default=1)):
        parts = [t.conditions[place].parts() if place < len(t.conditions) else {} for t in terms]
        suffix = f"_{place + 1}" if place else ""
        table |= {name + suffix: [part.get(name) for part in parts] for name in part_names}
    return pd.DataFrame(table)


def to_csv(form: Form) -> str:
    """The rule table after a first row for the intercept, a rule that is always true."""
    table = rule_table(form)
    for name in table.filter(regex=r"^(other_)?levels(_2)?$"):
        table[name] = table[name].map(lambda v: json.dumps(v, ensure_ascii=False), "ignore")
    first = {"rule": "(intercept)", "conditions": 0, "parent": 0, "support": 1.0}
    first |= {name: intercept for name, intercept, _ in _weight_columns(form)}
    if form.is_outline:  # the table alone must be enough to predict
        table["link"], first["link"] = None, form.link.name
    rows = [first, *table.to_dict("records")]
    return spreadsheet_csv(pd.DataFrame(rows, columns=table.columns))


def to_text(form: Form) -> str:
    table, rows = for_reading(form), []
    for label, *cells in table.itertuples(index=False):
        first, *rest = _wrapped(label.replace(INDENT, "    "))
        rows.append([first, *cells])
        rows += [[more] + [""] * len(cells) for more in rest]
    return text_table(pd.DataFrame(rows, columns=table.columns), notes=_notes(form))


def to_html(form: Form) -> str:
    return html_table(for_reading(form), notes=_notes(form), names=names_in(form))


def names_in(form: Form) -> list[object]:
    """The user's own words: columns, levels and classes."""
    levels = [level for column in form.schema.columns for level in column.levels]
    return [*form.schema.names, *levels, *form.target.classes]


def for_reading(form: Form) -> pd.DataFrame:
    """The table that is printed, as text."""
    if form.is_outline:
        return _lines_for_reading(form)
    return _classes_for_reading(form) if form.class_names else _rules_for_reading(form)


def labels(form: Form) -> list[str]:
    """Each term as it is printed: a line is indented under its parent."""
    if not form.is_outline:
        return [str(term) for term in form.terms]
    texts = []
    for line, (_, branch) in zip(form.terms, _parents(form.terms), strict=True):
        if branch == "if not":  # which would be read as denying the line's own test
            branch = f"if {_other_side(line.under[-1])}"
        lead = f"{INDENT * len(line.under)}{branch}: " if branch else ""
        texts.append(lead + line.tests[-1].wording)
    return texts


def footnotes(form: Form) -> list[str]:
    """How a total becomes the output, unless it is a grove's plain number."""
    target = form.target
    if target.is_multiclass:
        return [f"each class's probability = {form.link.formula}"]
    if form.kind == "scorecard":
        return [f"{replace(target, output='log_odds').text} = total"]
    if target.output is not None:
        return [f"{target.text} = {form.link.formula}"]
    return [f"prediction = {form.link.formula}"] if form.is_outline else []


def _notes(form: Form) -> list[str]:
    """With a word on new levels, if one gets another answer than its line seems to give."""
    tests = [line.tests[-1] for line in form.terms if form.is_outline]
    steps = [t for t in tests if isinstance(t, Condition) and t.codes and not t.column.pooled]
    if all(step.shown_levels()[0] != step.if_missing for step in steps):
        return footnotes(form)
    return [_NEW_LEVELS, *footnotes(form)]


def _other_side(step: Condition) -> str:
    """The opposite of the step above, without repeating a long set of levels."""
    text = step.wording
    if step.codes and len(text) - len(step.column.name) > _LONG_SET:
        are_named, _ = step.shown_levels()
        text = f"{step.column.name} is {'in' if are_named else 'not in'} that set"
    return f"{text} or blank" if step.if_missing else text


def _per_class(form: Form) -> list[tuple[str, Form]]:
    """Each class's suffix and its own total; or one total with no suffix."""
    named = [(f"[{name}]", form.for_class(i)) for i, name in enumerate(form.class_names)]
    return named or [("", form)]


def _weight_columns(form: Form) -> list[tuple[str, float, np.ndarray]]:
    """The name, the intercept and the weights of each such column of ``rules_``."""
    truths = {f"weight_{name}": truth for name, truth in _BRANCHES.items()}
    return [
        (name + suffix, float(one.intercept), one.weights[:, truth])
        for suffix, one in _per_class(form)
        for name, truth in ({"weight": TRUE} if form.is_outline else truths).items()
    ]


def _lines_for_reading(form: Form) -> pd.DataFrame:
    """All that it takes to work out a row by hand. Each number is exact."""
    tests = [line.tests[-1] for line in form.terms]
    table = {"line": ["start", *labels(form)]}
    for suffix, one in _per_class(form):
        adds = [
            _exact(weight) if test.is_step else f"0 to {_exact(weight)}"
            for test, weight in zip(tests, one.weights[:, TRUE], strict=True)
        ]
        table[f"adds{suffix}"] = [_exact(float(one.intercept)).removeprefix("+"), *adds]
    return pd.DataFrame(table | {"if blank": ["", *(test.blank_text for test in tests)]})


def _rules_for_reading(form: Form) -> pd.DataFrame:
    table = {"rule": ["(intercept)", *labels(form)]}
    branches = {"if true": TRUE, "if false": FALSE, "undecided": UNDECIDED}
    if not form.weights[:, FALSE].any():  # a scorecard
        del branches["if false"]
    for name, truth in branches.items():
        start = effect_texts([form.intercept], scale=form.scale)[0] if truth == TRUE else ""
        table[name] = [start, *effect_texts(form.weights[:, truth], sign=True, scale=form.scale)]
    return pd.DataFrame(table | {"support": ["", *map(_share_text, form.support)]})


def _classes_for_reading(form: Form) -> pd.DataFrame:
    """A column for each class and two rows for each rule, so that the table stays narrow."""
    rows = [["(intercept)", *effect_texts(form.intercept, scale=form.scale), ""]]
    for rule, weights, share in zip(labels(form), form.weights, form.support, strict=True):
        true = effect_texts(weights[TRUE], sign=True, scale=form.scale)
        undecided = effect_texts(weights[UNDECIDED], sign=True, scale=form.scale)
        rows += [[rule, *true, _share_text(share)], [f"{INDENT}if undecided", *undecided, ""]]
    return pd.DataFrame(rows, columns=["rule", *(name for name, _ in _per_class(form)), "support"])


def _parents(lines: list[Term]) -> list[tuple[int, str | None]]:
    places: dict[tuple[Any, ...], tuple[int, str]] = {}
    for number, line in enumerate(lines, 1):
        for branch, words in zip(line.branches, ("if so", "if not"), strict=False):
            places.setdefault(branch, (number, words))  # a later line may be this one's opposite
    return [places[line.under] if line.under else (0, None) for line in lines]


def _wrapped(label: str) -> list[str]:
    """A long set of levels goes on below its brace, and breaks only between two levels."""
    brace = _OWN_SET.search(label)
    if brace is None or len(label) <= _WIDTH:
        return [label]
    margin = " " * min(brace.end(), _WIDTH // 2)
    first, *others = _AFTER_A_LEVEL.split(label[brace.end() :])
    rows = [label[: brace.end()] + first]
    for level in others:
        if len(rows[-1]) + len(level) < _WIDTH:
            rows[-1] += f" {level}"
        else:
            rows.append(margin + level)
    return rows


def _exact(weight: float) -> str:
    return f"{float(weight):+}".removesuffix(".0")


def _share_text(share: float) -> str:
    if np.isnan(share):
        return ""
    return "<0.1%" if 0 < share < 0.0005 else f"{share:.1%}"
