import pytest
from bs4 import BeautifulSoup

from greygrove._paths import ROOT
from greygrove.compendium import BuildOptions, NotebookError
from greygrove.compendium.build import build

CHAPTER = """# %% [markdown]
# # Chapter

# %% tags=["parameters"]
has_data = True

# %%
import matplotlib.pyplot as plt, pandas as pd
from greygrove.compendium import ledger, page
if not has_data:
    page.stop("There are no data.")
ledger.headline("The gain", f"It gains {page.number('mean gain', 0.256, '.0%')}.")
ours = page.number("wins", "3 of 4")
ledger.claim("talk", "It rises", published="yes", ours=ours, test="up", checks=[True])
page.table(pd.DataFrame({"rule": ["*a* < 5"]}), "tab-rules")
page.say("Study `toy`: 3 cells", study={})

# %%
plt.plot([0, 1])
page.figure("fig-line", "A line.", alt="It rises.")
"""
PAPER = """# %% [markdown]
# # Paper

# %% tags=["parameters"]
name = "mean gain"

# %%
import pathlib, pandas as pd
from greygrove.compendium import page, quoting
quoting.ROOT = pathlib.Path({root!r})
page.say(f"By {{quoting.number(name)}}, or {{quoting.value(name)}}. See [it](#tab-claims).")
page.say("See [the rules](chapter.py#tab-rules).")
row = {{part: quoting.verdict("It rises", part) for part in ("ours", "verdict")}}
page.text_table("tab-claims", "The claims.", pd.DataFrame([row]))

# %%
quoting.figure("fig-line")
"""


def test_a_summary_links_what_it_quotes_to_its_very_place(tmp_path):
    files = {
        "_config.yml": (ROOT / "_config.yml").read_text("utf-8"),
        "book/_toc.yml": "format: jb-book\nroot: paper\nchapters:\n- file: chapter",
        "book/references.bib": "",
        "CITATION.cff": (ROOT / "CITATION.cff").read_text("utf-8"),
        "notebooks/chapter.py": CHAPTER,
        "notebooks/paper.py": PAPER.format(root=str(tmp_path)),
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text, "utf-8")

    def articles(*arguments):
        html = build(BuildOptions(str(tmp_path / "out"), jobs=1), *arguments, root=tmp_path).parent
        pages = (html / f"{name}.html" for name in ("paper", "chapter"))
        return (BeautifulSoup(page.read_bytes(), "html.parser").article for page in pages)

    paper, chapter = articles([], [])
    places = {
        link.text: chapter.select_one(link["href"].removeprefix("chapter.html")).text
        for link in paper.select('a[href^="chapter.html#"]')
    }
    assert places["26%"] == "26%"
    assert "Ours: 3 of 4" in places["3 of 4"] == places["reproduced"]
    assert "A line." in places["Source"]
    assert "or 0.256. See Table 1." in paper.text
    assert paper.select_one("#fig-line-again img")
    assert paper.select_one('a[href="_downloads/tab-claims.csv"]')
    assert chapter.select_one('#tab-rules a[href="_downloads/tab-rules.csv"]')
    assert chapter.select_one("#tab-rules td").text == "*a* < 5"
    assert not [line for line in chapter.select(".cell_output") if "3 cells" in line.text]

    with pytest.raises(NotebookError, match="No chapter has stated 'gain'"):
        articles(["paper"], ["name=gain"])
    paper, _ = articles(["chapter"], ["has_data=false"])
    assert "By (no result), or nan" in paper.text
