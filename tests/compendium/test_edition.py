import re
import shutil
import subprocess
import tomllib

import pytest
import yaml

from greygrove import __version__
from greygrove._paths import ROOT
from greygrove.compendium import edition, repository
from greygrove.compendium.pdf import find_browser, pages_of_anchors, print_book


@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
def test_the_edition_names_its_own_commit_and_admits_changes(tmp_path):
    def git(*words):
        command = ["git", "-c", "user.name=a", "-c", "user.email=a@example.org", *words]
        return subprocess.check_output(command, cwd=tmp_path, text=True)

    (tmp_path / "page").write_text("one")
    for words in (["init", "-q"], ["add", "page"], ["commit", "-qm", "First"], ["tag", "v9"]):
        git(*words)
    commit = git("rev-parse", "HEAD")[:10]
    assert re.fullmatch(rf"greygrove [\d.]+, commit {commit}", edition(tmp_path))
    (tmp_path / "page").write_text("two")
    assert edition(tmp_path).endswith(f"{commit} with local changes")
    (tmp_path / "installed").mkdir()
    assert commit not in edition(tmp_path / "installed")


@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
@pytest.mark.parametrize(
    ("remote", "address"),
    [
        ("https://github.com/owner/a.book", "https://github.com/owner/a.book"),
        ("git@github.com:owner/book.git", "https://github.com/owner/book"),
        ("https://name:secret@github.com/owner/book.git/", "https://github.com/owner/book"),
        ("https://notgithub.com/owner/book", ""),
        ("https://mirror.example/github.com/owner/book", ""),
        ("/home/someone/book", ""),
    ],
)
def test_the_repository_is_named_only_by_a_public_address(tmp_path, remote, address):
    for words in (["init", "-q"], ["remote", "add", "origin", remote]):
        subprocess.run(["git", *words], cwd=tmp_path, check=True)
    assert repository(tmp_path) == address


def test_a_package_knows_the_commit_that_it_was_made_from(tmp_path):
    (tmp_path / "COMMIT").write_text("0123456789")
    assert edition(tmp_path) == f"greygrove {__version__}, commit 0123456789"


def test_the_package_and_its_citation_have_one_version():
    version = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]["version"]
    citation = yaml.safe_load((ROOT / "CITATION.cff").read_bytes())
    assert citation["version"] == __version__ == version


def test_the_contents_of_the_pdf_give_each_chapter_its_page(tmp_path, monkeypatch):
    pytest.importorskip("bs4")
    try:
        browser = find_browser()
    except FileNotFoundError as error:
        pytest.skip(str(error))
    (page := tmp_path / "index.html").write_text("""<html><head>
        <style>.chapter, hr { break-before: page }</style></head><p class="component-author">Us</p>
        <div id="jb-print-docs-body"><h1>Book</h1><div></div></div>
        <article><span id="document-a"></span><h2>First</h2><hr><p>More</p>
        <span id="document-b"></span><h2>Second</h2></article></html>""")
    printed, run = [], subprocess.run

    def watch(command, **options):
        printed.append(page.with_suffix(".print.html").read_text("utf-8"))
        return run(command, **options)

    monkeypatch.setattr(subprocess, "run", watch)
    print_book(browser, page, tmp_path / "book.pdf", "greygrove 1.0")
    pages = pages_of_anchors((tmp_path / "book.pdf").read_bytes())
    assert pages == {"chapter-1": 2, "chapter-2": 4}
    assert re.findall(r'data-page="(\d+)"', printed[-1]) == ["2", "4"]
