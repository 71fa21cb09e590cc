"""``greygrove build``: execute the notebooks, then render the book strictly."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import nbformat
import pandas as pd
from bs4 import BeautifulSoup, Tag

from greygrove._display import spreadsheet_csv
from greygrove._paths import ROOT
from greygrove.compendium import BuildOptions, NotebookError, edition
from greygrove.compendium.execution import (
    SUMMARIES,
    is_current,
    make_pages,
    notebooks_of,
    page_path,
)
from greygrove.compendium.myst import book_page, sources_in, standalone
from greygrove.compendium.own import read_rows
from greygrove.compendium.parameters import changes_for
from greygrove.compendium.pdf import find_browser, print_book
from greygrove.studies.runner import connect

_MARKER = ".greygrove"
_RENDERED = ("book", "html", "sphinx", "greygrove.pdf")
_KEPT = ("pages", "cells", "results")
_SMALLEST_TEXT = 6.5  # pixels


def build(
    options: BuildOptions,
    names: list[str],
    assignments: list[str],
    *,
    pdf: bool = False,
    root: Path = ROOT,
) -> Path:
    """Run the named notebooks, or all, and any without a current output. Returns the front page."""
    notebooks = notebooks_of(root)
    wanted = [Path(name).stem for name in names] or list(notebooks)
    if unknown := [name for name in wanted if name not in notebooks]:
        raise ValueError(
            f"Unknown notebook {unknown[0]!r}. The notebooks are: {', '.join(notebooks)}."
        )
    changes = changes_for([notebooks[name] for name in wanted], assignments)
    for own in (changed for changed in changes.values() if "data" in changed):
        own["data"] = str(Path(own["data"]).expanduser().absolute())  # a kernel has its own folder
        read_rows(own["data"], own.get("target", ""), own.get("reading", {}))
    browser = find_browser() if pdf else None
    if options.scheduler:
        connect(options.scheduler).close()

    _remove_rendered(options)
    due = {
        path: (changes.get(path, {}), options if path in changes else BuildOptions(options.out))
        for name, path in notebooks.items()
        if name in (*wanted, *SUMMARIES) or not is_current(page_path(options, path), path)
    }
    for path in due:
        page_path(options, path).unlink(missing_ok=True)
    # A study that is recomputed uses the cores itself.
    workers, done = 1 if options.full or assignments else options.jobs, 0
    for last in (False, True):
        tasks = {path: how for path, how in due.items() if (path.stem in SUMMARIES) == last}
        for line in make_pages(tasks, workers):
            done += 1
            print(f"[{done}/{len(due)}] {line}", flush=True)

    book, sources, stamp = options.folder("book"), sources_in(root / "book"), edition(root)
    _copy_sources(root, book, stamp)
    pages = {name: nbformat.read(page_path(options, path), 4) for name, path in notebooks.items()}
    for name, executed in pages.items():
        nbformat.write(book_page(executed, sources), book / f"{name}.ipynb")
    html = _render(options, "html")
    for name, executed in pages.items():
        text = nbformat.writes(standalone(executed, sources, stamp))
        _offer(html / "_sources" / f"{name}.ipynb", text)
    _add_downloads(html, list(pages.values()))
    if browser:
        whole = _render(options, "singlehtml") / "index.html"
        print_book(browser, whole, options.folder("greygrove.pdf"), stamp)
    return html.replace(options.folder("html")) / "index.html"


def claim_folder(out: Path) -> None:
    """Mark a folder as ours to clear, unless someone else's files have our outputs' names."""
    found = [name for name in (*_RENDERED, *_KEPT) if (out / name).exists()]
    if found and not (out / _MARKER).exists():
        raise ValueError(f"{out / found[0]} was not made by greygrove. Choose another --out.")
    out.mkdir(parents=True, exist_ok=True)
    (out / _MARKER).touch()


def _remove_rendered(options: BuildOptions) -> None:
    claim_folder(Path(options.out))
    for old in map(options.folder, _RENDERED):
        if old.is_dir():
            shutil.rmtree(old)
        else:
            old.unlink(missing_ok=True)


def _copy_sources(root: Path, book: Path, stamp: str) -> None:
    """Copy the book, with the edition at the foot of each page and in its citation."""
    shutil.copytree(root / "book", book, copy_function=shutil.copyfile)
    shutil.copyfile(root / "_config.yml", book / "_config.yml")
    for path in [book / "_config.yml", *book.glob("cite.md")]:
        path.write_text(path.read_text("utf-8").replace("{edition}", stamp), encoding="utf-8")


def _render(options: BuildOptions, builder: str) -> Path:
    print(f"Rendering the book as {builder}", flush=True)
    command = [sys.executable, "-c", "from jupyter_book.cli.main import main; main()", "build"]
    command += [str(options.folder("book")), "--path-output", str(options.folder("sphinx"))]
    command += ["--builder", builder, "-W", "-n", "--keep-going", "--all", "-q"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode:
        raise NotebookError(f"The book did not render cleanly:\n{done.stderr}")
    return options.folder("sphinx") / "_build" / builder


def _offer(path: Path, text: str) -> None:
    """Write a download, and a script that saves it, as a link cannot in a book without a server."""
    path.parent.mkdir(exist_ok=True)
    path.write_text(text, encoding="utf-8", newline="")
    script = f"saveFile({json.dumps(path.name)}, {json.dumps(text)});"
    path.with_name(f"{path.name}.js").write_text(script, encoding="utf-8")


def _add_downloads(html: Path, pages: list[nbformat.NotebookNode]) -> None:
    """Link each figure as SVG, and each table as CSV and LaTeX."""
    drawings = {
        output.metadata.figure.figure.name: output.metadata.svg
        for executed in pages
        for cell in executed.cells
        for output in cell.get("outputs", [])
        if "svg" in output.get("metadata", {})
    }
    for path in (html / f"{s.stem}.html" for s in html.glob("_sources/*") if s.suffix != ".js"):
        soup = BeautifulSoup(path.read_text("utf-8"), "html.parser")
        for figure in soup.select("article figure[id]"):
            svg = drawings[figure["id"]]
            for image in figure.select("img"):
                image["style"] = f"{image['style']} min-width: {_least_width(svg):.0f}px;"
            figure.append(_links(soup, html, str(figure["id"]), {"SVG": (".svg", svg)}))
        for number, table in enumerate(soup.select("article table"), 1):
            frame = _frame(table)
            files = {"CSV": (".csv", spreadsheet_csv(frame)), "LaTeX": (".tex", _latex(frame))}
            named = table if table.get("id") else table.find_parent(id=re.compile("^tab-"))
            name = str(named["id"]) if named else f"{path.stem}-table-{number}"
            table.insert_after(_links(soup, html, name, files))
        path.write_text(str(soup), encoding="utf-8")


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
        _offer(html / href, text)
        line.append(soup.new_tag("a", href=href, download="", title=title, string=label))
    return line
