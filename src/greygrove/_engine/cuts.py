"""Where a column is cut: which gaps between its values, and which number stands for each."""

import math
from functools import lru_cache

import numpy as np

from greygrove.columns import TIME_UNITS, Column


def column_cuts(
    column: Column,
    x: np.ndarray,
    weights: np.ndarray | None,
    max_bins: int | None,
    *,
    short: bool,
    sampled: bool,
) -> np.ndarray:
    """The edges of a column's bins, from its values ``x``, which may be a sample."""
    if column.has_levels:
        return np.arange(len(column.levels) + column.pooled - 1) + 0.5
    ascending = np.sort(x)
    ascending = ascending[: np.searchsorted(ascending, np.nan)]
    all_differ = weights is None and (ascending[1:] != ascending[:-1]).all()
    distinct, counts = (ascending, None) if all_differ else _runs(ascending)
    if max_bins is None or len(distinct) <= max_bins:
        gaps = np.arange(len(distinct) - 1)
    elif counts is None:
        gaps = _gaps_without_ties(len(distinct), max_bins)
    else:
        if weights is not None:
            present = ~np.isnan(x)
            counts = np.bincount(np.searchsorted(distinct, x[present]), weights[present])
        gaps = _quantile_gaps(counts, max_bins)
    cuts = cuts_between(column, distinct[gaps], distinct[gaps + 1], short=short)
    # A sample can miss rare values beyond its ends, so each end gets a cut of its own.
    if sampled and max_bins is not None and 0 < len(distinct) <= max_bins - 2:
        cuts = np.unique([distinct[0], *cuts, np.nextafter(distinct[-1], np.inf)])
    return cuts[np.isfinite(cuts)]


def cuts_between(column: Column, low: np.ndarray, high: np.ndarray, *, short: bool) -> np.ndarray:
    """The cut that stands for each gap between two values of a column."""
    if column.is_date:
        return round_times(low, high)
    return short_numbers(low, high) if short else midpoints(low, high)


def midpoints(low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """The middle of each gap, as the published method takes it."""
    with np.errstate(invalid="ignore"):
        return _inside(low / 2 + high / 2, low, high)


def short_numbers(low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """The number with the fewest digits in the central half of each gap."""
    cuts = middle = midpoints(low, high)
    with np.errstate(all="ignore"):
        reach = (high - low) / 4
        # The central half always holds a number with this many decimals, and at most one shorter.
        enough = -np.floor(np.log10(2 * reach))
        for decimals in (enough, enough - 1):
            scale = 10.0 ** np.abs(decimals)
            rounded = np.where(
                decimals >= 0, np.rint(middle * scale) / scale, np.rint(middle / scale) * scale
            )
            cuts = np.where(np.abs(rounded - middle) <= reach, rounded, cuts)
    return _inside(cuts, low, high)


def round_times(low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """A midnight in each gap of seconds if there is one; else a full hour, minute or second."""
    cuts = high
    for unit in reversed(TIME_UNITS):
        rounded = np.floor((low + high) / 2 / unit + 0.5) * unit
        cuts = np.where((low < rounded) & (rounded <= high), rounded, cuts)
    return cuts


def shortest_number(low: float, high: float) -> float:
    """The number with the fewest digits above ``low`` and up to ``high``, as central as can be."""
    low = low if math.isfinite(low) else min(high, 0) - 1
    high = high if math.isfinite(high) else max(low, 0) * 2 + 1
    first = -math.floor(math.log10(max(abs(low), abs(high)))) - 1
    for decimals in range(first, first + 18):
        for number in (round(low / 2 + high / 2, decimals), round(high, decimals)):
            if low < number <= high:
                return number + 0.0
    return high


def _inside(cuts: np.ndarray, low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """Repair cuts that neighbouring floats or infinite values have pushed out of their gap."""
    fallback = np.where(np.isfinite(high), high, np.nextafter(low, np.inf))
    return np.where((low < cuts) & (cuts <= high) & np.isfinite(cuts), cuts, fallback)


def _runs(ascending: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct values, and how often each occurs."""
    is_new = np.ones(len(ascending), bool)
    is_new[1:] = ascending[1:] != ascending[:-1]
    starts = np.flatnonzero(is_new)
    return ascending[starts], np.diff(starts, append=len(ascending))


@lru_cache(maxsize=8)
def _gaps_without_ties(n_values: int, max_bins: int) -> np.ndarray:
    return _quantile_gaps(np.ones(n_values, int), max_bins)


def _quantile_gaps(counts: np.ndarray, max_bins: int) -> np.ndarray:
    """Gaps at quantiles that crowd towards both ends, where a few rows can move a model far.

    A share ``q`` of the rows has the position ``t = arcsin(sqrt(q)) * 2 / pi``, from 0 to 1, and
    each of ``B`` bins takes an equal step of ``t``. So edge ``k`` lies at the quantile
    ``sin(pi k / 2B)**2``, and as ``dq/dt = pi sqrt(q (1 - q))``, a bin holds about
    ``pi sqrt(q (1 - q)) / B`` of the rows: ``1.57 / B`` in the middle, ``(pi / 2B)**2`` at an end.

    That width suits least squares. A cut at ``q`` that misses a step by a share ``d`` of the rows
    loses about ``d / (q (1 - q))`` of the step's variance, a loss that equal bins would leave
    largest at the ends. With ``f(q)`` edges per unit of ``q``, ``d`` goes as ``1 / f``. The mean
    loss over all ``q``, the integral of ``1 / (f q (1 - q))``, is least for a given number of
    edges when ``f`` goes as ``1 / sqrt(q (1 - q))``, whose integral is the arcsine above.

    ``filled`` counts the edges that each distinct value passes. A value that passes one gets the
    gap after it; one that passes two or more gets the gap before it as well.
    """
    shares = np.cumsum(counts) / counts.sum()
    filled = np.diff(np.floor(np.arcsin(np.sqrt(shares)) * 2 / np.pi * max_bins), prepend=0)
    return np.flatnonzero((filled[:-1] > 0) | (filled[1:] > 1))[: max_bins - 1]
