"""Products of small and middling matrices, a tile of 8 x 8 at a time. BLAS spends longer rearranging them.

A *strip* holds 8 columns of a matrix, row after row. A *triangle* holds the upper triangle of a symmetric matrix as
strips, each of which ends with its tile on the diagonal. Zeros pad the last strip. Positions count float64 values.
"""

import ctypes
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from mvpa_nest.numerics.arrays import Array, frozen
from mvpa_nest.numerics.compiled import inlined, kernel, with_numba
from mvpa_nest.numerics.lanes import LANES, add_product, item, load, prefetch, spread, store

SIDE = 8
TILE = SIDE * SIDE
CACHE_LINE = 64
# The rows in a panel's strips. Two strips stay in the first cache; a power of two would make them collide there.
DEPTH = 200
# The columns whose sums stay in registers together.
BAND = 4 * LANES

# The 8 rows of a tile, or `LANES` of its columns, in registers.
Sums = tuple[Any, ...]


def aligned(count: int, dtype: Any = np.float64) -> Array:
    """Room that begins on a cache line, so that no vector straddles two."""
    space = np.empty(count + CACHE_LINE, dtype)
    address = ctypes.addressof(ctypes.c_char.from_buffer(space.data))  # `space.ctypes` takes five times as long
    start = -address % CACHE_LINE // space.itemsize
    return space[start : start + count]


def uncounted(array: Array) -> Array:
    """A view whose references numba does not count, which costs a third of a tight loop.

    Only for a function's arguments, which its caller keeps alive: numba frees a local array after its last use.
    """
    return array


@with_numba
def _register_uncounted() -> None:
    from numba import carray, types
    from numba.extending import overload

    def view(array: Any) -> Array:
        address = array.ctypes.data
        return carray(address, array.shape, array.dtype)

    options = {"locals": {"address": types.voidptr}, "forceinline": True}
    register = overload(uncounted, jit_options=options, strict=False)
    register(lambda array: view if array.layout == "C" else lambda array: array)


@inlined
def count_strips(size: int) -> int:
    return (size + SIDE - 1) // SIDE


@inlined
def strip_start(strip: Any) -> Any:
    """In a triangle; for the number of strips, its length."""
    return strip * (strip + 1) * (TILE // 2)


@inlined
def no_sums() -> Sums:
    zero = spread(0.0)
    return zero, zero, zero, zero, zero, zero, zero, zero


@inlined
def add_outer(sums: Sums, left: Array, at: int, step: int, values: Any) -> Sums:
    """Add `values` to each row, times that row's number in `left`. Those begin `at`, and are `step` apart."""
    a, b, c, d, e, f, g, h = sums
    a = add_product(a, item(left, at), values)
    b = add_product(b, item(left, at + step), values)
    c = add_product(c, item(left, at + 2 * step), values)
    d = add_product(d, item(left, at + 3 * step), values)
    e = add_product(e, item(left, at + 4 * step), values)
    f = add_product(f, item(left, at + 5 * step), values)
    g = add_product(g, item(left, at + 6 * step), values)
    h = add_product(h, item(left, at + 7 * step), values)
    return a, b, c, d, e, f, g, h


@inlined
def add_rows(sums: Sums, factor: float, tile: Array, at: int, step: int) -> Sums:
    """Add `factor` times the rows that begin `at`, and are `step` apart."""
    a, b, c, d, e, f, g, h = sums
    a = add_product(a, factor, load(tile, at))
    b = add_product(b, factor, load(tile, at + step))
    c = add_product(c, factor, load(tile, at + 2 * step))
    d = add_product(d, factor, load(tile, at + 3 * step))
    e = add_product(e, factor, load(tile, at + 4 * step))
    f = add_product(f, factor, load(tile, at + 5 * step))
    g = add_product(g, factor, load(tile, at + 6 * step))
    h = add_product(h, factor, load(tile, at + 7 * step))
    return a, b, c, d, e, f, g, h


@inlined
def strip_products(left: Array, left_at: int, right: Array, right_at: int, depth: int) -> Sums:
    """`left.T @ right` for `depth` rows of two strips, and `LANES` of the right one's columns."""
    sums = no_sums()
    for row in range(depth):
        sums = add_outer(sums, left, left_at + row * SIDE, 1, load(right, right_at + row * SIDE))
    return sums


@inlined
def sum_band(matrix: Array, first: int, rows: Array, target: Array, at: int) -> None:
    """Add up these rows of `BAND` columns from `first` on, and put the sums into `target` from `at` on."""
    a = b = c = d = spread(0.0)
    for row in rows:
        start = row * matrix.shape[1] + first
        a, b = a + load(matrix, start), b + load(matrix, start + LANES)
        c, d = c + load(matrix, start + 2 * LANES), d + load(matrix, start + 3 * LANES)
    for part, total in enumerate((a, b, c, d)):
        store(target, at + part * LANES, total)


@inlined
def subtract_row(target: Array, factor: float, matrix: Array, row: int, count: int) -> None:
    """Take a multiple of a padded matrix's row from the first `count` values of `target`."""
    for at in range(0, count if factor else 0, LANES):
        store(target, at, add_product(load(target, at), -factor, load(matrix, row * matrix.shape[1] + at)))


@inlined
def add_panel(target: Array, at: int, terms: Array, starts: Array, panel: Array, n_strips: int, depth: int) -> None:
    """Make the triangle that begins `at` the sum of `panel.T @ panel` and of those that begin at `starts` in `terms`.

    The panel's strips have room for `DEPTH` rows. Adding the terms tile by tile hides the wait for memory.
    """
    for first in range(0, n_strips, 32):  # these stay in the second cache while the others pass by
        for j in range(first, n_strips):
            for i in range(first, min(first + 32, j + 1)):
                tile = strip_start(j) + i * TILE
                for line in range(tile + 2 * TILE, tile + 3 * TILE, SIDE):
                    prefetch(target, at + line)
                for lane in range(0, SIDE, LANES):
                    sums = strip_products(panel, i * DEPTH * SIDE, panel, j * DEPTH * SIDE + lane, depth)
                    for start in starts:
                        sums = add_rows(sums, 1.0, terms, start + tile + lane, SIDE)
                        for line in range(lane * SIDE, (lane + LANES) * SIDE, SIDE):
                            prefetch(terms, start + tile + 2 * TILE + line)
                    for row, total in enumerate(sums):
                        store(target, at + tile + row * SIDE + lane, total)


def empty_panel(n_strips: int) -> Array:
    """Room for `add_panel`. The last strip starts as zeros, which pad it."""
    panel = aligned(n_strips * DEPTH * SIDE)
    panel[-DEPTH * SIDE :] = 0.0
    return panel


class Triangles(NamedTuple):
    """Symmetric matrices of `size` x `size`."""

    values: Array  # (matrix, position)
    size: int

    @classmethod
    def empty(cls, count: int, size: int) -> "Triangles":
        return cls(aligned(count * strip_start(count_strips(size))).reshape(count, -1), size)

    @classmethod
    def of(cls, matrices: Array) -> "Triangles":
        triangles = cls.empty(*matrices.shape[:2])
        _pack(frozen(matrices.astype(np.float64, copy=False)), triangles.values)
        return triangles

    def full(self) -> Array:
        """(matrix, row, column)"""
        matrices = np.empty((len(self.values), self.size, self.size))
        _unpack(self.values, matrices)
        return matrices

    @property
    def diagonal(self) -> Array:
        """The positions of the diagonal in `values`."""
        return _diagonal_positions(self.size)

    def traces(self) -> Array:
        return self.values.take(self.diagonal, axis=1).sum(axis=1)

    def less_products(self, vectors: Array) -> "Triangles":
        """New matrices, less `vectors.T @ vectors` for `vectors` (matrix, vector, size). One matrix can serve all."""
        reduced = Triangles.empty(len(vectors), self.size)
        _subtract_products(self.values, self._padded(vectors), reduced.values)
        return reduced

    def scale(self, factors: Array) -> None:
        """Multiply each matrix's rows and columns by its `factors` (matrix, size), in place."""
        _scale(self.values, self._padded(factors))

    def _padded(self, vectors: Array) -> Array:
        padded = np.zeros((*vectors.shape[:-1], count_strips(self.size) * SIDE))
        padded[..., : self.size] = vectors
        return padded


@lru_cache(256)
def _diagonal_positions(size: int) -> Array:
    rows = np.arange(size)
    return frozen(strip_start(rows // SIDE) + rows * SIDE + rows % SIDE)


@kernel
def _pack(matrices: Array, triangles: Array) -> None:
    size = matrices.shape[1]
    for matrix in range(len(matrices)):
        for strip in range(count_strips(size)):
            first, at = strip * SIDE, matrix * triangles.shape[1] + strip_start(strip)
            if first + SIDE <= size:
                for row in range(first + SIDE):
                    for lane in range(0, SIDE, LANES):
                        values = load(matrices, (matrix * size + row) * size + first + lane)
                        store(triangles, at + row * SIDE + lane, values)
                continue
            for row in range(first + SIDE):
                for lane in range(SIDE):
                    value = matrices[matrix, row, first + lane] if row < size and first + lane < size else 0.0
                    triangles[matrix, strip_start(strip) + row * SIDE + lane] = value


@kernel
def _unpack(triangles: Array, matrices: Array) -> None:
    size = np.uint64(matrices.shape[1])
    for matrix in range(len(matrices)):
        for strip in range(count_strips(matrices.shape[1])):
            first, at = np.uint64(strip * SIDE), matrix * triangles.shape[1] + strip_start(strip)
            end = min(first + np.uint64(SIDE), size)
            for row in range(end):
                for column in range(first, end):
                    value = item(triangles, at + np.int64(row) * SIDE + np.int64(column - first))
                    matrices[matrix, row, column] = matrices[matrix, column, row] = value


@kernel
def _scale(triangles: Array, factors: Array) -> None:
    for matrix in range(len(triangles)):
        for strip in range(factors.shape[1] // SIDE):
            at, own = matrix * triangles.shape[1] + strip_start(strip), matrix * factors.shape[1]
            for row in range((strip + 1) * SIDE):
                for lane in range(0, SIDE, LANES):
                    both = item(factors, own + row) * load(factors, own + strip * SIDE + lane)
                    store(triangles, at + row * SIDE + lane, both * load(triangles, at + row * SIDE + lane))


@kernel
def _subtract_products(triangles: Array, vectors: Array, reduced: Array) -> None:
    (n_matrices, n_vectors, width), length = vectors.shape, triangles.shape[1]
    for matrix in range(n_matrices):
        for strip in range(width // SIDE):
            for tile in range(strip + 1):
                for lane in range(0, SIDE, LANES):
                    products, at = no_sums(), strip_start(strip) + tile * TILE + lane
                    for start in range(matrix * n_vectors * width, (matrix + 1) * n_vectors * width, width):
                        values = load(vectors, start + strip * SIDE + lane) * -1.0
                        products = add_outer(products, vectors, start + tile * SIDE, 1, values)
                    sums = add_rows(products, 1.0, triangles, matrix % len(triangles) * length + at, SIDE)
                    for row, total in enumerate(sums):
                        store(reduced, matrix * length + at + row * SIDE, total)
