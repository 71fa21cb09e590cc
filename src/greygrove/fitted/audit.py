"""What a copy leaves out of a model: by column, by protected group, and against true outcomes."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from os.path import commonprefix
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from scipy.special import expit
from tqdm import tqdm

import greygrove
from greygrove._checks import each_warning_once
from greygrove._display import html_table, printable, text_table
from greygrove._engine.training import checked_weights
from greygrove._types import Estimator, Label, Model, Seed, Table, Vector
from greygrove.columns import Schema
from greygrove.fitted.form import Form, column_named
from greygrove.fitted.marginals import one_hots
from greygrove.fitted.migrations import target_of
from greygrove.fitted.segments import protected_groups
from greygrove.fitted.target import Target
from greygrove.frames import (
    as_frame,
    as_vector,
    column_names,
    places_of,
    take_cells,
    take_columns,
)
from greygrove.metrics import finite_vector, unit_of
from greygrove.models import can_be_asked, in_model_order
from greygrove.synthetic import own_random_state

if TYPE_CHECKING:
    from matplotlib.axes import Axes

NEGLIGIBLE_SHARE = 0.001
_SHOWN_FEATURES = 12
Output = Callable[[Table], np.ndarray]

# A shuffle has about this many rows: a sample of many, or a few that each get several partners.
SHUFFLED_ROWS, MAX_PARTNERS = 10_000, 20
# Whole weights up to this sum count as repeated rows.
MAX_REPEATED = 1_000_000
Z_95 = 1.96


@each_warning_once()
def audit(
    outline: Estimator,
    model: Model,
    X: Table,
    y: Vector | None = None,
    *,
    protected: Label | Iterable[Label] | Mapping[Label, Vector] = (),
    threshold: float | None = None,
    sample_weight: Vector | None = None,
    random_state: Seed = 0,
    progress: bool | None = True,
) -> "Audit":
    """Measure what a copy leaves out of a model, by shuffling each column in turn.

    Parameters
    ----------
    outline
        The copy: a fitted outline, grove, scorecard, grey box or tree.
    model
        As for :func:`check`. A vector of outputs cannot show which columns the model uses.
    X, y
        Rows that neither was fitted to, and any true outcomes, which may have blanks. ``X`` may
        hold columns that the model does not take.
    protected
        Columns of ``X`` whose groups to compare, or a dict of names and a value for each row.
    threshold
        As for :func:`check`.
    sample_weight
        A weight for each row. Whole weights count as repeated rows.
    random_state
        Seeds the shuffles.
    progress
        Whether to show the number of calls to the model, and how many are done. With None, it is
        shown once the audit has taken five seconds.

    Notes
    -----
    Of three or more classes the squares are added, and ``groups`` has a row for each class. A tree
    of classes from :func:`read_tree` counts as certain of its class. ``left_out`` has the columns
    whose ``copy`` is 0 and whose ``low`` is over 0.1%.

    One-hot columns are shuffled together, and count as one column. They are found in ``X`` as for
    ``counterfactual``, but must cover all rows, or be the only columns of 0 and 1 whose names begin
    as theirs do. What one of them ``adds`` is what they add together.

    Protected numbers and dates with over 12 values are cut near their quartiles. Groups of under 10
    rows, and those beyond the 20 largest, are pooled as ``(others)``, which is left out if it has
    under 10 rows too.

    The model scores a table for each column, and two more. A table has at most 10,000 rows: a
    sample of a longer ``X``, whose protected columns are also shuffled in full, or up to 20
    shuffles of a short one. With each, a classifier also predicts two rows, to check that it has
    one label a row. A function gets all columns, the copy's first; if that raises an error, it gets
    the copy's alone.

    Examples
    --------
    >>> from greygrove import outline
    >>> X = pd.DataFrame({"debt": np.arange(400) // 2, "sex": ["f", "m"] * 200})
    >>> model = lambda X: X["debt"] + 30 * (X["sex"] == "f")
    >>> copy = outline(model, X, sizes=2, exclude=["sex"]).grove(2)
    >>> found = audit(copy, model, X, protected=["sex"], progress=False)
    >>> found.left_out
    ['sex']
    >>> found.groups["adds"].round().tolist()
    [15.0, -15.0]
    """
    target, trained_on, ask_copy = _read_copy(outline, model)
    schema = Schema.quietly_of(X)
    rows, weights = rows_in_random_order(X, schema, sample_weight, random_state)
    labels = {name: x.iloc[rows] for name, x in _protected_columns(protected, X, schema).items()}
    theirs, ask_model = _ask(target, trained_on, model, X)
    ours = ask_copy(X)
    skill = None
    if y is not None:
        outcomes = _outcomes(y, len(theirs), target, outline)[rows]
        skill = _skill(target, outcomes, theirs[rows], ours[rows], weights)
    decided = None
    if target.output is not None or threshold is not None:
        decided = [target.decide(output, threshold)[rows] for output in (theirs, ours)]

    feature_of = _features_of_columns(schema, schema.encode(X)[np.unique(rows)])
    # Groups may be small, so they are never sampled.
    guarded = {name: feature_of[name] for name in labels if name in feature_of}
    needs_all_rows = len(rows) > SHUFFLED_ROWS and bool(guarded)
    n_calls = 2 + len(set(feature_of.values()))
    if needs_all_rows:
        n_calls += 1 + len(set(guarded.values()))
    with tqdm(
        desc=f"Auditing with {n_calls} calls to the model",
        total=n_calls,
        initial=1,
        unit="call",
        mininterval=1,
        delay=5 if progress is None else 0,
        disable=progress is False or ask_model is None,
    ) as bar:

        def ask_both(table: Table) -> np.ndarray:
            copied = ask_copy(table)
            answer = np.full_like(copied, np.nan) if ask_model is None else ask_model(table)
            bar.update()
            return np.stack([answer, copied]).reshape(2, len(copied), -1)

        sample = Shuffles(ask_both, X, feature_of, rows[:SHUFFLED_ROWS], weights[:SHUFFLED_ROWS])
        features = sample.features(theirs)
        whole = Shuffles(ask_both, X, feature_of, rows, weights) if needs_all_rows else sample
        changes = {name: whole.change(feature)[0] for name, feature in guarded.items()}

    means = {"model": theirs[rows], "copy": ours[rows]}
    if decided is not None:
        for name, decision in zip(("model_rate", "copy_rate"), decided, strict=True):
            means[name] = np.eye(len(target.classes))[decision] if theirs.ndim == 2 else decision
    classes = target.classes if theirs.ndim == 2 else ()
    groups = _groups(labels, changes, means, weights, classes)
    if ask_model is None:
        groups[["adds", "low", "high"]] = np.nan
    decisions = None if decided is None else decision_shares(decided, weights, len(target.classes))
    return Audit(
        features, groups, skill, decisions, 0 if ask_model is None else n_calls, feature_of
    )


@dataclass(frozen=True, repr=False, eq=False)
class Audit:
    """The result of :func:`greygrove.audit`. ``low`` and ``high`` are always a 95% interval.

    Attributes
    ----------
    features : DataFrame
        For each column of ``X``, half the mean squared change when it is shuffled, as a share of
        the model's variance: in the ``model``, in the ``copy``, and in their difference, which is
        what the copy ``missed``. One-hot columns share a row, such as ``job_clerk to job_nurse``.
    groups : DataFrame
        For each group of each protected column, its ``rows``, its mean under the ``model`` and the
        ``copy``, and what the column itself ``adds`` to the model's mean. With decisions, the share
        that gets the explained one is its ``model_rate`` and ``copy_rate``.
    skill : Series or None
        With ``y``, the R² or Brier skill of the ``model`` and the ``copy``, and what is ``lost``.
    decisions : Series or None
        The copy's ``agreement`` with the model's decisions, and that of a ``constant``. Of two
        decisions, the shares of rows that get the explained one from the ``model_only`` or the
        ``copy_only``.
    n_calls : int
        The tables that the model was asked to score; 0 for a vector of outputs.
    feature_of : dict
        For each column of ``X``, the name of its row in ``features``.
    """

    features: pd.DataFrame
    groups: pd.DataFrame
    skill: pd.Series | None
    decisions: pd.Series | None
    n_calls: int
    feature_of: dict[str, str]

    @property
    def left_out(self) -> list[str]:
        """The columns that the model clearly uses and the copy does not, the largest first."""
        ranked = self.ranked_features(len(self.features))
        return ranked.index[(ranked["copy"] == 0) & (ranked["low"] > NEGLIGIBLE_SHARE)].tolist()

    def ranked_features(self, most: int = _SHOWN_FEATURES) -> pd.DataFrame:
        """The ``most`` rows of ``features`` where most is missed, and all protected ones."""
        ranked = self.features.sort_values(["missed", "copy"], ascending=False, kind="stable")
        protected = self.groups.index.unique("feature")
        is_protected = ranked.index.isin([self.feature_of.get(name) for name in protected])
        return ranked[(np.arange(len(ranked)) < most) | is_protected]

    def summary(self) -> list[str]:
        """The findings as sentences of plain text."""
        found = [self._finding_on_columns()]
        for name, adds in self.groups["adds"].dropna().groupby("feature", sort=False):
            found.append(
                f"The model uses the protected column {name}, which itself adds from "
                f"{adds.min():+.3g} to {adds.max():+.3g} to a group's mean."
                if adds.any()
                else f"The model does not use {name}, but other columns may stand in for it."
            )
        if self.decisions is not None:
            found.append(
                "The copy decides as the model does for {agreement:.1%} of the rows, and a "
                "constant for {constant:.1%}.".format(**self.decisions)
            )
        if self.skill is not None:
            found.append(
                "On the true outcomes the model's skill is {model:.3f} and the copy's {copy:.3f}: "
                "{lost:.3f} is lost ({low:.3f} to {high:.3f}).".format(**self.skill)
            )
        return found

    def plot(self, *, ax: "Axes | None" = None) -> "Axes":
        """Draw features, groups and skill, and return the first panel. ``ax`` gets only that."""
        return greygrove.plots.fidelity.plot_audit(self, ax)

    def _finding_on_columns(self) -> str:
        if not self.n_calls:
            return "The model's outputs alone cannot show which columns it uses."
        if not (left_out := self.left_out):
            limit = f"{NEGLIGIBLE_SHARE:.1%} of the model's variance"
            return f"No column that the copy leaves out clearly carries over {limit}."
        shares = self.features["model"]
        named = ", ".join(f"{name} ({shares[name]:.1%})" for name in left_out[:_SHOWN_FEATURES])
        if len(left_out) > _SHOWN_FEATURES:
            named += f" and {len(left_out) - _SHOWN_FEATURES} more"
        return f"The copy leaves out these columns, by share of the model's variance: {named}."

    def _tables(self) -> Iterator[tuple[str, pd.DataFrame]]:
        shown = self.ranked_features()
        title = "Shares of the model's variance"
        if len(shown) < len(self.features):
            title += f", for {len(shown)} of {len(self.features)} columns"
        shown = shown.dropna(axis=1, how="all").map("{:.1%}".format, na_action="ignore")
        yield title, shown.reset_index()
        if len(self.groups):
            groups = self.groups.dropna(axis=1, how="all").reset_index()
            yield "Protected groups: their means, and what the column itself adds", groups

    def __repr__(self) -> str:
        tables = (
            f"{title}\n{text_table(table, left=2 if 'group' in table else 1)}"
            for title, table in self._tables()
        )
        return "\n\n".join(["\n".join(map(printable, self.summary())), *tables])

    def _repr_html_(self) -> str:
        findings = html_table(pd.DataFrame({"Findings": self.summary()}))
        tables = (f"<p><b>{title}</b></p>{html_table(table)}" for title, table in self._tables())
        return findings + "".join(tables)


def _read_copy(copy: Estimator, model: Model) -> tuple[Target, list[str], Output]:
    """What the copy is about, its training columns if known, and a function for its output."""
    copy = getattr(copy, "white_box_", copy)
    if hasattr(copy, "form_") or not hasattr(copy, "predict"):
        form = Form.of(copy)
        return form.target.knowing(model), form.schema.names, lambda X: form.predict(form.encode(X))
    # A tree, or another white box.
    classes, explains = getattr(copy, "classes_", None), getattr(copy, "explains", None)
    if getattr(copy, "target_class", None) is not None:
        explains = f"the probability of {copy.target_class!r}"
    if hasattr(copy, "root") and copy.root.confidence is not None:
        leaves = [node.prediction for node, _ in copy.walk()]
        classes = getattr(model, "classes_", np.unique(leaves))
    target = target_of(classes, explains).knowing(model)
    names = copy.schema.names if hasattr(copy, "schema") else getattr(copy, "feature_names_in_", [])
    return target, list(names), lambda X: _output(target, copy, X)


def _output(target: Target, model: Model, X: Table) -> np.ndarray:
    return target.output_of(model, in_model_order(model, X, drop_others=True))


def _ask(
    target: Target, trained_on: list[str], model: Model, X: Table
) -> tuple[np.ndarray, Output | None]:
    """The model's output on ``X``, and a function for it on other rows unless it is a vector."""
    if not can_be_asked(model):
        return target.output_of(model, X), None
    names = column_names(X) or []
    trained = places_of(trained_on, names)
    others = [place for place in range(len(names)) if place not in trained]

    def reading(places: list[int]) -> Output:
        return lambda rows: _output(target, model, take_columns(rows, places) if places else rows)

    try:
        ask = reading(trained + others)
        return ask(X), ask
    except Exception:  # a function names no columns, so only its refusal shows that it has too many
        if not trained or not others:
            raise
        ask = reading(trained)
        return ask(X), ask


def _features_of_columns(schema: Schema, values: np.ndarray) -> dict[str, str]:
    """The name under which each column is shuffled: its own, or one for all of its one-hot."""
    names = np.array(schema.names, object)
    flags = names[np.isin(values, (0, 1)).all(axis=0) & values.any(axis=0)]
    feature_of = {name: name for name in names}
    for group in one_hots(schema, values):
        members = names[list(group.positions)].tolist()
        # Some among many rare flags are never on together either, and must be told apart.
        prefix = commonprefix(members)  # noqa: RUF071 - of names, not paths
        has_own_prefix = prefix and members == [name for name in flags if name.startswith(prefix)]
        if group.is_complete or has_own_prefix:
            feature_of |= dict.fromkeys(members, f"{members[0]} to {members[-1]}")
    return feature_of


def _protected_columns(protected: Any, X: Table, schema: Schema) -> dict[str, pd.Series]:
    table = as_frame(X)
    if isinstance(protected, Mapping):
        given = {str(name): pd.Series(as_vector(values)) for name, values in protected.items()}
        if wrong := [name for name, values in given.items() if len(values) != len(table)]:
            raise ValueError(f"The protected columns {wrong} need a value for each row of X.")
        return given
    if isinstance(protected, str) or not isinstance(protected, Iterable):
        protected = [] if protected is None else [protected]
    columns = [column_named(schema, name) for name in protected]
    return {column.name: as_vector(table.iloc[:, column.position]) for column in columns}


def _groups(
    protected: dict[str, pd.Series],
    changes: dict[str, np.ndarray],
    outputs: dict[str, np.ndarray],
    weights: np.ndarray,
    classes: tuple[Label, ...],
) -> pd.DataFrame:
    """The table of groups. With ``classes``, each group has a row for each."""
    outputs = {name: output.reshape(len(weights), -1) for name, output in outputs.items()}
    table = []
    for name, labels in protected.items():
        change = changes.get(name, np.zeros((1, *outputs["model"].shape)))
        partners = with_partners(weights, len(change))
        for group, members in protected_groups(labels, name):
            pairs = members * weights * partners
            for place, label in enumerate(classes or [None]):
                found = {"feature": name, "group": group, "class": label, "rows": members.sum()}
                for kind, output in outputs.items():
                    found[kind] = np.average(output[:, place], weights=members * weights)
                adds, error = ratio_of_sums(pairs * change[..., place], pairs)
                table.append(found | _interval("adds", adds, error))
    index = ["feature", "group", "class"] if classes else ["feature", "group"]
    rates = [name for name in outputs if name.endswith("_rate")]
    columns = [*index, "rows", "model", "copy", "adds", "low", "high", *rates]
    return pd.DataFrame(table, columns=columns).set_index(index)


def _interval(name: str, estimate: float, error: float) -> dict[str, float]:
    return {name: estimate, "low": estimate - Z_95 * error, "high": estimate + Z_95 * error}


def decision_shares(decided: list[np.ndarray], weights: np.ndarray, n_classes: int) -> pd.Series:
    shares = np.zeros((n_classes, n_classes))
    np.add.at(shares, tuple(decided), weights)
    shares /= weights.sum()
    found = {"agreement": shares.trace(), "constant": shares.sum(axis=1).max()}
    if n_classes == 2:
        found |= {"model_only": shares[1, 0], "copy_only": shares[0, 1]}
    return pd.Series(found)


def _outcomes(y: Vector, n_rows: int, target: Target, copy: Estimator) -> pd.Series:
    if np.shape(y := as_vector(y)) not in ((n_rows,), (n_rows, 1)):
        raise ValueError(f"X has {n_rows:,} rows, but y has shape {np.shape(y)}.")
    outcomes = pd.Series(np.asarray(y, dtype=object).ravel())
    marks_unlabelled = hasattr(copy, "white_box_") and -1 not in target.classes
    return outcomes.mask(outcomes.isin([-1, "-1"])) if marks_unlabelled else outcomes


def _skill(
    target: Target, outcomes: pd.Series, theirs: np.ndarray, ours: np.ndarray, weights: np.ndarray
) -> pd.Series:
    """R² on the rows that have an outcome; of probabilities, that is the Brier skill."""
    if target.output == "decision":
        raise ValueError("A decision score has no skill. Explain a probability, or give no y.")
    known = outcomes.notna().to_numpy()
    outcomes, theirs, ours, weights = outcomes[known], theirs[known], ours[known], weights[known]
    if outcomes.nunique() < 2:
        raise ValueError("Skill needs at least two different outcomes in y.")
    if target.output is None:
        truth = finite_vector(outcomes, "y")[:, None]
    else:
        classes = target.classes if theirs.ndim == 2 else target.classes[1:]
        truth = np.column_stack([outcomes.isin([label]) for label in classes]).astype(float)
        is_one_against_rest = theirs.ndim == 1 and target.classes[0] == f"not {target.classes[1]}"
        if not (truth.any() if is_one_against_rest else outcomes.isin(target.classes).all()):
            raise ValueError(
                f"The classes are {list(target.classes)}, "
                f"but y has {outcomes.unique().tolist()[:5]}."
            )
    if target.output == "log_odds":
        theirs, ours = expit(theirs), expit(ours)
    mean = np.average(truth, axis=0, weights=weights)
    model, copied, constant = (
        weights * np.square((truth - guess) / unit_of(truth)).sum(axis=1)
        for guess in (theirs.reshape(truth.shape), ours.reshape(truth.shape), mean)
    )
    skills = {"model": 1 - model.sum() / constant.sum(), "copy": 1 - copied.sum() / constant.sum()}
    return pd.Series(skills | _interval("lost", *ratio_of_sums(copied - model, constant)))


def rows_in_random_order(
    X: Table, schema: Schema, sample_weight: Vector | None, seed: Seed
) -> tuple[np.ndarray, np.ndarray]:
    """Row numbers and their weights, in an order that does not depend on that of the table."""
    values = schema.encode(X)[:, np.argsort(schema.names)]
    weights = np.ones(len(values))
    if sample_weight is not None:
        weights = checked_weights(sample_weight, len(values))
    rows = np.argsort(pd.util.hash_pandas_object(pd.DataFrame(values), index=False), kind="stable")
    rows = np.asarray(rows)[weights[rows] > 0]
    if weights.sum() <= MAX_REPEATED and not (weights % 1).any():
        rows, weights = np.repeat(rows, weights[rows].astype(int)), np.ones(len(values))
    if len(rows) < 2:
        raise ValueError("An audit needs at least two rows with a weight above 0.")
    rows = own_random_state(seed).permutation(rows)
    return rows, weights[rows] / weights.max()


def with_partners(values: np.ndarray, n_partners: int) -> np.ndarray:
    """Partners by rows: each row's partners are the next ones, in a circle."""
    return np.stack([np.roll(values, -shift, axis=0) for shift in range(1, n_partners + 1)])


def ratio_of_sums(top: np.ndarray, bottom: np.ndarray) -> tuple[float, float]:
    """The ratio of two sums, and its standard error by the delta method.

    The terms are one for each row, or partners by rows, where two that share a row are dependent.
    """
    if not bottom.any():
        return (np.nan, np.nan) if top.any() else (0.0, 0.0)
    ratio = top.sum() / bottom.sum()
    terms = (top - ratio * bottom) / bottom.sum()
    unit = unit_of(terms)
    terms = terms / unit
    variance = np.square(terms).sum()
    if terms.ndim == 2:
        by_row = sum(row + np.roll(row, shift) for shift, row in enumerate(terms, 1))
        variance = max(variance, np.square(by_row).sum() - variance)
    return ratio, np.sqrt(variance) * unit


class Shuffles:
    """How the model and the copy change when each row takes one feature from its partners."""

    def __init__(
        self,
        ask_both: Output,
        X: Table,
        feature_of: dict[str, str],
        rows: np.ndarray,
        weights: np.ndarray,
    ) -> None:
        self._ask_both, self._X, self._names = ask_both, X, list(feature_of.values())
        n_partners = max(1, min(SHUFFLED_ROWS // len(rows), MAX_PARTNERS, (len(rows) - 1) // 2))
        self._partners = with_partners(rows, n_partners)
        self._rows = np.tile(rows, (n_partners, 1))
        self._weights = weights * with_partners(weights, n_partners)
        self._changes: dict[str, np.ndarray] = {}
        # Asked anew, since a row's place in a table can change how its output is rounded.
        self._before = self._outputs([])
        self._rounding = 64 * np.spacing(np.nanmax(np.abs(self._before)))

    def change(self, feature: str) -> np.ndarray:
        """The output less the shuffled one: model and copy, by partners, rows and classes."""
        if feature not in self._changes:
            places = [place for place, name in enumerate(self._names) if name == feature]
            try:
                self._changes[feature] = self._denoised(self._before - self._outputs(places))
            except Exception as error:
                error.add_note(
                    f"The audit shuffled the column {feature!r}. The model must score "
                    "any mix of the columns' values."
                )
                raise
        return self._changes[feature]

    def features(self, output: np.ndarray) -> pd.DataFrame:
        """Jansen's total-effect indices, given the model's ``output`` on all of ``X``."""
        unit, table = unit_of(output), []

        def squares(change: np.ndarray) -> np.ndarray:
            return self._weights * np.square(change / unit).sum(axis=-1)

        # Half the mean squared difference between two rows is the variance.
        output = output.reshape(len(output), -1)
        variance = squares(self._denoised(output[self._rows] - output[self._partners]))
        index = pd.Index(self._names, name="feature").unique()
        for feature in index:
            theirs, ours = self.change(feature)
            model, copy = (ratio_of_sums(squares(change), variance)[0] for change in (theirs, ours))
            missed, error = ratio_of_sums(squares(self._denoised(theirs - ours)), variance)
            factor = np.exp(Z_95 * error / missed) if missed else 1  # a mean of squares is skewed
            table.append((model, copy, missed, missed / factor, missed * factor))
        return pd.DataFrame(table, index, ["model", "copy", "missed", "low", "high"])

    def _outputs(self, shuffled: list[int]) -> np.ndarray:
        sources = np.tile(self._rows.reshape(-1, 1), len(self._names))
        sources[:, shuffled] = self._partners.reshape(-1, 1)
        return self._ask_both(take_cells(self._X, sources)).reshape(2, *self._rows.shape, -1)

    def _denoised(self, change: np.ndarray) -> np.ndarray:
        """Without rounding noise, as from a forest that adds up its trees on threads."""
        return np.where(np.abs(change) <= self._rounding, 0, change)
