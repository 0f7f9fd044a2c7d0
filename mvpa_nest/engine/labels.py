"""The targets as learners see them: one or more labelings of the same rows."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from mvpa_nest.numerics.arrays import Array, class_counts, frozen, one_hot, times
from mvpa_nest.numerics.class_sums import ClassTerms, class_sums, class_terms, subsets_pay
from mvpa_nest.numerics.lazy import cached_property
from mvpa_nest.utils.errors import listing
from mvpa_nest.utils.values import as_values, factorize, is_missing

MOST_PARTS_KEPT = 32
MOST_DISTINCT_SHARE = 0.95


class Repeats(NamedTuple):
    distinct: "Labels"
    kept: Array  # (distinct labeling,): one place where each occurs
    positions: Array  # (labeling,): which distinct one each is


class Labels:
    """Class codes or regression targets.

    Parameters
    ----------
    values : array (labeling, sample)
        Positions in `classes`, or numbers to regress on.
    classes : array (class,) or None
        The sorted class labels; None for regression.
    observed : bool
        False for permuted labels, which may put the classes into the folds in ways that a design must not.
    """

    def __init__(self, values: Array, classes: Array | None, observed: bool = True) -> None:
        self.values = frozen(values.astype(np.float64 if classes is None else np.intp, copy=False))
        self.classes, self.observed = classes, observed

    @classmethod
    def of(cls, targets: Any, regression: bool, name: str = "targets") -> "Labels":
        """One labeling, from a sample attribute."""
        targets = targets if isinstance(targets, np.ndarray) else as_values(targets)
        if targets.ndim != 1:
            raise ValueError(f"sa.{name} must have one value per sample, but its shape is {targets.shape}.")
        classes, codes = factorize(targets)
        missing = [
            code for code, label in enumerate(classes.tolist()) if is_missing(label) or label in (np.inf, -np.inf)
        ]
        if missing:
            where = listing(np.flatnonzero(np.isin(codes, missing)))
            raise ValueError(f"sa.{name} is missing, NaN or infinite for the samples {where}. Label or drop them.")
        if not regression:
            return cls(codes[np.newaxis], classes)
        if any(isinstance(label, str) for label in classes.tolist()):
            raise ValueError(
                f"A regression needs numbers in sa.{name}, but found {listing(classes)}. "
                "Use a classifier, or wrap the regression in RegressionAsClassifier."
            )
        return cls(targets.astype(np.float64)[np.newaxis], None)

    @classmethod
    def stack(cls, parts: Sequence["Labels"]) -> "Labels":
        """Several permuted labelings as one."""
        return cls(np.concatenate([part.values for part in parts]), parts[0].classes, observed=False)

    def __len__(self) -> int:
        return len(self.values)

    @property
    def n_classes(self) -> int:
        return 0 if self.classes is None else len(self.classes)

    @cached_property
    def counts(self) -> Array:
        """(labeling, class)"""
        return class_counts(self.values, self.n_classes)

    @cached_property
    def distinct_counts(self) -> Array:
        """`counts`, or only its first row if that serves all labelings, as it does for most permutations."""
        return self.counts[:1] if (self.counts == self.counts[0]).all() else self.counts

    @cached_property
    def key(self) -> tuple[int, int, bytes]:
        """Equal for equal labels."""
        compact = self.values.astype(np.uint8) if 0 < self.n_classes <= 256 else self.values
        return self.n_classes, len(self), compact.tobytes()

    @cached_property
    def repeats(self) -> "Repeats | None":
        """Which labelings are the same, if enough are. A few blocks or runs can be labelled in only so many ways."""
        rows = np.frombuffer(self.key[2], f"V{len(self.key[2]) // len(self)}").tolist()
        latest = dict(zip(rows, range(len(rows)), strict=True))
        if len(latest) > MOST_DISTINCT_SHARE * len(self):
            return None
        kept = np.fromiter(latest.values(), np.intp)
        position_of = dict(zip(latest, range(len(latest)), strict=True))
        return Repeats(self.problems(kept), kept, np.fromiter(map(position_of.__getitem__, rows), np.intp))

    def take(self, samples: Array) -> "Labels":
        """Many labelings remember their first few parts, which every region of a searchlight asks for again."""
        key = samples.tobytes() if len(self) > 1 else None
        part = self._parts.get(key) if key else None
        if part is None:
            part = Labels(self.values.take(samples, axis=1), self.classes, self.observed)
            if key and len(self._parts) < MOST_PARTS_KEPT:
                self._parts[key] = part
        return part

    @cached_property
    def _parts(self) -> dict[bytes, "Labels"]:
        return {}

    def fresh(self) -> "Labels":
        """The same labels, ready for a fit."""
        return self

    def problems(self, index: Any) -> "Labels":
        """The labelings of these problems. A single labeling serves every problem."""
        return self if len(self) == 1 else Labels(self.values[index], self.classes, self.observed)

    def decode(self, values: Array) -> Array:
        """Turn codes into the labels that they stand for."""
        return values if self.classes is None else self.classes[values]

    def encode(self, targets: Array) -> Array:
        """Turn labels into codes."""
        if self.classes is None:
            return targets.astype(np.float64)
        code_of = {label: code for code, label in enumerate(self.classes.tolist())}
        try:
            return np.fromiter(map(code_of.__getitem__, targets.tolist()), np.intp, len(targets))
        except KeyError as error:
            raise ValueError(f"The label {error} is not among the dataset's {listing(self.classes)}.") from None

    def columns(self) -> Array:
        """What least squares fits, (labeling, column, sample): an indicator per class, or the target itself."""
        if self.classes is None:
            return self.values[:, np.newaxis]
        return one_hot(self.values, self.n_classes).astype(np.float64)

    def sums(self, data: Array, skips_last: bool = False) -> Array:
        """`columns() @ data` for data (region, sample, k), without building the indicators."""
        if self.classes is None:
            return times(self.columns(), data)
        by_subsets = subsets_pay(len(data), self.values, self.n_classes)
        if by_subsets not in self._terms:
            self._terms[by_subsets] = class_terms(self.values, self.n_classes, by_subsets)
        return class_sums(frozen(data), self._terms[by_subsets], self.n_classes - skips_last)

    @cached_property
    def _terms(self) -> dict[bool, ClassTerms]:
        return {}
