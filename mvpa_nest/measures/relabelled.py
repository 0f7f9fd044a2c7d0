"""Cross-validating many labelings, or many regions, of the same samples at once."""

from collections.abc import Callable, Hashable
from contextlib import nullcontext
from typing import Any

import numpy as np

from mvpa_nest.core.node import Node
from mvpa_nest.engine.folds import Fold, make_folds, reads_labels
from mvpa_nest.engine.labels import Labels
from mvpa_nest.engine.loop import run_folds
from mvpa_nest.engine.measure import MOST_PROBLEMS, problems_per_block
from mvpa_nest.engine.rows import Rows
from mvpa_nest.engine.solving import n_problems
from mvpa_nest.learners.base import Learner
from mvpa_nest.learners.mapped import MappedClassifier
from mvpa_nest.mappers.base import Mapper
from mvpa_nest.numerics.arrays import Array
from mvpa_nest.utils.streams import drawing_from

# From each fold's predictions and true values, both (labeling, sample), to an array (labeling, ...).
Score = Callable[[list[Array], list[Array]], Array]

# With so few samples, many labelings agree on a fold's training rows, and those in one block share a fit.
MOST_SAMPLES_WITH_REPEATS = 30


def footprint_of(learner: Learner, rows: Rows, labels: Labels, width: int) -> int:
    """Roughly how many values the cross-validation of one labeling holds: the learner's, and every fold's labels."""
    groups = rows.call.chunk_codes if rows.outer_folds is None else rows.outer_folds
    n_folds = 5 if groups is None else int(groups.max()) + 1
    n_levels = 1 + any(hasattr(part, "prepare") for part in learner.walk())
    return learner.footprint(len(rows), width, max(labels.n_classes, 1)) + n_folds**n_levels * len(rows)


def labelings_per_block(learner: Learner, rows: Rows, labels: Labels) -> int:
    """Few, for the sake of workers and checkpoints, unless a block has costly work to share."""
    parts = [part for part in learner.walk() if hasattr(part, "fit")]
    fitting = problems_per_block(footprint_of(learner, rows, labels, rows.width))
    if all(_shares_its_work(part, rows.call.space) for part in parts):
        return fitting
    if not all(isinstance(part, Node) for part in parts):  # scikit-learn's estimators take a labeling at a time
        return min(fitting, 4)
    if len(rows) <= MOST_SAMPLES_WITH_REPEATS and fitting == MOST_PROBLEMS:
        return fitting
    return min(fitting, int(np.clip(30_000 // len(rows), 25, 500)))


def _shares_its_work(part: Any, space: str) -> bool:
    """Whether one more labeling costs this part of a learner next to nothing."""
    if isinstance(part, Mapper):
        return not part.reads(space)
    return isinstance(part, MappedClassifier) or getattr(part, "factorises", False)


def cross_validate_labelings(
    learner: Learner, generator: Any, splitter: Any, rows: Rows, labels: Labels, score: Score, seed: int | None = None
) -> Array | None:
    """The `score` of each problem, NaN where the learner failed; None if it failed for all.

    With a `seed`, whatever is random in the generator is the same for every labeling.
    """

    def folds_for(some: Labels) -> list[Fold]:
        with nullcontext() if seed is None else drawing_from(seed, "outer folds"):
            return make_folds(generator, rows, some, splitter, guarded=False)

    count = n_problems(rows, labels)
    if len(labels) > 1 and reads_labels(generator, rows.call.space):
        batches = _stacked([folds_for(labels.problems([number])) for number in range(len(labels))])
    else:
        batches = [(list(range(count)), folds_for(labels))]
    scores = None
    for numbers, folds in batches:
        outcomes = [outcome for (outcome,) in run_folds([learner], folds, skip_failures=True)]
        predictions = [outcome.values for outcome in outcomes if outcome.values is not None]
        if len(predictions) == len(folds):
            part = score(predictions, [fold.truth.values for fold in folds])
            for failed in (outcome.failed for outcome in outcomes if outcome.failed is not None):
                part[failed] = np.nan
            scores = np.full((count, *part.shape[1:]), np.nan) if scores is None else scores
            scores[numbers] = part
    return scores


def _stacked(folds_by_labeling: list[list[Fold]]) -> list[tuple[list[int], list[Fold]]]:
    """Join the labelings whose folds turned out to have the same rows."""
    groups: dict[Hashable, list[int]] = {}
    for number, folds in enumerate(folds_by_labeling):
        key = tuple((fold.train.source, fold.train.index.tobytes(), fold.test.index.tobytes()) for fold in folds)
        groups.setdefault(key, []).append(number)

    def joined(alike: tuple[Fold, ...]) -> Fold:
        trains, labels, tests, truths = zip(*alike, strict=True)
        return Fold(trains[0], Labels.stack(labels), tests[0], Labels.stack(truths))

    return [
        (numbers, list(map(joined, zip(*(folds_by_labeling[number] for number in numbers), strict=True))))
        for numbers in groups.values()
    ]
