"""Training on one part of a dataset and testing on another: once, or for every fold."""

from collections.abc import Callable
from dataclasses import KW_ONLY
from functools import partial
from typing import Any, ClassVar, NamedTuple

import numpy as np

from mvpa_nest.core.dataset import Dataset
from mvpa_nest.core.stacking import vstack
from mvpa_nest.engine.folds import Fold, make_folds
from mvpa_nest.engine.guards import checked_labels, guarded_call
from mvpa_nest.engine.labels import Labels
from mvpa_nest.engine.loop import run_folds
from mvpa_nest.engine.measure import Batch, Measure, batch_of
from mvpa_nest.engine.model import Model
from mvpa_nest.engine.rows import Rows
from mvpa_nest.generators.partitioner import TEST, TRAIN, held_out_by
from mvpa_nest.generators.skl import partitioner_for
from mvpa_nest.generators.splitter import Splitter
from mvpa_nest.learners.base import Learner
from mvpa_nest.learners.graded import graded, grades
from mvpa_nest.learners.mapped import adjusted_for, split_off_selection
from mvpa_nest.learners.skl import as_learner, is_learner
from mvpa_nest.learners.stateful import adds_up
from mvpa_nest.measures.fx_nodes import compare_column
from mvpa_nest.measures.relabelled import cross_validate_labelings, footprint_of
from mvpa_nest.measures.summed import cross_validate_summed
from mvpa_nest.metrics.error_functions import mean_mismatch_error
from mvpa_nest.metrics.metric import Metric, check_suits
from mvpa_nest.metrics.scorers import as_errorfx, asks_for, with_grades
from mvpa_nest.numerics.arrays import Array


class _Kept(NamedTuple):
    """What is kept of a fold besides its predictions."""

    estimates: Any
    training_stats: Any
    model: Model | None
    scores: Any
    grades: Array | None


class _OverFolds(Measure):
    byproducts: ClassVar = {**Measure.byproducts, "stats": False, "training_stats": False}

    def _folds(self, rows: Rows, labels: Labels) -> list[Fold]:
        raise NotImplementedError

    @property
    def _asks_for(self) -> str | None:
        errorfx = getattr(self, "errorfx", None)
        return None if errorfx is None else asks_for(as_errorfx(errorfx))

    def _run(
        self, given: Any, ds: Dataset, finish: Callable[[Dataset, Fold], Dataset], n_jobs: int | None, every_model: bool
    ) -> list[Dataset]:
        """Each fold's result, after `finish`. At that moment, and at the end, `given` is trained on the fold."""
        self.ca.reset()
        if not is_learner(given):
            return self._run_measure(given, ds, finish)
        learner = adjusted_for(ds, as_learner(given))
        rows, labels = guarded_call(ds, learner, None, n_jobs, held_out_by(getattr(self, "generator", None)))
        folds = self._folds(rows, labels)
        wanted = {name for name in ("stats", "training_stats") if self.ca.is_enabled(name)}
        every_model = every_model or bool(learner.pass_attr)
        examine = partial(_examine, learner, wanted, self._asks_for, 0 if every_model else len(folds) - 1)
        stats, training_stats, results = learner.new_stats(), learner.new_stats(), []
        for fold, (outcome,) in zip(folds, run_folds([learner], folds, examine), strict=True):
            assert outcome.values is not None
            targets, predictions = labels.decode(fold.truth.values[0]), labels.decode(outcome.values[0])
            if "stats" in wanted:
                stats.add(targets, predictions, outcome.kept.estimates)
            if "training_stats" in wanted:
                training_stats += outcome.kept.training_stats
            if outcome.kept.model is not None:
                learner.take_over(outcome.kept.model, fold, predictions.copy(), outcome.kept.scores)
                learner._seconds.update(zip(("training_time", "predicting_time"), outcome.seconds or (), strict=False))
            result = Dataset(predictions, sa={learner.targets_attr: targets})
            result.identities = fold.test.call.dataset.identities[fold.test.sample_numbers]
            if outcome.kept.grades is not None:
                result.sa["grades"] = outcome.kept.grades
            if learner.pass_attr:
                result = learner._with_passed(fold.test.dataset(fold.truth), result)
            results.append(finish(result if learner.postproc is None else learner.postproc(result), fold))
        self.ca.keep(stats=stats, training_stats=training_stats)
        return results

    def _run_measure(self, measure: Any, ds: Dataset, finish: Callable[[Dataset, Fold], Dataset]) -> list[Dataset]:
        """A measure that is no learner is trained and called on each fold's datasets."""
        if isinstance(measure, type) or not callable(measure):
            as_learner(measure)  # says what is wrong
        space = getattr(measure, "space", None) or "targets"
        labels = Labels.of(ds.sa.plain.get(space, np.zeros(len(ds))), regression=False, name=space)
        results = []
        for fold in self._folds(Rows.of(ds, space), Labels(labels.values, labels.classes, observed=False)):
            if hasattr(measure, "train"):
                measure.train(fold.train.dataset(fold.labels))
            result = measure(fold.test.dataset(fold.truth))
            results.append(finish(result if isinstance(result, Dataset) else Dataset(np.atleast_1d(result)), fold))
        return results


def _examine(
    learner: Learner,
    wanted: set[str],
    asked: str | None,
    models_from: int,
    model: Model,
    fold: Fold,
    number: int,
    scores: Any,
) -> _Kept:
    return _Kept(
        model.estimates(scores, fold.labels.classes) if "stats" in wanted else None,
        learner.stats_of(model, fold.train, fold.labels) if "training_stats" in wanted else None,
        model if number >= models_from else None,
        scores if number >= models_from else None,
        None if asked is None else grades(learner, model, scores, asked)[0],
    )


class TransferMeasure(_OverFolds):
    """Train `measure` on the splitter's first piece, and return what it gives for the second.

    A learner gives a column of predictions, with the true values in `sa.targets`. `Splitter("partitions")` trains on
    partition 1 and tests on partition 2, even if some samples are unused.
    """

    measure: Any
    splitter: Splitter

    def _folds(self, rows: Rows, labels: Labels) -> list[Fold]:
        return make_folds(None, rows, labels, self.splitter)

    def _call(self, ds: Dataset) -> Dataset:
        return self._run(self.measure, ds, lambda result, fold: result, getattr(self.measure, "n_jobs", 1), False)[0]


class CrossValidation(_OverFolds):
    """Train and test a learner on every fold. The result has a row per fold, numbered in `sa.cvfolds`.

    Afterwards the learner is trained on the last fold.

    Parameters
    ----------
    learner : learner or scikit-learn estimator
    generator : partitioner, generator chain or scikit-learn splitter, optional
        By default, the dataset's own `sa.partitions`; without those, the folds that `ds.design` calls for.
    errorfx : callable or None, default=mean_mismatch_error
        A function of `(predicted, target)`, or a scikit-learn scorer or its name.
        With None, the result has a row per prediction.
    splitter : Splitter, optional
        In place of training on partition 1 and testing on 2.
    callback : callable, optional
        Called as `callback(data=, node=, result=)` for each fold, with all samples in their order, marked in
        `sa.partitions`, and a `TransferMeasure` whose `measure` is trained on that fold.
    n_jobs : int, default=-1
        The number of cores; -1 for all.

    Notes
    -----
    With `enable_ca`, `ca.stats` and `ca.training_stats` have a set per fold, `ca.repetition_results` lists the folds'
    results, and `ca.datasets` lists copies of their training and test samples.
    """

    learner: Any
    generator: Any = None
    errorfx: Callable[[Any, Any], Any] | None = mean_mismatch_error
    splitter: Splitter | None = None
    _: KW_ONLY
    callback: Callable[..., Any] | None = None
    n_jobs: int | None = -1

    byproducts: ClassVar = {**_OverFolds.byproducts, "repetition_results": False, "datasets": False}

    def _folds(self, rows: Rows, labels: Labels) -> list[Fold]:
        if self.errorfx is not None and is_learner(self.learner):
            check_suits(self.errorfx, labels.classes)
        return make_folds(self._generator(rows), rows, labels, self.splitter)

    def _generator(self, rows: Rows) -> Any:
        is_partitioned = self.generator is None and (self.splitter is not None or "partitions" in rows.call.dataset.sa)
        return None if is_partitioned else partitioner_for(self.generator, rows)

    @property
    def targets_attr(self) -> str:
        return as_learner(self.learner).targets_attr if is_learner(self.learner) else "targets"

    def batch(self, ds: Dataset) -> Batch | None:
        learner = as_learner(self.learner) if is_learner(self.learner) else None
        if learner is None or learner.postproc or self.callback or self.errorfx is None:
            return None
        labels = checked_labels(ds, learner.targets_attr, learner.is_regression)
        check_suits(self.errorfx, labels.classes)
        if not self._gives_one_value(labels):
            return None

        learner = adjusted_for(ds, learner)
        about_design = {"regression": labels.classes is None, "held_out": tuple(held_out_by(self.generator))}
        rows = Rows.of(ds, learner.targets_attr, None, self.n_jobs, **about_design)
        plan = graded(learner, self._asks_for), self._generator(rows), self.splitter
        score = partial(self._scores, Metric(as_errorfx(self.errorfx), labels.classes, greater_is_better=False))
        summed = partial(cross_validate_summed, learner, *plan[1:], score=score, asks_for=self._asks_for)
        is_summed = adds_up(split_off_selection(learner)[1]) and (learner.is_probabilistic or not self._asks_for)
        return Batch(
            rows,
            labels,
            partial(cross_validate_labelings, *plan, score=score),
            partial(footprint_of, learner, rows, labels),
            self._numbered,
            summed if is_summed else None,
        )

    @staticmethod
    def _scores(metric: Metric, predictions: list[Array], truths: list[Array]) -> Array:
        """(problem, fold, 1)"""
        return np.stack(list(map(metric.of_fold, predictions, truths)), axis=1)[..., np.newaxis]

    def _gives_one_value(self, labels: Labels) -> bool:
        """Whether `errorfx` gives one number for a fold, which is all that a batch has room for."""
        targets = labels.decode(labels.values[0])
        return bool(self._asks_for) or np.size(as_errorfx(self.errorfx)(targets, targets)) == 1

    @property
    def reads_samples(self) -> bool:
        """Whether the folds depend on the features, so that regions cannot share them."""
        return getattr(self.generator, "reads_samples", False)

    def scale(self, ds: Dataset) -> dict[str, Any]:
        if (batch := batch_of(self, ds)) is None:
            return {}
        labels = batch.labels
        metric = Metric.of(self.errorfx, labels.classes, labels.values[0])
        truths = [fold.truth.values for fold in self._folds(batch.rows, labels)]
        chance = self._scores(metric, metric.guesses(labels.values[0], truths), truths).mean()
        return {"metric": metric.name, "chance": float(chance), "greater_is_better": metric.greater_is_better}

    def _numbered(self, errors: Array) -> Dataset:
        return Dataset(errors, sa={self.space or "cvfolds": np.arange(len(errors))})

    def _call(self, ds: Dataset) -> Dataset:
        learner = as_learner(self.learner) if is_learner(self.learner) else self.learner
        datasets: list[Dataset] = []
        errorfx = None if self.errorfx is None else as_errorfx(self.errorfx)
        finish = partial(self._finish, learner, errorfx, datasets if self.ca.is_enabled("datasets") else None)
        results = self._run(learner, ds, finish, self.n_jobs, self.callback is not None)
        self.ca.keep(repetition_results=results, datasets=datasets)
        stacked = vstack(results)
        stacked.sa[self.space or "cvfolds"] = np.repeat(np.arange(len(results)), [len(result) for result in results])
        return stacked

    def _finish(
        self, learner: Any, errorfx: Any, datasets: list[Dataset] | None, result: Dataset, fold: Fold
    ) -> Dataset:
        space = fold.test.call.space
        if asks_for(errorfx) and "grades" in result.sa:
            metric = Metric(errorfx, fold.truth.classes, greater_is_better=False)
            result = Dataset(metric.of_fold(with_grades(fold.truth.values, result.sa.grades), fold.truth.values))
        elif errorfx is not None and space in result.sa:
            result = compare_column(errorfx, result, space)
        if datasets is not None:
            datasets.append(_partitioned(fold).select({"partitions": [TRAIN, TEST]}))
        if self.callback is not None:
            self.callback(data=_partitioned(fold), node=TransferMeasure(learner, Splitter("partitions")), result=result)
        return result


class OverallScore(CrossValidation):
    """A cross-validation with one row: the score over all folds, as `nested_cv` has it, whatever a fold may lack."""

    @staticmethod
    def _scores(metric: Metric, predictions: list[Array], truths: list[Array]) -> Array:
        return metric.over_folds(predictions, truths).reshape(-1, 1, 1)

    def _call(self, ds: Dataset) -> Dataset:
        learner = adjusted_for(ds, as_learner(self.learner))
        rows, labels = guarded_call(ds, learner, None, self.n_jobs, held_out_by(self.generator))
        metric = Metric.of(self.errorfx, labels.classes, labels.values[0])
        folds = self._folds(rows, labels)

        predictions: list[Any] = [outcome.values for (outcome,) in run_folds([graded(learner, metric.asks_for)], folds)]
        return self._numbered(self._scores(metric, predictions, [fold.truth.values for fold in folds])[0])


def _partitioned(fold: Fold) -> Dataset:
    """Return the whole dataset in its own order, with the fold's labels and partitions."""
    whole = fold.train.call.dataset
    used = np.concatenate([fold.train.sample_numbers, fold.test.sample_numbers])
    unused = np.setdiff1d(np.arange(len(whole)), used)
    numbers = np.concatenate([used, unused])  # a generator may repeat a sample
    order = np.argsort(numbers, kind="stable")

    data = whole[numbers[order]]
    data.sa["partitions"] = np.repeat([TRAIN, TEST, 0], [len(fold.train), len(fold.test), len(unused)])[order]
    space = fold.train.call.space
    if space in whole.sa:
        targets = [labels.decode(labels.values[0]) for labels in (fold.labels, fold.truth)]
        data.sa[space] = np.concatenate([*targets, whole.sa.array(space)[unused]])[order]
    return data
