"""WEKA's default Bayesian network: naive Bayes on supervised bins."""

from typing import Self

import numpy as np
import pandas as pd
from scipy.special import xlogy
from sklearn.naive_bayes import CategoricalNB
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_consistent_length, check_is_fitted, column_or_1d

from greygrove._engine.cuts import midpoints
from greygrove._types import Row, Table, Vector
from greygrove.columns import UNSEEN, Column, Schema
from greygrove.frames import as_vector, count_rows, take_rows
from greygrove.greybox.base import TableClassifier
from greygrove.rules import Rule


class BayesNetClassifier(TableClassifier):
    """Naive Bayes on Fayyad-Irani bins, as WEKA's BayesNet is with its default settings.

    A missing value or an unknown level counts as the column's most frequent bin.

    Parameters
    ----------
    alpha
        Added to every count, the classes' too.

    Attributes
    ----------
    cuts_ : dict
        The cuts of each numeric column. A value on a cut belongs to the lower bin.

    References
    ----------
    Fayyad and Irani (1993). Multi-interval discretization of continuous-valued attributes for
    classification learning. IJCAI.

    Examples
    --------
    >>> net = BayesNetClassifier().fit([[x] for x in range(20)], [0] * 10 + [1] * 10)
    >>> net.evidence([3]).round(2)  # doctest: +NORMALIZE_WHITESPACE
                 value     0     1
    feature
    (prior)            -0.69 -0.69
    x0       x0 <= 9.5 -0.05 -3.09
    """

    def __init__(self, *, alpha: float = 0.5) -> None:
        self.alpha = alpha

    def fit(self, X: Table, y: Vector, sample_weight: Vector | None = None) -> Self:
        """Choose the bins, and count the classes in each. Whole weights act as repeated rows."""
        X, y, weights = weighted_rows(X, y, sample_weight)
        self.schema_ = Schema.of(X, unused_levels=True, repeats=np.ceil(weights))
        values = self.schema_.encode(X)
        self.classes_, codes = np.unique(y, return_inverse=True)
        by_class = np.eye(len(self.classes_))[codes] * weights[:, None]
        self.cuts_ = {
            c.name: mdl_cuts(values[:, c.position], by_class)
            for c in self.schema_.columns
            if not c.has_levels
        }
        sizes = [self._n_bins(column) for column in self.schema_.columns]
        bins = self._bins(values)
        self.modes_ = np.array(
            [np.bincount(b[b >= 0], weights[b >= 0], minlength=1).argmax() for b in bins.T]
        )
        prior = by_class.sum(axis=0) + self.alpha
        self.naive_bayes_ = CategoricalNB(
            alpha=self.alpha, class_prior=prior / prior.sum(), min_categories=sizes
        ).fit(np.where(bins < 0, self.modes_, bins), codes, weights)
        self.n_features_in_ = values.shape[1]
        return self

    def predict_proba(self, X: Table) -> np.ndarray:
        """Each class's posterior."""
        bins = self._filled_bins(X)
        return self.naive_bayes_.predict_proba(bins)

    def evidence(self, row: Row) -> pd.DataFrame:
        """For one person: the prior, then each feature's bin and its log-probability by class.

        The softmax of the classes' column sums is the posterior. ``row`` is a Series, a dict, a
        flat array or a table of one row.
        """
        person = self.schema_.one_row(row)
        (bins,), columns = self._filled_bins(person), self.schema_.columns
        unknown = self._bins(self.schema_.encode(person))[0] < 0
        model = self.naive_bayes_
        logs = [table[:, b] for table, b in zip(model.feature_log_prob_, bins, strict=True)]
        index = pd.Index(["(prior)", *self.schema_.names], name="feature")
        table = pd.DataFrame([model.class_log_prior_, *logs], index, self.classes_.tolist())
        texts = [
            self._text(column, code) + (" (assumed)" if is_unknown else "")
            for column, code, is_unknown in zip(columns, bins, unknown, strict=True)
        ]
        table.insert(0, "value", ["", *texts], allow_duplicates=True)
        return table

    def _n_bins(self, column: Column) -> int:
        if column.has_levels:
            return max(1, len(column.levels) + column.pooled)
        return len(self.cuts_[column.name]) + 1

    def _bins(self, values: np.ndarray) -> np.ndarray:
        bins = values.copy()
        for column in self.schema_.columns:
            if not column.has_levels:
                bins[:, column.position] = self.cuts_[column.name].searchsorted(
                    values[:, column.position]
                )
        return np.where(np.isnan(values), UNSEEN, bins).astype(int)

    def _filled_bins(self, X: Table) -> np.ndarray:
        check_is_fitted(self)
        bins = self._bins(self.schema_.encode(X, type(self).__name__))
        return np.where(bins < 0, self.modes_, bins)

    def _text(self, column: Column, code: int) -> str:
        if column.has_levels:
            return f"{column.name} = {[*column.levels, 'a rare level'][code]}"
        rule = Rule.bands(column, np.nextafter(self.cuts_[column.name], np.inf).tolist())[code]
        return str(rule) if rule.conditions else "any value"


def weighted_rows(
    X: Table, y: Vector, sample_weight: Vector | None
) -> tuple[Table, np.ndarray, np.ndarray]:
    """The checked rows, labels and weights, without the rows that weigh nothing."""
    n_rows, y = count_rows(X), column_or_1d(as_vector(y), warn=True)
    check_classification_targets(y)
    weights = np.ones(len(y)) if sample_weight is None else np.asarray(sample_weight, float)
    check_consistent_length(range(n_rows), y, weights)
    if weights.ndim != 1 or not (weights >= 0).all() or not weights.any():
        raise ValueError("sample_weight needs one weight a row: none negative, not all zero.")
    used = weights > 0
    return (X, y, weights) if used.all() else (take_rows(X, used), y[used], weights[used])


def mdl_cuts(x: np.ndarray, class_weights: np.ndarray) -> np.ndarray:
    """Fayyad and Irani's cuts at WEKA's coding cost, from each row's weight under its class."""
    present = ~np.isnan(x)
    distinct, group = np.unique(x[present], return_inverse=True)
    counts = np.column_stack(
        [np.bincount(group, w, len(distinct)) for w in class_weights[present].T]
    )
    gaps, stretches = [], [(0, len(distinct))]
    while stretches:
        start, stop = stretches.pop()
        if (n_left := _worthwhile_split(counts[start:stop])) is not None:
            gaps.append(start + n_left - 1)
            stretches += [(start, start + n_left), (start + n_left, stop)]
    below = np.sort(np.array(gaps, int))
    low, high = distinct[below], distinct[below + 1]
    # A value on a cut goes left, so a cut between neighbouring floats must be the lower one.
    return np.where((cuts := midpoints(low, high)) < high, cuts, low)


def _bits(counts: np.ndarray) -> np.ndarray:
    """The entropy of the classes, times the number of rows."""
    total = counts.sum(axis=-1)
    return (xlogy(total, total) - xlogy(counts, counts).sum(axis=-1)) / np.log(2)


def _worthwhile_split(counts: np.ndarray) -> int | None:
    """How many distinct values go left, if the best cut saves more bits than it costs."""
    if len(counts) < 2 or counts.sum() < 2:
        return None
    running = counts.cumsum(axis=0)
    whole, left = running[-1], running[:-1]
    right = whole - left
    remaining = _bits(left) + _bits(right)
    best = int(remaining.round(10).argmin())

    def code_length(part: np.ndarray) -> float:
        return np.count_nonzero(part) * float(_bits(part)) / part.sum()

    cost = np.log2(whole.sum() - 1) + np.log2(3.0 ** np.count_nonzero(whole) - 2)
    cost += code_length(left[best]) + code_length(right[best]) - code_length(whole)
    return best + 1 if _bits(whole) - remaining[best] > max(cost, 1e-10) else None
