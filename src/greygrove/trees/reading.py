"""Reading a fitted scikit-learn tree back in the user's columns, levels and units."""

import math
import warnings
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.pipeline import Pipeline
from sklearn.tree import BaseDecisionTree

from greygrove._checks import each_warning_once
from greygrove._types import Estimator, Model, Table
from greygrove.columns import MAX_LEVELS, Column, Schema, as_level, expecting_new_levels
from greygrove.frames import as_frame, as_vector, column_names, own_copy, take_cells, with_column
from greygrove.models import in_model_order
from greygrove.rules import TRUE, Condition
from greygrove.trees.rule_tree import Node, RuleTree

_HALVINGS = 64
_NEW_LEVEL = "a level that no table has"
_UNREADABLE = (
    "This tree cannot be put in the original columns: each of its inputs must be a rising or "
    "falling function of one numeric column, or a coding of one categorical column."
)


@each_warning_once()
@expecting_new_levels()
def read_tree(model: Model, X: Table) -> RuleTree:
    """A fitted decision tree as rules on the columns of ``X``, usually its training rows.

    Cuts come back in the original units, as the shortest numbers that sort the rows of ``X``
    exactly as the tree does. A blank, or new text, takes the branch that the tree gives it.
    The row counts are those of ``X``.

    Parameters
    ----------
    model
        The tree. It may end a pipeline that imputes, scales and encodes, be the best of a
        search, a ``PaperLearner("RT")``, or a grey box's white box. It is not changed.
    X
        Rows on both sides of each split.

    Raises
    ------
    ValueError
        If an input of the tree mixes several columns, or the tree has native categorical splits.

    Examples
    --------
    >>> import pandas as pd
    >>> from sklearn.pipeline import make_pipeline
    >>> from sklearn.preprocessing import StandardScaler
    >>> from sklearn.tree import DecisionTreeClassifier
    >>> X = pd.DataFrame({"age": [20, 30, 45, 60]})
    >>> model = make_pipeline(StandardScaler(), DecisionTreeClassifier()).fit(X, [0, 0, 1, 1])
    >>> read_tree(model, X).sentences()[0]
    'If age <= 37.5, then 0 (2 of 4 rows).'
    """
    for wrapper in ("white_box_", "model_"):
        model = getattr(model, wrapper, model)
    prepare, tree = split_pipeline(model)
    if not isinstance(tree, BaseDecisionTree) or getattr(tree, "n_outputs_", 0) != 1:
        raise ValueError(
            f"Expected a fitted decision tree of one output, not {type(tree).__name__}."
        )
    refuse_categorical_splits(tree)
    X = in_model_order(model, X, drop_others=True)
    schema = Schema.of(X)
    probe = _Probe(prepare, tree.tree_, X)
    nodes = [_node(tree, i) for i in range(tree.tree_.node_count)]
    left, right = tree.tree_.children_left, tree.tree_.children_right
    columns, without_blanks = [], set()
    for given in schema.columns:
        column, conditions = probe.read(given)
        columns.append(column)
        takes_blanks = any(c.if_missing is not None for c in conditions.values())
        if takes_blanks and not probe.has_blanks(column):
            without_blanks.add(column.name)
        for i, condition in conditions.items():
            if nodes[i].condition is not None:
                raise ValueError(_UNREADABLE)
            nodes[i].condition, nodes[i].children = condition, (nodes[left[i]], nodes[right[i]])
    if any(nodes[i].condition is None for i in probe.inner):
        raise ValueError(f"{_UNREADABLE} X must also have rows on both sides of each split.")
    found = RuleTree(replace(schema, columns=tuple(columns)), nodes[0])
    found.without_blanks = frozenset(without_blanks)
    found.count_rows(X)
    return found


def split_pipeline(model: Estimator) -> tuple[Callable[[Table], Table], Estimator]:
    """What prepares a copy of the rows for a model's last step, and that step."""
    heads = []
    while isinstance(model := getattr(model, "best_estimator_", model), Pipeline):
        if len(model) > 1:
            heads.append(model[:-1])
        model = model[-1]
    return partial(_prepared, heads), model


def refuse_categorical_splits(tree: Estimator) -> None:
    """From scikit-learn 1.10 a split may hold a set of levels, and then has no threshold."""
    asked = getattr(tree, "categorical_features", None) is not None
    if np.any(getattr(tree, "is_categorical_", asked)):
        raise ValueError(
            "Trees with native categorical splits cannot be read. Fit with "
            "categorical_features=None, after a OneHotEncoder in a pipeline."
        )


def _prepared(heads: list[Pipeline], X: Table) -> Table:
    X = own_copy(X)
    for head in heads:
        X = head.transform(X)
    return X


def _node(tree: BaseDecisionTree, i: int) -> Node:
    value = tree.tree_.value[i, 0]
    if not hasattr(tree, "classes_"):
        return Node(float(value[0]), 0)
    return Node(tree.classes_.tolist()[value.argmax()], 0, float(value.max()))


class _Probe:
    """Finds out what each split tests by changing one column of a row at a time."""

    def __init__(self, prepare: Callable[[Table], Table], tree: Estimator, X: Table) -> None:
        self._prepare, self._tree, self._is_array = prepare, tree, column_names(X) is None
        self._table = as_frame(X)
        self._rows = self._table if self._is_array else X
        self.inner = np.flatnonzero(tree.children_left >= 0)
        self._observed = self._goes_left(self._rows)

    def read(self, column: Column) -> tuple[Column, dict[int, Condition]]:
        """The column as the tree sees it, and the condition of each split that depends on it."""
        try:
            return self._read_as(column)
        except ValueError:  # numbers that the pipeline encodes one by one are levels
            levels = tuple(map(as_level, np.unique(self._cells(column).dropna())))
            are_codes = not any(isinstance(level, float) for level in levels)
            if column.kind != "numeric" or len(levels) > MAX_LEVELS or not are_codes:
                raise
        return self._read_as(Column(column.position, column.name, "categorical", levels))

    def has_blanks(self, column: Column) -> bool:
        return bool(np.isnan(column.encode(self._cells(column))).any())

    def _cells(self, column: Column) -> pd.Series:
        return self._table.iloc[:, column.position]

    def _read_as(self, column: Column) -> tuple[Column, dict[int, Condition]]:
        cells = self._cells(column)
        distinct, first = np.unique(column.encode(cells), return_index=True)
        left = self._goes_left(self._first_row_with(column, first))
        splits = np.flatnonzero(left.any(axis=0) & ~left.all(axis=0))
        if not len(splits):
            return column, {}
        present = ~np.isnan(distinct)
        blank = self._tried(column, [np.nan]) if present.all() else left[-1:]
        distinct, left, cuts = distinct[present], left[present], {}
        if column.has_levels:
            column, left = self._with_other_levels(column, distinct, left)
        else:
            cuts = self._cuts(column, distinct, left, splits)
        x = column.encode(cells)
        found = {}
        for split in splits.tolist():
            if_missing = None if blank is None else bool(blank[0, split])
            condition = _condition(column, left[:, split], cuts.get(split), if_missing)
            if ((condition.truth_of(x) == TRUE) != self._observed[:, split]).any():
                raise ValueError(_UNREADABLE)
            found[int(self.inner[split])] = condition
        return column, found

    def _with_other_levels(
        self, column: Column, codes: np.ndarray, left: np.ndarray
    ) -> tuple[Column, np.ndarray]:
        """The column and the side of each code, for all the levels that the model takes."""
        if column.kind == "ordered":
            declared = as_vector(self._cells(column)).cat.categories.tolist()
            if (every := self._tried(column, declared)) is None:
                return replace(column, levels=tuple(column.levels[int(c)] for c in codes)), left
            return column, every
        if column.pooled or not all(isinstance(level, str) for level in column.levels):
            return column, left
        tried = self._tried(column, [*(f"{level} " for level in column.levels), _NEW_LEVEL])
        if tried is None:
            return column, left
        is_lenient = column.ignores_case and np.array_equal(tried[:-1], left)
        return replace(column, pooled=True, ignores_case=is_lenient), np.vstack([left, tried[-1]])

    def _tried(self, column: Column, values: list[Any]) -> np.ndarray | None:
        """Where each split sends values that the rows may lack; None if the model refuses them."""
        cells = as_vector(self._cells(column))
        # A real value among them keeps the column's type.
        probes = pd.Series([*values, cells.dropna().iloc[0]])
        if cells.dtype == "category":
            known = cells.cat.categories
            new = [value for value in probes.dropna().unique() if value not in known]
            probes = probes.astype(cells.cat.add_categories(new).dtype)
        rows = self._first_row_with(column, np.zeros(len(probes), int))
        try:
            with warnings.catch_warnings(action="ignore"):
                return self._goes_left(with_column(rows, column.position, probes))[:-1]
        except Exception:  # a user's pipeline may refuse in any way
            return None

    def _cuts(
        self, column: Column, distinct: np.ndarray, left: np.ndarray, splits: np.ndarray
    ) -> dict[int, float]:
        """Bisect the gap where each split changes sides."""
        splits = np.array([s for s in splits if np.ptp(left[:, s].view(np.int8))], int)
        above = np.argmax(left[:, splits] != left[0, splits], axis=0)
        low, high = distinct[above - 1], distinct[above]
        is_text = isinstance(self._cells(column).dropna().iloc[0], str)
        if column.is_date or is_text or not len(splits):
            return dict(zip(splits.tolist(), high.tolist(), strict=True))
        lower, upper = low, high
        rows = self._first_row_with(column, np.zeros(len(splits), int))
        for _ in range(_HALVINGS):
            middle = lower / 2 + upper / 2
            sides = self._goes_left(with_column(rows, column.position, pd.Series(middle)))
            below = sides[np.arange(len(splits)), splits] == left[0, splits]
            lower, upper = np.where(below, middle, lower), np.where(below, upper, middle)
        shortened = map(_shortened, upper.tolist(), low.tolist(), high.tolist())
        return dict(zip(splits.tolist(), shortened, strict=True))

    def _first_row_with(self, column: Column, others: np.ndarray) -> Table:
        """Copies of the first row, each with another row's value in one column."""
        sources = np.zeros((len(others), self._table.shape[1]), int)
        sources[:, column.position] = others
        return take_cells(self._rows, sources)

    def _goes_left(self, rows: Table) -> np.ndarray:
        prepared, tree = self._prepare(rows.to_numpy() if self._is_array else rows), self._tree
        dense = prepared.toarray() if sparse.issparse(prepared) else as_frame(prepared)
        if dense.shape[1] != tree.n_features:
            raise ValueError(
                f"X has {dense.shape[1]} of the tree's features, but it was fitted on "
                f"{tree.n_features}."
            )
        z = np.asarray(dense, np.float32)[:, tree.feature[self.inner]]
        missing_left = tree.missing_go_to_left[self.inner].astype(bool)
        return np.where(np.isnan(z), missing_left, z <= tree.threshold[self.inner])


def _condition(
    column: Column, inside: np.ndarray, cut: float | None, if_missing: bool | None
) -> Condition:
    """The test that is true for the values ``inside``, which are in the order of their codes."""
    if inside.all() or not inside.any():
        return Condition(column, "is missing" if if_missing else "is not missing")
    if not column.has_levels:
        return Condition(column, "<" if inside[0] else ">=", cut, (), if_missing)
    others = column.pooled and bool(inside[-1])
    codes = tuple(np.flatnonzero(inside != others).tolist())
    return Condition(column, "not in" if others else "in", None, codes, if_missing)


def _shortened(boundary: float, low: float, high: float) -> float:
    """Trees compare in single precision, so a seventh digit is noise unless rows need it."""
    for digits in range(6, 17):
        short = float(f"{boundary:.{digits}g}")
        cut = math.nextafter(short, math.inf) if short < boundary else short
        if low < cut <= high:
            return cut
    return boundary if boundary > low else high
