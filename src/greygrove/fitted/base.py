"""What a fitted grove offers, whether it predicts numbers or classes."""

from copy import copy
from dataclasses import replace
from pathlib import Path
from typing import Any, Self, TypeVar

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, is_classifier
from sklearn.utils import Tags

from greygrove._engine.training import Training
from greygrove._types import Label, Table
from greygrove._writing import write_text
from greygrove.columns import Schema, mixed_input_tags
from greygrove.fitted import editing, migrations, printing, storage
from greygrove.fitted.blanks import term_texts, with_usual_blanks
from greygrove.fitted.form import Form
from greygrove.fitted.marginals import marginals_of, one_hots
from greygrove.fitted.points import PointsMixin
from greygrove.fitted.reasons import ReasonsMixin
from greygrove.fitted.recourse import RecourseMixin
from greygrove.fitted.refitting import RefitMixin
from greygrove.fitted.report import ReportMixin
from greygrove.fitted.sql import to_sql
from greygrove.fitted.target import Target
from greygrove.models import class_position


class BaseGrove(
    editing.EditMixin,
    RefitMixin,
    PointsMixin,
    ReasonsMixin,
    RecourseMixin,
    ReportMixin,
    BaseEstimator,
):
    """An estimator around a ``Form``. A subclass has the settings and the search."""

    size: int
    min_samples_leaf: int

    def _check_settings(self, size: int) -> None:
        raise NotImplementedError

    def _search(self, training: Training, sizes: list[int]) -> list[Form]:
        """The form of each of the ascending sizes."""
        raise NotImplementedError

    def _fit(self, training: Training, target: Target) -> Self:
        (fitted,) = fit_path(self, training, [self.size], target)
        self.form_ = fitted.form_
        return self

    @property
    def schema_(self) -> Schema:
        """The training columns."""
        return self.form_.schema

    @property
    def intercept_(self) -> float | np.ndarray:
        """The total before any rule; with three or more classes, one for each."""
        intercept = self.form_.intercept
        return intercept if intercept.ndim else float(intercept)

    @property
    def classes_(self) -> np.ndarray:
        """The labels, if it gives the probability of each class."""
        if self.form_.target.labels is None:
            raise AttributeError(f"This {type(self).__name__} gives one number, and no classes.")
        return self.form_.target.labels

    @property
    def n_features_in_(self) -> int:
        """The number of training columns."""
        return len(self.schema_.columns)

    @property
    def feature_names_in_(self) -> np.ndarray:
        """The names of the training columns, if they had any."""
        return self.schema_.feature_names()

    def _encode(self, X: Table) -> np.ndarray:
        return Form.of(self).encode(X, type(self).__name__)

    @property
    def rules_(self) -> pd.DataFrame:
        """The rules as a table of their text, weights and support, and their conditions."""
        return printing.rule_table(Form.of(self))

    @property
    def n_rules_(self) -> int:
        """The number of rules, the intercept apart."""
        return len(self.form_.terms)

    @property
    def n_conditions_(self) -> int:
        """The number of conditions in all rules together."""
        return sum(len(rule.conditions) for rule in self.form_.terms)

    def contributions(self, X: Table) -> pd.DataFrame:
        """Rows by rules: what each adds. A row's sum plus ``intercept_`` is its total.

        ``X`` needs only the columns that the rules use, in any order. With more than two classes,
        the result's columns have two levels, class and rule.
        """
        values = self._encode(X)
        parts = self.form_.contributions(values)
        labels = pd.Index(term_texts(self.form_), name="rule")
        if outputs := self.form_.class_names:
            labels = pd.MultiIndex.from_product([outputs, labels], names=["class", "rule"])
            parts = parts.transpose(0, 2, 1).reshape(len(parts), -1)
        return pd.DataFrame(parts, X.index if isinstance(X, pd.DataFrame) else None, labels)

    def to_json(self, path: str | Path | None = None) -> str:
        """The whole list as JSON for :func:`from_json`, also written to ``path`` if given."""
        return write_text(path, storage.to_json(self))

    def to_csv(self, path: str | Path | None = None) -> str:
        """The intercept and ``rules_`` as CSV, also written to ``path`` if given."""
        return write_text(path, printing.to_csv(Form.of(self)))

    def to_sql(self, *, dialect: str | None = None, target_class: Label = None) -> str:
        """A SQL expression that equals ``predict``; for a classifier, the score of one class.

        Parameters
        ----------
        dialect
            "sqlite", "duckdb", "postgres", "mysql" or :doc:`another </shipping>`. None gives SQL
            that is right in the first three, and fails in MySQL and Spark.
        target_class
            The class whose score or probability to give; by default the second of two.

        Raises
        ------
        ValueError
            If the class or the dialect is unknown, or none is named for times that need one.
        """
        form = Form.of(self)
        place = class_position(self.classes_, target_class) if form.target.takes_labels else 0
        if is_classifier(self):
            return to_sql(lambda writer: writer.total(form.for_class(place)), form.schema, dialect)
        return to_sql(lambda writer: writer.prediction(form, place), form.schema, dialect)

    def to_text(self) -> str:
        """The rules as a table to print."""
        return printing.to_text(Form.of(self))

    def __str__(self) -> str:
        return self.to_text() if hasattr(self, "form_") else repr(self)

    def _repr_mimebundle_(self, **options: object) -> dict[str, str]:
        if not hasattr(self, "form_"):
            return super()._repr_mimebundle_(**options)
        html = printing.to_html(Form.of(self))
        return {"text/plain": self.to_text(), "text/html": html}

    def __sklearn_tags__(self) -> Tags:
        return mixed_input_tags(super().__sklearn_tags__())

    def __getstate__(self) -> dict[str, Any]:
        state = super().__getstate__()
        return state | {"form_": self.form_.for_others()} if "form_" in state else state

    def __setstate__(self, state: dict[str, Any]) -> None:
        state, former = migrations.estimator_state(state)
        super().__setstate__(state)
        if former is not None:
            self.form_ = Form(**former)


Grove = TypeVar("Grove", bound=BaseGrove)


def check_settings(estimator: BaseGrove, largest_size: int | None = None) -> None:
    """Refuse bad settings before any work is done."""
    estimator._check_settings(largest_size or estimator.size)


def fit_path(
    template: Grove, training: Training, sizes: list[int], target: Target | None = None
) -> list[Grove]:
    """A fitted copy of ``template`` for each of the ascending sizes, from one search."""
    template._check_settings(sizes[-1])
    forms, weights = template._search(training, sizes), training.repeats[: len(training.real)]
    marginals = marginals_of(training.schema, training.real, weights)
    groups, path = one_hots(training.schema, training.real), []
    for size, form in zip(sizes, forms, strict=True):
        fitted = copy(template)
        fitted.size = size
        form = replace(form, target=target or Target(), marginals=marginals, one_hots=groups)
        fitted.form_ = with_usual_blanks(form, training.real) if form.is_outline else form
        path.append(fitted)
    return path
