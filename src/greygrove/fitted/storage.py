"""Groves as JSON. A file holds data only, so loading it runs no code."""

import hashlib
import json
import os
from collections.abc import Iterable, Mapping
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np

from greygrove._types import Estimator
from greygrove.columns import Column, Schema, as_level
from greygrove.fitted import migrations
from greygrove.fitted.form import Form
from greygrove.fitted.marginals import Marginal, OneHot
from greygrove.fitted.target import Target
from greygrove.lines import TESTS, Line, Term
from greygrove.links import LINKS, CappedLog
from greygrove.rules import Rule

FORMAT = "greygrove"
FORMAT_VERSION = 3
_BRANCHES = ("weight_false", "weight_missing", "weight_true")


def to_json(grove: Estimator) -> str:
    """Everything that a grove needs to predict, print and export."""
    form = Form.of(grove).for_others()
    target, explains = form.target, None
    if target.output is not None and not target.takes_labels:
        explains = {"class": as_level(target.classes[1]), "output": target.output}
    content = {
        "estimator": type(grove).__name__,
        "parameters": {name: _plain(value) for name, value in grove.get_params().items()},
        "classes": list(target.classes) if target.takes_labels else None,
        "named_columns": form.schema.named,
        "columns": [
            {name: value for name, value in asdict(column).items() if name != "position"}
            for column in form.schema.columns
        ],
        "marginals": {name: asdict(marginal) for name, marginal in form.marginals.items()},
        "decision": {"threshold": target.threshold, "second_wins_ties": target.second_wins_ties},
        "is_outline": form.is_outline,
        "link": form.link.name,
        "explains": explains,
        "intercept": form.intercept.tolist(),
        "rules": [
            {"text": str(rule)}
            | rule.saved()
            | dict(zip(_BRANCHES, weights.tolist(), strict=True))
            | {"support": None if np.isnan(support) else float(support)}
            for rule, weights, support in zip(form.terms, form.weights, form.support, strict=True)
        ],
    }
    if isinstance(form.link, CappedLog):
        content["largest_output"] = form.link.most
    if form.dropped:
        content["dropped"] = sorted(column.position for column in form.dropped)
    if form.one_hots:
        content["one_hots"] = [group._asdict() for group in form.one_hots]
    if target.name is not None:
        content["output_name"] = target.name
    header = {"format": FORMAT, "format_version": FORMAT_VERSION, "checksum": _checksum(content)}
    return json.dumps(header | content, indent=1, ensure_ascii=False, allow_nan=False) + "\n"


def read_json(source: str | bytes | os.PathLike[str], kinds: Mapping[str, type]) -> Estimator:
    """Check what :func:`to_json` wrote, and make of it one of these ``kinds`` of estimator."""
    # Unlike Path.is_file, this takes text that is too long to be a name.
    if isinstance(source, os.PathLike) or (isinstance(source, str) and os.path.isfile(source)):  # noqa: PTH113
        source = Path(source).read_bytes()
    try:
        return _checked(_parsed(source), kinds)
    except RecursionError:
        raise ValueError("This is not valid JSON for a grove: it is nested too deeply.") from None


def _parsed(text: str | bytes) -> object:
    try:
        return json.loads(text.removeprefix("\ufeff") if isinstance(text, str) else text)
    except ValueError as error:
        could_be_a_name = isinstance(text, str) and 0 < len(text) < 1000 and "{" not in text
        other = f", and there is no file {text!r}" if could_be_a_name else ""
        raise ValueError(f"This is not valid JSON ({error}){other}.") from error


def _checked(content: object, kinds: Mapping[str, type]) -> Estimator:
    if not isinstance(content, dict) or content.pop("format", None) != FORMAT:
        raise ValueError("This JSON is not a saved grove.")
    if (version := content.pop("format_version", None)) not in range(1, FORMAT_VERSION + 1):
        raise ValueError(
            f"This grove has format version {version!r}, and this greygrove reads versions "
            f"up to {FORMAT_VERSION}. If the file is newer, upgrade greygrove."
        )
    try:
        if content.pop("checksum") != _checksum(content):
            raise ValueError("its content does not match its checksum")
        grove = kinds[content["estimator"]](**content["parameters"])
        grove.form_ = _form(migrations.saved_content(content, version))
        return grove
    except (ValueError, LookupError, TypeError, AttributeError, OverflowError) as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else error
        raise ValueError(f"This saved grove is damaged: {cause}.") from error


def _checksum(content: dict[str, Any]) -> str:
    # Other tools may reorder keys or write 1.0 as 1, which must not count as damage.
    canonical = json.loads(
        json.dumps(content), parse_float=lambda s: float(s) + 0.0, parse_int=float
    )
    return hashlib.sha256(json.dumps(canonical, sort_keys=True).encode()).hexdigest()


def _plain(setting: Any) -> Any:
    if isinstance(setting, Mapping):
        return {str(name): _plain(value) for name, value in setting.items()}
    if isinstance(setting, Iterable) and not isinstance(setting, str):
        return [str(name) for name in setting]
    return np.asarray(setting).tolist()


def _term(saved: dict[str, Any], columns: tuple[Column, ...]) -> Term:
    def test(one: dict[str, Any]) -> Any:
        if one["operator"] not in TESTS:
            raise ValueError(f"{one['operator']!r} is not an operator")
        return TESTS[one["operator"]].from_saved(one, columns[int(one["column"])])

    own = tuple(map(test, saved["conditions"]))
    return Line(own[0], tuple(map(test, saved["under"]))) if "under" in saved else Rule(own)


def _target(content: dict[str, Any]) -> Target:
    if content["classes"] is not None:
        return Target.of_labels(np.array(content["classes"]))
    if explains := content["explains"]:
        return Target.of_class(explains["class"], explains["output"])
    return Target(name=content.get("output_name"))


def _with_tuples(saved: dict[str, Any]) -> dict[str, Any]:
    return {name: tuple(x) if isinstance(x, list) else x for name, x in saved.items()}


def _form(content: dict[str, Any]) -> Form:
    columns = tuple(Column(i, **_with_tuples(c)) for i, c in enumerate(content["columns"]))
    marginals = {name: Marginal(**_with_tuples(m)) for name, m in content["marginals"].items()}
    rules, intercept = content["rules"], np.array(content["intercept"], float)
    weights = np.array([[rule[branch] for branch in _BRANCHES] for rule in rules], float)
    return Form(
        Schema(columns, content["named_columns"]),
        intercept,
        [_term(rule, columns) for rule in rules],
        weights.reshape(len(rules), 3, *intercept.shape),
        np.array([rule["support"] for rule in rules], float),
        CappedLog(most) if (most := content.get("largest_output")) else LINKS[content["link"]],
        replace(_target(content), **content["decision"]),
        content["is_outline"],
        marginals,
        frozenset(columns[position] for position in content.get("dropped", ())),
        tuple(OneHot(**_with_tuples(group)) for group in content.get("one_hots", ())),
    )
