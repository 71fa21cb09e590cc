# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown]
# # How a grove grows
#
# How can a few rules imitate a model? By correcting each other. Start with the model's mean, find the one
# yes-or-no question that removes the most error, and repeat on what is left. The result is a *grove*
# ([Szepannek and Laabs, 2024](https://doi.org/10.1007/s41237-023-00205-2)): a list of rules such as "fewer than seven rooms?", each with
# a weight to add for yes and another for no. **The first few rules do most of the work**, and we choose when to stop.

# %% tags=["parameters"]
seed = 0
n_trees = 200
features = ["lstat", "rm"]
steps = [1, 4, 16, 64]

# %%
import matplotlib.pyplot as plt
import pandas as pd

from greygrove.compendium import ledger, page
from greygrove.compendium.parameters import as_list
from greygrove.plots import colour_of

features, steps = as_list(features), as_list(steps, like=1)

# %% [markdown]
# ## One feature
#
# Take a toy model, a smooth curve. With one feature a grove is a staircase. In [the figure](#fig-staircase), see how
# the first rule splits the curve into a low part and a high part, and later ones add stairs where the gap is widest.
# Each panel gives [upsilon](../book/references.md#term-upsilon), the share of the curve's variation that the stairs reproduce.

# %% tags=["show-input"]
import numpy as np

import greygrove as gg

x = np.linspace(0, 4, 200)[:, None]
curve = np.sin(x[:, 0]) + x[:, 0] / 2
toy = gg.explain(curve, x, method="boosting", sizes=(1, 2, 8))

# %%
_, panels = plt.subplots(1, 3, figsize=(6.2, 2.3), sharey=True)
for ax, row in zip(panels, toy.tradeoff.itertuples(), strict=True):
    ax.plot(x, curve, color=colour_of("control"))
    ax.step(x, toy.grove(row.size).predict(x), color=colour_of("published grove"))
    ax.set(xlabel="x", title=f"step {row.size}: upsilon {row.upsilon:.2f}")
panels[0].set_ylabel("output")
page.figure(
    "fig-staircase",
    "A smooth model in grey, and its grove after a few steps.",
    alt="Three staircases that follow a curve ever more closely.",
)

# %% [markdown]
# ## The method
#
# Call the model $\hat f$, and the grove after $m$ steps $g_m$. It starts as the model's mean, $g_0 = \bar f$. What is
# still unexplained in row $i$ is its *residual*, $r_i = \hat f(x_i) - g_{m-1}(x_i)$. A good rule $R$ divides the rows
# into two large groups with very different residuals, so we take the one with the largest gain
#
# $$
# \frac{n_R \, n_{\bar R}}{n} \, \big(\bar r_R - \bar r_{\bar R}\big)^2 .
# $$
#
# Here $\bar r_R$ is the mean residual of the $n_R$ rows for which $R$ holds, and $\bar R$ is the other
# side. Those two means become the rule's weights:
#
# $$
# g_m(x) = g_{m-1}(x) + \bar r_R \, \mathbf 1_{x \in R} + \bar r_{\bar R} \, \mathbf 1_{x \notin R} .
# $$
#
# This is gradient boosting with trees of one split, aimed at the model's output in place of the truth. A rule that is
# chosen again merges with its earlier self, so a grove can have fewer rules than steps.
# [The manual](../book/rules.md) has the details for categories, missing values and ties.
#
# ## Two features
#
# The talk illustrates the method on a surface. We train a forest on two of Boston's features, by default `lstat`
# (the per cent of poorer residents) and `rm` (rooms per home), and grow its groves.

# %% tags=["show-input"]
from sklearn.ensemble import RandomForestRegressor

from greygrove.studies import boston_split

split = boston_split()
X, X_test = split.X[features], split.X_test[features]
forest = RandomForestRegressor(n_trees, max_features="sqrt", min_samples_split=4, random_state=seed)
forest.fit(X, split.y)
found = gg.explain(forest, X, X_test=X_test, method="boosting", sizes=steps)

# %% [markdown]
# In [the figure](#fig-surfaces), compare the forest with the groves after it. The first rule cuts the plane in two, and a few more give the
# forest's broad shape. Every rule cuts across the whole plane, so a grove looks like a plaid.

# %%
across, up = (np.linspace(X[name].min(), X[name].max(), 90) for name in features)
mesh = pd.MultiIndex.from_product([across, up], names=features).to_frame(index=False)
shown = {"the forest": forest} | {
    f"step {row.size}: upsilon {row.upsilon:.2f}": found.grove(row.size)
    for row in found.tradeoff.itertuples()
}
figure, panels = plt.subplots(2, len(shown) // 2 + 1, figsize=(6.8, 4.4), sharex=True, sharey=True)
limits = {"vmin": split.y.min(), "vmax": split.y.max(), "cmap": "viridis"}
panels.flat[0].scatter(*X.to_numpy().T, c=split.y, s=8, **limits)
panels.flat[0].set_title("the training rows")
for ax, (title, model) in zip(panels.flat[1:], shown.items(), strict=False):
    heights = model.predict(mesh).reshape(90, 90).T
    surface = ax.pcolormesh(across, up, heights, rasterized=True, **limits)
    ax.set_title(title)
figure.supxlabel(features[0])
figure.supylabel(features[1])
figure.colorbar(surface, ax=panels, label="house value ($1,000)", shrink=0.8)
page.figure(
    "fig-surfaces",
    """The forest's surface and its groves, with their upsilon on the training rows. The talk's "2, 5,
    17 and 65 rules" we take to be 1, 4, 16 and 64 steps, with the starting value counted as a rule.""",
    alt="Heat maps that go from two flat blocks to a fine checked pattern like the forest's.",
)

# %%
first, last = found.tradeoff.iloc[0], found.tradeoff.iloc[-1]
page.say(f"""
On held-out tracts, upsilon goes from {first["upsilon_test"]:.2f} at step {first["size"]:.0f} to
{last["upsilon_test"]:.2f} at step {last["size"]:.0f}, where the grove has {last["rules"]:.0f} distinct rules.
""")

# %% [markdown]
# ## Limits
#
# - A plaid cannot confine an effect to one corner, however long it grows. So a grove misses every *interaction*,
#   where one feature's effect depends on another.
# - It takes many stairs to follow one slope.
# - Where the first panel has no rows, nothing holds the grove to the model.
#
# [Outlines](how_an_outline_grows.py) answer the first two. But first, [what does a grove achieve](tradeoff.py) on the
# whole forest?

# %%
early = found.tradeoff.query("size <= 4")["upsilon_test"].max()
ledger.supports(
    "The first few rules do most of the work", ledger.above(early, last["upsilon_test"] / 2)
)
