import re
import zipfile
from datetime import datetime, timedelta

import openpyxl
import pytest
from openpyxl.utils.datetime import MAC_EPOCH, WINDOWS_EPOCH

from greygrove.files import ReadOptions
from greygrove.files.tables import read_table

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


@pytest.fixture
def read(tmp_path):
    def read(cells, merged=(), stored=None, **options):
        """The column zone, from row 3 of a second sheet that has a merged title."""
        book, path = openpyxl.Workbook(), tmp_path / "t.xlsx"
        sheet = book.create_sheet("Data")
        for row in [["Score"], ["x", "zone", "score"], *([i, c, i] for i, c in enumerate(cells))]:
            sheet.append(row)
        for area in ["A1:C1", *merged]:
            sheet.merge_cells(area)
        book.save(path)
        if stored is not None:
            store_results(path, stored)
        X = read_table(path, "score", ReadOptions(**options)).X
        return (
            X["zone"].astype(object).where(X["zone"].notna(), None).tolist() if "zone" in X else X
        )

    return read


def store_results(path, result):
    with zipfile.ZipFile(path) as book:
        members = {name: book.read(name) for name in book.namelist()}
    with zipfile.ZipFile(path, "w") as book:
        for name, content in members.items():
            book.writestr(name, re.sub(rb"<v ?/>|<v></v>", b"<v>%d</v>" % result, content))


def test_merged_rows_share_their_value(read):
    with pytest.warns(UserWarning, match="'zone' has merged cells"):
        zones = read(["north", None, None, "south", None], merged=["B3:B4", "B6:B7"])
    assert zones == ["north", "north", None, "south", "south"]


def test_error_cells_are_missing_and_mentioned(read):
    with pytest.warns(UserWarning, match="'zone'.*#DIV/0! in row 4"):
        assert read([1, "#DIV/0!", "#REF!"]) == [1, None, None]


def test_formulas_that_were_never_computed(read):
    with pytest.warns(UserWarning, match="'zone' has formulas with no stored value"):
        assert read([1, "=A4*2"]) == [1, None]
    with pytest.warns(UserWarning, match="'zone' has formulas that all give 0"):
        read(["=A3+1", "=A4+1"], stored=0)


def test_computed_formulas_and_dropped_columns_need_no_note(read):
    assert read(["=3+4", "=14/2"], stored=7) == [7, 7]
    assert list(read(["=A3", "#REF!"], drop=["zone"])) == ["x"]


def test_text_with_a_leading_zero_stays_text(read):
    with pytest.warns(UserWarning, match="has codes"):
        assert read(["01067", 80331]) == ["01067", "80331"]


def formatted(path, *cells):
    book = openpyxl.Workbook()
    book.active.append(["v", "score"])
    for row, (value, shown) in enumerate(cells, 2):
        book.active.append([value, row])
        book.active.cell(row, 1).number_format = shown
    book.save(path / "t.xlsx")
    return read_table(path / "t.xlsx", "score", ReadOptions())


@pytest.mark.parametrize(("shown", "is_told"), [("0%", True), ("0.000%", True), ('0.0"%"', False)])
def test_a_column_shown_in_per_cent_is_told(tmp_path, shown, is_told):
    X, _, reader = formatted(tmp_path, (0.12, shown), (0.5, "General"))
    assert X["v"].tolist() == [0.12, 0.5]
    assert any("12% is 0.12, in 'v'" in said for said in reader.conventions) == is_told


@pytest.mark.parametrize(
    "cells", [[(0.12, "0%"), (12, "General")], [(5, '"$"0.00'), (5, "0.00 [$€-407]")]]
)
def test_formats_that_show_two_units(tmp_path, cells):
    with pytest.raises(ValueError, match="mixes units"):
        formatted(tmp_path, *cells)


def test_postcodes_whose_zero_is_only_shown(tmp_path):
    with pytest.warns(UserWarning, match="has codes"):
        X = formatted(tmp_path, (1067, "00000"), (80331, "00000")).X
    assert X["v"].tolist() == ["01067", "80331"]


@pytest.mark.parametrize("epoch", [WINDOWS_EPOCH, MAC_EPOCH], ids=["1900", "1904"])
@pytest.mark.parametrize(
    "shown", [14, 22, 27, 31, 36, 50, 58, 71, 81, "DD.MM.YYYY", "[$-F800]dddd, mmmm dd", "mmm-yy"]
)
def test_a_number_that_is_shown_as_a_date_is_one(tmp_path, shown, epoch):
    book, moment = openpyxl.Workbook(), datetime(2024, 3, 1, 6)
    book.epoch = epoch
    book.active.append(["v", "score"])
    book.active.append([(moment - epoch) / timedelta(days=1), 1])
    book.active["A2"].number_format = "0.00" if isinstance(shown, int) else shown
    if isinstance(shown, int):  # a built-in format, which a file names by its number alone
        book.active["A2"]._style.numFmtId = shown
    book.save(tmp_path / "t.xlsx")
    assert read_table(tmp_path / "t.xlsx", "score", ReadOptions()).X["v"].tolist() == [moment]


def test_durations_are_seconds(tmp_path):
    X = formatted(tmp_path, (1.5, "[h]:mm:ss"), (0.25, "[h]:mm:ss")).X
    assert X["v"].tolist() == [36 * 3600, 6 * 3600]
