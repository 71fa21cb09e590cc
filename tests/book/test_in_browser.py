"""The built book, opened from file:// in a real Chromium."""

import re
from html.parser import HTMLParser
from pathlib import Path
from urllib.parse import unquote, urldefrag, urljoin, urlparse
from urllib.request import url2pathname

import pytest

from greygrove._paths import ROOT
from greygrove.compendium import ledger, page
from greygrove.compendium.execution import notebooks_of

HTML = ROOT / "_build" / "html"
PAGES = sorted([*notebooks_of(ROOT), *(path.stem for path in ROOT.glob("book/*.md"))])
LEGIBILITY = Path(__file__).with_name("legibility.js").read_text(encoding="utf-8")
INSPECT = """() => ({
  brokenImages: [...document.images].filter(i => !i.naturalWidth).map(i => i.src),
  undescribed: [...document.querySelectorAll('article img')]
    .filter(i => i.alt.length < 15 || !i.closest('figure')?.querySelector('figcaption')).length,
  rawMaths: [...document.querySelectorAll('.math')].filter(m => !m.querySelector('.katex')).length,
  withoutDownloads: document.querySelectorAll('article :is(figure, table)').length
    - document.querySelectorAll('article .downloads').length,
  overturned: document.querySelectorAll('.admonition.overturned').length,
  badMaths: document.querySelectorAll('.katex-error').length,
  rawMarkup: document.querySelector('article').innerText
    .match(/\\{(numref|cite|ref)\\b|(?<!np\\.|")\\bnan\\b/g),
  tooWide: document.documentElement.scrollWidth > innerWidth,
})"""


@pytest.mark.parametrize("name", PAGES)
def test_a_page_is_whole_and_legible_on_a_phone_by_day_and_by_night(tab, name):
    tab.goto((HTML / f"{name}.html").as_uri())
    assert {fault: found for fault, found in tab.evaluate(INSPECT).items() if found} == {}
    assert tab.evaluate(LEGIBILITY) == {}
    tab.add_style_tag(content="* { transition: none !important }")
    tab.emulate_media(color_scheme="dark")
    tab.wait_for_selector("html[data-theme=dark]")
    assert tab.evaluate(LEGIBILITY) == {}
    widths = "all => all.map(image => [image.closest('figure').id, image.width])"
    for figure, width in tab.eval_on_selector_all("article figure img", widths):
        svg = (HTML / "_downloads" / f"{figure}.svg").read_text(encoding="utf-8")
        smallest = 100 * min(map(float, re.findall(r"scale\((0\.\d+) -0", svg)))
        assert smallest * width / float(re.search(r'width="([\d.]+)pt', svg)[1]) > 7.9, figure
    assert re.match(r"greygrove \d+\.\d+", tab.locator("footer .edition").inner_text())
    assert tab.problems == []


def test_the_measure_of_legibility_finds_each_fault(tab):
    tab.set_content(
        '<article><p style="color: #bbb">pale</p><p style="font-size: 6px">small</p>'
        '<pre style="overflow: auto; width: 20px">a long line</pre></article>'
    )
    assert set(tab.evaluate(LEGIBILITY)) == {"faint", "tiny", "cutOff"}


def test_a_notebook_is_saved_from_a_page_that_has_no_server(tab):
    tab.goto((HTML / "tradeoff.html").as_uri())
    tab.get_by_label("Download this page").click()
    with tab.expect_download() as download:
        tab.locator(".btn-download-source-button").click()
    assert download.value.suggested_filename == "tradeoff.ipynb"
    assert download.value.path().read_bytes() == (HTML / "_sources/tradeoff.ipynb").read_bytes()


def test_a_figure_and_a_table_are_saved_and_the_page_stays(tab):
    tab.goto(address := (HTML / "tradeoff.html").as_uri())
    for label in ("SVG", "CSV", "LaTeX"):
        link = tab.get_by_role("link", name=label, exact=True).first
        with tab.expect_download() as download:
            link.click()
        file = HTML / link.get_attribute("href")
        assert download.value.suggested_filename == file.name
        assert download.value.path().read_bytes() == file.read_bytes()
    assert tab.url == address


def test_a_claim_in_the_ledger_leads_to_the_head_of_its_evidence(tab):
    tab.goto((HTML / "ledger.html").as_uri())
    tab.get_by_role("link", name="The forest predicts better than the tree").click()
    tab.wait_for_url("**/tree_and_forest.html#evidence-*")
    in_view = "part => (top => 0 <= top && top < 300)(part.getBoundingClientRect().top)"
    tab.wait_for_function(in_view, arg=tab.locator("#on-other-splits").element_handle())


def test_the_experiment_is_shown_and_the_plotting_folded(tab):
    tab.goto((HTML / "tradeoff.html").as_uri())

    def visible():
        return "".join(tab.locator(".cell_input pre:visible").all_inner_texts())

    assert "gg.explain(" in visible()
    assert "matplotlib" not in visible()
    tab.locator("details.hide summary").first.click()
    assert "matplotlib" in visible()


def test_in_jupyterlab_overturned_words_are_marked_until_the_output_goes(blank_tab, monkeypatch):
    outputs = []
    monkeypatch.setattr(page, "live", outputs.append)
    ledger.supports('The `a_1` is "</script>" small', [False])
    blank_tab.set_content(
        '<div class="jp-MarkdownCell"><p>The other is small.</p><p>So. <b>The <code>a_1</code> '
        f'is\n"&lt;/script&gt;" small.</b></p></div><div id="output">{outputs[0]}</div>'
    )
    marks = "all => all.map(part => getComputedStyle(part, '::before').content)"
    other, marked = blank_tab.eval_on_selector_all("p", marks)
    assert (other, marked[:11]) == ("none", '"Overturned')
    blank_tab.evaluate("output.remove()")
    assert blank_tab.eval_on_selector_all("p", marks) == ["none", "none"]


def test_maths_is_rendered(tab):
    tab.goto((HTML / "usual_tools.html").as_uri())
    assert tab.locator(".katex-display").count() == 3


class Links(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.targets, self.ids = set(), {""}
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        attributes = dict(attributes)
        self.ids.add(attributes.get("id"))
        self.targets.add(attributes.get("href") or "")


def test_no_link_is_broken_and_notebooks_can_be_downloaded(book):
    pages = {path: Links(path) for path in (book / f"{name}.html" for name in PAGES)}
    broken = []
    for path, links in pages.items():
        for target in links.targets:
            url, fragment = urldefrag(urljoin(path.as_uri(), target))
            file = Path(url2pathname(urlparse(url).path))
            lost = file in pages and unquote(fragment) not in pages[file].ids
            if url.startswith("file:") and (lost or not file.exists()):
                broken.append((path.name, target))
    assert broken == []
    assert "_sources/tradeoff.ipynb" in pages[book / "tradeoff.html"].targets
