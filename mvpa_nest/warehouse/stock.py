"""PyMVPA's warehouses of classifiers and regressions, with its descriptions, tags and order."""

from typing import Any

from mvpa_nest.featsel.by_score import SensitivityBasedFeatureSelection
from mvpa_nest.featsel.rfe import SplitRFE
from mvpa_nest.featsel.selectors import FixedNElementTailSelector, FractionTailSelector, RangeElementSelector
from mvpa_nest.generators.by_chunks import OddEvenPartitioner
from mvpa_nest.learners.base import Learner
from mvpa_nest.learners.baselines import RandomClassifier
from mvpa_nest.learners.blr import BLR
from mvpa_nest.learners.gnb import GNB
from mvpa_nest.learners.gpr import GPR
from mvpa_nest.learners.kernels import GeneralizedLinearKernel, LinearKernel, PolyLSKernel
from mvpa_nest.learners.lars import UnitNormLars
from mvpa_nest.learners.lda import LDA
from mvpa_nest.learners.mapped import FeatureSelectionClassifier
from mvpa_nest.learners.meta import RegressionAsClassifier
from mvpa_nest.learners.neighbors import kNN
from mvpa_nest.learners.plr import PLR
from mvpa_nest.learners.qda import QDA
from mvpa_nest.learners.skl import SKLLearnerAdapter
from mvpa_nest.learners.smlr import SMLR
from mvpa_nest.learners.svm import SVM, LinearCSVMC, LinearNuSVMC, RbfCSVMC, RbfNuSVMC
from mvpa_nest.learners.voting import MulticlassClassifier
from mvpa_nest.mappers.fx import maxofabs_sample
from mvpa_nest.measures.anova import OneWayAnova
from mvpa_nest.numerics.collector import importing
from mvpa_nest.warehouse.warehouse import Warehouse

CLASSES = ["binary", "multiclass"]
FOREST = ["linear", "non-linear", "non-deterministic", "needs_population"]
# Tags of PyMVPA's optional back ends. Scripts exclude them, so they are known and match nothing.
ABSENT = ["gnpp", "sg", "rpy2", "glmnet", "lasso", "liblinear", "multiclass-builtin", "oneclass-binary"]


def best_features(clf: Learner, amount: float, measure: Any = None, descr: str | None = None) -> Learner:
    """Make a learner that trains `clf` on the features that score highest in its training samples.

    The selection is redone in each fold, so the test samples play no part in it.

    Parameters
    ----------
    clf : learner or scikit-learn estimator
    amount : int or float
        The number of features to keep, or below 1 their proportion.
    measure : feature-wise measure, default=OneWayAnova()
        Gives a score for each feature.
    descr : str, optional
        The learner's name in results.

    Returns
    -------
    learner : FeatureSelectionClassifier

    Examples
    --------
    >>> ds = normal_feature_dataset(nfeatures=1000, nonbogus_features=[0, 1])
    >>> clf = best_features(GNB(), 2)
    >>> print(clf)
    GNB() on the best 2 by ANOVA
    >>> CrossValidation(clf)(ds).samples.ravel()
    array([0.05, 0.  , 0.1 , 0.2 , 0.2 ])
    """
    selector: FractionTailSelector | FixedNElementTailSelector
    if amount < 1:
        selector = FractionTailSelector(amount, tail="upper", mode="select")
        size = f"{100 * amount:g}%"
    else:
        selector = FixedNElementTailSelector(int(amount), tail="upper", mode="select")
        size = str(int(amount))

    if descr is None:
        descr = f"{clf} on the best {size} by {measure or 'ANOVA'}"
    selection = SensitivityBasedFeatureSelection(measure or OneWayAnova(), selector)
    return FeatureSelectionClassifier(clf, selection, descr=descr)


def _weights(clf: Learner) -> Any:
    return clf.get_sensitivity_analyzer(postproc=maxofabs_sample())


def _after_smlr(clf: Learner, lm: float) -> Learner:
    nonzero_weights = SensitivityBasedFeatureSelection(_weights(SMLR(lm)), RangeElementSelector())
    return FeatureSelectionClassifier(clf, nonzero_weights)


def _after_rfe(measure: Any) -> Learner:
    elimination = SplitRFE(LinearCSVMC(), OddEvenPartitioner(), FractionTailSelector(0.2), fmeasure=measure)
    return FeatureSelectionClassifier(LinearCSVMC(), elimination)


def _named(members: dict[str, Learner]) -> list[Learner]:
    for descr, member in members.items():
        member.descr = descr
    return list(members.values())


def _sparse_regressions() -> dict[str, Learner]:
    from sklearn.linear_model import ElasticNet

    tags = ["regression", "linear", "does_feature_selection", "enet"]
    return {
        "Lars": UnitNormLars(),
        "LassoLars": UnitNormLars("lasso", alpha=0.01),
        "ElasticNet": SKLLearnerAdapter(ElasticNet(alpha=0.01, l1_ratio=0.3), tags),
        "LassoLarsIC": UnitNormLars("lasso", alpha="aic"),
    }


@importing()
def _classifiers() -> list[Learner]:
    # These take a while to import, and many analyses never open a warehouse.
    from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
    from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier

    forest = [*CLASSES, "oneclass", *FOREST]
    gprc = RegressionAsClassifier(GPR(GeneralizedLinearKernel()))
    gprc.__tags__.remove("multiclass")

    members = {
        "SMLR(lm=0.1)": SMLR(0.1),
        "SMLR(lm=1.0)": SMLR(1.0),
        "Pairs+maxvote multiclass on SMLR(lm=0.1)": MulticlassClassifier(SMLR(0.1)),
        "Random": RandomClassifier(),
        "RandomSame": RandomClassifier(same=True),
        "libsvm.LinSVM(C=def)": LinearCSVMC(),
        "libsvm.LinSVM(C=10*def)": LinearCSVMC(C=-10.0),
        "libsvm.LinSVM(C=1)": LinearCSVMC(C=1.0),
        "libsvm.LinNuSVM(nu=def)": LinearNuSVMC(),
        "libsvm.RbfSVM()": RbfCSVMC(),
        "libsvm.RbfNuSVM(nu=def)": RbfNuSVMC(),
        "libsvm.PolySVM()": SVM(kernel=PolyLSKernel()),
        "LDA()": LDA(),
        "QDA()": QDA(),
        "skl.LDA()": SKLLearnerAdapter(LinearDiscriminantAnalysis(), [*CLASSES, "lda", "linear"]),
        "skl.RandomForestClassifier()": SKLLearnerAdapter(RandomForestClassifier(10), [*forest, "random-forest"]),
        "skl.ExtraTreesClassifier()": SKLLearnerAdapter(ExtraTreesClassifier(10), [*forest, "extra-trees"]),
        **{f"skl.{name}_C()": RegressionAsClassifier(member) for name, member in _sparse_regressions().items()},
        "kNN(k=5)": kNN(5),
        "kNN(k=5, voting='majority')": kNN(5, voting="majority"),
        "kNN on SMLR(lm=1) non-0": _after_smlr(kNN(), 1.0),
        "kNN on 5%(ANOVA)": best_features(kNN(), 0.05),
        "kNN on 50(ANOVA)": best_features(kNN(), 50),
        "GNB()": GNB(),
        "GNB(common_variance=True)": GNB(common_variance=True),
        "GNB(prior='uniform')": GNB(prior="uniform"),
        "GNB on 5%(ANOVA)": best_features(GNB(), 0.05),
        "GPRC(kernel='linear')": gprc,
        "GPRCM(kernel='linear')": MulticlassClassifier(gprc),
        "BLR Classifier": RegressionAsClassifier(BLR()),
        "PLR()": PLR(),
        "PLR(reduced=0.01)": PLR(reduced=0.05),  # PyMVPA's name and PyMVPA's value
        "LinSVM on SMLR(lm=0.1) non-0": _after_smlr(LinearCSVMC(), 0.1),
        "LinSVM with nested-CV RFE": _after_rfe(None),
        "LinSVM with nested-CV Anova RFE": _after_rfe(OneWayAnova()),
        "LinSVM on SMLR(lm=1) non-0": _after_smlr(LinearCSVMC(), 1.0),
        "RbfSVM on SMLR(lm=1) non-0": _after_smlr(RbfCSVMC(), 1.0),
        "LinSVM on 5%(ANOVA)": best_features(LinearCSVMC(), 0.05),
        "LinSVM on 50(ANOVA)": best_features(LinearCSVMC(), 50),
        "LinSVM on 5%(SVM)": best_features(LinearCSVMC(), 0.05, _weights(LinearCSVMC())),
        "LinSVM on 50(SVM)": best_features(LinearCSVMC(), 50, _weights(LinearCSVMC())),
    }
    return _named(members)


@importing()
def _regressions() -> list[Learner]:
    from sklearn.cross_decomposition import PLSRegression
    from sklearn.ensemble import ExtraTreesRegressor, RandomForestRegressor

    forest = ["regression", *FOREST]

    members = {
        "libsvm epsilon-SVR": SVM(svm_impl="EPSILON_SVR"),
        "libsvm nu-SVR": SVM(svm_impl="NU_SVR"),
        "skl.RandomForestRegression()": SKLLearnerAdapter(RandomForestRegressor(10), [*forest, "random-forest"]),
        "skl.ExtraTreesRegression()": SKLLearnerAdapter(ExtraTreesRegressor(10), [*forest, "extra-trees"]),
        "skl.PLSRegression_1d()": SKLLearnerAdapter(PLSRegression(1), ["regression", "linear"]),
        **{f"skl.{name}()": member for name, member in _sparse_regressions().items()},
        "GPR(kernel='linear')": GPR(LinearKernel()),
        "GPR(kernel='sqexp')": GPR(),
    }
    return _named(members)


clfswh = Warehouse(_classifiers, known_tags=[*ABSENT, "regression", "ridge", "retrainable"])
regrswh = Warehouse(_regressions, known_tags=[*ABSENT, *CLASSES, "meta", "ridge"])
