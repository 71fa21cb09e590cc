"""Rules of two conditions: every test under both branches of each parent condition.

The gain of a rule ``c`` needs only ``c'r``, ``o = A'c`` and ``l = H o`` (see `least_squares`), and
its leaf size needs its real rows. Each of these is linear in ``c``: the sum over the rule's rows
of a vector ``z = (is real, r, A)``, or ``H`` times a part of that sum. Write ``S(c)`` for them all.

One pass over the rows of a parent ``p`` sums ``z`` into every bin. Cumulative sums then give
``S(p and t)`` for every test ``t``, and the bins of any one column add up to ``S(p)``. The same
pass over all rows gives ``S(t)`` and ``S(all)``. The other three corners need no pass::

    S(p and not t)     = S(p) - S(p and t)
    S(not p and t)     = S(t) - S(p and t)
    S(not p and not t) = S(all) - S(p) - S(not p and t)

So a parent costs a pass over its smaller side, and one product with ``H`` serves four corners.
"""

from collections.abc import Iterator
from functools import cache
from itertools import chain

import numpy as np

from greygrove._engine.binning import Binned, Conjunction, Split
from greygrove._engine.candidates import Candidates, Pool, differ_in_few, leaves_enough, listed_pool
from greygrove._engine.kernels import sum_vectors
from greygrove._engine.least_squares import LeastSquaresFit, fit_of
from greygrove._engine.threads import over_parts

_POOL_SIZE = 300
_BEST_COLUMNS_AS_PARENTS = 12
_ALL_PARENTS_UP_TO = 48

# The candidates under one branch: the parent, whether they are negated, and their gains.
_Block = tuple[Conjunction, bool, np.ndarray]


class PairPools:
    """Scores all such rules exactly against a fit, and pools the best for a closer search."""

    def __init__(self, binned: Binned, y: np.ndarray, min_leaf: int, min_gap: int = 0) -> None:
        self._binned, self._y, self._min_leaf = binned, y, min_leaf
        self._min_gap = min(min_gap, min_leaf)
        self._fixed = Candidates.fixed(binned)
        self._holds = cache(binned.holds)
        # Two columns can interact with no effect of their own, so even splits are parents too.
        imbalance = np.abs(self._fixed.totals(binned.counts) - binned.total / 2)
        self._seeds = _best_per_column(self._fixed, -imbalance)
        if len(self._fixed) <= _ALL_PARENTS_UP_TO:
            self._seeds = np.arange(len(self._fixed))

    def __len__(self) -> int:
        return len(self._fixed)

    def around(self, rules: list[Conjunction], weights: np.ndarray) -> tuple[Pool, list[int]]:
        """The pool for a fit with these rules and weights, and the rules' places in it."""
        fit = fit_of(self._binned, self._y, rules)
        found = self._screen(fit, self._row_vectors(rules, weights))
        pool = listed_pool(self._binned, self._y, [*rules, *found], min_gap=self._min_gap)
        return pool, fit.chosen

    def _row_vectors(self, rules: list[Conjunction], weights: np.ndarray) -> np.ndarray:
        """For each row: whether it is real, its residuals, a one, and which rules it meets."""
        n_rows = len(self._y)
        met = [np.logical_and.reduce([self._holds(split) for split in rule]) for rule in rules]
        design = np.array([np.ones(n_rows, bool), *met]).T
        binned = self._binned
        real = binned.weights.real if binned.weights else np.arange(n_rows) < binned.n_real
        parts = [real[:, None], *map(binned.weighted, (self._y - design @ weights, design))]
        # Single precision counts unweighted rows exactly; the pool recomputes all sums in double.
        return np.ascontiguousarray(np.hstack(parts, dtype=float if binned.weights else np.float32))

    def _screen(self, fit: LeastSquaresFit, vectors: np.ndarray) -> list[Conjunction]:
        binned, first_count = self._binned, 1 + self._y.shape[1]
        n_real = binned.real_total
        splits = (split for rule in fit.rules for split in rule if not binned.kept[split.column])
        in_use = list(dict.fromkeys(splits))

        def histogram(rows: np.ndarray) -> np.ndarray:
            return sum_vectors(binned.codes, binned.offsets, rows, vectors)

        def statistics(sums: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            """Sums and loadings under each candidate, and over all the histogram's rows."""
            totals = candidates.totals(sums).T
            whole = sums[binned.bins(0)].sum(axis=0, dtype=float)
            stacked = np.empty((len(totals) + len(fit.inverse), len(candidates)))
            stacked[: len(totals)] = totals
            np.matmul(fit.inverse, totals[first_count:], out=stacked[len(totals) :])
            return stacked, np.append(whole, fit.inverse @ whole[first_count:])[:, None]

        def too_alike(overlaps: np.ndarray) -> np.ndarray | None:
            """Estimated from all rows; the pool counts the real ones."""
            if not self._min_gap:
                return None
            scale = n_real / binned.total
            real, chosen = overlaps * scale, fit.pool.counts[:, None] * scale
            return differ_in_few(chosen, real[0], real[1:], n_real, self._min_gap)

        def gains(stacked: np.ndarray, parent: Conjunction) -> np.ndarray:
            real, residuals, overlaps, loadings = np.split(
                stacked, [1, first_count, vectors.shape[1]]
            )
            allowed = leaves_enough(real[0], n_real, self._min_leaf)
            penalties = candidates.penalties * binned.penalty(parent)
            found = fit.gains_of(overlaps, loadings, residuals, penalties, too_alike(overlaps))
            return found * allowed

        everything = histogram(np.arange(len(vectors)))
        candidates = self._fixed.extended(everything[:, 1:first_count].astype(float), in_use)
        root, root_whole = statistics(everything)
        blocks: list[_Block] = [((), False, gains(root, ()))]

        def under(parent: Split) -> list[_Block]:
            inside, whole = statistics(histogram(np.flatnonzero(self._holds(parent))))
            return [
                ((side,), negated, gains(total - part if negated else part, (side,)))
                for side, part, total in (
                    (parent, inside, whole),
                    (parent.negated(), root - inside, root_whole - whole),
                )
                for negated in (False, True)
            ]

        parents = list(self._parents(in_use, candidates, blocks[0][2][0]))
        blocks += chain(*over_parts(under, parents, cells=binned.codes.size))
        return sorted(set(_best_rules(blocks, candidates)), key=lambda rule: (len(rule), rule))

    def _parents(
        self, in_use: list[Split], candidates: Candidates, gains: np.ndarray
    ) -> Iterator[Split]:
        """Each parent once, as its smaller side."""
        best = _best_per_column(candidates, gains)
        best = best[np.argsort(-gains[best], kind="stable")[:_BEST_COLUMNS_AS_PARENTS]]
        seen = set()
        for split in [*in_use, *map(candidates.split, [*best, *self._seeds])]:
            if split not in seen:
                seen |= {split, split.negated()}
                yield split if self._binned.mean(self._holds(split)) <= 0.5 else split.negated()


def _best_per_column(candidates: Candidates, scores: np.ndarray) -> np.ndarray:
    order = np.lexsort((-scores, candidates.columns))
    return order[np.unique(candidates.columns[order], return_index=True)[1]]


def _best_rules(blocks: list[_Block], candidates: Candidates) -> Iterator[Conjunction]:
    """The best additions and the best swaps, at most one per block and column for variety."""
    starts = np.flatnonzero(np.diff(candidates.columns, prepend=-1))
    stops = [*starts[1:], len(candidates)]
    split_of = cache(candidates.split)
    for gains in np.stack([block[2] for block in blocks], axis=1):
        best = np.maximum.reduceat(gains, starts, axis=1).ravel()
        for place in np.argsort(-best, kind="stable")[: min(_POOL_SIZE, (best > 0).sum())]:
            block, stretch = divmod(place, len(starts))
            parent, negated, _ = blocks[block]
            test = split_of(
                starts[stretch] + gains[block, starts[stretch] : stops[stretch]].argmax()
            )
            yield tuple(sorted([*parent, test.negated() if negated else test]))
