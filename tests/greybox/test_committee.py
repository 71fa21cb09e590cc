import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import greygrove as gg
from greygrove.greybox.committee import tuned_logistic


def test_the_answer_is_half_the_line_and_a_quarter_of_each_forest():
    x = np.arange(40.0)[:, None]
    committee = gg.CommitteeClassifier(0).fit(x, np.arange(40) % 20 > 5)
    line, forest, extra = (m.predict_proba((x - x.mean()) / x.std()) for m in committee.members_)
    assert_allclose(committee.predict_proba(x), line / 2 + forest / 4 + extra / 4, atol=0.006)


def test_mixed_columns_new_levels_and_a_class_of_one_row(mixed, strangers):
    y = np.digitize(mixed[1], [3, 6])
    y[0] = 3
    chances = gg.CommitteeClassifier(0).fit(mixed[0], y).predict_proba(strangers)
    assert_allclose(chances.sum(axis=1), 1)
    assert (chances.argmax(axis=1) == y).mean() > 0.7


@pytest.mark.parametrize(("scale", "shift"), [(1e-9, 0), (1, 1e9), (8e306, 0)])
def test_any_scale_is_learnt_and_nothing_is_extrapolated(scale, shift):
    x = np.arange(-20.0, 20)[:, None] * scale + shift
    committee = gg.CommitteeClassifier(0).fit(x, np.arange(40) >= 20)
    assert_array_equal(committee.predict(x), np.arange(40) >= 20)
    beyond = committee.predict_proba([[-1.7e308], [1.7e308]])
    assert_allclose(beyond, committee.predict_proba(x[[0, -1]]))


@pytest.mark.parametrize("special", [np.nan, np.inf])
def test_a_missing_or_infinite_value_can_be_the_signal(special):
    y = np.arange(40) % 2
    x = np.where(y, special, np.arange(40.0))[:, None]
    assert_array_equal(gg.CommitteeClassifier(0).fit(x, y).predict(x), y)


@pytest.mark.parametrize("levels", [100, 101])
def test_only_the_commonest_levels_get_a_column(levels):
    names = [f"n{i}" for i in range(levels - 1)] * 3 + ["z"] * 4
    X = pd.DataFrame({"name": names})
    committee = gg.CommitteeClassifier(0, n_estimators=5).fit(X, X["name"] == "z")
    assert committee.members_[0].n_features_in_ == 100
    assert committee.predict_proba(X)[:, 1].argmax() == names.index("z")


def test_the_penalty_is_heavy_on_noise_and_light_on_a_clear_signal():
    rng = np.random.default_rng(0)
    Z = rng.normal(size=(100, 20))
    assert tuned_logistic(Z, rng.integers(2, size=100)).C < 0.02
    assert tuned_logistic(Z[:, :1], (Z[:, 0] > 0).astype(int)).C > 10


def test_a_seed_repeats_and_numpys_own_state_is_left_alone(mixed):
    X, y = mixed[0][:40], mixed[1][:40] > 4
    before = np.random.get_state()[1].copy()  # noqa: NPY002
    committees = (gg.CommitteeClassifier(seed, n_estimators=5) for seed in (1, 1, None))
    one, two, other = (committee.fit(X, y).predict_proba(X) for committee in committees)
    assert_array_equal(one, two)
    assert not np.array_equal(one, other)
    assert_array_equal(np.random.get_state()[1], before)  # noqa: NPY002


@pytest.mark.parametrize(
    ("y", "message"), [(["a"] * 4, "only one class"), (["a", "b", None, "a"], "missing")]
)
def test_bad_labels_are_refused(y, message):
    with pytest.raises(ValueError, match=message):
        gg.CommitteeClassifier().fit(np.eye(4), y)
