"""Figures. Each function draws on ``ax``, or else in a new figure, and returns the Axes.

``target_class`` is the class whose score is drawn, by default the second of two. A ``row`` is a
Series, a dict, a flat array or a table of one row.
"""

from greygrove.plots.fidelity import plot_explanation, plot_tradeoff
from greygrove.plots.models import (
    plot_contributions,
    plot_outline,
    plot_steps,
    plot_tree,
    plot_weights,
)
from greygrove.plots.theme import colour_of, use_theme

__all__ = [
    "colour_of",
    "plot_contributions",
    "plot_explanation",
    "plot_outline",
    "plot_steps",
    "plot_tradeoff",
    "plot_tree",
    "plot_weights",
    "use_theme",
]
