"""Each row's main reasons, feature by feature."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from itertools import combinations
from math import comb, prod
from typing import Any, Literal

import numpy as np
import pandas as pd

from greygrove._checks import one_of, whole_number
from greygrove._display import shortened
from greygrove._types import Label, Model, Table
from greygrove.columns import Column
from greygrove.fitted.form import Form, FormMixin
from greygrove.fitted.marginals import N_TYPICAL
from greygrove.frames import as_frame
from greygrove.lines import Term, breakpoints_of
from greygrove.models import class_position
from greygrove.rules import cell_text

_RANDOM_STARTS = 2000
# An effect below this share of the largest weight is rounding error.
_NEGLIGIBLE = 1e-12

Wording = str | Callable[[Any], str]


class ReasonsMixin(FormMixin):
    def reasons(
        self,
        X: Table,
        *,
        k: int = 4,
        reference: Table | Literal["best"] | None = None,
        model: Model = None,
        threshold: float | None = None,
        target_class: Label = None,
        words: Mapping[Label, Wording] | None = None,
    ) -> pd.DataFrame:
        """The features that do most to give each row its decision, in words.

        Parameters
        ----------
        X, k
            The rows, and the most reasons for each.
        reference
            Rows to compare with; by default the typical training rows. ``"best"`` is the row that
            the rules put furthest on the other side, which also serves where no reason is left.
        model
            The model, or its outputs on ``X``. The decision is then the model's.
        threshold
            As for :func:`check`. For a plain number without one, the reasons say why it is high, or
            why it is above or below the average of the given rows.
        target_class
            Give every row its reasons for this class, whatever its decision.
        words
            For a feature, its name in a letter, or a function from its value to the whole reason.

        Returns
        -------
        DataFrame
            A row for each row of ``X``: the ``decision``, with a model whether the explanation
            ``disagrees``, then ``reason_1``, ``feature_1``, ``effect_1`` and so on, and the
            ``reference`` in words. An effect is on the scale of the total, and is positive.

        Notes
        -----
        The default reference comes from each column's stored quantiles, with the columns taken as
        independent. A JSON file of format 1 or 2 has none, and gets ``"best"``. A number is called
        high if a lower value would help the row and no higher one would, and low in the opposite
        case. Otherwise the reason gives only the value.
        """
        form, k = Form.of(self).knowing(model), whole_number(k, "k", most=1000)
        wordings = {form.column(name): text for name, text in (words or {}).items()}
        values, target, references = form.encode(X), form.target, _references(form, reference)
        if target.output is None and threshold is None:
            threshold = -np.inf
            if reference is not None and not isinstance(reference, str):
                threshold = float(form.predict(references[0][1]).mean())

        margins = target.margins(form.predict(values), threshold)
        decisions = by_rules = margins.argmax(axis=1)
        if model is not None:
            decisions = target.decide(form.output_of(model, X), threshold)
        table: dict[str, Any] = {}
        if threshold != -np.inf:
            table["decision"] = pd.Series(target.classes).to_numpy()[decisions]
            if model is not None:
                table["disagrees"] = decisions != by_rules
        if target_class is not None:
            place = class_position(np.array(target.classes, object), target_class)
            decisions = np.full(len(values), place)

        effects, sides, compared_with = _effects(form, values, decisions, margins, references)
        cells, places = as_frame(X), form.schema.places(X, needed=form.columns)
        ranks = np.argsort(-effects, axis=1, kind="stable").argsort(axis=1)
        texts, features = np.full((2, k, len(values)), None, object)
        sizes = np.full((k, len(values)), np.nan)
        for j, column in enumerate(form.columns):
            rows = np.flatnonzero((ranks[:, j] < k) & (effects[:, j] > 0))
            wording, slots = wordings.get(column, column.name), (ranks[rows, j], rows)
            given, cuts = cells.iloc[rows, places[column]], breakpoints_of(form.tests_on(column))
            texts[slots] = [
                _sentence(column, wording, cell, values[row, column.position], sides[row, j], cuts)
                for row, cell in zip(rows, given, strict=True)
            ]
            features[slots], sizes[slots] = column.name, effects[rows, j]
        for rank in range(k):
            table[f"reason_{rank + 1}"] = texts[rank]
            table[f"feature_{rank + 1}"] = features[rank]
            table[f"effect_{rank + 1}"] = sizes[rank]
        table["reference"] = compared_with
        return pd.DataFrame(table, X.index if isinstance(X, pd.DataFrame) else None)


def _references(form: Form, reference: Table | None) -> list[tuple[str, np.ndarray]]:
    """The name and the encoded rows of what is compared with before the best case, if anything."""
    if isinstance(reference, str):
        one_of(reference, "reference, unless it is a table,", ["best"])
        return []
    if reference is not None:
        rows = form.encode(reference)
        noun = "row" if len(rows) == 1 else "rows"
        return [(f"the average of {len(rows):,} given {noun}", rows)]
    return [("the average training row", typical_rows(form))] if form.marginals else []


def typical_rows(form: Form) -> np.ndarray:
    """Encoded rows in which each column of the terms is spread as in training, independently."""
    rng, rows = np.random.default_rng(0), np.zeros((N_TYPICAL, len(form.schema.columns)))
    for column in form.columns:
        rows[:, column.position] = rng.permutation(form.typical_values(column))
    return rows


def _effects(
    form: Form,
    values: np.ndarray,
    decisions: np.ndarray,
    margins: np.ndarray,
    references: list[tuple[str, np.ndarray]],
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Rows by columns, the effects and their sides; and the name of each row's reference."""
    classes, rivals = form.target.classes, 1 - decisions
    if len(classes) > 2:
        is_decided = np.arange(len(classes)) == decisions[:, None]
        rivals = np.where(is_decided, -np.inf, margins).argmax(axis=1)
    effects, sides = np.zeros((2, len(values), len(form.columns)))
    compared_with = np.empty(len(values), object)
    for decision, rival in np.unique([decisions, rivals], axis=1).T:
        lead = form.lead(decision, rival)
        rows = np.flatnonzero((decisions == decision) & (rivals == rival))
        for j, column in enumerate(form.columns):
            sides[rows, j] = _sides(lead, column, values[rows])
        best = f"the best case for {classes[rival]!r}"
        if form.target.output is None:
            best = f"the {classes[rival]}est case"
        for name, base in [*references, (best, _lowest_row(lead))]:
            effects[rows] = shares(lead, form.columns, values[rows], base)
            compared_with[rows] = name
            rows = rows[~(effects[rows] > 0).any(axis=1)]
    return effects, sides, compared_with


def shares(form: Form, columns: list[Column], values: np.ndarray, base: np.ndarray) -> np.ndarray:
    """Rows by columns: Shapley values, which add up to a row's total less the mean of ``base``.

    A rule is a sum of products with one factor a column. So its mean, when some columns are a
    row's own and the others come from ``base``, is the row's factors times the mean of the rest.
    """
    found = np.zeros((len(values), len(columns)))
    for term, weights in zip(form.terms, form.weights, strict=True):
        of_rows, of_base = _products(term, weights, values), _products(term, weights, base)
        for (weight, own), (_, theirs) in zip(of_rows, of_base, strict=True):
            n = len(own)
            for some in (s for size in range(n + 1) for s in combinations(own, size)):
                rest = np.mean(prod(theirs[c] for c in own if c not in some))
                worth = weight * rest * prod(own[c] for c in some) / n
                for column in own:
                    if column in some:
                        found[:, columns.index(column)] += worth / comb(n - 1, len(some) - 1)
                    else:
                        found[:, columns.index(column)] -= worth / comb(n - 1, len(some))
    found[np.abs(found) <= _NEGLIGIBLE * np.abs(form.weights).max(initial=0)] = 0
    return found


def _products(
    term: Term, weights: np.ndarray, values: np.ndarray
) -> Iterator[tuple[float, dict[Column, np.ndarray]]]:
    for weight, factors in term.products(weights, values):
        by_column: dict[Column, Any] = {}
        for test, factor in zip(term.tests, factors, strict=True):
            by_column[test.column] = by_column.get(test.column, 1.0) * factor
        yield weight, by_column


def _corners(form: Form, column: Column) -> np.ndarray:
    """The values of a number or date between which the total is straight."""
    cuts = breakpoints_of(form.tests_on(column)) or [0.0]
    return np.append(cuts, np.nextafter(cuts, -np.inf))


def _sides(lead: Form, column: Column, rows: np.ndarray) -> np.ndarray:
    """1 where only a lower value would shrink a row's lead, -1 where only a higher, or else 0."""
    lower_helps, higher_helps = np.zeros((2, len(rows)), int)
    if not column.has_levels:
        own = [place for place, term in enumerate(lead.terms) if column in term.columns]
        part = replace(lead, terms=[lead.terms[i] for i in own], weights=lead.weights[own])
        x, moved = rows[:, column.position], np.array(rows, order="F")
        to_beat = part.total(rows) - _NEGLIGIBLE * part.scale
        for corner in _corners(part, column):
            moved[:, column.position] = corner
            helps = part.total(moved) < to_beat
            lower_helps |= helps & (corner < x)
            higher_helps |= helps & (corner > x)
    return lower_helps - higher_helps


def _lowest_row(form: Form) -> np.ndarray:
    """The best of many rows, improved a column at a time. It is exact where no rule joins two."""
    options = {}
    for column in form.columns:
        x = _corners(form, column)
        if column.has_levels:
            x = np.arange(len(column.levels) + column.pooled or 1)
        # Nobody should be told that a blank would have been better, unless a rule says just that.
        if any(getattr(test, "is_about_blanks", False) for test in form.tests_on(column)):
            x = np.append(x, np.nan)
        options[column.position] = x
    rng, rows = np.random.default_rng(0), np.zeros((_RANDOM_STARTS, len(form.schema.columns)))
    for position, x in options.items():
        rows[:, position] = rng.choice(x, _RANDOM_STARTS)
    best = rows[[form.total(rows).argmin()]]
    for _ in range(2):
        for position, x in options.items():
            rows = best.repeat(len(x), axis=0)
            rows[:, position] = x
            best = rows[[form.total(rows).argmin()]]
    return best


def _sentence(
    column: Column, wording: Wording, cell: Any, x: float, side: float, cuts: list[float]
) -> str:
    if callable(wording):
        return wording(cell)
    if np.isnan(x):
        return f"{wording} is not given"
    if column.has_levels:
        return f"{wording} is {cell}"
    if column.is_date:
        shown, word = str(cell).removesuffix(" 00:00:00"), "late" if side > 0 else "early"
    else:
        shown = cell_text(column, shortened(float(x), cuts))
        word = "high" if side > 0 else "low"
    return f"{wording} is {word} ({shown})" if side else f"{wording} is {shown}"
