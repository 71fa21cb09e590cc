# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown]
# # What the usual tools show
#
# How much of a forest do the usual pictures show? Most analysts draw two: which features matter, and how
# the prediction moves with each. Both are useful, and neither says how much it leaves out. On
# Boston, **the best single curve carries little more than half of the forest**, and even all the curves
# together miss over a tenth. This chapter introduces *upsilon*, the measure by which we can say so.

# %% tags=["parameters"]
seed = 0
n_trees = 500
n_background = 60
n_permutations = 5

# %%
import matplotlib.pyplot as plt
import seaborn as sns

from greygrove.compendium import ledger, page
from greygrove.plots import colour_of

# %% tags=["show-input"]
import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestRegressor

import greygrove as gg
from greygrove.studies import boston_split

split = boston_split()
forest = RandomForestRegressor(n_trees, max_features="sqrt", min_samples_split=4, random_state=seed)
forest.fit(split.X, split.y)
output = forest.predict(split.X_test)

# %% [markdown]
# ## Which features matter
#
# Shuffle one column of the test rows, and the forest's predictions get worse if it relied on that
# column. The R² that is lost is the column's *permutation importance*.

# %%
rng = np.random.default_rng(seed)
shuffled = pd.concat(
    split.X_test.assign(**{name: split.X_test[name].array[rng.permutation(len(output))]})
    for _ in range(n_permutations)
    for name in split.X
)
predicted = forest.predict(shuffled).reshape(n_permutations, -1, len(output))
errors = np.mean((predicted - split.y_test) ** 2, axis=2) - np.mean((output - split.y_test) ** 2)
losses = pd.DataFrame(errors / split.y_test.var(), columns=split.X.columns)
ranked = losses.mean().sort_values(ascending=False).index
first, second = ranked[:2]

# %% [markdown]
# In [the figure](#fig-importance), two features stand far above [the others](../book/references.md#term-boston): `lstat`, the share of
# poorer residents, and `rm`, the rooms per home. The bars do not say which way either one pushes.

# %%
_, ax = plt.subplots(figsize=(5, 3.4))
ax.barh(ranked, losses[ranked].mean(), xerr=losses[ranked].std(), color=colour_of("forest"))
ax.set(xlabel="test R² lost when the column is shuffled", ylim=(len(ranked) - 0.4, -0.6))
ax.grid(visible=False, axis="y")
page.figure(
    "fig-importance",
    f"Permutation importance, with its standard deviation over {n_permutations} shuffles.",
    alt=f"Bars of importance, led by {first} and {second}.",
)

# %% [markdown]
# ## How the prediction moves
#
# What would the forest predict on average, if every tract had six rooms to a home? Or seven? The curve of those
# answers is the *partial dependence* on `rm` ([Molnar, 2022](https://christophm.github.io/interpretable-ml-book)). We average over a
# sample of the training rows, the *background*, and evaluate the curve at each test row's own value.

# %% tags=["experiment"]
from collections.abc import Callable

import numpy as np
import pandas as pd


def dependence(
    predict: Callable[[pd.DataFrame], np.ndarray],
    X: pd.DataFrame,
    features: list[str],
    background: pd.DataFrame,
) -> np.ndarray:
    """For each row of X, the mean prediction for the background with the row's own features."""
    distinct = X[features].drop_duplicates()
    crossed = distinct.merge(background.drop(columns=features), how="cross")[X.columns]
    means = predict(crossed).reshape(len(distinct), len(background)).mean(axis=1)
    return means[X.groupby(features, sort=False, observed=True, dropna=False).ngroup()]


# %% tags=["show-input"]
background = split.X.sample(n_background, random_state=seed)
single = {name: dependence(forest.predict, split.X_test, [name], background) for name in ranked}

# %% [markdown]
# [The figure](#fig-dependence) draws the curves over what the forest really predicts. Each gets the direction right.
# But look at the grey dots, which are usually left out: they reach far above and below the curve.

# %%
_, panels = plt.subplots(1, 2, figsize=(6, 3), sharey=True)
for ax, name in zip(panels, (first, second), strict=True):
    ax.scatter(split.X_test[name], output, color=colour_of("control"), s=10, label="the forest")
    sns.lineplot(
        x=split.X_test[name],
        y=single[name],
        errorbar=None,
        color=colour_of("forest"),
        label="partial dependence",
        ax=ax,
    )
    ax.set_ylabel("predicted value ($1,000)")
panels[1].get_legend().remove()
page.figure(
    "fig-dependence",
    "Partial dependence on the two leading features, over the forest's predictions for the test rows.",
    alt="Two curves that are much flatter than the cloud of predictions around them.",
)

# %% [markdown]
# ## How much of the forest is that?
#
# Treat the explanation as a prediction of the forest, and score it as you would any prediction, by R². That
# score is *upsilon* ([Szepannek and Lübke, 2023](https://doi.org/10.15611/aoe.2023.1.07)): the share of the forest's
# variation that the explanation reproduces. We say that it *carries* that share. For a model $\hat f$ and an explanation $g$,
#
# $$
# \upsilon = 1 - \frac{\sum_i \big(\hat f(x_i) - g(x_i)\big)^2}
# {\sum_i \big(\hat f(x_i) - \bar f\,\big)^2},
# $$
#
# where $\bar f$ is the model's mean output on the rows scored. Upsilon is 1 for a perfect copy, 0 for an
# explanation no better than the mean, and negative for a worse one. The true house values play no part in it. We score
# *held-out* rows, which took no part in making the explanation.

# %% tags=["show-input"]
centre = forest.predict(background).mean()
explanations = {
    f"{first} alone": single[first],
    f"{second} alone": single[second],
    f"{first} and {second} together": dependence(
        forest.predict, split.X_test, [first, second], background
    ),
    f"the sum of all {len(single)} single curves": centre
    + sum(curve - centre for curve in single.values()),
}
scores = pd.Series({name: gg.upsilon(output, g) for name, g in explanations.items()})

# %%
page.table(scores.rename_axis("partial dependence on").to_frame("held-out upsilon"))
page.say(f"""
The better of these single curves carries {scores.iloc[:2].max():.0%} of the forest, and a surface
over both features {scores.iloc[2]:.0%}. Reaching {scores.iloc[3]:.0%} takes all {len(single)}
curves, added up in the reader's head.
""")

# %% [markdown]
# ## Limits
#
# - Both tools ask the forest about tracts that cannot exist, such as a poor one with very large homes.
#   They can mislead when features go together, as these do ([Molnar et al., 2022](https://doi.org/10.1007/978-3-031-04083-2_4)).
# - This is one forest, with a small background. The shares would move a little with another.
#
# We want something as faithful as all those curves, and short enough to read. [The next
# chapter](how_a_grove_grows.py) builds the talk's answer.

# %%
ledger.supports(
    "the best single curve carries little more than half of the forest",
    ledger.within(max(gg.upsilon(output, curve) for curve in single.values()), 0.075, of=0.575),
)
ledger.supports("all the curves together miss over a tenth", ledger.below(scores.iloc[3], 0.9))
ledger.supports(
    "two features stand far above",
    ledger.above(losses[["lstat", "rm"]].mean(), 2 * losses[ranked[2]].mean()),
)
