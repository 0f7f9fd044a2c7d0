"""The haemodynamic response to events, as in nilearn's design matrices."""

import numpy as np

from mvpa_nest.numerics.arrays import Array

# nilearn moves events onto a clock that is this much finer than the volumes'. An instant is one step of it.
OVERSAMPLING = 50
SECONDS_BEFORE_RUN = 24  # at which that clock begins


class Response:
    """The response in one run, with nilearn's kernels. `times` are those of the volumes, shape (n_volumes,).

    nilearn convolves the whole fine clock for each regressor. An event is a step up and a step down, so it is enough
    to look up the response to a step at the volumes' times.
    """

    def __init__(self, hrf_model: str, times: Array) -> None:
        from nilearn.glm import first_level

        family, *derivatives = hrf_model.split(" + ")
        kinds = ("hrf", "time_derivative", "dispersion_derivative")[: 1 + len(derivatives)]
        kernels = [getattr(first_level, f"{family}_{kind}")(np.diff(times).min(), OVERSAMPLING) for kind in kinds]
        self._to_step = [np.append(0, kernel).cumsum() for kernel in kernels]

        n_intervals = len(times) - 1
        start = times[0] - SECONDS_BEFORE_RUN
        end = times[-1] * (1 + 1 / n_intervals)
        n_ticks = round(n_intervals / np.ptp(times) * ((end - times[0] + SECONDS_BEFORE_RUN) * OVERSAMPLING) + 1)
        self._clock = np.linspace(start, end, n_ticks)
        self._volume_ticks = np.interp(times, self._clock, np.arange(n_ticks))

    def to(self, onsets: Array, durations: Array, heights: Array) -> Array:
        """The summed response to these events, followed by any derivatives, shape (n_volumes, n_kernels)."""
        rises = self._clock.searchsorted(onsets)
        falls = np.maximum(self._clock.searchsorted(onsets + durations), rises + 1)
        edges = np.minimum([rises, falls], len(self._clock) - 1)
        ticks_since = self._volume_ticks - edges[..., np.newaxis]

        response = np.empty((len(self._volume_ticks), len(self._to_step)))
        for number, to_step in enumerate(self._to_step):
            up, down = np.interp(ticks_since, np.arange(-1, len(to_step) - 1), to_step)
            response[:, number] = heights @ (up - down)
            if number:  # a derivative keeps only what the columns before it cannot explain
                before = response[:, :number]
                response[:, number] -= before @ np.linalg.lstsq(before, response[:, number])[0]
        return response
