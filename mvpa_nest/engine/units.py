"""Pointing out a learner whose result the units decide, as volts do under a penalty of 1."""

import warnings

import numpy as np

from mvpa_nest.core.component import TRUSTED_PACKAGES, Component
from mvpa_nest.engine.encoding import holds_cells
from mvpa_nest.engine.labels import Labels
from mvpa_nest.engine.model import predictions_of
from mvpa_nest.engine.rows import Rows
from mvpa_nest.engine.solving import Solver, fit
from mvpa_nest.numerics.arrays import Array, ratio
from mvpa_nest.spaces import Plain
from mvpa_nest.utils.errors import LearnerError, PartitionError

N_PROBES = 32
# Standard deviations in these ranges suit the usual penalties, kernel widths and tolerances.
USUAL_SCALE = (0.05, 5)
USUAL_TARGET_SCALE = (1e-3, 1e6)
# Z-scoring does next to nothing to features with such standard deviations and with means from -1 to 1.
STANDARD_SCALE = (0.5, 2)
# A feature with this share of another's standard deviation has no say in a distance or under a penalty.
DROWNED = 1e-3
# Predictions that span less than this share of a regression's targets are all one answer.
FLAT_RANGE = 1e-3
# The share of the probes on which two fits disagree, or for a regression their distance in the targets' spread.
TELLING_DIFFERENCE = 0.15

SCALE_IN_FOLDS = "Scale them in each fold, with MappedClassifier(learner, ZScoreMapper(chunks_attr=None))."


def is_flat(predictions: Array, labels: Labels) -> bool:
    """Whether each problem's predictions, shape (n_problems, n_samples), are one answer."""
    least_range = 0 if labels.classes is not None else FLAT_RANGE * np.ptp(labels.values)
    predictions = predictions_of(predictions)
    return bool((np.ptp(predictions[0]) <= least_range) and (np.ptp(predictions, axis=1) <= least_range).all())


def has_unusual_scale(train: Rows, labels: Labels) -> bool:
    largest = _spreads_at_a_glance(train).max()
    is_unusual = largest > 0 and not USUAL_SCALE[0] <= largest <= USUAL_SCALE[1]
    return bool(is_unusual) or (labels.classes is None and is_unusual_target(labels.values[0]))


def is_unusual_target(targets: Array) -> bool:
    spread = targets.std()
    return bool(spread > 0 and not USUAL_TARGET_SCALE[0] <= spread <= USUAL_TARGET_SCALE[1])


def has_drowned_features(train: Rows) -> bool:
    """Voxels and their like share a unit, so one that hardly varies is rightly unheard."""
    spreads = _spreads_at_a_glance(train)
    drowned = spreads[spreads < DROWNED * spreads.max()]
    return bool(np.count_nonzero(drowned)) and isinstance(train.call.dataset.feature_space, Plain)


def _spreads_at_a_glance(train: Rows) -> Array:
    def compute() -> Array:
        data = train.source.data[0]
        rows = train.index[:: len(train) // 16 + 1]
        deviations = data[rows, :: data.shape[1] // 100 + 1].astype(np.float64)
        deviations -= deviations.sum(axis=0) / len(rows)
        return np.sqrt(np.einsum("ij,ij->j", deviations, deviations) / len(rows))  # `std` takes twice as long

    return train.memo("spreads at a glance", compute)


def warn_if_units_decide(solver: Solver, train: Rows, labels: Labels) -> None:
    """The units are to blame only if the learner answers otherwise once they are gone."""
    if not labels.observed:
        return
    train = train.problems([0])
    labels = labels.problems([0])
    if reason := _what_units_do(solver, train, labels):
        warnings.warn(f"{solver} {reason}", stacklevel=2)


def _what_units_do(solver: Solver, train: Rows, labels: Labels) -> str | None:
    if holds_cells(train):  # a table is scaled in each fold
        return None
    if not _may_have_kernel(solver) and _is_standardized(train, labels):  # no other scale is left to try
        return None

    answers = _answers(solver, train, labels)
    if answers is None or not (is_flat(answers, labels) or has_drowned_features(train)):
        return None

    samples, _, spreads = _centred(train)
    samples *= ratio(1.0, spreads)
    found = f"the features' standard deviations run from {spreads.min():.2g} to {spreads.max():.2g}"

    def answers_if(scaled: Array, targets: Labels = labels) -> Array:
        with train.with_samples(scaled[np.newaxis]) as rows:
            other_answers = _answers(solver, rows, targets)
        return answers if other_answers is None else other_answers

    if not is_flat(answers, labels):
        gaps = answers_if(samples) - answers
        difference = np.mean(gaps != 0) if labels.classes is not None else gaps.std() / labels.values.std()
        has_effect = difference > TELLING_DIFFERENCE
        return f"learns from the largest features alone: {found}. {SCALE_IN_FOLDS}" if has_effect else None

    flat = "gives one answer for all samples, because their scale leaves it nothing to learn"
    if not is_flat(answers_if(samples), labels):
        return f"{flat}: {found}. {SCALE_IN_FOLDS}"
    if not is_flat(answers_if(samples / np.sqrt(train.width)), labels):  # kernels suit samples of unit length
        return f"{flat}: {found}. Z-score them, and use a wider kernel, such as one with gamma = 1 / n_features."
    if labels.classes is None and is_unusual_target(labels.values[0]):
        scaled_targets = Labels(labels.values / labels.values.std(), None)
        if not is_flat(answers_if(samples, scaled_targets), scaled_targets):
            return f"{flat}: the targets' standard deviation is {labels.values.std():.2g}. Use a unit that suits them."
    return None


def _may_have_kernel(solver: Solver) -> bool:
    """A user's own class may have one under any name."""
    if not isinstance(solver, Component):
        return True
    parts = list(solver.walk())
    estimators = [part for part in parts if hasattr(part, "get_params") and not isinstance(part, Component | type)]
    parts += [value for estimator in estimators for value in estimator.get_params().values()]

    packages = {type(part).__module__.partition(".")[0] for part in parts}
    names_one = any(hasattr(part, "kernel") or hasattr(part, "gamma") for part in parts)
    return names_one or not packages <= {*TRUSTED_PACKAGES, "numpy"}


def _is_standardized(train: Rows, labels: Labels) -> bool:
    if has_unusual_scale(train, labels):
        return False
    _, means, spreads = _centred(train)
    is_standard = (spreads >= STANDARD_SCALE[0]) & (spreads <= STANDARD_SCALE[1])
    return bool((is_standard | (spreads == 0)).all() and np.abs(means).max() <= 1)


def _centred(train: Rows) -> tuple[Array, Array, Array]:
    """A centred copy of the samples, and each feature's mean and standard deviation."""
    samples = train.copy_samples()
    means = samples.mean(axis=0)
    samples -= means
    return samples, means, np.sqrt(np.einsum("ij,ij->j", samples, samples) / len(samples))


def _answers(solver: Solver, train: Rows, labels: Labels) -> Array | None:
    """The predictions for midpoints of training samples with like targets, which a kernel cannot know by heart."""
    by_target = np.argsort(labels.values[0], kind="stable")
    positions = np.linspace(0, len(train) - 2, min(N_PROBES, len(train) - 1), dtype=int)
    first = train.take(by_target[positions])
    second = train.take(by_target[positions + 1])
    midpoints = first.with_samples((first.samples + second.samples) / 2)
    try:
        return predictions_of(fit(solver, train, labels).predict(midpoints).values)
    except (LearnerError, PartitionError):
        return None
