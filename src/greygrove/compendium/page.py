"""What a notebook calls to put computed text, tables and figures on its page."""

import base64
import inspect
import io
import re
import textwrap
import warnings
from collections.abc import Callable, Iterable
from html import escape
from pathlib import Path
from typing import Any, NoReturn, SupportsFloat

import matplotlib.pyplot as plt
import pandas as pd
from IPython import get_ipython
from IPython.display import DisplayHandle, display

from greygrove._display import html_table
from greygrove._paths import ROOT
from greygrove.compendium import INSTALL, BuildOptions, edition
from greygrove.plots import use_theme

_DOTS_PER_INCH = 150
_PIXELS_PER_INCH = 100
# The book and its downloads leave out an output with this metadata.
_LIVE = {"greygrove": {"live": True}}
_LAB_STYLE = Path(__file__).with_name("lab") / "custom.css"


class Header:
    """The edition and the page's warnings, shown below the cell that first imports this module."""

    def __init__(self) -> None:
        self._cell: str | None = None
        self._handle: DisplayHandle | None = None
        self._warnings: dict[str, str] = {}

    def after_cell(self, result: Any) -> None:
        """Start afresh whenever that cell runs, although the import itself happens only once."""
        cell = result.info.cell_id or result.info.raw_cell
        if self._cell in (None, cell):
            self._cell, self._handle, self._warnings = cell, DisplayHandle(), {}
            self._handle.display(self._content(), raw=True, metadata=_LIVE)
            live(f"<style>{_LAB_STYLE.read_text('utf-8')}</style>")

    def warn(self, topic: str, warning: str) -> None:
        """Set the warning on a topic. An empty one withdraws it."""
        before, self._warnings[topic] = self._warnings.get(topic, ""), warning
        if self._handle and warning != before:
            self._handle.update(self._content(), raw=True, metadata=_LIVE)

    def _content(self) -> dict[str, str]:
        lines = [*self._warnings.values(), f"*This notebook ran with {edition(ROOT)}. {INSTALL}*"]
        return {"text/markdown": "\n\n".join(filter(None, lines))}


use_theme()
header = Header()
if _shell := get_ipython():
    _shell.events.register("post_run_cell", header.after_cell)


def say(text: str, **fact: Any) -> None:
    """Markdown with computed numbers.

    ``fact`` is kept with it, for the pages that quote others. Its ``style`` is a class in the book.
    """
    metadata = {"greygrove": fact} if fact else {}
    display({"text/markdown": textwrap.dedent(text).strip()}, raw=True, metadata=metadata)


def number(name: str, value: Any, style: str = "") -> str:
    """A value for computed text. A summary quotes it by its name, and links to this very place."""
    shown = format(value, style)
    anchor = re.sub("[^a-z0-9]+", "-", f"number {name}".lower()).strip("-")
    kept = float(value) if isinstance(value, SupportsFloat) else shown
    say("", live=True, number={"name": name, "shown": shown, "value": kept, "label": anchor})
    return f"[{shown}](#{anchor})"


def stop(reason: str) -> NoReturn:
    """End the page with a warning. Papermill takes this exit for a clean end."""
    say(f"> **Warning**\n>\n> {reason}", stopped={"reason": reason})
    # Only an error ends "Run All", and JupyterLab would show it in red.
    live('<style class="stop">.jp-OutputArea-child:has(.stop) ~ * { display: none }</style>')
    warnings.filterwarnings("ignore", "To exit: use")
    raise SystemExit(0)


def source(*shared: Callable[..., Any]) -> None:
    """The code of functions that several notebooks share."""
    code = "\n\n".join(map(inspect.getsource, shared))
    say(f"```python\n{code}```", style="source")


def plain(*sentences: str) -> None:
    """A paragraph of text that may come from a user, and so must not be read as markup."""
    html(f"<p>{escape(' '.join(sentences))}</p>")


def html(markup: str) -> None:
    """HTML as it is."""
    display({"text/html": markup}, raw=True)


def live(markup: str) -> None:
    """HTML that serves only a running notebook."""
    display({"text/html": markup}, raw=True, metadata=_LIVE)


def download(text: str, name: str, words: str) -> None:
    """A link that saves ``text`` as a file."""
    content = base64.b64encode(text.encode()).decode()
    address = f"data:application/octet-stream;base64,{content}"
    html(f'<p><a download="{escape(name)}" href="{address}">{escape(words)}</a></p>')


def table(frame: pd.DataFrame, name: str = "", /, **formats: str) -> None:
    """A table with floats to three decimals, or in the format given for their column.

    A ``name``, such as ``tab-rules``, is its anchor and the name of its downloads.
    """
    html(_table(frame, formats).replace("<table", f'<table id="{name}"' if name else "<table", 1))


def text_table(name: str, caption: str, frame: pd.DataFrame) -> None:
    """A numbered table whose cells are Markdown. Link to it as ``#name``, such as ``#tab-aims``."""
    rows = [frame.columns, ["---"] * frame.shape[1], *frame.to_numpy()]
    cells = ([" ".join(str(cell).split()).replace("|", r"\|") for cell in row] for row in rows)
    lines = "\n".join(f"| {' | '.join(row)} |" for row in cells)
    say(f"**Table.** {' '.join(caption.split())}\n\n{lines}", table=name)


def folded(title: str, frame: pd.DataFrame, /, **formats: str) -> None:
    """A table that only a checker needs, closed behind its title. In print it is open."""
    summary = f"<summary>{escape(title)}</summary>"
    html(f'<details class="folded">{summary}{_table(frame, formats)}</details>')


def aims(rows: Iterable[tuple[str, SupportsFloat, str, float]]) -> None:
    """A table of aims: what is measured, its value, "at least" or "at most", and the limit."""
    shown = []
    for name, value, side, limit in rows:
        margin = (float(value) - limit) * {"at least": 1, "at most": -1}[side]
        met = "undefined" if pd.isna(margin) else "yes" if margin >= 0 else "no"
        shown.append((name, f"{value:.3g}", f"{side} {limit:g}", met))
    table(pd.DataFrame(shown, columns=["measure", "reached", "aim", "met"]))


def _table(frame: pd.DataFrame, formats: dict[str, str]) -> str:
    shown = frame.reset_index(drop=frame.index.names == [None]).rename_axis(columns=None)
    for name, style in formats.items():
        shown[name] = shown[name].map(f"{{:{style}}}".format, na_action="ignore")
    return html_table(shown)


def figure(name: str, caption: str, *, alt: str) -> None:
    """Show and close the current figure, as its cell's only output. Link to it as ``#name``."""
    drawing, caption = plt.gcf(), " ".join(caption.split())
    width = round(drawing.get_figwidth() * _PIXELS_PER_INCH)
    png, svg = io.BytesIO(), io.StringIO()
    drawing.savefig(png, format="png", dpi=_DOTS_PER_INCH, metadata={"Software": None})
    if BuildOptions.current():  # only the book offers it as a download
        drawing.set_layout_engine("none")  # the layout is done, and is most of the work
        with plt.rc_context({"svg.hashsalt": name}):
            drawing.savefig(svg, format="svg", dpi=_DOTS_PER_INCH, metadata={"Date": None})
    plt.close(drawing)
    metadata = {
        "figure": {
            "figure": {"caption": caption, "name": name},
            "image": {"alt": " ".join(alt.split()), "width": f"{width}px"},
        },
        "image/png": {"width": width},
        "svg": svg.getvalue(),
    }
    picture = base64.b64encode(png.getvalue()).decode()
    display({"image/png": picture, "text/plain": alt}, raw=True, metadata=metadata)
    say(f"**Figure.** {caption}", style="caption")


def listing(items: Iterable[Any]) -> str:
    """Such as "a, b and c"; "none" for no items."""
    *first, last = [str(item) for item in items] or ["none"]
    return f"{', '.join(first)} and {last}" if first else last
