"""Parting rows: by a column's values, into protected groups, and where a list fits worst."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from greygrove._engine.cuts import cuts_between
from greygrove._types import Label, Table
from greygrove.columns import UNSEEN, Column, Schema, as_level
from greygrove.frames import as_frame, as_vector, column_names, places_of
from greygrove.rules import TRUE, Condition, Rule

# In rows: the least for a group to be named, and for a segment's figures to be trusted.
MIN_GROUP, SMALL = 10, 30
_MAX_GROUPS, _MAX_SEGMENTS, _MAX_UNBANDED = 20, 1000, 12
_MAX_ROWS, _MAX_CELLS = 20_000, 2_000_000
_WORST, _FIRST_CONDITIONS = 3, 4
# A second condition must raise a segment's score by this factor.
_WORTH_A_CONDITION = 1.1
# Rounding may move a cut past this share of the rows.
_ROUNDING_SLACK = 0.02

# Each segment's name, and which rows are in it.
Segments = list[tuple[str, np.ndarray]]


def segments_by(by: Any, X: Table, schema: Schema, weights: np.ndarray) -> Segments:
    """The segments that the argument ``by`` of :func:`check` asks for."""
    table, names = as_frame(X), column_names(X) or schema.names
    listed = [by] if np.ndim(by := as_vector(by)) == 0 else by
    if isinstance(listed, list | tuple):
        places = places_of([str(name) for name in listed], names)
        if len(places) == len(listed):
            return [s for at in places for s in _segments(table.iloc[:, at], names[at], weights)]
    if np.ndim(by) != 1 or len(by) != len(table):
        raise ValueError(
            f"by must be one or more of the columns {names}, or a label for each of the "
            f"{len(table):,} rows."
        )
    return _segments(pd.Series(by), getattr(by, "name", None), weights)


def _segments(labels: pd.Series, name: Label, weights: np.ndarray) -> Segments:
    labels = as_vector(labels)
    if (segments := _quartiles(labels, str(name or "value"), weights)) is None:
        codes, levels = pd.factorize(labels, sort=True)
        if len(levels) > _MAX_SEGMENTS:
            raise ValueError(
                f"by gives {len(levels):,} segments, and at most {_MAX_SEGMENTS:,} are taken."
            )
        prefix = "" if name is None else f"{name} = "
        segments = [(f"{prefix}{level}", codes == code) for code, level in enumerate(levels)]
    blank = "missing" if name is None else f"{name} is missing"
    return [*segments, (blank, labels.isna().to_numpy())] if labels.hasnans else segments


def protected_groups(labels: pd.Series, name: str) -> Segments:
    """Small groups are pooled, and left out if the pool is small too."""
    if (groups := _quartiles(labels, name)) is None:
        codes, levels = pd.factorize(labels, sort=True)
        largest = np.argsort(-np.bincount(codes[codes >= 0]), kind="stable")[:_MAX_GROUPS]
        groups = [(str(as_level(levels[code])), codes == code) for code in np.sort(largest)]
    groups.append(("(blank)", labels.isna().to_numpy()))
    groups = [(group, rows) for group, rows in groups if rows.sum() >= MIN_GROUP]
    others = ~np.any([np.zeros(len(labels), bool), *(rows for _, rows in groups)], axis=0)
    return [*groups, ("(others)", others)] if others.sum() >= MIN_GROUP else groups


def _quartiles(labels: pd.Series, name: str, weights: np.ndarray | None = None) -> Segments | None:
    """None unless they are many different numbers or dates."""
    (column,) = Schema.quietly_of(labels.to_frame(name)).columns
    if not (column.kind == "numeric" or column.is_date) or labels.nunique() <= _MAX_UNBANDED:
        return None
    x = column.encode(labels)
    bands = Rule.bands(column, _quantile_cuts(column, x, 4, weights).tolist())
    return [(str(band), band.truth(x[:, None]) == TRUE) for band in bands]


def _quantile_cuts(
    column: Column, x: np.ndarray, parts: int, weights: np.ndarray | None
) -> np.ndarray:
    """Round cuts that part the values about evenly. A value that many share gets both its cuts."""
    is_finite = np.isfinite(x)
    distinct, places = np.unique(x[is_finite], return_inverse=True)
    if len(distinct) < 2:
        return np.zeros(0)
    below = np.bincount(places, None if weights is None else weights[is_finite]).cumsum()
    at = below.searchsorted(np.arange(1, parts) / parts * (below[-1] - 1), "right")
    gaps = np.unique(np.r_[at, at[:-1][np.diff(at) == 0] - 1].clip(0, len(distinct) - 2))
    # Two neighbours in a long column differ only in their last digits, so each gap is widened.
    slack = _ROUNDING_SLACK * below[-1]
    low = below.searchsorted(below[gaps] - slack)
    high = below.searchsorted(below[gaps] + slack, "right").clip(max=len(distinct) - 1)
    return np.unique(cuts_between(column, distinct[low], distinct[high], short=True))


def worst_segments(
    columns: Sequence[Column], values: np.ndarray, errors: np.ndarray, weights: np.ndarray
) -> Segments:
    """Rules of one or two conditions whose rows' squared errors stand out most from the others'.

    Each has at least ``SMALL`` rows, and is sought among the rows that the earlier ones left.
    """
    count = min(_MAX_ROWS, _MAX_CELLS // max(len(columns), 1) + 2 * SMALL)
    some = np.random.default_rng(0).permutation(np.flatnonzero(weights))[:count]
    all_values, values, errors, weights = values, values[some], errors[some], weights[some]
    # In the order of their names, so that the table's order breaks no tie.
    columns = sorted(columns, key=lambda column: column.name)
    asked = [_questions(column, values[:, column.position], weights) for column in columns]
    left, found = np.ones(len(values), bool), Segments()

    def mean_error(rows: np.ndarray | slice) -> float:
        return np.average(errors[rows], weights=weights[rows])

    def ranked(within: np.ndarray) -> list[tuple[float, Condition]]:
        within = within * weights
        excess, total, best = (errors - mean_error(left)) * within, weights[left].sum(), []
        for conditions, codes, members in asked:
            sums, n = (members @ np.bincount(codes, w, members.shape[1]) for w in (excess, within))
            is_allowed = (n >= SMALL) & (n < within.sum() * (1 - 1e-9))
            # The two-sample statistic of these rows against the rest, but for a constant.
            score = np.where(is_allowed, sums / np.sqrt(n * (1 - n / total)).clip(1e-9), 0)
            best.append((score.max(), conditions[score.argmax()]))
        return sorted((pair for pair in best if pair[0] > 0), key=lambda pair: -pair[0])

    while len(found) < _WORST and errors[left].max(initial=0) > 1e-20:
        trials = []
        for score, first in ranked(left)[:_FIRST_CONDITIONS]:
            trials.append((score, [first]))
            for both, second in ranked(left & (first.truth(values) == TRUE))[:1]:
                trials.append((both / _WORTH_A_CONDITION, [first, second]))
        if not trials:
            break
        _, conditions = max(trials, key=lambda trial: trial[0])
        rule = Rule.of(sorted(conditions, key=lambda condition: condition.column.name))
        rows = rule.truth(values) == TRUE
        if mean_error(rows) <= mean_error(slice(None)) * (1 + 1e-9):
            break
        found.append((str(rule), rule.truth(all_values) == TRUE))
        left &= ~rows
    return found


def _questions(
    column: Column, x: np.ndarray, weights: np.ndarray
) -> tuple[list[Condition], np.ndarray, np.ndarray]:
    """Some conditions on a column, each row's bin, and for each condition the bins that meet it."""
    if column.has_levels:
        edges = np.arange(len(column.levels) + column.pooled) - 0.5
        cuts, samples = edges[1:], np.r_[UNSEEN, edges + 0.5]
    else:
        cuts = edges = _quantile_cuts(column, x, 20, weights)
        samples = np.r_[-np.inf, edges]
    bins = np.where(np.isnan(x), len(edges) + 1, edges.searchsorted(x, "right"))
    conditions = [Condition(column, "is missing")]
    if column.kind == "categorical":
        # A rare level may be a person, so it is not named even as the one that is left out.
        rows = np.bincount(bins, weights, len(samples))[1 : len(column.levels) + 1]
        common = np.flatnonzero(rows >= SMALL).tolist()
        conditions += [Condition(column, "in", None, (code,)) for code in common]
    else:
        conditions += [Condition(column, "<", cut) for cut in cuts.tolist()]
    conditions += [condition.negated() for condition in conditions]
    members = np.array([c.truth_of(np.r_[samples, np.nan]) == TRUE for c in conditions])
    return conditions, bins, members.astype(float)
