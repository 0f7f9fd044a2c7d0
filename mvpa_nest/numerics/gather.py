"""Picking rows and columns, in float64 whatever the stored type, and picking winners."""

import numpy as np

from mvpa_nest.numerics.arrays import Array, frozen
from mvpa_nest.numerics.compiled import kernel
from mvpa_nest.numerics.lanes import prefetch


def gather(data: Array, rows: Array, columns: Array) -> Array:
    """(region, row, column) at `rows` and at `columns` (region, k). A single region serves all of the other's."""
    picked = np.empty((max(len(data), len(columns)), len(rows), columns.shape[1]))
    _gather(data, rows, columns, picked)
    return picked


@kernel
def _gather(data: Array, rows: Array, columns: Array, picked: Array) -> None:
    for region in range(len(picked)):
        wanted = columns[region % len(columns)]
        for row in range(len(rows)):
            source, target = data[region % len(data), rows[row]], picked[region, row]
            coming = data[region % len(data), rows[min(row + 1, len(rows) - 1)]]
            for column in range(len(wanted)):
                prefetch(coming, wanted[column])
                target[column] = source[np.uint64(wanted[column])]


@kernel
def gather_scaled(data: Array, rows: Array, groups: Array, means: Array, factors: Array) -> Array:
    """`(data[:, rows] - means[:, groups]) * factors[:, groups]`, in one pass."""
    scaled = np.empty((max(len(data), len(means)), len(rows), data.shape[2]))
    for region in range(len(scaled)):
        own, theirs = region % len(data), region % len(means)
        for row in range(len(rows)):
            source, group = np.uint64(rows[row]), np.uint64(groups[row])
            for column in range(data.shape[2]):
                deviation = data[own, source, column] - means[theirs, group, column]
                scaled[region, row, column] = deviation * factors[theirs, group, column]
    return scaled


def best_classes(scores: Array) -> Array:
    """`scores.argmax(axis=1)` for (problem, class, sample), which NumPy does a sample at a time."""
    best = np.empty((len(scores), scores.shape[2]), np.intp)
    _find_best(scores, best)
    return best


@kernel
def _find_best(scores: Array, best: Array) -> None:
    for problem in range(len(scores)):
        for sample in range(scores.shape[2]):
            winner, top = 0, scores[problem, 0, sample]
            for rival in range(1, scores.shape[1]):
                score = scores[problem, rival, sample]
                winner, top = (rival, score) if score > top else (winner, top)
            best[problem, sample] = winner


def marked_columns(marks: Array) -> Array:
    """The positions (row, k) of the marks, of which each row has as many."""
    positions = np.empty(np.count_nonzero(marks) + 1, np.intp)
    _list_marked(frozen(marks), positions)
    return positions[:-1].reshape(len(marks), -1)


@kernel
def _list_marked(marks: Array, positions: Array) -> None:
    filled = np.uint64(0)
    for row in range(len(marks)):
        for column in range(marks.shape[1]):  # always writing spares a branch that cannot be predicted
            positions[filled] = column
            filled += np.uint64(marks[row, column])
