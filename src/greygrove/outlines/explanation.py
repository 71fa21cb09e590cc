"""Explaining a model with outlines of several sizes."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

import numpy as np

from greygrove._checks import ascending_sizes, each_warning_once, one_of
from greygrove._engine.training import Training
from greygrove._types import Label, Model, Seed, Table, Vector
from greygrove.fitted.base import fit_path
from greygrove.groves.diagnostics import HeldOut
from greygrove.groves.explanation import Explanation, usual_size
from greygrove.groves.synthetic_rows import with_synthetic_rows
from greygrove.links import LINKS
from greygrove.metrics import is_constant
from greygrove.models import Observed, observe
from greygrove.outlines.base import MAX_LINES, limits_of
from greygrove.outlines.regressor import OutlineRegressor
from greygrove.synthetic import synthetic_count


@each_warning_once()
def outline(
    model: Model,
    X: Table,
    *,
    X_test: Table | None = None,
    output_test: Vector | None = None,
    sizes: Iterable[int] | int = (4, 8, 16, 32),
    max_depth: int = 3,
    slopes: bool | str = True,
    link: str = "auto",
    monotone: Mapping[Label, int] | None = None,
    exclude: Iterable[Label] = (),
    sample_weight: Vector | None = None,
    sample_weight_test: Vector | None = None,
    target_class: Label = None,
    output: str = "probability",
    n_synthetic: int | str = "auto",
    random_state: Seed = 0,
) -> Explanation:
    """Approximate a model by outlines of several sizes, and measure how faithful each is.

    Parameters
    ----------
    model, X, X_test, output_test, sample_weight, sample_weight_test, output, n_synthetic
        As for :func:`explain`.
    random_state
        Seeds the synthetic rows. They also depend on the order of the columns.
    sizes
        The most lines of each outline.
    max_depth, slopes, monotone
        As for :class:`OutlineRegressor`.
    link
        ``"identity"``, ``"logit"`` or ``"log"``. ``"auto"`` takes the logit for a classifier's
        probability, and for other outputs from 0 to 1 if four lines then fit them better.
    exclude
        Columns that no line may use. The model still gets them.
    target_class
        The class to explain; by default the second of two. With three or more classes and none
        named, one outline explains all their probabilities, through the softmax.

    Returns
    -------
    Explanation
        Its ``tradeoff`` also counts the printed ``numbers``, and it has no ``ceiling``.

    Raises
    ------
    ValueError
        If a setting is invalid, or the model's output is not finite or does not suit the link.

    Examples
    --------
    >>> X = np.arange(200).reshape(-1, 2) % [7, 100]
    >>> found = outline(lambda X: (X[:, 0] > 3) * X[:, 1].clip(max=50), X, sizes=4)
    >>> found.grove(4).rules_["rule"].tolist()
    ['x0 >= 4', 'x1 from 1 to 50, if x0 >= 4']
    """
    sizes = ascending_sizes(sizes, "sizes", most=MAX_LINES)
    one_of(link, "link", ("auto", *LINKS))
    observed = observe(model, X, X_test, output_test, target_class, output, every_class=True)
    training, X = Training.with_table(X, observed.train, sample_weight)
    y = training.y
    exclude = list(exclude) if isinstance(exclude, Iterator) else exclude
    template = OutlineRegressor(
        max_depth=max_depth, slopes=slopes, monotone=monotone, exclude=exclude
    )
    limits = limits_of(template, training, sizes[-1])
    if observed.ask is not None and n_synthetic != 0:
        training, X = training.in_own_order(X)  # synthetic rows are drawn by position
    wanted = observed.ask is not None and not is_constant(y)

    def linked(training: Training) -> Training:
        template.link = _automatic_link(template, training, observed) if link == "auto" else link
        if template.link == "logit" and observed.output == "probability":
            return replace(training, y=training.y.clip(0, 1))  # single precision can overshoot
        return training

    def trial(some: Training, values: np.ndarray) -> list[np.ndarray]:
        (fitted,) = fit_path(template, linked(some), [usual_size(sizes)])
        return [fitted.form_.predict(values)]

    note = None
    if synthetic_count(n_synthetic, wanted=wanted):
        training, note = with_synthetic_rows(
            training, X, observed.ask, n_synthetic, random_state, limits.min_leaf, trial
        )
    training = linked(training)
    source = model, X if X_test is None else X_test
    return Explanation(template, sizes, training, observed, source, sample_weight_test, note)


def _automatic_link(template: OutlineRegressor, training: Training, observed: Observed) -> str:
    if observed.output == "probability":
        return "softmax" if training.y.ndim == 2 else "logit"
    if observed.output is not None or not 0 <= training.y.min() < training.y.max() <= 1:
        return "identity"

    def upsilon_with(link: str) -> float:
        (short,) = fit_path(template.set_params(link=link), training, [4])
        return HeldOut(training.values, training.y, training.weights).score(short)

    return "logit" if upsilon_with("logit") > upsilon_with("identity") + 1e-6 else "identity"


OutlineExplanation = Explanation  # pickles of release 1.1 have this name
