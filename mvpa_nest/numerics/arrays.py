"""The array type, and small operations that several layers need."""

import math
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from mvpa_nest.numerics.compiled import kernel

Array: TypeAlias = NDArray[Any]

VALUES_PER_STRIP = 2**17


def frozen(array: Array) -> Array:
    """A read-only, contiguous view: shared data cannot be damaged, and numba compiles for one kind of array only."""
    if (flags := array.flags).c_contiguous and not flags.writeable and type(array) is np.ndarray:
        return array
    view = np.ascontiguousarray(array).view()
    view.setflags(write=False)
    return view


def transposed(matrices: Array) -> Array:
    return matrices.swapaxes(-1, -2)


def spans(length: int, size: int) -> list[slice]:
    """Cut an axis into consecutive blocks of `size`. The last may be shorter."""
    return [slice(start, min(start + size, length)) for start in range(0, length, size)]


def even_parts(items: Array, largest: int) -> list[Array]:
    """Cut the items into as few parts of about equal length as hold at most `largest` each."""
    return np.array_split(items, math.ceil(len(items) / largest))


def strips(length: int, breadth: int) -> list[slice]:
    """Cut an axis so that working copies of a strip, `breadth` values across, stay small and in the cache."""
    return spans(length, max(VALUES_PER_STRIP // max(breadth, 1), 32))


def all_finite(matrix: Array) -> bool:
    """Without NumPy's array of marks, which takes several times as long."""
    return _all_finite(matrix.reshape(-1))


@kernel
def _all_finite(values: Array) -> bool:
    n_bad = 0
    for index in range(len(values)):
        n_bad += not abs(values[index]) < np.inf
    return n_bad == 0


def class_counts(codes: Array, n_classes: int) -> Array:
    """Count the classes in each labeling: (labeling, sample) -> (labeling, class)."""
    counts = np.empty((len(codes), n_classes), np.intp)
    _count_classes(frozen(codes.astype(np.intp, copy=False)), counts)
    return counts


@kernel
def _count_classes(codes: Array, counts: Array) -> None:
    for labeling in range(len(codes)):
        for code in range(counts.shape[1]):
            count = 0
            for sample in range(codes.shape[1]):
                count += codes[labeling, sample] == code
            counts[labeling, code] = count


def one_hot(codes: Array, n_classes: int) -> Array:
    """(labeling, sample) -> (labeling, class, sample), true where the sample is of the class."""
    return codes[:, np.newaxis, :] == np.arange(n_classes)[:, np.newaxis]


def times(left: Array, right: Array) -> Array:
    """`left @ right` for stacks of matrices. If all share one `right`, BLAS gets a single large product."""
    if len(right) > 1 or len(left) == 1:
        return left @ right
    return (left.reshape(-1, left.shape[-1]) @ right[0]).reshape(len(left), -1, right.shape[-1])


def ratio(numerator: Any, denominator: Any, undefined: float = 0.0) -> Array:
    """Divide, with `undefined` wherever the denominator is 0."""
    result = np.full(np.broadcast(numerator, denominator).shape, undefined, dtype=np.float64)
    return np.divide(numerator, denominator, out=result, where=denominator != 0)
