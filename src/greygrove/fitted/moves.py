"""The changes to one row that are worth trying: new values of a column, and levels of a one-hot."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from greygrove._types import Label
from greygrove.columns import DAY, Column, Extent
from greygrove.fitted.marginals import Marginal
from greygrove.lines import Test, breakpoints_of
from greygrove.rules import TRUE, UNDECIDED, Condition, Rule, cell_text

# Where any value may matter, so many quantiles of the reference rows are tried first.
_QUANTILES = 24
_MAX_BETWEEN = 1000
# A number that is not whole may go this share of its change too far.
_EXCESS = 0.01


class Move(NamedTuple):
    """New encoded values for one feature, which is known by the position of its first column."""

    feature: int
    values: dict[Column, float]
    cost: float


@dataclass(frozen=True)
class Options:
    """What may be proposed in a column whose value is ``cell``, or encoded ``now``.

    ``reference`` is the sorted values of the user's rows. With ``any_value_matters``, a slope or a
    model reads the column, and not steps alone.
    """

    column: Column
    cell: Any
    now: float
    tests: list[Test]
    any_value_matters: bool
    reference: np.ndarray | None
    marginal: Marginal | None

    def moves(self) -> list[Move]:
        """A spread of values, or else the nearest for each other way to answer the steps."""
        x = self._levels() if self.column.has_levels else self._numbers()
        x = x[x != self.now]
        costs = self.costs(x)
        # A blank is filled with as ordinary a value as will do.
        order = np.lexsort((np.abs(x - (self._middle if np.isnan(self.now) else self.now)), costs))
        if not self.any_value_matters:
            answers = self._answers(np.append(self.now, x[order]))
            firsts = np.sort(np.unique(answers, axis=0, return_index=True)[1])
            order = order[firsts[1:] - 1]
        return [Move(self.column.position, {self.column: x[i]}, costs[i]) for i in order]

    def costs(self, x: np.ndarray) -> np.ndarray:
        """The share of the rows that each change passes; without any, the number of cuts."""
        if self.column.kind == "categorical" or np.isnan(self.now):
            return np.ones(len(x))
        known = self._known
        marks = np.array(breakpoints_of(self.tests)) if known is None else known
        passed = np.abs(marks.searchsorted(x, "right") - marks.searchsorted(self.now, "right"))
        return passed if known is None else passed / len(known)

    def between(self, near: float, far: float) -> np.ndarray:
        """Values that lie between two others, from ``near`` to ``far``."""
        low, high = sorted((near, far))
        if self.column.has_levels or not self.any_value_matters or not np.isfinite(high - low):
            return np.empty(0)
        if self.reference is not None:
            x = np.unique(self.reference[(low < self.reference) & (self.reference < high)])
            x = x[:: 1 + len(x) // _MAX_BETWEEN]
        else:
            x = self._possible(self._round_numbers(low, high))
            x = x[(low < x) & (x < high)]
        return x if near < far else x[::-1]

    def is_near_enough(self, too_little: float, enough: float) -> bool:
        """Whether a finer value between the two would only have more digits."""
        has_grid = bool(self._step) or self.reference is not None
        return not has_grid and abs(enough - too_little) <= _EXCESS * abs(enough - self.now)

    def decoded(self, value: float) -> Label:
        """An encoded value as the user's table would hold it."""
        if self.column.has_levels:
            return self.column.levels[int(value)]
        if not self.column.is_date:
            return int(value) if self._step and float(value).is_integer() else float(value)
        moment = pd.Timestamp(round(value * 1e6), unit="us")
        if self.column.kind == "date":
            return moment
        return moment.tz_localize("UTC").tz_convert(getattr(self.cell, "tzinfo", None) or "UTC")

    def needs(self, value: float) -> str:
        """What a new value does, in the words of the rules."""
        before, after = self._answers(np.array([self.now, value]))
        if self.any_value_matters or (before == after).all():
            return f"{self.column.name} = {cell_text(self.column, value)}"
        changed = [
            step if new == TRUE else step.negated()
            for step, old, new in zip(self._steps, before, after, strict=True)
            if new not in (old, UNDECIDED)
        ]
        return str(Rule.of(changed))

    @property
    def is_guess(self) -> bool:
        """Whether neither rows nor cuts tell which numbers occur."""
        has_cuts = bool(breakpoints_of(self.tests))
        return self._known is None and not has_cuts and not self.column.has_levels

    @property
    def _steps(self) -> list[Condition]:
        return [test for test in self.tests if isinstance(test, Condition)]

    def _answers(self, x: np.ndarray) -> np.ndarray:
        truths = [step.truth_of(x) for step in self._steps]
        return np.reshape(truths, (len(truths), len(x))).T

    @cached_property
    def _known(self) -> np.ndarray | None:
        """Sorted values like those that occur."""
        if self.reference is not None or self.marginal is None:
            return self.reference
        return np.sort(self.marginal.typical_values(self.column))

    @cached_property
    def _extent(self) -> Extent | None:
        return None if self._known is None else self.column.extent(self._known)

    @property
    def _middle(self) -> float:
        return self._extent.middle if self._extent else 0.0

    @cached_property
    def _step(self) -> float:
        """How far apart the values are; 0 unless they are whole."""
        if self.reference is None and self.marginal is not None:
            return self.marginal.step
        if self._extent is not None:
            return self._extent.step
        # Whole values leave cuts at halves or whole numbers, and days leave them at midnight.
        cuts = breakpoints_of(self.tests)
        if self.column.is_date:
            return 1 if np.mod(cuts, DAY).any() else DAY
        is_whole = not (self.now % 1 > 0 or np.mod(cuts, 0.5).any())
        return float(is_whole or isinstance(self.cell, int | np.integer))

    @property
    def _origin(self) -> float:
        """Where the steps start. Midnight in a time zone is no multiple of a day."""
        return np.floor(self.now) if self.column.is_date and np.isfinite(self.now) else 0.0

    def _levels(self) -> np.ndarray:
        codes = np.arange(len(self.column.levels), dtype=float)
        if self.reference is not None:
            return np.intersect1d(codes, self.reference)
        if self.marginal is not None:
            shares = np.array(self.marginal.shares[: len(self.marginal.levels)])
            return np.setdiff1d(codes, np.flatnonzero(shares == 0))
        return codes

    def _numbers(self) -> np.ndarray:
        cuts = np.array(breakpoints_of(self.tests))
        if self.reference is not None:
            x = np.unique(finite := self.reference[np.isfinite(self.reference)])
            if not self.any_value_matters or len(x) <= _QUANTILES:
                return x
            spread = np.quantile(finite, np.linspace(0, 1, _QUANTILES), method="nearest")
            places = x.searchsorted(cuts)
            return np.union1d(spread, x.take(np.append(places - 1, places), mode="clip"))
        if self.is_guess:
            return np.zeros(1)
        above = self._on_steps(cuts, np.ceil)
        below = above - self._step if self._step else np.array([*map(_just_below, cuts.tolist())])
        x = np.append(above, np.minimum(below, np.nextafter(cuts, -np.inf)))
        if self.marginal is not None and self.marginal.quantiles:
            ends, inner = self.marginal.inner_ends(), self.marginal.quantiles[1:-1]
            x = x.clip(self.marginal.quantiles[0], self.marginal.quantiles[-1])
            x = np.append(x, self._on_steps(np.append(ends, inner), np.round))
        return self._possible(x)

    def _on_steps(self, x: np.ndarray, to_whole: Callable[..., np.ndarray]) -> np.ndarray:
        if not self._step:
            return x
        return self._origin + self._step * to_whole((x - self._origin) / self._step)

    def _possible(self, x: np.ndarray) -> np.ndarray:
        """As the column can hold them, and without those in a stretch where training had none."""
        x = np.unique(self.column.stored(x))
        if self.marginal is None:
            return x
        return x[np.take(self.marginal.shares, np.searchsorted(self.marginal.cuts, x, "right")) > 0]

    def _round_numbers(self, low: float, high: float) -> np.ndarray:
        """At most a thousand, a power of ten times the step apart."""
        step = self._step or 1
        power = int(np.ceil(np.log10((high - low) / step / _MAX_BETWEEN)))
        if self._step or self.column.is_date:
            power = max(power, 0)
        unit = step * 10.0**power
        first = np.floor((low - self._origin) / unit)
        x = self._origin + unit * (first + np.arange(_MAX_BETWEEN + 1))
        return x.round(-power) if power < 0 else x


def _just_below(cut: float) -> float:
    """One more digit, and one less in it."""
    exact = Decimal(repr(cut))
    return float(exact - Decimal(1).scaleb(int(exact.as_tuple().exponent) - 1))


def one_hot_moves(flags: list[Options], is_complete: bool) -> Iterator[Move]:
    """Each other level of a feature that is spread over several columns."""
    for chosen in flags if is_complete else [*flags, None]:
        values = {flag.column: float(flag is chosen) for flag in flags}
        changed = {f.column: values[f.column] for f in flags if values[f.column] != f.now}
        if changed:
            yield Move(flags[0].column.position, changed, 1.0)
