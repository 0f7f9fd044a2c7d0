"""Solving near the origin, for linear learners that would otherwise lose their digits to an offset, as raw BOLD has."""

from dataclasses import dataclass

from mvpa_nest.engine.geometry import is_far, mean_of
from mvpa_nest.engine.labels import Labels
from mvpa_nest.engine.model import Model, Prediction, Sensitivities, Weights, WrappedModel
from mvpa_nest.engine.rows import Rows
from mvpa_nest.engine.solving import Solve
from mvpa_nest.numerics.arrays import Array

# Spread beside squared length. Below it, a single-precision kernel keeps under three useful digits.
LEAST_SPREAD = 1e-4


def solve_near_origin(solve: Solve, train: Rows, labels: Labels) -> Model:
    """For a learner whose intercept is free, so that moving the samples cannot change its optimum."""
    origin = far_origin(train)
    return solve(train, labels) if origin is None else ShiftedModel(solve(_shifted(train, origin), labels), origin)


def far_origin(train: Rows) -> Array | None:
    """The mean (region, 1, feature), if the samples are far enough out to be measured from it."""
    return mean_of(train) if is_far(train, LEAST_SPREAD) else None


def _shifted(rows: Rows, origin: Array) -> Rows:
    return rows.memo(("shifted", origin.tobytes()), lambda: rows.moved(origin))


@dataclass(frozen=True, eq=False)
class ShiftedModel(WrappedModel):
    """A linear model of the samples' deviations from `origin` (region, 1, feature)."""

    origin: Array

    def predict(self, test: Rows) -> Prediction:
        return self.model.predict(_shifted(test, self.origin))

    def weights(self) -> Weights | None:
        inner = self.model.weights()
        return inner and inner._replace(biases=inner.biases - (inner.values * self.origin).sum(axis=-1))

    def sensitivities(self, classes: Array | None) -> Sensitivities | None:
        inner = self.model.sensitivities(classes)
        if inner is not None:
            sign = 1 if getattr(self.model, "subtracts_biases", False) else -1
            inner.sa["biases"] = inner.sa["biases"] + sign * (inner.values[0] @ self.origin[0, 0])
        return inner
