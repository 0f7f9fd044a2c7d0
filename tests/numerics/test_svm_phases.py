"""SVMs that SMO hands over to relaxation or to Newton steps, beside LIBSVM at a tight tolerance."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.svm import SVC

import mvpa_nest as mv
from mvpa_nest.engine.labels import Labels
from mvpa_nest.engine.rows import Rows
from mvpa_nest.numerics import smo


@pytest.mark.parametrize("n_features", [1, 2, 7, 8, 9, 33, 70])
@pytest.mark.parametrize("has_copies", [False, True])
def test_overlapping_classes_at_a_large_c_reach_libsvm_s_optimum(n_features, has_copies):
    random = np.random.default_rng(n_features)
    targets = (random.random(101) < 0.4).astype(int)
    samples = random.standard_normal((101, n_features)).cumsum(axis=1) / n_features**0.5 + 0.5 * targets[:, np.newaxis]
    if has_copies:
        samples[:20] = samples[20:40]

    ours = mv.LinearCSVMC(C=20, class_weight="balanced").fit(samples, targets)
    peer = SVC(kernel="linear", C=20, class_weight="balanced", tol=1e-6).fit(samples, targets)

    assert_allclose(ours.decision_function(samples), peer.decision_function(samples), atol=0.02)


def correlated_study(n_samples, n_features, seed):
    random = np.random.default_rng(seed)
    targets = (random.random(n_samples) < 0.4).astype(int)
    shared = random.standard_normal((n_samples, 3)) @ random.standard_normal((3, n_features))
    return random.standard_normal((n_samples, n_features)) + 0.5 * shared + 0.1 * targets[:, np.newaxis], targets


@pytest.mark.parametrize("n_samples", [48, 85, 96, 131, 210])
@pytest.mark.parametrize("cost", [0.003, 0.01, 1e4])
@pytest.mark.parametrize("offset", [0, 5])
def test_many_free_multipliers_reach_libsvm_s_optimum(n_samples, cost, offset):
    samples, targets = correlated_study(n_samples, 300, seed=n_samples)
    samples[:4] = samples[4:8]
    samples += offset

    ours = mv.LinearCSVMC(C=cost, class_weight={0: 1, 1: 2}).fit(samples, targets)
    peer = SVC(kernel="linear", C=cost, class_weight={0: 1, 1: 2}, tol=1e-6).fit(samples, targets)

    assert_allclose(ours.decision_function(samples), peer.decision_function(samples), atol=2e-3)


@pytest.mark.parametrize("unit", [1e-13, 1e6])
def test_relaxation_takes_samples_in_any_unit(unit):
    samples, targets = correlated_study(120, 300, seed=0)
    expected = mv.LinearCSVMC(C=-10).fit(samples, targets).decision_function(samples)

    decisions = mv.LinearCSVMC(C=-10).fit(unit * samples, targets).decision_function(unit * samples)

    assert_allclose(decisions, expected, atol=2e-4)


def test_a_candidate_that_takes_over_a_fit_gives_exactly_its_own():
    samples, targets = correlated_study(150, 300, seed=1)
    rows, labels = Rows.of(mv.Dataset(samples)), Labels.of(targets, regression=False)

    for cost in np.geomspace(0.002, 0.1, 30):
        shared = mv.LinearCSVMC(C=cost).solve(rows, labels).weights()
        alone = mv.LinearCSVMC(C=cost).solve(rows.fresh(), labels).weights()

        assert np.array_equal(shared.values, alone.values)


@pytest.mark.parametrize("seed", [8, 10])
@pytest.mark.parametrize("cost", [0.15, 0.2, 0.25])
def test_without_free_multipliers_relaxation_leaves_the_offset_to_smo(seed, cost, monkeypatch):
    random = np.random.default_rng(seed)
    samples, targets = random.standard_normal((140, 500)), (random.random(140) < 0.15).astype(int)
    settings = {"C": cost / samples.var(axis=0).sum(), "class_weight": "balanced"}

    relaxed = mv.LinearCSVMC(**settings).fit(samples, targets)
    monkeypatch.setitem(smo.PHASES, smo.RELAXING, lambda most: lambda *arguments: 0.0)
    unrelaxed = mv.LinearCSVMC(**settings).fit(samples, targets)

    assert_allclose(relaxed.decision_function(samples), unrelaxed.decision_function(samples), atol=0.01)


@pytest.mark.parametrize("seed", [602, 945, 1120, 1453])
def test_rounding_leaves_the_same_multipliers_free_as_in_libsvm(seed):
    random = np.random.default_rng(seed)
    n_samples = int(random.integers(40, 160))
    targets = (random.random(n_samples) < random.uniform(0.25, 0.5)).astype(int)
    targets[:2] = 0, 1
    samples = random.normal(size=(n_samples, 65)) + random.choice([0, 4])
    settings = {"C": 1 / (samples**2).sum(axis=1).mean() * random.choice([0.1, 1]), "class_weight": "balanced"}

    ours = mv.LinearCSVMC(epsilon=1e-3, **settings).fit(samples, targets)
    peer = SVC(kernel="linear", shrinking=False, **settings).fit(samples, targets)

    assert_allclose(ours.decision_function(samples), peer.decision_function(samples), atol=0.01)
