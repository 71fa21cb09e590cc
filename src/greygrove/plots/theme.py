"""One colour-blind-safe theme, and labels that show users' text in any script."""

import re
import unicodedata
import warnings
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache
from itertools import accumulate

import matplotlib.pyplot as plt
import seaborn as sns
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.text import Text

from greygrove._display import left_to_right, printable
from greygrove.columns import Column

_PALETTE = sns.color_palette("colorblind").as_hex()
BLUE, ORANGE, GREEN, RED, PURPLE, BROWN, PINK, GREY, YELLOW, SKY = _PALETTE
INK = "#222222"

_METHODS = {
    INK: ("outline",),
    ORANGE: ("published grove", "RT", "xgboost", "XGBoost"),
    BLUE: ("refined grove", "scorecard", "greygrove"),
    GREEN: ("two conditions", "RF", "forest", "16 refined rules"),
    PURPLE: ("surrogate tree", "CART", "tree", "LightGBM", "BN"),
    RED: ("representative trees", "representative tree", "prediction", "SMO", "svm", "MARS"),
    BROWN: ("FIGS", "HistGradientBoosting", "terminal_nodes"),
    SKY: ("MLP", "network", "RuleFit", "splitting_variables"),
    PINK: ("EBM", "weighted_splitting_variables"),
    YELLOW: ("linear",),
}
_COLOURS = {name: colour for colour, names in _METHODS.items() for name in names}
_LONGEST_NAME = 40
_LEVELS = re.compile(r"(?<= in \{)[^{}]+(?=\})")


def colour_of(method: str) -> str:
    """The colour that a method has throughout the book; grey for controls."""
    return _COLOURS.get(method, GREY)


def palette(methods: Iterable[str]) -> dict[str, str]:
    """The methods' colours, for seaborn."""
    return {method: colour_of(method) for method in methods}


def use_theme() -> None:
    """Apply the book's style to all later figures."""
    sns.set_theme(
        style="whitegrid",
        palette="colorblind",
        font="DejaVu Sans",
        font_scale=0.85,
        rc={
            "figure.figsize": (7, 3.8),
            "figure.constrained_layout.use": True,
            "grid.color": "#e6e6e6",
            "axes.spines.top": False,
            "axes.spines.right": False,
            "lines.markersize": 5,
        },
    )


def axes(ax: Axes | None, width: float = 7, height: float = 3.8) -> Axes:
    """The given Axes, or new ones of this size."""
    return plt.subplots(figsize=(width, height), layout="constrained")[1] if ax is None else ax


def axes_for_rows(ax: Axes | None, labels: list[str], width: float = 7) -> Axes:
    """Axes with a row for each label from the top down, as tall as the longest needs."""
    lines = max((label.count("\n") + 1 for label in labels), default=1)
    ax = axes(ax, width, 1.3 + len(labels) * max(0.34, 0.08 + 0.17 * lines))
    label_rows(ax, labels)
    return ax


def label_rows(ax: Axes, labels: Iterable[str]) -> None:
    """Name bars from the top down with users' text, in which ``$`` must not start a formula."""
    wrapped = [in_order(text if "\n" in text else rule_label(text, (), 52)) for text in labels]
    ax.set_yticks(range(len(wrapped)), wrapped, parse_math=False)
    ax.set_ylim(max(len(wrapped), 1) - 0.4, -0.6)
    ax.grid(visible=False, axis="y")


def rules_axis(ax: Axes, label: str = "rules") -> None:
    """A logarithmic x axis with plain numbers."""
    ax.set_xscale("log", base=2)
    ax.xaxis.set_major_formatter("{x:,.0f}")
    ax.set_xlabel(f"{label} (log scale)")


def width_of(text: str) -> int:
    """In Latin letters, of which a Chinese one takes two."""
    return sum(1 + (unicodedata.east_asian_width(letter) in "WF") for letter in text)


def elided(text: str, most: int = _LONGEST_NAME) -> str:
    """Without its middle, since names that are alike differ at one of their ends."""
    if width_of(text) <= most:
        return text
    keep = (most - 1) * len(text) // width_of(text) // 2
    return f"{text[:keep]}…{text[-keep:]}"


def rule_label(text: str, columns: Iterable[Column], width: int) -> str:
    """A rule on several lines. Long names and lists of levels are shortened, and never a cut."""
    for name in sorted((column.name for column in columns), key=len, reverse=True):
        text = text.replace(name, elided(name))
    text = _LEVELS.sub(lambda listed: _first_levels(listed[0].split(", ")), text)
    return "\n".join(_lines(printable(text), width))


def as_written(ax: Axes) -> Axes:
    """Keep every text from becoming a formula, running backwards, or lacking its letters."""
    labels = [*ax.texts, ax.xaxis.label, ax.yaxis.label, ax.title]
    for text in [*labels, *ax.get_xticklabels(), *ax.get_yticklabels()]:
        text.set_parse_math(False)
        _add_fonts(text)
    for text in labels:
        text.set_text(in_order(text.get_text()))
    return ax


def in_order(text: str) -> str:
    """Each line from left to right."""
    return "\n".join(map(left_to_right, text.split("\n")))


def _first_levels(levels: list[str]) -> str:
    widths = accumulate(width_of(level) + 2 for level in levels)
    count = max(1, sum(width <= 2 * _LONGEST_NAME for width in widths))
    shown = ", ".join(map(elided, levels[:count]))
    return shown if count == len(levels) else f"{shown}, and {len(levels) - count} more"


def _lines(text: str, width: int) -> Iterator[str]:
    """Unlike textwrap, this counts wide letters, and keeps a sign together with its cut."""
    line = ""
    for word in re.split(r"(?<![<>=]) ", text):
        parts = [word]
        if width_of(word) > width and " " not in word:
            step = width * len(word) // width_of(word)
            parts = [word[at : at + step] for at in range(0, len(word), step)]
        for part in parts:
            if line and width_of(line + part) > width:
                yield line.rstrip(" ")
                line = ""
            line += part + " "
    yield line.rstrip(" ")


def _add_fonts(text: Text) -> None:
    own = font_manager.get_font(font_manager.findfont(text.get_fontproperties()))
    letters = (c for c in text.get_text() if c.isprintable() and not own.get_char_index(ord(c)))
    others = dict.fromkeys(map(_family_with, letters))
    if None in others:
        warnings.warn(
            "No installed font has some letters of the names, so the figure shows boxes. Install "
            "one such as Noto Sans CJK, or use report(), whose text the browser sets.",
            stacklevel=4,
        )
    if others:
        text.set_fontfamily([*text.get_fontfamily(), *filter(None, others)])


@cache
def _family_with(letter: str) -> str | None:
    for path in _font_files():
        with suppress(OSError, RuntimeError):  # a file that is no font, or has only pictures
            font = font_manager.get_font(path)
            if font.get_char_index(ord(letter)) and font.scalable:
                font_manager.fontManager.addfont(path)  # it may be newer than matplotlib's list
                return font.family_name
    return None


@cache
def _font_files() -> list[str]:
    """Sans-serif ones first, and without the one that has a box for every letter."""
    files = [path for path in font_manager.findSystemFonts() if "LastResort" not in path]
    return sorted(files, key=lambda path: ("Sans" not in path, "Regular" not in path, path))
