"""Paired differences between models, with their intervals."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import stats

# Queries for the rows of the grey-box study.
GREY, WHITE, BLACK = "kind == 'grey'", "kind == 'white'", "kind == 'black'"
LOGISTIC, OUTLINE = "model == 'logistic alone'", "model == 'taught outline'"
_FOLD = ["data", "repeat", "fold"]


class Difference(NamedTuple):
    """A mean paired difference, by default shown as percentage points, with its 95% interval."""

    mean: float
    low: float
    high: float

    def __str__(self) -> str:
        return format(self)

    def __format__(self, style: str) -> str:
        if np.isnan(self.mean):
            return "undefined"
        return "{} ({} to {})".format(*(format(value, style or "+z.1f") for value in self))


def across(differences: pd.Series, overlap: float = 0) -> Difference:
    """The mean of one difference for each data set or split, with a *t* interval across them.

    For splits of one table, ``overlap`` is test rows over training rows, after Nadeau and Bengio.
    """
    values = differences.to_numpy(float)
    if len(values) < 2:
        return Difference(np.nan, np.nan, np.nan)
    mean, variance = float(values.mean()), values.var(ddof=1) * (1 / len(values) + overlap)
    margin = float(stats.t.ppf(0.975, len(values) - 1) * variance**0.5)
    return Difference(mean, mean - margin, mean + margin)


def paired_difference(
    first: pd.DataFrame, second: pd.DataFrame, score: str = "accuracy"
) -> Difference:
    """The first rows of the grey-box study minus the second.

    Models and ratios are averaged within a fold. With several data sets, they are the units of the
    interval. With one, its folds are: their training parts overlap, so the variance gets the
    correction of Nadeau and Bengio.
    """
    means = [_fold_means(rows, score) for rows in (first, second)]
    differences = 100 * (means[0] - means[1])[means[0].index.intersection(means[1].index)]
    if differences.empty or differences.isna().any():
        return Difference(np.nan, np.nan, np.nan)
    by_data = differences.groupby("data").mean()
    if len(by_data) > 1:
        return across(by_data)
    n_folds = differences.index.get_level_values("fold").nunique()
    return across(differences, overlap=1 / (n_folds - 1))


def _fold_means(rows: pd.DataFrame, score: str) -> pd.Series:
    folds = rows.groupby(_FOLD)[score]
    return folds.mean().where(folds.count() == folds.size())  # pandas passes over a missing score


def contrast(rows: pd.DataFrame, first: str, second: str, score: str = "accuracy") -> Difference:
    """:func:`paired_difference` between the rows that two queries select."""
    return paired_difference(rows.query(first), rows.query(second), score)


def contrasts_by(
    rows: pd.DataFrame, by: str, first: str, second: str, score: str = "accuracy"
) -> pd.DataFrame:
    """:func:`contrast` for each value of a column: ``mean``, ``low`` and ``high``."""
    found = {
        key: contrast(part, first, second, score) for key, part in rows.groupby(by, sort=False)
    }
    return pd.DataFrame(found.values(), pd.Index(found, name=by), Difference._fields)
