"""What the rendered pages gain: downloads, their edition and source, and redirects."""

import json
import re
from pathlib import Path
from typing import Any

import pandas as pd
import yaml
from bs4 import BeautifulSoup, Tag
from nbformat import NotebookNode

from greygrove._display import spreadsheet_csv
from greygrove.compendium import NotebookError, commit, repository, site_address

_SMALLEST_TEXT = 8  # pixels
# These anchors are unique in the book, so they are found on whichever page they have moved to.
_NAMED = ("fig-", "tab-", "claim-", "evidence-", "term-")
_REDIRECT = """<!DOCTYPE html>
<meta charset="utf-8"><title>Moved</title>
<script>location.replace(new Map({places}).get(location.hash) ?? "{target}")</script>
<noscript><meta http-equiv="refresh" content="0; url={target}"></noscript>
<p>This page has <a href="{target}">moved</a>.</p>
"""


def setup(app: Any) -> None:
    """As an extension of Sphinx, count each page's figures and tables from 1, as a paper must."""

    def renumber(app: Any, env: Any) -> list[str]:
        for kinds in env.toc_fignumbers.values():
            for numbers in kinds.values():
                numbers.update({name: (place,) for place, name in enumerate(numbers, 1)})
        return []

    app.connect("env-get-updated", renumber, priority=900)  # after Sphinx has counted


def finish_pages(
    html: Path, root: Path, executed: list[NotebookNode], stamp: str, *, with_pdfs: bool
) -> None:
    """Complete each page that Sphinx has written, and lead the addresses of former pages on."""
    drawings = {
        output.metadata.figure.figure.name: output.metadata.svg
        for notebook in executed
        for cell in notebook.cells
        for output in cell.get("outputs", [])
        if "svg" in output.get("metadata", {})
    }
    address, version, anchors = repository(root), commit(root).partition(" ")[0], {}
    for source in (source for source in html.glob("_sources/*") if source.suffix != ".js"):
        path = html / f"{source.stem}.html"
        soup: Any = BeautifulSoup(path.read_text("utf-8"), "html.parser")
        _add_downloads(soup, path, drawings)
        if source.stem == "paper":
            _add_authorship(soup, yaml.safe_load((root / "CITATION.cff").read_bytes()), with_pdfs)
        for place in soup.select(".edition"):
            place.insert(0, stamp)
        if address and version:
            _add_source(soup, source, address, version)
        if not with_pdfs:
            for part in soup.select(".pdfs"):
                part.extract()
            for link in soup.select("a.pdf"):
                link.unwrap()
        path.write_text(str(soup), encoding="utf-8")
        anchors[source.stem] = [tag["id"] for tag in soup.select("article [id]")]
    for moved in root.glob("book/moved.yml"):
        _add_redirects(html, yaml.safe_load(moved.read_bytes()), anchors)


def _add_redirects(html: Path, moved: dict[str, str], anchors: dict[str, list[str]]) -> None:
    for old, new in moved.items():
        if old in anchors:
            raise NotebookError(f"moved.yml would put a redirect in place of the page {old}.")
        name, sign, anchor = new.partition("#")
        places = [
            (f"#{one}", f"{page}.html#{one}")
            for page in sorted(anchors)
            for one in anchors[page]
            if page == name or one.startswith(_NAMED)
        ]
        text = _REDIRECT.format(places=json.dumps(places), target=f"{name}.html{sign}{anchor}")
        (html / f"{old}.html").write_text(text, encoding="utf-8")


def _add_authorship(soup: Any, citation: dict[str, Any], with_pdf: bool) -> None:
    """The lines below the paper's title, and the tags that reference managers read."""
    authors = [author["name"] for author in citation["authors"]]
    tags = [("title", soup.article.h1.get_text().removesuffix("#"))]
    tags += [("author", author) for author in authors]
    tags += [("publication_date", citation["date-released"].replace("-", "/"))]
    if abstract := soup.select_one("#abstract p"):
        tags += [("abstract", " ".join(abstract.get_text().split()))]
    if with_pdf:
        tags += [("pdf_url", f"{site_address()}paper.pdf")]
    for name, content in tags:
        soup.head.append(soup.new_tag("meta", attrs={"name": f"citation_{name}"}, content=content))
    soup.article["class"].append("paper")
    soup.article.h1.insert_after(
        soup.new_tag("p", attrs={"class": "byline"}, string=", ".join(authors)),
        soup.new_tag("p", attrs={"class": "byline edition"}),
    )


def _add_source(soup: Any, source: Path, address: str, version: str) -> None:
    """The theme's own buttons would link to the executed notebooks, which are not in git."""
    file = f"book/{source.name}" if source.suffix == ".md" else f"notebooks/{source.stem}.py"
    buttons = [("Source of this page", "fab fa-github", f"{address}/blob/{version}/{file}")]
    if source.suffix != ".md":
        binder = address.replace("github.com", "mybinder.org/v2/gh")
        buttons += [("Run on Binder", "fas fa-rocket", f"{binder}/{version}?labpath={file}")]
    for title, icon, href in buttons:
        button = soup.new_tag("a", href=href, title=title, attrs={"class": "btn btn-sm"})
        button.append(soup.new_tag("i", attrs={"class": icon}))
        soup.select_one(".article-header-buttons").insert(0, button)


def _add_downloads(soup: Any, page: Path, drawings: dict[str, str]) -> None:
    """Link each figure as SVG, and each table as CSV and LaTeX."""
    for figure in soup.select("article figure[id]"):
        svg = drawings[figure["id"]]
        figure.img["style"] += f" min-width: {_least_width(svg):.0f}px;"
        figure.append(_links(soup, page.parent, figure["id"], {"SVG": (".svg", svg)}))
    for number, table in enumerate(soup.select("article table"), 1):
        frame = _frame(table)
        files = {"CSV": (".csv", spreadsheet_csv(frame)), "LaTeX": (".tex", _latex(frame))}
        named = table if table.get("id") else table.find_parent(id=re.compile("^tab-"))
        name = named["id"] if named else f"{page.stem}-table-{number}"
        table.insert_after(_links(soup, page.parent, name, files))


def offer(path: Path, text: str) -> None:
    """Write a download, and a script that saves it, as a link cannot in a book without a server."""
    path.parent.mkdir(exist_ok=True)
    path.write_text(text, encoding="utf-8", newline="")
    script = f"saveFile({json.dumps(path.name)}, {json.dumps(text)});"
    path.with_name(f"{path.name}.js").write_text(script, encoding="utf-8")


def _latex(frame: pd.DataFrame) -> str:
    """A booktabs table in which all text stays text."""
    table = frame.to_latex(index=False, escape=True)
    # LaTeX's default fonts have other signs in these places, and a row must not start with "[".
    signs = {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}"}
    return table.translate(str.maketrans(signs))


def _least_width(svg: str) -> float:
    """The width in pixels below which a figure's text is too small. A narrower page scrolls it."""
    (width,) = re.findall(r'<svg [^>]*width="([\d.]+)pt"', svg)
    sizes = [100 * float(scale) for scale in re.findall(r"scale\(([\d.]+) -\1\)", svg)]
    return float(width) * _SMALLEST_TEXT / min(sizes) if sizes else 0


def _frame(table: Tag) -> pd.DataFrame:
    head, *body = (
        [" ".join(cell.get_text().split()) for cell in row.select("th, td")]
        for row in table.select("tr")
    )
    return pd.DataFrame(body, columns=head)


def _links(soup: BeautifulSoup, html: Path, name: str, files: dict[str, tuple[str, str]]) -> Tag:
    line = soup.new_tag("p", attrs={"class": "downloads"})
    for label, (suffix, text) in files.items():
        href, title = f"_downloads/{name}{suffix}", f"Download as {label}"
        offer(html / href, text)
        line.append(soup.new_tag("a", href=href, download="", title=title, string=label))
    return line
