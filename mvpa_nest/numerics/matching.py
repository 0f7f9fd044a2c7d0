"""Drawing sets of samples, one of each class, that are near each other."""

import numpy as np

from mvpa_nest.numerics.arrays import Array, frozen
from mvpa_nest.numerics.compiled import kernel


def nearest_sets(scores: Array, sizes: Array, caliper: float) -> Array:
    """Give each sample of a stratum's rarest class the nearest free sample of every other, if all are near enough.

    `scores` (sample, score) are sorted by stratum and then by class, and `sizes` (stratum, class) counts them. The
    result marks the samples that were drawn.
    """
    ends = np.cumsum(sizes).reshape(sizes.shape)
    is_drawn = np.zeros(len(scores), dtype=bool)
    partners = np.empty(sizes.shape[1], dtype=np.intp)
    _draw(frozen(scores), ends - sizes, ends, sizes.argmin(axis=1), caliper**2, partners, is_drawn)
    return is_drawn


@kernel
def _draw(
    scores: Array, starts: Array, ends: Array, rarest: Array, farthest: float, partners: Array, is_drawn: Array
) -> None:
    for stratum in range(len(starts)):
        for row in range(starts[stratum, rarest[stratum]], ends[stratum, rarest[stratum]]):
            n_near = 0
            for code in range(len(partners)):
                if code == rarest[stratum]:
                    partners[code] = row
                    continue
                least = np.inf
                for other in range(starts[stratum, code], ends[stratum, code]):
                    squared = np.inf if is_drawn[other] else 0.0
                    for axis in range(scores.shape[1]):
                        squared += (scores[other, axis] - scores[row, axis]) ** 2
                    if squared < least:
                        least, partners[code] = squared, other
                n_near += least <= farthest

            if n_near == len(partners) - 1:
                for partner in partners:
                    is_drawn[partner] = True
