import numpy as np
import pytest
from numpy.testing import assert_allclose

from mvpa_nest.numerics.arrays import frozen
from mvpa_nest.numerics.matching import nearest_sets
from mvpa_nest.numerics.residuals import sums_about_first, without_effects


@pytest.mark.parametrize("shape", [(1, 50, 9000), (70, 50, 31), (3, 50, 1)])
def test_sums_and_residuals_equal_those_of_numpy(shape):
    random = np.random.default_rng(0)
    data = 1000 + random.normal(size=shape).astype(np.float32)
    data[0, :, 0] = 0.1
    rows = frozen(random.permutation(50)[:40])
    weights = random.normal(size=(3, 40))
    picked = data[:, rows].astype(float)

    sums, squares = sums_about_first(weights, frozen(data), rows)
    residuals = without_effects(frozen(data), rows, weights.T, sums)

    assert_allclose(sums, weights @ (picked - picked[:, :1]))
    assert_allclose(squares, np.square(picked - picked[:, :1]).sum(axis=1))
    assert_allclose(residuals, picked - weights.T @ sums)
    assert not sums[0, :, 0].any()


def test_a_sample_is_matched_once_within_its_stratum_and_the_caliper():
    common, rare = [0.0, 1.0, 5.0], [0.9, 1.1]
    in_second_stratum = [1.1, 1.2, 3.0]
    scores = np.array([*common, *rare, *in_second_stratum])[:, np.newaxis]

    is_drawn = nearest_sets(scores, sizes=np.array([[3, 2], [1, 2]]), caliper=0.5)

    assert np.flatnonzero(is_drawn).tolist() == [1, 3, 5, 6]
