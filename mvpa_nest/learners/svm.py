"""Support vector machines."""

from collections.abc import Sequence
from dataclasses import KW_ONLY
from functools import partial
from typing import Any, ClassVar, NamedTuple

import numpy as np

from mvpa_nest.engine.geometry import is_far
from mvpa_nest.engine.labels import Labels
from mvpa_nest.engine.model import FewerClasses, Model
from mvpa_nest.engine.rows import Rows
from mvpa_nest.engine.solving import n_problems, solve_groups
from mvpa_nest.learners.base import Learner
from mvpa_nest.learners.class_weights import ClassWeight, class_weights
from mvpa_nest.learners.kernels import CentredKernel, Kernel, LinearKernel, LinearLSKernel, RbfLSKernel
from mvpa_nest.learners.libsvm import has_room_for_kernel, solve_with_libsvm
from mvpa_nest.learners.linear_models import LEAST_SPREAD, solve_near_origin
from mvpa_nest.learners.svm_model import appearance_ranks, one_vs_one_model
from mvpa_nest.learners.svm_probabilities import class_probabilities, fit_sigmoids
from mvpa_nest.numerics import smo
from mvpa_nest.numerics.arrays import Array, frozen, ratio
from mvpa_nest.numerics.lazy import Deferred
from mvpa_nest.utils.errors import ConvergenceError, require, require_choice

FORMS = ("C_SVC", "NU_SVC", "EPSILON_SVR", "NU_SVR")
_LINEAR = LinearLSKernel()  # it has no parameters, and making one takes as long as a small fit


class Machine(NamedTuple):
    """Which of LIBSVM's problems to solve."""

    form: str
    kernel: Kernel
    C: float = -1.0
    nu: float = 0.5
    tube: float = 0.01


class _SupportVectorMachine(Learner):
    _: KW_ONLY
    epsilon: float | None = None
    probability: int = 0

    byproducts: ClassVar = {**Learner.byproducts, "probabilities": False}

    @property
    def machine(self) -> Machine:
        raise NotImplementedError

    @property
    def is_regression(self) -> bool:
        return self.machine.form in ("EPSILON_SVR", "NU_SVR")

    def own_tags(self) -> list[str]:
        machine = self.machine
        tags = ["regression"] if self.is_regression else ["binary", "multiclass"]
        if machine.form != "EPSILON_SVR":
            tags.append("oneclass")
        tags += ["svm", "libsvm", "kernel-based", "swig"]
        tags += ["linear", "has_sensitivity"] if machine.kernel.as_line else ["non-linear"]
        return [*tags, machine.form]

    def footprint(self, n_samples: int, width: int, n_columns: int) -> int:
        return 2 * n_columns * (n_samples + n_columns)

    def solve(self, train: Rows, labels: Labels) -> Model:
        machine = self.machine
        self._check(machine)
        tolerance = self.epsilon or (1e-3 if machine.form.startswith("NU") else 5e-5)
        costs = _absolute_c(machine, train)
        class_factors = self._class_factors(machine, labels)

        # Samples far from the origin lose digits, so centre their kernel or, without room for one, the samples.
        if isinstance(machine.kernel, LinearKernel) and has_room_for_kernel(train) and is_far(train, LEAST_SPREAD):
            machine = machine._replace(kernel=CentredKernel())
        solve = partial(_solve_machine, machine, costs, class_factors, tolerance)
        if isinstance(machine.kernel, LinearKernel):
            return solve_near_origin(solve, train, labels)
        return solve(train, labels)

    def adopt(self, model: Model, train: Rows, labels: Labels) -> None:
        super().adopt(model, train, labels)
        if self.probability and not self.is_regression and self.ca.is_enabled("probabilities"):
            if isinstance(model, FewerClasses):  # as `hold` has unwrapped it
                labels = Labels(np.searchsorted(model.present, labels.values), self.classes_)
            self.sigmoids_ = fit_sigmoids(self, self.model_, train, labels)

    def record_predictions(self, predictions: Array, scores: Any, test: Rows) -> None:
        super().record_predictions(predictions, scores, test)
        if hasattr(self, "sigmoids_"):
            self.ca.keep(probabilities=Deferred(class_probabilities, self.sigmoids_, scores[0], self.classes_))

    def _class_factors(self, machine: Machine, labels: Labels) -> Array:
        """Return what C is multiplied by, shape (n_labelings, n_classes)."""
        if machine.form != "C_SVC":
            return np.ones((1, labels.n_classes))
        factors = class_weights(self, labels)

        weight = getattr(self, "weight", None)
        if weight is not None and len(weight):
            assert labels.classes is not None
            names = getattr(self, "weight_label", None)
            if names is None:
                names = labels.classes
            require(self, "weight", len(weight) == len(names) and min(weight) > 0, "positive, one per weight_label")
            factors = factors.copy()
            factors[:, labels.encode(np.asarray(names))] *= weight

        if np.ndim(machine.C):
            require(self, "C", len(np.ravel(machine.C)) == labels.n_classes, "one number, or one for each class")
            factors = factors * np.abs(machine.C) / abs(np.ravel(machine.C)[0])
        return factors

    def _check(self, machine: Machine) -> None:
        if machine.form not in FORMS:
            require_choice(self, "svm_impl", FORMS)
        if not isinstance(machine.kernel, Kernel):
            require(self, "kernel", False, "a kernel, such as RbfLSKernel(gamma=0.1)")

        costs = np.ravel(machine.C).tolist()
        is_valid = all(0 < abs(cost) < np.inf and cost * costs[0] > 0 for cost in costs)
        is_valid &= len(costs) == 1 or (len(costs) > 1 and machine.form == "C_SVC")
        require(self, "C", is_valid, "a finite number other than 0, or in a C-SVC one for each class, all of one sign")
        require(self, "nu", 0 < machine.nu <= 1, "above 0 and at most 1")
        require(self, "epsilon", self.epsilon is None or self.epsilon > 0, "positive")

        is_weighted = any(getattr(self, name, None) is not None for name in ("class_weight", "weight"))
        require(self, "class_weight", machine.form == "C_SVC" or not is_weighted, "None except in a C-SVC")


def _absolute_c(machine: Machine, train: Rows) -> Array:
    """Return the positive C, shape (n_regions,) or (1,). A negative one is scaled to the training samples."""
    cost = float(np.ravel(machine.C)[0])
    if cost > 0 or not isinstance(machine.kernel, LinearKernel):
        return np.array([abs(cost)])
    mean_length = np.sqrt(train.squared_norms()).mean(axis=1)
    return ratio(-cost, mean_length**2, -cost)


def _solve_machine(
    machine: Machine, costs: Array, class_factors: Array, tolerance: float, train: Rows, labels: Labels
) -> Model:
    """Solve a C-SVC's whole batch at once if its kernel matrix fits, and anything else item by item with LIBSVM."""
    if machine.form == "C_SVC" and has_room_for_kernel(train):
        return _solve_c_svc(machine.kernel, costs[:, np.newaxis] * class_factors, tolerance, train, labels)

    batch_size = n_problems(train, labels)
    costs = np.resize(costs, batch_size)
    class_factors = np.resize(class_factors, (batch_size, labels.n_classes))
    groups = []
    for item in range(batch_size):
        solve = partial(solve_with_libsvm, machine._replace(C=costs[item]), tolerance, class_factors[item])
        groups.append((solve, np.array([item])))
    return solve_groups(groups, train, labels)


def _solve_c_svc(kernel: Kernel, bounds: Array, tolerance: float, train: Rows, labels: Labels) -> Model:
    """Fit the one-vs-one classifiers. `bounds` is the C of each class, shape (batch_size, n_classes)."""
    batch_size = n_problems(train, labels)
    n_classes = labels.n_classes

    # Candidates that differ only in C reuse each other's classifiers in which no multiplier came to its bound.
    # `bound_use` is a classifier's largest multiplier as a proportion of the bound. From 1 on, it is fitted anew.
    earlier = train.memo(("C-SVC", kernel.fingerprint(), tolerance, labels.key), list[Any])
    if earlier:
        old_bounds, coefficients, offsets, bound_use = (array.copy() for array in earlier)
        tightening = (old_bounds / bounds).max(axis=1)
        bound_use = np.where(bound_use < 1, bound_use * tightening[:, np.newaxis, np.newaxis], 1.0)
    else:
        coefficients = np.zeros((batch_size, n_classes, len(train)))
        offsets = np.zeros((batch_size, n_classes, n_classes))
        bound_use = np.ones_like(offsets)

    ranks = train.memo(("ranks", labels.key), lambda: appearance_ranks(labels))
    if isinstance(kernel, LinearKernel):
        gram, positions = train.gram_in_place()
    else:
        gram = kernel.between(train, train)
        positions = frozen(np.arange(len(train)))

    smo.fit_contests(gram, positions, labels.values, ranks, bounds, tolerance, coefficients, offsets, bound_use)
    if np.isnan(offsets).any():
        raise ConvergenceError(f"The SVM did not converge in {smo.MAX_STEPS:,} steps. Z-score the samples, or lower C.")
    earlier[:] = bounds, coefficients, offsets, bound_use
    return one_vs_one_model(train, kernel, labels, ranks, coefficients, offsets)


class _WeightedMachine(_SupportVectorMachine):
    _: KW_ONLY
    class_weight: ClassWeight = None
    weight: Sequence[float] | None = None
    weight_label: Sequence[Any] | None = None


class SVM(_WeightedMachine):
    """Support vector classification and regression, in the four forms of LIBSVM.

    A classifier is fitted to each pair of classes, and the pairs vote. A tied vote goes to the class that comes first
    among the training samples. `LinearCSVMC` and its siblings are shorter ways to the usual settings.

    With balanced class weights and a C so small that all samples are margin errors, a whole range of biases is optimal.
    Like LIBSVM, it then often takes one end of that range, and predicts a single class. A larger C mends that.

    Parameters
    ----------
    kernel : kernel, default=LinearLSKernel()
        Or `RbfLSKernel` or `PolyLSKernel`.
    svm_impl : {"C_SVC", "NU_SVC", "EPSILON_SVR", "NU_SVR"}, optional
        By default, the first one given among `tube_epsilon`, `C` and `nu` picks epsilon-SVR, C-SVC or nu-SVC.
    C : float, default=-1.0, and 1.0 for nu-SVR
        The cost of a margin error. With a linear kernel, a negative C is divided by the squared mean length of the
        training samples. A C-SVC also takes a list, with one for each class in sorted order.
    nu : float, default=0.5
        In the nu forms, the least proportion of support vectors and the largest of margin errors.
    tube_epsilon : float, default=0.01
        In epsilon-SVR, errors up to this size cost nothing.
    epsilon : float, default=5e-5, and 0.001 for the nu forms
        The stopping tolerance.
    probability : int, default=0
        With 1 and `enable_ca=["probabilities"]`, `ca.probabilities` has `(likeliest label, {label: p})` for each
        predicted sample, with text labels as their sorted index. They come from Platt's sigmoids, fitted to five folds
        of the training samples that ignore the chunks. The predictions do not change.
    class_weight : "balanced" or dict, optional
        Multiplies a C-SVC's C for each class.
    weight, weight_label : list, optional
        The same in PyMVPA's form: the factors, and their classes (by default all, sorted).

    References
    ----------
    Chang and Lin (2011). LIBSVM: a library for support vector machines. ACM Transactions on Intelligent Systems and
    Technology 2(3), 27.

    Examples
    --------
    >>> svr = SVM(svm_impl="EPSILON_SVR", C=10).fit([[0], [1], [2], [3]], [1, 3, 5, 7])
    >>> svr.predict([[4]]).round(1)
    array([9.])
    """

    kernel: Kernel | None = None
    svm_impl: str | None = None
    C: float | None = None
    nu: float | None = None
    tube_epsilon: float | None = None

    @property
    def machine(self) -> Machine:
        form = self.svm_impl or self._implied_form()
        kernel = _LINEAR if self.kernel is None else self.kernel

        settings = {"C": self.C, "nu": self.nu, "tube": self.tube_epsilon}
        given = {name: value for name, value in settings.items() if value is not None}
        if form == "NU_SVR":
            given.setdefault("C", 1.0)
        return Machine(form, kernel, **given)

    def _implied_form(self) -> str:
        if self.tube_epsilon is not None:
            return "EPSILON_SVR"
        if self.C is None and self.nu is not None:
            return "NU_SVC"
        return "C_SVC"


class LinearCSVMC(_WeightedMachine):
    """A linear support vector classifier, the usual choice for many voxels and few samples.

    For each pair of classes it minimises `|w|**2 / 2 + C * sum(max(0, 1 - y * (w.x + b)))`. See `SVM` for the vote
    among the pairs, and for further options.

    Parameters
    ----------
    C : float or list of float, default=-1.0
        The cost of a margin error; a smaller one regularises more. A negative C is divided by the squared mean length
        of the training samples, so that their units play no part. A list has one for each class, in sorted order.
    class_weight : "balanced" or dict, optional
        Multiplies C for each class.

    Examples
    --------
    >>> ds = normal_feature_dataset(nonbogus_features=[0, 1])
    >>> errors = CrossValidation(LinearCSVMC())(ds)
    >>> errors.samples.ravel()  # the error in each fold
    array([0.15, 0.05, 0.3 , 0.15, 0.2 ])

    The weights have the shape (n_pairs, n_features). Only the first two features carry signal here.

    >>> LinearCSVMC().get_sensitivity_analyzer()(ds).samples.round(1)
    array([[ 3.1, -3.1,  0.6,  0.6]])
    """

    C: float = -1.0

    @property
    def machine(self) -> Machine:
        return Machine("C_SVC", _LINEAR, C=self.C)


class RbfCSVMC(_WeightedMachine):
    """A support vector classifier with the Gaussian kernel `exp(-gamma * |x - y|**2)`. See `SVM` for further options.

    Parameters
    ----------
    C : float, default=-1.0
        The cost of a margin error. Its sign plays no part.
    gamma : float, default=1
        It does not follow the number of features. Z-scored features need about `1 / n_features`.
    class_weight : "balanced" or dict, optional
        Multiplies C for each class.

    Examples
    --------
    No line separates these classes:

    >>> corners = [[0, 0], [1, 1], [0, 1], [1, 0]]
    >>> clf = RbfCSVMC(C=10).fit(corners, ["same", "same", "differ", "differ"])
    >>> clf.predict([[0.9, 0.9], [0.1, 0.9]]).tolist()
    ['same', 'differ']
    """

    C: float = -1.0
    gamma: float = 1

    @property
    def machine(self) -> Machine:
        return Machine("C_SVC", RbfLSKernel(self.gamma), C=self.C)


class LinearNuSVMC(_SupportVectorMachine):
    """A linear support vector classifier that is regularised by `nu` in place of C. See `SVM` for further options.

    Parameters
    ----------
    nu : float, default=0.5
        The least proportion of support vectors among the training samples, and the largest of margin errors.

    Examples
    --------
    >>> ds = normal_feature_dataset(nonbogus_features=[0, 1])
    >>> CrossValidation(LinearNuSVMC(nu=0.4))(ds).samples.ravel()
    array([0.15, 0.1 , 0.3 , 0.15, 0.2 ])
    """

    nu: float = 0.5

    @property
    def machine(self) -> Machine:
        return Machine("NU_SVC", _LINEAR, nu=self.nu)


class RbfNuSVMC(_SupportVectorMachine):
    """A nu-SVC with the Gaussian kernel `exp(-gamma * |x - y|**2)`. See `SVM` for further options.

    Parameters
    ----------
    nu : float, default=0.5
        The least proportion of support vectors among the training samples, and the largest of margin errors.
    gamma : float, default=1
        It does not follow the number of features. Z-scored features need about `1 / n_features`.

    Examples
    --------
    >>> ds = normal_feature_dataset(nonbogus_features=[0, 1])
    >>> CrossValidation(RbfNuSVMC(gamma=0.25))(ds).samples.ravel()
    array([0.15, 0.  , 0.3 , 0.15, 0.2 ])
    """

    nu: float = 0.5
    gamma: float = 1

    @property
    def machine(self) -> Machine:
        return Machine("NU_SVC", RbfLSKernel(self.gamma), nu=self.nu)
