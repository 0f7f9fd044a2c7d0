"""Explaining the distances between patterns by several models at once."""

from typing import Any

import numpy as np

from mvpa_nest.core.dataset import Dataset
from mvpa_nest.engine.labels import Labels
from mvpa_nest.engine.measure import Batch
from mvpa_nest.engine.rows import Rows
from mvpa_nest.numerics.arrays import Array
from mvpa_nest.numerics.correlation import average_ranks, unit_vectors
from mvpa_nest.rsa.base import SimilarityMeasure, pattern_distances, patterns_of
from mvpa_nest.rsa.distances import n_pairs
from mvpa_nest.rsa.labelled import in_order_of, matrix_labels, sample_labels
from mvpa_nest.rsa.target import as_pair_rows
from mvpa_nest.utils.errors import require, require_choice


class Regression(SimilarityMeasure):
    """Regress the distances between samples on those of several models, by ridge or lasso.

    Parameters
    ----------
    predictors : array of shape (n_pairs, n_models)
        Each model's distances, in the order of SciPy's `pdist`.
    keep_pairs : array of int or bool, optional
        Fit only these pairs. Ranks and z-scores are still taken over all.
    pairwise_metric : str or callable, default="correlation"
        Any that `pdist` takes.
    center_data : bool, default=False
        Subtract each feature's mean over the samples first.
    method : {"ridge", "lasso"}, default="ridge"
    alpha : float, default=1.0
        The penalty, as in scikit-learn.
    fit_intercept : bool, default=True
    rank_data : bool, default=True
        Replace the distances, and each model's, by their ranks.
    normalize : bool, default=False
        Then z-score them.

    Returns
    -------
    coefficients : Dataset of shape (n_models + 1, 1)
        From calling the measure on a dataset. `sa.coefs` is "coef0", ..., and last "intercept", if one is fitted.

    Examples
    --------
    >>> from mvpa_nest import rsa
    >>> ds = Dataset([[0.0], [2.0], [6.0]])
    >>> fit = rsa.Regression([1, 3, 2], pairwise_metric="euclidean", alpha=1e-9, rank_data=False)(ds)
    >>> fit.sa.coefs.tolist(), fit.samples.ravel().round(3).tolist()
    (['coef0', 'intercept'], [2.0, 0.0])
    """

    predictors: Any
    keep_pairs: Any = None
    pairwise_metric: Any = "correlation"
    center_data: bool = False
    method: str = "ridge"
    alpha: float = 1.0
    fit_intercept: bool = True
    rank_data: bool = True
    normalize: bool = False

    def batch(self, ds: Dataset) -> Batch:
        require_choice(self, "method", ("ridge", "lasso"))
        count = len(ds)
        self._require_patterns(count, 3, "samples")

        kept = self._kept_pairs(n_pairs(count))
        models = self._prepared(self._models(ds))[:, kept]
        names = [f"coef{number}" for number in range(len(models))]
        if self.fit_intercept:
            names.append("intercept")

        def run(rows: Rows, labels: Labels) -> Array:
            self._require_observed(labels, "Test the coefficients across subjects instead.")
            distances = self._prepared(pattern_distances(self, patterns_of(rows)))[:, kept]
            return self._coefficients(models, distances)[..., np.newaxis]

        def as_dataset(result: Array) -> Dataset:
            return Dataset(result, sa={"coefs": names})

        rows = Rows.of(ds, self.targets_attr)
        return Batch(rows, self._labels_if_any(ds), run, lambda width: 4 * count * (width + 2 * count), as_dataset)

    def _models(self, ds: Dataset) -> Array:
        """Return the predictors, shape (n_models, n_pairs)."""
        predictors = self.predictors
        if model_labels := matrix_labels(predictors):
            predictors = in_order_of(predictors, sample_labels(ds, model_labels, self.targets_attr), "predictors")

        models = as_pair_rows(predictors, "predictors").T
        if models.shape[1] != n_pairs(len(ds)):
            raise ValueError(
                f"predictors has {models.shape[1]} distances, but {len(ds)} samples have {n_pairs(len(ds))} pairs. "
                "To compare conditions, average their samples first, with mean_group_sample."
            )
        if np.isnan(models).any():
            raise ValueError("predictors holds NaN. Put numbers there, and leave those pairs out of keep_pairs.")
        return models

    def _kept_pairs(self, pair_count: int) -> Array:
        pairs = np.arange(pair_count)
        if self.keep_pairs is None:
            return pairs

        try:
            kept = pairs[np.ravel(self.keep_pairs)]
        except IndexError:
            kept = pairs[:0]
        require(self, "keep_pairs", len(kept) >= 2, f"2 or more positions among {pair_count} pairs, or a mask of them")
        return kept

    def _prepared(self, distances: Array) -> Array:
        if self.rank_data:
            distances = average_ranks(distances)
        if self.normalize:
            distances = unit_vectors(distances, centre=True) * np.sqrt(distances.shape[-1])
        return distances

    def _coefficients(self, models: Array, distances: Array) -> Array:
        """Fit each row of `distances` (n_regions, n_pairs). One with an undefined distance gets NaN."""
        from sklearn.linear_model import Lasso, Ridge  # slow to import

        is_defined = np.isfinite(distances).all(axis=1, keepdims=True)
        kind = Ridge if self.method == "ridge" else Lasso
        fit = kind(alpha=self.alpha, fit_intercept=self.fit_intercept)
        fit.fit(models.T, np.where(is_defined, distances, 0).T)

        coefficients = fit.coef_.reshape(len(distances), len(models))
        if self.fit_intercept:
            coefficients = np.column_stack([coefficients, fit.intercept_])
        return np.where(is_defined, coefficients, np.nan)
