"""The labelings that a permutation test tries."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from typing import Any

import numpy as np

from mvpa_nest.design.design import Design
from mvpa_nest.design.exchange import Scheme
from mvpa_nest.engine.labels import Labels
from mvpa_nest.engine.rows import Rows
from mvpa_nest.generators.permutator import permutation_schemes
from mvpa_nest.numerics.arrays import Array, spans
from mvpa_nest.utils.errors import require_count
from mvpa_nest.utils.streams import stream

# Starting a random stream takes longer than drawing a labeling from it.
DRAWS_PER_STREAM = 20


@dataclass(frozen=True, eq=False)
class Relabellings:
    """The labelings of one test: random ones, or all there are if those are no more than were asked for."""

    exchange: Scheme
    observed: Labels
    wanted: int
    seed: int

    @classmethod
    def of(
        cls, rows: Rows, labels: Labels, analysis: Sequence[Any], wanted: int, unit: str | None, within: Any
    ) -> list["Relabellings"]:
        """Those of each scheme that an effect must beat. `analysis` lists its generators, learners or measures."""
        require_count("n_permutations", wanted)
        schemes = permutation_schemes(rows.call.dataset, rows.call.space, rows.design, analysis, unit, within)
        return [cls(scheme, labels, int(wanted), rows.call.seed) for scheme in schemes]

    def require_others(self) -> None:
        if self.exchange.count == 1:
            raise ValueError(
                f"No other labeling is possible when {self.exchange.description}, as no group has two labels to swap. "
                "Leave out unit and within, to let the design decide. If they are left out, see audit(ds)."
            )

    @property
    def is_exact(self) -> bool:
        return self.exchange.count - 1 <= self.wanted

    def __len__(self) -> int:
        return min(self.exchange.count - 1, self.wanted)

    @cached_property
    def _all(self) -> list[Array]:
        return list(self.exchange.all_others())

    def labels(self, numbers: Sequence[int]) -> Labels:
        """Each labeling follows from the seed and its number alone, so a longer test extends a shorter one."""
        if self.is_exact:
            sources = [self._all[number] for number in numbers]
        else:
            streams = groupby(numbers, lambda number: number // DRAWS_PER_STREAM)
            sources = [source for group, members in streams for source in self._draws(group, list(members))]
        return Labels(self.observed.values[0][np.array(sources)], self.observed.classes, observed=False)

    def _draws(self, group: int, numbers: list[int]) -> Array:
        """Only these are drawn, since a long table's blocks hold far fewer labelings than a stream."""
        places = np.array(numbers) % DRAWS_PER_STREAM
        drawn = self.exchange.draw(stream(self.seed, "permutation", group), places.max() + 1, places.min())
        return drawn[places - places.min()]

    @property
    def key(self) -> tuple[Any, ...]:
        """What, with the dataset, decides each labeling. The first few stand for how the samples are grouped."""
        first = self.labels(range(min(len(self), 3))).values
        return self.exchange.description, first, self.is_exact, self.seed

    @property
    def floor(self) -> float:
        """The smallest p that the design allows, however many permutations are run."""
        return 1 / (self.exchange.count if self.observed.classes is None else self.exchange.n_partitions)

    def describe(self, n_valid: int) -> tuple[str, float]:
        """The scheme in words, and the smallest p that it allows."""
        smallest = max(1 / (n_valid + 1), self.floor)
        extent = f"all {len(self)} other labelings (an exact test)" if self.is_exact else f"{len(self)} permutations"
        if n_valid < len(self):
            extent += f", of which {len(self) - n_valid} failed"
        moves = self.exchange.description
        return f"{moves[0].upper()}{moves[1:]}; {extent}; the smallest possible p is {smallest:.3g}.", smallest

    def blocks(self, size: int) -> list[range]:
        return [range(len(self))[span] for span in spans(len(self), size)]


def with_assumptions(scheme: str, design: Design) -> str:
    """The words for a test, followed by what it took for granted."""
    return f"{scheme} Assumed: {' '.join(design.assumed)}" if design.assumed else scheme
