"""How far an explanation can be trusted, and what would improve it."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from greygrove._engine.search import strongest_columns
from greygrove._engine.training import Training
from greygrove._types import Seed
from greygrove.fitted.base import BaseGrove, fit_path
from greygrove.fitted.form import Form
from greygrove.groves.boosting import boost
from greygrove.groves.regressor import GroveRegressor
from greygrove.lines import Term
from greygrove.metrics import tradeoff_row, unit_of
from greygrove.rules import TRUE
from greygrove.synthetic import own_random_state

# A change helps if it adds this much held-out upsilon.
HELPS = 0.02
# Two rules pick nearly the same rows if their truth correlates this strongly.
SAME_RULE = 0.8
# A line recurs if a refit has this share of its weight.
_SAME_EFFECT = 0.5
_MAX_ROWS, _MAX_TRIAL_SIZE = 20_000, 128
# On a table of more columns, the additive fit takes its steps on the strongest only.
WIDE = 500
_COLUMNS_OF_WIDE = 200


class HeldOut(NamedTuple):
    """Encoded rows to score on, the model's output on them, and the rows that each stands for."""

    values: np.ndarray
    y: np.ndarray
    weights: np.ndarray | None = None

    def score(self, grove: BaseGrove) -> float:
        return self.upsilon(grove.form_.predict(self.values))

    def upsilon(self, predicted: np.ndarray) -> float:
        return tradeoff_row((self.y, predicted), None, self.weights)["upsilon"]


@dataclass(frozen=True)
class Advice:
    """Held-out upsilon of the grove of ``size``, now and after each possible change.

    ``with_two_conditions`` and ``with_refining`` are None if the grove has that already.
    """

    size: int
    upsilon: float
    with_more_rules: float
    with_two_conditions: float | None
    with_refining: float | None = None

    @property
    def more_rules_help(self) -> bool:
        """Whether a longer list would add at least 0.02."""
        return self.with_more_rules >= self.upsilon + HELPS

    @property
    def refining_helps(self) -> bool:
        """Whether the refined method would add at least 0.02 to a boosted grove."""
        return self.with_refining is not None and self.with_refining >= self.upsilon + HELPS

    @property
    def two_conditions_help(self) -> bool:
        """Whether two conditions would add at least 0.02 to the best rules of one."""
        better = self.with_two_conditions
        return better is not None and better >= self._best_of_one_condition + HELPS

    @property
    def _best_of_one_condition(self) -> float:
        return self.upsilon if self.with_refining is None else max(self.upsilon, self.with_refining)

    def sentences(self, goal: float) -> list[str]:
        """The advice in words, for a reader who wants upsilon ``goal``."""
        said = [f"Size {self.size} reaches {self.upsilon:.3f}."]
        if self.more_rules_help:
            said.append(f"More rules would help, up to about {self.with_more_rules:.3f}.")
        if self.refining_helps:
            said.append(f"The refined method would help: {self.with_refining:.3f}.")
        if self.two_conditions_help:
            said.append(f"Two conditions a rule would help: {self.with_two_conditions:.3f}.")
        if len(said) == 1:
            said.append(
                "More rules are not seen to help."
                if self.with_two_conditions is None
                else "Neither more rules nor two conditions would help."
            )
        if max(self._best_of_one_condition, self.with_two_conditions or 0) < goal:
            said.append(f"No explanation this short was found for upsilon {goal:g}.")
        return [" ".join(said)]


def advise(grove: GroveRegressor, training: Training, held_out: HeldOut, best: float) -> Advice:
    """Try refined groves of a grove's size; ``best`` is what longer lists reach."""
    advice = Advice(grove.size, held_out.score(grove), best, None)
    if grove.form_.is_outline:
        return advice

    def refined(max_conditions: int) -> float:
        trial = GroveRegressor(
            max_conditions=max_conditions, min_samples_leaf=grove.min_samples_leaf
        )
        (fitted,) = fit_path(trial, _at_most(training), [min(grove.size, _MAX_TRIAL_SIZE)])
        return held_out.score(fitted)

    paired = refined(2) if grove.max_conditions == 1 else None
    single = refined(1) if grove.method == "boosting" else None
    return replace(advice, with_two_conditions=paired, with_refining=single)


def twice_as_long(grove: BaseGrove, training: Training, held_out: HeldOut) -> float:
    """The held-out upsilon at twice the size, but at most 128 terms, or 32 for many classes."""
    most = _MAX_TRIAL_SIZE if training.y.ndim == 1 else _MAX_TRIAL_SIZE // 4
    if grove.size < most:
        (grove,) = fit_path(grove, training, [min(2 * grove.size, most)])
    return held_out.score(grove)


def additive_fit(training: Training, held_out: HeldOut) -> float:
    """The held-out upsilon of a very long additive fit, with or without straight lines.

    Small steps follow a forest well, and the lines what a smooth model does between the rows.
    """
    training, unit = _at_most(training), unit_of(training.y)
    y, binned = training.y / unit, training.binned(128, short_cuts=False)
    scores = []
    for line, line_held_out in ((0.0, 0.0), _straight_lines(training, y, held_out.values)):
        rest, part = y - line, binned
        if len(binned.columns) > WIDE:
            centred = (rest - binned.mean(rest))[:, None]
            part = strongest_columns(binned, centred, 3, _COLUMNS_OF_WIDE)
        (steps,) = boost(training.schema, part, rest, [1500], shrinkage=0.25, min_leaf=3)
        scores.append(held_out.upsilon(unit * (line_held_out + steps.total(held_out.values))))
    return max(scores)


def bootstrap(
    groves: list[BaseGrove], held_out: HeldOut, n_resamples: int, random_state: Seed
) -> np.ndarray:
    """Resamples by groves: upsilon on rows drawn with replacement from the held-out ones."""
    rng, unit = own_random_state(random_state), unit_of(held_out.y)
    y = held_out.y / unit
    squares = [(y - g.form_.predict(held_out.values) / unit) ** 2 for g in groves]
    errors = np.reshape(squares, (len(groves), len(y), -1)).sum(axis=2)
    draws = np.full((n_resamples, len(groves)), np.nan)
    for draw in draws:
        if (weights := held_out.weights) is None:
            counts = np.bincount(rng.randint(len(y), size=len(y)), minlength=len(y))
        else:
            counts = rng.multinomial(round(min(weights.sum(), 1e9)), weights / weights.sum())
        if np.ptp(y[counts > 0], axis=0).any():
            deviations = y - np.average(y, axis=0, weights=counts)
            draw[:] = 1 - errors @ counts / np.sum(counts @ deviations**2)
    return draws


def recurrence(
    grove: BaseGrove, training: Training, n_resamples: int, random_state: Seed
) -> np.ndarray:
    """For each term, the share of bootstrap refits in which it recurs."""
    rng, n_real = own_random_state(random_state), len(training.real)
    recurring = _recurring_effects if grove.form_.is_outline else _recurring_rules
    found = []
    for _ in range(n_resamples):
        (refit,) = fit_path(grove, training.take(rng.randint(n_real, size=n_real)), [grove.size])
        found.append(recurring(grove.form_, refit.form_, training))
    return np.mean(found, axis=0)


def _recurring_rules(form: Form, refit: Form, training: Training) -> list[bool]:
    def are_alike(first: Term, second: Term) -> bool:
        if first.columns != second.columns:
            return False
        rows = [rule.share(training.real) for rule in (first, second)]
        return bool(abs(np.corrcoef(rows)[0, 1]) >= SAME_RULE)

    found, others = [], refit.terms
    for rule in form.terms:
        match = next((other for other in others if are_alike(rule, other)), None)
        # Each rule of the refit can stand for one rule only.
        others = [other for other in others if other is not match]
        found.append(match is not None)
    return found


def _recurring_effects(form: Form, refit: Form, training: Training) -> list[bool]:
    """Express the refit's total by the first fit's lines, and compare the weights."""
    rows, lines = training.real, form.terms
    if not lines:
        return []
    root = np.sqrt(training.repeats[: len(rows), None])
    design = root * np.column_stack([np.ones(len(rows)), *(line.share(rows) for line in lines)])
    after = np.linalg.lstsq(design, root * refit.total(rows).reshape(len(rows), -1))[0][1:]
    before = form.weights[:, TRUE].reshape(len(lines), -1)
    if form.link.is_multiclass:  # only differences between classes count
        before = before - before.mean(axis=1, keepdims=True)
    is_kept = (after * before).sum(axis=1) > _SAME_EFFECT * np.square(before).sum(axis=1)
    kept = [
        line
        for line, keeps_weight in zip(lines, is_kept, strict=True)
        if keeps_weight and line.tests[-1].column in refit.columns
    ]
    # A step may weigh next to nothing, and be there for the lines that hang from it.
    above = {line.under[: depth + 1] for line in kept for depth in range(len(line.under))}
    return [
        line in kept or (line.columns <= set(refit.columns) and not above.isdisjoint(line.branches))
        for line in lines
    ]


def _at_most(training: Training) -> Training:
    if len(training.real) <= _MAX_ROWS:
        return training
    return training.take(np.random.default_rng(0).permutation(len(training.real))[:_MAX_ROWS])


def _straight_lines(
    training: Training, y: np.ndarray, held_out: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """A linear fit on the numbers and dates, for the training rows and the held-out ones."""
    columns = [c.position for c in training.schema.columns if not c.has_levels]
    n = len(y)
    # One column at a time, so that a wide table is copied only once.
    scaled = np.zeros((len(columns), n + len(held_out)))
    for row, position in zip(scaled, columns, strict=True):
        x = np.append(training.column(position, np.arange(n)), held_out[:, position])
        known = x[:n][np.isfinite(x[:n])]
        if len(known) and np.ptp(known) > 0:
            unit = unit_of(known)
            x, known = x / unit, known / unit
            row[:] = np.where(np.isfinite(x), (x - known.mean()) / known.std(), 0)
    gram = scaled[:, :n] @ scaled[:, :n].T
    gram[np.diag_indices_from(gram)] += 1e-6 * n
    line = np.linalg.solve(gram, scaled[:, :n] @ (y - y.mean())) @ scaled
    return line[:n], line[n:]
