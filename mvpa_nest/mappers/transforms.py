"""Transforms: what solving a mapper gives. They carry rows into a learner's space, and its weights back."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from mvpa_nest.core.component import overrides
from mvpa_nest.engine.labels import Labels
from mvpa_nest.engine.measure import TRAINING
from mvpa_nest.engine.rows import MOST_VALUES_TO_COPY, Rows
from mvpa_nest.numerics.arrays import Array

MOST_PARTS = 16

# What a mapper's `solve`, `takes_batch`, `reads` and `pull_back` stand for.
FORWARDING = ("forward", "_forward_dataset", "_forward_data")
SHOWN_DATASETS = (*TRAINING, "forward", "_forward_dataset")
ORDINARY_METHODS = (*TRAINING, *FORWARDING)

# Weights on the input, (n_batch, n_rows, n_features), and what to add to their biases, (n_batch, n_rows).
Pulled = tuple[Array, Array]


class Transform:
    def apply(self, rows: Rows) -> Rows:
        """Map rows, once for all the candidates that begin with this step."""
        return rows.memo(self, lambda: self._apply(rows))

    def _apply(self, rows: Rows) -> Rows:
        raise NotImplementedError

    def pull_back(self, weights: Array) -> Pulled | None:
        """Express weights (n_batch, n_rows, n_outputs) on the input features, if the transform is affine."""
        raise NotImplementedError

    def __deepcopy__(self, memo: Any) -> "Transform":
        return self  # it never changes


def fit_transform(mapper: Any, train: Rows, labels: Labels) -> Transform:
    """Solve a mapper, unless an equal one has been solved on these rows."""
    key = (train.call.fingerprint(mapper), labels.key if may_read(mapper, train.call.space) else None)
    solve = partial(train_copy, mapper) if _needs_ordinary_calls(mapper) else mapper.solve
    return train.memo(key, lambda: solve(train, labels))


def train_copy(mapper: Any, train: Rows, labels: Labels) -> Transform:
    """Solve one problem by calling `train` on a copy of the mapper."""
    samples = train.as_stored()[0] if mapper.trains_as_stored else None
    copied = mapper.clone()
    copied.train(train.dataset(labels, samples))
    return Trained(copied)


def solves_batch(mapper: Any, train: Rows) -> bool:
    """Whether `fit_transform` can take all problems at once."""
    if overrides(mapper, ORDINARY_METHODS, unless=("takes_batch",)):
        return train.n_regions == 1 and not may_read(mapper, train.call.space)
    return mapper.takes_batch(train)


def may_read(mapper: Any, attribute: str) -> bool:
    """`mapper.reads`, which no longer holds once a subclass's own methods are shown the datasets."""
    return mapper.reads(attribute) or any(overrides(part, SHOWN_DATASETS, unless=("reads",)) for part in mapper.walk())


def _needs_ordinary_calls(mapper: Any) -> bool:
    return overrides(mapper, ORDINARY_METHODS, unless=("solve",)) and not mapper.solves_by_training


@dataclass(frozen=True, eq=False)
class Selection(Transform):
    """A choice among `width` features for each batch item."""

    columns: Array  # (n_batch, n_selected)
    width: int
    byproducts: dict[str, Any] | None = None

    def _apply(self, rows: Rows) -> Rows:
        return rows.select(self.columns)

    def pull_back(self, weights: Array) -> Pulled:
        n_batch, n_rows = weights.shape[:2]
        items = np.arange(n_batch)[:, np.newaxis, np.newaxis]
        rows = np.arange(n_rows)[:, np.newaxis]
        full_weights = np.zeros((n_batch, n_rows, self.width))
        np.add.at(full_weights, (items, rows, self.columns[:, np.newaxis]), weights)
        return full_weights, np.zeros((n_batch, n_rows))


@dataclass(frozen=True, eq=False)
class Trained(Transform):
    """Any trained mapper."""

    mapper: Any

    def _apply(self, rows: Rows) -> Rows:
        if hasattr(self.mapper, "forward_rows") and not overrides(self.mapper, ORDINARY_METHODS):
            return self.mapper.forward_rows(rows)

        # Each sample is mapped alone, so large data can go in parts, which spares a copy of all of them.
        n_parts = min(1 + len(rows) * rows.width // MOST_VALUES_TO_COPY, MOST_PARTS, len(rows))
        joined = None
        for part in np.array_split(np.arange(len(rows)), n_parts):
            mapped = np.asarray(self.mapper.forward(rows.take(part).dataset())).reshape(len(part), -1)
            if joined is None:
                joined = np.empty((1, len(rows), mapped.shape[1]))
            joined[0, part] = mapped
        assert joined is not None
        return rows.with_samples(joined)

    def pull_back(self, weights: Array) -> Pulled | None:
        if overrides(self.mapper, FORWARDING, unless=("pull_back",)):
            return None
        pulled = self.mapper.pull_back(weights.reshape(-1, weights.shape[-1]))
        if pulled is None:
            return None
        input_weights, biases = pulled
        return input_weights.reshape(*weights.shape[:2], -1), biases.reshape(weights.shape[:2])


@dataclass(frozen=True, eq=False)
class Chained(Transform):
    steps: list[Transform]

    def _apply(self, rows: Rows) -> Rows:
        for step in self.steps:
            rows = step.apply(rows)
        return rows

    def pull_back(self, weights: Array) -> Pulled | None:
        biases = np.zeros(weights.shape[:2])
        for step in reversed(self.steps):
            pulled = step.pull_back(weights)
            if pulled is None:
                return None
            weights, step_biases = pulled
            biases = biases + step_biases
        return weights, biases
