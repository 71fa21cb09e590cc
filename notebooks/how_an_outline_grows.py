# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown]
# # How an outline grows
#
# > **Our contribution**
# >
# > Outlines are not in the two works. They join ideas from [two older methods](../book/rules.md#relatives).
#
# Can a list say more without getting longer? Yes, if its lines may be more than steps. On the talk's own
# example, such a list copies the forest more closely than a grove of the same length.
#
# A grove has three handicaps. Steps cannot follow a slope. A flat list cannot hold an *interaction*, where
# the effect of one column depends on another. And a sum cannot stay between 0 and 1, as a probability must.
# An *outline* mends all three. Each of its lines is a step or a
# slope, a line may hang under either side of a step, and the total may pass through a *link*, a fixed
# curve that squeezes it into the right range. A line
# still names one feature, so it costs a reader about what a rule does. The search also sees to it that
# [each line can be read alone](misleading.py).

# %% tags=["parameters"]
seed = 0
n_trees = 500

# %%
import matplotlib.pyplot as plt

from greygrove.compendium import ledger, page
from greygrove.plots import colour_of
from greygrove.plots.theme import BLUE, ORANGE
from greygrove.studies.published import published

# %% [markdown]
# ## Line by line, on a toy
#
# Our made-up model is a risk that rises with age between 40 and 70. For smokers it is higher, and
# rises again over a later stretch. We ask for outlines of one, two and three lines.

# %% tags=["show-input"]
import numpy as np
import pandas as pd
from scipy.special import expit

import greygrove as gg


def risk(people: pd.DataFrame) -> np.ndarray:
    ageing = np.interp(people["age"], [40, 70], [0, 3])
    smoking = people["smoker"] * np.interp(people["age"], [65, 80], [1, 4])
    return expit(-4 + ageing + smoking)


people = pd.MultiIndex.from_product([range(20, 91), [False, True]], names=["age", "smoker"])
people = people.to_frame(index=False)
toy = gg.outline(risk, people, sizes=[1, 2, 3], link="logit", n_synthetic=0)

# %% [markdown]
# In [the figure](#fig-outline-toy), watch the gap between the two curves. With one line there is only
# one curve. The second line parts smokers from the others by a fixed amount, and the third lets that
# amount change with age.

# %%
figure, panels = plt.subplots(1, 3, figsize=(7.5, 2.9), sharey=True)
for ax, row in zip(panels, toy.tradeoff.itertuples(), strict=True):
    for (smoker, part), colour in zip(people.groupby("smoker"), (BLUE, ORANGE), strict=True):
        ax.plot(part["age"], risk(part), color=colour_of("control"), lw=4, alpha=0.4)
        label = "smokers" if smoker else "others"
        ax.plot(part["age"], toy.grove(row.size).predict(part), color=colour, label=label)
    ax.set(xlabel="age", title=f"size {row.size}: upsilon {row.upsilon:.3f}")
panels[0].set_ylabel("risk")
panels[0].legend()
page.figure(
    "fig-outline-toy",
    "The toy model in grey, and its outlines of one, two and three lines.",
    alt="Three panels in which coloured curves come ever closer to two grey ones.",
)

# %% [markdown]
# This is the last of them. To work out a person, begin with the start and add what each line gives. An
# indented line counts only in its branch.

# %% tags=["show-input"]
toy.grove(3)

# %% [markdown]
# ## On Boston
#
# The talk explains its forest by [a table of rules](tradeoff.py). We give our forest
# the same number of lines, and score all three methods on the held-out tracts.

# %% tags=["show-input"]
from sklearn.ensemble import RandomForestRegressor

from greygrove.studies import boston_split

split, size = boston_split(), len(published("talk_grove")) - 1
forest = RandomForestRegressor(n_trees, max_features="sqrt", min_samples_split=4, random_state=seed)
forest.fit(split.X, split.y)
options = {"X_test": split.X_test, "sizes": [size], "random_state": seed}
found = {
    "published grove": gg.explain(forest, split.X, method="boosting", **options),
    "refined grove": gg.explain(forest, split.X, **options),
    "outline": gg.outline(forest, split.X, **options),
}

# %%
scores = pd.concat({name: one.intervals() for name, one in found.items()}).droplevel(1)
page.table(
    scores.drop(columns="size")
    .rename_axis("method")
    .rename(columns={"upsilon_test": "held-out upsilon"})
)
held_out = scores["upsilon_test"]
ledger.supports(
    "copies the forest more closely than a grove of the same length",
    ledger.above(held_out["outline"], held_out.drop("outline")),
)

# %% [markdown]
# The last two columns are a 95% interval. Below are the talk's table and [our outline](#fig-outline-boston).
# `rm` is the mean number of rooms, and `lstat` the per cent of residents of lower status. Where the table
# spends several rules on one of them, an outline can use a slope.

# %%
page.table(
    published("talk_grove").rename(
        columns=lambda name: name.replace("weight_", "if ") + " (published)"
    )
)

# %%
found["outline"].grove(size).plot()
page.figure(
    "fig-outline-boston",
    "The outline of our Boston forest, in thousand dollars. All heights share one scale.",
    alt="A nested list of lines, each with a small drawing of its step or slope and its weight.",
)

# %%
page.say(f"""
The outline prints {found["outline"].tradeoff["numbers"][0]} numbers. A slope has three, like a published rule
with its cut and two weights.
""")

# %% [markdown]
# ## Limits
#
# This is one model and one split. The next studies try outlines [on many models](readability.py) and
# [against other explainers](rivals.py). A slope also asks more arithmetic of a reader than a step does, and
# we have not measured how well people read either.
