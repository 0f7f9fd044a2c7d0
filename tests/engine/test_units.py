import warnings

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC

import mvpa_nest as mv


def study(scale=1.0, snr=4):
    ds = mv.normal_feature_dataset(perlabel=40, nfeatures=8, nchunks=4, nonbogus_features=[0, 1], snr=snr)
    ds.samples = ds.samples * scale
    return ds


@pytest.mark.parametrize(
    ("learner", "scale"),
    [
        (mv.LogisticClf(), 1e-6),
        (mv.SMLR(), 1e-13),
        (mv.RbfCSVMC(gamma=1), 300),
        (mv.SKLLearnerAdapter(LogisticRegression()), 1e-13),
    ],
    ids=str,
)
def test_a_learner_says_that_the_scale_left_it_nothing_to_learn(learner, scale):
    ds = study(scale)

    for analysis in (learner.train, mv.CrossValidation(learner), lambda ds: mv.nested_cv(ds, [learner, mv.GNB()])):
        with pytest.warns(UserWarning, match="scale leaves it nothing to learn"):
            analysis(ds)


def test_a_regression_in_tesla_says_so_too():
    ds = study(1e-13)
    ds.targets = ds.samples[:, 0] * 1e13

    with pytest.warns(UserWarning, match="scale leaves it nothing to learn"):
        mv.CrossValidation(mv.RidgeReg(), errorfx=mv.rms_error)(ds)


def test_one_answer_for_another_reason_is_not_blamed_on_the_scale():
    ds = study(1000, snr=0.01)
    ds = ds[(ds.targets == "L0") | (np.arange(len(ds)) % 10 == 0)]

    with warnings.catch_warnings():
        warnings.filterwarnings("error", ".*nothing to learn")
        predictions = mv.CrossValidation(mv.LDA(shrinkage=1), errorfx=None)(ds)

    assert np.mean(predictions.samples == "L0") > 0.9


@pytest.mark.parametrize("is_regression", [False, True])
def test_no_unit_changes_the_result_of_the_default_candidates(is_regression):
    ds = study()
    if is_regression:
        ds.targets = ds.samples[:, 0] + np.random.standard_normal(len(ds))

    def inner_errors(units):
        return mv.nested_cv(mv.Dataset(ds.samples * units, ds.sa), n_jobs=1).inner_errors

    assert_allclose(inner_errors(1e-13), inner_errors(1))
    assert_allclose(inner_errors(np.logspace(-13, 3, 8)), inner_errors(np.logspace(5, -6, 8)))


@pytest.mark.parametrize("learner", [mv.RidgeClf(), mv.LinearCSVMC(), mv.kNN()], ids=str)
def test_a_learner_that_hears_only_the_features_in_volts_says_so(learner):
    ds = study(np.repeat([1e-13, 1e-5], 4))

    with pytest.warns(UserWarning, match="largest features alone|nothing to learn"):
        mv.CrossValidation(learner)(ds)


def test_a_learner_that_no_unit_affects_says_nothing():
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        errors = mv.CrossValidation(mv.GNB())(study(np.repeat([1e-13, 1e-5], 4)))

    assert errors.samples.mean() < 0.2


def test_tiny_targets_are_blamed_where_they_fall_within_a_tolerance():
    ds = study()
    ds.targets = ds.samples[:, 0] * 1e-6

    with pytest.warns(UserWarning, match="the targets' standard deviation"):
        mv.SVM(svm_impl="EPSILON_SVR").train(ds)


def test_the_default_trees_learn_targets_in_tesla(tmp_path):
    x = np.random.uniform(-1, 1, 60)
    ds = mv.table_dataset(pd.DataFrame({"x": x, "field": 1e-13 * np.abs(x)}), "field")

    result = mv.nested_cv(ds, outer=2, inner=2, errorfx=mv.r_squared, n_jobs=1)
    result.save(tmp_path / "result.h5")

    assert result.outer_errors[:, result.candidates.index("Random forest")].mean() > 0.8
    assert_allclose(mv.h5load(tmp_path / "result.h5").final_model.predict(ds), ds.targets, atol=2e-14)


def wide_study():
    random = np.random.default_rng(0)
    targets = np.tile(["a", "a", "b"], 32)
    samples = random.standard_normal((96, 200)) + 0.5 * (targets == "b")[:, np.newaxis]
    return mv.dataset_wizard(samples, targets, np.arange(96) // 24)


class OwnMachine(mv.Classifier):
    def _train(self, ds):
        self.machine = SVC(gamma=1).fit(ds.samples, ds.targets)

    def _predict(self, ds):
        return self.machine.predict(ds.samples)


@pytest.mark.parametrize(
    "learner",
    [mv.RbfCSVMC(1.0, 1), mv.best_features(mv.RbfCSVMC(1.0, 1), 150), make_pipeline(SVC(gamma=1)), OwnMachine()],
    ids=str,
)
def test_a_kernel_too_narrow_for_standardized_features_is_pointed_out(learner):
    with pytest.warns(UserWarning, match="use a wider kernel"):
        mv.CrossValidation(learner)(wide_study())


def test_one_answer_for_standardized_features_costs_no_refit_without_a_kernel(monkeypatch):
    fitted, fit = [], LogisticRegression.fit
    monkeypatch.setattr(LogisticRegression, "fit", lambda self, X, y: fitted.append(len(X)) or fit(self, X, y))

    predictions = mv.CrossValidation(LogisticRegression(C=1e-8), errorfx=None, n_jobs=1)(wide_study())

    assert set(predictions.samples.ravel()) == {"a"}
    assert fitted == [72] * 4


def test_a_usual_scale_is_still_blamed_where_z_scoring_helps():
    ds = wide_study()
    ds.samples = 0.06 * ds.samples

    with pytest.warns(UserWarning, match="Scale them in each fold"):
        mv.CrossValidation(mv.LogisticClf(C=0.02))(ds)
