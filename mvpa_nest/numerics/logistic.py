"""Logistic regression by L-BFGS.

The memory, line search and stopping rule are those that scikit-learn uses, so it stops at the same point short of the
optimum. A line search moves along precomputed scores and needs no pass over the samples.
"""

import math

import numpy as np

from mvpa_nest.numerics.arrays import Array
from mvpa_nest.numerics.compiled import inlined, summing_kernel
from mvpa_nest.numerics.lanes import LANES, add_product, item, load, spread, store
from mvpa_nest.numerics.tiles import aligned

MEMORY = 10
MOST_TRIALS = 50
LEAST_GAIN = 64 * float(np.finfo(float).eps)
LEAST_EXPONENT = -300.0  # lower ones would lead to subnormal numbers, which are slow
EXP_SERIES = tuple(1 / math.factorial(power) for power in range(13, -1, -1))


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
def _project(design: Array, vectors: Array, products: Array) -> None:
    """Fill in `vectors @ design.T`. With so few vectors, BLAS spends longer rearranging the design than multiplying."""
    (n_functions, n_samples), width, sums = products.shape, design.shape[1], aligned(8 * LANES)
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
    scores: Array, moves: Array, step: float, codes: Array, shares: Array, residuals: Array
) -> tuple[float, float]:
    """The mean loss at `scores + step * moves` (function, sample) and its slope. Fills in its gradient, `residuals`."""
    n_functions, n_samples = scores.shape
    # With two classes there is one function, and the first class scores 0.
    skipped = 1 if n_functions == 1 else 0
    tops, totals = np.full(n_samples, 0.0 if skipped else -np.inf), np.zeros(n_samples)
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
    for f in range(n_functions):
        for sample in range(n_samples):
            residual = shares[sample] * (residuals[f, sample] / totals[sample] - (codes[sample] == f + skipped))
            residuals[f, sample], slope = residual, slope + residual * moves[f, sample]
    return loss, slope


@summing_kernel
def _next_trial(best: Array, far: Array, trial: Array) -> float:
    """More and Thuente's (1994) next step on a convex line. Points are (step, value, slope); `far` is a bound."""
    (x, fx, dx), (t, ft, dt) = (best[0], best[1], best[2]), (trial[0], trial[1], trial[2])
    theta = 3 * (fx - ft) / (t - x) + dx + dt
    gamma = np.sqrt(max(theta * theta - dx * dt, 0.0)) * np.sign(t - x)
    cubic, secant = x + (gamma - dx + theta) / (2 * gamma - dx + dt) * (t - x), t + dt / (dt - dx) * (x - t)
    if ft > fx:
        quadratic = x + dx / ((fx - ft) / (t - x) + dx) / 2 * (t - x)
        far[0] = t
        return cubic if abs(cubic - x) < abs(quadratic - x) else (cubic + quadratic) / 2
    best[0], best[1], best[2] = t, ft, dt
    if dt * dx < 0:
        far[0] = x
        return cubic if abs(cubic - t) > abs(secant - t) else secant
    limit = t + 4 * (t - x) if np.isinf(far[0]) else t + 0.66 * (far[0] - t)
    if gamma == 0 or (cubic - t) * (t - x) <= 0:
        cubic = limit
    if not np.isinf(far[0]):
        return t + min(abs(cubic - t), abs(secant - t), abs(limit - t)) * np.sign(t - x)
    return min(max(cubic, secant, t + 1.1 * (t - x) if x > 0 else t), limit)


@summing_kernel
def _descend(gradient: Array, steps: Array, changes: Array, curvatures: Array, n_pairs: int, direction: Array) -> None:
    """Fill in `direction` by the two-loop recursion over the last pairs of steps and changes in the gradient."""
    amounts = np.empty(MEMORY)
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
def fit_logistic(
    design: Array, intercept: int, codes: Array, n_functions: int, shares: Array, penalty: float, tolerance: float,
    max_steps: int,
) -> tuple[Array, int]:  # fmt: skip
    """Return the weights (function, feature) for a padded `design` (sample, feature), and the number of steps.

    The feature `intercept` is 1, and has no penalty.
    """
    n_samples, width = design.shape
    size, shape = n_functions * width, (n_functions, width)
    weights, curvatures, penalties = np.zeros(size), np.empty(MEMORY), np.full(size, penalty)
    penalties[intercept::width] = 0.0
    gradient, previous, direction = aligned(size), aligned(size), aligned(size)
    steps, changes = aligned(MEMORY * size).reshape(MEMORY, size), aligned(MEMORY * size).reshape(MEMORY, size)
    scores = np.zeros((n_functions, n_samples))
    moves, residuals = np.empty_like(scores), np.empty_like(scores)
    value, n_pairs = _loss(scores, scores, 0.0, codes, shares, residuals)[0], 0
    for n_steps in range(max_steps):
        previous, gradient = gradient, previous
        for index in range(size):
            gradient[index] = penalties[index] * weights[index]
        _add_samples(design, residuals, gradient)
        n_steep = 0
        for index in range(size):
            n_steep += abs(gradient[index]) > tolerance
        if n_steep == 0:
            return weights.reshape(shape), n_steps
        if n_steps > 0:
            slot = n_pairs % MEMORY
            for index in range(size):
                changes[slot, index] = gradient[index] - previous[index]
            curvatures[slot] = _dot(steps[slot], changes[slot])
            n_pairs = n_pairs + 1 if curvatures[slot] > 0 else 0
        _descend(gradient, steps, changes, curvatures, n_pairs, direction)
        _project(design, direction, moves)
        at = along = bend = 0.0
        for index in range(size):
            at += penalties[index] * weights[index] * weights[index]
            along += penalties[index] * weights[index] * direction[index]
            bend += penalties[index] * direction[index] * direction[index]
        start, descent = value, _dot(gradient, direction)
        step = 1.0 if n_steps > 0 else 1 / np.sqrt(_dot(direction, direction))
        best, far = np.array([0.0, start, descent]), np.array([np.inf])
        for _ in range(MOST_TRIALS):
            loss, slope = _loss(scores, moves, step, codes, shares, residuals)
            value, slope = loss + at / 2 + step * along + step * step * bend / 2, slope + along + step * bend
            if value <= start + 1e-3 * step * descent and abs(slope) <= -0.9 * descent:
                break
            step = _next_trial(best, far, np.array([step, value, slope]))
        else:  # rounding hides any further gain
            return weights.reshape(shape), n_steps
        _add(weights, step, direction)
        _add(scores.reshape(scores.size), step, moves.reshape(scores.size))
        for index in range(size):
            steps[n_pairs % MEMORY, index] = step * direction[index]
        if start - value <= LEAST_GAIN * max(abs(start), 1.0):
            return weights.reshape(shape), n_steps
    return weights.reshape(shape), max_steps
