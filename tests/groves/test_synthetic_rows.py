import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from sklearn.ensemble import RandomForestRegressor

import greygrove as gg
from greygrove._engine.training import Training
from greygrove.groves import synthetic_rows


@pytest.fixture
def loads():
    """A lorry's full weight is a little over its empty one."""
    rng = np.random.default_rng(2)
    empty = rng.uniform(3000, 9000, 240)
    return pd.DataFrame(
        {"empty": empty, "full": empty + rng.uniform(5, 40, 240), "km": rng.uniform(0, 50, 240)}
    )


def toll(X):
    return np.asarray(X["full"]) - np.asarray(X["empty"]) + np.asarray(X["km"])


def strict_toll(X):
    if (X["full"] < X["empty"]).any():
        raise KeyError("negative cargo")
    return toll(X)


def test_rows_that_leave_the_data_are_dropped_for_groves_and_diagnostics(loads):
    def explained(n_synthetic):
        return gg.explain(toll, loads[:200], X_test=loads[200:], sizes=4, n_synthetic=n_synthetic)

    checked, without, forced = map(explained, ("auto", 0, 2000))
    assert (checked.n_synthetic, forced.n_synthetic) == (0, 2000)
    assert forced.tradeoff["upsilon"][0] < 0 < without.tradeoff["upsilon"][0]
    assert checked.tradeoff.equals(without.tradeoff)
    assert checked.advice == without.advice
    assert checked.stability(4, n_resamples=2).equals(without.stability(4, n_resamples=2))
    assert "made the fit to real rows worse" in checked.summary()
    assert "synthetic" not in without.summary()


def test_rows_that_help_a_forest_are_kept():
    X = np.random.default_rng(0).random((1200, 8))
    forest = RandomForestRegressor(20, max_features=2, random_state=0)
    forest.fit(X[:200], X[:200].sum(axis=1))
    checked, without = (
        gg.explain(forest, X[:200], X_test=X[200:], sizes=16, n_synthetic=n) for n in ("auto", 0)
    )
    assert checked.n_synthetic > 0
    assert checked.tradeoff["upsilon_test"][0] > without.tradeoff["upsilon_test"][0] + 0.05


def test_a_tenth_is_kept_if_only_that_does_no_harm():
    def model(X):
        y = 1.0 * (X[:, 0] > 0.5)
        y[1000:] = -y[1000:]  # only the synthetic rows are so many
        return y

    found = gg.explain(model, np.random.default_rng(0).random((300, 2)), sizes=1)
    assert found.n_synthetic == 1000
    assert found.tradeoff["upsilon"][0] == pytest.approx(1)
    assert "Only 1,000 synthetic rows" in found.summary()


def test_held_out_rows_play_no_part(loads):
    alone, scored = (gg.explain(toll, loads[:150], X_test=t, sizes=4) for t in (None, loads[150:]))
    assert alone.grove(4).to_json() == scored.grove(4).to_json()


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        (lambda X: np.sqrt(X["full"] - X["empty"]), "NaN or infinite"),
        (lambda X: X["km"] / (X["full"] > X["empty"]), "NaN or infinite"),
        (strict_toll, "KeyError on synthetic rows .*negative cargo"),
    ],
)
def test_a_model_that_cannot_answer(loads, model, cause):
    with pytest.warns(UserWarning, match=cause):
        found = gg.explain(model, loads, sizes=4)
    assert found.tradeoff.equals(gg.explain(model, loads, sizes=4, n_synthetic=0).tradeoff)
    assert "could not answer" in found.summary()
    with pytest.raises(ValueError, match=f"{cause}.*n_synthetic=0"):
        gg.explain(model, loads, sizes=4, n_synthetic=500)


@pytest.mark.filterwarnings("error")
def test_huge_answers_are_dropped_without_overflow(loads):
    found = gg.explain(lambda X: np.where(X["full"] < X["empty"], 1e306, toll(X)), loads, sizes=2)
    assert found.n_synthetic == 0


@pytest.mark.parametrize("library", ["polars", "pyarrow"])
def test_the_model_gets_the_users_type_of_table(loads, library):
    make = pa.table if library == "pyarrow" else pytest.importorskip("polars").DataFrame
    table, types = make(loads.to_dict("list")), []

    def model(X):
        types.append(type(X))
        return toll(X)

    found = gg.explain(model, table, sizes=4, n_synthetic=300)
    assert types == [type(table)] * 2
    assert found.tradeoff.equals(gg.explain(toll, loads, sizes=4, n_synthetic=300).tradeoff)


def test_too_many_cells_are_refused_or_not_asked_for(monkeypatch):
    X = np.random.default_rng(0).random((60, 101))
    with pytest.raises(ValueError, match="product may be 100,000,000"):
        gg.explain(lambda X: X[:, 0], X, n_synthetic=1_000_000)
    monkeypatch.setattr(synthetic_rows, "MAX_CELLS", 600)
    assert gg.explain(lambda X: X[:, 0] > 0.5, X[:, :2], sizes=1).n_synthetic == 300


@pytest.mark.parametrize("n_rows", [2, 3, 25])
def test_a_tiny_table(n_rows):
    found = gg.explain(lambda X: X[:, 0], np.arange(float(n_rows))[:, None], sizes=2)
    assert np.isfinite(found.tradeoff["upsilon"][0])


def line_through(training, values):
    slope, intercept = np.polyfit(training.values[:, 0], training.y, 1)
    yield intercept + slope * values[:, 0]


def with_shifted_copies(shift, n_rows=60):
    """Noisy rows about a line, and 600 synthetic ones at ``shift`` above it."""
    rng = np.random.default_rng(0)
    X, origins = rng.random((n_rows, 1)), np.arange(600) % n_rows
    real = Training.of(X, X[:, 0] + rng.normal(size=n_rows))
    return real.plus(X[origins], X[origins, 0] + shift, origins), origins


@pytest.mark.parametrize(
    ("shift", "n_rows", "kept"),
    [(0, 60, 600), (0.4, 60, 600), (0.4, 600, 60), (np.arange(600) // 60, 60, 60), (1e300, 60, 0)],
    ids=["no harm", "unclear harm", "the same on more rows", "after the first tenth", "huge"],
)
@pytest.mark.filterwarnings("error")
def test_a_method_drops_rows_only_on_clear_evidence(shift, n_rows, kept):
    assert synthetic_rows.harmless_rows(*with_shifted_copies(shift, n_rows), line_through) == kept


def test_a_method_is_not_taught_the_rows_that_score_it():
    training, origins = with_shifted_copies(0)
    scored = []

    def method(part, values):
        assert not np.isin(values, part.values).any()
        if part.synthetic is not None:
            assert np.array_equal(part.synthetic, part.real[part.origins])
        scored.extend(values[:, 0])
        return line_through(part, values)

    synthetic_rows.harmless_rows(training, origins, method)
    assert sorted(scored) == sorted(2 * training.real[:, 0].tolist())


def test_a_method_overrules_the_trial_groves(loads):
    def exact(_, values):
        yield values[:, 1] - values[:, 0] + values[:, 2]

    def rows_kept(method):
        real = Training.of(loads, toll(loads))
        both, _ = synthetic_rows.with_synthetic_rows(
            real, loads, lambda X, finite: toll(X), "auto", 0, 10, method
        )
        return len(both.y) - len(both.real)

    assert (rows_kept(None), rows_kept(exact)) == (0, 10_000)


@pytest.mark.parametrize(("n_rows", "kept"), [(299, 10_000), (300, 0)])
def test_on_a_small_table_the_quick_groves_alone_drop_nothing(monkeypatch, n_rows, kept):
    monkeypatch.setattr(synthetic_rows, "useful_rows", lambda *_: 0)
    X = np.random.default_rng(0).random((n_rows, 2))
    assert gg.explain(lambda X: X.sum(axis=1), X, sizes=2).n_synthetic == kept
