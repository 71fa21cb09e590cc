"""A CSV, TSV, xlsx or Parquet file as a grid of cells under their column names."""

import csv
import re
import zipfile
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from itertools import chain, islice, zip_longest
from pathlib import Path
from typing import Any, Self
from xml.etree.ElementTree import iterparse

import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.dataset as ds
from openpyxl.reader.excel import ExcelReader
from openpyxl.utils import coordinate_to_tuple, range_boundaries
from openpyxl.utils.datetime import from_excel
from tqdm import tqdm

from greygrove._display import listed
from greygrove.files.cells import CURRENCY_SIGN
from greygrove.files.options import TEXT, ReadOptions, find, folded
from greygrove.frames import composed

MAX_BYTES = 2_000_000_000
MAX_COLUMNS = 5_000
MAX_CELLS = 200_000_000
PARQUET = (".parquet", ".pq")

_HEAD_ROWS = 100
_CHUNK_CELLS = 1_000_000
_BLANKS = " \t\r\n\u00a0\u202f\u200b\ufeff"
# The built-in formats of East Asian and Thai dates, which openpyxl takes for plain numbers.
_LOCAL_DATE_STYLES = {*range(27, 37), *range(50, 59), *range(71, 82)}
_NUMBER = re.compile(r"[+-]?\d+([.,]\d+)?([eE][+-]?\d+)?")


@dataclass
class Grid:
    """A file's cells, indexed by their row in it.

    ``cells`` holds trimmed text, or Parquet's own types. ``original`` has the same rows untouched,
    with unnamed columns too. A workbook has ``numbers``, the cells that it stores as such, and
    each original cell's number format in ``styles``. ``text`` names the columns that Parquet
    declares as text. Each of the ``notes`` comes with the column that it is about, if any.
    """

    cells: pd.DataFrame
    original: pd.DataFrame
    separator: str | None = None
    numbers: pd.DataFrame | None = None
    styles: pd.DataFrame | None = None
    text: frozenset[str] = frozenset()
    notes: list[tuple[str | None, str]] = field(default_factory=list)


def read_grid(path: Path, wanted: Sequence[str], options: ReadOptions) -> Grid:
    """Read a file. The columns that are ``wanted`` show which row is the header."""
    if not path.exists():
        raise FileNotFoundError(f"There is no file {path}.")
    parts = [part for part in path.rglob("*") if part.is_file()] if path.is_dir() else [path]
    _check_size(sum(part.stat().st_size for part in parts), MAX_BYTES, "bytes")
    if any(part.suffix.lower() in PARQUET for part in parts):
        return _parquet(path)
    if path.is_dir():
        raise ValueError(f"{path} is a folder, and holds no Parquet file. Pass a file.")
    if (suffix := path.suffix.lower()) in (".xlsx", ".xlsm"):
        return _workbook(path, wanted, options)
    if suffix in (".xls", ".ods", ".numbers", ".json", ".zip", ".gz"):
        raise ValueError(f"{suffix} files are not read. Save the table as CSV, xlsx or Parquet.")
    limit = csv.field_size_limit(2**31 - 1)
    try:
        return _delimited(path, wanted, options)
    except UnicodeError as error:
        raise ValueError(
            f"{path.name} is not {options.encoding.removesuffix('-sig')} text. Name its encoding, "
            "such as --encoding cp1252 or --encoding utf-16."
        ) from error
    finally:
        csv.field_size_limit(limit)


def _check_size(size: int, limit: int, unit: str) -> None:
    if size > limit:
        raise ValueError(f"The table has over {limit:,} {unit}, the limit. Pass a part of it.")


def _frame(rows: Iterator[Sequence[Any]], first: int, dtype: Any) -> pd.DataFrame:
    """Rows of any lengths as a table numbered from ``first``, refused once it is past a limit."""

    def padded(chunk: list[Sequence[Any]]) -> pd.DataFrame:
        return pd.DataFrame(dict(enumerate(zip_longest(*chunk))), range(len(chunk)), dtype=dtype)

    chunks, chunk, n_cells = list[pd.DataFrame](), [], 0
    for row in tqdm(rows, desc="Reading", unit=" rows", unit_scale=True, delay=2, mininterval=1):
        chunk.append(row)
        n_cells += len(row)
        _check_size(len(row), MAX_COLUMNS, "columns")
        _check_size(n_cells, MAX_CELLS, "cells")
        if n_cells > _CHUNK_CELLS * (len(chunks) + 1):  # Python's strings take much more memory
            chunks.append(padded(chunk))
            chunk = []
    table = pd.concat([*chunks, padded(chunk)], ignore_index=True)
    return table.set_axis(table.index + first)


def _filled(row: Sequence[str]) -> int:
    return sum(bool(cell.strip(_BLANKS)) for cell in row)


def _most_frequent(widths: Iterable[int]) -> int:
    counts = Counter(filter(None, widths))
    return max(counts, key=lambda width: (counts[width], width), default=0)


def _n_named(row: Sequence[str], wanted: Sequence[str]) -> int:
    return len({folded(cell.strip(_BLANKS)) for cell in row} & set(map(folded, wanted)))


def _header(rows: list[list[str]], wanted: Sequence[str], options: ReadOptions) -> int:
    """The fullest row that names the wanted columns; else the first row of the usual width."""
    if not (width := _most_frequent(map(_filled, rows))):
        raise ValueError("The file holds no table: it is empty.")
    if options.header_row is not None:
        if not 1 <= options.header_row <= len(rows) or not _filled(rows[options.header_row - 1]):
            raise ValueError(f"--header-row {options.header_row} is not a row with column names.")
        return options.header_row - 1

    def merit(i: int) -> tuple[int, int]:
        # Blanks before the first name count too, since an index column often has no name.
        indent = next(place for place, cell in enumerate(rows[i]) if cell.strip(_BLANKS))
        filled = _filled(rows[i])
        return _n_named(rows[i], wanted), filled + indent if filled > 1 else filled

    if naming := [i for i, row in enumerate(rows) if _n_named(row, wanted)]:
        header = max(naming, key=merit)
    else:
        usual = max(width - 1, min(width, 2))
        header = next(i for i, row in enumerate(rows) if _filled(row) >= usual)
    # Numbers that serve as names, such as years or positions, are whole and ascend.
    numbers = [cell.strip() for cell in rows[header] if _NUMBER.fullmatch(cell.strip())]
    are_names = all(map(str.isdigit, numbers)) and numbers == sorted(set(numbers), key=float)
    is_data = 2 * len(numbers) >= _filled(rows[header]) and not are_names
    if is_data and (not naming or all(map(_NUMBER.fullmatch, wanted))):
        raise ValueError(
            f"The table seems to have no header: row {header + 1} holds numbers, not names. Add a "
            f"first row that names {listed(wanted)} and the other columns, or set --header-row."
        )
    return header


def trimmed(column: pd.Series) -> pd.Series:
    """Text without blanks around it, and in one Unicode spelling."""
    text = column.fillna("").str.strip(_BLANKS)
    if pc.all(pc.string_is_ascii(pa.array(text))).as_py():
        return text
    text = text.str.replace("[\u00a0\u202f]", " ", regex=True)
    # Not pyarrow's utf8_normalize, whose NFC decomposes in some versions.
    return text.map({cell: composed(cell) for cell in text.unique()}).astype(TEXT)


def _under_header(text: pd.DataFrame, original: pd.DataFrame) -> Grid:
    """Name the columns by the first row, and drop what is only layout."""
    cells = text.apply(trimmed)
    names = cells.iloc[0]
    cells = cells[(cells != "").any(axis=1) & (cells != names).any(axis=1)]
    filled, is_named, notes = cells != "", names != "", []
    for place in names.index[~is_named & filled.any()]:
        if is_named[:place].any():
            row = filled[place].idxmax()
            raise ValueError(
                f"Row {row} has {cells[place][row]!r} in column {place + 1}, which has no name. "
                "Name the column, quote cells that hold the separator, or set --header-row."
            )
        notes.append("The first column has no name, so it is left out.")
    kept = original.loc[:, is_named | filled.any()]
    kept = kept.loc[cells.index].set_axis(kept.iloc[0].fillna("").tolist(), axis=1)
    cells = cells.loc[:, is_named].set_axis(names[is_named].tolist(), axis=1)
    return Grid(cells, kept, notes=[(None, note) for note in notes])


def _delimited(path: Path, wanted: Sequence[str], options: ReadOptions) -> Grid:
    try:
        file = path.open(encoding=options.encoding)
    except LookupError:
        raise ValueError(f"--encoding {options.encoding} is not a known encoding.") from None
    with file:
        lines = map(_without_nul, file, range(1, MAX_BYTES + 1))
        head = list(islice(lines, _HEAD_ROWS + (options.header_row or 0)))
        separator = _separator(head, wanted, options)
        header = _header(list(_split(head, separator)), wanted, options)
        # A quote that is never closed takes in this last, empty line.
        rows = islice(_split(chain(head, lines, ["\n"]), separator), header, None)
        text = _frame(rows, header + 1, TEXT)
    _check_quotes(text, separator)
    grid = _under_header(text, text)
    last_named = text.columns[trimmed(text.iloc[0]) != ""][-1]
    short = text[last_named].isna()[grid.cells.index]
    for row in reversed(short.index):  # words alone under the table are a note, and no row
        if not short[row] or text.loc[row].count() > 1 or _NUMBER.fullmatch(text[0][row]):
            break
        short[row] = False
    if short.any():
        raise ValueError(
            f"Row {short.idxmax()} has too few cells, so its values may be in the wrong columns. "
            f"It has {text.loc[short.idxmax()].count()} of {text.iloc[0].count()}. Give each "
            "blank cell its separator."
        )
    grid.separator = separator
    return grid


def _without_nul(line: str, number: int) -> str:
    if "\0" in line:
        raise ValueError(
            f"There is a NUL byte in line {number}, which text cannot hold. Remove it, or pass "
            "--encoding utf-16-le if the file is UTF-16."
        )
    return line


def _split(lines: Iterable[str], separator: str) -> Iterator[list[str]]:
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def _separator(lines: list[str], wanted: Sequence[str], options: ReadOptions) -> str:
    if options.separator is not None:
        separator = {"tab": "\t", r"\t": "\t"}.get(options.separator, options.separator)
        if len(separator) != 1:
            raise ValueError(f"--separator takes one character or 'tab', not {separator!r}.")
        return separator

    def merit(separator: str) -> tuple[bool, int]:
        rows = [row for row in _split(lines, separator) if _filled(row)]
        is_named = any(_n_named(row, wanted) and _filled(row) > 1 for row in rows)
        return is_named, _most_frequent(map(len, rows))

    return max(",;\t|", key=merit)


def _check_quotes(text: pd.DataFrame, separator: str) -> None:
    """Refuse a quote that is left open, or that makes one cell of lines that look like rows."""
    width, body = text.iloc[0].count(), text.iloc[1:]
    breaks = sum(column.fillna("").str.count("\n") for _, column in body.items())
    suspects, n_lines = [], 0
    for row, cells in body[breaks > 0].iterrows():
        for line in filter(None, separator.join(cells.dropna()).split("\n")[1:]):
            parts, n_lines = next(_split([line], separator)), n_lines + 1
            if len(parts) == width and (width > 3 or any(map(_NUMBER.fullmatch, parts))):
                suspects.append(row)
    if (is_open := text.iloc[-1].notna().any()) or 2 * len(suspects) > n_lines:
        raise ValueError(
            f"Row {text.index[-1] if is_open else suspects[0]} has a stray quote, which makes one "
            "cell of the rows after it. Remove the quote, or double it and quote the whole cell."
        )


def _workbook(path: Path, wanted: Sequence[str], options: ReadOptions) -> Grid:
    def head(name: str) -> list[list[str]]:
        book[name].reset_dimensions()  # some programs state them wrongly
        rows = islice(book[name].values, _HEAD_ROWS + (options.header_row or 0))
        return [["" if cell is None else str(cell) for cell in row] for row in rows]

    try:
        with zipfile.ZipFile(path) as archive:
            _check_size(sum(part.file_size for part in archive.infolist()), MAX_BYTES, "bytes")
        with closing(openpyxl.load_workbook(path, read_only=True, data_only=True)) as book:
            names = [sheet.title for sheet in book.worksheets]
            if options.sheet is not None:
                names = [find(options.sheet, names, "sheet")]
            found = {n: max((_n_named(row, wanted) for row in head(n)), default=0) for n in names}
            names = [name for name in names if found[name] == max(found.values())]
            if len(names) > 1 and found[names[0]]:
                raise ValueError(
                    f"The sheets {names} all have {listed(wanted)}. Pick one with --sheet."
                )
            first = _header(head(names[0]), wanted, options) + 1
            rows = book[names[0]].iter_rows(min_row=first)
            cells = _frame(([_Cell.of(c, book.epoch) for c in row] for row in rows), first, object)
            notes = _mend(cells, path, names[0])
    except (zipfile.BadZipFile, zlib.error, KeyError, SyntaxError) as error:
        raise ValueError(
            f"{path.name} is not an xlsx workbook, or is damaged ({error})."
        ) from error

    def each(part: str) -> pd.DataFrame:
        """Unlike ``DataFrame.map``, this leaves whole numbers beside blanks as they are."""
        rows = [[getattr(cell, part, None) for cell in row] for row in cells.values]
        return pd.DataFrame(rows, cells.index, cells.columns, dtype=object)

    text = each("text").astype(TEXT)
    grid, titles = _under_header(text, each("value")), trimmed(text.iloc[0])
    grid.notes += [(titles[place], note) for place, note in notes if place in titles]
    grid.styles = _under_header(text, each("style")).original
    numbers = each("number").loc[grid.cells.index, titles != ""].astype(float)
    grid.numbers = numbers.set_axis(grid.cells.columns, axis=1)
    return grid


@dataclass(frozen=True, slots=True)
class _Cell:
    """A workbook's value, and its number format."""

    value: Any
    style: str | None

    @classmethod
    def of(cls, cell: Any, epoch: datetime) -> Self:
        if type(cell.value) in (int, float) and cell.style_array.numFmtId in _LOCAL_DATE_STYLES:
            moment = from_excel(cell.value, epoch)
            return cls(moment, "yyyy-mm-dd h:mm:ss" if cell.value >= 1 else "h:mm:ss")
        return cls(cell.value, cell.number_format)

    @property
    def number(self) -> float | None:
        if isinstance(self.value, timedelta):
            return self.value.total_seconds()
        return self.value if type(self.value) in (int, float) else None

    @property
    def text(self) -> str | None:
        """With the per cent sign, currency or leading zeros that the format shows."""
        number, style = self.number, self.style or ""
        if number is None:
            return None if self.value is None else str(self.value)
        # A sign in quotes or after a backslash is only printed, and scales nothing.
        if "%" in re.sub(r'"[^"]*"|\\.', "", style):
            return f"{number * 100:.15g}%"
        if re.fullmatch("0+", style):
            return str(number).zfill(len(style))
        currency = re.search(CURRENCY_SIGN, style.replace("[$", ""))
        return f"{currency[0] if currency else ''}{number}"


def _mend(cells: pd.DataFrame, path: Path, sheet: str) -> list[tuple[int, str]]:
    """Fill merged rows in place, and return notes on these and on formulas, by column."""
    notes: dict[tuple[int, str], str] = {}
    results: dict[int, set[str]] = defaultdict(set)
    # openpyxl tells of merged cells only once it holds the whole workbook in memory.
    reader = ExcelReader(path, read_only=True)
    reader.read_manifest()
    reader.read_workbook()
    member = next(link.target for s, link in reader.parser.find_sheets() if s.name == sheet)
    with closing(reader.archive), reader.archive.open(member) as source:
        for _, element in iterparse(source):
            tag = element.tag.rpartition("}")[2]
            if tag == "mergeCell":
                left, top, _, bottom = range_boundaries(area := element.attrib["ref"])
                if top in cells.index[1:] and left - 1 in cells.columns:
                    cells.loc[top:bottom, left - 1] = cells.loc[top, left - 1]
                    note = f"has merged cells, such as {area}. Each of their rows gets the value."
                    notes.setdefault((left - 1, "merged"), note)
            elif tag == "c" and element.get("t", "n") == "n" and element.find("{*}f") is not None:
                row, column = coordinate_to_tuple(element.get("r", "A1"))
                if row > cells.index[0]:
                    results[column - 1].add(element.findtext("{*}v") or "")
            elif tag == "row":
                element.clear()
    advice = "Recalculate the workbook in a spreadsheet program, and save it."
    for place, stored in results.items():
        if "" in stored:
            notes[place, "formula"] = f"has formulas with no stored value, read as blank. {advice}"
        elif stored == {"0"}:  # what XlsxWriter stores for every formula
            notes[place, "formula"] = f"has formulas that all give 0. If that is wrong: {advice}"
    return [(place, note) for (place, _), note in notes.items()]


def _parquet(path: Path) -> Grid:
    """A file or a folder of parts, whose folders such as ``year=2024`` are columns."""
    folders = {name for part in path.rglob("*") for name in part.relative_to(path).parts[:-1]}
    keys = sorted({name.partition("=")[0] for name in folders if "=" in name})
    as_text = ds.partitioning(pa.schema(dict.fromkeys(keys, pa.string())), flavor="hive")
    # Spark's INT96 times overflow as nanoseconds, without an error, beyond the year 2262.
    parquet = ds.ParquetFileFormat(coerce_int96_timestamp_unit="us")
    try:
        found = ds.dataset(path, format=parquet, partitioning=as_text)
        schemas = [part.physical_schema for part in found.get_fragments()]
        if len({frozenset(schema.names) for schema in schemas}) > 1:
            raise ValueError(f"The files in the folder {path.name} have different columns.")
        schema = pa.unify_schemas([found.schema, *schemas], promote_options="permissive")
        _check_size(len(schema), MAX_COLUMNS, "columns")
        _check_size(len(schema) * found.count_rows(), MAX_CELLS, "cells")
        table = ds.dataset(path, schema, parquet, partitioning=as_text).to_table()
        columns = []
        for index in (table.schema.pandas_metadata or {}).get("index_columns", []):
            if isinstance(index, dict) and index["name"]:  # pandas stores a range by its ends
                values = range(index["start"], index["stop"], index["step"])
                if len(values) == len(table):
                    columns.append(pd.Series(values, name=str(index["name"])))
        for name, column in zip(table.column_names, table.columns, strict=True):
            if not name.startswith("__index_level_"):
                columns.append(_parquet_values(column).rename(name))
    except (pa.ArrowException, OSError) as error:
        raise ValueError(f"{path.name} is not a Parquet table, or is damaged ({error}).") from error
    cells = pd.concat(columns, axis=1) if columns else pd.DataFrame()
    cells.index = pd.RangeIndex(1, len(cells) + 1)
    text = frozenset(name for name, dtype in cells.dtypes.items() if dtype == TEXT)
    return Grid(cells, cells, text=text.difference(keys))


def _parquet_values(column: pa.ChunkedArray) -> pd.Series:
    """Lists and records keep Arrow's type."""
    if pa.types.is_nested(getattr(column.type, "storage_type", column.type)):
        return pd.Series(pd.arrays.ArrowExtensionArray(column))
    if pa.types.is_decimal(column.type):
        column = column.cast(pa.string()).cast(pa.float64())  # the direct cast can be a digit off
    if column.type in (pa.string(), pa.large_string(), pa.string_view()):
        return pd.Series(column.to_pandas(), dtype=TEXT)
    if pa.types.is_duration(column.type):
        return column.to_pandas().dt.total_seconds()
    return column.to_pandas(date_as_object=False, integer_object_nulls=True)
