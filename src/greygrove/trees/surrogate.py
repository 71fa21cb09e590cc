"""Surrogate trees: one unpruned regression tree fitted to a model's output."""

from collections.abc import Iterable
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd

import greygrove
from greygrove._checks import ascending_sizes, each_warning_once, whole_number
from greygrove._display import html_table, text_table
from greygrove._engine.binning import Binned, Split, boosting_bins
from greygrove._engine.candidates import TIE, Candidates
from greygrove._engine.training import Training
from greygrove._types import Label, Model, Table, Vector
from greygrove.fitted.target import Target
from greygrove.metrics import negligible_gain, tradeoff_row, unit_of
from greygrove.models import observe
from greygrove.rules import Condition
from greygrove.trees.rule_tree import Node, RuleTree

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MAX_SPLITS = 4096


@each_warning_once()
def surrogate_trees(
    model: Model,
    X: Table,
    *,
    X_test: Table | None = None,
    output_test: Vector | None = None,
    depths: int | Iterable[int] | None = None,
    sizes: int | Iterable[int] | None = None,
    target_class: Label = None,
    output: str = "probability",
    min_samples_leaf: int = 1,
) -> "SurrogateTrees":
    """Approximate a model by trees of several ``depths`` (by default 1 to 8) or ``sizes``.

    Missing values take the branch that fits them best. A level or a gap that a node never saw
    follows its larger branch.

    Parameters
    ----------
    model, X, X_test, output_test, target_class, output
        As for :func:`explain`.
    depths, sizes
        One or the other, up to 12 or 4,096. A size counts splits, which are made best first.
    min_samples_leaf
        The fewest rows in a leaf.

    Examples
    --------
    >>> X = np.arange(100).reshape(-1, 1)
    >>> surrogate_trees(X[:, 0] // 25, X, depths=(1, 2)).tradeoff["rules"].tolist()
    [1, 3]
    """
    if depths is not None and sizes is not None:
        raise ValueError("Give depths or sizes, not both.")
    if sizes is None:
        limits = ascending_sizes(range(1, 9) if depths is None else depths, "depths", most=12)
    else:
        limits = ascending_sizes(sizes, "sizes", most=_MAX_SPLITS)
    observed = observe(model, X, X_test, output_test, target_class, output)
    training = Training.of(X, observed.train)
    grower = _Grower(training, whole_number(min_samples_leaf, "min_samples_leaf"))
    explains = None
    if observed.output is not None:
        explains = Target.of_class(observed.classes[0], observed.output).text
    trees, rows = {}, []
    for limit in limits:
        if sizes is None:
            grower.grow(max_depth=limit)
        else:
            grower.grow(max_splits=limit)
        tree = trees[limit] = RuleTree(training.schema, _copy(grower.root), explains)
        test = None if observed.test is None else (observed.test, tree.predict(X_test))
        counts = {"size": limit, "rules": tree.n_rules, "conditions": tree.n_rules}
        rows.append(counts | tradeoff_row((observed.train, tree.predict(X)), test))
    found = SurrogateTrees(trees, pd.DataFrame(rows))
    found.target_class, found.output = next(iter(observed.classes), None), observed.output
    return found


class SurrogateTrees:
    """Trees of several depths or sizes, with the ``tradeoff`` table that groves have.

    Attributes
    ----------
    target_class : str or int or None
        For a classifier, the class that is explained.
    output : str or None
        For a classifier, the scale that is explained.
    """

    target_class: Label = None
    output: str | None = None

    def __init__(self, trees: dict[int, RuleTree], tradeoff: pd.DataFrame) -> None:
        self._trees, self.tradeoff = trees, tradeoff

    def tree(self, size: int) -> RuleTree:
        """The tree for a value in the ``size`` column of ``tradeoff``."""
        if size not in self._trees:
            raise ValueError(f"No tree of size {size!r} was fitted. Sizes: {list(self._trees)}.")
        return self._trees[size]

    def plot(self, *, ax: "Axes | None" = None) -> "Axes":
        """Draw rules against upsilon, on ``ax`` or in a new figure."""
        return greygrove.plots.plot_tradeoff(self.tradeoff, label="surrogate tree", ax=ax)

    @property
    def _notes(self) -> list[str]:
        what = next(iter(self._trees.values())).explains
        return [f"What is explained is {what}."] if what else []

    def __repr__(self) -> str:
        return text_table(self.tradeoff, notes=self._notes)

    def _repr_html_(self) -> str:
        return html_table(self.tradeoff, notes=self._notes)


class _Offer(NamedTuple):
    """The best split of a leaf."""

    gain: float
    leaf: Node
    depth: int
    condition: Condition
    sides: tuple[np.ndarray, np.ndarray]


class _Grower:
    def __init__(self, training: Training, min_leaf: int) -> None:
        self._unit = unit_of(training.y)
        self._y, self._n_splits = training.y / self._unit, 0
        self._binned = training.binned(boosting_bins(len(training.y)), short_cuts=False)
        self._candidates, self._min_leaf = Candidates.fixed(self._binned), min_leaf
        self._least_gain = negligible_gain(self._y, self._y.var() * len(self._y), 1e-22)
        self._offers: list[_Offer] = []
        self.root = self._leaf(np.arange(len(self._y)), 0)

    def grow(self, max_splits: int = _MAX_SPLITS, max_depth: int = _MAX_SPLITS) -> None:
        """Go on splitting, the largest gain first."""
        while self._n_splits < max_splits:
            places = [i for i, offer in enumerate(self._offers) if offer.depth < max_depth]
            if not places:
                return
            best = max(self._offers[i].gain for i in places) * (1 - TIE)
            offer = self._offers.pop(next(i for i in places if self._offers[i].gain >= best))
            offer.leaf.condition = offer.condition
            offer.leaf.children = tuple(self._leaf(rows, offer.depth + 1) for rows in offer.sides)
            self._n_splits += 1

    def _leaf(self, rows: np.ndarray, depth: int) -> Node:
        y, part = self._y[rows], self._binned.take_rows(rows)
        leaf = Node(float(y.mean()) * self._unit, len(rows))
        sums = part.histogram(y - y.mean())
        candidates = self._candidates.extended(sums[:, None], [], part.counts)
        excess, inside = candidates.totals(sums), candidates.totals(part.counts)
        allowed = np.minimum(inside, len(y) - inside) >= self._min_leaf
        gains = allowed * excess**2 * len(y) / np.maximum(1, inside * (len(y) - inside))
        if (gain := gains.max(initial=0)) > self._least_gain:
            split = _settled(part, candidates.split(int(np.argmax(gains >= gain * (1 - TIE)))))
            holds, condition = part.holds(split), self._binned.condition(split)
            self._offers.append(_Offer(gain, leaf, depth, condition, (rows[holds], rows[~holds])))
        return leaf


def _settled(part: Binned, split: Split) -> Split:
    """Put the cut in the middle of the leaf's empty bins; what it lacks follows the majority."""
    mask = (split.negated() if part.is_mirrored(split) else split).mask.copy()
    counts = part.counts[part.bins(split.column)]
    absent = counts == 0
    if part.columns[split.column].kind != "categorical":
        cuts, filled = part.cuts[split.column], np.flatnonzero(counts[:-1])
        below, above = filled[mask[filled]], filled[~mask[filled]]
        if len(below) and len(above):
            gap = cuts[below[-1] : above[0]]
            middle = gap[np.abs(gap - (gap[0] + gap[-1]) / 2).argmin()]
            mask[:-1] = np.append(cuts <= middle, False)
        absent[:-1] = False
    mask[absent] = 2 * counts[mask].sum() >= counts.sum()
    return Split(split.column, mask.tobytes())


def _copy(root: Node) -> Node:
    copy = replace(root)
    waiting = [copy]
    while waiting:
        node = waiting.pop()
        node.children = tuple(map(replace, node.children))
        waiting += node.children
    return copy
