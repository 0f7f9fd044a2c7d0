"""Penalised least squares, which ridge, shrinkage LDA and Bayesian regression come down to.

It chooses between the Gram form (samples x samples) and the scatter form (features x features).
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from mvpa_nest.engine.caching import BUDGET
from mvpa_nest.engine.geometry import centred_gram, of_rows, summed_over_rows
from mvpa_nest.engine.labels import Labels
from mvpa_nest.engine.model import Weights
from mvpa_nest.engine.rows import Rows, require_room
from mvpa_nest.engine.source import ScaledSource
from mvpa_nest.learners.linear_models import ScoringModel
from mvpa_nest.numerics.arrays import Array, frozen, times, transposed
from mvpa_nest.numerics.lazy import cached_property
from mvpa_nest.numerics.linalg import ShiftedSystems
from mvpa_nest.numerics.tiles import Triangles
from mvpa_nest.numerics.tridiagonal import TridiagonalSystems, tridiagonalised


class LeastSquares:
    """The normal equations of some rows, about their mean. A *coordinate* is a feature or a training sample.

    Parameters
    ----------
    train : Rows
    sample_weights : array of shape (n_labelings, n_samples), optional
        How much each sample counts.
    centre : bool, default=True
        If False, the equations are about the origin.
    """

    def __init__(self, train: Rows, sample_weights: Array | None = None, centre: bool = True) -> None:
        self.train = train
        self.sample_weights = sample_weights
        self.centre = centre
        # The Gram form holds three times as many copies of its matrix, which counts once they are large.
        is_large = 8 * len(train) ** 2 > BUDGET
        # Folds that scale their own rows share no Gram matrix, but still share their scatters.
        shares_only_scatters = isinstance(train.source, ScaledSource) and sample_weights is None and centre
        self.is_dual = train.width > len(train) * (1.5 if is_large or shares_only_scatters else 1)

        # Each sample's part in the mean, (labeling, sample).
        if not centre:
            self.proportions = np.zeros((1, len(train)))
        elif sample_weights is None:
            self.proportions = np.full((1, len(train)), 1 / len(train))
        else:
            self.proportions = sample_weights / sample_weights.sum(axis=1, keepdims=True)

    @classmethod
    def of(cls, train: Rows) -> "LeastSquares":
        return train.memo(cls.__name__, lambda: cls(train))

    @cached_property
    def mean(self) -> Array:
        """(region, 1, feature)"""
        if self._uses_scatter:
            return self.train.spread()[0]
        return self.train.combine(self.proportions[:, np.newaxis])

    @property
    def _uses_scatter(self) -> bool:
        return not self.is_dual and self.sample_weights is None and self.centre

    @cached_property
    def _root_weights(self) -> Array:
        """(labeling, 1, sample)"""
        if self.sample_weights is None:
            return np.ones((1, 1, len(self.train)))
        return np.sqrt(self.sample_weights)[:, np.newaxis]

    @cached_property
    def systems(self) -> ShiftedSystems:
        if self.sample_weights is None and self.centre:
            return ShiftedSystems(self.design(self.train) if self.is_dual else self.train.spread()[1])
        if self.is_dual:
            return ShiftedSystems(self.design(self.train) * transposed(self._root_weights))

        def scatter(rows: Rows, positions: Any) -> Array:
            design = self.design(rows) * transposed(self._root_weights)[:, positions]
            return transposed(design) @ design

        require_room(self.train.n_regions * self.train.width**2, "covariance matrix")
        return ShiftedSystems(Triangles.of(summed_over_rows(scatter, self.train)))

    def of_design(self, compute: Callable[[Array], Array], rows: Rows) -> Array:
        """`compute(design(rows))`, an array (..., sample), without a copy of all the samples if they are large."""
        if self.is_dual:
            return compute(self.design(rows))
        return of_rows(lambda some: compute(self.design(some)), rows)

    def design(self, rows: Rows) -> Array:
        """(region, sample, coordinate): multiplied by coefficients, it gives predictions about the mean."""

        def compute() -> Array:
            if not self.is_dual:
                return rows.samples - self.mean
            gram = centred_gram(self.train, rows, self.proportions) if self.centre else self.train.gram(rows)
            if self.sample_weights is None:
                return transposed(gram)
            return transposed(gram) * self._root_weights

        return rows.memo(("design", self), compute)

    def target_means(self, labels: Labels) -> Array:
        """(labeling, column)"""
        if labels.classes is not None and self.sample_weights is None:
            return labels.counts * self.proportions[0, 0]
        return labels.sums(self.proportions[..., np.newaxis])[..., 0]

    def right_sides(self, labels: Labels) -> Array:
        """(batch, column, coordinate)"""

        def compute() -> Array:
            if self.is_dual:
                return (labels.columns() - self.target_means(labels)[..., np.newaxis]) * self._root_weights
            if self._uses_scatter and labels.classes is not None and len(labels) == 1:
                counts, means, _ = self.train.moments(labels)
                return counts[..., np.newaxis] * (means - self.mean)
            return summed_over_rows(weighted_sums, self.train)

        def weighted_sums(rows: Rows, positions: Any) -> Array:
            own_labels = labels if rows is self.train else labels.take(positions)
            return own_labels.sums(self._weighted(self.design(rows), positions))

        return self.train.memo(("right sides", self, labels.key), compute)

    def free_right_sides(self, labels: Labels) -> Array:
        """`right_sides` without the last class's, which follow from the others because all add up to 0."""
        return self.right_sides(labels)[:, :-1]

    def influence(self, penalty: Array, test: Rows) -> Array:
        """(region, training sample, test sample): what each training target adds to each prediction."""
        solved = self.systems.solve(penalty, self.design(test))
        if not self.is_dual:
            return self._weighted(transposed(self.of_design(lambda design: solved @ transposed(design), self.train)))
        influence = transposed(solved) * transposed(self._root_weights)
        return influence - self.proportions[..., np.newaxis] * influence.sum(axis=1, keepdims=True)

    def feature_weights(self, coefficients: Array) -> Array:
        """(batch, column, coordinate) -> (batch, column, feature)"""
        if not self.is_dual:
            return coefficients
        by_sample = coefficients * self._root_weights
        return self.train.combine(by_sample - self.proportions[:, np.newaxis] * by_sample.sum(axis=-1, keepdims=True))

    def _weighted(self, by_sample: Array, positions: Any = slice(None)) -> Array:
        return by_sample if self.sample_weights is None else by_sample * self.sample_weights[:, positions, np.newaxis]


class RotatedEquations(LeastSquares):
    """One region's equations in a tridiagonal form, where each labeling can afford its own penalty."""

    def __init__(self, train: Rows) -> None:
        super().__init__(train)
        self._plain = LeastSquares.of(train)

        n_bytes = 16 * len(train) * min(len(train), train.width)
        self._tridiagonal, self._basis, self._terms = train.memo_for_call(RotatedEquations, n_bytes, self._rotation)

    def _rotation(self) -> tuple[TridiagonalSystems, Array, Array]:
        """The systems, their basis, and what each training sample adds to its class's right side."""
        n_axes = min(len(self.train), self.train.width)
        require_room(len(self.train) * n_axes, "rotated copy of the samples", n_copies=5)
        systems, basis = tridiagonalised(self._plain.systems.matrices[0])
        terms = basis - basis.mean(axis=0) if self.is_dual else self._plain.design(self.train)[0] @ basis
        return systems, basis[np.newaxis], frozen(terms[np.newaxis])

    @property
    def mean(self) -> Array:
        return self._plain.mean

    @property
    def systems(self) -> TridiagonalSystems:  # type: ignore[override]
        return self._tridiagonal

    def design(self, rows: Rows) -> Array:
        return self._terms if rows is self.train and not self.is_dual else self._plain.design(rows) @ self._basis

    def of_design(self, compute: Callable[[Array], Array], rows: Rows) -> Array:
        return compute(self.design(rows))

    def right_sides(self, labels: Labels) -> Array:
        return labels.sums(self._terms)

    def free_right_sides(self, labels: Labels) -> Array:
        return labels.sums(self._terms, skips_last=True)

    def feature_weights(self, coefficients: Array) -> Array:
        return self._plain.feature_weights(times(coefficients, transposed(self._basis)))


@dataclass(frozen=True, eq=False)
class CentredModel(ScoringModel):
    """Linear functions of the samples' deviation from the training mean."""

    equations: LeastSquares
    offsets: Array  # (batch, function)

    def coefficients(self) -> Array:
        """(batch, function, coordinate)"""
        raise NotImplementedError

    def scores(self, test: Rows) -> Array:
        coefficients = self.coefficients()
        weighted_sums = self.equations.of_design(lambda design: times(coefficients, transposed(design)), test)
        return weighted_sums + self.offsets[..., np.newaxis]

    def weights(self) -> Weights:
        values = self.equations.feature_weights(self.coefficients())
        biases = self.offsets - (values * self.equations.mean).sum(axis=-1)
        return Weights(values, biases, self.kind)


@dataclass(frozen=True, eq=False)
class SolvedModel(CentredModel):
    """The coefficients are `mixing @ solution`, where the solution has fewer rows."""

    solution: Array
    mixing: Array  # (batch, function, row)

    def coefficients(self) -> Array:
        return self.mixing @ self.solution

    def scores(self, test: Rows) -> Array:
        weighted_sums = self.equations.of_design(lambda design: times(self.solution, transposed(design)), test)
        scores = np.einsum("pfr,prs->pfs", self.mixing, weighted_sums)
        scores += self.offsets[..., np.newaxis]
        return scores


@dataclass(frozen=True, eq=False)
class RidgeModel(CentredModel):
    """`gain` times the ridge fit of the labels. It solves for labelings or test samples, whichever are fewer."""

    labels: Labels
    penalty: Array
    gain: float = 1.0

    @cached_property
    def _solution(self) -> Array:
        return self.gain * self.equations.systems.solve(self.penalty, self.equations.right_sides(self.labels))

    def coefficients(self) -> Array:
        return self._solution

    def scores(self, test: Rows) -> Array:
        is_shared = self.equations.train.n_regions == len(self.equations.proportions) == 1
        if len(self.labels) == 1 or self.offsets.size <= len(test) or not is_shared:
            return super().scores(test)

        influence = self.equations.influence(self.penalty, test)
        if self.labels.n_classes == 2:  # each test sample's influences add up to 0, so one class gives the other
            first = self.labels.sums(self.gain * influence, skips_last=True)
            scores = np.concatenate([first, -first], axis=1)
        else:
            scores = self.labels.sums(self.gain * influence)
        scores += self.offsets[..., np.newaxis]
        return scores
