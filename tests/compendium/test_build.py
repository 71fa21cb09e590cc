import json
import re

import nbformat
import pytest
from bs4 import BeautifulSoup

from greygrove.compendium import BuildOptions, NotebookError, edition
from greygrove.compendium.build import build, claim_folder
from greygrove.compendium.execution import is_current, make_pages, page_path
from greygrove.compendium.myst import book_page, fact_of, standalone

NOTEBOOK = """# %% [markdown]
# # Page

# %% tags=["parameters"]
seed = 1
share = 0.5
flag = True

# %%
print("inverse", 1 / seed)
"""
CHAPTER = """
# %%
import matplotlib.pyplot as plt, pandas as pd
from greygrove.compendium import ledger, page
plt.plot([0, 1])
page.figure("fig-line", "A line.", alt="It rises.")

# %%
page.table(pd.DataFrame({"rule": ["=a_1 < 5%"], "weight": [-0.5]}))
page.say("See [the figure](#fig-line).")

# %%
ledger.claim("talk", "It rises", published="yes", ours="1", test="up", checks=ledger.above(1, 0))

# %%
page.stop("There are no data.")

# %% [markdown]
# A conclusion.
"""
ARGUMENT = """
# %%
from greygrove.compendium import ledger, page

# %% [markdown]
# ## The answer
#
# The share is
# small. It is positive.
#
# The seed is positive.

# %%
ledger.supports("The share is small", ledger.below(share, 0.6), ledger.above(seed, 0))
if not flag:
    page.stop("There are no data.")

# %%
ledger.supports("The seed is positive", ledger.above(seed, 0))
"""


def compendium(root, code=""):
    for folder in ("book", "notebooks"):
        (root / folder).mkdir()
    (root / "_config.yml").write_text(
        "execute: {execute_notebooks: 'off'}\nsphinx: {config: {nb_render_markdown_format: myst}}"
    )
    (root / "book" / "_toc.yml").write_text("format: jb-book\nroot: page")
    (root / "notebooks" / "page.py").write_text(NOTEBOOK + code)
    return root


def options_in(root):
    return BuildOptions(str(root / "out"), jobs=1)


@pytest.fixture
def root(tmp_path):
    return compendium(tmp_path)


def run(root, code, **changes):
    path = root / "notebooks" / "page.py"
    path.write_text(NOTEBOOK + code)
    list(make_pages({path: (changes, options_in(root))}, 1))
    return nbformat.read(page_path(options_in(root), path), 4)


def test_a_built_page_has_its_warnings_claims_and_downloads(tmp_path):
    root = compendium(tmp_path, CHAPTER)
    html = build(options_in(root), ["page"], ["seed=4"], root=root).parent
    page = BeautifulSoup((html / "page.html").read_bytes(), "html.parser").article
    changed, stopped = page.select(".admonition.warning")
    assert "seed=4" in changed.text
    assert "There are no data." in stopped.text
    assert "inverse 0.25" in page.text
    assert "1 / seed" in page.select_one("details").text
    assert "ledger.above(1, 0)" in page.select_one(".claim.reproduced").text
    assert not re.search("A conclusion|pip install|jp-OutputArea", str(page))

    files = [html / link["href"] for link in page.select(".downloads a")]
    files.append(html / "_sources" / "page.ipynb")
    svg, csv, tex, notebook = (file.read_text("utf-8") for file in files)
    assert "<svg" in svg
    assert csv == "rule,weight\n'=a_1 < 5%,-0.500\n"
    assert r"=a\_1 \textless{} 5\% & -0.500 \\" in tex
    for words in ("**Figure.** A line.", '"See the figure."', edition(root), "pip install"):
        assert notebook.count(words) == 1
    assert "{admonition}" not in notebook
    for file in files:
        arguments = file.with_name(f"{file.name}.js").read_text()[len("saveFile(") : -len(");")]
        assert json.loads(f"[{arguments}]") == [file.name, file.read_bytes().decode()]

    with pytest.raises(NotebookError, match=r"(?s)1 / seed.*ZeroDivisionError"):
        build(options_in(root), ["page"], ["seed=0"], root=root)
    assert {path.suffix for path in (root / "out").rglob("page.*")} <= {".seconds"}


def test_no_page_sees_what_another_did(root):
    marks = "import numpy\nprint(hasattr(numpy, 'marked'))\nnumpy.marked = True\n"
    for _ in range(2):
        assert run(root, marks).cells[-1].outputs[0].text.endswith("False\n")


@pytest.mark.parametrize(
    ("code", "message"),
    [("import os\nos._exit(1)", "page failed"), ("raise SystemExit(0)", "exited early")],
)
def test_a_notebook_that_dies_or_exits_fails(root, code, message):
    with pytest.raises(NotebookError, match=message):
        run(root, code)


def test_a_page_is_out_of_date_when_a_notebook_that_it_rests_on_changes(root):
    folder = root / "notebooks"
    for name, text in {"middle": 'uses = "base", "page"', "base": "", "other": ""}.items():
        (folder / f"{name}.py").write_text(NOTEBOOK + text)
    run(root, 'uses = "middle"')
    notebook = folder / "page.py"
    for changed, stays in (("other", True), ("base", False)):
        (folder / f"{changed}.py").write_text(NOTEBOOK + "edited = True")
        assert is_current(page_path(options_in(root), notebook), notebook) == stays


def test_a_broken_link_fails_the_build(root):
    (root / "notebooks" / "page.py").unlink()
    (root / "book" / "page.md").write_text("# Page\n\n[gone](nowhere.md)")
    with pytest.raises(NotebookError, match="nowhere"):
        build(options_in(root), [], [], root=root)
    assert not (root / "out" / "html").exists()


def test_someone_elses_folder_is_left_alone(root):
    with pytest.raises(ValueError, match="not made by greygrove"):
        build(BuildOptions(str(root)), [], [], root=root)
    assert (root / "book" / "_toc.yml").exists()


def prose(notebook):
    return " ".join(cell.source for cell in notebook.cells if cell.cell_type == "markdown")


def header(executed):
    cell = next(cell for cell in executed.cells if "import ledger" in cell.source)
    output, _style = cell.outputs
    assert "live" in fact_of(output)
    return output.data["text/markdown"]


def test_a_conclusion_that_holds_is_left_alone_and_must_be_in_the_text(root):
    executed = run(root, ARGUMENT, share=0.59)
    assert "This run" not in prose(book_page(executed, {})) + header(executed)
    for cell in executed.cells:
        cell.source = cell.source.replace("small. It", "tiny. It")
    with pytest.raises(NotebookError, match="The share is small"):
        book_page(executed, {})


def test_an_overturned_conclusion_is_marked_where_it_stands_and_at_the_top(root):
    executed = run(root, ARGUMENT, share=0.6)
    for text in map(prose, (book_page(executed, {}), standalone(executed, {}, "an edition"))):
        assert text.count("Overturned") == 1
        assert text.index("The answer") < text.index("not bear out") < text.index("It is positive")
    assert "does not bear out the words “The share is small”" in header(executed)


def test_a_check_that_passes_later_withdraws_its_warning(root):
    again = 'ledger.supports("The share is small", ledger.below(0.1, 0.6))'
    assert "Overturned" not in header(run(root, ARGUMENT + again, share=0.6))


def test_a_page_that_stops_says_that_its_text_is_unchecked(root):
    assert "before it could check" in prose(book_page(run(root, ARGUMENT, flag=False), {}))


EITHER = """
# %% tags=["parameters"]
data = ""
target = ""
target_class = ""
reading = {}

# %%
from greygrove.compendium import ledger, page
from greygrove.compendium.own import own_table
own = own_table(data, target, reading, target_class)

# %% tags=["prose"] jupyter={"source_hidden": true}
if not own:
    page.say("# Boston\\n\\nBoston is old.")

# %% tags=["prose"]
if own:
    page.say("Your table is new.")

# %% tags=["prose"]
if not own:
    page.say("## Limits\\n\\nBoston is small.")

# %% tags=["show-input"]
if not own:
    ledger.supports("Boston is small", [False])
"""


def test_a_page_shows_only_the_cells_for_its_data(root, monkeypatch):
    path = root / "notebooks" / "page.py"
    path.write_text("# %% [markdown]\n# # Page\n" + EITHER)
    claim_folder(root / "out")
    list(make_pages({path: ({}, options_in(root))}, 1))
    executed = nbformat.read(page_path(options_in(root), path), 4)
    title, _, _, limits, check = book_page(executed, {}).cells
    assert title.source == "# Boston\n\nBoston is old."
    assert limits.cell_type == "markdown"
    assert re.fullmatch("## Limits.*Overturned.*Boston is small.", limits.source, re.DOTALL)
    assert check.source.startswith("ledger.supports")
    download = standalone(executed, {}, "an edition").cells
    assert not any("Boston" in cell.source for cell in download if cell.cell_type == "markdown")
    assert download[4].metadata["jupyter"] == {"source_hidden": True}

    monkeypatch.chdir(root)
    (root / "own.csv").write_text("x,2024\n" + "".join(f"{n % 7},{n}\n" for n in range(40)))
    front = build(options_in(root), ["page"], ["data=own.csv", "target=2024"], root=root)
    for reason, assignments in {
        "no column 'price'": ["data=own.csv", "target=price"],
        "no class '9'": ["data=own.csv", "target=x", "target_class=9"],
        "Give both": ["target=x"],
    }.items():
        with pytest.raises(ValueError, match=reason):  # and the last book stays
            build(options_in(root), ["page"], assignments, root=root)
    text = BeautifulSoup(front.with_name("page.html").read_bytes(), "html.parser").article.text
    assert "own.csv: 40 rows" in text
    assert "Your table is new." in text
    assert "Boston" not in text
