"""Arithmetic on groups of rows. A grouping is an array of codes from 0, shape (n_samples,)."""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from mvpa_nest.numerics.arrays import Array


def renumbered(codes: Array) -> Array:
    """The same groups, numbered from 0 without holes."""
    if codes.dtype.kind == "i" and codes.ndim == 1 and len(codes) > 200:
        lowest = int(codes.min())
        if int(codes.max()) - lowest < 8 * len(codes):  # counting is then several times as fast as sorting
            offsets = codes.astype(np.intp, copy=False) - lowest
            return (np.cumsum(np.bincount(offsets) > 0) - 1)[offsets]
    return np.unique(codes, return_inverse=True)[1]


def n_groups(codes: Array | None) -> int:
    return 0 if codes is None or not len(codes) else int(codes.max()) + 1


def first_rows(codes: Array) -> Array:
    """One row of each group, shape (n_groups,)."""
    return np.unique(codes, return_index=True)[1]


def is_constant_in(groups: Array, values: Array) -> Array:
    """Whether each group has a single value, shape (n_groups,)."""
    some_value = np.empty(n_groups(groups), dtype=values.dtype)
    some_value[groups] = values
    return np.bincount(groups, weights=values != some_value[groups]) == 0


def nests(inner: Array, outer: Array) -> bool:
    """Whether each group of `inner` lies within one group of `outer`."""
    return bool(is_constant_in(inner, outer).all())


def crossed(first: Array, *others: Array | None) -> Array:
    """A group for each combination that occurs."""
    for other in others:
        if other is not None:
            first = renumbered(first * n_groups(other) + other)
    return first


def merged(first: Array, second: Array) -> Array:
    """The smallest groups that split no group of either."""
    n_first = n_groups(first)
    size = n_first + n_groups(second)
    links = sparse.coo_array((np.ones(len(first)), (first, n_first + second)), shape=(size, size))
    return renumbered(connected_components(links, directed=False)[1][first])


def ranks_within(groups: Array, keys: Array) -> Array:
    """Each row's rank by `keys` within its group, from 0."""
    order = np.lexsort((keys, groups))
    starts = np.searchsorted(groups[order], groups[order])
    ranks = np.empty(len(groups), dtype=np.intp)
    ranks[order] = np.arange(len(groups)) - starts
    return ranks


def sorted_by(groups: Array) -> Array:
    """The rows, group by group."""
    return np.argsort(groups.astype(np.min_scalar_type(n_groups(groups))), kind="stable")  # short codes sort at once


def group_means(values: Array, groups: Array) -> Array:
    """(n_samples, n_columns) -> (n_groups, n_columns)"""
    sizes = np.bincount(groups)
    starts = np.cumsum(sizes) - sizes
    sums = np.add.reduceat(values.take(sorted_by(groups), axis=0), starts, axis=0)
    return sums / sizes[:, np.newaxis]
