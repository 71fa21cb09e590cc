# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown]
# # How good is the search, and how fast?
#
# There are far too many outlines to try them all, so [the search](../book/rules.md#the-search) is local:
# it improves a list until no small change helps. Does it then end near the best outline, and how long
# does it take? Where we can know the best outline, the search usually comes within a thousandth or two of
# its upsilon, though now and then it misses by more than a hundredth. On some models it reaches its fidelity sooner than
# FIGS and MARS, two of [its rivals](rivals.py). On others, MARS needs only a small sample, and is far quicker.

# %% tags=["parameters"]
seed = 0

# %%
from greygrove.compendium import ledger, page
from greygrove.compendium.results import results_of

# %% [markdown]
# ## Against every possible outline
#
# To know the optimum we have to shrink the problem. From each benchmark task outside
# [the tuning tasks](few_labels.py), we take 500 rows and the four columns that a forest leans on most, cut into six ranks each. The black
# box is a second forest, fitted to that small table.

# %% tags=["experiment"]
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestRegressor

import greygrove as gg
from greygrove.studies import Study, ToNumbers, grid, load_experiment, task_data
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


# %% [markdown]
# The exhaustive search shares no code with ours. It lists every outline but for its last line, and then
# scores all last lines at once. With steps alone, that is the exact optimum. With slopes it tries every
# pair of ranks as knots. It also takes lists with a misleading line, which ours refuses. Our search may put a knot between two ranks, and so can come out ahead.


# %% tags=["experiment"]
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

# %% tags=["show-input"]
rows = results_of(optimum, live=optimum.compute(task=tasks[0], size=2, slopes=False))
rows = rows.pivot_table("upsilon", ["task", "size", "slopes"], "method").reset_index()
gap = rows["exact optimum"] - rows["outline"]

# %% [markdown]
# The *gap* is the optimum's upsilon minus ours, on the training rows. Our search also rounds its weights and
# knots to short numbers, so a gap below 0.002 is about as close as it tries to get.

# %%
lines = rows["slopes"].map({False: "steps", True: "steps and slopes"}).rename("lines")
summary = gap.groupby([lines, rows["size"]]).agg(
    **{"tasks": "count", "within 0.002": lambda gap: (gap < 0.002).sum()},
    **{"mean gap": "mean", "largest gap": "max"},
)
page.table(summary, **{"mean gap": "z.4f", "largest gap": "z.4f"})
ledger.supports("usually comes within a thousandth or two", ledger.above((gap < 0.002).mean(), 0.5))
ledger.supports("now and then it misses by more than a hundredth", ledger.above(gap.max(), 0.01))

# %% [markdown]
# ## The time to reach a fidelity
#
# A fit on all rows is no fair measure of speed, since a sample often does as well. So each program fits 16
# lines, terms or splits to samples of 250 to 16,000 rows, and we ask how soon it reaches a goal on unseen rows. The
# goal is the upsilon of the outline on all rows, less 0.005.
#
# Five of the models are boosted trees, one for each of five long regression tasks. The sixth is made up:
# Friedman's first function on 100,000 rows of 20 columns. Times are processor seconds on one thread, without
# starting Python or R. To repeat this, install the `peers` extra and R's earth.

# %% tags=["experiment"]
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

import numba
from llvmlite.binding import get_host_cpu_name
from scipy.special import expit
from sklearn.ensemble import HistGradientBoostingRegressor
from threadpoolctl import threadpool_limits

from greygrove.studies import Method

make_table = load_experiment("performance").make_table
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

# %% [markdown]
# A page never repeats the timings. The table has the seconds of each program's quickest sample that reaches the
# goal, and a blank where none does.

# %% tags=["show-input"]
fits = results_of(race)
goals = fits.query("method == 'outline'").sort_values("rows").groupby("model")["upsilon"].last()
reaching = fits[fits["upsilon"] >= fits["model"].map(goals - 0.005)]
soonest = reaching.groupby(["model", "method"])["time"].min().unstack().reindex(columns=race.plan)

# %%
page.table(soonest.assign(goal=goals - 0.005), goal=".3f", **dict.fromkeys(race.plan, ".2f"))
page.folded("Every fit", fits.set_index(["model", "method", "rows"]), time=".2f", upsilon=".3f")
n_first = (soonest.idxmin(axis=1) == "outline").sum()
both = soonest.dropna(subset="MARS")
over_mars = np.exp(np.log(both["outline"] / both["MARS"]).mean())
ledger.supports("On some models it reaches its fidelity sooner", ledger.at_least(n_first, 2))
ledger.supports(
    "MARS needs only a small sample", ledger.above((both["outline"] / both["MARS"]).max(), 5)
)
ledger.headline(
    "Speed of outlines",
    f"""With 16 lines, the outline comes within 0.005 of its final upsilon in {soonest["outline"].min():.1f} to
    {soonest["outline"].max():.1f} s on one thread. It is the first to get there on {n_first} of {len(soonest)} models.
    MARS gets there on {len(both)}, and on those the outline takes {over_mars:.1f} times as long.""",
)

# %% [markdown]
# ## Large tables
#
# The tables are those of [the groves' benchmark](performance.py), and get 16 lines. *The default call* is
# `gg.outline` on 5,000 rows, with its four sizes and its synthetic rows. Memory is the peak of NumPy's
# allocations. The last row times a new process, which finds the compiled search on disk.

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
page.say(f"Measured once, on {large.machine.iloc[0]}, a shared virtual machine whose speed varies.")
shown = large[["rows", "time", "memory"]].set_axis(["rows", "seconds", "memory over input"], axis=1)
page.table(shown, rows=",", seconds=".1f", **{"memory over input": ".1f"})

# %% [markdown]
# These were our aims.

# %%
page.aims(
    [
        ("Models on which the outline is first", n_first, "at least", 4),
        ("Times as soon as MARS, where both get there", 1 / over_mars, "at least", 5),
        ("A million rows (s)", large["time"]["numeric"], "at most", 6),
        ("Extra memory there, over the input's size", large["memory"]["numeric"], "at most", 1.5),
        ("An import and a first fit (s)", large["time"]["import and first fit"], "at most", 2),
    ]
)

# %% [markdown]
# ## Limits
#
# The optimum is known only for two and three lines on a coarse table, and a longer list has more room to go
# wrong. Each time is one run on one machine. The goal is set by the outline, so the race does not show how much
# further a rival can go; the folded table does. To save time, no rival gets more than 16,000 rows. FIGS is written in Python around scikit-learn's trees.
