# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Explain your own model
#
# `outline` needs a fitted model and some rows. The model can be a scikit-learn estimator or
# pipeline, XGBoost, LightGBM, CatBoost, a plain function, or only a vector of predictions. Here it is a
# pipeline that gives the risk of a [German loan](../book/references.md#term-german-credit). The code on this page runs as you copy it, from the top down.

# %% tags=["parameters"]
seed = 0

# %% tags=["remove-input"]
from greygrove.compendium import page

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
# [Upsilon](../book/references.md#term-upsilon) is the share of the model's variation that the lines reproduce, and `upsilon_test` is that
# share on the rows of `X_test`. Always pass those if you can: without them the score flatters, and there is no advice on the size.
#
# ## Read an outline
#
# The lines speak of your own columns and levels, not of the pipeline's one-hot ones: `checking_status` is the
# balance of the current account, and `duration` the loan's term in months. Add up what they
# give, and [the last line](../book/rules.md#outlines) turns the total into the probability of `bad`.

# %% tags=["show-input"]
found.grove(8)

# %% [markdown]
# ## Or a grove
#
# `explain` gives a flat list of rules instead, whose weights add up to the probability itself.

# %% tags=["show-input"]
grove = gg.explain(model, X, target_class="bad", sizes=[8]).grove(8)
grove

# %% [markdown]
# To see why one applicant gets their risk, draw what each rule adds for them.

# %% tags=["show-input"]
gg.plots.plot_contributions(grove, X_test.iloc[0])
page.figure(
    "fig-applicant", "One applicant's risk, rule by rule.", alt="A waterfall of rule weights."
)

# %% [markdown]
# ## Take it with you
#
# A grove or an outline is a model in its own right. It can be saved as JSON, written as a CSV table, or run as SQL.

# %% tags=["show-input"]
import sqlite3

restored = gg.from_json(grove.to_json())
database = sqlite3.connect(":memory:")
X_test.to_sql("applicants", database)
(from_sql,) = database.execute(
    f"SELECT {grove.to_sql(dialect='sqlite')} FROM applicants"
).fetchone()
database.close()
print(from_sql, restored.predict(X_test)[0])

# %% [markdown]
# ## Train a readable model instead
#
# With few labels, let a black box teach a scorecard. Missing labels mark the unlabelled rows.

# %% tags=["show-input"]
few = y.sample(frac=0.3, random_state=seed).reindex(y.index)
grey = gg.GreyBoxClassifier(
    model, gg.GroveClassifier(size=6), transfer="probabilities", random_state=seed
)
card = grey.fit(X, few).white_box_
print(
    f"Held-out accuracy {grey.score(X_test, y_test):.3f}; a total above 0 means {card.classes_[1]}."
)
card

# %% [markdown]
# For one person, the card gives the rules that applied, and the smallest change that would turn
# the decision.

# %% tags=["show-input"]
person = X_test.iloc[card.decision_function(X_test).argmin()]
card.applied_rules(person)

# %% tags=["show-input"]
print(card.counterfactual(person, fixed=["age", "personal_status"], reference=X))

# %% [markdown]
# ## From a model to a card that you can ship
#
# You have a trained credit model. How do you get from there to a points card that a committee can
# read, a database can run, and a customer can be given reasons from? This page does it for XGBoost on
# the German credit data. It begins with a mistake that is easy to make: a copy that looks fair, of a
# model that is not. [The audit](../book/shipping.md#what-a-copy-leaves-out) and [checking, editing and shipping](../book/shipping.md)
# have the details of each call.

# %% tags=["remove-input"]
import importlib.util
import sys
from types import SimpleNamespace

import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier

from greygrove.compendium import ledger
from greygrove.compendium.results import results_of


def stand_in(n_estimators: int, enable_categorical: bool, **settings: float) -> object:
    return HistGradientBoostingClassifier(max_iter=n_estimators, **settings)


pd.set_option("display.max_colwidth", None)
is_stood_in = "xgboost" not in sys.modules and importlib.util.find_spec("xgboost") is None
if is_stood_in:
    sys.modules["xgboost"] = SimpleNamespace(XGBClassifier=stand_in)
    page.say("XGBoost is not installed here, so scikit-learn's gradient boosting stands in for it.")

# %% [markdown]
# ### A model with a bias
#
# The class 1 is a bad loan, and we decline from a risk of 0.4. Suppose that the lender may not use
# `personal_status`, which tells the applicant's sex, or `foreign_worker`. To have a bias of known origin, we
# plant one: in the training rows, about 30% of women's good loans are recorded as bad. The held-out rows keep
# their true outcomes.

# %% tags=["show-input"]
import numpy as np
from sklearn.base import clone
from sklearn.model_selection import train_test_split
from xgboost import XGBClassifier

import greygrove as gg

data = gg.datasets.load_task("credit-g")
X, X_new, y_true, y_new = train_test_split(data.X, (data.y == "bad") * 1, random_state=seed)
is_woman = data.X["personal_status"].str.startswith("female")
y = y_true.mask(is_woman[X.index] & (np.random.default_rng(seed).random(len(X)) < 0.3), 1)

learner = XGBClassifier(n_estimators=100, max_depth=3, learning_rate=0.05, enable_categorical=True)
biased = clone(learner).fit(X, y)

# %% [markdown]
# ### A copy that hides it
#
# We ask for a flat list of eight lines, in which the risk never falls as a loan gets longer or larger. The
# mistake is to bar the two columns from the copy alone.

# %% tags=["show-input"]
barred = ["personal_status", "foreign_worker"]
settings = {"sizes": 8, "max_depth": 1, "monotone": {"duration": 1, "credit_amount": 1}}
cover = gg.outline(biased, X, exclude=barred, **settings).grove(8)
cover

# %% [markdown]
# ### Audit
#
# Nothing on that list speaks of sex, but the model still makes the decisions. The audit shuffles each
# column of the held-out rows, and sees how much the model moves and how much the copy does. We have it
# compare women with men: `adds` is what the column itself adds to a group's mean risk, and the two
# rates are the shares that are declined. Here the audit finds the bias that the copy hides: the model leans on
# `personal_status`, and the copy misses all of that.

# %% tags=["show-input"]
groups = {"personal_status": is_woman[X_new.index].map({True: "women", False: "men"})}
options = {"protected": groups, "threshold": 0.4, "progress": False}
before = gg.audit(cover, biased, X_new, y_new, **options)
before.groups.round(3)

# %% tags=["remove-input"]
before.plot()
page.figure(
    "audit-of-the-biased-model",
    """The audit of the biased model and its copy, on held-out rows. Grey is the model and blue the
    copy. Diamonds, with 95% intervals, are what the copy misses, what the column itself adds, and the
    skill that is lost.""",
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
The copy decides as the model does for {before.decisions["agreement"]:.0%} of the applicants, where a constant
decision would for {before.decisions["constant"]:.0%}. But
`personal_status` carries {status["missed"]:.1%} of the model's variance ({status["low"]:.1%} to
{status["high"]:.1%}). The model declines {women["model_rate"]:.0%} of women and
{men["model_rate"]:.0%} of men. A committee that tried the copy would see {women["copy_rate"]:.0%} and
{men["copy_rate"]:.0%}.
""")
ledger.supports(
    "the audit finds the bias that the copy hides",
    ledger.above(women["low"], 0),
    ledger.above(gaps(before)["model"], gaps(before)["copy"]),
    ledger.above(gaps(before)["model_rate"], gaps(before)["copy_rate"]),
)
ledger.supports("the copy misses all of that", ledger.within(status["copy"], 0))

# %% [markdown]
# ### The cure is to retrain
#
# No edit of the copy changes what the model does. The columns have to leave the model, so we train it again
# without them, on the same records, and make a new copy. The audit still gets all of `X_new`.

# %% tags=["show-input"]
allowed, allowed_new = X.drop(columns=barred), X_new.drop(columns=barred)
model = clone(learner).fit(allowed, y)
draft = gg.outline(model, allowed, **settings).grove(8)
after = gg.audit(draft, model, X_new, y_new, **options)
after

# %% [markdown]
# Here are the two models side by side. For comparison, the third had all columns and the true records.
# After retraining the barred columns add exactly nothing, and the gap in risk between women and men narrows.
# But retraining does not mend the records, and they cost skill.

# %% tags=["remove-input"]
unplanted = gg.audit(cover, clone(learner).fit(X, y_true), X_new, y_new, **options)
audits = {"biased": before, "retrained": after, "nothing planted": unplanted}
summary = pd.DataFrame(
    {
        "model": name,
        "women's risk less men's": gaps(audit)["model"],
        "of which the column adds": gaps(audit)["adds"],
        "women declined": f"{audit.groups['model_rate'][WOMEN]:.0%}",
        "men declined": f"{audit.groups['model_rate'][MEN]:.0%}",
        "Brier skill": audit.skill["model"],
    }
    for name, audit in audits.items()
)
page.table(summary)
page.say(f"""
The gap goes from
{gaps(before)["model"]:.3f} to {gaps(after)["model"]:.3f}. Any gap that is left comes through other columns. The skill
is {after.skill["model"]:.3f}, against {unplanted.skill["model"]:.3f} with
nothing planted. In that third model `personal_status` carries
{unplanted.features["model"]["personal_status"]:.1%} of the variance. These figures rest on one split, with
{women["rows"]:.0f} women and {men["rows"]:.0f} men.
""")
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
# From here on we work with the retrained model. This is its copy.

# %% tags=["show-input"]
X, X_new = allowed, allowed_new
draft

# %% [markdown]
# The audit says which columns the draft misses, and `check` says for which applicants. `upsilon` is the
# draft's fidelity, as R². Below the first row are the segments where it is worst: a negative `bias` means
# that it understates the model's risk.

# %% tags=["show-input"]
gg.check(draft, model, X_new, threshold=0.4)[["rows", "upsilon", "bias", "agreement"]].round(2)

# %% [markdown]
# ### Edit
#
# Suppose that the committee wants a line for heavy instalments, and likes round cuts. We make those
# edits, and fit the weights again. `edit_cost` gives the upsilon that was lost, with its interval; a
# negative cost is a gain.

# %% tags=["show-input"]
edited = draft.with_rule("installment_commitment >= 4").rounded(2, cut_digits=2).refit(X, model)
gg.edit_cost(draft, edited, model, X_new, threshold=0.4).round(3)

# %% [markdown]
# ### Score
#
# A high score speaks against the class 1, and so for a good loan. Each slope is cut into bands.

# %% tags=["show-input"]
card = edited.points(base_score=600, base_odds=20, pdo=20, against=1, bands=3)
card

# %% [markdown]
# Here is what the bands and whole points cost, and whether a database gets the same scores.

# %% tags=["show-input"]
import sqlite3

database = sqlite3.connect(":memory:")
X_new.to_sql("loans", database)
scores = database.execute(f"SELECT {card.to_sql(dialect='sqlite')} FROM loans").fetchall()
print("SQL agrees:", [score for (score,) in scores] == card.score(X_new).tolist())
card.rounding_cost(X_new, threshold=0.4).round(3)

# %% [markdown]
# ### Give reasons and recourse
#
# Each applicant whom the model declines gets reasons, against the average accepted one. `disagrees`
# marks those whom the rules would have accepted. A person should look at their letters.

# %% tags=["show-input"]
risky = model.predict_proba(X_new)[:, 1] > 0.4
declined, accepted = X_new[risky], X_new[~risky]
words = {"duration": "The term in months", "checking_status": "The current account"}
why = edited.reasons(declined, k=2, reference=accepted, model=model, threshold=0.4, words=words)
why[["disagrees", "reason_1", "reason_2"]].head()

# %% [markdown]
# What could the first of them change? With `model=`, only a change that the model itself accepts is
# returned.

# %% tags=["show-input"]
fixed = ["age", "credit_history"]
print(edited.counterfactual(declined.head(1), model=model, threshold=0.4, fixed=fixed))

# %% [markdown]
# ### Report
#
# One page holds the rules, the check and a worked row. Give a path in place of `None` to save it.

# %% tags=["show-input"]
report = edited.report(None, model, X_new, threshold=0.4, title="Credit risk, as edited")

# %% tags=["remove-input"]
database.close()
if is_stood_in:
    del sys.modules["xgboost"]
page.download(report, "report.html", "Download that page.")

# %% [markdown]
# ### The difference between two models
#
# Any number that you have for each row can be explained, and so can the gap between two models. Here a challenger
# was trained on the loans of up to two years alone. The lines say whom it finds riskier or safer than the
# model in use does, and `upsilon_test` how much of the gap they account for.

# %% tags=["show-input"]
challenger = clone(model).fit(X[X.duration <= 24], y[X.duration <= 24])
gap = [
    challenger.predict_proba(rows)[:, 1] - model.predict_proba(rows)[:, 1] for rows in (X, X_new)
]
found = gg.outline(gap[0], X, X_test=X_new, output_test=gap[1], sizes=4)
print(found.grove(4), found.tradeoff[["size", "upsilon_test"]].round(2), sep="\n\n")

# %% [markdown]
# ### Does recourse hold up?
#
# We take 40 held-out applicants whom a model declines, on German credit and on the adult census data,
# where the good outcome is a high income. The model is a random forest or XGBoost, and the explanation
# has eight rules or lines. A proposal counts if the model accepts the changed row, no fixed column has
# moved, and every value occurs in the training rows. All declined rows are asked for reasons.

# %% tags=["experiment"]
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
page.table(counts)
total = counts.sum()
page.say(f"""
Read from the rules alone, {total["rules alone"]} of {total["tried"]} proposals worked. Asking the model,
{total["with the model"]} did, and the worst setting had {counts["with the model"].min()} of its 40. Of
{total["declined"]:,} declined rows, {total["neither"]} had neither a reason nor a flag. The rules alone cannot
help a flagged applicant at all, since by the rules that person is accepted already.
""")

# %% [markdown]
# ### Limits
#
# - A change that turns a model need not be one that a person can make, or one that lowers the real risk.
#   The search keeps one-hot columns together, but knows no other tie, such as that between a degree and
#   years of schooling.
# - The bias here is planted, and the audit reports on the columns and groups that it is given. It cannot
#   tell a biased label from a true one, nor whether a gap is lawful.
# - The reasons are those of the rules. A column that the audit finds left out can never be one of them.
