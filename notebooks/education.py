# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown]
# # The grey-box study

# %% tags=["parameters"]
ratios = [0.1, 0.2, 0.3, 0.4, 0.5]
n_repeats = 3
threshold = 0.95
seed = 0
data = ""  # a file of your own, to run the study on it instead
target = ""  # its column of classes
reading = {}  # options for reading it, such as {"drop": ["id"]}
quick = True  # on your own file: one repeat, and at most three of the ratios

# %% tags=["experiment", "hide-input"]
import pandas as pd
from IPython.display import display

import greygrove as gg
from greygrove.compendium import ledger, page
from greygrove.compendium.own import own_results, own_table
from greygrove.compendium.parameters import as_list, as_meant
from greygrove.compendium.results import results_of
from greygrove.studies import Method, Study, grid, labelled_fold, load_experiment
from greygrove.studies.contrasts import BLACK, GREY, LOGISTIC, OUTLINE, WHITE
from greygrove.studies.contrasts import Difference, contrasts_by

own = own_table(data, target, reading)

# %% tags=["prose"] jupyter={"source_hidden": true}
if not own:
    page.say("""
    # Education

    Can a school foresee a child's final grade, if it has the outcomes of few earlier ones?
    It can, but the grey box adds little. On these data it beats its white box in most cases, but its mean lead is under one point of
    accuracy. And it does no better than simply expecting each child to keep their latest grade.

    ## Who decides what

    A school must choose children for tutoring during the year, and tell their parents why. So the model has to work early, and be simple.

    The paper's school records are private, so we use a **stand-in**: the records of two Portuguese
    schools ([Cortez and Silva, 2008](https://doi.org/10.24432/C5TG7T)). Grades run from 0 to 20, and the final one falls into the paper's four
    classes: fail (0 to 9), good (10 to 14), very good (15 to 17) and excellent.

    *Students A* has the first period's grade (`G1`), earlier `failures`, `studytime` from 1 to 4, extra support (`schoolsup`) and the `course`.
    *Students AB* adds the second period's grade (`G2`) and `absences`.
    """)

# %% tags=["prose"] jupyter={"source_hidden": true}
if own:
    page.say("""
    Does a grey box help on your table? This run puts it through the study of [Pintelas et al. (2020)](https://doi.org/10.3390/a13010017).
    Most labels are hidden. A *black box* guesses them, and a readable *white box* learns from the confident guesses, which makes it a *grey box*.
    The paper's claims then get their verdicts on your table alone.
    """)

# %% tags=["prose"] jupyter={"source_hidden": true}
if not own:
    page.say("""
    ## One trial

    We keep the final grades of only a tenth of the training rows. The Bayesian network (BN) then learns twice: from its own confident guesses, as
    a white box, and from those of a random forest (RF), as the grey box RF-BN. [The study](greybox_method.py#the-study) repeats this for every model, fold and ratio.
    """)

# %% tags=["show-input"]
if not own:
    school = gg.datasets.load_students()
    split = labelled_fold(school.X, school.y, ratio=0.1, fold=0, seed=seed, groups=school.groups)
    teacher = gg.PaperLearner("RF", random_state=split.seed)
    student = gg.PaperLearner("BN", random_state=split.seed)

    white = gg.GreyBoxClassifier(student, student, threshold=threshold).fit(split.X, split.labels)
    grey = gg.GreyBoxClassifier(teacher, student, threshold=threshold).fit(split.X, split.labels)
    for name, model in {"BN": white, "RF": grey.black_box_, "RF-BN": grey}.items():
        print(f"{name}: accuracy {model.score(split.X_test, split.y_test):.3f}")

# %% tags=["experiment"]
design = load_experiment("greybox_method", threshold=threshold, seed=seed)
ratios = sorted(as_list(ratios, like=0.1))


def methods_on(cells: list[dict]) -> dict:
    fewest_labels = [cell for cell in cells if cell["ratio"] == ratios[0] and cell["repeat"] == 0]
    return {
        "paper": design.paper,
        "controls": design.controls,
        "taught outline": Method(design.taught_outline, cells=fewest_labels),
    }


# %% tags=["experiment", "greybox"]
if not own:
    cells = grid(
        repeat=range(n_repeats), data=["Students A", "Students AB"], ratio=ratios, fold=range(10)
    )
    study = Study(
        "education", design.one_fold, cells, methods=methods_on(cells), unsteady=design.UNSTEADY
    )

# %% tags=["show-input"]
if not own:
    results = results_of(
        study, live=study.compute(repeat=0, data="Students A", ratio=ratios[0], fold=0)
    )

# %% tags=["prose"] jupyter={"source_hidden": true}
if own:
    page.say("""
    ## Running the study

    The table is cut into ten folds, and each serves once as the test rows. Of the other rows, only a share keep their label: the *ratio*.
    Rows are taken to be independent, so several rows of one person can flatter every model. [The method's page](greybox_method.py#the-study) has the learners and the controls.
    """)

# %% tags=["show-input"]
if own:

    def own_fold(repeat: int, data: str, ratio: float, fold: int) -> design.Fold:
        return labelled_fold(own.X, own.y, ratio=ratio, fold=fold, seed=seed + repeat)

    if as_meant(quick, True, "quick"):
        n_repeats, ratios = 1, sorted({ratios[0], ratios[len(ratios) // 2], ratios[-1]})
    cells = grid(repeat=range(n_repeats), data=["Your table"], ratio=ratios, fold=range(10))
    results = own_results(Study("your table", own_fold, cells, methods=methods_on(cells)))

# %% tags=["show-input"]
rows = results.query("method != 'taught outline'")
outlines = results.query(OUTLINE)
claims = load_experiment("greybox_claims")  # the tests of the paper's claims

# %% tags=["prose"] jupyter={"source_hidden": true}
if not own:
    page.say("""
    ## Did the grey box help?

    Hardly. In [the figure](#fig-education), the leads over the white box are just to the right of zero. The grey boxes seem to match their black boxes,
    but only because the support vector machine, SMO, is weak here and labels next to no row. Without it, the grey boxes are behind their teachers.
    """)

# %% tags=["prose"] jupyter={"source_hidden": true}
if own:
    page.say("""
    ## Did the grey box help?

    [The figure](#fig-education) has the grey boxes' lead over other models. The support vector machine, SMO, tends to label
    [every row or none](greybox_claims.py#who-labels-what), so the leads are also given without it. Logistic regression sees only the labelled rows.
    """)

# %% tags=["show-input"]
without_smo = rows[rows.black != "SMO"]
leads = {
    "white box": contrasts_by(rows, "data", GREY, WHITE),
    "white box, no SMO": contrasts_by(without_smo, "data", GREY, WHITE),
    "black box": contrasts_by(rows, "data", GREY, BLACK),
    "black box, no SMO": contrasts_by(without_smo, "data", GREY, BLACK),
    "logistic regression": contrasts_by(rows, "data", GREY, LOGISTIC),
}
over_white = leads["white box"]

# %%
design.plot_leads("fig-education", leads)

# %% tags=["prose"] jupyter={"source_hidden": true}
if not own:
    page.say("""
    A school would first try something simpler, which needs no labels: to expect that the final grade falls in the class of the latest one.
    """)

# %% tags=["show-input"]
if not own:

    def accuracy_of(grades: pd.Series, final: pd.Series) -> float:
        classes = pd.cut(
            grades, [-1, 9, 14, 17, 20], labels=["fail", "good", "very good", "excellent"]
        )
        return (classes == final).mean()

    children = gg.datasets.load_students(second_period=True)
    simple = pd.Series(
        {
            "Students A": accuracy_of(children.X["G1"], children.y),
            "Students AB": accuracy_of(children.X["G2"], children.y),
        }
    )
    taught = rows.query(GREY).groupby("data").accuracy.mean()[simple.index]

# %% jupyter={"source_hidden": true}
if not own:
    page.say(f"""
    The latest grade is right for {simple.iloc[0]:.1%} of the children after one period, and for {simple.iloc[1]:.1%} after two.
    The grey boxes average {taught.iloc[0]:.1%} and {taught.iloc[1]:.1%}. Their leads over the white boxes are
    {page.listing(Difference(*row) for row in over_white.to_numpy())} points.
    """)
    ledger.supports(
        "it beats its white box in most cases, but its mean lead is under one point",
        claims.most(*(claims.wins(part) for _, part in rows.groupby("data"))),
        ledger.within(over_white["mean"], 0.5, of=0.5),
    )
    smo = rows.query("model == 'SMO'")
    ledger.supports(
        "labels next to no row", ledger.below(smo.added.sum() / smo.unlabelled.sum(), 0.01)
    )
    ledger.supports("it does no better than simply expecting", ledger.at_most(taught, simple))
    ledger.supports(
        "the grey boxes are behind their teachers",
        ledger.below(leads["black box, no SMO"]["mean"], 0),
    )

# %% tags=["prose"] jupyter={"source_hidden": true}
if not own:
    page.say("""
    ## The paper's claims
    """)

# %% jupyter={"source_hidden": true}
if not own:
    claims.show_chapter_verdicts(rows)

# %% tags=["prose"] jupyter={"source_hidden": true}
if own:
    page.say("""
    ## The paper's claims

    These are its claims about the method, with the four central ones first. A *case* is one grey box at one ratio.
    Differences are in points of accuracy, with a 95% interval across the folds. We take *similar* and *nearly* as within 2 points, and *considerable* as more.
    A claim is *inconclusive* if its interval holds both answers.
    """)

# %%
if own:
    general = [text for text, claim in claims.CLAIMS.items() if not claim.data]
    general.sort(key=lambda text: not claims.CLAIMS[text].central)
    claims.show_verdicts({"All learners": rows, "Without SMO": without_smo}, general, links=False)
    guessing = rows.query("model == 'majority alone'").accuracy.mean()
    page.say(f"""
    The grey boxes are right about {rows.query(GREY).accuracy.mean():.1%} of the test rows. Always naming the largest class gives {guessing:.1%}.
    """)

# %% tags=["prose"] jupyter={"source_hidden": true}
if own:
    page.say("""
    ## A model that can be read

    In [our own method](taught_outline.py), a committee of models teaches an *outline* of at most eight lines, at the smallest ratio.
    This is the first fold's; [here is how to read it](greybox_method.py#reading-an-outline). The table gives the outlines' accuracy and
    [AUC](../book/references.md#term-accuracy) in per cent, and their lead over the grey boxes and two controls.
    """)

# %%
if own:
    display(gg.from_json(outlines["outline"].iloc[0]))
    page.table(design.outline_leads(results[results.ratio == ratios[0]]))

# %% tags=["prose"] jupyter={"source_hidden": true}
if not own:
    page.say("""
    ## A model for a parents' evening

    The paper's trees have dozens of splits here. This is [our taught outline](taught_outline.py) for Students A, on the first fold at the smallest ratio.
    [Add up the lines](greybox_method.py#reading-an-outline) that apply to a child: the class with the highest total is the forecast.
    The largest number belongs to `G1`, as grades persist.
    """)

# %% tags=["show-input"]
if not own:
    first = outlines.query("data == 'Students A' and repeat == 0 and fold == 0")
    outline = gg.from_json(first["outline"].item())
    display(outline)

# %% tags=["prose"] jupyter={"source_hidden": true}
if not own:
    page.say("""
    The table has the outlines' scores in per cent, on the first repeat, and their lead over other models. They rank the children far better than the paper's grey
    boxes do. But their forecasts gain at most a point on carrying the latest grade forward.
    """)

# %% jupyter={"source_hidden": true}
if not own:
    both = results[results.ratio == ratios[0]]
    page.table(design.outline_leads(both))
    largest = outline.rules_.filter(like="weight").abs().max(axis=1).idxmax()
    splits = rows.query(f"{GREY} and white == 'RT'").groupby("data")["size"].mean()
    ledger.supports("dozens of splits", ledger.above(splits, 24))
    ledger.supports("The largest number belongs to `G1`", [outline.rules_.feature[largest] == "G1"])
    ledger.supports(
        "They rank the children far better",
        ledger.above(contrasts_by(both, "data", OUTLINE, GREY, "auc").low, 2),
    )
    ledger.supports(
        "gain at most a point",
        ledger.at_most(outlines.groupby("data").accuracy.mean()[simple.index], simple + 0.01),
    )

# %% tags=["prose"] jupyter={"source_hidden": true}
if not own:
    page.say("""
    ## Deviations

    The columns and the cuts between classes are our choice. A child who took both courses stays in one fold, matched on 13 attributes for want of an identifier.

    ## Limits

    These are not the paper's schools, and its data have more than twice as many rows. So this chapter cannot refute what it found there.
    And the lines are not causes: children who get extra support tend to do worse because they were chosen for needing it.
    """)

# %% [markdown]
# ## For a checker
#
# The table has every model's [mean scores](greybox_method.py#the-study), and the folded figures show them by ratio.

# %%
design.show_mean_scores(rows)

# %% tags=["hide-output"] jupyter={"source_hidden": true}
if not own:
    design.plot_by_ratio(rows, "Students A", "white")

# %% tags=["hide-output"] jupyter={"source_hidden": true}
if not own:
    design.plot_by_ratio(rows, "Students A", "black")

# %% tags=["hide-output"] jupyter={"source_hidden": true}
if not own:
    design.plot_by_ratio(rows, "Students AB", "white")

# %% tags=["hide-output"] jupyter={"source_hidden": true}
if not own:
    design.plot_by_ratio(rows, "Students AB", "black")

# %% tags=["hide-output"]
if own:
    design.plot_by_ratio(rows, "Your table", "white")

# %% tags=["hide-output"]
if own:
    design.plot_by_ratio(rows, "Your table", "black")
