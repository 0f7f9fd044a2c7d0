"""Class means and sums of squares. Deviations are taken from a nearby value, so large offsets cost no digits."""

from typing import NamedTuple

import numpy as np

from mvpa_nest.numerics.arrays import Array
from mvpa_nest.numerics.compiled import kernel

# Features are handled in strips whose running sums stay in the processor's cache.
STRIP = 1024


class Moments(NamedTuple):
    counts: Array  # (problem, class)
    means: Array  # (problem, class, feature)
    squares: Array  # (problem, class, feature): summed squared deviations from the class mean


@kernel
def class_moments(data: Array, rows: Array, codes: Array, n_classes: int) -> tuple[Array, Array, Array]:
    """The `Moments` of `rows` of `data` (region, row, feature) under `codes` (labeling, len(rows))."""
    n_problems, width = max(len(data), len(codes)), data.shape[2]
    counts = np.zeros((n_problems, n_classes))
    means, squares = np.zeros((n_problems, n_classes, width)), np.zeros((n_problems, n_classes, width))
    first = np.zeros(n_classes, np.int64)
    for problem in range(n_problems):
        samples, labeling = data[problem % len(data)], codes[problem % len(codes)]
        for position in range(len(rows) - 1, -1, -1):
            counts[problem, labeling[position]] += 1
            first[labeling[position]] = rows[position]
        for start in range(0, width, STRIP):
            for position in range(len(rows)):
                own, row = np.uint64(labeling[position]), np.uint64(rows[position])
                origin_row = np.uint64(first[own])
                for feature in range(np.uint64(start), np.uint64(min(start + STRIP, width))):
                    deviation = np.float64(samples[row, feature]) - np.float64(samples[origin_row, feature])
                    means[problem, own, feature] += deviation
                    squares[problem, own, feature] += deviation * deviation
        for code in range(n_classes):
            if counts[problem, code] > 0:
                share, origin = 1 / counts[problem, code], samples[first[code]]
                total, square = means[problem, code], squares[problem, code]
                for feature in range(width):
                    square[feature] -= total[feature] * total[feature] * share
                    total[feature] = origin[feature] + total[feature] * share
    return counts, means, squares


def merged(first: Moments, second: Moments) -> Moments:
    """Those of both sets of samples together (Chan et al., 1979)."""
    return Moments(*_merge(*first, *second))


@kernel
def _merge(counts: Array, means: Array, squares: Array, more: Array, at: Array, spread: Array) -> tuple[Array, ...]:
    all_counts, all_means, all_squares = np.empty_like(counts), np.empty_like(means), np.empty_like(squares)
    for problem in range(counts.shape[0]):
        for code in range(counts.shape[1]):
            all_counts[problem, code] = counts[problem, code] + more[problem, code]
            share = more[problem, code] / max(all_counts[problem, code], 1.0)
            weight = counts[problem, code] * share
            for feature in range(means.shape[2]):
                place = problem, code, feature
                gap = at[place] - means[place]
                all_means[place] = means[place] + gap * share
                all_squares[place] = squares[place] + (spread[place] + gap * gap * weight)
    return all_counts, all_means, all_squares


@kernel
def f_ratios(counts: Array, means: Array, squares: Array) -> Array:
    """The one-way ANOVA's F (problem, feature): 0 for a constant feature, infinite for one that splits perfectly."""
    n_problems, n_classes, width = means.shape
    scores = np.empty((n_problems, width))
    centre, within = np.empty(width), np.empty(width)
    for problem in range(n_problems):
        total, between, origin = counts[problem].sum(), scores[problem], means[problem, 0]
        for feature in range(width):
            centre[feature] = within[feature] = between[feature] = 0.0
        for code in range(n_classes):
            count, mean, square = counts[problem, code], means[problem, code], squares[problem, code]
            for feature in range(width):
                gap = mean[feature] - origin[feature]
                centre[feature] += count * gap
                between[feature] += count * gap * gap
                within[feature] += square[feature]
        scale = (total - n_classes) / (n_classes - 1)
        for feature in range(width):
            explained = (between[feature] - centre[feature] * centre[feature] / total) * scale
            between[feature] = 0.0 if explained <= 0 else explained / within[feature]
    return scores
