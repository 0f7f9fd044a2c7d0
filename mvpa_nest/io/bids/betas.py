"""A run's betas, for each condition or each trial."""

import math
import warnings
from collections import Counter
from typing import Any, NamedTuple

import numpy as np

from mvpa_nest.io.bids.response import OVERSAMPLING, Response
from mvpa_nest.io.bids.run import Event, Run, Samples
from mvpa_nest.numerics.arrays import Array, ratio
from mvpa_nest.numerics.glm import Design, fit_designs, standard_errors
from mvpa_nest.utils.errors import listing

METHODS = {
    "run": "one regressor for each condition",
    "lsa": "one regressor for each trial (least-squares all)",
    "lss": "one model for each trial, with the other trials joined by condition (least-squares separate)",
}
NOISE_MODELS = ("ar1", "ols")
HRF_MODELS = tuple(
    name + extra for name in ("glover", "spm") for extra in ("", " + derivative", " + derivative + dispersion")
)
# Seconds from an event's onset, and from its end. With no volume in between, its beta would be magnified noise.
RESPONSE = (2.0, 8.0)
NO_RESPONSE = "had no volume during their response and gave no sample"
HIGHEST_HIGH_PASS = 0.01
# A dataset of betas without `a.glm` was saved when these were the only settings of the commands.
NILEARN_SETTINGS = {"noise_model": "ar1", "high_pass": 0.01, "zscore": False, "center": False}


class Glm(NamedTuple):
    method: str
    hrf_model: str
    noise_model: str
    high_pass: Any  # Hz or None; "auto" until `fitted_to` has seen the events
    signal_scaling: bool
    zscore: bool
    center: bool | None  # None until `fitted_to` has seen the events
    scales_instants: bool = False  # whether an event of no duration weighs as much as one of a second

    def fitted_to(self, runs: list[Run]) -> "Glm":
        """Settle what follows from the design, once for all runs. The images play no part."""
        return self._replace(
            high_pass=_high_pass(runs) if self.high_pass == "auto" else self.high_pass,
            center=self.zscore and _share_conditions(runs) if self.center is None else self.center,
            scales_instants=_mixes_instants(runs),
        )

    @property
    def settings(self) -> dict[str, Any]:
        """The options that make the betas of other runs in the same way."""
        return {name: getattr(self, name) for name in NILEARN_SETTINGS} | {"high_pass": self.high_pass or 0.0}


def _high_pass(runs: list[Run]) -> float:
    """Drifts that are faster than twice a condition's longest absence would take away its response."""
    absences = []
    for run in runs:
        for label in {event.label for event in run.events if event.is_wanted}:
            onsets, durations = np.array([(e.onset, e.duration) for e in run.events if e.label == label]).T
            next_onsets = np.append(onsets[1:], onsets[0] + run.end)  # the run's end joins its start
            absences.append(np.max(next_onsets - onsets - durations))
    period = max(2 * np.median(absences), 1 / HIGHEST_HIGH_PASS)
    return math.ceil(1e4 / period) / 1e4


def _share_conditions(runs: list[Run]) -> bool:
    """Whether the runs' means are alike. Otherwise centring would remove differences between conditions."""
    by_run = [{e.label for e in run.events if e.is_wanted and _is_measured(e, run)} for run in runs]
    n_conditions = len(set().union(*by_run))
    return all(len(labels) > max(1, n_conditions / 2) for labels in by_run if labels)


def _mixes_instants(runs: list[Run]) -> bool:
    """Whether only some wanted events have a duration. The others' betas would then be some 25 times as large."""
    return len({event.duration == 0 for run in runs for event in run.events if event.is_wanted}) == 2


def run_betas(run: Run, series: Array, glm: Glm) -> Samples:
    """Every event is modelled, wanted or not, so that its response is not credited to its neighbours."""
    kept = run.confounds.kept
    conditions: dict[tuple[str | None, ...], list[Event]] = {}
    # A row that was not asked for, at exactly the time of one that was, describes the same event again.
    taken = {(event.onset, event.duration) for event in run.events if event.is_wanted}
    events = [event for event in run.events if event.is_wanted or (event.onset, event.duration) not in taken]
    for event in events:
        conditions.setdefault(event.condition, []).append(event)
    groups = list(conditions.values()) if glm.method == "run" else [[event] for event in events]
    wanted = [group for group in groups if group[0].is_wanted and _gives_sample(group, run)]
    if glm.method == "run":
        wanted.sort(key=lambda group: str(group[0].label))
    if glm.method == "lss":
        models = [
            ([trial], [[e for e in rest if e is not trial[0]] for rest in conditions.values()]) for trial in wanted
        ]
    else:
        lines = {group[0].line for group in wanted}
        models = [(wanted, [group for group in groups if group[0].line not in lines])] if wanted else []
    model = _Model(run, glm)
    designs = [model.design(*pair) for pair in models]
    values = np.empty((0, series.shape[1]))
    if designs:
        series = series if len(kept) == len(series) else series[kept]
        values, means = fit_designs(series, designs, glm.noise_model == "ar1")
        weights = np.vstack([design.weights for design in designs])
        if glm.center:
            shares = _centring(run, wanted, weights)
            values -= shares @ values
            weights -= shares @ weights

        if glm.zscore:
            # The noise is what remains if the wanted conditions are all alike.
            tasks = [event for event in events if event.is_wanted and not event.is_rest]
            crossed = _crossed_variants(tasks) if glm.center else []
            alike = [[event for event in tasks if event.variant == variant] for variant in crossed]
            alike.append([event for event in tasks if event.variant not in crossed])
            others = [group for group in conditions.values() if not group[0].is_wanted or group[0].is_rest]
            # Betas that still hold the common response need one scale, or that response would differ between them.
            sums = weights if glm.center else np.eye(1, len(kept), len(kept) // 2)
            errors = standard_errors(series, sums, model.matrix(alike + others), kept)
            values = np.where(np.isnan(values), np.nan, ratio(values, errors))
        elif glm.signal_scaling:
            # As in nilearn, a mean below 1 counts as 1, so that empty voxels are harmless.
            values *= 100 / np.maximum(means, 1)
    sa = {"targets": [group[0].label for group in wanted]}
    timing = {name: [getattr(group[0], name) for group in wanted] for name in ("onset", "duration")}
    return Samples(values, sa if glm.method == "run" else sa | timing, wanted)


def _is_measured(event: Event, run: Run) -> bool:
    times = run.times[run.confounds.kept]
    margin = max(RESPONSE[1], RESPONSE[0] + run.tr)
    return bool(((event.onset + RESPONSE[0] <= times) & (times <= event.onset + event.duration + margin)).any())


def _gives_sample(group: list[Event], run: Run) -> bool:
    if any(_is_measured(event, run) for event in group):
        return True
    for event in group:
        run.remark(NO_RESPONSE, event.line)
    return False


def _centring(run: Run, wanted: list[list[Event]], weights: Array) -> Array:
    """Each row has the betas' shares in the mean that is taken from one of them, shape (n_betas, n_betas)."""
    is_task = np.array([not group[0].is_rest for group in wanted])
    if len({group[0].label for group in wanted if not group[0].is_rest}) < 2:
        is_task[:] = True
    if len({group[0].label for group in wanted}) < 2:
        problem = f"Betas are centred on each run's mean, but {run.events_file} gives only {wanted[0][0].label!r}."
        if len(wanted) < 2:
            raise ValueError(f"{problem} Leave the run out with run=, or use center=False, in training too.")
        warnings.warn(f"{problem} That is right only if its trials are a mixture of the classes.", stacklevel=2)

    # A noisy beta must not spread its noise.
    precisions = np.tile(is_task / np.sum(weights**2, axis=1), (len(wanted), 1))
    firsts = [group[0] for group in wanted]
    for variant in _crossed_variants(firsts):
        is_inside = np.array([event.variant == variant for event in firsts])
        precisions[np.ix_(is_inside, ~is_inside)] = 0
    return precisions / precisions.sum(axis=1, keepdims=True)


def _crossed_variants(events: list[Event]) -> list[tuple[str, ...]]:
    """The values of `split_by` that hold several classes. Each has its own mean, since it may be analysed alone."""
    pairs = {(event.variant, event.label) for event in events if not event.is_rest}
    n_classes = Counter(variant for variant, _ in pairs)
    return sorted(variant for variant, count in n_classes.items() if count > 1)


class _Model:
    """Makes the design matrices of one run."""

    def __init__(self, run: Run, glm: Glm) -> None:
        from nilearn.glm.first_level import make_first_level_design_matrix

        self.run = run
        self.glm = glm
        self._response = Response(glm.hrf_model, run.times)
        self._regressors: dict[tuple[int, ...], Array] = {}
        drift_model = "cosine" if glm.high_pass else None
        drift = make_first_level_design_matrix(run.times, drift_model=drift_model, high_pass=glm.high_pass or 0)
        self._nuisance = np.hstack([run.confounds.regressors, drift.to_numpy()])

    def regressors(self, events: list[Event]) -> Array:
        """The response to these events, followed by any derivatives."""
        lines = tuple(event.line for event in events)
        if lines not in self._regressors:
            timing = np.array([(e.onset, e.duration, _height(e, self.run, self.glm)) for e in events]).T
            self._regressors[lines] = self._response.to(*timing)
        return self._regressors[lines]

    def matrix(self, groups: list[list[Event]]) -> Array:
        columns = [self.regressors(group) for group in groups if group]
        return np.hstack([*columns, self._nuisance])[self.run.confounds.kept]

    def design(self, wanted: list[list[Event]], others: list[list[Event]]) -> Design:
        matrix = self.matrix(wanted + others)
        n_each = self.regressors(wanted[0]).shape[1]
        design = Design(matrix, [number * n_each for number in range(len(wanted))])
        if not design.is_estimable.all():
            lines = [group[0].line for group, is_ok in zip(wanted, design.is_estimable, strict=True) if not is_ok]
            raise ValueError(
                f"The events in the lines {listing(lines)} of {self.run.events_file} cannot be told from the other "
                f"regressors ({matrix.shape[1]} in all, for {len(matrix)} volumes). If events are listed "
                "under two labels, keep one with conditions=. If trials are too many or too close, use betas='lss'."
            )
        return design


def _height(event: Event, run: Run, glm: Glm) -> float:
    """A `modulation` column weighs the trials of a condition, as in nilearn. A single trial needs no weight."""
    height = event.columns.get("modulation", 1.0) if glm.method == "run" else 1.0
    if not isinstance(height, float) or math.isnan(height):
        raise ValueError(f"Line {event.line} of {run.events_file} has the modulation {height!r}, but needs a number.")
    if glm.scales_instants and event.duration == 0:
        return height * OVERSAMPLING / run.tr
    return height
