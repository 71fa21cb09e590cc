# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown]
# # A readable model from few labels
#
# How good can a model of eight lines be, if only a hundred rows have a label? An outline that a stronger model has taught is a point or two of AUC ahead of
# the best untaught models of its size, fastSparse and a sparse logistic regression, though only the second lead is clear. With the same teacher, both are close behind.
# A plain logistic regression on all columns does as well. These results are [exploratory](rivals.py#these-results-are-exploratory).
#
# ## The idea
#
# A hundred labels are too few to choose eight lines: among thousands of candidates, some fit by chance. An ensemble overfits
# less, and can give *soft labels*, that is, probabilities, for as many rows as we like. This is the mimic learning of [Che et al. (2016)](../book/references.bib#che2016).
#
# The paper's students are large, and learn only the teacher's classes. Our student is an [outline](how_an_outline_grows.py). Its
# teacher is a *committee*: half a logistic regression, a quarter a random forest and a quarter extra trees. The outline learns the soft labels of the unlabelled
# rows and of [synthetic ones](better_groves.py#synthetic-rows), with no self-training. Here it learns who earns over $50,000 a year, from a hundred labelled census rows.

# %% tags=["parameters"]
label_counts = [50, 100, 300, 1000]
n_splits = 3
size = 8
seed = 0

# %%
from greygrove.compendium import ledger, page

# %% tags=["show-input"]
import numpy as np

import greygrove as gg
from greygrove.studies import hide_labels

census = gg.datasets.load_task("adult")
train = np.random.default_rng(seed).permutation(len(census.X))[1000:2500]  # as in the study
labels = hide_labels(census.y.iloc[train], 100 / len(train), seed)  # None where hidden
grey = gg.GreyBoxClassifier(
    gg.CommitteeClassifier(),
    gg.OutlineClassifier(size),
    max_iter=0,
    transfer="probabilities",
    teacher_weight=1,
    random_state=seed,
)
grey.fit(census.X.iloc[train], labels).white_box_

# %% [markdown]
# Add up the lines that apply to a person. The higher the total, the likelier the high income.
#
# ## The design
#
# We take the benchmark tasks of at most 100 columns, and cut a numeric target at its median. A third of the rows, up to
# 1,000, are for testing. Up to 1,500 others are for training, and most of their labels are hidden.
# There are three splits at 100 labels, and one at the other counts. The slowest rivals run on the first split alone, and are compared on that.
#
# The score is the *AUC*, in points: the chance that a row of one class is ranked above a row of the other. Intervals are 95% *t* intervals across the
# tasks outside [the tuning tasks](better_groves.py#on-the-benchmark-tasks). The committee and our aims came from a pilot on the tasks that have two classes of their own.

# %% tags=["experiment"]
import warnings
from collections.abc import Callable, Iterable
from functools import partial

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.base import BaseEstimator, clone
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import GradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression, lars_path
from sklearn.metrics import balanced_accuracy_score, log_loss, roc_auc_score
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeRegressor

import greygrove as gg
from greygrove.compendium.parameters import as_list
from greygrove.greybox.committee import tuned_logistic
from greygrove.greybox.teaching import stratified_folds
from greygrove.studies import (
    Fold,
    Method,
    Study,
    ToNumbers,
    grid,
    hide_labels,
    paper_models,
    task_data,
)
from greygrove.studies.greybox import model_size
from greygrove.studies.splits import synthetic_rows

MAX_TEST_ROWS, MAX_TRAINING_ROWS, MAX_COLUMNS = 1000, 1500, 100
MIN_PROBABILITY = 0.01  # a tree's pure leaf would otherwise make the log loss infinite


def cells_for(counts: Iterable[int], splits: Iterable[int]) -> list[dict]:
    """The bundled tasks, at each count of labels that leaves a tenth of their rows unlabelled."""
    tasks = gg.datasets.suite_tasks().query(f"bundled and openml_features <= {MAX_COLUMNS}")
    n_test = (tasks["openml_rows"] // 3).clip(upper=MAX_TEST_ROWS)
    n_train = (tasks["openml_rows"] - n_test).clip(upper=MAX_TRAINING_ROWS)
    cells = grid(labels=counts, split=splits, task=tasks.index)
    return [cell for cell in cells if cell["labels"] <= 0.9 * n_train[cell["task"]]]


def few_labels(labels: int, split: int, task: str) -> Fold:
    """Test rows, and training rows of which about so many keep their label."""
    X, y, has_classes = task_data(task)
    if not has_classes:
        y = (y > np.median(y)).astype(int)
    rows = np.random.default_rng(split).permutation(len(X))
    test, train = np.split(rows, [min(len(X) // 3, MAX_TEST_ROWS)])
    train = train[:MAX_TRAINING_ROWS]
    kept = hide_labels(y[train], labels / len(train), split, blank=-1)
    return Fold(X.iloc[train], kept, split, y[train], X.iloc[test], y[test])


def scores(fold: Fold, probability: np.ndarray, n_terms: int) -> dict[str, float]:
    """Balanced accuracy decides at the second class's share of the labels, its best threshold."""
    truth, predicted = fold.y_test, probability > fold.labels[fold.labels >= 0].mean()
    return {
        "size": int(n_terms),
        "auc": roc_auc_score(truth, probability),
        "balanced_accuracy": balanced_accuracy_score(truth, predicted),
        "log_loss": log_loss(truth, probability.clip(MIN_PROBABILITY, 1 - MIN_PROBABILITY)),
    }


def scored(fit: Callable, fold: Fold) -> dict[str, float]:
    """``fit`` returns each test row's probability of the second class, and its model's size."""
    with warnings.catch_warnings(action="ignore"):  # of rare levels, and of the peers' internals
        return scores(fold, *fit(fold))


def predictions(model: BaseEstimator, X_test: pd.DataFrame | np.ndarray) -> tuple:
    return model.predict_proba(X_test)[:, 1], model_size(model)


first_cells = cells_for([100], [seed])
other_counts = [count for count in as_list(label_counts, like=1) if count != 100]
all_cells = cells_for([100], range(seed, seed + n_splits)) + cells_for(other_counts, [seed])


def by_task(rows: pd.DataFrame, score: str = "auc", labels: int = 100) -> pd.DataFrame:
    """Data sets by models. The AUC and balanced accuracy are in points."""
    means = rows[rows.labels == labels].pivot_table(score, "task", "model", sort=False)
    return means if score == "log_loss" else 100 * means


# %% [markdown]
# ### The rivals
#
# Each small rival has at most 8 splits, coefficients or rules. These see the labels alone: CART and a sparse logistic regression, both tuned by cross-validation,
# and a *scorecard*, which is a refined grove for classes. The forest, the full regression and the committee have no limit.


# %% tags=["experiment", "hide-input"]
def labelled(fold: Fold) -> tuple:
    """The labelled rows as standardised numbers, their labels, and the test rows."""
    known = fold.labels >= 0
    numbers = ToNumbers(StandardScaler()).fit(fold.X[known])
    return numbers.transform(fold.X[known]), fold.labels[known], numbers.transform(fold.X_test)


def tuned(learn: Callable, settings: list[dict], fold: Fold) -> tuple:
    """A learner, with the setting that has the best cross-validated AUC on the labelled rows."""
    Z, y, Z_test = labelled(fold)
    folds = stratified_folds(y, 3)
    held_out = [folds == part for part in range(3) if len(set(y[folds == part])) == 2]

    def auc(setting: dict) -> float:
        total = 0.0
        for test in held_out:
            probability, _ = learn(Z[~test], y[~test], Z[test], **setting)
            total += roc_auc_score(y[test], probability)
        return total

    return learn(Z, y, Z_test, **max(settings, key=auc))


def cart(Z: np.ndarray, y: np.ndarray, Z_test: np.ndarray, leaf: int) -> tuple:
    """With two classes, the squared error of ``y`` is the Gini index, and it takes probabilities too."""
    tree = DecisionTreeRegressor(max_leaf_nodes=size + 1, min_samples_leaf=leaf, random_state=0)
    return tree.fit(Z, y).predict(Z_test), model_size(tree)


def forward_selection(Z: np.ndarray, y: np.ndarray) -> list[int]:
    residuals, chosen = Z - Z.mean(axis=0), []
    for _ in range(min(size, Z.shape[1])):
        chosen.append(((y @ residuals) ** 2 / ((residuals**2).sum(axis=0) + 1e-6)).argmax())
        new = residuals[:, chosen[-1]]
        residuals = residuals - np.outer(new, new @ residuals / (new @ new + 1e-6))
    return chosen


def sparse_logistic(Z: np.ndarray, y: np.ndarray, Z_test: np.ndarray, pick: str, C: float) -> tuple:
    if pick == "lasso":
        _, chosen, _ = lars_path(Z - Z.mean(axis=0), y - y.mean(), max_iter=size)
    else:
        chosen = forward_selection(Z, y)
    chosen = sorted(set(chosen))
    # Each row enters once for each class, so that y may be a probability.
    twice, classes = np.tile(Z[:, chosen], (2, 1)), np.repeat([0, 1], len(y))
    model = LogisticRegression(C=C).fit(twice, classes, np.append(1 - y, y))
    return model.predict_proba(Z_test[:, chosen])[:, 1], len(chosen)


def untaught(model: BaseEstimator, fold: Fold) -> tuple:
    known = fold.labels >= 0
    return predictions(clone(model).fit(fold.X[known], fold.labels[known]), fold.X_test)


def full_logistic(fold: Fold) -> tuple:
    Z, y, Z_test = labelled(fold)
    return predictions(tuned_logistic(Z, y), Z_test)


def forest(fold: Fold) -> tuple:
    Z, y, Z_test = labelled(fold)
    return predictions(RandomForestClassifier(random_state=fold.seed).fit(Z, y), Z_test)


def committee(fold: Fold) -> tuple:
    known = fold.labels >= 0
    model = gg.CommitteeClassifier(fold.seed).fit(fold.X[known], fold.labels[known])
    return model.predict_proba(fold.X_test)[:, 1], sum(map(model_size, model.members_))


UNTAUGHT = {
    "CART": partial(tuned, cart, grid(leaf=[1, 5, 10, 20])),
    "sparse logistic": partial(
        tuned, sparse_logistic, grid(pick=["lasso", "forward"], C=[0.1, 1, 10])
    ),
    "scorecard": partial(untaught, gg.GroveClassifier(size)),
    "full logistic": full_logistic,
    "forest": forest,
    "committee": committee,
}
methods = {name: partial(scored, fit) for name, fit in UNTAUGHT.items()}

# %% [markdown]
# The paper's grey boxes also see the unlabelled rows, as does the *forest-taught scorecard* that `greygrove greybox` fits by default. Both self-train for ten rounds.


# %% tags=["experiment", "hide-input"]
def forest_taught_scorecard(fold: Fold) -> tuple:
    grey = gg.GreyBoxClassifier(
        gg.PaperLearner("RF", random_state=fold.seed),
        gg.GroveClassifier(size),
        max_iter=10,
        transfer="probabilities",
        random_state=fold.seed,
    )
    return predictions(grey.fit(fold.X, fold.labels).white_box_, fold.X_test)


def paper_boxes(learner: str, fold: Fold) -> list[dict]:
    """A self-trained learner, and for a black box also the two grey boxes that it teaches."""
    rows = []
    with warnings.catch_warnings(action="ignore"):  # of rare levels
        for one in paper_models(fold, learners=[learner], max_iter=10):
            name = "-".join(filter(None, [one.black, one.white]))
            rows.append({"model": name} | scores(fold, *predictions(one.model, fold.X_test)))
    return rows


methods["forest-taught scorecard"] = partial(scored, forest_taught_scorecard)
methods["RF"] = partial(paper_boxes, "RF")
for learner in ("BN", "RT", "SMO", "MLP"):
    methods[learner] = Method(partial(paper_boxes, learner), cells=first_cells)

# %% [markdown]
# From other libraries come an *optimal tree* on the 12 most useful cuts, a *risk score* of whole points
# ([Liu et al., 2022](../book/references.bib#liu2022risk)) and *fastSparse* ([Liu et al., 2022](../book/references.bib#liu2022sparse)), all tuned by cross-validation,
# and an explainable boosting machine (*EBM*) of any size.


# %% tags=["experiment", "hide-input"]
def as_steps(Z: np.ndarray, Z_test: np.ndarray) -> list[np.ndarray]:
    """Both tables as yes-or-no columns, cut at the deciles of the first."""
    cuts = np.quantile(Z, np.arange(1, 10) / 10, axis=0, method="lower")[:, None]
    steps = [np.hstack(list(rows > cuts)) for rows in (Z, Z_test)]
    distinct = np.unique(np.packbits(steps[0], axis=0), axis=1, return_index=True)[1]
    return [part[:, distinct[steps[0][:, distinct].any(axis=0)]].astype(float) for part in steps]


def risk_score(Z: np.ndarray, y: np.ndarray, Z_test: np.ndarray, k: int) -> tuple:
    from imodels import FastRiskScoreClassifier

    model = FastRiskScoreClassifier(k).fit(Z, y)
    return model.predict_proba(Z_test)[:, 1], len(model.points_)


def fast_sparse(Z: np.ndarray, y: np.ndarray, Z_test: np.ndarray, gamma: float) -> tuple:
    import fastsparsegams

    steps, test = as_steps(Z, Z_test)
    options = {
        "loss": "Logistic",
        "penalty": "L0L2",
        "algorithm": "CDPSI",
        "max_support_size": size + 2,
    }
    path = fastsparsegams.fit(steps, 2.0 * y - 1, gamma_max=gamma, gamma_min=gamma, **options)
    weights = [w for w in path.coeff().toarray().T if np.count_nonzero(w[1:]) <= size][-1]
    return expit(weights[0] + test @ weights[1:]), np.count_nonzero(weights[1:])


def optimal_tree(Z: np.ndarray, y: np.ndarray, Z_test: np.ndarray, price: float) -> tuple:
    from imodels import FastSmallTreeClassifier

    steps, test = as_steps(Z, Z_test)
    stumps = GradientBoostingClassifier(
        n_estimators=40, learning_rate=0.5, max_depth=1, random_state=0
    )
    best = np.argsort(-stumps.fit(steps, y).feature_importances_, kind="stable")[:12]
    tree = FastSmallTreeClassifier(price, time_limit=None, balance=True)
    while tree.fit(steps[:, best], y).complexity_ > size:
        tree.regularization *= 1.25
    return tree.predict_proba(test[:, best])[:, 1], tree.complexity_


def ebm(fold: Fold) -> tuple:
    from interpret.glassbox import ExplainableBoostingClassifier

    Z, y, Z_test = labelled(fold)
    model = ExplainableBoostingClassifier(interactions=0, outer_bags=4, n_jobs=1).fit(Z, y)
    return model.predict_proba(Z_test)[:, 1], sum(len(bins) - 2 for bins in model.term_scores_)


def peer(library: str, fit: Callable) -> Method:
    return Method(partial(scored, fit), cells=first_cells, libraries=[library])


methods |= {
    "risk score": peer("imodels", partial(tuned, risk_score, grid(k=[size // 4, size // 2, size]))),
    "fastSparse": peer(
        "fastsparsegams", partial(tuned, fast_sparse, grid(gamma=[0.003, 0.03, 0.3]))
    ),
    "optimal tree": peer("imodels", partial(tuned, optimal_tree, grid(price=[0.04, 0.02, 0.01]))),
    "EBM": peer("interpret-core", ebm),
}

# %% [markdown]
# The *taught* rivals get the outline's soft labels. The risk score and fastSparse take only classes, which are drawn from those.


# %% tags=["experiment", "hide-input"]
def grey_box(white_box: BaseEstimator, fold: Fold, **changes: object) -> gg.GreyBoxClassifier:
    grey = gg.GreyBoxClassifier(
        gg.CommitteeClassifier(),
        clone(white_box),
        max_iter=0,  # no self-training
        transfer="probabilities",
        teacher_weight=1,
        random_state=fold.seed,
    )
    return grey.set_params(**changes).fit(fold.X, fold.labels)


def taught(white_box: BaseEstimator, fold: Fold, **changes: object) -> tuple:
    return predictions(grey_box(white_box, fold, **changes).white_box_, fold.X_test)


def soft_labelled(fold: Fold) -> tuple:
    """Real and synthetic rows as standardised numbers, their soft labels, and the test rows."""
    rows = pd.concat([fold.X, synthetic_rows(fold.X, fold.seed)])
    teacher = grey_box(DummyClassifier(), fold, n_synthetic=0).black_box_
    soft_labels = teacher.predict_proba(rows)[:, 1]
    known = np.flatnonzero(fold.labels >= 0)
    soft_labels[known] = fold.labels[known]
    numbers = ToNumbers(StandardScaler()).fit(fold.X)
    return numbers.transform(rows), soft_labels, numbers.transform(fold.X_test)


def taught_cart(fold: Fold) -> tuple:
    return cart(*soft_labelled(fold), leaf=1)


def taught_sparse_logistic(fold: Fold) -> tuple:
    Z, y, Z_test = soft_labelled(fold)

    def error(pick: str) -> float:
        probability, _ = sparse_logistic(Z, y, Z, pick, C=1)
        return ((probability - y) ** 2).sum()

    return sparse_logistic(Z, y, Z_test, min(["lasso", "forward"], key=error), C=1)


def on_drawn_labels(learn: Callable, fold: Fold, **setting: float) -> tuple:
    Z, y, Z_test = soft_labelled(fold)
    return learn(Z, np.random.default_rng(fold.seed).binomial(1, y.clip(0, 1)), Z_test, **setting)


methods |= {
    "taught scorecard": partial(scored, partial(taught, gg.GroveClassifier(size))),
    "taught CART": partial(scored, taught_cart),
    "taught sparse logistic": partial(scored, taught_sparse_logistic),
    "taught risk score": peer("imodels", partial(on_drawn_labels, risk_score, k=size)),
    "taught fastSparse": peer("fastsparsegams", partial(on_drawn_labels, fast_sparse, gamma=0.003)),
}
rival_study = Study(
    "few_labels",
    few_labels,
    all_cells,
    methods=methods,
    unsteady="method.str.contains('logistic|committee|taught|RF|MLP')",
)

# %% [markdown]
# Our own study has the taught outline, an untaught one with `size="auto"` and without, and variants of the recipe.

# %% tags=["experiment", "hide-input"]
from dataclasses import replace

from greygrove.studies.splits import TUNING_TASKS

OURS = "taught outline"
SETTINGS = {
    "no nesting": {"white_box__max_depth": 1},
    "2,000 synthetic rows": {"n_synthetic": 2000},
    "a teacher that earns its share": {"teacher_weight": "auto"},
}
PARTS = {
    "no synthetic rows": {"n_synthetic": 0},
    "a forest as the teacher": {"black_box": gg.PaperLearner("RF")},
    "three rounds of self-training": {"max_iter": 3},
    "no slopes": {"white_box__slopes": False},
    "no nesting": {"white_box__max_depth": 1},
}


def taught_outline(fold: Fold, **changes: object) -> dict:
    return scored(partial(taught, gg.OutlineClassifier(size), **changes), fold)


def untaught_outline(size: int | str, fold: Fold) -> dict:
    return scored(partial(untaught, gg.OutlineClassifier(size)), fold)


def without_unlabelled_rows(fold: Fold) -> dict:
    known = fold.labels >= 0
    return taught_outline(replace(fold, X=fold.X[known], labels=fold.labels[known]))


tuning_cells = [c for c in cells_for([100], [seed + 100]) if c["task"] in TUNING_TASKS]
ablation_cells = [c for c in first_cells if c["task"] not in TUNING_TASKS][::2]
cells_of_ours = [c for c in all_cells if c["labels"] == 100 or c["task"] not in TUNING_TASKS]
methods = {
    OURS: taught_outline,
    "outline": Method(partial(untaught_outline, "auto"), cells=cells_of_ours),
    "untuned outline": Method(partial(untaught_outline, size), cells=first_cells),
}
for name, changes in (SETTINGS | PARTS).items():
    cells = []
    if name in SETTINGS:
        cells += tuning_cells
    if name in PARTS:
        cells += ablation_cells
    methods[name] = Method(partial(taught_outline, **changes), cells=cells)
methods["no unlabelled rows"] = Method(without_unlabelled_rows, cells=ablation_cells)
our_study = Study(
    "taught_outline",
    few_labels,
    cells_of_ours + tuning_cells,
    methods=methods,
    unsteady="size > 0",
)

# %%
import matplotlib.pyplot as plt

from greygrove.compendium.figures import plot_intervals
from greygrove.compendium.results import results_of
from greygrove.datasets import suite_tasks
from greygrove.plots import colour_of
from greygrove.plots.theme import rules_axis
from greygrove.studies.contrasts import Difference, across


def leads(rows: pd.DataFrame, score: str = "auc", labels: int = 100) -> pd.DataFrame:
    """The taught outline minus each other model, with its interval across the data sets."""
    rows = rows[rows.labels == labels]
    ours, found = rows[rows.model == OURS], {}
    for name, theirs in rows[rows.model != OURS].groupby("model", sort=False):
        both = by_task(pd.concat([ours[ours.split.isin(theirs.split)], theirs]), score, labels)
        found[name] = across(both[OURS] - both[name])
    return pd.DataFrame(found.values(), list(found))


def with_intervals(table: pd.DataFrame, style: str = "+.1f") -> pd.Series:
    return table.apply(lambda row: format(Difference(*row), style), axis=1)


cell = {"labels": 100, "split": seed, "task": "blood-transfusion-service-center"}
live = our_study.only(OURS, "outline").compute(**cell)
ours = results_of(our_study, live=live).eval("model = method")
live = rival_study.only(*UNTAUGHT, "taught CART", "RF", "SMO").compute(**cell)
rivals = results_of(rival_study, live=live)
rivals["model"] = rivals["model"].fillna(rivals["method"])
rows = pd.concat([ours[ours.model.isin([OURS, "outline"]) & (ours.split != seed + 100)], rivals])
reported = rows[~rows.task.isin(TUNING_TASKS)]
lead, auc = leads(reported), by_task(reported)
ledger.supports("a model of eight lines", ledger.within(size, 0, of=8))
ledger.supports("There are three splits", ledger.within(n_splits, 0, of=3))

# %% [markdown]
# ## Against the rivals
#
# In [the figure](#fig-few-labels), a point to the right of zero is a lead for the taught outline. The paper's grey boxes are clearly behind.
# Against the models of any size, every interval includes zero.

# %%
CARD = "forest-taught scorecard"
GROUPS = {
    "The paper's grey boxes": [f"{b}-{w}" for b in ("SMO", "RF", "MLP") for w in ("BN", "RT")],
    "As small, with another teacher or none": [
        "CART",
        "optimal tree",
        "risk score",
        "fastSparse",
        "scorecard",
        "outline",
        "sparse logistic",
        CARD,
    ],
    "As small, with the same teacher": [n for n in lead.index if n.startswith("taught")],
    "Of any size": ["forest", "EBM", "full logistic", "committee"],
}
heights = [len(names) + 0.5 for names in GROUPS.values()]
_, panels = plt.subplots(len(GROUPS), figsize=(5.5, 7), sharex=True, height_ratios=heights)
for ax, (title, names) in zip(panels, GROUPS.items(), strict=True):
    plot_intervals(lead.loc[names].sort_values("mean", ascending=False), "", ax=ax).set_title(title)
ax.set_xlabel("the taught outline's lead in AUC (points)")
page.figure(
    "fig-few-labels",
    f"The taught outline against each rival at 100 labels, with 95% intervals across the {len(auc)} tasks.",
    alt="Points with intervals in four groups. They start far to the right of zero, and reach it for the largest models.",
)

# %%
papers, untaught_small, same_teacher, any_size = GROUPS.values()
PLAIN, TAUGHT = "sparse logistic", "taught sparse logistic"


def stated_lead(rival: str) -> str:
    return page.number(f"AUC lead over {rival}", Difference(*lead.loc[rival]), ".1f")


ledger.headline(
    "Few labels",
    f"""From 100 labels, a taught outline of {size} lines has a mean AUC of {page.number("AUC, taught outline", auc[OURS].mean(), ".1f")}.
    Of the untaught models of its size, it leads fastSparse by {stated_lead("fastSparse")} points, and a sparse logistic regression by {stated_lead(PLAIN)}.
    Its lead is {stated_lead(TAUGHT)} over that regression with the same teacher, and {stated_lead("full logistic")} over a logistic regression on all columns.""",
)
page.say(f"""
Matching a forest says little here. The forest reaches {auc["forest"].mean():.1f}, but the untaught sparse regression reaches {auc[PLAIN].mean():.1f},
and an untaught outline that tunes its own length, up to 16 lines, {auc["outline"].mean():.1f}.
""")
best = ["fastSparse", PLAIN]
ledger.supports(
    "a point or two of AUC ahead of the best untaught models of its size, fastSparse and a sparse logistic regression",
    ledger.within(lead["mean"][best], 1, of=1.5),
    ledger.at_least(lead["mean"][untaught_small].drop(best), lead["mean"][best].max()),
)
ledger.supports(
    "only the second lead is clear",
    ledger.at_most(lead.low["fastSparse"], 0) + ledger.above(lead.low[PLAIN], 0),
)
ledger.supports(
    "both are close behind", ledger.within(lead["mean"][["taught fastSparse", TAUGHT]], 0.5, of=0.5)
)
ledger.supports("on all columns does as well", ledger.at_most(lead["mean"]["full logistic"], 0))
ledger.supports("The paper's grey boxes are clearly behind", ledger.above(lead.low[papers], 0))
ledger.supports(
    "every interval includes zero",
    ledger.at_most(lead.low[any_size], 0) + ledger.at_least(lead.high[any_size], 0),
)

# %% [markdown]
# We had three aims for its lead. The second and third are for the lower end of an interval.

# %%
closest = lead.low[untaught_small + same_teacher].idxmin()
page.aims(
    [
        (f"Over the {CARD}", lead["mean"][CARD], "at least", 2.5),
        (f"Over each rival of its size ({closest})", lead.low[closest], "at least", 0),
        ("Over the forest", lead.low["forest"], "at least", -1),
    ]
)
at_100 = reported[reported.labels == 100]
table = at_100.groupby("model").agg(size=("size", "mean"), splits=("split", "nunique"))
for score, name in {
    "auc": "AUC",
    "balanced_accuracy": "balanced accuracy",
    "log_loss": "log loss",
}.items():
    digits = ".3f" if score == "log_loss" else ".1f"
    table[name] = by_task(reported, score).mean().map(f"{{:{digits}}}".format)
    table[f"lead in {name}"] = with_intervals(leads(reported, score), f"+{digits}")
by_split = at_100.pivot_table("auc", ["task", "split"], "model")
gaps = by_split.drop(columns=OURS).rsub(by_split[OURS], axis=0).groupby("task").mean()
table["wins"] = (gaps > 0).sum()
page.folded(
    "Every score of every model",
    table.loc[auc.mean().sort_values(ascending=False).index],
    size=",.0f",
    wins=".0f",
)
kind = rows.task.map(suite_tasks()["kind"]).mask(rows.task.isin(TUNING_TASKS), "tuning")
KINDS = {
    "tuning": "tuning tasks",
    "classification": "others with two classes",
    "regression": "others cut at the median",
}
MAIN = [CARD, "sparse logistic", "taught sparse logistic", "forest"]
parts_of = {name: rows[(kind == key).to_numpy()] for key, name in KINDS.items()}
by_kind = {
    f"{name} ({part.task.nunique()})": with_intervals(leads(part))[MAIN]
    for name, part in parts_of.items()
}
page.folded("Leads in AUC by kind of task", pd.DataFrame(by_kind).rename_axis("lead over"))

# %% [markdown]
# ## With more labels
#
# In [the figure](#fig-label-counts), the gap between the taught and the untaught outline closes as labels are added, and the forest draws ahead.

# %%
counts = sorted(reported.labels.unique())
large = reported[
    reported.task.isin(reported.task[reported.labels == counts[-1]]) & (reported.split == seed)
]
curves = pd.DataFrame({n: by_task(large, labels=n).mean() for n in counts}).T
LINES = {
    "forest": ("forest", "-"),
    OURS: ("outline", "-"),
    "outline": ("outline", ":"),
    CARD: ("scorecard", "-"),
    "sparse logistic": ("linear", ":"),
    "CART": ("CART", ":"),
}
_, ax = plt.subplots(figsize=(5.5, 3.6))
for name, (method, style) in LINES.items():
    ax.plot(curves[name], style, marker="o", color=colour_of(method), label=name)
rules_axis(ax, "labels")
ax.set(xticks=counts, ylabel="mean AUC")
ax.legend()
page.figure(
    "fig-label-counts",
    f"""The AUC by the number of labels, on one split of the {large.task.nunique()} tasks that are large
    enough for every count.""",
    alt="Six rising lines. The taught outline's stays near the forest's, and the untaught one's catches up at the right.",
)

# %%
at_count = {
    f"{n:,} labels ({len(by_task(reported, labels=n))} tasks)": with_intervals(
        leads(reported, labels=n)
    )
    for n in counts
}
page.folded(
    "Leads in AUC by the number of labels",
    pd.DataFrame(at_count).loc[["outline", *MAIN]].rename_axis("lead over"),
)
gap = curves[OURS] - curves.outline
ledger.supports("closes as labels are added", ledger.below(gap.iloc[-1], gap.iloc[0] / 2))
ledger.supports(
    "the forest draws ahead", ledger.above(curves.forest.iloc[-1], curves[OURS].iloc[-1])
)

# %% [markdown]
# ## What each part adds
#
# We change one part at a time, on the first split of every other task, so the intervals in [the figure](#fig-lesson-parts) are wide.
# Only two changes clearly cost: an outline with neither a teacher nor tuning, and a plain forest as the teacher. On the tuning tasks, none of three other settings was clearly better.

# %%
ablation = ours.merge(pd.DataFrame(ablation_cells)).replace({"model": {"outline": "no teacher"}})
loss = leads(ablation)
_, ax = plt.subplots(figsize=(5.5, 3.3))
plot_intervals(loss.sort_values("mean", ascending=False), "AUC lost (points)", ax=ax)
page.figure(
    "fig-lesson-parts",
    "What the taught outline loses by each change, with 95% intervals across tasks.",
    alt="Points with intervals. The untuned outline is far to the right of the others.",
)

# %%
NEEDED = ["untuned outline", "a forest as the teacher"]
rest = loss.drop(NEEDED)
ledger.supports(
    "Only two changes clearly cost",
    ledger.above(loss.low[NEEDED], 0),
    ledger.at_most(rest.low, 0) + ledger.at_least(rest.high, 0),
)
tried = leads(ours[ours.split == seed + 100])
tried = tried.rename({"a teacher that earns its share": "a cross-validated teacher's weight"})
page.folded(
    "The other settings", with_intervals(tried).to_frame("our lead in AUC").rename_axis("setting")
)
ledger.supports("none of three other settings was clearly better", ledger.at_least(tried.high, 0))

# %% [markdown]
# ## The paper's claims on more data
#
# [The replication](greybox_claims.py) had six data sets. On one split of all these tasks, the paper's grey boxes beat their white boxes, and stay behind their black boxes.

# %%
accuracy = by_task(rivals[rivals.split == seed], "balanced_accuracy")


def mean_lead(greys: list[str], part: int) -> Difference:
    """Over their own black box (0) or white box (1)."""
    gains = [accuracy[name] - accuracy[name.split("-")[part]] for name in greys]
    return across(sum(gains) / len(gains))


groups = {name: [name] for name in papers} | {"all six": papers, "without SMO": papers[2:]}
gains = pd.DataFrame(
    {
        box: {name: mean_lead(greys, part) for name, greys in groups.items()}
        for part, box in enumerate(["minus its black box", "minus its white box"])
    }
)
over_black, over_white = gains.loc["all six"]
ledger.headline(
    "The grey box on more data",
    f"""With 100 labels on {len(accuracy)} tasks, the paper's grey boxes differ in balanced accuracy by
    {page.number("grey over white box, more data", over_white, "+.1f")} points from their white boxes, and by
    {page.number("grey over black box, more data", over_black, "+.1f")} from their black boxes.""",
)
page.folded("By grey box", gains.map(str).rename_axis("grey box"))
ledger.supports(
    "beat their white boxes, and stay behind their black boxes",
    ledger.above(over_white.low, 0) + ledger.below(over_black.high, 0),
)

# %% [markdown]
# ## Limits
#
# MARS is a rival only in [the confirmatory study](confirmation.py), and fastSparse ran on one split only. The labelled rows are a fair sample of the rest, which in practice they often are not.
# Half of the teacher is a logistic regression, which favours smooth students over trees. No interval is adjusted for the number of comparisons.
# The AUC is hard on the paper's trees and on SMO, whose probabilities are nearly all 0 or 1.
# A slope counts as one line, though it prints three numbers. The scorecard's settings were chosen on 13 benchmark tasks whose names were not kept, which may favour it.
#
# The lines also look surer than they are. They are fitted to thousands of rows, but rest on a hundred labels, and other labels would give other lines.
