"""One page on a list, and what some rows show of it. Its SVG charts take text in any script."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import fdtrc

import greygrove
from greygrove._display import effect_texts, isolating, listed
from greygrove._types import Estimator, Label, Model, Table, Vector
from greygrove._writing import write_text
from greygrove.columns import Column, Schema, expecting_new_levels
from greygrove.fitted import by_hand
from greygrove.fitted.audit import NEGLIGIBLE_SHARE, audit
from greygrove.fitted.checking import repeats_of, scores, shift_sentences, shifts
from greygrove.fitted.form import Form, FormMixin
from greygrove.fitted.printing import names_in
from greygrove.fitted.segments import MIN_GROUP, SMALL, Segments, segments_by, worst_segments
from greygrove.metrics import is_constant, spread_of, squared_errors, unit_of
from greygrove.models import can_be_asked
from greygrove.rules import cell_text

# The audit calls the model once for each column.
MAX_AUDITED = 100
N_RESAMPLES = 5
_BANDS, _CHANCE = 5, 0.01
_SAME_OUTPUT = 1e-5
_MAX_SHAPES = 6


class _Chart(NamedTuple):
    """Places run from 0 to 1."""

    title: str
    lines: dict[str, list[tuple[float, float]]]
    x_ticks: list[tuple[float, str]]
    y_ticks: list[tuple[float, str]]


class Section(NamedTuple):
    """Paragraphs, and tables of text by their id. A tab parts a figure from its interval."""

    paragraphs: list[str]
    tables: Sequence[tuple[str, pd.DataFrame]] = ()


class Refit(NamedTuple):
    """The features of a list that was fitted again, and its output on the rows of the evidence."""

    features: list[str]
    output: np.ndarray

    @classmethod
    def of(cls, form: Form, values: np.ndarray) -> "Refit":
        return cls([column.name for column in form.columns], form.predict(values))


@dataclass(frozen=True)
class Evidence:
    """A list that reads the ``used`` columns gives ``predicted``, and its model ``output``.

    ``values`` are the encoded rows. ``rows`` and ``against`` name them and the model in words.
    """

    form: Form
    used: list[Column]
    values: np.ndarray
    output: np.ndarray
    predicted: np.ndarray
    weights: np.ndarray
    rows: str
    against: str = "the model"
    threshold: float | None = None

    @cached_property
    def _threshold(self) -> float | None:
        """A plain number from 0 to 1 is taken for a probability."""
        is_chance = self.form.target.output is None and (np.abs(self.output - 0.5) <= 0.5).all()
        return 0.5 if self.threshold is None and is_chance else self.threshold

    @property
    def _decides(self) -> bool:
        return self.form.target.output is not None or self._threshold is not None

    def _decide(self, output: np.ndarray) -> np.ndarray:
        return self.form.target.decide(output, self._threshold)

    def _scores(self, segments: Segments) -> pd.DataFrame:
        rows = (self.output, self.predicted)
        return scores(self.form, *rows, segments, self._threshold, self.weights)

    def fidelity(self) -> Section:
        """The first paragraph is the headline."""
        overall, target = self._scores([]).iloc[0], self.form.target
        upsilon = "undefined" if np.isnan(overall["upsilon"]) else f"{overall['upsilon']:z.3f}"
        headline = f"On {self.rows}, its upsilon against {self.against} is {upsilon}."
        meaning = (
            "Upsilon is the share of the variation that the rules reproduce: 1 is a perfect copy, "
            "and 0 is no better than the mean. It shows neither truth nor cause."
        )
        if not self._decides:
            return Section([headline, f"{meaning} With no threshold, no decisions are compared."])
        counts = np.zeros((len(target.classes),) * 2)
        np.add.at(counts, (self._decide(self.output), self._decide(self.predicted)), self.weights)
        theirs, same = counts.sum(axis=1), counts.diagonal()
        headline += (
            f" It makes the same decision for {overall['agreement']:.1%} of them, where always "
            f"deciding {target.classes[theirs.argmax()]!r} would for {overall['constant']:.1%}."
        )
        if not target.is_multiclass:
            turn = target.default_threshold if self._threshold is None else self._threshold
            scale = "a probability of " if target.output in ("probability", "log_odds") else ""
            meaning += f" The decision turns to {target.classes[1]!r} at {scale}{turn:g}."
        table = pd.DataFrame(
            {
                f"rows, by {self.against}": theirs,
                "of which the list misses": theirs - same,
                "rows that the list adds": counts.sum(axis=0) - same,
            }
        ).map("{:,.0f}".format)
        table.insert(0, "decision", [str(label) for label in target.classes])
        return Section([headline, meaning], [("decisions", table)])

    def omissions(self, copy: Estimator, model: Model, X: Table) -> Section:
        """From an audit, if the model can be asked about these rows, which are ``X``."""
        if not can_be_asked(model):
            why = "With outputs alone, it cannot be known which columns the model uses."
        elif len(self.form.schema.columns) > MAX_AUDITED:
            why = f"Over {MAX_AUDITED} columns are not audited unasked: gg.audit does that."
        else:
            try:
                gaps = np.abs(self.form.output_of(model, X) - self.output)
                if gaps.max() <= _SAME_OUTPUT * unit_of(self.output):
                    return self._audited(copy, model, X)
                why = "The model did not give the same outputs again, so it was not audited."
            except Exception as error:  # a user's model may refuse shuffled rows in any way
                why = f"The audit failed ({type(error).__name__}): gg.audit shows why."
        return self._associations(why)

    def _audited(self, copy: Estimator, model: Model, X: Table) -> Section:
        found = audit(copy, model, X, sample_weight=self.weights, progress=None)
        shown = found.ranked_features().query("model > 0 or copy > 0")
        table = {
            "column": shown.index,
            f"in {self.against}": shown["model"].map("{:.1%}".format),
            "in the list": shown["copy"].map("{:.1%}".format).mask(shown["copy"] == 0, "none"),
            "missed": _with_intervals(shown[["missed", "low", "high"]], "{:.1%}".format),
        }
        shares = found.features["model"]
        names = listed(found.left_out, [f"{shares[name]:.1%}" for name in found.left_out])
        variance = f"{self.against}'s variance"
        finding = (
            f"The list leaves out {names}, which {self.against} uses. The shares are of {variance}."
            if names
            else f"No column that the list leaves out clearly carries over {NEGLIGIBLE_SHARE:.1%} "
            f"of {variance}."
        )
        method = (
            "A column's share is how much the output changes when that column is shuffled. What "
            "is missed is the same for the gap between the two, with its 95% interval. A column "
            "that is left out may still act through others that stand in for it."
        )
        if len(shown) < len(shares):
            method += f" Of {len(shares)} columns, these {len(shown)} have the most that is missed."
        return Section([finding, method], [("omissions", pd.DataFrame(table))])

    def _associations(self, why: str) -> Section:
        """All that outputs alone can show: which unread columns go with the list's errors."""
        columns = [c for c in self.form.schema.columns if c.kind != "identifier"]
        unread = [column for column in columns if column not in self.used]
        if not unread or is_constant(self.output):
            return Section([f"{why} The model may use some columns that these rows lack."])
        shares = {}
        for column in unread:
            share, chance = self._association(column)
            if share > NEGLIGIBLE_SHARE and chance < _CHANCE / len(unread):
                shares[column.name] = share
        names = sorted(shares, key=lambda name: -shares[name])
        finding = "None of them clearly goes with its errors, which does not rule out an effect."
        if names:
            finding = (
                f"Its errors go with {listed(names, [f'{shares[n]:.1%}' for n in names])}, or with "
                "what is tied to that. In brackets is the share of the variance that this explains."
            )
        return Section(
            [
                f"The list does not read {listed(c.name for c in unread)}. {finding}",
                f"{why} The model may use any unread column, or one that these rows lack.",
            ]
        )

    def _association(self, column: Column) -> tuple[float, float]:
        """An analysis of variance of the errors, by levels or quintiles: share and p-value."""
        x, weights = pd.Series(self.values[:, column.position]), self.weights
        if not column.has_levels and x.nunique() > _BANDS:
            x = np.ceil(_BANDS * x.rank(pct=True))
        groups = pd.factorize(x, use_na_sentinel=False)[0]
        unit = unit_of(self.output)
        errors = (self.output / unit - self.predicted / unit).reshape(len(x), -1)
        errors = errors - np.average(errors, axis=0, weights=weights)
        sizes = np.bincount(groups, weights).clip(1e-300)  # a group may weigh nothing
        between = sum(np.sum(np.bincount(groups, weights * e) ** 2 / sizes) for e in errors.T)
        n_between, n_within = len(sizes) - 1, len(x) - len(sizes)
        if not between or not n_between or not n_within:
            return 0.0, 1.0
        noise = max(np.sum(weights @ errors**2) - between, 1e-12 * between) / n_within
        share = (between - n_between * noise) / (weights @ spread_of(self.output, weights))
        return share, fdtrc(n_between, n_within, between / n_between / noise)

    def _mean_square(self, differences: np.ndarray) -> float:
        return float(np.sum(np.average(differences**2, axis=0, weights=self.weights)))

    def stability(self, refits: list[Refit], how: str) -> Section:
        """How far lists that were fitted again, in the way that ``how`` says, are from this one."""
        outputs = [*(refit.output for refit in refits), self.output]
        unit = unit_of(self.output)
        *gaps, error = (self._mean_square((one - self.predicted) / unit) for one in outputs)
        sizes = np.sqrt(np.array([np.mean(gaps), error])) * unit
        gap, miss = effect_texts(sizes, scale=100 * sizes.max())
        said = [
            f"It was fitted again {len(refits)} times, {how}. On {self.rows}, a refit's output "
            f"typically differs from this list's by {gap}, and that of {self.against} by {miss}."
        ]
        if self._decides:
            ours = self._decide(self.predicted)
            differ = [self._decide(refit.output) != ours for refit in refits]
            changed = np.average(differ, axis=1, weights=self.weights)
            ever = np.average(np.any(differ, axis=0), weights=self.weights)
            shares = np.bincount(ours, self.weights) / self.weights.sum()
            said.append(
                f"A refit decides otherwise for {changed.mean():.1%} of the rows on average, and "
                f"at least one does for {ever:.1%}. For scale, this list decides anything but "
                f"{self.form.target.classes[shares.argmax()]!r} for {1 - shares.max():.1%}."
            )
        counts = Counter(name for refit in refits for name in refit.features)
        own = [column.name for column in self.used]
        others = [name for name, _ in counts.most_common() if name not in own]
        firm = [name for name in own if counts[name] == len(refits)]
        unsure = [name for name in own if name not in firm]
        sentences = [f"Every refit reads {listed(firm)}."] if firm else []
        for opening, names in (("Not all", unsure), ("Though this list does not, some", others)):
            if names:
                times = [f"{counts[name]} of {len(refits)}" for name in names]
                sentences.append(f"{opening} read {listed(names, times)}.")
        return Section([*said, " ".join(sentences)] if sentences else said)

    def failures(self, segments: Segments | None = None) -> Section:
        """All rows and each of the ``segments``; by default the worst on the list's own columns."""
        if segments is None:
            errors = squared_errors(self.predicted, self.output)
            shown = worst_segments(self.used, self.values, errors, self.weights)
            which = (
                "After all the rows come the segments with the largest errors. They were picked on "
                "these same rows, so on others they may look a little better."
                if shown
                else f"No segment of {SMALL} rows or more stands out for its errors."
            )
        else:
            shown = [(name, rows) for name, rows in segments if rows.sum() >= MIN_GROUP]
            which = "Here are all the rows, and then each segment."
            if n_hidden := len(segments) - len(shown):
                which += f" Those of under {MIN_GROUP} rows are not named, which is {n_hidden:,}."
        terms = (
            f"The bias is the list's mean less that of {self.against}, and the typical error is "
            "the root mean square. Under a figure is its 95% interval."
        )
        found = self._scores(shown)
        names = [f"{name} (few rows)" if small else name for name, small in found["small"].items()]
        scale = 10 * found["rmse"].max()
        fit = {
            "segment": names,
            "rows": [f"{count:,}" for count in found["rows"]],
            "upsilon": _with_intervals(found[["upsilon", "low", "high"]], "{:z.3f}".format),
            "bias": _with_intervals(
                found[["bias", "bias_low", "bias_high"]],
                lambda x: effect_texts([x], sign=True, scale=scale)[0],
            ),
            "typical error": effect_texts(found["rmse"], scale=scale),
        }
        if "bias_class" in found:
            fit["most biased class"] = list(map(str, found["bias_class"]))
        tables = [("checks", pd.DataFrame(fit))]
        if self._decides:
            tables.append(("agreements", self._agreements(names, found)))
        return Section([f"{which} {terms}"], tables)

    def _agreements(self, names: list[str], found: pd.DataFrame) -> pd.DataFrame:
        label = self.form.target.classes[1]
        titles = {
            "constant": "same as a constant",
            "model_only": f"{label!r} missed by the list",
            "copy_only": f"{label!r} added by the list",
        }
        table = found.filter(titles).map("{:.1%}".format).rename(columns=titles)
        same = _with_intervals(found.filter(like="agreement"), "{:.1%}".format)
        table.insert(0, "same decision", same)
        table.insert(0, "segment", names)
        return table


class ReportMixin(FormMixin):
    refit: Callable[..., FormMixin]

    def report(
        self,
        path: str | Path | None = None,
        model: Model = None,
        X: Table | None = None,
        *,
        by: Label | list[Label] | Vector | None = None,
        threshold: float | None = None,
        sample_weight: Vector | None = None,
        title: str | None = None,
        notes: str | Iterable[str] = (),
    ) -> str:
        """One HTML page with these rules, and all that it takes to work out a row by hand.

        Parameters
        ----------
        path
            A file to write it to.
        model, X, by, threshold, sample_weight
            As for :func:`check`. With them, the page says how well the rules fit these rows, what
            they leave out, and how much a search on resamples of the rows would change.
        title, notes
            A heading, and paragraphs of your own, such as which model and rows these are.
        """
        form = Form.of(self).knowing(model)
        if model is None and all(one is None for one in (X, by, threshold, sample_weight)):
            unchecked = Section(["It was not checked on any rows for this page."])
            unknown = Section(["Without the model and some rows, that cannot be known."])
            text = page(form, title=title, notes=notes, headline=unchecked, omissions=unknown)
            return write_text(path, text)
        if model is None or X is None:
            raise ValueError("To check the rules on some rows, give both model and X.")
        output = form.output_of(model, X)
        weights = repeats_of(sample_weight, len(output))
        segments = None if by is None else segments_by(by, X, form.schema, weights)
        found = shifts(form, X, weights)
        unseen = found.pop("new_levels")  # counted only, since they may be people's names
        drift = shift_sentences(found)
        if unseen:
            counts = [f"{len(levels):,}" for levels in unseen.values()]
            drift.append(f"Training never saw some levels of {listed(unseen, counts)}.")

        values, is_model = form.encode(X), can_be_asked(model)
        rows = f"{np.count_nonzero(weights):,} given rows"
        rows += "" if sample_weight is None else ", weighted"
        against = "the model" if is_model else "the given values"
        outputs = output, form.predict(values)
        evidence = Evidence(form, form.columns, values, *outputs, weights, rows, against, threshold)
        fidelity = evidence.fidelity()
        text = page(
            form,
            title=title,
            notes=notes,
            headline=fidelity._replace(paragraphs=fidelity.paragraphs + drift),
            omissions=_with_all_columns(evidence, X).omissions(self, model, X),
            sections={
                "Would another fit give the same list?": self._stability(evidence, model, X),
                "Where the rules fail": evidence.failures(segments),
            },
        )
        return write_text(path, text)

    @expecting_new_levels()
    def _stability(self, evidence: Evidence, model: Model, X: Table) -> Section:
        rng, n_rows, refits = np.random.default_rng(0), len(evidence.values), []
        for _ in range(N_RESAMPLES):
            weights = rng.multinomial(n_rows, np.full(n_rows, 1 / n_rows)) * evidence.weights
            try:
                form = self.refit(X, model, keep=[], sample_weight=weights).form_
            except ValueError:
                return Section(["That is not known: these rows do not allow a new search."])
            refits.append(Refit.of(form, form.encode(X)))
        how = "by a new search on a resample of the given rows, and so without any edits by hand"
        return evidence.stability(refits, how)


def page(
    form: Form,
    *,
    title: str | None,
    notes: str | Iterable[str],
    headline: Section,
    omissions: Section,
    sections: Mapping[str, Section | None] | None = None,
    origin: str = "",
    manual: by_hand.Manual | None = None,
    tradeoff: tuple[pd.DataFrame, str] | None = None,
) -> str:
    """The page as text. ``manual`` stands in for the form's own; a trade-off comes with advice."""
    from jinja2 import Environment, PackageLoader

    prepared = isolating(names_in(form))
    environment = Environment(
        loader=PackageLoader("greygrove.fitted", "."),
        autoescape=True,
        finalize=lambda value: prepared(value) if type(value) is str else value,  # and not Markup
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return environment.get_template("report.html").render(
        title=title,
        notes=[notes] if isinstance(notes, str) else list(notes),
        subject=form.target.text if manual is None else "the class",
        origin=origin,
        headline=headline,
        manual=manual or by_hand.manual(form),
        omissions=omissions,
        sections=sections or {},
        sizes=tradeoff and (_sizes(tradeoff[0]), _curve(tradeoff[0]), tradeoff[1]),
        shapes=[] if form.link.is_multiclass else _shapes(form),
        version=greygrove.__version__,
    )


def _with_all_columns(evidence: Evidence, X: Table) -> Evidence:
    """With all that ``X`` holds, since a saved list no longer knows the levels that it ignores."""
    schema = Schema.quietly_of(X)
    places = evidence.form.schema.places(X, needed=evidence.used).values()
    used = [schema.columns[place] for place in places]
    form = replace(evidence.form, schema=schema)
    return replace(evidence, form=form, used=used, values=schema.encode(X))


def _sizes(tradeoff: pd.DataFrame) -> pd.DataFrame:
    names = {"upsilon": "upsilon, training", "upsilon_test": "upsilon, held out"}
    scores = tradeoff.filter(names).map("{:z.3f}".format).replace("nan", "undefined")
    return tradeoff[["size", "rules"]].astype(str).join(scores.rename(columns=names))


def _curve(tradeoff: pd.DataFrame) -> _Chart | None:
    scores = tradeoff.filter(["upsilon", "upsilon_test"]).dropna(axis=1).clip(0, 1)
    if len(tradeoff) < 2 or scores.empty:
        return None
    x = _placed(np.log(tradeoff["size"].to_numpy()))
    names = {"upsilon": "training", "upsilon_test": "held out"}
    lines = {names[name]: list(zip(x, y, strict=True)) for name, y in scores.items()}
    apart = np.unique(np.round(x * 6), return_index=True)[1]
    ticks = [(x[i], str(tradeoff["size"].iloc[i])) for i in apart]
    return _Chart("Upsilon by size", lines, ticks, [(0, "0"), (0.5, "0.5"), (1, "1")])


def _shapes(form: Form) -> list[_Chart]:
    """The numbers and dates that matter most by themselves, on one scale."""
    shapes = [(c, *form.shape(c)) for c in form.columns if not c.has_levels]
    shapes = sorted((s for s in shapes if np.ptp(s[2])), key=lambda s: -np.ptp(s[2]))[:_MAX_SHAPES]
    if not shapes:
        return []
    ends = np.quantile(np.concatenate([y for _, _, y in shapes]), [0, 1])
    step = 10 ** np.floor(np.log10(np.ptp(ends) / 2))
    ends = np.array([np.floor(ends[0] / step), np.ceil(ends[1] / step)]) * step
    y_ticks = [(place, f"{end:+zg}") for place, end in enumerate(ends.tolist())]
    return [
        _Chart(
            column.name,
            {"": list(zip(_placed(x), (y - ends[0]) / np.ptp(ends), strict=True))},
            [(0, _short(column, x[0])), (1, _short(column, x[-1]))],
            [*y_ticks],
        )
        for column, x, y in shapes
    ]


def _placed(x: np.ndarray) -> np.ndarray:
    return (x - x[0]) / (x[-1] - x[0])


def _short(column: Column, x: float) -> str:
    return cell_text(column, x)[:10] if column.is_date else f"{x:.7g}"


def _with_intervals(table: pd.DataFrame, text: Callable[[float], str]) -> list[str]:
    """From three columns: a figure and the two ends of its interval."""
    texts = []
    for figure, low, high in table.to_numpy(float).tolist():
        interval = f"\t{text(low)} to {text(high)}" if low < high else ""
        texts.append("undefined" if np.isnan(figure) else text(figure) + interval)
    return texts
