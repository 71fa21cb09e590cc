"""People cite the book's addresses, so those of each release must still lead somewhere."""

import pytest

from greygrove._paths import ROOT

RELEASED = {
    name for path in ROOT.glob("tests/released/*/pages.txt") for name in path.read_text().split()
}


def test_each_released_address_leads_to_a_page_and_an_anchor(book):
    def opened(file):
        text = (book / file).read_bytes() if (book / file).exists() else b""
        return pytest.importorskip("bs4").BeautifulSoup(text, "html.parser")

    assert len(RELEASED) >= 52
    lost = []
    for name in sorted(RELEASED):
        page, anchor = opened(f"{name}.html"), ""
        if page.select_one("meta[http-equiv=refresh]"):
            file, _, anchor = page.a["href"].partition("#")
            page = opened(file)
        if not page.article or (anchor and not page.article.find(id=anchor)):
            lost.append(name)
    assert lost == []
