"""General linear models of many time series, with white or first-order autoregressive noise."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy import fft, linalg

from mvpa_nest.numerics.arrays import Array, ratio

# nilearn cuts each series' autocorrelation to hundredths. Doing the same gives its betas.
AUTOCORRELATION_STEPS = 100
SERIES_PER_PASS = 1024
SMALLEST_SINGULAR_VALUE = 1e-10
# Of the noise in a beta, by the overlap of its regressor with the others. Trials closer than the volumes exceed this.
GREATEST_MAGNIFICATION = 1000


class Design:
    """A design matrix (time, regressor) that includes a constant, and the regressors whose betas are wanted.

    With L shifting a series by one step, whitening is I - rho L. In an orthonormal basis U of the design that makes
    U'(L + L')U diagonal, the whitened normal equations are diagonal but for one outer product. So every series is
    solved with its own rho in a few array operations, and no residuals are formed.
    """

    def __init__(self, matrix: Array, wanted: Sequence[int]) -> None:
        sizes = np.linalg.norm(matrix, axis=0)
        sizes[sizes <= SMALLEST_SINGULAR_VALUE * sizes.max()] = np.inf
        basis, singular, directions = np.linalg.svd(matrix / sizes, full_matrices=False)
        kept = singular > SMALLEST_SINGULAR_VALUE * singular[0]
        basis, singular, directions = basis[:, kept], singular[kept], directions[kept][:, list(wanted)]
        neighbours = np.zeros_like(basis)
        neighbours[1:] += basis[:-1]
        neighbours[:-1] += basis[1:]
        self._eigenvalues, rotation = np.linalg.eigh(basis.T @ neighbours)
        self._projections = np.vstack([(basis @ rotation).T, (neighbours @ rotation).T])
        self._to_betas = (directions.T / singular) @ rotation / sizes[list(wanted), np.newaxis]
        # (wanted,): false where other regressors can stand in for this one, so that its beta is arbitrary.
        magnification = np.linalg.norm(directions.T / singular, axis=1)
        self.is_estimable = ((directions**2).sum(axis=0) > 1 - 1e-8) & (magnification < GREATEST_MAGNIFICATION)

    @property
    def weights(self) -> Array:
        """(wanted, time): each least-squares beta is this weighted sum of the series."""
        return self._to_betas @ self._projections[: len(self._eigenvalues)]

    def white(self, series: Array) -> Array:
        return self._to_betas @ (self._projections[: len(self._eigenvalues)] @ series)

    def autoregressive(self, series: Array, squares: Array, lagged: Array) -> Array:
        """`squares` and `lagged` are each series' products with itself, at lags 0 and 1."""
        own, shifted = np.split(self._projections @ series, 2)
        eigenvalues, last = self._eigenvalues[:, np.newaxis], self._projections[: len(own), -1]
        left = squares - np.einsum("kv,kv->v", own, own)
        left_lagged = lagged - np.einsum("kv,kv->v", own, shifted - eigenvalues / 2 * own)
        rho = np.divide(left_lagged, left * (1 - 1 / len(series)), out=np.zeros_like(left), where=left > 0)
        rho = np.trunc(rho.clip(-1, 1) * AUTOCORRELATION_STEPS) / AUTOCORRELATION_STEPS
        inverse = 1 / (1 + rho**2 - rho * eigenvalues)
        solution = ((1 + rho**2) * own - rho * shifted - np.outer(last, rho**2 * series[-1])) * inverse
        # The Sherman-Morrison formula takes in the outer product.
        correction = rho**2 * (last @ solution) / (1 - rho**2 * (last**2 @ inverse))
        return self._to_betas @ (solution + np.outer(last, correction) * inverse)


def fit_designs(series: Array, designs: Sequence[Design], autoregressive: bool) -> tuple[Array, Array]:
    """The wanted betas of one design after another, (beta, series), for the centred `series` (time, series).

    The means that were taken from the series come second.
    """
    parts, means = [], []
    for part, part_means in _centred_parts(series):
        means.append(part_means)
        if autoregressive:
            products = np.einsum("tv,tv->v", part, part), np.einsum("tv,tv->v", part[1:], part[:-1])
            parts.append(np.vstack([design.autoregressive(part, *products) for design in designs]))
        else:
            parts.append(np.vstack([design.white(part) for design in designs]))
    return np.hstack(parts), np.hstack(means)


def standard_errors(series: Array, weights: Array, model: Array, steps: Array) -> Array:
    """The standard deviation that noise gives `weights @ series`, shape (n_sums, n_series).

    The noise is what the design matrix `model` leaves of each series. Its variance is taken frequency by frequency, so
    drift and autocorrelation of any form count. `steps` numbers the time points, which may have gaps.
    """
    n_steps = steps[-1] + 1

    def power(values: Array) -> Array:
        filled = np.zeros((n_steps, values.shape[1]))
        filled[steps] = values
        spectrum = fft.rfft(filled, axis=0)
        return spectrum.real**2 + spectrum.imag**2

    basis = linalg.orth(ratio(model, np.linalg.norm(model, axis=0)), SMALLEST_SINGULAR_VALUE)
    # What the model leaves of white noise. At the frequencies that it takes whole, nothing is known.
    left = len(steps) - power(basis).sum(axis=1)
    gains = ratio(power(weights.T).T, np.where(left > 1e-6, left, 0)) / n_steps
    gains[:, 1 : (n_steps + 1) // 2] *= 2  # for the negative frequencies

    variances = [gains @ power(part - basis @ (basis.T @ part)) for part, _ in _centred_parts(series)]
    return np.sqrt(np.hstack(variances))


def _centred_parts(series: Array) -> Iterator[tuple[Array, Array]]:
    for start in range(0, series.shape[1], SERIES_PER_PASS):
        part = series[:, start : start + SERIES_PER_PASS].astype(np.float64)
        part[:, ~np.isfinite(part).all(axis=0)] = np.nan
        first = part[0].copy()
        part -= first  # so that a constant series is exactly 0
        rest = part.mean(axis=0)
        part -= rest
        yield part, first + rest
