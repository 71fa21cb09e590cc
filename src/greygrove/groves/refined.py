"""Refined groves: rules chosen by their gain after a refit, and their weights.

A kept rule need not be one that a search could find. It may be constant, repeat others, cut
inside a bin, or leave rows undecided.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from greygrove._engine.binning import MAX_SMALL_BINS, Binned, Conjunction, KeptColumn, meet
from greygrove._engine.least_squares import fit_of
from greygrove._engine.search import GroveSearch, strongest_columns
from greygrove._engine.threads import one_blas_thread, slices
from greygrove._engine.training import Training
from greygrove.columns import Schema
from greygrove.fitted.form import Form
from greygrove.metrics import negligible_gain, unit_of
from greygrove.rules import FALSE, TRUE, UNDECIDED, Rule

# The search for two conditions looks at this many columns of a wider table.
PAIR_COLUMNS = 48
_BINS_FOR_LABELS = 64
_MAX_CELLS = 100_000_000
_CELLS_AT_ONCE = 1 << 20
# With less than this share of its own, a term is a combination of earlier ones.
_DEPENDENT = 1e-9


def automatic_bins(n_columns: int, max_conditions: int) -> int:
    """As many bins as keep the number of candidate conditions about the same for any table."""
    if max_conditions == 1:
        return int(np.clip(5120 // n_columns, 16, MAX_SMALL_BINS))
    return int(np.clip(768 // n_columns, 16, 96))


def refine(
    training: Training,
    y: np.ndarray,
    sizes: list[int],
    *,
    max_bins: int | str | None,
    max_conditions: int,
    min_leaf: int,
    swap: bool,
    for_labels: bool = False,
) -> list[Form]:
    """The least-squares grove of each of the ascending sizes; ``y`` has a column per output.

    Each rule's weights average to zero over the real rows, and an undecided rule adds nothing.
    With ``max_bins="auto"``, a column gains cuts where the output jumps. Among noisy labels a few
    rows beside a cut prove nothing, so ``for_labels`` it does only if an output is then exact.
    """
    sharpen = max_bins == "auto" and swap
    if isinstance(max_bins, str):
        max_bins = automatic_bins(training.n_features, max_conditions)
        max_bins = min(max_bins, _BINS_FOR_LABELS) if for_labels else max_bins
    binned = training.binned(max_bins, short_cuts=True)
    mean = binned.mean(y)
    centred = y - mean
    # The mean of large, nearly equal values is off by a rounding error, which a rule would chase.
    if np.abs(drift := binned.mean(centred)).max() > 1e-9 * centred.std():
        mean, centred = mean + drift, centred - drift
    squares = binned.squares(centred)
    scale = np.sqrt(squares / binned.total) or 1.0
    min_gain = negligible_gain(y, squares, 1e-11, binned.total) / scale**2
    centred /= scale
    with one_blas_thread():
        if max_conditions > 1:
            binned = strongest_columns(binned, centred, min_leaf, PAIR_COLUMNS)
        search = GroveSearch(
            training, binned, centred, max_conditions, min_leaf, min_gain, swap, sharpen, for_labels
        )
        if len(search.pools) * sizes[-1] > _MAX_CELLS:
            raise ValueError(
                f"{len(search.pools):,} candidate conditions are too many for {sizes[-1]} refined "
                f"rules: their product may be {_MAX_CELLS:,}. Lower max_bins or the size."
            )
        path = search.path(sizes)
        return [_weigh(training.schema, bins, centred, rules, mean, scale) for bins, rules in path]


def _weigh(
    schema: Schema,
    binned: Binned,
    y: np.ndarray,
    rules: list[Conjunction],
    mean: np.ndarray,
    scale: float,
) -> Form:
    """Final weights from all rows, the most important rule first."""
    rules = [
        (rule[0].negated(),) if len(rule) == 1 and binned.is_mirrored(rule[0]) else rule
        for rule in rules
    ]
    fit = fit_of(binned, y, rules)
    support = np.array(
        [binned.mean(meet(binned.codes[: binned.n_real], rule)) for rule in fit.rules]
    )
    effects = fit.weights[1:] * scale
    importance = (fit.weights[1:] ** 2).sum(axis=1) * support * (1 - support)
    order = np.argsort(-importance.round(9), kind="stable")
    weights = np.stack([-support, 0 * support, 1 - support], axis=1)[:, :, None] * effects[:, None]
    described = [Rule.of(map(binned.condition, rule)) for rule in fit.rules]
    intercept = mean + fit.weights[0] * scale + support @ effects
    return Form(schema, intercept, [described[i] for i in order], weights[order], support[order])


def completed(
    training: Training,
    kept: list[Rule],
    size: int,
    min_leaf: int,
    search: Callable[[Training, int], Form],
) -> list[Rule]:
    """The kept rules, then those that add most to them when all weights are refitted."""
    if size <= len(kept):
        return kept
    truths = _truths(kept, training)
    met = np.vstack(
        [truths == TRUE, truths[_often_undecided(truths, training, min_leaf)] == UNDECIDED]
    )
    found: list[Any] = search(training.keeping(met), size - len(kept)).terms
    return [*kept, *(r for r in found if not isinstance(r.conditions[0].column, KeptColumn))]


def supports(rules: list[Rule], training: Training) -> np.ndarray:
    """The share of the rows for which each rule is true."""
    return _shares(_truths(rules, training), training)[:, TRUE]


def least_squares(rules: list[Rule], training: Training, min_leaf: int) -> Form:
    """The best weights, which average to zero. A rule that earlier ones can express gets none.

    Undecided rows have a weight of their own if they fill a leaf, and otherwise add nothing.
    """
    truths, repeats, unit = _truths(rules, training), training.repeats, unit_of(training.y)
    shares = _shares(truths, training)
    decided = shares[:, TRUE] + shares[:, FALSE]
    true_share = shares[:, TRUE] / np.where(decided > 0, decided, 1)
    own = np.flatnonzero(_often_undecided(truths, training, min_leaf) & (decided > 0))
    # A term is a rule, and what a unit of the term adds for each truth of that rule.
    owners = np.append(np.arange(len(rules)), own)
    adds = np.vstack(
        [
            np.outer(true_share, [-1, 0, -1]) + np.eye(3)[TRUE],
            np.eye(3)[UNDECIDED] - shares[own, UNDECIDED, None],
        ]
    )
    y = training.y / unit
    mean = np.average(y, weights=repeats)
    gram, sums = np.zeros((len(adds), len(adds))), np.zeros(len(adds))
    with one_blas_thread():
        for rows in slices(len(y), _CELLS_AT_ONCE // max(len(adds), 1)):
            design = np.take_along_axis(adds, truths[owners, rows], axis=1)
            gram += (design * repeats[rows]) @ design.T
            sums += design @ (repeats[rows] * (y[rows] - mean))
        effects = _solve_in_order(gram, sums)
    weights = np.zeros((len(rules), 3))
    np.add.at(weights, owners, adds * effects[:, None])
    return Form(training.schema, np.asarray(mean), [*rules], weights, shares[:, TRUE]).times(unit)


def _truths(rules: list[Rule], training: Training) -> np.ndarray:
    truths = [rule.truth(training.real) for rule in rules]
    return np.array(truths, np.int8).reshape(len(rules), len(training.real))


def _shares(truths: np.ndarray, training: Training) -> np.ndarray:
    repeats = training.repeats
    counts = np.reshape([np.bincount(truth, repeats, 3) for truth in truths], (-1, 3))
    return counts / counts.sum(axis=1, keepdims=True)


def _often_undecided(truths: np.ndarray, training: Training, min_leaf: int) -> np.ndarray:
    rows = training.repeats.clip(1)
    return np.array([rows[truth == UNDECIDED].sum() >= min_leaf for truth in truths], bool)


def _solve_in_order(gram: np.ndarray, sums: np.ndarray) -> np.ndarray:
    """Least squares by a Cholesky factor that skips each term which earlier ones can express."""
    factor, used = np.zeros_like(gram), np.zeros(len(gram), bool)
    for term in range(len(gram)):
        remainder = gram[term:, term] - factor[term:, :term] @ factor[term, :term]
        used[term] = remainder[0] > _DEPENDENT * gram[term, term]
        if used[term]:
            factor[term:, term] = remainder / np.sqrt(remainder[0])
    effects = np.zeros(len(gram))
    effects[used] = np.linalg.solve(gram[np.ix_(used, used)], sums[used])
    return effects
