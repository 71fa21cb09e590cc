"""What our own black and white boxes share."""

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags

from greygrove._types import Table
from greygrove.columns import Schema, mixed_input_tags


class TableClassifier(ClassifierMixin, BaseEstimator):
    """A classifier for tables of mixed columns. A subclass has ``fit`` and ``predict_proba``."""

    schema_: Schema

    @property
    def feature_names_in_(self) -> np.ndarray:
        """The names of the training columns, if they had any."""
        return self.schema_.feature_names()

    def predict(self, X: Table) -> np.ndarray:
        """The most probable class."""
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def __sklearn_tags__(self) -> Tags:
        return mixed_input_tags(super().__sklearn_tags__())
