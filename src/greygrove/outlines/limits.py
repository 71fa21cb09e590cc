"""What an outline may be: the user's settings, and lines that can each be read alone."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from greygrove._engine.kernels import kernel
from greygrove.columns import Column
from greygrove.lines import Line, Slope
from greygrove.outlines.draft import Draft
from greygrove.outlines.rows import Rows, remembered
from greygrove.rules import Condition

MAX_NAMED_LEVELS = 6
# The share of a line's own effect that must be left when the other lines have had their say.
_MIN_EFFECT = 0.1
# Two lines cancel if their sum varies less than this share of either, and of the whole total.
_CANCELLED = 0.1


@dataclass(frozen=True)
class Limits:
    """``monotone`` holds 1 or -1 by the position of a column.

    Without ``bends`` a column of numbers gets no step, and only one slope: across its usual values.
    """

    columns: tuple[Column, ...]
    max_depth: int
    slopes: bool
    bends: bool
    monotone: Mapping[int, int]
    min_leaf: int

    @property
    def enough_rows(self) -> float:
        """``min_leaf``, less what rounding can take from a sum of weights."""
        return self.min_leaf * (1 - 1e-9)

    def ordered_by(self, rows: Rows) -> "Limits":
        """With the columns in an order that the table's own has no part in."""
        columns = sorted(self.columns, key=lambda c: rows.column_order.index(c.position))
        return replace(self, columns=tuple(columns))

    def direction(self, test: Condition | Slope) -> int:
        """The sign that a line's weight must have, or 0."""
        sign = self.monotone.get(test.column.position, 0)
        if isinstance(test, Slope) or not sign:
            return sign
        if test.operator.endswith("missing"):
            return 0
        highest = len(test.column.levels) - 1.0 if test.column.has_levels else np.inf
        return sign if test.truth_of(np.array([highest]))[0] else -sign

    def may_have_children(self, line: Line) -> bool:
        """A step that switches other lines on and off would escape its own constraint."""
        is_step = isinstance(line.test, Condition)
        return is_step and len(line.under) + 1 < self.max_depth and not self.direction(line.test)

    def offenders(self, draft: Draft) -> list[int]:
        """The places of the lines that break a limit. A kept line answers only for its sign."""
        if not draft.lines:
            return []
        real = draft.rows if draft.rows.real.all() else draft.rows.only_real
        gram, wrong, changes = _measures(real, (draft.lines, self.enough_rows))
        wrong = wrong | _cancelling(gram, draft.weights) | _misleading(changes, draft)
        places = [place for place in draft.free if wrong[place]]
        if self.monotone:
            signs = draft.weights[1:, 0] * [self.direction(line.test) for line in draft.lines]
            places = sorted({*places, *np.flatnonzero(signs < 0).tolist()})
        return places


@cache
def selection_cost(n_levels: int, n_named: int) -> float:
    """What the best so many of a column's levels gain by chance alone, in variances of the noise.

    This is the risk inflation criterion: twice the logarithm of the number of choices.
    """
    return 2 * math.log(max(math.comb(n_levels, n_named) / 2, 1))


def _parents(lines: tuple[Line, ...]) -> np.ndarray:
    """The place of each line's parent, or -1; and then 0 for "if so" and 1 for "if not"."""
    sides = {
        branch: (place, side)
        for place, line in enumerate(lines)
        for side, branch in enumerate(line.branches)
    }
    return np.array([sides.get(line.under, (-1, 0)) for line in lines], np.int64)


@remembered(most=8)
def _measures(rows: Rows, key: tuple[tuple[Line, ...], float]) -> tuple[np.ndarray, ...]:
    """What the limits need of some lines, whatever their weights. A repair asks again and again."""
    lines, enough_rows = key
    design = rows.design(lines)
    scaled = design * np.sqrt(rows.real)
    gram = np.dot(scaled, scaled.T)
    columns = np.array([line.test.column.position for line in lines], np.int64)
    tests = rows.design(tuple(Line(line.test) for line in lines))[1:]
    changes = _changes(tests, _parents(lines), columns, rows.real)
    return gram, _isolating(design, rows.real, gram, lines, enough_rows), changes


def _isolating(
    design: np.ndarray,
    real: np.ndarray,
    gram: np.ndarray,
    lines: tuple[Line, ...],
    enough_rows: float,
) -> np.ndarray:
    """Whether each line parts too few real rows from the rest, alone or with another line.

    A line z and another, or a branch, r differ by d = z - r. That counts as (Σ|d|)² / Σd² rows,
    which is their plain number if both are steps, and is never less than Σd².
    """
    n, parents = len(lines), _parents(lines)
    # As sums of the design's rows: all rows, each line, each line's "if not", and no row.
    others = np.eye(2 * n + 2, n + 1)
    for place in sorted(range(n), key=lambda place: len(lines[place].under)):
        if lines[place].branches:
            parent, side = parents[place]
            others[1 + n + place] = others[1 + side * n + parent] - others[1 + place]
    overlaps = others @ gram
    apart = gram.diagonal()[1:, None] + (overlaps * others).sum(axis=1) - 2 * overlaps.T[1:]
    wrong = np.zeros(n, bool)
    for place, other in np.argwhere(apart < enough_rows).tolist():
        if other != 1 + place and not wrong[place]:
            distance = np.abs(design[1 + place] - others[other] @ design)
            n_rows = (real @ distance) ** 2 / (real @ distance**2 + 1e-300)
            wrong[place] = n_rows < enough_rows
    return wrong


def _misleading(changes: np.ndarray, draft: Draft) -> np.ndarray:
    """Whether moving each line's feature across it fails to move the total the line's own way."""
    weights = draft.weights[1:]
    effects = ((changes @ weights) * weights).sum(axis=-1)
    own = changes.diagonal(axis1=1, axis2=2) * np.square(weights).sum(axis=1)
    wrong = (effects < _MIN_EFFECT * own).any(axis=0)
    wrong[list(draft.headings)] = False
    return wrong


@kernel
def _changes(
    tests: np.ndarray, parents: np.ndarray, columns: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """The mean change in line j's share when line i's feature is moved across line i.

    The rows that reach line i get a value drawn from its low side, and then from its high side.
    The sides are first a slope's two halves, and then what lies beyond its two ends. A share is a
    product of tests, and the value is drawn independently of the row. So the mean is the change in
    the tests of that feature, times the mean of the other tests.

    ``tests`` has each line's share of each row as if it had no parent.
    """
    n_lines, n_rows = tests.shape
    changes = np.zeros((2, n_lines, n_lines))
    sides, sizes, ones = np.empty((n_lines, 5, n_rows)), np.empty((n_lines, 5)), np.ones(n_rows)
    factors = np.empty((2, n_rows))
    for i in range(n_lines):
        _factors(tests, parents, columns, parents[i, 0], parents[i, 1], -1, factors)
        reach, shares, least, most = sides[i, 4], tests[i], 1.0, 0.0
        for row in range(n_rows):
            reach[row] = factors[0, row] * weights[row]
            least = min(least, shares[row] + (reach[row] == 0))
            most = max(most, shares[row] - (reach[row] == 0))
        for side, limit in enumerate((0.5, 0.5, np.nextafter(least, 2), most)):
            own, is_low = sides[i, side], side % 2 == 0
            for row in range(n_rows):
                own[row] = reach[row] * ((shares[row] < limit) == is_low)
        sizes[i] = np.dot(sides[i], ones) + 1e-300
    for j in range(n_lines):
        above = j
        while above >= 0:
            _factors(tests, parents, columns, j, 0, columns[above], factors)
            for i in range(n_lines):
                if columns[i] == columns[above]:
                    means = np.dot(sides[i], factors[1]) / sizes[i]
                    others = np.dot(sides[i, 4], factors[0]) / sizes[i, 4]
                    changes[0, i, j] = others * (means[1] - means[0])
                    changes[1, i, j] = others * (means[3] - means[2])
            above = parents[above, 0]
    return changes


@kernel
def _factors(
    tests: np.ndarray,
    parents: np.ndarray,
    columns: np.ndarray,
    place: int,
    side: int,
    column: int,
    factors: np.ndarray,
) -> None:
    """Fill ``factors`` with the product of the tests from a line upwards: those of other columns,
    and those of this one.
    """
    for row in range(tests.shape[1]):
        factors[0, row] = factors[1, row] = 1.0
    while place >= 0:
        product, test = factors[1 if columns[place] == column else 0], tests[place]
        sign = 1.0 - 2 * side
        for row in range(len(test)):
            product[row] *= side + sign * test[row]
        place, side = parents[place, 0], parents[place, 1]


def _cancelling(gram: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Whether each line has a partner that takes back nearly all that it adds."""
    means, weights = gram[0, 1:] / gram[0, 0], weights[1:]
    covariances = (gram[1:, 1:] / gram[0, 0] - np.outer(means, means)) * (weights @ weights.T)
    variances = covariances.diagonal()
    together = variances[:, None] + variances + 2 * covariances
    least = np.minimum(variances[:, None], variances).clip(1e-300, max(covariances.sum(), 1e-300))
    return ((together < _CANCELLED * least) & (covariances < 0)).any(axis=1)
