"""The one place where a user's table becomes typed columns of numbers."""

import math
import re
import warnings
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype
from sklearn.utils import Tags

from greygrove._checks import refuse_repeated_names
from greygrove._types import Row, Table
from greygrove.frames import (
    as_frame,
    as_vector,
    column_names,
    composed,
    find,
    is_counted,
    places_of,
    shown_decimals,
    take_columns,
)

Kind = Literal["numeric", "date", "utc", "categorical", "ordered", "identifier"]
Level = str | int | float | bool

MAX_LEVELS = 250
UNSEEN = -1.0
# In seconds, as times are encoded.
DAY = 86400
TIME_UNITS = (DAY, 3600, 60, 1)
IDENTIFIER_NAME = re.compile(r"(?i:(^|[\W_])(id|mrn)$|^id[\W_])|[a-z](ID|Id)$")

_FEW_LEVELS = 20
_FEW_WORDS = 3
_LARGEST_EXACT = 2**53
_NUMBERS = ("integer", "floating", "mixed-integer-float", "decimal", "empty")
_DATES = ("datetime64", "datetime", "date")
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")
_LEADING_ZERO = re.compile(r"0\d")
_ZONED_TIME = r":\d\d[\d.]* ?(?:Z|[-+]\d\d[:\d]*)$"
_new_levels_expected = ContextVar("new_levels_expected", default=False)


class Extent(NamedTuple):
    """The encoded values of a column: their ends, a middle one, and their step (0 for none)."""

    low: float
    middle: float
    high: float
    step: float


@dataclass(frozen=True)
class Column:
    """A feature: its place, name and kind, and the levels seen in training.

    Values are encoded as floats: dates as seconds since 1970, levels as their position, missing
    as NaN and a new level as ``UNSEEN``. A ``pooled`` column had too many levels to name them
    all: the others, new ones included, share the code after the last level. No rule reads an
    ``identifier``, and a column that was wholly empty and of no type counts as one.

    The defaults of the last three fields are how files of releases up to 1.1 read their columns.
    With ``float_bits``, the width of the training floats, a float32 or float16 counts as the
    decimal that it shows. With ``ignores_case``, levels match as :func:`folded` text. With
    ``checks_zone``, times must have a zone if and only if those of training had one.
    """

    position: int
    name: str
    kind: Kind
    levels: tuple[Level, ...] = ()
    pooled: bool = False
    float_bits: int | None = field(default=None, compare=False)
    ignores_case: bool = field(default=False, compare=False)
    checks_zone: bool = field(default=False, compare=False)

    def __hash__(self) -> int:
        return self.position  # the searches look conditions up all the time, and levels are many

    @property
    def has_levels(self) -> bool:
        """Whether the values are levels, with or without an order."""
        return self.kind in ("categorical", "ordered")

    @property
    def has_order(self) -> bool:
        """Whether a value can rise or fall. Booleans can, and other unordered levels cannot."""
        return self.kind != "categorical" or set(self.levels) <= {False, True}

    @property
    def is_date(self) -> bool:
        """Whether the values are points in time, with or without a time zone."""
        return self.kind in ("date", "utc")

    @property
    def is_narrow(self) -> bool:
        return self.float_bits in (16, 32)

    def encode(self, values: pd.Series) -> np.ndarray:
        if self.kind == "identifier":
            return np.zeros(len(values))
        values = as_vector(values)
        if self.has_levels:
            return self._codes(values)
        if self.checks_zone and (_has_zone(values) != (self.kind == "utc")).any():
            then, cure = "no time zone", ".dt.tz_convert(zone).dt.tz_localize(None)"
            if self.kind == "utc":
                then, cure = "a time zone", ".dt.tz_localize(zone)"
            raise ValueError(
                f"The times in column {self.name!r} had {then} in training, unlike these, so they "
                f"could be hours off. Use {cure} with the zone that the clocks were in."
            )
        try:
            return _seconds(_moments(values)) if self.is_date else self._numbers(values)
        except (TypeError, ValueError) as error:
            expected = "dates" if self.is_date else "numbers"
            raise ValueError(
                f"Column {self.name!r} held {expected} in training, but not now ({error})."
            ) from error

    def stored(self, x: np.ndarray) -> np.ndarray:
        """What encoded values become once they are written into a column of the training dtype."""
        return shown_decimals(x.astype(f"float{self.float_bits}")) if self.is_narrow else x

    def cut_for_doubles(self, cut: float) -> float:
        """The cut that parts the same rows where narrow floats are widened, as in a database."""
        if not self.is_narrow:
            return cut
        with np.errstate(over="ignore"):
            nearest = np.dtype(f"float{self.float_bits}").type(cut)
        if float(str(nearest)) >= cut:
            return min(cut, float(nearest))
        return max(cut, math.nextafter(float(nearest), math.inf))

    def extent(self, x: np.ndarray) -> Extent | None:
        """What the finite ones among encoded values span; None for levels, or without any."""
        if self.has_levels or not len(x := np.sort(x[np.isfinite(x)])):
            return None
        # Days count from the first value, since midnight in a time zone is not a multiple of one.
        steps, start = (TIME_UNITS, np.floor(x[0])) if self.is_date else ((1,), 0)
        step = next((step for step in steps if not ((x - start) % step).any()), 0)
        return Extent(float(x[0]), float(x[len(x) // 2]), float(x[-1]), step)

    def _numbers(self, values: pd.Series) -> np.ndarray:
        if values.dtype.kind in "mMc" and values.notna().any():
            raise TypeError(f"it holds {values.dtype}")
        if values.dtype.kind in "OU":
            values = values.astype(object).mask(values.astype(str).str.strip() == "")
        x = values.to_numpy(np.float64, na_value=np.nan)
        if self.float_bits is None or (bits := min(self.float_bits, _float_bits(values))) == 64:
            return x
        # A row taken from a table, or a cast, widens the floats: they are known by their value.
        with np.errstate(over="ignore"):
            narrow = x.astype(f"float{bits}")
        return np.where(narrow == x, shown_decimals(narrow), x)

    def _codes(self, values: pd.Series) -> np.ndarray:
        codes, seen = _factorize(values)
        known = find(seen, self.levels, folded if self.ignores_case else composed)
        if set(known) == {None} and self._is_misspelt(seen, int((codes >= 0).sum())):
            warnings.warn(
                f"Column {self.name!r} holds only levels that training did not name, such as "
                f"{seen[0]!r}. Those of training begin with {list(self.levels[:5])}. "
                "Check the spelling and the type.",
                stacklevel=2,
            )
        other = len(self.levels) if self.pooled else UNSEEN
        return np.array([*(other if code is None else code for code in known), np.nan])[codes]

    def _is_misspelt(self, unseen: list[Level], n_values: int) -> bool:
        """Whether values that are all new suggest a mistake, more than a new level."""
        if not self.levels or _new_levels_expected.get():
            return False
        plain = {folded(str(level)) for level in self.levels}
        # A few rows of a pooled column may well hold only its rare levels.
        are_many = len(unseen) > _FEW_LEVELS if self.pooled else n_values > 1
        return are_many or any(folded(str(level)) in plain for level in unseen)


@dataclass(frozen=True)
class Schema:
    """The columns of a training table, and whether the table named them."""

    columns: tuple[Column, ...]
    named: bool

    @classmethod
    def of(
        cls, X: Table, *, unused_levels: bool = False, repeats: np.ndarray | None = None
    ) -> "Schema":
        """Read the kinds and levels, with those that a dtype declares in vain if asked.

        ``repeats`` is the number of rows that each stands for.
        """
        table = as_frame(X)
        named = not table.columns.equals(pd.RangeIndex(table.shape[1]))
        names = [str(name) if named else f"x{name}" for name in table.columns]
        refuse_repeated_names(names)
        columns = (
            Column(i, name, "numeric", float_bits=8 * dtype.itemsize)
            if dtype in (np.float64, np.float32)
            else _describe(i, name, as_vector(table.iloc[:, i]), unused_levels, repeats)
            for i, (name, dtype) in enumerate(zip(names, table.dtypes, strict=True))
        )
        return cls(tuple(columns), named)

    @classmethod
    def quietly_of(cls, X: Table, repeats: np.ndarray | None = None) -> "Schema":
        """The same without warnings, since a fit has told of odd columns already."""
        with warnings.catch_warnings(action="ignore"):
            return cls.of(X, repeats=repeats)

    @property
    def names(self) -> list[str]:
        """The columns' names; ``x0``, ``x1`` and so on for an array."""
        return [column.name for column in self.columns]

    def feature_names(self) -> np.ndarray:
        """An estimator's ``feature_names_in_``, which it lacks if the table had no names."""
        if not self.named:
            raise AttributeError("The training table had no column names.")
        return np.array(self.names, dtype=object)

    def one_row(self, row: Row) -> pd.DataFrame:
        """A Series, a dict, a flat array or a table of one row, as a DataFrame."""
        if isinstance(row, pd.Series | dict):
            return pd.DataFrame([row])
        if column_names(row) is None and np.ndim(row := as_vector(row)) == 1:
            row = [list(row)]
        table = as_frame(row)
        if len(table) != 1:
            raise ValueError(f"Expected one row, but got {len(table)}.")
        # Without this, the numbers of a flat array could be mistaken for a table's own names.
        is_flat = column_names(row) is None and table.shape[1] == len(self.columns)
        return table.set_axis(self.names, axis=1) if is_flat and self.named else table

    def places(
        self, X: Table, owner: str = "greygrove", needed: Collection[Column] | None = None
    ) -> dict[Column, int]:
        """Where each needed column is in ``X``: by name if both have names, else by position."""
        wanted = [c for c in self.columns if c.kind != "identifier"] if needed is None else needed
        wanted = sorted(wanted, key=lambda column: column.position)
        given = column_names(X)
        names = None if given is None else self._names_among(given)
        if given is None or names is None:
            if (width := as_frame(X).shape[1]) != len(self.columns):
                raise ValueError(
                    f"X has {width} features, but {owner} is expecting "
                    f"{len(self.columns)} features as input."
                )
            return {column: column.position for column in wanted}
        asked = [names[column.position] for column in wanted]
        found, counts = find(asked, given), Counter(given)
        places = {name: at for name, at in zip(asked, found, strict=True) if at is not None}
        if unclear := [n for n in asked if n not in places or counts[given[places[n]]] > 1]:
            raise ValueError(
                f"X must have each of these columns once, but {unclear} are missing or repeated: "
                f"{asked}. Got {given}."
            )
        return {column: places[names[column.position]] for column in wanted}

    def in_order(self, X: Table) -> Table:
        """``X`` for a function that reads by position: the training columns, then any others."""
        given = column_names(X)
        if given is None or (names := self._names_among(given)) is None:
            return X
        places = places_of(names, given)
        places += sorted(set(range(len(given))) - set(places))
        return X if places == sorted(places) else take_columns(X, places)

    def cut_down(
        self, tests: Iterable[Any], *, pool: bool = False
    ) -> tuple["Schema", dict[Any, Any]]:
        """This schema with only the levels that some tests need, and each test on its new column.

        All answers stay as they are, so a column whose levels are tested keeps them all, to tell
        them from new ones. With ``pool`` it keeps those that the tests name, and a new level gets
        the answer of the unnamed ones.
        """
        tests = list(tests)
        columns = [replace(c, levels=(), pooled=c.kind == "categorical") for c in self.columns]
        on_levels = [test for test in tests if getattr(test, "operator", "") in ("in", "not in")]
        named = {test: _named_codes(test) for test in on_levels}
        for test in tests:
            if test in named or getattr(test, "cut", None) is not None:
                columns[test.column.position] = test.column
        for old in {test.column for test in named}:
            if old.kind == "categorical" and (pool or old.pooled):
                codes = {code for test in named if test.column == old for code in named[test][1]}
                levels = tuple(old.levels[code] for code in sorted(codes))
                columns[old.position] = replace(old, levels=levels, pooled=True)
        moved = {test: replace(test, column=columns[test.column.position]) for test in tests}
        for test, (operator, old_codes) in named.items():
            if (new := columns[test.column.position]).pooled:
                places = tuple(new.levels.index(test.column.levels[code]) for code in old_codes)
                moved[test] = replace(moved[test], operator=operator, codes=places)
        return replace(self, columns=tuple(columns)), moved

    def encode(
        self,
        X: Table,
        owner: str = "greygrove",
        needed: Collection[Column] | None = None,
        *,
        each: Callable[..., Iterable[None]] = map,
    ) -> np.ndarray:
        """Rows by the training columns as floats. An array of floats is not copied.

        If only some columns are ``needed``, ``X`` may lack the others, and they are not read.
        ``each`` maps over the columns, perhaps on threads.
        """
        table = as_frame(X)
        places = self.places(table.to_numpy() if column_names(X) is None else X, owner, needed)
        in_place = all(
            c.kind == "numeric" and not c.is_narrow and at == c.position for c, at in places.items()
        )
        has_all = table.shape[1] == len(self.columns)
        has_all &= all(column.kind != "identifier" for column in self.columns)
        if in_place and has_all and (table.dtypes == np.float64).all():
            return table.to_numpy()
        values = np.zeros((len(table), len(self.columns)), order="F")

        def fill(pair: tuple[Column, pd.Series]) -> None:
            values[:, pair[0].position] = pair[0].encode(pair[1])

        list(each(fill, [(column, table.iloc[:, at]) for column, at in places.items()]))
        return values

    def _names_among(self, given: list[str]) -> list[str] | None:
        """What the training columns are called in a table; None if only their order can tell."""
        if self.named:
            return None if is_counted(given) and not set(given) <= set(self.names) else self.names
        numbers = [str(column.position) for column in self.columns]
        return next((names for names in (numbers, self.names) if set(given) <= set(names)), None)


@contextmanager
def expecting_new_levels() -> Iterator[None]:
    """No warning about unseen levels, while learners are fitted and tried on parts of one table."""
    token = _new_levels_expected.set(True)
    try:
        yield
    finally:
        _new_levels_expected.reset(token)


def as_level(value: object) -> Level:
    """A value as something that JSON and SQL can hold."""
    if isinstance(value, np.number | np.bool_ | np.str_):
        value = value.item()
    if isinstance(value, float):
        return int(value) if value.is_integer() else value if np.isfinite(value) else str(value)
    return value if isinstance(value, str | int) else str(value)


def mixed_input_tags(tags: Tags) -> Tags:
    """Tell scikit-learn that an estimator takes text and missing values."""
    tags.input_tags.allow_nan = tags.input_tags.string = True
    return tags


def folded(level: Level) -> Level:
    """Text in lower case and without spaces around it, as SQL's ``LOWER(TRIM(x))`` gives it."""
    return composed(level).strip(" ").lower() if isinstance(level, str) else level


def _named_codes(test: Any) -> tuple[str, list[int]]:
    """A test of levels as "in" or "not in" those that are named: the fewer, unless pooled."""
    others = sorted(set(range(len(test.column.levels))) - set(test.codes))
    if test.column.pooled or len(test.codes) <= len(others):
        return test.operator, list(test.codes)
    return "not in" if test.operator == "in" else "in", others


def _float_bits(values: pd.Series) -> int:
    dtype = getattr(values.dtype, "subtype", values.dtype)  # of a sparse column
    return min(64, 8 * dtype.itemsize) if dtype.kind == "f" else 64


def _has_zone(values: pd.Series) -> np.ndarray:
    """For each time that is not missing, whether it has a zone."""
    if values.dtype.kind == "M":
        return np.full(values.count(), values.dt.tz is not None)
    return values.dropna().astype(str).str.contains(_ZONED_TIME).to_numpy(bool)


def _factorize(values: pd.Series) -> tuple[np.ndarray, list[Level]]:
    if values.dtype == object:  # may hold anything, hashable or not
        cells = [None if gap else as_level(v) for v, gap in zip(values, values.isna(), strict=True)]
        values = pd.Series(cells, dtype=object)
    codes, seen = pd.factorize(values, sort=isinstance(values.dtype, pd.CategoricalDtype))
    return codes, [as_level(level) for level in seen]


def _moments(values: pd.Series) -> np.ndarray:
    if values.dtype == object and infer_dtype(values) == "date":  # pandas 2 stops at the year 2262
        return values.where(values.notna(), None).to_numpy().astype("datetime64[us]")
    return pd.to_datetime(values, utc=True, format="ISO8601").dt.tz_localize(None).to_numpy()


def _seconds(moments: np.ndarray) -> np.ndarray:
    return (moments - np.datetime64(0, "s")) / np.timedelta64(1, "s")


def _outruns_floats(values: pd.Series, content: str) -> bool:
    """Whether some values are so close that a float, or a printed cut, cannot go between them."""
    if content in _DATES:
        moments = np.unique(_moments(values.dropna()))
        gaps = np.diff(_seconds(moments))
        # Cuts print to the microsecond, and are a row's own time in a gap of under a second.
        too_fine = (moments != moments.astype("datetime64[us]")).any()
        return bool((gaps < 1).any() if too_fine else (gaps == 0).any())
    if content in ("floating", "empty"):
        return False
    present = values.dropna() if values.hasnans else values
    if content == "integer" and (
        present.empty or max(int(present.max()), -int(present.min())) <= _LARGEST_EXACT
    ):
        return False
    floats = np.sort(present.drop_duplicates().to_numpy(np.float64))
    return bool((np.diff(floats) <= 2 * np.spacing(np.abs(floats[1:]))).any())


def _describe(
    position: int, name: str, values: pd.Series, unused_levels: bool, repeats: np.ndarray | None
) -> Column:
    content = infer_dtype(values, skipna=True)
    if values.dtype == object and values.isna().all():  # nothing tells what it will hold later
        return Column(position, name, "identifier")
    if content in _NUMBERS + _DATES and _outruns_floats(values, content):
        warnings.warn(
            f"Column {name!r} has values too close for floats to tell apart, so rules and SQL "
            "may place such rows differently. Subtract its smallest value, or round it.",
            stacklevel=2,
        )
    if content in _NUMBERS:
        if content == "integer" and IDENTIFIER_NAME.search(name) and values.nunique() > _FEW_LEVELS:
            warnings.warn(
                f"Column {name!r} looks like an identifier, so no rule uses it. For a quantity, "
                "use astype(float); for levels, astype('category').",
                stacklevel=2,
            )
            return Column(position, name, "identifier")
        return Column(position, name, "numeric", float_bits=_float_bits(values))
    if content in _DATES:
        zoned = _has_zone(values)
        kind: Kind = "utc" if zoned.any() or getattr(values.dtype, "tz", None) else "date"
        return Column(position, name, kind, checks_zone=len(np.unique(zoned)) == 1)
    if content in ("complex", "timedelta64", "timedelta"):
        raise ValueError(f"Column {name!r} holds {content} values. Convert it to plain numbers.")
    return _describe_levels(position, name, values, unused_levels, repeats)


def are_numbers(name: str, levels: Iterable[Level]) -> bool:
    """Whether text is numbers: with blank cells among them, or many and not all whole."""
    texts = {str(level).strip() for level in levels}
    numbers = set(filter(_NUMBER.fullmatch, texts))
    if not numbers or any(map(_LEADING_ZERO.match, numbers)):
        return False  # words, or codes that are text on purpose
    words = sorted(texts - numbers - {""})
    are_many = len(numbers) > _FEW_LEVELS
    if are_many and 0 < len(words) <= _FEW_WORDS:
        raise ValueError(
            f"Column {name!r} holds numbers as text, and {words} among them. For numbers and "
            "blanks, use pd.to_numeric(column, errors='coerce'); for levels, "
            "column.astype('category')."
        )
    values = set(map(float, numbers))
    if words or len(values) < len(numbers) or (are_many and IDENTIFIER_NAME.search(name)):
        return False
    # Whole numbers are text on purpose as a rule, as postcodes and accounts are.
    return "" in texts or (are_many and any(value % 1 > 0 for value in values))


def _describe_levels(
    position: int, name: str, values: pd.Series, unused_levels: bool, repeats: np.ndarray | None
) -> Column:
    codes, seen = _factorize(values)
    is_ordered = getattr(values.dtype, "ordered", False)
    if not isinstance(values.dtype, pd.CategoricalDtype):
        if are_numbers(name, seen):
            return Column(position, name, "numeric", float_bits=64)
    elif unused_levels or is_ordered:
        codes, seen = values.cat.codes.to_numpy(), [as_level(v) for v in values.cat.categories]
    # The model may tell two spellings apart, and a database will, so they are not merged.
    if twice := [word for word, n in Counter(map(composed, set(seen))).items() if n > 1]:
        warnings.warn(
            f"Column {name!r} has two Unicode spellings of {min(twice)!r}, which count as two "
            "levels. Merge them with .str.normalize('NFC').",
            stacklevel=2,
        )
    has_text = any(isinstance(level, str) for level in seen)
    ignores_case = has_text and len(set(map(folded, seen))) == len(seen)
    if is_ordered:
        return Column(position, name, "ordered", tuple(seen), ignores_case=ignores_case)
    counts = np.bincount(codes + np.intp(1), repeats, len(seen) + 1)[1:]  # a gap has the code -1
    if np.count_nonzero(counts) > max(_FEW_LEVELS, counts.sum() / 2):
        warnings.warn(
            f"Column {name!r} looks like an identifier (most of its values differ), "
            "so no rule uses it.",
            stacklevel=2,
        )
        return Column(position, name, "identifier")
    # A fixed order of levels keeps the result independent of the order of the rows.
    order = sorted(range(len(seen)), key=lambda i: (isinstance(seen[i], str), seen[i]))
    kept = set(sorted(order, key=lambda i: -counts[i])[:MAX_LEVELS])
    if len(kept) < len(seen):
        warnings.warn(
            f"Column {name!r} has over {MAX_LEVELS} levels and may be an identifier. "
            f"Rules name only the {MAX_LEVELS} most frequent.",
            stacklevel=2,
        )
    levels = tuple(seen[i] for i in order if i in kept)
    return Column(
        position, name, "categorical", levels, len(kept) < len(seen), ignores_case=ignores_case
    )
