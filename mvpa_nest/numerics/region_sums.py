"""Picking the winning class from terms that add up over a region's features."""

import numpy as np

from mvpa_nest.numerics.arrays import Array, frozen
from mvpa_nest.numerics.compiled import kernel
from mvpa_nest.numerics.padding import padded_matrix
from mvpa_nest.numerics.tiles import BAND, sum_band

# The regions that take one band together. Neighbours share most of their features, which then stay in the cache.
NEIGHBOURS = 16


def room_for_leads(n_features: int, n_rivals: int, n_samples: int) -> tuple[Array, Array]:
    """The `terms` that `best_of_sums` reads, and a view (feature, class - 1, sample) through which to fill them."""
    width = n_rivals * n_samples
    terms = padded_matrix(n_features, width, np.float64, BAND)
    return terms, terms[:, :width].reshape(n_features, n_rivals, n_samples)


def best_of_sums(
    terms: Array, head_starts: Array, samples: range, starts: Array, members: Array, with_leads: bool
) -> tuple[Array, Array]:
    """The winning class (region, sample) of these `samples`, the first on a tie, and the leads (region, class, sample).

    A class's lead over class 0 is `head_starts` (class - 1, sample) plus the terms of the features
    `members[starts[i]:starts[i + 1]]`. Without `with_leads`, the leads of no region are kept.
    """
    n_regions, n_classes = len(starts) - 1, len(head_starts) + 1
    winners = np.zeros((n_regions, len(samples)), np.int16)
    leads = np.zeros((n_regions if with_leads else 0, n_classes, len(samples)))
    totals, best = np.empty((NEIGHBOURS, terms.shape[1])), np.empty(len(samples))
    _add_up(terms, head_starts, samples.start, frozen(starts), frozen(members), totals, best, winners, leads)
    return winners, leads


@kernel
def _add_up(
    terms: Array, head_starts: Array, first_sample: int, starts: Array, members: Array, totals: Array, best: Array,
    winners: Array, leads: Array,
) -> None:  # fmt: skip
    n_rivals, stride = head_starts.shape
    n_regions, n_samples = winners.shape
    for earliest in range(0, n_regions, NEIGHBOURS):
        regions = range(earliest, min(earliest + NEIGHBOURS, n_regions))

        # Each band that holds one of the samples is added up once, though two classes may share it.
        band = 0
        for rival in range(n_rivals):
            first = rival * stride + first_sample
            band = max(band, first - first % BAND)
            while band < first + n_samples:
                for region in regions:
                    sum_band(terms, band, members[starts[region] : starts[region + 1]], totals[region - earliest], band)
                band += BAND

        for region in regions:
            winner = winners[region]
            for sample in range(n_samples):
                best[sample] = 0.0
            for rival in range(n_rivals):
                total = totals[region - earliest, rival * stride + first_sample :]
                head_start = head_starts[rival, first_sample:]
                for sample in range(n_samples):
                    lead = total[sample] + head_start[sample]
                    winner[sample] = rival + 1 if lead > best[sample] else winner[sample]
                    best[sample] = max(lead, best[sample])
                for sample in range(n_samples if len(leads) else 0):
                    leads[region, rival + 1, sample] = total[sample] + head_start[sample]
