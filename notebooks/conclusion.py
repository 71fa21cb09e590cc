# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Conclusion
#
# How much of a black box can a person read? A good deal of many models, and all of few. How much also
# depends on the form of the list, so a poor explanation does not prove that a model is beyond
# reading. It should always come with a measure of what it misses, taken on new rows.

# %% tags=["parameters", "remove-input"]
goal = 0.9

# %% tags=["remove-input"]

from greygrove.compendium import ledger, page, quoting
from greygrove.studies import load_experiment

quoting.warn_of_unfinished_chapters()
rows = quoting.rows_shown("readability")
if rows is None:
    page.stop("The study of readability has no results, so this page draws no conclusion.")


def findings(*pages: str) -> None:
    """The chapters' own sentences, so that each figure is worked out in one place."""
    found = [one for name in pages for one in quoting.facts("headline") if one["page"] == name]
    page.say("\n".join(f"- **[{f['topic']}]({f['page']}.py).** {f['text']}" for f in found))


scores = load_experiment("rivals").scores_of(rows).drop("linear", level="learner")
ledger.supports(
    "A good deal of many models, and all of few",
    ledger.above((scores["outline", 8] >= goal).mean(), 1 / 3),
    ledger.below((scores["outline", 8] >= 0.99).mean(), 1 / 4),
)

# %% [markdown]
# ## What replicated, and what did not
#
# Explanation groves replicate. We get the talk's table of rules, and we confirm its warning that a complex
# model need not have an easy explanation. But its boosting does not find the best rules.
#
# The grey box replicates in part. It beats its white box in most cases, though not by much. Whether it is nearly as accurate as its black box is inconclusive, and the
# paper's selection of confident guesses shows no benefit. Its school data are private, so the claims about
# education rest on a stand-in. The figures in brackets are 95% intervals across data sets.

# %% tags=["remove-input"]
ledger.supports(
    "We get the talk's table of rules, and we confirm its warning",
    quoting.have_verdict(
        ledger.REPRODUCED,
        "The table of rules for the Boston forest",
        "A complex model does not necessarily have an easy explanation",
    ),
)
ledger.supports(
    "its boosting does not find the best rules",
    quoting.have_verdict(ledger.FAILS, "Boosting finds the set of rules that maximises upsilon"),
)
ledger.supports(
    "The grey box replicates in part",
    quoting.have_verdict(
        ledger.REPRODUCED, "A grey box is better than its white box in most cases"
    ),
    quoting.have_verdict(ledger.FAILS, "The gain over the white box is considerable"),
    quoting.have_verdict(
        ledger.INCONCLUSIVE,
        "A grey box is nearly as accurate as its black box",
        "Adding only confident predictions beats labelling every row",
    ),
)
findings("greybox_claims")

# %% [markdown]
# ## What we added
#
# Four studies go beyond the two works. [Related work](../book/related_work.md) says which of their ideas
# are ours. *Upsilon* is the share of a model's variation that a list reproduces, and the rest is its
# *unexplained share*. [The glossary](../book/references.md) has the other terms.

# %% tags=["remove-input"]
findings("rivals", "taught_outline")

# %% [markdown]
# ## What to use when
#
# | You have | Use | Because |
# |---|---|---|
# | A fitted model to describe | [An outline](tutorial_python.py) | It misses least for its number of lines |
# | Readers who must do without arithmetic on slopes | [A refined grove](better_groves.py), or [a points card](../book/shipping.md) | Each line is a yes or a no |
# | A result to compare with the talk or with xgrove | [The published grove](../book/rules.md#coming-from-xgrove) | It is the same method |
# | Few labels, and a model that must be read | [A taught outline](taught_outline.py) | The teacher keeps it from fitting luck |
# | Few labels, and no limit on length | Logistic regression, or the committee | On average, a short list gives up a little |
# | One prediction to justify | [Reasons and recourse](tutorial_python.py#from-a-model-to-a-card-that-you-can-ship) | They are checked against the model for that row |
#
# If a list scores poorly, do not publish it as the model's logic. Try a longer one,
# [look for where it fails](../book/shipping.md), or ask whether a readable model could do the job itself.
#
# ## What is still open
#
# - **Do people read these lists correctly?** We count lines and numbers. Only a study with readers can say
#   whether a slope costs one step or three.
# - **What is in the rest?** Some models resist every list that we tried, and we cannot say whether what
#   remains is signal or the model's own noise.
# - **Which list should be believed?** With correlated columns, several fit about equally well. We can say how
#   often a line recurs, but not describe the whole set.
# - **Does it carry over?** Our tables are public benchmarks of modest size, with two classes or a number to
#   predict. The paper's own school data, and the talk's own tasks, could change some verdicts.
