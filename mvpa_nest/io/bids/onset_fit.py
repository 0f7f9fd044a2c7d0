"""How well the mean response to all events fits if their onsets are shifted. `audit` reads the outcome."""

from functools import cache
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from mvpa_nest.design.evidence import basis_of, effective_columns, some_features, standardized
from mvpa_nest.io.bids.run import Event, Run
from mvpa_nest.numerics.arrays import Array, ratio

SHIFTS = np.arange(-10, 10.5, 0.5)
MOST_FEATURES = 1000
FEWEST_VOLUMES = 20
SECONDS_PER_TREND = 100
# Gamma densities as (weight, shape, scale): Glover's response and SPM's. Their sum lies within 1 s of either.
GAMMAS = ((1 / 0.52, 6 / 0.9, 0.9), (-0.48 / 0.52, 12 / 0.9, 0.9), (6 / 5, 6, 1), (-1 / 5, 16, 1))
SHORTEST_EVENT = 0.5
TICK = 0.2  # seconds


class RunFit(NamedTuple):
    correlations: Array  # (shift, regressor, feature)
    n_free: int  # the residuals' degrees of freedom
    n_independent: float  # how many independent features they are worth
    n_regressors: int


def fit_by_shift(run: Run, series: Array, delay: float) -> RunFit | None:
    """Correlate some of the features with the response to the events, at each of `SHIFTS`.

    `series` has the shape (n_volumes, n_features). `delay` is what the analysis adds to the usual haemodynamic lag.
    All wanted events form one regressor, and all others a second, so that conditions play no part.
    """
    kept = run.confounds.kept
    times = run.times[kept]
    degree = 1 + int(run.end / SECONDS_PER_TREND)
    trends = np.polynomial.legendre.legvander(2 * times / run.times[-1] - 1, degree)
    nuisance = np.hstack([trends, standardized(run.confounds.regressors[kept])])
    n_free = len(kept) - nuisance.shape[1] - 1
    wanted = [event for event in run.events if event.is_wanted and not event.is_rest]
    others = [event for event in run.events if not event.is_wanted and not event.is_rest]
    if n_free < FEWEST_VOLUMES or not wanted:
        return None

    features = some_features(series, MOST_FEATURES)[kept]
    varies = np.ptp(features, axis=0) > 0
    if not varies.any():
        return None
    basis = basis_of(nuisance)
    features = _unit_length((features - basis @ (basis.T @ features)) * varies)

    # Whitening makes the volumes count alike, and weighs the response's flanks, which show its time.
    rho = np.sum(features[1:] * features[:-1]) / varies.sum()
    values = np.hstack([_responses(wanted, times - delay), _responses(others, times - delay), features])
    whitened = values[1:] - rho * values[:-1]

    # The basis stays well conditioned, so the normal equations will do. They spare a long run a second SVD.
    basis = basis[1:] - rho * basis[:-1]
    whitened -= basis @ (np.linalg.pinv(basis.T @ basis, 1e-13, hermitian=True) @ (basis.T @ whitened))

    to_wanted, to_others, features = np.hsplit(whitened, [len(SHIFTS), 2 * len(SHIFTS)])
    features = _unit_length(features)
    to_others = _unit_length(to_others)
    to_wanted = _unit_length(to_wanted - to_others * np.sum(to_others * to_wanted, axis=0))
    regressors = np.stack([to_wanted.T, to_others.T], axis=1)  # (shift, regressor, volume)
    correlations = (regressors.reshape(-1, len(features)) @ features).reshape(len(SHIFTS), 2, -1)  # as one product

    best = np.einsum("srf,srf->s", correlations, correlations).argmax()
    noise = standardized(features - regressors[best].T @ correlations[best], whole=features)
    n_independent = effective_columns(noise) if noise.shape[1] else 1.0
    return RunFit(correlations.astype(np.float32), n_free, n_independent, 2 if others else 1)


def pooled_fit(fits: list[RunFit | None], onset_shift: float) -> dict[str, Any]:
    """The entry for `ds.a`, or none if no run could be judged.

    It has the share of variance that one response in all runs explains at each shift, and the standard error that
    noise gives a share.
    """
    known = [fit for fit in fits if fit is not None]
    if not known:
        return {}

    correlations = np.stack([fit.correlations for fit in known]).mean(axis=0, dtype=np.float64)
    n_varying = max(np.count_nonzero(correlations.any(axis=(0, 1))), 1)
    # Noise gives each mean correlation this variance, so the sum of their squares has a chi-squared distribution.
    variance = sum(1 / fit.n_free for fit in known) / len(known) ** 2
    n_regressors = max(fit.n_regressors for fit in known)
    n_independent = np.median([fit.n_independent for fit in known])
    entry = {
        "shifts": SHIFTS.tolist(),
        "explained": (np.sum(correlations**2, axis=(1, 2)) / n_varying).tolist(),
        "standard_error": float(variance * np.sqrt(2 * n_regressors / n_independent)),
        "onset_shift": float(onset_shift),
    }
    return {"onset_fit": entry}


def _unit_length(columns: Array) -> Array:
    lengths = np.sqrt(np.einsum("vc,vc->c", columns, columns))
    return columns * ratio(1, np.where(lengths > 1e-10 * lengths.max(), lengths, 0))


@cache
def _step_response() -> tuple[Array, Array]:
    """Seconds, and the response to an event that begins at 0 and never ends. nilearn takes seconds to import."""
    seconds = np.arange(0, 40, 0.1)
    return seconds, np.sum([weight * special.gammainc(shape, seconds / scale) for weight, shape, scale in GAMMAS], 0)


def _responses(events: list[Event], times: Array) -> Array:
    """The summed response, shape (n_volumes, n_shifts)."""
    seconds, step_response = _step_response()
    clock = np.arange(times[0] - SHIFTS[-1], times[-1] - SHIFTS[0] + TICK, TICK)

    # An event is a step up and a step down. The response to a step differs from its plateau for some ticks only.
    ends = [event.onset + max(event.duration, SHORTEST_EVENT) for event in events]
    steps = np.array([event.onset for event in events] + ends)
    signs = np.repeat([1.0, -1.0], len(events))
    first_ticks = clock.searchsorted(steps)
    ticks = np.minimum(first_ticks[:, np.newaxis] + np.arange(int(seconds[-1] / TICK) + 2), len(clock))
    delays = clock.take(ticks, mode="clip") - steps[:, np.newaxis]
    transients = signs[:, np.newaxis] * np.interp(delays, seconds, step_response - step_response[-1])

    plateaus = step_response[-1] * np.bincount(first_ticks, signs, len(clock) + 1).cumsum()
    response = plateaus + np.bincount(ticks.ravel(), transients.ravel(), len(clock) + 1)
    return np.interp(times[:, np.newaxis] - SHIFTS, clock, response[:-1])
