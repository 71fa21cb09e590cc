# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Report: a scorecard from partly labelled rows

# %% tags=["parameters"]
file = ""  # empty: a sample, people from a census with most incomes blanked
target = "diagnosis"  # the column of classes in your file
target_class = None
unlabeled = "auto"
size = None  # 8 rules
max_conditions = 1
method = None  # "refined" or "outline"
monotone = {}  # such as {"age": 1}
seed = 0
reading = {}  # such as {"drop": ["id"], "encoding": "cp1252"}

# %%
import tempfile
import warnings
from pathlib import Path

import greygrove as gg
from greygrove.compendium import page
from greygrove.files import greybox_file

path = Path(file)
if not file:
    folder = tempfile.TemporaryDirectory()
    path, target = Path(folder.name, "people.csv"), "income"
    census = gg.datasets.load_task("adult")
    people = census.X[["age", "marital-status", "occupation", "capital-gain", "hours-per-week"]]
    known = census.y.sample(frac=0.2, random_state=seed)
    people[:2500].assign(income=known).to_csv(path, index=False)
with warnings.catch_warnings(record=True) as notes:
    result = greybox_file(
        path,
        target=target,
        target_class=target_class,
        unlabeled=unlabeled,
        size=size,
        max_conditions=max_conditions,
        method=method,
        monotone=monotone,
        seed=seed,
        reading=reading,
    )
card = result.scorecard
page.plain(f"From {path.name}.", *dict.fromkeys(str(n.message) for n in notes), result.description)
page.plain(result.validation.headline)
page.table(result.scores)
page.download(result.report(), "report.html", "Download the page that --report writes.")

# %% [markdown]
# The black box is a model too large to read, and the grey box is the short list that it has taught.
# The white box is the same kind of list, fitted to the labelled rows alone: if it scores as well,
# teaching did not help. With few labels, small differences are noise. The constant knows only how
# common each class is.
#
# ## The rules

# %%
page.plain(result.how_to_read)
card

# %%
is_drawn_as_list = isinstance(card, gg.OutlineClassifier) and len(card.classes_) == 2
(gg.plots.plot_outline if is_drawn_as_list else gg.plots.plot_weights)(card)
page.figure("fig-report-card", "What each rule adds, in log-odds.", alt="The weight of each rule.")

# %% [markdown]
# ## The unlabelled rows

# %%
predicted = result.predictions.iloc[:, -len(card.classes_) - 1]
page.table(predicted.value_counts().rename_axis("predicted class").to_frame("rows"))
