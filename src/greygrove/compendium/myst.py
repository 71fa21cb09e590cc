"""From an executed notebook, in Jupyter's plain Markdown, to a page of the book and a download."""

import ast
import re
import textwrap
from collections.abc import Mapping
from copy import deepcopy
from pathlib import Path
from typing import Any, NamedTuple

import nbformat
import pybtex.database
from nbformat import NotebookNode

from greygrove.compendium import INSTALL, NotebookError

# A notebook cites by a link: to the work's DOI or address, or else into the bibliography.
LINK = re.compile(r"(?P<before>\(?)\[(?P<words>[^][]+)\]\((?P<target>[^()\s]+)\)(?P<after>\)?)")
_NOTE = re.compile(r"^> \*\*(.+)\*\*\n>\n((?:>.*\n?)+)", re.MULTILINE)
_HEADING = re.compile(r"^#+ .+", re.MULTILINE)
# A caption is the book's business, and would fail in code that a reader copies.
_CAPTION = re.compile(r"\npage\.figure\(.*", re.DOTALL)
_TABLE_NAME = re.compile(r'<table id="(.+?)"')
_PROSE_CALLS = ("page.say", "page.text_table", "page.source", "ledger.")
_OWN_REFERENCES = "## References\n\n```{bibliography}\n:keyprefix: paper-\n:labelprefix: P\n```"


class Source(NamedTuple):
    """An entry of the bibliography: its key, and a line for a list of references."""

    key: str
    line: str


def sources_in(book: Path) -> dict[str, Source]:
    """The bibliography, by the link that cites each entry."""
    path, sources = book / "references.bib", {}
    if not path.exists():
        return {}
    for key, entry in pybtex.database.parse_file(path).entries.items():
        fields = entry.fields
        address = f"https://doi.org/{fields['doi']}" if "doi" in fields else fields.get("url")
        authors = ", ".join(
            " ".join(p.prelast_names + p.last_names) for p in entry.persons["author"]
        )
        place = fields.get("journal") or fields.get("booktitle") or fields.get("howpublished")
        parts = [f"{authors} ({fields['year']})", fields["title"], place]
        if address:
            parts.append(f"<{address}>")
        line = re.sub(r"[{}\\]", "", ". ".join(filter(None, parts)))
        for link in filter(None, [address, f"../book/references.bib#{key}"]):
            sources[link] = Source(key, line)
    return sources


def book_page(executed: NotebookNode, sources: Mapping[str, Source]) -> NotebookNode:
    """A copy in MyST, with the plotting folded, the figures captioned and the claims boxed."""
    notebook = _with_warnings(_on_its_data(executed))
    notebook.cells = notebook.cells[: notebook.metadata.pop("cells_run", None)]
    notebook.cells = [cell for cell in notebook.cells if cell.source]
    _mark_evidence(notebook)
    for cell in notebook.cells:
        if cell.cell_type == "code":
            _fold(cell)
            _convert_outputs(cell, sources)
        else:
            cell.source = to_myst(cell.source, sources)
    return notebook


def paper_page(executed: NotebookNode, sources: Mapping[str, Source]) -> NotebookNode:
    """The same without any code, and with a list of the works that this page alone cites."""
    own = {link: source._replace(key=f"paper-{source.key}") for link, source in sources.items()}
    notebook = book_page(executed, own)
    for cell in notebook.cells:
        if cell.cell_type == "code":
            cell.metadata["tags"] = sorted(
                {*cell.metadata["tags"], "remove-input"} - {"hide-input"}
            )
    notebook.cells.append(nbformat.v4.new_markdown_cell(_OWN_REFERENCES, id="cited"))
    return notebook


def standalone(executed: NotebookNode, sources: Mapping[str, Source], edition: str) -> NotebookNode:
    """A copy that reads well away from the book: no link into it, and references of its own."""
    notebook, cited = _with_warnings(executed), set()
    notebook.metadata.pop("cells_run", None)
    origin = f"*This notebook comes from {edition}. {INSTALL}*"
    notebook.cells.insert(1, nbformat.v4.new_markdown_cell(origin, id="edition"))

    def unlinked(match: re.Match[str]) -> str:
        if match["target"] in sources:
            cited.add(sources[match["target"]].line)
        if match["target"].startswith("http"):
            return match[0]
        return match["before"] + match["words"] + match["after"]

    for cell in notebook.cells:
        if cell.cell_type == "markdown":
            cell.source = LINK.sub(unlinked, cell.source)
        for output in cell.get("outputs", []):
            output.get("metadata", {}).pop("svg", None)
            if text := output.get("data", {}).get("text/markdown"):
                output.data["text/markdown"] = LINK.sub(unlinked, text)
    if cited:
        text = "## References\n\n" + "\n".join(f"- {line}" for line in sorted(cited))
        notebook.cells.append(nbformat.v4.new_markdown_cell(text, id="cited"))
    return notebook


def to_myst(text: str, sources: Mapping[str, Source], options: str = "") -> str:
    """Links become citations and cross-references, and a quote under a bold line an admonition."""

    def link(match: re.Match[str]) -> str:
        words, target = match["words"], match["target"]
        if target in sources:
            bracketed = match["before"] and match["after"]
            role = f"{{cite:{'p' if bracketed else 't'}}}`{sources[target].key}`"
            if bracketed:
                return role
        elif re.fullmatch(r"\w+\.pdf", target):  # printed after the pages are rendered
            role = f'<a class="pdf" href="{target}">{words}</a>'
        elif target.startswith(("#fig-", "#tab-")):
            role = f"{{numref}}`{target[1:]}`"
        elif target.startswith("#number-"):  # the place that others link to
            role = f"[{words}]{{{target} .quoted}}"
        elif re.search("#(claim|evidence|term|number|fig|tab)-", target):
            role = f"{{ref}}`{words} <{target.partition('#')[2]}>`"
        else:
            page = re.sub(r"^(\w+)\.py\b", r"\1.ipynb", target.removeprefix("../book/"))
            role = f"[{words}]({page})"
        return match["before"] + role + match["after"]

    def note(match: re.Match[str]) -> str:
        body = re.sub(r"^> ?", "", match[2].rstrip(), flags=re.MULTILINE)
        head = options or f":class: {css_class(match[1])}"
        return f"````{{admonition}} {match[1]}\n{head}\n{body}\n````\n"

    return _NOTE.sub(note, LINK.sub(link, text))


def css_class(name: str) -> str:
    """The style of a verdict, or of an admonition's title."""
    return name.lower().replace(" ", "-")


def fact_of(output: Mapping[str, Any]) -> dict[str, Any]:
    """What ``page.say`` kept with this output."""
    return output.get("metadata", {}).get("greygrove", {})


def _on_its_data(executed: NotebookNode) -> NotebookNode:
    """A copy without ``if own:`` and ``if not own:``, in which cells of ``prose`` are Markdown.

    A cell whose condition was false is emptied. The first prose moves up to the title, and
    replaces it if it has its own.
    """
    notebook, is_first = deepcopy(executed), True
    is_own = "data" in notebook.metadata["greygrove"]["changes"]
    for place, cell in enumerate(notebook.cells):
        condition, _, body = cell.source.partition("\n")
        if condition not in ("if own:", "if not own:"):
            continue
        cell.source = textwrap.dedent(body).lstrip() if is_own == (condition == "if own:") else ""
        if "prose" in cell.metadata["tags"] and cell.outputs:
            text = cell.outputs[0].data["text/markdown"]
            if is_first and text.startswith("# "):
                notebook.cells[0].source = text
            elif is_first:
                notebook.cells[0].source += f"\n\n{text}"
            notebook.cells[place] = nbformat.v4.new_markdown_cell(
                "" if is_first else text, id=cell.id
            )
            is_first = False
    return notebook


def _with_warnings(executed: NotebookNode) -> NotebookNode:
    """A copy whose text has the warnings that a live notebook can only show as outputs."""
    notebook = deepcopy(executed)
    cells_run = notebook.metadata.get("cells_run", len(notebook.cells))
    top = notebook.cells[0]
    if any("ledger.supports(" in cell.source for cell in notebook.cells[cells_run:]):
        _warn(top, "> **Warning**\n>\n> This run ended before it could check the text.")
    prose = [c for c in notebook.cells if "outputs" not in c or "prose" in c.metadata["tags"]]
    for cell in notebook.cells:
        if cell.cell_type == "code":
            cell.outputs = [output for output in cell.outputs if "live" not in fact_of(output)]
    for output in (output for cell in notebook.cells for output in cell.get("outputs", [])):
        if fact := fact_of(output).get("conclusion"):
            cell = next((c for c in prose if fact["words"] in " ".join(c.source.split())), None)
            if cell is None:
                raise NotebookError(f"No Markdown cell has the checked words {fact['words']!r}.")
            if not fact["holds"] and cell.cell_type == "markdown":
                _warn(cell, output.data["text/markdown"], fact["words"])
    if changes := notebook.metadata["greygrove"]["changes"]:
        listed = ", ".join(f"`{name}={value!r}`" for name, value in changes.items())
        _warn(top, f"> **Warning**\n>\n> This page was run with changed parameters: {listed}.")
    return notebook


def _mark_evidence(notebook: NotebookNode) -> None:
    """Label the head of each claim's section, since its own box comes after the evidence."""
    section, title = None, ""
    for cell in notebook.cells:
        if cell.cell_type == "markdown" and (headings := _HEADING.findall(cell.source)):
            section, title = cell, headings[-1]
        for output in cell.get("outputs", []):
            if (claim := fact_of(output).get("claim")) and section:
                label = claim["label"].replace("claim", "evidence")
                before, _, after = section.source.rpartition(title)
                section.source = f"{before}({label})=\n{title}{after}"


def _warn(cell: NotebookNode, warning: str, words: str = "") -> None:
    """Before the paragraph that has the words, but never before a heading."""
    parts = cell.source.split("\n\n")
    has_words = (words in " ".join(part.split()) for part in parts)
    place = next((place for place, found in enumerate(has_words) if found), 0)
    if parts[place].startswith("#"):
        place += 1
    parts.insert(place, warning)
    cell.source = "\n\n".join(parts)


def _fold(cell: NotebookNode) -> None:
    tags = cell.metadata["tags"]
    only_prose = all(ast.unparse(s).startswith(_PROSE_CALLS) for s in ast.parse(cell.source).body)
    if {"injected-parameters", "hide-output"} & set(tags) or only_prose:
        tags.append("remove-input")
    elif not {"parameters", "experiment", "show-input", "hide-input", "remove-input"} & set(tags):
        tags.append("hide-input")
    elif "show-input" in tags:
        cell.source = _CAPTION.sub("", cell.source)


def _convert_outputs(cell: NotebookNode, sources: Mapping[str, Source]) -> None:
    tests, outputs = _tests_in(cell.source), []
    for output in cell.outputs:
        fact, text = fact_of(output), output.get("data", {}).get("text/markdown")
        if figure := output.get("metadata", {}).get("figure"):
            if len(cell.outputs) > 2:
                raise NotebookError(f"A figure must be its cell's only output:\n\n{cell.source}")
            figure["figure"]["caption"] = to_myst(figure["figure"]["caption"], sources)
            cell.metadata["mystnb"], output.metadata = figure, {}
            if "hide-output" in cell.metadata["tags"]:  # folded behind its first sentence
                title = figure["figure"]["caption"].split(". ")[0]
                figure |= dict.fromkeys(("code_prompt_show", "code_prompt_hide"), title)
        elif claim := fact.get("claim"):
            if test := tests.get(claim["text"]):
                text += "\n>\n" + textwrap.indent(f"```python\n{test}\n```", "> ")
            options = f":class: claim {css_class(claim['verdict'])}\n:name: {claim['label']}"
            output.data["text/markdown"] = to_myst(text, sources, options)
        elif fact.get("style") == "caption" or fact.keys() & {"conclusion", "study"}:
            continue
        elif name := fact.get("table"):
            caption, rows = to_myst(text.removeprefix("**Table.** "), sources).split("\n\n")
            output.data["text/markdown"] = f":::{{table}} {caption}\n:name: {name}\n\n{rows}\n:::"
        elif name := _TABLE_NAME.search(output.get("data", {}).get("text/html", "")):
            markup = output.data.pop("text/html").replace(name[0], "<table", 1)
            raw = f"```{{raw}} html\n{markup}\n```"
            output.data["text/markdown"] = f"````{{div}} text_html\n:name: {name[1]}\n{raw}\n````"
        elif text is not None:
            text = text if fact.get("style") == "source" else to_myst(text, sources)
            if style := fact.get("style"):
                text = f"`````{{div}} {style}\n{text}\n`````"
            output.data["text/markdown"] = text
        outputs.append(output)
    cell.outputs = outputs


def _tests_in(source: str) -> dict[str, str]:
    """The code of each claim's checks, by the claim's text."""
    tests: dict[str, str] = {}
    for call in ast.walk(ast.parse(source)):
        if not (isinstance(call, ast.Call) and ast.unparse(call.func).endswith("claim")):
            continue
        checks = next((keyword for keyword in call.keywords if keyword.arg == "checks"), None)
        if checks and ast.unparse(checks.value) != "[]":
            code = " " * checks.col_offset + (ast.get_source_segment(source, checks) or "")
            texts = [str(text.value) for text in call.args if isinstance(text, ast.Constant)]
            tests |= dict.fromkeys(texts, textwrap.dedent(code).removeprefix("checks="))
    return tests
