"""Claims and their verdicts. A page states the test, and code gives the verdict."""

import hashlib
import json
import operator
import re
from collections.abc import Callable, Iterable, Mapping
from string import Template
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from greygrove.compendium import page

# None stands for a comparison with a missing number, which a plain "<" would call false.
# The only text is INCONCLUSIVE.
Check: TypeAlias = bool | str | None
Checks: TypeAlias = list[Check]

REPRODUCED, IN_PART, INCONCLUSIVE, FAILS, UNTESTABLE = VERDICTS = (
    "reproduced",
    "holds in part",
    "inconclusive",
    "does not hold",
    "cannot be tested",
)
NOTE = "a note"
_NAN = re.compile(r"[+-]?\bnan\b%?")
# A kernel cannot edit a Markdown cell, so a script marks the paragraph in JupyterLab. The mark
# shows only through this style, and so goes when the check is run again.
_MARK = Template("""<style>[data-$label]::before { content: attr(data-$label); display: block;
  font-weight: bold; color: var(--jp-error-color1) }</style>
<script>for (const part of document.querySelectorAll(
  ".jp-MarkdownCell :is(p, li), .jp-RenderedMarkdown > p, .jp-RenderedMarkdown > ul > li")) {
  const letters = part.textContent.replace(/\\W|_/g, "");
  if (letters.includes("$letters")) part.setAttribute("data-$label", $warning);
}</script>""")


def above(values: ArrayLike, limit: ArrayLike) -> Checks:
    """A check for each value, as from the next four functions."""
    return _compare(values, operator.gt, limit)


def below(values: ArrayLike, limit: ArrayLike) -> Checks:
    return _compare(values, operator.lt, limit)


def at_least(values: ArrayLike, limit: ArrayLike) -> Checks:
    return _compare(values, operator.ge, limit)


def at_most(values: ArrayLike, limit: ArrayLike) -> Checks:
    return _compare(values, operator.le, limit)


def within(values: ArrayLike, distance: float, of: ArrayLike = 0) -> Checks:
    return at_most(np.abs(np.asarray(values, float) - np.asarray(of, float)), distance)


def interval_is(found: Any, *, above: float = -np.inf, below: float = np.inf) -> Checks:
    """A check for each interval, from ``found.low`` to ``found.high``, against these limits.

    It passes if all of the interval is within them, fails if none is, and is else inconclusive.
    """
    checks: Checks = []
    for low, high in np.broadcast(found.low, found.high):
        inside, outside = above < low and high < below, high <= above or below <= low
        answer = True if inside else False if outside else INCONCLUSIVE
        checks.append(None if np.isnan([low, high]).any() else answer)
    return checks or [None]


def every(*parts: Checks) -> Checks:
    """One check that passes if all of these do."""
    whole = verdict(check for part in parts for check in part)
    answers: dict[str, Check] = {REPRODUCED: True, INCONCLUSIVE: INCONCLUSIVE, UNTESTABLE: None}
    return [answers.get(whole, False)]


def _compare(values: ArrayLike, holds: Callable[[float, float], bool], limit: ArrayLike) -> Checks:
    pairs = np.broadcast(np.asarray(values, float), np.asarray(limit, float))
    return [None if np.isnan([a, b]).any() else bool(holds(a, b)) for a, b in pairs] or [None]


def verdict(checks: Iterable[Check]) -> str:
    """In part, if some checks pass and some fail. Inconclusive, if one is so and none fails."""
    checks = list(checks)
    if not checks or pd.isna(checks).any():
        return UNTESTABLE
    if False in checks:
        return IN_PART if True in checks else FAILS
    return INCONCLUSIVE if INCONCLUSIVE in checks else REPRODUCED


def claim(
    work: str,
    text: str,
    *,
    published: str,
    ours: str | Callable[[Any], str],
    test: str,
    checks: Iterable[Check] | Callable[[Any], Checks],
    runs: Mapping[str, Any] | None = None,
    stand_in: str = "",
    central: bool = False,
) -> None:
    """Show a claim of the ``"talk"`` or the ``"paper"`` with its verdict, and enter it.

    ``ours`` and ``checks`` may be functions of each of some named ``runs``. The first run gives the
    verdict, and those of the others stand beside it. ``stand_in`` names what replaces the original.
    Only the ``central`` claims are tallied.
    """
    found = []
    for name, run in (runs or {"": None}).items():
        said, gaps = _NAN.subn("undefined", ours(run) if callable(ours) else ours)
        passed = checks(run) if callable(checks) else checks
        found.append(
            {"run": name, "ours": said, "verdict": UNTESTABLE if gaps else verdict(passed)}
        )
    _enter(work, text, published, test, found, stand_in, central)


def note(work: str, text: str, *, published: str, ours: str) -> None:
    """Enter a remark, such as a misprint. It has no verdict, and is not counted."""
    _enter(work, text, published, "none", [{"ours": ours, "verdict": NOTE}])


def label_of(text: str) -> str:
    """The anchor of the claim with this text."""
    return "claim-" + hashlib.sha256(text.encode()).hexdigest()[:8]


def _enter(
    work: str,
    text: str,
    published: str,
    test: str,
    found: list[dict[str, str]],
    stand_in: str = "",
    central: bool = False,
) -> None:
    first, *others = found
    entry = first | {"work": work, "text": text, "published": published, "test": test}
    result = f"**{first['verdict'].capitalize()}.** Published: {published}. Ours: {first['ours']}."
    if first["verdict"] != NOTE:
        result += f" Test: {test}."
    if stand_in:
        result += f" This rests on a stand-in for {stand_in}."
    lines = [f"**{text}**", result]
    lines += [f"*{one['run']}:* **{one['verdict']}**; {one['ours']}." for one in others]
    more = {"label": label_of(text), "others": others, "stand_in": stand_in, "central": central}
    page.say("> " + "\n>\n> ".join(lines), claim=entry | more)


def numbers(
    work: str,
    text: str,
    *,
    published: ArrayLike,
    ours: ArrayLike,
    tolerance: float,
    style: str = ".3f",
) -> None:
    """A claim of one or more numbers, each of which must be met within ``tolerance``."""
    theirs, mine = ("; ".join(f"{n:{style}}" for n in np.ravel(side)) for side in (published, ours))
    test = f"within {tolerance:,g}" if tolerance else "equal"
    checks = within(ours, tolerance, of=published)
    claim(work, text, published=theirs, ours=mine, test=test, checks=checks)


def untestable(work: str, text: str, *, published: str, reason: str) -> None:
    """A claim that the available material gives no way to check."""
    claim(work, text, published=published, ours="no result", test=f"none, as {reason}", checks=[])


def supports(words: str, *checks: Checks) -> None:
    """Tie a conclusion to its checks. ``words`` quote it from the page's Markdown.

    Unless all checks pass, a warning stands before the passage that has these words.
    """
    words, (answer,) = " ".join(words.split()), every(*checks)
    holds, fault = answer is True, "does not bear out" if answer is False else "cannot confirm"
    sentence = f"This run {fault} the words “{words}”. Go by its numbers."
    warning = "" if holds else f"> **Overturned**\n>\n> {sentence}"
    page.say(warning or f"*Checked: “{words}”.*", conclusion={"words": words, "holds": holds})
    page.header.warn(words, warning)
    if not holds:
        letters = re.sub("[^0-9A-Za-z]", "", words)
        quoted = json.dumps(f"Overturned. {sentence}").replace("<", r"\u003c")
        page.live(_MARK.substitute(label=label_of(words), letters=letters, warning=quoted))


def headline(topic: str, text: str) -> None:
    """A chapter's main result, which the paper and the README may repeat."""
    text = _NAN.sub("undefined", " ".join(text.split()))
    page.say(f"**Finding.** {text}", headline={"topic": topic, "text": text})
