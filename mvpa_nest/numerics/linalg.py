"""Solving with stacks of symmetric matrices."""

import numpy as np
from scipy import linalg
from scipy.linalg import lapack

from mvpa_nest.numerics.arrays import Array, ratio, strips, times, transposed
from mvpa_nest.numerics.cholesky import solve_positive
from mvpa_nest.numerics.lazy import cached_property
from mvpa_nest.numerics.tiles import Triangles

EPSILON = float(np.finfo(float).eps)
# Beside the trace, a shift up to this is lost in rounding.
LEAST_SHIFT = 1e3 * EPSILON
# In the Cholesky factor of a regular matrix of correlations. Judged on those, units play no part in the rank.
LEAST_PIVOT = 1e-5
REFLECTORS_PER_BLOCK = 32
# Up to this ratio of the largest shifted eigenvalue to the smallest, float32 gets three digits of the smallest.
WORST_SINGLE_CONDITION = 1e4


class ShiftedSystems:
    """Positive semi-definite `matrices` (region, dimension, dimension), to be solved with various diagonals added."""

    def __init__(self, matrices: Array | Triangles) -> None:
        self._given = matrices
        self._triangles = matrices if isinstance(matrices, Triangles) else Triangles.of(matrices)
        self.traces = self._triangles.traces()

    @cached_property
    def matrices(self) -> Array:
        return self._given.full() if isinstance(self._given, Triangles) else self._given

    @cached_property
    def diagonalised(self) -> tuple["DiagonalSystems", Array]:
        """The systems in the basis of their eigenvectors, and those as columns."""
        values, basis = np.linalg.eigh(self.matrices)
        # What is left of a zero eigenvalue is rounding, and dividing by it would swamp the solution.
        return DiagonalSystems(np.where(values > values.shape[1] * EPSILON * values[:, -1:], values, 0.0)), basis

    def diagonalised_in(self, dtype: np.dtype, least_shift: float) -> tuple["DiagonalSystems", Array]:
        """`diagonalised` for one region. float32 takes half the time, and is used if it will do for these shifts."""
        if dtype == np.float32:
            values, basis = linalg.eigh(self.matrices[0].astype(dtype).T, driver="evd", overwrite_a=True)
            if values[-1] <= WORST_SINGLE_CONDITION * (values[0] + least_shift):
                return DiagonalSystems(np.maximum(values, 0, dtype=float)[np.newaxis]), basis[np.newaxis]
        diagonal, basis = self.diagonalised
        return diagonal, basis.astype(dtype, copy=False)

    def multiply(self, vectors: Array) -> Array:
        return times(vectors, self.matrices)

    def solve(self, shifts: Array, vectors: Array) -> Array:
        """Multiply `vectors` (problem, vector, dimension) by the inverse of `matrix + shift * I`.

        A first axis of length 1 serves all problems. A shift too small to matter gives the pseudo-inverse.
        """
        if (shifts <= LEAST_SHIFT * self.traces).any():
            diagonal, basis = self.diagonalised
            return times(diagonal.solve(shifts, times(vectors, basis)), transposed(basis))
        return solve_positive(self._triangles, shifts, vectors)


class DiagonalSystems:
    """`ShiftedSystems` whose matrices have only these `values` (region, dimension), so that any shift costs little."""

    def __init__(self, values: Array) -> None:
        self.values, self.traces = values, values.sum(axis=1)

    def solve(self, shifts: Array, vectors: Array) -> Array:
        divisors = self.values + shifts[:, np.newaxis]
        is_negligible = shifts <= LEAST_SHIFT * self.traces
        if is_negligible.any():  # the pseudo-inverse
            divisors[is_negligible[:, np.newaxis] & (self.values <= 0)] = np.inf
        return vectors / divisors[:, np.newaxis]


def whiten(covariances: Array) -> tuple[Array, Array] | None:
    """For each covariance, W with `W @ W.T` its inverse, and its log determinant. None if any is singular."""
    factors = covariances.copy()
    spread = _factorise(factors)
    if spread is None:
        return None

    flat = factors.reshape(-1, *factors.shape[-2:])
    inverses = np.stack([lapack.dtrtri(factor.T)[0] for factor in flat]).reshape(factors.shape)
    pivots = np.einsum("...ii->...i", factors) * np.where(spread > 0, spread, 1.0)
    return inverses * ratio(1.0, spread)[..., np.newaxis], 2 * np.log(pivots).sum(axis=-1)


def solve_regular(covariances: Triangles, vectors: Array) -> Array | None:
    """Multiply `vectors` (problem, vector, feature) by the inverse covariances, or give None if any is singular.

    Features without variance are left out. The covariances are overwritten, since there may be no room for a copy.
    """
    scale = ratio(1.0, np.sqrt(covariances.values[:, covariances.diagonal]))
    covariances.scale(scale)
    covariances.values[:, covariances.diagonal] = 1.0

    scale = scale[:, np.newaxis]
    try:
        return solve_positive(covariances, np.zeros(1), vectors * scale, LEAST_PIVOT) * scale
    except np.linalg.LinAlgError:
        return None


def _factorise(covariances: Array) -> Array | None:
    """Turn covariances into the lower Cholesky factors of their correlations, and return the standard deviations.

    Features without variance are left out.
    """
    spread = np.sqrt(np.einsum("...ii->...i", covariances))
    scale = ratio(1.0, spread)
    covariances *= scale[..., np.newaxis]
    covariances *= scale[..., np.newaxis, :]
    np.einsum("...ii->...i", covariances)[...] = 1.0

    for matrix in covariances.reshape(-1, *covariances.shape[-2:]):
        _, failure = lapack.dpotrf(matrix.T, overwrite_a=True)
        if failure or matrix.diagonal().min() < LEAST_PIVOT:
            return None
    return spread


def right_singular(samples: Array, mean: Array) -> tuple[Array, Array]:
    """The orthonormal axes (feature, component) and singular values of `samples - mean`, strongest first."""
    axes, values = _of_long(samples, mean) if len(samples) > len(mean) else _of_wide(samples - mean)
    # LAPACK's signs are arbitrary; with the largest entry positive they are the same on every machine.
    axes *= np.sign([axis[np.abs(axis).argmax()] for axis in axes.T])
    return axes, values


def _of_long(samples: Array, mean: Array) -> tuple[Array, Array]:
    """The triangle of a QR decomposition has the same axes, and can be updated strip by strip."""
    triangle, block = np.zeros((len(mean),) * 2, order="F"), min(REFLECTORS_PER_BLOCK, len(mean))
    for strip in strips(len(samples), min(len(mean), 256)):
        part = np.subtract(samples[strip], mean, order="F")
        triangle = lapack.dtpqrt(0, block, triangle, part, overwrite_a=True, overwrite_b=True)[0]
    return linalg.svd(triangle.T, check_finite=False)[:2]


def _of_wide(centred: Array) -> tuple[Array, Array]:
    """The axes take the place of the samples, so that there is no second array of that size."""
    count = len(centred)
    # The transpose becomes Q R, where Q = I - reflectors @ mixing @ reflectors.T.
    reflectors, mixing, _ = lapack.dgeqrt(count, centred.T, overwrite_a=True)
    top = reflectors[:count]
    turn, values, _ = linalg.svd(np.triu(top), check_finite=False)
    top[...] = np.tril(top, -1) + np.eye(count)
    step = -np.triu(mixing) @ top.T @ turn
    for strip in strips(len(reflectors), min(count, 256)):
        reflectors[strip] = (step.T @ reflectors[strip].T).T
    top += turn
    return reflectors, values
