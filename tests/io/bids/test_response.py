import warnings

import numpy as np
import pytest
from nilearn.glm.first_level import compute_regressor
from numpy.testing import assert_allclose

from mvpa_nest.io.bids.betas import HRF_MODELS
from mvpa_nest.io.bids.response import Response


@pytest.mark.parametrize("hrf_model", HRF_MODELS)
@pytest.mark.parametrize(("tr", "start"), [(2.0, 0), (2.5, 1.25), (0.72, 0.36), (3.0, -4.5)])
def test_the_response_is_that_of_nilearn(hrf_model, tr, start):
    times = start + tr * np.arange(60)
    rng = np.random.default_rng(0)
    # Some events are instants, some are on a volume's time, and some begin or end outside the run.
    onsets = np.r_[-40, -30, -3, times[[0, 7, -1]], times[-1] + 50, rng.uniform(0, times[-1], 6)]
    durations = np.r_[1, 35, 2, 0, tr, 9, 1, 0, 0.001, 0.5, 2, 20, 500]
    timing = np.array([onsets, durations, rng.normal(size=13)])
    response = Response(hrf_model, times)

    for events in [timing, *np.hsplit(timing, 13)]:
        with warnings.catch_warnings(action="ignore"):
            expected, _ = compute_regressor(events, hrf_model, times)
        assert_allclose(response.to(*events), expected, atol=1e-10)
