# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Finance
#
# Can a bank learn a model that it can explain from the outcomes of a few customers? For credit decisions, the grey box beats its white
# box and comes close to its black box, though the paper's claim that it beats the black box too is inconclusive. For sales calls it beats its white box as well, but is
# less accurate than saying that nobody will buy.
#
# ## Who decides what
#
# *Australian* holds applications for a credit card, each accepted or refused. A lender may have to give a refused applicant the reasons.
# The columns were anonymised.
#
# *Bank* holds a Portuguese bank's sales calls, and whether the client opened a deposit
# ([Moro et al., 2014](https://doi.org/10.24432/C5K306)). Its manager must choose whom to call next, and each label costs a call.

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
from greygrove.studies.contrasts import Difference, contrast, contrasts_by

# %% [markdown]
# ## One trial
#
# We hide the decisions on half of the training rows. A random tree (RT) then learns twice: from its own confident guesses, as a white box, and from those of a
# neural network (MLP), as the grey box MLP-RT. [The study](greybox_method.py#the-study) repeats this for every model, fold and ratio.

# %% tags=["show-input"]
import greygrove as gg
from greygrove.studies import labelled_fold

data = gg.datasets.load_australian()
split = labelled_fold(data.X, data.y, ratio=0.5, fold=2, seed=seed)
teacher = gg.PaperLearner("MLP", random_state=split.seed)
student = gg.PaperLearner("RT", random_state=split.seed)

white = gg.GreyBoxClassifier(student, student, threshold=threshold).fit(split.X, split.labels)
grey = gg.GreyBoxClassifier(teacher, student, threshold=threshold).fit(split.X, split.labels)
for name, model in {"RT": white, "MLP": grey.black_box_, "MLP-RT": grey}.items():
    print(f"{name}: accuracy {model.score(split.X_test, split.y_test):.3f}")

# %% tags=["experiment", "greybox"]
from greygrove.compendium.parameters import as_list
from greygrove.datasets.cards import BANK
from greygrove.studies import Method, Study, grid, load_experiment

design = load_experiment("greybox_method", threshold=threshold, seed=seed)
ratios = sorted(as_list(ratios, like=0.1))
cells = grid(repeat=range(n_repeats), data=["Australian", "Bank"], ratio=ratios, fold=range(10))
fewest_labels = [cell for cell in cells if cell["ratio"] == ratios[0]]
methods = {
    "paper": design.paper,
    "controls": design.controls,
    "taught outline": Method(design.taught_outline, cells=fewest_labels),
}
study = Study(
    "finance", design.one_fold, cells, methods=methods, downloads=[BANK], unsteady=design.UNSTEADY
)

# %% tags=["show-input"]
results = results_of(
    study, live=study.compute(repeat=0, data="Australian", ratio=ratios[0], fold=0)
)
rows = results.query("method != 'taught outline'")

# %% [markdown]
# ## Did the grey box help?
#
# In accuracy, yes. In both panels of [the figure](#fig-finance), the first two intervals lie wholly to the right of zero, so the gain does not depend on the support vector machine, SMO.
# On Australian the grey boxes may be as good as their teachers. On Bank they are clearly not.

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
design.plot_leads("fig-finance", leads)

# %%
bank = rows[rows.data == "Bank"]
taught = bank.query(GREY).accuracy.mean()
nobody = bank.query("model == 'majority alone'").accuracy.mean()
balanced = contrast(bank, GREY, WHITE, "balanced_accuracy")
page.say(f"""
The gain is {Difference(*over_white.loc["Australian"])} points on Australian and {Difference(*over_white.loc["Bank"])} on Bank.
But on Bank, accuracy misleads: a model that always says no
is right {nobody:.1%} of the time, and the grey boxes only {taught:.1%}. In balanced accuracy, which weighs both classes alike,
the gain is {balanced}.
""")
ledger.supports(
    "the first two intervals lie wholly to the right of zero",
    ledger.above([over_white.low, leads["white box, no SMO"].low], 0),
)
ledger.supports(
    "may be as good as their teachers. On Bank they are clearly not",
    ledger.above(over_black.high["Australian"], 0),
    ledger.below(over_black.high["Bank"], 0),
)
ledger.supports("less accurate than saying that nobody will buy", ledger.below(taught, nobody))

# %% [markdown]
# ## The paper's claims

# %%
claims = load_experiment("greybox_claims")
claims.show_chapter_verdicts(rows)
ledger.supports(
    "that it beats the black box too is inconclusive",
    [
        claims.verdict_on(rows[rows.data == "Australian"], text) == verdict
        for text, verdict in {
            "A grey box is nearly as accurate as its black box": ledger.REPRODUCED,
            "The grey box is better than the black box on Australian": ledger.INCONCLUSIVE,
        }.items()
    ],
)

# %% [markdown]
# ## A column that gives the answer away
#
# The paper's features include `duration`, the length of the call. It is known only when the call is over, so it cannot help to choose whom to call.
# We run the study again without it, with one repeat and every other ratio.

# %% tags=["experiment", "greybox"]
cells = grid(repeat=[0], data=["Bank without duration"], ratio=ratios[::2], fold=range(10))
fewest_labels = [cell for cell in cells if cell["ratio"] == ratios[0]]
without_leak = Study(
    "finance_without_leak",
    design.one_fold,
    cells,
    methods=methods | {"taught outline": Method(design.taught_outline, cells=fewest_labels)},
    downloads=[BANK],
    unsteady=design.UNSTEADY,
)

# %%
no_leak = results_of(without_leak)
same_folds = bank[(bank.repeat == 0) & bank.ratio.isin(no_leak.ratio)]
leaky = same_folds.query(BLACK)[["accuracy", "auc"]].mean()
fair = no_leak.query(BLACK)[["accuracy", "auc"]].mean()
page.say(f"""
The manager needs a ranking of the clients, which the AUC measures. Dropping the column takes the black boxes' mean AUC from
{leaky.auc:.1%} to {fair.auc:.1%}, where guessing gives 50%. Their accuracy goes from {leaky.accuracy:.1%} to
{fair.accuracy:.1%}, which shows how little accuracy says here.
""")

# %% [markdown]
# ## A list of whom to call
#
# The paper's trees have over a hundred splits on Bank. This is [our taught outline](taught_outline.py) without `duration`, on the first fold at the smallest ratio.
# [Add up the lines](greybox_method.py#reading-an-outline) that apply to a client, and call those with the highest totals first. An indented line counts only if the
# conditions above it hold. `nr.employed` is the number of people in work, in thousands, and `pdays` the days since an earlier campaign reached the client, or 999 if none did.
# `previous` counts earlier calls, and `default` and `housing` are about the client's loans.

# %% tags=["show-input"]
outline = gg.from_json(no_leak.query(f"{OUTLINE} and fold == 0")["outline"].item())
outline

# %% [markdown]
# The table has the outline's scores in per cent, and its lead over other models. On each data set it ranks better than the paper's grey boxes, and
# about as well as a regression on all columns.

# %%
both = pd.concat([results, no_leak]).query("ratio == @ratios[0]")
page.table(design.outline_leads(both))
over_grey = contrasts_by(both, "data", OUTLINE, GREY, "auc")
over_logistic = contrasts_by(both, "data", OUTLINE, LOGISTIC, "auc")
ledger.supports("it ranks better than the paper's grey boxes", ledger.above(over_grey.low, 0))
ledger.supports(
    "over a hundred splits on Bank",
    ledger.above(bank.query(f"{GREY} and white == 'RT'")["size"].mean(), 100),
)
ledger.supports("about as well as a regression", ledger.within(over_logistic["mean"], 2))

# %% [markdown]
# ## Limits
#
# Australian's labels are a lender's past decisions, so a model of them copies that lender, with any bias.
# Bank's folds mix calls from all dates. A real campaign has to predict a period that it has not seen, which is harder.
#
# ## For a checker
#
# The table has every model's [mean scores](greybox_method.py#the-study), and the folded figures show them by ratio.

# %%
design.show_mean_scores(rows)

# %% tags=["hide-output"]
design.plot_by_ratio(rows, "Australian", "white")

# %% tags=["hide-output"]
design.plot_by_ratio(rows, "Australian", "black")

# %% tags=["hide-output"]
design.plot_by_ratio(rows, "Bank", "white")

# %% tags=["hide-output"]
design.plot_by_ratio(rows, "Bank", "black")
