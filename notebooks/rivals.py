# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Outlines against other explainers
#
# Which short explanation copies a black box best, when all get the same rows and the same length? That depends on
# how length is counted. **Per printed number, MARS is ahead of outlines.** MARS is an older method, which sums products of
# hinges. At 8 and 16 lines, the outline has a small lead over MARS, and a large one over [all the others](rival_methods.py). Far fewer of its lines
# mislead than MARS's terms do. Eight lines copy about half of the models well, but mostly those that a linear model could have replaced.
#
# ## These results are exploratory
#
# Before we designed these studies, we ran a prototype of outlines against MARS and FIGS on 36 of the 37 benchmark tasks, and set
# our aims from it. We chose the settings on 14 [tuning tasks](better_groves.py#on-the-benchmark-tasks), but later revised the search on the first split of all 37.
# So no task here is new to our methods, and the intervals do not allow for those choices.
# [The confirmatory study](confirmation.py) tests the main findings on new tables. It counts an outline's repeated knot once, and a misleading hinge as a share of its term.

# %% tags=["parameters"]
seed = 0

# %%
from greygrove.compendium import ledger, page

# %% [markdown]
# ## Design
#
# Each task is split three times, and each split gets another model, as tuned in [the simulation](simulation.py): a forest,
# XGBoost or a network. Half of at most 4,000 rows train the model, three tenths fit the copies, and a fifth
# scores them. Every method also gets 6,000 [synthetic rows](better_groves.py#synthetic-rows) and
# [the same link](rival_methods.py).

# %% tags=["experiment"]
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.calibration import CalibratedClassifierCV
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression, RidgeCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import greygrove as gg
from greygrove.studies import Method, Study, ToNumbers, grid, load_experiment, task_data
from greygrove.studies.reading import needed_numbers
from greygrove.studies.splits import TIED_TASKS, TUNING_TASKS, synthetic_rows

simulation, rivals = load_experiment("simulation"), load_experiment("rival_methods")
make_learner, winners = simulation.make_learner, simulation.winners
Problem, Parts, as_numbers = rivals.Problem, rivals.Parts, rivals.as_numbers
curve, groves, SIZES = rivals.curve, rivals.groves, rivals.SIZES
MAX_ROWS, N_SYNTHETIC, LEARNERS = 4000, 6000, ["forest", "xgboost", "network"]


def three_sets(task: str, learner: str, seed: int) -> tuple[BaseEstimator, list[pd.DataFrame]]:
    """A fitted model; and its own rows, those to explain it on, and those to score on."""
    X, y, classify = task_data(task)
    rows = np.random.default_rng(seed).permutation(len(X))[:MAX_ROWS]
    own, seen, unseen = np.split(rows, [len(rows) // 2, len(rows) * 4 // 5])
    if learner == "linear":
        final = LogisticRegression(max_iter=1000) if classify else RidgeCV()
    else:
        final = make_learner(learner, classify, winners[task, learner])
    if learner == "svm" and classify:
        final = CalibratedClassifierCV(final, cv=3, ensemble=False)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        model = make_pipeline(ToNumbers(StandardScaler()), final).fit(X.iloc[own], y[own])
    return model, [X.iloc[part] for part in (own, seen, unseen)]


def posed(model: BaseEstimator, real: pd.DataFrame, X_test: pd.DataFrame, seed: int) -> Problem:
    """What every explainer gets: real and synthetic rows, with the model's output for each."""
    X = pd.concat([real, synthetic_rows(real, seed)[:N_SYNTHETIC]], ignore_index=True)
    classify = hasattr(model, "predict_proba")
    y, y_test = (
        (model.predict_proba(rows)[:, 1] if classify else model.predict(rows)).astype(float)
        for rows in (X, X_test)
    )
    return Problem(X, y, len(real), X_test, y_test, classify, seed)


def one_problem(task: str, repeat: int, learner: str) -> Problem:
    model, (_, seen, unseen) = three_sets(task, learner, seed + repeat)
    return posed(model, seen, unseen, seed + repeat)


# %% [markdown]
# The published grove runs twice: with all that the others get, and *as published*, with neither synthetic rows nor a link.


# %% tags=["experiment"]
def as_published(problem: Problem) -> pd.DataFrame:
    real = slice(problem.n_real)
    plain = replace(problem, X=problem.X[real], y=problem.y[real], is_probability=False)
    return curve(partial(groves, method="boosting"), plain).drop(columns="upsilon_plain")


def outlines(problem: Problem, **changes: Any) -> pd.DataFrame:
    options = {"sizes": SIZES, "link": "logit" if problem.is_probability else "identity"} | changes
    found = gg.outline(
        problem.y, problem.X, X_test=problem.X_test, output_test=problem.y_test, **options
    )
    table = found.tradeoff.drop(columns=["rules", "cor"]).rename(columns={"numbers": "printed"})
    return table.assign(numbers=[needed_numbers(found[size], problem.X) for size in found.sizes])


def on_real_rows(problem: Problem) -> pd.DataFrame:
    real = slice(problem.n_real)
    return outlines(replace(problem, X=problem.X[real], y=problem.y[real]), sizes=[8, 16])


RIVALS = {
    "MARS": Method(partial(curve, rivals.mars), libraries=["Rscript", "R:earth"]),
    "EBM": Method(partial(curve, rivals.ebm), libraries=["interpret-core"]),
    "CART": partial(curve, rivals.cart),
    "FIGS": Method(partial(curve, rivals.figs), libraries=["imodels"]),
    "RuleFit": Method(partial(curve, rivals.rulefit), libraries=["imodels"]),
    "linear": partial(curve, rivals.linear),
    "published grove": partial(curve, partial(groves, method="boosting")),
    "refined grove": partial(curve, groves),
    "two conditions": partial(curve, partial(groves, max_conditions=2)),
}
METHODS = {"outline": outlines} | RIVALS
tasks = gg.datasets.suite_tasks().query("bundled").index
cells = [
    {"task": task, "repeat": repeat, "learner": LEARNERS[(place + repeat) % 3]}
    for repeat in range(3)
    for place, task in enumerate(tasks)
]
reported_cells = [cell for cell in cells if cell["task"] not in TUNING_TASKS]
study = Study(
    "rivals",
    one_problem,
    cells,
    methods=RIVALS
    | {"as published": as_published, "outline": outlines, "outline, real rows only": on_real_rows},
    libraries=["xgboost"],
    unsteady=f"size > 4 or method == 'EBM' or task in {TIED_TASKS}",
)

# %% [markdown]
# The measure is the **unexplained share**: one minus held-out upsilon (fidelity, as R²), and at least a thousandth.
# We read each method's curve at a given length, and average geometrically. The task is the unit of each 95% *t* interval,
# and only the 23 tasks outside the tuning tasks count.

# %% tags=["experiment"]
from greygrove.studies.contrasts import Difference, across

LENGTHS = {"lines": [2, 4, 8, 16, 32], "numbers": [6, 12, 24, 48]}
TESTED = [("lines", 8), ("lines", 16), ("numbers", 24), ("numbers", 48)]


def log_unexplained(rows: pd.DataFrame) -> pd.DataFrame:
    """A row for each length and model, and a column for each method."""
    found = {}
    rows = rows.assign(
        left=np.log((1 - rows["upsilon_test"]).clip(0.001)),
        lines=rows["conditions"],
    )
    if "printed" in rows:  # an outline pays for all that it prints
        rows["numbers"] = rows["printed"].fillna(rows["numbers"])
    for (method, task, learner), points in rows.groupby(["method", "task", "learner"]):
        for unit, lengths in LENGTHS.items():
            paid, first = np.unique(points[unit], return_index=True)
            left = points["left"].to_numpy()[first]
            for length in lengths:
                read = np.interp(np.log1p(length), np.log1p([0, *paid]), [0, *left])
                found[unit, length, task, learner, method] = read
    return pd.Series(found).rename_axis(["unit", "length", "task", "learner", None]).unstack()


def task_mean(by_model: pd.Series, overlap: float = 0) -> Difference:
    return across(by_model.dropna().groupby("task").mean(), overlap)


def ratio(left: pd.DataFrame, method: str, rival: str, overlap: float = 0) -> Difference:
    """What a method leaves unexplained, over what its rival leaves."""
    return Difference(*np.exp(task_mean(left[method] - left[rival], overlap)))


# %%
import matplotlib.pyplot as plt

from greygrove.compendium.results import results_of
from greygrove.plots.theme import GREY, INK, colour_of, label_rows, rules_axis

# %% tags=["show-input"]
cell = next(c for c in cells if c["task"].startswith("blood") and c["learner"] == "forest")
live = study.only("CART", "linear", "refined grove", "outline").compute(**cell)
rows = results_of(study, live=live).query("task not in @TUNING_TASKS")
left = log_unexplained(rows)

# %% [markdown]
# ## The frontier
#
# In [the figure](#fig-peers), lower is better. A slope is one line but three numbers, so the outline and MARS change places between the panels.
# With only six numbers, the sparse linear model is best.

# %%
by_task = left.groupby(["unit", "length", "task"]).mean()
figure, panels = plt.subplots(1, 2, figsize=(6, 4.8), sharey=True)
for ax, unit in zip(panels, LENGTHS, strict=True):
    means = np.exp(by_task.loc[unit].groupby("length").mean())
    for method in METHODS:
        ax.plot(means[method], "o-", color=colour_of(method), label=method)
    rules_axis(ax, unit)
    ax.set_xticks(LENGTHS[unit])
panels[0].set(yscale="log", ylabel="unexplained share (log scale)")
panels[0].set_yticks([0.02, 0.05, 0.1, 0.2, 0.4], ["2%", "5%", "10%", "20%", "40%"])
panels[0].minorticks_off()
figure.legend(*ax.get_legend_handles_labels(), loc="outside upper center", ncols=4, frameon=False)
page.figure(
    "fig-peers",
    "What each method leaves unexplained on new rows. The next figure has the intervals.",
    alt="Falling lines, one a method, against lines and against printed numbers.",
)

# %%
ranked = sorted(RIVALS, key=lambda method: left.loc[("lines", 8), method].mean())
ratios = {at: {one: ratio(left.loc[at], "outline", one) for one in ranked} for at in TESTED}
figure, panels = plt.subplots(1, 2, figsize=(6, 4), sharex=True, sharey=True)
for ax, pair in zip(panels, (TESTED[:2], TESTED[2:]), strict=True):
    for (unit, length), shift, colour in zip(pair, (-0.15, 0.15), (INK, GREY), strict=True):
        mean, low, high = np.transpose(list(ratios[unit, length].values()))
        places, label = np.arange(len(ranked)) + shift, f"{length} {unit}"
        ax.errorbar(mean, places, xerr=[mean - low, high - mean], fmt="o", c=colour, label=label)
    ax.axvline(1, color=INK, lw=1)
    ax.set(xscale="log", xlabel="outline over rival (log scale)")
    ax.set_xticks([0.125, 0.25, 0.5, 1, 2], ["1/8", "1/4", "1/2", "1", "2"])
    ax.minorticks_off()
    ax.legend(loc="lower center", bbox_to_anchor=(0.5, 1), frameon=False)
    label_rows(ax, ranked)
page.figure(
    "fig-outline-ratios",
    """The outline's unexplained share over each rival's, with 95% intervals across tasks. Left of 1,
    the outline is better.""",
    alt="A dot with an interval for each rival and length. Only those for MARS by numbers are right of 1.",
)

# %%
eight = left.loc["lines", 8]
lead_in_upsilon = task_mean(np.exp(eight["MARS"]) - np.exp(eight["outline"]))
over_mars = {n: ratio(left.loc["numbers", n], "outline", "MARS") for n in LENGTHS["numbers"]}
ledger.headline(
    "Against other explainers",
    f"""With 24 printed numbers, an outline leaves {page.number("outline over MARS, 24 numbers", over_mars[24], ".2f")}
    times as much unexplained as MARS, its strongest rival. With 8 lines it leaves
    {page.number("outline over MARS, 8 lines", ratios["lines", 8]["MARS"], ".2f")} times as much, which is a mean lead in upsilon of only
    {page.number("upsilon lead over MARS, 8 lines", lead_in_upsilon, ".3f")}.""",
)
shortest = by_task.loc["numbers", 6][list(METHODS)].mean()
ledger.supports("the sparse linear model is best", ledger.at_least(shortest, shortest["linear"]))
ledger.supports(
    "Per printed number, MARS is ahead of outlines",
    ledger.above([found.mean for found in over_mars.values()], 1),
    ledger.above(over_mars[24].low, 1),
)
ledger.supports(
    "a small lead over MARS, and a large one over",
    ledger.below([ratios[at]["MARS"].high for at in TESTED[:2]], 1),
    ledger.above([ratios[at]["MARS"].mean for at in TESTED[:2]], 0.75),
    ledger.below(
        [ratios[at][one].mean for at in TESTED[:2] for one in RIVALS if one != "MARS"], 0.7
    ),
)

# %% [markdown]
# An outline is charged for every number that it prints, with both ends of each slope. The table's last
# column is the count most favourable to it, which leaves out an end at the edge of its column's range, and counts a repeated knot once, as for MARS.

# %%
lenient = log_unexplained(rows.drop(columns="printed"))
without_ends = {n: ratio(lenient.loc["numbers", n], "outline", "MARS") for n in over_mars}
counts = {"outline over MARS, as printed": over_mars, "without ends and repeats": without_ends}
page.table(
    pd.DataFrame(
        {name: {n: f"{found:.2f}" for n, found in at.items()} for name, at in counts.items()}
    ).rename_axis("numbers")
)
wins = by_task[ranked].gt(by_task["outline"], axis=0).groupby(["unit", "length"]).sum()
entries = {
    f"{at[1]} {at[0]}": {one: f"{ratios[at][one]:.2f}; {wins.loc[at, one]}" for one in ranked}
    for at in TESTED
}
page.folded(
    "Each ratio, and the tasks on which the outline wins",
    pd.DataFrame(entries).rename_axis("rival"),
)
page.folded(
    "Unexplained share by task, at 8 lines and at 24 numbers",
    np.exp(by_task[list(METHODS)]).query("length in (8, 24)"),
)

# %% [markdown]
# ## How many models can be read?
#
# Call a model *copied well* if its copy reaches an upsilon of 0.9. [The figure](#fig-explained) shows how often that happens.

# %%
is_copied = 1.0 * (left <= np.log(0.1))
copied = {at: is_copied.loc[at].apply(lambda c: tuple(task_mean(c))) for at in wins.index}
SHOWN = {
    "outline": "outline",
    "MARS": "MARS",
    "linear": "sparse linear",
    "published grove": "published grove, equal rows and link",
    "as published": "published grove, as published",
}
figure, panels = plt.subplots(1, 2, figsize=(6, 4.4), sharey=True)
for ax, (unit, lengths) in zip(panels, LENGTHS.items(), strict=True):
    for place, (method, label) in enumerate(SHOWN.items()):
        mean, low, high = 100 * np.transpose([copied[unit, n][method] for n in lengths])
        x = np.multiply(lengths, 1.05 ** (place - 2))  # so that the whiskers stand apart
        style = {"fmt": "o-", "color": colour_of(method), "elinewidth": 0.8, "label": label}
        ax.errorbar(x, mean, [mean - low, high - mean], **style)
    rules_axis(ax, unit)
    ax.set(xticks=lengths, ylim=(0, 100))
panels[0].set_ylabel("models copied well (%)")
figure.legend(*ax.get_legend_handles_labels(), loc="outside upper center", ncols=2, frameon=False)
page.figure(
    "fig-explained",
    "The share of models that a method copies to an upsilon of 0.9, with 95% intervals across tasks.",
    alt="Rising curves. Those of outlines and MARS are highest, and the published grove's lowest.",
)


# %%
def share_copied(method: str, unit: str, length: int) -> str:
    share = task_mean(is_copied.loc[(unit, length), method])
    return page.number(f"copied well, {method}, {length} {unit}", share.mean, ".0%")


ledger.headline(
    "What can be read",
    f"""With 8 lines, an outline copies {share_copied("outline", "lines", 8)} of the models well, and MARS
    {share_copied("MARS", "lines", 8)}. With 24 numbers, they copy {share_copied("outline", "numbers", 24)} and
    {share_copied("MARS", "numbers", 24)}. Eight rules of the published grove copy {share_copied("as published", "lines", 8)} as published,
    and {share_copied("published grove", "lines", 8)} with equal rows and link.""",
)
ledger.supports(
    "about half of the models well",
    ledger.within(is_copied.loc["lines", 8]["outline"].mean(), 0.12, 0.5),
)

# %% [markdown]
# ## What stands in the way?
#
# A second study asks why published groves fail. It takes one split of all 37 tasks, with the simulation's five learners and a linear model as a control.

# %% tags=["experiment", "hide-input"]
from itertools import cycle, product


class Problems(NamedTuple):
    new_rows: Problem
    own_rows: Problem


def one_model(task: str, learner: str) -> Problems:
    model, (own, seen, unseen) = three_sets(task, learner, seed)
    return Problems(
        new_rows=posed(model, seen, unseen, seed),
        own_rows=posed(model, own[: len(seen)], own[len(seen) :], seed),
    )


def whole_outline(problems: Problems) -> pd.DataFrame:
    problem = problems.new_rows
    return outlines(problem).assign(link=int(problem.is_probability), slopes=1, interactions=1)


def other_outlines(problems: Problems) -> pd.DataFrame:
    """Each combination of the switches but the one with all of them on."""
    problem, tables = problems.new_rows, []
    links = [0, 1] if problem.is_probability else [0]
    for link, slopes, interactions in list(product(links, [0, 1], [0, 1]))[:-1]:
        table = outlines(
            problem,
            sizes=[8, 32],
            link="logit" if link else "identity",
            slopes=bool(slopes),
            max_depth=3 if interactions else 1,
        )
        tables.append(table.assign(link=link, slopes=slopes, interactions=interactions))
    return pd.concat(tables)


ALL_LEARNERS = ["linear", *simulation.search_spaces()]
in_turn = [
    {"task": task, "learner": learner} for task, learner in zip(tasks, cycle(ALL_LEARNERS[1:]))
] + grid(task=tasks[::4], learner=["linear"])
readability = Study(
    "readability",
    one_model,
    grid(task=tasks, learner=ALL_LEARNERS),
    methods={
        "as published": lambda problems: as_published(problems.new_rows),
        "on the model's rows": lambda problems: as_published(problems.own_rows),
        "outline": whole_outline,
        "switches off": Method(other_outlines, cells=in_turn),
    },
    libraries=["xgboost"],
    unsteady=f"size > 4 or task in {TIED_TASKS}",
)


def scores_of(rows: pd.DataFrame) -> pd.DataFrame:
    """Held-out upsilon by model, for all but the outlines with a switch off."""
    kept = rows[rows["method"] != "switches off"]
    return kept.pivot_table("upsilon_test", ["task", "learner"], ["method", "size"])


# %%
quick = readability.only("as published", "on the model's rows", "outline")
live = quick.compute(task="blood-transfusion-service-center", learner="linear")
fits = results_of(readability, live=live).dropna(subset="upsilon_test")
scores = scores_of(fits)
COLUMNS = {
    "8 published rules": ("as published", 8),
    "8 lines": ("outline", 8),
    "32 lines": ("outline", 32),
}
reached = pd.DataFrame({name: scores[column] >= 0.9 for name, column in COLUMNS.items()})
of_control, of_tuned = (
    part.mean() for part in (reached.xs("linear", level=1), reached.drop("linear", level=1))
)
by_heart = scores["on the model's rows", 8].clip(0) - scores["as published", 8].clip(0)
memorised = {name: task_mean(by_heart.xs(name, level="learner")) for name in ALL_LEARNERS}
harder = [name for name, change in memorised.items() if change.high < 0]
page.say(f"""
Eight published rules copy {page.number("linear models copied well, as published", of_control["8 published rules"], ".0%")}
of the *linear* models well, and eight lines {of_control["8 lines"]:.0%}. So a grove's failure does not show that a model is complex.
Of its tuned models, which are a wider set than above, they copy {of_tuned["8 published rules"]:.0%} and {of_tuned["8 lines"]:.0%}.
[The simulation](simulation.py) has yet another share, since it explains a model on the rows that trained it. That clearly lowers upsilon for
{page.listing(f"{name} (by {-memorised[name].mean:.2f})" for name in harder)}.
""")
by_learner = reached.groupby("learner").mean().map("{:.0%}".format)
by_learner["upsilon on own rows minus new rows"] = {n: f"{d:+.3f}" for n, d in memorised.items()}
page.folded("Models copied well, by learner", by_learner)

# %% [markdown]
# For one tuned model of each task, we then improve one thing after another. A better search with synthetic rows goes first.
# The link, slopes, interactions and a length of 32 follow in all 24 orders, and each is credited with its mean gain.
# In [the figure](#fig-causes), interactions and length gain most.

# %%
from itertools import permutations

MODEL, SWITCHES = ["task", "learner"], ["link", "slopes", "interactions", "length"]
switched = fits.dropna(subset="link").merge(pd.DataFrame(in_turn))
switched = switched.query("size in (8, 32) and learner != 'linear'")
switched = switched.assign(length=(switched["size"] == 32).astype(int))
missed = 1 - switched.pivot_table("upsilon_test", MODEL, SWITCHES).clip(0)
missed = missed.fillna(pd.concat({1: missed[0]}, axis=1, names=["link"]))  # a regressor has no link
start = 1 - scores["as published", 8].clip(0).loc[missed.index]


def gains_in(order: tuple[str, ...]) -> pd.DataFrame:
    done = [tuple(int(one in order[:count]) for one in SWITCHES) for count in range(len(order) + 1)]
    path = [start, *(missed[switches] for switches in done), 0]
    names = ["search", *order, "still unexplained"]
    return pd.DataFrame({name: path[i] - path[i + 1] for i, name in enumerate(names)})


gains = pd.concat({"-".join(o): gains_in(o) for o in permutations(SWITCHES)}, names=["order"])
orders = gains.groupby("order").mean()
mean, low, high = np.transpose([task_mean(gains[cause]) for cause in gains])
_, ax = plt.subplots(figsize=(5.5, 2.8))
ax.barh(range(len(mean)), orders.max() - orders.min(), 0.6, orders.min(), color=GREY, alpha=0.5)
ax.errorbar(mean, range(len(mean)), xerr=[mean - low, high - mean], fmt="o", color=INK)
ax.axvline(0, color=INK, lw=0.8)
ax.set_xlabel("share of the model's variance")
ax.xaxis.set_major_formatter("{x:.0%}")
label_rows(ax, gains.columns)
page.figure(
    "fig-causes",
    """What 8 published rules leave unexplained, by cause. Whiskers are 95% intervals across tasks, and
    grey bands the range over the orders.""",
    alt="A dot, an interval and a band for each of six causes.",
)

# %%
largest = orders.mean().drop("still unexplained").nlargest(2).index
ledger.supports("interactions and length gain most", [set(largest) == {"interactions", "length"}])
parts = switched.query("size == 8 and task not in @TUNING_TASKS")
parts = np.log((1 - parts.pivot_table("upsilon_test", MODEL, SWITCHES[:3])).clip(0.001))
linked = parts[1].fillna(parts[0])
without = pd.DataFrame(
    {
        "whole": linked[1, 1],
        "no slopes": linked[0, 1],
        "no nesting": linked[1, 0],
        "no link, for classifiers": parts[0, 1, 1].where(parts[1, 1, 1].notna()),
    }
)
ablation = {part: ratio(without, part, "whole") for part in without.columns[1:]}
ablation["no synthetic rows"] = ratio(eight, "outline, real rows only", "outline")
ablation = pd.Series(ablation, name="unexplained, over the whole outline's").map("{:.2f}".format)
page.folded("What each part of an outline adds", ablation.rename_axis("8 lines with").to_frame())

# %% [markdown]
# ## Can each line be read alone?
#
# Weights are fitted together, so a line can say the opposite of the model. Take the real rows that reach a line,
# and move its feature from the line's low side to its high side. The line **misleads** if the model's output then moves, on average, against the printed sign.
# The outline's search refuses lines that go against the list's own total, but never asks the model.
#
# We test the first split of every other task, tuning tasks included. A product of MARS misleads if any of its hinges does.

# %% tags=["experiment", "hide-input"]
import subprocess
import tempfile
from pathlib import Path

from scipy.special import logit
from sklearn.linear_model import LinearRegression

from greygrove.studies.reading import misleading_lines, misleads

EARTH, selections, READ_SIZES = rivals.EARTH, rivals.selections, [8, 16]


@dataclass(frozen=True)
class Case:
    """``sources`` names the feature behind each of the standardised columns ``Z``."""

    problem: Problem
    predict: Callable
    real: pd.DataFrame
    Z: np.ndarray
    sources: list[str]
    target: np.ndarray


def one_case(task: str, learner: str) -> Case:
    model, (_, seen, unseen) = three_sets(task, learner, seed)
    problem = posed(model, seen, unseen, seed)
    X, y = problem.X, problem.y

    def predict(rows: pd.DataFrame) -> np.ndarray:
        return model.predict_proba(rows)[:, 1] if problem.is_probability else model.predict(rows)

    parts = [ToNumbers(StandardScaler()).fit_transform(X[[name]]) for name in X]
    sources = [name for name, part in zip(X, parts, strict=True) for _ in part.T]
    target = logit(y.clip(0.01, 0.99)) if problem.is_probability else y
    target = (target - target.mean()) / target.std()
    return Case(problem, predict, X[: problem.n_real], np.hstack(parts), sources, target)


def tally(size: int, wrong: list[bool]) -> dict:
    return {"size": size, "terms": len(wrong), "misleading": sum(wrong)}


def of_outlines(case: Case) -> list[dict]:
    link = "logit" if case.problem.is_probability else "identity"
    found = gg.outline(case.problem.y, case.problem.X, sizes=READ_SIZES, link=link)
    return [
        tally(size, misleading_lines(found[size], case.predict, case.real)) for size in READ_SIZES
    ]


def read_products(case: Case, terms: list[dict[int, np.ndarray]]) -> list[bool]:
    """Whether any factor of each term misleads. A term holds its factors by their columns."""
    design = np.column_stack([np.prod(list(term.values()), axis=0) for term in terms])
    weights, real = LinearRegression().fit(design, case.target).coef_, slice(len(case.real))

    def is_wrong(term: dict[int, np.ndarray], weight: float, column: int) -> bool:
        others = [factor[real] for other, factor in term.items() if other != column]
        reached = np.prod([np.ones(len(case.real)), *others], axis=0) > 0
        says = weight * term[column][real][reached]
        return misleads(case.predict, case.real[reached], case.sources[column], says)

    pairs = zip(terms, weights, strict=True)
    return [any(is_wrong(term, weight, column) for column in term) for term, weight in pairs]


def of_mars(case: Case) -> list[dict]:
    with tempfile.TemporaryDirectory() as folder:
        script, table = Path(folder, "fit.R"), Path(folder, "table")
        script.write_text(EARTH, encoding="utf-8")
        np.column_stack([case.target, case.Z]).tofile(table)
        said = subprocess.check_output(["Rscript", script, table, str(case.Z.shape[1] + 1), "33"])
    hinges, found = np.array(said.split(), float).reshape(-1, 6)[:, 1:], []
    for size in READ_SIZES:
        terms = {}
        for _, term, column, side, knot in hinges[hinges[:, 0] == min(size, hinges[:, 0].max())]:
            x = case.Z[:, int(column)]
            factor = x - x.min() if side == 2 else (side * (x - knot)).clip(0)  # 2 is no hinge
            terms.setdefault(term, {})[int(column)] = factor
        found.append(tally(size, read_products(case, list(terms.values()))))
    return found


def of_linear(case: Case) -> list[dict]:
    by_pursuit = dict(selections(case.Z, case.target))  # it comes last, after the lasso
    terms = {size: [{j: case.Z[:, j]} for j in by_pursuit[size]] for size in READ_SIZES}
    return [tally(size, read_products(case, terms[size])) for size in READ_SIZES]


read_cells = [
    {"task": cell["task"], "learner": cell["learner"]} for cell in cells if cell["repeat"] == 0
][::2]
misleading = Study(
    "misleading",
    one_case,
    read_cells,
    methods={
        "outline": of_outlines,
        "MARS": Method(of_mars, libraries=["Rscript", "R:earth"]),
        "linear": of_linear,
    },
    libraries=["xgboost"],
    unsteady=f"method == 'outline' or task in {TIED_TASKS}",
)

# %%
live = misleading.only("outline", "linear").compute(**misleading.cells[-1])
read = results_of(misleading, live=live).eval("share = misleading / terms")
wrong = {key: across(shares) for key, shares in read.groupby(["method", "size"])["share"]}
page.table(
    pd.Series({key: f"{share:.1%}" for key, share in wrong.items()})
    .unstack()
    .rename(columns="misleading, of {} lines".format)
    .rename_axis("method")
)
stated = {
    name: page.number(f"misleading, {name}, 8 lines", wrong[name, 8].mean, ".0%")
    for name in misleading.methods
}
ledger.headline(
    "Lines that mislead",
    f"""Of 8 lines, {stated["outline"]} mislead in an outline, {stated["linear"]} in a sparse linear model and {stated["MARS"]} in MARS,
    which does not claim that its terms can be read alone.""",
)
ledger.supports(
    "Far fewer of its lines mislead than MARS's terms do",
    ledger.below(
        [3 * wrong["outline", n].mean for n in READ_SIZES],
        [wrong["MARS", n].mean for n in READ_SIZES],
    ),
)

# %% [markdown]
# ## Skill on the true labels
#
# A faithful copy need not predict well, and the models that can be copied may be those that needed no black box. So we
# score the first study's models, their outlines and a linear model on the true labels. *Skill* is R², which for a probability is the Brier skill.
# A negative skill counts as zero, since one model that fails wildly would otherwise decide the mean, in the outline's favour.

# %% tags=["experiment"]
from sklearn.metrics import r2_score


def skills(task: str, repeat: int, learner: str) -> dict[str, float]:
    X, y, _ = task_data(task)
    problem = one_problem(task, repeat, learner)
    truth = y[X.index.get_indexer(problem.X_test.index)]
    link = "logit" if problem.is_probability else "identity"
    copy = gg.outline(problem.y, problem.X, sizes=[8], link=link)[8]
    return {
        "black box": r2_score(truth, problem.y_test),
        "outline": r2_score(truth, copy.predict(problem.X_test)),
        "linear": r2_score(truth, one_problem(task, repeat, "linear").y_test),
    }


true_skill = Study("skill", skills, reported_cells, libraries=["xgboost"], unsteady="repeat >= 0")

# %%
skill = results_of(true_skill, live=true_skill.compute(**cell))
skill = skill.set_index("task")[["black box", "outline", "linear"]].clip(0).groupby("task").mean()
skill["copied well"] = is_copied.loc["lines", 8]["outline"].groupby("task").mean()
is_needed = skill["black box"] - skill["linear"] > 0.05
groups = {"black box needed": skill[is_needed], "not needed": skill[~is_needed], "all": skill}
summary = pd.DataFrame({f"{name} ({len(part)})": part.mean() for name, part in groups.items()}).T
page.table(summary.rename_axis("tasks"), **{"copied well": ".0%"})
needed, others, overall = (summary.iloc[place] for place in range(3))
kept = summary["outline"] / summary["black box"]
ledger.headline(
    "Skill on the true labels",
    f"""Eight lines keep {page.number("skill kept, 8 lines", kept.iloc[2], ".0%")} of the models' mean skill, a loss of
    {across(skill["black box"] - skill["outline"]):.3f}. Where a black box is needed, meaning more than 0.05 above the linear model, they keep
    {page.number("skill kept, black box needed", kept.iloc[0], ".0%")}, and copy
    {page.number("copied well, black box needed", needed["copied well"], ".0%")} of the models well. Elsewhere they copy
    {page.number("copied well, black box not needed", others["copied well"], ".0%")} well.""",
)
ledger.supports(
    "mostly those that a linear model could have replaced",
    ledger.above(skill["copied well"][~is_needed].sum(), skill["copied well"][is_needed].sum()),
    ledger.above(others["copied well"], needed["copied well"]),
)

# %% [markdown]
# ## Our aims
#
# We set these from trials on the same tasks, so meeting one is weak evidence.

# %%
plain = rows.query("method == 'FIGS'").eval("upsilon_test = upsilon_plain")
left["FIGS without a link"] = log_unexplained(plain)["FIGS"]
AIMS = {"MARS": (0.8, 0.8), "FIGS without a link": (0.5, 0.5), "as published": (0.33, 0.24)}
aims = []
for rival, limits in AIMS.items():
    for length, limit in zip((8, 16), limits, strict=True):
        found = ratio(left.loc["lines", length], "outline", rival).mean
        aims.append((f"Over {SHOWN.get(rival, rival)}, {length} lines", found, "at most", limit))
aims.append(("Copied well by 8 lines (%)", 100 * overall["copied well"], "at least", 67))
aims += [
    (f"Misleading, of {n} lines (%)", 100 * wrong["outline", n].mean, "at most", 2.5)
    for n in READ_SIZES
]
page.aims(aims)

# %% [markdown]
# ## Add your own explainer
#
# Write it as [the rivals are written](rival_methods.py). It gets a problem and the numbers `y` to copy, and yields its `Parts` for each size: the
# lines and numbers that they print, and a column for each weight, over the training rows and then the test rows.
# Its predictions will do as the only column. Like each rival, it then has its weights refitted, and may use the link.

# %% tags=["experiment", "hide-input"]
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

from greygrove.columns import Schema
from greygrove.studies.records import Record, obstacles

YOURS, MIN_ROWS = "yours", 100
QUICK = ["outline", "MARS", "CART", "linear", "published grove"]


def checked(explainer: Callable, problem: Problem, y: np.ndarray) -> Iterator[Parts]:
    """A reader's explainer, which does not get to see the answers for the test rows."""
    n_rows = len(y) + len(problem.X_test)
    found = explainer(replace(problem, y_test=np.full(len(problem.X_test), np.nan)), y)
    found = list(found) if isinstance(found, Iterator | list) else []
    if not found or not all(isinstance(parts, tuple) and len(parts) == 4 for parts in found):
        raise TypeError(
            "An explainer yields Parts(size, conditions, numbers, columns) for each size."
        )
    for size, conditions, numbers, columns in found:
        columns = np.asarray(columns, float)
        if columns.shape[:1] != (n_rows,) or not np.isfinite(columns).all():
            raise ValueError(
                f"At size {size}, the columns must hold finite numbers for {n_rows:,} rows: those of "
                f"problem.X and then those of problem.X_test. Their shape is {columns.shape}."
            )
        yield Parts(size, conditions, numbers, columns.reshape(n_rows, -1))


def rows_on_tasks(yours: dict, small: bool, **options: Any) -> pd.DataFrame:
    record, chosen = Record.load(study.name), pd.DataFrame(reported_cells)
    if record.edited(study.only("outline")):  # any method's digest covers the splits and models
        raise ValueError("The rivals are recorded only for the default seed and design.")
    if small:
        sizes = gg.datasets.suite_tasks().eval("openml_rows * openml_features")
        smallest = sizes[chosen["task"].unique()].nsmallest(6).index
        chosen = chosen[chosen["task"].isin(smallest) & (chosen["learner"] == "forest")]
    own = Study(YOURS, one_problem, chosen.to_dict("records"), methods=yours).run(**options)
    return pd.concat([own, record.rows[record.rows["method"].isin(METHODS)].merge(chosen)])


def own_problem(X: pd.DataFrame, y: np.ndarray, task: int, learner: str) -> Problem:
    """Each split of a reader's table stands in for a task."""
    rows = np.random.default_rng(seed + task).permutation(len(X))[:MAX_ROWS]
    own, seen, unseen = np.split(rows, [len(rows) // 2, len(rows) * 4 // 5])
    if len(np.unique(y[own])) < 2:
        raise ValueError("y has a single value in the rows that train the forest.")
    kind = RandomForestClassifier if len(np.unique(y)) == 2 else RandomForestRegressor
    model = make_pipeline(ToNumbers(), kind(random_state=seed)).fit(X.iloc[own], y[own])
    return posed(model, X.iloc[seen], X.iloc[unseen], seed + task)


def rows_on_table(yours: dict, X: Any, y: Any, small: bool, **options: Any) -> pd.DataFrame:
    X, y = pd.DataFrame(X), pd.Series(y).infer_objects()
    if len(X) != len(y) or len(X) < MIN_ROWS:
        raise ValueError(
            f"X has {len(X)} rows and y {len(y)}. Both need the same {MIN_ROWS} or more."
        )
    if y.isna().any() or not (y.nunique() == 2 or pd.api.types.is_numeric_dtype(y)):
        raise ValueError("y must be a number or have two classes, and have no blank.")
    X = X.iloc[:, [column.kind != "identifier" for column in Schema.of(X).columns]]
    y = pd.factorize(y, sort=True)[0] if y.nunique() == 2 else y.to_numpy(float)
    methods = yours | {name: METHODS[name] for name in (QUICK if small else METHODS)}
    splits = grid(task=range(3 if small else 10), learner=["forest"])
    own = Study(YOURS, partial(own_problem, X, y), splits, methods=methods)
    lacking = {name: reason for (_, name), reason in obstacles(own, download=False).items()}
    for name, reason in lacking.items():
        warnings.warn(f"{name} is left out. {reason}", stacklevel=3)
    return own.only(*(name for name in methods if name not in lacking)).run(**options)


def compare(
    explainer: Callable, X: Any = None, y: Any = None, *, small: bool = True, **options: Any
) -> pd.DataFrame:
    """An explainer's unexplained share beside the rivals'. ``options`` go to ``Study.run``."""
    if (X is None) != (y is None):
        raise ValueError(
            "Give both X and y for a table of your own, or neither for the book's tasks."
        )
    yours = {YOURS: partial(curve, partial(checked, explainer))}
    if X is None:
        rows, overlap = rows_on_tasks(yours, small, **options), 0
    else:  # the splits of one table share their rows
        rows, overlap = rows_on_table(yours, X, y, small, **options), 1 / 4
    left = log_unexplained(rows).dropna()
    if left.empty:
        raise ValueError("The forest's output is constant, so there is nothing to explain.")
    table = pd.DataFrame({f"{n} {unit}": np.exp(left.loc[unit, n].mean()) for unit, n in TESTED})
    table["yours over this, 8 lines"] = {
        name: f"{ratio(left.loc['lines', 8], YOURS, name, overlap):.2f}" if name != YOURS else ""
        for name in table.index
    }
    return table.sort_values("8 lines").rename_axis("method")


# %% tags=["show-input"]
from sklearn.tree import DecisionTreeRegressor

from greygrove.studies import load_experiment

chapter = load_experiment("rivals")


def level_tree(problem: chapter.Problem, y: np.ndarray) -> Iterator[chapter.Parts]:
    Z = chapter.as_numbers(problem)
    for depth in range(1, 6):
        tree = DecisionTreeRegressor(max_depth=depth, random_state=problem.seed).fit(Z[: len(y)], y)
        splits = tree.get_n_leaves() - 1
        yield chapter.Parts(depth, splits, 2 * splits + 1, tree.predict(Z))


page.table(chapter.compare(level_tree, jobs=1))

# %% [markdown]
# These are unexplained shares for a forest on the six smallest tasks. `small=False` takes all the models above, and `compare(explainer, X, y)` a table of yours.
#
# ## Limits
#
# Lines and numbers stand in for the effort of reading, and we have tested neither on people. The outline's settings were chosen
# over many runs, while a rival has its authors' defaults and a choice among variants. The models' settings were tuned on all of a task's rows.
# No curve goes beyond 32 lines, which handicaps the linear model at 48 numbers. A line that does not mislead can still overstate an effect.
