"""What every search for a grove or a scorecard promises, on seeded tables of all column types."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone, is_classifier

import greygrove as gg
from greygrove._engine import search

SEEDS = range(3)
GROVES = [
    gg.GroveRegressor(6, method="boosting"),
    gg.GroveRegressor(6),
    gg.GroveRegressor(3, max_conditions=2),
    gg.GroveClassifier(4),
    gg.GroveClassifier(3, max_conditions=2),
]


def table(seed, n=200):
    rng = np.random.default_rng(seed)
    grade, town = rng.integers(4, size=n), rng.integers(rng.choice([3, 12, 25]), size=n)
    X = pd.DataFrame(
        {
            "amount": rng.normal(size=n).astype(np.float32),
            "count": np.where(rng.random(n) < 0.15, np.nan, rng.poisson(3, n)),
            "flag": rng.random(n) < 0.4,
            "grade": pd.Categorical.from_codes(grade, list("abcd"), ordered=True),
            "town": [f"t{code}" for code in town],
            "day": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(90, size=n), "D"),
        }
    )
    effects = [X["amount"], X["count"].fillna(7) / 2, X["flag"] * grade, np.sin(town)]
    y = rng.normal(size=5) @ [*effects, X["day"].dt.month] + rng.normal(size=n) / 3
    return X, y


def target_for(grove, y, seed):
    if not is_classifier(grove):
        return y
    return np.digitize(y, np.quantile(y, [0.4] if seed % 2 else [0.3, 0.7]))


def outputs(grove, X):
    return grove.predict_proba(X) if is_classifier(grove) else grove.predict(X)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("grove", GROVES, ids=repr)
def test_the_order_of_rows_and_columns_changes_nothing(grove, seed):
    X, y = table(seed)
    y, rng = target_for(grove, y, seed), np.random.default_rng(seed)
    rows, columns = rng.permutation(len(X)), rng.permutation(X.shape[1])
    shuffled = clone(grove).fit(X.iloc[rows, columns], y[rows])
    assert_allclose(outputs(shuffled, X), outputs(clone(grove).fit(X, y), X), atol=1e-6)


def curved_model(X):
    towns = X["town"].str.removeprefix("t").astype(int)
    return np.sin(X["amount"] + towns) + X["flag"] * X["count"].fillna(7) + X["day"].dt.day / 9


@pytest.mark.parametrize(
    ("seed", "n_rows", "how"),
    [
        (0, 200, {}),
        (1, 400, {}),
        (2, 200, {"n_synthetic": 500, "max_conditions": 2}),
        (3, 200, {"n_synthetic": 500, "method": "boosting"}),
        (4, 33_000, {"method": "boosting"}),
        (5, 200, {"n_synthetic": 500, "link": "identity"}),
    ],
)
def test_the_order_of_rows_and_columns_changes_no_explanation_of_a_model(seed, n_rows, how):
    X, rng = table(seed, n_rows)[0], np.random.default_rng(seed)
    X = pd.concat([X, X[:50]])  # equal rows with other weights
    weights = rng.integers(1, 4, len(X))
    rows, columns = rng.permutation(len(X)), rng.permutation(X.shape[1])
    explain = gg.outline if "link" in how else gg.explain
    first, second = (
        explain(curved_model, table, sizes=6, sample_weight=w, **how)
        for table, w in ((X, weights), (X.iloc[rows, columns], weights[rows]))
    )
    assert first.n_synthetic == second.n_synthetic
    assert (first.n_synthetic > 0) == (n_rows < 1000)
    assert_allclose(second[6].predict(X), first[6].predict(X), atol=1e-6)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("grove", GROVES, ids=repr)
def test_whole_weights_act_as_repeated_rows(grove, seed):
    X, y = table(seed)
    y, weights = target_for(grove, y, seed), np.random.default_rng(seed).integers(4, size=len(y))
    rows = np.repeat(np.arange(len(y)), weights)
    weighted, repeated = clone(grove).fit(X, y, weights), clone(grove).fit(X.iloc[rows], y[rows])
    assert_allclose(outputs(weighted, X.iloc[rows]), outputs(repeated, X.iloc[rows]), atol=1e-6)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("grove", GROVES[1:], ids=repr)
def test_no_step_of_a_search_raises_the_loss(monkeypatch, grove, seed):
    improve, gains = search.improve, []

    def watched(fit, *arguments, **options):
        better = improve(fit, *arguments, **options)
        gains.append(better.explained - fit.explained)
        return better

    monkeypatch.setattr(search, "improve", watched)
    X, y = table(seed)
    clone(grove).fit(X, target_for(grove, y, seed))
    assert min(gains) > -1e-6
    assert max(gains) > 1


@pytest.mark.parametrize("seed", SEEDS)
def test_a_scorecards_weights_beat_the_class_shares(seed):
    X, y = table(seed)
    labels = target_for(card := gg.GroveClassifier(4), y, seed)
    own = card.fit(X, labels).predict_proba(X)[np.arange(len(X)), labels]
    assert np.log(own).mean() > np.log(np.bincount(labels)[labels] / len(X)).mean()


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("conditions", [1, 2])
@pytest.mark.parametrize("n_synthetic", [0, 500])
def test_no_two_rules_isolate_an_outlier(seed, conditions, n_synthetic):
    X, y = table(seed)
    spike = X["amount"].sort_values().iloc[90]

    def model(rows):
        return rows["amount"] + rows["count"].fillna(0) + 500 * (rows["amount"] == spike)

    how = {"max_conditions": conditions, "n_synthetic": n_synthetic, "min_samples_leaf": 20}
    weights = np.random.default_rng(seed).integers(1, 3, len(y)) if seed else np.ones(len(y))
    grove = gg.explain(model, X, sizes=6, sample_weight=weights if seed else None, **how).grove(6)
    met = np.asarray(grove.contributions(X)) > 0
    differing = [weights[a != b].sum() for a, b in combinations(met.T, 2)]
    assert grove.n_rules_ == 6
    assert grove.predict(X).max() < 250
    assert 20 <= min(differing) <= max(differing) <= weights.sum() - 20


@pytest.mark.parametrize(("min_leaf", "is_exact"), [(10, True), (11, False)])
def test_a_band_may_be_as_narrow_as_a_leaf(min_leaf, is_exact):
    X = np.arange(100)[:, None]
    y = 1.0 * (X[:, 0] // 10 == 4)
    grove = gg.GroveRegressor(2, min_samples_leaf=min_leaf).fit(X, y)
    assert (grove.score(X, y) == pytest.approx(1)) == is_exact


@pytest.mark.parametrize(("width", "is_exact"), [(12, False), (13, True)])
def test_a_band_of_under_three_standard_deviations_may_be_narrower_than_a_leaf(width, is_exact):
    X = np.arange(100)[:, None]
    y = 1.0 * ((X[:, 0] >= 40) & (X[:, 0] < 40 + width))
    grove = gg.GroveRegressor(2, min_samples_leaf=20).fit(X, y)
    assert (grove.score(X, y) == pytest.approx(1)) == is_exact
