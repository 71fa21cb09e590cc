"""Scoring a file's rows with a saved list, and writing them out again."""

import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date, time, timedelta
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from openpyxl import Workbook
from openpyxl.cell import WriteOnlyCell
from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE
from openpyxl.xml.constants import MAX_ROW
from pandas.api.types import infer_dtype

from greygrove._display import listed, spreadsheet_csv
from greygrove._writing import replacing, write_text
from greygrove.files.formats import Grid, read_grid
from greygrove.files.options import TEXT, ReadOptions, find, folded
from greygrove.files.tables import Reader
from greygrove.fitted.base import BaseGrove
from greygrove.fitted.checking import shift_sentences, shifts
from greygrove.fitted.form import Form
from greygrove.links import LOGIT
from greygrove.loading import from_json

SUFFIXES = (".xlsx", ".csv", ".tsv", ".parquet")
# What a cell of a workbook can hold.
_MAX_DIGITS, _MAX_LETTERS = 15, 32_767


@dataclass(frozen=True)
class ScoredFile:
    """What was done in words, the columns that were ``added``, and the warnings as ``notes``."""

    description: str
    added: pd.DataFrame
    notes: Sequence[str]
    _grid: Grid
    _decimal: str

    @property
    def table(self) -> pd.DataFrame:
        """The file's rows as typed, and then the added columns. The index is the file's row."""
        return pd.concat([self._grid.original, self.added], axis=1)

    def save(self, path: str | Path) -> None:
        """Write ``table`` as .xlsx, .csv, .tsv or .parquet, whole or not at all."""
        path, table = Path(path), self.table
        if (suffix := path.suffix.lower()) not in SUFFIXES:
            raise ValueError(f"{path.name!r} must end in {' or '.join(SUFFIXES)}.")
        if suffix in (".csv", ".tsv"):
            separator = "\t" if suffix == ".tsv" else self._grid.separator or ","
            decimal = self._decimal if self._grid.separator else "."
            write_text(path, spreadsheet_csv(table, sep=separator, decimal=decimal))
            return
        with replacing(path) as scratch:
            if suffix == ".xlsx":
                self._workbook(table).save(scratch)
            else:  # a column of Parquet has one type
                mixed = [n for n, cells in table.items() if infer_dtype(cells).startswith("mixed")]
                table.astype(dict.fromkeys(mixed, TEXT)).rename(columns=str).to_parquet(
                    scratch, index=False
                )

    def _workbook(self, table: pd.DataFrame) -> Workbook:
        if len(table) >= MAX_ROW:
            raise ValueError(f"A sheet cannot hold {len(table):,} rows. Write .csv or .parquet.")
        columns = [list(self._cells(table, place)) for place in range(table.shape[1])]
        book = Workbook(write_only=True)
        rows, notes = book.create_sheet("Scores"), book.create_sheet("Notes")
        rows.freeze_panes = "A2"
        for row in zip(*columns, strict=True):
            rows.append([_cell(rows, value, style) for value, style in row])
        for note in (self.description, *self.notes):
            notes.append([_cell(notes, note, None)])
        return book

    def _cells(self, table: pd.DataFrame, place: int) -> Iterator[tuple[Any, str | None]]:
        """A column's name and values as a workbook can hold them, each with its number format."""
        column, styles = table.iloc[:, place], [None] * len(table)
        if self._grid.styles is not None and place < self._grid.styles.shape[1]:
            styles = self._grid.styles.iloc[:, place].tolist()
        elif self._grid.separator and place < self._grid.original.shape[1]:
            column, styles = _as_numbers(column, self._decimal)
        for row, value, style in [
            ("1", column.name, None),
            *zip(table.index, column, styles, strict=True),
        ]:
            value = _storable(value)
            if isinstance(value, str) and (
                len(value) > _MAX_LETTERS or ILLEGAL_CHARACTERS_RE.search(value)
            ):
                raise ValueError(
                    f"Row {row} of {column.name!r} is too long for a workbook, or has a control "
                    "character. Write .csv or .parquet."
                )
            yield value, style


def score_file(
    card: BaseGrove | str | Path,
    file: str | Path,
    *,
    threshold: float | None = None,
    reasons: int = 4,
    reading: dict[str, Any] | None = None,
) -> ScoredFile:
    """``greygrove score`` as a function. It warns of drift and of new levels.

    Parameters
    ----------
    card : estimator, str or Path
        A fitted grove, scorecard or outline, or the JSON file of one.
    file : str or Path
        A CSV, TSV, xlsx or Parquet table with the columns that the card reads.
    threshold : float, optional
        Where the decision turns, as for :func:`~greygrove.check`.
    reasons : int
        The most reasons for a row.
    reading : dict, optional
        Fields of :class:`ReadOptions`.

    Notes
    -----
    Columns are found in any order and letter case, and read as the card needs them: ``045`` is the
    age 45, ``2.0`` the level 2, and ``1067`` the postcode ``01067`` if the card knows that one. If
    the file has the name of an added column, all get a suffix such as ``(2)``.

    Cells stay as typed, with a workbook's number formats and a text file's separator. Formulas
    become values, and text UTF-8. Rows of units or sums stay, without a score. Titles, empty rows
    and other sheets are not copied.
    """
    card = card if isinstance(card, BaseGrove) else from_json(Path(card))
    form, options = Form.of(card), ReadOptions.of(reading or {})
    grid = read_grid(Path(file), [column.name for column in form.columns], options)
    present = set(map(folded, grid.cells.columns))
    if missing := [column.name for column in form.columns if folded(column.name) not in present]:
        raise ValueError(
            f"{Path(file).name} has no column {listed(missing)}, which the card needs. "
            f"There are: {listed(grid.cells.columns)}."
        )
    names = {column: find(column.name, grid.cells.columns.unique()) for column in form.columns}
    levels = {level for column in form.columns for level in column.levels}
    reader = Reader(grid, options, list(names.values()), levels)
    if reader.rows.empty:
        raise ValueError(f"{Path(file).name} has no rows to score.")
    X = pd.DataFrame({c.name: reader.as_known(name, c) for c, name in names.items()}, reader.rows)
    if X.empty:  # a card of no lines
        X[form.schema.names[0]] = np.nan

    output = card.predict_proba(X) if hasattr(card, "predict_proba") else card.predict(X)
    sentences = [f"Scored {len(X):,} of {len(grid.cells):,} rows.", *reader.conventions]
    if output.ndim == 2:
        added = pd.DataFrame(output, X.index, [f"probability of {c}" for c in card.classes_])
        output = output[:, 1] if output.shape[1] == 2 else output
    else:
        added = pd.DataFrame({"prediction": output}, X.index)
    if threshold is None and form.link is LOGIT and form.target.output is None:
        threshold = 0.5
    why = card.reasons(X, k=reasons, threshold=threshold)
    if threshold is not None or form.target.output is not None:
        added["decision"] = why["decision"].astype(object)
        tally = ", ".join(f"{n:,} {name!r}" for name, n in added["decision"].value_counts().items())
        at = "" if threshold is None else f" at {threshold:g}"
        sentences.append(f"The decisions{at} are {tally}.")
    else:
        sentences.append("The output is a plain number, so a decision needs --threshold.")
    if output.ndim == 1:
        points = card.points()
        added["points"] = pd.array(points.score(X), "Int64")
        sentences.append(points.scale)
    else:
        sentences.append("There are no points, since they weigh only two classes.")
    added = added.join(why.filter(regex=r"^reason_\d"))

    notes = shift_sentences(shifts(form, X, np.ones(len(X))))
    for note in notes:
        warnings.warn(note, stacklevel=2)
    # The user's own columns keep their names, so a file can be scored twice.
    for suffix in ("" if n == 1 else f" ({n})" for n in count(1)):
        if present.isdisjoint(folded(name + suffix) for name in added):
            break
    added = added.add_suffix(suffix).reindex(grid.cells.index)
    return ScoredFile(" ".join(sentences), added, reader.notes + notes, grid, reader.decimal or ".")


def _as_numbers(text: pd.Series, decimal: str) -> tuple[pd.Series, list[Any]]:
    """A text column as numbers with formats that show them as typed, if that loses nothing."""
    filled = text[text.fillna("") != ""]
    plain = rf"(0|-?[1-9]\d*|-?(0|[1-9]\d*)\{decimal}\d+)"
    if (filled.str.fullmatch(plain) & (filled.str.count(r"\d") <= _MAX_DIGITS)).all():
        numbers = filled.str.replace(decimal, ".", regex=False).astype(float)
        if numbers.nunique() == filled.nunique():
            places = text.fillna("").str.replace(r"^-?\d*\D?", "", regex=True).str.len()
            return numbers.reindex(text.index), [f"{0:.{n}f}" for n in places]
    return text, [None] * len(text)


def _storable(value: Any) -> Any:
    """A value that a workbook would change or refuse becomes text."""
    if pd.isna(value) is True or (isinstance(value, str) and not value):
        return None
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, int):
        return value if abs(value) < 10**_MAX_DIGITS else str(value)
    if isinstance(value, float):
        return value if np.isfinite(value) else str(value)
    is_moment = isinstance(value, date | time | timedelta) and not getattr(value, "tzinfo", None)
    return value if is_moment else str(value)


def _cell(sheet: Any, value: Any, style: str | None) -> Any:
    cell = WriteOnlyCell(sheet, value)
    if isinstance(value, str):
        cell.data_type = "s"  # or else text that starts with = would be a formula
    if style is not None:
        cell.number_format = style
    return cell
