"""A notebook's experiment as a module: its functions and studies, without its page."""

import ast
import linecache
import re
from collections.abc import Iterator
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from greygrove._paths import ROOT
from greygrove.studies.runner import never_computing
from greygrove.studies.study import Study

NOTEBOOKS = ROOT / "notebooks"


def load_experiment(notebook: str | Path, /, **parameters: Any) -> SimpleNamespace:
    """Run the cells of a notebook that are tagged ``parameters`` or ``experiment``.

    Parameters
    ----------
    notebook
        The name of one of the book's notebooks, or the path of your own.
    **parameters
        Values to use instead of those in its ``parameters`` cell.

    Returns
    -------
    SimpleNamespace
        All that those cells define.

    Raises
    ------
    ValueError
        If there is no such notebook, or no such parameter, or if those cells need the results of
        a study that is neither recorded nor saved. Loading never computes one.
    """
    *_, names = _after_each_cell(notebook, parameters)
    # This may travel to a study's workers, and Jupyter's builtins cannot be pickled.
    return SimpleNamespace(**{name: names[name] for name in names if name != "__builtins__"})


def declared_studies() -> dict[str, tuple[Path, list[str]]]:
    """Each study's notebook and the other tags of its cell, found without running any."""
    declared = {}
    for path in sorted(NOTEBOOKS.glob("*.py")):
        for source in path.read_text(encoding="utf-8").split("\n# %%"):
            tags = re.findall(r'"([\w-]+)"', source.partition("\n")[0])
            if "experiment" in tags:
                for name in re.findall(r'= Study\(\s*"(\w+)"', source):
                    declared[name] = (path, [tag for tag in tags if tag != "experiment"])
    return declared


def load_study(name: str) -> Study:
    """One study with its default parameters. The cells after it are not run."""
    return next(
        value
        for names in _after_each_cell(declared_studies()[name][0], {})
        for value in names.values()
        if isinstance(value, Study) and value.name == name
    )


def cells_tagged(notebook: Path, tag: str) -> list[str]:
    """The code of the cells that have this tag."""
    import jupytext

    cells = jupytext.read(notebook).cells
    return [cell.source for cell in cells if tag in cell.metadata.get("tags", [])]


def defaults_of(notebook: Path) -> dict[str, Any]:
    """The assignments in the cell tagged ``parameters``."""
    return {
        ast.unparse(line.targets[0]): ast.literal_eval(line.value)
        for source in cells_tagged(notebook, "parameters")
        for line in ast.parse(source).body
        if isinstance(line, ast.Assign)
    }


def _after_each_cell(notebook: str | Path, changes: dict[str, Any]) -> Iterator[dict[str, Any]]:
    from IPython.utils.capture import capture_output

    path = Path(notebook) if Path(notebook).suffix else NOTEBOOKS / f"{notebook}.py"
    if not path.is_file():
        known = ", ".join(sorted(file.stem for file in NOTEBOOKS.glob("*.py")))
        raise ValueError(f"There is no notebook {str(notebook)!r}. The book's are: {known}.")
    defaults = defaults_of(path)
    if unknown := sorted(changes.keys() - defaults.keys()):
        raise ValueError(
            f"{path.name} has no parameter {unknown[0]!r}. It has: {', '.join(defaults)}."
        )
    # As in a kernel, so that its functions travel to workers whole, and their source is found.
    names = {"__name__": "__main__"} | defaults | changes
    yield names
    for source in cells_tagged(path, "experiment"):
        file = f"{path.name}, cell {hash(source):x}"
        linecache.cache[file] = (len(source), None, source.splitlines(keepends=True), file)
        with never_computing(), capture_output(stderr=False):
            exec(compile(source, file, "exec"), names)
        yield names
