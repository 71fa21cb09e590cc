# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown]
# # A grey box on a card
#
# > **Our contribution**
# >
# > This pairing of teacher and scorecard is ours. Teaching by probabilities is the *mimic learning* of
# > [Che et al. (2016)](../book/references.bib#che2016), and sparse scorecards of steps are those of
# > [Liu et al. (2022)](../book/references.bib#liu2022sparse).
#
# Does a grey box still work if its white box has only eight rules? On the paper's data it beats the
# paper's tree. But it has no clear lead over a logistic regression of its own size, nor over a plain tree once each class counts equally. [A better recipe](taught_outline.py) follows.
#
# The paper's tree is readable in principle, and often far too large in practice. So we join the two
# works, and make the white box a grove: a *scorecard* of a few rules, whose weights are log-odds.
# The rules come from the refined search, and the weights from penalised cross-entropy.
#
# The black box teaches it with probabilities, on the unlabelled rows and on synthetic ones. A poor
# teacher would do harm, so the teacher has to earn its place. We cross-validate it against an
# *untaught* scorecard on the labelled rows, and mix their probabilities in the share that fits best.
# The untaught scorecard is also the control that any teaching has to beat.

# %% tags=["parameters"]
ratios = [0.1, 0.2, 0.3, 0.4, 0.5]
n_repeats = 3
threshold = 0.95
card_ratio = 0.3
seed = 0

# %%
import matplotlib.pyplot as plt
import seaborn as sns

from greygrove.compendium import ledger, page
from greygrove.compendium.results import if_possible, results_of
from greygrove.plots import colour_of
from greygrove.compendium.figures import plot_intervals
from greygrove.plots.theme import BLUE, GREY, INK, ORANGE, SKY, label_rows, rules_axis
from greygrove.studies.contrasts import contrast, contrasts_by

# %% [markdown]
# ## The experiment
#
# The scorecards meet the folds and masks of the [grey-box study](greybox_method.py), in a study of
# their own. Each black box teaches two: one in the share that it earns, and a *mimic* that trusts it
# fully. The replication's controls include a CART tree of 8 splits. We add another rival of the card's size:
# [a logistic regression of 8 coefficients](few_labels.py#rivals-that-see-the-labels-alone), on the four data
# sets with two classes.

# %% tags=["experiment", "greybox"]
import warnings
from functools import partial

import numpy as np
import pandas as pd
from sklearn.frozen import FrozenEstimator

import greygrove as gg
from greygrove.studies import Fitted, Fold, Method, Study, load_experiment, score_models
from greygrove.studies.greybox import classification_scores

parameters = {"ratios": ratios, "n_repeats": n_repeats, "threshold": threshold, "seed": seed}
chapters = [load_experiment(name, **parameters) for name in ("education", "finance", "medicine")]
replications = [chapter.study for chapter in chapters]
tuned_sparse_logistic = load_experiment("few_labels").UNTAUGHT["sparse logistic"]


def untaught_card(fold: Fold) -> pd.DataFrame:
    known = fold.labels >= 0
    card = gg.GroveClassifier(size=8).fit(fold.X[known], fold.labels[known])
    return score_models([Fitted("alone", card, white="card")], fold)


def taught_cards(teacher: str, fold: Fold) -> pd.DataFrame:
    card, black = gg.GroveClassifier(size=8), gg.PaperLearner(teacher, random_state=fold.seed)
    options = {"transfer": "probabilities", "random_state": fold.seed}
    grey = gg.GreyBoxClassifier(black, card, threshold=threshold, **options)
    grey.fit(fold.X, fold.labels)
    trained = FrozenEstimator(grey.black_box_)  # so that it is not self-trained a second time
    mimic = gg.GreyBoxClassifier(trained, card, max_iter=0, teacher_weight=1, **options)
    mimic.fit(fold.X, fold.labels)
    models = [
        Fitted("card", grey.white_box_, black=teacher, white="card", source=grey),
        Fitted("mimic", mimic.white_box_, black=teacher, white="mimic", source=grey),
    ]
    return score_models(models, fold).assign(teacher_weight=[grey.teacher_weight_, 1.0])


def sparse_logistic(fold: Fold) -> dict:
    with warnings.catch_warnings(action="ignore"):  # of rare levels
        probability, size = tuned_sparse_logistic(fold)
    scores = classification_scores(fold.y_test, np.column_stack([1 - probability, probability]))
    return {"model": "sparse logistic alone", "size": size} | scores


cells = [cell for one in replications for cell in one.cells]
two_classes = [cell for one in replications[1:] for cell in one.cells]
study = Study(
    "scorecards",
    chapters[0].design.one_fold,
    cells,
    methods={
        "untaught": untaught_card,
        "SMO": partial(taught_cards, "SMO"),
        "RF": partial(taught_cards, "RF"),
        "MLP": partial(taught_cards, "MLP"),
        "sparse logistic": Method(sparse_logistic, cells=two_classes),
    },
    downloads=[card for one in replications for card in one.downloads],
    unsteady="method == 'MLP'",
)

# %% tags=["show-input"]
live = study.only("SMO", "sparse logistic").compute(**two_classes[0])
shown = ["model", "accuracy", "balanced_accuracy", "size", "teacher_weight"]
page.table(live.query("method == 'SMO'")[shown])
rows = pd.concat([*map(results_of, replications), results_of(study, live=live)], ignore_index=True)
rows = rows.query("method != 'taught outline'")

# %%
CARD = "kind == 'card'"
RIVALS = {
    "its black box": "kind == 'black'",
    "the paper's grey box with RT": "kind == 'grey' and white == 'RT'",
    "the untaught scorecard": "model == 'card alone'",
    "the scorecard that trusts its teacher fully": "kind == 'mimic'",
    "CART with 8 splits": "model == 'CART alone'",
    "logistic regression with 8 coefficients": "model == 'sparse logistic alone'",
    "logistic regression on all columns": "model == 'logistic alone'",
}

# %% [markdown]
# ## Accuracy against size
#
# [The figure](#fig-size) places the scorecards among all models of the replication. Up and to the left is better.
# The cards are a fraction of the size of the paper's grey boxes, and lie above them all. The best model of all is a plain logistic regression.

# %%
points = (
    rows.query("kind != 'mimic' and white != 'majority'")
    .groupby(["kind", "model"])[["accuracy", "size"]]
    .mean()
    .reset_index()
)
kinds = {
    "white": "white box",
    "grey": "grey box",
    "black": "black box",
    "alone": "labelled rows alone",
    "card": "taught scorecard",
}
points["kind"] = points.kind.map(kinds)
colours = dict(zip(kinds.values(), (SKY, ORANGE, INK, GREY, BLUE), strict=True))
ax = sns.scatterplot(
    points,
    x="size",
    y="accuracy",
    hue="kind",
    style="kind",
    palette=colours,
    s=55,
    ax=plt.subplots(figsize=(7.5, 5))[1],
)
for point in points.itertuples():
    same_height = (points.accuracy - point.accuracy).abs() < 0.0015
    blocked = (same_height & points["size"].between(point.size, 2 * point.size, "right")).any()
    covered = (same_height & (points.kind == point.kind) & (points.accuracy > point.accuracy)).any()
    left = blocked or point.kind == kinds["alone"] or (point.model.endswith("card") and not covered)
    ax.annotate(
        point.model,
        (point.size, point.accuracy),
        (-6 if left else 6, 0),
        textcoords="offset points",
        ha="right" if left else "left",
        va="center",
        fontsize=7,
    )
rules_axis(ax, "mean size: rules, splits, bins or weights")
ax.set(ylabel="mean accuracy", xlim=(2.5, None))
ax.legend(title=None, loc="lower right")
page.figure(
    "fig-size",
    "Each model that ran on all six data sets, averaged over those, ratios and folds. The table below has the uncertainty.",
    alt="A scatter of models. The scorecards are at the far left, and the forests at the far right.",
)

# %% [markdown]
# The table is in points, with 95% intervals across the data sets. SMO is a weak teacher on the school
# data, and a card easily beats it there. Without SMO, the card is level with its teacher. The regression with 8 coefficients is compared on its four data sets.

# %%
without_smo = rows[rows.black != "SMO"]
against = pd.DataFrame(
    {
        name: {
            "accuracy": contrast(rows, CARD, query),
            "balanced accuracy": contrast(rows, CARD, query, "balanced_accuracy"),
            "accuracy without SMO": contrast(without_smo, CARD, query),
        }
        for name, query in RIVALS.items()
    }
).T
page.table(against.map(str).rename_axis("the taught scorecard minus"))
low = against.accuracy.map(lambda lead: lead.low)
ledger.supports("it beats the paper's tree", ledger.above(low["the paper's grey box with RT"], 0))
ledger.supports(
    "no clear lead over a logistic regression of its own size, nor over a plain tree",
    ledger.at_most(low["logistic regression with 8 coefficients"], 0),
    ledger.at_most(against["balanced accuracy"]["CART with 8 splits"].low, 0),
)
ledger.supports(
    "Without SMO, the card is level with its teacher",
    ledger.within(against["accuracy without SMO"]["its black box"].mean, 0.5),
)

# %% [markdown]
# We had three aims for the card, judged by those means.

# %%
black, tree, untaught = against.map(lambda difference: difference.mean).to_numpy()[:3]
aims = {
    "within 1 point of its black box": ledger.at_least(black, -1),
    "at least 2 points above the grey box with RT": ledger.at_least(tree, 2),
    "above the untaught scorecard": ledger.above(untaught, 0),
}
verdicts = pd.DataFrame(aims, against.columns).T.rename_axis("aim")
page.table(verdicts.map({True: "met", False: "missed", None: "undefined"}.get))

# %% [markdown]
# This is the mean accuracy of the models of the card's size, on each data set.

# %%
small = rows.query("model in ('RF-card', 'card alone', 'CART alone', 'sparse logistic alone')")
page.table(small.pivot_table("accuracy", "model", "data", sort=False))

# %% [markdown]
# ## Where does teaching pay?
#
# [The figure](#fig-teaching) splits the gain over the untaught scorecard. It is clear only on Australian and Wisconsin, whose intervals lie wholly to the right of zero.

# %%
control = RIVALS["the untaught scorecard"]
by_teacher = pd.DataFrame(
    {
        f"taught by {b}": contrast(rows, f"model == '{b}-card'", control)._asdict()
        for b in rows.query(CARD).black.unique()
    }
).T
by_ratio = contrasts_by(rows, "ratio", CARD, control).rename(index="{:.0%} labels".format)
by_data = contrasts_by(rows, "data", CARD, control)
plot_intervals(
    pd.concat([by_data, by_ratio, by_teacher]),
    "accuracy of the taught minus the untaught scorecard (points)",
)
page.figure(
    "fig-teaching",
    "The gain from teaching, with 95% intervals: across its folds for a data set, and else across the data sets.",
    alt="Points with intervals around a zero line, by data set, share of labels and teacher.",
)

# %%
CLEAR = ["Australian", "Wisconsin"]
ledger.supports(
    "It is clear only on Australian and Wisconsin",
    ledger.above(by_data.low[CLEAR], 0) + ledger.at_most(by_data.low.drop(CLEAR), 0),
)
of_kind = points.groupby("kind").accuracy
ledger.supports(
    "lie above them all. The best model of all is a plain logistic regression",
    ledger.above(of_kind.min()["taught scorecard"], of_kind.max()["grey box"]),
    ledger.at_least(points.accuracy[points.model == "logistic alone"], points.accuracy.max()),
)

# %% [markdown]
# This is each teacher's mean share in the soft labels. The rest is the untaught scorecard's.

# %%
page.table(
    rows.query(CARD)
    .pivot_table("teacher_weight", "black", "data", sort=False)
    .rename_axis("teacher")
    .map("{:.0%}".format)
)

# %% [markdown]
# ## A card for Wisconsin
#
# Start at the intercept, and add the weight of each rule that is true. A total above zero means
# malignant. The teacher here is a forest. [The glossary](../book/references.md#term-rule) explains *undecided* and *support*.

# %% tags=["experiment"]
from sklearn.model_selection import StratifiedKFold

from greygrove.studies import Holdout, hide_labels

DATA = chapters[0].design.DATA


def card_for(data: str) -> tuple[gg.GreyBoxClassifier, Holdout]:
    table = DATA[data]()
    train, test = next(StratifiedKFold(10, shuffle=True, random_state=seed).split(table.X, table.y))
    split = Holdout.of(table.X, table.y, np.concatenate([train, test]), len(train))
    grey = gg.GreyBoxClassifier(
        gg.PaperLearner("RF"), gg.GroveClassifier(), transfer="probabilities", random_state=seed
    )
    return grey.fit(split.X, hide_labels(split.y, card_ratio, seed)), split


# %%
grey, split = card_for("Wisconsin")
card = grey.white_box_
page.say(f"""
From {card_ratio:.0%} of the labels, the card is right about {grey.score(split.X_test, split.y_test):.0%}
of {len(split.X_test)} held-out tumours, and its forest about
{grey.black_box_.score(split.X_test, split.y_test):.0%}.
""")
card

# %% [markdown]
# ## One patient, three explanations
#
# We take the held-out Wisconsin tumour that the forest calls malignant by the narrowest margin.
# SHAP ([Lundberg and Lee, 2017](../book/references.bib#lundberg2017)) and LIME ([Ribeiro et al., 2016](../book/references.bib#ribeiro2016)) explain the forest after the fact. The
# scorecard needs no second model: the rules that applied *are* its calculation
# ([figure](#fig-patient)).


# %% tags=["experiment"]
def borderline_patient(grey: gg.GreyBoxClassifier, split: Holdout) -> pd.DataFrame:
    risk = grey.black_box_.predict_proba(split.X_test)[:, 1]
    return split.X_test.iloc[[np.where(risk > 0.5, risk, np.inf).argmin()]]


def shap_values(fitted: tuple[gg.GreyBoxClassifier, Holdout]) -> pd.DataFrame:
    from shap import TreeExplainer

    grey, split = fitted
    numbers, trees = grey.black_box_.model_
    values = TreeExplainer(trees).shap_values(numbers.transform(borderline_patient(grey, split)))
    return pd.DataFrame({"run": 0, "feature": split.X.columns, "value": values[0, :, 1]})


def lime_values(fitted: tuple[gg.GreyBoxClassifier, Holdout]) -> list[dict]:
    from lime.lime_tabular import LimeTabularExplainer

    grey, split = fitted
    patient, rows = borderline_patient(grey, split).to_numpy()[0], []
    for run in range(10):
        found = LimeTabularExplainer(split.X.to_numpy(), random_state=run).explain_instance(
            patient, grey.black_box_.predict_proba, num_features=split.X.shape[1]
        )
        for column, weight in sorted(found.as_map()[1]):
            rows.append({"run": run, "feature": split.X.columns[column], "value": weight})
    return rows


attributions = Study(
    "attributions",
    card_for,
    [{"data": "Wisconsin"}],
    methods={
        "SHAP": Method(shap_values, libraries=["shap"]),
        "LIME": Method(lime_values, libraries=["lime"]),
    },
)

# %% tags=["show-input"]
with warnings.catch_warnings(action="ignore"):  # the peers warn about their own internals
    values = results_of(attributions, live=if_possible(attributions.only("SHAP"), data="Wisconsin"))
patient = borderline_patient(grey, split)

# %%
figure = plt.figure(figsize=(7.5, 5.6))
top, bottom = figure.subfigures(2, height_ratios=[1, 1.1])
gg.plots.plot_contributions(card, patient, ax=top.subplots()).set_xlabel(
    "the scorecard: log-odds of malignant"
)
for ax, (tool, part) in zip(
    bottom.subplots(1, 2), values.groupby("method", sort=False), strict=True
):
    by_feature = (
        part.groupby("feature")["value"]
        .agg(["mean", "std"])
        .sort_values("mean", key=abs, ascending=False)
        .head(8)
    )
    ax.barh(range(8), by_feature["mean"], xerr=by_feature["std"], color=colour_of("forest"))
    label_rows(ax, by_feature.index)
    ax.set_xlabel(f"{tool}: effect on the probability")
page.figure(
    "fig-patient",
    "The scorecard's whole calculation, and the eight largest attributions to the forest. LIME samples at random, so its bars show the standard deviation over its runs.",
    alt="A short waterfall of rules above two bar charts of feature attributions.",
)

# %%
shap = (
    values.query("method == 'SHAP'")
    .set_index("feature")["value"]
    .abs()
    .sort_values(ascending=False)
)
applied = card.applied_rules(patient)
change = card.counterfactual(patient, reference=split.X)
page.say(f"""
The tumour is {split.y_test[split.X_test.index.get_loc(patient.index[0])]}. The forest gives
malignancy a probability of {grey.black_box_.predict_proba(patient)[0, 1]:.2f}, and the card
{card.predict_proba(patient)[0, 1]:.2f}, from {len(applied)} of its rules. SHAP's eight largest values
hold {shap[:8].sum() / shap.sum():.0%} of its total over {len(shap)} features. The card can also say
exactly what would turn its decision to {change.decision}:
""")
page.table(change.changes)

# %% [markdown]
# That is a statement about the card. It is not advice, and it says nothing about causes.
#
# ## Limits
#
# Six data sets give wide intervals, and two of them are stand-ins with the same pupils.
# The card's settings were chosen on 13 benchmark tasks, none of them used here. Their names were not kept.
# [The next study](few_labels.py) has many more data sets.
