# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Medicine
#
# Can a readable model recognise breast cancer from a few confirmed diagnoses? It can from images of cells, and only poorly from
# blood values. The grey box beats its white box in most cases, as the paper says, but the mean gain could be chance. And on both data sets a plain logistic
# regression beats it clearly.
#
# ## Who decides what
#
# A doctor must decide whom to send for further tests. A confirmed diagnosis is costly, while measurements are cheap.
#
# *Wisconsin* describes the cell nuclei in a needle sample from a breast lump ([Street et al., 1993](../book/references.bib#street1993)). Each of ten
# measures, such as `radius`, has three columns: its `mean` over the nuclei, its standard `error`, and the `worst`, the mean of its three largest values.
#
# *Coimbra* has the age, body mass and blood values of patients and of healthy women
# ([Patrício et al., 2018](https://doi.org/10.1186/s12885-017-3877-1)). It is so small that a tenth of its labels are about ten.

# %% tags=["parameters"]
ratios = [0.1, 0.2, 0.3, 0.4, 0.5]
n_repeats = 3
threshold = 0.95
seed = 0

# %%
import pandas as pd

from greygrove.compendium import ledger, page
from greygrove.compendium.results import results_of
from greygrove.studies.contrasts import BLACK, GREY, LOGISTIC, OUTLINE, WHITE
from greygrove.studies.contrasts import Difference, contrasts_by

# %% [markdown]
# ## One trial
#
# We keep a tenth of Wisconsin's training diagnoses. A random tree (RT) then learns twice: from its own confident guesses, as a white box, and from those of a
# support vector machine (SMO), as the grey box SMO-RT. [The study](greybox_method.py#the-study) repeats this for every model, fold and ratio.

# %% tags=["show-input"]
import greygrove as gg
from greygrove.studies import labelled_fold

data = gg.datasets.load_wisconsin()
split = labelled_fold(data.X, data.y, ratio=0.1, fold=0, seed=seed)
teacher = gg.PaperLearner("SMO", random_state=split.seed)
student = gg.PaperLearner("RT", random_state=split.seed)

white = gg.GreyBoxClassifier(student, student, threshold=threshold).fit(split.X, split.labels)
grey = gg.GreyBoxClassifier(teacher, student, threshold=threshold).fit(split.X, split.labels)
for name, model in {"RT": white, "SMO": grey.black_box_, "SMO-RT": grey}.items():
    print(f"{name}: accuracy {model.score(split.X_test, split.y_test):.3f}")

# %% tags=["experiment", "greybox"]
from greygrove.compendium.parameters import as_list
from greygrove.datasets.cards import COIMBRA
from greygrove.studies import Method, Study, grid, load_experiment

design = load_experiment("greybox_method", threshold=threshold, seed=seed)
ratios = sorted(as_list(ratios, like=0.1))
cells = grid(repeat=range(n_repeats), data=["Coimbra", "Wisconsin"], ratio=ratios, fold=range(10))
fewest_labels = [cell for cell in cells if cell["ratio"] == ratios[0]]
methods = {
    "paper": design.paper,
    "controls": design.controls,
    "taught outline": Method(design.taught_outline, cells=fewest_labels),
}
study = Study(
    "medicine",
    design.one_fold,
    cells,
    methods=methods,
    downloads=[COIMBRA],
    unsteady=design.UNSTEADY,
)

# %% tags=["show-input"]
results = results_of(study, live=study.compute(repeat=0, data="Wisconsin", ratio=ratios[0], fold=0))
rows = results.query("method != 'taught outline'")
outlines = results.query(OUTLINE)

# %% [markdown]
# ## Did the grey box help?
#
# Perhaps a little. In both panels of [the figure](#fig-medicine), the intervals against the white box include zero. Those against
# the black box and the regression lie wholly to its left.

# %% tags=["show-input"]
without_smo = rows[rows.black != "SMO"]
leads = {
    "white box": contrasts_by(rows, "data", GREY, WHITE),
    "white box, no SMO": contrasts_by(without_smo, "data", GREY, WHITE),
    "black box": contrasts_by(rows, "data", GREY, BLACK),
    "black box, no SMO": contrasts_by(without_smo, "data", GREY, BLACK),
    "logistic regression": contrasts_by(rows, "data", GREY, LOGISTIC),
}
over_white, over_black = leads["white box"], leads["black box"]

# %%
design.plot_leads("fig-medicine", leads)

# %%
errors = 100 - 100 * rows[rows.data == "Wisconsin"].groupby("model").accuracy.mean()
taught = errors[rows.query(GREY).model.unique()].mean()
page.say(f"""
The gain is {Difference(*over_white.loc["Coimbra"])} points on Coimbra and {Difference(*over_white.loc["Wisconsin"])} on Wisconsin.
Of a hundred Wisconsin tumours, the grey boxes
misjudge {taught:.1f}, and the regression {errors["logistic alone"]:.1f}.
""")
best = rows.groupby(["data", "model"]).accuracy.mean().groupby("data").max()
ledger.supports(
    "It can from images of cells, and only poorly from blood values",
    ledger.above(1 - taught / 100, 0.9),
    ledger.below(best["Coimbra"], 0.8),
)
ledger.supports(
    "the mean gain could be chance",
    ledger.at_most([over_white.low, leads["white box, no SMO"].low], 0),
)
ledger.supports(
    "the black box and the regression lie wholly to its left",
    ledger.below([over_black.high, leads["black box, no SMO"].high], 0),
    ledger.below(leads["logistic regression"].high, 0),
)

# %% [markdown]
# ## The paper's claims

# %%
claims = load_experiment("greybox_claims")
claims.show_chapter_verdicts(rows)
ledger.supports(
    "The grey box beats its white box in most cases",
    claims.most(*(claims.wins(part) for _, part in rows.groupby("data"))),
)

# %% [markdown]
# ## A model for the pathologist
#
# Malignancy shows a little in many measurements at once, which suits a sum better than a tree. This is [our taught outline](taught_outline.py) for Wisconsin, on the
# first fold at the smallest ratio. [Add up the lines](greybox_method.py#reading-an-outline): a total above zero means malignant.
# So the larger and the more dented the nuclei, the higher the risk.

# %% tags=["show-input"]
first = outlines.query("data == 'Wisconsin' and repeat == 0 and fold == 0")
outline = gg.from_json(first["outline"].item())
outline

# %% [markdown]
# The table has the outline's scores in per cent, and its lead over other models. It beats the paper's grey boxes on both data sets. On Wisconsin it
# is within a point of the regression, which needs all 30 columns.

# %%
both = results[results.ratio == ratios[0]]
page.table(design.outline_leads(both))
totals = pd.Series(outline.decision_function(data.X), data.X.index)
ledger.supports(
    "the larger and the more dented the nuclei, the higher the risk",
    ledger.above(
        [data.X[name].corr(totals) for name in ("worst radius", "worst concave points")], 0.5
    ),
)
over_grey = contrasts_by(both, "data", OUTLINE, GREY)
over_logistic = contrasts_by(both, "data", OUTLINE, LOGISTIC)
ledger.supports("It beats the paper's grey boxes on both data sets", ledger.above(over_grey.low, 0))
ledger.supports(
    "within a point of the regression", ledger.within(over_logistic["mean"]["Wisconsin"], 1)
)

# %% [markdown]
# ## Limits
#
# Accuracy counts a missed cancer and a false alarm alike, and no clinic would. Each data set is from one centre, and has far more
# cancers than screening finds. None of these models is fit for use on patients.
#
# ## For a checker
#
# The table has every model's [mean scores](greybox_method.py#the-study), and the folded figures show them by ratio.

# %%
design.show_mean_scores(rows)

# %% tags=["hide-output"]
design.plot_by_ratio(rows, "Coimbra", "white")

# %% tags=["hide-output"]
design.plot_by_ratio(rows, "Coimbra", "black")

# %% tags=["hide-output"]
design.plot_by_ratio(rows, "Wisconsin", "white")

# %% tags=["hide-output"]
design.plot_by_ratio(rows, "Wisconsin", "black")
