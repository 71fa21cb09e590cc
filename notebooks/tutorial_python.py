# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Tutorial: Python
#
# This page explains a credit model, trains a readable one, and then takes a model to a points card.
# Its code runs as you copy it, from the top down.
#
# ## Explain a model
#
# `gg.outline` needs [a fitted model](../book/rules.md#models) and some rows. Ours gives the risk that a
# [German loan](../book/references.md#term-german-credit) turns out bad.

# %% tags=["parameters"]
seed = 0

# %% tags=["remove-input"]
import pandas as pd

from greygrove.compendium import ledger, page
from greygrove.compendium.results import results_of

pd.set_option("display.max_colwidth", None)

# %% tags=["show-input"]
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import greygrove as gg

data = gg.datasets.load_task("credit-g")
X, X_test, y, y_test = train_test_split(data.X, data.y, random_state=seed)
text_columns = list(X.select_dtypes("category"))
encode = make_column_transformer(
    (OneHotEncoder(handle_unknown="ignore"), text_columns), remainder="passthrough"
)
model = make_pipeline(encode, RandomForestClassifier(min_samples_leaf=5, random_state=seed))
model.fit(X, y)

found = gg.outline(model, X, X_test=X_test, target_class="bad", sizes=[4, 8])
found

# %% [markdown]
# `size` counts lines. [Upsilon](../book/references.md#term-upsilon) (fidelity, as R²) is the share of the
# model's variance that they reproduce. Pass `X_test` if you can: only `upsilon_test` is measured on new
# rows, and the advice on the size needs it.
#
# ### Read an outline
#
# The lines name your own columns, not the pipeline's one-hot ones. [Add them up](../book/rules.md#working-out-a-row),
# and the formula below them turns the total into a probability. `if blank` says what a missing value counts as.

# %% tags=["show-input"]
found[8]

# %% [markdown]
# ### Or a grove
#
# `gg.explain` gives a flat list of rules, whose weights add up to the probability itself.

# %% tags=["show-input"]
grove = gg.explain(model, X, target_class="bad", sizes=[8])[8]
grove

# %% tags=["show-input"]
gg.plots.plot_contributions(grove, X_test.iloc[0]).figure.set_figwidth(5.6)
page.figure(
    "fig-applicant", "One applicant's risk, rule by rule.", alt="A waterfall of rule weights."
)

# %% [markdown]
# ### Take it with you
#
# A grove or an outline predicts without the model, and can be
# [saved as JSON, CSV or SQL](../book/shipping.md#saving-and-exporting).

# %% tags=["show-input"]
restored = gg.from_json(grove.to_json())
restored.predict(X_test[:3])

# %% [markdown]
# ## Train a readable model instead
#
# In a grey box, a black box teaches a scorecard from few labels. Missing labels mark the unlabelled rows.

# %% tags=["show-input"]
few = y.sample(frac=0.3, random_state=seed).reindex(y.index)
grey = gg.GreyBoxClassifier(
    model, gg.GroveClassifier(size=6), transfer="probabilities", random_state=seed
)
scorecard = grey.fit(X, few).white_box_
print(f"Held-out accuracy: {grey.score(X_test, y_test):.3f}")
print(f"Always saying good: {(y_test == 'good').mean():.3f}")
scorecard

# %% [markdown]
# These rules apply to the riskiest applicant.

# %% tags=["show-input"]
person = X_test.iloc[scorecard.decision_function(X_test).argmin()]
scorecard.applied_rules(person).round(2)

# %% [markdown]
# ## From a model to a card that you can ship
#
# A lender wants a points card that a committee can read and a database can run. It declines from a risk
# of 0.4, and may not use `personal_status`, which tells the applicant's sex, or `foreign_worker`.
# We plant a bias: in the training rows, about 30% of women's good loans are recorded as bad.
# The held-out rows keep their true outcomes.

# %% tags=["show-input"]
import numpy as np
from sklearn.base import clone
from sklearn.ensemble import HistGradientBoostingClassifier

is_woman = data.X["personal_status"].str.startswith("female")
is_drawn = np.random.default_rng(seed).random(len(X)) < 0.3
recorded = y.mask(is_woman[X.index] & is_drawn, "bad")

learner = HistGradientBoostingClassifier(max_depth=3, learning_rate=0.05)
biased = clone(learner).fit(X, recorded)

# %% [markdown]
# ### Explain
#
# We ask for eight flat lines, in which the risk never falls as a loan gets longer or larger. And we make
# a mistake: we bar the two columns from this copy, but not from the model.

# %% tags=["show-input"]
barred = ["personal_status", "foreign_worker"]
rising = {"duration": 1, "credit_amount": 1}
settings = {"target_class": "bad", "sizes": 8, "max_depth": 1, "monotone": rising}
cover = gg.outline(biased, X, exclude=barred, **settings)[8]
cover

# %% [markdown]
# ### Audit
#
# No line mentions sex, but the model still makes the decisions.
# [The audit](../book/shipping.md#what-a-copy-leaves-out) shuffles each column, and sees how far the model and
# the copy move. Here it finds the bias that the copy hides: the model uses `personal_status`, and the copy
# misses all of that.

# %% tags=["show-input"]
groups = {"personal_status": is_woman[X_test.index].map({True: "women", False: "men"})}
options = {"protected": groups, "threshold": 0.4, "progress": False}
before = gg.audit(cover, biased, X_test, y_test, **options)
before.plot().figure.set_figwidth(6)
page.figure(
    "fig-audit",
    """The biased model (grey) and its copy (blue) on held-out rows. Diamonds, with 95% intervals, are
    what the copy misses, what the column itself adds to a group's risk, and the skill lost.""",
    alt="""Three panels: each column's share of the model's variance under the model and the copy;
    the mean risk of men and women under both; and the skill of both on the true outcomes.""",
)

# %% tags=["remove-input"]
WOMEN, MEN = ("personal_status", "women"), ("personal_status", "men")


def gaps(audit: object) -> pd.Series:
    """Each figure for women, less that for men."""
    return audit.groups.loc[WOMEN] - audit.groups.loc[MEN]


women, men = before.groups.loc[WOMEN], before.groups.loc[MEN]
status = before.features.loc["personal_status"]
page.say(f"""
That column carries {status["missed"]:.0%} of the model's variance ({status["low"]:.0%} to
{status["high"]:.0%}). The model declines {women["model_rate"]:.0%} of women and
{men["model_rate"]:.0%} of men, where the copy would decline {women["copy_rate"]:.0%} and
{men["copy_rate"]:.0%}.
""")
ledger.supports(
    "it finds the bias that the copy hides",
    ledger.above(women["low"], 0),
    ledger.above(gaps(before)["model"], gaps(before)["copy"]),
    ledger.above(gaps(before)["model_rate"], gaps(before)["copy_rate"]),
)
ledger.supports("the copy misses all of that", ledger.within(status["copy"], 0))

# %% [markdown]
# ### Retrain
#
# No edit of a copy changes the model. So we train the model without the two columns, and copy it again.

# %% tags=["show-input"]
X_allowed, X_new = X.drop(columns=barred), X_test.drop(columns=barred)
model = clone(learner).fit(X_allowed, recorded)
draft = gg.outline(model, X_allowed, **settings)[8]
after = gg.audit(draft, model, X_test, y_test, **options)
draft

# %% [markdown]
# Now the barred columns add exactly nothing, and the gap in risk between women and men narrows. Any gap
# that is left comes through other columns. But the false records remain, and they cost skill.

# %% tags=["remove-input"]
unplanted = gg.audit(cover, clone(learner).fit(X, y), X_test, y_test, **options)
audits = {"biased": before, "retrained": after, "nothing planted": unplanted}
summary = pd.DataFrame(
    {
        name: {
            "women's risk less men's": f"{gaps(audit)['model']:.3f}",
            "of which the column adds": f"{gaps(audit)['adds']:.3f}",
            f"declined, of {women['rows']:.0f} women": f"{audit.groups['model_rate'][WOMEN]:.0%}",
            f"declined, of {men['rows']:.0f} men": f"{audit.groups['model_rate'][MEN]:.0%}",
            "Brier skill": f"{audit.skill['model']:.3f}",
        }
        for name, audit in audits.items()
    }
)
page.table(summary.rename_axis("model"))
ledger.supports(
    "the barred columns add exactly nothing", ledger.within(after.features["model"][barred], 0)
)
ledger.supports("they cost skill", ledger.below(after.skill["model"], unplanted.skill["model"]))
ledger.supports(
    "the gap in risk between women and men narrows",
    ledger.below(abs(gaps(after)["model"]), gaps(before)["model"]),
)

# %% [markdown]
# ### Check
#
# `check` scores the draft on all rows, and on the segments where it fits worst. A negative `bias`
# understates the model's risk, and `agreement` is the share of equal decisions.

# %% tags=["show-input"]
checked = gg.check(draft, model, X_new, threshold=0.4)
checked[["rows", "upsilon", "bias", "agreement"]].round(2)

# %% [markdown]
# ### Edit
#
# The committee wants a line for large loans, and round numbers. `edit_cost` gives the upsilon
# that this loses; a negative cost is a gain.

# %% tags=["show-input"]
edited = draft.with_rule("credit_amount >= 8000")
edited = edited.rounded(2, cut_digits=2).refit(X_allowed, model)
gg.edit_cost(draft, edited, model, X_new, threshold=0.4).round(3)

# %% [markdown]
# ### Score
#
# A points card cuts each slope into bands.

# %% tags=["show-input"]
card = edited.points(base_score=600, base_odds=20, pdo=20, against="bad", bands=3)
card

# %% [markdown]
# We run it as SQL, and measure what the bands and whole points cost.

# %% tags=["show-input"]
import sqlite3

database = sqlite3.connect(":memory:")
X_new.to_sql("loans", database)
scores = database.execute(f"SELECT {card.to_sql(dialect='sqlite')} FROM loans").fetchall()
database.close()
print("SQL agrees:", [score for (score,) in scores] == card.score(X_new).tolist())
card.rounding_cost(X_new, threshold=0.4).round(3)

# %% [markdown]
# ### Give reasons and recourse
#
# Each applicant whom the model declines gets reasons, against the average accepted one. `disagrees`
# flags those whom the lines would accept: have a person review them.

# %% tags=["show-input"]
is_risky = model.predict_proba(X_new)[:, 0] > 0.4  # the classes are bad, good
declined, accepted = X_new[is_risky], X_new[~is_risky]
words = {"duration": "The term in months", "checking_status": "The current account"}
why = edited.reasons(declined, k=2, reference=accepted, model=model, threshold=0.4, words=words)
why[["disagrees", "reason_1", "reason_2"]].head(3)


# %% tags=["remove-input"]
def mean_risk(column: str) -> np.ndarray:
    """Each declined row's risk with the accepted rows' values in this column."""
    rows = declined.iloc[np.repeat(range(len(declined)), len(accepted))]
    values = pd.concat([accepted[column]] * len(declined)).array
    risks = model.predict_proba(rows.assign(**{column: values}))[:, 0]
    return risks.reshape(len(declined), -1).mean(axis=1)


risks = pd.DataFrame({column: mean_risk(column) for column in X_new})
top_two = risks.columns.to_numpy()[np.argsort(risks.to_numpy(), axis=1)[:, :2]]
unnamed = ~np.isin(top_two, edited.rules_["feature"]).all(axis=1)
page.say(f"""
Of {len(declined)} declines, {why["disagrees"].sum()} are flagged. The reasons can name only columns on the
card. For {unnamed.sum()} declines, that rules out one of the model's own top two: the columns where accepted
applicants' values would lower its risk most.
""")

# %% [markdown]
# With `model=`, `counterfactual` returns only a change that the model itself accepts.

# %% tags=["show-input"]
fixed = ["age", "credit_history"]
print(edited.counterfactual(declined.head(1), model=model, threshold=0.4, fixed=fixed))

# %% [markdown]
# ### Report
#
# Give a path in place of `None` to save [the report](../book/shipping.md#report).

# %% tags=["show-input"]
report = edited.report(None, model, X_new, threshold=0.4, title="Credit risk, as edited")

# %% tags=["remove-input"]
page.download(report, "report.html", "Download this report.")

# %% [markdown]
# ## The difference between two models
#
# Any number that you have for each row can be explained. Here it is the extra risk that a challenger sees,
# after training on loans of up to two years.

# %% tags=["show-input"]
is_short = X["duration"] <= 24
challenger = clone(learner).fit(X_allowed[is_short], recorded[is_short])
gap, gap_test = (
    challenger.predict_proba(rows)[:, 0] - model.predict_proba(rows)[:, 0]
    for rows in (X_allowed, X_new)
)
found = gg.outline(gap, X_allowed, X_test=X_new, output_test=gap_test, sizes=4)
print(f"Held-out upsilon: {found.tradeoff['upsilon_test'].item():.2f}")
found[4]

# %% [markdown]
# ## Does recourse hold up?
#
# We seek recourse for 40 declined, held-out applicants in each of eight settings: two tables, two models,
# and a grove or an outline of size 8. A proposal works if the model accepts it, no fixed column moves, and
# each new value occurs in training.

# %% tags=["experiment", "hide-input"]
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline

import greygrove as gg
from greygrove.studies import Study, ToNumbers, grid

DECLINED = {"credit-g": "bad", "adult": "<=50K"}
FIXED = {
    "credit-g": ["age", "personal_status", "foreign_worker", "credit_history", "num_dependents"],
    "adult": [
        "age",
        "race",
        "gender",
        "native-country",
        "marital-status",
        "relationship",
        "fnlwgt",
    ],
}
PARTS = 8


def advise(task: str, learner: str, method: str, part: int) -> dict[str, int]:
    data = gg.datasets.load_task(task)
    X = data.X.sample(min(len(data.X), 4000), random_state=seed)
    y = (data.y[X.index] == DECLINED[task]) * 1
    X, X_new, y, _ = train_test_split(X, y, test_size=0.4, random_state=seed)
    if learner == "forest":
        forest = RandomForestClassifier(50, min_samples_leaf=3, random_state=seed)
        model = make_pipeline(ToNumbers(), forest).fit(X, y)
    else:
        from xgboost import XGBClassifier

        model = XGBClassifier(max_depth=4, enable_categorical=True, n_jobs=1).fit(X, y)
    explain = gg.explain if method == "grove" else gg.outline
    rules = explain(model, X, sizes=8, n_synthetic=0).grove(8)
    declined = X_new[model.predict(X_new) == 1][part::PARTS]

    def works(place: int, **asking: object) -> bool:
        person = declined.iloc[[place]]
        found = rules.counterfactual(person, fixed=FIXED[task], reference=X, **asking)
        return found is not None and bool(
            model.predict(found.row)[0] == 0
            and found.row[FIXED[task]].equals(person[FIXED[task]])
            and all(found.row[name].isin(X[name]).all() for name in found.changes["feature"])
        )

    tried, why = range(min(len(declined), 40 // PARTS)), rules.reasons(declined, model=model)
    return {
        "tried": len(tried),
        "rules alone": sum(works(place) for place in tried),
        "with the model": sum(works(place, model=model) for place in tried),
        "declined": len(declined),
        "with a reason": int(why["reason_1"].notna().sum()),
        "flagged": int(why["disagrees"].sum()),
        "neither": int((why["reason_1"].isna() & ~why["disagrees"]).sum()),
    }


cells = grid(
    task=DECLINED, learner=["forest", "XGBoost"], method=["grove", "outline"], part=range(PARTS)
)
study = Study("recourse", advise, cells, libraries=["xgboost"])

# %% tags=["remove-input"]
live = study.compute(task="credit-g", learner="forest", method="grove", part=0)
rows = results_of(study, live=live).drop(columns="part")
counts = rows.groupby(["task", "learner", "method"], sort=False).sum()
total = counts.sum()
page.say(f"""
From the rules alone, {total["rules alone"]} of {total["tried"]} applicants got a proposal that works. With
`model=`, {total["with the model"]} did. Of all {total["declined"]:,} declined rows, {total["neither"]} had
neither a reason nor a flag.
""")
page.folded("The counts in each setting", counts)

# %% [markdown]
# ## Limits
#
# The worked case rests on one split and a planted bias. An audit cannot tell a false record from a true
# one. A change that turns a model need not be one that a person can make, or one that lowers the real risk.
