"""The commands that build the book and record its studies."""

import json
import shlex
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

from greygrove._paths import ROOT
from greygrove.compendium import BuildOptions


def add_commands(commands: Any) -> None:
    """Add ``build`` and ``record`` to argparse's subparsers."""
    summary = "execute the notebooks and render the book"
    add = _command(commands, "build", summary).add_argument
    add("notebooks", nargs="*", metavar="NOTEBOOK", help="rerun only these (default: all)")
    add("-p", "--parameter", action="append", default=[], metavar="NAME=VALUE", help="change one")
    add("--full", action="store_true", help="recompute the recorded studies, which takes hours")
    add("--pdf", action="store_true", help="also print the book and paper; needs Chromium")

    summary = "rerun or verify the studies' committed records"
    add = _command(commands, "record", summary).add_argument
    add("studies", nargs="*", metavar="STUDY", help="or a group of them, such as greybox")
    add("--method", action="append", default=[], metavar="NAME", help="rerun this one; repeatable")
    add("--where", metavar="QUERY", help="rerun only these cells, such as 'repeat == 0'")
    add("--dry-run", action="store_true", help="only say what would be rerun, and its cost")
    add("--verify", action="store_true", help="recompute a sample, and compare (default: of all)")
    add("--seconds", type=float, default=180, metavar="N", help="for the sample (default: 180)")


def build(arguments: Namespace) -> None:
    from greygrove.compendium import build as book
    from greygrove.compendium.results import compare_full_build, needs_of_full_build
    from greygrove.studies.experiments import declared_studies

    out = str(arguments.out.resolve())
    options = BuildOptions(out, arguments.full, _jobs(arguments), arguments.scheduler)
    pages = {Path(name).stem for name in arguments.notebooks}
    studies = [
        name
        for name, (notebook, _) in declared_studies().items()
        if arguments.full and not arguments.parameter and (notebook.stem in pages or not pages)
    ]
    if studies:
        print(needs_of_full_build(studies), flush=True)
    front = book.build(options, arguments.notebooks, arguments.parameter, pdf=arguments.pdf)
    print(f"Open {front}")
    if studies:
        compare_full_build(options, studies)


def record(arguments: Namespace) -> None:
    """Rerun studies with their default parameters and rewrite their records, or verify those."""
    from greygrove.studies.experiments import declared_studies

    declared = declared_studies()
    known = {name: [name] for name in declared}
    for name, (_, groups) in declared.items():
        for group in groups:
            known.setdefault(group, []).append(name)
    if unknown := [name for name in arguments.studies if name not in known]:
        raise ValueError(f"Unknown study {unknown[0]!r}. The studies are: {', '.join(known)}.")
    chosen = {name for given in arguments.studies for name in known[given]}
    # In the notebooks' order, since a study may start from the record of the one before.
    names = [name for name in declared if name in chosen]
    if arguments.verify and (arguments.method or arguments.where or arguments.dry_run):
        raise ValueError(
            "--verify draws its own sample: leave out --method, --where and --dry-run."
        )
    if arguments.verify:
        _verify(names or list(declared), arguments)
    elif names:
        _rerun(names, arguments)
    else:
        raise ValueError(f"Name a study, or give --verify. The studies are: {', '.join(known)}.")


def _command(commands: Any, name: str, summary: str) -> ArgumentParser:
    command = commands.add_parser(name, help=summary)
    add = command.add_argument
    add("--jobs", type=int, default=-1, metavar="N", help="processes (default: one a core)")
    add("--scheduler", metavar="ADDRESS", help="run the studies on this Dask cluster")
    add("--out", type=Path, default=Path("_build"), metavar="DIR", help="default: _build")
    return command


def _rerun(names: list[str], arguments: Namespace) -> None:
    from greygrove.compendium import edition
    from greygrove.compendium.build import claim_folder
    from greygrove.studies.experiments import load_study
    from greygrove.studies.records import RESULTS, Record, cost_in_words, obstacles
    from greygrove.studies.study import run_parts

    jobs, folder, commit = _jobs(arguments), arguments.out / "cells", edition(ROOT)
    for study in map(load_study, names):
        old = Record.load(study.name, RESULTS)
        keys = study.only(*arguments.method).keys
        if arguments.where:
            cells = _cells_where(arguments.where, [cell for cell, _ in keys])
            keys = [key for key in keys if key[0] in cells]
        elif not arguments.method:
            keys = old.missing(study) or keys
        costs = old.costs(keys)
        methods = ", ".join(dict.fromkeys(method or study.name for _, method in keys))
        cost = cost_in_words(sum(costs.values()))
        print(f"{study.name}: {len(costs):,} cells of {methods} take {cost}.", flush=True)
        if arguments.dry_run:
            continue
        blocked = obstacles(study, download=True)
        if reasons := [blocked[key] for key in keys if key in blocked]:
            raise ValueError(f"{study.name} cannot be computed here. {reasons[0]}")
        claim_folder(arguments.out)
        parts = run_parts(study, keys, jobs=jobs, scheduler=arguments.scheduler, folder=folder)
        new = old.updated(study, parts, commit)
        new.save(RESULTS)
        print(f"Recorded {study.name} in {RESULTS}")
        if new.missing(study):
            print(f"It is not complete. For the rest, run: greygrove record {study.name}")


def _cells_where(query: str, cells: list[str]) -> set[str]:
    import pandas as pd

    table = pd.DataFrame(map(json.loads, cells), index=cells)
    try:
        chosen = table.query(query).index
    except (SyntaxError, NameError, KeyError, TypeError) as error:
        raise ValueError(f"--where {query!r} is no query on {', '.join(table)}.") from error
    if chosen.empty:
        raise ValueError(f"No cell meets --where {query!r}.")
    return set(chosen)


def _verify(names: list[str], arguments: Namespace) -> None:
    from joblib import Parallel, delayed, effective_n_jobs

    jobs = min(effective_n_jobs(_jobs(arguments)), len(names))
    share, failed = arguments.seconds * jobs / len(names), []
    tasks = (delayed(_verify_one)(name, share, bool(arguments.studies)) for name in names)
    reports = Parallel(jobs, return_as="generator", batch_size=1)(tasks)
    for name, (agrees, lines) in zip(names, reports, strict=True):
        print(f"{name}: " + "\n  ".join(lines), flush=True)
        if not agrees:
            failed.append(name)
    if failed:
        raise ValueError(f"These records could not be confirmed: {', '.join(failed)}.")
    print("All that was recomputed agrees with its record.")


def _verify_one(name: str, seconds: float, is_named: bool) -> tuple[bool, list[str]]:
    from greygrove.studies.experiments import load_study
    from greygrove.studies.records import RESULTS, Record, verify
    from greygrove.studies.runner import NotComputedError

    try:
        study, kept = load_study(name), Record.load(name, RESULTS)
    except NotComputedError:
        return False, ["it starts from a study that was edited. Verify it after that one."]
    if study.timed and not is_named and not kept.missing(study):
        return True, ["not run, since timings are not compared."]
    found = verify(study, kept, 0 if study.timed else seconds)
    lines = [f"{found.cells} of {len(study.cells):,} cells, at most {found.largest:.2g} apart."]
    lines += [f"Not run: {method or name}. {why}" for method, why in found.not_run.items()]
    for method, faults in found.moved_by_rounding.items():
        lines += [f"Moved on this other processor: {method or name}, {one}." for one in faults]
    for method, fault in found.faults.items():
        command = shlex.join(
            ["greygrove", "record", name, *(["--method", method] if method else [])]
        )
        lines.append(f"DIFFERS: {fault}. If that is meant, run: {command}")
    if found.accepted:
        kept.save(RESULTS)
        lines.append(f"The record accepts the edited code. Commit {RESULTS / name}.*")
    return not found.faults, lines


def _jobs(arguments: Namespace) -> int:
    if arguments.jobs < 1 and arguments.jobs != -1:
        raise ValueError(f"--jobs must be at least 1, or -1 for all cores, not {arguments.jobs}.")
    return arguments.jobs
