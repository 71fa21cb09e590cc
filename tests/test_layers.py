"""Imports run one way, and no module reaches into another's private parts."""

import ast
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

import greygrove

PACKAGE = Path(greygrove.__file__).parent
MODULES = {
    ".".join(path.relative_to(PACKAGE).with_suffix("").parts).removesuffix(".__init__"): ast.parse(
        path.read_text(encoding="utf-8")
    )
    for path in sorted(PACKAGE.rglob("*.py"))
    if "_compendium" not in path.parts and path != PACKAGE / "__init__.py"
}
# From the bottom up. The single modules at the package's top, such as columns, are below them all.
LAYERS = [
    {"_engine", "datasets"},
    {"fitted"},
    {"trees"},
    {"plots"},
    {"groves"},
    {"outlines"},
    {"greybox", "loading"},
    {"files", "studies"},
    {"compendium"},
    {"cli"},
]


def layer_of(module):
    top = module.partition(".")[0]
    if (PACKAGE / top).is_dir():
        return next(place for place, names in enumerate(LAYERS) if top in names)
    return next((place for place, names in enumerate(LAYERS) if top in names), -1)


def imports_of(module):
    """Each module and name that it takes from greygrove, inside functions too."""
    for node in ast.walk(MODULES[module]):
        if isinstance(node, ast.ImportFrom) and node.module.startswith("greygrove."):
            home = node.module.removeprefix("greygrove.")
            for name in (alias.name for alias in node.names):
                yield (f"{home}.{name}", "") if f"{home}.{name}" in MODULES else (home, name)


@pytest.mark.parametrize("module", MODULES)
def test_a_module_imports_nothing_from_above(module):
    assert [other for other, _ in imports_of(module) if layer_of(other) > layer_of(module)] == []


def test_there_is_no_cycle():
    graph = {module: {other for other, _ in imports_of(module)} for module in MODULES}
    assert set(TopologicalSorter(graph).static_order()) == set(MODULES)


@pytest.mark.parametrize("module", MODULES)
def test_a_module_leaves_the_private_names_of_others_alone(module):
    nodes = list(ast.walk(MODULES[module]))
    attributes = [node for node in nodes if isinstance(node, ast.Attribute)]
    own = {node.name for node in nodes if isinstance(node, ast.FunctionDef)}
    own |= {node.attr for node in attributes if isinstance(node.ctx, ast.Store)}
    used = {node.attr for node in attributes if ast.unparse(node.value) not in ("self", "super()")}
    used |= {name for _, name in imports_of(module)}
    private = {name for name in used if name.startswith("_") and not name.startswith("__")}
    assert private - own - {"_fields", "_asdict", "_replace"} == set()  # a named tuple's are public
