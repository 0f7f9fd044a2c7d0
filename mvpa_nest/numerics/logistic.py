"""Logistic regression by L-BFGS.

The memory, line search and stopping rule are those that scikit-learn uses, so it stops at the same point short of the
optimum. A line search moves along precomputed scores and needs no pass over the samples.
"""

import math

import numpy as np

from mvpa_nest.numerics.arrays import Array
from mvpa_nest.numerics.compiled import inlined, spliced, summing_kernel
from mvpa_nest.numerics.lanes import LANES, add_product, item, load, spread, store
from mvpa_nest.numerics.tiles import aligned

MEMORY = 10
MOST_TRIALS = 50
LEAST_GAIN = 64 * float(np.finfo(float).eps)
LEAST_EXPONENT = -300.0  # lower ones would lead to subnormal numbers, which are slow
EXP_SERIES = tuple(1 / math.factorial(power) for power in range(13, -1, -1))

Point = tuple[float, float, float]  # on a line: the step, the value and the slope


class LogisticFitter:
    """Fits one labeling after another to padded designs of one `shape`, (sample, feature).

    The feature `intercept` is 1, and has no penalty.
    """

    def __init__(self, shape: tuple[int, ...], intercept: int, n_functions: int) -> None:
        n_samples, width = shape
        self._intercept = intercept
        self._vectors = aligned((5 + 2 * MEMORY) * n_functions * width).reshape(-1, n_functions * width)
        self._by_sample = np.empty((3, n_functions, n_samples))
        self._scratch = np.empty((2, max(n_samples, 8 * LANES)))
        self._numbers = np.empty((2, MEMORY))

    def fit(
        self, design: Array, codes: Array, shares: Array, penalty: float, tolerance: float, max_steps: int
    ) -> tuple[Array, int]:
        """Return the weights (function, feature), which the next fit overwrites, and the number of steps."""
        weights, penalties = self._vectors[:2].reshape(2, -1, design.shape[1])
        weights[:] = self._by_sample[:] = 0.0
        penalties[:] = penalty
        penalties[:, self._intercept] = 0.0

        room = self._vectors, self._by_sample, self._scratch, self._numbers
        n_steps = _minimise(design, codes, shares, tolerance, max_steps, *room)
        return weights[:, : self._intercept + 1], n_steps


@summing_kernel
def _dot(first: Array, second: Array) -> float:
    total = 0.0
    for index in range(len(first)):
        total += first[index] * second[index]
    return total


@summing_kernel
def _add(target: Array, factor: float, source: Array) -> None:
    for index in range(len(target)):
        target[index] += factor * source[index]


@inlined
def _two_from(first: int, count: int, length: int) -> tuple[int, int]:
    """Where two rows of this length begin. Past the end, the last row stands in."""
    return min(first, count - 1) * length, min(first + 1, count - 1) * length


@summing_kernel
def _project(design: Array, vectors: Array, products: Array, sums: Array) -> None:
    """Fill in `vectors @ design.T`. With so few vectors, BLAS spends longer rearranging the design than multiplying."""
    (n_functions, n_samples), width = products.shape, design.shape[1]
    for sample in range(0, n_samples, 4):
        (w, x), (y, z) = _two_from(sample, n_samples, width), _two_from(sample + 2, n_samples, width)
        for function in range(0, n_functions, 2):
            i, j = _two_from(function, n_functions, width)
            a = b = c = d = e = f = g = h = spread(0.0)
            for at in range(0, width, LANES):
                first, second = load(vectors, i + at), load(vectors, j + at)
                a, e = add_product(a, first, load(design, w + at)), add_product(e, second, load(design, w + at))
                b, f = add_product(b, first, load(design, x + at)), add_product(f, second, load(design, x + at))
                c, g = add_product(c, first, load(design, y + at)), add_product(g, second, load(design, y + at))
                d, h = add_product(d, first, load(design, z + at)), add_product(h, second, load(design, z + at))
            for place, lanes in enumerate((a, b, c, d, e, f, g, h)):
                store(sums, place * LANES, lanes)
            for row in range(min(2, n_functions - function)):
                for column in range(min(4, n_samples - sample)):
                    total = 0.0
                    for lane in range(LANES):
                        total += item(sums, (4 * row + column) * LANES + lane)
                    products[function + row, sample + column] = total


@summing_kernel
def _add_samples(design: Array, amounts: Array, target: Array) -> None:
    """Add `amounts @ design`."""
    (n_functions, n_samples), width = amounts.shape, design.shape[1]
    for sample in range(0, n_samples, 4):
        (w, x), (y, z) = _two_from(sample, n_samples, width), _two_from(sample + 2, n_samples, width)
        for function in range(0, n_functions, 2):
            i, j = _two_from(function, n_functions, width)
            a, b, c, d = _four_amounts(amounts, function, sample)
            e, f, g, h = _four_amounts(amounts, min(function + 1, n_functions - 1), sample)
            for at in range(0, width, LANES):
                first, second = load(target, i + at), load(target, j + at)
                for row, left, right in ((w, a, e), (x, b, f), (y, c, g), (z, d, h)):
                    values = load(design, row + at)
                    first, second = add_product(first, left, values), add_product(second, right, values)
                store(target, i + at, first)
                store(target, j + at, second)


@inlined
def _four_amounts(amounts: Array, function: int, sample: int) -> tuple[float, float, float, float]:
    at, left = function * amounts.shape[1] + sample, amounts.shape[1] - sample
    return (
        item(amounts, at),
        item(amounts, at + 1) if left > 1 else 0.0,
        item(amounts, at + 2) if left > 2 else 0.0,
        item(amounts, at + 3) if left > 3 else 0.0,
    )


@inlined
def _exp(exponent: float) -> float:
    """For exponents up to 0. Unlike a call to the C library, this vectorises."""
    doublings = max(exponent, LEAST_EXPONENT) * (1 / math.log(2))
    whole = np.rint(doublings)
    rest, series = (doublings - whole) * math.log(2), 0.0
    for term in EXP_SERIES:
        series = series * rest + term
    return series * np.int64((np.int64(whole) + 1023) << 52).view(np.float64)


@summing_kernel
def _loss(
    scores: Array, moves: Array, step: float, codes: Array, shares: Array, residuals: Array, scratch: Array
) -> tuple[float, float]:
    """The mean loss at `scores + step * moves` (function, sample) and its slope. Fills in its gradient, `residuals`."""
    n_functions, n_samples = scores.shape
    # With two classes there is one function, and the first class scores 0.
    skipped = 1 if n_functions == 1 else 0
    tops, totals = scratch[0], scratch[1]
    for sample in range(n_samples):
        tops[sample], totals[sample] = 0.0 if skipped else -np.inf, 0.0
    for f in range(n_functions):
        for sample in range(n_samples):
            score = residuals[f, sample] = scores[f, sample] + step * moves[f, sample]
            tops[sample] = score if score > tops[sample] else tops[sample]
    for sample in range(n_samples * skipped):
        totals[sample] = _exp(-tops[sample])
    loss, slope = 0.0, 0.0
    for sample in range(n_samples):
        own = codes[sample] - skipped
        loss += shares[sample] * (tops[sample] - (residuals[own, sample] if own >= 0 else 0.0))
    for f in range(n_functions):
        for sample in range(n_samples):
            odds = residuals[f, sample] = _exp(residuals[f, sample] - tops[sample])
            totals[sample] += odds
    for sample in range(n_samples):
        loss += shares[sample] * np.log(totals[sample])
        totals[sample] = 1 / totals[sample]
    for f in range(n_functions):
        for sample in range(n_samples):
            residual = shares[sample] * (residuals[f, sample] * totals[sample] - (codes[sample] == f + skipped))
            residuals[f, sample], slope = residual, slope + residual * moves[f, sample]
    return loss, slope


@spliced
def _next_trial(best: Point, far: float, trial: Point) -> tuple[float, Point, float]:
    """More and Thuente's (1994) next step on a convex line, with the best point so far and the bound `far` anew."""
    (x, fx, dx), (t, ft, dt) = best, trial
    theta = 3 * (fx - ft) / (t - x) + dx + dt
    gamma = np.sqrt(max(theta * theta - dx * dt, 0.0)) * np.sign(t - x)
    cubic, secant = x + (gamma - dx + theta) / (2 * gamma - dx + dt) * (t - x), t + dt / (dt - dx) * (x - t)
    if ft > fx:
        quadratic = x + dx / ((fx - ft) / (t - x) + dx) / 2 * (t - x)
        return cubic if abs(cubic - x) < abs(quadratic - x) else (cubic + quadratic) / 2, best, t
    if dt * dx < 0:
        return cubic if abs(cubic - t) > abs(secant - t) else secant, trial, x
    limit = t + 4 * (t - x) if far == np.inf else t + 0.66 * (far - t)
    if gamma == 0 or (cubic - t) * (t - x) <= 0:
        cubic = limit
    if far < np.inf:
        return t + min(abs(cubic - t), abs(secant - t), abs(limit - t)) * np.sign(t - x), trial, far
    return min(max(cubic, secant, t + 1.1 * (t - x) if x > 0 else t), limit), trial, far


@summing_kernel
def _descend(gradient: Array, steps: Array, changes: Array, numbers: Array, n_pairs: int, direction: Array) -> None:
    """Fill in `direction` by the two-loop recursion over the last pairs of steps and changes in the gradient."""
    curvatures, amounts = numbers[0], numbers[1]
    for index in range(len(direction)):
        direction[index] = -gradient[index]
    if n_pairs == 0:
        return

    oldest, newest = max(n_pairs - MEMORY, 0), (n_pairs - 1) % MEMORY
    for pair in range(n_pairs - 1, oldest - 1, -1):
        slot = pair % MEMORY
        amounts[slot] = _dot(steps[slot], direction) / curvatures[slot]
        _add(direction, -amounts[slot], changes[slot])
    scale = curvatures[newest] / _dot(changes[newest], changes[newest])
    for index in range(len(direction)):
        direction[index] *= scale
    for pair in range(oldest, n_pairs):
        slot = pair % MEMORY
        _add(direction, amounts[slot] - _dot(changes[slot], direction) / curvatures[slot], steps[slot])


@summing_kernel
def _minimise(
    design: Array, codes: Array, shares: Array, tolerance: float, max_steps: int,
    vectors: Array, by_sample: Array, scratch: Array, numbers: Array,
) -> int:  # fmt: skip
    weights, penalties, gradient, previous, direction = vectors[0], vectors[1], vectors[2], vectors[3], vectors[4]
    steps, changes, curvatures = vectors[5 : 5 + MEMORY], vectors[5 + MEMORY :], numbers[0]
    scores, moves, residuals = by_sample[0], by_sample[1], by_sample[2]
    size = len(weights)

    value, n_pairs = _loss(scores, moves, 0.0, codes, shares, residuals, scratch)[0], 0
    for n_steps in range(max_steps):
        previous, gradient = gradient, previous
        for index in range(size):
            gradient[index] = penalties[index] * weights[index]
        _add_samples(design, residuals, gradient)
        n_steep = 0
        for index in range(size):
            n_steep += abs(gradient[index]) > tolerance
        if not n_steep:
            return n_steps

        if n_steps > 0:
            slot = n_pairs % MEMORY
            for index in range(size):
                changes[slot, index] = gradient[index] - previous[index]
            curvatures[slot] = _dot(steps[slot], changes[slot])
            n_pairs = n_pairs + 1 if curvatures[slot] > 0 else 0
        _descend(gradient, steps, changes, numbers, n_pairs, direction)
        _project(design, direction, moves, scratch[0])

        # Along the direction, the penalty is a parabola.
        at = along = bend = 0.0
        for index in range(size):
            at += penalties[index] * weights[index] * weights[index]
            along += penalties[index] * weights[index] * direction[index]
            bend += penalties[index] * direction[index] * direction[index]

        start, descent = value, _dot(gradient, direction)
        step = 1.0 if n_steps > 0 else 1 / np.sqrt(_dot(direction, direction))
        best, far = (0.0, start, descent), np.inf
        for _ in range(MOST_TRIALS):
            loss, slope = _loss(scores, moves, step, codes, shares, residuals, scratch)
            value, slope = loss + at / 2 + step * along + step * step * bend / 2, slope + along + step * bend
            if value <= start + 1e-3 * step * descent and abs(slope) <= -0.9 * descent:
                break
            step, best, far = _next_trial(best, far, (step, value, slope))
        else:  # rounding hides any further gain
            return n_steps

        _add(weights, step, direction)
        for function in range(len(scores)):
            _add(scores[function], step, moves[function])
        for index in range(size):
            steps[n_pairs % MEMORY, index] = step * direction[index]
        if start - value <= LEAST_GAIN * max(abs(start), 1.0):
            return n_steps
    return max_steps
