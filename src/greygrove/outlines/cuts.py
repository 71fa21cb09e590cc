"""Moving one step's cut, or its levels, while all weights stay as they are."""

import math
from dataclasses import replace

import numpy as np

from greygrove._engine.cuts import round_times, shortest_number
from greygrove._engine.kernels import kernel
from greygrove.lines import Line, with_test
from greygrove.outlines.draft import Draft
from greygrove.outlines.limits import MAX_NAMED_LEVELS, Limits, selection_cost
from greygrove.outlines.rows import Rows
from greygrove.rules import Condition

_MAX_DIGITS = 6


def recut(draft: Draft, place: int, limits: Limits, slack: float) -> Draft:
    """The draft with one step the best on its column. A shorter one may lose ``slack``.

    Each row that reaches the step has one error if it goes to "if so" and another if not, with
    all that hangs there. So one running sum of their difference scores every cut exactly, under
    any link. Tree alternating optimisation refits a node in this way.
    """
    line, rows = draft.lines[place], draft.rows
    step = line.test
    if not isinstance(step, Condition) or step.operator.endswith("missing"):
        return draft
    if step.cut is None and limits.direction(step):
        return draft
    depth, freed, weights = len(line.under), [], [draft.weights[1 + place]]
    for other, weight in zip(draft.lines, draft.weights[1:], strict=True):
        if len(other.under) > depth and other.is_below(line):
            freed.append(Line(other.test, other.under[:depth] + other.under[depth + 1 :]))
            weights.append(weight if other.under[depth] == step else -weight)
    change = Draft(rows, draft.objective, tuple(freed), np.array(weights)).totals
    is_so = rows.reached(line.branches[0])
    turn = 1.0 - 2 * is_so
    turned = draft.objective.errors(draft.totals + turn * change, rows)
    costs = (turned - draft.errors) * turn * rows.weights  # of "if so" over "if not"
    inside = rows.reached(line.under)
    if step.cut is None:
        new = _best_levels(step, rows, inside, costs, limits.min_leaf, slack, draft.loss)
    elif step.operator == "<":
        new = _best_cut(step.negated(), rows, inside, -costs, limits.min_leaf, slack).negated()
    else:
        new = _best_cut(step, rows, inside, costs, limits.min_leaf, slack)
    if new == step:
        return draft
    now_so = rows.reached((*line.under, new))
    for other in draft.lines:
        if other != line and other.test.column == step.column:
            between = (rows.real @ (rows.reached(side) != now_so) for side in other.branches)
            if min(between, default=np.inf) < limits.enough_rows:
                return draft
    moved = replace(draft, lines=with_test(draft.lines, line, new))
    vars(moved)["totals"] = draft.totals + (now_so * 1.0 - is_so) * change  # saves a pass
    return moved


def _best_cut(
    step: Condition, rows: Rows, inside: np.ndarray, costs: np.ndarray, min_leaf: int, slack: float
) -> Condition:
    column, now = step.column, bool(step.if_missing)
    order, x = rows.order(column.position), rows.column(column.position)
    values, best, if_missing = _best_gaps(order, inside, x, costs, rows.real, now, min_leaf, slack)
    if not len(values):
        return step
    if column.has_levels:
        cut = values[best] + 0.5
    elif column.is_date:
        cut = round_times(values[0], values[-1])
    else:
        cut = shortest_number(float(values[0]), float(values[-1]))
        if rows.spans[column.position].has_ties and cut not in values:
            cut = _shortest_of(values[1:][max(best - 50, 0) : best + 50].tolist(), cut)
    return replace(step, cut=float(cut), if_missing=if_missing)


def _shortest_of(values: list[float], otherwise: float) -> float:
    """The value with the fewest digits, if any is short or whole."""
    finite = [value for value in values if math.isfinite(value)]
    for digits in range(1, _MAX_DIGITS + 1):
        if short := [value for value in finite if float(f"{value:.{digits}g}") == value]:
            return short[len(short) // 2]
    return next((value for value in finite if value.is_integer()), otherwise)


@kernel
def _best_gaps(
    order: np.ndarray,
    inside: np.ndarray,
    x: np.ndarray,
    costs: np.ndarray,
    real: np.ndarray,
    if_missing: bool,
    min_leaf: int,
    slack: float,
) -> tuple[np.ndarray, int, bool]:
    """The values around the gaps that are within ``slack`` of the best; which of those gaps is the
    best; and the answer for missing values. There are no values if no cut leaves enough rows.
    """
    values, losses, below = np.empty(len(x)), np.empty(len(x)), np.empty(len(x))
    n, loss, n_known, missing, n_missing = 0, 0.0, 0.0, 0.0, 0.0
    for row in order:
        if inside[row] and np.isnan(x[row]):
            missing, n_missing = missing + costs[row], n_missing + real[row]
        elif inside[row]:
            n += n == 0 or x[row] > values[n - 1]
            loss, n_known = loss - costs[row], n_known + real[row]
            values[n - 1], losses[n - 1], below[n - 1] = x[row], loss, n_known
    if_missing = missing < 0 if abs(missing) > slack else if_missing
    best, enough = -1, min_leaf * (1 - 1e-9)
    for gap in range(n - 1):
        lower = below[gap] + (0.0 if if_missing else n_missing)
        if min(lower, n_known + n_missing - lower) < enough:
            losses[gap] = np.inf
        elif best < 0 or losses[gap] < losses[best]:
            best = gap
    if best < 0:
        return values[:0], 0, if_missing
    first = last = best
    while first > 0 and losses[first - 1] <= losses[best] + slack:
        first -= 1
    while last < n - 2 and losses[last + 1] <= losses[best] + slack:
        last += 1
    return values[first : last + 2], best - first, if_missing


def _best_levels(
    step: Condition,
    rows: Rows,
    inside: np.ndarray,
    costs: np.ndarray,
    min_leaf: int,
    slack: float,
    loss: float,
) -> Condition:
    """The step that names the few levels which gain most by it. The others stay together."""
    column, names_inside = step.column, step.shown_levels()[0]
    if not names_inside:
        return _best_levels(step.negated(), rows, inside, -costs, min_leaf, slack, loss).negated()
    n_levels = len(column.levels)
    codes = rows.codes(column)
    gains, counts = (np.bincount(codes, one * inside, n_levels + 2) for one in (-costs, rows.real))
    most = min(MAX_NAMED_LEVELS, n_levels - 1 + column.pooled)
    ranked = np.argsort(-gains[:n_levels], kind="stable")[:most]
    sizes = np.arange(1, len(ranked) + 1)
    charges = [slack * size + loss * selection_cost(n_levels, size) / rows.n_seen for size in sizes]
    named = np.sort(ranked[: 1 + np.argmax(gains[ranked].cumsum() - charges)])
    if_missing = bool(gains[-1] > 0 if abs(gains[-1]) > slack else step.if_missing)
    n_so = counts[named].sum() + counts[-1] * if_missing
    if min(n_so, counts.sum() - n_so) < min_leaf * (1 - 1e-9):
        return step
    return Condition(column, "in", None, tuple(named.tolist()), if_missing)
