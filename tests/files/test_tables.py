import csv
import unicodedata
from decimal import Decimal
from functools import partial
from itertools import product

import numpy as np
import pandas as pd
import pytest

from greygrove.files import ReadOptions, formats
from greygrove.files.cells import summary_rows
from greygrove.files.tables import class_labels, read_table

CLEAN = (
    "size,town,day,score\n1200.5,Köln,2024-01-31,0.25\n,None,2024-02-01,-1\n3,,2024-03-15,0.125\n"
)
SEMICOLONS = CLEAN.replace(",", ";").replace(".", ",")
SAVED_FORMS = {
    "semicolons and decimal commas": SEMICOLONS,
    "thousands marks": SEMICOLONS.replace("1200", "1.200"),
    "narrow spaces for thousands": SEMICOLONS.replace("1200", "1\u202f200"),
    "quoted thousands and currency": CLEAN.replace("1200.5", '"$1,200.50"'),
    "rupees": CLEAN.replace("1200.5", '"₹1,200.50"').replace("\n3,", "\n₹3,"),
    "per cent": CLEAN.replace("0.25", "25%").replace(",-1", ",-100 %").replace("0.125", "12.5%"),
    "brackets": CLEAN.replace(",-1", ",(1)"),
    "a note below": CLEAN + "\nSource: our own books,,,\nEND\n",
    "units": CLEAN.replace("score\n", "score\nm2,,date,[-]\n"),
    "dashes for units": CLEAN.replace("score\n", "score\n-,,,-\n"),
    "a labelled total": CLEAN + "Total,,,7\n",
    "an error cell": CLEAN.replace("\n,", "\n#DIV/0!,"),
    "trailing minus": CLEAN.replace(",-1", ",1-"),
    "markdown fence": f"```csv\n{CLEAN}```\n",
    "tabs": CLEAN.replace(",", "\t"),
    "bom and crlf": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "bare cr": CLEAN.replace("\n", "\r"),
    "spaces": CLEAN.replace(",", "\u00a0 , ").replace("\n", " \n"),
    "empty rows": "\n,,,\n" + CLEAN.replace("\n", "\n\n,,,\n"),
    "title": 'Score\n"Made on, say,\nMonday",,,\n\n' + CLEAN,
    "excel's hint": "sep=;\n" + SEMICOLONS,
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "header again": CLEAN + CLEAN.split("\n")[0],
    "question marks": CLEAN.replace("\n,", "\n?,").replace(",,", ",?,"),
    "na": CLEAN.replace("\n,", "\nNA,").replace(",,", ",NA,"),
    "day first": CLEAN.replace("2024-01-31", "31/01/2024")
    .replace("2024-02-01", "1/2/2024")
    .replace("2024-03-15", "15/03/2024"),
    "decomposed accents": CLEAN.replace("ö", "o\u0308"),
}


@pytest.fixture
def read(tmp_path):
    def read(text, wanted="score", **options):
        path = tmp_path / "table.csv"
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        X, y, _ = read_table(path, wanted, ReadOptions(**options))
        return X.assign(**{y.name: y}).reset_index(drop=True)

    return read


def test_the_clean_file(read):
    table = read(CLEAN, "SCORE")
    assert table.iloc[0].tolist() == [1200.5, "Köln", pd.Timestamp("2024-01-31"), 0.25]
    assert table["town"][1] == "None"
    assert table.isna().sum().tolist() == [1, 1, 0, 0]


@pytest.mark.filterwarnings("ignore:.*(taken as missing|left out)")
@pytest.mark.parametrize("form", SAVED_FORMS)
def test_saved_forms_give_the_clean_table(read, form):
    unit = {"day": "datetime64[us]"}  # pandas 2 gives some spellings nanoseconds
    saved, clean = read(SAVED_FORMS[form]), read(CLEAN)
    assert saved["day"].dtype.kind == "M"
    pd.testing.assert_frame_equal(saved.astype(unit), clean.astype(unit), check_exact=True)


@pytest.mark.parametrize("suffix", [".xlsx", ".parquet"])
def test_other_formats_give_the_clean_table(read, tmp_path, suffix):
    clean, path = read(CLEAN), tmp_path / f"table{suffix}"
    if suffix == ".parquet":
        clean.to_parquet(path)
    else:
        with pd.ExcelWriter(path) as book:
            pd.DataFrame({"notes": ["read me"]}).to_excel(book, sheet_name="About")
            clean.to_excel(book, sheet_name="Data", index=False, startrow=2, startcol=1)
    X, y, _ = read_table(path, "score", ReadOptions())
    pd.testing.assert_frame_equal(
        X.assign(score=y).reset_index(drop=True), clean, check_dtype=False
    )


MANY = "x,score\n" + "".join(f"{i}.5,1\n" for i in range(30))


@pytest.mark.parametrize(
    ("text", "message", "option", "value"),
    [
        ("x;score\n1.234;1\n2.500;2\n", "--decimal", {"decimal": ","}, 1234),
        ("x,score\n987,1\n1.234,2\n", "--decimal", {"decimal": ","}, 987),
        ("x\tscore\n1.234\t1\n987\t2\n", "--decimal", {"decimal": ","}, 1234),
        ("x,score\n31/01/55,1\n", "--last-year", {"last_year": 2010}, pd.Timestamp("1955-01-31")),
        ("x,score\n31/01/55,1\n", "--last-year", {"last_year": 2055}, pd.Timestamp("2055-01-31")),
        (
            "x,score\n1/2/2024 9:30,1\n",
            "--date-format",
            {"date_format": "%m/%d/%Y"},
            pd.Timestamp("2024-01-02 09:30"),
        ),
        (
            "x,score\n24-03-15,1\n",
            "--date-format",
            {"date_format": "%y-%m-%d"},
            pd.Timestamp("2024-03-15"),
        ),
        ("x,score\nMar-24,1\n", "--date-format", {"date_format": "%b-%y"}, pd.Timestamp("2024-03")),
        ('x,score\n"1,234",1\n"2,500",2\n', "--decimal", {"decimal": ","}, 1.234),
        (
            "x,score\n01/02/2024,1\n",
            "--date-format",
            {"date_format": "%d/%m/%Y"},
            pd.Timestamp("2024-02-01"),
        ),
        (MANY + "unknown,1\n", "row 32 has 'unknown'.*--missing", {"missing": ["unknown"]}, 0.5),
        (MANY + "7 kg,1\n", "--categorical", {"categorical": ["X"]}, "0.5"),
        ("x,score\nä,1\n".encode("cp1252"), "--encoding", {"encoding": "cp1252"}, "ä"),
        ("x,score\nä,1\n".encode("utf-16"), "--encoding", {"encoding": "utf-16"}, "ä"),
        ("x,score\n1,a\n2,NA\n", "--missing NA", {"missing": ["NA"]}, 1),
    ],
)
def test_an_ambiguity_names_the_option_that_settles_it(read, text, message, option, value):
    with pytest.raises(ValueError, match=message):
        read(text)
    assert read(text, **option)["x"][0] == value


def test_a_level_named_na_is_kept_and_mentioned(read):
    with pytest.warns(UserWarning, match="'NA'.*kept as a level"):
        assert read("land,score\nNA,1\nZA,2\n")["land"].tolist() == ["NA", "ZA"]


def test_drop_and_declare(read):
    table = read(
        "id,a,b,score\n1,007,-9,1\n2,8,3,2\n", drop=["ID"], categorical=["a"], missing=["-9"]
    )
    assert table["a"].tolist() == ["007", "8"]
    assert list(table) == ["a", "b", "score"]
    assert np.isnan(table["b"][0])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "empty"),
        ("\n \n", "empty"),
        ("a,b\n1,2\n", "no column 'score'. There are: 'a', 'b'"),
        ("a,a,score\n1,2,3\n", "'a' is repeated"),
        ("Score,SCORE\n1,2\n", "exact name"),
        ("score\n1\n", "no feature"),
        ("a,score\n1,2\n1,5,2\n", "Row 3 .* no name"),
        ('a,score\n"open,2\n3,4\n', "stray quote"),
        ('a,score\n1,2\n3,"4', "Row 3 has a stray quote"),
        ('a,score\nok,1\n"Best,2\nok,3\npipe 12",4\nok,5\n', "Row 3 has a stray quote"),
        ('score,a\n1,"Best\n2,pipe 12"\n3,ok\n', "Row 2 has a stray quote"),
        ("a,b,score\n1,2,3\n4,5\n6,7,8\n", "Row 3 has too few cells.*2 of 3"),
        ("a,b,score\n1,2,3\n4\n", "Row 3 has too few cells"),
        ("a,score\n12%,1\n12,2\n", "mixes units: row 2 has '12%', and row 3 has '12'"),
        ("a,score\n$5,1\n7,1\n6 €,2\n", "mixes units: .*'\\$5', and row 4 has '6 €'"),
        ("a,score\n₩5,1\n₽6,2\n", "mixes units"),
        ("a,score\n2024-01-31,1\n2024-02-01,1\n2024,2\n", "row 4 has '2024'"),
        ("a,score\n2024-01-31,1\n2024-02-30,2\n", "row 3 has '2024-02-30'"),
        ("score," + "a," * 6000, "5,000 columns"),
        ("0,0,0.25\n1,0,1.75\n", "no header: row 1"),
        (",2.5,north\n1,3.5,south\n", "no header: row 1"),
        ("yes,yes,north\nno,yes,south\n", "no column 'score'.*header row"),
        ("a,score\n1,2\n3\x004,5\n", "NUL byte in line 3"),
        pytest.param("a,score\n" + "1,2\n" * 500 + "3\x004,5\n", "NUL.*line 502", id="late nul"),
    ],
)
def test_bad_files(read, text, message):
    with pytest.raises(ValueError, match=message):
        read(text)


@pytest.mark.parametrize("limit", ["MAX_BYTES", "MAX_CELLS"])
def test_limits(read, monkeypatch, limit):
    monkeypatch.setattr(formats, limit, 10)
    with pytest.raises(ValueError, match="over 10 "):
        read(CLEAN)


@pytest.mark.parametrize("name", ["t.xlsx", "t.parquet"])
def test_a_damaged_file(tmp_path, name):
    (tmp_path / name).write_text(CLEAN, encoding="utf-8")
    with pytest.raises(ValueError, match="damaged"):
        read_table(tmp_path / name, "score", ReadOptions())


def test_the_header_is_not_a_row_whose_class_has_the_columns_name(read):
    with pytest.warns(UserWarning, match="no name"):
        table = read(",x,churn\n0,5,churn\n1,6,stay\n", "churn")
    assert table["churn"].tolist() == ["churn", "stay"]


def test_two_columns_of_which_one_is_mostly_blank(read):
    assert read("x;score\n1,5;\n2,5;\n3,5;\n4,5;a\n")["x"].tolist() == [1.5, 2.5, 3.5, 4.5]


def test_a_workbooks_numbers_ignore_the_decimal_mark_of_its_text(tmp_path):
    table = pd.DataFrame({"x": [1.234, "NA", "2,5"], "score": ["0,5", "1,25", "3"]})
    table.to_excel(tmp_path / "t.xlsx", index=False)
    X, y, _ = read_table(tmp_path / "t.xlsx", "score", ReadOptions())
    np.testing.assert_array_equal(X["x"], [1.234, np.nan, 2.5])
    assert y.tolist() == [0.5, 1.25, 3]


@pytest.mark.parametrize(
    "text",
    [
        MANY + "unknown,1\n" * 100,
        *(
            "x,score\n" + "".join(f"{currency}{i}00,1\n" for i in range(1, 30))
            for currency in ("CHF ", "R$", "kr. ")
        ),
    ],
)
def test_numbers_never_turn_into_many_levels_silently(read, text):
    with pytest.raises(ValueError, match="should hold numbers"):
        read(text)


@pytest.mark.parametrize("text", ["x,score\n-999.0,1\n2.5,1\n", "x;score\n-999,00;1\n2,5;1\n"])
def test_a_numeric_marker_matches_by_value(read, text):
    assert read(text, missing=["-999"])["x"].isna().tolist() == [True, False]


def test_parquets_own_types(tmp_path):
    table = pd.DataFrame(
        {"town": pd.Categorical(["a", "unknown"]), "score": [Decimal("1.50"), Decimal("2.25")]},
        pd.Index([30, 40], name="age"),
    )
    table.to_parquet(tmp_path / "t.parquet")
    X, y, _ = read_table(tmp_path / "t.parquet", "score", ReadOptions(missing=["unknown"]))
    assert X["age"].tolist() == [30, 40]
    assert X["town"].isna().tolist() == [False, True]
    assert y.dtype == float


def test_two_digit_years_are_not_guessed_silently(read):
    with pytest.warns(UserWarning, match="read as up to 2005"):
        assert read("x,score\n31/01/85,1\n1/2/05,1\n")["x"].dt.year.tolist() == [1985, 2005]


def test_a_date_format_of_digits_leaves_other_numbers_alone(read):
    table = read("day,x,score\n20240131,200011,1\n", date_format="%Y%m%d")
    assert table.iloc[0].tolist() == [pd.Timestamp("2024-01-31"), 200011, 1]


@pytest.mark.parametrize("form", ["%d/%d/%Y", "%Q", "dd/mm/yyyy"])
def test_a_bad_date_format(read, form):
    with pytest.raises(ValueError, match="not a format"):
        read(CLEAN, date_format=form)


def test_numeric_classes_are_in_numeric_order():
    assert class_labels(pd.Series([10.0, 9.0, None]))[1] == ["9", "10"]


@pytest.mark.parametrize("mark", ["\u00a0", "\u202f", "’"])
def test_a_whole_column_with_typographic_thousands_marks(read, mark):
    assert read(f"x;score\n1{mark}234,56;1\n2{mark}345,67;1\n")["x"].tolist() == [1234.56, 2345.67]


def test_lakhs_and_crores(read):
    assert read('x,score\n"1,23,45,678.5",1\n"12,345",1\n')["x"].tolist() == [12345678.5, 12345]


def test_a_no_break_space_makes_no_new_level(read):
    assert read("x,score\nNew\u00a0York,1\nNew York,2\n")["x"].nunique() == 1


def test_a_value_is_not_taken_for_a_columns_name(read):
    with pytest.raises(ValueError, match="no header"):
        read("5.5,3,0\n4.5,2,1\n6.5,7,0\n", "1")
    assert list(read("2022,2023,2024\n1,5,2\n", "2024")) == ["2022", "2023", "2024"]


@pytest.mark.parametrize("length", [131_072, 131_073, 1_000_000])
def test_a_long_name_and_a_long_cell(read, length):
    long, limit = "w" * length, csv.field_size_limit()
    assert read(f'{long},score\n"{long}",1\n')[long][0] == long
    assert csv.field_size_limit() == limit


@pytest.mark.parametrize(
    "form",
    [
        "{:04d}-KQ",
        "{}-KQ",
        "7{:03d}A",
        "#{}x",
        "INV 1{:03d}",
        "+49 30 {}",
        "10.0.0.{}",
        "123-45-6{:03d}",
    ],
)
@pytest.mark.filterwarnings("ignore:.*has codes")
def test_codes_are_text(read, form):
    codes = [form.format(i) for i in range(60)]
    assert read("x,score\n" + "".join(f"{code},1\n" for code in codes))["x"].tolist() == codes


@pytest.mark.parametrize("codes", [["01067", "80331"], ["1.1", "1.10", "2", "2.3"]])
def test_codes_that_look_like_numbers_are_levels_unless_asked(read, codes):
    text = "x,score\n" + "".join(f"{code},1\n" for code in codes)
    with pytest.warns(UserWarning, match="has codes.*--numeric"):
        assert read(text)["x"].tolist() == codes
    assert read(text, numeric=["x"])["x"].tolist() == list(map(float, codes))


def test_amounts_in_two_spellings_stay_numbers(read):
    with pytest.warns(UserWarning, match="one number in two ways, as in rows"):
        assert read("x,score\n1.5,1\n1.50,1\n2.05,1\n")["x"].tolist() == [1.5, 1.5, 2.05]


@pytest.mark.parametrize("count", [3, 15, 21])
@pytest.mark.parametrize("word", ["unknown", "<5"])
def test_a_word_among_counts_is_refused_however_few_they_are(read, count, word):
    with pytest.raises(ValueError, match=f"has '{word}'.*--missing"):
        read("x,score\n" + "".join(f"{i},1\n" for i in [*range(count), word, word]))


@pytest.mark.parametrize(
    ("cell", "moment"),
    [
        *((cell, "2022-04-30") for cell in ["30Apr2022", "30-APR-22", "April 30th, 2022"]),
        *((cell, "2022-04-30") for cell in ["Sat, 30 Apr 2022", "2022/4/30", "30. 4. 2022"]),
        *((cell, "2024-03-01") for cell in ["2024-03", "03/2024", "Mar-2024", "1.3.2024"]),
        *((cell, "2024-03-01") for cell in ["2024年3月1日", "2024年03月", "2024년 3월 1일"]),
        ("2022-04-30 00:00:00 UTC", "2022-04-30T00:00Z"),
        ("30/04/2022 14:30 +02:00", "2022-04-30T12:30Z"),
        ("4/30/2022 2:30 PM", "2022-04-30 14:30"),
        ("30APR2022:14:30:00", "2022-04-30 14:30"),
    ],
)
@pytest.mark.filterwarnings("ignore:.*two-digit years")
def test_forms_of_dates(read, cell, moment):
    assert read(f'x,score\n"{cell}",1\n')["x"][0] == pd.Timestamp(moment)


def test_cells_of_several_lines_are_no_stray_quotes(read):
    notes = ["Main St\nBoston, MA, USA", "a\n\nb, c"]
    assert read("n,x,score\n" + "".join(f'1,"{n}",2\n' for n in notes))["x"].tolist() == notes


def shops():
    rng = np.random.default_rng(0)
    numbers = {"price": rng.integers(100, 900, 30), "score": rng.normal(5, 1, 30).round(2)}
    return pd.DataFrame({"shop": ["a", "b", "c"] * 10} | numbers)


def summary(table, how="sum", label="合計"):
    return pd.DataFrame([{"shop": label} | dict(table[["price", "score"]].agg(how).round(2))])


@pytest.mark.parametrize(
    "parts",
    [
        lambda t: [t, summary(t)],
        lambda t: [t, summary(t, label="")],
        lambda t: [t, summary(t).assign(price="Summe")],
        lambda t: [t, summary(t, "mean")],
        lambda t: [t, summary(t), summary(t, "mean")],
        lambda t: [t, summary(t, "mean"), summary(t)],
        lambda t: [summary(t), t],
        lambda t: [t[:12], summary(t[:12]), t[12:], summary(t[12:]), summary(t)],
    ],
)
def test_rows_of_sums_are_known_by_their_values(read, parts):
    with pytest.warns(UserWarning, match="sums or means"):
        found = read(pd.concat(parts(shops())).to_csv(index=False))
    pd.testing.assert_frame_equal(found, read(shops().to_csv(index=False)))


def test_ordinary_rows_are_not_taken_for_sums():
    rng = np.random.default_rng(0)
    draws = [rng.normal, rng.poisson, partial(rng.lognormal, 0, 2), partial(rng.integers, -1, 2)]
    for draw, width in product(draws, [1, 2, 3, 5, 20] * 2):
        numbers = pd.DataFrame(draw(size=(60, width)), dtype=float)
        assert summary_rows(numbers, looks_usual=lambda row: False) == []


@pytest.mark.parametrize("place", [0, 1, 29, 30])
def test_a_row_of_data_that_lies_at_the_means_stays(read, place):
    grades = pd.DataFrame({"grade": [1, 2, 3] * 10, "score": [1, 2, 3, 4, 5] * 6})
    middle = pd.DataFrame({"grade": [2], "score": [3]})
    with_blanks = grades.assign(note=["a", ""] * 15)
    shop = summary(shops(), "mean", label="a")
    for table, row in [(grades, middle), (with_blanks, middle), (shops(), shop)]:
        assert len(read(pd.concat([table[:place], row, table[place:]]).to_csv(index=False))) == 31


def test_a_row_of_means_is_known_in_a_table_without_words(read):
    table = pd.concat([shops(), summary(shops(), "mean")]).drop(columns="shop")
    with pytest.warns(UserWarning, match="sums or means"):
        assert len(read(table.to_csv(index=False))) == 30


@pytest.mark.parametrize(
    ("name", "values", "is_kept"),
    [
        ("Patient ID", np.arange(42) // 2 * 7, False),
        ("Patient ID", np.arange(42) % 20, True),
        ("invoice_no", np.arange(42) * 7, False),
        ("Kunde", np.arange(42) + 101_000, False),
        ("year", np.arange(42) + 1980, True),
        ("paid", np.arange(42) * 701 + 20_000, True),
    ],
)
@pytest.mark.filterwarnings("ignore:.*identifier")
def test_an_identifier_is_left_out_unless_asked_for(read, name, values, is_kept):
    text = pd.DataFrame({name: values, "x": "a", "score": 1}).to_csv(index=False)
    assert (name in read(text)) == is_kept
    assert read(text, numeric=[name])[name].tolist() == values.tolist()


def test_a_file_of_many_chunks(read, monkeypatch):
    whole = read(MANY)
    monkeypatch.setattr(formats, "_CHUNK_CELLS", 7)
    pd.testing.assert_frame_equal(read(MANY), whole)


def test_long_integers_keep_their_last_digit(read):
    assert read(f"x,score\n{2**53 + 1},1\n,2\n")["x"][0] == 2**53 + 1


@pytest.mark.parametrize("spelling", ["NFC", "NFD"])
def test_text_comes_out_composed(read, spelling):
    table = read(unicodedata.normalize(spelling, "größe,score\nKöln,1\n서울,2\n"))
    assert table["gr\u00f6ße"].tolist() == ["K\u00f6ln", "\uc11c\uc6b8"]
