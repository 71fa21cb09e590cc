"""Explaining a model with groves of several sizes."""

from collections.abc import Iterable
from functools import cached_property
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from greygrove._checks import ascending_sizes, each_warning_once, whole_number
from greygrove._display import html_table, text_table
from greygrove._engine.search import PAIR_ROWS
from greygrove._engine.training import Training, as_rows, checked_weights
from greygrove._types import Estimator, Label, Model, Seed, Table, Vector
from greygrove._writing import write_text
from greygrove.fitted.base import check_settings, fit_path
from greygrove.fitted.form import Form
from greygrove.fitted.report import N_RESAMPLES, Evidence, Refit, Section, page
from greygrove.fitted.target import Target
from greygrove.frames import take_rows
from greygrove.groves import diagnostics
from greygrove.groves.diagnostics import Advice, HeldOut
from greygrove.groves.regressor import GroveRegressor
from greygrove.groves.synthetic_rows import with_synthetic_rows
from greygrove.metrics import is_constant, tradeoff_row
from greygrove.models import Observed, observe
from greygrove.synthetic import synthetic_count

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# Advice is about the largest fitted grove that a person would still read.
_READABLE_SIZE = 16
_USUAL_SIZE, _GOAL = 8, 0.9


@each_warning_once()
def explain(
    model: Model,
    X: Table,
    *,
    X_test: Table | None = None,
    output_test: Vector | None = None,
    sizes: int | Iterable[int] = (4, 8, 16, 32, 64, 128),
    method: str = "refined",
    max_conditions: int = 1,
    sample_weight: Vector | None = None,
    sample_weight_test: Vector | None = None,
    target_class: Label = None,
    output: str = "probability",
    n_synthetic: int | str = "auto",
    random_state: Seed = 0,
    shrinkage: float = 1.0,
    min_samples_leaf: int = 10,
    max_bins: int | str | None = "auto",
    swap: bool = True,
) -> "Explanation":
    """Approximate a model by groves of several sizes, and measure how faithful each is.

    Parameters
    ----------
    model
        A fitted estimator or pipeline, a function of ``X``, or a vector of its outputs on ``X``.
        It gets your own type of table, columns and dtypes, and is never refitted or changed.
    X
        The rows to fit the rules on, without the target.
    X_test, output_test
        Held-out rows to score the rules on. ``output_test`` is needed when ``model`` is a vector.
    sizes
        The sizes of the groves.
    sample_weight, sample_weight_test
        A weight for each row of ``X``, and of ``X_test``. They count in every fit and score.
    target_class, output
        For a classifier: the class (by default the second of two), and whether to explain its
        ``"probability"``, ``"log_odds"`` or ``"decision"`` score.
    n_synthetic, random_state
        How many made-up rows near those of ``X`` to ask the model about, and their seed.
        ``"auto"`` asks about 10,000, and keeps all, a tenth or none by what helps on the rows of
        ``X``. It asks about none for boosting or a vector. A number is used unchecked.
    method, max_conditions, shrinkage, min_samples_leaf, max_bins, swap
        As for :class:`GroveRegressor`.

    Raises
    ------
    ValueError
        If a setting is invalid, or the model does not give one finite number a row. With
        ``n_synthetic="auto"``, a failure on synthetic rows is only a warning.

    Notes
    -----
    ``n_synthetic="auto"`` cross-validates quick groves of 8, 16 and 32 rules on three folds. It
    keeps all synthetic rows, or else the first 1,000, if they cost at most 0.01 of mean held-out
    upsilon, and if at 8 rules they cost at most 0.02 of training upsilon, or no more than they gain
    held out (at 8 rules, or up to 0.04 on average). Under 300 real rows that is mostly chance, so
    they are dropped only if refined groves also lose over 0.01, and by two standard errors or twice
    their error. The trial is least sure where a few extreme outputs make up most of the variance.

    Examples
    --------
    >>> X = np.arange(100).reshape(-1, 1)
    >>> explain(lambda X: X[:, 0] // 25, X, sizes=(1, 3)).tradeoff.round(2)
       size  rules  conditions  upsilon   cor
    0     1      1           1      0.8  0.89
    1     3      3           3      1.0  1.00
    """
    sizes = ascending_sizes(sizes, "sizes")
    template = GroveRegressor(
        method=method,
        max_conditions=max_conditions,
        shrinkage=shrinkage,
        min_samples_leaf=min_samples_leaf,
        max_bins=max_bins,
        swap=swap,
    )
    check_settings(template, sizes[-1])
    observed = observe(model, X, X_test, output_test, target_class, output)
    training, X = Training.with_table(X, observed.train, sample_weight)
    wanted = method == "refined" and observed.ask is not None and not is_constant(training.y)
    # The samples of a long table, and synthetic rows, are drawn by position.
    if observed.ask is not None and len(training.y) > PAIR_ROWS:
        training, X = training.in_own_order(X)
    note, min_leaf = None, int(min_samples_leaf)
    if synthetic_count(n_synthetic, wanted=wanted):
        real, rows = training.in_own_order(X)
        both, note = with_synthetic_rows(
            real, rows, observed.ask, n_synthetic, random_state, min_leaf
        )
        if both.synthetic is not None:
            training, X = both, rows
    source = model, X if X_test is None else X_test
    return Explanation(template, sizes, training, observed, source, sample_weight_test, note)


def usual_size(sizes: Iterable[int]) -> int:
    """The size to show if none is asked for."""
    return min(sizes, key=lambda size: abs(size - _USUAL_SIZE))


class Explanation:
    """Groves or outlines of several sizes, from :func:`explain` or :func:`outline`. Print it.

    ``found[8]`` is the list of size 8. An explanation keeps its rows, also in a pickle; the lists
    and what is made from them keep none.

    Attributes
    ----------
    tradeoff : DataFrame
        ``size``, ``rules``, ``conditions``, ``upsilon`` and ``cor`` on the real training rows,
        and ``upsilon_test`` if there are held-out rows.
    target_class : str or int or None
        The class that is explained. None where all are, or the model is no classifier.
    output : str or None
        For a classifier, the scale that is explained.
    """

    target_class: Label = None
    output: str | None = None
    _synthetic_note: str | None = None
    _source: tuple[Model, Table] = (None, None)

    def __init__(
        self,
        template: Estimator,
        sizes: list[int],
        training: Training,
        observed: Observed,
        source: tuple[Model, Table],
        test_weights: Vector | None,
        synthetic_note: str | None,
    ) -> None:
        self.output, target = observed.output, Target(name=observed.name)
        if len(observed.classes) > 1:
            target = Target.of_labels(np.array(observed.classes))
        elif observed.output is not None:
            self.target_class = observed.classes[0]
            target = Target.of_class(self.target_class, observed.output).at(observed.threshold)
        self._training, self._synthetic_note = training, synthetic_note
        model, X = source  # for audits, with the rows that the lists are scored on
        self._held_out = _held_out(training, X, observed.test, test_weights)
        if test_weights is not None:
            X = take_rows(X, np.flatnonzero(np.asarray(test_weights)))
        self._source = model, X
        self._groves = dict(zip(sizes, fit_path(template, training, sizes, target), strict=True))
        self.tradeoff = pd.DataFrame([self._scores(size) for size in sizes])

    def _scores(self, size: int) -> dict[str, float]:
        grove, (values, y, weights) = self[size], self._real_rows
        row = {"size": size, "rules": grove.n_rules_, "conditions": grove.n_conditions_}
        if grove.form_.is_outline:
            row["numbers"] = grove.form_.n_numbers
        row |= tradeoff_row((y, grove.form_.predict(values)), None, weights)
        if self._held_out is not None:
            row["upsilon_test"] = self._held_out.score(grove)
        return row

    @property
    def _real_rows(self) -> HeldOut:
        training, real = self._training, slice(len(self._training.real))
        weights = None if training.weights is None else training.repeats[real]
        return HeldOut(training.real, training.y[real], weights)

    @property
    def sizes(self) -> list[int]:
        """The sizes that were fitted, in rising order."""
        return list(self._groves)

    @property
    def n_synthetic(self) -> int:
        """The number of synthetic rows that the groves were fitted on, besides the real ones."""
        return len(self._training.y) - len(self._training.real)

    def grove(self, size: int) -> Estimator:
        """The fitted :class:`GroveRegressor` or :class:`OutlineRegressor` of one of the sizes."""
        if size not in self._groves:
            raise ValueError(f"No grove of size {size!r} was fitted. Sizes: {self.sizes}.")
        return self._groves[size]

    __getitem__ = grove
    __iter__ = None  # or else Python would ask for the sizes 0, 1 and so on

    def smallest_size(self, upsilon: float = 0.9) -> int | None:
        """The smallest fitted size that reaches ``upsilon``, held out if possible; else None."""
        scores = self.tradeoff.get("upsilon_test", self.tradeoff["upsilon"])
        reached = self.tradeoff.loc[scores >= upsilon, "size"]
        return int(reached.iloc[0]) if len(reached) else None

    @cached_property
    def ceiling(self) -> float | None:
        """An estimate of the held-out upsilon that any additive explanation could reach.

        None without held-out rows, and for outlines, which are not held to such sums.

        It is the best of 1,500 small boosting steps, the same after a linear fit, and the fitted
        groves of one condition. It uses at most 20,000 rows, and of over 500 columns the 200
        strongest.
        """
        if self._held_out is None or self._is_undefined or self._form.is_outline:
            return None
        additive = self.tradeoff.query("rules == conditions")["upsilon_test"]
        return max([diagnostics.additive_fit(self._training, self._held_out), *additive])

    @cached_property
    def advice(self) -> Advice | None:
        """Whether more rules or two conditions would help. None without held-out rows.

        It is for the largest fitted size up to 16, and refits on at most 20,000 real rows.
        """
        if self._held_out is None or self._is_undefined:
            return None
        size = max((s for s in self.sizes if s <= _READABLE_SIZE), default=self.sizes[0])
        best = self.tradeoff["upsilon_test"].max()
        if self.ceiling is not None:
            best = max(best, self.ceiling)
        elif size == self.sizes[-1]:
            best = max(best, diagnostics.twice_as_long(self[size], self._training, self._held_out))
        return diagnostics.advise(self[size], self._training, self._held_out, float(best))

    def intervals(
        self, *, level: float = 0.95, n_resamples: int = 1000, random_state: Seed = 0
    ) -> pd.DataFrame:
        """``upsilon_test`` by size, with ``low`` and ``high`` from a bootstrap of its rows.

        ``level`` is the coverage of each interval. It needs held-out rows.
        """
        if self._held_out is None:
            raise ValueError("Intervals need held-out rows: pass X_test to explain.")
        if not 0 < level < 1:
            raise ValueError(f"level must be between 0 and 1, not {level!r}.")
        groves, n_resamples = list(self._groves.values()), whole_number(n_resamples, "n_resamples")
        draws = diagnostics.bootstrap(groves, self._held_out, n_resamples, random_state)
        low, high = np.nanquantile(draws, [(1 - level) / 2, (1 + level) / 2], axis=0)
        return self.tradeoff[["size", "rules", "upsilon_test"]].assign(low=low, high=high)

    def stability(
        self, size: int, *, n_resamples: int = 30, random_state: Seed = 0
    ) -> pd.DataFrame:
        """For each ``rule`` of one size, the share of refits on resampled rows where it ``recurs``.

        A grove's rule recurs if one on the same columns picks nearly the same rows, or the others.
        An outline's line recurs if at least half its effect does, however the refit nests it.

        Rules are the same if their truths correlate by 0.8, either way. A line's effect is its
        weight when the refit's total is regressed on the first fit's lines. The refit must read its
        feature, and a step also recurs if a line below it does.
        """
        grove, n_resamples = self[size], whole_number(n_resamples, "n_resamples")
        shares = diagnostics.recurrence(grove, self._training, n_resamples, random_state)
        return grove.rules_[["rule"]].assign(recurs=shares)

    def plot(self, *, ax: "Axes | None" = None) -> "Axes":
        """Rules against upsilon, with the interval and the additive ceiling if held out.

        It draws on ``ax``, or in a new figure, and returns the axes.
        """
        from greygrove.plots import plot_explanation

        return plot_explanation(self, ax=ax)

    @property
    def _shown(self) -> pd.DataFrame:
        """The trade-off without the counts that only repeat the size."""
        counts = self.tradeoff[["rules", "conditions"]]
        repeats = counts.eq(self.tradeoff["size"], axis=0).all()
        return self.tradeoff.drop(columns=counts.columns[repeats])

    def summary(self, *, upsilon: float = 0.9) -> str:
        """The trade-off table, the size that reaches ``upsilon``, and what would help.

        With held-out rows it ends with the :meth:`omissions` of the size nearest to 8.
        """
        said = self.findings(upsilon=upsilon) + self._on_omissions
        return "\n".join([text_table(self._shown), "", *said])

    def omissions(self, size: int) -> list[str]:
        """In words, the columns that the model uses and the list of one size leaves out.

        It runs :func:`audit` on the held-out rows, or else those of training. Without the model,
        as after pickling, it names the columns that go with the list's errors.
        """
        found = self._omissions(size)
        return found.paragraphs[:1] if found.tables else found.paragraphs

    def findings(self, *, upsilon: float = 0.9) -> list[str]:
        """The advice of :meth:`summary`. The last sentence says which synthetic rows were used."""
        if self._is_undefined:
            where = "" if self.tradeoff["upsilon"].isna().any() else " on the held-out rows"
            return [f"The model's output is constant{where}, so upsilon is undefined."]
        if self.advice is None:
            said = [self._reach(upsilon)]
            said.append("These figures are in-sample. Pass X_test for held-out ones.")
        else:
            said = [f"On held-out rows: {self._reach(upsilon)}"]
            if (ceiling := self.ceiling) is not None:
                said.append(
                    f"An additive explanation of any length could reach about {ceiling:.3f}."
                )
            said += self.advice.sentences(upsilon)
        said += self._on_weights
        if self.output is not None:
            said.append(f"What is explained is {self._form.target.text}.")
        if self._synthetic_note:
            said.append(self._synthetic_note)
        elif self.n_synthetic:
            said.append(f"The rules were also fitted on {self.n_synthetic:,} synthetic rows.")
        return said

    def report(
        self,
        path: str | Path | None = None,
        *,
        size: int | None = None,
        threshold: float | None = None,
        advice: bool = False,
        title: str | None = None,
        notes: str | Iterable[str] = (),
    ) -> str:
        """One HTML page on one of the sizes, checked on the held-out rows if there are any.

        Parameters
        ----------
        path, title, notes
            As for :meth:`GroveRegressor.report`.
        size
            One of the fitted sizes; by default the one nearest to 8.
        threshold
            As for :func:`check`. For a plain number from 0 to 1 it is 0.5 by default.
        advice
            Whether to say what would help, as :meth:`summary` does. That takes further fits.
        """
        grove = self[usual_size(self.sizes) if size is None else size]
        evidence = self._evidence(grove.form_, threshold)
        said = " ".join(self.findings()) if advice else self._reach(_GOAL)
        why = "which was asked for"
        if len(self.sizes) == 1:
            why = "the only one that was fitted"
        elif size is None:
            why = f"since by default a page shows the size nearest to {_USUAL_SIZE}"
        noun = "rule" if grove.n_rules_ == 1 else "rules"
        text = page(
            grove.form_,
            title=title or f"A model in {grove.n_rules_} {noun}",
            notes=notes,
            origin=self._origin,
            headline=evidence.fidelity(),
            omissions=self._omissions(grove.size),
            sections={
                "Would another fit give the same list?": self._stability(grove, evidence),
                "Where the rules fail": evidence.failures(),
            },
            tradeoff=(self.tradeoff, f"This is size {grove.size}, {why}. {said}"),
        )
        return write_text(path, text)

    def _evidence(self, form: Form, threshold: float | None = None) -> Evidence:
        values, output, weights = self._held_out or self._real_rows
        rows = f"{len(values):,} {'held-out' if self._held_out else 'training'} rows"
        weights = np.ones(len(values)) if weights is None else weights
        outputs = output, form.predict(values)
        return Evidence(form, form.columns, values, *outputs, weights, rows, threshold=threshold)

    def _stability(self, grove: Estimator, evidence: Evidence) -> Section:
        rng, n_real, refits = np.random.default_rng(0), len(self._training.real), []
        for _ in range(N_RESAMPLES):
            resample = self._training.take(rng.integers(n_real, size=n_real))
            (refit,) = fit_path(grove, resample, [grove.size])
            refits.append(Refit.of(refit.form_, evidence.values))
        return evidence.stability(refits, "each on a resample of the training rows")

    @cached_property
    def _audits(self) -> dict[int, Section]:
        return {}

    def _omissions(self, size: int) -> Section:
        if size not in self._audits:
            evidence = self._evidence(self[size].form_)
            self._audits[size] = evidence.omissions(self[size], *self._source)
        return self._audits[size]

    @property
    def _on_omissions(self) -> list[str]:
        if self.advice is None:
            return []
        size = usual_size(self.sizes)
        return [" ".join([f"At size {size}:", *self.omissions(size)])]

    def _reach(self, upsilon: float) -> str:
        if (size := self.smallest_size(upsilon)) is None:
            return f"No fitted size reaches upsilon {upsilon:g}."
        return f"Size {size} is the smallest fitted that reaches upsilon {upsilon:g}."

    @property
    def _origin(self) -> str:
        rows = f"{len(self._training.real):,} rows"
        if self.n_synthetic:
            rows += f" and {self.n_synthetic:,} made-up ones like them"
        said = [f"It stands in for a model, and was fitted to that model's output on {rows}."]
        said += self._on_weights
        if self._held_out is None:
            said.append("No rows were held out, so new rows may fit less well.")
        return " ".join(said)

    @property
    def _on_weights(self) -> list[str]:
        in_fit = self._training.weights is not None
        in_scores = in_fit if self._held_out is None else self._held_out.weights is not None
        if in_fit and not in_scores:
            return ["The fit is weighted. Held-out rows got no sample_weight_test, so count alike."]
        if in_scores and not in_fit:
            return ["The held-out rows are weighted, and the fit is not."]
        return ["The fit and all scores are weighted."] if in_fit else []

    @property
    def _form(self) -> Form:
        return self[self.sizes[0]].form_

    @property
    def _is_undefined(self) -> bool:
        return bool(self.tradeoff.filter(like="upsilon").isna().any(axis=None))

    def __getstate__(self) -> dict[str, Any]:
        """The rows are encoded with all levels, which a pickled grove would drop."""
        forms = {size: grove.form_ for size, grove in self._groves.items()}
        return vars(self) | {"_forms": forms, "_source": (None, None)}  # a model may not pickle

    def __setstate__(self, state: dict[str, Any]) -> None:
        for size, form in state.pop("_forms", {}).items():
            state["_groves"][size].form_ = form
        vars(self).update(state)

    def __repr__(self) -> str:
        return self.summary()

    def _repr_html_(self) -> str:
        said = self.findings() + self._on_omissions
        return html_table(self._shown) + "".join(f"<p>{escape(text)}</p>" for text in said)


def _held_out(
    training: Training, X: Table | None, y: np.ndarray | None, weights: Vector | None
) -> HeldOut | None:
    if y is None:
        if weights is not None:
            raise ValueError("sample_weight_test holds the weights of X_test, so give X_test too.")
        return None
    values = training.schema.encode(X)
    if weights is None:
        return HeldOut(values, y)
    weights = checked_weights(weights, len(y), "sample_weight_test")
    rows = np.flatnonzero(weights)
    return HeldOut(values[rows], y[rows], as_rows(weights[rows]))
