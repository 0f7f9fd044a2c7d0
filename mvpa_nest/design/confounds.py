"""What confounds say about the target, and the strata within which they say nothing."""

from collections.abc import Sequence
from numbers import Real
from typing import Any

import numpy as np
from scipy.special import chdtrc

from mvpa_nest.design.evidence import effective_columns, standardized, without_fit
from mvpa_nest.numerics.arrays import Array, ratio, times, transposed
from mvpa_nest.numerics.lazy import cached_property
from mvpa_nest.numerics.matching import nearest_sets
from mvpa_nest.numerics.residuals import sums_about_first
from mvpa_nest.utils.values import factorize

MOST_NUMBERED_LEVELS = 40
ROWS_PER_LEVEL = 5
MOST_BINS = 10
ROWS_PER_REGRESSOR = 10
# Lenient, because a link that is missed biases the score, and a false alarm only costs some training samples.
LINK_P_VALUE = 0.1
BEND_P_VALUE = 1e-4
# How far apart matched samples may be, in standard deviations of the propensity score.
CALIPER = 0.2


def is_categorical(values: Array) -> bool:
    """Tell whether a confound names groups, such as sites, or measures something, such as age.

    Parameters
    ----------
    values : array of shape (n_samples,) or (n_samples, n_columns)

    Returns
    -------
    bool
        True for text, for booleans, and for whole numbers with at most 40 distinct values that have 5 or more rows
        each on average. Several columns are never categories.

    Examples
    --------
    >>> is_categorical(np.tile([1, 2, 3], 10))
    True
    >>> is_categorical(np.arange(20, 50))
    False
    """
    values = np.asarray(values)
    if values.ndim != 1:
        return False
    if values.dtype.kind in "bSUT":
        return True
    if values.dtype == object and not all(isinstance(value, Real) for value in values):
        return True

    numbers = values.astype(float)
    numbers = numbers[np.isfinite(numbers)]
    if (numbers % 1 != 0).any():
        return False
    n_levels = len(np.unique(numbers))
    return 0 < n_levels <= min(MOST_NUMBERED_LEVELS, len(numbers) // ROWS_PER_LEVEL)


def regressors(columns: Sequence[Array]) -> Array:
    """Build the design matrix of some confounds, without an intercept.

    Parameters
    ----------
    columns : list of arrays of shape (n_samples,) or (n_samples, n_columns)

    Returns
    -------
    array of shape (n_samples, n_regressors)
        Numbers as they are, and an indicator for each level of a category.

    Examples
    --------
    >>> regressors([np.array([31.5, 47.0]), np.array(["north", "south"])])
    array([[31.5,  1. ,  0. ],
           [47. ,  0. ,  1. ]])
    """
    blocks = []
    for values in map(np.asarray, columns):
        if is_categorical(values):
            blocks.append(_indicators(factorize(values)[1]))
        else:
            blocks.append(values.astype(float).reshape(len(values), -1))
    return np.hstack(blocks)


def confound_strata(columns: Sequence[Array], targets: Array, is_continuous: bool, smallest: int = 10) -> Array:
    """Group the samples so that, within a group, the confounds say next to nothing about the target.

    If all confounds are categories, each well-filled combination of them is a stratum. Other samples go into at most
    10 quantile bins of what the confounds predict of the target: the propensity score. Samples with equal confounds
    always share a stratum.

    Parameters
    ----------
    columns : list of arrays of shape (n_samples,) or (n_samples, n_columns)
    targets : array of shape (n_samples,)
        Class codes, or numbers.
    is_continuous : bool
        Whether the targets are numbers to regress on.
    smallest : int, default=10
        About the fewest samples in a stratum.

    Returns
    -------
    strata : array of shape (n_samples,)
        Codes from 0.

    Examples
    --------
    >>> age = np.array([21.5, 64.0, 23.0, 70.5])
    >>> confound_strata([age], np.array([0, 1, 1, 0]), is_continuous=False, smallest=2)
    array([0, 1, 0, 1])
    """
    if not len(columns):
        return np.zeros(len(targets), dtype=np.intp)

    return Confounds(columns).stratified(targets, is_continuous, smallest)[1]


class Confounds:
    """The confounds of some samples. What depends on neither the features nor the targets is worked out once."""

    def __init__(self, columns: Sequence[Array]) -> None:
        self._are_categories = list(map(is_categorical, columns))
        self._blocks = [regressors([values]) for values in columns]
        self._straight = np.hstack(self._blocks)
        self._strata_by_size: dict[int, Array] = {}

    @cached_property
    def _flexible(self) -> Array:
        """`regressors`, and if there are samples enough, bends in the numbers and combinations of the categories."""
        kinds = list(zip(self._blocks, self._are_categories, strict=True))
        categories = [block for block, is_category in kinds if is_category]
        numbers = [block for block, is_category in kinds if not is_category]

        additions = []
        if numbers:
            scaled = _standardized(np.hstack(numbers))
            knots = np.quantile(scaled, [0.25, 0.5, 0.75], axis=0)
            additions.append(np.hstack([np.maximum(scaled - knot, 0) for knot in knots]))
        if len(categories) > 1:
            additions.append(_indicators(np.unique(np.hstack(categories), axis=0, return_inverse=True)[1]))

        design = self._straight
        for addition in additions:
            if addition.shape[1] * ROWS_PER_REGRESSOR <= len(design):
                design = np.hstack([design, addition])
        return design

    @cached_property
    def _straight_basis(self) -> Array:
        return _orthonormal(self._straight)

    @cached_property
    def _flexible_basis(self) -> Array:
        return _orthonormal(self._flexible)

    @cached_property
    def _bends(self) -> Array:
        """A basis of what only the flexible regressors can fit."""
        bends = without_fit(self._flexible, self._straight_basis)
        return _orthonormal(standardized(bends, whole=np.ones((1, 1))))

    @cached_property
    def _combinations(self) -> tuple[Array, Array]:
        """The first sample with each combination of confounds, and each sample's combination."""
        return np.unique(_standardized(self._straight), axis=0, return_index=True, return_inverse=True)[1:]

    def _fitted(self, targets: Array, is_continuous: bool) -> Array:
        """The flexible least-squares fit of the targets, less their mean."""
        outcomes = _target_columns(targets, is_continuous)
        return self._flexible_basis @ (self._flexible_basis.T @ (outcomes - outcomes.mean(axis=0)))

    def stratified(self, targets: Array, is_continuous: bool, smallest: int) -> tuple[Array, Array]:
        """Return the propensity scores (n_samples, n_scores), and each sample's stratum."""
        first_rows, combinations = self._combinations
        are_categories = all(self._are_categories)
        if self._straight.shape[1] > 1:
            scores = self._fitted(targets, is_continuous)[first_rows][combinations]  # rounding cannot part equal ones
            return scores, _strata(scores, combinations, are_categories, smallest)

        # A single number is its own best summary, however the target depends on it.
        scores = _standardized(self._straight)
        if smallest not in self._strata_by_size:
            self._strata_by_size[smallest] = _strata(scores, combinations, are_categories, smallest)
        return scores, self._strata_by_size[smallest]

    def predict(self, outcomes: Array) -> Array:
        """For each labeling, whether the confounds predict it better than chance, by a score test of least squares.

        `outcomes` (labeling, column, sample) holds the numbers, or an indicator for each class.
        """
        centred = outcomes - outcomes.mean(axis=2, keepdims=True)
        squares, axes = np.linalg.eigh(centred @ transposed(centred))
        is_real = squares > 1e-10 * squares[:, -1:]

        # The plain fit has the most power for a straight link, and the flexible one sees a U shape too.
        is_predicted = np.zeros(len(outcomes), dtype=bool)
        for basis in (self._straight_basis, self._flexible_basis):
            fitted = np.square(transposed(axes) @ times(centred, basis[np.newaxis])).sum(axis=2)
            chi_squared = len(basis) * ratio(fitted, squares * is_real).sum(axis=1)
            n_free = basis.shape[1] * is_real.sum(axis=1)
            is_predicted |= chdtrc(np.maximum(n_free, 1), chi_squared) < LINK_P_VALUE
        return is_predicted

    def matched_samples(self, classes: Array, rng: np.random.Generator) -> Array:
        """Draw sets of one sample per class that are alike in their confounds. Return the samples' sorted positions.

        A set lies within one stratum. That alone would leave a trend inside each bin, which a forest picks up if the
        samples are few or the classes barely overlap, so a set must also lie within the caliper.
        """
        present, codes = np.unique(classes, return_inverse=True)
        n_classes = len(present)
        scores, strata = self.stratified(classes, is_continuous=False, smallest=4 * n_classes)
        # The scores of many classes have many dimensions, in which near neighbours are rare.
        caliper = CALIPER * np.sqrt(scores.var(axis=0).sum() * min(scores.shape[1], n_classes - 1))

        cells = strata * n_classes + codes
        sizes = np.bincount(cells, minlength=(strata.max() + 1) * n_classes).reshape(-1, n_classes)
        shuffled = rng.permutation(len(classes))
        order = shuffled[np.argsort(cells[shuffled], kind="stable")]
        return np.sort(order[nearest_sets(scores[order], sizes, caliper)])

    def adjusted_targets(self, targets: Array) -> Array:
        """Continuous targets without the part that the confounds predict. Their mean stays."""
        return targets - self._fitted(targets, is_continuous=True)[:, 0]

    def bend(self, data: Array, rows: Array) -> Array:
        """For each region of `data` (region, row, feature), whether a line through `rows` misses part of the effect."""
        n_samples, n_bends = self._bends.shape
        is_bent = np.zeros(len(data), dtype=bool)
        if not n_bends:
            return is_bent

        line = np.column_stack([np.full(n_samples, n_samples**-0.5), self._straight_basis])
        sums, squares = sums_about_first(np.vstack([self._bends.T, line.T]), data, rows)
        fitted = np.square(sums)
        variances = (squares - fitted[:, n_bends:].sum(axis=1)) / n_samples
        rounding = 1e-13 * squares / n_samples + 1e-20 * np.square(data[:, rows[0]], dtype=float)
        varies = variances > rounding
        explained = ratio(fitted[:, :n_bends].sum(axis=1) * varies, variances)
        chi_squared = ratio(explained.sum(axis=1), varies.sum(axis=1))

        def is_significant(regions: Any, n_columns: Any) -> Array:
            return chdtrc(n_bends * n_columns, chi_squared[regions] * n_columns) < BEND_P_VALUE

        # Correlated features are worth fewer, which is costly to work out and can only weaken the evidence.
        for region in np.flatnonzero(is_significant(slice(None), np.maximum(varies.sum(axis=1), 1))):
            features = data[region, rows][:, varies[region]]
            residuals = features - line @ (line.T @ features)
            is_bent[region] = is_significant(region, effective_columns(standardized(residuals)))
        return is_bent


def _strata(scores: Array, combinations: Array, are_categories: bool, smallest: int) -> Array:
    strata = np.full(len(scores), -1)
    if are_categories:
        is_filled = np.bincount(combinations)[combinations] >= smallest
        strata[is_filled] = combinations[is_filled]

    placed = np.flatnonzero(strata >= 0)
    others = np.flatnonzero(strata < 0)
    if len(placed) and 2 * len(others) < smallest:  # too few to stand alone
        for row in others:
            distances = np.square(scores[placed] - scores[row]).sum(axis=1)
            strata[row] = strata[placed[distances.argmin()]]
    else:
        n_bins = min(MOST_BINS, len(others) // smallest)
        for rows in _quantile_bins(scores, others, n_bins, smallest):
            strata[rows] = strata.max() + 1
    return np.unique(strata, return_inverse=True)[1]


def _quantile_bins(scores: Array, rows: Array, n_bins: int, smallest: int) -> list[Array]:
    """Cut the rows in two, again and again. Three or more classes have several scores, so each cut picks its axis."""
    if n_bins < 2:
        return [rows]

    centred = scores[rows] - scores[rows].mean(axis=0)
    axis = np.linalg.svd(centred, full_matrices=False)[2][0]
    axis = axis * np.sign(axis[np.abs(axis).argmax()])  # LAPACK's sign is arbitrary
    positions = (centred * axis).sum(axis=1)
    order = np.argsort(positions, kind="stable")

    cuts = np.flatnonzero(np.diff(positions[order]) > 0) + 1
    cuts = cuts[np.minimum(cuts, len(rows) - cuts) >= 0.8 * smallest]
    if not len(cuts):
        return [rows]
    cut = cuts[np.abs(cuts - len(rows) * (n_bins // 2) / n_bins).argmin()]

    n_lower = int(np.clip(round(n_bins * cut / len(rows)), 1, n_bins - 1))
    lower = _quantile_bins(scores, rows[order[:cut]], n_lower, smallest)
    upper = _quantile_bins(scores, rows[order[cut:]], n_bins - n_lower, smallest)
    return lower + upper


def _indicators(codes: Array) -> Array:
    return (codes[:, np.newaxis] == np.unique(codes)).astype(float)


def _target_columns(targets: Array, is_continuous: bool) -> Array:
    """What least squares fits, shape (n_samples, n_columns): the numbers, or an indicator for each class."""
    if is_continuous:
        return np.asarray(targets, dtype=float)[:, np.newaxis]
    return _indicators(factorize(np.asarray(targets))[1])


def _standardized(design: Array) -> Array:
    """Centre the columns and give them a range of 1. A missing value counts as average."""
    is_known = np.isfinite(design)
    means = ratio(np.where(is_known, design, 0).sum(axis=0), is_known.sum(axis=0))
    centred = np.where(is_known, design - means, 0)
    return ratio(centred, np.ptp(centred, axis=0))


def _orthonormal(design: Array) -> Array:
    """A basis of the centred columns, shape (n_samples, rank)."""
    vectors, lengths, _ = np.linalg.svd(_standardized(design), full_matrices=False)
    return vectors[:, lengths > 1e-8]
