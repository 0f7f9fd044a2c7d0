"""Cross-validating overlapping regions for a learner whose scores add up over features, as naive Bayes's do."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.special import softmax

from mvpa_nest.engine.encoding import holds_cells
from mvpa_nest.engine.folds import Fold, make_folds
from mvpa_nest.engine.labels import Labels
from mvpa_nest.engine.loop import run_folds
from mvpa_nest.engine.measure import problems_per_block, score_features
from mvpa_nest.engine.rows import FEATURES_PER_PASS, Rows
from mvpa_nest.learners.mapped import featureless_scores, split_off_selection
from mvpa_nest.measures.relabelled import Score
from mvpa_nest.metrics.scorers import DECISIONS, with_grades
from mvpa_nest.numerics.arrays import Array, spans, transposed
from mvpa_nest.numerics.region_sums import best_of_sums, room_for_leads
from mvpa_nest.parallel.jobs import run_jobs
from mvpa_nest.spaces.geometry import Regions

REGIONS_AT_ONCE = 4096
# What selecting holds for each member of a region in each fold.
COPIES_OF_SCORES = 4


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
    selection, learner = split_off_selection(learner)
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
    truths = [fold.truth.values for fold in folds]

    def answers(samples: range, starts: Array, members: Array) -> Array:
        winners, evidence = best_of_sums(terms, head_starts, samples, starts, members, asks_for is not None)
        if asks_for is None:
            return winners
        grades = evidence if asks_for == DECISIONS else softmax(evidence, axis=1)
        return with_grades(winners, transposed(grades))

    def with_all_features(part: slice) -> Array:
        of_all_folds = answers(range(ends[-1]), starts[part.start : part.stop + 1], members)
        return score(np.split(of_all_folds, ends[:-1], axis=1), truths)

    if selection is None:
        return _in_parts(with_all_features, len(starts) - 1, REGIONS_AT_ONCE, rows)

    regions = Regions(starts, members)
    by_size = np.argsort(regions.sizes, kind="stable")
    feature_scores = np.stack([_scores_of_features(selection, fold) for fold in folds])
    tested = [range(end - len(fold.test), end) for fold, end in zip(folds, ends, strict=True)]

    def with_selected_features(part: slice) -> Array:
        kept_starts, kept_by_fold = _selected(selection, feature_scores, regions.take(by_size[part]))
        pairs = zip(tested, kept_by_fold, strict=True)
        return score([answers(samples, kept_starts, kept) for samples, kept in pairs], truths)

    at_once = problems_per_block(COPIES_OF_SCORES * len(folds) * int(regions.sizes.max()))
    return _in_parts(with_selected_features, len(by_size), at_once, rows)[np.argsort(by_size)]


def _in_parts(work: Callable[[slice], Array], n_regions: int, at_once: int, rows: Rows) -> Array:
    parts = spans(n_regions, at_once)
    is_heavy = n_regions > 3 * REGIONS_AT_ONCE
    return np.concatenate(run_jobs(work, parts, rows.call.n_jobs, "Searching", is_heavy, place="this process"))


def _scores_of_features(selection: Any, fold: Fold) -> Array:
    """Shape (n_features,), from copies of the training rows, which round as one region does and so tie alike.

    The rows themselves would add up the sums of their chunks.
    """
    features = np.arange(fold.train.width)[np.newaxis]
    scores = []
    for strip in spans(fold.train.width, FEATURES_PER_PASS):
        with fold.train.select(features[:, strip]) as train:
            scores.append(score_features(selection.sensitivity_analyzer, train, fold.labels)[0])
    return np.concatenate(scores)


def _selected(selection: Any, feature_scores: Array, regions: Regions) -> tuple[Array, Array]:
    """What the scores (fold, feature) leave of regions in order of size: `starts`, and each fold's `members`."""
    n_folds = len(feature_scores)
    sizes, firsts, counts = np.unique(regions.sizes, return_index=True, return_counts=True)
    kept_sizes, kept_members = [], []
    for size, first, count in zip(sizes, firsts, counts, strict=True):
        members = regions.members[regions.starts[first] : regions.starts[first + count]]
        scores = feature_scores.take(members, axis=1).reshape(n_folds * count, size)
        columns = selection.kept_by(scores).reshape(n_folds, count, -1)

        positions = columns + size * np.arange(count)[:, np.newaxis]
        kept_members.append(members[positions].reshape(n_folds, -1))
        kept_sizes.append(columns.shape[2])

    starts = np.concatenate([[0], np.cumsum(np.repeat(kept_sizes, counts))])
    return starts, np.concatenate(kept_members, axis=1)
