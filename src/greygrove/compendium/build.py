"""``greygrove build``: execute the notebooks, then render the book strictly."""

import shutil
import subprocess
import sys
from pathlib import Path

import nbformat

from greygrove._paths import ROOT
from greygrove.compendium import BuildOptions, NotebookError, edition, repository
from greygrove.compendium.execution import (
    SUMMARIES,
    is_current,
    make_pages,
    notebooks_of,
    page_path,
)
from greygrove.compendium.myst import book_page, paper_page, sources_in, standalone
from greygrove.compendium.own import read_own
from greygrove.compendium.parameters import changes_for
from greygrove.compendium.pdf import find_browser, linked, print_book, print_paper
from greygrove.compendium.site import finish_pages, offer
from greygrove.studies.experiments import defaults_of
from greygrove.studies.runner import connect

_MARKER = ".greygrove"
_RENDERED = ("book", "html", "sphinx", "greygrove.pdf", "paper.pdf")
_KEPT = ("pages", "cells", "results")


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
    for path, changed in changes.items():
        if "data" in changed:  # a kernel has its own folder
            changed["data"] = str(Path(changed["data"]).expanduser().absolute())
        if changed.keys() & {"data", "target"}:  # a bad table must not cost the last build
            own = defaults_of(path) | changed
            read_own(own["data"], own["target"], own["reading"], own.get("target_class"))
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

    book, sources = options.folder("book"), sources_in(root / "book")
    shutil.copytree(root / "book", book, copy_function=shutil.copyfile)
    shutil.copyfile(root / "_config.yml", book / "_config.yml")
    pages = {name: nbformat.read(page_path(options, path), 4) for name, path in notebooks.items()}
    for name, executed in pages.items():
        convert = paper_page if name == "paper" else book_page
        nbformat.write(convert(executed, sources), book / f"{name}.ipynb")
    # A page that ended early, or ran with other parameters, may lack what others link to.
    notes = [executed.metadata for executed in pages.values()]
    strict = not any("cells_run" in note or note.greygrove.changes for note in notes)
    html = _render(options, "html", strict)
    stamp = ", ".join(filter(None, [edition(root), repository(root)]))
    for name, executed in pages.items():
        text = nbformat.writes(standalone(executed, sources, stamp))
        offer(html / "_sources" / f"{name}.ipynb", text)
    finish_pages(html, root, list(pages.values()), stamp, with_pdfs=pdf)
    if browser:
        whole = _render(options, "singlehtml", strict) / "index.html"
        print_book(browser, whole, html / "greygrove.pdf", stamp)
        if "paper" in pages:
            print_paper(browser, html / "paper.html", html / "paper.pdf", stamp)
        for printed in html.glob("*.pdf"):
            options.folder(printed.name).write_bytes(linked(printed.read_bytes(), "./html/"))
            printed.write_bytes(linked(printed.read_bytes(), "./"))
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


def _render(options: BuildOptions, builder: str, strict: bool) -> Path:
    print(f"Rendering the book as {builder}", flush=True)
    command = [sys.executable, "-c", "from jupyter_book.cli.main import main; main()", "build"]
    command += [str(options.folder("book")), "--path-output", str(options.folder("sphinx"))]
    command += ["--builder", builder, "--all", "-q"]
    if strict:
        command += ["-W", "-n", "--keep-going"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode:
        raise NotebookError(f"The book did not render cleanly:\n{done.stderr}")
    return options.folder("sphinx") / "_build" / builder
