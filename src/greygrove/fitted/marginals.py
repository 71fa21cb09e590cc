"""A few round numbers on each training column. They serve drift and cards, and hold no row."""

import re
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from scipy.special import chdtrc, logit, rel_entr

from greygrove._engine.threads import blocks, over_parts
from greygrove.columns import DAY, MAX_LEVELS, UNSEEN, Column, Level, Schema
from greygrove.rules import TRUE, Condition

# A longer table gives its quantiles from a fixed sample, and only its ends from all rows.
MAX_ROWS = 20_000
N_TYPICAL = 2000
_PARTS = 20
# Rounding may move a quantile by this share of the rows, or else by two rows.
_SLACK = 0.005
# A column has drifted if its stability index is above the first, and its p-value below the second.
_DRIFTED, _CHANCE = 0.1, 0.001


@dataclass(frozen=True)
class Marginal:
    """How a column's ``rows`` are spread over its bins. The last of the ``shares`` is the blanks'.

    A number or a date has a bin between each two ``cuts``, and ``quantiles`` at every twentieth,
    with the ends rounded outwards. Its values are ``step`` apart; 0 if they are not whole.
    Other columns have a bin for each of the ``levels``, and one for all other levels.
    """

    rows: float
    shares: tuple[float, ...]
    levels: tuple[Level, ...] = ()
    cuts: tuple[float, ...] = ()
    quantiles: tuple[float, ...] = ()
    step: float = 0

    @classmethod
    def of(cls, column: Column, x: np.ndarray, weights: np.ndarray, ends: np.ndarray) -> Self:
        """From a column's encoded values, the rows that each stands for, and its two ends."""
        marginal = cls(float(weights.sum()), (), column.levels)
        if extent := column.extent(x):
            ends = np.where(np.isfinite(ends), ends, [extent.low, extent.high])
            quantiles, is_common = _round_quantiles(column, x, weights, ends, extent.step)
            deciles = quantiles[2:-1:2]
            # A value that many share is a bin of its own.
            cuts = np.union1d(deciles, np.nextafter(deciles[is_common[2:-1:2]], np.inf))
            marginal = replace(
                marginal,
                cuts=tuple(cuts.tolist()),
                quantiles=tuple(quantiles.tolist()),
                step=extent.step,
            )
        shares = marginal.counts(column, x, weights) / marginal.rows
        return replace(marginal, shares=tuple(shares.round(6).tolist()))

    @property
    def has_blanks(self) -> bool:
        return self.shares[-1] > 0

    @property
    def names_every_level(self) -> bool:
        return self.shares[-2] == 0

    def typical_values(self, column: Column) -> np.ndarray:
        """Encoded values at ``N_TYPICAL`` even ranks, with the blanks last."""
        ranks, filled = (np.arange(N_TYPICAL) + 0.5) / N_TYPICAL, np.cumsum(self.shares)
        bins = filled.searchsorted(ranks * filled[-1])
        if column.has_levels:
            other = len(column.levels) if column.pooled else UNSEEN
            return np.take([*range(len(self.levels)), other, np.nan], bins)
        x, bins = np.full(N_TYPICAL, np.nan), bins[bins <= len(self.cuts)]
        if not self.quantiles or not len(bins):
            return x
        # On the logit scale, the last twentieth thins out towards its end, as a long tail does.
        margin = 0.5 / np.clip(self.rows, _PARTS, 1e9)
        knots = logit(np.linspace(0, 1, _PARTS + 1).clip(margin, 1 - margin))
        spread = np.interp(logit((np.arange(len(bins)) + 0.5) / len(bins)), knots, self.quantiles)
        lows, highs = np.append(-np.inf, self.cuts), np.nextafter([*self.cuts, np.inf], -np.inf)
        if self.step == 1:
            spread, lows, highs = spread.round(), np.ceil(lows), np.floor(highs)
        x[: len(bins)] = spread.clip(lows[bins], highs[bins])
        return x

    def inner_ends(self) -> tuple[float, float]:
        """The lowest and highest round values that are surely within the range of training."""
        low, second, *_, last_but_one, high = self.quantiles
        rounding = 10 ** np.floor(np.log10(high / 10 - low / 10)) if high > low else 0
        if rounding <= self.step or self.step == DAY:
            return low, high
        inner = (round(x, -int(np.log10(rounding))) for x in (low + rounding, high - rounding))
        return min(next(inner), second), max(next(inner), last_but_one)

    def typical(self, column: Column) -> float:
        """A round number near the median, or the most common named level; NaN if there is none."""
        if self.quantiles:
            below, median, above = (self.quantiles[_PARTS // 2 + i] for i in (-1, 0, 1))
            width = np.array(2 * min(median - below, above - median))
            return float(_rounded(column, np.array(median), width, self.step, np.round))
        named = np.array(self.shares[: len(self.levels)])
        if not named.any():
            return np.nan
        if column.kind == "ordered":
            return float(named.cumsum().searchsorted(named.sum() / 2))
        return float(named.argmax())

    def mostly_meets(self, step: Condition) -> bool:
        """Whether over half of the rows meet a step."""
        if step.cut is not None:
            median = self.quantiles[_PARTS // 2] if self.quantiles else self.typical(step.column)
            return step.truth_of(np.array([median]))[0] == TRUE
        shares = dict(zip(self.levels, self.shares, strict=False))
        named = sum(shares.get(step.column.levels[code], 0) for code in step.codes)
        return (named > 0.5) == (step.operator == "in")

    def counts(self, column: Column, x: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """The rows in each bin."""
        if column.has_levels:
            other = len(self.levels)
            bins, blank = np.where((x >= 0) & (x < other), x, other), other + 1
        else:
            bins, blank = np.searchsorted(self.cuts, x, "right"), len(self.cuts) + 1
        return np.bincount(np.where(np.isnan(x), blank, bins).astype(int), weights, blank + 1)

    def keeping(self, levels: Collection[Level]) -> Self:
        """With all other levels in one bin. Those that are kept stay in their order."""
        is_kept = np.array([level in levels for level in self.levels], bool)
        *named, other, blank = self.shares
        other += float(np.sum(named, where=~is_kept))
        shares = (*np.array(named)[is_kept].tolist(), other, blank)
        return replace(self, levels=tuple(x for x in self.levels if x in levels), shares=shares)


def marginals_of(
    schema: Schema, values: np.ndarray, weights: np.ndarray | None = None
) -> dict[str, Marginal]:
    """For each column by name, from encoded rows and the number of rows that each stands for."""
    weights = np.ones(len(values)) if weights is None else weights
    ends = _ends(np.vstack(over_parts(lambda at: _ends(values[at]), blocks(*values.shape))))
    if len(values) > MAX_ROWS:
        some = np.random.default_rng(0).choice(len(values), MAX_ROWS, replace=False)
        values, weights = values[some], weights[some]
    return {
        c.name: Marginal.of(c, values[:, c.position], weights, ends[:, c.position])
        for c in schema.columns
        if c.kind != "identifier"
    }


class OneHot(NamedTuple):
    """The positions of columns of 0 and 1 that are never on together, and if one always is."""

    positions: tuple[int, ...]
    is_complete: bool


def one_hots(schema: Schema, values: np.ndarray) -> tuple[OneHot, ...]:
    """The features that encoded rows spread over several columns, also without a first level."""
    n_rows, rows_of = len(values), {}
    for column in schema.columns:
        x = values[:, column.position]
        is_coded = column.kind == "numeric" or column.levels == (0, 1)
        if is_coded and x[0] in (0, 1) and ((x == 0) | (x == 1)).all() and 0 < x.sum() < n_rows:
            rows_of[column.position] = int.from_bytes(np.packbits(x == 1).tobytes())
    counts = {position: rows.bit_count() for position, rows in rows_of.items()}
    stems = {position: re.split("[_=. ]", schema.columns[position].name)[0] for position in counts}

    def group_of(first: int, needs_evidence: bool) -> OneHot:
        group, taken, n_taken = [first], rows_of[first], counts[first]
        near = (at for at in range(first - MAX_LEVELS, first + MAX_LEVELS) if at in rows_of)
        # Common levels come first, and leave little room for another feature's rare ones.
        for other in sorted(near, key=lambda at: (stems[at] != stems[first], -counts[at])):
            chance = (1 - n_taken / n_rows) ** counts[other]
            if needs_evidence and stems[other] != stems[first] and chance > _CHANCE:
                continue
            if not rows_of[other] & taken:
                group.append(other)
                taken, n_taken = taken | rows_of[other], n_taken + counts[other]
        return OneHot(tuple(sorted(group)), n_taken == n_rows)

    found = []
    for needs_evidence in (False, True):
        for first in sorted(rows_of, key=lambda position: -counts[position]):
            if first in rows_of:
                group = group_of(first, needs_evidence)
                if group.is_complete or (needs_evidence and len(group.positions) > 1):
                    found.append(group)
                    for position in group.positions:
                        del rows_of[position]
    return tuple(sorted(found))


def stability_index(before: np.ndarray, after: np.ndarray) -> float | None:
    """The population stability index of two rows of counts; None unless it shows drift."""
    counts = np.array([before, after])[:, before + after > 0]
    sizes = counts.sum(axis=1, keepdims=True)
    pooled = counts.sum(axis=0) / sizes.sum()
    first, second = (counts + pooled) / (sizes + 1)  # an empty bin would make it infinite
    index = float(np.sum((first - second) * np.log(first / second)))
    chance = chdtrc(len(pooled) - 1, 2 * rel_entr(counts, sizes * pooled).sum())  # a G-test
    return index if index > _DRIFTED and chance < _CHANCE else None


def _ends(rows: np.ndarray) -> np.ndarray:
    by_column = np.asfortranarray(rows)  # NumPy is slow across short rows
    return np.array([np.fmin.reduce(by_column), np.fmax.reduce(by_column)])


def _round_quantiles(
    column: Column, x: np.ndarray, weights: np.ndarray, ends: np.ndarray, step: float
) -> tuple[np.ndarray, np.ndarray]:
    """Each quantile as a round number, and whether it is a value that many rows share."""
    order = np.argsort(x)
    order = order[np.isfinite(x[order])]
    x, below = x[order], weights[order].cumsum()
    ranks, slack = np.linspace(0, below[-1], _PARTS + 1), max(2, _SLACK * below[-1])
    low, high = (x.take(below.searchsorted(ranks + s), mode="clip") for s in (-slack, slack))
    is_common = low == high
    middle = _rounded(column, low / 2 + high / 2, high / 2 - low / 2, step, np.round)
    quantiles = np.where(is_common, low, middle)
    tenth = np.array([ends[1] / 10 - ends[0] / 10])
    for place, outwards in ((0, np.floor), (-1, np.ceil)):
        if not is_common[place] or quantiles[place] != ends[place]:
            quantiles[place] = _rounded(column, ends[[place]], tenth, step, outwards)[0]
    return np.maximum.accumulate(quantiles.clip(quantiles[0], quantiles[-1])), is_common


def _rounded(
    column: Column,
    x: np.ndarray,
    width: np.ndarray,
    step: float,
    to_whole: Callable[..., np.ndarray],
) -> np.ndarray:
    """To the largest power of ten within ``width``. Whole numbers stay whole, and days days."""
    if column.is_date:
        unit = np.where((width >= DAY) | (step == DAY), DAY, 1)
        return to_whole(x / unit) * unit
    decimals = -np.floor(np.log10(np.maximum(width, np.abs(x) * 1e-14).clip(step or 1e-290)))
    fine, coarse = 10 ** decimals.clip(0), 10 ** (-decimals).clip(0)
    return to_whole(x * fine / coarse) * coarse / fine + 0.0
