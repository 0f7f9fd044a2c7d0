"""The distances between samples."""

from typing import Any

import numpy as np

from mvpa_nest.core.dataset import Dataset
from mvpa_nest.engine.labels import Labels
from mvpa_nest.engine.measure import Batch
from mvpa_nest.engine.rows import Rows
from mvpa_nest.numerics.arrays import Array
from mvpa_nest.rsa.base import SimilarityMeasure, pattern_distances, patterns_of
from mvpa_nest.rsa.distances import pairs_of, squared


class PDist(SimilarityMeasure):
    """The distance between every two samples: pairs x 1 in the order of SciPy's `pdist`, with `sa.pairs`.

    Parameters
    ----------
    pairwise_metric : str or function, default="correlation"
        Any that `pdist` takes.
    center_data : bool, default=False
        Subtract each feature's mean first.
    square : bool, default=False
        Return samples x samples, with the input's `sa`.
    """

    pairwise_metric: Any = "correlation"
    center_data: bool = False
    square: bool = False

    uses_conditions = False

    def batch(self, ds: Dataset) -> Batch:
        count = len(ds)
        self._require_patterns(count, 2, "samples")

        def run(rows: Rows, labels: Labels) -> Array:
            self._require_observed(labels, "Test PDistTargetSimilarity(model, conditions=...) or CrossNobis instead.")
            distances = pattern_distances(self, patterns_of(rows))
            return squared(distances, count) if self.square else distances[..., np.newaxis]

        def as_dataset(result: Array) -> Dataset:
            return Dataset(result, sa=ds.sa if self.square else {"pairs": pairs_of(np.arange(count))})

        rows = Rows.of(ds, self.targets_attr)
        return Batch(rows, self._labels_if_any(ds), run, lambda width: 4 * count * (width + count), as_dataset)
