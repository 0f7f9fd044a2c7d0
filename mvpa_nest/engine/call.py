"""What belongs to one top-level call: the dataset's description and the settings in force."""

from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np

from mvpa_nest.core.columns import is_table
from mvpa_nest.core.dataset import Dataset
from mvpa_nest.design.design import Design
from mvpa_nest.design.reading import may_depend_across_chunks
from mvpa_nest.engine.caching import Cache
from mvpa_nest.numerics.arrays import Array, all_finite, frozen
from mvpa_nest.numerics.lazy import cached_property
from mvpa_nest.utils.errors import listing
from mvpa_nest.utils.process import guards_are_on

MOST_FINGERPRINTS = 512  # wrappers that are made for each fit must not pile up


@contextmanager
def allow_unsound() -> Iterator[None]:
    """Switch off the statistical guards inside a `with` block, to show a mistake or to overrule a guard.

    Examples
    --------
    Features that were chosen on all labels make pure noise look decodable:

    >>> noise = normal_feature_dataset(perlabel=20, nfeatures=2000)
    >>> best_20 = FixedNElementTailSelector(20, tail="upper", mode="select")
    >>> selection = SensitivityBasedFeatureSelection(OneWayAnova(), best_20)
    >>> selection.train(noise)
    >>> with allow_unsound():
    ...     errors = CrossValidation(GNB(), NFoldPartitioner())(selection(noise))
    >>> bool(errors.samples.mean() < 0.2)
    True
    """
    token = guards_are_on.set(False)
    try:
        yield
    finally:
        guards_are_on.reset(token)


@dataclass(frozen=True, eq=False)
class Call:
    dataset: Dataset
    space: str
    seed: int
    n_jobs: int | None
    guarded: bool
    regression: bool | None = None  # the kind of the learner, if there is one
    held_out: tuple[str, ...] = ()  # the attributes whose groups the user's own outer folds hold out

    @cached_property
    def design(self) -> Design:
        return self.dataset.design_for(self.space, regression=self.regression, held_out=self.held_out)

    @cached_property
    def known_design(self) -> Design:
        """Without what row order and unknown headings suggest. The guards refuse only on such firm ground."""
        return self.dataset.design_for(self.space, regression=self.regression, guess=False)

    @cached_property
    def closed_chunks(self) -> Array | None:
        """The chunks' codes, if keeping the chunks whole is all that the design asks of a fold."""
        ds, chunks = self.dataset, self.chunk_codes
        return None if chunks is None or may_depend_across_chunks(ds.sa.plain, ds.declaration, chunks) else chunks

    @cached_property
    def chunk_codes(self) -> Array | None:
        """A number per sample for its chunk, by which sums are shared."""
        chunks = self.dataset.sa.plain.get("chunks")
        if chunks is None or chunks.ndim != 1:
            return None
        code_of: dict[object, int] = {}
        return np.array([code_of.setdefault(chunk, len(code_of)) for chunk in chunks.tolist()])

    @cached_property
    def is_on_table(self) -> bool:
        return is_table(self.dataset)

    @cached_property
    def cache(self) -> Cache:
        """For work on the attributes alone, which all regions share."""
        return Cache()

    def fingerprint(self, component: Any) -> Hashable:
        """A component's, worked out once, since none changes during a call."""
        known, fingerprint = self._fingerprints.get(id(component), (None, None))
        if known is not component:
            fingerprint = component.fingerprint()
            if len(self._fingerprints) < MOST_FINGERPRINTS:
                self._fingerprints[id(component)] = component, fingerprint
        return fingerprint

    @cached_property
    def _fingerprints(self) -> dict[int, tuple[Any, Hashable]]:
        return {}

    @cached_property
    def has_repeats(self) -> bool:
        """Whether some sample occurs more than once."""
        return len(set(self.dataset.identities.tolist())) < len(self.dataset)


def checked_samples(samples: Array, allow_nan: bool = False) -> Array:
    """The samples as floats that hold them exactly. Anything that a learner cannot use is refused."""
    samples = np.asarray(samples)
    if samples.ndim != 2 or 0 in samples.shape:
        raise ValueError(f"Learning needs a samples x features array with data in it, but got shape {samples.shape}.")
    if samples.dtype.kind == "c":
        raise ValueError("The samples are complex numbers. Use their magnitude, or their real and imaginary parts.")
    is_small = samples.dtype.itemsize <= (4 if samples.dtype.kind == "f" else 2)
    try:
        floats = frozen(samples.astype(np.float32 if is_small else np.float64, copy=False))
    except (TypeError, ValueError) as error:
        raise ValueError(f"The samples must be numbers, but {error}.") from None
    if all_finite(floats) or (allow_nan and not np.isinf(floats).any()):  # a table has missing cells
        return floats
    is_bad = ~np.isfinite(floats)
    row, column = divmod(int(is_bad.argmax()), floats.shape[1])
    raise ValueError(
        f"The samples hold NaN or infinite values, first in sample {row}, feature {column}. Drop the affected "
        f"features, {listing(np.flatnonzero(is_bad.any(axis=0)))}, with remove_nonfinite_features(ds), or fill them in."
    )
