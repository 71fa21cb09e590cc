"""The commands that work on a file."""

import sys
import textwrap
from argparse import Namespace
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import fields
from functools import partial
from pathlib import Path
from typing import Any

from greygrove._display import printable, spreadsheet_csv, text_table
from greygrove._paths import ROOT
from greygrove._writing import replacing, write_all
from greygrove.files import ReadOptions, explain_file, greybox_file, score_file
from greygrove.files.scoring import SUFFIXES
from greygrove.fitted.base import BaseGrove
from greygrove.fitted.form import Form
from greygrove.fitted.sql import check_dialect


def explain(arguments: Namespace) -> None:
    """Print the trade-off and the rules for a column of predictions, or for a forest."""
    settings = _settings(arguments, rules=(".csv", ".json", ".sql"))
    sizes = arguments.sizes and [size for listed in arguments.sizes for size in listed]
    settings |= {"prediction": arguments.prediction, "sizes": sizes}
    if arguments.threshold is not None and not arguments.report:
        raise ValueError("--threshold goes with --report.")
    found = explain_file(**settings, progress=_progress)
    explanation, grove = found.explanation, found.grove
    report = partial(found.report, threshold=arguments.threshold)
    points = _save(arguments, settings, grove, report, {})
    _show(
        found.description,
        text_table(explanation.tradeoff),
        "\n".join(explanation.findings()),
        f"The {Form.of(grove).kind} of size {grove.size}:",
        str(grove),
        _wrapped(" ".join(explanation.omissions(grove.size))),
        *points,
    )


def greybox(arguments: Namespace) -> None:
    """Print the three boxes' scores and the scorecard for partly labelled rows."""
    settings = _settings(arguments, rules=(".csv", ".json"), predictions=(".csv",))
    settings["unlabeled"] = arguments.unlabeled
    found = greybox_file(**settings, progress=_progress)
    path = arguments.predictions
    more = {} if path is None else {path: spreadsheet_csv(found.predictions)}
    points = _save(arguments, settings, found.scorecard, found.report, more)
    scores, how = text_table(found.scores), _wrapped(found.how_to_read)
    headline = _wrapped(found.validation.headline)
    _show(found.description, headline, scores, how, str(found.scorecard), *points)


def score(arguments: Namespace) -> None:
    """Write the file's rows again, with what a saved list makes of them."""
    _check_outputs(arguments, {"out": SUFFIXES})
    options = {"threshold": arguments.threshold, "reasons": arguments.reasons}
    found = score_file(arguments.card, arguments.file, **options, reading=_reading(arguments))
    found.save(arguments.out)
    _show(found.description, f"Wrote {arguments.out}.")


def _reading(arguments: Namespace) -> dict[str, Any]:
    given = {field.name: vars(arguments).get(field.name) for field in fields(ReadOptions)}
    return {name: value for name, value in given.items() if value not in (None, [])}


def _settings(arguments: Namespace, **suffixes: tuple[str, ...]) -> dict[str, Any]:
    """The checked arguments of an analysis, which are also the parameters of its notebook."""
    shared = {"points": (".csv", ".xlsx", ".sql"), "report": (".html", ".htm")}
    outputs = _check_outputs(arguments, suffixes | shared | {"notebook": (".ipynb",)})
    if arguments.dialect is not None:
        check_dialect(arguments.dialect)
        if not any(path.suffix.lower() == ".sql" for path in outputs):
            raise ValueError("--dialect goes with --rules FILE.sql or --points FILE.sql.")
    if arguments.notebook:
        import papermill  # noqa: F401  # if the extra is missing, say so before the work is done
    if both := set(arguments.increasing) & set(arguments.decreasing):
        raise ValueError(f"{both.pop()!r} cannot be both --increasing and --decreasing.")
    monotone = dict.fromkeys(arguments.increasing, 1) | dict.fromkeys(arguments.decreasing, -1)
    names = ("target", "target_class", "size", "method", "max_conditions", "seed")
    settings = {"file": str(arguments.file)} | {name: getattr(arguments, name) for name in names}
    return settings | {"monotone": monotone, "reading": _reading(arguments)}


def _check_outputs(arguments: Namespace, suffixes: dict[str, tuple[str, ...]]) -> list[Path]:
    """The files to write. Refuse at once what could not be written after the work is done."""
    source, taken = arguments.file, dict[Path, str]()
    for option, allowed in suffixes.items():
        if not isinstance(path := getattr(arguments, option), Path):
            continue
        if path.exists() and source.exists() and path.samefile(source):
            raise ValueError(f"--{option} {path} would overwrite the input.")
        if source.resolve() in path.resolve().parents:
            raise ValueError(f"--{option} {path} is inside the input's folder. Put it elsewhere.")
        if (owner := taken.setdefault(path.resolve(), option)) != option:
            raise ValueError(f"--{option} {path} would overwrite --{owner}.")
        if path.suffix.lower() not in allowed:
            raise ValueError(f"--{option} must end in {' or '.join(allowed)}, not {path.name!r}.")
        if path.is_dir() or not path.parent.is_dir():
            cause = "it is a folder" if path.is_dir() else f"there is no folder {path.parent}"
            raise ValueError(f"Cannot write {path}: {cause}.")
    return list(taken)


def _save(
    arguments: Namespace,
    settings: dict[str, Any],
    grove: BaseGrove,
    report: Callable[..., str],
    texts: dict[Path, str],
) -> list[str]:
    """Write all that was asked for, or nothing. Return the points to print, if any."""
    if arguments.points and len(getattr(grove, "classes_", ())) > 2:
        raise ValueError("--points weighs two classes. Set one against the rest: --target-class.")
    card = grove.points() if arguments.points else None
    if arguments.report:
        source = f"The rows are from {arguments.file.name}, and the seed is {arguments.seed}."
        texts[arguments.report] = report(notes=[source, *arguments.warnings])
    if arguments.notebook:
        _progress("Running the notebook")
        texts[arguments.notebook] = _notebook(f"report_{arguments.command}", settings)
    with ExitStack() as stack:
        for owner, path in ((grove, arguments.rules), (card, arguments.points)):
            if isinstance(path, Path):
                export = getattr(owner, f"to_{path.suffix[1:].lower()}")
                if path.suffix.lower() == ".sql":
                    texts[path] = export(dialect=arguments.dialect)
                else:
                    export(stack.enter_context(replacing(path)))
        write_all(texts)
    return [] if card is None else [repr(card)]


def _notebook(template: str, settings: dict[str, Any]) -> str:
    """A template, run with these settings, which become its defaults."""
    import nbformat

    from greygrove.compendium.execution import execute

    absolute = {"file": str(Path(settings["file"]).absolute())}
    notebook = execute(ROOT / "notebooks" / f"{template}.py", settings | absolute, quiet=True)
    # Papermill would replace its own cell on a rerun, and so forget the file and the options.
    tagged = {tag: cell for cell in notebook.cells for tag in cell.metadata.get("tags", [])}
    tagged["parameters"].source = "\n".join(f"{k} = {v!r}" for k, v in settings.items())
    notebook.cells.remove(tagged["injected-parameters"])
    del notebook.metadata["papermill"]  # it holds the absolute path too
    return nbformat.writes(notebook)


def _progress(step: str) -> None:
    print(f"{step} ...", file=sys.stderr)


def _wrapped(paragraph: str) -> str:
    return textwrap.fill(paragraph, 100, break_long_words=False, break_on_hyphens=False)


def _show(*paragraphs: str) -> None:
    text = "\n\n".join("\n".join(map(printable, p.split("\n"))) for p in paragraphs)
    # A console that lacks a letter of the user's data shows its escape, and does not fail.
    encoding = sys.stdout.encoding or "utf-8"
    print(text.encode(encoding, "backslashreplace").decode(encoding), flush=True)
