"""Support vector classification by sequential minimal optimisation (Fan, Chen and Lin, 2005).

The steps are LIBSVM's without shrinking, float32 kernel rows included, so the solutions are LIBSVM's too. Where they
would go on for long, `relaxation` and then Newton steps (`active_set`) cut the way short, to the same optimum and
tolerance.

A fitted machine is stored as `coefficients` (problem, class, sample), the signed multiplier of each sample in its
class's contest against every other class, and `offsets` (problem, class, class). The decision between classes
a < b is positive for b.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from mvpa_nest.numerics.active_set import MOST_FREE, newton_phase
from mvpa_nest.numerics.arrays import Array, class_counts, frozen
from mvpa_nest.numerics.compiled import inlined, kernel, spliced
from mvpa_nest.numerics.lanes import (
    INDEX_BITS,
    LANES,
    index_of_largest,
    item,
    larger,
    load,
    prefetch,
    spread,
    store,
    where_greater,
    with_index,
)
from mvpa_nest.numerics.relaxation import MOST_RELAXED, relaxation_phase
from mvpa_nest.numerics.tiles import CACHE_LINE, SIDE, aligned, count_strips, uncounted

MAX_STEPS = 10_000_000
# Relaxation follows after so many steps for each sample, if this share of the multipliers and this number are free.
STEPS_BEFORE_RELAXING = 0.3
FREE_SHARE = 0.15
FEWEST_FREE = 24
# Newton steps follow after so many at the earliest. A step on `count` samples takes as long as `count / NEWTON_COST`
# of Newton's `n_free**3`.
STEPS_PER_SAMPLE = 3
FEWEST_STEPS = 500
NEWTON_COST = 0.1
MAX_SAMPLES = INDEX_BITS + 1
# Stands for infinity, which cannot carry an index.
FAR = 1e300
# Half of a step is spent waiting for the last result, so several contests take turns, as many as fit the cache.
MOST_SLOTS = 4
VALUES_IN_SLOTS = 100_000

# A slot's vectors. HALF is half of the kernel's diagonal, which spares doubling each row. Adding STUCK_UP or
# STUCK_DOWN rules out the multipliers that cannot rise, or cannot fall, without a branch.
WEIGHT, LOWER, UPPER, HALF, SLACK, STUCK_UP, STUCK_DOWN = range(7)
# The two classes have `count` samples, padded to `size`. The multiplier `i` is to rise, and `j` to fall.
_WHOLE = ("state", "problem", "region", "first", "second", "count", "size", "n_steps", "budget", "i", "j")
_REAL = ("step", "reach", "phase_reach")
CONTEST = np.dtype([*((name, np.int64) for name in _WHOLE), *((name, np.float64) for name in _REAL)])

IDLE, BEGINNING, STEPPING, RELAXING, NEWTON = range(5)
FINISHED = -1
# Given the kernel, the weights, their lower and upper bounds, the slack, their count and the tolerance, a phase moves
# weights and slack, and returns the largest share of its bound that a multiplier took.
Phase = Callable[[Array, Array, Array, Array, Array, int, float], float]
PHASES: dict[int, Callable[[int], Phase]] = {RELAXING: relaxation_phase, NEWTON: newton_phase}


def fit_contests(
    grams: Array, places: Array, codes: Array, ranks: Array, bounds: Array, tolerance: float, coefficients: Array,
    offsets: Array, reaches: Array,
) -> None:  # fmt: skip
    """Solve each pair of classes of each problem, unless its entry in `reaches` is below 1.

    `grams` (region, row, row) has the samples at `places`, and `codes` is (labeling, sample). `ranks` (labeling, class)
    gives the order in which the classes appear, and `bounds` (problem, class) their C. `reaches` (problem, class,
    class) receives the largest share of its bound that a multiplier took: a path that never touched a bound is the
    same for a larger C. The first contest that does not converge gets the offset NaN, and ends the call.
    """
    classes = np.arange(ranks.shape[1])
    waiting = frozen(np.argwhere((reaches >= 1) & (classes[:, np.newaxis] < classes)))
    if not len(waiting):
        return

    counts = class_counts(codes, len(classes))
    counts.sort()
    most = _padded(int(counts[:, -2:].sum(axis=1).max()))  # the samples of the largest contest

    n_slots = max(min(VALUES_IN_SLOTS // most**2, MOST_SLOTS), 1)
    contests, vectors = np.zeros(n_slots, CONTEST), aligned(n_slots * 7 * most).reshape(n_slots, 7, most)
    rows = aligned(n_slots * most * most, np.float32).reshape(n_slots, most, most)
    members, loaded = np.empty((n_slots, 2, most), np.int64), np.empty((n_slots, most), np.bool_)
    problems = grams, places, codes, ranks, bounds, tolerance, coefficients, offsets, reaches
    slots = np.empty(n_slots, np.uint64), contests, vectors, members, loaded, rows

    # The later phases are called from here, so that they are compiled only once a contest needs them.
    phases: dict[int, Phase] = {}
    n_begun = _run_contests(*problems, waiting, 0, *slots)
    while n_begun != FINISHED:
        for slot, (state, count) in enumerate(zip(contests["state"].tolist(), contests["count"].tolist(), strict=True)):
            if state != IDLE:
                if state not in phases:
                    phases[state] = PHASES[state](most)
                own = vectors[slot]
                reach = phases[state](rows[slot], own[WEIGHT], own[LOWER], own[UPPER], own[SLACK], count, tolerance)
                contests["phase_reach"][slot] = reach
        n_begun = _run_contests(*problems, waiting, n_begun, *slots)


@kernel
def _run_contests(
    grams: Array, places: Array, codes: Array, ranks: Array, bounds: Array, tolerance: float, coefficients: Array,
    offsets: Array, reaches: Array, waiting: Array, n_begun: int, busy: Array, contests: Array, vectors: Array,
    members: Array, loaded: Array, rows: Array,
) -> int:  # fmt: skip
    """Go on until every contest in a slot waits for another phase. Returns how many have begun, or `FINISHED`."""
    busy, contests, vectors, members = uncounted(busy), uncounted(contests), uncounted(vectors), uncounted(members)
    loaded, rows, grams = uncounted(loaded), uncounted(rows), uncounted(grams)
    for slot in range(len(contests)):
        if contests[slot]["state"] != IDLE:
            _resume(contests[slot], vectors[slot], rows[slot])

    while True:
        n_busy = n_idle = 0
        for slot in range(len(contests)):
            contest = contests[slot]
            if contest["state"] == IDLE and n_begun < len(waiting):
                problem, a, b = waiting[n_begun, 0], waiting[n_begun, 1], waiting[n_begun, 2]
                is_in_order = ranks[problem % len(codes), a] < ranks[problem % len(codes), b]
                contest["problem"], contest["region"] = problem, problem % len(grams)
                contest["first"], contest["second"] = (a, b) if is_in_order else (b, a)
                contest["state"], contest["budget"] = BEGINNING, 0
                n_begun += 1
            if contest["state"] == BEGINNING:
                _begin(contest, vectors[slot], members[slot], loaded[slot], grams, places, codes, bounds)
            busy[n_busy] = slot
            n_busy += contest["state"] == STEPPING
            n_idle += contest["state"] == IDLE
        if not n_busy:
            return FINISHED if n_idle == len(contests) else n_begun

        ended = _take_turns(busy[:n_busy], contests, vectors, members, loaded, rows, grams, tolerance)
        contest = contests[ended]
        if contest["budget"] <= contest["n_steps"] < MAX_STEPS:
            _choose_phase(contest, vectors[ended])
            for t in range(0 if contest["state"] == STEPPING else contest["count"]):
                _load_row(contest, t, members[ended], loaded[ended], rows[ended], grams)
            continue

        if contest["phase_reach"] > 0 and not _count_free(vectors[ended], contest["count"]):
            # A whole range of offsets is optimal, and only LIBSVM's own steps tell which of them it takes.
            contest["state"], contest["budget"] = BEGINNING, MAX_STEPS
            continue

        problem, first, second = contest["problem"], contest["first"], contest["second"]
        pair, sign = (problem, min(first, second), max(first, second)), 1.0 if first > second else -1.0
        if contest["n_steps"] >= MAX_STEPS:
            offsets[pair] = np.nan
            return FINISHED
        offsets[pair] = sign * _offset(vectors[ended], contest["count"])
        reaches[pair] = contest["reach"]
        for t in range(contest["count"]):
            rival = second if vectors[ended, UPPER, t] > 0 else first
            coefficients[problem, rival, members[ended, 0, t]] = sign * vectors[ended, WEIGHT, t]
        contest["state"] = IDLE


@inlined
def _padded(count: int) -> int:
    """Contests are padded with samples that cannot move, so their loops have no remainder outside the vector code."""
    return count_strips(count) * SIDE


@spliced
def _begin(
    contest: Any,
    vectors: Array,
    members: Array,
    loaded: Array,
    grams: Array,
    places: Array,
    codes: Array,
    bounds: Array,
) -> None:
    """`members` gets the contest's samples, and their rows in the Gram matrix."""
    problem, count = contest["problem"], 0
    gram, labeling = grams[contest["region"]], codes[problem % len(codes)]
    for code, sign in ((contest["first"], 1.0), (contest["second"], -1.0)):
        start, bound = count, sign * bounds[problem % len(bounds), code]
        for sample in range(len(labeling)):
            if labeling[sample] == code:
                members[0, count], members[1, count] = sample, places[sample]
                count += 1
        for t in range(start, count):
            vectors[LOWER, t], vectors[UPPER, t], vectors[SLACK, t] = min(bound, 0.0), max(bound, 0.0), sign
        if sign > 0:
            contest["i"] = count - 1
    contest["count"], contest["size"], contest["n_steps"] = count, _padded(count), 0
    contest["reach"] = contest["phase_reach"] = 0.0
    contest["state"], contest["budget"] = STEPPING, max(contest["budget"], int(STEPS_BEFORE_RELAXING * count) + 1)
    for t in range(count, _padded(count)):
        members[1, t], vectors[LOWER, t], vectors[UPPER, t], vectors[SLACK, t] = members[1, 0], 0.0, 0.0, -1.0
    for t in range(_padded(count)):
        vectors[HALF, t], loaded[t] = gram[members[1, t], members[1, t]] / 2, False
        _set_weight(vectors, np.uint64(t), 0.0)


@inlined
def _set_weight(vectors: Array, t: Any, weight: float) -> None:
    vectors[WEIGHT, t] = weight
    vectors[STUCK_UP, t] = -FAR * (weight >= vectors[UPPER, t])
    vectors[STUCK_DOWN, t] = FAR * (weight <= vectors[LOWER, t])


@spliced
def _take_turns(
    busy: Array, contests: Array, vectors: Array, members: Array, loaded: Array, rows: Array, grams: Array,
    tolerance: float,
) -> int:  # fmt: skip
    """Until the contest in one of the `busy` slots ends; returns that slot."""
    while True:
        for slot in busy:
            _load_row(contests[slot], contests[slot]["i"], members[slot], loaded[slot], rows[slot], grams)
            _choose_partner(contests[slot], vectors[slot], rows[slot])
        for slot in busy:
            if _has_ended(contests[slot], vectors[slot], tolerance):
                return slot
        for slot in busy:
            _load_row(contests[slot], contests[slot]["j"], members[slot], loaded[slot], rows[slot], grams)
            _move(contests[slot], vectors[slot], rows[slot])
        for slot in busy:
            _update_slack(contests[slot], vectors[slot], rows[slot])
            _fetch_ahead(contests[slot], grams, len(contests))


@spliced
def _choose_phase(contest: Any, vectors: Array) -> None:
    """Relax at first, later take Newton steps once SMO has spent about as long as they would, and renew its budget."""
    count, n_steps = contest["count"], contest["n_steps"]
    n_free = _count_free(vectors, count)

    newton_budget = max(STEPS_PER_SAMPLE * count, FEWEST_STEPS)
    contest["budget"] = min(max(n_steps * 3 // 2, newton_budget), MAX_STEPS)
    if n_steps < newton_budget:
        if n_free >= max(FREE_SHARE * count, FEWEST_FREE) and count <= MOST_RELAXED:
            contest["state"] = RELAXING
    elif n_free <= MOST_FREE and NEWTON_COST * n_free**3 <= n_steps * count:
        contest["state"] = NEWTON


@spliced
def _resume(contest: Any, vectors: Array, rows: Array) -> None:
    for t in range(contest["count"]):
        _set_weight(vectors, np.uint64(t), vectors[WEIGHT, t])
    contest["state"], contest["step"], contest["reach"] = STEPPING, 0.0, max(contest["reach"], contest["phase_reach"])
    _update_slack(contest, vectors, rows)


@inlined
def _load_row(contest: Any, row: int, members: Array, loaded: Array, rows: Array, grams: Array) -> None:
    if not loaded[np.uint64(row)]:
        loaded[row], source = True, grams[contest["region"], members[1, row]]
        for other in range(contest["size"]):
            rows[np.uint64(row), other] = item(source, members[1, other])


@spliced
def _fetch_ahead(contest: Any, grams: Array, n_slots: int) -> None:
    """A row for each step, of the region that comes next. Waiting for memory would take as long as a whole contest."""
    region, row = contest["problem"] + n_slots, contest["n_steps"] - 1
    if region < len(grams) and row < grams.shape[1]:
        for column in range(0, grams.shape[2], CACHE_LINE // 8):
            prefetch(grams[region, row], column)


@spliced
def _choose_partner(contest: Any, vectors: Array, rows: Array) -> None:
    i, slack, stuck, halves = contest["i"], vectors[SLACK], vectors[STUCK_DOWN], vectors[HALF]
    top, own, row, best = item(slack, i) + item(vectors[STUCK_UP], i), item(halves, i), rows[np.uint64(i)], spread(0.0)
    for t in range(0, contest["size"], LANES):
        gaps = larger(top - (load(slack, t) + load(stuck, t)), 0.0)
        curvatures = own + load(halves, t) - load(row, t)
        best = larger(best, with_index(gaps * gaps / where_greater(curvatures, 0.0, curvatures, 0.5e-12), t))
    contest["j"] = index_of_largest(best)


@spliced
def _has_ended(contest: Any, vectors: Array, tolerance: float) -> bool:
    slack, stuck, j = vectors[SLACK], vectors[STUCK_DOWN], contest["j"]
    top = item(slack, contest["i"]) + item(vectors[STUCK_UP], contest["i"])
    violations = int(top - (item(slack, j) + item(stuck, j)) >= tolerance)
    for t in range(0 if violations else contest["size"]):
        violations += top - (slack[t] + stuck[t]) >= tolerance
    return violations == 0 or contest["n_steps"] >= contest["budget"]


@spliced
def _move(contest: Any, vectors: Array, rows: Array) -> None:
    i, j = np.uint64(contest["i"]), np.uint64(contest["j"])
    weights, lower, upper = vectors[WEIGHT], vectors[LOWER], vectors[UPPER]
    curvature = 2 * (vectors[HALF, i] + vectors[HALF, j] - rows[i, j])
    step = (vectors[SLACK, i] - vectors[SLACK, j]) / (curvature if curvature > 0 else 1e-12)
    risen, fallen, total = weights[i] + step, weights[j] - step, weights[i] + weights[j]

    # Rounded as in LIBSVM, since a multiplier that rounding leaves free can decide the offset.
    if total > upper[i] + lower[j]:
        if risen > upper[i]:
            step, risen, fallen = upper[i] - weights[i], upper[i], total - upper[i]
    elif fallen < lower[j]:
        step, risen, fallen = weights[j] - lower[j], total - lower[j], lower[j]
    _set_weight(vectors, i, risen)
    _set_weight(vectors, j, fallen)

    reach = max(abs(weights[i]) / (upper[i] - lower[i]), abs(weights[j]) / (upper[j] - lower[j]))
    contest["step"], contest["reach"], contest["n_steps"] = step, max(contest["reach"], reach), contest["n_steps"] + 1


@inlined
def _update_slack(contest: Any, vectors: Array, rows: Array) -> None:
    """It also picks the next multiplier to rise."""
    risen, fallen, step = rows[np.uint64(contest["i"])], rows[np.uint64(contest["j"])], contest["step"]
    slack, stuck, best = vectors[SLACK], vectors[STUCK_UP], spread(-np.inf)
    for t in range(0, contest["size"], LANES):
        left = load(slack, t) - step * (load(risen, t) - load(fallen, t))
        store(slack, t, left)
        best = larger(best, with_index(left + load(stuck, t), t))
    contest["i"] = index_of_largest(best)


@inlined
def _count_free(vectors: Array, count: int) -> int:
    """The multipliers that more than rounding keeps off their bounds."""
    rounding, n_free = 0.0, 0
    for t in range(count):
        rounding += 1e-12 * abs(vectors[WEIGHT, t])
    for t in range(count):
        n_free += vectors[LOWER, t] + rounding < vectors[WEIGHT, t] < vectors[UPPER, t] - rounding
    return n_free


@spliced
def _offset(vectors: Array, count: int) -> float:
    total, free, least, most = 0.0, 0, -np.inf, np.inf
    for t in range(count):
        slack, stuck_up, stuck_down = vectors[SLACK, t], vectors[STUCK_UP, t], vectors[STUCK_DOWN, t]
        if stuck_up == 0 and stuck_down == 0:
            total, free = total + slack, free + 1
        least, most = max(least, slack + stuck_up), min(most, slack + stuck_down)
    return total / free if free else (least + most) / 2
