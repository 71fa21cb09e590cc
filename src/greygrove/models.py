"""What a fitted model is, and one number a row from whatever the user calls a model."""

import json
import re
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from operator import attrgetter
from types import SimpleNamespace
from typing import NamedTuple, Protocol

import narwhals.stable.v2 as nw
import numpy as np
from scipy.special import expit, softmax

from greygrove._checks import one_of, refuse_repeated_names
from greygrove._types import Estimator, Label, Model, Table, Vector
from greygrove.frames import (
    as_frame,
    as_vector,
    column_names,
    count_rows,
    find,
    is_counted,
    own_copy,
    places_of,
    take_columns,
    take_rows,
)
from greygrove.metrics import class_probabilities, finite_vector

_NAMES_IN = {"lightgbm": "feature_name", "xgboost": "feature_names", "catboost": "feature_names_"}
# What LightGBM and CatBoost call the columns of an array.
_MADE_UP_NAME = re.compile(r"(Column_)?\d+")
_RAW_SCORE_OPTIONS: dict[str, dict[str, object]] = {
    "xgboost": {"output_margin": True},
    "lightgbm": {"raw_score": True},
    "catboost": {"prediction_type": "RawFormulaVal"},
}


def in_model_order(model: Model, X: Table, *, drop_others: bool = False) -> Table:
    """``X`` with its columns in the order of the model's training, where both have names.

    LightGBM, for one, reads columns by position whatever they are called. A column that ``X``
    lacks is left for the model to miss, since it may not need it.
    """
    X = safe_for(model, X)
    given, known = column_names(X), trained_on(model)
    if given is None or known is None or given == known:
        return X
    # LightGBM writes underscores for spaces.
    loose = find(known, [name.replace(" ", "_") for name in given])
    exact = find(known, given)
    matches = (other if at is None else at for at, other in zip(exact, loose, strict=True))
    places = [at for at in matches if at is not None]
    if len(places) < len(known) and all(map(_MADE_UP_NAME.fullmatch, known)):
        return X
    if not places:
        warnings.warn(
            f"The model was trained on the columns {known}, and X has none of them. "
            "They are taken in their order.",
            stacklevel=2,
        )
        return X
    refuse_repeated_names(given)
    if not drop_others and (others := sorted(set(range(len(given))) - set(places))):
        message = (
            f"The model was not trained on {[given[at] for at in others]}. Is the target among "
            "the features? Drop these columns."
        )
        if hasattr(model, "feature_names_in_"):
            raise ValueError(message)
        warnings.warn(message, stacklevel=2)  # CatBoost, for one, just ignores them
    return take_columns(X, list(dict.fromkeys(places)))


def safe_for(model: Model, X: Table) -> Table:
    """With polars categoricals as text if CatBoost may get them, since 1.2.10 crashes on them."""
    if not nw.dependencies.is_polars_dataframe(X):
        return X
    parts = parts_of(getattr(model, "__self__", model))
    if not any(("catboost", "CatBoost") in _kinds(part) for part in parts):
        return X
    table = nw.from_native(X, eager_only=True)
    coded = [column for column in table.iter_columns() if column.dtype == nw.Categorical]
    return table.with_columns(column.cast(nw.String) for column in coded).to_native()


def parts_of(model: object) -> Iterator[object]:
    """A model, and all that scikit-learn's objects in it hold: steps, members and attributes."""
    yield model
    held = model if isinstance(model, list | tuple) else ()
    if any(library == "sklearn" for library, _ in _kinds(model)):
        held = list(getattr(model, "__dict__", {}).values())
    for part in held:
        yield from parts_of(part)


def trained_on(model: Model) -> list[str] | None:
    """The names of a model's columns, if it knows any."""
    model = getattr(model, "__self__", model)  # a method such as model.predict
    libraries = {library for library, _ in _kinds(model)}
    if "statsmodels" in libraries and hasattr(model, "model"):
        has_formula = getattr(model.model, "formula", None) is not None
        return None if has_formula else column_names(model.model.data.orig_exog)
    for attribute in ("feature_names_in_", *(_NAMES_IN[k] for k in libraries & _NAMES_IN.keys())):
        names = getattr(model, attribute, None)
        names = names() if callable(names) else names
        if isinstance(names, list | tuple | np.ndarray) and len(names):
            names = [str(name) for name in names]
            return None if "catboost" in libraries and is_counted(names) else names
    # Wrappers pass on only scikit-learn's own attribute, which CatBoost lacks.
    if hasattr(model, "steps"):
        return trained_on(next((s for _, s in model.steps if s not in (None, "passthrough")), None))
    inner = (getattr(model, name, None) for name in ("best_estimator_", "regressor_"))
    return next((trained_on(found) for found in inner if found is not None), None)


class Threshold(NamedTuple):
    """A classifier decides for ``label`` from ``value`` upwards, on that class's ``output``."""

    value: float
    label: Label
    output: str


def decision_threshold(model: Model) -> Threshold | None:
    """The threshold that a classifier of two classes was given or tuned to; None without one."""
    for step in _wrapped(model, "best_estimator_", "final_estimator_", "white_box_"):
        kinds = _kinds(step)
        if ("sklearn", "FixedThresholdClassifier") in kinds:
            value, label = step.threshold, step.pos_label
        elif ("sklearn", "TunedThresholdClassifierCV") in kinds:
            # Its predict takes the class from the scorer, and nothing public tells which it is.
            value, label = step.best_threshold_, attrgetter("_curve_scorer._get_pos_label")(step)()
        elif ("catboost", "CatBoostClassifier") in kinds and len(step.classes_) == 2:
            value = step.get_probability_threshold()
            return None if value == 0.5 else Threshold(value, _labels(step)[1], "probability")
        else:
            continue
        label = _labels(step)[class_position(step.classes_, label)]
        if step.response_method != "decision_function" and hasattr(step, "predict_proba"):
            return Threshold(0.5 if value == "auto" else float(value), label, "probability")
        return Threshold(0.0 if value == "auto" else float(value), label, "decision")
    return None


def _wrapped(model: Model, *attributes: str) -> Iterator[Model]:
    """The model, then each that it hands its work to: a last step, or one of the attributes."""
    while model is not None:
        yield model
        if ("sklearn", "FrozenEstimator") in _kinds(model):
            model = model.estimator
        elif hasattr(model, "steps"):
            model = model.steps[-1][1]
        else:
            model = next((getattr(model, a) for a in attributes if hasattr(model, a)), None)


def _labels(classifier: Estimator) -> tuple[Label, ...]:
    return tuple(np.asarray(classifier.classes_).tolist())


def as_estimator(model: Model) -> Model:
    """A raw booster with scikit-learn's methods; any other model as it is."""
    kinds = _kinds(model)
    if ("xgboost", "Booster") in kinds:
        return _xgboost(model)
    if ("lightgbm", "Booster") in kinds:
        return _lightgbm(model)
    if ("catboost", "CatBoost") in kinds and model.is_fitted():
        return _catboost(model)
    return model


@dataclass(frozen=True)
class _Classifier:
    classes_: np.ndarray
    predict_proba: Callable[[Table], np.ndarray]
    decision_function: Callable[[Table], np.ndarray]


def _kinds(model: Model) -> set[tuple[str, str]]:
    """Its classes by library and name, which needs no import of a library that is not in use."""
    return {(kind.__module__.partition(".")[0], kind.__name__) for kind in type(model).__mro__}


def _xgboost(booster: Estimator) -> Estimator:
    from xgboost import DMatrix

    learner = json.loads(booster.save_config())["learner"]
    objective, shape = learner["objective"]["name"], learner["learner_model_param"]
    # After early stopping a Booster keeps the later trees, which XGBoost's estimators skip.
    best, n_rounds = booster.attr("best_iteration"), 0  # 0 stands for all
    if best is not None and learner["gradient_booster"]["name"] != "gblinear":
        n_rounds = min(int(best) + 1, booster.num_boosted_rounds())

    def predict(rows: Table, **options: bool) -> np.ndarray:
        matrix = DMatrix(rows, enable_categorical=True)
        return booster.predict(matrix, iteration_range=(0, n_rounds), **options)

    margin = partial(predict, output_margin=True)
    if objective.startswith("multi:"):
        classes = np.arange(int(shape["num_class"]))
        return _Classifier(classes, lambda rows: softmax(margin(rows), axis=1), margin)
    if "logi" in objective and int(shape.get("num_target", 1)) == 1:
        chance = predict if objective.endswith("logistic") else lambda rows: expit(margin(rows))
        return _Classifier(np.arange(2), chance, margin)
    return SimpleNamespace(predict=predict)


def _lightgbm(booster: Estimator) -> Estimator:
    # The dump has the objective's own name, where the parameters may have an alias.
    objective = booster.dump_model(num_iteration=1).get("objective", "custom").split()[0]
    if objective not in ("binary", "cross_entropy", "multiclass", "multiclassova"):
        return booster
    classes = np.arange(max(2, booster.num_model_per_iteration()))
    return _Classifier(classes, booster.predict, partial(booster.predict, raw_score=True))


def _catboost(model: Estimator) -> Estimator:
    def predict(rows: Table, **options: str) -> np.ndarray:
        # CatBoost cannot read Arrow.
        return model.predict(rows if column_names(rows) is None else as_frame(rows), **options)

    # get_all_params fails on a sum of models, which has no training parameters.
    settings = json.loads(dict(model.get_metadata()).get("params", "{}"))
    loss = settings.get("loss_function", {}).get("type")
    classes = np.arange(2) if loss == "CrossEntropy" else np.asarray(model.classes_)
    if not len(classes) or loss in ("MultiLogloss", "MultiCrossEntropy"):  # or an output a label
        return SimpleNamespace(predict=predict)
    chance = partial(predict, prediction_type="Probability")
    return _Classifier(classes, chance, partial(predict, prediction_type="RawFormulaVal"))


def _decision_function(model: Estimator) -> Callable[[Table], np.ndarray] | None:
    """Its own, or else the raw score of a booster, also behind pipelines and searches."""
    if hasattr(model, "decision_function"):
        return model.decision_function
    if hasattr(model, "best_estimator_"):
        return _decision_function(model.best_estimator_)
    if hasattr(model, "steps") and (last := _decision_function(model[-1])):
        return last if len(model) == 1 else lambda rows: last(model[:-1].transform(rows))
    library = next((name for name, _ in _kinds(model) if name in _RAW_SCORE_OPTIONS), None)
    return None if library is None else partial(model.predict, **_RAW_SCORE_OPTIONS[library])


OUTPUTS = {"probability": "probability", "log_odds": "log-odds", "decision": "decision score"}
# Forests give probabilities of exactly 0 and 1, whose log-odds are infinite.
_SMALLEST_PROBABILITY = 1e-6
_ROUNDING = 1e-4


class Ask(Protocol):
    """The model's output on more rows. NaN and infinity are an error if ``finite`` is set."""

    def __call__(self, rows: Table, *, finite: bool = True) -> np.ndarray: ...


@dataclass(frozen=True)
class Observed:
    """A model's outputs on the training and held-out rows, and a way to ask for more.

    For a classifier, ``output`` is the scale, and ``classes`` the one explained or else all.
    ``name`` is that of a vector of outputs, if it has one, and ``threshold`` the model's own.
    """

    train: np.ndarray
    test: np.ndarray | None
    ask: Ask | None
    output: str | None = None
    classes: tuple[Label, ...] = ()
    name: str | None = None
    threshold: Threshold | None = None


def observe(
    model: Model,
    X: Table,
    X_test: Table | None,
    output_test: Vector | None,
    target_class: Label,
    output: str,
    *,
    every_class: bool = False,
) -> Observed:
    """Call a model, or take a vector as its outputs.

    With ``every_class``, a classifier of three or more and no ``target_class`` gives a matrix.
    """
    one_of(output, "output", OUTPUTS)
    if output_test is not None and X_test is None:
        raise ValueError("output_test holds the outputs for X_test, so give X_test too.")
    count_rows(X)  # refuses what is no table, before a model gets it
    every_class = every_class and target_class is None and output == "probability"
    function, classes = _function_of(model, X, target_class, output, every_class)

    def checked(values: Vector, rows: Table, finite: bool = True) -> np.ndarray:
        if len(classes) <= 1:
            return _one_a_row(values, rows, finite=finite)
        shares = _summing_to_one(np.asarray(values, float))
        return class_probabilities(shares, np.array(classes)) if finite else shares

    def ask(rows: Table, *, finite: bool = True) -> np.ndarray:
        assert function is not None
        return checked(call(function, in_model_order(model, rows)), rows, finite)

    train = ask(X) if function else _one_a_row(model, X)
    if X_test is None:
        test = None
    elif output_test is not None:
        test = checked(output_test, X_test)
    elif function:
        test = ask(_ordered_like(X, X_test))
    else:
        raise ValueError("The model is a vector of outputs, so X_test needs output_test.")
    if function:
        scale, threshold = output if classes else None, decision_threshold(model)
        if threshold and (threshold.output == "decision") != (output == "decision"):
            threshold = _seen_threshold(model, X, train, classes[0], output)
        return Observed(train, test, ask, scale, classes, threshold=threshold)
    name = getattr(model, "name", None)
    return Observed(train, test, None, name=name if name and isinstance(name, str) else None)


def _seen_threshold(
    model: Model, X: Table, outputs: np.ndarray, label: Label, output: str
) -> Threshold | None:
    """Where the decisions on these rows turn, for a threshold that was set on another scale."""
    is_label = np.ravel(call(model.predict, in_model_order(model, X))) == label
    if is_label.all() or not is_label.any():
        return None
    middle = (outputs[~is_label].max() + outputs[is_label].min()) / 2
    if output == "log_odds":
        return Threshold(float(expit(middle)), label, "probability")
    return Threshold(float(middle), label, output)


def call(function: Callable[[Table], Vector], rows: Table) -> Vector:
    """What a user's function or method gives for a copy of the rows, which it may write into."""
    try:
        return function(own_copy(rows))
    except Exception as error:
        if hasattr(rows, "to_pandas"):
            library = type(rows).__module__.partition(".")[0]
            error.add_note(
                f"The model got a {library} table, as it was given. "
                "If it needs pandas, pass X.to_pandas()."
            )
        raise


def can_be_asked(model: Model) -> bool:
    """Whether it is a model, and not a vector of outputs."""
    return callable(model) or hasattr(model, "predict") or hasattr(model, "classes_")


def class_position(classes: Vector, target_class: Label) -> int:
    """Where ``target_class`` is among ``classes``; by default the second of two."""
    choices = np.asarray(classes).tolist()
    if target_class is None and len(choices) == 2:
        return 1
    if isinstance(target_class, str) and (place := find([target_class], choices)[0]) is not None:
        return place
    if target_class not in choices:
        raise ValueError(f"target_class must be one of {choices}, not {target_class!r}.")
    return choices.index(target_class)


def _one_a_row(values: Vector, rows: Table, *, finite: bool = True) -> np.ndarray:
    values = np.asarray(as_vector(values))
    if values.ndim == 2 and len(values) == count_rows(rows) and values.shape[1] > 1:
        raise ValueError(
            f"The model's output must be one number a row, but has shape {values.shape}: it has "
            f"{values.shape[1]} outputs. Explain one at a time, such as "
            "lambda X: model.predict(X)[:, 0]."
        )
    if not finite and values.size == count_rows(rows):
        return values.astype(float).ravel()
    return finite_vector(values, "The model's output", count_rows(rows))


def _summing_to_one(probabilities: np.ndarray) -> np.ndarray:
    """One-against-all models give each class a probability of its own, whatever their sum."""
    totals = probabilities.sum(axis=-1, keepdims=True)
    are_shares = (np.abs(totals - 1) <= _ROUNDING) | (totals <= 0) | (probabilities > 1).any()
    return probabilities / np.where(are_shares, 1, totals)


def _ordered_like(X: Table, other: Table) -> Table:
    """Another table with the columns of ``X``, for a function that reads them by position."""
    names, given = column_names(X), column_names(other)
    if names is None or given is None or names == given:
        return other
    places = places_of(names, given)
    if 0 < len(places) < len(names):
        raise ValueError(f"X_test must have the columns of X: {names}. Got {given}.")
    return take_columns(other, places) if places else other


def _function_of(
    model: Model, X: Table, target_class: Label, output: str, every_class: bool
) -> tuple[Callable[[Table], Vector] | None, tuple[Label, ...]]:
    estimator = as_estimator(model)
    classes = getattr(estimator, "classes_", None)
    if classes is not None and len(classes):  # a CatBoost regressor has an empty list
        if hasattr(estimator, "predict"):
            _refuse_several_labels(estimator, X)
        labels = _labels(estimator)
        if every_class and len(labels) > 2:
            return _class_score(estimator, slice(None), output), labels
        position = class_position(classes, target_class)
        return _class_score(estimator, position, output), (labels[position],)
    if target_class is not None or output != "probability":
        raise ValueError(
            "target_class and output need a fitted classifier. A regressor, a function or a "
            "vector is explained as it is, so let it give the score that you want, such as "
            "lambda X: booster.predict(X, raw_score=True)."
        )
    if hasattr(estimator, "predict"):
        return estimator.predict, ()
    if hasattr(model, "fit") and not callable(model):
        raise ValueError(
            f"This {type(model).__name__} has no predict. Fit it (a search with refit=True), or "
            "pass a function of the rows, such as lambda X: model.score_samples(X)."
        )
    return (model if callable(model) else None), ()


def _refuse_several_labels(model: Estimator, X: Table) -> None:
    """Only its answer shows, for every library, that a classifier has several labels a row."""
    first = take_rows(X, np.arange(min(2, count_rows(X))))
    shape = np.shape(call(model.predict, in_model_order(model, first)))
    if len(shape) == 2 and shape[1] > 1:
        column = "[0][:, 1]" if isinstance(model.classes_, list) else "[:, 0]"
        raise ValueError(
            f"This {type(model).__name__} is a multi-label or multi-output model, with "
            f"{shape[1]} outputs. Explain one at a time, such as "
            f"lambda X: model.predict_proba(X){column}."
        )


def _class_score(
    model: Estimator, position: int | slice, output: str
) -> Callable[[Table], np.ndarray]:
    method = "decision_function" if output == "decision" else "predict_proba"
    function = _decision_function(model) if output == "decision" else getattr(model, method, None)
    if function is None:
        other = "probability" if output == "decision" else "decision"
        raise ValueError(
            f"The model has no {method}. Try output={other!r}, or pass a function of the rows, "
            "such as lambda X: model.predict(X) == model.classes_[1]."
        )
    n_classes = len(model.classes_)
    *_, last = _wrapped(model, "best_estimator_", "final_estimator_", "estimator_")
    by_pairs = getattr(last, "decision_function_shape", None) == "ovo"
    if output == "decision" and by_pairs and n_classes > 2:
        raise ValueError(
            "With decision_function_shape='ovo' the scores are for pairs of classes, and none is "
            "one class's own. Set it with svm.set_params(decision_function_shape='ovr')."
        )

    def score(rows: Table) -> np.ndarray:
        scores = np.asarray(function(rows), dtype=float)
        if n_classes == 2 and scores.shape[1:] in ((), (1,)):
            second = scores.ravel()
            scores = np.column_stack([-second if output == "decision" else 1 - second, second])
        if scores.shape[1:] != (n_classes,):
            raise ValueError(
                f"The model has {n_classes} classes, but its {method} has shape {scores.shape}. "
                f"Pass the score that you want, such as lambda X: model.{method}(X)[:, 0]."
            )
        if output != "decision" and (np.abs(scores - 0.5) > 0.5 + _ROUNDING).any():
            raise ValueError(
                "The model's predict_proba gives raw scores, not probabilities from 0 to 1. To "
                "explain those, pass lambda X: model.predict_proba(X).reshape(len(X), -1)[:, -1]."
            )
        if output != "log_odds":
            return scores[:, position]
        p = scores[:, position].clip(_SMALLEST_PROBABILITY, 1 - _SMALLEST_PROBABILITY)
        return np.log(p / (1 - p))

    return score
