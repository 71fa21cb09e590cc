import re

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

import greygrove as gg
from greygrove.cli.main import main

X = pd.DataFrame(np.random.default_rng(0).normal(size=(400, 3)).round(2), columns=list("abc"))
TWO = np.where(X.a + X.b > 0, "bad", "good")
THREE = np.array(["x", "y", "z"])[X.to_numpy().argmax(axis=1)]
FEW = {"sizes": [2, 4], "n_synthetic": 300}


def by_hand(text, row):
    """A row's total from the printed outline alone, for numbers and blanks."""
    _, start, *lines, _ = text.splitlines()
    total, answers = float(start.split()[1]), {}
    for line in lines:
        test, adds, blank = re.split(r"\s{2,}", line.strip())
        depth = (len(line) - len(line.lstrip())) // 4
        branch, _, test = test.rpartition(": ")
        name, word, *numbers = test.split()
        x = row[name]
        if word == "from":
            x, low, high = float(blank[3:]) if np.isnan(x) else x, *map(float, numbers[::2])
            share = min(max((x - low) / (high - low), 0), 1)
        else:
            share = blank == "yes" if np.isnan(x) else word != "is" and x >= float(numbers[0])
            share = not share if word == "<" and not np.isnan(x) else share
        reached = not depth or answers[depth - 1] == (branch == "if so")
        answers[depth] = bool(share) if reached else None
        total += reached * share * float(adds.split()[-1])
    return total


@pytest.mark.parametrize("gaps_in_training", [False, True])
def test_the_printed_outline_is_the_model(gaps_in_training):
    gappy = X.mask(np.random.default_rng(1).random(X.shape) < 0.15)
    y = expit(X.a * X.b + X.c)
    outline = gg.OutlineRegressor(link="logit").fit(gappy if gaps_in_training else X, y)
    assert outline.rules_["parent"].any()
    assert str(outline).endswith("prediction = 1 / (1 + exp(-total))")
    totals = [by_hand(str(outline), row) for _, row in gappy.iterrows()]
    assert_allclose(expit(totals), outline.predict(gappy), atol=1e-12)
    assert_allclose(outline.contributions(gappy).sum(axis=1) + outline.intercept_, totals)
    assert max(map(len, re.findall(r"[\d.]+", str(outline)))) <= 5


def test_every_kind_of_column_is_used_saved_and_drawn(mixed, strangers):
    table, y = mixed
    outline = gg.OutlineRegressor(12, monotone={"1 x": 1}).fit(table, y)
    assert set(outline.rules_["feature"]) == set(table)
    assert outline.score(table, y) > 0.999
    restored = gg.from_json(outline.to_json())
    assert_array_equal(restored.predict(strangers), outline.predict(strangers))
    assert np.isfinite(restored.predict(strangers)).all()
    assert (str(restored), restored.to_csv()) == (str(outline), outline.to_csv())
    assert "<b>" not in outline._repr_mimebundle_()["text/html"]
    for ax in (
        outline.plot(),
        gg.plots.plot_contributions(outline, table.iloc[0]),
        gg.plots.plot_steps(outline, "a=b"),
    ):
        ax.figure.canvas.draw()
        plt.close(ax.figure)


@pytest.mark.parametrize(
    ("how", "last_line"),
    [
        ({}, "the probability of 'good' = 1 / (1 + exp(-total))"),
        ({"target_class": "bad", "output": "log_odds"}, "the log-odds of 'bad' = total"),
    ],
)
def test_the_class_and_scale_are_kept(how, last_line):
    model = LogisticRegression(C=0.05).fit(X, TWO)
    found = gg.outline(model, X[:300], X_test=X[300:], **FEW, **how)
    assert found.tradeoff["upsilon_test"].min() > 0.99
    assert found.tradeoff["numbers"][0] == 7
    assert str(gg.from_json(found.grove(2).to_json())).endswith(last_line)
    assert last_line.split(" = ")[0] in found.summary()
    grove = gg.explain(model, X, sizes=[2], n_synthetic=0, **how).grove(2)
    assert str(gg.from_json(grove.to_json())).endswith(f"{last_line.split(' = ')[0]} = total")


def test_all_classes_at_once_with_every_diagnostic():
    model = LogisticRegression(C=0.05).fit(X, THREE)
    found = gg.outline(model, X[:300], X_test=X[300:], sizes=[2, 4])
    score = gg.upsilon(model.predict_proba(X[300:]), found.grove(4).predict(X[300:]))
    low, high = found.intervals().iloc[-1][["low", "high"]]
    assert 0.98 < low < score < high
    assert score == found.tradeoff["upsilon_test"][1]
    assert "adds[z]" in str(found.grove(4))
    assert found.stability(4, n_resamples=1)["recurs"][:3].min() == 1
    assert not found.advice.more_rules_help
    plt.close(found.plot().figure)


def test_the_model_gets_excluded_columns_and_row_order_does_not_matter():
    def model(rows):
        return np.sin(rows.a) + rows.b * rows.c

    first, second = (gg.outline(model, rows, exclude=["b"], **FEW) for rows in (X, X[::-1]))
    assert "b" not in set(first.grove(4).rules_["feature"])
    assert str(first.grove(4)) == str(second.grove(4))


@pytest.mark.parametrize(("y", "link"), [(expit(3 * X.a), "logit"), (X.a > 0, "identity")])
def test_the_link_for_a_vector_from_zero_to_one(y, link):
    assert gg.outline(y, X, sizes=2).grove(2).link == link


def test_weights_count_in_the_fit_and_in_upsilon():
    y = np.where(X.index < 200, X.a > 0, X.b > 0) * 2.0
    found = gg.outline(y, X, sizes=1, sample_weight=np.where(X.index < 200, 1e-9, 1))
    assert found.grove(1).rules_["feature"].tolist() == ["b"]
    assert found.tradeoff["upsilon"][0] == pytest.approx(1)


@pytest.mark.parametrize("y", [TWO, THREE])
def test_a_black_box_teaches_an_outline(y):
    few = np.where(X.index < 60, y, None)
    grey = gg.GreyBoxClassifier(
        LogisticRegression(), gg.OutlineClassifier(3), transfer="probabilities", n_synthetic=300
    )
    assert grey.set_params(random_state=0).fit(X, few).score(X, y) > 0.85


def test_both_commands(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr("greygrove.files.learning._MAX_REPEATS", 1)
    file, saved = str(tmp_path / "rows.csv"), tmp_path / "outline.json"
    X.assign(score=2 * (X.a >= 0.3)).to_csv(file, index=False)
    how = ["--method", "outline", "--rules", str(saved)]
    assert main(["explain", file, "--prediction", "score", *how]) == 0
    assert gg.from_json(saved).rules_["feature"].tolist() == ["a"]
    assert main(["explain", file, "--prediction", "score", "--max-conditions", "2", *how]) == 1
    X.assign(label=TWO)[:20].to_csv(file, index=False)
    assert main(["greybox", file, "--target", "label", "--size", "1", *how]) == 0
    assert isinstance(gg.from_json(saved), gg.OutlineClassifier)
    assert "the probability of 'good' =" in capsys.readouterr().out


@pytest.mark.parametrize(("label", "said"), [(1, "the class 1"), ("2 of 3", "'2 of 3'")])
def test_a_class_that_is_a_number_is_not_mistaken_for_one(label, said):
    X, y = np.arange(60.0)[:, None], [type(label)(0)] * 30 + [label] * 30
    for kind, scale in ((gg.OutlineClassifier, "probability"), (gg.GroveClassifier, "log-odds")):
        assert str(kind(1).fit(X, y)).splitlines()[-1].startswith(f"the {scale} of {said} = ")
