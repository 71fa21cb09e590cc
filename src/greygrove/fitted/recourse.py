"""The smallest change to one row that turns its decision, by the rules or by the model itself."""

import warnings
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
import pyarrow as pa

from greygrove._checks import whole_number
from greygrove._display import shortened, text_table
from greygrove._types import Label, Model, Row, Table
from greygrove.columns import Column
from greygrove.fitted.form import Form, FormMixin
from greygrove.fitted.marginals import one_hots
from greygrove.fitted.moves import Move, Options, one_hot_moves
from greygrove.frames import as_frame, column_names
from greygrove.models import can_be_asked, class_position

MAX_CALLS, MAX_ROWS_PER_CALL = 100, 10_000
_MAX_CALLS_PER_SEARCH = 30
# The most changes of one size that are all tried on the rules.
_MAX_COMBINATIONS = 2_000_000
# Past all combinations, the search adds only the moves that do best alone.
_MAX_ADDITIONS = 500
_MAX_REFINEMENTS = 4
_LOST_DTYPES = (
    "This row has lost the table's dtypes, such as its categories. If the model needs them, pass "
    "X.iloc[[i]] as the row, or reference=X."
)


@dataclass(frozen=True)
class Counterfactual:
    """A change to one row that gives another decision.

    Attributes
    ----------
    changes : DataFrame
        Each changed ``feature``, its value ``now``, a ``new`` one, and what the change ``needs``.
    row : DataFrame
        The row with the new values.
    decision
        The class that this row gets.
    confirmed : bool
        Whether the decision is the model's own answer for this row, and not only the rules'.
    """

    changes: pd.DataFrame
    row: pd.DataFrame
    decision: Label
    confirmed: bool = False

    def __str__(self) -> str:
        whose = "The model's" if self.confirmed else "No model was asked. The list's own"
        shown = self.changes.copy()
        for row, (now, new) in enumerate(shown[["now", "new"]].to_numpy()):
            if isinstance(now, float | np.floating) and isinstance(new, float | int):
                shown.loc[row, "now"] = shortened(float(now), [new])
        return f"{whose} decision would be {self.decision!r} with:\n{text_table(shown)}"


class RecourseMixin(FormMixin):
    def counterfactual(
        self,
        row: Row,
        *,
        fixed: str | Iterable[str] = (),
        target_class: Label = None,
        reference: Table | None = None,
        model: Model = None,
        directions: Mapping[Label, int] | None = None,
        threshold: float | None = None,
        max_changes: int | None = None,
    ) -> Counterfactual | None:
        """A small change to one person that turns the decision; None if none is found.

        It changes the fewest features, and among those as little as possible.

        Parameters
        ----------
        row
            A Series, a dict, a flat array or a table of one row. Only a table keeps its dtypes.
        fixed
            The features that must not change.
        target_class
            One particular new decision; by default any other.
        reference
            Rows whose values may be proposed. By default, round values within the range of
            training are. A change is measured by the share of the rows that it passes.
        model
            Ask the model itself, in at most 100 calls, so that the result is one that it confirms.
            The features of the rules are tried first, and the others if those fail.
        directions
            1 for each feature that may only rise, and -1 for only fall.
        threshold
            As for :func:`check`.
        max_changes
            The most features to change. One-hot columns change together, and count as one.

        Notes
        -----
        It tries all changes of one feature, then of two, and past 10,000 combinations adds to the
        most promising. Dropped and excluded features never change. Each change is then taken back
        as far as the decision allows: to a value of ``reference``, or to a round one within about
        1% of what is needed. Each of the two searches gets 30 calls, of at most 10,000 rows.

        Whole numbers stay whole, days stay days, and a missing value becomes the median if that
        will do. A file of format 1 or 2 judges these by its cuts, so give it ``reference``.

        One-hot columns are those of 0 and 1 that are never on together in training, and that cover
        all rows, begin with the same word, or are too common to be apart by chance. The new row has
        one of their levels, or none if the first was dropped.
        """
        form = Form.of(self).knowing(model)
        if max_changes is None:
            max_changes = len(form.schema.columns)
        max_changes = whole_number(max_changes, "max_changes")
        if model is not None and not can_be_asked(model):
            raise ValueError("Recourse needs a model to call, not a vector of its outputs.")
        case = _Case(form, row, reference, model, threshold)
        form, classes = case.form, form.target.classes
        frozen, signs = form.columns_named(fixed), _signs(form, directions or {})

        wanted = np.arange(len(classes)) != case.decisions([], np.zeros((1, 0), int))[0]
        if target_class is not None:
            place = class_position(np.array(classes, object), target_class)
            if not wanted[place]:
                raise ValueError(f"The decision is {target_class!r} already.")
            wanted = np.arange(len(classes)) == place

        def is_allowed(column: Column, value: float) -> bool:
            is_backwards = (value - case.options[column].now) * signs.get(column, 0) < 0
            return column not in frozen and not is_backwards

        moves = [m for m in case.moves(frozen) if all(is_allowed(*new) for new in m.values.items())]
        # The rules say which features matter. Others may turn the model too, but more by accident.
        used = set(form.columns)
        barred = form.dropped | form.columns_named(getattr(self, "exclude", ()))
        on_rules = [move for move in moves if not used.isdisjoint(move.values)]
        others = [m for m in moves if used.isdisjoint(m.values) and barred.isdisjoint(m.values)]
        found = _search(case, on_rules, wanted, max_changes)
        if found is None and others and model is not None:
            found = _search(case, on_rules + others, wanted, max_changes)
        return None if found is None else case.counterfactual(*_shortened(case, *found, wanted))


class _Case:
    """One row, the changes that are open to it, and who decides on them: the rules or a model.

    Each row of ``sets`` is one changed row, as places among ``moves``.
    """

    def __init__(
        self, form: Form, row: Row, reference: Table | None, model: Model, threshold: float | None
    ) -> None:
        self._model, self._threshold, self.n_calls = model, threshold, 0
        self._person = person = form.schema.one_row(row)
        if reference is not None:
            form = form.with_levels_of(reference)
        self.form = form = _with_levels_of_flags(form, person)
        schema, needed = form.schema, None
        if model is None:
            flags = [schema.columns[at] for group in form.one_hots for at in group.positions]
            needed = {*form.columns, *(c for c in flags if c.name in person or not schema.named)}
        self._places = places = schema.places(person, needed=needed)
        self._start = schema.encode(person, needed=places)
        seen = None if reference is None else schema.encode(reference, needed=places)
        self._one_hots = form.one_hots or (() if seen is None else one_hots(schema, seen))
        self.options: dict[Column, Options] = {}
        for column, at in places.items():
            tests, now = form.tests_on(column), self._start[0, column.position]
            is_open = model is not None or not all(test.is_step for test in tests)
            x = None if seen is None else np.sort(seen[:, column.position])
            marginal = form.marginals.get(column.name)
            self.options[column] = Options(
                column, person.iloc[0, at], now, tests, is_open, x, marginal
            )

        is_table = column_names(row) is not None or np.ndim(row) == 2
        self._like = row if is_table or reference is None else reference
        if model is not None and not is_table:
            if column_names(self._like) is None:
                self._person = _typed_gaps(person, places)
            else:
                self._person = _typed_like(person, as_frame(self._like))

    @property
    def asks_model(self) -> bool:
        return self._model is not None

    def moves(self, frozen: set[Column]) -> Iterator[Move]:
        """Every first guess at a change."""
        alone = {column.position: options for column, options in self.options.items()}
        for group in self._one_hots:
            flags = [alone.pop(at) for at in group.positions if at in alone]
            is_complete = group.is_complete and len(flags) == len(group.positions)
            yield from one_hot_moves(flags, is_complete)
        for options in (one for one in alone.values() if one.column not in frozen):
            if options.any_value_matters and options.reference is None and not self.form.marginals:
                raise ValueError(
                    "A file of release 1.1 or earlier does not know which values occur. "
                    "Pass reference= some rows."
                )
            yield from options.moves()

    def decisions(self, moves: list[Move], sets: np.ndarray) -> np.ndarray:
        """The place of each changed row's class."""
        return self.margins(moves, sets).argmax(axis=1)

    def margins(self, moves: list[Move], sets: np.ndarray) -> np.ndarray:
        """Changed rows by classes. The largest entry is the decision."""
        form, target = self.form, self.form.target
        if self.asks_model:
            return target.margins(self._ask(self._rows(moves, sets)), self._threshold)
        values = np.repeat(self._start, len(sets), axis=0)
        for column, new, choices in _by_column(moves, sets):
            values[:, column.position] = np.take([self.options[column].now, *new], choices)
        if target.takes_labels and self._threshold is None and target.threshold is None:
            return form.class_scores(values)  # probabilities saturate, and totals do not
        return target.margins(form.predict(values), self._threshold)

    def _ask(self, rows: pd.DataFrame) -> np.ndarray:
        self.n_calls += 1
        named = self.form.schema.named
        try:
            return self.form.output_of(self._model, _in_library_of(self._like, rows, named))
        except Exception as error:
            if named and column_names(self._like) is None:
                error.add_note(_LOST_DTYPES)
            raise

    def _rows(self, moves: list[Move], sets: np.ndarray) -> pd.DataFrame:
        """The changed rows, in the person's dtypes where these hold the new values."""
        rows, dtypes = self._person.iloc[np.zeros(len(sets), int)].copy(), self._person.dtypes
        for column, new, choices in _by_column(moves, sets):
            options, at = self.options[column], self._places[column]
            cells = pd.Series([self._person.iloc[0, at], *map(options.decoded, new)], dtype=object)
            rows.isetitem(at, _as(cells, dtypes.iloc[at]).array.take(choices))
        return rows if len(sets) == 1 else rows.reset_index(drop=True)

    def counterfactual(self, moves: list[Move], decision: int) -> Counterfactual:
        """The result of making all these moves."""
        changes = []
        for column, value in (new for move in moves for new in move.values.items()):
            options = self.options[column]
            if options.is_guess and options.tests:
                warnings.warn(
                    f"Any value of {column.name!r} will do, but a file of release 1.1 or earlier "
                    "does not know which ones occur. Pass reference= some rows to get a real one.",
                    stacklevel=3,
                )
            now = self._person.iloc[0, self._places[column]]
            changes.append((column.name, now, options.decoded(value), options.needs(value)))
        table = pd.DataFrame(changes, columns=["feature", "now", "new", "needs"], dtype=object)
        row = self._rows(moves, np.arange(len(moves))[None])
        return Counterfactual(table, row, self.form.target.classes[decision], self.asks_model)


def _by_column(
    moves: list[Move], sets: np.ndarray
) -> Iterator[tuple[Column, list[float], np.ndarray]]:
    """Each changed column, its new values, and which each row takes: from 1, or 0 for none."""
    places_of: dict[Column, list[int]] = {}
    for place in np.unique(sets).tolist():
        for column in moves[place].values:
            places_of.setdefault(column, []).append(place)
    for column, places in places_of.items():
        choice = np.zeros(len(moves), int)
        choice[places] = 1 + np.arange(len(places))
        yield column, [moves[place].values[column] for place in places], choice[sets].max(axis=1)


def _search(
    case: _Case, moves: list[Move], wanted: np.ndarray, max_changes: int
) -> tuple[list[Move], int] | None:
    """Try all changes of one feature, then of two; and once they are too many, the promising."""
    features, costs = np.array([m.feature for m in moves]), np.array([m.cost for m in moves])
    n_later = len(moves) - np.sort(features).searchsorted(features, "right")
    max_sets = MAX_ROWS_PER_CALL if case.asks_model else _MAX_COMBINATIONS
    last_call = case.n_calls + _MAX_CALLS_PER_SEARCH
    sets, is_exhaustive, nearest = np.arange(len(moves))[:, None], True, -np.inf
    while len(sets) and sets.shape[1] <= max_changes and case.n_calls < last_call:
        if case.asks_model:
            sets = sets[: (last_call - case.n_calls) * MAX_ROWS_PER_CALL]
        batches = np.split(sets, range(MAX_ROWS_PER_CALL, len(sets), MAX_ROWS_PER_CALL))
        margins = np.concatenate([case.margins(moves, batch) for batch in batches])
        decisions, spent = margins.argmax(axis=1), costs[sets].sum(axis=1)
        if wanted[decisions].any():
            best = np.where(wanted[decisions], spent, np.inf).argmin()
            return [moves[i] for i in sets[best]], decisions[best]
        leads = margins[:, wanted].max(axis=1) - margins[:, ~wanted].max(axis=1)
        if not is_exhaustive and leads.max() <= nearest:
            break
        nearest, by_promise = leads.max(), sets[np.lexsort((spent, -leads))]
        if sets.shape[1] == 1:
            additions = by_promise[:_MAX_ADDITIONS, 0]
        is_exhaustive &= n_later[sets[:, -1]].sum() <= max_sets
        if is_exhaustive:
            shorter, added = np.nonzero(features[sets[:, -1], None] < features)
            sets = np.column_stack([sets[shorter], added])
        else:
            sets = by_promise[: MAX_ROWS_PER_CALL // 2 // len(additions)]
            is_new = (features[sets][..., None] != features[additions]).all(axis=1)
            shorter, added = np.nonzero(is_new)
            sets = np.unique(np.sort(np.column_stack([sets[shorter], additions[added]])), axis=0)
    return None


def _shortened(
    case: _Case, moves: list[Move], decision: int, wanted: np.ndarray
) -> tuple[list[Move], int]:
    """Take each move back as far as the decision allows, the longest first."""
    made = {move.feature: move for move in moves}

    def first_that_works(feature: int, trials: list[Move]) -> int | None:
        nonlocal decision
        rest = [move for move in made.values() if move.feature != feature]
        sets = np.array([[*range(len(rest)), len(rest) + i] for i in range(len(trials))])
        decisions = case.decisions(rest + trials, sets)
        if not wanted[decisions].any():
            return None
        first = int(wanted[decisions].argmax())
        made[feature], decision = trials[first], decisions[first]
        return first

    for move in sorted(moves, key=lambda move: -move.cost):
        # A search that is not exhaustive may keep a move that later ones made needless.
        if len(moves) > 1 and case.n_calls < MAX_CALLS:
            first_that_works(move.feature, [move._replace(values={})])
        if len(made[move.feature].values) != 1:
            continue
        ((column, enough),) = move.values.items()
        options = case.options[column]
        too_little = options.now
        for _ in range(_MAX_REFINEMENTS):
            if case.n_calls >= MAX_CALLS or not len(x := options.between(too_little, enough)):
                break
            trials = [move._replace(values={column: value}) for value in x]
            first = first_that_works(move.feature, trials)
            place = len(x) if first is None else first
            too_little, enough = np.r_[too_little, x, enough][[place, place + 1]]
            if options.is_near_enough(too_little, enough):
                break
    return [move for move in made.values() if move.values], decision


def _with_levels_of_flags(form: Form, person: pd.DataFrame) -> Form:
    """A saved list has no levels for the columns that it does not read."""
    for position in (at for group in form.one_hots for at in group.positions):
        column = form.schema.columns[position]
        if column.has_levels and not column.levels:
            is_boolean = column.name in person and person[column.name].dtype.kind == "b"
            form = form.with_levels(column, (False, True) if is_boolean else (0, 1))
    return form


def _signs(form: Form, directions: Mapping[Label, int]) -> dict[Column, int]:
    signs = {form.column(name): sign for name, sign in directions.items()}
    for column, sign in signs.items():
        if sign not in (1, 0, -1):
            raise ValueError(f"directions takes 1, -1 or 0, not {sign!r} for {column.name!r}.")
        if sign and not column.has_order:
            raise ValueError(f"The levels of {column.name!r} have no order, and so no direction.")
    return signs


def _as(cells: pd.Series, dtype: object) -> pd.Series:
    plain = cells.infer_objects()
    if isinstance(dtype, pd.CategoricalDtype):
        new = pd.Index(plain.dropna().unique()).difference(dtype.categories)
        wider = pd.CategoricalDtype([*dtype.categories, *new], dtype.ordered) if len(new) else dtype
        return cells.astype(wider)
    with suppress(TypeError, ValueError, OverflowError):
        typed = cells.astype(dtype)
        is_kept = typed.dtype.kind == "f" or (typed.dropna().astype(object) == cells.dropna()).all()
        hides_numbers = typed.dtype == object and plain.dtype.kind in "if" and cells.notna().any()
        return typed if is_kept and not hides_numbers else plain
    return plain


def _typed_like(person: pd.DataFrame, reference: pd.DataFrame) -> pd.DataFrame:
    typed = person.copy()
    for name in person.columns.intersection(reference.columns):
        typed[name] = _as(person[name].astype(object), reference[name].dtype)
    return typed


def _typed_gaps(person: pd.DataFrame, places: dict[Column, int]) -> pd.DataFrame:
    """pandas cannot tell a column's type from a lone gap, and a model may refuse its guess."""
    typed = person.copy()
    for column, at in places.items():
        if pd.isna(person.iloc[0, at]) and column.kind != "identifier":
            has_text = any(isinstance(level, str) for level in column.levels)
            times = {"date": "datetime64[us]", "utc": "datetime64[us, UTC]"}
            dtype = times.get(column.kind, object if has_text else float)
            typed.isetitem(at, pd.Series(np.nan, person.index, dtype))
    return typed


def _in_library_of(like: Table, rows: pd.DataFrame, named: bool) -> Table:
    """The model gets the type of table that the user has."""
    native = nw.from_native(like, eager_only=True, pass_through=True)
    if isinstance(like, pd.DataFrame) or not isinstance(native, nw.DataFrame):
        return rows if named else rows.to_numpy()
    arrow = pa.Table.from_pandas(rows, preserve_index=False)
    table = nw.from_arrow(arrow, backend=native.implementation)
    for name, kind in native.schema.items():
        if name not in table.columns:
            continue
        column = table[name].cast(nw.String) if kind in (nw.Enum, nw.Categorical) else table[name]
        if not (kind.is_integer() and rows[name].dtype.kind == "f" and rows[name].mod(1).any()):
            table = table.with_columns(column.cast(kind))
    return table.to_native()
