# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Against other explainers
#
# Which short explanation copies a black box best, when all get the same rows and are charged alike for
# their length? We put groves and outlines beside six other methods. For each line that a reader must take
# in, the outline copies best, and only MARS comes near it. That is an older method, which sums products of
# bent lines. Counted alike, the outline also leads on average for each number. But its print gives both ends of
# every slope, and if all of those are charged, MARS is ahead. [The glossary](../book/references.md#methods-by-their-short-names) describes the others.

# %% tags=["parameters"]
seed = 0

# %%
from greygrove.compendium import ledger, page

# %% [markdown]
# ## Design
#
# Each benchmark task is split three times, and each split gets another of three tuned models: a forest,
# XGBoost or a network. As in [the last study](readability.py), the model, the explanation and the score
# each have rows of their own. Every method is fitted to the same table: the explanation's rows and 6,000
# [synthetic ones](synthetic_rows.py), with the model's output. [How each rival is run](rival_methods.py)
# shows the methods, the link that each may use, and how their costs are counted.

# %% tags=["experiment"]
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import pandas as pd

from greygrove.studies import Method, Study, load_experiment

design = load_experiment("readability")
three_sets, posed, outlines, rivals = (
    design.three_sets,
    design.posed,
    design.outlines,
    design.methods,
)
Problem, curve = rivals.Problem, rivals.curve
LEARNERS = ["forest", "xgboost", "network"]


def one_problem(task: str, repeat: int, learner: str) -> Problem:
    model, (_, seen, unseen) = three_sets(task, learner, seed + repeat)
    return posed(model, seen, unseen, seed + repeat)


def compare(explainers: dict[str, Callable], task: str, repeat: int, learner: str) -> pd.DataFrame:
    """Any explainers on one problem, without a study."""
    problem = one_problem(task, repeat, learner)
    return pd.concat(
        pd.DataFrame(explainer(problem)).assign(method=name)
        for name, explainer in explainers.items()
    )


cells = [
    {"task": task, "repeat": repeat, "learner": LEARNERS[(place + repeat) % 3]}
    for repeat in range(3)
    for place, task in enumerate(design.tasks)
]
PEERS = {
    "MARS": Method(partial(curve, rivals.mars), libraries=["Rscript", "R:earth"]),
    "EBM": Method(partial(curve, rivals.ebm), libraries=["interpret-core"]),
    "CART": partial(curve, rivals.cart),
    "FIGS": Method(partial(curve, rivals.figs), libraries=["imodels"]),
    "RuleFit": Method(partial(curve, rivals.rulefit), libraries=["imodels"]),
    "linear": partial(curve, rivals.linear),
}

# %% [markdown]
# Our own methods get the same problems. The published grove is there twice: as the talk fits it,
# on the real rows alone, which is the baseline; and with all that the others get.


# %% tags=["experiment"]
def on_real_rows(problem: Problem) -> pd.DataFrame:
    real = slice(problem.n_real)
    return outlines(replace(problem, X=problem.X[real], y=problem.y[real]), sizes=[8, 16])


GROVES = {
    "published grove": partial(curve, partial(rivals.groves, method="boosting")),
    "refined grove": partial(curve, rivals.groves),
    "two conditions": partial(curve, partial(rivals.groves, max_conditions=2)),
}
VARIANTS = {
    "as published": design.as_published,
    "outline": outlines,
    "outline, real rows only": on_real_rows,
}
study = Study(
    "rivals",
    one_problem,
    cells,
    methods=PEERS | GROVES | VARIANTS,
    libraries=["xgboost"],
    unsteady="size > 4 or method == 'EBM'",
)

# %% [markdown]
# ### The tests
#
# We fixed these before running the study. The measure is the **unexplained share**, one minus held-out
# upsilon. Methods are compared at equal cost, of 8 and 16 conditions and of 24 and 48 numbers, by reading
# each curve at that cost. Ratios are averaged geometrically, first within a task and then across tasks,
# with a 95% t-interval across tasks. Only the 23 tasks outside the *tuning tasks* count. The outline's search was
# later revised on the first split of all 37, so its results here are exploratory.
#
# 1. A method *beats* another at a cost if that interval lies below 1.
# 2. Our aims for the outline, at 8 and 16 conditions: at most 0.8 of what MARS leaves, 0.5 of what FIGS
#    leaves as it comes, and 0.33 and 0.24 of what the published grove leaves. Beyond that, 8 lines should
#    bring two thirds of the models to an upsilon of 0.9.

# %% [markdown]
# ## Running it
#
# We repeat the quick methods here, on one small task, and read the rest from the record.

# %%
import matplotlib.pyplot as plt
import numpy as np
from scipy import stats

from greygrove.compendium.results import results_of
from greygrove.plots.theme import GREY, INK, colour_of, label_rows, rules_axis
from greygrove.studies.contrasts import Difference, across
from greygrove.studies.splits import TUNING_TASKS

# %% tags=["show-input"]
cell = next(c for c in cells if c["task"].startswith("blood") and c["learner"] == "forest")
live = study.only("CART", "linear", "refined grove", "outline").compute(**cell)
rows = results_of(study, live=live, seconds=True)

# %% [markdown]
# A curve has points only at some costs, so we read it between them, on logarithmic scales. An unexplained
# share below a thousandth counts as a thousandth: otherwise one near-perfect copy would decide a mean.

# %% tags=["show-input"]
COSTS = {"conditions": [2, 4, 8, 16, 32], "numbers": [6, 12, 24, 48]}
TESTED = [("conditions", 8), ("conditions", 16), ("numbers", 24), ("numbers", 48)]


def log_unexplained(rows: pd.DataFrame) -> pd.DataFrame:
    """A row for each cost and model, and a column for each method."""
    rows, found = rows.assign(left=np.log((1 - rows["upsilon_test"]).clip(0.001))), {}
    for unit, costs in COSTS.items():
        for (method, *model), points in rows.groupby(["method", "task", "learner"]):
            paid, first = np.unique(points[unit], return_index=True)
            left = points["left"].to_numpy()[first]
            read = np.interp(np.log1p(costs), np.log1p([0, *paid]), [0, *left])
            found |= {(unit, c, *model, method): one for c, one in zip(costs, read, strict=True)}
    return pd.Series(found).rename_axis(["unit", "cost", "task", "learner", None]).unstack()


def ratio(left: pd.DataFrame, method: str, rival: str) -> Difference:
    """What a method leaves unexplained, over what its rival leaves."""
    by_task = (left[method] - left[rival]).dropna().groupby("task").mean()
    return Difference(*np.exp(across(by_task)))


plain = rows.query("method == 'FIGS'").eval("upsilon_test = upsilon_plain")
everything = log_unexplained(pd.concat([rows, plain.assign(method="FIGS, no link")]))
left = everything.query("task not in @TUNING_TASKS")
METHODS = ["outline", *PEERS, *GROVES]
by_task = left[METHODS].groupby(["unit", "cost", "task"]).mean()

# %% [markdown]
# ## The frontier
#
# In [the figure](#fig-peers), lower is better and further left is shorter. Beyond the very shortest lists,
# the outline and MARS lie below the rest: both follow slopes within groups. Now compare the panels. An outline's
# slope is one condition but three numbers, and on the right its lead over MARS is gone.

# %%
figure, panels = plt.subplots(1, 2, figsize=(7.5, 4.6), sharey=True)
for ax, unit in zip(panels, COSTS, strict=True):
    means = np.exp(by_task.loc[unit].groupby("cost").mean())
    for method in METHODS:
        ax.plot(means[method], "o-", color=colour_of(method), label=method)
    rules_axis(ax, unit)
    ax.set_xticks(COSTS[unit])
panels[0].set(yscale="log", ylabel="unexplained share (log scale)")
panels[0].set_yticks([0.02, 0.05, 0.1, 0.2, 0.4], ["2%", "5%", "10%", "20%", "40%"])
panels[0].minorticks_off()
figure.legend(*ax.get_legend_handles_labels(), loc="outside upper center", ncols=5, frameon=False)
page.figure(
    "fig-peers",
    "What each method leaves unexplained on new rows: the geometric mean over tasks and models.",
    alt="Falling lines, one a method, against conditions and against printed numbers.",
)

# %% [markdown]
# Tasks differ far more than methods do, so the uncertainty is best seen in pairs. [The next
# figure](#fig-outline-ratios) divides the outline's unexplained share by each rival's. An interval wholly left
# of the line at 1 is a win for the outline.

# %%
RIVALS = sorted(METHODS[1:], key=lambda method: left.loc[TESTED[0], method].mean())
ratios = {cost: {one: ratio(left.loc[cost], "outline", one) for one in RIVALS} for cost in TESTED}
figure, panels = plt.subplots(1, 2, figsize=(7.5, 3.8), sharex=True, sharey=True)
for ax, unit in zip(panels, COSTS, strict=True):
    costs = [cost for cost in TESTED if cost[0] == unit]
    for cost, shift, colour in zip(costs, (-0.15, 0.15), (INK, GREY), strict=True):
        mean, low, high = np.transpose(list(ratios[cost].values()))
        places, label = np.arange(len(RIVALS)) + shift, f"{cost[1]} {unit}"
        ax.errorbar(mean, places, xerr=[mean - low, high - mean], fmt="o", c=colour, label=label)
    ax.axvline(1, color=INK, lw=1)
    ax.set(xscale="log", xlabel="outline over rival (log scale)")
    ax.set_xticks([0.125, 0.25, 0.5, 1], ["1/8", "1/4", "1/2", "1"])
    ax.minorticks_off()
    ax.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2, frameon=False)
    label_rows(ax, RIVALS)
page.figure(
    "fig-outline-ratios",
    "The outline's unexplained share over each rival's, with 95% intervals across tasks.",
    alt="A dot with an interval for each rival and cost.",
)

# %% [markdown]
# The table has the same ratios. After each come the tasks on which the outline wins and loses.

# %%
lead = by_task[RIVALS].sub(by_task["outline"], axis=0)
wins, losses = (side.groupby(["unit", "cost"]).sum() for side in (lead > 0, lead < 0))
entries = {
    f"{cost[1]} {cost[0]}": {
        one: f"{found:.2f}; {wins.loc[cost, one]}:{losses.loc[cost, one]}"
        for one, found in ratios[cost].items()
    }
    for cost in TESTED
}
page.table(pd.DataFrame(entries).rename_axis("rival"))
by_lines, by_numbers = ([ratios[cost] for cost in costs] for costs in (TESTED[:2], TESTED[2:]))
others = [at[one].mean for at in by_lines for one in RIVALS if one != "MARS"]
ledger.supports(
    "the outline copies best, and only MARS comes near it",
    ledger.below([found.high for at in by_lines for found in at.values()], 1),
    ledger.below(others, min(at["MARS"].mean for at in by_lines)),
)

# %% [markdown]
# MARS and the outline are counted by [one rule](rival_methods.py). But where a hinge runs on for ever, a slope
# stops at its column's end and prints it. A knot that two lines share is printed twice, too. The second row
# charges the outline for every number and level in its print, and leaves the count for MARS as it was.

# %%
strict = log_unexplained(rows.assign(numbers=rows["printed"].fillna(rows["numbers"])))
counts = {"by one rule": left, "every printed number": strict.query("task not in @TUNING_TASKS")}
over_mars = {
    name: {n: ratio(table.loc["numbers", n], "outline", "MARS") for n in COSTS["numbers"]}
    for name, table in counts.items()
}
said = {name: {f"{n} numbers": f"{r:.2f}" for n, r in at.items()} for name, at in over_mars.items()}
page.table(pd.DataFrame(said).T.rename_axis("outline over MARS"))
alike, charged = ([found.mean for found in at.values()] for at in over_mars.values())
ledger.supports("leads on average for each number", ledger.below(alike, 1))
ledger.supports("if all of those are charged, MARS is ahead", ledger.above(charged, 1))
ledger.headline(
    "Against other explainers",
    f"""At 8 conditions, an outline's unexplained share is {by_lines[0]["MARS"]:.2f} times that of MARS, and
    {by_lines[0]["FIGS"]:.2f} times that of FIGS. At 24 numbers, it is {by_numbers[0]["MARS"]:.2f} times that of
    MARS by one rule for both, and {over_mars["every printed number"][24]:.2f} times if all that it prints is charged.""",
)

# %% [markdown]
# ## Ranks
#
# A ratio can be carried by a few tasks, and a rank cannot. In [the rank diagram](#fig-ranks), two methods
# differ by Nemenyi's test at 5% if their bars do not overlap.

# %%
figure, panels = plt.subplots(1, 2, figsize=(7.5, 3.4), sharex=True)
k, n_tasks = len(METHODS), by_task.index.get_level_values("task").nunique()
critical = stats.studentized_range.ppf(0.95, k, np.inf) * np.sqrt(k * (k + 1) / (12 * n_tasks))
for ax, cost in zip(panels, TESTED[::2], strict=True):
    ranks = by_task.loc[cost].rank(axis=1).mean().sort_values()
    for place, (method, rank) in enumerate(ranks.items()):
        ax.errorbar(rank, place, xerr=critical / 2, fmt="o", color=colour_of(method), lw=2.5)
    label_rows(ax, ranks.index)
    ax.set(title=f"{cost[1]} {cost[0]}", xlabel="mean rank (1 is best)", xticks=range(1, k + 1))
page.figure(
    "fig-ranks",
    f"Mean ranks over {n_tasks} tasks. Each bar is as long as the critical difference.",
    alt="Two lists of methods, ordered by rank, each with a bar.",
)

# %% [markdown]
# ## Our aims
#
# We missed three. *As published* is the talk's grove on the real rows alone. *FIGS, no link* is FIGS as it
# comes, though with the synthetic rows.

# %%
AIMS = {"MARS": (0.8, 0.8), "FIGS, no link": (0.5, 0.5), "as published": (0.33, 0.24)}
aims = []
for rival, limits in AIMS.items():
    for cost, limit in zip(TESTED, limits, strict=False):
        found = ratio(left.loc[cost], "outline", rival)
        aims.append(
            (f"Over {rival}, {cost[1]} lines", f"{found:.2f}", f"{limit:g}", found.mean <= limit)
        )
reached = (left.loc[TESTED[0]] <= np.log(0.1)).groupby("task").mean()
share = across(reached["outline"])
aims.append(("Models at 0.9 with 8 lines", f"{share:.0%}", "67%", share.mean >= 2 / 3))
aims = pd.DataFrame(aims, columns=["measure", "reached", "aim", "met"])
page.table(aims.assign(met=aims["met"].map({True: "yes", False: "no"})))
ledger.supports("We missed three", ledger.within((~aims["met"]).sum(), 0, of=3))

# %% [markdown]
# ## What each part of an outline adds
#
# We take one part away at a time, and divide what is then unexplained by what the whole outline leaves.
# The first three rows come from [the last study](readability.py), on the same tasks.
# The link matters only to classifiers, so its row is for those alone. Every part earns its place, and the
# synthetic rows earn least.

# %%
parts = results_of(design.study).dropna(subset="link").merge(pd.DataFrame(design.in_turn))
parts = parts.query("size == 8 and learner != 'linear' and task not in @TUNING_TASKS")
parts = parts.assign(left=np.log((1 - parts["upsilon_test"]).clip(0.001))).pivot_table(
    "left", ["task", "learner"], ["link", "slopes", "interactions"]
)
linked = parts[1].fillna(parts[0])
without = pd.DataFrame(
    {
        "whole": linked[1, 1],
        "no slopes": linked[0, 1],
        "no nesting": linked[1, 0],
        "no link": parts[0, 1, 1].where(parts[1, 1, 1].notna()),
    }
)
ablation = {part: ratio(without, part, "whole") for part in without.columns[1:]}
ablation["no synthetic rows"] = ratio(left.loc[TESTED[0]], "outline, real rows only", "outline")
page.table(
    pd.Series(ablation, name="at 8 lines").map("{:.2f}".format).rename_axis("outline").to_frame()
)
ledger.supports(
    "Every part earns its place, and the synthetic rows earn least",
    ledger.above([found.low for found in ablation.values()], 1),
    ledger.at_least(
        [found.mean for found in ablation.values()], ablation["no synthetic rows"].mean
    ),
)

# %% [markdown]
# ## By kind of model, and the time it takes
#
# The first columns are each method's unexplained share at 8 conditions, over the published grove's on real
# rows. *At 0.9* is the share of models that it then copies to that upsilon. The last is the median processor
# time for a whole curve, with every variant that the method tries.
# [A proper benchmark](outline_search.py#the-time-to-reach-a-fidelity) times single fits.

# %%
eight = everything.loc[TESTED[0]]
relative = eight[METHODS].sub(eight["as published"], axis=0)
is_tuning = relative.index.get_level_values("task").isin(TUNING_TASKS)
summary = np.exp(relative[~is_tuning].groupby("learner").mean().T)
summary["tuning tasks"] = np.exp(relative[is_tuning].mean())
summary["at 0.9"] = reached.mean()
summary["seconds"] = rows.groupby("method")["seconds"].median()
styles = dict.fromkeys(summary, ".2f") | {"at 0.9": ".0%", "seconds": ".1f"}
page.table(summary.loc[["outline", *RIVALS]].rename_axis("method"), **styles)

# %% [markdown]
# ## Add your own explainer
#
# Each task's result is in the table below, and every single fit is in `data/results/rivals.csv.gz`.
# To put another method beside them, write a function from a `Problem` to a curve. This one is a plain linear
# model of all the numeric columns, on one cell. Give it all of `chapter.cells` for the whole study.

# %%
page.folded(
    "Unexplained share by cost and task, over the three models",
    np.exp(everything.loc[:, METHODS].groupby(["unit", "cost", "task"]).mean()).query(
        "cost in (8, 24)"
    ),
)

# %% tags=["show-input"]
from sklearn.linear_model import LinearRegression

chapter = load_experiment("rivals")


def mine(problem: chapter.Problem) -> list[dict]:
    columns = problem.X.select_dtypes("number").columns
    copy = LinearRegression().fit(problem.X[columns], problem.y)
    score = copy.score(problem.X_test[columns], problem.y_test)
    return [{"conditions": len(columns), "numbers": len(columns) + 1, "upsilon_test": score}]


own = Study("mine", chapter.one_problem, [cell], methods={"mine": mine}).run(jobs=1)
own[["method", "conditions", "numbers", "upsilon_test"]]

# %% [markdown]
# ## Limits
#
# Conditions and numbers stand in for the effort of reading, and we have not tested either on people. A
# product of three hinges and a single step both count as one condition. The outline's settings were chosen
# over many runs on these tasks, while a rival has its authors' defaults and a choice among variants in
# each fit. No curve goes beyond size 32, so at 48 numbers the linear model has room that it does not use.
# The EBM is far smaller than its authors intend, and this is no verdict on a full one. All tasks have at most
# 4,000 rows, and the times are from a machine that was doing other work.
