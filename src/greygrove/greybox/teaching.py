"""From a few labels to a taught white box: reading the labels, self-training, and the transfer."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.pipeline import Pipeline
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import column_or_1d, has_fit_parameter

from greygrove._checks import one_of
from greygrove._types import Estimator, Table, Vector
from greygrove.fitted.base import ClassScores
from greygrove.frames import as_vector, stack_rows, take_rows
from greygrove.models import call, in_model_order, safe_for

UNLABELLED = -1
# What missing values become in a column that is cast to text.
_BLANKS_AS_TEXT = ("nan", "NaN", "<NA>", "")
_FOLDS = 3
# Few labels make the comparison noisy, so the teacher starts with this many imagined wins.
_PRIOR_WINS = 3.0


def is_labelled(
    y: Vector, unlabeled: str | int | None = "auto", classes: np.ndarray | None = None
) -> np.ndarray:
    """Which rows have a label. The ``classes`` of a fit settle whether -1 is one."""
    one_of(unlabeled, "unlabeled", ("auto", UNLABELLED, None))
    given = _as_array(y)
    if unlabeled is None:
        return ~pd.isna(given)
    texts = pd.Series(given).astype(str).str.strip()
    blank = pd.isna(given) | texts.isin(_BLANKS_AS_TEXT).to_numpy()
    numbers = pd.to_numeric(texts, errors="coerce").to_numpy(float)
    minus_one = numbers == UNLABELLED
    others = ~blank & ~minus_one
    if classes is not None:
        return others if is_labelled(classes, UNLABELLED).all() else ~blank
    if unlabeled == UNLABELLED or not minus_one.any() or np.isnan(numbers[others]).any():
        return others  # among words, -1 is no class
    has_two_others = len(np.unique(numbers[others])) >= 2
    is_most = minus_one.sum() > others.sum()
    if blank.any() and not (is_most and has_two_others):
        return ~blank
    # scikit-learn's convention is about the number, and says nothing of text from a file.
    is_text = isinstance(given[minus_one][0], str)
    if not blank.any() and has_two_others and (is_most or not is_text):
        return others
    doubt = "it could be a class" if has_two_others else "there is only one class besides"
    raise ValueError(
        f"-1 is the label of {minus_one.sum():,} of {len(given):,} rows, and {doubt}. Pass "
        "unlabeled=-1 if it marks unlabelled rows, or unlabeled=None if it is a class."
    )


def split_labels(
    y: Vector, unlabeled: str | int | None, classes: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """All targets as given, which of them are labels, and those labels in a dtype of their own."""
    given = _as_array(y)
    known = is_labelled(given, unlabeled, classes)
    return given, known, pd.Series(given[known]).infer_objects().to_numpy()


def encode_labels(
    y: Vector, unlabeled: str | int | None
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The targets as given, the classes, and each row's class as a position or ``UNLABELLED``."""
    given, known, labels = split_labels(y, unlabeled)
    if len(labels):
        check_classification_targets(labels)
    classes, positions = np.unique(labels, return_inverse=True)
    if len(classes) < 2:
        found = f"only one class, {classes.tolist()}" if len(classes) else "no class"
        raise ValueError(f"The labelled rows hold {found}, and two are needed.")
    codes = np.full(len(given), UNLABELLED)
    codes[known] = positions
    return given, classes, codes


def _as_array(y: Vector) -> np.ndarray:
    y = as_vector(y)
    # As objects, NaN and -1 do not turn into text beside text, nor integers into floats.
    plain = isinstance(y, pd.Series) and isinstance(y.dtype, np.dtype)
    if isinstance(y, list | tuple | pd.Series | pd.Categorical) and not plain:
        y = np.array(pd.Series(y).astype(object) if hasattr(y, "dtype") else y, dtype=object)
    return column_or_1d(y, warn=True)


@dataclass(frozen=True)
class SelfTrained:
    """The final model, each row's class code, the round that labelled it, and why it ended."""

    model: Estimator
    classes: np.ndarray
    codes: np.ndarray
    rounds: np.ndarray
    n_rounds: int
    stop_reason: str


def probabilities_of(model: Estimator, X: Table, classes: np.ndarray) -> np.ndarray:
    """Rows by ``classes``. A learner that came fitted may lack some, or have another order."""
    answer = np.asarray(call(model.predict_proba, in_model_order(model, X, drop_others=True)))
    if (unanswered := ~np.isfinite(answer).all(axis=1)).any():
        raise ValueError(
            f"{type(model).__name__} gives NaN or infinite probabilities for "
            f"{unanswered.sum():,} of {len(unanswered):,} rows."
        )
    own, names = np.asarray(getattr(model, "classes_", classes)).tolist(), classes.tolist()
    if not set(own) <= set(names):
        raise ValueError(
            f"{type(model).__name__} has the classes {own}, but the labelled rows have {names}. "
            "Spell them alike, and label a row of each of its classes."
        )
    probabilities = np.zeros((len(answer), len(classes)), answer.dtype)
    probabilities[:, [names.index(name) for name in own]] = answer
    return probabilities


def fit_on_labelled(
    learner: Estimator, X: Table, classes: np.ndarray, codes: np.ndarray
) -> Estimator:
    """A copy of the learner, fitted to the rows that have a class."""
    known = codes != UNLABELLED
    try:
        return clone(learner).fit(safe_for(learner, take_rows(X, known)), classes[codes[known]])
    except ValueError as error:
        if "Invalid classes" in str(error):  # XGBoost's words
            error.add_note("Number the classes from 0 first: y, names = pd.factorize(y).")
        raise


def self_train(
    learner: Estimator,
    X: Table,
    classes: np.ndarray,
    codes: np.ndarray,
    *,
    threshold: float,
    k_best: int | None,
    max_iter: int,
) -> SelfTrained:
    """Add predictions above ``threshold``, or else the ``k_best``, and refit until none is left."""
    codes = codes.copy()
    rounds = np.where(codes == UNLABELLED, -1, 0)
    model = fit_on_labelled(learner, X, classes, codes)
    n_rounds, stop_reason = 0, "max_iter"
    while (codes == UNLABELLED).any() and n_rounds < max_iter:
        n_rounds += 1
        open_rows = np.flatnonzero(codes == UNLABELLED)
        probabilities = probabilities_of(model, take_rows(X, open_rows), classes)
        confidence = probabilities.max(axis=1)
        if k_best is None:
            sure = np.flatnonzero(confidence > threshold)
        else:
            sure = np.argsort(-confidence, kind="stable")[:k_best]
        if not len(sure):
            stop_reason = "no_change"
            break
        codes[open_rows[sure]] = probabilities[sure].argmax(axis=1)
        rounds[open_rows[sure]] = n_rounds
        model = fit_on_labelled(learner, X, classes, codes)
    if (codes != UNLABELLED).all():
        stop_reason = "all_labeled"
    return SelfTrained(model, classes, codes, rounds, n_rounds, stop_reason)


def teach_labels(
    white_box: Estimator, X: Table, teacher: SelfTrained, synthetic: Table | None = None
) -> Estimator:
    """The paper's transfer: fit to the true labels and the accepted pseudo-labels."""
    if synthetic is None:
        return fit_on_labelled(white_box, X, teacher.classes, teacher.codes)
    known, one_hot = teacher.codes != UNLABELLED, np.eye(len(teacher.classes))
    guesses = probabilities_of(teacher.model, synthetic, teacher.classes).argmax(axis=1)
    if isinstance(white_box, ClassScores):
        return clone(white_box).fit_probabilities(
            take_rows(X, known),
            one_hot[teacher.codes[known]],
            classes=teacher.classes,
            synthetic=(synthetic, one_hot[guesses]),
        )
    codes = np.concatenate([teacher.codes, guesses])
    return fit_on_labelled(white_box, stack_rows(X, synthetic), teacher.classes, codes)


def teach_probabilities(
    white_box: Estimator,
    X: Table,
    teacher: SelfTrained,
    synthetic: Table | None = None,
    weight: float = 1.0,
) -> Estimator:
    """Mimic learning from every row; labelled rows keep their true label.

    The soft labels are ``weight`` parts the black box's probabilities, and the rest what the
    white box makes of the true labels on its own.
    """
    classes, labelled = teacher.classes, teacher.rounds == 0
    rows = X if synthetic is None else stack_rows(X, synthetic)
    soft_labels = probabilities_of(teacher.model, rows, classes)
    if weight < 1:
        alone = fit_on_labelled(
            white_box, X, classes, np.where(labelled, teacher.codes, UNLABELLED)
        )
        soft_labels = weight * soft_labels + (1 - weight) * probabilities_of(alone, rows, classes)
    soft_labels[np.flatnonzero(labelled)] = np.eye(len(classes))[teacher.codes[labelled]]
    if isinstance(white_box, ClassScores):
        made_up = None if synthetic is None else (synthetic, soft_labels[len(X) :])
        return clone(white_box).fit_probabilities(
            X, soft_labels[: len(X)], classes=classes, synthetic=made_up
        )
    row, code = np.nonzero(soft_labels)
    weights = {weight_argument(white_box): soft_labels[row, code]}
    return clone(white_box).fit(safe_for(white_box, take_rows(rows, row)), classes[code], **weights)


def weight_argument(white_box: Estimator) -> str:
    """The argument by which the white box's ``fit`` takes row weights."""
    if isinstance(white_box, Pipeline):
        name, last = white_box.steps[-1]
        return f"{name}__{weight_argument(last)}"
    if not has_fit_parameter(white_box, "sample_weight"):
        raise ValueError(
            f"transfer='probabilities' needs a white box that takes sample_weight, and "
            f"{type(white_box).__name__} does not. Use transfer='labels'."
        )
    return "sample_weight"


def stratified_folds(codes: np.ndarray, n_folds: int = _FOLDS) -> np.ndarray:
    """Deal each class's rows out in turn, so that a class of two rows is in two folds."""
    folds = np.empty(len(codes), int)
    folds[np.argsort(codes, kind="stable")] = np.arange(len(codes)) % n_folds
    return folds


def held_out_probabilities(
    learner: Estimator, X: Table, classes: np.ndarray, codes: np.ndarray
) -> np.ndarray:
    """Cross-validated probabilities of the labelled rows; NaN for a class's only row."""
    known = np.flatnonzero(codes != UNLABELLED)
    fold = stratified_folds(codes[known])
    fold[np.bincount(codes[known])[codes[known]] < 2] = -1
    probabilities = np.full((len(known), len(classes)), np.nan)
    for number in np.unique(fold[fold >= 0]):
        held_out, hidden = known[fold == number], codes.copy()
        hidden[held_out] = UNLABELLED
        model = fit_on_labelled(learner, X, classes, hidden)
        probabilities[fold == number] = probabilities_of(model, take_rows(X, held_out), classes)
    return probabilities


def best_teacher_weight(teacher: np.ndarray, student: np.ndarray, codes: np.ndarray) -> float:
    """The teacher's share in the mix of held-out probabilities with the least squared error."""
    truth = np.eye(teacher.shape[1])[codes[codes != UNLABELLED]]
    difference = teacher - student
    gain, spread = np.nansum((truth - student) * difference), np.nansum(difference**2)
    return float(np.clip((gain + _PRIOR_WINS) / (spread + _PRIOR_WINS), 0, 1))
