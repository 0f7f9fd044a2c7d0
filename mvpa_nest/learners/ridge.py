"""Ridge regression and classification."""

from dataclasses import dataclass

import numpy as np

from mvpa_nest.engine.caching import BUDGET
from mvpa_nest.engine.labels import Labels
from mvpa_nest.engine.model import Model, Weights
from mvpa_nest.engine.rows import Rows
from mvpa_nest.learners.base import Classifier, Regression
from mvpa_nest.learners.class_weights import ClassWeight, class_weights
from mvpa_nest.learners.least_squares import LeastSquares, RidgeModel
from mvpa_nest.learners.linear_models import ScoringModel
from mvpa_nest.numerics.arrays import VALUES_PER_STRIP, Array, ratio, spans, times
from mvpa_nest.numerics.cholesky import solve_positive
from mvpa_nest.numerics.tiles import Triangles
from mvpa_nest.utils.errors import require

# With more, a weighted scatter for each labeling takes less time than a system of its heavy samples.
MOST_SAMPLES_PER_FEATURE = 4
LABELINGS_WORTH_A_HAT = 8
IMMOVABLE = 1e100


class RidgeReg(Regression):
    """Ridge regression, which minimises `|y - Xw - b|**2 + lm**2 * |w|**2`.

    Parameters
    ----------
    lm : float, optional
        The square root of scikit-learn's `alpha`. By default, 0.05 times the number of features.
    relative : bool, default=False
        Multiply `lm**2` by the training samples' mean variance, so that their units play no part.

    Examples
    --------
    The penalty pulls the prediction from 9 towards the mean target, 4:

    >>> X, y = [[0], [1], [2], [3]], [1, 3, 5, 7]
    >>> RidgeReg(lm=0).fit(X, y).predict([[4]]).round(2)
    array([9.])
    >>> RidgeReg(lm=2).fit(X, y).predict([[4]]).round(2)
    array([6.78])
    """

    lm: float | None = None
    relative: bool = False

    tags = ("regression", "ridge", "linear", "has_sensitivity")
    factorises = True

    def footprint(self, n_samples: int, width: int, n_columns: int) -> int:
        return n_columns * n_samples

    def solve(self, train: Rows, labels: Labels) -> Model:
        require(self, "lm", self.lm is None or 0 <= self.lm < np.inf, "0 or more")
        lm = 0.05 * train.width if self.lm is None else self.lm
        penalty = np.array([lm], dtype=np.float64) ** 2

        equations = LeastSquares.of(train)
        if self.relative:
            penalty = penalty * equations.systems.traces / (len(train) * train.width)
        return RidgeModel("value", equations, equations.target_means(labels), labels, penalty)


class RidgeClf(Classifier):
    """Ridge regression on +1 for a class and -1 for the others. The class with the highest fit wins.

    It predicts as scikit-learn's `RidgeClassifier` does. Its solution has a closed form, so permutations cost little.

    Parameters
    ----------
    alpha : float, default=1.0
        The penalty on the squared weights.
    class_weight : "balanced" or dict, optional
        How much a sample of each class counts. With "balanced", all classes count the same in total.

    Examples
    --------
    >>> ds = normal_feature_dataset(nonbogus_features=[0, 1])
    >>> CrossValidation(RidgeClf(alpha=10))(ds).samples.ravel()
    array([0.15, 0.05, 0.3 , 0.1 , 0.2 ])
    """

    alpha: float = 1.0
    class_weight: ClassWeight = None

    tags = ("binary", "multiclass", "ridge", "linear", "has_sensitivity")
    _binary_scale = 0.5  # two classes' scores are each other's negatives
    factorises = True

    def footprint(self, n_samples: int, width: int, n_columns: int) -> int:
        if self.class_weight is None:
            return n_samples * n_columns
        if _hat_matrix_pays(n_samples, width):
            return 6 * n_samples * n_columns
        return 3 * n_samples * min(n_samples, width)

    def solve(self, train: Rows, labels: Labels) -> Model:
        require(self, "alpha", 0 <= self.alpha < np.inf, "0 or more")
        weights = class_weights(self, labels)
        if (weights == 1).all():
            equations = LeastSquares.of(train)
        else:
            sample_weights = np.take_along_axis(weights, labels.values, axis=1)
            if (
                len(labels) >= LABELINGS_WORTH_A_HAT
                and train.n_regions == 1
                and _hat_matrix_pays(len(train), train.width)
            ):
                return _solve_by_moving_targets(train, labels, sample_weights, self.alpha)
            equations = train.memo(("weighted", sample_weights.tobytes()), lambda: LeastSquares(train, sample_weights))

        # The equations fit indicators of 0 and 1. Twice that fit, less 1, is the fit of -1 and +1.
        offsets = 2 * equations.target_means(labels) - 1
        penalty = np.array([self.alpha], dtype=np.float64)
        return RidgeModel("classes", equations, offsets, labels, penalty, gain=2.0)


def _hat_matrix_pays(n_samples: int, width: int) -> bool:
    return n_samples <= MOST_SAMPLES_PER_FEATURE * width and 8 * n_samples**2 <= BUDGET // 4


def _solve_by_moving_targets(train: Rows, labels: Labels, sample_weights: Array, alpha: float) -> Model:
    """Weighted ridge for many labelings, from one unweighted factorisation.

    Weighing a sample `1 + d` times is the same as moving its target by `d` times its residual. With the hat matrix H,
    the moves solve `(H + 1 / d) @ moves = y - H @ y`, among only those samples that weigh more than the lightest.
    """
    equations = LeastSquares.of(train)
    lightest = sample_weights.min()
    penalty = np.array([alpha / lightest])
    hat = train.memo_for_call(
        ("hat", penalty[0]), 8 * len(train) ** 2, lambda: equations.influence(penalty, train)[0] + 1 / len(train)
    )

    excess = sample_weights / lightest - 1
    n_heavy = max(np.count_nonzero(excess, axis=1).max(), 1)
    heavy = np.argsort(excess == 0, axis=1, kind="stable")[:, :n_heavy]
    # A labeling with fewer heavy samples is filled up with light ones, which must not move.
    diagonals = ratio(1.0, np.take_along_axis(excess, heavy, axis=1), undefined=IMMOVABLE)

    targets = 2 * labels.columns() - 1
    labelings, classes, _ = np.indices(targets.shape, sparse=True)
    places = labelings, classes, heavy[:, np.newaxis]
    residuals = (targets - times(targets, hat[np.newaxis]))[places]
    moves = np.empty(residuals.shape)
    for strip in spans(len(labels), max(VALUES_PER_STRIP // n_heavy**2, 1)):
        systems = hat.take(heavy[strip, :, np.newaxis] * len(hat) + heavy[strip, np.newaxis])
        np.einsum("pii->pi", systems)[...] += diagonals[strip]
        moves[strip] = solve_positive(Triangles.of(systems), np.zeros(1), residuals[strip])
    targets[places] += moves

    each_class = Labels(targets.reshape(-1, len(train)), None, observed=False)
    fits = RidgeModel("value", equations, equations.target_means(each_class), each_class, penalty)
    return _ByClass("classes", fits, labels.n_classes)


@dataclass(frozen=True, eq=False)
class _ByClass(ScoringModel):
    """The `fits` are regressions, one for each class of each labeling."""

    fits: RidgeModel
    n_classes: int

    def scores(self, test: Rows) -> Array:
        return self.fits.scores(test).reshape(-1, self.n_classes, len(test))

    def weights(self) -> Weights:
        values, biases, _ = self.fits.weights()
        biases = biases.reshape(-1, self.n_classes)
        return Weights(values.reshape(*biases.shape, -1), biases, self.kind)
