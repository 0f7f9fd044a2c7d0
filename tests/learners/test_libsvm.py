import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn import svm

import mvpa_nest as mv
from tests.roster import answers, assert_same_answers, study_for

MACHINES = [
    mv.LinearCSVMC(1),
    mv.SVM(kernel=mv.RbfLSKernel(0.1), C=1),
    mv.SVM(kernel=mv.PolyLSKernel(0.2, 3, 0.5), C=1),
    mv.SVM(svm_impl="EPSILON_SVR", C=1),
]


@pytest.mark.parametrize("machine", MACHINES, ids=str)
def test_without_room_for_the_kernel_matrix_the_answers_are_the_same(machine, monkeypatch):
    def trained_answers():
        ds, learner = study_for(machine), machine.clone()
        learner.train(ds[ds.chunks > 0])
        return answers(learner, ds[ds.chunks == 0])

    expected = trained_answers()
    monkeypatch.setattr("mvpa_nest.learners.libsvm.MAX_SAMPLES", 0)
    assert_same_answers(trained_answers(), expected, 1e-3)


@pytest.mark.parametrize("offset", [3e3, 1e8])
def test_an_offset_leaves_a_linear_machine_as_it_is_about_the_origin(offset):
    random = np.random.default_rng(0)
    samples, targets = 10 * random.normal(size=(40, 90)), np.arange(40) % 2
    expected = svm.SVC(kernel="linear", C=0.1, tol=1e-6).fit(samples[10:], targets[10:]).decision_function(samples[:10])
    ds = mv.Dataset(samples + offset, sa={"targets": targets, "chunks": np.arange(40) // 10})
    cv = mv.CrossValidation(mv.LinearCSVMC(C=0.1), mv.NFoldPartitioner(count=1), enable_ca=["stats"])
    cv(ds)
    assert_allclose(cv.ca.stats.sets[0][2], expected, atol=1e-3)
    assert_allclose(cv.learner.decision_function(ds[:10]), expected, atol=1e-3)
