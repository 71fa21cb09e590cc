"""Mixed columns as the numbers that scikit-learn's learners need."""

from typing import Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin, clone
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline

from greygrove._types import Estimator, Table, Vector
from greygrove.columns import Schema


class ToNumbers(TransformerMixin, BaseEstimator):
    """Mean-impute and scale ordered values; one-hot encode the rest, missing as a level."""

    def __init__(self, scaler: Estimator | None = None) -> None:
        self.scaler = scaler

    def fit(self, X: Table, y: Vector | None = None) -> Self:
        """Learn the levels, means and scales."""
        self.schema_ = Schema.of(X)
        values, columns = self._finite(X), self.schema_.columns
        self.levels_ = {
            c.position: np.unique(values[:, c.position]) for c in columns if c.kind == "categorical"
        }
        self.ordered_ = [c.position for c in columns if c.position not in self.levels_]
        scaler = "passthrough" if self.scaler is None else clone(self.scaler)
        self.numeric_ = make_pipeline(SimpleImputer(keep_empty_features=True), scaler)
        if self.ordered_:
            self.numeric_.fit(values[:, self.ordered_])
        self.n_features_in_ = len(columns)
        return self

    @property
    def feature_names_in_(self) -> np.ndarray:
        return self.schema_.feature_names()

    def transform(self, X: Table) -> np.ndarray:
        """The ordered columns, then a column for each level."""
        values = self._finite(X)
        parts = [self.numeric_.transform(values[:, self.ordered_])] if self.ordered_ else []
        for position, levels in self.levels_.items():
            x = values[:, [position]]
            parts.append((x == levels) | (np.isnan(x) & np.isnan(levels)))
        return np.hstack(parts, dtype=float)

    def _finite(self, X: Table) -> np.ndarray:
        values = self.schema_.encode(X)
        if (infinite := np.isinf(values).any(axis=0)).any():
            name = self.schema_.names[infinite.argmax()]
            raise ValueError(
                f"Column {name!r} has infinite values, which this learner cannot take."
            )
        return values
