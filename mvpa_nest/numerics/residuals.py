"""Fitting a few regressors to every feature of many regions, and taking the fit out."""

import numpy as np

from mvpa_nest.numerics.arrays import VALUES_PER_STRIP, Array, frozen, spans, strips
from mvpa_nest.numerics.compiled import kernel


def sums_about_first(weights: Array, data: Array, rows: Array) -> tuple[Array, Array]:
    """For the deviations of `data[:, rows]` from the first of those rows: their weighted sums, and their squares.

    The shapes are (region, len(weights), feature) and (region, feature). A constant feature gets exactly 0.
    """
    n_regions, _, width = data.shape
    sums = np.empty((n_regions, len(weights), width))
    squares = np.zeros((n_regions, width))

    for regions in spans(n_regions, max(VALUES_PER_STRIP // 4 // (len(rows) * width), 1)):
        for features in strips(width, len(rows)):
            deviations = np.empty((regions.stop - regions.start, len(rows), features.stop - features.start))
            _fill_deviations(data[regions], rows, features.start, deviations, squares[regions])
            sums[regions, :, features] = weights @ deviations
    return sums, squares


@kernel
def _fill_deviations(data: Array, rows: Array, start: int, deviations: Array, squares: Array) -> None:
    for region in range(len(data)):
        for position in range(len(rows)):
            first, row = np.uint64(rows[0]), np.uint64(rows[position])
            for column in range(deviations.shape[2]):
                feature = np.uint64(start + column)
                deviation = np.float64(data[region, row, feature]) - data[region, first, feature]
                deviations[region, position, column] = deviation
                squares[region, feature] += deviation * deviation


def without_effects(data: Array, rows: Array, regressors: Array, slopes: Array) -> Array:
    """`data[:, rows] - regressors @ slopes` in float64, for slopes (region, regressor, feature)."""
    residuals = np.empty((max(len(data), len(slopes)), len(rows), data.shape[2]))
    _subtract(data, rows, frozen(regressors), frozen(slopes), residuals)
    return residuals


@kernel
def _subtract(data: Array, rows: Array, regressors: Array, slopes: Array, residuals: Array) -> None:
    for region in range(len(residuals)):
        own, fitted = np.uint64(region % len(data)), np.uint64(region % len(slopes))
        for position in range(len(rows)):
            row = np.uint64(rows[position])
            for feature in range(data.shape[2]):
                residuals[region, position, feature] = data[own, row, feature]
            for regressor in range(regressors.shape[1]):
                value = regressors[position, regressor]
                for feature in range(data.shape[2]):
                    residuals[region, position, feature] -= value * slopes[fitted, regressor, feature]
