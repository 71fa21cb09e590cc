"""Reading a rule as it is printed. The text is matched against the columns, and never run."""

import json
import math
import re
from ast import literal_eval
from dataclasses import replace

import pandas as pd

from greygrove.columns import DAY, Column, Level, Schema, folded
from greygrove.frames import composed, find
from greygrove.lines import Slope
from greygrove.rules import Condition, just_above

_BLANKS = {" (or missing)": True, " (not missing)": False}
_LEVEL = re.compile(r'\s*("(?:[^"\\]|\\.)*"|[^,]+)')
_FORMS = (
    r"{} (?P<sign>is missing|is not missing)",
    r"{} from (?P<low>.+) to (?P<value>.+) \(missing as (?P<blank>.+)\)",
    r"{} from (?P<low>.+) to (?P<value>.+)",
    r"{} (?P<sign>in|not in) \{{(?P<value>.+)\}}",
    r"{}\s*(?P<sign>[<>!=]=|[<>=])\s*(?P<value>.+)",
    r"(?P<low>[^<]+?)\s*(?P<first><=?)\s*{}\s*(?P<sign><=?)\s*(?P<value>.+)",
)


class UnknownLevel(ValueError):
    def __init__(self, column: Column, level: Level) -> None:
        listed = f"Levels: {list(column.levels)}."
        cure = "A stored list keeps only the levels that it needs: refit it on some rows first."
        super().__init__(
            f"Column {column.name!r} has no level {level!r}. {listed if column.levels else cure}"
        )
        self.column, self.level = column, level


def parse(text: str, schema: Schema) -> list[Condition | Slope]:
    """The tests that ``and`` joins. Names and levels may hold that word too."""
    text = composed(text.strip())
    splits = [(text[: m.start()], text[m.end() :]) for m in re.finditer(" and ", text)]
    faults = []
    for first, rest in [(text, ""), *reversed(splits)]:
        try:
            return _one(first, schema) + (parse(rest, schema) if rest else [])
        except ValueError as error:
            faults.append(error)
    raise faults[-1]


def parse_line(text: str, schema: Schema) -> list[Condition | Slope]:
    """The steps after ", if", and then the line's own test. A level may hold those words too."""
    faults = []
    for joint in re.finditer(", if ", text):
        try:
            return parse(text[joint.end() :], schema) + parse(text[: joint.start()], schema)
        except ValueError as error:
            if text.count('"', 0, joint.start()) % 2 == 0:
                faults.append(error)
    try:
        return parse(text, schema)
    except ValueError as error:
        raise (faults[0] if faults else error) from None


def cut_at(column: Column, value: object, *, above: bool = False) -> float:
    """The cut that has ``value`` as the first above it, or with ``above`` as the last below."""
    if column.kind == "categorical":
        raise ValueError(f"The levels of {column.name!r} have no order. Use =, != or in {{a, b}}.")
    if column.kind == "ordered":
        if not 0 < (cut := _code(column, str(value)) + above - 0.5) < len(column.levels) - 1:
            raise ValueError(f"All levels of {column.name!r} are on one side of that cut.")
        return cut
    try:
        if column.is_date:
            cut = pd.to_datetime(str(value).removesuffix(" UTC"), format="ISO8601").timestamp()
        else:
            cut = float(str(value))
    except ValueError:
        cut = math.nan
    if not math.isfinite(cut):
        kind = "a date such as 2024-03-01" if column.is_date else "a finite number"
        raise ValueError(f"A cut in {column.name!r} must be {kind}, not {value!r}.")
    if column.is_date:  # a day without a time means the whole day
        length = 1e-6 if ":" in str(value) else DAY
        return cut + length if above else cut
    return just_above(cut) if above else cut


def _one(text: str, schema: Schema) -> list[Condition | Slope]:
    suffix = next((suffix for suffix in _BLANKS if text.endswith(suffix)), "")
    bare, if_missing = text.removesuffix(suffix), _BLANKS.get(suffix)
    named = (column for column in schema.columns if composed(column.name.strip()) in bare)
    for column in sorted(named, key=lambda column: -len(column.name)):
        name = re.escape(composed(column.name.strip())) + r"\s*?"
        for form in _FORMS:
            if match := re.fullmatch(form.format(name), bare, re.DOTALL):
                return [
                    replace(test, if_missing=if_missing) if isinstance(test, Condition) else test
                    for test in _tests(column, **match.groupdict())
                ]
    raise ValueError(
        f"Cannot read the rule {text!r}. Write it like age >= 30, town in {{a, b}}, age is missing "
        f"or age from 20 to 40, with one of the features {schema.names}."
    )


def _tests(
    column: Column,
    sign: str = "from",
    value: str = "",
    low: str = "",
    first: str = "",
    blank: str = "",
) -> list[Condition | Slope]:
    if column.kind == "identifier":
        raise ValueError(f"Column {column.name!r} is an identifier, so no rule can use it.")
    if sign.endswith("missing"):
        return [Condition(column, "is missing" if sign == "is missing" else "is not missing")]
    if sign == "from":
        if column.has_levels or (start := cut_at(column, low)) >= (end := cut_at(column, value)):
            raise ValueError("A slope runs from one number or date to a larger one.")
        return [Slope(column, start, end, cut_at(column, blank) if blank else math.nan)]
    if first:
        return _tests(column, first.replace("<", ">"), low) + _tests(column, sign, value)
    if sign[0] in "<>":
        cut = cut_at(column, value, above=sign in ("<=", ">"))
        return [Condition(column, "<" if sign[0] == "<" else ">=", cut)]
    if column.has_levels:
        words = _LEVEL.findall(value) if sign.endswith("in") else [value]
        codes = tuple(sorted({_code(column, word.strip()) for word in words}))
        return [Condition(column, "not in" if sign in ("!=", "not in") else "in", None, codes)]
    if sign in ("=", "=="):
        return _tests(column, "<=", value, value, "<=")
    raise ValueError(f"Column {column.name!r} has no levels. Compare it with <, <=, > or >=.")


def _code(column: Column, word: str) -> int:
    spellings = [word, word[1:-1]] if re.fullmatch(r"'.*'|\".*\"", word) else [word]
    if re.fullmatch(r'"(?:[^"\\]|\\["\\bfnrt]|\\u[0-9a-f]{4})*"', word):
        spellings.append(json.loads(word, strict=False))
    names = [str(level) for level in column.levels]
    for code in find(spellings[::-1], names, folded if column.ignores_case else composed):
        if code is not None:
            return code
    is_literal = re.fullmatch(r"True|False|-?(0|[1-9]\d*)", word) and not column.ignores_case
    raise UnknownLevel(column, literal_eval(word) if is_literal else spellings[-1])
