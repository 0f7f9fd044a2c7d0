"""Spheres share their work under every option, and still give what each would give alone."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import mvpa_nest as mv


def each_alone(measure, ds, centres):
    engine = mv.sphere_engine(1)
    engine.train(ds)
    starts, members = engine.regions(centres)
    return np.hstack([measure(ds[:, sphere]).samples for sphere in np.split(members, starts[1:-1])])


def assert_same_as_each_alone(measure, ds):
    centres = np.arange(0, ds.nfeatures, 9)
    together = mv.sphere_searchlight(measure, radius=1)(ds).samples
    assert_allclose(together[:, centres], each_alone(measure, ds, centres))


@pytest.mark.parametrize("learner", [mv.GNB(), mv.GNB(common_variance=True), mv.RidgeClf()])
def test_confounds_that_predict_unequal_classes_and_bend_some_voxels(learner):
    random = np.random.default_rng(0)
    targets = random.choice(2, size=160, p=[0.7, 0.3])
    age = random.normal(size=160) + targets
    volumes = random.normal(size=(160, 5, 4, 3))
    volumes[:, :2] += age[:, np.newaxis, np.newaxis, np.newaxis] ** 2
    ds = mv.dataset_wizard(volumes, targets, np.arange(160) // 40, space="voxel_indices")
    ds.sa["age"] = age

    assert_same_as_each_alone(mv.CrossValidation(learner), ds.declare(confounds=["age"]))


@pytest.mark.parametrize(("classes", "scorer"), [("ab", "roc_auc"), ("abc", "roc_auc_ovr"), ("abc", "neg_log_loss")])
def test_naive_bayes_scored_by_its_evidence(ds, classes, scorer):
    assert_same_as_each_alone(mv.CrossValidation(mv.GNB(), errorfx=scorer), ds[np.isin(ds.targets, list(classes))])
