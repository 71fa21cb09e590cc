# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown]
# # The claims ledger
#
# Which claims of the two works stand up? This page lists every one that can be checked, with the figure that
# decides it. Each chapter states a test for its claims, and code gives the verdict. A claim links to the section with its
# evidence, and a verdict to the test itself.
#
# The table counts only the *central* claims: the steps of the talk's argument, and what the paper says in its abstract and conclusions.

# %% tags=["parameters", "remove-input"]
works = ["talk", "paper"]

# %% tags=["remove-input"]
import pandas as pd

from greygrove.compendium import page, quoting
from greygrove.compendium.ledger import NOTE, VERDICTS
from greygrove.compendium.myst import css_class
from greygrove.compendium.parameters import as_list

quoting.warn_of_unfinished_chapters()
claims = [claim for claim in quoting.facts("claim") if claim["work"] in as_list(works)]
central = [claim for claim in claims if claim["central"]]
counts = {
    f"central claims of the {work}": [
        sum((claim["work"], claim["verdict"]) == (work, verdict) for claim in central)
        for verdict in VERDICTS
    ]
    for work in as_list(works)
}
page.table(pd.DataFrame(counts, pd.Index(VERDICTS, name="verdict")))


def row(claim: dict) -> str:
    box = f"{claim['page']}.py#{claim['label']}"
    about = [f"[{claim['text']}]({box.replace('#claim', '#evidence')})"]
    about += [f"*Published:* {claim['published']}."]
    found = [f"*Ours:* {claim['ours']}."]
    if claim["verdict"] != NOTE:
        found.append(f"*Test:* {claim['test']}.")
    found += [f"*{one['run']}:* **{one['verdict']}**; {one['ours']}." for one in claim["others"]]
    verdict = [
        f'<span class="verdict {css_class(claim["verdict"])}">[{claim["verdict"]}]({box})</span>'
    ]
    if claim["stand_in"]:
        verdict.append(f"*Stand-in for {claim['stand_in']}*")
    cells = (" <br>".join(lines).replace("|", r"\|") for lines in (about, found, verdict))
    return f"| {' | '.join(cells)} |"


def show(work: str, *, central: bool) -> None:
    if rows := [row(one) for one in claims if (one["work"], one["central"]) == (work, central)]:
        head = ["| Claim | What we found | Verdict |", "|---|---|---|"]
        page.say("\n".join(head + rows), style="ledger")


# %% [markdown]
# A claim is *reproduced* if all parts of its test pass, *holds in part* if some pass and some fail, and *does not hold* if some fail and none passes.
# It is *inconclusive* if no part fails, but an interval holds both answers. If the test needs something that we do not have, the claim *cannot be tested*.
#
# ## The talk: explanation groves
#
# [Upsilon](../book/references.md#term-upsilon) is the
# share of a model's variation that an explanation reproduces.

# %% tags=["remove-input"]
show("talk", central=True)

# %% [markdown]
# ## The paper: the grey box
#
# A *case* is one grey box on one data set, with one share of labels. Differences in accuracy are in percentage points, with 95%
# [intervals](../book/references.md#term-interval) in brackets. The learners go by [their short names](../book/references.md#methods-by-their-short-names).
# One of them, SMO, is always certain of its answer when there are two classes, which distorts the method. So
# verdicts are also given without it, and with a calibrated one.

# %% tags=["remove-input"]
show("paper", central=True)

# %% [markdown]
# ## The talk's other claims
#
# These are not counted. Most are printed numbers, which we either meet or miss. A misprint is *a note*, and has no verdict.

# %% tags=["remove-input"]
show("talk", central=False)

# %% [markdown]
# ## The paper's other claims
#
# These are not counted either: the sizes of its data sets, and its remarks on single data sets and learners.

# %% tags=["remove-input"]
show("paper", central=False)

# %% [markdown]
# ## Limits
#
# - We put the works' words into tests, and chose the central claims, with our results in view. Other margins could give other verdicts.
# - The paper leaves much unsaid, so its verdicts rest on [our assumptions](../book/deviations.md). A verdict is marked if it
#   also rests on a *stand-in*, such as public school data for the paper's private ones.
