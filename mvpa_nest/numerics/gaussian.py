"""Log densities under Gaussians with independent features."""

import numpy as np

from mvpa_nest.numerics.arrays import Array
from mvpa_nest.numerics.compiled import spliced, summing_kernel
from mvpa_nest.numerics.tiles import aligned

# A class that does not vary in a feature gets this share of the feature's overall variance.
LEAST_VARIANCE = 1e-9


def class_precisions(counts: Array, means: Array, squares: Array, pooled: bool) -> tuple[Array, Array]:
    """Return 1 / variance (problem, class, feature) and the log of each class's normalising constant.

    A feature that is constant throughout gets a precision of 0 and so plays no part.
    """
    precisions, constants = aligned(means.size).reshape(means.shape), np.empty(counts.shape)
    totals = counts.sum(axis=1)
    within, overall, factors = (np.empty(means.shape[2]) for _ in range(3))
    bits = factors.view(np.int64)  # the same memory
    _fill_precisions(counts, totals, means, squares, pooled, within, overall, factors, bits, precisions, constants)
    return precisions, constants


@summing_kernel
def _fill_precisions(
    counts: Array, totals: Array, means: Array, squares: Array, pooled: bool, within: Array, overall: Array,
    factors: Array, bits: Array, precisions: Array, constants: Array,
) -> None:  # fmt: skip
    n_problems, n_classes, width = means.shape
    for problem in range(n_problems):
        n_flat = 0
        for code in range(n_classes):
            for feature in range(width):
                n_flat += squares[problem, code, feature] <= 0

        # Mostly, neither of these variances is needed.
        share, origin = 1 / totals[problem], means[problem, 0]
        for feature in range(width if pooled or n_flat else 0):
            within[feature] = overall[feature] = 0.0
        for code in range(n_classes if pooled or n_flat else 0):
            count, mean, square = counts[problem, code], means[problem, code], squares[problem, code]
            for feature in range(width):
                within[feature] += square[feature] * share
                overall[feature] += (square[feature] + count * (mean[feature] - origin[feature]) ** 2) * share

        for code in range(n_classes):
            spread, scale = (within, 1.0) if pooled else (squares[problem, code], 1 / counts[problem, code])
            precision = precisions[problem, code]
            for feature in range(width):
                variance = spread[feature] * scale
                variance = LEAST_VARIANCE * overall[feature] if variance <= 0 else variance
                precision[feature] = 0.0 if variance == 0 else 1 / variance
                factors[feature] = 1.0 if variance == 0 else 2 * np.pi * variance
            constants[problem, code] = -0.5 * _log_product(bits)


@spliced
def _log_product(bits: Array) -> float:
    """One logarithm in place of one per factor, from their bits: mantissas are multiplied and exponents added."""
    total = 0.0
    for start in range(0, len(bits), 512):
        product, exponent, part = 1.0, 0, bits[start : start + 512]
        for index in range(len(part)):
            exponent += (part[index] >> 52) - 1023
            product *= np.int64((part[index] & ((1 << 52) - 1)) | (1023 << 52)).view(np.float64)
        total += np.log(product) + exponent * np.log(2.0)
    return total


def log_densities(samples: Array, means: Array, precisions: Array, constants: Array) -> Array:
    """(problem, class, sample), for `samples` (region, sample, feature)."""
    densities = np.empty((*means.shape[:2], samples.shape[1]))
    _fill_densities(samples, means, precisions, constants, densities)
    return densities


@summing_kernel
def _fill_densities(samples: Array, means: Array, precisions: Array, constants: Array, densities: Array) -> None:
    n_problems, n_classes, width = means.shape
    for problem in range(n_problems):
        for index in range(samples.shape[1]):
            sample = samples[problem % len(samples), index]
            for code in range(n_classes):
                mean, precision, distance = means[problem, code], precisions[problem, code], 0.0
                for feature in range(width):
                    distance += _distance(sample[feature], mean[feature], precision[feature])
                densities[problem, code, index] = constants[problem, code] - 0.5 * distance


@summing_kernel
def feature_leads(samples: Array, means: Array, precisions: Array, leads: Array) -> None:
    """Fill in (feature, class - 1, sample): what each feature adds to a class's log density beyond class 0's."""
    for feature in range(len(leads)):
        mean, precision = means[0, feature], precisions[0, feature]
        for rival in range(1, len(means)):
            own_mean, own_precision = means[rival, feature], precisions[rival, feature]
            height = np.log(own_precision / precision) if precision > 0 else 0.0
            for index in range(len(samples)):
                value = samples[index, feature]
                gain = _distance(value, mean, precision) - _distance(value, own_mean, own_precision)
                leads[feature, rival - 1, index] = 0.5 * (height + gain)


@spliced
def _distance(value: float, mean: float, precision: float) -> float:
    return (value - mean) ** 2 * precision
