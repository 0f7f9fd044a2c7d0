"""The one fold loop."""

import hashlib
import time
from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from mvpa_nest.core.component import overrides
from mvpa_nest.engine.caching import BUDGET
from mvpa_nest.engine.folds import Fold
from mvpa_nest.engine.labels import Labels
from mvpa_nest.engine.model import Model
from mvpa_nest.engine.resuming import SavedFolds
from mvpa_nest.engine.rows import Rows
from mvpa_nest.engine.solving import Solver, fit, n_problems, solver_for
from mvpa_nest.engine.units import has_drowned_features, has_unusual_scale, is_flat, warn_if_units_decide
from mvpa_nest.numerics.arrays import Array
from mvpa_nest.parallel.checkpoint import Checkpoint
from mvpa_nest.parallel.jobs import job_results
from mvpa_nest.parallel.threads import count_workers
from mvpa_nest.utils.errors import LearnerError, PartitionError
from mvpa_nest.utils.memory import free_memory, reuse_freed_memory

# Given a model, its fold and the fold's number, returns whatever else the caller wants to keep.
Examine = Callable[[Model, Fold, int, Any], Any]

# Values x problems x solvers in one job, beyond which it is surely worth a worker.
HEAVY_JOB = 2_000_000
# Past this, training sets are told apart by digests, which take time but no room.
MOST_BYTES_IN_KEYS = 2**25
FEWEST_TO_SEEM_FLAT = 8
UNSUITABLE = (LearnerError, PartitionError)


class Outcome(NamedTuple):
    """What one solver did in one fold."""

    values: Array | None  # (problem, test sample); None if it failed throughout
    failure: str | None = None  # why it failed, in some problems or all
    failed: Array | None = None  # (problem,), if it failed in some
    kept: Any = None  # what `examine` returned
    seconds: tuple[float, float] | None = None  # for training and for predicting


def run_folds(
    solvers: Sequence[Solver],
    folds: Sequence[Fold],
    examine: Examine | None = None,
    skip_failures: bool = False,
    checkpoint: Checkpoint | None = None,
) -> list[list[Outcome]]:
    """Train each solver on each fold and predict its test rows. The outcomes are indexed [fold][solver].

    Folds with the same training rows and labels share one fit. So with leave-one-chunk-out on two levels, the fit
    without chunks i and j serves both outer folds, whatever the learner. With a `checkpoint`, which must stand for the
    solvers, `examine` returns an array or None.
    """
    reuse_freed_memory()
    numbers_by_training: dict[Hashable, list[int]] = {}
    digested = len(folds) * len(folds[0].train) * (8 + len(folds[0].labels)) > MOST_BYTES_IN_KEYS
    for number, (train, labels, _, _) in enumerate(folds):
        numbers_by_training.setdefault(_training_key(train, labels, digested), []).append(number)
    groups = [{number: folds[number] for number in numbers} for numbers in numbers_by_training.values()]

    results = SavedFolds(checkpoint, folds).complete(
        lambda n_done: _run_groups(solvers, groups[n_done:], examine, skip_failures)
    )

    by_number = {}
    for group, records in zip(groups, results, strict=True):
        for position, number in enumerate(group):
            by_number[number] = list(map(Outcome._make, records[position :: len(group)]))
    _check_units(solvers, folds[0], by_number[0], is_contest=skip_failures)
    return [by_number[number] for number in range(len(folds))]


def _run_groups(
    solvers: Sequence[Solver], groups: list[dict[int, Fold]], examine: Examine | None, skip_failures: bool
) -> Iterator[list[Outcome]]:
    """One job for each group of folds that share their training rows."""
    if not groups:
        return iter(())
    trainings = [next(iter(group.values()))[:2] for group in groups]
    prepared = zip(*(_prepare(solver, trainings, skip_failures) for solver in solvers), strict=True)
    train, labels = trainings[0]
    return job_results(
        partial(_run_job, examine=examine, skip_failures=skip_failures),
        list(zip(prepared, groups, strict=True)),
        _n_jobs_that_fit(train),
        "Cross-validating",
        heavy=len(train) * train.width * n_problems(train, labels) * len(solvers) > HEAVY_JOB,
        place="this process",
    )


def _check_units(solvers: Sequence[Solver], fold: Fold, outcomes: Sequence[Outcome], is_contest: bool) -> None:
    """Among candidates, one with too strong a penalty is no mistake, unless the samples' scale is unusual."""
    if not fold.labels.observed:
        return
    is_drowning = has_drowned_features(fold.train)
    may_be_flat = not is_contest and len(fold.test) >= FEWEST_TO_SEEM_FLAT
    if not (is_drowning or may_be_flat or has_unusual_scale(fold.train, fold.labels)):
        return
    for solver, outcome in zip(solvers, outcomes, strict=True):
        if outcome.values is not None and (is_drowning or is_flat(outcome.values, fold.labels)):
            with fold.train.fresh() as train:
                warn_if_units_decide(solver, train, fold.labels.fresh())


def _n_jobs_that_fit(train: Rows) -> int | None:
    """A fold whose matrix is as large as the samples runs alone."""
    matrix_bytes = 8 * min(len(train), train.width) ** 2
    if matrix_bytes <= BUDGET:
        return train.call.n_jobs
    room = min(3 * train.source.nbytes, free_memory())
    return max(min(room // (2 * matrix_bytes), count_workers(train.call.n_jobs)), 1)


def _training_key(train: Rows, labels: Labels, digested: bool) -> Hashable:
    index, (*sizes, values) = train.index, labels.key
    if not digested:
        return train.source, index.tobytes(), *sizes, values
    digest = hashlib.sha256(index.astype(np.min_scalar_type(train.source.shape[1])).data)
    digest.update(values)
    return train.source, *sizes, digest.digest()


def _prepare(solver: Any, trainings: list[Any], skip_failures: bool) -> list[Solver]:
    """A solver that runs folds of its own, such as SelectBest, gets to run those of all trainings together."""
    if hasattr(solver_for(solver), "prepare") and not overrides(solver, ("solve",), unless=("prepare",)):
        try:
            return solver.prepare(trainings)
        except UNSUITABLE:
            if not skip_failures:
                raise
    return [solver] * len(trainings)


def _run_job(
    job: tuple[Sequence[Solver], dict[int, Fold]], examine: Examine | None, skip_failures: bool
) -> list[Outcome]:
    """The first solver's outcome in each fold, then the next solver's."""
    solvers, folds = job
    first = next(iter(folds.values()))
    train, labels = first.train.fresh(), first.labels.fresh()
    # Labelings that agree on the training rows get one fit.
    repeats = labels.repeats if len(labels) > 1 and train.n_regions == 1 and examine is None else None
    if repeats:
        labels = repeats.distinct
        solvers = [_solver_of(solver, repeats.kept) for solver in solvers]

    folds = {number: Fold(train, labels, fold.test.fresh(), fold.truth) for number, fold in folds.items()}
    attempt = _attempt if skip_failures else _train_and_test
    by_solver, in_use, is_crowded = [], [train, *(fold.test for fold in folds.values())], False
    try:
        for solver in solvers:
            by_solver.append(attempt(solver, folds, examine))
            # Once memory is short, only neighbours in the list share their work.
            if is_crowded := is_crowded or train.remembered_bytes > BUDGET // 2:
                for rows in in_use:
                    rows.forget_idle()
    finally:
        for rows in in_use:
            rows.__exit__()
    outcomes = [outcome for own in by_solver for outcome in own]
    return [_repeated(outcome, repeats.positions) for outcome in outcomes] if repeats else outcomes


def _solver_of(solver: Any, problems: Any) -> Solver:
    """One that has prepared for each problem, as by ranking its candidates, must be narrowed along with them."""
    return solver.problems(problems) if hasattr(solver, "problems") else solver


def _repeated(outcome: Outcome, problems: Array) -> Outcome:
    values = None if outcome.values is None else outcome.values.take(problems, axis=0)
    failed = None if outcome.failed is None else outcome.failed[problems]
    return outcome._replace(values=values, failed=failed)


def _train_and_test(solver: Solver, folds: dict[int, Fold], examine: Examine | None) -> list[Outcome]:
    training = next(iter(folds.values()))[:2]
    started = time.perf_counter()
    model, count, outcomes = fit(solver, *training), n_problems(*training), []
    training_time = time.perf_counter() - started
    for number, fold in folds.items():
        started = time.perf_counter()
        values, scores = model.predict(fold.test)
        seconds = training_time, time.perf_counter() - started
        if values.shape != (count, len(fold.test)):  # one row would pass for all labelings, and give a wrong null
            raise TypeError(
                f"The model of {solver} must predict an array of {count} problem(s) x {len(fold.test)} samples, but "
                f"gave the shape {values.shape}. To fit one problem at a time, return solve_each(...) from solve."
            )
        if fold.labels.classes is not None and not values.dtype.names:  # those with names carry grades too
            values = values.astype(np.min_scalar_type(-fold.labels.n_classes))
        outcomes.append(Outcome(values, kept=examine and examine(model, fold, number, scores), seconds=seconds))
    return outcomes


def _attempt(solver: Solver, folds: dict[int, Fold], examine: Examine | None) -> list[Outcome]:
    try:
        return _train_and_test(solver, folds, examine)
    except UNSUITABLE as error:
        failure = f"{type(error).__name__}: {error}"
    count = n_problems(*next(iter(folds.values()))[:2])
    if count == 1:
        return [Outcome(None, failure)] * len(folds)
    # One awkward labeling or region must not take the others with it.
    alone = [_attempt(_solver_of(solver, [problem]), _narrowed(folds, problem), None) for problem in range(count)]
    failed = np.array([outcomes[0].values is None for outcomes in alone])
    if failed.all():
        return [Outcome(None, failure)] * len(folds)
    stand_ins = alone[int(np.argmin(failed))]
    rows = [stand_ins if is_failed else outcomes for outcomes, is_failed in zip(alone, failed, strict=True)]
    return [
        Outcome(np.concatenate([row[position][0] for row in rows]), failure, failed) for position in range(len(folds))
    ]


def _narrowed(folds: dict[int, Fold], problem: int) -> dict[int, Fold]:
    one = [problem]
    return {
        number: Fold(train.problems(one), labels.problems(one), test.problems(one), truth.problems(one))
        for number, (train, labels, test, truth) in folds.items()
    }
