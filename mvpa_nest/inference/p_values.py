"""The one permutation loop, and the one rule for p. Scores, `MCNullDist`, searchlights and groups all use them.

If b of N null values are at least as extreme as the observed one, p is (b + 1) / (N + 1). Values that are equal up to
rounding count as extreme. A null value that is NaN counts towards neither b nor N, and an observed NaN gets no p.
"""

import warnings
from collections.abc import Callable, Iterable
from typing import Self

import numpy as np

from mvpa_nest.numerics.arrays import Array

# The signs that turn each tail's extremes into high values.
TAILS = {"left": (-1,), "right": (1,), "any": (-1, 1), "both": (-1, 1)}
ROUNDING = 1e-9
FEWEST_TO_JUDGE_SPREAD = 10


def reaching(null: Array, observed: Array) -> Array:
    """Where `null` is at least `observed`."""
    return null >= _lowered(observed)


def p_among(null: Array, observed: Array) -> Array:
    """The p of each observed value against one vector of null values, where higher is more extreme."""
    known = np.sort(null[~np.isnan(null)])
    return _p_value(len(known) - np.searchsorted(known, _lowered(observed)), len(known), observed)


def _lowered(observed: Array) -> Array:
    # A value that should be 0 is off by the rounding of its terms, which are of the size of the other values.
    magnitudes = np.where(np.isfinite(observed), np.abs(observed), np.nan)
    typical = np.nanmedian(magnitudes) if not np.isnan(magnitudes).all() else 0
    return observed - ROUNDING * np.fmax(magnitudes, typical)


def _p_value(n_reaching: Array, n_known: Array | int, observed: Array) -> Array:
    return np.where(np.isnan(observed), np.nan, (n_reaching + 1) / (n_known + 1))


def for_tail(by_side: Array, tail: str) -> Array:
    """Join the p-values of the tail's sides, which lie on the first axis."""
    smallest = by_side.min(axis=0)
    return np.minimum(2 * smallest, 1) if tail == "both" else smallest


class NullCounts:
    """How often a null distribution reaches `observed` (n_rows, n_columns), in memory that does not grow with it.

    The corrections treat the columns of each row as one family.
    """

    def __init__(self, observed: Array, tail: str) -> None:
        self.tail, self.size = tail, 0
        self.kept: list[Array] = []
        self._observed = np.stack([sign * observed for sign in TAILS[tail]])
        self._thresholds = _lowered(self._observed)
        self._n_reaching = np.zeros(self._observed.shape, dtype=int)
        self._n_known = np.zeros(observed.shape, dtype=int)
        self._maxima: list[Array] = []  # each (side, n_nulls, n_rows)
        self._first: Array | None = None
        self._varies = False

    @classmethod
    def of(cls, observed: Array, tail: str, nulls: Iterable[Array], keep: bool = False) -> Self:
        """Count blocks of null values, each (n_nulls, n_rows, n_columns). With `keep`, they stay in `kept`."""
        counts = cls(observed, tail)
        for block in nulls:
            if len(block):
                counts._add(block)
                counts.kept += [block] if keep else []
        return counts

    def _add(self, block: Array) -> None:
        sides = [block if sign > 0 else -block for sign in TAILS[self.tail]]
        for n_reaching, threshold, values in zip(self._n_reaching, self._thresholds, sides, strict=True):
            n_reaching += np.count_nonzero(values >= threshold, axis=0)
        self._maxima.append(np.stack([np.fmax.reduce(values, axis=-1) for values in sides]))
        self._n_known += len(block) - np.count_nonzero(np.isnan(block), axis=0)
        self.size += len(block)

        if not self._varies:
            self._first = np.fmax.reduce(block, axis=0) if self._first is None else self._first
            rounding = ROUNDING * np.abs(self._first)
            self._varies = any((np.abs(part - self._first) > rounding).any() for part in (block[:2], block[2:]))

    def __iadd__(self, other: "NullCounts") -> Self:
        """Join the counts of another part of the same null distribution."""
        self._n_reaching += other._n_reaching
        self._n_known += other._n_known
        self._maxima += other._maxima
        self.size += other.size
        return self

    @property
    def tally(self) -> Array:
        """What `p` needs, as a vector that a checkpoint can hold."""
        return np.concatenate([self._n_reaching, self._n_known[np.newaxis]]).ravel()

    def add_tally(self, tally: Array) -> None:
        """Join the `tally` of another part of the same null distribution. It counts for `p`, and not for `p_fwe`."""
        counts = tally.astype(int).reshape(-1, *self._n_known.shape)
        self._n_reaching += counts[:-1]
        self._n_known += counts[-1]

    @property
    def p(self) -> Array:
        return self._for_tail(_p_value(self._n_reaching, self._n_known, self._observed))

    @property
    def p_fwe(self) -> Array:
        """Against each null's most extreme column, which holds the family-wise error rate."""
        maxima = np.concatenate(self._maxima, axis=1)
        by_side = [
            [p_among(null, row) for null, row in zip(side.T, rows, strict=True)]
            for side, rows in zip(maxima, self._observed, strict=True)
        ]
        return np.maximum(self._for_tail(np.array(by_side)), self.p)

    def _for_tail(self, by_side: Array) -> Array:
        return for_tail(by_side, self.tail)

    def warn_if_flat(self, tested: object) -> None:
        if self.size >= FEWEST_TO_JUDGE_SPREAD and not self._varies and self._n_known.any():
            warnings.warn(
                f"All {self.size} permutations of {tested} gave the same value, so the test says nothing. Most likely "
                "the model gives one answer whatever the features (is its penalty too strong for their scale?), or "
                "the labels that were permuted are not the ones that it learns.",
                stacklevel=2,
            )


class PooledCounts(NullCounts):
    """For one row and the right tail, also how often the null values of any column reach each observed one."""

    def __init__(self, observed: Array, tail: str) -> None:
        super().__init__(observed, tail)
        self._n_pooled = np.zeros(observed.shape, dtype=int)

    def _add(self, block: Array) -> None:
        super()._add(block)
        known = np.sort(block[~np.isnan(block)])
        self._n_pooled += len(known) - np.searchsorted(known, self._thresholds[0])

    @property
    def p_fdr(self) -> Array:
        """Pooling gives the expected number of false discoveries at any threshold, from few permutations."""
        return benjamini_hochberg(_p_value(self._n_pooled, self._n_known.sum(), self._observed[0]))


def least_favourable(by_scheme: Iterable[NullCounts]) -> dict[str, Array]:
    """`p`, `p_fwe` and `p_fdr`, each (n_rows, n_columns), for an effect that must beat every one of several nulls."""
    p, p_fwe = np.max([(counts.p, counts.p_fwe) for counts in by_scheme], axis=0)
    return with_fdr(p, p_fwe)


def with_fdr(p: Array, p_fwe: Array) -> dict[str, Array]:
    """`p` and `p_fwe` by name, and `p_fdr` for each row as a family."""
    return {"p": p, "p_fwe": p_fwe, "p_fdr": np.array([benjamini_hochberg(row) for row in p])}


def benjamini_hochberg(p_values: Array, method: str = "bh") -> Array:
    """Adjusted p-values that hold the false discovery rate. NaN stays NaN."""
    from scipy.stats import false_discovery_control  # slow to import

    adjusted, is_known = p_values.copy(), ~np.isnan(p_values)
    adjusted[is_known] = false_discovery_control(p_values[is_known], method=method)
    return adjusted


def _hommel(p: Array, _: Array) -> Array:
    """The largest Simes p of any set that holds the test: for each size, the test with the largest other p-values."""
    adjusted = p
    for size in range(2, len(p) + 1):
        simes = size * np.min(p[-size:] / np.arange(1, size + 1))
        adjusted = np.maximum(adjusted, np.minimum(size * p, simes))
    return adjusted


# Each takes ascending p-values, and for each the number of tests from it on.
ADJUSTMENTS: dict[str, Callable[[Array, Array], Array]] = {
    "bonferroni": lambda p, left: p * len(p),
    "sidak": lambda p, left: 1 - (1 - p) ** len(p),
    "holm": lambda p, left: np.maximum.accumulate(p * left),
    "holm-sidak": lambda p, left: np.maximum.accumulate(1 - (1 - p) ** left),
    "simes-hochberg": lambda p, left: np.minimum.accumulate((p * left)[::-1])[::-1],
    "hommel": _hommel,
    "fdr_bh": lambda p, left: benjamini_hochberg(p),
    "fdr_by": lambda p, left: benjamini_hochberg(p, "by"),
}


def adjusted(p_values: Array, method: str) -> Array:
    """Adjust a vector of p-values by one of `ADJUSTMENTS`."""
    order = np.argsort(p_values)
    return np.minimum(ADJUSTMENTS[method](p_values[order], np.arange(len(order), 0, -1)), 1)[np.argsort(order)]
