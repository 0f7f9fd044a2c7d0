"""Rows: all that a learner sees of the data."""

from collections.abc import Callable, Hashable
from dataclasses import replace
from typing import Any

import numpy as np

from mvpa_nest.core.dataset import Dataset
from mvpa_nest.design.design import Design
from mvpa_nest.engine.caching import Remembering, Value
from mvpa_nest.engine.call import Call, checked_samples
from mvpa_nest.engine.labels import Labels
from mvpa_nest.engine.source import ScaledSource, Source
from mvpa_nest.numerics.arrays import Array, frozen, times, transposed
from mvpa_nest.numerics.gather import gather
from mvpa_nest.numerics.gram import weighted_sums
from mvpa_nest.numerics.moments import Moments
from mvpa_nest.numerics.tiles import Triangles
from mvpa_nest.utils.errors import FailedToTrainError
from mvpa_nest.utils.memory import shortage
from mvpa_nest.utils.process import guards_are_on
from mvpa_nest.utils.streams import root_seed

FEATURES_PER_PASS = 2048
MOST_VALUES_TO_COPY = 2**22


class Rows(Remembering):
    """Some samples, seen through one or more regions of equal width. Results depend on these rows alone.

    Every array has a leading axis of regions, usually of length 1. A *problem* is a region with a labeling: one region
    under many labelings, many regions under one, or as many of each in pairs.

    Work that several learners need is remembered until the end of `with rows:`.
    """

    def __init__(self, source: Source, index: Array | None = None, outer_folds: Array | None = None) -> None:
        self.source = source
        self.call: Call = source.call
        self.outer_folds = outer_folds  # for each sample of the call's dataset, the default outer fold that tests it
        self._is_whole = index is None
        self.index = frozen(np.arange(source.shape[1]) if index is None else index)
        super().__init__()

    @classmethod
    def of(
        cls, ds: Dataset, space: str = "targets", seed: int | None = None, n_jobs: int | None = 1, **about_design: Any
    ) -> "Rows":
        """Begin a call on a dataset, whose targets are in `sa[space]`."""
        call = Call(ds, space, root_seed() if seed is None else seed, n_jobs, guards_are_on.get(), **about_design)
        data = checked_samples(ds.samples, allow_nan=call.is_on_table)[np.newaxis]
        return cls(Source(data, call, np.arange(len(ds)), np.arange(ds.nfeatures)[np.newaxis]))

    def __len__(self) -> int:
        return len(self.index)

    @property
    def n_regions(self) -> int:
        return self.source.shape[0]

    @property
    def width(self) -> int:
        return self.source.shape[2]

    @property
    def sample_numbers(self) -> Array:
        """The positions of these rows in the call's dataset."""
        return self.source.samples[self.index]

    @property
    def design(self) -> Design:
        """The call's design, narrowed to these rows."""
        return replace(self.call.design, fold=self.outer_folds).take(self.sample_numbers)

    def attr(self, name: str) -> Array | None:
        """A sample attribute such as the chunks, or None. The targets are never available here."""
        values = None if name == self.call.space else self.call.dataset.sa.plain.get(name)
        return None if values is None else values[self.sample_numbers]

    def bytes_beside(self, origin: "Rows") -> int:
        return 0 if self.source is origin.source else self.source.nbytes

    def memo_for_call(self, key: Hashable, n_bytes: int, compute: Callable[[], Value]) -> Value:
        """`memo` for costly work that other blocks of labelings need too. It lasts while the call has room."""
        return self.source.cache.get((key, self.index.tobytes()), n_bytes, compute)

    # Narrowing

    def take(self, index: Array) -> "Rows":
        return Rows(self.source, self.index[index], self.outer_folds)

    def fresh(self) -> "Rows":
        """The same rows with a memory of their own, for another thread."""
        return self.in_outer_folds(self.outer_folds)

    def in_outer_folds(self, outer_folds: Array | None) -> "Rows":
        return Rows(self.source, None if self._is_whole else self.index, outer_folds)

    def select(self, columns: Array) -> "Rows":
        """Look through the regions `columns` (region, k)."""
        features = self.source.features
        if features is not None:
            features = features[0][columns] if len(features) == 1 else np.take_along_axis(features, columns, axis=1)
        source = Source(self.source.rows(self.index, columns), self.call, self.sample_numbers, features)
        return Rows(source, None, self.outer_folds)

    def problems(self, index: Any) -> "Rows":
        """The regions of these problems. A single region serves every problem."""
        if self.n_regions == 1:
            return self

        def narrow() -> Rows:
            source = self.source
            features = None if source.features is None else source.features[index]
            narrowed = Source(source.data[index], self.call, source.samples, features)
            return Rows(narrowed, None if self._is_whole else self.index, self.outer_folds)

        return self.memo(("problems", np.arange(self.n_regions)[index].tobytes()), narrow)

    def with_samples(self, samples: Array) -> "Rows":
        """The same rows with other features, (region, sample, feature)."""
        source = Source(samples.astype(np.float64, copy=False), self.call, self.sample_numbers, None)
        return Rows(source, None, self.outer_folds)

    def moved(self, origin: Array) -> "Rows":
        """The rows' deviations from `origin` (region, 1, feature)."""
        deviations = self.source.rows(self.index)
        in_place = deviations if len(origin) <= len(deviations) else None
        return self.with_samples(np.subtract(deviations, origin, out=in_place))

    def scaled(self, groups: Array, means: Array, factors: Array) -> "Rows":
        """Each row less the mean of its group, times its factor. Both have the shape (region, group, feature)."""
        return Rows(ScaledSource(self.source, self.index, groups, means, factors), None, self.outer_folds)

    def detached(self) -> "Rows":
        """A private copy, for a model that outlives the call."""
        call = replace(self.call, dataset=Dataset(np.empty((len(self), 0))))
        return Rows(Source(self.as_stored(), call, np.arange(len(self)), None))

    def stored_fields(self) -> dict[str, Any]:
        """What a file holds of a model's training samples."""
        return {"samples": self.samples}

    @classmethod
    def from_stored(cls, samples: Array) -> "Rows":
        return cls.of(Dataset(np.zeros(samples.shape[1])), seed=0).with_samples(samples)

    # Values

    @property
    def samples(self) -> Array:
        """(region, sample, feature), float64 and read-only."""
        if self._is_whole and self.source.data.dtype == np.float64:
            return self.source.data
        return self.memo("samples", lambda: frozen(self.source.rows(self.index)))

    def copy_samples(self) -> Array:
        """The first region (sample, feature) in float64, to keep or to change."""
        return self.problems([0]).source.rows(self.index)[0]

    def as_stored(self) -> Array:
        """A copy (region, sample, feature), in float32 if that holds the samples exactly."""
        return self.source.data.take(self.index, axis=1)

    def dataset(self, labels: Labels | None = None, samples: Array | None = None) -> Dataset:
        """The first problem as a dataset, for steps that need one. `samples` stand in for the real ones."""
        whole, numbers = self.call.dataset, self.sample_numbers
        ds = Dataset(self.copy_samples() if samples is None else samples, a=whole.a)
        ds.sa, ds.identities, ds.shaped_by = whole.sa.take(numbers), whole.identities[numbers], whole.shaped_by
        ds.sa.plain.pop(self.call.space, None)
        if labels is not None:
            ds.sa[self.call.space] = labels.decode(labels.values[0])
        if samples is None and self.source.features is not None:
            ds.fa = whole.fa.take(self.source.features[0])
        return ds

    def gram(self, other: "Rows | None" = None) -> Array:
        """Inner products with the other rows, or with themselves: (region, sample, other sample)."""
        other = self if other is None else other

        def compute() -> Array:
            require_room(max(self.n_regions, other.n_regions) * len(self) * len(other), "matrix of inner products")
            if other.source is not self.source or not self.source.shares_gram or self._is_tall:
                return frozen(self._products(other))
            if self._is_whole and other._is_whole:
                return self.source.gram()
            return frozen(gather(self.source.gram(), self.index, other.index[np.newaxis]))

        return other.memo(("gram", self), compute)

    @property
    def _is_tall(self) -> bool:
        """Whether multiplying rows takes less time than picking their products from a large matrix."""
        return self.width <= 128 and self.source.shape[1] > 1500

    def _products(self, other: "Rows") -> Array:
        if self.width * max(len(self), len(other)) <= MOST_VALUES_TO_COPY or self.width <= FEATURES_PER_PASS:
            return self.samples @ transposed(other.samples)
        strips = np.array_split(np.arange(self.width)[np.newaxis], self.width // FEATURES_PER_PASS + 1, axis=1)
        return sum(  # type: ignore[return-value]
            self.source.rows(self.index, strip) @ transposed(other.source.rows(other.index, strip)) for strip in strips
        )

    def gram_in_place(self) -> tuple[Array, Array]:
        """`gram()` without copying it: a matrix (region, row, row), and where in it these rows are."""
        if self.source.shares_gram:
            return self.source.gram(), self.index
        return self.gram(), frozen(np.arange(len(self)))

    def squared_norms(self) -> Array:
        """(region, sample)"""
        return self.source.squared_norms().take(self.index, axis=1)

    def spread(self) -> tuple[Array, Triangles]:
        """The mean (region, 1, feature), and `scatter()` in the form that solving reads."""

        def compute() -> tuple[Array, Triangles]:
            require_room(self.n_regions * self.width**2, "covariance matrix", n_copies=2)
            return self.source.spread(self.index)

        return self.memo("spread", compute)

    def scatter(self) -> Array:
        """The summed outer products of the deviations from the mean: (region, feature, feature)."""
        return self.memo("scatter", lambda: self.spread()[1].full())

    def moments(self, labels: Labels) -> Moments:
        """Counts, means and summed squared deviations, by problem and class."""
        return self.memo(("moments", labels.key), lambda: self.source.moments(self.index, labels))

    def combine(self, coefficients: Array) -> Array:
        """Weighted sums of the samples: (problem, k, sample) -> (problem, k, feature)."""
        if self.width <= FEATURES_PER_PASS:
            return times(coefficients, self.samples)
        return weighted_sums(frozen(coefficients), self.source.data, self.index)


def require_room(n_values: int, what: str, n_copies: int = 3) -> None:
    """Refuse at once what the system would kill later. Centring and factorising a matrix take copies of it."""
    if lack := shortage(8 * n_values * n_copies):
        raise FailedToTrainError(
            f"Working with this {what} needs {lack}. Ask for more memory, or use fewer samples or features. "
            "RidgeClf and LDA need a matrix only for whichever of the two are fewer."
        )
