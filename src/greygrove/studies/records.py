"""The committed results of long studies, kept by cell and method, and their verification."""

import gzip
import hashlib
import io
import json
import platform
import random
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_info

from greygrove._paths import DATA
from greygrove._writing import replacing
from greygrove.datasets import DownloadError, suite_tasks
from greygrove.datasets.cards import CARDS, fetch
from greygrove.studies.digests import (
    NOT_INSTALLED,
    digest,
    library_versions,
    portable_digest,
    source_digest,
)
from greygrove.studies.runner import Key, Part, by_cell
from greygrove.studies.study import Study, compute_parts, rows_of

RESULTS = DATA / "results"
_INDEX = ["cell", "method", "rows", "run", "setup_seconds", "seconds"]
# For each number: absolute below 1, relative above.
TOLERANCE = 1e-6
UNSTEADY_TOLERANCE = 0.002
# Other versions of a library may draw other random numbers, and another processor's rounding may
# lead a search or a network elsewhere. Then only means can be compared.
MEAN_TOLERANCE = 0.04
# What describes the machine; and a saved outline, whose scores stand beside it.
NOT_COMPARED = ["seconds", "memory_over_input", "machine", "outline"]


class RecordMismatchError(ValueError):
    """A record is not what its experiment gives."""


@dataclass(frozen=True)
class Record:
    """A study's rows, and what made them.

    ``index`` has a line for each cell and method, in the order of the rows. ``about`` has the
    checksums of the ``data``, the ``methods`` with their parameters and accepted digests, and the
    ``runs`` that the index refers to.
    """

    name: str
    csv: bytes = b""
    index: pd.DataFrame = field(default_factory=lambda: pd.DataFrame(columns=_INDEX))
    about: dict[str, Any] = field(default_factory=lambda: {"data": {}, "methods": {}, "runs": {}})

    @classmethod
    def load(cls, name: str, folder: Path = RESULTS) -> Self:
        """Read what :meth:`save` wrote. A study that was never recorded has an empty record."""
        if not (folder / f"{name}.json").exists():
            return cls(name)
        about = json.loads((folder / f"{name}.json").read_bytes())
        csv = gzip.decompress((folder / f"{name}.csv.gz").read_bytes())
        if hashlib.sha256(csv).hexdigest() != about["sha256"]:
            raise RecordMismatchError(
                f"The rows of {name} were changed after they were written. Restore them, or "
                f"delete {folder / name}.json and run: greygrove record {name}"
            )
        text = gzip.decompress((folder / f"{name}.index.gz").read_bytes())
        index = from_csv(
            text, dtype={"method": str, "run": str, "setup_seconds": float, "seconds": float}
        )
        return cls(name, csv, index.fillna({"method": ""}), about)

    def save(self, folder: Path = RESULTS) -> None:
        """Write ``NAME.csv.gz``, ``NAME.index.gz`` and ``NAME.json``."""
        folder.mkdir(parents=True, exist_ok=True)
        about = self.about | {"sha256": hashlib.sha256(self.csv).hexdigest()}
        with (
            replacing(folder / f"{self.name}.csv.gz") as rows,
            replacing(folder / f"{self.name}.index.gz") as index,
            replacing(folder / f"{self.name}.json") as text,
        ):
            rows.write_bytes(gzip.compress(self.csv, mtime=0))  # the same rows, the same bytes
            index.write_bytes(gzip.compress(to_csv(self.index), mtime=0))
            text.write_text(json.dumps(about, indent=1) + "\n", encoding="utf-8")

    @cached_property
    def rows(self) -> pd.DataFrame:
        """The table."""
        return from_csv(self.csv)

    @cached_property
    def keys(self) -> list[Key]:
        """The cells and methods that it holds."""
        return list(zip(self.index["cell"], self.index["method"], strict=True))

    @cached_property
    def parts(self) -> dict[Key, Part]:
        """The rows and seconds of each cell and method."""
        lines = zip(self.index.itertuples(), self.index["rows"].cumsum(), strict=True)
        return {
            (one.cell, one.method): Part(
                self.rows[end - one.rows : end], one.setup_seconds, one.seconds
            )
            for one, end in lines
        }

    def edited(self, study: Study) -> list[str]:
        """The methods whose code, or whose set-up's, has no accepted digest."""
        known = self.about["methods"]
        return [
            name
            for name in study.plan
            if name not in known or code_of(study, name)[0] not in known[name]["digests"]
        ]

    def redefined(self, study: Study) -> list[str]:
        """The methods with other cells, parameters or data. No sample can vouch for those."""
        if not self.about["data"].items() <= _data_of(study).items():
            return list(study.plan)
        moved = {method for _, method in set(self.keys) ^ set(study.keys)}
        for name in study.plan.keys() - moved:
            then, now = self.about["methods"][name]["parameters"], code_of(study, name)[1]
            if any(json.dumps(then[key]) != json.dumps(now[key]) for key in then.keys() & now):
                moved.add(name)
        return [name for name in study.plan if name in moved]

    def missing(self, study: Study) -> list[Key]:
        """The parts that it lacks, or that came from other code or data."""
        if not self.about["data"].items() <= _data_of(study).items():
            return study.keys
        edited, held = self.edited(study), set(self.keys)
        return [key for key in study.keys if key[1] in edited or key not in held]

    def accept(self, study: Study, method: str) -> None:
        """Take the method's present code as giving the recorded rows."""
        code, parameters = code_of(study, method)
        self.about["methods"][method]["digests"].append(code)
        self.about["methods"][method]["parameters"] = parameters

    def updated(self, study: Study, computed: dict[Key, Part], edition: str) -> Self:
        """The study's record with these parts, and with those of this one that still hold."""
        libraries = [name for _, method in computed for name in study.plan[method].libraries]
        run = {"edition": edition, "versions": library_versions(libraries), "platform": _platform()}
        run_of = dict(zip(self.keys, self.index["run"], strict=True))
        run_of |= dict.fromkeys(computed, digest(run)[:6])
        outdated = set(self.missing(study)) - computed.keys()
        every = self.parts | computed
        parts = {key: every[key] for key in study.keys if key not in outdated}
        index = pd.DataFrame(
            [
                (*key, len(part.rows), run_of[key], part.setup_seconds, part.seconds)
                for key, part in parts.items()
            ],
            columns=_INDEX,
        ).round(2)
        methods, rerun = {}, {method for _, method in computed}
        for name in index["method"].unique():
            code, parameters = code_of(study, name)
            new = {"digests": [code], "parameters": parameters}
            methods[name] = new if name in rerun else self.about["methods"][name]
        runs = self.about["runs"] | {digest(run)[:6]: run}
        about = {"data": _data_of(study), "methods": methods}
        about["runs"] = {name: runs[name] for name in index["run"].unique()}
        return type(self)(self.name, to_csv(rows_of(parts.values())), index, about)

    def other_versions(self) -> list[str]:
        """The core libraries whose version here is not the one that made the rows."""
        runs, here = self.about["runs"].values(), library_versions()
        differ = [n for n, v in here.items() if any(run["versions"][n] != v for run in runs)]
        return [name for name in differ if name != "python"]

    def is_from_other_processor(self, method: str) -> bool:
        """Whether any of a method's rows were computed with other kernels than this machine's."""
        runs, here = self.index["run"][self.index["method"] == method], set(_platform().split())
        made = [set(self.about["runs"][run]["platform"].split()) for run in runs.unique()]
        return not all(one <= here or here <= one for one in made)  # a peer may bring its own BLAS

    def costs(self, keys: Iterable[Key]) -> dict[str, float]:
        """Processor seconds for each cell of these parts; NaN if a method was never timed.

        A part without seconds counts as its method's timed ones, on the same data set if there are
        any, and scaled by its task's size.
        """
        known, rates = {}, defaultdict(list)
        for one in self.index.dropna(subset="seconds").itertuples():
            known[one.cell, one.method] = np.nan_to_num([one.setup_seconds, one.seconds])
            for data in {None, json.loads(one.cell).get("data")}:
                rates[one.method, data].append(known[one.cell, one.method] / _effort(one.cell))
        rate = {key: np.median(values, axis=0) for key, values in rates.items()}
        costs = {}
        for cell, methods in by_cell(keys).items():
            data, times = json.loads(cell).get("data"), []
            for method in methods:
                usual = rate.get((method, data), rate.get((method, None), np.full(2, np.nan)))
                times.append(known.get((cell, method), usual * _effort(cell)))
            setups, own = np.transpose(times)
            costs[cell] = setups.max() + own.sum()
        return costs

    def note_seconds(self, key: Key, part: Part) -> None:
        """Keep the time of a part that was computed again."""
        times = np.round([part.setup_seconds, part.seconds], 2)
        self.index.loc[self.keys.index(key), ["setup_seconds", "seconds"]] = times


def code_of(study: Study, method: str) -> tuple[str, dict[str, Any]]:
    """The digest of a method with its set-up, and the parameters that they read."""
    if not study.methods:
        return portable_digest(study.function)
    return portable_digest([study.function, study.plan[method].function])


def cost_in_words(seconds: float) -> str:
    """Such as "about 12 core-minutes"."""
    if np.isnan(seconds):
        return "a time that was never measured"
    return "under a core-minute" if seconds < 60 else f"about {seconds / 60:,.0f} core-minutes"


def to_csv(rows: pd.DataFrame) -> bytes:
    """Rows as a record holds them."""
    return rows.to_csv(index=False, float_format="%.10g", lineterminator="\n").encode()


def from_csv(csv: bytes, **options: Any) -> pd.DataFrame:
    """The reverse. Empty text is read as missing."""
    if not csv.strip():
        return pd.DataFrame()
    return pd.read_csv(io.BytesIO(csv), keep_default_na=False, na_values="", **options)


@cache
def _tasks() -> dict[str, dict[str, Any]]:
    return suite_tasks().to_dict("index")


def _effort(cell: str) -> float:
    """The studies' time grows about as the cube root of the values that they take from a task."""
    task = _tasks().get(json.loads(cell).get("task"))
    values = min(task["openml_rows"], 3000) * task["openml_features"] if task else 10_000
    return values ** (1 / 3)


def _data_of(study: Study) -> dict[str, str]:
    """Checksums of the book's own data sets, and of each benchmark task that a cell names."""
    tasks = sorted({cell.get("task", "") for cell in study.cells} & _tasks().keys())
    sums = {file: checksum[:16] for card in CARDS for file, checksum in card.checksums.items()}
    return sums | {"tasks": digest([str(_tasks()[task]["sha256"]) for task in tasks])}


def _platform() -> str:
    kernels = {pool.get("architecture", "") for pool in threadpool_info()} - {""}
    return " ".join([platform.system(), platform.machine(), *sorted(kernels)])


@dataclass(frozen=True)
class Gap:
    """The largest gap between two tables, and in words the worst that passes its tolerance."""

    largest: float
    fault: str | None = None
    only_unsteady: bool = False


@dataclass
class Verification:
    """The cells that were recomputed; and by method, its fault or why it could not run."""

    cells: int = 0
    largest: float = 0
    faults: dict[str, str] = field(default_factory=dict)
    not_run: dict[str, str] = field(default_factory=dict)
    accepted: list[str] = field(default_factory=list)
    moved_by_rounding: dict[str, list[str]] = field(default_factory=dict)


def difference(recorded: pd.DataFrame, computed: pd.DataFrame, unsteady: str | None) -> Gap:
    """Compare row by row. Other text, or a gap for a number, is an infinite difference."""
    if len(recorded) != len(computed):
        return Gap(np.inf, f"it has {len(recorded)} rows, and {len(computed)} were computed")
    if computed.empty:
        return Gap(0)
    columns = recorded.columns.union(computed.columns).difference(NOT_COMPARED)
    old = recorded.reset_index(drop=True).reindex(columns=columns)
    new = from_csv(to_csv(computed)).reindex(columns=columns)
    gaps = np.column_stack([_gaps(old[name], new[name]) for name in columns])
    loose = old.eval(unsteady).to_numpy(bool) if unsteady else np.zeros(len(old), bool)
    excess = gaps / np.where(loose, UNSTEADY_TOLERANCE, TOLERANCE)[:, None]
    if excess.max() <= 1:
        return Gap(gaps.max())
    row, column = np.unravel_index(excess.argmax(), excess.shape)
    values = f"{old.iloc[row, column]} there, and {new.iloc[row, column]} here"
    return Gap(gaps.max(), f"{columns[column]} is {values}", (excess[~loose] <= 1).all())


def means_agree(recorded: pd.DataFrame, computed: pd.DataFrame) -> bool:
    """The weaker comparison, of each score's mean."""
    computed = from_csv(to_csv(computed))
    scores = computed.select_dtypes(float).columns.difference(NOT_COMPARED)
    old, new = recorded.reindex(columns=scores).mean(), computed[scores].mean()
    close = (old - new).abs() <= MEAN_TOLERANCE * old.abs().clip(lower=1)
    return len(recorded) > 0 and close[new.notna()].all()


def is_rounding(study: Study, record: Record, method: str, parts: dict[Key, Part]) -> bool:
    """Whether another processor's rounding can explain how these parts differ from the record.

    It moves only unsteady rows: a search's in a few cells, and a network's in most, but by little.
    """
    recorded = [record.parts[key] for key in parts]
    pairs = zip(recorded, parts.values(), strict=True)
    gaps = [difference(old.rows, new.rows, study.unsteady) for old, new in pairs]
    moved = [gap.only_unsteady for gap in gaps if gap.fault]
    if not moved:
        return True
    if not all(moved) or not record.is_from_other_processor(method):
        return False
    return len(moved) <= len(gaps) / 2 or means_agree(rows_of(recorded), rows_of(parts.values()))


def obstacles(study: Study, *, download: bool) -> dict[Key, str]:
    """Why each part that cannot be computed here cannot."""
    found: dict[Key, str] = {}
    for card in study.downloads:
        try:
            fetch(card, download=download)
        except DownloadError as error:
            # The cells that name the data set need it. If none does, all do.
            words = set(card.name.split())
            naming = [key for key in study.keys if words & set(key[0].replace('"', " ").split())]
            found |= dict.fromkeys(naming or study.keys, str(error))
    for name, method in study.plan.items():
        versions = library_versions(method.libraries)
        if absent := [library for library in versions if versions[library] == NOT_INSTALLED]:
            reason = f"It needs {' and '.join(absent)} to be installed."
            found |= {key: reason for key in study.keys if key[1] == name}
    return found


def verify(study: Study, record: Record, seconds: float) -> Verification:
    """Recompute one cell of each method, and more while they fit into the processor ``seconds``.

    The code's digest draws the cells. The record accepts the edited methods that agree with it.
    A method whose unsteady rows move on another processor is judged on three cells or more.
    """
    drawn, moved = defaultdict[str, dict[Key, Part]](dict), defaultdict(list)
    found, blocked = Verification(), obstacles(study, download=False)
    found.faults = dict.fromkeys(record.redefined(study), "it has other cells, parameters or data")
    keys = [key for key in study.keys if key not in blocked and key[1] not in found.faults]
    methods_of, costs = by_cell(keys), record.costs(keys)
    uncovered = {method for _, method in keys}
    found.not_run = {name: why for (_, name), why in blocked.items() if name not in uncovered}

    cells = list(methods_of)
    seed = digest([source_digest(), study.name, [code_of(study, name)[0] for name in study.plan]])
    random.Random(seed).shuffle(cells)
    # Those that fit keep their order. The others follow, from the cheapest.
    cells.sort(key=lambda c: _effort(c) if np.isnan(costs[c]) else max(costs[c], seconds))
    for cell in cells:
        methods = [name for name in methods_of[cell] if name not in found.faults]
        if not costs[cell] < seconds:
            methods = [name for name in methods if name in uncovered]
        if not methods:
            continue
        parts = compute_parts(study, json.loads(cell), methods)
        for name, part in parts.items():
            gap = difference(record.parts[cell, name].rows, part.rows, study.unsteady)
            record.note_seconds((cell, name), part)
            found.largest = max(found.largest, gap.largest)
            drawn[name][cell, name] = part
            if gap.only_unsteady and record.is_from_other_processor(name):
                moved[name].append(f"in the cell {cell}, {gap.fault}")
            elif gap.fault:
                found.faults[name] = f"in the cell {cell}, {gap.fault}"
        seconds -= parts[methods[0]].setup_seconds + sum(part.seconds for part in parts.values())
        uncovered = (uncovered - set(methods)) | {name for name in moved if len(drawn[name]) < 3}
        found.cells += 1

    for name, faults in moved.items():
        if is_rounding(study, record, name, drawn[name]):
            found.moved_by_rounding[name] = faults
        else:
            found.faults.setdefault(name, faults[0])
    for name in record.edited(study):
        if name in found.not_run:
            found.faults.setdefault(name, "it was edited, and cannot be run here")
        elif name not in found.faults:
            record.accept(study, name)
            found.accepted.append(name)
    return found


def _gaps(old: pd.Series, new: pd.Series) -> pd.Series:
    same = (old.astype(object) == new.astype(object)) | (old.isna() & new.isna())
    before, after = (pd.to_numeric(one, errors="coerce").astype(float) for one in (old, new))
    return ((after - before).abs() / np.maximum(1, before.abs())).fillna(np.inf).mask(same, 0)
