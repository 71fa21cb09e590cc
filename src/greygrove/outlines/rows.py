"""The rows that an outline is fitted to, and samples of them that do not depend on their order."""

import math
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property, wraps
from typing import Any, NamedTuple, TypeVar

import numpy as np

from greygrove._engine.kernels import kernel
from greygrove._engine.threads import blocks, over_parts, slices, unlocked_property
from greygrove._engine.training import GOLDEN, column_order, row_keys
from greygrove.columns import Column
from greygrove.lines import Line, Slope
from greygrove.links import Link
from greygrove.rules import Condition

# Up to so many rows, what a line gives for each is kept. Longer tables go by in such parts.
PART_ROWS = 1 << 15
_MAX_KEPT = 500
# A cut that a sample gave is not off by more than so many of its values.
_NEAR = 8
T = TypeVar("T")


def remembered(
    most: int = _MAX_KEPT,
) -> Callable[[Callable[["Rows", Any], T]], Callable[["Rows", Any], T]]:
    """Keep so many results with the rows. Unlike ``lru_cache``, this does not keep rows alive."""

    def decorate(function: Callable[["Rows", Any], T]) -> Callable[["Rows", Any], T]:
        @wraps(function)
        def remembering(rows: "Rows", argument: Any) -> T:
            kept = rows.results[function]
            if (result := kept.get(argument)) is None:
                result = function(rows, argument)
                if len(kept) >= most:
                    del kept[next(iter(kept))]
                if not rows.is_long:
                    kept[argument] = result
            return result

        return remembering

    return decorate


class Span(NamedTuple):
    """Short numbers just around a column's finite values, and whether those are whole or repeat."""

    low: float
    high: float
    is_whole: bool
    has_ties: bool

    def holds(self, knots: Any) -> Any:
        """Whether a knot, or each of them, lies among the values. One at an end says nothing."""
        return (self.low < knots) & (knots < self.high)


@dataclass(eq=False)
class Rows:
    """Encoded ``values`` with outputs ``y``, classes by rows.

    ``weights`` count in the loss. ``real`` counts towards the fewest rows on a line's either side.
    A sample's weights make it stand for its ``source``, but it holds only ``n_seen`` rows.
    """

    values: np.ndarray
    y: np.ndarray
    weights: np.ndarray
    real: np.ndarray
    n_seen: float
    source: "Rows | None" = None
    results: dict[Callable, dict] = field(default_factory=lambda: defaultdict(dict), init=False)

    def __len__(self) -> int:
        return len(self.values)

    @property
    def is_long(self) -> bool:
        """Whether the rows have to go by in parts."""
        return len(self) > PART_ROWS

    def over_parts(self, work: Callable[["Rows"], T]) -> list[T]:
        """``work`` on each part. The parts do not depend on the threads."""

        def on(part: slice) -> T:
            values, y = self.values[part], self.y[:, part]
            return work(Rows(values, y, self.weights[part], self.real[part], self.n_seen))

        return over_parts(on, slices(len(self), PART_ROWS))

    @remembered(most=1)
    def design(self, lines: tuple[Line, ...]) -> np.ndarray:
        """Ones for the intercept, and then each line's shares."""
        design = np.empty((1 + len(lines), len(self)))
        design[0] = 1
        for share, line in zip(design[1:], lines, strict=True):
            if isinstance(test := line.test, Slope):
                x, reached = self.column(test.column.position), self.reached(line.under)
                _ramp(x, reached, test.start, test.end, test.if_missing, share)
            else:
                share[:] = self.reached(line.branches[0])
        return design

    @unlocked_property
    def only_real(self) -> "Rows":
        """Without the synthetic rows."""
        return self.take(np.flatnonzero(self.real))

    def take(self, at: np.ndarray) -> "Rows":
        """Some of the rows."""
        weights = self.weights[at]
        n_seen = self.n_seen * weights.sum() / self.weights.sum()
        return Rows(self.values[at], self.y[:, at], weights, self.real[at], n_seen, self)

    def share(self, line: Line) -> np.ndarray:
        """What ``line.share`` gives for these rows."""
        return self.design((line,))[1]

    @remembered()
    def reached(self, under: tuple[Condition, ...]) -> np.ndarray:
        """Whether each row meets all the conditions."""
        if not under:
            return np.ones(len(self), bool)
        return self.reached(under[:-1]) & under[-1].holds(self.values)

    @remembered()
    def positions(self, under: tuple[Condition, ...]) -> np.ndarray:
        """The rows that do."""
        return np.flatnonzero(self.reached(under))

    @remembered()
    def column(self, position: int) -> np.ndarray:
        """One column's values."""
        return self.values[:, position].copy()

    @remembered()
    def order(self, position: int) -> np.ndarray:
        """The rows by a column's rising values, missing ones last."""
        return np.argsort(self.column(position))

    @remembered()
    def codes(self, column: Column) -> np.ndarray:
        """Each row's level. After the named ones come the pooled ones, and then missing values."""
        x = self.column(column.position)
        return np.where(x >= 0, x, len(column.levels) + 1).astype(int)

    @unlocked_property
    def spans(self) -> list[Span]:
        """For each column of the whole table."""
        return _spans(self) if self.source is None else self.source.spans

    @remembered()
    def plausible_totals(self, link: Link) -> tuple[np.ndarray, np.ndarray]:
        """The least and the most that each row's total should be."""
        return link.plausible_totals(self.y)

    @remembered()
    def saturated_deviance(self, link: Link) -> np.ndarray:
        """The deviance that even a perfect fit has."""
        return link.saturated_deviance(self.y)

    def sample(self, n_rows: int, errors: np.ndarray) -> "Rows":
        """About so many distinct rows in an order of their own, weighted to stand for all.

        Half of a row's chance is its share of the ``errors``, so that a few rows that matter a
        lot are not left out. Equal rows merge, which makes a weight the same as a repeat.
        """
        order, firsts, keys = self._distinct
        weights, real, errors = (
            np.add.reduceat(amounts[order], firsts)
            for amounts in (self.weights, self.real, self.weights * errors)
        )
        chances = np.ones(len(firsts))
        if len(firsts) > n_rows:
            shares = (weights / weights.sum() + real / real.sum()) / 2
            shares += errors / (errors.sum() or 1)
            for _ in range(4):  # a chance ends at one, and what that cuts off goes to the others
                shares *= n_rows / shares.clip(max=1).sum()
            chances = shares.clip(max=1)
        kept = keys / 2.0**64 <= chances
        rows, chances = order[firsts[kept]], chances[kept]
        values = np.empty((len(rows), self.values.shape[1]), order="F")
        over_parts(lambda at: np.copyto(values[at], self.values[rows[at]]), blocks(*values.shape))
        y, weights = self.y.take(rows, axis=1), weights[kept]
        return Rows(values, y, weights / chances, real[kept] / chances, weights.sum(), self)

    def with_all_near(self, position: int, cut: float) -> "Rows":
        """This sample, but with all of its source's rows around a cut, unless those are many."""
        source = self.source
        assert source is not None
        x, everyone = self.column(position), source.column(position)
        values = np.unique(x[~np.isnan(x)])
        at = np.searchsorted(values, cut)
        low = values[at - _NEAR] if at >= _NEAR else -np.inf
        high = values[at + _NEAR] if at + _NEAR < len(values) else np.inf
        near = np.flatnonzero((low < everyone) & (everyone < high))
        if len(self) + len(near) > PART_ROWS:
            return self
        one, other = self.take(np.flatnonzero(~((low < x) & (x < high)))), source.take(near)
        table, y = np.vstack([one.values, other.values]), np.hstack([one.y, other.y])
        weights, real = np.append(one.weights, other.weights), np.append(one.real, other.real)
        return Rows(table, y, weights, real, self.n_seen, source)

    @property
    def n_distinct(self) -> int:
        """The number of rows, repeats apart."""
        return len(self._distinct[1])

    @cached_property
    def column_order(self) -> list[int]:
        """The columns' positions, in an order that depends on nothing but what they hold."""
        return column_order(self.values, self.y[0], self.weights)

    @cached_property
    def _distinct(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        keys = row_keys(self.values, self.column_order)
        order = np.lexsort((*self.y, keys))
        changes = np.diff(keys[order]).astype(bool) | np.diff(self.y[:, order]).any(axis=0)
        firsts = np.flatnonzero(np.append(True, changes))
        drawn = keys[order[firsts]]
        # Rows that differ in their output alone must not all share one fate.
        repeats = np.arange(len(drawn)) - np.searchsorted(drawn, drawn)
        return order, firsts, drawn + repeats.astype(np.uint64) * GOLDEN


@kernel
def _ramp(
    x: np.ndarray, reached: np.ndarray, start: float, end: float, blank: float, share: np.ndarray
) -> None:
    for row in range(len(x)):
        value = blank if np.isnan(x[row]) else x[row]
        share[row] = (min(max(value, start), end) - start) / (end - start) * reached[row]


def _spans(rows: Rows) -> list[Span]:
    def extremes(block: slice) -> tuple[Any, ...]:
        x = np.where(np.isinf(rows.values[block]), np.nan, rows.values[block])
        return np.fmin.reduce(x), np.fmax.reduce(x), (x > np.floor(x)).any(axis=0)

    lows, highs, fractions = zip(*over_parts(extremes, blocks(*rows.values.shape)), strict=True)
    low, high, is_whole = np.fmin.reduce(lows), np.fmax.reduce(highs), ~np.any(fractions, axis=0)
    # In a longer table, a short cut nearly always lies on a value or among close ones.
    order, firsts, _ = rows._distinct
    some = order[firsts[:PART_ROWS]]
    some = some[rows.real[some] > 0]
    spans = []
    for position, (least, most) in enumerate(zip(low.tolist(), high.tolist(), strict=True)):
        x = rows.values[some, position]
        x = x[~np.isnan(x)]
        has_ties = len(np.unique(x)) <= 0.9 * len(x)
        if 0 < most - least < math.inf:
            decimals = 2 - math.floor(math.log10(most - least))
            least, most = -_rounded_up(-least, decimals) + 0.0, _rounded_up(most, decimals)
        spans.append(Span(least, most, bool(is_whole[position]), has_ties))
    return spans


def _rounded_up(value: float, decimals: int) -> float:
    nearest = round(value, decimals)
    return nearest if nearest >= value else round(nearest + 10.0**-decimals, decimals)
