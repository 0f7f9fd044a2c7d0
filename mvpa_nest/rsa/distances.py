"""Distances and correlations for stacks of patterns. A correlation that is undefined counts as 0."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy.spatial import distance

from mvpa_nest.numerics.arrays import Array, transposed
from mvpa_nest.numerics.correlation import average_ranks, unit_vectors

COMPARISONS = ("pearson", "spearman")


def n_pairs(count: int) -> int:
    return count * (count - 1) // 2


def pairs_of(values: Array) -> Array:
    """(pair, 2), in the order of SciPy's `pdist`."""
    return values[np.column_stack(np.triu_indices(len(values), 1))]


def condensed(matrices: Array) -> Array:
    """(..., pattern, pattern) -> (..., pair)"""
    count = matrices.shape[-1]
    above = np.flatnonzero(~np.tri(count, dtype=bool))
    return matrices.reshape(*matrices.shape[:-2], -1).take(above, axis=-1)


def squared(vectors: Array, count: int) -> Array:
    """(..., pair) -> (..., pattern, pattern), with 0 on the diagonal."""
    first, second = np.triu_indices(count, 1)
    matrices = np.zeros((*vectors.shape[:-1], count, count))
    matrices[..., first, second] = matrices[..., second, first] = vectors
    return matrices


def centred(values: Array, axis: int) -> Array:
    """Deviations from the mean. Going by way of the first value leaves exact zeros where all are equal."""
    deviations = np.subtract(values, values.take([0], axis=axis), dtype=np.float64)
    deviations -= deviations.mean(axis=axis, keepdims=True)
    return deviations


def ranked(vectors: Array, comparison: str) -> Array:
    """What a comparison correlates: the values themselves, or their average ranks along the last axis."""
    return average_ranks(vectors) if comparison == "spearman" else vectors


def standardized(vectors: Array, comparison: str = "pearson") -> Array:
    """Vectors along the last axis whose inner products are correlations."""
    return unit_vectors(ranked(vectors, comparison), centre=True)


def distances_from_products(products: Array) -> Array:
    """Squared distances (..., pair) from inner products (..., pattern, pattern), which need not be symmetric."""
    own = np.einsum("...ii->...i", products)
    from_first = own[..., np.newaxis] - products
    return condensed(from_first + transposed(from_first))


def distances_within(patterns: Array, metric: Any, options: Mapping[str, Any] | None = None) -> Array:
    """SciPy's `pdist` for each problem: (problem, pattern, feature) -> (problem, pair)."""
    if options or metric not in ("correlation", "cosine", "euclidean", "sqeuclidean"):
        return np.stack([distance.pdist(np.asarray(one, np.float64), metric, **options or {}) for one in patterns])
    if metric in ("correlation", "cosine"):
        directions = _directions(patterns, metric)
        return _one_minus(condensed(directions @ transposed(directions)))
    # A large baseline would take the digits of the products. Shifting by a pattern also keeps whole numbers whole.
    shifted = np.subtract(patterns, patterns[:, :1], dtype=np.float64)
    squares = np.maximum(distances_from_products(shifted @ transposed(shifted)), 0)
    return np.sqrt(squares) if metric == "euclidean" else squares


def distances_between(first: Array, second: Array, metric: Any, options: Mapping[str, Any] | None = None) -> Array:
    """SciPy's `cdist` for each problem: two of (problem, pattern, feature) -> (problem, first's, second's)."""
    if options or metric not in ("correlation", "cosine"):
        first = np.broadcast_to(first, (len(second), *first.shape[1:]))
        return np.stack([distance.cdist(*both, metric, **options or {}) for both in zip(first, second, strict=True)])
    return _one_minus(_directions(first, metric) @ transposed(_directions(second, metric)))


def _one_minus(cosines: Array) -> Array:
    """In place, and without the rounding that would take a distance below 0."""
    return np.subtract(1, cosines, out=cosines).clip(0, 2, out=cosines)


def _directions(patterns: Array, metric: str) -> Array:
    return unit_vectors(patterns, centre=metric == "correlation")
