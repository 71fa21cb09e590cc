"""Executing notebooks, and keeping the book's pages until they are out of date."""

import hashlib
import json
import multiprocessing
import os
import signal
import subprocess
import sys
import time
from collections.abc import Iterator
from multiprocessing.process import BaseProcess
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Thread
from typing import Any
from unittest.mock import patch
from uuid import uuid4

import joblib
import jupytext
import nbformat
import papermill
from ipykernel.kernelapp import IPKernelApp
from jupyter_client import AsyncKernelManager
from jupyter_client.provisioning import LocalProvisioner
from nbformat import NotebookNode

from greygrove._writing import replacing
from greygrove.compendium import BuildOptions, NotebookError
from greygrove.studies.digests import digest, library_versions, source_digest
from greygrove.studies.experiments import defaults_of

# These pages quote the others, so they run last, and on every build.
SUMMARIES = ("index", "paper", "ledger", "cite")
_KERNEL = {"name": "python3", "display_name": "Python 3 (ipykernel)", "language": "python"}
_PRELOADED = [__name__, "seaborn", "sklearn.ensemble", "greygrove.outlines.explanation"]


def execute(
    source: Path,
    parameters: dict[str, Any],
    *,
    quiet: bool = False,
    build: BuildOptions | None = None,
) -> NotebookNode:
    """Run a notebook with papermill, in an empty folder, and return it with its outputs."""

    class KernelManager(AsyncKernelManager):
        async def start_kernel(self, **options: Any) -> None:  # type: ignore[override]
            if quiet:
                options["stderr"] = subprocess.DEVNULL
            if build:  # one thread gives the same sums on any number of cores
                options["env"] = os.environ | build.environment() | {"OMP_NUM_THREADS": "1"}
            if build and sys.platform == "linux":  # elsewhere a fork is missing, or unsafe
                spec = self.kernel_spec
                self.provisioner = _Forking(kernel_id=str(uuid4()), kernel_spec=spec, parent=self)
            await super().start_kernel(**options)

    notebook = jupytext.read(source)
    notebook.metadata["kernelspec"] = _KERNEL
    # This environment's kernel, even if the user has installed another under the same name.
    os.environ["JUPYTER_PREFER_ENV_PATH"] = "1"
    with TemporaryDirectory() as folder:
        converted = Path(folder, f"{source.stem}.ipynb")
        nbformat.write(notebook, converted)
        try:
            executed = papermill.execute_notebook(
                converted,
                output_path=None,
                parameters=parameters,
                cwd=folder,
                progress_bar=False,
                stderr_file=None if quiet else sys.stderr,
                start_timeout=300,
                coalesce_streams=True,
                extra_arguments=["--Application.log_level=CRITICAL"],
                kernel_manager_class=KernelManager,
            )
        except papermill.PapermillExecutionError as error:
            trace = "\n".join(error.traceback)
            raise NotebookError(
                f"The notebook {source.stem} failed in this cell:\n\n{error.source}\n\n{trace}"
            ) from None
        except RuntimeError as error:  # the kernel died, or never started
            raise NotebookError(f"The notebook {source.stem} failed: {error}") from None
    _end_at_exit(executed, source.stem)
    return executed


def _end_at_exit(notebook: NotebookNode, name: str) -> None:
    """To papermill an exit is a success. To us it is, only if the page has said why it ends."""
    for number, cell in enumerate(notebook.cells):
        outputs = cell.get("outputs", [])
        if not any(output.output_type == "error" for output in outputs):
            continue
        if not any("stopped" in o.get("metadata", {}).get("greygrove", {}) for o in outputs):
            raise NotebookError(f"The notebook {name} exited early, in this cell:\n\n{cell.source}")
        cell.outputs = [output for output in outputs if output.output_type != "error"]
        notebook.metadata["cells_run"] = number + 1


def notebooks_of(root: Path) -> dict[str, Path]:
    """The book's notebooks by name, in the order of its contents."""
    words = (root / "book" / "_toc.yml").read_text(encoding="utf-8").split()
    return {word: path for word in words if (path := root / "notebooks" / f"{word}.py").exists()}


def page_path(options: BuildOptions, notebook: Path) -> Path:
    """Where a notebook is kept once it has run."""
    return options.folder("pages") / f"{notebook.stem}.ipynb"


def is_current(page: Path, notebook: Path) -> bool:
    """Whether the page came from this notebook, library and data, whatever its parameters."""
    return page.exists() and about(page)["fingerprint"] == _fingerprint(notebook)


def about(page: Path) -> dict[str, Any]:
    """The ``fingerprint``, ``defaults`` and ``changes`` of an executed page."""
    return json.loads(page.read_bytes())["metadata"]["greygrove"]


def make_pages(
    tasks: dict[Path, tuple[dict[str, Any], BuildOptions]], workers: int
) -> Iterator[str]:
    """Run each notebook with its changed parameters and options, and yield a line about it."""
    calls = (joblib.delayed(_make_page)(notebook, *how) for notebook, how in tasks.items())
    workers = min(4, joblib.effective_n_jobs(workers))
    return joblib.Parallel(workers, return_as="generator_unordered", batch_size=1)(calls)


def _fingerprint(notebook: Path) -> str:
    # A notebook may load the experiment of another, whose name it then quotes, and so may that one.
    loaded, root = [notebook], notebook.parents[1]
    for one in loaded:
        text, others = one.read_text(encoding="utf-8"), root.glob("notebooks/*.py")
        loaded += [other for other in others if f'"{other.stem}"' in text and other not in loaded]
    files = [*loaded, *root.glob("data/results/*"), *root.glob("data/published/*")]
    content = hashlib.sha256(b"".join(map(Path.read_bytes, sorted(files)))).hexdigest()
    return digest([source_digest(), library_versions(), content])


def _make_page(source: Path, changes: dict[str, Any], options: BuildOptions) -> str:
    start, fingerprint = time.perf_counter(), _fingerprint(source)
    notebook = execute(source, changes, build=options)
    # What differs between equal runs is dropped. Progress bars were shown in the terminal.
    del notebook.metadata["papermill"]
    for number, cell in enumerate(notebook.cells):
        kept = {key: cell.metadata[key] for key in ("tags", "jupyter") if key in cell.metadata}
        cell.id, cell.metadata = f"cell-{number}", {"tags": []} | kept
        if cell.cell_type == "code":
            cell.outputs = [output for output in cell.outputs if output.get("name") != "stderr"]
    notebook.metadata["greygrove"] = {
        "fingerprint": fingerprint,
        "defaults": defaults_of(source),
        "changes": changes,
    }
    page = page_path(options, source)
    page.parent.mkdir(parents=True, exist_ok=True)
    with replacing(page) as scratch:
        nbformat.write(notebook, scratch)
    ended = ", ended early: see its warning" if "cells_run" in notebook.metadata else ""
    seconds = f"{time.perf_counter() - start:.0f}"
    page.with_suffix(".seconds").write_text(seconds, encoding="utf-8")
    return f"{source.stem} ({seconds} s{ended})"


class _Forking(LocalProvisioner):
    """Forks each kernel from a process that has loaded the libraries.

    A page's imports take as long as its work, so stock kernels would double the time of a build.
    """

    async def launch_kernel(self, cmd: list[str], **options: Any) -> Any:
        context = multiprocessing.get_context("forkserver")
        context.set_forkserver_preload(_PRELOADED)
        # A kernel chooses its backend as it starts, which is too late for a loaded matplotlib.
        environment = options["env"] | {"MPLBACKEND": "module://matplotlib_inline.backend_inline"}
        process = context.Process(target=_serve, args=(cmd[cmd.index("-f") :], environment))
        with patch.dict(os.environ, environment):  # for the server, if this call starts it
            process.start()
        self.process, self.pid, self.pgid = _AsPopen(process), process.pid, process.pid  # type: ignore[assignment]
        return self.connection_info


def _serve(arguments: list[str], environment: dict[str, str]) -> None:
    os.setsid()  # so that the kernel's own workers are stopped with it
    os.environ.clear()
    os.environ.update(environment)
    Thread(target=_end_with_the_build, daemon=True).start()
    IPKernelApp.launch_instance(arguments)


def _end_with_the_build() -> None:
    if build := multiprocessing.parent_process():
        build.join()
        os.killpg(0, signal.SIGKILL)


class _AsPopen:
    """What a provisioner asks of its process."""

    stdin = stdout = stderr = None

    def __init__(self, process: BaseProcess) -> None:
        self._process, self.kill, self.terminate = process, process.kill, process.terminate

    def poll(self) -> int | None:
        return self._process.exitcode

    def wait(self) -> int | None:
        self._process.join()
        return self.poll()

    def send_signal(self, number: int) -> None:
        os.kill(self._process.pid, number)  # type: ignore[arg-type]
