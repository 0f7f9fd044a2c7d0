"""Solving with one symmetric matrix and many shifts. A tridiagonal form takes a third of the time of eigenvectors."""

import numpy as np

from mvpa_nest.numerics.arrays import Array, frozen
from mvpa_nest.numerics.compiled import kernel, spliced
from mvpa_nest.numerics.lanes import LANES, add_product, item, load, store
from mvpa_nest.numerics.lapack import run_lapack
from mvpa_nest.numerics.linalg import LEAST_SHIFT, ShiftedSystems
from mvpa_nest.numerics.tiles import aligned

# Each step of an elimination waits for the last, so this many systems go side by side.
SIDE_BY_SIDE = 24
# LAPACK takes its block size from the room that it is given.
REFLECTORS_PER_BLOCK = 8


def tridiagonalised(matrix: Array) -> tuple["TridiagonalSystems", Array]:
    """The systems in a basis in which the symmetric matrix is tridiagonal, and that basis as orthonormal columns."""
    size, basis = len(matrix), matrix.copy()
    diagonal, beside, factors = np.empty((3, size))
    room = np.empty(4 * REFLECTORS_PER_BLOCK * size)

    run_lapack("dsytrd", b"L", size, basis, size, diagonal, beside, factors, room, REFLECTORS_PER_BLOCK * size)
    run_lapack("dorgtr", b"L", size, basis, size, factors, room, len(room))
    return TridiagonalSystems(diagonal, beside[:-1]), basis.T


class TridiagonalSystems:
    """`ShiftedSystems` of one matrix that has only a `diagonal` and values `beside` it, so that shifts are cheap."""

    def __init__(self, diagonal: Array, beside: Array) -> None:
        self.diagonal, self.beside = frozen(diagonal), frozen(beside)
        self.traces = diagonal.sum(keepdims=True)

    @property
    def matrices(self) -> Array:
        return self.multiply(np.eye(len(self.diagonal))[np.newaxis])

    def multiply(self, vectors: Array) -> Array:
        products = vectors * self.diagonal
        products[..., 1:] += vectors[..., :-1] * self.beside
        products[..., :-1] += vectors[..., 1:] * self.beside
        return products

    def solve(self, shifts: Array, vectors: Array) -> Array:
        """For `shifts` (problem,) and `vectors` (problem, vector, dimension)."""
        if shifts.min() <= LEAST_SHIFT * self.traces[0]:
            return ShiftedSystems(self.matrices).solve(shifts, vectors)

        sides, own_shifts = frozen(vectors.reshape(-1, len(self.diagonal))), shifts.repeat(vectors.shape[1])
        room = aligned((2 * len(self.diagonal) + 1) * SIDE_BY_SIDE).reshape(-1, SIDE_BY_SIDE)
        inverses, values = room[1:].reshape(2, -1, SIDE_BY_SIDE)
        solved = np.empty(sides.shape)
        _solve(self.diagonal, self.beside, own_shifts, sides, room[0], inverses, values, solved)
        return solved.reshape(vectors.shape)


@kernel
def _solve(
    diagonal: Array, beside: Array, all_shifts: Array, sides: Array, shifts: Array, inverses: Array, values: Array,
    solved: Array,
) -> None:  # fmt: skip
    for first in range(0, len(sides), SIDE_BY_SIDE):
        for place in range(SIDE_BY_SIDE):
            system = np.uint64(min(first + place, len(sides) - 1))  # the last one fills the rest
            shifts[place] = all_shifts[system]
            for row in range(len(diagonal)):
                values[row, place] = sides[system, row]

        _eliminate(diagonal, beside, shifts, inverses, values)

        for place in range(min(SIDE_BY_SIDE, len(sides) - first)):
            for row in range(len(diagonal)):
                solved[np.uint64(first + place), row] = values[row, place]


@spliced
def _eliminate(diagonal: Array, beside: Array, shifts: Array, inverses: Array, values: Array) -> None:
    """Thomas's algorithm, which needs no pivoting on a positive definite matrix. `inverses` are those of the pivots."""
    last = len(diagonal) - 1
    for lane in range(0, SIDE_BY_SIDE, LANES):
        store(inverses, lane, 1.0 / (diagonal[0] + load(shifts, lane)))
    for row in range(last):
        link, own = item(beside, row), item(diagonal, row + 1)
        for lane in range(0, SIDE_BY_SIDE, LANES):
            above, here = row * SIDE_BY_SIDE + lane, (row + 1) * SIDE_BY_SIDE + lane
            factor = -link * load(inverses, above)
            store(inverses, here, 1.0 / add_product(own + load(shifts, lane), factor, link))
            store(values, here, add_product(load(values, here), factor, load(values, above)))

    for here in range(last * SIDE_BY_SIDE, (last + 1) * SIDE_BY_SIDE, LANES):
        store(values, here, load(values, here) * load(inverses, here))
    for row in range(last - 1, -1, -1):
        link = item(beside, row)
        for lane in range(0, SIDE_BY_SIDE, LANES):
            here, below = row * SIDE_BY_SIDE + lane, (row + 1) * SIDE_BY_SIDE + lane
            store(values, here, add_product(load(values, here), -link, load(values, below)) * load(inverses, here))
