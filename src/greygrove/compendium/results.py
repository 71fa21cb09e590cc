"""How a page gets a long study's rows: each method's all from the record, or all afresh."""

import sys
from typing import Any

import pandas as pd

from greygrove._paths import ROOT
from greygrove.compendium import BuildOptions, edition, page
from greygrove.studies.experiments import load_study
from greygrove.studies.records import (
    RESULTS,
    Record,
    RecordMismatchError,
    cost_in_words,
    difference,
    from_csv,
    is_rounding,
    means_agree,
    obstacles,
    to_csv,
)
from greygrove.studies.runner import LOADING, by_cell
from greygrove.studies.study import Study, cache_folder, rows_of, run_parts


def results_of(
    study: Study,
    *,
    live: pd.DataFrame | None = None,
    seconds: bool = False,
) -> pd.DataFrame:
    """The study's rows, with a line on the page that says where they are from.

    The record serves each method whose code, parameters, cells and data are its own, and must
    agree with the ``live`` cell. Any other method is computed. If it cannot be, the page ends here.
    ``seconds`` adds the processor time of each row's method, as a column.
    """
    options = BuildOptions.current() or BuildOptions(str(cache_folder()))
    record = Record.load(study.name, RESULTS)
    changed = {*record.edited(study), *record.redefined(study)}
    wanted = set(study.plan) if options.full and not LOADING.get() else changed
    blocked = _blocked_methods(study, download=not LOADING.get()) if wanted else {}
    if stuck := sorted(changed & blocked.keys()):
        page.stop(
            f"The study `{study.name}` differs from its record, and cannot be computed here. "
            f"{blocked[stuck[0]]} So the page ends here, and draws no conclusion from it."
        )
    due = [key for key in study.keys if key[1] in wanted and key[1] not in blocked]
    afresh = list(dict.fromkeys(method for _, method in due))
    status = f"{len(study.cells):,} cells, from its record."
    if len(afresh) == len(study.plan):
        status = f"{len(study.cells):,} cells, computed for this page."
    elif afresh:
        status += f" The rows of {page.listing(afresh)} were computed for this page instead."
    if live is not None and len(afresh) < len(study.plan):
        status += _check(study, record, live[~live["method"].isin(afresh)] if afresh else live)
    for reason in sorted({blocked[name] for name in wanted & blocked.keys()}):
        status += f" Some rows were not recomputed. {reason}"

    computed = {}
    if due:
        if not LOADING.get():
            cost = cost_in_words(sum(record.costs(due).values()))
            cells = f"{len(by_cell(due)):,} cells of {study.name}"
            print(f"Computing {cells} takes {cost}, less what is saved.", file=sys.stderr)
        folder = options.folder("cells")
        computed = run_parts(
            study, due, jobs=options.jobs, scheduler=options.scheduler, folder=folder
        )
    if due or record.keys != study.keys:
        record = record.updated(study, computed, edition(ROOT))
        if not LOADING.get():
            record.save(options.folder("results"))
    page.say(f"Study `{study.name}`: {status}", study={"name": study.name, "status": status})
    if seconds:
        times = record.index["seconds"].repeat(record.index["rows"])
        return record.rows.assign(seconds=times.to_numpy())
    return record.rows


def if_possible(study: Study, **cell: Any) -> pd.DataFrame | None:
    """A live cell; None where that would take a download, or a library that is not here."""
    return None if _blocked_methods(study, download=False) else study.compute(**cell)


def needs_of_full_build(names: list[str]) -> str:
    """What recomputing these studies costs, and what this machine lacks for it."""
    lines, costs = [], []
    for study in map(load_study, names):
        if not study.timed:
            costs.append(sum(Record.load(study.name, RESULTS).costs(study.keys).values()))
            reasons = sorted(set(obstacles(study, download=True).values()))
            lines += [f"{study.name} cannot be recomputed in full. {why}" for why in reasons]
    cost = cost_in_words(pd.Series(costs).sum())
    return "\n".join([f"Recomputing the studies takes {cost}, less what is saved.", *lines])


def compare_full_build(options: BuildOptions, names: list[str]) -> None:
    """Print each recomputed study's largest difference from its record, and raise if one fails."""
    disagree, compared = [], 0
    for name in names:
        built, record = Record.load(name, options.folder("results")), Record.load(name, RESULTS)
        study = load_study(name) if built.keys else None
        if study is None or built.missing(study) or built.redefined(study):
            print(f"{name}: not recomputed with the record's parameters.")
            continue
        held = [key for key in built.keys if key in record.parts]
        old, new = (rows_of(one.parts[key] for key in held) for one in (record, built))
        gap = difference(old, new, study.unsteady)
        print(f"{name}: the largest difference is {gap.largest:.2g}; {gap.fault or 'it agrees'}.")
        compared += 1
        if gap.fault and not _is_rounding(study, record, built):
            disagree.append(name)
    if disagree:
        raise RecordMismatchError(f"This build disagrees with {page.listing(disagree)}.")
    print(f"The {compared} studies that were recomputed agree with their records.")


def _is_rounding(study: Study, record: Record, built: Record) -> bool:
    for method in study.plan:
        keys = [key for key in built.keys if key[1] == method and key in record.parts]
        if not is_rounding(study, record, method, {key: built.parts[key] for key in keys}):
            return False
    print(f"{study.name}: another processor's rounding can explain that.")
    return True


def _blocked_methods(study: Study, *, download: bool) -> dict[str, str]:
    if study.timed:
        reason = f"Timings need an idle machine, and `greygrove record {study.name}`."
        return dict.fromkeys(study.plan, reason)
    return {method: why for (_, method), why in obstacles(study, download=download).items()}


def _check(study: Study, record: Record, live: pd.DataFrame) -> str:
    """Raise unless the record agrees with the live rows. Returns a sentence for the page."""
    if live.empty:
        return ""
    live = from_csv(to_csv(live))
    labels = live[live.columns.intersection([*study.cells[0], "method"])].drop_duplicates()
    recorded, live = labels.merge(record.rows), labels.merge(live)
    gap = difference(recorded.filter(live.columns), live, study.unsteady)
    if not gap.fault:
        return f" {len(live)} rows were computed again for this page, and each agrees."
    causes = [f"another version of {name}" for name in record.other_versions()]
    methods = live["method"].unique() if study.methods else [""]
    if gap.only_unsteady and any(map(record.is_from_other_processor, methods)):
        causes.append("another processor")
    if causes and means_agree(recorded, live):
        return (
            f" With {page.listing(causes)}, rows that were computed again agree only on average: "
            f"{gap.fault}."
        )
    raise RecordMismatchError(
        f"The record of {study.name} does not match the live cell: {gap.fault}. If the methods "
        f"were changed on purpose, run: greygrove record {study.name}"
    )
