"""Linear discriminant analysis."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from mvpa_nest.engine.geometry import of_samples
from mvpa_nest.engine.labels import Labels
from mvpa_nest.engine.model import Model, Prediction, Weights
from mvpa_nest.engine.rows import Rows
from mvpa_nest.engine.solving import n_problems, solve_each
from mvpa_nest.learners.base import Classifier
from mvpa_nest.learners.class_weights import log_priors
from mvpa_nest.learners.least_squares import LeastSquares, RotatedEquations, SolvedModel
from mvpa_nest.numerics.arrays import Array, frozen, ratio, times, transposed
from mvpa_nest.numerics.gather import best_classes
from mvpa_nest.numerics.linalg import solve_regular
from mvpa_nest.numerics.tiles import Triangles
from mvpa_nest.utils.errors import DegenerateInputError, require

# Ledoit and Wolf's estimate can be 0 for tiny classes, which would leave the covariance singular.
LEAST_AUTOMATIC_SHRINKAGE = 1e-4
# Rotating the equations costs about as much as this many Cholesky factorisations.
SHIFTS_PER_ROTATION = 20


class LDA(Classifier):
    """Linear discriminant analysis: Gaussian classes that share one covariance.

    With more features than samples, the covariance `S` is singular. Shrinkage by `s` replaces it by
    `(1 - s) * S + s * mean(diag(S)) * I`.

    Parameters
    ----------
    prior : {"laplacian_smoothing", "ratio", "uniform"}, optional
        As for `GNB`. By default the first, as in PyMVPA; with a fixed `shrinkage` the second, as in scikit-learn.
    allow_pinv : bool, default=True
        With `shrinkage=0`, use the pseudo-inverse of a singular covariance.
    shrinkage : "auto" or float, default="auto"
        A number from 0 to 1 predicts as scikit-learn's `LinearDiscriminantAnalysis(solver="lsqr")` does. "auto" leaves
        a covariance of full rank alone, and otherwise takes Ledoit and Wolf's estimate.

    References
    ----------
    Ledoit and Wolf (2004). A well-conditioned estimator for large-dimensional covariance matrices. Journal of
    Multivariate Analysis 88(2), 365-411.

    Examples
    --------
    >>> ds = normal_feature_dataset(nfeatures=200, nonbogus_features=[0, 1])
    >>> CrossValidation(LDA(shrinkage=0.9))(ds).samples.ravel()
    array([0.05, 0.2 , 0.25, 0.1 , 0.05])
    """

    prior: str | None = None
    allow_pinv: bool = True
    shrinkage: Any = "auto"

    tags = ("binary", "multiclass", "oneclass", "lda", "linear")
    is_probabilistic = True
    factorises = True

    def footprint(self, n_samples: int, width: int, n_columns: int) -> int:
        n_coordinates = min(n_samples, width)
        if self.shrinkage in ("auto", 0):
            return super().footprint(n_samples, width, n_columns) + n_coordinates**2
        return super().footprint(n_samples, n_coordinates, n_columns)

    def solve(self, train: Rows, labels: Labels) -> Model:
        is_auto = self.shrinkage == "auto"
        is_fixed = isinstance(self.shrinkage, int | float | np.number) and 0 <= self.shrinkage <= 1
        require(self, "shrinkage", is_auto or is_fixed, "'auto' or a number from 0 to 1")

        if is_auto:  # PyMVPA's conventions
            default_prior = "laplacian_smoothing"
            divisor = len(train) - labels.n_classes
        else:  # scikit-learn's
            default_prior = "ratio"
            divisor = len(train)
        priors = log_priors(self, labels.distinct_counts, self.prior or default_prior)
        if len(train) <= labels.n_classes:
            raise DegenerateInputError("LDA needs more samples than classes, to see how a class varies.")

        if is_fixed and self.shrinkage > 0:
            return _shrunk(train, labels, self.shrinkage, priors, divisor)

        if _may_have_full_rank(train, labels):
            solved = solve_regular(_within_scatter(train, labels), _gaps_and_mean(train, labels))
            if solved is not None:
                return _unshrunk(train, labels, divisor * solved, priors)
            if n_problems(train, labels) > 1:  # perhaps only some are singular
                return solve_each(self.solve, train, labels)

        # The covariance is singular.
        if is_auto:
            return _shrunk(train, labels, None, priors, divisor)
        if not self.allow_pinv:
            raise DegenerateInputError("LDA's covariance is singular. Pass shrinkage='auto', or select fewer features.")
        # The scatter's rounding would pass for variance, so the rank is judged on the residuals themselves.
        _, means, squares = train.moments(labels)
        residuals = train.samples - np.take_along_axis(means, labels.values[..., np.newaxis], axis=1)
        root = np.linalg.pinv(residuals * squares.any(axis=1, keepdims=True), rcond=1e-9)
        return _unshrunk(train, labels, divisor * _gaps_and_mean(train, labels) @ root @ transposed(root), priors)


def _may_have_full_rank(train: Rows, labels: Labels) -> bool:
    """Constant features do not count, but one that differs between classes only makes the covariance singular."""
    _, means, squares = train.moments(labels)
    varies = squares.any(axis=1)
    is_regular = (varies | (means == means[:, :1]).all(axis=1)).all(axis=1)
    has_enough_samples = varies.sum(axis=1) <= len(train) - labels.n_classes
    return bool((is_regular & has_enough_samples).any())


def _class_gaps(train: Rows, labels: Labels) -> tuple[Array, Array]:
    """The overall mean (batch, 1, feature), and the class means' distance from it (batch, class, feature)."""

    def compute() -> tuple[Array, Array]:
        counts, means, _ = train.moments(labels)
        mean = counts[:, np.newaxis] @ means / len(train)
        return mean, means - mean

    return train.memo(("class gaps", labels.key), compute)


def _gaps_and_mean(train: Rows, labels: Labels) -> Array:
    """What the inverse covariance is applied to, shape (batch_size, n_classes + 1, n_features)."""
    mean, gaps = _class_gaps(train, labels)
    return np.concatenate([gaps, mean], axis=1)


def _within_scatter(train: Rows, labels: Labels) -> Triangles:
    """Return the total scatter less that between the classes, for each item of the batch."""
    _, gaps = _class_gaps(train, labels)
    counts, _, squares = train.moments(labels)
    scatter = train.spread()[1].less_products(gaps * np.sqrt(counts)[..., np.newaxis])

    # The moments know the diagonal without the rounding of that subtraction.
    scatter.values[:, scatter.diagonal] = squares.sum(axis=1)
    return scatter


def _unshrunk(train: Rows, labels: Labels, solved: Array, priors: Array) -> Model:
    """`solved` is `_gaps_and_mean` times the inverse covariance."""
    mean, gaps = _class_gaps(train, labels)
    slopes = solved[:, :-1]
    offsets = priors - 0.5 * (slopes * gaps).sum(axis=-1)
    return _Discriminants(mean, slopes, offsets, solved[:, -1:])


@dataclass(frozen=True, eq=False)
class _Discriminants(Model):
    """Classes are compared about the mean, where no digits are lost; what all share is added for the estimates."""

    mean: Array
    slopes: Array
    offsets: Array
    shared_slope: Array

    def predict(self, test: Rows) -> Prediction:
        slopes = np.concatenate([self.slopes, self.shared_slope], axis=1)
        sums = of_samples(lambda samples: slopes @ transposed(samples - self.mean), test)
        scores = sums[:, :-1] + self.offsets[..., np.newaxis]
        shared = sums[:, -1:] + 0.5 * self.shared_slope @ transposed(self.mean)
        return Prediction(best_classes(frozen(scores)), scores + shared)

    def weights(self) -> Weights:
        biases = self.offsets - (self.slopes * self.mean).sum(axis=-1)
        return Weights(self.slopes, biases, "classes")


def _shrunk(train: Rows, labels: Labels, shrinkage: float | None, priors: Array, divisor: int) -> Model:
    """Ridge on the class indicators, with a class x class correction from the total scatter to the within-class one."""
    has_many_shifts = train.n_regions == 1 and len(labels) > SHIFTS_PER_ROTATION
    equations = RotatedEquations.of(train) if has_many_shifts else LeastSquares.of(train)

    # The class means' gaps from the overall mean balance, so all follow from those of all classes but the last.
    counts = labels.distinct_counts.astype(np.float64)
    sums = equations.free_right_sides(labels)
    to_gaps = np.eye(labels.n_classes, labels.n_classes - 1) / counts[..., np.newaxis]
    to_gaps[:, -1] = -1 / counts[:, -1:]
    between = transposed(to_gaps) @ (to_gaps * counts[..., np.newaxis])  # the scatter is `sums.T @ between @ sums`

    # Paired with coefficients, these give inner products with the class sums in either form.
    probes = equations.systems.multiply(sums) if equations.is_dual else sums
    sum_products = sums @ transposed(probes)

    total_trace = equations.systems.traces
    within_trace = total_trace - (between * sum_products).sum(axis=(1, 2))
    if (within_trace <= 1e-13 * total_trace).any():
        raise DegenerateInputError("LDA needs samples that vary within their class, but these are all equal.")

    if shrinkage is None:
        projections = equations.of_design(lambda design: times(sums, transposed(design)), train)
        gap_products = to_gaps @ sum_products @ transposed(to_gaps)
        intensity = _ledoit_wolf(LeastSquares.of(train), labels, to_gaps @ projections, gap_products, within_trace)
    else:
        intensity = np.array([shrinkage])
    intensity = np.minimum(intensity, 1 - 1e-12)

    penalty = intensity / (1 - intensity) * within_trace / train.width
    ridge = equations.systems.solve(penalty, sums)
    fitted = ridge @ transposed(probes)

    unexplained = np.eye(labels.n_classes - 1) - fitted @ between
    correction = 1 / unexplained if labels.n_classes == 2 else np.linalg.inv(unexplained)
    mixing = to_gaps @ correction * (divisor / (1 - intensity))[:, np.newaxis, np.newaxis]
    offsets = priors - 0.5 * (mixing @ fitted * to_gaps).sum(axis=-1)
    return SolvedModel("classes", equations, offsets, ridge, mixing)


def _ledoit_wolf(equations: LeastSquares, labels: Labels, projections: Array, products: Array, within: Array) -> Array:
    """Return the shrinkage for the pooled residuals, shape (batch_size,), without forming them.

    `projections` (batch_size, n_classes, n_samples) are the centred samples' products with the centred class means,
    `products` those among the means, and `within` is the trace of the residuals' scatter.
    """
    train = equations.train
    matrices = equations.systems.matrices
    counts = labels.counts
    codes = labels.values

    # Each sample's squared distance from the overall mean, and then from its class's mean.
    if equations.is_dual:
        squared_norms = np.einsum("rii->ri", matrices)
    else:
        squared_norms = equations.of_design(lambda deviations: (deviations**2).sum(axis=-1), train)
    items = np.arange(len(projections))[:, np.newaxis]
    with_class_mean = projections[items, codes, np.arange(len(train))]
    residuals = squared_norms - 2 * with_class_mean + products[items, codes, codes]

    # The squared Frobenius norm of the within-class scatter, which is the total less that between the classes.
    total_term = np.einsum("rij,rij->r", matrices, matrices)
    cross_term = (counts * (projections**2).sum(axis=-1)).sum(axis=-1)
    between_term = (counts[:, np.newaxis] * counts[..., np.newaxis] * products**2).sum(axis=(1, 2))
    scatter_norm = total_term - 2 * cross_term + between_term

    sampling_noise = (residuals**2).sum(axis=1) - scatter_norm / len(train)
    distance_from_identity = scatter_norm - within**2 / train.width
    return np.clip(ratio(sampling_noise, distance_from_identity, 1.0), LEAST_AUTOMATIC_SHRINKAGE, 1.0)
