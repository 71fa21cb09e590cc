"""How much of a model an explanation carries, and what is only rounding error."""

import warnings
from functools import partial

import numpy as np

from greygrove._types import Table, Vector

# Sums of weights must stay finite, and floats end near 1.8e308.
_LARGEST = 1e300


def finite_vector(values: Vector, what: str, n_rows: int | None = None) -> np.ndarray:
    """``values`` as one finite float a row, or an error that says what is wrong with ``what``."""
    try:
        vector = np.asarray(values, dtype=np.float64)
    except (TypeError, ValueError) as error:
        found = ", ".join(sorted({repr(str(value)) for value in np.ravel(values)})[:10])
        raise ValueError(
            f"{what} must be numbers, but found {found}. For a classifier, give the "
            "probability of one of these classes."
        ) from error
    if vector.ndim == 2 and vector.shape[1] == 1:
        vector = vector[:, 0]
    if vector.ndim != 1 or vector.size == 0 or n_rows not in (None, len(vector)):
        rows = "" if n_rows is None else f" for {n_rows} rows"
        raise ValueError(f"{what} must be one number a row, but has shape {vector.shape}{rows}.")
    if (bad := ~np.isfinite(vector)).any():
        raise ValueError(
            f"{what} must be finite, but {bad.sum():,} of {len(vector):,} values are NaN or "
            f"infinite, first at position {bad.argmax()}."
        )
    if (largest := max(vector.max(), -vector.min())) > _LARGEST:
        raise ValueError(
            f"{what} is too large: it reaches {largest:.3g}, and the limit is {_LARGEST:g}. "
            "Rescale it."
        )
    return vector


def class_probabilities(probabilities: Table, classes: np.ndarray | None = None) -> np.ndarray:
    """Rows by classes as floats, or an error."""
    table = np.asarray(probabilities, float)
    fits = table.ndim == 2 and (classes is None or table.shape[1] == len(classes))
    if not (fits and (table >= 0).all() and np.allclose(table.sum(axis=1), 1, atol=1e-4)):
        raise ValueError("Probabilities need a column per class, and rows that add up to 1.")
    return table


def is_constant(output: np.ndarray) -> bool:
    """Whether the values differ by rounding noise at most."""
    return bool(np.ptp(output, axis=0).max() <= 4 * np.spacing(np.abs(output).max()))


def upsilon(model_output: Vector, explanation_output: Vector) -> float:
    """The share of a model's variation that an explanation reproduces.

    One minus the mean squared difference between the two, over the variance of the model's
    output on the same rows. 1 is a perfect copy, 0 is as good as the mean, and worse is negative.
    For a constant model it is undefined: NaN, with a warning.
    Each output is one number a row, or a column for each class, whose squares add up.

    Examples
    --------
    >>> upsilon([1, 2, 3, 4], [1.5, 1.5, 3.5, 3.5])
    0.8
    """
    shape = np.shape(model_output)
    if len(shape) == 2 and shape[1] > 1 and shape == np.shape(explanation_output):
        model, explanation = map(class_probabilities, (model_output, explanation_output))
        return _upsilon(model, explanation, None)
    model = finite_vector(model_output, "The model's output")
    explanation = finite_vector(explanation_output, "The explanation's output", len(model))
    return _upsilon(model, explanation, None)


def _upsilon(model: np.ndarray, explanation: np.ndarray, weights: np.ndarray | None) -> float:
    if is_constant(model):
        warnings.warn("The model's output is constant, so upsilon is undefined.", stacklevel=3)
        return float("nan")
    unit = unit_of(model)
    model, explanation = model / unit, explanation / unit
    mean = partial(np.average, axis=0, weights=weights)
    variance = mean((model - mean(model)) ** 2).sum()
    return float(1 - mean((model - explanation) ** 2).sum() / variance)


def tradeoff_row(
    train: tuple[np.ndarray, np.ndarray],
    test: tuple[np.ndarray, np.ndarray] | None,
    weights: np.ndarray | None = None,
) -> dict[str, float]:
    """The scores of a trade-off table, from pairs of the model's and the explanation's output."""
    cor = np.nan
    if not is_constant(train[0]) and not is_constant(train[1]):
        mean = partial(np.average, axis=0, weights=weights)
        a, b = (scaled - mean(scaled) for scaled in (output / unit_of(output) for output in train))
        cor = min(1, mean(a * b).sum() / np.sqrt(mean(a * a).sum() * mean(b * b).sum()))
    row = {"upsilon": _upsilon(*train, weights), "cor": float(cor)}
    return row if test is None else row | {"upsilon_test": upsilon(*test)}


def negligible_gain(
    y: np.ndarray, squares: float, share: float, n_rows: float | None = None
) -> float:
    """A fall in the sum of ``squares`` that rounding, in the search or in ``y``, could cause."""
    largest = max(y.max(), -y.min())
    return share * squares + (n_rows or len(y)) * float(np.spacing(largest)) ** 2


def unit_of(y: np.ndarray) -> float:
    """A power of two near the largest value. Dividing by it is exact, and keeps squares finite."""
    return float(np.ldexp(0.5, np.frexp(max(y.max(), -y.min()))[1]))


def squared_errors(predicted: np.ndarray, output: np.ndarray) -> np.ndarray:
    """Each row's squared error, in a unit that cannot overflow."""
    errors = (predicted - output) / unit_of(output)
    return np.square(errors).reshape(len(output), -1).sum(axis=1)


def spread_of(output: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Each row's squared distance from the mean, in the unit of :func:`squared_errors`."""
    if is_constant(output):
        return np.zeros(len(output))
    unit = unit_of(output)
    return squared_errors(np.average(output / unit, axis=0, weights=weights) * unit, output)
