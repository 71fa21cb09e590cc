"""Subset selection by least squares: adding, swapping and dropping the rules of one pool.

Let ``A`` hold a column of ones and a 0/1 column for each chosen rule, and let ``y`` be centred.
The Gram matrix ``G = A'A`` counts shared rows. With ``H = inv(G)``, the weights are ``w = H A'y``,
the residuals are ``r = y - A w``, and the fit explains ``w'A'y`` of the sum of squares.

Adding a rule ``c``. Its overlaps are ``o = A'c`` and its loadings ``l = H o``, so the part of it
that the chosen rules cannot express is ``u = c - A l``. As ``c'c`` is its count ``o[0]``, and
``A'r = 0``::

    norm     = u'u = o[0] - o'l
    residual = u'r = c'r = c'y - w'o
    gain     = residual**2 / norm

Dropping rule ``j``. The vector ``v = A H[:, j]`` has ``A'v = e_j``: it is the one direction in the
span of ``A`` that is orthogonal to all the other columns, and so the one that goes with ``j``.
From ``v'v = H[j, j]``, ``v'y = w[j]`` and ``v'c = l[j]``::

    loss = w[j]**2 / H[j, j]

Swapping ``c`` for ``j``. Without ``j``, both ``r`` and ``u`` get back their parts along ``v``,
which are ``v w[j] / H[j, j]`` and ``v l[j] / H[j, j]``. Both were orthogonal to ``v``, so::

    gain = (residual + l[j] w[j] / H[j, j])**2 / (norm + l[j]**2 / H[j, j]) - loss

Several outputs share ``A``, so their squares simply add. None of this touches a row.

A rule on a column of many levels has a penalty ``f > 1``, and the error that counts is the squared
error ``E`` times the penalties of all chosen rules. A move that gains ``g`` and multiplies those
by ``f`` is worth ``E - (E - g) f = g - (E - g)(f - 1)``, times the penalties so far. So an exact
fit costs nothing, and with ``f = 1`` every gain is the plain one.
"""

from functools import cached_property

import numpy as np

from greygrove._engine.binning import Binned, Conjunction
from greygrove._engine.candidates import Pool, listed_pool
from greygrove._engine.kernels import kernel

# A rule this close to a combination of the chosen ones is one, up to rounding.
_DEPENDENT = 1e-4
_TIE = 1e-9
# Floating search costs many swaps, and matters most for lists short enough to read.
_MAX_FLOATING_SIZE = 32
_FLOATING_STEPS = (2, 4)
# A rule's rival is the row of the one chosen rule that is too like it, or one of these.
_NO_RIVAL, _SEVERAL_RIVALS = 0, -1


class LeastSquaresFit:
    """The best weights for the ``chosen`` rules. Row 0 of each matrix is the intercept's."""

    def __init__(self, pool: Pool, chosen: list[int]) -> None:
        self.pool, self.chosen = pool, chosen
        gram = np.empty((len(chosen) + 1,) * 2)
        gram[0] = gram[:, 0] = [pool.n_rows, *pool.counts[chosen]]
        places = np.array(chosen, int)
        self.kept = pool.kept[places]
        for row, rule in zip(gram[1:, 1:], chosen, strict=True):
            row[:] = pool.overlap(rule)[places]
        # The intercept's entry of A'y is zero only because the outputs are centred.
        sums = np.vstack([np.zeros(len(pool.sums)), pool.sums[:, chosen].T])
        self.inverse = np.linalg.inv(gram)
        self.weights = self.inverse @ sums
        self._parts = self.weights * sums
        fitted = float(self._parts.sum())
        self._error = max(pool.squares - fitted, 0.0)
        self._penalties = pool.penalties[places]
        self._penalty = float(self._penalties.prod())
        self.explained = fitted - self._error * (self._penalty - 1)

    @property
    def explained_by_output(self) -> np.ndarray:
        """What is explained of each output, before any penalty."""
        return self._parts.sum(axis=0)

    @property
    def rules(self) -> list[Conjunction]:
        """The chosen rules."""
        return [self.pool.rule(i) for i in self.chosen]

    def losses(self) -> np.ndarray:
        """What dropping each chosen rule would lose; infinity for a kept one."""
        gains = self._penalised(-self._plain_losses(), 1 / self._penalties)
        return np.where(self.kept, np.inf, -gains)

    def _plain_losses(self) -> np.ndarray:
        return (self.weights[1:] ** 2).sum(axis=1) / self.inverse.diagonal()[1:]

    def _penalised(self, gains: np.ndarray, factors: np.ndarray) -> np.ndarray:
        return (gains - (self._error - gains) * (factors - 1)) * self._penalty

    def can_express(self, rule: int) -> bool:
        """Whether a rule of the pool is a combination of the chosen ones."""
        overlaps, loadings, _ = (matrix[:, rule] for matrix in self._projection)
        return bool(overlaps[0] - overlaps @ loadings <= _DEPENDENT)

    def adding(self, rule: int) -> "LeastSquaresFit":
        """The fit with one more rule of the pool."""
        return LeastSquaresFit(self.pool, [*self.chosen, rule])

    def dropping(self, place: int) -> "LeastSquaresFit":
        """The fit without the chosen rule at ``place``."""
        return LeastSquaresFit(self.pool, self.chosen[:place] + self.chosen[place + 1 :])

    def swapping(self, rule: int) -> "LeastSquaresFit":
        """The fit with ``rule`` instead of the chosen rule that it replaces best."""
        overlaps, loadings, residuals = (matrix[:, rule] for matrix in self._projection)
        # The swap's gain for one rule and every j; `_move_gains` keeps only the best j's.
        scaled = loadings[1:] / self.inverse.diagonal()[1:]
        norm = overlaps[0] - overlaps @ loadings + loadings[1:] * scaled
        squared_sums = ((residuals + scaled[:, None] * self.weights[1:]) ** 2).sum(axis=1)
        plain = squared_sums / norm.clip(_DEPENDENT) - self._plain_losses()
        gains = self._penalised(plain, self.pool.penalties[rule] / self._penalties)
        place = int(np.argmax(np.where((norm > _DEPENDENT) & ~self.kept, gains, -np.inf)))
        if self._too_alike is not None and self._too_alike[:, rule].any():
            place = int(np.argmax(self._too_alike[:, rule]))
        return LeastSquaresFit(self.pool, [*self.chosen[:place], *self.chosen[place + 1 :], rule])

    @cached_property
    def gains(self) -> np.ndarray:
        """For each rule of the pool, the gain of adding it, and of its best swap."""
        gains = self.gains_of(*self._projection, self.pool.penalties, self._too_alike)
        return gains * self.pool.allowed

    def gains_of(
        self,
        overlaps: np.ndarray,
        loadings: np.ndarray,
        residuals: np.ndarray,
        penalties: np.ndarray,
        too_alike: np.ndarray | None,
    ) -> np.ndarray:
        """The same for any rules, one to a column of each argument.

        ``overlaps`` counts the rows shared with the chosen rules, ``loadings`` is ``inverse``
        times that, and ``residuals`` sums each output's residuals over the rule's rows. A rule that
        is ``too_alike`` to a chosen one can only replace that one.
        """
        gains = np.zeros((2, overlaps.shape[1]))
        rivals = np.full(overlaps.shape[1], _NO_RIVAL)
        if too_alike is not None:
            rivals = np.arange(1, len(overlaps)) @ too_alike
            rivals[too_alike.sum(axis=0) > 1] = _SEVERAL_RIVALS
        _move_gains(
            overlaps,
            loadings,
            residuals,
            self.weights,
            self.inverse,
            self.kept,
            self._error,
            penalties,
            self._penalties,
            rivals,
            gains,
        )
        return gains * self._penalty

    @cached_property
    def _too_alike(self) -> np.ndarray | None:
        if self.pool.too_alike is None or not self.chosen:
            return None
        return np.array([self.pool.too_alike(i) for i in self.chosen])

    @cached_property
    def _projection(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        overlaps = np.array([self.pool.counts, *map(self.pool.overlap, self.chosen)])
        return overlaps, self.inverse @ overlaps, self.pool.sums - self.weights.T @ overlaps


@kernel
def _move_gains(
    overlaps: np.ndarray,
    loadings: np.ndarray,
    residuals: np.ndarray,
    weights: np.ndarray,
    inverse: np.ndarray,
    kept: np.ndarray,
    error: float,
    penalties: np.ndarray,
    chosen_penalties: np.ndarray,
    rivals: np.ndarray,
    gains: np.ndarray,
) -> None:
    """A rule gains its squared residual sum over the part of it that the others cannot express.

    Dropping chosen rule ``j`` first gives back that rule's share of both.
    """
    n_rules = overlaps.shape[1]
    norms, squared_sums = np.empty(n_rules), np.empty(n_rules)
    for c in range(n_rules):
        norms[c] = overlaps[0, c]
    for j in range(len(overlaps)):
        for c in range(n_rules):
            norms[c] -= overlaps[j, c] * loadings[j, c]
    for j in range(len(overlaps)):
        if j and kept[j - 1]:
            continue
        # The intercept is never dropped, so its turn serves for adding a rule.
        scale = 1 / inverse[j, j] if j else 0.0
        best, loading, loss = gains[1 if j else 0], loadings[j], 0.0
        refund = 1 / chosen_penalties[j - 1] if j else 1.0
        squared_sums[:] = 0
        for k in range(len(residuals)):
            loss += weights[j, k] ** 2 * scale
            given_back = weights[j, k] * scale
            for c in range(n_rules):
                squared_sums[c] += (residuals[k, c] + loading[c] * given_back) ** 2
        for c in range(n_rules):
            norm = norms[c] + loading[c] ** 2 * scale
            gain = squared_sums[c] / norm - loss
            gain -= (error - gain) * (penalties[c] * refund - 1)
            is_free = (rivals[c] == _NO_RIVAL) | (rivals[c] == j)
            best[c] = gain if is_free & (norm > _DEPENDENT) & (gain > best[c]) else best[c]


def fit_of(binned: Binned, y: np.ndarray, rules: list[Conjunction]) -> LeastSquaresFit:
    """The fit with just these rules, which are independent."""
    return LeastSquaresFit(listed_pool(binned, y, rules), list(range(len(rules))))


def improve(fit: LeastSquaresFit, size: int, min_gain: float, *, swap: bool) -> LeastSquaresFit:
    """Grow to ``size`` rules, and then swap while that gains more than ``min_gain``."""
    fit = _grow(fit, size, min_gain)
    if not swap:
        return fit
    fit = _swap(fit, min_gain)
    while 1 < len(fit.chosen) <= _MAX_FLOATING_SIZE and (better := _floating_step(fit, min_gain)):
        fit = better
    while fit.chosen and fit.losses().min() <= min_gain:
        fit = prune(fit, len(fit.chosen) - 1)
    return fit


def prune(fit: LeastSquaresFit, size: int) -> LeastSquaresFit:
    """Drop the rule that is missed least, until ``size`` are left, or only kept ones."""
    while len(fit.chosen) > size and not fit.kept.all():
        fit = fit.dropping(int(np.argmin(fit.losses())))
    return fit


def independent(pool: Pool, n_rules: int) -> LeastSquaresFit:
    """The fit with those of a pool's first rules that may be used and add to the ones before."""
    fit = LeastSquaresFit(pool, [])
    for rule in range(min(n_rules, len(pool.counts))):
        is_new = not fit.can_express(rule) if pool.kept[rule] else fit.gains[0, rule] > 0
        if is_new:
            fit = fit.adding(rule)
    return fit


def _first_best(gains: np.ndarray, min_gain: float) -> int | None:
    best = gains.max(initial=0)
    return int(np.argmax(gains >= best * (1 - _TIE))) if best > min_gain else None


def _grow(fit: LeastSquaresFit, size: int, min_gain: float) -> LeastSquaresFit:
    while len(fit.chosen) < size and (rule := _first_best(fit.gains[0], min_gain)) is not None:
        fit = fit.adding(rule)
    return fit


def _swap(fit: LeastSquaresFit, min_gain: float) -> LeastSquaresFit:
    while (rule := _first_best(fit.gains[1], min_gain)) is not None:
        swapped = fit.swapping(rule)
        if swapped.explained <= fit.explained + min_gain:  # the gain was rounding error
            break
        fit = swapped
    return fit


def _floating_step(fit: LeastSquaresFit, min_gain: float) -> LeastSquaresFit | None:
    """Floating search: a better list of this size, reached through a longer or a shorter one."""
    size = len(fit.chosen)
    for steps in _FLOATING_STEPS:
        for via in (size + steps, max(size - steps, 1)):
            other = _swap(prune(_grow(fit, via, min_gain), via), min_gain)
            other = _swap(prune(_grow(other, size, min_gain), size), min_gain)
            if other.explained > fit.explained + min_gain:
                return other
    return None
