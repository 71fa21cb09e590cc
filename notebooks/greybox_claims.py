# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Do the grey box's claims hold?
#
# In part. A grey box does beat its white box in most cases, as the paper says, but by less than two points of accuracy.
# Six data sets cannot settle whether it is nearly as accurate as its black box. And the paper's own addition, to teach only confident guesses, shows no gain.
#
# ## How we judge
#
# The paper's results are in figures that we lack, so we test what it says in words, on [its eleven models](greybox_method.py#the-idea).
# Differences are paired by fold, and given in percentage points with a 95% interval.
#
# - *In most cases* means more than half. A *case* is one point of the paper's figures: one grey box, on one data set, at one ratio of labels. A tie is no win.
# - Other comparisons go by the interval. *Better* means above zero. The paper gives no margin, so we take *similar* and *nearly as accurate* as within 2 points,
#   and *considerable* as more. If the interval holds both answers, the claim is *inconclusive*.
# - For a claim about the method, the interval is across the six data sets, two of which have the same schoolchildren.
#   For one data set, it is across the folds, widened as [Nadeau and Bengio (2003)](https://doi.org/10.1023/A:1024068626366) advise.
# - Our SMO [labels every row or none](greybox_claims.py#who-labels-what). So each verdict is also given without SMO, and with a calibrated one.

# %% tags=["parameters"]
ratios = [0.1, 0.2, 0.3, 0.4, 0.5]
n_repeats = 3
threshold = 0.95
seed = 0

# %% tags=["experiment", "hide-input"]
from collections.abc import Callable, Sequence
from typing import NamedTuple

import pandas as pd

from greygrove.compendium import ledger, page
from greygrove.compendium.ledger import above, at_least, at_most, below, interval_is
from greygrove.compendium.myst import css_class
from greygrove.studies.contrasts import BLACK, GREY, WHITE
from greygrove.studies.contrasts import Difference, contrast, contrasts_by, paired_difference

NEARLY = 2
EDUCATION = ["Students A", "Students AB"]
SCHOOL, POOLED = "the school data", "two of the six data sets"
RUNS: dict[str, pd.DataFrame] = {}  # stays empty for a chapter that only borrows the tests
CLAIMS: dict[str, "Claim"] = {}


class Count(NamedTuple):
    """The number of cases that went the paper's way."""

    cases: int
    of: int

    def __str__(self) -> str:
        return f"{self.cases} of {self.of}"


class Claim(NamedTuple):
    """A claim's test. ``measure`` turns a study's rows into named figures, for ``checks``."""

    measure: Callable[[pd.DataFrame], dict]
    checks: Callable[[dict], ledger.Checks]
    data: Sequence[str]  # the data sets that it is about; none for a claim about the method
    central: bool


def wins(rows: pd.DataFrame, score: str = "accuracy", *, sign: int = 1) -> Count:
    """The cases in which a grey box is ahead of its white box; with a sign of -1, behind it."""
    case = ["data", "ratio", "white"]
    grey = rows.query(GREY).groupby([*case, "black"])[score].mean()
    leads = grey - rows.query(WHITE).groupby(case)[score].mean()
    return Count(int((sign * leads > 1e-9).sum()), int(leads.count()))


def most(*counts: Count) -> ledger.Checks:
    return above(
        [count.cases if count.of else None for count in counts], [c.of / 2 for c in counts]
    )


def intervals(found: dict) -> pd.DataFrame:
    return pd.DataFrame(found.values(), list(found), Difference._fields)


def on_each_data_set(rows: pd.DataFrame, against: str) -> dict[str, Difference]:
    return {data: contrast(part, GREY, against) for data, part in rows.groupby("data", sort=False)}


def each_grey_box(rows: pd.DataFrame, against: str) -> dict[str, Difference]:
    """Each grey box minus the model that ``against`` names, such as "{white} alone"."""
    models = dict(list(rows.groupby("model")))
    greys = rows.query(GREY).drop_duplicates("model").set_index("model")[["black", "white"]]
    return {
        name: paired_difference(models[name], models[against.format(**parts)])
        for name, parts in greys.iterrows()
    }


def listed(found: dict) -> str:
    return "; ".join(f"{name} {figure}" for name, figure in found.items())


def claim(
    text: str,
    measure: Callable[[pd.DataFrame], dict],
    *,
    checks: Callable[[dict], ledger.Checks],
    data: Sequence[str] = (),
    central: bool = False,
    **about: str,
) -> None:
    """Keep a claim's test, and on this page enter its verdict in the ledger."""
    CLAIMS[text] = Claim(measure, checks, data, central)
    runs = {name: measure(run[run.data.isin(data or run.data)]) for name, run in RUNS.items()}
    if runs:
        ledger.claim("paper", text, runs=runs, ours=listed, checks=checks, central=central, **about)


def show_verdicts(parts: dict[str, pd.DataFrame], texts: list[str], *, links: bool = True) -> None:
    """A table of these claims, with a column of verdicts for each part of a study's rows."""
    lines = [f"| The paper's claim | {' | '.join(parts)} |", "|---" * (len(parts) + 1) + "|"]
    for text in texts:
        cells = [f"[{text}](greybox_claims.py#{ledger.label_of(text)})" if links else text]
        for name, rows in parts.items():
            if CLAIMS[text].data and name not in CLAIMS[text].data:
                cells.append("*No claim*")
                continue
            found = CLAIMS[text].measure(rows)
            verdict = ledger.verdict(CLAIMS[text].checks(found))
            badge = f'<span class="verdict {css_class(verdict)}">**{verdict}**</span>'
            cells.append(f"{badge} <br>{found.get(name) or listed(found)}")
        lines.append(f"| {' | '.join(cells)} |")
    page.say("\n".join(lines), style="verdicts")


def show_chapter_verdicts(rows: pd.DataFrame) -> None:
    """The central claims, and those about these data sets, on each of the data sets."""
    page.say(f"""
    These are its four central claims, and what it says of these data, judged on each data set alone.
    *Similar* and *nearly* mean within {NEARLY} points; [the tests](greybox_claims.py#how-we-judge) have the details.
    """)
    parts = dict(list(rows.groupby("data", sort=False)))
    central = [text for text, one in CLAIMS.items() if one.central]
    show_verdicts(parts, central + [text for text in CLAIMS if parts.keys() & CLAIMS[text].data])


def verdict_on(rows: pd.DataFrame, text: str) -> str:
    return ledger.verdict(CLAIMS[text].checks(CLAIMS[text].measure(rows)))


# %% tags=["hide-output"]
page.source(paired_difference)

# %% [markdown]
# The folded cells gather the three chapters' studies, and define the variants of [the last section](greybox_claims.py#what-rests-on-our-assumptions).

# %% tags=["experiment", "hide-input"]
from functools import partial
from typing import Any

import numpy as np

from greygrove.studies import Fold, Method, Study, grid, load_experiment, paper_models, score_models

parameters = {"ratios": ratios, "n_repeats": n_repeats, "threshold": threshold, "seed": seed}
chapters = [load_experiment(name, **parameters) for name in ("education", "finance", "medicine")]
replications = [chapter.study for chapter in chapters]


# %% tags=["experiment", "hide-input"]
def selecting(fold: Fold, **changes: Any) -> pd.DataFrame:
    return score_models(paper_models(fold, **{"threshold": threshold} | changes), fold)


def best_fifth(fold: Fold) -> pd.DataFrame:
    return selecting(fold, k_best=int(np.ceil(0.2 * (fold.labels < 0).sum())), max_iter=4)


data_sets = dict.fromkeys(cell["data"] for one in replications for cell in one.cells)
fifth = grid(repeat=[0], data=data_sets, ratio=[0.2], fold=range(10))
two_classes = [
    cell
    for one in replications[1:]
    for cell in one.cells
    if cell["data"] != "Bank" or cell["repeat"] == 0
]
study = Study(
    "greybox_variants",
    chapters[0].design.one_fold,
    fifth + [cell for cell in two_classes if cell not in fifth],
    methods={
        "threshold 0.8": Method(partial(selecting, threshold=0.8), cells=fifth),
        "all at once": Method(partial(selecting, threshold=0), cells=fifth),
        "best fifth a round": Method(best_fifth, cells=fifth),
        "SMO votes": Method(partial(selecting, learners=["SMO"], confidence="votes"), cells=fifth),
        "SMO calibrated": partial(selecting, learners=["SMO"], confidence="calibrated"),
    },
    downloads=[card for one in replications for card in one.downloads],
    unsteady="model.str.contains('MLP')",
)

# %%
import matplotlib.pyplot as plt

from greygrove.compendium.figures import plot_intervals
from greygrove.compendium.results import results_of

rows = pd.concat(map(results_of, replications), ignore_index=True)
rows = rows.query("method != 'taught outline'")
cell = {"repeat": 0, "data": "Australian", "ratio": 0.2, "fold": 0}
variants = results_of(study, live=study.only("SMO votes", "SMO calibrated").compute(**cell))
calibrated = variants.query("method == 'SMO calibrated'").merge(pd.DataFrame(two_classes))

rerun = rows.merge(calibrated[["data", "repeat"]].drop_duplicates())
RUNS |= {
    "All": rows,
    "Without SMO": rows[rows.black != "SMO"],
    "Calibrated SMO": pd.concat(
        [
            rows[~rows.data.isin(calibrated.data)],
            rerun.query("black != 'SMO' or kind == 'alone'"),
            calibrated,
        ]
    ),
}

# %%
over_white, over_black = (
    pd.concat([contrasts_by(rows, "data", GREY, kind), intervals(each_grey_box(rows, own))])
    for kind, own in ((WHITE, "{white}"), (BLACK, "{black}"))
)
_, panels = plt.subplots(1, 2, figsize=(5, 4.3), sharey=True)
plot_intervals(over_white, "grey minus white", ax=panels[0])
plot_intervals(over_black, "grey minus black", marks=[-NEARLY], ax=panels[1])
for ax in panels:
    ax.axhline(rows.data.nunique() - 0.5, color="black", lw=0.5)
page.figure(
    "fig-claims",
    """Differences in points of accuracy, with 95% intervals: above by data set, across its folds, and below by
    grey box, across the data sets. The dashed line is the limit of "nearly as accurate".""",
    alt="Points with intervals on both sides of a zero line, for each data set and each grey box.",
)

# %% [markdown]
# ## Grey against white
#
# In the left half of [the figure](#fig-claims), every point is to the right of zero, but most intervals reach across it.

# %%
gain = contrast(rows, GREY, WHITE)
ledger.headline(
    "The grey box",
    f"""Grey boxes are more accurate than their white boxes in {page.number("grey wins", str(wins(rows)))} cases,
    by {page.number("grey minus white", gain)} points on average.""",
)

# %% tags=["experiment", "hide-input"]
claim(
    "A grey box is better than its white box in most cases",
    lambda rows: {"in accuracy": wins(rows), "in F1": wins(rows, "f1")},
    published="“outperformed White-Box model in most cases of our experiments”",
    test="it wins more than half of the cases, in each score",
    checks=lambda found: most(*found.values()),
    stand_in=POOLED,
    central=True,
)
claim(
    "The gain over the white box is considerable",
    lambda rows: {
        "accuracy": contrast(rows, GREY, WHITE),
        "F1": contrast(rows, GREY, WHITE, "f1"),
    },
    published="“considerably outperforming single White-Box models”",
    test="more than the 2 points that count as similar, in each score",
    checks=lambda found: interval_is(intervals(found), above=NEARLY),
    stand_in=POOLED,
    central=True,
)

# %% [markdown]
# The paper also says for which learners, data and shares of labels this holds. From here on, the score is accuracy.

# %% tags=["experiment", "hide-input"]
claim(
    "Each pair of learners beats its white box in most cases",
    lambda rows: {
        name: wins(rows[(rows.model == name) | (rows.kind == "white")])
        for name in rows.query(GREY).model.unique()
    },
    published="“for each Black-Box and White-Box classifier combination in most cases”",
    test="each wins more than half of its cases",
    checks=lambda found: most(*found.values()),
    stand_in=POOLED,
)
claim(
    "A grey box is better than any single white box",
    lambda rows: each_grey_box(rows, rows.query(WHITE).groupby("model").accuracy.mean().idxmax()),
    published="the aim to be “more accurate than any single White-Box”",
    test="each grey box is better than the white box with the best mean",
    checks=lambda found: interval_is(intervals(found), above=0),
    stand_in=POOLED,
)
claim(
    "The gain is especially clear on education and Australian",
    lambda rows: on_each_data_set(rows, WHITE),
    data=[*EDUCATION, "Australian"],
    published="“especially on EduDataA, EduDataAB, and Australian datasets”",
    test="better on each of the three",
    checks=lambda found: interval_is(intervals(found), above=0),
    stand_in=SCHOOL,
)
claim(
    "On Coimbra, grey and white are similar, with grey slightly ahead",
    lambda rows: {"grey minus white": contrast(rows, GREY, WHITE), "grey wins": wins(rows)},
    data=["Coimbra"],
    published="“almost similar performance, with Grey-Box model being slightly better”",
    test="similar, and grey wins most cases",
    checks=lambda found: (
        interval_is(found["grey minus white"], above=-NEARLY, below=NEARLY)
        + most(found["grey wins"])
    ),
)
EXCEPTION = "white == 'RT' and ratio >= 0.4"
claim(
    "On Wisconsin grey is better, except with RT at 40% and 50% labels",
    lambda rows: {
        "grey wins": wins(rows),
        "in the exception, white wins": wins(rows.query(EXCEPTION), sign=-1),
    },
    data=["Wisconsin"],
    published="“better performance in general, except for ratio 40 and 50”",
    test="grey wins most cases, and white most of those excepted",
    checks=lambda found: most(*found.values()),
)
claim(
    "Grey is better in most cases with up to 30% labels, and similar with more",
    lambda rows: {
        "with up to 30%": wins(rows[rows.ratio <= 0.3]),
        "with more": contrast(rows[rows.ratio > 0.3], GREY, WHITE),
    },
    published="“better in most cases for small ratios”, and “similar performance” for higher ones",
    test="it wins more than half of those cases, and is then similar",
    checks=lambda found: (
        most(found["with up to 30%"]) + interval_is(found["with more"], above=-NEARLY, below=NEARLY)
    ),
    stand_in=POOLED,
)

# %% [markdown]
# ## Grey against black
#
# In the figure's right half, a grey box is nearly as accurate as its teacher to the right of the dashed line. On the school data our SMO is a weak model
# that labels nothing, which flatters the grey boxes.

# %%
to_black = contrast(rows, GREY, BLACK)
without_smo = contrast(RUNS["Without SMO"], GREY, BLACK)
page.say(f"""
Grey minus black is {page.number("grey minus black", to_black)} points, and
{page.number("grey minus black without SMO", without_smo)} without SMO.
""")

# %% tags=["experiment", "hide-input"]
claim(
    "A grey box is nearly as accurate as its black box",
    lambda rows: {"grey minus black": contrast(rows, GREY, BLACK)},
    published="“nearly as accurate as a Black-Box model with the Black-Box being slightly better”",
    test="less than 2 points behind",
    checks=lambda found: interval_is(intervals(found), above=-NEARLY),
    stand_in=POOLED,
    central=True,
)
claim(
    "The black box is clearly better on education",
    lambda rows: on_each_data_set(rows, BLACK),
    data=EDUCATION,
    published="“the Black-Box model clearly outperformed the Grey-Box model”",
    test="grey minus black is below zero on each",
    checks=lambda found: interval_is(intervals(found), below=0),
    stand_in=SCHOOL,
)
claim(
    "The grey box is better than the black box on Australian",
    lambda rows: on_each_data_set(rows, BLACK),
    data=["Australian"],
    published="“the Grey-Box reported better performance on Australian dataset”",
    test="grey minus black is above zero",
    checks=lambda found: interval_is(intervals(found), above=0),
)
claim(
    "Grey and black are similar on Bank, Coimbra and Wisconsin",
    lambda rows: on_each_data_set(rows, BLACK),
    data=["Bank", "Coimbra", "Wisconsin"],
    published="“both models exhibited similar performance”",
    test="similar on each",
    checks=lambda found: interval_is(intervals(found), above=-NEARLY, below=NEARLY),
)

# %% [markdown]
# ## Which grey box, and how readable?

# %%
accuracy = {
    name: run.query(GREY).pivot_table("accuracy", "model", "data", sort=False)
    for name, run in RUNS.items()
}
page.folded(
    "Each grey box's mean accuracy", accuracy["All"].assign(all=accuracy["All"].mean(axis=1))
)

# %%
ranks = {name: table.mean(axis=1).rank(ascending=False) for name, table in accuracy.items()}
ledger.claim(
    "paper",
    "SMO-RT is the best grey box",
    published="“the best overall performance”, and best on three of six data sets",
    ours=f"it ranks {ranks['All']['SMO-RT']:.0f} of {len(ranks['All'])}, and "
    f"{ranks['Calibrated SMO']['SMO-RT']:.0f} when calibrated",
    test="none, as the paper does not say how its SMO selected rows, and two of its data sets are private",
    checks=[],
    stand_in="SMO's confidence and the school data",
)


# %% tags=["experiment", "hide-input"]
def models_that_gain(rows: pd.DataFrame) -> Count:
    """The paper's models that are more accurate with the most labels than with the fewest."""
    means = rows[rows.kind != "alone"].pivot_table("accuracy", "model", "ratio")
    gains = means.iloc[:, [0, -1]].diff(axis=1).iloc[:, 1] if means.shape[1] > 1 else pd.Series()
    return Count(int((gains > 0).sum()), len(gains))


def relative_sizes(rows: pd.DataFrame) -> dict[str, float]:
    """The grey boxes' mean size over their white box's, with each data set counting alike."""
    sizes = rows.pivot_table("size", ["white", "data"], "kind").groupby(level="white").mean()
    sizes = sizes.loc[["BN", "RT"]].clip(lower=1)  # a model of size 0 is still one answer
    return (sizes.grey / sizes.white).round(2).add_prefix("relative size of ").to_dict()


claim(
    "RT is the better white box inside a grey box",
    lambda rows: {
        f"{ratio:.0%} labels": contrast(part, "white == 'RT'", "white == 'BN'")
        for ratio, part in rows.query(GREY).groupby("ratio")
    },
    published="“the best performance utilizing RT as White-Box learner, regarding all utilized ratios”",
    test="RT minus BN is above zero at each ratio",
    checks=lambda found: interval_is(intervals(found), above=0),
    stand_in=POOLED,
)
claim(
    "More labels help all models on education and Bank",
    lambda rows: {data: models_that_gain(part) for data, part in rows.groupby("data", sort=False)},
    data=[*EDUCATION, "Bank"],
    published="“as ratio value increases, the performance of all models increases too”",
    test="on each data set, every model is more accurate at the highest ratio than at the lowest",
    checks=lambda found: at_least([n.cases / n.of if n.of else None for n in found.values()], 1),
    stand_in=SCHOOL,
)
claim(
    "A grey box is as interpretable as a white box",
    relative_sizes,
    published="“remains as interpretable as a White-Box model”",
    test="it is the same kind of model, and at most 1.25 times the size",
    checks=lambda found: at_most(list(found.values()), 1.25),
    stand_in=POOLED,
    central=True,
)

# %%
largest = rows.query(f"{GREY} and white == 'RT'").groupby("data")["size"].mean()
page.say(f"""
As interpretable need not mean readable. On {largest.idxmax()}, a grey box's tree has
{largest.max():.0f} splits on average.
""")

# %% [markdown]
# ## Does selecting help?
#
# The paper argues against labelling every row at once. We tried that on the first repeat, with a fifth
# of the labels.

# %%
at_once = variants.query(f"{GREY} and method == 'all at once'")


def over_all_at_once(run: pd.DataFrame) -> Difference:
    selective = run.query(GREY)
    return paired_difference(
        selective[selective.ratio.isin(at_once.ratio)], at_once[at_once.black.isin(selective.black)]
    )


selecting_gains = over_all_at_once(rows)
page.say(
    f"Selecting changes accuracy by {page.number('confident minus all', selecting_gains)} points."
)

# %%
claim(
    "Adding only confident predictions beats labelling every row",
    lambda rows: {"confident minus all": over_all_at_once(rows)},
    published="argued, not measured: wrong labels “could probably lead the White-Box classifier to poor performance”",
    test="better",
    checks=lambda found: interval_is(intervals(found), above=0),
    stand_in=POOLED,
)

# %% [markdown]
# ## Do the unlabelled rows help at all?
#
# Self-training can harm a weak white box, so the plainer question is whether a grey box beats models that ignore the unlabelled rows.
# We cannot show that it beats a plain tree or regression. The regression is ahead on each data set, but by such different margins that the interval includes zero.

# %%
controls = {
    "its white box alone": "model in ('BN alone', 'RT alone')",
    "its black box alone": "model in ('SMO alone', 'RF alone', 'MLP alone')",
    "CART with 8 splits": "model == 'CART alone'",
    "logistic regression": "model == 'logistic alone'",
    "the largest class": "model == 'majority alone'",
}
against = pd.DataFrame(
    {
        name: {"accuracy": contrast(rows, GREY, query)}
        | {"balanced accuracy": contrast(rows, GREY, query, "balanced_accuracy")}
        | {"accuracy without SMO": contrast(RUNS["Without SMO"], GREY, query)}
        for name, query in controls.items()
    }
).T
page.table(against.map(str).rename_axis("grey boxes minus"))
to_logistic, balanced, _ = against.loc["logistic regression"]
page.say(f"""
To two decimals, grey minus regression is {page.number("grey minus logistic", to_logistic, "+.2f")} points, and
{page.number("grey minus logistic balanced", balanced, "+.2f")} in balanced accuracy.
""")
ledger.supports(
    "in most cases, as the paper says, but by less than two points",
    most(wins(rows)),
    interval_is(gain, above=0, below=NEARLY),
)
ledger.supports(
    "cannot settle whether it is nearly as accurate",
    below(to_black.low, -NEARLY) + above(to_black.high, -NEARLY),
)
ledger.supports("shows no gain", at_most(selecting_gains.low, 0))
ledger.supports(
    "every point is to the right of zero, but most intervals reach across it",
    above(over_white["mean"], 0),
    below(over_white.low.median(), 0),
)
ledger.supports(
    "We cannot show that it beats a plain tree or regression",
    at_most([against.accuracy["CART with 8 splits"].low, to_logistic.low], 0),
)
ledger.supports(
    "ahead on each data set, but by such different margins that the interval includes zero",
    below(contrasts_by(rows, "data", GREY, controls["logistic regression"])["mean"], 0),
    above(to_logistic.high, 0),
)

# %% [markdown]
# ## What rests on our assumptions?
#
# The paper does not say how confident a guess must be. We [assume](greybox_method.py#deviations) a probability above 0.95. However the guesses are selected,
# the grey boxes lead their white boxes by less than two points on average.
#
# ### Who labels what
#
# The table gives the share of unlabelled rows that each black box labelled. SMO has no probabilities, only a vote between each pair of classes.
# With two classes it is always certain, and with four its scaled scores hardly reach the threshold. So it labels either every row or none.

# %%
ALMOST_NONE = 0.05
totals = rows.query(BLACK).groupby(["black", "data"], sort=False)[["added", "unlabelled"]].sum()
added = totals.added / totals.unlabelled
page.table(added.unstack(sort=False).T.map("{:.0%}".format))
idle = added.index[added < ALMOST_NONE]
busy = rows[~pd.MultiIndex.from_frame(rows[["black", "data"]]).isin(idle)]
page.say(f"""
Under {ALMOST_NONE:.0%} were labelled by {page.listing(f"{black} on {data}" for black, data in idle)}.
There we tested our assumption, and not the paper's claim. Without those cases, grey minus white is {contrast(busy, GREY, WHITE)}, and grey
minus black is {contrast(busy, GREY, BLACK)}.
""")
ledger.supports("a probability above 0.95", ledger.within(threshold, 0, of=0.95))
ledger.supports(
    "labels either every row or none",
    ledger.at_least((added["SMO"] - 0.5).abs(), 0.5 - ALMOST_NONE),
)

# %% [markdown]
# ### One assumption at a time
#
# On the first repeat with a fifth of the labels, we lower the threshold, label *all at once*, or add the *best fifth* of the rows in each round.
# The last two variants give SMO one kind of confidence throughout: its votes, or *calibrated* probabilities, which are fitted to how often it is right.

# %%
main = rows.merge(pd.DataFrame(fifth))
runs = {"main run": main}
for name in study.methods:
    if name == "SMO votes":
        runs["main run, SMO only"] = main.query("black == 'SMO'")
    runs[name] = variants[variants.method == name].merge(pd.DataFrame(fifth))


def summary(run: pd.DataFrame, whites: pd.DataFrame) -> dict:
    return {
        "added": run.query(BLACK).eval("added / unlabelled").mean(),
        "accuracy": run.query(GREY).accuracy.mean(),
        "minus white": paired_difference(run.query(GREY), whites.query(WHITE)),
        "minus black": contrast(run, GREY, BLACK),
    }


table = pd.DataFrame(
    {"selection": name} | summary(run, main if "SMO" in name else run)
    for name, run in runs.items()
    if len(run)
)
STYLES = {"added": ".0%", "minus white": "+.1f", "minus black": "+.1f"}
page.table(table, **STYLES)
ledger.supports(
    "lead their white boxes by less than two points",
    ledger.within([lead.mean for lead in table["minus white"]], 1, of=1),
)

# %% [markdown]
# ### SMO, calibrated throughout
#
# We also run the calibrated SMO on all folds and ratios of the two-class data, with one repeat on Bank. It does leave rows out, but on average its grey boxes are no better for it.

# %%
votes = rows.query("black == 'SMO'").merge(calibrated[["data", "repeat"]].drop_duplicates())
table = pd.DataFrame(
    {"data": data, "SMO": name} | summary(run[run.data == data], rows)
    for data in calibrated.data.unique()
    for name, run in {"votes": votes, "calibrated": calibrated}.items()
)
page.folded("Votes against calibration", table, **STYLES)
by_confidence = table.pivot(index="data", columns="SMO", values="accuracy")
ledger.supports(
    "its grey boxes are no better for it",
    ledger.at_most(by_confidence.calibrated.mean(), by_confidence.votes.mean()),
)

# %% [markdown]
# ## Limits
#
# Six data sets say little about a method. A count of cases has no interval, since the cases share their rows, and it weighs a slight win like a large one.
# We chose the margin of 2 points, and another could change the verdicts on *similar*, *nearly* and *considerable*. No variant changes the learners themselves.
# [The study of few labels](taught_outline.py#the-papers-claims-on-more-data) has many more data sets.
