"""A decision tree whose tests are conditions on the user's own columns."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

import greygrove
from greygrove._display import effect_texts, html_table, text_table
from greygrove._types import Label, Row, Table
from greygrove.columns import Column, Schema
from greygrove.fitted.sql import Writer, to_sql
from greygrove.rules import FALSE, TRUE, Condition, Rule

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass
class Node:
    """A prediction and the rows that reach it; an inner node has a condition and two children."""

    prediction: Any  # a number or a class
    n_rows: int
    confidence: float | None = None
    condition: Condition | None = None
    children: tuple["Node", ...] = ()


class RuleTree:
    """A tree to read, follow and draw. A row that a condition leaves undecided stops there.

    Attributes
    ----------
    explains : str or None
        For a surrogate of a classifier, the class and the scale, in words.
    """

    explains: str | None = None
    # The names of columns that had no blank, for which ``rules_`` says apart where one goes.
    without_blanks: frozenset[str] = frozenset()

    def __init__(self, schema: Schema, root: Node, explains: str | None = None) -> None:
        self.root, self.explains = root, explains
        inner = [(node, node.condition) for node, _ in self.walk() if node.condition is not None]
        self.schema, moved = schema.cut_down(condition for _, condition in inner)
        for node, condition in inner:
            node.condition = moved[condition]

    def walk(self) -> Iterator[tuple[Node, tuple[Condition, ...]]]:
        """Every node with the conditions that lead to it, the true branch first."""
        waiting: list[tuple[Node, tuple[Condition, ...]]] = [(self.root, ())]
        while waiting:
            node, path = waiting.pop()
            yield node, path
            if node.condition is not None:
                yes, no = node.children
                waiting += [(no, (*path, node.condition.negated())), (yes, (*path, node.condition))]

    @property
    def n_rules(self) -> int:
        """The number of splits, which is how the talk counts a tree's rules."""
        return sum(node.condition is not None for node, _ in self.walk())

    @property
    def rules_(self) -> pd.DataFrame:
        """The leaves as a table of each one's ``rule``, prediction and share of the rows.

        For a tree that was read from rows without blanks, ``may_be_blank`` names the features
        whose conditions a blank meets.
        """
        rows = [
            {
                "rule": str(Rule.of(map(self.worded, path))),
                "prediction": node.prediction,
                "confidence": node.confidence,
                "rows": node.n_rows,
                "support": node.n_rows / self.root.n_rows,
                "may_be_blank": self._may_be_blank(path),
            }
            for node, path in self.walk()
            if node.condition is None
        ]
        return pd.DataFrame(rows).dropna(axis=1, how="all")

    def worded(self, condition: Condition) -> Condition:
        """A condition as it is printed, which is silent on blanks if its column had none."""
        if condition.column.name in self.without_blanks:
            return replace(condition, if_missing=None)
        return condition

    def sentences(self) -> list[str]:
        """Each leaf as a sentence, those with the most support first."""
        leaves = self.rules_.sort_values("support", ascending=False, kind="stable")
        return [
            f"If {leaf.rule}, then {self.prediction_text(leaf.prediction)} "
            f"({leaf.rows:,} of {self.root.n_rows:,} rows)."
            for leaf in leaves.itertuples()
        ]

    def predict(self, X: Table) -> np.ndarray:
        """The number or class of the node where each row ends. ``X`` needs the tested columns."""
        values = self._encode(X)
        predictions = np.empty(len(values), object)
        for node, rows in self._visits(values):
            predictions[rows] = node.prediction
        return np.array(predictions.tolist())

    def path(self, row: Row) -> pd.DataFrame:
        """Each ``condition`` that a row meets, with its ``value`` and the ``prediction`` so far.

        The row is a Series, a dict, a flat array or a table of one row.
        """
        person = self.schema.one_row(row)
        places = self.schema.places(person, needed=self._columns())
        steps = []
        for node, child in pairwise(self.visited(person)):
            assert node.condition is not None
            met = node.condition if child is node.children[0] else node.condition.negated()
            value = person.iloc[0, places[met.column]]
            text = str(met if pd.isna(value) else self.worded(met))
            steps.append((text, value, child.prediction, child.n_rows))
        return pd.DataFrame(steps, columns=["condition", "value", "prediction", "rows"])

    def visited(self, row: Row) -> list[Node]:
        """The nodes that one person passes, from the root."""
        return [node for node, _ in self._visits(self._encode(self.schema.one_row(row)))]

    def plot(
        self, *, row: Row | None = None, max_depth: int | None = None, ax: "Axes | None" = None
    ) -> "Axes":
        """Draw the tree, as :func:`~greygrove.plots.plot_tree` does."""
        return greygrove.plots.plot_tree(self, row=row, max_depth=max_depth, ax=ax)

    def to_sql(self, *, dialect: str | None = None) -> str:
        """One SQL expression that equals :meth:`predict`, in a :doc:`dialect </shipping>`."""
        return to_sql(self._sql, self.schema, dialect)

    def _sql(self, writer: Writer) -> str:
        value = writer.literal if self.root.confidence is None else writer.label
        # A row stops at its deepest true path, so children go before their parents.
        below = reversed(list(self.walk())[1:])
        branches = [(writer.predicate(*path), value(node.prediction)) for node, path in below]
        return writer.first(branches, value(self.root.prediction))

    def prediction_text(self, prediction: Label | float) -> str:
        """A class as it is, and a number with the decimals that tell this tree's leaves apart."""
        if self.root.confidence is not None:
            return str(prediction)
        return effect_texts(np.array([prediction]), scale=self._spread)[0]

    def count_rows(self, X: Table) -> None:
        """Set each node's ``n_rows`` to the rows of ``X`` that reach it."""
        reached = {id(node): len(rows) for node, rows in self._visits(self._encode(X))}
        for node, _ in self.walk():
            node.n_rows = reached.get(id(node), 0)

    @cached_property
    def _spread(self) -> float:
        return float(np.ptp([node.prediction for node, _ in self.walk()]))

    @property
    def _notes(self) -> list[str]:
        return [f"{self.explains} = prediction"] if self.explains else []

    def _may_be_blank(self, path: tuple[Condition, ...]) -> str | None:
        if not self.without_blanks:
            return None
        barred = {condition.column.name for condition in path if not condition.if_missing}
        return ", ".join(sorted({c.column.name for c in path} & self.without_blanks - barred))

    def _columns(self) -> set[Column]:
        return {node.condition.column for node, _ in self.walk() if node.condition is not None}

    def _encode(self, X: Table) -> np.ndarray:
        return self.schema.encode(X, needed=self._columns())

    def _for_reading(self) -> pd.DataFrame:
        return self.rules_.assign(prediction=lambda t: t["prediction"].map(self.prediction_text))

    def _visits(self, values: np.ndarray) -> Iterator[tuple[Node, np.ndarray]]:
        waiting = [(self.root, np.arange(len(values)))]
        while waiting:
            node, rows = waiting.pop()
            yield node, rows
            if node.condition is not None:
                truth = node.condition.truth_of(values[rows, node.condition.column.position])
                sides = zip(node.children, (rows[truth == TRUE], rows[truth == FALSE]), strict=True)
                waiting += [(child, part) for child, part in sides if len(part)]

    def __repr__(self) -> str:
        return text_table(self._for_reading(), notes=self._notes)

    def _repr_html_(self) -> str:
        return html_table(self._for_reading(), notes=self._notes)
