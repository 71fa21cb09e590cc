import operator
import os
import pickle
import re
from html import unescape

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.tree import DecisionTreeClassifier

import greygrove as gg
from greygrove.compendium.pdf import QUIET_FLAGS, find_browser

SIGNS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


def table_in(page, name):
    """With the depth of each row's indent."""
    markup = re.search(rf'<table id="{name}".*?</table>', page, re.DOTALL)[0]
    head, *rows = (
        [unescape(re.sub("<.*?>", "", cell)) for cell in re.findall("<t[hd] .*?>(.*?)</t", row)]
        for row in markup.split("<tr")[1:]
    )
    return pd.DataFrame(rows, columns=head).assign(
        depth=list(map(int, re.findall(r"--depth: (\d+)", markup)))
    )


class Colleague:
    """Has nothing but the page, and does as it says."""

    def __init__(self, page):
        self.rules = table_in(page, "rules")
        self.start, *self.lines = self.rules.to_dict("records")
        holds = table_in(page, "features").set_index("feature")["holds"]
        self.levels = {n: t.split(": ")[1].split(", ") for n, t in holds.items() if ": " in t}

    def answer(self, text, row):
        """True, False, or None for undecided."""
        bare, _, ending = text.partition(" (")
        if between := re.fullmatch(r"(\S+) (<=?) (\w+) (<=? \S+)", bare):
            low, sign, name, high = between.groups()
            parts = (f"{name} {sign.replace('<', '>')} {low}", f"{name} {high}")
            return self.both([self.answer(f"{part} ({ending}", row) for part in parts])
        name, sign, value = re.fullmatch(r"(\w+) (not in|\S+) (.+)", bare).groups()
        cell, levels = row[name], self.levels.get(name)
        if sign == "is":
            return pd.isna(cell) == (value == "missing")
        if pd.isna(cell):
            return {"or missing)": True, "not missing)": False}.get(ending)
        if levels and cell not in levels:
            return None
        if sign in SIGNS:
            place = levels.index if levels else float
            return SIGNS[sign](place(cell), place(value))
        return (cell in value.strip("{}").split(", ")) == (sign in ("=", "in"))

    def both(self, answers):
        return False if False in answers else None if None in answers else True

    def grove(self, row):
        total = float(self.start["if true"])
        for rule in self.lines:
            answer = self.both([self.answer(part, row) for part in rule["rule"].split(" and ")])
            total += float(
                rule.get({True: "if true", False: "if false"}.get(answer, "undecided"), 0)
            )
        return total

    def outline(self, row):
        total, above = float(self.start["adds"]), {}
        for text, adds, blank, depth in map(dict.values, self.lines):
            branch, _, test = text.rpartition(": ")
            above[depth] = None
            if depth and above[depth - 1] != (branch == "if so"):
                continue
            if slope := re.fullmatch(r"(\w+) from (\S+) to (\S+)", test):
                x = float(blank[3:]) if pd.isna(row[slope[1]]) else row[slope[1]]
                total += np.interp(x, [float(slope[2]), float(slope[3])], [0, float(adds[5:])])
            else:
                answer = self.answer(test, row)
                above[depth] = blank == "yes" if answer is None else answer
                total += above[depth] * float(adds)
        return total


@pytest.fixture(scope="module")
def people():
    """Training rows with their output, and other rows with more gaps and new levels."""
    rng, n = np.random.default_rng(0), 300
    X = pd.DataFrame(
        {
            "age": np.where(rng.random(n) < 0.15, np.nan, rng.integers(18, 80, n)),
            "debt": rng.normal(size=n).round(2),
            "town": rng.choice(["a", "b", "c", "d", None], n),
            "grade": pd.Categorical(rng.choice(["lo", "mid", "hi"], n), ["lo", "mid", "hi"], True),
        }
    )
    town = X["town"].isin(["a", "c"])
    y = X["age"].fillna(90) / 20 + 3 * town * (X["debt"] > 0) + X["grade"].cat.codes
    others = X[:80].astype({"grade": object}).mask(rng.random((80, 4)) < 0.2)
    others.loc[::5, "town"], others.loc[1::7, "grade"] = "new", "new"
    return X, y, others


@pytest.mark.parametrize(
    "options", [{"method": "boosting"}, {"max_conditions": 1}, {"max_conditions": 2}]
)
def test_the_page_alone_gives_any_row_of_a_grove(people, options):
    X, y, others = people
    found = gg.explain(y, X, sizes=10, **options)
    by_hand = others.apply(Colleague(found.report()).grove, axis=1)
    assert_allclose(by_hand, found.grove(10).predict(others), atol=0.005)


def test_the_page_alone_gives_any_row_of_a_scorecard(people):
    X, y, others = people
    card = gg.GroveClassifier(6).fit(X, np.where(y > 4.5, "bad", "good"))
    page = card.report()
    assert "the probability of 'good' is 1 / (1 + exp(-total))" in unescape(page)
    by_hand = expit(others.apply(Colleague(page).grove, axis=1))
    assert_allclose(by_hand, card.predict_proba(others)[:, 1], atol=0.002)


def test_the_page_alone_gives_any_row_of_an_outline(people):
    X, y, others = people
    found = gg.outline(y, X, sizes=8)
    colleague = Colleague(found.report())
    assert colleague.rules["depth"].any()
    assert_allclose(others.apply(colleague.outline, axis=1), found.grove(8).predict(others))


@pytest.mark.parametrize("has_rows", [False, True])
@pytest.mark.usefixtures("one_resample")
def test_the_worked_row_adds_up(form, mixed, has_rows):
    page = gg.from_json(form.to_json()).report(None, *[form, mixed[0]] * has_rows)
    steps = table_in(page, "steps")
    adds = steps.iloc[:, 3:-1].astype(float)
    assert len(steps) == form.n_rules_ + 2
    assert_allclose(adds[:-1].sum(), adds.iloc[-1], atol=0.01)
    assert ('id="checks"' in page, "made up" in page) == (has_rows, True)
    assert not re.search(r"\bnan\b|None|<b>", page)


def test_the_worked_row_is_made_up_and_has_a_blank(people):
    X, y, _ = people
    grove = gg.GroveRegressor(6).fit(X, y)
    steps = table_in(grove.report(None, y, X), "steps")
    assert "blank" in steps["the row has"].tolist()
    assert steps.equals(table_in(grove.report(), "steps"))


@pytest.mark.parametrize(("n_rows", "is_named"), [(9, False), (10, True)])
@pytest.mark.usefixtures("one_resample")
def test_a_level_of_a_handful_of_rows_is_not_named(n_rows, is_named):
    X = pd.DataFrame({"who": ["Ms Rare"] * n_rows + ["a", "b"] * 50, "ward": "w"})
    grove = gg.GroveRegressor(1).fit(X, X["who"] == "a")
    output = (X["who"] == "a") + 5.0 * (X["who"] == "Ms Rare")
    assert ("Ms Rare" in grove.report(None, output, X)) == is_named
    assert ("who = Ms Rare" in grove.report(None, output, X, by="who")) == is_named
    assert "Mr New" not in grove.report(None, output, X.replace("Ms Rare", "Mr New"))


@pytest.fixture(scope="module")
def loans():
    """A model with a small effect of sex, and none of the noise."""
    rng, n = np.random.default_rng(0), 1200
    X = pd.DataFrame({"debt": rng.normal(size=n), "noise": rng.normal(size=n)})
    X["sex"] = rng.choice(["f", "m"], n)

    def model(rows):
        return expit(2 * rows["debt"] + 0.5 * (rows["sex"] == "f") - 3)

    found = gg.explain(model, X[:600], X_test=X[600:], sizes=3, n_synthetic=0)
    return X[600:], model, found


def test_what_the_list_leaves_out_stands_below_it(loans):
    X, model, found = loans
    for page in (found.report(), gg.from_json(found.grove(3).to_json()).report(None, model, X)):
        assert re.findall("<h2>(.*?)</h2>", page)[:2] == ["The rules", "What the list leaves out"]
        assert re.search(r"leaves out 'sex' \([\d.]+%\), which the model uses", unescape(page))
        assert sorted(table_in(page, "omissions")["column"]) == ["debt", "sex"]
    assert "At size 3: The list leaves out 'sex'" in found.summary()


def test_without_the_model_a_page_says_what_cannot_be_known(loans):
    X, model, found = loans
    for page in (
        pickle.loads(pickle.dumps(fresh(found))).report(),
        found.grove(3).report(None, model(X), X),
    ):
        assert "cannot be known which columns the model uses" in page
        assert re.search(r"errors go with 'sex' \([\d.]+%\), or", unescape(page))


def fresh(found):
    """The same explanation before any audit."""
    vars(found).pop("_audits", None)
    return found


@pytest.mark.parametrize(("limit", "said"), [(2, "not audited unasked"), (3, "leaves out")])
def test_a_wide_table_is_not_audited_unasked(loans, monkeypatch, limit, said):
    monkeypatch.setattr("greygrove.fitted.report.MAX_AUDITED", limit)
    assert said in " ".join(fresh(loans[2]).omissions(3))
    fresh(loans[2])


def test_a_model_that_has_changed_is_not_audited(loans):
    X = loans[0][["debt", "noise"]]
    model = LogisticRegression().fit(X, X["debt"] > 0)
    found = gg.explain(model, X, sizes=1, n_synthetic=0)
    model.fit(X, X["noise"] > 0)
    assert "did not give the same outputs" in " ".join(found.omissions(1))


def test_an_agreement_stands_beside_a_constant_and_the_errors_both_ways(loans):
    X, model, found = loans
    page = found.report(threshold=0.3)
    theirs, ours = model(X) > 0.3, found.grove(3).predict(X) > 0.3
    same, constant = (theirs == ours).mean(), 1 - theirs.mean()
    assert f"{same:.1%} of them, where always deciding 'low' would for {constant:.1%}" in unescape(
        page
    )
    counts = [theirs.sum(), (theirs & ~ours).sum(), (ours & ~theirs).sum()]
    assert table_in(page, "decisions").iloc[1, :4].tolist() == ["high", *map(str, counts)]
    assert table_in(page, "agreements")["same as a constant"][0] == f"{constant:.1%}"


def test_whole_weights_count_as_repeated_rows_on_a_page(loans):
    X, model, found = loans
    weights = np.arange(len(X)) % 3
    weighted = found.grove(3).report(None, model, X, sample_weight=weights)
    repeated = found.grove(3).report(None, model, X.iloc[np.arange(len(X)).repeat(weights)])
    for name in ("decisions", "omissions"):
        assert table_in(weighted, name).equals(table_in(repeated, name))
    held_out = gg.explain(model, X, X_test=X, sample_weight_test=weights, sizes=3, n_synthetic=0)
    page = held_out.report()
    assert f"is {held_out.tradeoff['upsilon_test'][0]:.3f}." in page
    assert "which the model uses" in page


def test_a_page_tells_a_firm_list_from_one_that_fits_noise():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.integers(0, 2, (200, 8)), columns=list("abcdefgh"))
    firm, noisy = (gg.explain(y, X, sizes=1).report() for y in (X["a"] * 1.0, rng.random(200)))
    assert "otherwise for 0.0% of the rows" in firm
    assert "Every refit reads 'a'." in unescape(firm)
    assert "otherwise for 0.0%" not in noisy
    assert "Though this list does not, some read" in noisy


@pytest.mark.parametrize("name", ["גיל (שנים) 2", "سن\u200cفرد (1)\nسال"])
def test_a_right_to_left_name_is_isolated_whole(name):
    X = pd.DataFrame({name: np.arange(100), "b": 0})
    found = gg.explain((X[name] > 50).to_numpy(float), X, sizes=1)
    isolated = "\u2068{}\u2069".format(name.replace("\n", " "))
    page = unescape(found.report())
    assert f"Every refit reads '{isolated}'" in page
    assert isolated in table_in(page, "rules")["rule"][1]
    assert isolated in found.grove(1)._repr_mimebundle_()["text/html"]
    assert not re.search(r"\\u200c|\\n", page)


def test_a_page_says_what_was_explained_on_which_rows_and_how_well(people, tmp_path):
    X = people[0][["debt"]]
    model = LogisticRegression().fit(X, np.where(people[1] > 4.5, "bad", "good"))
    how = {"target_class": "bad", "output": "log_odds", "n_synthetic": 0}
    found = gg.explain(model, X[:200], X_test=X[200:], sizes=(2, 6), **how)
    page = found.report(tmp_path / "r.html", title="<Loans>", notes="<i>")
    assert (tmp_path / "r.html").read_text(encoding="utf-8") == page
    assert "<h1>&lt;Loans&gt;</h1>" in page
    assert "<p>&lt;i&gt;</p>" in page
    score = found.tradeoff["upsilon_test"][1]
    for words in ("log-odds of 'bad'", "on 200 rows", "100 held-out", f"is {score:.3f}", "size 6,"):
        assert words in unescape(page)
    assert "size 2, which was asked for" in found.report(size=2)
    assert "additive" in found.report(advice=True)


def test_a_page_shows_the_segments_and_the_drift_of_a_check(people):
    X, y, _ = people
    grove = gg.GroveRegressor(3).fit(X, y)
    page = grove.report(None, y, X.assign(debt=X["debt"] + 2), by="grade")
    assert table_in(page, "checks")["segment"][1] == "grade = lo"
    assert "drifted" in page


def test_the_ticks_of_a_chart_are_round():
    X = pd.DataFrame({"income": np.random.default_rng(0).uniform(1234.5, 98765.4, 200)})
    page = gg.GroveRegressor(1).fit(X, 3.456 * (X["income"] > 50000)).report()
    ticks = [float(tick) for tick in re.findall(r">([^<]+)</text>", page)]
    assert len(ticks) == 4
    assert ticks == [float(f"{tick:.2g}") for tick in ticks]


def test_a_constant_model_has_a_page(people):
    assert "undefined" in gg.explain(np.ones(300), people[0], sizes=(2, 4)).report()


@pytest.fixture
def taught(people, monkeypatch):
    monkeypatch.setattr("greygrove.greybox.validation.FOLDS", 3)
    X, y = people[0][["age", "debt"]], np.where(people[1] > 4.5, "bad", "good")

    def taught(white, rows=X):
        grey = gg.GreyBoxClassifier(RandomForestClassifier(5), white, max_iter=1, random_state=0)
        return grey.fit(rows, pd.Series(y).mask(X.index >= 100))

    return taught, X, y


@pytest.mark.parametrize("white", [gg.GroveClassifier(3), DecisionTreeClassifier(max_depth=3)])
def test_a_grey_box_is_scored_on_the_given_rows(taught, white):
    fit, X, y = taught
    grey = fit(white)
    page = grey.report(None, X[200:], y[200:])
    assert "<strong>In 3-fold cross-validation on 100 labelled rows" in page
    given = table_in(page.partition("on the given rows?")[2], "accuracies").set_index("model")
    truth, guess = y[200:] == "good", grey.predict(X[200:]) == "good"
    expected = {
        "accuracy": grey.score(X[200:], y[200:]),
        "AUC": roc_auc_score(truth, grey.predict_proba(X[200:])[:, 1]),
        "sensitivity": guess[truth].mean(),
        "specificity": (~guess[~truth]).mean(),
    }
    assert_allclose(
        given.loc["grey box", list(expected)].astype(float), list(expected.values()), atol=1e-3
    )
    assert given["accuracy"]["constant"] == f"{max(truth.mean(), 1 - truth.mean()):.3f}"
    assert f"own guesses for {(grey.labeled_iter_ > 0).sum()} rows" in page


def test_the_headline_of_a_grey_box_that_has_learnt_noise_by_heart_is_chance():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(120, 2)), rng.choice(["a", "b"], 120)
    grey = gg.GreyBoxClassifier(DecisionTreeClassifier(), DecisionTreeClassifier(), random_state=0)
    page = grey.fit(X, y).report()
    assert grey.score(X, y) == 1
    assert float(table_in(page, "accuracies")["accuracy"][1]) < 0.65
    calibration = table_in(page, "calibration")
    assert calibration["mean probability"].tolist() == ["0.000", "1.000"]
    assert_allclose(calibration["observed share"].astype(float), 0.5, atol=0.15)
    assert "the 120 labels alone" in page


def test_the_page_alone_gives_any_row_of_a_tree(taught):
    fit, X, _ = taught
    grey = fit(DecisionTreeClassifier(max_depth=4))
    colleague = Colleague(grey.report())
    lines = colleague.rules.set_axis(map(str, colleague.rules.index + 1))

    def follow(row, at="1"):
        for line in filter(None, lines["next"][at].split(" or ")):
            if colleague.answer(lines["line"][line].partition(". ")[2], row):
                return follow(row, line)
        return lines["class"][at]

    rows = X[:80].assign(debt=X["debt"].mask(X.index % 3 == 0))  # training had no blank debt
    assert rows.apply(follow, axis=1).tolist() == grey.predict(rows).tolist()


def test_bad_input_says_why(taught, tmp_path):
    fit, X, y = taught
    with pytest.raises(ValueError, match="a scorecard, an outline or a tree"):
        fit(LogisticRegression(), X.fillna(0)).report()
    grey = fit(gg.GroveClassifier(2))
    with pytest.raises(ValueError, match="y has 5"):
        grey.report(None, X, y[:5])
    with pytest.raises(ValueError, match="both model and X"):
        grey.white_box_.report(None, y)
    with pytest.raises(FileNotFoundError, match="no folder"):
        grey.report(tmp_path / "no" / "r.html")


@pytest.fixture(scope="module")
def browser():
    sync_api = pytest.importorskip("playwright.sync_api")
    try:
        program = find_browser()
    except FileNotFoundError as error:
        (pytest.fail if os.environ.get("GREYGROVE_REQUIRE_BOOK") else pytest.skip)(str(error))
    with sync_api.sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=list(QUIET_FLAGS))


# Whether the last letter of the Arabic name is drawn left of the sign, and that left of the cut.
IN_ORDER = """() => {
  const text = [...document.querySelectorAll('#rules th')]
    .find(cell => /^.العمر.* [<>]/.test(cell.textContent)).firstChild;
  const [name, sign, cut] = [/ر/, /[<>]/, /\\d/].map(part => {
    const range = new Range(), at = text.data.search(part);
    range.setStart(text, at); range.setEnd(text, at + 1);
    return range.getBoundingClientRect().left;
  });
  return name < sign && sign < cut;
}"""


@pytest.mark.parametrize("classes", [2, 5, 12])
@pytest.mark.usefixtures("one_resample")
def test_a_page_fits_a_phone_and_paper_in_chromium(browser, people, tmp_path, classes):
    names = {"age": "العمر", "debt": "debt_" * 30, "town": "<img src=x>城市"}
    X, y = people[0].rename(columns=names), pd.qcut(people[1], classes, labels=False)
    card = gg.GroveClassifier(6).fit(X, y).with_rule("<img src=x>城市 = a")
    card.with_rule(f"{names['debt']} > 0").report(tmp_path / "r.html", y, X)
    with browser.new_context(offline=True) as context:
        tab, asked = context.new_page(), []
        tab.on("request", lambda request: asked.append(request.url))
        tab.goto((tmp_path / "r.html").as_uri())
        assert len(asked) == 1
        assert "<img src=x>城市" in tab.inner_text("#features")
        for media, width in (("screen", 320), ("screen", 390), ("screen", 900), ("print", 700)):
            tab.emulate_media(media=media)
            tab.set_viewport_size({"width": width, "height": 800})
            assert tab.evaluate("document.documentElement.scrollWidth") == width
            assert tab.evaluate(IN_ORDER)
            assert tab.locator("#rules tbody th").first.bounding_box()["width"] > width / 4
