"""A model as one SQL expression that equals ``predict``, and is NULL where that refuses a row."""

import re
import sys
import unicodedata
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

import numpy as np

from greygrove.columns import Column, Level, Schema, as_level, folded
from greygrove.fitted.form import Form
from greygrove.frames import composed
from greygrove.rules import Condition, date_text

# Databases limit an expression's depth, SQLite to 1,000, and each + in a row is one level.
_TERMS_IN_A_ROW = 64
# PostgreSQL raises an error where EXP would overflow or underflow.
_MAX_EXPONENT = 700
_HALF_A_MICROSECOND = 5e-7


@dataclass(frozen=True, kw_only=True)
class Dialect:
    """What differs between databases. A new one is a record in ``DIALECTS``.

    In the templates, ``{x}`` stands for a column, a value or a literal's content.
    """

    # A column as predict reads it: NULL where it is blank or NaN, and free of its collation.
    number: str
    text: str
    # Seconds since 1970 of a time without a zone, and of one with it; None if there is no way.
    seconds: str | None
    zoned_seconds: str | None
    # Whether a time has a zone; None if the database cannot tell.
    has_zone: str | None = None

    lower_case: str = "LOWER(TRIM({x}))"
    # Both sides of a comparison of text, where a collation cannot make it exact.
    exact: str = "{x}"

    quotes: str = '""'
    # A pattern for what no quoted name can hold.
    unquotable: str = "\0"
    names_keep_case: bool = False
    # Whether a table made with the bare name "age" has the column "AGE".
    upper_case_names: bool = False

    double: str = "{x}"
    # The first term of a sum, which sets its type.
    intercept: str = "{x}"
    string: str = "'{x}'"
    apostrophe: str = "''"
    # Text from its UTF-8 in hex, where a backslash or the like could mean something in a string.
    hex_string: str | None = None
    # The same for a spelling with letters that the database's encoding may lack.
    foreign_string: str | None = None
    # The literal, and then other ways in which a column may hold it.
    true: tuple[str, ...] = ("TRUE",)
    false: tuple[str, ...] = ("FALSE",)


# SQLite's own functions round a time to milliseconds.
_ISO_SECONDS = (
    "(STRFTIME('%s', SUBSTR({x}, 1, 19) || LTRIM(SUBSTR({x}, 20), '.0123456789'))"
    " + CAST('0' || SUBSTR({x}, 20) AS REAL))"
)
_ISO_ZONE = "LTRIM(SUBSTR(CAST({x} AS TEXT), 12), ' :.0123456789') <> ''"
_ORACLE_SECONDS = (
    "(ROUND((TRUNC({x}, 'MI') - DATE '1970-01-01') * 86400)"
    " + EXTRACT(SECOND FROM CAST({x} AS TIMESTAMP)))"
)
_TSQL_SECONDS = "(DATEDIFF_BIG(MICROSECOND, '1970-01-01', CAST({x} AS DATETIME2)) / 1e6)"

_SQLITE = Dialect(
    # Any column may hold text, and text that is no number is above infinity.
    number="CASE WHEN {x} <= CAST(9e999 AS REAL) THEN CAST({x} AS REAL) END",
    text="CAST({x} AS TEXT) COLLATE BINARY",
    seconds=_ISO_SECONDS,
    zoned_seconds=_ISO_SECONDS,
    has_zone=_ISO_ZONE,
    quotes="``",  # in double quotes, an absent column would be taken for text
    true=("TRUE", "'True'", "'true'", "'TRUE'"),
    false=("FALSE", "'False'", "'false'", "'FALSE'"),
)
_DUCKDB = Dialect(
    number="NULLIF(CAST({x} AS DOUBLE PRECISION), 'NaN')",
    text='CAST({x} AS TEXT) COLLATE "C"',
    seconds="EXTRACT(EPOCH FROM {x})",
    zoned_seconds="EXTRACT(EPOCH FROM {x})",
    has_zone="TYPEOF({x}) = 'TIMESTAMP WITH TIME ZONE'",
)
_POSTGRES = replace(
    _DUCKDB,
    has_zone="PG_TYPEOF({x}) = CAST('timestamptz' AS REGTYPE)",
    names_keep_case=True,
    intercept="CAST({x} AS DOUBLE PRECISION)",
    hex_string="CONVERT_FROM(DECODE('{x}', 'hex'), 'UTF8')",
    # In another encoding than UTF-8 this matches nothing, where a literal would be refused.
    foreign_string="CONVERT_FROM(DECODE('{x}', 'hex'), GETDATABASEENCODING())",
)
_MYSQL = Dialect(
    number="CASE WHEN TRIM({x}) <> '' THEN {x} + 0e0 END",
    text="CAST({x} AS CHAR CHARACTER SET utf8mb4)",
    seconds="(TIMESTAMPDIFF(MICROSECOND, '1970-01-01', {x}) / 1e6)",
    zoned_seconds="UNIX_TIMESTAMP({x})",
    exact="CAST({x} AS BINARY)",
    quotes="``",
    hex_string="_utf8mb4 x'{x}'",
)
_SPARK = Dialect(
    number="NANVL(CAST({x} AS DOUBLE), NULL)",
    text="CAST({x} AS STRING)",
    seconds="(UNIX_MICROS(TIMESTAMP(CAST(CAST({x} AS TIMESTAMP_NTZ) AS STRING) || 'Z')) / 1e6)",
    zoned_seconds="(UNIX_MICROS({x}) / 1e6)",
    quotes="``",
    unquotable=r"\$\{",
    apostrophe=r"\'",
    hex_string="CAST(X'{x}' AS STRING)",
)

DIALECTS = {
    "sqlite": _SQLITE,
    "duckdb": _DUCKDB,
    "postgres": _POSTGRES,
    "postgresql": _POSTGRES,
    "mysql": _MYSQL,
    "mariadb": _MYSQL,
    "spark": _SPARK,
    "databricks": _SPARK,
    "clickhouse": Dialect(
        number="if(isNaN(toFloat64({x})), NULL, toFloat64({x}))",
        text="toString({x})",
        seconds="(toUnixTimestamp64Micro(toDateTime64(toString({x}), 6, 'UTC')) / 1e6)",
        zoned_seconds="(toUnixTimestamp64Micro(toDateTime64({x}, 6)) / 1e6)",
        unquotable=r"\\",
        names_keep_case=True,
        hex_string="unhex('{x}')",
    ),
    "tsql": Dialect(
        number="CAST({x} AS FLOAT)",
        text="CAST({x} AS NVARCHAR(MAX)) COLLATE Latin1_General_100_BIN2",
        seconds=_TSQL_SECONDS,
        zoned_seconds=_TSQL_SECONDS.format(x="SWITCHOFFSET({x}, '+00:00')"),
        exact="CAST({x} AS VARBINARY(MAX))",  # every collation ignores trailing spaces
        quotes="[]",
        string="N'{x}'",
        true=("1",),
        false=("0",),
    ),
    "oracle": Dialect(
        number="NANVL(CAST({x} AS BINARY_DOUBLE), NULL)",
        text="TO_CHAR({x})",
        seconds=_ORACLE_SECONDS,
        zoned_seconds=_ORACLE_SECONDS.format(x="SYS_EXTRACT_UTC({x})"),
        exact="NLSSORT({x}, 'NLS_SORT=BINARY')",
        unquotable='"',
        upper_case_names=True,
        double="{x}d",
        true=("1",),
        false=("0",),
    ),
    "snowflake": Dialect(
        number="NULLIF(CAST({x} AS DOUBLE), CAST('NaN' AS DOUBLE))",
        text="COLLATE(CAST({x} AS VARCHAR), '')",
        seconds="(DATE_PART(EPOCH_MICROSECOND, CAST({x} AS TIMESTAMP_NTZ)) / 1e6)",
        zoned_seconds="(DATE_PART(EPOCH_MICROSECOND, {x}) / 1e6)",
        upper_case_names=True,
        double="CAST({x} AS DOUBLE)",
        hex_string="HEX_DECODE_STRING('{x}')",
    ),
    "bigquery": Dialect(
        number="IF(IS_NAN(CAST({x} AS FLOAT64)), NULL, CAST({x} AS FLOAT64))",
        text="COLLATE(CAST({x} AS STRING), '')",
        seconds="(UNIX_MICROS(TIMESTAMP({x})) / 1e6)",
        zoned_seconds="(UNIX_MICROS({x}) / 1e6)",
        lower_case="LOWER(TRIM({x}, ' '))",
        quotes="``",
        unquotable=r"[`\\]",
        apostrophe=r"\'",
        hex_string="CAST(FROM_HEX('{x}') AS STRING)",
    ),
}

# Without a dialect: what SQLite, DuckDB and PostgreSQL read alike. Others refuse its casts.
SHARED = replace(
    _SQLITE,
    number=(
        "NULLIF(CASE WHEN {x} <= CAST(0 AS FLOAT8) OR CAST({x} AS FLOAT8) > 0"
        " THEN CAST({x} AS FLOAT8) END, 'NaN')"
    ),
    text="CAST({x} AS TEXT) || ''",  # which sheds a collation in SQLite, but not in the others
    lower_case="LOWER(REPLACE(TRIM({x}), 'I', 'i'))",  # also under a Turkish locale
    seconds=None,
    zoned_seconds=None,
    # Times are compared as ISO text, so any other style counts as a zone does.
    has_zone=f"({_ISO_ZONE} OR CAST({{x}} AS TEXT) NOT LIKE '____-__-__%')",
    quotes='""',
    intercept="CAST({x} AS FLOAT8)",
)


def check_dialect(name: str | None) -> Dialect:
    if name is None:
        return SHARED
    if str(name).lower() not in DIALECTS:
        raise ValueError(f"The SQL dialect must be one of {', '.join(DIALECTS)}; not {name!r}.")
    return DIALECTS[name.lower()]


def to_sql(write: Callable[["Writer"], str], schema: Schema, dialect: str | None) -> str:
    """What ``write`` makes of a dialect's pieces, in brackets."""
    writer = Writer(schema, check_dialect(dialect))
    expression = write(writer)
    refusals = [test for column in list(writer.columns) for test in writer.refusals(column)]
    return writer.first([(test, "NULL") for test in refusals], expression)


class Writer:
    """The pieces from which models, terms and tests write their SQL."""

    def __init__(self, schema: Schema, dialect: Dialect) -> None:
        self.schema, self.dialect = schema, dialect
        self.columns: dict[Column, str] = {}  # those read so far, with their quoted names

    def prediction(self, form: Form, place: int) -> str:
        """The total through the link. With the softmax, for the class at ``place``."""
        if form.link.is_linear:
            return self.total(form)
        totals = [form]
        if form.link.is_multiclass:
            others = [other for other in range(len(form.intercept)) if other != place]
            totals = [form.lead(other, place) for other in others]
        return form.link.sql([self._exponent(total) for total in totals])

    def total(self, form: Form) -> str:
        """The intercept plus the terms of one class."""
        intercept = self.dialect.intercept.format(x=self.literal(float(form.intercept)))
        terms = [term.sql(self, w) for term, w in zip(form.terms, form.weights, strict=True)]
        return self.sum([intercept, *terms])

    def sum(self, terms: list[str]) -> str:
        if len(terms) > _TERMS_IN_A_ROW:
            starts = range(0, len(terms), _TERMS_IN_A_ROW)
            return self.sum([self.sum(terms[start : start + _TERMS_IN_A_ROW]) for start in starts])
        return "(" + "\n + ".join(terms) + ")"

    def first(self, branches: Iterable[tuple[str, str]], otherwise: str) -> str:
        """The value of the first true predicate. Not nested, as parsers take few levels."""
        cases = "".join(f"WHEN {test} THEN {value}\n " for test, value in branches)
        return f"(CASE {cases}ELSE {otherwise} END)" if cases else f"({otherwise})"

    def literal(self, number: float) -> str:
        """A double. Without an exponent it would be a decimal."""
        finite = min(max(float(number), -sys.float_info.max), sys.float_info.max)
        text = repr(finite + 0.0).removesuffix(".0")
        return self.dialect.double.format(x=text if "e" in text else f"{text}e0")

    def label(self, value: object) -> str:
        """A level or a class."""
        value, dialect = as_level(value), self.dialect
        if isinstance(value, bool):
            return dialect.true[0] if value else dialect.false[0]
        if not isinstance(value, str):
            return self.literal(value) if isinstance(value, float) else str(value)
        if dialect.hex_string and ("\\" in value or "${" in value or not value.isprintable()):
            return dialect.hex_string.format(x=value.encode().hex())
        return dialect.string.format(x=value.replace("'", dialect.apostrophe))

    def number(self, column: Column) -> str:
        """A column of numbers, or of times as seconds."""
        times = {"date": self.dialect.seconds, "utc": self.dialect.zoned_seconds}
        template = times.get(column.kind, self.dialect.number)
        if template is None:
            raise ValueError(
                f"Databases differ in how they count the times of column {column.name!r}. "
                "Name your database's dialect."
            )
        return template.format(x=self._name(column))

    def predicate(self, *conditions: Condition) -> str:
        """True exactly where all the conditions are."""
        return " AND ".join(map(self._test, conditions))

    def refusals(self, column: Column) -> list[str]:
        """Predicates for the rows in which the database does not hold what the column held."""
        name, dialect, tests = self._name(column), self.dialect, []
        if dialect is SHARED and column.name not in column.levels:
            # SQLite takes the quoted name of an absent column for text.
            tests.append(f"CAST({name} AS TEXT) = {self.label(column.name)}")
        if dialect is SHARED and _is_text(column):  # its collation may merge levels
            text = self._value(column)
            others = ["ä"] if column.ignores_case else ["ä", "A"]
            tests += [f"{text} || 'a' = {text} || '{letter}'" for letter in others]
        if column.is_date and dialect.has_zone and (column.checks_zone or dialect is SHARED):
            has_zone = dialect.has_zone.format(x=name)
            differs = f"NOT ({has_zone})" if column.kind == "utc" else has_zone
            tests.append(f"{self._value(column)} IS NOT NULL AND {differs}")
        return tests

    def _exponent(self, form: Form) -> str:
        total = self.total(form)
        if abs(form.intercept) + np.abs(form.weights).max(axis=1).sum() <= _MAX_EXPONENT:
            return total
        low, high = self.literal(-_MAX_EXPONENT), self.literal(_MAX_EXPONENT)
        return self.first([(f"{total} < {low}", low), (f"{total} > {high}", high)], total)

    def _name(self, column: Column) -> str:
        if column in self.columns:
            return self.columns[column]
        name, dialect = column.name, self.dialect
        if found := re.search(dialect.unquotable, name):
            raise ValueError(f"This dialect cannot quote the {found[0]} in {name!r}. Rename it.")
        alike = [other for other in self.schema.names if other.lower() == name.lower()]
        if len(alike) > 1 and not dialect.names_keep_case:
            raise ValueError(f"The database may take the columns {alike} for one. Rename one.")
        if dialect.upper_case_names and re.fullmatch("[a-z_][a-z0-9_$]*", name):
            name = name.upper()
        opening, closing = dialect.quotes[0], dialect.quotes[1]
        self.columns[column] = opening + name.replace(closing, closing * 2) + closing
        return self.columns[column]

    def _value(self, column: Column) -> str:
        """What a condition compares. It is NULL where the column is blank."""
        name = self._name(column)
        if _is_text(column):
            return self.dialect.text.format(x=name)
        if any(isinstance(level, bool) or abs(float(level)) >= 2**53 for level in column.levels):
            return name  # booleans, and codes that no double holds
        if column.kind == "date" and self.dialect is SHARED:
            return f"NULLIF(REPLACE(CAST({name} AS TEXT), 'T', ' '), '')"
        return self.number(column)

    def _test(self, condition: Condition) -> str:
        column = condition.column
        value = self._value(column)
        if condition.is_about_blanks:
            return f"{value} IS {'NULL' if condition.operator == 'is missing' else 'NOT NULL'}"
        if column.has_levels:
            test = self._level_test(condition)
        else:
            test = f"{value} {condition.operator} {self._cut(condition)}"
        return f"({test} OR {value} IS NULL)" if condition.if_missing else test

    def _cut(self, condition: Condition) -> str:
        column, cut = condition.column, condition.cut
        assert cut is not None
        if not column.is_date:
            return self.literal(column.cut_for_doubles(cut))
        text = date_text(cut)
        if self.dialect is SHARED:  # as text, 12:00 is before 12:00:00
            return self.label(text.rstrip(":.0") if " " in text else text)
        # Between two microseconds, a database's rounding cannot move a row across the cut.
        seconds = cut if cut % 1 == 0 else round(cut, 6) - _HALF_A_MICROSECOND
        return f"{self.literal(seconds)} /* {text} */"

    def _level_test(self, condition: Condition) -> str:
        column = condition.column
        value = self._value(column)
        # The levels that a pooled column does not name are on the side of "not in".
        by_exclusion = column.pooled and condition.operator == "not in"
        levels = (condition.negated() if by_exclusion else condition).levels()
        if not levels:
            return f"{value} IS NOT NULL" if by_exclusion else "1 = 0"
        if _is_text(column):
            value, listed = self._texts(column, levels)
        else:
            listed = [literal for level in levels for literal in self._codes(level)]
        return f"{value} {'NOT IN' if by_exclusion else 'IN'} ({', '.join(listed)})"

    def _codes(self, level: Level) -> tuple[str, ...]:
        if isinstance(level, bool):
            return self.dialect.true if level else self.dialect.false
        return (self.label(level),)

    def _texts(self, column: Column, levels: list[Level]) -> tuple[str, list[str]]:
        """A column of text, and the literals that it equals at these levels."""
        value, dialect, listed = self._value(column), self.dialect, []
        # A database's LOWER may merge levels that Python's keeps apart, such as İzmir and izmir.
        lowered = {_lower_each(composed(str(level)).strip(" ")) for level in column.levels}
        lowers = column.ignores_case and len(lowered) == len(column.levels)
        for level in levels:
            spellings = _spellings(level, column)
            if lowers:
                spellings = {text for one in spellings for text in _lowered(one.strip(" "))}
            for text in sorted(spellings):
                has_new_marks = any(map(unicodedata.combining, set(text) - set(str(level))))
                if has_new_marks and dialect.foreign_string:
                    listed.append(dialect.foreign_string.format(x=text.encode().hex()))
                else:
                    listed.append(self.label(text))
        if lowers:
            value = dialect.lower_case.format(x=value)
        return dialect.exact.format(x=value), [dialect.exact.format(x=text) for text in listed]


def _is_text(column: Column) -> bool:
    """Also where no level is named, as any type can be read as text."""
    if column.has_levels and (column.ignores_case or not column.levels):
        return True
    return any(isinstance(level, str) for level in column.levels)


def _spellings(level: Level, column: Column) -> set[str]:
    """The level as text, in the usual cases and Unicode forms that ``predict`` takes for it."""
    text, plain = str(level), folded if column.ignores_case else composed
    cases = (text, text.lower(), text.upper(), text.title(), text.capitalize())
    forms = {unicodedata.normalize(form, case) for case in cases for form in ("NFC", "NFD")}
    return {text} | {one for one in forms if plain(one) == plain(text) and one not in column.levels}


def _lowered(text: str) -> set[str]:
    """What LOWER may give: it knows A to Z alone, or each letter, or all of Unicode's rules."""
    return {text.encode().lower().decode(), _lower_each(text), text.lower()}


def _lower_each(text: str) -> str:
    return "".join(letter.lower()[0] for letter in text)
