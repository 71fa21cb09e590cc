"""An outline in the making: given lines, the weights, knots and cuts that fit best.

Totals and outputs are arrays of classes by rows, with one class unless the link is the softmax.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from greygrove._engine.kernels import kernel
from greygrove._engine.threads import unlocked_property
from greygrove.lines import Line, Slope
from greygrove.links import Link
from greygrove.outlines.rows import Rows
from greygrove.rules import Condition

# The share of the loss that a step must gain for a fit to go on.
TOLERANCE = 2e-3
_MAX_STEPS = 50
# The trust region: a link is far from straight over a larger change of a row's total.
_MAX_CHANGE = 4.0
# The damping of the knots at first, and how far one may move in or out, in widths of its slope.
_DAMPING, _INWARD, _OUTWARD = 1e-4, 0.45, 2.0
# A ridge that holds a weight at zero.
_PINNED = 1e30
_BEYOND_ALL = 1.5


@dataclass(frozen=True)
class Objective:
    """Squared error on the output's own scale, or else deviance; plus ``ridge`` times weights².

    Where a link is flat, squared error hardly minds a total that is far too large. So the fourth
    power of its distance from the row's ``plausible_totals`` counts too, times ``overshoot``. The
    distance counts more beyond the ``extremes`` that are plausible for any row.
    """

    link: Link
    deviance: bool = False
    ridge: float = 0.0
    overshoot: float = 0.0
    extremes: tuple[float, float] = (-np.inf, np.inf)

    def errors(self, totals: np.ndarray, rows: Rows) -> np.ndarray:
        """Each row's part of the loss, before its weight."""
        if self.deviance:
            return self.link.deviance(totals, rows.y) - rows.saturated_deviance(self.link)
        errors = np.square(rows.y - self._predicted(totals))
        if self.overshoot:
            errors += self.overshoot * np.square(np.square(self._excess(totals, rows)[0]))
        return errors.sum(axis=0)

    def derivatives(self, totals: np.ndarray, rows: Rows) -> tuple[np.ndarray, np.ndarray]:
        """Each row's gradient g, taken downhill, and the diagonal h of its hessian, both halved.

        Moving its totals by d lowers its error by about 2 g·d - h·d². Let J be the derivative of
        the prediction p by the totals. For squared error, Gauss and Newton take p as straight, so
        |y - p - Jd|² gives g = J(y - p) and h = JJ. For deviance, g = y - p and h = J.
        """
        predicted = self._predicted(totals)
        residuals = rows.y - predicted
        if self.deviance or self.link.is_linear:
            return residuals, self.link.slopes(predicted)
        gradient, hessian = self.link.gauss_newton(predicted, residuals)
        if self.overshoot:
            excess, slope = self._excess(totals, rows)
            curvature = self.overshoot * slope * np.square(excess)
            return gradient - 2 * curvature * excess, hessian + 6 * curvature * slope
        return gradient, hessian

    def _excess(self, totals: np.ndarray, rows: Rows) -> tuple[np.ndarray, np.ndarray]:
        """The distance, and its derivative by the total."""
        least, most = rows.plausible_totals(self.link)
        beyond = totals - totals.clip(*self.extremes)
        excess = totals - np.minimum(np.maximum(totals, least), most)
        return excess + _BEYOND_ALL * beyond, 1 + _BEYOND_ALL * (beyond != 0)

    def _predicted(self, totals: np.ndarray) -> np.ndarray:
        if np.isfinite(self.link.max_total):
            totals = np.minimum(totals, self.link.max_total)
        return self.link.inverse(totals, axis=0)


class Knot(NamedTuple):
    """The start or the end of the slope at some place in a draft."""

    place: int
    slope: Any
    is_end: bool

    @property
    def position(self) -> int:
        return self.slope.column.position

    @property
    def value(self) -> float:
        return self.slope.end if self.is_end else self.slope.start

    @property
    def width(self) -> float:
        return self.slope.end - self.slope.start

    def moved(self, line: Line, value: float) -> Line | None:
        """Its line with this knot elsewhere; None if the slope would then have no width."""
        start, end = line.test.breakpoints
        start, end = (start, value) if self.is_end else (value, end)
        slope = Slope(self.slope.column, start, end, self.slope.if_missing)
        return Line(slope, line.under) if start < end else None


@dataclass(frozen=True, eq=False)
class Draft:
    """Lines with their ``weights``: the intercept's first, and a column for each class.

    The ``kept`` lines are the user's own, which nothing may move. One whose weight would have the
    wrong sign sits out the search, and is printed with a weight of zero. ``headings`` holds the
    places of steps that only part the rows for the lines below them, and add nothing themselves.
    """

    rows: Rows
    objective: Objective
    lines: tuple[Line, ...]
    weights: np.ndarray
    kept: frozenset[Line] = frozenset()
    headings: frozenset[int] = frozenset()

    @property
    def size(self) -> int:
        """The lines that a reader will see."""
        return len(self.kept.union(self.lines)) if self.kept else len(self.lines)

    @property
    def free(self) -> list[int]:
        """The places of the lines that the search may change."""
        kept = self.kept
        return [place for place, line in enumerate(self.lines) if not kept or line not in kept]

    @property
    def free_knots(self) -> list[Knot]:
        """Both knots of each slope that the search may change."""
        slopes = [(p, test) for p in self.free if isinstance(test := self.lines[p].test, Slope)]
        return [Knot(place, slope, is_end) for place, slope in slopes for is_end in (False, True)]

    @unlocked_property
    def n_lines_with(self) -> Counter[tuple[int, float]]:
        """How many lines have each cut or inner knot, by its column's position and its value."""
        return Counter(knot for line in self.lines for knot in self._knots_of(line))

    @unlocked_property
    def numbers(self) -> np.ndarray:
        """The numbers that each line adds: its weight, its share of its knots, and its levels."""
        shares = [
            sum(1 / self.n_lines_with[knot] for knot in self._knots_of(line)) for line in self.lines
        ]
        return np.add(shares, [max(n_named(line.test), 1) for line in self.lines])

    def _knots_of(self, line: Line) -> list[tuple[int, float]]:
        at = line.test.column.position
        return [(at, knot) for knot in line.test.breakpoints if self.rows.spans[at].holds(knot)]

    @unlocked_property
    def design(self) -> np.ndarray:
        """Ones for the intercept, and then each line's shares."""
        return self.rows.design(self.lines)

    @unlocked_property
    def totals(self) -> np.ndarray:
        """Classes by rows."""
        if not self.rows.is_long:
            return self.weights.T @ self.design
        return np.hstack(self.rows.over_parts(lambda rows: replace(self, rows=rows).totals))

    @unlocked_property
    def errors(self) -> np.ndarray:
        """Each row's part of the loss, before its weight."""
        return self.objective.errors(self.totals, self.rows)

    @unlocked_property
    def loss(self) -> float:
        """What the search minimises."""
        penalty = self.objective.ridge * np.square(self.weights[1:]).sum()
        return float(self.rows.weights @ self.errors + penalty)

    @unlocked_property
    def derivatives(self) -> tuple[np.ndarray, np.ndarray]:
        """The objective's gradient and hessian for each row, times its weight."""
        gradient, hessian = self.objective.derivatives(self.totals, self.rows)
        return gradient * self.rows.weights, hessian * self.rows.weights

    def with_lines(
        self, lines: tuple[Line, ...], headings: frozenset[int] = frozenset()
    ) -> "Draft":
        """Other lines: the weights that come nearest to these totals, then one damped step."""
        gradient, hessian = self.derivatives
        design = self.design if lines is self.lines else self.rows.design(lines)
        ridges = self._ridges(len(lines), headings)
        sums = np.stack([hessian * self.totals, gradient], axis=1) @ design.T
        solved = _solve(_grams(design, hessian) + np.diag(ridges), sums.transpose(0, 2, 1))
        nearest, step = solved[..., 0].T, solved[..., 1].T
        weights = nearest + self._trusted(step, design) * step
        other = replace(self, lines=lines, weights=weights, headings=headings)
        vars(other)["design"] = design
        return other

    def refitted(self, knots: Sequence[Knot] = (), tolerance: float = TOLERANCE) -> "Draft":
        """After damped Gauss-Newton steps, each of which lowers the loss. ``knots`` move too."""
        draft, damping = self, _DAMPING
        for _ in range(_MAX_STEPS):
            equations = NormalEquations(draft, knots)
            for length in (1, 0.4, 0.1, 0.02):
                other, promised = equations.stepped(damping, length)
                if promised <= tolerance * draft.loss:
                    return draft
                if other.loss < draft.loss:
                    break
                damping *= 30
            else:
                return draft
            gain, draft, damping = draft.loss - other.loss, other, damping / 10
            if gain <= 3 * tolerance * draft.loss and promised <= 30 * tolerance * draft.loss:
                break
        return draft

    def _ridges(self, n_lines: int, headings: frozenset[int]) -> np.ndarray:
        ridges = np.full(1 + n_lines, self.objective.ridge, float)
        ridges[0], ridges[[1 + place for place in headings]] = 0, _PINNED
        return ridges

    def _trusted(self, step: np.ndarray, design: np.ndarray | None = None) -> float:
        """The share of a step in the weights that stays within the trust region."""
        if self.objective.link.is_linear or np.abs(step).sum(axis=0).max() <= _MAX_CHANGE:
            return 1.0
        change = np.abs(step).sum(axis=0) if design is None else np.abs(step.T @ design)
        return _MAX_CHANGE / max(change.max(), _MAX_CHANGE)


class NormalEquations:
    """For a draft's weights and some knots, which are measured in widths of their slopes.

    Each class has its own equations for its weights, while a knot serves all. So the weights are
    solved for first, as a function of the knots, which leaves a small system for those.
    """

    def __init__(self, draft: Draft, knots: Sequence[Knot]) -> None:
        self.draft, n = draft, len(draft.weights)
        self.knots = [Knot(place, draft.lines[place].test, is_end) for place, _, is_end in knots]
        self.places = np.array([1 + knot.place for knot in knots], np.int64)
        self.is_end = np.array([knot.is_end for knot in knots], bool)
        grams, gradients = self._sums(draft)
        # A knot moves each class's total by its slope's weight for that class.
        scales = np.vstack([np.ones_like(draft.weights), draft.weights[self.places]]).T
        grams, gradients = grams * scales[:, None] * scales[:, :, None], gradients * scales
        ridges = draft._ridges(n - 1, draft.headings)
        gradients[:, :n] -= ridges * draft.weights.T
        mixed = np.concatenate([gradients[:, :n, None], grams[:, :n, n:]], axis=2)
        self.solved = _solve(grams[:, :n, :n] + np.diag(ridges), mixed)
        explained = (mixed.transpose(0, 2, 1) @ self.solved).sum(axis=0)
        own = grams[:, n:, n:].sum(axis=0)
        self.gain, self.scale = explained[0, 0], own.diagonal()
        self.hessian = own - explained[1:, 1:]
        self.gradient = gradients[:, n:].sum(axis=0) - explained[1:, 0]

    def _sums(self, draft: Draft) -> tuple[np.ndarray, np.ndarray]:
        if draft.rows.is_long:
            parts = draft.rows.over_parts(lambda rows: self._sums(replace(draft, rows=rows)))
            grams, gradients = zip(*parts, strict=True)
            return np.sum(grams, axis=0), np.sum(gradients, axis=0)
        gradient, hessian = draft.derivatives
        design = _with_knots(draft.design, self.places, self.is_end) if self.knots else draft.design
        return _grams(design, hessian), np.dot(gradient, design.T)

    def gain_of(self, moves: np.ndarray) -> float:
        """What these moves of the knots promise, if the weights follow."""
        return float(moves @ (2 * self.gradient - self.hessian @ moves))

    def stepped(self, damping: float, length: float) -> tuple[Draft, float]:
        """The draft after this share of a step, and the gain that the whole step promises."""
        draft, lines, promised = self.draft, self.draft.lines, self.gain
        step = self.solved[..., 0].T
        if self.knots:
            lines, moves = self._moved(damping, length)
            promised += max(self.gain_of(moves), 0)
            made_up = (self.solved[..., 1:] @ moves).T
        else:
            made_up = np.zeros_like(step)
        design = None if draft.rows.is_long else draft.design
        weights = draft.weights + length * draft._trusted(step, design) * step - made_up
        return replace(draft, lines=lines, weights=weights), float(promised)

    def alone(self) -> np.ndarray:
        """What each knot promises if no other moves."""
        curvature = self.hessian.diagonal().clip(0) + _DAMPING * self.scale + 1e-300
        moves = (self.gradient / curvature).clip(*self._reach(*self._layout()[:4]))
        return moves * (2 * self.gradient - curvature * moves)

    def _layout(self) -> np.ndarray:
        spans = self.draft.rows.spans
        return np.array([(k.value, k.width, *spans[k.position][:3]) for k in self.knots]).T

    def _reach(
        self, now: np.ndarray, widths: np.ndarray, low: np.ndarray, high: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """How far down and how far up each knot may move."""
        least = np.where(self.is_end, -_INWARD, ((low - now) / widths).clip(-_OUTWARD, 0))
        return least, np.where(self.is_end, ((high - now) / widths).clip(0, _OUTWARD), _INWARD)

    def _moved(self, damping: float, length: float) -> tuple[tuple[Line, ...], np.ndarray]:
        """The lines with their knots moved, and by how much."""
        lines, (now, widths, low, high, is_whole) = list(self.draft.lines), self._layout()
        least, most = self._reach(now, widths, low, high)
        damped = self.hessian + np.diag(self.scale * damping)
        moves, free = _solve(damped, self.gradient[:, None])[:, 0], np.ones(len(now), bool)
        # A knot that would go too far stops there, and the others make the best of that.
        while (beyond := (moves < least) | (moves > most)).any():
            moves, free = moves.clip(least, most), free & ~beyond
            rest = self.gradient[free] - damped[free][:, ~free] @ moves[~free]
            moves[free] = _solve(damped[free][:, free], rest[:, None])[:, 0]
        moved = now + length * moves * widths
        moved = np.where(is_whole, moved.round(), moved)
        moved = np.where(moved < low + 1e-9 * widths, low, moved)
        moved = np.where(moved > high - 1e-9 * widths, high, moved)
        for k, (knot, value) in enumerate(zip(self.knots, moved.tolist(), strict=True)):
            if line := knot.moved(lines[knot.place], value):
                lines[knot.place] = line
            else:
                moved[k] = now[k]
        return tuple(lines), (moved - now) / widths


def n_named(test: Condition | Slope) -> int:
    """The levels that a test prints."""
    if not isinstance(test, Condition) or not test.codes:
        return 0
    if test.column.pooled:
        return len(test.shown_levels()[1])
    return min(len(test.codes), len(test.column.levels) - len(test.codes))


@kernel
def _with_knots(design: np.ndarray, places: np.ndarray, is_end: np.ndarray) -> np.ndarray:
    """The design, and then its derivative by each knot.

    Moving a start or an end by the slope's whole width changes a share s between them by s - 1 or
    -s, to first order.
    """
    size, n_rows = design.shape
    longer = np.empty((size + len(places), n_rows))
    for term in range(size):
        for row in range(n_rows):
            longer[term, row] = design[term, row]
    for k in range(len(places)):
        shares, derivative = design[places[k]], longer[size + k]
        for row in range(n_rows):
            change = -shares[row] if is_end[k] else shares[row] - 1
            derivative[row] = change * ((shares[row] > 0) & (shares[row] < 1))
    return longer


def _grams(design: np.ndarray, hessian: np.ndarray) -> np.ndarray:
    """For each class, the design times the hessian times the design."""
    # Not @, which holds the GIL when its result is small.
    scaled = (design * root for root in np.sqrt(hessian))
    return np.array([np.dot(one, one.T) for one in scaled])


def _solve(grams: np.ndarray, sums: np.ndarray) -> np.ndarray:
    """A little is added to the diagonal, since lines can repeat what others say together."""
    squares = np.abs(grams.diagonal(axis1=-2, axis2=-1))  # rounding can take a knot's below zero
    scale = 1 / np.sqrt(squares + 1e-18 * squares[..., :1] + 1e-200)[..., None]
    scaled = grams * scale * scale.swapaxes(-1, -2) + 1e-12 * np.eye(grams.shape[-1])
    return np.linalg.solve(scaled, sums * scale) * scale
