"""Subjects' distances from chance, and their t values."""

from typing import Any

import numpy as np

from mvpa_nest.numerics.arrays import Array


def effects_of(values: Array, chance: Any) -> Array:
    """The distance from chance. One third in single precision is chance, not a tiny effect that all subjects share."""
    effects, rounding = np.asarray(np.subtract(values, chance, dtype=np.float64)), 1e-6 * np.abs(chance)
    effects[(effects <= rounding) & (effects >= -rounding)] = 0
    return effects


def smallest_step(effects: Array) -> float:
    """How finely the values are graded, such as 1/16 for the accuracy on 16 samples. No flip of signs changes it."""
    levels = np.unique(np.r_[0, np.abs(effects[np.isfinite(effects)])])
    gaps = np.diff(levels)
    return float(gaps.min(where=gaps > 1e-6 * levels[-1], initial=levels[-1]))


def t_values(effects: Array, signs: Array, step: float) -> Array:
    """One-sample t of `effects` (subject, feature) under each row of `signs`.

    Coarse scores can all be equal by luck. An infinite t would hide all others, so one is taken to differ by `step`.
    """
    count, means = len(effects), signs @ effects / len(effects)
    variances = ((effects**2).sum(axis=0) - count * means**2) / (count - 1)
    return means / np.sqrt(np.maximum(variances, step**2 / count or 1) / count)
