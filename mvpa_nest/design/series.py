"""Rows in time: neighbours, blocks, slow targets, and an order that the runs share."""

import math
from collections import Counter
from dataclasses import dataclass

import numpy as np

from mvpa_nest.design.design import Design
from mvpa_nest.design.evidence import (
    Evidence,
    association,
    likeness_in_groups,
    likeness_of_pairs,
    polynomials,
    standardized,
    without_fit,
    without_means,
)
from mvpa_nest.design.groups import (
    crossed,
    first_rows,
    group_means,
    merged,
    n_groups,
    nests,
    ranks_within,
    renumbered,
)
from mvpa_nest.design.targets import Targets
from mvpa_nest.numerics.arrays import Array
from mvpa_nest.numerics.lazy import cached_property

# A correlation between rows that is too small to inflate a score.
NEGLIGIBLE = 0.1
HARMFUL_AMONG_RECORDS = 0.25
LONGEST_REACH = 50
# With this many different orders, moving all runs alike costs a test no power.
PLENTY_OF_ORDERS = 1000


@dataclass(frozen=True, eq=False)
class Clock:
    """When each row was recorded, and in which series. Both are (n_samples,)."""

    times: Array
    series: Array

    @cached_property
    def order(self) -> Array:
        return np.lexsort((self.times, self.series))

    def pairs(self, lag: int = 1) -> tuple[Array, Array]:
        """The earlier and the later rows of all pairs that are `lag` rows apart in one series."""
        earlier, later = self.order[:-lag], self.order[lag:]
        in_one_series = self.series[earlier] == self.series[later]
        return earlier[in_one_series], later[in_one_series]

    @cached_property
    def steps(self) -> Array:
        earlier, later = self.pairs()
        return self.times[later] - self.times[earlier]

    @property
    def is_running(self) -> bool:
        """Whether the times tell most rows of a series apart."""
        return len(self.steps) > 0 and bool(np.mean(self.steps > 0) > 0.5)

    @cached_property
    def neighbours(self) -> tuple[Array, Array]:
        """The pairs of rows without a pause between them, such as a rest that was left out."""
        earlier, later = self.pairs()
        is_close = self.steps <= 1.5 * np.median(self.steps) if len(self.steps) else np.zeros(0, dtype=bool)
        return earlier[is_close], later[is_close]


def stacked_runs(times: Array, series: Array, identities: Array) -> Array | None:
    """The runs of datasets that were stacked with a clock each. Sample IDs count up within a dataset."""
    if n_groups(crossed(renumbered(times), series)) == len(times):
        return None
    order = np.argsort(identities, kind="stable")
    runs = np.empty(len(times), dtype=np.intp)
    runs[order] = np.cumsum(np.r_[False, np.diff(identities[order]) > 2**32])
    # IDs are random, so number the runs as they come.
    return renumbered(first_rows(runs)[runs]) if runs.any() else None


# Whether the samples show a series


def residuals(features: Array, targets: Targets, series: Array) -> Array:
    """The z-scored noise: what is left of the features without the effects of the target and of each series."""
    noise = targets.removed_from(without_means(features, series))
    return standardized(without_means(noise, series), whole=features)


def _neighbours_are_alike(noise: Array, clock: Clock, level: float) -> bool:
    alike = likeness_of_pairs(noise, *clock.neighbours)
    return alike.size > NEGLIGIBLE / 2 and alike.p < level


def shows_over_time(features: Array, targets: Targets, clock: Clock) -> bool:
    """Whether neighbours in time are alike. One trend through all rows, or within a class, may be due to sorting."""
    series = (
        crossed(clock.series, targets.codes)
        if _is_sorted(targets, clock) and not targets.is_continuous
        else clock.series
    )
    noise = without_fit(residuals(features, targets, series), polynomials(np.argsort(clock.order), 3))
    return _neighbours_are_alike(standardized(noise), clock, level=0.001)


def shows_in_row_order(features: Array, targets: Targets, clock: Clock, are_records: bool) -> bool:
    """Whether rows are alike in a way that no sorting of independent rows would bring about.

    Sorting leaves near rows interchangeable, whereas in a series the very next row is closer than the fourth.
    """
    if len(clock.steps) < 20 or (are_records and not could_leak(targets, clock)):
        return False
    alike = likeness_of_pairs(residuals(features, targets, clock.series), *clock.neighbours)
    if alike.size < NEGLIGIBLE / 2 or alike.p > 1e-4:
        return False
    # Neighbouring records are often a little alike. What they leak is the product of the two correlations.
    if are_records and alike.size * _target_correlation(targets, clock) < HARMFUL_AMONG_RECORDS:
        return False

    earlier, later = clock.pairs()
    changes = features[later] - features[earlier]
    is_sort_key = np.minimum(np.mean(changes > 0, axis=0), np.mean(changes < 0, axis=0)) < 0.1
    noise = residuals(features[:, ~is_sort_key], targets, clock.series)
    if _next_row_is_closest(noise, clock):
        return True

    # Under much fast noise only slow drift shows. It matters if the target is slow too, though not sorted.
    is_level = is_sort_key & (np.mean(changes != 0, axis=0) < 0.1)
    levels = np.unique(features[:, is_level], axis=0, return_inverse=True)[1] if is_level.any() else None
    parts = crossed(clock.series, levels)
    trend = polynomials(ranks_within(parts, clock.times) / np.bincount(parts)[parts], 3)
    noise = standardized(without_fit(residuals(noise, targets, parts), trend))
    within_parts = Clock(clock.times, parts)
    return follows_a_schedule(targets, within_parts, trend) and _neighbours_are_alike(noise, within_parts, 1e-4)


def could_leak(targets: Targets, clock: Clock) -> bool:
    """Whether neighbouring records have targets so alike that it would matter if their features were too."""
    highest_likeness = len(clock.times) / max(len(clock.neighbours[0]), 1)
    return highest_likeness * _target_correlation(targets, clock) >= HARMFUL_AMONG_RECORDS


def shows_in_epochs(features: Array, targets: Targets, clock: Clock) -> bool:
    """Whether the order of epochs matters. Where the target is slow, a drift too weak to see lifts the score."""
    if follows_a_schedule(targets, clock):
        return True
    if not is_slow(targets, clock):
        return False
    # One stretch of each class may be due to sorting, so that takes some sign of drift.
    stretches = clock.series if targets.is_continuous else crossed(clock.series, targets.codes)
    thirds = crossed(stretches, 3 * ranks_within(stretches, clock.times) // np.bincount(stretches)[stretches])
    return likeness_in_groups(residuals(features, targets, clock.series), thirds, stretches).p < 0.01


def _next_row_is_closest(noise: Array, clock: Clock) -> bool:
    first, second, fifth = clock.order[:-4], clock.order[1:-3], clock.order[4:]
    in_one_series = clock.series[first] == clock.series[fifth]
    if in_one_series.sum() < 20 or not noise.shape[1]:
        return False
    near, far = (np.sum((noise[first] - noise[other]) ** 2, axis=1)[in_one_series] for other in (second, fifth))
    lead = np.mean(np.sign(far - near))
    return bool(lead > max(0.25, 4 / np.sqrt(len(near))) and np.median(far - near) > 0.05 * noise.shape[1])


def cuts_blocks(features: Array, targets: Targets, times: Array, chunks: Array) -> bool:
    """Whether the chunks often part neighbours of one label that are alike. Runs meet at few places."""
    whole = np.zeros(len(times), dtype=np.intp)
    earlier, later = Clock(times, whole).neighbours
    has_one_label = targets.codes[earlier] == targets.codes[later]
    is_parted = has_one_label & (chunks[earlier] != chunks[later])
    if is_parted.sum() <= 0.2 * has_one_label.sum():
        return False
    alike = likeness_of_pairs(residuals(features, targets, whole), earlier[is_parted], later[is_parted])
    return alike.size > NEGLIGIBLE / 2 and alike.p < 1e-4


def reach(noise: Array, clock: Clock) -> float:
    """The longest time over which rows share their noise."""
    longest = 0.0
    most_rows = np.clip(np.bincount(clock.series).max() // 10, 1, LONGEST_REACH)
    for lag in range(1, most_rows + 1):
        earlier, later = clock.pairs(lag)
        alike = likeness_of_pairs(noise, earlier, later)
        if alike.size < NEGLIGIBLE or alike.p > 0.05:
            break
        longest = float(np.median(clock.times[later] - clock.times[earlier]))
    return longest


# Targets in time


def is_slow(targets: Targets, clock: Clock, trend: Array | None = None) -> bool:
    """Whether neighbours have like targets, far beyond what a random order would give."""
    n_pairs = max(len(clock.neighbours[0]), 1)
    return _target_correlation(targets, clock, trend) > min(3 / math.sqrt(n_pairs), 0.6)


def _target_correlation(targets: Targets, clock: Clock, trend: Array | None = None) -> float:
    earlier, later = clock.neighbours
    deviations = without_means(targets.columns, clock.series)
    deviations = deviations if trend is None else without_fit(deviations, trend)
    variance = np.mean(np.sum(deviations**2, axis=1))
    if not len(earlier) or variance <= 1e-20 * np.max(targets.columns**2):
        return 0.0
    return float(np.mean(np.sum(deviations[earlier] * deviations[later], axis=1)) / variance)


def _is_sorted(targets: Targets, clock: Clock) -> bool:
    earlier, later = clock.pairs()
    changes = np.sign(targets.codes[later] - targets.codes[earlier])
    return bool((changes >= 0).all() or (changes <= 0).all())


def follows_a_schedule(targets: Targets, clock: Clock, trend: Array | None = None) -> bool:
    """Whether the target is slow and yet comes back within a series, which no sorting by it would give."""
    if not is_slow(targets, clock, trend) or _is_sorted(targets, clock):
        return False
    if targets.is_continuous:
        return True
    earlier, later = clock.pairs()
    n_stretches = n_groups(clock.series) + np.count_nonzero(targets.codes[earlier] != targets.codes[later])
    return bool(n_stretches >= 1.4 * n_groups(crossed(clock.series, targets.codes)))


def may_be_detrended(design: Design, targets: Targets) -> bool:
    """Whether the rows are a series in which the target comes and goes. A steady change would go with the trend."""
    if design.row != "volume" or design.time is None:
        return False
    clock = Clock(design.time, design.series)
    earlier, later = clock.pairs()
    n_changes = np.bincount(clock.series[later], targets.codes[earlier] != targets.codes[later])
    return not _is_sorted(targets, clock) and bool(np.mean(n_changes > 1) >= 0.5)


def find_blocks(targets: Targets, clock: Clock) -> Array:
    """Number the blocks of neighbours that have one class, shape (n_samples,)."""
    earlier, later = clock.neighbours
    begins = np.ones(len(clock.times), dtype=bool)
    begins[later[targets.codes[earlier] == targets.codes[later]]] = False
    stretches = np.empty(len(begins), dtype=np.intp)
    stretches[clock.order] = np.cumsum(begins[clock.order]) - 1

    # In a random order, two blocks of one class may follow each other and look like one of twice the length.
    lengths = np.bincount(stretches)
    block_length = np.percentile(lengths, 20, method="lower")
    n_blocks = np.maximum(np.round(lengths / block_length), 1).astype(np.intp)
    are_multiples = np.mean(np.abs(lengths - n_blocks * block_length) <= 0.15 * block_length) >= 0.8
    shares = np.bincount(targets.codes) / len(stretches)
    repeats_as_by_chance = 1 - len(lengths) / n_blocks.sum() <= shares @ shares
    if block_length < 2 or not (are_multiples and repeats_as_by_chance):
        return stretches
    return crossed(stretches, ranks_within(stretches, clock.times) * n_blocks[stretches] // lengths[stretches])


def are_alike_in_length(blocks: Array, classes: Array) -> bool:
    """Otherwise blocks cannot swap labels without changing the sizes of the classes."""
    blocks_per_class = np.bincount(classes[first_rows(blocks)], minlength=n_groups(classes))
    lengths = np.bincount(classes) / np.maximum(blocks_per_class, 1)
    return bool(lengths.max() <= 1.5 * lengths.min())


# One order for several runs


@dataclass(frozen=True, eq=False)
class SharedOrder:
    """Runs that show their targets in the same order. All arrays have a value for each row."""

    position: Array  # the same for rows at one point of that order; it rises with time
    places: Array  # the same for blocks at one point of it
    design: Design
    targets: Targets
    features: Array

    @classmethod
    def find(cls, design: Design, targets: Targets, features: Array) -> "SharedOrder | None":
        """None unless more runs agree than random orders would."""
        assert design.time is not None
        series = design.series
        if n_groups(series) < 2 or nests(series, targets.codes):
            return None
        position = _by_onset(design.time, series, targets) if design.block is None else None
        if position is None:
            ranks = ranks_within(series, design.time)
            rows_by_series = np.split(np.lexsort((ranks, series)), np.cumsum(np.bincount(series))[:-1])
            families: dict[bytes, int] = {}
            family = np.array(
                [families.setdefault(targets.codes[rows].tobytes(), len(families)) for rows in rows_by_series]
            )
            position = crossed(family[series], ranks)
        places = position if design.block is None else merged(position, design.block)
        order = cls(position, places, design, targets, features)
        return order if order._is_deliberate() else None

    @cached_property
    def _families(self) -> Array:
        """Runs with the same order share a code."""
        return merged(self.position, self.design.series)

    @cached_property
    def _largest_family(self) -> Array:
        """Its rows."""
        runs_per_family = np.bincount(self._families[first_rows(self.design.series)])
        return np.flatnonzero(self._families == runs_per_family.argmax())

    @cached_property
    def _labels(self) -> Array:
        """The largest family's target at each place."""
        rows = self._largest_family
        return self.targets.codes[rows[first_rows(self.places[rows])]]

    @cached_property
    def _n_orders(self) -> int:
        counts = Counter(self._labels.tolist()).values()
        return math.factorial(len(self._labels)) // math.prod(map(math.factorial, counts))

    def _is_deliberate(self) -> bool:
        n_runs = n_groups(self.design.series)
        n_agreeing = len(np.unique(self.design.series[self._largest_family]))
        if n_agreeing < 2:
            return False
        log_chance = math.log(math.comb(n_runs, n_agreeing)) - (n_agreeing - 1) * math.log(self._n_orders)
        return log_chance < math.log(0.05 if n_agreeing == n_runs else 0.005)

    @cached_property
    def effect(self) -> Evidence:
        """How alike the rows at one position are in different runs, beyond their targets."""
        assert self.design.time is not None
        series = self.design.series
        noise = residuals(self.features, self.targets, series)
        lag_one = np.clip(likeness_of_pairs(noise, *Clock(self.design.time, series).neighbours).size, 0, 0.95)
        given = None if self.targets.is_continuous else self.targets.codes
        return likeness_in_groups(noise, self.position, given, inflation=(1 + lag_one**2) / (1 - lag_one**2))

    @cached_property
    def follows_trend(self) -> bool:
        """Whether a steady or a bent trend over the run would pass for the target. Strict alternation would not."""
        rows = self._largest_family
        if not self.targets.is_continuous and len(set(self._labels.tolist())) == len(self._labels):
            return True
        return association(polynomials(self.position[rows], 2), self.targets.columns[rows]).size > 0.3

    @property
    def alternates(self) -> bool:
        """Whether the classes take strict turns."""
        period = len(set(self._labels.tolist()))
        return len(self._labels) >= 2 * period and np.array_equal(self._labels[period:], self._labels[:-period])

    def could_mislead(self) -> bool:
        """Whether a test must allow for the shared order. With few places, that leaves it few labelings."""
        return self._n_orders > 2 * PLENTY_OF_ORDERS or self.follows_trend or self.effect.p < 0.05

    def can_be_recognised(self) -> bool:
        """Whether a model could tell the places apart, and there are enough of them to hold some out."""
        if self.targets.is_continuous or n_groups(self._families) > 1 or np.bincount(self._labels).min() < 4:
            return False
        blocks = crossed(self.places, self.design.series)
        firsts = first_rows(blocks)
        means = group_means(without_means(self.features, self.design.series), blocks)
        return likeness_in_groups(means, self.places[firsts], self.targets.codes[firsts]).p < 0.01


def _by_onset(times: Array, series: Array, targets: Targets) -> Array | None:
    """Positions by the time in the run, which still match where a run has lost a trial."""
    position = renumbered(np.round(times, 3))
    is_shared = n_groups(position) <= 1.2 * np.bincount(series).max()
    return position if is_shared and nests(position, targets.codes) else None
