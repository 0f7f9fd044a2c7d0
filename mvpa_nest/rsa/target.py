"""How well the distances between patterns match a model."""

import math
import warnings
from collections.abc import Sequence
from dataclasses import KW_ONLY
from typing import Any

import numpy as np
from scipy import special

from mvpa_nest.core.dataset import Dataset
from mvpa_nest.engine.labels import Labels
from mvpa_nest.engine.measure import Batch
from mvpa_nest.engine.rows import Rows
from mvpa_nest.numerics.arrays import Array
from mvpa_nest.rsa.base import SimilarityMeasure, class_means, pattern_distances, patterns_of
from mvpa_nest.rsa.crossnobis import CrossNobis
from mvpa_nest.rsa.distances import COMPARISONS, condensed, n_pairs, squared, standardized
from mvpa_nest.rsa.labelled import in_order_of, matrix_labels, sample_labels
from mvpa_nest.utils.errors import listing, require, require_choice
from mvpa_nest.utils.values import as_list


def as_pair_rows(matrix: Any, name: str) -> Array:
    """(pair, column), from a vector in `pdist` order, columns of such vectors, or a symmetric matrix."""
    try:
        values = np.asarray(matrix, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must be an array of numbers, but {error}.") from None
    if values.ndim not in (1, 2):
        raise ValueError(f"{name} must be a square matrix or a vector of pairs, but has the shape {values.shape}.")
    has_pair_rows = isinstance(matrix, Dataset) and "pairs" in matrix.sa
    if values.ndim == 2 and len(values) == values.shape[1] and not has_pair_rows:
        upper, lower = condensed(values), condensed(values.T)
        if not np.allclose(upper, lower, atol=1e-6 * np.abs(np.nan_to_num(upper)).max(initial=0), equal_nan=True):
            raise ValueError(
                f"{name} is square but not symmetric. If it is filled in on one side only, add its transpose; "
                "otherwise average it with its transpose."
            )
        values = upper
    values = values.reshape(-1, 1) if values.ndim == 1 or len(values) == 1 else values
    if n_pairs(n_patterns(len(values))) != len(values) or len(values) < 3:
        raise ValueError(
            f"{name} has {len(values)} distances, but 3, 4, 5, ... patterns have 3, 6, 10, ... pairs. "
            "Give a square matrix, or its upper triangle without the diagonal."
        )
    if np.isinf(values).any():
        raise ValueError(f"{name} holds infinite distances. Replace them with numbers.")
    return values


def n_patterns(pair_count: int) -> int:
    return math.isqrt(2 * pair_count) + 1


class PDistTargetSimilarity(SimilarityMeasure):
    """The correlation of the distances between patterns with a model's: 1 x 2, with `fa.metrics = ["rho", "p"]`.

    That two-sided p takes the distances to be independent, which they are not. For a sound one, give `conditions`
    and a `null_dist`.

    Parameters
    ----------
    target_dsm : array (pair,) or (pattern, pattern)
        The model's distances. Pairs that are NaN are left out. A labelled frame is matched with the samples'
        targets, or with `conditions`, by name.
    pairwise_metric : str, function or CrossNobis, default="correlation"
        Any that SciPy's `pdist` takes. `CrossNobis` needs `conditions`.
    comparison_metric : {"pearson", "spearman"}, default="pearson"
    center_data : bool, default=False
        Subtract each feature's mean over the patterns first.
    corrcoef_only : bool, default=False
        Return 1 x 1, without the p.
    conditions : list, optional
        The targets that the model's rows stand for, in its order. The patterns are then those targets' means.
        Without it, the patterns are the samples, in their order.
    """

    target_dsm: Any
    pairwise_metric: Any = "correlation"
    comparison_metric: str = "pearson"
    center_data: bool = False
    corrcoef_only: bool = False
    _: KW_ONLY
    conditions: Sequence[Any] | None = None

    @property
    def targets_attr(self) -> str:
        return self.space or getattr(self.pairwise_metric, "targets_attr", "targets")

    def batch(self, ds: Dataset) -> Batch:
        require_choice(self, "comparison_metric", COMPARISONS)
        distances = self._distances(ds)
        model = self._model(ds, distances.labels)
        known = np.flatnonzero(~np.isnan(model))
        if len(known) < 3 or np.ptp(model[known]) == 0:
            raise ValueError(
                "target_dsm needs 3 or more distances that are not all equal, to be correlated with anything, "
                f"but holds {listing(model[known], 4)}."
            )
        direction = standardized(model[known], self.comparison_metric)

        def run(rows: Rows, labels: Labels) -> Array:
            observed = distances.run(rows, labels)
            assert observed is not None
            compared = observed[..., 0] if len(known) == len(model) else observed[..., 0].take(known, axis=1)
            rho = np.clip(standardized(compared, self.comparison_metric) @ direction, -1, 1)
            columns = [rho] if self.corrcoef_only else [rho, special.betainc(len(known) / 2 - 1, 0.5, 1 - rho**2)]
            return np.stack(columns, axis=-1)[:, np.newaxis]

        def as_dataset(result: Array) -> Dataset:
            return Dataset(result, fa={"metrics": ["rho"] if self.corrcoef_only else ["rho", "p"]})

        return distances._replace(run=run, as_dataset=as_dataset)

    def _distances(self, ds: Dataset) -> Batch:
        """A batch that gives (problem, pair, 1), for the samples or for the sorted conditions."""
        if isinstance(self.pairwise_metric, CrossNobis):
            require(self, "conditions", self.conditions is not None, "the targets of the model's rows, for CrossNobis")
            metric = self.pairwise_metric.clone().set_params(square=False, space=self.targets_attr)
            return metric.batch_with_overrides(ds)
        labels = self._labels_if_any(ds) if self.conditions is None else self._labels(ds)
        count = len(ds) if self.conditions is None else labels.n_classes

        def run(rows: Rows, labels: Labels) -> Array:
            if self.conditions is not None:
                return pattern_distances(self, class_means(rows, labels))[..., np.newaxis]
            self._require_observed(labels, "Name the targets of the model's rows with conditions=[...].")
            return pattern_distances(self, patterns_of(rows))[..., np.newaxis]

        rows = Rows.of(ds, self.targets_attr)
        return Batch(rows, labels, run, lambda width: len(ds) * width + 4 * count * (width + 2 * count))

    def _matched_by_name(self, ds: Dataset) -> Any:
        """`target_dsm` in the order of the conditions or samples, if it has labels."""
        if self.conditions is not None:
            return in_order_of(self.target_dsm, as_list(self.conditions), "target_dsm")

        model_labels = matrix_labels(self.target_dsm)
        if model_labels is None or len(model_labels) != len(ds):
            return self.target_dsm
        names = sample_labels(ds, model_labels, self.targets_attr)
        if not names and self.targets_attr in ds.sa:
            warnings.warn(
                f"No sample attribute holds the labels of target_dsm, {listing(model_labels, 4)}, so its rows are "
                "taken in the order of the samples. If that is right, pass it as an array.",
                stacklevel=2,
            )
        return in_order_of(self.target_dsm, names, "target_dsm")

    def _model(self, ds: Dataset, labels: Labels) -> Array:
        """(pair,), in the order of `_distances`."""
        columns = as_pair_rows(self._matched_by_name(ds), "target_dsm")
        if columns.shape[1] > 1:
            raise ValueError(f"target_dsm must be one model, but has {columns.shape[1]} columns of distances.")
        model, count = columns[:, 0], n_patterns(len(columns))
        if self.conditions is None:
            if count != len(ds):
                raise ValueError(
                    f"target_dsm describes {count} patterns, but the dataset has {len(ds)} samples. "
                    "To compare condition means, name the targets of the model's rows with conditions=[...]."
                )
            return model
        assert labels.classes is not None
        named, classes = as_list(self.conditions), labels.classes.tolist()
        require(self, "conditions", len(set(named)) == len(named) == count, f"{count} distinct targets, one per row")
        if unshared := set(named) ^ set(classes):
            raise ValueError(
                f"conditions and sa.{self.targets_attr} must hold the same labels, but only one of them has "
                f"{listing(sorted(unshared, key=str))}. Correct the spelling, or select the model's conditions first."
            )
        order = [named.index(label) for label in classes]
        return condensed(squared(model, count)[np.ix_(order, order)])
