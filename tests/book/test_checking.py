"""The page for checkers, and codecheck.yml."""

import re
import subprocess
import sys

import pytest
import yaml

from greygrove import __version__
from greygrove._paths import ROOT


@pytest.fixture
def cite(book):
    return pytest.importorskip("bs4").BeautifulSoup(
        (book / "cite.html").read_bytes(), "html.parser"
    )


def test_codecheck_yml_is_up_to_date():
    command = [sys.executable, "-X", "utf8", ROOT / ".ci" / "write-codecheck"]
    written = subprocess.check_output(command, encoding="utf-8")
    assert written == (ROOT / "codecheck.yml").read_text("utf-8"), "run: make codecheck.yml"


def test_codecheck_yml_and_the_table_name_the_same_files_and_commands(book, cite):
    manifest = yaml.safe_load((ROOT / "codecheck.yml").read_bytes())["manifest"]
    for entry, row in zip(manifest, cite.select("#tab-manifest tbody tr"), strict=True):
        theirs, _, command, _, file = (cell.get_text(strip=True) for cell in row.select("td"))
        assert entry["file"] == f"_build/html/_downloads/{file}"
        assert entry["comment"].startswith(theirs)
        assert entry["comment"].replace(" ", "").endswith(command.replace(" ", ""))
        assert (book / "_downloads" / file).stat().st_size
        assert row.a["href"].startswith(f"{entry['comment'].split()[-1]}.html#")


def test_the_citation_names_the_version_and_the_commit_of_the_build(cite):
    fields = dict(re.findall(r"(\w+) += {(.*)}", cite.select_one(".highlight-bibtex").text))
    assert fields["version"] == __version__
    assert cite.select_one(".edition").text.startswith(fields["note"])
    assert "commit" in fields["note"] or not (ROOT / ".git").exists()
