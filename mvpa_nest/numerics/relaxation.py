"""A phase of an SVM with many free multipliers: successive over-relaxation (Mangasarian and Musicant, 1999).

An update moves one multiplier, searches for nothing and works in float32, so that fifteen of them take as long as a
step of SMO. That pays while the free samples are far from collinear, as with many more features. A penalty and its
Lagrange multiplier, the offset, hold `sum(w)` near 0. Rounding can only cost time, since SMO goes on from any point,
and it alone decides when to stop.
"""

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from mvpa_nest.numerics.arrays import Array
from mvpa_nest.numerics.compiled import spliced, summing_kernel
from mvpa_nest.numerics.tiles import SIDE, aligned, count_strips, subtract_row, uncounted

MOST_RELAXED = 4096  # samples, since it takes a second matrix
OVERSHOOT = 1.4
# On `sum(w)**2`, beside the samples' variance; and the share of its pull by which the offset follows after each sweep.
PENALTY = 0.1
OFFSET_RATE = 0.5
# It gives up once the distance from the optimum is above a limit, which starts here and falls with each sweep.
FIRST_LIMIT = 5.0
SLOWEST_FALL = 0.89
LEAST_GAP = 1e-5  # float32 comes no nearer
GOLDEN_RATIO = (5**0.5 - 1) / 2

# For each multiplier: its slack beyond the offset; how far it has moved, may move either way, and moves for a unit of
# excess; its largest size so far; and its mean kernel value.
EXCESS, MOVED, LEAST, MOST, GAIN, PEAK, MEAN = range(7)


def relaxation_phase(most: int) -> Callable[..., float]:
    """`_relax` with its working arrays, for contests of up to `most` samples."""
    room = min(most, MOST_RELAXED)
    matrix = aligned(room * room, np.float32).reshape(room, room)
    vectors = aligned(7 * room, np.float32).reshape(7, room)
    return partial(_relax, matrix, vectors, np.empty(room + 3, np.uint64), np.empty(room))


@summing_kernel
def _relax(
    matrix: Array, vectors: Array, order: Array, settled: Array,
    kernel: Array, weights: Array, lower: Array, upper: Array, slack: Array, count: int, tolerance: float,
) -> float:  # fmt: skip
    """Move `weights` and `slack` towards the optimum. Returns the largest share of its bound that a multiplier took."""
    size = count_strips(count) * SIDE  # with the padding
    matrix, vectors, order = uncounted(matrix), uncounted(vectors), uncounted(order)
    excess, moved, peaks = vectors[EXCESS], vectors[MOVED], vectors[PEAK]
    penalty = _centre(kernel, count, size, vectors[MEAN], matrix)
    _begin(weights, lower, upper, slack, count, size, matrix, vectors)

    limit, total = FIRST_LIMIT, 0.0
    for sweep in range(1, 1000):
        n_wanting, worst = _list_wanting(vectors, count, sweep, order)
        if not max(tolerance / 2, LEAST_GAP) <= max(float(worst), abs(penalty * total)) <= limit:
            break
        _sweep(matrix, vectors, order, n_wanting, size)

        limit, total = limit * SLOWEST_FALL, 0.0
        for t in range(size):
            total += moved[t]
            peaks[t] = max(peaks[t], abs(np.float32(weights[t]) + moved[t]))
        for t in range(size):
            excess[t] -= np.float32(OFFSET_RATE * penalty * total)

    for t in range(count):
        settled[t] = weights[t]
        if moved[t] <= vectors[LEAST, t]:
            weights[t] = lower[t]
        elif moved[t] >= vectors[MOST, t]:
            weights[t] = upper[t]
        else:
            weights[t] += moved[t]
    _balance(weights, lower, upper, count)

    reach = 0.0
    for t in range(count):
        subtract_row(slack, weights[t] - settled[t], kernel, t, count)
        reach = max(reach, max(peaks[t], abs(weights[t])) / (upper[t] - lower[t]))
    return reach * (1 + 1e-6)  # so that one which touched its bound has 1, despite rounding


@spliced
def _centre(kernel: Array, count: int, size: int, means: Array, matrix: Array) -> float:
    """Make `matrix` the kernel about the samples' mean, plus the penalty. Returns the penalty."""
    for t in range(size):
        means[t] = 0.0
    for row in range(count):
        for t in range(size):
            means[t] += kernel[row, t] * np.float32(1 / count)

    mean = variance = 0.0
    for t in range(count):
        mean += means[t] / count
        variance += (kernel[t, t] - means[t]) / count

    for row in range(count):
        level = np.float32(means[row] - mean - PENALTY * variance)
        for t in range(size):
            matrix[row, t] = kernel[row, t] - means[t] - level
    return PENALTY * variance


@spliced
def _begin(
    weights: Array, lower: Array, upper: Array, slack: Array, count: int, size: int, matrix: Array, vectors: Array
) -> None:
    free_slack, n_free = 0.0, 0
    for t in range(count):
        if lower[t] < weights[t] < upper[t]:
            free_slack, n_free = free_slack + slack[t], n_free + 1
        vectors[GAIN, t] = OVERSHOOT / matrix[t, t] if matrix[t, t] > 1e-35 else 0.0  # float32 must hold it

    for t in range(size):
        vectors[EXCESS, t] = slack[t] - free_slack / n_free
        vectors[LEAST, t], vectors[MOST, t] = lower[t] - weights[t], upper[t] - weights[t]
        vectors[MOVED, t] = vectors[PEAK, t] = 0.0


@spliced
def _list_wanting(vectors: Array, count: int, sweep: int, order: Array) -> tuple[int, np.float32]:
    """List the multipliers that would gain by moving, and return their number and their largest excess.

    Each sweep has another order, since a fixed one takes three times as many sweeps.
    """
    stride = int(sweep * GOLDEN_RATIO % 1 * count)
    while math.gcd(stride, count) > 1:
        stride += 1

    at, n_wanting, worst = 0, 0, np.float32(0)
    for _ in range(count):  # always writing spares a branch that cannot be predicted
        at += stride - count * (at + stride >= count)
        t = order[np.uint64(n_wanting)] = np.uint64(at)
        excess, moved = vectors[EXCESS, t], vectors[MOVED, t]
        wants = ((excess > 0) & (moved < vectors[MOST, t])) | ((excess < 0) & (moved > vectors[LEAST, t]))
        n_wanting += wants
        worst = max(worst, abs(excess) * np.float32(wants))
    order[n_wanting] = order[n_wanting + 1] = order[n_wanting + 2] = 0
    return n_wanting, worst


@spliced
def _sweep(matrix: Array, vectors: Array, order: Array, n_wanting: int, size: int) -> None:
    """Four multipliers at a time, since storing the excess is what takes time."""
    excess = vectors[EXCESS]
    for first in range(0, n_wanting, 4):
        i, j, k, m = order[first], order[first + 1], order[first + 2], order[first + 3]
        a = _update(vectors, i, excess[i])
        b = c = d = np.float32(0)
        if first + 1 < n_wanting:
            b = _update(vectors, j, excess[j] - a * matrix[i, j])
        if first + 2 < n_wanting:
            c = _update(vectors, k, excess[k] - a * matrix[i, k] - b * matrix[j, k])
        if first + 3 < n_wanting:
            d = _update(vectors, m, excess[m] - a * matrix[i, m] - b * matrix[j, m] - c * matrix[k, m])
        for t in range(size):
            excess[t] -= a * matrix[i, t] + b * matrix[j, t] + c * matrix[k, t] + d * matrix[m, t]


@spliced
def _update(vectors: Array, t: int, excess: np.float32) -> np.float32:
    before = vectors[MOVED, t]
    after = vectors[MOVED, t] = min(max(before + vectors[GAIN, t] * excess, vectors[LEAST, t]), vectors[MOST, t])
    return after - before


@spliced
def _balance(weights: Array, lower: Array, upper: Array, count: int) -> None:
    """Make the sum 0. The free multipliers share what is left of it, and then any take what those could not."""
    total, rounding, n_free = 0.0, 0.0, 0
    for t in range(count):
        total += weights[t]
        rounding += 1e-13 * abs(weights[t])
        n_free += lower[t] < weights[t] < upper[t]

    for takes_any in (False, True):
        for t in range(count):
            if abs(total) > rounding and (takes_any or lower[t] < weights[t] < upper[t]):
                balanced = min(max(weights[t] - total / max(n_free, 1), lower[t]), upper[t])
                total += balanced - weights[t]
                weights[t] = balanced
                n_free -= 1
