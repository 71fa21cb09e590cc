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
# Which claims of the two works stand up? **The talk on explanation groves replicates**, except that its boosting can miss the best rules.
# **The paper on the grey box replicates in part**: its gain is frequent, and on our data small, and whether it matches its black box is inconclusive.
#
# Each chapter states a test for a claim, and code gives the verdict. The table counts only the *central* claims: the steps of the talk's argument, and
# the paper's abstract and conclusions.

# %% tags=["parameters", "remove-input"]
works = ["talk", "paper"]

# %% tags=["remove-input"]
import pandas as pd

from greygrove.compendium import ledger, page, quoting
from greygrove.compendium.ledger import VERDICTS
from greygrove.compendium.myst import css_class
from greygrove.compendium.parameters import as_list

quoting.warn_of_unfinished_chapters()
claims = [claim for claim in quoting.facts("claim") if claim["work"] in as_list(works)]
central = [claim for claim in claims if claim["central"]]
counts = {
    f"the {work}": [
        sum((claim["work"], claim["verdict"]) == (work, verdict) for claim in central)
        for verdict in VERDICTS
    ]
    for work in as_list(works)
}
page.table(pd.DataFrame(counts, pd.Index(VERDICTS, name="verdict")))


def evidence(claim: dict) -> str:
    return f"[{claim['text']}]({claim['page']}.py#{claim['label'].replace('claim', 'evidence')})"


def verdicts(claim: dict) -> str:
    """The verdict, and those of other runs where they differ."""
    verdict, box = claim["verdict"], f"{claim['page']}.py#{claim['label']}"
    lines = [f'<span class="verdict {css_class(verdict)}">[{verdict}]({box})</span>']
    lines += [f"{o['run']}: {o['verdict']}" for o in claim["others"] if o["verdict"] != verdict]
    if claim["stand_in"]:
        lines.append("*stand-in*")
    return " <br>".join(lines)


def row(claim: dict) -> str:
    about = f"{evidence(claim)} <br>*Published:* {claim['published']}."
    found = f"*Ours:* {claim['ours']}. <br>*Test:* {claim['test']}."
    return f"| {about} | {found} | {verdicts(claim)} |"


def show_central(work: str) -> None:
    if rows := [row(claim) for claim in central if claim["work"] == work]:
        head = ["| Claim | What we found | Verdict |", "|---|---|---|"]
        page.say("\n".join(head + rows), style="ledger")


def show_others(work: str) -> None:
    rows = [
        f"| {evidence(claim)} | {verdicts(claim)} |"
        for claim in claims
        if claim["work"] == work and not claim["central"]
    ]
    if rows:
        page.say("\n".join(["| Claim | Verdict |", "|---|---|", *rows]), style="verdicts")


# %% [markdown]
# A claim is *reproduced* if all parts of its test pass, *holds in part* if some pass and some fail, and *does not hold* if some fail and none passes.
# It is *inconclusive* if no part fails, but a 95% interval, shown in brackets, holds both answers. If the test needs something that we lack, the claim *cannot be tested*.
#
# ## The talk: explanation groves
#
# A *grove* is a short list of rules that imitates a model ([Szepannek, 2025](../book/references.bib#szepannek2025)). It is scored by
# [upsilon](../book/references.md#term-upsilon) (fidelity, as R²).

# %% tags=["remove-input"]
show_central("talk")

# %% [markdown]
# ## The paper: the grey box
#
# A *grey box* is a readable model, or *white box*, that a black box has taught from unlabelled rows ([Pintelas et al., 2020](https://doi.org/10.3390/a13010017)).
# A *case* is one grey box on one data set, with one share of labels. Differences are in percentage points. *Stand-in* marks a verdict for which public school data replace
# the paper's private ones. One of [the learners](greybox_method.py#the-idea), SMO, labels every row or none, so we also say where a verdict depends on it.

# %% tags=["remove-input"]
show_central("paper")
ledger.supports(
    "The talk on explanation groves replicates",
    quoting.have_verdict(
        ledger.REPRODUCED,
        "The forest predicts better than the tree",
        "The table of rules for the Boston forest",
        "A representative tree is too large to read, and explains less than a grove",
        "A complex model does not necessarily have an easy explanation",
    ),
    quoting.have_verdict(ledger.FAILS, "Boosting finds the set of rules that maximises upsilon"),
)
ledger.supports(
    "The paper on the grey box replicates in part",
    quoting.have_verdict(
        ledger.REPRODUCED, "A grey box is better than its white box in most cases"
    ),
    quoting.have_verdict(ledger.FAILS, "The gain over the white box is considerable"),
    quoting.have_verdict(ledger.INCONCLUSIVE, "A grey box is nearly as accurate as its black box"),
)

# %% [markdown]
# ## The talk's other claims
#
# These are not counted. Each verdict links to its figures and its test.

# %% tags=["remove-input"]
show_others("talk")

# %% [markdown]
# ## The paper's other claims

# %% tags=["remove-input"]
show_others("paper")

# %% [markdown]
# ## Why read a model?
#
# Because someone has to answer for its decisions. The European Union's AI Act ([European Union, 2024](https://artificialintelligenceact.eu/the-act/)) counts credit scoring and admission to
# education as high-risk (Annex III), and lets a person who is seriously affected ask for an explanation (Article 86). Regulators have long expected credit
# models to be open to audit ([Bücker et al., 2022](https://doi.org/10.1080/01605682.2021.1922098)).
#
# But models that are judged by prediction alone ([Breiman, 2001](https://doi.org/10.1214/ss/1009213726)) are too long to follow. People hold about seven items in mind
# ([Miller, 1956](https://doi.org/10.1037/h0043158)), or perhaps four ([Cowan, 2010](https://doi.org/10.1177/0963721409359277)). So this book counts rules, and its usual length is eight.
#
# A *post-hoc* explanation describes the black box afterwards. LIME ([Ribeiro et al., 2016](../book/references.bib#ribeiro2016)) and SHAP
# ([Lundberg and Lee, 2017](../book/references.bib#lundberg2017)) do so for one prediction, and a *surrogate* such as a grove for the whole model. It is only approximate, and can mislead
# where features are correlated or interact ([Gosiewska and Biecek, 2019](https://arxiv.org/abs/1903.11420)). [Rudin (2019)](https://arxiv.org/abs/1811.10154) concludes that weighty decisions need an *intrinsically* readable model, such as
# the grey box. The first kind may lose fidelity, and the second accuracy. The book measures both losses.
#
# ## Deviations and assumptions
#
# Where a work is silent we had to assume, and scikit-learn replaces its R and Java. `data/reference` holds outputs of the original tools, against which the library is tested.
# Each chapter lists its deviations:
#
# - The talk: [the split and the scores](tree_and_forest.py#deviations), [the surface](usual_tools.py#deviations), [the table of rules](tradeoff.py#deviations),
#   [representative trees](representative_trees.py#deviations) and [the simulation](simulation.py#deviations).
# - The paper: [the learners and the selection](greybox_method.py#deviations), [the school data](education.py#deviations),
#   [Bank's leaking column](finance.py#a-column-that-gives-the-answer-away), [the case study](coimbra.py#limits) and [the margins](greybox_claims.py#how-we-judge).
#
# Our own methods' defaults were chosen on 14 of the simulation's tasks. The scorecard's were chosen on 13, whose names were not kept.
#
# ## Limits
#
# We put the works' words into tests, and chose the central claims, with our results in view. Other margins could give other verdicts. These limits hold for the whole book:
#
# - **Upsilon measures fidelity to a model, not truth.** It is also an average, so a faithful list can be wrong about one person, or about rows unlike those scored.
# - **A rule is not a cause.** Its feature may only stand in for another.
# - **Rules are not unique.** With correlated features, a new sample picks another list that does as well.
# - **Length is a proxy for readability.** No person was asked to read our lists.
# - **Synthetic rows may be impossible ones.** They shape a fit, and are never scored.
# - **The data are benchmarks.** Nothing here is fit for decisions about people, or shows that a legal duty is met.
