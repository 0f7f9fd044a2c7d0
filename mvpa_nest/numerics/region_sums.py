"""Adding up the terms of each region's features."""

import numpy as np

from mvpa_nest.numerics.arrays import Array
from mvpa_nest.numerics.compiled import kernel
from mvpa_nest.numerics.tiles import BAND, sum_band


def region_sums(terms: Array, starts: Array, members: Array) -> Array:
    """For each region, the sum of the rows `members[starts[i]:starts[i + 1]]` of `terms`, from `room_for_leads`."""
    sums = np.empty((len(starts) - 1, terms.shape[1]))
    _fill(terms, starts, members, sums)
    return sums


@kernel
def _fill(terms: Array, starts: Array, members: Array, sums: Array) -> None:
    for first in range(0, terms.shape[1], BAND):
        for region in range(len(sums)):
            sum_band(terms, first, members[starts[region] : starts[region + 1]], sums[region], first)
