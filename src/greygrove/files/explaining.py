"""Explaining a file's column of predictions, or a forest trained on its target."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_any_real_numeric_dtype
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.pipeline import Pipeline, make_pipeline

from greygrove._checks import ascending_sizes, one_of, whole_number
from greygrove._display import listed
from greygrove._preprocessing import ToNumbers
from greygrove.files.options import ReadOptions, find
from greygrove.files.tables import class_labels, read_table
from greygrove.fitted.base import BaseGrove
from greygrove.groves.explanation import Explanation, explain, usual_size
from greygrove.metrics import is_constant, upsilon
from greygrove.outlines.base import MAX_LINES
from greygrove.outlines.explanation import outline

FEWEST_ROWS = 40
FOREST_ROWS = 50_000
_SAMPLE_ROWS = 5_000


@dataclass(frozen=True)
class ExplainedFile:
    """What was explained in words, the explanation, the list to show, and the features.

    ``notes`` says what was left out of the file, or read in one of two possible ways.
    """

    description: str
    explanation: Explanation
    grove: BaseGrove
    X: pd.DataFrame
    notes: Sequence[str] = ()
    size_was_given: bool = True

    def report(
        self,
        path: str | Path | None = None,
        *,
        notes: Sequence[str] = (),
        threshold: float | None = None,
    ) -> str:
        """The page of ``--report``, with further ``notes`` after the description."""
        said = dict.fromkeys([self.description, *notes, *self.notes])
        size = self.grove.size if self.size_was_given else None
        return self.explanation.report(
            path, size=size, threshold=threshold, advice=True, notes=list(said)
        )


def explain_file(
    file: str | Path,
    *,
    prediction: str | None = None,
    target: str | None = None,
    target_class: str | None = None,
    sizes: Sequence[int] | None = None,
    size: int | None = None,
    method: str | None = None,
    max_conditions: int = 1,
    monotone: Mapping[str, int] | None = None,
    seed: int = 0,
    reading: dict[str, Any] | None = None,
    progress: Callable[[str], None] = lambda step: None,
) -> ExplainedFile:
    """``greygrove explain`` as a function. A file that is ambiguous raises a ``ValueError``.

    Parameters
    ----------
    file : str or Path
        A CSV, TSV, xlsx or Parquet table.
    prediction, target : str, optional
        Give one: the column of scores to explain, or the one to train a forest on.
    target_class : str, optional
        The class whose probability is explained; by default the second of two.
    sizes, max_conditions, monotone
        As in :func:`~greygrove.outline` and :func:`~greygrove.explain`.
    size : int, optional
        The list to show; by default the size nearest to 8.
    method : str, optional
        ``"outline"``, ``"refined"`` or ``"boosting"``. By default an outline, unless
        ``max_conditions`` or a size calls for a refined grove.
    seed : int
        Seeds the held-out rows, the forest and the synthetic rows.
    reading : dict, optional
        Fields of :class:`ReadOptions`.
    progress : callable
        Is told each slow step.
    """
    if (prediction is None) == (target is None):
        raise ValueError("Give either a prediction column or a target column.")
    if prediction is not None and target_class is not None:
        raise ValueError("--target-class goes with --target. --prediction takes one score.")
    asked = [] if size is None else [whole_number(size, "The size")]
    sizes = None if sizes is None else ascending_sizes(sizes, "the sizes")
    if method is None:
        needs_grove = max_conditions != 1 or max([0, *asked, *(sizes or [])]) > MAX_LINES
        method = "refined" if needs_grove else "outline"
    check_method(method, ("outline", "refined", "boosting"), max_conditions, monotone)
    sizes = sizes or ([4, 8, 16, 32] if method == "outline" else [4, 8, 16, 32, 64, 128])
    rng = np.random.default_rng(whole_number(seed, "The seed", least=0, most=2**32 - 1))
    wanted = str(target if prediction is None else prediction)
    X, y, reader = read_table(Path(file), wanted, ReadOptions.of(reading or {}))
    if len(X) < FEWEST_ROWS:
        raise ValueError(
            f"The table has {len(X)} rows, too few: at least {FEWEST_ROWS} are needed."
        )
    check_complete(y)
    test, train = np.split(rng.permutation(len(X)), [len(X) // 4])
    if prediction is not None:
        scores = _scores(y)
        model, about = pd.Series(scores[train], name=y.name), f"the predictions in {y.name!r}"
        options: dict[str, Any] = {"output_test": scores[test]}
        remarks = _dominant_column(X, scores, train[:_SAMPLE_ROWS], test[:_SAMPLE_ROWS])
    else:
        y, chosen = forest_target(y, target_class)
        rows, options, remarks = train[:FOREST_ROWS], {"target_class": chosen}, []
        progress(f"Training a forest on {len(rows):,} rows")
        model = _forest(X.iloc[rows], y.iloc[rows], chosen is not None, seed)
        quality = model.score(X.iloc[test], y.iloc[test])
        about = f"a random forest for {y.name!r} (held-out R2 {quality:.3f})"
        if chosen is not None:
            usual = (y.iloc[test] == y.iloc[rows].mode()[0]).mean()
            about = (
                f"a random forest's probability of {chosen!r} for {y.name!r} (held-out accuracy "
                f"{quality:.3f}, against {usual:.3f} for always the commonest class)"
            )
    if len(X) > FOREST_ROWS:
        progress(f"Fitting rules to {len(train):,} rows")
    options |= {"X_test": X.iloc[test], "sizes": sizes + asked, "random_state": seed}
    if method == "outline":
        found = outline(model, X.iloc[train], monotone=signs_by_column(monotone, X), **options)
    else:
        found = explain(
            model, X.iloc[train], method=method, max_conditions=max_conditions, **options
        )
    sentences = [
        f"Explaining {about}: {len(train):,} rows for the rules, {len(test):,} held out.",
        f"The model's inputs are taken to be {listed(X.columns)}.",
        *remarks,
        *reader.conventions,
    ]
    shown = found.grove(size or usual_size(sizes))
    return ExplainedFile(" ".join(sentences), found, shown, X, reader.notes, size is not None)


def check_method(
    method: str, choices: tuple[str, ...], max_conditions: int, monotone: object
) -> None:
    """Refuse an unknown method, or an option that it would ignore."""
    one_of(method, "method", choices)
    if method == "outline" and max_conditions != 1:
        raise ValueError("An outline nests its lines instead: leave out --max-conditions.")
    if method != "outline" and monotone:
        raise ValueError("Only an outline takes a monotone effect: pass --method outline.")


def signs_by_column(monotone: Mapping[str, int] | None, X: pd.DataFrame) -> dict[Any, int] | None:
    """The monotone effects under the table's own spelling of each name."""
    signs = {find(name, X.columns, "feature"): sign for name, sign in (monotone or {}).items()}
    return signs or None


def _dominant_column(
    X: pd.DataFrame, scores: np.ndarray, train: np.ndarray, test: np.ndarray
) -> list[str]:
    """A sentence on the column that alone gives most of the score, if one does."""
    if X.shape[1] < 2 or is_constant(scores[test]):
        return []
    shares, known = {}, pd.Series(scores[train])
    for name, column in X.iloc[np.r_[train, test]].items():
        groups, distinct = pd.factorize(column)
        if column.dtype.kind in "ifM" and len(distinct) > 10:
            groups = np.ceil(10 * column.rank(pct=True)).fillna(-1).to_numpy()
        means = known.groupby(groups[: len(train)]).mean()
        guesses = means.reindex(groups[len(train) :]).fillna(known.mean())
        shares[name] = upsilon(scores[test], guesses.to_numpy())
    name = max(shares, key=lambda name: shares[name])
    if shares[name] <= 0.5:
        return []
    return [
        f"{name!r} alone gives {shares[name]:.0%} of the variation in the scores. If it is the "
        "true outcome and no input of the model, leave it out with --drop."
    ]


def check_complete(y: pd.Series) -> None:
    for fault, rows in (("missing", y.isna()), ("infinite", y.isin([np.inf, -np.inf]))):
        if rows.any():
            raise ValueError(
                f"Column {y.name!r} is {fault} in {rows.sum():,} of its rows, first in row "
                f"{rows.idxmax()}. Fill in or remove those rows."
            )


def _scores(y: pd.Series) -> np.ndarray:
    try:
        scores = y.astype(object).to_numpy(float)
    except (TypeError, ValueError):
        words = y[pd.to_numeric(y.astype(str), errors="coerce").isna()]
        raise ValueError(
            f"Column {y.name!r} must hold numbers, but row {words.index[0]} has "
            f"{words.iloc[0]!r}. Give a score such as a probability, or use --target."
        ) from None
    if is_constant(scores):
        raise ValueError(f"Column {y.name!r} is constant, so upsilon is undefined.")
    return scores


def forest_target(y: pd.Series, target_class: str | None) -> tuple[pd.Series, str | None]:
    """The target for a forest, and the class to explain if it has classes."""
    if is_any_real_numeric_dtype(y) and y.nunique() > 2 and target_class is None:
        return y, None
    labels, classes = class_labels(y)
    if target_class is None and len(classes) > 2:
        raise ValueError(
            f"Column {y.name!r} has the classes {classes}. Pick one with --target-class."
        )
    return labels, classes[1] if target_class is None else find(target_class, classes, "class")


def _forest(X: pd.DataFrame, y: pd.Series, classify: bool, seed: int) -> Pipeline:
    kind = RandomForestClassifier if classify else RandomForestRegressor
    forest = kind(max_features="sqrt", min_samples_split=5, n_jobs=-1, random_state=seed)
    model = make_pipeline(ToNumbers(), forest).fit(X, y)
    forest.set_params(n_jobs=None)  # threads would add the trees up in a varying order
    return model
