# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown]
# # The trade-off

# %% tags=["parameters"]
seed = 0
n_trees = 500
sizes = [4, 8, 16, 32, 64, 128]
shown_size = 8
data = ""  # a file of your own, and its column to predict
target = ""
target_class = ""  # which class, if there are more than two
reading = {}  # such as {"drop": ["id"]}

# %%
import math

import matplotlib.pyplot as plt
import pandas as pd

from greygrove.compendium import ledger, page
from greygrove.compendium.own import own_table
from greygrove.compendium.parameters import as_list
from greygrove.studies.published import published, talk_predictions

sizes = sorted({*as_list(sizes, like=1), shown_size})
own = own_table(data, target, reading, target_class)

# %% tags=["prose"] jupyter={"source_hidden": true}
if not own:
    page.say("""
    How many rules does it take to explain the Boston forest? **Eight rules explain about four fifths of its variance.** After
    that the gains come slowly: ten times as many rules still leave a part unexplained. The
    talk's own table of rules reproduces to its last digit.
    """)

# %% tags=["prose"] jupyter={"source_hidden": true}
if own:
    page.say("""
    How many rules does it take to explain a forest that is trained on your table? The talk holds that the number of
    boosting steps trades an explanation's length against its fidelity. This run fits one forest and two
    groves, which takes a minute or two.
    """)

# %% [markdown]
# ## Rules against faithfulness
#
# We grow one [published grove](usual_tools.py#how-a-grove-grows), stop it at several lengths, and score each by
# [upsilon](../book/references.md#term-upsilon) (fidelity, as R²).

# %% tags=["show-input"]
if not own:
    from sklearn.ensemble import RandomForestRegressor

    import greygrove as gg
    from greygrove.studies import boston_split

    split = boston_split()
    forest = RandomForestRegressor(
        n_trees, max_features="sqrt", min_samples_split=4, random_state=seed
    )
    forest.fit(split.X, split.y)
    found = gg.explain(forest, split.X, X_test=split.X_test, method="boosting", sizes=sizes)
    table, grove = found.tradeoff.set_index("size"), found.grove(shown_size)

# %% tags=["show-input"]
if own:
    from sklearn.ensemble import RandomForestRegressor
    from sklearn.pipeline import make_pipeline

    import greygrove as gg
    from greygrove.studies import ToNumbers

    split = own.split(seed)
    trees = RandomForestRegressor(
        n_trees, max_features="sqrt", min_samples_split=4, random_state=seed
    )
    forest = make_pipeline(ToNumbers(), trees).fit(split.X, split.y)
    found = gg.explain(forest, split.X, X_test=split.X_test, method="boosting", sizes=sizes)
    table, grove = found.tradeoff.set_index("size"), found.grove(shown_size)
    page.say(f"""
    The forest's own R² on the held-out rows is {forest.score(split.X_test, split.y_test):z.2f}. The rules
    explain the forest, so they say no more about your target than it does.
    """)

# %% [markdown]
# In [the figure](#fig-tradeoff), go by the held-out rows, since rules can overfit a model's output. The talk reports only the training rows.

# %%
found.plot(ax=plt.subplots(figsize=(4.8, 3.3))[1])
page.figure(
    "fig-tradeoff",
    """Rules against upsilon. The band is a 95% bootstrap interval over the held-out rows. The
    dotted line estimates what any sum of one-feature effects could reach.""",
    alt="Upsilon against the number of rules, on the training rows and on held-out ones.",
)

# %%
short = table.upsilon_test[shown_size]
short = f"{short:z.2f}" if own else page.number("Boston upsilon", short, "z.2f")
page.say(f"""
On held-out rows, upsilon is {short} with {table.rules[shown_size]} rules, and {table.upsilon_test.iloc[-1]:z.2f} with {table.rules.iloc[-1]}.
""")
names = {"size": "steps", "cor": "correlation", "upsilon_test": "held-out upsilon"}
page.folded("The figure's numbers", found.tradeoff.drop(columns="conditions").rename(columns=names))

# %% jupyter={"source_hidden": true}
if not own:
    ledger.supports(
        "Eight rules explain about four fifths of its variance",
        ledger.within(table.upsilon_test.get(8, float("nan")), 0.04, of=0.8),
    )
    ledger.supports(
        "ten times as many rules still leave a part unexplained",
        ledger.at_least(table.rules.iloc[-1], 80),
        ledger.below(table.upsilon_test.iloc[-1], 0.97),
    )

# %%
ledger.claim(
    "talk",
    "The number of steps controls an explanation's size, and more steps explain more",
    published="a rising curve",
    ours=f"upsilon {table.upsilon.iloc[0]:.3f} with {table.rules.iloc[0]} rules, {table.upsilon.iloc[-1]:.3f} with {table.rules.iloc[-1]}",
    test="never more rules than steps, and training upsilon never falls",
    checks=ledger.every(ledger.at_most(table.rules, table.index))
    + ledger.every(ledger.at_least(table.upsilon.diff()[1:], 0)),
)

# %% tags=["prose"] jupyter={"source_hidden": true}
if own:
    page.say("""
    The talk also says that boosting finds the rules that maximise upsilon. Any better list of the same length refutes that, so
    we look for one with our *refined grove*, which refits the weights and swaps rules.
    """)

# %% tags=["show-input"]
if own:
    length = max(1, grove.n_rules_)
    refined = gg.explain(forest, split.X, sizes=[length], n_synthetic=0).tradeoff.upsilon.item()
    is_beaten = refined > table.upsilon[shown_size] + 1e-6
    ledger.claim(
        "talk",
        "No other rules reach a higher upsilon than boosting's",
        published="“rules that maximize explainability”",
        ours=f"with {length} rules, {table.upsilon[shown_size]:.3f} on the training rows, and {refined:.3f} when refined",
        test="a better list refutes it, and finding none proves nothing",
        checks=[False if is_beaten else ledger.INCONCLUSIVE],
        central=True,
    )

# %% [markdown]
# ## The rules for our forest
#
# To predict with the short grove, start at the *intercept*, and add one weight from each rule: the first if it
# is true of the row, and the second if it is false. `undecided` is the weight for
# a missing value, and `support` the share of rows for which the rule is true.

# %% tags=["prose"] jupyter={"source_hidden": true}
if not own:
    page.say("""
    Weights are in thousands of dollars, and [the glossary](../book/references.md#term-boston) explains the columns. Rooms raise the value, and poverty lowers it.
    """)

# %%
grove

# %% [markdown]
# The rules on one feature add up to a staircase. [The figure](#fig-steps) draws these on one scale.

# %%
used = grove.rules_["feature"].unique()
n_rows = max(1, math.ceil(len(used) / 2))
_, panels = plt.subplots(n_rows, 2, figsize=(4.8, 1.6 * n_rows), sharey=True)
for ax, name in zip(panels.flat, used, strict=False):
    gg.plots.plot_steps(grove, name, X=split.X, ax=ax).get_legend().remove()
    ax.yaxis.label.set_visible(ax.get_subplotspec().is_first_col())
for ax in panels.flat[len(used) :]:
    ax.remove()
page.figure(
    "fig-steps",
    "What each feature adds over its range. The dotted line is what a missing value would add.",
    alt="One small step function for each feature that the grove uses.",
)

# %% jupyter={"source_hidden": true}
if not own:
    # Each rule asks whether its feature is below a cut.
    rises = grove.rules_.eval("weight_false - weight_true").groupby(grove.rules_["feature"]).sum()
    ledger.supports(
        "Rooms raise the value, and poverty lowers it",
        [set(rises.abs().nlargest(2).index) == {"rm", "lstat"}],
        ledger.above(rises.get("rm", 0), 0),
        ledger.below(rises.get("lstat", 0), 0),
    )

# %% [markdown]
# [The next figure](#fig-one-row) works one row through. Each bar is one rule's weight, and starts where the last one ended.

# %%
row = split.X_test.iloc[[0]]
decimals = max(0, 2 - math.floor(math.log10(abs(split.y).max())))
gg.plots.plot_contributions(grove, row).figure.set_figwidth(5)
page.figure(
    "fig-one-row",
    f"The first held-out row, for which the forest predicts {forest.predict(row)[0]:,.{decimals}f}.",
    alt="A waterfall of rule weights from the intercept to the grove's prediction.",
)

# %% tags=["prose"] jupyter={"source_hidden": true}
if not own:
    page.say("""
    ## The talk's own table

    The talk explains a forest from R, which differs from ours tree by tree. But a grove needs only a model's
    predictions, and we have recorded that forest's. Each rule below asks whether its feature is below the cut, and the talk's numbers are in brackets.
    """)

# %% tags=["show-input"]
if not own:
    talk = published("talk_grove")
    in_r = talk_predictions().groupby("set")["ranger"]
    exact = gg.explain(
        in_r.get_group("train"),
        split.X,
        X_test=split.X_test,
        output_test=in_r.get_group("test"),
        method="boosting",
        sizes=[len(talk) - 1],
    )
    theirs = exact.grove(len(talk) - 1)
    rules = theirs.rules_.sort_values(["feature", "cut"])[talk.columns].reset_index(drop=True)
    printed = talk[1:].reset_index(drop=True)
    numbers = ["cut", "weight_true", "weight_false"]
    gaps = [
        *(rules[numbers] - printed[numbers]).abs().to_numpy().flat,
        abs(theirs.intercept_ - talk.weight_true[0]),
    ]

# %% jupyter={"source_hidden": true}
if not own:
    start = {"feature": "(intercept)", "weight_true": theirs.intercept_}
    mine = pd.concat([pd.DataFrame([start]), rules], ignore_index=True)
    beside = mine[["feature"]].assign(
        **{
            name.replace("weight_", "if "): [
                f"{a:.4f} ({b:.3f})" if pd.notna(a) else ""
                for a, b in zip(mine[name], talk[name], strict=True)
            ]
            for name in numbers
        }
    )
    page.table(beside, "tab-talk-rules")

# %% jupyter={"source_hidden": true}
if not own:
    is_close = (rules[numbers] - printed[numbers]).abs().le(0.001).all(axis=1)
    n_matched = (is_close & (rules["feature"] == printed["feature"])).sum()
    page.say(f"""
    We match {page.number("rules matched", f"{n_matched} of {len(printed)}")} rules, and no number is further off than
    {page.number("largest gap", max(gaps), ".4f")}.
    """)

# %% jupyter={"source_hidden": true}
if not own:
    ledger.claim(
        "talk",
        "The table of rules for the Boston forest",
        published=f"an intercept and {len(printed)} rules",
        ours=f"{len(gaps)} numbers, each within {max(gaps):.4f}",
        test="the same features, and every number within one unit of its last printed digit",
        checks=[rules["feature"].equals(printed["feature"]), *ledger.at_most(gaps, 0.001)],
        central=True,
    )
    ledger.supports("reproduces to its last digit", ledger.at_most(gaps, 0.001))

# %% jupyter={"source_hidden": true}
if not own:
    gap = rules.groupby("feature")["cut"].diff()
    twins = rules.loc[[gap.idxmin() - 1, gap.idxmin()]]
    page.say(f"""
    Two cuts of `{twins.feature.iloc[0]}` are only {gap.min():.3f} apart.
    """)
    ledger.supports("Their weights have opposite signs", ledger.below(twins.weight_true.prod(), 0))

# %% tags=["prose"] jupyter={"source_hidden": true}
if not own:
    page.say("""
    Their weights have opposite signs. Boosting never revisits a weight, so it spends a later rule on correcting an earlier one.
    [Our refined grove](better_groves.py) starts there.

    ## Deviations

    Our table of rules is the model itself. That of the authors' package, xgrove, rounds the weights and omits those for missing values, so it can differ from its model.

    ## Limits

    This is one forest on one small data set, in which two features dominate. [The simulation](simulation.py) has many more.
    And upsilon is an average: for a single tract, the grove can be several thousand dollars away from the forest.
    """)

# %% jupyter={"source_hidden": true}
if not own:
    ledger.supports(
        "can be several thousand dollars away",
        ledger.above(abs(grove.predict(split.X_test) - forest.predict(split.X_test)).max(), 3),
    )

# %% tags=["prose"] jupyter={"source_hidden": true}
if own:
    miss = abs(grove.predict(split.X_test) - forest.predict(split.X_test)).max()
    page.say(f"""
    ## Limits

    - This is one forest on one split of your table. Another `seed` shows how much of it is luck.
    - Upsilon is an average. For a single held-out row, the short grove is up to {miss:,.{decimals}f} away from the forest.
    """)
