"""The manual's code, copied from the built pages and run from the top down."""

import ast
import pkgutil
import re
import shlex
import sys
from types import ModuleType

import matplotlib.pyplot as plt
import pytest

from greygrove._paths import ROOT
from greygrove.cli.main import main

# The API page's examples are doctests, which run with the tests of src.
PAGES = ["tutorial_python", "tutorial_files", "rules", "shipping", "rerun"]
PUBLIC = (
    "greygrove",
    *re.findall(r"automodule:: (\S+)", (ROOT / "book/api.md").read_text("utf-8")),
)


def blocks(path):
    """What the page shows unfolded, with its language."""
    soup = pytest.importorskip("bs4").BeautifulSoup(path.read_bytes(), "html.parser")
    for box in soup.select("article :is(.highlight-python, .highlight-ipython3, .highlight-bash)"):
        if not box.find_parent("details"):
            yield "highlight-bash" in box["class"], box.pre.get_text()


def names_of_ours(code):
    for node in ast.walk(ast.parse(code)):
        if isinstance(node, ast.ImportFrom) and node.module.startswith("greygrove"):
            yield from ((node.module, name.name) for name in node.names)
        elif isinstance(node, ast.Attribute) and re.fullmatch(
            r"gg(\.(plots|datasets))?", owner := ast.unparse(node.value)
        ):
            yield owner.replace("gg", "greygrove"), node.attr


@pytest.mark.parametrize("name", PAGES)
def test_a_page_runs_as_copied_with_public_names(book, name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    script = ModuleType("__main__")
    monkeypatch.setitem(sys.modules, "__main__", script)
    for is_command, code in blocks(book / f"{name}.html"):
        if is_command:
            if name != "rerun":  # its commands install and build the book
                assert main(shlex.split(code)[1:]) == 0
            continue
        for module, used in names_of_ours(code):
            assert module in PUBLIC
            assert used in pkgutil.resolve_name(module).__all__
        exec(code, vars(script))
    plt.close("all")


def test_the_tutorials_show_both_python_and_commands(book):
    assert sum(not is_command for is_command, _ in blocks(book / "tutorial_python.html")) > 5
    assert sum(is_command for is_command, _ in blocks(book / "tutorial_files.html")) == 3
