# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Checking and citing
#
# How can you confirm this replication, and whom should you credit? Four steps check its central claims,
# and one table says where each figure and table of the two works is remade.

# %% tags=["parameters", "remove-input"]
packages = ["numpy", "scipy", "pandas", "scikit-learn", "numba", "matplotlib", "seaborn"]
packages += ["papermill", "jupyter-book"]

# %% tags=["remove-input"]
import math
import platform
from importlib.metadata import version

import pandas as pd
import yaml

from greygrove import __version__
from greygrove._paths import DATA, ROOT
from greygrove.compendium import edition, page, quoting, repository
from greygrove.compendium.execution import about
from greygrove.compendium.parameters import as_list
from greygrove.datasets import cards, loaders, suite_tasks
from greygrove.studies.records import RESULTS, Record

quoting.warn_of_unfinished_chapters()
chapters = quoting.chapters()
uses = pd.DataFrame(quoting.facts("study"), columns=["page", "name", "status"])
records = {path.stem: Record.load(path.stem) for path in sorted(RESULTS.glob("*.json"))}


def core_minutes(chapter: str) -> int:
    """What the recorded studies that a chapter shows took to compute."""
    shown = (records[name] for name in set(uses["name"][uses["page"] == chapter]) & set(records))
    return math.ceil(sum(sum(record.costs(record.keys).values()) for record in shown) / 60)


# %% [markdown]
# ## A check in a quarter of an hour

# %% tags=["remove-input"]
central = {claim["page"] for claim in quoting.facts("claim") if claim["central"]}
studies = " ".join(uses["name"][uses["page"].isin(central)].unique())
page.say(f"""
1. In a checkout, run `make book`, which [installs and builds](../book/rerun.md) in a few minutes. Short experiments run
   in full. A long one is read from its record, and the build fails if a cell that it computes again disagrees.
2. Open `_build/html/ledger.html`. Your run gave each verdict there. Compare them with those of [the ledger](ledger.py) as we published it.
3. Compare the output files of [the table below](#tab-manifest) with the two works.
4. Recompute a sample of the records behind the central claims, which the code draws:

   ```bash
   .venv/bin/greygrove record --verify --seconds 120 {studies}
   ```
""")

# %% [markdown]
# ## Their figures and tables, and ours
#
# *Talk* is [Szepannek (2025)](../book/references.bib#szepannek2025), and *paper* is
# [Pintelas et al. (2020)](https://doi.org/10.3390/a13010017). We have only their text, so which data set each of
# the paper's Figures 3 to 14 shows is assumed from its Table 1. `codecheck.yml` lists the same files for CODECHECK.

# %% tags=["remove-input"]
rows = []
for item in pd.read_csv(DATA / "published" / "manifest.csv").itertuples():
    seconds = chapters[item.page].with_suffix(".seconds").read_text("utf-8")
    minutes = core_minutes(item.page)
    rows.append(
        {
            "Theirs": f"{item.work.capitalize()}: {item.item}",
            "Ours": f"[{item.shows}]({item.page}.py#{item.anchor})",
            "Command": f"`greygrove build {item.page}`",
            "Time": f"{seconds}\N{NBSP}s" + (f" ({minutes}\N{NBSP}min)" if minutes else ""),
            "Output": f"`{item.anchor}.{'svg' if item.anchor.startswith('fig-') else 'csv'}`",
        }
    )
page.text_table(
    "tab-manifest",
    """Output files are in `_build/html/_downloads`. The time is the page's in this build. In brackets is an
    estimate of the core-minutes behind its records, which `--full` recomputes.""",
    pd.DataFrame(rows),
)

# %% [markdown]
# ## How to cite
#
# The ideas that this book replicates are other people's. Please credit them first: for explanation groves the talk and
# the method paper, [Szepannek and Laabs (2024)](https://doi.org/10.1007/s41237-023-00205-2), and for the grey box
# [Pintelas et al. (2020)](https://doi.org/10.3390/a13010017). The method paper's second author is Laabs in the talk, and von Holt in
# later records. The authors of the two works have not been contacted, and had no part in this replication.
#
# For the replication, our own methods or the software, cite the following. It has no DOI. `CITATION.cff` holds the same for
# reference managers.

# %% tags=["remove-input"]
citation = yaml.safe_load((ROOT / "CITATION.cff").read_bytes())
fields = {
    "author": " and ".join(f"{{{author['name']}}}" for author in citation["authors"]),
    "title": citation["title"],
    "version": __version__,
    "year": citation["date-released"][:4],
    "url": repository(ROOT),
    "note": edition(ROOT),
}
lines = [f"  {name:7} = {{{text}}}," for name, text in fields.items() if text]
page.say("\n".join(["```bibtex", "@software{greygrove,", *lines, "}", "```"]))

# %% [markdown]
# ## The data
#
# The project's licence does not cover the data, which belong to the people credited here. Licences
# are as third parties report them. Check the source before you reuse a data set.

# %% tags=["remove-input"]
for card in cards.CARDS:
    page.say(
        f"**{card.name}.** {card.citation}. {card.origin} Licence: {card.licence}. *Known problems:* {card.known_problems}"
    )

# %% [markdown]
# Coimbra and Bank are downloaded on first use into the user's cache, or into the folder that
# `GREYGROVE_DATA` names, which may be read-only once it holds them. A default build never downloads.
#
# ### The benchmark tasks
#
# The bundled tasks come from published packages. They share OpenML's sources, but were not compared
# with its copies cell by cell, and those marked as a variant are known to differ. The other tasks
# load by their OpenML id. That path, like the two downloads, is tested against a local stand-in, and
# has not been run against the real service.

# %% tags=["remove-input"]
notes = suite_tasks().query("bundled")["note"]
tasks = [loaders.task_card(name) for name in notes.index]
credits = pd.DataFrame(
    {
        "task": card.name + (" (variant)" if note.startswith("variant") else ""),
        "creators": card.citation,
        "licence": card.licence,
    }
    for card, note in zip(tasks, notes, strict=True)
)
page.table(credits)

# %% [markdown]
# ### Data checksums
#
# Each file is checked against its SHA-256 sum whenever it is loaded.

# %% tags=["remove-input"]
sums = [pair for card in (*cards.CARDS, *tasks) for pair in card.checksums.items()]
page.folded("The sum of each file", pd.DataFrame(sums, columns=["file", "SHA-256"]))

# %% [markdown]
# ## What this build ran

# %% tags=["remove-input"]
page.say(
    f"Python {platform.python_version()} on {platform.system()} ({platform.machine()}), with {page.listing(f'{name} {version(name)}' for name in as_list(packages))}."
)
runs = {name: about(path) for name, path in chapters.items()}
seeds = pd.DataFrame(
    {
        "page": name,
        "seed": str((run["defaults"] | run["changes"]).get("seed", "none")),
        "changed parameters": page.listing(f"{key}={to}" for key, to in run["changes"].items()),
    }
    for name, run in runs.items()
)
page.folded("Pages and their seeds", seeds)

# %% [markdown]
# ### Long studies
#
# These take too long for every build, so their results are [recorded](../book/rerun.md#long-studies) in `data/results`.
# Each record names the commit that computed it. Rows that were rerun later have a line of their own.

# %% tags=["remove-input"]
page.folded(
    "Where each page had its rows from", uses.set_axis(["page", "study", "rows"], axis="columns")
)
made = pd.DataFrame(
    {"study": name, "methods": ", ".join(parts["method"].unique()) or "all"}
    | record.about["runs"][run]
    for name, record in records.items()
    for run, parts in record.index.groupby("run", sort=False)
)
page.folded(
    "The commit and platform of each record", made[["study", "methods", "edition", "platform"]]
)
versions = pd.DataFrame(made["versions"].tolist())
page.say(
    f"The records were made with {page.listing(f'{name} {page.listing(v.dropna().unique())}' for name, v in versions.items())}."
)
