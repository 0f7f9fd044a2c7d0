"""Scatter matrices: the summed outer products of the samples' deviations from their mean."""

from typing import NamedTuple

import numpy as np

from mvpa_nest.numerics.arrays import Array, frozen
from mvpa_nest.numerics.compiled import inlined, kernel, spliced
from mvpa_nest.numerics.lanes import LANES, item, load, store
from mvpa_nest.numerics.tiles import DEPTH, SIDE, Triangles, add_panel, count_strips, empty_panel


class GroupSums(NamedTuple):
    """What sets of rows that hold whole groups can start from."""

    sizes: Array  # (group,)
    means: Array  # (group, region, feature)
    # (term, region, position): the groups' scatters, then their sums by bundle, so that most groups take few terms
    terms: Array
    bundles: Array  # (bundle, member)


_NO_SUMS = GroupSums(np.zeros(0, np.intp), np.zeros((0, 0, 0)), np.zeros((0, 0, 0)), np.zeros((0, 0), np.intp))
_NO_GROUPS = np.zeros(0, bool)


def group_sums(data: Array, groups: Array) -> GroupSums:
    """For `data` (region, row, feature), whose rows have the `groups` 0, 1 and so on."""
    sizes, (n_regions, _, width) = np.bincount(groups), data.shape
    per_bundle = max(round(len(sizes) ** 0.5), 2)
    bundles = np.arange(len(sizes) // per_bundle * per_bundle).reshape(-1, per_bundle)
    means, n_terms = np.empty((len(sizes), n_regions, width)), len(sizes) + len(bundles)
    terms = Triangles.empty(n_terms * n_regions, width).values.reshape(n_terms, n_regions, -1)
    for group in range(len(sizes)):
        _scatter_into(data, np.flatnonzero(groups == group), _NO_GROUPS, _NO_SUMS, means[group], terms[group])
    for bundle, members in enumerate(bundles.tolist(), len(sizes)):
        total = terms[members[0]]
        for member in members[1:]:
            total = np.add(total, terms[member], out=terms[bundle])
    return GroupSums(sizes, means, terms, bundles)


def scatter(data: Array, rows: Array, is_in: Array = _NO_GROUPS, sums: GroupSums = _NO_SUMS) -> tuple[Array, Triangles]:
    """The mean (region, 1, feature) and the scatter of `rows` of `data`, together with the groups that are in."""
    means, scatters = np.empty(data.shape[::2]), Triangles.empty(*data.shape[::2])
    _scatter_into(data, rows, is_in, sums, means, scatters.values)
    return means[:, np.newaxis], scatters


def _scatter_into(data: Array, rows: Array, is_in: Array, sums: GroupSums, centres: Array, scatters: Array) -> None:
    groups, wanted = is_in.nonzero()[0], _terms_of(is_in, sums.bundles)
    panel, origin = empty_panel(count_strips(data.shape[2])), np.empty(data.shape[2])
    starts = np.empty(len(wanted) + 1, np.intp)
    terms = sums.terms.reshape(len(sums.terms) * len(data), scatters.shape[1])
    _fill(data, frozen(rows), groups, wanted, sums.sizes, sums.means, terms, panel, origin, starts, centres, scatters)


def _terms_of(is_in: Array, bundles: Array) -> Array:
    """The terms that add up to the groups that are in. A bundle stands for its members if all of them are."""
    is_term = np.concatenate([is_in, is_in[bundles].all(axis=1)])
    is_term[bundles[is_term[len(is_in) :]]] = False
    return is_term.nonzero()[0]


@kernel
def _fill(
    data: Array, rows: Array, groups: Array, wanted: Array, sizes: Array, means: Array, terms: Array, panel: Array,
    origin: Array, starts: Array, centres: Array, scatters: Array,
) -> None:  # fmt: skip
    width, length, n_strips = data.shape[2], scatters.shape[1], count_strips(data.shape[2])
    for region in range(len(data)):
        centre, samples = centres[region], data[region]
        _find_centre(samples, rows, sizes, means, region, groups, origin, centre)
        source, n_terms = terms, len(wanted)
        for term in range(n_terms):
            starts[term] = (wanted[term] * len(data) + region) * length
        # Beside its own scatter, a group adds that of as many rows at its mean.
        for first in range(0, len(rows) + len(groups), DEPTH):
            depth = min(len(rows) + len(groups) - first, DEPTH)
            for position in range(first, first + depth):
                if position < len(rows):
                    _pack(samples, rows[position] * width, centre, 1.0, panel, position - first)
                else:
                    group = groups[position - len(rows)]
                    at = (group * len(data) + region) * width
                    _pack(means, at, centre, sizes[group] ** 0.5, panel, position - first)
            add_panel(scatters, region * length, source, starts[:n_terms], panel, n_strips, depth)
            source, n_terms, starts[0] = scatters, 1, region * length  # the next panel adds to this result


@inlined
def _pack(values: Array, at: int, centre: Array, scale: float, panel: Array, row: int) -> None:
    """Make a row of the panel the scaled deviations of the values from `at` on."""
    whole = len(centre) // LANES * LANES
    for feature in range(0, whole, LANES):
        deviations = load(values, at + feature) - load(centre, feature)
        store(panel, (feature // SIDE * DEPTH + row) * SIDE + feature % SIDE, deviations * scale)
    for feature in range(whole, len(centre)):
        deviation = item(values, at + feature) - item(centre, feature)
        panel[np.uint64((feature // SIDE * DEPTH + row) * SIDE + feature % SIDE)] = deviation * scale


@spliced
def _find_centre(
    samples: Array, rows: Array, sizes: Array, means: Array, region: int, groups: Array, origin: Array, centre: Array
) -> None:
    """Measured from a point nearby, so that an offset costs no digits and a constant feature is exact."""
    count = len(rows)
    for feature in range(len(centre)):
        origin[feature] = samples[rows[0], feature] if len(rows) else means[groups[0], region, feature]
        centre[feature] = 0.0
    for row in rows:
        for feature in range(len(centre)):
            centre[feature] += samples[np.uint64(row), feature] - origin[feature]
    for group in groups:
        count += sizes[group]
        for feature in range(len(centre)):
            centre[feature] += sizes[group] * (means[np.uint64(group), region, feature] - origin[feature])
    for feature in range(len(centre)):
        centre[feature] = origin[feature] + centre[feature] / count
