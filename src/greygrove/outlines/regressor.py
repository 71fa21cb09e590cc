"""The outline that explains or predicts a number."""

from collections.abc import Iterable, Mapping

import numpy as np

from greygrove._checks import one_of, positive_number
from greygrove._engine.training import Training
from greygrove._types import Label, Vector
from greygrove.fitted.base import Regressor
from greygrove.fitted.target import Target
from greygrove.links import LINKS, Link
from greygrove.metrics import class_probabilities
from greygrove.outlines.base import BaseOutline


class OutlineRegressor(Regressor, BaseOutline):
    """A short nested list of steps and slopes, fitted by least squares on the scale of ``y``.

    Parameters
    ----------
    size
        The most lines. Each names one feature. ``"auto"`` chooses up to 16 by cross-validation,
        and with them whether to nest, to keep slopes straight, and to raise ``alpha``.
    max_depth
        The most levels. 1 gives a flat list.
    slopes
        With False, every line is a step. With ``"straight"``, a column of numbers gets no step, and
        only a slope across all but its most extreme values. That needs far fewer rows.
    link
        ``"identity"``; ``"logit"`` for a ``y`` from 0 to 1; ``"log"`` for one that is never
        negative; or ``"softmax"`` for a column of probabilities for each of three or more classes.
    monotone
        1 for each column with which the output must never fall, and -1 for never rise.
    exclude
        Columns that no line may use.
    min_samples_leaf
        The fewest training rows on either side of a new line, within its branch.
    alpha
        The shrinkage: ``alpha`` times the squared weights, against the summed squared error.

    Attributes
    ----------
    best_params_ : dict
        The ``size``, ``max_depth``, ``slopes`` and ``alpha`` that ``size="auto"`` chose.

    Notes
    -----
    ``size="auto"`` tries three kinds on five folds of at most about 2,000 rows: straight slopes,
    flat, with ``alpha`` at least 0.5; your ``slopes``, flat, with at least 2; and your settings. A
    later kind must win by a standard error. The size is that with the least loss, or up to three
    more if they are not clearly worse.

    The search charges 3% of the latest lines' gain for each cut, level and knot, except a knot that
    is shared or at its column's end. A set of levels pays what the best of its size would gain by
    chance, and log-odds far surer than the model's pay by the distance's fourth power.

    A line is dropped if it removes under 0.01% of the remaining error, or in a classifier under
    about 2 in deviance (less under strong shrinkage). Rounding may add about 0.03% to the error for
    each cut or knot, and 0.1% for the weights.

    The search sees about 2,000 rows. About 20,000 settle the lines and knots, and all set the cuts
    and weights. These samples favour badly fitted rows, to keep a rare but strong effect.

    References
    ----------
    Friedman (1991), Multivariate adaptive regression splines, Annals of Statistics 19(1).

    Freund and Mason (1999), The alternating decision tree learning algorithm, ICML.

    Examples
    --------
    >>> X = np.arange(100).reshape(-1, 1)
    >>> print(OutlineRegressor().fit(X, X[:, 0].clip(20, 60) / 10))
    line                 adds  if blank
    start                   2
    x0 from 20 to 60  0 to +4     as 50
    prediction = total
    """

    _fits_deviance = False

    def __init__(
        self,
        size: int | str = 8,
        *,
        max_depth: int = 3,
        slopes: bool | str = True,
        link: str = "identity",
        monotone: Mapping[Label, int] | None = None,
        exclude: Iterable[Label] = (),
        min_samples_leaf: int = 5,
        alpha: float = 0.0,
    ) -> None:
        self.size = size
        self.max_depth = max_depth
        self.slopes = slopes
        self.link = link
        self.monotone = monotone
        self.exclude = exclude
        self.min_samples_leaf = min_samples_leaf
        self.alpha = alpha

    def _outputs(self, y: Vector) -> tuple[np.ndarray, Target]:
        if not self._link.is_multiclass:
            return super()._outputs(y)
        outputs = class_probabilities(y)
        return outputs, Target.of_labels(np.arange(outputs.shape[1]))

    @property
    def _link(self) -> Link:
        one_of(self.link, "link", LINKS)
        return LINKS[self.link]

    def _posed(self, training: Training) -> tuple[Training, Link]:
        link, y = self._link, training.y
        n_classes = y.shape[1] if y.ndim == 2 else 0
        if self.alpha != 0:
            positive_number(self.alpha, "alpha")
        if link.is_multiclass != (n_classes > 2):
            raise ValueError(
                "The softmax is the link for three or more classes, and only for those."
            )
        low, high = link.bounds
        if y.ndim == 1 and (y.min() < low or y.max() > high):
            bounds = f"from {low:g} to {high:g}" if np.isfinite(high) else f"of at least {low:g}"
            raise ValueError(
                f"link={link.name!r} needs outputs {bounds}, but they run from {y.min():g} to "
                f"{y.max():g}."
            )
        return training, link
