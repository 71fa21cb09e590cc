"""The rows that a search is fitted to."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from greygrove._engine.binning import Binned, KeptColumn, RowWeights, bin_at, bin_table
from greygrove._engine.threads import blocks, over_parts
from greygrove._types import Table, Vector
from greygrove.columns import Schema
from greygrove.frames import as_vector, count_rows, take_rows
from greygrove.metrics import finite_vector

GOLDEN = np.uint64(0x9E3779B97F4A7C15)


@dataclass(frozen=True)
class Training:
    """Encoded real rows, perhaps synthetic ones, and the outputs for both in that order.

    ``origins`` holds the real row that each synthetic row was made from.
    ``weights``, if any, are for all rows too.
    """

    schema: Schema
    real: np.ndarray
    y: np.ndarray
    synthetic: np.ndarray | None = None
    origins: np.ndarray | None = None
    weights: np.ndarray | None = None

    @classmethod
    def of(cls, X: Table, y: np.ndarray, sample_weight: Vector | None = None) -> "Training":
        """Real rows alone, without those of zero weight."""
        return cls.with_table(X, y, sample_weight)[0]

    @classmethod
    def with_table(
        cls, X: Table, y: np.ndarray, sample_weight: Vector | None
    ) -> tuple["Training", Table]:
        """The same, and those rows of ``X`` in the user's own form."""
        if len(y) != (n_rows := count_rows(X)):
            raise ValueError(f"X has {n_rows} rows, but there are {len(y)} outputs.")
        weights = None if sample_weight is None else checked_weights(sample_weight, n_rows)
        if weights is not None and len(kept := np.flatnonzero(weights)) < n_rows:
            X, y, weights = take_rows(X, kept), y[kept], weights[kept]
        schema = Schema.of(X, repeats=None if weights is None else as_rows(weights).clip(1))
        # Short columns spend their time in pandas, which holds the GIL.
        real = schema.encode(X, each=partial(over_parts, cells=len(y) * 4))
        return cls(schema, real, y, weights=weights), X

    @property
    def n_features(self) -> int:
        """The number of the user's columns."""
        return sum(not isinstance(column, KeptColumn) for column in self.schema.columns)

    @property
    def repeats(self) -> np.ndarray:
        """The number of rows that each stands for, which need not be whole."""
        return np.ones(len(self.y)) if self.weights is None else as_rows(self.weights)

    @property
    def real_total(self) -> float:
        """The number of rows that the real ones stand for."""
        n_real = len(self.real)
        return n_real if self.weights is None else round(self.repeats[:n_real].sum())

    @property
    def column_order(self) -> list[int]:
        """The columns' positions, in an order that depends only on what these real rows hold."""
        return column_order(self.real, self.y.reshape(len(self.y), -1)[:, 0], self.repeats)

    def in_own_order(self, X: Table) -> tuple["Training", Table]:
        """These real rows and their table, in an order that depends only on their values."""
        outputs = self.y.reshape(len(self.y), -1).T  # with the weights, they part equal rows
        order = np.lexsort((self.repeats, *outputs, row_keys(self.real, self.column_order)))
        return self.take(order), take_rows(X, order)

    def plus(self, rows: Table, y: np.ndarray, origins: np.ndarray | None = None) -> "Training":
        """These real rows and some synthetic ones."""
        synthetic = self.schema.encode(rows)
        if len(y) != len(synthetic):
            raise ValueError(f"There are {len(synthetic)} synthetic rows, but {len(y)} outputs.")
        if (weights := self.weights) is not None:
            more = np.full(len(y), weights.mean()) if origins is None else weights[origins]
            weights = np.append(weights, more)
        y = np.concatenate([self.y, y])
        return Training(self.schema, self.real, y, synthetic, origins, weights)

    def keeping(self, met: np.ndarray) -> "Training":
        """These real rows, with a kept column for each row of ``met``."""
        assert self.synthetic is None
        old = self.schema.columns
        kept = (KeptColumn(len(old) + i, "", "categorical", (0, 1)) for i in range(len(met)))
        schema = replace(self.schema, columns=(*old, *kept))
        return replace(self, schema=schema, real=np.vstack([self.real.T, met]).T)

    def subset(self, rows: np.ndarray) -> "Training":
        """Some of all the rows, which ascend. A synthetic row stays only with its origin."""
        real, made = self._parts(rows)
        if self.synthetic is None or self.origins is None or not len(made):
            some = self._with_outputs(real)
            return replace(some, real=self.real[real], synthetic=None, origins=None)
        made = made[np.isin(self.origins[made], real)]
        return replace(
            self._with_outputs(np.append(real, len(self.real) + made)),
            real=self.real[real],
            synthetic=self.synthetic[made],
            origins=np.searchsorted(real, self.origins[made]),
        )

    def take(self, rows: np.ndarray) -> "Training":
        """Some real rows, repeats allowed, each with the synthetic rows that were made from it."""
        if self.synthetic is None or self.origins is None:
            return replace(self._with_outputs(rows), real=self.real[rows], synthetic=None)
        times = np.bincount(rows, minlength=len(self.real))[self.origins]
        made = np.repeat(np.arange(len(self.origins)), times)
        some = self._with_outputs(np.concatenate([rows, len(self.real) + made]))
        return replace(some, real=self.real[rows], synthetic=self.synthetic[made], origins=None)

    def _parts(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Ascending rows as places among the real ones and among the synthetic ones."""
        n_real = np.searchsorted(rows, len(self.real))
        return rows[:n_real], rows[n_real:] - len(self.real)

    def _with_outputs(self, rows: np.ndarray) -> "Training":
        weights = None if self.weights is None else self.weights[rows]
        return replace(self, y=self.y[rows], weights=weights)

    @property
    def values(self) -> np.ndarray:
        return self.real if self.synthetic is None else np.vstack([self.real, self.synthetic])

    def column(self, position: int, rows: np.ndarray) -> np.ndarray:
        """One column's values in some of all the rows, which ascend."""
        real, made = self._parts(rows)
        if self.synthetic is None:
            return self.real[real, position]
        return np.append(self.real[real, position], self.synthetic[made, position])

    def with_cuts(self, binned: Binned, more: dict[int, list[float]]) -> Binned:
        """These rows binned again, with more cuts in some of the columns of ``binned``."""
        cuts = [np.union1d(old, more.get(i, [])) for i, old in enumerate(binned.cuts)]
        some = len(binned.columns) < len(self.schema.columns)
        used = [column.position for column in binned.columns] if some else slice(None)
        synthetic = None if self.synthetic is None else self.synthetic[:, used]
        finer = bin_at(binned.columns, cuts, self.real[:, used], synthetic)
        return finer.with_weights(binned.weights)

    def binned(self, max_bins: int | None, *, short_cuts: bool) -> Binned:
        """All rows in bins that the real rows define."""
        weights = None if self.weights is None else RowWeights.of(self.repeats, *self.real.shape)
        return bin_table(
            self.schema,
            self.real,
            self.synthetic,
            max_bins=max_bins,
            short_cuts=short_cuts,
            weights=weights,
        )


def checked_weights(sample_weight: Vector, n_rows: int, name: str = "sample_weight") -> np.ndarray:
    weights = finite_vector(as_vector(sample_weight), name, n_rows)
    if weights.min() < 0 or not weights.any():
        raise ValueError(f"{name} must not be negative, nor zero for all rows.")
    return weights


def as_rows(weights: np.ndarray) -> np.ndarray:
    """A whole weight counts as so many rows. Smaller ones say how rows compare, not how many."""
    return weights / min(1, weights.mean())


def column_order(values: np.ndarray, y: np.ndarray, weights: np.ndarray) -> list[int]:
    """Positions, sorted by a sum that mixes each column's values with the outputs."""
    factors = weights * (1 + (y - y.min()) / (np.ptp(y) or 1)) / weights.sum() / 2.0**64
    parts = over_parts(lambda at: factors[at] @ _hashes(values[at], 1), blocks(*values.shape))
    return np.argsort(np.sum(parts, axis=0).round(10), kind="stable").tolist()


def row_keys(values: np.ndarray, columns: list[int]) -> np.ndarray:
    """A number for each row that looks random, but depends on nothing but its values."""
    salts = 2 + np.argsort(columns)
    parts = over_parts(lambda at: _hashes(values[at], salts).sum(axis=1), blocks(*values.shape))
    return np.concatenate(parts)


def _hashes(values: np.ndarray, salts: np.ndarray | int) -> np.ndarray:
    """SplitMix64, started from each value's bits."""
    plain = values + 0.0  # no negative zero
    plain[np.isnan(plain)] = np.nan  # nor another kind of NaN
    keys = plain.view(np.uint64)
    keys += np.array(salts, np.uint64, ndmin=1) * GOLDEN
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        keys ^= keys >> np.uint64(shift)
        keys *= np.uint64(factor)
    return keys ^ (keys >> np.uint64(31))
