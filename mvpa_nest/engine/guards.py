"""Refusing analyses whose score would mislead."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from mvpa_nest.core.dataset import Dataset
from mvpa_nest.design.leaks import find_leak, split_rows
from mvpa_nest.design.reading import looks_continuous
from mvpa_nest.engine.labels import Labels
from mvpa_nest.engine.rows import Rows
from mvpa_nest.engine.solving import one_class_error
from mvpa_nest.utils.errors import DegenerateInputError, LeakageError, PartitionError, listing
from mvpa_nest.utils.process import guards_are_on
from mvpa_nest.utils.provenance import NOBODY, as_baseline, leaking, shaped_by

OVERRIDE = " To go ahead regardless, run it inside `with allow_unsound():`."


def checked_labels(ds: Dataset, space: str, regression: bool) -> Labels:
    """The dataset's targets, if they suit a regression or a classifier."""
    targets = ds.sa.array(space)
    labels = Labels.of(targets, regression, space)
    if labels.classes is not None:
        if len(labels.classes) == 1:
            raise one_class_error(labels.classes, f"{len(ds)} samples in sa.{space}")
        declared = ds.declaration.get("target") if space == "targets" else None
        if guards_are_on.get() and (looks_continuous(targets) if declared is None else declared == "continuous"):
            raise DegenerateInputError(
                f"A classifier needs classes, but sa.{space} looks continuous: {len(labels.classes)} distinct numbers "
                f"in {len(targets)} samples, {listing(labels.classes, 4)}. Use a regression, such as RidgeReg or a "
                "member of regrswh. If these are classes, turn them into text, or call ds.declare(target='classes')."
            )
    return labels


def guarded_call(
    ds: Dataset, learner: Any, seed: int | None, n_jobs: int | None, held_out: Sequence[str] = ()
) -> tuple[Rows, Labels]:
    """What `learner` is to be tested on. The rows remember the labels behind any fixed feature lists inside it."""
    labels = checked_labels(ds, learner.targets_attr, learner.is_regression)
    if sources := NOBODY.union(*map(shaped_by, learner.walk())):
        ds = ds.copy(deep=False)
        ds.shaped_by |= sources
    about_design = {"regression": labels.classes is None, "held_out": tuple(held_out)}
    return Rows.of(ds, learner.targets_attr, seed, n_jobs, **about_design), labels


def check_fold(train: Rows, labels: Labels, test: Rows, truth: Labels, number: int) -> None:
    call, trained, tested = train.call, train.sample_numbers, test.sample_numbers
    # Rows in different chunks are different rows, so a fold that keeps closed chunks whole passes two checks at once.
    is_apart = call.closed_chunks is not None and not len(split_rows(call.closed_chunks, trained, tested))

    if call.has_repeats or not is_apart:
        _check_overlap(train, test, number)
    _check_shaping(test, number)
    if not is_apart and (leak := find_leak(call.known_design, trained, tested)):
        raise LeakageError(f"Fold {number} {leak}{OVERRIDE}")

    if labels.classes is not None and labels.observed:
        _check_baseline(test, truth, number)
        if np.count_nonzero(labels.counts[0]) == labels.n_classes:
            return
        untrained = labels.classes[(truth.counts[0] > 0) & (labels.counts[0] == 0)]
        if len(untrained):
            hint = " If the targets are measurements, use a regression." if labels.classes.dtype.kind in "iuf" else ""
            raise PartitionError(
                f"{_name(test, number)} tests the classes {listing(untrained)}, which its training part lacks. "
                f"Every class must occur in 2 or more chunks, and in 3 for nested selection.{hint}{OVERRIDE}"
            )


def _name(test: Rows, number: int) -> str:
    chunks = test.attr("chunks")
    return (
        f"Fold {number}" if chunks is None else f"Fold {number} (chunks {listing(dict.fromkeys(chunks.tolist()), 4)})"
    )


def _check_overlap(train: Rows, test: Rows, number: int) -> None:
    ds = train.call.dataset
    trained = np.zeros(len(ds), dtype=bool)
    trained[train.sample_numbers] = True
    shared = test.sample_numbers[trained[test.sample_numbers]].tolist()
    if train.call.has_repeats and not shared:
        # A copy whose values were replaced is another sample, so compare those too.
        twins: dict[int, list[int]] = {}
        for sample in train.sample_numbers.tolist():
            twins.setdefault(ds.identities[sample], []).append(sample)
        for sample in test.sample_numbers.tolist():
            if any(
                np.array_equal(ds.samples[sample], ds.samples[twin]) for twin in twins.get(ds.identities[sample], [])
            ):
                shared.append(sample)
    if shared:
        raise LeakageError(
            f"{_name(test, number)} tests the samples {listing(shared)}, which are also in its training part. "
            f"Keep copies of a sample in one chunk, and the partitions apart.{OVERRIDE}"
        )


def _check_shaping(test: Rows, number: int) -> None:
    ds = test.call.dataset
    if ds.shaped_by and (seen := leaking(ds.shaped_by, ds.identities[test.sample_numbers], ds.identities)):
        raise LeakageError(
            f"{_name(test, number)} tests {len(seen)} samples whose labels helped to choose or shape these features, "
            "which gives a good score even on noise. Move that step into the learner, with FeatureSelectionClassifier "
            "or MappedClassifier, so that each fold redoes it on its training part. Learn an alignment from other "
            f"samples than the tested ones.{OVERRIDE}"
        )


def _check_baseline(test: Rows, truth: Labels, number: int) -> None:
    ds = test.call.dataset
    if not ds.shaped_by or truth.classes is None:
        return
    marks = as_baseline(ds.identities[test.sample_numbers]).tolist()
    others = truth.values[0][[mark not in ds.shaped_by for mark in marks]]
    baselines = np.setdiff1d(truth.values[0], others)
    if len(baselines) and len(others):
        raise LeakageError(
            f"{_name(test, number)} tests the classes {listing(truth.classes[baselines])}, which the samples were "
            "z-scored against. That gave them exactly mean 0 and variance 1, which gives a good score even on noise. "
            f"Drop them after z-scoring, or z-score without param_est.{OVERRIDE}"
        )
