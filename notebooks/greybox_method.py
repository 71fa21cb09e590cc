# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown]
# # The grey box
#
# Suppose that you have many rows but few labels, and that your model must be readable. Can a black box help, if you may not
# use it in the end? [Pintelas et al. (2020)](https://doi.org/10.3390/a13010017) let it guess the missing labels, train the readable model on
# those too, and call the result a *grey box*. [We find](greybox_claims.py) that it helps in most cases, but by little.
#
# ## The idea
#
# The black box is the *teacher*, and the readable model, or *white box*, is its *student*. The idea is due to
# [Grau et al. (2018)](../book/references.bib#grau2018), whose teacher labels every row at once. The paper's teacher adds only its confident guesses,
# learns again with those, and repeats. That loop, in [the figure](#fig-greybox), is *self-training*, and the guesses are *pseudo-labels*.

# %% tags=["parameters"]
seed = 0
ratio = 0.1
black_box = "RF"
threshold = 0.95

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import greygrove as gg
from greygrove import studies
from greygrove.compendium import ledger, page
from greygrove.compendium.results import if_possible, results_of
from greygrove.plots.theme import INK
from greygrove.studies.published import published

# %%
_, ax = plt.subplots(figsize=(4.2, 3.4))
boxes = {
    "labelled rows": (0, 3, "#dceaf5"),
    "enlarged set": (0, 2, "#dceaf5"),
    "white box": (0, 1, "white"),
    "prediction and its reason": (0, 0, "#dceaf5"),
    "black box": (1, 2.7, INK),
    "unlabelled rows": (1, 1.3, "#dceaf5"),
}
drawn = {
    name: ax.text(
        x,
        y,
        name,
        ha="center",
        va="center",
        color="white" if fill == INK else INK,
        bbox={"boxstyle": "round,pad=0.5", "fc": fill, "ec": INK},
    )
    for name, (x, y, fill) in boxes.items()
}
arrows = [
    ("labelled rows", "enlarged set", "start as", (-0.17, 2.47)),
    ("enlarged set", "black box", "trains", (0.47, 2.48)),
    ("black box", "unlabelled rows", "predicts", (1.18, 1.97)),
    ("unlabelled rows", "enlarged set", "confident\nones join", (0.7, 1.72)),
    ("enlarged set", "white box", "finally trains", (-0.25, 1.47)),
    ("white box", "prediction and its reason", "gives", (-0.13, 0.47)),
]
for start, end, label, place in arrows:
    patches = {"patchA": drawn[start].get_bbox_patch(), "patchB": drawn[end].get_bbox_patch()}
    ax.annotate(
        "",
        boxes[end][:2],
        boxes[start][:2],
        arrowprops={"arrowstyle": "-|>", "color": INK} | patches,
    )
    ax.text(*place, label, ha="center", fontsize=9, style="italic")
ax.set(xlim=(-0.55, 1.4), ylim=(-0.3, 3.3))
ax.set_axis_off()
page.figure(
    "fig-greybox",
    "The grey box. Only the white box is kept.",
    alt="""A flow chart. The labelled rows train a black box, whose confident predictions on the
    unlabelled rows enlarge the set, in a loop. The enlarged set then trains a white box.""",
)

# %% [markdown]
# The paper has eleven models. Its two white boxes and three black boxes are each self-trained, and its six grey boxes are named for teacher and student.

# %%
LEARNERS = [
    ("BN", "white", "A Bayesian network, here naive Bayes on binned columns"),
    ("RT", "white", "A random tree: unpruned, and offered some columns at each split"),
    ("SMO", "black", "A linear support vector machine"),
    ("RF", "black", "A random forest"),
    ("MLP", "black", "A neural network with one hidden layer"),
    ("SMO-BN, RF-BN, MLP-BN", "grey", "BN, taught by a black box"),
    ("SMO-RT, RF-RT, MLP-RT", "grey", "RT, taught by a black box"),
]
models = pd.DataFrame(LEARNERS, columns=["Model", "Kind", "What it is"])
page.text_table("tab-paper-models", "The paper's models.", models)

# %% [markdown]
# ## One fit, followed through
#
# We hide most diagnoses of the [Wisconsin breast cancer data](medicine.py), and let a black box teach a tree.

# %% tags=["show-input"]
from sklearn.model_selection import StratifiedKFold

from greygrove.studies import hide_labels

data = gg.datasets.load_wisconsin()
train, test = next(StratifiedKFold(10, shuffle=True, random_state=seed).split(data.X, data.y))
X, truth = data.X.iloc[train], data.y.iloc[train]
y = hide_labels(truth, ratio, seed)  # None where a label is hidden

grey = gg.GreyBoxClassifier(
    gg.PaperLearner(black_box), gg.PaperLearner("RT"), threshold=threshold, random_state=seed
).fit(X, y)

# %%
added, right = grey.labeled_iter_ > 0, grey.transduction_ == truth.to_numpy()
tree = gg.read_tree(grey, X)
page.say(f"""
From {pd.notna(y).sum()} true labels, {black_box} added {added.sum()} in {grey.n_iter_} rounds, of which
{right[added].sum()} were right. It left {np.sum(grey.labeled_iter_ < 0)} rows unlabelled.
The white box has {tree.n_rules} splits and is right
about {grey.score(data.X.iloc[test], data.y.iloc[test]):.0%} of the {len(test)} held-out tumours. These are
the leaves that hold the most rows:
""")
page.say("\n".join(f"- {sentence}" for sentence in tree.sentences()[:2]))

# %% [markdown]
# With BN as the student, each measurement adds the logarithm of how much more common its value is among malignant tumours than among benign ones.
# These are the five strongest for the first test tumour.

# %% tags=["show-input"]
known = grey.labeled_iter_ >= 0
evidence = (
    gg.BayesNetClassifier().fit(X[known], grey.transduction_[known]).evidence(data.X.iloc[test[0]])
)
evidence["for malignant"] = evidence["malignant"] - evidence["benign"]

# %%
page.table(
    evidence.sort_values("for malignant", key=abs, ascending=False)
    .head(5)[["value", "for malignant"]]
    .reset_index(drop=True)
)

# %% [markdown]
# ## The study
#
# The next three chapters run one design, each on its own data.
#
# **Split.** We repeat stratified ten-fold cross-validation three times. Of the training rows, a *ratio* of 10% to 50% keep their label.
# All models get the same folds and labels. Neither the hidden labels nor the test rows reach any fit, preprocessing included.

# %%
page.source(studies.labelled_fold, hide_labels)

# %% [markdown]
# **The paper's models.** A self-trained black box serves both of its grey boxes.

# %%
page.source(studies.paper_models)

# %% [markdown]
# **Controls** that the paper lacks. Each is marked *alone*, because it sees only the labelled rows:
# every learner without self-training, the largest class, a CART tree of 8 splits, and logistic
# regression.

# %%
page.source(studies.control_models)

# %% [markdown]
# **Scores.** The paper reports accuracy and F1, which both favour the largest class. So we add [balanced accuracy and AUC](../book/references.md#term-accuracy).
# In our tables, *size* counts a tree's splits, BN's bins, or else weights. *Added* is the share of unlabelled rows that got a pseudo-label,
# and *right* the share of those that were right.

# %%
page.source(studies.score_models)

# %% [markdown]
# Beside the paper's models and the controls, each fold gets [our own method](taught_outline.py): a committee of models teaches an *outline* of eight lines with
# soft labels.

# %% tags=["experiment"]
from functools import partial

import numpy as np
import pandas as pd

import greygrove as gg
from greygrove.studies import Fold, control_models, labelled_fold, paper_models, score_models
from greygrove.studies.greybox import classification_scores

DATA = {
    "Students A": gg.datasets.load_students,
    "Students AB": partial(gg.datasets.load_students, second_period=True),
    "Australian": gg.datasets.load_australian,
    "Bank": gg.datasets.load_bank,
    "Coimbra": gg.datasets.load_coimbra,
    "Wisconsin": gg.datasets.load_wisconsin,
    "Bank without duration": partial(gg.datasets.load_bank, duration=False),
}
UNSTEADY = "model.str.contains('MLP|outline')"  # the rows that a processor's rounding can move


def one_fold(repeat: int, data: str, ratio: float, fold: int) -> Fold:
    table = DATA[data]()
    return labelled_fold(
        table.X, table.y, ratio=ratio, fold=fold, seed=seed + repeat, groups=table.groups
    )


def paper(fold: Fold) -> pd.DataFrame:
    return score_models(paper_models(fold, threshold=threshold), fold)


def controls(fold: Fold) -> pd.DataFrame:
    return score_models(control_models(fold), fold)


def taught_outline(fold: Fold) -> dict:
    grey = gg.GreyBoxClassifier(
        gg.CommitteeClassifier(),
        gg.OutlineClassifier(8),
        max_iter=0,  # no self-training
        transfer="probabilities",
        teacher_weight=1,
        random_state=fold.seed,
    )
    grey.fit(fold.X, np.where(fold.labels >= 0, fold.classes[fold.labels], None))
    scores = classification_scores(fold.y_test, grey.predict_proba(fold.X_test))
    return {"model": "taught outline", "outline": grey.white_box_.to_json()} | scores


# %% [markdown]
# The folded cell draws the figures and tables that those three chapters have in common.

# %% tags=["experiment", "hide-input"]
import matplotlib.pyplot as plt
from matplotlib.lines import Line2D

from greygrove.compendium import ledger, page
from greygrove.compendium.figures import plot_intervals
from greygrove.plots.theme import INK, palette
from greygrove.studies.contrasts import GREY, LOGISTIC, OUTLINE, contrast
from greygrove.studies.published import published

BOXES = {"white": ["BN", "RT"], "black": ["SMO", "RF", "MLP"]}
SCORES = {"accuracy": "accuracy", "f1": "F1", "balanced_accuracy": "balanced", "auc": "AUC"}


def plot_leads(name: str, leads: dict[str, pd.DataFrame]) -> None:
    """The grey boxes' lead over each rival, with a panel for each data set."""
    parts = pd.concat(leads).groupby("data", sort=False)
    _, panels = plt.subplots(
        len(parts), figsize=(4.8, 0.6 + 1.7 * len(parts)), sharex=True, squeeze=False
    )
    for ax, (data, part) in zip(panels.flat, parts, strict=True):
        plot_intervals(part.droplevel("data"), "", ax=ax).set_title(data)
    ax.set_xlabel("lead of the grey boxes (points)")
    page.figure(
        name,
        """The grey boxes' mean accuracy minus that of other models, with 95% intervals across the
        folds. To the right of zero, the grey boxes are ahead.""",
        alt="Five points with intervals around a zero line, for each data set.",
    )


def outline_leads(rows: pd.DataFrame) -> pd.DataFrame:
    """The taught outline's scores in per cent, and its lead in points over three other models."""
    rivals = {
        "grey boxes": GREY,
        "CART": "model == 'CART alone'",
        "regression": LOGISTIC,
    }
    table = []
    for data, part in rows.groupby("data", sort=False):
        for score in ("accuracy", "auc"):
            row = {"data": data, "score": SCORES[score]}
            row["outline"] = f"{100 * part.query(OUTLINE)[score].mean():.1f}"
            for name, rival in rivals.items():
                row[f"minus {name}"] = str(contrast(part, OUTLINE, rival, score))
            table.append(row)
    scores = pd.DataFrame(table).melt(["data", "score"], var_name="model")
    return scores.pivot_table("value", ["data", "model"], "score", aggfunc="first", sort=False)


def show_mean_scores(rows: pd.DataFrame) -> None:
    """Every model on each data set, averaged over folds and ratios."""
    by_model = rows.groupby(["data", "model"], sort=False)
    table = by_model[[*SCORES, "size"]].mean().rename(columns=SCORES)
    totals = by_model[["added", "right", "unlabelled"]].sum()
    is_self_trained = by_model["kind"].first() != "alone"
    table["added"] = (totals["added"] / totals["unlabelled"]).where(is_self_trained)
    table["right"] = totals["right"] / totals["added"]
    page.folded("Every model's scores", table, size=",.0f", added=".0%", right=".0%")


def plot_by_ratio(rows: pd.DataFrame, data: str, against: str) -> None:
    """One of the paper's Figures 3 to 14: grey boxes beside their "white" or "black" boxes."""
    other = "black" if against == "white" else "white"
    # Fixed margins, as working them out takes as long as the drawing.
    figure = plt.figure(figsize=(5.2, 4.2), layout="none")
    panels = figure.subplots(2, len(BOXES[against]), sharex=True, sharey="row")
    figure.subplots_adjust(left=0.14, right=0.99, bottom=0.12, top=0.82, wspace=0.07, hspace=0.1)
    rows = rows.query("data == @data and kind in (@against, 'grey')").eval("percent = 100 * ratio")
    rows["curve"] = rows[other].where(rows["kind"] == "grey", against)
    colours = {against: INK} | palette(BOXES[other])
    labels = {"accuracy": "accuracy", "f1": "weighted F1"}
    for row_of_panels, (score, label) in zip(panels, labels.items(), strict=True):
        for ax, learner in zip(row_of_panels, BOXES[against], strict=True):
            for name, part in rows[rows[against] == learner].groupby("curve"):
                folds = part.groupby("percent")[score]
                mean, error, colour = folds.mean(), folds.sem(), colours[name]
                ax.plot(mean, marker="o", color=colour)
                ax.fill_between(
                    mean.index, mean - error, mean + error, color=colour, alpha=0.12, lw=0
                )
            ax.set(xlabel="labelled (%)", ylabel=label, xticks=rows["percent"].unique())
            ax.set_title(learner if score == "accuracy" else "", y=1)
            ax.label_outer()
    names = [f"{against} box", *(f"grey box with {partner}" for partner in BOXES[other])]
    handles = [Line2D([], [], color=colour, marker="o") for colour in colours.values()]
    figure.legend(handles, names, loc="upper center", ncols=2, frameon=False)
    first = 3 if against == "white" else 9
    numbers = {name: first + n for n, name in enumerate(published("paper_data")["stand_in"])}
    origin = f", our version of the paper's Figure {numbers[data]}" if data in numbers else ""
    page.figure(
        f"fig-{data}-{against}".lower().replace(" ", "-"),
        f"""{data}: grey boxes against {against} boxes{origin}. Bands are one plain
        standard error over the folds.""",
        alt=f"""Lines of accuracy and F1 against the share of labelled rows on {data}, a panel for
        each {against} box with its grey boxes.""",
    )


# %% [markdown]
# ## Reading an outline
#
# Each of those chapters prints an outline. Begin with `start`, and add what each line gives for the row.
#
# - A *step*, such as `age >= 60`, adds its number if it is true. A *slope*, such as `age from 20 to 60`, adds nothing up to 20, its whole number from 60 on, and a share in between.
# - An indented line belongs to the nearest step above it that is indented less. It counts only if that step counts, and then only on one side of it:
#   after `if so:` where the step is true, and otherwise on the side that is spelt out, as in `if age < 60:`.
# - The column `if blank` says what a missing value counts as: yes or no for a step, and a value for a slope.
#
# With two classes, the total is the [log-odds](../book/references.md#term-link) of the class that the print names. With more, each class has its own column, and the highest total wins.
#
# ## The data
#
# This is the paper's Table 1 beside what we use. Its school records are private, so public ones stand in.

# %% tags=["experiment"]
from greygrove.datasets.cards import BANK, COIMBRA
from greygrove.studies import Study, grid


def shape(data: str) -> dict[str, int]:
    table = DATA[data]()
    return {"rows": len(table.X), "features": table.X.shape[1], "classes": table.y.nunique()}


# Recorded, so that the book has them without the two downloads.
cells = grid(data=published("paper_data")["stand_in"])
study = Study("data_shapes", shape, cells, downloads=[BANK, COIMBRA])

# %%
live = pd.concat([study.compute(data="Australian"), if_possible(study, data="Bank")])
shapes = results_of(study, live=live).set_index("data")
printed = published("paper_data").set_index("stand_in")
beside = pd.DataFrame(index=printed.index.rename("data (paper / ours)"))
for name in shapes:
    beside[name] = printed[name].astype(str) + " / " + shapes[name].astype(str)
page.table(beside, "tab-paper-data")

# %%
public = printed.index[~printed["data"].str.startswith("Edu")]
ledger.numbers(
    "paper",
    "The rows of the four public data sets",
    published=printed.rows[public],
    ours=shapes.rows[public],
    tolerance=0,
    style=",d",
)
ledger.numbers(
    "paper",
    "The features of the four public data sets",
    published=printed.features[public],
    ours=shapes.features[public],
    tolerance=0,
    style="d",
)

# %% [markdown]
# The paper counts the class among Coimbra's features, and presumably the class and an identifier among
# Wisconsin's.

# %%
ledger.untestable(
    "paper",
    "The results on the two school data sets",
    published="in figures",
    reason="the data are private",
)
ledger.untestable(
    "paper",
    "The values in Figures 3 to 14",
    published="in figures",
    reason="we have the paper's text but not its figures",
)

# %% [markdown]
# ## Deviations
#
# The paper names no software. Its learners have WEKA's names, so we imitate WEKA's defaults with scikit-learn.
#
# | Topic | What we assume or change |
# |---|---|
# | Selection | A probability above 0.95, for at most 40 rounds |
# | Labels | Each class keeps its share, and at least one row |
# | Repeats | Three, where the paper reports none |
# | F1 | Weighted by class size, as in WEKA |
# | BN | Fayyad-Irani bins, and 0.5 added to every count. This gives WEKA's posteriors |
# | RT and RF | Binary splits on one-hot columns, as scikit-learn has no multiway splits. They draw WEKA's share of the columns |
# | SMO | C = 1, on inputs scaled to [0, 1]. Its confidence is WEKA's pairwise vote with two classes. With four, votes would accept nothing, so we use temperature-scaled scores |
# | MLP | WEKA's shape, but 100 steps of L-BFGS with a penalty of 0.1, since 500 epochs are too slow to self-train |
# | Missing numbers | The training mean. The six data sets have none |
# | Figures 3 to 14 | Taken to follow the order of Table 1 |
#
# ## Limits
#
# Where a verdict differs from the paper's, these guesses may be why. [We measure](greybox_claims.py#what-rests-on-our-assumptions) how much the selection matters.
