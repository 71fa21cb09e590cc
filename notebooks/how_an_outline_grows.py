# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown]
# # How an outline grows
#
# Can a list say more without having more lines? Yes, if its lines may be more than steps. On the talk's own
# example, such a list copies the forest more closely than a grove with as many lines.
#
# Steps cannot follow a slope. A flat list cannot hold an *interaction*, where
# the effect of one column depends on another. And a sum cannot stay between 0 and 1, as a probability must.
# So each line of an *outline* is a step or a slope, a line may hang under either side of a step, and the total may pass through a *link*, such as the logistic function.
#
# The form is not new: it is close to an alternating model tree ([Frank et al., 2015](../book/references.bib#frank2015)), with bounded slopes.
# Ours is the search for a given length, which also sees to it that [each line can be read alone](rivals.py#can-each-line-be-read-alone).

# %% tags=["parameters"]
seed = 0
n_trees = 500

# %%
import matplotlib.pyplot as plt

from greygrove.compendium import ledger, page
from greygrove.compendium.results import results_of
from greygrove.plots import colour_of
from greygrove.plots.theme import BLUE, ORANGE
from greygrove.studies.published import published

# %% [markdown]
# ## Line by line, on a toy
#
# Our made-up model is a risk that rises with age between 40 and 70. For smokers it is higher, and
# rises again over a later stretch. We ask for outlines of one, two and three lines.

# %% tags=["show-input"]
import numpy as np
import pandas as pd
from scipy.special import expit

import greygrove as gg


def risk(people: pd.DataFrame) -> np.ndarray:
    ageing = np.interp(people["age"], [40, 70], [0, 3])
    smoking = people["smoker"] * np.interp(people["age"], [65, 80], [1, 4])
    return expit(-4 + ageing + smoking)


people = pd.MultiIndex.from_product([range(20, 91), [False, True]], names=["age", "smoker"])
people = people.to_frame(index=False)
toy = gg.outline(risk, people, sizes=[1, 2, 3], link="logit", n_synthetic=0)

# %% [markdown]
# In [the figure](#fig-outline-toy), upsilon (fidelity, as R²) rises with each line. The second line parts smokers from the others by a fixed amount, and the third lets that
# amount change with age.

# %%
figure, panels = plt.subplots(1, 3, figsize=(6, 2.6), sharey=True)
for ax, row in zip(panels, toy.tradeoff.itertuples(), strict=True):
    for (smoker, part), colour in zip(people.groupby("smoker"), (BLUE, ORANGE), strict=True):
        ax.plot(part["age"], risk(part), color=colour_of("control"), lw=4, alpha=0.4)
        label = "smokers" if smoker else "others"
        ax.plot(part["age"], toy[row.size].predict(part), color=colour, label=label)
    ax.set(xlabel="age", title=f"lines: {row.size}\nupsilon {row.upsilon:.3f}")
panels[0].set_ylabel("risk")
panels[0].legend()
page.figure(
    "fig-outline-toy",
    "The toy model in grey, and its outlines of one, two and three lines.",
    alt="Three panels in which coloured curves come ever closer to two grey ones.",
)

# %% [markdown]
# This is the last of them. To work out a person, begin with the start and add what each line gives. An
# indented line counts only in its branch. A slope adds nothing below its range, and its whole weight above it.
# *If blank* says how a line treats a missing value.

# %% tags=["show-input"]
toy[3]

# %% [markdown]
# ## On Boston
#
# The talk explains its forest by [a table of rules](tradeoff.py). We give our forest
# the same number of lines, and score all three methods on the held-out tracts.

# %% tags=["show-input"]
from sklearn.ensemble import RandomForestRegressor

from greygrove.studies import boston_split

split, size = boston_split(), len(published("talk_grove")) - 1
forest = RandomForestRegressor(n_trees, max_features="sqrt", min_samples_split=4, random_state=seed)
forest.fit(split.X, split.y)
options = {"X_test": split.X_test, "sizes": [size], "random_state": seed}
found = {
    "published grove": gg.explain(forest, split.X, method="boosting", **options),
    "refined grove": gg.explain(forest, split.X, **options),
    "outline": gg.outline(forest, split.X, **options),
}

# %%
scores = pd.concat({name: one.intervals() for name, one in found.items()}).droplevel(1)
page.table(
    scores.drop(columns="size")
    .rename_axis("method")
    .rename(columns={"upsilon_test": "held-out upsilon"})
)
held_out = scores["upsilon_test"]
ledger.supports(
    "copies the forest more closely than a grove with as many lines",
    ledger.above(held_out["outline"], held_out.drop("outline")),
)

# %% [markdown]
# The last two columns are a 95% interval. In [our outline](#fig-outline-boston), `rm` is the mean number of rooms, and `lstat` the per cent of
# residents of lower status. Where the talk spends several rules on one of them, an outline can use a slope, which prints three numbers.

# %%
ax = found["outline"][size].plot()
ax.figure.set_size_inches(6, 5.4)  # narrow, and with text that a phone can show
plt.setp(ax.texts, fontsize=9)
page.figure(
    "fig-outline-boston",
    "The outline of our Boston forest, in thousand dollars. All heights share one scale.",
    alt="A nested list of lines, each with a small drawing of its step or slope and its weight.",
)

# %% [markdown]
# ## Against every possible outline
#
# The search is local: it improves a list until no small change helps. To know the optimum, we shrink each task outside
# [the tuning tasks](better_groves.py#on-the-benchmark-tasks) to 500 rows and four columns of six ranks, and fit a forest to that.
# An exhaustive search, which shares no code with ours, then tries every outline of two or three lines, even those that mislead.
#
# The *gap* is its training upsilon minus ours. Our search usually comes within 0.002, about what its rounding costs, though now and then it misses by more than 0.05.

# %% tags=["experiment", "hide-input"]
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestRegressor

import greygrove as gg
from greygrove.studies import Study, ToNumbers, grid, task_data
from greygrove.studies.splits import TUNING_TASKS


class Problem(NamedTuple):
    X: np.ndarray
    y: np.ndarray
    size: int
    slopes: bool


def small_problem(task: str, size: int, slopes: bool) -> Problem:
    X, y, _ = task_data(task)
    rows = np.random.default_rng(seed).permutation(len(X))[:500]
    Z, y = ToNumbers().fit_transform(X.iloc[rows]), y[rows]
    forest = RandomForestRegressor(30, min_samples_leaf=3, random_state=seed)
    strongest = np.argsort(-forest.fit(Z, y).feature_importances_, kind="stable")[:4]
    ranks = np.ceil(6 * pd.DataFrame(Z[:, strongest]).rank(pct=True)).to_numpy()
    return Problem(ranks, forest.fit(ranks, y).predict(ranks), size, slopes)


def least_error(X: np.ndarray, y: np.ndarray, size: int, slopes: bool) -> float:
    steps = [x >= cut for x in X.T for cut in np.unique(x)[1:]]
    knots = [(x, *pair) for x in X.T for pair in combinations(np.unique(x), 2) if slopes]
    shapes = [np.interp(x, [start, end], [0, 1]) for x, start, end in knots]
    tests = np.column_stack([*steps, *shapes]).astype(float)

    def best(chosen: np.ndarray, branches: list[np.ndarray], first: int) -> float:
        lines = np.hstack([tests * branch[:, None] for branch in branches])
        if chosen.shape[1] < size:
            found = [np.inf]
            for place in range(first, lines.shape[1]):
                branch, test = divmod(place, tests.shape[1])
                is_step = test < len(steps)  # only a step has branches
                sides = [lines[:, place], branches[branch] - lines[:, place]] if is_step else []
                more = np.column_stack([chosen, lines[:, place]])
                found.append(best(more, branches + sides, place + 1))
            return min(found)
        both = np.column_stack([y, lines[:, first:]])
        left = both - chosen @ (np.linalg.pinv(chosen) @ both)
        gains = (left[:, 0] @ left[:, 1:]) ** 2 / np.square(left[:, 1:]).sum(axis=0).clip(1e-6)
        return left[:, 0] @ left[:, 0] - gains.max(initial=0)

    return best(np.ones((len(y), 1)), [np.ones(len(y))], 0) / len(y)


def exhaustive(problem: Problem) -> dict[str, float]:
    return {"upsilon": 1 - least_error(*problem) / problem.y.var()}


def searched(problem: Problem) -> dict[str, float]:
    outline = gg.OutlineRegressor(problem.size, slopes=problem.slopes, min_samples_leaf=1)
    return {"upsilon": outline.fit(problem.X, problem.y).score(problem.X, problem.y)}


tasks = gg.datasets.suite_tasks().query("bundled").index.difference(TUNING_TASKS)
optimum = Study(
    "outline_optimum",
    small_problem,
    grid(task=tasks, size=[2, 3], slopes=[False, True]),
    methods={"outline": searched, "exact optimum": exhaustive},
)

# %%
rows = results_of(optimum, live=optimum.compute(task=tasks[0], size=2, slopes=False))
rows = rows.pivot_table("upsilon", ["task", "size", "slopes"], "method").reset_index()
gap = rows["exact optimum"] - rows["outline"]
lines = rows["slopes"].map({False: "steps", True: "steps and slopes"}).rename("lines")
summary = gap.groupby([lines, rows["size"]]).agg(
    **{"tasks": "count", "within 0.002": lambda gap: (gap < 0.002).sum()},
    **{"mean gap": "mean", "largest gap": "max"},
)
page.table(summary, **{"mean gap": "z.4f", "largest gap": "z.4f"})
ledger.supports("usually comes within 0.002", ledger.above((gap < 0.002).mean(), 0.5))
ledger.supports("now and then it misses by more than 0.05", ledger.above(gap.max(), 0.05))

# %% [markdown]
# ## Speed
#
# An outline takes seconds, but MARS on a sample is often quicker. A fit on all rows is no fair measure, since a sample often does as well. So the outline and two of [its rivals](rivals.py) fit 16
# lines to samples of 250 to 16,000 rows. The table has the processor seconds, on one thread, in which each comes within 0.005 of the held-out upsilon that the outline reaches on all rows. A blank means that no sample got there.
#
# Five of the models are boosted trees, and the sixth is Friedman's first function on 100,000 rows.

# %% tags=["experiment", "hide-input"]
import os
import platform
import subprocess
import sys
import tempfile
import time
import tracemalloc
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numba
from llvmlite.binding import get_host_cpu_name
from scipy.special import expit
from sklearn.datasets import make_friedman1
from sklearn.ensemble import HistGradientBoostingRegressor
from threadpoolctl import threadpool_limits

from greygrove.studies import Method

LONG = ["california_housing", "cps88wages", "diamonds", "kings_county", "physiochemical_protein"]
SAMPLES, N_UNSEEN = [250, 1000, 4000, 16_000], 4000
EARTH = """
files <- commandArgs(TRUE)
read <- function(file) matrix(readBin(file, "double", 1e8), ncol = as.integer(files[1]), byrow = TRUE)
seen <- read(files[2])
suppressMessages(library(earth))
took <- system.time(fit <- earth(seen[, -1], seen[, 1], degree = 3, nk = 33, nprune = 17, thresh = 1e-6))
cat(sum(took[1:2]), format(predict(fit, read(files[3])[, -1]), digits = 15))
"""


def make_table(kind: str, rows: int) -> tuple[Any, np.ndarray]:
    X, y = make_friedman1(rows, 500 if kind == "wide" else 20, random_state=0)
    if kind == "mixed":  # every fourth column gets twelve levels, and every fourth loses a tenth
        rng, X = np.random.default_rng(0), pd.DataFrame(X).add_prefix("x")
        for name in X.columns[::4]:
            X[name] = pd.Categorical(rng.permutation(12)[(X[name] * 12).astype(int)])
        for name in X.columns[1::4]:
            X[name] = X[name].mask(rng.random(rows) < 0.1)
    return X, y


def long_table(model: str) -> np.ndarray:
    """The model's output and then its inputs, for rows in a random order."""
    if model == "made up":
        X, y = make_table("numeric", 100_000 + N_UNSEEN)
        return np.column_stack([y, X])
    X, y, _ = task_data(model)
    rows = np.random.default_rng(seed).permutation(len(X))
    Z = ToNumbers().fit_transform(X.iloc[rows])
    booster = HistGradientBoostingRegressor(random_state=seed).fit(Z, y[rows])
    return np.column_stack([booster.predict(Z), Z])


def seconds_for(work: Callable) -> float:
    threads = numba.get_num_threads()
    numba.set_num_threads(1)
    with threadpool_limits(1):
        start = time.process_time()
        work()
        seconds = time.process_time() - start
    numba.set_num_threads(threads)
    return seconds


def outline_fit(seen: np.ndarray, unseen: np.ndarray) -> tuple[float, np.ndarray]:
    outline = gg.OutlineRegressor(16)
    seconds = seconds_for(partial(outline.fit, seen[:, 1:], seen[:, 0]))
    return seconds, outline.predict(unseen[:, 1:])


def figs_fit(seen: np.ndarray, unseen: np.ndarray) -> tuple[float, np.ndarray]:
    from imodels import FIGSRegressor

    figs = FIGSRegressor(max_rules=16, random_state=seed)
    return seconds_for(partial(figs.fit, seen[:, 1:], seen[:, 0])), figs.predict(unseen[:, 1:])


def earth_fit(seen: np.ndarray, unseen: np.ndarray) -> tuple[float, np.ndarray]:
    with tempfile.TemporaryDirectory() as folder:
        script, *tables = (Path(folder, name) for name in ("fit.R", "seen", "unseen"))
        script.write_text(EARTH, encoding="utf-8")
        seen.tofile(tables[0])
        unseen.tofile(tables[1])
        said = subprocess.check_output(["Rscript", script, str(seen.shape[1]), *tables])
    numbers = np.array(said.split(), float)
    return numbers[0], numbers[1:]


def on_samples(fit: Callable, table: np.ndarray) -> list[dict]:
    unseen, seen, found = table[:N_UNSEEN], table[N_UNSEEN:], []
    fit(seen[:100], unseen)  # loads the program
    for n_rows in [*SAMPLES, len(seen)] if fit is outline_fit else SAMPLES:
        seconds, predicted = fit(seen[:n_rows], unseen)
        found.append(
            {"rows": n_rows, "time": seconds, "upsilon": gg.upsilon(unseen[:, 0], predicted)}
        )
    return found


race = Study(
    "outline_race",
    long_table,
    grid(model=[*LONG, "made up"]),
    methods={
        "outline": partial(on_samples, outline_fit),
        "MARS": Method(partial(on_samples, earth_fit), libraries=["Rscript", "R:earth"]),
        "FIGS": Method(partial(on_samples, figs_fit), libraries=["imodels"]),
    },
    timed=True,
)

# %%
fits = results_of(race)
goals = fits.query("method == 'outline'").sort_values("rows").groupby("model")["upsilon"].last()
reaching = fits[fits["upsilon"] >= fits["model"].map(goals - 0.005)]
soonest = reaching.groupby(["model", "method"])["time"].min().unstack().reindex(columns=race.plan)
page.table(soonest.assign(goal=goals - 0.005), goal=".3f", **dict.fromkeys(race.plan, ".2f"))
page.folded("Every fit", fits.set_index(["model", "method", "rows"]), time=".2f", upsilon=".3f")
firsts, both = soonest.idxmin(axis=1), soonest.dropna(subset="MARS")
over_mars = np.exp(np.log(both["outline"] / both["MARS"]).mean())
ledger.supports(
    "An outline takes seconds, but MARS on a sample is often quicker",
    ledger.below(soonest["outline"], 10),
    ledger.at_least((firsts == "MARS").mean(), 0.5),
)
ledger.headline(
    "Speed of outlines",
    f"""With 16 lines, an outline nears its final upsilon in {soonest["outline"].min():.1f} to
    {page.number("outline seconds, slowest", soonest["outline"].max(), ".1f")} s on one thread. MARS gets there first on
    {page.number("models on which MARS is quicker", (firsts == "MARS").sum(), "d")} of {len(soonest)} models,
    and never on {len(soonest) - len(both)}. Where both get there, the outline takes {over_mars:.1f} times as long.""",
)

# %% [markdown]
# ### Large tables
#
# These are Friedman's problem with 20 columns. In the *mixed* table, five have levels and five have gaps, and the *wide* one has 500. Outlines get 16 lines.
# *The default call* is `gg.outline`, with four sizes and synthetic rows. Memory is the peak of NumPy's allocations.

# %% tags=["experiment", "hide-input"]
FIRST_FIT = """
import numpy as np, greygrove as gg
X = np.random.default_rng(0).normal(size=(500, 5))
gg.OutlineRegressor().fit(X, X[:, 0] * X[:, 1] + X[:, 2])
"""


def friedman(X: np.ndarray) -> np.ndarray:
    """A model that takes no time of its own."""
    X = np.asarray(X).T
    return 10 * np.sin(np.pi * X[0] * X[1]) + 20 * (X[2] - 0.5) ** 2 + 10 * X[3] + 5 * X[4]


def measure(table: str, rows: int) -> dict:
    found = {"machine": f"{os.cpu_count()} cores, {platform.machine()} ({get_host_cpu_name()})"}
    if table == "import and first fit":
        start = sum(os.times()[2:4])
        subprocess.run([sys.executable, "-c", FIRST_FIT], check=True)
        return found | {"time": sum(os.times()[2:4]) - start}
    X, y = make_table(table, rows)
    work = partial(gg.OutlineRegressor(16).fit, X, y)
    if table == "default call, for a number":
        work = partial(gg.outline, friedman, X)
    if table == "default call, for a probability":
        work = partial(gg.outline, lambda X: expit(friedman(X) / 2 - 7), X, link="logit")
    tracemalloc.start()
    work()  # this also loads the search
    peak = tracemalloc.get_traced_memory()[1] / pd.DataFrame(X, copy=False).memory_usage().sum()
    tracemalloc.stop()
    return found | {"time": seconds_for(work), "memory": peak}


ROWS = {
    "numeric": 1_000_000,
    "mixed": 300_000,
    "wide": 20_000,
    "default call, for a number": 5000,
    "default call, for a probability": 5000,
    "import and first fit": 500,
}
cells = [{"table": table, "rows": rows} for table, rows in ROWS.items()]
speed = Study("outline_speed", measure, cells, timed=True)

# %%
large = results_of(speed).set_index("table")
shown = large[["rows", "time", "memory"]].set_axis(["rows", "seconds", "memory over input"], axis=1)
page.table(shown, rows=",", seconds=".1f", **{"memory over input": ".1f"})

# %% [markdown]
# A published grove is boosted stumps, which any booster can fit. But we fit the same stumps several times as fast. A step changes the histogram of
# residuals by a constant times the *counts* of the rows on one side of its cut, and counts can be kept, so no step passes over all rows.
# Each program fits 128 stumps, binning included, and we report the median of three turns by the clock.

# %% tags=["experiment", "hide-input"]
from collections.abc import Iterator

from greygrove.studies import boston_split

PEERS, REPEATS = ["LightGBM", "XGBoost", "HistGradientBoosting"], 3


def programs(kind: str, rows: int, threads: int) -> dict[str, Any]:
    from lightgbm import LGBMRegressor
    from xgboost import XGBRegressor

    if kind == "every cut":
        return {"greygrove, every cut": gg.GroveRegressor(128, method="boosting", max_bins=None)}
    models = {"greygrove": gg.GroveRegressor(128, method="boosting", max_bins=255)}
    if rows > 1_000_000:
        return models
    stumps = {"n_estimators": 128, "learning_rate": 1, "n_jobs": threads}
    models |= {
        "16 refined rules": gg.GroveRegressor(16),
        "LightGBM": LGBMRegressor(num_leaves=2, min_child_samples=10, verbose=-1, **stumps),
        "XGBoost": XGBRegressor(
            max_depth=1, reg_lambda=0, min_child_weight=10, enable_categorical=True, **stumps
        ),
        "HistGradientBoosting": HistGradientBoostingRegressor(
            max_iter=128,
            max_leaf_nodes=2,
            learning_rate=1,
            min_samples_leaf=10,
            early_stopping=False,
            random_state=0,
        ),
    }
    if kind == "wide":
        models["16 rules of two conditions"] = gg.GroveRegressor(16, max_conditions=2)
    return models


def wall_seconds(work: Callable, *arguments: Any) -> float:
    start = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - start


def time_fits(kind: str, rows: int, threads: int) -> Iterator[dict[str, Any]]:
    (X, y), models, memory = make_table(kind, rows), programs(kind, rows, threads), {}
    input_bytes = pd.DataFrame(X, copy=False).memory_usage(index=False).sum()
    for name, model in models.items():
        model.fit(X[:1000], y[:1000])  # compiles, loads and starts threads
        if name not in PEERS:
            tracemalloc.start()
            model.fit(X, y)
            memory[name] = tracemalloc.get_traced_memory()[1] / input_bytes
            tracemalloc.stop()
    for _ in range(REPEATS):  # the programs take turns, so that a slow spell hits them all
        for name, model in models.items():
            row = {"program": name, "memory_over_input": memory.get(name, np.nan)}
            row["seconds"] = wall_seconds(model.fit, X, y)
            yield row | {"upsilon": model.score(X[:100_000], y[:100_000])}
        if kind == "numeric":
            yield {"program": "one pass", "seconds": wall_seconds(X.sum)}
        if kind == "every cut":
            yield time_gbm(X, y)


GBM = """
table <- read.csv(commandArgs(TRUE)[1]); y <- table$y; table$y <- NULL
seconds <- system.time(fit <- gbm::gbm.fit(table, y, distribution = "gaussian", n.trees = 128,
  shrinkage = 1, bag.fraction = 1, n.minobsinnode = 10, verbose = FALSE, keep.data = FALSE))
cat(seconds[["elapsed"]], 1 - mean((y - fit$fit)^2) / mean((y - mean(y))^2))
"""


def time_gbm(X: np.ndarray, y: np.ndarray) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as folder:
        script, table = Path(folder, "fit.R"), Path(folder, "table.csv")
        script.write_text(GBM, encoding="utf-8")
        pd.DataFrame(X).add_prefix("x").assign(y=y).to_csv(table, index=False)
        seconds, score = map(float, subprocess.check_output(["Rscript", script, table]).split())
    return {"program": "R gbm", "seconds": seconds, "upsilon": score}


def time_explanations() -> Iterator[dict[str, Any]]:
    split, (X, y) = boston_split(), make_table("numeric", 2000)
    boston = RandomForestRegressor(500, max_features="sqrt", min_samples_split=4, random_state=0)
    boston.fit(split.X, split.y)
    friedman = RandomForestRegressor(100, max_features="sqrt", random_state=0).fit(X, y)
    calls = {
        "Boston, boosting": partial(
            gg.explain, boston.predict(split.X), split.X, method="boosting"
        ),
        "Boston, default": partial(gg.explain, boston, split.X),
        "2,000 x 20, two conditions": partial(gg.explain, friedman, X, max_conditions=2),
    }

    def with_tables(call: Callable) -> list[pd.DataFrame]:
        found = call()
        return [found.grove(size).rules_ for size in found.tradeoff["size"]]

    for name, call in calls.items():
        call()
        yield from (
            {"program": name, "seconds": wall_seconds(with_tables, call)} for _ in range(REPEATS)
        )


def time_starts() -> Iterator[dict[str, Any]]:
    for method in ["boosting", "refined"] * REPEATS:
        code = "import numpy as np, greygrove as gg; X = np.random.rand(500, 10); "
        code += f"gg.GroveRegressor(method='{method}').fit(X, X[:, 0])"
        with tempfile.TemporaryDirectory() as empty:
            run = partial(subprocess.check_call, env=os.environ | {"NUMBA_CACHE_DIR": empty})
            for when in ("first call", "later call"):
                seconds = wall_seconds(run, [sys.executable, "-c", code])
                yield {"program": f"{when}, {method}", "seconds": seconds}


def time_groves(table: str, rows: int, threads: int) -> pd.DataFrame:
    others, before = {"explain": time_explanations, "start": time_starts}, numba.get_num_threads()
    numba.set_num_threads(min(threads, before))
    with threadpool_limits(threads):
        found = list(others[table]() if table in others else time_fits(table, rows, threads))
    numba.set_num_threads(before)
    machine = f"{os.cpu_count()} cores, {platform.machine()} ({get_host_cpu_name()})"
    return pd.DataFrame(found).assign(machine=machine)


cells = [
    *grid(table=["numeric"], rows=[10_000, 100_000, 1_000_000, 10_000_000], threads=[1, 2]),
    *grid(table=["mixed"], rows=[300_000], threads=[1, 2]),
    *grid(table=["wide"], rows=[20_000], threads=[1, 2]),
    *grid(table=["every cut"], rows=[100_000], threads=[1]),
    *grid(table=["explain", "start"], rows=[0], threads=[2]),
]
benchmark = Study("benchmark", time_groves, cells, libraries=["lightgbm", "xgboost"], timed=True)

# %%
timings = results_of(benchmark)
X, y = make_table("numeric", 10_000)
live = gg.GroveRegressor(128, method="boosting", max_bins=255).fit(X, y).score(X, y)
recorded = timings.query("rows == 10_000 and program == 'greygrove'")["upsilon"]
np.testing.assert_allclose(recorded, live, atol=1e-6)
medians = timings.groupby(["table", "rows", "threads", "program"]).median(numeric_only=True)
million = medians.loc["numeric", 1_000_000, 1]
fastest = million["seconds"][PEERS].idxmin()
ours, theirs = million.loc["greygrove"], million.loc[fastest]
ledger.headline(
    "Speed of groves",
    f"""On a million rows and one thread, 128 stumps take {ours["seconds"]:.2f} s. That is
    {page.number("grove speed over boosters", theirs["seconds"] / ours["seconds"], ".0f")} times as fast as {fastest}, the fastest of
    LightGBM, XGBoost and scikit-learn.""",
)
ledger.supports(
    "the same stumps several times as fast",
    ledger.above(theirs["seconds"] / ours["seconds"], 3),
    ledger.within(ours["upsilon"], 0.002, of=theirs["upsilon"]),
)
page.folded(
    "Every timing of groves and boosters, R's gbm among them",
    medians[["seconds", "upsilon", "memory_over_input"]],
    rows=",",
)
page.say(
    f"All times are from {large.machine.iloc[0]}, a shared virtual machine whose speed varies. These were our aims."
)
page.aims(
    [
        ("Models on which the outline is first", (firsts == "outline").sum(), "at least", 4),
        ("Times as soon as MARS", 1 / over_mars, "at least", 5),
        ("An outline of a million rows (s)", large["time"]["numeric"], "at most", 6),
        ("Its memory over the input's", large["memory"]["numeric"], "at most", 1.5),
        ("An import and a first fit (s)", large["time"]["import and first fit"], "at most", 2),
        ("Stumps, times as fast", theirs["seconds"] / ours["seconds"], "at least", 8),
    ]
)

# %% [markdown]
# ## Limits
#
# Boston is one model and one split, and [the comparison with rivals](rivals.py) has many. The optimum is known only for very short lists. Each time of an outline is one run, and
# the outline sets the goal, so a rival may go further. FIGS is written in Python, and the boosters are built for deeper trees.
#
# A page never repeats a timing. For that, run `greygrove record outline_race outline_speed benchmark` on an idle machine with the `peers` extra, XGBoost, and R's earth and gbm.
