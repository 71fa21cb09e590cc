"""A small book with the real settings, built as for publication."""

import re
import shutil
import subprocess

import pytest
from bs4 import BeautifulSoup

from greygrove._paths import ROOT
from greygrove.compendium import BuildOptions, NotebookError, commit, edition
from greygrove.compendium.build import build
from greygrove.compendium.pdf import QUIET_FLAGS, find_browser

FIGURE = """
# %% tags=["parameters"]
seed = 0

# %%
import matplotlib.pyplot as plt
from greygrove.compendium import page
plt.plot([0, 1])
page.figure("fig-{0}", "A line.", alt="It rises.")
"""
FRONT = """# %% [markdown]
# # Front
#
# See [Other (2001)](../book/references.bib#other), and [the PDF](paper.pdf).
#
# ## Old part
"""
PAPER = """# %% [markdown]
# # A short paper
#
# ## Abstract
#
# It is short.
#
# ## Results
#
# [The figure](#fig-ours) follows [One (2000)](../book/references.bib#one) and [the front](index.py#fig-first).
"""  # noqa: E501
WORK = "@misc{{{0}, author = {{Ann {1}}}, title = {{Work {0}}}, year = {2}}}\n"
FILES = {
    "book/_toc.yml": "format: jb-book\nroot: index\nchapters:\n- file: paper\n- file: references",
    "book/moved.yml": "former: index#old-part",
    "book/references.bib": WORK.format("one", "One", 2000) + WORK.format("other", "Other", 2001),
    "book/references.md": "# References\n\n```{bibliography}\n```",
    "notebooks/index.py": FRONT + FIGURE.format("first"),
    "notebooks/paper.py": PAPER + FIGURE.format("ours"),
}


def small_book(root):
    for name, text in FILES.items():
        (root / name).parent.mkdir(exist_ok=True)
        (root / name).write_text(text)
    for name in ("_config.yml", "CITATION.cff"):
        shutil.copy(ROOT / name, root)
    shutil.copytree(ROOT / "book" / "_static", root / "book" / "_static")
    return BuildOptions(str(root / "out"), jobs=1)


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    try:
        find_browser()
    except FileNotFoundError as error:
        pytest.skip(str(error))
    options = small_book(root := tmp_path_factory.mktemp("book"))
    git = ["git", "-c", "user.name=a", "-c", "user.email=a@example.org"]
    for words in ("init -q", "add .", "commit -qm First", "remote add origin git@github.com:a/b"):
        subprocess.run([*git, *words.split()], cwd=root, check=True)
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("GREYGROVE_SITE", raising=False)
        build(options, [], [], pdf=True, root=root)
    return root


def opened(root, name):
    return BeautifulSoup((root / "out" / "html" / f"{name}.html").read_bytes(), "html.parser")


def test_the_paper_has_its_own_numbers_and_references_and_no_code(root):
    paper = opened(root, "paper").article
    assert "Figure 1 follows One [2000]" in paper.text
    assert paper.select_one(".caption-number").text.strip() == "Figure 1"
    assert [work["id"] for work in paper.select("div.citation")] == ["cite-paper-one"]
    assert [work["id"] for work in opened(root, "references").select("div.citation")] == [
        "cite-other"
    ]
    assert not paper.select("pre, details")


def test_the_paper_tells_reference_managers_what_it_is(root):
    tags = {tag["name"]: tag["content"] for tag in opened(root, "paper").select("[name^=citation]")}
    assert re.fullmatch(r"\d{4}/\d\d/\d\d", tags.pop("citation_publication_date"))
    assert tags == {
        "citation_title": "A short paper",
        "citation_author": "The greygrove developers",
        "citation_abstract": "It is short.",
        "citation_pdf_url": "paper.pdf",
    }


@pytest.mark.parametrize(("folder", "way"), [("out", "./html/"), ("out/html", "./")])
def test_the_papers_pdf_links_into_the_book_from_where_it_lies(root, folder, way):
    links = re.findall(r"/URI \((.*?)\)", (root / folder / "paper.pdf").read_text("latin-1"))
    assert f"{way}index.html#fig-first" in links
    assert all((root / folder / link.partition("#")[0]).exists() for link in links)
    whole = (root / folder / "greygrove.pdf").read_text("latin-1")
    assert set(re.findall(r"/URI \((.*?)\)", whole)) == {f"{way}paper.pdf"}  # the rest stay inside


@pytest.mark.skipif(not shutil.which("pdftotext"), reason="needs poppler")
@pytest.mark.parametrize("name", ["paper", "greygrove"])
def test_each_pdf_names_its_edition(root, name):
    text = subprocess.check_output(["pdftotext", root / "out" / f"{name}.pdf", "-"], text=True)
    assert f"{edition(root)}, https://github.com/a/b" in text
    assert "A short paper" in text
    assert "plt.plot" not in text


def test_each_page_links_to_its_source_and_a_notebook_to_binder(root):
    def links(name):
        return {link["href"] for link in opened(root, name).select("main a[href]")}

    assert {
        f"https://github.com/a/b/blob/{commit(root)}/notebooks/index.py",
        f"https://mybinder.org/v2/gh/a/b/{commit(root)}?labpath=notebooks/index.py",
        "paper.pdf",
        "greygrove.pdf",
    } <= links("index")
    outside = [link for link in links("references") if link.startswith("http")]
    assert outside == [f"https://github.com/a/b/blob/{commit(root)}/book/references.md"]


def test_a_former_address_keeps_a_fragment_that_still_exists(root):
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=find_browser(), args=list(QUIET_FLAGS))
        tab, html = browser.new_context(offline=True).new_page(), (root / "out/html").as_uri()
        for fragment, place in {
            "": "index.html#old-part",
            "#gone": "index.html#old-part",
            "#front": "index.html#front",
            "#fig-ours": "paper.html#fig-ours",
        }.items():
            tab.goto(f"{html}/former.html{fragment}", wait_until="commit")
            tab.wait_for_url(f"{html}/{place}")


def test_no_address_is_made_up_and_no_page_gives_way_to_a_redirect(tmp_path):
    options = small_book(tmp_path)
    build(options, [], [], root=tmp_path)
    assert "the PDF" in opened(tmp_path, "index").article.text
    for name in ("index", "paper"):
        assert not re.search(r'href="http|\w\.pdf"', str(opened(tmp_path, name)))
    (tmp_path / "book" / "moved.yml").write_text("paper: index")
    with pytest.raises(NotebookError, match="in place of the page paper"):
        build(options, [], [], root=tmp_path)
