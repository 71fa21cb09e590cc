"""The most representative trees of a forest. No distance needs memory for pairs of rows."""

from collections.abc import Callable
from copy import copy
from functools import partial
from types import SimpleNamespace

import numpy as np
from scipy import sparse
from scipy.cluster.hierarchy import cut_tree, linkage
from scipy.spatial.distance import pdist, squareform
from sklearn import ensemble
from sklearn.base import clone
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from greygrove._checks import each_warning_once, one_of, whole_number
from greygrove._engine.kernels import kernel
from greygrove._types import Estimator, Label, Model, Table
from greygrove.frames import as_frame, column_names, places_of, take_columns
from greygrove.models import class_position, in_model_order, trained_on
from greygrove.trees.reading import refuse_categorical_splits, split_pipeline

DISTANCES = ("prediction", "terminal_nodes", "splitting_variables", "weighted_splitting_variables")
_FORESTS = (
    ensemble.RandomForestRegressor,
    ensemble.RandomForestClassifier,
    ensemble.ExtraTreesRegressor,
    ensemble.ExtraTreesClassifier,
)


class RepresentativeTrees:
    """Some trees of a forest. Made by :func:`~greygrove.representative_trees`.

    Attributes
    ----------
    indices : ndarray
        The trees' positions in the forest.
    n_rules : int or None
        Their splits in all; None if they were chosen from a matrix of predictions.
    target_class : str or int or None
        For a forest of classifiers, the class whose probability they give.
    """

    target_class: Label = None

    def __init__(
        self, indices: np.ndarray, n_rules: int | None, per_tree: Callable[..., np.ndarray]
    ) -> None:
        self.indices, self.n_rules, self._per_tree = indices, n_rules, per_tree

    def predict(self, X: Table) -> np.ndarray:
        """The trees' mean value or probability. If they came from a matrix, ``X`` is one too."""
        return self._per_tree(X, self.indices).mean(axis=0)

    def __repr__(self) -> str:
        of = "" if self.target_class is None else f", probability of {self.target_class!r}"
        return f"RepresentativeTrees(indices={self.indices.tolist()}, n_rules={self.n_rules}{of})"


@each_warning_once()
def representative_trees(
    forest: Model,
    X: Table | None = None,
    *,
    k: int = 1,
    distance: str = "prediction",
    target_class: Label = None,
) -> RepresentativeTrees:
    """The medoid of a forest's trees, or the medoids of ``k`` Ward clusters.

    Parameters
    ----------
    forest
        A fitted random forest or extra trees, bare or in a pipeline or search. Or a matrix of
        predictions, rows by trees, for a forest from elsewhere.
    X
        The rows to compare the trees on. Not needed with a matrix.
    k
        How many trees to choose.
    distance
        ``"prediction"``, ``"terminal_nodes"``, ``"splitting_variables"`` or
        ``"weighted_splitting_variables"``.
    target_class
        The class whose probability is compared and predicted; by default the second of two.

    Examples
    --------
    >>> representative_trees([[0, 4, 5], [0, 4, 5]]).indices.tolist()
    [1]
    """
    one_of(distance, "distance", DISTANCES)
    if isinstance(forest, list) or hasattr(forest, "shape"):
        if distance != "prediction":
            raise ValueError("A matrix of predictions only has distance='prediction'.")
        predictions = check_array(forest, input_name="the predictions").T
        _check_k(k, len(predictions))
        per_tree = partial(_columns, names=column_names(forest))
        return RepresentativeTrees(_by_prediction(predictions, k), None, per_tree)
    trees = Forest(forest, target_class)
    _check_k(k, len(trees.members))
    if X is None:
        raise ValueError("X is needed: the rows to compare the trees on.")
    if distance == "prediction":
        indices = _by_prediction(trees.predictions(X), k)
    else:
        indices = medoids(trees.distances(X, distance), k)
    n_rules = int(trees.n_splits[indices].sum())
    found = RepresentativeTrees(indices, n_rules, trees.only(indices).predictions)
    found.target_class = trees.target_class
    return found


def medoids(squared: np.ndarray, k: int) -> np.ndarray:
    """The most central member of each of ``k`` Ward clusters.

    All four distances are squared Euclidean ones, so Ward's method takes their roots.
    """
    clusters = np.zeros(len(squared), int)
    if k > 1:
        merges = linkage(np.sqrt(squareform(squared, checks=False)), "ward")
        clusters = cut_tree(merges, k).ravel() if k < len(squared) else np.arange(k)
    members = [np.flatnonzero(clusters == cluster) for cluster in np.unique(clusters)]
    return np.sort([m[squared[np.ix_(m, m)].sum(axis=1).argmin()] for m in members])


class Forest:
    """The single trees of a fitted forest, behind whatever pipeline it ends."""

    def __init__(self, model: Model, target_class: Label = None) -> None:
        self._model = model
        self._prepare, self._forest = split_pipeline(model)
        if not isinstance(self._forest, _FORESTS):
            raise ValueError(
                f"{type(self._forest).__name__} is not a forest. Give one of scikit-learn's "
                "random forests or extra trees, or a matrix of per-tree predictions, such as "
                "np.column_stack([tree.predict(X) for tree in trees])."
            )
        check_is_fitted(self._forest)
        if self._forest.n_outputs_ != 1:
            raise ValueError("The forest must have one output, and this one is multi-output.")
        for member in (self._forest, *self._forest.estimators_):
            refuse_categorical_splits(member)
        classes = getattr(self._forest, "classes_", None)
        if classes is None and target_class is not None:
            raise ValueError("target_class needs a forest of classifiers.")
        self._place = 0 if classes is None else class_position(classes, target_class)
        self.target_class = None if classes is None else classes.tolist()[self._place]
        self.members = [member.tree_ for member in self._forest.estimators_]
        self.n_splits = np.array([tree.node_count // 2 for tree in self.members])

    def only(self, indices: np.ndarray) -> "Forest":
        """Some of the trees, without the rest of the model, which may hold rows of its training."""
        part = copy(self)
        part.members = [tree if i in indices else None for i, tree in enumerate(self.members)]
        part._model = SimpleNamespace(feature_names_in_=trained_on(self._model))
        part._forest = clone(self._forest)
        for name in {"n_features_in_", "feature_names_in_"} & vars(self._forest).keys():
            setattr(part._forest, name, getattr(self._forest, name))
        return part

    def predictions(self, X: Table, indices: np.ndarray | None = None) -> np.ndarray:
        """Trees by rows: the value, or the class's probability."""
        Z = self._inputs(X)
        chosen = self.members if indices is None else [self.members[i] for i in indices]
        return np.array([tree.value[:, 0, self._place][tree.apply(Z)] for tree in chosen])

    def distances(self, X: Table, distance: str) -> np.ndarray:
        """Trees by trees, for one of ``DISTANCES``."""
        if distance == "prediction":
            return prediction_distances(self.predictions(X))
        if distance == "terminal_nodes":
            Z = self._inputs(X)
            return terminal_node_distances(np.array([t.apply(Z) for t in self.members]))
        usage = feature_usage(self.members, self._forest.n_features_in_)
        if distance == "splitting_variables":  # the share of features that exactly one tree uses
            return squareform(pdist(usage > 0, "hamming"))
        return squareform(pdist(usage, "sqeuclidean"))

    def _inputs(self, X: Table) -> np.ndarray:
        prepared = self._prepare(in_model_order(self._model, X, drop_others=True))
        Z = validate_data(
            self._forest,
            prepared if column_names(prepared) is None else as_frame(prepared),
            reset=False,
            dtype=np.float32,
            accept_sparse="csr",
            ensure_all_finite="allow-nan",
        )
        return Z.toarray() if sparse.issparse(Z) else Z


def prediction_distances(predictions: np.ndarray) -> np.ndarray:
    """The mean squared difference; ``predictions`` has a row per tree."""
    centred = predictions - predictions.mean(axis=0)
    products = centred @ centred.T
    squares = products.diagonal()
    return np.maximum(squares[:, None] + squares - 2 * products, 0) / predictions.shape[1]


def terminal_node_distances(leaves: np.ndarray) -> np.ndarray:
    """The share of row pairs that share a leaf in exactly one tree, from trees by rows."""
    leaves = np.ascontiguousarray(leaves, np.uint32)
    shared = np.zeros((len(leaves), len(leaves)))
    tally = np.zeros(leaves.max() + 1, np.int64)
    for i, leaf in enumerate(leaves):
        order = np.argsort(leaf, kind="stable")
        starts = np.append(np.flatnonzero(np.diff(leaf[order].astype(int), prepend=-1)), len(leaf))
        _pairs_in_both(order, starts, leaves[i:], tally, shared[i, i:])
    shared = np.maximum(shared, shared.T)
    together, n = shared.diagonal(), leaves.shape[1]
    return (together[:, None] + together - 2 * shared) / max(1, n * (n - 1) / 2)


@kernel
def _pairs_in_both(
    order: np.ndarray, starts: np.ndarray, others: np.ndarray, tally: np.ndarray, pairs: np.ndarray
) -> None:
    """Go through the table of leaf by leaf, one of its rows at a time."""
    for tree in range(len(others)):
        count = 0
        for leaf in range(len(starts) - 1):
            for at in range(starts[leaf], starts[leaf + 1]):
                count += tally[others[tree, order[at]]]
                tally[others[tree, order[at]]] += 1
            for at in range(starts[leaf], starts[leaf + 1]):
                tally[others[tree, order[at]]] = 0
        pairs[tree] = count


def feature_usage(trees: list[Estimator], n_features: int) -> np.ndarray:
    """For each tree and feature, the sum of 2^-depth over its splits, over the tree's depth."""
    usage = np.zeros((len(trees), n_features))
    for row, tree in zip(usage, trees, strict=True):
        depth, level = 0, np.array([0])
        while len(level := level[tree.children_left[level] >= 0]):
            np.add.at(row, tree.feature[level], 0.5**depth)
            level = np.concatenate([tree.children_left[level], tree.children_right[level]])
            depth += 1
        row /= max(1, depth)
    return usage


def _check_k(k: int, n_trees: int) -> None:
    if whole_number(k, "k") > n_trees:
        raise ValueError(f"k is {k}, but the forest has only {n_trees} trees.")


def _by_prediction(predictions: np.ndarray, k: int) -> np.ndarray:
    if k > 1:
        return medoids(prediction_distances(predictions), k)
    # The medoid is the tree nearest the forest's mean, which needs no matrix.
    return np.array([((predictions - predictions.mean(axis=0)) ** 2).sum(axis=1).argmin()])


def _columns(predictions: Table, indices: np.ndarray, names: list[str] | None = None) -> np.ndarray:
    given = column_names(predictions)
    if names is not None and given is not None and len(set(names)) == len(names):
        places = places_of([names[i] for i in indices], given)
        if len(places) == len(indices):
            return check_array(take_columns(predictions, places)).T
    return check_array(predictions, ensure_min_features=indices.max() + 1)[:, indices].T
