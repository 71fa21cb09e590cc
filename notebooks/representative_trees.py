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
    A forest is made of trees, so why not show its most typical one? Because **a typical tree is far too large to read**.
    On the talk's data it also explains much less than a grove of eight steps, while on Boston that is inconclusive.
    The talk's upsilons reproduce, but three of its four counts of rules are slightly off.
    """)

# %% tags=["prose"] jupyter={"source_hidden": true}
if own:
    page.say("""
    A forest is made of trees, so why not show its most typical one? The talk argues that such a tree is too large to
    read, and explains less than a grove. This run gives that claim its verdict on your table.
    """)

# %% [markdown]
# The *most representative tree* is the one that is closest to all the others, on average
# ([Banerjee et al., 2012](https://doi.org/10.1002/sim.4492)). To show $k$ trees, [Szepannek and Laabs (2024)](https://doi.org/10.1007/s41237-023-00205-2) sort the forest into $k$ clusters
# by Ward's method, keep the most central tree of each, and average their predictions. The score is
# [upsilon](../book/references.md#term-upsilon) (fidelity, as R²). As a control, we draw as many trees at random.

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
    [German loan](../book/references.md#term-german-credit). The trees are chosen on the training rows, and scored on held-out ones.
    One tree is worse than a constant, and it takes many hundreds of rules to explain most of the forest.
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

# %% jupyter={"source_hidden": true}
if not own:
    beside = talk.add_suffix(", published").join(ours)
    names = {"upsilon": "ours", "upsilon of random trees": "random trees"}
    upsilons = beside.rename(columns=names)[["upsilon, published", *names.values()]]
    page.table(upsilons, "tab-representative-upsilon")
    printed = pd.to_numeric(talk.upsilon[1:])  # for one tree, the talk only says "below zero"
    ledger.claim(
        "talk",
        "The upsilon of representative trees",
        published=page.number("published representative upsilons", page.listing(talk.upsilon)),
        ours=page.number(
            "representative upsilons", page.listing(ours.upsilon.map("{:.3f}".format))
        ),
        test="below zero for one tree, and otherwise equal to the printed digits",
        checks=ledger.below(ours.upsilon[:1], 0)
        + ledger.within(ours.upsilon[1:], 0.0005, of=printed),
    )

# %% jupyter={"source_hidden": true}
if not own:
    chosen, leading = ours["splits of the chosen trees"], ours["splits of the first trees"]
    counts = {
        "rules, published": talk.rules,
        "the chosen trees": chosen,
        "the first trees": leading,
    }
    page.table(pd.DataFrame(counts), "tab-representative-rules")
    page.say(f"""
    For {page.listing(talk.index[talk.rules == leading])} trees, the published count is exactly that of
    the forest's *first* trees, and not of the chosen ones. This looks like a slip in indexing. It
    changes a count by at most {(talk.rules / chosen - 1).abs().max():.0%}, and the argument not at all.
    """)
    ledger.numbers(
        "talk",
        "The rules of representative trees",
        published=talk.rules,
        ours=chosen,
        tolerance=0,
        style=",d",
    )

# %% [markdown]
# ## With our own forests
#
# One forest can be unlucky, and "closest" can be defined in several ways. So we train a forest on each of several splits, and try four distances between two trees.
#
# - `prediction`: the mean squared difference of their predictions.
# - `terminal_nodes`: the share of pairs of rows that share a leaf in exactly one of them.
# - `splitting_variables`: the share of features that exactly one of them uses.
# - `weighted_splitting_variables`: the squared distance between their uses of each feature. A split counts $2^{-\text{depth}}$, divided by the tree's depth.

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

# %% tags=["prose"] jupyter={"source_hidden": true}
if not own:
    page.say("""
    In [the figure](#fig-distances), the distance between predictions chooses the best single tree. With many trees, no distance does much better than
    chance.
    """)

# %%
figure, (panels,) = plt.subplots(1, n_tables, squeeze=False, figsize=(5, 3.4))
for ax, (name, part) in zip(panels, gains.groupby("data", sort=False), strict=True):
    for place, (distance, colour) in enumerate(palette(DISTANCES).items()):
        gain = part[part.method == distance].groupby("size")["gain"]
        at = np.arange(len(KS)) + 0.15 * (place - 1.5)
        ax.errorbar(at, gain.mean(), 2 * gain.sem(), fmt="o", color=colour, label=distance)
    ax.axhline(0, color="black", lw=0.8)
    ax.set(title=name, xlabel="trees", xticks=range(len(KS)), xticklabels=KS)
panels[0].set_ylabel("upsilon over random trees")
figure.legend(*ax.get_legend_handles_labels(), loc="outside upper center", ncols=2, frameon=False)
page.figure(
    "fig-distances",
    f"What choosing gains over drawing trees at random: mean and two standard errors over {n_forests} forests.",
    alt="Each distance's gain over random trees, for each number of trees.",
)

# %% [markdown]
# ## Against surrogate trees and groves
#
# The alternative is to fit something new to the forest's predictions: one *surrogate tree*, the published grove, or our [refined
# grove](better_groves.py). In [the figure](#fig-all-methods), higher and further left is better.

# %%
compared = rows.replace({"method": {"prediction": "representative trees"}})
compared = compared[~compared.method.isin([*DISTANCES, "random"])]
figure, panels = plt.subplots(
    n_tables, squeeze=False, figsize=(4.8, 1.2 + 2 * n_tables), sharex=True
)
for ax, (name, part) in zip(panels.flat, compared.groupby("data", sort=False), strict=True):
    ax.axvspan(3, 9, color=YELLOW, alpha=0.25, lw=0, label="working memory")
    plot_curves(part, ax=ax).get_legend().remove()
    ax.set(title=name, ylim=(None if own else -0.15, 1.02))
    ax.label_outer()
figure.legend(*ax.get_legend_handles_labels(), loc="outside upper center", ncols=2, frameon=False)
page.figure(
    "fig-all-methods",
    f"""Rules against held-out upsilon: mean and standard deviation over {n_forests} forests.
    The yellow band spans the usual estimates of working
    memory, from three items ([Cowan, 2010](https://doi.org/10.1177/0963721409359277)) to nine ([Miller, 1956](https://doi.org/10.1037/h0043158)).""",
    alt="Upsilon against rules for groves, a surrogate tree and representative trees.",
)

# %%
mean = compared.groupby(["method", "size", "data"])[["rules", "upsilon_test"]].mean()
tree = mean.loc["representative trees", 1]
scores = compared.pivot_table("upsilon_test", "repeat", ["method", "size", "data"])
lead = scores["published grove", 8] - scores["representative trees", 1]
overlap = {"German credit": 300 / 700}  # test rows over training rows
leads = {name: across(lead[name], overlap.get(name, 1 / 4)) for name in rows.data.unique()}
ledger.claim(
    "talk",
    "A representative tree is too large to read, and explains less than a grove",
    published="that it is so, on other data" if own else "on German credit",
    runs={name: name for name in leads},
    ours=lambda name: (
        f"one tree of {tree.rules[name]:.0f} rules has a mean upsilon of {tree.upsilon_test[name]:z.2f}, "
        f"and the grove leads by {leads[name]:z.2f}"
    ),
    test="over 9 rules, and a 95% interval above 0 for the lead of 8 boosting steps, widened because the splits share rows",
    checks=lambda name: ledger.every(
        ledger.above(tree.rules[name], 9), ledger.interval_is(leads[name], above=0)
    ),
    central=True,
)

# %% tags=["prose"] jupyter={"source_hidden": true}
if not own:
    page.say("""
    The talk's data give the verdict, and there one tree falls below the figure's axis. On Boston one tree does far better, and the grove's lead is small.

    ## Deviations

    - The talk does not name its table's data, but its authors' code does. We reran that recipe in R (700 training rows, 500 trees, seed 1896, 4 features a split, node size 10), and recorded every tree's predictions.
    - Our own forests use the Statlog coding of German credit, which we can bundle.
    - Ward's method gets the square roots of the distances, which gives the authors' clusters.
    """)

# %% [markdown]
# ## Limits
#
# A forest of shallow trees would have a shorter representative. And a representative tree is a real part of the model, for which upsilon gives no credit.

# %% jupyter={"source_hidden": true}
if not own:
    ledger.supports("a typical tree is far too large to read", ledger.above(tree.rules, 30))
    ledger.supports(
        "explains much less than a grove of eight steps, while on Boston that is inconclusive",
        ledger.above(leads["German credit"].low, 0.5),
        ledger.below(leads["Boston"].low, 0) + ledger.above(leads["Boston"].high, 0),
    )
    ledger.supports(
        "One tree is worse than a constant, and it takes many hundreds of rules",
        ledger.below(ours.upsilon[1], 0),
        ledger.above(chosen[ours.upsilon > 0.5], 300),
    )
    ledger.supports(
        "On Boston one tree does far better, and the grove's lead is small",
        ledger.above(tree.upsilon_test["Boston"], 0.5),
        ledger.below(tree.upsilon_test["German credit"], -0.15),
        ledger.within(leads["Boston"].mean, 0.1, of=0.1),
    )
    gained = gains.pivot_table("gain", ["size", "data"], "method")
    ledger.supports(
        "the distance between predictions chooses the best single tree",
        ledger.at_least(gained.loc[1]["prediction"], gained.loc[1].max(axis=1)),
    )
    ledger.supports("no distance does much better", ledger.below(gained.loc[KS[-1]], 0.02))
