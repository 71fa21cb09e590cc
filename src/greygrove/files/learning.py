"""Learning a scorecard from a file in which only some rows have a label."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.pipeline import make_pipeline

from greygrove._checks import one_of, whole_number
from greygrove._preprocessing import ToNumbers
from greygrove._writing import write_text
from greygrove.columns import as_level
from greygrove.files.explaining import check_method, signs_by_column
from greygrove.files.options import ReadOptions, find
from greygrove.files.tables import class_labels, read_table
from greygrove.fitted import by_hand
from greygrove.fitted.base import ClassScores, check_settings
from greygrove.fitted.form import Form
from greygrove.fitted.target import Target
from greygrove.greybox.classifier import GreyBoxClassifier
from greygrove.greybox.committee import CommitteeClassifier
from greygrove.greybox.learners import PaperLearner
from greygrove.greybox.report import grey_page
from greygrove.greybox.teaching import is_labelled
from greygrove.greybox.validation import Validation, cross_validate
from greygrove.groves.classifier import GroveClassifier
from greygrove.outlines.classifier import OutlineClassifier

FEWEST_LABELS = 10
# Of labelled and of unlabelled rows each; a handful of rules gains nothing from more.
MAX_ROWS = 5_000
# Validation fits up to 84 of the paper's forests, which beyond this many rows takes minutes.
FULL_TEACHER_ROWS = 2_000
# One deal of few labels into folds is noisy, so it is repeated up to this many predictions.
_PREDICTIONS, _MAX_REPEATS = 500, 3
_ROUNDS, _USUAL_SIZE = 10, 8
_UNLABELED: dict[str, str | int | None] = {"auto": "auto", "-1": -1, "blank": None}
_BOXES = {
    "refined": ("(scorecard alone)", "(scorecard, taught)", "(forest)"),
    "outline": ("(outline alone)", "(outline, taught)", "(committee)"),
}


@dataclass(frozen=True)
class LearnedFile:
    """What was done in words, the boxes' scores, the scorecard, and the blank rows predicted.

    ``X`` holds every row's features, and ``y`` its label, which is missing where it was blank.
    ``validation`` has the cross-validated probabilities, and a ``headline``. ``notes`` says what
    was left out of the file, or read in one of two possible ways.
    """

    description: str
    scores: pd.DataFrame
    scorecard: ClassScores
    predictions: pd.DataFrame
    X: pd.DataFrame
    y: pd.Series
    grey_box: GreyBoxClassifier
    validation: Validation
    notes: Sequence[str] = ()

    @property
    def how_to_read(self) -> str:
        """How to use the scorecard or the outline, in a paragraph."""
        form = Form.of(self.scorecard)
        name = f"The grey box's {form.kind} for {self.y.name!r}."
        return " ".join([name, *by_hand.instructions(form)])

    def report(self, path: str | Path | None = None, *, notes: Sequence[str] = ()) -> str:
        """The page of ``--report``, with further ``notes`` at its top."""
        rows = self.X.sample(min(len(self.X), MAX_ROWS), random_state=0)
        said = list(dict.fromkeys([self.description, *notes, *self.notes]))
        text = grey_page(
            self.grey_box,
            rows,
            rows,
            f"{len(rows):,} rows of the file",
            [self.validation],
            title=f"Rules that predict {self.y.name!r}",
            notes=said,
        )
        return write_text(path, text)


def greybox_file(
    file: str | Path,
    *,
    target: str,
    target_class: str | None = None,
    unlabeled: str = "auto",
    size: int | None = None,
    max_conditions: int = 1,
    method: str | None = None,
    monotone: Mapping[str, int] | None = None,
    seed: int = 0,
    reading: dict[str, Any] | None = None,
    progress: Callable[[str], None] = lambda step: None,
) -> LearnedFile:
    """``greygrove greybox`` as a function.

    Parameters
    ----------
    file : str or Path
        A CSV, TSV, xlsx or Parquet table.
    target : str
        The column of classes, which is blank in the unlabelled rows.
    target_class : str, optional
        The class that the weights speak for. If there are several others, they count as one.
    unlabeled : str
        ``"-1"`` if that marks unlabelled rows too, or ``"blank"`` if it is a class. ``"auto"``
        decides as :class:`~greygrove.GreyBoxClassifier` does.
    size : int, optional
        By default 8. The outline that learns from the labels alone then gets ``size="auto"``,
        since without a teacher 8 free lines overfit.
    max_conditions, monotone
        As in :class:`~greygrove.GroveClassifier` and :class:`~greygrove.OutlineClassifier`.
    method : str, optional
        ``"refined"`` for a scorecard that a forest teaches, or ``"outline"`` for an outline that
        a :class:`~greygrove.CommitteeClassifier` teaches. The first, unless ``monotone`` is given.
    seed, reading, progress
        As for :func:`explain_file`. The seed draws the sample, the folds and the teacher.

    Notes
    -----
    It learns from at most about 5,000 labelled and 5,000 unlabelled rows. On up to 2,000 rows the
    teacher is the paper's random forest, with synthetic rows, up to 10 rounds and a cross-validated
    share of the soft labels. On more it is 50 extremely randomised trees, with one round and half
    the share. A committee teaches with synthetic rows and no self-training, and beyond 2,000 labels
    its forests have 25 trees. The five folds of the scores are dealt twice below 500 labels, and
    three times below 250.
    """
    whole_number(seed, "The seed", least=0, most=2**32 - 1)
    method = method or ("outline" if monotone else "refined")
    check_method(method, ("refined", "outline"), max_conditions, monotone)
    length = _USUAL_SIZE if size is None else size
    check_settings(grove := GroveClassifier(length, max_conditions=max_conditions))
    X, given, reader = read_table(Path(file), str(target), ReadOptions.of(reading or {}))
    y, chosen, remarks = _labels(given, target_class, str(unlabeled))
    classes, counts = sorted(y.dropna().unique()), y.value_counts()
    # A learner's weights speak for the second class in the alphabet.
    is_reversed = chosen == classes[0]
    signs = asked = signs_by_column(monotone, X)
    if asked and is_reversed:
        signs = {name: -sign for name, sign in asked.items()}
    card = OutlineClassifier(length, monotone=signs) if method == "outline" else grove
    untaught = None
    if method == "outline" and size is None:
        untaught = OutlineClassifier("auto", monotone=signs)
        remarks.append("The outline without a teacher gets its size by cross-validation.")

    # Drawn apart from the blank rows, so that more of those change neither sample nor folds.
    rng = np.random.default_rng(seed)
    shuffled = y.dropna().iloc[rng.permutation(y.count())]
    quota = np.maximum(2, counts * min(1, MAX_ROWS / counts.sum()))
    labelled = shuffled.index[shuffled.groupby(shuffled).cumcount() < shuffled.map(quota)]
    blank = y.index[y.isna()].to_series().sample(frac=1, random_state=seed).index[:MAX_ROWS]
    rows = labelled.append(blank)
    progress("Fitting the scorecard")
    grey = _grey_box(card, len(rows), len(labelled), seed).fit(X.loc[rows], y[rows])
    if is_reversed:
        _reverse(grey, asked)
    codes = pd.Index(grey.classes_).get_indexer(y[rows])
    repeats = min(_MAX_REPEATS, math.ceil(_PREDICTIONS / len(labelled)))
    validation = cross_validate(grey, X.loc[rows], codes, repeats, seed, progress, untaught)
    assert validation is not None  # each class has two labels
    scores = validation.scores.copy()
    scores["model"] += [*(f" {kind}" for kind in _BOXES[method]), ""]
    sample = f", of which a sample of {len(rows):,} rows was used" if len(rows) < len(y) else ""
    sentences = [
        f"{y.count():,} labelled and {y.isna().sum():,} unlabelled rows, {len(classes)} classes"
        f"{sample}.",
        *remarks,
        *reader.conventions,
    ]
    blanks = reader.grid.cells.loc[y.index[y.isna()]].drop(columns=y.name)
    return LearnedFile(
        description=" ".join(sentences),
        scores=scores,
        scorecard=grey.white_box_,
        predictions=_predictions(grey.white_box_, X, blanks, y.name),
        X=X,
        y=y,
        grey_box=grey,
        validation=validation,
        notes=reader.notes,
    )


def _labels(
    given: pd.Series, target_class: str | None, unlabeled: str
) -> tuple[pd.Series, str | None, list[str]]:
    """The labels as text, the class of interest, and what there is to say about them."""
    one_of(unlabeled, "unlabeled", _UNLABELED)
    text = given.astype(object).map(lambda label: str(as_level(label)), na_action="ignore")
    try:
        known = is_labelled(text, _UNLABELED[unlabeled]) | (text != "-1")
    except ValueError:
        raise ValueError(
            f"Column {given.name!r} has -1 in {(text == '-1').sum():,} rows. Pass --unlabeled=-1 "
            "if it marks unlabelled rows, or --unlabeled=blank if it is a class."
        ) from None
    remarks = [] if known.all() else ["-1 marks an unlabelled row."]
    given = given.astype(object).where(known)
    if given.count() < FEWEST_LABELS:
        raise ValueError(
            f"Column {given.name!r} labels {given.count()} rows, too few: at least "
            f"{FEWEST_LABELS} are needed."
        )
    y, classes = class_labels(given)
    chosen = None if target_class is None else find(target_class, classes, "class")
    if chosen is not None and len(classes) > 2:
        y = y.mask(y.notna() & (y != chosen), f"not {chosen}")
    if (counts := y.value_counts()).min() < 2:
        raise ValueError(
            f"The class {counts.idxmin()!r} has one labelled row, too few to validate."
        )
    return y, chosen, remarks


def _reverse(grey: GreyBoxClassifier, monotone: dict[Any, int] | None) -> None:
    """Swap the two classes, so that the weights speak for the other."""
    card, grey.classes_ = grey.white_box_, grey.classes_[::-1]
    card.form_ = replace(card.form_.times(-1), target=Target.of_labels(grey.classes_))
    if monotone:
        card.set_params(monotone=monotone)


def _grey_box(card: ClassScores, n_rows: int, n_labels: int, seed: int) -> GreyBoxClassifier:
    grey = GreyBoxClassifier(
        PaperLearner("RF"),
        card,
        max_iter=_ROUNDS,
        transfer="probabilities",
        unlabeled=None,  # a -1 that is left is a class
        random_state=seed,
    )
    if isinstance(card, OutlineClassifier):
        committee = CommitteeClassifier(n_estimators=100 if n_labels <= FULL_TEACHER_ROWS else 25)
        return grey.set_params(black_box=committee, max_iter=0, teacher_weight=1)
    if n_rows <= FULL_TEACHER_ROWS:
        return grey
    quick = make_pipeline(ToNumbers(), ExtraTreesClassifier(50, min_samples_leaf=2))
    return grey.set_params(black_box=quick, max_iter=1, teacher_weight=0.5, n_synthetic=0)


def _predictions(
    card: ClassScores, X: pd.DataFrame, blanks: pd.DataFrame, target: str
) -> pd.DataFrame:
    """The blank rows as the file has them, with their number, class and probabilities."""
    chances = np.empty((0, len(card.classes_)))
    if len(blanks):
        chances = card.predict_proba(X.loc[blanks.index])
    added = pd.DataFrame(chances, blanks.index, [f"probability of {c}" for c in card.classes_])
    added.insert(0, target, card.classes_[chances.argmax(axis=1)])
    return pd.concat([blanks.index.to_frame(name="row"), blanks, added], axis=1)
