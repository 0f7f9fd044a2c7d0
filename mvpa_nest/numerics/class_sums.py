"""The sums of each class's rows, under many labelings.

Many labelings of few classes add the same few rows again and again. So the sums of all subsets of a few neighbouring
rows are made first, and each labeling adds one of them in place of its rows (Arlazarov et al., 1970).
"""

from typing import NamedTuple

import numpy as np

from mvpa_nest.numerics.arrays import Array
from mvpa_nest.numerics.compiled import kernel, spliced
from mvpa_nest.numerics.lanes import LANES, load, store
from mvpa_nest.numerics.tiles import BAND, aligned, sum_band, uncounted

NEIGHBOURS = 5
# Subsets pay with so many labelings and so few classes, while a band of their sums stays in the cache.
FEWEST_LABELINGS = 200
MOST_CLASSES = 4
MOST_SUBSET_VALUES = 2**17


class ClassTerms(NamedTuple):
    """For each labeling and class, which subsets add up to its rows."""

    n_neighbours: int
    subsets: Array  # (labeling, term): their numbers, by group of neighbours and then by a bit for each member
    starts: Array  # (labeling, class + 1): where each class's terms begin


def subsets_pay(n_regions: int, codes: Array, n_classes: int) -> bool:
    n_labelings, n_samples = codes.shape
    fits = n_samples // NEIGHBOURS * 2**NEIGHBOURS * BAND <= MOST_SUBSET_VALUES
    return fits and n_regions == 1 and n_labelings >= FEWEST_LABELINGS and n_classes <= MOST_CLASSES


def class_terms(codes: Array, n_classes: int, by_subsets: bool = False) -> ClassTerms:
    """For `codes` (labeling, sample). Unless `by_subsets`, every row is a term."""
    n_neighbours = NEIGHBOURS if by_subsets else 1
    subsets = np.empty((len(codes), codes.shape[1] + 1), np.int32)
    starts = np.zeros((len(codes), n_classes + 1), np.int64)
    _list_terms(codes, tuple(range(n_neighbours)), subsets, starts)
    return ClassTerms(n_neighbours, subsets, starts)


@kernel
def _list_terms(codes: Array, bits: tuple[int, ...], subsets: Array, starts: Array) -> None:
    """The neighbours' `bits` come as a tuple, whose length the compiler knows."""
    n_samples = codes.shape[1]
    for labeling in range(len(codes)):
        filled = np.uint64(0)
        for code in range(starts.shape[1] - 1):
            for group in range((n_samples + len(bits) - 1) // len(bits)):
                members = np.int64(0)
                for bit in range(len(bits)):
                    sample = np.uint64(group * len(bits) + bit)
                    members |= np.int64((bit == 0 or sample < n_samples) and codes[labeling, sample] == code) << bit
                # Always writing spares a branch that cannot be predicted.
                subsets[labeling, filled] = group * ((1 << len(bits)) - 1) + members - 1
                filled += np.uint64(members > 0)
            starts[labeling, code + 1] = filled


def class_sums(data: Array, terms: ClassTerms, n_classes: int) -> Array:
    """Add up `data` (region, sample, column) for the first `n_classes`, giving (problem, class, column)."""
    n_samples, width = data.shape[1:]
    n_subsets = -(-n_samples // terms.n_neighbours) * (2**terms.n_neighbours - 1)
    band, total = aligned(n_subsets * BAND).reshape(n_subsets, BAND), np.empty(BAND)
    band[:] = 0.0
    sums = np.empty((max(len(data), len(terms.subsets)), n_classes, width))
    _sum_classes(data, *terms, band, total, sums)
    return sums


@kernel
def _sum_classes(
    data: Array, n_neighbours: int, subsets: Array, starts: Array, band: Array, total: Array, sums: Array
) -> None:
    subsets, band, total, sums = uncounted(subsets), uncounted(band), uncounted(total), uncounted(sums)
    n_problems, n_classes, width = sums.shape
    for first in range(0, width, BAND):
        count = min(BAND, width - first)
        for problem in range(n_problems):
            if problem < len(data):
                _sum_subsets(data[problem], first, count, n_neighbours, band)
            labeling = problem if len(subsets) > 1 else 0
            for code in range(n_classes):
                own = subsets[labeling, starts[labeling, code] : starts[labeling, code + 1]]
                if count == BAND:
                    sum_band(band, 0, own, sums, (problem * n_classes + code) * width + first)
                    continue
                sum_band(band, 0, own, total, 0)
                for column in range(count):
                    sums[problem, code, np.uint64(first + column)] = total[column]


@spliced
def _sum_subsets(samples: Array, first: int, count: int, n_neighbours: int, band: Array) -> None:
    """Each row is a subset, and so is each earlier subset of its group together with it."""
    group = at = 0
    for sample in range(len(samples)):
        if at - group == (1 << n_neighbours) - 1:
            group = at
        for column in range(count):
            band[np.uint64(at), column] = samples[sample, np.uint64(first + column)]
        for earlier in range(at - group):
            for lane in range(0, BAND, LANES):
                both = load(band, (group + earlier) * BAND + lane) + load(band, at * BAND + lane)
                store(band, (at + 1 + earlier) * BAND + lane, both)
        at += at - group + 1
