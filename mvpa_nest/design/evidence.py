"""What the samples themselves show about their dependence. Nothing here knows a heading."""

from typing import NamedTuple

import numpy as np
from scipy import special

from mvpa_nest.design.groups import group_means, n_groups, nests
from mvpa_nest.numerics.arrays import Array, ratio

MOST_FEATURES = 64  # evenly spaced ones stand for the rest


class Evidence(NamedTuple):
    """How alike some rows are (0 by chance, 1 if equal), and how likely that is among independent rows."""

    size: float
    p: float


NO_EVIDENCE = Evidence(0.0, 1.0)


def some_features(samples: Array, most: int = MOST_FEATURES) -> Array:
    """A float copy of evenly spaced features, with a column's mean for whatever is not finite."""
    samples = np.asarray(samples)
    if samples.dtype.kind not in "biuf" or not samples.size:
        return np.empty((len(samples), 0))
    samples = samples.reshape(len(samples), -1)
    step = -(-samples.shape[1] // most)
    features = samples[:, ::step].astype(np.float64)

    is_known = np.isfinite(features)
    if is_known.all():
        return features
    means = ratio(features.sum(axis=0, where=is_known), is_known.sum(axis=0))
    return np.where(is_known, features, means)


def standardized(values: Array, whole: Array | None = None) -> Array:
    """Z-score the columns. Those that are constant, or mere rounding beside the columns of `whole`, are dropped."""
    deviations = values - values.mean(axis=0)
    spreads = np.sqrt(np.einsum("sc,sc->c", deviations, deviations) / len(values))
    varies = spreads > 1e-10 * np.abs(values if whole is None else whole).max(axis=0, initial=0)
    return deviations[:, varies] / spreads[varies]


def without_means(values: Array, groups: Array) -> Array:
    return values - group_means(values, groups)[groups]


def without_fit(values: Array, regressors: Array) -> Array:
    """The residuals of a linear fit with an intercept."""
    design = np.column_stack([np.ones(len(values)), regressors])
    basis = basis_of(design)
    return values - basis @ (basis.T @ values)


def polynomials(values: Array, degree: int) -> Array:
    """Smooth functions of the values, shape (n_samples, degree)."""
    scaled = 2 * ratio(values - values.min(), np.ptp(values)) - 1
    return np.polynomial.legendre.legvander(scaled, degree)[:, 1:]


def likeness_in_groups(values: Array, groups: Array, given: Array | None = None, inflation: float = 1.0) -> Evidence:
    """How much more alike the rows of a group are than other rows: an F test, pooled over the columns.

    Parameters
    ----------
    values : array (n_samples, n_columns)
    groups : array (n_samples,)
    given : array (n_samples,), optional
        Groups, such as the classes, whose differences do not count.
    inflation : float, default=1.0
        How many rows count as one, where neighbours in time share their noise.
    """
    n_samples = len(values)
    given = np.zeros(n_samples, dtype=np.intp) if given is None else given
    residuals = standardized(without_means(values, given), whole=values)
    df_total = n_samples - n_groups(given)
    df_within = n_samples - n_groups(groups) - (0 if nests(groups, given) else n_groups(given) - 1)
    df_between = df_total - df_within
    if min(df_within, df_between, residuals.shape[1]) < 1:
        return NO_EVIDENCE

    total = np.sum(residuals**2)
    within = max(np.sum(without_means(residuals, groups) ** 2), 1e-12 * total)
    f_value = max(total - within, 0) / df_between / (within / df_within)
    n_columns = effective_columns(residuals) / inflation
    p_value = special.fdtrc(df_between * n_columns, df_within * n_columns, f_value)
    return Evidence(float(1 - (within / df_within) / (total / df_total)), float(p_value))


def effective_columns(residuals: Array) -> float:
    """How many independent columns these z-scored ones are worth."""
    n_samples, n_columns = residuals.shape
    # Both products have one sum of squares, so the smaller will do.
    products = residuals.T @ residuals if n_columns <= n_samples else residuals @ residuals.T
    all_products = np.vdot(products, products)
    own_products = np.sum(np.einsum("sc,sc->s", residuals, residuals) ** 2)
    mean_square = (all_products - own_products) / (n_samples * (n_samples - 1) * n_columns**2)
    return float(np.clip(1 / max(mean_square, 1e-12), 1, n_columns))


def likeness_of_pairs(residuals: Array, earlier: Array, later: Array) -> Evidence:
    """The correlation between the rows `earlier` and the rows `later`, for z-scored `residuals`."""
    if len(earlier) < 8 or not residuals.shape[1]:
        return NO_EVIDENCE
    products = np.mean(residuals[earlier] * residuals[later], axis=1)
    standard_error = max(products.std(ddof=1) / np.sqrt(len(products)), 1e-12)
    return Evidence(float(products.mean()), float(special.stdtr(len(products) - 1, -products.mean() / standard_error)))


def association(first: Array, second: Array, given: Array | None = None) -> Evidence:
    """The largest share of variance that two sets of columns have in common, and Pillai's test of all of it."""
    given = np.zeros(len(first), dtype=np.intp) if given is None else given
    bases = [basis_of(standardized(without_means(values, given), whole=values)) for values in (first, second)]
    df = bases[0].shape[1] * bases[1].shape[1]
    if not df:
        return NO_EVIDENCE
    shares = np.linalg.svd(bases[0].T @ bases[1], compute_uv=False) ** 2
    return Evidence(float(shares[0]), float(special.chdtrc(df, (len(first) - n_groups(given)) * shares.sum())))


def basis_of(values: Array) -> Array:
    """Orthonormal columns that span the same space."""
    directions, lengths, _ = np.linalg.svd(values, full_matrices=False)
    return directions[:, lengths > 1e-8 * lengths.max(initial=0)]
