"""Means and spreads of the rows of each class."""

from typing import NamedTuple

import numpy as np

from mvpa_nest.numerics.arrays import Array
from mvpa_nest.numerics.compiled import kernel, spliced
from mvpa_nest.numerics.tiles import aligned

# Features are handled in strips whose running sums stay in the processor's cache.
STRIP = 1024


class Moments(NamedTuple):
    counts: Array  # (problem, class)
    means: Array  # (problem, class, feature)
    squares: Array  # (problem, class, feature): summed squared deviations from the class mean


def class_moments(data: Array, rows: Array, codes: Array, n_classes: int) -> tuple[Array, Array, Array]:
    """The `Moments` of `rows` of `data` (region, row, feature) under `codes` (labeling, len(rows))."""
    n_problems, width = max(len(data), len(codes)), data.shape[2]
    counts = np.empty((n_problems, n_classes))
    means, squares = (aligned(counts.size * width).reshape(*counts.shape, width) for _ in range(2))
    members = np.empty(len(rows) + 4, np.uint64)
    _fill_moments(data, rows, codes, members, counts, means, squares)
    return counts, means, squares


@kernel
def _fill_moments(
    data: Array, rows: Array, codes: Array, members: Array, counts: Array, means: Array, squares: Array
) -> None:
    n_problems, n_classes = counts.shape
    for problem in range(n_problems):
        samples, labeling = data[problem % len(data)], codes[problem % len(codes)]
        for code in range(n_classes):
            count = 0
            for position in range(len(rows)):  # always writing spares a branch that cannot be predicted
                members[np.uint64(count)] = rows[position]
                count += labeling[position] == code
            counts[problem, code] = count
            for feature in range(means.shape[2]):
                means[problem, code, feature] = squares[problem, code, feature] = 0.0
            if count:
                _fill(samples, members, count, means[problem, code], squares[problem, code])


@spliced
def _fill(samples: Array, members: Array, count: int, mean: Array, square: Array) -> None:
    """Four rows at a time, since storing the sums is what takes time. The first is the origin, and pads the rest."""
    origin = members[count] = members[count + 1] = members[count + 2] = members[0]
    for start in range(0, len(mean), STRIP):
        features = range(np.uint64(start), np.uint64(min(start + STRIP, len(mean))))
        for at in range(1, count, 4):
            i, j, k, m = members[at], members[at + 1], members[at + 2], members[at + 3]
            for feature in features:
                level = np.float64(samples[origin, feature])
                a, b = samples[i, feature] - level, samples[j, feature] - level
                c, d = samples[k, feature] - level, samples[m, feature] - level
                mean[feature] += (a + b) + (c + d)
                square[feature] += (a * a + b * b) + (c * c + d * d)
        for feature in features:
            square[feature] -= mean[feature] * mean[feature] * (1 / count)
            mean[feature] = samples[origin, feature] + mean[feature] * (1 / count)


def merged(first: Moments, second: Moments) -> Moments:
    """Those of both sets of samples together (Chan et al., 1979)."""
    both = Moments(*map(np.empty_like, first))
    _merge(*first, *second, *both)
    return both


@kernel
def _merge(
    counts: Array, means: Array, squares: Array, more: Array, at: Array, spread: Array, all_counts: Array,
    all_means: Array, all_squares: Array,
) -> None:  # fmt: skip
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


def f_ratios(counts: Array, means: Array, squares: Array) -> Array:
    """The one-way ANOVA's F (problem, feature): 0 for a constant feature, infinite for one that splits perfectly."""
    n_problems, _, width = means.shape
    scores, totals = np.empty((n_problems, width)), counts.sum(axis=1)
    centre, within = np.empty(width), np.empty(width)
    _fill_ratios(counts, totals, means, squares, centre, within, scores)
    return scores


@kernel
def _fill_ratios(
    counts: Array, totals: Array, means: Array, squares: Array, centre: Array, within: Array, scores: Array
) -> None:
    n_problems, n_classes, width = means.shape
    for problem in range(n_problems):
        total, between, origin = totals[problem], scores[problem], means[problem, 0]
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
