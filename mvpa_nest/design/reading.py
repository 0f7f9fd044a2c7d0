"""Reading a design from what was declared and, for the rest, from the data. Nothing outside this package guesses.

Content counts for more than headings. In doubt we take the reading that cannot inflate a score, and say so.
"""

import re
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from mvpa_nest.design import series
from mvpa_nest.design.design import COLUMN_ROLES, COPIES, POSITIONS, Declaration, Design
from mvpa_nest.design.evidence import likeness_in_groups, some_features
from mvpa_nest.design.groups import crossed, merged, n_groups, nests, renumbered
from mvpa_nest.design.targets import Targets
from mvpa_nest.numerics.arrays import Array
from mvpa_nest.numerics.lazy import cached_property
from mvpa_nest.utils.values import factorize, group_codes, is_missing

SUBJECT_HEADING = re.compile(
    r"(?i)(src[\s_]*)?(participant|subject|subj|sub|patient|person|animal)s?[\s_]*(id|no|nr|num|number|code|label)?"
    r"|(pt|[eirp])?[\s_]*id"
)
STIMULUS_HEADING = re.compile(r"(?i).*(stim|item|image|picture|exemplar|word|object|condition|categor|trial|event).*")
BLOCK_ATTRIBUTES = ("block", "blocks", "event_id")
TIME_ATTRIBUTES = ("time_indices", "time_coords", "onset")
NO_SUBJECTS = {"targets", "chunks", "partitions", "cvfolds", "balanced_set", *BLOCK_ATTRIBUTES, *TIME_ATTRIBUTES}

TAKEN_FOR_SERIES = "The images are the volumes of a time series."

MOST_NUMBERED_CLASSES = 10
FEWEST_GROUPS = 5  # fewer are kinds of thing, such as sexes or scanners, rather than individuals
MANY_GROUPS = 10
FEWEST_REPEATS = 8  # with fewer, rows agree by luck


def read_design(
    samples: Array,
    attributes: Mapping[str, Array],
    declaration: Declaration,
    identities: Array,
    space: str = "targets",
    regression: bool | None = None,
    held_out: Sequence[str] = (),
    guess: bool = True,
) -> Design:
    """Work out the design for predicting `attributes[space]`.

    Parameters
    ----------
    identities : array (n_samples,)
        The samples' IDs, which tell stacked runs apart.
    regression : bool, optional
        The kind of the learner, which settles that of the target.
    held_out : list of str
        The attributes whose groups the user's own folds hold out.
    guess : bool, default=True
        If False, row order and unknown headings play no part. The guards refuse only on such firm ground.
    """
    return _Reader(samples, attributes, declaration, space, regression, guess).read(identities, held_out)


def may_depend_across_chunks(attributes: Mapping[str, Array], declaration: Declaration, chunks: Array) -> bool:
    """False if, at a glance, nothing that the guards go by could link rows of different `chunks` (codes).

    Folds of whole chunks then need no reading of the design, which would take as long as a small analysis.
    """
    if any(declaration.get(role) for role in ("run", "block", "time")):
        return True
    for name, values in attributes.items():
        if values.ndim != 1 or name in ("targets", "chunks", "partitions"):
            continue
        if name == declaration.get("subject") or SUBJECT_HEADING.fullmatch(str(name)):
            subjects = subject_codes(values)
            if n_groups(subjects) > 1 and not nests(subjects, chunks):
                return True
        elif name in TIME_ATTRIBUTES and values.dtype.kind in "iuf" and len(np.unique(values)) == len(values):
            n_switches = np.count_nonzero(np.diff(chunks[np.argsort(values)]))
            if n_switches >= n_groups(chunks):
                return True
    return False


# Targets


def read_target(targets: Array, declaration: Declaration) -> str:
    """Whether they are "classes" or "continuous". Among records, so is a score whose values repeat."""
    if "target" in declaration:
        return declaration["target"]
    if targets.dtype.kind not in "iuf":
        return "classes"
    distinct, counts = np.unique(targets, return_counts=True)
    could_be_classes = declaration.get("row") != "record" and counts.min(initial=2) > 1
    most_classes = 2 if (distinct != np.round(distinct)).any() else MOST_NUMBERED_CLASSES
    has_many_values = not could_be_classes and len(distinct) > most_classes
    return "continuous" if has_many_values or looks_continuous(targets) else "classes"


def doubt_about_targets(targets: Array, is_continuous: bool) -> str | None:
    """What is assumed of numbers that could be either classes or measurements."""
    if targets.dtype.kind not in "iuf" or looks_continuous(targets) or (n_values := len(np.unique(targets))) <= 2:
        return None
    return f"The targets' {n_values} different numbers are {'measurements' if is_continuous else 'classes'}."


def looks_continuous(targets: Array) -> bool:
    """Whether these cannot well be class labels: numbers that seldom repeat."""
    if targets.dtype.kind not in "iuf":
        return False
    distinct, counts = np.unique(targets, return_counts=True)
    has_stragglers = len(distinct) > 20 and counts.min() == 1
    if (distinct != np.round(distinct)).any():
        return has_stragglers or len(distinct) > max(2, len(targets) // 2)
    return (has_stragglers and counts.max() > 1) or len(distinct) > max(100, len(targets) // 2)


# Sample attributes


class _Reader:
    """Reads one dataset, a role at a time, and collects what it had to assume."""

    def __init__(
        self,
        samples: Array,
        attributes: Mapping[str, Array],
        declaration: Declaration,
        space: str,
        regression: bool | None,
        guess: bool,
    ) -> None:
        self.samples, self.space, self.guess = samples, space, guess
        self.attributes = {name: np.asarray(values) for name, values in attributes.items() if values.ndim == 1}
        self.assumed = list(declaration.get("assumed", {}).values())
        self.declared = {role: value for role, value in declaration.items() if space == "targets" or role != "target"}
        for role in COLUMN_ROLES:
            if (name := self.declared.get(role)) is not None and name not in self.attributes:
                self.assumed.append(f"sa.{self.declared.pop(role)}, which was declared as the {role}, is gone.")
        self.targets = self._targets(regression)

    @cached_property
    def features(self) -> Array:
        return some_features(self.samples)

    def _targets(self, regression: bool | None) -> Targets:
        values = self.attributes.get(self.space, np.zeros(len(self.samples), dtype=bool))
        if regression is None:
            regression = read_target(values, self.declared) == "continuous"
        if self.guess and "target" not in self.declared and (sentence := doubt_about_targets(values, regression)):
            self.assumed.append(sentence)
        return Targets.of(values, regression)

    def read(self, identities: Array, held_out: Sequence[str]) -> Design:
        run, run_noun = self._runs(held_out)
        subject, subject_noun, holds_out_subjects = self._subjects(run, held_out)
        if run is not None and self._are_individuals(run):
            if subject is None or nests(subject, run):
                subject, subject_noun, holds_out_subjects, run = run, run_noun, True, None
            elif nests(run, subject):
                holds_out_subjects = True

        design = Design(
            row=self.declared.get("row", "record"),
            target="continuous" if self.targets.is_continuous else "classes",
            subject=subject,
            run=run,
            block=None,
            time=None,
            assumed=(),
            confounds=tuple(self.declared.get("confounds", ())),
            n_samples=len(self.samples),
            n_classes=0 if self.targets.is_continuous else n_groups(self.targets.codes),
            nouns={"subject": subject_noun, "run": run_noun},
            holds_out_subjects=holds_out_subjects,
        )
        design = self._with_blocks(self._with_time(design, identities))
        if self.guess:
            design = self._with_copies(self._with_positions(design))
            if design.level == "row" and "subject" not in self.declared:
                self.assumed.append(self._independence(design))
        is_between_subjects = design.subject is not None and self.targets.are_traits_of(design.subject)
        return replace(design, is_between_subjects=is_between_subjects, assumed=tuple(self.assumed))

    def _independence(self, design: Design) -> str:
        if design.row != "epoch":
            return "Each row is independent of the others, as from a subject of its own."
        in_row_order = series.Clock(np.arange(design.n_samples), design.series)
        if not series.is_slow(self.targets, in_row_order):
            return "The epochs are independent of each other."
        return "The epochs were sorted by their target. If they were recorded so, drift could pass for the effect."

    # Runs and subjects

    def _runs(self, held_out: Sequence[str]) -> tuple[Array | None, str]:
        usual = (name for name in ("chunks", *held_out, "run") if name in self.attributes and name != self.space)
        name = self.declared.get("run", next(usual, None))
        if name is None:
            return None, "runs"
        # Whoever splits by the chunks checks them. The guards must not refuse on account of chunks that nobody uses.
        values = self.attributes[name]
        codes = group_codes(values, f"sa.{name}")[1] if self.guess else factorize(values)[1]
        return (codes if n_groups(codes) > 1 else None), _noun(name)

    def _are_individuals(self, run: Array) -> bool:
        """Whether the chunks have one label each, as patients do. A slow target also differs from run to run."""
        return self.targets.are_traits_of(run, least_share=0.8 if self._time_attribute() is None else 0.98)

    def _subjects(self, run: Array | None, held_out: Sequence[str]) -> tuple[Array | None, str, bool]:
        """Their codes, their noun, and whether default folds must hold them out rather than the runs."""
        if "subject" in self.declared:
            name = self.declared["subject"]
        else:
            name = self._headed_subjects(held_out) or (self._likely_subjects(run) if self.guess else None)
        codes = None if name is None else subject_codes(self.attributes[name])
        if codes is None or n_groups(codes) < 2 or self.targets.are_named_by(codes):
            return None, "subjects", False
        if run is not None and nests(codes, run) and not nests(run, codes):  # sites
            return codes, _noun(name), False
        is_guess = "subject" not in self.declared or "subject" in self.declared.get("assumed", ())
        if not is_guess or run is None:
            must_stay_whole = True
        else:
            must_stay_whole = likeness_in_groups(self.targets.columns, codes).p < 0.05
        if "subject" not in self.declared:
            self.assumed.append(f"sa.{name} names {n_groups(codes):,} subjects, whose rows depend on each other.")
        return codes, _noun(name), must_stay_whole

    def _headed_subjects(self, held_out: Sequence[str]) -> str | None:
        for name, values in self.attributes.items():
            is_headed = bool(SUBJECT_HEADING.fullmatch(str(name)))
            if name == self.space or not (is_headed or (name in held_out and name not in NO_SUBJECTS)):
                continue
            codes = subject_codes(values)
            # With two values, `patient` says whether rather than who.
            names_several = 2 < n_groups(codes) < len(codes) and not self.targets.are_named_by(codes)
            if names_several and (is_headed or nests(codes, self.targets.codes)):
                return name
        return None

    def _likely_subjects(self, run: Array | None) -> str | None:
        """An attribute of any name whose groups betray the label, or which is all that groups the rows."""
        ranked = []
        for name, values in self.attributes.items():
            if name in NO_SUBJECTS or name == self.space or name in self.declared.get("confounds", ()):
                continue
            codes = subject_codes(values)
            are_the_runs = run is not None and nests(run, codes) and nests(codes, run)
            if are_the_runs or not could_be_individuals(codes, self.targets):
                continue
            agreement = likeness_in_groups(self.targets.columns, codes)
            tells_label = agreement.size > 0.3 and agreement.p < 0.001
            if (tells_label or run is None) and self._are_subjects(name, codes, run):
                ranked.append((not tells_label, n_groups(codes), name))
        return min(ranked)[-1] if ranked else None  # the coarsest, since families hold their members

    def _are_subjects(self, name: str, codes: Array, run: Array | None) -> bool:
        spans_runs = run is not None and not nests(codes, run)
        are_events = self._time_attribute() is not None and self.declared.get("row", "record") != "record"
        if spans_runs and (are_events or STIMULUS_HEADING.fullmatch(str(name))):
            self.assumed.append(f"sa.{name} names stimuli that recur in the runs, and not subjects.")
            return False
        # Keeping many small groups whole costs nothing, where the runs allow it.
        is_free = not spans_runs and n_groups(codes) >= MANY_GROUPS and not self.targets.is_continuous
        if is_free and self.targets.are_traits_of(codes):
            return True
        return self.targets.likeness_beside(self.features, codes).p < 0.001

    def _with_copies(self, design: Design) -> Design:
        if design.run is not None or design.time is not None or self.declared.get("subject", "") is None:
            return design
        copies = find_copies(self.samples)
        if copies is None or (design.subject is not None and nests(copies, design.subject)):
            return design
        n_copies = len(copies) - n_groups(copies)
        if n_copies < 0.01 * len(copies):  # too few to move a score
            return design
        self.assumed.append(f"{n_copies:,} rows repeat another one exactly, and stay with it.")
        if design.subject is not None:
            return replace(design, subject=merged(design.subject, copies))
        return replace(design, subject=copies, nouns={"subject": COPIES}, holds_out_subjects=True)

    # Time

    def _time_attribute(self) -> str | None:
        usual = (name for name in TIME_ATTRIBUTES if name in self.attributes)
        return self.declared.get("time", next((n for n in usual if self.attributes[n].dtype.kind in "iuf"), None))

    def _with_time(self, design: Design, identities: Array) -> Design:
        name = self._time_attribute()
        if name is not None:
            times = self.attributes[name].astype(np.float64)
        elif self.guess and "time" not in self.declared and design.subject is None:
            times = np.arange(design.n_samples, dtype=np.float64)
        else:
            return design
        if not np.isfinite(times).all() or len(np.unique(times)) < 2:
            return design
        if design.run is None and (stacked := series.stacked_runs(times, design.series, identities)) is not None:
            design = replace(design, run=stacked)
        clock = series.Clock(times, design.series)
        if not clock.is_running:
            return design

        row = self._row_in_time(name, clock)
        if row is None:
            return design
        residuals = series.residuals(self.features, self.targets, clock.series)
        return replace(design, row=row, time=times, gap=series.reach(residuals, clock))

    def _row_in_time(self, name: str | None, clock: series.Clock) -> str | None:
        """What the rows are if they follow each other in time, and otherwise None."""
        row = self.declared.get("row")
        if name is None:
            if row == "epoch" and series.shows_in_epochs(self.features, self.targets, clock):
                self.assumed.append("The epochs are in the order of their recording, and their target changes slowly.")
                return row
            if not series.shows_in_row_order(self.features, self.targets, clock, are_records=row == "record"):
                return None
            self.assumed.append("The rows are in the order of their recording, since neighbours are alike.")
            return row or "volume"
        if "time" in self.declared or name == "onset" or row == "volume":
            return row or ("estimate" if name == "onset" else "volume")
        if row is not None:  # a reader of images numbers them, whatever they are
            return None

        # A stack of betas or of subjects' maps has a fourth axis too.
        is_series = series.follows_a_schedule(self.targets, clock) or series.shows_over_time(
            self.features, self.targets, clock
        )
        if is_series or self._chunks_cut_blocks(clock.times):
            self.assumed.append(TAKEN_FOR_SERIES)
            return "volume"
        self.assumed.append("The images are separate maps, such as betas, and no time series.")
        return None

    def _chunks_cut_blocks(self, times: Array) -> bool:
        """Whether the chunks are no runs, because they often part neighbours of one label that are alike."""
        if "chunks" not in self.attributes or len(np.unique(times)) < len(times):
            return False
        return series.cuts_blocks(self.features, self.targets, times, factorize(self.attributes["chunks"])[1])

    def _with_blocks(self, design: Design) -> Design:
        name = self.declared.get("block", next((name for name in BLOCK_ATTRIBUTES if name in self.attributes), None))
        if name is None and design.time is None:
            return design
        are_runs_cut = design.time is not None and self._chunks_cut_blocks(design.time)
        runs = np.zeros(design.n_samples, dtype=np.intp) if are_runs_cut else design.series

        blocks = None
        if name is not None:
            blocks = crossed(factorize(self.attributes[name])[1], runs)  # their numbers may restart in each run
            blocks = blocks if "block" in self.declared or nests(blocks, self.targets.codes) else None
        is_slow = False
        if design.time is not None:
            clock = series.Clock(design.time, runs)
            is_slow = (design.row in ("volume", "epoch") or design.gap > 0) and series.is_slow(self.targets, clock)
            if blocks is None and is_slow and not self.targets.is_continuous and "block" not in self.declared:
                blocks = series.find_blocks(self.targets, clock)
        if blocks is not None and n_groups(blocks) == design.n_samples:
            blocks = None
        if is_slow and blocks is not None and not self.targets.is_continuous:
            is_slow = not series.are_alike_in_length(blocks, self.targets.codes)
        return replace(design, block=blocks, is_slow=is_slow)

    def _with_positions(self, design: Design) -> Design:
        """Where runs repeat one order, whatever depends on the time in the run goes with the target."""
        if design.time is None or (order := series.SharedOrder.find(design, self.targets, self.features)) is None:
            return design
        if not order.could_mislead():
            self.assumed.append("The runs repeat one order, but the classes are well mixed in it, and no drift shows.")
            return design
        self.assumed.append(
            "The runs repeat one order, so the time in the run could pass for the effect. If they drift, detrend them."
        )
        if design.subject is not None or not order.can_be_recognised():
            return replace(design, position=order.position)

        # A gap as long as a block would cost whole places.
        block_length = np.median(np.bincount(crossed(order.places, design.series)))
        step = np.median(series.Clock(design.time, design.series).steps)
        return replace(
            design,
            position=order.position,
            subject=order.places,
            nouns={**design.nouns, "subject": POSITIONS},
            holds_out_subjects=True,
            gap=min(design.gap, float(block_length // 4 * step)),
        )


def _noun(name: str | None) -> str:
    return "chunks" if name == "chunks" else f"groups of sa.{name}"


def subject_codes(values: Array) -> Array:
    """Rows without a value are not one subject, but one each."""
    if values.dtype == object and not all(issubclass(kind, Hashable) for kind in set(map(type, values))):  # lists
        return np.arange(len(values))
    if values.dtype.kind == "i":
        return renumbered(values)
    distinct, codes = factorize(values)
    is_unknown = np.array([is_missing(value) or value == "" for value in distinct.tolist()], dtype=bool)[codes]
    return renumbered(np.where(is_unknown, len(distinct) + np.arange(len(codes)), codes)) if is_unknown.any() else codes


def could_be_individuals(codes: Array, targets: Targets) -> bool:
    """Whether the groups are enough to be held out, on two levels."""
    if n_groups(codes) < FEWEST_GROUPS or len(codes) - n_groups(codes) < FEWEST_REPEATS:
        return False
    groups_per_class = np.bincount(np.unique(targets.codes * len(codes) + codes) // len(codes))
    return targets.is_continuous or groups_per_class.min() >= 3


def find_copies(samples: Array) -> Array | None:
    """Codes that equal rows share. None if there are none, or so few possible rows that some agree by chance."""
    features = some_features(samples, most=32)
    if not features.shape[1] or len(np.unique(features[:, 0])) == len(features):
        return None
    # Equal rows have equal weighted sums, which sort far faster than rows do.
    sums = sum(np.sin(1 + number) * column for number, column in enumerate(features.T))
    if len(np.unique(sums)) == len(features):
        return None
    _, firsts, codes = np.unique(features, axis=0, return_index=True, return_inverse=True)
    if len(firsts) == len(features):
        return None
    n_possible = sum(np.log(_n_typical_values(column)) for column in features[firsts].T)
    if n_possible < 2 * np.log(len(features)) + 2 or len(firsts) < 2 * MANY_GROUPS:
        return None
    is_copy = (samples == samples[firsts[codes]]) | (samples != samples)  # a table has missing cells
    is_copy = is_copy.reshape(len(samples), -1).all(axis=1)
    if is_copy.sum() == len(firsts):
        return None
    return renumbered(np.where(is_copy, codes, len(firsts) + np.arange(len(codes))))


def _n_typical_values(column: Array) -> float:
    """One over the chance that two different rows have the same value."""
    counts = np.unique(column, return_counts=True)[1]
    return len(column) * (len(column) - 1) / max(int(counts @ (counts - 1)), 1) if len(column) > 1 else 1.0
