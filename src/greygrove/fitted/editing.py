"""Edits of a fitted list: by hand, and by refitting it."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from numbers import Integral
from typing import Any, Self, TypeAlias

import numpy as np

from greygrove._checks import whole_number
from greygrove._engine.training import Training, as_rows, checked_weights
from greygrove._types import Label, Model, Table, Vector
from greygrove.columns import DAY, UNSEEN, Column
from greygrove.fitted.form import Form, FormMixin, term_texts, with_usual_blank
from greygrove.fitted.marginals import marginals_of
from greygrove.fitted.parsing import UnknownLevel, cut_at, parse, parse_line
from greygrove.frames import composed
from greygrove.lines import Line, Slope, Term, breakpoints_of, columns_of
from greygrove.rules import FALSE, TRUE, Condition, Rule, cut_text

# A place in ``rules_``, a rule's text or a feature's name; or several of these.
Choice: TypeAlias = int | str | Iterable[int | str]
_Entry: TypeAlias = tuple[Any, np.ndarray, float]  # a rule or line, its weights and its support
# By default, rounding moves the totals by about this share of their standard deviation at most.
_ROUNDING_ERROR = 0.05
MAX_RULES = 512
# A direction in which the terms' shares vary by less than this, per row, is not in the rows.
_NO_VARIANCE = 1e-12


class EditMixin(FormMixin):
    """Each edit returns a new estimator. A subclass has the search that ``refit`` needs."""

    size: Any

    def without(self, *rules: Choice) -> Self:
        """A copy without some rules, and the lines under them. The other weights stay as they are.

        Parameters
        ----------
        *rules
            Each a rule's text, its place in ``rules_``, or a feature: that drops every rule which
            reads it, and keeps it out of a later search by :meth:`refit`.
        """
        form = Form.of(self)
        places, features = chosen(form, rules)
        left = [entry for place, entry in enumerate(_entries(form)) if place not in places]
        return self._edited(replace(form, dropped=form.dropped | features), left)

    def with_rule(self, rule: str, weight: float | Sequence[float] = 0.0) -> Self:
        """A copy with a rule of your own. Its support is unknown until :meth:`refit`.

        Parameters
        ----------
        rule
            Written as rules print, such as ``"age < 25 and town in {a, b}"``. In an outline the
            last test hangs under the others, and may be a slope such as ``"age from 20 to 40"``.
        weight
            What it adds where it is true; with three or more classes, one for each. A rule that
            is there already gains this much.
        """
        form = Form.of(self)
        weights = np.zeros((3, *form.intercept.shape))
        if not isinstance(rule, str):
            raise ValueError(f"Give the rule as text, such as 'age >= 30', not {rule!r}.")
        given = np.asarray(weight)
        is_numbers = given.dtype.kind in "iuf" and np.isfinite(given).all()
        if not is_numbers or (given.shape != weights.shape[1:] and given.any()):
            each = f" for each of {list(form.target.classes)}" if form.class_names else ""
            raise ValueError(f"weight must be one finite number{each}, not {weight!r}.")
        form, (*parents, term) = _terms(rule, form)
        added = [(parent, weights.copy(), math.nan) for parent in parents]
        weights[TRUE] = given if given.any() else 0
        return self._edited(form, [*_entries(form), *added, (term, weights, math.nan)])

    def with_cut(self, feature: Label, old: object, new: object) -> Self:
        """A copy in which a cut, or a slope's knot, is moved in every rule that has it.

        Parameters
        ----------
        feature
            The name of a column.
        old, new
            Numbers, dates or ordered levels, as the rules print them.
        """
        form = Form.of(self)
        column = form.column(feature)
        turns, is_level = breakpoints_of(form.tests_on(column)), column.has_levels
        asked = cut_text(column, cut_at(column, old, above=is_level))[0]
        shown = {x: cut_text(column, x) for x in turns}
        moves = {
            x: cut_at(column, new, above=is_below)
            for x, (text, is_below) in shown.items()
            if text == asked
        }
        if not moves:
            listed = ", ".join(text for text, _ in shown.values()) or "none"
            raise ValueError(f"{column.name!r} has no cut at {old}. Its cuts: {listed}.")
        entries = _moved(form, lambda at, x: moves.get(x, x) if at == column else x)
        return self._edited(form, entries)

    def rounded(self, decimals: int | None = None, *, cut_digits: int | None = None) -> Self:
        """A copy with round weights, and perhaps round cuts.

        Parameters
        ----------
        decimals
            Of the weights and the intercept. By default the fewest that keep the fit.
        cut_digits
            Cuts and knots then get this many significant digits, and those in dates whole days.
            A slope that would vanish keeps its knots.
        """
        form = Form.of(self)
        if decimals is None:
            decimals = default_decimals(form)
        decimals = whole_number(decimals, "decimals", least=-308, most=308)
        intercept = np.asarray(form.intercept.round(decimals) + 0.0)
        form = replace(form, intercept=intercept, weights=form.weights.round(decimals) + 0.0)
        if cut_digits is None:
            return self._with_form(form)
        digits = whole_number(cut_digits, "cut_digits", most=15)

        def short(column: Column, x: float) -> float:
            if column.has_levels:
                return x
            if column.is_date:
                return math.floor(x / DAY + 0.5) * float(DAY)
            text, is_below = cut_text(column, x)
            # Halves go up, so that a cut between two whole numbers still parts the same rows.
            number = float(text) + abs(float(text)) * 1e-15
            return cut_at(column, f"{number:.{digits}g}", above=is_below)

        slopes = (t for rule in form.terms for t in rule.conditions if isinstance(t, Slope))
        narrow = (s for s in slopes if short(s.column, s.start) >= short(s.column, s.end))
        held = {(s.column, knot) for s in narrow for knot in (s.start, s.end)}
        entries = _moved(form, lambda column, x: x if (column, x) in held else short(column, x))
        return self._edited(form, entries)

    def _completed(self, training: Training, kept: list[Any], size: int) -> Form:
        """The ``kept`` terms as they are, and more up to ``size``, all with their best weights."""
        raise NotImplementedError

    def refit(
        self,
        X: Table,
        y: Model,
        *,
        keep: Choice | None = None,
        size: int | None = None,
        exclude: str | Iterable[Label] = (),
        sample_weight: Vector | None = None,
    ) -> Self:
        """A copy with the same rules and new weights; or with some rules kept, and others found.

        A weight of which the rows say nothing, as when they all meet its rule, stays as it is.

        Parameters
        ----------
        X, y
            Rows, and the model, its outputs on them, or for a classifier their labels.
        keep
            The rules to keep, named as for :meth:`without`, with the lines above them. By default
            all. The search then fills the list up again.
        size
            The most rules; by default as many as there are now.
        exclude
            Features that no new rule may use, besides those that :meth:`without` dropped.
        sample_weight
            A weight for each row. A whole one is the same as repeating the row.
        """
        form = Form.of(self).with_levels_of(X)
        kept = form.terms if keep is None else _with_parents(form, keep)
        size = len(form.terms) if size is None else whole_number(size, "size", len(kept), MAX_RULES)
        barred, used = form.dropped | form.columns_named(exclude), columns_of(kept)
        if size > len(kept):
            if both := sorted(column.name for column in used & barred - form.dropped):
                raise ValueError(f"The kept rules use {both}, so these cannot be excluded.")
            used |= {c for c in form.schema.columns if c.kind != "identifier"} - barred
        output = form.output_of(y, X)
        if form.target.takes_labels and output.ndim == 1:
            output = np.column_stack([1 - output, output])
        weights = None if sample_weight is None else checked_weights(sample_weight, len(output))
        training = Training(form.schema, _encoded(form, X, used), output, weights=weights)
        if weights is not None:
            training = training.take(np.flatnonzero(weights))
        found = self._completed(training, kept, size)
        with suppress(ValueError):  # the old weights may turn a monotone line round
            steady = _with_unseen_weights_of(form, found, training)
            check_monotone(steady, getattr(self, "monotone", None))
            found = steady
        marginals = form.marginals
        with suppress(ValueError):  # the rows may lack columns that no rule reads
            repeats = None if weights is None else as_rows(weights)
            marginals = marginals_of(form.schema, form.schema.encode(X), repeats)
        found = replace(found, target=form.target, marginals=marginals, dropped=barred)
        new = self._with_form(replace(found, one_hots=form.one_hots))
        if isinstance(self.size, int | np.integer):
            new.size = max(self.size, size)
        return new

    def _edited(self, form: Form, entries: list[_Entry]) -> Self:
        edited = _with_entries(form, entries)
        check_monotone(edited, getattr(self, "monotone", None))
        return self._with_form(edited)


def default_decimals(form: Form) -> int:
    """The fewest decimals that barely move the totals, and leave the largest weight two digits."""
    support = np.nan_to_num(form.support, nan=0.5)
    effects = form.weights[:, TRUE] - form.weights[:, FALSE]
    spread = math.hypot(*(effects.T * np.sqrt(support * (1 - support))).ravel())
    if not form.link.is_linear:  # whose totals have a scale of their own
        spread = min(spread, 1)
    first = 1 - math.floor(math.log10(form.scale or 1))
    for decimals in range(first, first + 15):
        errors = np.abs(form.weights - form.weights.round(decimals))
        by_term = errors[:, TRUE].T * np.sqrt(support), errors[:, FALSE].T * np.sqrt(1 - support)
        at_start = np.ravel(form.intercept - form.intercept.round(decimals))
        if not spread or math.hypot(*np.ravel(by_term), *at_start) <= _ROUNDING_ERROR * spread:
            break
    return decimals


def check_monotone(form: Form, monotone: Mapping[Label, int] | None) -> None:
    """Refuse lines that go against ``monotone``. Blanks are outside the order."""
    signs = {form.column(name): sign for name, sign in (monotone or {}).items() if sign}
    if not signs:
        return
    for line, weights in zip(form.terms, form.weights, strict=True):
        test, column = line.tests[-1], line.tests[-1].column
        x = np.arange(len(column.levels)) if column.has_levels else np.array([-np.inf, np.inf])
        rises = np.diff(test.share(np.tile(x[:, None], column.position + 1).astype(float)))
        is_against = (rises * weights[TRUE] * signs.get(column, 0) < 0).any()
        if is_against or any(s.column in signs and not s.is_about_blanks for s in line.under):
            raise ValueError(
                f"{str(line)!r} would break monotone={monotone}. A line on such a column must go "
                "in its direction, and no line may hang under it."
            )


def chosen(form: Form, choices: Iterable[Any]) -> tuple[set[int], frozenset[Column]]:
    """The places of the rules that are meant, and the features among the choices."""
    rules, places, features = form.terms, set(), set()
    named = {composed(column.name): column for column in form.schema.columns}
    own_texts = [" and ".join(test.wording for test in rule.conditions) for rule in rules]
    spellings = (term_texts(form), list(map(str, rules)), own_texts)
    for choice in choices:
        is_several = isinstance(choice, Iterable) and not isinstance(choice, str)
        for one in choice if is_several else [choice]:
            if isinstance(one, Integral) and not isinstance(one, bool | np.bool_):
                found = [int(one)] if 0 <= int(one) < len(rules) else []
            elif (column := named.get(composed(one))) is not None:
                places |= {i for i, rule in enumerate(rules) if column in rule.columns}
                features.add(column)
                continue
            else:
                texts = next((texts for texts in spellings if one in texts), [])
                found = [place for place, text in enumerate(texts) if text == one]
            if not found:
                raise ValueError(
                    f"{one!r} is neither a feature nor a rule. The rules, counted from 0: "
                    f"{spellings[0]}."
                )
            places.update(found)
    return places, frozenset(features)


def _entries(form: Form) -> list[_Entry]:
    return list(zip(form.terms, form.weights, form.support, strict=True))


def _with_entries(form: Form, entries: list[_Entry]) -> Form:
    """Equal rules merge, each line follows its parent, and one that has none is dropped."""
    weights, support = dict[Any, Any](), dict[Any, float]()
    for term, weight, share in entries:
        weights[term] = weights.get(term, 0) + weight
        support.setdefault(term, share)

    def below(under: tuple[Condition, ...]) -> Iterator[Any]:
        for term in weights:
            if term.under == under:
                yield term
                for branch in term.branches:
                    yield from below(branch)

    terms = list(dict.fromkeys(below(())))
    table = np.array([weights[term] for term in terms]).reshape(-1, *form.weights.shape[1:])
    shares = np.array([support[term] for term in terms], float)
    return replace(form, terms=terms, weights=table, support=shares)


def _moved(form: Form, move: Callable[[Column, float], float]) -> list[_Entry]:
    entries = []
    for term, weights, support in _entries(form):
        new = term.with_tests([test.moved(move) for test in term.tests])
        entries.append((new, weights, support if new == term else math.nan))
    return entries


def _terms(text: str, form: Form) -> tuple[Form, Sequence[Term]]:
    """The terms that a text stands for, and the form with any level that it was stored without."""
    try:
        return form, _lines(text, form) if form.is_outline else [_rule(text, form)]
    except UnknownLevel as error:
        if error.column.kind != "categorical" or not form.lacks_levels(error.column):
            raise
        return _terms(text, form.with_levels(error.column, [error.level]))


def _rule(text: str, form: Form) -> Term:
    tests = parse(text, form.schema)
    rule = Rule.of(test for test in tests if isinstance(test, Condition))
    if any(isinstance(test, Slope) for test in tests) or len(rule.conditions) > 2:
        raise ValueError(
            "A grove's rule has one or two conditions. An outline takes more, and slopes."
        )
    return next((old for old in form.terms if str(old) == str(rule)), rule)


def _lines(text: str, form: Form) -> list[Line]:
    """The line, after those above it that the outline lacks."""
    tests = parse_line(text, form.schema)
    if any(isinstance(test, Slope) for test in tests[:-1]):
        raise ValueError("No line can hang under a slope, so put the slope last.")
    lines: list[Line] = []
    under: tuple[Any, ...] = ()
    for place, test in enumerate(tests, 1):
        there: list[Any] = [line.tests[-1] for line in form.terms if line.under == under]
        if place < len(tests):
            there += [step.negated() for step in there if isinstance(step, Condition)]
        is_open = test.if_missing is None or math.isnan(test.if_missing)
        usual = with_usual_blank(form, test) if is_open else test
        same = [old for old in there if str(old) == str(usual)]
        if is_open:
            same += [old for old in there if old.wording == test.wording]
        known = same[0] if same else None
        if known is None or place == len(tests):
            lines.append(Line(known or usual, under))
        under = (*under, known or usual)
    return lines


def _with_parents(form: Form, keep: Choice) -> list[Term]:
    asked = [form.terms[place] for place in chosen(form, [keep])[0]]
    above = {term.under[:depth] for term in asked for depth in range(1, len(term.under) + 1)}
    return [term for term in form.terms if term in asked or above.intersection(term.branches)]


def _encoded(form: Form, X: Table, used: set[Column]) -> np.ndarray:
    """Other columns are constant, so that no rule is found in them. A search knows no new level."""
    values = form.schema.encode(X, needed=used).copy()
    for column in form.schema.columns:
        x = values[:, column.position]
        if column not in used:
            x[:] = 0
        elif column.has_levels:
            x[x == UNSEEN] = np.nan
    return values


def _with_unseen_weights_of(old: Form, new: Form, training: Training) -> Form:
    """Of all weights that give these rows the same totals, those nearest to the old ones."""
    if not new.terms:
        return new
    shares = np.array([term.share(training.real) for term in new.terms])
    covariance = np.atleast_2d(np.cov(shares, aweights=training.repeats, ddof=0))
    variances, directions = np.linalg.eigh(covariance)
    unseen = directions[:, variances < _NO_VARIANCE]
    effects = new.weights[:, TRUE] - new.weights[:, FALSE]
    before = dict(zip(old.terms, old.weights[:, TRUE] - old.weights[:, FALSE], strict=True))
    wanted = np.array([before.get(t, e) for t, e in zip(new.terms, effects, strict=True)])
    change = (unseen @ unseen.T).round(12) @ (wanted - effects)
    if not change.any():
        return new
    weights = new.weights.copy()
    weights[:, TRUE] += change
    intercept = new.intercept - np.average(shares, axis=1, weights=training.repeats) @ change
    if new.is_outline:  # which prints every digit
        decimals = 11 - int(np.log10(new.scale or 1))
        intercept, weights = intercept.round(decimals), weights.round(decimals)
    return replace(new, intercept=np.asarray(intercept + 0.0), weights=weights + 0.0)
