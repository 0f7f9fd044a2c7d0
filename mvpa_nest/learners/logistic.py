"""Multinomial logistic regression."""

from dataclasses import dataclass

import numpy as np

from mvpa_nest.engine.labels import Labels
from mvpa_nest.engine.model import Model
from mvpa_nest.engine.rows import Rows
from mvpa_nest.engine.solving import n_problems
from mvpa_nest.learners.base import Classifier
from mvpa_nest.learners.class_weights import ClassWeight, class_weights
from mvpa_nest.learners.linear_models import Kind, LinearModel, LogOdds, ShiftedModel, far_origin
from mvpa_nest.numerics.arrays import Array, strips
from mvpa_nest.numerics.logistic import LogisticFitter
from mvpa_nest.numerics.padding import padded_matrix
from mvpa_nest.utils.errors import ConvergenceError, require


class LogisticClf(Classifier):
    """Multinomial logistic regression, which minimises `|w|**2 / 2 + C * (summed log loss)`.

    It predicts as scikit-learn's `LogisticRegression` does. `predict_proba` has the shape (n_samples, n_classes).

    Parameters
    ----------
    C : float, default=1.0
        The inverse of the penalty.
    class_weight : "balanced" or dict, optional
        How much a sample of each class counts. With "balanced", all classes count the same in total.
    tol : float, default=1e-4
        Stop when no entry of the mean loss's gradient is larger.
    max_iter : int, default=10000
        Needing this many steps is a `ConvergenceError`.

    Examples
    --------
    >>> clf = LogisticClf().fit([[0], [2], [4], [6]], ["face", "face", "house", "house"])
    >>> clf.predict_proba([[1], [3]]).round(2)
    array([[0.86, 0.14],
           [0.5 , 0.5 ]])
    """

    C: float = 1.0
    class_weight: ClassWeight = None
    tol: float = 1e-4
    max_iter: int = 10000

    tags = ("binary", "multiclass", "logistic", "linear", "has_sensitivity")
    is_probabilistic = True

    def solve(self, train: Rows, labels: Labels) -> Model:
        require(self, "C", self.C > 0, "positive")
        sample_weights = np.take_along_axis(class_weights(self, labels), labels.values, axis=1)
        total_weights = sample_weights.sum(axis=1)
        proportions = sample_weights / total_weights[:, np.newaxis]
        penalties = 1 / (self.C * total_weights)

        origin = far_origin(train)
        n_features = train.width
        n_functions = 1 if labels.n_classes == 2 else labels.n_classes
        design = train.memo(LogisticClf, lambda: _with_intercept(train, 0, origin))
        fitter = LogisticFitter(design.shape, n_features, n_functions)
        stopping = float(self.tol), int(self.max_iter)
        weights = np.empty((n_problems(train, labels), n_functions, n_features + 1))
        n_steps = 0
        for problem in range(len(weights)):
            if 0 < problem < train.n_regions:
                design = _with_intercept(train, problem, origin)
            own = problem % len(labels)
            weights[problem], own_steps = fitter.fit(
                design, labels.values[own], proportions[own], penalties[own], *stopping
            )
            n_steps = max(n_steps, own_steps)
        if n_steps >= self.max_iter:
            raise ConvergenceError(f"LogisticClf did not converge in {n_steps} steps. Z-score the samples, or lower C.")

        kind: Kind = "pairs" if n_functions == 1 else "classes"
        model = _Converged(LinearModel(kind, weights[..., :n_features], weights[..., n_features]), n_steps)
        return model if origin is None else ShiftedModel(model, origin)

    @property
    def n_iter_(self) -> Array:
        model = self.model_.model if isinstance(self.model_, ShiftedModel) else self.model_
        assert isinstance(model, _Converged)
        return np.array([model.n_steps])


def _with_intercept(train: Rows, region: int, origin: Array | None) -> Array:
    """A region's padded design (sample, feature): the samples in their own type, or their deviations from `origin`."""
    dtype = train.source.data.dtype if origin is None else np.float64
    design = padded_matrix(len(train), train.width + 1, dtype)
    design[:, train.width] = 1

    for strip in strips(*design.shape):
        design[strip, : train.width] = train.source.data[region].take(train.index[strip], axis=0)
        if origin is not None:
            design[strip, : train.width] -= origin[region]
    return design


@dataclass(frozen=True, eq=False)
class _Converged(LogOdds):
    n_steps: int
