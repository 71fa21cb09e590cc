"""From a grid of text to typed columns, without a silent guess."""

import re
import warnings
from collections import Counter
from collections.abc import Collection, Iterable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from pandas.api.types import is_any_real_numeric_dtype, is_bool_dtype, is_datetime64_any_dtype

from greygrove._display import listed
from greygrove.columns import IDENTIFIER_NAME, Column, are_numbers, as_level
from greygrove.files import cells
from greygrove.files.formats import Grid, read_grid, trimmed
from greygrove.files.options import TEXT, ReadOptions, find, find_all

MAX_CLASSES = 20

# Among numbers all these can only mean "missing". Among words, only the first kind does.
_NEVER_A_LEVEL = r"\?|<na>|\\n|#n/?[adv]|#\S+[!?]"
_USUALLY_MISSING = r"na|n/a|n\.a\.|nan|null"
_MISSING_AMONG_NUMBERS = rf"({_NEVER_A_LEVEL}|{_USUALLY_MISSING}|none|nat|--?|–|—|\.)"
_SERIAL = re.compile(r"(^|[\W_])(no|nr|number|key|code|row|index|unnamed: 0)\.?$|#$", re.IGNORECASE)
_TOTAL = re.compile(r"(grand )?(totals?|sum|mean|average):?", re.IGNORECASE)
_FEW_LEVELS = 20
_SAMPLE_ROWS = 2000
_SUMMED_COLUMNS = 20


class Table(NamedTuple):
    """The features, the column that was asked for, and the reader that typed them."""

    X: pd.DataFrame
    y: pd.Series
    reader: "Reader"


def read_table(path: Path, wanted: str, options: ReadOptions) -> Table:
    """Read a file into typed columns, indexed by the file's row numbers."""
    grid = read_grid(path, [wanted], options)
    try:
        target = find(wanted, grid.cells.columns.unique())
    except ValueError as error:
        raise ValueError(f"{error} The names come from the header row.") from None
    dropped = find_all(options.drop, grid.cells.columns)
    if target in dropped:
        raise ValueError(f"{target!r} is the column to work on, so it cannot be dropped.")
    reader = Reader(grid, options, [name for name in grid.cells if name not in dropped])
    table = reader.inferred(target)
    if table.shape[1] < 2:
        raise ValueError(f"The table has no feature besides {target!r}.")
    return Table(table.drop(columns=target), table[target], reader)


def class_labels(y: pd.Series) -> tuple[pd.Series, list[str]]:
    """The labels as text, with gaps kept, and the classes in order."""
    names = {value: str(as_level(value)) for value in y.dropna().unique()}
    by_size = all(isinstance(as_level(value), int | float) for value in names)
    classes = [names[v] for v in sorted(names)] if by_size else sorted(set(names.values()))
    if len(classes) < 2:
        found = f"only one class, {classes[0]!r}" if classes else "no labels"
        raise ValueError(f"Column {y.name!r} has {found}. At least two classes are needed.")
    if len(classes) > MAX_CLASSES:
        raise ValueError(
            f"Column {y.name!r} has {len(classes):,} different values, and at most "
            f"{MAX_CLASSES} classes are taken."
        )
    return y.astype(object).map(names), classes


class Reader:
    """Types the ``used`` columns of a grid, on the ``rows`` that hold data.

    No cell that is among the known ``levels`` is taken for a note or a total. ``notes`` keeps what
    the reader has warned of: all that it left out, or read in one of two ways.
    """

    def __init__(
        self, grid: Grid, options: ReadOptions, used: list[str], levels: Collection[object] = ()
    ) -> None:
        if options.date_format is not None:
            cells.check_date_format(options.date_format)
        counts = Counter(grid.cells.columns)
        if repeated := [name for name in used if counts[name] > 1]:
            raise ValueError(f"The column name {repeated[0]!r} is repeated. Give each its own.")
        self.grid, self.rows, self.notes = grid, grid.cells.index, list[str]()
        self._options, self._used, self._known = options, used, levels
        self._categorical = find_all(options.categorical, counts)
        self._numeric = find_all(options.numeric, counts)
        self._per_cent, self._blanks = list[str](), list[str]()
        for name, note in grid.notes:
            if name is None or name in used:
                self._tell(note if name is None else f"Column {name!r} {note}")
        # Unused columns too show the decimal mark, and which rows hold no data.
        texts = [n for n, dtype in grid.cells.dtypes.items() if dtype == TEXT and counts[n] == 1]
        marks = {name: self._marks(self._values(name)) for name in texts if name not in grid.text}
        only = {fitting for name, fitting in marks.items() if len(fitting) == 1}
        self.decimal = options.decimal or (only.pop() if len(only) == 1 else None)
        if grid.cells is not grid.original:  # Parquet has no layout
            self._leave_out_layout({name: fitting for name, fitting in marks.items() if fitting})

    @property
    def conventions(self) -> list[str]:
        """What somebody who applies the rules by hand must know about the cells."""
        per_cent = f"Per cent is read as a fraction, so 12% is 0.12, in {listed(self._per_cent)}."
        return [per_cent, *self._blanks] if self._per_cent else self._blanks

    def inferred(self, target: str) -> pd.DataFrame:
        """Each column as numbers, dates or levels, by what its cells look like."""
        columns, words, markers = {}, [], set()
        for name in self._used:
            column = self.grid.cells[name]
            if isinstance(column.dtype, pd.ArrowDtype):
                if name == target:
                    raise ValueError(f"Column {name!r} holds lists or records, not single values.")
                self._tell(f"Column {name!r} holds lists or records, so it is left out.")
            elif column.dtype != TEXT:
                columns[name] = self._without_marked(column)
            elif name in self._categorical or (parsed := self._parsed(name)) is None:
                words.append(name)
            else:
                columns[name] = parsed
                # How the numeric columns write a gap is how this file writes one.
                markers.update(self._text(name).drop(parsed.index).unique())
        for name in words:
            levels = self._levels(self._text(name), markers, is_target=name == target)
            columns[name] = levels.astype(str) if levels.dtype == TEXT else levels
        names = [n for n in self._used if n in columns]
        names = [n for n in names if n == target or not self._is_identifier(n, columns[n])]
        for name in filter(IDENTIFIER_NAME.search, columns.keys() & self._numeric):
            columns[name] = columns[name].astype(float)  # or the fit would leave it out
        table = pd.DataFrame({name: columns[name] for name in names}, self.rows)
        return table.astype({name: "category" for name in self._categorical if name in table})

    def as_known(self, name: str, known: Column) -> pd.Series:
        """A column as a fitted list needs it, whatever its cells look like."""
        column = self.grid.cells[name]
        if known.has_levels:
            found = self._as_levels(self._text(name), known)
        elif is_datetime64_any_dtype(column) if known.is_date else column.dtype.kind in "biuf":
            found = self._without_marked(column)
        elif known.is_date:
            found = self._dates(self._values(name))
        else:
            found = self._numbers(self._values(name))
        return found.reindex(self.rows)

    def _tell(self, note: str) -> None:
        self.notes.append(note)
        warnings.warn(note, stacklevel=2)

    def _text(self, name: str) -> pd.Series:
        """The cells that are not blank."""
        column = self.grid.cells[name].loc[self.rows].astype(TEXT)
        return column[column.notna() & ~column.isin(["", *self._options.missing])]

    def _values(self, name: str) -> pd.Series:
        """The cells that are not blank, if they stand among numbers or dates."""
        text = self._text(name)
        return text[~text.str.lower().str.fullmatch(_MISSING_AMONG_NUMBERS)]

    def _stored(self, values: pd.Series) -> pd.Series:
        """A workbook's own numbers, to which no decimal mark applies; NaN for text."""
        if self.grid.numbers is None:
            return pd.Series(np.nan, values.index)
        return self.grid.numbers[values.name].loc[values.index]

    def _read(self, values: pd.Series, mark: str) -> pd.Series:
        stored = self._stored(values)
        return stored.fillna(cells.parse_numbers(values[stored.isna()], mark))

    def _marks(self, values: pd.Series) -> str:
        """The decimal marks that make numbers of the most cells; none if most are no numbers."""
        sample = values.iloc[:_SAMPLE_ROWS]
        counts = {mark: self._read(sample, mark).count() for mark in ".,"}
        best = max(counts.values())
        return "".join(mark for mark, count in counts.items() if count == best > len(sample) / 2)

    def _leave_out_layout(self, marks: dict[str, str]) -> None:
        """Leave out notes under the table, a row of units, and rows of sums."""
        grid = self.grid.cells
        numbers = pd.DataFrame(index=self.rows)
        for name, fitting in list(marks.items())[:_SUMMED_COLUMNS]:
            mark = self.decimal if self.decimal and self.decimal in fitting else fitting[0]
            numbers[name] = self._read(self._values(name), mark)
        while len(self.rows) > 1:
            row = self.rows[-1]
            first, *others = [cell for cell in grid.loc[row] if cell] or [""]
            is_short = self.grid.separator and self.grid.original.loc[row].hasnans
            is_note = not others and (is_short or (grid.shape[1] > 2 and " " in first))
            if not (is_note or _TOTAL.fullmatch(first)) or not self._is_unique(row, first):
                break
            self._leave_out([row], "a note or a summary")
        if len(self.rows) > 2 and numbers.iloc[0].isna().all():
            row = self.rows[0]
            has_word = any(row in self._values(name).index for name in numbers)
            filled = set(filter(None, grid.loc[row]))
            if filled == {"-"} or (has_word and all(self._is_unique(row, c) for c in filled)):
                self._leave_out([row], "units or descriptions")
        if sums := cells.summary_rows(numbers.loc[self.rows], partial(self._looks_usual, marks)):
            self._leave_out(sums, "the sums or means of other rows")

    def _looks_usual(self, numeric: Collection[str], row: int) -> bool:
        """Whether other rows have all of a row's cells, or its words if none of those is blank."""
        given = self.grid.cells.loc[row]
        # Two summaries at one end of the table may share their label.
        others = self.grid.cells.loc[self.rows[2:-2].difference([row])]
        known = {name for name, cell in given.items() if others[name].eq(cell).any()}
        words = set(given.index) - set(numeric)
        has_known_words = bool(words) and all(name in known and given[name] for name in words)
        return has_known_words or len(known) == len(given)

    def _is_unique(self, row: int, cell: str) -> bool:
        """Whether a cell is a dash, or else neither a known level nor repeated in its column."""
        columns = self.grid.cells.loc[:, (self.grid.cells.loc[row] == cell).to_numpy()]
        return cell == "-" or (cell not in self._known and (columns == cell).any(axis=1).sum() == 1)

    def _leave_out(self, rows: Iterable[int], content: str) -> None:
        first, *others = rows = sorted(rows)
        self.rows = self.rows.drop(rows)
        more = f" So are {len(others):,} more such rows." if others else ""
        self._tell(f"Row {first} holds {content}, so it is left out.{more}")

    def _parsed(self, name: str) -> pd.Series | None:
        """Numbers or dates; None for a column of words or codes."""
        values, options = self._values(name), self._options
        if name in self._numeric or self._text(name).empty:
            return self._numbers(values).astype(float)
        if values.empty:
            return None
        sample = values.iloc[:: max(1, len(values) // _SAMPLE_ROWS)]
        # By different values too, since most cells of a numeric column may say "unknown".
        views = (sample, sample.drop_duplicates())
        is_date = any(cells.look_like_dates(view, options.date_format) for view in views)
        if not is_date and not any(map(cells.look_like_numbers, views)):
            return None
        if name in self.grid.text and not (
            options.date_format if is_date else options.decimal or are_numbers(name, set(values))
        ):
            cure = "--date-format" if is_date else "--decimal"
            found = "is stored as text, so its cells are levels"
            self._tell(f"Column {name!r} {found}. {cure} converts it.")
            return None
        if is_date:
            return self._dates(values)
        return None if self._are_codes(values) else self._numbers(values)

    def _are_codes(self, values: pd.Series) -> bool:
        """Whether cells that look like numbers name things, which is then told."""
        distinct = values.drop_duplicates()
        numbers = max((self._read(distinct, mark) for mark in ".,"), key=pd.Series.count)
        odd = distinct[numbers.isna()]
        has_twin = numbers.duplicated(keep=False) & distinct.str.fullmatch(r"\d+\.\d+")
        twins = distinct[has_twin][numbers[has_twin].duplicated(keep=False)]
        if distinct.str.fullmatch(r"\d+").all():
            codes = distinct[distinct.str.fullmatch(r"0\d+")]
        elif len(twins) and distinct.str.fullmatch(r"\d+(\.[1-9]\d?)*").all():
            codes = twins  # as in the numbers of sections, where 1.10 follows 1.9
        elif 2 * len(odd) >= len(distinct) and len(distinct) <= _FEW_LEVELS:
            if len(odd) == len(distinct):
                return True
            codes = odd
        elif 2 * len(odd) > len(distinct) and cells.look_like_codes(odd):
            codes = odd
        else:
            codes = odd.iloc[:0]
            if len(twins):
                rows = twins.index[numbers[twins.index] == numbers[twins.index[0]]]
                found = f"spells one number in two ways, as in rows {rows[0]} and {rows[1]}"
                self._tell(f"Column {values.name!r} {found}. See --categorical.")
        if len(codes):
            found = f"has codes, as in row {codes.index[0]}, so it is taken as levels"
            self._tell(f"Column {values.name!r} {found}. See --numeric and --missing.")
        return bool(len(codes))

    def _numbers(self, values: pd.Series) -> pd.Series:
        """The cells as numbers, whole if they can be, or an error that names the odd one."""
        readings = [self._read(values, self.decimal or ".")]
        if not self._options.decimal and not (self.decimal and readings[0].notna().all()):
            readings = [self._read(values, mark) for mark in ".,"]
        numbers = max(readings, key=pd.Series.count)
        if numbers.isna().any():
            row = numbers.isna().idxmax()
            raise ValueError(
                f"Column {values.name!r} should hold numbers, but row {row} has {values[row]!r}. "
                "Correct it, or use --missing, --decimal, --categorical or --drop."
            )
        differs = readings[0].ne(readings[-1]) & all(r.notna().all() for r in readings)
        # Between commas 1.234 is a decimal, unless it stands beside a number such as 987.
        is_decimal = self.grid.separator == "," and values.str.contains(r"\.|^0$").all()
        if differs.any() and not is_decimal:
            raise ValueError(
                f"Column {values.name!r} has {values[differs].iloc[0]!r} in row "
                f"{differs.idxmax()}, where the mark could be decimal or for thousands. Pass "
                "--decimal . or --decimal ,"
            )
        self._check_units(values[numbers != 0])
        self._note_errors(str(values.name))
        if (numbers == numbers.round()).all():
            if (numbers.abs() < 2**53).all():
                numbers = numbers.astype(int)
            elif values.str.fullmatch(r"-?\d{1,300}").all():  # a float would lose their last digits
                numbers = pd.Series([int(value) for value in values], values.index, object)
        return self._without_marked(numbers)

    def _check_units(self, values: pd.Series) -> None:
        """Refuse two currencies, or 12% beside 12. A bare amount is in the others' currency."""
        if not values.str.contains(cells.UNIT).any():
            return
        units = values.str.extract(f"({cells.UNIT})")[0]
        if (units == "%").any():
            self._per_cent.append(str(values.name))
            is_fraction = self._stored(values).abs() <= 1
            units = units.mask(units.isna() & ~is_fraction, "")
        if len(rows := units.dropna().drop_duplicates().index) > 1:
            raise ValueError(
                f"Column {values.name!r} mixes units: row {rows[0]} has {values[rows[0]]!r}, and "
                f"row {rows[1]} has {values[rows[1]]!r}. Write all in per cent, or in one currency."
            )

    def _note_errors(self, name: str) -> None:
        text = self._text(name)
        errors = text[text.str.startswith("#") & ~text.index.isin(self._values(name).index)]
        if len(errors):
            found = f"has error cells, such as {errors.iloc[0]} in row {errors.index[0]}"
            self._tell(f"Column {name!r} {found}. They are taken as missing.")

    def _dates(self, values: pd.Series) -> pd.Series:
        dates, short = cells.parse_dates(values, self._options)
        if short.any() and self._options.last_year is None:
            found = f"has two-digit years, read as up to {dates[short].max():%Y}"
            self._tell(f"Column {values.name!r} {found}. See --last-year.")
        self._note_errors(str(values.name))
        return dates

    def _without_marked(self, column: pd.Series) -> pd.Series:
        """``--missing -999`` also marks -999.0, however the file writes that."""
        if not self._options.missing or is_datetime64_any_dtype(column) or is_bool_dtype(column):
            return column
        markers = pd.Series(self._options.missing, dtype=TEXT)
        numbers = cells.parse_numbers(markers, self.decimal or ".")
        numbers = numbers.fillna(cells.parse_numbers(markers, ".")).dropna()
        return column.mask(column.isin([*markers, *numbers]))

    def _is_identifier(self, name: str, column: pd.Series) -> bool:
        """Whether whole numbers only tell people or rows apart, which is then told."""
        values = column.dropna().infer_objects()
        if name in self._numeric + self._categorical or not is_any_real_numeric_dtype(values):
            return False
        if (values % 1 != 0).any() or (count := values.nunique()) <= _FEW_LEVELS:
            return False
        # A quantity would repeat itself in so narrow a range, unless it counts years or steps.
        is_run = values.min() > 9999 and values.max() - values.min() < 2 * count
        if found := IDENTIFIER_NAME.search(name) or (
            values.is_unique and (is_run or _SERIAL.search(name))
        ):
            self._tell(f"Column {name!r} looks like an identifier, and is left out; see --numeric.")
        return bool(found)

    def _levels(self, text: pd.Series, markers: set[str], *, is_target: bool) -> pd.Series:
        name, levels = text.name, text.unique().tolist()
        if name in self.grid.text:
            return text
        if name in self._categorical:
            # Plain codes stay numbers, so that a saved grove fits the same column in Python or SQL.
            is_plain = text.str.fullmatch(r"(0|-?[1-9]\d{0,14})").all()
            return text.astype("Int64") if is_plain else text
        gaps = [level for level in levels if re.fullmatch(_NEVER_A_LEVEL, level.lower())]
        for level in levels:
            doubt = f"Column {name!r} has {level!r}, which could be a level or a missing value."
            is_usual = re.fullmatch(_USUALLY_MISSING, level.lower())
            if is_usual and level in markers:
                gaps.append(level)
                self._tell(f"{doubt} It is taken as missing, as among the numbers.")
            elif is_usual and is_target:
                raise ValueError(f"{doubt} Pass --missing {level}, or --categorical to keep it.")
            elif is_usual or (level in markers and level not in gaps):
                self._tell(f"{doubt} It is kept as a level; see --missing.")
        text = self._without_gaps(text, gaps)
        spellings = Counter(level.lower() for level in levels if level not in gaps)
        if spellings and spellings.keys() <= {"true", "false"}:
            return (text.str.lower() == "true").astype("boolean")
        if twice := [level for level in levels if spellings[level.lower()] > 1]:
            rows = text[text.str.lower() == twice[0].lower()].drop_duplicates().index
            found = f"differ only in case, as in rows {' and '.join(map(str, rows[:2]))}"
            self._tell(f"Column {name!r} has levels that {found}.")
        return text

    def _without_gaps(self, text: pd.Series, gaps: list[str]) -> pd.Series:
        if gaps:
            self._blanks.append(f"In {text.name!r}, a blank is also written {listed(gaps)}.")
        return text[~text.isin(gaps)]

    def _as_levels(self, text: pd.Series, known: Column) -> pd.Series:
        """The levels that the cells stand for, though a spreadsheet has retyped them."""
        spelt = trimmed(pd.Series([str(level) for level in known.levels], dtype=TEXT)).tolist()
        levels: dict[str, object] = dict(zip(spelt, known.levels, strict=True))
        distinct = text.drop_duplicates()
        new = distinct[~distinct.isin(spelt)]
        is_gap = new.str.lower().str.fullmatch(f"({_NEVER_A_LEVEL}|{_USUALLY_MISSING})")
        is_gap &= text.name not in self._categorical and text.name not in self.grid.text
        # 3.0 is the level 3, and 1067 a postcode that has lost its zero; but 1.1 is not 1.10.
        by_value: dict[object, object] = {}
        for spelling, level in levels.items():
            if not isinstance(level, str):
                by_value[level] = by_value[spelling.lower()] = level
            elif spelling.isdecimal():
                by_value.setdefault(int(spelling), level)
        numbers = self._read(new, self.decimal or ".")
        for cell, number in zip(new, numbers, strict=True):
            levels[cell] = by_value.get(number, by_value.get(cell.lower(), cell))
        text = self._without_gaps(text, new[is_gap].tolist())
        return pd.Series([levels[cell] for cell in text], text.index, object)
