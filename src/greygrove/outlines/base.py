"""What the two outline estimators share."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from copy import copy
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from greygrove._checks import whole_number
from greygrove._engine.training import Training
from greygrove._types import Label
from greygrove.columns import Column, Schema
from greygrove.fitted.base import BaseGrove
from greygrove.fitted.form import Form, column_named
from greygrove.fitted.target import Target
from greygrove.lines import Line
from greygrove.links import Link
from greygrove.outlines.fitting import MAX_AUTO_LINES, best_settings, fit_outlines
from greygrove.outlines.limits import Limits

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MAX_LINES, MAX_DEPTH = 128, 8
# Each step of the search solves for all weights of all classes at once.
MAX_CLASSES, MAX_WEIGHTS = 20, 640


class BaseOutline(BaseGrove):
    """An intercept, nested lines, and a link."""

    size: Any
    max_depth: int
    slopes: bool | str
    monotone: Mapping[Label, int] | None
    exclude: Iterable[Label]
    alpha = 0.0
    _fits_deviance: ClassVar[bool]

    def _check_settings(self, size: int | str) -> None:
        if size != "auto":
            whole_number(size, "size", most=MAX_LINES)

    def _posed(self, training: Training) -> tuple[Training, Link]:
        """The outputs as the link gives them, checked."""
        raise NotImplementedError

    def _fit(self, training: Training, target: Target) -> Self:
        self.__dict__.pop("best_params_", None)
        if self.size != "auto":
            return super()._fit(training, target)
        posed, link = self._posed(training)
        limits = limits_of(self, training, MAX_AUTO_LINES)
        best = best_settings(posed, limits, link, self.alpha, deviance=self._fits_deviance)
        self.form_ = copy(self).set_params(**best)._fit(training, target).form_
        self.best_params_ = best
        return self

    def _search(
        self, training: Training, sizes: list[int], kept: Sequence[Line] = ()
    ) -> list[Form]:
        limits = limits_of(self, training, sizes[-1])
        training, link = self._posed(training)
        deviance = self._fits_deviance
        return fit_outlines(training, sizes, limits, link, self.alpha, kept, deviance=deviance)

    def _completed(self, training: Training, kept: list[Line], size: int) -> Form:
        tuned = copy(self).set_params(**getattr(self, "best_params_", {}))
        return tuned._search(training, [size], kept)[0]

    def plot(self, *, target_class: Label = None, ax: "Axes | None" = None) -> "Axes":
        """Draw the outline, as :func:`~greygrove.plots.plot_outline` does."""
        from greygrove.plots import plot_outline

        return plot_outline(self, target_class=target_class, ax=ax)


def limits_of(outline: BaseOutline, training: Training, size: int) -> Limits:
    """An outline's settings for these columns, checked."""
    schema, n_classes = training.schema, training.y.shape[1] if training.y.ndim == 2 else 0
    outline._check_settings(outline.size)
    whole_number(size, "size", least=0, most=MAX_LINES)  # a refit may have no line to keep
    if not isinstance(outline.slopes, bool | np.bool_) and outline.slopes != "straight":
        raise ValueError(f"slopes must be True, False or 'straight', not {outline.slopes!r}.")
    if n_classes > MAX_CLASSES:
        raise ValueError(f"An outline takes at most {MAX_CLASSES} classes, not {n_classes:,}.")
    if n_classes * size > MAX_WEIGHTS:
        most = MAX_WEIGHTS // n_classes
        raise ValueError(f"An outline of {n_classes} classes has at most {most} lines, not {size}.")
    if isinstance(outline.exclude, Iterator):
        raise ValueError("exclude must be a list of names. An iterator would serve only one fit.")
    names = [outline.exclude] if isinstance(outline.exclude, str) else outline.exclude
    excluded = {_column(schema, name, "exclude") for name in names}
    if not (columns := tuple(column for column in schema.columns if column not in excluded)):
        raise ValueError("Every column is excluded.")
    if not isinstance(outline.monotone, Mapping | None):
        raise ValueError("monotone must be a dict, such as {'income': 1, 'debt': -1}.")
    monotone = {}
    for name, sign in (outline.monotone or {}).items():
        column = _column(schema, name, "monotone")
        if sign not in (1, 0, -1):
            raise ValueError(f"monotone takes 1, -1 or 0, not {sign!r} for {name!r}.")
        if sign and not column.has_order:
            raise ValueError(f"The levels of {name!r} have no order, so it cannot be monotone.")
        if sign and n_classes > 2:
            raise ValueError("monotone needs one output: a number, or one class's probability.")
        if sign:
            monotone[column.position] = int(sign)
    return Limits(
        columns,
        whole_number(outline.max_depth, "max_depth", most=MAX_DEPTH),
        bool(outline.slopes),
        outline.slopes != "straight",
        monotone,
        whole_number(outline.min_samples_leaf, "min_samples_leaf"),
    )


def _column(schema: Schema, name: Label, option: str) -> Column:
    try:
        return column_named(schema, name)
    except ValueError:
        raise ValueError(
            f"{option} names {name!r}, which is not among the columns {schema.names}."
        ) from None
