"""The outline whose totals are log-odds."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

import numpy as np

from greygrove._checks import positive_number
from greygrove._engine.training import Training
from greygrove._types import Label
from greygrove.fitted.base import ClassScores
from greygrove.links import LOGIT, SOFTMAX, Link
from greygrove.outlines.base import MAX_CLASSES, BaseOutline


class OutlineClassifier(ClassScores, BaseOutline):
    """A short nested list of steps and slopes, fitted by penalised cross-entropy.

    With two classes a total is the log-odds of the second. With more, each line has a weight for
    each class, and the probabilities are the softmax of the totals.

    Parameters
    ----------
    size, max_depth, slopes, monotone, exclude, min_samples_leaf
        As for :class:`OutlineRegressor`. ``monotone`` is about the second of two classes.
    alpha
        The penalty: ``alpha / 2`` times the squared weights, against the summed cross-entropy.

    Attributes
    ----------
    best_params_ : dict
        As for :class:`OutlineRegressor`.

    Examples
    --------
    >>> card = OutlineClassifier().fit(np.arange(40).reshape(-1, 1), ["no"] * 30 + ["yes"] * 10)
    >>> card.rules_["rule"].tolist()
    ['x0 >= 30']
    """

    _max_classes = MAX_CLASSES
    _fits_deviance = True

    def __init__(
        self,
        size: int | str = 8,
        *,
        max_depth: int = 3,
        slopes: bool | str = True,
        monotone: Mapping[Label, int] | None = None,
        exclude: Iterable[Label] = (),
        min_samples_leaf: int = 3,
        alpha: float = 0.1,
    ) -> None:
        self.size = size
        self.max_depth = max_depth
        self.slopes = slopes
        self.monotone = monotone
        self.exclude = exclude
        self.min_samples_leaf = min_samples_leaf
        self.alpha = alpha

    def _posed(self, training: Training) -> tuple[Training, Link]:
        if np.count_nonzero(training.y[: len(training.real)].any(axis=0)) < 2:
            raise ValueError("There is only one class, and an outline needs two.")
        positive_number(self.alpha, "alpha")
        if training.y.shape[1] == 2:
            return replace(training, y=training.y[:, 1]), LOGIT
        return training, SOFTMAX
