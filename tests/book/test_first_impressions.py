"""The front page and the README, which sum up the chapters."""

import json
import re

import pytest

from greygrove._paths import ROOT

README = (ROOT / "README.md").read_text(encoding="utf-8")
NUMBER = re.compile(r"\d+(?:[.,]\d+)*%?")


def test_the_front_page_has_one_outline_one_figure_and_few_numbers(book):
    soup = pytest.importorskip("bs4").BeautifulSoup(
        (book / "index.html").read_bytes(), "html.parser"
    )
    article = soup.select_one("article")
    assert len(article.select("table")) == len(article.select("figure")) == 1
    for aside in article.select("table, .toctree-wrapper, .caption-number, .std-numref"):
        aside.extract()
    assert 0 < len(NUMBER.findall(article.get_text(" "))) <= 20


def test_each_number_in_the_readmes_results_is_a_chapters_finding(book):
    findings = [
        fact["headline"]["text"]
        for page in (book.parent / "pages").glob("*.ipynb")
        for cell in json.loads(page.read_bytes())["cells"]
        for output in cell.get("outputs", [])
        if "headline" in (fact := output.get("metadata", {}).get("greygrove", {}))
    ]
    section = README.split("## Results")[1].split("\n## ")[0]
    results = section.split("\n- ")[1:]
    assert 0 < len(results) <= 5
    for result in results:
        numbers = set(NUMBER.findall(result))
        assert any(numbers <= set(NUMBER.findall(finding)) for finding in findings), result


def test_the_readme_shows_what_its_example_prints(capsys):
    code, shown = re.findall(r"```(?:python|text)\n(.*?)```", README, re.DOTALL)
    exec(code, {})
    assert capsys.readouterr().out == shown
