# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Better groves
#
# > **Our contribution**
# >
# > From here on we go beyond the two works. These five chapters are [exploratory](rivals.py#these-results-are-exploratory): our methods were developed on the tasks that they report.
# > [A sixth](confirmation.py) tests outlines on new tables.
#
# The talk finds its rules by boosting. Would a more careful search find better rules of the same kind? It
# does, by a modest margin. For long lists it pays only if we also ask the model about more rows.
#
# Boosting never revisits a weight, so it spends later rules on correcting earlier
# ones. A *refined grove* keeps the same form, and changes four things.
#
# 1. **Refitted weights.** Each rule is picked by its gain after all weights are refitted by least squares, as in orthogonal rule boosting
#    ([Yang et al., 2024](../book/references.bib#yang2024)). If $r$ is the residual, $z$ marks a
#    candidate's rows, and $z_\perp$ is the part of $z$ that the chosen rules cannot express, that gain is
#    $(z^\top r)^2 / z_\perp^\top z_\perp$.
# 2. **Swaps.** One rule is exchanged for another until no exchange helps, as in fastSparse
#    ([Liu et al., 2022](../book/references.bib#liu2022sparse)). Short lists are also reached by way of slightly longer or shorter ones.
# 3. **Synthetic rows.** A model can be asked about any row, as in TREPAN
#    ([Craven and Shavlik, 1996](../book/references.bib#craven1996)). Much like MUNGE
#    ([Buciluă et al., 2006](../book/references.bib#bucilua2006)), we swap about half of a row's values with a near neighbour's.
# 4. **Two conditions**, on request. A rule may add a second test, and so express an interaction.

# %% tags=["parameters"]
seed = 0
n_repeats = 3

# %%
import matplotlib.pyplot as plt
import seaborn as sns

from greygrove.compendium import ledger, page
from greygrove.compendium.results import results_of
from greygrove.plots.theme import INK, colour_of
from greygrove.studies.contrasts import Difference, across

# %% tags=["experiment", "hide-input"]
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats
from sklearn.base import BaseEstimator
from sklearn.ensemble import RandomForestRegressor
from sklearn.pipeline import make_pipeline

import greygrove as gg
from greygrove.studies import Holdout, Study, ToNumbers, boston_split, grid, task_data
from greygrove.studies.published import talk_predictions
from greygrove.studies.splits import TIED_TASKS, TUNING_TASKS

# %% [markdown]
# ## On Boston
#
# Here is the forest from [the replication](tradeoff.py), explained by eight refined rules. It predicts house
# values in thousand dollars. `rm` is a tract's mean number of rooms, and `lstat` its per cent of residents of
# lower status.

# %% tags=["show-input"]
split = boston_split()
forest = RandomForestRegressor(500, max_features="sqrt", min_samples_split=4, random_state=seed)
forest.fit(split.X, split.y)
found = gg.explain(forest, split.X, X_test=split.X_test, sizes=[4, 8, 16], random_state=seed)
found[8]

# %% [markdown]
# ## The experiment
#
# We fit a regression forest to ten splits of Boston and to each benchmark task (classes as 0 and 1),
# and score its copies by held-out upsilon (fidelity, as R²).

# %% tags=["experiment"]
SIZES, MAX_ROWS = [8, 16, 32], 2000


def boston_forest(split: Holdout, seed: int) -> RandomForestRegressor:
    forest = RandomForestRegressor(500, max_features="sqrt", min_samples_split=4, random_state=seed)
    return forest.fit(split.X, split.y)


def one_forest(repeat: int, task: str) -> tuple[BaseEstimator, Holdout, int]:
    """What every explainer gets: a model, its split and a seed."""
    state = seed + repeat
    if task == "Boston":
        split = boston_split(state)
        return boston_forest(split, state), split, state
    X, y, _ = task_data(task)
    rows = np.random.default_rng(state).permutation(len(X))[:MAX_ROWS]
    split = Holdout.of(X, y, rows, len(rows) * 3 // 4)
    forest = RandomForestRegressor(
        150, max_features="sqrt", min_samples_split=5, random_state=state
    )
    return make_pipeline(ToNumbers(), forest).fit(split.X, split.y), split, state


def scores(explainer: Callable, arguments: tuple) -> pd.DataFrame:
    return pd.DataFrame(explainer(*arguments))[["size", "rules", "conditions", "upsilon_test"]]


# %% [markdown]
# Equal rules merge, so the published grove gets every step that it can take within the length.


# %% tags=["experiment"]
def groves(model: BaseEstimator, split: Holdout, seed: int, **options: Any) -> pd.DataFrame:
    options = {"sizes": SIZES} | options
    return gg.explain(model, split.X, X_test=split.X_test, random_state=seed, **options).tradeoff


def boosted(model: BaseEstimator, split: Holdout, seed: int, **options: Any) -> pd.DataFrame:
    path = groves(model, split, seed, method="boosting", sizes=range(1, 8 * max(SIZES)), **options)
    return pd.concat([path[path["rules"] <= size].tail(1).assign(size=size) for size in SIZES])


def cart(model: BaseEstimator, split: Holdout, seed: int) -> pd.DataFrame:
    return gg.surrogate_trees(model, split.X, X_test=split.X_test, sizes=SIZES).tradeoff


def typical_tree(model: BaseEstimator, split: Holdout, seed: int) -> dict[str, Any]:
    tree = gg.representative_trees(model, split.X)
    score = gg.upsilon(model.predict(split.X_test), tree.predict(split.X_test))
    return {"size": SIZES, "rules": tree.n_rules, "conditions": tree.n_rules, "upsilon_test": score}


BASELINE = "published grove"
EXPLAINERS = {
    BASELINE: boosted,
    "published grove, synthetic rows": partial(boosted, n_synthetic=10_000),
    "refitted weights": partial(groves, swap=False, n_synthetic=0),
    "swaps": partial(groves, n_synthetic=0),
    "refined grove": groves,
    "two conditions": partial(groves, max_conditions=2),
    "CART": cart,
    "representative tree": typical_tree,
}
TASKS = gg.datasets.suite_tasks().query("bundled").index.tolist()
study = Study(
    "comparison",
    one_forest,
    grid(repeat=range(10), task=["Boston"]) + grid(repeat=range(n_repeats), task=TASKS),
    methods={name: partial(scores, explainer) for name, explainer in EXPLAINERS.items()},
    # Rounding can decide between equal rules.
    unsteady=f"size > 8 or method == 'two conditions' or task in {TIED_TASKS}",
)

# %% tags=["show-input"]
live = study.only(BASELINE, "swaps", "refined grove").compute(repeat=0, task="diabetes")
rows = results_of(study, live=live)
on_boston, on_tasks = rows[rows.task == "Boston"], rows[rows.task != "Boston"]

# %%
spread = on_boston.groupby(["method", "size"], sort=False)["upsilon_test"].agg(
    lambda u: f"{u.mean():.3f} ± {u.std():.3f}"
)
page.folded(
    "Upsilon on Boston: mean and standard deviation",
    spread.unstack().rename(columns="{} rules".format),
)

# %% [markdown]
# ## On the benchmark tasks
#
# The table gives the **unexplained share**, one minus upsilon, relative to the published grove's on the
# same split: 0.5 means half as much left unexplained. Ratios are averaged geometrically.


# %% tags=["experiment"]
def with_ratios(rows: pd.DataFrame) -> pd.DataFrame:
    keys = ["task", "repeat", "size"]
    base = rows[rows["method"] == BASELINE].set_index(keys)["upsilon_test"].rename("base")
    rows = rows.join(base, on=keys).eval("ratio = (1 - upsilon_test) / (1 - base)")
    return rows.assign(tasks=np.where(rows["task"].isin(TUNING_TASKS), "tuning", "other"))


def geometric_means(
    rows: pd.DataFrame, index: Any = "method", columns: Any = "size"
) -> pd.DataFrame:
    return rows.pivot_table("ratio", index, columns, aggfunc=stats.gmean, sort=False)


# %%
ratios = with_ratios(on_tasks)
n_tasks = ratios.groupby("tasks")["task"].nunique()
other = geometric_means(ratios.query("tasks == 'other'"))
LABELS = {
    "refitted weights": "refitted weights",
    "swaps": "+ swaps",
    "refined grove": "+ synthetic rows (the default)",
    "two conditions": "+ two conditions",
    "published grove, synthetic rows": "published grove, synthetic rows",
    "CART": "CART",
}
page.table(other.loc[list(LABELS)].rename(index=LABELS, columns="{} rules".format))
page.folded(
    "The same on the tuning tasks",
    geometric_means(ratios.query("tasks == 'tuning'")).rename(columns="{} rules".format),
)
page.folded("The tuning tasks", pd.DataFrame({"task": sorted(TUNING_TASKS)}))

# %%
longest = other[SIZES[-1]]
per_task = geometric_means(ratios.query("size == 16 and tasks == 'other'"), "task", "method")
logs = ratios.query("tasks == 'other'").eval("left = log(1 - upsilon_test)")
logs = logs.pivot_table("left", "task", ["method", "size"])
refined, equal_rows, pairs = (
    Difference(*np.exp(across(logs[one] - logs[rival, 16])))
    for one, rival in (
        (("refined grove", 16), BASELINE),
        (("refined grove", 16), "published grove, synthetic rows"),
        (("two conditions", 8), BASELINE),
    )
)
ledger.headline(
    "Better groves",
    f"""Sixteen refined rules leave {page.number("refined over published grove, equal rows", equal_rows, ".2f")} times as much of a forest
    unexplained as 16 published ones that also get synthetic rows, and {page.number("refined over published grove", refined, ".2f")} times
    as much as those without.""",
)
ledger.supports(
    "It does, by a modest margin",
    ledger.below([refined.high, equal_rows.high], 1),
    ledger.above(refined.mean, 0.5),
)
ledger.supports(
    "For long lists it pays only if we also ask the model about more rows",
    ledger.above(longest["swaps"], 0.95),
    ledger.below(longest["refined grove"], 0.95),
)
page.say(f"""
The brackets are 95% intervals across the {n_tasks["other"]} tasks outside the {n_tasks["tuning"]} *tuning tasks*, on which the settings were chosen.
The refined grove loses to the published one on {(per_task["refined grove"] > 1).sum()} of them. Eight rules of two conditions, which are as long, leave {pairs:.2f} times
as much as the published grove. If you have only a vector of predictions and few rows, check long refined groves on held-out rows.
""")

# %% [markdown]
# ## Synthetic rows
#
# Where columns move together, a mixed row can be impossible, and a model's answer for it wild. Linear models suffer most, since
# nothing bounds them. So `explain` [tries the synthetic rows first](../book/rules.md#synthetic-rows), and keeps all, a tenth or
# none. [The figure](#fig-synthetic) sets that default against real rows alone. It gains for a forest, makes next to no difference for a linear model, and seldom loses much.

# %% tags=["experiment", "hide-input"]
from sklearn.linear_model import LinearRegression


def linear_model(repeat: int, task: str) -> pd.DataFrame:
    X, y, _ = task_data(task)
    rows = np.random.default_rng(seed + repeat).permutation(len(X))[:MAX_ROWS]
    split = Holdout.of(X, y, rows, len(rows) * 3 // 4)
    model = make_pipeline(ToNumbers(), LinearRegression()).fit(split.X, split.y)
    options = {"X_test": split.X_test, "sizes": SIZES, "random_state": seed + repeat}
    default = gg.explain(model, split.X, **options)
    real = gg.explain(model, split.X, n_synthetic=0, **options)
    return pd.DataFrame(
        {
            "size": SIZES,
            "kept": default.n_synthetic,
            "default": default.tradeoff["upsilon_test"],
            "real rows": real.tradeoff["upsilon_test"],
        }
    )


cells = grid(repeat=range(n_repeats), task=TASKS)
on_linear = Study(
    "synthetic_rows", linear_model, cells, unsteady=f"size > 8 or task in {TIED_TASKS}"
)

# %%
MAX_LOSS = 0.05
linear = results_of(on_linear, live=on_linear.compute(repeat=0, task="diabetes"))
forests = on_tasks.pivot_table("upsilon_test", ["repeat", "task", "size"], "method").reset_index()
forests = forests.rename(columns={"refined grove": "default", "swaps": "real rows"})
both = pd.concat([forests.assign(model="forest"), linear.assign(model="linear")], ignore_index=True)
both["gain"] = both["default"] - both["real rows"]

# %%
_, ax = plt.subplots(figsize=(5.5, 2.2))
shown = both.assign(gain=both["gain"].clip(-0.2, 0.3))
sns.boxplot(shown, x="gain", y="model", color=colour_of("refined grove"), fliersize=3, ax=ax)
ax.axvline(0, color=INK, lw=0.8)
ax.axvline(-MAX_LOSS, color=colour_of("control"), linestyle="--")
ax.set(xlabel="held-out upsilon gained", ylabel="", xlim=(-0.22, 0.32))
page.figure(
    "fig-synthetic",
    """The gain from synthetic rows, over all tasks, splits and lengths. Points beyond the axis are
    drawn at its end.""",
    alt="Two box plots. The forest's lies right of zero, and the linear model's at zero.",
)

# %%
losses, mean_gain = both[both["gain"] < -MAX_LOSS], both.groupby("model")["gain"].mean()
ledger.supports(
    "gains for a forest, makes next to no difference for a linear model",
    ledger.above(mean_gain["forest"], 0),
    ledger.within(mean_gain["linear"], MAX_LOSS / 10),
)
ledger.supports("seldom loses much", ledger.below(len(losses) / len(both), 0.05))
page.say(
    f"Our aim was never to lose more than {MAX_LOSS} (dashed). {len(losses)} of {len(both)} groves miss it."
)
if len(losses):
    page.folded("The misses", losses[["model", "task", "repeat", "size", "real rows", "default"]])

# %% [markdown]
# ## How far from the optimum?
#
# For up to three rules on Boston's training rows, every combination of cuts can be tried. The table
# gives training upsilon, without synthetic rows, for the talk's forest (ranger) and for ours.

# %% tags=["experiment", "hide-input"]
MIN_NORM = 1e-6  # below this, a column depends on those already chosen


def best_gain(gram: np.ndarray, moments: np.ndarray, size: int) -> float:
    """The largest sum of squares that any ``size`` columns explain, from X'X and X'y.

    It tries each column as the first, projects it out of the later ones, and goes on with those.
    """
    norms = gram.diagonal()
    usable = norms > MIN_NORM
    alone = np.where(usable, moments**2 / norms.clip(MIN_NORM), 0)
    if size == 1 or len(moments) < 2:
        return float(alone.max(initial=0))
    if size == 2:  # all pairs at once
        slopes = gram / norms.clip(MIN_NORM)[:, None]
        rest = norms - slopes * gram
        second = (moments - slopes * moments[:, None]) ** 2 / rest.clip(MIN_NORM)
        second = np.where(rest > MIN_NORM, second, 0)
        return float((alone + second.max(axis=1))[usable].max(initial=0))
    best = 0.0
    for i in np.flatnonzero(usable):
        later, shared = slice(i + 1, None), gram[i, i + 1 :]
        rest = gram[later, later] - np.outer(shared / norms[i], shared)
        gain = best_gain(rest, moments[later] - shared * moments[i] / norms[i], size - 1)
        best = max(best, alone[i] + gain)
    return best


def best_possible(X: np.ndarray, y: np.ndarray, size: int, min_leaf: int = 10) -> float:
    """The highest upsilon of ``size`` cuts on numeric columns. Shares no code with the search."""
    tests = np.hstack([x[:, None] < np.unique(x)[1:] for x in X.T])
    rows = tests.sum(axis=0)
    design = np.unique(tests[:, (rows >= min_leaf) & (len(y) - rows >= min_leaf)], axis=1)
    centred = design - design.mean(axis=0)
    return best_gain(centred.T @ centred, centred.T @ y, size) / (y.var() * len(y))


# %% tags=["experiment", "hide-input"]
def boston_output(forest: str, size: int) -> tuple[pd.DataFrame, np.ndarray, int]:
    split = boston_split()
    if forest == "ranger":
        return split.X, talk_predictions().query("set == 'train'")["ranger"].to_numpy(), size
    return split.X, boston_forest(split, seed).predict(split.X), size


def searched(problem: tuple, **options: Any) -> dict[str, float]:
    X, output, size = problem
    return {"upsilon": gg.GroveRegressor(size, **options).fit(X, output).score(X, output)}


def exhaustive(problem: tuple) -> dict[str, float]:
    X, output, size = problem
    return {"upsilon": best_possible(X.to_numpy(float), output, size)}


optimum = Study(
    "optimum",
    boston_output,
    grid(forest=["ranger", "scikit-learn"], size=[1, 2, 3]),
    methods={
        BASELINE: partial(searched, method="boosting"),
        "refitted weights": partial(searched, swap=False, max_bins=None),
        "refined grove": partial(searched, max_bins=None),
        "exact optimum": exhaustive,
    },
)

# %% tags=["show-input"]
exact = results_of(optimum, live=optimum.compute(forest="ranger", size=2))
exact = exact.pivot_table("upsilon", ["forest", "size"], "method", sort=False)
gaps = exact.rsub(exact["exact optimum"], axis=0)
short = gaps.query("size > 1")[BASELINE]  # one step is optimal by definition

# %%
page.table(exact.map("{:.4f}".format))
page.say(f"""
The refined grove is optimal in {(gaps["refined grove"] < 1e-9).sum()} of {len(gaps)} cases, and at most
{gaps["refined grove"].max():z.4f} short.
""")

# %%
ledger.claim(
    "talk",
    "Boosting finds the set of rules that maximises upsilon",
    published="“rules that maximize explainability”, by “stagewise optimization”",
    ours=f"optimal in {(short < 1e-9).sum()} of {len(short)} cases, and up to {short.max():.3f} short",
    test="equal to an exhaustive search for two and three rules",
    checks=ledger.below(short, 1e-9),
    central=True,
)

# %% [markdown]
# ## Limits
#
# Every black box but the linear one is a forest, which is itself made of steps and so suits rules. [Other explainers](rivals.py) do far better than any
# grove, since no search can make a step follow a slope. Synthetic rows stay near real ones, and say nothing of a model far from the data.
