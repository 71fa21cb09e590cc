"""The search for the best rules of each size: scans, sharper cuts, and the shortest exact list."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cache, cached_property
from itertools import count
from typing import Self

import numpy as np

from greygrove._engine.binning import Binned, Conjunction, Split, meet
from greygrove._engine.candidates import SinglePools, kept_rules, listed_pool
from greygrove._engine.cuts import cuts_between
from greygrove._engine.least_squares import LeastSquaresFit, fit_of, improve, independent, prune
from greygrove._engine.pairs import PairPools
from greygrove._engine.training import Training

# The scans for two conditions look at this many rows of a longer table.
PAIR_ROWS = 30_000
# Beyond this many rules of two conditions, one scan follows the last addition.
_MAX_RESCANNED_PAIRS = 32
_MAX_SCANS = 50
_MAX_SHARPENINGS = 20
# With fewer rows a rule, an exact fit may be mere interpolation.
_ROWS_PER_EXACT_RULE = 10
# Labels, with their two values, are fitted exactly by chance far more easily.
_LABELS_PER_EXACT_RULE = 50
# It takes two rules to single out the rows of one bin.
_RULES_PER_INTERVAL = 2
# The share of the variance that a nearly exact fit leaves.
_NEARLY_EXACT = 0.005
# A new cut must remove this share of the error that is left, or one rule's share if that is less.
_WORTH_A_CUT = 0.05
# In standard deviations of the outputs: a rule with a larger weight may serve an outlier.
_HEAVY = 3


@dataclass(frozen=True)
class GroveSearch:
    """One binned table with standardised outputs ``y``. With ``sharpen``, it may gain cuts.

    With ``only_to_exact``, new cuts and second starts count only if they make an output exact.
    Every fit holds the table's kept rules, which the sizes do not count. Any two rules differ in
    at least ``min_gap`` real rows.
    """

    training: Training
    binned: Binned
    y: np.ndarray
    max_conditions: int
    min_leaf: int
    min_gain: float
    swap: bool
    sharpen: bool
    only_to_exact: bool
    min_gap: int = 0

    def path(self, sizes: list[int]) -> Iterator[tuple[Binned, list[Conjunction]]]:
        """Grow each size from the power of two below it, whatever other sizes were asked for."""
        for size, (search, fit) in zip(sizes, self._fits(sizes), strict=True):
            if self.max_conditions > 1 and self.swap and size <= _MAX_RESCANNED_PAIRS:
                search, fit = search._or_from_singles(fit, size)
            # Labels have no outliers, and a scorecard's penalty keeps its weights small.
            if not self.only_to_exact and search._isolates_outliers(fit):
                search, fit = next(self._without_outliers._fits([size]))
            yield search.binned, fit.rules

    def _isolates_outliers(self, fit: LeastSquaresFit) -> bool:
        """Whether two heavy rules, not both kept, differ in fewer real rows than a leaf has."""
        weights = np.linalg.norm(fit.weights[1:], axis=1)
        heavy = [rule for rule, w in zip(fit.rules, weights, strict=True) if w > _HEAVY]
        if len(heavy) < 2:
            return False
        pool = listed_pool(self.binned, self.y, heavy, min_gap=self.min_leaf)
        assert pool.too_alike is not None
        return any(pool.too_alike(i).sum() > 1 for i in np.flatnonzero(~pool.kept).tolist())

    @cached_property
    def _without_outliers(self) -> Self:
        """The search that keeps every two rules a leaf apart."""
        y = self.y
        if self.max_conditions > 1:
            # Several such rules together can fence in any row, so nothing must be gained by it.
            real = slice(self.binned.n_real)
            repeats = self.training.repeats[real].clip(1)
            tail = min((self.min_leaf - 0.5) / repeats.sum(), 0.5)
            ends = np.quantile(y[real], [tail, 1 - tail], 0, method="inverted_cdf", weights=repeats)
            y = y.clip(*ends)
            y -= self.binned.mean(y)
        return replace(self, y=y, min_gap=self.min_leaf)

    def _fits(self, sizes: list[int]) -> Iterator[tuple[Self, LeastSquaresFit]]:
        search, fit, reached = self, self._start, 0
        for size in sizes:
            while (doubled := max(1, 2 * reached)) <= size:
                search, fit = search._best(fit, doubled + self._n_kept)
                reached = doubled
            yield (search, fit) if size == reached else search._best(fit, size + self._n_kept)

    def _or_from_singles(self, fit: LeastSquaresFit, size: int) -> tuple[Self, LeastSquaresFit]:
        """Pairs can imitate single steps almost exactly, so such a fit gets a second start."""
        if self._squares - fit.explained > _NEARLY_EXACT * self._squares:
            return self, fit
        singles, start = next(replace(self, max_conditions=1)._fits([size]))
        search, other = replace(singles, max_conditions=2)._best(start, size + self._n_kept)
        if self.only_to_exact and not self._is_exact(other):
            return self, fit
        gain = other.explained - fit.explained
        is_simpler = sum(map(len, other.rules)) < sum(map(len, fit.rules))
        is_better = gain > self.min_gain or (gain >= -self.min_gain and is_simpler)
        return (search, other) if is_better else (self, fit)

    @cached_property
    def pools(self) -> SinglePools | PairPools:
        if self.max_conditions == 1:
            return self._singles
        return PairPools(*self._sample, self.min_gap)

    @cached_property
    def _singles(self) -> SinglePools:
        return SinglePools(self.binned, self.y, self.min_leaf, self.min_gap)

    @cached_property
    def _sample(self) -> tuple[Binned, np.ndarray, int]:
        if len(self.y) <= PAIR_ROWS:
            return self.binned, self.y, self.min_leaf
        order, n_real = np.random.default_rng(0).permutation(len(self.y)), self.binned.n_real
        # Leaf sizes count real rows, so synthetic ones must not crowd them out.
        first = (order < n_real) & (np.cumsum(order < n_real) <= PAIR_ROWS // 3)
        rows = np.sort(np.append(order[first], order[~first])[:PAIR_ROWS])
        # The smallest leaf's expected rows in the sample, and two standard deviations more.
        expected = self.min_leaf * np.count_nonzero(rows < n_real) / n_real
        min_leaf = min(self.min_leaf, int(np.ceil(expected + 2 * np.sqrt(expected))))
        # A fit takes the sum of its outputs to be zero, so a sample needs its own centring.
        part = self.binned.take_rows(rows)
        return part, self.y[rows] - part.mean(self.y[rows]), min_leaf

    @cached_property
    def _squares(self) -> float:
        return self.binned.squares(self.y)

    @cached_property
    def _start(self) -> LeastSquaresFit:
        return self._among(kept_rules(self.binned), [])

    @property
    def _n_kept(self) -> int:
        return len(self._start.chosen)

    def _is_exact(self, fit: LeastSquaresFit) -> bool:
        return self._squares - fit.explained <= self.min_gain

    def _errors(self, fit: LeastSquaresFit) -> np.ndarray:
        return self.binned.weighted(np.square(self.y)).sum(axis=0) - fit.explained_by_output

    def _exact_outputs(self, fit: LeastSquaresFit) -> int:
        return int(np.sum(self._errors(fit) <= self.min_gain))

    def _best(self, fit: LeastSquaresFit, size: int) -> tuple[Self, LeastSquaresFit]:
        if not len(self.pools) or self._is_exact(fit):
            return self, fit
        search, fit = self._sharpened(fit, size)
        return search._shortest(fit) if self.swap and self._is_short(fit) else (search, fit)

    def _is_short(self, fit: LeastSquaresFit) -> bool:
        """Whether there are so many rows for each rule that being exact means something."""
        needed = _LABELS_PER_EXACT_RULE if self.only_to_exact else _ROWS_PER_EXACT_RULE
        return len(fit.chosen) * needed <= self.binned.real_total

    def _sharpened(self, fit: LeastSquaresFit, size: int) -> tuple[Self, LeastSquaresFit]:
        """Converge, and go on with finer bins for as long as a cut in use just misses a jump."""
        converged = self._converged(fit, size)
        search, fit = self, converged
        for _ in range(_MAX_SHARPENINGS if self.sharpen else 0):
            if search._is_exact(fit):
                break
            if not (cuts := search._missed_cuts(fit)):
                break
            coarse = search.binned
            finer = replace(search, binned=self.training.with_cuts(coarse, cuts))
            rules = [tuple(finer.binned.adopt(s, coarse) for s in rule) for rule in fit.rules]
            sharper = finer._converged(fit_of(finer.binned, self.y, rules), size)
            if sharper.explained <= fit.explained + self.min_gain:
                break
            search, fit = finer, sharper
        if self.only_to_exact and not (
            self._is_short(fit) and self._exact_outputs(fit) > self._exact_outputs(converged)
        ):
            return self, converged
        return search, fit

    def _missed_cuts(self, fit: LeastSquaresFit) -> dict[int, list[float]]:
        def beside(rules: LeastSquaresFit) -> dict[int, list[float]]:
            errors = self._errors(rules).clip(self.min_gain)
            return _cuts_inside_bins(self.training, self.binned, self.y, rules, errors)

        # The weakest rules may single out, and so hide, the rows on a cut's wrong side.
        return beside(fit) or beside(prune(fit, max(len(fit.chosen) - _RULES_PER_INTERVAL, 0)))

    def _shortest(self, fit: LeastSquaresFit) -> tuple[Self, LeastSquaresFit]:
        """If a fit is exact, one as exact with fewer rules and conditions."""
        search, fewer = self, 1
        if not self._is_exact(fit):
            return self, fit
        fit = self._simplified(fit)
        min_size = max(self._n_kept, 1)
        while fewer <= _RULES_PER_INTERVAL and (size := len(fit.chosen) - fewer) >= min_size:
            other, shorter = search._sharpened(prune(fit, size), size)
            if other._is_exact(shorter):
                search, fit, fewer = other, other._simplified(shorter), 1
            else:
                fewer += 1
        return search, fit

    def _simplified(self, fit: LeastSquaresFit) -> LeastSquaresFit:
        """An exact fit with a single condition for each pair that one can stand in for."""
        for pair in [rule for rule in fit.rules if len(rule) > 1]:
            if pair in fit.rules:
                kept = [rule for rule in fit.rules if rule != pair]
                singles = [(split,) for rule in fit.rules for split in rule]
                start = self._among(kept, singles)
                other = improve(start, len(fit.chosen), self.min_gain, swap=False)
                fit = other if self._is_exact(other) else fit
        return improve(fit, len(fit.chosen), self.min_gain, swap=True)

    def _among(self, rules: list[Conjunction], others: Iterable[Conjunction]) -> LeastSquaresFit:
        """The fit on all rows with those of ``rules`` that may be used, and the others at hand."""
        pool = listed_pool(self.binned, self.y, [*rules, *others], self.min_leaf, self.min_gap)
        return independent(pool, len(rules))

    def _converged(self, fit: LeastSquaresFit, size: int) -> LeastSquaresFit:
        if self.max_conditions == 1 or len(self.y) <= PAIR_ROWS:
            return self._scanned(self.pools, fit, size)
        # The sample only proposes. All rows choose among its rules, those rules with a cut
        # moved, and single conditions, which catch what is too rare to show in the sample.
        binned, y, _ = self._sample
        start = independent(listed_pool(binned, y, fit.rules), len(fit.rules))
        proposed = self._scanned(self.pools, start, size).rules
        # A rare kept rule may have no rows in the sample.
        found = list(dict.fromkeys([*self._start.rules, *proposed]))
        others = [*fit.rules, *self._scanned(self._singles, self._start, size).rules]
        others += [moved for rule in [*found, *fit.rules] for moved in _shifted(rule, self.binned)]
        return improve(prune(self._among(found, others), size), size, self.min_gain, swap=self.swap)

    def _scanned(
        self, pools: SinglePools | PairPools, fit: LeastSquaresFit, size: int
    ) -> LeastSquaresFit:
        """Scan for candidates and search among them, until a scan brings nothing."""
        pairs = isinstance(pools, PairPools)
        max_scans = 3 if pairs and size > _MAX_RESCANNED_PAIRS else _MAX_SCANS
        for scan in count(1):
            # A pool of pairs goes stale as rules are added, so it only serves for a few.
            target = min(size, len(fit.chosen) + max(4, size // 4)) if pairs else size
            before, start = fit.explained, LeastSquaresFit(*pools.around(fit.rules, fit.weights))
            fit = improve(start, target, self.min_gain, swap=self.swap)
            if fit.explained <= before + self.min_gain or (scan >= max_scans and target == size):
                break
        return fit


def strongest_columns(binned: Binned, y: np.ndarray, min_leaf: int, max_columns: int) -> Binned:
    """The kept columns, and those whose best single condition explains most of ``y``."""
    kept = np.flatnonzero(binned.kept).tolist()
    if len(binned.columns) - len(kept) <= max_columns:
        return binned
    pool, columns = SinglePools(binned, y, min_leaf).alone()
    ranked = columns[np.argsort(-LeastSquaresFit(pool, []).gains[0])].tolist()
    strongest = list(dict.fromkeys(ranked))[:max_columns] or [0]
    return binned.take_columns(sorted(strongest) + kept)


def _cuts_inside_bins(
    training: Training, binned: Binned, y: np.ndarray, fit: LeastSquaresFit, errors: np.ndarray
) -> dict[int, list[float]]:
    """By column, the cuts beside those in use that would remove much of one output's error.

    A rule and the same rule with its cut moved differ by a sliver of ``m`` rows. A weight for
    the sliver alone gains ``(sum of its residuals)**2 / m``, and a full refit at least that.
    """
    codes = cache(lambda column: np.ascontiguousarray(binned.codes[:, column]))
    places = [
        (rule, split, edge)
        for rule in fit.rules
        for split in rule
        if not binned.columns[split.column].has_levels
        for edge in np.flatnonzero(np.diff(split.mask[:-1])).tolist()
    ]
    # The codes are unsigned, so those below the edge wrap around to large ones.
    near = [np.flatnonzero(codes(split.column) - edge < 2) for _, split, edge in places]
    any_near = np.zeros(len(y), bool)
    for rows in near:
        any_near[rows] = True
    residuals = _residuals(binned, y, fit, np.flatnonzero(any_near))
    min_share = min(_WORTH_A_CUT, 1 / len(fit.weights))
    found: dict[int, list[float]] = {}
    for (rule, split, edge), rows in zip(places, near, strict=True):
        column = binned.columns[split.column]
        moving = meet(binned.codes[rows], tuple(other for other in rule if other != split))
        # Each output is measured by its own error, or common classes would drown a rare one.
        scaled = residuals[rows] * moving[:, None] / np.sqrt(errors)
        # No sliver gains more than its rows' whole error.
        if binned.weighted(np.square(scaled), rows).sum(axis=0).max() <= min_share:
            continue
        x = training.column(column.position, rows)
        distinct = np.unique(x[rows < binned.n_real])
        cuts = cuts_between(column, distinct[:-1], distinct[1:], short=True)
        amounts = binned.weighted(np.column_stack([moving, scaled]), rows)
        gains = _sliver_gains(x, amounts, cuts, binned.cuts[split.column][edge])
        if gains.max(initial=0) > min_share:
            best = cuts[gains == gains.max()]
            found.setdefault(split.column, []).append(float(best[len(best) // 2]))
    return found


def _shifted(rule: Conjunction, binned: Binned) -> Iterator[Conjunction]:
    """The rule with one of its cuts moved by a bin."""
    for i, split in enumerate(rule):
        if binned.columns[split.column].kind != "categorical":
            values, missing = split.flags[:-1], split.flags[-1:]
            for moved in (values[:1] + values[:-1], values[1:] + values[-1:]):
                yield (*rule[:i], Split(split.column, moved + missing), *rule[i + 1 :])


def _residuals(binned: Binned, y: np.ndarray, fit: LeastSquaresFit, rows: np.ndarray) -> np.ndarray:
    """The residuals of some rows, and zero for the others."""
    codes, left = binned.codes[rows], y[rows] - fit.weights[0]
    for rule, weights in zip(fit.rules, fit.weights[1:], strict=True):
        left -= meet(codes, rule)[:, None] * weights
    residuals = np.zeros(y.shape)
    residuals[rows] = left
    return residuals


def _sliver_gains(
    x: np.ndarray, amounts: np.ndarray, cuts: np.ndarray, cut_in_use: float
) -> np.ndarray:
    """``amounts`` has, for each row that would move, its weight and then its scaled residuals."""
    order = np.argsort(x, kind="stable")
    running = np.zeros((len(x) + 1, amounts.shape[1]))
    np.cumsum(amounts[order], axis=0, out=running[1:])
    below = running[np.searchsorted(x[order], [cut_in_use, *cuts])]
    slivers = below[1:] - below[0]
    moved = np.abs(slivers[:, 0])
    return np.square(slivers[:, 1:]).max(axis=1) / np.where(moved > 0, moved, 1)
