"""Which samples' labels have shaped a dataset's features.

Every sample has an identity that follows it through slicing. Scores computed from labels carry the identities of the
samples behind them, and so does any index derived from those scores. A dataset indexed that way remembers them, and
cross-validation then refuses to test on those samples.
"""

import os
from typing import Any

import numpy as np

from mvpa_nest.numerics.arrays import Array

NOBODY: frozenset[int] = frozenset()


def new_identities(count: int) -> Array:
    """Identities that no other sample has, in this process or another."""
    first = int.from_bytes(os.urandom(8)) >> 2
    return np.arange(first, first + count, dtype=np.int64)


def as_baseline(identities: Array) -> Array:
    """How `shaped_by` lists samples that only served as a baseline for scaling. No sample has such an identity."""
    return ~identities


class LabelDerived(np.ndarray):
    """An array computed from labels. Slices, comparisons and sort orders of it keep `shaped_by`."""

    shaped_by = NOBODY

    def __array_finalize__(self, source: Any) -> None:
        self.shaped_by = shaped_by(source)

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        return array[()] if array.ndim == 0 else derived_from(array, self.shaped_by)

    def __array_function__(self, func: Any, types: Any, args: Any, kwargs: Any) -> Any:
        # np.where, np.flatnonzero and their like would return bare arrays.
        result = super().__array_function__(func, types, args, kwargs)
        if type(result) is tuple:
            return tuple(derived_from(part, self.shaped_by) for part in result)
        return derived_from(result, self.shaped_by)

    def nonzero(self) -> Any:
        return tuple(derived_from(part, self.shaped_by) for part in np.asarray(self).nonzero())

    def __repr__(self) -> str:
        return repr(np.asarray(self))


def derived_from(array: Any, identities: frozenset[int]) -> Any:
    """Mark an array as computed from the labels of these samples."""
    if not identities or not isinstance(array, np.ndarray):
        return array
    marked = array.view(LabelDerived)
    marked.shaped_by = identities | shaped_by(array)
    return marked


def shaped_by(value: Any) -> frozenset[int]:
    """The identities of the samples whose labels went into `value`."""
    if isinstance(value, tuple):
        return NOBODY.union(*map(shaped_by, value))
    return value.shaped_by if isinstance(value, LabelDerived) else NOBODY
