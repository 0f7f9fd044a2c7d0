"""Solving by Cholesky's method, on the triangles and strips of `tiles`."""

import numpy as np

from mvpa_nest.numerics.arrays import Array, frozen
from mvpa_nest.numerics.compiled import inlined, kernel, spliced
from mvpa_nest.numerics.lanes import LANES, item, load, prefetch, spread, store
from mvpa_nest.numerics.tiles import (
    SIDE,
    TILE,
    Sums,
    Triangles,
    add_outer,
    add_rows,
    aligned,
    count_strips,
    no_sums,
    strip_products,
    strip_start,
    uncounted,
)

# These strips stay in the cache while the earlier ones pass by.
STRIPS_AT_ONCE = 16


def solve_positive(matrices: Triangles, shifts: Array, vectors: Array, least_pivot: float = 0.0) -> Array:
    """Multiply `vectors` (problem, vector, dimension) by the inverse of `matrix + shift * I`.

    A matrix is refused unless the diagonal of its factor is above `least_pivot`.
    """
    n_systems = max(len(matrices.values), len(shifts))
    solved = np.empty((max(n_systems, len(vectors)), *vectors.shape[1:]))
    solved[...] = vectors
    by_system = solved.reshape(n_systems, -1, solved.shape[-1])
    shifts = frozen(shifts.astype(np.float64, copy=False))

    n_strips = count_strips(solved.shape[-1])
    factor = aligned(matrices.values.shape[1] + 2 * TILE)[TILE:]  # substitution reads a little beyond either end
    factor[-TILE:] = 0.0
    inverses, sides = np.ones(n_strips * SIDE), aligned(n_strips * TILE)
    if not _solve_in_place(matrices.values, shifts, least_pivot, by_system, factor, inverses, sides):
        raise np.linalg.LinAlgError("the matrix is not positive definite")
    return solved


@kernel
def _solve_in_place(
    triangles: Array, shifts: Array, least_pivot: float, vectors: Array, factor: Array, inverses: Array, sides: Array
) -> bool:
    triangles, factor, inverses, sides = uncounted(triangles), uncounted(factor), uncounted(inverses), uncounted(sides)
    _, n_vectors, size = vectors.shape
    for system in range(len(vectors)):
        _factorise(triangles, system % len(triangles), shifts[system % len(shifts)], size, factor, inverses)
        for row in range(size):
            if not 1 / inverses[row] > least_pivot:
                return False

        for first in range(0, n_vectors, LANES):
            for row in range(len(inverses)):
                store(sides, row * SIDE, spread(0.0))
            for vector in range(first, min(first + LANES, n_vectors)):
                for row in range(size):
                    sides[np.uint64(row * SIDE + vector - first)] = vectors[system, vector, row]
            _solve_strip(factor, inverses, sides)
            for vector in range(first, min(first + LANES, n_vectors)):
                for row in range(size):
                    vectors[system, vector, row] = item(sides, row * SIDE + vector - first)
    return True


@spliced
def _factorise(triangles: Array, matrix: int, shift: float, size: int, factor: Array, inverses: Array) -> None:
    """Make `factor` U, where `U.T @ U` is the shifted matrix, and fill in the inverses of U's diagonal.

    The next triangle is fetched meanwhile.
    """
    n_strips, source = len(inverses) // SIDE, matrix * triangles.shape[1]
    for first in range(0, n_strips, STRIPS_AT_ONCE):
        end = min(first + STRIPS_AT_ONCE, n_strips)
        for i in range(end):
            for j in range(max(i, first), end):
                tile = strip_start(j) + i * TILE
                for line in range(tile, tile + TILE, SIDE):
                    prefetch(triangles, source + triangles.shape[1] + line)
                for lane in range(0, SIDE, LANES):
                    excess = strip_products(factor, strip_start(i), factor, strip_start(j) + lane, i * SIDE)
                    excess = add_rows(excess, -1.0, triangles, source + tile + lane, SIDE)
                    if j > i:
                        _substitute(excess, factor, inverses, i, factor, tile + lane, 1)
                    else:
                        _factorise_tile(excess, shift, size, factor, inverses, i, lane)


@spliced
def _factorise_tile(
    excess: Sums, shift: float, size: int, factor: Array, inverses: Array, strip: int, lane: int
) -> None:
    """`_substitute` on the diagonal, where each row finds its own pivot. Nothing reads what lies below that."""
    tile = strip_start(strip) + strip * TILE
    for row in range(lane + LANES):
        at, own = tile + row * SIDE, np.uint64(strip * SIDE + row)
        if row >= lane:
            store(factor, at + lane, excess[0])
            inverses[own] = 1 / np.sqrt(shift - item(factor, at + row)) if own < size else 1.0
        solved = excess[0] * -inverses[own]
        store(factor, at + lane, solved)
        excess = add_outer(excess[1:] + excess[:1], factor, at + row + 1, 1, solved)


@spliced
def _solve_strip(factor: Array, inverses: Array, sides: Array) -> None:
    """Divide the first `LANES` columns of a strip by `U.T`, and then by U from the last row up."""
    n_strips = len(inverses) // SIDE
    for i in range(n_strips):
        excess = strip_products(factor, strip_start(i), sides, 0, i * SIDE)
        _substitute(add_rows(excess, -1.0, sides, i * TILE, SIDE), factor, inverses, i, sides, i * TILE, 1)

    for i in range(n_strips - 1, -1, -1):
        last_row = (i + 1) * TILE - SIDE
        excess = add_rows(no_sums(), -1.0, sides, last_row, -SIDE)
        for j in range(n_strips - 1, i, -1):
            for column in range(SIDE):
                solved = load(sides, j * TILE + column * SIDE)
                excess = add_outer(excess, factor, strip_start(j) + last_row + column, -SIDE, solved)
        _substitute(excess, factor, inverses, i, sides, i * TILE, -1)


@inlined
def _substitute(
    excess: Sums, factor: Array, inverses: Array, strip: int, target: Array, at: int, direction: int
) -> None:
    """Store `-excess`, divided by the transpose of the factor's tile on the diagonal.

    With the `direction` -1, it is divided by that tile itself, and its rows come last first.
    """
    diagonal, step = strip_start(strip) + strip * TILE, 1 if direction > 0 else -SIDE
    for count in range(SIDE):
        row = count if direction > 0 else SIDE - 1 - count
        solved = excess[0] * -item(inverses, strip * SIDE + row)
        store(target, at + row * SIDE, solved)
        # The rows move up, so that the next is first. Those that are done go round, and play no further part.
        excess = add_outer(excess[1:] + excess[:1], factor, diagonal + row * SIDE + row + step, step, solved)
