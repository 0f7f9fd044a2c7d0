"""Which labels may change places when there is no effect. That follows from the design."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np

from mvpa_nest.design.confounds import confound_strata
from mvpa_nest.design.design import Design
from mvpa_nest.design.groups import (
    crossed,
    first_rows,
    is_constant_in,
    merged,
    n_groups,
    nests,
    ranks_within,
    renumbered,
)
from mvpa_nest.design.targets import Targets
from mvpa_nest.numerics.arrays import Array
from mvpa_nest.utils.errors import listing
from mvpa_nest.utils.values import as_list, group_codes

CLASS_NAMES = "class names"  # as a unit: all samples of a class in one subject
FEWEST_LABELINGS = 20  # with fewer, p cannot reach 0.05
MOST_LABELINGS = 10**300  # counting stops here: a long table has so many that their digits take seconds


@dataclass(frozen=True, eq=False)
class Exchange:
    """Units of samples swap labels within strata. A relabelling gives each sample the one whose label it takes."""

    description: str
    codes: Array  # (sample,): the labels
    units: Array  # (sample,)
    strata: Array  # (sample,)

    @cached_property
    def _members(self) -> Array:
        """One sample of each unit, sorted by stratum."""
        first = first_rows(self.units)
        return first[np.argsort(self.strata[first], kind="stable")]

    @cached_property
    def _slots(self) -> Array:
        """(sample,): its unit's position in `_members`."""
        return np.argsort(self.units[self._members])[self.units]

    @cached_property
    def _member_strata(self) -> Array:
        return self.strata[self._members].astype(np.float64)

    def _by_stratum(self) -> list[Array]:
        return np.split(self._members, np.flatnonzero(np.diff(self.strata[self._members])) + 1)

    @property
    def _labels(self) -> Array:
        """(sample,): equal for the samples of units that a swap would not change."""
        return self.codes

    def _sources(self, donors: Array) -> Array:
        """From the member whose label each unit takes (..., unit), to the sample whose label each sample takes."""
        return donors.take(self._slots, axis=-1)

    def draw(self, random: np.random.Generator, count: int, first: int = 0) -> Array:
        """(relabelling, sample): of the next `count`, those from `first` on."""
        lots = random.random((count, len(self._members)))[first:]
        return self._sources(self._members[(self._member_strata + lots).argsort()])

    @cached_property
    def count(self) -> int:
        """The number of distinct labelings, the observed one included."""
        return self._count_orders()

    @property
    def n_partitions(self) -> int:
        """Like `count`, but labelings that merely rename the classes are one. A classifier scores the same on those."""
        strata, labels = self.strata[self._members], self._labels[self._members]
        n_alike = Counter(strata[labels == label].tobytes() for label in np.unique(labels))
        return self._count_orders(*n_alike.values())

    def _count_orders(self, *n_alike: int) -> int:
        """The labels' orders within the strata, where sets of `n_alike` classes cannot be told apart."""
        strata = self.strata[self._members]
        n_with_label = np.bincount(crossed(strata, self._labels[self._members]))
        return _ratio_of_factorials(np.bincount(strata), np.array([*n_with_label, *n_alike]))

    def all_others(self) -> Iterator[Array]:
        """Every distinct relabelling but the observed one."""
        for choice in product(*(list(self._arrangements(members.tolist())) for members in self._by_stratum())):
            donors = np.concatenate(choice)
            if (self._labels[donors] != self._labels[self._members]).any():
                yield self._sources(donors)

    def _arrangements(self, members: list[int]) -> Iterator[list[int]]:
        """The distinct orders of these members' labels, by stepping to the next in lexicographic order."""
        bearer = {self._labels[member]: member for member in members}
        order = sorted(self._labels[members].tolist())
        while True:
            yield [bearer[code] for code in order]
            pivot = next((i for i in range(len(order) - 2, -1, -1) if order[i] < order[i + 1]), None)
            if pivot is None:
                return
            larger = next(i for i in range(len(order) - 1, pivot, -1) if order[i] > order[pivot])
            order[pivot], order[larger] = order[larger], order[pivot]
            order[pivot + 1 :] = reversed(order[pivot + 1 :])


def _ratio_of_factorials(above: Array, below: Array) -> int:
    """The product of the factorials of `above` over that of `below`, or `MOST_LABELINGS` if it is more."""
    # A number is a factor of every factorial from its own up, and most such factors cancel.
    length = max(above.max(), below.max()) + 1
    surplus = np.bincount(above, minlength=length) - np.bincount(below, minlength=length)
    powers = surplus[::-1].cumsum()[::-1]
    factors = 2 + np.flatnonzero(powers[2:])

    if powers[factors] @ np.log(factors) > math.log(MOST_LABELINGS):
        return MOST_LABELINGS
    return int(math.prod(Fraction(factor) ** int(powers[factor]) for factor in factors.tolist()))


@dataclass(frozen=True, eq=False)
class Rotation(Exchange):
    """A target that changes smoothly over time is rotated within each stratum, which keeps it smooth.

    `units` are the points in time, in their order. Runs that share their targets share these, and so rotate alike.
    """

    @cached_property
    def _series(self) -> list[Array]:
        return [members[np.argsort(self.units[members])] for members in self._by_stratum()]

    def _rotated(self, shifts: Sequence[int]) -> Array:
        donors = np.empty(n_groups(self.units), dtype=np.intp)
        for series, shift in zip(self._series, shifts, strict=True):
            donors[self.units[series]] = np.roll(series, shift)
        return donors[self.units]

    def draw(self, random: np.random.Generator, count: int, first: int = 0) -> Array:
        lengths = [len(series) for series in self._series]
        shifts = [random.integers(lengths).tolist() for _ in range(count)]
        return np.array(list(map(self._rotated, shifts[first:])))

    @cached_property
    def count(self) -> int:
        return math.prod(map(len, self._series))

    def all_others(self) -> Iterator[Array]:
        return (self._rotated(shifts) for shifts in product(*(range(len(s)) for s in self._series)) if any(shifts))

    @property
    def n_partitions(self) -> int:
        return self.count


@dataclass(frozen=True, eq=False)
class SubjectSwap(Exchange):
    """Subjects swap all their targets, such as the ages at their visits: the least for the least, and so on up."""

    @cached_property
    def _sorted_rows(self) -> Array:
        return np.lexsort((self.codes, self.units))

    @cached_property
    def _labels(self) -> Array:
        by_subject = np.split(self.codes[self._sorted_rows], np.cumsum(np.bincount(self.units))[:-1])
        numbers: dict[bytes, int] = {}
        return np.array([numbers.setdefault(codes.tobytes(), len(numbers)) for codes in by_subject])[self.units]

    def _sources(self, donors: Array) -> Array:
        sizes = np.bincount(self.units)
        starts = np.cumsum(sizes) - sizes
        donor = self.units[super()._sources(donors)]
        # Subjects may differ in their number of visits.
        quantiles = (ranks_within(self.units, self.codes) + 0.5) / sizes[self.units]
        return self._sorted_rows[starts[donor] + (quantiles * sizes[donor]).astype(np.intp)]


@dataclass(frozen=True, eq=False)
class SideExchange:
    """An exchange among some `rows`, while the others keep their labels."""

    description: str
    codes: Array  # (sample,)
    rows: Array
    exchange: Exchange

    @property
    def count(self) -> int:
        return self.exchange.count

    @property
    def n_partitions(self) -> int:
        """Renaming the classes on one side only does change the score."""
        return self.count

    def _embedded(self, sources: Array) -> Array:
        whole = np.tile(np.arange(len(self.codes)), (*sources.shape[:-1], 1))
        whole[..., self.rows] = self.rows[sources]
        return whole

    def draw(self, random: np.random.Generator, count: int, first: int = 0) -> Array:
        return self._embedded(self.exchange.draw(random, count, first))

    def all_others(self) -> Iterator[Array]:
        return map(self._embedded, self.exchange.all_others())


Scheme = Exchange | SideExchange


@dataclass(frozen=True, eq=False)
class Structure:
    """All that bears on which labels may be swapped.

    Parameters
    ----------
    attributes : dict of name: array (n_samples,)
    groupings : list of str
        The attributes by which the folds group the samples.
    conditions : list of str
        The attributes across which the analysis generalises.
    confounds : list of str
        The attributes that the learner removes.
    """

    design: Design
    targets: Targets
    attributes: Mapping[str, Array]
    groupings: Sequence[str] = ()
    conditions: Sequence[str] = ()
    confounds: Sequence[str] = ()

    def take(self, rows: Array) -> "Structure":
        attributes = {name: values[rows] for name, values in self.attributes.items()}
        return replace(self, design=self.design.take(rows), targets=self.targets.take(rows), attributes=attributes)

    def schemes(
        self, trained_sides: Mapping[str, Array], unit: str | None = None, within: Any = "auto"
    ) -> list[Scheme]:
        """The schemes that an effect must beat, all of them. There are several only in cross-decoding.

        A model learnt from noise may well meet a real pattern on the tested side, or its opposite. Relabelling that
        side too would hide how far such scores scatter, so only the trained side is relabelled.
        """
        if not trained_sides or within != "auto":
            return [self.exchange(unit, within)]
        schemes: list[Scheme] = []
        for name, is_trained in trained_sides.items():
            rows = np.flatnonzero(is_trained)
            exchange = self.take(rows).exchange(unit)
            schemes.append(SideExchange(f"in {name} only, {exchange.description}", self.targets.codes, rows, exchange))

        # Subjects, or an order that the runs share, can link the two sides without any effect.
        whole = replace(self, conditions=()).exchange(unit)
        if not nests(whole.units, next(iter(trained_sides.values()))):
            schemes.append(whole)
        return schemes

    def exchange(self, unit: str | None = None, within: Any = "auto") -> Exchange:
        """Work out what moves as a whole, and within what.

        Parameters
        ----------
        unit : "samples", "blocks", "class names" or a sample attribute, optional
            By default the coarsest grouping with one label per group, else blocks, else samples.
        within : sample attribute, list of them, None or "auto"
            "auto" takes every grouping that holds whole units and several labels.
        """
        if unit == CLASS_NAMES:
            return self._of_class_names()
        if unit is None and self.conditions:
            # A handful of conditions are fixed parts of the question. Many exemplars are a sample of their class.
            by_exemplar = replace(self, groupings=[*self.groupings, *self.conditions], conditions=())
            if (exchange := by_exemplar.exchange(unit, within)).count >= FEWEST_LABELINGS:
                return exchange

        groups = self._groups()
        kind, units, moving = self._units(unit, groups)
        if within != "auto":
            return self._bounded(kind, units, moving, {name: self._codes(name) for name in as_list(within or [])})

        # A group with one label has nothing to swap.
        bounds = {noun: codes for noun, codes in groups.items() if not nests(codes, self.targets.codes)}
        bounds = {noun: codes for noun, codes in bounds.items() if nests(units, codes) and not nests(codes, units)}
        if unit is None and kind is Exchange and (partly_whole := self._partly_whole(units, moving, bounds)):
            return partly_whole
        if unit is None and kind is not SubjectSwap and self.design.position is not None:
            return self._alike_in_runs(kind, units, moving, bounds)
        if self.confounds and kind is not Rotation:
            bounds |= self._confound_strata(units)
        exchange = self._bounded(kind, units, moving, bounds)
        if self._are_crossed and exchange.count == 1:
            # In a crossover, a subject has one label in each session. Those stay within what the folds hold out.
            other = self.design.nouns["run" if self.design.level == "subject" else "subject"]
            return self._bounded(kind, units, moving, {noun: codes for noun, codes in bounds.items() if noun != other})
        return exchange

    def _of_class_names(self) -> Exchange:
        """The null of no code that subjects share. Each may still have a code of their own, which this keeps.

        Shuffling single samples would destroy those, and hide how far they make the scores scatter.
        """
        subject, codes = self.design.subject, self.targets.codes
        if subject is None or self.targets.is_continuous:
            raise ValueError(f"unit={CLASS_NAMES!r} needs classes, and several subjects in ds.design.")
        return Exchange("whole classes swap their names within each subject", codes, crossed(subject, codes), subject)

    @property
    def _are_crossed(self) -> bool:
        """Whether subjects span the runs, and runs the subjects."""
        subject, run = self.design.subject, self.design.run
        return subject is not None and run is not None and not nests(subject, run) and not nests(run, subject)

    def _bounded(self, kind: type[Exchange], units: Array, moving: str, bounds: Mapping[str, Array]) -> Exchange:
        strata = crossed(np.zeros(len(units), dtype=np.intp), *bounds.values())
        if not nests(units, strata):
            raise ValueError(f"Labels cannot stay within {listing(bounds)}, because some {moving} span several.")
        where = f"within {' and '.join(bounds)}" if bounds else "across the whole dataset"
        return kind(f"{moving}{'' if kind is Rotation else ' swap labels'} {where}", self.targets.codes, units, strata)

    def _alike_in_runs(self, kind: type[Exchange], units: Array, moving: str, bounds: Mapping[str, Array]) -> Exchange:
        """An order that the runs share was chosen once, so they must share each relabelling too."""
        position = self.design.position
        assert position is not None
        places = position if kind is Rotation else merged(units, position)
        bounds = {noun: codes for noun, codes in bounds.items() if nests(places, codes)}
        runs_with_one_order = merged(places, self.design.series)
        exchange = self._bounded(kind, places, moving, {**bounds, "runs": runs_with_one_order})
        return replace(exchange, description=f"{exchange.description}, alike in all runs that share an order")

    def _groups(self) -> dict[str, Array]:
        """By their nouns, the groupings that the design and the folds have."""
        design = self.design
        groups = {design.nouns[role]: getattr(design, role) for role in ("run", "subject") if role in design.nouns}
        for name in self.groupings:
            if name in self.attributes:
                groups["chunks" if name == "chunks" else f"groups of sa.{name}"] = self._codes(name)
        groups["outer folds"] = design.fold
        return {noun: codes for noun, codes in groups.items() if n_groups(codes) > 1}

    def _codes(self, name: str) -> Array:
        if name not in self.attributes:
            raise ValueError(f"There is no sample attribute {name!r}, only {listing(self.attributes)}.")
        return group_codes(self.attributes[name], f"sa.{name}")[1]

    def _units(self, unit: str | None, groups: Mapping[str, Array]) -> tuple[type[Exchange], Array, str]:
        """The kind of exchange, what moves as a whole, and the words for that."""
        design, codes = self.design, self.targets.codes
        if unit in self.attributes:
            units = self._codes(str(unit))
            if not nests(units, codes):
                raise ValueError(f"unit={unit!r} cannot be relabelled as a whole, because some have several values.")
            return Exchange, units, "whole chunks" if unit == "chunks" else f"whole groups of sa.{unit}"
        if unit not in (None, "samples", "blocks"):
            raise ValueError(
                f"unit must be 'samples', 'blocks' or one of the sample attributes {listing(self.attributes)}, "
                f"not {unit!r}."
            )

        if unit is None:
            if uniform := [noun for noun, values in groups.items() if nests(values, codes)]:
                coarsest = min(uniform, key=lambda noun: n_groups(groups[noun]))
                return Exchange, groups[coarsest], f"whole {coarsest}"
            sessions = crossed(design.subject, design.run) if design.subject is not None and self._are_crossed else None
            if sessions is not None and not design.is_between_subjects and nests(sessions, codes):
                return Exchange, sessions, "a subject's sessions"
            if design.subject is not None and design.is_between_subjects and self.targets.is_continuous:
                return SubjectSwap, design.subject, f"whole {design.nouns['subject']}"
            if design.time is not None and design.is_slow:
                ranks = ranks_within(np.zeros(len(codes), dtype=np.intp), design.time)
                return Rotation, ranks, "the series of targets is rotated in time"
        if unit != "samples" and design.block is not None and nests(design.block, codes):
            return (
                Exchange,
                design.block,
                f"whole blocks of consecutive {'epochs' if design.row == 'epoch' else 'volumes'}",
            )
        if unit == "blocks":
            raise ValueError("unit='blocks' needs sa.time_indices with runs of one label, or numbers in sa.block.")
        return Exchange, np.arange(len(codes)), "single samples"

    def _confound_strata(self, units: Array) -> dict[str, Array]:
        """Labels go with the confounds even where there is no effect, and relabellings must do so too."""
        firsts = first_rows(units)
        targets = self.targets.take(firsts)
        confounds = [self.attributes[name][firsts] for name in self.confounds]
        values = targets.codes if targets.numbers is None else targets.numbers
        strata = confound_strata(confounds, values, targets.is_continuous)
        return {f"like values of {' and '.join(self.confounds)}": strata[units]}

    def _partly_whole(self, units: Array, moving: str, groups: Mapping[str, Array]) -> Exchange | None:
        """Where most groups have one label, as families do, little could move within them. So those move whole."""
        codes = self.targets.codes
        for noun, values in groups.items():
            has_one_label = is_constant_in(values, codes)
            if has_one_label.mean() <= 0.5:
                continue
            is_whole = has_one_label[values]
            others = {other: codes for other, codes in groups.items() if other != noun}
            wholes = renumbered(np.where(is_whole, -1 - values, units))
            if self.confounds:
                others |= self._confound_strata(wholes)
            strata = crossed(renumbered(np.where(is_whole, 0, 1 + values)), *others.values())
            if nests(wholes, strata):
                where = f"within {' and '.join(others)}" if others else "among themselves"
                description = f"whole {noun} with one label swap it {where}, and {moving} swap labels within the others"
                return Exchange(description, codes, wholes, strata)
        return None
