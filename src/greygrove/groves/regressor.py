"""The grove that explains or predicts a number."""

from numbers import Real

from greygrove._checks import one_of, whole_number
from greygrove._engine.binning import boosting_bins
from greygrove._engine.training import Training
from greygrove.fitted.base import Regressor
from greygrove.fitted.editing import MAX_RULES
from greygrove.fitted.form import Form
from greygrove.groves.boosting import boost
from greygrove.groves.refined import completed, least_squares, refine
from greygrove.metrics import unit_of
from greygrove.rules import Rule

MAX_STEPS = 100_000


class GroveRegressor(Regressor):
    """An intercept plus a short list of weighted rules.

    Parameters
    ----------
    size
        The most rules. For boosting it counts steps, and equal rules merge.
    method
        ``"refined"`` refits all weights and swaps rules. ``"boosting"`` is the published method.
    max_conditions
        1 or 2 conditions a rule. Two need ``"refined"``.
    shrinkage
        The share of each step's weights that boosting keeps.
    min_samples_leaf
        The fewest training rows on either side of a rule.
    max_bins
        The most bins of a numeric column; None tries every cut. ``"auto"`` lets boosting try
        every cut up to 10,000 rows. It gives refined groves more bins on narrower tables, and
        a cut inside a bin where the output jumps.
    swap
        With False, a refined grove only adds rules and refits, and its cuts stay between bins.

    Attributes
    ----------
    intercept_ : float
        The prediction before any rule.

    Notes
    -----
    The refined method tries all cuts between bins, with missing values on either side, and all
    subsets of up to 8 levels. Subsets of more are proposed from the residuals. The best of many
    subsets fits noise, so in a column of over 20 levels a rule with k of the L multiplies the
    squared error by C(L, k) ** (2 / n), for n real rows (the extended BIC).

    Two opposite steps could single out an outlier. So if two rules differ in under
    ``min_samples_leaf`` rows, and each weighs over three standard deviations of the output, the
    search restarts with all rules that far apart, and chooses pairs on outputs clipped by as many
    rows at each end. Lighter rules, and a scorecard's, may lie closer.

    With ``max_bins="auto"`` and ``swap``, a cut moves inside a bin if that removes 5% of the
    remaining error, or one rule's share in a list of 20 or more. So a sum of a few steps is
    recovered exactly.

    Of two conditions, the first is one in use, or one of a column's best or most even cuts; it need
    not stay as a rule. Pairs come from the 48 columns with the strongest single effects, and from a
    sample of 30,000 rows, real and synthetic. All rows choose among them and set the weights.
    Beyond 32 rules the search ends after three scans, and may miss a swap.

    References
    ----------
    Szepannek, G. (2025). Explanation Groves: Analyzing the Trade-off between Complexity and
    Adequacy of Machine Learning Model Explanations. Slides of a talk, 13 May.

    Examples
    --------
    >>> X = [[x] for x in range(40)]
    >>> grove = GroveRegressor(size=2).fit(X, [0] * 30 + [8] * 10)
    >>> print(grove)
    rule         if true  if false  undecided  support
    (intercept)    2.000
    x0 < 29.5     -2.000    +6.000     +0.000    75.0%
    """

    def __init__(
        self,
        size: int = 8,
        *,
        method: str = "refined",
        max_conditions: int = 1,
        shrinkage: float = 1.0,
        min_samples_leaf: int = 10,
        max_bins: int | str | None = "auto",
        swap: bool = True,
    ) -> None:
        self.size = size
        self.method = method
        self.max_conditions = max_conditions
        self.shrinkage = shrinkage
        self.min_samples_leaf = min_samples_leaf
        self.max_bins = max_bins
        self.swap = swap

    def _check_settings(self, size: int) -> None:
        one_of(self.method, "method", ("refined", "boosting"))
        whole_number(size, "size", most=MAX_STEPS if self.method == "boosting" else MAX_RULES)
        check_search_settings(self.max_conditions, self.min_samples_leaf, self.max_bins)
        if not isinstance(self.shrinkage, Real) or not 0 < self.shrinkage <= 1:
            raise ValueError(f"shrinkage must be above 0 and at most 1, not {self.shrinkage!r}.")
        if self.method == "refined" and self.shrinkage != 1:
            raise ValueError("Only method='boosting' takes shrinkage.")
        if self.method == "boosting" and self.max_conditions != 1:
            raise ValueError("Rules of two conditions need method='refined'.")

    def _search(self, training: Training, sizes: list[int]) -> list[Form]:
        if self.method == "refined":
            return self._refined(training, sizes)
        min_leaf, unit = int(self.min_samples_leaf), unit_of(training.y)
        n_bins = self.max_bins
        if isinstance(n_bins, str):
            n_bins = boosting_bins(training.real_total)
        binned = training.binned(n_bins, short_cuts=False)
        groves = boost(training.schema, binned, training.y / unit, sizes, self.shrinkage, min_leaf)
        return [grove.times(unit) for grove in groves]

    def _refined(self, training: Training, sizes: list[int]) -> list[Form]:
        unit = unit_of(training.y)
        groves = refine(
            training,
            training.y[:, None] / unit,
            sizes,
            max_bins=self.max_bins,
            max_conditions=self.max_conditions,
            min_leaf=int(self.min_samples_leaf),
            swap=self.swap,
        )
        return [grove.for_class(0).times(unit) for grove in groves]

    def _completed(self, training: Training, kept: list[Rule], size: int) -> Form:
        def search(rows: Training, more: int) -> Form:
            return self._refined(rows, [more])[0]

        rules = completed(training, kept, size, self.min_samples_leaf, search)
        return least_squares(rules, training, self.min_samples_leaf)


def check_search_settings(max_conditions: int, min_leaf: int, max_bins: int | str | None) -> None:
    """The settings that groves and scorecards share."""
    whole_number(max_conditions, "max_conditions", most=2)
    whole_number(min_leaf, "min_samples_leaf")
    if max_bins not in ("auto", None):
        whole_number(max_bins, "max_bins, unless 'auto' or None,", least=2)
