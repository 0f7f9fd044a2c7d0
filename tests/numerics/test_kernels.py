"""The kernels against NumPy and SciPy. The arrays are small, so these also run with NUMBA_DISABLE_JIT=1."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from mvpa_nest.numerics.arrays import frozen
from mvpa_nest.numerics.cholesky import solve_positive
from mvpa_nest.numerics.class_sums import class_sums, class_terms
from mvpa_nest.numerics.correlation import average_ranks, unit_vectors
from mvpa_nest.numerics.gram import row_products
from mvpa_nest.numerics.linalg import ShiftedSystems
from mvpa_nest.numerics.moments import Moments, class_moments, f_ratios, merged
from mvpa_nest.numerics.scatter import group_sums, scatter
from mvpa_nest.numerics.tiles import Triangles
from mvpa_nest.numerics.tridiagonal import tridiagonalised

DATA = frozen(1e4 + np.random.default_rng(0).normal(size=(2, 27, 4)))
CODES = np.arange(27) % 3


def moments_of(rows):
    return Moments(*class_moments(DATA, frozen(rows), frozen(CODES[np.newaxis, rows]), 3))


def test_merged_moments_give_scipys_f():
    total = moments_of(np.arange(2))  # lacks a class
    for part in (np.arange(2, 4), np.arange(4, 27)):
        total = merged(total, moments_of(part))
    expected = stats.f_oneway(*(DATA[:, code == CODES] - 1e4 for code in range(3)), axis=1).statistic
    assert_allclose(f_ratios(*total), expected, rtol=1e-8)


@pytest.mark.parametrize("loose", [0, 1], ids=["whole groups", "and a loose row"])
@pytest.mark.parametrize("left_out", [[0], [8], [1, 4], [0, 1, 2, 3, 4, 5, 6]])
def test_the_scatter_of_some_groups_is_that_of_their_rows(left_out, loose):
    groups = np.random.default_rng(1).permutation(np.repeat(np.arange(9), [1, 5, 3, 3, 2, 4, 3, 3, 3]))
    is_in = ~np.isin(np.arange(9), left_out)
    extra = np.flatnonzero(~is_in[groups])[:loose]
    means, scatters = scatter(DATA, extra, is_in, group_sums(DATA, groups))
    for mean, matrix, rows in zip(
        means, scatters.full(), DATA[:, [*np.flatnonzero(is_in[groups]), *extra]], strict=True
    ):
        assert_allclose(mean[0], rows.mean(axis=0), rtol=1e-14)
        assert_allclose(matrix, (len(rows) - 1) * np.cov(rows.T), atol=1e-9)


# Around the edges of a tile, of a panel, and of the strips that go together.
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(("size", "depth"), [(1, 1), (7, 200), (8, 201), (9, 403), (270, 3)])
def test_products_by_tiles_are_numpys(size, depth, dtype):
    data = frozen(np.random.default_rng(size).normal(size=(2, size, depth)).astype(dtype))
    exact = data.astype(float)
    assert_allclose(row_products(data, 0, depth).full(), exact @ exact.swapaxes(1, 2), atol=1e-11)
    exact -= exact.mean(axis=2, keepdims=True)
    scatters = scatter(frozen(data.swapaxes(1, 2)), np.arange(depth))[1]
    assert_allclose(scatters.full(), exact @ exact.swapaxes(1, 2), atol=1e-11)
    assert_allclose(scatters.traces(), (exact**2).sum(axis=(1, 2)), atol=1e-11)


@pytest.mark.parametrize(("n_matrices", "n_shifts"), [(1, 1), (1, 3), (3, 1), (3, 3)])
@pytest.mark.parametrize(("size", "n_vectors"), [(1, 1), (7, 9), (16, 2), (141, 1)])
def test_shifted_systems_are_solved_by_either_factorisation(size, n_vectors, n_matrices, n_shifts):
    random, shifts = np.random.default_rng(size), np.linspace(0.1, 2, n_shifts)
    roots, vectors = random.normal(size=(n_matrices, size, 5)), random.normal(size=(3, n_vectors, size))
    systems = ShiftedSystems(roots @ roots.swapaxes(1, 2))
    expected = vectors @ np.linalg.inv(systems.matrices + shifts[:, np.newaxis, np.newaxis] * np.eye(size))
    assert_allclose(systems.solve(shifts, vectors), expected, atol=1e-9)
    diagonal, basis = systems.diagonalised
    assert_allclose(diagonal.solve(shifts, vectors @ basis) @ basis.swapaxes(1, 2), expected, atol=1e-9)


@pytest.mark.parametrize(("n_regions", "n_labelings"), [(1, 6), (6, 1), (6, 6)])
@pytest.mark.parametrize("width", [1, 32, 70])
@pytest.mark.parametrize(("n_samples", "by_subsets"), [(9, False), (3, True), (10, True), (11, True)])
def test_class_sums_are_products_with_the_indicators(n_samples, by_subsets, width, n_regions, n_labelings):
    random = np.random.default_rng(width)
    data = random.normal(size=(n_regions, n_samples, width))
    codes = random.integers(4, size=(n_labelings, n_samples))

    sums = class_sums(frozen(data), class_terms(frozen(codes), 5, by_subsets), 5)

    assert_allclose(sums, np.eye(5)[codes].swapaxes(1, 2) @ data, atol=1e-13)


@pytest.mark.parametrize("size", [1, 2, 3, 40])
@pytest.mark.parametrize(("n_shifts", "least_shift"), [(1, 0.1), (16, 0.1), (35, 0.1), (3, 0)])
def test_a_tridiagonal_form_solves_for_many_shifts(size, n_shifts, least_shift):
    random, shifts = np.random.default_rng(size), np.linspace(least_shift, 2, n_shifts)
    roots, vectors = random.normal(size=(size, 5)), random.normal(size=(n_shifts, 2, size))
    matrix = roots @ roots.T

    systems, basis = tridiagonalised(matrix)

    inverses = np.linalg.pinv(matrix + shifts[:, np.newaxis, np.newaxis] * np.eye(size), 1e-10)
    assert_allclose(systems.solve(shifts, vectors @ basis) @ basis.T, vectors @ inverses, atol=1e-9)
    assert_allclose(systems.multiply(vectors @ basis) @ basis.T, vectors @ matrix, atol=1e-9)


def test_a_singular_system_gets_the_pseudo_inverse_and_an_indefinite_one_is_refused():
    matrix, identity = np.cov(DATA[0, :3].T)[np.newaxis], np.eye(4)[np.newaxis]
    assert_allclose(ShiftedSystems(matrix).solve(np.zeros(1), identity), np.linalg.pinv(matrix, 1e-10), atol=1e-8)
    with pytest.raises(np.linalg.LinAlgError):
        solve_positive(Triangles.of(-identity), np.zeros(1), identity)


def test_ranks_and_directions_give_scipys_correlations():
    vectors = np.array([[3.0, 1, 1, 7, 3], [2, 9, 4, 4, 0], [5, 5, 5, 5, 5], [1, np.nan, 2, 3, 4]])
    assert_array_equal(average_ranks(vectors), stats.rankdata(vectors, axis=1))
    first, second, constant = unit_vectors(vectors[:3], centre=True)
    assert first @ second == pytest.approx(stats.pearsonr(*vectors[:2]).statistic)
    assert not constant.any()
