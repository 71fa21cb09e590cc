"""Pictures of one grove, scorecard, outline or tree."""

import re
from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap

from greygrove._display import INDENT, effect_texts, printable
from greygrove._types import Label, Row, Table
from greygrove.columns import Column
from greygrove.fitted.base import BaseGrove
from greygrove.fitted.form import Form
from greygrove.fitted.printing import footnotes, labels
from greygrove.lines import Term
from greygrove.models import class_position
from greygrove.plots.theme import (
    BLUE,
    GREY,
    INK,
    ORANGE,
    as_written,
    axes,
    axes_for_rows,
    elided,
    in_order,
    rule_label,
    width_of,
)
from greygrove.rules import FALSE, TRUE, value_text
from greygrove.trees.rule_tree import Node, RuleTree

_BAND = re.compile(r"([^\w-]*)(-?\d+(?:,\d{3}\b)*(?:\.\d+)?)")
# Where a shape starts, turns and ends, across the Axes; and the most of a row's height it takes.
_LEFT, _START, _END, _RIGHT, _HEIGHT = 0.6, 0.67, 0.8, 0.87, 0.6
_LABEL_WIDTH = 50
_TREE_INDENT = 0.4


def plot_weights(grove: BaseGrove, *, target_class: Label = None, ax: Axes | None = None) -> Axes:
    """Each rule's weight where it is true and where it is false.

    Of three or more classes, all are drawn side by side unless one is named.
    """
    if grove.form_.class_names and target_class is None:
        return _all_classes(grove, ax)
    form = _one_output(grove, target_class)
    ax = axes_for_rows(ax, list(map(_label, form.terms)))
    places = np.arange(len(form.terms))
    if form.weights[:, FALSE].any():
        ax.barh(places - 0.18, form.weights[:, TRUE], 0.36, color=BLUE, label="if true")
        ax.barh(places + 0.18, form.weights[:, FALSE], 0.36, color=ORANGE, label="if false")
        _legend_above(ax)
    else:  # a scorecard
        ax.barh(places, form.weights[:, TRUE], 0.6, color=BLUE)
    ax.axvline(0, color=INK, lw=0.8)
    (start,) = effect_texts([form.intercept], scale=form.scale)
    ax.set_xlabel(f"weight, added to the intercept of {start}")
    return as_written(ax)


def plot_contributions(
    grove: BaseGrove, row: Row, *, target_class: Label = None, ax: Axes | None = None
) -> Axes:
    """One row's way from the intercept to its score, the largest step first."""
    form = _one_output(grove, target_class)
    values = form.encode(form.schema.one_row(row))
    (parts,) = form.contributions(values)
    order = [i for i in np.argsort(-np.abs(parts), kind="stable") if parts[i]]
    steps = parts[order]
    levels = float(form.intercept) + np.cumsum([0, *steps])
    answers = {"false": "no", "undecided": "undecided", "true": "yes"}
    rules = [form.terms[i] for i in order]
    said = ["" if form.is_outline else f": {answers[rule.answer(values[0])]}" for rule in rules]
    ax = axes_for_rows(ax, list(map(_label, rules, said)))
    colours = np.where(steps > 0, BLUE, ORANGE).tolist()
    bars = ax.barh(range(len(order)), steps, 0.6, left=levels[:-1], color=colours)
    backing = {"facecolor": "white", "edgecolor": "none", "pad": 1}
    labels = effect_texts(steps, sign=True, scale=(scale := 10 * form.scale))
    start, end = effect_texts(levels[[0, -1]], scale=scale)
    ax.bar_label(bars, labels, padding=3, fontsize="small", bbox=backing)
    ax.axvline(levels[0], color=GREY, linestyle="--", label=f"intercept {start}")
    ax.axvline(levels[-1], color=INK, lw=1, label=f"score {end}")
    margin = (np.ptp(levels) or 1) * 0.25  # a bar's axis would reach back to zero
    ax.set_xlim(levels.min() - margin, levels.max() + margin)
    ax.locator_params(axis="x", nbins=4)
    ax.set_xlabel("running total")
    _legend_above(ax)
    return as_written(ax)


def plot_steps(
    grove: BaseGrove,
    feature: str,
    *,
    X: Table | None = None,
    target_class: Label = None,
    ax: Axes | None = None,
) -> Axes:
    """What the rules on one feature alone add at each of its values.

    The range is that of the rows ``X``, or else of the cuts.
    """
    form = _one_output(grove, target_class)
    column = form.column(feature)
    effect = partial(form.main_effect, column)
    ax = axes(ax, 5, 3)
    if column.has_levels:
        codes = _in_reading_order(column)
        labels = [elided(printable(str(column.levels[code])), 24) for code in codes]
        ax.bar(range(len(codes)), effect(np.array(codes, float)), color=BLUE)
        turn = 90 if sum(map(width_of, labels)) > 24 else 0
        ax.set_xticks(range(len(codes)), list(map(in_order, labels)), rotation=turn)
    else:
        values = None if X is None else grove.schema_.encode(X, needed=[column])
        x, y = form.shape(column, values)
        shown = (x * 1000).astype("datetime64[ms]") if column.is_date else x
        ax.plot(shown, y, color=BLUE)
        if column.is_date:
            ax.tick_params(axis="x", rotation=30)
    ax.axhline(effect(np.array([np.nan]))[0], color=GREY, linestyle=":", label="if missing")
    ax.set_xlabel(elided(column.name))
    ax.set_ylabel("contribution")
    ax.legend()
    return as_written(ax)


def _in_reading_order(column: Column) -> list[int]:
    """Bands written as text, such as "<600", "600-999" and "1,000+", go by their numbers."""
    codes = list(range(len(column.levels)))
    if column.kind == "ordered" or not all(isinstance(level, str) for level in column.levels):
        return codes

    def start(code: int) -> tuple[float, bool]:
        band = _BAND.match(str(column.levels[code]))
        return (float(band[2].replace(",", "")), "<" not in band[1]) if band else (np.inf, True)

    return sorted(codes, key=start)


def _all_classes(grove: BaseGrove, ax: Axes | None) -> Axes:
    """Rules by classes, as a grid of colours."""
    form, names = grove.form_, [elided(str(name), 20) for name in grove.classes_]
    weights, top = form.weights[:, TRUE], form.scale or 1
    ax = axes_for_rows(ax, list(map(_label, form.terms)), max(7, 4 + 0.3 * min(len(names), 20)))
    colours = LinearSegmentedColormap.from_list("weights", [ORANGE, "white", BLUE])
    edges = (np.arange(count + 1) - 0.5 for count in weights.shape[::-1])
    grid = ax.pcolormesh(*edges, weights, cmap=colours, vmin=-top, vmax=top, edgecolors="white")
    ax.figure.colorbar(grid, ax=ax, label="weight if true")
    turn = 90 if len(names) * max(map(width_of, names)) > 30 else 0
    ax.set_xticks(range(len(names)), list(map(in_order, names)), rotation=turn)
    ax.set_xlabel("class")
    ax.grid(visible=False)
    return as_written(ax)


def _label(rule: Term, answer: str = "") -> str:
    return rule_label(f"{rule}{answer}", rule.columns, 46)


def _one_output(grove: BaseGrove, target_class: Label) -> Form:
    """The total that is drawn: of one class, if there are classes."""
    form = Form.of(grove)
    if not form.target.takes_labels:
        return form
    return form.for_class(class_position(grove.classes_, target_class))


def _legend_above(ax: Axes) -> None:
    ax.legend(ncols=2, loc="lower center", bbox_to_anchor=(0.5, 1), frameon=False)


def plot_outline(outline: BaseGrove, *, target_class: Label = None, ax: Axes | None = None) -> Axes:
    """The nested list, with the shape of each line beside it. All heights share one scale."""
    form = Form.of(outline)
    if not form.is_outline:
        raise ValueError("This is a grove, not an outline. Draw it with plot_weights.")
    if form.intercept.ndim:
        form = form.for_class(class_position(outline.classes_, target_class))
    weights = form.weights[:, TRUE]
    texts = list(map(_line_label, form.terms, labels(form)))
    lines = max((text.count("\n") + 1 for text in texts), default=1)
    ax = axes(ax, height=0.9 + max(0.5, 0.1 + 0.18 * lines) * len(weights))
    heights = weights / (np.abs(weights).max(initial=0) or 1) * _HEIGHT
    plain: dict[str, Any] = {"va": "center", "color": INK}
    ax.text(0, 0, "start", **plain)
    ax.text(1, 0, f"{float(form.intercept):g}", ha="right", **plain)
    for row, (line, label) in enumerate(zip(form.terms, texts, strict=True), 1):
        weight, height, test = weights[row - 1], heights[row - 1], line.tests[-1]
        ax.text(0, row, label, **plain)
        ax.text(1, row, f"{weight:+g}", ha="right", **plain)
        ax.axhline(row - 0.5, color="#e6e6e6", lw=0.8)
        is_slope = not test.is_step
        turns = [_START, _END] if is_slope else [(_START + _END) / 2] * 2
        zero, colour = row - 0.08 + height / 2, BLUE if weight > 0 else ORANGE
        x, y = [_LEFT, *turns, _RIGHT], [zero, zero, zero - height, zero - height]
        ax.fill_between(x, zero, y, color=colour, alpha=0.25, lw=0)
        ax.plot(x, y, color=colour if weight else GREY, lw=1.5)
        ends = [value_text(test.column, k) for k in test.breakpoints] if is_slope else []
        for at, text in zip((_START, _END), ends or ("no", "yes"), strict=True):
            ax.text(at, row + 0.36, text[:10], ha="center", fontsize="x-small", **plain)
    ax.text(0, len(weights) + 0.85, footnotes(form)[0], style="italic", **plain)
    ax.set(xlim=(0, 1), ylim=(len(weights) + 1.1, -0.4))
    ax.set_axis_off()
    return as_written(ax)


def _line_label(line: Term, text: str) -> str:
    bare = text.lstrip(INDENT)
    indent = text[: len(text) - len(bare)]
    wrapped = rule_label(bare, [line.tests[-1].column], _LABEL_WIDTH - len(indent) // 2)
    return indent + wrapped.replace("\n", f"\n{indent}")


def plot_tree(
    tree: RuleTree, *, row: Row | None = None, max_depth: int | None = None, ax: Axes | None = None
) -> Axes:
    """The tree as an indented list, ``max_depth`` splits deep, with the path of ``row`` marked."""
    on_path = set() if row is None else set(map(id, tree.visited(row)))
    nodes = [
        (n, len(path)) for n, path in tree.walk() if max_depth is None or len(path) <= max_depth
    ]
    labels = [_node_label(tree, node, depth == max_depth) for node, depth in nodes]
    # Both axes are in inches. A line for each node keeps the figure narrow enough for a phone.
    heights = np.array([0.13 + 0.15 * (label.count("\n") + 1) for label in labels])
    middles = dict(zip((id(n) for n, _ in nodes), heights.cumsum() - heights / 2, strict=True))
    width = max(
        _TREE_INDENT * depth + 0.3 + 0.075 * max(map(width_of, label.split("\n")))
        for (_, depth), label in zip(nodes, labels, strict=True)
    )
    ax = axes(ax, width + 0.1, heights.sum() + 0.1)
    for (node, depth), label in zip(nodes, labels, strict=True):
        x, y, marked = _TREE_INDENT * depth, middles[id(node)], id(node) in on_path
        children = () if depth == max_depth else node.children
        for child, answer in zip(children, ("yes", "no"), strict=False):
            taken, to, stem = id(child) in on_path, middles[id(child)], x + 0.06
            style = {"color": BLUE, "lw": 2.5} if taken else {"color": GREY, "lw": 1}
            ax.plot([stem, stem, x + _TREE_INDENT], [y, to, to], **style, zorder=1 + taken)
            ax.text(stem + 0.05, to - 0.02, answer, fontsize=8, va="bottom", color=INK)
        box = {"boxstyle": "round", "fc": "white" if children else "#eeeeee"}
        edge = {"ec": BLUE, "lw": 2} if marked else {"ec": GREY, "lw": 0.8}
        ax.text(x, y, label, va="center", fontsize=9, color=INK, bbox=box | edge)
    ax.set(xlim=(-0.08, width - 0.08), ylim=(heights.sum(), 0))
    ax.set_axis_off()
    return as_written(ax)


def _node_label(tree: RuleTree, node: Node, is_deepest: bool) -> str:
    if node.condition is not None and not is_deepest:
        return rule_label(str(node.condition), [node.condition.column], 30)
    more = "" if node.condition is None else ", continues"
    rows = f"{node.n_rows:,} {'row' if node.n_rows == 1 else 'rows'}"
    return f"{elided(tree.prediction_text(node.prediction), 22)} ({rows}{more})"
