"""What a list's output means: its class and scale, its decisions, and a model's answer to match."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
from scipy.special import logit

from greygrove._types import Label, Model, Table
from greygrove.frames import as_vector, count_rows
from greygrove.metrics import class_probabilities, finite_vector
from greygrove.models import (
    OUTPUTS,
    Threshold,
    as_estimator,
    call,
    decision_threshold,
    in_model_order,
    observe,
)


@dataclass(frozen=True, eq=False)
class Target:
    """``classes`` are the decisions. Of two, the output is about the second.

    ``output`` is a classifier's scale, and None for a plain number. ``labels`` are an estimator's
    ``classes_``, if it gives the probability of every class. ``threshold`` is the model's own.
    ``name`` is what the user calls a plain number.
    """

    classes: tuple[Label, ...] = ("low", "high")
    output: str | None = None
    labels: np.ndarray | None = None
    second_wins_ties: bool = False
    threshold: float | None = None
    name: str | None = None

    @classmethod
    def of_labels(cls, labels: np.ndarray) -> Self:
        """The probability of each of these classes."""
        return cls(tuple(labels.tolist()), "probability", labels)

    @classmethod
    def of_class(cls, label: Label, output: str) -> Self:
        """One class of a model, on one of the scales in ``OUTPUTS``."""
        return cls((f"not {label}", label), output)

    @property
    def takes_labels(self) -> bool:
        return self.labels is not None

    @property
    def is_multiclass(self) -> bool:
        return len(self.classes) > 2

    @property
    def default_threshold(self) -> float:
        """Where the decision between two classes turns, unless a call says otherwise."""
        if self.threshold is not None:
            return self.threshold
        return 0.0 if self.output == "decision" else 0.5

    @property
    def text(self) -> str:
        """The output in words, such as "the log-odds of 'bad'"."""
        if self.is_multiclass:
            return "the probability of each class"
        if self.output is None:
            return "the prediction" if self.name is None else f"the prediction {self.name!r}"
        label = self.classes[1]
        # "The probability of 1 is 0.3" would read as two numbers.
        name = repr(label) if isinstance(label, str) else f"the class {label!r}"
        return f"the {OUTPUTS[self.output]} of {name}"

    def knowing(self, model: Model) -> Self:
        """With the names and the threshold that a classifier of two classes has for decisions."""
        theirs = _classes_of(model)
        if len(theirs) != 2 or self.is_multiclass:
            return self
        if self.output is None:
            return replace(self, output="probability", classes=theirs).knowing(model)
        if self.classes[1] not in theirs:
            return self
        is_turned = self.classes[1] == theirs[0]
        named = replace(self, classes=theirs[::-1] if is_turned else theirs)
        own = decision_threshold(model)
        if own is not None and (own.output == "decision") != (self.output == "decision"):
            if self.threshold is not None:  # an explanation saw where it lies on this scale
                return named
            raise ValueError(
                f"The model decides by a threshold on its {OUTPUTS[own.output]}, and the rules "
                f"give {self.text}. Explain it with output={own.output!r}."
            )
        return replace(named, second_wins_ties=is_turned, threshold=None).at(own)

    def at(self, threshold: Threshold | None) -> Self:
        """Deciding where a model does, if its threshold is on a scale that can be compared."""
        if threshold is None or (threshold.output == "decision") != (self.output == "decision"):
            return self
        if threshold.label == self.classes[1]:
            return replace(self, threshold=float(threshold.value), second_wins_ties=True)
        turned = -threshold.value if self.output == "decision" else 1 - threshold.value
        return replace(self, threshold=float(turned), second_wins_ties=False)

    def margins(self, output: np.ndarray, threshold: float | None) -> np.ndarray:
        """Rows by ``classes``, in which the largest entry is the decision."""
        if output.ndim == 2:
            if threshold is not None:
                raise ValueError(
                    "With three or more classes the likeliest wins: give no threshold."
                )
            return output
        if threshold is None and self.output is None:
            raise ValueError("The output is a plain number, so a decision needs a threshold.")
        is_chance = self.output in ("probability", "log_odds")
        is_number = isinstance(threshold, int | float | np.number) and not np.isnan(threshold)
        if threshold is None:
            threshold = self.default_threshold
        elif not is_number or (is_chance and not 0 < threshold < 1):
            kind = "a probability between 0 and 1" if is_chance else "a number"
            raise ValueError(f"threshold must be {kind}, not {threshold!r}.")
        margin = output - (logit(threshold) if self.output == "log_odds" else threshold)
        first = -1e-300 if self.second_wins_ties else 0.0
        return np.column_stack([np.full(len(margin), first), margin])

    def decide(self, output: np.ndarray, threshold: float | None) -> np.ndarray:
        """Each row's decision, as a place among ``classes``."""
        return self.margins(output, threshold).argmax(axis=1)

    def output_of(self, model: Model, X: Table) -> np.ndarray:
        """What a model, a function, a vector or some labels say, on this scale."""
        if theirs := _classes_of(model):
            return self._output_of_classifier(model, theirs, X)
        function = getattr(as_estimator(model), "predict", model)
        given = call(function, in_model_order(model, X)) if callable(function) else model
        values = np.asarray(as_vector(given))
        if values.shape[:1] != (count_rows(X),):
            raise ValueError(
                f"X has {count_rows(X)} rows, but the outputs have shape {values.shape}."
            )
        if self.takes_labels:
            return self._probabilities(values)
        if self._are_labels(values):
            if self.output != "probability":
                raise ValueError(f"The rules give {self.text}, so pass no labels.")
            values = pd.Series(values.ravel()).eq(self.classes[1]).mask(pd.isna(values.ravel()))
        return finite_vector(values, "The model's output")

    def _are_labels(self, values: np.ndarray) -> bool:
        """Labels may be whole floats. Booleans that are not the classes say whether it is ours."""
        label = self.classes[1]
        if self.output is None or (values.dtype == bool and not isinstance(label, bool)):
            return False
        if values.dtype.kind not in "iuf":
            return label in values.ravel().tolist()
        if isinstance(label, str) or (values % 1 > 0).any():
            return False
        if self.output != "probability":
            return values.dtype.kind != "f" and label in values
        return label in (0, 1) or not np.isin(values, (0, 1)).all()

    def _output_of_classifier(
        self, model: Model, theirs: tuple[Label, ...], X: Table
    ) -> np.ndarray:
        if self.output is None:
            if len(theirs) > 2:
                raise ValueError(
                    f"These rules do not say which of {list(theirs)} they are about. Pass a "
                    "function, such as lambda X: model.predict_proba(X)[:, 0]."
                )
            return observe(model, X, None, None, None, "probability").train
        if not self.is_multiclass and self.classes[1] in theirs:
            return observe(model, X, None, None, self.classes[1], self.output).train
        if self.is_multiclass and set(self.classes) == set(theirs):
            found = observe(model, X, None, None, None, self.output, every_class=True).train
            return found[:, [theirs.index(label) for label in self.classes]]
        needed = self.classes if self.is_multiclass else self.classes[1:]
        raise ValueError(
            f"The rules are about {list(needed)}, but the model's classes are {list(theirs)}. "
            "Pass a function that gives the same output as the rules."
        )

    def _probabilities(self, values: np.ndarray) -> np.ndarray:
        count = len(self.classes)
        if values.size == len(values):
            labels = values.ravel()
            places = {label: place for place, label in enumerate(self.classes)}
            codes = pd.Series(labels, dtype=object).map(places)
            if codes.notna().all():
                values = np.eye(count)[codes.to_numpy(int)]
            elif count == 2 and labels.dtype.kind == "f" and (abs(labels - 0.5) <= 0.5).all():
                return labels.astype(float)
            else:
                raise ValueError(
                    f"Expected probabilities, or labels among {list(self.classes)}, but found "
                    f"{labels[codes.isna()].tolist()[0]!r}."
                )
        table = class_probabilities(values, np.array(self.classes))
        return table[:, 1] if count == 2 else table


def _classes_of(model: Model) -> tuple[Label, ...]:
    estimator = as_estimator(model)
    if not any(hasattr(estimator, name) for name in ("predict_proba", "decision_function")):
        return ()
    return tuple(np.asarray(getattr(estimator, "classes_", ())).tolist())
