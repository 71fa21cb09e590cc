"""Digests that change when an experiment does, so that old results are never taken for new."""

import ast
import dis
import hashlib
import json
import linecache
import os
import pickle
import platform
import shutil
import subprocess
import sys
import sysconfig
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache, partial
from importlib.metadata import PackageNotFoundError, version
from itertools import pairwise
from pathlib import Path
from types import CodeType, FunctionType, MethodType, ModuleType, SimpleNamespace
from typing import Any

NOT_INSTALLED = "not installed"
_LIBRARIES = ("numpy", "scipy", "pandas", "scikit-learn", "numba")
_PACKAGE = Path(__file__).parents[1]
_ATTRIBUTE_LOADS = ("LOAD_ATTR", "LOAD_METHOD")
_WITHOUT_EFFECT = {"annotation", "returns", "type_comment", "type_params", "kind", "ctx"}


def digest(value: Any) -> str:
    """Of anything that JSON can hold."""
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:16]


@cache
def source_digest() -> str:
    """Changes whenever the library's code does."""
    sources = set(_PACKAGE.rglob("*.py")) - set(_PACKAGE.glob("_compendium/**/*.py"))
    return digest([path.read_text("utf-8") for path in sorted(sources, key=Path.as_posix)])


def library_versions(more: Sequence[str] = ()) -> dict[str, str]:
    """What, besides code and data, can change a result."""
    python = ".".join(platform.python_version_tuple()[:2])
    return {"python": python} | {name: _version(name) for name in (*_LIBRARIES, *more)}


def exact_digest(value: Any) -> str:
    """Of a value and all that it leads to: code, variables, tables, and the files that it names."""
    return digest(_Description(portable=False).of(value))


def portable_digest(function: Any) -> tuple[str, dict[str, Any]]:
    """Of an experiment's code and variables, alike on every machine; and its plain variables.

    Comments, layout, docstrings and annotations do not count. Neither do greygrove's methods,
    which recomputed cells watch instead.
    """
    description = _Description(portable=True)
    return digest(description.of(function)), dict(sorted(description.variables.items()))


@cache
def _version(name: str) -> str:
    if name.startswith("R:"):
        script = f"cat(format(packageVersion('{name[2:]}')), 'in R', format(getRversion()))"
        with suppress(OSError, subprocess.CalledProcessError):
            command = ["Rscript", "-e", script]
            return subprocess.check_output(command, text=True, stderr=subprocess.DEVNULL)
        return NOT_INSTALLED
    for distribution in (name, f"{name}-cpu"):  # XGBoost goes by two names
        with suppress(PackageNotFoundError):
            return version(distribution)
    return "a program" if shutil.which(name) else NOT_INSTALLED


class _Description:
    """Follows a function through the names that it uses, as far as the installed libraries."""

    def __init__(self, portable: bool) -> None:
        self.portable = portable
        self.variables: dict[str, Any] = {}
        self.seen: set[int] = set()

    def of(self, value: Any) -> Any:
        if isinstance(value, int | float | None):
            return repr(value)
        if isinstance(value, Path) and self.portable:
            return value.name  # the rest says where this copy of the book is
        if isinstance(value, str | Path):
            return [str(value), None if self.portable else _content(value)]
        if isinstance(value, list | tuple):
            return [self.of(item) for item in value]
        if isinstance(value, set | frozenset):
            return sorted(map(self.of, value), key=json.dumps)
        if isinstance(value, dict):
            return self.of(list(value.items()))
        if isinstance(value, partial):
            return self.of([value.func, value.args, value.keywords])
        if isinstance(value, MethodType):
            return self.of([value.__func__, value.__self__])
        if isinstance(value, CodeType):
            return [value.co_code.hex(), value.co_names, self.of(value.co_consts)]
        if isinstance(value, FunctionType | type | ModuleType):
            return self._definition(value)
        if hasattr(value, "__wrapped__"):  # cached, compiled, or a class's static method
            return self.of(value.__wrapped__)
        return self.of(value.fget) if isinstance(value, property) else self._pickled(value)

    def _definition(self, value: Any) -> Any:
        home = value.__name__ if isinstance(value, ModuleType) else value.__module__ or ""
        name = value.__name__.rpartition(".")[2]
        if not _is_experiment(home):
            library = sys.modules.get(home.partition(".")[0])
            return [name, None if self.portable else str(getattr(library, "__version__", ""))]
        if isinstance(value, ModuleType) or id(value) in self.seen:
            return name
        if hasattr(value, "__wrapped__") and not _is_experiment(value.__globals__["__name__"]):
            return self.of(value.__wrapped__)  # under a library's decorator
        self.seen.add(id(value))
        return self._function(value) if isinstance(value, FunctionType) else self._class(value)

    def _function(self, function: FunctionType) -> Any:
        code, steps = function.__code__, list(_instructions(function.__code__))
        loaded = {step.argval for step in steps if step.opname in ("LOAD_GLOBAL", "LOAD_NAME")}
        used = {name: function.__globals__[name] for name in loaded & function.__globals__.keys()}
        for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
            used[name] = cell.cell_contents
        attributes = {step.argval for step in steps if step.opname in _ATTRIBUTE_LOADS}
        for name, module in list(used.items()):
            if isinstance(module, ModuleType) and _is_experiment(module.__name__):
                used |= {f"{name}.{a}": vars(module)[a] for a in attributes & vars(module).keys()}
            elif isinstance(module, SimpleNamespace) and _only_reads_from(name, steps):
                used[name] = {a: vars(module)[a] for a in sorted(attributes & vars(module).keys())}
        body = _syntax(code) if self.portable else self.of(code)
        return [body, self.of([function.__defaults__, function.__kwdefaults__]), self._named(used)]

    def _class(self, kind: type) -> Any:
        # What dataclasses and named tuples generate differs between Pythons, and has no source.
        members = {
            name: member
            for name, member in vars(kind).items()
            if not name.startswith(("__", "_abc_")) or _has_source(member)
        }
        return [self.of(kind.__bases__), list(kind.__annotations__), self.of(members)]

    def _named(self, values: dict[str, Any]) -> Any:
        for name, value in values.items():
            items = value if isinstance(value, list) else [value]
            if name.islower() and all(isinstance(item, str | int | float) for item in items):
                self.variables[name] = value
        return [[name, self.of(values[name])] for name in sorted(values)]

    def _pickled(self, value: Any) -> str:
        hasher, describe = hashlib.sha256(), self.of

        class Pickler(pickle.Pickler):
            def persistent_id(self, part: Any) -> str | None:
                followed = FunctionType | type | ModuleType | set | frozenset | Path
                return json.dumps(describe(part)) if isinstance(part, followed) else None

        Pickler(SimpleNamespace(write=hasher.update), protocol=4).dump(value)
        return hasher.hexdigest()


def _is_experiment(module: str) -> bool:
    """Whether a module is a notebook, a user's own, or one of the book's shared designs."""
    if module.partition(".")[0] == "greygrove":
        return module.startswith("greygrove.studies")
    if module == "__main__" or module not in sys.modules:
        return True
    file = Path(getattr(sys.modules[module], "__file__", None) or sysconfig.get_path("stdlib"))
    installed = {"site-packages", "dist-packages"} & set(file.parts)
    return not installed and not file.is_relative_to(sysconfig.get_path("stdlib"))


def _instructions(code: CodeType) -> Iterator[dis.Instruction]:
    yield from dis.get_instructions(code)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _instructions(constant)


def _only_reads_from(name: str, steps: list[dis.Instruction]) -> bool:
    """Whether a name stands only before a dot, as a loaded chapter's does."""
    uses = (after for step, after in pairwise(steps) if step.argval == name)
    return all(after.opname in _ATTRIBUTE_LOADS for after in uses)


def _has_source(member: Any) -> bool:
    if not isinstance(member, FunctionType) or member.__name__.strip("_") == "annotate":
        return False  # Python 3.14 generates such a function for a class's annotations
    return "." in member.__qualname__ and member.__code__.co_qualname == member.__qualname__


@cache
def _functions_in(source: str) -> list[ast.FunctionDef | ast.Lambda]:
    return [n for n in ast.walk(ast.parse(source)) if isinstance(n, ast.FunctionDef | ast.Lambda)]


def _syntax(code: CodeType) -> list[Any]:
    definitions = [
        _plain(node)
        for node in _functions_in("".join(linecache.getlines(code.co_filename)))
        if code.co_firstlineno in [n.lineno for n in (node, *getattr(node, "decorator_list", ()))]
    ]
    if not definitions:
        raise ValueError(f"The source of {code.co_name} is not to be found.")
    return definitions


def _plain(node: Any) -> Any:
    """A syntax tree without the parts that have no effect, or that differ between Pythons."""
    if isinstance(node, list):
        return [_plain(item) for item in node if not _is_docstring(item)]
    if not isinstance(node, ast.AST):
        return repr(node)
    fields = {n: v for n, v in ast.iter_fields(node) if n not in _WITHOUT_EFFECT and v != []}
    return [type(node).__name__, {n: _plain(v) for n, v in fields.items() if v is not None}]


def _is_docstring(node: Any) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


def _content(name: str | Path) -> Any:
    """Of the file that ``name`` names, or of the files in a folder that is given as a Path."""
    if isinstance(name, Path) and name.is_dir():
        return [[file.name, _content(file)] for file in sorted(name.iterdir()) if file.is_file()]
    if not os.path.isfile(name):  # noqa: PTH113  (this one takes any text without raising)
        return None
    with Path(name).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
