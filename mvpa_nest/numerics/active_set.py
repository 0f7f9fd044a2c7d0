"""The last phase of a hard SVM: Newton steps on the free multipliers, where SMO would zigzag for long.

It maximises `y @ w - w @ K @ w / 2` with `sum(w) = 0` and `lower <= w <= upper`, and `slack` is `y - K @ w`. The free
multipliers' equations, bordered by that sum, are kept as an inverse, which changes by rank one as a multiplier enters
or leaves. Its place 0 is the offset's. Rounding can only cost time, since SMO goes on from any point, and it alone
decides when to stop.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from mvpa_nest.numerics.arrays import Array
from mvpa_nest.numerics.compiled import spliced, summing_kernel
from mvpa_nest.numerics.lanes import LANES, add_product, item, load, spread, store
from mvpa_nest.numerics.tiles import SIDE, aligned, subtract_row, uncounted

MOST_FREE = 1023
MOST_ROUNDS = 100
# Beside the kernel's diagonal. It keeps the equations regular, whose float32 entries are rounded to 6e-8.
DAMPING = 2e-6
# Multipliers enter together if they are at least this share as far from optimal as the worst.
ENTERING_SHARE = 0.4


def newton_phase(most: int) -> Callable[..., float]:
    """`_newton_steps` with its working arrays, for contests of up to `most` samples."""
    room = (min(most, MOST_FREE) + SIDE) // SIDE * SIDE
    inverse, vectors = aligned(room * room).reshape(room, room), aligned(3 * room).reshape(3, room)
    return partial(_newton_steps, inverse, vectors, np.empty(room, np.int64), np.empty(most, np.bool_), np.empty(most))


@summing_kernel
def _newton_steps(
    inverse: Array, vectors: Array, free: Array, is_free: Array, settled: Array,
    kernel: Array, weights: Array, lower: Array, upper: Array, slack: Array, count: int, tolerance: float,
) -> float:  # fmt: skip
    """Move `weights` and `slack` to the optimum. Returns the largest share of its bound that a multiplier took."""
    inverse, vectors, room = uncounted(inverse), uncounted(vectors), len(free)
    given, direction, column = vectors[0], vectors[1], vectors[2]
    for place in range(room):
        given[place] = direction[place] = column[place] = 0.0

    damping = 0.0
    for t in range(count):
        damping += DAMPING * kernel[t, t] / count
        is_free[t], settled[t] = False, weights[t]

    size, reach, offset, least_gap = 1, 0.0, 0.0, np.inf
    for _ in range(MOST_ROUNDS):
        # Multipliers enter if they are off their bounds, or would gain by leaving them.
        for t in range(count):
            wants_in = lower[t] < weights[t] < upper[t] or _gap(weights[t], upper[t], slack[t] - offset) > least_gap
            if wants_in and not is_free[t] and size < room:
                given[0] = 1.0
                for place in range(1, size):
                    given[place] = kernel[t, free[place]]
                if _enter(inverse, size, given, kernel[t, t] + damping, damping, column):
                    free[size], is_free[t] = t, True
                    size += 1
        if size == 1:
            break

        given[0] = 0.0
        for place in range(1, size):
            given[place] = slack[free[place]] - offset
        _multiply(inverse, size, given, direction)

        # On the way to the free multipliers' optimum, each one that meets a bound leaves.
        while size > 2:
            step, blocked = _longest_step(direction, free, size, weights, lower, upper)
            for place in range(1, size):
                t = free[place]
                weights[t] = min(max(weights[t] + step * direction[place], lower[t]), upper[t])
                if place == blocked:
                    weights[t], is_free[t] = upper[t] if direction[place] > 0 else lower[t], False
                reach = max(reach, abs(weights[t]) / (upper[t] - lower[t]))
            if not blocked:
                break
            size -= 1
            _leave(inverse, size, blocked, direction, 1 - step, column)
            free[blocked] = free[size]

        for t in range(count):
            subtract_row(slack, weights[t] - settled[t], kernel, t, count)
            settled[t] = weights[t]

        offset, worst = 0.0, 0.0
        for place in range(1, size):
            offset += slack[free[place]] / (size - 1)
        for t in range(count):
            excess = slack[t] - offset
            worst = max(worst, abs(excess) if is_free[t] else _gap(weights[t], upper[t], excess))
        if not worst >= tolerance / 2:
            break
        least_gap = ENTERING_SHARE * worst
    return reach


@spliced
def _gap(weight: float, upper: float, excess: float) -> float:
    """How much a multiplier at a bound would gain by leaving it."""
    return -excess if weight >= upper else excess


@spliced
def _longest_step(
    direction: Array, free: Array, size: int, weights: Array, lower: Array, upper: Array
) -> tuple[float, int]:
    """The share of the direction that stays within the bounds, and the place that blocks it, or 0."""
    drift = 0.0
    for place in range(1, size):
        drift += direction[place] / (size - 1)

    step, blocked = 1.0, 0
    for place in range(1, size):
        direction[place] -= drift  # so that rounding never moves the sum
        t, speed = free[place], abs(direction[place])
        distance = upper[t] - weights[t] if direction[place] > 0 else weights[t] - lower[t]
        if distance < step * speed:
            step, blocked = distance / speed, place
    return step, blocked


@spliced
def _enter(inverse: Array, size: int, products: Array, diagonal: float, damping: float, column: Array) -> bool:
    """Add a row and a column, unless rounding has left the new multiplier no curvature."""
    if size == 1:
        for other in range(SIDE):
            inverse[0, other] = inverse[1, other] = 0.0
        inverse[0, 0], inverse[0, 1], inverse[1, 0] = -diagonal, 1.0, 1.0
        return True

    _multiply(inverse, size, products, column)
    curvature = diagonal
    for place in range(size):
        curvature -= products[place] * column[place]
    if curvature < damping / 2:
        return False

    width = (size + SIDE) // SIDE * SIDE
    if size % SIDE == 0:
        for row in range(size):
            for at in range(size, width, LANES):
                store(inverse, row * inverse.shape[1] + at, spread(0.0))
    for at in range(0, width, LANES):
        store(inverse, size * inverse.shape[1] + at, spread(0.0))
    for other in range(size, width):
        column[other] = 0.0
    column[size] = -1.0
    _add_outer(inverse, size + 1, column, 1 / curvature)
    return True


@spliced
def _leave(inverse: Array, last: int, place: int, direction: Array, remaining: float, column: Array) -> None:
    """Take a row and a column out, and turn what remains of the direction. The last ones move to their place."""
    for other in range((last + SIDE) // SIDE * SIDE):
        column[other] = inverse[place, other]
    turn = direction[place] / column[place]
    for other in range(last + 1):
        direction[other] = remaining * (direction[other] - turn * column[other])
    _add_outer(inverse, last + 1, column, -1 / column[place])

    direction[place] = direction[last]
    for other in range(last + 1):
        inverse[place, other] = inverse[last, other]
    for other in range(last):
        inverse[other, place], inverse[other, last] = inverse[other, last], 0.0


@summing_kernel
def _multiply(inverse: Array, size: int, vector: Array, product: Array) -> None:
    stride, last = inverse.shape[1], size - 1
    for at in range(0, size, LANES):
        a = b = c = d = spread(0.0)
        for row in range(0, size - 3, 4):
            first = row * stride + at
            a = add_product(a, item(vector, row), load(inverse, first))
            b = add_product(b, item(vector, row + 1), load(inverse, first + stride))
            c = add_product(c, item(vector, row + 2), load(inverse, first + 2 * stride))
            d = add_product(d, item(vector, row + 3), load(inverse, first + 3 * stride))
        for row in range(size // 4 * 4, last + 1):
            a = add_product(a, item(vector, row), load(inverse, row * stride + at))
        store(product, at, a + b + c + d)


@summing_kernel
def _add_outer(inverse: Array, size: int, column: Array, factor: float) -> None:
    for row in range(size):
        scale, first = factor * item(column, row), row * inverse.shape[1]
        for at in range(0, size, LANES):
            store(inverse, first + at, add_product(load(inverse, first + at), scale, load(column, at)))
