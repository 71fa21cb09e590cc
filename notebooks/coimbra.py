# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Two people from Coimbra
#
# Would a second tree explain a person as the first did? The paper's case study follows two people through one SMO-RT
# tree for [the Coimbra data](medicine.py), and reads its first split, or *root*, as the most important feature: age.
# That reading does not survive a rerun. **Age is seldom the root, and no feature is the root of even half the trees.**

# %% tags=["parameters"]
ratio = 0.5
n_repeats = 200
seed = 0

# %%
import seaborn as sns

from greygrove.compendium import ledger, page
from greygrove.compendium.results import if_possible, results_of
from greygrove.plots import colour_of

# %% [markdown]
# ## The experiment
#
# We leave the two people out of training. Each repeat hides other labels, fits the grey box, and writes down its tree node by node.

# %% tags=["experiment"]
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

import greygrove as gg
from greygrove.datasets.cards import COIMBRA
from greygrove.studies import Study, grid, hide_labels
from greygrove.studies.published import published

TWO_PEOPLE = [63, 20]  # their rows in the data


class Trial(NamedTuple):
    X: pd.DataFrame
    labels: np.ndarray
    people: pd.DataFrame
    diagnoses: pd.Series
    seed: int


def one_trial(repeat: int) -> Trial:
    data = gg.datasets.load_coimbra()
    X, y = data.X.drop(index=TWO_PEOPLE), data.y.drop(index=TWO_PEOPLE)
    labels = hide_labels(y, ratio, seed + repeat)
    return Trial(X, labels, data.X.loc[TWO_PEOPLE], data.y[TWO_PEOPLE], seed + repeat)


def grey_box(teacher: gg.PaperLearner, trial: Trial) -> gg.GreyBoxClassifier:
    grey = gg.GreyBoxClassifier(teacher, gg.PaperLearner("RT"), random_state=trial.seed)
    return grey.fit(trial.X, trial.labels)


def one_tree(repeat: int) -> pd.DataFrame:
    trial = one_trial(repeat)
    tree = gg.read_tree(grey_box(gg.PaperLearner("SMO"), trial), trial.X)
    return pd.DataFrame(
        {
            "feature": "" if node.condition is None else node.condition.column.name,
            # In hexadecimal, the cut survives the record's rounding to the last bit.
            "cut": "" if node.condition is None else float(node.condition.cut).hex(),
            "prediction": node.prediction,
            "rows": node.n_rows,
            "confidence": node.confidence,
        }
        for node, _ in tree.walk()
    )


study = Study("coimbra_trees", one_tree, grid(repeat=range(n_repeats)), downloads=[COIMBRA])

# %% tags=["show-input"]
nodes = results_of(study, live=if_possible(study, repeat=0))

# %%
from collections.abc import Iterator

from greygrove.columns import Column, Schema
from greygrove.rules import Condition
from greygrove.trees.rule_tree import Node, RuleTree

people = published("paper_people").set_index("person")
diagnoses = people.pop("class")
columns = {name: Column(place, name, "numeric") for place, name in enumerate(people)}


def next_node(remaining: Iterator) -> Node:
    """A node and all below it, from rows in depth-first order."""
    row = next(remaining)
    node = Node(row.prediction, row.rows, row.confidence)
    if row.feature in columns:
        node.condition = Condition(columns[row.feature], "<", float.fromhex(row.cut))
        node.children = (next_node(remaining), next_node(remaining))
    return node


schema = Schema(tuple(columns.values()), named=True)
trees = [RuleTree(schema, next_node(part.itertuples())) for _, part in nodes.groupby("repeat")]
tree = trees[0]

# %% [markdown]
# ## The people
#
# This is the paper's Table 3. `BMI` is the body mass index, `HOMA` estimates insulin resistance, and the columns from `Glucose` on come from a blood test.

# %%
page.table(
    people.join(diagnoses).rename(index="person {}".format).astype(str).T.rename_axis("feature"),
    "tab-coimbra-people",
)

# %% [markdown]
# ## Our tree
#
# [The figure](#fig-coimbra-tree) is the tree of the first repeat.

# %%
tree.plot(row=people.iloc[0], max_depth=4)
page.figure(
    "fig-coimbra-tree",
    f"The top of our SMO-RT tree, which has {tree.n_rules} splits. The blue path is person 1's.",
    alt="A decision tree on blood values, with one path marked.",
)

# %%
for person, values in people.iterrows():
    path = tree.path(values)
    page.say(
        f"Person {person} has the class *{diagnoses[person]}*. This tree says *{path.prediction.iloc[-1]}*:"
    )
    page.table(path.rename(columns={"prediction": "majority there", "rows": "training rows"}))

# %% [markdown]
# ## Over many seeds
#
# A new seed hides other labels, and lets the random tree draw other features. If the root told us what matters most, one bar in
# [the figure](#fig-coimbra-roots) would hold nearly all the trees.

# %% tags=["show-input"]
shares = nodes.groupby("repeat").head(1)["feature"].value_counts(normalize=True)
right = sum(one.predict(people) == diagnoses.to_numpy() for one in trees) / len(trees)

# %%
ax = sns.barplot(x=100 * shares, y=shares.index, color=colour_of("RT"))
ax.figure.set_size_inches(4.6, 3)
ax.set(xlabel="trees with this feature at the root (%)", ylabel="feature")
page.figure(
    "fig-coimbra-roots",
    f"The feature at the root of {n_repeats} SMO-RT trees.",
    alt=f"Bars for the features, led by {shares.index[0]}.",
)

# %%
rules = published("paper_rules")
root = rules.iloc[0]
on_age = [
    t.root.condition.cut
    for t in trees
    if t.root.condition and t.root.condition.column.name == root.feature
]
page.say(f"""
Age is the root of {page.number("age at root", shares.get(root.feature, 0), ".0%")} of the trees. The paper's cut,
{root.cut:g} years give or take two, recurs in {sum(abs(cut - root.cut) <= 2 for cut in on_age)} of {n_repeats}.
""")

ledger.supports(
    "Age is seldom the root, and no feature is the root of even half the trees",
    ledger.below([shares.get(root.feature, 0), shares.max()], [0.2, 0.5]),
)

# %% [markdown]
# A random tree considers only some of the features at each node, so its root is partly luck. Our SMO is
# [always certain](greybox_claims.py#who-labels-what), so on every other seed we also try a calibrated one, and a forest in its place.


# %% tags=["experiment"]
def taught_by(teacher: gg.PaperLearner, trial: Trial) -> dict:
    grey = grey_box(teacher, trial)
    root = grey.white_box_.model_[-1].tree_.feature[0]
    first, second = grey.predict(trial.people) == trial.diagnoses
    return {"root": trial.X.columns[root], "first": int(first), "second": int(second)}


teachers = Study(
    "coimbra_teachers",
    one_trial,
    grid(repeat=range(0, n_repeats, 2)),
    methods={
        "Without SMO": partial(taught_by, gg.PaperLearner("RF")),
        "Calibrated SMO": partial(taught_by, gg.PaperLearner("SMO", confidence="calibrated")),
    },
    downloads=[COIMBRA],
)

# %% tags=["show-input"]
others = results_of(teachers, live=if_possible(teachers, repeat=0))
runs = {"SMO": (shares, right)} | {
    name: (part["root"].value_counts(normalize=True), part[["first", "second"]].mean())
    for name, part in others.groupby("method", sort=False)
}

# %%
ledger.claim(
    "paper",
    "Age is the most significant feature on Coimbra, being the tree's root",
    published="one tree",
    ours=lambda roots: (
        f"age is the root of {roots.get(root.feature, 0):.0%} of the trees, and {roots.index[0]} of {roots.iloc[0]:.0%}"
    ),
    test="age is the most frequent root",
    checks=lambda roots: ledger.at_least(roots.get(root.feature, 0), roots.max()),
    runs={name: roots for name, (roots, _) in runs.items()},
)
ledger.claim(
    "paper",
    "SMO-RT classifies the two people correctly",
    published="both, by one tree",
    ours=lambda right: f"by {page.listing(f'{share:.0%}' for share in right)} of the trees",
    test="most trees are right, for each person",
    checks=lambda right: ledger.above(right, 0.5),
    runs={name: right for name, (_, right) in runs.items()},
)

# %% [markdown]
# ## The paper's two rules
#
# Whatever tree they came from, the rules can be checked against all people in the data.


# %% tags=["experiment"]
def coverage(rule: int) -> dict[str, int]:
    data = gg.datasets.load_coimbra()
    meets = pd.Series(True, data.X.index)
    for bound in published("paper_rules").query("rule == @rule").itertuples():
        meets &= (data.X[bound.feature] > bound.cut) == (bound.side == "above")
    return {name: (data.y[meets] == name).sum() for name in ("patient", "healthy")}


two_rules = Study("coimbra_rules", coverage, grid(rule=[1, 2]), downloads=[COIMBRA])

# %% tags=["show-input"]
covered = results_of(two_rules, live=if_possible(two_rules, rule=1)).set_index("rule")
said = rules.groupby("rule")["class"].first()
precision = [covered.loc[rule, says] / covered.loc[rule].sum() for rule, says in said.items()]

# %%
wording = (
    (rules.feature + " " + rules.side + " " + rules.cut.map("{:g}".format))
    .groupby(rules.rule)
    .agg(", ".join)
)
page.table(wording.to_frame("conditions").assign(says=said).join(covered))

# %%
ledger.claim(
    "paper",
    "People who meet one of the two rules most probably have its class",
    published="in words",
    ours=f"{page.listing(f'{p:.0%}' for p in precision)} of them do",
    test="more than half, for each rule",
    checks=ledger.above(precision, 0.5),
)

# %% [markdown]
# ## Limits
#
# The paper does not say how many labels it kept, or whether it trained on the two people. By default we keep half. Its two rules are checked on people whom its tree may have been trained on,
# which flatters them.
