"""The scorecard: one short list of rules whose weights are log-odds."""

import numpy as np
import pandas as pd

from greygrove._checks import positive_number, whole_number
from greygrove._engine.training import Training
from greygrove._types import Row
from greygrove.fitted.base import ClassScores
from greygrove.fitted.editing import MAX_RULES
from greygrove.fitted.form import Form
from greygrove.groves.refined import (
    automatic_bins,
    completed,
    for_fewer_rows,
    log_odds,
    refine,
    supports,
)
from greygrove.groves.regressor import bins_or, check_search_settings
from greygrove.rules import Rule

_MAX_BINS = 64
# In log-odds. Models often give their probabilities in single precision.
_ROUNDING = 1e-4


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
        turned = (for_fewer_rows(grove.terms, grove.support) for grove in found)
        return [log_odds(rules, support, training, self.alpha) for rules, support in turned]

    def _completed(self, training: Training, kept: list[Rule], size: int) -> Form:
        if np.count_nonzero(training.y.any(axis=0)) < 2:
            raise ValueError("These rows are all of one class; a scorecard needs two.")
        rules = completed(training, kept, size, self.min_samples_leaf, self._rules)
        new = rules[len(kept) :]
        rules = [*kept, *for_fewer_rows(new, supports(new, training))[0]]
        return log_odds(rules, supports(rules, training), training, self.alpha)

    def _rules(self, training: Training, size: int) -> Form:
        def search(y: np.ndarray) -> Form:
            automatic = automatic_bins(training.n_features, self.max_conditions)
            return refine(
                training,
                y,
                [size],
                max_bins=bins_or(self.max_bins, min(_MAX_BINS, automatic)),
                sharpen=self.max_bins == "auto",
                max_conditions=self.max_conditions,
                min_leaf=self.min_samples_leaf,
                swap=True,
                only_to_exact=True,  # among noisy labels, a few rows beside a cut prove nothing
            )[0]

        p, n_rows = training.y, training.repeats.sum()
        # Steps in the log-odds do not add up as probabilities, and chance would fill the list.
        if p.min() > 0 and len(np.unique(p[:, 0])) <= min(2 ** int(size), n_rows / 2):
            scores = np.log(p[:, 1:]) - np.log(p[:, :1])
            steps = search(scores)
            if np.abs(steps.total(training.values) - scores).max() <= _ROUNDING:
                return steps
        return search(p[:, 1:] if p.shape[1] == 2 else p)
