import re

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import greygrove as gg
from greygrove.plots import theme


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    plt.close("all")


def test_the_tradeoff_shows_both_curves_and_the_ceiling(mixed):
    X, y = mixed
    found = gg.explain(y[:300], X[:300], X_test=X[300:], output_test=y[300:], sizes=(2, 4))
    ax = plt.gca()
    assert found.plot(ax=ax) is ax
    train, test, ceiling = (line.get_ydata() for line in ax.lines)
    assert_allclose(np.transpose([train, test]), found.tradeoff[["upsilon", "upsilon_test"]])
    assert ceiling[0] == found.ceiling


def test_weights_are_labelled_with_their_rules(mixed):
    grove = gg.GroveRegressor(5).fit(*mixed)
    ax = gg.plots.plot_weights(grove)
    assert [label.get_text() for label in ax.get_yticklabels()] == grove.rules_["rule"].tolist()
    assert_allclose([bar.get_width() for bar in ax.containers[0]], grove.rules_["weight_true"])


def test_contributions_end_at_the_prediction(mixed):
    grove = gg.GroveRegressor(5).fit(*mixed)
    last = gg.plots.plot_contributions(grove, mixed[0].iloc[3]).containers[0][-1]
    assert last.get_x() + last.get_width() == pytest.approx(grove.predict(mixed[0])[3])


def test_a_step_function_is_the_sum_of_its_features_rules():
    X = pd.DataFrame({"x": np.arange(90.0), "z": np.arange(90) % 2})
    grove = gg.GroveRegressor().fit(X, X["x"] // 30 + X["z"])
    drawn = gg.plots.plot_steps(grove, "x", X=X).lines[0].get_data()
    assert_allclose(drawn, [[0, 29.5, 29.5, 59.5, 59.5, 89], [-1, -1, 0, 0, 1, 1]], atol=1e-12)


def test_every_kind_of_column_draws_and_dollars_stay_text(mixed):
    X = mixed[0].rename(columns={"a=b": r"$\nonsense{$"})
    card = gg.GroveClassifier().fit(X, np.digitize(mixed[1], [3, 6]))
    drawn = [gg.plots.plot_steps(card, name, X=X, target_class=2) for name in X]
    drawn += [gg.plots.plot_weights(card, target_class=0)]
    drawn += [gg.surrogate_trees(mixed[1], X, depths=[4]).tree(4).plot(row=X.iloc[1], max_depth=3)]
    for ax in drawn:
        ax.figure.draw_without_rendering()  # parsing the name as a formula would raise
    assert [ax.get_xlabel() for ax in drawn[:6]] == list(X)
    assert any("nonsense" in text.get_text() for text in drawn[-1].texts)


def test_bands_written_as_text_are_drawn_in_order():
    bands = ["<600", "600-999", "1,000+", "unknown"]
    grove = gg.GroveRegressor(3).fit(pd.DataFrame({"score": bands * 10}), [0, 1, 2, 3] * 10)
    ax = gg.plots.plot_steps(grove, "score")
    assert [label.get_text() for label in ax.get_xticklabels()] == bands
    assert [bar.get_height() for bar in ax.patches] == pytest.approx([-1.5, -0.5, 0.5, 1.5])


def drawn_for(*names):
    """Each kind of figure, for a model with a step at -5.5 in each of these columns."""
    X = pd.DataFrame(np.random.default_rng(0).integers(-9, 0, (200, len(names))), columns=names)
    y = 500_000 + 1000 * (X < -5).sum(axis=1)
    grove = gg.GroveRegressor(len(names)).fit(X, y)
    return [
        gg.plots.plot_weights(grove),
        gg.plots.plot_contributions(grove, X.iloc[0]),
        gg.OutlineRegressor(len(names), max_depth=1).fit(X, y).plot(),
        gg.surrogate_trees(y, X, depths=2).tree(2).plot(),
    ]


def rule_texts(ax):
    ax.figure.draw_without_rendering()
    return [t for t in (*ax.texts, *ax.get_yticklabels()) if set(t.get_text()) & {"<", ">"}]


def test_long_names_keep_their_ends_and_cuts_and_do_not_overprint():
    for ax in drawn_for(*(f"{'days past due, ' * 12}kind {end}" for end in "ABC")):
        labels = rule_texts(ax)
        assert len(labels) == 3
        assert all(re.search(r"kind\s[ABC]\s[<>]=? -5", label.get_text()) for label in labels)
        boxes = [label.get_window_extent() for label in labels]
        assert [box.count_overlaps(boxes) for box in boxes] == [1, 1, 1]
        assert all(0 <= box.x0 < box.x1 <= ax.figure.bbox.x1 for box in boxes)


def test_a_long_list_of_levels_is_counted():
    rule = f"town in {{{', '.join(f'district {i}' for i in range(10, 30))}}} and x < 3"
    assert theme.rule_label(rule, (), 200).endswith("district 15, and 14 more} and x < 3")


def test_an_arabic_name_is_fenced_off_from_its_sign():
    for ax in drawn_for("العمر"):
        (label,) = rule_texts(ax)
        assert label.get_text().startswith("\u200eالعمر\u200e ")


@pytest.mark.filterwarnings("error:Glyph")
def test_a_chinese_name_gets_a_font_that_has_it():
    if theme._family_with("年") is None:
        pytest.skip("no Chinese font is installed")
    assert all(rule_texts(ax) for ax in drawn_for("年收入"))


def test_without_such_a_font_a_warning_says_what_to_do(monkeypatch):
    monkeypatch.setattr(theme, "_family_with", lambda letter: None)
    with pytest.warns(UserWarning, match="Noto Sans CJK"):
        drawn_for("年收入")


def test_a_waterfall_far_from_zero_fills_its_axes():
    ax = drawn_for("x")[1]
    assert abs(ax.patches[0].get_width()) > np.ptp(ax.get_xlim()) / 2


def test_many_classes_are_drawn_side_by_side(mixed):
    card = gg.GroveClassifier(4).fit(mixed[0], pd.qcut(mixed[1], 5, labels=list("abcde")))
    ax = gg.plots.plot_weights(card)
    assert [label.get_text() for label in ax.get_xticklabels()] == list("abcde")
    assert_allclose(ax.collections[0].get_array(), card.rules_.filter(like="weight_true"))
