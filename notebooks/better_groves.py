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
# > From here on we go beyond the two works. Each ingredient below has been used before, and is credited. Ours
# > are their combination in a grove, and the measurements.
#
# The talk finds its rules by boosting. Would a more careful search find better rules of the same kind? It
# does, by a modest margin. For long lists it pays only if we also ask the model about more rows.
#
# Boosting is greedy. It never revisits a weight, so it spends later rules on correcting earlier
# ones. That is harmless with a thousand steps, and wasteful with eight. A *refined* grove keeps the
# same form, and changes four things.
#
# 1. **Refitted weights.** A rule is worth only what it adds to those already chosen. So each is picked by its
#    gain after all weights are refitted by least squares, as in orthogonal rule boosting
#    ([Yang et al., 2024](../book/references.bib#yang2024)). If $r$ is what is still unexplained, $z$ marks a
#    candidate's rows, and $z_\perp$ is the part of $z$ that the chosen rules cannot express, that gain is
#    $(z^\top r)^2 / z_\perp^\top z_\perp$.
# 2. **Swaps.** One rule is exchanged for another until no exchange helps, as fastSparse does for scorecards
#    ([Liu et al., 2022](../book/references.bib#liu2022sparse)). For short lists, the search also tries detours by way of a slightly
#    longer or shorter list.
# 3. **Synthetic rows.** A model can be asked about any row, for free. TREPAN made use of that
#    ([Craven and Shavlik, 1996](../book/references.bib#craven1996)), and MUNGE made such rows from neighbours
#    ([Buciluă et al., 2006](../book/references.bib#bucilua2006)). We swap about half of a row's values with a near neighbour's, and
#    fit on the model's answers too, [if a trial shows that this helps](synthetic_rows.py).
# 4. **Two conditions**, on request. A rule may add a test under either branch of another condition,
#    and so express an interaction. It is then longer, so we always count conditions as well.

# %% tags=["parameters"]
seed = 0
n_repeats = 3

# %%
from greygrove.compendium import ledger, page
from greygrove.compendium.results import results_of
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
from greygrove.studies.splits import TUNING_TASKS

# %% [markdown]
# ## On Boston
#
# Here is the forest from [the replication](tradeoff.py), explained by eight refined rules. It predicts house
# values in thousand dollars. `rm` is a tract's mean number of rooms, and `lstat` its per cent of residents of
# lower status; [the glossary](../book/references.md) has the other columns.

# %% tags=["show-input"]
split = boston_split()
forest = RandomForestRegressor(500, max_features="sqrt", min_samples_split=4, random_state=seed)
forest.fit(split.X, split.y)
found = gg.explain(forest, split.X, X_test=split.X_test, sizes=[4, 8, 16], random_state=seed)
found.grove(8)

# %% [markdown]
# ## The experiment
#
# One split proves little. So we fit a regression forest to each of many tasks (classes as 0 and 1),
# hand it to several explainers, and score them on the held-out rows. An explainer is a function that
# returns a row for each budget of rules; you can [add your own](../book/rerun.md#your-own-study).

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


def compare(explainers: dict[str, Callable], repeat: int, task: str) -> pd.DataFrame:
    """Any explainers on one split of one task, without a study."""
    arguments = one_forest(repeat, task)
    return pd.concat(scores(one, arguments).assign(method=name) for name, one in explainers.items())


# %% [markdown]
# Equal rules merge, so the published grove gets every step that it can take within the budget. Each
# refined variant adds one ingredient to the one before.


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
    unsteady="size > 8 or method == 'two conditions'",  # rounding can decide between equal rules
)

# %% [markdown]
# On ten splits of Boston, this is the mean held-out upsilon with its standard deviation.

# %% tags=["show-input"]
live = study.only(BASELINE, "swaps", "refined grove").compute(repeat=0, task="diabetes")
rows = results_of(study, live=live)
on_boston, on_tasks = rows[rows.task == "Boston"], rows[rows.task != "Boston"]

# %%
STEPS = [BASELINE, "refitted weights", "swaps", "refined grove", "two conditions"]
spread = on_boston.groupby(["method", "size"])["upsilon_test"].agg(
    lambda u: f"{u.mean():.3f} ± {u.std():.3f}"
)
page.table(spread.unstack().loc[[STEPS[0], *STEPS[3:]]].rename(columns="{} rules".format))

# %% [markdown]
# ## On the benchmark tasks
#
# The measure is the **unexplained share**, one minus upsilon, *relative to the published grove* on the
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


# %% tags=["show-input"]
ratios = with_ratios(on_tasks)

# %%
n_tasks = ratios.groupby("tasks")["task"].nunique()
ours = ratios[ratios.method.isin([*STEPS[1:], "published grove, synthetic rows"])]
table = geometric_means(ours, columns=["tasks", "size"]).sort_index(axis=1, ascending=[False, True])
page.say(f"""
Every setting of the method was chosen on {n_tasks["tuning"]} *tuning* tasks, with other splits than
these. The {n_tasks["other"]} *other* tasks played no part in that. Each task has at most
{MAX_ROWS:,} rows and {n_repeats} splits. From the second line on,
each line adds one ingredient to the line above.
""")
page.folded("The tuning tasks", pd.DataFrame({"task": sorted(TUNING_TASKS)}))
labels = {
    "swaps": "+ swaps",
    "refined grove": "+ synthetic rows (the default)",
    "two conditions": "+ two conditions",
    "published grove, synthetic rows": "control: boosting on synthetic rows",
}
page.table(
    table.rename(index=labels).set_axis([f"{tasks}, {size}" for tasks, size in table], axis=1)
)

# %%
other, longest = table["other"], table["other"].columns[-1]
per_task = geometric_means(ratios.query("size == 16"), "task", "method")
losses = per_task.index[per_task["refined grove"] > 1]
logs = ratios.query("tasks == 'other'").eval("left = log(1 - upsilon_test)")
logs = logs.pivot_table("left", "task", ["method", "size"])
refined, pairs = (
    Difference(*np.exp(across(logs[one] - logs[BASELINE, 16])))
    for one in (("refined grove", 16), ("two conditions", 8))
)
ledger.headline(
    "Better groves",
    f"""On {n_tasks["other"]} tasks that they were not tuned on, 16 refined rules leave {refined:.2f}
    times as much of a forest unexplained as 16 published ones. Eight rules of two conditions, which
    are as long, leave {pairs:.2f} times as much.""",
)
ledger.supports(
    "It does, by a modest margin", ledger.below(refined.high, 1), ledger.above(refined.mean, 0.5)
)
ledger.supports(
    "For long lists it pays only if we also ask the model about more rows",
    ledger.above(other[longest]["swaps"], 0.95),
    ledger.below(other[longest]["refined grove"], 0.95),
)
page.say(f"""
The brackets are 95% intervals across tasks. The ingredients do different work. With 8 rules, refitting alone gives
{other[8]["refitted weights"]:.2f} on the other tasks. With {longest} rules and real rows only, the
sharper search gives {other[longest]["swaps"]:.2f}: it fits the training rows better, and that does
not carry over. Synthetic rows are what make it pay. They help boosting too
({other[longest]["published grove, synthetic rows"]:.2f}), but less than they help the refined grove
({other[longest]["refined grove"]:.2f}). If you have only a vector of predictions and few rows, check
long refined groves on held-out rows. At 16 rules, the default loses to the published grove on
{len(losses)} of {len(per_task)} tasks ({page.listing(losses)}).
""")

# %% [markdown]
# ## How far from the optimum?
#
# For up to three rules on Boston's training rows, every combination of cuts can be tried. The table
# gives training upsilon, without synthetic rows, for the talk's forest and for ours.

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


# %% tags=["experiment"]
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
# ## Saying when no short explanation exists
#
# A list of rules always looks like an answer. So, given held-out rows, an explanation also
# estimates what *any* sum of one-feature effects could reach, tries two conditions, and says what
# would help. Here is a model that is a pure interaction, and then Boston's forest.


# %% tags=["show-input"]
def crossed(X: pd.DataFrame) -> pd.Series:
    return (X["rm"] > 6.2) ^ (X["lon"] > -71.05)


print(*gg.explain(crossed, split.X, X_test=split.X_test, sizes=[4, 8]).findings(), sep="\n")

# %% tags=["show-input"]
print(*found.findings(), sep="\n")

# %% [markdown]
# Two more checks guard against reading too much into a grove: an interval for its upsilon, and how
# often each rule comes back when the rows are resampled. A rule that seldom recurs is one of several
# that would do equally well.

# %%
page.table(found.intervals())
page.table(found.stability(8, n_resamples=20), recurs=".0%")

# %% [markdown]
# ## Limits
#
# Every black box here is a forest, which is itself made of steps and so suits rules. The baseline is the talk's
# method alone: [a later chapter](rivals.py) brings in other models and other explainers. And a better search
# cannot mend what rules are unable to say, which is why we turn to [outlines](how_an_outline_grows.py).
