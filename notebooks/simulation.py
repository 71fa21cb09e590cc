# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown]
# # How often is there a short explanation?
#
# Less often than not. The talk ends on a warning: a complex model need not have an easy explanation. That holds across our
# data sets and learners: **most models stay below a held-out upsilon (fidelity, as R²) of 0.9 after 128 boosting steps**.
#
# ## Design
#
# The design is the talk's. The tasks are from OpenML-CTR23 ([Fischer et al., 2023](../book/references.bib#fischer2023)) and the two-class part of OpenML-CC18
# ([Bischl et al., 2021](../book/references.bib#bischl2021)). On each we tune a decision tree, a random forest, a network with one hidden
# layer, an SVM with a radial kernel and XGBoost, by random search with cross-validation. The
# winner is refitted on the whole task. Its output, a probability for classifiers, is explained
# on three quarters of a sample of rows, and the explanation is scored on the other quarter.

# %% tags=["parameters"]
tasks = ["bundled"]  # or "all", which needs a network, or the names of some
n_candidates = 20
n_folds = 5
tuning_rows = 2000
n_trees = 100
svm_rows = 3000
explained_rows = 2000
seed = 0

# %%
import matplotlib.pyplot as plt
import seaborn as sns

from greygrove.compendium import ledger, page
from greygrove.compendium.figures import plot_curves
from greygrove.plots.theme import palette
from greygrove.studies.contrasts import across
from greygrove.studies.published import published

# %% [markdown]
# ### The learners

# %% tags=["experiment"]
import json
import warnings
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats
from sklearn import ensemble, model_selection, neural_network, svm, tree
from sklearn.base import BaseEstimator
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import get_scorer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import greygrove as gg
from greygrove.compendium.parameters import as_list
from greygrove.compendium.results import results_of
from greygrove.studies import Study, ToNumbers, grid, task_data


def search_spaces() -> dict[str, dict[str, Any]]:
    return {
        "tree": {"max_depth": stats.randint(2, 21), "min_samples_leaf": [1, 2, 4, 8, 16, 32]},
        "forest": {
            "max_features": ["sqrt", "log2", 0.2, 0.35],
            "min_samples_leaf": stats.randint(1, 11),
        },
        "network": {
            "hidden_layer_sizes": [4, 8, 16, 32],
            "alpha": stats.loguniform(1e-4, 10),
            "learning_rate_init": stats.loguniform(1e-3, 3e-2),
        },
        "svm": {"C": stats.loguniform(0.1, 100), "gamma": stats.loguniform(1e-4, 1)},
        "xgboost": {
            "n_estimators": stats.randint(30, 201),
            "max_depth": stats.randint(2, 9),
            "learning_rate": stats.loguniform(0.02, 0.3),
            "subsample": stats.uniform(0.5, 0.5),
            "colsample_bytree": stats.uniform(0.3, 0.7),
        },
    }


def make_learner(learner: str, classify: bool, settings: str) -> BaseEstimator:
    """An unfitted learner for standardised numeric columns, with its settings given as JSON."""
    if learner == "tree":
        kind = tree.DecisionTreeClassifier if classify else tree.DecisionTreeRegressor
        model = kind(random_state=seed)
    elif learner == "forest":
        kind = ensemble.RandomForestClassifier if classify else ensemble.RandomForestRegressor
        model = kind(n_trees, random_state=seed)
    elif learner == "network":
        kind = neural_network.MLPClassifier if classify else neural_network.MLPRegressor
        model = kind(random_state=seed)
    elif learner == "svm":
        model = svm.SVC() if classify else svm.SVR()
    else:
        import xgboost

        kind = xgboost.XGBClassifier if classify else xgboost.XGBRegressor
        model = kind(max_bin=64, n_jobs=1, random_state=seed)
    model.set_params(**json.loads(settings))
    if classify or learner not in ("network", "svm"):
        return model
    return TransformedTargetRegressor(model, transformer=StandardScaler())


# %% [markdown]
# ### Tuning
#
# The first study finds each model's settings. This page tunes one small tree again, and takes the other models from the record.


# %% tags=["experiment"]
def tune(task: str, learner: str) -> dict[str, Any]:
    X, y, classify = task_data(task)
    sample = np.random.default_rng(seed).permutation(len(X))[:tuning_rows]
    X, y, metric = X.iloc[sample], y[sample], "roc_auc" if classify else "r2"
    drawn = model_selection.ParameterSampler(
        search_spaces()[learner], n_candidates, random_state=seed
    )
    candidates = list(dict.fromkeys(json.dumps(one, sort_keys=True) for one in drawn))
    splitter = model_selection.StratifiedKFold if classify else model_selection.KFold
    scores = []
    for train, test in splitter(n_folds, shuffle=True, random_state=seed).split(X, y):
        numbers = ToNumbers(StandardScaler()).fit(X.iloc[train])
        Z, Z_test = numbers.transform(X.iloc[train]), numbers.transform(X.iloc[test])
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            models = [make_learner(learner, classify, one).fit(Z, y[train]) for one in candidates]
        scores.append([get_scorer(metric)(model, Z_test, y[test]) for model in models])
    means = np.mean(scores, axis=0)
    return {"metric": metric, "cv_score": means.max(), "settings": candidates[means.argmax()]}


suites = gg.datasets.suite_tasks()
groups = {"bundled": list(suites.index[suites["bundled"]]), "all": list(suites.index)}
chosen = [task for entry in as_list(tasks) for task in groups.get(entry, [entry])]
tuning = Study(
    "tuning",
    tune,
    grid(task=chosen, learner=search_spaces()),
    libraries=["xgboost"],
    keep_going=True,
)

# %% tags=["experiment", "remove-output"]
tuned = results_of(tuning)
winners = tuned.dropna(subset="settings").set_index(["task", "learner"])["settings"].to_dict()

# %% tags=["show-input"]
smallest = "blood-transfusion-service-center"
example = {"task": smallest if smallest in chosen else chosen[0], "learner": "tree"}
tuned = results_of(tuning, live=tuning.compute(**example))

# %% [markdown]
# ### Explaining
#
# The second study refits each winner, and explains it by the published grove.


# %% tags=["experiment"]
def winner(task: str, learner: str) -> tuple[BaseEstimator, pd.DataFrame, pd.DataFrame]:
    """The fitted model, the rows to explain it on, and those to score on."""
    X, y, classify = task_data(task)
    final = make_learner(learner, classify, winners[task, learner])
    if learner == "svm" and classify:
        final = CalibratedClassifierCV(final, cv=3, ensemble=False)
    order = np.random.default_rng(seed).permutation(len(X))
    train = order[:svm_rows] if learner == "svm" else order
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        model = make_pipeline(ToNumbers(StandardScaler()), final).fit(X.iloc[train], y[train])
    shown = X.iloc[order[:explained_rows]]
    return model, shown.iloc[: len(shown) * 3 // 4], shown.iloc[len(shown) * 3 // 4 :]


def groves(fitted: tuple, **options: Any) -> pd.DataFrame:
    model, X, X_test = fitted
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The model's output is constant")  # counted below
        found = gg.explain(model, X, X_test=X_test, random_state=seed, **options)
    return found.tradeoff.drop(columns="cor")


study = Study(
    "simulation",
    winner,
    [{"task": task, "learner": learner} for task, learner in winners],
    methods={"published grove": partial(groves, method="boosting")},
    libraries=["xgboost"],
    keep_going=True,
    unsteady="size > 8",
)

# %% tags=["show-input"]
rows = results_of(study, live=study.compute(**example))

# %%
failed = pd.concat([tuned, rows]).reindex(columns=["task", "learner", "error"]).dropna()
constant = rows[rows["size"].notna() & rows["upsilon_test"].isna()].drop_duplicates(
    ["task", "learner"]
)
rows = rows.dropna(subset="upsilon_test").join(suites["kind"], on="task")
models = rows.drop_duplicates(["task", "learner"])

# %%
kinds = suites.loc[tuned.task.unique(), "kind"].value_counts()
page.say(f"""
We ran {page.number("simulation tasks", kinds.sum(), "d")} tasks ({page.listing(f"{n} {kind}" for kind, n in kinds.items())}),
with {n_candidates} candidates and {n_folds} folds. That gave {page.number("simulation models", len(models), "d")} models;
{len(failed)} more failed, and {len(constant)} had a constant output.
""")
if len(failed):
    page.table(failed)

# %% [markdown]
# ## The trade-off by learner
#
# A curve in [the figure](#fig-simulation) that levels off below 1 marks models that more rules will not explain.

# %%
figure, panels = plt.subplots(1, 2, figsize=(5, 3.5), sharex=True, sharey=True)
for ax, (kind, part) in zip(panels, rows.groupby("kind"), strict=False):
    plot_curves(part, by="learner", median=True, ax=ax).get_legend().remove()
    ax.set(title=kind, ylim=(0.3, 1.01))
handles = panels[0].get_legend_handles_labels()
figure.legend(*handles, loc="outside upper center", ncols=3, frameon=False)
page.figure(
    "fig-simulation",
    "The published grove's held-out upsilon: the median over tasks, and the quartiles as a band.",
    alt="A rising curve for each learner, on classification and on regression tasks.",
)

# %% [markdown]
# The talk keeps no test rows, so it would report upsilon on the training rows. The table has the medians of both, by the number of steps.

# %%
medians = rows.groupby("size")[["upsilon", "upsilon_test"]].median().rename(index="{:.0f}".format)
page.table(medians.set_axis(["training", "held out"], axis=1).rename_axis("steps"))

# %% [markdown]
# ## How many rules does it take?
#
# For two levels of held-out upsilon, the table gives the median number of rules that a model needs, and the share of models for which eight are enough.
# "More" means that no length tried was enough.


# %% tags=["show-input"]
def rules_needed(level: float) -> pd.Series:
    """For each model, the fewest rules that reach the level; infinite if none do."""
    enough = rows["rules"].where(rows["upsilon_test"] >= level, np.inf)
    return enough.groupby([rows["task"], rows["learner"]], sort=False).min()


# %%
columns = {}
for level in (0.8, 0.9):
    needed = rules_needed(level)
    typical = needed.groupby("learner", sort=False).quantile(0.5, "higher")
    column = typical.map(lambda rules: "more" if np.isinf(rules) else f"{rules:.0f}")
    column["eight are enough"] = f"{(needed <= 8).mean():.0%}"
    columns[f"upsilon {level}"] = column
page.table(pd.DataFrame(columns))

# %%
best = rows.groupby(["task", "learner"])[["upsilon_test", "upsilon"]].max()
by_task = (best < 0.9).groupby("task").mean()
held_out, training = across(by_task["upsilon_test"]), across(by_task["upsilon"])
ledger.claim(
    "talk",
    "A complex model does not necessarily have an easy explanation",
    published="in words",
    ours=f"128 steps leave {page.number('simulation unexplained', held_out, '.0%')} of the models below "
    f"upsilon 0.9 on held-out rows, and {training:.0%} on the training rows",
    test="both 95% intervals, across tasks, are above a tenth",
    checks=ledger.interval_is(held_out, above=0.1) + ledger.interval_is(training, above=0.1),
    central=True,
)
ledger.supports("most models stay below a held-out upsilon", ledger.above(held_out.mean, 0.5))

# %% [markdown]
# [Our comparison of explainers](rivals.py) has stronger methods, and gives the published grove other shares because its protocol differs. Here the model was trained on the rows
# that are explained, so whatever it has memorised counts against the grove.
#
# ## Are better models harder to explain?
#
# Not noticeably. If they were, the points of [the figure](#fig-score-explainability) would
# fall from left to right. Tasks differ in both scores, so the fair test compares learners within a task.

# %%
eight = rows.query("size == 8").merge(tuned, on=["task", "learner"])
figure, panels = plt.subplots(1, 2, figsize=(5, 3.5), sharey=True)
for ax, (metric, part) in zip(panels, eight.groupby("metric"), strict=False):
    sns.scatterplot(
        part,
        x="cv_score",
        y="upsilon_test",
        hue="learner",
        style="learner",
        palette=palette(search_spaces()),
        ax=ax,
    ).get_legend().remove()
    ax.set(
        xlabel={"r2": "cross-validated R²", "roc_auc": "cross-validated AUC"}[metric],
        ylabel="held-out upsilon of 8 steps",
        ylim=(-0.05, 1.03),
    )
figure.legend(
    *panels[0].get_legend_handles_labels(), loc="outside upper center", ncols=3, frameon=False
)
hidden = (eight.upsilon_test < -0.05).sum()
caption = "Each model's own score against its published grove's upsilon."
if hidden:
    caption += f" The axis leaves out {hidden} with a negative upsilon."
page.figure(
    "fig-score-explainability",
    caption,
    alt="Two clouds of points, one point a model.",
)

# %%
ranks = eight.groupby("task")[["cv_score", "upsilon_test"]].rank()
within = ranks.groupby(eight.task).corr().xs("cv_score", level=1)["upsilon_test"]
page.say(f"""
Within a task, the rank correlation between score and upsilon averages {across(within.dropna()):z.2f}, and
is negative on {(within < 0).sum()} of {within.count()} tasks.
""")
ledger.supports("Not noticeably", ledger.within(within.mean(), 0.2))

# %% [markdown]
# ## Deviations
#
# We found no task list, search spaces or result values for the talk's study, so those are ours. The learners are scikit-learn's and XGBoost's, and not R's.

# %%
talk = published("talk_tasks").set_index("kind")["tasks"]
page.say(f"""
Of the suites' {len(suites)} tasks, the default is those that the book can bundle. To fit two cores, tuning sees at most
{tuning_rows:,} rows, forests have {n_trees} trees, the SVM's final fit takes {svm_rows:,} rows, and {explained_rows:,} rows are explained.
""")
ledger.note(
    "talk",
    "The simulation's task count has a misprint",
    published=f"{talk['all']} tasks: {talk['regression']} for regression, {talk['classification']} for classification",
    ours=f"those two add up to {talk['regression'] + talk['classification']}",
)
ledger.untestable(
    "talk",
    "The simulation's results",
    published="figures only",
    reason="we have no values, task list or search spaces",
)

# %% [markdown]
# ## Limits
#
# This protocol shows that a model is unexplained, but not why. A classifier is explained on the scale of probabilities, where even a logistic regression is no sum of
# effects. The learners' scores are those of the winning candidate in tuning, so they are slightly optimistic.
#
# ## Every task
#
# Each cell is the published grove's held-out upsilon after 8 and after 128 steps.

# %%
longest = rows.query("size == 128")
short, long = (
    t.pivot_table("upsilon_test", "task", "learner", sort=False).map("{:z.2f}".format)
    for t in (eight, longest)
)
page.folded("Upsilon by task and learner", (short + "/" + long).replace("nan/nan", "undefined"))
