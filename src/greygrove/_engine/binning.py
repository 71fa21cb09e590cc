"""A training table as small integers: one bin for each stretch between two possible cuts."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from scipy.special import gammaln

from greygrove._engine.cuts import column_cuts
from greygrove._engine.kernels import assign_bins, over_tiles, row_chunks, sum_by_bin
from greygrove._engine.threads import blocks, over_parts, slices
from greygrove.columns import Column, Schema
from greygrove.rules import Condition

# With the bin for missing values, a code still fits in one byte.
MAX_SMALL_BINS = 255
_EVERY_CUT_UP_TO_ROWS = 10_000
_SAMPLE_ROWS = 1 << 15
_COLUMNS_READ_AT_ONCE = 8
# The best subset of so many levels gains by chance about what the best cut of a number does.
_MAX_FREE_LEVELS = 20
# Least squares ignores a rule that adds under 1e-4 of weight to the others. With a total below
# 2**10 that is about 1e-7 of it, and a lighter rule would drown the Gram matrix in rounding.
_BITS_OF_TOTAL = 10
# Beside larger counts, one row more or less in a leaf would be lost in rounding.
_MAX_REPEATS = 1 << 24


class Split(NamedTuple):
    """A condition during the search: a column, and for each of its bins whether it is true."""

    column: int
    flags: bytes

    @property
    def mask(self) -> np.ndarray:
        """The flags as an array. The last bin holds the missing values."""
        return np.frombuffer(self.flags, bool)

    def negated(self) -> "Split":
        """The other side."""
        return Split(self.column, (~self.mask).tobytes())


# A rule during the search: splits that must all hold.
Conjunction = tuple[Split, ...]


def meet(codes: np.ndarray, rule: Conjunction) -> np.ndarray:
    """For each row of bin codes, whether all of a rule's splits hold."""
    met = np.ones(len(codes), bool)
    for split in rule:
        met &= split.mask.take(codes[:, split.column])
    return met


class RowWeights(NamedTuple):
    """What each row counts in the ``fit``, and as ``real`` rows towards the size of a leaf."""

    fit: np.ndarray
    real: np.ndarray

    @classmethod
    def of(cls, rows: np.ndarray, n_real: int, n_columns: int) -> "RowWeights":
        """From the number of ``rows`` that each stands for. A real row is at least one."""
        fit = _summable(np.ldexp(rows, _BITS_OF_TOTAL - np.frexp(rows.sum())[1]), n_columns)
        real = _summable(rows.clip(1, _MAX_REPEATS), n_columns)
        return cls(fit, real * (np.arange(len(rows)) < n_real))

    def take(self, rows: np.ndarray) -> "RowWeights":
        return RowWeights(self.fit[rows], self.real[rows])


class KeptColumn(Column):
    """A 0/1 column that stands for a given rule: every fit holds it, and no new rule reads it."""


@dataclass(frozen=True)
class Binned:
    """Rows of bin codes, the real rows before the synthetic ones.

    A histogram is one flat array over the bins of all columns, and ``offsets`` says where each
    column starts. ``counts`` is the histogram of all rows, ``real_counts`` that of the real ones.
    With ``weights``, all counts, sums and means are weighted.
    """

    columns: tuple[Column, ...]
    cuts: list[np.ndarray]
    offsets: np.ndarray
    codes: np.ndarray
    counts: np.ndarray
    real_counts: np.ndarray
    n_real: int
    weights: RowWeights | None = None

    @property
    def total(self) -> float:
        return self.counts[self.bins(0)].sum().item()

    @property
    def real_total(self) -> float:
        """The count of the real rows, as leaf sizes take it."""
        return self.real_counts[self.bins(0)].sum().item()

    @cached_property
    def kept(self) -> np.ndarray:
        return np.array([isinstance(column, KeptColumn) for column in self.columns])

    @cached_property
    def priced_bins(self) -> np.ndarray:
        """For each bin, whether it is a level that occurs, among many unordered ones."""
        priced = np.zeros(len(self.counts), bool)
        for i, column in enumerate(self.columns):
            if column.kind == "categorical":
                occurs = self.real_counts[self.bins(i)] > 0
                priced[self.bins(i)] = occurs & (occurs[:-1].sum() > _MAX_FREE_LEVELS)
        return priced

    def penalties(self, columns: np.ndarray, n_inside: np.ndarray) -> np.ndarray:
        """The factor on the squared error for each split that holds so many of the priced bins.

        This is the extended BIC. There are ``C(L, k)`` ways to choose ``k`` of ``L`` levels, and
        on ``n`` rows the best of them lowers the error by chance by less than ``C(L, k)**(2/n)``.
        """
        n_levels = np.add.reduceat(self.priced_bins, self.offsets[:-1].astype(int))[columns]
        log_ways = gammaln(n_levels + 1) - gammaln(n_inside + 1) - gammaln(n_levels - n_inside + 1)
        return np.exp(2 * log_ways / max(self.real_total, 1))

    def penalty(self, rule: Conjunction) -> float:
        inside = [np.count_nonzero(self.priced_bins[self.bins(s.column)] & s.mask) for s in rule]
        if not any(inside):
            return 1.0
        return float(self.penalties(np.array([s.column for s in rule]), np.array(inside)).prod())

    def weights_of(self, rows: slice | np.ndarray = slice(None)) -> np.ndarray | None:
        """What some rows count in the fit; None if each counts once."""
        return None if self.weights is None else self.weights.fit[rows]

    def weighted(self, values: np.ndarray, rows: slice | np.ndarray = slice(None)) -> np.ndarray:
        """Each row's values times its weight."""
        return values if self.weights is None else (values.T * self.weights.fit[rows]).T

    def mean(self, values: np.ndarray) -> np.ndarray:
        """The mean over the first rows, as many as there are values."""
        return np.average(values, axis=0, weights=self.weights_of(slice(len(values))))

    def squares(self, values: np.ndarray) -> float:
        """The sum of squares over all rows and outputs."""
        return float(self.weighted(np.square(values)).sum())

    def with_weights(self, weights: RowWeights | None) -> "Binned":
        """The same rows, counted anew if they have weights."""
        if weights is None:
            return self
        counts, real_counts = map(self._sums, weights)
        return replace(self, counts=counts, real_counts=real_counts, weights=weights)

    def bins(self, column: int) -> slice:
        """A column's stretch of a histogram."""
        return slice(int(self.offsets[column]), int(self.offsets[column + 1]))

    def histogram(self, y: np.ndarray) -> np.ndarray:
        """The sum of ``y`` in each bin."""
        return self._sums(self.weighted(y))

    def _sums(self, y: np.ndarray) -> np.ndarray:
        def add(chunk: slice, *group: Any) -> None:
            sum_by_bin(self.codes[chunk], np.ascontiguousarray(y[chunk]), *group)

        return over_tiles(add, row_chunks(len(y), exact=False), self.offsets, float, len(y))

    def holds(self, split: Split) -> np.ndarray:
        """For each row, whether it is on the split's true side."""
        return split.mask.take(self.codes[:, split.column])

    def take_rows(self, rows: np.ndarray) -> "Binned":
        """The same bins with only these rows, which ascend."""
        part = replace(self, codes=self.codes[rows], n_real=int(np.sum(rows < self.n_real)))
        if self.weights is not None:
            return part.with_weights(self.weights.take(rows))
        every, real = np.ones(len(rows)), (rows < self.n_real).astype(float)
        counts, real_counts = (part.histogram(w).astype(np.int32) for w in (every, real))
        return replace(part, counts=counts, real_counts=real_counts)

    def real_rows(self) -> "Binned":
        """The real rows alone, counted as leaf sizes count them."""
        real = None if self.weights is None else self.weights.real[: self.n_real]
        weights = None if real is None else RowWeights(real, real)
        codes = self.codes[: self.n_real]
        return replace(self, codes=codes, counts=self.real_counts, weights=weights)

    def take_columns(self, columns: list[int]) -> "Binned":
        """The same rows with only these columns."""
        cuts = [self.cuts[i] for i in columns]
        bins = np.r_[tuple(self.bins(i) for i in columns)]
        return replace(
            self,
            columns=tuple(self.columns[i] for i in columns),
            cuts=cuts,
            offsets=_offsets(cuts),
            codes=self.codes.take(columns, axis=1),
            counts=self.counts[bins],
            real_counts=self.real_counts[bins],
        )

    def adopt(self, split: Split, coarser: "Binned") -> Split:
        """The same rows as a split of a table that has only some of these cuts."""
        old = np.searchsorted(coarser.cuts[split.column], self.cuts[split.column], side="right")
        return Split(split.column, split.mask[np.r_[0, old, -1]].tobytes())

    def condition(self, split: Split, *, place_missing: bool = True) -> Condition:
        """A split in the user's terms.

        Missing values follow the split if training had any and ``place_missing`` is set.
        Otherwise they leave the condition undecided.
        """
        column, values = self.columns[split.column], split.mask[:-1]
        counts = self.real_counts[self.bins(split.column)]
        if_missing = bool(split.mask[-1]) if place_missing and counts[-1] else None
        seen = values[counts[:-1] > 0]
        if seen.all() or not seen.any():
            return Condition(column, "is missing" if if_missing else "is not missing")
        if column.kind != "categorical":
            cut = float(self.cuts[split.column][np.argmax(values != values[0]) - 1])
            return Condition(column, "<" if values[0] else ">=", cut, if_missing=if_missing)
        others_inside = column.pooled and values[-1]
        codes = tuple(np.flatnonzero(values != others_inside).tolist())
        return Condition(column, "not in" if others_inside else "in", None, codes, if_missing)

    def is_mirrored(self, split: Split) -> bool:
        """Whether the other side is the usual way to say it: below a cut, or the fewer levels."""
        column, values = self.columns[split.column], split.mask[:-1]
        if values.all() or not values.any():
            return bool(values[0])
        if column.kind != "categorical":
            return not values[0]
        if column.pooled:
            return bool(values[-1])
        n_inside, n_outside = values.sum(), (~values).sum()
        return bool(values[0] if n_inside == n_outside else n_inside > n_outside)


def boosting_bins(n_rows: float) -> int | None:
    """What ``max_bins="auto"`` means for the published method."""
    return None if n_rows <= _EVERY_CUT_UP_TO_ROWS else MAX_SMALL_BINS


def bin_table(
    schema: Schema,
    real: np.ndarray,
    synthetic: np.ndarray | None = None,
    *,
    max_bins: int | None,
    short_cuts: bool,
    weights: RowWeights | None = None,
) -> Binned:
    """Bin encoded rows. The cuts come from the real rows, or a fixed sample of very many."""
    sampled = max_bins is not None and len(real) > _SAMPLE_ROWS
    rows: np.ndarray | slice = slice(len(real))
    if sampled:
        rows = np.sort(np.random.default_rng(0).integers(len(real), size=_SAMPLE_ROWS))
    counts = None if weights is None else weights.fit[rows]

    def cuts_of(group: slice) -> list[np.ndarray]:
        # Reading some columns at once uses all of each cache line.
        sample = np.ascontiguousarray(real[rows, group].T)
        return [
            column_cuts(column, x, counts, max_bins, short=short_cuts, sampled=sampled)
            for column, x in zip(schema.columns[group], sample, strict=True)
        ]

    n_rows = _SAMPLE_ROWS if sampled else len(real)
    groups = slices(real.shape[1], _COLUMNS_READ_AT_ONCE)
    cuts = list(chain(*over_parts(cuts_of, groups, cells=n_rows * real.shape[1])))
    return bin_at(schema.columns, cuts, real, synthetic).with_weights(weights)


def bin_at(
    columns: tuple[Column, ...],
    cuts: list[np.ndarray],
    real: np.ndarray,
    synthetic: np.ndarray | None,
) -> Binned:
    offsets = _offsets(cuts)
    max_bins = int(np.diff(offsets).max())
    # A value's bin is the number of cuts at or below it. A column has two bins more than cuts, so
    # this width holds every sum of the halving steps, and no comparison with the NaN is true.
    padded = np.full((len(cuts), 1 << (max_bins - 1).bit_length()), np.nan)
    for row, own in zip(padded, cuts, strict=True):
        row[: len(own)] = own
    n_rows = len(real) + (0 if synthetic is None else len(synthetic))
    codes = np.empty((n_rows, len(cuts)), np.uint8 if max_bins <= 256 else np.uint32)
    counts = _assign(real, padded, offsets, codes[: len(real)])
    binned = Binned(columns, cuts, offsets, codes, counts, counts, len(real))
    if synthetic is None or not len(synthetic):
        return binned
    return replace(binned, counts=counts + _assign(synthetic, padded, offsets, codes[len(real) :]))


def _offsets(cuts: list[np.ndarray]) -> np.ndarray:
    # A column with k cuts has k + 1 bins of values, then one for missing values.
    # Unsigned, so that the kernels need no check for negative indices.
    return np.cumsum([0, *(len(own) + 2 for own in cuts)]).astype(np.uint64)


def _assign(
    values: np.ndarray, cuts: np.ndarray, offsets: np.ndarray, codes: np.ndarray
) -> np.ndarray:
    def assign(chunk: slice, first: int, own: np.ndarray, counts: np.ndarray) -> None:
        tile = values[chunk, first : first + len(own) - 1]
        for rows in blocks(*tile.shape):
            # One layout means one compiled kernel; a table in another is copied piece by piece.
            piece = np.ascontiguousarray(tile[rows])
            piece.flags.writeable = False
            assign_bins(piece, cuts, codes[chunk][rows], first, own, counts)

    return over_tiles(assign, row_chunks(len(values), exact=True), offsets, np.int32, len(values))


def _summable(weights: np.ndarray, n_columns: int) -> np.ndarray:
    """Rounded to a power of two so fine that a sum over a whole histogram is just exact.

    Counts can then be subtracted and added in any order, as those of unweighted rows can.
    """
    step = np.ldexp(1.0, np.frexp(weights.sum())[1] + n_columns.bit_length() - 52)
    return np.rint(weights / step).clip(1) * step
