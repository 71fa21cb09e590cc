# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown]
# # How much of a black box can a person read? A replication of explanation groves and the grey-box ensemble

# %% tags=["parameters", "remove-input"]
works = {"talk": "Groves", "paper": "Grey box"}

# %% tags=["remove-input"]
import pandas as pd

from greygrove.compendium import ledger, page, quoting
from greygrove.compendium.quoting import have_verdict, number, verdict

quoting.warn_of_unfinished_chapters()
central = [
    one
    for work in works
    for one in quoting.facts("claim")
    if one["central"] and one["work"] == work
]
TREE = "A representative tree is too large to read, and explains less than a grove"
OPTIMUM = "Boosting finds the set of rules that maximises upsilon"


SELECTING = "Adding only confident predictions beats labelling every row"


def without_smo(text: str) -> str:
    """What a claim's second run found, as a link to the claim."""
    for claim in quoting.facts("claim"):
        if claim["text"] == text:
            found = claim["others"][0]["ours"].removeprefix("confident minus all ")
            return f"[{found}]({claim['page']}.py#{claim['label']})"
    return quoting.MISSING


def tally(work: str) -> str:
    """How many of a work's central claims were reproduced."""
    verdicts = [one["verdict"] for one in central if one["work"] == work]
    return f"[{verdicts.count(ledger.REPRODUCED)} of {len(verdicts)}](ledger.py)"


# %% [markdown]
# ## Abstract

# %% tags=["remove-input", "prose"]
page.say(f"""
We replicate two works on readable models, and then extend them. *Explanation groves*, which copy a black box with a few rules, replicate, down to the published table of rules.
We reproduce {tally("talk")} central claims, and find that their boosting can miss the best rules. The *grey-box ensemble*, in which a black box labels data for a readable model, replicates in part.
We could test only its words, with stand-ins for two of its six data sets. It beats a readable model that labelled the data itself in {number("grey wins")} comparisons, by about one point of accuracy. Whether it matches its black box remains open.
Our extension is the *outline*, a short nested list of threshold rules and bounded linear pieces. We tested six hypotheses about it on 24 new data sets, under a plan that was fixed beforehand. Three are confirmed, and three are inconclusive.
With eight lines, an outline leaves {number("lines test")} times as much of a model unexplained as multivariate adaptive regression splines (MARS), the strongest of five rivals. That is a mean R² with the model of {number("new, upsilon, outline")} against {number("new, upsilon, MARS")}.
Fewer of its lines contradict the model. But it has no lead when length is counted in distinct numbers, with a ratio of {number("numbers test")}, and most of these data sets needed no black box.
From 100 labels, an outline that an ensemble has taught leads the best untaught model of its size by {number("teaching test")} points of AUC, nearly all of which is owed to the teacher.
The brackets hold intervals that are corrected for the six hypotheses. No person was asked to read the lists.

**Keywords:** replication, interpretable machine learning, surrogate models, distillation, rule lists.

**Authorship.** Language models wrote the code and the text. The results are computed and tested as described below, and have not had human peer review.
""")

# %% tags=["remove-input"]
ledger.supports(
    "Fewer of its lines contradict the model",
    [
        quoting.value(f"{name} verdict") == "confirmed"
        for name in ["lines", "misleading", "teaching"]
    ],
)
ledger.supports(
    "it has no lead when length is counted", [quoting.value("numbers verdict") != "confirmed"]
)

# %% [markdown]
# ## Introduction
#
# A model that decides on credit or on admission has to be explained to auditors, and to the people whom it affects
# ([Bücker et al., 2022](https://doi.org/10.1080/01605682.2021.1922098)). There are two ways to meet that demand. One keeps
# the black box and describes it with a *surrogate*, a simple model that is fitted to its output. The other uses a model
# that is readable in the first place, as [Rudin (2019)](https://arxiv.org/abs/1811.10154) urges. The first can lose fidelity, and the second accuracy.
# Which to choose depends on how large these losses are at a length that a person can take in.
#
# We replicate one work of each kind. Szepannek's *explanation groves* are surrogates whose length is traded against their
# fidelity. The *grey-box ensemble* of Pintelas, Livieris and Pintelas is a readable model that a black box has taught.
# We implemented both anew, and tested each claim that can be checked. We then built one kind of list for both uses, the *outline*,
# and tested it against established rivals in a study whose plan was fixed before it ran.
#
# This paper is an executed notebook. Each of our results is computed by a chapter of the accompanying book, and links to the place where it arises.
#
# ## The two works and their central claims
#
# ### Explanation groves
#
# A grove is a sum of rules, each of which compares one feature with a cut and adds one of two weights. The rules are found by
# gradient boosting with stumps, with the black box's predictions as the target. The method is due to [Szepannek and Laabs (2024)](https://doi.org/10.1007/s41237-023-00205-2).
# We replicate its presentation by [Szepannek (2025)](../book/references.bib#szepannek2025), which we call *the talk*. A *published grove* is one that is fitted by this method.
# A surrogate $g$ of a model $f$ is scored by *upsilon* ([Szepannek and Lübke, 2023](https://doi.org/10.15611/aoe.2023.1.07)),
#
# $$\Upsilon = 1 - \frac{\sum_i \big(f(x_i) - g(x_i)\big)^2}{\sum_i \big(f(x_i) - \bar f\big)^2},$$
#
# where $\bar f$ is the model's mean prediction. This is fidelity, measured as R². We call $1 - \Upsilon$ the *unexplained share*.
#
# We read five steps in the talk's argument. A random forest predicts house values in Boston better than a tree does, but has too many rules to read.
# A few *representative trees*, those most typical of a forest ([Banerjee et al., 2012](https://doi.org/10.1002/sim.4492)), are still too large, and explain little.
# That a grove explains more is implied, and not stated. A grove seeks the rules that maximise upsilon, by “stagewise optimization”. We test the strict reading, that it finds them, which the talk may not intend.
# A short table of such rules describes the Boston forest. Finally, a study of five learners on two benchmark suites shows that a complex model need not have an easy explanation.
#
# ### The grey box
#
# [Pintelas et al. (2020)](https://doi.org/10.3390/a13010017) consider data of which only a part has labels. A black box is trained on that part. It then
# labels the rows of which it is most confident, and is trained again, in rounds. A readable model, the *white box*, is fitted to the enlarged set, and it alone
# makes the predictions. The idea of such a teacher is older ([Grau et al., 2018](../book/references.bib#grau2018)), and the work's own step is the selection by confidence.
#
# Three black boxes teach two white boxes. The teachers are a linear support vector machine (SMO), a random forest (RF) and a neural network (MLP). The students are a Bayesian network (BN), with WEKA's defaults a naive Bayes model on binned columns, and a random tree (RT).
# There are six data sets, from education, finance and medicine. The central claims are that a grey box beats its self-trained white box in most cases, that it does so
# considerably, that it is nearly as accurate as its self-trained black box, and that it is as interpretable as a white box.
#
# ## Method
#
# **Implementation.** We wrote both methods in Python, on scikit-learn, and took no code from the originals. Where an original tool exists, we
# compared with its output: R's gbm and xgrove for groves, rpart and ranger for the talk's models, and WEKA for the grey box's learners. These
# comparisons are among the library's tests. The book lists [every deviation and assumption](ledger.py#deviations-and-assumptions).
#
# **Groves.** We recovered the talk's split of the Boston data, and stored the predictions of its R models. So the table of rules is tested on the very forest that the talk explains.
# For its table of representative trees, we reran the authors' recipe in R. Everything else uses scikit-learn's forests, and further random splits. The talk scores a grove on the rows that it was fitted to. We also score it on held-out rows, and go by that.
# For the benchmark study, we tuned a tree, a forest, a network, a support vector machine and XGBoost by random search. The tasks are those that we could bundle from OpenML-CTR23
# ([Fischer et al., 2023](../book/references.bib#fischer2023)) and from the two-class part of OpenML-CC18 ([Bischl et al., 2021](../book/references.bib#bischl2021)). They are about half of the two suites.
#
# **The grey box.** The work names no software, confidence threshold or limit on rounds. Its learners have WEKA's names, so we imitate WEKA's defaults. We accept a
# guess above a probability of 0.95, for at most 40 rounds, and [vary these assumptions](greybox_claims.py#what-rests-on-our-assumptions). Its two school data sets are private, so two sets of columns from a
# public one stand in ([Cortez and Silva, 2008](https://doi.org/10.24432/C5TG7T)). The other four are the originals. We ran ten-fold cross-validation three times, with 10% to 50% of the training rows labelled.
# All models got the same folds and labels. We added controls that the work lacks, among them a logistic regression on the labelled rows alone.
#
# **Verdicts.** Each claim is turned into a test in its own words. *In most cases* is a count, where a case is one grey box on one data set with one share of labels.
# A claim about a difference goes by its 95% *t* interval across data sets. On a single data set the interval is across splits, with the correction of
# [Nadeau and Bengio (2003)](https://doi.org/10.1023/A:1024068626366). A claim is *reproduced* if its test passes, *does not hold* if it fails, and is *inconclusive* if the interval holds both answers.
# The grey-box paper gives no margin for *nearly* or *considerably*, so we use two points of accuracy for both. We chose that margin, and which claims are central, with our results in view.
#
# ## Replication results
#
# [The table](#tab-central) has the verdict on each central claim. [The book's ledger](ledger.py) adds the others, most of which concern single printed numbers or single data sets.

# %% tags=["remove-input"]
page.text_table(
    "tab-central",
    """The central claims of the two works, as we read them. Each verdict links to its test. Brackets hold 95% intervals, and the grey box's differences are in percentage points.
    Its verdicts rest on stand-ins for two of the six data sets.""",
    pd.DataFrame(
        {
            "Claim": f"*{works[one['work']]}.* {one['text']}",
            "Verdict": verdict(one["text"]),
            "What we found": verdict(one["text"], "ours"),
        }
        for one in central
    ),
)

# %% [markdown]
# ### Explanation groves

# %% tags=["remove-input", "prose"]
page.say(f"""
**The printed results reproduce.** On the talk's split, the tree has a test R² of {number("tree R2")} and our forest one of {number("forest R2")}.
The talk prints {verdict("The tree's test R² on Boston", "published")} and {verdict("The forest's test R² on Boston", "published")}.
The forest needs {number("forest rules")} rules for that, and the talk's {verdict("The forest's number of rules", "published")}. We found the split by its scores, so the real test is the table of rules. The split flatters the tree: over many random splits, the forest leads by {number("forest lead")}.
From the predictions of the talk's own forest, we get {number("rules matched")} of its rules, and no number differs from the printed one by more than {number("largest gap")}.
On our forest, eight rules reach a held-out upsilon of {number("Boston upsilon")}.

**Representative trees are long, and explain little.** From our rerun of the authors' forest for German credit, 1, 3, 10 and 24 representative trees reach an upsilon of
{number("representative upsilons")}. The talk prints {number("published representative upsilons")}. Its counts of rules appear to be those of the forest's first trees, and not of the chosen ones,
which does not affect the conclusion. [The figure](#fig-all-methods-again) repeats the comparison with our own forests. A short grove is far ahead of a representative tree on German credit.
On Boston, where one tree does much better, the lead is within the noise.
""")

# %% tags=["remove-input"]
quoting.figure(
    "fig-all-methods",
    """Rules against held-out upsilon, as mean and standard deviation over our forests. On German credit, the single representative tree is below the axis. A *surrogate tree* is
    one tree fitted to the forest's output, and a *refined grove* is ours, with refitted weights and swapped rules. The yellow band is the span of working memory, from three items
    ([Cowan, 2010](https://doi.org/10.1177/0963721409359277)) to nine ([Miller, 1956](https://doi.org/10.1037/h0043158)).""",
)

# %% tags=["remove-input", "prose"]
page.say(f"""
**Many models have no short grove.** We explained {number("simulation models")} tuned models on {number("simulation tasks")} tasks. After 128 boosting steps,
{number("simulation unexplained")} of them are still below a held-out upsilon of 0.9. That supports the talk's warning, but weakly. As in the talk, the black box was trained on all rows, so what it has memorised counts as complexity. And part of the failure is the method's own. In a
separate study, a published grove of eight rules reaches that level for only {number("linear models copied well, as published")} of *linear* models. A few steps can follow neither a straight line nor a logistic curve,
so a poor grove does not show that a model is complex.

**Boosting can miss the best rules,** as any greedy method can. It never revisits a rule or a weight. For two and three rules on two Boston forests, we tried all combinations of cuts on the training rows. Boosting is
{verdict(OPTIMUM, "ours")} in upsilon. A search that refits the weights and swaps rules does somewhat better on the benchmark tasks, too. With 16 rules and the same rows, it leaves
{number("refined over published grove, equal rows")} times as much unexplained.
""")

# %% tags=["remove-input"]
ledger.supports("Boosting can miss the best rules", have_verdict(ledger.FAILS, OPTIMUM))
ledger.supports(
    "The printed results reproduce",
    have_verdict(
        ledger.REPRODUCED,
        "The tree's test R² on Boston",
        "The forest's test R² on Boston",
        "The table of rules for the Boston forest",
    ),
)
ledger.supports("Representative trees are long", have_verdict(ledger.REPRODUCED, TREE))
ledger.supports(
    "Many models have no short grove",
    have_verdict(
        ledger.REPRODUCED, "A complex model does not necessarily have an easy explanation"
    ),
)

# %% [markdown]
# ### The grey box

# %% tags=["remove-input", "prose"]
page.say(f"""
**The gain is frequent, and on these data small.** A grey box is more accurate than its white box in {number("grey wins")} cases. The mean gain is {number("grey minus white")} percentage points,
with the 95% interval in brackets. That is above zero, and below our margin for *considerable*. That verdict is fragile. The margin is our own, and the interval for the work's other score, F1, reaches beyond it.
The work also reports its largest gains on the school data, which we had to replace.
[The figure](#fig-claims-again) has the differences by data set and by grey box.

**Whether it matches its teacher remains open.** A grey box's accuracy less that of its black box is {number("grey minus black")} points. Six data sets
cannot place this within two points or beyond them. The difference is also flattered by SMO, which gives no graded confidence, and so labels every row or none. Without SMO, it is {number("grey minus black without SMO")}.
""")

# %% tags=["remove-input"]
ledger.supports(
    "The gain is frequent, and on these data small",
    have_verdict(ledger.REPRODUCED, "A grey box is better than its white box in most cases"),
    have_verdict(ledger.FAILS, "The gain over the white box is considerable"),
)
ledger.supports(
    "Whether it matches its teacher remains open",
    have_verdict(ledger.INCONCLUSIVE, "A grey box is nearly as accurate as its black box"),
)

# %% tags=["remove-input"]
quoting.figure("fig-claims")

# %% tags=["remove-input", "prose"]
page.say(f"""
We therefore repeated both comparisons on the benchmark tasks, with 100 labels each. There a grey box differs in balanced accuracy by {number("grey over white box, more data")} points from its white box,
and by {number("grey over black box, more data")} from its black box. So with labels this scarce, and by that score, the gain may well be considerable, and the grey box is clearly behind its teacher.

**Two controls weaken the case for the method.** Selecting confident guesses is the work's own contribution. Against labelling all rows at once, in one repeat with a fifth of the labels, it changes accuracy by
{number("confident minus all")} points, so we find no benefit. Without SMO it does harm: {without_smo(SELECTING)}. And against a plain logistic regression that ignores the unlabelled rows, the grey boxes differ by
{number("grey minus logistic")} points of accuracy, or {number("grey minus logistic balanced")} of balanced accuracy. So we cannot show that they beat the simplest readable model.

A grey box is on average no larger than its white box, and of the same kind, so it is as interpretable almost by definition. But an unpruned tree can have far more splits than anyone would read. Neither work's
readable model is both short and accurate, which led us to the extension.
""")

# %% tags=["remove-input"]
ledger.supports(
    "so we find no benefit",
    have_verdict(ledger.INCONCLUSIVE, SELECTING),
)
ledger.supports(
    "A grey box is on average no larger than its white box",
    have_verdict(ledger.REPRODUCED, "A grey box is as interpretable as a white box"),
)

# %% [markdown]
# ## Our extension: outlines
#
# A grove has three handicaps. Its steps cannot follow a slope. Its flat list cannot hold an interaction. And its sum cannot stay between 0 and 1, as a probability must.
# An outline with $m$ lines predicts
#
# $$g(x) = h\Big(w_0 + \sum_{j=1}^{m} w_j \, r_j(x) \, t_j(x)\Big).$$
#
# Each $t_j$ reads one feature. It is a *step*, which is 0 or 1, or a *slope*, which rises linearly from 0 to 1 between two values, its *knots*, and is flat outside them.
# A line may hang under either side of an earlier step: $r_j$ is 1 for the rows that reach it, and 0 for the others. The *link* $h$ is the logistic function for a probability, and else the identity.
# [The figure](#fig-outline-boston-again) shows an outline of the Boston forest.

# %% tags=["remove-input"]
quoting.figure(
    "fig-outline-boston",
    """An outline of our Boston forest, in thousand dollars. A tract's value is the start plus what each line adds. An indented line counts only in its branch, and *blank* means a missing value.
    A step with the weight 0 is a heading, which only parts the rows. `rm` is the mean number of rooms, `lstat` the per cent of residents of lower status, `nox` air pollution, `crim` the crime rate,
    `lon` the longitude, `tax` the tax rate and `dis` the distance to work.""",
)

# %% [markdown]
# **The search** adds the line that gains most once all weights are refitted. It then moves weights and knots by Gauss-Newton steps, and swaps lines while that helps. Last, it rounds
# every number, so that the printed list is the model itself. It is a local search, and [can miss the optimum](how_an_outline_grows.py#against-every-possible-outline).
# Since a black box can be asked about any row, we fit on *synthetic rows* too, each a mix of a real row and a near neighbour. These are never scored.
#
# **Lines that can be read alone.** People read a list one line at a time. But weights are fitted together, so one line may exist only to take back part of another, and then says the opposite of the model.
# Take the real rows that reach a line, and move its feature from the line's low side to its high side. We say that the line *misleads* if the black box's output then moves, on average, against the printed sign.
# The search refuses lists that fail this test on their own total. It does not put the question to the black box, as our evaluation does. The test is of the sign alone.
# The weight of a step with lines under it can still overstate the jump, since those lines add to one of its sides.
#
# **A taught outline** is an outline in the place of the grey box's student. The teacher is a committee, half a logistic regression and half two forests. It is fitted to the few labelled rows,
# and gives its probabilities for the unlabelled and the synthetic ones. There is no self-training and no selection, so this is distillation, and not the method of Pintelas et al.
#
# ### Related work
#
# Few of these ideas are new, and the form is not. An outline is close to an alternating model tree ([Frank et al., 2015](../book/references.bib#frank2015)), which adds linear pieces to the alternating decision tree of
# [Freund and Mason (1999)](../book/references.bib#freund1999). PILOT also sums bounded linear pieces down a tree ([Raymaekers et al., 2024](https://doi.org/10.1007/s10994-024-06590-3)).
# MARS sums products of *hinges*, which are zero on one side of a knot and linear on the other ([Friedman, 1991](../book/references.bib#friedman1991)), RuleFit mixes rules with clipped linear terms ([Friedman and Popescu, 2008](https://doi.org/10.1214/07-AOAS148)), and FIGS (fast interpretable greedy-tree sums) adds up small trees
# ([Tan et al., 2025](https://doi.org/10.1073/pnas.2310151122)). Explainable boosting machines draw a free curve for each feature ([Nori et al., 2019](https://arxiv.org/abs/1909.09223)).
#
# Such forms have been fitted to black boxes before: additive models by [Tan et al. (2023)](../book/references.bib#tan2023), model trees by [Hu et al. (2020)](https://doi.org/10.48550/arXiv.2007.14528) and
# [Herbinger et al. (2023)](../book/references.bib#herbinger2023), and linear models of grouped values by [Henckaerts et al. (2022)](../book/references.bib#henckaerts2022).
# Choosing a rule by its gain after a refit is orthogonal boosting ([Yang et al., 2024](../book/references.bib#yang2024)), and swaps are used by fastSparse ([Liu et al., 2022](../book/references.bib#liu2022sparse)).
# Synthetic rows go back to TREPAN ([Craven and Shavlik, 1996](../book/references.bib#craven1996)) and MUNGE ([Buciluă et al., 2006](../book/references.bib#bucilua2006)). Teaching by probabilities is mimic learning
# ([Che et al., 2016](../book/references.bib#che2016)).
#
# What we add is the search for a given length under the constraint against misleading lines, the measurements, and the software. This is an account of our debts, and not a survey.
# We know most of these works from their abstracts and their software, so what we list as ours may have a forerunner.
#
# ### What exploration suggested

# %% tags=["remove-input", "prose"]
page.say(f"""
We developed outlines on the tasks of the benchmark study, and set our aims from a pilot on nearly all of them. So [every result on those tasks](rivals.py#these-results-are-exploratory) is exploratory.
There, eight lines left {number("outline over MARS, 8 lines")} times as much unexplained as eight terms of MARS. But a slope prints three numbers, and at 24 numbers, with every repeat in an outline's print counted, the ratio was
{number("outline over MARS, 24 numbers")}. Where a linear model predicted about as well as the black box, eight lines copied {number("copied well, black box not needed")} of the models to an upsilon of 0.9.
Where it did not, they copied {number("copied well, black box needed")}. An outline takes seconds to fit. MARS, run on a sample of the rows, reaches the same fidelity sooner on {number("models on which MARS is quicker")} of six models, and at times far sooner.
""")

# %% [markdown]
# ## The confirmatory study
#
# ### Design
#
# We committed [the plan and its code](confirmation.py#the-plan) to our repository, and then ran it once. It uses [24 data sets from R packages](confirmation.py#the-tables), on which no explainer had been run. Half have a number to predict, and half two classes.
# Beforehand, one boosted model was fitted to each to check for signal, and three first choices without any were replaced.
#
# Each data set gets two of three tuned black boxes: a forest, XGBoost and a network. Of at most 4,000 rows, half train the model, three tenths fit the copies, and the last fifth scores them.
# The rivals are MARS, FIGS, RuleFit, a sparse linear model and the published grove. All methods get the same real rows, the same synthetic rows and the same link. The outline runs with its defaults, while each rival has
# its weights refitted, and keeps the best of [several variants](rival_methods.py) on the training rows.
#
# Length is counted in two ways. A *line* is a line of an outline, a split, a condition, or a term of MARS, even if that is a product of three hinges. The *numbers* are the intercept, the weights, and the
# cuts and knots, with both ends of a slope. They are *distinct* numbers: a repeated knot of an outline or of MARS counts once.
# We read each method's curve at a given length by interpolation, take an unexplained share as at least a thousandth, and average its ratios geometrically.
#
# Misleading lines are counted at 8 and 16 lines, leaving out an outline's headings. RuleFit is not in this test. The other rivals are fitted once for it, and a term of MARS counts by the share of its hinges that mislead.
# *Skill* is R² against the true labels, also for a probability. We say that a data set *needs a black box* if the black boxes' skill is more than 0.05 above a linear model's.
#
# In a second experiment, 100 training rows keep their label, on three splits of each data set. A numeric target is cut at its median. The taught outline has eight lines. Its untaught rivals are MARS, a sparse logistic regression,
# a tree and fastSparse, each of at most eight terms, and an outline that chooses its own length. All of them are tuned by cross-validation, and see no unlabelled row. As controls, MARS and the regression also get the outline's teacher. The score is the area under the ROC curve (AUC), in points.
#
# There are six hypotheses, and the data set is the unit of analysis. Each comparison gets a two-sided *t* interval at 99.2%, which is Bonferroni's correction. A hypothesis is confirmed only if its interval
# against *every* rival lies on the expected side, and refuted if one lies wholly on the other. There were two departures from the plan, both made before we read any result. fastSparse joined the rivals, and the fourth hypothesis got a check of its sensitivity.
#
# ### Results

# %% tags=["remove-input"]
hypotheses = {
    "lines": "Less unexplained at 8 lines (ratio below 1)",
    "numbers": "Less unexplained at 24 distinct numbers (ratio below 1)",
    "misleading": "Fewer lines mislead (difference in percentage points, below 0)",
    "skill": "8 lines keep most of the skill (per cent above 90)",
    "need": "Fewer models are copied to an upsilon of 0.9 where a black box is needed than elsewhere (difference in percentage points, below 0)",
    "teaching": "Higher AUC from 100 labels (points above 0)",
}
page.text_table(
    "tab-tests",
    "The six hypotheses, each against its strongest rival, with 99.2% intervals across the data sets.",
    pd.DataFrame(
        {
            "Hypothesis": f"{place}. {text}",
            "Verdict": number(f"{name} verdict"),
            "Found": number(f"{name} test"),
            "Rival": "" if name in ("skill", "need") else number(f"{name} rival"),
        }
        for place, (name, text) in enumerate(hypotheses.items(), 1)
    ),
)

# %% tags=["remove-input", "prose"]
page.say(f"""
[The table](#tab-tests) has the verdicts, and [the figure](#fig-confirmation-again) each rival. Other intervals in this section are at 95%, and only describe.

**Per line, outlines copy best** of the six methods. They lead MARS on {number("new, wins over MARS")} data sets, but modestly: at eight lines, the mean upsilon is {number("new, upsilon, outline")} against {number("new, upsilon, MARS")}.
The per cent of models that reach an upsilon of 0.9 is {number("new, copied well, outline")} for outlines, {number("new, copied well, MARS")} for MARS, and {number("new, copied well, published grove")} for the published grove.

**Per number, they have no lead.** At 24 distinct numbers we cannot tell the outline from MARS, and other counts move the ratio either way. If the outline alone is charged for every repeat in its print, as in the exploratory study, MARS is ahead, at {number("new, over MARS, with repeats")}.
If a slope's end at the edge of its column is free, since a hinge needs none, the ratio is {number("new, over MARS, without ends")}.
For the shortest lists, a sparse linear model is better: at six numbers, the outline leaves {number("new, over linear, 6 numbers")} times as much. [The figure](#fig-new-frontier-again) has the whole curves.
So the ranking depends on whether a reader's effort goes by lines or by numbers, which we have not measured.

**Few lines mislead.** Of the outlines' lines, {number("new, misleading, outline")} contradict the black box. So do {number("new, misleading, FIGS")} of the splits of FIGS, and {number("new, misleading, MARS")} of the terms of MARS.
No rival is designed to avoid this. The study has no outline without the constraint, so it shows neither how much of this the constraint earns, nor what it costs in fidelity.
""")

# %% tags=["remove-input"]
ledger.supports("Per line, outlines copy best", [quoting.value("lines verdict") == "confirmed"])
ledger.supports(
    "we cannot tell the outline from MARS", [quoting.value("numbers verdict") == "inconclusive"]
)
ledger.supports("Few lines mislead", ledger.below(quoting.value("new, misleading, outline"), 0.025))

# %% tags=["remove-input"]
quoting.figure("fig-confirmation")

# %% tags=["remove-input"]
quoting.figure("fig-new-frontier")

# %% tags=["remove-input", "prose"]
page.say(f"""
**Most of the skill is kept, but little was at stake.** Eight lines keep {number("new, skill, copy")} of the black boxes' skill, though we cannot show that this exceeds nine tenths. A plain linear model of all columns, fitted to the labels, already reaches
{number("new, skill, linear")}, and an outline fitted to the labels {number("new, skill, direct")}. So these data give no reason to reach a readable *predictor* by way of a black box, where labels abound.
Only {number("new, tables that need a black box")} data sets need a black box. There the copy keeps {number("new, skill, copy where needed")} of the skill, and the linear model {number("new, skill, linear where needed")}.
They are too few to confirm or refute that their models are harder to read.

**With few labels, the teacher helps.** The taught outline beats every untaught rival of its size, and leads an untuned random forest by {number("new, lead over forest")} points. But a sparse logistic regression with the same teacher is only
{number("new, lead over taught regression")} points behind. And the lead over a plain logistic regression on all columns is {number("new, lead over full regression")}.
This supports distillation from few labels. It says little for the outline as the student.
""")

# %% tags=["remove-input"]
ledger.supports(
    "we cannot show that this exceeds nine tenths",
    [quoting.value("skill verdict") == "inconclusive"],
)
ledger.supports("too few to confirm or refute", [quoting.value("need verdict") == "inconclusive"])
ledger.supports(
    "With few labels, the teacher helps", [quoting.value("teaching verdict") == "confirmed"]
)

# %% [markdown]
# ## Limits
#
# - **No person was asked to read a list.** Lines and numbers are proxies for effort. A slope needs more arithmetic than a step, and a product of hinges more than either.
# - **The replication is not exact.** scikit-learn's learners stand in for R's and WEKA's, and public data for private ones. The grey box's verdicts rest on six data sets, two of which share their rows.
# - **The nearest relatives were not run.** We compared with no alternating model tree, PILOT or model-tree surrogate. One of them may match the outline.
# - **The plan was not registered with a third party,** and we wrote the method, its rivals' harness and the tests. The outline was developed over many runs, while the rivals have their authors' defaults and a small choice of variants.
# - **The data sets are small and convenient.** They have numeric or two-class targets, and most are served well by a linear model. Each black box is fitted once, and lightly tuned. Harder problems may have no short copy.
# - **Fidelity is not truth.** A faithful copy of a wrong model is wrong, and a line is not a cause. With correlated features, many lists do about equally well, and a faithful one can hide a model's bias ([Aïvodji et al., 2019](../book/references.bib#aivodji2019)).
#   A line that does not mislead has the right sign, but may still overstate an effect.
#
# ## What was easy, and what was hard
#
# **Easy.** The grove is fully specified by its open code, so our implementation could be held to R's output to rounding error, with missing values and categories.
# scikit-learn's tree gives the same predictions as rpart's. Four of the grey box's six data sets are public, and its method takes a few lines once the learners exist.
#
# **Hard.** The talk gives no seed, so we found its split by trying seeds until its printed scores appeared. Its R² takes the training mean as the baseline, and its *rule* is a split, not a leaf. Its table of representative trees is
# on German credit, which only the authors' code reveals. For its benchmark study we found neither the list of tasks, the search spaces nor the values, so that replication is one of design and conclusion alone.
# A written paper on groves is reported in volume 4017 of the CEUR Workshop Proceedings. We could not obtain it, and it may settle some of these points.
#
# The grey-box paper was harder. Its results are in figures, which are openly published, but which our copy lacked. So we tested its words and none of its values, and a comparison with those figures remains to be made. Its threshold, its software and its school data are not available.
# We also had to decide what confidence means for a support vector machine without probabilities. A few lines of settings would have removed most of this guesswork.
#
# **Contact.** The authors of the two works have not been contacted. A verdict against a claim may reflect one of our assumptions, and not a fault in the work.
#
# ## Conclusion
#
# Explanation groves replicate, down to the printed table of rules. Many models do have no short grove, but that is weak evidence that they have no short explanation,
# since other lists of the same length copy far more. The grey box replicates in part. It usually helps, by an amount that depends on the data and the score, and its selection of confident guesses shows no benefit.

# %% tags=["remove-input", "prose"]
page.say(f"""
How much of a black box can a person read, then? On our 24 new data sets, most of which a linear model serves well, eight lines carry about nine tenths of a model's variation. By data set, upsilon ranges from {number("new, upsilon range")},
and the exploratory results suggest less where a black box is really needed. Of the methods tested, outlines get furthest per line, and their lines seldom contradict the model. Per number, they have no lead over MARS.
Whichever list is used, it should be published with its fidelity on unseen rows, and beside a linear model's skill, since the black box may not have been needed at all.
""")

# %% tags=["remove-input"]
ledger.supports(
    "about nine tenths of a model's variation",
    ledger.within(quoting.value("new, upsilon, outline"), 0.03, of=0.9),
)

# %% [markdown]
# ## Code, data and checking
#
# The book, its library and its recorded results are under the MIT licence, and the data keep their own. In a checkout, `make pdf` installs the pinned libraries and rebuilds this paper, in minutes on two cores. Short experiments then run in full. Long ones are read from records, of which
# samples are recomputed. [One page of the book](cite.py) maps each figure and table of the two works to ours, and tells how to check the central claims in a quarter of an hour.
# Four of the experiments also run on [a reader's own table](../book/rerun.md#on-your-own-table).
# This paper's links lead into that book, which is its supplement. The book has no DOI yet, so cite it by the version and commit below the title.
