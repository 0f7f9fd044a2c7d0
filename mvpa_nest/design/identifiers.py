"""The columns of a table that name rows or subjects. As predictors they would give the target away.

The order of the rows plays no part here, and the cells count for more than a heading.
"""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import compress
from typing import NamedTuple

import numpy as np

from mvpa_nest.design import series
from mvpa_nest.design.evidence import Evidence, likeness_in_groups, some_features, standardized
from mvpa_nest.design.groups import group_means, n_groups, nests, renumbered, sorted_by
from mvpa_nest.design.reading import MANY_GROUPS, SUBJECT_HEADING, could_be_individuals, read_target, subject_codes
from mvpa_nest.design.targets import Targets
from mvpa_nest.numerics.arrays import Array, ratio
from mvpa_nest.numerics.lazy import cached_property

ID_HEADING = re.compile(
    r"(?i:(.*[\W_])?id|index|row|order|serial|no\.?|nr\.?|#|unnamed: [\d.]+)|.*[a-z](Id|ID)|[A-Z]ID"
)
DIGIT = re.compile(r"\d")
BIDS_SUBJECT = re.compile(r"sub-[^\W_]+")
BEFORE_LAST_PART = re.compile(r".*(?=[-_. ])")
MOST_MEASUREMENTS = 24  # evenly spaced columns stand for the rest
ROWS_FOR_LIKENESS = 1000
# How alike the rows of one number must be, in their targets or else in their measurements, for it to name a subject.
ONE_LABEL = 0.8
ONE_SUBJECT = 0.25
ROWS_FOR_GLANCES = (1_000, 10_000, 100_000)
FEWEST_PAIRS = 15


@dataclass(frozen=True, eq=False)
class Column:
    """A column that would be a predictor. `values` are its numbers, or codes of its `texts`. NaN is a missing cell."""

    name: str
    values: Array
    texts: Sequence[str]

    @cached_property
    def present(self) -> Array:
        return self.values[~np.isnan(self.values)]

    @cached_property
    def codes(self) -> Array:
        are_integers = self.is_discrete and np.abs(self.values).max() < 2**53  # and none is missing
        return subject_codes(self.values.astype(np.int64) if are_integers else self.values)

    @cached_property
    def is_discrete(self) -> bool:
        if self.values.item(0) % 1 > 0:  # one cell settles it for most measurements
            return False
        is_empty = math.isnan(self.values.item(0)) and not len(self.present)
        return not is_empty and not np.count_nonzero(np.floor(self.values) < self.values)

    @cached_property
    def spread_rows(self) -> Array:
        """Enough rows to measure how alike those of one value are: in a long table, about ten for each value."""
        step = len(self.codes) // max(ROWS_FOR_LIKENESS, 10 * n_groups(self.codes))
        return sorted_by(self.codes)[:: max(step, 1)].copy()

    @cached_property
    def repeats(self) -> bool:
        top = self.values[:64].tolist()
        return len(set(top)) < len(top) or n_groups(self.codes) < len(self.codes)

    @cached_property
    def is_coded(self) -> bool:
        """Whether its texts are like `P017` rather than words."""
        return sum(map(bool, map(DIGIT.search, self.texts))) > 0.9 * len(self.texts)


@dataclass(frozen=True, eq=False)
class _Table:
    """What a column is compared with. Most tables need little of it."""

    n_rows: int
    target_values: Array | None
    measurements: Sequence[Column]

    @cached_property
    def targets(self) -> Targets:
        values = np.zeros(self.n_rows, dtype=np.intp) if self.target_values is None else self.target_values
        return Targets.of(values, read_target(values, {"row": "record"}) == "continuous")

    def features_in(self, rows: Array | slice) -> Array:
        columns = [column.values[rows] for column in self.measurements]
        return some_features(np.array(columns or [np.zeros(self.n_rows)[rows]]).T)

    @cached_property
    def _features(self) -> Array:
        return self.features_in(slice(None))

    def features_beside(self, column: Column, rows: Array | slice = slice(None)) -> Array:
        """The measurements but for this one, shape (n_rows, n_measurements)."""
        return self._features[rows][:, [other is not column for other in self.measurements] or [False]]


class Identifiers(NamedTuple):
    """The names of the columns that are no predictors, and of those among them that have a role."""

    names: list[str]
    subject: Column | None  # one of the table's, or what its scans' names begin with
    time: str | None


def is_headed_as_subject(heading: str) -> bool:
    return bool(SUBJECT_HEADING.fullmatch(re.sub(r"[\W_]+", "_", heading.strip())))


def is_headed_as_name(heading: str) -> bool:
    return bool(ID_HEADING.fullmatch(heading)) or is_headed_as_subject(heading)


def find_identifiers(
    columns: Sequence[Column],
    kept: Sequence[str],
    targets: Array | None,
    chunks: Array | None,
    subject: Array | None,
    may_have_time: bool,
) -> Identifiers:
    """`kept` names the columns that are predictors for certain. `chunks` and `subject` are codes, if they are known."""
    if not columns:
        return Identifiers([], None, None)
    nobody = np.zeros(len(columns[0].values), dtype=np.intp)

    certain = set(kept)
    doubtful = [column for column in columns if column.name not in certain]
    discrete = [column for column in doubtful if column.is_discrete]
    repeating = [column for column in discrete if column.repeats]
    of_rows = dict.fromkeys(column for column in discrete if not column.repeats and _names_rows(column))
    measurements = [column for column in columns if not column.texts and column not in of_rows]
    table = _Table(len(nobody), targets, measurements[:: -(-len(measurements) // MOST_MEASUREMENTS) or 1])
    headed = {column for column in repeating if is_headed_as_name(column.name)}

    found = None
    if subject is None:
        unlike = _with_unlike_rows([column for column in repeating if not column.texts and column not in headed], table)
        claims = [column for column in repeating if column not in unlike and _names_subjects(column, table)]
        claims += [stem for stem in map(_stems, of_rows) if stem and _are_subjects_of_scans(stem, table)]
        found = min(claims, key=lambda column: _precedence(column, table.targets), default=None)
        subject = found.codes if found else None
    of_groups = [*_renaming(repeating, headed, subject), *_renaming(repeating, headed, chunks)]

    def is_time(column: Column) -> bool:
        clock = series.Clock(column.values, nobody if chunks is None else chunks)
        if column.texts or len(column.present) < len(nobody) or not series.could_leak(table.targets, clock):
            return False
        return series.shows_in_row_order(table.features_beside(column), table.targets, clock, are_records=True)

    time = None
    if may_have_time and n_groups(subject) in (0, len(nobody)):
        clocks = {*of_rows, *_ticking([column for column in doubtful if not (column.is_discrete and column.repeats)])}
        time = next((column for column in doubtful if column in clocks and is_time(column)), None)
    identifiers = {*of_rows, *of_groups, found, time}
    names = [column.name for column in columns if column in identifiers]
    return Identifiers(names, found, time.name if time else None)


def _stems(column: Column) -> Column | None:
    """Of scans named like `sub-01_ses-2` or `P017-b`, the part that may name the subject."""
    if not column.is_coded or len(column.present) < len(column.values):
        return None
    matches = (BIDS_SUBJECT.search(text) or BEFORE_LAST_PART.match(text) for text in column.texts)
    stems = [match[0] if match else "" for match in matches]
    if not 2 < len(set(stems)) < len(stems):
        return None
    texts, codes = np.unique(stems, return_inverse=True)
    return Column(f"{column.name} stem", codes[column.values.astype(int)].astype(float), texts.tolist())


def _are_subjects_of_scans(stems: Column, table: _Table) -> bool:
    if all(text.startswith("sub-") for text in stems.texts):
        return not table.targets.are_named_by(stems.codes)
    return could_be_individuals(stems.codes, table.targets) and _are_names(stems, table)


def _names_rows(column: Column) -> bool:
    """For a column in which no value repeats."""
    if is_headed_as_name(column.name):
        return True
    if column.texts:
        return len(column.present) >= MANY_GROUPS
    are_years = "year" in column.name.lower() and 1800 <= column.present.min() <= column.present.max() <= 2100
    return _are_serial(column.present) and not are_years


def _are_serial(numbers: Array) -> bool:
    """Whether these whole numbers were handed out rather than measured."""
    steps = np.diff(np.unique(numbers))
    if len(steps) < MANY_GROUPS - 1:
        return False
    if np.mean(steps[1:] == steps[:-1]) >= 0.5:
        return True
    if len(steps) < 20:
        return False
    are_too_dense_not_to_repeat = np.median(steps) <= 5
    outliers = len(steps) // 10 + 1
    are_in_a_few_ranges = np.sort(steps[outliers:-outliers])[-3:].sum() > 0.9 * steps.sum()
    return bool(are_too_dense_not_to_repeat or are_in_a_few_ranges)


def _some_rows(n_rows: int, most: int) -> Array:
    return np.random.default_rng(0).choice(n_rows, min(most, n_rows), replace=False)


def _batches(columns: Sequence[Column], rows: Array) -> Iterator[tuple[Sequence[Column], Array]]:
    """Some columns at a time, with their values in these rows, shape (n_columns, n_rows)."""
    size = 2**14 // len(rows) + 1
    for start in range(0, len(columns), size):
        batch = columns[start : start + size]
        yield batch, np.array([column.values.take(rows) for column in batch])


def _ticking(columns: Sequence[Column]) -> Iterator[Column]:
    """Those whose sorted values go up in even steps, as a clock's do."""
    n_rows = len(columns[0].values) if columns else 0
    if n_rows <= MANY_GROUPS:
        return

    # Among so many rows, about 100 pairs are neighbours. On a clock, theirs are the shortest steps, and equally long.
    rows = _some_rows(n_rows, int(10 * math.sqrt(n_rows)))
    n_neighbours = len(rows) * (len(rows) - 1) / n_rows
    for batch, values in _batches(columns, rows):
        some_steps = np.sort(np.diff(np.sort(values)))
        shorter, longer = (some_steps[:, int(share * n_neighbours)] for share in (0.4, 0.6))
        for index in np.flatnonzero(longer < 1.05 * shorter).tolist():
            steps = np.diff(np.sort(batch[index].values))
            if steps.min() > 0 and np.mean(np.isclose(steps, np.median(steps), rtol=0.02)) > 0.8:
                yield batch[index]


def _renaming(columns: Sequence[Column], headed: set[Column], groups: Array | None) -> Iterator[Column]:
    """Those that are another name for these groups, as `PTID` is beside `RID`, or name things within them."""
    if groups is None or not columns:
        return

    # Another name is the same in any two rows of a group.
    order = sorted_by(groups)
    places = np.flatnonzero(np.diff(groups[order]) == 0)[:16]
    for batch, values in _batches(columns, order[np.r_[places, places + 1, 0]]):
        may_be_the_same = (values[:, : len(places)] == values[:, len(places) : -1]).all(axis=1)
        for column, may_be in zip(batch, may_be_the_same.tolist(), strict=True):
            if (may_be or column in headed) and _renames(column, groups):
                yield column


def _renames(column: Column, groups: Array) -> bool:
    if n_groups(column.codes) <= 2 or not nests(column.codes, groups):
        return False
    if is_headed_as_name(column.name):
        return True
    is_the_same = n_groups(column.codes) >= MANY_GROUPS and nests(groups, column.codes)
    return is_the_same and (bool(column.texts) or _are_serial(column.present))


def _with_unlike_rows(columns: Sequence[Column], table: _Table) -> set[Column]:
    """Those whose rows of one value differ, beyond doubt, more than a subject's would. That is most whole numbers.

    It takes a glance at some pairs of rows, and a longer one for the columns that are left.
    """
    unlike: set[Column] = set()
    for most in ROWS_FOR_GLANCES:
        columns = [column for column in columns if column not in unlike]
        if not columns:
            break

        rows = _some_rows(table.n_rows, most)
        labels = standardized(table.targets.take(rows).columns).astype(np.float32, order="C")
        features = standardized(table.features_in(rows)).astype(np.float32, order="C")
        places = np.unique(np.linspace(0, len(rows) - 2, int(8 * math.sqrt(len(rows)))).astype(int))
        for batch, values in _batches(columns, rows):
            order = values.argsort()
            first, second = order[:, places], order[:, places + 1]
            is_pair = np.take_along_axis(values, first, 1) == np.take_along_axis(values, second, 1)
            # A row without a partner may have one among the other rows, and be just like it.
            weights = np.where(is_pair, 1, 1 - len(rows) / table.n_rows)

            is_unlike = is_pair.sum(axis=1) >= FEWEST_PAIRS
            for scores, likeness in ((labels, ONE_LABEL), (features, ONE_SUBJECT)):
                if scores.size:
                    differences = scores.take(first, axis=0) - scores.take(second, axis=0)
                    variances = np.einsum("cpf,cpf->cp", differences, differences) / (2 * scores.shape[1])
                    is_unlike &= _lowest_mean(variances * is_pair, weights) > 1 - likeness
            unlike.update(compress(batch, is_unlike))
        if most >= table.n_rows:
            break
    return unlike


def _lowest_mean(values: Array, weights: Array) -> Array:
    """Each row's sum over that of its weights, less three standard errors."""
    means = ratio(values.sum(axis=1), weights.sum(axis=1))
    errors = np.linalg.norm(values - means[:, np.newaxis] * weights, axis=1)
    return means - 3 * ratio(errors, weights.sum(axis=1))


def _has_one_label(column: Column, targets: Targets) -> bool:
    """Whether the rows of each value have one target, or nearly."""
    rows = column.spread_rows
    agreement = likeness_in_groups(targets.columns[rows], renumbered(column.codes[rows]))
    return agreement.size > ONE_LABEL and agreement.p < 0.001


def _names_subjects(column: Column, table: _Table) -> bool:
    """For a column whose values repeat."""
    targets = table.targets
    codes, count = column.codes, n_groups(column.codes)
    if targets.are_named_by(codes):
        return False
    if count > 2 and is_headed_as_subject(column.name):
        return True
    if len(column.present) < 0.8 * len(codes):
        return False

    # A category with a row or two for each value could teach a model nothing but who is who.
    seldom_repeats = count >= MANY_GROUPS and len(codes) <= (4 if column.is_coded else 2) * count
    if seldom_repeats and (column.texts or is_headed_as_name(column.name)):
        return True
    if not could_be_individuals(codes, targets):
        return False
    return _are_names(column, table) if column.texts else _are_subject_numbers(column, table)


def _are_many_and_even(codes: Array) -> bool:
    sizes = np.bincount(codes)
    return len(sizes) >= MANY_GROUPS and sizes.max() <= 5 * sizes.mean()


def _are_names(column: Column, table: _Table) -> bool:
    def likeness() -> Evidence:
        return table.targets.likeness_beside(table.features_beside(column), column.codes)

    if _has_one_label(column, table.targets):
        return n_groups(column.codes) >= MANY_GROUPS or column.is_coded or likeness().p < 0.001
    if not _are_many_and_even(column.codes):
        return False
    # Words are more often kinds of thing, whose rows are somewhat alike too.
    alike = likeness()
    return alike.p < 1e-4 and alike.size > (0.1 if column.is_coded else 0.5)


def _are_subject_numbers(column: Column, table: _Table) -> bool:
    """Rows with neighbouring values of a measurement are alike. Subjects with neighbouring numbers are not."""
    codes = column.codes
    targets = table.targets
    # A few rows can share a measurement because they are alike, as houses built to one plan do.
    mostly_repeat = np.mean(np.bincount(codes)[codes] > 1) > 0.7
    if not mostly_repeat and not nests(codes, targets.codes):
        return False
    if not _has_one_label(column, targets):
        if not _are_many_and_even(codes):
            return False
        jumps = _jumps(table.features_beside(column, column.spread_rows), codes[column.spread_rows])
        return jumps.p < 1e-4 and jumps.size > ONE_SUBJECT
    if _jumps(table.features_beside(column), codes).p < 1e-4:
        return True
    if n_groups(codes) < MANY_GROUPS:
        return False
    return _label_jumps(codes, targets) or (_is_roll(column) and nests(codes, targets.codes))


def _jumps(features: Array, codes: Array) -> Evidence:
    """How much more alike the rows of one value are than those of two neighbouring values."""
    return likeness_in_groups(features, renumbered(codes), given=renumbered(codes // 2))


def _label_jumps(codes: Array, targets: Targets) -> bool:
    """Whether the target changes from each value to the next nearly as it would in a random order."""
    by_value = group_means(targets.columns, codes)
    changes = np.sum(np.diff(by_value, axis=0) ** 2, axis=1)
    return bool(np.count_nonzero(changes) > 3 and changes.mean() > by_value.var(axis=0).sum())


def _is_roll(column: Column) -> bool:
    """Whether its numbers go up in even steps and are about equally frequent, which chance would not give."""
    steps, sizes = np.diff(np.unique(column.present)), np.bincount(column.codes)
    return len(steps) > 1 and bool(np.mean(steps[1:] == steps[:-1]) >= 0.9 and sizes.var() < 0.6 * sizes.mean())


def _precedence(column: Column, targets: Targets) -> tuple[int, int]:
    """Which of several columns that could name the subjects does, lowest first."""
    count = n_groups(column.codes)
    if (column.texts or is_headed_as_name(column.name)) and _has_one_label(column, targets):
        return 0, count  # the coarsest, since families hold their members
    # A number that repeats in each subject's rows may also be a measurement, such as the age at entry.
    kinds = [is_headed_as_subject(column.name), bool(column.texts), _is_roll(column), True]
    return 1 + kinds.index(True), -count
