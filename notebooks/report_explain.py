# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Report: a model in rules

# %% tags=["parameters"]
file = ""  # empty: a sample, four features of the Boston housing data
prediction = None
target = None
target_class = None
sizes = None  # such as [4, 8, 16]
size = None
method = None  # "outline", "refined" or "boosting"
max_conditions = 1
monotone = {}  # such as {"rm": 1}
seed = 0
reading = {}  # such as {"drop": ["id"], "encoding": "cp1252"}

# %%
import math
import tempfile
import warnings
from pathlib import Path

import matplotlib.pyplot as plt

import greygrove as gg
from greygrove.compendium import page
from greygrove.compendium.parameters import as_list
from greygrove.files import explain_file
from greygrove.fitted.by_hand import instructions
from greygrove.fitted.form import Form

path = Path(file)
if not file:
    folder = tempfile.TemporaryDirectory()
    path = Path(folder.name, "boston-sample.csv")
    data = gg.datasets.load_boston()
    if prediction is None and target is None:
        target = "cmedv"
    data.X[["rm", "lstat", "crim", "dis"]].join(data.y).to_csv(path, index=False)
with warnings.catch_warnings(record=True) as notes:
    result = explain_file(
        path,
        prediction=prediction,
        target=target,
        target_class=target_class,
        sizes=None if sizes is None else as_list(sizes, like=1),
        size=size,
        method=method,
        max_conditions=max_conditions,
        monotone=monotone,
        seed=seed,
        reading=reading,
    )
found, grove = result.explanation, result.grove
page.plain(f"From {path.name}.", result.description, *dict.fromkeys(str(n.message) for n in notes))
if not file:
    page.plain(
        "cmedv is a tract's median home value in thousands of dollars, rm its rooms per home, lstat its",
        "per cent of poorer residents, crim its crime rate, and dis its distance from work.",
    )
page.download(result.report(), "report.html", "Download the page that --report writes.")

# %% [markdown]
# ## How much do the rules carry?
#
# Upsilon is the share of the model's variation that the rules reproduce: 1 is a perfect copy, and 0
# is no better than the mean. It measures faithfulness to the model, and not truth or cause.

# %%
page.table(found.tradeoff)
page.plain(*found.findings())

# %%
found.plot()
page.figure(
    "fig-report-tradeoff",
    "Rules against upsilon, with a 95% interval for the held-out rows.",
    alt="Curves of upsilon against the number of rules.",
)

# %% [markdown]
# ## The rules

# %%
why = "as asked" if size else "the fitted size nearest to 8"
page.plain(f"This is size {grove.size}, {why}.", *instructions(Form.of(grove)))
grove

# %%
page.plain(*found.omissions(grove.size))

# %%
is_outline = isinstance(grove, gg.OutlineRegressor)
(gg.plots.plot_outline if is_outline else gg.plots.plot_weights)(grove)
page.figure(
    "fig-report-weights",
    "Each rule's weights.",
    alt="The size of each weight, drawn beside its rule.",
)

# %%
single = [] if is_outline else grove.rules_.query("conditions == 1")["feature"]
single = list(dict.fromkeys(single))[:6]
if single:
    height = math.ceil(len(single) / 2)
    _, panels = plt.subplots(height, 2, figsize=(7, 2.4 * height), sharey=True)
    for ax, name in zip(panels.flat, single, strict=False):
        gg.plots.plot_steps(grove, name, X=result.X, ax=ax).get_legend().remove()
    for ax in panels.flat[len(single) :]:
        ax.remove()
    page.figure(
        "fig-report-steps",
        "What the rules on one feature add. The dotted line is for a missing value.",
        alt="A step function for each of the leading features.",
    )
