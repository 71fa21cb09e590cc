"""What the chapters found, for the pages that sum them up."""

import json
import re
import sys
from copy import deepcopy
from functools import cache
from pathlib import Path
from typing import Any

from IPython.display import display

from greygrove._paths import ROOT
from greygrove.compendium import BuildOptions, page
from greygrove.compendium.execution import (
    SUMMARIES,
    about,
    is_current,
    make_pages,
    notebooks_of,
    page_path,
)
from greygrove.compendium.myst import LINK, fact_of
from greygrove.studies.study import cache_folder

MISSING = "(no result)"


@cache
def chapters() -> dict[str, Path]:
    """The executed chapters, by name and in the book's order.

    In a build they are its own. By hand, each is taken from the checkout's last build if that is
    up to date and has the default parameters, and else run into the user's cache.
    """
    notebooks = {name: path for name, path in notebooks_of(ROOT).items() if name not in SUMMARIES}
    if build := BuildOptions.current():
        return {name: page_path(build, path) for name, path in notebooks.items()}
    last_build = BuildOptions(str(ROOT / "_build"))
    own = BuildOptions(str(cache_folder() / "chapters"))
    pages, due = {}, {}
    for name, path in notebooks.items():
        if not re.search(r"ledger\.|results_of\(|page\.number\(", path.read_text("utf-8")):
            continue  # it states nothing that a summary quotes
        built = page_path(last_build, path)
        usable = is_current(built, path) and not about(built)["changes"]
        pages[name] = built if usable else page_path(own, path)
        if not is_current(pages[name], path):
            due[path] = (dict[str, Any](), own)
    for done, line in enumerate(make_pages(due, workers=-1), 1):
        print(f"Running the chapters first: [{done}/{len(due)}] {line}", file=sys.stderr)
    return pages


@cache
def _outputs() -> list[tuple[str, dict[str, Any]]]:
    """Each output with its chapter's name, and with links that lead back there."""
    return [
        (name, output)
        for name, path in chapters().items()
        if "data" not in about(path)["changes"]  # a reader's table says nothing of the book's
        for cell in json.loads(path.read_text("utf-8").replace("](#", f"]({name}.py#"))["cells"]
        for output in cell.get("outputs", [])
    ]


def facts(kind: str) -> list[dict[str, Any]]:
    """The facts of one kind that the chapters have stated, each with the name of its ``page``."""
    return [{"page": name} | fact_of(one)[kind] for name, one in _outputs() if kind in fact_of(one)]


def number(name: str) -> str:
    """A chapter's ``page.number`` as it is shown there, as a link to that place."""
    found = _only(name, [one for one in facts("number") if one["name"] == name])
    return _link(found["shown"], found) if found else MISSING


def value(name: str) -> Any:
    """The same number unrounded, for a check or a figure."""
    found = _only(name, [one for one in facts("number") if one["name"] == name])
    return found["value"] if found else float("nan")


def verdict(text: str, part: str = "verdict") -> str:
    """The verdict on a claim, or another part such as ``"ours"``, as a link to the claim."""
    found = _only(text, [one for one in facts("claim") if one["text"] == text])
    return (
        _link(LINK.sub(r"\g<before>\g<words>\g<after>", found[part]), found) if found else MISSING
    )


def figure(name: str, caption: str = "", anchor: str = "") -> None:
    """Show a chapter's figure again. Its anchor there is by default ``name-again``."""
    for chapter, output in _outputs():
        metadata = deepcopy(output.get("metadata", {}))
        if (label := metadata.get("figure", {}).get("figure", {})).get("name") == name:
            caption = " ".join(caption.split()) or label["caption"]
            caption += f" [Source]({chapter}.py#{name})."
            label |= {"name": anchor or f"{name}-again", "caption": caption}
            data = {kind: "".join(lines) for kind, lines in output["data"].items()}
            display(data, raw=True, metadata=metadata)
            return page.say(f"**Figure.** {caption}", style="caption")
    _only(name, [])
    page.stop(f"The figure `{name}` is missing, so the page ends here.")


def _only(name: str, found: list[dict[str, Any]]) -> dict[str, Any] | None:
    """None if a changed or unfinished chapter can explain that nothing was found."""
    if found:
        return found[-1]
    if not facts("stopped") and not any(about(path)["changes"] for path in chapters().values()):
        raise KeyError(f"No chapter has stated {name!r}.")
    return None


def _link(words: str, fact: dict[str, Any]) -> str:
    return f"[{words}]({fact['page']}.py#{fact['label']})"


def have_verdict(verdict: str, *texts: str) -> list[bool | str | None]:
    """A check for each of these claims, for ``ledger.supports``."""
    found = {claim["text"]: claim["verdict"] for claim in facts("claim")}
    return [found[text] == verdict if text in found else None for text in texts]


def warn_of_unfinished_chapters() -> None:
    """Say which chapters ended early or were overturned, so that nobody trusts a stale summary."""
    overturned = dict.fromkeys(fact["page"] for fact in facts("conclusion") if not fact["holds"])
    if links := [f"[{name}]({name}.py)" for name in overturned]:
        page.say(
            f"> **Overturned**\n>\n> This run overturns a conclusion in {page.listing(links)}."
        )
    if own := [f"[{n}]({n}.py)" for n, p in chapters().items() if "data" in about(p)["changes"]]:
        page.say(f"> **Warning**\n>\n> This leaves out {page.listing(own)}, run on your own table.")
    if links := [f"[{fact['page']}]({fact['page']}.py)" for fact in facts("stopped")]:
        page.say(
            f"> **Warning**\n>\n> Claims and findings are missing here, because a study could not "
            f"be computed for {page.listing(links)}."
        )
