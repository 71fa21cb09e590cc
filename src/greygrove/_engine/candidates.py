"""The rules that a search may choose from, known by the sums that least squares needs of them."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cache, cached_property, partial, reduce
from math import ceil
from typing import Any

import numpy as np
from scipy import sparse

from greygrove._engine.binning import Binned, Conjunction, Split
from greygrove._engine.kernels import count_rows, over_tiles, row_chunks, sort_by_bin, sum_by_bits
from greygrove._engine.threads import over_parts

# Gains that differ by rounding alone are a tie, which the first column and lowest cut win.
TIE = 1e-10
# Up to here every subset of a column's levels is tried.
ALL_SUBSETS_UP_TO = 8
_LEVELS_TO_TOGGLE = 8

# Some candidates: the bins where their stretches start and stop, in turn, and how many each has.
_Block = tuple[np.ndarray, np.ndarray]


class Candidates:
    """Many splits at once. Each is a few stretches of bins, so a few cumulative sums."""

    def __init__(self, binned: Binned, steps: sparse.csr_array) -> None:
        self._binned = binned
        self._steps = steps

    @classmethod
    def fixed(cls, binned: Binned) -> "Candidates":
        """Every cut with missing values on either side, and every subset of a few levels."""
        blocks = [
            _subsets(binned, i) if column.kind == "categorical" else _cuts(binned, i)
            for i, column in enumerate(binned.columns)
            if not binned.kept[i]
        ]
        return cls(binned, _matrix(binned, blocks))

    def extended(
        self, residuals: np.ndarray, splits: Iterable[Split], counts: np.ndarray | None = None
    ) -> "Candidates":
        """These, then promising subsets of many levels, and last the given splits themselves.

        ``residuals`` is a histogram with a column per output, over all rows or those in ``counts``.
        """
        binned, splits = self._binned, list(splits)
        blocks, counts = [], binned.counts if counts is None else counts
        for i, column in enumerate(binned.columns):
            if column.kind == "categorical" and len(column.levels) > ALL_SUBSETS_UP_TO:
                in_use = [split.mask for split in splits if split.column == i]
                masks = _promising(residuals[binned.bins(i)], counts[binned.bins(i)], in_use)
                blocks.append(_from_masks(binned, i, masks))
        blocks += [_from_masks(binned, split.column, split.mask[None]) for split in splits]
        steps = sparse.vstack([self._steps, _matrix(binned, blocks)], format="csr")
        return Candidates(binned, steps)

    def __len__(self) -> int:
        return self._steps.shape[0]

    def totals(self, histogram: np.ndarray) -> np.ndarray:
        """The sum of a histogram over each candidate's true bins."""
        running = np.zeros((len(histogram) + 1, *histogram.shape[1:]))
        np.cumsum(histogram, axis=0, out=running[1:], dtype=float)
        return self._steps @ running

    @cached_property
    def columns(self) -> np.ndarray:
        first_bins = self._steps.indices[self._steps.indptr[:-1]]
        return np.searchsorted(self._binned.offsets.astype(int), first_bins, side="right") - 1

    @cached_property
    def penalties(self) -> np.ndarray:
        """The factor on the squared error that each candidate costs."""
        if not self._binned.priced_bins.any():
            return np.ones(len(self))
        return self._binned.penalties(self.columns, self.totals(self._binned.priced_bins))

    def split(self, index: int) -> Split:
        column = int(self.columns[index])
        bins = self._binned.bins(column)
        edges = self._steps.indices[self._steps.indptr[index] : self._steps.indptr[index + 1]]
        mask = np.zeros(bins.stop - bins.start, bool)
        for first, stop in (edges - bins.start).reshape(-1, 2).tolist():
            mask[first:stop] = True
        return Split(column, mask.tobytes())


def _matrix(binned: Binned, blocks: list[_Block]) -> sparse.csr_array:
    edges = np.concatenate([np.empty(0, int), *(block[0] for block in blocks)])
    starts = np.concatenate([[0], *(block[1] for block in blocks)]).cumsum()
    layout = (np.tile([-1.0, 1.0], len(edges) // 2), edges, starts)
    return sparse.csr_array(layout, shape=(len(starts) - 1, len(binned.counts) + 1))


def _from_masks(binned: Binned, column: int, masks: np.ndarray) -> _Block:
    changes = np.diff(masks[masks.any(axis=1)], axis=1, prepend=False, append=False)
    return np.nonzero(changes)[1] + binned.bins(column).start, changes.sum(axis=1)


def _cuts(binned: Binned, column: int) -> _Block:
    first, missing = binned.bins(column).start, binned.bins(column).stop - 1
    cuts = np.arange(first + 1, missing)
    stretches = [np.column_stack([np.full_like(cuts, first), cuts])]
    if binned.real_counts[missing]:
        # "Missing" alone, then each cut with missing values on the lower side, as its complement.
        stretches.insert(0, np.array([[missing, missing + 1]]))
        stretches.append(np.column_stack([cuts, np.full_like(cuts, missing)]))
    edges = np.concatenate(stretches)
    return edges.ravel(), np.full(len(edges), 2)


def _subsets(binned: Binned, column: int) -> _Block:
    counts = binned.real_counts[binned.bins(column)]
    filled = np.flatnonzero(counts)
    if len(binned.columns[column].levels) > ALL_SUBSETS_UP_TO:
        return _from_masks(binned, column, np.eye(len(counts), dtype=bool)[filled])
    # Leaving the last filled bin out skips the mirror images.
    free = filled[:-1]
    masks = np.zeros((2 ** len(free), len(counts)), bool)
    masks[:, free] = (np.arange(len(masks))[:, None] >> np.arange(len(free))) & 1
    return _from_masks(binned, column, masks)


def _promising(residuals: np.ndarray, counts: np.ndarray, in_use: list[np.ndarray]) -> np.ndarray:
    """Levels up to each rank of mean residual, and the sets in use with one level moved."""
    means = residuals / np.where(counts > 0, counts, 1)[:, None]
    ranks = means.round(12).argsort(axis=0, kind="stable").argsort(axis=0)
    masks = [rank < np.arange(2, len(counts) - 1)[:, None] for rank in ranks.T]
    worst_fitted = np.argsort(-(means * residuals).sum(axis=1), kind="stable")[:_LEVELS_TO_TOGGLE]
    toggles = np.eye(len(counts), dtype=bool)[worst_fitted]
    return np.vstack([*masks, *(mask ^ toggles for mask in in_use)])


class SideCounter:
    """Counts the rows of a split in every bin of every column.

    The counts below a cut are exact, so they can be kept. A new cut then costs only the rows
    between it and the nearest earlier cut on its column.
    """

    def __init__(self, binned: Binned) -> None:
        self._binned = binned
        self._sorted: dict[int, list[tuple[slice, np.ndarray, np.ndarray]]] = {}
        self._below: dict[int, dict[int, np.ndarray]] = {}

    def counts(self, split: Split) -> np.ndarray:
        """The histogram of the rows on the split's true side, which must not be changed."""
        below = partial(self._counts_below, split.column)
        runs = [below(stop) - below(at) if at else below(stop) for at, stop in _runs(split.mask)]
        return reduce(np.add, runs) if runs else below(0)

    def _counts_below(self, column: int, cut: int) -> np.ndarray:
        binned = self._binned
        if column not in self._below:
            n_bins = len(binned.cuts[column]) + 2
            self._below[column] = {0: np.zeros_like(binned.counts), n_bins: binned.counts}
        known = self._below[column]
        if cut not in known:
            rows_below = np.cumsum([0, *binned.counts[binned.bins(column)].tolist()])
            nearest = min(known, key=lambda other: abs(rows_below[other] - rows_below[cut]))
            first, stop = sorted((nearest, cut))
            known[cut] = known[nearest]
            if rows_below[nearest] != rows_below[cut]:
                between = self._between(column, first, stop)
                known[cut] = known[nearest] + between if cut > nearest else known[nearest] - between
        return known[cut]

    def _between(self, column: int, first: int, stop: int) -> np.ndarray:
        binned = self._binned

        def count(part: tuple[slice, np.ndarray], *group: Any) -> None:
            chunk, rows = part
            count_rows(binned.codes[chunk], rows, binned.weights_of(chunk), *group)

        if column not in self._sorted:
            chunks = row_chunks(len(binned.codes), exact=True)
            self._sorted[column] = over_parts(partial(self._sort, column), chunks)
        parts = [(chunk, rows[at[first] : at[stop]]) for chunk, at, rows in self._sorted[column]]
        n_rows = sum(len(rows) for _, rows in parts)
        return over_tiles(count, parts, binned.offsets, binned.counts.dtype, n_rows)

    def _sort(self, column: int, chunk: slice) -> tuple[slice, np.ndarray, np.ndarray]:
        codes = self._binned.codes[chunk]
        starts = np.zeros(len(self._binned.cuts[column]) + 3, np.uint32)
        rows = np.empty(len(codes), np.uint32)
        sort_by_bin(codes, column, starts, rows)
        return chunk, starts, rows


def _runs(mask: np.ndarray) -> Iterator[tuple[int, int]]:
    """The start and the stop of each stretch of true bins."""
    flags, stop = mask.tobytes() + b"\0", 0
    while (first := flags.find(1, stop)) >= 0:
        stop = flags.find(0, first)
        yield first, stop


@dataclass(frozen=True)
class Pool:
    """For each rule: its rows, its sums of the centred outputs, and whether it may be used.

    A ``kept`` rule is never dropped. ``overlap(i)`` counts the rows that rule ``i`` shares with
    each rule, and ``rule(i)`` spells it out. The error, which is ``squares`` without any rule,
    counts times the ``penalties`` of the rules in use. If there is a ``too_alike``, it marks the
    rules that may not be in one list with rule ``i``.
    """

    n_rows: float
    counts: np.ndarray
    sums: np.ndarray
    allowed: np.ndarray
    kept: np.ndarray
    overlap: Callable[[int], np.ndarray]
    rule: Callable[[int], Conjunction]
    squares: float
    penalties: np.ndarray
    too_alike: Callable[[int], np.ndarray] | None = None


def kept_rules(binned: Binned) -> list[Conjunction]:
    """The rule that each kept column stands for."""
    return [(Split(column, b"\0\1\0"),) for column in np.flatnonzero(binned.kept).tolist()]


def leaves_enough(real_counts: np.ndarray, n_real: float, min_leaf: int) -> np.ndarray:
    """Whether rules with so many real rows have enough of them on both sides."""
    return (real_counts >= min_leaf) & (n_real - real_counts >= min_leaf)


def differ_in_few(
    count: float | np.ndarray, counts: np.ndarray, shared: np.ndarray, n_real: float, min_gap: int
) -> np.ndarray:
    """Whether two rules, or one and the other's opposite, differ in under ``min_gap`` rows.

    With opposite weights, such a pair would act on those rows alone.
    """
    return ~leaves_enough(count + counts - 2 * shared, n_real, min_gap)


class SinglePools:
    """Pools of all one-condition rules, made from histograms."""

    def __init__(self, binned: Binned, y: np.ndarray, min_leaf: int, min_gap: int = 0) -> None:
        self._binned, self._min_leaf, self._min_gap = binned, min_leaf, min_gap
        self._sums = np.column_stack([binned.histogram(output) for output in y.T])
        self._squares = _squares(binned, y)
        self._fixed = Candidates.fixed(binned)
        self._counts = cache(SideCounter(binned).counts)
        self._real_counts = cache(SideCounter(binned.real_rows()).counts)

    def __len__(self) -> int:
        return len(self._fixed)

    def around(self, rules: list[Conjunction], weights: np.ndarray) -> tuple[Pool, list[int]]:
        """The pool for a fit with these rules and weights, and the rules' places in it."""
        binned, splits = self._binned, [split for (split,) in rules]
        fitted = np.column_stack([binned.counts, *map(self._counts, splits)]) @ weights
        candidates = self._fixed.extended(self._sums - fitted, splits)
        return self._pool(candidates), list(range(len(candidates) - len(splits), len(candidates)))

    def alone(self) -> tuple[Pool, np.ndarray]:
        """The pool for a fit without rules, and the column of each rule in it."""
        candidates = self._fixed.extended(self._sums, [])
        return self._pool(candidates), candidates.columns

    def _pool(self, candidates: Candidates) -> Pool:
        binned = self._binned
        real = candidates.totals(binned.real_counts)

        def too_alike(i: int) -> np.ndarray:
            shared = candidates.totals(self._real_counts(candidates.split(i)))
            return differ_in_few(real[i], real, shared, binned.real_total, self._min_gap)

        return Pool(
            binned.total,
            candidates.totals(binned.counts),
            np.ascontiguousarray(candidates.totals(self._sums).T),
            leaves_enough(real, binned.real_total, self._min_leaf),
            binned.kept[candidates.columns],
            cache(lambda i: candidates.totals(self._counts(candidates.split(i)))),
            lambda i: (candidates.split(i),),
            self._squares,
            candidates.penalties,
            cache(too_alike) if self._min_gap else None,
        )


def listed_pool(
    binned: Binned, y: np.ndarray, rules: Iterable[Conjunction], min_leaf: int = 0, min_gap: int = 0
) -> Pool:
    """The pool of given rules, made from one bit a row.

    A condition that changes no row is dropped, and so is a rule with an earlier one's rows.
    """

    def in_words(rows: np.ndarray) -> np.ndarray:
        return np.append(rows, np.zeros(-len(y) % 64, rows.dtype)).reshape(-1, 64)

    def packed(rows: np.ndarray) -> np.ndarray:
        return np.packbits(in_words(rows), bitorder="little").view(np.uint64)

    bits_of = cache(lambda split: packed(binned.holds(split)))
    by_rows: dict[bytes, Conjunction] = {}
    for rule in rules:
        rows = reduce(np.bitwise_and, map(bits_of, rule)).tobytes()
        alone = [(split,) for split in rule if bits_of(split).tobytes() == rows]
        by_rows.setdefault(rows, alone[0] if alone else rule)
    bits = np.frombuffer(bytearray().join(by_rows), np.uint64).reshape(-1, ceil(len(y) / 64))
    distinct, amounts = list(by_rows.values()), binned.weighted(y)
    sums = [
        np.unpackbits(b.view(np.uint8), count=len(y), bitorder="little") @ amounts for b in bits
    ]
    weights, real_weights = map(in_words, binned.weights) if binned.weights else (None, None)
    real_bits = bits & packed(np.arange(len(y)) < binned.n_real)
    real = _count(real_bits, real_weights)

    def too_alike(i: int) -> np.ndarray:
        shared = _count(real_bits & real_bits[i], real_weights)
        return differ_in_few(real[i], real, shared, binned.real_total, min_gap)

    return Pool(
        binned.total,
        _count(bits, weights),
        np.ascontiguousarray(np.reshape(sums, (len(bits), y.shape[1])).T),
        leaves_enough(real, binned.real_total, min_leaf),
        binned.kept[[rule[0].column for rule in distinct]],
        cache(lambda i: _count(bits & bits[i], weights)),
        lambda i: distinct[i],
        _squares(binned, y),
        np.array([binned.penalty(rule) for rule in distinct]),
        cache(too_alike) if min_gap else None,
    )


def _squares(binned: Binned, y: np.ndarray) -> float:
    # Only penalties need this pass over the rows.
    return binned.squares(y) if binned.priced_bins.any() else 0.0


def _count(bits: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
    if weights is None:
        return np.bitwise_count(bits).sum(axis=1).astype(float)
    sums = np.zeros(len(bits))
    sum_by_bits(bits, weights, sums)
    return sums
