"""A study: a grid of cells, and the methods to run on each."""

import json
import os
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from functools import cached_property
from itertools import product
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from platformdirs import user_cache_path
from threadpoolctl import threadpool_limits

from greygrove.datasets import DataCard
from greygrove.studies.digests import digest, exact_digest, library_versions, source_digest
from greygrove.studies.runner import Cell, Key, Part, run_cells


def grid(**axes: Iterable[Any]) -> list[Cell]:
    """A cell for each combination of the values, the last axis changing fastest.

    Returns
    -------
    list of dict

    Raises
    ------
    TypeError
        If an axis is a single value.

    Examples
    --------
    >>> grid(task=["cars"], seed=range(2))
    [{'task': 'cars', 'seed': 0}, {'task': 'cars', 'seed': 1}]
    """
    for name, values in axes.items():
        if isinstance(values, str) or not isinstance(values, Iterable):
            raise TypeError(f"An axis is a list of values: write {name}=[{values!r}].")
    return [dict(zip(axes, values, strict=True)) for values in product(*axes.values())]


def cache_folder() -> Path:
    """Where work goes that no build has asked for."""
    return user_cache_path("greygrove")


@dataclass(frozen=True)
class Method:
    """A study's method that runs on only some ``cells``, or needs ``libraries`` of its own."""

    function: Callable[[Any], Any]
    _: KW_ONLY
    cells: Sequence[Cell] | None = None
    libraries: Sequence[str] = ()


@dataclass(frozen=True)
class Study:
    """A long computation, cut into independent cells.

    Parameters
    ----------
    name
        Labels the progress bar, the saved cells and the record.
    function
        Called as ``function(**cell)``. It returns the cell's rows: a DataFrame, a list of dicts,
        or one dict. With ``methods``, it returns whatever they share, such as a fitted model.
    cells
        Dicts of numbers and text, such as :func:`grid` makes.
    methods
        Functions or :class:`Method` objects by name. Each takes what ``function`` returned, leaves
        it unchanged, and returns rows, which get its name as their ``method``. They are saved by
        method, so one that is new or changed runs alone.
    libraries
        Packages that the function imports only when it is called, programs that it starts, and
        R packages, as in ``"R:earth"``.
    downloads
        The cards of the data sets that the function has to download.
    keep_going
        Put a failing cell's message in an ``error`` column, and go on.
    timed
        The cells measure time, so they run one after another, with their own thread settings.
    unsteady
        A query for the rows that a processor's rounding can move. A record compares them less
        strictly.

    Raises
    ------
    ValueError
        If there is no cell, or a cell holds more than numbers and text.

    Examples
    --------
    >>> Study("squares", lambda x: {"square": x * x}, grid(x=range(9))).compute(x=3)
       x  square
    0  3       9
    """

    name: str
    function: Callable[..., Any]
    cells: Sequence[Cell]
    _: KW_ONLY
    methods: Mapping[str, Callable[[Any], Any] | Method] | None = None
    libraries: Sequence[str] = ()
    downloads: Sequence[DataCard] = ()
    keep_going: bool = False
    timed: bool = False
    unsteady: str | None = None

    def __post_init__(self) -> None:
        # Pickle takes a ufunc such as expit to be from the first module that has it. That must not
        # be multiprocessing's name for the notebook, which no worker or other run knows.
        if "__mp_main__" in sys.modules:
            sys.modules["__mp_main__"] = sys.modules.pop("__mp_main__")
        object.__setattr__(self, "cells", [_plain_cell(cell) for cell in self.cells])
        if not self.cells:
            raise ValueError(f"The study {self.name} has no cell.")
        if idle := self.plan.keys() - {method for _, method in self.keys}:
            raise ValueError(f"The method {min(idle)} has none of the cells of {self.name}.")

    @cached_property
    def plan(self) -> dict[str, Method]:
        """The methods, each with all the libraries that it needs. A lone function has no name."""
        plan = {}
        for name, given in (self.methods or {"": _unchanged}).items():
            method = given if isinstance(given, Method) else Method(given)
            plan[name] = replace(method, libraries=[*self.libraries, *method.libraries])
        return plan

    @cached_property
    def keys(self) -> list[tuple[str, str]]:
        """Each cell, as JSON, with each method that runs on it."""
        chosen = {
            name: set(map(cell_key, self.cells if method.cells is None else method.cells))
            for name, method in self.plan.items()
        }
        cells = dict.fromkeys(map(cell_key, self.cells))
        return [(cell, name) for cell in cells for name in chosen if cell in chosen[name]]

    def only(self, *methods: str) -> Self:
        """The same study with just these methods."""
        known = self.methods or {}
        if unknown := [name for name in methods if name not in known]:
            listed = ", ".join(known) or "none"
            raise ValueError(f"{self.name} has no method {unknown[0]!r}. It has: {listed}.")
        return replace(self, methods={name: known[name] for name in methods or known})

    def compute(self, /, **cell: Any) -> pd.DataFrame:
        """Compute one cell here and now.

        Returns
        -------
        DataFrame
            Its rows, led by the columns that name the cell.
        """
        key = cell_key(self.cells[self.cells.index(cell)]) if cell in self.cells else None
        methods = [method for one, method in self.keys if one == key] or list(self.plan)
        return rows_of(compute_parts(self, cell, methods).values())

    def run(
        self, *, jobs: int = -1, scheduler: str | None = None, folder: str | Path | None = None
    ) -> pd.DataFrame:
        """Compute every cell that an earlier run has not saved.

        A saved cell is reused only by the same code, data and library versions.

        Parameters
        ----------
        jobs
            Processes on this machine; -1 means one a core.
        scheduler
            The address of a Dask cluster to use instead. It needs no shared disk.
        folder
            Where finished cells are saved; by default the user's cache.

        Returns
        -------
        DataFrame
            All rows, in the order of the cells.

        Raises
        ------
        ChildProcessError
            If a cell kills its worker. The finished cells are kept.
        ConnectionError
            If the scheduler does not answer, or is lost.
        ValueError
            If a worker has other versions of greygrove or of its libraries.
        """
        parts = run_parts(self, self.keys, jobs=jobs, scheduler=scheduler, folder=folder)
        return rows_of(parts.values())


def cell_key(cell: Cell) -> str:
    """The name under which a cell's rows are kept."""
    return json.dumps(_plain_cell(cell))


def rows_of(parts: Iterable[Part]) -> pd.DataFrame:
    """All their rows, in one table."""
    tables = [part.rows for part in parts if len(part.rows)]
    return pd.concat(tables, ignore_index=True) if tables else pd.DataFrame()


def compute_parts(study: Study, cell: Cell, methods: Sequence[str]) -> dict[str, Part]:
    """Set a cell up once, and run these methods on it."""
    parts = {}
    # One thread gives the same sums in every worker, however many there are.
    with threadpool_limits(limits=None if study.timed else 1):
        start = _processor_time()
        shared = study.function(**cell)
        setup_seconds = _processor_time() - start
        for name in methods:
            start = _processor_time()
            rows = _labelled(study.plan[name].function(shared), cell, name)
            parts[name] = Part(rows, setup_seconds, _processor_time() - start)
    return parts


def run_parts(
    study: Study, keys: list[Key], *, jobs: int, scheduler: str | None, folder: str | Path | None
) -> dict[Key, Part]:
    """These parts of a study: those that are saved in ``folder``, and the others computed."""

    def compute(cell: Cell, methods: Sequence[str]) -> dict[str, Part]:
        try:
            return compute_parts(study, cell, methods)
        except Exception as error:
            error.add_note(f"In the cell {cell}.")
            if not study.keep_going:
                raise
            row = {"error": f"{type(error).__name__}: {error}"}
            return {name: Part(_labelled(row, cell, name), failed=True) for name in methods}

    homes = {}
    for name in {method for _, method in keys}:
        method = study.plan[name]
        code = exact_digest([study.function, method.function, study.timed])
        home = digest([name, code, source_digest(), library_versions(method.libraries)])
        homes[name] = Path(folder or cache_folder() / "cells", home)
    return run_cells(
        compute,
        {key: homes[key[1]] / f"{exact_digest(json.loads(key[0]))}.parquet" for key in keys},
        label=study.name,
        jobs=1 if study.timed else jobs,
        scheduler=None if study.timed else scheduler,
        libraries=[library for name in homes for library in study.plan[name].libraries],
        downloads=study.downloads,
    )


def _unchanged(rows: Any) -> Any:
    return rows


def _processor_time() -> float:
    return sum(os.times()[:4])  # with that of child processes, such as R


def _plain_cell(cell: Cell) -> Cell:
    plain = {key: one.item() if isinstance(one, np.generic) else one for key, one in cell.items()}
    for key, value in plain.items():
        if not isinstance(value, str | int | float | None):
            raise ValueError(
                f"A cell holds numbers and text, but {key} is a {type(value).__name__}. "
                "Put a name in the cell, and let the function look it up."
            )
    return plain


def _labelled(rows: Any, cell: Cell, method: str) -> pd.DataFrame:
    if not isinstance(rows, pd.DataFrame | Mapping | list):
        raise TypeError(
            f"{method or 'The function of a study'} must return a DataFrame, a list of dicts or "
            f"one dict, not {type(rows).__name__}."
        )
    labels = cell | {"method": method} if method else cell
    table = pd.DataFrame([rows] if isinstance(rows, Mapping) else rows)
    table = table.drop(columns=list(labels), errors="ignore").reset_index(drop=True)
    return pd.concat([pd.DataFrame(labels, index=table.index), table], axis=1)
