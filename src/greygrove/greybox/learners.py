"""The paper's five learners, as close to WEKA's defaults as scikit-learn comes."""

import warnings
from typing import Self

import numpy as np
import sklearn
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import RandomForestClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import PredefinedSplit
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import MinMaxScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.validation import check_is_fitted

from greygrove._checks import one_of
from greygrove._preprocessing import ToNumbers
from greygrove._types import Estimator, Seed, Table, Vector
from greygrove.frames import take_rows
from greygrove.greybox.base import TableClassifier
from greygrove.greybox.bayes_net import BayesNetClassifier, weighted_rows
from greygrove.greybox.teaching import stratified_folds

WHITE_BOXES = ("BN", "RT")
BLACK_BOXES = ("SMO", "RF", "MLP")
# Whole weights with a larger sum are passed to the learner as they are.
_MAX_REPEATED = 100_000
_SKLEARN = tuple(map(int, sklearn.__version__.split(".")[:2]))
# Temperature scaling changes how sure the machine is, and never its decision.
_CALIBRATION = "temperature" if _SKLEARN >= (1, 8) else "sigmoid"


class PaperLearner(TableClassifier):
    """One of the grey-box paper's learners, for tables with mixed and missing values.

    Parameters
    ----------
    name
        ``"BN"`` (Bayesian network), ``"RT"`` (random tree), ``"SMO"`` (linear SVM), ``"RF"``
        (100 random trees) or ``"MLP"`` (one sigmoid layer).
    confidence
        What SMO gives as probabilities: the share of pairwise ``"votes"``, as in WEKA, or
        ``"calibrated"`` scores. ``"auto"`` takes votes for two classes only. Calibration is
        temperature scaling, or sigmoids before scikit-learn 1.8.
    random_state
        Seeds RT, RF and MLP.

    Attributes
    ----------
    model_
        The fitted :class:`BayesNetClassifier`, or a pipeline that ends in the learner.

    References
    ----------
    Pintelas, Livieris and Pintelas (2020). A grey-box ensemble model exploiting black-box
    accuracy and white-box intrinsic interpretability. Algorithms 13(1), 17.
    """

    def __init__(
        self, name: str = "RF", *, confidence: str = "auto", random_state: Seed = None
    ) -> None:
        self.name = name
        self.confidence = confidence
        self.random_state = random_state

    def fit(self, X: Table, y: Vector, sample_weight: Vector | None = None) -> Self:
        """Fit the preprocessing and the learner. Whole weights act as repeated rows."""
        one_of(self.name, "name", WHITE_BOXES + BLACK_BOXES)
        one_of(self.confidence, "confidence", ("auto", "votes", "calibrated"))
        if self.name == "BN":
            self.model_ = BayesNetClassifier().fit(X, y, sample_weight)
        else:
            self.model_ = self._fit_pipeline(*weighted_rows(X, y, sample_weight))
        self.classes_, self.n_features_in_ = self.model_.classes_, self.model_.n_features_in_
        return self

    @property
    def feature_names_in_(self) -> np.ndarray:
        """The names of the training columns, if they had any."""
        return self.model_.feature_names_in_

    def predict_proba(self, X: Table) -> np.ndarray:
        """Each class's probability, or SMO's confidence."""
        check_is_fitted(self)
        if hasattr(self.model_, "predict_proba"):
            return self.model_.predict_proba(X)
        votes = _votes(self.model_.decision_function(X), len(self.classes_))
        return votes / votes.sum(axis=1, keepdims=True)

    def _fit_pipeline(self, X: Table, y: np.ndarray, weights: np.ndarray) -> Pipeline:
        is_whole = weights.sum() <= max(_MAX_REPEATED, len(y)) and not (weights % 1).any()
        rows = np.repeat(np.arange(len(y)), weights.astype(int) if is_whole else 1)
        scaler = {"SMO": MinMaxScaler(), "MLP": MinMaxScaler((-1, 1))}.get(self.name)
        numbers = ToNumbers(scaler).fit(take_rows(X, rows))
        Z = numbers.transform(X)
        if self.name == "SMO":  # to which a weight is a repeat already, and many rows are slow
            learner = self._fit_svm(Z, y, weights)
        elif self.name == "MLP":
            learner = self._fit_network(Z[rows], y[rows], None if is_whole else weights)
        else:
            # WEKA draws floor(log2 p) + 1 of p features, and we that share of the one-hot columns.
            p = numbers.n_features_in_
            drawn = round(p.bit_length() / p * Z.shape[1])
            kind = DecisionTreeClassifier if self.name == "RT" else RandomForestClassifier
            learner = kind(criterion="entropy", max_features=drawn, random_state=self.random_state)
            learner.fit(Z[rows], y[rows], sample_weight=None if is_whole else weights)
        return Pipeline([("numbers", numbers), ("learner", learner)])

    def _fit_svm(self, Z: np.ndarray, y: np.ndarray, weights: np.ndarray) -> Estimator:
        classes, codes = np.unique(y, return_inverse=True)
        if self.confidence == "votes" or (self.confidence == "auto" and len(classes) <= 2):
            return LinearSVM("ovo").fit(Z, y, weights)
        # A class's only row is entered twice, so that every training part has the class.
        rows = np.append(np.arange(len(y)), np.flatnonzero(np.bincount(codes)[codes] == 1))
        folds = PredefinedSplit(stratified_folds(codes[rows]))
        calibrated = CalibratedClassifierCV(
            LinearSVM("ovr"), method=_CALIBRATION, cv=list(folds.split()), ensemble=False
        )
        calibrated.fit(Z[rows], y[rows], None if (weights == 1).all() else weights[rows])
        return calibrated.set_params(cv=None)  # the folds would tell of the labels

    def _fit_network(self, Z: np.ndarray, y: np.ndarray, weights: np.ndarray | None) -> Estimator:
        if weights is not None and _SKLEARN < (1, 7):
            raise ValueError("The MLP takes fractional weights only from scikit-learn 1.7 on.")
        network = MLPClassifier(
            max(1, (Z.shape[1] + len(np.unique(y))) // 2),
            activation="logistic",
            solver="lbfgs",
            alpha=0.1,
            max_iter=100,
            random_state=self.random_state,
        )
        # Like WEKA's 500 epochs, the iterations are a budget and not a wait for convergence.
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            return network.fit(Z, y) if weights is None else network.fit(Z, y, weights)


class LinearSVM(ClassifierMixin, BaseEstimator):
    """A linear ``SVC`` that keeps its hyperplanes, and not its support vectors, which are rows."""

    def __init__(self, decision_function_shape: str = "ovr") -> None:
        self.decision_function_shape = decision_function_shape

    def fit(self, X: np.ndarray, y: np.ndarray, sample_weight: np.ndarray | None = None) -> Self:
        svm = SVC(kernel="linear").fit(X, y, sample_weight)
        self.classes_, self.coef_, self.intercept_ = svm.classes_, svm.coef_, svm.intercept_
        return self

    def decision_function(self, X: np.ndarray) -> np.ndarray:
        scores, n_classes = X @ self.coef_.T + self.intercept_, len(self.classes_)
        if n_classes == 2:
            return scores[:, 0]
        if self.decision_function_shape == "ovo":
            return scores
        first, second = _pairs(n_classes)
        margins = scores @ (first - second)  # which break ties, and never outweigh a vote
        return _votes(scores, n_classes) + margins / (3 * (np.abs(margins) + 1))

    def predict(self, X: np.ndarray) -> np.ndarray:
        scores = X @ self.coef_.T + self.intercept_
        return self.classes_[_votes(scores, len(self.classes_)).argmax(axis=1)]


def _pairs(n_classes: int) -> tuple[np.ndarray, np.ndarray]:
    """The first and the second class of each pair, one-hot."""
    first, second = np.triu_indices(n_classes, 1)
    return np.eye(n_classes)[first], np.eye(n_classes)[second]


def _votes(scores: np.ndarray, n_classes: int) -> np.ndarray:
    """The pairs that each class wins. With two classes, an SVC's score has the other sign."""
    first_wins = scores.reshape(-1, 1) < 0 if n_classes == 2 else scores > 0
    first, second = _pairs(n_classes)
    return first_wins @ first + ~first_wins @ second
