"""The survey's shapes and jobs. A job takes a dataset, and returns our work and the peer's."""

from functools import partial
from typing import NamedTuple

import numpy as np
from sklearn import discriminant_analysis as da
from sklearn import ensemble, gaussian_process, linear_model, naive_bayes, neighbors, svm
from sklearn.decomposition import PCA
from sklearn.feature_selection import RFECV, SelectFromModel, SelectKBest
from sklearn.gaussian_process.kernels import RBF, DotProduct
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold, LeaveOneGroupOut, cross_val_score
from sklearn.multiclass import OneVsOneClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

import mvpa_nest as mv
from tests.benchmarks import survey_around


class Shape(NamedTuple):
    rows: int
    width: int
    classes: int
    chunks: int
    dtype: str = "float64"

    def dataset(self):
        """Unbalanced classes in uneven chunks. Integers are like raw BOLD: large and nearly constant."""
        random = np.random.default_rng(0)
        targets = np.resize([*range(self.classes), *range(self.classes // 2)], self.rows)
        chunks = (np.linspace(0, 1, self.rows, endpoint=False) ** 1.2 * self.chunks).astype(int)
        samples = random.standard_normal((self.rows, self.width), "f8" if self.dtype == "float64" else "f4")
        informative = samples[:, :: max(1, self.width // 20)]
        informative += 0.5 * random.standard_normal((self.classes, informative.shape[1]))[targets]
        if self.dtype == "int16":
            samples = (20 * samples + random.integers(500, 2500, self.width).astype("f4")).astype(np.int16)
        return mv.Dataset(samples, sa={"targets": targets, "chunks": chunks})


SHAPES = {
    "24 x 500": Shape(24, 500, 2, 3),
    "40 classes": Shape(900, 150, 40, 5),
    "raw int16": Shape(150, 3000, 3, 5, "int16"),
    "5,000 x 50": Shape(5000, 50, 4, 10, "float32"),
    "20,000 x 100": Shape(20_000, 100, 2, 100),
    "100 x 50,000": Shape(100, 50_000, 2, 4, "float32"),
}
PYMVPA_SHAPES = {
    "24 x 500": SHAPES["24 x 500"],
    "1,000 x 50": Shape(1000, 50, 2, 10, "float32"),
    "60 x 4,000": Shape(60, 4000, 4, 4, "float32"),
}


def in_float64(estimator, samples):
    """Ours fits in float64 however the samples are stored. scikit-learn would keep float32, and give other numbers."""
    return make_pipeline(FunctionTransformer(np.float64), estimator) if samples.dtype == np.float32 else estimator


def peers(samples):
    """By name, our learner and the nearest thing in scikit-learn."""
    member = {clf.descr: clf.clone() for clf in (*mv.clfswh[:], *mv.regrswh[:])}
    cost = 1 / np.linalg.norm(samples[:100], axis=1).mean() ** 2
    svc, knn = partial(svm.SVC, kernel="linear", tol=5e-5), neighbors.KNeighborsClassifier
    gpr = partial(gaussian_process.GaussianProcessRegressor, alpha=1e-6, optimizer=None)
    sparse = linear_model.LogisticRegression(l1_ratio=1, C=2, solver="saga", tol=1e-3)
    best, few, gamma = SelectKBest(k=50), SelectKBest(k=max(1, samples.shape[1] // 20)), 1 / samples.shape[1]
    by_weight = SelectFromModel(svc(C=cost), threshold=-np.inf, max_features=few.k)
    is_wide = samples.shape[1] > 1000  # where a covariance of the features would not fit
    of_members = {
        "SMLR(lm=1.0)": sparse,
        "libsvm.LinSVM(C=def)": svc(C=cost),
        "libsvm.LinSVM(C=1)": svc(),
        "libsvm.LinNuSVM(nu=def)": svm.NuSVC(kernel="linear"),
        "libsvm.RbfNuSVM(nu=def)": svm.NuSVC(gamma=1),
        "libsvm.PolySVM()": svc(kernel="poly", degree=2, gamma=1, coef0=1),
        "LDA()": da.LinearDiscriminantAnalysis(),
        "QDA()": da.QuadraticDiscriminantAnalysis(),
        "skl.LDA()": in_float64(da.LinearDiscriminantAnalysis(), samples),
        "skl.ExtraTreesClassifier()": ensemble.ExtraTreesClassifier(10),
        "kNN(k=5)": knn(5),
        "kNN on 5%(ANOVA)": make_pipeline(few, knn(2)),
        "GNB()": naive_bayes.GaussianNB(),
        "GNB on 5%(ANOVA)": make_pipeline(few, naive_bayes.GaussianNB()),
        "GPRCM(kernel='linear')": OneVsOneClassifier(linear_model.RidgeClassifier(1e-6)),
        "BLR Classifier": linear_model.Ridge(),
        "PLR()": linear_model.LogisticRegression(),
        "LinSVM with nested-CV RFE": RFECV(svc(C=cost), step=0.05, cv=2),
        "LinSVM with nested-CV Anova RFE": RFECV(svc(C=cost), step=0.05, cv=2),
        "LinSVM on 50(ANOVA)": make_pipeline(best, svc(C=cost * samples.shape[1] / 50)),
        "LinSVM on 5%(SVM)": make_pipeline(by_weight, svc(C=20 * cost)),
        "libsvm epsilon-SVR": svm.SVR(kernel="linear", C=cost, epsilon=0.01, tol=5e-5),
        "skl.Lars()": linear_model.Lars(),
        "skl.ElasticNet()": linear_model.ElasticNet(0.01, l1_ratio=0.3),
        "GPR(kernel='linear')": gpr(DotProduct(0)),
        "GPR(kernel='sqexp')": gpr(RBF()),
    }
    shrunk = da.LinearDiscriminantAnalysis(solver="svd" if is_wide else "lsqr", shrinkage=None if is_wide else 0.5)
    return {
        **{name: (member[name], peer) for name, peer in of_members.items()},
        "RbfCSVMC": (mv.RbfCSVMC(1.0, gamma), svc(kernel="rbf", gamma=gamma)),
        "LDA(shrinkage=0.5)": (mv.LDA(shrinkage=0.5), shrunk),
        "RidgeClf": (mv.RidgeClf(), linear_model.RidgeClassifier()),
        "balanced RidgeClf": (mv.RidgeClf(1, "balanced"), linear_model.RidgeClassifier(class_weight="balanced")),
        "RidgeReg": (mv.RidgeReg(1), linear_model.Ridge()),
        "LogisticClf": (mv.LogisticClf(), linear_model.LogisticRegression(max_iter=10_000)),
        "CorrelationClf": (mv.CorrelationClf(), neighbors.NearestCentroid()),
        "z-scored GNB": (
            mv.MappedClassifier(mv.GNB(), mv.ZScoreMapper(chunks_attr=None)),
            make_pipeline(StandardScaler(), naive_bayes.GaussianNB()),
        ),
        "GNB after SVD": (
            mv.MappedClassifier(mv.GNB(), mv.SVDMapper()),
            make_pipeline(PCA(), naive_bayes.GaussianNB()),
        ),
    }


def fit_and_predict(name, ds):
    is_test = ds.chunks >= 0.75 * ds.chunks.max()
    X, y, new = ds.samples[~is_test], ds.targets[~is_test], ds.samples[is_test]
    (ours, peer), groups = peers(X)[name], ds.chunks[~is_test]
    return lambda: ours.fit(X, y, groups).predict(new), lambda: peer.fit(X, y).predict(new)


def cross_validate(name, ds):
    ours, peer = peers(ds.samples)[name]
    measure = mv.CrossValidation(ours, mv.NFoldPartitioner(), mv.rms_error if ours.is_regression else None, n_jobs=1)
    folds = {"groups": ds.chunks, "cv": LeaveOneGroupOut(), "error_score": "raise"}
    return partial(measure, ds), partial(cross_val_score, peer, ds.samples, ds.targets, **folds)


def nest(names, ds):
    """With inner folds that do not line up with the outer ones."""
    ours, theirs = zip(*map(peers(ds.samples).get, names), strict=True)
    outer, inner = GroupKFold(3), KFold(3, shuffle=True, random_state=0)
    search = GridSearchCV(Pipeline([("clf", theirs[0])]), {"clf": list(theirs)}, cv=inner)
    peer = partial(cross_val_score, search, ds.samples, ds.targets, groups=ds.chunks, cv=outer)
    return partial(mv.nested_cv, ds, list(ours), outer, inner, n_jobs=1), peer


def learner_names():
    return list(peers(np.ones((1, 1))))


def jobs(shape_name):
    names = learner_names()
    quick = ["RidgeClf", "LDA(shrinkage=0.5)", "GNB()", "GNB on 5%(ANOVA)"]
    looped = names if shape_name == "24 x 500" else [*quick, "kNN(k=5)", "libsvm.LinSVM(C=def)", "skl.LDA()"]
    return {
        **{f"fit {name}": partial(fit_and_predict, name) for name in names},
        **{f"loop {name}": partial(cross_validate, name) for name in looped},
        "nested_cv": partial(nest, quick),
        **{f"around {job.__name__}": job for job in survey_around.JOBS},
    }


def default_search(ds, n_permutations=0):
    return mv.nested_cv(ds, n_permutations=n_permutations, n_jobs=1)


def search(ds, n_candidates=2):
    return mv.nested_cv(ds, [mv.GNB(), *mv.grid(mv.RidgeClf(), alpha=np.logspace(0, 4, n_candidates - 1))], n_jobs=1)


def permute(ds, n_permutations=100):
    return mv.permutation_test(mv.LDA(shrinkage=0.5), ds, n_permutations=n_permutations, n_jobs=1)


def searchlight(ds, n_centres):
    ds.fa["voxel_indices"] = np.column_stack(np.unravel_index(np.arange(ds.nfeatures), (40, 40, 40)))
    measure = mv.CrossValidation(mv.LDA(shrinkage=0.5), mv.NFoldPartitioner())
    return mv.sphere_searchlight(measure, 2, center_ids=np.arange(n_centres), n_jobs=1)(ds)


def leave_one_out(ds, inner=None):
    ds = ds.copy(deep=False, sa=["targets"])
    return mv.nested_cv(ds, [mv.GNB(), mv.RidgeClf()], mv.LeaveOneOutPartitioner(), inner, n_jobs=1)


def one_fold(learner, ds):
    return mv.CrossValidation(learner, mv.CustomPartitioner([(None, [0])]), None, n_jobs=1)(ds)


# A job, its data, its count, and what there is ten times more of.
GROWTH = {
    "samples, nested": (search, Shape(2000, 50, 3, 6), 10, "rows"),
    "features, nested": (default_search, Shape(120, 5000, 3, 6, "float32"), 0, "width"),
    "chunks, nested": (search, Shape(2000, 50, 3, 10), 2, "chunks"),
    "candidates": (search, Shape(120, 500, 3, 6), 50, "count"),
    "permutations": (permute, Shape(120, 500, 3, 6), 1000, "count"),
    "permutations, nested": (default_search, Shape(60, 500, 2, 5), 50, "count"),
    "centres": (searchlight, Shape(120, 20_000, 2, 6, "float32"), 1000, "count"),
}

WHOLE_BRAIN, TALL = Shape(2000, 200_000, 2, 4, "float32"), SHAPES["20,000 x 100"]
LARGE = {
    "2,000 x 200,000: nested_cv": (default_search, WHOLE_BRAIN),
    "2,000 x 200,000: 100 permutations": (permute, WHOLE_BRAIN),
    "20,000 x 100: nested, 100 chunks": (search, TALL),
    "20,000 x 100: linear SVM": (partial(one_fold, mv.LinearCSVMC()), TALL),
    "20,000 x 100: RBF SVM": (partial(one_fold, mv.RbfCSVMC(1.0, 0.01)), TALL),
    "20,000 x 100: kNN": (partial(one_fold, mv.kNN()), TALL),
    "20,000 x 100: linear GPR": (partial(one_fold, mv.GPR(mv.LinearKernel())), TALL),
    "20,000 x 100: GPR": (partial(one_fold, mv.GPR()), TALL),
    "1,000 x 20: leave-one-out around 5 folds": (leave_one_out, Shape(1000, 20, 2, 5)),
    "1,000 x 20: leave-one-out on both levels": (
        partial(leave_one_out, inner=mv.LeaveOneOutPartitioner()),
        Shape(1000, 20, 2, 5),
    ),
}
