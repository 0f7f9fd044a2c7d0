"""Selectors: from a score per feature to the ascending positions of the features to keep."""

from dataclasses import KW_ONLY
from typing import TYPE_CHECKING, Any

import numpy as np

from mvpa_nest.core.component import Component, overrides
from mvpa_nest.numerics.arrays import Array
from mvpa_nest.numerics.gather import marked_columns
from mvpa_nest.utils.errors import require, require_choice
from mvpa_nest.utils.provenance import derived_from, shaped_by


class ElementSelector(Component):
    if TYPE_CHECKING:  # subclasses declare `mode` and `tail`, last, to keep PyMVPA's order of arguments

        def __getattr__(self, name: str) -> Any: ...

    def __call__(self, scores: Any) -> Array:
        """Select from a vector, or from a dataset with one row."""
        values = np.asanyarray(getattr(scores, "samples", scores))
        if values.ndim > 1 and values.shape[0] > 1 and values.size > len(values):
            raise ValueError(
                f"{type(self).__name__} needs one score per feature, but got the shape {values.shape}. "
                "Join the rows first, with maxofabs_sample() for example."
            )
        return derived_from(self.columns(np.asarray(values, dtype=np.float64).reshape(1, -1))[0], shaped_by(values))

    def columns(self, scores: Array) -> Array:
        """The positions to keep, (problem, k)."""
        return marked_columns(self.keeps(scores))

    def keeps(self, scores: Array) -> Array:
        """Mark what to keep in each row of `scores` (problem, feature)."""
        require_choice(self, "mode", ("select", "discard"))
        return self._marks(scores) == (self.mode == "select")

    def _marks(self, scores: Array) -> Array:
        raise NotImplementedError


class TailSelector(ElementSelector):
    """Acts on the lowest or highest scores. NaN counts as lowest, and of equal scores the later feature is higher.

    With `sort=False`, the positions come in the order of their scores, lowest first.
    """

    _: KW_ONLY
    sort: bool = True

    def columns(self, scores: Array) -> Array:
        columns = super().columns(scores)
        if self.sort:
            return columns
        order = np.fmax(np.take_along_axis(scores, columns, axis=1), -np.inf).argsort(axis=1, kind="stable")
        return np.take_along_axis(columns, order, axis=1)

    def size(self, width: int) -> int:
        raise NotImplementedError

    def _marks(self, scores: Array) -> Array:
        require_choice(self, "tail", ("lower", "upper"))
        width = scores.shape[1]
        size = min(self.size(width), width)
        n_upper = size if self.tail == "upper" else width - size
        upper = _highest(scores, n_upper) if n_upper else np.zeros(scores.shape, dtype=bool)
        return upper if self.tail == "upper" else ~upper


def _highest(scores: Array, count: int) -> Array:
    """Mark this many in each row."""
    falling = -scores  # NaN sorts last
    falling.partition(count - 1, axis=1)
    cut = np.fmax(-falling[:, [count - 1]], -np.inf)

    is_high = scores >= cut
    is_high[cut[:, 0] == -np.inf] = True
    if np.count_nonzero(is_high) > count * len(scores):
        ties, surplus = is_high & ~(scores > cut), is_high.sum(axis=1, keepdims=True) - count
        is_high &= ~(ties & (np.cumsum(ties, axis=1) <= surplus))
    return is_high


class FixedNElementTailSelector(TailSelector):
    """Select or discard `nelements` features from the "lower" or "upper" tail."""

    nelements: int
    tail: str = "lower"
    mode: str = "discard"

    def size(self, width: int) -> int:
        require(self, "nelements", self.nelements >= 1 and self.nelements % 1 == 0, "a whole number from 1 up")
        return int(self.nelements)


class FractionTailSelector(TailSelector):
    """Select or discard the share `felements` of the features, and at least one, from the "lower" or "upper" tail."""

    felements: float
    tail: str = "lower"
    mode: str = "discard"

    def size(self, width: int) -> int:
        require(self, "felements", 0 <= self.felements <= 1, "a share from 0 to 1")
        return max(1, int(self.felements * width))


class RangeElementSelector(ElementSelector):
    """Select or discard what is between the bounds, or outside them if `lower >= upper`, or else what is not 0."""

    lower: float | None = None
    upper: float | None = None
    inclusive: bool = False
    mode: str = "select"

    def _marks(self, scores: Array) -> Array:
        if self.lower is None and self.upper is None:
            return np.abs(scores) > 0
        exceeds = np.greater_equal if self.inclusive else np.greater
        if self.lower is None or self.upper is None:
            bound: Any = self.upper if self.lower is None else self.lower
            return exceeds(bound, scores) if self.lower is None else exceeds(scores, bound)
        above, below = exceeds(scores, self.lower), exceeds(self.upper, scores)
        return above & below if self.lower < self.upper else above | below


def selects_in_batch(selector: Any) -> bool:
    """Whether `kept_columns` can take the scores of several problems."""
    return isinstance(selector, TailSelector) and not overrides(selector, ("__call__", "columns", "keeps", "_marks"))


def kept_columns(selector: Any, scores: Array) -> Array:
    """(problem, k). Only a `TailSelector` keeps the same number in each of several problems."""
    if isinstance(selector, ElementSelector) and not overrides(selector, ("__call__",)):
        return selector.columns(scores)
    return np.arange(scores.shape[1])[selector(scores[0])][np.newaxis]
