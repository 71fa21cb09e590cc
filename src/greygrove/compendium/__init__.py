"""Building the book, and what its notebooks use to write their pages."""

import json
import os
import re
import shlex
import subprocess
from contextlib import suppress
from dataclasses import asdict, dataclass
from importlib.metadata import distribution
from pathlib import Path
from typing import Self

from greygrove import __version__

INSTALL = 'To rerun it, install that version: `pip install ".[book]"` in its checkout.'
_VARIABLE = "GREYGROVE_BUILD"
_COLOUR_CODES = re.compile(r"\x1b\[[0-9;]*m")


class NotebookError(RuntimeError):
    """A notebook raised. The message shows the cell and the error."""

    def __init__(self, message: str) -> None:
        super().__init__(_COLOUR_CODES.sub("", message))


@dataclass(frozen=True)
class BuildOptions:
    """Where a build writes, whether it recomputes the records, and on what.

    They reach each notebook's kernel through the environment.
    """

    out: str
    full: bool = False
    jobs: int = -1
    scheduler: str | None = None

    @classmethod
    def current(cls) -> Self | None:
        """The build that started this process; None in a notebook that is run by hand."""
        return cls(**json.loads(os.environ[_VARIABLE])) if _VARIABLE in os.environ else None

    def environment(self) -> dict[str, str]:
        """What makes this the current build of a process."""
        return {_VARIABLE: json.dumps(asdict(self))}

    def folder(self, name: str) -> Path:
        """A folder of the build's output."""
        return Path(self.out, name)


def edition(root: Path) -> str:
    """Such as "greygrove 1.0.0, commit 0123456789"."""
    return ", commit ".join(filter(None, [f"greygrove {__version__}", commit(root)]))


def commit(root: Path) -> str:
    """The checkout's commit, or the one that ``hatch_build.py`` wrote into the package."""
    if (root / "COMMIT").exists():
        return (root / "COMMIT").read_text("utf-8")
    return _git(root, "describe --always --abbrev=10 --exclude=* '--dirty= with local changes'")


def repository(root: Path) -> str:
    """The address on GitHub that the book was cloned or installed from, without any login."""
    installed = json.loads(distribution("greygrove").read_text("direct_url.json") or "{}")
    address = _git(root, "config remote.origin.url") or installed.get("url", "")
    found = re.search(r"(?://|@)github\.com[:/]([\w.-]+/[\w.-]+?)(\.git)?/?$", address)
    return f"https://github.com/{found[1]}" if found else ""


def site_address() -> str:
    """Where the book will be published, with its last slash; empty if nobody has said so."""
    address = os.environ.get("GREYGROVE_SITE", "").rstrip("/")
    return f"{address}/" if address else ""


def _git(root: Path, command: str) -> str:
    # Only the book's own repository: an installed package may lie inside someone else's.
    if (root / ".git").exists():
        with suppress(OSError, subprocess.CalledProcessError):
            words = ["git", *shlex.split(command)]
            return subprocess.check_output(words, cwd=root, text=True).strip()
    return ""
