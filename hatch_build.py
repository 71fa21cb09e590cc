"""Writes the commit into a wheel or a source archive, whose book names it."""

import subprocess
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

DESCRIBE = "git describe --always --abbrev=10 --exclude=*"
PLACES = {"sdist": "COMMIT", "wheel": "greygrove/_compendium/COMMIT"}


class CommitHook(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if version == "editable":
            return
        stamp = Path(self.root, "COMMIT")  # a source archive has it already
        if Path(self.root, ".git").exists():
            command = [*DESCRIBE.split(), "--dirty= with local changes"]
            self.scratch = TemporaryDirectory()
            stamp = Path(self.scratch.name, "COMMIT")
            with suppress(OSError, subprocess.CalledProcessError):  # installing needs no git
                stamp.write_bytes(subprocess.check_output(command, cwd=self.root).strip())
        if stamp.exists():
            build_data["force_include"][str(stamp)] = PLACES[self.target_name]
