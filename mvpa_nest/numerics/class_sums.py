"""Sums of the samples of each class, under many labelings."""

import numpy as np

from mvpa_nest.numerics.arrays import Array
from mvpa_nest.numerics.compiled import kernel
from mvpa_nest.numerics.tiles import BAND, aligned, sum_band


@kernel
def class_sums(data: Array, codes: Array, n_classes: int) -> Array:
    """Add up `data` (region, sample, column) by `codes` (labeling, sample), giving (problem, class, column)."""
    n_samples, width = data.shape[1:]
    sums = np.empty((max(len(data), len(codes)), n_classes, width))
    order, starts = _by_class(codes, n_classes)
    band, total = aligned(n_samples * BAND).reshape(n_samples, BAND), np.empty(BAND)  # the band stays in the cache
    band[:] = 0.0
    for first in range(0, width, BAND):
        count = min(BAND, width - first)
        for problem in range(len(sums)):
            if problem < len(data):
                for sample in range(n_samples):
                    for column in range(count):
                        band[sample, column] = data[problem, sample, np.uint64(first + column)]
            labeling = problem % len(codes)
            for code in range(n_classes):
                sum_band(band, 0, order[labeling, starts[labeling, code] : starts[labeling, code + 1]], total, 0)
                for column in range(count):
                    sums[problem, code, np.uint64(first + column)] = total[column]
    return sums


@kernel
def _by_class(codes: Array, n_classes: int) -> tuple[Array, Array]:
    """For each labeling, the samples sorted by class, and where each class starts among them."""
    order, starts = (
        np.empty((len(codes), codes.shape[1] + 1), np.int32),
        np.zeros((len(codes), n_classes + 1), np.int64),
    )
    for labeling in range(len(codes)):
        filled = np.uint64(0)
        for code in range(n_classes):
            for sample in range(codes.shape[1]):  # always writing spares a branch that cannot be predicted
                order[labeling, filled] = sample
                filled += np.uint64(codes[labeling, sample] == code)
            starts[labeling, code + 1] = filled
    return order, starts
