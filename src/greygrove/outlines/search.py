"""The search for the best lines of each size: grow, swap, and restart from a part."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from heapq import merge
from itertools import compress, islice

import numpy as np

from greygrove.columns import Column
from greygrove.lines import Line, Slope
from greygrove.outlines.cuts import recut
from greygrove.outlines.draft import TOLERANCE, Draft, Knot, NormalEquations, n_named
from greygrove.outlines.limits import MAX_NAMED_LEVELS, Limits, selection_cost
from greygrove.outlines.rows import Rows
from greygrove.outlines.scan import SLOPE, STEP, SWAP, BinnedColumns, Proposal, Scan
from greygrove.rules import Condition

# The share of the loss that a line must earn.
_MIN_SHARE = 1e-4
# The search looks at so many columns of a wider table at a time.
FOCUS_COLUMNS = 24
_NEW_PARENTS = 10
# Restarts cost more on longer lists, and gain less.
_RESTARTS_BY_SIZE = {2: 1, 3: 1, 4: 2, 8: 8, 16: 2}
_SHORT, _REVISION_GAP = 16, 4
_MAX_POLISHES = 20
# The proposals that are tried before growing, or swapping, is given up.
_TRIES_TO_GROW, _TRIES_TO_SWAP = 12, 4
# The price of a printed number, as a share of what the latest lines gained.
_PRICE = 0.03
_NUMBERS_FOR_EXACTNESS = 4
# The next proposal is not tried once this share of its promise has been gained.
_GOOD_ENOUGH = 0.7
# In widths of a slope.
_INWARD_JUMPS = np.array([0.25, 0.6])


class OutlineSearch:
    """On one set of rows. A fall in the loss of at most ``least_gain`` counts as none.

    Every draft that a public method returns is within the limits.
    """

    def __init__(self, rows: Rows, limits: Limits, least_gain: float) -> None:
        self.rows, self.limits, self.least_gain = rows, limits, least_gain
        self.price = 0.0
        self._all_bins = self._bins = BinnedColumns.of(rows, limits, limits.columns)
        self._scan = lru_cache(4)(lambda draft: Scan(draft, self._bins, limits, self.price))
        self._rng = np.random.default_rng(0)
        self._refused: set[tuple[Line, ...]] = set()

    def path(self, start: Draft, *, restarts: bool = True) -> Iterator[Draft]:
        """The best draft found for the start's own size, and then for each larger one.

        Each is the one before with a line more, or the one before that with a new step and its
        best child: a step can earn nothing alone, and much as a parent. None has a higher loss
        than the one before, or depends on how far the path is followed.
        """
        path, size = [self.polished(self.pruned(start))], start.size
        while True:
            yield (last := path[-1])
            size += 1
            is_stuck = len(path) > 2 and last is path[-3] and size not in _RESTARTS_BY_SIZE
            if last.loss <= self.least_gain or is_stuck:
                path.append(last)
                continue
            self._rng = np.random.default_rng(size)
            if len(path) == 1 or size.bit_count() == 1:
                self._focus(last)
                self._refused.clear()
            self._set_price(path[-3:])
            draft = self._grown(last, size)
            shorter = last if last.size + 2 <= size else path[max(len(path) - 2, 0)]
            pair = self._best_pair(shorter) if shorter.size + 2 <= size else None
            if pair and self.cost(shorter) - pair.gain < self.cost(draft):
                other = self._tried(shorter, pair)
                draft = other if other and self.is_better(other, draft) else draft
            # A long list changes little with one line, so it is revised only now and then.
            if size <= _SHORT or size % _REVISION_GAP == 0 or draft is last:
                draft = self._swapped(self.polished(draft))
            for number in range(_RESTARTS_BY_SIZE.get(size, 0) if restarts else 0):
                if draft.free and draft.loss > self.least_gain:
                    other = self._restarted(draft, size, by_column=number % 3 != 1)
                    draft = other if self.is_better(other, draft) else draft
            path.append(draft if draft.loss < last.loss - self._worth(last) else last)

    def settled(self, draft: Draft, size: int) -> Draft:
        """A draft that was found on other rows, brought to its best on these."""
        draft = self.polished(self.pruned(replace(draft, rows=self.rows).refitted()))
        self._focus(draft)
        return self._swapped(self._grown(draft, size))

    def _set_price(self, recent: list[Draft]) -> None:
        """By what the recent lines gained, unless the next one promises far less."""
        scan = self._scan(last := recent[-1])
        best = next(scan.proposals(STEP, SLOPE), None)
        promised = 0.0
        if best:
            numbers = replace(last, lines=best.added).numbers.sum()
            promised = max(best.gain + scan.price * numbers, 0)
        self.price = _PRICE * min((recent[0].loss - last.loss) / len(recent), 3 * promised)
        if self.price < scan.price / 3:
            self._scan.cache_clear()

    def cost(self, draft: Draft, price: float | None = None) -> float:
        """The loss, with what its levels could have gained by chance, and its numbers' price."""
        by_chance = sum(
            selection_cost(len(line.test.column.levels), n_named(line.test)) for line in draft.lines
        )
        price = self.price if price is None else price
        return draft.loss * (1 + by_chance / self.rows.n_seen) + price * draft.numbers.sum()

    def is_better(self, new: Draft, old: Draft) -> bool:
        """By enough to be worth a reader's while. Numbers count only between lists of one size."""
        price = self.price if new.size == old.size else 0.0
        return self.cost(new, price) < self.cost(old, price) - self._worth(old)

    def _worth(self, draft: Draft) -> float:
        return self.least_gain + _MIN_SHARE * draft.loss

    def repaired(self, draft: Draft) -> Draft | None:
        """The same lines within the limits, if a parent's weight is all that is wrong.

        That weight is an offset for the lines below it. Stating one of them the other way round
        changes it at no cost. If that does not help, the parent becomes a heading.
        """
        while wrong := self.limits.offenders(draft):
            taken = {line.under for line in draft.lines}
            parents = [i for i in wrong if taken.intersection(draft.lines[i].branches)]
            parents = [i for i in parents if i not in draft.headings]
            columns = [draft.lines[i].test.column for i in parents]
            if any(draft.lines[i].test.column not in columns for i in wrong):
                return None
            place = max(parents, key=lambda i: len(draft.lines[i].under))
            for child in draft.free:
                line = draft.lines[child]
                if isinstance(line.test, Condition) and line.under in draft.lines[place].branches:
                    turned = Line(line.test.negated(), line.under)
                    lines = (*draft.lines[:child], turned, *draft.lines[child + 1 :])
                    other = draft.with_lines(lines, draft.headings)
                    if set(self.limits.offenders(other)) <= set(wrong) - {place}:
                        draft = other
                        break
            else:
                draft = draft.with_lines(draft.lines, draft.headings | {place})
        return draft

    def pruned(self, draft: Draft) -> Draft:
        """Repaired, after the last of the lines that break a limit is dropped, and so on."""
        while (repaired := self.repaired(draft)) is None:
            draft = _without(draft, self.limits.offenders(draft)[-1:]).refitted()
        return repaired

    def polished(self, draft: Draft) -> Draft:
        """With the best weights, knots and cuts."""
        for _ in range(_MAX_POLISHES):
            before = self._refitted(draft, self._loose_knots(draft, None)) or draft
            draft = self._recut(before, self.limits.columns)
            if before.loss - draft.loss <= 3 * TOLERANCE * draft.loss:
                break
        return draft

    def _recut(self, draft: Draft, columns: Collection[Column]) -> Draft:
        slack, moved = min(self.least_gain, _MIN_SHARE * draft.loss), draft
        for place in draft.free:
            if draft.lines[place].test.column in columns:
                moved = recut(moved, place, self.limits, slack)
        return draft if moved is draft else self.repaired(moved) or draft

    def _loose_knots(self, draft: Draft, columns: Collection[Column] | None) -> list[Knot]:
        """The knots that may move: on these columns, or on all.

        One at its column's end stays there. One that lines share costs a number once it moves, so
        it waits for a refit of all columns, and then has to promise that number's price.
        """
        knots = draft.free_knots if self.limits.bends else []
        if columns is not None:
            knots = [knot for knot in knots if knot.slope.column in columns]
        counts = np.array([draft.n_lines_with[knot.position, knot.value] for knot in knots])
        is_loose = counts == 1
        if columns is None and (counts > 1).any():
            is_loose |= (counts > 1) & (NormalEquations(draft, knots).alone() > self.price)
        return list(compress(knots, is_loose))

    def _refitted(
        self, draft: Draft, knots: list[Knot], *, is_allowed: bool = True
    ) -> Draft | None:
        """With better weights and knots, but for those knots that lead beyond a limit."""
        while True:
            other = draft.refitted(knots)
            if other is draft and is_allowed:
                return draft
            if repaired := self.repaired(other):
                return repaired if not is_allowed or repaired.loss < draft.loss else None
            wrong = {other.lines[place].test.column for place in self.limits.offenders(other)}
            fewer = [knot for knot in knots if knot.slope.column not in wrong]
            if len(fewer) == len(knots) or not (is_allowed or self.repaired(draft)):
                return None
            knots = fewer

    def _focus(self, draft: Draft) -> None:
        """On a wide table, go on with the columns in use and those that promise most."""
        if len(self.limits.columns) <= FOCUS_COLUMNS:
            return
        chosen = {line.test.column for line in draft.lines}.intersection(self.limits.columns)
        wanted = max(FOCUS_COLUMNS, len(chosen) + FOCUS_COLUMNS // 2)
        shallow = replace(self.limits, max_depth=min(2, self.limits.max_depth))
        for proposal in Scan(draft, self._all_bins, shallow, 0.0).proposals(STEP, SLOPE):
            if len(chosen := chosen | {proposal.added[0].test.column}) >= wanted:
                break
        columns = [column for column in self.limits.columns if column in chosen]
        self._bins = BinnedColumns.of(self.rows, self.limits, columns or self.limits.columns[:1])
        self._scan.cache_clear()

    def _tried(self, draft: Draft, proposal: Proposal) -> Draft | None:
        """The polished draft that a proposal leads to, if it is within the limits."""
        if any(n_named(line.test) > MAX_NAMED_LEVELS for line in proposal.added):
            return None
        staying = [line for line in draft.lines if line != proposal.dropped]
        moved = draft.with_lines(tuple(dict.fromkeys([*staying, *proposal.added])))
        columns = {column for line in proposal.added for column in line.columns}
        if other := self._refitted(moved, self._loose_knots(moved, columns), is_allowed=False):
            return self._recut(other, columns)
        self._refused.add(proposal.added)
        return None

    def _best_of(
        self, draft: Draft, proposals: Iterable[Proposal], tries: int, least: float
    ) -> Draft:
        """Try the proposals in turn, until none promises much more than the best so far gave."""
        best = draft
        for proposal in islice((p for p in proposals if p.added not in self._refused), tries):
            if proposal.gain <= least:
                break
            gained = self.cost(draft) - self.cost(best) if best is not draft else -np.inf
            if gained >= _GOOD_ENOUGH * proposal.gain:
                break
            other = self._tried(draft, proposal)
            if other and self.is_better(other, draft) and self.is_better(other, best):
                best = other
        return best

    def _grown(self, draft: Draft, size: int) -> Draft:
        while draft.size < size and draft.loss > self.least_gain:
            proposals = self._scan(draft).proposals(STEP, SLOPE)
            least = self._worth(draft) - 3 * self.price
            if (better := self._best_of(draft, proposals, _TRIES_TO_GROW, least)) is draft:
                break
            draft = better
        return draft

    def _swapped(self, draft: Draft) -> Draft:
        while draft.free and draft.loss > self.least_gain:
            scan = self._scan(draft)
            jumps = scan.replacements(list(_jumps(draft)) if self.limits.bends else [])
            proposals = merge(scan.proposals(SWAP), jumps, key=lambda proposal: -proposal.gain)
            better = self._best_of(draft, proposals, _TRIES_TO_SWAP, self._worth(draft))
            if better is draft:
                break
            draft = better
        return draft

    def _best_pair(self, draft: Draft) -> Proposal | None:
        """A new step and its best child.

        Tried are the best steps, steps along the slopes in use, and other columns' medians.
        """
        if self.limits.max_depth == 1:
            return None
        scan, bins, rng = self._scan(draft), self._bins, self._rng
        steps = [one.added[0] for one in islice(scan.proposals(STEP), _NEW_PARENTS // 3)]
        sloped = [(line.test, line.under) for line in draft.lines if isinstance(line.test, Slope)]
        for slope, under in (sloped[i] for i in rng.permutation(len(sloped))[: _NEW_PARENTS // 3]):
            steps.append(Line(step_along(slope, rng.uniform(0.2, 0.8)), under))
        used = {line.test.column for line in draft.lines}
        luck = rng.random(len(bins.candidates)) - [0.5 * (c in used) for c in bins.binned.columns]
        steps += [Line(bins.halvings[i]) for i in luck.argsort()[: _NEW_PARENTS - len(steps)]]
        new = [s for s in steps if self.limits.may_have_children(s) and s not in draft.lines]
        return next((pair for pair in scan.pairs(new) if pair.added not in self._refused), None)

    def _restarted(self, draft: Draft, size: int, *, by_column: bool) -> Draft:
        """Look beyond single swaps: drop a column's lines or a few at random, and grow again."""
        drawn = self._rng.permutation(draft.free).tolist()
        column = draft.lines[drawn[0]].test.column
        of_column = [place for place in drawn if draft.lines[place].test.column == column]
        draft = _without(draft, of_column if by_column else drawn[: max(2, size // 4)])
        draft = self.pruned(draft)
        if draft.size < size and (pair := self._best_pair(draft)):
            draft = self._tried(draft, pair) or draft
        draft = self._grown(draft, size + 1)
        while draft.size > size:
            draft = self._shorter(draft)
        return self._swapped(draft)

    def _shorter(self, draft: Draft) -> Draft:
        """Without the line that is missed least. The expansion only suggests which that is."""
        unit = draft.loss + self.least_gain
        losses = np.round(self._scan(draft).losses[1:] / unit, 8)
        places = np.argsort(losses, kind="stable")[: min(2, np.isfinite(losses).sum())]
        others = (self.pruned(_without(draft, [place])) for place in places)
        return self.polished(min(others, key=lambda other: round(self.cost(other) / unit, 8)))

    def plainest(self, draft: Draft) -> Draft:
        """With no line or nesting that earns too little; and exact, if a few numbers make it so."""
        if self.least_gain < draft.loss < _NUMBERS_FOR_EXACTNESS * self.price:
            for_free = OutlineSearch(self.rows, self.limits, self.least_gain)
            exact = for_free.polished(for_free.settled(draft, draft.size))
            draft = exact if exact.loss <= self.least_gain else draft
        for other in self._plainer(draft):
            if other and not self.is_better(draft, other):
                return self.plainest(other)
        return draft

    def _plainer(self, draft: Draft) -> Iterator[Draft | None]:
        if not draft.free:
            return
        yield (shorter := self._shorter(draft))
        is_exact = draft.loss <= self.least_gain
        if is_exact:  # a greedy search can spend three lines on what two would say
            yield self._swapped(shorter)
        if is_exact and len(shorter.free) > 1:
            for by_column in (True, False, True):
                yield self._restarted(shorter, shorter.size, by_column=by_column)
        for line in (draft.lines[place] for place in draft.free):
            if is_exact and line.under and not any(one.is_below(line) for one in draft.lines):
                yield self._tried(draft, Proposal(0, (Line(line.test, line.under[:-1]),), line))


def _jumps(draft: Draft) -> Iterator[tuple[int, Line, int]]:
    """Moves of a knot that no gradient leads to: from or to its column's end, or to another knot.

    Each is the line's place, the new line, and the change in the count of numbers.
    """
    for knot in draft.free_knots:
        span, count = draft.rows.spans[knot.position], draft.n_lines_with[knot.position, knot.value]
        if count:
            values = [value for at, value in draft.n_lines_with if at == knot.position]
            values = [value for value in values if 0 < abs(value - knot.value) < knot.width / 4]
            values = [*values, span.high if knot.is_end else span.low] if count == 1 else []
        else:
            inward = knot.value + _INWARD_JUMPS * (-knot.width if knot.is_end else knot.width)
            values = (inward.round() if span.is_whole else inward).tolist()
        for value in values:
            if line := knot.moved(draft.lines[knot.place], value):
                yield knot.place, line, -1 if count else 1


def _without(draft: Draft, places: Sequence[int]) -> Draft:
    gone = [draft.lines[place] for place in places]
    left = (line for line in draft.lines if not any(line == g or line.is_below(g) for g in gone))
    return draft.with_lines(tuple(left))


def step_along(slope: Slope, share: float = 0.5) -> Condition:
    """The step at this share of a slope's width."""
    cut = slope.start + share * (slope.end - slope.start)
    return Condition(slope.column, ">=", cut, if_missing=bool(slope.if_missing >= cut))
