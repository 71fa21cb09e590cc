"""The estimators: what every fitted list offers, and the two kinds, for labels and for numbers."""

import math
from copy import copy
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar, Self, TypeVar

import numpy as np
import pandas as pd
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, is_classifier
from sklearn.utils import Tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import column_or_1d

from greygrove._engine.training import Training
from greygrove._types import Label, Table, Vector
from greygrove._writing import write_text
from greygrove.columns import Schema, mixed_input_tags
from greygrove.fitted import migrations, printing, storage
from greygrove.fitted.editing import EditMixin
from greygrove.fitted.form import Form, term_texts, with_usual_blanks
from greygrove.fitted.marginals import marginals_of, one_hots
from greygrove.fitted.points import PointsMixin
from greygrove.fitted.reasons import ReasonsMixin
from greygrove.fitted.recourse import RecourseMixin
from greygrove.fitted.report import ReportMixin
from greygrove.fitted.sql import to_sql
from greygrove.fitted.target import Target
from greygrove.frames import as_vector
from greygrove.metrics import class_probabilities, finite_vector
from greygrove.models import class_position

_MAX_PROBABILITIES = 100_000_000


class BaseGrove(EditMixin, PointsMixin, ReasonsMixin, RecourseMixin, ReportMixin, BaseEstimator):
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


class ClassScores(ClassifierMixin, BaseGrove):
    """A list whose totals are log-odds."""

    _max_classes: ClassVar[int]

    def fit(self, X: Table, y: Vector, sample_weight: Vector | None = None) -> Self:
        """Fit to one class label a row. A whole ``sample_weight`` repeats its row."""
        classes, shares = one_hot(y, self._max_classes, _MAX_PROBABILITIES)
        return self.fit_probabilities(X, shares, classes=classes, sample_weight=sample_weight)

    def fit_probabilities(
        self,
        X: Table,
        probabilities: Table,
        *,
        classes: Vector,
        synthetic: tuple[Table, Table] | None = None,
        sample_weight: Vector | None = None,
    ) -> Self:
        """Fit to a probability for each row and each of ``classes``.

        Parameters
        ----------
        probabilities, classes
            Rows by classes, in which each row adds up to 1; and the label of each column.
        synthetic
            A pair of made-up rows and their probabilities. They teach like the real rows, but
            do not count towards cuts, leaf sizes or support.
        sample_weight
            As for :meth:`fit`. A synthetic row gets the mean weight.
        """
        self._check_settings(self.size)
        classes = np.asarray(classes)
        check_class_count(len(classes), len(probabilities), self._max_classes, _MAX_PROBABILITIES)
        training = Training.of(X, class_probabilities(probabilities, classes), sample_weight)
        if len(classes) < 2:
            raise ValueError(f"There is only one class, {classes.tolist()}, and two are needed.")
        if sample_weight is not None and np.count_nonzero(training.y.any(axis=0)) < 2:
            raise ValueError("Only one class has any weight, and two are needed.")
        if synthetic is not None:
            training = training.plus(synthetic[0], class_probabilities(synthetic[1], classes))
        return self._fit(training, Target.of_labels(classes))

    def decision_function(self, X: Table) -> np.ndarray:
        """Each row's score for the second of two classes, or else rows by classes."""
        return Form.of(self).total(self._encode(X))

    def predict_proba(self, X: Table) -> np.ndarray:
        """Each class's probability, as rows by ``classes_``."""
        return softmax(Form.of(self).class_scores(self._encode(X)), axis=1)

    def predict(self, X: Table) -> np.ndarray:
        """Each row's class with the highest score."""
        best = Form.of(self).class_scores(self._encode(X)).argmax(axis=1)
        return self.classes_[best]


class Regressor(RegressorMixin, BaseGrove):
    """A list that is fitted to numbers by least squares."""

    def fit(self, X: Table, y: Vector, sample_weight: Vector | None = None) -> Self:
        """Find the list for ``y``, usually a model's output on ``X``.

        It has one finite number a row; for an outline with the softmax, a probability for each
        class. A whole ``sample_weight`` repeats its row.
        """
        self._check_settings(self.size)
        outputs, target = self._outputs(y)
        return self._fit(Training.of(X, outputs, sample_weight), target)

    def predict(self, X: Table) -> np.ndarray:
        """Each row's total, through the link. With the softmax, rows by classes.

        ``X`` needs only the columns that the list uses, in any order.
        """
        return Form.of(self).predict(self._encode(X))

    def _outputs(self, y: Vector) -> tuple[np.ndarray, Target]:
        return finite_vector(column_or_1d(as_vector(y), warn=True), "y"), Target()


def one_hot(y: Vector, most: int, most_cells: float = math.inf) -> tuple[np.ndarray, np.ndarray]:
    """The classes among some labels, and the labels as probabilities."""
    labels = column_or_1d(as_vector(y), warn=True)
    if pd.isna(labels).any():
        raise ValueError("y has NaN or other missing labels. GreyBoxClassifier takes those.")
    check_classification_targets(labels)
    classes, codes = np.unique(labels, return_inverse=True)
    check_class_count(len(classes), len(codes), most, most_cells)
    return classes, np.eye(len(classes))[codes]


def check_class_count(n_classes: int, n_rows: int, most: int, most_cells: float) -> None:
    """Refuse more than ``most`` classes, or more than ``most_cells`` classes times rows."""
    if n_classes > most or n_classes * n_rows > most_cells:
        cells = f", and classes times rows may be {most_cells:,}" if most_cells < math.inf else ""
        raise ValueError(
            f"{n_classes:,} classes in {n_rows:,} rows are too many: this takes at most {most:,} "
            f"classes{cells}. If the labels are quantities, use GroveRegressor or OutlineRegressor."
        )
