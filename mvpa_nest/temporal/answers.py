"""What the models of a fold say about its test trials, at their own time or at any other, and the scores of that."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.special import softmax

from mvpa_nest.engine.model import Model, Weights
from mvpa_nest.engine.rows import Rows
from mvpa_nest.learners.base import Learner
from mvpa_nest.learners.graded import grades
from mvpa_nest.learners.linear_models import ScoringModel
from mvpa_nest.metrics.metric import Metric
from mvpa_nest.metrics.scorers import DECISIONS, PROBABILITIES, with_grades
from mvpa_nest.numerics.arrays import Array, times, transposed
from mvpa_nest.temporal.splits import Side
from mvpa_nest.utils.errors import FailedToPredictError, LearnerError


class Answers(NamedTuple):
    """`values` (n_problems, n_trials) are what the metric reads: predictions, or grades with an axis of classes.

    The decision values of two classes come as their difference, without that axis.
    """

    values: Array
    y_true: Array  # (n_problems or 1, n_trials)


def answers_of(learner: Learner, model: Model, prediction: Any, metric: Metric) -> Array:
    predicted, scores = prediction
    if metric.asks_for is None:
        return predicted
    graded = grades(learner, model, scores, metric.asks_for)
    if len(graded) < len(predicted):  # they are then taken one at a time
        raise FailedToPredictError(f"The model of {learner} scores only the first of its batch.")
    return graded[..., 1] - graded[..., 0] if _is_one_decision(metric) else graded


def _is_one_decision(metric: Metric) -> bool:
    return metric.asks_for == DECISIONS and metric.classes is not None and len(metric.classes) == 2


def score_folds(metric: Metric, folds: Sequence[Answers], each_fold: bool) -> Array:
    """Return the score over all folds and, with `each_fold`, then those of the folds: (1 + n_folds, n_problems)."""
    truths = [y_true for _, y_true in folds]
    is_unscorable = [metric.cannot_score(y_true).any() for y_true in truths]
    if metric.asks_for and not any(is_unscorable):
        by_fold = [metric.errorfx.of_grades(*fold, metric.classes) for fold in folds]  # type: ignore[attr-defined]
        return np.stack([np.mean(by_fold, axis=0), *(by_fold if each_fold else ())])

    outputs = [_as_output(metric, values) for values, _ in folds]
    scores = [metric.over_folds(outputs, truths)]
    for output, y_true, is_left_out in zip(outputs, truths, is_unscorable, strict=True):
        if each_fold:
            scores.append(np.full(len(output), np.nan) if is_left_out else metric.of_fold(output, y_true))
    return np.stack(scores)


def _as_output(metric: Metric, values: Array) -> Array:
    """In the form that `Metric` takes from the fold loop."""
    if metric.asks_for is None:
        return values
    graded = np.stack([-values / 2, values / 2], axis=-1) if _is_one_decision(metric) else values
    return with_grades(graded.argmax(axis=-1), graded)


@dataclass(frozen=True, eq=False)
class _TrialwiseModel(ScoringModel):
    """A linear model of a fold's test trials, at one time or at several after each other."""

    values: Array  # (n_problems, n_functions, n_features)
    intercepts: Array  # (n_problems, n_functions, n_trials or 1)

    def scores(self, test: Rows) -> Array:
        sums = times(self.values, transposed(test.samples))
        by_time = sums.reshape(*sums.shape[:2], -1, self.intercepts.shape[2])
        by_time += self.intercepts[:, :, np.newaxis]
        return sums


@dataclass(frozen=True, eq=False)
class Carried:
    """The models of one fold, ready to be tested at other times. Linear ones are only their weights."""

    learner: Learner
    model: Model
    n_regions: int
    is_linear: bool

    @classmethod
    def of(cls, learner: Learner, model: Model, test: Rows, scores: Any, metric: Metric) -> Self:
        weights = model.weights()
        if weights is not None and (linear := _as_linear(weights, learner, model, test, scores, metric)):
            return cls(learner, linear, test.n_regions, True)
        return cls(learner, model, test.n_regions, False)

    def answers(self, test: Side, rows: Rows, columns: Array, metric: Metric) -> Answers:
        """Every model's answers at each of the times `columns`. The times vary fastest among the problems."""
        if self.is_linear:
            values = self._linear(test.through(rows, columns), metric)
        else:
            values = np.stack([self._ordinary(test, rows, one, metric) for one in columns], axis=1)

        y_true = test.labels.values
        if len(y_true) > 1:
            y_true = y_true.repeat(len(columns), axis=0)
        return Answers(values.reshape(-1, *values.shape[2:]), y_true)

    def _ordinary(self, test: Side, rows: Rows, columns: Array, metric: Metric) -> Array:
        with test.through(rows, np.tile(columns, (self.n_regions, 1))) as trials:
            return answers_of(self.learner, self.model, self.model.predict(trials), metric)

    def _linear(self, test: Rows, metric: Metric) -> Array:
        """One product of all weights with the trials of all times: (n_problems, n_times, n_trials, ...)."""
        model = self.model
        assert isinstance(model, _TrialwiseModel)
        trials = test.samples.reshape(-1, test.width)

        if _is_one_decision(metric):
            signs = np.array([1.0] if model.kind == "pairs" else [-1.0, 1.0])
            values = (signs @ model.values) @ trials.T
            by_time = values.reshape(len(values), test.n_regions, len(test))
            by_time += (signs @ model.intercepts)[:, np.newaxis]
        else:
            with test.take(np.tile(np.arange(len(test)), test.n_regions)).with_samples(trials[np.newaxis]) as joined:
                values, scores = model.predict(joined)
            if metric.asks_for:
                values = _linear_grades(model, scores, metric.asks_for)
        return values.reshape(len(values), test.n_regions, len(test), *values.shape[2:])


def _linear_grades(model: ScoringModel, scores: Array, asks_for: str) -> Array:
    evidence = model.evidence(scores)
    assert evidence is not None
    return softmax(evidence, axis=2) if asks_for == PROBABILITIES else evidence


def _as_linear(
    weights: Weights, learner: Learner, model: Model, test: Rows, scores: Any, metric: Metric
) -> _TrialwiseModel | None:
    """The model by its weights, if they give its own outputs."""
    if weights.kind == "pairs" and weights.biases.shape[1] > 1:  # a model has its own way to settle a tied vote
        return None

    try:
        linear = _TrialwiseModel(weights.kind, weights.values, _intercepts(weights, learner, model, test))
        if weights.kind == "value":
            own, by_weights = model.predict(test).values, linear.predict(test).values
        else:
            own = grades(learner, model, scores, metric.asks_for or DECISIONS)
            by_weights = _linear_grades(linear, linear.scores(test), metric.asks_for or DECISIONS)
    except LearnerError:
        return None

    if weights.kind != "value" and (metric.asks_for is None or _is_one_decision(metric)):
        own, by_weights = own - own[..., :1], by_weights - by_weights[..., :1]  # what all classes share plays no part
    is_same = own.shape == by_weights.shape and np.abs(own - by_weights).max() <= 1e-7 * np.ptp(own)
    return linear if is_same else None


def _intercepts(weights: Weights, learner: Learner, model: Model, test: Rows) -> Array:
    """Removing confounds gives each trial an intercept of its own, which is the model's answer to features of 0."""
    if not test.call.design.confounds:
        return weights.biases[..., np.newaxis]

    with test.with_samples(np.zeros((test.n_regions, len(test), test.width))) as blank:
        values, scores = model.predict(blank)
    if weights.kind == "value":
        return values[:, np.newaxis]
    evidence = transposed(grades(learner, model, scores, DECISIONS))
    return np.diff(evidence, axis=1) if weights.kind == "pairs" else evidence
