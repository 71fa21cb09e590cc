"""Modules that stored pickles and notebooks name, and where their content is."""

import sys
from importlib import import_module
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from types import ModuleType

MOVED = {
    "greygrove.fitted.bands": "greygrove.fitted.points",
    "greygrove.fitted.weighted": "greygrove.fitted.migrations",
    "greygrove.groves.counterfactual": "greygrove.fitted.recourse",
    "greygrove.groves.fitted": "greygrove.fitted.migrations",
    "greygrove.groves.training": "greygrove._engine.training",
    "greygrove.nodes": "greygrove.trees.rule_tree",
}


class _MovedModules(MetaPathFinder, Loader):
    def find_spec(self, name: str, path: object, target: object = None) -> ModuleSpec | None:
        return ModuleSpec(name, self) if name in MOVED else None

    def exec_module(self, module: ModuleType) -> None:
        sys.modules[module.__name__] = import_module(MOVED[module.__name__])


sys.meta_path.append(_MovedModules())
