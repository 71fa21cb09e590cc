# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Try the trade-off
#
# How many lines would you read, and what do you get for them? Here you can try three ways to explain the Boston forest.
# **At eight lines the outline carries the most, and the published grove the least.**
#
# Choose a method and a size, with the mouse or the arrow keys. Then pick a *tract*, a neighbourhood that neither the forest nor
# the lists have seen, and follow its house value down the table, in thousands of dollars. The first chart shows
# [upsilon](../book/references.md#term-upsilon), the share of the forest that a list carries. In the second, a perfect list would put every
# tract on the diagonal, and yours is ringed.

# %% tags=["parameters"]
seed = 0
sizes = [1, 2, 3, 4, 5, 6, 8, 10, 12, 16, 24, 32]
start = 8

# %%
from sklearn.ensemble import RandomForestRegressor

import greygrove as gg
from greygrove.compendium import ledger, page
from greygrove.compendium.parameters import as_list
from greygrove.studies import boston_split

split = boston_split()
forest = RandomForestRegressor(500, max_features="sqrt", min_samples_split=4, random_state=seed)
forest.fit(split.X, split.y)
output = forest.predict(split.X_test)
sizes = sorted({*as_list(sizes, like=1), start})
options = {"X_test": split.X_test, "sizes": sizes, "random_state": seed}
found = {
    "published grove": gg.explain(forest, split.X, method="boosting", **options),
    "refined grove": gg.explain(forest, split.X, **options),
    "outline": gg.outline(forest, split.X, **options),
}

# %%
import json
from html import escape

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from greygrove.fitted.printing import labels
from greygrove.plots.theme import INK, colour_of, rules_axis

order = np.argsort(output, kind="stable")
tracts = split.X_test.iloc[order]


def grove_lines(grove: gg.GroveRegressor) -> list[dict]:
    adds = grove.contributions(tracts).to_numpy().T.round(3)
    return [
        {
            "text": rule.rule,
            "weight": f"{rule.weight_true:+.2f}, else {rule.weight_false:+.2f}",
            "feature": rule.feature,
            "adds": adds[rule.Index].tolist(),
        }
        for rule in grove.rules_.itertuples()
    ]


def is_true(step: pd.Series) -> np.ndarray:
    values = tracts[step["feature"]]
    if step["operator"] == ">=":
        return (values >= step["cut"]).to_numpy()
    if step["operator"] == "<":
        return (values < step["cut"]).to_numpy()
    return values.isin(step["levels"]).to_numpy()


def outline_lines(outline: gg.OutlineRegressor) -> list[dict]:
    """A line adds None for a tract that does not reach it."""
    table, adds = outline.rules_, outline.contributions(tracts).to_numpy().T.round(3)
    lines, reached = [], []
    for line, text in zip(table.itertuples(), labels(outline.form_), strict=True):
        weight = f"{line.weight:+}".removesuffix(".0")
        if line.parent:
            parent = line.parent - 1
            on_branch = is_true(table.iloc[parent]) == (line.branch == "if so")
            reached.append(reached[parent] & on_branch)
        else:
            reached.append(np.ones(len(tracts), bool))
        lines.append(
            {
                "text": text,
                "weight": f"0 to {weight}" if line.operator == "slope" else weight,
                "feature": line.feature,
                "adds": np.where(reached[-1], adds[line.Index], None).tolist(),
            }
        )
    return lines


def one_list(method: str, size: int) -> dict:
    copy = found[method].grove(size)
    return {
        "start": round(float(copy.intercept_), 3),
        "lines": outline_lines(copy) if method == "outline" else grove_lines(copy),
        "fit": copy.predict(tracts).round(2).tolist(),
        "upsilon": round(gg.upsilon(output[order], copy.predict(tracts)), 3),
    }


# book/_static/slider.js draws the form from these data.
data = {
    "sizes": sizes,
    "model": output[order].round(2).tolist(),
    "values": tracts.astype(str).to_dict("list"),
    "methods": [
        {
            "name": method,
            "colour": colour_of(method).replace(INK, "currentColor"),  # for a dark page
            "lists": [one_list(method, size) for size in sizes],
        }
        for method in found
    ],
}
choices = "".join(
    f'<label><input type="radio" name="method" value="{place}" checked> {method}</label>'
    for place, method in enumerate(found)
)  # of several that are checked, the last one counts
embedded = escape(json.dumps(data, separators=(",", ":")))
page.html(f"""<form class="grove-slider" data-lists="{embedded}">
<noscript>The slider needs JavaScript. The figure below shows one of its states.</noscript>
<fieldset><legend>Method</legend>{choices}</fieldset>
<label>Size <span aria-hidden="true"></span>
<input type="range" name="size" max="{len(sizes) - 1}" value="{sizes.index(start)}"></label>
<label>Tract to follow <span aria-hidden="true"></span>
<input type="range" name="tract" max="{len(tracts) - 1}" value="{len(tracts) * 3 // 4}"></label>
<p role="status"></p><div class="charts"></div><div class="rules"></div></form>""")

# %% [markdown]
# A rule of a grove adds its first weight if it is true, and else its second. In an outline, a line such as
# `rm from 6 to 9` is a slope: it adds nothing up to 6, its whole weight from 9 on, and a share in between. An indented line is
# skipped unless the step above it sends the tract there. `rm` is rooms per home, `lstat` the per cent of poorer
# residents, and [the glossary](../book/references.md#term-boston) has the other columns.
#
# [The figure](#fig-slider) holds one state still, for print. On the right, see how a grove gives many tracts the same value,
# in flat rows of dots, where the outline's slopes follow the diagonal.

# %%
_, (curve, fit) = plt.subplots(1, 2, figsize=(6.8, 3.3))
for name, explanation in found.items():
    table, style = explanation.tradeoff, {"color": colour_of(name), "label": name}
    curve.plot(table["rules"], table["upsilon_test"], marker=".", **style)
    fit.scatter(output, explanation.grove(start).predict(split.X_test), s=8, **style)
rules_axis(curve, "rules or lines")
curve.set_ylabel("held-out upsilon")
curve.legend()
fit.axline((output.mean(),) * 2, slope=1, color=colour_of("control"))
fit.set(xlabel="the forest's prediction", ylabel=f"the list's, at size {start}")
page.figure(
    "fig-slider",
    f"The trade-off, and the fit to the held-out tracts at size {start}.",
    alt="Rising curves of upsilon, and a scatter of the lists' predictions along a diagonal.",
)

# %% [markdown]
# ## Limits
#
# - This is one forest, and about a hundred held-out tracts, so a curve may dip by chance. [The comparison](rivals.py) has many.
# - A line of an outline can hold more numbers than a rule does. Judge for yourself whether it is harder to read.
# - Only the published grove keeps its rules as it grows. In the others, a line may come and go as you move the slider.

# %%
published, refined, outline = (
    one.tradeoff.set_index("size")["upsilon_test"].get(8, float("nan")) for one in found.values()
)
ledger.supports(
    "At eight lines the outline carries the most, and the published grove the least",
    ledger.above([outline, refined], [refined, published]),
)
