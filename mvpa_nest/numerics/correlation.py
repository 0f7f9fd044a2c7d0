"""Preparing vectors for correlations, in single passes: NumPy's temporaries cost more than the products do."""

import numpy as np

from mvpa_nest.numerics.arrays import Array, frozen
from mvpa_nest.numerics.compiled import kernel, summing_kernel


def unit_vectors(vectors: Array, centre: bool) -> Array:
    """Scale the last axis to length 1, after centring it if asked. What has no length becomes 0."""
    rows = _as_rows(vectors)
    units = np.empty(rows.shape)
    _unit_rows(rows, centre, units)
    return units.reshape(vectors.shape)


def average_ranks(vectors: Array) -> Array:
    """Ranks from 1 along the last axis, with ties sharing their mean. One NaN makes the whole vector NaN."""
    rows = _as_rows(vectors)
    return _ranks(rows, np.argsort(rows, axis=1)).reshape(vectors.shape)


def _as_rows(vectors: Array) -> Array:
    rows = vectors.reshape(-1, vectors.shape[-1])
    return frozen(rows if rows.dtype == np.float32 else rows.astype(np.float64, copy=False))  # the kernels widen it


@summing_kernel
def _unit_rows(rows: Array, centre: bool, units: Array) -> None:
    for number in range(len(rows)):
        row, unit = rows[number], units[number]
        total, n_differing = 0.0, 0
        for index in range(len(row)):
            total += np.float64(row[index])
            n_differing += row[index] != row[0]
        # The mean of equal values can be off by rounding, which scaling would blow up.
        mean = (total / len(row) if n_differing else row[0]) if centre else 0.0
        squares = 0.0
        for index in range(len(row)):
            unit[index] = row[index] - mean
            squares += unit[index] * unit[index]
        scale = 0.0 if squares == 0 else 1 / np.sqrt(squares)
        for index in range(len(row)):
            unit[index] *= scale


@kernel
def _ranks(rows: Array, orders: Array) -> Array:
    ranks = np.empty(rows.shape)
    for number in range(len(rows)):
        row, order, rank = rows[number], orders[number].view(np.uint64), ranks[number]
        start, previous = 0, row[order[0]]
        for position in range(len(row)):
            value = row[order[position]]
            rank[order[position]] = position + 1
            if value != previous:
                if position - start > 1:
                    rank[order[start:position]] = (start + position + 1) / 2
                start, previous = position, value
        rank[order[start:]] = (start + len(row) + 1) / 2
        if np.isnan(previous):  # NaN sorts last
            rank[:] = np.nan
    return ranks
