"""The book and the paper on A4, printed by a headless browser."""

import json
import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import Any
from urllib.parse import urljoin

from greygrove._writing import replacing
from greygrove.compendium import site_address

_BROWSERS = ("chromium", "chromium-browser", "google-chrome", "chrome", "msedge")
# A browser makes each link absolute. This stands for the book until a PDF has its place.
_BOOK = "https://book.invalid/"
QUIET_FLAGS = (
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-sync",
    "--disable-background-networking",
    "--disable-component-update",
)


def find_browser() -> str:
    """Chromium, Chrome or Edge on the PATH, or the program that ``GREYGROVE_BROWSER`` names."""
    names = [os.environ["GREYGROVE_BROWSER"]] if "GREYGROVE_BROWSER" in os.environ else _BROWSERS
    if found := next(filter(None, map(shutil.which, names)), None):
        return found
    raise FileNotFoundError(
        f"No browser found (looked for {', '.join(names)}). Install Chromium, or set "
        "GREYGROVE_BROWSER to the path of Chrome or Edge."
    )


def print_book(browser: str, page: Path, destination: Path, edition: str) -> None:
    """Print the book's single page, with a title sheet, numbered chapters and their pages."""
    soup = _for_print(page, "supplement", edition)
    front = soup.select_one("#jb-print-docs-body")
    front.attrs = {"class": "front onlyprint"}
    author = soup.select_one(".component-author").get_text(strip=True)
    lines = ("Methods, results and manual", author, edition)
    front.h1.insert_after(*(soup.new_tag("p", string=line) for line in lines))
    # Chapters may share a heading, and a PDF has each anchor once.
    last = {tag["id"]: tag for tag in soup.select("article [id]")}
    for tag in soup.select("article [id]"):
        if last[tag["id"]] is not tag:
            del tag["id"]
    # The theme's own contents are empty if the first part has a single chapter.
    front.div.replace_with(contents := soup.new_tag("nav"))
    for number, start in enumerate(soup.select('article [id^="document-"]'), 1):
        heading = start.find_next(re.compile(r"^h\d$"))
        heading["id"], heading["class"] = f"chapter-{number}", "chapter"
        heading.insert(0, f"{number}\N{EN SPACE}")
        title = heading.get_text().removesuffix("#")
        contents.append(soup.new_tag("a", href=f"#chapter-{number}", string=title))
    # A browser cannot tell an element its page, so a first printing finds them.
    _print(browser, soup, page, destination)
    pages = pages_of_anchors(destination.read_bytes())
    for link in contents:
        link["data-page"] = pages.get(link["href"][1:], "")
    _print(browser, soup, page, destination)


def print_paper(browser: str, page: Path, destination: Path, edition: str) -> None:
    """Print the paper's page as an article, whose links lead into the book."""
    soup = _for_print(page, "article", edition)
    soup.title.string = soup.select_one("meta[name=citation_title]")["content"]
    _print(browser, soup, page, destination)


def linked(pdf: bytes, folder: str) -> bytes:
    """A printed PDF whose links look for the book in a relative folder, unless it has a site."""

    def relative(link: re.Match[bytes]) -> bytes:
        # A PDF is indexed by offsets, so nothing may change its length.
        return link[0].replace(_BOOK.encode(), folder.encode()).ljust(len(link[0]))

    return re.sub(rb"/URI \(" + re.escape(_BOOK).encode() + rb"[^)]*\)", relative, pdf)


def _for_print(page: Path, style: str, edition: str) -> Any:
    from bs4 import BeautifulSoup  # finding a browser needs no extra

    soup: Any = BeautifulSoup(page.read_text("utf-8"), "html.parser")
    soup.html["class"] = style
    footer = f"@page {{ @bottom-left {{ content: {json.dumps(edition)}; font: 8pt sans-serif }} }}"
    soup.head.append(soup.new_tag("style", string=footer))
    for link in soup.select("figure > a, a[download]"):  # files that a PDF cannot offer
        link.unwrap()
    for link in soup.select("a[href]"):
        link["href"] = link["href"].removeprefix(page.name)
        if not link["href"].startswith("#"):
            link["href"] = urljoin(site_address() or _BOOK, link["href"])
    return soup


def pages_of_anchors(pdf: bytes) -> dict[str, int]:
    """Each chapter's page in a PDF from Chromium, which numbers its page objects in order."""
    sheets = sorted(map(int, re.findall(rb"(\d+) 0 obj\s*<</Type /Page\s", pdf)))
    targets = re.findall(rb"/(chapter-\d+) \[(\d+) 0 R /XYZ", pdf)
    return {name.decode(): sheets.index(int(at)) + 1 for name, at in targets if int(at) in sheets}


def _print(browser: str, soup: Any, original: Path, destination: Path) -> None:
    """Print a changed copy of a local page, once its maths has rendered."""
    page = original.with_suffix(".print.html")
    page.write_text(str(soup), encoding="utf-8")
    # Chromium refuses to start its sandbox as root, which is how containers run.
    as_root = ["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
    with (
        tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as profile,
        replacing(destination) as scratch,
    ):
        command = [browser, "--headless", *QUIET_FLAGS, *as_root, f"--user-data-dir={profile}"]
        command += ["--no-pdf-header-footer", "--generate-pdf-document-outline"]
        command += ["--virtual-time-budget=20000", f"--print-to-pdf={scratch}"]
        done = subprocess.run(
            [*command, page.resolve().as_uri()], capture_output=True, text=True, check=False
        )
        page.unlink()
        if not scratch.exists():
            raise OSError(f"{browser} printed no PDF: {done.stderr.strip()[-300:]}")
