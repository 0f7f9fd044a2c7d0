"""A measure's values for many regions and labelings, in blocks."""

import copy
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from mvpa_nest.core.dataset import Dataset
from mvpa_nest.engine.caching import BUDGET, Cache
from mvpa_nest.engine.call import allow_unsound
from mvpa_nest.engine.labels import Labels
from mvpa_nest.engine.measure import BLOCK_BYTES, Batch, Measure, batch_of, problems_per_block
from mvpa_nest.numerics.arrays import Array, even_parts, spans
from mvpa_nest.parallel.checkpoint import Checkpoint
from mvpa_nest.parallel.jobs import job_results
from mvpa_nest.spaces.geometry import Regions
from mvpa_nest.utils.errors import FailedToTrainError, LearnerError
from mvpa_nest.utils.streams import drawing_from, generator_stream, root_seed

REGIONS_PER_LOOP = 32
LABELINGS_PER_LOOP = 4
# A region is factorised once for all the labelings of a block.
LABELINGS_PER_BLOCK = 1024
MAPS_AT_ONCE = 128
REGIONS_TO_TRY = 20
# Generous, because blocks that stay in the processor's cache are faster.
MATRICES_PER_REGION = 5

# The labelings with these numbers; None for the dataset's own.
Labelings = Callable[[range], Labels] | None


@dataclass(frozen=True, eq=False)
class Sweep:
    """A measure, a dataset and its regions.

    `example` is the result of an ordinary call on one region, which has passed all guards. Generators without a seed
    draw from `seed`, so that all regions get the same folds.
    """

    measure: Any
    ds: Dataset
    regions: Regions
    centres: Array
    centre_attr: str | None
    seed: int = 0
    example: Any = None
    batch: Batch | None = None

    @classmethod
    def of(cls, measure: Any, ds: Dataset, regions: Regions, centres: Array, centre_attr: str | None) -> "Sweep":
        trial = cls(measure, ds, regions, centres, centre_attr)
        with drawing_from(0, "searchlight"):
            untouched = generator_stream(None).bit_generator.state
            example = trial._example()
            is_random = generator_stream(None).bit_generator.state != untouched
            if example.nfeatures > 1 and len(example.fa.plain):
                trial._drop_own_attributes(example)
        seed = int(generator_stream(None).integers(2**31)) if is_random else 0
        regions_share_work = not getattr(measure, "reads_samples", False) and not centre_attr
        batch = batch_of(measure, ds) if regions_share_work else None
        if batch is not None and batch.finisher(measure.postproc) is None:
            batch = None
        return cls(measure, ds, regions, centres, centre_attr, seed, example, batch)

    @property
    def space(self) -> str:
        return getattr(self.measure, "targets_attr", "targets")

    def maps(
        self, n_jobs: int | None, checkpoint: Any, labelings: Labelings = None, count: int = 1, mean: bool = False
    ) -> Iterator[Array]:
        """Yield the results (labeling, region, row, column) for one block of labelings after another.

        They are NaN where a learner failed. With `mean`, the rows are averaged into one.
        """
        blocks, size = self._blocks(count)
        labeling_blocks = [range(count)[span] for span in spans(count, size)]
        first_labels = labelings and labelings(range(min(count, 3))).values
        settings = self.measure, self.regions, self.centres, self.centre_attr, self.seed, root_seed(), first_labels
        # Ordinary calls see the whole dataset, and a function may well read a model or a weight from `a`.
        readable = {name: value for name, value in self.ds.a.plain.items() if self.batch is None}
        results = job_results(
            partial(self._job, blocks, labelings, Cache(), mean),
            [(span, number) for span in labeling_blocks for number in range(len(blocks))],
            n_jobs,
            "Searching",
            place="processes" if self._holds_interpreter else "threads",
            checkpoint=checkpoint and Checkpoint(checkpoint, self.ds, *settings, readable, mean, count),
        )
        for number, result in enumerate(results):
            position = number % len(blocks)
            if position == 0:
                maps = np.empty((len(result), len(self.centres), *result.shape[2:]), result.dtype)
            maps = maps.astype(np.result_type(maps, result), copy=False)  # whole numbers until a region fails
            maps[:, blocks[position]] = result
            if position == len(blocks) - 1:
                yield from (maps[span] for span in spans(len(maps), MAPS_AT_ONCE))

    @property
    def _holds_interpreter(self) -> bool:
        """Whether the work is mostly Python, which threads cannot share."""
        return self.batch is None or any(
            hasattr(part, "fit") and not hasattr(part, "walk") for part in self.measure.walk()
        )

    def _blocks(self, n_labelings: int) -> tuple[list[Array], int]:
        """The regions of each block, and how many labelings go together. Neither depends on the workers."""
        everything, batch = np.arange(len(self.centres)), self.batch
        if batch is not None and batch.run_summed is not None:
            size = max(4 * BLOCK_BYTES // (8 * len(self.ds) * batch.labels.n_classes), 1000)
            return even_parts(everything, size), LABELINGS_PER_LOOP
        blocks = self._alike(everything)
        if self._holds_interpreter:
            size = max(REGIONS_PER_LOOP // min(n_labelings, LABELINGS_PER_LOOP), len(everything) // 4096)
            return even_parts(everything, size), LABELINGS_PER_LOOP
        assert batch is not None
        most = problems_per_block(max(batch.footprint(self.regions.sizes.max()), len(everything) // 2))
        return blocks, min(most, LABELINGS_PER_BLOCK)

    def _alike(self, numbers: Array) -> list[Array]:
        """Divide these regions into blocks of one size each."""
        sizes, blocks, n_samples = self.regions.sizes[numbers], [], len(self.ds)
        for size in np.unique(sizes).tolist():
            alike = numbers[sizes == size]
            # Beside the measure's own arrays: the samples, and a few matrices of their products.
            values = 2 * n_samples * size + MATRICES_PER_REGION * min(n_samples, 2 * size) ** 2
            most = problems_per_block(values + (self.batch.footprint(size) if self.batch else 0))
            blocks += even_parts(alike, most)
        return blocks

    def _job(
        self, blocks: Sequence[Array], labelings: Labelings, drawn: Cache, mean: bool, job: tuple[range, int]
    ) -> Array:
        span, numbers = job[0], blocks[job[1]]
        labels = labelings and drawn.get(span, BUDGET, lambda: labelings(span))  # only the latest are kept
        results = self._block(numbers, labels)
        return results.mean(axis=2, keepdims=True) if mean else results

    def _block(self, numbers: Array, labels: Labels | None) -> Array:
        """(labeling, region, row, column)"""
        batch = self.batch
        if batch is None:
            return self._looped(numbers, labels)
        labels = batch.labels if labels is None else labels
        if batch.run_summed is None:
            return self._separately(numbers, labels)
        regions, results = self.regions if len(numbers) == len(self.centres) else self.regions.take(numbers), []
        for one in _each(labels):
            summed = self._run(batch.run_summed, batch.rows, one, *regions)
            results.append(self._separately(numbers, one)[0] if summed is None else summed)
        return np.stack(results)

    def _separately(self, numbers: Array, labels: Labels) -> Array:
        """Regions together under each labeling, or labelings together in each region: whichever takes fewer calls."""
        assert self.batch is not None
        results = np.full((len(labels), len(numbers), *self.example.shape), np.nan)
        for block in self._alike(numbers):
            at, columns = np.searchsorted(numbers, block), self.regions.take(block).members.reshape(len(block), -1)
            if len(labels) > len(block):
                for index, region in enumerate(columns):
                    (part,) = self._through(region[np.newaxis], [labels])
                    results[:, at[index]] = self._looped(block[[index]], labels)[:, 0] if part is None else part
            else:
                each = _each(labels)
                for labeling, part in enumerate(self._through(columns, each)):
                    results[labeling, at] = self._looped(block, each[labeling])[0] if part is None else part
        return results

    def _through(self, columns: Array, each: list[Labels]) -> list[Array | None]:
        assert self.batch is not None
        with self.batch.rows.select(columns) as rows:
            return [self._run(self.batch.run, rows, labels) for labels in each]

    def _run(self, run: Callable[..., Array | None], *arguments: Any) -> Array | None:
        """None if the batch cannot do it, which leaves it to ordinary calls."""
        assert self.batch is not None
        with suppress(LearnerError), drawing_from(self.seed, "searchlight"):
            results, finish = run(*arguments), self.batch.finisher(self.measure.postproc)
            assert finish is not None
            if results is not None and (results := finish(results)).shape[1:] != self.example.shape:
                raise self._shape_error(results.shape[1:])
            return results
        return None

    def _looped(self, numbers: Array, labels: Labels | None) -> Array:
        measure, results = _private(self.measure), []
        for values in [None] if labels is None else labels.decode(labels.values):
            for number in numbers.tolist():
                result = np.full(self.example.shape, np.nan)
                with suppress(LearnerError), drawing_from(self.seed, "searchlight"), allow_unsound():
                    result = self._call(measure, number, values).samples
                if result.shape != self.example.shape:
                    raise self._shape_error(result.shape)
                results.append(result)
        return np.array(results).reshape(-1, len(numbers), *self.example.shape)

    def _call(self, measure: Any, number: int, targets: Array | None = None) -> Dataset:
        members = self.regions.members[self.regions.starts[number] : self.regions.starts[number + 1]]
        region = self.ds[:, members]
        if targets is not None:
            region.sa[self.space] = targets
        if self.centre_attr:
            region.fa[self.centre_attr] = members == self.centres[number]
        result = measure(region)
        return result if isinstance(result, Dataset) else Dataset(np.atleast_1d(result))

    def _example(self) -> Dataset:
        """The largest regions are the least likely to be unsuitable."""
        measure, largest = _private(self.measure), np.argsort(-self.regions.sizes, kind="stable")
        for number in largest[:: max(len(largest) // REGIONS_TO_TRY, 1)].tolist():
            try:
                return self._call(measure, number)
            except LearnerError as error:
                failure = error
        raise FailedToTrainError(f"{self.measure} failed in every region that was tried. {failure}") from failure

    def _drop_own_attributes(self, example: Dataset) -> None:
        """The example's `fa` are repeated for all regions, which would be false of such as an ANOVA's p-values."""
        with suppress(LearnerError):
            for number in (0, len(self.centres) - 1):
                other = self._call(_private(self.measure), number).fa.plain
                for name, values in list(example.fa.plain.items()):
                    if not np.array_equal(values, other.get(name, ())):
                        example.fa.pop(name)

    def whole_results(self, n_jobs: int | None) -> Iterator[list[Dataset]]:
        """Yield, block by block, what ordinary calls return: datasets of any shape, with all their attributes."""
        blocks = even_parts(np.arange(len(self.centres)), REGIONS_PER_LOOP)
        return job_results(self._whole, blocks, n_jobs, "Searching", place="processes")

    def _whole(self, numbers: Array) -> list[Dataset]:
        measure, results = _private(self.measure), []
        for number in numbers.tolist():
            with drawing_from(self.seed, "searchlight"), allow_unsound():
                result = self._call(measure, number).copy(deep=False)
            members = self.regions.take(np.array([number])).members.tolist()
            result.a.update(roi_feature_ids=members, roi_sizes=len(members), roi_center_ids=self.centres[number])
            results.append(result)
        return results

    def _shape_error(self, shape: tuple[int, ...]) -> ValueError:
        return ValueError(
            f"A searchlight needs results of one shape, but {self.measure} gave {self.example.shape} for one region "
            f"and {shape} for another. Reduce them, for example with postproc=mean_feature()."
        )


def _private(measure: Any) -> Any:
    """A measure changes when it is called, so each job has its own."""
    return copy.deepcopy(measure) if isinstance(measure, Measure) else measure


def _each(labels: Labels) -> list[Labels]:
    return [labels.problems([labeling]) for labeling in range(len(labels))]
