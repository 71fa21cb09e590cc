import linecache
import subprocess
import sys
from types import SimpleNamespace

import pytest

from greygrove.studies.digests import exact_digest, portable_digest

EXPERIMENT = '''
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, partial
import pandas as pd
from sklearn.linear_model import Lasso as Model

seed, unused = 1, 5
TABLE = pd.DataFrame({"a": [1.0, 2.0], "b": pd.Categorical(["u", "v"], ["u", "v"])})
MODEL = Model(alpha=0.5)

@contextmanager
def quietly():
    yield

@dataclass
class Scale:
    factor: float = 2.0

    def _times(self, x):
        return x * self.factor

@cache
@quietly()
def helper(x, power=2):
    """Words."""
    return helper(x - 1) ** power if x else seed  # a comment

def closure(offset):
    return lambda x: x + offset

shifted = closure(7)

def experiment(x: int, size):
    unused = [helper(i) for i in range(x)]
    return shifted(Scale()._times(sum(unused))), TABLE, MODEL, pd.read_csv("rows.csv")

function = partial(experiment, size=8)
'''


def digests(source):
    names, file = {"__name__": "__main__"}, f"cell {hash(source)}"
    linecache.cache[file] = (len(source), None, source.splitlines(keepends=True), file)
    exec(compile(source, file, "exec"), names)
    return exact_digest(names["function"]), portable_digest(names["function"])[0]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("sum(unused)", "max(unused)"),
        ("** power", "* power"),
        ("power=2", "power=3"),
        ("= 1, 5", "= 2, 5"),
        ("closure(7)", "closure(8)"),
        ("x + offset", "x - offset"),
        ("size=8", "size=9"),
        ("[1.0, 2.0]", "[1.0, 2.5]"),
        ('["u", "v"])', '["v", "u"])'),
        ("alpha=0.5", "alpha=0.6"),
        ("Lasso as", "Ridge as"),
        ("float = 2.0", "float = 3.0"),
        ("x * self", "x / self"),
    ],
)
def test_whatever_the_function_leads_to_counts(old, new):
    before, after = digests(EXPERIMENT), digests(EXPERIMENT.replace(old, new))
    assert [one != other for one, other in zip(before, after, strict=True)] == [True, True]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("a comment", "another"),
        ("Words.", "Other words."),
        ("x: int", "x: float"),
        ("= 1, 5", "= 1, 6"),
        ("@cache", "\n\n@cache"),
        ('"rows.csv")', "\n'rows.csv',\n)"),
    ],
)
def test_a_record_outlives_edits_without_effect(old, new):
    assert old in EXPERIMENT
    assert digests(EXPERIMENT.replace(old, new))[1] == digests(EXPERIMENT)[1]


def test_a_file_counts_whether_the_code_or_the_cell_names_it(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    found = []
    for content in ("a\n1", "a\n1", "a\n2"):
        (tmp_path / "rows.csv").write_text(content)
        found.append([digests(EXPERIMENT)[0], *map(exact_digest, ({"f": "rows.csv"}, tmp_path))])
    assert found[0] == found[1]
    assert not set(found[1]) & set(found[2])


def test_a_users_own_module_is_followed(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "own_helpers.py").write_text("LIMIT = 1\ndef limit():\n    return LIMIT\n")
    source = "import own_helpers\ndef function():\n    return own_helpers.limit()\n"
    before = digests(source)
    assert not set(before) & set(digests(source + "own_helpers.LIMIT = 2\n"))


def test_a_record_does_not_depend_on_where_the_book_is():
    source = "from pathlib import Path\nDATA = Path({!r})\ndef function():\n    return DATA\n"
    assert digests(source.format("one/data"))[1] == digests(source.format("other/data"))[1]


AS_IN_A_KERNEL = """
import multiprocessing, pickle
from scipy.special import expit
from greygrove.studies import Study
Study("one", expit, [{}])
print(pickle.dumps(expit))
"""


def test_a_ufunc_is_known_by_its_library_and_not_by_the_notebook():
    pickled = subprocess.check_output([sys.executable, "-c", AS_IN_A_KERNEL], text=True)
    assert "scipy.special" in pickled


@pytest.mark.parametrize("is_passed_on", [False, True])
def test_a_loaded_chapter_counts_by_the_names_that_are_read_from_it(is_passed_on):
    def digest_with(**names):
        chapter = SimpleNamespace(**names)
        return exact_digest((lambda: vars(chapter)) if is_passed_on else (lambda: chapter.seed))

    assert digest_with(seed=0, other=0) != digest_with(seed=1, other=0)
    assert (digest_with(seed=0, other=0) != digest_with(seed=0, other=1)) == is_passed_on
