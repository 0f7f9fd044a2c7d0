import numpy as np
import pytest
from numpy.testing import assert_array_equal

from mvpa_nest.numerics.region_sums import NEIGHBOURS, best_of_sums, room_for_leads
from mvpa_nest.numerics.tiles import BAND


@pytest.mark.parametrize("n_rivals", [1, 3])
@pytest.mark.parametrize("n_samples", [3, BAND - 1, BAND, 2 * BAND + 1])
def test_any_run_of_samples_gets_numpys_sums_and_winners(n_rivals, n_samples):
    random = np.random.default_rng(0)
    terms, by_feature = room_for_leads(9, n_rivals, n_samples)
    by_feature[:] = random.integers(-2, 3, by_feature.shape)  # whole numbers tie
    head_starts = random.integers(-1, 2, (n_rivals, n_samples)).astype(float)
    regions = [random.permutation(9)[: number % 9] for number in range(NEIGHBOURS + 1)]
    starts, members = np.cumsum([0, *map(len, regions)]), np.concatenate(regions)
    expected = np.zeros((len(regions), n_rivals + 1, n_samples))
    expected[:, 1:] = [by_feature[region].sum(axis=0) + head_starts for region in regions]

    for samples in range(n_samples), range(1), range(1, n_samples - 1), range(n_samples - 2, n_samples):
        winners, leads = best_of_sums(terms, head_starts, samples, starts, members, with_leads=True)
        assert_array_equal(leads, expected[..., samples])
        assert_array_equal(winners, leads.argmax(axis=1))
        assert_array_equal(best_of_sums(terms, head_starts, samples, starts, members, with_leads=False)[0], winners)
