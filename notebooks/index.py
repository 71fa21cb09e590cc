# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown]
# # How much of a black box can a person read?
#
# A random forest or a neural network can predict well, yet nobody can read it. One remedy is to copy it with a short list, and to measure how much the copy misses.
# This book replicates two works on such readable models, and then joins them. For the whole story in half an hour, read [the paper](paper.py).

# %% tags=["parameters", "remove-input"]
size = 3

# %% tags=["remove-input"]
import pandas as pd
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import train_test_split

import greygrove as gg
from greygrove.compendium import ledger, page, quoting
from greygrove.compendium.quoting import have_verdict, number
from greygrove.studies.splits import task_data

quoting.warn_of_unfinished_chapters()

# %% [markdown]
# ## Did the two works replicate?

# %% tags=["remove-input", "prose"]
page.say(f"""
- **Explanation groves replicate** ([Szepannek, 2025](../book/references.bib#szepannek2025)). A grove is a list of rules that copies a model. We get {number("rules matched")} published rules, and confirm that many models
  [have no short grove](simulation.py). The method [can miss the best rules](better_groves.py#how-far-from-the-optimum).
- **The grey box replicates in part** ([Pintelas et al., 2020](https://doi.org/10.3390/a13010017)). Here a black box teaches a readable model. That beats a readable model which taught itself in
  {number("grey wins")} cases, by [about a point of accuracy](greybox_claims.py#grey-against-white). Whether it is [nearly as accurate as its teacher](greybox_claims.py#grey-against-black) is inconclusive.

[The ledger](ledger.py) has a verdict on each claim.
""")

# %% tags=["remove-input"]
ledger.supports(
    "Explanation groves replicate",
    have_verdict(
        ledger.REPRODUCED,
        "The table of rules for the Boston forest",
        "A complex model does not necessarily have an easy explanation",
    ),
    have_verdict(ledger.FAILS, "Boosting finds the set of rules that maximises upsilon"),
)
ledger.supports(
    "The grey box replicates in part",
    have_verdict(ledger.REPRODUCED, "A grey box is better than its white box in most cases"),
    have_verdict(ledger.FAILS, "The gain over the white box is considerable"),
    have_verdict(ledger.INCONCLUSIVE, "A grey box is nearly as accurate as its black box"),
)

# %% [markdown]
# ## What do we add?
#
# An *outline* is a list whose lines may also follow a slope, or apply to just one group. This one copies a forest that predicts diabetes.

# %% tags=["remove-input"]
X, y, _ = task_data("diabetes")
X = X.rename(columns={"plas": "blood glucose", "mass": "body mass index"})
X, X_test, y, _ = train_test_split(X, y, random_state=0)
forest = RandomForestClassifier(min_samples_leaf=5, random_state=0).fit(X, y)
found = gg.outline(forest, X, X_test=X_test, sizes=size, n_synthetic=3000)
outline = found.grove(size)
lines = {"start": f"{outline.intercept_:g}"}
for line in outline.rules_.itertuples():
    lines[line.rule] = f"0 to {line.weight:+g}" if line.operator == "slope" else f"{line.weight:+g}"
page.table(pd.DataFrame(lines.items(), columns=["line", "adds"]))

# %% tags=["remove-input"]
page.say(f"""
Begin with the start. Each line then adds nothing below its range, its whole weight above it, and a part in
between. The total is the log-odds of diabetes: zero is an even chance, and higher is worse. For patients whom
neither has seen, these lines reproduce {found.tradeoff["upsilon_test"][0]:.0%} of the variation in the
forest's predictions.
""")

# %% [markdown]
# ## Is it better, and how sure is that?
#
# The strongest of five rivals is MARS, an older method that sums bent lines. We fixed six hypotheses, and then [tested them once on new tables](confirmation.py). Three were confirmed, and three are inconclusive.
# The brackets hold intervals that allow for the six tests.

# %% tags=["remove-input", "prose"]
page.say(f"""
- **Line for line, outlines copy best.** Eight lines leave {number("lines test")} times as much unexplained as MARS does. The gain is modest: they reproduce {number("new, upsilon, outline")} of a model's variation, against {number("new, upsilon, MARS")}.
- **Number for number, they have no lead.** A slope takes up to three numbers. Per distinct number the ratio is {number("numbers test")}, and with an outline's repeats counted, MARS is ahead.
- **Their lines seldom contradict the model:** {number("new, misleading, outline")} do, against {number("new, misleading, FIGS")} for the best rival.
- **With few labels, a teacher helps.** A taught outline [beats the untaught models of its size](confirmation.py#tab-hypotheses), though a taught regression does almost as well.
- **Often no black box was needed.** Eight lines keep {number("new, skill, copy")} of its skill at predicting the truth, and a linear model of all columns reaches {number("new, skill, linear")}.
""")

# %% tags=["remove-input"]
verdicts = [
    quoting.value(f"{name} verdict")
    for name in ["lines", "misleading", "teaching", "numbers", "skill", "need"]
]
ledger.supports(
    "Three were confirmed, and three are inconclusive",
    [verdicts == 3 * ["confirmed"] + 3 * ["inconclusive"]],
)

# %% tags=["remove-input"]
quoting.figure(
    "fig-new-frontier",
    "How much of a model each kind of list leaves unexplained, on the new tables. Lower is better.",
    anchor="fig-headline",
)

# %% [markdown]
# We count lines and numbers, and have not tested how well people read them. And a faithful copy shows what a model does, not that it is right.
# Language models wrote this book and its code.
#
# ## Three ways on
#
# - **Read [the paper](paper.py).** Each of its results links to the chapter that computes it.
# - **Rerun an experiment.** [Open a chapter as a notebook](../book/rerun.md), change it, or give it a table of your own.
# - **Use the library,** greygrove, on your own model: [from Python](tutorial_python.py) or [on a file](tutorial_files.py).
