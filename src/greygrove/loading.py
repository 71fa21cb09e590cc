"""Opening a saved grove, whichever estimator saved it."""

import os

from greygrove.fitted.base import BaseGrove
from greygrove.fitted.storage import read_json
from greygrove.groves.classifier import GroveClassifier
from greygrove.groves.regressor import GroveRegressor
from greygrove.outlines.classifier import OutlineClassifier
from greygrove.outlines.regressor import OutlineRegressor

_KINDS = (GroveRegressor, GroveClassifier, OutlineRegressor, OutlineClassifier)


def from_json(source: str | bytes | os.PathLike[str]) -> BaseGrove:
    """Open what ``to_json`` saved, given the JSON itself or the name of its file.

    A file that is damaged, is no grove or outline, or has a newer format raises a ``ValueError``.
    """
    return read_json(source, {kind.__name__: kind for kind in _KINDS})
