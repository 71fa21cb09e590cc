"""How faithful an explanation is on any rows, and how those differ from the rows of training."""

import warnings
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from greygrove._display import listed
from greygrove._engine.training import as_rows, checked_weights
from greygrove._types import Estimator, Label, Model, Table, Vector
from greygrove.columns import Column, Schema, as_level, expecting_new_levels
from greygrove.fitted.audit import decision_shares
from greygrove.fitted.form import Form
from greygrove.fitted.marginals import marginals_of, stability_index
from greygrove.fitted.segments import SMALL, Segments, segments_by, worst_segments
from greygrove.frames import as_frame, column_names, places_of
from greygrove.metrics import spread_of, squared_errors, unit_of

# Values out of range are reported from this share of the rows, plus what chance gives ten times.
_MIN_OUT_OF_RANGE = 0.01


def check(
    grove: Estimator,
    model: Model,
    X: Table,
    *,
    by: Label | list[Label] | Vector | None = None,
    threshold: float | None = None,
    reference: Table | None = None,
    sample_weight: Vector | None = None,
) -> pd.DataFrame:
    """Score a grove, a scorecard or an outline against a model on any rows, such as new ones.

    It warns of columns that have drifted, of values outside the range of training, and of levels
    that training never saw. They are in the result's ``attrs`` too, as ``"drift"``,
    ``"out_of_range"`` and ``"new_levels"``. :func:`audit` says which columns the rules leave out.

    Parameters
    ----------
    grove
        The fitted rules.
    model
        As for :func:`explain`. It is asked for the class and scale that the rules explain. For
        a classifier's rules it may also be the true labels.
    X
        The rows.
    by
        A column, a list of columns, or a label for each row. Numbers and dates with over 12 values
        are cut at round values near their quartiles. By default, up to three segments where the
        rules fit worst.
    threshold
        Where the decision turns: a probability of the explained class or the second of two, by
        default the model's own; or else a value of the output. Of more classes, the likeliest wins.
    reference
        The rows to measure drift from; by default the training rows.
    sample_weight
        A weight for each row. A whole one is the same as repeating the row.

    Returns
    -------
    DataFrame
        The row ``"all"``, then one for each segment. It has the number of ``rows``; ``upsilon``
        with its 95% interval from ``low`` to ``high``; the ``bias`` (rules less model) and the
        ``agreement`` of decisions, each with its interval; the ``rmse``; and whether the segment is
        ``small``, with under 30 rows. Beside the agreement stand that of a ``constant`` decision
        and, of two classes, the shares that get the second by the ``model_only`` or ``copy_only``.

    Notes
    -----
    The default segments are rules of one or two conditions, on 30 rows or more, whose squared
    errors stand out most. The intervals are by the delta method for ``upsilon``, Student's for
    ``bias`` and Wilson's for ``agreement``.

    Drift is a population stability index above 0.1 on deciles, with p < 0.001 in a G-test. A column
    is out of range if over 1% of the rows, and more than by chance, lie beyond training's ends. A
    stored list knows only the levels of the columns that it reads, and a file of format 1 or 2 only
    each rule's support, so ``reference`` finds more there.

    Examples
    --------
    >>> from greygrove import GroveRegressor
    >>> X = pd.DataFrame({"x": range(100), "shop": ["a", "b"] * 50})
    >>> grove = GroveRegressor(1).fit(X, X["x"] >= 50)
    >>> check(grove, (X["x"] >= 50) + (X["shop"] == "b") / 2, X, by="shop")["bias"].to_dict()
    {'all': -0.25, 'shop = a': 0.0, 'shop = b': -0.5}
    """
    form = Form.of(grove).knowing(model)
    values, output = form.encode(X), form.output_of(model, X)
    predicted, weights = form.predict(values), repeats_of(sample_weight, len(values))
    if by is None:
        schema = Schema.quietly_of(X, weights)  # a new level or an unread column may be the cause
        errors = squared_errors(predicted, output)
        segments = worst_segments(schema.columns, schema.encode(X), errors, weights)
    else:
        segments = segments_by(by, X, form.schema, weights)
    table = scores(form, output, predicted, segments, threshold, weights)
    table.attrs = shifts(form, X, weights, reference)
    for sentence in shift_sentences(table.attrs):
        warnings.warn(sentence, stacklevel=2)
    return table


def edit_cost(
    before: Estimator,
    after: Estimator,
    model: Model,
    X: Table,
    *,
    threshold: float | None = None,
    sample_weight: Vector | None = None,
) -> pd.Series:
    """What an edit cost in upsilon, on rows that neither version was fitted to.

    Parameters
    ----------
    before, after
        Two groves, scorecards or outlines for the same output.
    model, X, threshold, sample_weight
        As for :func:`check`.

    Returns
    -------
    Series
        The upsilon ``before`` and ``after``, their difference as the ``cost``, its 95% interval
        from ``low`` to ``high``, and the share of ``decisions_changed`` if there are decisions.
    """
    old, new = (Form.of(grove).knowing(model) for grove in (before, after))
    if (old.target.output, old.target.classes[1:]) != (new.target.output, new.target.classes[1:]):
        raise ValueError("The two must be about the same class, on the same scale.")
    output = old.output_of(model, X)
    weights = repeats_of(sample_weight, len(output))
    first, second = (form.predict(form.encode(X)) for form in (old, new))
    was, now = squared_errors(first, output), squared_errors(second, output)
    spread = spread_of(output, weights)
    cost, margin = _ratio(now - was, spread, weights)
    before_edit = 1 - _ratio(was, spread, weights)[0]
    found = {"before": before_edit, "after": before_edit - cost, "cost": cost}
    found |= {"low": cost - margin, "high": cost + margin}
    if old.target.output is not None or threshold is not None:
        differ = old.target.decide(first, threshold) != old.target.decide(second, threshold)
        found["decisions_changed"] = np.average(differ, weights=weights)
    return pd.Series(found)


def scores(
    form: Form,
    output: np.ndarray,
    predicted: np.ndarray,
    segments: Segments,
    threshold: float | None,
    weights: np.ndarray,
) -> pd.DataFrame:
    """The table of :func:`check`."""
    target, table, names = form.target, [], []
    for name, is_member in [("all", np.ones(len(output), bool)), *segments]:
        rows = is_member & (weights > 0)
        if not rows.any():
            continue
        theirs, ours, repeats = output[rows], predicted[rows], weights[rows]
        found: dict[str, Any] = {"rows": round(repeats.sum())} | _upsilon(theirs, ours, repeats)
        unit = unit_of(theirs)
        errors = ((ours - theirs) / unit).reshape(len(ours), -1)
        worst = np.abs(repeats @ errors).argmax()
        bias, margin = np.multiply(_ratio(errors[:, worst], np.ones(len(ours)), repeats), unit)
        found |= {"bias": bias, "bias_low": bias - margin, "bias_high": bias + margin}
        if target.is_multiclass:
            found["bias_class"] = target.classes[worst]
        if target.output is not None or threshold is not None:
            decided = [target.decide(one, threshold) for one in (theirs, ours)]
            found |= _agreement(decided, repeats, len(target.classes))
        found["rmse"] = np.sqrt(np.average(squared_errors(ours, theirs), weights=repeats)) * unit
        table.append(found | {"small": found["rows"] < SMALL})
        names.append(name)
    return pd.DataFrame(table, pd.Index(names, name="segment"))


def repeats_of(sample_weight: Vector | None, n_rows: int) -> np.ndarray:
    """The number of rows that each stands for."""
    if sample_weight is None:
        return np.ones(n_rows)
    return as_rows(checked_weights(sample_weight, n_rows))


def _ratio(top: np.ndarray, bottom: np.ndarray, weights: np.ndarray) -> tuple[float, float]:
    """The ratio of two weighted sums, and half its 95% interval by the delta method."""
    total, n_rows = weights @ bottom, weights.sum()
    if not total:
        return np.nan, np.nan
    ratio = weights @ top / total
    if n_rows <= 1:
        return ratio, np.nan
    variance = weights @ np.square((top - ratio * bottom) / total) * n_rows / (n_rows - 1)
    return ratio, stdtrit(n_rows - 1, 0.975) * np.sqrt(variance)


def _upsilon(output: np.ndarray, predicted: np.ndarray, weights: np.ndarray) -> dict[str, float]:
    """The interval is taken for the logarithm of the unexplained share, which is less skewed."""
    share, margin = _ratio(squared_errors(predicted, output), spread_of(output, weights), weights)
    factor = np.exp(margin / share) if share else 1.0
    return {"upsilon": 1 - share, "low": 1 - share * factor, "high": 1 - share / factor}


def _agreement(decided: list[np.ndarray], weights: np.ndarray, n_classes: int) -> dict[str, float]:
    """With Wilson's interval."""
    found = decision_shares(decided, weights, n_classes).to_dict()
    share, widening = found.pop("agreement"), 1.96**2 / weights.sum()
    margin = np.sqrt(widening * max(share * (1 - share), 0) + widening**2 / 4)
    low, high = (np.array([-margin, margin]) + share + widening / 2) / (1 + widening)
    return {"agreement": share, "agreement_low": low, "agreement_high": high} | found


@expecting_new_levels()
def shifts(
    form: Form, X: Table, weights: np.ndarray, reference: Table | None = None
) -> dict[str, dict[str, Any]]:
    """By column: the index of ``drift``, the share ``out_of_range``, and the ``new_levels``."""
    if reference is not None:
        form = form.with_levels_of(reference)
    columns, marginals = _present(form, X, reference), form.marginals
    if reference is not None:
        marginals = marginals_of(form.schema, form.schema.encode(reference, needed=columns))
    table, drift, out_of_range, new_levels = as_frame(X), {}, {}, {}
    for column, at in form.schema.places(X, needed=columns).items():
        cells, marginal = table.iloc[:, at], marginals.get(column.name)
        if column.has_levels and (marginal or not column.pooled) and column.levels:
            known = replace(column, levels=(marginal or column).levels, pooled=True)
            is_new = known.encode(cells) == len(known.levels)
            if is_new.any() and (not column.pooled or (marginal and marginal.names_every_level)):
                new_levels[column.name] = list(dict.fromkeys(map(as_level, cells[is_new])))
        if marginal is None:
            continue
        x = replace(column, levels=marginal.levels).encode(cells)
        before = np.array(marginal.shares) * marginal.rows
        drift[column.name] = stability_index(before, marginal.counts(column, x, weights))
        if marginal.quantiles:
            is_out = (x < marginal.quantiles[0]) | (x > marginal.quantiles[-1])
            share = float(np.average(is_out, weights=weights))
            if share > _MIN_OUT_OF_RANGE + 20 / (marginal.rows + 20):
                out_of_range[column.name] = share
    drift = drift if marginals else _drift_of_supports(form, form.encode(X), weights)
    drifted = [(name, index) for name, index in drift.items() if index is not None]
    return {
        "drift": dict(sorted(drifted, key=lambda pair: -pair[1])),
        "out_of_range": out_of_range,
        "new_levels": new_levels,
    }


def shift_sentences(found: dict[str, dict[str, Any]]) -> list[str]:
    """What :func:`shifts` found, in words."""
    sentences = []
    if drift := found.get("drift"):
        names = listed(drift, map("{:.2f}".format, drift.values()))
        sentences.append(
            f"These columns have drifted, by the stability index in brackets: {names}."
        )
    if outside := found.get("out_of_range"):
        names = listed(outside, map("{:.0%}".format, outside.values()))
        sentences.append(f"Some rows lie outside the range of training: {names}.")
    if new_levels := found.get("new_levels"):
        names = "; ".join(
            f"{name!r} has {levels[:5]}{' and more' if len(levels) > 5 else ''}"
            for name, levels in new_levels.items()
        )
        sentences.append(f"Training never saw some levels: {names}.")
    return sentences


def _present(form: Form, *tables: Table | None) -> list[Column]:
    columns = [column for column in form.schema.columns if column.kind != "identifier"]
    for table in tables:
        names = None if table is None else column_names(table)
        if form.schema.named and names is not None:
            columns = [column for column in columns if places_of([column.name], names)]
    return columns


def _drift_of_supports(
    form: Form, values: np.ndarray, weights: np.ndarray
) -> dict[str, float | None]:
    """For a file without marginals, which does not say how many rows there were either."""
    found: dict[str, float | None] = {}
    for term, support in zip(form.terms, form.support, strict=True):
        if len(term.columns) == 1 and not np.isnan(support):
            before = np.array([1 - support, support]) * weights.sum()
            index = stability_index(before, np.bincount(term.share(values) > 0, weights, 2))
            name = term.tests[0].column.name
            found[name] = max(index or 0, found.get(name) or 0) or None
    return found
