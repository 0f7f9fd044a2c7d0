import warnings

import numpy as np
import pytest
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

import mvpa_nest as mv


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_scikit_learns_lda_can_be_skipped_on_constant_features():
    with pytest.raises(mv.DegenerateInputError, match="all constant"):
        mv.SKLLearnerAdapter(LinearDiscriminantAnalysis()).fit(np.zeros((12, 4)), [0, 1] * 6)


def test_lars_passes_over_copies_of_a_feature_in_silence():
    random = np.random.default_rng(0)
    with warnings.catch_warnings(action="error"):
        mv.UnitNormLars().fit(np.tile(random.standard_normal((30, 5)), 4), random.standard_normal(30))


@pytest.mark.parametrize("offset", [0, 100, 10_000])
def test_lda_without_shrinkage_takes_no_rounding_for_variance(offset):
    targets = np.arange(80) % 2
    samples = np.random.default_rng(0).normal(size=(80, 100)) + 0.8 * targets[:, np.newaxis]
    means = np.array([samples[:60][targets[:60] == code].mean(axis=0) for code in (0, 1)])
    residuals = samples[:60] - means[targets[:60]]
    slope = np.linalg.pinv(residuals.T @ residuals / 60, 1e-10) @ (means[1] - means[0])

    lda = mv.LDA(shrinkage=0).fit(samples[:60] + offset, targets[:60])

    expected = (samples[60:] - means.mean(axis=0)) @ slope
    np.testing.assert_allclose(lda.decision_function(samples[60:] + offset), expected, atol=1e-4)
