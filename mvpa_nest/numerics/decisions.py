"""The decision values of an SVM's contests between pairs of classes."""

import numpy as np

from mvpa_nest.numerics.arrays import Array
from mvpa_nest.numerics.compiled import kernel
from mvpa_nest.numerics.lanes import LANES, load, store
from mvpa_nest.numerics.padding import padded_matrix


def decide_contests(columns: Array, codes: Array, coefficients: Array, biases: Array) -> Array:
    """Decision values (problem, pair, test sample), from kernel `columns` (region, sample, test sample)."""
    n_pairs, (n_samples, n_tests) = biases.shape[1], columns.shape[1:]
    similarity, sums = padded_matrix(n_samples, n_tests, np.float64), padded_matrix(n_pairs, n_tests, np.float64)
    decisions = np.empty((len(coefficients), n_pairs, n_tests))
    _decide(columns, codes, coefficients, biases, similarity, sums, decisions)
    return decisions


@kernel
def _decide(
    columns: Array, codes: Array, coefficients: Array, biases: Array, similarity: Array, sums: Array, decisions: Array
) -> None:
    n_problems, n_classes, n_samples = coefficients.shape
    n_pairs, padded = sums.shape
    n_tests = columns.shape[2]
    for problem in range(n_problems):
        if problem < len(columns):
            for sample in range(n_samples):
                for test in range(n_tests):
                    similarity[sample, test] = columns[problem, sample, test]
        for pair in range(n_pairs):
            for test in range(padded):
                sums[pair, test] = biases[problem, pair]
        for sample in range(n_samples):
            own = codes[problem % len(codes), sample]
            for rival in range(n_classes):
                weight = coefficients[problem, rival, sample]
                if weight != 0:
                    a, b = min(rival, own), max(rival, own)
                    start = (a * (2 * n_classes - a - 3) // 2 + b - 1) * padded
                    for test in range(0, padded, LANES):
                        total = load(sums, start + test) + weight * load(similarity, sample * padded + test)
                        store(sums, start + test, total)
        for pair in range(n_pairs):
            for test in range(n_tests):
                decisions[problem, pair, test] = sums[pair, test]
