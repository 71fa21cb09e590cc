"""Numbers and dates as people write them, and rows that only sum up the others."""

import re
from collections.abc import Callable
from datetime import date

import numpy as np
import pandas as pd

from greygrove.files.options import ReadOptions

# The euro, rupee, won and others are in Unicode's block of currency signs.
CURRENCY_SIGN = "[$£¥฿￥\u20a0-\u20cf]"
UNIT = f"(?:{CURRENCY_SIGN}|%)"
_GROUPS = {".": "[,' ’]", ",": "[.' ’]"}
_CURRENCY = r"[A-Z]{3}\s|[A-Z]{1,3}\$\s?|(?:kr|Fr|Rs)\.?\s?"
_ROUGHLY_A_NUMBER = (
    rf"(({_CURRENCY})?[^\w]{{0,3}}\d[\d.,'’ ]*([eE][+-]?\d+)?(\s?\D{{1,6}})?"
    r"|\W{0,2}\.\d+|-?[iI]nf)"
)
# No quantity is written as 0042, 42-KQ, #42, +49 30 1234 or 10.0.0.1.
_ONLY_IN_CODES = r"^[^\d.,]*0\d|\d[-_/][A-Za-z]|^#\d|^\+\d+ \d|^\d+\.\d{1,2}\.\d+\.\d+$"
_MAX_UNITS = 5

_DAY, _MONTH, _YEAR = r"(0?[1-9]|[12]\d|3[01])", "(0?[1-9]|1[0-2])", r"(19|20)\d\d"
_NAME = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_WEEKDAY = r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? "
_TIME = r"\d\d?:\d\d(?::\d\d(?:\.\d+)?)?(?: ?[ap]m)?"
_ZONE = r" ?(?:z|utc|gmt|[+-]\d\d(?::?\d\d)?)"
_ROUGHLY_A_DATE = (
    rf"({_WEEKDAY})?({_DAY}[./-] ?{_DAY}[./-] ?(\d\d){{1,2}}|(\d\d){{1,2}}[./-]{_MONTH}[./-]{_DAY}"
    rf"|{_DAY}[a-z]{{0,2}}\W{{0,2}}{_NAME}\W{{0,2}}(\d\d){{1,2}}|{_YEAR}\W{_NAME}\W{_DAY}"
    rf"|{_NAME}\W+({_DAY}[a-z]{{0,2}}\W+(\d\d){{1,2}}|{_YEAR})|{_DAY}\.? [^\d\s]{{3,9}} {_YEAR})"
    rf"([ t,:].*)?|{_YEAR}[-/](0[1-9]|1[0-2])|{_MONTH}[-/]{_YEAR}|{_NAME}-\d\d"
    rf"|{_YEAR}[年년] ?{_MONTH}[月월].*"
)
# For dates with single spaces between their parts, and three letters for a month's name.
_FORMS = ("%Y %m %d", "%d %b %Y", "%b %d %Y", "%Y %b %d", "%Y %m", "%m %Y", "%b %Y")
_SHORT_FORMS = ("%d %b %y", "%b %d %y")

# Fewer rows than this may add up to the next one by chance.
_MIN_SUMMED = 5


def look_like_numbers(text: pd.Series) -> bool:
    """Whether most cells are numbers, with a unit or currency perhaps."""
    return bool(text.str.fullmatch(_ROUGHLY_A_NUMBER).mean() > 0.5)


def look_like_codes(text: pd.Series) -> bool:
    """Whether cells that are not plain numbers name things, and are not numbers with a unit."""
    units = text.str.replace(r"[\d\s.,+-]", "", regex=True)
    serial = text.is_unique and text.str.len().nunique() == 1
    serial = serial and not text.str.contains("[.,]").any()
    return bool(serial or units.nunique() > _MAX_UNITS or text.str.contains(_ONLY_IN_CODES).any())


def parse_numbers(text: pd.Series, decimal: str) -> pd.Series:
    """Each cell as a float with this decimal mark, or NaN if it is no such number.

    Thousands marks, a currency sign, a per cent sign, and accountants' brackets and trailing minus
    are understood.
    """
    group, mark = _GROUPS[decimal], "\\" + decimal
    bare = text.str.replace("\u2212", "-", regex=False)
    whole = rf"(\d+|[1-9]\d{{0,2}}({group}\d{{3}})+)"
    if decimal == ".":
        whole = rf"({whole}|[1-9]\d?(,\d\d)+,\d{{3}})"  # India's 12,34,567
    number = rf"[+-]?(({whole}({mark}\d*)?|{mark}\d+)([eE][+-]?\d+)?|[iI]nf(inity)?|INF)"
    if not (valid := bare.str.fullmatch(number)).all():
        bare = bare.str.replace(rf"\s*{UNIT}\s*", "", regex=True)
        bare = bare.str.replace(r"^\((.*)\)$", r"-\1", regex=True)
        bare = bare.str.replace(r"^(\d.*)-$", r"-\1", regex=True)
        valid = bare.str.fullmatch(number)
    plain = bare[valid].str.replace(group, "", regex=True).str.replace(decimal, ".", regex=False)
    plain = plain.str.removeprefix("+")
    if (per_cent := text[valid].str.contains("%") & ~plain.str.contains("[eEnN]")).any():
        plain = plain.mask(per_cent, plain + "e-2")  # exact, unlike a division by 100
    return plain.astype("float64[pyarrow]").astype(float).reindex(text.index)


def check_date_format(date_format: str) -> None:
    problem = f"--date-format {date_format!r} is not a format such as %d/%m/%Y."
    try:
        pd.to_datetime(["x"], format=date_format, errors="coerce")
    except (ValueError, re.error) as error:
        raise ValueError(problem) from error
    if "%" not in date_format:
        raise ValueError(problem)


def look_like_dates(text: pd.Series, date_format: str | None) -> bool:
    """Whether most cells have a usual form of a date, or all have the given one."""
    if text.str.lower().str.fullmatch(f"({_ROUGHLY_A_DATE})").mean() > 0.5:
        return True
    if date_format is None:
        return False
    dates = pd.to_datetime(text, format=date_format, errors="coerce", utc=True)
    # Without this, %Y%m%d would read an amount of 250011 as the first day of the year 2500.
    whole = (dates.dt.strftime(date_format) == text) | ~text.str.isdigit()
    return bool((dates.notna() & whole).all())


def parse_dates(text: pd.Series, options: ReadOptions) -> tuple[pd.Series, pd.Series]:
    """The cells as dates, and which of them have a two-digit year."""
    zoned = bool(text.str.lower().str.contains(f"{_TIME}{_ZONE}$").any())
    given = options.date_format or "ISO8601"
    dates = pd.to_datetime(text, format=given, errors="coerce", utc=zoned)
    short = pd.Series("%y" in given, text.index)
    # To pandas, a lone 2024 is a date of the standard.
    if dates.isna().any() or (options.date_format is None and text.str.isdigit().any()):
        dates, short = _dates_in_any_form(text, given, zoned)
    last = options.last_year or date.today().year
    if options.last_year is None and (late := short & (dates.dt.year > last)).any():
        raise ValueError(
            f"Column {text.name!r} has two-digit years, and the century of {text[late].iloc[0]!r} "
            f"in row {late.idxmax()} is in doubt. Pass --last-year with the latest year that a "
            f"date can have, such as --last-year {last}."
        )
    centuries = (last - dates.dt.year[short]) // 100
    for count in centuries.unique():
        rows = centuries.index[centuries == count]
        dates[rows] += pd.DateOffset(years=100 * int(count))
    return dates, short


def _dates_in_any_form(text: pd.Series, given: str, zoned: bool) -> tuple[pd.Series, pd.Series]:
    """The order of day and month is the one that fits all cells, or else that of ``given``."""
    parts = text.str.lower().str.extract(rf"^(.*?)(?:[ t,:]+({_TIME}(?:{_ZONE})?))?$")
    written, times = parts[0].str.replace(_WEEKDAY, "", regex=True), parts[1]
    days = written.str.replace(_NAME, r" \1 ", regex=True)
    days = days.str.replace(r"(\d)(st|nd|rd|th)\b", r"\1", regex=True)
    days = days.str.replace(r"[\s./,年月日년월일-]+", " ", regex=True).str.strip()

    def read(cells: pd.Series, *forms: str) -> pd.Series:
        found = [pd.to_datetime(cells, format=form, errors="coerce") for form in forms]
        return pd.concat([column.astype("datetime64[us]") for column in found], axis=1).max(axis=1)

    is_long = days.str.contains(r"\d{4}")
    clear = read(days.where(is_long), *_FORMS).fillna(read(days.where(~is_long), *_SHORT_FORMS))
    days = days.mask(written.str.fullmatch(r"\d\d-\d\d?-\d\d"))  # the year may come first
    orders = ["%d %m"] if written.str.contains(r"\d\.").any() else ["%d %m", "%m %d"]
    if "%d" in given and "%m" in given and given.index("%m") < given.index("%d"):
        orders = ["%m %d", "%d %m"]
    readings = [clear.fillna(read(days, f"{order} %Y", f"{order} %y")) for order in orders]
    dates = max(readings, key=pd.Series.count)
    is_in_doubt = readings[0].ne(readings[-1]) & all(r.notna().all() for r in readings)
    if is_in_doubt.any() and not re.match("%[dm].%[dm]", given):
        raise ValueError(
            f"Column {text.name!r} has dates such as {text[is_in_doubt].iloc[0]!r}, where day and "
            "month could be either way round. Pass --date-format %d/%m/%Y or %m/%d/%Y."
        )
    if times.notna().any():
        moments = dates.dt.strftime("%Y-%m-%d ") + times.fillna("00:00").str.upper().astype(object)
        dates = pd.to_datetime(moments, format="mixed", errors="coerce", utc=zoned)
    if dates.isna().any():
        row = dates.isna().idxmax()
        raise ValueError(
            f"Column {text.name!r} should hold dates, but row {row} has {text[row]!r}. Correct "
            "it, or use --date-format, --missing, --categorical or --drop."
        )
    return dates, ~is_long.astype(bool)


def summary_rows(numbers: pd.DataFrame, looks_usual: Callable[[int], bool]) -> list[int]:
    """The rows that hold the sums or the means of other rows.

    A row of data can lie at the means by chance, so one that ``looks_usual`` is not taken for them.
    """
    found: list[int] = []
    numbers = numbers.where(np.isfinite(numbers))
    for step in (1, 1, -1):  # subtotals, then the total of them all, then one at the top
        rest = numbers.drop(found).iloc[::step]
        while (is_summary := _sums_up_above(rest, looks_usual)).any():
            found.append(rest.index[is_summary.argmax()])
            rest = rest.iloc[is_summary.argmax() + 1 :]
    return found


def _sums_up_above(numbers: pd.DataFrame, looks_usual: Callable[[int], bool]) -> np.ndarray:
    above, n_filled = numbers.shift(), numbers.count(axis=1)
    size = numbers.abs() / above.abs().fillna(0).cummax()
    # The tolerances allow for cells that were rounded after the sum was taken.
    is_sum = (numbers - above.fillna(0).cumsum()).abs() < 0.002 * numbers.abs()
    is_mean = (numbers - above.expanding().mean()).abs() < 0.02 * above.expanding().std()
    n_fitting = (is_sum | is_mean).sum(axis=1)
    rows_left = np.arange(len(numbers))[::-1]
    sums = (
        (is_sum & (size > 1.5)).any(axis=1) & (is_sum.sum(axis=1) > 1) & (2 * n_fitting > n_filled)
    )
    one_sum = (is_sum & (size > 4)).any(axis=1) & (rows_left < 2)
    means = (n_fitting == n_filled) & (n_filled > 1) & (rows_left < 2)
    means &= ~means.index.isin(list(filter(looks_usual, means.index[means])))
    return (sums | one_sum | means).to_numpy() & (np.arange(len(numbers)) >= _MIN_SUMMED)
