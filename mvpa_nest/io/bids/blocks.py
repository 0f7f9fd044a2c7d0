"""A run's cleaned volumes, labelled by the blocks of events that they fall into."""

from bisect import bisect_left
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from mvpa_nest.core.dataset import Dataset
from mvpa_nest.io.bids.design import LONGEST_PAUSE, comes_in_blocks, common_length
from mvpa_nest.io.bids.run import Event, Run, Samples
from mvpa_nest.io.cleaning import clean_runs
from mvpa_nest.numerics.arrays import Array

SAME_TIME = 1e-6
NO_VOLUME = "had no volume of their own and gave no sample"
TOO_SHORT = "had fewer volumes than a piece and gave no sample"


class Blocking(NamedTuple):
    """How the events of all runs become blocks of volumes."""

    lag: float
    joins_events: bool  # if not, each trial is a block
    piece_length: int | None = None  # the volumes in each mean; None averages whole blocks


def find_blocking(runs: list[Run], lag: float) -> Blocking:
    """Choose the blocking by the events and the censored volumes. The voxels play no part."""
    blocking = Blocking(lag, comes_in_blocks(runs))

    n_volumes: dict[str | None, list[int]] = {}
    for run in runs:
        blocks, owners = _assign(run, blocking)
        for number, count in zip(*np.unique(owners[owners >= 0], return_counts=True), strict=True):
            n_volumes.setdefault(blocks[number][0].label, []).append(count)

    piece_length = common_length([np.array(counts) for counts in n_volumes.values()])
    return blocking._replace(piece_length=piece_length)


def cleaned(run: Run, series: Array, detrend: bool, standardize: bool) -> Array:
    """The uncensored volumes (volume, voxel), without trend and confounds. The labels play no part."""
    kept, regressors = run.confounds.kept, run.confounds.regressors
    if regressors.shape[1] + 2 >= len(kept):
        raise ValueError(
            f"{run.bold.name} has {len(kept)} usable volumes, of which {regressors.shape[1]} confounds would leave "
            "nothing. Choose fewer confounds, or leave the run out with run=."
        )
    ds = Dataset(series[kept], sa={"times": run.times[kept], "confounds": regressors[kept]})
    clean_runs(ds, detrend, standardize, runs=None, times="times", regressors=["confounds"] if regressors.size else [])
    return ds.samples


def labelled_volumes(run: Run, series: Array, blocking: Blocking, rest: str | None) -> Samples:
    """The volumes in blocks; with `rest`, also those during no event at all."""
    blocks, owners = _assign(run, blocking)
    _remark_on_empty(run, blocks, owners)
    chosen = owners >= 0
    if rest is not None:
        claims = _claims([[event] for event in run.events] + blocks, run, blocking.lag)
        chosen |= ~np.isin(run.confounds.kept, [volume for _, volumes, _ in claims for volume in volumes])
    events = [blocks[owner] if owner >= 0 else [] for owner in owners[chosen]]
    # Each stretch of rest is a block too. They are numbered after those of the events.
    numbers = np.where(owners >= 0, owners, len(blocks) + np.cumsum(owners >= 0))
    sa = {
        "targets": [block[0].label if block else rest for block in events],
        "block": np.unique(numbers[chosen], return_inverse=True)[1],
        "time_indices": run.confounds.kept[chosen],
        "time_coords": run.times[run.confounds.kept[chosen]],
    }
    return Samples(series[chosen], sa, events)


def block_means(run: Run, series: Array, blocking: Blocking) -> Samples:
    """The mean of each block, or of each of its pieces."""
    blocks, owners = _assign(run, blocking)
    _remark_on_empty(run, blocks, owners)
    if blocking.piece_length is not None:
        return _piece_means(run, series, blocks, owners, blocking.lag, blocking.piece_length)

    numbers, counts = np.unique(owners[owners >= 0], return_counts=True)
    by_block = np.argsort(owners, kind="stable")[np.count_nonzero(owners < 0) :]
    means = np.array([series[rows].mean(axis=0, dtype=np.float64) for rows in np.split(by_block, counts.cumsum())[:-1]])
    events = [blocks[number] for number in numbers]
    sa = {
        "targets": [block[0].label for block in events],
        "onset": [block[0].onset for block in events],
        "duration": [_end(block) - block[0].onset for block in events],
        "n_volumes": counts,
    }
    return Samples(means.reshape(-1, series.shape[1]), sa, events)


def _piece_means(run: Run, series: Array, blocks: list[list[Event]], owners: Array, lag: float, length: int) -> Samples:
    """The mean of every `length` volumes of a block. Those left over at its end are dropped."""
    times = run.times[run.confounds.kept] - lag
    sa: dict[str, Any] = {"targets": [], "onset": [], "duration": [], "n_volumes": [], "block": []}
    means = []
    events = []

    for number in np.unique(owners[owners >= 0]):
        block = blocks[number]
        volumes = np.flatnonzero(owners == number)
        if len(volumes) < length:
            for event in block:
                run.remark(TOO_SHORT, event.line)

        for start in range(0, len(volumes) - length + 1, length):
            piece = volumes[start : start + length]
            onset = times[piece[0]] if start else block[0].onset
            end = min(times[piece[-1]] + run.tr, _end(block))
            means.append(series[piece].mean(axis=0, dtype=np.float64))
            events.append(block)
            sa["targets"].append(block[0].label)
            sa["onset"].append(onset)
            sa["duration"].append(end - onset)
            sa["n_volumes"].append(length)
            sa["block"].append(number)

    sa["block"] = np.unique(sa["block"], return_inverse=True)[1]
    return Samples(np.reshape(means, (-1, series.shape[1])), sa, events)


def _end(block: list[Event]) -> float:
    return max(event.onset + event.duration for event in block)


def _blocks(run: Run) -> list[list[Event]]:
    """Join wanted events of one label that follow closely, unless another wanted event comes between them."""
    blocks: list[list[Event]] = []
    onsets, end = [event.onset for event in run.events], 0.0
    for event in run.events:
        if not event.is_wanted:
            continue
        last = blocks[-1] if blocks else []
        if last and last[0].condition == event.condition and _continues(end, event, run.events, onsets):
            last.append(event)
            end = max(end, _end([event]))
        else:
            blocks.append([event])
            end = _end([event])
    return blocks


def _continues(end: float, event: Event, events: list[Event], onsets: list[float]) -> bool:
    between = events[bisect_left(onsets, end) : bisect_left(onsets, event.onset)]
    # A trial of a condition that was not asked for must not be averaged in. A key press between pictures is no trial.
    trials = (other.condition != event.condition and (other.duration or not event.duration) for other in between)
    return event.onset - end <= LONGEST_PAUSE and not any(trials)


def _claims(blocks: list[list[Event]], run: Run, lag: float) -> Iterator[tuple[int, range, float]]:
    """Each block's number, volumes and distance from them. A block between volumes claims the nearest."""
    times = run.times - lag + SAME_TIME
    for number, block in enumerate(blocks):
        start, end = block[0].onset, _end(block)
        if volumes := range(*times.searchsorted([start, end])):
            yield number, volumes, 0.0
        elif (distances := np.abs(times - (start + end) / 2)).min() <= run.tr / 2 + SAME_TIME:
            yield number, range(distances.argmin(), distances.argmin() + 1), distances.min()


def _assign(run: Run, blocking: Blocking) -> tuple[list[list[Event]], Array]:
    """The blocks, and each uncensored volume's block: -1 if it has none, or if two labels have an equal claim."""
    trials = [[event] for event in run.events if event.is_wanted]
    blocks = _blocks(run) if blocking.joins_events else trials

    owners = np.full(len(run.times), -1)
    best = np.full(len(owners), np.inf)
    for number, volumes, distance in _claims(blocks, run, blocking.lag):
        for volume in volumes:
            if distance < best[volume]:
                owners[volume], best[volume] = number, distance
            elif distance == best[volume] and blocks[owners[volume]][0].condition != blocks[number][0].condition:
                owners[volume] = -1
    return blocks, owners[run.confounds.kept]


def _remark_on_empty(run: Run, blocks: list[list[Event]], owners: Array) -> None:
    for number in np.setdiff1d(np.arange(len(blocks)), owners):
        for event in blocks[number]:
            run.remark(NO_VOLUME, event.line)
