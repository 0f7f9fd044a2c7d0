"""Log densities under Gaussians with independent features."""

import numpy as np

from mvpa_nest.numerics.arrays import Array
from mvpa_nest.numerics.compiled import inlined, summing_kernel

# A class that does not vary in a feature gets this share of the feature's overall variance.
LEAST_VARIANCE = 1e-9


@summing_kernel
def class_precisions(counts: Array, means: Array, squares: Array, pooled: bool) -> tuple[Array, Array]:
    """Return 1 / variance (problem, class, feature) and the log of each class's normalising constant.

    A feature that is constant throughout gets a precision of 0 and so plays no part.
    """
    n_problems, n_classes, width = means.shape
    precisions, constants = np.empty_like(means), np.zeros((n_problems, n_classes))
    within, overall, factors = np.empty(width), np.empty(width), np.empty(width)
    for problem in range(n_problems):
        share, origin = 1 / counts[problem].sum(), means[problem, 0]
        for feature in range(width):
            within[feature] = overall[feature] = 0.0
        for code in range(n_classes):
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
            constants[problem, code] = -0.5 * _log_product(factors)
    return precisions, constants


@summing_kernel
def _log_product(factors: Array) -> float:
    """One logarithm in place of one per factor: mantissas are multiplied and exponents added."""
    bits, total = factors.view(np.int64), 0.0
    for start in range(0, len(bits), 512):
        product, exponent, part = 1.0, 0, bits[start : start + 512]
        for index in range(len(part)):
            exponent += (part[index] >> 52) - 1023
            product *= np.int64((part[index] & ((1 << 52) - 1)) | (1023 << 52)).view(np.float64)
        total += np.log(product) + exponent * np.log(2.0)
    return total


@summing_kernel
def log_densities(samples: Array, means: Array, precisions: Array, constants: Array) -> Array:
    """(problem, class, sample), for `samples` (region, sample, feature)."""
    n_problems, n_classes, width = means.shape
    densities = np.empty((n_problems, n_classes, samples.shape[1]))
    for problem in range(n_problems):
        for index in range(samples.shape[1]):
            sample = samples[problem % len(samples), index]
            for code in range(n_classes):
                mean, precision, distance = means[problem, code], precisions[problem, code], 0.0
                for feature in range(width):
                    distance += _distance(sample[feature], mean[feature], precision[feature])
                densities[problem, code, index] = constants[problem, code] - 0.5 * distance
    return densities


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


@inlined
def _distance(value: float, mean: float, precision: float) -> float:
    return (value - mean) ** 2 * precision
