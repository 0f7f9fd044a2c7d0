"""Cross-validating overlapping regions for a learner whose scores add up over features, as naive Bayes's do."""

from typing import Any

import numpy as np
from scipy.special import softmax

from mvpa_nest.engine.encoding import holds_cells
from mvpa_nest.engine.folds import Fold, make_folds
from mvpa_nest.engine.labels import Labels
from mvpa_nest.engine.loop import run_folds
from mvpa_nest.engine.rows import Rows
from mvpa_nest.learners.mapped import featureless_scores
from mvpa_nest.measures.relabelled import Score
from mvpa_nest.metrics.scorers import DECISIONS, with_grades
from mvpa_nest.numerics.arrays import Array, frozen, transposed
from mvpa_nest.numerics.decisions import best_of_sums, room_for_leads
from mvpa_nest.numerics.gather import best_classes
from mvpa_nest.numerics.region_sums import region_sums
from mvpa_nest.parallel.jobs import run_jobs

REGIONS_AT_ONCE = 4096


def cross_validate_summed(
    learner: Any,
    generator: Any,
    splitter: Any,
    rows: Rows,
    labels: Labels,
    starts: Array,
    members: Array,
    score: Score,
    asks_for: str | None = None,
) -> Array | None:
    """The `score` of each region, from one fit of all features in each fold. None where that does not hold."""
    if asks_for == DECISIONS and labels.n_classes > 2:  # the leads leave out what all classes share
        return None
    folds = make_folds(generator, rows, labels, splitter, guarded=False)
    if holds_cells(rows) or not all(fold.labels.counts.all() for fold in folds):
        return None
    by_fold: list[Any] = [featureless_scores(learner, fold.train, fold.labels) for fold in folds]
    if any(scores is None for scores in by_fold):
        return None
    is_used = np.zeros(rows.width, dtype=bool)
    is_used[members] = True
    if not is_used.all():
        rows, members = rows.select(np.flatnonzero(is_used)[np.newaxis]), (np.cumsum(is_used) - 1)[members]
        folds = [fold._replace(train=rows.take(fold.train.index), test=rows.take(fold.test.index)) for fold in folds]
    ends = np.cumsum([len(fold.test) for fold in folds])
    terms, leads = room_for_leads(rows.width, labels.n_classes - 1, ends[-1])

    def keep(model: Any, fold: Fold, number: int, scores: Array) -> None:
        model.fill_leads(fold.test, leads[:, :, ends[number] - len(fold.test) : ends[number]])

    run_folds([learner], folds, keep)
    priors = np.concatenate(by_fold).T
    head_starts = np.repeat(priors[1:] - priors[0], np.diff(ends, prepend=0), axis=1)

    def add_up(first: int) -> Array:
        regions = starts[first : first + REGIONS_AT_ONCE + 1], members
        answers = best_of_sums(terms, head_starts, *regions) if asks_for is None else graded(*regions)
        return score(np.split(answers, ends[:-1], axis=1), [fold.truth.values for fold in folds])

    def graded(*regions: Array) -> Array:
        sums = region_sums(terms, *regions)
        evidence = np.zeros((len(sums), labels.n_classes, ends[-1]))
        evidence[:, 1:] = sums[:, : head_starts.size].reshape(-1, *head_starts.shape) + head_starts
        grades = evidence if asks_for == DECISIONS else softmax(evidence, axis=1)
        return with_grades(best_classes(frozen(evidence)), transposed(grades))

    parts = range(0, len(starts) - 1, REGIONS_AT_ONCE)
    return np.concatenate(run_jobs(add_up, parts, rows.call.n_jobs, "Searching", len(parts) > 3, place="this process"))
