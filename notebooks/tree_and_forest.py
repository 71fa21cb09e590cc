# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown]
# # A tree against a forest

# %% tags=["parameters"]
seed = 0
n_trees = 500
n_splits = 50
data = ""  # a file of your own, and its column to predict
target = ""
target_class = ""  # which class, if there are more than two
reading = {}  # such as {"drop": ["id"]}
max_own_splits = 15

# %%
import matplotlib.pyplot as plt
import seaborn as sns
from sklearn.pipeline import make_pipeline

from greygrove.compendium import ledger, page
from greygrove.compendium.own import own_results, own_table
from greygrove.compendium.results import results_of
from greygrove.plots.theme import INK, palette
from greygrove.studies import ToNumbers
from greygrove.studies.contrasts import across
from greygrove.studies.published import published, talk_predictions

own = own_table(data, target, reading, target_class)

# %% tags=["prose"] jupyter={"source_hidden": true}
if not own:
    page.say("""
    What does a readable model cost in accuracy? On Boston's house values, a good deal. **The forest
    predicts better than the tree on every split that we tried**, and it has thousands of times as many
    rules. The talk opens with this dilemma ([Szepannek, 2025](../book/references.bib#szepannek2025)). Its numbers
    reproduce, and its one split of the data even understates the gap.

    Each row is a census *tract* of Boston in 1970 ([Harrison and Rubinfeld, 1978](../book/references.bib#harrison1978)), and the target is the median
    value of its homes, in thousands of dollars. Two of [the columns](../book/references.md#term-boston) recur: `rm`, the rooms per
    home, and `lstat`, the per cent of residents with little schooling or a manual job.
    """)

# %% tags=["prose"] jupyter={"source_hidden": true}
if own:
    page.say("""
    What does a readable model cost in accuracy on your table? The talk opens with a dilemma
    ([Szepannek, 2025](../book/references.bib#szepannek2025)): a forest predicts better than a tree, and is far too large to
    read. This run fits both, counts their rules, and tests whether the forest is better.
    """)

# %% [markdown]
# ## The experiment
#
# We train on four fifths of the rows, and test on the rest. The talk used R's rpart and ranger. We use
# scikit-learn, set as close to them as it goes.

# %% tags=["experiment"]
import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestRegressor
from sklearn.tree import DecisionTreeRegressor

import greygrove as gg
from greygrove.studies import Holdout, Study, boston_split, grid


def rpart_like_tree(X: pd.DataFrame, y: np.ndarray) -> DecisionTreeRegressor:
    return DecisionTreeRegressor(
        min_samples_split=20, min_samples_leaf=7, ccp_alpha=0.01 * y.var(), random_state=0
    ).fit(X, y)


def ranger_like_forest(X: pd.DataFrame, y: np.ndarray, seed: int) -> RandomForestRegressor:
    return RandomForestRegressor(
        n_trees, max_features="sqrt", min_samples_split=4, random_state=seed
    ).fit(X, y)


# %% [markdown]
# A model's accuracy is its R² on the test rows, and its length is its number of *rules*, each one split of a tree.


# %% tags=["experiment"]
def r_squared(split: Holdout, predicted: np.ndarray) -> float:
    errors = np.sum((split.y_test - predicted) ** 2)
    return 1 - errors / np.sum((split.y_test - split.y.mean()) ** 2)


def tree_against_forest(split: Holdout, seed: int) -> pd.DataFrame:
    tree, forest = rpart_like_tree(split.X, split.y), ranger_like_forest(split.X, split.y, seed)
    rows = []
    for name, model, trees in (("tree", tree, [tree]), ("forest", forest, forest.estimators_)):
        r2 = r_squared(split, model.predict(split.X_test))
        rules = sum(one.get_n_leaves() - 1 for one in trees)
        rows.append({"model": name, "r2": r2, "rules": rules})
    return pd.DataFrame(rows)


# %% tags=["prose"] jupyter={"source_hidden": true}
if not own:
    page.say("""
    ## On the talk's split

    [The figure](#fig-boston-tree) is the whole tree: more rooms raise the value, and a poorer neighbourhood lowers it.
    `nox` is air pollution, and `dis` the distance from centres of work.
    """)

# %% tags=["show-input"]
if not own:
    split = boston_split()
    tree = rpart_like_tree(split.X, split.y)
    forest = ranger_like_forest(split.X, split.y, seed)

# %% jupyter={"source_hidden": true}
if not own:
    gg.read_tree(tree, split.X).plot()
    page.figure(
        "fig-boston-tree",
        "The tree. A shaded leaf gives the predicted value in thousands of dollars, and the training rows behind it.",
        alt="A small decision tree that splits mostly on the number of rooms and on lstat.",
    )

# %% tags=["prose"] jupyter={"source_hidden": true}
if not own:
    page.say("""
    The forest is the mean of many much larger trees. Our tree gives the same predictions as R's did, on every test row.
    Forests from two programs draw different random numbers, so their tests are looser.
    """)

# %% jupyter={"source_hidden": true}
if not own:
    ours = pd.DataFrame(
        {
            "r2": [r_squared(split, model.predict(split.X_test)) for model in (tree, forest)],
            "rules": [sum(one.get_n_leaves() - 1 for one in trees) for trees in ([tree], forest)],
        },
        pd.Index(["tree", "forest"], name="model"),
    )
    talk = published("talk_models").set_index("model")
    beside = talk.add_suffix(", published").join(ours.add_suffix(", ours")).sort_index(axis=1)
    page.table(beside.rename(columns=lambda name: name.replace("r2", "R²")), "tab-tree-and-forest")
    in_r = talk_predictions().query("set == 'test'")
    same_as_rpart = ledger.within(tree.predict(split.X_test), 1e-9, of=in_r["rpart"])
    page.say(f"""
    To raise R² from {page.number("tree R2", ours.r2["tree"], ".3f")} to {page.number("forest R2", ours.r2["forest"], ".3f")},
    the forest needs {page.number("forest rules", ours.rules["forest"], ",d")} rules.
    """)

# %% jupyter={"source_hidden": true}
if not own:
    ledger.numbers(
        "talk",
        "The tree's test R² on Boston",
        published=[talk.r2["tree"]],
        ours=[ours.r2["tree"]],
        tolerance=0.0005,
    )
    ledger.numbers(
        "talk",
        "The forest's test R² on Boston",
        published=[talk.r2["forest"]],
        ours=[ours.r2["forest"]],
        tolerance=0.02,
    )
    ledger.numbers(
        "talk",
        "The tree's number of rules",
        published=[talk.rules["tree"]],
        ours=[ours.rules["tree"]],
        tolerance=0,
        style=",d",
    )
    ledger.numbers(
        "talk",
        "The forest's number of rules",
        published=[talk.rules["forest"]],
        ours=[ours.rules["forest"]],
        tolerance=round(0.02 * talk.rules["forest"]),
        style=",d",
    )

# %% tags=["prose"] jupyter={"source_hidden": true}
if own:
    page.say("""
    ## On one split

    [The figure](#fig-own-tree) is the whole tree. Both models take
    only numbers, so `ToNumbers` fills each blank with its column's mean, and gives each level of text a column.
    """)

# %% tags=["show-input"]
if own:
    split = own.split(seed)
    numbers = ToNumbers().fit(split.X)
    tree = make_pipeline(numbers, rpart_like_tree(numbers.transform(split.X), split.y))
    gg.read_tree(tree, split.X).plot()
    page.figure(
        "fig-own-tree",
        "The tree. A shaded leaf gives the prediction, and the training rows behind it.",
        alt="A decision tree, with a question at each fork.",
    )

# %% [markdown]
# ## On other splits
#
# With few test rows, one split can be lucky. So we repeat the comparison on many, as a
# [study](../book/references.md#term-study): a function, and a grid of *cells* to call it on.


# %% tags=["experiment"]
def random_split(split: int) -> pd.DataFrame:
    rows = boston_split(seed + split)
    without_b = Holdout(
        rows.X.drop(columns="b"), rows.y, rows.X_test.drop(columns="b"), rows.y_test
    )
    scores = {
        "all": tree_against_forest(rows, seed + split),
        "without b": tree_against_forest(without_b, seed + split),
    }
    return pd.concat(scores, names=["features"]).reset_index("features")


study = Study("boston_splits", random_split, grid(split=range(n_splits)))

# %% tags=["show-input"]
if not own:
    splits = results_of(study, live=study.compute(split=0))
    r2 = splits.pivot_table("r2", "split", ["features", "model"])
    lead, talk_lead = r2["all", "forest"] - r2["all", "tree"], ours.r2["forest"] - ours.r2["tree"]

# %% tags=["show-input"]
if own:

    def own_split(split: int) -> pd.DataFrame:
        rows = own.split(seed + split)
        as_numbers = ToNumbers().fit(rows.X).transform
        rows = Holdout(as_numbers(rows.X), rows.y, as_numbers(rows.X_test), rows.y_test)
        return tree_against_forest(rows, seed + split).assign(features="all")

    cells = grid(split=range(min(n_splits, max_own_splits)))
    splits = own_results(Study("own_splits", own_split, cells))
    r2 = splits.pivot_table("r2", "split", ["features", "model"])
    lead = r2["all", "forest"] - r2["all", "tree"]
    means = splits.groupby("model", sort=False)[["r2", "rules"]].mean()
    page.table(means.set_axis(["mean test R²", "mean rules"], axis=1), **{"mean rules": ",.0f"})

# %% tags=["prose"] jupyter={"source_hidden": true}
if not own:
    page.say("""
    In [the figure](#fig-splits), compare each black mark with its row of dots. For the forest the talk's split is
    an ordinary one. For the tree it is among the best.
    """)

# %%
ax = sns.stripplot(
    splits.query("features == 'all'"),
    x="r2",
    y="model",
    hue="model",
    palette=palette(["tree", "forest"]),
    jitter=False,
    size=9,
    alpha=0.35,
    ax=plt.subplots(figsize=(4.8, 2.2))[1],
)
ax.set(xlabel="test R²", ylabel="", ylim=(1.5, -0.5))
if not own:
    ax.scatter(
        ours.r2, ours.index, marker="|", s=700, color=INK, zorder=5, label="the talk's split"
    )
    ax.legend(loc="lower left", markerscale=0.4)
page.figure(
    "fig-splits",
    f"Test R² on {len(lead)} random splits, one dot each.",
    alt="A row of dots for the tree's scores, and one for the forest's.",
)

# %% jupyter={"source_hidden": true}
if not own:
    page.say(f"""
    The forest leads by {talk_lead:.3f} on the talk's split, but on average by
    {page.number("forest lead", across(lead, overlap=1 / 4), "z.3f")}.
    """)
    by_how_much = f"R² {talk.r2['forest']:.3f} against {talk.r2['tree']:.3f}, on one split"

# %%
mean_lead = across(lead, overlap=1 / 4)
ledger.claim(
    "talk",
    "The forest predicts better than the tree",
    published="that it does, on other data" if own else by_how_much,
    ours=f"on {(lead > 0).sum()} of {len(lead)} splits, by {mean_lead:z.3f} on average",
    test="the 95% interval of the mean lead, in brackets and widened because the splits share rows, is above 0",
    checks=ledger.interval_is(mean_lead, above=0),
    central=True,
)

# %% tags=["prose"] jupyter={"source_hidden": true}
if not own:
    page.say("""
    ## Without column `b`

    Column `b` is derived from the share of Black residents. We keep it because the talk
    does, and no one should use it to value houses. Neither model needs it: leaving it out moves
    their mean R² by less than 0.01.
    """)

# %% jupyter={"source_hidden": true}
if not own:
    page.table(
        r2.mean().unstack("features").rename(columns={"all": "with b"}).add_prefix("mean R² ")
    )

# %% tags=["prose"] jupyter={"source_hidden": true}
if not own:
    page.say("""
    ## Deviations

    - The talk gives no seed. We found its split, R's `set.seed(42); sample(506, 405)`, by trying seeds, and recorded it.
    - Its printed numbers need R² to take the training mean as the baseline, and a rule to be a split and not a leaf.
    """)

# %% [markdown]
# ## Limits
#
# Neither model is tuned, as in the talk. A larger tree might close part of a gap, and would be harder to read.
# The splits share one data set, so they do not show what other data would give.

# %% jupyter={"source_hidden": true}
if not own:
    ledger.supports("better than the tree on every split that we tried", ledger.above(lead, 0))
    ledger.supports(
        "thousands of times as many rules",
        ledger.above(ours.rules["forest"], 2000 * ours.rules["tree"]),
    )
    ledger.supports(
        "Its numbers reproduce",
        ledger.within(ours.r2, 0.02, of=talk.r2),
        ledger.within(ours.rules / talk.rules, 0.02, of=1),
    )
    ledger.supports("even understates the gap", ledger.above(lead.median(), talk_lead))
    ledger.supports("the same predictions as R's did", same_as_rpart)
    ledger.supports(
        "For the forest the talk's split is an ordinary one. For the tree it is among the best",
        ledger.within((r2["all", "forest"] < ours.r2["forest"]).mean(), 0.25, of=0.5),
        ledger.above(ours.r2["tree"], r2["all", "tree"].quantile(0.75)),
    )
    ledger.supports(
        "moves their mean R² by less than 0.01",
        ledger.within((r2["without b"] - r2["all"]).mean(), 0.01),
    )
