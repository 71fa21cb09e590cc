"""Checks of arguments, and warnings that are shown once."""

import threading
import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from numbers import Integral, Real
from typing import Any


def whole_number(value: object, name: str, least: int = 1, most: int | None = None) -> int:
    """``value`` as an int within its limits, or an error that names it."""
    number = int(value) if isinstance(value, Integral) and not isinstance(value, bool) else None
    if number is None or number < least or (most is not None and number > most):
        limits = f"of at least {least}" if most is None else f"from {least} to {most:,}"
        raise ValueError(f"{name} must be a whole number {limits}, not {value!r}.")
    return number


def positive_number(value: object, name: str) -> float:
    """``value`` as a float above zero, or an error that names it."""
    if not isinstance(value, Real) or not 0 < float(value) < float("inf"):
        raise ValueError(f"{name} must be a number above 0, not {value!r}.")
    return float(value)


def ascending_sizes(sizes: int | Iterable[int], name: str, most: int | None = None) -> list[int]:
    """One size or several, sorted and without repeats."""
    listed = sizes if isinstance(sizes, Iterable) else [sizes]
    checked = sorted({whole_number(size, f"Each of {name}", most=most) for size in listed})
    if not checked:
        raise ValueError(f"{name} must not be empty.")
    return checked


def one_of(value: object, name: str, choices: Iterable[object]) -> None:
    if value not in (listed := tuple(choices)):
        raise ValueError(f"{name} must be one of {listed}, not {value!r}.")


def refuse_repeated_names(names: Iterable[str]) -> None:
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise ValueError(f"Column names must differ, but these repeat: {repeated}.")


_lock = threading.Lock()


@dataclass
class _ShowOnce:
    """Stands in for ``warnings.showwarning`` while any thread is in a block."""

    show: Callable[..., None]
    blocks: int = 0
    shown: set[tuple[type, str]] = field(default_factory=set)

    def __call__(self, message: Warning | str, category: type, *place: object) -> None:
        if (key := (category, str(message))) not in self.shown:
            if self.blocks:
                self.shown.add(key)
            self.show(message, category, *place)


@contextmanager
def each_warning_once() -> Iterator[None]:
    """Show no warning twice within a block, or within a function that this decorates.

    Python would see to that, but forgets what it has shown whenever a library touches the
    filters. The user's filters stay as they are.
    """
    with _lock:
        once: Any = warnings.showwarning
        if not isinstance(once, _ShowOnce):
            once = _ShowOnce(once)
        once.blocks += 1
        warnings.showwarning = once
    try:
        yield
    finally:
        with _lock:
            once.blocks -= 1
            if not once.blocks:
                once.shown.clear()
                if warnings.showwarning is once:
                    warnings.showwarning = once.show
