"""From training rows to finished outlines: choose settings, search, settle, and round."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np
from tqdm import tqdm

from greygrove._engine.threads import one_blas_thread, over_parts, slices
from greygrove._engine.training import Training
from greygrove.columns import TIME_UNITS, Column
from greygrove.fitted.form import Form
from greygrove.lines import Line, Slope, with_test
from greygrove.links import LOG, Link
from greygrove.metrics import negligible_gain, unit_of
from greygrove.outlines.cuts import recut
from greygrove.outlines.draft import TOLERANCE, Draft, NormalEquations, Objective
from greygrove.outlines.limits import Limits
from greygrove.outlines.rows import PART_ROWS, Rows
from greygrove.outlines.search import OutlineSearch, step_along
from greygrove.rules import Condition

# The search's sample, and the larger one on which its result is swapped and its knots are set.
SEARCH_ROWS, SETTLING_ROWS = 2_000, 20_000
# Shares of a constant's loss. The ridge keeps a link's weights finite where outputs are 0 or 1.
_RIDGE, _ROUNDING_WITH_LINK, _ROUNDING = 1e-8, 1e-6, 1e-11
# What a total that is one too far out costs, as a share of a constant's mean error.
_OVERSHOOT = 6e-5
# For class labels, a line must gain what Akaike's criterion asks, or less if it is shrunk.
_PRICE_OF_A_LINE, _SHRUNK = 2.0, 4.0
# A slight shrinkage waits for the end. It would reward two lines for sharing one large weight.
_SLIGHT_ALPHA = 0.1
# The share of the loss that a shorter cut or knot may add, and that all shorter weights may.
SLACK, _WEIGHTS_SLACK = 3e-4, 1e-3
MAX_AUTO_LINES = 16
_FOLDS = 5
# So many further lines without a gain end a trial.
_PATIENCE = 3
# The shrinkage of flat lists, with straight slopes and with any lines.
_STRAIGHT_ALPHA, _FLAT_ALPHA = 0.5, 2.0


def fit_outlines(
    training: Training,
    sizes: list[int],
    limits: Limits,
    link: Link,
    alpha: float,
    kept: Sequence[Line],
    *,
    deviance: bool,
) -> list[Form]:
    """The outline of each of the ascending sizes."""
    if step := next((s for line in kept for s in line.under if limits.direction(s)), None):
        raise ValueError(f"No line can hang under {step}: {step.column.name} has to be monotone.")
    everything, unit, shift = standardised(training, link)
    limits, constant = limits.ordered_by(everything), constant_of(everything, link, deviance, alpha)
    rounding = rounding_of(training, constant)
    found: list[Form] = []
    errors_before = np.full(2, np.inf)
    # Only many classes take long.
    bar = tqdm(total=sizes[-1], unit="line", delay=3, leave=False, disable=not link.is_multiclass)
    with one_blas_thread(), bar:
        sample = everything.sample(SEARCH_ROWS, constant.errors)
        search, start = search_on(sample, constant, limits, rounding)
        closer, start = search, replace(start, kept=frozenset(kept))
        start = start.with_lines(tuple(dict.fromkeys(kept))).refitted()
        path = search.path(start)
        reached, draft = start.size, next(path)
        for size in sizes:
            while reached < size:
                reached, draft = reached + 1, next(path)
                bar.update()
            last = draft
            if everything.n_distinct > SEARCH_ROWS:
                if closer is search or everything.n_distinct > SETTLING_ROWS:
                    # Rows count as rare and strong whether or not the draft has caught them.
                    both = constant.errors, replace(draft, rows=everything).errors
                    errors = sum(one / (everything.weights @ one or 1) for one in both)
                    more = everything.sample(SETTLING_ROWS, np.asarray(errors))
                    closer = OutlineSearch(more, limits, search.least_gain)
                closer.price = search.price
                last = closer.settled(draft, size)
            last = _with_steps(closer.plainest(last), closer)
            last = _with_blanks(_short_knots(last, closer, rounding), closer)
            last = _final(replace(last, objective=constant.objective), closer, everything, rounding)
            weights = _short_weights(last, unit, shift, rounding)
            if len(sizes) > 1:
                # Settling and rounding can undo what a further line gained.
                printed = weights / unit
                printed[0] -= shift / unit
                errors = replace(last, rows=everything, weights=printed).errors
                errors = np.array([everything.weights @ errors, everything.real @ errors])
                if (errors > errors_before).any():
                    found.append(found[-1])
                    continue
                errors_before = errors
            found.append(_finished(last, weights, training, link))
    return found


def best_settings(
    training: Training, limits: Limits, link: Link, alpha: float, *, deviance: bool
) -> dict[str, Any]:
    """The ``size``, ``max_depth``, ``slopes`` and ``alpha`` that do best on held-out rows.

    No outline is tried that is freer than the limits and ``alpha`` allow.
    """
    everything = standardised(training, link)[0]
    limits = limits.ordered_by(everything)
    constant = constant_of(everything, link, deviance, alpha)
    rounding = rounding_of(training, constant)
    rows = everything.sample(SEARCH_ROWS, constant.errors)
    # Dealt out in the order of the outputs, so that every fold gets its share of each class.
    folds = np.argsort(np.lexsort((*rows.y.round(9), rows.real > 0))) % _FOLDS
    kinds = [
        (replace(limits, max_depth=1, bends=not limits.slopes), max(alpha, _STRAIGHT_ALPHA)),
        (replace(limits, max_depth=1), max(alpha, _FLAT_ALPHA)),
        (limits, alpha),
    ]
    if np.count_nonzero(rows.real) < 2 * _FOLDS:
        return _settings(1, *kinds[0])

    def held_out(fold: int, kind: Limits, alpha: float) -> Iterator[np.ndarray]:
        seen, unseen = (rows.take(np.flatnonzero(at)) for at in (folds != fold, folds == fold))
        start = constant_of(seen, link, deviance, alpha)
        search, start = search_on(seen, start, kind, rounding)
        for draft in islice(search.path(start, restarts=False), 1, None):
            yield replace(draft, rows=unseen).errors * unseen.weights

    trials = []  # from the plainest kind to the freest
    with one_blas_thread():
        for kind in kinds:
            size, errors = _best_size([held_out(fold, *kind) for fold in range(_FOLDS)])
            trials.append((_settings(size, *kind), errors))
    best, least = trials[0]
    for settings, errors in trials[1:]:
        if _is_clearly_less(errors, least):
            best, least = settings, errors
    return best


def _best_size(paths: list[Iterator[np.ndarray]]) -> tuple[int, np.ndarray]:
    """A size and each row's held-out error with it.

    A fold has fewer rows than the final fit, so a somewhat longer list wins unless clearly worse.
    """
    best, least = chosen = 1, np.hstack([next(path) for path in paths])
    for size in range(2, MAX_AUTO_LINES + 1):
        errors = np.hstack([next(path) for path in paths])
        if errors.sum() < least.sum() * (1 - 1e-6):
            best, least = chosen = size, errors
        elif not _is_clearly_less(least, errors):
            chosen = size, errors
        if size == best + _PATIENCE:
            break
    return chosen


def _is_clearly_less(errors: np.ndarray, others: np.ndarray) -> bool:
    """By more than one standard error."""
    gains = others - errors
    return gains.sum() > gains.std() * np.sqrt(len(gains))


def _settings(size: int, limits: Limits, alpha: float) -> dict[str, Any]:
    slopes = limits.slopes if limits.bends else "straight"
    return {"size": size, "max_depth": limits.max_depth, "slopes": slopes, "alpha": alpha}


def constant_of(rows: Rows, link: Link, deviance: bool, alpha: float) -> Draft:
    """The best outline without lines, with the objective that the last weights are fitted for."""
    mean = rows.y @ rows.weights / rows.weights.sum()
    constant = Draft(rows, Objective(link, deviance), (), link.link(mean)[None])
    ridge = alpha if link.is_linear or deviance else max(alpha, _RIDGE * constant.loss)
    objective = Objective(link, deviance, float(ridge))
    if link.total_is_log_odds and not deviance:
        least, most = rows.plausible_totals(link)
        overshoot = _OVERSHOOT * constant.loss / rows.n_seen
        objective = replace(objective, overshoot=overshoot, extremes=(least.min(), most.max()))
    return replace(constant, objective=objective)


def rounding_of(training: Training, constant: Draft) -> float:
    """The fall in the loss that rounding alone can bring."""
    share = _ROUNDING if constant.objective.link.is_linear else _ROUNDING_WITH_LINK
    return negligible_gain(training.y / unit_of(training.y), constant.loss, share)


def search_on(
    rows: Rows, constant: Draft, limits: Limits, rounding: float
) -> tuple[OutlineSearch, Draft]:
    """A search on some of the rows, and the constant that it starts from."""
    objective, least_gain = constant.objective, rounding
    if objective.deviance:
        if objective.ridge <= _SLIGHT_ALPHA:
            objective = replace(objective, ridge=objective.ridge / 10)
        least_gain += _PRICE_OF_A_LINE / (1 + _SHRUNK * objective.ridge)
    start = replace(constant, rows=rows, objective=objective)
    return OutlineSearch(rows, limits, least_gain), start


def standardised(training: Training, link: Link) -> tuple[Rows, float, np.ndarray]:
    """Rows whose outputs are of the order of one, and how to take weights back to their scale."""
    y = np.ascontiguousarray(training.y.reshape(len(training.y), -1).T)
    unit, shift = 1.0, np.zeros(len(y))
    if link.is_linear:
        unit, shift = unit_of(y), y.max(axis=1) / 2 + y.min(axis=1) / 2
        y = (y - shift[:, None]) / unit
    elif link == LOG:
        y, shift = y / unit_of(y), shift + np.log(unit_of(y))
    weights = training.repeats
    real = weights.clip(1) * (np.arange(len(weights)) < len(training.real))
    return Rows(training.values, y, weights, real, weights.sum()), unit, shift


def _with_steps(draft: Draft, search: OutlineSearch) -> Draft:
    """A slope with fewer rows along it than a line must have is a step, and becomes one."""
    for place in draft.free:
        line = draft.lines[place]
        if isinstance(line.test, Slope):
            share, x = draft.design[1 + place], draft.rows.column(line.test.column.position)
            along = (share > 0) & (share < 1) & ~np.isnan(x)
            if draft.rows.weights @ along < search.limits.enough_rows:
                lines = with_test(draft.lines, line, step_along(line.test))
                draft = draft.with_lines(tuple(dict.fromkeys(lines)))
                return _with_steps(search.polished(search.pruned(draft)), search)
    return draft


def _short_knots(draft: Draft, search: OutlineSearch, rounding: float) -> Draft:
    """Give each knot in turn the fewest digits that cost next to nothing after a refit."""
    if not (knots := draft.free_knots):
        return draft
    equations, bearable = NormalEquations(draft, knots), SLACK * draft.loss + rounding
    # The expansion guesses each cost. If it was wrong, the next round asks for more digits.
    for caution in 2 ** np.arange(10):
        lines, moves = list(draft.lines), np.zeros(len(knots))
        chosen: dict[tuple[int, float], float] = {}  # lines that share a knot go on sharing it
        for k, knot in enumerate(knots):
            span, key = draft.rows.spans[knot.position], (knot.position, knot.value)
            least = equations.gain_of(moves) - bearable / caution**2
            values = _near(knot.slope.column, knot.value, knot.width / caution)
            if is_fixed := key in chosen or not span.holds(knot.value):
                values = iter([chosen.get(key, knot.value)])
            for value in values:
                moves[k] = (value - knot.value) / knot.width
                is_cheap = span.low <= value <= span.high and equations.gain_of(moves) >= least
                if (is_fixed or is_cheap) and (moved := knot.moved(lines[knot.place], value)):
                    lines[knot.place], chosen[key] = moved, value
                    break
        other = search.repaired(draft.with_lines(tuple(lines), draft.headings))
        if other and other.loss <= draft.loss + len(knots) * bearable:
            return other
    return draft


def _with_blanks(draft: Draft, search: OutlineSearch) -> Draft:
    """Say for each slope what a missing value counts as: a typical value, or else an end."""
    rows = draft.rows
    for place in draft.free:
        line = draft.lines[place]
        if not isinstance(slope := line.test, Slope):
            continue
        position, (start, end) = slope.column.position, slope.breakpoints
        near = next(_near(slope.column, min(max(slope.if_missing, start), end), (end - start) / 4))
        near = float(round(near)) if rows.spans[position].is_whole else near
        typical, *ends = (
            with_test(draft.lines, line, replace(slope, if_missing=value))
            for value in (min(max(near, start), end), start, end)
        )
        if not np.isnan(rows.column(position)[rows.reached(line.under)]).any():
            draft = replace(draft, lines=typical)
            continue
        others = (draft.with_lines(one, draft.headings).refitted() for one in (typical, *ends))
        draft = next(others)
        for other in others:
            if search.is_better(other, draft) and not search.limits.offenders(other):
                draft = other
    return draft


def _final(draft: Draft, search: OutlineSearch, everything: Rows, rounding: float) -> Draft:
    """Short cuts and the weights, from all rows. The result is back on the search's rows."""
    is_long = everything.n_distinct > SETTLING_ROWS
    last = search.pruned(draft.refitted())
    slack = SLACK * last.loss + rounding
    for place in last.free:
        test = last.lines[place].test
        if is_long and isinstance(test, Condition) and test.cut is not None:
            last = replace(last, rows=search.rows.with_all_near(test.column.position, test.cut))
        other = recut(last, place, search.limits, slack)
        if other is last or not search.limits.offenders(other):
            last = other
    last = replace(last, rows=search.rows)
    tight = last.refitted(tolerance=TOLERANCE / 1e4)
    last = last if search.limits.offenders(tight) else tight
    if is_long:
        exact = replace(last, rows=everything).refitted(tolerance=TOLERANCE / 1e4)
        exact = replace(exact, rows=search.rows)
        last = last if search.limits.offenders(exact) else exact
    weights = last.weights.copy()
    if draft.objective.link.is_multiclass:
        weights -= weights.mean(axis=1, keepdims=True)
    weights[[1 + place for place in last.headings]] = 0
    idle = sorted(draft.kept.difference(last.lines), key=str)
    weights = np.vstack([weights, np.zeros((len(idle), weights.shape[1]))])
    return replace(draft, lines=(*last.lines, *idle), weights=weights)


def _finished(draft: Draft, weights: np.ndarray, training: Training, link: Link) -> Form:
    order = _in_reading_order(draft)
    lines, real = [draft.lines[place] for place in order], training.real
    counts = training.repeats[: len(real)]
    parts = over_parts(
        lambda at: [counts[at] @ (line.share(real[at]) > 0) for line in lines],
        slices(len(real), PART_ROWS),
    )
    support = np.sum(parts, axis=0) / counts.sum()
    weights = weights if training.y.ndim == 2 else weights[:, 0]
    if_true = weights[1:][order]
    nothing = np.zeros_like(if_true)
    by_truth = np.stack([nothing, nothing, if_true], axis=1) + 0.0
    intercept, link = np.asarray(weights[0]), link.within(training.y)
    return Form(training.schema, intercept, [*lines], by_truth, support, link, is_outline=True)


def _short_weights(draft: Draft, unit: float, shift: np.ndarray, rounding: float) -> np.ndarray:
    """The weights times ``unit``, with ``shift`` added to the intercept, in few decimals."""
    exact = draft.weights * unit
    exact[0] += shift
    largest = np.abs(exact[1:] if draft.lines else exact).max()
    first = 2 - math.floor(math.log10(largest)) if largest else 0
    bearable = draft.loss * (1 + _WEIGHTS_SLACK) + rounding
    for decimals in range(first, first + 16):
        # Python rounds to the float that the decimal text would be read as; NumPy does not.
        short = np.array([[round(w, decimals) + 0.0 for w in row] for row in exact.tolist()])
        if replace(draft, weights=draft.weights + (short - exact) / unit).loss <= bearable:
            return short
    return exact


def _in_reading_order(draft: Draft) -> list[int]:
    """The lines' places: each followed by its branches, and siblings by their family's effect."""
    lines, weights = draft.lines, draft.rows.weights / draft.rows.weights.sum()
    parts = [
        np.outer(w, draft.rows.share(line))
        for line, w in zip(lines, draft.weights[1:], strict=True)
    ]

    def spread(head: Line) -> float:
        total = sum(
            p for one, p in zip(lines, parts, strict=True) if one == head or one.is_below(head)
        )
        return float(f"{(np.square(total - (total @ weights)[:, None]) @ weights).sum():.6g}")

    def under(branch: tuple[Condition, ...]) -> Iterator[int]:
        places = (place for place, line in enumerate(lines) if line.under == branch)
        for place in sorted(places, key=lambda place: -spread(lines[place])):
            yield place
            for below in lines[place].branches:
                yield from under(below)

    return list(under(()))


def _near(column: Column, value: float, width: float) -> Iterator[float]:
    """Round numbers or times beside a value, from the coarsest on; last the value itself."""
    if column.is_date:
        for unit in (unit for unit in TIME_UNITS if unit <= max(width, 1)):
            yield from _both_sides(value, round(value / unit) * float(unit), unit)
        value = round(value, 3)
    else:
        first = -math.floor(math.log10(width))
        for decimals in range(first, first + 10):
            sides = _both_sides(value, round(value, decimals), 10.0**-decimals)
            yield from (round(side, decimals) + 0.0 for side in sides)
    yield value


def _both_sides(value: float, nearest: float, step: float) -> tuple[float, float]:
    return nearest, nearest + math.copysign(step, value - nearest)
