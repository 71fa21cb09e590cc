"""A black box that is strong on few labels, made to teach."""

import warnings
from typing import Self

import numpy as np
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.utils.validation import check_consistent_length, check_is_fitted

from greygrove._checks import whole_number
from greygrove._types import Seed, Table, Vector
from greygrove.columns import Column, Schema
from greygrove.fitted.base import one_hot
from greygrove.greybox.base import TableClassifier
from greygrove.greybox.teaching import stratified_folds
from greygrove.synthetic import own_random_state

MAX_CLASSES = 100
_SHARES = (0.5, 0.25, 0.25)
_INVERSE_PENALTIES = np.logspace(-2, 2, 7)
_FOLDS = 5
# Of one column. Each level is a dense column, so a column of names would fill the memory.
_MAX_LEVELS = 100


class CommitteeClassifier(TableClassifier):
    """The mean of a logistic regression (a half), a forest and extra trees (a quarter each).

    On few labels the line and the trees err in different places, so their mean tends to beat
    each. The regression's penalty is cross-validated. A number beyond the training range counts
    as that range's end, and a missing one as the median, with a column that marks it. Only a
    column's 100 commonest levels are told apart.

    Parameters
    ----------
    random_state
        Seeds the trees.
    n_estimators
        The trees of each forest.

    Attributes
    ----------
    members_ : list
        The three fitted learners, which take encoded rows.

    Examples
    --------
    >>> import pandas as pd
    >>> X = pd.DataFrame({"age": range(20, 60), "town": ["a", "b", None, "b"] * 10})
    >>> committee = CommitteeClassifier(random_state=0).fit(X, ["no"] * 30 + ["yes"] * 10)
    >>> committee.predict(pd.DataFrame({"age": [25, 58], "town": "b"})).tolist()
    ['no', 'yes']
    """

    def __init__(self, random_state: Seed = None, *, n_estimators: int = 100) -> None:
        self.random_state = random_state
        self.n_estimators = n_estimators

    def fit(self, X: Table, y: Vector) -> Self:
        """Fit the three members to rows that all have a label, of 2 to 100 classes."""
        n_trees = whole_number(self.n_estimators, "n_estimators")
        schema, (classes, labels) = Schema.of(X), one_hot(y, MAX_CLASSES)
        values, codes = schema.encode(X), labels.argmax(axis=1)
        check_consistent_length(values, codes)
        if len(classes) < 2:
            raise ValueError(f"There is only one class, {classes.tolist()}; a committee needs two.")
        self.schema_, self.classes_, self.n_features_in_ = schema, classes, len(schema.columns)
        self.encoders_ = [_Encoder(*pair) for pair in zip(schema.columns, values.T, strict=True)]
        Z, seed = self._numbers(values), own_random_state(self.random_state).randint(2**31 - 1)
        forests = (RandomForestClassifier, ExtraTreesClassifier)
        self.members_ = [
            tuned_logistic(Z, codes),
            *(forest(n_trees, random_state=seed).fit(Z, codes) for forest in forests),
        ]
        return self

    def predict_proba(self, X: Table) -> np.ndarray:
        """Each class's probability."""
        check_is_fitted(self)
        Z = self._numbers(self.schema_.encode(X, type(self).__name__))
        return np.average([member.predict_proba(Z) for member in self.members_], 0, _SHARES)

    def _numbers(self, values: np.ndarray) -> np.ndarray:
        return np.hstack([e.numbers(x) for e, x in zip(self.encoders_, values.T, strict=True)])


class _Encoder:
    """One column as its standardised value, if it has an order, and marks for special values."""

    def __init__(self, column: Column, x: np.ndarray) -> None:
        self.is_ordered, self.has_levels = column.kind != "categorical", column.has_levels
        special, rows = np.unique(x[~np.isfinite(x)] if self.is_ordered else x, return_counts=True)
        self.marked = np.sort(special[np.argsort(-rows, kind="stable")[:_MAX_LEVELS]])
        finite = np.sort(x[np.isfinite(x)]) if np.isfinite(x).any() else np.zeros(1)
        self.low, self.middle, self.high = finite[[0, len(finite) // 2, -1]]
        self.mean, self.spread = self._unit(x).mean(), self._unit(x).std() or 1.0

    def numbers(self, x: np.ndarray) -> np.ndarray:
        x = (np.where(x < 0, np.nan, x) if self.has_levels else x)[:, None]  # new levels are blank
        marks = (x == self.marked) | (np.isnan(x) & np.isnan(self.marked))
        ordered = [(self._unit(x) - self.mean) / self.spread] if self.is_ordered else []
        return np.hstack([*ordered, marks], dtype=float)

    def _unit(self, x: np.ndarray) -> np.ndarray:
        """From 0 to 1, in halves, so that neither the range nor its square can overflow."""
        x = np.where(np.isnan(x), self.middle, x).clip(self.low, self.high)
        return (x / 2 - self.low / 2) / (self.high / 2 - self.low / 2 or 1.0)


def tuned_logistic(Z: np.ndarray, codes: np.ndarray) -> LogisticRegression:
    """Ease the penalty for as long as the cross-validated log loss falls."""
    # A class's only row is never held out, so that every training part has every class.
    folds = np.where(np.bincount(codes)[codes] > 1, stratified_folds(codes, _FOLDS), -1)
    parts = [(folds == f, LogisticRegression(warm_start=True)) for f in set(folds) - {-1}]
    best, least = 1.0, np.inf
    # The steps are a budget: a fit that uses them up is close enough to rank and to teach.
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        for C in _INVERSE_PENALTIES if parts else ():
            loss = 0.0
            for held, model in parts:
                chances = model.set_params(C=C).fit(Z[~held], codes[~held]).predict_proba(Z[held])
                loss -= np.log(chances[np.arange(held.sum()), codes[held]].clip(1e-12)).sum()
            if loss >= least:
                break
            best, least = C, loss
        return LogisticRegression(C=best, max_iter=300).fit(Z, codes)
