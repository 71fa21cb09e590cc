"""A points card: whole points for each band of each feature."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import groupby
from numbers import Real
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from greygrove._checks import positive_number, whole_number
from greygrove._display import html_table, printable, spreadsheet_csv, text_table
from greygrove._engine.cuts import round_times, shortest_number
from greygrove._types import Label, Table
from greygrove._writing import replacing, write_text
from greygrove.columns import UNSEEN, Column
from greygrove.fitted.editing import default_decimals
from greygrove.fitted.form import Form, FormMixin
from greygrove.fitted.sql import Writer, to_sql
from greygrove.fitted.target import Target
from greygrove.lines import Test, breakpoints_of
from greygrove.links import LOGIT
from greygrove.metrics import upsilon
from greygrove.models import class_position
from greygrove.rules import FALSE, TRUE, UNDECIDED, Condition, Rule, level_text

# Terms, each with its weights.
_Terms = list[tuple[Any, np.ndarray]]


class Band(NamedTuple):
    """A row gets the points of the first band whose conditions are all true."""

    text: str
    conditions: tuple[Condition, ...]
    points: int


class Group(NamedTuple):
    """The bands of a feature, for rows that meet the steps ``under`` which it hangs."""

    feature: str
    under: tuple[Condition, ...]
    bands: list[Band]
    most_error: float


@dataclass(frozen=True, repr=False)
class PointsCard:
    """Base points, and whole points for each band of each feature. Print it.

    Attributes
    ----------
    base : int
        The points that every row starts with.
    scale : str
        What a score means, in words.
    most_error : float
        No score is further than this from the unrounded one.
    """

    base: int
    scale: str
    most_error: float
    _groups: list[Group]
    _form: Form
    _offset: float
    _factor: float

    @property
    def table(self) -> pd.DataFrame:
        """``feature``, ``band`` and ``points``; and ``only if``, where lines are nested."""
        rows = [("(base)", "", "", self.base)]
        for group in self._groups:
            above = " and ".join(map(_step_text, group.under))
            rows += [(group.feature, above, band.text, band.points) for band in group.bands]
        table = pd.DataFrame(rows, columns=["feature", "only if", "band", "points"])
        return table if table["only if"].any() else table.drop(columns="only if")

    def score(self, X: Table) -> np.ndarray:
        """Each row's score, as whole numbers."""
        values = self._form.encode(X)
        scores = np.full(len(values), self.base, np.int64)
        for group in self._groups:
            met = [Rule(band.conditions).truth(values) == TRUE for band in group.bands]
            reached = np.logical_and.reduce([step.holds(values) for step in group.under])
            scores += np.select(met, [band.points for band in group.bands]) * reached
        return scores

    def rounding_cost(self, X: Table, *, threshold: float | None = None) -> pd.Series:
        """What bands and whole points changed on these rows.

        That is the ``mean_error`` and ``largest_error`` in points, the card's ``upsilon`` against
        the rules that it came from, and the share of ``decisions_changed`` at ``threshold``.
        """
        form, scores = self._form, self.score(X)
        exact = form.total(form.encode(X))
        errors = np.abs(scores - self._offset - self._factor * exact)
        before = form.link.inverse(exact)
        after = form.link.inverse((scores - self._offset) / self._factor)
        cost = {"mean_error": errors.mean(), "largest_error": errors.max()}
        cost["upsilon"] = upsilon(before, after)
        if form.target.output is not None or threshold is not None:
            old, new = (form.target.decide(output, threshold) for output in (before, after))
            cost["decisions_changed"] = np.mean(old != new)
        return pd.Series(cost)

    def to_csv(self, path: str | Path | None = None) -> str:
        """``table`` as CSV, also written to ``path`` if there is one."""
        return write_text(path, spreadsheet_csv(self.table))

    def to_xlsx(self, path: str | Path) -> None:
        """Write ``table`` and the notes on it as a workbook."""
        from openpyxl import Workbook
        from openpyxl.styles import Font

        book, table = Workbook(), self.table
        sheet, notes = book.worksheets[0], book.create_sheet("Notes")
        sheet.title, sheet.freeze_panes = "Points", "A2"
        _fill(sheet, [table.columns, *table.to_numpy()])
        _fill(notes, [[note] for note in self._notes])
        for cell in sheet[1]:
            cell.font = Font(bold=True)
        with replacing(Path(path)) as scratch:
            book.save(scratch)

    def to_sql(self, *, dialect: str | None = None) -> str:
        """A SQL expression that equals :meth:`score`, with one ``CASE`` for each feature."""
        return to_sql(self._sql, self._form.schema, dialect)

    def _sql(self, writer: Writer) -> str:
        terms = [str(self.base)]
        for group in self._groups:
            *bands, last = group.bands
            branches = [(writer.predicate(*band.conditions), str(band.points)) for band in bands]
            points = writer.first(branches, str(last.points))
            for step in reversed(group.under):
                points = step.choice_sql(writer, points, "0")
            terms.append(points)
        return writer.sum(terms)

    @property
    def _notes(self) -> list[str]:
        return [
            "To the base, add the points of the first band that fits in each group.",
            self.scale,
            f"Bands and whole points move a score by at most {math.ceil(self.most_error)}.",
        ]

    def __repr__(self) -> str:
        return text_table(self.table, left=self.table.shape[1] - 1, notes=self._notes)

    def _repr_html_(self) -> str:
        return html_table(self.table, notes=[" ".join(self._notes)])


def _fill(sheet: Any, rows: list[Any]) -> None:
    for row in rows:
        sheet.append([printable(cell) if isinstance(cell, str) else cell for cell in row])
    for cells in sheet.columns:
        width = 2 + max(len(str(cell.value)) for cell in cells)
        sheet.column_dimensions[cells[0].column_letter].width = min(120, width)
        for cell in cells:
            if isinstance(cell.value, str):
                cell.data_type = "s"  # or else text that starts with = would be a formula


class PointsMixin(FormMixin):
    def points(
        self,
        *,
        base_score: float = 600,
        base_odds: float = 50,
        pdo: float = 20,
        target_class: Label = None,
        against: Label = None,
        unit: float | None = None,
        bands: int = 6,
    ) -> PointsCard:
        """The rules as a card of whole points, by feature and band.

        Parameters
        ----------
        base_score, base_odds, pdo
            Where the total is a log-odds: ``base_score`` means odds of ``base_odds`` to 1, and each
            ``pdo`` points double the odds.
        target_class, against
            The class that a high score stands for, and that of a low score. Of two classes
            name either or none; of more, both.
        unit
            For other totals: what a point is worth. By default as :meth:`rounded` does.
        bands
            The most steps into which each slope is cut. They lie closer where the rows do.

        Notes
        -----
        Bands are in order and leave no gap. Each band of a slope holds training rows and gets their
        mean points, and a count with few values has a band for each. A rule on two features is a
        group of its own. For a plain number, ``against="high"`` turns the card round.
        """
        form, bands = Form.of(self).for_others(), whole_number(bands, "bands", most=1000)
        high, low = _sides(form, target_class, against)
        sign = 1 if high > low else -1
        if form.link.is_multiclass:
            pair = (form.target.classes[low], form.target.classes[high])
            target = replace(form.target, classes=pair)
            form, sign = replace(form.lead(high, low), link=LOGIT, target=target), 1
        if form.link.total_is_log_odds or form.target.output == "log_odds":
            if unit is not None:
                raise ValueError("This total is a log-odds, so pdo sets the scale, and not unit.")
            if not isinstance(base_score, Real) or not math.isfinite(base_score):
                raise ValueError(f"base_score must be a number, not {base_score!r}.")
            factor = positive_number(pdo, "pdo") / math.log(2)
            offset = base_score - factor * math.log(positive_number(base_odds, "base_odds"))
            odds, event = _events(form.target, sign)
            scale = (
                f"A score of {base_score:g} means odds of {base_odds:g} to 1 {odds}, and each "
                f"{pdo:g} points double them. So a high score is good if you want {event}, and "
                "bad if you do not."
            )
        else:
            if (base_score, base_odds, pdo) != (600, 50, 20):
                raise ValueError(
                    "base_score, base_odds and pdo need a total in log-odds: explain with "
                    "output='log_odds', or use an outline. For this total, set unit."
                )
            unit = 10.0 ** -default_decimals(form) if unit is None else unit
            factor, offset = 1 / positive_number(unit, "unit"), 0.0
            what = form.link.total_text.format(form.target.text)
            scale = f"The score times {sign * unit:g} is {what}."
        scaled = form.times(sign * factor)
        start = offset + float(scaled.intercept)
        if abs(start) + np.abs(scaled.weights).sum() > 2**53:
            raise ValueError("The points are too many to count exactly. Choose a coarser scale.")
        groups = list(groups_of(scaled, bands))
        error = abs(round(start) - start) + sum(group.most_error for group in groups)
        return PointsCard(round(start), scale, error, groups, form, offset, sign * factor)


def _sides(form: Form, target_class: Label, against: Label) -> tuple[int, int]:
    classes = form.target.classes
    choices = np.array(classes, object)
    if against is not None and against not in classes:
        raise ValueError(f"against must be one of {list(classes)}, not {against!r}.")
    if len(choices) > 2 and None in (target_class, against):
        raise ValueError(
            f"A card weighs two classes. Name target_class and against among {list(classes)}."
        )
    if not form.target.takes_labels and form.target.output and target_class not in (None, *classes):
        raise ValueError(
            f"These rules know only the class {classes[1]!r}, and not {target_class!r}. For a "
            f"high score to speak against it, pass against={classes[1]!r}."
        )
    low = None if against is None else classes.index(against)
    high = 0 if low == 1 else 1
    if target_class is not None:
        high = class_position(choices, target_class)
    if high == low:
        raise ValueError("target_class and against must differ.")
    return high, 1 - high if low is None else low


def _events(target: Target, sign: int) -> tuple[str, str]:
    """What the odds are of, and the outcome that a high score stands for."""
    if target.takes_labels:
        low, high = target.classes[::sign]
        return f"on {high!r} against {low!r}", repr(high)
    event = f"the class {target.classes[1]!r}"
    if target.output is None:
        event = f"the event whose probability is {target.text}"
    short = "that event" if target.output is None else "that class"
    return (f"on {event}", short) if sign > 0 else (f"against {event}", f"to avoid {short}")


def _step_text(step: Condition) -> str:
    """A step in which a blank has its answer."""
    if step.is_about_blanks:
        return step.wording
    gaps = "blank or new" if step.column.has_levels and not step.column.pooled else "blank"
    return f"{step.wording} ({'or' if step.if_missing else 'not'} {gaps})"


def groups_of(form: Form, count: int) -> Iterator[Group]:
    """A group for each feature and each branch that it is in, and then for each rule on two."""
    pairs: _Terms = []
    parts: dict[Column, dict[tuple[Condition, ...], _Terms]] = {}
    for term, weights in zip(form.terms, form.weights, strict=True):
        column = term.tests[-1].column
        under = tuple(step for step in term.under if step.column != column)
        term = term.with_tests([test for test in term.tests if test not in under])
        if len(term.columns) > 1:
            pairs.append((term, weights))
        else:
            parts.setdefault(column, {}).setdefault(under, []).append((term, weights))
    for column, branches in parts.items():
        for under in sorted(branches, key=len):
            yield _group(form, column, under, branches[under], count)
    for rule, weights in pairs:
        false, undecided, true = (round(weights[truth]) for truth in (FALSE, UNDECIDED, TRUE))
        listed = [Band(str(rule), rule.conditions, true)]
        listed += [Band(str(c.negated()), (c.negated(),), false) for c in rule.conditions]
        listed.append(Band("anything else", (), undecided))
        names = " and ".join(c.column.name for c in rule.conditions)
        yield Group(names, (), listed, np.abs(weights - weights.round()).max())


def _group(
    form: Form, column: Column, under: tuple[Condition, ...], terms: _Terms, count: int
) -> Group:
    def exact(x: Any) -> np.ndarray:
        rows = np.broadcast_to(np.asarray(x, float)[:, None], (len(x), column.position + 1))
        return np.sum([term.adds(weights, rows) for term, weights in terms], axis=0)

    blank, new = exact([np.nan, UNSEEN])
    last = [Band("blank", (), round(blank))]
    if column.levels:
        unrounded = exact(range(len(column.levels) + column.pooled))
        bands = _level_bands(column, [round(points) for points in unrounded])
        if not column.pooled:
            unrounded = np.append(unrounded, new)
            last = _blank_and_new_bands(column, round(blank), round(new))
        errors = unrounded - unrounded.round()
    else:
        tests, typical = [t for term, _ in terms for t in term.tests], form.typical_values(column)
        typical = typical[np.isfinite(typical)]
        is_whole = column.name in form.marginals and form.marginals[column.name].step == 1
        cuts = _band_cuts(tests, typical, count, is_whole=is_whole)
        given = _band_points(exact, cuts, typical)
        bands = _number_bands(column, cuts, given)
        corners = np.r_[-np.inf, cuts, np.nextafter(cuts, -np.inf), breakpoints_of(tests)]
        errors = exact(corners) - given[cuts.searchsorted(corners, "right")]
    most_error = max(np.abs(errors).max(), abs(blank - round(blank)))
    return Group(column.name, under, bands + last, float(most_error))


def _blank_and_new_bands(column: Column, blank: int, new: int) -> list[Band]:
    if blank == new:
        return [Band("blank or a new level", (), blank)]
    return [Band("blank", (Condition(column, "is missing"),), blank), Band("a new level", (), new)]


def _band_cuts(tests: list[Test], typical: np.ndarray, count: int, *, is_whole: bool) -> np.ndarray:
    """The steps' own cuts, and those cuts of the slopes that leave no band without rows."""
    cuts = np.array(breakpoints_of(test for test in tests if test.is_step))
    for slope in (test for test in tests if not test.is_step):
        for cut in _slope_cuts(slope, typical, count, is_whole=is_whole):
            low = cuts[cuts <= cut].max(initial=-np.inf)
            high = cuts[cuts > cut].min(initial=np.inf)
            inside = typical[(low <= typical) & (typical < high)]
            if not len(typical) or 0 < np.count_nonzero(inside < cut) < len(inside):
                cuts = np.union1d(cuts, [cut])
    return cuts


def _slope_cuts(slope: Test, typical: np.ndarray, count: int, *, is_whole: bool) -> list[float]:
    """Round cuts at even steps of the mean of two shares: of the slope's rise, and of its rows.

    The rise alone would put most rows of a skewed column in one band, and the rows alone would
    leave most of the rise to the last.
    """
    start, end = slope.breakpoints
    if is_whole and 0 < len(distinct := np.unique(typical.clip(start, end))) <= count + 1:
        return np.ceil(distinct[1:]).tolist()
    x = np.r_[start, np.sort(typical[(start < typical) & (typical < end)]), end]
    progress = ((x - start) / (end - start) + np.linspace(0, 1, len(x))) / 2
    low, high = (np.interp((np.arange(count) + at) / count, progress, x) for at in (0.4, 0.6))
    if slope.column.is_date:
        return round_times(low, high).tolist()
    cuts = list(map(shortest_number, low.tolist(), high.tolist()))
    return np.ceil(cuts).tolist() if is_whole else cuts


def _band_points(
    exact: Callable[[Any], np.ndarray], cuts: np.ndarray, typical: np.ndarray
) -> np.ndarray:
    """The whole points nearest to the mean of each band's rows, or else to those of its middle."""
    middles = np.minimum(cuts[:-1] / 2 + cuts[1:] / 2, np.nextafter(cuts[1:], -np.inf))
    points = exact([-np.inf, *middles, np.inf])[: len(cuts) + 1]
    bands = cuts.searchsorted(typical, "right")
    excess = np.bincount(bands, exact(typical) - points[bands], len(points))
    return (points + excess / np.bincount(bands, minlength=len(points)).clip(1)).round()


def _number_bands(column: Column, cuts: np.ndarray, given: np.ndarray) -> list[Band]:
    changes = np.flatnonzero(np.diff(given))
    any_value = Rule((Condition(column, "is not missing"),))
    rules = Rule.bands(column, cuts[changes].tolist()) if len(changes) else [any_value]
    pairs = zip(rules, given[[0, *changes + 1]], strict=True)
    return [Band(str(rule), rule.conditions, int(points)) for rule, points in pairs]


def _level_bands(column: Column, given: list[int]) -> list[Band]:
    codes = list(range(len(column.levels)))
    if column.pooled:
        codes = [code for code in codes if given[code] != given[-1]]
    order = codes if column.kind == "ordered" else sorted(codes, key=given.__getitem__)
    bands = []
    for points, run in groupby(order, given.__getitem__):
        alike = tuple(run)
        text = ", ".join(level_text(column.levels[code]) for code in alike)
        bands.append(Band(text, (Condition(column, "in", None, alike),), points))
    if column.pooled:
        bands.append(Band("any other level", (Condition(column, "is not missing"),), given[-1]))
    return bands
