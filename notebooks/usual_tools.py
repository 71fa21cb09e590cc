# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown]
# # From the usual tools to groves
#
# How much of a forest do the usual plots show? On Boston, **the best single curve of partial dependence explains little more than half of the
# forest's variance**, and even all the curves together miss over a tenth. This chapter defines *upsilon* (fidelity, as R²), by which
# we can say so, and then the talk's own kind of explanation, the *grove*.

# %% tags=["parameters"]
seed = 0
n_trees = 500
n_background = 60
n_permutations = 5
features = ["lstat", "rm"]
steps = [1, 4, 16, 64]

# %%
import matplotlib.pyplot as plt
import seaborn as sns

from greygrove.compendium import ledger, page
from greygrove.compendium.parameters import as_list
from greygrove.plots import colour_of

features, steps = as_list(features), as_list(steps, like=1)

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
# A column's *permutation importance* is the R² that is lost when it is shuffled. In [the figure](#fig-importance), two features stand far above
# [the others](../book/references.md#term-boston): `lstat`, the share of poorer residents, and `rm`, the rooms per home.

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

# %%
_, ax = plt.subplots(figsize=(4.6, 3.4))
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
# sample of the training rows, the *background*.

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
# [The figure](#fig-dependence) adds what such plots leave out: the forest's own predictions, which reach far above and below each curve.

# %%
figure, panels = plt.subplots(1, 2, figsize=(4.8, 3), sharey=True)
for ax, name in zip(panels, (first, second), strict=True):
    ax.scatter(split.X_test[name], output, color=colour_of("control"), s=10, label="the forest")
    sns.lineplot(
        x=split.X_test[name],
        y=single[name],
        errorbar=None,
        color=colour_of("forest"),
        label="partial dependence",
        ax=ax,
    ).get_legend().remove()
    ax.set_ylabel("predicted value ($1,000)")
figure.legend(*ax.get_legend_handles_labels(), loc="outside upper center", ncols=2, frameon=False)
page.figure(
    "fig-dependence",
    "Partial dependence on the two leading features, over the forest's predictions for the test rows.",
    alt="Two curves that are much flatter than the cloud of predictions around them.",
)

# %% [markdown]
# ## How much of the forest is that?
#
# Treat the explanation as a prediction of the forest, and score it by R². That
# score is *upsilon* ([Szepannek and Lübke, 2023](https://doi.org/10.15611/aoe.2023.1.07)). For a model $\hat f$ with mean $\bar f$, and an explanation $g$,
#
# $$
# \upsilon = 1 - \frac{\sum_i \big(\hat f(x_i) - g(x_i)\big)^2}
# {\sum_i \big(\hat f(x_i) - \bar f\,\big)^2} .
# $$
#
# Upsilon is 1 for a perfect copy, 0 for one that is no better than the mean, and negative for a worse one. The true house values play no part. We score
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

# %% [markdown]
# ## How a grove grows
#
# A grove ([Szepannek and Laabs, 2024](https://doi.org/10.1007/s41237-023-00205-2)) is a list of rules such as "fewer than seven rooms?", each with
# a weight to add for yes and another for no. It starts as the model's mean, $g_0 = \bar f$. Step $m$ takes the *residuals*
# $r_i = \hat f(x_i) - g_{m-1}(x_i)$, and finds the rule $R$ with the largest gain
#
# $$
# \frac{n_R \, n_{\bar R}}{n} \, \big(\bar r_R - \bar r_{\bar R}\big)^2 .
# $$
#
# Here $\bar r_R$ is the mean residual of the $n_R$ rows for which $R$ holds, and $\bar R$ is the other
# side. Those two means become the rule's weights:
#
# $$
# g_m(x) = g_{m-1}(x) + \begin{cases} \bar r_R & x \in R \\ \bar r_{\bar R} & x \notin R \end{cases}
# $$
#
# This is gradient boosting with trees of one split, fitted to the model's output. We call the result the *published grove*, to tell it from our own variants.
# A rule that is chosen again merges with its earlier self, so there can be fewer rules than steps.
# [The manual](../book/rules.md) covers categories, missing values and ties.
#
# ### One feature
#
# With one feature a grove is a staircase. In [the figure](#fig-staircase), each step adds a stair where the gap to a smooth model is widest.

# %% tags=["show-input"]
x = np.linspace(0, 4, 200)[:, None]
curve = np.sin(x[:, 0]) + x[:, 0] / 2
toy = gg.explain(curve, x, method="boosting", sizes=(1, 2, 8))

# %%
_, panels = plt.subplots(1, 3, figsize=(4.8, 2.2), sharey=True)
for ax, row in zip(panels, toy.tradeoff.itertuples(), strict=True):
    ax.plot(x, curve, color=colour_of("control"))
    ax.step(x, toy.grove(row.size).predict(x), color=colour_of("published grove"))
    ax.set(xlabel="x", title=f"step {row.size}\nupsilon {row.upsilon:.2f}")
panels[0].set_ylabel("output")
page.figure(
    "fig-staircase",
    "A smooth model in grey, and its grove after a few steps.",
    alt="Three staircases that follow a curve ever more closely.",
)

# %% [markdown]
# ### Two features
#
# The talk illustrates the method on a surface, which we make with a forest on two of Boston's features. In [the figure](#fig-surfaces),
# every rule cuts across the whole plane. The first few rules do most of the work.

# %% tags=["show-input"]
X, X_test = split.X[features], split.X_test[features]
surface = RandomForestRegressor(**forest.get_params()).fit(X, split.y)
found = gg.explain(surface, X, X_test=X_test, method="boosting", sizes=steps)

# %%
across, up = (np.linspace(X[name].min(), X[name].max(), 90) for name in features)
mesh = pd.MultiIndex.from_product([across, up], names=features).to_frame(index=False)
shown = {"the forest": surface} | {
    f"step {row.size}: upsilon {row.upsilon:.2f}": found.grove(row.size)
    for row in found.tradeoff.itertuples()
}
figure, panels = plt.subplots(len(shown) // 2 + 1, 2, figsize=(4.8, 5.6), sharex=True, sharey=True)
limits = {"vmin": split.y.min(), "vmax": split.y.max(), "cmap": "viridis"}
panels.flat[0].scatter(*X.to_numpy().T, c=split.y, s=8, **limits)
panels.flat[0].set_title("the training rows")
for ax, (title, model) in zip(panels.flat[1:], shown.items(), strict=False):
    heights = model.predict(mesh).reshape(90, 90).T
    colours = ax.pcolormesh(across, up, heights, rasterized=True, **limits)
    ax.set_title(title)
figure.supxlabel(features[0])
figure.supylabel(features[1])
figure.colorbar(colours, ax=panels, label="house value ($1,000)", shrink=0.8)
page.figure(
    "fig-surfaces",
    "The forest's surface and its groves, with their upsilon on the training rows.",
    alt="Heat maps that go from two flat blocks to a fine checked pattern like the forest's.",
)

# %% [markdown]
# ## Deviations
#
# The surface is our choice. We take the talk's "2, 5, 17 and 65 rules" to be 1, 4, 16 and 64 steps, with the starting value counted as a rule.
#
# ## Limits
#
# - Both plots ask the forest about tracts that cannot exist, such as a poor one with very large homes.
#   They can mislead when features are correlated ([Molnar et al., 2022](https://doi.org/10.1007/978-3-031-04083-2_4)).
# - A grove misses every *interaction*, where one feature's effect depends on another, and needs many stairs to follow one slope.
# - Where there are no training rows, nothing holds a grove to the model.

# %%
ledger.supports(
    "explains little more than half of the forest's variance",
    ledger.within(max(gg.upsilon(output, curve) for curve in single.values()), 0.075, of=0.575),
)
ledger.supports("all the curves together miss over a tenth", ledger.below(scores.iloc[3], 0.9))
ledger.supports(
    "two features stand far above",
    ledger.above(losses[["lstat", "rm"]].mean(), 2 * losses[ranked[2]].mean()),
)
held_out = found.tradeoff.set_index("size")["upsilon_test"]
ledger.supports(
    "The first few rules do most of the work",
    ledger.above(held_out.loc[:4].max(), held_out.iloc[-1] / 2),
)
