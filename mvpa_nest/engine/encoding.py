"""Turning a table's cells into numbers to learn from, by what the training rows alone show."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from mvpa_nest.core.columns import NEW, Columns, checked_codes
from mvpa_nest.core.dataset import Dataset
from mvpa_nest.engine.model import Prediction, Sensitivities, Weights, WrappedModel
from mvpa_nest.engine.rows import Rows, require_room
from mvpa_nest.numerics.arrays import Array, ratio

# A spread this small beside the mean is rounding in a constant column.
LEAST_SPREAD = 1e-13


def holds_cells(rows: Rows) -> bool:
    """Whether these are rows of a table that have not been encoded yet."""
    return rows.source.features is not None and rows.call.is_on_table


def columns_of(rows: Rows) -> Columns:
    """The columns that the first region of unencoded rows looks at."""
    assert rows.source.features is not None
    whole, features = Columns.of(rows.call.dataset), rows.source.features[0].tolist()
    return Columns([whole.names[i] for i in features], [whole.categories[i] for i in features], whole.missing)


def require_numbers(rows: Rows, user: Any) -> None:
    """Refuse a table's text and missing cells on behalf of a measure, which has no training fold to encode them in."""
    if holds_cells(rows) and (any(columns_of(rows).categories) or np.isnan(rows.samples).any()):
        raise ValueError(
            f"{user} needs numbers, but this table has text or missing cells. Select its complete numeric columns, "
            "or use it inside a learner, as best_features does."
        )


@dataclass(frozen=True, eq=False)
class Encoder:
    """Gives the numeric columns, standardised and with the mean for a missing cell, and then an indicator for each
    category that training met. A missing cell is a category, and a category that training did not meet has all zeros.

    Parameters
    ----------
    columns : Columns
    numeric : array (numeric column,)
        Their positions in the table.
    means, scales : array (numeric column,)
    indicators : list of array (code,)
        For each text column, the output feature of each code; -1 if it has none.
    width : int
        The number of output features.
    """

    columns: Columns
    numeric: Array
    means: Array
    scales: Array
    indicators: list[Array]
    width: int

    @classmethod
    def of(cls, train: Rows) -> "Encoder":
        """Learn from these rows, once for all candidates."""
        return train.memo("encoder", lambda: cls._learn(train.samples[0], columns_of(train)))

    @classmethod
    def _learn(cls, samples: Array, columns: Columns) -> "Encoder":
        numeric = np.flatnonzero([not categories for categories in columns.categories])
        numbers = samples[:, numeric]  # column-major, where NumPy's sums stay accurate however long the table
        is_missing = np.isnan(numbers)
        counts = len(numbers) - np.count_nonzero(is_missing, axis=0)

        # The steps work in place, since a copy of a long table takes as long as a step.
        np.copyto(numbers, 0, where=is_missing)
        means = ratio(numbers.sum(axis=0), counts)
        numbers -= means
        np.copyto(numbers, 0, where=is_missing)
        scales = np.sqrt(np.square(numbers, out=numbers).mean(axis=0))
        scales[scales <= LEAST_SPREAD * np.abs(means)] = 1
        scales[counts == 0] = np.inf  # nothing is known about the column, so no later value may count
        indicators, width = [], len(numeric)
        for n_categories, codes in _coded_columns(samples, columns):
            is_met = np.bincount(codes, minlength=n_categories + 2) > 0
            indicators.append(np.where(is_met, width + np.cumsum(is_met) - 1, -1))
            width += int(is_met.sum())
        return cls(columns, numeric, means, scales, indicators, width)

    def apply(self, rows: Rows) -> Rows:
        return rows.memo(self, lambda: rows.with_samples(self.encode(rows.samples[0])[np.newaxis]))

    def encode(self, samples: Array) -> Array:
        """(sample, column) -> (sample, output feature)"""
        require_room(len(samples) * self.width, "table of numbers and category indicators")
        scaled = samples.take(self.numeric, axis=1)
        scaled -= self.means
        scaled /= self.scales
        np.copyto(scaled, 0, where=np.isnan(scaled))

        n_indicators = self.width - len(self.numeric)
        encoded = np.pad(scaled, [(0, 0), (0, n_indicators)]) if n_indicators else scaled
        for features, (_, codes) in zip(self.indicators, _coded_columns(samples, self.columns), strict=True):
            rows = np.flatnonzero(features[codes] >= 0)
            encoded[rows, features[codes[rows]]] = 1
        return encoded

    def forward(self, ds: Dataset) -> Dataset:
        """The encoded dataset, in which `fa.column` and `fa.category` name the features."""
        positions, categories = self.numeric.tolist(), [""] * len(self.numeric)
        textual = (position for position, known in enumerate(self.columns.categories) if known)
        for position, features in zip(textual, self.indicators, strict=True):
            known = [*self.columns.categories[position], NEW, "(missing)"]
            categories += [known[code] for code in np.flatnonzero(features >= 0)]
            positions += [position] * (len(categories) - len(positions))
        fa = ds.fa.take(np.array(positions)).plain | {"category": categories}
        fa.pop("categories", None)
        return ds.with_features(self.encode(np.asarray(ds, dtype=np.float64)), fa)

    def __deepcopy__(self, memo: Any) -> "Encoder":
        return self  # it never changes


def _coded_columns(samples: Array, columns: Columns) -> list[tuple[int, Array]]:
    return [
        (len(categories), checked_codes(samples[:, position], len(categories), columns.names[position]))
        for position, categories in enumerate(columns.categories)
        if categories
    ]


@dataclass(frozen=True, eq=False)
class EncodedModel(WrappedModel):
    """A model of a table. Its weights are those of the encoder's output, where each category has its own."""

    encoder: Encoder

    def predict(self, test: Rows) -> Prediction:
        return self.model.predict(self.encoder.apply(test))

    def weights(self) -> Weights | None:
        return self.model.weights()

    def sensitivities(self, classes: Array | None) -> Sensitivities | None:
        return self.model.sensitivities(classes)
