"""Features in time: the channels of EEG or MEG epochs, and the points of a time course or a generalisation matrix."""

from typing import Any, ClassVar

import numpy as np

from mvpa_nest.numerics.arrays import Array
from mvpa_nest.spaces.base import FeatureSpace, key_codes
from mvpa_nest.spaces.geometry import Ball, Regions

DECIMALS = 6  # times that agree to the microsecond are the same


def time_text(time: Any) -> str:
    """Seconds are shown as milliseconds. Whole numbers count the time points of an array that came without times."""
    if isinstance(time, int | np.integer):
        return f"time point {time}"
    return f"{round(1000 * float(time), 1) + 0.0:g} ms"


class Sensors(FeatureSpace):
    """Channels at time points, in `fa.channel`, `fa.channel_type` and `fa.time`. They match by name and time.

    Examples
    --------
    >>> ds = epochs_dataset(np.zeros((4, 2, 3)), times=[0.0, 0.1, 0.2], channels=["Cz", "Pz"])
    >>> ds.feature_space
    <Sensors: 2 channels at 3 times>
    >>> ds.feature_space.names()[:3]
    ['Cz at 0 ms', 'Pz at 0 ms', 'Cz at 100 ms']
    """

    fa_names = ("channel", "channel_type", "time")
    a_types: ClassVar = {"sensors": dict}

    def __str__(self) -> str:
        n_channels, n_times = (len(set(self.fa[name].tolist())) for name in ("channel", "time"))
        return f"{n_channels:,} channel{'s' * (n_channels != 1)} at {n_times:,} time{'s' * (n_times != 1)}"

    def names(self) -> list[str]:
        pairs = zip(self.fa["channel"], self.fa["time"], strict=True)
        return [f"{channel} at {time_text(time)}" for channel, time in pairs]

    def columns_by_time(self) -> Array:
        """Return the feature of each time and channel, shape (n_times, n_channels), from the earliest time on."""
        channels = self.fa["channel"]
        by_time = Regions.of_codes(key_codes(self.fa["time"]))
        if np.ptp(by_time.sizes) == 0:
            columns = by_time.members.reshape(len(by_time.sizes), -1)
            first = channels[columns[0]]
            if len(np.unique(first)) == len(first) and (channels[columns] == first).all():
                return columns
        raise ValueError(
            f"Every time needs the same channels, once each and in one order, but these {self.n_features:,} features "
            f"are not the grid of their {self}. Select whole channels or times, as in ds[:, ds.fa.time >= 0]."
        )

    def neighbors(self, radius: float | None = None, *, radius_mm: float | None = None, meshes: Any = ()) -> Regions:
        """Return all channels within `radius` time points. Without a radius, the same channel just before and after."""
        if radius_mm is not None:
            raise ValueError("The neighbours of epochs lie in time. Give radius= in time points, and no radius_mm=.")
        steps = key_codes(self.fa["time"])
        if radius is None:
            return _on_grid(np.column_stack([2 * key_codes(self.fa["channel"]), steps]), 1)
        windows = _on_grid(np.arange(steps.max() + 1)[:, np.newaxis], radius)
        return windows.expanded(Regions.of_codes(steps).take(windows.members)).take(steps)

    def _keys(self, other: "Sensors") -> tuple[Array, Array]:
        channels = key_codes(np.concatenate([self.fa["channel"], other.fa["channel"]]))
        times = np.concatenate([self.fa["time"], other.fa["time"]]).round(DECIMALS)
        keys = np.column_stack([channels, times])
        return keys[: self.n_features], keys[self.n_features :]


class Times(FeatureSpace):
    """The points of a time course, in `fa.test_time`, or with `fa.train_time` those of a generalisation matrix.

    Examples
    --------
    >>> Dataset([[0.5, 0.7]], fa={"test_time": [0.0, 0.1]}).feature_space.names()
    ['0 ms', '100 ms']
    """

    noun = "time point"
    plural = "time points"
    fa_names = ("train_time", "test_time")

    def names(self) -> list[str]:
        return [" tested at ".join(map(time_text, times)) for times in zip(*self.fa.values(), strict=True)]

    def neighbors(self, radius: float | None = None, *, radius_mm: float | None = None, meshes: Any = ()) -> Regions:
        """Return the points within `radius` steps. Without a radius, those one step away in either time."""
        if radius_mm is not None:
            raise ValueError("The neighbours of a time lie in time. Give radius= in time points, and no radius_mm=.")
        steps = np.column_stack([key_codes(times) for times in self.fa.values()])
        return _on_grid(steps, 1 if radius is None else radius)

    def _is_like(self, other: FeatureSpace) -> bool:
        return isinstance(other, Times) and other.fa.keys() == self.fa.keys()

    def _keys(self, other: "Times") -> tuple[Array, Array]:
        own, others = (np.column_stack(list(space.fa.values())).round(DECIMALS) for space in (self, other))
        return own, others


def _on_grid(steps: Array, radius: float) -> Regions:
    return Ball(radius, np.eye(steps.shape[1])).among(steps, np.arange(len(steps)))
