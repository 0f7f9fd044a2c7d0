"""The permutation test of a linear model over a map, which `sign_flip_test` and `group_test` share."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from mvpa_nest.core.dataset import Dataset
from mvpa_nest.group.clusters import find_clusters
from mvpa_nest.group.effects import smallest_step
from mvpa_nest.group.linear_model import LinearModel, Rearrangements
from mvpa_nest.group.maps import SIGNS, VALUES_PER_BLOCK, in_blocks
from mvpa_nest.inference.p_values import NullCounts, benjamini_hochberg, p_among
from mvpa_nest.numerics.arrays import Array, spans
from mvpa_nest.numerics.tfce import tfce
from mvpa_nest.parallel.checkpoint import Checkpoint
from mvpa_nest.parallel.jobs import job_results

CORRECTIONS = {"max": "the maximum t", "cluster": "cluster mass", "tfce": "threshold-free cluster enhancement"}
MOST_JOBS = 50  # each returns a count for every feature


class Tested(NamedTuple):
    fa: dict[str, Array]  # t, statistic, p, p_fwe and p_fdr, with NaN where a subject has no value
    null_maxima: list[Array]  # for each null distribution
    judged_t: Array  # (1, n_features): the t that the statistic was made of


def permutation_maps(
    values: Array,
    model: LinearModel,
    nulls: Sequence[Rearrangements],
    scoring: "Scoring",
    allow_for_skew: bool,
    n_jobs: int | None,
    checkpoint: Any,
) -> Tested:
    """Test `values`, shape (n_subjects, n_features). An effect must beat each of the `nulls`."""
    is_tested = ~np.isnan(values.sum(axis=0))
    values = np.where(is_tested, values, 0)
    residuals = model.without_nuisance(values)
    step = smallest_step(values)

    t = model.t_values(residuals, step)
    judged_t = _without_skew(t, residuals) if allow_for_skew else t
    heights = scoring.heights(judged_t)
    statistic = scoring.statistics(judged_t)[0]

    p_values = []
    null_maxima = []
    for null in nulls:
        residuals = model.without_nuisance(values, null.noise_groups)
        work = _NullPart(residuals, is_tested, step, model, null, scoring, heights)
        saved = None if checkpoint is None else Checkpoint(checkpoint, Dataset(values), work)
        counts = NullCounts(heights, "right")
        maxima = []
        for part in job_results(work, work.jobs(), n_jobs, null.noun.capitalize(), checkpoint=saved):
            tally, part_maxima = np.split(part, [2 * heights.size])
            counts.add_tally(tally)
            maxima.append(part_maxima.copy())  # a view would keep the tally in memory
        null_maxima.append(np.concatenate(maxima))
        p_values.append((counts.p[0], p_among(null_maxima[-1], statistic)))

    p, p_fwe = np.max(p_values, axis=0)
    fa = {"t": t[0], "statistic": statistic, "p": p, "p_fwe": p_fwe}
    fa = {name: np.where(is_tested, column, np.nan) for name, column in fa.items()}
    fa["p_fdr"] = benjamini_hochberg(fa["p"])
    return Tested(fa, null_maxima, judged_t)


@dataclass(frozen=True, eq=False)
class _NullPart:
    """The work on some of the rearrangements."""

    residuals: Array
    is_tested: Array
    step: float
    model: LinearModel
    null: Rearrangements
    scoring: "Scoring"
    observed_heights: Array

    @property
    def values_each(self) -> int:
        return self.model.basis.shape[1] * max(self.residuals.shape)

    def jobs(self) -> list[range]:
        numbers = range(len(self.null.rows))
        size = max(VALUES_PER_BLOCK // self.values_each, -(-len(numbers) // MOST_JOBS))
        return [numbers[span] for span in spans(len(numbers), size)]

    def __call__(self, job: range) -> Array:
        """The tally of each feature, and then each rearrangement's maximum: one array, as checkpoints need."""
        maxima = []

        def null_heights(numbers: Array) -> Array:
            t = self.model.t_values(self.residuals, self.step, self.null.of_basis(self.model.basis, numbers))
            maxima.append(self.scoring.statistics(t).max(axis=1, where=self.is_tested, initial=-np.inf))
            return self.scoring.heights(t)[:, np.newaxis]

        blocks = in_blocks(np.array(job), self.values_each)
        counts = NullCounts.of(self.observed_heights, "right", map(null_heights, blocks))
        return np.concatenate([counts.tally, *maxima])


@dataclass(frozen=True)
class Scoring:
    """From t maps (map, feature) to statistics that grow with the evidence. Opposite signs never share a cluster."""

    correction: str
    sides: tuple[int, ...]
    threshold: float
    neighbors: Any  # Regions, unless the correction needs none

    @classmethod
    def of(cls, correction: str, alternative: str, cluster_p: float, model: LinearModel, neighbors: Any) -> "Scoring":
        sides = SIGNS[alternative]
        threshold = max(-special.stdtrit(model.degrees_of_freedom, cluster_p / len(sides)), 0)
        return cls(correction, sides, float(threshold), neighbors)

    def heights(self, t: Array) -> Array:
        return np.abs(t) if len(self.sides) == 2 else self.sides[0] * t

    def statistics(self, t: Array) -> Array:
        if self.correction == "max":
            return self.heights(t)
        if self.correction == "tfce":
            return np.array([sum(tfce(side * one, *self.neighbors) for side in self.sides) for one in t])
        maps, features, clusters, excess = self.clusters(t)
        masses = np.zeros(t.shape)
        masses[maps, features] = np.bincount(clusters, excess)[clusters]
        return masses

    def clusters(self, t: Array) -> tuple[Array, Array, Array, Array]:
        """For each entry beyond the threshold: its map, feature and cluster, and by how much it is beyond."""
        excess = np.concatenate([side * t for side in self.sides]) - self.threshold
        rows, features = np.nonzero(excess > 0)
        return rows % len(t), features, find_clusters(rows, features, self.neighbors)[0], excess[rows, features]


def _without_skew(t: Array, effects: Array) -> Array:
    """Hall's transformation of t, wherever that moves it towards 0. It is never let add to the evidence."""
    count, deviations = len(effects), effects - effects.mean(axis=0)
    spreads = deviations.std(axis=0)
    varies = spreads > 1e-9 * np.abs(effects).max(axis=0)
    if count < 3 or not varies.any():
        return t
    cubes = np.einsum("sf,sf,sf->f", deviations, deviations, deviations) / count  # NumPy's ** 3 is slow
    skewness = np.mean(cubes[varies] / spreads[varies] ** 3) * np.sqrt(count * (count - 1)) / (count - 2)
    bend = skewness / (3 * np.sqrt(count))
    return np.clip(t + bend * t**2 + bend**2 * t**3 / 3 + bend / 2, np.minimum(t, 0), np.maximum(t, 0))
