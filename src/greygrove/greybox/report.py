"""The report of a grey box, whose white box is a list of rules or a tree."""

from collections.abc import Callable, Iterable
from dataclasses import replace

import numpy as np
import pandas as pd
from sklearn.frozen import FrozenEstimator

from greygrove._display import INDENT
from greygrove._types import Estimator, Table
from greygrove.columns import expecting_new_levels
from greygrove.fitted import by_hand
from greygrove.fitted.form import Form
from greygrove.fitted.marginals import marginals_of
from greygrove.fitted.report import Evidence, Refit, Section, page
from greygrove.fitted.target import Target
from greygrove.greybox.teaching import probabilities_of
from greygrove.greybox.validation import Validation
from greygrove.links import LOGIT, SOFTMAX
from greygrove.rules import TRUE, Condition, cell_text
from greygrove.trees.reading import read_tree
from greygrove.trees.rule_tree import RuleTree

_TREE = [
    "Begin at line 1. Of the two lines that it names as next, go to the one that is true for "
    "the row, and so on down. The class of the last line is the prediction.",
    f"{by_hand.BLANKS} If the next two lines are undecided, this page has no answer for the row.",
]


def tree_of(white: Estimator, X: Table) -> RuleTree | None:
    """The white box as a tree, or None if it is a list."""
    try:
        return None if hasattr(white, "form_") else read_tree(white, X)
    except ValueError as error:
        raise ValueError(
            f"A report needs a scorecard, an outline or a tree as the white box. {error}"
        ) from error


@expecting_new_levels()
def grey_page(
    grey: Estimator,
    known: Table,
    X: Table,
    rows: str,
    validations: list[Validation],
    *,
    title: str | None,
    notes: str | Iterable[str],
) -> str:
    """The page for the rows ``X``. A tree is read on the ``known`` rows, those of the fit."""
    white, classes = grey.white_box_, grey.classes_
    tree = tree_of(white, known)
    form = Form.of(white) if tree is None else _form_without_rules(tree, classes, known)

    def asking(box: Estimator) -> Callable[[Table], np.ndarray]:
        return lambda rows: probabilities_of(box, rows, classes)

    def output_of(box: Estimator) -> np.ndarray:
        return form.target.output_of(asking(box), X)

    values = form.schema.encode(X)
    used = form.columns if tree is None else by_hand.columns_in(_conditions(tree))
    outputs = output_of(grey.black_box_), output_of(white)
    evidence = Evidence(form, used, values, *outputs, np.ones(len(values)), rows, "the black box")
    stability = Section(["That is not known, since the training rows are not at hand."])
    if validations and validations[0].refits:
        refits = [Refit(_features(box, known), output_of(box)) for box in validations[0].refits]
        stability = evidence.stability(refits, "each with a seed of its own and one fold left out")
    results = [validation.section() for validation in validations]
    fidelity, failures = evidence.fidelity(), evidence.failures()
    return page(
        form,
        title=title,
        notes=notes,
        origin=_origin(grey),
        headline=results[0] if results else Section(["It was not scored on any true labels."]),
        omissions=evidence.omissions(white, asking(grey.black_box_), X),
        sections={
            "How often is it right on the given rows?": results[1] if results[1:] else None,
            "Would another fit give the same list?": stability,
            "How closely does it follow the black box?": fidelity,
            "Where it leaves the black box": failures,
        },
        manual=None if tree is None else _tree_manual(tree, form),
    )


def _origin(grey: Estimator) -> str:
    """What each box learnt from in this fit."""
    rounds = grey.labeled_iter_
    n_labelled, n_guessed = (rounds == 0).sum(), (rounds > 0).sum()
    teacher = f"A black box learnt from {n_labelled:,} rows with a label"
    if isinstance(grey.black_box, FrozenEstimator):
        teacher = "The black box came fitted. If it saw these labels, the figures below flatter"
    elif n_guessed:
        teacher += f", and then from its own guesses for {n_guessed:,} rows without"
    is_soft = grey.transfer == "probabilities"
    counts = {
        "unlabelled": len(rounds) - n_labelled if is_soft else n_guessed,
        "made-up": grey.n_synthetic_,
    }
    taught = " and ".join(f"{count:,} {kind} rows" for kind, count in counts.items() if count)
    lesson = f"the {n_labelled:,} labels alone"
    if taught and grey.teacher_weight_:
        what = "probabilities" if is_soft else "guesses"
        lesson = f"the {n_labelled:,} labels, and from the black box's {what} for {taught}"
        if grey.teacher_weight_ < 1:
            lesson += f", mixed with {1 - grey.teacher_weight_:.0%} of its own fit to the labels"
    return f"{teacher}. This list, the grey box, learnt from {lesson}."


def _conditions(tree: RuleTree) -> list[Condition]:
    return [node.condition for node, _ in tree.walk() if node.condition is not None]


def _features(white: Estimator, X: Table) -> list[str]:
    tree = tree_of(white, X)
    columns = Form.of(white).columns if tree is None else by_hand.columns_in(_conditions(tree))
    return [column.name for column in columns]


def _form_without_rules(tree: RuleTree, classes: np.ndarray, X: Table) -> Form:
    """It knows the columns and the classes, which is all that the checks need."""
    link, target = LOGIT if len(classes) == 2 else SOFTMAX, Target.of_labels(classes)
    form = Form(tree.schema, np.zeros(()), [], np.zeros((0, 3)), np.zeros(0), link, target)
    return replace(form, marginals=marginals_of(tree.schema, tree.schema.encode(X)))


def _tree_manual(tree: RuleTree, form: Form) -> by_hand.Manual:
    row = by_hand.made_up_row(form, _conditions(tree))
    numbers = {id(node): str(number) for number, (node, _) in enumerate(tree.walk(), 1)}
    lines, visited = [], []
    for node, path in tree.walk():
        line = INDENT * len(path) + f"{numbers[id(node)]}. {path[-1] if path else 'every row'}"
        following = " or ".join(numbers[id(child)] for child in node.children)
        lines.append((line, following, "" if node.children else str(node.prediction)))
        if all(step.truth(row[None])[0] == TRUE for step in path):
            cell = cell_text(path[-1].column, row[path[-1].column.position]) if path else ""
            visited.append((line, cell, *lines[-1][1:]))
            last = node
    result = f"So the tree gives the class {last.prediction!r}."
    if last.condition is not None:
        result = "So this page has no answer for the row."
    return by_hand.Manual(
        "tree",
        _TREE,
        pd.DataFrame(lines, columns=["line", "next", "class"]),
        by_hand.features(form, _conditions(tree)),
        pd.DataFrame(visited, columns=["line", "the row has", "next", "class"]),
        result,
    )
