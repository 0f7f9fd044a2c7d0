"""What the similarity measures share: one computation for a plain call, a searchlight and a permutation test."""

import warnings
from typing import Any, ClassVar

import numpy as np

from mvpa_nest.core.dataset import Dataset
from mvpa_nest.engine.labels import Labels
from mvpa_nest.engine.measure import Batch, Measure, batch_of, datasets_of, labels_if_any
from mvpa_nest.engine.rows import Rows
from mvpa_nest.numerics.arrays import Array, ratio
from mvpa_nest.rsa.distances import centred, distances_within
from mvpa_nest.utils.errors import DegenerateInputError, listing
from mvpa_nest.utils.memory import shortage
from mvpa_nest.utils.provenance import derived_from


class SimilarityMeasure(Measure):
    """A measure that is defined by its `batch`. A plain call is a batch of one problem."""

    # Whether the result depends on what the samples show. Features picked by it cannot be tested on those samples.
    uses_conditions: ClassVar[bool] = True

    def batch(self, ds: Dataset) -> Batch:
        raise NotImplementedError(f"{type(self).__name__} must implement batch(ds).")

    def batch_with_overrides(self, ds: Dataset) -> Batch:
        """`batch`, for a measure that builds on this one. If a subclass overrides the call, it makes such calls."""

        def call_each(rows: Rows, labels: Labels) -> Array:
            return np.stack([self(problem).samples for problem in datasets_of(rows, labels)])

        return batch_of(self, ds) or self.batch(ds)._replace(run=call_each)

    def _call(self, ds: Dataset) -> Dataset:
        batch = self.batch(ds)
        self._warn_if_flat(ds)
        with batch.rows as rows:
            results = batch.run(rows, batch.labels)
        assert results is not None and batch.as_dataset is not None
        sources = ds.shaped_by.union(ds.identities.tolist() if self.uses_conditions else ())
        return batch.as_dataset(derived_from(results[0], sources))

    def _warn_if_flat(self, ds: Dataset) -> None:
        """Point out samples whose correlation with the others is undefined."""
        compares_samples = hasattr(self, "center_data") and getattr(self, "conditions", None) is None
        metric = getattr(self, "pairwise_metric", None)
        if not compares_samples or metric not in ("correlation", "cosine"):
            return

        patterns = np.asarray(ds)
        if getattr(self, "center_data", False):
            patterns = centred(patterns, axis=0)
        baseline = patterns[:, :1] if metric == "correlation" else 0
        flat = np.flatnonzero((patterns == baseline).all(axis=1))
        if len(flat):
            warnings.warn(
                f"The samples {listing(flat)} have the same value in every feature, so their {metric} distances are "
                "undefined and count as 1. Drop them, or use pairwise_metric='euclidean'.",
                stacklevel=5,
            )

    def _labels(self, ds: Dataset) -> Labels:
        return Labels.of(ds.sa.array(self.targets_attr), regression=False, name=self.targets_attr)

    def _labels_if_any(self, ds: Dataset) -> Labels:
        return labels_if_any(ds, self.targets_attr)

    def _require_observed(self, labels: Labels, remedy: str) -> None:
        if not labels.observed:
            raise ValueError(
                f"This {type(self).__name__} goes by the order of the samples, so permuting sa.{self.targets_attr} "
                f"changes nothing and every p would be 1. {remedy}"
            )

    def _require_patterns(self, count: int, least: int, what: str) -> None:
        if count < least:
            raise DegenerateInputError(f"{type(self).__name__} needs {least} or more {what}, but found {count}.")
        if lack := shortage(3 * 8 * count**2):
            raise ValueError(
                f"The distances between {count} {what} need {lack}. Average the samples first, with mean_group_sample."
            )


def pattern_distances(measure: Any, patterns: Array) -> Array:
    """(problem, pattern, feature) -> (problem, pair), by the measure's `pairwise_metric` and `center_data`."""
    patterns = centred(patterns, axis=1) if measure.center_data else patterns
    return distances_within(patterns, measure.pairwise_metric)


def patterns_of(rows: Rows) -> Array:
    """(problem, pattern, feature), without a copy in float64 where the rows are all of their source's."""
    is_whole = np.array_equal(rows.index, np.arange(rows.source.shape[1]))
    return rows.source.data if is_whole else rows.samples


def class_means(rows: Rows, labels: Labels) -> Array:
    """(problem, class, feature); NaN for a class without samples."""
    return labels.sums(rows.samples) * ratio(1.0, labels.counts, np.nan)[..., np.newaxis]
