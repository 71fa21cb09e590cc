"""The entry point: the commands' options, and one line for whatever goes wrong."""

import logging
import os
import sys
import warnings
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

from greygrove import __version__
from greygrove.cli import book_commands

_SEVERAL: dict[str, Any] = {"nargs": "+", "action": "extend", "default": []}
_COLUMNS: dict[str, Any] = _SEVERAL | {"metavar": "COLUMN"}


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command line, and return its exit status."""
    arguments = parser().parse_args(argv)
    try:
        return _run(arguments)
    except KeyboardInterrupt:
        logging.disable()  # a notebook's abandoned tasks would complain until the process ends
        resumes = arguments.command in ("build", "record")
        advice = " Finished cells are saved; run it again to resume." if resumes else ""
        print(f"greygrove: Stopped.{advice}", file=sys.stderr)
        return 130


def _run(arguments: Namespace) -> int:
    # Imported only here, so that --help and usage errors need not wait for the libraries.
    from greygrove._display import printable
    from greygrove.cli import commands
    from greygrove.compendium import NotebookError

    def tell(message: str) -> None:
        print(f"greygrove: {printable(' '.join(message.split()))}", file=sys.stderr)

    def warn(message: Warning | str, *where: object, **more: object) -> None:
        if str(message) not in arguments.warnings:
            arguments.warnings.append(str(message))
            tell(f"warning: {message}")

    arguments.warnings = []  # a report repeats them
    try:
        with warnings.catch_warnings():
            warnings.showwarning = warn
            home = commands if hasattr(arguments, "file") else book_commands
            getattr(home, arguments.command)(arguments)
    except BrokenPipeError:  # a reader such as head has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except NotebookError as error:
        print(f"greygrove: {error}", file=sys.stderr)
        return 1
    except ModuleNotFoundError as error:
        extra = "cluster" if error.name in ("dask", "distributed") else "book"
        tell(f"{error}. It comes with an extra: pip install 'greygrove[{extra}]'")
        return 1
    except (ValueError, OSError, MemoryError) as error:
        tell(str(error) or "There is not enough memory.")
        return 1
    return 0


def parser() -> ArgumentParser:
    top = ArgumentParser("greygrove", description="Short rule lists for black-box models.")
    top.add_argument("--version", action="version", version=f"greygrove {__version__}")
    commands = top.add_subparsers(dest="command", required=True)
    # An abbreviation that works today would break when a later option shares it.
    command = partial(commands.add_parser, allow_abbrev=False)

    explain = command("explain", help="explain a column of predictions with rules")
    what = explain.add_mutually_exclusive_group(required=True)
    what.add_argument("--prediction", metavar="COLUMN", help="the scores of your model")
    what.add_argument("--target", metavar="COLUMN", help="train a forest on this, and explain it")
    add = explain.add_argument
    add("--sizes", type=sizes, nargs="+", metavar="N", help="to compare (default: 4 8 16 32)")
    add("--size", type=int, metavar="N", help="the list to print and save (default: nearest to 8)")
    add("--method", choices=["outline", "refined", "boosting"], help="default: outline")
    add("--rules", type=Path, metavar="FILE", help="save the list as .csv, .json or .sql")
    add("--threshold", type=float, metavar="X", help="where the report's decisions turn")
    _fitting_options(explain)

    grey = command("greybox", help="learn a scorecard from partly labelled rows")
    add = grey.add_argument
    add("--target", metavar="COLUMN", required=True, help="the classes; blank means unlabelled")
    add("--unlabeled", choices=["auto", "-1", "blank"], default="auto", help="whether -1 does too")
    add("--size", type=int, metavar="N", help="rules on the scorecard (default: 8)")
    add("--method", choices=["refined", "outline"], help="default: refined")
    add("--predictions", type=Path, metavar="FILE.csv", help="save the blank rows' predictions")
    add("--rules", type=Path, metavar="FILE", help="save the scorecard as .csv or .json")
    _fitting_options(grey)

    score = command("score", help="add a saved list's output, points and reasons to new rows")
    add = score.add_argument
    add("card", type=Path, metavar="CARD.json", help="as saved by --rules or to_json")
    add("--out", type=Path, metavar="FILE", required=True, help=".xlsx, .csv, .tsv or .parquet")
    add("--threshold", type=float, metavar="X", help="where the decision turns")
    add("--reasons", type=int, default=4, metavar="N", help="the most for a row (default: 4)")
    _reading_options(score, infers_types=False)

    book_commands.add_commands(commands)
    return top


def sizes(text: str) -> list[int]:
    """One size, or several with commas between them."""
    return [int(size) for size in text.split(",") if size]


def _fitting_options(command: ArgumentParser) -> None:
    add = command.add_argument
    add("--target-class", metavar="CLASS", help="the class of interest (default: second of two)")
    add("--increasing", **_COLUMNS, help="monotone: the output never falls as these rise")
    add("--decreasing", **_COLUMNS, help="monotone: the output never rises as these rise")
    add("--max-conditions", type=int, choices=[1, 2], default=1, help="conditions in a rule")
    add("--seed", type=int, default=0)
    points = "print whole points, and save them as .csv, .xlsx or .sql"
    add("--points", type=Path, nargs="?", const=True, metavar="FILE", help=points)
    add("--dialect", metavar="NAME", help="of a .sql file: sqlite, duckdb, postgres, mysql, ...")
    add("--report", type=Path, metavar="FILE.html", help="write one page to pass on")
    add("--notebook", type=Path, metavar="FILE.ipynb", help="save the analysis as a notebook")
    _reading_options(command, infers_types=True)


def _reading_options(command: ArgumentParser, *, infers_types: bool) -> None:
    command.add_argument("file", type=Path, metavar="FILE", help="CSV, TSV, xlsx or Parquet")
    add = command.add_argument_group("reading the file").add_argument
    if infers_types:
        add("--drop", **_COLUMNS, help="leave these columns out")
        add("--categorical", **_COLUMNS, help="take these columns as levels")
        add("--numeric", **_COLUMNS, help="take these as numbers, though they look like codes")
    add("--missing", **_SEVERAL, metavar="TEXT", help="more ways to write a missing value")
    add("--encoding", default="utf-8-sig", help="such as cp1252 or utf-16 (default: UTF-8)")
    add("--separator", metavar="CHAR", help="between cells: , ; | or tab")
    add("--decimal", choices=[".", ","], help="the decimal mark")
    add("--date-format", metavar="FORMAT", help="such as %%d/%%m/%%Y")
    add("--last-year", type=int, metavar="YEAR", help="the latest that a two-digit year can mean")
    add("--header-row", type=int, metavar="N", help="the row with the column names, from 1")
    add("--sheet", metavar="NAME", help="the sheet of a workbook")
