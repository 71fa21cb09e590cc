"""What earlier releases stored, as today's state. Nothing else knows of earlier formats."""

import re
from ast import literal_eval
from typing import Any

import numpy as np

from greygrove.fitted.marginals import marginals_of
from greygrove.fitted.target import Target
from greygrove.links import IDENTITY, LINKS, LOGIT, SOFTMAX, Link

_SCALES = {"probability": "probability", "log-odds": "log_odds", "decision score": "decision"}
_EXPLAINS = re.compile(rf"the ({'|'.join(_SCALES)}) of ('.*'|\".*\"|[-+\d.e]+|True|False)")
_ESTIMATOR_STATE = ("intercept_", "n_features_in_")


class WeightedRules:
    """What pickles up to release 1.1 hold in place of a form."""


def saved_content(content: dict[str, Any], version: int) -> dict[str, Any]:
    """A saved list in the current format."""
    if version >= 3:
        return content
    link, target = content.get("link"), target_of(content["classes"], content.get("explains"))
    explains = {"class": target.classes[-1], "output": target.output} if target.output else None
    changed = {"is_outline": link is not None, "link": _link(link, target).name}
    return content | changed | {"explains": explains, "decision": {}, "marginals": {}}


def estimator_state(state: dict[str, Any]) -> tuple[dict[str, Any], dict[str, Any] | None]:
    """A pickled estimator's settings, and the fields of its form if it has the earlier layout."""
    if "weighted_rules_" not in state:
        return state, None
    state = {name: value for name, value in state.items() if name not in _ESTIMATOR_STATE}
    rules = vars(state.pop("weighted_rules_"))
    target = target_of(state.pop("classes_", None), rules.get("explains"))
    schema, sample = state.pop("schema_"), state.pop("marginals_", None)
    fields = _rules_fields(rules) | {
        "schema": schema,
        "link": _link(rules.get("link"), target),
        "target": target,
        "marginals": {} if sample is None else marginals_of(schema, sample),
        "dropped": state.pop("dropped_", frozenset()),
    }
    return state, fields


def form_state(state: dict[str, Any]) -> dict[str, Any]:
    """The fields of a pickled form, as a points card holds one."""
    if "fitted" not in state:
        return state
    labels = np.array(state["classes"]) if state["takes_labels"] else None
    sample = state["marginals"]
    return _rules_fields(vars(state["fitted"])) | {
        "schema": state["schema"],
        "link": LINKS[state["link"]],
        "target": Target(state["classes"], state["output"], labels),
        "marginals": {} if sample is None else marginals_of(state["schema"], sample),
    }


def _rules_fields(rules: dict[str, Any]) -> dict[str, Any]:
    fields = {name: rules[name] for name in ("intercept", "weights", "support")}
    return fields | {"terms": rules["rules"], "is_outline": rules.get("link") is not None}


def target_of(labels: Any, explains: str | None) -> Target:
    """From ``classes_``, or from a sentence such as "the log-odds of 'bad'"."""
    if labels is not None:
        return Target.of_labels(np.asarray(labels))
    if said := _EXPLAINS.fullmatch(explains or ""):
        return Target.of_class(literal_eval(said[2]), _SCALES[said[1]])
    return Target()


def _link(name: str | None, target: Target) -> Link:
    if target.takes_labels:
        return SOFTMAX if target.is_multiclass else LOGIT
    return IDENTITY if name is None else LINKS[name]
