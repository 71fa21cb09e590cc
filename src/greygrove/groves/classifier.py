"""The scorecard: one short list of rules whose weights are log-odds."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import xlogy
from sklearn.linear_model import LogisticRegression

from greygrove._checks import positive_number, whole_number
from greygrove._engine.training import Training
from greygrove._types import Row
from greygrove.fitted.base import ClassScores
from greygrove.fitted.editing import MAX_RULES
from greygrove.fitted.form import Form
from greygrove.groves.refined import completed, refine, supports
from greygrove.groves.regressor import check_search_settings
from greygrove.links import LOGIT, SOFTMAX
from greygrove.rules import TRUE, UNDECIDED, Rule

# In log-odds. Models often give their probabilities in single precision.
_ROUNDING = 1e-4
# The share of one class in a group of rows that the rules separate.
_PURE = 0.9
# A larger penalty than this, the default, was asked for to shrink, and is never eased.
_EASED_UP_TO = 1.0
_MAX_HALVINGS = 10


class GroveClassifier(ClassScores):
    """A scorecard: start from the intercept, and add the weight of each rule that applies.

    The rules are those of a refined grove for the class probabilities. Their weights are then
    refitted by penalised cross-entropy. With two classes a score is the log-odds of the second;
    with more, each class has a score and the probabilities are their softmax. An undecided
    rule adds its weight times its support.

    Parameters
    ----------
    size, max_conditions, min_samples_leaf, max_bins
        As for :class:`GroveRegressor`.
    alpha
        The penalty: ``alpha / 2`` times the squared weights, against the summed cross-entropy.
        An ``alpha`` of at most 1 is halved, up to ten times, if it would overrule a rare class
        that the rules separate.

    Notes
    -----
    The grove is fitted to the log-odds if those are exactly a sum of steps. A cut moves inside a
    bin only if one more class is then fitted exactly, with 50 rows for each rule.

    Rules separate a class if the rows of one rule, or those that meet the same rules, are 90% that
    class, are too many for chance, and such groups hold 90% of it. ``alpha`` is halved only with
    fewer synthetic rows than real ones.

    Examples
    --------
    >>> X = pd.DataFrame({"age": range(20, 60)})
    >>> card = GroveClassifier(size=1).fit(X, ["no"] * 30 + ["yes"] * 10)
    >>> card.rules_["rule"].tolist(), card.predict(pd.DataFrame({"age": [55]})).tolist()
    (['age >= 49.5'], ['yes'])
    """

    _max_classes = 1000

    def __init__(
        self,
        size: int = 8,
        *,
        max_conditions: int = 1,
        min_samples_leaf: int = 3,
        max_bins: int | str | None = "auto",
        alpha: float = 1.0,
    ) -> None:
        self.size = size
        self.max_conditions = max_conditions
        self.min_samples_leaf = min_samples_leaf
        self.max_bins = max_bins
        self.alpha = alpha

    def applied_rules(self, row: Row) -> pd.DataFrame:
        """For one row, each ``rule`` that is true or undecided, its ``truth`` and its ``weight``.

        The row is a Series, a dict, a flat array or a table. Of three or more classes, each has
        its own weight.
        """
        values = self._encode(Form.of(self).schema.one_row(row))
        form = self.form_
        names = [f"weight[{name}]" for name in form.class_names] or ["weight"]
        table = pd.DataFrame(form.contributions(values).reshape(-1, len(names)), columns=names)
        table.insert(0, "rule", [str(rule) for rule in form.terms])
        table.insert(1, "truth", [rule.answer(values[0]) for rule in form.terms])
        return table[table["truth"] != "false"]

    def _check_settings(self, size: int) -> None:
        whole_number(size, "size", most=MAX_RULES)
        check_search_settings(self.max_conditions, self.min_samples_leaf, self.max_bins)
        positive_number(self.alpha, "alpha")

    def _search(self, training: Training, sizes: list[int]) -> list[Form]:
        found = (self._rules(training, size) for size in sizes)
        turned = (_for_fewer_rows(grove.terms, grove.support) for grove in found)
        return [_log_odds(rules, support, training, self.alpha) for rules, support in turned]

    def _completed(self, training: Training, kept: list[Rule], size: int) -> Form:
        if np.count_nonzero(training.y.any(axis=0)) < 2:
            raise ValueError("These rows are all of one class; a scorecard needs two.")
        rules = completed(training, kept, size, self.min_samples_leaf, self._rules)
        new = rules[len(kept) :]
        rules = [*kept, *_for_fewer_rows(new, supports(new, training))[0]]
        return _log_odds(rules, supports(rules, training), training, self.alpha)

    def _rules(self, training: Training, size: int) -> Form:
        def search(y: np.ndarray) -> Form:
            return refine(
                training,
                y,
                [size],
                max_bins=self.max_bins,
                max_conditions=self.max_conditions,
                min_leaf=self.min_samples_leaf,
                swap=True,
                for_labels=True,
            )[0]

        p, n_rows = training.y, training.repeats.sum()
        # Steps in the log-odds do not add up as probabilities, and chance would fill the list.
        if p.min() > 0 and len(np.unique(p[:, 0])) <= min(2 ** int(size), n_rows / 2):
            scores = np.log(p[:, 1:]) - np.log(p[:, :1])
            steps = search(scores)
            if np.abs(steps.total(training.values) - scores).max() <= _ROUNDING:
                return steps
        return search(p[:, 1:] if p.shape[1] == 2 else p)


def _for_fewer_rows(rules: list[Any], support: np.ndarray) -> tuple[list[Rule], np.ndarray]:
    """The rules and their support, with each single condition turned to apply to the fewer rows."""
    turn = [len(r.conditions) == 1 and s > 0.5 for r, s in zip(rules, support, strict=True)]
    rules = [
        Rule((rule.conditions[0].negated(),)) if turned else rule
        for rule, turned in zip(rules, turn, strict=True)
    ]
    return rules, np.where(turn, 1 - support, support)


def _log_odds(rules: list[Rule], support: np.ndarray, training: Training, alpha: float) -> Form:
    """The rules as a scorecard, where a rule that is false adds nothing."""
    values = training.values
    # The column of zeros lets an empty list of rules be fitted like any other.
    truths = np.column_stack([np.zeros(len(values), np.int8), *(r.truth(values) for r in rules)])
    model = _logistic_fit(truths, np.append(0, support), training, alpha)
    effects, intercept = model.coef_[:, 1:].T, model.intercept_
    by_truth = np.column_stack([np.zeros_like(support), support, np.ones_like(support)])
    weights = by_truth[:, :, None] * effects[:, None]
    form = Form(training.schema, intercept, [*rules], weights + 0.0, support, SOFTMAX)
    return form if training.y.shape[1] > 2 else replace(form.for_class(0), link=LOGIT)


def _logistic_fit(
    truths: np.ndarray, support: np.ndarray, training: Training, alpha: float
) -> LogisticRegression:
    """Fit with ``alpha``, or with less if it would overrule a class that the rules separate.

    At the optimum, a rule with ``m`` rows of one class has ``m * (1 - p) = alpha * weight``. For
    ``p`` to pass a half the weight must outdo the log-odds against the class, which for a rare
    class can be more than ``m / 2``, however certain the rule is.
    """
    # Rows that meet the same rules count as one, with the sum of their probabilities.
    packed = np.hstack([np.packbits(truths == truth, axis=1) for truth in (TRUE, UNDECIDED)])
    _, first, pattern = np.unique(
        packed.view(f"V{packed.shape[1]}").ravel(), return_index=True, return_inverse=True
    )
    patterns = np.where(truths[first] == UNDECIDED, support, truths[first] == TRUE)
    n_real, n_classes = len(training.real), training.y.shape[1]
    repeats, real_total = training.repeats, training.real_total
    mass = np.column_stack([np.bincount(pattern, p * repeats) for p in training.y.T]) + 1e-12
    real = np.column_stack(
        [np.bincount(pattern[:n_real], (p * repeats)[:n_real], len(first)) for p in training.y.T]
    )

    def grouped(by_pattern: np.ndarray) -> np.ndarray:
        """Sums over the rows of each rule, then over those of each pattern."""
        return np.vstack([patterns.T @ by_pattern, by_pattern])

    def fitted(penalty: float) -> LogisticRegression:
        return LogisticRegression(C=1 / penalty, solver="newton-cg", tol=1e-8).fit(
            np.repeat(patterns, n_classes, axis=0),
            np.tile(np.arange(n_classes), len(first)),
            sample_weight=mass.ravel(),
        )

    def right(model: LogisticRegression) -> np.ndarray:
        """Patterns by classes: the real rows that get their own class."""
        return real * (model.predict(patterns)[:, None] == np.arange(n_classes))

    def overruled(model: LogisticRegression) -> int:
        return int(np.sum(at_stake & (grouped(right(model)) < _PURE * groups)))

    best = fitted(alpha)
    # Where synthetic rows do most of the teaching, a few real ones must not ease the penalty.
    if alpha > _EASED_UP_TO or repeats.sum() >= 2 * real_total:
        return best
    groups, totals = grouped(real), real.sum(axis=0)
    mostly_missed = 2 * right(best).sum(axis=0) < totals
    separated = _separated(groups, totals / real_total, float(real_total) * training.n_features)
    by_rule, by_pattern = np.split(separated, [len(support)])
    # A pure corner of a class that otherwise overlaps is what the penalty is there for.
    is_whole = (real * (by_pattern | (patterns @ by_rule > 0))).sum(axis=0) >= _PURE * totals
    at_stake = separated & mostly_missed & is_whole
    for halvings in range(1, _MAX_HALVINGS + 1):
        if not overruled(best):
            break
        best = min(best, fitted(alpha / 2**halvings), key=overruled)
    return best


def _separated(groups: np.ndarray, prior: np.ndarray, n_cuts: float) -> np.ndarray:
    """For groups by classes: whether the group is of that class, beyond what chance explains.

    Chance gives a group such a share with probability at most ``exp(-evidence)`` (Chernoff's
    bound), and the search had at most ``n_cuts`` cuts to find one with.
    """
    rows = groups.sum(axis=1, keepdims=True).clip(1e-12)
    others, prior = (rows - groups).clip(0), prior.clip(1e-12, 1 - 1e-12)
    evidence = xlogy(groups, groups / rows / prior) + xlogy(others, others / rows / (1 - prior))
    return (groups >= _PURE * rows) & (evidence > np.log(n_cuts))
