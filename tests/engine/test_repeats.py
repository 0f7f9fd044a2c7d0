"""Permutations that agree on a fold's training rows share a fit, and still get their own errors."""

import numpy as np
import pytest

import mvpa_nest as mv
from mvpa_nest.engine.labels import Labels


def block_means(n_runs):
    random = np.random.default_rng(0)
    targets = np.tile(["face", "house"], n_runs)
    return mv.dataset_wizard(random.standard_normal((2 * n_runs, 12)), targets, np.arange(2 * n_runs) // 2)


def test_repeats_lead_back_to_every_labeling():
    values = np.random.default_rng(0).integers(2, size=(40, 3))

    repeats = Labels(values, np.arange(2)).repeats

    assert len(repeats.distinct) == 8
    assert np.array_equal(repeats.distinct.values[repeats.positions], values)
    assert np.array_equal(values[repeats.kept], repeats.distinct.values)


@pytest.mark.parametrize("learner", [mv.GNB(), mv.SelectBest([mv.RidgeClf(), mv.best_features(mv.GNB(), 3)])])
def test_null_errors_are_those_of_a_loop(learner):
    ds = block_means(n_runs=5)

    result = mv.permutation_test(learner, ds, mv.NFoldPartitioner(), n_permutations=30)

    cv = mv.CrossValidation(learner, mv.NFoldPartitioner())
    looped = [np.mean(cv(mv.dataset_wizard(ds.samples, targets, ds.chunks))) for targets in result.labelings()]
    np.testing.assert_allclose(result.null_errors, looped)


def test_a_learner_is_fitted_once_for_each_training_labeling():
    seen = []

    class Counting(mv.GNB):
        def solve(self, train, labels):
            if not labels.observed:
                seen.extend((train.index.tobytes(), row.tobytes()) for row in labels.values)
            return super().solve(train, labels)

    mv.permutation_test(Counting(), block_means(n_runs=6), mv.NFoldPartitioner(), n_permutations=60, n_jobs=1)

    assert 0 < len(seen) == len(set(seen)) < 6 * 60
