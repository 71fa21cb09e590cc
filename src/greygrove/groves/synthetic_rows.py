"""Asking a model about synthetic rows, and keeping those that help."""

import warnings
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from greygrove._engine.candidates import SinglePools
from greygrove._engine.least_squares import LeastSquaresFit, improve
from greygrove._engine.threads import one_blas_thread
from greygrove._engine.training import Training
from greygrove._types import Seed, Table
from greygrove.groves.refined import automatic_bins, refine
from greygrove.metrics import unit_of
from greygrove.models import Ask
from greygrove.synthetic import AUTO_ROWS, MAX_CELLS, Synthetic, synthesize

_FOLDS = 3
_SIZES = (8, 16, 32)
_MAX_REAL_ROWS = 20_000
_MAX_BINS = 64
# In upsilon: the held-out loss that is taken for noise. Then two losses on the training rows: one
# that needs no held-out gain to make up for it, and one that a gain at other sizes can.
_NOISE = 0.01
_SMALL_LOSSES = (0.02, 0.04)
# Outputs further out, in standard deviations, spoil a grove no less, and could overflow.
_FURTHEST = 1e6
_MIN_GAIN = 1e-9
# A held-out loss is clear at this many standard errors, or if the error grows by this factor.
_CLEAR = 2
# On fewer real rows, the quick groves' losses are mostly chance and overfitting.
_MIN_ROWS_FOR_QUICK_TRIAL = 300

# Fits to some rows, and gives its outputs for other encoded rows: one array for each size.
Method = Callable[[Training, np.ndarray], Iterable[np.ndarray]]


class _NoAnswerError(ValueError):
    """The model failed on made-up rows, after it had answered for the real ones."""


def with_synthetic_rows(
    training: Training,
    X: Table,
    ask: Ask | None,
    n_synthetic: int | str,
    seed: Seed,
    min_leaf: int,
    method: Method | None = None,
) -> tuple[Training, str | None]:
    """The real rows and those that ``n_synthetic`` asks for, with the reason if some are left out.

    With "auto", quick groves try them. If those object, a ``method`` has the last word, which on a
    small table is by default the refined grove.
    """
    if ask is None:
        raise ValueError("Synthetic rows need a model to call, not a vector of its outputs.")
    n_columns = len(training.schema.columns)
    count = min(AUTO_ROWS, MAX_CELLS // n_columns) if n_synthetic == "auto" else int(n_synthetic)
    made = synthesize(X, training.schema, count, seed, training.column_order)
    if n_synthetic != "auto":
        return _answered(training, made, ask), None
    try:
        both = _answered(training, made, ask)
    except _NoAnswerError as error:
        warnings.warn(f"{error} No synthetic row is used.", stacklevel=4)
        return training, "No synthetic rows were used: the model could not answer for them."
    # Of several classes, the one that varies most is tried.
    y = both.y if both.y.ndim == 1 else both.y[:, both.y.var(axis=0).argmax()]
    kept = useful_rows(replace(both, y=y), made.neighbours, automatic_bins(n_columns, 1), min_leaf)
    if method is None and len(training.real) < _MIN_ROWS_FOR_QUICK_TRIAL:
        method = partial(_refined_groves, min_leaf=min_leaf)
    if kept < count and method is not None:
        kept = harmless_rows(both, made.neighbours, method)
    if kept == count:
        return both, None
    if not kept:
        return training, "No synthetic rows were used: they made the fit to real rows worse."
    note = f"Only {kept:,} synthetic rows were used: {count:,} made the fit to real rows worse."
    return both.subset(np.arange(len(both.real) + kept)), note


def _answered(training: Training, made: Synthetic, ask: Ask) -> Training:
    advice = "These are made up by mixing real rows; n_synthetic=0 asks about none."
    try:
        with np.errstate(all="ignore"):
            outputs = ask(made.rows, finite=False)
    except Exception as error:  # a user's model may refuse impossible rows in any way
        raise _NoAnswerError(
            f"The model raised {type(error).__name__} on synthetic rows ({error}). {advice}"
        ) from error
    if n_bad := np.count_nonzero(~np.isfinite(outputs).reshape(len(outputs), -1).all(axis=1)):
        raise _NoAnswerError(
            f"The model's output is NaN or infinite for {n_bad:,} of {len(outputs):,} synthetic "
            f"rows. {advice}"
        )
    return training.plus(made.rows, outputs, made.origins)


def useful_rows(training: Training, neighbours: np.ndarray, max_bins: int, min_leaf: int) -> int:
    """How many of the synthetic rows to keep: all, the first tenth, or none.

    Trial groves with and without them are cross-validated on the real rows. That is noisy when
    outputs have long tails, so the loss on the training rows, which is not, must be small too.
    """
    n_real = len(training.real)
    binned = training.binned(min(max_bins, _MAX_BINS), short_cuts=False)
    with np.errstate(over="ignore"):
        y = training.y / unit_of(training.y[:n_real])
        y = y - binned.mean(y[:n_real])
        y = (y / np.sqrt(binned.mean(y[:n_real] ** 2))).clip(-_FURTHEST, _FURTHEST)
    real, folds = _folds(training, neighbours)
    total = binned.weighted(np.ones(len(real)), real).sum()

    def squared_errors(fitted: np.ndarray, scored: np.ndarray, *, swap: bool) -> Iterator[float]:
        part, others = binned.take_rows(fitted), binned.take_rows(scored)
        mean = part.mean(y[fitted])
        fit = LeastSquaresFit(SinglePools(part, y[fitted, None] - mean, min_leaf).alone()[0], [])
        for size in _SIZES:
            fit = improve(fit, size, _MIN_GAIN * part.total, swap=swap)
            met = [np.ones(len(scored)), *(others.holds(split) for (split,) in fit.rules)]
            yield others.squares(y[scored] - mean - fit.weights[:, 0] @ met)

    def errors(count: int) -> tuple[np.ndarray, float]:
        """One minus upsilon: held out for each size, and on the training rows for the first."""
        synthetic, held_out = n_real + np.arange(count), np.zeros(len(_SIZES))
        for fitted, scored in _splits(real, synthetic, folds):
            held_out += list(squared_errors(fitted, scored, swap=False))
        trained = next(squared_errors(np.append(real, synthetic), real, swap=True))
        return held_out / total, trained / total

    with one_blas_thread():
        held_out, trained = errors(0)
        for count in (len(neighbours), len(neighbours) // 10):
            new_held_out, new_trained = errors(count)
            gains = held_out - new_held_out
            bearable = max(gains[0], np.clip(gains.mean(), *_SMALL_LOSSES))
            if gains.mean() >= -_NOISE and new_trained - trained <= bearable:
                return count
    return 0


def harmless_rows(training: Training, neighbours: np.ndarray, method: Method) -> int:
    """All the synthetic rows, the first tenth, or none: the most that do no clear harm held out."""
    n_real = len(training.real)
    real, folds = _folds(training, neighbours)
    repeats, unit = training.repeats[real], unit_of(training.y[:n_real])
    furthest = _FURTHEST * float(np.abs(training.y[:n_real]).max())
    training = replace(training, y=training.y.clip(-furthest, furthest))

    def squares(differences: np.ndarray) -> np.ndarray:
        return np.square(differences / unit).reshape(len(differences), -1).sum(axis=1)

    def held_out_errors(count: int) -> np.ndarray:
        errors = np.zeros(n_real)
        for fitted, scored in _splits(real, n_real + np.arange(count), folds):
            outputs = method(training.subset(fitted), training.real[scored])
            errors[scored] = np.mean([squares(training.y[scored] - y) for y in outputs], axis=0)
        return errors[real]

    def mean(values: np.ndarray) -> np.ndarray:
        return np.average(values, axis=0, weights=repeats)

    variance = mean(squares(training.y[real] - mean(training.y[real] / unit) * unit))
    without = held_out_errors(0)
    for count in (len(neighbours), len(neighbours) // 10):
        losses = held_out_errors(count) - without
        loss = mean(losses)
        standard_error = np.sqrt(mean(np.square(losses - loss)) / repeats.sum())
        # A loss that a few rows carry is never many standard errors, however large it is.
        is_clear = loss > _CLEAR * standard_error or loss + mean(without) > _CLEAR * mean(without)
        if loss <= _NOISE * variance or not is_clear:
            return count
    return 0


def _refined_groves(training: Training, values: np.ndarray, min_leaf: int) -> Iterator[np.ndarray]:
    """The refined grove of one condition a rule, as a `Method`."""
    unit = unit_of(training.y)
    groves = refine(
        training,
        training.y.reshape(len(training.y), -1) / unit,
        list(_SIZES),
        max_bins=min(automatic_bins(training.n_features, 1), _MAX_BINS),
        max_conditions=1,
        min_leaf=min_leaf,
        swap=False,
    )
    for grove in groves:
        yield unit * grove.total(values).reshape(len(values), *training.y.shape[1:])


def _folds(training: Training, neighbours: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The real rows that take part, and for each of all rows two folds that it must stay out of."""
    assert training.origins is not None
    order = np.random.default_rng(0).permutation(len(training.real))
    # A synthetic row gives away both rows that it mixes, so it leaves with either.
    fold = order % _FOLDS
    folds = np.hstack([[fold, fold], fold[[training.origins, neighbours]]])
    return np.flatnonzero(order < _MAX_REAL_ROWS), folds


def _splits(
    real: np.ndarray, synthetic: np.ndarray, folds: np.ndarray
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """For each fold, the rows to fit and the real rows to score."""
    rows = np.append(real, synthetic)
    for fold in range(_FOLDS):
        fitted, scored = rows[(folds[:, rows] != fold).all(axis=0)], real[folds[0, real] == fold]
        if len(fitted) and len(scored):
            yield fitted, scored
