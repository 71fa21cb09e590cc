"""The published grove: gradient boosting of stumps with squared loss."""

from collections.abc import Callable
from functools import cache, partial, reduce

import numpy as np

from greygrove._engine.binning import Binned, Split
from greygrove._engine.candidates import TIE, SideCounter
from greygrove._engine.kernels import add_by_column, add_multiple, column_groups, kernel
from greygrove._engine.threads import over_parts
from greygrove.columns import Schema
from greygrove.fitted.form import Form
from greygrove.metrics import negligible_gain
from greygrove.rules import FALSE, TRUE, UNDECIDED, Rule

# With fewer rows a bin, a histogram is too large to be worth keeping for each cut.
_ROWS_PER_BIN_TO_CACHE = 16
_STRETCH = 128


def boost(
    schema: Schema, binned: Binned, y: np.ndarray, sizes: list[int], shrinkage: float, min_leaf: int
) -> list[Form]:
    """The grove after each number of steps in ``sizes``, which ascend."""
    intercept = np.asarray(binned.mean(y))
    centred = y - intercept
    min_gain = negligible_gain(y, binned.squares(centred), 1e-22, binned.total)
    residuals = _Residuals(binned, centred)
    best_stump = _stump_finder(binned, min_leaf, min_gain)
    merged: dict[Split, np.ndarray] = {}
    rule_of = cache(lambda left: Rule((binned.condition(left, place_missing=False),)))
    support_of = cache(partial(_support, binned))
    groves, steps = [], 0
    for size in sizes:
        while steps < size and (stump := best_stump(residuals.sums)):
            # One spelling for a set of levels and its mirror image, so that the two merge.
            left = _right_of(stump) if binned.is_mirrored(stump) else stump
            weights = shrinkage * residuals.branch_means(left, min_leaf)
            residuals.subtract(left, weights)
            merged[left] = merged.get(left, 0) + weights
            steps += 1
        weights, support = np.reshape([*merged.values()], (-1, 3)), [*map(support_of, merged)]
        groves.append(Form(schema, intercept, [*map(rule_of, merged)], weights, np.array(support)))
    return groves


def _support(binned: Binned, left: Split) -> float:
    if binned.weights is None:
        return binned.real_counts[binned.bins(left.column)][left.mask].sum() / binned.n_real
    return float(binned.mean(binned.holds(left)[: binned.n_real]))


def _right_of(left: Split) -> Split:
    return Split(left.column, left.negated().flags[:-1] + b"\0")


class _Residuals:
    """The histogram of the residuals, kept up to date without ever storing a residual.

    A stump's gain ignores a constant, so the weight of the larger side is only noted in
    ``_shift``, and the other branches move by their difference from it.
    """

    def __init__(self, binned: Binned, centred: np.ndarray) -> None:
        self.sums = binned.histogram(centred)
        self._shift = 0.0
        self._binned = binned
        self._counter = SideCounter(binned)
        cached = binned.codes.size >= _ROWS_PER_BIN_TO_CACHE * len(binned.counts)
        self._columns = None if cached else np.ascontiguousarray(binned.codes.T)

    def branch_means(self, left: Split, min_leaf: int) -> np.ndarray:
        """The mean residual of each branch. Too few missing rows take that of all the others."""
        bins = self._binned.bins(left.column)
        sums, counts = self.sums[bins], self._binned.counts[bins]
        left_sum, n_left = sums[left.mask].sum(), counts[left.mask].sum()
        present_sum, n_present = sums[:-1].sum(), counts[:-1].sum()
        means = np.empty(3)
        means[TRUE] = left_sum / n_left
        means[FALSE] = (present_sum - left_sum) / (n_present - n_left)
        enough = self._binned.real_counts[bins][-1] >= min_leaf
        means[UNDECIDED] = sums[-1] / counts[-1] if enough else present_sum / n_present
        return means - self._shift

    def subtract(self, left: Split, weights: np.ndarray) -> None:
        """Take a stump's weights off the residuals."""
        counts = self._binned.counts[self._binned.bins(left.column)]
        left_is_smaller = 2 * counts[left.mask].sum() <= counts[:-1].sum()
        larger, smaller = (FALSE, TRUE) if left_is_smaller else (TRUE, FALSE)
        branches = {smaller: left if left_is_smaller else _right_of(left)}
        if counts[-1]:
            branches[UNDECIDED] = Split(left.column, bytes(len(counts) - 1) + b"\1")
        self._shift += weights[larger]
        for truth, branch in branches.items():
            change = weights[larger] - weights[truth]
            if self._columns is None:
                add_multiple(self._counter.counts(branch), change, self.sums)
            else:
                rows = np.flatnonzero(branch.mask.take(self._columns[branch.column]))
                offsets, counted = self._binned.offsets, self._binned.weights_of()
                add_by_column(self._columns, offsets, rows, counted, change, self.sums)


def _stump_finder(
    binned: Binned, min_leaf: int, min_gain: float
) -> Callable[[np.ndarray], Split | None]:
    """What finds the left side of a histogram's best stump, by the rules of R's gbm."""
    unordered = np.array([column.kind == "categorical" for column in binned.columns])
    table = binned.counts, binned.real_counts, binned.offsets.astype(np.int64), unordered
    groups = column_groups(len(binned.columns))
    max_levels = max(len(column.levels) + 1 for column in binned.columns)

    def scan(sums: np.ndarray, group: slice) -> tuple[int, int, float]:
        order = np.empty(max_levels, np.int64)
        return _scan(sums, *table, group.start, group.stop, min_leaf, min_gain, order)

    def best(sums: np.ndarray) -> Split | None:
        column, n_left, _ = reduce(
            lambda first, later: later if later[2] > first[2] * (1 + TIE) else first,
            over_parts(partial(scan, sums), groups, cells=len(sums)),
        )
        if column < 0:
            return None
        bins = binned.bins(column)
        left = np.zeros(bins.stop - bins.start, bool)
        if unordered[column]:
            order = np.empty(max_levels, np.int64)
            _sort_levels(sums[bins][:-1], binned.counts[bins][:-1], order)
            left[order[:n_left]] = True
        else:
            left[:n_left] = True
        return Split(column, left.tobytes())

    return best


@kernel
def _sort_levels(sums: np.ndarray, counts: np.ndarray, order: np.ndarray) -> None:
    """Fill ``order`` with the levels by rising mean, empty ones last. An insertion sort."""
    for level in range(len(sums)):
        mean = sums[level] / counts[level] if counts[level] else np.inf
        at = level
        while at > 0:
            other = order[at - 1]
            if (sums[other] / counts[other] if counts[other] else np.inf) <= mean:
                break
            order[at] = other
            at -= 1
        order[at] = level


@partial(kernel, fastmath={"reassoc"})  # any order of summing, so that it vectorises
def _totals(
    sums: np.ndarray, counts: np.ndarray, real_counts: np.ndarray, mean: float
) -> tuple[float, float, int, int]:
    """Over some bins: the residuals' excess over the mean, its absolute sum, and the rows."""
    change, reach, rows, reals = 0.0, 0.0, 0, 0
    for b in range(len(sums)):
        excess = sums[b] - mean * counts[b]
        change, reach = change + excess, reach + abs(excess)
        rows, reals = rows + counts[b], reals + real_counts[b]
    return change, reach, rows, reals


@kernel
def _scan(
    sums: np.ndarray,
    counts: np.ndarray,
    real_counts: np.ndarray,
    offsets: np.ndarray,
    unordered: np.ndarray,
    first_column: int,
    stop_column: int,
    min_leaf: int,
    min_gain: float,
    order: np.ndarray,
) -> tuple[int, int, float]:
    """The column, the number of bins on the left, and the between-group sum of squares."""
    total, n_rows, n_real = 0.0, 0, 0
    for b in range(offsets[1]):
        total, n_rows, n_real = total + sums[b], n_rows + counts[b], n_real + real_counts[b]
    best_column, best_n_left, best_gain = -1, 0, min_gain
    for column in range(first_column, stop_column):
        first, missing = offsets[column], offsets[column + 1] - 1
        n, n_missing = n_rows - counts[missing], counts[missing]
        if n == 0:
            continue
        mean = (total - sums[missing]) / n
        missing_gain = 0.0
        if n_missing:
            missing_gain = (sums[missing] / n_missing - mean) ** 2 * n_missing * n / n_rows
        s, c, real = sums[first:missing], counts[first:missing], real_counts[first:missing]
        by_mean = unordered[column]
        if by_mean:
            _sort_levels(s, c, order)
        max_left = n_real - real_counts[missing] - min_leaf
        to_beat = (best_gain * (1 + TIE) - missing_gain) / n
        excess, n_left, real_left = 0.0, 0, 0
        for start in range(0, len(s), _STRETCH):
            stop = min(start + _STRETCH, len(s))
            # Most inner stretches provably hold no better cut, and are skipped whole.
            if not by_mean and start > 0 and stop < len(s):
                change, reach, rows, reals = _totals(
                    s[start:stop], c[start:stop], real[start:stop], mean
                )
                fewest = min(n_left * (n - n_left), (n_left + rows) * (n - n_left - rows))
                if (abs(excess) + reach) ** 2 < to_beat * fewest:
                    excess, n_left, real_left = excess + change, n_left + rows, real_left + reals
                    continue
            for i in range(start, stop):
                b = order[i] if by_mean else i
                excess += s[b] - mean * c[b]
                n_left, real_left = n_left + c[b], real_left + real[b]
                pairs = float(n_left * (n - n_left))
                if excess * excess > to_beat * pairs and min_leaf <= real_left <= max_left:
                    best_column, best_n_left = column, i + 1
                    best_gain = excess * excess * n / pairs + missing_gain
                    to_beat = (best_gain * (1 + TIE) - missing_gain) / n
    return best_column, best_n_left, best_gain
