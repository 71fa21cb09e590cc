"""Pictures of how faithful a copy is: rules against upsilon, and an audit."""

from functools import partial
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from greygrove.fitted.audit import Audit
from greygrove.plots.theme import (
    BLUE,
    GREY,
    INK,
    RED,
    as_written,
    axes,
    colour_of,
    elided,
    label_rows,
    rules_axis,
)

_MAX_GROUP_ROWS = 24


def plot_tradeoff(
    tradeoff: pd.DataFrame, *, label: str, color: str | None = None, ax: Axes | None = None
) -> Axes:
    """A trade-off table of any method: training rows dashed if there are held-out ones.

    The table has ``rules``, ``upsilon`` and perhaps ``upsilon_test``. ``label`` names the method,
    whose colour is by default the theme's for that name.
    """
    ax, color = axes(ax), color or colour_of(label)
    rules, held_out = tradeoff["rules"].clip(lower=1), "upsilon_test" in tradeoff
    style: dict[str, Any] = {"linestyle": "--", "markerfacecolor": "white"} if held_out else {}
    curve = partial(ax.plot, rules, marker="o", color=color)
    curve(tradeoff["upsilon"], label=f"{label}, training", **style)
    if held_out:
        curve(tradeoff["upsilon_test"], label=f"{label}, held out")
    rules_axis(ax)
    ax.set_ylabel("upsilon")
    ax.legend()
    return ax


def plot_explanation(explanation: Any, *, ax: Axes | None = None) -> Axes:
    """The trade-off, with a 95% interval and the additive ceiling if there are held-out rows."""
    grove = explanation.grove(explanation.tradeoff["size"].iloc[0])
    if grove.form_.is_outline:
        label = "outline"
    elif grove.method == "boosting":
        label = "published grove"
    else:
        label = "two conditions" if grove.max_conditions == 2 else "refined grove"
    ax = plot_tradeoff(explanation.tradeoff, label=label, ax=ax)
    held_out = explanation.tradeoff.get("upsilon_test")
    if held_out is not None and held_out.notna().all():
        band = explanation.intervals()
        rules = band["rules"].clip(lower=1)
        ax.fill_between(rules, band["low"], band["high"], color=colour_of(label), alpha=0.15, lw=0)
    if explanation.ceiling is not None:
        ax.axhline(explanation.ceiling, color=GREY, linestyle=":", lw=2, label="additive ceiling")
        ax.legend()
    return ax


def plot_audit(audit: Audit, ax: Axes | None = None) -> Axes:
    """A panel each for the features, the groups and the skill; on ``ax``, only the first."""
    features = audit.ranked_features()
    if ax is not None:
        return _features(features, ax)
    layout, heights = ["FF"], [len(features) + 1]
    if len(groups := audit.groups.head(_MAX_GROUP_ROWS)):
        layout.append("MA")
        heights.append(len(groups) + 1)
    if audit.skill is not None:
        layout.append("SS")
        heights.append(2)
    size = (7, 0.8 * len(layout) + 0.25 * sum(heights))
    _, panels = plt.subplot_mosaic(
        ";".join(layout), height_ratios=heights, figsize=size, layout="constrained"
    )
    if len(groups):
        _groups(groups, len(audit.groups), panels["M"], panels["A"])
    if audit.skill is not None:
        _compare(audit.skill.to_frame("skill").T, "lost", panels["S"])
        label_rows(panels["S"], ["skill"])
        panels["S"].set_title("Against the true outcomes", loc="left")
        panels["S"].set_xlabel("R² or Brier skill, and what is lost (diamond)")
    return _features(features, panels["F"])


def _features(features: pd.DataFrame, ax: Axes) -> Axes:
    _compare(features, "missed", ax)
    label_rows(ax, map(elided, features.index))
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    ax.set_xlabel("share of the model's variance")
    ax.set_title("Columns", loc="left")
    ax.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=3, frameon=False, borderpad=0)
    return as_written(ax)


def _groups(groups: pd.DataFrame, n_groups: int, means: Axes, adds: Axes) -> None:
    places = np.arange(len(groups))
    means.hlines(places, groups["model"], groups["copy"], color=INK, lw=0.8)
    means.plot(groups["model"], places, "s", color=GREY, markersize=8)
    means.plot(groups["copy"], places, "o", color=BLUE)
    labels = []
    for feature, group, *label in groups.index:
        text = group if f" {feature} " in f" {group}" else f"{feature}: {group}"
        labels.append(", class ".join(elided(str(part)) for part in [text, *label]))
    label_rows(means, labels)
    shown = "" if len(groups) == n_groups else f" ({len(groups)} of {n_groups})"
    means.set_title(f"Protected groups{shown}", loc="left")
    means.set_xlabel("mean output")
    _with_interval(groups, "adds", adds)
    label_rows(adds, [""] * len(groups))
    adds.axvline(0, color=INK, lw=0.8)
    adds.locator_params(axis="x", nbins=4)
    adds.set_xlabel("what the column itself adds")
    as_written(means)


def _compare(table: pd.DataFrame, gap: str, ax: Axes) -> None:
    places = np.arange(len(table))
    ax.barh(places - 0.19, table["model"], 0.38, color=GREY, label="model")
    ax.barh(places + 0.19, table["copy"], 0.38, color=BLUE, label="copy")
    _with_interval(table, gap, ax)


def _with_interval(table: pd.DataFrame, name: str, ax: Axes) -> None:
    places = np.arange(len(table))
    ax.hlines(places, table["low"], table["high"], color=RED)
    ax.plot(table[name], places, "D", color=RED, markersize=4, label=name, clip_on=False)
