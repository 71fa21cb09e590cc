"""How often a grey box is right, on true labels that it has not learnt from."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.stats import binomtest
from sklearn.base import clone
from sklearn.metrics import roc_auc_score

from greygrove._types import Estimator, Table
from greygrove.columns import expecting_new_levels
from greygrove.fitted.report import Section
from greygrove.frames import take_rows
from greygrove.greybox.teaching import (
    UNLABELLED,
    fit_on_labelled,
    probabilities_of,
    stratified_folds,
)

FOLDS = 5
WHITE, GREY, BLACK = "white box", "grey box", "black box"
_BANDS = 5


@dataclass(frozen=True)
class Validation:
    """Each box's ``probabilities`` of the ``classes``, for rows whose true class is in ``truth``.

    ``truth`` has places among the classes, and each row is there ``repeats`` times. ``method``
    says where the figures come from, and ``refits`` are the white boxes of the folds.
    """

    probabilities: dict[str, np.ndarray]
    classes: list
    truth: np.ndarray
    method: str
    repeats: int = 1
    refits: list[Estimator] = field(default_factory=list, repr=False)

    @cached_property
    def scores(self) -> pd.DataFrame:
        """A row for each box, and last one for a constant that knows the classes' shares."""
        one_hot = np.eye(len(self.classes))[self.truth]
        constant = np.tile(one_hot.mean(axis=0), (len(one_hot), 1))
        rows = []
        for name, chances in (self.probabilities | {"constant": constant}).items():
            by_class = self._by_class(chances)
            row = {"model": name, "accuracy": np.mean(chances.argmax(axis=1) == self.truth)}
            row["balanced accuracy"] = by_class["sensitivity"].mean()
            row["AUC"] = by_class["AUC"].mean()
            if len(self.classes) == 2:
                row |= by_class.iloc[1][["sensitivity", "specificity"]].to_dict()
            rows.append(row | {"Brier score": np.square(chances - one_hot).sum(axis=1).mean() / 2})
        return pd.DataFrame(rows)

    @property
    def headline(self) -> str:
        """The grey box's result in a few sentences."""
        grey, constant = (self.scores.set_index("model").loc[name] for name in (GREY, "constant"))
        n_rows = len(self.truth) // self.repeats
        right = binomtest(round(grey["accuracy"] * n_rows), n_rows).proportion_ci(method="wilson")
        said = (
            f"{self.method}, the grey box is right for {grey['accuracy']:.1%} (95% interval "
            f"{right.low:.0%} to {right.high:.0%}), where always saying "
            f"{self.classes[np.bincount(self.truth).argmax()]!r} is for {constant['accuracy']:.1%}."
        )
        if np.isnan(grey["AUC"]):
            return said
        if len(self.classes) > 2:
            return f"{said} Its mean AUC over the classes is {grey['AUC']:.3f}."
        return (
            f"{said} It finds {grey['sensitivity']:.0%} of the rows of {self.classes[1]!r} "
            f"(sensitivity) and clears {grey['specificity']:.0%} of the others (specificity). Its "
            f"AUC is {grey['AUC']:.3f}, where chance is 0.5."
        )

    def section(self) -> Section:
        """The headline, the boxes' scores, and the grey box's errors and calibration."""
        terms = (
            "Balanced accuracy gives each class the same weight. The Brier score is the squared "
            "error of the probabilities, so lower is better. The second table has the grey box's "
            "errors in each direction, and the third its calibration."
        )
        if WHITE in self.probabilities:
            terms = (
                "The white box is the same kind of list, fitted to the labels alone: if it scores "
                f"as well, teaching did not help. With few labels, small gaps are noise. {terms}"
            )
        errors = self._by_class(self.probabilities[GREY])
        counts = ["rows", "missed", "wrongly given"]
        errors[counts] = (errors[counts] / self.repeats).map("{:,.0f}".format)
        tables = {"accuracies": self.scores, "errors": errors, "calibration": self._calibration()}
        return Section(
            [self.headline, terms], [(name, table.map(_text)) for name, table in tables.items()]
        )

    def _by_class(self, chances: np.ndarray) -> pd.DataFrame:
        rows = []
        for place, label in enumerate(self.classes):
            is_so, is_said = self.truth == place, chances.argmax(axis=1) == place
            has_both = 0 < is_so.mean() < 1
            rows.append(
                {
                    "class": str(label),
                    "rows": is_so.sum(),
                    "missed": (is_so & ~is_said).sum(),
                    "wrongly given": (is_said & ~is_so).sum(),
                    "sensitivity": pd.Series(is_said[is_so]).mean(),
                    "specificity": pd.Series(~is_said[~is_so]).mean(),
                    "AUC": roc_auc_score(is_so, chances[:, place]) if has_both else np.nan,
                }
            )
        return pd.DataFrame(rows)

    def _calibration(self) -> pd.DataFrame:
        """By quintiles of the second class's probability, or of the likeliest one's."""
        chances = self.probabilities[GREY]
        place, name = chances.argmax(axis=1), "the likeliest class"
        if len(self.classes) == 2:
            place, name = np.ones(len(chances), int), repr(self.classes[1])
        said = pd.Series(chances[np.arange(len(chances)), place])
        bands = np.ceil(_BANDS * said.rank(pct=True))
        ends = said.groupby(bands).agg(["min", "max"]).to_numpy()
        return pd.DataFrame(
            {
                f"probability of {name}": [f"{low:.2f} to {high:.2f}" for low, high in ends],
                "rows": (said.groupby(bands).size() / self.repeats).map("{:,.0f}".format),
                "mean probability": said.groupby(bands).mean(),
                "observed share": pd.Series(self.truth == place).groupby(bands).mean(),
            }
        )


@expecting_new_levels()
def cross_validate(
    grey: Estimator,
    X: Table,
    codes: np.ndarray,
    repeats: int = 1,
    seed: int = 0,
    progress: Callable[[str], None] = lambda step: None,
    untaught: Estimator | None = None,
) -> Validation | None:
    """Refit a grey box with each fold's labelled rows left out; None without two classes to fold.

    ``codes`` are places among its classes. Unlabelled rows have no bearing on the folds. The
    ``untaught`` rival, by default the same white box, learns from the labels alone.
    """
    classes, rng = grey.classes_, np.random.default_rng(seed)
    labelled = np.flatnonzero(codes != UNLABELLED)
    labelled = labelled[np.bincount(codes[labelled])[codes[labelled]] > 1]  # a lone row stays in
    if len(np.unique(codes[labelled])) < 2:
        return None
    labels = np.where(codes == UNLABELLED, None, classes.astype(object)[codes])
    n_folds, tests = min(FOLDS, len(labelled)), []
    for _ in range(repeats):
        rows = rng.permutation(labelled)
        tests += [rows[stratified_folds(codes[rows], n_folds) == fold] for fold in range(n_folds)]
    found: dict[str, list[np.ndarray]] = {WHITE: [], GREY: [], BLACK: []}
    refits = []
    # Not on threads: these many small fits hold the GIL, and would only slow each other.
    for number, test in enumerate(tests, 1):
        progress(f"Cross-validating, fold {number} of {len(tests)}")
        train = np.setdiff1d(np.arange(len(codes)), test)
        refit = clone(grey).set_params(unlabeled=None, random_state=int(rng.integers(2**31)))
        refit.fit(rows_left := take_rows(X, train), labels[train])
        rival = refit.white_box_ if untaught is None else untaught
        alone = fit_on_labelled(rival, rows_left, classes, codes[train])
        for name, box in {WHITE: alone, GREY: refit.white_box_, BLACK: refit.black_box_}.items():
            found[name].append(probabilities_of(box, take_rows(X, test), classes))
        refits.append(refit.white_box_)
    times = f", repeated {repeats} times" if repeats > 1 else ""
    return Validation(
        {name: np.vstack(parts) for name, parts in found.items()},
        classes.tolist(),
        codes[np.concatenate(tests)],
        f"In {n_folds}-fold cross-validation on {len(labelled):,} labelled rows{times}",
        repeats,
        refits,
    )


@expecting_new_levels()
def validate_on(grey: Estimator, X: Table, labels: np.ndarray) -> Validation:
    """The fitted boxes on rows that all have a label, which may be a class that is new to them."""
    classes = list(dict.fromkeys([*grey.classes_.tolist(), *labels.tolist()]))
    boxes = {GREY: grey.white_box_, BLACK: grey.black_box_}
    return Validation(
        {name: probabilities_of(box, X, np.array(classes, object)) for name, box in boxes.items()},
        classes,
        pd.Index(classes).get_indexer(labels),
        f"On {len(labels):,} given rows with a label, which flatter if the fit saw them",
    )


def _text(cell: object) -> str:
    if isinstance(cell, str):
        return cell
    return "undefined" if pd.isna(cell) else f"{cell:.3f}"
