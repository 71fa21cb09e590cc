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
# A random forest or a neural network can predict well, yet nobody can read it. One remedy is to copy it with
# something short that a person *can* read, and to measure how much the copy misses. How far does that get us?
#
# Further than plain rules suggest, but not all the way. Eight plain rules seldom copy a model well. Eight
# lines that may also follow a slope, or apply to just one group, do so about half of the time. We call such a
# list an *outline*. This short one copies a forest that predicts diabetes from a medical check-up.

# %% tags=["parameters", "remove-input"]
goal = 0.9

# %% tags=["remove-input"]
import matplotlib.pyplot as plt
import pandas as pd
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import train_test_split

import greygrove as gg
from greygrove.compendium import ledger, page, quoting
from greygrove.plots.theme import colour_of, rules_axis
from greygrove.studies import load_experiment
from greygrove.studies.splits import task_data

quoting.warn_of_unfinished_chapters()

# %% tags=["remove-input"]
X, y, _ = task_data("diabetes")
X = X.rename(columns={"plas": "blood glucose", "mass": "body mass index"})
X, X_test, y, _ = train_test_split(X, y, random_state=0)
forest = RandomForestClassifier(min_samples_leaf=5, random_state=0).fit(X, y)
found = gg.outline(forest, X, X_test=X_test, sizes=3, n_synthetic=3000)
outline = found.grove(3)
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
# That is one model. In [the figure](#fig-headline) are many, of five kinds and from dozens of data sets. The
# gap between the curves is what a better kind of list gains, along with a more careful search, made-up rows to learn from, and a link.
# Plain rules are the weakest baseline. The strongest is [MARS](rivals.py), which leaves more unexplained per line and less per printed number.
# These results are exploratory, since outlines were tuned on the same data sets.

# %% tags=["remove-input"]
rows = quoting.rows_shown("readability")
if rows is None:
    page.stop("The study of readability has no results, so this page draws no conclusion.")
scores = load_experiment("rivals").scores_of(rows).drop("linear", level="learner")
shares = 100 * (scores >= goal).mean()
_, ax = plt.subplots(figsize=(6, 3.4))
for method, name, label in (
    ("outline", "outline", "outlines"),
    ("as published", "published grove", "plain rules"),
):
    ax.plot(shares[method], "o-", color=colour_of(name), label=label)
rules_axis(ax, "length of the list")
ax.set(ylabel="models copied well (%)", ylim=(0, 100), xticks=shares["outline"].index)
ax.legend(loc="upper left")
page.figure(
    "fig-headline",
    f"""The share of {len(scores)} models that a short list copies well, meaning that it reproduces
    {goal:.0%} of the model's variation on new data.""",
    alt="Two curves that rise with the length of the list. The one for outlines is far higher.",
)

# %% tags=["remove-input"]
ledger.supports("seldom copy a model well", ledger.below(shares["as published", 8], 25))
ledger.supports("about half of the time", ledger.within(shares["outline", 8], 10, of=50))

# %% [markdown]
# ## Did the two works replicate?
#
# The book begins by replicating two works. *Explanation groves*
# ([Szepannek, 2025](../book/references.bib#szepannek2025)) are the plain rules above. The *grey box*
# ([Pintelas et al., 2020](https://doi.org/10.3390/a13010017)) comes from the other end: when few examples have
# a known answer, a black box teaches a readable model, which then replaces it. We test the claims of both, and
# then join the two ideas.
#
# - **Groves replicate.** We get [the talk's table of rules](tradeoff.py), and confirm that a complex model
#   [need not have an easy explanation](simulation.py). But the method [does not always find the best rules](better_groves.py).
# - **The grey box replicates in part.** It [beats a readable model that taught itself](greybox_claims.py#grey-against-white) in most
#   cases, but not by the considerable margin that the paper reports. Whether it is
#   [nearly as accurate as its teacher](greybox_claims.py#grey-against-black) is inconclusive.

# %% tags=["remove-input"]
ledger.supports(
    "Groves replicate",
    quoting.have_verdict(
        ledger.REPRODUCED,
        "The table of rules for the Boston forest",
        "A complex model does not necessarily have an easy explanation",
    ),
    quoting.have_verdict(ledger.FAILS, "Boosting finds the set of rules that maximises upsilon"),
)
ledger.supports(
    "The grey box replicates in part",
    quoting.have_verdict(
        ledger.REPRODUCED, "A grey box is better than its white box in most cases"
    ),
    quoting.have_verdict(ledger.FAILS, "The gain over the white box is considerable"),
    quoting.have_verdict(ledger.INCONCLUSIVE, "A grey box is nearly as accurate as its black box"),
)

# %% [markdown]
# ## Three ways in
#
# - **To read**, begin with [why this matters](ledger.py#why-read-a-model), or go straight to
#   [the conclusion](conclusion.py). [The ledger](ledger.py) has a verdict on each claim of the two works.
# - **To rerun**, open any chapter as a notebook, change it and run it. Every result is computed from code and
#   data that come with the book. [Here is how](../book/rerun.md).
# - **To explain your own model**, use the library, greygrove, [from Python](tutorial_python.py) or
#   [on a file](tutorial_files.py).
#
# A faithful copy shows what a model does. It does not show that the model is right.
