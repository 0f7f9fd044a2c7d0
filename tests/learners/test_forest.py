"""The warehouse's forests are scikit-learn's, tree for tree."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn import ensemble
from sklearn.base import clone, is_classifier

import mvpa_nest as mv
from mvpa_nest.learners.forest import ForestAdapter

KINDS = [
    *(ensemble.RandomForestClassifier, ensemble.ExtraTreesClassifier),
    *(ensemble.RandomForestRegressor, ensemble.ExtraTreesRegressor),
]


def problem(forest, dtype=float):
    random = np.random.default_rng(0)
    targets = random.choice(["c", "a", "b"], 40) if is_classifier(forest) else random.normal(size=40)
    return random.normal(size=(40, 30)).astype(dtype), targets, random.normal(size=(200, 30)).astype(dtype)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("settings", [{}, {"max_features": 1}, {"bootstrap": True, "max_samples": 20}], ids=str)
@pytest.mark.parametrize("kind", KINDS)
def test_forest_answers_as_scikit_learn_does(kind, settings, dtype):
    forest = kind(6, random_state=5, **settings)
    samples, targets, probe = problem(forest, dtype)
    ours, theirs = ForestAdapter(forest).fit(samples, targets), clone(forest).fit(samples, targets)
    assert_array_equal(ours.predict(probe), theirs.predict(probe))
    assert_array_equal(ours.estimator_.predict(probe), theirs.predict(probe))
    assert_array_equal(ours.estimator_.feature_importances_, theirs.feature_importances_)
    if is_classifier(forest):
        assert_array_equal(ours.predict_proba(probe), theirs.predict_proba(probe))


@pytest.mark.parametrize("setting", [{"n_estimators": 0}, {"max_depth": -1}, {"random_state": -1}], ids=str)
def test_bad_parameter_is_named(setting):
    forest = ensemble.RandomForestClassifier(**setting)
    with pytest.raises(TypeError, match=f"'{next(iter(setting))}' parameter of RandomForestClassifier"):
        ForestAdapter(forest).fit(*problem(forest)[:2])


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_samples_beyond_float32_are_refused():
    forest = ForestAdapter(ensemble.RandomForestClassifier(3))
    samples, targets, probe = problem(forest)
    with pytest.raises(mv.FailedToTrainError, match="too large"):
        forest.fit(samples * 1e50, targets)
    with pytest.raises(mv.FailedToPredictError, match="too large"):
        forest.fit(samples, targets).predict(probe * 1e50)
