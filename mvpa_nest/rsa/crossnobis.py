"""Cross-validated Mahalanobis distances."""

from dataclasses import KW_ONLY
from functools import partial
from typing import Any

import numpy as np

from mvpa_nest.core.dataset import Dataset
from mvpa_nest.engine.guards import check_fold
from mvpa_nest.engine.labels import Labels
from mvpa_nest.engine.measure import Batch
from mvpa_nest.engine.rows import Rows
from mvpa_nest.numerics.arrays import Array, class_counts, frozen, ratio, transposed
from mvpa_nest.numerics.class_sums import class_sums, class_terms
from mvpa_nest.rsa.base import SimilarityMeasure
from mvpa_nest.rsa.distances import centred, distances_from_products, pairs_of, squared
from mvpa_nest.rsa.noise import NOISE_MODELS, divided_by_noise
from mvpa_nest.utils.errors import DegenerateInputError, PartitionError, listing, require, require_choice
from mvpa_nest.utils.values import group_codes


class CrossNobis(SimilarityMeasure):
    """Cross-validated squared Mahalanobis distances between the targets, per feature.

    Each chunk's difference between two conditions is multiplied by the noise precision and by the other chunks'
    difference, and the products are averaged. Conditions that do not differ have an expected distance of 0, so
    distances can be negative. The result is pairs x 1 for the sorted targets, which `sa.pairs` names.

    Parameters
    ----------
    noise : {"diag", "shrinkage_diag", "shrinkage_eye"} or array (feature, feature), optional
        Estimate the noise as variances, or as a covariance shrunk towards its diagonal or towards a multiple of the
        identity; or use this precision matrix. By default all features weigh the same.
    residuals_attr : str, optional
        A feature attribute (feature, residual) to estimate the noise from, such as a first-level model's residuals.
        Without it, each fold uses its training chunks' deviations from their condition means.
    chunks_attr : str, default="chunks"
    square : bool, default=False
        Return conditions x conditions, with the targets in `sa`.
    """

    noise: Any = None
    _: KW_ONLY
    residuals_attr: str | None = None
    chunks_attr: str = "chunks"
    square: bool = False

    def batch(self, ds: Dataset) -> Batch:
        rows, labels = Rows.of(ds, self.targets_attr), self._labels(ds)
        classes, count = labels.classes, labels.n_classes
        assert classes is not None
        self._require_patterns(count, 2, f"conditions in sa.{self.targets_attr}")
        chunks = self._checked_chunks(rows, labels)
        residuals = self._checked_residuals(ds, chunks, count)
        n_cells, n_residuals = (int(chunks.max()) + 1) * count, 0 if residuals is None else residuals.shape[1]

        def footprint(width: int) -> int:
            for_noise = 3 * (len(ds) + n_residuals) + width * (self.noise != "diag") * 2 if self._estimates else 0
            return (2 * len(ds) + 4 * n_cells + for_noise) * width + 4 * count**2

        def as_dataset(result: Array) -> Dataset:
            return Dataset(result, sa={self.targets_attr: classes} if self.square else {"pairs": pairs_of(classes)})

        return Batch(rows, labels, partial(self._run, chunks, residuals), footprint, as_dataset)

    @property
    def _estimates(self) -> bool:
        return isinstance(self.noise, str)

    def _run(self, chunks: Array, residuals: Array | None, rows: Rows, labels: Labels) -> Array:
        n_chunks, count = int(chunks.max()) + 1, labels.n_classes
        # A common shift changes no distance. It spares digits, and makes a constant feature exactly 0.
        samples = frozen(rows.samples - rows.samples[:, :1])
        cells = frozen(chunks * count + labels.values)
        sizes = class_counts(cells, n_chunks * count).reshape(-1, n_chunks, count, 1)
        sums = class_sums(samples, class_terms(cells, n_chunks * count), n_chunks * count)
        sums = sums.reshape(-1, n_chunks, count, rows.width)
        # Both are (problem, fold, condition, feature).
        test = sums * ratio(1.0, sizes)
        train = (sums.sum(axis=1, keepdims=True) - sums) * ratio(1.0, sizes.sum(axis=1, keepdims=True) - sizes)
        if self._estimates and residuals is None:
            for chunk in range(n_chunks):
                kept = np.flatnonzero(chunks != chunk)
                train[:, chunk] = self._weighted_in_fold(train[:, chunk], samples[:, kept], labels.take(kept))
        elif self.noise is not None:
            train = self._weighted(train.reshape(len(train), -1, rows.width), rows, residuals).reshape(train.shape)
        products = sum(train[:, chunk] @ transposed(test[:, chunk]) for chunk in range(n_chunks))
        distances = distances_from_products(np.asarray(products)) / (n_chunks * rows.width)
        # A permutation across chunks can leave one of them without a condition.
        distances = np.where(sizes.all(axis=(1, 2)), distances, np.nan)
        return squared(distances, count) if self.square else distances[..., np.newaxis]

    def _weighted_in_fold(self, means: Array, samples: Array, labels: Labels) -> Array:
        """Noise that was estimated from the test chunk too would lift the distances above 0."""
        # Summed afresh, so that not even rounding comes from the test chunk.
        samples = samples - samples[:, :1]
        own_means = labels.sums(samples) * ratio(1.0, labels.counts)[..., np.newaxis]
        deviations = samples - own_means[np.arange(len(own_means))[:, np.newaxis], labels.values]
        return divided_by_noise(means, deviations, samples.shape[1] - labels.n_classes, self.noise)

    def _weighted(self, means: Array, rows: Rows, residuals: Array | None) -> Array:
        if residuals is not None:
            deviations = transposed(centred(residuals[rows.source.features].astype(np.float64), axis=2))
            return divided_by_noise(means, deviations, residuals.shape[1] - 1, self.noise)
        precision = np.asarray(self.noise, dtype=np.float64)
        if precision.shape != (rows.width, rows.width) or not np.isfinite(precision).all():
            raise ValueError(
                f"A precision matrix for {rows.width} features must be {rows.width} x {rows.width} and finite, but "
                f"noise has the shape {precision.shape}. In a searchlight each region needs its own: "
                "use noise='shrinkage_diag', with residuals_attr if you have residuals."
            )
        return means @ precision

    def _checked_chunks(self, rows: Rows, labels: Labels) -> Array:
        """A number per sample for its chunk."""
        name = f"sa.{self.chunks_attr}"
        chunks, codes = group_codes(rows.call.dataset.sa.array(self.chunks_attr), name)
        if len(chunks) < 2:
            raise PartitionError(
                f"CrossNobis needs 2 or more values in {name}, but found {listing(chunks)}. Set it to the runs."
            )
        for code, chunk in enumerate(chunks):
            if len(absent := labels.decode(np.setdiff1d(np.arange(labels.n_classes), labels.values[0, codes == code]))):
                raise PartitionError(
                    f"CrossNobis needs every condition in every chunk, but {name} = {listing([chunk])[1:-1]} lacks "
                    f"{listing(absent)}. Drop that chunk, or join it with another."
                )
        for code in range(len(chunks) if rows.call.guarded else 0):
            train, test = np.flatnonzero(codes != code), np.flatnonzero(codes == code)
            check_fold(rows.take(train), labels.take(train), rows.take(test), labels.take(test), code)
        return codes

    def _checked_residuals(self, ds: Dataset, chunks: Array, n_conditions: int) -> Array | None:
        """(feature, residual), if the noise is to be estimated from given ones."""
        if self._estimates:
            require_choice(self, "noise", NOISE_MODELS)
        if self.residuals_attr is None:
            if self._estimates and len(ds) - np.bincount(chunks).max() - n_conditions < 2:
                raise DegenerateInputError(
                    f"Estimating the noise needs repeats of the {n_conditions} conditions in each fold's training "
                    "chunks, and these have too few. Give residuals_attr, or leave noise out."
                )
            return None
        require(self, "noise", self._estimates, f"one of {listing(NOISE_MODELS)}, to make use of residuals_attr")
        residuals = np.asarray(ds.fa.array(self.residuals_attr))
        is_matrix = residuals.ndim == 2 and residuals.shape[1] > 2 and residuals.dtype.kind in "iuf"
        if not is_matrix or not np.isfinite(residuals).all():
            raise ValueError(
                f"fa.{self.residuals_attr} must hold 3 or more finite residuals per feature, but has the shape "
                f"{residuals.shape}{' and NaN or infinite values' if is_matrix else ''}."
            )
        return residuals
