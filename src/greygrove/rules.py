"""Conditions and rules: the same objects are fitted, printed, saved and applied."""

import json
import math
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from itertools import pairwise
from typing import Any, ClassVar, Literal, Protocol, Self

import numpy as np
import pandas as pd

from greygrove.columns import UNSEEN, Column, Level

# In this order, "and" is the minimum, as in SQL.
FALSE, UNDECIDED, TRUE = 0, 1, 2
TRUTH_NAMES = ("false", "undecided", "true")

Operator = Literal["<", ">=", "in", "not in", "is missing", "is not missing"]
OPPOSITE: dict[Operator, Operator] = {"<": ">=", "in": "not in", "is missing": "is not missing"}
OPPOSITE |= {negative: positive for positive, negative in OPPOSITE.items()}

_PLAIN_LEVEL = re.compile(r'[^\s,{}"]([^,{}"\x00-\x1f]*[^\s,{}"])?')


class SqlWriter(Protocol):
    """What a test needs from a dialect."""

    def literal(self, number: float) -> str: ...
    def number(self, column: Column) -> str: ...
    def predicate(self, condition: Any) -> str: ...


@dataclass(frozen=True)
class Condition:
    """A test of one column.

    ``cut`` goes with ``<`` and ``>=``, and ``codes`` (positions among the column's levels) with
    ``in`` and ``not in``. ``if_missing`` is the answer for a missing value; None is undecided.
    """

    column: Column
    operator: Operator
    cut: float | None = None
    codes: tuple[int, ...] = ()
    if_missing: bool | None = None

    is_step: ClassVar[bool] = True

    @classmethod
    def from_saved(cls, saved: dict[str, Any], column: Column) -> Self:
        cut = float(saved["cut"]) if saved["operator"] in ("<", ">=") else None
        codes = tuple(map(int, saved["codes"]))
        return cls(column, saved["operator"], cut, codes, saved["if_missing"])

    @property
    def is_about_blanks(self) -> bool:
        return self.operator in ("is missing", "is not missing")

    @property
    def breakpoints(self) -> tuple[float, ...]:
        return () if self.cut is None else (self.cut,)

    @property
    def wording(self) -> str:
        return str(replace(self, if_missing=None))

    @property
    def blank_text(self) -> str:
        return "yes" if self.if_missing or self.operator == "is missing" else "no"

    @property
    def n_numbers(self) -> int:
        return len(self.shown_levels()[1]) if self.codes else len(self.breakpoints)

    def negated(self) -> "Condition":
        """True where this is false, and undecided where this is undecided."""
        if_missing = None if self.if_missing is None else not self.if_missing
        return Condition(self.column, OPPOSITE[self.operator], self.cut, self.codes, if_missing)

    def truth(self, values: np.ndarray) -> np.ndarray:
        """``TRUE``, ``FALSE`` or ``UNDECIDED`` for each encoded row."""
        return self.truth_of(values[:, self.column.position])

    def truth_of(self, x: np.ndarray) -> np.ndarray:
        """The same, for encoded values of this condition's own column."""
        missing = np.isnan(x)
        if self.is_about_blanks:
            return (missing == (self.operator == "is missing")) * np.int8(TRUE)
        hit = np.isin(x, self.codes) if self.cut is None else x < self.cut
        truth = (hit if self.operator in ("<", "in") else ~hit) * np.int8(TRUE)
        truth[missing] = UNDECIDED if self.if_missing is None else TRUE * self.if_missing
        if self.column.has_levels:
            truth[x == UNSEEN] = UNDECIDED
        return truth

    def holds(self, values: np.ndarray) -> np.ndarray:
        """As a step, which always has an answer: a new level gets that of a missing value."""
        truth = self.truth(values)
        return truth != FALSE if self.if_missing else truth == TRUE

    def share(self, values: np.ndarray) -> np.ndarray:
        return self.holds(values).astype(float)

    def answer(self, row: np.ndarray) -> str:
        return "true" if self.holds(row[None])[0] else "false"

    def moved(self, move: Callable[[Column, float], float]) -> Self:
        return self if self.cut is None else replace(self, cut=move(self.column, self.cut))

    def parts(self) -> dict[str, Any]:
        column = self.column
        parts: dict[str, Any] = {"feature": column.name, "operator": self.operator}
        if self.is_about_blanks:
            return parts
        parts["if_missing"] = {None: "undecided", True: "true", False: "false"}[self.if_missing]
        if not column.has_levels:
            assert self.cut is not None
            return parts | {"cut": date_text(self.cut) if column.is_date else self.cut}
        inside, outside = self.levels(), self.negated().levels()
        if not column.pooled:
            return parts | {"operator": "in", "levels": inside, "other_levels": outside}
        return parts | {"levels": inside if self.operator == "in" else outside}

    def saved(self) -> dict[str, Any]:
        return vars(self) | {"column": self.column.position}

    def sql(self, writer: SqlWriter, weight: float) -> str:
        return self.choice_sql(writer, writer.literal(weight), writer.literal(0))

    def choice_sql(self, writer: SqlWriter, if_so: str, if_not: str) -> str:
        """One of two expressions, by :meth:`holds`. A blank or a new level ends up under ELSE."""
        if self.if_missing:
            return f"CASE WHEN {writer.predicate(self.negated())} THEN {if_not} ELSE {if_so} END"
        return f"CASE WHEN {writer.predicate(self)} THEN {if_so} ELSE {if_not} END"

    def levels(self) -> list[Level]:
        """The named levels for which the condition is true."""
        truth = self.truth_of(np.arange(len(self.column.levels), dtype=float))
        return [self.column.levels[code] for code in np.flatnonzero(truth == TRUE)]

    def comparison(self) -> tuple[str, str]:
        """The operator and the cut as they are shown, such as ``("<=", "0.15")``."""
        assert self.cut is not None
        text, is_below = cut_text(self.column, self.cut)
        return {"<": "<=", ">=": ">"}[self.operator] if is_below else self.operator, text

    def __str__(self) -> str:
        if self.is_about_blanks:
            return f"{self.column.name} {self.operator}"
        test = self._membership() if self.cut is None else " ".join(self.comparison())
        return f"{self.column.name} {test}{_missing_text(self.if_missing)}"

    def shown_levels(self) -> tuple[bool, list[Level]]:
        """Whether the text names the levels inside, and those that it names."""
        inside, outside = self.levels(), self.negated().levels()
        name_inside = self.operator == "in" if self.column.pooled else len(inside) <= len(outside)
        return name_inside, inside if name_inside else outside

    def _membership(self) -> str:
        name_inside, levels = self.shown_levels()
        shown = [level_text(level) for level in levels]
        if len(shown) == 1:
            return f"{'=' if name_inside else '!='} {shown[0]}"
        return f"{'in' if name_inside else 'not in'} {{{', '.join(shown)}}}"


@dataclass(frozen=True)
class Rule:
    """A conjunction of conditions: false if one is false, else undecided if one is."""

    conditions: tuple[Condition, ...]

    # Unlike a line, it hangs under nothing, and nothing hangs under it.
    under: ClassVar[tuple[()]] = ()
    branches: ClassVar[tuple[()]] = ()

    @classmethod
    def of(cls, conditions: Iterable[Condition]) -> "Rule":
        """The conjunction, with conditions that repeat a column and a direction merged."""
        merged: dict[tuple[int, str], Condition] = {}
        for new in conditions:
            key = (new.column.position, new.operator.replace("not in", "in"))
            merged[key] = _both(merged[key], new) if key in merged else new
        return cls(tuple(merged.values()))

    @classmethod
    def bands(cls, column: Column, cuts: Iterable[float]) -> list["Rule"]:
        """A rule for each stretch that ascending cuts leave. Without a cut, it has no condition."""
        bounds = (
            (Condition(column, ">=", low), Condition(column, "<", high))
            for low, high in pairwise([None, *cuts, None])
        )
        return [cls(tuple(c for c in both if c.cut is not None)) for both in bounds]

    @property
    def tests(self) -> tuple[Condition, ...]:
        return self.conditions

    @property
    def columns(self) -> frozenset[Column]:
        return frozenset(condition.column for condition in self.conditions)

    def with_tests(self, tests: Sequence[Any]) -> Self:
        return replace(self, conditions=tuple(tests))

    def truth(self, values: np.ndarray) -> np.ndarray:
        """``TRUE``, ``FALSE`` or ``UNDECIDED`` for each encoded row."""
        truths = (condition.truth(values) for condition in self.conditions)
        return reduce(np.minimum, truths, np.full(len(values), TRUE, np.int8))

    def share(self, values: np.ndarray) -> np.ndarray:
        return (self.truth(values) == TRUE).astype(float)

    def adds(self, weights: np.ndarray, values: np.ndarray) -> np.ndarray:
        return weights.take(self.truth(values), axis=0)

    def products(
        self, weights: np.ndarray, values: np.ndarray
    ) -> Iterator[tuple[float, list[np.ndarray]]]:
        truths = [condition.truth(values) for condition in self.conditions]
        for lower, higher in pairwise((FALSE, UNDECIDED, TRUE)):
            yield weights[higher] - weights[lower], [truth >= higher for truth in truths]

    def answer(self, row: np.ndarray) -> str:
        return TRUTH_NAMES[self.truth(row[None])[0]]

    def saved(self) -> dict[str, Any]:
        return {"conditions": [condition.saved() for condition in self.conditions]}

    def sql(self, writer: SqlWriter, weights: np.ndarray) -> str:
        is_true = " AND ".join(writer.predicate(c) for c in self.conditions)
        is_false = " OR ".join(writer.predicate(c.negated()) for c in self.conditions)
        false, undecided, true = map(writer.literal, weights)
        return f"CASE WHEN {is_true} THEN {true} WHEN {is_false} THEN {false} ELSE {undecided} END"

    def __str__(self) -> str:
        parts: dict[Condition, str] = {c: str(c) for c in self.conditions}
        upper_bounds = {c.column.position: c for c in self.conditions if c.operator == "<"}
        for lower in self.conditions:
            if lower.operator == ">=" and (upper := upper_bounds.get(lower.column.position)):
                parts[upper] = _interval_text(lower, upper)
                del parts[lower]
        return " and ".join(parts.values()) or "always"


def cell_text(column: Column, x: float) -> str:
    """An encoded value in words."""
    if np.isnan(x):
        return "blank"
    if not column.has_levels:
        return value_text(column, float(x))
    if x == UNSEEN or x == len(column.levels):
        return "another level" if column.pooled else "a new level"
    return str(column.levels[int(x)])


def value_text(column: Column, value: float) -> str:
    """An encoded number or date, exactly."""
    if column.is_date:
        return date_text(value) + (" UTC" if column.kind == "utc" else "")
    return _number_text(value)


def cut_text(column: Column, cut: float) -> tuple[str, bool]:
    """The value by which a cut is shown, and whether that value is itself below the cut."""
    if column.kind == "ordered":
        return level_text(column.levels[math.ceil(cut) - 1]), True
    if column.is_date:
        return value_text(column, cut), False
    # A midpoint such as 0.15000000000000002 is one float away from a short number.
    short = 0.0 if cut == just_above(0) else float(f"{cut:.15g}")
    if cut == just_above(short):
        return _number_text(short), True
    return _number_text(short if short == math.nextafter(cut, math.inf) else cut), False


def just_above(number: float) -> float:
    """The next float; after zero, the first that every database can hold."""
    return math.nextafter(number, math.inf) if number else sys.float_info.min


def date_text(seconds: float) -> str:
    """An encoded date in ISO form, without a time of day at midnight."""
    return str(pd.Timestamp(round(seconds * 1e6), unit="us")).removesuffix(" 00:00:00")


def _missing_in_both(first: Condition, second: Condition) -> bool | None:
    answers = (first.if_missing, second.if_missing)
    if False in answers:
        return False
    return None if None in answers else True


def _both(first: Condition, second: Condition) -> Condition:
    """One condition for two on the same column that point the same way."""
    if first.is_about_blanks:
        return first
    both = replace(first, if_missing=_missing_in_both(first, second))
    if first.cut is not None and second.cut is not None:
        tighter = min if first.operator == "<" else max
        return replace(both, cut=tighter(first.cut, second.cut))
    if first.operator == second.operator == "not in":
        return replace(both, codes=tuple(sorted({*first.codes, *second.codes})))
    shared = set(first.levels()) & set(second.levels())
    codes = tuple(code for code, level in enumerate(first.column.levels) if level in shared)
    return replace(both, operator="in", codes=codes)


def _interval_text(lower: Condition, upper: Condition) -> str:
    above, start = lower.comparison()
    span = f"{start} {above.replace('>', '<')} {lower.column.name} {' '.join(upper.comparison())}"
    return span + _missing_text(_missing_in_both(lower, upper))


def _missing_text(if_missing: bool | None) -> str:
    return {None: "", True: " (or missing)", False: " (not missing)"}[if_missing]


def _number_text(number: float) -> str:
    return repr(number + 0.0).removesuffix(".0")


def level_text(level: Level) -> str:
    """A level, in quotes if it could be misread in a list."""
    text = str(level)
    return text if _PLAIN_LEVEL.fullmatch(text) else json.dumps(text, ensure_ascii=False)
