import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import RidgeClassifier
from sklearn.model_selection import LeaveOneGroupOut, cross_val_predict
from sklearn.svm import SVC

import mvpa_nest as mv
from mvpa_nest.engine.labels import Labels
from mvpa_nest.engine.rows import Rows
from mvpa_nest.learners.ridge import LABELINGS_WORTH_A_HAT
from tests.benchmarks import designs


@pytest.fixture
def ds():
    """The chunks differ in their share of the small class, so weights from all samples would show."""
    ds = designs.unbalanced_classes(np.random.default_rng(0), 1.5)
    ds.targets[:12] = 1
    return ds


@pytest.mark.parametrize("weight", ["balanced", {0: 1, 1: 5}])
def test_class_weights_come_from_the_training_part_as_in_scikit_learn(ds, weight):
    pairs = [
        (mv.RidgeClf(class_weight=weight), RidgeClassifier(class_weight=weight)),
        (mv.LinearCSVMC(C=0.1, class_weight=weight), SVC(kernel="linear", C=0.1, class_weight=weight, tol=1e-5)),
    ]
    for ours, theirs in pairs:
        expected = cross_val_predict(theirs, ds.samples, ds.targets, groups=ds.chunks, cv=LeaveOneGroupOut())
        assert_array_equal(mv.nested_cv(ds, [ours]).predictions, expected)


def test_balancing_thins_the_training_part_and_tests_every_sample(ds):
    seen = []

    class Spy(RidgeClassifier):
        def fit(self, X, y):
            seen.append(np.bincount(y).tolist())
            return super().fit(X, y)

    predictions = mv.CrossValidation(mv.BalancedClassifier(Spy()), mv.NFoldPartitioner(), errorfx=None)(ds)
    small = [ds.targets[ds.chunks != chunk].sum() for chunk in range(4)]
    assert seen[:4] == [[count, count] for count in small]
    assert_array_equal(predictions.targets, ds.targets)


def test_noise_with_a_rare_class_scores_chance():
    ds = designs.unbalanced_classes(np.random.default_rng(0), 0)
    result = mv.nested_cv(ds, [mv.RidgeClf()], n_permutations=99)
    assert result.chance == 0.5
    assert result.error == pytest.approx(0.5, abs=0.05)
    assert result.p_value > 0.05


@pytest.mark.parametrize("n_features", [15, 80])
@pytest.mark.parametrize(("n_classes", "weight"), [(2, "balanced"), (3, "balanced"), (3, {0: 2, 1: 2, 2: 0.3})])
def test_weighted_ridge_fits_many_labelings_as_scikit_learn_fits_each(n_features, n_classes, weight):
    random = np.random.default_rng(0)
    samples = 50 + random.normal(size=(60, n_features))
    labelings = random.integers(n_classes, size=(LABELINGS_WORTH_A_HAT, 48))
    labelings[0] = np.arange(48) % n_classes  # balanced, it has no weights at all
    rows = Rows.of(mv.Dataset(samples))

    model = mv.RidgeClf(3, weight).solve(rows.take(np.arange(48)), Labels(labelings, np.arange(n_classes)))
    scores = model.predict(rows.take(np.arange(48, 60))).scores

    for labels, own_scores, own_weights in zip(labelings, scores, model.weights().values, strict=True):
        peer = RidgeClassifier(3, class_weight=weight).fit(samples[:48], labels)
        functions = slice(1, None) if n_classes == 2 else slice(None)
        assert_allclose(own_scores[functions].T.squeeze(), peer.decision_function(samples[48:]), atol=1e-8)
        assert_allclose(own_weights[functions].squeeze(), peer.coef_.squeeze(), atol=1e-8)
