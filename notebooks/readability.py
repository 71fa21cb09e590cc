# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown]
# # How much of a model can be read?
#
# [The talk's simulation](simulation.py) finds many models that a few rules do not explain. It cannot say
# why. The model may be intricate, or it may have memorised its rows, or rules may be the wrong language for
# something simple. This study tells those apart.
#
# Much of the trouble is the language. Eight published rules fail even on most linear models, while an outline
# of eight lines explains about half of all tuned models. Of the causes that we can repair, interactions and the
# length of the list are the largest. A model is *explained* if its copy reaches an
# [upsilon](../book/references.md#term-upsilon) of 0.9, that is, reproduces nine tenths of its variation.

# %% tags=["parameters"]
seed = 0

# %%
from greygrove.compendium import ledger, page

# %% [markdown]
# ## Design
#
# We take the simulation's tasks and its five learners, with the settings tuned there. A linear model, ridge
# or logistic regression, joins them as a control: a method that calls *that* hard to read is at fault itself.
#
# A model knows its training rows by heart, and no rule can copy that. So half of a task's rows train the
# model, three tenths fit the explanation, and the last fifth, which neither has seen, scores it.

# %% tags=["experiment"]
import warnings
from dataclasses import replace
from functools import partial
from itertools import cycle, product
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
from greygrove.studies.splits import synthetic_rows

simulation, methods = load_experiment("simulation"), load_experiment("rival_methods")
make_learner, winners = simulation.make_learner, simulation.winners
Problem, curve, groves, SIZES = methods.Problem, methods.curve, methods.groves, methods.SIZES
MAX_ROWS, N_SYNTHETIC = 4000, 6000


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


# %% [markdown]
# We start from the published grove: boosted steps on the real rows, with no link. The first repair is a better
# **search** for the same kind of rule, with [synthetic rows](synthetic_rows.py) to learn from. Four more can
# then be switched on in any order, since an [outline](how_an_outline_grows.py) has a switch for each:
#
# - a **link**, so that a sum can stay between 0 and 1;
# - **slopes** beside steps;
# - **interactions**, as lines that hang under others;
# - a **budget** of 32 lines instead of 8.
#
# Every model gets an outline with all switches on. To save time, the other combinations are fitted to one tuned
# model of each task, with the learners taking turns, and to the control of every fourth task. To measure memorising, we also run the published grove on the model's own
# rows, cut into two sets of the same sizes as the new ones.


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


tasks = gg.datasets.suite_tasks().query("bundled").index
LEARNERS = ["linear", *simulation.search_spaces()]
in_turn = [
    {"task": task, "learner": learner} for task, learner in zip(tasks, cycle(LEARNERS[1:]))
] + grid(task=tasks[::4], learner=["linear"])
study = Study(
    "readability",
    one_model,
    grid(task=tasks, learner=LEARNERS),
    methods={
        "as published": lambda problems: as_published(problems.new_rows),
        "on the model's rows": lambda problems: as_published(problems.own_rows),
        "outline": whole_outline,
        "switches off": Method(other_outlines, cells=in_turn),
    },
    libraries=["xgboost"],
    unsteady="size > 4",
)


def scores_of(rows: pd.DataFrame) -> pd.DataFrame:
    """Held-out upsilon by model, for all but the outlines with a switch off."""
    kept = rows[rows["method"] != "switches off"]
    return kept.pivot_table("upsilon_test", ["task", "learner"], ["method", "size"])


# %% [markdown]
# ### The tests
#
# We fixed these before running the study. The measure is held-out upsilon, and one minus it is the
# **unexplained share**. Intervals are 95% t-intervals across tasks, after averaging a task's models.
#
# 1. *The control is easy* if an outline of 32 lines reaches 0.9 on nine tenths of the linear models.
# 2. *Memorising matters* for a learner if 8 published rules score lower on its own rows than on new ones, with
#    an interval below zero.
# 3. A cause's part is the fall in the unexplained share when it is repaired, averaged over all 24 orders (its
#    Shapley value). *The largest cause* is named in the headline only if its lead over the second has an
#    interval above zero. Otherwise both are.

# %% [markdown]
# ## Running it
#
# We compute one model's explanations on this page. The others come from the record.

# %%
from itertools import permutations

import matplotlib.pyplot as plt
import seaborn as sns

from greygrove.compendium.results import results_of
from greygrove.plots.theme import GREY, INK, colour_of, label_rows
from greygrove.studies.contrasts import Difference, across

# %% tags=["show-input"]
quick = study.only("as published", "on the model's rows", "outline")
live = quick.compute(task="blood-transfusion-service-center", learner="linear")
rows = results_of(study, live=live)

# %%
MODEL = ["task", "learner"]
rows = rows.dropna(subset="upsilon_test")
repaired = rows.dropna(subset="link").merge(pd.DataFrame(in_turn))
scores = scores_of(rows)
tuned = scores.drop("linear", level="learner")


def mean_of(by_model: pd.Series) -> Difference:
    return across(by_model.groupby("task").mean())


page.say(f"That makes {len(tuned)} tuned models and {len(scores) - len(tuned)} controls.")
if n_constant := len(study.cells) - len(scores):
    page.say(f"We leave out {n_constant} with a constant output, for which upsilon is undefined.")

# %% [markdown]
# ## How many models can be read?
#
# "Explained" needs a threshold, and any one threshold is arbitrary. So [the figure](#fig-explained) shows all
# of them. Pick the upsilon that you would accept on the horizontal axis, and read off the share of models
# that reach it with each size.

# %%
thresholds = np.linspace(0.5, 1, 101)
figure, panels = plt.subplots(1, 2, figsize=(7.5, 3.8), sharey=True)
for ax, method, name in zip(
    panels, ("as published", "outline"), ("published grove", "outline"), strict=True
):
    shades = sns.light_palette(colour_of(name), len(SIZES) + 2)[2:]
    for size, shade in reversed(list(zip(SIZES, shades, strict=True))):
        shares = [100 * (tuned[method, size] >= level).mean() for level in thresholds]
        ax.plot(thresholds, shares, color=shade, lw=3 if size == 8 else 1.5, label=size)
    ax.set(title=name, xlabel="upsilon asked for, on new rows", xlim=(0.5, 1), ylim=(0, 100))
    ax.legend(title="size", loc="upper right" if method != "outline" else "lower left")
panels[0].set_ylabel("tuned models that reach it (%)")
page.figure(
    "fig-explained",
    "The share of tuned models that a list of each size explains, at every threshold. Size 8 is bold.",
    alt="Two fans of falling curves. Those for outlines lie higher.",
)

# %% [markdown]
# The table takes one slice of it, at an upsilon of 0.9, and splits that by learner. Look first at the
# control. A linear model is as readable as models get, so any shortfall in its row is the method's own.

# %%
SLICE = {
    "8 published rules": ("as published", 8),
    "32 published rules": ("as published", 32),
    "8 lines": ("outline", 8),
    "32 lines": ("outline", 32),
}
reached = pd.DataFrame({name: scores[column] >= 0.9 for name, column in SLICE.items()})
overall = {name: mean_of(reached[name].drop("linear", level="learner")) for name in SLICE}
by_learner = reached.groupby("learner").mean().loc[LEARNERS]
shown = by_learner.map("{:.0%}".format).rename(index={"linear": "linear (control)"})
shown.loc["all five tuned"] = {name: f"{share:.0%}" for name, share in overall.items()}
page.table(shown)

# %% [markdown]
# The control passes its test. It also shows what the published method's failures are worth as evidence: a sum
# of a few steps cannot copy a straight line, so it calls a linear model as hard as a forest.

# %%
control = by_learner.loc["linear"]
ledger.supports("The control passes its test", ledger.at_least(control["32 lines"], 0.9))
ledger.supports(
    "Eight published rules fail even on most linear models",
    ledger.below(control["8 published rules"], 0.5),
)
ledger.supports(
    "calls a linear model as hard as a forest",
    ledger.at_most(control["8 published rules"], by_learner["8 published rules"]["forest"]),
)
ledger.supports("about half of all tuned models", ledger.within(overall["8 lines"].mean, 0.1, 0.5))
ledger.headline(
    "What can be read",
    f"""Of {len(tuned)} tuned models, 8 published rules explain {overall["8 published rules"]:.0%} to an
    upsilon of 0.9 on new rows. An outline of 8 lines explains {overall["8 lines"]:.0%}, and one of 32 lines
    {overall["32 lines"]:.0%}.""",
)

# %% [markdown]
# ## Memorising
#
# The talk's protocol explains a model on the rows that it was trained on. Here is what that does to the
# upsilon of 8 published rules. A negative number means that the model looks harder to read than it is. That
# happens to the forest and to XGBoost.

# %%
by_heart = (scores["on the model's rows", 8].clip(0) - scores["as published", 8].clip(0)).dropna()
memorised = {name: mean_of(by_heart.xs(name, level="learner")) for name in LEARNERS}
page.table(
    pd.DataFrame(
        {
            "learner": name,
            "own rows minus new rows": f"{change:+.3f}",
            "matters": "yes" if change.high < 0 else "no",
        }
        for name, change in memorised.items()
    )
)
ledger.supports(
    "happens to the forest and to XGBoost",
    ledger.below([memorised[name].high for name in ("forest", "xgboost")], 0),
)

# %% [markdown]
# ## What stands in the way?
#
# Take what 8 published rules leave unexplained, and repair one thing after another. The search goes first,
# because the other repairs are built on it. Each repair is credited with the fall that it brings. An
# explanation that is worse than a constant counts as explaining nothing.

# %% tags=["show-input"]
REPAIRS = ["link", "slopes", "interactions", "budget"]
grid_of = repaired.query("size in (8, 32)").assign(budget=lambda t: (t["size"] == 32).astype(int))
left = 1 - grid_of.pivot_table("upsilon_test", MODEL, REPAIRS).clip(0)
left = left.fillna(pd.concat({1: left[0]}, axis=1, names=["link"]))  # a regressor has no link
start = 1 - scores["as published", 8].clip(0).loc[left.index]


def parts_in(order: tuple[str, ...]) -> pd.DataFrame:
    done = [tuple(int(one in order[:count]) for one in REPAIRS) for count in range(len(order) + 1)]
    path = [start, *(left[switches] for switches in done), 0]
    names = ["search", *order, "still unexplained"]
    return pd.DataFrame({name: path[i] - path[i + 1] for i, name in enumerate(names)})


by_order = pd.concat({"-".join(o): parts_in(o) for o in permutations(REPAIRS)}, names=["order"])
parts = by_order.groupby(MODEL).mean()

# %% [markdown]
# Repairs overlap: a slope does what several more steps would, so whichever comes first takes the credit.
# [The figure](#fig-causes) therefore shows the mean over all 24 orders as a dot, and the range from the least
# to the most favourable order as a band. A wide band means that the cause's size is partly a matter of
# bookkeeping. In the controls, interactions earn nothing, as they should.

# %%
kinds = gg.datasets.suite_tasks()["kind"]
figure, panels = plt.subplots(1, 3, figsize=(7.5, 3.2), sharex=True, sharey=True)
groups = {
    "regression": "learner != 'linear' and kind == 'regression'",
    "classification": "learner != 'linear' and kind == 'classification'",
    "linear controls": "learner == 'linear'",
}
for ax, (title, query) in zip(panels, groups.items(), strict=True):
    chosen = by_order.join(kinds, on="task").query(query).drop(columns="kind")
    orders = chosen.groupby(["order", "task"]).mean().groupby("order").mean()
    mean, low, high = np.transpose([mean_of(chosen[cause]) for cause in chosen])
    ax.barh(range(len(mean)), orders.max() - orders.min(), 0.6, orders.min(), color=GREY, alpha=0.5)
    ax.errorbar(mean, range(len(mean)), xerr=[mean - low, high - mean], fmt="o", color=INK)
    ax.axvline(0, color=INK, lw=0.8)
    ax.set(title=title, xlabel="share of the variance")
    ax.xaxis.set_major_formatter("{x:.0%}")
    label_rows(ax, chosen.columns)
page.figure(
    "fig-causes",
    """What 8 published rules leave unexplained, by cause. Whiskers are 95% intervals across tasks, and
    grey bands the range over the order of the repairs.""",
    alt="Three panels, each with a dot, an interval and a band for six causes.",
)

# %% [markdown]
# The table pools the tuned models. Its first figure is a share of the model's variance, and the next two are
# shares of what the published rules miss.

# %%
of_tuned = parts.drop("linear", level="learner")
orders = (
    by_order.drop("linear", level="learner")
    .groupby(["order", "task"])
    .mean()
    .groupby("order")
    .mean()
)
causes = {cause: mean_of(of_tuned[cause]) for cause in of_tuned}
total = sum(part.mean for part in causes.values())
page.table(
    pd.DataFrame(
        {
            "cause": cause,
            "all tuned models": f"{part:.1%}",
            "of the unexplained": f"{part.mean / total:.0%}",
            "by order": f"{orders[cause].min() / total:.0%} to {orders[cause].max() / total:.0%}",
        }
        for cause, part in causes.items()
    )
)
first, second = (
    of_tuned.drop(columns="still unexplained").apply(lambda c: mean_of(c).mean).nlargest(2).index
)
lead = mean_of(of_tuned[first] - of_tuned[second])
largest = [first] if lead.low > 0 else [first, second]
ledger.supports(
    "interactions and the length of the list are the largest",
    [set(largest) == {"interactions", "budget"}],
)
in_controls = mean_of(parts.xs("linear", level="learner")["interactions"])
ledger.supports("interactions earn nothing", ledger.within(in_controls.mean, 0.01))
named = page.listing(f"*{cause}* ({causes[cause].mean / total:.0%})" for cause in largest)
ledger.headline(
    "What stands in the way",
    f"""Of what 8 published rules miss, the most that we can repair is due to {named}. The search accounts
    for {causes["search"].mean / total:.0%}, and {causes["still unexplained"].mean / total:.0%} resists every
    repair.""",
)
worse = scores["outline", 32] < scores["outline", 16] - 0.05
page.say(f"""
The first cause leads the second by {lead:+.1%} of the variance. A larger budget is not always a repair: on
{worse.sum()} of {len(worse)} models, 32 lines score over 0.05 *lower* on new rows than 16 do.
""")

# %% [markdown]
# ## Limits
#
# There is one split for each model, so a single model's score is noisy, and only the means across tasks should be
# read. The learners' settings were tuned on all of a task's rows, though no fitted model saw the scoring rows.
# We tuned the outline's search on these tasks, so the results are
# exploratory. The causes are those that our repairs can reach: what is *still unexplained* may be true complexity,
# noise in the model, or a form that outlines lack, such as a product of two slopes.
