"""Made-up rows near the real ones, to ask a model about."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from sklearn.utils import check_random_state

from greygrove._checks import whole_number
from greygrove._types import Seed, Table
from greygrove.columns import Column, Schema
from greygrove.frames import take_cells

AUTO_ROWS = 10_000
MAX_ROWS = 1_000_000
MAX_CELLS = 100_000_000
_NEIGHBOURS = 20
_MAX_ORIGINS = 5000


@dataclass(frozen=True)
class Synthetic:
    """``rows`` in the user's own form, and for each the two real rows that it mixes."""

    rows: Table
    origins: np.ndarray
    neighbours: np.ndarray


def own_random_state(seed: Seed) -> np.random.RandomState:
    """Like scikit-learn's ``check_random_state``, but None leaves NumPy's global state alone."""
    return np.random.RandomState() if seed is None else check_random_state(seed)


def synthetic_count(n_synthetic: int | str, *, wanted: bool) -> int:
    if isinstance(n_synthetic, str) and n_synthetic == "auto":
        return AUTO_ROWS if wanted else 0
    return whole_number(n_synthetic, "n_synthetic", least=0, most=MAX_ROWS)


def synthesize(
    X: Table, schema: Schema, n_rows: int, random_state: Seed, order: list[int] | None = None
) -> Synthetic:
    """Copy real rows, and swap about half of each one's values for a near neighbour's.

    Every value is a real one of its column, so dtypes and levels are kept. The columns take their
    turns in the table's order, or in the given ``order`` of their positions.
    """
    if n_rows * len(schema.columns) > MAX_CELLS:
        raise ValueError(
            f"{n_rows:,} synthetic rows of {len(schema.columns):,} columns are too many: their "
            f"product may be {MAX_CELLS:,}. Set n_synthetic to "
            f"{MAX_CELLS // len(schema.columns):,} or fewer."
        )
    rng = own_random_state(random_state)
    order = order or list(range(len(schema.columns)))
    values = _coordinates(schema, X)
    used = rng.permutation(len(values))[:_MAX_ORIGINS]
    neighbours = _neighbours([schema.columns[i] for i in order], values[used])
    first = np.arange(n_rows) % len(used)
    second = neighbours[first, rng.randint(neighbours.shape[1], size=n_rows)]
    swapped = rng.random_sample((n_rows, values.shape[1]))[:, np.argsort(order)] < 0.5
    sources = used[np.where(swapped, second[:, None], first[:, None])]
    return Synthetic(take_cells(X, sources), used[first], used[second])


def _coordinates(schema: Schema, X: Table) -> np.ndarray:
    """Floats as they are stored, and ordered levels by their rank among those that occur."""
    columns = tuple(replace(column, float_bits=None) for column in schema.columns)
    values = replace(schema, columns=columns).encode(X)
    for column, x in zip(columns, values.T, strict=True):
        if column.kind == "ordered":
            present = ~np.isnan(x)
            x[present] = np.unique(x[present], return_inverse=True)[1]
    return values


def _neighbours(columns: list[Column], values: np.ndarray) -> np.ndarray:
    """The nearest other rows, by standardised ordered values and the equality of levels."""
    from sklearn.neighbors import NearestNeighbors  # slow to import, and often not needed

    if len(values) == 1:
        return np.zeros((1, 1), int)
    parts = []
    for column in columns:
        x = values[:, column.position]
        if column.kind == "categorical":
            parts.append(pd.get_dummies(x, dummy_na=True).to_numpy(float))
        else:
            finite = np.ma.masked_invalid(x[:, None])
            parts.append(np.ma.filled((finite - finite.mean()) / finite.std(), 0))
    finder = NearestNeighbors(n_neighbors=min(_NEIGHBOURS, len(values) - 1))
    return finder.fit(np.hstack(parts)).kneighbors(return_distance=False)
