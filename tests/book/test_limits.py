"""The size of the book and of the paper, so that both can still be read."""

import pytest
import yaml

from greygrove._paths import ROOT

PARTS = yaml.safe_load((ROOT / "book" / "_toc.yml").read_bytes())["parts"]
# Code, formulas, computed tables and lists for look-up are not read from start to end.
NOT_PROSE = """pre, script, style, summary, .math, table.dataframe, dl.py, .citation, .downloads,
    .headerlink, .toctree-wrapper"""


def article(path):
    return pytest.importorskip("bs4").BeautifulSoup(path.read_bytes(), "html.parser").article


def words(path):
    text = article(path)
    for part in text.select(NOT_PROSE):
        part.extract()
    return sum(any(map(str.isalnum, word)) for word in text.get_text().split())


def entries(chapters):
    return [name for one in chapters for name in (one["file"], *entries(one.get("sections", [])))]


def test_the_book_is_short_and_the_replication_its_largest_part(book):
    names = ["index", *(name for part in PARTS for name in entries(part["chapters"]))]
    assert len(names) <= 28
    counts = {name: words(book / f"{name}.html") for name in names} | {"paper": 0}
    assert sum(counts.values()) <= 28_000, counts
    sizes = {}
    for part in PARTS:
        title = part["caption"].partition(":")[0]
        sizes[title] = sizes.get(title, 0) + sum(map(counts.get, entries(part["chapters"])))
    assert max(sizes, key=sizes.get) == "Replication", sizes


def test_the_paper_has_the_length_of_an_article(book):
    paper = article(book / "paper.html")
    assert 3_000 <= words(book / "paper.html") <= 6_500
    assert len(paper.select("figure")) <= 6
    assert len(paper.select("table")) <= 4
