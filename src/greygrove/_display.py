"""Tables for a terminal, a page or a spreadsheet, in which users' text stays text."""

import json
import re
from collections.abc import Callable, Iterable
from html import escape

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from pandas.api.types import is_float_dtype, is_numeric_dtype

# A page would collapse ordinary spaces.
INDENT = "\N{NO-BREAK SPACE}" * 4
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")
_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
_FIGURE = re.compile(r"[-+<]?\d[-+\d.,e]*%?")
_PLAIN_NUMBER = re.compile(r"[+-][\d.,]*(\d[eE][+-]?\d+)?%?")
_LETTERS = "[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]+"
_RIGHT_TO_LEFT = re.compile(rf"{_LETTERS}([\s_\u200c-]+{_LETTERS})*")
_IN_QUOTES = rf"(?<=(?<!\w)')[^']*?{_LETTERS}[^']*(?='(?!\w))"
_MAX_LISTED = 50
_ROUNDING = 1e-12
_MAX_DIGITS = 15


def printable(text: str) -> str:
    """Text with its control characters spelled out, so that it cannot steer a terminal."""
    return _CONTROL.sub(lambda match: repr(match[0])[1:-1], text)


def left_to_right(text: str) -> str:
    """Text in which a Hebrew or Arabic word cannot turn round the signs and numbers beside it."""
    marked = _RIGHT_TO_LEFT.sub("\\g<0>\N{LEFT-TO-RIGHT MARK}", text)
    return text if marked == text else f"\N{LEFT-TO-RIGHT MARK}{marked}"


def isolating(names: Iterable[object]) -> Callable[[str], str]:
    """What prepares text for a page: each name in it reads as typed, in its own direction."""
    typed: dict[str, str] = {}
    for name in map(str, names):
        if _RIGHT_TO_LEFT.search(name) or not name.isprintable():
            spellings = name, repr(name)[1:-1], json.dumps(name, ensure_ascii=False)[1:-1]
            typed |= dict.fromkeys(filter(str.strip, spellings), name)
    known = map(re.escape, sorted(typed, key=len, reverse=True))
    pattern = re.compile(f"({'|'.join([_IN_QUOTES, *known])})")

    def isolated(name: str) -> str:
        name = re.sub(r"\r?\n|\t", " ", typed.get(name, name).replace(r"\u200c", "\u200c"))
        if not _RIGHT_TO_LEFT.search(name):
            return printable(name)
        return f"\N{FIRST STRONG ISOLATE}{printable(name)}\N{POP DIRECTIONAL ISOLATE}"

    def prepared(text: str) -> str:
        parts = enumerate(pattern.split(text))
        return "".join(isolated(p) if i % 2 else left_to_right(printable(p)) for i, p in parts)

    return prepared


def listed(names: Iterable[str], remarks: Iterable[str] | None = None) -> str:
    """Names in quotes, as many as one would read, each with any remark in brackets."""
    quoted = [repr(name) for name in names]
    if remarks is not None:
        quoted = [f"{name} ({remark})" for name, remark in zip(quoted, remarks, strict=True)]
    if len(quoted) > _MAX_LISTED:
        return f"{', '.join(quoted[:_MAX_LISTED])} and {len(quoted) - _MAX_LISTED:,} more"
    return ", ".join(quoted)


def decimals_for(values: ArrayLike) -> int:
    """Enough decimals to show the largest of the values with four digits."""
    largest = np.nanmax(np.abs(np.asarray(values, float)), initial=0)
    return max(0, 3 - int(np.floor(np.log10(largest)))) if 0 < largest < np.inf else 3


def shortened(x: float, marks: ArrayLike) -> float:
    """A long number with four digits or two decimals, and more to stay on its side of each mark."""
    if float(f"{x:.7g}") == x:  # as somebody typed it
        return x
    marks = np.asarray(marks, float)
    rounded = (round(x, max(2, decimals_for([x])) + more) for more in range(_MAX_DIGITS))
    short = (y for y in rounded if np.array_equal(np.sign(y - marks), np.sign(x - marks)))
    return next(short, x)


def effect_texts(values: ArrayLike, *, sign: bool = False, scale: float | None = None) -> list[str]:
    """Numbers with the decimals that give ``scale``, by default the largest of them, four digits.

    One that is too small for those gets digits of its own: only rounding error prints as zero.
    """
    numbers = np.asarray(values, float).ravel()
    if scale is None:
        scale = np.abs(numbers[np.isfinite(numbers)]).max(initial=0)
    decimals = decimals_for([scale])
    return [_number_text(n, decimals, _ROUNDING * scale, "+" if sign else "") for n in numbers]


def _number_text(number: float, decimals: int, noise: float, sign: str = "") -> str:
    if abs(number) <= noise:
        return f"{0:{sign}.{decimals if decimals <= _MAX_DIGITS else 0}f}"
    if decimals > _MAX_DIGITS or abs(number) >= 10**_MAX_DIGITS:
        return f"{number:{sign}.4g}"
    return f"{number:{sign}.2g}" if abs(number) < 10**-decimals else f"{number:{sign}.{decimals}f}"


def text_table(table: pd.DataFrame, *, left: int = 1, notes: Iterable[str] = ()) -> str:
    """Aligned columns: text among the first ``left`` to the left, all others to the right."""
    columns = []
    for place, (name, cells) in enumerate(_formatted(table).items()):
        texts = [printable(str(cell)) for cell in (name, *cells)]
        is_left = place < left and not is_numeric_dtype(table.iloc[:, place])
        align = str.ljust if is_left else str.rjust
        columns.append([align(text, max(map(len, texts))) for text in texts])
    lines = ("  ".join(row).rstrip() for row in zip(*columns, strict=True))
    return "\n".join([*lines, *map(printable, notes)])


def html_table(
    table: pd.DataFrame, *, notes: Iterable[str] = (), names: Iterable[object] = ()
) -> str:
    """An escaped table, which Jupyter's maths renderer leaves alone. See :func:`isolating`."""
    columns, prepared = [], isolating(names)
    for name, column in _formatted(table).items():
        texts = [str(cell) for cell in column]
        side = "right" if all(map(_FIGURE.fullmatch, filter(None, texts))) else "left"
        style = f'style="text-align: {side}"'
        cells = [f"<td {style}>{escape(prepared(text))}</td>" for text in texts]
        columns.append([f"<th {style}>{escape(str(name))}</th>", *cells])
    head, *body = (f"<tr>{''.join(row)}</tr>\n" for row in zip(*columns, strict=True))
    return (
        '<table class="dataframe tex2jax_ignore mathjax_ignore">'
        f"<thead>{head}</thead><tbody>{''.join(body)}</tbody></table>"
    ) + "".join(f'<p class="mathjax_ignore">{escape(prepared(n))}</p>' for n in notes)


def spreadsheet_csv(table: pd.DataFrame, *, sep: str = ",", decimal: str = ".") -> str:
    """CSV in which text that a spreadsheet would run as a formula starts with an apostrophe."""
    safe = table.rename(columns=_defused)
    for place, dtype in enumerate(safe.dtypes):
        if not is_numeric_dtype(dtype):
            safe.isetitem(place, safe.iloc[:, place].astype(object).map(_defused))
    return safe.to_csv(index=False, sep=sep, decimal=decimal, lineterminator="\r\n")


def _defused(cell: object) -> object:
    risky = isinstance(cell, str) and _FORMULA.match(cell) and not _PLAIN_NUMBER.fullmatch(cell)
    return f"'{cell}" if risky else cell


def _formatted(table: pd.DataFrame) -> pd.DataFrame:
    floats = [name for name, dtype in table.dtypes.items() if is_float_dtype(dtype)]
    shown = table.astype(object).where(table.notna(), "")
    for name in floats:
        shown[name] = ["" if pd.isna(v) else _number_text(v, 3, _ROUNDING) for v in table[name]]
    return shown
