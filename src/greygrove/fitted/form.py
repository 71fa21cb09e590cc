"""The one model type: a fitted grove, scorecard or outline. Estimators are shells around it."""

from collections.abc import Callable, Iterable
from copy import copy
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from sklearn.exceptions import NotFittedError

from greygrove._types import Estimator, Label, Model, Table
from greygrove.columns import MAX_LEVELS, Column, Level, Schema
from greygrove.fitted import migrations
from greygrove.fitted.marginals import N_TYPICAL, Marginal, OneHot
from greygrove.fitted.target import Target
from greygrove.frames import places_of
from greygrove.lines import Line, Slope, Term, Test, breakpoints_of
from greygrove.links import IDENTITY, Link


@dataclass(frozen=True, eq=False)
class Form:
    """An intercept plus weighted terms gives a total, and the link turns that into the target.

    ``weights[term, truth]`` is what a term adds when it is false, undecided or true. With more than
    two classes, ``intercept`` and ``weights`` have a last axis for the class. ``support`` is the
    share of real training rows for which each term is true, or NaN after an edit.

    ``marginals`` sum up the training columns by name; a file of format 1 or 2 has none.
    ``dropped`` are the features that an edit took out, and that no later search may bring back.
    """

    schema: Schema
    intercept: np.ndarray
    terms: list[Term]
    weights: np.ndarray
    support: np.ndarray
    link: Link = IDENTITY
    target: Target = field(default_factory=Target)
    is_outline: bool = False
    marginals: dict[str, Marginal] = field(default_factory=dict)
    dropped: frozenset[Column] = frozenset()
    one_hots: tuple[OneHot, ...] = ()

    @staticmethod
    def of(estimator: Estimator) -> "Form":
        if not hasattr(estimator, "form_"):
            raise NotFittedError(
                f"This {type(estimator).__name__} is not a fitted grove, scorecard or outline. "
                "Fit it, or take one such as explanation.grove(8) or grey.white_box_."
            )
        return estimator.form_

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(migrations.form_state(state))

    @property
    def kind(self) -> str:
        """What a reader calls it."""
        if self.is_outline:
            return "outline"
        return "scorecard" if self.target.takes_labels else "grove"

    @property
    def tests(self) -> list[Test]:
        return [test for term in self.terms for test in term.tests]

    @property
    def columns(self) -> list[Column]:
        """The columns that the terms read, in the order of the terms."""
        return list(dict.fromkeys(test.column for test in self.tests))

    @property
    def class_names(self) -> list[str]:
        """The classes, where each has its own weights."""
        return list(map(str, self.target.classes)) if self.intercept.ndim else []

    @property
    def scale(self) -> float:
        """The size of the largest weight, or else of the intercept."""
        return float(np.abs(self.weights if self.terms else self.intercept).max())

    @property
    def n_numbers(self) -> int:
        """The weights, cuts, knots and level names that an outline prints, but not for blanks."""
        in_tests = sum(test.n_numbers for term in self.terms for test in term.conditions)
        return (1 + len(self.terms)) * self.intercept.size + in_tests

    def knowing(self, model: Model) -> Self:
        """With what a classifier knows of the decisions."""
        return replace(self, target=self.target.knowing(model))

    def output_of(self, model: Model, X: Table) -> np.ndarray:
        """What a model, a function, a vector or some labels say, on the scale of ``predict``."""
        return self.target.output_of(model, self.schema.in_order(X))

    def for_others(self) -> Self:
        """The same function, with only the levels that its terms need. Levels may be names."""
        schema, moved = self.schema.cut_down(self.tests)
        marginals = dict(self.marginals)
        for column in schema.columns:
            marginal = marginals.pop(column.name, None) if column.has_levels else None
            if marginal and (column.levels or self.tests_on(column)):
                marginals[column.name] = marginal.keeping(column.levels)
        return replace(self._on(schema, moved.__getitem__), marginals=marginals)

    def with_levels_of(self, X: Table) -> Self:
        """The same function, which knows again those levels of ``X`` that it was stored without."""
        form, lacking = self, {c.name: c for c in self.schema.columns if self.lacks_levels(c)}
        for seen in Schema.quietly_of(X).columns if lacking else ():
            if seen.name in lacking:
                form = form.with_levels(lacking[seen.name], seen.levels)
        return form

    def lacks_levels(self, column: Column) -> bool:
        """Whether training saw levels that the column does not list, and it has room for them."""
        if not column.has_levels or len(column.levels) >= MAX_LEVELS:
            return False
        marginal = self.marginals.get(column.name)
        is_open = column.pooled or not column.levels
        return is_open and (marginal is None or not marginal.names_every_level)

    def with_levels(self, column: Column, levels: Iterable[Level]) -> Self:
        """With more levels after those of a column that lacks some. All codes stay valid."""
        levels = tuple(dict.fromkeys([*column.levels, *levels]))
        longer = replace(column, levels=levels[:MAX_LEVELS])
        columns = tuple(longer if old == column else old for old in self.schema.columns)
        schema = replace(self.schema, columns=columns)
        return self._on(schema, lambda test: replace(test, column=columns[test.column.position]))

    def _on(self, schema: Schema, moved: Callable[[Any], Any]) -> Self:
        terms = [term.with_tests([moved(test) for test in term.tests]) for term in self.terms]
        dropped = frozenset(schema.columns[column.position] for column in self.dropped)
        return replace(self, schema=schema, terms=terms, dropped=dropped)

    def typical_values(self, column: Column) -> np.ndarray:
        """Encoded values that are spread as in training; all blank if that is not known."""
        marginal = self.marginals.get(column.name)
        return np.full(N_TYPICAL, np.nan) if marginal is None else marginal.typical_values(column)

    def tests_on(self, column: Column) -> list[Test]:
        return [test for test in self.tests if test.column == column]

    def column(self, name: Label) -> Column:
        """The column of this name, or an error that lists the names."""
        return column_named(self.schema, name)

    def columns_named(self, names: str | Iterable[Label]) -> set[Column]:
        return set(map(self.column, [names] if isinstance(names, str) else names))

    def encode(self, X: Table, owner: str = "greygrove") -> np.ndarray:
        """Rows in which only the columns of the terms are read."""
        return self.schema.encode(X, owner, self.columns)

    def contributions(self, values: np.ndarray) -> np.ndarray:
        """Encoded rows by terms."""
        parts = np.empty((len(values), len(self.terms), *self.intercept.shape))
        for place, term in enumerate(self.terms):
            parts[:, place] = term.adds(self.weights[place], values)
        return parts

    def total(self, values: np.ndarray) -> np.ndarray:
        """The intercept plus all contributions, without holding them all at once."""
        total = np.full((len(values), *self.intercept.shape), self.intercept)
        for term, weights in zip(self.terms, self.weights, strict=True):
            total += term.adds(weights, values)
        return total

    def predict(self, values: np.ndarray) -> np.ndarray:
        """The output on the model's scale: a number a row, or a probability for each class."""
        return self.link.inverse(self.total(values))

    def class_scores(self, values: np.ndarray) -> np.ndarray:
        """Rows by classes. Of two classes, the first has the score 0."""
        scores = self.total(values)
        return scores if scores.ndim == 2 else np.column_stack([np.zeros(len(scores)), scores])

    def times(self, factor: float) -> Self:
        """The same terms for a total that is ``factor`` times as large."""
        intercept = np.asarray(self.intercept * factor)
        return replace(self, intercept=intercept, weights=self.weights * factor)

    def for_class(self, place: int) -> Self:
        """The total of one class. Of two, the first has minus the second's."""
        if not self.intercept.ndim:
            return self if place == 1 else self.times(-1)
        return replace(self, intercept=self.intercept[..., place], weights=self.weights[..., place])

    def lead(self, place: int, rival: int) -> Self:
        """One class's total less another's: the log-odds between the two."""
        own = self.for_class(place)
        if not self.intercept.ndim:
            return own
        other = self.for_class(rival)
        intercept = np.asarray(own.intercept - other.intercept)
        return replace(own, intercept=intercept, weights=own.weights - other.weights)

    def main_effect(self, column: Column, x: np.ndarray) -> np.ndarray:
        """What the terms that read this column and no other add at each of its values ``x``."""
        rows = np.broadcast_to(x[:, None], (len(x), column.position + 1))
        effect = np.zeros(len(x))
        for term, weights in zip(self.terms, self.weights, strict=True):
            if term.columns == {column}:
                effect += term.adds(weights, rows)
        return effect

    def shape(
        self, column: Column, values: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """The corners of the main effect, over the range of ``values``, training or the cuts."""
        tests = [test for term in self.terms if term.columns == {column} for test in term.tests]
        cuts = breakpoints_of(tests) or [0.0]
        margin = (np.ptp(cuts) or abs(cuts[0]) or 1) / 10
        ends = np.array([cuts[0] - margin, cuts[-1] + margin])
        if (marginal := self.marginals.get(column.name)) and marginal.quantiles:
            ends = np.array(marginal.quantiles)[[0, -1]]
        if values is not None and np.isfinite(x := values[:, column.position]).any():
            ends = np.quantile(x[np.isfinite(x)], [0, 1])
        x = np.unique(np.clip([*ends, *cuts, *np.nextafter(cuts, -np.inf)], *ends))
        return x, self.main_effect(column, x)


class FormMixin:
    """An estimator whose whole fit is ``form_``."""

    form_: Form

    def _with_form(self, form: Form) -> Self:
        new = copy(self)
        new.form_ = form
        return new

    def __copy__(self) -> Self:
        """A copy stays here, so unlike a pickle it keeps all levels."""
        new = type(self).__new__(type(self))
        vars(new).update(vars(self))
        return new


def column_named(schema: Schema, name: Label) -> Column:
    """A column by its name; in a table without names, also by its number."""
    spellings = [str(name)] if schema.named else [str(name), f"x{name}"]
    if places := places_of(spellings, schema.names):
        return schema.columns[places[0]]
    raise ValueError(f"There is no feature {name!r}. Features: {schema.names}.")


def with_usual_blank(form: Form, test: Any) -> Any:
    """In a column that had no blank, one counts as most rows do. Else it adds nothing."""
    marginal = form.marginals.get(test.column.name)
    is_typical = marginal is not None and not marginal.has_blanks
    if isinstance(test, Slope):
        typical = marginal.typical(test.column) if marginal and is_typical else test.start
        return replace(test, if_missing=typical)
    if test.is_about_blanks:
        return test
    return replace(test, if_missing=bool(marginal and is_typical and marginal.mostly_meets(test)))


def with_usual_blanks(form: Form, values: np.ndarray) -> Form:
    """An outline that has the usual answers for the columns in which these rows have no blank."""
    whole = {column for column in form.columns if not np.isnan(values[:, column.position]).any()}
    terms = [
        term.with_tests([with_usual_blank(form, t) if t.column in whole else t for t in term.tests])
        for term in form.terms
    ]
    return replace(form, terms=terms)


def term_texts(form: Form) -> list[str]:
    """Each term as ``with_rule`` reads it. A line gives an answer for blanks unless it is usual."""

    def text(test: Any) -> str:
        blank = np.full((1, test.column.position + 1), np.nan)
        is_usual = test.share(blank) == with_usual_blank(form, test).share(blank)
        return test.wording if is_usual or not form.marginals else str(test)

    return [term.text(text) if isinstance(term, Line) else str(term) for term in form.terms]
