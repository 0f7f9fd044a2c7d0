"""Regressing confounds out, and reading them from old and new samples."""

from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from typing import Any, ClassVar, NamedTuple

import numpy as np

from mvpa_nest.core.component import overrides
from mvpa_nest.core.dataset import Dataset
from mvpa_nest.design.confounds import is_categorical
from mvpa_nest.engine.caching import Value
from mvpa_nest.engine.labels import Labels
from mvpa_nest.engine.rows import Rows
from mvpa_nest.mappers.base import Mapper
from mvpa_nest.mappers.transforms import ORDINARY_METHODS, Trained, Transform
from mvpa_nest.numerics.arrays import Array, frozen, ratio, strips
from mvpa_nest.numerics.residuals import sums_about_first, without_effects
from mvpa_nest.utils.errors import MissingAttributeError, listing
from mvpa_nest.utils.provenance import NOBODY
from mvpa_nest.utils.values import as_list, as_text, factorize, is_missing, object_vector

# In bytes: that of 250 regressors, so that the usual few fill only a small part of the cache's budget.
ROOM_PER_SAMPLE = 2000


class ConfoundRemover(Mapper):
    """The base of mappers that take the effect of some sample attributes out of the features."""

    keeps_features = True
    # Whether the training output is uncorrelated with the confounds, so that a linear learner finds nothing of them.
    decorrelates: ClassVar[bool] = False

    @property
    def confounds(self) -> tuple[str, ...]:
        """The names of the sample attributes that are removed."""
        raise NotImplementedError

    @property
    def covariates(self) -> tuple[str, ...]:
        """The names of all sample attributes that a sample is mapped by."""
        return self.confounds

    solves_by_training = True

    def reads(self, attribute: str) -> bool:
        return attribute in self.covariates

    def solve(self, train: Rows, labels: Labels) -> Transform:
        self._refuse_targets(train.call.space)
        ds = train.dataset(labels)
        ds.sa.update({name: training_covariate(train, name) for name in self.covariates})

        mapper = self.clone()
        mapper.space = train.call.space
        mapper.train(ds)
        return Trained(mapper)

    def _refuse_targets(self, targets_attr: str) -> None:
        if self.reads(targets_attr):
            raise ValueError(
                "The targets cannot be a confound or a kept covariate: mapping a test sample by its target would hand "
                f"that to the learner. Take {targets_attr!r} out of {self}."
            )

    def pull_back(self, weights: Array) -> tuple[Array, Array]:
        """For a sample whose confounds are average."""
        return weights, np.zeros(len(weights))


class ConfoundMapper(ConfoundRemover):
    """Subtract what some sample attributes predict of each feature, by a linear fit to the training samples.

    Use it inside a `MappedClassifier`. Each fold then fits it anew, and a nonlinear learner is kept from reading the
    confounds back out of the residuals. Fitting it to all samples first would push scores below chance.

    Parameters
    ----------
    attrs : list of str
        Numbers, or columns of numbers, enter as they are. Categories get a regressor for each value that training saw,
        and any other value is treated as average. They are text, booleans, or whole numbers with at most 40 values
        that have 5 or more samples each on average, such as numbered sites.

    Attributes
    ----------
    confounds : tuple of str
        The names in `attrs`.

    Examples
    --------
    >>> ds = Dataset([[1.0], [3.0], [11.0], [13.0]], sa={"site": ["north", "north", "south", "south"]})
    >>> mapper = ConfoundMapper(["site"])
    >>> mapper.train(ds)
    >>> mapper.forward(ds).samples.ravel()
    array([6., 8., 6., 8.])
    """

    attrs: str | Sequence[str]

    decorrelates = True

    @property
    def confounds(self) -> tuple[str, ...]:
        return tuple(as_list(self.attrs))

    def takes_batch(self, train: Rows) -> bool:
        return not self.reads(train.call.space)

    def solve(self, train: Rows, labels: Labels) -> Transform:
        if overrides(self, ORDINARY_METHODS):
            return super().solve(train, labels)
        self._refuse_targets(train.call.space)

        def regression() -> _Regression:
            columns = {name: training_covariate(train, name) for name in self.confounds}
            return _Regression.of(Dataset(np.empty((len(train), 0)), sa=columns), self.confounds)

        levels, centre, inverse = for_all_regions(train, ("regression", self.confounds), regression)
        slopes, _ = sums_about_first(inverse, train.source.data, train.index)

        # Each feature has its own fit, so many regions are held side by side, as one wide region.
        mapper = self.clone()
        mapper.space, mapper.n_features_in_, mapper._shaped_by = train.call.space, slopes[:, :1].size, NOBODY
        mapper.levels_, mapper.centre_, mapper.slopes_ = levels, centre, np.hstack(list(slopes))
        return Trained(mapper)

    def _train(self, ds: Dataset) -> None:
        self._refuse_targets(self.space or "targets")
        self.levels_, self.centre_, inverse = _Regression.of(ds, self.confounds)

        every_row = frozen(np.arange(len(ds)))
        parts = (np.asarray(ds)[np.newaxis, :, strip].astype(float) for strip in strips(ds.nfeatures, len(ds)))
        self.slopes_ = np.hstack([sums_about_first(inverse, frozen(part), every_row)[0][0] for part in parts])

    def _regressors(self, ds: Dataset) -> Array:
        """Centred by the training samples, shape (n_samples, n_regressors)."""
        regressors = design_matrix(ds, self.confounds, self.levels_) - self.centre_
        return regressors if np.isfinite(regressors).all() else np.nan_to_num(regressors)

    def _forward_dataset(self, ds: Dataset) -> Dataset:
        predicted = self._regressors(ds) @ self.slopes_
        return self._rebuilt(ds, np.subtract(ds.samples, predicted, out=predicted))

    def forward_rows(self, rows: Rows) -> Rows:
        """`forward` inside a learner, for all regions at once."""
        known = tuple((name, *levels.tolist()) for name, levels in self.levels_.items())
        key = "regressors", self.confounds, known, self.centre_.tobytes()
        regressors = for_all_regions(rows, key, lambda: self._regressors(_attributes(rows)))

        slopes = self.slopes_.reshape(len(self.slopes_), self.n_features_in_ // rows.width, rows.width).swapaxes(0, 1)
        return rows.with_samples(without_effects(rows.source.data, rows.index, regressors, slopes))


class _Regression(NamedTuple):
    """A fit to the confounds of some samples, before it has met any feature."""

    levels: dict[str, Array]
    centre: Array  # (n_regressors,)
    inverse: Array  # (n_regressors, n_samples): times a feature, it gives the slopes

    @classmethod
    def of(cls, ds: Dataset, names: Sequence[str]) -> "_Regression":
        levels = levels_of(ds, names)
        regressors = design_matrix(ds, names, levels)
        centre = regressors.mean(axis=0)

        scale = ratio(1.0, np.ptp(regressors, axis=0))
        return cls(levels, centre, np.linalg.pinv((regressors - centre) * scale, rcond=1e-10) * scale[:, np.newaxis])


def _attributes(rows: Rows) -> Dataset:
    return rows.dataset(samples=np.empty((len(rows), 0)))


def for_all_regions(rows: Rows, key: Hashable, compute: Callable[[], Value]) -> Value:
    """Work out once what depends on the rows' confounds alone, however many blocks of regions or labelings ask."""
    return rows.call.cache.get((key, rows.sample_numbers.tobytes()), ROOM_PER_SAMPLE * len(rows), compute)


def training_covariate(train: Rows, name: str) -> Array:
    """A sample attribute of these rows, as text if it numbers categories.

    The whole study decides that, since in a small training fold the sites would repeat too seldom to pass for sites.
    """
    study = train.call.dataset
    if name not in study.sa and name in (study.a.plain.get("chunks_column"), *study.fa.plain.get("column", ())):
        raise MissingAttributeError(
            f"The table's column {name!r} is a predictor or the chunks. To remove it, pass confounds=[{name!r}] to "
            "table_dataset."
        )
    whole = study.sa.array(name)
    values = whole[train.sample_numbers]
    if whole.dtype.kind in "iuf" and np.isfinite(values).all() and is_categorical(whole):
        return object_vector(list(map(as_text, values.tolist())))
    return values


def covariate(ds: Dataset, name: str) -> Array:
    """A sample attribute that every sample must have."""
    if name not in ds.sa:
        raise MissingAttributeError(
            f"Removing confounds needs the {name!r} of every sample, but these samples have none. Give a dataset with "
            f"sa.{name} or, to a model of a table, a frame or file with the column {name!r}."
        )
    values = ds.sa.array(name)
    if any(map(is_missing, values.flat)) if values.dtype == object else np.isnan(values).any():
        where = np.flatnonzero([any(map(is_missing, np.ravel(row).tolist())) for row in values])
        raise ValueError(f"The confound sa.{name} is missing for the samples {listing(where)}. Fill it in.")
    return values


def levels_of(ds: Dataset, names: Sequence[str]) -> dict[str, Array]:
    """The distinct values of those attributes that are categories."""
    columns = {name: covariate(ds, name) for name in names}
    return {name: factorize(values)[0] for name, values in columns.items() if is_categorical(values)}


def design_matrix(ds: Dataset, names: Sequence[str], levels: dict[str, Array]) -> Array:
    """Return the regressors, shape (n_samples, n_regressors). A value outside `levels` has NaN for its indicators."""
    columns = [np.empty((len(ds), 0))]
    for name in names:
        values = covariate(ds, name)
        if name in levels:
            codes = level_codes(values, levels[name])
            indicators = (codes[:, np.newaxis] == np.arange(len(levels[name]))).astype(float)
            indicators[codes < 0] = np.nan
            columns.append(indicators)
        else:
            columns.append(_as_numbers(values, name))
    return np.column_stack(columns)


def level_codes(values: Array, levels: Array) -> Array:
    """Each value's position among the levels, or -1. A site is found whether it arrives as 1, 1.0, "1" or "01"."""
    exact = {level: code for code, level in enumerate(levels.tolist())}
    n_alike = Counter(map(_level_key, exact))
    alike = {key: code for level, code in exact.items() if n_alike[key := _level_key(level)] == 1}

    distinct, positions = factorize(values)
    codes = [exact.get(value, alike.get(_level_key(value), -1)) for value in distinct.tolist()]
    return np.array(codes, dtype=np.intp)[positions]


def _level_key(value: Any) -> float | str:
    """What stays of a value on its way through a spreadsheet or pandas."""
    text = str(value)
    try:
        return float({"true": "1", "false": "0"}.get(text.lower(), text))
    except ValueError:
        return text


def _as_numbers(values: Array, name: str) -> Array:
    try:
        return values.astype(float)
    except ValueError as error:
        raise ValueError(f"The confound {name!r} held numbers in training, but now holds text ({error}).") from None
