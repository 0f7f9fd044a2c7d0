"""scikit-learn is the oracle, on data of every awkward shape, in every fold of a cross-validation."""

from functools import cache

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import f_oneway
from sklearn.base import clone
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis, QuadraticDiscriminantAnalysis
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import ElasticNet, Lasso, LogisticRegression, Ridge, RidgeClassifier
from sklearn.model_selection import GridSearchCV, LeaveOneGroupOut, cross_val_predict
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC, SVR, NuSVC, NuSVR

import mvpa_nest as mv
from tests.roster import as_numbers, study


@cache
def data(name, regression=False):
    design = {
        "wide": {"n_features": 150},
        "wide, many classes": {"n_features": 120, "n_classes": 7, "per_chunk": 16},
        "tall": {"n_features": 5, "per_chunk": 48},
        "tall, many classes": {"n_features": 4, "n_classes": 7, "per_chunk": 40},
        "square": {"n_features": 36, "n_classes": 3},
        "unbalanced": {"n_features": 4, "n_classes": 3, "per_chunk": 48},
        "offset, wide": {"n_features": 90, "n_classes": 3},
        "offset, tall": {"n_features": 5, "n_classes": 3, "per_chunk": 40},
        "tied": {"n_features": 5, "n_classes": 3, "per_chunk": 40},
    }[name]
    ds = study(regression=regression, **design)
    if name == "unbalanced" and not regression:
        ds = ds[(ds.targets == "a") | (np.arange(len(ds)) % 3 == 0)]
    if name.startswith("offset"):  # as in raw BOLD
        ds.samples += np.random.default_rng(0).uniform(500, 2000, ds.nfeatures)
    if name == "tied":  # few distinct values, and equal samples within and between classes
        ds.samples = np.round(ds.samples / 1.5)
    return ds


TALL = ["tall", "tall, many classes", "unbalanced", "offset, tall", "tied"]
ALL = ["wide", "wide, many classes", "square", "offset, wide", *TALL]
CENTRED = [name for name in ALL if not name.startswith("offset")]
# As in LIBSVM, kernel values are held in float32, which a large offset swamps; logistic regression stops early.
OFFSET = [name for name in ALL if name not in CENTRED]
WEIGHTS = pytest.mark.parametrize("weight", [None, "balanced", {"a": 0.3, "b": 2.0}], ids=["plain", "balanced", "dict"])


def folds(learner, oracle, ds, centre=False):
    """For each fold: our predictions and estimates, the fitted oracle and the test samples."""
    cv = mv.CrossValidation(learner, mv.NFoldPartitioner(count=2), errorfx=None, enable_ca=["stats"], n_jobs=1)
    cv(ds)
    for chunk, (_, predictions, estimates) in zip([0, 2], cv.ca.stats.sets, strict=True):
        train = ds.chunks != chunk
        # Where a shift cannot change the answer, it spares the oracle its own rounding.
        samples = ds.samples - centre * ds.samples[train].mean(axis=0)
        yield predictions, estimates, clone(oracle).fit(samples[train], ds.targets[train]), samples[~train]


def assert_same_clear_winners(predictions, oracle, scores, margin):
    scores = np.column_stack([-scores, scores]) if scores.ndim == 1 else scores
    is_clear = np.diff(np.sort(scores)[:, -2:])[:, 0] > margin
    assert is_clear.mean() > 0.5
    assert_array_equal(predictions[is_clear], oracle.classes_[scores.argmax(axis=1)][is_clear])


def gaps(scores):
    """Between each class and the first, which removes what all classes share."""
    scores = np.asarray(scores).reshape(len(scores), -1)
    return scores if scores.shape[1] == 1 else scores[:, 1:] - scores[:, :1]


def assert_same_contests(learner, oracle, ds, tolerance=5e-3, centre=True):
    oracle.set_params(decision_function_shape="ovo", tol=1e-6)
    for predictions, estimates, fitted, test in folds(learner, oracle, ds, centre):
        expected = fitted.decision_function(test).reshape(len(test), -1)
        if len(fitted.classes_) == 2:
            found = as_numbers(estimates)
        else:
            pairs = [(i, j) for i in fitted.classes_ for j in fitted.classes_ if i < j]
            found = np.array([[row[pair] for pair in pairs] for row in estimates])
        assert_allclose(found, expected, atol=tolerance, rtol=tolerance)
        # A class that clearly wins all its contests wins under any rule for drawn votes.
        first, second = np.triu_indices(len(fitted.classes_), 1)
        table = np.full((len(test), *[len(fitted.classes_)] * 2), np.inf)
        table[:, first, second] = -expected if len(first) == 1 else expected
        table[:, second, first] = -table[:, first, second]
        rows, winners = np.nonzero(table.min(axis=2) > tolerance)
        assert len(rows)
        assert_array_equal(predictions[rows], fitted.classes_[winners])


@WEIGHTS
@pytest.mark.parametrize("C", [0.02, 1])
@pytest.mark.parametrize("name", [*CENTRED, *OFFSET])
def test_linear_svm(name, C, weight):
    ours = mv.LinearCSVMC(C=C, class_weight=weight)
    assert_same_contests(ours, SVC(kernel="linear", C=C, class_weight=weight), data(name))


@pytest.mark.parametrize("name", ALL)
def test_rbf_svm(name):
    gamma = 1 / data(name).nfeatures
    assert_same_contests(mv.RbfCSVMC(C=3, gamma=gamma), SVC(C=3, gamma=gamma), data(name))


@pytest.mark.parametrize("name", CENTRED)
def test_polynomial_svm(name):
    kernel = {"gamma": 0.5 / data(name).nfeatures, "degree": 3, "coef0": 2}
    ours = mv.SVM(mv.PolyLSKernel(**kernel), C=0.5)
    assert_same_contests(ours, SVC(kernel="poly", C=0.5, **kernel), data(name), centre=False)


@pytest.mark.parametrize("name", ["wide", "square", "wide, many classes", OFFSET[0]])
def test_nu_svm(name):
    assert_same_contests(mv.LinearNuSVMC(nu=0.4), NuSVC(kernel="linear", nu=0.4), data(name), 0.02)


@pytest.mark.parametrize("name", ["wide", "tall"])
def test_default_c_is_scaled_by_the_mean_length_of_the_training_samples(name):
    ds = data(name)
    train = ds[ds.chunks != 3]
    oracle = SVC(kernel="linear", C=2 / np.linalg.norm(train.samples, axis=1).mean() ** 2, tol=1e-6)
    cv = mv.CrossValidation(mv.LinearCSVMC(C=-2.0), mv.NFoldPartitioner(), enable_ca=["stats"], n_jobs=1)
    cv(ds)
    expected = oracle.fit(train.samples, train.targets).decision_function(ds.samples[ds.chunks == 3])
    assert_allclose(cv.ca.stats.sets[3][2], expected, atol=1e-3)


@pytest.mark.parametrize("name", ["wide", "tall", "square", "offset, wide", "offset, tall", "tied"])
@pytest.mark.parametrize(
    ("ours", "oracle", "tolerance"),
    [
        (mv.RidgeReg(lm=0.1), Ridge(alpha=0.01), 1e-5),
        (mv.RidgeReg(lm=10), Ridge(alpha=100), 1e-7),
        (mv.SVM(svm_impl="EPSILON_SVR", C=0.3, tube_epsilon=0.2), SVR(kernel="linear", C=0.3, epsilon=0.2), 0.01),
        (mv.SVM(svm_impl="NU_SVR", nu=0.3), NuSVR(kernel="linear", nu=0.3), 0.02),
    ],
    ids=["light ridge", "heavy ridge", "epsilon-SVR", "nu-SVR"],
)
def test_regressions(name, ours, oracle, tolerance):
    for predictions, _, fitted, test in folds(ours.clone(), oracle, data(name, regression=True), centre=True):
        assert_allclose(predictions, fitted.predict(test), atol=tolerance)


@WEIGHTS
@pytest.mark.parametrize("alpha", [0.01, 100])
@pytest.mark.parametrize("name", ALL)
def test_ridge_classifier(name, alpha, weight):
    ours, oracle = mv.RidgeClf(alpha, weight), RidgeClassifier(alpha, class_weight=weight)
    for predictions, estimates, fitted, test in folds(ours, oracle, data(name), centre=True):
        assert_allclose(
            gaps(estimates)[:, -1] / (1 + (np.shape(estimates)[1:] == (2,))),
            gaps(fitted.decision_function(test))[:, -1],
            atol=1e-5,
        )
        assert_same_clear_winners(predictions, fitted, fitted.decision_function(test), 1e-5)


@WEIGHTS
@pytest.mark.parametrize("name", [*CENTRED, *OFFSET])
def test_logistic_regression_finds_the_optimum(name, weight):
    ours = mv.LogisticClf(C=0.5, class_weight=weight)
    oracle = LogisticRegression(C=0.5, class_weight=weight, tol=1e-8, max_iter=1000)
    for predictions, _, fitted, test in folds(ours, oracle, data(name), centre=True):
        assert_same_clear_winners(predictions, fitted, fitted.decision_function(test), 0.03)
    ds = data(name)
    assert_allclose(ours.predict_proba(ds.samples[ds.chunks == 2]), fitted.predict_proba(test), atol=0.01)


@pytest.mark.parametrize(
    ("name", "shrinkage"), [*((name, share) for name in ALL for share in (0.05, 0.5, 1)), *((name, 0) for name in TALL)]
)
def test_shrinkage_lda(name, shrinkage):
    ours, oracle = mv.LDA(shrinkage=shrinkage), LinearDiscriminantAnalysis(solver="lsqr", shrinkage=shrinkage)
    for predictions, estimates, fitted, test in folds(ours, oracle, data(name), centre=True):
        assert_allclose(gaps(estimates), gaps(fitted.decision_function(test)), atol=1e-4, rtol=1e-5)
        assert_same_clear_winners(predictions, fitted, fitted.decision_function(test), 1e-4)


@pytest.mark.parametrize("name", [name for name in TALL if name != "unbalanced"])
def test_qda(name):
    ds = data(name)
    train = ds[ds.chunks != 2]
    *_, (predictions, estimates, fitted, test) = folds(mv.QDA(prior="ratio"), QuadraticDiscriminantAnalysis(), ds)
    # Releases of scikit-learn differ in whether they divide by n or n - 1.
    fitted.scalings_ = [
        scaling / scaling.sum() * train.samples[train.targets == label].var(axis=0).sum()
        for scaling, label in zip(fitted.scalings_, fitted.classes_, strict=True)
    ]
    assert_allclose(gaps(estimates), gaps(fitted.decision_function(test)), atol=1e-6)
    assert_same_clear_winners(predictions, fitted, fitted.decision_function(test), 1e-6)


@pytest.mark.parametrize("name", ALL)
def test_gnb(name):
    for predictions, estimates, fitted, test in folds(mv.GNB(prior="ratio"), GaussianNB(var_smoothing=0), data(name)):
        assert_allclose(estimates, fitted.predict_joint_log_proba(test), rtol=1e-8)
        assert_same_clear_winners(predictions, fitted, fitted.predict_joint_log_proba(test), 1e-6)


@pytest.mark.parametrize("k", [1, 5])
@pytest.mark.parametrize("metric", ["sqeuclidean", "correlation"])
@pytest.mark.parametrize("name", [name for name in ALL if name != "tied"])
def test_knn(name, metric, k):
    dfx = mv.squared_euclidean_distance if metric == "sqeuclidean" else mv.one_minus_correlation
    oracle = KNeighborsClassifier(k, metric=metric, algorithm="brute")
    for predictions, estimates, fitted, test in folds(mv.kNN(k, dfx, "majority"), oracle, data(name)):
        votes = k * fitted.predict_proba(test)
        assert_allclose(as_numbers(estimates), votes)
        assert_allclose(votes[np.arange(len(test)), np.searchsorted(fitted.classes_, predictions)], votes.max(axis=1))


@pytest.mark.parametrize("name", ALL)
def test_anova(name):
    ds = data(name)
    expected = f_oneway(*(ds.samples[ds.targets == label] for label in ds.UT))
    found = mv.OneWayAnova()(ds)
    assert_allclose(found.samples[0], expected.statistic, rtol=1e-7)
    assert_allclose(found.fa.fprob, expected.pvalue, rtol=1e-6)


@pytest.mark.parametrize("name", CENTRED)
def test_selection_by_anova_is_redone_in_each_fold(name):
    oracle = make_pipeline(SelectKBest(k=3), GaussianNB(var_smoothing=0))
    for _, estimates, fitted, test in folds(mv.best_features(mv.GNB(prior="ratio"), 3), oracle, data(name)):
        assert_allclose(estimates, fitted[1].predict_joint_log_proba(fitted[0].transform(test)), rtol=1e-8)


@pytest.mark.parametrize("name", ["wide", "tall"])
@pytest.mark.parametrize(
    ("ours", "oracle", "values"),
    [
        (mv.LinearCSVMC(), SVC(kernel="linear", tol=1e-5), {"C": [10, 0.001, 0.03, 1]}),
        (mv.RidgeClf(), RidgeClassifier(), {"alpha": [0.1, 30, 1000]}),
        (mv.LogisticClf(tol=1e-7), LogisticRegression(tol=1e-7, max_iter=1000), {"C": [1, 0.001, 0.05]}),
        (mv.LDA(), LinearDiscriminantAnalysis(solver="lsqr"), {"shrinkage": [0.1, 0.9]}),
    ],
    ids=["SVM", "ridge", "logistic", "LDA"],
)
def test_nested_grid_is_a_grid_search_in_each_fold(name, ours, oracle, values):
    ds = data(name)
    result = mv.nested_cv(ds, mv.grid(ours, **values), errorfx=mv.mean_mismatch_error, n_jobs=1)
    train = ds[ds.chunks != 1]
    search = GridSearchCV(oracle, values, cv=LeaveOneGroupOut()).fit(train.samples, train.targets, groups=train.chunks)
    assert_allclose(1 - result.inner_errors[1], search.cv_results_["mean_test_score"])
    winner = search.cv_results_["params"][search.cv_results_["mean_test_score"].round(9).argmax()]
    expected = cross_val_predict(
        clone(oracle).set_params(**winner), ds.samples, ds.targets, groups=ds.chunks, cv=LeaveOneGroupOut()
    )
    assert_array_equal(result.predictions[ds.chunks == 1], expected[ds.chunks == 1])


@pytest.mark.parametrize(
    "ours", [mv.LinearCSVMC(C=[0.003, 0.02, 0.01]), mv.LinearCSVMC(C=0.01, weight=[2, 0.3], weight_label=["b", "a"])]
)
def test_pymvpas_ways_to_weigh_an_svms_classes(ours):
    ds = mv.dataset_wizard(np.random.default_rng(0).standard_normal((30, 8)), list("abc") * 10)
    oracle = SVC(kernel="linear", C=0.01, class_weight={"a": 0.3, "b": 2}, tol=1e-6).fit(ds.samples, ds.targets)
    ours.train(ds)
    assert_allclose(ours.model_.weights().values[0], -oracle.coef_, atol=1e-4)


@pytest.mark.parametrize("name", ALL)
def test_a_relative_penalty_follows_the_variance_of_the_training_samples(name):
    ds = data(name, regression=True)
    train, test = ds[ds.chunks != 0], ds[ds.chunks == 0]
    oracle = Ridge(alpha=9 * train.samples.var(axis=0).mean()).fit(train.samples, train.targets)
    cv = mv.CrossValidation(mv.RidgeReg(3, relative=True), mv.NFoldPartitioner(), errorfx=None)
    assert_allclose(cv(ds).samples[: len(test), 0], oracle.predict(test.samples), atol=1e-6)


@pytest.mark.parametrize("shape", [(5000, 70), (40, 7000)], ids=str)
@pytest.mark.parametrize("kind", [ElasticNet, Lasso])
def test_coordinate_descent_in_place_gives_the_same_weights_and_spares_the_samples(kind, shape):
    samples = np.random.default_rng(0).normal(3, size=shape)
    targets, before = samples[:, 0] - samples[:, -1], samples.copy()
    fitted = mv.SKLLearnerAdapter(kind(0.2)).fit(samples, targets).estimator_
    assert_array_equal(samples, before)
    assert_array_equal(fitted.coef_, kind(0.2).fit(samples, targets).coef_)
    assert fitted.get_params()["copy_X"]


@pytest.mark.parametrize("learner", [mv.PLR(criterion=1e-12), mv.LogisticClf(tol=1e-9)], ids=str)
def test_logistic_regressions_count_every_strip_of_many_samples(learner):
    random = np.random.default_rng(0)
    samples = random.normal(size=(3001, 101))
    targets = samples[:, 0] + random.logistic(size=len(samples)) > 1
    oracle = LogisticRegression(solver="newton-cholesky", tol=1e-10).fit(samples, targets)
    ours = clone(learner).fit(samples, targets)
    assert_allclose(ours.decision_function(samples), oracle.decision_function(samples), atol=1e-5)
