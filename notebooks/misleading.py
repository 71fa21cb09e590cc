# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Can each line be read alone?
#
# People read a list one line at a time. But a weight is fitted together with all the others, so a line can
# say the opposite of the model: it may be there to take back part of another line. The outline's search
# refuses such lists. Checked against the models themselves, few of its lines mislead, and far more of MARS's terms do.

# %% tags=["parameters"]
seed = 0

# %%
from greygrove.compendium import ledger, page
from greygrove.compendium.results import results_of
from greygrove.studies.contrasts import across

# %% [markdown]
# ## The measure
#
# Take the real rows that reach a line, and move its feature across it: give each row a value drawn from the
# line's low side, and then one from its high side. The line **misleads** if the model's output then moves, on
# average, against the printed sign. This asks the model itself, which the search never does: it checks
# [the list's own total](../book/rules.md#lines-that-can-be-read-alone) instead.
#
# The models are those of the first split in [the comparison of explainers](rivals.py), on every other task. A
# term of MARS is a product of hinges, and each hinge is read for the rows where the others are not zero. The
# sparse linear model's terms are read for all rows. A probability is copied on the scale of its log-odds.

# %% tags=["experiment"]
import subprocess
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import logit
from sklearn.linear_model import LinearRegression
from sklearn.preprocessing import StandardScaler

import greygrove as gg
from greygrove.studies import Method, Study, ToNumbers, load_experiment
from greygrove.studies.reading import misleading_lines, misleads

comparison = load_experiment("rivals")
three_sets, posed, rivals = comparison.three_sets, comparison.posed, comparison.rivals
EARTH, selections, SIZES = rivals.EARTH, rivals.selections, [8, 16]


@dataclass(frozen=True)
class Case:
    """``sources`` names the feature behind each of the standardised columns ``Z``."""

    problem: rivals.Problem
    predict: Callable
    real: pd.DataFrame
    Z: np.ndarray
    sources: list[str]
    target: np.ndarray


def one_case(task: str, learner: str) -> Case:
    model, (_, seen, unseen) = three_sets(task, learner, seed)
    problem = posed(model, seen, unseen, seed)
    X, y = problem.X, problem.y

    def predict(rows: pd.DataFrame) -> np.ndarray:
        return model.predict_proba(rows)[:, 1] if problem.is_probability else model.predict(rows)

    parts = [ToNumbers(StandardScaler()).fit_transform(X[[name]]) for name in X]
    sources = [name for name, part in zip(X, parts, strict=True) for _ in part.T]
    target = logit(y.clip(0.01, 0.99)) if problem.is_probability else y
    target = (target - target.mean()) / target.std()
    return Case(problem, predict, X[: problem.n_real], np.hstack(parts), sources, target)


def tally(size: int, wrong: list[bool]) -> dict:
    return {"size": size, "terms": len(wrong), "misleading": sum(wrong)}


def of_outlines(case: Case) -> list[dict]:
    link = "logit" if case.problem.is_probability else "identity"
    found = gg.outline(case.problem.y, case.problem.X, sizes=SIZES, link=link)
    return [tally(size, misleading_lines(found[size], case.predict, case.real)) for size in SIZES]


def read_products(case: Case, terms: list[dict[int, np.ndarray]]) -> list[bool]:
    """Whether any factor of each term misleads. A term holds its factors by their columns."""
    design = np.column_stack([np.prod(list(term.values()), axis=0) for term in terms])
    weights, real = LinearRegression().fit(design, case.target).coef_, slice(len(case.real))

    def is_wrong(term: dict[int, np.ndarray], weight: float, column: int) -> bool:
        others = [factor[real] for other, factor in term.items() if other != column]
        reached = np.prod([np.ones(len(case.real)), *others], axis=0) > 0
        says = weight * term[column][real][reached]
        return misleads(case.predict, case.real[reached], case.sources[column], says)

    pairs = zip(terms, weights, strict=True)
    return [any(is_wrong(term, weight, column) for column in term) for term, weight in pairs]


def of_mars(case: Case) -> list[dict]:
    with tempfile.TemporaryDirectory() as folder:
        script, table = Path(folder, "fit.R"), Path(folder, "table")
        script.write_text(EARTH, encoding="utf-8")
        np.column_stack([case.target, case.Z]).tofile(table)
        said = subprocess.check_output(["Rscript", script, table, str(case.Z.shape[1] + 1), "33"])
    hinges, found = np.array(said.split(), float).reshape(-1, 6)[:, 1:], []
    for size in SIZES:
        terms = {}
        for _, term, column, side, knot in hinges[hinges[:, 0] == min(size, hinges[:, 0].max())]:
            x = case.Z[:, int(column)]
            factor = x - x.min() if side == 2 else (side * (x - knot)).clip(0)  # 2 is no hinge
            terms.setdefault(term, {})[int(column)] = factor
        found.append(tally(size, read_products(case, list(terms.values()))))
    return found


def of_linear(case: Case) -> list[dict]:
    by_pursuit = dict(selections(case.Z, case.target))  # it comes last, after the lasso
    terms = {size: [{j: case.Z[:, j]} for j in by_pursuit[size]] for size in SIZES}
    return [tally(size, read_products(case, terms[size])) for size in SIZES]


cells = [
    {"task": cell["task"], "learner": cell["learner"]}
    for cell in comparison.cells
    if cell["repeat"] == 0
][::2]
study = Study(
    "misleading",
    one_case,
    cells,
    methods={
        "outline": of_outlines,
        "MARS": Method(of_mars, libraries=["Rscript", "R:earth"]),
        "linear": of_linear,
    },
    libraries=["xgboost"],
    unsteady="method == 'outline'",
)

# %%
page.source(misleads)

# %% [markdown]
# ## How often

# %% tags=["show-input"]
rows = results_of(study, live=study.only("outline", "linear").compute(**cells[-1]))

# %%
rows = rows.assign(share=rows["misleading"] / rows["terms"], has_one=1.0 * (rows["misleading"] > 0))
groups = rows.groupby(["method", "size"], sort=False)
shares = groups["share"].mean()
page.table(
    pd.DataFrame(
        {
            "terms that mislead": groups["share"].agg(lambda share: f"{across(share):.1%}"),
            "lists with such a term": groups["has_one"].agg(lambda has: f"{across(has):.0%}"),
        }
    ).sort_index()
)
page.aims(
    [(f"Misleading lines of {n} (%)", 100 * shares["outline", n], "at most", 2.5) for n in SIZES]
)
ledger.supports("few of its lines mislead", ledger.at_most(shares["outline"], 0.025))
ledger.supports("far more of MARS's terms do", ledger.above(shares["MARS"], 3 * shares["outline"]))
ledger.headline(
    "Lines that mislead",
    f"""Of 8 lines, {shares["outline", 8]:.1%} say the opposite of the model, against {shares["MARS", 8]:.0%} of
    MARS's terms and {shares["linear", 8]:.1%} of a sparse linear model's. Of 16 lines, {shares["outline", 16]:.1%} do.""",
)

# %% [markdown]
# ## Limits
#
# Intervals are 95% t-intervals across the tasks, on all of which the outline's search was tuned. MARS does not
# claim that its terms can be read alone, and a product counts as misleading if any of its hinges does. The measure
# looks at the sign only, so a line can pass and still overstate an effect. A heading, which adds nothing, never
# misleads.
