"""Scoring every step and slope that could be added or swapped in, under every branch.

Let X be the design of the lines in use, g the gradient, H the hessian, and G = X H X. A candidate z
enters by its overlaps o = X H z, its loadings l = G⁻¹o, and its gradient g·z. Adding it gains its
squared gradient over its residual norm z H z - o·l, the part that the others cannot express.
Dropping line j first gives back that line's share of both. A candidate has one share in each bin,
so all of these sums are one small product of matrices for each column.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from greygrove._engine.binning import Binned, Split, bin_table
from greygrove._engine.kernels import kernel, sum_vectors
from greygrove.columns import Column, Schema
from greygrove.lines import Line, Slope
from greygrove.outlines.draft import Draft
from greygrove.outlines.limits import MAX_NAMED_LEVELS, Limits, selection_cost
from greygrove.outlines.rows import Rows
from greygrove.rules import Condition

# Coarse, since polishing moves every cut and knot afterwards.
_BINS, _KNOTS = 24, 8
_LEVELS_TRIED_ALONE = 32
# A straight slope leaves out one in so many bins at either end.
_TAIL = 16
# Gains that differ by less are a tie, which the simpler candidate wins.
_TIE = 1e-7
_DEPENDENT, _NO_GAIN = 1e-7, -1e300
STEP, SLOPE, SWAP = range(3)
Branch = tuple[Condition, ...]


@dataclass(frozen=True)
class ColumnTests:
    """One column's ``shares``, bins by candidates: the steps, then a slope for each of ``knots``.

    ``signs`` are those that their weights must have, or 0. With ``ranked``, the bins stand for
    levels in the order of their mean residual, which differs from branch to branch.
    """

    shares: np.ndarray
    signs: np.ndarray
    knots: np.ndarray
    ranked: bool
    charges: np.ndarray

    @classmethod
    def of(
        cls,
        column: Column,
        x: np.ndarray,
        codes: np.ndarray,
        n_bins: int,
        limits: Limits,
        rows: Rows,
    ) -> "ColumnTests":
        """From a column's values and their bins. The last bin holds the missing values."""
        sign = limits.monotone.get(column.position, 0)
        if column.kind == "categorical" and not sign:
            return cls._of_levels(n_bins, len(column.levels))
        # First "is missing", which has no direction. Then each cut, with missing values either way.
        steps = np.arange(n_bins)[:, None] >= np.arange(1, n_bins)
        cuts, missing, knots = steps[:, :-1], steps[:, -1:], np.empty((0, 3))
        parts = [missing, cuts, cuts & ~missing] if (codes == n_bins - 1).any() else [missing, cuts]
        finite, span = np.isfinite(x), rows.spans[column.position]
        counts = np.bincount(codes[finite], minlength=n_bins)[:-1]
        # Infinite values may have an end's bin to themselves. It lies beyond every knot.
        first, after = (int(counts[end] == 0 and np.isinf(x).any()) for end in (0, -1))
        counts = counts[first : len(counts) - after]
        if limits.slopes and not column.has_levels and len(counts) > 2 and counts.all():
            centres = np.bincount(codes[finite], x[finite])[first:] / counts
            spots = centres.round() if span.is_whole else centres.copy()
            usual = spots[np.searchsorted(counts.cumsum(), counts.sum() / 2)]
            spots[0], spots[-1] = span.low, span.high
            at = np.unique(np.linspace(0, len(spots) - 1, _KNOTS).round().astype(int))
            start, end = spots[at[np.argwhere(at[:, None] + 1 < at)]].T
            if not limits.bends:
                outer = len(spots) // _TAIL
                parts, start, end = [missing], spots[[outer]], spots[[-1 - outer]]
            values = np.r_[[-np.inf] * first, centres, [np.inf] * after, usual]
            parts.append(((values[:, None] - start) / (end - start)).clip(0, 1))
            knots = np.column_stack([start, end, np.full(len(start), usual)])
        shares = np.hstack(parts, dtype=float)
        signs, numbers = np.full(shares.shape[1], float(sign)), np.full(shares.shape[1], 2.0)
        signs[0] = 0
        numbers[len(signs) - len(knots) :] = 1 + span.holds(knots[:, :2]).sum(axis=1)
        return cls(shares, signs, knots, False, np.vstack([numbers, np.zeros_like(numbers)]))

    @classmethod
    def _of_levels(cls, n_bins: int, n_levels: int) -> "ColumnTests":
        """The first few or the last few levels against the others, or one level alone."""
        places, firsts = np.arange(n_bins)[:, None], np.arange(1, n_bins)
        shares = places >= firsts[np.minimum(firsts, n_bins - firsts) <= MAX_NAMED_LEVELS]
        if n_bins <= _LEVELS_TRIED_ALONE:
            shares = np.hstack([shares, places == np.arange(1, n_bins - 1)])
        named = np.minimum(shares.sum(axis=0), (~shares).sum(axis=0)).tolist()
        charges = np.array([(count, selection_cost(n_levels, count)) for count in named]).T
        shares = np.ascontiguousarray(shares, float)
        return cls(shares, np.zeros(len(named)), np.empty((0, 3)), True, charges)


class _Packed(NamedTuple):
    shares: np.ndarray
    signs: np.ndarray
    layout: np.ndarray
    charges: np.ndarray


@dataclass(frozen=True)
class BinnedColumns:
    """Some columns in bins, with their candidates."""

    binned: Binned
    candidates: list[ColumnTests]

    @classmethod
    def of(cls, rows: Rows, limits: Limits, columns: Sequence[Column]) -> "BinnedColumns":
        """Bins by these rows' quantiles."""
        positions = [column.position for column in columns]
        is_whole = positions == list(range(rows.values.shape[1]))
        values = rows.values if is_whole else rows.values[:, positions]
        renumbered = tuple(replace(column, position=i) for i, column in enumerate(columns))
        binned = bin_table(Schema(renumbered, False), values, max_bins=_BINS, short_cuts=True)
        each = zip(columns, values.T, binned.codes.T.copy(), binned.cuts, strict=True)
        candidates = [
            ColumnTests.of(c, x, codes, len(cuts) + 2, limits, rows) for c, x, codes, cuts in each
        ]
        return cls(replace(binned, columns=tuple(columns)), candidates)

    @cached_property
    def packed(self) -> "_Packed":
        """For the kernel: all shares, all signs, and for each column its numbers of bins, steps
        and slopes, and whether it is ranked.
        """
        every = self.candidates
        layout = [
            (len(c.shares), len(c.signs) - len(c.knots), len(c.knots), c.ranked) for c in every
        ]
        shares = np.concatenate([c.shares.ravel() for c in every])
        signs = np.concatenate([c.signs for c in every])
        charges = np.hstack([c.charges for c in every])
        return _Packed(shares, signs, np.array(layout, np.int64), charges)

    def test(self, column: int, place: int, ranks: np.ndarray) -> Condition | Slope:
        """One candidate. ``ranks`` holds the place that the scan gave each bin in its column."""
        own = self.candidates[column]
        if (slope := place - len(own.signs) + len(own.knots)) >= 0:
            return Slope(self.binned.columns[column], *own.knots[slope].tolist())
        return self.step(column, own.shares[ranks[self.binned.bins(column)], place] > 0)

    def step(self, column: int, flags: np.ndarray) -> Condition:
        """A step in its usual wording: from a cut upwards, or the fewer levels."""
        split = Split(column, flags.tobytes())
        values = flags[:-1][self.binned.counts[self.binned.bins(column)][:-1] > 0]
        if values.all() or not values.any():
            return Condition(self.binned.columns[column], "is missing")
        if self.binned.is_mirrored(split) if self.candidates[column].ranked else values[0]:
            split = split.negated()
        return replace(self.binned.condition(split), if_missing=bool(split.mask[-1]))

    @cached_property
    def halvings(self) -> list[Condition]:
        """For each column, the step that parts its rows most evenly."""
        steps = []
        for column in range(len(self.candidates)):
            counts = self.binned.counts[self.binned.bins(column)]
            below = np.abs(counts.cumsum() - counts.sum() / 2).argmin()
            steps.append(self.step(column, np.arange(len(counts)) <= below))
        return steps


class Proposal(NamedTuple):
    """Lines to add, perhaps instead of another, and the fall in the loss that is expected."""

    gain: float
    added: tuple[Line, ...]
    dropped: Line | None = None


class _Scores(NamedTuple):
    """What the kernel found in a branch, and the new parent that the branch needs, if any."""

    gains: np.ndarray
    found: np.ndarray
    ranks: np.ndarray
    parent: tuple[Line, ...] = ()


class Scan:
    """Scores candidates exactly against the expansion around one fit.

    With several classes, each row's hessian is replaced by its mean over them.
    """

    def __init__(self, draft: Draft, bins: BinnedColumns, limits: Limits, price: float) -> None:
        self.draft, self.bins, self.limits, self.price = draft, bins, limits, price
        self._prices = np.array([price, draft.loss / draft.rows.n_seen]) @ bins.packed.charges
        gradient, hessian = draft.derivatives
        self._hessian_at = 1 + len(gradient)
        self._weighted = draft.design * hessian.mean(axis=0)
        ridges = np.append(0, np.full(len(draft.lines), draft.objective.ridge))
        gram = self._weighted @ draft.design.T + np.diag(ridges)
        self._whole = gram[0, 0]
        floor = np.diag(1e-11 * gram.diagonal() + 1e-14 * self._whole + 1e-300)
        self._inverse = np.linalg.inv(gram + floor)
        # The weights first take the step that is still open to them, which lessens each gradient.
        step = self._inverse @ (draft.design @ gradient.T - ridges[:, None] * draft.weights)
        self._projection = np.zeros((len(gradient) + len(gram), self._hessian_at + len(gram)))
        self._projection[: len(gradient), 1 : self._hessian_at] = np.eye(len(gradient))
        self._projection[:, self._hessian_at :] = np.vstack([-step.T, self._inverse])
        self._histograms: dict[Branch, np.ndarray] = {}

    @cached_property
    def losses(self) -> np.ndarray:
        """What dropping each line would lose. The intercept, parents and kept lines must stay."""
        draft, taken = self.draft, {line.under for line in self.draft.lines}
        fixed = [line in draft.kept or not taken.isdisjoint(line.branches) for line in draft.lines]
        losses = np.square(draft.weights).sum(axis=1) / self._inverse.diagonal()
        losses[1:] -= self.price * draft.numbers
        return np.where([True, *fixed], np.inf, losses)

    def proposals(self, *kinds: int) -> Iterator[Proposal]:
        """The best of these kinds of move in each column and branch, the most promising first."""
        return self._ranked(self._in_branches, kinds)

    @cached_property
    def _in_branches(self) -> dict[Branch, _Scores]:
        scores: dict[Branch, _Scores] = {(): self._score((), self._projection, self.losses)}
        for place, line in enumerate(self.draft.lines, 1):
            if self.limits.may_have_children(line):
                losses = self.losses.copy()
                losses[place] = np.inf
                scores |= {one: self._score(one, self._projection, losses) for one in line.branches}
        return scores

    def replacements(self, moves: Sequence[tuple[int, Line, int]]) -> list[Proposal]:
        """Given swaps, the best first. Each is a place, its new line and the numbers that adds."""
        if not moves:
            return []
        (places, lines, numbers), draft = zip(*moves, strict=True), self.draft
        (gradient, hessian), shares = draft.derivatives, draft.rows.design(lines)[1:]
        overlaps, at = self._weighted @ shares.T, np.add(places, 1)
        read = self._projection[:, 1:] @ np.vstack([gradient @ shares.T, overlaps])
        left, loadings = np.split(read, [len(gradient)])
        squares = np.square(shares) @ hessian.mean(axis=0) + draft.objective.ridge
        norms = (squares - (overlaps * loadings).sum(axis=0)).clip(_DEPENDENT * squares + 1e-300)
        own, scales = loadings[at, np.arange(len(at))], 1 / self._inverse.diagonal()[at]
        weights = draft.weights[at].T
        gains = np.square(left + own * scales * weights).sum(axis=0) / (norms + own**2 * scales)
        gains -= np.square(weights).sum(axis=0) * scales + self.price * np.array(numbers)
        order = np.argsort(-np.round(gains / (draft.loss or 1.0), 8), kind="stable")
        return [Proposal(gains[k], (lines[k],), draft.lines[places[k]]) for k in order]

    def pairs(self, steps: Sequence[Line]) -> Iterator[Proposal]:
        """For each of these new steps, the best line to hang from it; the best pair first."""
        scores, own, no_swaps = {}, self._hessian_at, np.full(len(self._inverse), np.inf)
        for step in steps:
            for branch in step.branches:
                sums = self._histogram(branch)[self.bins.binned.bins(0)].sum(axis=0)
                read = self._projection @ sums
                squares = sums[own] + self.draft.objective.ridge
                if (norm := squares - read[own - 1 :] @ sums[own:]) <= 1e-6 * squares:
                    break  # the lines in use say this already
                # Within its branch, the parent overlaps a candidate as the intercept does. What
                # the lines in use leave of that overlap is `rest` times the candidate's sums.
                rest = np.append(np.zeros(own), -read[own - 1 :])
                rest[own] += 1
                projection = self._projection + np.outer(
                    np.append(-read[: own - 1], rest[own:]), rest / norm
                )
                gains, found, ranks, _ = self._score(branch, projection, no_swaps)
                alone = np.square(read[: own - 1]).sum() / norm - 2 * self.price
                scores[branch] = _Scores(gains + alone, found, ranks, (step,))
        return self._ranked(scores, (STEP, SLOPE))

    @cached_property
    def _vectors(self) -> np.ndarray:
        vectors = np.empty((len(self.draft.rows), self._hessian_at + len(self._weighted)))
        vectors[:, 0] = self.draft.rows.real
        vectors[:, 1 : self._hessian_at] = self.draft.derivatives[0].T
        vectors[:, self._hessian_at :] = self._weighted.T
        return vectors

    def _histogram(self, branch: Branch) -> np.ndarray:
        """Summed over the smaller side of a step. The other side is what is left."""
        if (sums := self._histograms.get(branch)) is not None:
            return sums
        binned, rows = self.bins.binned, self.draft.rows.positions
        other = (*branch[:-1], branch[-1].negated()) if branch else branch
        if other in self._histograms or len(rows(branch)) > len(rows(other)):
            sums = self._histogram(branch[:-1]) - self._histogram(other)
            sums[sums[:, self._hessian_at] < 1e-12 * self._whole] = 0
        else:
            sums = sum_vectors(binned.codes, binned.offsets, rows(branch), self._vectors)
        self._histograms[branch] = sums
        return sums

    def _score(self, branch: Branch, projection: np.ndarray, losses: np.ndarray) -> _Scores:
        histogram, scales = self._histogram(branch), 1 / self._inverse.diagonal()
        gains = np.full((3, len(self.bins.candidates)), _NO_GAIN)
        scores = _Scores(gains, np.empty((*gains.shape, 2), int), np.empty(len(histogram), int))
        given_back, min_leaf = self.draft.weights * scales[:, None], self.limits.enough_rows
        ridge, packed = self.draft.objective.ridge, (*self.bins.packed[:3], self._prices)
        _score_branch(
            histogram, *packed, projection, given_back, scales, losses, ridge, min_leaf, *scores[:3]
        )
        return scores

    def _ranked(self, scores: Mapping[Branch, _Scores], kinds: Sequence[int]) -> Iterator[Proposal]:
        branches = list(scores)
        gains = np.array([one.gains.take(kinds, axis=0) for one in scores.values()])
        # Rounded, so that of equal moves the first is taken on every processor.
        unit = self.draft.loss or 1.0
        ranks = np.round(gains.clip(-1e3 * unit) / unit, 8)
        for place in np.argsort(-ranks, axis=None, kind="stable")[: (ranks > -999).sum()]:
            b, kind, column = map(int, np.unravel_index(place, gains.shape))
            one = scores[branches[b]]
            candidate, dropped = one.found[kinds[kind], column].tolist()
            line = Line(self.bins.test(column, candidate, one.ranks), branches[b])
            replaced = self.draft.lines[dropped - 1] if kinds[kind] == SWAP else None
            yield Proposal(gains[b, kind, column], (*one.parent, line), replaced)


@kernel
def _score_branch(
    histogram: np.ndarray,
    all_shares: np.ndarray,
    all_signs: np.ndarray,
    layout: np.ndarray,
    all_prices: np.ndarray,
    projection: np.ndarray,
    given_back: np.ndarray,
    scales: np.ndarray,
    losses: np.ndarray,
    ridge: float,
    min_leaf: float,
    best: np.ndarray,
    found: np.ndarray,
    ranks: np.ndarray,
) -> None:
    """Fill ``best`` with the gain of each kind of move in each column, and ``found`` with its
    candidate and the line that it replaces.

    A bin holds its real rows, its gradient for each class and its overlaps. ``projection`` takes
    such sums to the gradients that are left after a refit, and then the loadings. For each line j,
    ``scales`` holds 1 / G⁻¹[j, j], ``given_back`` its weights times that, and ``losses`` what
    dropping it loses.
    """
    n_lines, n_classes = given_back.shape
    own = 1 + n_classes  # the overlap with the intercept, which is the sum of H
    first = at = first_sign = 0
    for column in range(len(layout)):
        n_bins, n_steps = layout[column, 0], layout[column, 1]
        count = n_steps + layout[column, 2]
        bins, signs = histogram[first : first + n_bins], all_signs[first_sign : first_sign + count]
        prices = all_prices[first_sign : first_sign + count]
        shares = all_shares[at : at + n_bins * count].reshape(n_bins, count)
        for b in range(n_bins):
            ranks[first + b] = b
        if layout[column, 3]:
            bins = _by_mean_gradient(bins, n_classes, ranks[first : first + n_bins])
        first, at, first_sign = first + n_bins, at + n_bins * count, first_sign + count
        sums = np.dot(bins.T, shares)
        read = np.dot(projection, sums)
        norms, gains, n_real = np.zeros(count), np.empty(count), 0.0
        for b in range(n_bins):
            n_real, hessian = n_real + bins[b, 0], bins[b, own]
            for c in range(count):
                norms[c] += shares[b, c] ** 2 * hessian
        least = np.empty(count)
        for c in range(count):
            least[c] = (norms[c] + ridge) * _DEPENDENT
            norms[c] += ridge + least[c]
        for j in range(n_lines):
            for c in range(count):
                norms[c] -= sums[own + j, c] * read[n_classes + j, c]
        for c in range(count):
            fits = (min_leaf <= sums[0, c]) & (sums[0, c] <= n_real - min_leaf) & (least[c] > 0)
            norms[c] = max(norms[c], least[c]) if fits else np.nan
        # The intercept is never dropped, so its turn serves for adding a line.
        for j in range(n_lines):
            if j and losses[j] == np.inf:
                continue
            loadings, scale = read[n_classes + j], scales[j] * (j > 0)
            loss = losses[j] if j else 0.0
            for c in range(count):
                gains[c] = 0
            for k in range(n_classes):
                back = given_back[j, k] * (j > 0)
                for c in range(count):
                    moved = read[k, c] + loadings[c] * back
                    gains[c] += moved * moved if moved * signs[c] >= 0 else 0.0
            for c in range(count):
                gains[c] = gains[c] / (norms[c] + loadings[c] ** 2 * scale) - loss - prices[c]
            for move in range(SWAP if j else STEP, SWAP + 1 if j else SWAP):
                to_beat = best[move, column] + abs(best[move, column]) * _TIE
                for c in range(n_steps * (move == SLOPE), n_steps if move == STEP else count):
                    if gains[c] > to_beat:
                        best[move, column], to_beat = gains[c], gains[c] + abs(gains[c]) * _TIE
                        found[move, column, 0], found[move, column, 1] = c, j


@kernel
def _by_mean_gradient(bins: np.ndarray, n_classes: int, ranks: np.ndarray) -> np.ndarray:
    """Levels sorted by their mean gradient, for the class on which they differ most."""
    means, most = np.zeros(len(bins)), -1.0
    # Only a few levels can be named. Among many, those should not be the rarest.
    prior = bins[:, 1 + n_classes].mean() if len(bins) > 2 * MAX_NAMED_LEVELS + 1 else 0.0
    for c in range(n_classes):
        own, spread = np.zeros(len(bins)), 0.0
        for level in range(len(bins)):
            if bins[level, 1 + n_classes] > 0:
                own[level] = bins[level, 1 + c] / (bins[level, 1 + n_classes] + prior)
                spread += own[level] * bins[level, 1 + c]
        if spread > most * (1 + _TIE):
            means, most = own, spread
    order = np.arange(len(bins))
    for level in range(len(bins)):
        at = level
        while at > 0 and means[order[at - 1]] > means[level] + 1e-9 * abs(means[level]) + 1e-12:
            order[at] = order[at - 1]
            at -= 1
        order[at] = level
    ordered = np.empty_like(bins)
    for rank in range(len(bins)):
        ranks[order[rank]] = rank
        for v in range(bins.shape[1]):
            ordered[rank, v] = bins[order[rank], v]
    return ordered
