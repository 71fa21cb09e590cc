# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Representative trees

# %% tags=["parameters"]
seed = 0
n_trees = 500
n_repeats = 10
data = ""  # a file of your own, and its column to predict
target = ""
target_class = ""  # which class, if there are more than two
reading = {}  # such as {"drop": ["id"]}
max_own_repeats = 5

# %%
import matplotlib.pyplot as plt

from greygrove.compendium import ledger, page
from greygrove.compendium.own import own_results, own_table
from greygrove.compendium.results import results_of
from greygrove.compendium.figures import plot_curves
from greygrove.plots.theme import YELLOW, palette
from greygrove.studies.contrasts import across
from greygrove.studies.published import published, reference

own = own_table(data, target, reading, target_class)

# %% tags=["prose"] jupyter={"source_hidden": true}
if not own:
    page.say("""
    A forest is made of trees, so why not show its most typical one? Because **a typical tree is far too large to read,
    and still explains less than a grove of eight steps**. The talk argues so ([Szepannek and Laabs, 2024](https://doi.org/10.1007/s41237-023-00205-2)),
    and we find the same on two data sets. A forest's trees are made to differ, so no one of them stands for their mean.

    The *most representative tree* is the one that is closest to all the others, on average
    ([Banerjee et al., 2012](https://doi.org/10.1002/sim.4492)). To show $k$ trees, we sort the forest into $k$ clusters of similar trees
    by Ward's method, keep the most central tree of each, and average their predictions. As before, the score is
    [upsilon](../book/references.md#term-upsilon): 1 for a perfect copy of the forest, and below 0 for one that is worse than its mean.
    """)

# %% tags=["prose"] jupyter={"source_hidden": true}
if own:
    page.say("""
    A forest is made of trees, so why not show its most typical one? The talk argues that such a tree is too large to
    read, and explains less than a grove ([Szepannek and Laabs, 2024](https://doi.org/10.1007/s41237-023-00205-2)). This run
    gives that claim its verdict on your table.

    The *most representative tree* is the one that is closest to all the others, on average
    ([Banerjee et al., 2012](https://doi.org/10.1002/sim.4492)). To show $k$ trees, we sort the forest into $k$ clusters of similar trees
    by Ward's method, keep the most central tree of each, and average their predictions. As before, the score is
    [upsilon](../book/references.md#term-upsilon): 1 for a perfect copy of the forest, and below 0 for one that is worse than its mean.
    """)

# %% [markdown]
# To see whether choosing trees helps at all, we also draw as many at random.

# %% tags=["experiment"]
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.pipeline import make_pipeline

import greygrove as gg
from greygrove.studies import Holdout, Study, ToNumbers, boston_split, grid, task_data


def random_trees(by_tree: np.ndarray, k: int, seed: int) -> float:
    """The mean upsilon of k random trees, from a row of predictions for each tree."""
    rng, forest = np.random.default_rng(seed), by_tree.mean(axis=0)
    draws = (rng.choice(by_tree, k, replace=False) for _ in range(50))
    return np.mean([gg.upsilon(forest, drawn.mean(axis=0)) for drawn in draws])


# %% tags=["prose"] jupyter={"source_hidden": true}
if not own:
    page.say("""
    ## The talk's table

    The table follows the Boston slides, but it is about a forest that gives the risk of a
    [German loan](../book/references.md#term-german-credit). We have that forest's prediction for every tree and row, recorded by rerunning the authors' recipe
    in R. The trees are chosen on the training rows, and scored on held-out ones.
    """)

# %% tags=["show-input"]
if not own:
    talk = published("talk_trees").set_index("trees")
    predictions = reference("talk/credit_tree_predictions.csv.gz")
    splits = reference("talk/credit_tree_splits.csv")["splits"].to_numpy()
    is_train = predictions.pop("set") == "train"
    train, test = predictions[is_train].to_numpy(), predictions[~is_train].to_numpy()

    def choose(k: int) -> dict[str, float]:
        chosen = gg.representative_trees(train, k=k)
        return {
            "upsilon": gg.upsilon(test.mean(axis=1), chosen.predict(test)),
            "splits of the chosen trees": splits[chosen.indices].sum(),
            "splits of the first trees": splits[:k].sum(),
            "upsilon of random trees": random_trees(test.T, k, seed=0),
        }

    ours = pd.DataFrame(map(choose, talk.index), talk.index)

# %% tags=["prose"] jupyter={"source_hidden": true}
if not own:
    page.say("""
    One tree is worse than a constant, and it takes many hundreds of rules to carry most of the forest. A *split* of a
    tree counts as one rule.
    """)

# %% jupyter={"source_hidden": true}
if not own:
    page.table(talk.add_suffix(", published").join(ours).iloc[:, [1, 2, 5, 0, 3, 4]])

# %% jupyter={"source_hidden": true}
if not own:
    printed = pd.to_numeric(talk.upsilon[1:])  # for one tree, the talk only says "below zero"
    ledger.claim(
        "talk",
        "The upsilon of representative trees",
        published="; ".join(talk.upsilon),
        ours="; ".join(f"{value:.3f}" for value in ours.upsilon),
        test="below zero for one tree, and otherwise equal to the printed digits",
        checks=ledger.below(ours.upsilon[:1], 0)
        + ledger.within(ours.upsilon[1:], 0.0005, of=printed),
    )
    chosen, leading = ours["splits of the chosen trees"], ours["splits of the first trees"]
    ledger.numbers(
        "talk",
        "The rules of representative trees",
        published=talk.rules,
        ours=chosen,
        tolerance=0,
        style=",d",
    )
    page.say(f"""
    For {page.listing(talk.index[talk.rules == leading])} trees, the published count is exactly that of
    the forest's *first* trees, and not of the chosen ones. This looks like a slip in indexing. It
    changes a count by at most {(talk.rules / chosen - 1).abs().max():.0%}, and the argument not at all.
    """)

# %% [markdown]
# ## With our own forests

# %% tags=["prose"] jupyter={"source_hidden": true}
if not own:
    page.say("""
    Perhaps that forest was unlucky, or "closest" was badly defined. So we repeat the experiment with scikit-learn's forests on
    new splits, add Boston, and try four ways to measure the distance between two trees. The experiment also fits the rivals
    of the next section.
    """)

# %% tags=["prose"] jupyter={"source_hidden": true}
if own:
    page.say("""
    We train a forest on each of several splits of your table, and try four ways to measure the distance between two
    trees. The experiment also fits the rivals of the next section.
    """)

# %% [markdown]
# | Distance | Definition |
# |---|---|
# | `prediction` | The mean squared difference of their predictions |
# | `terminal_nodes` | The share of pairs of rows that share a leaf in exactly one of them |
# | `splitting_variables` | The share of features that exactly one of them uses |
# | `weighted_splitting_variables` | The squared distance between their uses of each feature. A split counts $2^{-\text{depth}}$, divided by the depth of the tree |

# %% tags=["experiment"]
DISTANCES = ("prediction", "terminal_nodes", "splitting_variables", "weighted_splitting_variables")
KS, SIZES = [1, 3, 10, 24], [2, 4, 8, 16, 32, 64, 128]


class Forest(NamedTuple):
    split: Holdout
    model: BaseEstimator
    by_tree: np.ndarray  # each tree's predictions for the test rows
    rules_per_tree: float
    seed: int


def one_forest(data: str, repeat: int) -> Forest:
    if data == "Boston":
        split = boston_split(seed + repeat)
        forest = RandomForestRegressor(
            n_trees, max_features="sqrt", min_samples_split=4, random_state=seed + repeat
        )
        model = forest.fit(split.X, split.y)
        by_tree = [tree.predict(split.X_test.to_numpy(float)) for tree in forest]
    else:
        X, y, _ = task_data("credit-g")
        split = Holdout.of(X, y, np.random.default_rng(seed + repeat).permutation(len(X)), 700)
        forest = RandomForestClassifier(n_trees, min_samples_split=10, random_state=seed + repeat)
        model = make_pipeline(ToNumbers(), forest).fit(split.X, split.y)
        numbers = model[0].transform(split.X_test)
        by_tree = [tree.predict_proba(numbers)[:, 1] for tree in forest]
    rules_per_tree = np.mean([tree.get_n_leaves() - 1 for tree in forest])
    return Forest(split, model, np.array(by_tree), rules_per_tree, seed + repeat)


def at_random(forest: Forest) -> pd.DataFrame:
    scores = [random_trees(forest.by_tree, k, forest.seed) for k in KS]
    rules = [k * forest.rules_per_tree for k in KS]
    return pd.DataFrame({"size": KS, "rules": rules, "upsilon_test": scores})


def most_representative(distance: str, forest: Forest) -> list[dict]:
    rows = []
    for k in KS:
        chosen = gg.representative_trees(forest.model, forest.split.X, k=k, distance=distance)
        score = gg.upsilon(forest.by_tree.mean(axis=0), chosen.predict(forest.split.X_test))
        rows.append({"size": k, "rules": chosen.n_rules, "upsilon_test": score})
    return rows


def surrogate(explain: Callable, forest: Forest, **options: object) -> pd.DataFrame:
    found = explain(
        forest.model, forest.split.X, X_test=forest.split.X_test, sizes=SIZES, **options
    )
    return found.tradeoff[["size", "rules", "upsilon_test"]]


study = Study(
    "representative",
    one_forest,
    grid(data=["German credit", "Boston"], repeat=range(n_repeats)),
    methods={
        "random": at_random,
        **{distance: partial(most_representative, distance) for distance in DISTANCES},
        "surrogate tree": partial(surrogate, gg.surrogate_trees),
        "published grove": partial(surrogate, gg.explain, method="boosting"),
        "refined grove": lambda forest: surrogate(gg.explain, forest, random_state=forest.seed),
    },
    unsteady="method.str.contains('grove') and size > 8",
)

# %% tags=["show-input"]
if not own:
    rows = results_of(study, live=study.compute(data="Boston", repeat=0))

# %% tags=["show-input"]
if own:

    def own_forest(data: str, repeat: int) -> Forest:
        split = own.split(seed + repeat)
        forest = RandomForestRegressor(
            n_trees,
            max_features="sqrt",
            min_samples_split=10 if own.y.nunique() == 2 else 4,
            random_state=seed + repeat,
        )
        model = make_pipeline(ToNumbers(), forest).fit(split.X, split.y)
        numbers = model[0].transform(split.X_test)
        by_tree = [tree.predict(numbers) for tree in forest]
        rules_per_tree = np.mean([tree.get_n_leaves() - 1 for tree in forest])
        return Forest(split, model, np.array(by_tree), rules_per_tree, seed + repeat)

    cells = grid(data=["your table"], repeat=range(min(n_repeats, max_own_repeats)))
    rows = own_results(Study("own_forests", own_forest, cells, methods=study.methods))

# %%
n_tables, n_forests = rows.data.nunique(), rows.repeat.nunique()
trees = rows[rows.method.isin(DISTANCES)]
keys = ["data", "repeat", "size"]
gains = trees.merge(rows.query("method == 'random'"), on=keys, suffixes=("", " random"))
gains["gain"] = gains["upsilon_test"] - gains["upsilon_test random"]
means = rows[rows.method.isin([*DISTANCES, "random"])].pivot_table(
    "upsilon_test", ["data", "method"], "size", sort=False
)
page.folded("Mean upsilon by distance", means.rename(columns=lambda k: f"k = {k}"))

# %% [markdown]
# In [the figure](#fig-distances), a point above the line means that choosing beats chance.

# %% tags=["prose"] jupyter={"source_hidden": true}
if not own:
    page.say("""
    The distance between predictions chooses the best single tree. With many trees, no distance does much better than
    drawing them blindly.
    """)

# %%
figure, (panels,) = plt.subplots(1, n_tables, squeeze=False, figsize=(6.5, 3.4))
for ax, (name, part) in zip(panels, gains.groupby("data", sort=False), strict=True):
    for place, (distance, colour) in enumerate(palette(DISTANCES).items()):
        gain = part[part.method == distance].groupby("size")["gain"]
        at = np.arange(len(KS)) + 0.15 * (place - 1.5)
        ax.errorbar(at, gain.mean(), 2 * gain.sem(), fmt="o", color=colour, label=distance)
    ax.axhline(0, color="black", lw=0.8)
    ax.set(title=name, xlabel="trees", xticks=range(len(KS)), xticklabels=KS)
panels[0].set_ylabel("upsilon gained over random trees")
figure.legend(*ax.get_legend_handles_labels(), loc="outside upper center", ncols=2, frameon=False)
page.figure(
    "fig-distances",
    f"What choosing gains over drawing trees at random: mean and two standard errors over {n_forests} forests.",
    alt="Each distance's gain over random trees, for each number of trees.",
)

# %% jupyter={"source_hidden": true}
if not own:
    one = means.xs("prediction", level="method")[1]
    page.say(f"""
    How bad the best single tree is depends on the task: its upsilon is {one["German credit"]:.2f} on
    German credit, and {one["Boston"]:.2f} on Boston.
    """)

# %% [markdown]
# ## Against surrogate trees and groves
#
# The other way is to fit something new to the forest's predictions: one *surrogate tree*, or a grove.
# In [the figure](#fig-all-methods), higher and further left is better. The [refined
# grove](better_groves.py) is our own, shown as a preview.

# %% tags=["prose"] jupyter={"source_hidden": true}
if not own:
    page.say("""
    The groves are already high inside the yellow band, where a person can keep the rules in mind. Representative trees
    only begin far to its right. One tree on German credit is below the axis.
    """)

# %%
compared = rows.replace({"method": {"prediction": "representative trees"}})
compared = compared[~compared.method.isin([*DISTANCES, "random"])]
figure, (panels,) = plt.subplots(1, n_tables, squeeze=False, figsize=(6.8, 3.7), sharey=True)
for ax, (name, part) in zip(panels, compared.groupby("data", sort=False), strict=True):
    ax.axvspan(3, 9, color=YELLOW, alpha=0.25, lw=0, label="working memory")
    plot_curves(part, ax=ax).get_legend().remove()
    ax.set(title=name, ylim=(None if own else -0.15, 1.02))
figure.legend(*ax.get_legend_handles_labels(), loc="outside upper center", ncols=3, frameon=False)
page.figure(
    "fig-all-methods",
    f"""Rules against held-out upsilon: mean and standard deviation over {n_forests} forests.
    The yellow band spans the usual estimates of working
    memory, from three items ([Cowan, 2010](https://doi.org/10.1177/0963721409359277)) to nine ([Miller, 1956](https://doi.org/10.1037/h0043158)).""",
    alt="Upsilon against rules for groves, a surrogate tree and representative trees.",
)

# %%
mean = compared.groupby(["method", "size", "data"])[["rules", "upsilon_test"]].mean()
tree, grove = mean.loc["representative trees", 1], mean.loc["published grove", 8]
scores = compared.pivot_table("upsilon_test", "repeat", ["method", "size", "data"])
lead = scores["published grove", 8] - scores["representative trees", 1]

# %% jupyter={"source_hidden": true}
if not own:
    ledger.claim(
        "talk",
        "A representative tree is too large to read, and explains less than a grove",
        published="on German credit",
        ours="; ".join(
            f"on {d}, {tree.rules[d]:.0f} rules reach {tree.upsilon_test[d]:.2f}, and the grove leads by {lead[d].mean():.2f} (from {lead[d].min():z.2f} to {lead[d].max():.2f} over the forests)"
            for d in tree.index
        ),
        test="on both data sets, over 9 rules and a lower mean upsilon than 8 boosting steps",
        checks=[
            ledger.every(
                ledger.above(tree.rules[name], 9),
                ledger.below(tree.upsilon_test[name], grove.upsilon_test[name]),
            )[0]
            for name in tree.index
        ],
        central=True,
    )

# %%
if own:
    mean_lead = across(lead["your table"], overlap=1 / 4)
    ledger.claim(
        "talk",
        "A representative tree is too large to read, and explains less than a grove",
        published="that it is so, on other data",
        ours=f"{tree.rules.item():.0f} rules reach {tree.upsilon_test.item():z.2f}, and the grove leads by {mean_lead:z.2f}",
        test="over 9 rules, and a 95% interval above 0 for the lead of 8 boosting steps, widened because the splits share rows",
        checks=ledger.every(ledger.above(tree.rules, 9), ledger.interval_is(mean_lead, above=0)),
        central=True,
    )

# %% [markdown]
# ## Limits
#
# - These forests grow deep trees, as forests usually do. A forest of shallow trees would have a shorter representative.
# - A representative tree is a real part of the model, and shows how the model was built. Upsilon gives no credit for that.

# %% jupyter={"source_hidden": true}
if not own:
    ledger.supports(
        "a typical tree is far too large to read, and still explains less than a grove of eight steps",
        ledger.above(tree.rules, 30),
        ledger.below(tree.upsilon_test, grove.upsilon_test),
    )
    ledger.supports(
        "One tree is worse than a constant, and it takes many hundreds of rules",
        ledger.below(ours.upsilon[1], 0),
        ledger.above(chosen[ours.upsilon > 0.5], 300),
    )
    gained = gains.pivot_table("gain", ["size", "data"], "method")
    ledger.supports(
        "The distance between predictions chooses the best single tree",
        ledger.at_least(gained.loc[1]["prediction"], gained.loc[1].max(axis=1)),
    )
    ledger.supports("no distance does much better", ledger.below(gained.loc[KS[-1]], 0.02))
