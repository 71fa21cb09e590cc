"""The rows that experiments train and test on."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from greygrove._types import Vector
from greygrove.columns import Schema
from greygrove.datasets import load_boston, load_task, suite_tasks
from greygrove.studies.published import talk_predictions
from greygrove.synthetic import AUTO_ROWS, synthesize

# The only tasks that any setting of the refined groves or the outlines was chosen on.
TUNING_TASKS = (
    *("abalone", "airfoil_self_noise", "concrete_compressive_strength", "red_wine"),
    *("grid_stability", "california_housing", "cpu_activity", "QSAR_fish_toxicity", "cars"),
    *("diabetes", "phoneme", "credit-g", "kc1", "ilpd"),
)
# Tasks with equally near neighbours. Rounding chooses among those, so another processor makes
# other synthetic rows.
TIED_TASKS = (
    *("solar_flare", "diamonds", "cps88wages", "health_insurance", "forest_fires", "cars", "adult"),
    *("student_performance_por", "bank-marketing", "kc1", "kr-vs-kp", "pc1", "spambase"),
    "tic-tac-toe",
)


@dataclass(frozen=True)
class Holdout:
    """Training rows ``X`` and test rows ``X_test``, with their targets ``y`` and ``y_test``."""

    X: pd.DataFrame
    y: np.ndarray
    X_test: pd.DataFrame
    y_test: np.ndarray

    @classmethod
    def of(cls, X: pd.DataFrame, y: Vector, rows: np.ndarray, n_train: int) -> Self:
        """The first ``n_train`` of the positions ``rows`` for training, the rest for testing."""
        train, test, y = rows[:n_train], rows[n_train:], np.asarray(y)
        return cls(X.iloc[train], y[train], X.iloc[test], y[test])


def boston_split(seed: int | None = None) -> Holdout:
    """An 80:20 split of Boston: a seeded one, or by default the talk's."""
    data = load_boston()
    if seed is None:
        rows = talk_predictions()["row"].to_numpy()
    else:
        rows = np.random.default_rng(seed).permutation(len(data.X))
    return Holdout.of(data.X, data.y, rows, 405)


def synthetic_rows(X: pd.DataFrame, seed: int) -> pd.DataFrame:
    """The made-up rows that a refined grove would get, so that a rival can have them too."""
    return synthesize(X, Schema.of(X), AUTO_ROWS, seed).rows


def task_data(task: str) -> tuple[pd.DataFrame, np.ndarray, bool]:
    """A benchmark task's features, its target (two classes as 0 and 1), and if it has classes."""
    data = load_task(task)
    classify = suite_tasks().loc[task, "kind"] == "classification"
    y = pd.factorize(data.y, sort=True)[0] if classify else data.y.to_numpy(float)
    return data.X, y, classify
