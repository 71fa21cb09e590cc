# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown]
# # How each rival is run
#
# Is [the comparison of explainers](rivals.py) fair to the rivals? Each gets the outline's rows and link, and more
# choice among variants than the outline has. This page is their code, and has no results of its own.
#
# Every method gets a `Problem`: rows with the model's output, and rows to be scored
# on. It yields its `Parts` for each size, with two measures of length. `conditions` counts its lines: the splits, terms or tests.
# `numbers` counts the intercept, weights, cuts, knots and levels.

# %% tags=["parameters"]
largest = 32

# %% tags=["remove-input"]
from greygrove.compendium import page  # noqa: F401 (it names the version and commit)

# %% [markdown]
# ## The link, and the choice among settings
#
# An outline may pass its total through the logistic function, so every other method may too. For a
# probability, each is fitted twice: to the probability, and to its log-odds. It hands back its *parts*,
# such as a tree's leaves, and their weights are then refitted for the squared error of the probability,
# which is what we score. Of all those variants, and of the method's own settings, each size keeps the
# best upsilon (fidelity, as R²) on the training rows. An outline has one fit, with its defaults.

# %% tags=["experiment"]
import subprocess
import tempfile
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit, logit
from sklearn.linear_model import lars_path, orthogonal_mp
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeRegressor

import greygrove as gg
from greygrove.studies import ToNumbers

SIZES = [size for size in (2, 4, 8, 16, 32) if size <= largest]


@dataclass(frozen=True)
class Problem:
    """The first ``n_real`` rows of ``X`` are real, and the others synthetic."""

    X: pd.DataFrame
    y: np.ndarray
    n_real: int
    X_test: pd.DataFrame
    y_test: np.ndarray
    is_probability: bool
    seed: int


class Parts(NamedTuple):
    """One fit: a column for each weight, over the training rows and then the test rows."""

    size: int
    conditions: int
    numbers: int
    columns: np.ndarray


def refitted(columns: np.ndarray, y: np.ndarray, link: bool) -> np.ndarray:
    """The least-squares copy of ``y``, for all rows. Through the link, by Gauss-Newton steps."""
    design = np.column_stack([np.ones(len(columns)), columns])
    seen = design[: len(y)]

    def solved(slope: np.ndarray, target: np.ndarray) -> np.ndarray:
        scaled = seen * slope[:, None]
        return np.linalg.lstsq(scaled.T @ scaled, scaled.T @ target, rcond=1e-12)[0]

    if not link:
        return design @ solved(np.ones(len(y)), y)
    weights = solved(np.ones(len(y)), logit(y.clip(0.01, 0.99)))
    for _ in range(25):
        p = expit(seen @ weights)
        step = solved(p * (1 - p), y - p)
        tries = [weights + length * step for length in (0, 0.05, 0.3, 1)]
        errors = [np.square(y - expit(seen @ one)).sum() for one in tries]
        weights = tries[np.argmin(errors)]
        if min(errors) > errors[0] * (1 - 1e-5):
            break
    return expit(design @ weights)


def curve(method: Callable[..., Iterator[Parts]], problem: Problem) -> pd.DataFrame:
    """For each size, the variant of a method that copies the training rows best."""
    y, fits = problem.y, []
    targets, links = {"own": y}, [False]
    if problem.is_probability:
        targets["log-odds"] = logit(y.clip(0.01, 0.99))
        links.append(True)
    for scale, target in targets.items():
        with warnings.catch_warnings(action="ignore"):  # the peers warn about their own internals
            found = list(method(problem, (target - target.mean()) / (target.std() or 1)))
        for parts, link in product(found, links):
            copy = refitted(parts.columns, y, link)
            fits.append(
                {
                    "size": parts.size,
                    "conditions": parts.conditions,
                    "numbers": parts.numbers,
                    "plain": scale == "own" and not link,
                    "upsilon": gg.upsilon(y, copy[: len(y)]),
                    "upsilon_test": gg.upsilon(problem.y_test, copy[len(y) :]),
                }
            )
    ranked = pd.DataFrame(fits).sort_values("upsilon", key=lambda u: -u.round(9), kind="stable")
    best = ranked.drop_duplicates("size").set_index("size")
    plain = ranked.query("plain").drop_duplicates("size").set_index("size")
    best = best.drop(columns="plain").assign(upsilon_plain=plain["upsilon_test"])
    return best.sort_index().reset_index()


def as_numbers(problem: Problem) -> np.ndarray:
    """All rows, standardised, with a column for each level and the mean for a missing number."""
    numbers = ToNumbers(StandardScaler()).fit(problem.X)
    return np.vstack([numbers.transform(problem.X), numbers.transform(problem.X_test)])


# %% [markdown]
# ## Trees
#
# CART grows its best leaf first. FIGS ([Tan et al., 2025](../book/references.bib#tan2025)) grows a
# sum of trees, and comes from the imodels package ([Singh et al., 2021](https://doi.org/10.21105/joss.03192)). A split
# counts as one line however deep it is, just as a nested line of an outline does.


# %% tags=["experiment"]
def cart(problem: Problem, y: np.ndarray) -> Iterator[Parts]:
    Z = as_numbers(problem)
    for size in SIZES:
        tree = DecisionTreeRegressor(max_leaf_nodes=size + 1, random_state=problem.seed)
        leaves = pd.get_dummies(tree.fit(Z[: len(y)], y).apply(Z)).to_numpy(float)
        yield Parts(size, leaves.shape[1] - 1, 2 * leaves.shape[1] - 1, leaves)


def figs(problem: Problem, y: np.ndarray) -> Iterator[Parts]:
    from imodels import FIGSRegressor

    def left_sides(node: Any, reached: np.ndarray) -> list[np.ndarray]:
        if node.left is None:
            return []
        left = reached & (Z[:, node.feature] <= node.threshold)
        return [left, *left_sides(node.left, left), *left_sides(node.right, reached & ~left)]

    Z = as_numbers(problem)
    for size in SIZES:
        trees = FIGSRegressor(max_rules=size, random_state=problem.seed).fit(Z[: len(y)], y).trees_
        sides = [side for tree in trees for side in left_sides(tree, np.ones(len(Z), bool))]
        yield Parts(size, len(sides), 2 * len(sides) + 1, np.column_stack(sides))


# %% [markdown]
# ## Sparse sums
#
# The sparse linear model takes its columns from the lasso's path, or from orthogonal matching pursuit.
# RuleFit ([Friedman and Popescu, 2008](../book/references.bib#friedman2008)) takes
# rules from a boosted ensemble. We let imodels propose them, at two learning rates, and the same two ways
# choose among those rules and the plain columns.


# %% tags=["experiment"]
def selections(columns: np.ndarray, y: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
    seen = StandardScaler().fit_transform(columns[: len(y)]) / np.sqrt(len(y))
    lasso = lars_path(seen, y, method="lasso", max_iter=3 * SIZES[-1])[2]
    max_columns = min(SIZES[-1], seen.shape[1])
    for path in (lasso, orthogonal_mp(seen, y, n_nonzero_coefs=max_columns, return_path=True)):
        used = np.reshape(path, (seen.shape[1], -1)).T != 0
        for size in SIZES:
            yield size, np.flatnonzero(used[used.sum(axis=1) <= size][-1])


def linear(problem: Problem, y: np.ndarray) -> Iterator[Parts]:
    Z = as_numbers(problem)
    for size, used in selections(Z, y):
        yield Parts(size, len(used), len(used) + 1, Z[:, used])


def rulefit(problem: Problem, y: np.ndarray) -> Iterator[Parts]:
    from imodels.util.extract import extract_rulefit
    from imodels.util.rule import Rule

    def met(rule: dict) -> np.ndarray:
        holds = [(Z[:, int(j)] > float(cut)) == (side == ">") for (j, side), cut in rule.items()]
        return np.all(holds, axis=0)

    Z = as_numbers(problem)
    names = [str(column) for column in range(Z.shape[1])]
    for rate in (0.01, 0.1):
        options = {"n_estimators": 100, "memory_par": rate, "random_state": problem.seed}
        rules = [Rule(text).agg_dict for text in extract_rulefit(Z[: len(y)], y, names, **options)]
        columns = np.column_stack([*map(met, rules), Z])
        cuts = np.array([*map(len, rules)] + [0] * Z.shape[1])
        for size, used in selections(columns, y):
            numbers = cuts[used].sum() + len(used) + 1
            yield Parts(size, cuts[used].clip(1).sum(), numbers, columns[:, used])


# %% [markdown]
# ## MARS
#
# MARS ([Friedman, 1991](../book/references.bib#friedman1991)) sums products of hinges. We call R's earth
# package, with up to three hinges to a product, and prune from three lengths. A whole product counts as
# *one* line, and a knot that recurs as one number. Both counts favour it.

# %% tags=["experiment"]
EARTH = """
arguments <- commandArgs(TRUE)
table <- matrix(readBin(arguments[1], "double", 1e8), ncol = as.integer(arguments[2]), byrow = TRUE)
for (length in as.integer(arguments[-(1:2)])) {
  fit <- earth::earth(table[, -1], table[, 1], degree = 3, nk = length, thresh = 1e-6)
  for (size in seq_len(nrow(fit$prune.terms))[-1]) for (term in fit$prune.terms[size, 2:size])
    for (j in which(fit$dirs[term, ] != 0))
      cat(length, size - 1, term, j - 1, fit$dirs[term, j], format(fit$cuts[term, j], digits = 17), "\n")
}
"""


def mars(problem: Problem, y: np.ndarray) -> Iterator[Parts]:
    Z, lengths = as_numbers(problem), [str(2 * size + 1) for size in SIZES[-3:]]
    with tempfile.TemporaryDirectory() as folder:
        script, table = Path(folder, "fit.R"), Path(folder, "table")
        script.write_text(EARTH, encoding="utf-8")
        np.column_stack([y, Z[: len(y)]]).tofile(table)
        printed = subprocess.check_output(["Rscript", script, table, str(Z.shape[1] + 1), *lengths])
    names = ["length", "terms", "term", "column", "side", "knot"]
    hinges = pd.DataFrame(np.array(printed.split(), float).reshape(-1, 6), columns=names)

    def values_of(term: pd.DataFrame) -> np.ndarray:
        x, side, knot = Z[:, term["column"].astype(int)], *term[["side", "knot"]].to_numpy().T
        return np.where(side == 2, x, (side * (x - knot)).clip(0)).prod(axis=1)  # 2 is no hinge

    for size, (_, path) in product(SIZES, hinges.groupby("length")):
        used = path[path["terms"] == min(size, path["terms"].max())]
        terms = [values_of(term) for _, term in used.groupby("term")]
        knots = len(used[used["side"] != 2].drop_duplicates(["column", "knot"]))
        yield Parts(size, len(terms), knots + len(terms) + 1, np.column_stack(terms))


# %% [markdown]
# ## A small EBM
#
# An explainable boosting machine ([Nori et al., 2019](../book/references.bib#nori2019)) is a sum of
# step functions, normally with hundreds of cuts. We rank the columns by one of those, and then fit small
# ones to the best columns, with one, two or four cuts each, and with or without one pair of columns. This is no verdict on a full one.


# %% tags=["experiment"]
def ebm(problem: Problem, y: np.ndarray) -> Iterator[Parts]:
    from interpret.glassbox import ExplainableBoostingRegressor

    def fitted(columns: np.ndarray, bins: int, pairs: int) -> Any:
        quick = {"outer_bags": 1, "validation_size": 0, "max_rounds": 30, "learning_rate": 0.2}
        quick |= {"smoothing_rounds": 0, "interaction_smoothing_rounds": 0, "greedy_ratio": 0}
        options = {"max_bins": bins + 2, "max_interaction_bins": bins + 2, "interactions": pairs}
        model = ExplainableBoostingRegressor(
            n_jobs=1, random_state=problem.seed, **options, **quick
        )
        return model.fit(Z[: len(y), columns], y)

    Z = as_numbers(problem)
    ranked = np.argsort(-fitted(np.arange(Z.shape[1]), 32, 0).term_importances(), kind="stable")
    for size, cuts, pairs in product(SIZES, [1, 2, 4], [0, 1]):
        columns = ranked[: max(size - pairs * cuts**2, 0) // cuts]
        if len(columns) > pairs:
            model = fitted(columns, cuts + 1, pairs)
            # Each weight but a term's first takes one condition. Two bins are for absent values.
            weights = sum(np.prod(np.array(one.shape) - 3) for one in model.term_scores_)
            knots = sum(len(one) - 3 for one in model.term_scores_ if one.ndim == 1)
            yield Parts(size, weights, weights + knots + 1, model.eval_terms(Z[:, columns]))


# %% [markdown]
# ## Groves
#
# A grove enters the refit as one column, its total, so its rules' weights stay in proportion. Equal rules of a published
# grove merge, so it gets every boosting step that it can take within the size.


# %% tags=["experiment"]
def groves(problem: Problem, y: np.ndarray, **options: Any) -> Iterator[Parts]:
    sizes = [size for size in SIZES if size * options.get("max_conditions", 1) <= SIZES[-1]]
    steps = range(1, 4 * SIZES[-1]) if options.get("method") == "boosting" else sizes
    found = gg.explain(y, problem.X, sizes=steps, **options)
    for size in sizes:
        grove = found.grove(found.tradeoff.query("rules <= @size")["size"].max())
        table = grove.rules_
        named = [
            min(len(side) for side in sides if isinstance(side, list))
            for suffix in ("", "_2")
            for sides in table.filter([f"levels{suffix}", f"other_levels{suffix}"]).to_numpy()
            if any(isinstance(side, list) for side in sides)
        ]
        numbers = table.filter(regex="^cut").count().sum() + sum(named) + grove.n_rules_ + 1
        total = np.append(grove.predict(problem.X), grove.predict(problem.X_test))
        yield Parts(size, grove.n_conditions_, numbers, total[:, None])
