"""The design of a dataset, before anything is decoded."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from mvpa_nest.core.columns import is_table
from mvpa_nest.core.dataset import Dataset
from mvpa_nest.engine.folds import make_folds
from mvpa_nest.engine.guards import checked_labels
from mvpa_nest.engine.rows import Rows
from mvpa_nest.generators.by_design import folds_in_words
from mvpa_nest.generators.permutator import permutation_schemes
from mvpa_nest.generators.skl import partitioner_for
from mvpa_nest.inference.auditing import audit
from mvpa_nest.numerics.arrays import Array
from mvpa_nest.report import wording
from mvpa_nest.report.sections import design_table
from mvpa_nest.study.loading import is_regression, read, split_by_subject, with_chosen_targets
from mvpa_nest.study.messages import log, one_line
from mvpa_nest.study.options import InputOptions
from mvpa_nest.utils.errors import LearnerError
from mvpa_nest.utils.text import aligned, text_table

MOST_CHUNKS = 40
MANY_LABELINGS = 10**6

Facts = list[tuple[str, str]]


@dataclass(frozen=True, repr=False)
class Description:
    """What `describe_files` found. Print it.

    Attributes
    ----------
    size : str
        The numbers of samples and features, in words.
    facts : list of (topic, sentence)
        The cleaning, the features, the targets, the design with its folds and permutations, and the audit.
    counts : list of lists
        The samples by chunk and class: a row of headings, a row for each chunk, and the totals.
    subjects, failures : dict
        For several subjects these take the place of the above: each one's own description, or why they were not read.

    Examples
    --------
    >>> normal_feature_dataset(perlabel=10).save("data.h5")
    >>> dict(describe_files("data.h5").facts)["Classes"]
    '2: L0 and L1'
    """

    size: str = ""
    facts: Facts = field(default_factory=list)
    counts: list[list[Any]] = field(default_factory=list)
    subjects: dict[str, "Description"] = field(default_factory=dict)
    failures: dict[str, str] = field(default_factory=dict)

    def __repr__(self) -> str:
        if not self.facts:
            return "\n\n".join(f"Subject {label}: {description}" for label, description in self.subjects.items())

        lines = [aligned(self.size, self.facts)]
        if self.counts:
            headings, *rows = self.counts
            n_hidden = len(rows) - MOST_CHUNKS - 1
            if n_hidden > 1:
                rows[MOST_CHUNKS:-1] = [[f"({n_hidden} more)"] + [""] * (len(headings) - 1)]
            lines += ["", *text_table([headings, *rows])]
        return "\n".join(lines)


def describe_files(inputs: Any, **options: Any) -> Description:
    """Show a study's design and its problems, without decoding. This is `mvpa-nest describe`.

    Parameters
    ----------
    inputs, **options
        As in `load_study`, but labels are optional. In BIDS, `subject` may be a list, and is by default all.

    Returns
    -------
    description : Description

    Examples
    --------
    >>> normal_feature_dataset(perlabel=10, nfeatures=4).save("data.h5")
    >>> print(describe_files("data.h5"))
    20 samples...
    Imbalance            none
    ...
    """
    subjects = split_by_subject(InputOptions.of(inputs=inputs, **options))
    if len(subjects) == 1:
        return _describe(subjects[0])

    group = Description()
    for subject_options in subjects:
        label = str(subject_options.subject)
        log.info(f"Reading subject {label}")
        try:
            group.subjects[label] = _describe(subject_options)
        except (ValueError, OSError) as error:
            group.failures[label] = one_line(error)
            log.warning(f"Subject {label} failed: {group.failures[label]}")
    return group


def _describe(options: InputOptions) -> Description:
    ds = read(options)
    if "targets" not in ds.sa:
        no_targets = ("Targets", "none; give attributes= or target=")
        return Description(wording.size_text(ds), [*_reading_facts(ds), *_feature_facts(ds), no_targets])

    ds = with_chosen_targets(ds, options)
    facts = _reading_facts(ds) + _feature_facts(ds) + _target_facts(ds)
    try:
        facts += _design_facts(ds)
    except (ValueError, LearnerError) as error:
        facts.append(("Cannot be decoded", one_line(error)))

    table = design_table(ds, is_regression(ds))
    return Description(wording.size_text(ds), facts, [list(row) for row in (table.heads, *table.rows)])


def _reading_facts(ds: Dataset) -> Facts:
    return [("" if position else "Reading", sentence) for position, sentence in enumerate(ds.a.preprocessing)]


def _feature_facts(ds: Dataset) -> Facts:
    names = np.array(ds.feature_space.names(), dtype=object)
    is_constant = np.fmax.reduce(ds.samples, axis=0) == np.fmin.reduce(ds.samples, axis=0)
    has_gaps = ~np.isfinite(ds.samples).all(axis=0)

    gaps = _count_and_name(names[has_gaps])
    if has_gaps.any():
        gaps += " (imputed in each training fold)" if is_table(ds) else " (decoding needs drop_nonfinite=True)"
    return [("Constant features", _count_and_name(names[is_constant])), ("With missing values", gaps)]


def _count_and_name(names: Array) -> str:
    if not len(names):
        return "none"
    return f"{len(names):,}: {wording.in_words(names.tolist(), 5)}"


def _target_facts(ds: Dataset) -> Facts:
    if is_regression(ds):
        return [("Targets", f"measurements from {ds.targets.min():g} to {ds.targets.max():g}, for a regression")]

    classes, counts = np.unique(ds.targets, return_counts=True)
    imbalance = "none"
    if counts.max() > counts.min():
        largest, smallest = classes[counts.argmax()], classes[counts.argmin()]
        ratio = round(counts.max() / counts.min(), 2)
        imbalance = f"{largest} has {ratio:,g} times the samples of {smallest}"
        if ratio == 1:
            imbalance = f"slight: {largest} has {counts.max():,} samples, and {smallest} has {counts.min():,}"
    return [
        ("Classes", f"{len(classes)}: {wording.in_words(classes.tolist(), 20)}"),
        ("Imbalance", imbalance),
        ("Chance", f"balanced error {1 - 1 / len(classes):.3f}; plain error {1 - counts.max() / len(ds):.3f}"),
    ]


def _design_facts(ds: Dataset) -> Facts:
    """The folds are really made, inner ones too, so that whatever decoding would refuse shows here."""
    samples = ds.samples
    if not np.isfinite([samples.min(), samples.max()]).all():
        samples = np.nan_to_num(samples, posinf=0, neginf=0)
    ds = ds.with_features(samples)

    rows = Rows.of(ds)
    labels = checked_labels(ds, "targets", is_regression(ds))
    partitioner = partitioner_for(None, rows)
    folds = make_folds(partitioner, rows, labels)
    make_folds(partitioner_for(None, folds[0].train), folds[0].train, folds[0].labels)

    design = rows.call.design
    (scheme,) = permutation_schemes(ds, "targets", design, [])
    n_labelings = "over a million" if scheme.count > MANY_LABELINGS else f"{scheme.count:,}"
    return [
        ("Design", repr(design)),
        *(("Assumed", sentence) for sentence in design.assumed),
        ("Folds", f"{len(folds)}, by {folds_in_words(partitioner, rows)}"),
        ("Permutations", f"{scheme.description}; {n_labelings} possible labelings"),
        *(("Audit", finding) for finding in audit(ds).findings or ["no finding"]),
    ]
