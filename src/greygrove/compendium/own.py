"""A reader's own table, on which a notebook runs its experiment in place of the book's data."""

import re
import sys
import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from greygrove._display import printable
from greygrove._preprocessing import ToNumbers
from greygrove.columns import Schema
from greygrove.compendium import BuildOptions, page
from greygrove.compendium.parameters import as_meant
from greygrove.files.explaining import FEWEST_ROWS, check_complete, forest_target
from greygrove.files.options import ReadOptions
from greygrove.files.tables import class_labels, read_table
from greygrove.studies import Holdout, Study, labelled_fold
from greygrove.studies.records import cost_in_words
from greygrove.studies.study import cache_folder, run_parts

# With these, each notebook ends in minutes.
MAX_ROWS, MAX_COLUMNS = 2_000, 200
# With fewer unusual targets, a split can leave the training rows without any.
MIN_UNUSUAL_ROWS = 5


class TableError(ValueError):
    """A file or target that no experiment can use."""

    def _render_traceback_(self) -> list[str]:
        """What a notebook and papermill show: the cause, without our call stack."""
        return [str(self)]


@dataclass(frozen=True)
class OwnTable:
    """The features, and the target as classes or as a number: 1 for one class, 0 for the others."""

    X: pd.DataFrame
    y: pd.Series

    def split(self, seed: int) -> Holdout:
        """A random four fifths of the rows for training, and the rest for testing."""
        rows = np.random.default_rng(seed).permutation(len(self.X))
        return Holdout.of(self.X, self.y, rows, round(0.8 * len(rows)))


def own_table(
    data: str, target: str, reading: Any, target_class: str | None = None
) -> OwnTable | None:
    """Read a notebook's ``data``, and say what was read. None if it names no file."""
    if data == target == "":
        return None
    own, notes = read_own(data, target, reading, target_class)
    page.plain(
        f"This run is on {Path(str(data)).name}: {len(own.X):,} rows, {own.X.shape[1]} features, "
        f"and the target {own.y.name!r}.",
        *notes,
    )
    return own


def read_own(
    data: str, target: str, reading: Any, target_class: str | None
) -> tuple[OwnTable, list[str]]:
    """The table, and notes on all that was left out.

    A notebook that has no ``target_class`` keeps the target's classes. Any other gets a number.
    """
    try:
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", UserWarning)
            X, y = _read_rows(str(data), str(target), reading)
            if target_class is None:
                y = class_labels(y)[0]
                labelled_fold(X, y, ratio=1, fold=0)  # refuses classes that are too small
            else:
                y = _as_number(y, str(target_class))
    except (ValueError, OSError) as error:
        raise TableError(_for_a_notebook(error)) from None
    notes = (_for_a_notebook(one.message) for one in caught if one.category is UserWarning)
    return OwnTable(X, y), list(dict.fromkeys(notes))


def own_results(study: Study) -> pd.DataFrame:
    """The rows of a study that has no record. Its first cell is timed, to say the cost."""
    build = BuildOptions.current() or BuildOptions(str(cache_folder()))
    first = [key for key in study.keys if key[0] == study.keys[0][0]]
    folder = build.folder("cells")
    parts = list(run_parts(study, first, jobs=1, scheduler=None, folder=folder).values())
    seconds = len(study.cells) * (parts[0].setup_seconds + sum(part.seconds for part in parts))
    cost = f"The study has {len(study.cells):,} cells, which take {cost_in_words(seconds)}."
    page.say(cost, style="record")
    # A build passes a cell's stderr on to the terminal, and plain papermill does not.
    print(cost, file=sys.stderr if BuildOptions.current() else sys.__stderr__)
    return study.run(jobs=build.jobs, scheduler=build.scheduler, folder=folder)


def _read_rows(data: str, target: str, reading: Any) -> tuple[pd.DataFrame, pd.Series]:
    """The features and the target that an experiment gets. It warns of all that it leaves out."""
    if not (data and target):
        raise ValueError("Give both parameters: data for the file, and target for its column.")
    options = ReadOptions.of(as_meant(reading, {}, "reading"))
    X, y, _ = read_table(Path(data).expanduser(), target, options)
    if blanks := y.isna().sum():
        warnings.warn(f"The target is blank in {blanks:,} rows, which are left out.", stacklevel=1)
    if len(y := y.dropna()) < FEWEST_ROWS:
        raise ValueError(f"{len(y)} rows have a target, too few: {FEWEST_ROWS} are needed.")
    if len(y) > MAX_ROWS:
        warnings.warn(f"The rows are a random sample of the file's {len(y):,}.", stacklevel=1)
        y = y.sample(MAX_ROWS, random_state=0).sort_index()
    X = X.loc[y.index]
    X = X[[column.name for column in Schema.of(X).columns if column.kind != "identifier"]]
    if not 0 < X.shape[1] <= MAX_COLUMNS:
        raise ValueError(f"The table has {X.shape[1]} features, and 1 to {MAX_COLUMNS} are taken.")
    if X.nunique(dropna=False).max() < 2:
        raise ValueError("Every feature is constant, so there is nothing to predict from.")
    check_complete(y)
    ToNumbers().fit(X)  # refuses what no learner takes
    return X, y


def _as_number(y: pd.Series, target_class: str) -> pd.Series:
    y, chosen = forest_target(y, target_class or None)
    if chosen is not None:
        warnings.warn(f"The models predict the probability of {chosen!r}.", stacklevel=1)
    y = (y if chosen is None else y == chosen).astype(float)
    if (unusual := len(y) - y.value_counts().max()) < MIN_UNUSUAL_ROWS:
        raise ValueError(
            f"The target {y.name!r} is the same in all but {unusual} of its rows, and at least "
            f"{MIN_UNUSUAL_ROWS} must differ."
        )
    return y


def _for_a_notebook(message: object) -> str:
    """A command's message, with its options named as a notebook takes them."""
    text = str(message).replace("--target-class", "the parameter target_class")
    return printable(
        re.sub(r"--([a-z][a-z-]+)", lambda m: f'reading["{m[1].replace("-", "_")}"]', text)
    )
