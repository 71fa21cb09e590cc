"""The grey-box classifier of Pintelas, Livieris and Pintelas (2020)."""

import warnings
from collections.abc import Callable, Iterable
from functools import partial
from numbers import Real
from pathlib import Path
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin, clone
from sklearn.metrics import accuracy_score
from sklearn.utils import Tags, get_tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_consistent_length, check_is_fitted

from greygrove._checks import each_warning_once, one_of, whole_number
from greygrove._types import Estimator, Seed, Table, Vector
from greygrove._writing import write_text
from greygrove.columns import Schema, expecting_new_levels
from greygrove.fitted.base import ClassScores
from greygrove.frames import as_frame, column_names, count_rows, take_rows
from greygrove.greybox import teaching
from greygrove.greybox.report import grey_page, tree_of
from greygrove.greybox.validation import cross_validate, validate_on
from greygrove.models import call, in_model_order, parts_of
from greygrove.synthetic import own_random_state, synthesize, synthetic_count

# Of labelled and of unlabelled rows each, kept in memory for the report.
_REPORT_ROWS = 2000
# Where scikit-learn's neighbours, SVMs, Gaussian processes and kernel methods keep training rows.
_KEPT_ROWS = frozenset({"_fit_X", "support_vectors_", "X_train_", "X_", "X_fit_"})


class GreyBoxClassifier(ClassifierMixin, MetaEstimatorMixin, BaseEstimator):
    """Self-train a black box, then fit a white box to what it labelled. The white box predicts.

    With the same learner on both sides this is classical self-training. Both learners get
    ``X`` as you pass it, so a table keeps its library, names and dtypes.

    Parameters
    ----------
    black_box, white_box
        Unfitted classifiers. The black box needs ``predict_proba``. One that is fitted already
        goes into scikit-learn's ``FrozenEstimator``.
    threshold
        A prediction becomes a label if its probability is above this. 0 labels all at once.
    k_best
        If given, each round labels this many most confident rows instead.
    max_iter
        The most rounds.
    transfer
        ``"labels"`` teaches the accepted labels. ``"probabilities"`` teaches the black box's
        probabilities for every row without a true label.
    teacher_weight
        With probabilities: the black box's share of the soft labels, from 0 to 1. The rest is
        the white box's own fit to the true labels. ``"auto"`` cross-validates the share on the
        labelled rows for a scorecard or an outline, and is 1 for other white boxes.
    n_synthetic
        Made-up rows for the black box to label too. ``"auto"`` makes none for ``"labels"``.
        If a learner cannot take them, none are used, with a warning.
    unlabeled
        A missing label marks an unlabelled row. With -1, so does -1; with None, -1 is a class.
        ``"auto"`` takes -1 as the mark if no label is missing, as a class if some are, and
        refuses where it could be either.
    random_state
        Seeds the synthetic rows, and any ``random_state`` of the learners that is None.

    Attributes
    ----------
    black_box_ : estimator
        The self-trained black box. A pickle leaves out one of scikit-learn's that keeps rows, such
        as nearest neighbours or an SVM.
    white_box_ : estimator
        The white box that it taught, which makes all predictions.
    transduction_ : ndarray
        ``y`` with the pseudo-labels filled in. A pickle leaves it out, with all training rows.
    labeled_iter_ : ndarray
        The round that labelled each row: 0 for a true label, -1 for never.
    n_iter_ : int
        The rounds that were run.
    termination_condition_ : str
        ``"all_labeled"``, ``"no_change"`` (no prediction above the threshold) or ``"max_iter"``.
    teacher_weight_ : float
        The black box's share of the soft labels.
    n_synthetic_ : int
        The made-up rows that the white box learnt from.

    Notes
    -----
    The texts ``""``, ``"nan"``, ``"NaN"`` and ``"<NA>"`` count as missing labels. With
    ``unlabeled="auto"``, -1 among words is no label. Among numbers with missing labels it is a
    class, but is refused on over half the labelled rows beside two or more other classes. Among
    numbers with none missing it is no label, but is refused if one class is left, or if it is text,
    as in a file, and on at most half the rows.

    A frozen black box is read by its own classes and column names. It may lack some of the labels'
    classes, but may have no others.

    References
    ----------
    Pintelas, Livieris and Pintelas (2020). A grey-box ensemble model exploiting black-box
    accuracy and white-box intrinsic interpretability. Algorithms 13(1), 17.

    Examples
    --------
    >>> from sklearn.naive_bayes import GaussianNB
    >>> from sklearn.tree import DecisionTreeClassifier
    >>> X = [[0], [1], [2], [7], [8], [9]]
    >>> grey = GreyBoxClassifier(GaussianNB(), DecisionTreeClassifier())
    >>> grey.fit(X, ["a", "a", None, None, "b", "b"]).transduction_.tolist()
    ['a', 'a', 'a', 'b', 'b', 'b']
    """

    n_synthetic_: int | None = None  # unknown in pickles of version 1.0.0
    _sample: tuple[Table, np.ndarray] | None = None

    def __init__(
        self,
        black_box: Estimator,
        white_box: Estimator,
        *,
        threshold: float = 0.95,
        k_best: int | None = None,
        max_iter: int = 40,
        transfer: str = "labels",
        teacher_weight: float | str = "auto",
        n_synthetic: int | str = "auto",
        unlabeled: str | int | None = "auto",
        random_state: Seed = None,
    ) -> None:
        self.black_box = black_box
        self.white_box = white_box
        self.threshold = threshold
        self.k_best = k_best
        self.max_iter = max_iter
        self.transfer = transfer
        self.teacher_weight = teacher_weight
        self.n_synthetic = n_synthetic
        self.unlabeled = unlabeled
        self.random_state = random_state

    @each_warning_once()
    @expecting_new_levels()
    def fit(self, X: Table, y: Vector) -> Self:
        """Fit to all rows of ``X``. ``y`` has a class for each, or a missing value or -1."""
        self._check_settings()
        count = synthetic_count(self.n_synthetic, wanted=self.transfer == "probabilities")
        X = as_frame(X).infer_objects().to_numpy() if column_names(X) is None else X
        given, classes, codes = teaching.encode_labels(y, self.unlabeled)
        check_consistent_length(range(count_rows(X)), codes)
        black_box, white_box = map(self._seeded, (self.black_box, self.white_box))
        teacher = teaching.self_train(
            black_box,
            X,
            classes,
            codes,
            threshold=self.threshold,
            k_best=self.k_best,
            max_iter=self.max_iter,
        )
        self.teacher_weight_ = self._weight(black_box, white_box, X, classes, codes)
        self.white_box_, self.n_synthetic_ = self._taught(white_box, X, teacher, count)
        self.black_box_, self.classes_ = teacher.model, classes
        self.transduction_ = given.copy()
        self.transduction_[teacher.rounds > 0] = classes[teacher.codes[teacher.rounds > 0]]
        self.labeled_iter_, self.n_iter_ = teacher.rounds, teacher.n_rounds
        self.termination_condition_ = teacher.stop_reason
        self.n_features_in_ = X.shape[1]
        shuffled = np.random.default_rng(0).permutation(len(codes))
        is_known = codes[shuffled] != teaching.UNLABELLED
        some = np.r_[shuffled[is_known][:_REPORT_ROWS], shuffled[~is_known][:_REPORT_ROWS]]
        self._sample = take_rows(X, some), codes[some]
        return self

    @property
    def feature_names_in_(self) -> np.ndarray:
        """The names of the training columns, if they had any."""
        return self.white_box_.feature_names_in_

    def predict(self, X: Table) -> np.ndarray:
        """The white box's classes."""
        return self._answer("predict", X)

    @available_if(lambda self: hasattr(self.white_box, "predict_proba"))
    def predict_proba(self, X: Table) -> np.ndarray:
        """The white box's probabilities."""
        return self._answer("predict_proba", X)

    def score(self, X: Table, y: Vector, sample_weight: Vector | None = None) -> float:
        """The accuracy on those rows that ``y`` labels."""
        check_is_fitted(self)
        _, known, labels = teaching.split_labels(y, self.unlabeled, self.classes_)
        if not known.any():
            raise ValueError("There is no labelled row to score.")
        check_consistent_length(range(count_rows(X)), known)
        weights = None if sample_weight is None else np.asarray(sample_weight)[known]
        return float(accuracy_score(labels, self.predict(X)[known], sample_weight=weights))

    def report(
        self,
        path: str | Path | None = None,
        X: Table | None = None,
        y: Vector | None = None,
        *,
        title: str | None = None,
        notes: str | Iterable[str] = (),
    ) -> str:
        """One HTML page: the white box's rules, how often it is right, and what it leaves out.

        The headline is cross-validated on up to 2,000 labelled training rows, which takes five
        more fits. A grey box from a pickle lacks those rows. The white box must be a scorecard, an
        outline or a tree.

        Parameters
        ----------
        path, title, notes
            As for :meth:`GroveRegressor.report`.
        X, y
            Held-out rows, and any labels for them.
        """
        check_is_fitted(self)
        if not hasattr(self, "black_box_"):
            raise ValueError(
                "The pickle left out the black box, since it kept training rows. Make the report "
                "before pickling."
            )
        if X is None and (y is not None or self._sample is None):
            raise ValueError("Give the rows X to report on. A pickle holds no training rows.")
        known, codes = self._sample or (X, None)
        tree_of(self.white_box_, known)  # refused before the long fits
        validations = []
        if y is not None:
            _, has_label, labels = teaching.split_labels(y, self.unlabeled, self.classes_)
            if len(has_label) != count_rows(X):
                raise ValueError(f"X has {count_rows(X)} rows, but y has {len(has_label)}.")
            if has_label.any():
                validations.append(validate_on(self, take_rows(X, has_label), labels))
        if codes is not None and (folded := cross_validate(self, known, codes)):
            validations.insert(0, folded)
        shown, kind = (known, "training") if X is None else (X, "given")
        rows = f"{count_rows(shown):,} {kind} rows"
        text = grey_page(self, known, shown, rows, validations, title=title, notes=notes)
        return write_text(path, text)

    def __getstate__(self) -> dict[str, Any]:
        """A pickle may go to people who must not see the rows or their labels."""
        state, private = super().__getstate__(), {"_sample", "transduction_"}
        if _keeps_rows(state.get("black_box_")):
            private.add("black_box_")
        return {name: state[name] for name in state if name not in private}

    def _answer(self, method: str, X: Table) -> np.ndarray:
        check_is_fitted(self)
        rows = in_model_order(self.white_box_, X, drop_others=True)
        answer = np.asarray(call(getattr(self.white_box_, method), rows))
        return answer.ravel() if method == "predict" else answer  # CatBoost gives a column

    def _taught(
        self, white_box: Estimator, X: Table, teacher: teaching.SelfTrained, count: int
    ) -> tuple[Estimator, int]:
        """The fitted white box, and how many synthetic rows it learnt from."""
        teach: Callable[..., Estimator] = teaching.teach_labels
        if self.transfer == "probabilities":
            teach = partial(teaching.teach_probabilities, weight=self.teacher_weight_)
        if not count:
            return teach(white_box, X, teacher), 0
        synthetic = synthesize(X, Schema.of(X), count, self.random_state).rows
        try:
            return teach(white_box, X, teacher, synthetic), count
        except Exception as error:  # a user's learner may refuse rows in any way
            refusal = f"{type(error).__name__}: {error}"
        # If the real rows fail too, that error is the one to see.
        taught = teach(white_box, X, teacher)
        warnings.warn(
            "The learners cannot take the synthetic (made-up) rows, so only real rows were "
            f"taught. Pass n_synthetic=0 to skip the attempt. ({refusal})",
            stacklevel=2,
        )
        return taught, 0

    def _check_settings(self) -> None:
        if not isinstance(self.threshold, Real) or not 0 <= self.threshold <= 1:
            raise ValueError(f"threshold must be from 0 to 1, not {self.threshold!r}.")
        if self.k_best is not None:
            whole_number(self.k_best, "k_best")
        whole_number(self.max_iter, "max_iter", least=0)
        one_of(self.transfer, "transfer", ("labels", "probabilities"))
        weight = self.teacher_weight
        if weight != "auto" and (isinstance(weight, str) or not 0 <= weight <= 1):
            raise ValueError(f"teacher_weight must be 'auto' or from 0 to 1, not {weight!r}.")
        if weight not in ("auto", 1) and self.transfer == "labels":
            raise ValueError("teacher_weight needs transfer='probabilities'.")
        if not hasattr(self.black_box, "predict_proba"):
            raise ValueError(
                "The black box needs predict_proba to say how sure it is. "
                "Wrap it in scikit-learn's CalibratedClassifierCV."
            )
        if self.transfer == "probabilities" and not isinstance(self.white_box, ClassScores):
            teaching.weight_argument(self.white_box)

    def _seeded(self, learner: Estimator) -> Estimator:
        if self.random_state is None:
            return learner
        seed = own_random_state(self.random_state).randint(2**31 - 1)
        settings = learner.get_params()
        unset = [k for k in settings if k.endswith("random_state") and settings[k] is None]
        return clone(learner).set_params(**dict.fromkeys(unset, seed)) if unset else learner

    def _weight(
        self,
        black_box: Estimator,
        white_box: Estimator,
        X: Table,
        classes: np.ndarray,
        codes: np.ndarray,
    ) -> float:
        if not isinstance(self.teacher_weight, str):
            return float(self.teacher_weight)
        if self.transfer == "labels" or not isinstance(white_box, ClassScores):
            return 1.0
        teacher, student = (
            teaching.held_out_probabilities(learner, X, classes, codes)
            for learner in (black_box, white_box)
        )
        return teaching.best_teacher_weight(teacher, student, codes)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        inputs = [get_tags(learner).input_tags for learner in (self.black_box, self.white_box)]
        tags.input_tags.allow_nan = all(learner.allow_nan for learner in inputs)
        tags.input_tags.string = all(learner.string for learner in inputs)
        # If only one side takes NaN, fit and predict differ, and no one answer holds for both.
        tags.no_validation = inputs[0].allow_nan != inputs[1].allow_nan
        return tags


def _keeps_rows(learner: object) -> bool:
    """Whether a fitted learner does, or a step or a member of it."""
    return any(_KEPT_ROWS.intersection(getattr(part, "__dict__", ())) for part in parts_of(learner))
