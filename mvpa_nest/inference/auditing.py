"""What could produce a good score other than the effect."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from scipy import special

from mvpa_nest.core.columns import column_as_attribute, is_table
from mvpa_nest.core.dataset import Dataset
from mvpa_nest.design import series
from mvpa_nest.design.confounds import is_categorical, regressors
from mvpa_nest.design.design import POSITIONS, Design
from mvpa_nest.design.evidence import (
    association,
    effective_columns,
    likeness_in_groups,
    polynomials,
    some_features,
    standardized,
    without_means,
)
from mvpa_nest.design.groups import first_rows, group_means, n_groups, nests, ranks_within, renumbered
from mvpa_nest.design.reading import NO_SUBJECTS, subject_codes
from mvpa_nest.design.targets import Targets
from mvpa_nest.generators.permutator import permutation_schemes
from mvpa_nest.learners.skl import as_learner, is_learner
from mvpa_nest.numerics.arrays import Array, ratio, spans
from mvpa_nest.plot.scores import plot_findings
from mvpa_nest.report.inference import audit_page
from mvpa_nest.store.hdf5 import h5save
from mvpa_nest.utils.errors import listing, require_probability, suggestion
from mvpa_nest.utils.values import as_list, is_missing

# Each check speaks for one sound study in a hundred.
LEVEL = 0.01
MOST_ROWS_COMPARED = 2000
RANK_OF_A_USUAL_NEIGHBOUR = 12
ROWS_PER_STRIP = 128  # their distances to the compared rows stay in the processor's cache
CHECKS = ("confound", "order", "imbalance", "noise", "duplicates", "units", "onsets")
# In seconds. Responses peak a second sooner or later from brain to brain, which is no error of the onsets.
USUAL_LATENCY = 1.0
SMALLEST_ONSET_ERROR = 2.5


@dataclass(frozen=True, repr=False)
class Audit:
    """What `audit` returns.

    Attributes
    ----------
    findings : list of str
        A sentence or two for each. Empty for a sound study.
    checks : list of str
        The check behind each finding: "confound", "order", "imbalance", "noise", "duplicates", "units" or "onsets".
    design : str
    assumed : list of str

    Examples
    --------
    >>> ds = normal_feature_dataset(perlabel=20, nchunks=4)
    >>> ds.sa["motion"] = np.linspace(0.1, 0.5, 40)
    >>> audit(ds).to_frame().check.tolist()
    ['confound']
    """

    findings: list[str]
    checks: list[str]
    design: str
    assumed: list[str]

    def __repr__(self) -> str:
        findings = [f"- {finding}" for finding in self.findings] or ["No finding."]
        return "\n".join([f"Audit of {self.design}", *findings, *(f"Assumed: {text}" for text in self.assumed)])

    def plot(self, ax: Any = None) -> Any:
        """Draw the number of findings of each check. Returns the axes."""
        return plot_findings({check: self.checks.count(check) for check in CHECKS}, ax)

    def report(self, path: Any) -> Path:
        """Write the result as one self-contained HTML page."""
        return audit_page(self).write(path)

    def save(self, path: Any) -> None:
        """Write the result to an HDF5 file that `h5load` reads."""
        h5save(path, self)

    def to_frame(self) -> Any:
        """A pandas frame with a row for each finding."""
        import pandas as pd

        return pd.DataFrame({"check": self.checks, "finding": self.findings})


def audit(ds: Dataset, clfs: Any = None, confounds: Any = (), *, alpha: float = 0.05) -> Audit:
    """Look for what could produce a good score other than the effect. No model is trained.

    It checks attributes that predict the target, order and drift, imbalance between runs or sites, classes that differ
    in their noise, near-duplicate rows, and whether there are units enough for a significant result. For a
    dataset from `bids_dataset`, it also checks whether the mean response fits better with shifted onsets.

    Parameters
    ----------
    ds : Dataset
    clfs : learner or list of learners, optional
        The candidates. They say which attribute is the target, and which confounds are removed.
    confounds : list of str, optional
        Sample attributes or table columns to check above all. Declared confounds and other attributes are checked too.
    alpha : float, default=0.05
        The p that the study must be able to reach.

    Returns
    -------
    Audit

    Examples
    --------
    >>> ds = normal_feature_dataset(perlabel=20, nchunks=4)
    >>> ds.sa["motion"] = np.linspace(0.1, 0.5, 40)
    >>> audit(ds).checks
    ['confound']
    """
    if not isinstance(ds, Dataset):
        raise TypeError(f"audit needs a Dataset, not a {type(ds).__name__}. For a result, read result.audit.")
    require_probability("alpha", alpha)
    given = getattr(clfs, "candidates", [clfs] if is_learner(clfs) else clfs or [])
    learners = [as_learner(learner) for learner in given]
    space = learners[0].targets_attr if learners else "targets"
    values = ds.sa.array(space)
    design = ds.design_for(space, regression=learners[0].is_regression if learners else None)
    study = _Study(ds, space, design, Targets.of(values, design.target == "continuous"), some_features(ds.samples))

    removed = [{name for part in learner.walk() for name in getattr(part, "confounds", ())} for learner in learners]
    named = list(dict.fromkeys([*as_list(confounds), *design.confounds, *sorted(set().union(*removed))]))
    always_removed = set(design.confounds) | (set.intersection(*removed) if removed else set())
    by_check = {
        "confound": study.confounds(named, always_removed),
        "order": study.order(),
        "imbalance": study.imbalance(),
        "noise": study.unequal_noise(),
        "duplicates": study.near_duplicates(),
        "units": study.too_few_units(alpha),
        "onsets": study.shifted_onsets(),
    }
    found = [(check, sentence) for check, sentences in by_check.items() for sentence in sentences]
    return Audit([sentence for _, sentence in found], [check for check, _ in found], repr(design), list(design.assumed))


@dataclass(frozen=True, eq=False)
class _Study:
    """Each method yields the findings of one check."""

    ds: Dataset
    space: str
    design: Design
    targets: Targets
    features: Array

    @property
    def units(self) -> Array:
        """The smallest groups of rows whose targets were drawn independently, shape (n_samples,)."""
        design = self.design
        if design.subject is not None and design.is_between_subjects:
            return design.subject
        return np.arange(design.n_samples) if design.block is None else design.block

    def _link(self, columns: Array, rows: Array | None = None, given: Array | None = None) -> tuple[float, float]:
        """The share of the target's variance that these columns account for over the units, and its p."""
        rows = np.arange(self.design.n_samples) if rows is None else rows
        units = renumbered(self.units[rows])
        strata = None if given is None else renumbered(given[rows][first_rows(units)])
        return association(group_means(columns, units), group_means(self.targets.columns[rows], units), strata)

    def confounds(self, named: list[str], removed: set[str]) -> Iterator[str]:
        others = {name: values for name, values in self.ds.sa.plain.items() if self._could_confound(name, values)}
        suspects = {name: self._values_of(name) for name in named}
        for name, values in (suspects | others).items():
            rows = np.flatnonzero([not any(map(is_missing, np.ravel(value).tolist())) for value in values])
            if len(rows) < 4:
                continue
            share, p = self._link(regressors([values[rows]]), rows)
            if p * len(suspects if name in suspects else others) < LEVEL and not (self.design.is_slow and p > 1e-8):
                remedy = f"Declare it as a confound, with confounds=[{name!r}], or match the classes on it."
                if name in removed:
                    remedy = "Each fold removes it from the features, and with it that part of any real effect."
                yield f"The confound {name!r} predicts {share:.0%} of the target's variance ({_p(p)}). {remedy}"

    def _values_of(self, name: str) -> Array:
        name = "chunks" if name == self.ds.a.plain.get("chunks_column") else name
        if name in self.ds.sa:
            return self.ds.sa.array(name)
        columns = self.ds.fa.column.tolist() if is_table(self.ds) else []
        if name not in columns:
            known = [*self.ds.sa, *columns]
            raise ValueError(f"There is no confound {name!r} among {listing(known)}.{suggestion(name, known)}")
        return column_as_attribute(self.ds, name)

    def _could_confound(self, name: str, values: Array) -> bool:
        """Not if it is part of the design, names things, or is the target in other words."""
        is_declared = name in (self.ds.declaration.get(role) for role in ("subject", "run", "block", "time"))
        if name in NO_SUBJECTS or name == self.space or is_declared or values.ndim != 1 or name.startswith("orig_"):
            return False
        codes = subject_codes(values)
        groupings = (self.design.subject, self.design.run)
        if any(groups is not None and nests(groups, codes) and nests(codes, groups) for groups in groupings):
            return False
        if values.dtype.kind in "iuf" and not is_categorical(values):
            is_serial = values.dtype.kind != "f" and n_groups(codes) == len(codes)
            is_rescaled_target = self.targets.is_continuous and np.array_equal(codes, self.targets.codes)
            return not is_serial and not is_rescaled_target
        has_few_levels = 1 < n_groups(codes) <= n_groups(self.units) // 3
        return has_few_levels and not nests(codes, self.targets.codes) and not nests(self.targets.codes, codes)

    def order(self) -> Iterator[str]:
        design = self.design
        is_in_time = design.time is not None
        shared = series.SharedOrder.find(_as_recorded(design), self.targets, self.features) if is_in_time else None
        if shared and (not shared.alternates or shared.follows_trend or shared.effect.p < LEVEL):
            seen = ", and the samples do show an effect of it" if shared.effect.p < LEVEL else ""
            yield (
                f"The runs show the targets in the same order, so the time in the run could pass for the effect{seen}. "
                "Drift, fatigue and the scanner's settling all repeat from run to run. Only varying the order rules "
                "that out."
            )
            return

        # Without a time, the order of the rows matters only if the samples drift along it.
        runs = np.zeros(design.n_samples, dtype=np.intp) if design.is_between_subjects else design.series
        times = np.arange(design.n_samples) if design.time is None or design.is_between_subjects else design.time
        progress = (ranks_within(runs, times) + 0.5) / np.bincount(runs)[runs]
        share, p = self._link(progress[:, np.newaxis], given=runs)
        if design.is_slow and self.targets.is_continuous and share < 0.5:
            p = 1.0  # any slow series has some trend
        share, p = min((share, p), self._trend_in_all_runs(progress, runs), key=lambda evidence: evidence[1])
        is_time_known = is_in_time and not design.is_between_subjects
        if 2 * p < LEVEL and (is_time_known or self._drifts(progress, runs)):
            yield (
                f"The target goes with the order of the rows{' in each run' if n_groups(runs) > 1 else ''}, which "
                f"accounts for {share:.0%} of it ({_p(p)}). So slow drift could pass for the effect. Mixing the order "
                "rules that out; detrending helps only if the target changes several times."
            )

    def _trend_in_all_runs(self, progress: Array, runs: Array) -> tuple[float, float]:
        """Like `_link`, with the runs as the units: long blocks are few, but their order may still agree."""
        df = n_groups(runs) - 1
        targets = standardized(without_means(self.targets.columns, runs))
        if df < 2 or not targets.shape[1]:
            return 0.0, 1.0
        correlations = group_means(targets * (progress[:, np.newaxis] - 0.5) * np.sqrt(12), runs)
        means, errors = np.abs(correlations.mean(axis=0)), correlations.std(axis=0) / np.sqrt(df)
        strongest = means.argmax()
        if means[strongest] < 0.3:
            return 0.0, 1.0
        p = 2 * special.stdtr(df, -means[strongest] / max(errors[strongest], 0.03)) * max(len(means) - 1, 1)
        return float(means[strongest] ** 2), float(p)

    def _drifts(self, progress: Array, runs: Array) -> bool:
        """Whether the samples change steadily along the rows, beyond what the target accounts for."""
        firsts = first_rows(self.units)
        targets = self.targets.take(firsts)
        noise = targets.removed_from(group_means(without_means(self.features, runs), self.units))
        noise = standardized(noise, whole=self.features)
        trend = standardized(targets.removed_from(polynomials(progress[firsts], 1)), whole=np.ones((1, 1)))
        if not noise.shape[1] or not trend.shape[1] or len(firsts) < 10:
            return False
        shares = (trend[:, 0] @ noise / len(firsts)) ** 2
        # A table may have been sorted by one of its columns.
        shares = np.sort(shares)[:-1] if is_table(self.ds) and len(shares) > 1 else shares
        n_columns = effective_columns(noise)
        return bool(special.chdtrc(n_columns, shares.mean() * n_columns * (len(firsts) - 2)) < LEVEL / 2)

    def imbalance(self) -> Iterator[str]:
        design, run = self.design, self.design.run
        if run is None or design.is_slow or not nests(self.units, run) or nests(run, self.units):
            return
        firsts = first_rows(self.units)
        if n_groups(run) > 50 or self.targets.is_continuous:
            share, p = likeness_in_groups(group_means(self.targets.columns, self.units), run[firsts])
        else:
            share, p = self._link(np.eye(n_groups(run))[run])
        if p < LEVEL:
            yield (
                f"The targets are unbalanced over the {design.nouns['run']} (the runs or sites), which account for "
                f"{share:.0%} of them ({_p(p)}). A model can learn how those differ in place of the effect, which "
                "moves the score either way. Z-score each run, or harmonise sites with ComBatMapper."
            )

    def unequal_noise(self) -> Iterator[str]:
        if self.targets.is_continuous or self.design.row != "estimate":
            return
        codes = self.targets.codes
        counts = np.bincount(codes)
        noise = standardized(self.targets.removed_from(self.features), whole=self.features)
        if counts.min() < 3 or not noise.shape[1]:
            return
        powers = np.mean(noise**2, axis=1) * (counts / (counts - 1))[codes]
        by_class = np.bincount(codes, powers) / counts
        factor = ratio(by_class.max(), by_class.min(), np.inf)
        if factor > 1.5 and self._link(np.log(powers + 1e-12)[:, np.newaxis])[1] < LEVEL / 2:
            yield (
                f"One class's estimates have {factor:.1f} times the variance of another's, as when they rest on fewer "
                "trials. A model can tell classes apart by their noise alone. Use estimates of single trials, or of "
                "equally many."
            )

    def near_duplicates(self) -> Iterator[str]:
        design = self.design
        if design.level == "time" or design.nouns.get("subject") == POSITIONS:
            return
        varied = [len(np.unique(column)) > min(10, len(column) // 4) for column in self.features.T]
        noise = standardized(self.targets.removed_from(self.features[:, varied]), whole=self.features[:, varied])
        if noise.shape[1] < 2 or n_groups(design.units) < 2 or len(noise) < 2 * RANK_OF_A_USUAL_NEIGHBOUR:
            return

        rows = np.unique(np.linspace(0, len(noise) - 1, MOST_ROWS_COMPARED).astype(int))
        nearest, closeness = _nearest_in_other_units(noise, rows, design.units)
        # Among independent rows in d dimensions, a share of about 10 r ** d has a neighbour at r of the usual distance.
        dimensions = effective_columns(noise)
        is_close = closeness < min((0.0005) ** (1 / dimensions), 0.6)
        is_very_close = closeness < min((0.0002 / len(rows)) ** (1 / dimensions), 0.3)
        if is_very_close.any() or (is_close.sum() >= 6 and is_close.mean() > 0.06):
            closest = closeness.argmin()
            yield (
                f"{is_close.mean():.0%} of the rows have a near-duplicate from which the folds may part them, such as "
                f"the rows {rows[closest]} and {nearest[closest]}. If they come from one subject or one scan, a model "
                "recognises them, whatever their label. Declare the subject, or remove the copies."
            )

    def too_few_units(self, alpha: float) -> Iterator[str]:
        if n_groups(self.targets.codes) < 2:
            yield "The target has a single value, so there are too few classes for any test."
            return
        (scheme,) = permutation_schemes(self.ds, self.space, self.design, [])
        smallest = 1 / (scheme.count if self.targets.is_continuous else scheme.n_partitions)
        if smallest > alpha:
            yield (
                f"There are too few independent units for p to reach {alpha:g}: when {scheme.description}, the "
                f"smallest possible p is {smallest:.3g}. More subjects or blocks would help, but not more rows of each."
            )

    def shifted_onsets(self) -> Iterator[str]:
        fit = self.ds.a.plain.get("onset_fit")
        if not isinstance(fit, dict):
            return
        shifts, explained = np.asarray(fit["shifts"]), np.asarray(fit["explained"])
        best = shifts[explained.argmax()]
        gain = explained.max() - explained[np.abs(shifts) <= USUAL_LATENCY].max()
        # The gain is a difference of two fits, and either direction could have won.
        p = 2 * special.ndtr(-gain / (np.sqrt(2) * fit["standard_error"]))
        if abs(best) >= SMALLEST_ONSET_ERROR and p < LEVEL:
            amount = f"{abs(best):g} s{' or more' if best in (shifts[0], shifts[-1]) else ''}"
            total = fit["onset_shift"] + best
            yield (
                f"The mean response to all events fits best with the onsets {amount} "
                f"{'later' if best > 0 else 'earlier'}, where it explains {explained.max():.1%} of the variance in "
                f"place of {explained[shifts == 0].item():.1%}. Mistimed samples lose signal and take in that of their "
                "neighbours. Check whether volumes were cut from the runs' start, and whether the onsets already allow "
                f"for the haemodynamic lag. To move them, pass onset_shift={total:g} (--onset-shift {total:g})."
            )


def _as_recorded(design: Design) -> Design:
    """Without the places in the run that stand in for subjects."""
    return replace(design, subject=None) if design.nouns.get("subject") == POSITIONS else design


def _nearest_in_other_units(points: Array, rows: Array, units: Array) -> tuple[Array, Array]:
    """For each of `rows`, the nearest row of another unit, and its distance as a share of a usual neighbour's."""
    # With two more columns, one product gives the squared distances.
    lengths, ones = np.einsum("sc,sc->s", points, points), np.ones(len(points))
    compared = np.column_stack([-2 * points[rows], ones[rows], lengths[rows]])
    others = np.column_stack([points, lengths, ones])

    nearest = np.zeros(len(rows), dtype=np.intp)
    least = np.full((len(rows), RANK_OF_A_USUAL_NEIGHBOUR), np.inf)  # the squared distances so far, ascending
    for strip in spans(len(points), ROWS_PER_STRIP):
        squared = others[strip] @ compared.T
        # After the first few strips, hardly any row finds a closer neighbour.
        closer = np.flatnonzero(squared.min(axis=0) < least[:, -1])
        squared = np.maximum(squared.T[closer], 0)
        squared[units[rows[closer], np.newaxis] == units[strip]] = np.inf

        is_nearest = squared.min(axis=1) < least[closer, 0]
        nearest[closer[is_nearest]] = strip.start + squared[is_nearest].argmin(axis=1)
        least[closer] = np.sort(np.hstack([least[closer], squared]))[:, :RANK_OF_A_USUAL_NEIGHBOUR]

    least[np.isinf(least[:, -1])] = 1  # too few neighbours to say what is usual
    return nearest, np.sqrt(ratio(least[:, 0], least[:, -1], 1))


def _p(p: float) -> str:
    return "p < 0.001" if p < 0.001 else f"p = {p:.3f}"
