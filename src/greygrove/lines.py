"""What a fitted list is made of: tests, and an outline's lines. A new kind of line is a Test."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Protocol, Self

import numpy as np

from greygrove.columns import Column
from greygrove.rules import OPPOSITE, TRUE, Condition, Rule, SqlWriter, date_text, value_text


class Test(Protocol):
    """A question about one column. Only a step, whose answer is yes or no, can have children."""

    is_step: ClassVar[bool]

    @property
    def column(self) -> Column: ...

    @property
    def breakpoints(self) -> tuple[float, ...]:
        """The cut or the knots."""

    @property
    def wording(self) -> str:
        """The text, without what a blank counts as."""

    @property
    def blank_text(self) -> str:
        """What a blank counts as."""

    @property
    def n_numbers(self) -> int:
        """The cuts, knots and level names that are printed."""

    def share(self, values: np.ndarray) -> np.ndarray:
        """From 0 to 1: how much of a line's weight each encoded row gets."""

    def answer(self, row: np.ndarray) -> str:
        """The share of one row, in words."""

    def moved(self, move: Callable[[Column, float], float]) -> Self:
        """With each breakpoint moved."""

    def parts(self) -> dict[str, Any]:
        """As the columns of ``rules_``."""

    def saved(self) -> dict[str, Any]:
        """As JSON."""

    def sql(self, writer: SqlWriter, weight: float) -> str:
        """The share times a weight."""


@dataclass(frozen=True)
class Slope:
    """Zero up to ``start``, straight up to one at ``end``, and flat beyond.

    A missing value counts as the value ``if_missing``.
    """

    column: Column
    start: float
    end: float
    if_missing: float

    is_step: ClassVar[bool] = False
    n_numbers: ClassVar[int] = 2

    @classmethod
    def from_saved(cls, saved: dict[str, Any], column: Column) -> Self:
        return cls(column, float(saved["start"]), float(saved["end"]), float(saved["if_missing"]))

    @property
    def breakpoints(self) -> tuple[float, ...]:
        return self.start, self.end

    @property
    def wording(self) -> str:
        start, end = (value_text(self.column, knot) for knot in (self.start, self.end))
        return f"{self.column.name} from {start} to {end}"

    @property
    def blank_text(self) -> str:
        return f"as {value_text(self.column, self.if_missing)}"

    def share(self, values: np.ndarray) -> np.ndarray:
        x = values[:, self.column.position].clip(self.start, self.end)
        x[np.isnan(x)] = self._blank_value
        return (x - self.start) / (self.end - self.start)

    def answer(self, row: np.ndarray) -> str:
        return f"{100 * self.share(row[None])[0]:.4g}% along"

    def moved(self, move: Callable[[Column, float], float]) -> Self:
        start, end = move(self.column, self.start), move(self.column, self.end)
        if start >= end:
            raise ValueError(f"The slope {self.wording!r} must still start before it ends.")
        return replace(self, start=start, end=end)

    def parts(self) -> dict[str, Any]:
        shown = {n: date_text(x) if self.column.is_date else x for n, x in self._knots.items()}
        return {"feature": self.column.name, "operator": "slope"} | shown

    def saved(self) -> dict[str, Any]:
        return {"column": self.column.position, "operator": "slope"} | self._knots

    def sql(self, writer: SqlWriter, weight: float) -> str:
        x, literal, width = writer.number(self.column), writer.literal, self.end - self.start
        blank = weight * ((self._blank_value - self.start) / width)
        return (
            f"CASE WHEN {x} IS NULL THEN {literal(blank)}"
            f" WHEN {x} <= {literal(self.start)} THEN {literal(0)}"
            f" WHEN {x} >= {literal(self.end)} THEN {literal(weight)}"
            f" ELSE ({x} - ({literal(self.start)})) * ({literal(weight / width)}) END"
        )

    @property
    def _blank_value(self) -> float:
        return min(max(self.if_missing, self.start), self.end)

    @property
    def _knots(self) -> dict[str, float]:
        return {"start": self.start, "end": self.end, "if_missing": self.if_missing}

    def __str__(self) -> str:
        return f"{self.wording} (missing {self.blank_text})"


# The kind of test that each saved operator stands for.
TESTS: dict[str, Any] = {"slope": Slope} | dict.fromkeys(OPPOSITE, Condition)


@dataclass(frozen=True)
class Line:
    """A test of one feature. It counts only for rows that meet all the conditions ``under`` it.

    Those are the steps above it, from the top down, each negated if the line is under "if not".
    """

    test: Condition | Slope
    under: tuple[Condition, ...] = ()

    def __hash__(self) -> int:
        # The search looks lines up all the time, and this much tells them apart.
        return hash((self.test.breakpoints, len(self.under)))

    @property
    def tests(self) -> tuple[Condition | Slope, ...]:
        """All that it asks, with the steps above it."""
        return (*self.under, self.test)

    @property
    def conditions(self) -> tuple[Condition | Slope]:
        """Its own tests, which a reader has to read."""
        return (self.test,)

    @property
    def columns(self) -> frozenset[Column]:
        return frozenset(test.column for test in self.tests)

    @cached_property
    def branches(self) -> tuple[tuple[Condition, ...], ...]:
        """What a line is ``under`` if it hangs from this one: if so, and if not."""
        if not isinstance(self.test, Condition):
            return ()
        return (*self.under, self.test), (*self.under, self.test.negated())

    def is_below(self, other: "Line") -> bool:
        """Whether ``other`` is this line's parent, or further above."""
        return self.under[: len(other.under) + 1] in other.branches

    def with_tests(self, tests: Sequence[Any]) -> Self:
        return replace(self, test=tests[-1], under=tuple(tests[:-1]))

    def share(self, values: np.ndarray) -> np.ndarray:
        share = self.test.share(values)
        for step in self.under:
            share *= step.holds(values)
        return share

    def adds(self, weights: np.ndarray, values: np.ndarray) -> np.ndarray:
        """What it adds to each encoded row's total."""
        return np.multiply.outer(self.share(values), weights[TRUE])

    def products(
        self, weights: np.ndarray, values: np.ndarray
    ) -> Iterator[tuple[float, list[np.ndarray]]]:
        """``adds``, but for a constant, as a sum of weights times one factor for each test."""
        yield weights[TRUE], [test.share(values) for test in self.tests]

    def answer(self, row: np.ndarray) -> str:
        is_reached = all(step.holds(row[None])[0] for step in self.under)
        return self.test.answer(row) if is_reached else "not reached"

    def saved(self) -> dict[str, Any]:
        return {"conditions": [self.test.saved()], "under": [step.saved() for step in self.under]}

    def sql(self, writer: SqlWriter, weights: np.ndarray) -> str:
        value = self.test.sql(writer, float(weights[TRUE]))
        for step in reversed(self.under):
            value = step.choice_sql(writer, value, writer.literal(0))
        return value

    def text(self, word: Callable[[Any], str]) -> str:
        """With each test put as ``word`` puts it."""
        above = " and ".join(map(word, self.under))
        return f"{word(self.test)}, if {above}" if above else word(self.test)

    def __str__(self) -> str:
        return self.text(lambda test: test.wording)


# A product of tests, with a weight for each truth. Line documents what both kinds offer.
Term = Rule | Line


def columns_of(terms: Iterable[Term]) -> set[Column]:
    return {column for term in terms for column in term.columns}


def breakpoints_of(tests: Iterable[Test]) -> list[float]:
    """The cuts and knots, in order."""
    return sorted({x for test in tests for x in test.breakpoints})


def with_test(lines: tuple[Line, ...], old: Line, test: Condition | Slope) -> tuple[Line, ...]:
    """The lines with another test in one of them, and so above those that hang from it."""
    new, depth = Line(test, old.under), len(old.under) + 1
    new_branch = dict(zip(old.branches, new.branches, strict=False))

    def updated(line: Line) -> Line:
        if line.is_below(old):
            return Line(line.test, new_branch[line.under[:depth]] + line.under[depth:])
        return new if line == old else line

    return tuple(map(updated, lines))
