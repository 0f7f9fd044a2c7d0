"""Scatter matrices: the summed outer products of the samples' deviations from their mean."""

from typing import NamedTuple

import numpy as np

from mvpa_nest.numerics.arrays import Array, frozen
from mvpa_nest.numerics.compiled import kernel
from mvpa_nest.numerics.lanes import LANES, load, spread, store
from mvpa_nest.numerics.tiles import DEPTH, SIDE, Triangles, add_panel, aligned, count_strips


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
    per_bundle = round(len(sizes) ** 0.5)
    bundles = np.arange(len(sizes) // per_bundle * per_bundle).reshape(-1, per_bundle)
    means, n_terms = np.empty((len(sizes), n_regions, width)), len(sizes) + len(bundles)
    terms = Triangles.empty(n_terms * n_regions, width).values.reshape(n_terms, n_regions, -1)
    for group in range(len(sizes)):
        _fill(data, frozen(np.flatnonzero(groups == group)), _NO_GROUPS, *_NO_SUMS, means[group], terms[group])
    for bundle, members in enumerate(bundles.tolist(), len(sizes)):
        np.sum(terms[members[0] : members[-1] + 1], axis=0, out=terms[bundle])
    return GroupSums(sizes, means, terms, bundles)


def scatter(data: Array, rows: Array, is_in: Array = _NO_GROUPS, sums: GroupSums = _NO_SUMS) -> tuple[Array, Triangles]:
    """The mean (region, 1, feature) and the scatter of `rows` of `data`, together with the groups that are in."""
    means, scatters = np.empty(data.shape[::2]), Triangles.empty(*data.shape[::2])
    _fill(data, frozen(rows), is_in, *sums, means, scatters.values)
    return means[:, np.newaxis], scatters


@kernel
def _fill(
    data: Array, rows: Array, is_in: Array, sizes: Array, means: Array, terms: Array, bundles: Array, centres: Array,
    scatters: Array,
) -> None:  # fmt: skip
    width, length, n_strips = data.shape[2], scatters.shape[1], count_strips(data.shape[2])
    groups, wanted = _groups_and_terms(is_in, bundles)
    line, panel = np.zeros(n_strips * SIDE), aligned(n_strips * DEPTH * SIDE)
    for region in range(len(data)):
        centre = centres[region]
        _find_centre(data[region], rows, sizes, means, region, groups, centre)
        for at in range(0, length, 2 * LANES):
            low = high = spread(0.0)
            for term in wanted:
                place = (term * len(data) + region) * length + at
                low, high = low + load(terms, place), high + load(terms, place + LANES)
            store(scatters, region * length + at, low)
            store(scatters, region * length + at + LANES, high)
        # Beside its own scatter, a group adds that of as many rows at its mean.
        for position in range(len(rows) + len(groups)):
            if position < len(rows):
                for feature in range(width):
                    line[feature] = data[region, np.uint64(rows[position]), feature] - centre[feature]
            else:
                group = groups[position - len(rows)]
                for feature in range(width):
                    line[feature] = (means[group, region, feature] - centre[feature]) * np.sqrt(sizes[group])
            depth = position % DEPTH + 1
            for strip in range(n_strips):
                for lane in range(0, SIDE, LANES):
                    store(panel, (strip * DEPTH + depth - 1) * SIDE + lane, load(line, strip * SIDE + lane))
            if depth == DEPTH or position == len(rows) + len(groups) - 1:
                add_panel(scatters, region * length, panel, n_strips, depth)


@kernel
def _groups_and_terms(is_in: Array, bundles: Array) -> tuple[list[int], list[int]]:
    groups = [group for group in range(len(is_in)) if is_in[group]]
    is_alone, terms = is_in.copy(), groups[:0]
    for bundle in range(len(bundles)):
        first, end = bundles[bundle, 0], bundles[bundle, -1] + 1
        if is_in[first:end].all():
            is_alone[first:end] = False
            terms.append(len(is_in) + bundle)
    return groups, terms + [group for group in groups if is_alone[group]]


@kernel
def _find_centre(
    samples: Array, rows: Array, sizes: Array, means: Array, region: int, groups: list[int], centre: Array
) -> None:
    """Measured from a point nearby, so that an offset costs no digits and a constant feature is exact."""
    origin, count = np.empty(len(centre)), len(rows)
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
