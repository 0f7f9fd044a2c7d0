"""One fit for each fold serves all spheres, even where each selects features of its own."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import mvpa_nest as mv
from mvpa_nest.measures import summed
from mvpa_nest.searchlight.sweep import Sweep


def study(n_classes=3, n_samples=52, shape=(4, 4, 3)):
    """Unequal classes and chunks. A slice is constant, and a voxel's mirror image has its score in one fold only."""
    random = np.random.default_rng(0)
    targets = np.resize([*range(n_classes), 0], n_samples)
    chunks = (np.linspace(0, 1, n_samples, endpoint=False) ** 1.2 * 4).astype(int)
    volumes = random.standard_normal((n_samples, *shape)) + 0.4 * targets.reshape(-1, 1, 1, 1)
    volumes[:, 0] = 7
    volumes[chunks > 0, 2] = -volumes[chunks > 0, 1]
    return mv.dataset_wizard(volumes, targets, chunks, space="voxel_indices")


def selecting(selector, measure=None, kind=mv.SensitivityBasedFeatureSelection):
    return mv.FeatureSelectionClassifier(mv.GNB(), kind(measure or mv.OneWayAnova(), selector))


def together(cv, ds, **options):
    return mv.sphere_searchlight(cv, radius=1, n_jobs=1, **options)(ds).samples


def looped(cv, ds, **options):
    return together(lambda sphere: cv(sphere), ds, **options)


@pytest.fixture
def only_summed(monkeypatch):
    monkeypatch.setattr(Sweep, "_separately", lambda *_: pytest.fail("Spheres were fitted one by one."))
    monkeypatch.setattr(summed, "problems_per_block", lambda n_values: 20)


@pytest.mark.parametrize(
    "learner",
    [
        mv.best_features(mv.GNB(), 1),
        mv.best_features(mv.GNB(), 5),  # a corner's sphere has 4 voxels
        mv.best_features(mv.GNB(common_variance=True), 0.5),
        mv.best_features(mv.MappedClassifier(mv.GNB(), mv.ZScoreMapper(chunks_attr=None)), 3),
        selecting(None),
        selecting(mv.FixedNElementTailSelector(2, tail="lower", mode="select", sort=False)),
    ],
    ids=str,
)
def test_selecting_in_spheres_equals_a_loop(learner, only_summed):
    cv = mv.CrossValidation(learner)
    assert_array_equal(together(cv, study()), looped(cv, study()))


@pytest.mark.parametrize(("n_classes", "scorer"), [(2, "roc_auc"), (3, "neg_log_loss")])
def test_evidence_after_selection_equals_a_loop_over_some_centres(n_classes, scorer, only_summed):
    cv, ds = mv.CrossValidation(mv.best_features(mv.GNB(), 3), errorfx=scorer), study(n_classes)
    centres = [47, 20, 25, 3]
    assert_allclose(together(cv, ds, center_ids=centres), looped(cv, ds, center_ids=centres))


def test_scores_that_tie_but_for_rounding_select_as_in_a_loop(only_summed):
    """Of counts, on enough voxels for the folds to share the sums of their chunks."""
    ds = study(2, shape=(20, 20, 10))
    ds.samples = np.random.default_rng(1).poisson(1.0, ds.shape)
    cv = mv.CrossValidation(mv.best_features(mv.GNB(), 3), errorfx="neg_log_loss")
    centres = np.arange(0, ds.nfeatures, 25)

    assert_allclose(together(cv, ds)[:, centres], looped(cv, ds, center_ids=centres))


def test_null_maps_with_selection_equal_a_loop(only_summed):
    cv, ds = mv.CrossValidation(mv.best_features(mv.GNB(), 2)), study()
    test = mv.searchlight_test(mv.sphere_searchlight(cv, radius=1, n_jobs=1), ds, 2, seed=5, keep_null=True)
    labelings = mv.permutation_test(mv.GNB(), ds, n_permutations=2, seed=5).labelings()

    for null, targets in zip(test.null_maps.samples, labelings, strict=True):
        ds.targets = targets
        assert_allclose(null, looped(cv, ds).mean(axis=0))


@pytest.mark.filterwarnings("ignore:.*(failed|NaN)")
def test_a_sphere_that_keeps_nothing_fails_alone():
    cv = mv.CrossValidation(selecting(mv.FixedNElementTailSelector(4)))

    errors = together(cv, study())

    assert np.isnan(errors[0]).sum() == 8  # the corners
    assert_array_equal(errors, looped(cv, study()))


class ReversedAnova(mv.OneWayAnova):
    def scores(self, train, labels):
        return super().scores(train, labels)[..., ::-1]


class Reversing(mv.SensitivityBasedFeatureSelection):
    def solve(self, train, labels):
        return super().solve(train.with_samples(train.samples[..., ::-1]), labels)


class OtherTail(mv.FixedNElementTailSelector):
    def __call__(self, scores):
        return super().__call__(-scores)


class Contrary(mv.GNB):
    def predict(self, data):
        return (super().predict(data) + 1) % 3


class ContraryAfterSelection(mv.FeatureSelectionClassifier):
    def predict(self, data):
        return (super().predict(data) + 1) % 3


class FirstTwo(mv.ZScoreMapper):
    def solve(self, train, labels):
        scaling = super().solve(train, labels)
        return replace(scaling, stds=np.where(np.arange(train.width) < 2, scaling.stds, np.inf))


BEST_TWO = mv.FixedNElementTailSelector(2, tail="upper", mode="select")


@pytest.mark.parametrize(
    "learner",
    [
        selecting(BEST_TWO, ReversedAnova()),
        selecting(BEST_TWO, kind=Reversing),
        selecting(OtherTail(2, tail="upper", mode="select")),
        mv.best_features(Contrary(), 2),
        ContraryAfterSelection(mv.GNB(), selecting(BEST_TWO).mapper),
        mv.MappedClassifier(mv.GNB(), FirstTwo(chunks_attr=None)),
    ],
    ids=["measure", "selection", "selector", "classifier", "wrapper", "scaler"],
)
def test_a_users_overrides_run_in_each_sphere(learner):
    cv, centres = mv.CrossValidation(learner), range(20, 44, 3)

    errors = together(cv, study(), center_ids=centres)

    assert_array_equal(errors, looped(cv, study(), center_ids=centres))
    assert (errors != together(mv.CrossValidation(selecting(BEST_TWO)), study(), center_ids=centres)).any()
